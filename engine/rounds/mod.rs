//! Optimises one function: every candidate is repaired and measured, and the cheapest one is kept.
//!
//! ```text
//! best = repair(input)
//! draft = input
//! repeat: draft = saturate(draft);   keep repair(draft) if it measures cheaper
//! repeat: keep repair(saturate(best), within the forbids) if it measures cheaper
//! ```
//!
//! A *draft* ignores the `forbid`s, since the flow blocks of a repair hide the shapes that most rules look for. The cost of a term
//! only estimates what the repair and emit will make of it, which is why each result is analysed and measured anew.

mod audit;
mod bets;
mod flow;
pub mod measure;
mod outcome;
mod round;
mod schedule;

use std::borrow::Cow;
use std::rc::Rc;

use self::audit::{Demand, audit, untied};
use self::measure::{Illegal, first_analysis, measure_term};
pub use self::outcome::{Optimised, Refusal, Unfit, Wager, Watch};
use self::round::saturate_and_emit;
use self::schedule::{FREE_COPIES, Schedule, schedule};
use super::analysis::Analysis;
use super::carriers;
use super::cost::Cost;
pub use super::rewrite::Offer;
use super::rewrite::{Betting, Layout, Misrule, Mode, Round};
use super::rulebook::{Rulebook, Strategy};
use super::size::Size;
use super::term::import::import;
use super::trace::Fate;
use crate::frontend::cfg::ties::Turns;
use crate::frontend::cfg::uniformity::{Joins, Model};
use crate::frontend::cfg::validate::Violation;
use crate::frontend::cfg::{Cfg, Constructs, scalars};
use crate::frontend::dsl::RuleId;
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::{Body, Effects, Function, LoopIdentity, Name, Opcode, Shape, SiteId, TypeId, Value};

#[derive(Clone)]
struct Version<'b> {
    analysis: Rc<Analysis<'b>>,
    /// The rewrites that have led to it, and the rounds of the trace in which they were made.
    used: Vec<RuleId>,
    rounds: Vec<usize>,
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
            is_remade: false,
        });
    }
    let uses = crate::frontend::cfg::live_uses(body, pool, cfg, false);
    for (value, uses) in body.values.iter_mut().zip(uses) {
        value.idle = uses == 0 && !pool.shapes[value.shape].effects.contains(Effects::DEBUG);
    }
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
    let mut run = |watch: &mut Watch, cfg: Cfg, keeps_turns: bool| {
        let (schedule, result, losers) = (schedule(book.effort), Optimised::default(), Vec::new());
        let turns = keeps_turns.then(|| Turns::of(&function.pool, &input, &cfg)).flatten();
        // The repair runs joins in the order of the graph.
        let cfg = if turns.is_some() { Cfg::ordered(&input, true) } else { cfg };
        Rounds { book, schedule, function, input: &input, turns, model, watch, result, misrule: None, losers }.run(cfg)
    };
    let (keeps_turns, trace) = (book.target.reconverges_by_loop_nest, watch.trace.clone());
    let mut outcome = run(watch, cfg, keeps_turns);
    if let Err(Refusal::Unfit(Unfit::Untied(..))) = outcome
        && keeps_turns
        && watch.may_reorder
        && watch.wagers.is_empty()
    {
        (watch.trace, watch.quota) = (trace, quota);
        outcome = run(watch, Cfg::new(&input), false).map(|result| Optimised { is_reordered: true, ..result });
    } else if let Err(Refusal::Wrong { .. }) = outcome {
        let (wagers, barred) = (watch.wagers.clone(), watch.barred.clone());
        let mut watch = Watch { audits_rounds: true, quota, wagers, barred, ..Watch::default() };
        outcome = run(&mut watch, Cfg::new(&input), keeps_turns).and(outcome);
    }
    function.body = input;
    outcome
}

struct Rounds<'b, 'a> {
    book: &'b Rulebook,
    schedule: Schedule,
    function: &'b mut Function<'a>,
    input: &'b Body,
    turns: Option<Turns>,
    model: Model,
    watch: &'b mut Watch,
    result: Optimised,
    /// A fault of a rule that showed while a body was measured.
    misrule: Option<Misrule>,
    /// The rounds of the trace whose optional rules have given a candidate that was not kept, and why.
    losers: Vec<(usize, Fate)>,
}

