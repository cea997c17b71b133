//! What a rule's text alone says about its result: whether a label escapes, and whether code is duplicated.

use super::*;

/// For each variable of a pattern, the labels that the pattern binds around it.
fn binders(pattern: &Pattern, around: &mut Vec<Slot>, found: &mut Vec<(Slot, Vec<Slot>)>, bound: &mut Vec<Slot>) {
    match pattern {
        Pattern::Bind(slot) => found.push((*slot, around.clone())),
        Pattern::Named(slot, inner) => {
            found.push((*slot, around.clone()));
            binders(inner, around, found, bound);
        }
        Pattern::Node(op @ (Op::Join | Op::Loop), parts) if let Pattern::Bind(label) = parts[0] => {
            bound.push(label);
            for (index, part) in parts.iter().enumerate().skip(1) {
                around.extend((index == body_position(*op)).then_some(label));
                binders(part, around, found, bound);
                around.pop_if(|last| *last == label);
            }
        }
        Pattern::Node(_, parts) | Pattern::MaybeBlock(parts) | Pattern::Branch(parts) => {
            parts.iter().for_each(|part| binders(part, around, found, bound));
        }
        _ => {}
    }
}

fn body_position(op: Op) -> usize {
    if op == Op::Join { 1 } else { 2 }
}

/// Each label that the right side uses outside its binder, as a message and a hint.
///
/// What goes through a function is not followed. The engine checks every result again as it is made.
pub fn escapes(program: &Program, equation: &Equation) -> Vec<(String, String)> {
    let (mut found, mut bound, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    binders(&equation.pattern, &mut Vec::new(), &mut found, &mut bound);
    let name = |slot: Slot| &equation.variables[slot].0;
    let mentions = |expr: &Expr, slot: Slot| expr.any(&mut |part| matches!(part, Expr::Slot(own) if *own == slot));
    let asked_about = |term: Slot| equation.clauses.iter().any(|&clause| mentions(&program.clauses[clause].expr, term));
    let mut work = vec![(&equation.result, Vec::new())];
    while let Some((expr, around)) = work.pop() {
        match expr {
            Expr::Node(Op::Jump, parts)
                if let Expr::Slot(label) = parts[0]
                    && bound.contains(&label)
                    && !around.contains(&label) =>
            {
                let label = name(label);
                faults.push((
                    format!("the label `{label}` escapes its binder"),
                    format!("put the jump inside `join({label}, …)` or `loop({label}, …)`"),
                ));
            }
            Expr::Slot(term) if equation.variables[*term].1.is_tree() && !asked_about(*term) => {
                let needed = found.iter().filter(|(slot, _)| slot == term).flat_map(|(_, labels)| labels);
                for (term, label) in
                    needed.filter(|label| !around.contains(label)).map(|&label| (name(*term), name(label)))
                {
                    let message = format!("the label `{label}` escapes its binder: `{term}` may jump to it");
                    faults.push((message, format!("keep the binder, or add `given jumps({term}, {label}) == 0`")));
                }
            }
            Expr::Node(op, parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let mut around = around.clone();
                    if let (Op::Join | Op::Loop, Expr::Slot(label)) = (op, &parts[0]) {
                        around.extend((index == body_position(*op)).then_some(*label));
                    }
                    work.push((part, around));
                }
            }
            Expr::Choice(parts) => work.extend(parts[1..].iter().map(|part| (part, around.clone()))),
            Expr::Cheaper(parts) => work.extend(parts.iter().map(|part| (part, around.clone()))),
            _ => {}
        }
    }
    faults
}

/// The built-ins whose result holds the instructions of their arguments.
const CARRIERS: [&str; 3] = ["concat", "speculated", "unnamed"];

struct Placement<'p> {
    program: &'p Program,
    /// The functions that are being looked into.
    active: Vec<FunctionId>,
    fuel: u32,
}

