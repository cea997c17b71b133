//! What is tied to the wave.
//!
//! An instruction is *free* if its effect and its result belong to one lane. Anything else is *tied*: a convergent
//! operation, what may wait for another lane or be waited for, what touches state of the wave such as the stack pointer,
//! and what wants a loop's value in a scalar register. A host sets [`Effects::TIED`] where the instruction alone shows
//! that, and [`bind`] adds what only the whole function does.
//!
//! Nothing promises progress between the lanes of a wave, but working code relies on two things. A tied instruction keeps
//! its loops, or the holder of a lock would wait behind the loop for the lanes that wait for the lock:
//!
//! ```text
//! do { if (take(lock)) { work(); release(lock); done = true; } } while (!done);
//! ```
//!
//! And a value is published before other lanes wait for it, which [`Turns`] checks.

use hashbrown::HashMap;

use super::{Cfg, Nesting, PerBlock, Tokens, live_uses, per_block};
use crate::frontend::ir::{BlockId, Body, Effects, Function, Opcode, Pool, ValueId};

/// Ties the arrays that are made on the way, and foreign calls if a loop may be asking one of them whether to go on.
pub fn bind(function: &mut Function<'_>, cfg: &Cfg) {
    let Function { pool, body, .. } = function;
    let mut foreign = Vec::new();
    for (block, value) in instructions(body, cfg) {
        let shape = &mut pool.shapes[body.values[value].shape];
        shape.effects.set(Effects::TIED, shape.effects.contains(Effects::TIED) || is_dynamic(shape.opcode, block));
        foreign.extend(shape.effects.contains(Effects::FOREIGN).then_some(value));
    }
    if !foreign.is_empty() && !polls(pool, body, cfg, Effects::TIED | Effects::FOREIGN).is_empty() {
        foreign.into_iter().for_each(|value| pool.shapes[body.values[value].shape].effects |= Effects::TIED);
    }
}

fn is_dynamic(opcode: Opcode, block: BlockId) -> bool {
    opcode == Opcode::Alloca && block != BlockId::ENTRY
}

fn instructions<'b>(body: &'b Body, cfg: &'b Cfg) -> impl Iterator<Item = (BlockId, ValueId)> {
    cfg.order.iter().flat_map(|&block| body.blocks[block].instructions().map(move |value| (block, value)))
}

/// The instructions of some kinds by which a loop may be waiting: each reads memory there, and its result is used.
/// A compare-and-swap that expects what it saw last does not wait, since it only fails when another lane has succeeded.
fn polls(pool: &Pool<'_>, body: &Body, cfg: &Cfg, kinds: Effects) -> Vec<ValueId> {
    let reads = |&(_, value): &(BlockId, ValueId)| {
        let (own, shape) = (&body.values[value], &pool.shapes[body.values[value].shape]);
        let retries = || pool.dialect.mnemonic(shape) == "cmpxchg" && own.operands[1].value().is_some();
        shape.effects.intersects(kinds) && shape.effects.contains(Effects::READS | Effects::WRITES) && !retries()
    };
    let mut found: Vec<(BlockId, ValueId)> = instructions(body, cfg).filter(reads).collect();
    if !found.is_empty() {
        let (nesting, uses) = (Nesting::new(pool, body, cfg, Tokens::Ignored), live_uses(body, pool, cfg, false));
        // An effect counts as one use.
        found.retain(|&(block, value)| nesting.depth(block) > 0 && uses[value] > 1);
    }
    found.into_iter().map(|(_, value)| value).collect()
}

/// When a wave comes to each tied instruction of the input, once LLVM has structured it.
///
/// That is a reverse postorder in which each cycle is one stretch, and the second arm of a branch runs before the first.
pub struct Turns {
    /// By where the instruction stands in the module: its turn, and whether a loop may be waiting by it.
    turns: HashMap<u32, (usize, bool)>,
}

impl Turns {
    /// `None` if nothing waits.
    pub fn of(pool: &Pool<'_>, body: &Body, cfg: &Cfg) -> Option<Turns> {
        let is_known =
            |value: &ValueId| body.effects(pool, *value) & (Effects::TIED | Effects::FOREIGN) == Effects::TIED;
        let mut polls = polls(pool, body, cfg, Effects::TIED);
        polls.retain(is_known);
        polls.first()?;
        polls.sort_unstable();
        let (nesting, finished) = (Nesting::new(pool, body, cfg, Tokens::Ignored), finishing_times(body));
        let is_awaited = |value: &ValueId| is_known(value) && body.effects(pool, *value).contains(Effects::WRITES);
        let mut tied: Vec<(BlockId, ValueId)> = instructions(body, cfg).filter(|own| is_awaited(&own.1)).collect();
        tied.sort_by_cached_key(|&(block, _)| {
            let heads = nesting
                .around(block)
                .flat_map(|scope| nesting.scopes[scope].heads.iter().map(|&head| finished[head]).max());
            let mut path: Vec<_> = [finished[block]].into_iter().chain(heads).map(std::cmp::Reverse).collect();
            path.reverse();
            path
        });
        let turn = |(turn, &(_, value)): (usize, &(BlockId, ValueId))| {
            Some((pool.shapes[body.values[value].shape].at?, (turn, polls.binary_search(&value).is_ok())))
        };
        Some(Turns { turns: tied.iter().enumerate().filter_map(turn).collect() })
    }

    /// Where an instruction stands that ran before a waiting loop, and in this body runs after it.
    pub fn overtaken(&self, pool: &Pool<'_>, body: &Body, cfg: &Cfg) -> Option<u32> {
        // The latest turn of a wait on any way to the end of each block.
        let mut waited = per_block(body, 0);
        for &block in &cfg.order {
            let mut latest = cfg.sources(block).iter().map(|source| waited[source.0]).max().unwrap_or(0);
            for at in body.blocks[block].instructions().filter_map(|value| pool.shapes[body.values[value].shape].at) {
                match self.turns.get(&at) {
                    Some(&(turn, _)) if turn < latest => return Some(at),
                    Some(&(turn, true)) => latest = turn,
                    _ => {}
                }
            }
            waited[block] = latest;
        }
        None
    }
}

/// When a search that takes each block's edges in their order is done with it.
fn finishing_times(body: &Body) -> PerBlock<usize> {
    let (mut times, mut is_seen) = (per_block(body, 0), per_block(body, false));
    let (mut stack, mut now) = (vec![(BlockId::ENTRY, 0)], 0);
    while let Some((block, taken)) = stack.pop() {
        is_seen[block] = true;
        match body.blocks[block].terminator.edges.get(taken) {
            Some(edge) => {
                stack.extend([(block, taken + 1)].into_iter().chain((!is_seen[edge.to]).then_some((edge.to, 0))))
            }
            None => (times[block], now) = (now, now + 1),
        }
    }
    times
}
