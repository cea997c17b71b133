//! Built-ins on single values. The instructions that make them are part of the language.

use egg::{Id, Language};
use hashbrown::HashMap;

use super::Context;
use crate::engine::leaves::{CodeId, CondId, Item, KeyId, MovesId, Typed};
use crate::frontend::dsl::Op;
use crate::frontend::ir::{Effects, Name, Operand, Stem, TypeId, Value, ValueId};

/// The most nodes of a term whose uses are counted.
const LARGEST_TERM: usize = 2000;

/// The variables that some code defines, and how often it reads each.
#[derive(Default)]
struct Census {
    defined: Vec<ValueId>,
    reads: HashMap<ValueId, u32>,
}

impl Context<'_, '_> {
    fn note_read(&self, census: &mut Census, operand: Operand) {
        match operand.value() {
            Some(id) if self.leaves.floating_size(operand) > 0 => {
                self.leaves.value(id).operands.iter().for_each(|&part| self.note_read(census, part));
            }
            Some(id) => *census.reads.entry(id).or_default() += 1,
            None => {}
        }
    }

    fn note_move(&self, census: &mut Census, variable: ValueId, operand: Operand) {
        if !self.leaves.is_dead(variable) {
            self.note_read(census, operand);
        }
    }

    fn note_code(&mut self, census: &mut Census, code: CodeId) {
        for item in self.leaves.codes.items(code) {
            let (Item::Instruction(variable) | Item::Copy(variable, _) | Item::Test(variable, _)) = item else {
                continue;
            };
            census.defined.push(variable);
            if let Item::Copy(_, operand) = item {
                self.note_move(census, variable, operand);
            } else if self.leaves.real(item).is_some() && !self.leaves.is_dead(variable) {
                self.leaves.value(variable).operands.iter().for_each(|&operand| self.note_read(census, operand));
                // An effect counts as a use of its own instruction.
                if self.leaves.effects(variable).contains(Effects::WRITES) {
                    self.note_read(census, Operand::Value(variable));
                }
            }
        }
    }

    /// Uses are counted in the round's body. So this is only exact for a term that has not changed since.
    fn outliving(&self, census: Census) -> f64 {
        let Census { mut defined, reads } = census;
        defined.sort_unstable();
        defined.dedup();
        let outlives = |id: &&ValueId| {
            let is_debug = self.leaves.effects(**id).contains(Effects::DEBUG);
            !is_debug && self.leaves.analysis.uses.get(**id).is_some_and(|uses| uses > reads.get(*id).unwrap_or(&0))
        };
        defined.iter().filter(outlives).count() as f64
    }

    fn census(&mut self, class: Id) -> Option<Census> {
        let (mut census, mut work, mut assigned, mut bound) = (Census::default(), vec![class], Vec::new(), Vec::new());
        for _ in 0..LARGEST_TERM {
            let Some(class) = work.pop() else {
                census.defined.extend(assigned.into_iter().filter(|(label, _)| bound.contains(label)).map(|own| own.1));
                return Some(census);
            };
            let node = *self.graph.node(self.graph.best(class));
            work.extend(node.children());
            bound.extend(matches!(node.op, Op::Join | Op::Loop | Op::Member).then_some(node.leaves[0]));
            let tested = match node.op {
                Op::If => self.leaves.tested_operand(CondId::from_raw(node.leaves[0])),
                Op::Switch => self.leaves.value_of_key(KeyId::from_raw(node.leaves[0])).map(|key| key.operand),
                _ => None,
            };
            tested.into_iter().for_each(|operand| self.note_read(&mut census, operand));
            match node.op {
                Op::Block => self.note_code(&mut census, CodeId::from_raw(node.leaves[0])),
                Op::Jump | Op::Loop => {
                    for &(variable, operand) in self.leaves.moves.pairs(MovesId::from_raw(node.leaves[1])) {
                        self.note_move(&mut census, variable, operand);
                        assigned.push((node.leaves[0], variable));
                    }
                }
                Op::Pinned => return None,
                _ => {}
            }
        }
        self.leaves.limit.reach()
    }
}

