//! Rebuilds a term as it is on one path: each choice that the path decides gives way to its arm.
//!
//! A version without branches computes `f(select(c, a, b))` where the other has `f(a)` on one path and `f(b)` on another.
//! On each path the rebuilt terms are the same at a glance, however long the computation after the select. Conditions
//! are rebuilt too, since a test of `f(select(c, a, b))` is one of `f(a)` there, and the path may know its outcome.
//!
//! Wherever the facts hold, the result has exactly the value of the term.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::{Effort, Facts};
use super::formulas::{Edge, Formula, Variable};
use super::terms::{Arguments, Atom, LARGE, Node, Term, Terms};
use crate::frontend::deeper;
use crate::verify::integers;
use crate::verify::vocabulary::{Literal, Sort};

/// Only what the newest facts can decide is rebuilt, and only so many terms for one path.
const NEWEST_FACTS: usize = 6;
const MOST_TERMS: usize = 1000;
/// How many paths keep what has been rebuilt for them.
const KEPT_PATHS: usize = 8;

pub struct Path {
    facts: Facts,
    /// What depends on no variable from this one on stays as it is.
    oldest: Variable,
    terms: FxHashMap<Term, Term>,
    formulas: FxHashMap<Formula, Formula>,
    /// What [`Terms::when_steady`] has found.
    pub reasons: FxHashMap<Term, Formula>,
}

