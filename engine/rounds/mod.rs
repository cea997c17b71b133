//! Optimises one function, round after round, and keeps the cheapest legal body.
//!
//! The cost of a term only estimates the phis, and structuring can make a branch divergent. So each round's
//! result is analysed and measured anew. A function that is not legal is first simplified with no regard for the
//! `forbid`s, then repaired, and then polished within them.

mod audit;
pub mod measure;
mod schedule;

use std::borrow::Cow;

use self::audit::audit;
use self::measure::{Illegal, first_analysis, measure_term};
use self::schedule::{Progress, schedule};
use super::analysis::Analysis;
use super::carriers::{self, Uncarried};
use super::cost::Cost;
use super::emit::{Flaw, emit};
use super::leaves::Leaves;
use super::rewrite::{Layout, Misrule, Mode, Round};
use super::rulebook::{Rulebook, Strategy};
use super::size::Size;
use super::term::import::{Tree, import};
use super::trace::{Fate, Trace};
use crate::frontend::cfg::uniformity::{Joins, Model};
use crate::frontend::cfg::validate::Violation;
use crate::frontend::cfg::{Cfg, PerBlock, Tokens};
use crate::frontend::dsl::RuleId;
use crate::frontend::ir::{BlockId, Body, Effects, Function, LoopIdentity, Name, Opcode, Shape, SiteId, TypeId, Value};

/// What the caller wants to see of the rounds, and how it limits them.
#[derive(Default)]
pub struct Watch {
    pub trace: Option<Trace>,
    /// Puts a debug record without text into each block of the input, to show where the block's contents end up.
    pub marks_blocks: bool,
    /// How many more optional rewrites are allowed.
    pub quota: Option<usize>,
    /// The last optional rewrite, and the input block where it happened.
    pub last_rewrite: Option<(RuleId, Option<BlockId>)>,
    /// Checks every round's result, to find the round that went wrong.
    audits_rounds: bool,
}

impl Watch {
    pub fn new(trace: Option<Trace>, quota: Option<usize>) -> Self {
        Watch { trace, quota, ..Watch::default() }
    }
}

#[derive(Clone, Debug)]
pub enum Refusal {
    Illegal(Illegal),
    Uncarried(Uncarried),
    Misrule(Misrule),
    /// The result failed the audit. The rules are those of the first round that fails it.
    Wrong {
        at: Option<u32>,
        message: String,
        rules: Vec<RuleId>,
    },
}

#[derive(Default)]
pub struct Optimised {
    /// `None` if the function stays as it is.
    pub body: Option<Body>,
    /// Per block of the result: its jump need not be written.
    pub falls: PerBlock<bool>,
    /// One entry for each rewrite that the result rests on.
    pub used: Vec<RuleId>,
    pub nodes: usize,
    pub rounds: usize,
    /// It hit its budget, and this rule had made the most rewrites.
    pub over_budget: Option<Option<RuleId>>,
}

struct Candidate<'b> {
    analysis: Analysis<'b>,
    cost: Cost,
    /// How many rewrites and rounds led to it.
    used: usize,
    round: usize,
}

/// Gives the input what follows it through every round: loop identities, idle code, and the marks for `why`.
fn annotate(function: &mut Function<'_>, cfg: &Cfg, marks_blocks: bool) {
    let (pool, body) = (&mut function.pool, &mut function.body);
    for &header in cfg.order.iter().filter(|&&header| cfg.latches(header).next().is_some()) {
        let mut sites = cfg.latches(header).map(|(latch, _)| body.blocks[latch].terminator.site);
        let latch =
            sites.next().filter(|&first| sites.all(|site| pool.sites[site].loop_node == pool.sites[first].loop_node));
        body.blocks[header].heads = Some(LoopIdentity {
            header,
            latch: latch.unwrap_or(SiteId::NONE),
            latches: cfg.latches(header).count() as u32,
        });
    }
    let uses = crate::frontend::cfg::live_uses(body, pool, cfg, false);
    for (value, uses) in body.values.iter_mut().zip(uses) {
        value.idle = uses == 0 && !pool.shapes[value.shape].effects.contains(Effects::DEBUG);
    }
    pool.keeps_origins = marks_blocks;
    if marks_blocks {
        let shape = pool
            .shapes
            .push(Shape { effects: Effects::DEBUG | Effects::TRACER, ..Shape::new(Opcode::DebugRecord, TypeId::VOID) });
        for (id, block) in body.blocks.iter_mut_enumerated() {
            block.code.insert(0, body.values.push(Value::new(shape, TypeId::VOID, Name::Number(id.raw()), &[])));
        }
    }
}

