//! Where both versions stand on one path, and how paths that come together are merged.

use std::rc::Rc;

use hashbrown::HashMap;

use super::Prover;
use super::choices::Pick;
use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::lockstep::Stretch;
use super::terms::{Arguments, LARGE, Node, Term};
use crate::frontend::ir::Opcode;
use crate::verify::program::{Argument, Slot};
use crate::verify::vocabulary::Sort;

const CHUNK: usize = 32;
/// How many of a path's oldest facts, and how many of its newest, go into the condition for coming by it.
const KEPT_FACTS: usize = 12;

/// How many slots of the second version, back from where it stands, may hold the value of a phi of the first.
const NEAR_SLOTS: usize = 400;
/// How many of those are rebuilt for each path before a merge.
const NEWEST_SLOTS: usize = 24;

pub const MEMORY: Slot = 0;

/// The value of every slot. Copies share the chunks that they have not changed.
#[derive(Clone)]
pub struct Values(Vec<Rc<[Term; CHUNK]>>);

impl Values {
    pub fn new(slots: usize) -> Self {
        let shared = Rc::new([Term::NONE; CHUNK]);
        Values(vec![shared; slots.div_ceil(CHUNK)])
    }

    pub fn get(&self, slot: Slot) -> Term {
        self.0[slot / CHUNK][slot % CHUNK]
    }

    pub fn set(&mut self, slot: Slot, term: Term) {
        Rc::make_mut(&mut self.0[slot / CHUNK])[slot % CHUNK] = term;
    }

    /// The slots that have a value here, and another or none in one of `others`.
    pub fn differences(&self, others: &[&Values]) -> Vec<Slot> {
        let chunks =
            (0..self.0.len()).filter(|&chunk| others.iter().any(|other| !Rc::ptr_eq(&self.0[chunk], &other.0[chunk])));
        let differs =
            |&slot: &Slot| self.get(slot) != Term::NONE && others.iter().any(|other| other.get(slot) != self.get(slot));
        chunks.flat_map(|chunk| chunk * CHUNK..(chunk + 1) * CHUNK).filter(differs).collect()
    }
}

/// Before an instruction, or before the terminator.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub block: usize,
    pub index: usize,
}

/// Where the two versions stand.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub first: Point,
    pub second: Point,
    /// The second version has just come to a loop header, and waits there.
    pub is_waiting: bool,
    /// The first version has begun a trip that the second has not.
    pub is_owed_a_trip: bool,
}

#[derive(Clone, Copy)]
pub struct Done {
    pub result: Term,
    pub operation: u32,
    /// The second version has done it too.
    pub is_matched: bool,
}

#[derive(Clone)]
pub struct State {
    pub position: Position,
    pub values: Values,
    pub facts: Facts,
    /// The guarded operations that the first version has done: those that read memory, since it last changed.
    pub done: Vec<Done>,
    /// Some integers that it has passed as `noundef`, the latest first.
    pub defined: Vec<Term>,
    pub picks: Vec<Pick>,
    /// In [`super::lockstep`]: what the first version has done since the last join, and the second has not.
    pub owed: Stretch,
    /// The second version waits before this instruction until the first has come to this block, unless it is urged on.
    pub awaited: (Slot, usize),
    pub is_urged: bool,
    /// How many trips the first version has taken without an invariant.
    pub unrolled: u32,
    /// The first version has come to a loop header from outside.
    pub is_entering: bool,
    /// The second version has taken an edge since the first passed a loop header.
    pub has_moved: bool,
}

impl State {
    /// Forgets the guarded operations and the `noundef` operands that `other` has not passed too.
    pub fn keep_what_both_have_done(&mut self, other: &State) {
        let what = |done: &Done| (done.result, done.operation);
        self.done.retain(|done| other.done.iter().any(|theirs| what(theirs) == what(done)));
        self.defined.retain(|term| other.defined.contains(term));
    }

    /// What copying it costs. The budget bounds the memory only if this counts all that can grow.
    pub fn weight(&self) -> usize {
        1 + (self.values.0.len() + self.done.len() + self.picks.len() + self.owed.len()) / 16
    }
}