impl Terms<'_> {
    pub(super) fn on_path<T>(&mut self, facts: &Facts, rebuild: impl FnOnce(&mut Self, &mut Path) -> T) -> T {
        let mut path = match self.rebuilt.iter().rposition(|path| path.facts.is(facts)) {
            Some(at) => self.rebuilt.remove(at),
            None => Path {
                facts: facts.clone(),
                oldest: facts.oldest_variable(NEWEST_FACTS),
                terms: FxHashMap::default(),
                formulas: FxHashMap::default(),
                reasons: FxHashMap::default(),
            },
        };
        let result = rebuild(self, &mut path);
        self.rebuilt.drain(..self.rebuilt.len().saturating_sub(KEPT_PATHS));
        self.rebuilt.push(path);
        result
    }

    pub fn specialised(&mut self, facts: &Facts, term: Term) -> Term {
        self.on_path(facts, |terms, path| terms.rebuilt_term(path, term))
    }

    /// The arm of a choice that the path decides, the constant for a flag that it decides, or else the term itself.
    pub fn chosen(&mut self, facts: &Facts, mut term: Term) -> Term {
        while self.info(term).bound > facts.oldest_variable(NEWEST_FACTS)
            && let Some(arm) = self.taken_arm(facts, term)
        {
            term = arm;
        }
        let info = self.info(term);
        if info.sort != Sort::BOOL || matches!(info.node, Node::Constant(_)) {
            return term;
        }
        let constant = self
            .outcome(facts, term, Effort::Diagrams)
            .and_then(|side| self.vocabulary.constants.find(&(Literal::Bits(side.into()), Sort::BOOL)));
        constant.map_or(term, |number| self.constant(number))
    }

    fn taken_arm(&mut self, facts: &Facts, term: Term) -> Option<Term> {
        if let Some([condition, then, otherwise]) = self.open_select(term) {
            return self.outcome(facts, condition, Effort::Diagrams).map(|side| if side { then } else { otherwise });
        }
        let Node::Choice(arms) = &self.info(term).node else { return None };
        arms.clone().into_iter().find(|arm| self.entails(facts, arm.0, Effort::Diagrams)).map(|arm| arm.1)
    }

    pub fn specialised_formula(&mut self, facts: &Facts, formula: Formula) -> Formula {
        self.on_path(facts, |terms, path| terms.rebuilt_formula(path, formula))
    }

    fn rebuilt_term(&mut self, path: &mut Path, term: Term) -> Term {
        if self.info(term).bound <= path.oldest {
            return term;
        } else if let Some(&known) = path.terms.get(&term) {
            return known;
        } else if path.terms.len() >= MOST_TERMS || !self.formulas.spend(1) {
            return term;
        }
        // It counts before its operands do, which bounds the depth too.
        path.terms.insert(term, term);
        let sort = self.info(term).sort;
        let result = deeper(|| match self.info(term).node.clone() {
            _ if let Some(arm) = self.rebuilt_select(path, term) => arm,
            Node::Apply(operation, old) => {
                let new: Arguments = old.iter().map(|&argument| self.rebuilt_term(path, argument)).collect();
                if new == old { term } else { self.apply(operation, sort, new) }
            }
            Node::Choice(old) => {
                let mut new = Vec::new();
                for &(condition, arm) in &old {
                    match self.rebuilt_formula(path, condition) {
                        Formula::FALSE => {}
                        Formula::TRUE => return self.rebuilt_term(path, arm),
                        condition => new.push((condition, self.rebuilt_term(path, arm))),
                    }
                }
                // Off the path, the new conditions need not exclude each other.
                if new == old || !self.exclude_each_other(&new) { term } else { self.choice(sort, &new) }
            }
            Node::Unknown(_) | Node::Input(_) | Node::Constant(_) => term,
        });
        path.terms.insert(term, result);
        result
    }

    /// The arm of an open select that the path decides.
    fn rebuilt_select(&mut self, path: &mut Path, term: Term) -> Option<Term> {
        let parts = self.open_select(term)?;
        let side =
            self.truth(parts[0]).into_iter().position(|truth| self.rebuilt_formula(path, truth) == Formula::TRUE)?;
        let is_faithful = self.faithfulness(parts[0]);
        self.entails(&path.facts, is_faithful, Effort::Diagrams).then(|| self.rebuilt_term(path, parts[2 - side]))
    }

    fn exclude_each_other(&mut self, arms: &[(Formula, Term)]) -> bool {
        let mut any = Formula::FALSE;
        arms.iter().all(|&(condition, _)| {
            let overlap = self.formulas.and(any, condition);
            any = self.formulas.or(any, condition);
            overlap == Formula::FALSE && self.formulas.has_at_most(any, LARGE)
        })
    }

    fn decided(&mut self, facts: &Facts, formula: Formula) -> Option<Formula> {
        if !self.is_possible(facts, formula, Effort::Diagrams) {
            return Some(Formula::FALSE);
        }
        self.entails(facts, formula, Effort::Diagrams).then_some(Formula::TRUE)
    }

    fn rebuilt_formula(&mut self, path: &mut Path, formula: Formula) -> Formula {
        if self.formulas.bound(formula) <= path.oldest {
            return formula;
        } else if let Some(&known) = path.formulas.get(&formula) {
            return known;
        }
        let result = self.decided(&path.facts, formula).unwrap_or_else(|| {
            let result =
                if self.formulas.has_at_most(formula, LARGE / 2) { self.substituted(path, formula) } else { formula };
            if result == formula || !self.formulas.has_at_most(result, LARGE) {
                return formula;
            }
            self.decided(&path.facts, result).unwrap_or(result)
        });
        path.formulas.insert(formula, result);
        result
    }

    /// The formula with its first variable tested on rebuilt terms, and the rest of it rebuilt.
    fn substituted(&mut self, path: &mut Path, formula: Formula) -> Formula {
        let atom = self.atoms[self.formulas.variable(formula)];
        let edges: SmallVec<[Edge; 4]> = self.formulas.edges(formula).into();
        let ends = edges[1..].iter().map(|next| next.0 - 1).chain([self.last_value(atom)]);
        let mut any = Formula::FALSE;
        for (&(low, rest), high) in edges.iter().zip(ends).filter(|(edge, _)| edge.1 != Formula::FALSE) {
            let old = self.atom_within(atom, [(low, high)]);
            let test = self.decided(&path.facts, old).unwrap_or_else(|| {
                let new = self.rebuilt_test(path, atom, low, high).unwrap_or(old);
                self.decided(&path.facts, new).unwrap_or(new)
            });
            if test != Formula::FALSE {
                let rest = deeper(|| self.rebuilt_formula(path, rest));
                let own = self.formulas.and(test, rest);
                any = self.formulas.or(any, own);
            }
        }
        any
    }

    /// That an atom of rebuilt terms has a value from `low` to `high`. `None` if its terms stay.
    fn rebuilt_test(&mut self, path: &mut Path, atom: Atom, low: u128, high: u128) -> Option<Formula> {
        if low == 0 {
            // Poison is whatever is no value.
            let last = self.last_value(atom);
            let rest = self.rebuilt_test(path, atom, high + 1, last)?;
            return Some(self.formulas.not(rest));
        }
        let (Atom::Bits(a) | Atom::Field(a, _) | Atom::Order(a, _) | Atom::FloatOrder(_, a, _)) = atom else {
            return None;
        };
        let b = if let Atom::Order(_, b) | Atom::FloatOrder(_, _, b) = atom { b } else { a };
        let (left, right) =
            Some((self.rebuilt_term(path, a), self.rebuilt_term(path, b))).filter(|&new| new != (a, b))?;
        let is_wanted = |value: u128| (low..=high).contains(&value);
        Some(match atom {
            Atom::Field(_, mask) => self.atom_within(Atom::Field(left, mask), [(low, high)]),
            Atom::Order(..) => self.order_where(left, right, &|bits, a, b| is_wanted(integers::order(bits, a, b))),
            Atom::FloatOrder(promises, ..) => self.float_order_where(promises, left, right, &|a, b| {
                is_wanted(a.partial_cmp(&b).map_or(4, |order| (order as i32 + 2) as u128))
            }),
            _ => self.among(left, vec![((low - 1) as u64, (high - 1) as u64)]),
        })
    }
}