impl<'b> Rounds<'b, '_> {
    fn run(mut self, cfg: Cfg) -> Result<Optimised, Refusal> {
        let analysis = Rc::new(first_analysis(self.book, self.function, self.input, cfg, self.model));
        let input = self.bet(Version { analysis, used: Vec::new(), rounds: Vec::new() })?;
        let best = self.cheapest(input)?;
        self.finish(best)
    }

    /// The cost of a body as it stands, and what is forbidden in it.
    fn measure(&mut self, analysis: &Analysis<'_>) -> (Cost, Option<Illegal>) {
        let mut round = Round::new(self.book, &mut self.function.pool, analysis);
        let tree = import(&mut round.context.leaves);
        let measured = measure_term(&mut round, &tree, self.book.has_forbids());
        self.misrule = self.misrule.or(round.builder.misrule);
        measured
    }

    /// One import, saturation and emit. `None` if nothing changes, or if an optional round's result is of no use.
    fn round(&mut self, version: &Version<'b>, mode: Mode) -> Result<Option<Version<'b>>, Refusal> {
        self.misrule.map_or(Ok(()), |misrule| Err(Refusal::Misrule(misrule)))?;
        let (number, room) = (self.trace_round(), self.room(version.analysis.whole()));
        let with_regions = mode.required.then(|| version.analysis.with_regions(&self.function.pool)).flatten();
        let mut round =
            Round::new(self.book, &mut self.function.pool, with_regions.as_ref().unwrap_or(&version.analysis));
        let tree = import(&mut round.context.leaves);
        round.builder.room = room;
        let Some((body, used)) = saturate_and_emit(round, &tree, mode, self.watch, &mut self.result)? else {
            return Ok(None);
        };
        let is_strict = used.iter().any(|&rule| self.book.is_bold(rule)) && !mode.is_wary;
        let demand = if is_strict { Demand::AllLoops } else { Demand::All };
        // A rule that is forced is being tested, so what it breaks is an error of the audit.
        let is_checked =
            (mode.optional || mode.betting != Betting::No) && !matches!(self.book.strategy, Strategy::Force(_));
        match self.analyse(body, is_checked.then_some((&*version.analysis, demand))) {
            Ok(analysis) => {
                if self.watch.audits_rounds {
                    self.audit(analysis.whole(), &used)?;
                }
                let rounds = [&version.rounds[..], &[number]].concat();
                Ok(Some(Version { analysis: Rc::new(analysis), used: [&version.used[..], &used].concat(), rounds }))
            }
            Err(unfit) if mode.required && mode.betting == Betting::No || mode.lowering => Err(Refusal::Unfit(unfit)),
            Err(unfit) => {
                self.losers.push((number, Fate::Dropped(unfit.reason())));
                match unfit {
                    Unfit::Untied(..) if is_strict => self.round(version, Mode { is_wary: true, ..mode }),
                    _ => Ok(None),
                }
            }
        }
    }

    fn trace_round(&self) -> usize {
        self.watch.trace.as_ref().map_or(0, |trace| trace.round)
    }

    /// How much more a body may grow by copies of loops.
    fn room(&self, body: &Body) -> f64 {
        let [input, now] = [self.input, body].map(|body| Size::of(&self.function.pool, body).instructions as f64);
        (input * self.book.weights.price(Price::Copies)).max(FREE_COPIES) - (now - input).max(0.0)
    }

    /// The analysis of a round's result, unless the wave or the module's consumer would not take that.
    fn analyse(&self, body: Body, earlier: Option<(&Analysis<'_>, Demand)>) -> Result<Analysis<'b>, Unfit> {
        let (pool, cfg) = (&self.function.pool, Cfg::ordered(&body, self.turns.is_some()));
        let moved = earlier.and_then(|(old, demand)| untied(pool, (&old.body, &old.cfg), (&body, &cfg), demand));
        let late = || self.turns.as_ref()?.overtaken(pool, &body, &cfg);
        let late = || Some((late()?, "lanes may wait for an instruction that would now run after them"));
        moved.or_else(late).map_or(Ok(()), |(at, flaw)| Err(Unfit::Untied(at, flaw)))?;
        carriers::find(pool, self.input, &body).map_or(Ok(()), |value| Err(Unfit::Uncarried(value)))?;
        body.is_structured.then(|| Constructs::new(&body, &cfg)).transpose().map_err(Unfit::Unstructured)?;
        let analysis = Analysis::new(self.function, Cow::Owned(body), cfg, self.model, Joins::Exact);
        let divergent = scalars::broken(pool, &analysis.body, analysis.natural(), &analysis.uniformity);
        divergent
            .map(|user| pool.shapes[analysis.body.values[user].shape].at)
            .map_or(Ok(analysis), |at| Err(Unfit::Divergent(at)))
    }

    fn audit(&self, body: &Body, used: &[RuleId]) -> Result<(), Refusal> {
        audit(self.function, self.input, body, self.book.target.requires_structured_cfg).map_err(
            |Violation { at, message }| {
                let mut rules = used.to_vec();
                rules.sort_unstable();
                rules.dedup();
                Refusal::Wrong { at, message, rules }
            },
        )
    }

    fn finish(mut self, best: Version<'b>) -> Result<Optimised, Refusal> {
        self.misrule.map_or(Ok(()), |misrule| Err(Refusal::Misrule(misrule)))?;
        let is_changed = !best.used.is_empty();
        self.result.used = best.used;
        if let Some(trace) = &mut self.watch.trace {
            trace.keep(&best.rounds, &self.losers);
            self.result.used.iter().for_each(|&rule| trace.counts(rule).uses += 1);
        }
        if is_changed {
            self.audit(best.analysis.whole(), &self.result.used)?;
        }
        let may_move = self.function.frozen.is_none() && !self.function.is_optnone;
        let layout = (may_move && self.book.layouts.len() + self.book.elisions.len() + self.book.weighings.len() > 0)
            .then(|| {
                let mut round = Round::new(self.book, &mut self.function.pool, &best.analysis);
                round.trace_into(self.watch.trace.as_mut());
                let layout = round.lay_out();
                round.builder.misrule.map_or(Ok(layout), |misrule| Err(Refusal::Misrule(misrule)))
            });
        let Layout { order, falls, weights } = layout.transpose()?.unwrap_or_default();
        self.result.falls =
            order.as_ref().map_or_else(|| falls.clone(), |order| order.iter().map(|&block| falls[block]).collect());
        if is_changed || order.is_some() || !weights.is_empty() {
            let body = self.result.body.insert(best.analysis.whole().clone());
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
