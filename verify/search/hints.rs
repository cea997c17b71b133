//! When the second version runs an instruction, and with which hint.

use super::Search;
use super::walk::Path;
use crate::frontend::ir::Opcode;
use crate::verify::checker::{Side, Step};
use crate::verify::logic::{Effort, Node};
use crate::verify::program::{Exit, Instruction};
use crate::verify::vocabulary::Kind;

/// With how many guarded operations of the first version one of the second is compared in earnest.
const CANDIDATES: usize = 32;

impl Search<'_> {
    /// Whether a block of the first version lies ahead of another, on the same trip. One that is far ahead is taken to.
    fn leads_to(&self, from: usize, to: usize) -> bool {
        let mut reached = 1u64;
        to > from + 63
            || from <= to && {
                for (bit, block) in self.pair.first.blocks[from..to].iter().enumerate() {
                    for edge in block.edges.iter().filter(|edge| (from + bit..=to).contains(&edge.to)) {
                        reached |= (reached >> bit & 1) << (edge.to - from);
                    }
                }
                reached >> (to - from) & 1 == 1
            }
    }

    /// Whether code of this block of the first version stands after the block of the second.
    pub(super) fn is_behind(&self, path: &Path, block: usize) -> bool {
        let end = self.pair.second.blocks[self.position(path).second.block].slots.end;
        self.survey.image(block, end) >= end
    }

    /// Whether the second version had better wait before an instruction: until the first has come to its original, or has taken the
    /// branch that a select stands for. Then both compute on the same terms.
    pub(super) fn is_early(&self, path: &Path, own: &Instruction) -> bool {
        let at = self.position(path).first.block;
        match &self.survey.homes[own.slot][..] {
            _ if path.is_behind || self.is_behind(path, at) => false,
            homes if homes.contains(&at) => path.is_arriving,
            // The first version is running code that comes after it.
            [_, ..] if self.survey.image(at, own.slot) > own.slot && !path.is_arriving => false,
            homes @ [_, ..] => homes.iter().any(|&home| self.leads_to(at, home)),
            // A merge or a cut would lose its pick.
            [] if self.pair.opcode(own) == Opcode::Freeze => path.is_arriving && !self.survey.is_added[own.slot],
            [] => self.survey.flattened.get(&own.slot).is_some_and(|blocks| match blocks[..] {
                [only] => self.leads_to(at, only),
                _ => blocks.binary_search(&at).is_ok(),
            }),
        }
    }

    /// Whether the second version branches on the freeze of a flag that the first computes after the join where it stands.
    /// That branch stands for a select, and the merge would forget its way.
    pub(super) fn tests_upcoming_flag(&self, path: &Path) -> bool {
        let position = self.position(path);
        let Exit::Switch(key, _) = self.pair.second.blocks[position.second.block].exit else { return false };
        let freeze = key.slot().and_then(|key| self.pair.instruction(key));
        let flag = freeze.filter(|own| self.pair.opcode(own) == Opcode::Freeze).and_then(|own| own.arguments[0].slot());
        path.is_arriving && flag.is_some_and(|flag| self.survey.homes[flag].contains(&position.first.block))
    }

    fn is_new_select(&self, own: &Instruction) -> bool {
        self.pair.opcode(own) == Opcode::Select
            && self.survey.families[own.slot] == 0
            && !self.survey.origins.second.is_empty()
    }

    /// Whether it is a new select on a condition that the first version has yet to decide. It is as good as a branch.
    pub(super) fn is_undecided(&mut self, path: &Path, own: &Instruction, effort: Effort) -> bool {
        let flag = own.arguments.first().and_then(|own| own.slot()).filter(|_| self.is_new_select(own));
        let at = self.position(path).first.block;
        let is_ahead = self.survey.image(at, own.slot) < own.slot
            && !path.is_behind
            && !path.is_at_header
            && (!path.is_arriving || self.pair.first.blocks[at].edges.len() > 1);
        flag.filter(|_| is_ahead).is_some_and(|flag| {
            let state = self.checker.goal(path.goal).clone();
            let terms = self.checker.terms();
            !terms.truth(state.values.get(flag)).into_iter().any(|truth| terms.entails(&state.facts, truth, effort))
        })
    }

    /// Says whether the second version could run it.
    pub(super) fn run_second(&mut self, path: &Path, own: &Instruction, effort: Effort, is_urged: bool) -> bool {
        let is_added = self.is_new_select(own) || self.survey.stands_for_select(self.pair, own);
        let hint = (is_added && self.pair.kind(own) == Kind::Pure).then_some(0);
        // A merge is about to forget what decides it.
        let is_last_chance = hint.is_some() && path.is_arriving && effort < Effort::Equalities;
        if self
            .step(path.goal, Step::Run(Side::Second, hint, if is_last_chance { Effort::Equalities } else { effort }))
            .is_ok()
        {
            self.note_select(path, own);
            self.note_execution(path, own);
            return true;
        }
        let (done, operations) = (&self.checker.goal(path.goal).done, &self.pair.vocabulary.operations);
        let alike = |is_matched: bool| {
            (0..done.len()).filter(move |&at| {
                done[at].is_matched == is_matched
                    && operations[done[at].operation].covers(&operations[own.operation], true)
            })
        };
        // It is most likely at the oldest one that it has not done.
        let again = alike(true).rev().take(if is_urged { CANDIDATES } else { 0 });
        let likely: Vec<usize> = alike(false).take(CANDIDATES).chain(again).collect();
        let effort = if effort == Effort::Solver { effort } else { Effort::Equalities };
        likely.into_iter().any(|at| self.step(path.goal, Step::Run(Side::Second, Some(at), effort)).is_ok())
    }

    fn note_select(&mut self, path: &Path, own: &Instruction) {
        if self.pair.opcode(own) == Opcode::Select {
            let term = self.checker.goal(path.goal).values.get(own.slot);
            if let Node::Choice(arms) = &self.checker.terms().info(term).node {
                self.selects.entry(arms.iter().map(|arm| arm.1).collect()).or_default().push(term);
            }
        }
    }
}
