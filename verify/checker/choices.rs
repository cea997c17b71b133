//! Operations whose result is not a function of their operands: `freeze`, and those that are inexact.
//!
//! The second version may give any result each time, and the first has to be able to match that. So each execution by the second
//! gets an unknown of its own, its *ordinal*, and the result is a function of that and of the operands. The first may use any
//! ordinal, as often as it likes.
//!
//! If the first comes earlier, it makes up the ordinal of the second's next execution in a family of instructions. That *forecast*
//! stays in a slot until the second takes it, and relations treat the slot like any other. Which instructions are of one family
//! does not matter to the checker: no two executions by the second ever get the same ordinal.
//!
//! Goals had better give one execution one name. In an *era*, the second version only moves forward and no cut is made. So until it
//! has passed a member of a family, the family and the era are such a name.

use hashbrown::HashMap;

use super::{Checker, State, Values};
use crate::verify::logic::{Node, Term};
use crate::verify::program::Slot;
use crate::verify::vocabulary::Sort;

#[derive(Default)]
pub struct Ordinals {
    /// By the slot of a family's forecast, its first member in the second version.
    earliest: HashMap<Slot, Slot>,
    names: HashMap<(Slot, Term), Term>,
}

impl Checker<'_> {
    pub(super) fn find_families(&mut self) {
        for own in self.pair.second.instructions() {
            if self.terms.operation(own.operation).has_ordinal() {
                self.ordinals.earliest.entry(self.forecast_slot(own.slot)).or_insert(own.slot);
            }
        }
    }

    pub(super) fn start_era(&mut self, state: &mut State) {
        state.era = self.terms.unknown(Sort::OPAQUE);
    }

    /// Where the forecast for the instruction of a slot is kept.
    pub fn forecast_slot(&self, slot: Slot) -> Slot {
        let all = &self.pair.forecasts;
        self.preamble.forecasts.get(slot).copied().filter(|own| all.contains(own)).unwrap_or(all.start)
    }

    pub fn forecast(&self, values: &Values, slot: Slot) -> Option<Term> {
        Some(values.get(self.forecast_slot(slot))).filter(|&term| term != Term::NONE)
    }

    pub(super) fn usual_ordinal(&mut self, state: &State, slot: Slot) -> Term {
        let key = (self.forecast_slot(slot), state.era);
        *self.ordinals.names.entry(key).or_insert_with(|| self.terms.unknown(Sort::OPAQUE))
    }

    /// The ordinal of the second version's next execution in the family of a slot.
    pub(super) fn next_ordinal(&mut self, state: &mut State, slot: Slot) -> Term {
        let (family, block) = (self.forecast_slot(slot), &self.pair.second.blocks[state.position.second.block]);
        let next = block.code.get(state.position.second.index).map_or(block.slots.end, |own| own.slot);
        let ordinal = match state.values.get(family) {
            Term::NONE if self.ordinals.earliest.get(&family).is_some_and(|&own| own < next) => {
                self.terms.unknown(Sort::OPAQUE)
            }
            Term::NONE => self.usual_ordinal(state, slot),
            forecast => forecast,
        };
        state.values.set(family, ordinal);
        ordinal
    }

    /// Of the execution whose result a slot holds.
    pub fn ordinal(&self, values: &Values, slot: Slot) -> Option<Term> {
        match &self.terms.info((slot < self.pair.first.slots.end).then(|| values.get(slot))?).node {
            Node::Apply(operation, arguments) if self.terms.operation(*operation).has_ordinal() => {
                arguments.last().copied()
            }
            _ => None,
        }
    }
}
