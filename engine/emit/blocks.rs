//! Removes the blocks that only existed to hold moves, and puts the rest in order.

use hashbrown::HashMap;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::dead::Uses;
use super::sketch::Sketch;
use super::ssa::Variables;
use crate::frontend::cfg::{Cfg, PerBlock, per_block};
use crate::frontend::ir::{
    Block, BlockId, Body, Edge, Effects, Exit, Name, Opcode, Operand, Predicate, SiteId, Terminator, TypeId, Value,
    ValueId,
};

fn retire(sketch: &mut Sketch<'_, '_, '_>, block: BlockId) -> Block {
    std::mem::replace(&mut sketch.body.blocks[block], Block::added())
}

fn is_scaffolding(sketch: &Sketch<'_, '_, '_>, block: BlockId) -> bool {
    let role = sketch.roles[block];
    role.name.is_none() && !role.solid && !role.has_code && sketch.body.blocks[block].terminator.exit == Exit::Jump
}

/// Sends the edges into each block that has no name and no code straight on to its successor.
pub fn dissolve(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, uses: &mut Uses) {
    for block in sketch.body.blocks.indices().filter(|&block| !cfg.is_reachable(block)) {
        retire(sketch, block);
    }
    // Later blocks go first, so that an edge which has been sent on never has to be sent on again.
    for &id in cfg.order.iter().rev() {
        if !is_scaffolding(sketch, id) {
            continue;
        }
        let block = &sketch.body.blocks[id];
        let onward = &block.terminator.edges[0];
        let passed_on = |&phi: &ValueId| {
            onward.arguments.iter().filter(|&&argument| argument == Operand::Value(phi)).count() == uses[phi] as usize
        };
        if !block.phis.iter().all(passed_on) {
            continue;
        }
        let Block { phis, terminator, .. } = retire(sketch, id);
        let onward = &terminator.edges[0];
        let positions: SmallVec<[Option<usize>; 8]> = onward
            .arguments
            .iter()
            .map(|&argument| phis.iter().position(|&phi| Operand::Value(phi) == argument))
            .collect();
        onward.arguments.iter().filter_map(|argument| argument.value()).for_each(|value| uses[value] -= 1);
        for &(source, index) in cfg.sources(id) {
            let edge = &mut sketch.body.blocks[source].terminator.edges[index as usize];
            let old = std::mem::take(&mut edge.arguments);
            edge.arguments = positions
                .iter()
                .zip(&onward.arguments)
                .map(|(position, &same)| position.map_or(same, |position| old[position]))
                .collect();
            edge.arguments.iter().filter_map(|argument| argument.value()).for_each(|value| uses[value] += 1);
            old.iter().filter_map(|argument| argument.value()).for_each(|value| uses[value] -= 1);
            edge.to = onward.to;
        }
    }
}

/// Moves the phis before a loop into its header, where each keeps its value on the way round. They would
/// otherwise keep a preheader that no rule asked for. Says whether any moved.
pub fn sink_into_headers(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &id in cfg.order.iter().filter(|&&id| cfg.sources(id).len() > 1) {
        let is_headed = |&header: &BlockId| {
            cfg.latches(header).next().is_some() && cfg.entries(header).all(|source| source.0 == id)
        };
        let Some(header) =
            sketch.body.blocks[id].successors().next().filter(|_| is_scaffolding(sketch, id)).filter(is_headed)
        else {
            continue;
        };
        let Block { phis, mut terminator, .. } = retire(sketch, id);
        let onward = &mut terminator.edges[0].arguments;
        onward.iter_mut().for_each(|argument| *argument = sketch.resolve(*argument));
        let positions: Vec<Option<usize>> =
            onward.iter().map(|&argument| phis.iter().position(|&phi| Operand::Value(phi) == argument)).collect();
        for &(source, index) in cfg.sources(id) {
            let edge = &mut sketch.body.blocks[source].terminator.edges[index as usize];
            let passed = positions
                .iter()
                .zip(&*onward)
                .map(|(position, &same)| position.map_or(same, |position| edge.arguments[position]));
            (edge.to, edge.arguments) = (header, passed.chain(edge.arguments.iter().copied()).collect());
        }
        for (latch, index) in cfg.latches(header) {
            let edge = &mut sketch.body.blocks[latch].terminator.edges[index as usize];
            edge.arguments.extend(phis.iter().copied().map(Operand::Value));
        }
        sketch.body.blocks[header].phis.extend(phis);
        changed = true;
    }
    changed
}

