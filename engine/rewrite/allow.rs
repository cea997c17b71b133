//! Applies an `allow`: nodes that are forbidden one by one become legal together.

use smallvec::SmallVec;

use super::saturate::Round;
use crate::engine::cost::{Jumps, Start};
use crate::engine::graph::Members;
use crate::engine::graph::matching::{Covered, Match};
use crate::engine::leaves::Traits;
use crate::engine::term::{Node, Tier};
use crate::frontend::dsl::{Op, RuleId};

impl Round<'_, '_> {
    /// Makes the nodes that an `allow` covers legal, in just this arrangement. Says whether it is the plain one.
    pub(super) fn allow(&mut self, rule: RuleId, found: &Match, members: &mut Members) -> bool {
        let covered: SmallVec<[Covered; 4]> = self.frames.covered[found.covered.clone()].into();
        let is_owing = |node: &&Covered| {
            let entry = self.context.graph.entry(node.member);
            entry.forbid.is_some() && (node.parent.is_none() || entry.allowed == 0)
        };
        let allowed = covered.iter().filter(is_owing).count() as u32;
        if allowed == 0 {
            return false;
        }
        let root = covered[0].member;
        let is_plain = covered.iter().all(|node| self.context.graph.best(node.class) == node.member);
        let mut nodes: SmallVec<[Node; 4]> = covered.iter().map(|node| *self.context.graph.node(node.member)).collect();
        let mut id = root;
        if is_plain {
            let entry = self.context.graph.entry_mut(root);
            // Several `allow`s may cover the same nodes, and each node only counts once.
            entry.facts.forbidden = entry.facts.forbidden.saturating_sub(allowed.saturating_sub(entry.allowed));
            entry.allowed = entry.allowed.max(allowed);
        } else {
            for (index, &Covered { class, member, parent }) in covered.iter().enumerate().rev() {
                let is_untouched =
                    self.context.graph.best(class) == member && nodes[index] == *self.context.graph.node(member);
                if !is_untouched || self.context.graph.entry(member).forbid.is_some() {
                    let mut facts = self.context.estimate(&nodes[index]);
                    facts.cost.declare(self.context.graph.entry(member).declared);
                    id = self.context.graph.add_copy(nodes[index].at(Tier::Final), facts, member);
                    parent.into_iter().for_each(|(place, child)| nodes[place].children[child] = id);
                }
            }
            self.context.graph.join(root, id);
            members.push(id);
        }
        if nodes[0].op == Op::If {
            for arm in nodes[0].children {
                let jump = self
                    .context
                    .graph
                    .facts(arm)
                    .exits
                    .iter()
                    .next()
                    .filter(|_| self.context.graph.facts(arm).start == Start::Through);
                let allowed_arm = Jumps { count: 0, phis: 0, flags: 0, chance: 0.0.into(), way: Traits::EXCUSED };
                jump.into_iter()
                    .for_each(|(label, _)| self.context.graph.entry_mut(id).facts.exits.add(label, allowed_arm));
            }
        }
        self.note(found.frame, |tracer, _| tracer.trace.counts(rule).uses += 1);
        is_plain && self.context.graph.entry(root).facts.forbidden == 0 && !self.builder.mode.optional
    }
}
