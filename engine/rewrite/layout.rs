//! Orders the final blocks by the scores of the `layout` rules, and asks the `elide` rules which jumps can go and
//! the `weigh` rules for branch weights.

use super::evaluate::Scope;
use super::saturate::{Misrule, Round};
use crate::engine::builtins::EdgeFacts;
use crate::engine::graph::matching::Sight;
use crate::engine::leaves::{Leaves, Traits};
use crate::engine::term::Val;
use crate::engine::trace::{Fate, Stop};
use crate::frontend::cfg::{Cfg, PerBlock, per_block};
use crate::frontend::dsl::RuleId;
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::{BlockId, Body, Edge, Exit};

#[derive(Default)]
pub struct Layout {
    /// `None` if the order that the blocks have is as good.
    pub order: Option<Vec<BlockId>>,
    /// The blocks, by their old numbers, whose jump leads to the next block and need not be written.
    pub falls: PerBlock<bool>,
    /// The branches that get weights, with those and a rule that gave one.
    pub weights: Vec<(BlockId, [u32; 2], RuleId)>,
}

fn edge_facts(body: &Body, cfg: &Cfg, leaves: &Leaves<'_, '_>) -> Vec<EdgeFacts> {
    let (analysis, trips) = (leaves.analysis, leaves.weights.price(Price::Trips));
    let depth = |block: BlockId| analysis.nesting.depth(block);
    let (mut edges, mut frequencies) = (Vec::new(), per_block(body, 0.0));
    frequencies[BlockId::ENTRY] = 1.0;
    for &from in &cfg.order {
        let terminator = &body.blocks[from].terminator;
        let profiled = |edge: &Edge| {
            if edge.cases.is_empty() {
                edge.weight.map(f64::from)
            } else {
                edge.cases.iter().map(|case| case.weight.map(f64::from)).sum()
            }
        };
        let weight = |edge: &Edge| profiled(edge).map_or(leaves.odds(from, edge.to) + 1e-9, |weight| weight + 0.01);
        let (total, is_header): (f64, _) =
            (terminator.edges.iter().map(weight).sum(), cfg.latches(from).next().is_some());
        let own: f64 = f64::min(frequencies[from] * if is_header { trips } else { 1.0 }, 1e30);
        // A block that was split for its tokens has its branch in its last piece.
        let last_piece = std::iter::successors(Some(from), |&piece| {
            analysis.body.blocks[piece].successors().find(|&next| next >= analysis.first_piece)
        });
        let is_divergent = last_piece.last().is_some_and(|piece| analysis.is_divergent(piece));
        for (index, edge) in terminator.edges.iter().enumerate() {
            let frequency = own * weight(edge) / total;
            frequencies[edge.to] += frequency;
            edges.push(EdgeFacts {
                from,
                to: edge.to,
                frequency,
                traits: Traits::JUMP.when(terminator.exit == Exit::Jump)
                    | Traits::BACKWARD.when(cfg.rank[edge.to] <= cfg.rank[from])
                    | Traits::TAKEN.when(index == 0 && matches!(terminator.exit, Exit::Branch(_)))
                    | Traits::DIVERGENT.when(is_divergent)
                    | Traits::EXIT.when(depth(edge.to) < depth(from)),
            });
        }
    }
    edges
}

impl Round<'_, '_> {
    fn ask(&mut self, id: RuleId, edge: usize) -> Option<Val> {
        let equation = &self.program().rules[id].equation;
        self.scope = Scope::OPTIONAL;
        self.first_match(equation, (Val::leaf(edge as u32), None), &[], Sight::Equal, |round, found| {
            let answer = round.result(equation, found.frame);
            if answer == Err(Stop::OutOfSteps) {
                round.builder.misrule.get_or_insert(Misrule::Undecided(id));
            }
            round.note(found.frame, |tracer, moment| match answer {
                Ok(_) => {
                    tracer.note_answer(moment, id, Fate::Applied);
                    tracer.trace.counts(id).uses += 1;
                }
                Err(stop) => tracer.note_stop(moment, id, stop),
            });
            answer.ok()
        })
    }

