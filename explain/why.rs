//! Answers a question about blocks from the events of one run.

use super::history::{History, verdict_of};
use super::{Answer, Finding, Verdict};
use crate::engine::trace::{Event, Fate};
use crate::frontend::cfg::Cfg;
use crate::frontend::diagnostic::{Error, nearest};
use crate::frontend::dsl::{Op, Pattern, RuleId, RuleKind};
use crate::frontend::ir::BlockId;
use crate::frontend::llvm::Writer;

/// How many findings an answer lists at most.
const FINDINGS: usize = 12;
const RELATED: usize = 3;

#[derive(Clone, Copy)]
pub enum Question {
    /// Why these blocks of the input were or were not merged.
    Pair(BlockId, BlockId),
    /// What happened to this block of the input.
    One(BlockId),
    /// Where this block of the output came from.
    Added(BlockId),
}

/// Whether a pattern looks at a block that follows another, or at a join.
fn is_about_neighbours(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Named(_, inner) => is_about_neighbours(inner),
        Pattern::Node(Op::Block, parts) => matches!(parts[1], Pattern::Node(Op::Block | Op::Jump, _)),
        _ => false,
    }
}

impl History<'_, '_> {
    fn input_block(&self, name: &str) -> Option<BlockId> {
        let bare = |name: &str| name.trim_start_matches('%').trim_matches('"').to_owned();
        self.function.body.blocks.indices().find(|&block| bare(&self.name(block)) == bare(name))
    }

    pub fn question(&self, names: &[&str]) -> Result<Question, Error> {
        let writer = Writer::new(&self.function.pool, self.output());
        let added = || {
            self.output()
                .blocks
                .iter_enumerated()
                .filter(|(_, block)| block.origin.is_none())
                .map(|(id, _)| (id, writer.block_name(id)))
        };
        let unknown = |name: &str| {
            let inputs = self.function.body.blocks.indices().map(|block| self.name(block)[1..].to_owned());
            let known: Vec<String> = inputs.chain(added().map(|block| block.1).filter(|_| names.len() == 1)).collect();
            Error::usage(format!("`@{}` has no block `{name}`", self.definition.name))
                .help(nearest(name, known.iter().map(String::as_str)))
        };
        let input = |name: &str| self.input_block(name).ok_or_else(|| unknown(name));
        match *names {
            [one, two] if input(one)? != input(two)? => Ok(Question::Pair(input(one)?, input(two)?)),
            [one] | [one, _] => match added().find(|block| block.1 == one.trim_start_matches('%')) {
                Some((block, _)) if self.input_block(one).is_none() => Ok(Question::Added(block)),
                _ => input(one).map(Question::One),
            },
            _ => Err(Error::usage("name one block or two")),
        }
    }

    fn is_optional(&self, event: &Event) -> bool {
        matches!(self.book.program().rules[event.rule].kind, RuleKind::Optional | RuleKind::Replacing)
    }

    fn leads_to(&self, from: BlockId, to: BlockId) -> bool {
        self.function.body.blocks[from].successors().any(|successor| successor == to)
    }

