//! Optimises one function, round after round, and keeps the cheapest legal body.
//!
//! The cost of a term only estimates the phis, and structuring can make a branch divergent. So each round's
//! result is analysed and measured anew. A function that is not legal is first simplified with no regard for the
//! `forbid`s, then repaired, and then polished within them.

mod audit;
mod bets;
pub mod measure;
mod outcome;
mod round;
mod schedule;

use std::borrow::Cow;

use self::audit::{Demand, audit, untied};
use self::measure::{Illegal, first_analysis, measure_term};
pub use self::outcome::{Optimised, Refusal, Unfit, Wager, Watch};
use self::round::saturate_and_emit;
use self::schedule::{FREE_COPIES, LOWERINGS, REPAIRS, Schedule, schedule};
use super::analysis::Analysis;
use super::carriers;
use super::cost::Cost;
use super::leaves::Leaves;
pub use super::rewrite::Offer;
use super::rewrite::{Betting, Layout, Misrule, Mode, Round};
use super::rulebook::{Effort, Rulebook, Strategy};
use super::size::Size;
use super::term::import::import;
use super::trace::Fate;
use crate::frontend::cfg::ties::Turns;
use crate::frontend::cfg::uniformity::{Joins, Model};
use crate::frontend::cfg::validate::Violation;
use crate::frontend::cfg::{Cfg, Constructs, Tokens, scalars};
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::{Body, Effects, Function, LoopIdentity, Name, Opcode, Shape, SiteId, TypeId, Value};

struct Version<'b> {
    analysis: Analysis<'b>,
    /// How many rewrites and rounds led to it.
    used: usize,
    round: usize,
}

struct Legal<'b> {
    version: Version<'b>,
    cost: Cost,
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
    let mut run = |watch: &mut Watch, cfg: Cfg| {
        let (schedule, result) = (schedule(book.effort), Optimised::default());
        let turns = book.keeps_turns.then(|| Turns::of(&function.pool, &input, &cfg)).flatten();
        Rounds { book, schedule, function, input: &input, turns, model, watch, result, misrule: None }.run(cfg)
    };
    let mut outcome = run(watch, cfg);
    if let Err(Refusal::Wrong { .. }) = outcome {
        outcome = run(
            &mut Watch { audits_rounds: true, quota, wagers: watch.wagers.clone(), ..Watch::default() },
            Cfg::new(&input),
        )
        .and(outcome);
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
}

