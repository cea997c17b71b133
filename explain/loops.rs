//! Answers a question about a loop: what each rule on loops made of it.

use super::history::{History, closeness};
use super::{Answer, Verdict};
use crate::frontend::dsl::{RuleId, RuleKind};
use crate::frontend::ir::BlockId;
use crate::frontend::places::Places;

impl History<'_, '_> {
    pub(super) fn of_loop(&self, answer: &mut Answer, header: BlockId, only: Option<RuleId>) {
        let rules = &self.book.program().rules;
        let is_asked = |rule: RuleId| {
            only.map_or(rules[rule].is_about_loops() && rules[rule].kind.is_optional(), |only| only == rule)
        };
        let is_here = |root: Option<BlockId>, rule: RuleId| root == Some(header) || !rules[rule].is_about_loops();
        let mut events: Vec<_> =
            self.events_of(header).filter(|event| is_asked(event.rule) && is_here(event.root, event.rule)).collect();
        // This is the order of the remarks too.
        events.sort_by_key(|event| (closeness(event), rules[event.rule].kind == RuleKind::Bet));
        for event in events {
            if answer.findings.iter().all(|finding| finding.rule != rules[event.rule].name) {
                answer.findings.push(self.finding(event));
            }
        }
        let subject = Places::new(self.module, &self.function)
            .line(header, true)
            .map_or_else(|| format!("the loop of {}", self.name(header)), |line| format!("the loop at {line}"));
        answer
            .findings
            .extend(only.filter(|_| answer.findings.is_empty()).map(|rule| self.nearest(rule, &[header], true)));
        (answer.verdict, answer.summary) = match answer.findings.first() {
            Some(first) if first.verdict == Verdict::Applied => {
                (first.verdict, format!("`{}` has rewritten {subject}", first.rule))
            }
            Some(first) => (first.verdict, format!("`{}` leaves {subject} as it is: {}", first.rule, first.reason)),
            None => (Verdict::NoMatch, format!("no rule on loops fits {subject}")),
        };
    }
}
