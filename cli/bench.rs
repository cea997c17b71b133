//! `eqflow bench`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use hashbrown::HashMap;

use super::contest::{Contender, Contest};
use super::files::{self, Input};
use super::opt::Choices;
use super::{Outcome, Tuning, progress, report, use_threads};
use crate::bench::results::{Failure, Results};
use crate::bench::tables::{self, Format, Table};
use crate::engine::rulebook::{Effort, Rulebook};
use crate::frontend::diagnostic::Error;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum By {
    File,
    Function,
    Rule,
}

/// Compare rule lists on a corpus
#[derive(Args)]
#[command(after_help = "Examples:
  eqflow bench --rules simplifycfg --rules default --llvm simplifycfg corpus/
  eqflow bench --by rule --target amdgpu kernel.ll
  eqflow bench --save today.json corpus/ && eqflow bench --baseline today.json corpus/")]
pub struct Bench {
    /// Modules, or folders to search for .ll, .bc and .spv files
    #[arg(required = true, value_name = "FILES_OR_FOLDERS")]
    corpus: Vec<PathBuf>,
    /// A rule list, for a row of its own; ratios are to the first [default: default]
    #[arg(long, value_name = "LIST")]
    rules: Vec<String>,
    /// A row with a name and flags of its own, as in 'cheap: --rules default --weight phi=0.5 --effort high'
    #[arg(long, value_name = "NAME: FLAGS")]
    row: Vec<String>,
    /// How often to time each row
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Leave out the verdicts
    #[arg(long)]
    no_verify: bool,
    /// Leave out the machine code, which is counted for AMDGPU if llc is installed
    #[arg(long)]
    no_machine: bool,
    /// Run this on each row's output, whose path replaces {} or comes last, and add up the last number that it prints
    #[arg(long, value_name = "COMMAND")]
    measure: Option<String>,
    /// Show every column, as CSV and JSON do
    #[arg(long)]
    wide: bool,
    /// Add a row for an installed `opt` with these passes
    #[arg(long, value_name = "PIPELINE")]
    llvm: Vec<String>,
    /// The `opt` to run [default: the newest on the path]
    #[arg(long, value_name = "PROGRAM")]
    opt: Option<PathBuf>,
    /// Leave out the row that applies the first list greedily
    #[arg(long)]
    no_greedy: bool,
    /// Add a row for the first list without each of its optional rules
    #[arg(long)]
    ablate: bool,
    /// Add a table of the largest wins and losses, or of each rule's work
    #[arg(long, value_enum)]
    by: Option<By>,
    /// How many wins and losses to list for each row
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Keep the results as JSON
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Exit with 1 if a file is larger, dearer or less legal than in these saved results
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// The flags of one `--row`.
#[derive(Parser)]
#[command(name = "--row", no_binary_name = true, disable_help_flag = true, args_override_self = true)]
struct Row {
    #[command(flatten)]
    choices: Choices,
}

impl Bench {
    fn named_row(&self, row: &str) -> Result<(String, Choices), Error> {
        let wrong = |problem: &str| {
            Error::usage(format!("in `--row {row}`, {problem}"))
                .help("write `--row 'NAME: --rules LIST --weight phi=2'`".to_owned())
        };
        let (name, flags) = row.split_once(':').ok_or_else(|| wrong("the name lacks its colon"))?;
        let words = shlex::split(flags).ok_or_else(|| wrong("a quote is not closed"))?;
        let choices = self.choices(&words).map_err(|error| wrong(error.message()))?;
        Ok((name.trim().to_owned(), choices))
    }

