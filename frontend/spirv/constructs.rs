//! Finds the merge block of every selection and loop, and the continue target of every loop.
//!
//! The walk goes from the outside in. At each block it knows the *stops*: the blocks that a branch may leave the
//! enclosing constructs for. The *region* of a block is what it reaches before a stop. A construct's merge is the last
//! block of its region at which paths join, or else a new block that forwards to the enclosing merge. If paths cross,
//! so that a selection would have two ways out, it is wrapped in a switch with only a default, whose merge they may
//! all break to. A graph that needs more than that has no structure, and is refused.
//!
//! Lanes that have parted are only sure to meet again at a merge block, and not at a continue target or in a case that
//! another falls into. So in a loop with a convergent operation, every selection gets a merge before the continue target.

use hashbrown::{HashMap, HashSet};

use crate::frontend::cfg::{Cfg, Nesting, Tokens};
use crate::frontend::deeper;
use crate::frontend::ir::{
    Block, BlockId, Body, Edge, Effects, Exit, Name, Operand, Pool, SiteId, Stem, Terminator, Value,
};

/// The constructs that start at a block, outermost first.
#[derive(Clone, Copy, Default)]
pub struct Heading {
    /// The merge block and the continue target.
    pub cycle: Option<(BlockId, BlockId)>,
    pub wrapper: Option<BlockId>,
    pub selection: Option<BlockId>,
    /// How many loop constructs the block's code lies in.
    pub depth: u32,
}

#[derive(Clone, Copy, Default)]
struct Stops {
    /// The merge of the innermost construct, if that is a selection; the case that this one falls into; or a continue
    /// target before which the lanes have to meet.
    follow: Option<BlockId>,
    switch: Option<BlockId>,
    exit: Option<BlockId>,
    next_trip: Option<BlockId>,
    depth: u32,
}

impl Stops {
    fn has(&self, block: BlockId) -> bool {
        [self.follow, self.switch, self.exit, self.next_trip].contains(&Some(block))
    }
}

/// What a block reaches before the stops, and the stops that it comes to.
#[derive(Default)]
struct Region {
    blocks: Vec<BlockId>,
    stops: Vec<BlockId>,
}

pub struct Structure {
    pub body: Body,
    /// Each block comes after its dominators, and a construct's merge after the construct.
    pub order: Vec<BlockId>,
    pub headings: HashMap<BlockId, Heading>,
}

struct Finder<'f> {
    found: Structure,
    /// Of the blocks that were there from the start.
    cfg: Cfg,
    loops: Nesting,
    /// The blocks that had best be merges, since they were.
    was_merge: &'f dyn Fn(&Block) -> bool,
    /// The blocks that hold a convergent operation.
    convergent: HashSet<BlockId>,
    /// How many more blocks may be visited.
    fuel: usize,
}

/// `None` if the graph has no structure.
pub fn find(pool: &Pool<'_>, body: &Body, was_merge: &dyn Fn(&Block) -> bool) -> Option<Structure> {
    let cfg = Some(Cfg::new(body)).filter(Cfg::is_reducible)?;
    let loops = Nesting::new(pool, body, &cfg, Tokens::Ignored);
    let found = Structure { body: body.clone(), order: Vec::new(), headings: HashMap::new() };
    let is_convergent = |&block: &BlockId| {
        body.blocks[block].instructions().any(|value| body.effects(pool, value).contains(Effects::CONVERGENT))
    };
    let convergent = cfg.order.iter().copied().filter(is_convergent).collect();
    let mut finder = Finder { found, cfg, loops, was_merge, convergent, fuel: 50_000_000 };
    finder.sequence(BlockId::ENTRY, Stops::default())?;
    Some(finder.found)
}

