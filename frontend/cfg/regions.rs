//! The single-entry, single-exit regions that StructurizeCFG would leave alone as uniform.

use super::dominators::{self, NONE};
use super::graph::{Cfg, PerBlock, per_block};
use crate::frontend::ir::{BlockId, Body, Skipped};

#[derive(Clone, Default)]
struct Region {
    exit: Option<BlockId>,
    parent: usize,
    branches: usize,
    has_unmarked: bool,
    divergent: Option<BlockId>,
    /// Per test: a branch in a subregion that stays without a mark.
    below: [Option<BlockId>; 2],
}

const TOP: usize = 0;

fn frontiers(body: &Body, cfg: &Cfg) -> PerBlock<Vec<BlockId>> {
    let mut frontiers = per_block(body, Vec::new());
    for &block in &cfg.order {
        for &(source, _) in cfg.sources(block) {
            let mut runner = Some(source);
            while let Some(above) =
                runner.filter(|&above| runner != cfg.idom(block) && frontiers[above].last() != Some(&block))
            {
                frontiers[above].push(block);
                runner = cfg.idom(above);
            }
        }
    }
    frontiers
}

fn post_dominators(body: &Body, cfg: &Cfg) -> Vec<u32> {
    let end = body.blocks.len() as u32;
    let last: Vec<u32> = cfg
        .order
        .iter()
        .filter(|&&block| body.blocks[block].terminator.edges.is_empty())
        .map(|block| block.raw())
        .collect();
    let earlier = |node: u32, n: usize| match node == end {
        true => last.get(n).copied(),
        false => cfg.sources(BlockId::from_raw(node)).get(n).map(|source| source.0.raw()),
    };
    let later = |node: u32| {
        let block = &body.blocks.raw[node as usize];
        block.successors().map(BlockId::raw).chain(block.terminator.edges.is_empty().then_some(end))
    };
    dominators::tree(body.blocks.len() + 1, end, earlier, later)
        .parent
        .into_iter()
        .map(|parent| if parent == end { NONE } else { parent })
        .collect()
}

/// The regions, and for each block the smallest and the largest one that starts there.
fn find(body: &Body, cfg: &Cfg) -> (Vec<Region>, PerBlock<Option<(usize, usize)>>) {
    let (frontiers, post) = (frontiers(body, cfg), post_dominators(body, cfg));
    let is_region = |entry: BlockId, exit: BlockId| {
        let mut others = frontiers[entry].iter().filter(|&&block| block != entry && block != exit);
        if !cfg.dominates(entry, exit) {
            return others.next().is_none();
        }
        let past_exit = |&(source, _): &(BlockId, u32)| !cfg.dominates(entry, source) || cfg.dominates(exit, source);
        others.all(|&block| cfg.sources(block).iter().all(past_exit))
            && !frontiers[exit].iter().any(|&block| block != exit && block != entry && cfg.dominates(entry, block))
    };
    let (mut regions, mut starting) = (vec![Region::default()], per_block(body, None));
    // Regions in sequence are not joined into a larger one, so the search skips those that it has found.
    let mut shortcut: PerBlock<Option<BlockId>> = per_block(body, None);
    for &entry in cfg.order.iter().rev() {
        let mut exit = entry;
        while let Some(parent) = Some(post[shortcut[exit].filter(|_| exit != entry).unwrap_or(exit).index()])
            .filter(|&parent| parent != NONE)
        {
            exit = BlockId::from_raw(parent);
            if is_region(entry, exit) {
                let region = regions.len();
                regions.push(Region { exit: Some(exit), ..Region::default() });
                let (_, largest) = starting[entry].get_or_insert((region, region));
                regions[std::mem::replace(largest, region)].parent = region;
                shortcut[entry] = Some(shortcut[exit].unwrap_or(exit));
            }
            if !cfg.dominates(entry, exit) {
                break;
            }
        }
    }
    (regions, starting)
}

pub fn skipped(body: &Body, cfg: &Cfg, is_divergent: impl Fn(BlockId) -> bool) -> PerBlock<Skipped> {
    let (mut regions, starting) = find(body, cfg);
    let mut smallest = per_block(body, TOP);
    for &block in &cfg.order {
        let mut region = cfg.idom(block).map_or(TOP, |parent| smallest[parent]);
        while regions[region].exit == Some(block) {
            region = regions[region].parent;
        }
        if let Some((first, largest)) = starting[block] {
            (regions[largest].parent, region) = (region, first);
        }
        smallest[block] = region;
        let terminator = &body.blocks[block].terminator;
        if terminator.is_conditional() {
            let own = &mut regions[region];
            own.branches += 1;
            own.has_unmarked |= !terminator.marked;
            own.divergent = own.divergent.or(is_divergent(block).then_some(block));
        }
    }
    // Regions were found innermost first.
    let mut verdicts = vec![Skipped::default(); regions.len()];
    for index in (1..regions.len()).chain([TOP]) {
        let region = regions[index].clone();
        let obstacles = [
            region.divergent.or(region.below[0]),
            region.divergent.or(region.below[1].filter(|_| region.branches > 1)),
        ];
        verdicts[index] =
            Skipped { strictly: obstacles[0].is_none(), relaxed: obstacles[1].is_none(), culprit: obstacles[0] };
        for (test, obstacle) in obstacles.into_iter().enumerate() {
            let below = &mut regions[region.parent].below[test];
            *below = below.or(region.below[test]).or(obstacle.filter(|_| region.has_unmarked));
        }
    }
    smallest.iter().map(|&region| verdicts[region]).collect()
}
