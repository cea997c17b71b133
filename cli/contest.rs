//! Takes one module through every row of a benchmark.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use hashbrown::HashMap;

use super::Tuning;
use super::files::{self, Input};
use super::opt::Choices;
use crate::Settings;
use crate::bench::machine::Machine;
use crate::bench::measure::{self, RuleTotals};
use crate::bench::results::FileResult;
use crate::driver::{Job, Statistics};
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::Error;
use crate::frontend::module::Module;

pub enum Contender {
    Rules(Box<Choices>),
    Llvm(PathBuf, String),
}

pub struct Contest<'c> {
    pub contenders: Vec<(String, Contender)>,
    /// The flags that all rows have in common.
    pub tuning: &'c Tuning,
    pub runs: usize,
    pub verifies: bool,
    pub llc: Option<PathBuf>,
    /// The words of `--measure`.
    pub measure: Option<Vec<String>>,
    pub by_rule: Vec<HashMap<String, RuleTotals>>,
    /// By triple and row.
    pub books: HashMap<(String, usize), Arc<Books>>,
}

pub struct Books {
    /// The rules of the row's target, which judge cost and legality.
    judge: Rulebook,
    /// A row for LLVM has none.
    own: Option<Rulebook>,
}

/// Runs llc for the processor that a module names.
fn llc(program: &Path, module: &[u8], place: &str) -> Result<Vec<u8>, Error> {
    const ATTRIBUTE: &[u8] = b"\"target-cpu\"=\"";
    let cpu = memchr::memmem::find(module, ATTRIBUTE)
        .and_then(|at| module[at + ATTRIBUTE.len()..].split(|&byte| byte == b'"').next());
    let cpu = String::from_utf8_lossy(cpu.unwrap_or(b"gfx1030"));
    files::pipe(Command::new(program).args(["-O3", &format!("-mcpu={cpu}"), place, "-o", "-"]), module)
}

/// The last number that a user's command prints for a module.
fn measured(command: &[String], name: &str, module: &[u8]) -> Result<f64, Error> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::new(format!("cannot make a folder for `--measure`: {error}")))?;
    let path = folder.path().join(Path::new(name).file_name().unwrap_or("module".as_ref()));
    files::write_plainly(&path, &[module])?;
    let (path, is_placed) = (path.to_string_lossy(), command.iter().any(|word| word.contains("{}")));
    let arguments =
        command[1..].iter().map(|word| word.replace("{}", &path)).chain((!is_placed).then(|| path.to_string()));
    let printed = files::pipe(Command::new(&command[0]).args(arguments), b"")?;
    files::last_number(&printed).ok_or_else(|| Error::new(format!("`{}` printed no number for {name}", command[0])))
}

const BEFORE_STRUCTURING: &str = "-stop-before=amdgpu-unify-divergent-exit-nodes";

