//! Writes the trace while a round runs: which blocks a match involved, why a guard failed, and what was chosen.

use egg::Id;

use super::terms::form;
use super::words::Narrator;
use super::{Event, Fate, Note, Trace};
use crate::engine::builtins::Context;
use crate::engine::term::Val;
use crate::frontend::dsl::{ClauseId, Equation, Expr, Op, RuleId, Sense, Type};
use crate::frontend::ir::BlockId;

/// Why an expression has no value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stop {
    /// A clause failed, no case of a helper fits, or a built-in has nothing to give.
    Nothing,
    OutOfSteps,
}

pub struct Tracer<'r> {
    pub trace: &'r mut Trace,
    /// The clause that failed last, and then the clauses that called it.
    failed: Vec<ClauseId>,
    reason: Option<String>,
    empty_call: Option<String>,
    /// While events are kept: the members that rules have gone through, and where the current rule's start.
    walked: Vec<Id>,
    walk_start: usize,
    root: Option<BlockId>,
}

/// The moment at which something is noted.
pub struct Moment<'m, 'r, 'a> {
    pub narrator: Narrator<'m, 'r, 'a>,
    /// The variables of the rule or function.
    pub frame: &'m [Val],
}

impl<'r> Tracer<'r> {
    pub fn new(trace: &'r mut Trace) -> Self {
        Tracer {
            trace,
            failed: Vec::new(),
            reason: None,
            empty_call: None,
            walked: Vec::new(),
            walk_start: 0,
            root: None,
        }
    }

    pub fn forget_failure(&mut self, context: &mut Context<'_, '_>) {
        self.failed.clear();
        (self.reason, self.empty_call) = (None, None);
        context.evidence = self.trace.keeps_events.then(Vec::new);
    }

    /// A rule starts. Gives what [`Tracer::leave`] needs to go back to the one that built its node.
    pub fn enter(&mut self, root: Option<BlockId>) -> (usize, Option<BlockId>) {
        (std::mem::replace(&mut self.walk_start, self.walked.len()), std::mem::replace(&mut self.root, root))
    }

    pub fn leave(&mut self, outer: (usize, Option<BlockId>)) {
        self.walked.truncate(self.walk_start);
        (self.walk_start, self.root) = outer;
    }

    pub fn note_walk(&mut self, member: Id) {
        if self.trace.keeps_events {
            self.walked.push(member);
        }
    }

    pub fn note_failure(&mut self, moment: &Moment<'_, '_, '_>, id: ClauseId, equation: &Equation) {
        self.failed.push(id);
        if self.reason.is_none() && self.trace.keeps_events {
            let reason = moment.narrator.context.book.program().clauses[id].reason.as_deref();
            self.reason = reason.map(|reason| moment.narrator.fill_in(reason, equation, moment.frame));
        }
    }

