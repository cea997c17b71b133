//! What a node costs and where it leads, given the best node of each child.
//!
//! The cost counts what emit will write. A basic block costs its terminator, so most of the work is to foresee
//! which terms get a block of their own.

use std::ops::AddAssign;

use egg::Id;
use ordered_float::OrderedFloat;

use super::exits::{Exits, Jumps, Way};
use super::graph::{Graph, Node};
use super::leaves::{Branch, CasesId, CodeId, CondId, KeyId, Label, Leaves, MovesId};
use crate::frontend::dsl::Op;
use crate::frontend::dsl::target::Weights;
use crate::frontend::ir::Effects;

/// The terms of the cost, in the order of their weights.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Cost {
    pub instructions: u32,
    pub phis: u32,
    pub blocks: u32,
    pub branches: u32,
    pub cases: u32,
    pub divergent: u32,
    /// The instructions that a lane is expected to run, with one trip of each loop.
    pub path: f64,
    /// The same for one trip of each loop, summed over the loops that it is expected to enter.
    pub looped: f64,
    /// What `cost` rules have added. It has no weight.
    pub declared: f64,
}

impl Cost {
    pub fn terms(&self) -> [f64; 8] {
        let counts =
            [self.instructions, self.phis, self.blocks, self.branches, self.cases, self.divergent].map(f64::from);
        [counts[0], counts[1], counts[2], counts[3], counts[4], counts[5], self.path, self.looped]
    }

    pub fn total(&self, weights: &Weights) -> OrderedFloat<f64> {
        OrderedFloat(
            self.terms().iter().zip(weights.0).map(|(term, weight)| term * weight).sum::<f64>() + self.declared,
        )
    }

    fn scaled_path(self, share: f64) -> Cost {
        Cost { path: self.path * share, looped: self.looped * share, ..self }
    }

    fn add_block(&mut self) {
        self.blocks += 1;
        self.path += 1.0;
    }

    fn add_instructions(&mut self, count: u32) {
        self.instructions = self.instructions.saturating_add(count);
        self.path += f64::from(count);
    }

    fn add_phis(&mut self, count: u32) {
        self.phis = self.phis.saturating_add(count);
        self.path += f64::from(count);
    }

    fn add_branch(&mut self, branch: Branch) {
        self.branches += 1;
        self.divergent += u32::from(branch.divergent);
        self.add_instructions(branch.feeders);
    }
}

impl AddAssign for Cost {
    /// A term that duplicates shared subterms can stand for more code than a counter holds.
    fn add_assign(&mut self, other: Cost) {
        let add = |one: u32, two: u32| one.saturating_add(two).min(u32::MAX / 2);
        *self = Cost {
            instructions: add(self.instructions, other.instructions),
            phis: add(self.phis, other.phis),
            blocks: add(self.blocks, other.blocks),
            branches: add(self.branches, other.branches),
            cases: add(self.cases, other.cases),
            divergent: add(self.divergent, other.divergent),
            path: self.path + other.path,
            looped: self.looped + other.looped,
            declared: self.declared + other.declared,
        };
    }
}

/// How a term begins.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Start {
    /// With a block of its own, which its cost includes.
    Named,
    /// In the block before it, or in a new one if an edge leads here.
    #[default]
    Open,
    /// It only jumps on.
    Through,
    /// At a loop header.
    Loop,
}

#[derive(Clone, Default, Debug)]
pub struct Facts {
    pub cost: Cost,
    pub exits: Exits,
    pub start: Start,
    /// Some path ends in it without a jump: in `unreachable`, or in an instruction that leaves the function.
    pub stops: bool,
    pub effects: Effects,
    /// Of arms and members: how many there are.
    pub length: u32,
    /// How many loops it lies in.
    pub depth: u32,
    /// How many of its nodes are forbidden.
    pub forbidden: u32,
}

impl Facts {
    fn include(&mut self, other: &Facts, share: f64, way: Way) {
        self.cost += other.cost.scaled_path(share);
        self.exits.absorb(&other.exits, way);
        self.stops |= other.stops;
        self.effects |= other.effects;
        self.forbidden = self.forbidden.saturating_add(other.forbidden);
    }

