//! The rule `meet`: both versions run the same event on the same operands, or return the same.

use super::{Checker, MEMORY, Misfit, Outcome, Side, State};
use crate::frontend::ir::Effects;
use crate::verify::logic::{Arguments, Effort};
use crate::verify::program::{Exit, Instruction};
use crate::verify::vocabulary::{Kind, Sort};

const MISMATCH: Misfit = "the versions are not at the same event";

impl Checker<'_> {
    pub(super) fn meet(&mut self, state: &mut State) -> Result<Outcome, Misfit> {
        let pair = self.pair;
        let exits = [&pair.first.blocks[state.position.first.block], &pair.second.blocks[state.position.second.block]]
            .map(|block| block.exit);
        match (self.next(state, Side::First), self.next(state, Side::Second), exits) {
            (Some(own), Some(theirs), _) if [own, theirs].iter().all(|both| pair.kind(both) == Kind::Event) => {
                let operands = self.operands_to_compare(state, own, theirs).ok_or(MISMATCH)?;
                self.note_defined_operands(state, own);
                self.compare(state, Some(own), operands);
                self.pass_event(state, own, theirs);
                Ok(Outcome::Open)
            }
            (None, None, [Exit::Return(old), Exit::Return(new)]) if old.is_some() == new.is_some() => {
                let results = [old, new].map(|own| own.iter().map(|&own| self.value(&state.values, own)).collect());
                self.compare(state, None, results);
                Ok(Outcome::CLOSED)
            }
            _ => Err(MISMATCH),
        }
    }

    fn compare(&mut self, state: &State, event: Option<&Instruction>, [olds, news]: [Arguments; 2]) {
        for (index, (old, new)) in olds.into_iter().zip(news).enumerate() {
            if !self.terms.is_refined(&state.facts, old, new, Effort::Equalities) {
                let condition = self.terms.refines(old, new, true);
                let breach = self.terms.formulas.not(condition);
                let is_trips = event.is_some_and(|own| index == own.arguments.len() || own.token == Some(index));
                let what = if is_trips { "the lanes that meet at".to_owned() } else { format!("operand {index} of") };
                let name = event.map_or("return", |own| &self.terms.operation(own.operation).name);
                self.doubt(state, breach, "meet", format!("{what} this `{name}` may differ"));
            }
        }
    }

    fn pass_event(&mut self, state: &mut State, own: &Instruction, theirs: &Instruction) {
        let result = self.terms.input(own.sort);
        state.values.set(own.slot, result);
        state.values.set(theirs.slot, result);
        state.position.first.index += 1;
        state.position.second.index += 1;
        if self.terms.operation(own.operation).effects.contains(Effects::WRITES) {
            state.values.set(MEMORY, self.terms.unknown(Sort::OPAQUE));
            state.done.retain(|done| !self.terms.operation(done.operation).effects.contains(Effects::READS));
        }
    }

    /// If two events may correspond: the operands of each that have to be the same for that.
    fn operands_to_compare(
        &mut self,
        state: &State,
        own: &Instruction,
        theirs: &Instruction,
    ) -> Option<[Arguments; 2]> {
        let (one, two) = (self.terms.operation(own.operation), self.terms.operation(theirs.operation));
        let is_alike = one.covers(two, true)
            && own.arguments.len() == theirs.arguments.len()
            && own.trips.is_some() == theirs.trips.is_some()
            && (own.trips.is_none() || theirs.partings <= own.partings);
        let keys: Arguments = own.keys.iter().map(|&key| self.value(&state.values, key)).collect();
        let is_alike = is_alike
            && theirs.keys.iter().all(|&key| {
                let new = self.value(&state.values, key);
                keys.iter().any(|&old| self.terms.is_refined(&state.facts, old, new, Effort::Equalities))
            });
        let [mut olds, news] = is_alike.then(|| [own, theirs].map(|both| self.arguments(&state.values, both)))?;
        if one.effects.contains(Effects::CONVERGENT) && self.pair_up(state, own, theirs)? {
            olds.truncate(own.arguments.len());
        }
        Some([olds, news])
    }
}
