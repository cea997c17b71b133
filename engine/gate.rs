//! The parts of a rule's clauses that can be asked before its pattern is matched.
//!
//! Most attempts fail, and most of those on a test such as `not minimises_size` or `has(a, "dead")`, which needs no match. Clauses
//! have no effects, so asking those first changes no result. A trace has to name the first clause that fails, and does without.

use crate::frontend::dsl::{Equation, Expr, Operator, Pattern, Program, Sense};

/// An expression, and what it has to give for the rule to apply.
pub type Demand = (Expr, bool);

#[derive(Clone, Default)]
pub struct Gate {
    /// These mention no variable, so they give one answer for a whole function.
    pub of_function: Vec<Demand>,
    /// Built-ins of the first leaf of the pattern's root, by their index, with the text that they take.
    pub of_leaf: Vec<(usize, u32, bool)>,
}

impl Gate {
    pub fn new(program: &Program, equation: &Equation) -> Self {
        let (mut gate, leaf) = (Gate::default(), first_leaf(&equation.pattern));
        for clause in equation.clauses.iter().map(|&id| &program.clauses[id]) {
            let mut demands = Vec::new();
            if !matches!(clause.sense, Sense::Let(_)) {
                split(&clause.expr, clause.sense != Sense::Unless, &mut demands);
            }
            for (expr, wanted) in demands {
                if is_closed(expr) {
                    gate.of_function.push((expr.clone(), wanted));
                } else if let (Sense::Given, Expr::Builtin(index, parts)) = (clause.sense, expr)
                    && let ([Expr::Slot(slot)], text) | ([Expr::Slot(slot), Expr::Text(text)], _) = (&parts[..], &0)
                    && Some(*slot) == leaf
                {
                    gate.of_leaf.push((*index, *text, wanted));
                }
            }
        }
        gate
    }
}

/// The variable that the first leaf of a pattern's root is bound to.
fn first_leaf(pattern: &Pattern) -> Option<usize> {
    match pattern {
        Pattern::Named(_, inner) => first_leaf(inner),
        Pattern::Node(op, parts) if op.leaves() > 0 => {
            if let Pattern::Bind(slot) = parts[0] {
                Some(slot)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Lists what each has to hold, or to fail, for `expr` to give `wanted`.
fn split<'e>(expr: &'e Expr, wanted: bool, demands: &mut Vec<(&'e Expr, bool)>) {
    match (expr, wanted) {
        (Expr::Not(inner), _) => split(inner, !wanted, demands),
        (Expr::Binary(Operator::And, sides), true) | (Expr::Binary(Operator::Or, sides), false) => {
            sides.iter().for_each(|side| split(side, wanted, demands));
        }
        _ => demands.push((expr, wanted)),
    }
}

/// It reads no variable, and builds no term.
fn is_closed(expr: &Expr) -> bool {
    !matches!(expr, Expr::Slot(_) | Expr::Node(..)) && expr.parts().iter().all(is_closed)
}