    fn include_arm(&mut self, arm: &Facts, share: f64) {
        self.include(arm, share, if arm.start == Start::Through { Way::ARM } else { Way::empty() });
        if arm.start == Start::Open {
            self.cost.blocks += 1;
            self.cost.path += share;
        }
    }

    pub fn of(node: &Node, graph: &Graph, leaves: &Leaves<'_, '_>) -> Facts {
        let child = |index: usize| graph.facts(node.children[index]);
        let label = Label::from_raw(node.leaves[0]);
        let depth_at = |block| leaves.analysis.nesting.depth(block);
        let mut facts = Facts::default();
        match node.op {
            Op::End => {}
            Op::Unreachable | Op::Leave => facts.stops = true,
            Op::Jump => {
                let phis = leaves.moves[MovesId::from_raw(node.leaves[1])].phis.min(u16::MAX.into()) as u16;
                facts.exits.add(label, Jumps { count: 1, phis, way: Way::empty() });
                facts.start = if label == Label::RETURN { Start::Open } else { Start::Through };
            }
            Op::Function => {
                facts = child(0).clone();
                if facts.start != Start::Named {
                    facts.cost.add_block();
                }
            }
            Op::Stranded => {
                facts = child(0).clone();
                facts.cost.instructions += leaves.codes[CodeId::from_raw(node.leaves[0])].cost;
            }
            Op::Block => {
                let code = &leaves.codes[CodeId::from_raw(node.leaves[0])];
                facts = child(0).clone();
                facts.cost.add_instructions(code.cost);
                facts.effects |= code.effects;
                if let Some(block) = code.name {
                    facts.cost.add_block();
                    (facts.start, facts.depth) = (Start::Named, depth_at(block));
                } else if code.size > 0 || code.cost > 0 || code.solid && facts.start != Start::Named {
                    if code.size == 0 && facts.start == Start::Through {
                        facts.exits = Exits::default();
                        facts.exits.absorb(&child(0).exits, Way::FLOW);
                    }
                    facts.start = Start::Open;
                }
            }
            Op::If => {
                let cond = &leaves.conds[CondId::from_raw(node.leaves[0])];
                facts.depth = cond.branch.block.map_or(0, depth_at);
                // A trip of a loop is counted whole, wherever its exits are.
                let leaves_loop = |index: usize| {
                    let target = graph.bare_jump(node.children[index]).and_then(|jump| leaves.labels[jump.0].block);
                    target.is_some_and(|target| depth_at(target) < facts.depth)
                };
                let shares = match [leaves_loop(0), leaves_loop(1)] {
                    [false, false] => [cond.probability(), 1.0 - cond.probability()],
                    _ => [1.0, 1.0],
                };
                facts.include_arm(child(0), shares[0]);
                facts.include_arm(child(1), shares[1]);
                let clash = graph.clash(node.children[0], node.children[1], leaves);
                facts.cost.add_instructions(cond.added);
                if cond.flat {
                    facts.cost.add_instructions(cond.branch.feeders + clash);
                    let jumps = facts.exits.iter().next();
                    facts.exits = Exits::default();
                    jumps.into_iter().for_each(|(label, jumps)| {
                        facts.exits.add(label, Jumps { count: 1, way: Way::empty(), ..jumps })
                    });
                } else {
                    facts.cost.add_branch(cond.branch);
                    facts.cost.blocks += clash.min(1);
                }
            }
            Op::Switch | Op::Pinned => {
                let branch = leaves.keys[KeyId::from_raw(node.leaves[0])].branch;
                facts.depth = branch.block.map_or(0, depth_at);
                facts.include(child(0), 1.0 / f64::from(child(0).length), Way::empty());
                facts.cost.add_branch(branch);
            }
            Op::Case | Op::Default => {
                if node.op == Op::Case {
                    facts = child(1).clone();
                    facts.cost.cases += leaves.cases[CasesId::from_raw(node.leaves[0])].values.len() as u32;
                    facts.cost.blocks += graph.clash_with_arms(node.children[0], node.children[1], leaves).min(1);
                }
                facts.length += 1;
                facts.include_arm(child(0), 1.0);
            }
            Op::Join => {
                facts = child(0).clone();
                if let Some(jumps) = facts.exits.remove(label) {
                    facts.continue_with(jumps, child(1));
                    if jumps.count > 1 {
                        facts.cost.add_phis(leaves.labels[label].hidden_phis);
                    }
                }
            }
            Op::Loop => {
                facts = child(0).clone();
                if let Some(jumps) = facts.exits.remove(label) {
                    facts.cost.add_phis(u32::from(jumps.phis) + leaves.labels[label].hidden_phis);
                    if facts.start != Start::Named {
                        facts.cost.add_block();
                    }
                    facts.cost.looped += facts.cost.path;
                    facts.stops |= facts.exits.len() == 0;
                    (facts.start, facts.depth) = (Start::Loop, facts.depth.saturating_sub(1));
                }
            }
            Op::Member => {
                facts = child(1).clone();
                facts.length += 1;
                facts.include_arm(child(0), 1.0);
            }
            Op::Knot => {
                facts = child(0).clone();
                facts.include(child(1), 1.0, Way::empty());
                for label in graph.member_labels(node.children[1]) {
                    let phis = facts.exits.remove(label).map_or(0, |jumps| jumps.phis);
                    facts.cost.add_phis(phis.into());
                }
                facts.stops |= facts.exits.len() == 0;
            }
        }
        facts
    }

