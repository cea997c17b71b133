//! Evaluates the clauses and right sides of rules. Building a term saturates it.

use egg::{Id, Language};
use smallvec::SmallVec;

use super::builtins::{BUILTINS, Sharing};
use super::graph::{Node, Tier};
use super::leaves::{CasesId, CodeId, CondId, KeyId, Label, LabelsId, MovesId, TailId, Typed};
use super::matching::Sight;
use super::saturate::Round;
use crate::frontend::deeper;
use crate::frontend::dsl::{ClauseId, Equation, Expr, FunctionId, FunctionKind, Operator, Sense, Setting, Type};
use crate::frontend::ir::{ConstId, Operand, TypeId, ValueId};

/// A value of the rule language. The checker knows its type, so it carries none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Val(u64);

impl Val {
    pub fn leaf(raw: u32) -> Self {
        Val(raw.into())
    }

    pub fn raw(self) -> u32 {
        self.0 as u32
    }

    pub fn pair(first: impl Into<Val>, second: impl Into<Val>) -> Self {
        Val(first.into().0 | second.into().0 << 32)
    }
}

macro_rules! conversions {
    ($($ty:ty: |$from:ident| $encode:expr, |$raw:ident| $decode:expr;)*) => {$(
        impl From<$ty> for Val {
            fn from($from: $ty) -> Val {
                Val($encode)
            }
        }
        impl From<Val> for $ty {
            fn from(Val($raw): Val) -> $ty {
                $decode
            }
        }
    )*};
    ($($ty:ty),*) => {
        conversions! { $($ty: |id| id.raw().into(), |raw| <$ty>::from_raw(raw as u32);)* }
    };
}

conversions!(CodeId, CondId, KeyId, CasesId, Label, LabelsId, MovesId, TailId);
conversions! {
    bool: |truth| truth.into(), |raw| raw != 0;
    // Adding zero makes the two zeros one.
    f64: |number| (number + 0.0).to_bits(), |raw| f64::from_bits(raw);
    Id: |id| usize::from(id) as u64, |raw| Id::from(raw as usize);
}

impl From<Typed> for Val {
    fn from(Typed { operand, ty }: Typed) -> Val {
        let operand = match operand {
            Operand::Value(value) => value.raw() << 1,
            Operand::Const(constant) => constant.raw() << 1 | 1,
        };
        Val::pair(Val::leaf(operand), Val::leaf(ty.raw()))
    }
}

impl From<Val> for Typed {
    fn from(value: Val) -> Typed {
        let index = value.raw() >> 1;
        let operand = if value.raw() & 1 == 0 {
            Operand::Value(ValueId::from_raw(index))
        } else {
            Operand::Const(ConstId::from_raw(index))
        };
        Typed { operand, ty: TypeId::from_raw((value.0 >> 32) as u32) }
    }
}

