//! Whether one term refines another.
//!
//! The answer is a condition, which is put together from those for their parts. Two long chains of choices that differ would take
//! any amount of work, so each comparison has a share of the budget, and parts that it does not get to are taken to differ.

use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::terms::{Atom, LARGE, Node, Term, Terms};
use crate::frontend::deeper;
use crate::frontend::ir::Opcode;
use crate::verify::vocabulary::{Literal, Sort};

/// The work that a comparison may take for each unit of patience, and the work of one that only comes up on the way.
const WORK: usize = 32;
pub const GLANCE: usize = 600;

impl Terms<'_> {
    /// The comparisons that `ask` makes share so much work.
    pub(super) fn within<T>(&mut self, work: usize, ask: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.floor;
        self.floor = outer.max(self.formulas.fuel().saturating_sub(work));
        let answer = ask(self);
        self.floor = outer;
        answer
    }

    /// Whether `new` is sure to be `old` on this path, unless `old` is poison.
    pub fn is_refined(&mut self, facts: &Facts, old: Term, new: Term, effort: Effort) -> bool {
        if old == new || self.chosen(facts, old) == self.chosen(facts, new) {
            return true;
        }
        let (special_old, special_new) = (self.specialised(facts, old), self.specialised(facts, new));
        let mut holds_for = |old: Term, new: Term| {
            let condition = self.refines(old, new, false);
            condition != Formula::FALSE
                && self.entails(facts, condition, if effort == Effort::Solver { Effort::Equalities } else { effort })
        };
        if holds_for(special_old, special_new) || (special_old, special_new) != (old, new) && holds_for(old, new) {
            return true;
        }
        effort == Effort::Solver && {
            let condition = self.refines(old, new, true);
            self.entails(facts, condition, effort)
        }
    }

    /// For two results of an operation that may be undefined: whether the new one is only undefined where the old one is.
    /// That the old result is poison says nothing of that.
    pub fn are_operands_refined(&mut self, facts: &Facts, old: Term, new: Term, effort: Effort) -> bool {
        let (Node::Apply(_, olds), Node::Apply(_, news)) = (self.info(old).node.clone(), self.info(new).node.clone())
        else {
            return old == new;
        };
        olds.len() == news.len()
            && olds.into_iter().zip(news).all(|(old, new)| self.is_refined(facts, old, new, effort))
    }

    /// A condition under which `new` is `old`, or `old` is poison. It may leave questions about integers to the solver.
    pub fn refines(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        self.within(WORK * self.patience, |terms| terms.compare(old, new, for_solver))
    }

    /// As `is_refined`, but it only looks at the roots of the terms.
    pub fn is_plainly_refined(&mut self, facts: &Facts, old: Term, new: Term) -> bool {
        let (old, new) = (self.chosen(facts, old), self.chosen(facts, new));
        let condition = self.within(GLANCE, |terms| terms.compare(old, new, false));
        condition != Formula::FALSE && self.entails(facts, condition, Effort::Diagrams)
    }

    pub(super) fn compare(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        let (sort, value) = (self.info(old).sort, self.info(old).value);
        let is_any_constant =
            self.literal(old) == Some(&Literal::Undef) && self.info(new).value.is_some() && !self.is_tying;
        if old == new || self.literal(old) == Some(&Literal::Poison) || is_any_constant {
            return Formula::TRUE;
        }
        if sort != self.info(new).sort || self.formulas.fuel() <= self.floor || !self.formulas.spend(1) {
            return Formula::FALSE;
        }
        if let Some((one, two)) = value.zip(self.info(new).value) {
            return if one == two { Formula::TRUE } else { Formula::FALSE };
        }
        if let Some(&known) = self.refinements.get(&(old, new, [for_solver, self.is_tying])) {
            return known;
        }
        let mut condition = deeper(|| self.same_operation(old, new, for_solver));
        if condition != Formula::TRUE {
            let is_plain = self.is_tying
                || [old, new].iter().all(|&own| !self.info(own).has_open_select) && !self.info(new).is_torn;
            let other = match is_plain {
                true => self.by_value(old, new, for_solver),
                // Other values are seldom known to be steady.
                false if self.info(new).is_torn && sort != Sort::BOOL && !for_solver => Formula::FALSE,
                false => self.by_witness(old, new, for_solver),
            };
            condition = self.formulas.or(condition, other);
        }
        if !self.formulas.has_at_most(condition, 2 * LARGE) {
            condition = Formula::FALSE;
        }
        if self.formulas.fuel() > self.floor {
            self.refinements.insert((old, new, [for_solver, self.is_tying]), condition);
        }
        condition
    }

    fn by_value(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        match (self.info(old).value, self.info(new).value) {
            _ if self.info(old).sort.bits().is_none() => Formula::FALSE,
            _ if self.info(old).sort == Sort::BOOL => {
                let (old, new) = (self.truth(old), self.truth(new));
                let [no, yes] = [0, 1].map(|side| self.formulas.implies(old[side], new[side]));
                self.formulas.and(no, yes)
            }
            _ if for_solver => self.atom_within(Atom::Refines(old, new), [(1, 1)]),
            (Some(value), _) => self.among(new, vec![(value, value)]),
            (_, Some(value)) => self.among(old, vec![(value, value)]),
            _ => Formula::FALSE,
        }
    }

    fn by_witness(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        let witnesses = [old, new].map(|term| self.witness(term));
        self.is_tying = true;
        let condition = self.compare(witnesses[0], witnesses[1], for_solver);
        self.is_tying = false;
        if condition == Formula::FALSE || condition == Formula::TRUE && self.respelling(old, new) == Some(true) {
            return condition;
        }
        let is_faithful = self.faithfulness(new);
        self.formulas.and(is_faithful, condition)
    }

    /// Compares two terms of which one is an open select, by its arms.
    fn through_selects(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        if let Some([condition, then, otherwise]) = self.open_select(old) {
            let fits = [otherwise, then].map(|arm| self.compare(arm, new, for_solver));
            if then == otherwise || fits == [Formula::FALSE; 2] {
                return fits[0];
            }
            let [no, mut yes] = self.possible_outcomes(condition);
            if !fits.contains(&Formula::TRUE) && !fits.contains(&Formula::FALSE) {
                // One arm has to fit for all witnesses.
                yes = self.formulas.without(yes, no);
            }
            let ways = [self.formulas.and(no, fits[0]), self.formulas.and(yes, fits[1])];
            self.formulas.or(ways[0], ways[1])
        } else if let Some(parts) = self.open_select(new) {
            let choice = self.choice_by(parts);
            let fits = self.compare(old, choice, for_solver);
            let is_steady = if fits == Formula::FALSE { fits } else { self.steadiness(parts[0]) };
            self.formulas.and(is_steady, fits)
        } else {
            Formula::FALSE
        }
    }

    /// Compares the parts of two terms. Every operation but `freeze` gives a result that is as defined as its operands.
    pub(super) fn same_operation(&mut self, old: Term, new: Term, for_solver: bool) -> Formula {
        match (self.info(old).node.clone(), self.info(new).node.clone()) {
            (Node::Choice(arms), other)
                if old > new || !matches!(other, Node::Choice(_)) || !self.has_arm(new, old) =>
            {
                let mut all = Formula::TRUE;
                for (condition, arm) in arms {
                    let own = self.under(condition, arm, new, for_solver);
                    let own = self.formulas.implies(condition, own);
                    all = self.formulas.and(all, own);
                    if !self.formulas.has_at_most(all, 4 * LARGE) {
                        return Formula::FALSE;
                    }
                }
                all
            }
            (_, Node::Choice(_)) => self.under(Formula::TRUE, old, new, for_solver),
            (Node::Apply(one, mut olds), Node::Apply(two, news))
                if self.operation(one).covers(self.operation(two), false) && olds.len() == news.len() =>
            {
                let is_freeze = self.operation(one).opcode == Opcode::Freeze;
                // What a freeze picks depends on the whole set.
                if is_freeze && self.is_tying && [olds[0], news[0]].iter().any(|&own| self.info(own).is_unsteady) {
                    return Formula::FALSE;
                }
                if self.open_select(old).is_some() && olds[0] == news[0] {
                    // The old term may take the condition the same way wherever it comes up again.
                    for at in [1, 2] {
                        while let Some(inner) = self.open_select(olds[at]).filter(|inner| inner[0] == olds[0])
                            && self.open_select(news[at]).is_none_or(|inner| inner[0] != olds[0])
                        {
                            olds[at] = inner[at];
                        }
                    }
                }
                let mut all = Formula::TRUE;
                for (&old, &new) in olds.iter().zip(&news).chain(is_freeze.then(|| (&news[0], &olds[0]))) {
                    if all != Formula::FALSE {
                        let own = self.compare(old, new, for_solver);
                        all = self.formulas.and(all, own);
                    }
                }
                let others = if all == Formula::FALSE { self.through_selects(old, new, for_solver) } else { all };
                self.formulas.or(all, others)
            }
            (_, Node::Apply(freeze, inner)) if self.operation(freeze).opcode == Opcode::Freeze => {
                if !self.is_tying {
                    return self.compare(old, inner[0], for_solver);
                }
                let witness = self.witness(inner[0]);
                let own = self.compare(old, witness, for_solver);
                let is_steady = if own == Formula::FALSE { own } else { self.steadiness(inner[0]) };
                self.formulas.and(is_steady, own)
            }
            _ => self.through_selects(old, new, for_solver),
        }
    }

    fn has_arm(&self, choice: Term, term: Term) -> bool {
        matches!(&self.info(choice).node, Node::Choice(arms) if arms.iter().any(|arm| arm.1 == term))
    }

    /// Compares `old` with those arms of `new` that can be chosen where `context` holds.
    fn under(&mut self, context: Formula, old: Term, new: Term, for_solver: bool) -> Formula {
        let Node::Choice(arms) = self.info(new).node.clone() else { return self.compare(old, new, for_solver) };
        if old == new {
            return Formula::TRUE;
        }
        let mut any = Formula::FALSE;
        if context != Formula::TRUE && matches!(self.info(old).node, Node::Choice(_)) && !self.has_arm(new, old) {
            return self.compare(old, new, for_solver);
        }
        for (condition, arm) in arms {
            if self.formulas.and(context, condition) != Formula::FALSE && self.formulas.has_at_most(any, 4 * LARGE) {
                let own = self.compare(old, arm, for_solver);
                let own = self.formulas.and(condition, own);
                any = self.formulas.or(any, own);
            }
        }
        any
    }
}
