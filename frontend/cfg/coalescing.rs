//! The loads and stores in loops whose lanes lie close in memory only because they are on the same trip. It only guides the cost.
//!
//! ```text
//! for (tree = 0; ...; tree++)
//!   for (k = 0; k < count[lane]; k++) {
//!     a[k * n + lane];            // side by side, for as long as all lanes have one k
//!     b[tree * size + own];       // within one table, for as long as all lanes have one tree
//!     c[first[lane] + k];         // apart in any case
//!   }
//! ```

use index_vec::IndexVec;

use super::uniformity::Uniformity;
use super::{Cfg, Nesting};
use crate::frontend::ir::{Body, Class, Effects, Opcode, Operand, Pool, ValueId};

/// The largest factor by which the lanes' numbers stay close.
const WIDEST_STRIDE: u64 = 4;

#[derive(Clone, Copy, Default)]
struct Address {
    /// Neighbouring lanes may be far apart.
    is_spread: bool,
    /// The depth of the outermost loop whose uniform counter it follows.
    follows: Option<u32>,
    /// It only adds a constant to this address.
    base: Option<ValueId>,
}

/// Of the accesses at constant offsets from one address, only the first is counted.
pub fn find(
    pool: &Pool<'_>,
    body: &Body,
    cfg: &Cfg,
    nesting: &Nesting,
    uniformity: &Uniformity,
) -> IndexVec<ValueId, bool> {
    let is_divergent = |value: ValueId| uniformity.values[value].is_some();
    let unknown = |value| Address { is_spread: is_divergent(value), ..Address::default() };
    let mut addresses: IndexVec<ValueId, Address> = body.values.indices().map(unknown).collect();
    let mut coalesced = IndexVec::from_vec(vec![false; body.values.len()]);
    let mut is_counted = coalesced.clone();
    for &id in &cfg.order {
        let (block, depth) = (&body.blocks[id], nesting.depth(id));
        for (position, &phi) in block.phis.iter().enumerate().filter(|_| cfg.latches(id).next().is_some()) {
            let mut entries = cfg.sources(id).iter().filter(|source| cfg.rank[source.0] < cfg.rank[id]);
            addresses[phi].is_spread &= entries.any(|&(source, edge)| {
                let first = body.blocks[source].terminator.edges[edge as usize].arguments[position];
                // A divergent variable with a uniform start has got its differences on the way round.
                first.value().is_none_or(|first| addresses[first].is_spread || !is_divergent(first))
            });
            addresses[phi].follows = (!addresses[phi].is_spread).then_some(depth);
        }
        for &value in &block.code {
            let (own, shape) = (&body.values[value], &pool.shapes[body.values[value].shape]);
            let sources = || own.operands.iter().filter_map(|operand| operand.value());
            let is_pointer = |source: &ValueId| pool.types[body.values[*source].ty].class == Class::Pointer;
            if let (Opcode::Load | Opcode::Store, Some(pointer)) = (shape.opcode, sources().rfind(is_pointer)) {
                let Address { is_spread, follows, base } = addresses[pointer];
                coalesced[value] = follows.is_some_and(|counter| counter < depth || !is_spread)
                    && !std::mem::replace(&mut is_counted[base.unwrap_or(pointer)], true);
            }
            let is_small = |operand: Operand, most: u64| pool.integer(operand, 64).is_some_and(|factor| factor <= most);
            let keeps_order = match shape.opcode {
                Opcode::Mul => is_small(own.operands[1], WIDEST_STRIDE),
                Opcode::Shl => is_small(own.operands[1], WIDEST_STRIDE.ilog2().into()),
                Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::ElementPointer | Opcode::Freeze => true,
                // Without operands, it asks for the lane's number.
                Opcode::Call => sources().next().is_none() && !shape.effects.contains(Effects::READS),
                opcode => opcode.is_cast(),
            };
            let is_offset = shape.opcode == Opcode::ElementPointer && sources().count() == 1;
            let follows = sources().filter_map(|source| addresses[source].follows).min();
            addresses[value] = Address {
                is_spread: is_divergent(value) && (!keeps_order || sources().any(|own| addresses[own].is_spread)),
                follows: follows.filter(|_| keeps_order || !is_divergent(value)),
                base: own.operands.first().filter(|_| is_offset).and_then(|base| base.value()),
            };
        }
    }
    coalesced
}
