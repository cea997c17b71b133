//! What is known on a path, and what follows from it.
//!
//! A question is put to the cheapest means that settles it. First come the decision diagrams alone. Then variables
//! whose terms turn out to be equal on this path are tied together. Last, the integer operations under the variables
//! are spelled out bit by bit for a SAT solver.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::compare::GLANCE;
use super::formulas::{Formula, Variable, Variables};
use super::steady::Note;
use super::terms::{Atom, LARGE, Term, Terms};

/// How far back, and to how many facts, one question looks.
const HORIZON: usize = 1000;
const RELEVANT: usize = 16;
/// The work that it may take to tie variables together, for each unit of patience.
const TYING: usize = 8;
/// How many of a path's oldest facts, and how many of its newest, go into the condition for coming by it.
const KEPT_FACTS: usize = 12;
/// How many of a path's newest notes a merge keeps.
const KEPT_NOTES: usize = 24;

struct Fact {
    formula: Formula,
    support: Variables,
    /// The newest variable in this fact or an earlier one.
    newest: Variable,
    notes: Vec<Note>,
    /// The newest term in these notes or in earlier ones.
    last_noted: Term,
    earlier: Facts,
    depth: usize,
}

/// A stack of conditions. Paths share what they knew before they parted.
#[derive(Clone, Default)]
pub struct Facts(Option<Rc<Fact>>);

impl Drop for Fact {
    fn drop(&mut self) {
        while let Some(mut only) = self.earlier.0.take().and_then(Rc::into_inner) {
            self.earlier = std::mem::take(&mut only.earlier);
        }
    }
}

impl Facts {
    fn iter(&self) -> impl Iterator<Item = &Fact> {
        std::iter::successors(self.0.as_deref(), |fact| fact.earlier.0.as_deref())
    }

