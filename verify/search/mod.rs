//! Looks for a certificate, and hands it to the [checker](super::checker) step by step. Nothing here is trusted.
//!
//! The first version leads, in the order of its blocks, and the second follows for as far as the facts decide its way ([`walk`]).
//! Goals that come to one place are merged ([`joins`]). At a loop header the search guesses an invariant, and weakens it by what
//! comes round ([`invariants`]). It then goes back to the start of that loop alone, so a loop is walked a few times, and the code
//! between loops once. After a refusal it goes back to the nearest loop, and takes more [`Care`] up to the place of the refusal.

mod bounds;
#[cfg(test)]
pub mod forgeries;
mod hints;
mod invariants;
mod joins;
mod lifetimes;
mod lookahead;
mod loops;
mod ordinals;
mod origins;
mod relations;
mod survey;
mod walk;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use self::invariants::Lesson;
use self::loops::Visit;
pub use self::origins::Origins;
use self::survey::Survey;
use self::walk::{MOST_DOUBTS, Path};
use super::checker::{Checker, GoalId, Goals, Ledger, Misfit, Point, Position, Preamble, Refusal, Step};
use super::logic::{Arguments, Effort, PATIENCE, Term};
use super::program::{Pair, Slot};

/// A proof's budget is that of a function with this many instructions more, and never over a limit that bounds its memory.
const ALLOWANCE: usize = 400;
const MOST_FUEL: usize = 30_000_000;
/// What is tried after a refusal: how many outermost loops further back to start again, and how.
const RETRIES: [(usize, Care); 3] = [(0, Care::Literal), (0, Care::Thorough), (1, Care::Thorough)];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Care {
    Usual,
    /// No slot is taken to change in a loop before it is seen to, and more is tried to decide a branch.
    Literal,
    /// The solver is asked too, and counters get bounds.
    Thorough,
}

impl Care {
    fn effort(self) -> Effort {
        if self == Care::Thorough { Effort::Solver } else { Effort::Equalities }
    }
}

/// Where a goal stands, and whether the second version is held at a loop header there.
type Place = (Position, bool);

/// How a goal has come to its block of the first version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrival {
    Entering,
    Returning,
    /// The block is no loop header, or the goal is past that.
    Plain,
}

/// When goals are looked at. Those that return to a header come after all of its loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    order: (usize, usize),
    arrival: Arrival,
    place: Place,
}

/// A moment to which the search can go back.
#[derive(Clone)]
struct Mark {
    ledger: Ledger,
    waiting: BTreeMap<Turn, Vec<Path>>,
    #[cfg(test)]
    steps: usize,
}

struct Search<'p> {
    pair: &'p Pair,
    survey: &'p Survey<'p>,
    checker: Checker<'p>,
    preamble: Preamble,
    waiting: BTreeMap<Turn, Vec<Path>>,
    /// The loops around the goals that are being looked at, the outermost first.
    visits: Vec<Visit>,
    /// The entry, and the start of each outermost loop so far, by its block.
    milestones: Vec<(usize, Mark)>,
    lessons: BTreeMap<Place, Lesson>,
    /// The selects of the second version, by their arms.
    selects: HashMap<Vec<Term>, Vec<Term>>,
    /// For an operation with an ordinal on its other operands, the slots in which the second version has run it.
    executions: HashMap<(u32, Arguments), Vec<Slot>>,
    /// The loop headers of the second version that stand for a knot. The first has no trips to match theirs.
    untanglers: HashSet<usize>,
    care: Care,
    /// A goal could not return to its cut. More care is likely to cost less than asking the solver whether the goal matters.
    stall: Option<Refusal>,
    /// The latest refusal, and how many retries it has had.
    setback: Option<(Refusal, usize)>,
    #[cfg(test)]
    certificate: Vec<(GoalId, Step)>,
}

/// The checker's verdict on the best certificate that is found. `effort` is the work that it may take for each instruction.
pub fn prove(pair: &Pair, origins: &Origins, effort: usize) -> Result<(), Refusal> {
    let survey = Survey::new(pair, origins);
    search(pair, &survey, effort).1
}

fn search<'p>(pair: &'p Pair, survey: &'p Survey<'p>, effort: usize) -> (Search<'p>, Result<(), Refusal>) {
    // Each way through a wide switch, or out of a loop with many exits, passes the tests for all the others.
    let widest = pair.first.blocks.iter().map(|block| block.sources.max(block.edges.len())).max().unwrap_or(0);
    let mut fuel = (effort * (ALLOWANCE + pair.size() + widest * widest / 16)).min(MOST_FUEL);
    let mut preamble =
        Preamble { drops_zeros: survey.has_fewer_loops, forecasts: survey.forecasts.clone(), ..Preamble::default() };
    loop {
        let mut search = Search {
            pair,
            survey,
            checker: Checker::new(pair, preamble.clone(), fuel),
            preamble: preamble.clone(),
            waiting: BTreeMap::new(),
            visits: Vec::new(),
            milestones: Vec::new(),
            lessons: BTreeMap::new(),
            selects: HashMap::new(),
            executions: HashMap::new(),
            untanglers: HashSet::new(),
            care: Care::Usual,
            stall: None,
            setback: None,
            #[cfg(test)]
            certificate: Vec::new(),
        };
        let verdict = search.run().and_then(|()| search.checker.conclude());
        if verdict.is_ok() || search.preamble.starts == preamble.starts {
            return (search, verdict);
        }
        (fuel, preamble) = (search.checker.fuel(), search.preamble);
    }
}

