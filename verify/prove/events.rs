//! The first version is at an event, or returns. The second has to come to the same, with the same operands.

use super::facts::Effort;
use super::follow::Halt;
use super::state::{MEMORY, State};
use super::terms::Arguments;
use super::{CANDIDATES, IDLE_TRIPS, Prover};
use crate::frontend::ir::Effects;
use crate::verify::program::{Exit, Instruction};
use crate::verify::vocabulary::Sort;

impl<'p> Prover<'p> {
    /// The first version is at an event, or returns if `own` is `None`. Says whether the path goes on.
    pub(super) fn meet(&mut self, state: &mut State, own: Option<&'p Instruction>, work: &mut Vec<State>) -> bool {
        let pair = self.pair;
        state.is_urged = true;
        let mut halt = self.follow(state, IDLE_TRIPS, Effort::Equalities);
        if halt == Halt::Guarded && !self.has_learnt && self.failures.is_empty() {
            halt = self.follow(state, IDLE_TRIPS, Effort::Solver);
        }
        state.is_urged = false;
        let block = &pair.second.blocks[state.position.second.block];
        let theirs = block.code.get(state.position.second.index);
        let name = |instruction: Option<&Instruction>| {
            instruction.map_or("return", |own| &pair.vocabulary.operations[own.operation].name)
        };
        let (olds, news) = match (halt, own.zip(theirs), pair.first.blocks[state.position.first.block].exit, block.exit)
        {
            (Halt::Undecided, ..) => {
                self.fork_second(state, work);
                return false;
            }
            (Halt::Event, Some((own, theirs)), ..)
                if let Some(operands) = self.operands_to_compare(state, own, theirs) =>
            {
                operands
            }
            (Halt::End, _, Exit::Return(old), Exit::Return(new)) if own.is_none() && old.is_some() == new.is_some() => {
                let [olds, news] = [old, new]
                    .map(|result| result.into_iter().map(|result| self.value(state, result)).collect::<Arguments>());
                (olds, news)
            }
            (halt, ..) => {
                let theirs = match (halt, block.exit) {
                    (Halt::Guarded, _) => format!("has a `{}` in {} that may be undefined", name(theirs), block.name),
                    (Halt::Header, _) => format!("stays in the loop of {}", block.name),
                    (Halt::End, Exit::Unreachable) => format!("comes to `unreachable` in {}", block.name),
                    _ => format!("has another event, the `{}` in {}", name(theirs), block.name),
                };
                self.fail(state, format!("where the first version has a `{}`, the second {theirs}", name(own)));
                return false;
            }
        };
        for (index, (old, new)) in olds.into_iter().zip(news).enumerate() {
            if !self.terms.is_refined(&state.facts, old, new, Effort::Equalities) {
                let condition = self.terms.refines(old, new, true);
                let breach = self.terms.formulas.not(condition);
                let is_trips = own.is_some_and(|own| index == own.arguments.len() || own.token == Some(index));
                let what = if is_trips { "the lanes that meet at".to_owned() } else { format!("operand {index} of") };
                self.fail_if(state, breach, format!("{what} this `{}` may differ", name(own)));
            }
        }
        let Some((own, theirs)) = own.zip(theirs) else { return false };
        let result = self.terms.unknown(own.sort);
        state.values.set(own.slot, result);
        state.values.set(theirs.slot, result);
        state.position.second.index += 1;
        if self.terms.operation(own.operation).effects.contains(Effects::WRITES) {
            state.values.set(MEMORY, self.terms.unknown(Sort::OPAQUE));
            state.done.retain(|done| !pair.vocabulary.operations[done.operation].effects.contains(Effects::READS));
            state.done.drain(..state.done.len().saturating_sub(CANDIDATES));
        }
        true
    }

    /// If two events may correspond: the operands of each that have to be the same for that.
    fn operands_to_compare(
        &mut self,
        state: &State,
        own: &Instruction,
        theirs: &Instruction,
    ) -> Option<(Arguments, Arguments)> {
        let (one, two) = (self.terms.operation(own.operation), self.terms.operation(theirs.operation));
        let is_alike = one.covers(two, true)
            && own.arguments.len() == theirs.arguments.len()
            && own.trips.is_some() == theirs.trips.is_some()
            && (own.trips.is_none() || theirs.partings <= own.partings);
        let keys: Arguments = own.keys.iter().map(|&key| self.value(state, key)).collect();
        let is_alike = is_alike
            && theirs.keys.iter().all(|&key| {
                let new = self.value(state, key);
                keys.iter().any(|&old| self.terms.is_refined(&state.facts, old, new, Effort::Equalities))
            });
        let (mut olds, news) = is_alike.then(|| (self.arguments(state, own), self.arguments(state, theirs)))?;
        if one.effects.contains(Effects::CONVERGENT) && self.pair_up(state, own, theirs)? {
            olds.truncate(own.arguments.len());
        }
        Some((olds, news))
    }
}
