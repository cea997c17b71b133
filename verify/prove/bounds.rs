//! Guesses at the values that a loop's counter never has.
//!
//! A pass may rely on such a bound, as peeling does when it drops the test for the first trip, or adds `nuw` to a step.
//! Like the rest of an invariant, a guess has to hold at the first arrival and at every later one, or it is struck off.

use super::Prover;
use super::facts::Effort;
use super::formulas::Formula;
use super::invariants::extent;
use super::state::State;
use super::terms::{Atom, Term};
use crate::frontend::ir::Opcode;
use crate::verify::integers;
use crate::verify::program::{Argument, Exit, Instruction, Slot};

#[derive(Clone, Copy)]
pub enum Bound {
    /// It is no less than this, without a sign.
    AtLeast(u64),
    NotNegative,
    /// Its bits under the mask, which are the lowest, stay these.
    Aligned {
        mask: u64,
        bits: u64,
    },
    /// It is less than this, without a sign.
    Below(Term),
}

impl Bound {
    /// Tells the guesses for one counter apart, in every pass.
    pub fn kind(self) -> std::mem::Discriminant<Bound> {
        std::mem::discriminant(&self)
    }
}

impl<'p> Prover<'p> {
    /// When a value is outside a bound. Poison is not.
    pub(super) fn breach(&mut self, bound: Bound, term: Term) -> Formula {
        let Some(width) = self.terms.info(term).sort.bits() else { return Formula::TRUE };
        match bound {
            Bound::AtLeast(least) => self.terms.among(term, vec![(0, least - 1)]),
            Bound::NotNegative => self.terms.among(term, vec![(1 << (width - 1), integers::mask(width))]),
            Bound::Aligned { mask, bits } => {
                let others = [(1, u128::from(bits)), (u128::from(bits) + 2, u128::from(mask) + 1)];
                self.terms.atom_within(Atom::Field(term, mask), others.into_iter().filter(|(low, high)| low <= high))
            }
            Bound::Below(limit) => self.terms.order_where(term, limit, &|_, own, limit| own >= limit),
        }
    }

    /// For a phi of the first version's header: its constant step, and the limit at which the loop ends, if it has both.
    fn counting(&mut self, state: &State, slot: Slot) -> Option<(u64, Term)> {
        let (pair, header) = (self.pair, state.position.first.block);
        let inside = pair.first.loops.is_header(header).then(|| extent(&pair.first, header).1)?;
        let blocks = || pair.first.blocks[inside.clone()].iter();
        let has = |own: &Instruction, opcode: Opcode, operand: Slot| {
            pair.vocabulary.operations[own.operation].opcode == opcode && own.arguments[0] == Argument::Slot(operand)
        };
        let step = blocks().flat_map(|block| &block.code).find(|own| has(own, Opcode::Add, slot))?;
        let decides = |test: &Instruction| {
            blocks().any(|block| matches!(block.exit, Exit::Switch(key, _) if key == Argument::Slot(test.slot)))
        };
        let test =
            blocks().flat_map(|block| &block.code).find(|own| has(own, Opcode::ICmp, step.slot) && decides(own))?;
        let [step, limit] = [step, test].map(|own| self.value(state, own.arguments[1]));
        Some((self.terms.info(step).value?, limit))
            .filter(|_| self.terms.info(limit).sort == self.terms.info(step).sort)
    }

    /// The guesses for a slot of the first version that hold at this arrival, the first at its header.
    pub(super) fn bounds(&mut self, state: &State, slot: Slot) -> Vec<Bound> {
        let start = state.values.get(slot);
        let (value, Some(width)) = (self.terms.info(start).value, self.terms.info(start).sort.bits()) else {
            return Vec::new();
        };
        let mut bounds = Vec::new();
        if let Some(least) = value.filter(|&value| self.tactic.is_out_of_step && (1..1 << (width - 1)).contains(&value))
        {
            bounds.extend([Bound::AtLeast(least), Bound::NotNegative]);
        }
        let is_phi = self.pair.first.blocks[state.position.first.block].phis.iter().any(|phi| phi.0 == slot);
        if self.is_searching() && is_phi && width > 1 {
            bounds.push(Bound::NotNegative);
            if let Some((step, limit)) = self.counting(state, slot) {
                let mask = (step & step.wrapping_neg()).saturating_sub(1);
                bounds.extend(value.filter(|_| mask > 0).map(|value| Bound::Aligned { mask, bits: value & mask }));
                bounds.push(Bound::Below(limit));
            }
            bounds.retain(|&bound| {
                let breach = self.breach(bound, start);
                !self.terms.is_possible(&state.facts, breach, Effort::Solver)
            });
        }
        bounds
    }
}
