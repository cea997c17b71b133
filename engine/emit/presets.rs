//! Saves the phis that only exist because a variable has no value for the lanes that skip an arm.
//!
//! Any value may stand for poison. So if the lanes that enter the second of two selections are to get a value that is
//! known before the first, the first selection's phi can give it to them, and the second needs no phi:
//!
//! ```text
//! %a = phi [ poison, %skip ], [ %t, %then ]        %a = phi [ 0, %skip ], [ %t, %then ]
//! %b = phi [ %a, %flow ], [ 0, %else ]
//! ```
//!
//! To see which entries of `%a` those lanes come by, its phis are followed back together with the phis of the flag
//! that sends them into the arm. And a value that only such a phi reads can be computed after the join, for all lanes.

use index_vec::IndexVec;

use super::dead::Uses;
use super::sketch::Sketch;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{BlockId, Class, Exit, Opcode, Operand, Predicate, TypeId, Value, ValueId};

/// How many phi entries one search visits.
const STEPS: u32 = 200;

/// The lanes for which `subject` is, or is not, a constant.
#[derive(Clone, Copy)]
struct Lanes {
    subject: Operand,
    constant: Operand,
    is_equal: bool,
}

struct Search<'s> {
    cfg: &'s Cfg,
    homes: &'s IndexVec<ValueId, BlockId>,
    wanted: Operand,
    /// The entries that are poison and have to become `wanted`: a block, its edge, and a position.
    blanks: Vec<(BlockId, u32, usize)>,
    steps: u32,
}

/// The lanes that take one edge of a branch.
fn lanes_on(sketch: &mut Sketch<'_, '_, '_>, block: BlockId, edge: u32) -> Option<Lanes> {
    let Exit::Branch(condition) = sketch.body.blocks[block].terminator.exit else { return None };
    let flag = Lanes { subject: sketch.resolve(condition), constant: Operand::TRUE, is_equal: edge == 0 };
    let Some(value) = flag.subject.value().map(|id| sketch.body.values[id].clone()) else { return Some(flag) };
    let shape = &sketch.leaves.pool.shapes[value.shape];
    let (subject, constant, when_equal) = match (shape.opcode, shape.predicate, &value.operands[..]) {
        (Opcode::Xor, _, &[subject, Operand::TRUE]) => (subject, Operand::TRUE, false),
        (Opcode::ICmp, Predicate::EQ | Predicate::NE, &[subject, constant]) => {
            (subject, constant, shape.predicate == Predicate::EQ)
        }
        _ => return Some(flag),
    };
    let lanes = Lanes {
        subject: sketch.resolve(subject),
        constant: sketch.resolve(constant),
        is_equal: flag.is_equal == when_equal,
    };
    Some(if is_number(sketch, lanes.constant) { lanes } else { flag })
}

/// Two of these are equal only if they are one constant.
fn is_number(sketch: &Sketch<'_, '_, '_>, operand: Operand) -> bool {
    sketch.leaves.pool.integer(operand, 64).is_some()
}

/// The block of a phi, and its position there.
fn place_of(sketch: &Sketch<'_, '_, '_>, search: &Search<'_>, operand: Operand) -> Option<(BlockId, usize)> {
    let id = operand.value().filter(|&id| id >= sketch.body.parameters)?;
    let block = *search.homes.get(id)?;
    Some((block, sketch.body.blocks[block].phis.iter().position(|&phi| phi == id)?))
}

/// Whether a branch has kept all of the lanes away from an edge into `join`.
fn is_shunned(
    sketch: &mut Sketch<'_, '_, '_>,
    cfg: &Cfg,
    join: BlockId,
    (source, index): (BlockId, u32),
    lanes: Lanes,
) -> bool {
    let Some(head) = cfg.idom(join) else { return false };
    let leads_there = |&edge: &u32| {
        let arm = sketch.body.blocks[head].terminator.edges.get(edge as usize).map(|edge| edge.to);
        (source, index) == (head, edge)
            || arm.is_some_and(|arm| cfg.sources(arm).len() == 1 && cfg.dominates(arm, source))
    };
    let Some(others) = (0..2).find(leads_there).and_then(|edge| lanes_on(sketch, head, edge)) else { return false };
    let are_apart = match lanes.constant == others.constant {
        true => lanes.is_equal != others.is_equal,
        false => lanes.is_equal && others.is_equal,
    };
    lanes.subject == others.subject && are_apart
}