    fn applied_to(&self, block: BlockId) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| {
            event.fate == Fate::Applied && (event.blocks.contains(&block) || event.walked.contains(&block))
        })
    }

    /// How the two came together, if they did.
    fn union_of(&self, one: BlockId, two: BlockId) -> Option<String> {
        let (first, second) = (self.name(one), self.name(two));
        if self.homes[one].iter().any(|home| self.homes[two].contains(home)) {
            return Some(format!("{first} and {second} are one block"));
        }
        if let Some(gone) = [two, one].into_iter().find(|&block| self.homes[block].is_empty()) {
            return Some(format!("{} is gone: it was empty or never reached, or its code is shared", self.name(gone)));
        }
        let shares = self
            .applied_to(one)
            .any(|event| self.is_optional(event) && event.shared.contains(&one) && event.shared.contains(&two));
        (shares && !self.leads_to(one, two) && !self.leads_to(two, one))
            .then(|| format!("{first} and {second} share their common code"))
    }

    /// What a flag has to change for a suggestion to be made.
    pub(super) fn outcome(&self, question: Question) -> (bool, Vec<String>) {
        match question {
            Question::Pair(one, two) => (self.union_of(one, two).is_some(), Vec::new()),
            Question::One(block) => {
                let mut rules: Vec<String> =
                    self.applied_to(block).map(|event| self.book.program().rules[event.rule].name.clone()).collect();
                rules.sort();
                rules.dedup();
                (self.illegal.is_none(), rules)
            }
            Question::Added(_) => (true, Vec::new()),
        }
    }

    fn findings<'e>(&self, events: impl Iterator<Item = &'e Event>, most: usize) -> Vec<Finding> {
        let (mut findings, mut seen) = (Vec::new(), Vec::new());
        for event in events {
            let key = (event.rule, verdict_of(self.book, &event.fate));
            if findings.len() < most && !seen.contains(&key) {
                seen.push(key);
                let mut finding = self.finding(event);
                finding
                    .remarks
                    .retain(|remark| findings.iter().all(|earlier: &Finding| !earlier.remarks.contains(remark)));
                findings.push(finding);
            }
        }
        findings
    }

    /// The matches that did not apply, the most telling first: of the last round, and about few other blocks.
    fn misses(&self, is_relevant: impl Fn(&Event) -> bool) -> Vec<&Event> {
        let mut misses: Vec<&Event> =
            self.events.iter().filter(|event| event.fate != Fate::Applied && is_relevant(event)).collect();
        let weight = |event: &Event| match event.fate {
            Fate::Forbidden(_) => 0,
            Fate::Rejected { .. } | Fate::OutOfBudget => 1,
            Fate::Flagged { .. } | Fate::Dearer { .. } => 2,
            _ => 3,
        };
        misses.sort_by_key(|&event| (weight(event), event.blocks.len(), std::cmp::Reverse(event.round)));
        misses
    }

    /// What keeps two blocks from having the shape that any rule asks for.
    fn difference(&self, one: BlockId, two: BlockId) -> (String, bool) {
        let (output, writer) = (self.output(), Writer::new(&self.function.pool, self.output()));
        let list = |blocks: Vec<BlockId>| {
            blocks.into_iter().map(|block| format!("%{}", writer.block_name(block))).collect::<Vec<_>>().join(", ")
        };
        let (from, to) = if self.leads_to(two, one) && !self.leads_to(one, two) { (two, one) } else { (one, two) };
        let (source, target, cfg) = (self.homes[from][0], self.homes[to][0], Cfg::new(output));
        let mut others: Vec<BlockId> =
            cfg.all_sources(target).iter().map(|source| source.0).filter(|&other| other != source).collect();
        others.dedup();
        let elsewhere: Vec<BlockId> = output.blocks[source].successors().filter(|&other| other != target).collect();
        let (first, second) = (self.name(from), self.name(to));
        let text = match (self.leads_to(from, to), &others[..], &elsewhere[..]) {
            (true, [_, ..], _) => return (format!("{second} has other predecessors: {}", list(others)), true),
            (true, _, [_, ..]) => format!("{first} also branches to {}", list(elsewhere)),
            (true, ..) => format!("{second} follows {first}, but no enabled rule merges a block into its predecessor"),
            _ if output.blocks[source].successors().eq(output.blocks[target].successors()) => {
                format!(
                    "{first} and {second} go to the same place, but no enabled rule finds a tail that is worth sharing"
                )
            }
            _ => format!("{first} and {second} do not follow each other, and do not go to the same place"),
        };
        (text, false)
    }

    fn pair(&self, answer: &mut Answer, one: BlockId, two: BlockId, only: Option<RuleId>) {
        let is_asked = |event: &Event| only.map_or(self.is_optional(event), |rule| rule == event.rule);
        let involves_both = |event: &Event| event.blocks.contains(&one) && event.blocks.contains(&two);
        if let Some(summary) = self.union_of(one, two) {
            let involves = |event: &&Event| {
                [one, two].iter().any(|block| event.blocks.contains(block) || event.walked.contains(block))
            };
            let applied = || {
                self.events.iter().filter(|event| {
                    event.fate == Fate::Applied && self.book.program().rules[event.rule].kind.rewrites()
                })
            };
            // A block that nothing reaches any more went with a branch further up.
            let dominators = Cfg::new(&self.function.body);
            let above = |event: &&Event| {
                [one, two].iter().any(|&block| event.blocks.iter().any(|&other| dominators.dominates(other, block)))
            };
            let chain = [
                self.findings(applied().filter(involves), FINDINGS),
                self.findings(applied().filter(above), RELATED),
                self.findings(applied(), 1),
            ];
            (answer.verdict, answer.summary, answer.findings) =
                (Verdict::Applied, summary, chain.into_iter().find(|chain| !chain.is_empty()).unwrap_or_default());
            return;
        }
        let (misses, (difference, is_decisive)) =
            (self.misses(|event| is_asked(event) && involves_both(event)), self.difference(one, two));
        let is_blocked = |event: &&&Event| {
            only.is_some() || !is_decisive || matches!(event.fate, Fate::Forbidden(_) | Fate::OutOfBudget)
        };
        let Some(first) = misses.first().filter(is_blocked) else {
            let rules = self.book.pipeline.listed_rules().filter(|&rule| {
                only.map_or(is_about_neighbours(&self.book.program().rules[rule].equation.pattern), |only| only == rule)
            });
            let nearest = |rule: RuleId| {
                self.about(rule, Verdict::NoMatch, self.book.program().rules[rule].doc.replace('\n', " "))
            };
            (answer.summary, answer.findings, answer.related) =
                (difference, rules.take(RELATED).map(nearest).collect(), self.findings(misses.into_iter(), RELATED));
            return;
        };
        self.lead_with(answer, first, &misses);
    }

    fn lead_with(&self, answer: &mut Answer, first: &Event, misses: &[&Event]) {
        let finding = self.finding(first);
        (answer.verdict, answer.summary) = (finding.verdict, finding.reason.clone());
        answer.related = self.findings(misses.iter().copied().filter(|event| event.rule != first.rule), RELATED);
        answer.findings = vec![finding];
    }

    fn one(&self, answer: &mut Answer, block: BlockId, only: Option<RuleId>) {
        let (name, is_asked) = (self.name(block), |event: &Event| only.is_none_or(|rule| rule == event.rule));
        let rewrites = |event: &&Event| self.book.program().rules[event.rule].kind.rewrites();
        let mut chain =
            self.findings(self.applied_to(block).filter(rewrites).filter(|event| is_asked(event)), FINDINGS);
        let was_repaired =
            self.applied_to(block).any(|event| self.book.program().rules[event.rule].kind == RuleKind::Required);
        // A `forbid` that an `allow` or a mark lifted is no news.
        let was_funnelled =
            self.applied_to(block).any(|event| self.book.program().rules[event.rule].calls_helper) && was_repaired;
        let is_news = |event: &Event| only.is_some() || self.is_optional(event) || was_funnelled;
        let mut misses = self.misses(|event| is_asked(event) && is_news(event) && event.blocks.contains(&block));
        if was_funnelled {
            misses.sort_by_key(|event| (self.is_optional(event), event.round));
        }
        let writer = Writer::new(&self.function.pool, self.output());
        let fate = match self.homes[block][..] {
            [] => format!("{name} is gone"),
            [home] if self.output().blocks[home].origin == Some(block) && was_repaired => {
                format!("{name} stays, and its branch was given a legal form")
            }
            [home] if self.output().blocks[home].origin == Some(block) => format!("{name} stays, and was rewritten"),
            ref homes => format!(
                "{name} is now part of {}",
                homes.iter().map(|&home| format!("%{}", writer.block_name(home))).collect::<Vec<_>>().join(", ")
            ),
        };
        if chain.is_empty() && only.is_none() && self.homes[block].is_empty() {
            let cfg = Cfg::new(&self.function.body);
            let above = |event: &&Event| {
                event.fate == Fate::Applied
                    && (!cfg.is_reachable(block) || event.blocks.iter().any(|&other| cfg.dominates(other, block)))
            };
            chain = self.findings(self.events.iter().filter(rewrites).filter(above), RELATED);
        }
        match misses.first() {
            _ if !chain.is_empty() => {
                (answer.verdict, answer.summary, answer.findings) = (Verdict::Applied, fate, chain);
                answer.related = self.findings(misses.into_iter(), RELATED);
            }
            Some(first) => self.lead_with(answer, first, &misses),
            None => {
                answer.summary = format!(
                    "{name} stays as it is: no {}rule's pattern fits it",
                    if only.is_some() { "such " } else { "" }
                )
            }
        }
    }

    fn added(&self, answer: &mut Answer, block: BlockId) {
        let (output, cfg) = (self.output(), Cfg::new(self.output()));
        let mut above = std::iter::successors(cfg.idom(block), |&block| cfg.idom(block));
        let head = above.find_map(|block| {
            self.function.pool.sites[output.blocks[block].terminator.site]
                .block
                .filter(|_| output.blocks[block].terminator.is_conditional())
        });
        let cause = head.map_or_else(String::new, |head| format!(", for the branch in {}", self.name(head)));
        (answer.verdict, answer.summary) = (Verdict::Applied, format!("{} was added{cause}", answer.blocks[0]));
        let maker =
            |rule: RuleId| self.about(rule, Verdict::Applied, self.book.program().rules[rule].doc.replace('\n', " "));
        answer.findings.extend(output.blocks[block].maker.map(maker));
        let flags = self.events.iter().filter(|event| {
            matches!(event.fate, Fate::Flagged { .. }) && head.is_some_and(|head| event.blocks.contains(&head))
        });
        answer.related = self.findings(flags, 1);
    }

    pub fn answer(&self, question: Question, only: Option<RuleId>) -> Answer {
        let blocks = match question {
            Question::Pair(one, two) => vec![self.name(one), self.name(two)],
            Question::One(block) => vec![self.name(block)],
            Question::Added(block) => {
                vec![format!("%{}", Writer::new(&self.function.pool, self.output()).block_name(block))]
            }
        };
        let function = self.definition.name.to_string();
        let mut answer = Answer {
            verdict: Verdict::NoMatch,
            function,
            blocks,
            summary: String::new(),
            findings: Vec::new(),
            related: Vec::new(),
            suggestions: Vec::new(),
        };
        match (question, &self.illegal, self.function.frozen) {
            (_, Some(illegal), _) => {
                let place = illegal
                    .block
                    .map_or_else(|| "a branch".to_owned(), |block| format!("the branch in {}", self.name(block)));
                (answer.verdict, answer.summary) = (
                    Verdict::Forbidden,
                    format!("the function has no legal form, so nothing in it changes: {place} is not repaired"),
                );
                answer.findings.push(self.about(
                    illegal.forbid,
                    Verdict::Forbidden,
                    self.book.program().rules[illegal.forbid].reason.clone(),
                ));
            }
            (_, _, Some(reason)) => {
                (answer.verdict, answer.summary) = (
                    Verdict::Disabled,
                    format!("the function is left alone, as it cannot be rewritten safely ({reason})"),
                )
            }
            (Question::Pair(one, two), ..) => self.pair(&mut answer, one, two, only),
            (Question::One(block), ..) => self.one(&mut answer, block, only),
            (Question::Added(block), ..) => self.added(&mut answer, block),
        }
        if self.function.is_optnone && answer.verdict == Verdict::NoMatch {
            (answer.verdict, answer.summary) =
                (Verdict::Disabled, "the function is `optnone`, so only required rules apply".to_owned());
        }
        answer
    }
}
