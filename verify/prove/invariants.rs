//! What holds each time the first version comes to a loop header.
//!
//! The first arrival makes a guess. A slot either keeps its value from trip to trip, or has the value of a partner
//! slot of the first version, or is unknown. Every later arrival checks the guess. What fails is struck off for good,
//! and the proof starts again, so the guesses only get weaker. A proof counts when a whole pass strikes nothing.

use std::mem::Discriminant;

use hashbrown::{HashMap, HashSet};

use super::Prover;
use super::bounds::Bound;
use super::facts::{Effort, Facts};
use super::state::{MEMORY, Point, Position, State, Values};
use super::terms::Term;
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::program::{Instruction, Program, Slot};
use crate::verify::vocabulary::Kind;

/// The most partners that a slot is guessed to have.
const PARTNERS: usize = 256;
/// With how many it is compared in earnest, if their terms are not its own.
const CANDIDATES: usize = 48;

/// What earlier passes have found out about a position.
#[derive(Default)]
pub struct Lessons {
    changing: HashSet<Slot>,
    /// These have no value on some arrival, so nothing reads them.
    undefined: HashSet<Slot>,
    struck: HashSet<(Slot, Slot)>,
    /// How many facts every arrival shares.
    facts: Option<usize>,
    /// Phis keep their first values too, until shown otherwise. That helps if the second version has already used them.
    pub is_literal: bool,
    struck_bounds: HashSet<(Slot, Discriminant<Bound>)>,
}

impl Lessons {
    /// A new start, since what was struck off may only have followed from taking a phi for unknown.
    pub fn literal() -> Self {
        Lessons { is_literal: true, ..Lessons::default() }
    }
}

pub struct Invariant {
    values: Values,
    facts: Facts,
    /// For each slot that changes, its partners. Only the first is assumed.
    partners: HashMap<Slot, Vec<Slot>>,
    bounds: Vec<(Slot, Bound)>,
}

/// The slots and the blocks of the loop that `block` lies in.
pub(super) fn extent(program: &Program, block: usize) -> (std::ops::Range<Slot>, std::ops::Range<usize>) {
    let Some(header) = program.loops.innermost[block] else { return (0..0, 0..0) };
    let is_inside =
        |&block: &usize| program.loops.innermost[block].is_some_and(|_| program.loops.contains(header, block));
    let (mut low, mut high) = (header, program.blocks.len());
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if is_inside(&middle) { &mut low } else { &mut high }) = middle;
    }
    (program.blocks[header].slots.start..program.blocks[low].slots.end, header..high)
}

impl<'p> Prover<'p> {
    /// The second version goes back to its last event, guarded operation or `freeze`, so that the values that it has computed
    /// since are computed again from what the invariant says.
    fn rewind(&self, state: &mut State) {
        let Point { block, index } = &mut state.position.second;
        let code = &self.pair.second.blocks[*block].code;
        while *index > 0
            && self.pair.kind(&code[*index - 1]) == Kind::Pure
            && self.terms.operation(code[*index - 1].operation).opcode != Opcode::Freeze
        {
            *index -= 1;
            state.values.set(code[*index].slot, Term::NONE);
        }
    }

    fn partners(&mut self, state: &State, slot: Slot, earlier: &[Slot], lessons: &Lessons) -> Vec<Slot> {
        let (own, is_first) = (state.values.get(slot), self.pair.first.slots.contains(&slot));
        let open = || earlier.iter().copied().filter(|&other| !lessons.struck.contains(&(slot, other)));
        let mut partners: Vec<Slot> = open().filter(|&other| state.values.get(other) == own).take(PARTNERS).collect();
        self.terms.formulas.spend(earlier.len() / 8);
        if partners.is_empty() && !is_first {
            let mut is_refined =
                |old: Term, new: Term| self.terms.is_refined(&state.facts, old, new, Effort::Equalities);
            partners.extend(open().take(CANDIDATES).filter(|&other| is_refined(state.values.get(other), own)));
            // One that is poison at first fits anything, and is the worse guess.
            partners.sort_by_cached_key(|&other| !is_refined(own, state.values.get(other)));
        }
        partners
    }

