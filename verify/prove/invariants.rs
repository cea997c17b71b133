//! What holds each time the first version comes to a loop header.
//!
//! The first arrival makes a guess. A slot either keeps its value from trip to trip, or has the value of a partner
//! slot of the first version, or is unknown. Every later arrival checks the guess. What fails is struck off for good,
//! and the proof starts again, so the guesses only get weaker. A proof counts when a whole pass strikes nothing.

use hashbrown::{HashMap, HashSet};

use super::Prover;
use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::state::{MEMORY, Point, Position, State, Values};
use super::terms::Term;
use crate::frontend::ir::Opcode;
use crate::verify::integers;
use crate::verify::program::{Edge, Program, Slot};
use crate::verify::vocabulary::Kind;

/// The most partners that a slot is guessed to have.
const PARTNERS: usize = 24;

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
    /// For each counter, how many of the guesses at its [`floor`] have been struck off.
    floors: HashMap<Slot, usize>,
}

pub struct Invariant {
    values: Values,
    facts: Facts,
    /// For each slot that changes, its partners. Only the first is assumed.
    partners: HashMap<Slot, Vec<Slot>>,
    /// For some counters, the values that they never have.
    floors: Vec<(Slot, Vec<(u64, u64)>)>,
}

/// The values that a counter which starts at `first` may never come to: those below it with or without a sign, and
/// if that fails, those below it without one.
fn floor(first: u64, bits: u32, failures: usize) -> Option<Vec<(u64, u64)>> {
    let (below, negative) = ((0, first.checked_sub(1)?), (1 << (bits - 1), integers::mask(bits)));
    [vec![below, negative], vec![below]].into_iter().nth(failures).filter(|_| first < negative.0)
}

