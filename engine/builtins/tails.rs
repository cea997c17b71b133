//! Built-ins on the instructions that several blocks have in common.

use super::Context;
use crate::engine::leaves::{CodeId, MovesId};
use crate::engine::sharing::{Ends, Heads, Meld, Tail, TailId, rest};
use crate::engine::term::{Node, Tier, Val};
use crate::frontend::dsl::Op;

impl Context<'_, '_> {
    fn after_row(&mut self, tail: TailId, takes: bool) -> TailId {
        self.tails[tail].next(&mut self.leaves, takes).map_or(tail, |next| self.tails.push(next))
    }

    fn first_block(&self, arm: &Node) -> Option<CodeId> {
        let node = self.graph.node(self.extractor().cheapest(arm.children[0], Tier::Local)?);
        (node.op == Op::Block).then(|| CodeId::from_raw(node.leaves[0]))
    }
}

builtins! { |r|
    /// The empty tail of the two jumps to `l` that have these moves or, with `none`, of all that end a block, if they are two or more. Its
    /// rows go backwards, each for the largest group of its jumps in which that is alike.
    [First] "ends"(m: Moves, n: Moves, l: Label) -> Tail = {
        let pair = if m == MovesId::NONE { None } else { Some([r.leaves.moves[m].from?.0, r.leaves.moves[n].from?.0]) };
        r.tails.push(Tail::Ends(Ends::new(&mut r.leaves, l, pair)?))
    };
    /// An empty tail whose rows are the same in both, operands and all. A constant offset to an address is only a row along with a
    /// user, unless `bare_offsets`.
    [First] "starts"(a: Code, b: Code, bare_offsets: Bool) -> Tail = r.tails.push(Tail::Heads(Heads::new(&mut r.leaves, &[a, b], bare_offsets)?));
    /// The same for the blocks that all the arms of a switch start with.
    [First] "starts"(arms: Arms, bare_offsets: Bool) -> Tail = {
        let codes: Vec<CodeId> = r.graph.list(arms).map(|arm| r.first_block(arm)).collect::<Option<_>>()?;
        r.tails.push(Tail::Heads(Heads::new(&mut r.leaves, &codes, bare_offsets)?))
    };
    /// An empty tail whose rows are alike in the two arms of `c`, with selects for their operands. `c` has to be `evaluated`.
    [First] "aligned"(c: Cond, a: Code, b: Code) -> Tail = r.tails.push(Tail::Meld(Meld::new(&mut r.leaves, c, [a, b])?));
    /// Its next instructions, one from each block. It is `nothing` at the end.
    [First] "row"(tail: Tail) -> Code = { let [row, passed] = r.tails[tail].row(&mut r.leaves); Val::pair(row, passed) };
    /// What stands in their way. After `starts` it stays behind, and after `aligned` it is speculated.
    [Second] "passed"(tail: Tail) -> Code = { let [row, passed] = r.tails[tail].row(&mut r.leaves); Val::pair(row, passed) };
    /// With its row. If there is none, the tail itself.
    [First] "longer"(tail: Tail) -> Tail = r.after_row(tail, true);
    /// Without its row.
    [First] "declined"(tail: Tail) -> Tail = r.after_row(tail, false);
    /// How many rows it has.
    "size"(tail: Tail) -> Number = r.tails[tail].length() as f64;
    /// It has some, and a phi or a select can stand for every operand in which they differ.
    "shareable"(tail: Tail) -> Bool = r.tails[tail].is_shareable(&r.leaves);
    /// How many of those it takes.
    "phis"(tail: Tail) -> Number = r.tails[tail].holes() as f64;
    /// The shared instructions.
    [First] "code_of"(tail: Tail) -> Code = r.tails[tail].code(&mut r.leaves)?;
    /// What is left of `a` once that code has run before it.
    [First] "after_head"(a: Code, head: Code) -> Code = rest(&mut r.leaves, a, head);
    /// After `ends`: how many jumps end with it.
    "count"(tail: Tail) -> Number = r.tails[tail].ends()?.blocks().len() as f64;
    /// Those are all the jumps to its label.
    "unanimous"(tail: Tail) -> Bool = r.tails[tail].ends().map(|own| own.blocks().len() == own.jumps)?;
    /// How many of their blocks hold nothing else.
    "emptied"(tail: Tail) -> Number = r.tails[tail].ends()?.emptied() as f64;
    /// One of its phis holds a pointer.
    "merges_pointers"(tail: Tail) -> Bool = r.tails[tail].ends()?.parameters().any(|ty| r.leaves.pool.holds_pointer(ty));
    /// A new label for its code.
    "label_of"(tail: Tail) -> Label = r.tails[tail].ends()?.shared(&mut r.leaves)?.label;
    /// The moves of the jump that follows that.
    "moves_of"(tail: Tail) -> Moves = r.tails[tail].ends()?.shared(&mut r.leaves)?.onward;
    /// If `a` and a jump with `m` end with the tail: the code before it.
    [First] "before_tail"(a: Code, m: Moves, tail: Tail) -> Code = r.tails[tail].ends()?.split(&mut r.leaves, a, m)?;
    /// And the moves of the jump to `label_of(tail)`.
    [Second] "into_tail"(a: Code, m: Moves, tail: Tail) -> Moves = r.tails[tail].ends()?.split(&mut r.leaves, a, m)?;
}
