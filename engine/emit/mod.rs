//! Turns the cheapest term back into a body in SSA form.
//!
//! [`draft`] lays out blocks that read and assign variables. [`selector`] gives the selector a representation,
//! [`ssa`] connects every read to its definitions, and [`values`] and [`blocks`] remove the scaffolding.

mod blocks;
mod conditions;
mod draft;
mod presets;
mod repeat;
mod selector;
mod ssa;
mod transport;
mod values;

use egg::Id;
use hashbrown::HashMap;
use index_vec::IndexVec;

use self::repeat::Lessons;
use super::graph::Graph;
use super::leaves::{Flow, Label, LabelsId, Leaves, MovesId};
use crate::frontend::cfg::{Cfg, PerBlock};
use crate::frontend::dsl::target::{Price, Weights};
use crate::frontend::ir::{Block, BlockId, Body, Name, Operand, TypeId, Value, ValueId};

/// A variable of the term. It has the type of a value, but numbers the old body's values and not the new one's.
type Variable = ValueId;

/// What emit knows about a new block besides its contents.
#[derive(Clone, Copy)]
struct Role {
    /// The old block whose identity it has.
    name: Option<BlockId>,
    /// It stays even if it is empty.
    solid: bool,
    /// A construct names it, or it heads one, so it never becomes part of the block before it.
    is_landmark: bool,
    has_code: bool,
    /// Its branch becomes selects.
    flat: bool,
    flow: Flow,
    /// It is only reached by the lanes that are, or are not, heading for these labels.
    narrows: Option<(LabelsId, bool)>,
    /// The header of the outermost loop around it that lanes go round while they are heading for a label.
    knot: Option<BlockId>,
    /// The header of the innermost loop around it.
    header: Option<BlockId>,
    /// Its position in the term. A block that splits an edge has that of the edge's source.
    position: u32,
    /// For a header, how many positions its loop takes.
    extent: u32,
}

impl Role {
    /// For a header: its loop holds this position.
    fn spans(&self, position: u32) -> bool {
        (self.position..self.position + self.extent).contains(&position)
    }
}

struct Definition {
    variable: Variable,
    block: BlockId,
    /// By a phi, rather than by the end of the block.
    on_entry: bool,
    value: Operand,
}

/// A use of the value that a variable has on entry to a block.
struct Read {
    variable: Variable,
    block: BlockId,
    placeholder: ValueId,
    is_debug: bool,
}

struct Emitter<'e, 'r, 'a> {
    leaves: &'e mut Leaves<'r, 'a>,
    body: Body,
    roles: PerBlock<Role>,
    /// What each value has turned out to be the same as.
    aliases: IndexVec<ValueId, Option<Operand>>,
    definitions: Vec<Definition>,
    reads: Vec<Read>,
    /// Each variable's value in the block that last touched it.
    latest: IndexVec<Variable, Option<(BlockId, Operand)>>,
    /// The edges that carry moves.
    moving: Vec<(BlockId, usize, MovesId)>,
    selector_reads: Vec<selector::SelectorRead>,
    selector_numbers: HashMap<Label, u64>,
    /// The cost has a price for a phi of `i1`.
    flags_are_masks: bool,
    /// The values that now give the opposite of what they did.
    inverted: Vec<ValueId>,
    /// Variables from here on stand for the selector, which no departure drops.
    first_private: Variable,
    lessons: Lessons,
    /// The reads of variables that nothing defines any more.
    orphans: Vec<(ValueId, Variable)>,
    /// The phis that may turn out to be impossible, each with its variable.
    delicate_phis: HashMap<ValueId, Variable>,
}

/// What a rule has done to a term that cannot be written.
pub enum Flaw {
    EscapingLabel,
    LostDefinition(Name),
}

pub fn emit(leaves: &mut Leaves<'_, '_>, graph: &Graph, root: Id, weights: &Weights) -> Result<Body, Flaw> {
    let mut lessons = Lessons::default();
    loop {
        match attempt(leaves, graph, root, weights, lessons)? {
            Ok(body) => return Ok(body),
            Err(more) => lessons = more,
        }
    }
}

