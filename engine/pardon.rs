//! Applies an `allow`: nodes that are forbidden one by one become legal together.

use smallvec::SmallVec;

use super::exits::{Jumps, Way};
use super::facts::{Facts, Start};
use super::graph::{Node, Tier};
use super::matching::Covered;
use super::saturate::{Members, Round};
use crate::frontend::dsl::{Op, RuleId};

impl Round<'_, '_> {
    /// Makes the nodes that an `allow` covers legal, in just this arrangement. Says whether it is the plain one.
    pub(super) fn pardon(&mut self, rule: RuleId, from: usize, members: &mut Members) -> bool {
        let covered: SmallVec<[Covered; 4]> = self.trail[from..].into();
        let is_owing = |node: &&Covered| {
            let entry = self.graph.entry(node.member);
            entry.forbid.is_some() && (node.parent.is_none() || entry.pardoned == 0)
        };
        let pardoned = covered.iter().filter(is_owing).count() as u32;
        if pardoned == 0 {
            return false;
        }
        let root = covered[0].member;
        let is_plain = covered.iter().all(|node| self.graph.best(node.class) == node.member);
        let mut nodes: SmallVec<[Node; 4]> = covered.iter().map(|node| *self.graph.node(node.member)).collect();
        let mut id = root;
        if is_plain {
            let entry = self.graph.entry_mut(root);
            // Several `allow`s may cover the same nodes, and each node is only forgiven once.
            entry.facts.forbidden = entry.facts.forbidden.saturating_sub(pardoned.saturating_sub(entry.pardoned));
            entry.pardoned = entry.pardoned.max(pardoned);
        } else {
            for (index, &Covered { class, member, parent }) in covered.iter().enumerate().rev() {
                let is_untouched = self.graph.best(class) == member && nodes[index] == *self.graph.node(member);
                if !is_untouched || self.graph.entry(member).forbid.is_some() {
                    let mut facts = Facts::of(&nodes[index], &self.graph, &self.leaves);
                    facts.cost.declared += self.graph.entry(member).declared;
                    id = self.graph.add_copy(nodes[index].at(Tier::Final), facts, member);
                    parent.into_iter().for_each(|(place, child)| nodes[place - from].children[child] = id);
                }
            }
            self.graph.join(root, id);
            members.push(id);
        }
        if nodes[0].op == Op::If {
            for arm in nodes[0].children {
                let jump =
                    self.graph.facts(arm).exits.iter().next().filter(|_| self.graph.facts(arm).start == Start::Through);
                let excused = Jumps { count: 0, phis: 0, way: Way::EXCUSED };
                jump.into_iter().for_each(|(label, _)| self.graph.entry_mut(id).facts.exits.add(label, excused));
            }
        }
        if let Some(trace) = self.trace.as_deref_mut() {
            trace.counts(rule).uses += 1;
        }
        is_plain && self.graph.entry(root).facts.forbidden == 0 && !self.mode.optional
    }
}
