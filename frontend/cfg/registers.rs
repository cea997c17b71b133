//! Estimates the vector registers that each cycle needs: the most words of divergent values that are live at one point in it.
//!
//! Each value is followed back from its uses to its definition, and adds its width to every block that it outlives. Each block
//! is then read from its end, to find its own peak. The back end schedules and copies, and mostly needs more.

use index_vec::IndexVec;

use super::uniformity::Uniformity;
use super::{Cfg, Nesting, PerBlock, ScopeId, per_block};
use crate::frontend::ir::{BlockId, Body, Class, Effects, Operand, Pool, TypeId, ValueId};

/// The most blocks that the search visits for each value and block of the body.
const STEPS: usize = 100;

/// A lane mask takes none. What is in an aggregate is not known.
fn words(pool: &Pool<'_>, ty: TypeId) -> u32 {
    fn bits(pool: &Pool<'_>, ty: TypeId) -> u32 {
        match pool.types[ty].class {
            Class::Void | Class::Token | Class::Handle | Class::Integer(1) => 0,
            Class::Integer(bits) | Class::Float(Some(bits)) => bits,
            Class::Float(None) | Class::Pointer | Class::Aggregate => 64,
            Class::Vector { length, element } => length.saturating_mul(bits(pool, element)),
        }
    }
    bits(pool, ty).div_ceil(32).min(u16::MAX.into())
}

pub struct Registers {
    pub of_function: u32,
    pub of_scope: IndexVec<ScopeId, u32>,
}

/// `None` if so many values live so long that it would take more than linear time.
pub fn find(pool: &Pool<'_>, body: &Body, cfg: &Cfg, nesting: &Nesting, uniformity: &Uniformity) -> Option<Registers> {
    let width =
        |value: ValueId| if uniformity.values[value].is_some() { words(pool, body.values[value].ty) } else { 0 };
    let code = |block: BlockId| {
        body.blocks[block].code.iter().copied().filter(|&value| !body.effects(pool, value).contains(Effects::DEBUG))
    };
    let homes = body.homes();
    // Each value with a block at whose end it is live.
    let mut ends: Vec<(ValueId, BlockId)> = Vec::new();
    for &block in &cfg.order {
        let terminator = &body.blocks[block].terminator;
        let passed =
            terminator.edges.iter().flat_map(|edge| edge.arguments.iter().copied()).chain(terminator.operand());
        ends.extend(passed.filter_map(Operand::value).map(|value| (value, block)));
        let read = code(block).flat_map(|user| &body.values[user].operands).filter_map(|operand| operand.value());
        for value in read.filter(|&value| homes[value] != block && width(value) > 0) {
            ends.extend(cfg.sources(block).iter().map(|source| (value, source.0)));
        }
    }
    ends.retain(|end| width(end.0) > 0);
    ends.sort_unstable();

    let mut live_out: PerBlock<Vec<ValueId>> = per_block(body, Vec::new());
    let mut steps = STEPS * (body.values.len() + body.blocks.len());
    // The ends of one value are neighbours, so a block that it has visited has it last.
    while let Some((value, block)) = ends.pop() {
        steps = steps.checked_sub(1)?;
        if live_out[block].last() != Some(&value) {
            live_out[block].push(value);
            ends.extend(cfg.sources(block).iter().filter(|_| homes[value] != block).map(|source| (value, source.0)));
        }
    }

    let mut live_in = IndexVec::<ValueId, Option<BlockId>>::from_vec(vec![None; body.values.len()]);
    let mut registers = Registers { of_function: 0, of_scope: IndexVec::from_vec(vec![0; nesting.scopes.len()]) };
    for &block in &cfg.order {
        live_out[block].iter().for_each(|&value| live_in[value] = Some(block));
        let mut live = live_out[block].iter().fold(0u32, |sum, &value| sum.saturating_add(width(value)));
        let mut most = live;
        for user in code(block).rev() {
            if live_in[user] != Some(block) && !body.effects(pool, user).contains(Effects::WRITES) {
                continue;
            }
            live -= if live_in[user].take() == Some(block) { width(user).min(live) } else { 0 };
            for value in body.values[user].operands.iter().filter_map(|operand| operand.value()) {
                if live_in[value].replace(block) != Some(block) {
                    live = live.saturating_add(width(value));
                }
            }
            most = most.max(live);
        }
        registers.of_function = registers.of_function.max(most);
        for scope in nesting.around(block) {
            if registers.of_scope[scope] >= most {
                break;
            }
            registers.of_scope[scope] = most;
        }
    }
    Some(registers)
}