/// `cfg` is that of the function's body, which has been validated.
pub fn optimise(
    book: &Rulebook,
    function: &mut Function<'_>,
    cfg: Cfg,
    model: Model,
    watch: &mut Watch,
) -> Result<Optimised, Refusal> {
    annotate(function, &cfg, watch.marks_blocks);
    let (input, quota) = (std::mem::take(&mut function.body), watch.quota);
    let mut outcome = Rounds { book, function, input: &input, model, watch, result: Optimised::default() }.run(cfg);
    if let Err(Refusal::Wrong { .. }) = outcome {
        let watch = &mut Watch { audits_rounds: true, quota, ..Watch::default() };
        outcome = Rounds { book, function, input: &input, model, watch, result: Optimised::default() }
            .run(Cfg::new(&input))
            .and(outcome);
    }
    function.body = input;
    outcome
}

struct Rounds<'b, 'a> {
    book: &'b Rulebook,
    function: &'b mut Function<'a>,
    input: &'b Body,
    model: Model,
    watch: &'b mut Watch,
    result: Optimised,
}

impl<'b> Rounds<'b, '_> {
    fn run(mut self, cfg: Cfg) -> Result<Optimised, Refusal> {
        let book = self.book;
        let optional = book.has_optional_rules() && !self.function.is_optnone;
        let mut analysis = first_analysis(book, self.function, self.input, cfg, self.model);
        let (mut best, mut progress): (Option<Candidate<'b>>, _) = (None, Progress::default());
        // While a function is being prepared, it is taken to stay illegal.
        let mut preparing: Option<(Cost, Option<Illegal>)> = None;
        // With the target's own weights, a legal input never grows. So a second run never undoes the first.
        let mut most_instructions = usize::MAX;
        let (cost, illegal) = loop {
            let mut round = Round::new(book, Leaves::new(&mut self.function.pool, &analysis));
            let tree = import(&mut round.context.leaves);
            let was_preparing = preparing.is_some();
            let (cost, illegal) =
                preparing.take().unwrap_or_else(|| measure_term(&mut round, &tree, book.has_forbids()));
            let instructions = || Size::of(round.context.leaves.pool, analysis.whole()).instructions;
            if illegal.is_none() && self.result.rounds == 0 && book.has_plain_cost() {
                most_instructions = instructions();
            }
            let is_cheaper = |best: &Candidate<'_>| {
                cost.total(&book.weights) + 1e-6 < best.cost.total(&book.weights) && instructions() <= most_instructions
                    || matches!(book.strategy, Strategy::Force(_))
            };
            let is_best = illegal.is_none() && best.as_ref().is_none_or(is_cheaper);
            let mode =
                progress.next(book, optional, illegal.as_ref(), is_best).filter(|_| self.function.frozen.is_none());
            let (used, rounds) = (self.result.used.len(), self.watch.trace.as_ref().map_or(0, |trace| trace.round));
            let next = match mode {
                Some(mode) if mode.required && analysis.has_hidden_regions() => {
                    drop(round);
                    analysis.nest(&self.function.pool, Tokens::OpenScopes);
                    let mut round = Round::new(book, Leaves::new(&mut self.function.pool, &analysis));
                    let tree = import(&mut round.context.leaves);
                    saturate_and_emit(round, &tree, mode, self.watch, &mut self.result)?
                }
                Some(mode) => saturate_and_emit(round, &tree, mode, self.watch, &mut self.result)?,
                None => {
                    drop(round);
                    None
                }
            };
            // An optional round that needs an impossible phi is dropped. A repair cannot be.
            let next = match next.as_ref().and_then(|body| carriers::find(&self.function.pool, self.input, body)) {
                Some(value) if mode.is_some_and(|mode| mode.required || mode.lowering) => {
                    return Err(Refusal::Uncarried(value));
                }
                Some(_) => {
                    self.result.used.truncate(used);
                    self.watch.trace.iter_mut().for_each(|trace| trace.discard(rounds, &Fate::Uncarried));
                    None
                }
                None => next,
            };
            let is_preparing = mode.is_some_and(|mode| illegal.is_some() && !mode.required && !mode.lowering);
            preparing = is_preparing.then(|| (cost, illegal.clone()));
            progress.is_prepared |= is_preparing && next.is_none();
            if let Some(body) = next.as_ref().filter(|_| self.watch.audits_rounds) {
                self.audit(body, used)?;
            }
            let Some(body) = next else {
                if is_best {
                    best = Some(Candidate { analysis, cost, used, round: rounds });
                } else if is_preparing || was_preparing {
                    analysis.nest(&self.function.pool, Tokens::ExtendLoops);
                    continue;
                }
                break (cost, illegal);
            };
            let cfg = Cfg::new(&body);
            let measured = std::mem::replace(
                &mut analysis,
                Analysis::new(self.function, Cow::Owned(body), cfg, self.model, Joins::Exact),
            );
            if is_best {
                best = Some(Candidate { analysis: measured, cost, used, round: rounds });
            }
        };
        match (best, illegal) {
            (Some(best), illegal) => {
                let fate = illegal.map_or(Fate::Dearer { offered: cost, chosen: best.cost }, |illegal| {
                    Fate::Forbidden(illegal.forbid)
                });
                self.finish(best, &fate)
            }
            (None, Some(illegal)) => Err(Refusal::Illegal(illegal)),
            (None, None) => unreachable!("the first legal body is the best so far"),
        }
    }

    fn audit(&self, body: &Body, first_rule: usize) -> Result<(), Refusal> {
        audit(self.function, self.input, body, self.book.target.requires_structured_cfg).map_err(
            |Violation { at, message }| {
                let mut rules = self.result.used[first_rule..].to_vec();
                rules.sort_unstable();
                rules.dedup();
                Refusal::Wrong { at, message, rules }
            },
        )
    }

    fn finish(mut self, best: Candidate<'b>, later_rounds: &Fate) -> Result<Optimised, Refusal> {
        self.result.used.truncate(best.used);
        if let Some(trace) = &mut self.watch.trace {
            trace.discard(best.round, later_rounds);
            self.result.used.iter().for_each(|&rule| trace.counts(rule).uses += 1);
        }
        if best.used > 0 {
            self.audit(best.analysis.whole(), 0)?;
        }
        let may_move = self.function.frozen.is_none() && !self.function.is_optnone;
        let layout = (may_move && self.book.layouts.len() + self.book.elisions.len() + self.book.weighings.len() > 0)
            .then(|| {
                let mut round = Round::new(self.book, Leaves::new(&mut self.function.pool, &best.analysis));
                round.trace_into(self.watch.trace.as_mut());
                round.lay_out()
            });
        let Layout { order, falls, weights } = layout.unwrap_or_default();
        self.result.falls =
            order.as_ref().map_or_else(|| falls.clone(), |order| order.iter().map(|&block| falls[block]).collect());
        if best.used > 0 || order.is_some() || !weights.is_empty() {
            let body = self.result.body.insert(best.analysis.into_body().into_owned());
            for (block, weights, rule) in weights {
                body.blocks[block]
                    .terminator
                    .edges
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(edge, weight)| edge.weight = Some(weight));
                self.result.used.push(rule);
            }
            order.into_iter().for_each(|order| body.reorder(&order));
        }
        Ok(self.result)
    }
}