impl Prover<'_> {
    /// For each state, a condition that holds in it and in no other; and what holds in all of them.
    fn tell_apart(&mut self, states: &[State]) -> (Vec<Formula>, Facts) {
        let shared = states.iter().fold(states[0].facts.clone(), |shared, state| shared.shared_with(&state.facts));
        let (formulas, mut conditions) = (&mut self.terms.formulas, Vec::new());
        for state in states {
            let mut own: Vec<Formula> = state.facts.since(shared.depth()).collect();
            formulas.spend(own.len() / 8);
            own.drain(KEPT_FACTS.min(own.len())..own.len().saturating_sub(KEPT_FACTS).max(KEPT_FACTS.min(own.len())));
            let add = |all: Formula, fact: Formula| {
                Some(formulas.and(all, fact)).filter(|&all| formulas.has_at_most(all, LARGE)).unwrap_or(all)
            };
            conditions.push(own.into_iter().rev().fold(Formula::TRUE, add));
        }
        let (mut any, mut overlap) = (Formula::FALSE, false);
        for &condition in &conditions {
            overlap = overlap || formulas.and(any, condition) != Formula::FALSE;
            any = formulas.or(any, condition);
            if !formulas.has_at_most(any, LARGE) {
                (any, overlap) = (Formula::TRUE, true);
            }
        }
        if overlap {
            let paths = self.terms.paths(states.len());
            any = Formula::FALSE;
            for (condition, path) in conditions.iter_mut().zip(paths) {
                let is_small = states.len() <= 8 && self.terms.formulas.has_at_most(*condition, LARGE / 8);
                let own = if is_small { self.terms.formulas.and(*condition, path) } else { path };
                any = self.terms.formulas.or(any, own);
                *condition = path;
            }
        }
        (conditions, self.terms.assume(&shared, any))
    }

    /// If all the terms are one operation on operands that have been merged, that operation on the merged operands.
    fn factored(&mut self, terms: &[Term], merged: &HashMap<Vec<Term>, Term>) -> Option<Term> {
        let (Node::Apply(operation, first), sort) =
            (self.terms.info(terms[0]).node.clone(), self.terms.info(terms[0]).sort)
        else {
            return None;
        };
        // Two executions of a `freeze` are not one.
        Some(()).filter(|()| self.terms.operation(operation).opcode != Opcode::Freeze)?;
        let operand = |index: usize| {
            let of = |&term: &Term| match &self.terms.info(term).node {
                Node::Apply(own, arguments) if *own == operation && arguments.len() == first.len() => {
                    Some(arguments[index])
                }
                _ => None,
            };
            let all: Vec<Term> = terms.iter().map(of).collect::<Option<_>>()?;
            if all.iter().all(|&term| term == all[0]) { Some(all[0]) } else { merged.get(&all).copied() }
        };
        let arguments: Arguments = (0..first.len()).map(operand).collect::<Option<_>>()?;
        (!arguments.is_empty()).then(|| self.terms.apply(operation, sort, arguments))
    }

    /// Up to so many slots of the second version, which end where it stands.
    fn slots_before(&self, point: Point, most: usize) -> std::ops::Range<Slot> {
        let block = &self.pair.second.blocks[point.block];
        let end = block.code.get(point.index).map_or(block.slots.end, |next| next.slot);
        self.pair.second.slots.start.max(end.saturating_sub(most))..end
    }

    /// If a select of the second version follows from its operands on every path, that select on the merged operands.
    fn reselected(&mut self, slot: Slot, states: &[State], merged: &State) -> Option<Term> {
        let own = self.pair.second.instruction(slot)?;
        let operation = self.terms.operation(own.operation);
        let is_merged = |argument: &Argument| match *argument {
            Argument::Slot(operand) => operand < slot && merged.values.get(operand) != Term::NONE,
            Argument::Constant(_) => true,
        };
        if operation.opcode != Opcode::Select || operation.has_latitude() || !own.arguments.iter().all(is_merged) {
            return None;
        }
        let mut select = |state: &State| {
            let arguments = self.arguments(state, own);
            self.terms.apply(own.operation, own.sort, arguments)
        };
        states.iter().all(|state| select(state) == state.values.get(slot)).then(|| select(merged))
    }

    /// The newest selects of the second version that have the arms of this choice.
    fn selects_like(&self, choice: Term) -> Vec<Term> {
        let Node::Choice(arms) = &self.terms.info(choice).node else { return Vec::new() };
        let selects = self.selects.get(&arms.iter().map(|arm| arm.1).collect::<Vec<_>>());
        selects.into_iter().flatten().rev().take(4).copied().collect()
    }

    /// A select of the second version that is the same as this choice on this path, or else the choice itself.
    fn twin(&mut self, choice: Term, facts: &Facts) -> Term {
        let selects = self.selects_like(choice);
        let mut is_same = |select: Term| {
            [(choice, select), (select, choice)]
                .into_iter()
                .all(|(one, two)| self.terms.is_refined(facts, one, two, Effort::Equalities))
        };
        selects.into_iter().find(|&select| is_same(select)).unwrap_or(choice)
    }

    /// Whether two slots hold the same value on a path. Only those that look alike are compared in earnest.
    fn are_same(&mut self, state: &State, slots: [Slot; 2]) -> bool {
        let [one, two] = slots.map(|slot| state.values.get(slot));
        if one == two || two == Term::NONE || self.terms.info(one).sort != self.terms.info(two).sort {
            return one == two;
        }
        let arms = [one, two].map(|term| self.terms.specialised(&state.facts, term));
        let looks_alike = match arms.map(|arm| &self.terms.info(arm).node) {
            [Node::Apply(own, _), Node::Apply(theirs, _)] => own == theirs,
            [Node::Choice(_), Node::Choice(_)] => true,
            _ => false,
        };
        arms[0] == arms[1]
            || looks_alike
                && [arms, [arms[1], arms[0]]]
                    .iter()
                    .all(|&[old, new]| self.terms.is_refined(&state.facts, old, new, Effort::Equalities))
    }

    /// For each phi of the first version, a slot of the second that has its value on every path. If both get one term,
    /// all that is computed from them is the same at a glance, however many joins lie before.
    fn counterparts(&mut self, states: &[State], conditions: &[Formula]) -> Vec<(Slot, Slot)> {
        let (pair, Position { first, second, .. }) = (self.pair, states[0].position);
        let slots = self.slots_before(second, NEAR_SLOTS);
        let mut pairs = Vec::new();
        for &(phi, sort) in &pair.first.blocks[first.block].phis {
            let is_settled = states.iter().all(|state| state.values.get(phi) == states[0].values.get(phi));
            let near = || slots.clone().rev();
            let is_twin = |slot: Slot| states.iter().all(|state| state.values.get(slot) == state.values.get(phi));
            if is_settled || near().any(is_twin) {
                continue;
            }
            // The merge will give it the very term of a select.
            let values: Vec<Term> = states.iter().map(|state| state.values.get(phi)).collect();
            if !values.contains(&Term::NONE) {
                let arms: Vec<(Formula, Term)> = conditions.iter().copied().zip(values).collect();
                let choice = self.terms.choice(sort, &arms);
                if self.selects_like(choice).contains(&choice) {
                    continue;
                }
            }
            self.terms.formulas.spend(near().len() / 16);
            pairs.extend(
                near()
                    .find(|&slot| states.iter().all(|state| self.are_same(state, [phi, slot])))
                    .map(|slot| (phi, slot)),
            );
        }
        pairs
    }

    /// Takes the selects that each path decides out of what the second version has just computed, where the paths differ in that.
    fn specialise_newest(&mut self, states: &mut [State]) {
        let point = states[0].position.second;
        let mut slots: Vec<Slot> = self.slots_before(point, NEWEST_SLOTS).collect();
        let terms = |slot: Slot| states.iter().map(move |state| state.values.get(slot));
        slots.retain(|&slot| {
            terms(slot).all(|term| term != Term::NONE) && terms(slot).any(|term| term != states[0].values.get(slot))
        });
        let is_select = |&slot: &Slot| {
            self.pair.second.instruction(slot).is_some_and(|own| {
                self.terms.operation(own.operation).opcode == Opcode::Select && own.sort != Sort::BOOL
            })
        };
        let Some(first) = slots.iter().position(is_select).filter(|_| point.index > 0) else { return };
        for state in states {
            for &slot in &slots[first..] {
                let term = self.terms.specialised(&state.facts, state.values.get(slot));
                state.values.set(slot, term);
            }
        }
    }

    /// One state that stands for several at one position.
    pub(super) fn merge(&mut self, mut states: Vec<State>) -> State {
        if states.len() == 1 {
            return states.swap_remove(0);
        }
        self.specialise_newest(&mut states);
        let (conditions, facts) = self.tell_apart(&states);
        for (phi, slot) in self.counterparts(&states, &conditions) {
            for state in &mut states {
                state.values.set(phi, state.values.get(slot));
            }
        }
        let mut state = states[0].clone();
        let mut merged: HashMap<Vec<Term>, Term> = HashMap::new();
        // The second version's slots come first, each after its operands. It may have run past the join already.
        for slot in state.values.differences(&states[1..].iter().map(|state| &state.values).collect::<Vec<_>>()) {
            if states.iter().any(|state| state.values.get(slot) == Term::NONE) {
                state.values.set(slot, Term::NONE);
                continue;
            }
            let terms: Vec<Term> = states.iter().map(|state| state.values.get(slot)).collect();
            self.terms.formulas.spend(terms.len());
            let is_second = self.pair.second.slots.contains(&slot);
            let term = merged
                .get(&terms)
                .copied()
                .or_else(|| {
                    is_second
                        .then(|| self.factored(&terms, &merged).or_else(|| self.reselected(slot, &states, &state)))?
                })
                .unwrap_or_else(|| {
                    let arms: Vec<(Formula, Term)> = conditions.iter().copied().zip(terms.iter().copied()).collect();
                    let choice = self.terms.choice(self.terms.info(terms[0]).sort, &arms);
                    self.twin(choice, &facts)
                });
            merged.insert(terms, term);
            state.values.set(slot, term);
        }
        states[1..].iter().for_each(|other| state.keep_what_both_have_done(other));
        state.is_entering = states.iter().all(|state| state.is_entering);
        state.has_moved = states.iter().all(|state| state.has_moved);
        state.unrolled = states.iter().map(|state| state.unrolled).max().unwrap_or(0);
        state.awaited = states.iter().map(|state| state.awaited).min().unwrap_or_default();
        state.picks = Pick::united(states.iter().flat_map(|state| &state.picks));
        State { facts, ..state }
    }
}