impl Placement<'_> {
    /// How often `expr` puts the value of `slot` into its result: 0, 1, or 2 for more.
    fn count(&mut self, equation: &Equation, expr: &Expr, slot: Slot) -> u32 {
        let Some(fuel) = self.fuel.checked_sub(1) else { return 2 };
        self.fuel = fuel;
        let program = self.program;
        let count = match expr {
            Expr::Slot(own) if *own == slot => 1,
            Expr::Slot(own) => {
                let binding = equation
                    .clauses
                    .iter()
                    .map(|&clause| &program.clauses[clause])
                    .find(|clause| clause.sense == Sense::Let(*own));
                let whole = u32::from(is_within(&equation.pattern, *own, slot, false));
                binding.map_or(whole, |clause| self.count(equation, &clause.expr, slot))
            }
            Expr::Choice(parts) => self.count(equation, &parts[1], slot).max(self.count(equation, &parts[2], slot)),
            Expr::Cheaper(parts) => parts.iter().map(|part| self.count(equation, part, slot)).max().unwrap_or(0),
            Expr::Builtin(index, _) if !CARRIERS.contains(&program.builtins[*index].name) => 0,
            Expr::Node(_, parts) | Expr::Builtin(_, parts) => {
                parts.iter().map(|part| self.count(equation, part, slot)).sum()
            }
            Expr::Call(function, parts) => {
                let through = |(index, part): (usize, &Expr)| match self.count(equation, part, slot) {
                    0 => 0,
                    count => count * self.parameter(*function, index),
                };
                parts.iter().enumerate().map(through).sum()
            }
            _ => 0,
        };
        count.min(2)
    }

    fn parameter(&mut self, id: FunctionId, index: usize) -> u32 {
        let function = &self.program.functions[id];
        let is_helper = matches!(function.kind, FunctionKind::Helper(_));
        if self.active.contains(&id) {
            return u32::from(index == 0 || !is_helper);
        }
        self.active.push(id);
        let count = match is_helper && index == 0 {
            true => {
                1 + u32::from(
                    function.equations.iter().any(|equation| self.repeats(equation, function.parameters.len())),
                )
            }
            // A helper's cases apply in many places.
            false => {
                function
                    .equations
                    .iter()
                    .map(|equation| self.count(equation, &equation.result, index))
                    .max()
                    .unwrap_or(0)
                    << u32::from(is_helper)
            }
        };
        self.active.pop();
        count
    }

    fn repeats(&mut self, equation: &Equation, from: Slot) -> bool {
        let holds_code =
            |slot: &Slot| equation.variables[*slot].1.is_tree() || equation.variables[*slot].1 == Type::Code;
        (from..equation.variables.len()).filter(holds_code).any(|slot| self.count(equation, &equation.result, slot) > 1)
    }
}

/// Whether `inner` is bound inside the part of the pattern that `outer @` names.
fn is_within(pattern: &Pattern, outer: Slot, inner: Slot, inside: bool) -> bool {
    match pattern {
        Pattern::Bind(slot) => inside && *slot == inner,
        Pattern::Named(slot, rest) => {
            inside && *slot == inner || is_within(rest, outer, inner, inside || *slot == outer)
        }
        Pattern::Node(_, parts) | Pattern::MaybeBlock(parts) | Pattern::Branch(parts) => {
            parts.iter().any(|part| is_within(part, outer, inner, inside))
        }
        _ => false,
    }
}

/// Whether a variable of the result may have several definitions, or one that no longer dominates its uses: the result
/// may hold some code twice, or has a loop of its own making. When in doubt, it may.
pub fn leaves_ssa(program: &Program, equation: &Equation) -> bool {
    let is_matched = |label: &Expr| matches!(label, Expr::Slot(slot) if equation.clauses.iter().all(|&clause| program.clauses[clause].sense != Sense::Let(*slot)));
    equation.result.any(&mut |part| matches!(part, Expr::Node(Op::Loop, parts) if !is_matched(&parts[0])))
        || Placement { program, active: Vec::new(), fuel: 4000 }.repeats(equation, 0)
}
