//! Guesses at the values that a loop's counter never has.
//!
//! A pass may rely on such a bound, as peeling does when it drops the test for the first trip, or adds `nuw` to a step.

use super::{Care, Search};
use crate::frontend::ir::{Opcode, Predicate};
use crate::verify::checker::{Bound, State};
use crate::verify::logic::Effort;
use crate::verify::program::{Argument, Exit, Instruction, Slot};

/// A guess without the numbers that it takes from one goal.
pub fn kind_of(bound: Bound) -> Bound {
    match bound {
        Bound::Above(_) => Bound::Above(0),
        Bound::Aligned { .. } => Bound::Aligned { mask: 0, bits: 0 },
        _ => bound,
    }
}

impl Search<'_> {
    /// For a phi of the first version's header: its constant step, and the limit at which the loop ends, if it has both.
    fn counting(&mut self, state: &State, slot: Slot) -> Option<(u64, Argument)> {
        let header = state.position.first.block;
        let blocks = &self.pair.first.blocks[header..self.survey.first_ends[header]];
        let code = || blocks.iter().flat_map(|block| &block.code);
        let has = |own: &Instruction, opcode: Opcode, operand: Slot| {
            self.pair.opcode(own) == opcode && own.arguments[0] == Argument::Slot(operand)
        };
        let step = code().find(|own| has(own, Opcode::Add, slot))?;
        let decides = |test: &Instruction| {
            blocks.iter().any(|block| matches!(block.exit, Exit::Switch(key, _) if key == Argument::Slot(test.slot)))
        };
        let test = code().find(|own| has(own, Opcode::ICmp, step.slot) && decides(own))?;
        let step = self.checker.value(&state.values, step.arguments[1]);
        Some((self.checker.terms().info(step).value?, test.arguments[1]))
    }

    /// The guesses for a slot that hold in this goal. `is_late` says that the first version has taken trips before it.
    pub(super) fn bounds(&mut self, state: &State, slot: Slot, is_late: bool) -> Vec<Bound> {
        let start = self.checker.terms().info(state.values.get(slot));
        let (value, Some(width @ 2..)) = (start.value, start.sort.bits()) else { return Vec::new() };
        if !self.pair.first.blocks[state.position.first.block].phis.iter().any(|phi| phi.0 == slot) {
            return Vec::new();
        }
        let least = value.filter(|&value| is_late && (1..1 << (width - 1)).contains(&value));
        let mut bounds: Vec<Bound> = least.map(|least| Bound::Above(least - 1)).into_iter().collect();
        bounds.extend((least.is_some() || self.care == Care::Thorough).then_some(Bound::NotNegative));
        if self.care == Care::Thorough {
            if let Some((step, limit)) = self.counting(state, slot) {
                let mask = (step & step.wrapping_neg()).saturating_sub(1);
                bounds.extend(value.filter(|_| mask > 0).map(|value| Bound::Aligned { mask, bits: value & mask }));
                bounds.push(Bound::Compares(Predicate::ULT, limit));
            }
            // A loop that has been split stays on one side of a test.
            let header = state.position.first.block;
            let code =
                self.pair.first.blocks[header..self.survey.first_ends[header]].iter().flat_map(|block| &block.code);
            for test in
                code.filter(|own| self.pair.opcode(own) == Opcode::ICmp && own.arguments[0] == Argument::Slot(slot))
            {
                let predicate = self.pair.vocabulary.operations[test.operation].predicate;
                bounds.extend(
                    [predicate, predicate.inverse(Opcode::ICmp)].map(|own| Bound::Compares(own, test.arguments[1])),
                );
            }
            bounds.retain(|&bound| {
                let breach = self.checker.breach(&state.values, slot, bound);
                !self.checker.terms().is_possible(&state.facts, breach, Effort::Solver)
            });
        }
        bounds
    }
}
