//! Where each block stands when the graph is read as a tree.
//!
//! A *scope* is a natural loop, an irreducible cycle (a knot), or the region of a convergence token. Scopes nest.
//! A block hangs under its immediate dominator, unless that lies in a scope which the block is outside of: then it
//! hangs around that scope. So what leaves a scope always stands after all of it.
//!
//! In a structured body, a loop's scope is its construct, and a merge block or a continue target hangs around its header.

use index_vec::{IndexVec, define_index_type};
use smallvec::{SmallVec, smallvec};

use super::constructs::{Constructs, Purpose};
use super::graph::{Cfg, PerBlock, per_block};
use crate::frontend::ir::{BlockId, Body, Effects, Pool};

define_index_type! { pub struct ScopeId = u32; }

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tokens {
    /// A loop is its natural loop.
    Ignored,
    /// A loop is its convergence region: it also holds every path to the uses of the tokens that it defines. But
    /// if all its exits are marked uniform, its lanes leave together, and it is its natural loop.
    ExtendLoops,
    /// Any token's definition opens a scope that holds every path to its uses.
    OpenScopes,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ScopeKind {
    Loop,
    Knot,
    Token,
}

#[derive(Clone)]
pub struct Scope {
    pub kind: ScopeKind,
    /// The blocks through which it is entered, in reverse postorder.
    pub heads: SmallVec<[BlockId; 2]>,
    pub parent: Option<ScopeId>,
    /// How many cycles it lies in, itself included.
    pub depth: u32,
    subtree: (u32, u32),
}

/// Something that is reached by a label.
#[derive(Clone, Copy)]
pub enum Unit {
    Block(BlockId),
    Knot(ScopeId),
}

#[derive(Clone, Copy)]
pub enum Step {
    Block(BlockId),
    End(ScopeId),
}

#[derive(Clone, Default)]
pub struct Place {
    /// The innermost scope that holds it.
    pub scope: Option<ScopeId>,
    /// The loop or token scope that it opens.
    pub opens: Option<ScopeId>,
    /// The knot of which it is a member.
    pub knot: Option<ScopeId>,
    /// It stands in the place of its one entering edge.
    pub inline: bool,
    pub owner: Option<BlockId>,
    pub purpose: Purpose,
    /// What hangs around its terminator, innermost first.
    pub around_branch: SmallVec<[Unit; 2]>,
    /// What hangs around the scope that it opens.
    pub around_scope: SmallVec<[Unit; 2]>,
}

#[derive(Clone)]
pub struct Nesting {
    pub scopes: IndexVec<ScopeId, Scope>,
    pub places: PerBlock<Place>,
}

impl Nesting {
    pub fn new(pool: &Pool<'_>, body: &Body, cfg: &Cfg, tokens: Tokens) -> Self {
        let mut nesting = Nesting { scopes: IndexVec::new(), places: per_block(body, Place::default()) };
        let constructs =
            (body.is_structured && tokens != Tokens::Ignored).then(|| Constructs::new(body, cfg).ok()).flatten();
        let mut token_uses = match &constructs {
            Some(constructs) => members_of_loops(constructs, cfg),
            None if tokens == Tokens::Ignored => Vec::new(),
            None => token_uses(pool, body, cfg),
        };
        let mut knots = knots(body, cfg);
        let mut outermost = IndexVec::new();
        for &block in cfg.order.iter().rev() {
            let mut work: Vec<BlockId> = cfg.latches(block).map(|source| source.0).collect();
            let kind = if work.is_empty() && constructs.is_none() { ScopeKind::Token } else { ScopeKind::Loop };
            while let Some((_, user)) = token_uses.pop_if(|(home, _)| *home == block) {
                work.push(user);
            }
            if !work.is_empty() {
                nesting.places[block].opens = Some(nesting.collect(cfg, kind, smallvec![block], work, &mut outermost));
            }
            if let Some((members, work)) = knots.pop_if(|(members, _)| members[0] == block) {
                let knot = nesting.collect(cfg, ScopeKind::Knot, members.clone(), work, &mut outermost);
                members.iter().for_each(|&member| nesting.places[member].knot = Some(knot));
            }
        }
        if tokens == Tokens::ExtendLoops {
            nesting.dissolve_token_scopes();
            nesting.shrink_uniform_loops(pool, body, cfg);
        }
        nesting.number_scopes();
        for &block in &cfg.order[1..] {
            let (purpose, header) = constructs.as_ref().map_or((Purpose::Plain, block), |own| own.purposes[block]);
            nesting.places[block].purpose = purpose;
            if purpose <= Purpose::Case {
                nesting.hang(cfg, block);
            }
            nesting.places[block].owner.get_or_insert(header);
        }
        constructs.into_iter().for_each(|constructs| nesting.hang_merges(body, &constructs, cfg));
        nesting
    }

    /// A merge block hangs outside the cases of its switch, and a continue target outside both.
    fn hang_merges(&mut self, body: &Body, constructs: &Constructs, cfg: &Cfg) {
        for &header in &cfg.order {
            let (block, place) = (&body.blocks[header], &mut self.places[header]);
            let unit = |block: Option<BlockId>| {
                block.filter(|&block| constructs.purposes[block].0 > Purpose::Case).map(Unit::Block)
            };
            place.around_branch.extend(unit(block.terminator.selection.and_then(|selection| selection.merge)));
            place.around_branch.extend(unit(block.cycle.and_then(|cycle| cycle.next_trip)));
            place.around_scope.extend(unit(block.cycle.and_then(|cycle| cycle.merge)));
        }
    }

    /// Makes the scope of everything on a path from `heads` to `work`. Scopes that it meets are nested in it whole.
    fn collect(
        &mut self,
        cfg: &Cfg,
        kind: ScopeKind,
        heads: SmallVec<[BlockId; 2]>,
        mut work: Vec<BlockId>,
        outermost: &mut IndexVec<ScopeId, ScopeId>,
    ) -> ScopeId {
        let scope = self.scopes.push(Scope { kind, heads: heads.clone(), parent: None, depth: 0, subtree: (0, 1) });
        outermost.push(scope);
        let mut heads = heads.into_iter();
        while let Some((block, is_head)) = heads.next().map(|head| (head, true)).or_else(|| Some((work.pop()?, false)))
        {
            let Some(mut inner) = self.places[block].scope else {
                self.places[block].scope = Some(scope);
                work.extend(cfg.sources(block).iter().filter(|_| !is_head).map(|source| source.0));
                continue;
            };
            while outermost[inner] != inner {
                outermost[inner] = outermost[outermost[inner]];
                inner = outermost[inner];
            }
            if inner != scope {
                (outermost[inner], self.scopes[inner].parent) = (scope, Some(scope));
                let sources = self.scopes[inner].heads.iter().flat_map(|&head| cfg.sources(head));
                work.extend(sources.filter(|_| !is_head).map(|source| source.0));
            }
        }
        scope
    }

    fn dissolve_token_scopes(&mut self) {
        let cycle = |scopes: &IndexVec<ScopeId, Scope>, scope: Option<ScopeId>| {
            scope.and_then(
                |scope| if scopes[scope].kind == ScopeKind::Token { scopes[scope].parent } else { Some(scope) },
            )
        };
        for id in self.scopes.indices().rev() {
            self.scopes[id].parent = cycle(&self.scopes, self.scopes[id].parent);
        }
        for place in &mut self.places {
            place.scope = cycle(&self.scopes, place.scope);
            place.opens.take_if(|scope| self.scopes[*scope].kind == ScopeKind::Token);
        }
    }

    fn shrink_uniform_loops(&mut self, pool: &Pool<'_>, body: &Body, cfg: &Cfg) {
        if !body.blocks.iter().any(|block| block.terminator.marked) {
            return;
        }
        let (natural, mut parts_lanes) = (Nesting::new(pool, body, cfg, Tokens::Ignored), per_block(body, false));
        for &id in cfg.order.iter().filter(|&&id| !body.blocks[id].terminator.marked) {
            for to in body.blocks[id].successors() {
                let left = natural.around(id).take_while(|&scope| !natural.contains(scope, to));
                left.for_each(|scope| parts_lanes[natural.scopes[scope].heads[0]] = true);
            }
        }
        let holder = |scopes: &IndexVec<ScopeId, Scope>, first: Option<ScopeId>, block: BlockId| {
            std::iter::successors(first, |&scope| scopes[scope].parent).find(|&scope| {
                let head = scopes[scope].heads[0];
                let own = natural.loop_of(head).filter(|_| scopes[scope].kind == ScopeKind::Loop && !parts_lanes[head]);
                own.is_none_or(|own| natural.contains(own, block))
            })
        };
        for id in self.scopes.indices().rev() {
            self.scopes[id].parent = holder(&self.scopes, self.scopes[id].parent, self.scopes[id].heads[0]);
        }
        for (id, place) in self.places.iter_mut_enumerated() {
            place.scope = holder(&self.scopes, place.scope, id);
        }
    }

    /// A parent always comes after its children.
    fn number_scopes(&mut self) {
        let mut sizes = IndexVec::<ScopeId, u32>::from_vec(vec![1; self.scopes.len()]);
        for (id, scope) in self.scopes.iter_enumerated() {
            scope.parent.into_iter().for_each(|parent| sizes[parent] += sizes[id]);
        }
        let mut roots = 0;
        for id in self.scopes.indices().rev() {
            let (next, depth) = match self.scopes[id].parent.map(|parent| &mut self.scopes[parent]) {
                Some(parent) => (&mut parent.subtree.1, parent.depth),
                None => (&mut roots, 0),
            };
            let start = std::mem::replace(next, *next + sizes[id]);
            let scope = &mut self.scopes[id];
            (scope.subtree, scope.depth) = ((start, start + 1), depth + u32::from(scope.kind != ScopeKind::Token));
        }
    }

    fn hang(&mut self, cfg: &Cfg, block: BlockId) {
        let Some(dominator) = cfg.idom(block) else { return };
        let place = &self.places[block];
        let (unit, level) = match (place.knot, place.opens) {
            (Some(knot), _) if self.scopes[knot].heads[0] != block => {
                self.places[block].owner = self.places[self.scopes[knot].heads[0]].owner;
                return;
            }
            (Some(knot), _) => (Unit::Knot(knot), self.scopes[knot].parent),
            (None, Some(scope)) => (Unit::Block(block), self.scopes[scope].parent),
            (None, None) => (Unit::Block(block), place.scope),
        };
        // What leaves a knot goes wherever the knot itself went.
        let (mut owner, mut around_scope) = (dominator, false);
        while let Some(left) = self.around(owner).take_while(|&scope| Some(scope) != level).last() {
            let head = self.scopes[left].heads[0];
            if self.scopes[left].kind != ScopeKind::Knot {
                (owner, around_scope) = (head, true);
                break;
            }
            owner = cfg.idom(head).unwrap_or(BlockId::ENTRY);
        }
        let inline = !around_scope && owner == dominator && place.knot.is_none() && cfg.entries(block).nth(1).is_none();
        (self.places[block].owner, self.places[block].inline) = (Some(owner), inline);
        if around_scope {
            self.places[owner].around_scope.push(unit);
        } else if !inline {
            self.places[owner].around_branch.push(unit);
        }
    }

    /// The scopes that hold `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(self.places[block].scope, |&scope| self.scopes[scope].parent)
    }

    pub fn contains(&self, scope: ScopeId, block: BlockId) -> bool {
        let (start, end) = self.scopes[scope].subtree;
        self.places[block].scope.is_some_and(|inner| (start..end).contains(&self.scopes[inner].subtree.0))
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.places[block].scope.map_or(0, |scope| self.scopes[scope].depth)
    }

    /// The loop that `block` is the header of.
    pub fn loop_of(&self, block: BlockId) -> Option<ScopeId> {
        self.places[block].opens.filter(|&scope| self.scopes[scope].kind == ScopeKind::Loop)
    }

    /// The tree in reading order. Every edge goes forward in it, except those that close a cycle.
    pub fn steps(&self, body: &Body, cfg: &Cfg) -> Vec<Step> {
        let mut steps = Vec::with_capacity(body.blocks.len() + self.scopes.len());
        let mut stack = vec![Step::Block(BlockId::ENTRY)];
        let push = |stack: &mut Vec<Step>, units: &[Unit]| {
            for &unit in units.iter().rev() {
                match unit {
                    Unit::Block(block) => stack.push(Step::Block(block)),
                    Unit::Knot(knot) => {
                        stack.push(Step::End(knot));
                        stack.extend(self.scopes[knot].heads.iter().rev().copied().map(Step::Block));
                    }
                }
            }
        };
        while let Some(step) = stack.pop() {
            steps.push(step);
            let Step::Block(block) = step else { continue };
            let place = &self.places[block];
            push(&mut stack, &place.around_scope);
            stack.extend(place.opens.map(Step::End));
            push(&mut stack, &place.around_branch);
            let successors = body.blocks[block].terminator.edges.iter().rev().map(|edge| edge.to);
            stack.extend(successors.filter(|&to| self.is_inline(cfg, block, to)).map(Step::Block));
        }
        steps
    }

    /// Whether `to` stands in the place of the edge from `from`.
    pub fn is_inline(&self, cfg: &Cfg, from: BlockId, to: BlockId) -> bool {
        self.places[to].inline && cfg.idom(to) == Some(from)
    }
}