impl Finder<'_> {
    fn is_original(&self, block: BlockId) -> bool {
        block < self.cfg.rank.len()
    }

    fn successors(&self, block: BlockId) -> Vec<BlockId> {
        self.found.body.blocks[block].successors().collect()
    }

    fn region(&mut self, start: BlockId, stops: Stops, further: &[BlockId]) -> Option<Region> {
        let (mut region, mut seen, mut next) =
            (Region { blocks: vec![start], stops: Vec::new() }, HashSet::<BlockId>::from_iter([start]), 0);
        while let Some(&block) = region.blocks.get(next) {
            next += 1;
            self.fuel = self.fuel.checked_sub(1)?;
            for to in self.found.body.blocks[block].successors().filter(|&to| seen.insert(to)) {
                if stops.has(to) || further.contains(&to) { &mut region.stops } else { &mut region.blocks }.push(to);
            }
        }
        Some(region)
    }

    /// Whether it matters which lanes meet in the region from `start` up to `end`.
    fn needs_its_lanes(&mut self, start: BlockId, stops: Stops, end: BlockId) -> Option<bool> {
        if self.convergent.is_empty() {
            return Some(false);
        }
        Some(self.region(start, stops, &[end])?.blocks.iter().any(|block| self.convergent.contains(block)))
    }

    /// A new block that takes the edges from `sources` to `target`, and goes on there.
    fn forward(&mut self, sources: &[BlockId], target: BlockId) -> BlockId {
        let body = &mut self.found.body;
        let (id, mut block, mut onward) = (body.blocks.next_idx(), Block::added(), Edge::to(target));
        let edges_of =
            |source: BlockId| (0..body.blocks[source].terminator.edges.len()).map(move |index| (source, index));
        let edges: Vec<_> = sources
            .iter()
            .flat_map(|&source| edges_of(source))
            .filter(|&(source, index)| body.blocks[source].terminator.edges[index].to == target)
            .collect();
        let mut passed: Vec<Vec<Operand>> = vec![Vec::new(); edges.len()];
        for (position, phi) in body.blocks[target].phis.clone().into_iter().enumerate() {
            let arguments: Vec<Operand> = edges
                .iter()
                .map(|&(source, index)| body.blocks[source].terminator.edges[index].arguments[position])
                .collect();
            if arguments.iter().all(|&argument| argument == arguments[0]) {
                onward.arguments.push(arguments[0]);
                continue;
            }
            block.phis.push(body.values.push(Value::phi(body.values[phi].ty, Name::Fresh(Stem::Merged))));
            onward.arguments.extend(block.phis.last().copied().map(Operand::Value));
            passed.iter_mut().zip(arguments).for_each(|(passed, argument)| passed.push(argument));
        }
        for ((source, index), arguments) in edges.into_iter().zip(passed) {
            let edge = &mut body.blocks[source].terminator.edges[index];
            edge.to = id;
            edge.arguments = arguments.into();
        }
        block.terminator =
            Terminator { edges: [onward].into_iter().collect(), ..Terminator::new(Exit::Jump, SiteId::NONE) };
        body.blocks.push(block)
    }

    fn heading(&mut self, block: BlockId) -> &mut Heading {
        self.found.headings.entry(block).or_default()
    }

    /// Places blocks and constructs one after another, until a stop.
    fn sequence(&mut self, mut block: BlockId, stops: Stops) -> Option<()> {
        while !stops.has(block) {
            // A block that is come to twice is a join that is no construct's merge.
            self.found.headings.try_insert(block, Heading { depth: stops.depth, ..Heading::default() }).ok()?;
            self.found.order.push(block);
            let is_header = self.is_original(block) && self.loops.loop_of(block).is_some();
            match deeper(|| if is_header { self.cycle(block, stops) } else { self.branch(block, stops) })? {
                Some(next) => block = next,
                None => break,
            }
        }
        Some(())
    }

    /// The blocks of a region at which paths from `head` join, in order.
    fn joins(&self, head: BlockId, region: &Region) -> Vec<BlockId> {
        let is_join = |&block: &BlockId| {
            self.is_original(block) && self.cfg.idom(block) == Some(head) && {
                let mut sources = self.cfg.entries(block).map(|source| source.0);
                sources.next().is_some_and(|first| sources.any(|other| other != first))
            }
        };
        let mut joins: Vec<BlockId> = region.blocks.iter().copied().filter(is_join).collect();
        joins.sort_unstable_by_key(|&block| self.cfg.rank[block]);
        joins
    }

    /// The first candidate before which `head` reaches none of `outer`, or else a block that forwards to the one of
    /// those that it reaches, or else one that nothing reaches.
    fn merge_for(
        &mut self,
        head: BlockId,
        stops: Stops,
        outer: &[Option<BlockId>],
        mut candidates: Vec<BlockId>,
    ) -> Option<BlockId> {
        candidates.sort_by_key(|&block| {
            (!(self.was_merge)(&self.found.body.blocks[block]), std::cmp::Reverse(self.cfg.rank[block]))
        });
        for candidate in candidates.into_iter().take(8) {
            let inside = self.region(head, stops, &[candidate])?;
            let is_clean = !inside.stops.iter().any(|&stop| outer.contains(&Some(stop)));
            let is_own =
                |finder: &Self, block: BlockId| !finder.is_original(block) || finder.cfg.dominates(candidate, block);
            if is_clean && self.region(candidate, stops, &[])?.blocks.iter().all(|&block| is_own(self, block)) {
                return Some(candidate);
            }
        }
        let region = self.region(head, stops, &[])?;
        match region.stops.iter().copied().filter(|&stop| outer.contains(&Some(stop))).collect::<Vec<_>>()[..] {
            [] => Some(self.found.body.blocks.push(Block::added())),
            [only] => Some(self.forward(&region.blocks, only)),
            _ => None,
        }
    }

    fn cycle(&mut self, header: BlockId, stops: Stops) -> Option<Option<BlockId>> {
        let (scope, region) = (self.loops.loop_of(header)?, self.region(header, stops, &[])?);
        let is_inside = |block: BlockId| self.loops.contains(scope, block);
        let is_exit = |&block: &BlockId| {
            self.is_original(block) && !is_inside(block) && self.cfg.idom(block).is_some_and(is_inside)
        };
        let exits = region.blocks.iter().copied().filter(is_exit).collect();
        let merge = self.merge_for(header, stops, &[stops.follow, stops.switch, stops.exit, stops.next_trip], exits)?;

        let mut latches: Vec<BlockId> = self.cfg.latches(header).map(|source| source.0).collect();
        latches.dedup();
        let needs_its_lanes = self.needs_its_lanes(header, stops, merge)?;
        let is_plain = |latch: BlockId| {
            let terminator = &self.found.body.blocks[latch].terminator;
            self.loops.places[latch].scope == Some(scope)
                && !matches!(terminator.exit, Exit::Switch(..))
                && terminator.edges.iter().filter(|edge| edge.to != merge).count() == 1
                && !(needs_its_lanes && latch != header && self.cfg.sources(latch).len() > 1)
        };
        let next_trip =
            if latches.len() == 1 && is_plain(latches[0]) { latches[0] } else { self.forward(&latches, header) };
        let follow = needs_its_lanes.then_some(next_trip);
        let inner =
            Stops { follow, switch: None, exit: Some(merge), next_trip: Some(next_trip), depth: stops.depth + 1 };
        *self.heading(header) = Heading { cycle: Some((merge, next_trip)), depth: inner.depth, ..Heading::default() };
        if next_trip != header {
            self.branch(header, inner)?.map_or(Some(()), |next| self.sequence(next, inner))?;
            self.found.order.push(next_trip);
            self.heading(next_trip).depth = inner.depth;
        }
        Some(Some(merge))
    }

    /// Gives the block that comes after the construct which ends `block`, if there is one.
    fn branch(&mut self, block: BlockId, stops: Stops) -> Option<Option<BlockId>> {
        let mut targets = self.successors(block);
        targets.dedup();
        let is_break = |target: &BlockId| stops.has(*target) && stops.follow != Some(*target);
        match (self.found.body.blocks[block].terminator.exit, &targets[..]) {
            (Exit::Switch(..), _) => return self.switch(block, stops).map(Some),
            (_, []) => return Some(None),
            (_, &[only]) => return Some(Some(only)),
            (_, &[one, two]) if is_break(&one) || is_break(&two) => {
                return Some(Some(if is_break(&one) { two } else { one }));
            }
            _ => {}
        }
        let region = self.region(block, stops, &[])?;
        let joins = self.joins(block, &region);
        let mut leaves = |last: BlockId| {
            Some(self.region(block, stops, &[last])?.stops.iter().any(|&stop| stops.follow == Some(stop)))
        };
        if joins.len() > 1 || joins.len() == 1 && leaves(joins[0])? {
            self.heading(block).wrapper.is_none().then_some(())?;
            let merge =
                self.merge_for(block, stops, &[stops.follow, stops.switch], joins[joins.len() - 1..].to_vec())?;
            self.heading(block).wrapper = Some(merge);
            let inner = Stops { follow: None, switch: Some(merge), ..stops };
            self.branch(block, inner)?.map_or(Some(()), |next| self.sequence(next, inner))?;
            return Some(Some(merge));
        }
        let arms = targets.into_iter().filter(|&target| !stops.has(target) && self.is_original(target)).collect();
        let merge = self.merge_for(block, stops, &[stops.follow], if joins.is_empty() { arms } else { joins })?;
        self.heading(block).selection = Some(merge);
        self.successors(block)
            .into_iter()
            .try_for_each(|arm| self.sequence(arm, Stops { follow: Some(merge), ..stops }))?;
        Some(Some(merge))
    }

    fn switch(&mut self, block: BlockId, stops: Stops) -> Option<BlockId> {
        let region = self.region(block, stops, &[])?;
        let mut candidates = self.joins(block, &region);
        if candidates.is_empty() {
            candidates.extend(
                self.successors(block).into_iter().filter(|&target| !stops.has(target) && self.is_original(target)),
            );
        }
        let merge = self.merge_for(block, stops, &[stops.follow, stops.switch], candidates)?;
        self.heading(block).selection = Some(merge);
        let inner = Stops { follow: None, switch: Some(merge), ..stops };
        for stop in [stops.exit, stops.next_trip].into_iter().flatten() {
            if self.successors(block).contains(&stop) {
                self.forward(&[block], stop);
            }
        }
        let mut cases = self.successors(block);
        cases.retain(|&case| case != merge);
        cases.sort_unstable();
        cases.dedup();
        // A case may fall into one other, which then has to come right after it.
        let mut falls = HashMap::new();
        for &case in &cases {
            let mut into = self.region(case, inner, &cases)?.stops.into_iter().filter(|stop| cases.contains(stop));
            falls.extend(into.next().map(|target| (case, target)));
            into.next().is_none().then_some(())?;
        }
        let fallen_into: HashSet<BlockId> = falls.values().copied().collect();
        (fallen_into.len() == falls.len()).then_some(())?;
        for &case in &fallen_into {
            if (self.was_merge)(&self.found.body.blocks[case]) && self.needs_its_lanes(case, inner, merge)? {
                return None;
            }
        }
        let chains = cases.iter().filter(|case| !fallen_into.contains(*case));
        let order: Vec<BlockId> =
            chains.flat_map(|&first| std::iter::successors(Some(first), |case| falls.get(case).copied())).collect();
        order.iter().try_for_each(|&case| self.sequence(case, Stops { follow: falls.get(&case).copied(), ..inner }))?;
        let edges = &mut self.found.body.blocks[block].terminator.edges;
        let count = edges.len() - 1;
        edges[..count].sort_by_key(|edge| order.iter().position(|&case| case == edge.to));
        Some(merge)
    }
}
