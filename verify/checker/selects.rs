//! Selects that the second version has added. Each gets the very term that the first has, so that what follows is the same at a glance.

use super::{Checker, State};
use crate::frontend::ir::Opcode;
use crate::verify::logic::{Effort, Node, Term};
use crate::verify::program::Instruction;
use crate::verify::vocabulary::Sort;

impl Checker<'_> {
    /// The arm of a select that the facts decide.
    pub(super) fn decided_select(
        &mut self,
        state: &State,
        own: &Instruction,
        arguments: &[Term],
        effort: Effort,
    ) -> Option<Term> {
        let truths = self.terms.operation(own.operation).is_choice().then(|| self.terms.truth(arguments[0]))?;
        let side = truths.into_iter().position(|truth| self.terms.entails(&state.facts, truth, effort))?;
        Some(arguments[2 - side])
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
        let old =
            [1, 2].into_iter().find(|&arm| is_old(parts[arm])).filter(|_| !self.terms.info(parts[0]).is_unsteady)?;
        // The select has to have been computed from just these.
        let [no, yes] = self.terms.truth(parts[0]);
        if self.terms.choice(self.terms.info(arguments[1]).sort, &[(yes, parts[1]), (no, parts[2])]) != arguments[1] {
            return None;
        }
        let changed = self.terms.apply(own.operation, own.sort, [vector, parts[3 - old], index].into_iter().collect());
        let arms = if old == 1 { [(yes, vector), (no, changed)] } else { [(yes, changed), (no, vector)] };
        Some(self.terms.choice(own.sort, &arms))
    }
}
