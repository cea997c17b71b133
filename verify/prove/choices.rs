//! Operations whose result is not a function of their operands.
//!
//! The second version may pick any result, and the first has to be able to match that. So each execution of a `freeze`
//! by the second version gets an unknown of its own, its *pick*. The first may use any pick, as often as it likes. If
//! it comes to its `freeze` earlier, it makes up the pick that the second is going to take.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Prover;
use super::facts::Effort;
use super::state::{Point, State};
use super::terms::{Arguments, Node, Term};
use crate::frontend::ir::Opcode;
use crate::verify::program::{Block, Instruction, Program, Slot};
use crate::verify::vocabulary::{Literal, Sort};

/// How many picks a path remembers.
const PICKS: usize = 32;

#[derive(Clone, Copy)]
pub struct Pick {
    operand: Term,
    value: Term,
    /// An execution of the second version has it, so no other one can.
    pub is_taken: bool,
    /// An execution of the first version has it.
    is_matched: bool,
}

impl Pick {
    /// The picks of several paths. One that is taken on any is taken.
    pub fn united<'p>(picks: impl Iterator<Item = &'p Pick>) -> Vec<Pick> {
        let mut all: Vec<Pick> = picks.copied().collect();
        all.sort_unstable_by_key(|pick| (pick.value, !pick.is_taken));
        all.dedup_by_key(|pick| pick.value);
        all.split_off(all.len().saturating_sub(PICKS))
    }
}

type Results = SmallVec<[(Slot, Term); 1]>;

#[derive(Default)]
pub struct Latitudes {
    /// For an inexact operation on some operands, by version: the slots that have held a result of it, with that.
    results: HashMap<(Term, bool), Results>,
    /// What tells the second execution from the first, the third from both, and so on.
    ordinals: Vec<Term>,
    /// The values that have gone through a phi with promises, each with the operation that has those.
    first_flagged: HashSet<(Term, u32)>,
    second_flagged: Vec<(State, Term, u32)>,
}

