//! `eqflow opt`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Style};

use super::files::{self, Input};
use super::tune::trial;
use super::{Outcome, Rules, progress, report, use_threads, warn};
use crate::Settings;
use crate::driver::{Bet, Job, Statistics, pieces};
use crate::explain::remarks;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::Origin;
use crate::frontend::spelling::misspellings;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// LLVM IR
    Ll,
    /// The blocks in their final order, without the jumps that fall through
    Listing,
}

/// Optimise the control flow of a module
#[derive(Args)]
#[command(after_help = "Examples:
  eqflow opt in.ll -o out.ll --target amdgpu --stats
  eqflow opt in.ll --rules 'default,./mine.rules' --disable thread-jump
  clang -S -emit-llvm -O1 a.c -o - | eqflow opt - --emit listing")]
pub struct Opt {
    /// LLVM IR as text or bitcode, SPIR-V, or - for standard input
    #[arg(required_unless_present_any = ["print_pipeline", "print_files"])]
    input: Option<PathBuf>,
    /// Where to write; it may be the input [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// What to write
    #[arg(long, value_enum, default_value = "ll")]
    emit: Emit,
    /// Print the rule list in full, and stop
    #[arg(long)]
    print_pipeline: bool,
    /// Print the files that the flags make it read, for the key of a cache, and stop
    #[arg(long)]
    print_files: bool,
    /// Print the bets that are on offer, in place of the module
    #[arg(long)]
    list_bets: bool,
}

/// The flags that a compiler's plug-in and a row of `bench` take too.
#[derive(Args, Clone)]
#[command(args_override_self = true)]
pub struct Choices {
    #[command(flatten)]
    pub rules: Rules,
    /// Change only this function
    #[arg(long, value_name = "NAME")]
    pub function: Vec<String>,
    /// Leave functions that have no legal form as they are, and list them
    #[arg(long)]
    keep_going: bool,
    /// Besides proving each result, run it, and fail if it differs [default: if the rule list names a file]
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Use results without a proof
    #[arg(long)]
    pub no_verify: bool,
    /// The verdict without which a function falls back to a smaller change
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "proved")]
    require: super::verify::Requirement,
    /// Take each rewrite that is cheaper on the spot, and keep no alternatives
    #[arg(long)]
    pub greedy: bool,
    /// Allow only the first N optional rewrites, and name the last
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Write applied and missed rewrites as LLVM remarks (YAML)
    #[arg(long, value_name = "FILE")]
    pub remarks: Option<PathBuf>,
    /// Print sizes and rule counts to standard error
    #[arg(long)]
    pub stats: bool,
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The folder of a trial of `eqflow tune`
    #[arg(long, hide = true)]
    pub trial: Option<PathBuf>,
}

impl Choices {
    pub fn settings(&self, triple: &str) -> Settings {
        let settings = self.rules.settings(triple);
        Settings {
            plan: self.trial.as_deref().map(trial::plan_in).or(settings.plan.clone()),
            keep_going: self.keep_going,
            greedy: self.greedy,
            accept_agree: self.require == super::verify::Requirement::Agree,
            verify: (self.verify || self.no_verify).then_some(self.verify),
            ..settings
        }
    }
}

