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
//! Where the loops do not correspond trip for trip, [`steps`] brings the two level first.
//!
//! Which lanes meet is proved along the way. The token of a convergent operation, or else the trips of the loops around
//! it, is compared like any other operand, and [`trips`] says when it may have several copies.
//!
//! Nothing here knows of rules, of the e-graph or of emit. `docs/proof.md` says what is assumed.

mod bounds;
mod casts;
mod choices;
mod defined;
mod facts;
mod formulas;
mod invariants;
mod joins;
mod rotation;
mod selects;
mod solver;
mod specialise;
mod state;
mod steps;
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
use self::formulas::Formula;
use self::invariants::{Invariant, Lessons};
use self::state::{Done, MEMORY, Point, Position, State, Values};
use self::tactics::Tactic;
pub use self::tactics::prove;
use self::terms::{Arguments, Node, Term, Terms};
use super::integers;
use super::program::{Argument, Block, Edge, Exit, Instruction, Pair};
use super::vocabulary::{Kind, Literal, Sort};
use crate::frontend::ir::{Effects, Opcode};

const PASSES: usize = 24;
/// A proof's budget is that of a function with this many instructions more, and never over a limit that bounds its memory.
const ALLOWANCE: usize = 400;
const MOST_FUEL: usize = 8_000_000;
/// How many loop headers the second version may pass on its way to an event.
const IDLE_TRIPS: usize = 16;
/// With how many of the oldest, and of the newest, guarded operations one of the second version is compared.
const CANDIDATES: usize = 32;
/// How often one pass may fork at a branch that only the second version has.
const FORKS: usize = 64;

/// Why there is no proof.
#[derive(Clone, Debug)]
pub struct Gap {
    pub reason: String,
    /// The block of the first version, and where its instruction stands in the module.
    pub block: String,
    pub at: Option<u32>,
    /// Other invariants may close it.
    is_open: bool,
}

impl Gap {
    pub fn new(reason: String, block: &Block) -> Self {
        Gap { reason, block: block.name.clone(), at: None, is_open: false }
    }
}

/// Why the second version cannot go on.
#[derive(PartialEq)]
enum Halt {
    Header,
    Join,
    Guarded,
    Event,
    Undecided,
    End,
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
    joins: Option<joins::Joins>,
    inserted: hashbrown::HashSet<selects::Look>,
    /// For some loop headers of the second version, the number of their first trip.
    starts: HashMap<usize, u32>,

    // Of the current pass.
    /// The states that wait at joins for the others to come.
    waiting: BTreeMap<Position, Vec<State>>,
    invariants: HashMap<Position, Invariant>,
    /// The selects of the second version, by their arms.
    selects: HashMap<Vec<Term>, Vec<Term>>,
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
        tactic,
        joins: tactic.waits.then(|| joins::Joins::new(pair)),
        latitudes: choices::Latitudes::default(),
        waiting: BTreeMap::new(),
        invariants: HashMap::new(),
        selects: HashMap::new(),
        inserted: selects::inserted_by_first(pair),
        starts: HashMap::new(),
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
    Err(gap.unwrap_or_else(|| Gap::new("the proof ran out of its budget".to_owned(), &pair.first.blocks[0])))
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
        self.walk(State {
            position,
            values,
            facts: Facts::default(),
            done: Vec::new(),
            defined: Vec::new(),
            picks: Vec::new(),
            awaited: (0, 0),
            is_urged: false,
            unrolled: 0,
            is_entering: false,
            has_moved: false,
        });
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
        self.check_flagged_phis();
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

    fn value(&mut self, state: &State, argument: Argument) -> Term {
        match argument {
            Argument::Constant(number) => self.terms.constant(number),
            // Valid SSA reads no slot without a value. If it did, the value would equal nothing.
            Argument::Slot(slot) if state.values.get(slot) == Term::NONE => self.terms.unknown(Sort::OPAQUE),
            Argument::Slot(slot) => state.values.get(slot),
        }
    }

