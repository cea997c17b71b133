//! Built-ins on straight-line code.

use super::Context;
use super::Evidence;
use crate::engine::leaves::{CodeId, Leaves};
use crate::engine::sharing::heads::{after_head, common_head};
use crate::engine::sharing::melding::meld;
use crate::frontend::dsl::Op;
use crate::frontend::ir::{Effects, ValueId};

impl Context<'_, '_> {
    /// The instructions for which `test` holds. They are what `why` shows.
    fn count_in(&mut self, code: CodeId, test: impl Fn(&Leaves<'_, '_>, ValueId) -> bool) -> usize {
        let mut found: Vec<ValueId> = self.leaves.instructions(code).collect();
        found.retain(|&value| test(&self.leaves, value));
        found.iter().take(3).for_each(|&value| self.witness(Evidence::Instruction(value)));
        found.len()
    }

    fn find(&mut self, code: CodeId, opcode: &str, from: usize) -> usize {
        let (range, leaves) = (self.leaves.items_from(code, from), &self.leaves);
        let mut later = range.filter_map(|index| leaves.real(leaves.codes.item(index)));
        let found = later.position(|value| leaves.pool.dialect.mnemonic(leaves.shape(value)) == opcode);
        found.map_or(leaves.codes[code].size as usize, |distance| from + distance)
    }

    fn has(&mut self, code: CodeId, effects: Effects) -> bool {
        self.leaves.codes[code].effects.intersects(effects)
            && (self.evidence.is_none()
                || self.count_in(code, |leaves, value| leaves.effects(value).intersects(effects)) > 0)
    }
}

fn has_attribute(leaves: &Leaves<'_, '_>, value: ValueId, name: &str) -> bool {
    let shape = leaves.shape(value);
    match name {
        "convergent" => shape.effects.contains(Effects::CONVERGENT),
        "noduplicate" => shape.effects.contains(Effects::NO_DUPLICATE),
        "nomerge" => shape.effects.contains(Effects::NO_MERGE),
        _ => leaves.pool.dialect.has_attribute(shape, name),
    }
}

fn head_of(context: &mut Context<'_, '_>, codes: &[CodeId]) -> Option<CodeId> {
    let keeps_offsets = context.weights().work() > 0.0;
    common_head(&mut context.leaves, codes, keeps_offsets)
}

