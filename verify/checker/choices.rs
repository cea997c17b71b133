//! Operations whose result is not a function of their operands.
//!
//! The second version may pick any result, and the first has to be able to match that. So each execution of a `freeze`
//! by the second version gets an unknown of its own, its *pick*. The first may use any pick, as often as it likes. If
//! it comes to its `freeze` earlier, it makes up the pick that the second is going to take. Likewise, the second version's
//! executions of an inexact operation on the same operands are told apart by an *ordinal*, and the first may give the result of any.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Checker, Point, Refusal, State, Values};
use crate::frontend::ir::Opcode;
use crate::verify::logic::{Arguments, Node, Term};
use crate::verify::program::{Instruction, Slot};
use crate::verify::vocabulary::{Literal, Sort};

/// How many picks a goal remembers.
const PICKS: usize = 32;

#[derive(Clone, Copy)]
pub struct Pick {
    pub operand: Term,
    value: Term,
    /// An execution of the second version has it, so no other one can.
    pub is_taken: bool,
    /// An execution of the first version has it.
    pub is_matched: bool,
}

impl Pick {
    /// The picks of several goals. One that is taken in any is taken.
    pub(super) fn united<'p>(picks: impl Iterator<Item = &'p Pick>) -> Vec<Pick> {
        let mut all: Vec<Pick> = picks.copied().collect();
        all.sort_unstable_by_key(|pick| (pick.value, !pick.is_taken));
        all.dedup_by_key(|pick| pick.value);
        all.split_off(all.len().saturating_sub(PICKS))
    }
}

/// An execution of an inexact operation, in any goal.
#[derive(Clone, Copy, PartialEq)]
pub struct Execution {
    pub slot: Slot,
    pub result: Term,
    /// What tells it from other executions on the same operands. The first of no family has none.
    ordinal: Option<Term>,
}

#[derive(Default)]
pub struct Latitudes {
    /// By the operation on its operands.
    executions: HashMap<Term, SmallVec<[Execution; 2]>>,
    ordinals: Vec<Term>,
    of_families: HashMap<u32, Term>,
}

/// The values that have gone through a phi with promises, each with the operation that has those.
#[derive(Clone, Default)]
pub struct FlaggedPhis {
    first: rpds::RedBlackTreeSet<(Term, u32)>,
    second: rpds::List<(Point, Term, u32)>,
}

