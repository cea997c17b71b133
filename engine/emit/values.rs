//! Removes the values that rebuilding SSA leaves behind: trivial and duplicate phis, and trivial selects.

use hashbrown::HashMap;
use index_vec::IndexVec;

use super::sketch::Sketch;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{BlockId, Exit, Opcode, Operand, Operands, TypeId, Value, ValueId};

/// Each pass reaches one loop further out. What is left waits for the next round.
const PASSES: usize = 6;
/// How many earlier phis of its block a phi with poison entries is compared with.
const PARTNERS: usize = 24;

/// The condition of the branch that decides a phi `[true, false]`.
fn deciding_condition(
    sketch: &mut Sketch<'_, '_, '_>,
    cfg: &Cfg,
    block: BlockId,
    incoming: &[Operand],
) -> Option<Operand> {
    let head = cfg.idom(block)?;
    let terminator = &sketch.body.blocks[head].terminator;
    let Exit::Branch(condition) = terminator.exit else { return None };
    let comes_by = |&(source, index): &(BlockId, u32), edge: usize| {
        let arm = terminator.edges[edge].to;
        source == head && index as usize == edge || cfg.sources(arm).len() == 1 && cfg.dominates(arm, source)
    };
    let agrees = |(source, &value): (&(BlockId, u32), &Operand)| {
        (0..2).any(|edge| value == Operand::boolean(edge == 0) && comes_by(source, edge))
    };
    cfg.sources(block).iter().zip(incoming).all(agrees).then(|| sketch.resolve(condition))
}

fn trivial_phi(
    sketch: &mut Sketch<'_, '_, '_>,
    cfg: &Cfg,
    homes: &IndexVec<ValueId, BlockId>,
    block: BlockId,
    position: usize,
) -> Option<Operand> {
    let (phi, incoming) = (sketch.body.blocks[block].phis[position], sketch.incoming(cfg, block, position));
    let mut others = incoming.iter().copied().filter(|&value| value != Operand::Value(phi) && value != Operand::POISON);
    let Some(only) = others.next() else { return Some(Operand::POISON) };
    if others.any(|other| other != only) {
        return (sketch.body.values[phi].ty == TypeId::I1)
            .then(|| deciding_condition(sketch, cfg, block, &incoming))?;
    }
    let is_available = |value: ValueId| sketch.is_available(cfg, homes, value, block);
    (!incoming.contains(&Operand::POISON) || only.value().is_none_or(is_available)).then_some(only)
}

/// What an instruction that eqflow added comes down to.
fn trivial_instruction(sketch: &mut Sketch<'_, '_, '_>, id: ValueId) -> Option<Operand> {
    let Value { shape, operands, .. } = sketch.body.values[id].clone();
    match (sketch.leaves.pool.shapes[shape].opcode, &operands[..]) {
        (
            Opcode::Select,
            &[Operand::TRUE | Operand::POISON, arm, _]
            | &[Operand::FALSE, _, arm]
            | &[_, arm, Operand::POISON]
            | &[_, Operand::POISON, arm],
        ) => Some(arm),
        (Opcode::Select, &[_, one, other]) if one == other => Some(one),
        (Opcode::Select, &[test, Operand::TRUE, Operand::FALSE]) => Some(test),
        (Opcode::Xor, &[test @ (Operand::TRUE | Operand::FALSE), Operand::TRUE]) => {
            Some(Operand::boolean(test == Operand::FALSE))
        }
        (Opcode::Xor, &[Operand::Value(inner), Operand::TRUE]) => match (
            sketch.leaves.pool.shapes[sketch.body.values[inner].shape].opcode,
            &sketch.body.values[inner].operands[..],
        ) {
            (Opcode::Xor, &[plain, Operand::TRUE]) => Some(sketch.resolve(plain)),
            _ => None,
        },
        _ => None,
    }
}

/// Folds the instructions that eqflow added.
fn simplify_code(sketch: &mut Sketch<'_, '_, '_>, block: BlockId) {
    for position in 0..sketch.body.blocks[block].code.len() {
        let id = sketch.body.blocks[block].code[position];
        if sketch.aliases[id].is_some() || sketch.leaves.pool.shapes[sketch.body.values[id].shape].at.is_some() {
            continue;
        }
        for position in 0..sketch.body.values[id].operands.len() {
            sketch.body.values[id].operands[position] = sketch.resolve(sketch.body.values[id].operands[position]);
        }
        sketch.aliases[id] = trivial_instruction(sketch, id);
    }
}

pub fn simplify(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) {
    let homes = sketch.body.homes();
    for pass in 0..PASSES {
        let (mut changed, mut has_cycle) = (false, false);
        for &block in &cfg.order {
            has_cycle |= cfg.sources(block).iter().any(|source| cfg.rank[source.0] >= cfg.rank[block]);
            for position in 0..sketch.body.blocks[block].phis.len() {
                let phi = sketch.body.blocks[block].phis[position];
                if sketch.aliases[phi].is_none() {
                    sketch.aliases[phi] = trivial_phi(sketch, cfg, &homes, block, position);
                    changed |= has_cycle && sketch.aliases[phi].is_some();
                }
            }
            if pass == 0 {
                simplify_code(sketch, block);
            }
        }
        if !changed {
            return;
        }
    }
    drop_cycles_of_phis(sketch, cfg, &homes);
}

