//! Merges the goals that have come to one place.
//!
//! A merge forgets nothing. But if a phi and its counterpart in the other version get one term, all that is computed from them is
//! the same at a glance, however many joins lie before. So the work is to find those counterparts.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::relations::Class;
use super::walk::{Halt, Path};
use super::{Care, Search};
use crate::frontend::ir::Opcode;
use crate::verify::checker::{Definition, Relation, Side, State, Step};
use crate::verify::logic::{Effort, Facts, Formula, Node, Term};
use crate::verify::program::{Argument, Slot};
use crate::verify::vocabulary::Sort;

/// How many slots, back from where a version stands, may hold the value of a phi of the other.
const NEAR_SLOTS: usize = 400;
/// With how many of those it is compared in earnest.
const CANDIDATES: usize = 12;

impl Search<'_> {
    pub(super) fn come_to_join(&mut self, paths: Vec<Path>) {
        /// Beyond so many, it would take too long to let each go alone, unless the second version has passed this block.
        const FEW: usize = 32;
        let (position, count) = (self.position(&paths[0]), paths.len());
        let start = self.pair.second.blocks[position.second.block].slots.start;
        let has_passed = (1..start).contains(&self.survey.image(position.first.block, start));
        let is_few = count > 1 && (count <= FEW || has_passed);
        // Those that decide the next branch by one constant stay together, and so do those that do not decide it.
        let (mut groups, mut alone) = (BTreeMap::<_, Vec<Path>>::new(), Vec::new());
        for path in paths {
            let state = self.checker.goal(path.goal).clone();
            // Goals that part would each pick for a `freeze`.
            let may_part = is_few
                && self.checker.next(&state, Side::Second).is_none_or(|own| self.pair.opcode(own) != Opcode::Freeze);
            match may_part.then(|| self.decided_key(&state)).flatten().map(|key| self.checker.terms().info(key).value) {
                _ if may_part && self.care > Care::Usual && path.halt == Some(Halt::Undecided) => alone.push(path),
                Some(None) => alone.push(path),
                key => {
                    let headings =
                        if may_part && self.care == Care::Usual { self.headings(&state) } else { Vec::new() };
                    groups.entry((key.flatten(), headings)).or_default().push(path);
                }
            }
        }
        let merged: Vec<Path> = groups.into_values().flat_map(|group| self.merge(group)).collect();
        merged.into_iter().chain(alone).for_each(|path| self.walk(path));
    }

    /// The constants in the flags and selectors of the latch where the second version stands, if its loops are not those of the first.
    /// They say on which way it goes on, and no branch of the first would tell those ways apart again.
    fn headings(&mut self, state: &State) -> Vec<Option<u64>> {
        let (at, survey) = (state.position.second.block, self.survey);
        let (block, terms) = (&self.pair.second.blocks[at], self.checker.terms());
        if !survey.is_renested || block.edges.iter().all(|edge| edge.to > at) {
            return Vec::new();
        }
        let phis = block.phis.iter().filter(|phi| phi.1 == Sort::BOOL || survey.is_selector[phi.0]);
        let chosen: Vec<Term> = phis.map(|phi| terms.chosen(&state.facts, state.values.get(phi.0))).collect();
        chosen.into_iter().map(|term| terms.info(term).value).collect()
    }

    /// One path, unless the checker takes no merge of them.
    pub(super) fn merge(&mut self, paths: Vec<Path>) -> Vec<Path> {
        if paths.len() <= 1 {
            return paths;
        }
        let states: Vec<Rc<State>> = paths.iter().map(|path| self.checker.goal(path.goal).clone()).collect();
        let relations = self.relations_at_join(&states.iter().map(Rc::as_ref).collect::<Vec<_>>());
        drop(states);
        let others: Vec<_> = paths[1..].iter().map(|path| path.goal).collect();
        let mut relations = relations.into_iter().map(|slots| Relation { slots, ..Relation::default() });
        if !relations.any(|relation| self.step(paths[0].goal, Step::Merge(others.clone(), relation)).is_ok()) {
            return paths;
        }
        let merged = |mut all: Path, own: Path| {
            (all.leave, all.bare_trips, all.halt) =
                (all.leave.max(own.leave), all.bare_trips.max(own.bare_trips), None);
            all
        };
        paths.into_iter().reduce(merged).into_iter().collect()
    }

    /// The best one, and one that is sure to hold.
    fn relations_at_join(&mut self, states: &[&State]) -> [Vec<(Slot, Definition)>; 2] {
        let differing =
            self.in_order(states[1..].iter().flat_map(|own| states[0].values.differences(&own.values)).collect());
        let (slots, lost): (Vec<Slot>, Vec<Slot>) =
            differing.into_iter().partition(|&slot| states.iter().all(|own| own.values.get(slot) != Term::NONE));
        let (mut classes, mut numbers) = (Vec::<Class>::new(), HashMap::new());
        for &slot in &slots {
            let terms = self.checker.terms();
            let key: SmallVec<[Term; 4]> =
                states.iter().map(|own| terms.chosen(&own.facts, own.values.get(slot))).collect();
            let number = *numbers.entry(key).or_insert(classes.len());
            classes.resize(classes.len().max(number + 1), Vec::new());
            classes[number].push(slot);
        }
        let counterparts = self.counterparts(states, &mut classes);
        let open = |slot: Slot| match counterparts.get(&slot) {
            Some(&other) => (Definition::Like(Argument::Slot(other)), false),
            None => (if slot < self.pair.forecasts.end { Definition::Steady } else { Definition::Chosen }, true),
        };
        let plain = slots.iter().map(|&slot| (slot, Definition::Chosen)).collect();
        [self.definitions(states, &classes, open), plain].map(|mut own: Vec<(Slot, Definition)>| {
            own.extend(lost.iter().map(|&slot| (slot, Definition::Dropped)));
            own
        })
    }

    /// For the classes that only one version has: joins them with one of the other, or gives a slot that has their value in every goal.
    fn counterparts(&mut self, states: &[&State], classes: &mut Vec<Class>) -> HashMap<Slot, Slot> {
        let mut found = HashMap::new();
        let is_lone = |class: &Class| {
            let is_live = |&slot: &Slot| !self.survey.lifetimes.is_dead(self.pair, slot, states[0].position);
            class[0] >= self.pair.forecasts.end && !self.has_both_versions(class) && class.iter().any(is_live)
        };
        let lone: Vec<usize> = (0..classes.len()).filter(|&at| is_lone(&classes[at])).collect();
        let mut conditions: Option<Vec<Formula>> = None;
        for at in lone {
            let Some(&slot) = classes[at].first().filter(|&&slot| self.pair.instruction(slot).is_none()) else {
                continue;
            };
            if self.is_second(slot) {
                // Only a branch that the second version has added takes the place of a select.
                let is_wanted = !self.survey.is_selector[slot] && self.has_added_branch_near(states[0]);
                found.extend(is_wanted.then(|| self.counterpart(states, slot)).flatten().map(|other| (slot, other)));
                continue;
            }
            let facts: Vec<&Facts> = states.iter().map(|own| &own.facts).collect();
            let conditions = conditions.get_or_insert_with(|| self.checker.terms().tell_apart(&facts).0);
            if self.is_select(states, conditions, slot) {
                continue;
            }
            let mut others = (0..classes.len())
                .filter(|&other| classes[other].first().is_some_and(|&own| self.is_second(own)))
                .collect::<Vec<_>>();
            others.retain(|&other| self.looks_alike(states, slot, classes[other][0]));
            let refines = |&other: &usize| {
                states
                    .iter()
                    .all(|own| self.seems_to_agree(own, classes[other][0], own.values.get(slot), Effort::Equalities))
            };
            match others.into_iter().rev().take(CANDIDATES).find(refines) {
                Some(other) => {
                    let members = std::mem::take(&mut classes[other]);
                    classes[at].extend(members);
                }
                None => {
                    found.extend(self.counterpart(states, slot).map(|other| (slot, other)));
                }
            }
        }
        classes.retain(|class| !class.is_empty());
        found
    }

    fn has_added_branch_near(&self, state: &State) -> bool {
        self.near(state, true).any(|slot| self.survey.is_added[slot])
    }

    /// Whether the merge will give a slot the very term of a select of the second version.
    fn is_select(&mut self, states: &[&State], conditions: &[Formula], slot: Slot) -> bool {
        let terms = self.checker.terms();
        let arm = |(&condition, own): (&Formula, &&State)| (condition, terms.chosen(&own.facts, own.values.get(slot)));
        let arms: Vec<(Formula, Term)> = conditions.iter().zip(states).map(arm).collect();
        let choice = terms.choice(terms.info(states[0].values.get(slot)).sort, &arms);
        let Node::Choice(arms) = &terms.info(choice).node else { return false };
        self.selects.get(&arms.iter().map(|arm| arm.1).collect::<Vec<_>>()).is_some_and(|own| own.contains(&choice))
    }

    /// The slots of a version before where it stands, the nearest first.
    fn near(&self, state: &State, is_second: bool) -> impl Iterator<Item = Slot> + use<> {
        let (program, point) = if is_second {
            (&self.pair.second, state.position.second)
        } else {
            (&self.pair.first, state.position.first)
        };
        let block = &program.blocks[point.block];
        let end = block.code.get(point.index).map_or(block.slots.end, |next| next.slot);
        (program.slots.start.max(end.saturating_sub(NEAR_SLOTS))..end).rev()
    }

    /// Whether two slots are worth comparing: in each goal they are one term or one operation, or one of them is a choice or poison.
    fn looks_alike(&mut self, states: &[&State], slot: Slot, other: Slot) -> bool {
        let terms = self.checker.terms();
        states.iter().all(|state| {
            let [one, two] = [slot, other].map(|own| state.values.get(own));
            if one == two || two == Term::NONE || terms.info(one).sort != terms.info(two).sort {
                return one == two;
            }
            let [one, two] = [one, two].map(|term| terms.chosen(&state.facts, term));
            if terms.open_select(two).is_some_and(|parts| parts[1..].contains(&one)) {
                return true;
            }
            let [one, two] = [one, two].map(|term| terms.witness(term));
            match [one, two].map(|term| &terms.info(term).node) {
                _ if one == two || terms.info(one).sort.bits() == Some(1) => true,
                [Node::Apply(own, _), Node::Apply(theirs, _)] => {
                    terms.operation(*own).identity == terms.operation(*theirs).identity
                }
                [Node::Choice(_) | Node::Constant(_), Node::Choice(_)] => true,
                _ => terms.literal(one).is_some() && terms.info(one).value.is_none(),
            }
        })
    }

    /// A slot of the other version that has one term in all the goals, and the value of this one in each.
    fn counterpart(&mut self, states: &[&State], slot: Slot) -> Option<Slot> {
        let mut others: Vec<Slot> = self.near(states[0], !self.is_second(slot)).collect();
        let terms = self.checker.terms();
        let (sort, oldest) = (terms.info(states[0].values.get(slot)).sort, states[0].facts.oldest_variable(2));
        terms.formulas.spend(others.len() / 16);
        others.retain(|&other| {
            let term = states[0].values.get(other);
            terms.info(term).sort == sort
                && (terms.info(term).bound > oldest || terms.is_frozen_select(term))
                && states.iter().all(|own| own.values.get(other) == term)
        });
        let mut tries = 0..CANDIDATES;
        others.into_iter().find(|&other| {
            self.looks_alike(states, slot, other)
                && (self.are_alike_on_each_path(states, slot, other)
                    || tries.next().is_some()
                        && states
                            .iter()
                            .all(|own| self.seems_to_agree(own, slot, own.values.get(other), Effort::Equalities)))
        })
    }

    fn are_alike_on_each_path(&mut self, states: &[&State], slot: Slot, other: Slot) -> bool {
        let terms = self.checker.terms();
        states.iter().all(|own| {
            terms.specialised(&own.facts, own.values.get(slot)) == terms.specialised(&own.facts, own.values.get(other))
        })
    }
}