    /// If an invariant stands after the header of its loop: the instruction of the header that has this slot, provided
    /// that its result follows from its operands alone. The header dominates the loop, so that still holds.
    fn passed_in_header(&self, block: usize, slot: Slot) -> Option<&'p Instruction> {
        let first = &self.pair.first;
        let header = first.loops.innermost[block].filter(|&header| header != block && !first.lies_in_knot(block))?;
        let own = Some(&first.blocks[header])
            .filter(|own| own.slots.contains(&slot))?
            .code
            .iter()
            .find(|own| own.slot == slot)?;
        let operation = self.terms.operation(own.operation);
        let is_function = !operation.effects.contains(Effects::READS)
            && operation.opcode != Opcode::Freeze
            && !operation.has_latitude();
        (self.pair.kind(own) == Kind::Pure && is_function).then_some(own)
    }

    fn guess(&mut self, state: &mut State, lessons: &Lessons) -> Invariant {
        let (pair, position) = (self.pair, state.position);
        let ((own_slots, blocks), (their_slots, _)) =
            (extent(&pair.first, position.first.block), extent(&pair.second, position.second.block));
        self.terms.formulas.spend((own_slots.len() + their_slots.len()) / 16);
        lessons.undefined.iter().for_each(|&slot| state.values.set(slot, Term::NONE));
        let has_events =
            pair.first.blocks[blocks].iter().flat_map(|block| &block.code).any(|own| pair.kind(own) == Kind::Event);
        // A phi that the second version does without is likely to keep its value on every path that goes round.
        let theirs: HashSet<Term> = their_slots.clone().map(|slot| state.values.get(slot)).collect();
        let is_spared = |slot: &Slot| {
            let own = state.values.get(*slot);
            !their_slots.is_empty()
                && !theirs.contains(&own)
                && pair.first.blocks[position.first.block].phis.iter().any(|phi| phi.0 == *slot)
        };
        let suspects = own_slots
            .filter(|slot| !is_spared(slot))
            .chain(their_slots.clone())
            .filter(|_| !lessons.is_literal)
            .chain(has_events.then_some(MEMORY));
        let mut slots: Vec<Slot> = suspects.chain(lessons.changing.iter().copied()).collect();
        slots.retain(|&slot| state.values.get(slot) != Term::NONE);
        slots.sort_unstable_by_key(|slot| (!pair.first.slots.contains(slot), *slot));
        slots.dedup();

        let (mut values, mut partners, mut earlier) = (state.values.clone(), HashMap::new(), Vec::new());
        let mut bounds = Vec::new();
        for slot in slots {
            if let Some(instruction) = self.passed_in_header(position.first.block, slot) {
                let term = self.compute(&mut State { values: values.clone(), ..state.clone() }, instruction);
                values.set(slot, term);
                partners.insert(slot, Vec::new());
                earlier.push(slot);
                continue;
            }
            let own = if slot == MEMORY { Vec::new() } else { self.partners(state, slot, &earlier, lessons) };
            let term = match own.first() {
                Some(&partner) => values.get(partner),
                None if pair.second.slots.contains(&slot) && !lessons.changing.contains(&slot) => continue,
                None => self.terms.unknown(self.terms.info(state.values.get(slot)).sort),
            };
            if own.is_empty() {
                let guesses = self.bounds(state, slot).into_iter().map(|bound| (slot, bound));
                bounds.extend(guesses.filter(|(_, bound)| !lessons.struck_bounds.contains(&(slot, bound.kind()))));
            }
            values.set(slot, term);
            partners.insert(slot, own);
            earlier.extend(pair.first.slots.contains(&slot).then_some(slot));
        }
        state.values = values.clone();
        state.facts = state.facts.truncated(lessons.facts.unwrap_or(usize::MAX)).clone();
        let invariant = Invariant { values, facts: state.facts.clone(), partners, bounds };
        for &(slot, bound) in &invariant.bounds {
            let breach = self.breach(bound, state.values.get(slot));
            let holds = self.terms.formulas.not(breach);
            state.facts = self.terms.assume(&state.facts, holds);
        }
        invariant
    }

    /// Says whether all that was assumed holds in `state`.
    fn confirm(&mut self, state: &State, invariant: &Invariant, lessons: &mut Lessons) -> bool {
        let shared = invariant.facts.shared_with(&state.facts).depth();
        let mut holds = shared == invariant.facts.depth();
        if !holds {
            lessons.facts = Some(shared);
        }
        for &(slot, bound) in invariant.bounds.iter().filter(|own| state.values.get(own.0) != Term::NONE) {
            let (breach, effort) = (
                self.breach(bound, state.values.get(slot)),
                if self.is_searching() { Effort::Solver } else { Effort::Equalities },
            );
            if self.terms.is_possible(&state.facts, breach, effort) {
                lessons.struck_bounds.insert((slot, bound.kind()));
                holds = false;
            }
        }
        let mut slots = invariant.values.differences(&[&state.values]);
        slots.extend(invariant.partners.keys());
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            let (own, is_first) = (state.values.get(slot), !self.pair.second.slots.contains(&slot));
            // A slot of the second version may be less poisonous than it is taken to be.
            let mut agrees = |other: Term, effort: Effort| {
                other != Term::NONE
                    && self.terms.is_refined(&state.facts, other, own, effort)
                    && (!is_first || self.terms.is_refined(&state.facts, own, other, effort))
            };
            match invariant.partners.get(&slot) {
                _ if own == Term::NONE => holds &= !lessons.undefined.insert(slot),
                None if agrees(invariant.values.get(slot), Effort::Equalities) => {}
                None => {
                    lessons.changing.insert(slot);
                    holds = false;
                }
                Some(partners) => {
                    let effort = if self.is_thorough && !is_first { Effort::Solver } else { Effort::Equalities };
                    // Of two counters that differ only in their flags, the one with the same flags is meant.
                    let has_twin = partners.iter().any(|&partner| state.values.get(partner) == own);
                    for (rank, &partner) in partners.iter().enumerate() {
                        let theirs = state.values.get(partner);
                        let is_unlikely = if is_first { partners.len() > 4 } else { has_twin || rank >= CANDIDATES };
                        if is_unlikely && theirs != own || !agrees(theirs, effort) {
                            lessons.struck.insert((slot, partner));
                            holds &= rank > 0;
                        }
                    }
                }
            }
        }
        holds
    }

    /// Gives the state from which to go on, if this is the first arrival at its position.
    pub(super) fn arrive_at_header(&mut self, mut state: State) -> Option<State> {
        if self.is_unrolled(&state) {
            return Some(State { unrolled: state.unrolled + 1, ..state });
        } else if self.is_behind(&state) {
            return Some(State { unrolled: if state.is_entering { 1 } else { state.unrolled + 1 }, ..state });
        }
        self.rewind(&mut state);
        state.position.is_owed_a_trip = state.position.is_waiting || !self.tactic.dispatches;
        let position: Position = state.position;
        let mut lessons = self.lessons.remove(&position).unwrap_or_default();
        lessons.is_literal |= self.tactic.is_out_of_step && self.lag(position) > 0;
        let (invariant, next) = match self.invariants.remove(&position) {
            Some(invariant) => {
                // Otherwise the first version might go round for ever while the second goes on.
                if !state.has_moved {
                    self.fail(&state, "the second version does not follow the first round this loop");
                }
                self.has_learnt |= !self.confirm(&state, &invariant, &mut lessons);
                (invariant, None)
            }
            None => {
                let invariant = self.guess(&mut state, &lessons);
                // A pick that was made before the loop stands for one execution, and not for one on each trip.
                state.picks.iter_mut().for_each(|pick| pick.is_taken = true);
                (
                    invariant,
                    Some(State { done: Vec::new(), defined: Vec::new(), unrolled: 0, has_moved: false, ..state }),
                )
            }
        };
        self.invariants.insert(position, invariant);
        self.lessons.insert(position, lessons);
        next
    }
}
