//! The slots that nothing is going to read. A summary drops them, or in a long row of joins each would differ again at every one.
//!
//! A wrong answer is sound, since a slot without a value equals nothing.

use super::state::Position;
use crate::verify::program::{Argument, Exit, Pair, Program, Slot};

#[derive(Default)]
pub struct Lifetimes {
    /// For each slot, the last block of its version in which it may still be wanted.
    ends: Vec<usize>,
    first_slots: std::ops::Range<Slot>,
}

/// For each block, the last one of the outermost loop around it, or else itself.
fn loop_ends(program: &Program) -> Vec<usize> {
    let mut outermost: Vec<usize> = Vec::new();
    for block in 0..program.blocks.len() {
        let around =
            if program.loops.is_header(block) { program.loops.parent[block] } else { program.loops.innermost[block] };
        outermost.push(around.map_or(block, |header| outermost[header]));
    }
    let mut last = vec![0; outermost.len()];
    outermost.iter().enumerate().for_each(|(block, &header)| last[header] = block);
    outermost.into_iter().map(|header| last[header]).collect()
}

impl Lifetimes {
    pub fn new(pair: &Pair) -> Self {
        let mut ends = vec![0; pair.first.slots.end];
        ends[..pair.second.slots.start].fill(usize::MAX);
        for program in [&pair.first, &pair.second] {
            let (loop_ends, has_knots) = (loop_ends(program), program.is_irreducible.contains(&true));
            for (index, block) in program.blocks.iter().enumerate() {
                // What a loop reads from before it is wanted on every trip.
                let start = program.loops.innermost[index].map_or(0, |header| program.blocks[header].slots.start);
                let key =
                    if let Exit::Switch(key, _) | Exit::Return(Some(key)) = &block.exit { Some(key) } else { None };
                let read = block.code.iter().flat_map(|own| own.arguments.iter().chain(&own.trips));
                for argument in read.chain(block.edges.iter().flat_map(|edge| &edge.arguments)).chain(key) {
                    if let Argument::Slot(slot) = *argument {
                        ends[slot] = ends[slot].max(if slot < start || has_knots { loop_ends[index] } else { index });
                    }
                }
            }
        }
        Lifetimes { ends, first_slots: pair.first.slots.clone() }
    }

    pub fn is_dead(&self, slot: Slot, position: Position) -> bool {
        self.ends[slot] < if self.first_slots.contains(&slot) { position.first.block } else { position.second.block }
    }
}
