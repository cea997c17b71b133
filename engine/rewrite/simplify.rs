//! Applies the `equality` rules to the instructions of a body, and has emit write the cheapest form of each.
//!
//! A block is gone through from its first instruction, so the forms of an operand are known when its user is matched.
//! A step that gains nothing, such as moving a mask inside an extension, stays in the e-graph for a later one to use.
//! The price of a form is the number of instructions that exist only for it: its built values, and what has no other
//! use and stands in this block. One on a whole vector counts once for each element.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::saturate::Round;
use crate::engine::graph::matching::{Match, Sight};
use crate::engine::leaves::Typed;
use crate::engine::rulebook::Strategy;
use crate::engine::trace::Fate;
use crate::frontend::dsl::{Pattern, RuleId};
use crate::frontend::ir::{BlockId, Effects, Opcode, Operand, ValueId};

/// The most values that rules are tried on for one instruction.
const STEPS: usize = 24;
/// The e-graph of a block starts again when it holds this many values, since each union takes time for all of them.
const LARGEST: usize = 200;
/// How many instructions deep a price and a search for an operand go.
const DEPTH: u32 = 6;

/// One use of an equality, with its event in the trace.
type Step = (RuleId, Option<usize>);

/// For each value that has gained a form: the steps that gave it, or gave one to a part of it.
type History = HashMap<ValueId, SmallVec<[Step; 2]>>;

/// What equalities have made of a function's values.
#[derive(Default)]
pub struct Simplified {
    /// For an instruction, its cheaper form.
    pub replacements: HashMap<ValueId, Operand>,
    /// The rules that those rest on.
    pub rules: Vec<RuleId>,
}

impl Round<'_, '_> {
    pub fn simplify_values(&mut self) -> Simplified {
        let (analysis, book, mut result) = (self.context.leaves.analysis, self.context.book, Simplified::default());
        if book.equalities.is_empty() || self.builder.budget == 0 {
            return result;
        }
        let mut history = History::new();
        for &block in &analysis.cfg.order {
            for (position, &id) in analysis.body.blocks[block].code.iter().enumerate() {
                if self.equalities.len() > if position == 0 { 0 } else { LARGEST } {
                    self.equalities.clear();
                    history.clear();
                }
                let opcode = self.context.leaves.shape(id).opcode;
                if analysis.uses[id] > 0 && self.builder.quota > 0 && book.equalities_of(opcode).next().is_some() {
                    self.simplify(block, id, &mut history, &mut result);
                }
            }
        }
        result
    }

    fn simplify(&mut self, block: BlockId, id: ValueId, history: &mut History, result: &mut Simplified) {
        let root = self.context.leaves.typed(id);
        let (mut work, mut steps, mut forced) = (SmallVec::<[Typed; 8]>::from_slice(&[root]), SmallVec::new(), None);
        for next in 0..STEPS {
            let Some(&value) = work.get(next) else { break };
            for (step, form) in self.new_forms(value, block) {
                if value == root && self.context.book.strategy == Strategy::Force(step.0) {
                    forced.get_or_insert(form);
                }
                steps.push(step);
                self.schedule(form, &mut work);
            }
        }
        if steps.is_empty() {
            return;
        }
        let cheapest = forced.unwrap_or_else(|| self.cheapest_form(root, id, &self.owned(root, block), DEPTH));
        if cheapest == root {
            history.insert(id, steps);
            return;
        }
        for operand in self.context.leaves.value(id).operands.iter().filter_map(|operand| operand.value()) {
            steps.extend(history.remove(&operand).into_iter().flatten());
        }
        result.replacements.insert(id, cheapest.operand);
        self.builder.quota -= 1;
        self.builder.last_rewrite = Some((steps[0].0, self.context.leaves.analysis.body.blocks[block].origin));
        for event in steps.iter().filter_map(|step| step.1) {
            self.note(0, |tracer, _| tracer.trace.events[event].fate = Fate::Applied);
        }
        result.rules.extend(steps.iter().map(|step| step.0));
    }

    /// Adds the built values in a form to the work, the innermost first.
    fn schedule(&self, form: Typed, work: &mut SmallVec<[Typed; 8]>) {
        let leaves = &self.context.leaves;
        if let Some(id) =
            form.operand.value().filter(|_| leaves.floating_size(form.operand) > 0 && !work.contains(&form))
        {
            leaves.operands(id).into_iter().for_each(|operand| self.schedule(operand, work));
            work.push(form);
        }
    }

    /// Tries every equality on one form of a value.
    fn new_forms(&mut self, value: Typed, block: BlockId) -> SmallVec<[(Step, Typed); 2]> {
        let (book, mut forms) = (self.context.book, SmallVec::new());
        let Some(id) = value.operand.value() else { return forms };
        for rule in book.equalities_of(self.context.leaves.shape(id).opcode) {
            let equation = &book.program().rules[rule].equation;
            if !self.may_fit(&equation.pattern, id) {
                continue;
            }
            self.first_match(equation, (value.into(), None), &[], Sight::Equal, |round, found: &Match| {
                round.scope = super::evaluate::Scope::OPTIONAL;
                round.forget_failure();
                match round.result(equation, found.frame).map(Typed::from) {
                    Ok(form)
                        if round.takes(value, form, block)
                            && round.equalities.unite(&mut round.context.leaves, value, form) =>
                    {
                        let event = round
                            .note(found.frame, |tracer, moment| tracer.note_answer(moment, rule, Fate::Superseded));
                        forms.push(((rule, event.flatten()), form));
                    }
                    Ok(_) => {}
                    Err(stop) => drop(round.note(found.frame, |tracer, moment| tracer.note_stop(moment, rule, stop))),
                }
                None::<()>
            });
        }
        forms
    }

