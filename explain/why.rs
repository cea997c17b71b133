//! Answers a question about blocks from the events of one run.

use super::history::{History, closeness, verdict_of};
use super::remarks::in_source_terms;
use super::{Answer, Finding, Verdict};
use crate::engine::trace::{Event, Fate, Note};
use crate::explain::listing::Listing;
use crate::frontend::cfg::Cfg;
use crate::frontend::diagnostic::{Error, nearest};
use crate::frontend::dsl::{Op, Pattern, RuleId, RuleKind, Type};
use crate::frontend::ir::BlockId;
use crate::frontend::ir::Exit;
use crate::frontend::places::{Places, source_line};

/// How many findings an answer lists at most.
const FINDINGS: usize = 12;
const RELATED: usize = 3;
/// How many blocks a sentence names.
const SHOWN: usize = 4;

#[derive(Clone, Copy)]
pub enum Question {
    /// Why these blocks of the input were or were not merged.
    Pair(BlockId, BlockId),
    /// What happened to this block of the input.
    One(BlockId),
    /// What the rules on loops made of the loop that this block heads.
    Loop(BlockId),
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

/// The first variable that stands twice in a pattern.
fn repeated(pattern: &Pattern) -> Option<usize> {
    match pattern {
        Pattern::Same(slot) | Pattern::SameTest(slot) => Some(*slot),
        Pattern::Named(_, inner) | Pattern::ValueOf(_, inner) => repeated(inner),
        Pattern::Node(_, parts)
        | Pattern::MaybeBlock(parts)
        | Pattern::Branch(parts)
        | Pattern::Instruction(_, parts) => parts.iter().find_map(repeated),
        _ => None,
    }
}

impl History<'_, '_> {
    /// The block that a name or a line of the source means, and whether it means that block's loop.
    fn input_place(&self, name: &str) -> Option<(BlockId, bool)> {
        let places = Places::new(self.module, &self.function);
        places.named(name).map(|block| (block, false)).or_else(|| places.at_line(name))
    }

    fn input_block(&self, name: &str) -> Option<BlockId> {
        self.input_place(name).map(|place| place.0)
    }

