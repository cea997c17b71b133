//! Chooses the cheapest legal member of each class, and reads off what that choice rests on.

use egg::{Id, Language};
use ordered_float::OrderedFloat;

use super::saturate::{Members, Round};
use crate::frontend::dsl::RuleId;

/// What a forbidden node is thought to cost, when no form of a class is legal yet.
const REPAIR_ESTIMATE: f64 = 2.0;

impl Round<'_, '_> {
    /// Legal before forbidden, and then by cost.
    pub fn rank(&self, member: Id) -> (bool, OrderedFloat<f64>) {
        let (facts, weights) = (&self.graph.entry(member).facts, &self.book.weights);
        let in_loops = weights.0[7] * f64::from(facts.depth.min(8)) * facts.cost.path;
        let cost = facts.cost.total(weights) + in_loops + REPAIR_ESTIMATE * f64::from(facts.forbidden);
        (facts.forbidden > 0, OrderedFloat((cost * 1e6).round()))
    }

    pub(super) fn choose(&self, members: &mut Members) -> Id {
        let best = members.iter().copied().min_by_key(|&member| self.rank(member)).unwrap_or(members[0]);
        // A parent may drop the binder of a label that the best node does not use.
        let exits = &self.graph.entry(best).facts.exits;
        members.retain(|member| self.graph.entry(*member).facts.exits.stray(exits).is_none());
        best
    }

    /// The applications that the cheapest term of `root` rests on, oldest first.
    pub fn used_applications(&self, root: Id) -> Vec<u32> {
        let (mut work, mut used) = (self.graph.extract(root), Vec::new());
        let mut seen = vec![false; self.graph.len()];
        while let Some(id) = work.pop() {
            let entry = self.graph.entry(id);
            if !std::mem::replace(&mut seen[usize::from(id)], true) {
                work.extend(entry.source);
                used.extend(entry.application);
                work.extend(entry.application.iter().flat_map(|&index| &self.applications[index as usize].premises));
            }
        }
        used.sort_unstable();
        used.dedup();
        used
    }

    /// The rule that made the most rewrites.
    pub fn busiest_rule(&self) -> Option<RuleId> {
        let mut rules: Vec<RuleId> = self.applications.iter().map(|application| application.rule).collect();
        rules.sort_unstable();
        rules.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0])
    }

    /// The innermost node under a member that stays forbidden.
    pub fn culprit(&self, mut id: Id) -> Option<(Id, RuleId)> {
        let mut found = None;
        loop {
            found = self.graph.entry(id).forbid.map(|rule| (id, rule)).or(found);
            let illegal =
                self.graph.node(id).children().iter().rev().find(|&&child| self.graph.facts(child).forbidden > 0);
            let Some(&child) = illegal else { return found };
            id = self.graph.best(child);
        }
    }
}
