//! Keeps uniform what has to be uniform: a descriptor's index, an operand in a scalar register.
//!
//! A host gives such an operand the role [`Role::Uniform`]. Divergence analysis then says which of two cases holds.
//!
//! - The value is uniform. Then so is all that it is computed from, and none of that may come to depend on a lane.
//!   The role spreads backwards, through phis and through memory, and [`broken`] checks it on every result.
//! - It may differ. Then only the branches around its use make it uniform, as in `if (i == 0) use(i)`. The use is
//!   bound to its lanes, like a convergent operation: it is not merged, copied or taken out of its loop.

use index_vec::IndexVec;

use super::uniformity::{Joins, Model, Uniformity};
use super::{Cfg, Nesting, Tokens};
use crate::frontend::ir::{Agreement, BlockId, Body, Effects, Function, Opcode, Operand, Pool, Role, ValueId};

/// Whether an operand is a value that is, or may be, wanted in a scalar register.
fn is_scalar(effects: Effects, role: Role, operand: Operand) -> bool {
    let may_be = effects.contains(Effects::TAKES_SCALARS) && matches!(role, Role::Fixed | Role::Free);
    operand.value().is_some()
        && (role == Role::Uniform || may_be && (role == Role::Fixed || effects.contains(Effects::WRITES)))
}

pub fn bind(function: &mut Function<'_>, cfg: &Cfg) {
    let (pool, body) = (&function.pool, &function.body);
    let mut uses: Vec<(BlockId, ValueId, usize)> = Vec::new();
    for &block in &cfg.order {
        for id in body.blocks[block].instructions() {
            let (shape, operands) = (&pool.shapes[body.values[id].shape], &body.values[id].operands);
            let wanted =
                (0..operands.len()).filter(|&index| is_scalar(shape.effects, shape.holes[index].role, operands[index]));
            uses.extend(wanted.map(|index| (block, id, index)));
        }
    }
    if uses.is_empty() {
        return;
    }
    let nesting = Nesting::new(pool, body, cfg, Tokens::Ignored);
    let (uniformity, homes) = (Uniformity::new(function, body, cfg, &nesting, Model::Wave, Joins::Blind), body.homes());
    let (mut sure, mut likely, mut bound, mut tied) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (block, id, index) in uses {
        let (value, operand) = (&function.body.values[id], function.body.values[id].operands[index]);
        let may_be_uniform = is_reloaded(&function.pool, &function.body, operand);
        let hole = &mut function.pool.shapes[value.shape].holes[index];
        let is_uniform = uniformity.holds_at(&nesting, &homes, operand, block);
        match hole.role {
            Role::Uniform if is_uniform => sure.push(operand),
            Role::Uniform => {
                hole.role = Role::Fixed;
                bound.push(id);
                likely.push(operand);
            }
            _ if is_uniform || may_be_uniform => {
                // Lanes on different trips would bring different values.
                let is_of_a_loop = operand.value().is_some_and(|value| nesting.depth(homes[value]) > 0);
                tied.extend(
                    (std::mem::replace(&mut hole.role, Role::Fixed) == Role::Fixed && is_of_a_loop)
                        .then_some(value.shape),
                );
                likely.push(operand);
            }
            _ => {}
        }
    }
    for shape in tied {
        let effects = &mut function.pool.shapes[shape].effects;
        // Arithmetic wants no scalar register, and a convergent operation is tied already.
        let is_access = effects.intersects(Effects::GUARDED | Effects::SLOW) && !effects.contains(Effects::CONVERGENT);
        *effects |= if is_access { Effects::TIED | Effects::GUARDED } else { Effects::empty() };
    }
    pin(function, cfg, sure, Role::Uniform);
    pin(function, cfg, likely, Role::Fixed);
    bind_accesses(function, cfg, bound);
}

