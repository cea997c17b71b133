//! Rebuilds SSA form: every read of a variable is connected to the definitions that reach it.
//!
//! A lane that has departed for a label only needs what is live where it arrives. Every other variable is poison
//! from there on, or values would seem to be live along paths that no lane takes, round whole loops.

use hashbrown::HashMap;

use super::Variable;
use super::selector::Possible;
use super::sketch::{Role, Sketch};
use super::transport::FAR;
use crate::engine::leaves::{Flow, Label, MovesId};
use crate::frontend::cfg::{Cfg, PerBlock, live_uses, per_block};
use crate::frontend::ir::{BlockId, Exit, Opcode, Operand, ShapeId, Value, ValueId};

pub struct Definition {
    pub variable: Variable,
    pub block: BlockId,
    /// By a phi, rather than by the end of the block.
    pub on_entry: bool,
    pub value: Operand,
}

/// A use of the value that a variable has on entry to a block.
pub struct Read {
    pub variable: Variable,
    pub block: BlockId,
    pub placeholder: ValueId,
    pub is_debug: bool,
}

/// Where each variable is defined and read.
pub struct Variables {
    pub definitions: Vec<Definition>,
    pub reads: Vec<Read>,
    /// The edges that carry moves.
    pub moving: Vec<(BlockId, usize, MovesId)>,
    /// Variables from here on stand for the selector, which no departure drops.
    pub first_private: Variable,
    /// The reads of variables that nothing defines any more.
    orphans: Vec<(ValueId, Variable)>,
    /// The phis that may turn out to be impossible, each with its variable.
    pub delicate_phis: HashMap<ValueId, Variable>,
}

/// What is known of one block, for the variable that each field is stamped with.
#[derive(Clone, Copy, Default)]
struct State {
    on_entry: Option<(Variable, Operand)>,
    on_exit: Option<(Variable, Operand)>,
    /// Some lane that passes its end will read the variable.
    needed: Option<Variable>,
    live: Option<Variable>,
}

fn stamped(slot: Option<(Variable, Operand)>, variable: Variable) -> Option<Operand> {
    slot.filter(|slot| slot.0 == variable).map(|slot| slot.1)
}

struct Connector<'c> {
    cfg: &'c Cfg,
    states: PerBlock<State>,
    /// For each label at which lanes arrive, the blocks from which they depart.
    departures: HashMap<Label, Vec<BlockId>>,
    possible: &'c PerBlock<Possible>,
    /// For each label, the last variable that was found to be live where its lanes arrive.
    wanted: HashMap<Label, Variable>,
    /// The positions of the blocks that need the current variable, in order.
    needing: Vec<u32>,
    work: Vec<BlockId>,
}

impl Variables {
    pub fn new(count: usize) -> Self {
        Variables {
            definitions: Vec::with_capacity(count),
            reads: Vec::with_capacity(count),
            moving: Vec::new(),
            first_private: Variable::new(count),
            orphans: Vec::new(),
            delicate_phis: HashMap::new(),
        }
    }

    fn add_phi(&mut self, sketch: &mut Sketch<'_, '_, '_>, variable: Variable, block: BlockId) -> ValueId {
        let old = sketch.leaves.value(variable);
        let shape = if sketch.leaves.shape(variable).opcode == Opcode::Phi { old.shape } else { ShapeId::NONE };
        // Fast-math flags on a phi promise something about the values that it had, not about any others.
        let keeps_flags = sketch.leaves.pool.shapes[shape].flags.is_empty()
            || sketch.phi_name(variable, block) == old.name && sketch.roles[block].name.is_some();
        let phi = sketch.add_value(Value {
            shape: if keeps_flags { shape } else { ShapeId::NONE },
            is_scalar: old.is_scalar,
            ..Value::phi(old.ty, sketch.phi_name(variable, block))
        });
        let is_delicate = !sketch.leaves.pool.types[sketch.body.values[phi].ty].has_phi
            || sketch.leaves.shape(variable).opcode == Opcode::Alloca;
        self.delicate_phis.extend(is_delicate.then_some((phi, variable)));
        sketch.body.blocks[block].phis.push(phi);
        phi
    }