/// In a deep nest, phis pass one value round and round among themselves, and none is trivial on its own. So each is
/// taken to be the first value that reaches it, until another one does.
fn drop_cycles_of_phis(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg, homes: &IndexVec<ValueId, BlockId>) {
    let mut guesses: HashMap<ValueId, Operand> = HashMap::new();
    for pass in 0..PASSES {
        let mut is_settled = pass > 0;
        for &block in &cfg.order {
            for position in 0..sketch.body.blocks[block].phis.len() {
                let (phi, own) = (
                    sketch.body.blocks[block].phis[position],
                    Operand::Value(sketch.body.blocks[block].phis[position]),
                );
                if sketch.aliases[phi].is_some() || guesses.get(&phi) == Some(&own) {
                    continue;
                }
                let incoming = sketch.incoming(cfg, block, position);
                let is_known = |source: &&(BlockId, u32)| pass > 0 || cfg.rank[source.0] < cfg.rank[block];
                let guessed = |value: Operand| value.value().and_then(|id| guesses.get(&id)).copied();
                // What comes round as this phi's own last guess may be out of date, and will follow its new one.
                let is_stale = |source: &(BlockId, u32), value: Operand| {
                    cfg.rank[source.0] >= cfg.rank[block] && guessed(value).is_some() && guessed(value) == guessed(own)
                };
                let values =
                    cfg.sources(block).iter().zip(incoming).filter(|own| is_known(&own.0) && !is_stale(own.0, own.1));
                let mut values =
                    values.map(|(_, value)| guessed(value).unwrap_or(value)).filter(|&value| value != Operand::POISON);
                let only = values.next().filter(|&only| values.all(|other| other == only));
                let guess = only
                    .filter(|only| only.value().is_none_or(|value| sketch.is_available(cfg, homes, value, block)))
                    .unwrap_or(own);
                is_settled &= guesses.insert(phi, guess) == Some(guess);
            }
        }
        if is_settled {
            return guesses
                .into_iter()
                .filter(|&(phi, guess)| guess != Operand::Value(phi))
                .for_each(|(phi, guess)| sketch.aliases[phi] = Some(guess));
        }
    }
}

/// Two phis are one if they agree wherever neither is poison. That is how values that are on their way to
/// different labels come to share their phis. Those that have a value in common go first, since they need no copy.
pub fn merge_phis(sketch: &mut Sketch<'_, '_, '_>, cfg: &Cfg) {
    let mut seen: HashMap<(TypeId, Operands), ValueId> = HashMap::new();
    let mut kept: Vec<(usize, Operands)> = Vec::new();
    let joins = cfg.order.iter().filter(|&&block| cfg.sources(block).len() > 1);
    for (block, least) in joins.flat_map(|&block| [(block, 1), (block, 0)]) {
        kept.clear();
        seen.clear();
        for position in 0..sketch.body.blocks[block].phis.len() {
            let phi = sketch.body.blocks[block].phis[position];
            let Value { shape, is_scalar, .. } = sketch.body.values[phi];
            if sketch.aliases[phi].is_some() || is_scalar || !sketch.leaves.pool.shapes[shape].flags.is_empty() {
                continue;
            }
            let (ty, own) = (sketch.body.values[phi].ty, sketch.incoming(cfg, block, position));
            if kept.len() >= PARTNERS
                && let Some(&twin) = seen.get(&(ty, own.clone()))
            {
                sketch.aliases[phi] = Some(Operand::Value(twin));
                continue;
            }
            let agreement = |(other, theirs): &(usize, Operands)| {
                let fits =
                    |(&one, &two): (&Operand, &Operand)| one == two || one == Operand::POISON || two == Operand::POISON;
                (sketch.body.values[sketch.body.blocks[block].phis[*other]].ty == ty
                    && own.iter().zip(theirs).all(fits))
                .then(|| kinship(&own, theirs))
                .filter(|&score| score >= least)
            };
            let partners = kept
                .iter()
                .enumerate()
                .rev()
                .take(PARTNERS)
                .filter_map(|(index, other)| Some((agreement(other)?, index)));
            let Some((_, index)) = partners.max_by_key(|&(score, index)| (score, std::cmp::Reverse(index))) else {
                if sketch.body.blocks[block].phis.len() > PARTNERS {
                    seen.insert((ty, own.clone()), phi);
                }
                kept.push((position, own));
                continue;
            };
            let (partner, theirs) = &mut kept[index];
            for ((&(source, edge), their), own) in cfg.sources(block).iter().zip(theirs).zip(own) {
                if *their == Operand::POISON {
                    *their = own;
                    sketch.body.blocks[source].terminator.edges[edge as usize].arguments[*partner] = own;
                }
            }
            sketch.aliases[phi] = Some(Operand::Value(sketch.body.blocks[block].phis[*partner]));
        }
    }
}

/// How much two phis have in common: a value on the same edge counts 2, and one on different edges 1.
fn kinship(one: &[Operand], two: &[Operand]) -> usize {
    let same = one.iter().zip(two).filter(|(one, two)| one == two && **one != Operand::POISON).count();
    let is_shared = one.len() <= PARTNERS && one.iter().any(|own| own.value().is_some() && two.contains(own));
    2 * same + usize::from(is_shared)
}