/// Whether `value` is what the search wants for all of the lanes, once its blanks are filled.
fn gives(sketch: &mut Sketch<'_, '_, '_>, search: &mut Search<'_>, value: Operand, lanes: Lanes) -> bool {
    let are_none = lanes.subject == Operand::POISON
        || is_number(sketch, lanes.subject) && (lanes.subject == lanes.constant) != lanes.is_equal;
    if value == search.wanted || are_none {
        return true;
    }
    let (own, theirs, cfg) = (place_of(sketch, search, value), place_of(sketch, search, lanes.subject), search.cfg);
    let Some(block) = own.into_iter().chain(theirs).map(|place| place.0).max_by_key(|&block| cfg.rank[block]) else {
        return false;
    };
    let [own, theirs] = [own, theirs].map(|place| place.filter(|place| place.0 == block).map(|place| place.1));
    let is_known_before = search.wanted.value().is_none_or(|id| sketch.is_available(cfg, search.homes, id, block));
    is_known_before
        && cfg.sources(block).iter().all(|&(source, index)| {
            if search.steps == 0 || cfg.rank[source] >= cfg.rank[block] {
                return false;
            }
            search.steps -= 1;
            let mut entry = |position: usize| {
                sketch.resolve(sketch.body.blocks[source].terminator.edges[index as usize].arguments[position])
            };
            let (value, subject) = (own.map_or(value, &mut entry), theirs.map_or(lanes.subject, &mut entry));
            let lanes = Lanes { subject, ..lanes };
            if is_shunned(sketch, cfg, block, (source, index), lanes) {
                return true;
            }
            match own.filter(|_| value == Operand::POISON) {
                Some(position) => search.blanks.push((source, index, position)),
                None => return gives(sketch, search, value, lanes),
            }
            true
        })
}

pub fn preset_phis(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) {
    let homes = sketch.body.homes();
    for &join in &cfg.order {
        let &[one, two] = cfg.sources(join) else { continue };
        let (skip, arm) = if cfg.idom(join) == Some(one.0) { (one, two) } else { (two, one) };
        if cfg.idom(join) != Some(skip.0) || cfg.rank[arm.0] >= cfg.rank[join] || arm.0 == skip.0 || skip.1 > 1 {
            continue;
        }
        let Some(lanes) = lanes_on(sketch, skip.0, 1 - skip.1) else { continue };
        for position in 0..sketch.body.blocks[join].phis.len() {
            let phi = sketch.body.blocks[join].phis[position];
            let [earlier, wanted] = [skip, arm].map(|(source, index)| {
                sketch.resolve(sketch.body.blocks[source].terminator.edges[index as usize].arguments[position])
            });
            let mut search = Search { cfg, homes: &homes, wanted, blanks: Vec::new(), steps: STEPS };
            let is_scalar = earlier.value().into_iter().chain([phi]).any(|value| sketch.body.values[value].is_scalar);
            let is_open = sketch.aliases[phi].is_none() && !is_scalar && place_of(sketch, &search, earlier).is_some();
            if is_open && wanted != Operand::POISON && gives(sketch, &mut search, earlier, lanes) {
                // A constant takes one move in either place, and the earlier one holds a register all through the first arm.
                let is_move = wanted.value().is_none() && sketch.body.values[phi].ty != TypeId::I1;
                if is_move && sketch.leaves.pool.has_lane_masks && !search.blanks.is_empty() {
                    continue;
                }
                for (source, index, position) in search.blanks {
                    sketch.body.blocks[source].terminator.edges[index as usize].arguments[position] = wanted;
                }
                sketch.aliases[phi] = Some(earlier);
                read_in_place(sketch, cfg, (skip.0, 1 - skip.1), join, wanted, earlier);
            }
        }
    }
}