    /// The flags of a row, with those that all rows have in common.
    fn choices(&self, words: &[String]) -> Result<Choices, Error> {
        let first_line = |error: clap::Error| {
            Error::usage(error.to_string().lines().next().unwrap_or("").trim_start_matches("error: "))
        };
        let mut choices = Row::try_parse_from(words).map_err(first_line)?.choices;
        choices.no_verify |= self.no_verify;
        let (own, common) = (&mut choices.rules.tuning, self.tuning.clone());
        own.plan = own.plan.take().or(common.plan);
        own.take.extend(common.take);
        let inherited: Vec<_> =
            common.weight.into_iter().filter(|weight| own.weight.iter().all(|own| own.0 != weight.0)).collect();
        own.weight.extend(inherited);
        own.disable.extend(common.disable);
        own.target = own.target.take().or(common.target);
        own.budget = own.budget.or(common.budget);
        own.size |= common.size;
        own.effort = if own.effort == Effort::Default && !words.iter().any(|word| word.starts_with("--effort")) {
            common.effort
        } else {
            own.effort
        };
        Ok(choices)
    }

    fn rows(&self) -> Result<Vec<(String, Choices)>, Error> {
        let default = (self.rules.is_empty() && self.row.is_empty()).then(|| "default".to_owned());
        let lists = self
            .rules
            .iter()
            .cloned()
            .chain(default)
            .map(|rules| Ok((rules.clone(), self.choices(&[format!("--rules={rules}")])?)));
        lists.chain(self.row.iter().map(|row| self.named_row(row))).collect()
    }

    fn contenders(&self, rows: &[(String, Choices)], triple: &str) -> Result<Vec<(String, Contender)>, Error> {
        let mut all: Vec<_> =
            rows.iter().map(|(name, rules)| (name.clone(), Contender::Rules(Box::new(rules.clone())))).collect();
        for passes in &self.llvm {
            let opt = self
                .opt
                .clone()
                .or_else(|| files::llvm_tool("opt"))
                .ok_or_else(|| Error::new("`--llvm` needs `opt`, which is not installed"))?;
            all.push((format!("llvm: {passes}"), Contender::Llvm(opt, passes.clone())));
        }
        let books: Vec<Rulebook> =
            rows.iter().map(|(_, rules)| rules.settings(triple).rulebook()).collect::<Result<_, _>>()?;
        let rewriting = rows.iter().zip(&books).find(|(_, book)| book.has_optional_rules() && !self.no_greedy);
        all.extend(rewriting.map(|((name, rules), _)| {
            let mut greedy = Box::new(rules.clone());
            greedy.greedy = true;
            (format!("greedy: {name}"), Contender::Rules(greedy))
        }));
        let pipeline = &books[0].pipeline;
        let listed = pipeline
            .listed_rules()
            .filter(|rule| self.ablate && !pipeline.disabled_rules.contains(rule))
            .map(|rule| &pipeline.program.rules[rule]);
        let optional = listed.filter(|rule| rule.kind.is_optional());
        for rule in optional {
            let mut choices = Box::new(rows[0].1.clone());
            choices.rules.tuning.disable.push(rule.name.clone());
            all.push((format!("without {}", rule.name), Contender::Rules(choices)));
        }
        Ok(all)
    }

