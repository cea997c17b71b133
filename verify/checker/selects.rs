//! Selects that the second version has added. Each gets the very term that the first has, so that what follows is the same at a glance.

use super::{Checker, State};
use crate::frontend::ir::Opcode;
use crate::verify::logic::{Effort, Node, Term};
use crate::verify::program::Instruction;
use crate::verify::vocabulary::Sort;

impl Checker<'_> {
    /// The arm of a select that the facts decide, or else a choice if they say that its condition is steady.
    pub(super) fn decided_select(
        &mut self,
        state: &State,
        own: &Instruction,
        arguments: &[Term],
        effort: Effort,
    ) -> Option<Term> {
        let parts: [Term; 3] = arguments.try_into().ok().filter(|_| self.terms.operation(own.operation).is_choice())?;
        if let Some(side) = self.terms.outcome(&state.facts, parts[0], effort) {
            return Some(parts[2 - usize::from(side)]);
        }
        let is_steady = self.terms.steadiness(parts[0]);
        let is_closed =
            self.terms.twin(parts).is_none() && self.terms.entails(&state.facts, is_steady, Effort::Diagrams);
        is_closed.then(|| self.terms.choice_by(parts))
    }

    /// To insert a select of a new element and the old one is to select between two vectors. On a condition that is poison, that
    /// makes all of the vector poison, and the second version may be taken to be more poisonous than it is.
    pub(super) fn selected_insertion(&mut self, state: &State, own: &Instruction, arguments: &[Term]) -> Option<Term> {
        let (&[vector, _, index], Sort::Vector(_, length)) = (arguments, own.sort) else { return None };
        let select = self.pair.inserted_select(own).filter(|_| self.pair.second.slots.contains(&own.slot))?;
        let position = self.terms.info(index).value.filter(|&position| position < length.into())?;
        let parts =
            self.terms.operation(select.operation).is_choice().then(|| self.arguments(&state.values, select))?;
        let is_old = |term: Term| match &self.terms.info(term).node {
            Node::Apply(number, from) if self.terms.operation(*number).opcode == Opcode::ExtractElement => {
                from[0] == vector && self.terms.info(from[1]).value == Some(position)
            }
            _ => false,
        };
        let old = [1, 2].into_iter().find(|&arm| is_old(parts[arm]))?;
        // The select has to have been computed from just these.
        let parts = [parts[0], parts[1], parts[2]];
        if self.terms.open_select(arguments[1]) != Some(parts) && self.terms.choice_by(parts) != arguments[1] {
            return None;
        }
        let changed = self.terms.apply(own.operation, own.sort, [vector, parts[3 - old], index].into_iter().collect());
        let whole = if old == 1 { [parts[0], vector, changed] } else { [parts[0], changed, vector] };
        self.decided_select(state, select, &whole, Effort::Diagrams)
            .or_else(|| Some(self.terms.apply(select.operation, own.sort, whole[..].into())))
    }
}