    fn arguments(&mut self, state: &State, instruction: &Instruction) -> Arguments {
        instruction.arguments.iter().chain(&instruction.trips).map(|&argument| self.value(state, argument)).collect()
    }

    fn compute(&mut self, state: &mut State, instruction: &Instruction) -> Term {
        let mut arguments = self.arguments(state, instruction);
        if let Some(token) = instruction.token.filter(|_| instruction.is_idle_heart) {
            return arguments[token];
        }
        let operation = self.terms.operation(instruction.operation);
        if operation.effects.contains(Effects::READS) {
            arguments.push(state.values.get(MEMORY));
        }
        if operation.opcode == Opcode::Freeze {
            return self.freeze(state, instruction, arguments[0]);
        } else if operation.has_latitude() {
            return self.inexact(state, instruction, arguments);
        }
        let is_insertion = operation.opcode == Opcode::InsertElement;
        let choice = is_insertion.then(|| self.selected_insertion(state, instruction, &arguments)).flatten();
        choice.unwrap_or_else(|| self.terms.apply(instruction.operation, instruction.sort, arguments))
    }

    /// Any number. If it has a bit for every lane of the widest wave, it is not 0 where this lane's argument holds.
    fn ballot(&mut self, state: &mut State, instruction: &Instruction) -> Term {
        let (result, own) = (self.terms.unknown(instruction.sort), self.value(state, instruction.arguments[1]));
        let largest = integers::mask(instruction.sort.bits().unwrap_or(1));
        for (premise, least) in self.terms.truth(own).into_iter().zip([0, u64::from(largest == u64::MAX)]) {
            let conclusion = self.terms.among(result, vec![(least, largest)]);
            let known = self.terms.formulas.implies(premise, conclusion);
            state.facts = self.terms.assume(&state.facts, known);
        }
        result
    }

    /// When each edge of a block is taken.
    fn conditions(&mut self, state: &State, block: &Block) -> Vec<Formula> {
        let Exit::Switch(key, sort) = block.exit else { return vec![Formula::TRUE; block.edges.len()] };
        let key = self.value(state, key);
        let value = |case: &u32| {
            if let Literal::Bits(bits) = self.pair.vocabulary.constants[*case].literal { Some(bits) } else { None }
        };
        let cases: Option<Vec<Vec<u64>>> =
            block.edges.iter().map(|edge| edge.cases.iter().map(value).collect()).collect();
        let (Some(bits), Some(cases), true) = (sort.bits(), cases, self.terms.info(key).sort == sort) else {
            return self.terms.paths(block.edges.len());
        };
        self.terms.formulas.spend(cases.len());
        let mut listed = cases.concat();
        listed.sort_unstable();
        let mut rest =
            integers::pieces(&listed.iter().flat_map(|&case| [case, case.wrapping_add(1)]).collect::<Vec<_>>(), bits);
        rest.retain(|piece| listed.binary_search(&piece.0).is_err());
        let arms = cases[..cases.len() - 1].iter().map(|own| own.iter().map(|&case| (case, case)).collect());
        arms.chain([rest]).map(|intervals| self.terms.among(key, intervals)).collect()
    }

    fn take(&mut self, state: &mut State, edge: &Edge, target: &Block) {
        let arguments: Arguments = edge.arguments.iter().map(|&argument| self.value(state, argument)).collect();
        target.phis.iter().zip(arguments).for_each(|(phi, term)| state.values.set(phi.0, term));
        target.flagged_phis.iter().for_each(|&(slot, operation)| self.note_flagged_phi(state, slot, operation));
    }

    /// A flag that may be `undef` elsewhere is a constant where the first version has branched on it.
    fn settled(&mut self, facts: &Facts, term: Term) -> Term {
        if self.terms.info(term).sort != Sort::BOOL || !self.terms.info(term).is_unsteady {
            return term;
        }
        let (is_steady, truths) = (self.terms.steadiness(term), self.terms.truth(term));
        let is_known = |&side: &usize| {
            [is_steady, truths[side]].iter().all(|&fact| self.terms.entails(facts, fact, Effort::Diagrams))
        };
        [0, 1].into_iter().find(is_known).map_or(term, |side| self.terms.constant(self.pair.truths[side]))
    }

