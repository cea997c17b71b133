//! The hints for `run`: which execution of the other version an instruction corresponds to.

use super::walk::Path;
use super::{Care, Search};
use crate::frontend::ir::Opcode;
use crate::verify::checker::{Side, Step};
use crate::verify::logic::{Effort, Node};
use crate::verify::program::Instruction;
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
        self.survey.images[block] >= self.pair.second.blocks[self.position(path).second.block].slots.end
    }

    /// Whether the second version had better wait before an instruction: until the first has come to its original, or has taken the
    /// branch that a select stands for. Then both compute on the same terms.
    pub(super) fn is_early(&self, path: &Path, own: &Instruction) -> bool {
        let at = self.position(path).first.block;
        match &self.survey.homes[own.slot][..] {
            _ if path.is_behind || self.is_behind(path, at) => false,
            homes if homes.contains(&at) => path.is_arriving,
            // The first version is running code that comes after it.
            [_, ..] if self.survey.images[at] > own.slot && !path.is_arriving => false,
            homes @ [_, ..] => homes.iter().any(|&home| self.leads_to(at, home)),
            // A merge or a cut would lose its pick.
            [] if self.pair.opcode(own) == Opcode::Freeze => path.is_arriving && !self.survey.is_added[own.slot],
            [] => self.survey.flattened.get(&own.slot).is_some_and(|blocks| match blocks[..] {
                [only] => self.leads_to(at, only),
                _ => blocks.binary_search(&at).is_ok(),
            }),
        }
    }

    fn is_new_select(&self, own: &Instruction) -> bool {
        self.pair.opcode(own) == Opcode::Select
            && self.survey.families[own.slot] == 0
            && !self.survey.origins.second.is_empty()
    }

    /// Whether it is a new select on a condition that the first version has yet to decide. It is as good as a branch.
    pub(super) fn is_undecided(&mut self, path: &Path, own: &Instruction, effort: Effort) -> bool {
        let state = self.checker.goal(path.goal).clone();
        let flag = own.arguments.first().and_then(|own| own.slot()).filter(|_| self.is_new_select(own));
        let at = state.position.first.block;
        let is_ahead = self.survey.images[at] < own.slot
            && !path.is_behind
            && !path.is_at_header
            && (!path.is_arriving || self.pair.first.blocks[at].edges.len() > 1);
        flag.filter(|_| is_ahead).is_some_and(|flag| {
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

    pub(super) fn hint_for_first(&mut self, path: &mut Path, own: &Instruction) -> Option<usize> {
        if self.pair.opcode(own) == Opcode::Freeze {
            self.follow(path, Effort::Diagrams, false);
            self.pick(path, own)
        } else if self.pair.vocabulary.operations[own.operation].has_latitude() {
            self.execution(path, own)
        } else {
            None
        }
    }

    /// The oldest pick of the second version that the first has not used. Or else the newest, unless the second is about to pick again.
    fn pick(&mut self, path: &Path, own: &Instruction) -> Option<usize> {
        let state = self.checker.goal(path.goal).clone();
        let operand = self.checker.value(&state.values, own.arguments[0]);
        let mut fitting: Vec<usize> = (0..state.picks.len()).filter(|&at| state.picks[at].is_taken).collect();
        fitting.retain(|&at| self.checker.terms().are_same(&state.facts, state.picks[at].operand, operand));
        let upcoming = &self.pair.second.blocks[state.position.second.block].code[state.position.second.index..];
        let is_behind = upcoming.iter().any(|own| self.pair.opcode(own) == Opcode::Freeze);
        fitting.iter().find(|&&at| !state.picks[at].is_matched).or(fitting.last().filter(|_| !is_behind)).copied()
    }

    /// An execution by the second version whose result the first does not hold yet, or else its newest.
    fn execution(&mut self, path: &mut Path, own: &Instruction) -> Option<usize> {
        let arguments = self.checker.arguments(&self.checker.goal(path.goal).clone().values, own);
        self.checker.executions(own, &arguments).first()?;
        self.follow(path, Effort::Diagrams, false);
        let (state, second) = (self.checker.goal(path.goal).clone(), &self.pair.second);
        let known = self.checker.executions(own, &arguments).to_vec();
        let is_kin = |at: usize| self.survey.families[known[at].slot] == self.survey.families[own.slot];
        let others = (0..known.len()).filter(|&at| known[at].slot != own.slot && is_kin(at));
        let (mut theirs, ours): (Vec<usize>, Vec<usize>) =
            others.partition(|&at| second.slots.contains(&known[at].slot));
        let is_held = |at: &usize| state.values.get(known[*at].slot) == known[*at].result;
        theirs.retain(is_held);
        theirs.sort_by_key(|&at| known[at].slot);
        let upcoming = &second.blocks[state.position.second.block].code[state.position.second.index..];
        let newest = theirs.last().copied().filter(|_| upcoming.iter().all(|theirs| theirs.operation != own.operation));
        theirs.retain(|&at| !ours.iter().any(|own| is_held(own) && known[*own].result == known[at].result));
        // Those of a peeled trip are of no use in the loop.
        let start =
            second.loops.innermost[state.position.second.block].map_or(0, |header| second.blocks[header].slots.start);
        if theirs.iter().any(|&at| known[at].slot >= start) {
            theirs.retain(|&at| known[at].slot >= start);
        }
        let model = |at: usize| self.survey.origins.models.get(&second.instruction(known[at].slot)?.at?).copied();
        if theirs.iter().any(|&at| model(at) == own.at) {
            theirs.retain(|&at| model(at) == own.at);
            // Of two copies on one path, the earlier may have been speculated for another path.
            if self.care == Care::Literal {
                return theirs.last().copied();
            }
        }
        // If the second version has run ahead, it has also done those of other paths.
        let passed = |slots: std::ops::Range<usize>| {
            (0..known.len()).filter(|at| slots.contains(&known[*at].slot) && is_kin(*at) && !is_held(at)).count()
        };
        let their_end = theirs.first().map_or(0, |&at| known[at].slot);
        let skipped = passed(second.slots.end..own.slot).saturating_sub(passed(0..their_end));
        theirs.get(skipped).or(theirs.last()).copied().or(newest)
    }
}
