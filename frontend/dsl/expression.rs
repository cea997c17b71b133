//! Resolves names and checks types in clauses and expressions.

use super::syntax::{Kind, Syntax};
use super::*;
use crate::frontend::diagnostic::{Fault, nearest};

use crate::frontend::ir::{Opcode, Predicate};

const MAX_OPERANDS: usize = 64;
const MAX_VARIABLES: usize = 24;

/// The checker of one equation. A type of `None` follows an error, and fits anything.
pub struct Scope<'c> {
    pub program: &'c mut Program,
    pub set: SetId,
    pub faults: &'c mut Vec<Fault>,
    pub variables: Vec<(String, Option<Type>)>,
    /// How many of the variables were there before the pattern.
    pub parameters: usize,
}

type Typed = (Expr, Option<Type>);
const BROKEN: Typed = (Expr::Bool(false), None);

/// How to say what a name that is not known here is likely to mean.
fn way_to(name: &str) -> Option<String> {
    let declares = |line: &str| {
        let mut words = line.split([' ', '(']);
        words.next().is_some_and(|word| ["define", "guard", "helper", "option"].contains(&word))
            && words.next() == Some(name)
    };
    let set = shipped_sets().into_iter().find(|set| shipped_text(set).is_some_and(|text| text.lines().any(declares)));
    let import = set.map(|set| format!("add `import {set}`, which defines it"));
    let advice = match name {
        "divergent" => Some("write `not uniform(c)`"),
        "whole_block" => Some("write `named(a)`"),
        "pending" => Some("leave the clause out: a further round follows one that has copied code"),
        "registers" | "coalesced" => Some("leave the limit out, and make the rule a `bet`"),
        _ => None,
    };
    advice.map(str::to_owned).or(import)
}

impl Program {
    pub(super) fn function_named(&self, set: SetId, name: &str) -> Option<FunctionId> {
        let in_set =
            |set: &SetId| self.functions.position(|function| function.place.set == *set && function.name == name);
        self.sets[set].visible.iter().find_map(in_set)
    }

    pub(super) fn option_named(&self, set: SetId, name: &str) -> Option<OptionId> {
        let in_set = |set: &SetId| self.options.position(|option| option.set == *set && option.name == name);
        self.sets[set].visible.iter().find_map(in_set)
    }
}