builtins! { |r|
    /// What it tests, as an `i1`.
    "value"(c: Cond) -> Value = r.leaves.value_of_cond(c)?;
    /// What the switch is on.
    "value"(v: Key) -> Value = r.leaves.value_of_key(v)?;
    /// A condition on an `i1`, for a new branch.
    [First] "test"(x: Value) -> Cond = r.leaves.test_of(Some(x).filter(|x| x.ty == TypeId::I1)?.operand);
    /// The same for the branch of `c`, with its location, hints and weights.
    [First] "test"(c: Cond, x: Value) -> Cond = r.leaves.retested(c, Some(x).filter(|x| x.ty == TypeId::I1)?.operand);
    /// The opposite of an `i1`. Of a comparison, that is a comparison.
    "not"(x: Value) -> Value = r.leaves.opposite(Some(x).filter(|x| x.ty == TypeId::I1)?)?;
    /// The bits of its type if that is an integer type, and else 0.
    "width"(x: Value) -> Number = f64::from(r.leaves.pool.bits(x.ty).unwrap_or(0));
    /// 2 to this power.
    "power_of_two"(n: Number) -> Number = n.exp2();
    /// A constant of the type of `x`, if the number fits it, signed or unsigned.
    "constant"(x: Value, n: Number) -> Value = r.leaves.constant(n, x.ty)?;
    /// A new variable of the type of `x`, for moves to assign. It is the same one for the same `x` and `l`.
    [First] "variable"(x: Value, l: Label) -> Value = {
        let _ = l;
        let variable = r.leaves.add_variable(Value::phi(x.ty, Name::Fresh(Stem::Heading)));
        Some(r.leaves.typed(variable)).filter(|_| r.leaves.pool.types[x.ty].has_phi)?
    };
    /// The instruction has this flag, such as `"nuw"`.
    "has_flag"(x: Value, flag: Text) -> Bool = x.operand.value().is_some_and(|id| r.leaves.pool.dialect.has_attribute(r.leaves.shape(id), r.text(flag)));
    /// Code that makes a built call. One with effects has no result before that.
    [First] "perform"(x: Value) -> Code = r.leaves.perform(x)?;
    /// How many lanes of the wave are where it is `perform`ed, as an `i32`. It is the same count for the same label.
    [First] "active_lanes"(l: Label) -> Value = { let _ = l; r.leaves.active_lanes()? };
    /// Whether the `i1` holds for any lane that is where it is `perform`ed.
    [First] "any_lane"(x: Value) -> Value = r.leaves.any_lane(x)?;
    /// One of its instructions, counted from 0.
    "instruction"(a: Code, index: Number) -> Value = {
        let first = r.leaves.items_from(a, index as usize).next()?;
        let id = r.leaves.real(r.leaves.codes.item(first))?;
        r.leaves.typed(id)
    };
    /// The code with `x` in place of its instruction `v`, if that has no effect.
    [First] "replaced"(a: Code, v: Value, x: Value) -> Code = {
        let id = v.operand.value().filter(|&id| v.ty == x.ty && !r.leaves.effects(id).contains(Effects::WRITES))?;
        let mut items = r.leaves.codes.items(a);
        *items.iter_mut().find(|item| **item == Item::Instruction(id))? = Item::Copy(id, x.operand);
        let code = r.leaves.refilled(a, items);
        r.leaves.codes[code].cost += r.leaves.floating_size(x.operand);
        code
    };
    /// All lanes agree on it, wherever it is read.
    "uniform"(x: Value) -> Bool = r.leaves.is_uniform(x.operand);
    /// It is a constant, or is computed before the loop with this label starts.
    "invariant"(x: Value, l: Label) -> Bool = {
        let analysis = r.leaves.analysis;
        let is_outside = |scope, value| r.leaves.is_imported(x.operand) && !analysis.nesting.contains(scope, analysis.home(value));
        r.leaves.labels[l].block.and_then(|header| analysis.nesting.loop_of(header)).is_some_and(|scope| x.operand.value().is_none_or(|value| is_outside(scope, value)))
    };
    /// How often the function uses it. A built value has no uses.
    "uses"(x: Value) -> Number = {
        f64::from(x.operand.value().and_then(|id| r.leaves.analysis.uses.get(id).copied()).unwrap_or(0))
    };
    /// How many of the values that it defines are used outside it, if it has up to 2,000 nodes. What its jumps pass on to other labels does not count.
    "used_later"(t: Term) -> Number = { let census = r.census(t)?; r.outliving(census) };
    /// One of the values as a signed number, counted from the least, which is 0.
    "value"(k: Cases, v: Key, rank: Number) -> Number = {
        let (ty, cases) = (r.leaves.value_of_key(v)?.ty, r.leaves.branches.cases[k].values.iter());
        let mut numbers: Vec<f64> = cases.map(|case| r.leaves.number(Typed { operand: Operand::Const(case.value), ty })).collect::<Option<_>>()?;
        numbers.sort_by(f64::total_cmp);
        *numbers.get(rank as usize)?
    };
}