    pub fn question(&self, names: &[&str]) -> Result<Question, Error> {
        let added = || {
            self.output()
                .blocks
                .iter_enumerated()
                .filter(|(_, block)| block.origin.is_none())
                .map(|(id, _)| (id, self.new_names[id][1..].to_owned()))
        };
        let unknown = |name: &str| {
            if name.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok()) {
                return Error::usage(format!("no instruction of `@{}` comes from `{name}`", self.definition.name))
                    .help("it needs debug information, and an optimised module may have lost the line".to_owned());
            }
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
                _ if let Some((header, true)) = self.input_place(one) => Ok(Question::Loop(header)),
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

    /// Whether the instructions that a rejection points to, if it does, stand in a block or in one next to it.
    fn is_about(&self, event: &Event, block: BlockId) -> bool {
        let Fate::Rejected { notes, .. } = &event.fate else { return true };
        let home =
            |at: u32| BlockId::new(self.function.block_starts.partition_point(|&start| start <= at).saturating_sub(1));
        let mut homes = notes.iter().filter_map(|note| note.at).map(home).peekable();
        homes.peek().is_none()
            || homes.any(|home| home == block || self.leads_to(block, home) || self.leads_to(home, block))
    }

    fn applied_to(&self, block: BlockId) -> impl Iterator<Item = &Event> {
        self.events_of(block).filter(|event| event.fate == Fate::Applied)
    }

    /// How many instructions of the output stand for one of each block.
    fn shared_instructions(&self, one: BlockId, two: BlockId) -> usize {
        let (output, starts) = (self.output(), &self.function.block_starts);
        let holds = |origins: &[u32], block: BlockId| {
            origins.iter().any(|&at| starts.partition_point(|&start| start <= at) == block.index() + 1)
        };
        let code = output
            .blocks
            .iter()
            .flat_map(|block| &block.code)
            .map(|&value| &self.function.pool.shapes[output.values[value].shape].stands_for);
        code.filter(|origins| holds(origins, one) && holds(origins, two)).count()
    }

    /// How the two came together, if they did.
    fn union_of(&self, one: BlockId, two: BlockId) -> Option<String> {
        let (first, second) = (self.name(one), self.name(two));
        if let Some(&home) = self.homes[one].iter().find(|home| self.homes[two].contains(home)) {
            return Some(format!("{first} and {second} are one block, the output's {}", self.new_names[home]));
        }
        if let shared @ 1.. = self.shared_instructions(one, two) {
            return Some(format!(
                "{first} and {second} share {shared} instruction{}",
                if shared == 1 { "" } else { "s" }
            ));
        }
        let gone = [two, one]
            .into_iter()
            .find(|&block| self.homes[block].is_empty() && (self.leads_to(one, two) || self.leads_to(two, one)))?;
        Some(format!("{} is gone, so no edge is left between {first} and {second}", self.name(gone)))
    }

    /// What a flag has to change for a suggestion to be made.
    pub(super) fn outcome(&self, question: Question) -> (bool, Vec<String>) {
        match question {
            Question::Pair(one, two) => (self.union_of(one, two).is_some(), Vec::new()),
            Question::One(block) | Question::Loop(block) => {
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

    /// The matches that did not apply, the most telling first: about few other blocks, and nearest to the input.
    fn misses(&self, block: BlockId, is_relevant: impl Fn(&Event) -> bool) -> Vec<&Event> {
        let mut misses: Vec<&Event> =
            self.events_of(block).filter(|event| event.fate != Fate::Applied && is_relevant(event)).collect();
        misses.sort_by_key(|&event| (closeness(event), event.blocks.len(), event.round));
        misses
    }

    /// What keeps two blocks of the input from having the shape that any rule asks for, and whether that settles it.
    fn difference(&self, one: BlockId, two: BlockId) -> (String, bool, Vec<Note>) {
        let blocks = &self.function.body.blocks;
        let list = |mut blocks: Vec<BlockId>| {
            blocks.sort_unstable();
            blocks.dedup();
            blocks.into_iter().map(|block| self.name(block)).collect::<Vec<_>>().join(", ")
        };
        let (from, to) = if self.leads_to(two, one) && !self.leads_to(one, two) { (two, one) } else { (one, two) };
        let (first, second) = (self.name(from), self.name(to));
        let others: Vec<BlockId> =
            blocks.indices().filter(|&other| other != from && self.leads_to(other, to)).collect();
        let elsewhere: Vec<BlockId> = blocks[from].successors().filter(|&other| other != to).collect();
        let way = |block: BlockId| match blocks[block].terminator.exit {
            Exit::Return(_) => "returns".to_owned(),
            _ if blocks[block].terminator.edges.is_empty() => "has no successor".to_owned(),
            _ => format!("goes to {}", list(blocks[block].successors().collect())),
        };
        let text = match (self.leads_to(from, to), &others[..], &elsewhere[..]) {
            (true, [_, ..], _) => {
                return (format!("{second} has other predecessors: {}", list(others)), true, Vec::new());
            }
            (true, _, [_, ..]) => format!("{first} also branches to {}", list(elsewhere)),
            (true, ..) => format!("{second} follows {first}, but no enabled rule merges them"),
            _ if way(from) != way(to) => {
                format!(
                    "neither follows the other: {first} {}, and {second} {}; {}",
                    way(from),
                    way(to),
                    self.between(from, to)
                )
            }
            _ if blocks[from].terminator.edges.len() > 1 || blocks[to].terminator.edges.len() > 1 => format!(
                "each of {first} and {second} {} by a branch of its own, and no enabled rule shares a branch",
                way(from)
            ),
            _ => {
                let (tails, notes) = self.compare_tails(from, to);
                return (format!("each of {first} and {second} {}, and {tails}", way(from)), false, notes);
            }
        };
        (text, false, Vec::new())
    }

    /// What stands between two blocks that are no neighbours, and what would have to hold for them to merge.
    fn between(&self, one: BlockId, two: BlockId) -> String {
        let (body, cfg) = (&self.function.body, Cfg::new(&self.function.body));
        let above = |block: BlockId| std::iter::successors(Some(block), |&block| cfg.idom(block));
        let Some(top) = above(one).find(|&block| cfg.is_reachable(two) && cfg.dominates(block, two)) else {
            return "nothing reaches one of them".to_owned();
        };
        let names = |blocks: &[BlockId]| {
            let shown: Vec<String> = blocks.iter().rev().take(SHOWN).map(|&block| self.name(block)).collect();
            shown.join(", ")
                + &if blocks.len() > SHOWN { format!(" and {} more", blocks.len() - SHOWN) } else { String::new() }
        };
        if top != one && top != two {
            return format!(
                "they lie on different ways from the branch in {}, so they could only share what both end with, before one successor, or become one if that branch became selects",
                self.name(top)
            );
        }
        let chain: Vec<BlockId> =
            above(if top == one { two } else { one }).skip(1).take_while(|&block| block != top).collect();
        let branches: Vec<BlockId> = chain
            .iter()
            .copied()
            .chain([top])
            .filter(|&block| body.blocks[block].terminator.is_conditional())
            .collect();
        match (&chain[..], &branches[..]) {
            (_, []) => format!("between them stands {}, which would have to merge with both", names(&chain)),
            ([], _) => format!(
                "the branch in {} stands between them, and would have to fold or become selects",
                names(&branches)
            ),
            _ => format!(
                "between them stands {}, and the branch in {} would have to fold or become selects",
                names(&chain),
                names(&branches)
            ),
        }
    }

    /// Where a rule's pattern stops fitting the input, near some blocks.
    fn misfit(&self, rule: RuleId, blocks: &[BlockId]) -> Option<String> {
        let listing =
            Listing::new(self.book, &mut self.module.read(self.definition).ok()?.0, self.book.model(self.module));
        let misfit = listing.misfit(&self.book.program().rules[rule].equation.pattern, blocks)?;
        Some(format!(
            "its pattern fits best at `{}`, with {} of its constructors; then it wants a `{}`, and the term has `{}`",
            misfit.root, misfit.fitting, misfit.wanted, misfit.found
        ))
    }

    pub(super) fn nearest(&self, rule: RuleId, blocks: &[BlockId], is_asked: bool) -> Finding {
        let twice = || {
            let equation = &self.book.program().rules[rule].equation;
            let name = &equation.variables[repeated(&equation.pattern)?].0;
            Some(format!(
                "the constructors of its pattern fit, but `{name}` stands twice in it, and the term has two different things there"
            ))
        };
        let reason = is_asked.then(|| self.misfit(rule, blocks).or_else(twice)).flatten();
        self.about(
            rule,
            Verdict::NoMatch,
            reason.unwrap_or_else(|| self.book.program().rules[rule].doc.replace('\n', " ")),
        )
    }

    fn pair(&self, answer: &mut Answer, one: BlockId, two: BlockId, only: Option<RuleId>) {
        let is_asked = |event: &Event| only.map_or(self.is_optional(event), |rule| rule == event.rule);
        let involves_both = |event: &Event| event.blocks.contains(&one) && event.blocks.contains(&two);
        let has_part = only.is_none() || [one, two].iter().any(|&block| self.applied_to(block).any(is_asked));
        if let Some(summary) = self.union_of(one, two).filter(|_| has_part) {
            let involves = |event: &&Event| {
                [one, two].iter().any(|block| event.blocks.contains(block) || event.walked.contains(block))
            };
            let applied = || {
                self.events.iter().filter(|event| {
                    event.fate == Fate::Applied
                        && self.book.program().rules[event.rule].kind.rewrites()
                        && only.is_none_or(|rule| rule == event.rule)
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
        let (misses, (difference, is_decisive, notes)) =
            (self.misses(one, |event| is_asked(event) && involves_both(event)), self.difference(one, two));
        let is_blocked = |event: &&&Event| {
            only.is_some() || !is_decisive || matches!(event.fate, Fate::Forbidden(_) | Fate::OutOfBudget)
        };
        let Some(first) = misses.first().filter(is_blocked) else {
            // The rule that came closest: one that shares tails if the two have a common one, or else one that merges neighbours.
            let (program, is_neighbour) = (self.book.program(), self.leads_to(one, two) || self.leads_to(two, one));
            let is_near = |rule: RuleId| match &program.rules[rule].equation {
                equation if is_neighbour => is_about_neighbours(&equation.pattern),
                equation => equation.variables.iter().any(|variable| variable.1 == Type::Tail),
            };
            let rules = self.book.pipeline.listed_rules().filter(|&rule| {
                only.map_or(is_near(rule) && !self.book.pipeline.disabled_rules.contains(&rule), |only| only == rule)
            });
            answer.summary = difference;
            answer.findings = rules.take(1).map(|rule| self.nearest(rule, &[one, two], only.is_some())).collect();
            answer
                .findings
                .iter_mut()
                .for_each(|finding| finding.remarks = notes.iter().map(|note| self.remark(note)).collect());
            answer.related = self.findings(misses.into_iter(), RELATED);
            return;
        };
        self.lead_with(answer, first, &misses);
        // A guard on one way to merge them does not say why their tails stay apart.
        if only.is_none() && difference.contains("in common") {
            answer.summary += &format!("; {difference}");
        }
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
        // Nor is one that speaks of lanes which part, to a branch at which they do not.
        let is_divergent = self.function.pool.sites[self.function.body.blocks[block].terminator.site].was_divergent;
        let is_flag = |event: &Event| matches!(event.fate, Fate::Flagged { .. });
        // A rule that matches a whole region has its reasons elsewhere in it.
        let is_near = |event: &Event| !self.is_optional(event) || self.is_about(event, block);
        let is_news = |event: &Event| {
            only.is_some()
                || is_near(event) && (self.is_optional(event) || was_funnelled && (is_divergent || !is_flag(event)))
        };
        let mut misses = self.misses(block, |event| is_asked(event) && is_news(event) && event.blocks.contains(&block));
        misses.retain(|event| {
            !matches!(event.fate, Fate::Dearer { .. })
                || chain.iter().all(|own| own.rule != self.book.program().rules[event.rule].name)
        });
        if was_funnelled {
            misses.sort_by_key(|event| (self.is_optional(event), event.round));
        }

        let fate = match self.homes[block][..] {
            [] => format!("{name} is gone"),
            [home] if self.output().blocks[home].origin == Some(block) && was_repaired => {
                format!("{name} stays, and its branch was given a legal form")
            }
            [home] if self.output().blocks[home].origin == Some(block) => format!("{name} stays, and was rewritten"),
            ref homes
                if homes
                    .iter()
                    .any(|&home| self.output().blocks[home].origin == Some(block) && self.new_names[home] == name) =>
            {
                let others = homes.iter().map(|&home| self.new_names[home].clone()).filter(|other| *other != name);
                format!("{name} stays, and has a copy in {}", others.collect::<Vec<_>>().join(", "))
            }
            ref homes => format!(
                "{name} is now part of {}",
                homes.iter().map(|&home| self.new_names[home].clone()).collect::<Vec<_>>().join(", ")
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
                );
                if !self.homes[block].iter().any(|&home| self.output().blocks[home].origin == Some(block)) {
                    answer.summary = fate;
                }
                answer.findings.extend(only.map(|rule| self.nearest(rule, &[block], true)));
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
        let flags = head
            .into_iter()
            .flat_map(|head| self.events_of(head))
            .filter(|event| matches!(event.fate, Fate::Flagged { .. }));
        answer.related = self.findings(flags, 1);
    }

    pub fn answer(&self, question: Question, only: Option<RuleId>) -> Answer {
        let blocks = match question {
            Question::Pair(one, two) => vec![self.name(one), self.name(two)],
            Question::One(block) | Question::Loop(block) => vec![self.name(block)],
            Question::Added(block) => {
                vec![self.new_names[block].clone()]
            }
        };
        let source = |block: BlockId| source_line(self.module, &self.function, block).map(|line| line.to_string());
        let sources = match question {
            Question::Pair(one, two) => vec![source(one), source(two)],
            Question::One(block) => vec![source(block)],
            Question::Loop(header) => {
                vec![Places::new(self.module, &self.function).line(header, true).map(|line| line.to_string())]
            }
            Question::Added(_) => vec![None],
        };
        let function = self.definition.name.to_string();
        let mut answer = Answer {
            verdict: Verdict::NoMatch,
            function,
            blocks,
            sources,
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
            (Question::Loop(header), ..) => self.of_loop(&mut answer, header, only),
            (Question::One(header), ..)
                if only.is_some_and(|rule| self.book.program().rules[rule].is_about_loops())
                    && Places::new(self.module, &self.function).is_loop(header) =>
            {
                self.of_loop(&mut answer, header, only)
            }
            (Question::One(block), ..) => self.one(&mut answer, block, only),
            (Question::Added(block), ..) => self.added(&mut answer, block),
        }
        let translate =
            |text: &mut String| *text = in_source_terms(text, &self.terms, |name, term| format!("{name} ({term})"));
        translate(&mut answer.summary);
        for finding in answer.findings.iter_mut().chain(&mut answer.related) {
            translate(&mut finding.reason);
        }
        if self.function.is_optnone && answer.verdict == Verdict::NoMatch {
            (answer.verdict, answer.summary) =
                (Verdict::Disabled, "the function is `optnone`, so only required rules apply".to_owned());
        }
        answer
    }
}
