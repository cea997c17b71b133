//! Writes the trace while a round runs: which blocks a match involved, why a guard failed, and what was chosen.

use egg::Id;

use super::analysis::depends_on_nest;
use super::evaluate::{Stop, Val};
use super::leaves::{CodeId, CondId, Item, KeyId, Label, MovesId, TailId};
use super::saturate::Round;
use super::trace::{Event, Fate, Note, marks};
use crate::frontend::cfg::uniformity::Cause;
use crate::frontend::dsl::{ClauseId, Equation, Expr, Op, RuleId, Sense, Type};
use crate::frontend::ir::{BlockId, ValueId};

/// How many steps of a chain of divergence are shown.
const CHAIN: usize = 24;

/// What made a built-in answer as it did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    Instruction(ValueId),
    Divergence(BlockId),
    /// A block of the input whose branch keeps a region from being uniform.
    Region(BlockId),
    /// The loops around this block decide which lanes meet at a call.
    Nest(BlockId),
}

/// The clause that failed last.
#[derive(Default)]
pub struct Failure {
    clauses: Vec<ClauseId>,
    reason: Option<String>,
    empty_call: Option<String>,
    evidence: Vec<Evidence>,
}

impl Round<'_, '_> {
    pub fn wants_evidence(&self) -> bool {
        self.trace.as_deref().is_some_and(|trace| trace.keeps_events)
    }

    pub fn witness(&mut self, evidence: Evidence) {
        if self.wants_evidence() && !self.failure.evidence.contains(&evidence) {
            self.failure.evidence.push(evidence);
        }
    }

    pub fn forget_failure(&mut self) {
        self.failure = Failure::default();
    }

    fn block_name(&self, block: BlockId) -> String {
        let block = &self.leaves.analysis.body.blocks[block];
        format!("%{}", block.name.plain(self.leaves.pool))
    }

    /// The blocks of the current body that a value stands for.
    fn blocks_of(&self, ty: Type, value: Val) -> Vec<BlockId> {
        let leaves = &self.leaves;
        let block = match ty {
            Type::Code => leaves.codes[CodeId::from(value)].name,
            Type::Cond => leaves.conds[CondId::from(value)].branch.block,
            Type::Key => leaves.keys[KeyId::from(value)].branch.block,
            Type::Label => leaves.labels[Label::from(value)].block,
            Type::Moves => leaves.moves[MovesId::from(value)].from.map(|from| from.0),
            Type::Tail => return leaves.tails[TailId::from(value)].members.keys().copied().collect(),
            _ => None,
        };
        block.into_iter().collect()
    }