impl Contest<'_> {
    fn books(&mut self, triple: &str, row: usize) -> Result<Arc<Books>, Error> {
        let key = (triple.to_owned(), row);
        if let Some(books) = self.books.get(&key) {
            return Ok(books.clone());
        }
        let common = Settings { disable: Vec::new(), ..self.tuning.settings("default", triple) };
        let own =
            if let Contender::Rules(choices) = &self.contenders[row].1 { Some(choices.settings(triple)) } else { None };
        let judge =
            own.as_ref().map_or(common.clone(), |own| Settings { target: own.target.clone(), ..common }).rulebook()?;
        let own = own.map(|settings| settings.rulebook_with(judge.program().clone()));
        let books = Arc::new(Books { judge, own: own.transpose()? });
        self.books.insert(key, books.clone());
        Ok(books)
    }

    fn run(
        &mut self,
        triple: &str,
        row: usize,
        name: &str,
        bytes: &[u8],
        is_counted: bool,
    ) -> Result<(Vec<u8>, Statistics, f64), Error> {
        let books = self.books(triple, row)?;
        match (&self.contenders[row].1, &books.own) {
            (Contender::Llvm(opt, passes), _) => {
                let started = Instant::now();
                let output = files::pipe(Command::new(opt).args(["-S", &format!("-passes={passes}")]), bytes)?;
                Ok((output, Statistics::default(), started.elapsed().as_secs_f64()))
            }
            (Contender::Rules(choices), Some(book)) => {
                let (settings, module) = (choices.settings(triple), Module::open(name, bytes)?);
                let book = settings.planned(book, &module)?.0;
                // Runs are for the count, and take no part in the time.
                let job = Job { keep_going: true, hunts: false, limit: choices.limit, ..settings.job(&book) };
                measure::run(
                    &book,
                    job,
                    &choices.function,
                    name,
                    bytes,
                    self.by_rule.get_mut(row).filter(|_| is_counted),
                )
            }
            (_, None) => Err(Error::new("a row has no rules")),
        }
    }

    /// The row takes the place of llc's structuring passes. If its result is not legal, they run after it.
    fn machine(&mut self, program: &Path, lowered: &Input, row: usize) -> Result<Machine, Error> {
        let module = lowered.module()?;
        let plain = crate::driver::pieces(&module, &[])?.concat();
        let output = self.run(module.triple, row, &lowered.name, &plain, false)?.0;
        let judge = &self.books(module.triple, row)?.judge;
        let counters = measure::count(judge, None, &module, &output, false)?.counters;
        let is_structured = counters.legal == counters.functions && judge.target.reconverges_by_loop_nest;
        let place = if is_structured {
            "-start-after=structurizecfg"
        } else {
            "-start-before=amdgpu-unify-divergent-exit-nodes"
        };
        Ok(Machine::of(&String::from_utf8_lossy(&llc(program, &output, place)?)))
    }

    fn row(&mut self, input: &Input, row: usize) -> Result<FileResult, Error> {
        let module = input.module()?;
        let books = self.books(module.triple, row)?;
        let (output, statistics, _) = self.run(module.triple, row, &input.name, &input.bytes, true)?;
        let mut result = measure::count(&books.judge, books.own.as_ref(), &module, &output, self.verifies)?;
        result.measured = self.measure.as_ref().map(|command| measured(command, &input.name, &output)).transpose()?;
        result.counters.e_nodes = statistics.e_nodes;
        result.counters.over_budget = statistics.over_budget;
        Ok(result)
    }

    /// One result for each row, or else the row that failed.
    pub fn file(&mut self, path: &Path) -> Result<Vec<FileResult>, (usize, Error)> {
        let (input, rows) = (Input::read(path).map_err(|error| (0, error))?, 0..self.contenders.len());
        let mut results: Vec<FileResult> =
            rows.clone().map(|row| self.row(&input, row).map_err(|error| (row, error))).collect::<Result<_, _>>()?;
        let triple = input.module().map_err(|error| (0, error))?.triple;
        // The runs so far have warmed the caches. The rows take turns, so that a slow spell meets them all.
        for row in rows.clone().cycle().take(self.runs * rows.len()) {
            results[row]
                .times
                .push(self.run(triple, row, &input.name, &input.bytes, false).map_err(|error| (row, error))?.2);
        }
        if let Some(program) = self.llc.clone().filter(|_| triple.starts_with("amdgcn")) {
            let mut compile = || {
                let lowered = Input::new(input.name.clone(), llc(&program, &input.bytes, BEFORE_STRUCTURING)?)?;
                rows.clone().map(|row| self.machine(&program, &lowered, row)).collect::<Result<Vec<Machine>, Error>>()
            };
            match compile() {
                Ok(machines) => {
                    results.iter_mut().zip(machines).for_each(|(result, machine)| result.machine = Some(machine))
                }
                Err(error) => super::warn(&Error::new(format!(
                    "{} is in no column of machine code: {}",
                    input.name,
                    error.message()
                ))),
            }
        }
        Ok(results)
    }
}
