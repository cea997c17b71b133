//! Evaluates the clauses and right sides of rules.

use egg::{Id, Language};
use hashbrown::HashMap;
use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::engine::builtins::{self, BUILTINS, Context, Sharing};
use crate::engine::graph::equalities::Equalities;
use crate::engine::graph::extract::Extractor;
use crate::engine::graph::matching::{Frames, Match, Matcher, Matches, Sight};
use crate::engine::leaves::Typed;
use crate::engine::term::{Node, Tier, Val};
use crate::engine::trace::{Moment, Narrator, Stop, Tracer};
use crate::frontend::deeper;
use crate::frontend::dsl::{
    Equation, Expr, FunctionId, FunctionKind, Op, Operation, Operator, Program, RuleId, Sense, Setting, Type,
};
use crate::frontend::ir::{BlockId, Predicate, TypeId};

pub type Outcome = Result<Val, Stop>;
pub type Arguments = SmallVec<[Val; 4]>;
/// All that a helper's result depends on: also the tiers of its scope, and the place of a bet.
type HelperCall = (FunctionId, [Tier; 2], Option<BlockId>, Arguments);

/// The most calls of helpers and definitions in one application of an optional rule, and how deeply they may nest.
const OPTIONAL_STEPS: usize = 600;
const OPTIONAL_DEPTH: u32 = 2000;

/// Gives the class of a node that a right side builds.
pub trait Builder: Sized {
    fn build(evaluator: &mut Evaluator<'_, '_, Self>, node: Node) -> Id;

    /// A class with both forms in it.
    fn contest(evaluator: &mut Evaluator<'_, '_, Self>, forms: [Id; 2]) -> Id;
}

/// What holds for one application of a rule.
#[derive(Clone, Copy)]
pub struct Scope {
    /// The tier of the nodes that it builds, and the last tier that its helpers see.
    pub tier: Tier,
    pub sight: Tier,
    /// How many more calls it may make, and how many levels further down.
    pub steps: usize,
    pub depth: u32,
}

impl Scope {
    pub const OPTIONAL: Scope =
        Scope { tier: Tier::Free, sight: Tier::Local, steps: OPTIONAL_STEPS, depth: OPTIONAL_DEPTH };
}

pub struct Evaluator<'r, 'a, B> {
    pub context: Context<'r, 'a>,
    pub tracer: Option<Tracer<'r>>,
    pub builder: B,
    pub equalities: Equalities,
    pub frames: Frames,
    pub scope: Scope,
    /// The rule-made nodes that the matches in progress have looked into.
    pub premises: Vec<Id>,
    calls: usize,
    suits_function: IndexVec<RuleId, Option<bool>>,
    made: HashMap<(usize, [Val; 3]), Option<Val>>,
    pub(super) expanded: HashMap<HelperCall, Option<Val>>,
}

impl<'r, 'a, B: Builder> Evaluator<'r, 'a, B> {
    pub fn with_builder(context: Context<'r, 'a>, builder: B) -> Self {
        Evaluator {
            suits_function: index_vec![None; context.book.gates.len()],
            context,
            tracer: None,
            calls: 0,
            builder,
            equalities: Equalities::default(),
            frames: Frames { values: Vec::with_capacity(128), covered: Vec::with_capacity(32) },
            scope: Scope::OPTIONAL,
            premises: Vec::new(),
            made: HashMap::new(),
            expanded: HashMap::new(),
        }
    }

