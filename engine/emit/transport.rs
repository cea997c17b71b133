//! Lets the phis of far-off labels travel in shared variables.
//!
//! A lane heads for one label at a time, so the phis of different labels never interfere on the way. Merging them
//! afterwards finds that too, but first each has a phi in every flow block that it passes, which is quadratic.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::Variable;
use super::sketch::Sketch;
use super::ssa::{Definition, Read, Variables};
use crate::engine::leaves::{Flow, Label};
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{BlockId, Name, Operand, Stem, TypeId, Value};

/// A journey through more blocks than this is far.
pub const FAR: u32 = 400;

#[derive(Default)]
struct Journey {
    departures: Vec<BlockId>,
    arrivals: Vec<BlockId>,
}

fn value_on_entry(
    sketch: &mut Sketch<'_, '_, '_>,
    variables: &mut Variables,
    variable: Variable,
    block: BlockId,
) -> Operand {
    let placeholder = sketch.placeholder();
    variables.reads.push(Read { variable, block, placeholder, is_debug: false });
    Operand::Value(placeholder)
}

pub fn share_far_phis(sketch: &mut Sketch<'_, '_, '_>, variables: &mut Variables, cfg: &Cfg) {
    if cfg.order.len() <= FAR as usize {
        return;
    }
    let mut journeys: BTreeMap<Label, Journey> = BTreeMap::new();
    for &block in &cfg.order {
        match sketch.roles[block].flow {
            Flow::Depart(label) => journeys.entry(label).or_default().departures.push(block),
            Flow::Arrive(label) => journeys.entry(label).or_default().arrivals.push(block),
            _ => {}
        }
    }
    // A lane that departs after the last arrival has to go round a whole knot.
    journeys.retain(|_, Journey { departures, arrivals }| {
        let (Some(&first), Some(&last), Some(&end)) = (departures.first(), departures.last(), arrivals.last()) else {
            return false;
        };
        let round_trip = sketch.roles[end]
            .knot
            .filter(|_| cfg.rank[last] > cfg.rank[end])
            .map_or(0, |header| sketch.roles[header].extent);
        cfg.rank[end].saturating_sub(cfg.rank[first]).max(round_trip) > FAR
    });
    let is_departure = |definition: &&Definition| matches!(sketch.roles[definition.block].flow, Flow::Depart(label) if journeys.contains_key(&label));
    let moved: HashMap<(BlockId, Variable), Operand> =
        variables.definitions.iter().filter(is_departure).map(|own| ((own.block, own.variable), own.value)).collect();
    let (analysis, mut carriers) = (sketch.leaves.analysis, HashMap::<(TypeId, usize), Variable>::new());
    for (label, journey) in journeys {
        let Some(target) = sketch.leaves.labels[label].block.filter(|&block| label == Label::into_block(block)) else {
            continue;
        };
        let mut counts = HashMap::<TypeId, usize>::new();
        for &phi in &analysis.body.blocks[target].phis {
            let ty = analysis.body.values[phi].ty;
            let slot = (ty, *counts.entry(ty).and_modify(|count| *count += 1).or_default());
            let carrier = *carriers
                .entry(slot)
                .or_insert_with(|| sketch.leaves.add_variable(Value::phi(ty, Name::Fresh(Stem::Merged))));
            for &block in &journey.departures {
                let value =
                    moved.get(&(block, phi)).copied().unwrap_or_else(|| value_on_entry(sketch, variables, phi, block));
                variables.definitions.push(Definition { variable: carrier, block, on_entry: false, value });
            }
            for &block in &journey.arrivals {
                let value = value_on_entry(sketch, variables, carrier, block);
                variables.definitions.push(Definition { variable: phi, block, on_entry: false, value });
            }
        }
    }
    variables.first_private = Variable::new(sketch.leaves.variable_count());
}
