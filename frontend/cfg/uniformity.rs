//! Which values and branches may differ between the lanes of a wave.
//!
//! Divergence starts at the sources that the host names. It spreads to users, to phis where the paths from a
//! divergent branch rejoin, and to uses outside a loop that lanes leave on different trips. A mark on a branch is
//! trusted for that branch alone, because the back end's own analysis does not look at marks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::graph::{Cfg, PerBlock, per_block};
use super::nesting::{Nesting, ScopeId, ScopeKind, Step};
use crate::frontend::ir::{Agreement, BlockId, Body, Exit, Function, Operand, ValueId};

/// How many lanes run a function together.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Model {
    Scalar,
    Wave,
}

/// Which phis are divergent where lanes meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joins {
    /// All of them, as LLVM has it.
    Blind,
    /// Not a header's phi that gets one value from all the edges on which they meet. Otherwise dropping an empty
    /// preheader or latch would make the loop's counter divergent.
    Exact,
}

/// Why a value is divergent.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    Source,
    Operand(ValueId),
    /// Lanes that parted in this block meet again at the phi.
    Join(BlockId),
    /// Lanes that parted in this block leave, on different trips, the loop that defines an operand.
    Trips(BlockId),
    /// It lies in an irreducible cycle.
    Knot,
}

#[derive(Clone, Copy)]
enum User {
    Value(ValueId),
    Branch(BlockId),
}

#[derive(Clone)]
pub struct Uniformity {
    pub values: IndexVec<ValueId, Option<Cause>>,
    /// Marks are not taken into account here.
    pub branches: PerBlock<Option<Cause>>,
    /// Per cycle: lanes may leave it on different trips.
    is_left_apart: IndexVec<ScopeId, bool>,
}

const END: u32 = u32::MAX;
/// After this many steps, a walk from a branch looks for the track of an earlier one.
const LONG_WALK: usize = 16;

/// The steps that lanes have reached, in order, each with the first of them that is on the same side.
type Front = SmallVec<[(u32, u32); 8]>;

struct Spread<'f> {
    body: &'f Body,
    cfg: &'f Cfg,
    nesting: &'f Nesting,
    joins: Joins,
    /// Per step: lanes are known to meet there.
    has_met: Vec<bool>,
    result: Uniformity,
    work: Vec<User>,
    steps: Vec<Step>,
    position: PerBlock<u32>,
    end_position: IndexVec<ScopeId, u32>,
    /// Per step: where the lanes that pass it can leave its subtree or, at the end of a cycle, the cycle.
    frontier: Vec<SmallVec<[u32; 4]>>,
    /// Per cycle: the users outside it of values defined inside.
    escapes: IndexVec<ScopeId, Vec<User>>,
    /// Per step: the side of the current branch from which it is reached.
    sides: Vec<u32>,
    pending: BinaryHeap<Reverse<u32>>,
    fresh_side: u32,
    /// For a step that lanes have reached long after they parted: where the others were, the last time.
    fronts: HashMap<u32, Front>,
    /// The knots that lanes enter, go round or leave apart, until their values are tainted.
    split_knots: Vec<ScopeId>,
    is_split: IndexVec<ScopeId, bool>,
}

