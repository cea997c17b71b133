//! Resolves names and checks types in patterns.

use super::expression::Scope;
use super::syntax::{Kind, Syntax};
use super::*;
use crate::frontend::diagnostic::nearest;

const MAX_PATTERN_NODES: usize = 32;

impl Scope<'_> {
    /// The type of a pattern that stands alone. A bare variable is a term.
    pub fn type_of_pattern(syntax: &Syntax<'_>) -> Type {
        match syntax.part(Kind::pattern) {
            Some(inner) => Self::type_of_pattern(inner),
            None => Op::named(syntax.name().text).map_or(Type::Term, Op::result),
        }
    }

    pub fn whole_pattern(&mut self, syntax: &Syntax<'_>, ty: Type) -> Pattern {
        if syntax.text.matches('(').count() > MAX_PATTERN_NODES {
            self.report(syntax.fault(format!("this pattern has more than the limit of {MAX_PATTERN_NODES} nodes")));
        }
        self.parameters = self.variables.len();
        self.pattern(syntax, Some(ty))
    }

    fn pattern(&mut self, syntax: &Syntax<'_>, ty: Option<Type>) -> Pattern {
        let name = syntax.name();
        if let Some(inner) = syntax.part(Kind::pattern) {
            return Pattern::Named(self.declare(name, ty), Box::new(self.pattern(inner, ty)));
        }
        if let Some(leaf) = self.leaf_pattern(syntax, ty) {
            return leaf;
        }
        let parts = syntax.part(Kind::parts).map_or(&[][..], |parts| &parts.parts);
        let op = if name.text == "branch" { Some(Op::If) } else { Op::named(name.text) };
        let Some(op) = op.filter(|op| !parts.is_empty() || op.parts().is_empty()) else {
            if !parts.is_empty() {
                let help =
                    nearest(name.text, Op::ALL.map(Op::name).into_iter().chain(["branch"]).chain(Operation::names()));
                self.report(name.fault(format!("unknown constructor `{}`", name.text)).help(help));
                parts.iter().for_each(|part| drop(self.pattern(part, None)));
                return Pattern::Any;
            }
            return match self.slot(name.text) {
                _ if name.text == "_" => Pattern::Any,
                Some(slot) => {
                    self.agree(name, ty, self.variables[slot].1);
                    if ty == Some(Type::Cond) && slot >= self.parameters {
                        Pattern::SameTest(slot)
                    } else {
                        Pattern::Same(slot)
                    }
                }
                None => Pattern::Bind(self.declare(name, ty)),
            };
        };
        self.agree(syntax, ty, Some(op.result()));
        self.count(syntax, name.text, op.parts(), parts.len());
        let parts =
            parts.iter().enumerate().map(|(index, part)| self.pattern(part, op.parts().get(index).copied())).collect();
        match syntax.part(Kind::optional) {
            Some(_) if op == Op::Block => Pattern::MaybeBlock(parts),
            Some(mark) => (self.report(mark.fault("only `block` can be optional")), Pattern::Any).1,
            None if name.text == "branch" => Pattern::Branch(parts),
            None => Pattern::Node(op, parts),
        }
    }

    /// A string, a number, `true` or `false`, or an instruction.
    fn leaf_pattern(&mut self, syntax: &Syntax<'_>, ty: Option<Type>) -> Option<Pattern> {
        let (name, parts) = (syntax.name(), syntax.part(Kind::parts).map_or(&[][..], |parts| &parts.parts));
        if let Some(text) = syntax.part(Kind::text) {
            self.agree(text, ty, Some(Type::Text));
            return Some(Pattern::Text(self.program.text(text.unquoted())));
        }
        let of_value = match (syntax.part(Kind::signed), Operation::named(name.text)) {
            (Some(number), _) => {
                let number = Pattern::Number(number.text.parse().unwrap_or(f64::MAX));
                if ty == Some(Type::Number) {
                    return Some(number);
                }
                Pattern::Instruction(Operation::Constant, vec![number])
            }
            (_, Some(operation)) if !parts.is_empty() => {
                let (operation, parts, types) = self.instruction_parts(syntax, operation, parts);
                let part = |(index, part): (usize, &Syntax<'_>)| self.pattern(part, types.get(index).copied());
                Pattern::Instruction(operation, parts.iter().enumerate().map(part).collect())
            }
            _ if ty == Some(Type::Value) && parts.is_empty() => Pattern::Truth(name.text.parse().ok()?),
            _ => return None,
        };
        if let Some(tested @ (Type::Cond | Type::Key)) = ty {
            return Some(Pattern::ValueOf(tested, Box::new(of_value)));
        }
        self.agree(syntax, ty, Some(Type::Value));
        Some(of_value)
    }
}