    pub fn program(&self) -> &'r Program {
        self.context.book.program()
    }

    /// Classes belong to one e-graph, so what was remembered about them does not outlive it.
    pub fn forget_terms(&mut self) {
        self.made.retain(|key, _| !builtins::takes_term(key.0));
        self.expanded.clear();
    }

    /// Tells the tracer something about the frame, if there is a tracer.
    pub fn note<T>(&mut self, frame: usize, note: impl FnOnce(&mut Tracer<'r>, Moment<'_, 'r, 'a>) -> T) -> Option<T> {
        let narrator = Narrator { context: &mut self.context, sight: self.scope.sight };
        Some(note(self.tracer.as_mut()?, Moment { narrator, frame: &self.frames.values[frame..] }))
    }

    fn note_nothing(&mut self, name: &str, types: impl Iterator<Item = Type>, arguments: &[Val]) {
        if let Some(tracer) = &mut self.tracer {
            let narrator = Narrator { context: &mut self.context, sight: self.scope.sight };
            tracer.note_nothing(&Moment { narrator, frame: arguments }, name, types);
        }
    }

    pub fn forget_failure(&mut self) {
        if let Some(tracer) = &mut self.tracer {
            tracer.forget_failure(&mut self.context);
        }
    }

    /// Calls `each` with the matches of an equation, until it gives something. `bound` are its first variables.
    pub fn first_match<T>(
        &mut self,
        equation: &Equation,
        (subject, root): (Val, Option<Id>),
        bound: &[Val],
        sight: Sight,
        mut each: impl FnMut(&mut Self, &Match) -> Option<T>,
    ) -> Option<T> {
        let (frame, covered) = (self.open_frame(equation, bound), self.frames.covered.len());
        let Context { book, leaves, graph, .. } = &mut self.context;
        let (program, extractor) = (book.program(), Extractor { graph, weights: leaves.weights });
        let mut matcher =
            Matcher { program, extractor, equalities: &self.equalities, leaves, frames: &mut self.frames, sight };
        let matches: Matches = matcher.find(&equation.pattern, subject, root, frame);
        let result = matches.iter().find_map(|found| each(self, found));
        self.frames.values.truncate(frame);
        self.frames.covered.truncate(covered);
        result
    }

    fn open_frame(&mut self, equation: &Equation, bound: &[Val]) -> usize {
        let frame = self.frames.values.len();
        self.frames.values.extend_from_slice(bound);
        self.frames.values.resize(frame + equation.variables.len(), Val::default());
        frame
    }

    pub(super) fn rely_on(&mut self, member: Id) {
        if let Some(tracer) = &mut self.tracer {
            tracer.note_walk(member);
        }
        if self.context.graph.entry(member).source.is_some() {
            self.premises.push(member);
        }
    }

    pub fn rely_on_match(&mut self, found: &Match) {
        for index in found.covered.clone() {
            self.rely_on(self.frames.covered[index].member);
        }
    }

    /// Checks the clauses in order.
    pub fn clauses(&mut self, equation: &Equation, frame: usize) -> Result<(), Stop> {
        for &id in &equation.clauses {
            let clause = &self.program().clauses[id];
            self.forget_failure();
            let stop = match (clause.sense, self.evaluate(&clause.expr, frame)) {
                (Sense::Let(slot), Ok(value)) => {
                    self.frames.values[frame + slot] = value;
                    continue;
                }
                (sense, Ok(truth)) if bool::from(truth) != (sense == Sense::Unless) => continue,
                (_, Ok(_)) => Stop::Nothing,
                (_, Err(stop)) => stop,
            };
            self.note(frame, |tracer, moment| tracer.note_failure(&moment, id, equation));
            return Err(stop);
        }
        Ok(())
    }

    /// Whether the rule's [gate](crate::engine::gate) lets it be tried at a node.
    pub fn is_open(&mut self, rule: RuleId, node: Id) -> bool {
        let (gate, leaf) = (&self.context.book.gates[rule], Val::leaf(self.context.graph.node(node).leaves[0]));
        // What gives no answer here is left to the clause that it stands in.
        let is_met = |outcome: Outcome, wanted: bool| outcome.map_or(true, |truth| bool::from(truth) == wanted);
        if !gate.of_function.is_empty() && self.suits_function[rule].is_none() {
            let outer = std::mem::replace(&mut self.scope, Scope::OPTIONAL);
            let suits = gate.of_function.iter().all(|(expr, wanted)| is_met(self.evaluate(expr, 0), *wanted));
            (self.suits_function[rule], self.scope) = (Some(suits), outer);
        }
        self.suits_function[rule] != Some(false)
            && gate.of_leaf.iter().all(|&(index, text, wanted)| {
                is_met(self.builtin(index, [leaf, Val::leaf(text), Val::default()]), wanted)
            })
    }

    /// The clauses, and then the right side.
    pub fn result(&mut self, equation: &Equation, frame: usize) -> Outcome {
        self.clauses(equation, frame)?;
        self.evaluate(&equation.result, frame)
    }

    pub fn evaluate(&mut self, expr: &Expr, frame: usize) -> Outcome {
        Ok(match expr {
            Expr::Slot(slot) => self.frames.values[frame + slot],
            Expr::Bool(truth) => (*truth).into(),
            Expr::Number(number) => (*number).into(),
            Expr::Text(index) => Val::leaf(*index),
            Expr::Option(option) => match self.context.book.pipeline.options[*option] {
                Setting::Flag(truth) => truth.into(),
                Setting::Number(number) => number.into(),
            },
            Expr::Not(inner) => (!self.test(inner, frame)?).into(),
            Expr::Choice(parts) => {
                let chosen = if self.test(&parts[0], frame)? { 1 } else { 2 };
                self.evaluate(&parts[chosen], frame)?
            }
            Expr::Cheaper(forms) => match [self.evaluate(&forms[0], frame), self.evaluate(&forms[1], frame)] {
                [Ok(one), Ok(other)] => B::contest(self, [one.into(), other.into()]).into(),
                [Err(Stop::Nothing), only] | [only, Err(Stop::Nothing)] => only?,
                _ => return Err(Stop::OutOfSteps),
            },
            Expr::Binary(Operator::And, sides) => (self.test(&sides[0], frame)? && self.test(&sides[1], frame)?).into(),
            Expr::Binary(Operator::Or, sides) => (self.test(&sides[0], frame)? || self.test(&sides[1], frame)?).into(),
            Expr::Binary(operator, sides) => {
                let (left, right) = (self.evaluate(&sides[0], frame)?, self.evaluate(&sides[1], frame)?);
                let (a, b): (f64, f64) = (left.into(), right.into());
                match operator {
                    Operator::Less => (a < b).into(),
                    Operator::AtMost => (a <= b).into(),
                    Operator::Add => (a + b).into(),
                    Operator::Subtract => (a - b).into(),
                    Operator::Multiply => (a * b).into(),
                    Operator::Divide if b == 0.0 => return Err(Stop::Nothing),
                    Operator::Divide => (a / b).into(),
                    _ => ((left == right) == (*operator == Operator::Equal)).into(),
                }
            }
            Expr::Node(op, parts) => {
                let values = self.operands(parts, frame)?;
                self.node(*op, values).into()
            }
            Expr::Instruction(operation, types, parts) => {
                let values = self.arguments(parts, frame)?;
                let built = self.instruction(*operation, types, &values).ok_or(Stop::Nothing);
                built.inspect_err(|_| self.note_nothing(operation.name(), types.iter().copied(), &values))?.into()
            }
            Expr::Builtin(index, parts) => {
                let values = self.operands(parts, frame)?;
                self.builtin(*index, values).inspect_err(|_| {
                    let signature = &BUILTINS[*index].signature;
                    self.note_nothing(signature.name, signature.parameters.iter().map(|own| own.1), &values)
                })?
            }
            Expr::Call(function, parts) => {
                let (arguments, own) = (self.arguments(parts, frame)?, &self.program().functions[*function]);
                self.call(*function, &arguments)
                    .inspect_err(|_| self.note_nothing(&own.name, own.parameters.iter().map(|own| own.1), &arguments))?
            }
        })
    }

    fn test(&mut self, expr: &Expr, frame: usize) -> Result<bool, Stop> {
        Ok(self.evaluate(expr, frame)?.into())
    }

    #[inline]
    fn operand(&mut self, part: &Expr, frame: usize) -> Outcome {
        if let Expr::Slot(slot) = part { Ok(self.frames.values[frame + slot]) } else { self.evaluate(part, frame) }
    }

    #[inline]
    fn operands(&mut self, parts: &[Expr], frame: usize) -> Result<[Val; 3], Stop> {
        let mut values = [Val::default(); 3];
        for (value, part) in values.iter_mut().zip(parts) {
            *value = self.operand(part, frame)?;
        }
        Ok(values)
    }

    fn arguments(&mut self, parts: &[Expr], frame: usize) -> Result<Arguments, Stop> {
        let mut values = Arguments::new();
        for part in parts {
            values.push(self.operand(part, frame)?);
        }
        Ok(values)
    }

    fn node(&mut self, op: Op, values: [Val; 3]) -> Id {
        let mut node = Node::new(op, &[], &[]);
        let (leaves, children) = values.split_at(op.leaves());
        for (leaf, value) in node.leaves.iter_mut().zip(leaves) {
            *leaf = value.raw();
        }
        for (child, &value) in node.children_mut().iter_mut().zip(children) {
            *child = self.context.graph.closed(value.into());
        }
        B::build(self, node.at(self.scope.tier))
    }

    /// A number among the operands takes the type of the last one that is a value, and a `bool` is an `i1`.
    fn instruction(&mut self, operation: Operation, types: &[Type], values: &[Val]) -> Option<Typed> {
        let (program, leaves, opcode) = (self.program(), &mut self.context.leaves, operation.opcode()?);
        let positions = operation.operands(values.len());
        let model = positions.clone().rfind(|&at| types[at] == Type::Value).map(|at| Typed::from(values[at]).ty);
        let operand = |at: usize| match types[at] {
            Type::Number if opcode.is_on_element() && at + 1 == values.len() => {
                leaves.constant(values[at].into(), TypeId::I32)
            }
            Type::Number => leaves.constant(values[at].into(), model?),
            Type::Bool => Some(Typed::truth(values[at].into())),
            _ => Some(values[at].into()),
        };
        let operands: SmallVec<[Typed; 3]> = positions.map(operand).collect::<Option<_>>()?;
        let width = |value: Val| f64::from(value) as u32;
        match operation {
            Operation::Call(name) => leaves.call(&program.texts[name as usize], width(values[0]), &operands),
            _ if operation.is_comparison() => {
                leaves.operation(opcode, Predicate::numbered(values[0].raw())?, &operands)
            }
            _ if opcode.is_on_element() => leaves.on_element(opcode, &operands),
            _ if opcode.is_integer_cast() => leaves.cast(opcode, operands[0], width(values[1])),
            _ => leaves.operation(opcode, Predicate::EQ, &operands),
        }
    }

    /// A built-in that makes a leaf makes the same one for the same arguments, or saturation would never end.
    fn builtin(&mut self, index: usize, values: [Val; 3]) -> Outcome {
        let builtin = BUILTINS[index];
        if builtin.sharing == Sharing::None {
            return (builtin.run)(&mut self.context, values).ok_or(Stop::Nothing);
        }
        let key = (index - usize::from(builtin.sharing == Sharing::Second), values);
        if self.context.evidence.is_some()
            && BUILTINS[index].signature.parameters.last().is_some_and(|own| own.1 == Type::Text)
        {
            // A search among instructions notes what it finds.
            (builtin.run)(&mut self.context, values);
        }
        let made = *self.made.entry(key).or_insert_with(|| (builtin.run)(&mut self.context, values));
        let half = |both: Val| match builtin.sharing {
            _ if builtin.signature.result == Type::Value => both,
            Sharing::Second => both.second(),
            _ => Val::leaf(both.raw()),
        };
        made.map(half).ok_or(Stop::Nothing)
    }

    pub(super) fn call(&mut self, id: FunctionId, arguments: &Arguments) -> Outcome {
        let function = &self.program().functions[id];
        if self.scope.steps == 0 || self.scope.depth == 0 {
            return Err(Stop::OutOfSteps);
        }
        self.scope.steps -= 1;
        self.scope.depth -= 1;
        self.calls += 1;
        let calls = self.calls;
        let outcome = match function.kind {
            FunctionKind::Helper(otherwise) => self.helper(id, arguments, otherwise),
            kind => {
                let equation = &function.equations[0];
                let frame = self.open_frame(equation, arguments);
                let outcome = match self.scope.depth.is_multiple_of(8) {
                    true => deeper(|| self.result(equation, frame)),
                    false => self.result(equation, frame),
                };
                self.frames.values.truncate(frame);
                // One that calls nothing is as good as a built-in.
                self.scope.steps += usize::from(self.calls == calls);
                if kind == FunctionKind::Guard && outcome == Err(Stop::Nothing) { Ok(false.into()) } else { outcome }
            }
        };
        self.scope.depth += 1;
        outcome
    }
}