    /// Joins blocks into chains along the edges with the highest scores. A chain starts after its dominators.
    pub fn lay_out(&mut self) -> Layout {
        let (book, analysis) = (self.context.book, self.context.leaves.analysis);
        let body = analysis.whole();
        let own_cfg = (body.blocks.len() < analysis.body.blocks.len()).then(|| Cfg::new(body));
        let cfg = own_cfg.as_ref().unwrap_or(&analysis.cfg);
        self.context.edges = edge_facts(body, cfg, &self.context.leaves);
        let count = self.context.edges.len();
        let score =
            |edge: usize| book.layouts.iter().filter_map(|&rule| self.ask(rule, edge)).map(f64::from).sum::<f64>();
        let scores: Vec<f64> = (0..count).map(score).collect();

        let mut ranked: Vec<usize> = (0..count)
            .filter(|&edge| scores[edge] > 0.0 && !self.context.edges[edge].traits.contains(Traits::BACKWARD))
            .collect();
        let is_in_place = |edge: &EdgeFacts| edge.to == edge.from + 1;
        ranked.sort_by(|&a, &b| {
            scores[b]
                .total_cmp(&scores[a])
                .then(is_in_place(&self.context.edges[b]).cmp(&is_in_place(&self.context.edges[a])))
        });
        let (mut next, mut follows, mut gain) = (per_block(body, None), per_block(body, false), 0.0);
        for &edge in &ranked {
            let EdgeFacts { from, to, .. } = self.context.edges[edge];
            if next[from].is_none() && !follows[to] {
                (next[from], follows[to]) = (Some(to), true);
                gain += scores[edge];
            }
        }
        let present: f64 =
            ranked.iter().filter(|&&edge| is_in_place(&self.context.edges[edge])).map(|&edge| scores[edge]).sum();
        let order = (gain > present * (1.0 + 1e-9)).then(|| {
            let chains = cfg
                .order
                .iter()
                .filter(|&&block| !follows[block])
                .flat_map(|&head| std::iter::successors(Some(head), |&block| next[block]));
            chains.chain(body.blocks.indices().filter(|&block| !cfg.is_reachable(block))).collect::<Vec<BlockId>>()
        });

        debug_assert!(
            order.as_ref().is_none_or(|order| order.len() == body.blocks.len()),
            "each block is in one chain"
        );
        let mut falls = per_block(body, false);
        for edge in 0..count {
            let EdgeFacts { from, to, traits, .. } = self.context.edges[edge];
            let is_next = if order.is_some() { next[from] == Some(to) } else { to == from + 1 };
            falls[from] |= traits.contains(Traits::JUMP)
                && is_next
                && book.elisions.iter().any(|&rule| self.ask(rule, edge).is_some());
        }
        Layout { order, falls, weights: self.weigh(body) }
    }

    /// An edge for which no rule has a weight gets 1.
    fn weigh(&mut self, body: &Body) -> Vec<(BlockId, [u32; 2], RuleId)> {
        let (book, mut weighed) = (self.context.book, Vec::new());
        for first in 0..self.context.edges.len() {
            let EdgeFacts { from, traits, .. } = self.context.edges[first];
            if !traits.contains(Traits::TAKEN) || body.blocks[from].terminator.edges[0].weight.is_some() {
                continue;
            }
            let answers = [first, first + 1]
                .map(|edge| book.weighings.iter().find_map(|&rule| Some((rule, self.ask(rule, edge)?))));
            let weights = answers.map(|answer| answer.map_or(1, |(_, weight)| f64::from(weight) as u32));
            weighed.extend(answers[0].or(answers[1]).map(|(rule, _)| (from, weights, rule)));
        }
        weighed
    }
}
