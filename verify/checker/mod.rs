//! Accepts or refuses a certificate that the second version of a function refines the first. It takes no decision of its own.
//!
//! A *goal* is a place in each version, a symbolic value for each slot, and the facts that hold there. It claims that from
//! every state that fits, the second version does what the first does. A proof starts with one goal, at the two entries, and
//! each [`Step`] closes a goal or replaces it. The proof is complete when none is left.
//!
//! ```text
//! first:  head: i = phi(0, j); store i; j = i + 1; br j < n, head, out
//! second: the same, with i' and j'
//!
//! fork, decide     both go to their headers: i = 0, i' = 0
//! cut              i is any value u, and i' is like i
//! meet             both store u
//! run, run, ...    j = j' = u + 1
//! fork             the first version's branch gives two goals, with the facts j < n and j >= n
//! decide           in each, the fact takes the second the same way
//! return           the first goal is a case of the cut, with u + 1 for u
//! meet             in the other, both return
//! ```
//!
//! Events only run in both versions at once, so they are the same and in the same order. The second version only runs a load or a
//! division once the first has, and only branches on what is no poison, so it is never undefined on its own. Every cycle of goals
//! moves both versions, so one only runs for ever if the other does.
//!
//! Steps are checked as they come, and whoever writes them may look at the goals, and go back to an earlier [`Ledger`].
//! `docs/proof.md` says what is assumed.

mod branches;
mod certificate;
mod choices;
mod defined;
mod events;
mod execute;
mod merges;
mod relations;
mod selects;
mod state;
mod trips;

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

pub use self::certificate::{Bound, CutId, Definition, GoalId, Ordinal, Preamble, Relation, Side, Step};

use self::choices::Ordinals;
use self::relations::Cut;
pub use self::state::{MEMORY, Point, Position, State, Values};
use self::trips::Twins;
use super::logic::{Effort, Formula, Terms};
use super::program::{Exit, Instruction, Pair};
use super::vocabulary::Sort;
use crate::frontend::ir::Effects;

/// What a step leaves of its goal.
pub type Goals = SmallVec<[GoalId; 2]>;

/// Why a step does not apply. Its goal stays as it was.
pub type Misfit = &'static str;

/// Why there is no proof.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// In the first version.
    pub point: Point,
    pub rule: &'static str,
    pub reason: String,
}

/// A condition that a step needs to be impossible. The solver is slow, so it is only asked once the proof is known to stand otherwise.
#[derive(Clone)]
struct Doubt {
    state: Rc<State>,
    condition: Formula,
    refusal: Refusal,
}

/// All that the steps so far have left to show.
#[derive(Clone, Default)]
pub struct Ledger {
    goals: Vec<Option<Rc<State>>>,
    /// The numbers of closed goals, which new ones take.
    spare: Vec<GoalId>,
    cuts: rpds::Vector<Cut>,
    doubts: rpds::List<Doubt>,
    twins: Rc<Twins>,
}

pub struct Checker<'p> {
    pair: &'p Pair,
    preamble: Preamble,
    terms: Terms<'p>,
    /// For each block of the first version, the index from which it is sure to come to `unreachable`.
    doomed: Vec<usize>,
    ordinals: Ordinals,
    ledger: Ledger,
}

fn doomed(pair: &Pair) -> Vec<usize> {
    let mut doomed = vec![usize::MAX; pair.first.blocks.len()];
    for (index, block) in pair.first.blocks.iter().enumerate().rev() {
        if !matches!(block.exit, Exit::Return(_)) && block.edges.iter().all(|edge| doomed[edge.to] == 0) {
            let may_stop =
                |own: &Instruction| pair.vocabulary.operations[own.operation].effects.contains(Effects::MAY_STOP);
            doomed[index] = block.code.iter().rposition(may_stop).map_or(0, |last| last + 1);
        }
    }
    doomed
}

impl<'p> Checker<'p> {
    /// Its one goal has the number 0. `fuel` is the most work that the proof may take.
    pub fn new(pair: &'p Pair, preamble: Preamble, fuel: usize) -> Self {
        let (mut terms, mut values) =
            (Terms::new(&pair.vocabulary, fuel, preamble.drops_zeros), Values::new(pair.first.slots.end));
        values.set(MEMORY, terms.unknown(Sort::OPAQUE));
        for (position, (first, second)) in pair.first.parameters.iter().zip(&pair.second.parameters).enumerate() {
            let is_defined = pair.defined.binary_search(&position).is_ok();
            let argument = if is_defined { terms.unknown(first.1) } else { terms.input(first.1) };
            values.set(first.0, argument);
            values.set(second.0, argument);
        }
        let ledger = Ledger { goals: vec![Some(Rc::new(State::at_entry(values)))], ..Ledger::default() };
        let mut checker =
            Checker { pair, preamble, terms, doomed: doomed(pair), ordinals: Ordinals::default(), ledger };
        checker.find_families();
        checker
    }