impl<'b> Rounds<'b, '_> {
    /// The schedule: take the bets; lower, prepare and repair an illegal function, and then polish it while that pays.
    fn run(mut self, cfg: Cfg) -> Result<Optimised, Refusal> {
        let analysis = first_analysis(self.book, self.function, self.input, cfg, self.model);
        let input = self.bet(Version { analysis, used: 0, round: 0 })?;
        let (legal, polishes) = match self.measure(&input.analysis) {
            (cost, None) => (Legal { version: input, cost }, self.schedule.optimise),
            (_, Some(illegal)) if self.function.frozen.is_some() => return Err(Refusal::Illegal(illegal)),
            (_, Some(illegal)) => {
                self.result.was_illegal = true;
                let (lowered, illegal) = self.lower(input, illegal)?;
                let prepared = if illegal.is_some() { self.prepare(lowered)? } else { lowered };
                let polishes = if illegal.is_some() { self.schedule.polish } else { self.schedule.optimise };
                (self.repair(prepared, illegal)?, polishes)
            }
        };
        let (best, later_rounds) = self.polish(legal, polishes)?;
        self.finish(best, &later_rounds)
    }

    fn has_optional_rules(&self) -> bool {
        self.book.has_optional_rules() && !self.function.is_optnone && self.function.frozen.is_none()
    }

    /// Applies the lowering rules, for as long as a `forbid` of their sets holds. Gives what is still forbidden.
    fn lower(&mut self, mut version: Version<'b>, illegal: Illegal) -> Result<(Version<'b>, Option<Illegal>), Refusal> {
        let mut illegal = Some(illegal);
        for _ in 0..LOWERINGS {
            let Some(fault) = illegal.take_if(|illegal| illegal.may_be_lowered) else { return Ok((version, illegal)) };
            version =
                self.round(&mut version, Mode { lowering: true, ..Mode::NONE })?.ok_or(Refusal::Illegal(fault))?;
            illegal = self.measure(&version.analysis).1;
        }
        illegal.map_or(Ok((version, None)), |illegal| Err(Refusal::Illegal(illegal)))
    }

    /// Applies the optional rules with no regard for the `forbid`s. That would lose the constructs of a structured body.
    fn prepare(&mut self, mut version: Version<'b>) -> Result<Version<'b>, Refusal> {
        let rounds = if self.has_optional_rules() && !self.input.is_structured { self.schedule.prepare } else { 0 };
        for count in 1..=2 * rounds {
            let earlier = version.used;
            let Some(next) = self.round(&mut version, Mode { optional: true, preparing: true, ..Mode::NONE })? else {
                break;
            };
            version = next;
            // No rule has seen into what was copied in this round, so that is worth a further one.
            let has_copied = self.result.used[earlier..].iter().any(|&rule| self.book.program().rules[rule].leaves_ssa);
            if count >= rounds && !(has_copied && self.schedule.follows_copies) {
                break;
            }
        }
        Ok(version)
    }

    /// Applies the required rules until the body is legal. If it is likely not to be, it is not measured first.
    fn repair(&mut self, mut version: Version<'b>, mut illegal: Option<Illegal>) -> Result<Legal<'b>, Refusal> {
        for count in 0..REPAIRS {
            let mut is_stuck = false;
            if illegal.is_some() {
                // With time to spare, the first repair is weighed against every alternative.
                let optional = count == 0 && self.book.effort == Effort::High && self.has_optional_rules();
                match self.round(&mut version, Mode { optional, forbids: true, required: true, ..Mode::NONE })? {
                    Some(next) => version = next,
                    None => is_stuck = true,
                }
            }
            match self.measure(&version.analysis) {
                (cost, None) => return Ok(Legal { version, cost }),
                (_, Some(fault)) if is_stuck && !fault.may_be_lowered => return Err(Refusal::Illegal(fault)),
                (_, Some(fault)) => (version, illegal) = self.lower(version, fault)?,
            }
        }
        match self.measure(&version.analysis) {
            (cost, None) => Ok(Legal { version, cost }),
            (_, Some(fault)) => Err(Refusal::Illegal(fault)),
        }
    }

    /// Applies the optional rules within the `forbid`s. Gives the best body, and the fate of the rounds after it.
    fn polish(&mut self, mut best: Legal<'b>, rounds: usize) -> Result<(Version<'b>, Fate), Refusal> {
        let (book, is_forced) = (self.book, matches!(self.book.strategy, Strategy::Force(_)));
        let size = |rounds: &Self, legal: &Legal<'_>| {
            Size::of(&rounds.function.pool, legal.version.analysis.whole()).instructions
        };
        let weights = book.weights_for(self.function.is_for_size);
        // If the cost is size, a legal input never grows. So a second run never undoes the first.
        let most_instructions = if best.version.used == 0 && book.has_plain_cost() && weights.work() == 0.0 {
            size(self, &best)
        } else {
            usize::MAX
        };
        // A rule that is forced applies once, whatever it is meant for.
        let mode = Mode { optional: true, forbids: book.has_forbids(), preparing: is_forced, ..Mode::NONE };
        let rounds = if is_forced { 1 } else { rounds };
        let rounds = if self.has_optional_rules() { rounds } else { 0 };
        for _ in 0..rounds {
            let Some(next) = self.round(&mut best.version, mode)? else { break };
            let next = match self.repair(next, None) {
                Ok(next) => next,
                Err(Refusal::Illegal(illegal)) => return Ok((best.version, Fate::Forbidden(illegal.forbid))),
                Err(Refusal::Unfit(unfit)) => return Ok((best.version, Fate::Dropped(unfit.reason()))),
                Err(refusal) => return Err(refusal),
            };
            let is_cheaper = next.cost.total(weights) + 1e-6 < best.cost.total(weights);
            if !(is_forced || is_cheaper && size(self, &next) <= most_instructions) {
                return Ok((best.version, Fate::Dearer { offered: next.cost, chosen: best.cost }));
            }
            best = next;
        }
        Ok((best.version, Fate::Superseded))
    }

    /// The cost of a body as it stands, and what is forbidden in it.
    fn measure(&mut self, analysis: &Analysis<'_>) -> (Cost, Option<Illegal>) {
        let mut round = Round::new(self.book, Leaves::new(&mut self.function.pool, analysis));
        let tree = import(&mut round.context.leaves);
        let measured = measure_term(&mut round, &tree, self.book.has_forbids());
        self.misrule = self.misrule.or(round.builder.misrule);
        measured
    }

    /// One import, saturation and emit. `None` if nothing changes, or if an optional round's result is of no use.
    fn round(&mut self, version: &mut Version<'b>, mode: Mode) -> Result<Option<Version<'b>>, Refusal> {
        self.misrule.map_or(Ok(()), |misrule| Err(Refusal::Misrule(misrule)))?;
        let (used, first_round) = (self.result.used.len(), self.trace_round());
        if mode.required {
            version.analysis.nest(&self.function.pool, Tokens::OpenScopes);
        }
        let room = self.room(version.analysis.whole());
        let mut round = Round::new(self.book, Leaves::new(&mut self.function.pool, &version.analysis));
        let tree = import(&mut round.context.leaves);
        round.builder.room = room;
        let Some(body) = saturate_and_emit(round, &tree, mode, self.watch, &mut self.result)? else {
            if mode.required {
                version.analysis.nest(&self.function.pool, Tokens::ExtendLoops);
            }
            return Ok(None);
        };
        let is_bold = self.result.used[used..].iter().any(|&rule| self.book.is_bold(rule));
        let is_strict = is_bold && !mode.is_wary;
        let demand = if is_strict { Demand::AllLoops } else { Demand::All };
        // A rule that is forced is being tested, so what it breaks is an error of the audit.
        let is_checked =
            (mode.optional || mode.betting != Betting::No) && !matches!(self.book.strategy, Strategy::Force(_));
        match self.analyse(body, is_checked.then_some((&version.analysis, demand))) {
            Ok(analysis) => {
                if self.watch.audits_rounds {
                    self.audit(analysis.whole(), used)?;
                }
                Ok(Some(Version { analysis, used: self.result.used.len(), round: self.trace_round() }))
            }
            Err(unfit) if mode.required && mode.betting == Betting::No || mode.lowering => Err(Refusal::Unfit(unfit)),
            Err(unfit) => {
                self.result.used.truncate(used);
                self.watch
                    .trace
                    .iter_mut()
                    .for_each(|trace| trace.discard(first_round, &Fate::Dropped(unfit.reason())));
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
        let (pool, cfg) = (&self.function.pool, Cfg::new(&body));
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

    fn finish(mut self, best: Version<'b>, later_rounds: &Fate) -> Result<Optimised, Refusal> {
        self.misrule.map_or(Ok(()), |misrule| Err(Refusal::Misrule(misrule)))?;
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
                let layout = round.lay_out();
                round.builder.misrule.map_or(Ok(layout), |misrule| Err(Refusal::Misrule(misrule)))
            });
        let Layout { order, falls, weights } = layout.transpose()?.unwrap_or_default();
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
