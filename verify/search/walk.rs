//! Moves a goal on: the first version up to its next join, and the second for as far as that decides its way.
//!
//! The second version stops at an event, at a load that the first has not done, and at a branch or a new select that is not decided. It is held at
//! a loop header until the first has begun a trip too. It may well be ahead with pure code, which relations compute again.

use smallvec::{SmallVec, smallvec};

use super::{Arrival, Care, Search};

use crate::verify::checker::{GoalId, Point, Side, Step};
use crate::verify::logic::{Effort, Formula, Term};
use crate::verify::program::{Argument, Block, Exit, Instruction};
use crate::verify::vocabulary::Kind;

/// How many loop headers the second version may pass while the first stands still.
const IDLE_TRIPS: u32 = 16;
/// With so many doubts, the search has lost its way, and further forks would only take time.
pub const MOST_DOUBTS: usize = 32;

/// Which loop header the second version may pass without being urged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leave {
    None,
    /// One that it comes to from outside.
    ToEnter,
    Any,
}

/// A goal, with what the search remembers of its way.
#[derive(Clone, Copy)]
pub struct Path {
    pub goal: GoalId,
    /// The second version has just come to a loop header.
    pub is_held: bool,
    has_come_round: bool,
    /// The first version has come round a loop, and the second has not.
    pub is_behind: bool,
    /// The first version has just come to a loop header.
    pub is_at_header: bool,
    /// The first version has just come to a join.
    pub is_arriving: bool,
    pub leave: Leave,
    idle_trips: u32,
    /// How many trips the first version has taken without an invariant.
    pub bare_trips: u32,
    /// Why the second version has stopped, unless the first has done something since that may let it go on.
    pub halt: Option<Halt>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Halt {
    Header,
    Early,
    Guarded,
    Event,
    Undecided,
    End,
}

impl Path {
    pub fn new(goal: GoalId) -> Self {
        Path {
            goal,
            is_held: false,
            has_come_round: false,
            is_behind: false,
            is_at_header: false,
            is_arriving: false,
            leave: Leave::None,
            idle_trips: 0,
            bare_trips: 0,
            halt: None,
        }
    }
}

impl<'p> Search<'p> {
    fn second_block(&self, path: &Path) -> &'p Block {
        &self.pair.second.blocks[self.position(path).second.block]
    }

    /// Says whether the second version may go past the header at which it is held.
    fn release(&mut self, path: &mut Path, is_urged: bool) -> bool {
        let position = self.position(path);
        let (first, at) = (&self.pair.first, position.first.block);
        // A header that only leads to the next one is not new if the first version has it too.
        let has_twin = first.loops.is_header(at)
            && !first.lies_in_knot(at)
            && matches!(&first.blocks[at].edges[..], [only] if only.to > at && first.loops.is_header(only.to));
        let is_dispatch = self.survey.is_dispatch[position.second.block] && !has_twin;
        if is_dispatch && self.pair.first.lies_in_knot(position.first.block) {
            self.untanglers.insert(position.second.block);
        }
        // In a knot, both had better stand at their headers at once.
        let is_near_header = path.is_at_header
            || first.blocks[at].edges.iter().any(|edge| first.loops.is_header(edge.to)) && !first.loops.is_header(at);
        if is_near_header && !is_urged && is_dispatch && first.lies_in_knot(at) {
            return false;
        }
        if self.survey.is_restart[position.second.block] && !path.has_come_round {
            // It goes on with the trip that the first version is in.
        } else if path.leave == Leave::Any || path.leave == Leave::ToEnter && !path.has_come_round {
            // An inner loop of the first version may go on by way of the second's outer one.
            let is_outer = path.has_come_round
                && self.pair.second.loops.around(position.second.block).count()
                    < self.pair.first.loops.around(position.first.block).count();
            path.leave = if is_dispatch || is_outer { Leave::ToEnter } else { Leave::None };
        } else if path.idle_trips < IDLE_TRIPS && (is_urged || self.untanglers.contains(&position.second.block)) {
            path.idle_trips += 1;
        } else {
            return false;
        }
        path.is_held = false;
        true
    }

    /// The second version has taken an edge from this block.
    fn note_edge(&self, path: &mut Path, from: usize) {
        let to = self.position(path).second.block;
        (path.is_held, path.has_come_round, path.halt) = (self.pair.second.loops.is_header(to), to <= from, None);
        path.is_behind &= to > from;
    }

    /// If a loop has been rotated, the second version has to wait there for the first to make that test, or no invariant would have it.
    fn is_at_constant_latch(&mut self, path: &Path) -> bool {
        let (block, at) = (self.second_block(path), self.position(path).second.block);
        let Exit::Switch(Argument::Slot(key), _) = block.exit else { return false };
        let key = self.checker.goal(path.goal).values.get(key);
        block.edges.iter().any(|edge| edge.to <= at)
            && key != Term::NONE
            && self.checker.terms().info(key).value.is_some()
    }

