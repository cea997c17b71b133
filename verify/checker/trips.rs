//! Proves that the same lanes meet at a convergent operation without a token, where loops were peeled or unrolled.
//!
//! Lanes meet at one execution of such an operation if they are in the same trip of every loop around it. Peeling makes
//! two operations of one: a copy that stands for trip 0, and one in a loop whose trip 0 stands for trip 1. So the second
//! version's trips get other names. A loop of the second may *start* its count later, and an operation may stand for
//! *fixed* trips of loops that only the first version has around it.
//!
//! Each such choice is made once for a whole proof, so it is the same for all lanes, and it gives different trips different
//! names. Lanes then meet in one version just if they do in the other, provided that the two versions' trips are equal at
//! each execution, and that no two copies of one operation can stand for the same trip.

use std::rc::Rc;

use hashbrown::HashMap;

use super::{Checker, State};
use crate::verify::logic::{Node, Term};
use crate::verify::program::{Instruction, Slot};

/// The trips of one loop that an operation may stand for: this one, and if `is_open`, all later ones.
#[derive(Clone, Copy, PartialEq)]
struct Span {
    first: u32,
    is_open: bool,
}

impl Span {
    fn ends_before(self, other: Span) -> bool {
        !self.is_open && self.first < other.first
    }
}

/// Which convergent operations correspond.
#[derive(Clone, Default)]
pub struct Twins {
    /// For an operation of the second version, that of the first.
    originals: HashMap<Slot, Slot>,
    /// For one of the first, its copies. Each has a span for every loop around the original, the outermost first.
    copies: HashMap<Slot, Vec<(Slot, Vec<Span>)>>,
}

impl Checker<'_> {
    /// The trip before this one, if it is known to have one.
    pub fn previous_trip(&self, trip: Term) -> Option<Term> {
        match &self.terms.info(trip).node {
            Node::Apply(operation, earlier) if *operation == self.pair.first.counting.next => Some(earlier[0]),
            _ => None,
        }
    }

    /// If `inner` is a known trip of loops that lie in the trip `outer`: its number in each of them, the outermost first.
    fn fixed_trips(&mut self, mut inner: Term, outer: Term) -> Option<Vec<u32>> {
        let (counting, mut numbers) = (self.pair.first.counting, Vec::new());
        while inner != outer {
            let earlier: Vec<Term> = std::iter::successors(Some(inner), |&trip| self.previous_trip(trip)).collect();
            self.terms.formulas.spend(earlier.len());
            numbers.insert(0, earlier.len() as u32 - 1);
            inner = match self.terms.info(earlier[earlier.len() - 1]).node.clone() {
                Node::Apply(operation, around) if operation == counting.inner => around[0],
                Node::Constant(constant) if constant == counting.first => self.terms.constant(counting.outside),
                _ => return None,
            };
        }
        Some(numbers)
    }

    /// Notes that two convergent operations correspond, unless that contradicts what has been noted. Also says whether
    /// their trips are then known to be equal.
    pub(super) fn pair_up(&mut self, state: &State, own: &Instruction, theirs: &Instruction) -> Option<bool> {
        let trips = own
            .trips
            .zip(theirs.trips)
            .map(|(old, new)| (self.value(&state.values, old), self.value(&state.values, new)));
        let fixed = trips.filter(|(old, new)| old != new).and_then(|(old, new)| self.fixed_trips(old, new));
        let (second, mut spans) = (&self.pair.second, Vec::new());
        if trips.is_some() {
            let start =
                |header: usize| Span { first: self.preamble.starts.get(&header).copied().unwrap_or(0), is_open: true };
            spans.extend(second.cycles.around(second.block_of(theirs.slot)).map(start));
            spans.reverse();
            spans.extend(fixed.iter().flatten().map(|&first| Span { first, is_open: false }));
        }
        let are_apart = |others: &[Span]| {
            others.iter().zip(&spans).any(|(&one, &two)| one.ends_before(two) || two.ends_before(one))
        };
        let twins = Rc::make_mut(&mut self.ledger.twins);
        let copies = twins.copies.entry(own.slot).or_default();
        self.terms.formulas.spend(copies.len() / 8);
        let fits = *twins.originals.entry(theirs.slot).or_insert(own.slot) == own.slot
            && copies
                .iter()
                .all(|(slot, others)| if *slot == theirs.slot { *others == spans } else { are_apart(others) });
        if fits && copies.iter().all(|copy| copy.0 != theirs.slot) {
            copies.push((theirs.slot, spans));
        }
        fits.then_some(fixed.is_some())
    }

    /// The second version has entered the loop of `header` from outside. Gives its first trip the number that it starts with.
    pub(super) fn start_count(&mut self, state: &mut State, header: usize) {
        let Some(slot) = self.pair.second.blocks[header].trip else { return };
        for _ in 0..self.preamble.starts.get(&header).copied().unwrap_or(0) {
            let trip = [state.values.get(slot)].into_iter().collect();
            let next =
                self.terms.apply(self.pair.second.counting.next, self.terms.info(state.values.get(slot)).sort, trip);
            state.values.set(slot, next);
        }
    }
}