impl Scope<'_> {
    pub(super) fn report(&mut self, fault: Fault) -> Typed {
        self.faults.push(fault);
        BROKEN
    }

    pub(super) fn agree(&mut self, at: &Syntax<'_>, wanted: Option<Type>, found: Option<Type>) {
        if let (Some(wanted), Some(found)) = (wanted, found)
            && wanted != found
        {
            self.report(at.fault(format!("mismatched types: expected `{}`, found `{}`", wanted.name(), found.name())));
        }
    }

    pub(super) fn slot(&self, name: &str) -> Option<Slot> {
        self.variables.iter().position(|variable| variable.0 == name)
    }

    pub fn declare(&mut self, name: &Syntax<'_>, ty: Option<Type>) -> Slot {
        let is_constant =
            self.program.builtins.iter().any(|builtin| builtin.name == name.text && builtin.parameters.is_empty());
        if self.slot(name.text).is_some() {
            self.report(name.fault(format!("the variable `{}` is already bound", name.text)));
        } else if is_constant {
            let help = format!("bind another name, and add `given x == {}`", name.text);
            self.report(name.fault(format!("`{}` is a built-in constant, not a variable", name.text)).help(help));
        } else if self.variables.len() == MAX_VARIABLES {
            self.report(name.fault(format!("this binds more than the limit of {MAX_VARIABLES} variables")));
        }
        self.variables.push((name.text.to_owned(), ty));
        self.variables.len() - 1
    }

    pub(super) fn count(&mut self, at: &Syntax<'_>, name: &str, wanted: &[Type], found: usize) {
        if wanted.len() != found {
            let types: Vec<String> = wanted.iter().map(|ty| ty.name()).collect();
            let fault = at.fault(format!("`{name}` takes {} arguments, not {found}", wanted.len()));
            self.report(fault.help(format!("it is `{name}({})`", types.join(", "))));
        }
    }

    pub fn expect(&mut self, syntax: &Syntax<'_>, wanted: Option<Type>) -> Expr {
        let (expr, found) = self.expression(syntax);
        self.agree(syntax, wanted, found);
        expr
    }

    fn expression(&mut self, syntax: &Syntax<'_>) -> Typed {
        let parts = &syntax.parts;
        if parts.len() > MAX_OPERANDS {
            return self.report(syntax.fault(format!("this has more than the limit of {MAX_OPERANDS} operands")));
        }
        let binary = |operator: Operator, left: Expr, right: Expr| Expr::Binary(operator, Box::new([left, right]));
        match syntax.kind {
            Kind::signed => (Expr::Number(syntax.text.parse().unwrap_or(f64::MAX)), Some(Type::Number)),
            Kind::text => (Expr::Text(self.program.text(syntax.unquoted())), Some(Type::Text)),
            Kind::choice => {
                let (test, (yes, ty)) = (self.expect(&parts[1], Some(Type::Bool)), self.expression(&parts[2]));
                (Expr::Choice(Box::new([test, yes, self.expect(&parts[3], ty)])), ty)
            }
            Kind::disjunction | Kind::conjunction => {
                let operator = if syntax.kind == Kind::disjunction { Operator::Or } else { Operator::And };
                let operands = parts.iter().map(|part| self.expect(part, Some(Type::Bool)));
                (operands.reduce(|left, right| binary(operator, left, right)).unwrap_or(BROKEN.0), Some(Type::Bool))
            }
            Kind::negation => {
                let inner = self.expect(&parts[parts.len() - 1], Some(Type::Bool));
                (if parts.len().is_multiple_of(2) { Expr::Not(Box::new(inner)) } else { inner }, Some(Type::Bool))
            }
            Kind::comparison => {
                let (left, ty) = self.expression(&parts[0]);
                let right = self.expect(&parts[2], ty);
                let expr = match parts[1].text {
                    "==" => return (binary(Operator::Equal, left, right), Some(Type::Bool)),
                    "!=" => return (binary(Operator::Unequal, left, right), Some(Type::Bool)),
                    "<" => binary(Operator::Less, left, right),
                    "<=" => binary(Operator::AtMost, left, right),
                    ">" => binary(Operator::Less, right, left),
                    _ => binary(Operator::AtMost, right, left),
                };
                self.agree(&parts[0], Some(Type::Number), ty);
                (expr, Some(Type::Bool))
            }
            Kind::sum | Kind::product => {
                let mut expr = self.expect(&parts[0], Some(Type::Number));
                for pair in parts[1..].chunks(2) {
                    let operator = match pair[0].text {
                        "+" => Operator::Add,
                        "-" => Operator::Subtract,
                        "/" => Operator::Divide,
                        _ => Operator::Multiply,
                    };
                    expr = binary(operator, expr, self.expect(&pair[1], Some(Type::Number)));
                }
                (expr, Some(Type::Number))
            }
            _ => self.call(syntax),
        }
    }

    fn call(&mut self, syntax: &Syntax<'_>) -> Typed {
        let (name, given) = (syntax.name(), &syntax.parts[1..]);
        let arguments = |scope: &mut Self, wanted: &[Type]| -> Vec<Expr> {
            scope.count(syntax, name.text, wanted, given.len());
            given
                .iter()
                .enumerate()
                .map(|(index, argument)| scope.expect(argument, wanted.get(index).copied()))
                .collect()
        };
        if let Some(slot) = self.slot(name.text).filter(|_| given.is_empty()) {
            (Expr::Slot(slot), self.variables[slot].1)
        } else if let Ok(truth) = name.text.parse() {
            (arguments(self, &[]), (Expr::Bool(truth), Some(Type::Bool))).1
        } else if let Some(op) = Op::named(name.text) {
            (Expr::Node(op, arguments(self, op.parts())), Some(op.result()))
        } else if self.program.function_named(self.set, name.text).is_some() {
            self.overloaded(syntax)
        } else if let Some(id) = self.program.option_named(self.set, name.text) {
            arguments(self, &[]);
            (
                Expr::Option(id),
                Some(if let Setting::Flag(_) = self.program.options[id].default { Type::Bool } else { Type::Number }),
            )
        } else if name.text == "cheaper" {
            (Expr::Cheaper(arguments(self, &[Type::Term; 2])), Some(Type::Term))
        } else if let Some(operation) = Operation::named(name.text).filter(|_| !given.is_empty()) {
            self.instruction(syntax, operation)
        } else {
            self.overloaded(syntax)
        }
    }

    /// Takes the name off a call, and checks the number of parts and a predicate that is spelled out.
    pub(super) fn instruction_parts<'s, 'a>(
        &mut self,
        syntax: &Syntax<'_>,
        mut operation: Operation,
        mut parts: &'s [Syntax<'a>],
    ) -> (Operation, &'s [Syntax<'a>], Vec<Type>) {
        let first = &parts[0];
        let text = (first.kind == Kind::text || first.part(Kind::text).is_some() && first.kind == Kind::pattern)
            .then(|| first.unquoted());
        match (operation, text) {
            (Operation::Call(_), Some(name)) => {
                operation = Operation::Call(self.program.text(name.trim_start_matches('@')));
                parts = &parts[1..];
            }
            (Operation::Call(_), None) => {
                drop(self.report(first.fault("a `call` starts with the callee's name, as a string")))
            }
            (Operation::Other(opcode), Some(word)) if operation.is_comparison() => {
                let known = || Predicate::all().filter(|own| own.fits(opcode)).map(Predicate::name);
                if known().all(|own| own != word) {
                    self.report(
                        first
                            .fault(format!("`{}` has no predicate `{word}`", operation.name()))
                            .help(nearest(word, known())),
                    );
                }
            }
            _ => {}
        }
        let types = operation.parts(parts.len());
        self.count(syntax, operation.name(), &types, parts.len());
        (operation, parts, types)
    }

    fn instruction(&mut self, syntax: &Syntax<'_>, operation: Operation) -> Typed {
        if operation == Operation::Constant {
            let help = "write the number itself as an operand, or `constant(x, number)` for the type of `x`".to_owned();
            return self.report(syntax.fault("`const` is only a pattern").help(help));
        }
        if matches!(operation, Operation::Other(Opcode::Load | Opcode::Store)) {
            return self.report(syntax.fault(format!("`{}` is only a pattern", operation.name())));
        }
        let (operation, given, mut types) = self.instruction_parts(syntax, operation, &syntax.parts[1..]);
        let mut parts = Vec::new();
        for (part, ty) in given.iter().zip(&mut types) {
            let (expr, found) = self.expression(part);
            match found {
                Some(constant @ (Type::Number | Type::Bool)) if *ty == Type::Value => *ty = constant,
                _ => self.agree(part, Some(*ty), found),
            }
            parts.push(expr);
        }
        (Expr::Instruction(operation, types, parts), Some(Type::Value))
    }

    /// Definitions and built-ins of one name differ in the type of their first argument. A definition hides a built-in.
    fn overloaded(&mut self, syntax: &Syntax<'_>) -> Typed {
        let (name, given) = (syntax.name(), &syntax.parts[1..]);
        let (arguments, types): (Vec<Expr>, Vec<Option<Type>>) =
            given.iter().map(|argument| self.expression(argument)).unzip();
        let namesakes =
            || self.program.builtins.iter().copied().enumerate().filter(|(_, builtin)| builtin.name == name.text);
        let fitting = namesakes()
            .find(|(_, builtin)| builtin.parameters.first().map(|first| first.1) == types.first().copied().flatten());
        let functions = &self.program.functions;
        let in_set = |&set: &SetId| {
            functions.indices().filter(move |&id| functions[id].place.set == set && functions[id].name == name.text)
        };
        let visible = || self.program.sets[self.set].visible.iter().flat_map(in_set);
        let fits =
            |&id: &FunctionId| functions[id].parameters.first().map(|own| own.1) == types.first().copied().flatten();
        if let Some(id) = visible().find(fits).or_else(|| visible().next().filter(|_| fitting.is_none())) {
            let (wanted, result): (Vec<Type>, _) =
                (functions[id].parameters.iter().map(|own| own.1).collect(), functions[id].result);
            self.agree_with(syntax, &wanted, &types);
            return (Expr::Call(id, arguments), Some(result));
        }
        let Some((index, builtin)) = fitting.or_else(|| namesakes().next()) else {
            let program = &*self.program;
            let visible = |set: SetId| program.sets[self.set].visible.contains(&set);
            let variables = self.variables.iter().map(|variable| variable.0.as_str()).filter(|_| given.is_empty());
            let builtins = program.builtins.iter().filter(|builtin| builtin.parameters.is_empty() == given.is_empty());
            let known = variables
                .chain(builtins.map(|builtin| builtin.name))
                .chain(
                    program
                        .functions
                        .iter()
                        .filter(|function| visible(function.place.set))
                        .map(|function| function.name.as_str()),
                )
                .chain(program.options.iter().filter(|option| visible(option.set)).map(|option| option.name.as_str()))
                .chain(Op::ALL.map(Op::name).into_iter().chain(Operation::names()).filter(|_| !given.is_empty()));
            let problem = if given.is_empty() { "unbound variable" } else { "unknown name" };
            let fault = name
                .fault(format!("{problem} `{}`", name.text))
                .help(way_to(name.text).or_else(|| nearest(name.text, known)));
            return self.report(fault);
        };
        let wanted: Vec<Type> = builtin.parameters.iter().map(|parameter| parameter.1).collect();
        self.agree_with(syntax, &wanted, &types);
        (Expr::Builtin(index, arguments), Some(builtin.result))
    }

    fn agree_with(&mut self, call: &Syntax<'_>, wanted: &[Type], found: &[Option<Type>]) {
        self.count(call, call.name().text, wanted, found.len());
        for ((argument, &wanted), &found) in call.parts[1..].iter().zip(wanted).zip(found) {
            self.agree(argument, Some(wanted), found);
        }
    }

    /// A reason may name variables in braces.
    pub fn reason(&mut self, syntax: &Syntax<'_>) -> String {
        let reason = syntax.unquoted();
        for name in reason.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            if self.slot(name).is_none() {
                let help = nearest(name, self.variables.iter().map(|variable| variable.0.as_str()));
                self.report(syntax.fault(format!("unbound variable `{name}` in this reason")).help(help));
            }
        }
        reason.to_owned()
    }

    pub fn clauses(&mut self, syntax: &Syntax<'_>) -> Vec<ClauseId> {
        let mut clauses = Vec::new();
        for part in &syntax.parts {
            let tested = |scope: &mut Self, index: usize| scope.expect(&part.parts[index], Some(Type::Bool));
            let (sense, expr) = match (part.kind, part.parts.first().map(|first| first.text)) {
                (Kind::binding, _) => {
                    let (expr, ty) = self.expression(&part.parts[1]);
                    (Sense::Let(self.declare(part.name(), ty)), expr)
                }
                (Kind::given, _) => (Sense::Given, tested(self, 0)),
                (Kind::test, Some("when")) => (Sense::When, tested(self, 1)),
                (Kind::test, Some("unless")) => (Sense::Unless, tested(self, 1)),
                (Kind::test, _) => (Sense::Limit, tested(self, 1)),
                _ => continue,
            };
            let reason = part.part(Kind::reason);
            let span = part.start..reason.map_or(part.span().end, |reason| reason.start);
            let reason = reason.map(|reason| self.reason(reason));
            clauses.push(self.program.clauses.push(Clause {
                sense,
                expr,
                reason,
                place: Place { set: self.set, span },
            }));
        }
        clauses
    }

    pub fn finish(self, pattern: Pattern, clauses: Vec<ClauseId>, result: Expr) -> Equation {
        let variables = self.variables.into_iter().map(|(name, ty)| (name, ty.unwrap_or(Type::Bool))).collect();
        Equation { pattern, clauses, result, variables }
    }
}