    fn continue_with(&mut self, jumps: Jumps, after: &Facts) {
        if after.start == Start::Through {
            // The jumps go straight on to where `after` goes.
            for (label, onward) in after.exits.iter() {
                self.exits.add(label, Jumps { phis: onward.phis.max(jumps.phis), ..jumps });
            }
            self.forbidden = self.forbidden.saturating_add(after.forbidden);
            return;
        }
        self.include(after, 1.0, Way::empty());
        let falls_in = jumps.count == 1 && !jumps.way.contains(Way::ARM);
        if self.start == Start::Through {
            self.start = after.start;
        } else if after.start == Start::Open && !falls_in {
            self.cost.add_block();
        } else if after.start == Start::Named && falls_in && jumps.way.contains(Way::FLOW) {
            self.cost.blocks = self.cost.blocks.saturating_sub(1);
            self.cost.path -= 1.0;
        }
        if jumps.count > 1 && after.start != Start::Loop {
            self.cost.add_phis(jumps.phis.into());
        }
    }
}

impl Graph {
    fn bare_jump(&self, class: Id) -> Option<(Label, MovesId)> {
        let node = self.node(self.best(class));
        (node.op == Op::Jump).then(|| (Label::from_raw(node.leaves[0]), MovesId::from_raw(node.leaves[1])))
    }

    /// For two jumps to one label from one block: on how many phis they disagree. One edge has to be split then.
    fn clash(&self, one: Id, two: Id, leaves: &Leaves<'_, '_>) -> u32 {
        match self.bare_jump(one).zip(self.bare_jump(two)) {
            Some(((label, first), (other, second))) if label == other && label != Label::RETURN => {
                leaves.differences(first, second).count() as u32
                    + u32::from(leaves.moves[first].flow != leaves.moves[second].flow)
            }
            _ => 0,
        }
    }

    fn clash_with_arms(&self, arm: Id, rest: Id, leaves: &Leaves<'_, '_>) -> u32 {
        /// A wide switch is only searched this far.
        const NEIGHBOURS: usize = 16;
        let Some((label, _)) = self.bare_jump(arm) else { return 0 };
        let mut others = self.list(rest).take(NEIGHBOURS).map(|node| node.children[0]);
        let twin = others.find(|&other| self.bare_jump(other).is_some_and(|jump| jump.0 == label));
        twin.map_or(0, |twin| self.clash(arm, twin, leaves))
    }

    /// The best nodes of a list of arms or members.
    pub fn list(&self, class: Id) -> impl Iterator<Item = &Node> {
        let next =
            |node: &&Node| matches!(node.op, Op::Case | Op::Member).then(|| self.node(self.best(node.children[1])));
        std::iter::successors(Some(self.node(self.best(class))), next).filter(|node| node.op != Op::End)
    }

    pub fn member_labels(&self, members: Id) -> impl Iterator<Item = Label> {
        self.list(members).map(|node| Label::from_raw(node.leaves[0]))
    }
}
