//! What `noundef` tells of a path: an integer that the first version was given so, or has passed on so, is neither poison nor `undef`.
//!
//! LLVM relies on that when it joins two branches with a plain `or`. Most proofs do not need it, so it is kept out of the facts,
//! and only looked at before a proof gives up.

use super::{Checker, State};
use crate::frontend::ir::{Check, Opcode};
use crate::verify::integers::mask;
use crate::verify::logic::{Facts, Formula, Node, Term};
use crate::verify::program::Instruction;

/// How many of the latest such operands a path remembers.
const RECENT: usize = 16;

impl Checker<'_> {
    /// The choice of pointers that an address is an offset from. The address is poison unless that picks one.
    fn base_choice(&self, mut address: Term) -> Option<Term> {
        loop {
            match &self.terms.info(address).node {
                Node::Choice(_) => return Some(address),
                Node::Apply(operation, parts) if self.terms.operation(*operation).opcode == Opcode::ElementPointer => {
                    address = parts[0]
                }
                _ => return None,
            }
        }
    }

    /// The first version has come to this instruction, and is undefined from here on if an address or a `noundef` operand is poison.
    pub(super) fn note_defined_operands(&mut self, state: &mut State, instruction: &Instruction) {
        let promises = &self.pair.vocabulary.operations[instruction.operation].promises;
        let defined = promises.iter().filter(|promise| promise.check == Check::Defined);
        let opcode = self.pair.vocabulary.operations[instruction.operation].opcode;
        if let (Opcode::Load | Opcode::Store | Opcode::Atomic, Some(&pointer)) =
            (opcode, instruction.arguments.get(usize::from(opcode == Opcode::Store)))
        {
            let pointer = self.value(&state.values, pointer);
            let pointer = self.terms.witness(pointer);
            let choice = self.base_choice(pointer).filter(|choice| !state.defined.contains(choice));
            state.defined.truncate(RECENT - 1);
            state.defined.splice(0..0, choice);
        }
        for &operand in defined.filter_map(|promise| instruction.arguments.get(promise.operand?)) {
            let term = self.value(&state.values, operand);
            let info = self.terms.info(term);
            if info.sort.bits().is_some() && info.value.is_none() && !state.defined.contains(&term) {
                state.defined.truncate(RECENT - 1);
                state.defined.insert(0, term);
            }
        }
    }

    /// The facts of a goal, and that none of those integers is poison or `undef`.
    pub(super) fn where_defined(&mut self, state: &State) -> Facts {
        let (pair, mut condition, mut notes) = (self.pair, Formula::TRUE, Vec::new());
        let arguments = pair.defined.iter().map(|&position| state.values.get(pair.first.parameters[position].0));
        for term in arguments.chain(state.defined.iter().copied()) {
            if let Some(bits) = self.terms.info(term).sort.bits() {
                let has_value = self.terms.among(term, vec![(0, mask(bits))]);
                condition = self.terms.formulas.and(condition, has_value);
                notes.push((term, Formula::TRUE));
            } else if let Node::Choice(arms) = self.terms.info(term).node.clone() {
                let picks_one = arms.iter().fold(Formula::FALSE, |any, arm| self.terms.formulas.or(any, arm.0));
                condition = self.terms.formulas.and(condition, picks_one);
            }
        }
        self.terms.assume_with(&state.facts, condition, notes)
    }
}
