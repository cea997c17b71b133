//! The slots that nothing is going to read. A relation drops them, or in a long row of joins each would differ again at every one.

use crate::verify::checker::Position;
use crate::verify::program::{Block, Exit, Pair, Program, Slot};

pub struct Lifetimes {
    /// For each slot, the last block of its version in which it may still be wanted.
    ends: Vec<usize>,
}

/// For each block, the last one of the outermost loop around it, or else itself.
fn nest_ends(program: &Program) -> Vec<usize> {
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

fn read_in(block: &Block) -> impl Iterator<Item = Slot> {
    let key = if let Exit::Switch(key, _) | Exit::Return(Some(key)) = &block.exit { Some(key) } else { None };
    let read = block.code.iter().flat_map(|own| own.arguments.iter().chain(&own.trips).chain(&own.keys));
    read.chain(block.edges.iter().flat_map(|edge| &edge.arguments)).chain(key).filter_map(|own| own.slot())
}

impl Lifetimes {
    pub fn new(pair: &Pair) -> Self {
        let mut ends = vec![0; pair.first.slots.end];
        ends[..pair.second.slots.start].fill(usize::MAX);
        for program in [&pair.first, &pair.second] {
            let (nest_ends, has_knots) = (nest_ends(program), program.is_irreducible.contains(&true));
            for (index, block) in program.blocks.iter().enumerate() {
                // What a loop reads from before it is wanted on every trip.
                let start = program.loops.innermost[index].map_or(0, |header| program.blocks[header].slots.start);
                for slot in read_in(block) {
                    ends[slot] = ends[slot].max(if slot < start || has_knots { nest_ends[index] } else { index });
                }
            }
        }
        Lifetimes { ends }
    }

    /// Whether a slot is defined after where its version stands, so that its value is from an earlier trip.
    pub fn is_ahead(&self, pair: &Pair, slot: Slot, position: Position) -> bool {
        let (program, point) = if pair.second.slots.contains(&slot) {
            (&pair.second, position.second)
        } else {
            (&pair.first, position.first)
        };
        let block = &program.blocks[point.block];
        slot >= block.slots.end || block.code[point.index..].binary_search_by_key(&slot, |own| own.slot).is_ok()
    }

    pub fn is_dead(&self, pair: &Pair, slot: Slot, position: Position) -> bool {
        let point = if pair.second.slots.contains(&slot) { position.second } else { position.first };
        self.ends[slot] < point.block || self.is_ahead(pair, slot, position)
    }
}
