//! Built-ins on the instructions that several jumps end with.

use crate::engine::term::Val;

builtins! { |r|
    /// The empty tail of the jumps to `l` that end a block, if they are two or more.
    [First] "ends"(l: Label) -> Tail = r.tails.empty(&mut r.leaves, l, None)?;
    /// The same for the two jumps to `l` that have these moves.
    [First] "ends"(m: Moves, n: Moves, l: Label) -> Tail = {
        let pair = [r.leaves.moves[m].from?.0, r.leaves.moves[n].from?.0];
        r.tails.empty(&mut r.leaves, l, Some(pair))?
    };
    /// One instruction more, for the largest group of its jumps in which that is alike. If no two are, the tail itself.
    [First] "longer"(tail: Tail) -> Tail = r.tails.longer(&mut r.leaves, tail).unwrap_or(tail);
    /// Its instructions.
    "size"(tail: Tail) -> Number = r.tails.all[tail].length as f64;
    /// How many jumps end with it.
    "count"(tail: Tail) -> Number = r.tails.all[tail].blocks().len() as f64;
    /// Those are all the jumps to its label.
    "unanimous"(tail: Tail) -> Bool = r.tails.all[tail].blocks().len() == r.tails.all[tail].jumps;
    /// How many of their blocks hold nothing else.
    "emptied"(tail: Tail) -> Number = r.tails.all[tail].emptied() as f64;
    /// It has instructions, and every operand in which they differ may become a phi.
    "shareable"(tail: Tail) -> Bool = r.tails.all[tail].is_shareable();
    /// How many such phis there are.
    "phis"(tail: Tail) -> Number = r.tails.all[tail].parameters().count() as f64;
    /// One of them holds a pointer.
    "merges_pointers"(tail: Tail) -> Bool = r.tails.all[tail].parameters().any(|ty| r.leaves.pool.holds_pointer(ty));
    /// The shared instructions.
    "code_of"(tail: Tail) -> Code = r.tails.shared(&mut r.leaves, tail)?.code;
    /// A new label for them.
    "label_of"(tail: Tail) -> Label = r.tails.shared(&mut r.leaves, tail)?.label;
    /// The moves of the jump that follows them.
    "moves_of"(tail: Tail) -> Moves = r.tails.shared(&mut r.leaves, tail)?.onward;
    /// If `a` and a jump with `m` end with the tail: the code before it.
    [First] "before_tail"(a: Code, m: Moves, tail: Tail) -> Code = { let (code, moves) = r.tails.split(&mut r.leaves, a, m, tail)?; Val::pair(code, moves) };
    /// And the moves of the jump to `label_of(tail)`.
    [Second] "into_tail"(a: Code, m: Moves, tail: Tail) -> Moves = { let (code, moves) = r.tails.split(&mut r.leaves, a, m, tail)?; Val::pair(code, moves) };
}
