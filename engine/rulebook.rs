//! The rules of a run, sorted by the node that they start at, and the settings that govern them.

use std::collections::BTreeMap;
use std::sync::Arc;

use index_vec::IndexVec;

use super::carriers::is_lacking;
use super::gate::Gate;
use super::leaves::Words;
use super::term::outline::Outline;
use crate::frontend::dsl::pipeline::Pipeline;
use crate::frontend::dsl::target::{Target, Weights};
use crate::frontend::dsl::{Expr, Op, Origin, Program, RuleId, RuleKind, Setting};
use crate::frontend::ir::{Function, Opcode, ValueId};

/// How much time to spend on a smaller result. Every level gives a right and legal one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Effort {
    /// One round of optional rules, and no more than it takes to become legal.
    Low,
    /// A few rounds, for as long as each gains something worth its time.
    #[default]
    Default,
    /// Rounds until nothing is gained, with a larger budget.
    High,
}

/// How a class treats the result of an optional rule.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Strategy {
    /// It keeps every form, and the parents see them all.
    #[default]
    Saturate,
    /// It takes the first result that is cheaper on the spot, and forgets the rest.
    Greedy,
    /// It takes this rule's results whatever they cost.
    Force(RuleId),
}

/// Rules, each with what it asks of a node's children.
pub type Rules = Vec<(RuleId, [Outline; 2])>;

#[derive(Clone, Default)]
pub struct RulesAt {
    pub forbids: Rules,
    pub replacing: Rules,
    pub allows: Rules,
    pub required: Rules,
    pub lowering: Rules,
    pub costs: Rules,
    pub estimates: Rules,
    pub optional: Rules,
    pub bets: Rules,
}

#[derive(Clone)]
pub struct Rulebook {
    pub pipeline: Pipeline,
    pub target: Target,
    pub weights: Weights,
    /// For a function that asks to be small.
    pub size_weights: Weights,
    /// The e-nodes that one round may grow to. Without it, the budget follows the function's size.
    pub budget: Option<usize>,
    pub effort: Effort,
    pub strategy: Strategy,
    /// By constructor.
    pub at: [RulesAt; Op::ALL.len()],
    /// For each text of the program, what its words name.
    pub words: Vec<Option<Words>>,
    pub gates: IndexVec<RuleId, Gate>,
    /// Each with the opcode that its pattern starts with.
    pub equalities: Vec<(Option<Opcode>, RuleId)>,
    pub layouts: Vec<RuleId>,
    pub weighings: Vec<RuleId>,
    pub elisions: Vec<RuleId>,
    pub asks_for_regions: bool,
    /// The bets to take, as a plan names them.
    pub take: Vec<String>,
    /// A plan leaves the function to the compiler's own passes.
    pub is_left: bool,
    /// The functions for which a plan has another rulebook, by name.
    pub own: Arc<BTreeMap<String, Rulebook>>,
}

impl Rulebook {
    pub fn new(mut pipeline: Pipeline, target: &Target) -> Self {
        pipeline.program.inline_tests();
        let rules: Vec<RuleId> =
            pipeline.listed_rules().filter(|rule| !pipeline.disabled_rules.contains(rule)).collect();
        let gates = pipeline.program.rules.iter().map(|rule| Gate::new(&pipeline.program, &rule.equation)).collect();
        let words = pipeline.program.texts.iter().map(|text| Words::parse(text)).collect();
        let mut book = Rulebook {
            gates,
            words,
            pipeline,
            target: target.clone(),
            weights: target.weights,
            size_weights: target.weights.for_size(),
            budget: None,
            effort: Effort::Default,
            strategy: Strategy::Saturate,
            at: Default::default(),
            equalities: Vec::new(),
            layouts: Vec::new(),
            weighings: Vec::new(),
            elisions: Vec::new(),
            asks_for_regions: false,
            take: Vec::new(),
            is_left: false,
            own: Arc::default(),
        };
        book.use_only(&rules);
        book
    }

    pub fn program(&self) -> &Program {
        &self.pipeline.program
    }

    pub fn weights_for(&self, is_for_size: bool) -> &Weights {
        if is_for_size { &self.size_weights } else { &self.weights }
    }

    pub fn at(&self, op: Op) -> &RulesAt {
        &self.at[op as usize]
    }

