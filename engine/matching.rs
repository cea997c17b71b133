//! Matches a pattern against a class, by backtracking over the members of each class that it looks into.

use egg::Id;

use super::evaluate::Val;
use super::graph::Tier;
use super::leaves::{CodeId, CondId};
use super::saturate::Round;
use crate::frontend::dsl::{Op, Pattern};

/// Which members of a class a pattern sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// Every one up to a tier.
    All(Tier),
    /// The cheapest one up to a tier. Helpers see no more, so that they take linear time.
    Cheapest(Tier),
}

/// A node that the current match covers.
#[derive(Clone, Copy)]
pub struct Covered {
    pub class: Id,
    pub member: Id,
    /// Its parent's place in the trail, and which child of it this is.
    pub parent: Option<(usize, usize)>,
}

/// What is left to match: some parts of one node, and then whatever its ancestors have left.
#[derive(Clone, Copy)]
struct Goal<'g> {
    patterns: &'g [Pattern],
    values: [Val; 3],
    next: usize,
    /// The node's place in the trail, and how many of its parts are leaves.
    node: Option<(usize, usize)>,
    rest: Option<&'g Goal<'g>>,
}

struct Search<'s, 'r, 'a> {
    frame: usize,
    sight: Sight,
    /// The member that the whole pattern starts at, if it is given.
    root: Option<Id>,
    found: &'s mut dyn FnMut(&mut Round<'r, 'a>) -> bool,
}

impl<'r, 'a> Round<'r, 'a> {
    /// Calls `found` for each match, with the variables in the frame, until it says to stop. Says whether it did.
    pub fn each_match(
        &mut self,
        pattern: &Pattern,
        subject: Val,
        root: Option<Id>,
        frame: usize,
        sight: Sight,
        found: &mut dyn FnMut(&mut Self) -> bool,
    ) -> bool {
        let goal =
            Goal { patterns: std::slice::from_ref(pattern), values: [subject; 3], next: 0, node: None, rest: None };
        self.solve(goal, &mut Search { frame, sight, root, found })
    }

    fn solve(&mut self, mut goal: Goal<'_>, search: &mut Search<'_, 'r, 'a>) -> bool {
        loop {
            let Some(mut pattern) = goal.patterns.get(goal.next) else {
                match goal.rest {
                    Some(rest) => goal = *rest,
                    None => return (search.found)(self),
                }
                continue;
            };
            let value = goal.values[goal.next];
            goal.next += 1;
            while let Pattern::Named(slot, inner) = pattern {
                self.stack[search.frame + slot] = value;
                pattern = inner;
            }
            match pattern {
                Pattern::Any | Pattern::Named(..) => {}
                Pattern::Bind(slot) => self.stack[search.frame + slot] = value,
                Pattern::Same(slot) if self.stack[search.frame + slot] == value => {}
                Pattern::Same(_) => return false,
                Pattern::Node(op, parts) => return self.descend(*op, parts, false, value, &goal, search),
                Pattern::Branch(parts) => return self.descend(Op::If, parts, true, value, &goal, search),
                Pattern::MaybeBlock(parts) => {
                    if self.descend(Op::Block, parts, false, value, &goal, search) {
                        return true;
                    }
                    // The inner pattern takes the place of the block under the same parent.
                    let node = goal.node.map(|(place, leaves)| (place, (leaves + 2).wrapping_sub(goal.next)));
                    let values = [CodeId::NOTHING.into(), value, value];
                    return self.solve(Goal { patterns: parts, values, next: 0, node, rest: Some(&goal) }, search);
                }
            }
        }
    }

    /// The member that a helper walks through.
    pub fn cheapest(&self, class: Id, tier: Tier) -> Option<Id> {
        let best = self.graph.best(class);
        if self.graph.node(best).tier <= tier {
            return Some(best);
        }
        self.graph
            .members(class)
            .into_iter()
            .filter(|&member| self.graph.node(member).tier <= tier)
            .min_by_key(|&member| self.rank(member))
    }

    /// Tries each visible member with this constructor.
    fn descend(
        &mut self,
        op: Op,
        parts: &[Pattern],
        both_ways: bool,
        value: Val,
        rest: &Goal<'_>,
        search: &mut Search<'_, 'r, 'a>,
    ) -> bool {
        let class: Id = value.into();
        let (members, tier) = match (search.root.filter(|_| rest.node.is_none()), search.sight) {
            (Some(root), _) => (smallvec::smallvec![root], Tier::Final),
            (None, Sight::All(tier)) => (self.graph.members(class), tier),
            (None, Sight::Cheapest(tier)) => (self.cheapest(class, tier).into_iter().collect(), tier),
        };
        for member in members {
            let node = *self.graph.node(member);
            if node.op != op || node.tier > tier {
                continue;
            }
            let leaves = op.leaves();
            let mut values = [Val::default(); 3];
            for (index, value) in values.iter_mut().enumerate().take(parts.len()) {
                *value =
                    if index < leaves { Val::leaf(node.leaves[index]) } else { node.children[index - leaves].into() };
            }
            let parent = rest.node.map(|(place, leaves)| (place, (rest.next - 1).wrapping_sub(leaves)));
            let goal =
                Goal { patterns: parts, values, next: 0, node: Some((self.trail.len(), leaves)), rest: Some(rest) };
            self.trail.push(Covered { class, member, parent });
            let mut done = self.solve(goal, search);
            if both_ways && !done {
                let inverse = self.leaves.not(CondId::from_raw(node.leaves[0]));
                done = self.solve(Goal { values: [inverse.into(), values[2], values[1]], ..goal }, search);
            }
            self.trail.pop();
            if done {
                return true;
            }
        }
        false
    }
}
