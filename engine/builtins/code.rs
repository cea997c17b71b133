//! Built-ins on straight-line code.

use super::Context;
use super::Evidence;
use crate::engine::leaves::{CodeId, Leaves};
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
    /// `a` and then `b`, under the first name that they have.
    [First] "concat"(a: Code, b: Code) -> Code = r.leaves.concat(a, b)?;
    /// The same instructions without a block of their own.
    [First] "unnamed"(a: Code) -> Code = r.leaves.codes.unnamed(a);
    /// Unnamed, and without the `noundef` promises and debug records that only held on its old path.
    [First] "speculated"(a: Code) -> Code = r.leaves.speculated(a);
    /// One of its instructions has one of these effects, with spaces between them: `"reads"`, `"writes"`, `"may-stop"`, `"guarded"` if it cannot
/// be speculated, `"slow"`, `"convergent"`, `"tied"`, `"no-duplicate"`, `"no-merge"`, `"tail"` for a `musttail` call, `"entry"`, `"heart"` or `"anchor"`.
"has"(a: Code, effects: Text) -> Bool = r.has(a, r.book.effects[effects.raw() as usize]?);
    /// It holds a heart, and its block is the header of a loop.
    "heads_cycle"(a: Code) -> Bool = r.has(a, Effects::HEART) && !r.leaves.codes[a].idle_heart;
    /// Without its hearts, every anchor stays in the convergence regions of its loops.
    "keeps_loops"(a: Code) -> Bool = !r.leaves.codes[a].holds_region;
    /// Its hearts and the copies of their tokens, without a block of their own.
    [First] "hearts"(a: Code) -> Code = r.leaves.hearts(a);
    /// Each heart becomes a copy of its parent token.
    [First] "without_hearts"(a: Code) -> Code = r.leaves.without_hearts(a);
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
}
