//! Lets the phis of different labels travel in shared variables, the *carriers*.
//!
//! A lane heads for one label at a time, so those phis never interfere on the way. Apart, each needs a phi and a register of its
//! own in every flow block that it passes:
//!
//! ```text
//! if (p) { x.a = x + 1; heading = a; }              if (p) { carrier = x + 1; heading = a; }
//! else   { x.b = x;     heading = b; }      =>      else   { carrier = x;     heading = b; }
//! ```
//!
//! Phis share a carrier if they are of one *family*, which is to say that phis pass values between them. They mostly stand for one
//! variable of the source, so a lane that leaves it alone needs no copy. Where a large function has many families, any phis of
//! one type share, since one carrier for each family would take quadratic space.

use std::collections::BTreeMap;

use ena::unify::InPlaceUnificationTable;
use hashbrown::HashMap;

use super::Variable;
use super::sketch::Sketch;
use super::ssa::{Definition, Read, Variables};
use crate::engine::leaves::{Flow, Label};
use crate::frontend::cfg::Cfg;
use crate::frontend::family::Family;
use crate::frontend::ir::{BlockId, Body, Name, Operand, Stem, TypeId, Value, ValueId};

/// In a function of more blocks than this, journeys may be far.
pub const FAR: u32 = 400;
/// Beyond so many variables on far journeys, families are not told apart.
const MOST_CARRIERS: usize = 64;

/// Where lanes set out for one label, and where they get there. Each is in the order of the blocks.
#[derive(Default)]
struct Journey {
    departures: Vec<BlockId>,
    arrivals: Vec<BlockId>,
}

fn journeys(sketch: &Sketch<'_, '_, '_>, cfg: &Cfg) -> BTreeMap<Label, Journey> {
    let mut journeys: BTreeMap<Label, Journey> = BTreeMap::new();
    for &block in &cfg.order {
        match sketch.roles[block].flow {
            Flow::Depart(label) => journeys.entry(label).or_default().departures.push(block),
            Flow::Arrive(label) => journeys.entry(label).or_default().arrivals.push(block),
            _ => {}
        }
    }
    journeys.retain(|_, journey| !journey.departures.is_empty() && !journey.arrivals.is_empty());
    journeys
}

/// A value's number is its key.
fn families(body: &Body) -> InPlaceUnificationTable<Family> {
    let mut families = InPlaceUnificationTable::new();
    body.values.iter().for_each(|_| _ = families.new_key(()));
    for edge in body.blocks.iter().flat_map(|block| &block.terminator.edges) {
        for (phi, argument) in body.blocks[edge.to].phis.iter().zip(&edge.arguments) {
            argument.value().into_iter().for_each(|value| families.union(Family(phi.raw()), Family(value.raw())));
        }
    }
    families
}

/// The phis for each carrier, at most one of each label. Those of one `family` may share.
fn passengers<'j>(
    body: &Body,
    targets: &[(&'j Journey, BlockId)],
    mut family: impl FnMut(ValueId) -> Option<Family>,
) -> Vec<Vec<(&'j Journey, ValueId)>> {
    let mut carriers: BTreeMap<(TypeId, Option<Family>, usize), Vec<_>> = BTreeMap::new();
    for &(journey, target) in targets {
        let mut counts: HashMap<(TypeId, Option<Family>), usize> = HashMap::new();
        for &phi in body.blocks[target].phis.iter().filter(|&&phi| !body.values[phi].is_scalar) {
            let (ty, family) = (body.values[phi].ty, family(phi));
            let place = *counts.entry((ty, family)).and_modify(|count| *count += 1).or_default();
            carriers.entry((ty, family, place)).or_default().push((journey, phi));
        }
    }
    carriers.into_values().filter(|phis| phis.len() > 1).collect()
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

pub fn share_phis(sketch: &mut Sketch<'_, '_, '_>, variables: &mut Variables, cfg: &Cfg) {
    let (journeys, body) = (journeys(sketch, cfg), &sketch.leaves.analysis.body);
    let target = |label: Label| sketch.leaves.labels[label].block.filter(|&block| label == Label::into_block(block));
    let targets: Vec<_> = journeys.iter().filter_map(|(&label, journey)| Some((journey, target(label)?))).collect();
    if targets.len() < 2 {
        return;
    }
    let mut families = families(body);
    let mut carriers = passengers(body, &targets, |phi| Some(families.find(Family(phi.raw()))));
    let travellers: usize = targets.iter().map(|target| body.blocks[target.1].phis.len()).sum();
    let shared: usize = carriers.iter().map(|phis| phis.len() - 1).sum();
    if cfg.order.len() > FAR as usize && travellers - shared > MOST_CARRIERS {
        carriers = passengers(body, &targets, |_| None);
    }
    let is_departure = |definition: &&Definition| matches!(sketch.roles[definition.block].flow, Flow::Depart(_));
    let moved: HashMap<(BlockId, Variable), Operand> =
        variables.definitions.iter().filter(is_departure).map(|own| ((own.block, own.variable), own.value)).collect();
    for phis in carriers {
        let ty = sketch.leaves.value(phis[0].1).ty;
        let carrier = sketch.leaves.add_variable(Value::phi(ty, Name::Fresh(Stem::Merged)));
        for (journey, phi) in phis {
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
