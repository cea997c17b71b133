//! Avoids the phis that may not be made. The term is drafted once; if that takes such a phi, it is drafted again, and
//! this time the value is computed anew at each use, or the markers that name it are left out.

use super::{Emitter, Variable};
use crate::engine::carriers::is_repeatable;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{BlockId, Effects, Opcode, Operand};

/// What the next draft does otherwise.
#[derive(Clone, Default, PartialEq)]
pub struct Lessons {
    /// These variables are computed again in each block that reads them.
    repeated: Vec<Variable>,
    /// These lose their lifetime markers.
    unmarked: Vec<Variable>,
}

impl Emitter<'_, '_, '_> {
    /// The variable's value, computed in `block`, if that is how it is to be read.
    pub(super) fn repeat(&mut self, block: BlockId, variable: Variable) -> Option<Operand> {
        self.lessons.repeated.binary_search(&variable).ok()?;
        let mut value = self.leaves.value(variable).clone();
        for operand in &mut value.operands {
            *operand = crate::frontend::deeper(|| self.read(block, *operand, false));
        }
        value.name = value.name.derived();
        let repeated = self.append(block, value);
        self.latest[variable] = Some((block, repeated));
        Some(repeated)
    }

    pub(super) fn is_dropped_marker(&self, instruction: Variable) -> bool {
        let is_unmarked =
            |operand: &Operand| operand.value().is_some_and(|value| self.lessons.unmarked.contains(&value));
        self.leaves.effects(instruction).contains(Effects::MARKER)
            && self.leaves.value(instruction).operands.iter().any(is_unmarked)
    }

    /// Adds what the phis that have been placed teach. They have to be simplified, and the dead ones gone.
    pub(super) fn learn(&self, cfg: &Cfg) -> Lessons {
        let (mut lessons, leaves) = (self.lessons.clone(), &*self.leaves);
        let (pool, old) = (&*leaves.pool, &leaves.analysis.body);
        let is_marker =
            |value: &&crate::frontend::ir::Value| pool.shapes[value.shape].effects.contains(Effects::MARKER);
        let mut marked: Vec<Operand> =
            old.values.iter().filter(is_marker).flat_map(|marker| marker.operands.clone()).collect();
        marked.sort_unstable();
        for phi in cfg.order.iter().flat_map(|&block| &self.body.blocks[block].phis) {
            let Some(&variable) = self.delicate_phis.get(phi) else { continue };
            let value = leaves.value(variable);
            if pool.shapes[value.shape].opcode == Opcode::Alloca {
                lessons.unmarked.extend(marked.binary_search(&Operand::Value(variable)).ok().map(|_| variable));
            } else if is_repeatable(pool, value) {
                lessons.repeated.push(variable);
            }
        }
        for list in [&mut lessons.repeated, &mut lessons.unmarked] {
            list.sort_unstable();
            list.dedup();
        }
        lessons
    }
}
