//! The rule `run`: one version runs an instruction that is no event.

use super::state::Done;
use super::{Checker, MEMORY, Misfit, Side, State, Values};
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::integers;
use crate::verify::logic::{Arguments, Effort, Term};
use crate::verify::program::{Argument, Instruction, Program, Slot};
use crate::verify::vocabulary::{Kind, Sort};

/// How many guarded operations that both versions have done a goal remembers.
const REMEMBERED: usize = 64;

impl<'p> Checker<'p> {
    pub(super) fn program(&self, side: Side) -> &'p Program {
        if side == Side::First { &self.pair.first } else { &self.pair.second }
    }

    /// The instruction that a version stands before.
    pub fn next(&self, state: &State, side: Side) -> Option<&'p Instruction> {
        let point = *state.position.clone().of(side);
        self.program(side).blocks[point.block].code.get(point.index)
    }

    pub fn value(&mut self, values: &Values, argument: Argument) -> Term {
        match argument {
            Argument::Constant(number) => self.terms.constant(number),
            // A slot that has been dropped equals nothing.
            Argument::Slot(slot) if values.get(slot) == Term::NONE => self.terms.input(Sort::OPAQUE),
            Argument::Slot(slot) => values.get(slot),
        }
    }

    pub fn arguments(&mut self, values: &Values, instruction: &Instruction) -> Arguments {
        instruction.arguments.iter().chain(&instruction.trips).map(|&argument| self.value(values, argument)).collect()
    }

    pub(super) fn run(
        &mut self,
        state: &mut State,
        side: Side,
        hint: Option<usize>,
        effort: Effort,
    ) -> Result<(), Misfit> {
        let instruction = self.next(state, side).ok_or("no instruction comes next")?;
        let term = match (self.pair.kind(instruction), side) {
            (Kind::Event, _) => return Err("an event runs in both versions at once"),
            (Kind::Guarded, Side::Second) => self.covered(state, instruction, hint, effort)?,
            (Kind::Pure, Side::Second) if instruction.is_added_ballot => self.ballot(state, instruction),
            (Kind::Pure, Side::Second) => self.compute(state, instruction, hint, effort),
            (kind, Side::First) => {
                self.note_defined_operands(state, instruction);
                let result = self.compute(state, instruction, hint, effort);
                if kind == Kind::Guarded {
                    self.note_done(state, instruction, result);
                }
                result
            }
        };
        if side == Side::Second && self.terms.operation(instruction.operation).has_ordinal() {
            state.values.set(self.forecast_slot(instruction.slot), Term::NONE);
        }
        state.values.set(instruction.slot, term);
        state.position.of(side).index += 1;
        Ok(())
    }

    fn compute(&mut self, state: &mut State, instruction: &Instruction, hint: Option<usize>, effort: Effort) -> Term {
        let mut arguments = self.arguments(&state.values, instruction);
        if let Some(token) = instruction.token.filter(|_| instruction.is_idle_heart) {
            return arguments[token];
        }
        let operation = self.terms.operation(instruction.operation);
        if operation.effects.contains(Effects::READS) {
            arguments.push(self.value(&state.values, Argument::Slot(MEMORY)));
        }
        if operation.has_ordinal() {
            let model = hint.filter(|_| self.pair.first.slots.contains(&instruction.slot));
            if operation.opcode == Opcode::Phi
                && model.is_some_and(|model| self.ordinal(&state.values, model).is_none())
            {
                // The first version may do as if a phi had no flags.
                return arguments[0];
            }
            let given = model.map(|model| {
                self.ordinal(&state.values, model).unwrap_or_else(|| self.usual_ordinal(state, instruction.slot))
            });
            arguments.push(given.unwrap_or_else(|| self.next_ordinal(state, instruction.slot)));
            let (operand, result) =
                (arguments[0], self.terms.apply(instruction.operation, instruction.sort, arguments));
            if operation.opcode == Opcode::Freeze {
                state.facts = self.terms.after_freeze(&state.facts, operand);
            }
            return result;
        }
        hint.and_then(|_| {
            self.decided_select(state, instruction, &arguments, effort)
                .or_else(|| self.selected_insertion(state, instruction, &arguments))
        })
        .unwrap_or_else(|| self.terms.apply(instruction.operation, instruction.sort, arguments))
    }

    /// What the instruction of a slot gives on these values, if that depends on nothing else but its ordinal.
    pub fn recomputed(&mut self, values: &Values, slot: Slot, ordinal: Option<Term>) -> Option<Term> {
        let own = self.pair.instruction(slot)?;
        let operation = self.terms.operation(own.operation);
        let is_missing = |own: &Argument| matches!(*own, Argument::Slot(slot) if values.get(slot) == Term::NONE);
        if operation.kind == Kind::Event
            || operation.effects.contains(Effects::READS)
            || own.arguments.iter().chain(&own.trips).any(is_missing)
        {
            return None;
        }
        let mut arguments = self.arguments(values, own);
        if operation.has_ordinal() {
            arguments.push(ordinal?);
        }
        Some(self.terms.apply(own.operation, own.sort, arguments))
    }

    fn note_done(&mut self, state: &mut State, instruction: &Instruction, result: Term) {
        if state.done.len().is_multiple_of(REMEMBERED) {
            let old = state.done.len().saturating_sub(REMEMBERED);
            state.done.extract_if(..old, |done| done.is_matched).count();
        }
        state.done.push(Done { result, operation: instruction.operation, is_matched: false });
        if self.terms.operation(instruction.operation).effects.contains(Effects::ASSUMES) {
            let assumed = self.value(&state.values, instruction.arguments[instruction.arguments.len().min(2) - 1]);
            if self.terms.info(assumed).sort == Sort::BOOL {
                let holds = self.terms.truth(assumed)[1];
                state.facts = self.terms.assume(&state.facts, holds);
            }
        }
    }

    /// What the first version got from a guarded operation that covers this one of the second: the one that the hint names, or else
    /// one with the very same term.
    fn covered(
        &mut self,
        state: &mut State,
        instruction: &Instruction,
        hint: Option<usize>,
        effort: Effort,
    ) -> Result<Term, Misfit> {
        let (own, operation) =
            (self.compute(state, instruction, None, effort), self.terms.operation(instruction.operation));
        let covers = |done: &Done| self.pair.vocabulary.operations[done.operation].covers(operation, true);
        self.terms.formulas.spend(state.done.len() / 64);
        let at = hint.or_else(|| state.done.iter().rposition(|done| done.result == own && covers(done)));
        if at.is_none() && operation.opcode == Opcode::ElementPointer && self.holds_address(state, instruction, own) {
            return Ok(own);
        }
        let done = at.and_then(|at| state.done.get_mut(at)).filter(|done| covers(done));
        let is_same = |done: &&mut Done| {
            done.result == own || self.terms.are_operands_refined(&state.facts, done.result, own, effort)
        };
        let done = done.filter(is_same).ok_or("the first version has not done the same")?;
        done.is_matched = true;
        Ok(done.result)
    }

    /// A shader computes an address again where no phi may carry it. It is in bounds if the first version still holds that very one.
    fn holds_address(&mut self, state: &State, instruction: &Instruction, address: Term) -> bool {
        let mut alike = self.pair.first.instructions().filter(|own| own.operation == instruction.operation);
        self.terms.formulas.spend(self.pair.first.slots.len() / 256);
        alike.any(|own| state.values.get(own.slot) == address)
    }

    /// Any number. If every lane has a say in it, it is not 0 where this lane's argument holds.
    fn ballot(&mut self, state: &mut State, instruction: &Instruction) -> Term {
        let vote = instruction.vote().unwrap_or(Argument::Constant(self.pair.truths[1]));
        let (result, own) = (self.terms.unknown(instruction.sort), self.value(&state.values, vote));
        let largest = integers::mask(instruction.sort.bits().unwrap_or(1));
        let (reason, is_steady) = (self.terms.when_steady(&state.facts, own), self.terms.steadiness(own));
        let is_steady = self.terms.formulas.or(reason, is_steady);
        for (truth, least) in self.terms.truth(own).into_iter().zip([0, u64::from(instruction.hears_every_lane())]) {
            let premise = self.terms.formulas.and(is_steady, truth);
            let conclusion = self.terms.among(result, vec![(least, largest)]);
            let known = self.terms.formulas.implies(premise, conclusion);
            state.facts = self.terms.assume(&state.facts, known);
        }
        result
    }
}
