//! Runs a rule list on a module, and counts what comes out.

use std::time::Instant;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::results::{Counters, FileResult};
use crate::driver::{Job, pieces};
use crate::engine::measure::measure;
use crate::engine::rulebook::Rulebook;
use crate::engine::size::Size;
use crate::engine::trace::{Counts, Trace};
use crate::frontend::diagnostic::Error;
use crate::frontend::module::{Definition, Module};

/// Counts a module's text, whoever wrote it. `judge` has the target's `forbid`s and weights.
pub fn count(judge: &Rulebook, file: &str, bytes: &[u8], seconds: f64) -> Result<FileResult, Error> {
    let module = Module::open(file, bytes)?;
    let one = |definition: &Definition<'_>| -> Result<(String, Counters), Error> {
        let mut function = module.read(definition)?.0;
        let (Size { blocks, instructions, phis, branches }, (cost, illegal)) =
            (Size::of(&function.pool, &function.body), measure(judge, &mut function, judge.model(&module), None));
        let (divergent, cost, legal) =
            (cost.divergent as usize, cost.total(&judge.weights).0, usize::from(illegal.is_none()));
        Ok((
            definition.name.to_string(),
            Counters {
                functions: 1,
                blocks,
                instructions,
                phis,
                branches,
                divergent,
                cost,
                legal,
                ..Counters::default()
            },
        ))
    };
    let by_function: Vec<(String, Counters)> =
        module.definitions.par_iter().map(one).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
    Ok(FileResult {
        file: file.to_owned(),
        counters: by_function.iter().map(|function| function.1).sum(),
        seconds,
        by_function,
    })
}

/// The time is from text to text. With `by_rule`, it includes the clocks around each rule.
pub fn run(
    book: &Rulebook,
    judge: &Rulebook,
    file: &str,
    bytes: &[u8],
    by_rule: Option<&mut HashMap<String, RuleTotals>>,
) -> Result<FileResult, Error> {
    let started = Instant::now();
    let module = Module::open(file, bytes)?;
    let reports = book
        .run(&module, &Job { keep_going: true, trace: by_rule.is_some().then(Trace::with_time), ..Job::default() })?;
    let text = pieces(&module, &reports).concat();
    let (mut result, statistics) =
        (count(judge, file, &text, started.elapsed().as_secs_f64())?, book.statistics(&reports));
    (result.counters.e_nodes, result.counters.over_budget) = (statistics.e_nodes, statistics.over_budget);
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
    Ok(result)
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
