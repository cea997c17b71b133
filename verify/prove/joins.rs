//! Keeps the second version from running past a join that the first has yet to come to.
//!
//! Beyond a join it would compute on the values of one path, and the first version on the merged ones, and the terms
//! would be hard to tell equal. A join's counterpart is guessed from the operations that it starts with. A wrong guess
//! only delays the second version.

use hashbrown::HashMap;

use crate::verify::program::{Pair, Program};

/// The first operations of a block at which paths join, other than a loop header.
fn opening(pair: &Pair, program: &Program, block: usize) -> Option<[u32; 3]> {
    let (own, mut opening) = (&program.blocks[block], [u32::MAX; 3]);
    for (place, instruction) in opening.iter_mut().zip(&own.code) {
        let operation = &pair.vocabulary.operations[instruction.operation];
        // A comparison may have been inverted.
        *place = if instruction.sort.bits() == Some(1) { operation.opcode as u32 } else { operation.identity + 256 };
    }
    (own.sources > 1 && !own.code.is_empty() && !program.loops.is_header(block)).then_some(opening)
}

pub struct Joins {
    /// For each block of the second version, its place among `lists`.
    kinds: Vec<Option<usize>>,
    /// The joins of the first version that start alike, in order.
    lists: Vec<Vec<usize>>,
}

impl Joins {
    pub fn new(pair: &Pair) -> Self {
        let (mut places, mut lists) = (HashMap::new(), Vec::new());
        for block in 0..pair.first.blocks.len() {
            if let Some(opening) = opening(pair, &pair.first, block) {
                let place = *places.entry(opening).or_insert(lists.len());
                lists.resize(lists.len().max(place + 1), Vec::new());
                lists[place].push(block);
            }
        }
        let kind = |block: usize| places.get(&opening(pair, &pair.second, block)?).copied();
        Joins { kinds: (0..pair.second.blocks.len()).map(kind).collect(), lists }
    }

    /// The block of the first version, after `first`, until which the second waits at its block `second`; or 0.
    pub fn awaited(&self, first: usize, second: usize) -> usize {
        let list = self.kinds[second].map_or(&[][..], |kind| &self.lists[kind]);
        list.get(list.partition_point(|&join| join <= first)).copied().unwrap_or(0)
    }
}