/// Appends a select that does the work of `phi` and of the branch of `block`.
fn select_for(sketch: &mut Sketch<'_, '_, '_>, block: BlockId, phi: ValueId, operands: [Operand; 3]) -> Operand {
    if operands[1..] == [Operand::FALSE, Operand::TRUE] {
        return sketch.compute(block, Opcode::Xor, Predicate::EQ, TypeId::I1, &[operands[0], Operand::TRUE]);
    }
    let Terminator { site, edges, .. } = &sketch.body.blocks[block].terminator;
    let weights = edges[0].weight.zip(edges[1].weight).map(Into::into);
    let select = sketch.leaves.pool.select(&sketch.body.values[phi], *site, weights, operands);
    sketch.append(block, select)
}

/// Two edges between one pair of blocks cannot carry different values. Says whether any edge changed.
pub fn settle_clashes(sketch: &mut Sketch<'_, '_, '_>, variables: &Variables, cfg: &Cfg) -> bool {
    let (mut changed, mut first_edge) = (false, per_block(&sketch.body, None));
    let bypassed: HashMap<(BlockId, usize), BlockId> = variables
        .moving
        .iter()
        .filter_map(|&(block, index, moves)| Some(((block, index), sketch.leaves.moves[moves].via?)))
        .collect();
    for &id in &cfg.order {
        let count = sketch.body.blocks[id].terminator.edges.len();
        for index in (0..if count > 1 { count } else { 0 }).rev() {
            let to = sketch.body.blocks[id].terminator.edges[index].to;
            let Some((_, other)) = first_edge[to].filter(|&(block, _)| block == id) else {
                first_edge[to] = Some((id, index));
                continue;
            };
            let arguments = |sketch: &mut Sketch<'_, '_, '_>, index: usize| -> Vec<Operand> {
                sketch.body.blocks[id].terminator.edges[index]
                    .arguments
                    .clone()
                    .into_iter()
                    .map(|argument| sketch.resolve(argument))
                    .collect()
            };
            let (own, theirs) = (arguments(sketch, index), arguments(sketch, other));
            let phis = sketch.body.blocks[to].phis.clone();
            if let (Exit::Branch(test), true) = (sketch.body.blocks[id].terminator.exit, sketch.roles[id].flat) {
                let pick =
                    |(phi, (yes, no)): (ValueId, (Operand, Operand))| select_for(sketch, id, phi, [test, yes, no]);
                let edge = Edge {
                    arguments: phis.into_iter().zip(own.into_iter().zip(theirs)).map(pick).collect(),
                    ..Edge::to(to)
                };
                sketch.body.blocks[id].terminator =
                    Terminator { edges: [edge].into_iter().collect(), ..Terminator::new(Exit::Jump, SiteId::NONE) };
                changed = true;
            } else if phis
                .iter()
                .zip(own.iter().zip(&theirs))
                .any(|(&phi, (one, two))| sketch.aliases[phi].is_none() && one != two)
            {
                let middle = sketch.split((id, index));
                sketch.roles[middle].solid = true;
                bypassed.get(&(id, index)).into_iter().for_each(|&name| sketch.name_block(middle, name));
                changed = true;
            }
        }
    }
    changed
}

/// What a branch says of a loop holds for every loop that it closes. So where two differ in that, the outer one
/// gets a latch of its own.
pub fn part_latches(sketch: &mut Sketch<'_, '_, '_>) {
    if sketch.leaves.pool.sites.iter().all(|site| site.loop_node.is_none()) {
        return;
    }
    let cfg = Cfg::new(&sketch.body);
    for &id in &cfg.order {
        let edges = sketch.body.blocks[id].terminator.edges.iter().map(|edge| edge.to).enumerate();
        let back: SmallVec<[(usize, BlockId); 2]> = edges.filter(|edge| cfg.dominates(edge.1, id)).collect();
        let Some(inner) = back.iter().map(|edge| edge.1).max_by_key(|&header| cfg.rank[header]) else { continue };
        for (index, outer) in back.into_iter().filter(|edge| edge.1 != inner) {
            let node =
                |header: BlockId| sketch.leaves.pool.sites[sketch.body.blocks[header].heads?.latch].loop_node.as_ref();
            if node(outer) != node(inner) {
                sketch.split((id, index));
            }
        }
    }
}