    pub fn equalities_of(&self, opcode: Opcode) -> impl Iterator<Item = RuleId> {
        self.equalities.iter().filter(move |own| own.0.is_none_or(|own| own == opcode)).map(|own| own.1)
    }

    /// Rules are tried in the order of `rules`.
    pub fn use_only(&mut self, rules: &[RuleId]) {
        let program = &self.pipeline.program;
        let of_kind = |kind: RuleKind| rules.iter().copied().filter(move |&rule| program.rules[rule].kind == kind);
        let sorted = |op: Op| {
            let at_if = |kind: RuleKind, is_estimate: bool| {
                let fits = |&rule: &RuleId| {
                    program.rules[rule].is_estimate == is_estimate
                        && program.rules[rule].subject == op.result()
                        && program.rules[rule].equation.pattern.admits(op)
                };
                let outlined = |rule: RuleId| (rule, Outline::under(&program.rules[rule].equation.pattern, op));
                of_kind(kind).filter(fits).map(outlined).collect()
            };
            let at = |kind: RuleKind| at_if(kind, false);
            RulesAt {
                estimates: at_if(RuleKind::Cost, true),
                forbids: at(RuleKind::Forbid),
                replacing: at(RuleKind::Replacing),
                allows: at(RuleKind::Allow),
                required: at(RuleKind::Required),
                lowering: at(RuleKind::Lowering),
                costs: at(RuleKind::Cost),
                optional: at(RuleKind::Optional),
                bets: at(RuleKind::Bet),
            }
        };
        self.at = Op::ALL.map(sorted);
        self.equalities =
            of_kind(RuleKind::Equality).map(|rule| (program.rules[rule].equation.pattern.opcode(), rule)).collect();
        (self.layouts, self.elisions) = (of_kind(RuleKind::Layout).collect(), of_kind(RuleKind::Elide).collect());
        self.weighings = of_kind(RuleKind::Weigh).collect();
        let mut asks = |expr: &Expr| matches!(expr, Expr::Builtin(index, _) if program.builtins[*index].name == "in_uniform_region");
        let mut equations = rules.iter().flat_map(|&rule| program.reach(&program.rules[rule].equation).0);
        self.asks_for_regions = equations.any(|equation| program.mentions(equation, &mut asks));
    }

    /// Whether a function has anything for rules to work on: a second block, or a select that its type lacks.
    pub fn concerns(&self, function: &Function<'_>) -> bool {
        let is_lacking = |&value: &ValueId| is_lacking(&function.pool, &function.body.values[value]);
        !self.pipeline.sets.is_empty()
            && (function.body.blocks.len() > 1 || function.body.blocks[0].code.iter().any(is_lacking))
    }

    /// Whether an optional rule is a bet, copies code, makes a loop, or comes from a user's file.
    pub fn is_bold(&self, rule: RuleId) -> bool {
        let (program, rule) = (self.program(), &self.program().rules[rule]);
        rule.kind.is_optional()
            && (rule.leaves_ssa
                || rule.kind == RuleKind::Bet
                || matches!(program.sets[rule.place.set].origin, Origin::File(_)))
    }

    /// Whether the set of a `forbid` has lowering rules that are on.
    pub fn lowers(&self, forbid: RuleId) -> bool {
        let set = |rule: RuleId| self.program().rules[rule].place.set;
        self.at.iter().flat_map(|at| &at.lowering).any(|&(rule, _)| set(rule) == set(forbid))
    }

    /// Whether the cost is the target's own, which follows the size.
    pub fn has_plain_cost(&self) -> bool {
        self.size_weights.0 == self.target.weights.for_size().0 && self.at.iter().all(|at| at.costs.is_empty())
    }

    /// The constant branch weights that its `weigh` rules give.
    pub fn hints(&self) -> Vec<u32> {
        let constant = |&rule: &RuleId| match self.program().rules[rule].equation.result {
            Expr::Number(number) => Some(number as u32),
            Expr::Option(option) if let Setting::Number(number) = self.pipeline.options[option] => Some(number as u32),
            _ => None,
        };
        self.weighings.iter().filter_map(constant).collect()
    }

    pub fn has_forbids(&self) -> bool {
        self.at.iter().any(|at| !at.forbids.is_empty())
    }

    pub fn has_optional_rules(&self) -> bool {
        !self.equalities.is_empty() || self.at.iter().any(|at| !at.replacing.is_empty() || !at.optional.is_empty())
    }
}
