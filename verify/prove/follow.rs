//! Moves the second version on, for as far as the facts of a path decide its way.

use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::lockstep::Role;
use super::state::{Point, State};
use super::terms::{Node, Term};
use super::{CANDIDATES, Prover, steps};
use crate::frontend::ir::Opcode;
use crate::verify::program::{Block, Edge, Exit, Instruction};
use crate::verify::vocabulary::{Kind, Sort};

/// How often one pass may fork at a branch that only the second version has.
const FORKS: usize = 64;

/// Why the second version cannot go on.
#[derive(PartialEq)]
pub enum Halt {
    Header,
    Join,
    Guarded,
    Event,
    Undecided,
    End,
}

impl Prover<'_> {
    /// A flag that may be `undef` elsewhere is a constant where the first version has branched on it.
    fn settled(&mut self, facts: &Facts, term: Term) -> Term {
        if self.terms.info(term).sort != Sort::BOOL || !self.terms.info(term).is_unsteady {
            return term;
        }
        let (is_steady, truths) = (self.terms.steadiness(term), self.terms.truth(term));
        let is_known = |&side: &usize| {
            [is_steady, truths[side]].iter().all(|&fact| self.terms.entails(facts, fact, Effort::Diagrams))
        };
        [0, 1].into_iter().find(is_known).map_or(term, |side| self.terms.constant(self.pair.truths[side]))
    }

    /// The second version goes round the loop of `header`. The first has to be in a loop that promises as much.
    fn check_promises(&mut self, state: &State, header: &Block) {
        let (first, at) = (&self.pair.first, state.position.first.block);
        for promise in &header.promises {
            // If loops have been merged, a trip of an outer one is no longer what it was.
            let depth = if promise.is_of_trips && self.is_reshaped { 1 } else { usize::MAX };
            if !first.loops.around(at).take(depth).any(|own| first.blocks[own].promises.contains(promise)) {
                self.fail(
                    state,
                    format!("the loop of {} promises `{}`, and this one does not", header.name, promise.name),
                );
            }
        }
    }

    fn take_second(&mut self, state: &mut State, edge: &Edge) {
        self.take(state, edge, &self.pair.second.blocks[edge.to]);
        if edge.to > state.position.second.block {
            self.start_count(state, edge.to);
        } else {
            self.check_promises(state, &self.pair.second.blocks[edge.to]);
        }
        // A selector that a select has set is a constant on this path, and should not carry that select into a merge.
        // In lockstep it is one already.
        if !self.tactic.flows {
            for &(phi, _) in &self.pair.second.blocks[edge.to].phis {
                let arm = self.terms.chosen(&state.facts, state.values.get(phi));
                state.values.set(phi, self.settled(&state.facts, arm));
            }
        }
        state.position.second = Point { block: edge.to, index: 0 };
        state.position.is_waiting = self.pair.second.loops.is_header(edge.to)
            && !(self.tactic.dispatches && steps::is_dispatch(self.pair, edge.to));
        state.has_moved = true;
        state.awaited = (0, 0);
    }

    /// What the first version got from a guarded operation that covers this one of the second.
    fn covered(&mut self, state: &mut State, instruction: &Instruction, effort: Effort) -> Option<Term> {
        let (own, operation) = (self.compute(state, instruction), self.terms.operation(instruction.operation));
        let (vocabulary, done) = (&self.pair.vocabulary, &state.done);
        self.terms.formulas.spend(done.len() / 64);
        let alike = || (0..done.len()).filter(|&at| vocabulary.operations[done[at].operation].covers(operation, true));
        // If the second version has fallen behind, it is most likely at the oldest one that it has not done.
        let mut likely =
            alike().filter(|&at| !done[at].is_matched).take(CANDIDATES).chain(alike().rev().take(CANDIDATES));
        let at = alike().rfind(|&at| done[at].result == own).or_else(|| {
            likely.find(|&at| self.terms.are_operands_refined(&state.facts, done[at].result, own, effort))
        })?;
        drop(likely);
        state.done[at].is_matched = true;
        Some(state.done[at].result)
    }

    /// Moves the second version on as far as it can go. It may pass `idle_trips` headers more than it is owed.
    pub(super) fn follow(&mut self, state: &mut State, mut idle_trips: usize, effort: Effort) -> Halt {
        let pair = self.pair;
        while self.terms.formulas.spend(1) {
            if state.position.is_waiting && !std::mem::take(&mut state.position.is_owed_a_trip) {
                let Some(left) = idle_trips.checked_sub(1) else { return Halt::Header };
                idle_trips = left;
            }
            state.position.is_waiting = false;
            let block = &pair.second.blocks[state.position.second.block];
            while let Some(instruction) = block.code.get(state.position.second.index) {
                if state.awaited.0 != instruction.slot {
                    state.awaited = (
                        instruction.slot,
                        self.joins
                            .as_ref()
                            .and_then(|joins| joins.awaited(state.position.first.block, instruction.slot))
                            .unwrap_or(0),
                    );
                }
                // It must not fall behind, or a merge may lose what the first version has done.
                if state.position.first.block < state.awaited.1
                    && !state.is_urged
                    && state.done.last().is_none_or(|done| done.is_matched)
                {
                    return Halt::Join;
                }
                let role = if self.tactic.flows { self.role(state, instruction) } else { Role::Owed };
                if role == Role::Upcoming {
                    return Halt::Join;
                }
                let term = match pair.kind(instruction) {
                    Kind::Event => return Halt::Event,
                    Kind::Guarded if let Some(term) = self.covered(state, instruction, effort) => term,
                    Kind::Guarded => return Halt::Guarded,
                    Kind::Pure if instruction.is_added_ballot => self.ballot(state, instruction),
                    Kind::Pure if role == Role::Own => {
                        let term = self.compute(state, instruction);
                        self.terms.chosen(&state.facts, term)
                    }
                    Kind::Pure => self.compute(state, instruction),
                };
                if let (Opcode::Select, Node::Choice(arms)) =
                    (self.terms.operation(instruction.operation).opcode, &self.terms.info(term).node)
                {
                    self.selects.entry(arms.iter().map(|arm| arm.1).collect()).or_default().push(term);
                }
                state.values.set(instruction.slot, term);
                state.position.second.index += 1;
            }
            if block.edges.is_empty() {
                return Halt::End;
            }
            if self.tactic.flows && self.branches_ahead(state, block) {
                return Halt::Join;
            }
            if let Exit::Switch(key, sort) = block.exit
                && sort != Sort::BOOL
            {
                let key = self.value(state, key);
                let is_steady = self.terms.steadiness(key);
                if !self.terms.entails(&state.facts, is_steady, Effort::Diagrams) {
                    return Halt::Undecided;
                }
            }
            let mut conditions = self.conditions(state, block).into_iter().zip(&block.edges).collect::<Vec<_>>();
            conditions.retain(|&(condition, _)| self.terms.is_possible(&state.facts, condition, Effort::Diagrams));
            let effort = if conditions.len() > 8 {
                Effort::Diagrams
            } else if effort == Effort::Solver
                && !(self.is_searching() && block.edges.iter().any(|own| own.to <= state.position.second.block))
            {
                Effort::Equalities
            } else {
                effort
            };
            match conditions.into_iter().find(|&(condition, _)| self.terms.entails(&state.facts, condition, effort)) {
                Some((_, edge)) => self.take_second(state, edge),
                None => return Halt::Undecided,
            }
        }
        Halt::End
    }

    /// A branch on `undef` is undefined behaviour, like one on poison.
    pub(super) fn is_on_undef(&mut self, state: &State, block: &Block) -> bool {
        let Exit::Switch(key, _) = block.exit else { return false };
        let key = self.value(state, key);
        self.terms.info(key).is_unsteady
    }

    /// The state after the second version has taken an edge on this condition, if it can.
    pub(super) fn way(&mut self, state: &State, condition: Formula, edge: &Edge, effort: Effort) -> Option<State> {
        if !self.terms.is_possible(&state.facts, condition, effort) {
            return None;
        }
        let mut next = State { facts: self.terms.assume(&state.facts, condition), ..state.clone() };
        self.terms.formulas.spend(next.weight());
        self.take_second(&mut next, edge);
        Some(next)
    }

    /// Forks the path at a branch of the second version that the first has not decided.
    pub(super) fn fork_second(&mut self, state: &State, work: &mut Vec<State>) {
        let block = &self.pair.second.blocks[state.position.second.block];
        // Forks of this kind are not merged again, so a wrong guess would lead to very many.
        self.forks += 1;
        if self.has_learnt || self.forks > FORKS || self.is_on_undef(state, block) {
            return self.fail(state, format!("the branch of the second version in {} is not decided", block.name));
        }
        let (mut on_poison, effort) = (
            Formula::TRUE,
            if self.is_thorough && self.forks <= FORKS / 8 { Effort::Solver } else { Effort::Equalities },
        );
        for (condition, edge) in self.conditions(state, block).into_iter().zip(&block.edges) {
            on_poison = self.terms.formulas.without(on_poison, condition);
            work.extend(self.way(state, condition, edge, effort));
        }
        self.fail_if(state, on_poison, format!("the second version may branch on poison in {}", block.name));
    }
}