/// Each block of a loop construct, as (header, block), in reverse postorder of the headers.
fn members_of_loops(constructs: &Constructs, cfg: &Cfg) -> Vec<(BlockId, BlockId)> {
    let mut members: Vec<_> = cfg.order.iter().filter_map(|&block| Some((constructs.cycle(block)?, block))).collect();
    // An inner loop that only returns is reached from no other member of the outer one.
    let headers = cfg.order.iter().filter(|&&block| constructs.cycle(block) == Some(block));
    members.extend(headers.filter_map(|&header| Some((constructs.outer_cycle(header)?, header))));
    members.sort_by_key(|&(header, _)| cfg.rank[header]);
    members
}

/// Each use of a heart or an anchor in another block, as (definition, use), in reverse postorder of the definitions.
fn token_uses(pool: &Pool<'_>, body: &Body, cfg: &Cfg) -> Vec<(BlockId, BlockId)> {
    let (homes, mut uses) = (body.homes(), Vec::new());
    for &block in &cfg.order {
        let tokens = body.blocks[block].instructions().filter_map(|value| body.token_of(pool, value));
        let inner =
            tokens.filter(|&token| homes[token] != block && !body.effects(pool, token).contains(Effects::ENTRY));
        uses.extend(inner.map(|token| (homes[token], block)));
    }
    uses.sort_by_key(|&(home, _)| cfg.rank[home]);
    uses
}

