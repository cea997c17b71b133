//! The pure instructions that compute what others do. It only guides the cost.
//!
//! A back end computes a value once if one copy of it dominates the others. So a copy that is dominated is free. And where
//! a row of selections repeats an arm, as an inlined function does in an unrolled loop, the copies become one as soon as
//! the arms are speculated.

use std::hash::BuildHasher;

use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Cfg;
use crate::frontend::ir::{BlockId, Body, Effects, Opcode, Operand, Pool, ValueId};

/// The share of an instruction's price that is paid for it.
#[derive(Clone, Copy)]
pub struct Share {
    pub in_place: f32,
    pub speculated: f32,
}

impl Share {
    pub const WHOLE: Share = Share { in_place: 1.0, speculated: 1.0 };
}

/// An instruction, and where it stands.
#[derive(Clone, Copy)]
struct Place {
    value: ValueId,
    block: BlockId,
}

/// If a block is an arm of a selection, the join. From there on, the arm's values could be at hand.
fn join_after(body: &Body, cfg: &Cfg, block: BlockId) -> Option<BlockId> {
    let [edge] = &body.blocks[block].terminator.edges[..] else { return None };
    (cfg.idom(edge.to) == cfg.idom(block)).then_some(edge.to)
}

pub fn find(pool: &Pool<'_>, body: &Body, cfg: &Cfg) -> IndexVec<ValueId, Share> {
    let mut shares = IndexVec::from_vec(vec![Share::WHOLE; body.values.len()]);
    let mut leaders: IndexVec<ValueId, ValueId> = body.values.indices().collect();
    // For a leader: in how many other arms it is computed again.
    let mut repeats = IndexVec::<ValueId, u16>::from_vec(vec![0; body.values.len()]);
    // By a hash of the operation and the leaders of its operands: the leader, and the latest copy.
    let mut known: FxHashMap<u64, [Place; 2]> = FxHashMap::default();
    for &block in &cfg.order {
        for &value in &body.blocks[block].code {
            let (own, shape) = (&body.values[value], &pool.shapes[body.values[value].shape]);
            if !(shape.effects - Effects::SLOW).is_empty() {
                continue;
            }
            let leader = |operand: Operand| operand.value().map_or(operand, |id| Operand::Value(leaders[id]));
            // The index of a member is no operand.
            let member = matches!(shape.opcode, Opcode::ExtractMember | Opcode::InsertMember)
                .then(|| pool.dialect.identity(shape));
            let operation = FxBuildHasher.hash_one((shape.opcode, shape.predicate, own.ty, member));
            let key =
                own.operands.iter().fold(operation, |sum, &operand| FxBuildHasher.hash_one((sum, leader(operand))));
            let this = Place { value, block };
            let [first, latest] = known.entry(key).or_insert([this; 2]);
            if first.value == value {
                continue;
            } else if [&*first, &*latest].iter().any(|copy| cfg.dominates(copy.block, block)) {
                shares[value] = Share { in_place: 0.0, speculated: 0.0 };
            } else if join_after(body, cfg, first.block).is_some_and(|join| cfg.dominates(join, block)) {
                repeats[first.value] = repeats[first.value].saturating_add(1);
                *latest = this;
            } else {
                (*first, *latest) = (this, this);
            }
            leaders[value] = first.value;
        }
    }
    for (share, &leader) in shares.iter_mut().zip(&leaders) {
        share.speculated /= 1.0 + f32::from(repeats[leader]);
    }
    shares
}
