//! Finds the instructions that several blocks have in common: at their start, at their end, or anywhere.
//!
//! These only compare code and build its shared form. Whether and where to use that is for rules to say.

pub mod heads;
pub mod melding;
pub mod tails;

use super::leaves::Leaves;
use crate::frontend::ir::{Effects, Operands, Shape, TypeId, Value, ValueId};

const UNMERGEABLE: Effects = Effects::NO_MERGE.union(Effects::CONVERGENT).union(Effects::TIED).union(Effects::TAIL);

/// One instruction for several that are alike, on `operands`.
fn merged(leaves: &mut Leaves<'_, '_>, twins: &[ValueId], operands: Operands) -> ValueId {
    let mut value =
        Value { operands, idle: twins.iter().all(|&twin| leaves.value(twin).idle), ..leaves.value(twins[0]).clone() };
    for &twin in &twins[1..] {
        if let Some(shape) = leaves.pool.dialect.merged(&leaves.pool.shapes[value.shape], leaves.shape(twin)) {
            value.shape = leaves.pool.shapes.push(shape);
        }
        // A type is only known where the value has a use.
        if value.ty == TypeId::UNKNOWN {
            value.ty = leaves.value(twin).ty;
        }
    }
    if leaves.pool.keeps_origins {
        let origins = twins
            .iter()
            .flat_map(|&twin| leaves.shape(twin).at.iter().chain(&leaves.shape(twin).stands_for))
            .copied()
            .collect();
        value.shape = leaves.pool.shapes.push(Shape { stands_for: origins, ..leaves.pool.shapes[value.shape].clone() });
    }
    leaves.add_variable(value)
}
