//! Turns the cheapest term back into a body in SSA form.
//!
//! Every step works on one [`Sketch`]. [`draft`] lays out its blocks, and has a [`Writer`] fill them with code that reads and
//! assigns variables. The [`Selector`] then gets a representation, and [`Variables`] connects every read to its definitions.
//! The other files are passes that remove the scaffolding.

mod blocks;
mod dead;
mod draft;
mod masks;
mod negations;
mod presets;
mod repeat;
mod selector;
mod sketch;
mod ssa;
mod transport;
mod values;
mod writer;

use egg::Id;
use hashbrown::HashMap;
use index_vec::IndexVec;

use self::repeat::Lessons;
use self::selector::Selector;
use self::sketch::Sketch;
use self::ssa::Variables;
use self::writer::Writer;
use super::graph::Graph;
use super::leaves::Leaves;
use crate::frontend::cfg::Cfg;
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::{Body, Name, Operand, ValueId};

/// A variable of the term. It has the type of a value, but numbers the old body's values and not the new one's.
type Variable = ValueId;

/// What is written in place of an instruction, because equalities gave a cheaper form of it.
type Replacements = HashMap<Variable, Operand>;

/// What a rule has done to a term that cannot be written.
pub enum Flaw {
    EscapingLabel,
    LostDefinition(Name),
}

pub fn emit(leaves: &mut Leaves<'_, '_>, graph: &Graph, root: Id, replacements: &Replacements) -> Result<Body, Flaw> {
    let (mut lessons, weights) = (Lessons::default(), leaves.weights);
    loop {
        let count = leaves.variable_count();
        let (mut sketch, mut variables) = (Sketch::new(leaves), Variables::new(count));
        let mut selector = Selector::new(weights.work() > 0.0 && weights.price(Price::Flag) > 0.0);
        let writer = Writer {
            sketch: &mut sketch,
            variables: &mut variables,
            selector: &mut selector,
            lessons: &lessons,
            replacements,
            latest: IndexVec::from_vec(vec![None; count]),
        };
        draft::draft(writer, graph, root).ok_or(Flaw::EscapingLabel)?;

        variables.place_moves(&mut sketch);
        let cfg = Cfg::new(&sketch.body);
        transport::share_phis(&mut sketch, &mut variables, &cfg);
        let possible = selector.lower(&mut sketch, &mut variables, &cfg);
        variables.connect_reads(&mut sketch, &cfg, &possible);
        if let Some(variable) = variables.lost_definition(&mut sketch, &cfg) {
            return Err(Flaw::LostDefinition(sketch.leaves.value(variable).name));
        }
        values::simplify(&mut sketch, &cfg);
        let mut uses = dead::drop_dead(&mut sketch, &cfg);

        let learnt = (!variables.delicate_phis.is_empty()).then(|| lessons.learn(&sketch, &variables, &cfg));
        match learnt.filter(|learnt| *learnt != lessons) {
            Some(learnt) => lessons = learnt,
            None => {
                blocks::dissolve(&mut sketch, &cfg, &mut uses);
                return Ok(tidy(sketch, &variables, !possible.is_empty()));
            }
        }
    }
}

fn tidy(mut sketch: Sketch<'_, '_, '_>, variables: &Variables, has_selector: bool) -> Body {
    let mut cfg = Cfg::new(&sketch.body);
    values::simplify(&mut sketch, &cfg);
    values::merge_phis(&mut sketch, &cfg);
    if blocks::sink_into_headers(&mut sketch, &cfg) {
        cfg = Cfg::new(&sketch.body);
    }
    if blocks::settle_clashes(&mut sketch, variables, &cfg) {
        cfg = Cfg::new(&sketch.body);
    }
    values::simplify(&mut sketch, &cfg);
    if has_selector {
        presets::preset_phis(&mut sketch, &cfg);
    }
    let mut uses = dead::drop_dead(&mut sketch, &cfg);
    if sketch.leaves.pool.has_lane_masks && masks::keep_across_exits(&mut sketch, &cfg) {
        uses = dead::drop_dead(&mut sketch, &cfg);
    }
    negations::fold_negations(&mut sketch, &cfg, &mut uses);
    if has_selector {
        presets::sink_into_joins(&mut sketch, &cfg, &mut uses);
    }
    blocks::fuse(&mut sketch, &cfg);
    blocks::part_latches(&mut sketch);
    blocks::compact(sketch)
}
