//! Keeps the second version from running past a join that the first has yet to come to.
//!
//! Beyond a join it would compute on the values of one path, and the first version on the merged ones, and the terms
//! would be hard to tell equal. A join's counterpart is guessed from the operations that it starts with, and from
//! the number of loops around it. A wrong guess only delays the second version.

use std::hash::BuildHasher;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use crate::verify::program::{Argument, Block, Exit, Instruction, Pair, Slot};

const OPENING: usize = 3;

/// What is likely to stay of an instruction: its operation and its constants. A comparison may be inverted.
fn look(pair: &Pair, instruction: &Instruction) -> u64 {
    let operation = &pair.vocabulary.operations[instruction.operation];
    let what = if instruction.sort.bits() == Some(1) { operation.opcode as u32 } else { operation.identity + 256 };
    let constants = instruction
        .arguments
        .iter()
        .filter_map(|own| if let Argument::Constant(number) = own { Some(number) } else { None });
    constants.fold(FxBuildHasher.hash_one((what, operation.operands.first())), |sum, number| {
        FxBuildHasher.hash_one((sum, number))
    })
}

/// The looks of the first one, two and three instructions.
fn openings(looks: &[u64]) -> impl DoubleEndedIterator<Item = u64> {
    (1..=looks.len().min(OPENING)).map(|length| FxBuildHasher.hash_one(&looks[..length]))
}

pub struct Joins {
    /// For each slot of the second version, its place among `lists`.
    kinds: Vec<Option<usize>>,
    /// The joins of the first version that start alike, in order.
    lists: Vec<Vec<usize>>,
}

impl Joins {
    pub fn new(pair: &Pair) -> Self {
        let looks = |code: &[Instruction]| code.iter().map(|own| look(pair, own)).collect::<Vec<u64>>();
        let (mut places, mut lists) = (HashMap::new(), Vec::new());
        for (index, block) in pair
            .first
            .blocks
            .iter()
            .enumerate()
            .filter(|(index, block)| block.sources > 1 && !pair.first.loops.is_header(*index))
        {
            if let Some(opening) = openings(&looks(&block.code[..block.code.len().min(OPENING)])).next_back() {
                let place = *places.entry((opening, pair.first.loops.around(index).count())).or_insert(lists.len());
                lists.resize(lists.len().max(place + 1), Vec::new());
                lists[place].push(index);
            }
        }
        let mut kinds = vec![None; pair.second.slots.end];
        // After structuring, lanes meet in a flow block, which only tests a selector, and the join's code comes behind it.
        let (blocks, is_join) = (&pair.second.blocks, |block: &&Block| block.sources > 1);
        let flows = blocks.iter().filter(is_join).filter(|block| block.code.len() <= 1);
        let behind = flows.flat_map(|flow| &flow.edges).map(|edge| &blocks[edge.to]);
        // To wait before a test of a flag would merge paths that go different ways.
        let tests_flag = |block: &Block| matches!(block.exit, Exit::Switch(Argument::Slot(key), _) if block.phis.iter().any(|phi| phi.0 == key));
        for block in
            blocks.iter().filter(is_join).chain(behind).filter(|block| !block.code.is_empty() && !tests_flag(block))
        {
            let looks = looks(&block.code[..block.code.len().min(OPENING)]);
            let depth = pair.second.loops.around(pair.second.block_of(block.code[0].slot)).count();
            kinds[block.code[0].slot] =
                openings(&looks).rev().find_map(|opening| places.get(&(opening, depth))).copied();
        }
        Joins { kinds, lists }
    }

    /// The block of the first version, after `first`, until which the second waits before one of its instructions.
    pub fn awaited(&self, first: usize, slot: Slot) -> Option<usize> {
        let list = &self.lists[self.kinds[slot]?];
        list.get(list.partition_point(|&join| join <= first)).copied()
    }
}
