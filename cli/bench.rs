//! `eqflow bench`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use clap::{Args, ValueEnum};
use hashbrown::HashMap;

use super::files::{self, Input};
use super::{Outcome, Tuning, progress, report, use_threads};
use crate::Settings;
use crate::bench::measure::{self, RuleTotals};
use crate::bench::results::{Failure, FileResult, Results};
use crate::bench::tables::{self, Format, Table};
use crate::engine::rulebook::{Rulebook, Strategy};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::RuleKind;
use crate::frontend::dsl::target::Target;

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
    /// Modules, or folders to search for .ll and .bc files
    #[arg(required = true, value_name = "FILES_OR_FOLDERS")]
    corpus: Vec<PathBuf>,
    /// A rule list, for a row of its own; ratios are to the first
    #[arg(long, value_name = "LIST", default_value = "default")]
    rules: Vec<String>,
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

enum Contender {
    Rules { list: String, without: Option<String>, strategy: Strategy },
    Llvm(PathBuf, String),
}

struct Runner<'b> {
    bench: &'b Bench,
    contenders: Vec<(String, Contender)>,
    /// By target and row. The row after the last holds the target's own rules, which judge legality.
    books: HashMap<(&'static str, usize), Rulebook>,
    by_rule: Vec<HashMap<String, RuleTotals>>,
}

impl Runner<'_> {
    fn prepare(&mut self, triple: &str) -> Result<&'static str, Error> {
        let own = Settings { disable: Vec::new(), ..self.bench.tuning.settings("default", triple) };
        let target = Target::named(&own.target)?.name;
        if self.books.contains_key(&(target, self.contenders.len())) {
            return Ok(target);
        }
        let judge = own.rulebook()?;
        for (row, (_, contender)) in self.contenders.iter().enumerate() {
            if let Contender::Rules { list, without, strategy } = contender {
                let mut settings = self.bench.tuning.settings(list, triple);
                settings.disable.extend(without.clone());
                self.books.insert(
                    (target, row),
                    Rulebook { strategy: *strategy, ..settings.rulebook_with(judge.program().clone())? },
                );
            }
        }
        self.books.insert((target, self.contenders.len()), judge);
        Ok(target)
    }

    fn file(&mut self, path: &Path) -> Result<Vec<FileResult>, (usize, Error)> {
        let input = Input::read(path).map_err(|error| (0, error))?;
        let target = input.module().and_then(|module| self.prepare(module.triple)).map_err(|error| (0, error))?;
        let judge = &self.books[&(target, self.contenders.len())];
        let run = |(row, (_, contender)): (usize, &(String, Contender))| {
            let result = match contender {
                Contender::Rules { .. } => measure::run(
                    &self.books[&(target, row)],
                    judge,
                    &input.name,
                    &input.bytes,
                    self.by_rule.get_mut(row),
                ),
                Contender::Llvm(opt, passes) => {
                    let started = Instant::now();
                    let output =
                        files::pipe(Command::new(opt).args(["-S", &format!("-passes={passes}")]), &input.bytes);
                    output
                        .and_then(|output| measure::count(judge, &input.name, &output, started.elapsed().as_secs_f64()))
                }
            };
            result.map_err(|error| (row, error))
        };
        self.contenders.iter().enumerate().map(run).collect()
    }
}

impl Bench {
    fn contenders(&self, triple: &str) -> Result<Vec<(String, Contender)>, Error> {
        let rules = |list: &String, without: Option<String>, strategy: Strategy| Contender::Rules {
            list: list.clone(),
            without,
            strategy,
        };
        let first = &self.rules[0];
        let mut all: Vec<_> =
            self.rules.iter().map(|list| (list.clone(), rules(list, None, Strategy::Saturate))).collect();
        for passes in &self.llvm {
            let opt = self
                .opt
                .clone()
                .or_else(|| files::llvm_tool("opt"))
                .ok_or_else(|| Error::new("`--llvm` needs `opt`, which is not installed"))?;
            all.push((format!("llvm: {passes}"), Contender::Llvm(opt, passes.clone())));
        }
        let books: Vec<Rulebook> =
            self.rules.iter().map(|list| self.tuning.settings(list, triple).rulebook()).collect::<Result<_, _>>()?;
        let rewriting = self.rules.iter().zip(&books).find(|(_, book)| book.has_optional_rules() && !self.no_greedy);
        all.extend(rewriting.map(|(list, _)| (format!("greedy: {list}"), rules(list, None, Strategy::Greedy))));
        let pipeline = &books[0].pipeline;
        let listed = pipeline
            .listed_rules()
            .filter(|rule| self.ablate && !pipeline.disabled_rules.contains(rule))
            .map(|rule| &pipeline.program.rules[rule]);
        let optional = listed.filter(|rule| matches!(rule.kind, RuleKind::Optional | RuleKind::Replacing));
        all.extend(
            optional.map(|rule| {
                (format!("without {}", rule.name), rules(first, Some(rule.name.clone()), Strategy::Saturate))
            }),
        );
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
        let by_rule = vec![HashMap::new(); if self.by == Some(By::Rule) { self.rules.len() } else { 0 }];
        let mut runner = Runner {
            bench: &self,
            contenders: self.contenders(&triple.unwrap_or_default())?,
            books: HashMap::new(),
            by_rule,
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
            By::Rule => tables::by_rule(self.rules.iter().map(String::as_str).zip(&runner.by_rule)),
            by => tables::differences(&results, by == By::Function, self.top),
        });
        self.print(&results, detail)?;
        self.save
            .as_deref()
            .map_or(Ok(()), |path| files::write(Some(path), &[files::json(&results)?.as_str(), "\n"]))?;
        let regressions = baseline.map_or(Ok(Vec::new()), |baseline| results.regressions(&baseline))?;
        regressions.iter().for_each(|regression| report(&format!("error: regression: {regression}")));
        Ok(regressions.is_empty() && results.failures.is_empty())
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
            format => [tables::summary(results)]
                .into_iter()
                .chain(detail)
                .map(|table| table.render(format))
                .chain(note)
                .collect::<Vec<_>>()
                .join("\n\n"),
        };
        files::print(&text)
    }
}