    pub fn run(self) -> Outcome {
        use_threads(self.jobs)?;
        let baseline = self
            .baseline
            .as_deref()
            .map(|path| Input::read(path).and_then(|saved| Results::parse(saved.source()?)))
            .transpose()?;
        let paths = files::corpus(&self.corpus)?;
        let triple = paths
            .iter()
            .filter(|path| !files::is_standard(path))
            .find_map(|path| Some(Input::read(path).ok()?.module().ok()?.triple.to_owned()));
        let rows = self.rows()?;
        files::keep_apart(self.save.as_deref(), paths.iter().map(PathBuf::as_path))?;
        let words = |command: &str| {
            shlex::split(command)
                .filter(|words| !words.is_empty())
                .ok_or_else(|| Error::usage("`--measure` needs a command, with its quotes closed"))
        };
        let by_work = rows[0].1.settings(triple.as_deref().unwrap_or("")).rulebook()?.weights.work() > 0.0;
        let mut runner = Contest {
            measure: self.measure.as_deref().map(words).transpose()?,
            contenders: self.contenders(&rows, &triple.unwrap_or_default())?,
            tuning: &self.tuning,
            runs: self.runs.get(),
            verifies: !self.no_verify,
            llc: files::llvm_tool("llc").filter(|_| !self.no_machine),
            by_rule: vec![HashMap::new(); if self.by == Some(By::Rule) { rows.len() } else { 0 }],
            books: HashMap::new(),
        };
        let (mut results, bar) = (
            Results::new(runner.contenders.iter().map(|contender| contender.0.clone())),
            progress(paths.len(), "files"),
        );
        for path in bar.wrap_iter(paths.iter()) {
            match runner.file(path) {
                Ok(file) => results.add_file(file),
                Err((row, error)) => {
                    bar.suspend(|| report(&format!("{error}\n")));
                    results.failures.push(Failure {
                        file: path.display().to_string(),
                        row: results.rows[row].name.clone(),
                        error: error.message().to_owned(),
                    });
                }
            }
        }
        let detail = self.by.map(|by| match by {
            By::Rule => tables::by_rule(rows.iter().map(|row| row.0.as_str()).zip(&runner.by_rule)),
            by => tables::differences(&results, by == By::Function, by_work, self.top),
        });
        self.print(&results, detail)?;
        self.save
            .as_deref()
            .map_or(Ok(()), |path| files::write(Some(path), &[files::json(&results)?.as_str(), "\n"]))?;
        let regressions = baseline.map_or(Ok(Vec::new()), |baseline| results.regressions(&baseline))?;
        regressions.iter().for_each(|regression| report(&format!("error: regression: {regression}")));
        let unsound: Vec<_> =
            results.rows.iter().filter(|row| row.total.differ > 0 && !row.name.starts_with("llvm: ")).collect();
        unsound.iter().for_each(|row| {
            report(&format!(
                "error: {} results of `{}` differ from their input; `eqflow opt --verify` shows how",
                row.total.differ, row.name
            ))
        });
        Ok(regressions.is_empty() && results.failures.is_empty() && unsound.is_empty())
    }

    fn why_no_machine(&self) -> &'static str {
        match files::llvm_tool("llc") {
            _ if self.no_machine => "No machine code or registers: `--no-machine` leaves them out.",
            None => "No machine code or registers: they need `llc`, which is not installed.",
            Some(_) => "No machine code or registers: they are counted for AMDGPU modules that `llc` compiles.",
        }
    }

    fn print(&self, results: &Results, detail: Option<Table>) -> Result<(), Error> {
        let failed: Vec<String> = results.failures.iter().map(|failure| format!("{:?}", failure.file)).collect();
        let note = (!failed.is_empty()).then(|| {
            format!(
                "{} of {} files failed, and are in no row: {}",
                failed.len(),
                failed.len() + results.rows[0].files.len(),
                failed.join(", ")
            )
        });
        let text = match self.format {
            Format::Json => {
                let mut json = serde_json::to_value(results).unwrap_or_default();
                [tables::summary(results)]
                    .into_iter()
                    .chain(detail)
                    .for_each(|table| json[table.title] = table.to_json());
                files::json(&json)?
            }
            // A CSV file holds one table.
            Format::Csv => {
                note.iter().for_each(|note| report(&format!("warning: {note}")));
                detail.unwrap_or_else(|| tables::summary(results)).render(Format::Csv)
            }
            format => [if self.wide { tables::summary(results) } else { tables::brief(results) }]
                .into_iter()
                .chain(detail)
                .map(|table| table.render(format))
                .chain(results.rows[0].machine.is_none().then(|| self.why_no_machine().to_owned()))
                .chain(note)
                .collect::<Vec<_>>()
                .join("\n\n"),
        };
        files::print(&text)
    }
}
