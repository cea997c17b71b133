//! Whether a goal decides the next branch of the first version by itself.
//!
//! Then the second version has gone past that branch already. A merge or a cut would forget why, so the first catches up before.

use hashbrown::HashMap;

use super::Search;
use crate::verify::checker::State;
use crate::verify::logic::{Arguments, Effort, Term};
use crate::verify::program::{Argument, Exit, Slot};
use crate::verify::vocabulary::{Kind, Sort};

/// How many blocks ahead the branch may be, and how many instructions deep its key.
const BLOCKS: usize = 4;
const DEPTH: u32 = 5;

/// What the blocks ahead are going to assign.
#[derive(Default)]
struct Ahead {
    phis: HashMap<Slot, Argument>,
    blocks: Vec<usize>,
}

impl Search<'_> {
    fn foreseen(&mut self, state: &State, ahead: &Ahead, argument: Argument, depth: u32) -> Option<Term> {
        let first = &self.pair.first;
        let Some(slot) = argument.slot().filter(|&slot| ahead.blocks.contains(&first.block_of(slot))) else {
            return Some(self.checker.value(&state.values, argument));
        };
        match (ahead.phis.get(&slot), first.instruction(slot)) {
            (Some(&passed), _) => self.foreseen(state, ahead, passed, depth.checked_sub(1)?),
            (None, None) => Some(state.values.get(slot)),
            (None, Some(own)) => {
                let arguments =
                    own.arguments.iter().map(|&own| self.foreseen(state, ahead, own, depth.checked_sub(1)?));
                let arguments: Arguments = arguments.collect::<Option<_>>()?;
                Some(self.checker.terms().apply(own.operation, own.sort, arguments))
            }
        }
    }

    /// If the goal decides it, the key. That is a constant unless the facts decide it.
    pub(super) fn decided_key(&mut self, state: &State) -> Option<Term> {
        let (pair, mut ahead, mut index) = (self.pair, Ahead::default(), state.position.first.block);
        while state.position.first.index == 0 && ahead.blocks.len() < BLOCKS {
            let block = &pair.first.blocks[index];
            ahead.blocks.push(index);
            match block.exit {
                _ if block.code.iter().any(|own| pair.kind(own) != Kind::Pure) => break,
                Exit::Jump if block.edges[0].to > index => {
                    index = block.edges[0].to;
                    let phis = pair.first.blocks[index].phis.iter().map(|phi| phi.0);
                    ahead.phis.extend(phis.zip(block.edges[0].arguments.iter().copied()));
                }
                Exit::Switch(key, sort) if let Some(key) = self.foreseen(state, &ahead, key, DEPTH) => {
                    let terms = self.checker.terms();
                    let chosen = terms.chosen(&state.facts, key);
                    let is_decided = terms.info(chosen).value.is_some()
                        || sort == Sort::BOOL
                            && terms
                                .truth(chosen)
                                .iter()
                                .any(|&truth| !terms.is_possible(&state.facts, truth, Effort::Diagrams));
                    return is_decided.then_some(key);
                }
                _ => break,
            }
        }
        None
    }
}
