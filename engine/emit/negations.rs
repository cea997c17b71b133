//! Folds the negations that conditions have added into the comparisons that they negate.

use super::dead::{Uses, sweep};
use super::sketch::Sketch;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{Effects, Name, Opcode, Operand, Predicate, TypeId, Value, ValueId};

/// Whether a value can give its opposite at no cost: it has one use, and comes from comparisons by logic alone.
fn is_invertible(sketch: &Sketch<'_, '_, '_>, operand: Operand, uses: &Uses, depth: u32) -> bool {
    let Operand::Value(id) = operand else { return matches!(operand, Operand::TRUE | Operand::FALSE) };
    let (value, shape) = (&sketch.body.values[id], &sketch.leaves.pool.shapes[sketch.body.values[id].shape]);
    let all = |operands: &[Operand]| {
        depth > 0 && operands.iter().all(|&operand| is_invertible(sketch, operand, uses, depth - 1))
    };
    uses[id] == 1
        && match shape.opcode {
            Opcode::ICmp | Opcode::FCmp => true,
            Opcode::And | Opcode::Or => shape.flags.is_empty() && all(&value.operands),
            Opcode::Select => all(&value.operands[1..]),
            _ => false,
        }
}

/// Turns an invertible value into its opposite, in its place, and notes each value that it has `changed`.
fn invert(sketch: &mut Sketch<'_, '_, '_>, operand: Operand, changed: &mut Vec<ValueId>) -> Operand {
    let Operand::Value(id) = operand else { return Operand::boolean(operand == Operand::FALSE) };
    let (pool, mut value) = (&mut *sketch.leaves.pool, sketch.body.values[id].clone());
    let inverted = match pool.shapes[value.shape].opcode {
        Opcode::Select => 1..3,
        Opcode::And | Opcode::Or => {
            let dual = if pool.shapes[value.shape].opcode == Opcode::And { Opcode::Or } else { Opcode::And };
            value.shape = pool.operation(dual, Predicate::EQ, TypeId::I1);
            0..2
        }
        _ => {
            let shape = &pool.shapes[value.shape];
            value.shape = pool.shapes.push(pool.dialect.with_predicate(shape, shape.predicate.inverse(shape.opcode)));
            0..0
        }
    };
    inverted.for_each(|position| value.operands[position] = invert(sketch, value.operands[position], changed));
    value.name = if let Name::Given(name) | Name::After(name) = value.name { Name::Not(name) } else { value.name };
    sketch.body.values[id] = value;
    changed.push(id);
    operand
}

fn swap_arms(sketch: &mut Sketch<'_, '_, '_>, select: ValueId) {
    let value = &mut sketch.body.values[select];
    value.operands.swap(1, 2);
    value.weights = value.weights.map(|[yes, no]| [no, yes]);
}

/// An added `not` goes if what it negates can be inverted instead. Debug records of the old value lose it.
pub fn fold_negations(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, uses: &mut Uses) {
    let tested = |(id, value): (ValueId, &Value)| {
        let shape = &sketch.leaves.pool.shapes[value.shape];
        let is_plain = shape.opcode == Opcode::Select
            && shape.at.is_none()
            && uses[id] > 0
            && value.operands[1..] != [Operand::FALSE, Operand::TRUE];
        Some((value.operands.first().filter(|_| is_plain)?.value()?, id))
    };
    let mut selects: Vec<(ValueId, ValueId)> = sketch.body.values.iter_enumerated().filter_map(tested).collect();
    selects.sort_unstable();
    let mut inverted = Vec::new();
    for id in sketch.body.values.indices() {
        let (shape, value) = (&sketch.leaves.pool.shapes[sketch.body.values[id].shape], &sketch.body.values[id]);
        let (Opcode::Xor | Opcode::Select, None) = (shape.opcode, shape.at) else { continue };
        let (&[Operand::Value(inner), Operand::TRUE] | &[Operand::Value(inner), Operand::FALSE, Operand::TRUE]) =
            &value.operands[..]
        else {
            continue;
        };
        // A select that tests the value too can swap its arms.
        let swapped = || {
            selects[selects.partition_point(|select| select.0 < inner)..]
                .iter()
                .take_while(|select| select.0 == inner)
                .map(|select| select.1)
                .filter(|&select| select != id)
        };
        let others = swapped().count() as u32;
        if uses[id] > 0 && uses[inner] == others + 1 && sketch.aliases[inner].is_none() {
            uses[inner] = 1;
            if is_invertible(sketch, Operand::Value(inner), uses, 3) {
                sketch.aliases[id] = Some(invert(sketch, Operand::Value(inner), &mut inverted));
                swapped().for_each(|select| swap_arms(sketch, select));
                uses[inner] = std::mem::take(&mut uses[id]);
            }
            uses[inner] += others;
        }
    }
    if inverted.is_empty() {
        return;
    }
    inverted.sort_unstable();
    let is_debug = |value: &&mut Value| sketch.leaves.pool.shapes[value.shape].effects.contains(Effects::DEBUG);
    for operand in sketch.body.values.iter_mut().filter(is_debug).flat_map(|record| &mut record.operands) {
        if operand.value().is_some_and(|value| inverted.binary_search(&value).is_ok()) {
            *operand = Operand::POISON;
        }
    }
    sweep(sketch, cfg, uses);
}