impl Uniformity {
    /// `nesting` has to ignore tokens, as LLVM's analysis does.
    pub fn new(function: &Function<'_>, body: &Body, cfg: &Cfg, nesting: &Nesting, model: Model, joins: Joins) -> Self {
        let result = Uniformity {
            values: IndexVec::from_vec(vec![None; body.values.len()]),
            branches: per_block(body, None),
            is_left_apart: IndexVec::from_vec(vec![false; nesting.scopes.len()]),
        };
        if model == Model::Scalar {
            return result;
        }
        let mut spread = Spread::new(body, cfg, nesting, joins, result);
        let homes = body.homes();
        // The users of each value, as linked lists.
        let mut first_use = IndexVec::<ValueId, u32>::from_vec(vec![END; body.values.len()]);
        let mut uses: Vec<(User, u32)> = Vec::with_capacity(2 * body.values.len());
        let mut add_use = |spread: &mut Spread<'_>, operand: Operand, user: User, block: BlockId| {
            let Operand::Value(value) = operand else { return };
            uses.push((user, std::mem::replace(&mut first_use[value], uses.len() as u32)));
            if homes[value] != block {
                let left = nesting.around(homes[value]).take_while(|&scope| !nesting.contains(scope, block));
                left.for_each(|scope| spread.escapes[scope].push(user));
            }
        };
        for (index, parameter) in function.parameters.iter().enumerate() {
            if !parameter.is_uniform {
                spread.taint(User::Value(ValueId::new(index)), Cause::Source);
            }
        }
        for &id in &cfg.order {
            let block = &body.blocks[id];
            for value in block.instructions() {
                match function.pool.shapes[body.values[value].shape].agreement {
                    Agreement::Never => spread.taint(User::Value(value), Cause::Source),
                    Agreement::Always => {}
                    Agreement::AsOperands => body.values[value]
                        .operands
                        .iter()
                        .for_each(|&operand| add_use(&mut spread, operand, User::Value(value), id)),
                }
            }
            for edge in &block.terminator.edges {
                for (&argument, &phi) in edge.arguments.iter().zip(&body.blocks[edge.to].phis) {
                    add_use(&mut spread, argument, User::Value(phi), edge.to);
                }
            }
            match block.terminator.exit {
                Exit::Branch(operand) | Exit::Switch(operand, _) => add_use(&mut spread, operand, User::Branch(id), id),
                Exit::Pinned(_) => spread.taint(User::Branch(id), Cause::Source),
                _ => {}
            }
        }
        while let Some(user) = spread.work.pop() {
            match user {
                User::Value(value) => {
                    let mut link = first_use[value];
                    while let Some(&(user, next)) = uses.get(link as usize) {
                        spread.taint(user, Cause::Operand(value));
                        link = next;
                    }
                }
                User::Branch(block) => {
                    let targets: Vec<u32> =
                        body.blocks[block].successors().map(|to| spread.target(block, to)).collect();
                    spread.part(block, &targets);
                    while let Some(knot) = spread.split_knots.pop() {
                        spread.taint_knot(knot, block);
                    }
                }
            }
        }
        spread.result
    }

    /// Whether the lanes in a block agree on an operand.
    pub fn holds_at(
        &self,
        nesting: &Nesting,
        homes: &IndexVec<ValueId, BlockId>,
        operand: Operand,
        block: BlockId,
    ) -> bool {
        operand.value().is_none_or(|value| {
            let mut left = nesting.around(homes[value]).take_while(|&cycle| !nesting.contains(cycle, block));
            self.values[value].is_none() && !left.any(|cycle| self.is_left_apart[cycle])
        })
    }
}

impl<'f> Spread<'f> {
    fn new(body: &'f Body, cfg: &'f Cfg, nesting: &'f Nesting, joins: Joins, result: Uniformity) -> Self {
        let steps = nesting.steps(body, cfg);
        let mut spread = Spread {
            body,
            cfg,
            nesting,
            joins,
            has_met: vec![false; steps.len()],
            result,
            work: Vec::new(),
            position: per_block(body, END),
            end_position: IndexVec::from_vec(vec![END; nesting.scopes.len()]),
            frontier: vec![SmallVec::new(); steps.len()],
            escapes: IndexVec::from_vec(vec![Vec::new(); nesting.scopes.len()]),
            sides: vec![END; steps.len()],
            pending: BinaryHeap::new(),
            fresh_side: 0,
            fronts: HashMap::new(),
            split_knots: Vec::new(),
            is_split: IndexVec::from_vec(vec![false; nesting.scopes.len()]),
            steps,
        };
        for (position, &step) in spread.steps.iter().enumerate() {
            match step {
                Step::Block(block) => spread.position[block] = position as u32,
                Step::End(scope) => spread.end_position[scope] = position as u32,
            }
        }
        for &to in &cfg.order {
            for &(from, _) in cfg.sources(to) {
                let target = spread.target(from, to);
                let top = if cfg.dominates(to, from) { Some(to) } else { nesting.places[to].owner };
                let owners = std::iter::successors(Some(from), |&block| nesting.places[block].owner);
                let subtrees = owners.take_while(|&block| Some(block) != top).map(|block| spread.position[block]);
                let cycles = nesting.around(from).take_while(|&scope| !nesting.contains(scope, to));
                let add = |frontier: &mut SmallVec<[u32; 4]>| {
                    (frontier.last() != Some(&target)).then(|| frontier.push(target))
                };
                subtrees.map_while(|position| add(&mut spread.frontier[position as usize])).count();
                cycles.map_while(|scope| add(&mut spread.frontier[spread.end_position[scope] as usize])).count();
            }
        }
        spread
    }

    /// An edge that goes round a cycle leads to the cycle's end, so that all edges go forward.
    fn target(&self, from: BlockId, to: BlockId) -> u32 {
        let closed = self.nesting.loop_of(to).filter(|&scope| self.nesting.contains(scope, from));
        closed.or(self.nesting.places[to].knot).map_or(self.position[to], |scope| self.end_position[scope])
    }

