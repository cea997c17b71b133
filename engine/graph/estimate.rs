//! What a node costs and where it leads, given the best node of each child.
//!
//! The cost counts what emit will write. A basic block costs its terminator, so most of the work is to foresee
//! which terms get a block of their own.

use egg::Id;

use super::Graph;
use crate::engine::cost::{Exits, Facts, Jumps, Scenarios, Share, Start};
use crate::engine::leaves::{CasesId, CodeId, CondId, KeyId, Label, Leaves, MovesId, Traits};
use crate::engine::term::Node;
use crate::frontend::dsl::Op;
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::BlockId;

pub struct Estimator<'e, 'r, 'a> {
    pub graph: &'e Graph,
    pub leaves: &'e Leaves<'r, 'a>,
    /// A wave runs every arm of a divergent branch.
    pub has_waves: bool,
}

impl Estimator<'_, '_, '_> {
    pub fn facts(&self, node: &Node) -> Facts {
        let (graph, leaves, weights) = (self.graph, self.leaves, self.leaves.weights);
        let child = |index: usize| graph.facts(node.children[index]);
        let label = Label::from_raw(node.leaves[0]);
        let depth_at = |block| leaves.analysis.nesting.depth(block);
        let mut facts = Facts::default();
        match node.op {
            Op::End => {}
            Op::Unreachable | Op::Leave => facts.traits = Traits::STOP,
            Op::Jump => {
                let moves = &leaves.moves[MovesId::from_raw(node.leaves[1])];
                let phis = moves.phis.min(u16::MAX.into()) as u16;
                facts.cost.add_instructions(moves.added);
                facts.cost.work = f64::from(moves.added).into();
                facts.exits.add(
                    label,
                    Jumps { count: 1, phis, flags: moves.flags, chance: Scenarios::ONE, way: Traits::empty() },
                );
                facts.start = if label == Label::RETURN || moves.added > 0 { Start::Open } else { Start::Through };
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

                facts.cost.work += weights.of_code(code);
                if let Some(block) = code.name {
                    facts.cost.add_block();
                    (facts.start, facts.depth) = (Start::Named, depth_at(block));
                } else if code.size > 0 || code.cost > 0 || code.solid && facts.start != Start::Named {
                    if code.size == 0 && facts.start == Start::Through {
                        facts.exits = Exits::default();
                        facts.exits.absorb(&child(0).exits, Traits::FLOW);
                    }
                    facts.start = Start::Open;
                }
            }
            Op::If => {
                let cond = &leaves.branches.conds[CondId::from_raw(node.leaves[0])];
                facts.depth = cond.branch.block.map_or(0, depth_at);
                // A trip of a loop is counted whole, wherever its exits are.
                let leaves_loop = |index: usize| {
                    let target = self.bare_jump(node.children[index]).and_then(|jump| leaves.labels[jump.0].block);
                    target.is_some_and(|target| depth_at(target) < facts.depth)
                };
                let runs_both = leaves_loop(0) || leaves_loop(1) || self.has_waves && cond.branch.divergent;
                let shares = if runs_both { [1.0, 1.0] } else { [cond.probability(), 1.0 - cond.probability()] };
                let way = Traits::ERRATIC.when(cond.branch.is_erratic);
                for (index, chance) in [cond.chance, 1.0 - cond.chance].into_iter().enumerate() {
                    let wave = weights.entry(cond.branch, chance.into());
                    facts.include_arm(child(index), Share { lane: shares[index], wave }, way);
                    // An arm that no lane comes back from runs once, after the loop.
                    if self.is_outside(child(index), facts.depth) {
                        facts.cost.work +=
                            wave * child(index).cost.work * weights.trips(facts.depth).map(|trips| 1.0 / trips - 1.0);
                    }
                }
                facts.traits |=
                    Traits::MARK.when(cond.branch.marked) | Traits::DIVERGENT.when(cond.branch.divergent && !cond.flat);
                // To combine uniform conditions, each has to be made a lane mask.
                facts.cost.work +=
                    f64::from(cond.added) * if cond.branch.divergent { 1.0 } else { 1.0 + weights.price(Price::Flag) };
                let clash = self.clash(node.children[0], node.children[1]);
                facts.cost.add_instructions(cond.added);
                if cond.flat {
                    facts.cost.add_instructions(cond.branch.feeders + clash);
                    facts.cost.work += f64::from(cond.branch.feeders + clash);
                    let jumps = facts.exits.iter().next();
                    facts.exits = Exits::default();
                    jumps.into_iter().for_each(|(label, jumps)| {
                        facts
                            .exits
                            .add(label, Jumps { count: 1, chance: Scenarios::ONE, way: Traits::empty(), ..jumps })
                    });
                } else {
                    facts.cost.add_branch(cond.branch);
                    facts.cost.work += weights.of_branch(cond.branch);
                    // Two arms with code are two selections.
                    let has_else =
                        cond.branch.divergent && [0, 1].iter().all(|&index| child(index).start != Start::Through);
                    facts.cost.work += if has_else { weights.price(Price::Mask) } else { 0.0 };
                    facts.cost.blocks += clash.min(1);
                }
            }
            Op::Switch | Op::Pinned => {
                let branch = leaves.branches.keys[KeyId::from_raw(node.leaves[0])].branch;
                facts.depth = branch.block.map_or(0, depth_at);
                let share = if self.has_waves && branch.divergent { 1.0 } else { 1.0 / f64::from(child(0).length) };
                let arms = f64::from(child(0).length);
                facts.include(
                    child(0),
                    Share { lane: share, wave: weights.entry(branch, 1.0 / arms) },
                    Traits::empty(),
                );
                facts.cost.add_branch(branch);
                // A divergent one tests for each arm in turn, and a uniform one halves them.
                facts.cost.work +=
                    (weights.of_branch(branch) + 1.0) * if branch.divergent { arms - 1.0 } else { arms.log2() };
                facts.traits |= Traits::MARK.when(branch.marked) | Traits::DIVERGENT.when(branch.divergent);
            }
            Op::Case | Op::Default => {
                if node.op == Op::Case {
                    facts = child(1).clone();
                    facts.cost.cases += leaves.branches.cases[CasesId::from_raw(node.leaves[0])].values.len() as u32;
                    facts.cost.blocks += self.clash_with_arms(node.children[0], node.children[1]).min(1);
                }
                facts.length += 1;
                facts.include_arm(child(0), Share::WHOLE, Traits::empty());
            }
            Op::Join => {
                facts = child(0).clone();
                if let Some(jumps) = facts.exits.remove(label) {
                    if jumps.count > 1 && child(1).start != Start::Through {
                        let phis = jumps.phis.saturating_add(leaves.labels[label].hidden_phis as u16);
                        facts.cost.work += jumps.chance * weights.of_phis(phis, jumps.flags, facts.cost.divergent > 0);
                    }
                    facts.continue_with(jumps, child(1));
                    if jumps.count > 1 {
                        facts.cost.add_phis(leaves.labels[label].hidden_phis);
                    }
                }
            }
            Op::Loop => {
                facts = child(0).clone();
                facts.cost.instructions += leaves.moves[MovesId::from_raw(node.leaves[1])].added;
                if let Some(jumps) = facts.exits.remove(label) {
                    facts.cost.add_phis(u32::from(jumps.phis) + leaves.labels[label].hidden_phis);
                    if facts.start != Start::Named {
                        facts.cost.add_block();
                    }
                    facts.cost.looped += facts.cost.path;
                    facts.cost.work += weights.of_phis(jumps.phis, jumps.flags, facts.cost.divergent > 0);
                    facts.cost.work =
                        facts.cost.work * weights.trips(facts.depth).map(|usual| leaves.trips(label, usual));
                    facts.exits.scale(weights.price(Price::Trips).into());
                    facts.traits |= Traits::LOOP | Traits::STOP.when(facts.exits.len() == 0);
                    (facts.start, facts.depth) = (Start::Loop, facts.depth.saturating_sub(1));
                }
            }
            Op::Member => {
                facts = child(1).clone();
                facts.length += 1;
                facts.include_arm(child(0), Share::WHOLE, Traits::empty());
            }
            Op::Knot => {
                facts = child(0).clone();
                facts.include(child(1), Share::WHOLE, Traits::empty());
                for label in graph.member_labels(node.children[1]) {
                    let phis = facts.exits.remove(label).map_or(0, |jumps| jumps.phis);
                    facts.cost.add_phis(phis.into());
                }
                facts.traits |= Traits::STOP.when(facts.exits.len() == 0);
            }
        }

        facts
    }

    /// Whether every jump of a term leaves the loop that makes it this deep.
    fn is_outside(&self, term: &Facts, depth: u32) -> bool {
        let mut targets = term.exits.iter().map(|exit| self.leaves.labels[exit.0].block);
        let is_out = |target: BlockId| self.leaves.analysis.nesting.depth(target) < depth;
        term.exits.len() == 1 && term.start != Start::Through && targets.all(|target| target.is_some_and(is_out))
    }

    fn bare_jump(&self, class: Id) -> Option<(Label, MovesId)> {
        let node = self.graph.node(self.graph.best(class));
        (node.op == Op::Jump).then(|| (Label::from_raw(node.leaves[0]), MovesId::from_raw(node.leaves[1])))
    }

    /// For two jumps to one label from one block: on how many phis they disagree. One edge has to be split then.
    fn clash(&self, one: Id, two: Id) -> u32 {
        match self.bare_jump(one).zip(self.bare_jump(two)) {
            Some(((label, first), (other, second))) if label == other && label != Label::RETURN => {
                self.leaves.differences(first, second).count() as u32
                    + u32::from(self.leaves.moves[first].flow != self.leaves.moves[second].flow)
            }
            _ => 0,
        }
    }

    fn clash_with_arms(&self, arm: Id, rest: Id) -> u32 {
        /// A wide switch is only searched this far.
        const NEIGHBOURS: usize = 16;
        let Some((label, _)) = self.bare_jump(arm) else { return 0 };
        let mut others = self.graph.list(rest).take(NEIGHBOURS).map(|node| node.children[0]);
        let twin = others.find(|&other| self.bare_jump(other).is_some_and(|jump| jump.0 == label));
        twin.map_or(0, |twin| self.clash(arm, twin))
    }
}