    /// Where all the edges into a block move the same variables, those are its phis. Other moves are assignments.
    pub fn place_moves(&mut self, sketch: &mut Sketch<'_, '_, '_>) {
        let mut entering = per_block(&sketch.body, 0);
        sketch.body.blocks.iter().flat_map(|block| block.successors()).for_each(|to| entering[to] += 1);
        let mut moving: Vec<_> = self
            .moving
            .iter()
            .map(|&(block, index, moves)| (sketch.body.blocks[block].terminator.edges[index].to, block, index, moves))
            .collect();
        moving.sort_unstable();
        for edges in moving.chunk_by(|one, two| one.0 == two.0) {
            let (target, variables) = (edges[0].0, |moves| sketch.leaves.moves.pairs(moves).iter().map(|pair| pair.0));
            let is_plain = |edge: &(_, BlockId, _, _)| {
                sketch.roles[edge.1].flow == Flow::Plain && variables(edge.3).eq(variables(edges[0].3))
            };
            if edges.len() == entering[target] && edges.iter().all(is_plain) {
                for position in 0..sketch.leaves.moves.pairs(edges[0].3).len() {
                    let variable = sketch.leaves.moves.pairs(edges[0].3)[position].0;
                    let value = Operand::Value(self.add_phi(sketch, variable, target));
                    self.definitions.push(Definition { variable, block: target, on_entry: true, value });
                }
                continue;
            }
            for &(_, source, index, moves) in
                edges.iter().filter(|edge| !sketch.leaves.moves.pairs(edge.3).is_empty()).collect::<Vec<_>>()
            {
                let block = if sketch.body.blocks[source].terminator.exit == Exit::Jump {
                    source
                } else {
                    sketch.split((source, index))
                };
                let arguments = std::mem::take(&mut sketch.body.blocks[block].terminator.edges[0].arguments);
                let assignments = sketch.leaves.moves.pairs(moves).iter().zip(arguments);
                self.definitions.extend(assignments.map(|(pair, value)| Definition {
                    variable: pair.0,
                    block,
                    on_entry: false,
                    value,
                }));
            }
        }
    }

    pub fn connect_reads(&mut self, sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, possible: &PerBlock<Possible>) {
        let (mut definitions, mut reads) = (std::mem::take(&mut self.definitions), std::mem::take(&mut self.reads));
        // Most variables have one definition, which dominates its reads.
        let mut sole: Vec<Option<&Definition>> = vec![None; sketch.leaves.variable_count()];
        let mut is_shared = vec![false; sole.len()];
        for definition in &definitions {
            is_shared[definition.variable.index()] |= sole[definition.variable.index()].replace(definition).is_some();
        }
        let mut is_wanted = vec![false; sole.len()];
        reads.retain(|read| {
            let reaches = |definition: &&Definition| {
                cfg.dominates(definition.block, read.block) && (definition.block != read.block || definition.on_entry)
            };
            let direct = sole[read.variable.index()].filter(|_| !is_shared[read.variable.index()]).filter(reaches);
            sketch.aliases[read.placeholder] = Some(direct.map_or(Operand::POISON, |definition| definition.value));
            // A dead phi may read what has been dropped as dead. A search for that would go back to the entry.
            if sole[read.variable.index()].is_none() && !read.is_debug && cfg.is_reachable(read.block) {
                self.orphans.push((read.placeholder, read.variable));
            }
            let is_open = direct.is_none() && sole[read.variable.index()].is_some();
            is_wanted[read.variable.index()] |= is_open;
            is_open && cfg.is_reachable(read.block)
        });
        let only: Vec<Option<(BlockId, Operand)>> = sole
            .iter()
            .zip(&is_shared)
            .map(|(sole, &is_shared)| sole.filter(|_| !is_shared).map(|own| (own.block, own.value)))
            .collect();
        definitions.retain(|definition| is_wanted[definition.variable.index()]);
        definitions.sort_by_key(|definition| definition.variable);
        reads.sort_by_key(|read| read.variable);

        let mut connector = Connector {
            cfg,
            states: per_block(&sketch.body, State::default()),
            departures: HashMap::new(),
            possible,
            wanted: HashMap::new(),
            needing: Vec::new(),
            work: Vec::new(),
        };
        for role in &sketch.roles {
            if let Flow::Arrive(label) = role.flow {
                connector.departures.entry(label).or_default();
            }
        }
        for (block, role) in sketch.roles.iter_enumerated() {
            if let Flow::Depart(label) = role.flow {
                connector.departures.entry(label).and_modify(|blocks| blocks.push(block));
            }
        }
        let mut definitions = definitions.iter().peekable();
        for reads in reads.chunk_by(|one, two| one.variable == two.variable) {
            let variable = reads[0].variable;
            while let Some(definition) = definitions.next_if(|definition| definition.variable <= variable) {
                let state = &mut connector.states[definition.block];
                *(if definition.on_entry { &mut state.on_entry } else { &mut state.on_exit }) =
                    Some((definition.variable, definition.value));
            }
            self.connect(sketch, &mut connector, variable, reads, only[variable.index()]);
        }
    }

