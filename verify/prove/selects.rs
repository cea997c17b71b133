//! An `insertelement` of a select, where the first version selects between two vectors.
//!
//! It gets the very term that the first version has, so that what follows is the same at a glance.

use hashbrown::HashSet;

use super::Prover;
use super::state::State;
use super::terms::{Node, Term};
use crate::frontend::ir::Opcode;
use crate::verify::program::{Argument, Instruction, Pair, Program};
use crate::verify::vocabulary::Sort;

/// What a select is likely to keep in any version: the operations that give its condition and its arms.
pub type Look = [Option<u32>; 3];

/// The select that an `insertelement` puts in, if it is one.
fn inserted_select<'p>(pair: &Pair, program: &'p Program, own: &Instruction) -> Option<(&'p Instruction, Look)> {
    let source =
        |argument: Argument| if let Argument::Slot(slot) = argument { program.instruction(slot) } else { None };
    let is = |own: &Instruction, opcode: Opcode| pair.vocabulary.operations[own.operation].opcode == opcode;
    let select = source(*own.arguments.get(1).filter(|_| is(own, Opcode::InsertElement))?)
        .filter(|own| is(own, Opcode::Select))?;
    let opcode =
        |index: usize| Some(pair.vocabulary.operations[source(select.arguments[index])?.operation].opcode as u32);
    let mut look = [0, 1, 2].map(opcode);
    look[1..].sort_unstable();
    Some((select, look))
}

/// The selects that the first version inserts itself. Their counterparts have to keep the terms that these get.
pub fn inserted_by_first(pair: &Pair) -> HashSet<Look> {
    pair.first.instructions().filter_map(|own| Some(inserted_select(pair, &pair.first, own)?.1)).collect()
}

impl Prover<'_> {
    /// To insert a select of a new element and the old one is to select between two vectors. On a condition that is poison, that
    /// makes all of the vector poison, and the second version may be taken to be more poisonous than it is.
    pub(super) fn selected_insertion(&mut self, state: &State, own: &Instruction, arguments: &[Term]) -> Option<Term> {
        let (&[vector, _, index], Sort::Vector(_, length)) = (arguments, own.sort) else { return None };
        let (select, _) =
            inserted_select(self.pair, &self.pair.second, own).filter(|own| !self.inserted.contains(&own.1))?;
        let position = self.terms.info(index).value.filter(|&position| position < length.into())?;
        let parts = self.terms.operation(select.operation).is_choice().then(|| self.arguments(state, select))?;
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