impl<A: Into<Val>, B: Into<Val>> From<(A, B)> for Val {
    fn from((first, second): (A, B)) -> Val {
        Val::pair(first, second)
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stop {
    /// A clause failed, no case of a helper fits, or a built-in has nothing to give.
    Nothing,
    OutOfSteps,
}

pub type Outcome = Result<Val, Stop>;
pub type Arguments = SmallVec<[Val; 4]>;

/// How deeply definitions may call themselves in an optional rule.
const MAX_DEPTH: u32 = 2000;

impl Round<'_, '_> {
    pub fn evaluate(&mut self, expr: &Expr, frame: usize) -> Outcome {
        Ok(match expr {
            Expr::Slot(slot) => self.stack[frame + slot],
            Expr::Bool(truth) => (*truth).into(),
            Expr::Number(number) => (*number).into(),
            Expr::Text(index) => Val::leaf(*index),
            Expr::Option(option) => match self.book.pipeline.options[*option] {
                Setting::Flag(truth) => truth.into(),
                Setting::Number(number) => number.into(),
            },
            Expr::Not(inner) => (!self.test(inner, frame)?).into(),
            Expr::Choice(parts) => {
                let chosen = if self.test(&parts[0], frame)? { 1 } else { 2 };
                self.evaluate(&parts[chosen], frame)?
            }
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
                    _ => ((left == right) == (*operator == Operator::Equal)).into(),
                }
            }
            Expr::Node(op, parts) => {
                let values = self.operands(parts, frame)?;
                let mut node = Node::new(*op, &[], &[]);
                node.leaves.iter_mut().zip(&values[..op.leaves()]).for_each(|(leaf, value)| *leaf = value.raw());
                node.children_mut()
                    .iter_mut()
                    .zip(&values[op.leaves()..])
                    .for_each(|(child, &value)| *child = self.closed(value.into()));
                self.intern(node.at(self.tier)).into()
            }
            Expr::Builtin(index, parts) => {
                let values = self.operands(parts, frame)?;
                let signature = &BUILTINS[*index].signature;
                self.builtin(*index, values).inspect_err(|_| {
                    self.note_nothing(signature.name, signature.parameters.iter().map(|own| own.1), &values)
                })?
            }
            Expr::Call(function, parts) => {
                let arguments =
                    parts.iter().map(|part| self.evaluate(part, frame)).collect::<Result<Arguments, Stop>>()?;
                let (own, shown) =
                    (&self.book.program().functions[*function], self.trace.is_some().then(|| arguments.clone()));
                self.call(*function, arguments).inspect_err(|_| {
                    self.note_nothing(&own.name, own.parameters.iter().map(|own| own.1), &shown.unwrap_or_default())
                })?
            }
        })
    }

    fn test(&mut self, expr: &Expr, frame: usize) -> Result<bool, Stop> {
        Ok(self.evaluate(expr, frame)?.into())
    }

    #[inline]
    fn operands(&mut self, parts: &[Expr], frame: usize) -> Result<[Val; 3], Stop> {
        let mut values = [Val::default(); 3];
        for (value, part) in values.iter_mut().zip(parts) {
            *value = if let Expr::Slot(slot) = part { self.stack[frame + slot] } else { self.evaluate(part, frame)? };
        }
        Ok(values)
    }

    /// A built-in that makes a leaf makes the same one for the same arguments, or saturation would never end.
    fn builtin(&mut self, index: usize, values: [Val; 3]) -> Outcome {
        let (sharing, run) = (BUILTINS[index].sharing, BUILTINS[index].run);
        if sharing == Sharing::None {
            return run(self, values).ok_or(Stop::Nothing);
        }
        let key = (index - usize::from(sharing == Sharing::Second), values);
        let made = match self.made.get(&key) {
            Some(&known) => known,
            None => {
                let made = run(self, values);
                self.made.insert(key, made);
                made
            }
        };
        let half = |both: Val| match sharing {
            _ if BUILTINS[index].signature.result == Type::Value => both,
            Sharing::Second => Val(both.0 >> 32),
            _ => Val::leaf(both.raw()),
        };
        made.map(half).ok_or(Stop::Nothing)
    }

    /// Checks the clauses in order, and gives the one that fails.
    pub fn clauses(&mut self, equation: &Equation, frame: usize) -> Result<(), (ClauseId, Stop)> {
        for &id in &equation.clauses {
            let clause = &self.book.program().clauses[id];
            if self.trace.is_some() {
                self.forget_failure();
            }
            let stop = match (clause.sense, self.evaluate(&clause.expr, frame)) {
                (Sense::Let(slot), Ok(value)) => {
                    self.stack[frame + slot] = value;
                    continue;
                }
                (sense, Ok(truth)) if bool::from(truth) != (sense == Sense::Unless) => continue,
                (_, Ok(_)) => Stop::Nothing,
                (_, Err(stop)) => stop,
            };
            if self.trace.is_some() {
                self.note_failure(id, equation, frame);
            }
            return Err((id, stop));
        }
        Ok(())
    }

