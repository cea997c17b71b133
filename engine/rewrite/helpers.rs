//! Calls helpers: the first case that fits gives the result, or else the children's results are put together.

use egg::{Id, Language};

use super::evaluate::{Arguments, Builder, Evaluator, Outcome};
use crate::engine::graph::matching::{Match, Sight};
use crate::engine::term::Val;
use crate::engine::trace::Stop;
use crate::frontend::deeper;
use crate::frontend::dsl::{FunctionId, Otherwise};

/// The same arguments, with `child` as the one that is matched.
fn about(child: Id, arguments: &Arguments) -> Arguments {
    let mut inner = arguments.clone();
    inner[0] = child.into();
    inner
}

impl<B: Builder> Evaluator<'_, '_, B> {
    pub(super) fn helper(&mut self, id: FunctionId, arguments: &Arguments, otherwise: Option<Otherwise>) -> Outcome {
        let key = (id, [self.scope.tier, self.scope.sight], self.context.place, arguments.clone());
        if let Some(&known) = self.expanded.get(&key) {
            return known.ok_or(Stop::Nothing);
        }
        let outcome = deeper(|| self.expand(id, arguments, otherwise));
        if outcome != Err(Stop::OutOfSteps) {
            self.expanded.insert(key, outcome.ok());
        }
        outcome
    }

    fn expand(&mut self, id: FunctionId, arguments: &Arguments, otherwise: Option<Otherwise>) -> Outcome {
        for equation in &self.program().functions[id].equations {
            let case = |evaluator: &mut Self, found: &Match| match evaluator.clauses(equation, found.frame) {
                Ok(()) => {
                    evaluator.rely_on_match(found);
                    Some(evaluator.evaluate(&equation.result, found.frame))
                }
                Err(Stop::OutOfSteps) => Some(Err(Stop::OutOfSteps)),
                Err(Stop::Nothing) => None,
            };
            let sight = Sight::Cheapest(self.scope.sight);
            if let Some(outcome) = self.first_match(equation, (arguments[0], None), arguments, sight, case) {
                return outcome;
            }
        }
        let class = arguments[0].into();
        match otherwise.ok_or(Stop::Nothing)? {
            Otherwise::Descend => self.descend(id, arguments, class).map(Val::from),
            otherwise => self.fold(id, arguments, class, otherwise),
        }
    }

    /// Combines what a helper gives for each child of its own type, through lists of any other.
    fn fold(&mut self, id: FunctionId, arguments: &Arguments, class: Id, otherwise: Otherwise) -> Outcome {
        let member = self.context.extractor().cheapest(class, self.scope.sight).ok_or(Stop::Nothing)?;
        let (node, subject) = (*self.context.graph.node(member), self.program().functions[id].parameters[0].1);
        self.rely_on(member);
        let mut sum = 0.0;
        for (&child, &ty) in node.children().iter().zip(&node.op.parts()[node.op.leaves()..]) {
            let outcome = if ty == subject {
                self.call(id, &about(child, arguments))
            } else {
                deeper(|| self.fold(id, arguments, child, otherwise))
            };
            match otherwise {
                Otherwise::Sum => sum += f64::from(outcome?),
                Otherwise::Any if !bool::from(outcome?) => {}
                Otherwise::All if bool::from(outcome?) => {}
                Otherwise::First if outcome == Err(Stop::Nothing) => {}
                _ => return outcome,
            }
        }
        match otherwise {
            Otherwise::Sum => Ok(sum.into()),
            Otherwise::Any | Otherwise::All => Ok((otherwise == Otherwise::All).into()),
            Otherwise::First | Otherwise::Descend => Err(Stop::Nothing),
        }
    }

    /// Applies a helper to each child of its own type, through lists of any other.
    fn descend(&mut self, id: FunctionId, arguments: &Arguments, class: Id) -> Result<Id, Stop> {
        let member = self.context.extractor().cheapest(class, self.scope.sight).ok_or(Stop::Nothing)?;
        let (original, subject) = (*self.context.graph.node(member), self.program().functions[id].result);
        let mut node = original;
        for (child, &ty) in node.children_mut().iter_mut().zip(&original.op.parts()[original.op.leaves()..]) {
            let rebuilt = if ty == subject {
                self.call(id, &about(*child, arguments))?.into()
            } else {
                deeper(|| self.descend(id, arguments, *child))?
            };
            *child = self.context.graph.closed(rebuilt);
        }
        if node == original {
            return Ok(class);
        }
        self.rely_on(member);
        Ok(B::build(self, node.at(self.scope.tier)))
    }
}
