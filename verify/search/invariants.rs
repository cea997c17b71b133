//! Guesses what holds each time that a goal comes to a cut, and weakens the guess by the goals that come round.
//!
//! A slot keeps its value, or varies. Those that vary are in classes of equal ones, and each goal splits the classes in which it
//! has different values. What has been learnt stays for later visits, so an inner loop is soon walked once for each walk of the outer.

use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::bounds::kind_of;
use super::relations::Class;
use super::walk::Path;
use super::{Care, Place, Search};
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::checker::{Bound, CutId, Definition, MEMORY, Misfit, Ordinal, Refusal, Relation, State, Step};
use crate::verify::logic::{Effort, Node, Term};
use crate::verify::program::{Argument, Slot};

/// With how many classes a slot is compared in earnest, if none has its term.
const CANDIDATES: usize = 48;

/// What the visits so far have found out about a place.
#[derive(Default)]
pub struct Lesson {
    classes: Vec<Class>,
    has_guessed: bool,
    /// No slot is taken to vary before it is seen to.
    is_literal: bool,
    /// These have no value in some goal, so nothing reads them.
    missing: BTreeSet<Slot>,
    /// These do not always follow from their operands.
    opaque: HashSet<Slot>,
    /// These have been seen to be unsteady, though no `undef` seems to flow into them.
    unsteady: HashSet<Slot>,
    /// These do not always have the ordinal that they start with, or the forecast.
    inexact: HashSet<Slot>,
    forgotten_facts: usize,
    pub struck_bounds: HashSet<(Slot, Bound)>,
}

impl Lesson {
    /// Starts afresh, without guesses. Says whether that is news.
    pub fn turn_literal(&mut self) -> bool {
        let is_news = !self.is_literal && !self.classes.is_empty();
        if is_news {
            *self = Lesson { is_literal: true, ..Lesson::default() };
        }
        is_news
    }
}

pub struct Invariant {
    pub cut: CutId,
    /// The goal before the cut, and after it.
    base: Rc<State>,
    general: Rc<State>,
    relation: Relation,
    /// A goal has come back to it.
    pub is_used: bool,
}