    pub fn open_frame(&mut self, equation: &Equation) -> usize {
        let frame = self.stack.len();
        self.stack.resize(frame + equation.variables.len(), Val::default());
        frame
    }

    fn call(&mut self, id: FunctionId, arguments: Arguments) -> Outcome {
        let function = &self.book.program().functions[id];
        if self.steps == 0 || self.tier != Tier::Final && !self.mode.lowering && self.depth > MAX_DEPTH {
            return Err(Stop::OutOfSteps);
        }
        self.steps -= 1;
        self.depth += 1;
        let outcome = match function.kind {
            FunctionKind::Helper { descends } => self.helper(id, arguments, descends),
            kind => {
                let equation = &function.equations[0];
                let frame = self.open_frame(equation);
                self.stack[frame..frame + arguments.len()].copy_from_slice(&arguments);
                let body = |round: &mut Self| {
                    round
                        .clauses(equation, frame)
                        .map_err(|failure| failure.1)
                        .and_then(|()| round.evaluate(&equation.result, frame))
                };
                let outcome = if self.depth.is_multiple_of(8) { deeper(|| body(self)) } else { body(self) };
                self.stack.truncate(frame);
                if kind == FunctionKind::Guard && outcome == Err(Stop::Nothing) { Ok(false.into()) } else { outcome }
            }
        };
        self.depth -= 1;
        outcome
    }

    fn helper(&mut self, id: FunctionId, arguments: Arguments, descends: bool) -> Outcome {
        let key = (id, [self.tier, self.sight], arguments);
        if let Some(&known) = self.expanded.get(&key) {
            return known.ok_or(Stop::Nothing);
        }
        let outcome = deeper(|| self.expand(id, &key.2, descends));
        if outcome != Err(Stop::OutOfSteps) {
            self.expanded.insert(key, outcome.ok());
        }
        outcome
    }

    fn expand(&mut self, id: FunctionId, arguments: &Arguments, descends: bool) -> Outcome {
        let function = &self.book.program().functions[id];
        for equation in &function.equations {
            let (frame, mut outcome) = (self.open_frame(equation), None);
            self.stack[frame..frame + arguments.len()].copy_from_slice(arguments);
            let (sight, covered) = (Sight::Cheapest(self.sight), self.trail.len());
            self.each_match(&equation.pattern, arguments[0], None, frame, sight, &mut |round| {
                outcome = match round.clauses(equation, frame) {
                    Ok(()) => {
                        round.rely_on_trail(covered);
                        Some(round.evaluate(&equation.result, frame))
                    }
                    Err((_, stop)) => Some(Err(stop)).filter(|_| stop == Stop::OutOfSteps),
                };
                outcome.is_some()
            });
            self.stack.truncate(frame);
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
        if descends { self.walk(id, arguments, arguments[0].into()).map(Val::from) } else { Err(Stop::Nothing) }
    }

    /// Applies a helper to each child of its own type, through lists of any other.
    fn walk(&mut self, id: FunctionId, arguments: &Arguments, class: Id) -> Result<Id, Stop> {
        let member = self.cheapest(class, self.sight).ok_or(Stop::Nothing)?;
        let (original, subject) = (*self.graph.node(member), self.book.program().functions[id].result);
        let mut node = original;
        for (child, &ty) in node.children_mut().iter_mut().zip(&original.op.parts()[original.op.leaves()..]) {
            let mut inner = arguments.clone();
            inner[0] = (*child).into();
            let rebuilt =
                if ty == subject { self.call(id, inner)?.into() } else { deeper(|| self.walk(id, arguments, *child))? };
            *child = self.closed(rebuilt);
        }
        if node == original {
            return Ok(class);
        }
        self.rely_on(member);
        Ok(self.intern(node.at(self.tier)))
    }
}
