//! The divergent values on which even neighbouring lanes are likely to disagree. It only guides the cost.
//!
//! What is computed from a lane's number changes slowly across a wave, as a bounds check does. What comes from memory or
//! a call need not, and neither does a hash, or a float that a loop feeds back into itself.

use index_vec::IndexVec;

use super::Cfg;
use super::uniformity::Uniformity;
use crate::frontend::ir::{Body, Class, Effects, Opcode, Operand, Pool, ValueId};

/// Each pass carries the property round one more back edge.
const PASSES: usize = 3;

pub fn find(pool: &Pool<'_>, body: &Body, cfg: &Cfg, uniformity: &Uniformity) -> IndexVec<ValueId, bool> {
    let mut erratic = IndexVec::from_vec(vec![false; body.values.len()]);
    for _ in 0..PASSES {
        let mut goes_round = false;
        for &id in &cfg.order {
            let is_erratic = |erratic: &IndexVec<ValueId, bool>, operand: &Operand| {
                operand.value().is_some_and(|value| erratic[value])
            };
            for &value in body.blocks[id].code.iter().filter(|&&value| uniformity.values[value].is_some()) {
                let (own, shape) = (&body.values[value], &pool.shapes[body.values[value].shape]);
                let is_hash = shape.opcode == Opcode::Xor
                    && pool.bits(own.ty).is_some_and(|bits| bits > 1)
                    && own.operands.iter().all(|own| own.value().is_some());
                erratic[value] = is_hash
                    || shape.effects.contains(Effects::READS)
                    || own.operands.iter().any(|own| is_erratic(&erratic, own));
            }
            for edge in &body.blocks[id].terminator.edges {
                let is_back = cfg.rank[edge.to] <= cfg.rank[id];
                for (&phi, argument) in body.blocks[edge.to]
                    .phis
                    .iter()
                    .zip(&edge.arguments)
                    .filter(|own| uniformity.values[*own.0].is_some())
                {
                    let is_chaotic = is_back && matches!(pool.types[body.values[phi].ty].class, Class::Float(_));
                    if !erratic[phi] && (is_chaotic || is_erratic(&erratic, argument)) {
                        (erratic[phi], goes_round) = (true, goes_round || is_back);
                    }
                }
            }
        }
        if !goes_round {
            break;
        }
    }
    erratic
}
