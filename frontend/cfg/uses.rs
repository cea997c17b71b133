//! Which values are live.

use index_vec::IndexVec;

use super::Cfg;
use crate::frontend::ir::{BlockId, Body, Effects, Exit, Operand, Pool, ValueId};

/// How often live code uses each value; an instruction that matters in itself counts once. Debug records
/// keep nothing alive.
pub fn live_uses(body: &Body, pool: &Pool<'_>, cfg: &Cfg, keep_idle: bool) -> IndexVec<ValueId, u32> {
    let mut uses = IndexVec::from_vec(vec![0; body.values.len()]);
    let mut phi_places = IndexVec::<ValueId, Option<(BlockId, u32)>>::from_vec(vec![None; body.values.len()]);
    let mut work: Vec<Operand> = Vec::new();
    for &id in &cfg.order {
        let block = &body.blocks[id];
        block.phis.iter().enumerate().for_each(|(position, &phi)| phi_places[phi] = Some((id, position as u32)));
        let matters = |&value: &ValueId| {
            body.effects(pool, value).intersects(Effects::WRITES | Effects::CONVERGENT)
                || keep_idle && body.values[value].idle
        };
        work.extend(block.instructions().filter(matters).map(Operand::Value));
        work.extend(block.terminator.operand());
        if let Exit::Pinned(value) = block.terminator.exit {
            work.push(Operand::Value(value));
        }
    }
    while let Some(operand) = work.pop() {
        let Operand::Value(value) = operand else { continue };
        uses[value] += 1;
        match (uses[value], phi_places[value]) {
            (1, None) => work.extend_from_slice(&body.values[value].operands),
            (1, Some((block, position))) => {
                let argument = |&(from, edge): &(BlockId, u32)| {
                    body.blocks[from].terminator.edges[edge as usize].arguments[position as usize]
                };
                work.extend(cfg.sources(block).iter().map(argument));
            }
            _ => {}
        }
    }
    uses
}
