//! What a run did, in numbers.

use std::collections::BTreeMap;

use super::Report;
use crate::engine::rulebook::Rulebook;
use crate::engine::size::Size;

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
    /// If results were verified: how many got each verdict.
    pub verdicts: BTreeMap<String, usize>,
    /// Those that got a smaller change, or none, because the full one was not proved.
    pub fell_back: usize,
}

impl Rulebook {
    pub fn statistics(&self, reports: &[Option<Report>]) -> Statistics {
        let mut statistics = Statistics::default();
        let mut uses = vec![0; self.program().rules.len()];
        for report in reports.iter().flatten() {
            statistics.functions += 1;
            statistics.changed += usize::from(report.written.is_some());
            statistics.over_budget += usize::from(report.over_budget);
            report
                .verdict
                .into_iter()
                .for_each(|verdict| *statistics.verdicts.entry(verdict.to_owned()).or_default() += 1);
            statistics.e_nodes += report.nodes;
            statistics.fell_back += usize::from(report.fallback.is_some());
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
}
