//! Values that no phi may carry.
//!
//! When a rewrite leaves a use that its definition no longer dominates, SSA form needs a phi. Some types have none:
//! tokens, handles, and on some targets pointers and aggregates. Emit computes such a value again where it is used.
//! If it cannot, the round's result is of no use.

use hashbrown::HashSet;

use crate::frontend::ir::{Body, Effects, Opcode, Operand, Pool, TypeId, Value, ValueId};

/// A value that needs a phi or a select which its type lacks.
#[derive(Clone, Debug)]
pub struct Uncarried {
    pub ty: TypeId,
    /// Where the instruction that gives it stands in the module.
    pub at: Option<u32>,
}

/// Whether running the instruction again, on the same operands, gives the same value and does nothing else.
pub fn is_repeatable(pool: &Pool<'_>, value: &Value) -> bool {
    let shape = &pool.shapes[value.shape];
    let obstacles = Effects::READS | Effects::WRITES | Effects::CONVERGENT | Effects::NO_DUPLICATE;
    !matches!(shape.opcode, Opcode::Phi | Opcode::Freeze) && !shape.effects.intersects(obstacles)
}

/// A phi or a select of a type that lacks it.
pub fn is_lacking(pool: &Pool<'_>, value: &Value) -> bool {
    match pool.shapes[value.shape].opcode {
        Opcode::Phi => !pool.types[value.ty].has_phi,
        Opcode::Select => !pool.types[value.ty].has_select,
        _ => false,
    }
}

fn lacking<'b>(pool: &'b Pool<'_>, body: &'b Body) -> impl Iterator<Item = ValueId> {
    let values = body.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.code));
    values.copied().filter(|&value| is_lacking(pool, &body.values[value]))
}

/// What `output` lacks a carrier for. A type that the input carries itself is left to the target's `forbid`s.
pub fn find(pool: &Pool<'_>, input: &Body, output: &Body) -> Option<Uncarried> {
    if pool.types.iter().enumerate().all(|(index, ty)| ty.has_select || index == TypeId::TOKEN.index())
        && output.blocks.iter().flat_map(|block| &block.phis).all(|&phi| output.values[phi].ty != TypeId::TOKEN)
    {
        return None;
    }
    let carried: HashSet<TypeId> = lacking(pool, input).map(|value| input.values[value].ty).collect();
    let ty = lacking(pool, output).map(|value| output.values[value].ty).find(|ty| !carried.contains(ty))?;
    let edges = output.blocks.iter().flat_map(|block| &block.terminator.edges);
    let passed = edges.flat_map(|edge| &edge.arguments).copied().filter_map(Operand::value);
    let at = passed
        .filter(|&value| output.values[value].ty == ty)
        .find_map(|value| pool.shapes[output.values[value].shape].at);
    Some(Uncarried { ty, at })
}
