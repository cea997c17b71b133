//! One traced run over one function, and where each block of the input ended up.

use codespan_reporting::diagnostic::Severity;
use hashbrown::HashMap;

use super::remarks::{in_source_terms, source_terms};
use super::{CostTerm, Finding, Remark, Verdict};
use crate::engine::rounds::measure::Illegal;
use crate::engine::rounds::{Refusal, Watch, optimise};
use crate::engine::rulebook::Rulebook;
use crate::engine::trace::{Event, Fate, Note, Trace, marks};
use crate::frontend::cfg::{PerBlock, per_block};
use crate::frontend::diagnostic::{Error, SourceLine};
use crate::frontend::dsl::target::{TERMS, WEIGHT_NAMES};
use crate::frontend::dsl::{Expr, RuleId};
use crate::frontend::ir::{BlockId, Body, Function};
use crate::frontend::llvm::Writer;
use crate::frontend::module::{Definition, Module};

pub struct History<'h, 'a> {
    pub book: &'h Rulebook,
    pub module: &'h Module<'a>,
    pub definition: &'h Definition<'a>,
    pub function: Function<'a>,
    changed: Option<Body>,
    pub illegal: Option<Illegal>,
    pub events: Vec<Event>,
    /// For each block of the input, the blocks of the output that hold its contents or have its name.
    pub homes: PerBlock<Vec<BlockId>>,
    /// What the output calls its blocks.
    pub new_names: PerBlock<String>,
    /// What the source calls its blocks and values.
    pub(super) terms: HashMap<String, String>,
    /// For each block of the input, the events that involve it.
    involving: PerBlock<Vec<usize>>,
}

impl<'h, 'a> History<'h, 'a> {
    pub fn new(book: &'h Rulebook, module: &'h Module<'a>, definition: &'h Definition<'a>) -> Result<Self, Error> {
        Self::traced(Trace::with_events(), book, module, definition)
    }

    /// Also keeps the forms that lost, and records where the clauses and helpers of one rule have nothing to give.
    pub fn following(
        rule: Option<RuleId>,
        book: &'h Rulebook,
        module: &'h Module<'a>,
        definition: &'h Definition<'a>,
    ) -> Result<Self, Error> {
        let mut trace = Trace::with_events();
        (trace.follows, trace.keeps_forms) = (rule, true);
        Self::traced(trace, book, module, definition)
    }

    fn traced(
        trace: Trace,
        book: &'h Rulebook,
        module: &'h Module<'a>,
        definition: &'h Definition<'a>,
    ) -> Result<Self, Error> {
        let (book, (mut function, cfg)) = (book.of(definition), module.read(definition)?);
        let mut watch = Watch::new(Some(trace), None);
        watch.wagers.extend(book.wagers(module, &function).into_iter().flatten());
        (watch.marks_blocks, watch.may_reorder) = (true, true);
        let outcome = if book.concerns(&function) && !book.is_left {
            optimise(book, &mut function, cfg, book.model(module), &mut watch)
        } else {
            Ok(Default::default())
        };
        let (changed, illegal) = match outcome {
            Ok(result) => {
                (result.body.filter(|body| module.is_text() || module.write(&function, body, |_| false).is_ok()), None)
            }
            Err(Refusal::Illegal(illegal)) => (None, Some(illegal)),
            Err(refusal) => return Err(book.explain_refusal(module, definition, &function, &refusal)),
        };
        let (mut homes, output) = (per_block(&function.body, Vec::new()), changed.as_ref().unwrap_or(&function.body));
        for (id, block) in output.blocks.iter_enumerated() {
            for origin in block.origin.into_iter().chain(marks(&function.pool, output, block.code.iter().copied())) {
                if homes[origin].last() != Some(&id) {
                    homes[origin].push(id);
                }
            }
        }
        let writer = Writer::new(&function.pool, output);
        let new_names = output.blocks.indices().map(|block| format!("%{}", writer.block_name(block))).collect();
        let (mut events, mut involving) =
            (watch.trace.unwrap_or_default().events, per_block(&function.body, Vec::new()));
        events.retain(|event| {
            changed.is_some() || event.fate != Fate::Applied || !book.program().rules[event.rule].kind.rewrites()
        });
        for (index, event) in events.iter().enumerate() {
            for &block in event.blocks.iter().chain(&event.walked).chain(&event.root) {
                if involving[block].last() != Some(&index) {
                    involving[block].push(index);
                }
            }
        }
        let terms = source_terms(module, definition, &function);
        Ok(History { terms, book, module, definition, function, changed, illegal, events, homes, new_names, involving })
    }

