//! What an instruction, a terminator or an edge of either version comes to, on the values of one path.

use super::Prover;
use super::formulas::Formula;
use super::state::{MEMORY, State};
use super::terms::{Arguments, Term};
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::integers;
use crate::verify::program::{Argument, Block, Edge, Exit, Instruction};
use crate::verify::vocabulary::{Literal, Sort};

impl Prover<'_> {
    pub(super) fn value(&mut self, state: &State, argument: Argument) -> Term {
        match argument {
            Argument::Constant(number) => self.terms.constant(number),
            // Valid SSA reads no slot without a value. If it did, the value would equal nothing.
            Argument::Slot(slot) if state.values.get(slot) == Term::NONE => self.terms.unknown(Sort::OPAQUE),
            Argument::Slot(slot) => state.values.get(slot),
        }
    }

    pub(super) fn arguments(&mut self, state: &State, instruction: &Instruction) -> Arguments {
        instruction.arguments.iter().chain(&instruction.trips).map(|&argument| self.value(state, argument)).collect()
    }

    pub(super) fn compute(&mut self, state: &mut State, instruction: &Instruction) -> Term {
        let mut arguments = self.arguments(state, instruction);
        if let Some(token) = instruction.token.filter(|_| instruction.is_idle_heart) {
            return arguments[token];
        }
        let operation = self.terms.operation(instruction.operation);
        if operation.effects.contains(Effects::READS) {
            arguments.push(state.values.get(MEMORY));
        }
        if operation.opcode == Opcode::Freeze {
            return self.freeze(state, instruction, arguments[0]);
        } else if operation.has_latitude() {
            return self.inexact(state, instruction, arguments);
        }
        let is_insertion = operation.opcode == Opcode::InsertElement;
        let choice = is_insertion.then(|| self.selected_insertion(state, instruction, &arguments)).flatten();
        choice.unwrap_or_else(|| self.terms.apply(instruction.operation, instruction.sort, arguments))
    }

    /// Any number. If it has a bit for every lane of the widest wave, it is not 0 where this lane's argument holds.
    pub(super) fn ballot(&mut self, state: &mut State, instruction: &Instruction) -> Term {
        let vote = instruction.arguments.get(1).copied().unwrap_or(Argument::Constant(self.pair.truths[1]));
        let (result, own) = (self.terms.unknown(instruction.sort), self.value(state, vote));
        let largest = integers::mask(instruction.sort.bits().unwrap_or(1));
        for (premise, least) in self.terms.truth(own).into_iter().zip([0, u64::from(largest == u64::MAX)]) {
            let conclusion = self.terms.among(result, vec![(least, largest)]);
            let known = self.terms.formulas.implies(premise, conclusion);
            state.facts = self.terms.assume(&state.facts, known);
        }
        result
    }

    /// When each edge of a block is taken.
    pub(super) fn conditions(&mut self, state: &State, block: &Block) -> Vec<Formula> {
        let Exit::Switch(key, sort) = block.exit else { return vec![Formula::TRUE; block.edges.len()] };
        let key = self.value(state, key);
        let value = |case: &u32| {
            if let Literal::Bits(bits) = self.pair.vocabulary.constants[*case].literal { Some(bits) } else { None }
        };
        let cases: Option<Vec<Vec<u64>>> =
            block.edges.iter().map(|edge| edge.cases.iter().map(value).collect()).collect();
        let (Some(bits), Some(cases), true) = (sort.bits(), cases, self.terms.info(key).sort == sort) else {
            return self.terms.paths(block.edges.len());
        };
        self.terms.formulas.spend(cases.len());
        let mut listed = cases.concat();
        listed.sort_unstable();
        let mut rest =
            integers::pieces(&listed.iter().flat_map(|&case| [case, case.wrapping_add(1)]).collect::<Vec<_>>(), bits);
        rest.retain(|piece| listed.binary_search(&piece.0).is_err());
        let arms = cases[..cases.len() - 1].iter().map(|own| own.iter().map(|&case| (case, case)).collect());
        arms.chain([rest]).map(|intervals| self.terms.among(key, intervals)).collect()
    }

    pub(super) fn pass_arguments(&mut self, state: &mut State, edge: &Edge, target: &Block) {
        let arguments: Arguments = edge.arguments.iter().map(|&argument| self.value(state, argument)).collect();
        target.phis.iter().zip(arguments).for_each(|(phi, term)| state.values.set(phi.0, term));
    }

    pub(super) fn take(&mut self, state: &mut State, edge: &Edge, target: &Block) {
        self.pass_arguments(state, edge, target);
        target.flagged_phis.iter().for_each(|&phi| self.note_flagged_phi(state, target, phi));
    }
}
