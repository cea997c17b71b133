//! What `noundef` tells of a path: an integer that the first version was given so, or has passed on so, is not poison.
//!
//! LLVM relies on that when it joins two branches with a plain `or`. Most proofs do not need it, so it is kept out of the facts,
//! and only looked at before a proof gives up.

use super::Prover;
use super::formulas::Formula;
use super::state::State;
use crate::frontend::ir::Check;
use crate::verify::integers::mask;
use crate::verify::program::Instruction;

/// How many of the latest such operands a path remembers.
const RECENT: usize = 16;

impl Prover<'_> {
    /// The first version has come to this instruction, and is undefined from here on if a `noundef` operand is poison.
    pub(super) fn note_defined_operands(&mut self, state: &mut State, instruction: &Instruction) {
        let promises = &self.pair.vocabulary.operations[instruction.operation].promises;
        let defined = promises.iter().filter(|promise| promise.check == Check::Defined);
        for &operand in defined.filter_map(|promise| instruction.arguments.get(promise.operand?)) {
            let term = self.value(state, operand);
            let info = self.terms.info(term);
            if info.sort.bits().is_some() && info.value.is_none() && !state.defined.contains(&term) {
                state.defined.truncate(RECENT - 1);
                state.defined.insert(0, term);
            }
        }
    }

    /// `condition`, and that none of those integers is poison.
    pub(super) fn where_defined(&mut self, state: &State, mut condition: Formula) -> Formula {
        let pair = self.pair;
        let arguments = pair.defined.iter().map(|&position| state.values.get(pair.first.parameters[position].0));
        for term in arguments.chain(state.defined.iter().copied()) {
            if let Some(bits) = self.terms.info(term).sort.bits() {
                let has_value = self.terms.among(term, vec![(0, mask(bits))]);
                condition = self.terms.formulas.and(condition, has_value);
            }
        }
        condition
    }
}