impl Search<'_> {
    /// In a knot, most values are deep choices that do differ, and it would take long to be sure of that.
    pub(super) fn seems_to_agree(&mut self, state: &State, slot: Slot, term: Term, effort: Effort) -> bool {
        if self.care > Care::Usual || !self.pair.first.lies_in_knot(state.position.first.block) {
            return self.checker.agrees(state, slot, term, effort);
        }
        let (own, is_second, terms) = (state.values.get(slot), self.is_second(slot), self.checker.terms());
        terms.is_plainly_refined(&state.facts, term, own)
            && (is_second || terms.is_plainly_refined(&state.facts, own, term))
    }

    /// Splits each class by the values in a goal. A slot of the second version also goes with one of the first that it refines.
    fn split(&mut self, state: &State, classes: Vec<Class>) -> Vec<Class> {
        let effort = self.care.effort();
        let mut parts: Vec<Class> = Vec::new();
        for class in classes {
            let (start, mut numbers) = (parts.len(), HashMap::new());
            for slot in class.into_iter().filter(|&slot| state.values.get(slot) != Term::NONE) {
                let term = self.checker.terms().chosen(&state.facts, state.values.get(slot));
                let leads = |&at: &usize| !self.is_second(parts[at][0]) && parts[at][0] >= self.pair.forecasts.end;
                let mut leaders: Vec<usize> = (start..parts.len()).take(CANDIDATES).filter(leads).collect();
                // One that is poison fits anything, and is the worse guess.
                leaders.sort_by_key(|&at| self.checker.terms().literal(state.values.get(parts[at][0])).is_some());
                let is_second = self.is_second(slot);
                let refined = || {
                    leaders.into_iter().find(|&at| {
                        is_second && self.seems_to_agree(state, slot, state.values.get(parts[at][0]), effort)
                    })
                };
                let at = numbers.get(&term).copied().or_else(refined).unwrap_or(parts.len());
                numbers.insert(term, at);
                parts.resize(parts.len().max(at + 1), Vec::new());
                parts[at].push(slot);
            }
        }
        parts
    }

    /// Slots that are seen to vary a walk later than their counterparts join those.
    fn add_class(&mut self, states: [&State; 2], new: Class, classes: &mut Vec<Class>) {
        let mut fitting: Vec<usize> = (0..classes.len()).filter(|_| !self.has_both_versions(&new)).collect();
        fitting.retain(|&at| {
            let (old, terms) = (&classes[at], self.checker.terms());
            let [own, theirs] = [new[0], old[0]].map(|slot| terms.chosen(&states[0].facts, states[0].values.get(slot)));
            own == theirs && old[0] != MEMORY && old.iter().any(|&slot| self.is_second(slot) != self.is_second(new[0]))
        });
        fitting.sort_by_key(|&at| self.has_both_versions(&classes[at]));
        for at in fitting.into_iter().take(CANDIDATES) {
            let both = self.in_order([&new[..], &classes[at]].concat());
            if self.split(states[1], vec![both.clone()]).len() == 1 {
                classes[at] = both;
                return;
            }
        }
        classes.push(new);
    }

    /// The slots of the innermost loop around the second version.
    fn second_loop(&self, state: &State) -> std::ops::Range<Slot> {
        let blocks = &self.pair.second.blocks;
        self.pair.second.loops.innermost[state.position.second.block]
            .map_or(0..0, |header| blocks[header].slots.start..blocks[self.survey.second_ends[header] - 1].slots.end)
    }

    /// The phis of the header that have a counterpart in the second version's loop, and memory if the loop changes it.
    fn likely_to_vary(&mut self, state: &State) -> Vec<Class> {
        let (pair, header) = (self.pair, state.position.first.block);
        let phis: Vec<Slot> = pair.first.blocks[header].phis.iter().map(|phi| phi.0).collect();
        let starts: HashSet<Term> = phis.iter().map(|&phi| state.values.get(phi)).collect();
        let has_selector = phis.iter().any(|&phi| self.survey.is_selector[phi]);
        let theirs = &pair.second.blocks[state.position.second.block];
        let mut slots: Vec<Slot> =
            self.second_loop(state).filter(|&slot| starts.contains(&state.values.get(slot))).collect();
        slots.extend(
            theirs.phis.iter().map(|phi| phi.0).filter(|_| pair.second.loops.is_header(state.position.second.block)),
        );
        slots.retain(|&slot| has_selector || !self.survey.is_selector[slot]);
        slots.extend(phis);
        let mut classes = self.split(state, vec![self.in_order(slots)]);
        classes.retain(|class| self.has_both_versions(class));
        let mut code = pair.first.blocks[header..self.survey.first_ends[header]].iter().flat_map(|block| &block.code);
        let writes = code.any(|own| pair.vocabulary.operations[own.operation].effects.contains(Effects::WRITES));
        classes.extend(writes.then(|| vec![MEMORY]));
        classes
    }

    /// The slots that either version has computed from the listed ones, and those that are left from an earlier trip.
    fn dependants(&mut self, state: &State, listed: &mut HashSet<Slot>) -> Vec<Class> {
        let (first, header) = (&self.pair.first, state.position.first.block);
        let own_loop = first.blocks[header].slots.start..first.blocks[self.survey.first_ends[header] - 1].slots.end;
        let their_end = self.pair.second.blocks[state.position.second.block].slots.end.max(self.second_loop(state).end);
        let their_start =
            listed.iter().copied().filter(|&slot| self.is_second(slot)).chain(self.second_loop(state).take(1)).min();
        let (slots, mut found) = (own_loop.chain(their_start.unwrap_or(their_end)..their_end), Vec::new());
        self.checker.terms().formulas.spend(slots.clone().count() / 32);
        for slot in slots.filter(|&slot| state.values.get(slot) != Term::NONE) {
            let arguments = self.pair.instruction(slot).into_iter().flat_map(|own| &own.arguments);
            // A test of a selector is likely to keep its outcome, though the selector has had other values. So is a select that
            // stands for a phi, though its value comes by another way.
            let depends = !self.survey.is_selector[slot]
                && !self
                    .pair
                    .instruction(slot)
                    .is_some_and(|own| self.pair.opcode(own) == Opcode::Select && self.survey.families[slot] == 0)
                && arguments.filter_map(|own| own.slot()).any(|own| listed.contains(&own));
            if (self.survey.lifetimes.is_ahead(self.pair, slot, state.position)
                || depends && self.follows_from_operands(state, slot))
                && listed.insert(slot)
            {
                found.push(vec![slot]);
            }
        }
        found
    }

    /// The constant that a slot is in this goal, though its term is none.
    fn decided(&mut self, state: &State, slot: Slot) -> Option<u32> {
        let (terms, own) = (self.checker.terms(), state.values.get(slot));
        let term = terms.chosen(&state.facts, own);
        if let Node::Constant(number) = terms.info(term).node { (term != own).then_some(number) } else { None }
    }

    /// Whether this visit has a cut at another cycle of the same nest of the second version.
    fn is_further_cycle(&self, state: &State) -> bool {
        let (loops, at) = (&self.pair.second.loops, state.position.second.block);
        let encloses = |outer: usize, inner: usize| loops.around(inner).any(|own| Some(own) == loops.innermost[outer]);
        let is_near = |place: &Place| encloses(at, place.0.second.block) || encloses(place.0.second.block, at);
        self.survey.is_renested && self.visits.last().is_some_and(|visit| visit.invariants.keys().any(is_near))
    }

    fn guess(&mut self, state: &State, path: &Path, lesson: &mut Lesson) -> Relation {
        if !std::mem::replace(&mut lesson.has_guessed, true)
            && !lesson.is_literal
            && self.care == Care::Usual
            && !self.pair.first.lies_in_knot(state.position.first.block)
        {
            lesson.classes = self.likely_to_vary(state);
            // Some phis only change on one cycle of a split loop. A choice is still forgotten: its arms would hide what is equal.
            if self.is_further_cycle(state) {
                let terms = self.checker.terms();
                lesson.classes.retain(|class| matches!(terms.info(state.values.get(class[0])).node, Node::Choice(_)));
            }
        }
        lesson.missing.extend(lesson.classes.iter().flatten().filter(|&&slot| state.values.get(slot) == Term::NONE));
        lesson.classes.iter_mut().for_each(|class| class.retain(|slot| !lesson.missing.contains(slot)));
        lesson.classes = self.split(state, std::mem::take(&mut lesson.classes));
        let mut listed: HashSet<Slot> = lesson.classes.iter().flatten().chain(&lesson.missing).copied().collect();
        let mut slots: Vec<(Slot, Definition)> =
            lesson.missing.iter().map(|&slot| (slot, Definition::Dropped)).collect();
        // A selector has to stay a constant when the facts that decide it are forgotten.
        for &(phi, _) in self.pair.second.blocks[state.position.second.block].phis.iter().filter(|_| path.is_held) {
            if !listed.contains(&phi)
                && state.values.get(phi) != Term::NONE
                && let Some(constant) = self.decided(state, phi)
            {
                listed.insert(phi);
                slots.push((phi, Definition::Like(Argument::Constant(constant))));
            }
        }
        let classes = [lesson.classes.clone(), self.dependants(state, &mut listed)].concat();
        let open = |slot: Slot| {
            let operands = self.pair.instruction(slot).into_iter().flat_map(|own| &own.arguments);
            let has_operands = !operands.filter_map(|own| own.slot()).any(|own| lesson.missing.contains(&own));
            (Definition::Any, has_operands && !lesson.opaque.contains(&slot))
        };
        let opens: HashMap<Slot, (Definition, bool)> =
            classes.iter().flatten().map(|&slot| (slot, open(slot))).collect();
        slots.extend(self.definitions(&[state], &classes, |slot| opens[&slot]));
        for own in
            slots.iter_mut().filter(|own| matches!(own.1, Definition::Computed(_)) && lesson.inexact.contains(&own.0))
        {
            own.1 = Definition::Computed(Ordinal::Any);
        }
        let mut bounds = Vec::new();
        for (slot, definition) in slots.iter_mut().filter(|own| own.1 == Definition::Any).map(|own| (own.0, &mut own.1))
        {
            if !self.survey.may_be_undef[slot]
                && !lesson.unsteady.contains(&slot)
                && self.checker.is_steady(state, slot)
            {
                *definition = Definition::Steady;
            }
            let guesses = self.bounds(state, slot, path.bare_trips > 0).into_iter();
            bounds.extend(
                guesses.filter(|own| !lesson.struck_bounds.contains(&(slot, kind_of(*own)))).map(|own| (slot, own)),
            );
        }
        bounds.retain(|own| !matches!(own.1, Bound::Compares(_, Argument::Slot(limit)) if listed.contains(&limit)));
        Relation { slots, forgotten: lesson.forgotten_facts, bounds }
    }

    pub(super) fn cut(&mut self, place: Place, path: &Path) -> Result<(), Misfit> {
        let (base, cut) = (self.checker.goal(path.goal).clone(), self.checker.ledger().cuts());
        let mut lesson = self.lessons.remove(&place).unwrap_or_default();
        let relation = self.guess(&base, path, &mut lesson);
        self.lessons.insert(place, lesson);
        self.step(path.goal, Step::Cut(relation.clone()))?;
        let invariant =
            Invariant { cut, base, general: self.checker.goal(path.goal).clone(), relation, is_used: false };
        self.visits.last_mut().map(|visit| visit.invariants.insert(place, invariant));
        Ok(())
    }

    /// Weakens a lesson until it allows for this goal. Says whether the invariant has relied on what is now gone.
    fn learn(&mut self, state: &State, invariant: &Invariant, lesson: &mut Lesson) -> bool {
        let Invariant { base, general, relation, .. } = invariant;
        let (depth, shared) = (base.facts.depth(), base.facts.shared_with(&state.facts).depth());
        let mut is_news = depth - shared > relation.forgotten;
        lesson.forgotten_facts = lesson.forgotten_facts.max(depth - shared);
        let definitions: HashMap<Slot, Definition> = relation.slots.iter().copied().collect();
        let mut slots = general.values.differences(&state.values);
        slots.extend(relation.slots.iter().filter(|own| own.1 != Definition::Dropped).map(|own| own.0));
        let (known, mut varying): (HashSet<Slot>, _) = (lesson.classes.iter().flatten().copied().collect(), Vec::new());
        lesson.classes = self.split(state, std::mem::take(&mut lesson.classes));
        let leaders: HashMap<Slot, Slot> =
            lesson.classes.iter().flat_map(|class| class.iter().map(|&slot| (slot, class[0]))).collect();
        let mut starts = HashSet::new();
        for slot in self.in_order(slots) {
            let own = state.values.get(slot);
            let holds = match definitions.get(&slot) {
                _ if own == Term::NONE => {
                    lesson.missing.insert(slot);
                    false
                }
                Some(Definition::Any) => true,
                Some(Definition::Steady) => self.checker.is_steady(state, slot) || !lesson.unsteady.insert(slot),
                Some(Definition::Like(Argument::Slot(leader))) => leaders.get(&slot) == Some(leader),
                Some(&Definition::Computed(ordinal)) if !self.has_ordinal([base, state], slot, ordinal) => {
                    lesson.inexact.insert(slot);
                    false
                }
                Some(Definition::Computed(_)) => {
                    let follows = self.follows_from_operands(state, slot);
                    lesson.opaque.extend((!follows).then_some(slot));
                    follows
                }
                // Anything refines poison, but this slot is likely to go with one of the first version.
                None if self.is_second(slot)
                    && starts.contains(&base.values.get(slot))
                    && self.checker.terms().info(base.values.get(slot)).value.is_none() =>
                {
                    let (terms, kept) = (self.checker.terms(), general.values.get(slot));
                    terms.is_plainly_refined(&state.facts, own, kept)
                        && terms.is_plainly_refined(&state.facts, kept, own)
                }
                _ => self.seems_to_agree(state, slot, general.values.get(slot), Effort::Equalities),
            };
            is_news |= !holds;

            starts.extend((!holds && !self.is_second(slot)).then(|| base.values.get(slot)));
            varying.extend((!holds && own != Term::NONE && !known.contains(&slot)).then_some(slot));
        }
        let classes = self.split(base, vec![varying]);
        for class in self.split(state, classes) {
            self.add_class([base, state], class, &mut lesson.classes);
        }
        for &(slot, bound) in &relation.bounds {
            if !self.checker.is_within(&state.values, &state.facts, (slot, bound), self.care.effort()) {
                lesson.struck_bounds.insert((slot, kind_of(bound)));
                is_news = true;
            }
        }
        is_news
    }

    /// A goal has come to a place that has an invariant.
    pub(super) fn come_back(&mut self, place: Place, path: Path) {
        let Some(mut visit) = self.visits.pop() else { return };
        let (state, mut lesson) =
            (self.checker.goal(path.goal).clone(), self.lessons.remove(&place).unwrap_or_default());
        if let Some(invariant) = visit.invariants.get_mut(&place) {
            invariant.is_used = true;
            visit.has_learnt |= self.learn(&state, invariant, &mut lesson);
            drop(state);
            if !visit.has_learnt
                && let Err(reason) = self.step(path.goal, Step::Return(invariant.cut))
            {
                let is_news = self.care == Care::Usual && !self.visits.iter().any(|outer| outer.has_learnt);
                self.stall =
                    is_news.then(|| Refusal { point: place.0.first, rule: "return", reason: reason.to_owned() });
                self.give_up(path, reason);
            }
        }
        self.lessons.insert(place, lesson);
        self.visits.push(visit);
    }
}