impl Prover<'_> {
    fn second_is_about_to_freeze(&self, state: &State) -> bool {
        let Point { block, index } = state.position.second;
        let rest = &self.pair.second.blocks[block].code[index..];
        rest.iter().any(|own| self.terms.operation(own.operation).opcode == Opcode::Freeze)
    }

    pub(super) fn freeze(&mut self, state: &mut State, instruction: &Instruction, mut operand: Term) -> Term {
        if self.terms.info(operand).value.is_some() {
            return operand;
        }
        let is_second = self.pair.second.slots.contains(&instruction.slot);
        let mut fits = |pick: &Pick| {
            let mut refines = |old: Term, new: Term| self.terms.is_refined(&state.facts, old, new, Effort::Equalities);
            !(is_second && pick.is_taken) && refines(pick.operand, operand) && refines(operand, pick.operand)
        };
        // The first version has to leave the picks that the second has not come to for the executions that follow.
        // The second takes them in their order, or its pick could be foretold in one way on one path, and otherwise on another.
        let found =
            if is_second { state.picks.iter().position(&mut fits) } else { state.picks.iter().rposition(&mut fits) };
        let found = found.filter(|&at| {
            let pick = state.picks[at];
            is_second || pick.is_taken && !(pick.is_matched && self.second_is_about_to_freeze(state))
        });
        let value = match found {
            Some(at) => {
                (state.picks[at].is_taken, operand) = (true, state.picks[at].operand);
                state.picks[at].is_matched |= !is_second;
                state.picks[at].value
            }
            None => {
                state.picks.drain(..state.picks.len().saturating_sub(PICKS));
                let value = self.terms.unknown(Sort::OPAQUE);
                state.picks.push(Pick { operand, value, is_taken: is_second, is_matched: !is_second });
                value
            }
        };
        self.terms.apply(instruction.operation, instruction.sort, [operand, value].into_iter().collect())
    }

    /// An operation with latitude. Its n-th execution on some operands corresponds to the other version's n-th.
    pub(super) fn inexact(&mut self, state: &State, instruction: &Instruction, mut arguments: Arguments) -> Term {
        let result = self.terms.apply(instruction.operation, instruction.sort, arguments.clone());
        let thawed = |&term: &Term| match &self.terms.info(term).node {
            Node::Apply(operation, inner) if self.terms.operation(*operation).opcode == Opcode::Freeze => inner[0],
            _ => term,
        };
        let plain = self.terms.apply(instruction.operation, instruction.sort, arguments.iter().map(thawed).collect());
        let start = |program: &Program, at: Point| Some(program.blocks[program.loops.innermost[at.block]?].slots.start);
        let Latitudes { results, ordinals, .. } = &mut self.latitudes;
        let is_second = self.pair.second.slots.contains(&instruction.slot);
        let others = |is_second: bool| {
            results.get(&(plain, is_second)).into_iter().flatten().filter(|own| own.0 != instruction.slot)
        };
        let is_live = |own: &&(Slot, Term)| state.values.get(own.0) == own.1;
        let earlier = match others(true).filter(is_live).count() {
            // The first version may match any execution. If the second has run ahead, it has also done those of other paths.
            theirs @ 1.. if !is_second && !self.tactic.waits => others(false).count().min(theirs - 1),
            // In a peeled loop, the second version has had executions before it that the first has not.
            _ if !is_second
                && self.tactic.catches_up
                && let Some(own_start) = start(&self.pair.first, state.position.first)
                && let Some(their_start) = start(&self.pair.second, state.position.second) =>
            {
                let before = |side: bool, start: Slot| others(side).filter(is_live).filter(|own| own.0 < start).count();
                let (own, theirs) = (before(false, own_start), before(true, their_start));
                others(false).filter(is_live).count() + theirs.saturating_sub(own)
            }
            _ => others(is_second).filter(is_live).count(),
        };
        let results = results.entry((plain, is_second)).or_default();
        self.terms.formulas.spend(results.len() / 4);
        while ordinals.len() < earlier {
            ordinals.push(self.terms.unknown(Sort::OPAQUE));
        }
        let term = earlier.checked_sub(1).map_or(result, |ordinal| {
            arguments.push(ordinals[ordinal]);
            self.terms.apply(instruction.operation, instruction.sort, arguments)
        });
        if !results.contains(&(instruction.slot, term)) {
            results.push((instruction.slot, term));
        }
        term
    }

    pub(super) fn note_flagged_phi(&mut self, state: &State, block: &Block, (slot, operation): (Slot, u32)) {
        let term = state.values.get(slot);
        let is_plain = |other: Slot| block.flagged_phis.iter().all(|flagged| flagged.0 != other);
        let has_plain_twin = block.phis.iter().any(|phi| state.values.get(phi.0) == term && is_plain(phi.0));
        if self.pair.second.slots.contains(&slot) {
            self.terms.formulas.spend(state.weight());
            self.latitudes.second_flagged.push((state.clone(), term, operation));
        } else if !has_plain_twin || self.terms.literal(term).is_some() {
            // Nothing would tell the uses of the two phis apart.
            self.latitudes.first_flagged.insert((term, operation));
        }
    }

    fn was_flagged(&self, term: Term, operation: u32, depth: u32) -> bool {
        self.latitudes.first_flagged.contains(&(term, operation))
            || self.terms.literal(term) == Some(&Literal::Poison)
            || matches!(&self.terms.info(term).node, Node::Choice(arms)
                if depth > 0 && arms.iter().all(|arm| self.was_flagged(arm.1, operation, depth - 1)))
    }

    /// A phi of the second version may only promise of a value what one of the first has.
    pub(super) fn check_flagged_phis(&mut self) {
        for (state, term, operation) in std::mem::take(&mut self.latitudes.second_flagged) {
            if !self.was_flagged(term, operation, 3) {
                let block = &self.pair.second.blocks[state.position.second.block].name;
                self.fail(&state, format!("a phi after {block} promises what the first version does not"));
            }
        }
    }
}