    pub fn accept(&mut self, goal: GoalId, step: &Step) -> Result<Goals, Misfit> {
        let mut state = self.ledger.goals.get_mut(goal).and_then(Option::take).ok_or("there is no such goal")?;
        let outcome = self.apply(Rc::make_mut(&mut state), step);
        if let Ok(Outcome::Closed(others)) = outcome {
            self.ledger.spare.push(goal);
            return Ok(others.into_iter().map(|state| self.open(state)).collect());
        }
        self.ledger.goals[goal] = Some(state);
        outcome.map(|_| smallvec![goal])
    }

    fn apply(&mut self, state: &mut State, step: &Step) -> Result<Outcome, Misfit> {
        self.terms.formulas.spend(1);
        match step {
            Step::Run(side, hint, effort) => self.run(state, *side, *hint, *effort).map(|()| Outcome::Open),
            Step::Meet => self.meet(state),
            Step::Fork(side, effort) => self.fork(state, *side, *effort),
            Step::Decide(effort) => self.decide(state, *effort).map(|()| Outcome::Open),
            Step::Undefined if self.is_doomed(state.position.first) => Ok(Outcome::CLOSED),
            Step::Undefined => Err("the first version may be defined here"),
            Step::Absurd(reason) => {
                self.doubt(state, Formula::TRUE, "absurd", reason.clone());
                Ok(Outcome::CLOSED)
            }
            Step::Merge(others, relation) => self.merge(state, others, relation).map(|()| Outcome::Open),
            Step::Cut(relation) => self.cut(state, relation).map(|()| Outcome::Open),
            Step::Return(cut) => self.return_to(state, *cut).map(|()| Outcome::CLOSED),
        }
    }

    fn open(&mut self, state: State) -> GoalId {
        let Ledger { goals, spare, .. } = &mut self.ledger;
        let goal = spare.pop().unwrap_or(goals.len());
        goals.resize(goals.len().max(goal + 1), None);
        goals[goal] = Some(Rc::new(state));
        goal
    }

    fn doubt(&mut self, state: &State, condition: Formula, rule: &'static str, reason: String) {
        self.terms.formulas.spend(8 * state.weight());
        let refusal = Refusal { point: state.position.first, rule, reason };
        self.ledger.doubts.push_front_mut(Doubt { state: Rc::new(state.clone()), condition, refusal });
    }

    fn can_happen(&mut self, state: &State, condition: Formula) -> bool {
        // A doubt about a whole path has nothing to do with poison.
        let defined =
            (condition != Formula::TRUE).then(|| self.where_defined(state)).filter(|own| !own.is(&state.facts));
        [&state.facts].into_iter().chain(&defined).all(|facts| self.terms.is_possible(facts, condition, Effort::Solver))
    }

    /// Puts the doubts to the solver, the oldest first.
    pub fn settle(&mut self) -> Result<(), Refusal> {
        for doubt in &self.ledger.doubts.reverse() {
            if self.can_happen(&doubt.state, doubt.condition) {
                return Err(doubt.refusal.clone());
            }
        }
        self.ledger.doubts = rpds::List::new();
        Ok(())
    }

    /// The verdict on the steps so far.
    pub fn conclude(&mut self) -> Result<(), Refusal> {
        let refusal = |point: Point, reason: &str| Refusal { point, rule: "conclude", reason: reason.to_owned() };
        let settled = self.settle();
        match self.ledger.goals.iter().flatten().next() {
            _ if self.fuel() == 0 => Err(refusal(Point::default(), "the proof ran out of its budget")),
            Some(open) => settled.and(Err(refusal(open.position.first, "a goal is still open"))),
            None => settled,
        }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Forgets the steps since this was its ledger. Terms stay, since they claim nothing.
    pub fn rewind(&mut self, ledger: &Ledger) {
        self.ledger = ledger.clone();
    }

    /// An open goal.
    pub fn goal(&self, goal: GoalId) -> &Rc<State> {
        self.ledger.goals[goal].as_ref().expect("the goal is open")
    }

    pub fn terms(&mut self) -> &mut Terms<'p> {
        &mut self.terms
    }

    pub fn fuel(&self) -> usize {
        self.terms.formulas.fuel()
    }

    pub fn is_doomed(&self, point: Point) -> bool {
        point.index >= self.doomed[point.block]
    }
}

impl Ledger {
    pub fn cuts(&self) -> usize {
        self.cuts.len()
    }

    pub fn doubts(&self) -> usize {
        self.doubts.len()
    }
}

/// What a step has made of its goal.
enum Outcome {
    Open,
    /// These take its place.
    Closed(Vec<State>),
}

impl Outcome {
    const CLOSED: Outcome = Outcome::Closed(Vec::new());
}
