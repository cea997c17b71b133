//! `undef`. An argument, a loaded value or a call's result may be a set of values, of which each use picks anew.
//!
//! So a term stands for a set, as a tree in which each leaf picks by itself. It is *steady* if that set has one member. A branch
//! on anything else is undefined, and so the conditions of a choice are steady. A select on another condition stays *open*: it is
//! an operation like any other.
//!
//! Formulas know nothing of sets. They speak of a *witness*, in which each leaf picks once for all its uses, and facts hold for
//! every witness. What they say of a term's witness holds for all its set if the term is *faithful*: if it is steady, or if it is
//! not *torn*, which is to say that nothing in it combines two sets. `x + 1` is faithful, and `x + x` is torn.
//!
//! The first version is free to pick as a witness does. The second has to be faithful wherever a proof looks at its values.

use rustc_hash::FxHashMap;

use super::compare::GLANCE;
use super::facts::{Effort, Facts};
use super::formulas::Formula;
use super::terms::{Arguments, Atom, LARGE, Node, Term, Terms};
use crate::frontend::deeper;
use crate::frontend::ir::{Opcode, Predicate};
use crate::verify::integers;
use crate::verify::vocabulary::{Literal, Operation, Sort};

/// How many parts of a term are looked at for the reasons why it is steady.
const PARTS: usize = 48;
/// With how many of the newest notes a flag is compared, and with how many of those in earnest.
const CANDIDATES: usize = 32;
const COMPARED: usize = 4;
/// How deep two flags may differ that test the same parts.
const DEPTH: usize = 3;

/// The term is steady and no poison wherever the formula holds.
pub type Note = (Term, Formula);

/// The parts that one search for a reason has looked into, each with its own.
type Seen = FxHashMap<Term, Formula>;

/// A flag, or else a constant.
type Arm = Result<Term, bool>;