impl Search<'_> {
    fn step(&mut self, goal: GoalId, step: Step) -> Result<Goals, Misfit> {
        let goals = self.checker.accept(goal, &step)?;
        #[cfg(test)]
        self.certificate.push((goal, step));
        Ok(goals)
    }

    /// Leaves it to the checker to find that no execution comes here.
    fn give_up(&mut self, path: Path, reason: impl Into<String>) {
        _ = self.step(path.goal, Step::Absurd(reason.into()));
    }

    fn position(&self, path: &Path) -> Position {
        self.checker.goal(path.goal).position
    }

    fn mark(&self) -> Mark {
        Mark {
            ledger: self.checker.ledger().clone(),
            waiting: self.waiting.clone(),
            #[cfg(test)]
            steps: self.certificate.len(),
        }
    }

    fn go_back(&mut self, mark: &Mark) {
        self.checker.rewind(&mark.ledger);
        self.waiting = mark.waiting.clone();
        #[cfg(test)]
        self.certificate.truncate(mark.steps);
    }

    fn wait(&mut self, mut path: Path, arrival: Arrival) {
        let position = self.position(&path);
        path.is_held |= arrival != Arrival::Plain
            && position.second.index == 0
            && self.pair.second.loops.is_header(position.second.block);
        let block = position.first.block;
        let order = match arrival {
            Arrival::Returning => (self.survey.first_ends[block] - 1, usize::MAX - block),
            _ => (block, 0),
        };
        let place = (position, path.is_held);
        self.waiting.entry(Turn { order, arrival, place }).or_default().push(path);
    }

    fn take_care(&mut self, care: Care) {
        self.care = care;
        self.checker.terms().patience = PATIENCE * if care == Care::Thorough { 8 } else { 1 };
    }

    fn run(&mut self) -> Result<(), Refusal> {
        self.wait(Path::new(0), Arrival::Plain);
        self.milestones.push((0, self.mark()));
        let mut point = Point::default();
        while self.checker.fuel() > 0 {
            if let Some(refusal) = self.stall.take() {
                self.retry(refusal)?;
            }
            let next = self.waiting.keys().next().map(|turn| turn.place.0.first);
            if self.leave_loops(next) {
                continue;
            }
            let is_lost =
                self.checker.ledger().doubts() > MOST_DOUBTS && !self.visits.iter().any(|visit| visit.has_learnt);
            if self.visits.is_empty() || is_lost {
                if let Err(refusal) = self.checker.settle() {
                    self.retry(refusal)?;
                    continue;
                } else if self.setback.as_ref().zip(next).is_some_and(|(own, next)| own.0.point.block < next.block) {
                    self.take_care(Care::Usual);
                }
            }
            let Some(next) = next else { return Ok(()) };
            point = next;
            self.enter_loops(point.block);
            match self.waiting.pop_first() {
                Some((Turn { arrival: Arrival::Plain, .. }, paths)) => {
                    self.come_to_join(paths);
                }
                Some((turn, paths)) => self.come_to_header(turn, paths),
                None => {}
            }
        }
        let spent = Refusal { point, rule: "conclude", reason: "the proof ran out of its budget".to_owned() };
        Err(self.setback.take().map(|own| own.0).filter(|_| self.care > Care::Usual).unwrap_or(spent))
    }

    /// Goes back to try otherwise, or else gives the first refusal at this place.
    fn retry(&mut self, refusal: Refusal) -> Result<(), Refusal> {
        let (refusal, tries) = self.setback.take().filter(|own| refusal.point <= own.0.point).unwrap_or((refusal, 0));
        let Some(&(back, care)) = RETRIES.get(tries).filter(|own| own.0 < self.milestones.len()) else {
            return Err(refusal);
        };
        let before = self.milestones.partition_point(|own| own.0 <= refusal.point.block);
        self.milestones.truncate(before.saturating_sub(back).max(1));
        let (block, mark) = self.milestones[self.milestones.len() - 1].clone();
        self.go_back(&mark);
        self.visits.clear();
        self.lessons.retain(|place, _| place.0.first.block < block);
        self.take_care(care);
        self.setback = Some((refusal, tries + 1));
        Ok(())
    }
}