    fn take_second(&mut self, state: &mut State, edge: &Edge) {
        self.take(state, edge, &self.pair.second.blocks[edge.to]);
        if edge.to > state.position.second.block {
            self.start_count(state, edge.to);
        }
        // A selector that a select has set is a constant on this path, and should not carry that select into a merge.
        for &(phi, _) in &self.pair.second.blocks[edge.to].phis {
            let arm = self.terms.chosen(&state.facts, state.values.get(phi));
            state.values.set(phi, self.settled(&state.facts, arm));
        }
        state.position.second = Point { block: edge.to, index: 0 };
        state.position.is_waiting = self.pair.second.loops.is_header(edge.to)
            && !(self.tactic.dispatches && steps::is_dispatch(self.pair, edge.to));
        state.has_moved = true;
        state.awaited = (0, 0);
    }

    /// What the first version got from a guarded operation that covers this one of the second.
    fn covered(&mut self, state: &mut State, instruction: &Instruction, effort: Effort) -> Option<Term> {
        let (own, operation) = (self.compute(state, instruction), self.terms.operation(instruction.operation));
        let (vocabulary, done) = (&self.pair.vocabulary, &state.done);
        self.terms.formulas.spend(done.len() / 64);
        let alike = || (0..done.len()).filter(|&at| vocabulary.operations[done[at].operation].covers(operation, true));
        // If the second version has fallen behind, it is most likely at the oldest one that it has not done.
        let mut likely =
            alike().filter(|&at| !done[at].is_matched).take(CANDIDATES).chain(alike().rev().take(CANDIDATES));
        let at = alike().rfind(|&at| done[at].result == own).or_else(|| {
            likely.find(|&at| self.terms.are_operands_refined(&state.facts, done[at].result, own, effort))
        })?;
        drop(likely);
        state.done[at].is_matched = true;
        Some(state.done[at].result)
    }

    /// Moves the second version on as far as it can go. It may pass `idle_trips` headers more than it is owed.
    fn follow(&mut self, state: &mut State, mut idle_trips: usize, effort: Effort) -> Halt {
        let pair = self.pair;
        while self.terms.formulas.spend(1) {
            if state.position.is_waiting && !std::mem::take(&mut state.position.is_owed_a_trip) {
                let Some(left) = idle_trips.checked_sub(1) else { return Halt::Header };
                idle_trips = left;
            }
            state.position.is_waiting = false;
            let block = &pair.second.blocks[state.position.second.block];
            while let Some(instruction) = block.code.get(state.position.second.index) {
                if state.awaited.0 != instruction.slot {
                    state.awaited = (
                        instruction.slot,
                        self.joins
                            .as_ref()
                            .and_then(|joins| joins.awaited(state.position.first.block, instruction.slot))
                            .unwrap_or(0),
                    );
                }
                // It must not fall behind, or a merge may lose what the first version has done.
                if state.position.first.block < state.awaited.1
                    && !state.is_urged
                    && state.done.last().is_none_or(|done| done.is_matched)
                {
                    return Halt::Join;
                }
                let term = match pair.kind(instruction) {
                    Kind::Event => return Halt::Event,
                    Kind::Guarded if let Some(term) = self.covered(state, instruction, effort) => term,
                    Kind::Guarded => return Halt::Guarded,
                    Kind::Pure if instruction.is_added_ballot => self.ballot(state, instruction),
                    Kind::Pure => self.compute(state, instruction),
                };
                if let (Opcode::Select, Node::Choice(arms)) =
                    (self.terms.operation(instruction.operation).opcode, &self.terms.info(term).node)
                {
                    self.selects.entry(arms.iter().map(|arm| arm.1).collect()).or_default().push(term);
                }
                state.values.set(instruction.slot, term);
                state.position.second.index += 1;
            }
            if block.edges.is_empty() {
                return Halt::End;
            }
            let mut conditions = self.conditions(state, block).into_iter().zip(&block.edges).collect::<Vec<_>>();
            conditions.retain(|&(condition, _)| self.terms.is_possible(&state.facts, condition, Effort::Diagrams));
            let effort = if conditions.len() > 8 {
                Effort::Diagrams
            } else if effort == Effort::Solver
                && !(self.is_searching() && block.edges.iter().any(|own| own.to <= state.position.second.block))
            {
                Effort::Equalities
            } else {
                effort
            };
            match conditions.into_iter().find(|&(condition, _)| self.terms.entails(&state.facts, condition, effort)) {
                Some((_, edge)) => self.take_second(state, edge),
                None => return Halt::Undecided,
            }
        }
        Halt::End
    }

