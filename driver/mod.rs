//! Takes a module through the engine: reads its functions in parallel, checks the results, and writes them.

mod bets;
mod proofs;
mod refusals;
mod statistics;

use std::borrow::Cow;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use bets::Bet;
use rayon::prelude::*;
pub use statistics::Statistics;

use crate::engine::rounds::{Optimised, Refusal, Watch, optimise};
use crate::engine::rulebook::Rulebook;
use crate::engine::size::Size;
use crate::engine::trace::Trace;
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::RuleId;
use crate::frontend::ir::{BlockId, Body, Function};
use crate::frontend::module::{Definition, Module, Written};
use crate::verify::{Nesting, Trial};

/// In how many batches a job that saves memory takes a large module.
const BATCHES: usize = 8;

/// What a result needs in order to be used.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Requirement {
    #[default]
    Nothing,
    /// A proof, or else runs that show no difference.
    Agree,
    Proved,
}

#[derive(Default)]
pub struct Job<'j> {
    /// Only these functions, if any are named.
    pub only: Vec<&'j Definition<'j>>,
    pub keep_going: bool,
    pub require: Requirement,
    /// Also run results, and make it an error if one differs.
    pub hunts: bool,
    /// Any error or panic in a function only leaves that function as it is.
    pub tolerates_faults: bool,
    /// Take a large module in batches. That needs less memory, and keeps several threads less busy.
    pub saves_memory: bool,
    /// Write the blocks as an assembler would, without the jumps that fall through.
    pub listing: bool,
    pub lists_bets: bool,
    /// The number of optional rewrites to allow. Functions then run one after another.
    pub limit: Option<usize>,
    /// A copy of this trace follows each function.
    pub trace: Option<Trace>,
    pub on_progress: Option<&'j (dyn Fn() + Sync)>,
}

#[derive(Default)]
pub struct Report {
    /// The new body, if it differs.
    pub written: Option<Written>,
    pub before: Size,
    pub after: Size,
    pub left_alone: Option<&'static str>,
    pub verdict: Option<&'static str>,
    /// It is as it was, and may not be legal. The warning says why.
    pub is_refused: bool,
    pub nodes: usize,
    pub used: Vec<RuleId>,
    pub over_budget: bool,
    pub warning: Option<Error>,
    /// Why it has less than the full result.
    pub fallback: Option<Error>,
    pub trace: Option<Box<Trace>>,
    /// The bets that are on offer, if the job lists them; and a warning for each that was to be taken, and was not.
    pub bets: Vec<Bet>,
    pub untaken: Vec<Error>,
    /// The names of those that were taken.
    pub taken: Vec<String>,
    /// Under a limit: how many optional rewrites it made, and the last one.
    pub rewrites: usize,
    pub last_rewrite: Option<String>,
}

/// A result that may still need its proof.
struct Attempt<'a> {
    report: Report,
    /// How many proofs have failed before, and the blocks that have lost their optional rewrites by that.
    setbacks: usize,
    barred: Vec<BlockId>,
    was_illegal: bool,
    has_bets: bool,
    /// The function as it was read, and its new body.
    unproved: Option<Box<(Function<'a>, Body)>>,
    /// Why the first attempt was not proved.
    doubt: Option<String>,
}

impl Attempt<'_> {
    fn done(report: Report) -> Self {
        Attempt {
            report,
            setbacks: 0,
            barred: Vec::new(),
            was_illegal: false,
            has_bets: false,
            unproved: None,
            doubt: None,
        }
    }
}

impl Job<'_> {
    /// If faults are tolerated, a panic becomes an error.
    fn guarded<T>(&self, definition: &Definition<'_>, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if !self.tolerates_faults {
            return work();
        }
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::new(format!("an internal error came up in `@{}`", definition.name))))
    }

    /// The report for a function that an error leaves as it is, if faults are tolerated.
    fn given_up(&self, error: Error) -> Result<Report, Error> {
        match self.tolerates_faults {
            true => {
                Ok(Report { warning: Some(error), left_alone: Some("an error"), is_refused: true, ..Report::default() })
            }
            false => Err(error),
        }
    }
}

impl Report {
    pub fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.warning.iter().chain(&self.fallback).chain(&self.untaken)
    }
}

impl Rulebook {
    pub fn model(&self, module: &Module<'_>) -> Model {
        if module.has_lanes() || self.target.is_gpu { Model::Wave } else { Model::Scalar }
    }

    /// A CPU has no lanes that could part at a marked branch.
    pub fn trial(&self, module: &Module<'_>, base: Trial) -> Trial {
        let waves = if self.model(module) == Model::Wave { base.waves } else { 0 };
        Trial { waves, nesting: self.nesting(), ..base }
    }

