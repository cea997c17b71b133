//! The state that a relation describes, and the rules `cut` and `return`.
//!
//! A relation gives some slots of a *base* new values, with an unknown for each that is `Any`. A goal is a *case* of it if its own
//! values, in place of those unknowns, give its values again. The slots that are not listed keep the terms of the base, which are
//! older than the unknowns and so cannot depend on them.

use super::{Bound, Checker, CutId, Definition, Misfit, Ordinal, Position, Relation, State, Values};
use crate::frontend::ir::Flags;
use crate::verify::integers;
use crate::verify::logic::{Atom, Effort, Facts, Formula, Term};
use crate::verify::program::{Argument, Slot};
use crate::verify::vocabulary::Sort;

pub struct Cut {
    position: Position,
    base: Values,
    facts: Facts,
    relation: Relation,
}

impl Checker<'_> {
    /// Goes through the definitions in order. `open` gives the term of a slot whose value no other decides, or an ordinal that may be any.
    fn defining(
        &mut self,
        base: &Values,
        relation: &Relation,
        mut open: impl FnMut(&mut Self, Slot, Definition) -> Option<Term>,
    ) -> Result<Values, Misfit> {
        let slots = relation.slots.iter().map(|own| own.0).chain(relation.bounds.iter().map(|own| own.0));
        if slots.max() >= Some(self.pair.first.slots.end) {
            return Err("there is no such slot");
        }
        let kept = relation.slots.iter().filter(|own| own.1 != Definition::Dropped).count();
        self.terms.formulas.spend(kept + relation.slots.len() / 8);
        let mut values = base.clone();
        relation.slots.iter().for_each(|&(slot, _)| values.set(slot, Term::NONE));
        for &(slot, definition) in relation.slots.iter().filter(|own| own.1 != Definition::Dropped) {
            let term = match definition {
                _ if values.get(slot) != Term::NONE || base.get(slot) == Term::NONE => None,
                Definition::Like(other) => self.known(&values, other),
                Definition::Computed(which) => {
                    let ordinal = match which {
                        Ordinal::Kept => self.ordinal(base, slot),
                        Ordinal::Forecast => self.forecast(&values, slot),
                        Ordinal::Any => open(self, slot, definition),
                    };
                    self.recomputed(&values, slot, ordinal)
                }
                _ => open(self, slot, definition),
            };
            values.set(slot, term.ok_or("a slot has no value, or several")?);
        }
        Ok(values)
    }

    fn known(&mut self, values: &Values, argument: Argument) -> Option<Term> {
        match argument {
            Argument::Slot(slot) => (slot < self.pair.first.slots.end).then(|| values.get(slot)),
            Argument::Constant(number) => {
                self.pair.vocabulary.constants.items().get(number as usize).map(|_| self.terms.constant(number))
            }
        }
        .filter(|&term| term != Term::NONE)
    }

    /// The values that a relation describes. `chosen` gives those that are `Chosen`.
    pub(super) fn described(
        &mut self,
        base: &Values,
        relation: &Relation,
        mut chosen: impl FnMut(&mut Self, Slot) -> Option<Term>,
    ) -> Result<Values, Misfit> {
        self.defining(base, relation, |checker, slot, definition| {
            let sort = checker.terms.info(base.get(slot)).sort;
            match definition {
                Definition::Any => Some(checker.terms.input(sort)),
                Definition::Steady => Some(checker.terms.unknown(sort)),
                Definition::Computed(_) => Some(checker.terms.unknown(Sort::OPAQUE)),
                _ => chosen(checker, slot),
            }
        })
    }

    pub(super) fn check_case(&mut self, base: &Values, relation: &Relation, case: &State) -> Result<(), Misfit> {
        let own = |checker: &mut Self, slot: Slot, definition: Definition| {
            if let Definition::Computed(_) = definition {
                return checker.ordinal(&case.values, slot);
            }
            let is_as_said = definition != Definition::Steady || checker.is_steady(case, slot);
            Some(case.values.get(slot)).filter(|&term| term != Term::NONE && is_as_said)
        };
        let expected = self.defining(base, relation, own)?;
        for slot in expected.differences(&case.values) {
            let holds = |effort: Effort| self.agrees(case, slot, expected.get(slot), effort);
            if ![Effort::Equalities, Effort::Solver].into_iter().any(holds) {
                return Err("a slot may have another value than the relation says");
            }
        }
        for &(slot, bound) in &relation.bounds {
            if !self.is_within(&expected, &case.facts, (slot, bound), Effort::Solver) {
                return Err("a slot may be outside its bound");
            }
        }
        Ok(())
    }

    /// Whether a slot may be taken to hold `term`.
    pub fn agrees(&mut self, state: &State, slot: Slot, term: Term, effort: Effort) -> bool {
        let own = state.values.get(slot);
        own != Term::NONE
            && self.terms.is_refined(&state.facts, term, own, effort)
            && (self.pair.second.slots.contains(&slot) || self.terms.is_refined(&state.facts, own, term, effort))
    }

    pub fn is_steady(&mut self, state: &State, slot: Slot) -> bool {
        let is_steady = self.terms.steadiness(state.values.get(slot));
        self.terms.entails(&state.facts, is_steady, Effort::Equalities)
    }

    /// Whether every value that a slot may have keeps to a bound.
    pub fn is_within(&mut self, values: &Values, facts: &Facts, (slot, bound): (Slot, Bound), effort: Effort) -> bool {
        let limit = if let Bound::Compares(_, limit) = bound { self.known(values, limit) } else { None };
        let (breach, is_faithful) = (self.breach(values, slot, bound), self.terms.faithfulness(values.get(slot)));
        // A limit that is a set says nothing of the slot's own, unless that is one value.
        let is_sure = match limit.is_some_and(|limit| self.terms.info(limit).is_unsteady) {
            true => self.terms.steadiness(values.get(slot)),
            false => is_faithful,
        };
        !self.terms.is_possible(facts, breach, effort) && self.terms.entails(facts, is_sure, Effort::Equalities)
    }

    /// When a slot is outside a bound.
    pub fn breach(&mut self, values: &Values, slot: Slot, bound: Bound) -> Formula {
        let (term, sort) = (self.terms.witness(values.get(slot)), self.terms.info(values.get(slot)).sort);
        let Some(largest) = sort.bits().map(integers::mask) else { return Formula::TRUE };
        match bound {
            Bound::Above(limit) => self.terms.among(term, vec![(0, limit.min(largest))]),
            Bound::NotNegative => self.terms.among(term, vec![(largest / 2 + 1, largest)]),
            Bound::Aligned { mask, bits }
                if bits <= mask && (1..largest).contains(&mask) && (mask + 1).is_power_of_two() =>
            {
                let others = [(1, u128::from(bits)), (u128::from(bits) + 2, u128::from(mask) + 1)];
                self.terms.atom_within(Atom::Field(term, mask), others.into_iter().filter(|own| own.0 <= own.1))
            }
            Bound::Compares(predicate, limit)
                if let Some(limit) = self.known(values, limit).filter(|&own| self.terms.info(own).sort == sort) =>
            {
                self.terms.order_where(term, limit, &|bits, own, limit| {
                    integers::compare(predicate, Flags::empty(), bits, own, limit).bits() != Some(1)
                })
            }
            _ => Formula::TRUE,
        }
    }

    pub(super) fn cut(&mut self, state: &mut State, relation: &Relation) -> Result<(), Misfit> {
        self.check_case(&state.values, relation, state)?;
        let values = self.described(&state.values, relation, |_, _| None)?;
        let facts = state.facts.truncated(state.facts.depth().saturating_sub(relation.forgotten)).clone();
        let base = std::mem::replace(&mut state.values, values);
        state.facts = facts.clone();
        self.ledger.cuts.push_back_mut(Cut { position: state.position, base, facts, relation: relation.clone() });
        for &(slot, bound) in &relation.bounds {
            let breach = self.breach(&state.values, slot, bound);
            let holds = self.terms.formulas.not(breach);
            state.facts = self.terms.assume(&state.facts, holds);
        }
        self.start_era(state);
        state.done.clear();
        state.defined.clear();
        Ok(())
    }

    /// A way from one cut to another on which a version does not move never raises its count in `moved`, and a return lowers it.
    /// So such ways make no cycle.
    pub(super) fn return_to(&mut self, state: &State, number: CutId) -> Result<(), Misfit> {
        let cuts = self.ledger.cuts.clone();
        let cut = cuts.get(number).filter(|cut| cut.position == state.position).ok_or("there is no such cut here")?;
        if state.moved.iter().any(|&cuts| cuts <= number) {
            return Err("the second version does not follow the first round this loop");
        } else if !state.facts.truncated(cut.facts.depth()).is(&cut.facts) {
            return Err("the facts of the cut are not known");
        }
        self.check_case(&cut.base, &cut.relation, state)
    }
}
