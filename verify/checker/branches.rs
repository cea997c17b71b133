//! The rules `fork` and `decide`: a version takes an edge.

use super::{Checker, Misfit, Outcome, Point, Side, State};
use crate::verify::integers;
use crate::verify::logic::{Arguments, Effort, Formula, Term};
use crate::verify::program::{Block, Edge, Exit};
use crate::verify::vocabulary::{Literal, Sort};

/// With more edges than this still possible, only the diagrams are asked which one is taken.
const FEW_EDGES: usize = 8;

impl<'p> Checker<'p> {
    /// The block at whose end a version stands.
    fn finished_block(&self, state: &State, side: Side) -> Result<&'p Block, Misfit> {
        let Point { block, index } = *state.position.clone().of(side);
        Some(&self.program(side).blocks[block])
            .filter(|block| index == block.code.len() && !block.edges.is_empty())
            .ok_or("no branch comes next")
    }

    /// When each edge of a block is taken.
    pub fn conditions(&mut self, state: &State, block: &Block) -> Vec<Formula> {
        let Exit::Switch(key, sort) = block.exit else { return vec![Formula::TRUE; block.edges.len()] };
        let key = self.value(&state.values, key);
        if sort == Sort::BOOL && self.terms.info(key).sort == sort && block.is_branch(self.pair) {
            return self.terms.truth(key).into_iter().rev().collect();
        }
        let value = |case: &u32| {
            if let Literal::Bits(bits) = self.pair.vocabulary.constants[*case].literal { Some(bits) } else { None }
        };
        let cases: Option<Vec<Vec<u64>>> =
            block.edges.iter().map(|edge| edge.cases.iter().map(value).collect()).collect();
        let (Some(bits), Some(cases), true) = (sort.bits(), cases, self.terms.info(key).sort == sort) else {
            return self.terms.paths(block.edges.len());
        };
        self.terms.formulas.spend(cases.len());
        let mut listed = cases.concat();
        listed.sort_unstable();
        let mut rest =
            integers::pieces(&listed.iter().flat_map(|&case| [case, case.wrapping_add(1)]).collect::<Vec<_>>(), bits);
        rest.retain(|piece| listed.binary_search(&piece.0).is_err());
        let arms = cases[..cases.len() - 1].iter().map(|own| own.iter().map(|&case| (case, case)).collect());
        arms.chain([rest]).map(|intervals| self.terms.among(key, intervals)).collect()
    }

    /// What a block branches on. A branch on `undef` is undefined, like one on poison.
    pub fn key(&mut self, state: &State, block: &Block) -> Term {
        if let Exit::Switch(key, _) = block.exit { self.value(&state.values, key) } else { Term::NONE }
    }

    fn take(&mut self, state: &mut State, side: Side, edge: &Edge) {
        let target = &self.program(side).blocks[edge.to];
        let arguments: Arguments = edge.arguments.iter().map(|&own| self.value(&state.values, own)).collect();
        target.phis.iter().zip(arguments).for_each(|(phi, term)| state.values.set(phi.0, term));
        let from = std::mem::replace(state.position.of(side), Point { block: edge.to, index: 0 }).block;
        state.moved[side as usize] = self.ledger.cuts.len();
        if side == Side::First {
            return;
        } else if edge.to > from {
            return self.start_count(state, edge.to);
        }
        self.start_era(state);
        self.check_promises(state, target);
    }

    /// The second version goes round the loop of `header`. The first has to be in a loop that promises as much.
    fn check_promises(&mut self, state: &State, header: &Block) {
        let (first, at) = (&self.pair.first, state.position.first.block);
        for promise in &header.promises {
            // If loops have been merged, a trip of an outer one is no longer what it was.
            let depth = if promise.is_of_trips && self.pair.is_reshaped { 1 } else { usize::MAX };
            if !first.loops.around(at).take(depth).any(|own| first.blocks[own].promises.contains(promise)) {
                let reason = format!("the loop of {} promises `{}`, and this one does not", header.name, promise.name);
                self.doubt(state, Formula::TRUE, "decide", reason);
            }
        }
    }

    pub(super) fn fork(&mut self, state: &mut State, side: Side, effort: Effort) -> Result<Outcome, Misfit> {
        let block = self.finished_block(state, side)?;
        if let Exit::Jump = block.exit {
            self.take(state, side, &block.edges[0]);
            return Ok(Outcome::Open);
        }
        let (key, conditions) = (self.key(state, block), self.conditions(state, block));
        let notes = self.terms.notes(key);
        let facts = notes.iter().fold(state.facts.clone(), |facts, &note| self.terms.thawed(&facts, note));
        let mut ways: Vec<(Formula, &Edge)> = conditions.iter().copied().zip(&block.edges).collect();
        let is_undefined = self.terms.is_never_steady(key);
        ways.retain(|way| !is_undefined && self.terms.is_possible(&facts, way.0, effort));
        if side == Side::Second {
            let has_one_way = ways.len() == 1 && !self.terms.info(key).is_torn && block.is_branch(self.pair);
            let is_steady = if has_one_way { Formula::TRUE } else { self.terms.steadiness(key) };
            // The edges of a key that is no integer are only told apart, so nothing says that one is taken.
            let (formulas, taken) = (&mut self.terms.formulas, if has_one_way { vec![ways[0].0] } else { conditions });
            let takes_one = taken.into_iter().fold(Formula::FALSE, |any, own| formulas.or(any, own));
            let is_defined = formulas.and(is_steady, takes_one);
            let breach = formulas.not(is_defined);
            if self.terms.is_possible(&state.facts, breach, effort) {
                let reason = format!("the second version may branch on poison or `undef` in {}", block.name);
                self.doubt(state, breach, "fork", reason);
            }
        }
        let mut states = Vec::new();
        for (condition, edge) in ways {
            let facts = self.terms.assume_with(&facts, condition, notes.clone());
            let mut next = State { facts, ..state.clone() };
            self.terms.formulas.spend(next.weight());
            self.take(&mut next, side, edge);
            states.push(next);
        }
        Ok(Outcome::Closed(states))
    }

    pub(super) fn decide(&mut self, state: &mut State, effort: Effort) -> Result<(), Misfit> {
        let block = self.finished_block(state, Side::Second)?;
        let edge = match block.exit {
            Exit::Switch(_, sort) => {
                let key = self.key(state, block);
                // A switch is undefined on several values even if they all take one edge.
                let is_sure =
                    if sort == Sort::BOOL { self.terms.faithfulness(key) } else { self.terms.steadiness(key) };
                let mut edges: Vec<_> = self.conditions(state, block).into_iter().zip(&block.edges).collect();
                edges.retain(|&(condition, _)| self.terms.is_possible(&state.facts, condition, Effort::Diagrams));
                let effort = if edges.len() > FEW_EDGES { Effort::Diagrams } else { effort };
                let taken =
                    edges.into_iter().find(|&(condition, _)| self.terms.entails(&state.facts, condition, effort));
                taken
                    .filter(|_| self.terms.entails(&state.facts, is_sure, effort))
                    .ok_or("the facts do not decide the branch")?
                    .1
            }
            _ => &block.edges[0],
        };
        self.take(state, Side::Second, edge);
        Ok(())
    }
}