/// Each cycle among dominator-tree siblings: its members, and the sources of the edges that go round it.
fn knots(body: &Body, cfg: &Cfg) -> Vec<(SmallVec<[BlockId; 2]>, Vec<BlockId>)> {
    if cfg.is_reducible() {
        return Vec::new();
    }
    let mut children = per_block(body, Vec::new());
    cfg.order.iter().for_each(|&block| cfg.idom(block).into_iter().for_each(|parent| children[parent].push(block)));
    let sibling_above = |block: BlockId, source: BlockId| {
        let siblings: &Vec<BlockId> = &children[cfg.idom(block)?];
        siblings[..siblings.partition_point(|&sibling| cfg.preorder(sibling) <= cfg.preorder(source))].last().copied()
    };
    // Kosaraju's second pass: reverse postorder is the first.
    let (mut component, mut knots) = (per_block(body, None), Vec::new());
    for &first in &cfg.order {
        if component[first].is_some() {
            continue;
        }
        component[first] = Some(first);
        let (mut members, mut sources, mut next): (SmallVec<[BlockId; 2]>, _, _) = (smallvec![first], Vec::new(), 0);
        while let Some(&member) = members.get(next) {
            next += 1;
            for (source, _) in cfg.entries(member) {
                let Some(sibling) = sibling_above(member, source) else { continue };
                if component[sibling].is_none() {
                    component[sibling] = Some(first);
                    members.push(sibling);
                }
                if component[sibling] == Some(first) {
                    sources.push(source);
                }
            }
        }
        if members.len() > 1 {
            members.sort_by_key(|&member| cfg.rank[member]);
            knots.push((members, sources));
        }
    }
    knots
}