    /// `only` is the variable's definition, if it has just one.
    fn connect(
        &mut self,
        sketch: &mut Sketch<'_, '_, '_>,
        connector: &mut Connector<'_>,
        variable: Variable,
        reads: &[Read],
        only: Option<(BlockId, Operand)>,
    ) {
        let may_drop = !connector.departures.is_empty() && variable < self.first_private;
        let earliest = if may_drop { mark_needed(sketch, connector, variable, reads) } else { 0 };
        let Connector { cfg, states, departures, possible, wanted, needing, work } = connector;
        // Otherwise each variable of a nest of loops would be followed through all the loops inside its own.
        let is_foreign = |header: BlockId| {
            let Role { position, extent, .. } = sketch.roles[header];
            let next_need = || needing.get(needing.partition_point(|&need| need < position));
            extent > FAR
                && cfg
                    .idom(header)
                    .and_then(|entry| possible.get(entry)?.as_ref())
                    .is_some_and(|labels| labels.is_empty())
                && next_need().is_none_or(|&need| need >= position + extent)
        };
        let is_unwanted = |label: &Label| wanted.get(label) != Some(&variable) && departures.contains_key(label);
        let mut live: Vec<BlockId> = Vec::new();
        work.extend(reads.iter().filter(|read| !read.is_debug).map(|read| read.block));
        while let Some(block) = work.pop() {
            if stamped(states[block].on_entry, variable).is_some()
                || states[block].live.replace(variable) == Some(variable)
            {
                continue;
            }
            live.push(block);
            for &(source, _) in cfg.sources(block) {
                let is_unneeded = may_drop && states[source].needed != Some(variable);
                let is_dropped = match (sketch.roles[source].flow, sketch.roles[source].narrows) {
                    (Flow::Depart(label), _) => is_unneeded && departures.contains_key(&label),
                    // The lanes that wanted it have just turned off.
                    (Flow::Plain, Some(_)) => {
                        is_unneeded && possible[source].as_ref().is_some_and(|labels| labels.iter().all(is_unwanted))
                    }
                    (flow, _) => flow == Flow::Nowhere,
                };
                let is_apart =
                    cfg.rank[source] < earliest || is_unneeded && sketch.roles[source].header.is_some_and(is_foreign);
                if is_dropped || is_apart {
                    states[source].on_exit = Some((variable, Operand::POISON));
                } else if let Some((_, value)) = only.filter(|only| cfg.dominates(only.0, source)) {
                    // Each phi on the way from there would have this value and poison.
                    states[source].on_exit = Some((variable, value));
                } else if stamped(states[source].on_exit, variable).is_none() {
                    work.push(source);
                }
            }
        }
        live.sort_unstable_by_key(|&block| cfg.rank[block]);
        let leaving = |states: &PerBlock<State>, block: BlockId| {
            stamped(states[block].on_exit, variable).or(stamped(states[block].on_entry, variable))
        };
        let mut phis = Vec::new();
        for &block in &live {
            let mut incoming = cfg.sources(block).iter().map(|source| leaving(states, source.0));
            let value = match incoming.next() {
                None => Operand::POISON,
                Some(Some(first)) if incoming.all(|other| other == Some(first)) => first,
                Some(_) => {
                    phis.push(block);
                    Operand::Value(self.add_phi(sketch, variable, block))
                }
            };
            states[block].on_entry = Some((variable, value));
        }
        for &(source, index) in phis.iter().flat_map(|&block| cfg.all_sources(block)) {
            sketch.body.blocks[source].terminator.edges[index as usize]
                .arguments
                .push(leaving(states, source).unwrap_or(Operand::POISON));
        }
        for read in reads {
            let value = stamped(states[read.block].on_entry, variable).unwrap_or(Operand::POISON);
            sketch.aliases[read.placeholder] = Some(value);
        }
    }

