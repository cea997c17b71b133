//! Chooses the cheapest legal member of each class, and reads off what that choice rests on.

use egg::{Id, Language};
use ordered_float::OrderedFloat;

use super::{Graph, Members};
use crate::engine::leaves::Label;
use crate::engine::term::Tier;
use crate::frontend::dsl::target::Weights;
use crate::frontend::dsl::{Op, RuleId};

/// What a forbidden node is thought to cost, when no form of a class is legal yet.
const REPAIR_ESTIMATE: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct Extractor<'g> {
    pub graph: &'g Graph,
    pub weights: &'g Weights,
}

impl Extractor<'_> {
    /// The cost of a member where it stands, rounded so that equal costs compare as equal.
    pub fn cost(self, member: Id) -> OrderedFloat<f64> {
        let facts = &self.graph.entry(member).facts;
        let in_loops = self.weights.per_loop() * f64::from(facts.depth.min(8)) * facts.cost.path
            + self.weights.work() * (self.weights.frequency(facts.depth) - 1.0) * facts.cost.work.expected;
        let cost = facts.cost.total(self.weights) + in_loops + REPAIR_ESTIMATE * f64::from(facts.forbidden);
        OrderedFloat((cost * 1e6).round())
    }

    /// Legal before forbidden, safe before a gamble, and then by cost.
    pub fn rank(self, member: Id) -> (bool, bool, OrderedFloat<f64>) {
        let entry = self.graph.entry(member);
        (entry.facts.forbidden > 0, entry.is_gamble, self.cost(member))
    }

    pub fn choose(self, members: &mut Members) -> Id {
        let best = members.iter().copied().min_by_key(|&member| self.rank(member)).unwrap_or(members[0]);
        // A parent may drop the binder of a label that the best node does not use.
        let exits = &self.graph.entry(best).facts.exits;
        members.retain(|member| self.graph.entry(*member).facts.exits.stray(exits).is_none());
        best
    }

    /// The best member up to a tier. A class that starts beyond it is one that the rule at work has built itself.
    pub fn cheapest(self, class: Id, tier: Tier) -> Option<Id> {
        let best = self.graph.best(class);
        if self.graph.node(best).tier <= tier || self.graph.node(class).tier > tier {
            return Some(best);
        }
        let visible = self.graph.members(class).into_iter().filter(|&member| self.graph.node(member).tier <= tier);
        visible.min_by_key(|&member| self.rank(member))
    }

    /// The nodes of the cheapest term of a class, parents first, each once.
    fn nodes(self, class: Id) -> Vec<Id> {
        let graph = self.graph;
        let (mut seen, mut nodes, mut stack) = (vec![false; graph.len()], Vec::new(), vec![class]);
        while let Some(class) = stack.pop() {
            let id = graph.best(class);
            if !std::mem::replace(&mut seen[usize::from(id)], true) {
                nodes.push(id);
                let node = graph.node(id);
                let is_dead_join = node.op == Op::Join
                    && graph.facts(node.children[0]).exits.get(Label::from_raw(node.leaves[0])).is_none();
                stack.extend(node.children().iter().take(if is_dead_join { 1 } else { 2 }).rev());
            }
        }
        nodes
    }

    /// The applications that the cheapest term of `root` rests on, oldest first.
    pub fn used_applications(self, root: Id) -> Vec<u32> {
        let applications = &self.graph.applications;
        if applications.is_empty() {
            return Vec::new();
        }
        let (mut work, mut used) = (self.nodes(root), Vec::new());
        let mut seen = vec![false; self.graph.len()];
        while let Some(id) = work.pop() {
            let entry = self.graph.entry(id);
            if !std::mem::replace(&mut seen[usize::from(id)], true) {
                work.extend(entry.source);
                used.extend(entry.application);
                work.extend(entry.application.iter().flat_map(|&index| &applications[index as usize].premises));
            }
        }
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Of some rules, the one that made the most rewrites.
    pub fn busiest_rule(self, counts: impl Fn(&RuleId) -> bool) -> Option<RuleId> {
        let mut rules: Vec<RuleId> =
            self.graph.applications.iter().map(|application| application.rule).filter(counts).collect();
        rules.sort_unstable();
        rules.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0])
    }

    /// The innermost node under a member that stays forbidden.
    pub fn culprit(self, mut id: Id) -> Option<(Id, RuleId)> {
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
