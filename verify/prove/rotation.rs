//! Moves a loop's invariant from its header to where the versions are level, if the second has rotated the loop.
//!
//! The first version tests at the top of the loop, and the second at the bottom. So when the first comes round to its
//! header, the second is still at its test, and it only gets to its own header once the first has passed the test too.
//! The blocks that the first has then come to get the invariant. Any choice is sound: a cycle without one uses up the budget.

use super::Prover;
use super::facts::Effort;
use super::state::State;

/// How many blocks the test of a loop may take up.
const TEST_BLOCKS: usize = 12;

impl Prover<'_> {
    /// The blocks at which the second version has caught up, on each way from this header that stays in its loop.
    fn level_blocks(&mut self, state: &State) -> Option<Vec<usize>> {
        let first = &self.pair.first;
        let cut = state.position.first.block;
        let header = first.loops.innermost[cut]?;
        let (mut work, mut level) = (vec![state.clone()], Vec::new());
        for _ in 0..TEST_BLOCKS {
            let Some(mut state) = work.pop() else { break };
            self.run_block(&mut state, &mut Vec::new()).then_some(())?;
            for mut next in self.branch(&mut state) {
                let block = next.position.first.block;
                if !first.loops.contains(header, block) {
                    continue;
                }
                next.is_urged = true;
                self.follow(&mut next, 0, Effort::Equalities);
                match next.position.is_waiting {
                    true if block > cut => level.push(block),
                    _ if self.is_cut[block] => return None,
                    _ => work.push(next),
                }
            }
        }
        (work.is_empty() && !level.is_empty()).then_some(level)
    }

    /// The first version is at a header that it has been at before. Says whether the invariant has moved.
    pub(super) fn moves_invariant(&mut self, state: &State) -> bool {
        let header = state.position.first.block;
        let was_level = self.invariants.keys().any(|own| own.first.block == header && own.is_waiting);
        if state.position.is_waiting || !was_level {
            return false;
        }
        let failures = self.failures.len();
        let level = self.level_blocks(&State {
            position: super::Position { is_owed_a_trip: false, ..state.position },
            ..state.clone()
        });
        self.failures.truncate(failures);
        let Some(level) = level else { return false };
        self.is_cut[header] = false;
        level.into_iter().for_each(|block| self.is_cut[block] = true);
        self.lessons.clear();
        self.has_learnt = true;
        true
    }
}