    /// A variable that live code reads, although its definition is gone.
    pub fn lost_definition(&mut self, sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) -> Option<Variable> {
        let orphans = Some(std::mem::take(&mut self.orphans)).filter(|orphans| !orphans.is_empty())?;
        // For a moment each of these reads is a value of its own, so that its uses can be counted.
        orphans.iter().for_each(|&(read, _)| sketch.aliases[read] = None);
        sketch.resolve_all(&cfg.order);
        let uses = live_uses(&sketch.body, sketch.leaves.pool, cfg, false);
        orphans.iter().for_each(|&(read, _)| sketch.aliases[read] = Some(Operand::POISON));
        let is_phi = |variable: ValueId| sketch.leaves.shape(variable).opcode == Opcode::Phi;
        let is_lost = |&&(read, variable): &&(ValueId, ValueId)| {
            uses[read] > 0
                && !(is_phi(variable) && sketch.leaves.analysis.uses.get(variable).is_none_or(|&uses| uses == 0))
        };
        orphans.iter().find(is_lost).map(|orphan| orphan.1)
    }
}

/// Follows the lanes back from the reads. Gives the rank before which none of them carries the variable.
fn mark_needed(sketch: &Sketch<'_, '_, '_>, connector: &mut Connector<'_>, variable: Variable, reads: &[Read]) -> u32 {
    let Connector { cfg, states, departures, wanted, needing, work, .. } = connector;
    let mut earliest = u32::MAX;
    needing.clear();
    work.extend(reads.iter().filter(|read| !read.is_debug).map(|read| read.block));
    while let Some(block) = work.pop() {
        if stamped(states[block].on_entry, variable).is_some() {
            continue;
        }
        let mut pass = |source: BlockId| {
            let goes_round = sketch.roles[block].knot.filter(|_| cfg.rank[source] > cfg.rank[block]);
            earliest = earliest.min(cfg.rank[goes_round.unwrap_or(source)]);
            needing.push(sketch.roles[source].position);
            if states[source].needed.replace(variable) != Some(variable)
                && stamped(states[source].on_exit, variable).is_none()
            {
                work.push(source);
            }
        };
        match sketch.roles[block].flow {
            Flow::Arrive(label) if !departures[&label].is_empty() => {
                wanted.insert(label, variable);
                departures[&label].iter().copied().for_each(pass);
            }
            _ => cfg.sources(block).iter().for_each(|source| pass(source.0)),
        }
    }
    needing.sort_unstable();
    earliest
}
