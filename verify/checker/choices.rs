//! Operations whose result is not a function of their operands: `freeze`, and those that are inexact.
//!
//! The second version may give any result each time, and the first has to be able to match that. So the second's executions are
//! numbered, and a result is a function of the operands and of that *ordinal*. The first may use any ordinal, as often as it likes.
//!
//! A *counter* is a slot that holds the ordinal of the latest execution of some instructions, and relations treat it like any
//! other. It does not matter to the checker which instructions share one: no two executions ever get the same ordinal.

use super::{Checker, Values};
use crate::verify::logic::{Node, Term};
use crate::verify::program::{Argument, Slot};
use crate::verify::vocabulary::Sort;

impl Checker<'_> {
    pub fn counter(&self, slot: Slot) -> Slot {
        let counters = &self.pair.counters;
        self.preamble.counters.get(slot).copied().filter(|own| counters.contains(own)).unwrap_or(counters.start)
    }

    /// Of the second version's latest execution that shares a counter with this slot.
    pub fn latest_ordinal(&mut self, values: &Values, slot: Slot) -> Term {
        self.value(values, Argument::Slot(self.counter(slot)))
    }

    pub fn next_ordinal(&mut self, values: &Values, slot: Slot) -> Term {
        let latest = self.latest_ordinal(values, slot);
        self.terms.apply(self.pair.second.counting.next, Sort::OPAQUE, [latest].into_iter().collect())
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
