//! Predecessors, reverse postorder and dominance.

use index_vec::IndexVec;

use super::dominators::{self, NONE};
use crate::frontend::ir::{BlockId, Body};

pub type PerBlock<T> = IndexVec<BlockId, T>;

pub fn per_block<T: Clone>(body: &Body, initial: T) -> PerBlock<T> {
    IndexVec::from_vec(vec![initial; body.blocks.len()])
}

/// An edge, as its source block and its position in that block's terminator.
pub type Source = (BlockId, u32);

#[derive(Clone)]
pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's position in `order`.
    pub rank: PerBlock<u32>,
    idom: Vec<u32>,
    /// Where each block's subtree starts and ends in a preorder of the dominator tree.
    subtree: PerBlock<(u32, u32)>,
    sources: Vec<Source>,
    starts: Vec<u32>,
    reachable_sources: PerBlock<u32>,
}

impl Cfg {
    /// In its order, the first arm of a branch comes before the second.
    pub fn new(body: &Body) -> Self {
        Self::ordered(body, false)
    }

    pub fn ordered(body: &Body, is_last_arm_first: bool) -> Self {
        let mut starts = vec![0u32; body.blocks.len() + 2];
        body.blocks.iter().flat_map(|block| block.successors()).for_each(|to| starts[to.index() + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut sources = vec![(BlockId::ENTRY, 0); starts[starts.len() - 1] as usize];
        for (id, block) in body.blocks.iter_enumerated() {
            for (index, to) in block.successors().enumerate() {
                sources[starts[to.index() + 1] as usize] = (id, index as u32);
                starts[to.index() + 1] += 1;
            }
        }
        let range = |block: usize| starts[block] as usize..starts[block + 1] as usize;
        let successor = |block: u32, n: usize| {
            let mut edges = body.blocks.raw[block as usize].terminator.edges.iter();
            Some(if is_last_arm_first { edges.nth(n) } else { edges.nth_back(n) }?.to.raw())
        };
        let tree = dominators::tree(body.blocks.len(), 0, successor, |block| {
            sources[range(block as usize)].iter().map(|source| source.0.raw())
        });

        let order: Vec<BlockId> = tree.order.into_iter().map(BlockId::from_raw).collect();
        let mut rank = per_block(body, NONE);
        order.iter().enumerate().for_each(|(position, &block)| rank[block] = position as u32);
        let mut reachable_sources: PerBlock<u32> =
            (0..body.blocks.len()).map(|block| range(block).len() as u32).collect();
        if order.len() < body.blocks.len() {
            for block in body.blocks.indices() {
                let own = &mut sources[range(block.index())];
                own.sort_by_key(|source| rank[source.0] == NONE);
                reachable_sources[block] = own.partition_point(|source| rank[source.0] != NONE) as u32;
            }
        }
        let mut sizes = per_block(body, 1u32);
        order[1..].iter().rev().for_each(|&block| sizes[tree.parent[block.index()] as usize] += sizes[block]);
        let mut subtree = per_block(body, (NONE, 0));
        subtree[BlockId::ENTRY] = (0, 1);
        for &block in &order[1..] {
            let parent = &mut subtree[tree.parent[block.index()] as usize];
            let start = parent.1;
            parent.1 += sizes[block];
            subtree[block] = (start, start + 1);
        }
        Cfg { order, rank, idom: tree.parent, subtree, sources, starts, reachable_sources }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank[block] != NONE
    }

    pub fn all_sources(&self, block: BlockId) -> &[Source] {
        &self.sources[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The edges into `block` from reachable blocks.
    pub fn sources(&self, block: BlockId) -> &[Source] {
        &self.all_sources(block)[..self.reachable_sources[block] as usize]
    }

    /// Those that are not the back edges of a loop that `block` heads.
    pub fn entries(&self, block: BlockId) -> impl Iterator<Item = Source> {
        self.sources(block).iter().copied().filter(move |source| !self.dominates(block, source.0))
    }

    pub fn latches(&self, block: BlockId) -> impl Iterator<Item = Source> {
        self.sources(block).iter().copied().filter(move |source| self.dominates(block, source.0))
    }

    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        Some(self.idom[block.index()]).filter(|&parent| parent != NONE).map(BlockId::from_raw)
    }

    /// A block dominates itself. Nothing dominates an unreachable block.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        (self.subtree[above].0..self.subtree[above].1).contains(&self.subtree[below].0)
    }

    /// A block's position in a preorder of the dominator tree.
    pub fn preorder(&self, block: BlockId) -> u32 {
        self.subtree[block].0
    }

    pub fn is_reducible(&self) -> bool {
        self.order.iter().all(|&block| self.entries(block).all(|source| self.rank[source.0] < self.rank[block]))
    }
}