/// One round. `None` if extraction leaves the term as it is.
fn saturate_and_emit<'r>(
    mut round: Round<'r, '_>,
    tree: &Tree,
    mode: Mode,
    watch: &'r mut Watch,
    result: &mut Optimised,
) -> Result<Option<Body>, Refusal> {
    round.trace_into(watch.trace.as_mut());
    round.builder.quota = watch.quota.unwrap_or(usize::MAX);
    let book = round.context.book;
    let root = round.run(tree, mode, book.budget.unwrap_or(schedule(book.effort).growth * tree.len() + 1000));
    let mut rules = if mode.optional { round.simplify_values() } else { Vec::new() };
    let (saturation, graph, extractor) = (&round.builder, &round.context.graph, round.context.extractor());
    watch.quota = watch.quota.map(|_| saturation.quota);
    watch.last_rewrite = saturation.last_rewrite.or(watch.last_rewrite);
    if let Some(misrule) = saturation.misrule {
        return Err(Refusal::Misrule(misrule));
    }
    result.nodes = result.nodes.max(graph.len());
    result.rounds += 1;
    if saturation.over_budget {
        result.over_budget.get_or_insert_with(|| extractor.busiest_rule());
    }
    let used = extractor.used_applications(root);
    rules.extend(used.iter().map(|&index| graph.applications[index as usize].rule));
    if let Some(tracer) = &mut round.tracer {
        tracer.trace.settle(&used);
    }
    let Some(&blamed) = rules.last() else { return Ok(None) };
    result.used.extend(&rules);
    // A term can share its subterms, so a small e-graph may stand for an enormous function.
    if graph.facts(root).cost.blocks as usize > 200 * tree.len() + 100_000 {
        return Err(Refusal::Misrule(Misrule::Endless(blamed)));
    }
    emit(&mut round.context.leaves, &round.context.graph, root).map(Some).map_err(|flaw| match flaw {
        Flaw::EscapingLabel => Refusal::Misrule(Misrule::EscapingLabel(blamed)),
        Flaw::LostDefinition(name) => {
            let message =
                format!("`%{}` is still used, but its definition is gone", name.plain(round.context.leaves.pool));
            rules.sort_unstable();
            rules.dedup();
            Refusal::Wrong { at: None, message, rules }
        }
    })
}
