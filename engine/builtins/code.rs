//! Built-ins on straight-line code.

use super::{Context, Evidence};
use crate::engine::leaves::{CodeId, Item, Leaves, Traits, Words};
use crate::engine::term::Val;
use crate::frontend::ir::{TypeId, ValueId};

impl Context<'_, '_> {
    /// The instructions for which `test` holds. They are what `why` shows.
    fn only(&mut self, code: CodeId, test: impl Fn(&Leaves<'_, '_>, ValueId) -> bool) -> CodeId {
        let mut found: Vec<ValueId> = self.leaves.instructions(code).collect();
        found.retain(|&value| test(&self.leaves, value));
        found.iter().take(3).for_each(|&value| self.witness(Evidence::Instruction(value)));
        if found.is_empty() { CodeId::NOTHING } else { self.leaves.code_of(found.into_iter().map(Item::Instruction)) }
    }

    fn has(&mut self, code: CodeId, words: Words) -> bool {
        let holds = words.meet(self.leaves.codes[code].effects, self.leaves.codes[code].traits);
        if holds && self.evidence.is_some() {
            self.only(code, |leaves, value| fits(leaves, value, words));
        }
        holds
    }

    fn naming(&mut self, code: CodeId, part: &str, text: Val) -> Option<CodeId> {
        let (program, name) = (self.book.program(), self.text(text));
        let effect =
            ["convergent", "noduplicate", "nomerge"].contains(&name).then(|| Words::parse(&name.replace("no", "no-")));
        ["opcode", "callee", "attribute", "metadata"].contains(&part).then(|| {
            self.only(code, |leaves, value| {
                let (dialect, own, shape) = (&leaves.pool.dialect, leaves.value(value), leaves.shape(value));
                match (part, effect.flatten()) {
                    ("opcode", _) => dialect.mnemonic(shape) == name,
                    ("callee", _) => leaves
                        .pool
                        .callee(own.shape, &own.operands)
                        .is_some_and(|own| program.names_callee(text.raw(), own)),
                    ("attribute", Some(words)) => fits(leaves, value, words),
                    ("attribute", None) => dialect.has_attribute(shape, name),
                    _ => dialect.has_metadata(shape, name.trim_start_matches('!')),
                }
            })
        })
    }
}

fn fits(leaves: &Leaves<'_, '_>, value: ValueId, words: Words) -> bool {
    let is_odd = |ty: TypeId| leaves.pool.bits(ty).is_some_and(|bits| !matches!(bits, 1 | 8 | 16 | 32 | 64));
    let is_irregular = is_odd(leaves.value(value).ty) || leaves.shape(value).holes.iter().any(|hole| is_odd(hole.ty));
    words.meet(leaves.effects(value), Traits::DEAD.when(leaves.is_dead(value)) | Traits::IRREGULAR.when(is_irregular))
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
    /// be speculated, `"slow"`, `"convergent"`, `"tied"`, `"no-duplicate"`, `"no-merge"`, `"tail"` for a `musttail` call, `"entry"`, `"heart"` or
    /// `"anchor"`. Or it is `"dead"`, an `"idle-heart"` that heads no loop, or a `"region-heart"` that may keep an anchor in a loop's region.
    "has"(a: Code, words: Text) -> Bool = r.has(a, r.words(words)?);
    /// Its instructions that have one of these effects or are `"dead"`, or that take or give an `"irregular"` integer, of other than 1, 8,
    /// 16, 32 or 64 bits.
    [First] "only"(a: Code, words: Text) -> Code = { let words = r.words(words)?; r.only(a, |leaves, value| fits(leaves, value, words)) };
    /// Its instructions whose `"opcode"`, `"callee"`, `"attribute"` or `"metadata"` has this name. A `*` at the end of a callee stands for any suffix.
    [First] "naming"(a: Code, part: Text, name: Text) -> Code = r.naming(a, r.text(part), name)?;
    /// Its hearts and the copies of their tokens, without a block of their own.
    [First] "hearts"(a: Code) -> Code = r.leaves.hearts(a);
    /// Each heart becomes a copy of its parent token.
    [First] "without_hearts"(a: Code) -> Code = r.leaves.without_hearts(a);
    /// The instruction `x`, and those of `a` that only exist to compute it. None of them touches memory or has an effect.
    [First] "slice"(a: Code, x: Value) -> Code = r.leaves.slice(a, x.operand);
    /// `a` without what `b` holds of it.
    [First] "without"(a: Code, b: Code) -> Code = r.leaves.difference(a, b);
}
