//! Removes the values that have an alias or no use.

use index_vec::IndexVec;

use super::sketch::Sketch;
use crate::frontend::cfg::{Cfg, live_uses};
use crate::frontend::ir::{BlockId, Effects, ValueId};

pub type Uses = IndexVec<ValueId, u32>;

/// Gives the exact number of uses of each value that is left.
pub fn drop_dead(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) -> Uses {
    sketch.resolve_all(&cfg.order);
    let uses = live_uses(&sketch.body, sketch.leaves.pool, cfg, true);
    for &id in &cfg.order {
        let phis = std::mem::take(&mut sketch.body.blocks[id].phis);
        let passed =
            |&(from, edge): &(BlockId, u32)| sketch.body.blocks[from].terminator.edges[edge as usize].arguments.len();
        debug_assert!(
            cfg.sources(id).iter().map(passed).all(|own| own == phis.len()),
            "an edge has a value for each phi"
        );
        if phis.iter().any(|&phi| uses[phi] == 0) {
            for &(source, index) in cfg.sources(id) {
                let mut own = phis.iter();
                sketch.body.blocks[source].terminator.edges[index as usize]
                    .arguments
                    .retain(|_| own.next().is_some_and(|&phi| uses[phi] > 0));
            }
        }
        sketch.body.blocks[id].phis = phis;
        sketch.body.blocks[id].phis.retain(|&phi| uses[phi] > 0);
    }
    sweep(sketch, cfg, &uses);
    uses
}

/// Removes the instructions without a use.
pub fn sweep(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, uses: &Uses) {
    for &id in &cfg.order {
        let mut code = std::mem::take(&mut sketch.body.blocks[id].code);
        code.retain(|&value| {
            uses[value] > 0 || sketch.body.effects(sketch.leaves.pool, value).contains(Effects::DEBUG)
        });
        sketch.roles[id].has_code = code.iter().any(|&value| uses[value] > 0);
        sketch.body.blocks[id].code = code;
    }
}
