//! One state that stands for several, with an unknown wherever they differ. Slots that are equal in each stay equal.
//!
//! ```text
//!              i    n    i'   selector
//! state 1      0    a    0    3
//! state 2      1    a    1    3
//! summary      u    a    u    3           u is a new unknown
//! ```
//!
//! Unlike a merge, it forgets which path gave which value. So it can only get weaker a few times, and may stand at a loop header.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};

use super::Prover;
use super::facts::Effort;
use super::formulas::Formula;
use super::state::State;
use super::terms::{Node, Term};
use crate::verify::program::Slot;
use crate::verify::vocabulary::Sort;

/// How many facts that a summary has learnt on its own way are looked for on another.
const KEPT_FACTS: usize = 24;

pub struct Summary {
    pub state: State,
    /// The terms that it has made up. Each may have another value in every state. No other term or fact of it mentions them.
    unknowns: HashSet<Term>,
    /// The slots that hold them.
    slots: BTreeSet<Slot>,
}

impl Summary {
    pub fn of(state: State) -> Self {
        Summary { state, unknowns: HashSet::new(), slots: BTreeSet::new() }
    }

    fn set_unknown(&mut self, slot: Slot, unknown: Term) {
        self.unknowns.insert(unknown);
        self.slots.insert(slot);
        self.state.values.set(slot, unknown);
    }
}

impl Prover<'_> {
    pub(super) fn summarise(&mut self, mut states: Vec<State>) -> Summary {
        let others: Vec<_> = states[1..].iter().map(|state| &state.values).collect();
        for slot in states[0].values.differences(&others) {
            if self.lifetimes.is_dead(slot, states[0].position) {
                states[0].values.set(slot, Term::NONE);
            } else {
                states.iter_mut().for_each(|state| self.settle_flag(state, slot));
            }
        }
        let mut summary = Summary::of(states.swap_remove(0));
        for state in &states {
            self.widen(&mut summary, state);
        }
        summary
    }

    /// A flag that the path decides becomes a constant, which it may be on the other paths too.
    fn settle_flag(&mut self, state: &mut State, slot: Slot) {
        let term = state.values.get(slot);
        if self.terms.info(term).sort == Sort::BOOL && !self.terms.info(term).is_unsteady {
            let truths = self.terms.truth(term);
            if let Some(side) = (0..2).find(|&side| self.terms.entails(&state.facts, truths[side], Effort::Diagrams)) {
                state.values.set(slot, self.terms.constant(self.pair.truths[side]));
            }
        }
    }

    /// Gives the summary an unknown in each slot where `model` has one. That saves the walks which would find those out again.
    pub(super) fn widen_like(&mut self, summary: &mut Summary, model: &Summary) {
        let mut made = HashMap::new();
        for &slot in &model.slots {
            let (theirs, own) = (model.state.values.get(slot), summary.state.values.get(slot));
            if model.unknowns.contains(&theirs) && own != Term::NONE && !self.terms.info(own).is_unsteady {
                let sort = self.terms.info(theirs).sort;
                summary.set_unknown(slot, *made.entry((theirs, own)).or_insert_with(|| self.terms.unknown(sort)));
            }
        }
    }

    /// Makes the summary stand for `state` too. Says whether it had to change.
    pub(super) fn widen(&mut self, summary: &mut Summary, state: &State) -> bool {
        summary.state.has_moved &= state.has_moved;
        summary.state.picks.clear();
        self.keep_common_knowledge(&mut summary.state, state) | self.widen_values(summary, state)
    }

    /// Says whether `own` knew more than `other`.
    fn keep_common_knowledge(&mut self, own: &mut State, other: &State) -> bool {
        let shared = own.facts.shared_with(&other.facts);
        let mut facts: Vec<Formula> = own.facts.since(shared.depth()).take(KEPT_FACTS).collect();
        facts.retain(|&fact| self.terms.entails(&other.facts, fact, Effort::Diagrams));
        let loses_facts = shared.depth() + facts.len() < own.facts.depth();
        if loses_facts {
            own.facts = facts.into_iter().rev().fold(shared, |all, fact| self.terms.assume(&all, fact));
        }
        let known = own.done.len() + own.defined.len();
        own.keep_what_both_have_done(other);
        loses_facts || own.done.len() + own.defined.len() < known
    }

    fn widen_values(&mut self, summary: &mut Summary, state: &State) -> bool {
        let mut slots = summary.slots.clone();
        slots.extend(summary.state.values.differences(&[&state.values]));
        self.terms.formulas.spend(slots.len() + state.weight());
        // For each term of the summary: what its slots hold in `state`, each with the term that stands for both.
        let mut meanings: HashMap<Term, Vec<(Term, Term)>> = HashMap::new();
        let mut has_changed = false;
        // Backwards, the first version's slots come first. It is theirs that those of the second have to refine.
        for slot in slots.into_iter().rev() {
            let (old, own) = (summary.state.values.get(slot), state.values.get(slot));
            if old == Term::NONE || own == Term::NONE {
                has_changed |= old != Term::NONE;
                summary.state.values.set(slot, Term::NONE);
                continue;
            }
            // A term that the summary has not made up only stands for itself.
            let known = meanings
                .entry(old)
                .or_insert_with(|| if summary.unknowns.contains(&old) { Vec::new() } else { vec![(old, old)] });
            let same = known.iter().find(|pair| pair.0 == own);
            let new = match same.or_else(|| known.iter().rfind(|pair| self.may_stand_for(state, slot, pair.0))) {
                Some(&(_, new)) => new,
                None => {
                    let new = if known.is_empty() { old } else { self.terms.unknown(self.terms.info(old).sort) };
                    known.push((own, new));
                    new
                }
            };
            if new != old || summary.unknowns.contains(&old) {
                has_changed |= new != old;
                summary.set_unknown(slot, new);
                if self.terms.info(old).is_unsteady || self.terms.info(own).is_unsteady {
                    self.fail(state, "a value that differs between the ways here may be `undef`");
                }
            }
        }
        has_changed
    }

    /// Whether a slot may be taken to hold `term`, which is not its own. One of the second version may be less poisonous.
    fn may_stand_for(&mut self, state: &State, slot: Slot, term: Term) -> bool {
        let own = state.values.get(slot);
        // To compare two computations takes long, and seldom finds them equal.
        if [own, term].iter().all(|&term| matches!(self.terms.info(term).node, Node::Apply(..) | Node::Unknown(_))) {
            return false;
        }
        let mut is_refined = |old, new| self.terms.is_refined(&state.facts, old, new, Effort::Equalities);
        is_refined(term, own) && (self.pair.second.slots.contains(&slot) || is_refined(own, term))
    }
}