impl Opt {
    pub fn run(mut self) -> Outcome {
        // The other flags in there are for the plug-in.
        let words = std::env::var("EQFLOW_OPTIONS").ok().and_then(|options| shlex::split(&options)).unwrap_or_default();
        let given = |flag: &str| words.windows(2).rfind(|pair| pair[0] == flag).map(|pair| PathBuf::from(&pair[1]));
        self.choices.trial = self.choices.trial.or(given("--trial"));
        self.choices.rules.tuning.plan = self.choices.rules.tuning.plan.or(given("--plan"));
        let input = self.input.as_deref().map_or(Ok(Input { name: String::new(), bytes: Vec::new() }), Input::read)?;
        let module = input.module()?;
        let settings = self.choices.settings(module.triple);
        let plain = settings.rulebook()?;
        let (book, misfits) = settings.planned(&plain, &module)?;
        if self.print_pipeline {
            return files::print(&book.pipeline.list()).map(|()| true);
        }
        if self.print_files {
            let sets = book.program().sets.iter().filter(|set| matches!(set.origin, Origin::File(_)));
            let paths =
                sets.map(|set| set.file.clone()).chain(settings.plan.iter().map(|plan| plan.display().to_string()));
            return files::print(&paths.map(|path| path + "\n").collect::<String>()).map(|()| true);
        }
        if self.emit == Emit::Listing && !module.is_text() {
            return Err(Error::usage("`--emit listing` is for LLVM IR"));
        }
        files::keep_apart(
            self.choices.remarks.as_deref(),
            self.input.iter().chain(&self.output).map(PathBuf::as_path),
        )?;
        use_threads(self.choices.jobs)?;
        let only = self.choices.function.iter().map(|name| module.find(name)).collect::<Result<_, _>>()?;
        book.omissions().chain(misfits).chain(misspellings(book.program())).for_each(|warning| warn(&warning));
        let bar = progress(module.definitions.len(), "functions");
        let job = Job {
            only,
            listing: self.emit == Emit::Listing,
            limit: self.choices.limit,
            lists_bets: self.list_bets || self.choices.trial.as_deref().is_some_and(trial::lists_bets),
            on_progress: Some(&|| bar.inc(1)),
            ..settings.job(&book)
        };
        let outcome = remarks::run(&book, &module, job, self.choices.remarks.is_some());
        bar.finish_and_clear();
        let (reports, remarks) = outcome?;
        reports.iter().flatten().flat_map(|report| report.warnings()).for_each(warn);
        self.choices.trial.iter().try_for_each(|folder| trial::report(folder, &book, &module, &reports))?;
        if self.list_bets {
            let functions = module
                .definitions
                .iter()
                .zip(&reports)
                .filter_map(|(definition, report)| Some((&definition.name, report.as_ref()?)));
            let line =
                |name: &str, bet: &Bet| format!("{}: in {name}, {} pays if {}\n", bet.line, bet.name, bet.condition);
            let lines = functions.flat_map(|(name, report)| report.bets.iter().map(move |bet| line(name, bet)));
            return files::print(&lines.collect::<String>()).map(|()| true);
        }
        if let Some(limit) = self.choices.limit {
            let made: usize = reports.iter().flatten().map(|report| report.rewrites).sum();
            let last = reports.iter().flatten().rev().find_map(|report| report.last_rewrite.as_ref());
            let note = last.map_or_else(
                || "no optional rewrite was made".to_owned(),
                |last| format!("rewrite {made} was the last: {last}"),
            );
            report(&format!("note: with `--limit {limit}`, {note}"));
        }
        if let Some(path) = &self.choices.remarks {
            files::write(Some(path), &[&remarks::yaml(&module, &remarks)])?;
        }
        files::write_module(self.output.as_deref(), &pieces(&module, &reports)?)?;
        if self.choices.stats {
            report(&describe(&book.statistics(&reports)));
        }
        Ok(true)
    }
}

pub fn describe(statistics: &Statistics) -> String {
    let Statistics { functions, changed, before, after, .. } = statistics;
    let table = |rows: Vec<Vec<String>>| {
        Builder::from(rows).build().with(Style::psql()).modify(Columns::new(1..), Alignment::right()).to_string()
    };
    let row = |name: &str, numbers: &[usize]| {
        [name.to_owned()].into_iter().chain(numbers.iter().map(usize::to_string)).collect()
    };
    let mut text = format!(
        "functions: {functions}, changed: {changed}, over budget: {}, e-nodes: {}\n",
        statistics.over_budget, statistics.e_nodes
    );
    text.extend(statistics.left_alone.iter().map(|(reason, count)| format!("left alone ({reason}): {count}\n")));
    if !statistics.verdicts.is_empty() {
        let counts = ["proved", "agree", "not-run"]
            .map(|name| format!("{name}: {}", statistics.verdicts.get(name).unwrap_or(&0)));
        text += &format!("verdicts: {}\n", counts.join(", "));
    }
    text.extend(
        (statistics.fell_back > 0).then(|| format!("fell back for want of a proof: {}\n", statistics.fell_back)),
    );
    text += "\n";
    text += &table(vec![
        ["", "before", "after"].map(String::from).to_vec(),
        row("blocks", &[before.blocks, after.blocks]),
        row("instructions", &[before.instructions, after.instructions]),
        row("phis", &[before.phis, after.phis]),
        row("conditional branches", &[before.branches, after.branches]),
    ]);
    if !statistics.rewrites.is_empty() {
        let rules = statistics.rewrites.iter().map(|(rule, &count)| row(rule, &[count]));
        text += "\n\n";
        text += &table([["rule", "uses"].map(String::from).to_vec()].into_iter().chain(rules).collect());
    }
    text
}
