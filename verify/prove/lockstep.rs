//! Brings the second version to a join of the first, and no further. Any place at which it stops is sound.
//!
//! A [summary](super::summaries) only keeps equalities between slots. So by a join, the second version has to have computed all that
//! the first has, and nothing that the first is about to. It goes through any flow blocks and headers of its own to get there.

use std::collections::VecDeque;

use super::facts::Effort;
use super::formulas::Formula;
use super::state::State;
use super::steps::MOST_FORKS;
use super::terms::{Node, Term};
use super::{Halt, IDLE_TRIPS, Prover};
use crate::verify::program::{Block, Exit, Instruction};
use crate::verify::vocabulary::{Kind, Sort};

/// How far the second version looks ahead in the first: so many instructions, in so many blocks.
const LOOKAHEAD: usize = 8;

/// What the first version computes, and what it branches on, on a stretch of its path.
#[derive(Clone, Default)]
pub struct Stretch {
    terms: VecDeque<Term>,
    keys: Vec<Term>,
}

impl Stretch {
    pub fn len(&self) -> usize {
        self.terms.len() + self.keys.len()
    }
}

/// What an instruction of the second version is to the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The first has computed the same since the last join.
    Owed,
    /// The first is about to.
    Upcoming,
    Own,
}

impl Prover<'_> {
    /// The first version has come to a join. Brings the second there too, by each way of a branch of its own.
    pub(super) fn catch_up(&mut self, state: State) {
        self.upcoming = self.look_ahead(&state);
        let (mut work, mut forks) = (vec![state], 0);
        while let Some(mut state) = work.pop() {
            if self.follow(&mut state, IDLE_TRIPS, Effort::Equalities) == Halt::Undecided
                && forks < MOST_FORKS
                && let Some(ways) = self.ways(&state)
            {
                forks += 1;
                work.extend(ways);
            } else {
                self.waiting.entry(state.position).or_default().push(State { owed: Stretch::default(), ..state });
            }
        }
        self.upcoming = Stretch::default();
    }

    /// The first version is about to run this instruction.
    pub(super) fn owe_instruction(&mut self, state: &mut State, instruction: &Instruction) {
        let term = self.likeness(state, instruction);
        state.owed.terms.push_back(term);
    }

    /// The first version is about to leave this block.
    pub(super) fn owe_branch(&mut self, state: &mut State, block: &Block) {
        if let Exit::Switch(key, _) = block.exit {
            let key = self.value(state, key);
            state.owed.keys.push(key);
        }
    }

    /// An instruction that was owed no longer is.
    pub(super) fn role(&mut self, state: &mut State, instruction: &Instruction) -> Role {
        let term = self.likeness(state, instruction);
        let owed = state.owed.terms.iter().position(|&own| self.is_like(own, term));
        self.terms.formulas.spend(owed.unwrap_or(state.owed.len()) / 64);
        if owed.and_then(|at| state.owed.terms.remove(at)).is_some() {
            return Role::Owed;
        }
        let is_upcoming = (0..self.upcoming.terms.len()).any(|at| self.is_like(self.upcoming.terms[at], term));
        if is_upcoming || self.tests_upcoming_key(state, term) { Role::Upcoming } else { Role::Own }
    }

    /// Whether the second version would pass the first by the branch that ends this block. If that was owed, it no longer is.
    pub(super) fn branches_ahead(&mut self, state: &mut State, block: &Block) -> bool {
        let Exit::Switch(key, _) = block.exit else { return false };
        let key = self.value(state, key);
        let owed = state.owed.keys.iter().position(|&own| self.is_like(own, key));
        owed.map(|at| state.owed.keys.remove(at)).is_none() && self.tests_upcoming_key(state, key)
    }

    /// An instruction's operation on its operands. It only serves to recognise the instruction, whose result may depend on more.
    fn likeness(&mut self, state: &State, instruction: &Instruction) -> Term {
        let arguments = self.arguments(state, instruction);
        self.terms.apply(instruction.operation, instruction.sort, arguments)
    }

    /// What the first version, at the start of a block, is about to do. It has the first key that is no constant.
    fn look_ahead(&mut self, state: &State) -> Stretch {
        let (pair, mut state, mut ahead) = (self.pair, state.clone(), Stretch::default());
        let mut block = &pair.first.blocks[state.position.first.block];
        for _ in 0..LOOKAHEAD {
            for own in &block.code {
                if pair.kind(own) != Kind::Pure || ahead.terms.len() == LOOKAHEAD {
                    return ahead;
                }
                let term = self.likeness(&state, own);
                state.values.set(own.slot, term);
                ahead.terms.push_back(term);
            }
            let conditions = self.conditions(&state, block);
            if let Exit::Switch(key, _) = block.exit
                && ahead.keys.is_empty()
                && !conditions.contains(&Formula::TRUE)
            {
                ahead.keys.push(self.value(&state, key));
            }
            let is_taken = |&own: &Formula| self.terms.entails(&state.facts, own, Effort::Diagrams);
            let Some(edge) = conditions.iter().position(is_taken).map(|taken| &block.edges[taken]) else { break };
            block = &pair.first.blocks[edge.to];
            self.pass_arguments(&mut state, edge, block);
        }
        ahead
    }

    /// Whether a term tests what the first version is about to branch on, and no branch on that is owed.
    fn tests_upcoming_key(&mut self, state: &State, term: Term) -> bool {
        self.upcoming.keys.first().copied().is_some_and(|key| self.tests(term, key))
            && !state.owed.keys.iter().any(|&key| self.tests(term, key))
    }

    /// Whether a term is a key, or a test of it such as a lowered switch has.
    fn tests(&mut self, term: Term, key: Term) -> bool {
        let info = self.terms.info(term);
        let is_of_key = matches!(&info.node, Node::Apply(_, operands) if operands.first() == Some(&key));
        info.sort == Sort::BOOL && is_of_key || self.is_like(key, term)
    }

    /// Whether two terms are one, or conditions on the same operands, or each other's opposite.
    fn is_like(&mut self, one: Term, two: Term) -> bool {
        let (own, theirs) = (self.terms.info(one), self.terms.info(two));
        if one == two || own.sort != Sort::BOOL || theirs.sort != Sort::BOOL {
            return one == two;
        }
        if matches!((&own.node, &theirs.node), (Node::Apply(_, own), Node::Apply(_, theirs)) if own == theirs) {
            return true;
        }
        let ([no, yes], theirs) = (self.terms.truth(one), self.terms.truth(two));
        ![no, yes].contains(&Formula::FALSE) && (theirs == [no, yes] || theirs == [yes, no])
    }
}
