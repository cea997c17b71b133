//! Puts the bodies of the smallest definitions in place of their calls. Most words of the prelude only give a name to one built-in,
//! and rules ask them at every node.

use super::{Expr, FunctionKind, Program, Type};

impl Expr {
    fn parts_mut(&mut self) -> &mut [Expr] {
        match self {
            Expr::Not(inner) => std::slice::from_mut(inner),
            Expr::Binary(_, sides) => &mut sides[..],
            Expr::Choice(parts) => &mut parts[..],
            Expr::Cheaper(parts)
            | Expr::Node(_, parts)
            | Expr::Instruction(_, _, parts)
            | Expr::Builtin(_, parts)
            | Expr::Call(_, parts) => parts,
            _ => &mut [],
        }
    }

    fn substitute(&mut self, arguments: &[Expr]) {
        match self {
            Expr::Slot(slot) => *self = arguments[*slot].clone(),
            _ => self.parts_mut().iter_mut().for_each(|part| part.substitute(arguments)),
        }
    }

    /// `bodies` has one for each function that is to go.
    fn inline(&mut self, bodies: &[Option<Expr>]) {
        self.parts_mut().iter_mut().for_each(|part| part.inline(bodies));
        if let Expr::Call(function, arguments) = self
            && let Some(body) = &bodies[function.index()]
            // A word stays with its call, whose name says how to check its spelling.
            && arguments.iter().all(|own| own.parts().is_empty() && !matches!(own, Expr::Text(_)))
        {
            let mut body = body.clone();
            body.substitute(arguments);
            *self = body;
        }
    }
}

impl Program {
    /// Those are the tests that have no clause, and call only built-ins. No definition can be replaced after this.
    pub fn inline_tests(&mut self) {
        let bodies = self.functions.iter().map(|function| {
            let equation = function.equations.first().filter(|own| own.clauses.is_empty())?;
            let is_test = function.kind == FunctionKind::Define && function.result == Type::Bool;
            (is_test && !equation.result.any(&mut |expr| matches!(expr, Expr::Call(..))))
                .then(|| equation.result.clone())
        });
        let bodies: Vec<Option<Expr>> = bodies.collect();
        let equations = self.rules.iter_mut().map(|rule| &mut rule.equation);
        let results =
            equations.chain(self.functions.iter_mut().flat_map(|own| &mut own.equations)).map(|own| &mut own.result);
        results.chain(self.clauses.iter_mut().map(|clause| &mut clause.expr)).for_each(|expr| expr.inline(&bodies));
    }
}