    fn involved(&mut self, equation: &Equation, frame: usize) -> Vec<BlockId> {
        let (analysis, mut blocks) = (self.leaves.analysis, Vec::new());
        // A `let` that has not run yet holds nothing.
        let unbound = self.failure.clauses.last().and_then(|failed| {
            let mut later = equation.clauses.iter().skip_while(|&clause| clause != failed);
            later.find_map(|&clause| {
                if let Sense::Let(slot) = self.book.program().clauses[clause].sense { Some(slot) } else { None }
            })
        });
        for (slot, &(_, ty)) in equation.variables.iter().enumerate().take(unbound.unwrap_or(usize::MAX)) {
            let value = self.stack[frame + slot];

            if ty == Type::Code {
                let items = self.leaves.items(value.into()).into_iter();
                let code =
                    items.filter_map(|item| if let Item::Instruction(value) = item { Some(value) } else { None });
                blocks.extend(marks(self.leaves.pool, &analysis.body, code));
            }
            for block in self.blocks_of(ty, value).into_iter().map(|block| &analysis.body.blocks[block]) {
                blocks.extend(block.origin.into_iter().chain(marks(
                    self.leaves.pool,
                    &analysis.body,
                    block.code.iter().copied(),
                )));
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    fn in_words(&self, ty: Type, value: Val) -> String {
        let mut blocks = self.blocks_of(ty, value);
        blocks.sort_unstable();
        let names = blocks.into_iter().map(|block| self.block_name(block)).collect::<Vec<_>>().join(", ");
        match ty {
            Type::Number => f64::from(value).to_string(),
            Type::Bool => bool::from(value).to_string(),
            Type::Text => format!("\"{}\"", self.book.program().texts[value.raw() as usize]),
            _ if ty.is_tree() => {
                let best = self.graph.best(value.into());
                let place =
                    self.block_of(best).map_or_else(String::new, |block| format!(" at {}", self.origin_name(block)));
                let is_built = self.graph.node(best).tier > self.sight;
                format!(
                    "a `{}`{place}{}",
                    self.graph.node(best).op.name(),
                    if is_built {
                        ", which holds code twice or was built by this rule, so no helper looks into it"
                    } else {
                        ""
                    }
                )
            }
            _ if names.is_empty() => format!("the {}", ty.name()),
            Type::Cond | Type::Key => format!("the branch in {names}"),
            _ => names,
        }
    }

    fn origin_name(&self, origin: BlockId) -> String {
        self.leaves
            .analysis
            .body
            .blocks
            .position(|block| block.origin == Some(origin))
            .map_or_else(|| "a block that is gone".to_owned(), |block| self.block_name(block))
    }

    /// A reason with the user's names in place of the rule's variables.
    pub fn fill_in(&self, reason: &str, equation: &Equation, frame: usize) -> String {
        let fill = |text: String, (slot, (name, ty)): (usize, &(String, Type))| {
            let (hole, value) = (format!("{{{name}}}"), self.stack[frame + slot]);
            if !text.contains(&hole) {
                return text;
            }
            let words = self.in_words(*ty, value);
            text.replace(&hole, &words)
        };
        equation.variables.iter().enumerate().fold(reason.to_owned(), fill)
    }

    pub fn note_failure(&mut self, id: ClauseId, equation: &Equation, frame: usize) {
        self.failure.clauses.push(id);
        if self.failure.reason.is_none() && self.wants_evidence() {
            self.failure.reason =
                self.book.program().clauses[id].reason.as_deref().map(|reason| self.fill_in(reason, equation, frame));
        }
    }

    fn divergence(&self, block: BlockId) -> Vec<Note> {
        let (analysis, pool) = (self.leaves.analysis, &*self.leaves.pool);
        let branch = |block: BlockId, text: &str| Note {
            at: pool.sites[analysis.body.blocks[block].terminator.site].at,
            text: format!("the branch in {} {text}", self.block_name(block)),
        };
        let (mut notes, mut cause) = (vec![branch(block, "is divergent")], analysis.uniformity.branches[block]);
        while notes.len() < CHAIN {
            cause = match cause {
                Some(Cause::Operand(value)) => {
                    let (own, cause) = (&analysis.body.values[value], analysis.uniformity.values[value]);
                    let how = match cause {
                        Some(Cause::Source) => "is where the divergence starts",
                        Some(Cause::Knot) => "lies in an irreducible cycle",
                        _ => "is divergent",
                    };
                    notes
                        .push(Note { at: pool.shapes[own.shape].at, text: format!("%{} {how}", own.name.plain(pool)) });
                    cause
                }
                Some(how @ (Cause::Join(parting) | Cause::Trips(parting))) => {
                    let text = if how == Cause::Join(parting) {
                        "parts the lanes that meet there"
                    } else {
                        "lets lanes leave a loop on different trips"
                    };
                    notes.push(branch(parting, text));
                    analysis.uniformity.branches[parting]
                }
                _ => break,
            };
        }
        notes
    }

    fn notes(&self) -> Vec<Note> {
        let (analysis, pool) = (self.leaves.analysis, &*self.leaves.pool);
        let on = |value: ValueId, text: &str| Note { at: self.leaves.shape(value).at, text: text.to_owned() };
        let explain = |evidence: &Evidence| match *evidence {
            Evidence::Instruction(value) => vec![on(value, "the guard looks at this")],
            Evidence::Divergence(block) => self.divergence(block),
            Evidence::Region(culprit) => {
                let ends =
                    |block: &BlockId| pool.sites[analysis.body.blocks[*block].terminator.site].block == Some(culprit);
                analysis.cfg.order.iter().copied().find(ends).map_or_else(Vec::new, |block| self.divergence(block))
            }
            Evidence::Nest(block) => {
                let outermost = analysis.nesting.around(block).last();
                let inside = analysis
                    .cfg
                    .order
                    .iter()
                    .filter(|&&other| outermost.is_some_and(|scope| analysis.nesting.contains(scope, other)));
                let calls = inside
                    .flat_map(|&other| analysis.body.blocks[other].instructions())
                    .filter(|&value| depends_on_nest(self.leaves.effects(value)));
                calls.take(2).map(|call| on(call, "the loops around this call decide which lanes meet at it")).collect()
            }
        };
        self.failure.evidence.iter().flat_map(explain).collect()
    }

    fn record(&mut self, rule: RuleId, frame: usize, fate: impl FnOnce(&Self) -> Fate) -> Option<usize> {
        self.trace.as_deref_mut()?.counts(rule).matches += 1;
        if !self.wants_evidence() {
            return None;
        }
        let blocks = self.involved(&self.book.program().rules[rule].equation, frame);
        let branches = self
            .walked
            .iter()
            .skip(self.walk_start)
            .filter(|&&member| matches!(self.graph.node(member).op, Op::If | Op::Switch));
        let (walked, fate) = (branches.filter_map(|&member| self.block_of(member)).collect(), fate(self));
        let trace = self.trace.as_deref_mut()?;
        trace.events.push(Event { round: trace.round, rule, blocks, walked, fate });
        Some(trace.events.len() - 1)
    }

    pub fn note_stop(&mut self, rule: RuleId, frame: usize, stop: Stop) {
        let Some(trace) = self.trace.as_deref_mut() else { return };
        let is_guard = |clause: &ClauseId| {
            matches!(self.book.program().clauses[*clause].sense, Sense::When | Sense::Unless | Sense::Limit)
        };
        if stop == Stop::OutOfSteps {
            self.record(rule, frame, |_| Fate::OutOfBudget);
        } else if self.failure.clauses.last().is_some_and(is_guard) {
            *trace.counts(rule).rejections.entry(self.failure.clauses[0]).or_default() += 1;
            self.record(rule, frame, |round| Fate::Rejected {
                clauses: round.failure.clauses.clone(),
                reason: round.failure.reason.clone().unwrap_or_default(),
                notes: round.notes(),
            });
        } else if trace.follows == Some(rule) {
            self.record(rule, frame, |round| round.unfit(rule, frame));
        }
    }

    /// Notes the innermost function or built-in that had nothing to give.
    pub fn note_nothing(&mut self, name: &str, types: impl Iterator<Item = Type>, arguments: &[Val]) {
        if self.trace.as_deref().is_some_and(|trace| trace.follows.is_some()) && self.failure.empty_call.is_none() {
            let words: Vec<String> = types.zip(arguments).map(|(ty, &value)| self.in_words(ty, value)).collect();
            self.failure.empty_call = Some(format!("`{name}` has nothing to give for {}", words.join(", ")));
        }
    }

    fn unfit(&self, id: RuleId, frame: usize) -> Fate {
        let (program, clause) = (self.book.program(), self.failure.clauses.last().copied());
        let equation = &program.rules[id].equation;
        let clause = clause.filter(|clause| equation.clauses.contains(clause));
        let is_used = |slot: usize| {
            clause.is_some_and(|clause| {
                program.clauses[clause].expr.any(&mut |part| matches!(part, Expr::Slot(own) if *own == slot))
            })
        };
        let variables = equation.variables.iter().enumerate().filter(|&(slot, _)| is_used(slot));
        let values: Vec<String> = variables
            .map(|(slot, (name, ty))| format!("{name} is {}", self.in_words(*ty, self.stack[frame + slot])))
            .collect();
        let reason = match (clause, &self.failure.empty_call) {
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
    pub fn note_forbidden(&mut self, id: RuleId, frame: usize) {
        let rule = &self.book.program().rules[id];
        let deeper = self.failure.reason.take().map(|text| Note { at: None, text });
        self.failure.clauses.clear();
        self.record(id, frame, |round| Fate::Flagged {
            reason: round.fill_in(&rule.reason, &rule.equation, frame),
            notes: deeper.into_iter().chain(round.notes()).collect(),
        });
    }

    pub fn note_edge(&mut self, rule: RuleId, frame: usize) {
        self.failure.clauses.clear();
        self.record(rule, frame, |_| Fate::Applied);
        self.trace.iter_mut().for_each(|trace| trace.counts(rule).uses += 1);
    }

    pub fn note_offer(&mut self, rule: RuleId, class: Id, frame: usize, member: Option<Id>) {
        self.failure.clauses.clear();
        let event = self.record(rule, frame, |_| if member.is_some() { Fate::Offered } else { Fate::Superseded });
        if let (Some(trace), Some(event), Some(member)) = (self.trace.as_deref_mut(), event, member) {
            trace.offers.entry(class).or_default().push((event, member));
            trace.applications.push((self.applications.len() as u32 - 1, event));
        }
    }

    /// A class has closed, and has passed over all its offers but one at most.
    pub fn note_choice(&mut self, class: Id) {
        let offers = self.trace.as_deref_mut().and_then(|trace| trace.offers.remove(&class));
        let chosen = self.graph.facts(class);
        for (event, member) in offers.into_iter().flatten().filter(|offer| offer.1 != self.graph.best(class)) {
            let offered = &self.graph.entry(member).facts;
            let fate = match self.culprit(member).filter(|_| offered.forbidden > chosen.forbidden) {
                Some((_, forbid)) => Fate::Forbidden(forbid),
                None => Fate::Dearer { offered: offered.cost, chosen: chosen.cost },
            };
            self.trace.iter_mut().for_each(|trace| trace.events[event].fate = fate.clone());
        }
    }
}
