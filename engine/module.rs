//! Optimises the functions of a module in parallel, and puts its text together again.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::rounds::{Optimised, Refusal, Watch, optimise};
use super::rulebook::Rulebook;
use super::saturate::Misrule;
use super::trace::Trace;
use crate::frontend::cfg::Cfg;
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::diagnostic::{Error, Fault};
use crate::frontend::dsl::RuleId;
use crate::frontend::ir::write::{Writer, plain_name};
use crate::frontend::ir::{BlockId, Body, Definition, Effects, Function, Module, Pool, validate};

/// How much code there is.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Size {
    /// Basic blocks.
    pub blocks: usize,
    /// Instructions, with phis and terminators but without debug records.
    pub instructions: usize,
    /// Phis.
    pub phis: usize,
    /// Conditional branches and switches.
    pub branches: usize,
}

impl Size {
    pub(crate) fn of(pool: &Pool<'_>, body: &Body) -> Self {
        let mut size = Size { blocks: body.blocks.len(), ..Size::default() };
        for block in &body.blocks {
            size.instructions += 1
                + block.phis.len()
                + block.code.iter().filter(|&&value| !body.effects(pool, value).contains(Effects::DEBUG)).count();
            size.phis += block.phis.len();
            size.branches += usize::from(block.terminator.is_conditional());
        }
        size
    }

    pub(crate) fn add(&mut self, other: Size) {
        self.blocks += other.blocks;
        self.instructions += other.instructions;
        self.phis += other.phis;
        self.branches += other.branches;
    }
}

/// What a run did to a module.
#[derive(Clone, Default, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The functions that were looked at.
    pub functions: usize,
    /// Those whose text changed.
    pub changed: usize,
    /// Those that were left alone, by reason.
    pub left_alone: BTreeMap<String, usize>,
    /// Those that hit their budget.
    pub over_budget: usize,
    /// Their size before.
    pub before: Size,
    /// Their size after.
    pub after: Size,
    /// The sum of each function's largest e-graph.
    pub e_nodes: usize,
    /// For each rule, how many of its rewrites the result rests on.
    pub rewrites: BTreeMap<String, usize>,
}

#[derive(Default)]
pub struct Job<'j> {
    /// Only these functions, if any are named.
    pub only: Vec<&'j Definition<'j>>,
    pub keep_going: bool,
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
    pub text: Option<String>,
    pub before: Size,
    pub after: Size,
    pub left_alone: Option<&'static str>,
    pub nodes: usize,
    pub used: Vec<RuleId>,
    pub over_budget: bool,
    pub warning: Option<Error>,
    pub trace: Option<Box<Trace>>,
    /// Under a limit: how many optional rewrites it made, and the last one.
    pub rewrites: usize,
    pub last_rewrite: Option<String>,
}

/// Reads a function, and checks what its control flow has to satisfy.
pub fn read<'a>(module: &Module<'a>, definition: &Definition<'a>) -> Result<(Function<'a>, Cfg), Error> {
    let function = module.read(definition).map_err(|fault| module.source.locate(fault))?;
    let cfg = Cfg::new(&function.body);
    validate::check(&function.pool, &function.body, &cfg, function.is_convergent).map_err(|violation| {
        module.source.locate(Fault::new(module.statement_at(violation.at, definition), violation.message))
    })?;
    Ok((function, cfg))
}

pub fn block_name(function: &Function<'_>, block: BlockId) -> String {
    format!("%{}", plain_name(&function.pool, function.body.blocks[block].name))
}

impl Rulebook {
    pub fn model(&self, module: &Module<'_>) -> Model {
        Model::of(module.triple, self.target.is_gpu)
    }

    /// A rule's name with its file and line.
    pub fn cite(&self, rule: RuleId) -> String {
        let rule = &self.program().rules[rule];
        let (file, line) = self.program().locate(&rule.place);
        format!("`{}` ({file}:{line})", rule.name)
    }