impl Checker<'_> {
    pub(super) fn freeze(&mut self, state: &mut State, own: &Instruction, operand: Term, hint: Option<usize>) -> Term {
        if self.terms.info(operand).value.is_some() {
            return operand;
        }
        let is_second = self.pair.second.slots.contains(&own.slot);
        let mut fits = |pick: &Pick| self.terms.are_same(&state.facts, pick.operand, operand);
        // The second takes the picks in their order, or its own could be foretold in one way on one path, and otherwise on another.
        let found = match is_second {
            true => state.picks.iter().position(|pick| !pick.is_taken && fits(pick)),
            false => hint.filter(|&at| state.picks.get(at).is_some_and(fits)),
        };
        let at = found.unwrap_or_else(|| {
            state.picks.drain(..state.picks.len().saturating_sub(PICKS));
            let value = self.terms.unknown(Sort::OPAQUE);
            state.picks.push(Pick { operand, value, is_taken: false, is_matched: false });
            state.picks.len() - 1
        });
        let pick = &mut state.picks[at];
        *(if is_second { &mut pick.is_taken } else { &mut pick.is_matched }) = true;
        self.terms.apply(own.operation, own.sort, [pick.operand, pick.value].into_iter().collect())
    }

    /// The operation on its operands, whether those are frozen or not.
    fn computation(&mut self, own: &Instruction, arguments: &Arguments) -> Term {
        let thawed = |&term: &Term| match &self.terms.info(term).node {
            Node::Apply(operation, inner) if self.terms.operation(*operation).opcode == Opcode::Freeze => inner[0],
            _ => term,
        };
        self.terms.apply(own.operation, own.sort, arguments.iter().map(thawed).collect())
    }

    /// The executions so far of an inexact operation on these operands, by either version.
    pub fn executions(&mut self, own: &Instruction, arguments: &Arguments) -> &[Execution] {
        let computation = self.computation(own, arguments);
        self.latitudes.executions.get(&computation).map_or(&[], |known| known)
    }

    /// The first version gives the result of the execution that the hint names. Without one, a version gives a result that none of its
    /// other slots holds.
    pub(super) fn inexact(
        &mut self,
        values: &Values,
        own: &Instruction,
        arguments: Arguments,
        hint: Option<usize>,
    ) -> Term {
        let slots = &self.pair.second.slots;
        let (is_second, known) =
            (slots.contains(&own.slot), SmallVec::<[Execution; 2]>::from(self.executions(own, &arguments)));
        if let Some(model) = hint.and_then(|at| known.get(at)).filter(|_| !is_second) {
            return self.result(own, arguments, model.ordinal);
        }
        let is_held = |other: &&Execution| {
            slots.contains(&other.slot) == is_second && other.slot != own.slot && values.get(other.slot) == other.result
        };
        let taken: SmallVec<[Option<Term>; 2]> = known.iter().filter(is_held).map(|other| other.ordinal).collect();
        while self.latitudes.ordinals.len() < taken.len() {
            self.latitudes.ordinals.push(self.terms.unknown(Sort::OPAQUE));
        }
        let usual = self.usual_ordinal(own.slot);
        let mut ordinals = [usual].into_iter().chain(self.latitudes.ordinals.iter().copied().map(Some));
        let ordinal = ordinals.find(|own| !taken.contains(own)).flatten();
        self.result(own, arguments, ordinal)
    }

    pub(super) fn usual_ordinal(&mut self, slot: Slot) -> Option<Term> {
        let family = *self.preamble.families.get(slot).filter(|&&family| family > 0)?;
        Some(*self.latitudes.of_families.entry(family).or_insert_with(|| self.terms.unknown(Sort::OPAQUE)))
    }

    pub(super) fn result(&mut self, own: &Instruction, mut arguments: Arguments, ordinal: Option<Term>) -> Term {
        let computation = self.computation(own, &arguments);
        arguments.extend(ordinal);
        let execution =
            Execution { slot: own.slot, result: self.terms.apply(own.operation, own.sort, arguments), ordinal };
        let known = self.latitudes.executions.entry(computation).or_default();
        self.terms.formulas.spend(known.len() / 4);
        if !known.contains(&execution) {
            known.push(execution);
        }
        execution.result
    }

    /// The ordinal in the result that an inexact instruction has given, unless that is its usual one.
    pub fn ordinal(&mut self, values: &Values, slot: Slot) -> Option<Term> {
        let own = self.pair.instruction(slot).filter(|own| self.terms.operation(own.operation).has_latitude())?;
        let Node::Apply(_, arguments) = &self.terms.info(values.get(slot)).node else { return None };
        arguments.get(own.arguments.len()).copied().filter(|&own| Some(own) != self.usual_ordinal(slot))
    }

    pub(super) fn note_flagged_phis_of_first(&mut self, state: &State) {
        let block = &self.pair.first.blocks[state.position.first.block];
        let is_plain = |slot: Slot| block.flagged_phis.iter().all(|flagged| flagged.0 != slot);
        for &(slot, operation) in &block.flagged_phis {
            let term = state.values.get(slot);
            // Nothing would tell the uses of the two phis apart.
            let has_plain_twin = block.phis.iter().any(|phi| state.values.get(phi.0) == term && is_plain(phi.0));
            if !has_plain_twin || self.terms.literal(term).is_some() {
                self.ledger.flagged.first.insert_mut((term, operation));
            }
        }
    }

    pub(super) fn note_flagged_phis_of_second(&mut self, state: &State) {
        for &(slot, operation) in &self.pair.second.blocks[state.position.second.block].flagged_phis {
            self.ledger.flagged.second.push_front_mut((state.position.first, state.values.get(slot), operation));
        }
    }

    fn was_flagged(&self, term: Term, operation: u32, depth: u32) -> bool {
        self.ledger.flagged.first.contains(&(term, operation))
            || self.terms.literal(term) == Some(&Literal::Poison)
            || matches!(&self.terms.info(term).node, Node::Choice(arms)
                if depth > 0 && arms.iter().all(|arm| self.was_flagged(arm.1, operation, depth - 1)))
    }

    /// A phi of the second version may only promise of a value what one of the first has.
    pub(super) fn check_flagged_phis(&self) -> Result<(), Refusal> {
        let reason = "a phi of the second version promises what the first version does not";
        match self.ledger.flagged.second.iter().filter(|own| !self.was_flagged(own.1, own.2, 3)).last() {
            Some(&(point, ..)) => Err(Refusal { point, rule: "decide", reason: reason.to_owned() }),
            None => Ok(()),
        }
    }
}