/// The slots and the blocks of the loop that `block` lies in.
fn extent(program: &Program, block: usize) -> (std::ops::Range<Slot>, std::ops::Range<usize>) {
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

impl Prover<'_> {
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
            partners.extend(open().take(2 * PARTNERS).filter(|&other| is_refined(state.values.get(other), own)));
            // One that is poison at first fits anything, and is the worse guess.
            partners.sort_by_cached_key(|&other| !is_refined(own, state.values.get(other)));
        }
        partners
    }

    fn guess(&mut self, state: &mut State, lessons: &Lessons) -> Invariant {
        let (pair, position) = (self.pair, state.position);
        let ((own_slots, blocks), (their_slots, _)) =
            (extent(&pair.first, position.first.block), extent(&pair.second, position.second.block));
        self.terms.formulas.spend((own_slots.len() + their_slots.len()) / 16);
        lessons.undefined.iter().for_each(|&slot| state.values.set(slot, Term::NONE));
        let has_events =
            pair.first.blocks[blocks].iter().flat_map(|block| &block.code).any(|own| pair.kind(own) == Kind::Event);
        let suspects = own_slots.chain(their_slots).filter(|_| !lessons.is_literal).chain(has_events.then_some(MEMORY));
        let mut slots: Vec<Slot> = suspects.chain(lessons.changing.iter().copied()).collect();
        slots.retain(|&slot| state.values.get(slot) != Term::NONE);
        slots.sort_unstable_by_key(|slot| (!pair.first.slots.contains(slot), *slot));
        slots.dedup();

        let (mut values, mut partners, mut earlier) = (state.values.clone(), HashMap::new(), Vec::new());
        let mut floors = Vec::new();
        for slot in slots {
            let own = if slot == MEMORY { Vec::new() } else { self.partners(state, slot, &earlier, lessons) };
            let term = match own.first() {
                Some(&partner) => values.get(partner),
                None if pair.second.slots.contains(&slot) && !lessons.changing.contains(&slot) => continue,
                None => self.terms.unknown(self.terms.info(state.values.get(slot)).sort),
            };
            let info = self.terms.info(state.values.get(slot));
            if let Some((first, bits)) =
                info.value.zip(info.sort.bits()).filter(|_| self.is_out_of_step && own.is_empty())
            {
                floors.extend(
                    floor(first, bits, lessons.floors.get(&slot).copied().unwrap_or(0)).map(|never| (slot, never)),
                );
            }
            values.set(slot, term);
            partners.insert(slot, own);
            earlier.extend(pair.first.slots.contains(&slot).then_some(slot));
        }
        state.values = values.clone();
        state.facts = state.facts.truncated(lessons.facts.unwrap_or(usize::MAX)).clone();
        let invariant = Invariant { values, facts: state.facts.clone(), partners, floors };
        for (slot, never) in &invariant.floors {
            let breach = self.terms.among(state.values.get(*slot), never.clone());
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
        for (slot, never) in invariant.floors.iter().filter(|own| state.values.get(own.0) != Term::NONE) {
            let breach = self.terms.among(state.values.get(*slot), never.clone());
            if self.terms.is_possible(&state.facts, breach, Effort::Equalities) {
                *lessons.floors.entry(*slot).or_default() += 1;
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
                        if has_twin && theirs != own && !is_first || !agrees(theirs, effort) {
                            lessons.struck.insert((slot, partner));
                            holds &= rank > 0;
                        }
                    }
                }
            }
        }
        holds
    }

    /// Each successor that the header may go to, and where the second version then gets to. Events are not looked past.
    fn reactions(&mut self, state: &State) -> Vec<(usize, Point)> {
        let (mut state, block) = (state.clone(), &self.pair.first.blocks[state.position.first.block]);
        if block.edges.len() < 2
            || block.code.iter().any(|own| self.pair.kind(own) == Kind::Event)
            || !self.run_block(&mut state, &mut Vec::new())
        {
            return Vec::new();
        }
        let mut ways: Vec<_> = self.conditions(&state, block).into_iter().zip(&block.edges).collect();
        ways.retain(|way| self.terms.is_possible(&state.facts, way.0, Effort::Diagrams));
        let react = |(condition, edge): (Formula, &Edge)| {
            let mut next = State { facts: self.terms.assume(&state.facts, condition), ..state.clone() };
            self.follow(&mut next, 0, Effort::Diagrams);
            (edge.to, next.position.second)
        };
        ways.into_iter().take(2).map(react).collect()
    }

    /// A loop may have been rotated: the first values decide the header's test, and the second version's header lacks
    /// it. Then the versions are level at the block after the test, which is the better place for the invariant.
    fn threaded_to(&mut self, literal: &State, widened: &State) -> Option<usize> {
        let (first, header) = (&self.pair.first, literal.position.first.block);
        let successor = match (&first.blocks[header].edges[..], &self.reactions(literal)[..]) {
            ([only], _) if first.blocks[header].code.is_empty() && first.blocks[only.to].sources == 1 => only.to,
            ([_, _], &[(successor, _)])
                if literal.position.is_waiting
                    && matches!(self.reactions(widened)[..], [one, two] if one.1 == two.1) =>
            {
                successor
            }
            _ => return None,
        };
        (successor > header && first.loops.innermost[successor] == first.loops.innermost[header]).then_some(successor)
    }

    /// Gives the state from which to go on, if this is the first arrival at its position.
    pub(super) fn arrive_at_header(&mut self, mut state: State) -> Option<State> {
        if self.is_unrolled(&state) {
            return Some(State { unrolled: state.unrolled + 1, ..state });
        }
        let arrived = state.clone();
        self.rewind(&mut state);
        state.position.is_owed_a_trip = true;
        let position: Position = state.position;
        let mut lessons = self.lessons.remove(&position).unwrap_or_default();
        lessons.is_literal |= self.is_out_of_step && self.lag(position) > 0;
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
                let literal = state.clone();
                let invariant = self.guess(&mut state, &lessons);
                if let Some(successor) = self.threaded_to(&literal, &state) {
                    self.is_cut[position.first.block] = false;
                    self.is_cut[successor] = true;
                    return Some(arrived);
                }
                // A pick that was made before the loop stands for one execution, and not for one on each trip.
                state.picks.iter_mut().for_each(|pick| pick.is_taken = true);
                (
                    invariant,
                    Some(State {
                        done: Vec::new(),
                        unrolled: 0,
                        has_moved: false,
                        last_header: Some(position),
                        ..state
                    }),
                )
            }
        };
        self.invariants.insert(position, invariant);
        self.lessons.insert(position, lessons);
        next
    }
}
