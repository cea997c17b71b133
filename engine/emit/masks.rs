//! Keeps a comparison in a loop from being repeated after it, where a comparison gives a lane mask.
//!
//! The mask has zeros for the lanes that are off. LLVM's MachineCSE takes the two comparisons for one and keeps the first, so
//! the lanes that left the loop early would read zero. A use of the first one's `i1` is safe, since the back end then collects
//! each lane's bit as it leaves:
//!
//! ```text
//! loop:  %a = icmp eq i32 %x, 0              loop:  %a = icmp eq i32 %x, 0
//!        …                           =>             …
//! exit:  %b = icmp ne i32 %x, 0              exit:  %b = xor i1 %a, true
//! ```
//!
//! If the loop does not change the operands, the first comparison moves before it instead. Two comparisons count as one if
//! instruction selection can make them so: up to negation, the order of operands, and the form of a constant bound.

use hashbrown::HashMap;
use index_vec::IndexVec;

use super::sketch::Sketch;
use crate::frontend::cfg::{Cfg, Nesting, Tokens};
use crate::frontend::deeper;
use crate::frontend::ir::integer::Range;
use crate::frontend::ir::{BlockId, Effects, Opcode, Operand, Operands, Predicate, TypeId, Value, ValueId};

/// What an instruction computes, with each operand as the first value that is known to equal it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Operation(Opcode, Predicate, TypeId, Operands),
    /// An integer lies in a range, by its start and its extent.
    Within(Operand, u64, u64),
}

/// An instruction, and whether it gives the opposite of its key.
type Twin = (ValueId, bool);

fn key_of(sketch: &Sketch<'_, '_, '_>, id: ValueId, leaders: &IndexVec<ValueId, ValueId>) -> (Key, bool) {
    let (pool, value) = (&*sketch.leaves.pool, &sketch.body.values[id]);
    let (shape, leader) =
        (&pool.shapes[value.shape], |own: &Operand| own.value().map_or(*own, |id| Operand::Value(leaders[id])));
    let (opcode, mut predicate, mut operands): (_, _, Operands) =
        (shape.opcode, shape.predicate, value.operands.iter().map(leader).collect());
    let is_comparison = matches!(opcode, Opcode::ICmp | Opcode::FCmp);
    let commutes = matches!(opcode, Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor);
    // Constants sort last.
    if (is_comparison || commutes) && operands[0] > operands[1] {
        operands.swap(0, 1);
        predicate = predicate.swapped();
    }
    if !is_comparison {
        return (Key::Operation(opcode, predicate, value.ty, operands), false);
    }
    let bits = pool.bits(shape.holes[0].ty).filter(|_| opcode == Opcode::ICmp);
    let range = bits.and_then(|bits| Range::satisfying(predicate, pool.integer(operands[1], bits)?, bits));
    if let Some((own, other)) = range.and_then(|own| Some((own, own.complement()?))) {
        let least = if other.first < own.first { other } else { own };
        return (Key::Within(operands[0], least.first, least.extent), least != own);
    }
    let least = std::cmp::min_by_key(predicate, predicate.inverse(opcode), |own| own.number());
    (Key::Operation(opcode, least, value.ty, operands), least != predicate)
}

/// `kept` is to stand for `other` too, so it and its parts keep only the promises that those of `other` make.
fn weaken(sketch: &mut Sketch<'_, '_, '_>, kept: ValueId, other: ValueId, leaders: &IndexVec<ValueId, ValueId>) {
    let (pool, values) = (&mut *sketch.leaves.pool, &mut sketch.body.values);
    let (own, theirs) = (&pool.shapes[values[kept].shape], &pool.shapes[values[other].shape]);
    if let Some(weaker) = (!own.flags.is_empty()).then(|| pool.dialect.merged(own, theirs)).flatten() {
        values[kept].shape = pool.shapes.push(weaker);
    }
    let [own, theirs] = [kept, other].map(|id| values[id].operands.clone());
    for part in own.iter().filter(|part| !theirs.contains(part)).filter_map(|part| part.value()) {
        if let Some(twin) = theirs.iter().filter_map(|twin| twin.value()).find(|&twin| leaders[twin] == leaders[part]) {
            deeper(|| weaken(sketch, part, twin, leaders));
        }
    }
}

/// Says whether anything has changed. Every operand has to be resolved.
pub fn keep_across_exits(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) -> bool {
    if cfg.order.iter().all(|&block| cfg.latches(block).next().is_none()) {
        return false;
    }
    let (nesting, mut homes) =
        (Nesting::new(sketch.leaves.pool, &sketch.body, cfg, Tokens::Ignored), sketch.body.homes());
    let (mut leaders, mut changed): (IndexVec<ValueId, ValueId>, _) = (sketch.body.values.indices().collect(), false);
    // For each key: its first instruction, and those that dominate the current block.
    let mut known: HashMap<Key, (ValueId, Vec<Twin>)> = HashMap::new();
    let mut order: Vec<BlockId> = cfg.order.clone();
    order.sort_unstable_by_key(|&block| cfg.preorder(block));
    for block in order {
        for id in sketch.body.blocks[block].code.clone() {
            let (pool, values) = (&*sketch.leaves.pool, &sketch.body.values);
            let shape = &pool.shapes[values[id].shape];
            if !(shape.effects - Effects::SLOW).is_empty() || shape.opcode == Opcode::Freeze {
                continue;
            }
            let (key, is_opposite) = key_of(sketch, id, &leaders);
            let (first, above) = known.entry(key).or_insert((id, Vec::new()));
            if !matches!(shape.opcode, Opcode::ICmp | Opcode::FCmp)
                && !pool.are_alike(values[*first].shape, values[id].shape)
            {
                continue;
            }
            let is_mask = values[id].ty == TypeId::I1 && shape.holes.iter().any(|hole| hole.ty != TypeId::I1);
            if !is_mask {
                leaders[id] = if matches!(shape.opcode, Opcode::ICmp | Opcode::FCmp) { id } else { *first };
                continue;
            }
            while above.pop_if(|twin| !cfg.dominates(homes[twin.0], block)).is_some() {}
            let left =
                |twin: &Twin| nesting.around(homes[twin.0]).take_while(|&scope| !nesting.contains(scope, block)).last();
            let Some(((twin, polarity), cycle)) = above.last().and_then(|twin| Some((*twin, left(twin)?))) else {
                above.push((id, is_opposite));
                continue;
            };
            changed = true;
            let is_invariant = values[twin]
                .operands
                .iter()
                .filter_map(|own| own.value())
                .all(|own| !nesting.contains(cycle, homes[own]));
            let before = cfg
                .idom(nesting.scopes[cycle].heads[0])
                .filter(|&before| nesting.depth(before) < nesting.scopes[cycle].depth);
            if let Some(before) = before.filter(|_| is_invariant) {
                sketch.speculate(twin);
                sketch.body.blocks[homes[twin]].code.retain(|&own| own != twin);
                sketch.body.blocks[before].code.push(twin);
                homes[twin] = before;
                continue;
            }
            weaken(sketch, twin, id, &leaders);
            if polarity == is_opposite {
                sketch.aliases[id] = Some(Operand::Value(twin));
            } else {
                let (shape, name) =
                    (sketch.leaves.pool.operation(Opcode::Xor, Predicate::EQ, TypeId::I1), sketch.body.values[id].name);
                sketch.body.values[id] = Value::new(shape, TypeId::I1, name, &[Operand::Value(twin), Operand::TRUE]);
            }
        }
    }
    changed
}