    /// Moves the second version on as far as it can go. If it is urged, the first cannot go on without it.
    pub(super) fn follow(&mut self, path: &mut Path, effort: Effort, is_urged: bool) -> Halt {
        if let Some(halt) = path
            .halt
            .filter(|&halt| !is_urged && effort == Effort::Diagrams && !matches!(halt, Halt::Header | Halt::Early))
        {
            return halt;
        }
        let halt = loop {
            let Point { block: from, index } = self.position(path).second;
            let block = &self.pair.second.blocks[from];
            match block.code.get(index) {
                _ if path.is_held && !self.release(path, is_urged) => break Halt::Header,
                Some(own) if self.pair.kind(own) == Kind::Event => break Halt::Event,
                Some(own) if !is_urged && (self.is_early(path, own) || self.is_undecided(path, own, effort)) => {
                    break Halt::Early;
                }
                Some(own) if self.run_second(path, own, effort, is_urged) => {}
                Some(_) => break Halt::Guarded,
                None if block.edges.is_empty() || self.checker.fuel() == 0 => break Halt::End,
                None if !is_urged
                    && self.care == Care::Literal
                    && path.leave != Leave::Any
                    && self.is_at_constant_latch(path) =>
                {
                    break Halt::Early;
                }
                None if self.step(path.goal, Step::Decide(effort)).is_ok() => self.note_edge(path, from),
                None => {
                    break Halt::Undecided;
                }
            }
        };
        *path.halt.insert(halt)
    }

    fn fork_second(&mut self, path: Path) -> SmallVec<[Path; 2]> {
        let from = self.position(&path).second.block;
        let effort = self.care.effort();
        let goals = self.step(path.goal, Step::Fork(Side::Second, effort)).unwrap_or_default();
        let mut paths: SmallVec<[Path; 2]> = goals.into_iter().map(|goal| Path { goal, ..path }).collect();
        paths.iter_mut().for_each(|path| self.note_edge(path, from));
        paths
    }

    /// Whether the second version stands at a branch that the first is unlikely to have, and that is not on poison.
    fn is_at_added_branch(&mut self, path: &Path, is_suspect: bool) -> bool {
        let (block, state) = (self.second_block(path), self.checker.goal(path.goal).clone());
        matches!(block.exit, Exit::Switch(key, _) if key.slot().is_some_and(|key| is_suspect || self.survey.is_added[key]))
            && {
                let key = self.checker.key(&state, block);
                let (conditions, terms) = (self.checker.conditions(&state, block), self.checker.terms());
                let any = conditions.into_iter().fold(Formula::FALSE, |any, own| terms.formulas.or(any, own));
                [terms.steadiness(key), any].into_iter().all(|own| terms.entails(&state.facts, own, Effort::Equalities))
            }
    }

    /// Follows, by each way of the branches that only the second version has.
    fn follow_all_ways(&mut self, path: Path, effort: Effort, arrival: Arrival) -> SmallVec<[Path; 2]> {
        /// Further ways are taken once these have been merged.
        const MOST_WAYS: usize = 16;
        let (mut work, mut stopped): (SmallVec<[Path; 2]>, SmallVec<[Path; 2]>) = (smallvec![path], SmallVec::new());
        while let Some(mut path) = work.pop() {
            let halt = self.follow(&mut path, effort, false);
            if halt == Halt::Undecided
                && work.len() + stopped.len() < MOST_WAYS
                && !self.tests_upcoming_flag(&path)
                && self.is_at_added_branch(&path, arrival == Arrival::Entering && self.care > Care::Usual)
            {
                work.extend(self.fork_second(path));
            } else {
                stopped.push(path);
            }
        }
        stopped
    }