    /// A branch on `undef` is undefined behaviour, like one on poison.
    fn is_on_undef(&mut self, state: &State, block: &Block) -> bool {
        let Exit::Switch(key, _) = block.exit else { return false };
        let key = self.value(state, key);
        self.terms.info(key).is_unsteady
    }

    /// The state after the second version has taken an edge on this condition, if it can.
    fn way(&mut self, state: &State, condition: Formula, edge: &Edge, effort: Effort) -> Option<State> {
        if !self.terms.is_possible(&state.facts, condition, effort) {
            return None;
        }
        let mut next = State { facts: self.terms.assume(&state.facts, condition), ..state.clone() };
        self.terms.formulas.spend(next.weight());
        self.take_second(&mut next, edge);
        Some(next)
    }

    /// Forks the path at a branch of the second version that the first has not decided.
    fn fork_second(&mut self, state: &State, work: &mut Vec<State>) {
        let block = &self.pair.second.blocks[state.position.second.block];
        // Forks of this kind are not merged again, so a wrong guess would lead to very many.
        self.forks += 1;
        if self.has_learnt || self.forks > FORKS || self.is_on_undef(state, block) {
            return self.fail(state, format!("the branch of the second version in {} is not decided", block.name));
        }
        let (mut on_poison, effort) = (
            Formula::TRUE,
            if self.is_thorough && self.forks <= FORKS / 8 { Effort::Solver } else { Effort::Equalities },
        );
        for (condition, edge) in self.conditions(state, block).into_iter().zip(&block.edges) {
            on_poison = self.terms.formulas.without(on_poison, condition);
            work.extend(self.way(state, condition, edge, effort));
        }
        self.fail_if(state, on_poison, format!("the second version may branch on poison in {}", block.name));
    }

    /// The first version is at an event, or returns if `own` is `None`. Says whether the path goes on.
    fn meet(&mut self, state: &mut State, own: Option<&'p Instruction>, work: &mut Vec<State>) -> bool {
        let pair = self.pair;
        state.is_urged = true;
        let mut halt = self.follow(state, IDLE_TRIPS, Effort::Equalities);
        if halt == Halt::Guarded && !self.has_learnt && self.failures.is_empty() {
            halt = self.follow(state, IDLE_TRIPS, Effort::Solver);
        }
        state.is_urged = false;
        let block = &pair.second.blocks[state.position.second.block];
        let theirs = block.code.get(state.position.second.index);
        let name = |instruction: Option<&Instruction>| {
            instruction.map_or("return", |own| &pair.vocabulary.operations[own.operation].name)
        };
        let (olds, news) = match (halt, own.zip(theirs), pair.first.blocks[state.position.first.block].exit, block.exit)
        {
            (Halt::Undecided, ..) => {
                self.fork_second(state, work);
                return false;
            }
            (Halt::Event, Some((own, theirs)), ..)
                if let Some(operands) = self.operands_to_compare(state, own, theirs) =>
            {
                operands
            }
            (Halt::End, _, Exit::Return(old), Exit::Return(new)) if own.is_none() && old.is_some() == new.is_some() => {
                let [olds, news] = [old, new]
                    .map(|result| result.into_iter().map(|result| self.value(state, result)).collect::<Arguments>());
                (olds, news)
            }
            (halt, ..) => {
                let theirs = match (halt, block.exit) {
                    (Halt::Guarded, _) => format!("has a `{}` in {} that may be undefined", name(theirs), block.name),
                    (Halt::Header, _) => format!("stays in the loop of {}", block.name),
                    (Halt::End, Exit::Unreachable) => format!("comes to `unreachable` in {}", block.name),
                    _ => format!("has another event, the `{}` in {}", name(theirs), block.name),
                };
                self.fail(state, format!("where the first version has a `{}`, the second {theirs}", name(own)));
                return false;
            }
        };
        for (index, (old, new)) in olds.into_iter().zip(news).enumerate() {
            if !self.terms.is_refined(&state.facts, old, new, Effort::Equalities) {
                let condition = self.terms.refines(old, new, true);
                let breach = self.terms.formulas.not(condition);
                let is_trips = own.is_some_and(|own| index == own.arguments.len() || own.token == Some(index));
                let what = if is_trips { "the lanes that meet at".to_owned() } else { format!("operand {index} of") };
                self.fail_if(state, breach, format!("{what} this `{}` may differ", name(own)));
            }
        }
        let Some((own, theirs)) = own.zip(theirs) else { return false };
        let result = self.terms.unknown(own.sort);
        state.values.set(own.slot, result);
        state.values.set(theirs.slot, result);
        state.position.second.index += 1;
        if self.terms.operation(own.operation).effects.contains(Effects::WRITES) {
            state.values.set(MEMORY, self.terms.unknown(Sort::OPAQUE));
            state.done.retain(|done| !pair.vocabulary.operations[done.operation].effects.contains(Effects::READS));
            state.done.drain(..state.done.len().saturating_sub(CANDIDATES));
        }
        true
    }