    /// False only if the operands rule out a match. Most equalities fit few instructions, and this needs no search.
    fn may_fit(&self, pattern: &Pattern, id: ValueId) -> bool {
        let leaves = &self.context.leaves;
        let fits = |(wanted, &operand): (&Pattern, &Operand)| match (wanted, operand.value()) {
            (Pattern::Truth(truth), _) => operand == Operand::boolean(*truth),
            (Pattern::Instruction(operation, _), own) => operation.opcode() == own.map(|own| leaves.shape(own).opcode),
            _ => true,
        };
        self.equalities.len() > 0 || pattern.operands().iter().zip(&leaves.value(id).operands).all(fits)
    }

    fn takes(&self, value: Typed, form: Typed, block: BlockId) -> bool {
        let is_greedy = self.context.book.strategy == Strategy::Greedy;
        let is_cheaper = || {
            let owned = self.owned(value, block);
            self.price(form.operand, &owned) < self.own_price(value, &owned)
        };
        form.ty == value.ty && (!is_greedy || is_cheaper())
    }

    /// The instructions of the block that only exist for a value. All its forms are priced by this one list, so that
    /// dropping a link of a long chain shows as a gain.
    fn owned(&self, value: Typed, block: BlockId) -> Vec<ValueId> {
        let leaves = &self.context.leaves;
        let is_owned = |id: ValueId| {
            id >= leaves.analysis.body.parameters
                && leaves.analysis.uses.get(id) == Some(&1)
                && leaves.shape(id).opcode != Opcode::Phi
                && !leaves.effects(id).contains(Effects::GUARDED)
                && leaves.analysis.home(id) == block
        };
        let (mut owned, mut work) = (Vec::new(), Vec::from_iter(value.operand.value().map(|id| (id, DEPTH))));
        while let Some((user, depth)) = work.pop() {
            for id in leaves.value(user).operands.iter().filter_map(|operand| operand.value()) {
                if leaves.floating_size(Operand::Value(id)) > 0 {
                    work.push((id, depth));
                } else if depth > 0 && is_owned(id) {
                    owned.push(id);
                    work.push((id, depth - 1));
                }
            }
        }
        owned
    }

    /// What goes if nothing reads the value any more.
    fn own_price(&self, value: Typed, owned: &[ValueId]) -> u32 {
        let (leaves, id) = (&self.context.leaves, value.operand.value());
        let own = id.map_or(1, |id| leaves.issued(id).max(1));
        let operands = id.into_iter().flat_map(|id| &leaves.value(id).operands);
        own + operands.map(|&operand| self.price(operand, owned)).sum::<u32>()
    }

    fn price(&self, operand: Operand, owned: &[ValueId]) -> u32 {
        let leaves = &self.context.leaves;
        let counted = operand.value().filter(|id| leaves.floating_size(operand) > 0 || owned.contains(id));
        counted.map_or(0, |id| self.own_price(leaves.typed(id), owned))
    }

    /// Whether a form only reads what `root` is computed from. Anything else may be moved away by another rule.
    fn is_made_of_parts(&self, form: Operand, root: ValueId) -> bool {
        let leaves = &self.context.leaves;
        match form.value() {
            Some(id) if leaves.floating_size(form) > 0 => {
                leaves.value(id).operands.iter().all(|&part| self.is_made_of_parts(part, root))
            }
            Some(_) => self.is_part(form, root, DEPTH),
            None => true,
        }
    }

    fn is_part(&self, part: Operand, whole: ValueId, depth: u32) -> bool {
        let holds =
            |&operand: &Operand| operand == part || operand.value().is_some_and(|id| self.is_part(part, id, depth - 1));
        depth > 0 && self.context.leaves.value(whole).operands.iter().any(holds)
    }

    /// The cheapest form of a value, with the cheapest forms of its built operands.
    fn cheapest_form(&mut self, value: Typed, root: ValueId, owned: &[ValueId], depth: u32) -> Typed {
        let is_root = value.operand == Operand::Value(root);
        let mut best = (if is_root { self.own_price(value, owned) } else { self.price(value.operand, owned) }, value);
        for mut form in self.equalities.forms(value) {
            if !self.is_made_of_parts(form.operand, root) {
                continue;
            }
            if let Some(id) =
                form.operand.value().filter(|_| depth > 0 && self.context.leaves.floating_size(form.operand) > 0)
            {
                let mut operands = self.context.leaves.operands(id);
                for operand in operands.iter_mut() {
                    if self.context.leaves.floating_size(operand.operand) > 0 {
                        *operand = self.cheapest_form(*operand, root, owned, depth / 2);
                    }
                }
                form = self.context.leaves.with_operands(id, &operands).unwrap_or(form);
            }
            let price = self.price(form.operand, owned);
            if price < best.0 {
                best = (price, form);
            }
        }
        best.1
    }
}