/// In the arm from `edge` to `join`, the phi `preset` has the value `wanted`. If that is a vector, the arm reads the
/// phi instead, so that both can be in the same registers. A marked branch has to keep what makes it uniform.
fn read_in_place(
    sketch: &mut Sketch<'_, '_, '_>,
    cfg: &Cfg,
    edge: (BlockId, u32),
    join: BlockId,
    wanted: Operand,
    preset: Operand,
) {
    let is_wide =
        |value: &Value| !value.is_scalar && matches!(sketch.leaves.pool.types[value.ty].class, Class::Vector { .. });
    let first = sketch.body.blocks[edge.0].terminator.edges[edge.1 as usize].to;
    if !wanted.value().is_some_and(|id| is_wide(&sketch.body.values[id])) || cfg.sources(first).len() > 1 {
        return;
    }
    let between = cfg.order.iter().copied().take(cfg.rank[join] as usize).skip(cfg.rank[first] as usize);
    let arm: Vec<BlockId> = between.filter(|&block| cfg.dominates(first, block)).collect();
    if arm.iter().any(|&block| sketch.body.blocks[block].terminator.marked) {
        return;
    }
    for id in arm.iter().flat_map(|&block| sketch.body.blocks[block].code.clone()).collect::<Vec<_>>() {
        for index in 0..sketch.body.values[id].operands.len() {
            if sketch.resolve(sketch.body.values[id].operands[index]) == wanted {
                sketch.body.values[id].operands[index] = preset;
            }
        }
    }
}

/// Moves a cheap instruction into the join whose phi is its only use and has no other value. It may only read one
/// variable, so that no more registers are live.
pub fn sink_into_joins(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, uses: &mut Uses) {
    let mut homes = sketch.body.homes();
    for &join in &cfg.order {
        let &[one, two] = cfg.sources(join) else { continue };
        let is_forward = cfg.rank[one.0].max(cfg.rank[two.0]) < cfg.rank[join];
        for position in (0..if is_forward { sketch.body.blocks[join].phis.len() } else { 0 }).rev() {
            let entries = [one, two].map(|(source, index)| {
                sketch.resolve(sketch.body.blocks[source].terminator.edges[index as usize].arguments[position])
            });
            let ([Operand::Value(id), Operand::POISON] | [Operand::POISON, Operand::Value(id)]) = entries else {
                continue;
            };
            let (value, pool) = (&sketch.body.values[id], &*sketch.leaves.pool);
            let shape = &pool.shapes[value.shape];
            let read: Vec<ValueId> = value.operands.iter().filter_map(|operand| operand.value()).collect();
            let is_cheap = shape.opcode.is_integer_binary()
                || shape.opcode.is_integer_cast()
                || shape.opcode == Opcode::ElementPointer;
            if uses[id] != 1
                || !is_cheap
                || !shape.effects.is_empty()
                || read.len() > 1
                || !read.iter().all(|&operand| sketch.is_available(cfg, &homes, operand, join))
            {
                continue;
            }
            let phi = sketch.body.blocks[join].phis.remove(position);
            for (source, index) in [one, two] {
                sketch.body.blocks[source].terminator.edges[index as usize].arguments.remove(position);
            }
            lift_out(sketch, homes[id], id);
            let at = first_free_position(sketch, join);
            sketch.body.blocks[join].code.insert(at, id);
            sketch.roles[join].has_code = true;
            homes[id] = join;
            uses[id] = std::mem::take(&mut uses[phi]);
            sketch.aliases[phi] = Some(Operand::Value(id));
        }
    }
}

/// Takes an instruction out of its block, to run for lanes that skipped it. The debug records there lose its value.
fn lift_out(sketch: &mut Sketch<'_, '_, '_>, block: BlockId, id: ValueId) {
    sketch.speculate(id);
    let body = &mut sketch.body;
    body.blocks[block].code.retain(|&other| other != id);
    for &user in &body.blocks[block].code {
        let reads = body.values[user].operands.iter_mut().filter(|operand| **operand == Operand::Value(id));
        reads.for_each(|operand| *operand = Operand::POISON);
    }
}

/// A landing pad stays first in its block.
fn first_free_position(sketch: &Sketch<'_, '_, '_>, block: BlockId) -> usize {
    let opcode = |&first: &ValueId| sketch.leaves.pool.shapes[sketch.body.values[first].shape].opcode;
    usize::from(matches!(
        sketch.body.blocks[block].code.first().map(opcode),
        Some(Opcode::LandingPad | Opcode::FuncletPad)
    ))
}