    fn record(
        &mut self,
        mut moment: Moment<'_, '_, '_>,
        rule: RuleId,
        fate: impl FnOnce(&Self, &Moment<'_, '_, '_>) -> Fate,
    ) -> Option<usize> {
        self.trace.counts(rule).matches += 1;
        if !self.trace.keeps_events {
            return None;
        }
        let equation = &moment.narrator.context.book.program().rules[rule].equation;
        let blocks = moment.narrator.involved(equation, moment.frame, self.failed.last());
        let context = &*moment.narrator.context;
        let is_branch = |&&member: &&Id| matches!(context.graph.node(member).op, Op::If | Op::Switch);
        let branches = self.walked.iter().skip(self.walk_start).filter(is_branch);
        let (walked, fate) = (branches.filter_map(|&member| context.block_of(member)).collect(), fate(self, &moment));
        self.trace.events.push(Event {
            round: self.trace.round,
            rule,
            blocks,
            walked,
            root: self.root,
            forms: None,
            fate,
        });
        Some(self.trace.events.len() - 1)
    }

    pub fn note_stop(&mut self, moment: Moment<'_, '_, '_>, rule: RuleId, stop: Stop) {
        let program = moment.narrator.context.book.program();
        let is_guard =
            |clause: &ClauseId| matches!(program.clauses[*clause].sense, Sense::When | Sense::Unless | Sense::Limit);
        if stop == Stop::OutOfSteps {
            self.record(moment, rule, |_, _| Fate::OutOfBudget);
        } else if self.failed.last().is_some_and(is_guard)
            || self.failed.first_chunk::<2>().is_some_and(|inner| inner.iter().all(is_guard))
        {
            // A named guard also rejects from inside a definition that a `let` calls.
            *self.trace.counts(rule).rejections.entry(self.failed[0]).or_default() += 1;
            self.record(moment, rule, |tracer, moment| Fate::Rejected {
                clauses: tracer.failed.clone(),
                reason: tracer.reason.clone().unwrap_or_default(),
                notes: if tracer.trace.keeps_notes { moment.narrator.notes() } else { Vec::new() },
            });
        } else if self.trace.follows == Some(rule) {
            self.record(moment, rule, |tracer, moment| tracer.unfit(moment, rule));
        }
    }

    /// Notes the innermost function or built-in that had nothing to give. The frame holds its arguments.
    pub fn note_nothing(&mut self, moment: &Moment<'_, '_, '_>, name: &str, types: impl Iterator<Item = Type>) {
        if self.trace.follows.is_some() && self.empty_call.is_none() {
            let words: Vec<String> =
                types.zip(moment.frame).map(|(ty, &value)| moment.narrator.in_words(ty, value)).collect();
            self.empty_call = Some(format!("`{name}` has nothing to give for {}", words.join(", ")));
        }
    }

    fn unfit(&self, moment: &Moment<'_, '_, '_>, id: RuleId) -> Fate {
        let program = moment.narrator.context.book.program();
        let equation = &program.rules[id].equation;
        let clause = self.failed.last().copied().filter(|clause| equation.clauses.contains(clause));
        let is_used = |slot: usize| {
            clause.is_some_and(|clause| {
                program.clauses[clause].expr.any(&mut |part| matches!(part, Expr::Slot(own) if *own == slot))
            })
        };
        let variables = equation.variables.iter().enumerate().filter(|&(slot, _)| is_used(slot));
        let values: Vec<String> = variables
            .map(|(slot, (name, ty))| format!("{name} is {}", moment.narrator.in_words(*ty, moment.frame[slot])))
            .collect();
        let reason = match (clause, &self.empty_call) {
            (Some(clause), None) if values.is_empty() => {
                let (clause, target) =
                    (program.quote(&program.clauses[clause].place), moment.narrator.context.book.target.name);
                format!("`{clause}` fails, so the rule does not serve this function for the target {target}")
            }
            (Some(clause), None) => {
                format!("`{}` fails, where {}", program.quote(&program.clauses[clause].place), values.join(", "))
            }
            (Some(clause), Some(call)) => format!("in `{}`, {call}", program.quote(&program.clauses[clause].place)),
            (None, call) => {
                format!("on the right side, {}", call.as_deref().unwrap_or("something has nothing to give"))
            }
        };
        Fate::Unfit { clause, reason }
    }

    /// A `forbid` often holds because a guard fails, and then that guard's reason is the deeper one.
    pub fn note_forbidden(&mut self, moment: Moment<'_, '_, '_>, id: RuleId) {
        let rule = &moment.narrator.context.book.program().rules[id];
        let deeper = self.reason.take().map(|text| Note { at: None, text });
        self.failed.clear();
        if !self.trace.keeps_notes {
            self.trace.counts(id).matches += 1;
            return;
        }
        self.record(moment, id, |_, moment| Fate::Flagged {
            reason: moment.narrator.fill_in(&rule.reason, &rule.equation, moment.frame),
            notes: deeper.into_iter().chain(moment.narrator.notes()).collect(),
        });
    }

    /// A rule on edges or on values has given its result. Gives the event.
    pub fn note_answer(&mut self, moment: Moment<'_, '_, '_>, rule: RuleId, fate: Fate) -> Option<usize> {
        self.failed.clear();
        self.record(moment, rule, |_, _| fate)
    }

    /// A rewrite has put `member` into `class`, or has had nothing new.
    pub fn note_offer(&mut self, moment: Moment<'_, '_, '_>, rule: RuleId, class: Id, member: Option<Id>) {
        let application = moment.narrator.context.graph.applications.len() as u32 - 1;
        let forms = member.and_then(|member| self.forms(moment.narrator.context, rule, [member, class]));
        let event = self.note_answer(moment, rule, if member.is_some() { Fate::Offered } else { Fate::Superseded });
        if let Some((event, member)) = event.zip(member) {
            self.trace.offers.entry(class).or_default().push((event, member));
            self.trace.applications.push((application, event));
            self.trace.events[event].forms = forms;
        }
    }

    /// Greedy rewriting has passed over a result, since it is no better than the node that was matched.
    pub fn note_refusal(&mut self, moment: Moment<'_, '_, '_>, rule: RuleId, offered: Id, kept: Id) {
        let fate = passed_over(moment.narrator.context, offered, kept);
        let forms = self.forms(moment.narrator.context, rule, [offered, kept]);
        if let Some(event) = self.note_answer(moment, rule, fate) {
            self.trace.events[event].forms = forms;
        }
    }

    fn forms(&self, context: &Context<'_, '_>, rule: RuleId, members: [Id; 2]) -> Option<Box<[Vec<String>; 2]>> {
        let is_wanted = self.trace.keeps_forms && self.trace.follows.is_none_or(|followed| followed == rule);
        is_wanted.then(|| Box::new(members.map(|member| form(context, member))))
    }

    /// A class has closed, and has passed over all its offers but one at most.
    pub fn note_choice(&mut self, context: &Context<'_, '_>, class: Id) {
        let (offers, graph) = (self.trace.offers.remove(&class), &context.graph);
        for (event, member) in offers.into_iter().flatten().filter(|offer| offer.1 != graph.best(class)) {
            self.trace.events[event].fate = passed_over(context, member, graph.best(class));
            self.trace.events[event].forms =
                self.forms(context, self.trace.events[event].rule, [member, graph.best(class)]);
        }
    }
}

/// Why one member was not chosen over another.
fn passed_over(context: &Context<'_, '_>, member: Id, winner: Id) -> Fate {
    let [offered, chosen] = [member, winner].map(|id| &context.graph.entry(id).facts);
    let culprit = context.extractor().culprit(member).filter(|_| offered.forbidden > chosen.forbidden);
    // A repair would only make it dearer still.
    let is_cheaper = offered.cost.total(context.leaves.weights) <= chosen.cost.total(context.leaves.weights);
    match culprit.filter(|_| is_cheaper) {
        Some((_, forbid)) => Fate::Forbidden(forbid),
        None if is_cheaper && context.graph.entry(member).is_gamble => Fate::Refused(
            "it is expected to be cheaper, but is more work if lanes agree or part, or if loops are short or long; a `bet` leaves that to a timer",
        ),
        None => Fate::Dearer { offered: offered.cost, chosen: chosen.cost },
    }
}