    /// The first version is at an event, or returns. Says whether the path goes on from here.
    fn meet(&mut self, path: &mut Path, own: Option<&Instruction>) -> bool {
        let mut halt = self.follow(path, Effort::Equalities, true);
        if halt == Halt::Guarded && !self.visits.iter().any(|visit| visit.has_learnt) {
            halt = self.follow(path, Effort::Solver, true);
        }
        if halt == Halt::Undecided && self.checker.ledger().doubts() < MOST_DOUBTS {
            for mut path in self.fork_second(*path) {
                self.follow(&mut path, Effort::Equalities, true);
                self.wait(path, Arrival::Plain);
            }
            return false;
        }
        if !path.is_held
            && let Ok(goals) = self.step(path.goal, Step::Meet)
        {
            (path.halt, path.idle_trips) = (None, 0);
            return !goals.is_empty();
        }
        let name = |own: Option<&Instruction>| {
            own.map_or("return", |own| &self.pair.vocabulary.operations[own.operation].name)
        };
        let block = self.second_block(path);
        let theirs = name(block.code.get(self.position(path).second.index));
        let theirs = match (halt, block.exit) {
            (Halt::Guarded, _) => format!("has a `{theirs}` in {} that may be undefined", block.name),
            (Halt::Header, _) => format!("stays in the loop of {}", block.name),
            (Halt::Undecided, _) => format!("has a branch in {} that is not decided", block.name),
            (Halt::End, Exit::Unreachable) => format!("comes to `unreachable` in {}", block.name),
            _ => format!("has another event, the `{theirs}` in {}", block.name),
        };
        let reason = format!("where the first version has a `{}`, the second {theirs}", name(own));
        self.give_up(*path, reason);
        false
    }

    /// Runs the rest of the first version's block. Says whether the path comes to its branch.
    fn lead(&mut self, path: &mut Path) -> bool {
        let Point { block, index } = self.position(path).first;
        let (own, mut has_loaded) = (&self.pair.first.blocks[block], false);
        for index in index..=own.code.len() {
            match own.code.get(index) {
                _ if self.checker.is_doomed(Point { block, index }) => {
                    return self.step(path.goal, Step::Undefined).is_err();
                }
                Some(event) if self.pair.kind(event) == Kind::Event => {
                    if !self.meet(path, Some(event)) {
                        return false;
                    }
                    has_loaded = false;
                }
                Some(instruction) => {
                    let hint = self.model(path, instruction);
                    _ = self.step(path.goal, Step::Run(Side::First, hint, Effort::Diagrams));
                    if self.pair.kind(instruction) == Kind::Guarded {
                        (has_loaded, path.halt) = (true, None);
                    }
                }
                None if own.edges.is_empty() => return self.meet(path, None),
                None => {}
            }
        }
        // Where the second version has loops of its own, it would fall behind, and a merge would forget these loads.
        if has_loaded
            && self.pair.is_reshaped
            && self.follow(path, Effort::Diagrams, false) == Halt::Header
            && (path.has_come_round || self.is_behind(path, block))
            && self.checker.goal(path.goal).done.iter().any(|done| !done.is_matched)
        {
            self.release(path, true);
        }
        true
    }

    /// Follows every path from a goal up to the next joins of the first version.
    pub(super) fn walk(&mut self, path: Path) {
        let (first, mut work) = (&self.pair.first, vec![path]);
        while let Some(mut path) = work.pop().filter(|_| self.checker.fuel() > 0) {
            (path.is_arriving, path.is_at_header) = (false, false);
            if !self.lead(&mut path) {
                continue;
            }
            let from = self.position(&path).first.block;
            self.follow(&mut path, Effort::Diagrams, false);
            for goal in self.step(path.goal, Step::Fork(Side::First, Effort::Diagrams)).unwrap_or_default() {
                let mut path = Path { goal, idle_trips: 0, ..path };
                let to = self.position(&path).first.block;
                let arrival = match first.loops.is_header(to) {
                    true if to <= from => Arrival::Returning,
                    true => Arrival::Entering,
                    false => Arrival::Plain,
                };
                let leaves_loop =
                    first.loops.innermost[from].is_some_and(|header| to >= self.survey.first_ends[header]);
                // The second version is in step again, so the next loop that it enters is no part of this trip's start.
                let is_in_step = path.leave == Leave::ToEnter
                    && !path.is_held
                    && !self.is_behind(&path, from)
                    && self.survey.image(from, 0) > 0;
                if arrival == Arrival::Returning || leaves_loop || is_in_step {
                    path.leave = Leave::None;
                }
                path.is_arriving = first.blocks[to].sources > 1;
                path.is_at_header = arrival != Arrival::Plain;
                path.is_behind = arrival == Arrival::Returning && !path.is_held;
                let effort = match arrival {
                    Arrival::Returning if self.care == Care::Thorough => Effort::Solver,
                    _ if self.is_behind(&path, from) => Effort::Equalities,
                    Arrival::Plain if self.care == Care::Usual && first.blocks[from].edges.len() == 1 => {
                        Effort::Diagrams
                    }
                    Arrival::Plain if self.care == Care::Usual => Effort::Newest,
                    _ => Effort::Equalities,
                };
                match self.follow_all_ways(path, effort, arrival)[..] {
                    [path] if first.blocks[to].sources == 1 => work.push(path),
                    ref paths => paths.iter().for_each(|&path| self.wait(path, arrival)),
                }
            }
        }
    }
}
