//! Avoids the phis that may not be made. The term is drafted once; if that takes such a phi, it is drafted again, and
//! this time the value is computed anew at each use, or the markers that name it are left out.

use super::Variable;
use super::sketch::Sketch;
use super::ssa::Variables;
use crate::engine::carriers::is_repeatable;
use crate::engine::leaves::Leaves;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{Effects, Opcode, Operand, Value};

/// What the next draft does otherwise.
#[derive(Clone, Default, PartialEq)]
pub struct Lessons {
    /// These variables are computed again in each block that reads them.
    repeated: Vec<Variable>,
    /// These lose their lifetime markers.
    unmarked: Vec<Variable>,
}

impl Lessons {
    pub fn repeats(&self, variable: Variable) -> bool {
        self.repeated.binary_search(&variable).is_ok()
    }

    pub fn drops_marker(&self, leaves: &Leaves<'_, '_>, instruction: Variable) -> bool {
        let is_unmarked = |operand: &Operand| operand.value().is_some_and(|value| self.unmarked.contains(&value));
        leaves.effects(instruction).contains(Effects::MARKER)
            && leaves.value(instruction).operands.iter().any(is_unmarked)
    }

    /// Adds what the phis that have been placed teach. They have to be simplified, and the dead ones gone.
    pub fn learn(&self, sketch: &Sketch<'_, '_, '_>, variables: &Variables, cfg: &Cfg) -> Lessons {
        let (mut lessons, leaves) = (self.clone(), &*sketch.leaves);
        let (pool, old) = (&*leaves.pool, &leaves.analysis.body);
        let is_marker = |value: &&Value| pool.shapes[value.shape].effects.contains(Effects::MARKER);
        let mut marked: Vec<Operand> =
            old.values.iter().filter(is_marker).flat_map(|marker| marker.operands.clone()).collect();
        marked.sort_unstable();
        for phi in cfg.order.iter().flat_map(|&block| &sketch.body.blocks[block].phis) {
            let Some(&variable) = variables.delicate_phis.get(phi) else { continue };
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
