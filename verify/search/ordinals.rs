//! Which execution by the second version a `freeze` or an inexact instruction of the first corresponds to.
//!
//! If the second has run ahead, it is one whose result a slot holds. Otherwise it is the next one of the family.

use super::walk::Path;
use super::{Care, Search};
use crate::frontend::ir::Opcode;
use crate::verify::checker::{MEMORY, Ordinal, State};
use crate::verify::logic::{Arguments, Effort, Node, Term};
use crate::verify::program::{Instruction, Slot};

/// How many members of a family are looked at.
const CANDIDATES: usize = 32;

impl Search<'_> {
    /// The operation on its operands, whether those are frozen or not.
    fn computation(&mut self, state: &State, own: &Instruction) -> (u32, Arguments) {
        let (arguments, terms) = (self.checker.arguments(&state.values, own), self.checker.terms());
        let thawed = |term: Term| match &terms.info(term).node {
            Node::Apply(operation, inner) if terms.operation(*operation).opcode == Opcode::Freeze => inner[0],
            _ => term,
        };
        (terms.operation(own.operation).identity, arguments.into_iter().map(thawed).collect())
    }

    /// Without the optimiser's hints, an instruction is known by what it computes.
    pub(super) fn note_execution(&mut self, path: &Path, own: &Instruction) {
        if self.survey.origins.second.is_empty() && self.pair.vocabulary.operations[own.operation].has_ordinal() {
            let computation = self.computation(&self.checker.goal(path.goal).clone(), own);
            let slots = self.executions.entry(computation).or_default();
            slots.extend((!slots.contains(&own.slot)).then_some(own.slot));
        }
    }

    /// The slot whose ordinal the first version is to take, unless it makes a forecast. Memory stands for one that has none.
    pub(super) fn model(&mut self, path: &mut Path, own: &Instruction) -> Option<Slot> {
        let (pair, survey) = (self.pair, self.survey);
        pair.vocabulary.operations[own.operation].has_ordinal().then_some(())?;
        let family = &survey.members[survey.forecasts[own.slot]];
        let (copies, originals) = family.split_at(family.partition_point(|slot| pair.second.slots.contains(slot)));
        if copies.is_empty() && !survey.origins.second.is_empty() {
            return Some(MEMORY);
        } else if family.len() != 2 || survey.origins.second.is_empty() || path.is_behind {
            self.follow(path, Effort::Diagrams, false);
        }
        let state = self.checker.goal(path.goal).clone();
        let (second, here) = (&pair.second.blocks[state.position.second.block], state.position.second.index);
        let passed = &copies[..copies.partition_point(|&slot| slot < second.slots.end)];
        let computation = self.computation(&state, own);
        let mut theirs: Vec<Slot> = passed.iter().rev().take(CANDIDATES).copied().collect();
        theirs.extend(self.executions.get(&computation).into_iter().flatten().rev().take(CANDIDATES));
        theirs = self.in_order(theirs);
        theirs.retain(|&slot| {
            self.checker.ordinal(&state.values, slot).is_some()
                && !survey.lifetimes.is_ahead(pair, slot, state.position)
        });
        if theirs.is_empty() {
            // The second version has skipped its copy. Other goals are likely to have the usual ordinal here.
            let is_skipped = |&slot: &Slot| slot < second.slots.start && !path.is_behind && !pair.is_reshaped;
            return copies.last().is_none_or(is_skipped).then_some(MEMORY);
        }
        let (alike, others): (Vec<Slot>, Vec<Slot>) = theirs.into_iter().partition(|&slot| {
            pair.instruction(slot).is_some_and(|copy| self.computation(&state, copy) == computation)
        });
        let is_upcoming = second.code[here..].iter().any(|next| copies.binary_search(&next.slot).is_ok());
        let earlier = originals[..originals.partition_point(|&slot| slot <= own.slot)].iter().rev().take(CANDIDATES);
        let used: Vec<Term> = earlier.filter_map(|&slot| self.checker.ordinal(&state.values, slot)).collect();
        let again = alike.last().copied().filter(|_| !is_upcoming && !path.is_behind);
        let mut unused = if alike.is_empty() && !path.is_behind && !is_upcoming { others } else { alike };
        unused.retain(|&slot| self.checker.ordinal(&state.values, slot).is_some_and(|own| !used.contains(&own)));
        // Those of a peeled trip are of no use in the loop.
        let header = pair.second.loops.innermost[state.position.second.block];
        prefer(&mut unused, |slot| header.is_none_or(|header| slot >= pair.second.blocks[header].slots.start));
        let is_copy = |slot: Slot| {
            pair.instruction(slot)
                .and_then(|copy| survey.origins.models.get(&copy.at?))
                .is_some_and(|&at| Some(at) == own.at)
        };
        prefer(&mut unused, is_copy);
        // Of two copies on one path, the earlier may have been speculated for another path.
        if self.care == Care::Literal { unused.last() } else { unused.first() }.copied().or(again)
    }

    /// Whether the slot's ordinal in the second of two states is what a relation that starts from the first says.
    pub(super) fn has_ordinal(&self, [base, state]: [&State; 2], slot: Slot, ordinal: Ordinal) -> bool {
        let operation = self.pair.instruction(slot).map(|own| &self.pair.vocabulary.operations[own.operation]);
        let own = operation.filter(|own| own.has_ordinal()).and_then(|_| self.checker.ordinal(&state.values, slot));
        let Some(own) = own else { return true };
        match ordinal {
            Ordinal::Kept => self.checker.ordinal(&base.values, slot) == Some(own),
            Ordinal::Forecast => self.checker.forecast(&state.values, slot) == Some(own),
            Ordinal::Any => true,
        }
    }
}

/// Keeps those that pass a test, if any does.
fn prefer(slots: &mut Vec<Slot>, test: impl Fn(Slot) -> bool) {
    if slots.iter().any(|&slot| test(slot)) {
        slots.retain(|&slot| test(slot));
    }
}