    pub fn explain_refusal(
        &self,
        module: &Module<'_>,
        definition: &Definition<'_>,
        function: &Function<'_>,
        refusal: &Refusal,
    ) -> Error {
        let name = &definition.name;
        let (at, message, help) = match refusal {
            Refusal::Illegal(illegal) => {
                let site = illegal.block.map(|block| function.body.blocks[block].terminator.site);
                let place = illegal.block.map_or_else(
                    || "a branch that eqflow added".to_owned(),
                    |block| format!("the branch in {}", block_name(function, block)),
                );
                let why = match function.frozen {
                    Some(reason) => format!("the function cannot be rewritten safely ({reason})"),
                    None => "no enabled rule repairs it".to_owned(),
                };
                let message = format!(
                    "`@{name}` has no legal form for {}: {place} breaks the forbid {}",
                    self.target.name,
                    self.cite(illegal.forbid)
                );
                let reason = &self.program().rules[illegal.forbid].reason;
                let help = format!("{reason}, and {why}; `--keep-going` leaves such functions as they are");
                (site.and_then(|site| function.pool.sites[site].at), message, help)
            }
            Refusal::Misrule(Misrule::EscapingLabel(rule)) => (
                None,
                format!("in `@{name}`, the rule {} made a jump to a label that nothing binds", self.cite(*rule)),
                "`eqflow check` tests a rule file".to_owned(),
            ),
            Refusal::Misrule(Misrule::Endless(rule)) => (
                None,
                format!("in `@{name}`, the rule {} grew past the hard limit", self.cite(*rule)),
                "the limit is 200 times the size of the function".to_owned(),
            ),
            Refusal::Wrong { at, message, rules } => {
                let rules: Vec<String> = rules.iter().map(|&rule| self.cite(rule)).collect();
                let quoted = |text: &str| shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into);
                let command = format!(
                    "eqflow opt {} --target {} --rules {} --function {}",
                    quoted(module.source.name),
                    self.target.name,
                    quoted(&self.pipeline.list()),
                    quoted(name)
                );
                let help =
                    format!("nothing was written. To reproduce it, run `{command}`; `--limit N` finds the rewrite");
                (*at, format!("the result for `@{name}` is wrong: {message}, after {}", rules.join(", ")), help)
            }
        };
        module.source.locate(Fault::new(module.statement_at(at, definition), message).help(help))
    }

    fn function<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        job: &Job<'_>,
        quota: &mut Option<usize>,
    ) -> Result<Report, Error> {
        let (mut function, cfg) = read(module, definition)?;
        let size = Size::of(&function.pool, &function.body);
        let mut report = Report {
            before: size,
            after: size,
            left_alone: function.frozen.or(function.is_optnone.then_some("optnone")),
            ..Report::default()
        };
        let mut result = Optimised::default();
        if function.body.blocks.len() > 1 && !self.pipeline.sets.is_empty() {
            let mut watch = Watch::new(job.trace.clone(), *quota);
            match optimise(self, &mut function, cfg, self.model(module), &mut watch) {
                Ok(optimised) => result = optimised,
                Err(refusal) => {
                    let error = self.explain_refusal(module, definition, &function, &refusal);
                    if !job.keep_going || !matches!(refusal, Refusal::Illegal(_)) {
                        return Err(error);
                    }
                    (report.warning, report.left_alone) = (Some(error), Some("no legal form"));
                }
            }
            report.last_rewrite = watch.last_rewrite.map(|(rule, block)| {
                let place = block.map_or_else(String::new, |block| format!(" at {}", block_name(&function, block)));
                format!("{} in `@{}`{place}", self.cite(rule), definition.name)
            });
            report.rewrites = quota.zip(watch.quota).map_or(0, |(before, after)| before - after);
            (*quota, report.trace) = (watch.quota, watch.trace.map(Box::new));
        }
        if let Some(busiest) = result.over_budget {
            let blame =
                busiest.map_or_else(String::new, |rule| format!(", most of them made by the rule {}", self.cite(rule)));
            let message = format!("`@{}` stopped at its budget of e-nodes{blame}", definition.name);
            report.warning = Some(
                Error::new(message).help("the result is right and legal; `--budget` may make it smaller".to_owned()),
            );
        }
        if let Some(body) = result.body.as_ref().or(job.listing.then_some(&function.body)) {
            let text =
                Writer::new(&function.pool, body).body(|block| job.listing && result.falls.get(block) == Some(&true));
            report.text =
                Some(if module.newline() == "\n" { text } else { text.replace("\r\n", "\n").replace('\n', "\r\n") });
            (report.after, report.left_alone) =
                (Size::of(&function.pool, body), report.left_alone.filter(|_| result.body.is_none()));
        }
        Ok(Report { nodes: result.nodes, used: result.used, over_budget: result.over_budget.is_some(), ..report })
    }

    /// One report for each definition, unless the job passes it over. The error is that of the first function.
    pub fn run<'a>(&self, module: &Module<'a>, job: &Job<'_>) -> Result<Vec<Option<Report>>, Error> {
        let one = |definition: &Definition<'a>, quota: &mut Option<usize>| {
            let is_wanted = job.only.is_empty() || job.only.iter().any(|only| only.body == definition.body);
            let report = is_wanted.then(|| self.function(module, definition, job, quota)).transpose();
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

    pub fn statistics(&self, reports: &[Option<Report>]) -> Statistics {
        let mut statistics = Statistics::default();
        let mut uses = vec![0; self.program().rules.len()];
        for report in reports.iter().flatten() {
            statistics.functions += 1;
            statistics.changed += usize::from(report.text.is_some());
            statistics.over_budget += usize::from(report.over_budget);
            statistics.e_nodes += report.nodes;
            statistics.before.add(report.before);
            statistics.after.add(report.after);
            report
                .left_alone
                .into_iter()
                .for_each(|reason| *statistics.left_alone.entry(reason.to_owned()).or_default() += 1);
            report.used.iter().for_each(|rule| uses[rule.index()] += 1);
        }
        for (rule, count) in self.program().rules.iter().zip(uses).filter(|(_, count)| *count > 0) {
            *statistics.rewrites.entry(rule.name.clone()).or_default() += count;
        }
        statistics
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

/// The module's text in pieces, with the new bodies in place of the old.
pub fn pieces<'t>(module: &'t Module<'_>, reports: &'t [Option<Report>]) -> Vec<&'t str> {
    let (text, mut pieces, mut copied) = (module.source.text, Vec::new(), 0);
    for (definition, report) in module.definitions.iter().zip(reports) {
        if let Some(body) = report.as_ref().and_then(|report| report.text.as_deref()) {
            pieces.extend([&text[copied..definition.body.start], body]);
            copied = definition.body.end;
        }
    }
    pieces.push(&text[copied..]);
    pieces
}