    /// Only a run that structures its result promises a loop nest that suits the back end.
    pub fn nesting(&self) -> Nesting {
        if !self.target.reconverges_by_loop_nest {
            Nesting::Ignored
        } else if self.has_forbids() && self.omissions().next().is_none() {
            Nesting::Required
        } else {
            Nesting::Kept
        }
    }

    fn attempt<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        job: &Job<'_>,
        quota: &mut Option<usize>,
        barred: Vec<BlockId>,
    ) -> Result<Attempt<'a>, Error> {
        let is_for_compiler = job.tolerates_faults || job.keep_going;
        // Unless the compiler's own passes follow, a function that is left still has to be legal.
        if self.is_left && !is_for_compiler {
            return self.without_optional_rules().attempt(module, definition, job, quota, barred);
        }
        let (mut function, cfg) = module.read(definition)?;
        let size = Size::of(&function.pool, &function.body);
        let left_alone = function.frozen.or(function.is_optnone.then_some("optnone"));
        let mut report = Report { before: size, after: size, left_alone, ..Report::default() };
        if self.is_left {
            return Ok(Attempt::done(Report { left_alone: Some("by the plan"), is_refused: true, ..report }));
        }
        let (mut result, wagers) = (Optimised::default(), self.wagers(module, &function));
        if self.concerns(&function) {
            let mut watch = Watch::new(job.trace.clone(), *quota);
            watch.lists_bets |= job.lists_bets;
            watch.may_reorder = !is_for_compiler;
            watch.barred.clone_from(&barred);
            watch.wagers.extend(wagers.iter().flatten());
            match optimise(self, &mut function, cfg, self.model(module), &mut watch) {
                Ok(optimised) => result = optimised,
                Err(Refusal::Illegal(_) | Refusal::Unfit(_)) if !watch.wagers.is_empty() => {
                    return self.attempt_without_bets(module, definition, job, quota, "their result has no legal form");
                }
                // The reader has found its constructs valid, and only the rules know no such form.
                Err(Refusal::Illegal(illegal)) if function.body.is_structured && self.is_always_on(illegal.forbid) => {
                    report.left_alone = Some(crate::frontend::ir::ODD_STRUCTURE);
                }
                Err(refusal) => {
                    let error = self.explain_refusal(module, definition, &function, &refusal);
                    if !job.keep_going || !matches!(refusal, Refusal::Illegal(_) | Refusal::Unfit(_)) {
                        return Err(error);
                    }
                    report.warning = Some(error);
                    report.left_alone = Some("no legal form");
                    report.is_refused = true;
                }
            }
            report.last_rewrite = watch.last_rewrite.map(|(rule, block)| {
                let place = block.map_or_else(String::new, |block| format!(" at {}", function.block_name(block)));
                format!("{} in `@{}`{place}", self.cite(rule), definition.name)
            });
            report.rewrites = quota.zip(watch.quota).map_or(0, |(before, after)| before - after);
            report.trace = watch.trace.map(Box::new);
            *quota = watch.quota;
        }
        if result.is_reordered {
            let message = format!(
                "`@{}` has loops that may wait for other lanes, and its arms now run in another order than LLVM gives them",
                definition.name
            );
            report.warning = Some(Error::new(message).help("`--keep-going` leaves it as it is".to_owned()));
        }
        if let Some(busiest) = result.over_budget {
            let blame =
                busiest.map_or_else(String::new, |rule| format!(", most of them made by the rule {}", self.cite(rule)));
            let message = format!("`@{}` stopped at its budget of e-nodes{blame}", definition.name);
            let help = "the result is right and legal; `--budget` may make it smaller";
            report.warning = Some(Error::new(message).help(help.to_owned()));
        }
        if let Some(body) = result.body.as_ref().or(job.listing.then_some(&function.body)) {
            let falls = |block| job.listing && result.falls.get(block) == Some(&true);
            match module.write(&function, body, falls) {
                Ok(written) => {
                    report.written = Some(written);
                    report.after = Size::of(&function.pool, body);
                    report.left_alone = report.left_alone.filter(|_| result.body.is_none());
                }
                Err(reason) if !result.taken.is_empty() => {
                    *quota = quota.map(|left| left + report.rewrites);
                    return self.attempt_without_bets(module, definition, job, quota, reason);
                }
                Err(reason) => {
                    report.left_alone = Some(reason);
                    result.used.clear();
                }
            }
        }
        (report.taken, report.untaken) = self.outcomes(definition, &wagers, &result.taken);
        // No bet is taken where the order of the arms is in doubt.
        if !result.is_reordered {
            report.bets = self.bets(module, &function, &result.offers);
        }
        let needs_proof = job.require != Requirement::Nothing && report.written.is_some();
        let unproved = result.body.filter(|_| needs_proof).map(|body| Box::new((function, body)));
        let report =
            Report { nodes: result.nodes, used: result.used, over_budget: result.over_budget.is_some(), ..report };
        Ok(Attempt {
            unproved,
            barred,
            was_illegal: result.was_illegal,
            has_bets: !result.taken.is_empty(),
            ..Attempt::done(report)
        })
    }

    fn attempt_without_bets<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        job: &Job<'_>,
        quota: &mut Option<usize>,
        cause: &str,
    ) -> Result<Attempt<'a>, Error> {
        let mut attempt = self.without_bets().attempt(module, definition, job, quota, Vec::new())?;
        attempt.report.untaken.push(Error::new(format!("the bets for `@{}` are not taken: {cause}", definition.name)));
        Ok(attempt)
    }

    fn is_always_on(&self, rule: RuleId) -> bool {
        self.target.always == Some(self.program().sets[self.program().rules[rule].place.set].name.as_str())
    }

    /// One report for each definition, unless the job passes it over. The error is that of the first function.
    pub fn run<'a>(&self, module: &Module<'a>, job: &Job<'_>) -> Result<Vec<Option<Report>>, Error> {
        self.run_and(module, job, |_, _| Ok(()))
    }

    /// The same, where `finish` gets each report with the number of its function, before many more are made.
    pub fn run_and<'a>(
        &self,
        module: &Module<'a>,
        job: &Job<'_>,
        mut finish: impl FnMut(usize, &mut Report) -> Result<(), Error>,
    ) -> Result<Vec<Option<Report>>, Error> {
        let (mut reports, mut quota) = (Vec::new(), job.limit);
        for batch in batches(&module.definitions, if job.saves_memory { BATCHES } else { 1 }) {
            let mut attempts = self.attempts(module, &module.definitions[batch.clone()], job, &mut quota)?;
            self.prove(module, batch.start, job, &mut attempts)?;
            for (index, attempt) in batch.zip(attempts) {
                let mut report = attempt.map(|attempt| attempt.report);
                report.iter_mut().try_for_each(|report| finish(index, report))?;
                reports.push(report);
            }
        }
        self.excuse_misfits(&mut reports);
        Ok(reports)
    }

    fn attempts<'a>(
        &self,
        module: &Module<'a>,
        definitions: &[Definition<'a>],
        job: &Job<'_>,
        quota: &mut Option<usize>,
    ) -> Result<Vec<Option<Attempt<'a>>>, Error> {
        let one = |definition: &Definition<'a>, quota: &mut Option<usize>| {
            let is_wanted = job.only.is_empty() || job.only.iter().any(|only| only.body == definition.body);
            let attempt = is_wanted.then(|| {
                job.guarded(definition, || self.of(definition).attempt(module, definition, job, quota, Vec::new()))
            });
            let report =
                attempt.map(|attempt| attempt.or_else(|error| job.given_up(error).map(Attempt::done))).transpose();
            job.on_progress.into_iter().for_each(|tick| tick());
            report
        };
        if quota.is_some() {
            return definitions.iter().map(|definition| one(definition, quota)).collect();
        }
        // Finding a fault's line takes time, so the functions after a faulty one are not started.
        let first_fault = AtomicUsize::new(usize::MAX);
        let guarded = |(index, definition): (usize, &Definition<'a>)| match index < first_fault.load(Relaxed) {
            true => one(definition, &mut None).inspect_err(|_| _ = first_fault.fetch_min(index, Relaxed)),
            false => Ok(None),
        };
        definitions.par_iter().enumerate().with_max_len(16).map(guarded).collect::<Vec<_>>().into_iter().collect()
    }

    /// A warning for each set that the target needs and the run leaves out.
    pub fn omissions(&self) -> impl Iterator<Item = Error> {
        let is_missing = |name: &&&str| self.pipeline.sets.iter().all(|&set| self.program().sets[set].name != **name);
        let warn = |name: &&str| {
            Error::new(format!("without `{name}`, the output may not suit the {} back end", self.target.name))
        };
        self.target.needs.iter().filter(is_missing).map(warn)
    }
}

/// About `count` runs of functions. A function is held in memory until it is proved, and each run is read back within the whole module.
fn batches(definitions: &[Definition<'_>], count: usize) -> Vec<Range<usize>> {
    const LEAST_BYTES: usize = 4 << 20;
    let most = LEAST_BYTES.max(definitions.iter().map(|own| own.body.len()).sum::<usize>() / count);
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (index, definition) in definitions.iter().enumerate() {
        if bytes > 0 && bytes + definition.body.len() > most {
            batches.push(start..index);
            (start, bytes) = (index, 0);
        }
        bytes += definition.body.len();
    }
    batches.push(start..definitions.len());
    batches
}

/// The module in pieces, with the new bodies in place of the old.
pub fn pieces<'t>(module: &'t Module<'_>, reports: &'t [Option<Report>]) -> Result<Vec<Cow<'t, [u8]>>, Error> {
    module.assemble(reports.iter().map(|report| report.as_ref()?.written.as_ref()))
}