    /// Whether both are one stack, and not only alike.
    pub fn is(&self, other: &Facts) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Among the variables of so many of the newest facts.
    pub fn oldest_variable(&self, facts: usize) -> Variable {
        self.iter().take(facts).filter_map(|fact| fact.support.first().copied()).min().unwrap_or(Variable::MAX)
    }

    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |fact| fact.depth)
    }

    /// The oldest `depth` of them.
    pub fn truncated(&self, depth: usize) -> &Facts {
        let mut facts = self;
        while let Some(fact) = facts.0.as_ref().filter(|fact| fact.depth > depth) {
            facts = &fact.earlier;
        }
        facts
    }

    pub fn shared_with(&self, other: &Facts) -> Facts {
        let (mut own, mut theirs) = (self.truncated(other.depth()), other.truncated(self.depth()));
        while let (Some(one), Some(two)) = (&own.0, &theirs.0)
            && !Rc::ptr_eq(one, two)
        {
            (own, theirs) = (&one.earlier, &two.earlier);
        }
        own.clone()
    }

    /// The newest notes, as far back as any is on this term or a newer one.
    pub(super) fn notes_on(&self, term: Term) -> impl Iterator<Item = &Note> {
        self.iter().take(HORIZON).take_while(move |fact| fact.last_noted >= term).flat_map(|fact| &fact.notes)
    }

    /// Those after the oldest `depth`, newest first.
    pub fn since(&self, depth: usize) -> impl Iterator<Item = Formula> {
        self.iter().take_while(move |fact| fact.depth > depth).map(|fact| fact.formula)
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub enum Effort {
    Diagrams,
    /// Only the variables of the newest fact are tied to others.
    Newest,
    Equalities,
    Solver,
}

impl Terms<'_> {
    pub fn assume(&mut self, facts: &Facts, formula: Formula) -> Facts {
        self.assume_with(facts, formula, Vec::new())
    }

    pub fn assume_with(&mut self, facts: &Facts, formula: Formula, notes: Vec<Note>) -> Facts {
        let support = self.formulas.support(formula, 2 * LARGE).unwrap_or_default();
        if support.is_empty() && notes.is_empty() {
            return facts.clone();
        }
        let formula = if support.is_empty() { Formula::TRUE } else { formula };
        let (newest, last_noted) = facts.0.as_ref().map_or((0, Term::NONE), |fact| (fact.newest, fact.last_noted));
        let newest = support.iter().copied().fold(newest, Variable::max);
        let last_noted = notes.iter().map(|note| note.0).fold(last_noted, Term::max);
        let (earlier, depth) = (facts.clone(), facts.depth() + 1);
        Facts(Some(Rc::new(Fact { formula, support, newest, notes, last_noted, earlier, depth })))
    }

    /// For each of several paths, a condition that holds in it and in no other; and what holds in all of them.
    pub fn tell_apart(&mut self, paths: &[&Facts]) -> (Vec<Formula>, Facts) {
        let shared = paths.iter().fold(paths[0].clone(), |shared, facts| shared.shared_with(facts));
        let (formulas, mut conditions) = (&mut self.formulas, Vec::new());
        for facts in paths {
            let mut own: Vec<Formula> = facts.since(shared.depth()).collect();
            formulas.spend(own.len() / 8);
            own.drain(KEPT_FACTS.min(own.len())..own.len().saturating_sub(KEPT_FACTS).max(KEPT_FACTS.min(own.len())));
            let add = |all: Formula, fact: Formula| {
                Some(formulas.and(all, fact)).filter(|&all| formulas.has_at_most(all, LARGE)).unwrap_or(all)
            };
            conditions.push(own.into_iter().rev().fold(Formula::TRUE, add));
        }
        let (mut any, mut overlap) = (Formula::FALSE, false);
        for &condition in &conditions {
            overlap = overlap || formulas.and(any, condition) != Formula::FALSE;
            any = formulas.or(any, condition);
            if !formulas.has_at_most(any, LARGE) {
                (any, overlap) = (Formula::TRUE, true);
            }
        }
        if overlap {
            let ways = self.paths(paths.len());
            any = Formula::FALSE;
            for (condition, path) in conditions.iter_mut().zip(ways) {
                let is_small = paths.len() <= 8 && self.formulas.has_at_most(*condition, LARGE / 8);
                let own = if is_small { self.formulas.and(*condition, path) } else { path };
                any = self.formulas.or(any, own);
                *condition = path;
            }
        }
        let notes = self.merged_notes(paths, &conditions, shared.depth());
        (conditions, self.assume_with(&shared, any, notes))
    }

    /// The notes that the paths have after the oldest `depth` facts, each for the paths that have it.
    fn merged_notes(&mut self, paths: &[&Facts], conditions: &[Formula], depth: usize) -> Vec<Note> {
        let mut merged = BTreeMap::<Term, (Formula, usize)>::new();
        for (facts, &path) in paths.iter().zip(conditions) {
            let notes = facts.iter().take_while(|fact| fact.depth > depth).flat_map(|fact| &fact.notes);
            let mut own: Vec<Note> = notes.take(KEPT_NOTES).copied().collect();
            // A condition grows with each merge that it goes through.
            own.retain(|note| self.formulas.has_at_most(note.1, LARGE / 4));
            own.sort_unstable();
            own.dedup();
            self.formulas.spend(own.len() / 2);
            for (term, condition) in own {
                let (any, outright) = merged.entry(term).or_insert((Formula::FALSE, 0));
                *outright += usize::from(condition == Formula::TRUE);
                let own = self.formulas.and(path, condition);
                *any = Some(self.formulas.or(*any, own))
                    .filter(|&any| self.formulas.has_at_most(any, LARGE))
                    .unwrap_or(*any);
            }
        }
        let note = |(term, (any, outright))| (term, if outright == paths.len() { Formula::TRUE } else { any });
        merged.into_iter().rev().map(note).collect()
    }

    /// `formula`, and the reasons for which the terms are steady that it asks that of. `None` if that is no news.
    fn with_reasons(&mut self, facts: &Facts, formula: Formula) -> Option<Formula> {
        let mut stronger = formula;
        for variable in self.formulas.support(formula, 2 * LARGE)? {
            if let Atom::Steady(term) = self.atoms[variable] {
                let (reason, is_steady) = (self.when_steady(facts, term), self.steadiness(term));
                let breach = self.formulas.without(reason, is_steady);
                stronger = self.formulas.without(stronger, breach);
            }
        }
        (stronger != formula && self.formulas.has_at_most(stronger, 2 * LARGE)).then_some(stronger)
    }

    /// `formula` and what bears on it.
    fn in_context(&mut self, facts: &Facts, formula: Formula) -> Formula {
        let own = self.with_reasons(facts, formula).unwrap_or(formula);
        self.with_facts(facts, own)
    }

    /// `formula` and the facts that share variables with it.
    fn with_facts(&mut self, facts: &Facts, mut formula: Formula) -> Formula {
        let (mut wanted, mut taken) = (self.formulas.support(formula, 2 * LARGE).unwrap_or_default(), 0);
        for fact in facts.iter().take(HORIZON) {
            let is_past = wanted.first().is_none_or(|&oldest| fact.newest < oldest);
            if is_past || formula == Formula::FALSE || taken == RELEVANT {
                break;
            }
            if !fact.support.iter().any(|variable| wanted.binary_search(variable).is_ok()) {
                continue;
            }
            taken += 1;
            let stronger = self.formulas.and(formula, fact.formula);
            if stronger == formula {
                continue;
            }
            match self.formulas.support(stronger, 2 * LARGE) {
                Some(support) => (formula, wanted) = (stronger, support),
                None => break,
            }
        }
        formula
    }

    /// False only if no execution satisfies the facts and the formula.
    pub fn is_possible(&mut self, facts: &Facts, formula: Formula, effort: Effort) -> bool {
        let mut rest = self.in_context(facts, formula);
        if rest == Formula::FALSE || effort == Effort::Diagrams {
            return rest != Formula::FALSE;
        }
        // Older facts may have brought in variables that newer ones are about.
        if rest != formula {
            rest = self.in_context(facts, rest);
        }
        if effort > Effort::Newest && self.specialised_formula(facts, formula) == Formula::FALSE {
            return false;
        }
        let recent: Vec<Variable> = facts
            .iter()
            .take(if effort == Effort::Newest { 1 } else { 4 })
            .flat_map(|fact| fact.support.iter().rev().take(4))
            .copied()
            .collect();
        self.within(TYING * self.patience, |terms| {
            for _ in 0..3 {
                let tied = terms.with_equalities(rest, &recent, effort);
                if tied == rest {
                    break;
                }
                rest = terms.in_context(facts, tied);
            }
        });
        if effort == Effort::Solver && rest != Formula::FALSE {
            let known: Vec<Formula> = facts.since(0).take(48).chain([formula, rest]).collect();
            return super::solver::is_satisfiable(self, &known);
        }
        rest != Formula::FALSE
    }

    pub fn entails(&mut self, facts: &Facts, formula: Formula, effort: Effort) -> bool {
        let breach = self.formulas.not(formula);
        breach == Formula::FALSE || !self.is_possible(facts, breach, effort)
    }

    /// When the atom `new` has the value of `old`, unless that is poison.
    fn follows(&mut self, old: Atom, new: Atom) -> Formula {
        let both = |terms: &mut Self, pairs: [(Term, Term); 2]| {
            let mut pairs = pairs;
            // A pair of constants is the quicker to tell apart.
            pairs.sort_by_key(|&(old, new)| old.max(new));
            pairs.into_iter().fold(Formula::TRUE, |all, (old, new)| {
                let own = if all == Formula::FALSE { all } else { terms.compare(old, new, false) };
                terms.formulas.and(all, own)
            })
        };
        match (old, new) {
            (Atom::Bits(old), Atom::Bits(new)) if self.info(old).sort == self.info(new).sort => {
                self.same_operation(old, new, false)
            }
            (Atom::Field(old, mask), Atom::Field(new, other)) if mask == other => self.compare(old, new, false),
            (Atom::Order(a, b), Atom::Order(c, d)) => both(self, [(a, c), (b, d)]),
            (Atom::FloatOrder(p, a, b), Atom::FloatOrder(q, c, d)) if p == q || self.makes_no_promise(q) => {
                both(self, [(a, c), (b, d)])
            }
            _ => Formula::FALSE,
        }
    }

    /// Adds what ties the newest variables of a formula together.
    fn with_equalities(&mut self, formula: Formula, recent: &[Variable], effort: Effort) -> Formula {
        let nodes = self.formulas.nodes_of(formula, 2 * LARGE).unwrap_or_default();
        let support = self.formulas.support(formula, 2 * LARGE).unwrap_or_default();
        let (news, mut tied) =
            (&support[support.len().saturating_sub(if effort == Effort::Newest { 4 } else { 8 })..], formula);
        let mut olds: Vec<Variable> =
            recent.iter().chain(news.iter().filter(|_| effort > Effort::Newest)).copied().collect();
        olds.sort_unstable();
        olds.dedup();
        for (&old, &new) in
            olds.iter().flat_map(|old| news.iter().map(move |new| (old, new))).filter(|(old, new)| old != new)
        {
            let (atom, last) = (self.atoms[old], self.last_value(self.atoms[old]));
            // The terms of an order are sorted by their numbers, so the other one may have them the other way round.
            let turned = match self.atoms[new] {
                Atom::Order(a, b) => Some((Atom::Order(b, a), &[0, 1, 5, 4, 3, 2][..])),
                Atom::FloatOrder(promises, a, b) => Some((Atom::FloatOrder(promises, b, a), &[0, 3, 2, 1, 4][..])),
                _ => None,
            };
            for (other, mirror) in [(self.atoms[new], &[][..])].into_iter().chain(turned) {
                let was_tying = std::mem::replace(&mut self.is_tying, true);
                let condition = self.within(GLANCE, |terms| terms.follows(atom, other));
                self.is_tying = was_tying;
                if condition == Formula::FALSE || tied == Formula::FALSE || !self.formulas.has_at_most(tied, LARGE) {
                    continue;
                }
                let own = nodes.iter().filter(|&&node| [old, new].contains(&self.formulas.variable(node)));
                let mut starts: Vec<u128> = own
                    .flat_map(|&node| self.formulas.edges(node))
                    .map(|edge| edge.0.max(1))
                    .chain(1..=last.min(5))
                    .collect();
                starts.sort_unstable();
                starts.dedup();
                let ends = starts[1..].iter().map(|next| next - 1).chain([last]);
                for (low, high) in starts.iter().copied().zip(ends) {
                    let image = mirror.get(low as usize).map_or((low, high), |&value| (value, value));
                    let (premise, conclusion) =
                        (self.formulas.within(old, last, [(low, high)]), self.formulas.within(new, last, [image]));
                    let breach = self.formulas.without(premise, conclusion);
                    let breach = self.formulas.and(condition, breach);
                    tied = self.formulas.without(tied, breach);
                }
            }
        }
        tied
    }
}