/// A variable that is still in memory looks divergent, and may turn out uniform once it is promoted.
fn is_reloaded(pool: &Pool<'_>, body: &Body, operand: Operand) -> bool {
    let opcode = |id: ValueId| pool.shapes[body.values[id].shape].opcode;
    let load = operand.value().filter(|&id| opcode(id) == Opcode::Load);
    load.and_then(|load| body.values[load].operands[0].value()).is_some_and(|address| opcode(address) == Opcode::Alloca)
}

/// Gives a role to the operands of all that these values are computed from.
fn pin(function: &mut Function<'_>, cfg: &Cfg, mut work: Vec<Operand>, role: Role) {
    let Function { pool, body, .. } = function;
    let (homes, mut has_stores) = (body.homes(), false);
    while let Some(operand) = work.pop() {
        let Some(id) = operand.value().filter(|&id| id >= body.parameters) else { continue };
        if std::mem::replace(&mut body.values[id].is_scalar, true) {
            continue;
        }
        if let Some(position) = body.blocks[homes[id]].phis.iter().position(|&phi| phi == id) {
            let edges =
                cfg.sources(homes[id]).iter().map(|&(from, edge)| &body.blocks[from].terminator.edges[edge as usize]);
            work.extend(edges.map(|edge| edge.arguments[position]));
            continue;
        }
        let shape = &mut pool.shapes[body.values[id].shape];
        if shape.agreement == Agreement::AsOperands {
            shape.holes.iter_mut().filter(|hole| hole.role == Role::Free).for_each(|hole| hole.role = role);
            work.extend(&body.values[id].operands);
        }
        // Which store a variable's value comes from is not followed, so each of them keeps its operands.
        if is_reloaded(pool, body, operand) && !std::mem::replace(&mut has_stores, true) {
            for store in body.values.iter().filter(|value| !value.operands.is_empty()) {
                let shape = &mut pool.shapes[store.shape];
                if shape.opcode == Opcode::Store {
                    shape.holes[0].role = Role::Fixed;
                    work.push(store.operands[0]);
                }
            }
        }
    }
}

/// Binds these instructions to their lanes. One that only makes a pointer or a handle passes that on to its users.
fn bind_accesses(function: &mut Function<'_>, cfg: &Cfg, bound: Vec<ValueId>) {
    let Function { pool, body, .. } = function;
    let mut is_bound = IndexVec::<ValueId, bool>::from_vec(vec![false; body.values.len()]);
    bound.into_iter().for_each(|id| is_bound[id] = true);
    let is_reference = |pool: &Pool<'_>, id: ValueId| pool.types[body.values[id].ty].class.is_reference();
    for id in cfg.order.iter().flat_map(|&block| body.blocks[block].instructions()) {
        let mut sources = body.values[id].operands.iter().filter_map(|operand| operand.value());
        is_bound[id] = is_bound[id] || sources.any(|source| is_bound[source] && is_reference(pool, source));
        let effects = if is_reference(pool, id) { Effects::GUARDED | Effects::NO_MERGE } else { Effects::BOUND };
        let own = &mut pool.shapes[body.values[id].shape].effects;
        if is_bound[id] && !own.intersects(Effects::CONVERGENT | Effects::DEBUG) {
            *own |= effects;
        }
    }
}

/// An instruction whose operand has to be uniform and is not. `nesting` has to ignore tokens.
pub fn broken(pool: &Pool<'_>, body: &Body, nesting: &Nesting, uniformity: &Uniformity) -> Option<ValueId> {
    let homes = std::cell::LazyCell::new(|| body.homes());
    body.blocks.iter_enumerated().find_map(|(block, own)| {
        own.instructions().find(|&id| {
            let mut operands = pool.shapes[body.values[id].shape].holes.iter().zip(&body.values[id].operands);
            operands.any(|(hole, &operand)| {
                hole.role == Role::Uniform && !uniformity.holds_at(nesting, &homes, operand, block)
            })
        })
    })
}
