//! Answers a question about a loop: what each rule on loops made of it.

use super::history::{History, closeness};
use super::{Answer, Verdict};
use crate::engine::trace::{Event, Fate};
use crate::frontend::dsl::{RuleId, RuleKind};
use crate::frontend::ir::BlockId;
use crate::frontend::places::Places;

impl History<'_, '_> {
    pub(super) fn of_loop(&self, answer: &mut Answer, block: BlockId, only: Option<RuleId>) {
        let places = Places::new(self.module, &self.function);
        let subject = places
            .line(block, true)
            .map_or_else(|| format!("the loop of {}", self.name(block)), |line| format!("the loop at {line}"));
        let Some(header) = places.header_of(block) else {
            answer.summary = format!(
                "no rule on loops fits {subject}: it is part of a cycle with several entries, and has no header of its own"
            );
            return;
        };
        let rules = &self.book.program().rules;
        let is_asked = |rule: RuleId| {
            only.map_or(rules[rule].is_about_loops() && rules[rule].kind.is_optional(), |only| only == rule)
        };
        // Some bets on a loop are tried at each place inside it.
        let is_inside = |event: &Event| {
            rules[event.rule].asks_for_places && event.root.and_then(|root| places.loop_around(root)) == Some(header)
        };
        let is_here = |event: &Event| event.root == Some(header) || !rules[event.rule].is_about_loops();
        let mut events: Vec<_> = self
            .events_of(header)
            .filter(|event| is_asked(event.rule) && (is_here(event) || is_inside(event)))
            .collect();
        // This is the order of the remarks too.
        events.sort_by_key(|event| {
            let is_unfit = matches!(event.fate, Fate::Unfit { .. });
            (is_unfit, !is_here(event), closeness(event), rules[event.rule].kind == RuleKind::Bet)
        });
        for event in events {
            if answer.findings.iter().all(|finding| finding.rule != rules[event.rule].name) {
                let mut finding = self.finding(event);
                if let Some(place) = event.root.filter(|_| !is_here(event)) {
                    finding.reason = format!("at {}, {}", self.name(place), finding.reason);
                }
                answer.findings.push(finding);
            }
        }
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
