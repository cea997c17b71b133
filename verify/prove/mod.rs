//! Proves that the second version of a function does what the first does, for all inputs and trip counts.
//!
//! Both are run together on symbolic values. The first version leads: at a branch the path forks, and learns a fact.
//! The second follows for as far as the facts decide its branches. It stops at an *event* (a store, a call, a
//! convergent operation) until the first comes to one too; the two have to be the same, and get one unknown result.
//! It also stops at a load or a division until the first has done the same, so it is never undefined on its own.
//! Flags and selectors need no care: on each path they are constants, and the second version runs straight through.
//!
//! Where paths of the first version meet, with the second at one place, their states are merged ([`state`]). At a
//! loop header the state is widened to an invariant ([`invariants`]), which makes the walk finite. The second version
//! may pass one header of its own for each that the first passes, or any number on its way to an event.
//! Where the loops do not correspond trip for trip, [`steps`] brings the two level first. Where they do not even nest
//! alike, [`dataflow`] takes the place of merges and guesses.
//!
//! Which lanes meet is proved along the way. The token of a convergent operation, or else the trips of the loops around
//! it, is compared like any other operand, and [`trips`] says when it may have several copies.
//!
//! Nothing here knows of rules, of the e-graph or of emit. `docs/proof.md` says what is assumed.

mod bounds;
mod casts;
mod choices;
mod dataflow;
mod defined;
mod events;
mod execute;
mod facts;
mod follow;
mod formulas;
mod invariants;
mod joins;
mod lifetimes;
mod lockstep;
mod rotation;
mod selects;
mod solver;
mod specialise;
mod state;
mod steps;
mod summaries;
mod tactics;
mod terms;
#[cfg(test)]
mod tests;
mod threading;
mod trips;

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smallvec::SmallVec;

use self::facts::{Effort, Facts};
use self::follow::Halt;
use self::formulas::Formula;
use self::invariants::{Invariant, Lessons};
use self::lifetimes::Lifetimes;
use self::lockstep::Stretch;
use self::state::{Done, MEMORY, Point, Position, State, Values};
use self::tactics::Tactic;
pub use self::tactics::prove;
use self::terms::{Term, Terms};
use super::program::{Block, Edge, Exit, Instruction, Pair};
use super::vocabulary::{Kind, Sort};
use crate::frontend::ir::Effects;

const PASSES: usize = 24;
/// A proof's budget is that of a function with this many instructions more, and never over a limit that bounds its memory.
const ALLOWANCE: usize = 400;
const MOST_FUEL: usize = 8_000_000;
/// How many loop headers the second version may pass on its way to an event.
const IDLE_TRIPS: usize = 16;
/// With how many of the oldest, and of the newest, guarded operations one of the second version is compared.
const CANDIDATES: usize = 32;

/// Why there is no proof.
#[derive(Clone, Debug)]
pub struct Gap {
    pub reason: String,
    /// The block of the first version, and where its instruction stands in the module.
    pub block: String,
    pub at: Option<u32>,
    /// Other invariants may close it.
    is_open: bool,
    /// More effort may.
    is_spent: bool,
}

impl Gap {
    pub fn new(reason: String, block: &Block) -> Self {
        Gap { reason, block: block.name.clone(), at: None, is_open: false, is_spent: false }
    }
}

struct Prover<'p> {
    pair: &'p Pair,
    terms: Terms<'p>,
    /// For each block of the first version, the index from which it is sure to come to `unreachable`.
    doomed: Vec<usize>,
    /// The blocks of the first version that get an invariant: at first, its loop headers.
    is_cut: Vec<bool>,
    lessons: HashMap<Position, Lessons>,
    /// Whether the solver is asked before a guess is given up.
    is_thorough: bool,
    tactic: Tactic,
    is_reshaped: bool,
    joins: Option<joins::Joins>,
    /// Only for [`dataflow`].
    lifetimes: Lifetimes,
    inserted: hashbrown::HashSet<selects::Look>,
    /// For some loop headers of the second version, the number of their first trip.
    starts: HashMap<usize, u32>,

    // Of the current pass.
    /// The states that wait at joins for the others to come.
    waiting: BTreeMap<Position, Vec<State>>,
    invariants: HashMap<Position, Invariant>,
    /// The selects of the second version, by their arms.
    selects: HashMap<Vec<Term>, Vec<Term>>,
    /// What the second version stops before, since the first is about to compute it.
    upcoming: Stretch,
    twins: trips::Twins,
    latitudes: choices::Latitudes,
    has_learnt: bool,
    forks: usize,
    /// The paths that did not work out, each with the reason.
    failures: Vec<(State, Formula, String)>,
}