builtins! { |r|
    /// No code at all.
    "nothing"() -> Code = CodeId::NOTHING;
    /// No instructions, but a block of its own.
    "flow"() -> Code = CodeId::FLOW;
    /// The number of instructions. Copies and debug records do not count.
    "size"(a: Code) -> Number = f64::from(r.leaves.codes[a].size);
    /// It has the identity of a basic block. Code without one goes into the block before it.
    "named"(a: Code) -> Bool = r.leaves.codes[a].name.is_some();
    /// It makes a block even between two edges: it is named, has instructions, or is `flow`.
    "solid"(a: Code) -> Bool = !r.leaves.codes[a].is_bare();
    /// It is as long as the block whose identity it has, so no rule of this round has added to it.
    "whole_block"(a: Code) -> Bool = r.leaves.is_whole_block(a);
    /// `a` and then `b`, under the first name that they have.
    [First] "concat"(a: Code, b: Code) -> Code = r.leaves.concat(a, b)?;
    /// The same instructions without a block of their own.
    [First] "unnamed"(a: Code) -> Code = r.leaves.codes.unnamed(a);
    /// It can run where it did not: no side effect, load, unsafe division or call without `speculatable`.
    "speculatable"(a: Code) -> Bool = !r.has(a, Effects::GUARDED);
    /// Unnamed, and without the `noundef` promises and debug records that only held on its old path.
    [First] "speculated"(a: Code) -> Code = r.leaves.speculated(a);
    /// It holds a division or a call that is not plain arithmetic.
    "slow"(a: Code) -> Bool = r.has(a, Effects::SLOW);
    /// It writes memory or has another side effect.
    "writes"(a: Code) -> Bool = r.has(a, Effects::WRITES);
    /// It holds a convergent operation, the definition of a token, or an unknown instruction.
    "convergent"(a: Code) -> Bool = r.has(a, Effects::CONVERGENT);
    /// It holds an entry token or a heart, before which no convergent operation may come.
    "opens_token"(a: Code) -> Bool = r.has(a, Effects::ENTRY | Effects::HEART);
    /// It holds an anchor.
    "has_anchor"(a: Code) -> Bool = r.has(a, Effects::ANCHOR);
    /// It holds a heart.
    "has_heart"(a: Code) -> Bool = r.has(a, Effects::HEART);
    /// It holds a heart, and its block is the header of a loop.
    "heads_cycle"(a: Code) -> Bool = r.has(a, Effects::HEART) && !r.leaves.codes[a].idle_heart;
    /// Without its hearts, every anchor stays in the convergence regions of its loops.
    "keeps_loops"(a: Code) -> Bool = !r.leaves.codes[a].holds_region;
    /// Its hearts and the copies of their tokens, without a block of their own.
    [First] "hearts"(a: Code) -> Code = r.leaves.hearts(a);
    /// Each heart becomes a copy of its parent token.
    [First] "without_hearts"(a: Code) -> Code = r.leaves.without_hearts(a);
    /// It holds nothing tied to the wave, `noduplicate` or unique, such as an `alloca`.
    "duplicable"(a: Code) -> Bool = !r.has(a, Effects::CONVERGENT | Effects::TIED | Effects::NO_DUPLICATE);
    /// It holds an instruction without effects that nothing uses.
    "has_dead"(a: Code) -> Bool = r.leaves.codes[a].dead > 0;
    /// Without those instructions.
    [First] "without_dead"(a: Code) -> Code = r.leaves.without_dead(a);
    /// Up to the last instruction that may not return. If `unreachable` follows, the rest never runs.
    [First] "until_stop"(a: Code) -> Code = r.leaves.until_stop(a);
    /// How many of its instructions have this opcode, such as `"store"`.
    "count"(a: Code, opcode: Text) -> Number = {
        let opcode = r.text(opcode);
        r.count_in(a, |leaves, value| leaves.pool.dialect.mnemonic(leaves.shape(value)) == opcode) as f64
    };
    /// The position of its first instruction with this opcode from position `from` on, or else its size.
    "find"(a: Code, opcode: Text, from: Number) -> Number = r.find(a, r.text(opcode), from as usize) as f64;
    /// The instruction `x`, and those of `a` that only exist to compute it. None of them touches memory or has an effect.
    [First] "slice"(a: Code, x: Value) -> Code = r.leaves.slice(a, x.operand);
    /// `a` without what `b` holds of it.
    [First] "without"(a: Code, b: Code) -> Code = r.leaves.difference(a, b);
    /// It calls this function. A `*` at the end stands for any suffix.
    "calls"(a: Code, callee: Text) -> Bool = {
                let program = r.book.program();
        let fits = |name: &str| program.names_callee(callee.raw(), name);
        r.count_in(a, |leaves, value| leaves.pool.callee(leaves.value(value).shape, &leaves.value(value).operands).is_some_and(fits)) > 0
    };
    /// An instruction is written with this word, such as `"volatile"`. `convergent`, `noduplicate` and `nomerge`
    /// also count from a declaration or an attribute group.
    "has_attribute"(a: Code, name: Text) -> Bool = {
        let name = r.text(name);
        r.count_in(a, |leaves, value| has_attribute(leaves, value, name)) > 0
    };
    /// An instruction has metadata of this kind, such as `"tbaa"`.
    "has_metadata"(a: Code, kind: Text) -> Bool = {
        let kind = r.text(kind).trim_start_matches('!');
        r.count_in(a, |leaves, value| leaves.pool.dialect.has_metadata(leaves.shape(value), kind)) > 0
    };
    /// The instructions that both can start with, each once, if there are any. Nothing convergent is among them. Where the
    /// cost is work, a constant offset to an address only comes along with a user.
    [First] "common_head"(a: Code, b: Code) -> Code = head_of(r, &[a, b])?;
    /// The same for the blocks that all the arms of a switch start with.
    [First] "common_head"(arms: Arms) -> Code = {
        let graph = &r.graph;
        let first_block = |arm: &crate::engine::term::Node| {
            let node = graph.node(r.extractor().cheapest(arm.children[0], crate::engine::term::Tier::Local)?);
            (node.op == Op::Block).then(|| CodeId::from_raw(node.leaves[0]))
        };
        let codes: Vec<CodeId> = graph.list(arms).map(first_block).collect::<Option<_>>()?;
        head_of(r, &codes)?
    };
    /// One instruction for each pair that is alike in the two arms of `c`, with selects for their operands, and the
    /// speculatable ones between the pairs. `c` has to be `evaluated`.
    [First] "common_work"(c: Cond, a: Code, b: Code) -> Code = {
        let (shared, rests) = meld(&mut r.leaves, c, [a, b])?;
        r.remainders.extend([((shared, a), rests[0]), ((shared, b), rests[1])]);
        shared
    };
    /// What is left of `a` once its `common_work` has run.
    "after_work"(a: Code, work: Code) -> Code = *r.remainders.get(&(work, a))?;
    /// What is left of `a` once its `common_head` has run.
    [First] "after_head"(a: Code, head: Code) -> Code = after_head(&mut r.leaves, a, head)?;
}