impl Terms<'_> {
    /// The condition and the arms of an open select.
    pub fn open_select(&self, term: Term) -> Option<[Term; 3]> {
        let Node::Apply(number, parts) = &self.info(term).node else { return None };
        self.operation(*number).is_choice().then(|| [parts[0], parts[1], parts[2]])
    }

    /// The choice that a select is if its condition is steady.
    pub fn choice_by(&mut self, [condition, then, otherwise]: [Term; 3]) -> Term {
        let [no, yes] = self.truth(condition);
        self.choice(self.info(then).sort, &[(yes, then), (no, otherwise)])
    }

    pub(super) fn select(&mut self, number: u32, parts: [Term; 3]) -> Term {
        let choice = self.choice_by(parts);
        if !self.info(parts[0]).is_unsteady {
            return choice;
        }
        self.twin(parts).unwrap_or_else(|| {
            let open = self.make(Node::Apply(number, parts[..].into()), self.info(choice).sort, None);
            self.selects.entry(choice).or_insert(open);
            open
        })
    }

    /// The term with its open selects as choices. It only has a meaning for one witness.
    pub fn witness(&mut self, term: Term) -> Term {
        if !self.info(term).has_open_select {
            return term;
        } else if let Some(&known) = self.witnesses.get(&term) {
            return known;
        }
        let sort = self.info(term).sort;
        let witness = deeper(|| match (self.open_select(term), self.info(term).node.clone()) {
            (Some(parts), _) => {
                let parts = parts.map(|part| self.witness(part));
                self.choice_by(parts)
            }
            (_, Node::Apply(number, parts)) => {
                let parts: Arguments = parts.iter().map(|&part| self.witness(part)).collect();
                self.apply(number, sort, parts)
            }
            (_, Node::Choice(mut arms)) => {
                arms.iter_mut().for_each(|arm| arm.1 = self.witness(arm.1));
                let choice = self.choice(sort, &arms);
                self.simplify_truth(choice);
                choice
            }
            _ => term,
        });
        self.witnesses.insert(term, witness);
        witness
    }

    pub fn steadiness(&mut self, term: Term) -> Formula {
        if self.info(term).is_unsteady { self.atom_within(Atom::Steady(term), [(1, 1)]) } else { Formula::TRUE }
    }

    pub fn faithfulness(&mut self, term: Term) -> Formula {
        if self.info(term).is_torn { self.steadiness(term) } else { Formula::TRUE }
    }

    /// Whether a flag is sure to be true, or sure to be false.
    pub fn outcome(&mut self, facts: &Facts, flag: Term, effort: Effort) -> Option<bool> {
        let side = self.truth(flag).into_iter().position(|truth| self.entails(facts, truth, effort))?;
        let is_faithful = self.faithfulness(flag);
        self.entails(facts, is_faithful, effort).then_some(side == 1)
    }

    /// Whether it compares `undef` itself with a constant, and may go both ways.
    pub fn is_never_steady(&self, flag: Term) -> bool {
        let of_undef = self.tested(flag).filter(|own| self.literal(own.0) == Some(&Literal::Undef));
        let Some((_, test, limit)) = of_undef else { return false };
        let Operation { predicate, flags, .. } = *self.operation(test);
        let (Some(bits), Some(limit)) = (self.info(limit).sort.bits(), self.info(limit).value) else { return false };
        let pieces = integers::pieces(&[limit, limit.wrapping_add(1), 1 << (bits - 1)], bits);
        let may_give = |side: u64| {
            pieces.iter().any(|piece| integers::compare(predicate, flags, bits, piece.0, limit).bits() == Some(side))
        };
        may_give(0) && may_give(1)
    }

    /// For an operation on flags, or a choice: each part, with the condition under which it matters to the result.
    fn parts_that_matter(&mut self, term: Term) -> Option<Vec<Note>> {
        if let Some([condition, then, otherwise]) = self.open_select(term) {
            let ([no, yes], mut differ) = (self.truth(condition), Formula::FALSE);
            if self.info(term).sort == Sort::BOOL {
                let (one, two) = (self.truth(then), self.truth(otherwise));
                let ways = [0, 1].map(|side| self.formulas.and(one[side], two[1 - side]));
                differ = self.formulas.or(ways[0], ways[1]);
            }
            return Some(vec![(condition, differ), (then, yes), (otherwise, no)]);
        }
        match self.info(term).node.clone() {
            Node::Choice(arms) => Some(arms.into_iter().map(|(condition, arm)| (arm, condition)).collect()),
            Node::Apply(number, parts) if self.info(term).sort == Sort::BOOL => {
                let Operation { opcode, predicate, .. } = *self.operation(number);
                let neutral = match opcode {
                    // What always equals a constant has one value.
                    Opcode::ICmp if self.info(parts[1]).value.is_some() => {
                        let side = [Predicate::NE, Predicate::EQ].iter().position(|&own| own == predicate)?;
                        return Some(vec![(parts[0], self.truth(term)[side])]);
                    }
                    Opcode::And => 1,
                    Opcode::Or => 0,
                    Opcode::Xor => return Some(parts.iter().map(|&part| (part, Formula::TRUE)).collect()),
                    _ => return None,
                };
                Some([0, 1].map(|at| (parts[at], self.truth(parts[1 - at])[neutral])).into())
            }
            _ => None,
        }
    }

    /// What follows if the first version has branched on this key.
    pub fn notes(&mut self, key: Term) -> Vec<Note> {
        let (mut notes, mut next) = (vec![(key, Formula::TRUE)], 0);
        while let Some(&(term, condition)) = notes.get(next).filter(|_| next < CANDIDATES) {
            next += 1;
            for (part, matters) in self.parts_that_matter(term).unwrap_or_default() {
                let both = self.formulas.and(condition, matters);
                if self.info(part).is_unsteady && both != Formula::FALSE && self.formulas.has_at_most(both, LARGE) {
                    notes.push((part, both));
                }
            }
        }
        notes.retain(|note| self.info(note.0).is_unsteady);
        for &(flag, _) in &notes {
            if self.info(flag).sort == Sort::BOOL {
                let truths = self.truth(flag);
                self.noted_flags.extend(truths.map(|truth| (truth, flag)));
            }
        }
        notes
    }

    /// A condition under which a term is steady on this path.
    pub fn when_steady(&mut self, facts: &Facts, term: Term) -> Formula {
        if let Some(known) = self.on_path(facts, |_, path| path.reasons.get(&term).copied()) {
            return known;
        }
        let reason = self.reason(facts, term, &mut Seen::default());
        if !self.is_explaining {
            self.on_path(facts, |_, path| path.reasons.insert(term, reason));
        }
        reason
    }

    fn reason(&mut self, facts: &Facts, term: Term, seen: &mut Seen) -> Formula {
        if !self.info(term).is_unsteady {
            return Formula::TRUE;
        } else if let Some(&known) = seen.get(&term) {
            return known;
        }
        let reason = self.new_reason(facts, term, seen);
        seen.entry(term).and_modify(|known| *known = reason);
        reason
    }

    fn new_reason(&mut self, facts: &Facts, term: Term, seen: &mut Seen) -> Formula {
        let noted = facts.notes_on(term).filter(|note| note.0 == term);
        let mut any = noted.fold(Formula::FALSE, |any, note| self.formulas.or(any, note.1));
        if any == Formula::TRUE || seen.len() == PARTS || !self.formulas.spend(1) {
            return any;
        }
        seen.insert(term, any);
        if self.info(term).sort == Sort::BOOL && matches!(self.info(term).node, Node::Apply(..)) {
            let mut candidates: Vec<Note> = facts.notes_on(Term::NONE).take(CANDIDATES).copied().collect();
            let (mut patience, [no, yes]) = (COMPARED, self.truth(term));
            if let Some(&other) = self.noted_flags.get(&yes).filter(|&&other| other != term) {
                candidates.extend(facts.notes_on(other).filter(|note| note.0 == other).take(1));
            }
            self.formulas.spend(candidates.len() / 8);
            for (age, (noted, condition)) in candidates.into_iter().enumerate() {
                let is_likely = self.info(noted).sort == Sort::BOOL
                    && (age < COMPARED || [[no, yes], [yes, no]].contains(&self.truth(noted)));
                if any != Formula::TRUE && is_likely && self.polarity(facts, [noted, term], &mut patience).is_some() {
                    any = self.formulas.or(any, condition);
                }
            }
            if any == Formula::TRUE {
                return any;
            }
        }
        let by_parts = match (self.open_select(term), self.info(term).node.clone()) {
            (Some([condition, then, otherwise]), _) => {
                let ([no, yes], is_steady) = (self.truth(condition), self.reason(facts, condition, seen));
                let arms = self.any_arm(&[(yes, then), (no, otherwise)], |terms, arm| terms.reason(facts, arm, seen));
                self.formulas.and(is_steady, arms.unwrap_or(Formula::FALSE))
            }
            (_, Node::Choice(arms)) => {
                self.any_arm(&arms, |terms, arm| terms.reason(facts, arm, seen)).unwrap_or(Formula::FALSE)
            }
            (_, Node::Apply(number, parts))
                if let Some(at) = parts.iter().position(|&part| self.info(part).is_unsteady)
                    && let Node::Choice(arms) = self.info(parts[at]).node.clone()
                    && matches!(self.operation(number).opcode, Opcode::ICmp | Opcode::FCmp) =>
            {
                let with = |terms: &mut Self, arm: Term| {
                    let mut parts = parts.clone();
                    parts[at] = arm;
                    let own = terms.apply(number, terms.info(term).sort, parts);
                    terms.reason(facts, own, seen)
                };
                self.any_arm(&arms, with).unwrap_or(Formula::FALSE)
            }
            (_, Node::Apply(number, parts)) if !self.operation(number).may_give_undef() => {
                parts.iter().fold(Formula::TRUE, |all, &part| {
                    let own = if all == Formula::FALSE { all } else { self.reason(facts, part, seen) };
                    self.formulas.and(all, own)
                })
            }
            _ => Formula::FALSE,
        };
        Some(self.formulas.or(any, by_parts)).filter(|&both| self.formulas.has_at_most(both, LARGE)).unwrap_or(any)
    }

    /// The other flag that this one only tests, as `xor c, true` and `zext(c) != 0` do, and whether it is the same or the opposite.
    fn only_flag(&mut self, flag: Term) -> Option<(Term, bool)> {
        let only_operand = |&term: &Term| {
            let Node::Apply(number, parts) = &self.info(term).node else { return None };
            let mut variables = parts.iter().filter(|&&part| self.info(part).value.is_none());
            variables
                .next()
                .copied()
                .filter(|_| variables.next().is_none() && !self.operation(*number).may_give_undef())
        };
        let inner = std::iter::successors(only_operand(&flag), only_operand).take(3);
        let inner = inner.into_iter().find(|&own| self.info(own).sort == Sort::BOOL)?;
        Some((inner, self.witness_polarity(flag, inner)?))
    }

    /// Whether two flags are the same for every witness, or else opposites.
    fn witness_polarity(&mut self, one: Term, two: Term) -> Option<bool> {
        let ([no, yes], other) = (self.truth(one), self.truth(two));
        [[yes, no], [no, yes]].iter().position(|&truth| truth == other).map(|side| side == 1)
    }

    /// An open select that has been made before, and only spells its condition otherwise.
    pub fn twin(&mut self, parts: [Term; 3]) -> Option<Term> {
        let choice = self.choice_by(parts);
        let twin = *self.selects.get(&choice)?;
        let ([condition, then, otherwise], facts) = (self.open_select(twin)?, Facts::default());
        let is_same = self.polarity(&facts, [condition, parts[0]], &mut 0)?;
        self.polarity(&facts, [parts[0], condition], &mut 0)?;
        (parts[1..] == if is_same { [then, otherwise] } else { [otherwise, then] }).then_some(twin)
    }

    /// A flag as a select of flags, with constants as such. A plain `and` or `or` is more poisonous than that.
    fn as_select(&self, flag: Term) -> Option<(Term, [Arm; 2], bool)> {
        let arm = |term: Term| self.info(term).value.map_or(Ok(term), |bit| Err(bit == 1));
        match (self.open_select(flag), self.plain(flag)) {
            (Some([condition, then, otherwise]), _) => Some((condition, [arm(otherwise), arm(then)], false)),
            (_, Some((Opcode::And, one, two))) => Some((one, [Err(false), arm(two)], true)),
            (_, Some((Opcode::Or, one, two))) => Some((one, [arm(two), Err(true)], true)),
            _ => None,
        }
    }

    /// If the new flag is built like the old one, and so has no more values: whether it is the same, or else the opposite.
    pub(super) fn polarity(&mut self, facts: &Facts, [old, new]: [Term; 2], patience: &mut usize) -> Option<bool> {
        if old == new {
            return Some(true);
        }
        (self.info(old).sort == Sort::BOOL && self.formulas.spend(1)).then_some(())?;
        if let Some((inner, is_same)) = self.only_flag(old) {
            return deeper(|| self.polarity(facts, [inner, new], patience)).map(|own| own == is_same);
        } else if let Some((inner, is_same)) = self.only_flag(new) {
            return deeper(|| self.polarity(facts, [old, inner], patience)).map(|own| own == is_same);
        }
        if let Some(((old, olds, was_plain), (new, mut news, is_plain))) = self.as_select(old).zip(self.as_select(new))
        {
            (was_plain || !is_plain).then_some(())?;
            if !deeper(|| self.polarity(facts, [old, new], patience))? {
                news.reverse();
            }
            let mut of = |side: usize| match (olds[side], news[side]) {
                (Ok(old), Ok(new)) => deeper(|| self.polarity(facts, [old, new], patience)),
                (Err(old), Err(new)) => Some(old == new),
                (Err(bit), Ok(flag)) | (Ok(flag), Err(bit)) => {
                    Some(self.aside(patience, |terms| terms.outcome(facts, flag, Effort::Diagrams))?? == bit)
                }
            };
            return of(0).filter(|&is_same| of(1) == Some(is_same));
        }
        let (Node::Apply(one, olds), Node::Apply(two, news)) =
            (self.info(old).node.clone(), self.info(new).node.clone())
        else {
            return None;
        };
        if let Some(is_same) = self.respelling(old, new) {
            return Some(is_same);
        }
        let (old, new) = (self.operation(one), self.operation(two));
        let is_alike = matches!(old.opcode, Opcode::ICmp | Opcode::FCmp)
            && old.opcode == new.opcode
            && [old.predicate, old.predicate.inverse(old.opcode)].contains(&new.predicate)
            && new.promises.iter().all(|promise| old.promises.contains(promise))
            && olds.len() == news.len()
            && olds.iter().zip(&news).all(|(&old, &new)| old == new || self.is_within(facts, old, new, patience));
        is_alike.then_some(old.predicate == new.predicate)
    }

    /// If two flags test the same parts in other words, as `a - b == 0` and `a == b` do: whether they are the same, or opposites.
    ///
    /// An unknown takes the place of each part. The new flag may only use it once, and then the old one can pick as the new one does.
    pub(super) fn respelling(&mut self, old: Term, new: Term) -> Option<bool> {
        (self.info(old).sort == Sort::BOOL).then_some(())?;
        let is_same = self.witness_polarity(old, new)?;
        let mut parts = Vec::new();
        self.rebuilt_top(old, DEPTH, &mut |_, part| {
            parts.push(part);
            None
        });
        let mut unknowns: Vec<(Term, Term)> = Vec::new();
        let new = self.rebuilt_top(new, DEPTH, &mut |terms, part| {
            let is_first_use = parts.contains(&part) && unknowns.iter().all(|own| own.0 != part);
            let unknown = is_first_use.then(|| terms.unknown(terms.info(part).sort))?;
            unknowns.push((part, unknown));
            Some(unknown)
        });
        let old = self.rebuilt_top(old, DEPTH, &mut |_, part| Some(unknowns.iter().find(|own| own.0 == part)?.1));
        let [no, yes] = self.truth(old);
        (!self.info(new).is_unsteady && self.truth(new) == if is_same { [no, yes] } else { [yes, no] })
            .then_some(is_same)
    }

    /// A term in which the parts down to some depth have been replaced, the outer ones first. Constants stay.
    fn rebuilt_top(
        &mut self,
        term: Term,
        depth: usize,
        replace: &mut dyn FnMut(&mut Self, Term) -> Option<Term>,
    ) -> Term {
        let Node::Apply(number, mut parts) = self.info(term).node.clone() else { return term };
        if depth == 0 || self.operation(number).has_ordinal() {
            return term;
        }
        for part in parts.iter_mut() {
            if self.literal(*part).is_none() {
                *part = replace(self, *part).unwrap_or_else(|| self.rebuilt_top(*part, depth - 1, replace));
            }
        }
        self.apply(number, self.info(term).sort, parts)
    }

    fn is_within(&mut self, facts: &Facts, old: Term, new: Term, patience: &mut usize) -> bool {
        self.info(old).sort == self.info(new).sort
            && self.aside(patience, |terms| terms.is_refined(facts, old, new, Effort::Diagrams)) == Some(true)
    }

    /// A question that comes up in the search for a reason. It may ask for reasons itself, and that has to end.
    fn aside<T>(&mut self, patience: &mut usize, ask: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (*patience > 0 && !self.is_explaining).then_some(())?;
        (*patience, self.is_explaining) = (*patience - 1, true);
        let answer = self.within(GLANCE, ask);
        self.is_explaining = false;
        Some(answer)
    }
}
