//! The command line. Each subcommand has a file; this one holds what they share.

mod bench;
mod check;
mod collected;
mod contest;
pub mod embedded;
pub mod files;
mod lsp;
mod opt;
mod passes;
mod rules;
mod show;
mod term;
mod tune;
mod verify;
mod why;

use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use codespan_reporting::diagnostic::Severity;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Settings;
use crate::engine::rulebook::Effort;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::Target;

const EXAMPLES: &str = "Examples:
  eqflow opt kernel.ll -o out.ll --target amdgpu --stats
  eqflow why kernel.ll --function main entry loop
  eqflow tune --plan kernels.toml -- ./build-and-time
  eqflow check mine.rules
  eqflow bench --rules simplifycfg --rules default corpus/

Exit status: 0 for success, 1 for a bad input or a failed check, 2 for wrong usage.";

/// A control-flow optimiser for LLVM IR and SPIR-V, driven by guarded rewrite rules and an e-graph.
#[derive(Parser)]
#[command(name = "eqflow", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Opt(opt::Opt),
    Why(why::Why),
    Show(show::Show),
    Term(term::Term),
    Bench(bench::Bench),
    Tune(tune::Tune),
    Check(check::Check),
    Verify(verify::Verify),
    Rules(rules::Rules),
    Lsp(lsp::Lsp),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  eqflow completions bash > ~/.local/share/bash-completion/completions/eqflow")]
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The flags of every command that runs rules, besides the rule list.
#[derive(Args, Clone)]
struct Tuning {
    /// The back end to suit: generic, amdgpu, nvptx, vulkan, dxil, spirv, or one that a rule file declares [default: from the module's triple]
    #[arg(long)]
    target: Option<String>,
    /// Leave out a rule or a set, whatever the rule list says
    #[arg(long, value_name = "NAME")]
    disable: Vec<String>,
    /// Change one term of the cost: instruction, phi, block, branch, case, divergent, path, loop or work; or a price of `eqflow rules targets`
    #[arg(long, value_name = "NAME=X", value_parser = weight)]
    weight: Vec<(String, f64)>,
    /// Make size the whole cost, as `optsize` does for one function
    #[arg(long)]
    size: bool,
    /// The e-nodes that a function may grow to [default: in proportion to its size]
    #[arg(long, value_name = "NODES")]
    budget: Option<usize>,
    /// Trade time for size
    #[arg(long, value_enum, default_value_t)]
    effort: Effort,
    /// Take the bets that this file names, as `eqflow tune` writes it
    #[arg(long, value_name = "FILE")]
    plan: Option<std::path::PathBuf>,
    /// Apply a bet or any optional rule whatever it costs: everywhere, or at a block, a FILE:LINE or a bet's place
    #[arg(long, value_name = "RULE[@PLACE]")]
    take: Vec<String>,
}

#[derive(Args, Clone)]
struct Rules {
    /// Sets, options and files, as in 'simplifycfg,branch-folder<enable-tail-merge>,./mine.rules'
    #[arg(long, value_name = "LIST", default_value = "default")]
    rules: String,
    #[command(flatten)]
    tuning: Tuning,
}

fn weight(text: &str) -> Result<(String, f64), String> {
    let (name, number) = text.split_once('=').ok_or("write it as NAME=X")?;
    Ok((name.to_owned(), number.parse().map_err(|_| format!("`{number}` is not a number"))?))
}

impl Tuning {
    fn settings(&self, rules: &str, triple: &str) -> Settings {
        Settings {
            target: self.target.clone().unwrap_or_else(|| Target::of_triple(triple).name.to_owned()),
            rules: rules.to_owned(),
            disable: self.disable.clone(),
            weights: self.weight.clone(),
            budget: self.budget,
            effort: self.effort,
            for_size: self.size,
            plan: self.plan.clone(),
            take: self.take.clone(),
            ..Settings::default()
        }
    }
}

impl Rules {
    fn settings(&self, triple: &str) -> Settings {
        self.tuning.settings(&self.rules, triple)
    }
}

/// Writes to standard error, in colour on a terminal unless `NO_COLOR` is set.
fn report(text: &str) {
    let mut stderr = anstream::stderr().lock();
    for line in text.lines() {
        let colours = [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow), ("note:", AnsiColor::Green)];
        let (word, style) = colours
            .into_iter()
            .find(|(word, _)| line.starts_with(word))
            .map_or(("", Style::new()), |(word, colour)| (word, colour.on_default().bold()));
        // With standard error closed, there is nobody to tell.
        let _ = writeln!(stderr, "{style}{word}{style:#}{}", &line[word.len()..]);
    }
}

fn warn(warning: &Error) {
    report(&warning.render(Severity::Warning));
}

/// Shown on a terminal only, and gone when the work is done.
fn progress(length: usize, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(unit.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

fn threads(jobs: Option<std::num::NonZeroUsize>) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, |jobs| jobs.get().min(256))).stack_size(16 << 20)
}

fn use_threads(jobs: Option<std::num::NonZeroUsize>) -> Result<(), Error> {
    threads(jobs).build_global().map_err(|error| Error::new(format!("cannot start threads: {error}")))
}

/// Whether a command's checks passed.
type Outcome = Result<bool, Error>;

pub fn main() -> ExitCode {
    let verdict = match Arguments::parse().command {
        Command::Opt(command) => command.run(),
        Command::Why(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Term(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Rules(command) => command.run(),
        Command::Lsp(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "eqflow", &mut script);
            files::print(&String::from_utf8_lossy(&script)).map(|()| true)
        }
    };
    match verdict {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            report(&error.to_string());
            ExitCode::from(1 + u8::from(error.is_usage()))
        }
    }
}

impl clap::ValueEnum for Effort {
    fn value_variants<'a>() -> &'a [Self] {
        &[Effort::Low, Effort::Default, Effort::High]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let (name, help) = match self {
            Effort::Low => ("low", "One round of optional rules, and no more than it takes to become legal"),
            Effort::Default => ("default", "A few rounds, for as long as each gains something worth its time"),
            Effort::High => ("high", "Rounds until nothing is gained, with a larger budget"),
        };
        Some(clap::builder::PossibleValue::new(name).help(help))
    }
}