fn attempt(pair: &Pair, effort: usize, tactic: Tactic) -> Result<(), Gap> {
    let fuel = (effort * (ALLOWANCE + pair.first.slots.end)).min(MOST_FUEL);
    let mut prover = Prover {
        pair,
        terms: Terms::new(&pair.vocabulary, fuel),
        doomed: doomed(pair),
        is_cut: (0..pair.first.blocks.len()).map(|block| pair.first.loops.is_header(block)).collect(),
        lessons: HashMap::new(),
        is_thorough: false,
        is_reshaped: steps::is_reshaped(pair),
        tactic,
        joins: tactic.waits.then(|| joins::Joins::new(pair)),
        lifetimes: if tactic.flows { Lifetimes::new(pair) } else { Lifetimes::default() },
        latitudes: choices::Latitudes::default(),
        waiting: BTreeMap::new(),
        invariants: HashMap::new(),
        selects: HashMap::new(),
        inserted: selects::inserted_by_first(pair),
        starts: HashMap::new(),
        upcoming: Stretch::default(),
        twins: trips::Twins::default(),
        has_learnt: false,
        forks: 0,
        failures: Vec::new(),
    };
    let mut gap = None;
    for _ in 0..PASSES {
        prover.pass();
        if prover.terms.formulas.fuel == 0 {
            break;
        }
        if !prover.has_learnt {
            let Some((state, reason)) = prover.real_failure() else {
                return if prover.terms.formulas.fuel > 0 { Ok(()) } else { break };
            };
            let Point { block, index } = state.position.first;
            let block = &pair.first.blocks[block];
            let at = block.code.get(index).map_or(block.at, |own| own.at);
            gap.get_or_insert(Gap { at, is_open: !prover.invariants.is_empty(), ..Gap::new(reason, block) });
            if !tactic.persists || !prover.try_otherwise() {
                break;
            }
        }
        prover.terms = Terms::new(&pair.vocabulary, prover.terms.formulas.fuel);
    }
    let spent =
        || Gap { is_spent: true, ..Gap::new("the proof ran out of its budget".to_owned(), &pair.first.blocks[0]) };
    Err(gap.unwrap_or_else(spent))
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

impl<'p> Prover<'p> {
    fn pass(&mut self) {
        self.terms.patience = terms::PATIENCE * if self.is_searching() { 8 } else { 1 };
        self.terms.drops_zeros = self.tactic.is_out_of_step && steps::may_be_unrolled(self.pair);
        self.waiting.clear();
        self.invariants.clear();
        self.selects.clear();
        self.twins = trips::Twins::default();
        self.latitudes = choices::Latitudes::default();
        self.failures.clear();
        self.has_learnt = false;
        self.forks = 0;
        let mut values = Values::new(self.pair.first.slots.end);
        values.set(MEMORY, self.terms.unknown(Sort::OPAQUE));
        for (first, second) in self.pair.first.parameters.iter().zip(&self.pair.second.parameters) {
            let argument = self.terms.unknown(first.1);
            values.set(first.0, argument);
            values.set(second.0, argument);
        }
        let position = Position::default();
        let start = State {
            position,
            values,
            facts: Facts::default(),
            done: Vec::new(),
            defined: Vec::new(),
            picks: Vec::new(),
            owed: Stretch::default(),
            awaited: (0, 0),
            is_urged: false,
            unrolled: 0,
            is_entering: false,
            has_moved: false,
        };
        if self.tactic.flows {
            self.flow(start);
        } else {
            self.guess_and_check(start);
        }
        self.check_flagged_phis();
    }

    /// Comes to each position once, with a guess at each loop header that the ways round have to bear out.
    fn guess_and_check(&mut self, start: State) {
        self.walk(start);
        while let Some((position, mut states)) = self.waiting.pop_first().filter(|_| self.terms.formulas.fuel > 0) {
            if self.threads(&mut states) {
                continue;
            }
            let is_header = self.is_cut[position.first.block];
            // If the second version stands at a branch that the first has yet to decide, a merge would hide how they relate.
            let is_ahead = position.second.index == self.pair.second.blocks[position.second.block].code.len()
                && !position.is_waiting;
            let stay_apart =
                if is_header { self.is_past(&states) } else { is_ahead && states.len() <= self.tactic.kept_apart };
            if stay_apart {
                states.into_iter().for_each(|state| self.walk(state));
                continue;
            }
            let state = self.merge(states);
            if is_header && (self.learns_start(&state) || self.moves_invariant(&state)) {
                return;
            }
            let state = if is_header { self.arrive_at_header(state) } else { Some(state) };
            state.into_iter().for_each(|state| self.walk(state));
        }
    }

    /// Whether [`bounds`] are looked for with the solver. It is the last resort for a peeled loop.
    fn is_searching(&self) -> bool {
        self.tactic.catches_up && self.is_thorough
    }

    fn fail(&mut self, state: &State, reason: impl Into<String>) {
        self.fail_if(state, Formula::TRUE, reason);
    }

    fn fail_if(&mut self, state: &State, condition: Formula, reason: impl Into<String>) {
        self.terms.formulas.spend(8 * state.weight());
        self.failures.push((state.clone(), condition, reason.into()));
    }

    fn can_happen(&mut self, state: &State, condition: Formula) -> bool {
        if !self.terms.is_possible(&state.facts, condition, Effort::Solver) {
            return false;
        }
        // A failure on the whole path has nothing to do with poison.
        condition == Formula::TRUE || {
            let defined = self.where_defined(state, condition);
            defined == condition || self.terms.is_possible(&state.facts, defined, Effort::Solver)
        }
    }

    /// The first failure on a path that the solver cannot rule out.
    fn real_failure(&mut self) -> Option<(State, String)> {
        let mut failures = std::mem::take(&mut self.failures).into_iter();
        let (state, _, reason) = failures.find(|(state, condition, _)| self.can_happen(state, *condition))?;
        self.failures = failures.collect();
        Some((state, reason))
    }

    /// Changes how loops are guessed at, if anything is left to try.
    fn try_otherwise(&mut self) -> bool {
        if self.invariants.is_empty() {
            return false;
        } else if self.lessons.values().any(|lessons| !lessons.is_literal) {
            self.lessons.values_mut().for_each(|lessons| *lessons = Lessons::literal());
            return true;
        }
        self.lessons.clear();
        !std::mem::replace(&mut self.is_thorough, true)
    }

    /// Runs the rest of the first version's block. Says whether the path comes to its terminator.
    fn run_block(&mut self, state: &mut State, work: &mut Vec<State>) -> bool {
        let block = &self.pair.first.blocks[state.position.first.block];
        while state.position.first.index < self.doomed[state.position.first.block] {
            let Some(instruction) = block.code.get(state.position.first.index) else {
                return !matches!(block.exit, Exit::Return(_)) || self.meet(state, None, work);
            };
            self.note_defined_operands(state, instruction);
            match self.pair.kind(instruction) {
                Kind::Event if self.meet(state, Some(instruction), work) => {}
                Kind::Event => return false,
                kind => {
                    if self.tactic.flows {
                        self.owe_instruction(state, instruction);
                    }
                    let term = self.compute(state, instruction);
                    state.values.set(instruction.slot, term);
                    state.done.extend((kind == Kind::Guarded).then_some(Done {
                        result: term,
                        operation: instruction.operation,
                        is_matched: false,
                    }));
                    if self.terms.operation(instruction.operation).effects.contains(Effects::ASSUMES) {
                        let assumed = self.value(state, instruction.arguments[instruction.arguments.len().min(2) - 1]);
                        if self.terms.info(assumed).sort == Sort::BOOL {
                            let holds = self.terms.truth(assumed)[1];
                            state.facts = self.terms.assume(&state.facts, holds);
                        }
                    }
                }
            }
            state.position.first.index += 1;
        }
        false
    }

    /// The first version is about to take this edge. Moves the second on with what that has decided.
    fn follow_edge(&mut self, state: &mut State, edge: &Edge) {
        let from = state.position.first.block;
        let is_careful = self.tactic.is_out_of_step || self.is_thorough || !self.tactic.waits;
        state.is_urged = self.is_cut[edge.to];
        let halt = self.follow(state, 0, if is_careful { Effort::Equalities } else { Effort::Newest });
        let is_latch = self.pair.first.blocks[from].edges.iter().any(|own| own.to <= from);
        if halt == Halt::Undecided && self.is_searching() && is_latch {
            self.follow(state, 0, Effort::Solver);
        }
        state.is_urged = false;
    }

    /// The first version is at a terminator. Gives the state after each edge that it can take, the last edge first.
    fn branch(&mut self, state: &mut State) -> SmallVec<[State; 2]> {
        let (first, from, mut states) = (&self.pair.first, state.position.first.block, SmallVec::new());
        if let Exit::Switch(key, _) = first.blocks[from].exit {
            let key = self.value(state, key);
            let is_steady = self.terms.steadiness(key);
            state.facts = self.terms.assume(&state.facts, is_steady);
        }
        let conditions = self.conditions(state, &first.blocks[from]);
        if self.tactic.flows {
            self.owe_branch(state, &first.blocks[from]);
        } else {
            self.follow(state, 0, Effort::Newest);
        }
        for (condition, edge) in conditions.into_iter().zip(&first.blocks[from].edges).rev() {
            if self.doomed[edge.to] == 0 || !self.terms.is_possible(&state.facts, condition, Effort::Diagrams) {
                continue;
            }
            let mut next = State { facts: self.terms.assume(&state.facts, condition), ..state.clone() };
            self.terms.formulas.spend(next.weight());
            if !self.tactic.flows {
                self.follow_edge(&mut next, edge);
            }
            self.take(&mut next, edge, &first.blocks[edge.to]);
            next.position.first = Point { block: edge.to, index: 0 };
            next.is_entering = first.loops.is_header(edge.to) && edge.to > from;
            next.position.is_owed_a_trip &=
                first.loops.innermost[from].is_some_and(|header| first.loops.contains(header, edge.to));
            states.push(next);
        }
        states
    }

    /// Lets a state wait at the start of its block, for the others that come there.
    fn wait(&mut self, state: State) {
        if self.tactic.flows {
            self.catch_up(state);
        } else if self.tactic.is_out_of_step && self.is_cut[state.position.first.block] {
            self.level(state);
        } else if let Some(states) = self.ways_of_added_branch(&state) {
            states.into_iter().for_each(|state| self.waiting.entry(state.position).or_default().push(state));
        } else {
            self.waiting.entry(state.position).or_default().push(state);
        }
    }

    /// Follows every path from a state up to the next joins of the first version.
    fn walk(&mut self, state: State) {
        let mut work = vec![state];
        while let Some(mut state) = work.pop().filter(|_| self.terms.formulas.fuel > 0) {
            if !self.run_block(&mut state, &mut work) {
                continue;
            }
            for next in self.branch(&mut state) {
                let block = next.position.first.block;
                if self.pair.first.blocks[block].sources > 1 || self.is_cut[block] {
                    self.wait(next);
                } else {
                    work.push(next);
                }
            }
        }
    }
}
