//! What ties a `freeze` to its operand.
//!
//! The freeze of a [steady](super::steady) term is that term, unless it is poison. The freeze of a set is one of its members, so it
//! passes any test that the whole set is known to pass.

use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::steady::Note;
use super::terms::{Atom, Node, Term, Terms};
use crate::frontend::ir::Opcode;
use crate::verify::integers::mask;
use crate::verify::vocabulary::Sort;

/// How many of the latest freezes of a term are looked at, and how many of the newest notes.
const FREEZES: usize = 4;
const NOTES: usize = 256;

impl Terms<'_> {
    pub(super) fn note_freeze(&mut self, operand: Term, frozen: Term) {
        let known = self.freezes.entry(operand).or_default();
        known.extend((known.last() < Some(&frozen)).then_some(frozen));
        if self.info(operand).sort == Sort::BOOL {
            let truths = self.truth(operand);
            self.frozen_flags.extend(truths.map(|truth| (truth, operand)));
        }
    }

    /// That the freeze of a steady integer lies in one of these intervals.
    pub(super) fn frozen_among(&mut self, frozen: Term, operand: Term, intervals: &[(u64, u64)]) -> Option<Formula> {
        let bits = self.info(operand).sort.bits().filter(|_| !self.info(operand).is_unsteady)?;
        let (own, is_defined) = (self.among(operand, intervals.to_vec()), self.among(operand, vec![(0, mask(bits))]));
        let picks = intervals.iter().map(|&(low, high)| (u128::from(low) + 1, u128::from(high) + 1));
        let picked = self.atom_within(Atom::Bits(frozen), picks);
        let picked = self.formulas.without(picked, is_defined);
        Some(self.formulas.or(own, picked))
    }

    fn latest_freezes(&self, term: Term) -> Vec<Term> {
        self.freezes.get(&term).into_iter().flatten().rev().take(FREEZES).copied().collect()
    }

    /// If a flag compares an integer with a constant: the integer, the operation and the constant.
    pub(super) fn tested(&self, flag: Term) -> Option<(Term, u32, Term)> {
        let Node::Apply(number, sides) = &self.info(flag).node else { return None };
        let is_test = self.operation(*number).opcode == Opcode::ICmp && self.info(sides[1]).value.is_some();
        is_test.then(|| (sides[0], *number, sides[1]))
    }

    /// When some members of a flag's set are false, and when true: its freezes, those of a flag that is built
    /// like it, and its test of a freeze.
    fn frozen_truths(&mut self, flag: Term) -> Vec<[Formula; 2]> {
        if self.freezes.is_empty() || self.info(flag).sort != Sort::BOOL {
            return Vec::new();
        }
        let mut members = self.latest_freezes(flag);
        if let Some((integer, test, limit)) = self.tested(flag) {
            for frozen in self.latest_freezes(integer) {
                members.push(self.apply(test, Sort::BOOL, [frozen, limit].into_iter().collect()));
            }
        }
        let mut truths: Vec<[Formula; 2]> = members.into_iter().map(|own| self.truth(own)).collect();
        let other = self.truth(flag).iter().find_map(|truth| self.frozen_flags.get(truth).copied());
        if let Some(other) = other.filter(|&other| other != flag)
            && let Some(is_same) = self.polarity(&Facts::default(), [flag, other], &mut 0)
        {
            for frozen in self.latest_freezes(other) {
                let [no, yes] = self.truth(frozen);
                truths.push(if is_same { [no, yes] } else { [yes, no] });
            }
        }
        truths
    }

    /// When a select may take a flag for false, and when for true. It may do as any freeze of the flag has done.
    pub(super) fn possible_outcomes(&mut self, flag: Term) -> [Formula; 2] {
        let frozen = self.frozen_truths(flag);
        if frozen.is_empty() {
            let (is_steady, [no, yes]) = (self.steadiness(flag), self.truth(flag));
            return [yes, no].map(|other| self.formulas.without(is_steady, other));
        }
        [0, 1].map(|side| frozen.iter().fold(Formula::FALSE, |any, own| self.formulas.or(any, own[side])))
    }

    /// Whether it is an open select whose condition has been frozen.
    pub fn is_frozen_select(&mut self, term: Term) -> bool {
        self.open_select(term).is_some_and(|parts| !self.frozen_truths(parts[0]).is_empty())
    }

    /// That the freezes of a flag have its value, wherever it is steady for this reason.
    pub fn thawed(&mut self, facts: &Facts, (flag, reason): Note) -> Facts {
        let mut facts = facts.clone();
        for theirs in self.frozen_truths(flag).into_iter().filter(|_| reason != Formula::FALSE) {
            let own = self.truth(flag);
            let [no, yes] = [0, 1].map(|side| self.formulas.implies(own[side], theirs[side]));
            let is_same = self.formulas.and(no, yes);
            let known = self.formulas.implies(reason, is_same);
            if !self.entails(&facts, known, Effort::Diagrams) {
                facts = self.assume(&facts, known);
            }
        }
        facts
    }

    /// What the notes so far say of a freeze that has just been made.
    pub fn after_freeze(&mut self, facts: &Facts, operand: Term) -> Facts {
        let notes: Vec<Note> = match self.info(operand).sort {
            _ if !self.info(operand).is_unsteady => Vec::new(),
            Sort::BOOL => vec![(operand, self.when_steady(facts, operand))],
            _ => {
                let is_about_it = |note: &&Note| self.tested(note.0).is_some_and(|own| own.0 == operand);
                facts.notes_on(operand).take(NOTES).filter(is_about_it).copied().collect()
            }
        };
        notes.into_iter().fold(facts.clone(), |facts, note| self.thawed(&facts, note))
    }
}
