//! The results of a benchmark as they are saved, and what counts as a regression. `docs/commands.md` has the format.

use serde::{Deserialize, Serialize};

use super::machine::Machine;
use crate::frontend::diagnostic::{Error, Fault, Source};

const FORMAT: &str = "eqflow-bench";
const VERSION: u32 = 1;
/// It goes up whenever one function's cost may come out otherwise. Results without one have 0.
const COST_MODEL: u32 = 3;

#[derive(Clone, Copy, Default, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub functions: usize,
    pub blocks: usize,
    pub instructions: usize,
    pub phis: usize,
    pub branches: usize,
    pub divergent: usize,
    pub cost: f64,
    /// The instructions that a wave is expected to issue.
    pub work: f64,
    pub legal: usize,
    pub e_nodes: usize,
    pub over_budget: usize,
    /// The verdicts on the functions that changed.
    pub proved: usize,
    pub agree: usize,
    pub differ: usize,
    pub not_run: usize,
}

impl std::iter::Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Counters::default(), |sum, one| Counters {
            functions: sum.functions + one.functions,
            blocks: sum.blocks + one.blocks,
            instructions: sum.instructions + one.instructions,
            phis: sum.phis + one.phis,
            branches: sum.branches + one.branches,
            divergent: sum.divergent + one.divergent,
            cost: sum.cost + one.cost,
            work: sum.work + one.work,
            legal: sum.legal + one.legal,
            e_nodes: sum.e_nodes + one.e_nodes,
            over_budget: sum.over_budget + one.over_budget,
            proved: sum.proved + one.proved,
            agree: sum.agree + one.agree,
            differ: sum.differ + one.differ,
            not_run: sum.not_run + one.not_run,
        })
    }
}

#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct FileResult {
    pub file: String,
    #[serde(flatten)]
    pub counters: Counters,
    /// The least of `times`.
    pub seconds: f64,
    #[serde(default)]
    pub times: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// What `--measure` printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<f64>,
    #[serde(skip)]
    pub by_function: Vec<(String, Counters)>,
}

#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    #[serde(flatten)]
    pub total: Counters,
    pub seconds: f64,
    /// The same with the greatest time of each file.
    #[serde(default)]
    pub slowest: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    pub files: Vec<FileResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub file: String,
    pub row: String,
    pub error: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    format: String,
    version: u32,
    #[serde(default)]
    cost_model: u32,
    pub rows: Vec<Row>,
    /// These files are in no row, so that all rows count the same code.
    pub failures: Vec<Failure>,
}

/// Where a file of the baseline is now: the path that ends most like its own, unless another of the baseline's files
/// fits that path better.
fn moved<'p>(
    was: &str,
    now: impl Iterator<Item = &'p str>,
    mut others: impl Iterator<Item = &'p str>,
) -> Option<&'p str> {
    let likeness = |one: &str, two: &str| {
        one.rsplit(['/', '\\']).zip(two.rsplit(['/', '\\'])).take_while(|(one, two)| one == two).count()
    };
    let best = now.max_by_key(|path| (likeness(was, path), *path == was)).filter(|path| likeness(was, path) > 0)?;
    others.all(|other| likeness(other, best) <= likeness(was, best)).then_some(best)
}

impl Results {
    pub fn new(names: impl Iterator<Item = String>) -> Self {
        let rows = names.map(|name| Row { name, ..Row::default() }).collect();
        Results { format: FORMAT.to_owned(), version: VERSION, cost_model: COST_MODEL, rows, failures: Vec::new() }
    }

    /// One result for each row.
    pub fn add_file(&mut self, results: Vec<FileResult>) {
        for (row, mut result) in self.rows.iter_mut().zip(results) {
            result.seconds = result.times.iter().copied().reduce(f64::min).unwrap_or(0.0);
            row.total = [row.total, result.counters].into_iter().sum();
            row.seconds += result.seconds;
            row.slowest += result.times.iter().copied().fold(0.0, f64::max);
            row.machine = row.machine.into_iter().chain(result.machine).reduce(Machine::plus);
            row.files.push(result);
        }
    }

    pub fn parse(source: Source<'_>) -> Result<Self, Error> {
        let malformed = |error: serde_json::Error| {
            let line: usize =
                source.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let at = line + error.column().saturating_sub(1);
            source.locate(Fault::new(at..at + 1, format!("these are no saved results of `eqflow bench`: {error}")))
        };
        let value: serde_json::Value = serde_json::from_str(source.text).map_err(malformed)?;
        match value["version"].as_u64().filter(|_| value["format"] == FORMAT) {
            Some(version) if version > VERSION.into() => Err(Error::new(format!(
                "{} has format version {version}, and this eqflow reads up to {VERSION}",
                source.name
            ))),
            Some(_) => serde_json::from_str(source.text).map_err(malformed),
            None => Err(Error::new(format!("{} is not a file that `eqflow bench --save` wrote", source.name))),
        }
    }

    /// Each way in which these results are worse than `baseline`. Time is too noisy to count.
    pub fn regressions(&self, baseline: &Results) -> Result<Vec<String>, Error> {
        let (mut found, mut compared) = (Vec::new(), 0);
        // With one list on each side, the two are compared whatever they are called.
        let lists = |results: &Results| {
            results
                .rows
                .iter()
                .filter(|row| !row.name.starts_with("greedy: ") && !row.name.starts_with("llvm: "))
                .count()
        };
        for (index, row) in self.rows.iter().enumerate() {
            let alone = baseline.rows.first().filter(|_| index == 0 && lists(self) == 1 && lists(baseline) == 1);
            let Some(old) = baseline.rows.iter().find(|old| old.name == row.name).or(alone) else { continue };
            for was in &old.files {
                let paths = row
                    .files
                    .iter()
                    .map(|now| now.file.as_str())
                    .chain(self.failures.iter().map(|failure| failure.file.as_str()));
                let twin = moved(&was.file, paths, old.files.iter().map(|other| other.file.as_str()));
                let Some(now) = row.files.iter().find(|now| Some(now.file.as_str()) == twin).map(|now| now.counters)
                else {
                    compared += usize::from(self.failures.iter().any(|failure| Some(failure.file.as_str()) == twin));
                    found.extend(
                        self.failures
                            .iter()
                            .find(|failure| Some(failure.file.as_str()) == twin)
                            .map(|_| format!("{}: {} now fails", row.name, was.file)),
                    );
                    continue;
                };
                compared += 1;
                let illegal = |counters: Counters| counters.functions.saturating_sub(counters.legal) as f64;
                let measures = [
                    ("instructions", was.counters.instructions as f64, now.instructions as f64),
                    ("cost", was.counters.cost, now.cost),
                    ("illegal functions", illegal(was.counters), illegal(now)),
                    ("results that differ", was.counters.differ as f64, now.differ as f64),
                ];
                let is_comparable =
                    |measure: &(&str, f64, f64)| measure.0 != "cost" || baseline.cost_model == self.cost_model;
                let worse = measures
                    .into_iter()
                    .filter(is_comparable)
                    .filter(|(_, before, after)| *after > before * (1.0 + 1e-9) + 1e-6);
                found.extend(worse.map(|(what, before, after)| {
                    format!("{}: {}: {what} rose from {before:.0} to {after:.0}", row.name, was.file)
                }));
            }
        }
        if compared == 0 {
            Err(Error::new("the baseline shares no rule list and file with this run, so nothing was compared"))
        } else {
            Ok(found)
        }
    }
}