/// Joins a block to its only predecessor, if one of the two was added and has no reason to stand alone.
pub fn fuse(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) {
    for &id in &cfg.order {
        while let Terminator { exit: Exit::Jump, edges, .. } = &sketch.body.blocks[id].terminator {
            let (to, own) = (edges[0].to, sketch.roles[id]);
            if cfg.sources(to).len() > 1
                || sketch.roles[to].is_landmark
                || sketch.roles[to].name.is_some() && (own.name.is_some() || own.has_code)
            {
                break;
            }
            // A branch in a block that uses a token would become a way out of that token's region.
            let uses_token =
                |&value: &ValueId| sketch.body.effects(sketch.leaves.pool, value).contains(Effects::CONTROLLED);
            if sketch.roles[to].solid
                && sketch.body.blocks[to].terminator.is_conditional()
                && sketch.body.blocks[id].code.iter().any(uses_token)
            {
                break;
            }
            // The header of a loop that has lost its back edges still has to start with its heart.
            let holds = |block: BlockId, effects: Effects| {
                let mut code = sketch.body.blocks[block].code.iter();
                code.any(|&value| sketch.body.effects(sketch.leaves.pool, value).intersects(effects))
            };
            let is_dead_end =
                sketch.body.blocks[to].code.is_empty() && sketch.body.blocks[to].terminator.exit == Exit::Unreachable;
            if holds(to, Effects::HEART) && holds(id, Effects::CONVERGENT) || holds(id, Effects::LAST) && !is_dead_end {
                break;
            }
            let (mut next, block) = (retire(sketch, to), &mut sketch.body.blocks[id]);
            next.phis
                .iter()
                .zip(&block.terminator.edges[0].arguments)
                .for_each(|(&phi, &argument)| sketch.aliases[phi] = Some(argument));
            if next.terminator.site == SiteId::NONE && !next.terminator.is_conditional() {
                next.terminator.site = block.terminator.site;
            }
            block.code.append(&mut next.code);
            block.terminator = next.terminator;
            sketch.roles[id].has_code |= sketch.roles[to].has_code;
            sketch.roles[to].name.into_iter().for_each(|name| sketch.name_block(id, name));
        }
    }
}

/// The old order if no block is new and each still comes after its dominators; else the order of the term.
fn order(sketch: &Sketch<'_, '_, '_>, cfg: &Cfg) -> Vec<BlockId> {
    let mut order = cfg.order.clone();
    let position: Option<PerBlock<BlockId>> = sketch
        .roles
        .iter_enumerated()
        .map(|(id, role)| if cfg.is_reachable(id) { role.name } else { Some(id) })
        .collect();
    let key = |block: BlockId| {
        position.as_ref().map_or((cfg.rank[block] as usize, block), |position| (position[block].index(), block))
    };
    order.sort_by_key(|&block| key(block));
    if order.iter().all(|&block| cfg.idom(block).is_none_or(|parent| key(parent) < key(block))) {
        order
    } else {
        cfg.order.clone()
    }
}

/// Numbers the blocks and values that are left.
pub fn compact(mut sketch: Sketch<'_, '_, '_>) -> Body {
    let cfg = Cfg::new(&sketch.body);
    if sketch.roles[BlockId::ENTRY].name.is_none()
        && cfg.order.iter().all(|&block| sketch.roles[block].name != Some(BlockId::ENTRY))
    {
        sketch.name_block(BlockId::ENTRY, BlockId::ENTRY);
    }
    let order = order(&sketch, &cfg);
    sketch.resolve_all(&order);
    let mut body = sketch.body;
    body.reorder(&order);
    let mut renamed = IndexVec::<ValueId, Operand>::from_vec(vec![Operand::POISON; body.values.len()]);
    let mut values = IndexVec::with_capacity(sketch.leaves.analysis.body.values.len());
    let mut keep = |id: &mut ValueId| {
        let new = values.push(std::mem::replace(&mut body.values[*id], Value::phi(TypeId::VOID, Name::Number(0))));
        (renamed[*id], *id) = (Operand::Value(new), new);
    };
    (0..body.parameters).for_each(|parameter| keep(&mut ValueId::new(parameter)));
    for block in &mut body.blocks {
        block.phis.iter_mut().chain(&mut block.code).for_each(&mut keep);
        if let Exit::Pinned(value) = &mut block.terminator.exit {
            keep(value);
        }
    }
    // Only a debug record can still name a value that is gone.
    let rename = |operand: &mut Operand| *operand = operand.value().map_or(*operand, |value| renamed[value]);
    values.iter_mut().flat_map(|value: &mut Value| &mut value.operands).for_each(rename);
    for terminator in body.blocks.iter_mut().map(|block| &mut block.terminator) {
        terminator.operand_mut().into_iter().for_each(rename);
        terminator.edges.iter_mut().flat_map(|edge| &mut edge.arguments).for_each(rename);
    }
    Body { values, ..body }
}