    fn taint(&mut self, user: User, cause: Cause) {
        let slot = match user {
            User::Value(value) => &mut self.result.values[value],
            User::Branch(block) => &mut self.result.branches[block],
        };
        if slot.is_none() {
            *slot = Some(cause);
            self.work.push(user);
        }
    }

    fn new_side(&mut self) -> u32 {
        self.fresh_side += 1;
        self.fresh_side
    }

    fn reach(&mut self, branch: BlockId, target: u32, side: u32) {
        match self.sides[target as usize] {
            END => {
                self.sides[target as usize] = side;
                self.pending.push(Reverse(target));
            }
            known if known == side => {}
            _ => {
                self.sides[target as usize] = self.new_side();
                if !std::mem::replace(&mut self.has_met[target as usize], true) {
                    self.meet(branch, self.steps[target as usize]);
                }
            }
        }
    }

    fn meet(&mut self, branch: BlockId, step: Step) {
        let (join, is_round) = match step {
            Step::Block(block) => (block, false),
            Step::End(scope) => {
                self.split(scope);
                (self.nesting.scopes[scope].heads[0], true)
            }
        };
        let (blocks, cfg) = (&self.body.blocks, self.cfg);
        let is_exact = self.joins == Joins::Exact && self.nesting.places[join].knot.is_none();
        for (position, &phi) in blocks[join].phis.iter().enumerate() {
            let edges = cfg.sources(join).iter().filter(|source| cfg.dominates(join, source.0) == is_round);
            let values = edges.map(|&(from, edge)| blocks[from].terminator.edges[edge as usize].arguments[position]);
            // As LLVM does, this takes a phi of one value and poison for that value.
            let is_header = cfg.latches(join).next().is_some();
            let mut values = values.filter(|&value| is_header || value != Operand::POISON);
            if !is_exact
                || values.next().is_none_or(|first| first == Operand::UNDEF || values.any(|other| other != first))
            {
                self.taint(User::Value(phi), Cause::Join(branch));
            }
        }
    }

    /// Follows the lanes that part in `branch` towards `targets`, until they are all in one place again.
    fn part(&mut self, branch: BlockId, targets: &[u32]) {
        for &target in targets {
            let side = self.new_side();
            self.reach(branch, target, side);
        }
        for walked in 0.. {
            if walked >= LONG_WALK && self.is_on_old_track() {
                self.pending.drain().for_each(|Reverse(position)| self.sides[position as usize] = END);
            }
            let Some(Reverse(position)) = self.pending.pop() else { break };
            let side = std::mem::replace(&mut self.sides[position as usize], END);
            if self.pending.is_empty() {
                break;
            }
            if let Step::End(scope) = self.steps[position as usize] {
                self.split(scope);
                self.result.is_left_apart[scope] = true;
                std::mem::take(&mut self.escapes[scope])
                    .into_iter()
                    .for_each(|user| self.taint(user, Cause::Trips(branch)));
            }
            for index in 0..self.frontier[position as usize].len() {
                self.reach(branch, self.frontier[position as usize][index], side);
            }
        }
    }

    /// Whether an earlier walk stood just where this one does, and so has tainted all that lies ahead. Without
    /// this, a long stretch with no single point of meeting would be walked once for each of its branches.
    fn is_on_old_track(&mut self) -> bool {
        if !(2..=LONG_WALK).contains(&self.pending.len()) {
            return false;
        }
        let mut reached: SmallVec<[u32; 8]> = self.pending.iter().map(|position| position.0).collect();
        reached.sort_unstable();
        let side = |position: u32| self.sides[position as usize];
        let leader = |position: u32| reached.iter().copied().find(|&other| side(other) == side(position));
        let front: Front = reached.iter().map(|&position| (position, leader(position).unwrap_or(position))).collect();
        self.fronts.insert(reached[0], front.clone()) == Some(front)
    }

    fn split(&mut self, scope: ScopeId) {
        if self.nesting.scopes[scope].kind == ScopeKind::Knot && !std::mem::replace(&mut self.is_split[scope], true) {
            self.split_knots.push(scope);
        }
    }

    /// Nothing is known about lanes that are apart in an irreducible cycle, nor about where they leave it.
    fn taint_knot(&mut self, knot: ScopeId, branch: BlockId) {
        let end = self.end_position[knot];
        for position in self.position[self.nesting.scopes[knot].heads[0]]..end {
            if let Step::Block(block) = self.steps[position as usize] {
                let block = &self.body.blocks[block];
                block.phis.iter().chain(&block.code).for_each(|&value| self.taint(User::Value(value), Cause::Knot));
            }
        }
        self.part(branch, &self.frontier[end as usize].repeat(2));
    }
}