/// The body, or else what to do otherwise.
fn attempt(
    leaves: &mut Leaves<'_, '_>,
    graph: &Graph,
    root: Id,
    weights: &Weights,
    lessons: Lessons,
) -> Result<Result<Body, Lessons>, Flaw> {
    let (old, variables) = (&leaves.analysis.body, leaves.variable_count());
    let mut emitter = Emitter {
        body: Body {
            parameters: old.parameters,
            is_structured: old.is_structured,
            values: IndexVec::with_capacity(2 * variables),
            blocks: IndexVec::with_capacity(2 * old.blocks.len()),
        },
        roles: IndexVec::with_capacity(2 * old.blocks.len()),
        aliases: IndexVec::with_capacity(2 * variables),
        definitions: Vec::with_capacity(variables),
        reads: Vec::with_capacity(variables),
        latest: IndexVec::from_vec(vec![None; variables]),
        moving: Vec::new(),
        selector_reads: Vec::new(),
        selector_numbers: HashMap::new(),
        flags_are_masks: weights.work() > 0.0 && weights.price(Price::Flag) > 0.0,
        inverted: Vec::new(),
        first_private: ValueId::new(variables),
        lessons,
        orphans: Vec::new(),
        delicate_phis: HashMap::new(),
        leaves,
    };
    for parameter in old.values.iter().take(old.parameters) {
        emitter.add_value(parameter.clone());
    }
    draft::draft(&mut emitter, graph, root).ok_or(Flaw::EscapingLabel)?;
    emitter.place_moves();
    let cfg = Cfg::new(&emitter.body);
    emitter.share_far_phis(&cfg);
    let possible = emitter.lower_selector(&cfg);
    emitter.connect_reads(&cfg, &possible);
    if let Some(variable) = emitter.lost_definition(&cfg) {
        return Err(Flaw::LostDefinition(emitter.leaves.value(variable).name));
    }
    emitter.simplify(&cfg);
    let mut learnt = None;
    emitter.drop_dead(&cfg, |emitter, uses| {
        learnt = (!emitter.delicate_phis.is_empty()).then(|| emitter.learn(&cfg));
        emitter.dissolve(&cfg, uses);
    });
    if let Some(lessons) = learnt.filter(|lessons| *lessons != emitter.lessons) {
        return Ok(Err(lessons));
    }

    let cfg = Cfg::new(&emitter.body);
    emitter.simplify(&cfg);
    emitter.merge_phis(&cfg);
    let cfg = if emitter.sink_into_headers(&cfg) { Cfg::new(&emitter.body) } else { cfg };
    let cfg = if emitter.settle_clashes(&cfg) { Cfg::new(&emitter.body) } else { cfg };
    emitter.simplify(&cfg);
    let has_selector = !possible.is_empty();
    if has_selector {
        emitter.preset_phis(&cfg);
    }
    emitter.drop_dead(&cfg, |emitter, uses| {
        emitter.fold_negations(&cfg, uses);
        if has_selector {
            emitter.sink_into_joins(&cfg, uses);
        }
    });
    emitter.fuse(&cfg);
    emitter.part_latches();
    Ok(Ok(emitter.compact()))
}

impl Emitter<'_, '_, '_> {
    fn add_block(&mut self) -> BlockId {
        self.roles.push(Role {
            name: None,
            solid: false,
            is_landmark: false,
            has_code: false,
            flat: false,
            flow: Flow::Plain,
            narrows: None,
            knot: None,
            header: None,
            position: self.roles.len() as u32,
            extent: 0,
        });
        self.body.blocks.push(Block::added())
    }

    fn add_value(&mut self, value: Value) -> ValueId {
        self.aliases.push(None);
        self.body.values.push(value)
    }

    fn placeholder(&mut self) -> ValueId {
        self.add_value(Value::phi(TypeId::UNKNOWN, Name::Number(0)))
    }

    fn resolve(&mut self, operand: Operand) -> Operand {
        let next = |aliases: &IndexVec<ValueId, Option<Operand>>, operand: Operand| aliases[operand.value()?];
        let mut end = operand;
        while let Some(further) = next(&self.aliases, end) {
            end = further;
        }
        let mut step = operand;
        while let (Operand::Value(value), Some(further)) = (step, next(&self.aliases, step)) {
            (self.aliases[value], step) = (Some(end), further);
        }
        end
    }
}