    /// If two events may correspond: the operands of each that have to be the same for that.
    fn operands_to_compare(
        &mut self,
        state: &State,
        own: &Instruction,
        theirs: &Instruction,
    ) -> Option<(Arguments, Arguments)> {
        let (one, two) = (self.terms.operation(own.operation), self.terms.operation(theirs.operation));
        let is_alike = one.covers(two, true)
            && own.arguments.len() == theirs.arguments.len()
            && own.trips.is_some() == theirs.trips.is_some()
            && (own.trips.is_none() || theirs.partings <= own.partings);
        let (mut olds, news) = is_alike.then(|| (self.arguments(state, own), self.arguments(state, theirs)))?;
        if one.effects.contains(Effects::CONVERGENT) && self.pair_up(state, own, theirs)? {
            olds.truncate(own.arguments.len());
        }
        Some((olds, news))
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

    /// The first version is at a terminator. Gives the state after each edge that it can take, the last edge first.
    fn branch(&mut self, state: &mut State) -> SmallVec<[State; 2]> {
        let (first, from, mut states) = (&self.pair.first, state.position.first.block, SmallVec::new());
        if let Exit::Switch(key, Sort::BOOL) = first.blocks[from].exit {
            let key = self.value(state, key);
            let is_steady = self.terms.steadiness(key);
            state.facts = self.terms.assume(&state.facts, is_steady);
        }
        let conditions = self.conditions(state, &first.blocks[from]);
        let is_careful = self.tactic.is_out_of_step || self.is_thorough || !self.tactic.waits;
        self.follow(state, 0, Effort::Newest);
        for (condition, edge) in conditions.into_iter().zip(&first.blocks[from].edges).rev() {
            if self.doomed[edge.to] == 0 || !self.terms.is_possible(&state.facts, condition, Effort::Diagrams) {
                continue;
            }
            let mut next = State { facts: self.terms.assume(&state.facts, condition), ..state.clone() };
            self.terms.formulas.spend(next.weight());
            next.is_urged = self.is_cut[edge.to];
            let halt = self.follow(&mut next, 0, if is_careful { Effort::Equalities } else { Effort::Newest });
            let is_latch = first.blocks[from].edges.iter().any(|own| own.to <= from);
            if halt == Halt::Undecided && self.is_searching() && is_latch {
                self.follow(&mut next, 0, Effort::Solver);
            }
            next.is_urged = false;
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
        if self.tactic.is_out_of_step && self.is_cut[state.position.first.block] {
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
