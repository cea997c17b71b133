//! Puts off a merge at a join whose branch each path decides by itself.
//!
//! A merge would forget which values go with which outcome, and the second version may have threaded these jumps past the
//! branch. So the paths go through the block one by one, and meet after it. Any choice is sound.

use super::Prover;
use super::facts::Effort;
use super::state::State;
use crate::verify::program::Exit;
use crate::verify::vocabulary::Kind;

/// The most instructions in a block that each path goes through alone.
const LARGEST_BLOCK: usize = 8;

impl Prover<'_> {
    /// Whether the path, at the start of a block of pure code, can only leave it by one edge.
    fn decides(&mut self, state: &State) -> bool {
        let (mut state, block) = (state.clone(), &self.pair.first.blocks[state.position.first.block]);
        for own in &block.code {
            let arguments = self.arguments(&state, own);
            state.values.set(own.slot, self.terms.apply(own.operation, own.sort, arguments));
        }
        let conditions = self.conditions(&state, block).into_iter();
        conditions.filter(|&own| self.terms.is_possible(&state.facts, own, Effort::Diagrams)).count() <= 1
    }

    /// Says whether it has moved the states on.
    pub(super) fn threads(&mut self, states: &mut Vec<State>) -> bool {
        let (pair, index) = (self.pair, states[0].position.first.block);
        let block = &pair.first.blocks[index];
        let is_small = block.code.len() <= LARGEST_BLOCK && block.code.iter().all(|own| pair.kind(own) == Kind::Pure);
        let may_thread = states.len() > 1 && !self.is_cut[index] && is_small && matches!(block.exit, Exit::Switch(..));
        if !may_thread || block.phis.is_empty() || !states.iter().all(|state| self.decides(state)) {
            return false;
        }
        for mut state in states.drain(..) {
            if self.run_block(&mut state, &mut Vec::new()) {
                self.branch(&mut state).into_iter().for_each(|next| self.wait(next));
            }
        }
        true
    }
}
