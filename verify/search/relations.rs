//! Turns classes of equal slots into a relation.
//!
//! ```text
//! classes    {i, i'}   {t'}            {old'}
//! relation   i: any    t': computed    old': dropped
//!            i': like i
//! ```
//!
//! What only one version has so far is computed again from its operands, since the other is likely to compute it from those later.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::Search;
use crate::frontend::ir::Opcode;
use crate::verify::checker::{Definition, MEMORY, Ordinal, State};
use crate::verify::program::{Argument, Slot};

/// Slots that hold one value. Those of the first version come first, and each version's are in order.
pub type Class = Vec<Slot>;

impl Search<'_> {
    pub(super) fn is_second(&self, slot: Slot) -> bool {
        self.pair.second.slots.contains(&slot)
    }

    pub(super) fn in_order(&self, mut slots: Vec<Slot>) -> Class {
        slots.sort_unstable_by_key(|&slot| (self.is_second(slot), slot));
        slots.dedup();
        slots
    }

    pub(super) fn has_both_versions(&self, class: &Class) -> bool {
        self.is_second(class[0]) != self.is_second(class[class.len() - 1])
    }

    pub(super) fn follows_from_operands(&mut self, state: &State, slot: Slot) -> bool {
        let ordinal = self.checker.ordinal(&state.values, slot);
        self.checker.recomputed(&state.values, slot, ordinal) == Some(state.values.get(slot))
    }

    /// Whether a comparison of the second version only happens to have the outcomes of its class. Its original is computed later.
    fn is_stranger(&self, states: &[&State], slot: Slot, class: &Class) -> bool {
        let family = self.survey.families[slot];
        states.len() > 1
            && family > 0
            && self.is_second(slot)
            && self.pair.instruction(slot).is_some_and(|own| self.pair.opcode(own) == Opcode::ICmp)
            && class.iter().all(|&other| other == slot || self.survey.families[other] != family)
    }

    /// `open` defines the first slot of a class, and says whether it may be computed instead.
    pub(super) fn definitions(
        &mut self,
        states: &[&State],
        classes: &[Class],
        open: impl Fn(Slot) -> (Definition, bool),
    ) -> Vec<(Slot, Definition)> {
        let members = classes.iter().flat_map(|class| class.iter().map(move |&slot| (slot, class)));
        let members: BTreeMap<(bool, Slot), &Class> =
            members.map(|(slot, class)| ((self.is_second(slot), slot), class)).collect();
        let (mut wanted, mut definitions) = (HashSet::new(), Vec::new());
        for (&(_, slot), &class) in members.iter().rev() {
            let (own, may_compute) = open(slot);
            let definition = if self.survey.lifetimes.is_dead(self.pair, slot, states[0].position)
                && !wanted.contains(&slot)
            {
                Definition::Dropped
            } else if slot != MEMORY
                && may_compute
                && if slot == class[0] { !self.has_both_versions(class) } else { self.is_stranger(states, slot, class) }
                && let Some(instruction) = self.pair.instruction(slot)
                && states.iter().all(|state| self.follows_from_operands(state, slot))
            {
                wanted.extend(instruction.arguments.iter().filter_map(|own| own.slot()));
                let mut ordinals = [Ordinal::Forecast, Ordinal::Kept].into_iter();
                let ordinal = ordinals
                    .find(|&ordinal| states.iter().all(|state| self.has_ordinal([states[0], state], slot, ordinal)))
                    .unwrap_or(Ordinal::Any);
                Definition::Computed(ordinal)
            } else if slot != class[0] {
                wanted.insert(class[0]);
                Definition::Like(Argument::Slot(class[0]))
            } else {
                own
            };
            definitions.push((slot, definition));
        }
        definitions.reverse();
        definitions
    }
}
