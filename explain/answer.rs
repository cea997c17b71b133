//! An explanation as data, and as text.

use std::fmt;

use serde::Serialize;

/// The kind of an [`Answer`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Rules did it.
    Applied,
    /// A rule matched, and a guard failed.
    Rejected,
    /// No rule's pattern fits.
    NoMatch,
    /// The form was found, but a `forbid` holds in it.
    Forbidden,
    /// The form was found, but another costs no more.
    Dearer,
    /// An option, `--disable` or `optnone` keeps the rule off.
    Disabled,
    /// The e-graph was full.
    OutOfBudget,
    /// It is a bet, which a plan can take.
    OnOffer,
}

/// An instruction of the input that bears on a [`Finding`].
#[derive(Clone, PartialEq, Debug, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// What it has to do with the finding.
    pub text: String,
    /// Its line in the module, from 1, unless eqflow added it.
    pub line: Option<usize>,
    /// Its text.
    pub code: Option<String>,
    /// The file and line of the source program, if the module has debug information.
    pub source: Option<String>,
    #[serde(skip)]
    pub(super) rendered: String,
}

/// One term of the costs of two forms, with its weight applied.
#[derive(Clone, PartialEq, Debug, Serialize)]
#[non_exhaustive]
pub struct CostTerm {
    /// The name that `--weight` takes, or `total`.
    pub term: String,
    /// In the form that the rule offered.
    pub offered: f64,
    /// In the form that extraction chose.
    pub chosen: f64,
}

/// What one rule did, or why it did not.
#[derive(Clone, PartialEq, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What became of the rule's match.
    pub verdict: Verdict,
    /// The rule's name.
    pub rule: String,
    /// Its rule file.
    pub file: String,
    /// Its line there.
    pub line: usize,
    /// The guard clause that failed, with its file and line.
    pub clause: Option<String>,
    /// The cause, in one sentence.
    pub reason: String,
    /// The instructions at fault. For a divergent branch, the chain back to where the divergence starts.
    pub remarks: Vec<Remark>,
    /// For a dearer form, both costs term by term.
    pub costs: Vec<CostTerm>,
    /// For a form that lost: its top as a term, line by line, and that of the form that won.
    pub offered: Vec<String>,
    /// See `offered`.
    pub chosen: Vec<String>,
}

/// Why blocks were or were not merged, or what happened to one. `Display` prints it as `eqflow why` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Its kind.
    pub verdict: Verdict,
    /// The function that was asked about.
    pub function: String,
    /// The blocks that were asked about.
    pub blocks: Vec<String>,
    /// For each of those, its file and line in the source program, if the module has debug information.
    pub sources: Vec<Option<String>>,
    /// The answer in one sentence.
    pub summary: String,
    /// What the verdict rests on: the chain of rules that applied, or the rules that did not.
    pub findings: Vec<Finding>,
    /// Other things that rules found out about these blocks.
    pub related: Vec<Finding>,
    /// Flags that were tried and change the answer.
    pub suggestions: Vec<String>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Verdict::Applied => "applied",
            Verdict::Rejected => "rejected",
            Verdict::NoMatch => "no match",
            Verdict::Forbidden => "forbidden",
            Verdict::Dearer => "dearer",
            Verdict::Disabled => "disabled",
            Verdict::OutOfBudget => "out of budget",
            Verdict::OnOffer => "on offer",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "  {} ({}:{}): {}", self.rule, self.file, self.line, self.verdict)?;
        self.clause.iter().try_for_each(|clause| write!(out, "\n    guard: {clause}"))?;
        if !self.reason.is_empty() {
            write!(out, "\n    {}{}", if self.clause.is_some() { "because " } else { "" }, self.reason)?;
        }
        if !self.offered.is_empty() {
            let width = self.offered.iter().map(|line| line.chars().count()).max().unwrap_or(0).max("offered".len());
            write!(out, "\n    {:width$}  | chosen", "offered")?;
            for index in 0..self.offered.len().max(self.chosen.len()) {
                let [left, right] =
                    [&self.offered, &self.chosen].map(|lines| lines.get(index).map_or("", String::as_str));
                write!(out, "\n    {}", format!("{left:width$}  | {right}").trim_end())?;
            }
        }
        if !self.costs.is_empty() {
            write!(out, "\n    {:<12}{:>10}{:>10}", "cost", "offered", "chosen")?;
            self.costs.iter().filter(|cost| cost.term == "total" || cost.offered != cost.chosen).try_for_each(
                |cost| write!(out, "\n    {:<12}{:>10.2}{:>10.2}", cost.term, cost.offered, cost.chosen),
            )?;
        }
        self.remarks.iter().flat_map(|remark| remark.rendered.lines()).try_for_each(|line| write!(out, "\n    {line}"))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.verdict, self.summary)?;
        for (block, source) in self.blocks.iter().zip(&self.sources) {
            source.iter().try_for_each(|source| write!(out, "\n  {block} is at {source}"))?;
        }
        self.findings.iter().try_for_each(|finding| write!(out, "\n\n{finding}"))?;
        if !self.related.is_empty() {
            write!(out, "\n\nrelated:")?;
            self.related.iter().try_for_each(|finding| write!(out, "\n\n{finding}"))?;
        }
        if !self.suggestions.is_empty() {
            writeln!(out)?;
        }
        self.suggestions.iter().try_for_each(|suggestion| write!(out, "\nhelp: {suggestion}"))
    }
}
