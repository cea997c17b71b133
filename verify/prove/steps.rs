//! Brings the versions level at a loop header of the first, when their loops do not correspond trip for trip.
//!
//! Everything here only chooses where invariants are made. Any choice is sound.
//!
//! - *Unswitched* loops, and those that a ballot schedules: the second version is held up by a branch that the first
//!   does not have. It takes each way, and each gets an invariant of its own.
//! - *Merged* loops: the second version goes round its outer loop, only to come back to the inner one. It does that now.
//! - *Peeled* loops: the second version is not in its loop yet, so the first keeps its values as they are. Or it has run
//!   through a peeled trip that has no events, and the first has to catch up.
//! - *Unrolled* loops: the second version has no loop, so the first takes its trips one by one.

use super::facts::Effort;
use super::formulas::Formula;
use super::state::{Position, State};
use super::{Halt, Prover};
use crate::frontend::ir::Opcode;
use crate::verify::program::{Argument, Exit, Instruction, Pair, Program};
use crate::verify::vocabulary::Sort;

/// The most trips in a row that go without an invariant.
const MOST_UNROLLED: u32 = 256;
/// The most trips that the first version takes to catch up.
const MOST_PEELED: u32 = 8;
/// The most branches of its own that the second version takes on the way to one header.
pub const MOST_FORKS: usize = 16;

fn depth(program: &Program, block: usize) -> usize {
    program.loops.around(block).count()
}

fn loops(program: &Program) -> usize {
    (0..program.blocks.len()).filter(|&block| program.loops.is_header(block)).count()
}

/// Whether the second version has a ballot of its own.
fn is_scheduled(pair: &Pair) -> bool {
    pair.second.instructions().any(|own| own.is_added_ballot)
}

/// Whether the loops are unlikely to be in step.
pub fn is_reshaped(pair: &Pair) -> bool {
    let freezes = |program: &Program| {
        program.instructions().filter(|own| pair.vocabulary.operations[own.operation].opcode == Opcode::Freeze).count()
    };
    // Structuring an irreducible cycle changes the number of loops too. Unswitching also adds a `freeze`.
    let is_told_by_count = !pair.first.is_irreducible.contains(&true) || freezes(&pair.second) > freezes(&pair.first);
    is_scheduled(pair) || loops(&pair.first) != loops(&pair.second) && is_told_by_count
}

/// Whether a header of the second version only sends lanes on by a selector, to the entries of a cycle that was irreducible.
/// The first version has no such place, so the second does not wait there.
pub fn is_dispatch(pair: &Pair, header: usize) -> bool {
    let block = &pair.second.blocks[header];
    let is_phi = |argument: &Argument| block.phis.iter().any(|phi| Argument::Slot(phi.0) == *argument);
    let Exit::Switch(key, _) = block.exit else { return false };
    match &block.code[..] {
        [] => is_phi(&key),
        [test] => key == Argument::Slot(test.slot) && test.arguments.first().is_some_and(is_phi),
        _ => false,
    }
}

/// Whether the second version has more code, besides the flags and selects that structuring adds.
fn has_grown(pair: &Pair) -> bool {
    let counts = |own: &&Instruction| {
        own.sort != Sort::BOOL && pair.vocabulary.operations[own.operation].opcode != Opcode::Select
    };
    pair.second.instructions().filter(counts).count() > pair.first.instructions().filter(counts).count()
}

pub fn may_be_peeled(pair: &Pair) -> bool {
    loops(&pair.second) > 0 && has_grown(pair) && !is_scheduled(pair)
}

pub fn may_be_unrolled(pair: &Pair) -> bool {
    loops(&pair.second) < loops(&pair.first)
}

