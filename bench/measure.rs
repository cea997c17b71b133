//! Runs a rule list on a module, and counts what comes out.

use std::time::Instant;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::results::{Counters, FileResult};
use crate::driver::{Job, Statistics, pieces};
use crate::engine::rounds::measure::measure;
use crate::engine::rulebook::Rulebook;
use crate::engine::size::Size;
use crate::engine::trace::{Counts, Trace};
use crate::frontend::diagnostic::Error;

use crate::frontend::module::{Definition, Module};
use crate::verify::{Trial, Verdict, compare};

/// Counts a module, whoever wrote it, and verifies it against `input`. `judge` has the target's `forbid`s and weights;
/// those of the row's `own` rules count too.
pub fn count(
    judge: &Rulebook,
    own: Option<&Rulebook>,
    input: &Module<'_>,
    bytes: &[u8],
    verifies: bool,
) -> Result<FileResult, Error> {
    let module = Module::open(input.name, bytes)?;
    let originals: HashMap<&str, _> =
        input.definitions.iter().map(|definition| (&*definition.name, definition)).collect();
    let one = |definition: &Definition<'_>| -> Result<(String, Counters), Error> {
        let mut function = module.read(definition)?.0;
        if let Some(original) = originals.get(&*definition.name) {
            function.body.forget_added_weights(&input.read(original)?.0.body, &own.unwrap_or(judge).hints());
        }
        let Size { blocks, instructions, phis, branches } = Size::of(&function.pool, &function.body);
        let (cost, illegal) = measure(judge, &mut function, judge.model(&module), None);
        let mut breaks_own =
            |own: &Rulebook| own.has_forbids() && measure(own, &mut function, own.model(&module), None).1.is_some();
        let legal = usize::from(illegal.is_none() && !own.is_some_and(&mut breaks_own));
        let (divergent, work, cost) = (cost.divergent as usize, cost.work.expected, cost.total(&judge.weights).0);
        let mut counters = Counters {
            functions: 1,
            blocks,
            instructions,
            phis,
            branches,
            divergent,
            cost,
            work,
            legal,
            ..Counters::default()
        };
        if let Some(original) = originals.get(&*definition.name).filter(|_| verifies) {
            match compare(input, original, &module, judge.trial(input, Trial::QUICK))?.unwrap_or(Verdict::Unchanged) {
                Verdict::Unchanged => {}
                Verdict::Proved => counters.proved = 1,
                Verdict::Agree { .. } => counters.agree = 1,
                Verdict::Differ(_) => counters.differ = 1,
                Verdict::NotRun { .. } | Verdict::Unproved { .. } => counters.not_run = 1,
            }
        }
        Ok((definition.name.to_string(), counters))
    };
    let by_function: Vec<(String, Counters)> =
        module.definitions.par_iter().map(one).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
    Ok(FileResult {
        file: input.name.to_owned(),
        counters: by_function.iter().map(|function| function.1).sum(),
        by_function,
        ..FileResult::default()
    })
}

/// The module that `opt` would write, and the seconds from bytes to bytes. With `by_rule`, those include the clocks
/// around each rule.
pub fn run(
    book: &Rulebook,
    job: Job<'_>,
    functions: &[String],
    file: &str,
    bytes: &[u8],
    by_rule: Option<&mut HashMap<String, RuleTotals>>,
) -> Result<(Vec<u8>, Statistics, f64), Error> {
    let started = Instant::now();
    let module = Module::open(file, bytes)?;
    let only =
        module.definitions.iter().filter(|own| functions.iter().any(|name| *name == own.name)).collect::<Vec<_>>();
    let reports = if only.is_empty() && !functions.is_empty() {
        Vec::new()
    } else {
        book.run(&module, &Job { only, trace: by_rule.is_some().then(Trace::with_time), ..job })?
    };
    let (output, seconds) = (pieces(&module, &reports)?.concat(), started.elapsed().as_secs_f64());
    if let Some(by_rule) = by_rule {
        for rule in book.pipeline.listed_rules() {
            by_rule.entry(book.program().rules[rule].name.clone()).or_default();
        }
        for (&rule, counts) in
            reports.iter().flatten().filter_map(|report| report.trace.as_ref()).flat_map(|trace| &trace.by_rule)
        {
            by_rule.entry(book.program().rules[rule].name.clone()).or_default().add(book, counts);
        }
    }
    Ok((output, book.statistics(&reports), seconds))
}

#[derive(Clone, Default)]
pub struct RuleTotals {
    pub matches: u64,
    pub uses: u64,
    pub seconds: f64,
    /// By the text of the guard.
    pub rejections: std::collections::BTreeMap<String, u64>,
}

impl RuleTotals {
    fn add(&mut self, book: &Rulebook, counts: &Counts) {
        self.matches += counts.matches;
        self.uses += counts.uses;
        self.seconds += counts.time.as_secs_f64();
        for (&clause, count) in &counts.rejections {
            *self.rejections.entry(book.program().quote(&book.program().clauses[clause].place)).or_default() += count;
        }
    }
}