    pub fn events_of(&self, block: BlockId) -> impl Iterator<Item = &Event> {
        self.involving[block].iter().map(|&index| &self.events[index])
    }

    /// The rules that had changed the blocks of an event before it. What the event says holds after those.
    fn before(&self, event: &Event) -> Vec<String> {
        let rules = &self.book.program().rules;
        let is_earlier =
            |other: &&Event| other.round < event.round || std::ptr::from_ref(*other) < std::ptr::from_ref(event);
        let earlier = event.blocks.iter().flat_map(|&block| self.events_of(block).take_while(is_earlier));
        let mut names: Vec<String> = earlier
            .filter(|other| other.fate == Fate::Applied && rules[other.rule].kind.rewrites())
            .map(|other| format!("`{}`", rules[other.rule].name))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn output(&self) -> &Body {
        self.changed.as_ref().unwrap_or(&self.function.body)
    }

    pub fn name(&self, block: BlockId) -> String {
        self.function.block_name(block)
    }

    pub fn about(&self, rule: RuleId, verdict: Verdict, reason: String) -> Finding {
        let (program, rule) = (self.book.program(), &self.book.program().rules[rule]);
        let (file, line) = program.locate(&rule.place);
        Finding {
            verdict,
            rule: rule.name.clone(),
            file: file.to_owned(),
            line,
            clause: None,
            reason,
            remarks: Vec::new(),
            costs: Vec::new(),
            offered: Vec::new(),
            chosen: Vec::new(),
        }
    }

    pub(super) fn remark(&self, note: &Note) -> Remark {
        let source = note.at.and_then(|at| self.module.source_lines(at).first().map(SourceLine::to_string));
        let text = in_source_terms(&note.text, &self.terms, |name, term| format!("{name} ({term})"));
        let located = note.at.map_or_else(|| Error::new(&text), |_| self.module.error(self.definition, note.at, &text));
        Remark {
            text,
            line: note.at.and_then(|at| self.module.line(at)),
            code: note.at.map(|at| self.module.statement(at).into_owned()),
            rendered: located.render(Severity::Note)
                + &source.as_ref().map_or_else(String::new, |line| format!("\n  = source: {line}")),
            source,
        }
    }

    pub fn finding(&self, event: &Event) -> Finding {
        let (program, verdict) = (self.book.program(), verdict_of(self.book, &event.fate));
        let mut finding = self.about(event.rule, verdict, reason_of(self.book, event));
        let before = if event.fate == Fate::Applied { Vec::new() } else { self.before(event) };
        if !before.is_empty() {
            finding.reason += &format!(" (after {})", before.join(", "));
        }
        if let Some(forms) = event.forms.as_deref().filter(|_| matches!(verdict, Verdict::Dearer | Verdict::Forbidden))
        {
            [finding.offered, finding.chosen] = forms.clone();
        }
        match &event.fate {
            Fate::Unfit { clause: Some(clause), .. } => {
                let (file, line) = program.locate(&program.clauses[*clause].place);
                finding.clause = Some(format!("{} ({file}:{line})", program.quote(&program.clauses[*clause].place)));
            }
            Fate::Rejected { clauses, notes, .. } => {
                let clause = clauses
                    .iter()
                    .map(|&clause| &program.clauses[clause])
                    .find(|clause| clause.reason.is_some())
                    .unwrap_or(&program.clauses[clauses[0]]);
                let (file, line) = program.locate(&clause.place);
                finding.clause = Some(format!("{} ({file}:{line})", program.quote(&clause.place)));
                finding.remarks = notes.iter().map(|note| self.remark(note)).collect();
            }
            Fate::Flagged { notes, .. } => finding.remarks = notes.iter().map(|note| self.remark(note)).collect(),
            Fate::Dearer { offered, chosen } => {
                let weights = self.book.weights_for(self.function.is_for_size);
                let term = |(index, name): (usize, &str)| CostTerm {
                    term: name.to_owned(),
                    offered: offered.terms()[index] * weights.0[index],
                    chosen: chosen.terms()[index] * weights.0[index],
                };
                let is_later = |other: &&Event| {
                    other.fate == Fate::Applied && std::ptr::from_ref(*other) > std::ptr::from_ref(event)
                };
                let later = event.blocks.iter().flat_map(|&block| self.events_of(block)).filter(is_later);
                if let Some(rule) = later.map(|other| &program.rules[other.rule]).find(|rule| rule.kind.rewrites()) {
                    finding.reason +=
                        &format!("; that was a form on the way, which `{}` went on to rewrite", rule.name);
                }
                finding.costs = WEIGHT_NAMES.into_iter().take(TERMS).enumerate().map(term).collect();
                if offered.declared != 0.0 || chosen.declared != 0.0 {
                    finding.costs.push(CostTerm {
                        term: "cost rules".to_owned(),
                        offered: offered.declared,
                        chosen: chosen.declared,
                    });
                }
                finding.costs.push(CostTerm {
                    term: "total".to_owned(),
                    offered: offered.total(weights).0,
                    chosen: chosen.total(weights).0,
                });
            }
            _ => {}
        }
        finding
    }
}

/// The less, the nearer a rule has come to applying.
pub fn closeness(event: &Event) -> u8 {
    match event.fate {
        Fate::Applied => 0,
        Fate::OnOffer | Fate::Forbidden(_) | Fate::Dropped(_) => 1,
        Fate::Dearer { .. } => 2,
        // A rule asks its named guards after it has found what it is looking for.
        Fate::Rejected { ref clauses, .. } if clauses.len() > 1 => 3,
        Fate::Refused(_) | Fate::OutOfBudget => 3,
        Fate::Rejected { .. } => 4,
        _ => 5,
    }
}

pub fn verdict_of(book: &Rulebook, fate: &Fate) -> Verdict {
    match fate {
        Fate::Rejected { clauses, .. } if matches!(book.program().clauses[clauses[0]].expr, Expr::Option(_)) => {
            Verdict::Disabled
        }
        Fate::Rejected { .. } | Fate::Refused(_) => Verdict::Rejected,
        Fate::Unfit { .. } => Verdict::NoMatch,
        Fate::OutOfBudget => Verdict::OutOfBudget,
        Fate::Flagged { .. } | Fate::Forbidden(_) | Fate::Dropped(_) => Verdict::Forbidden,
        Fate::Applied => Verdict::Applied,
        Fate::OnOffer => Verdict::OnOffer,
        Fate::Dearer { .. } | Fate::Offered | Fate::Superseded => Verdict::Dearer,
    }
}

pub fn reason_of(book: &Rulebook, event: &Event) -> String {
    let program = book.program();
    match &event.fate {
        Fate::Rejected { reason, clauses, .. } if reason.is_empty() => {
            format!("`{}` fails", program.quote(&program.clauses[clauses[0]].place))
        }
        Fate::Unfit { reason, .. } | Fate::Rejected { reason, .. } | Fate::Flagged { reason, .. } => reason.clone(),
        Fate::OutOfBudget => match book.budget {
            Some(budget) => format!("the e-graph had reached `--budget {budget}`, or the rule its limit of steps"),
            None => "the e-graph had reached the default `--budget`, or the rule its limit of steps".to_owned(),
        },
        Fate::Forbidden(forbid) => {
            format!("its result breaks the forbid {}: {}", book.cite(*forbid), program.rules[*forbid].reason)
        }
        Fate::Refused(reason) => (*reason).to_owned(),
        Fate::Dropped(reason) => format!("the result of its round is of no use: {reason}"),
        Fate::Dearer { .. } => "its result costs no less than the form that was chosen".to_owned(),
        Fate::Offered | Fate::Superseded => "a rule further out gave a cheaper form without it".to_owned(),
        Fate::OnOffer => format!("a plan can take it, and it pays if {}", program.rules[event.rule].reason),
        Fate::Applied => program.rules[event.rule].doc.replace('\n', " "),
    }
}