impl Prover<'_> {
    /// Whether the first version, at a header, has yet to take a trip that the second has before its loop.
    pub(super) fn is_behind(&self, state: &State) -> bool {
        if !self.tactic.catches_up {
            return false;
        } else if !state.position.is_waiting {
            return state.is_entering || (1..MOST_PEELED).contains(&state.unrolled) && self.lag(state.position) > 0;
        }
        let (own, theirs) = (
            &self.pair.first.blocks[state.position.first.block],
            &self.pair.second.blocks[state.position.second.block],
        );
        let starts: Vec<_> = own.phis.iter().map(|phi| state.values.get(phi.0)).collect();
        let others = theirs.phis.iter().filter(|phi| Some(phi.0) != theirs.trip);
        let (alike, unlike): (Vec<_>, Vec<_>) =
            others.map(|phi| state.values.get(phi.0)).partition(|start| starts.contains(start));
        state.is_entering && alike.len() <= unlike.len() && !unlike.is_empty()
    }

    /// Whether paths enter a loop that the second version has gone past, as it does where an unswitched test leaves at once.
    /// Each takes its trip alone, since a merge would forget which test that is.
    pub(super) fn is_past(&self, states: &[State]) -> bool {
        self.loops_alone(states[0].position) && states.iter().all(|state| state.is_entering)
    }

    /// Whether the first version, at a header, is in a loop for which the second has none.
    fn loops_alone(&self, position: Position) -> bool {
        self.tactic.is_out_of_step && !position.is_waiting && self.lag(position) > 0
    }

    /// In how many more loops the first version stands than the second.
    pub(super) fn lag(&self, position: Position) -> usize {
        depth(&self.pair.first, position.first.block).saturating_sub(depth(&self.pair.second, position.second.block))
    }

    /// Whether the first version, at a header, is to take a trip without an invariant: one that a constant counts.
    pub(super) fn is_unrolled(&self, state: &State) -> bool {
        let is_counted = |phi: &(usize, _)| self.terms.info(state.values.get(phi.0)).value.is_some();
        state.unrolled < MOST_UNROLLED
            && self.loops_alone(state.position)
            && self.pair.first.blocks[state.position.first.block].phis.iter().any(is_counted)
    }

    /// Each way on from the second version's branch, unless that may be on poison.
    pub(super) fn ways(&mut self, state: &State) -> Option<Vec<State>> {
        let block = &self.pair.second.blocks[state.position.second.block];
        let conditions = self.conditions(state, block);
        let any = conditions.iter().fold(Formula::FALSE, |any, &own| self.terms.formulas.or(any, own));
        if self.is_on_undef(state, block) || !self.terms.entails(&state.facts, any, Effort::Diagrams) {
            return None;
        }
        let edges = conditions.into_iter().zip(&block.edges);
        Some(edges.filter_map(|(condition, edge)| self.way(state, condition, edge, Effort::Equalities)).collect())
    }

    /// Each way on, if the second version stands at a selection on a frozen condition, which the first is unlikely to have.
    /// Left there, it would fall behind by whole joins, and their merges would forget the loads that it has yet to do.
    pub(super) fn ways_of_added_branch(&mut self, state: &State) -> Option<Vec<State>> {
        let (second, at) = (&self.pair.second, state.position.second);
        let block = &second.blocks[at.block];
        let Exit::Switch(Argument::Slot(key), _) = block.exit else { return None };
        let is_frozen = self.terms.operation(second.instruction(key)?.operation).opcode == Opcode::Freeze;
        if !is_frozen
            || at.index < block.code.len()
            || state.position.is_waiting
            || self.is_cut[state.position.first.block]
        {
            return None;
        }
        let mut states = self.ways(state)?;
        for state in &mut states {
            self.follow(state, 0, Effort::Newest);
        }
        Some(states)
    }

    /// The state at the header of an inner loop, if the second version comes to one from the header at which it waits.
    fn further_in(&mut self, state: &State) -> Option<State> {
        let mut next = Some(state).filter(|state| self.lag(state.position) > 0)?.clone();
        let halt = self.follow(&mut next, 1, Effort::Equalities);
        (halt == Halt::Header && self.lag(next.position) < self.lag(state.position)).then_some(next)
    }

    /// The first version has come to a header. Moves the second on, and lets the states wait there.
    pub(super) fn level(&mut self, state: State) {
        let (mut work, mut forks) = (vec![State { is_urged: true, ..state }], 0);
        while let Some(mut state) = work.pop() {
            let further = match self.follow(&mut state, 0, Effort::Equalities) {
                Halt::Undecided if forks < MOST_FORKS => self.ways(&state).inspect(|_| forks += 1),
                Halt::Header => self.further_in(&state).map(|next| vec![next]),
                _ => None,
            };
            match further {
                Some(states) => work.extend(states),
                None => self.waiting.entry(state.position).or_default().push(State { is_urged: false, ..state }),
            }
        }
    }
}
