//! Takes a module through the engine: reads its functions in parallel, checks the results, and writes them.

mod refusals;
mod statistics;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
pub use statistics::Statistics;

use crate::engine::rounds::{Optimised, Refusal, Watch, optimise};
use crate::engine::rulebook::Rulebook;
use crate::engine::size::Size;
use crate::engine::trace::Trace;
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::RuleId;
use crate::frontend::module::{Definition, Module, Written};
use crate::verify::{Nesting, Trial, Verdict, verdict};

#[derive(Default)]
pub struct Job<'j> {
    /// Only these functions, if any are named.
    pub only: Vec<&'j Definition<'j>>,
    pub keep_going: bool,
    /// Prove or run each result.
    pub verify: bool,
    /// Any error or panic in a function only leaves that function as it is.
    pub tolerates_faults: bool,
    /// Write the blocks as an assembler would, without the jumps that fall through.
    pub listing: bool,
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
    pub trace: Option<Box<Trace>>,
    /// Under a limit: how many optional rewrites it made, and the last one.
    pub rewrites: usize,
    pub last_rewrite: Option<String>,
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

    fn function<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        job: &Job<'_>,
        quota: &mut Option<usize>,
    ) -> Result<Report, Error> {
        let (mut function, cfg) = module.read(definition)?;
        let size = Size::of(&function.pool, &function.body);
        let left_alone = function.frozen.or(function.is_optnone.then_some("optnone"));
        let mut report = Report { before: size, after: size, left_alone, ..Report::default() };
        let mut result = Optimised::default();
        if self.concerns(&function) {
            let mut watch = Watch::new(job.trace.clone(), *quota);
            match optimise(self, &mut function, cfg, self.model(module), &mut watch) {
                Ok(optimised) => result = optimised,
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
        if let Some(body) = result.body.as_ref().filter(|_| job.verify) {
            match verdict(&function, &function.pool, body, self.trial(module, Trial::QUICK)) {
                Verdict::Differ(found) => return Err(self.blame(module, definition, &result.used, &found)),
                verdict => report.verdict = Some(verdict.name()),
            }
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
                Err(reason) => {
                    report.left_alone = Some(reason);
                    report.verdict = None;
                    result.used.clear();
                }
            }
        }
        Ok(Report { nodes: result.nodes, used: result.used, over_budget: result.over_budget.is_some(), ..report })
    }

    fn guarded_function<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        job: &Job<'_>,
        quota: &mut Option<usize>,
    ) -> Result<Report, Error> {
        if !job.tolerates_faults {
            return self.function(module, definition, job, quota);
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| self.function(module, definition, job, quota)));
        let outcome =
            outcome.unwrap_or_else(|_| Err(Error::new(format!("an internal error came up in `@{}`", definition.name))));
        Ok(outcome.unwrap_or_else(|error| Report {
            warning: Some(error),
            left_alone: Some("an error"),
            is_refused: true,
            ..Report::default()
        }))
    }

    /// One report for each definition, unless the job passes it over. The error is that of the first function.
    pub fn run<'a>(&self, module: &Module<'a>, job: &Job<'_>) -> Result<Vec<Option<Report>>, Error> {
        let one = |definition: &Definition<'a>, quota: &mut Option<usize>| {
            let is_wanted = job.only.is_empty() || job.only.iter().any(|only| only.body == definition.body);
            let report = is_wanted.then(|| self.guarded_function(module, definition, job, quota)).transpose();
            job.on_progress.into_iter().for_each(|tick| tick());
            report
        };
        let mut quota = job.limit;
        if quota.is_some() {
            return module.definitions.iter().map(|definition| one(definition, &mut quota)).collect();
        }
        // Finding a fault's line takes time, so the functions after a faulty one are not started.
        let first_fault = AtomicUsize::new(usize::MAX);
        let guarded = |(index, definition): (usize, &Definition<'a>)| match index < first_fault.load(Relaxed) {
            true => one(definition, &mut None).inspect_err(|_| _ = first_fault.fetch_min(index, Relaxed)),
            false => Ok(None),
        };
        module
            .definitions
            .par_iter()
            .enumerate()
            .with_max_len(16)
            .map(guarded)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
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

/// The module in pieces, with the new bodies in place of the old.
pub fn pieces<'t>(module: &'t Module<'_>, reports: &'t [Option<Report>]) -> Result<Vec<Cow<'t, [u8]>>, Error> {
    module.assemble(reports.iter().map(|report| report.as_ref()?.written.as_ref()))
}
