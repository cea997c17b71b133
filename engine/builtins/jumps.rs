//! Built-ins on labels, moves, the selector and shared tails.

use crate::engine::evaluate::Val;
use crate::engine::leaves::{Cases, Flow, Group, Label, LabelInfo, MovesId};

builtins! { |r|
    /// The label that the function binds: a jump to it returns.
    "return"() -> Label = Label::RETURN;
    /// A label for any rule to bind. An inner `join(next, …)` hides an outer one.
    "next"() -> Label = Label::NEXT;
    /// A jump to it starts a loop again.
    "is_loop"(l: Label) -> Bool = r.leaves.labels[l].is_loop;
    /// It is a member of a knot.
    "in_knot"(l: Label) -> Bool = r.leaves.labels[l].block.is_some_and(|block| r.leaves.analysis.nesting.places[block].knot.is_some());
    /// Some jump to it decides the branch that ends its block.
    "decided"(l: Label) -> Bool = r.leaves.is_decided(l);
    /// A new label of the same kind, the same one for the same argument.
    [First] "fresh"(l: Label) -> Label = r.leaves.labels.push(r.leaves.labels[l]);
    /// A new label for what runs when `c` holds.
    [First] "fresh"(c: Cond) -> Label = r.leaves.arm_label(c);
    /// A new label for the default of a switch.
    [First] "fresh"(v: Key) -> Label = { let _ = v; r.leaves.labels.push(LabelInfo::default()) };
    /// A new label for a `loop` through these labels.
    [First] "fresh"(s: Labels) -> Label = { let _ = s; r.leaves.labels.push(LabelInfo { is_loop: true, ..LabelInfo::default() }) };
    /// A new label for jumps that skip the block of `from`. Its binder is charged a phi for each value that
    /// this block defines for later ones.
    [First] "past"(l: Label, from: Label) -> Label = {
        let hidden_phis = r.leaves.escaping_values(from);
        r.leaves.labels.push(LabelInfo { hidden_phis, ..r.leaves.labels[l] })
    };
    /// The number of labels.
    "count"(s: Labels) -> Number = r.leaves.members(s).len() as f64;
    /// One of them, always the same.
    "first"(s: Labels) -> Label = *r.leaves.members(s).first()?;
    /// The others.
    [First] "without"(s: Labels, l: Label) -> Labels = r.leaves.without(s, l);
    /// The label is one of them.
    "among"(l: Label, s: Labels) -> Bool = r.leaves.members(s).binary_search(&l).is_ok();
    /// No moves.
    "none"() -> Moves = MovesId::NONE;
    /// The moves as code.
    [First] "copies"(m: Moves) -> Code = r.leaves.copies(m);
    /// For an `a` without instructions: the moves of a jump that skips it.
    [First] "bypass"(a: Code, m: Moves) -> Moves = r.leaves.bypass(a, m)?;
    /// On how many phis two jumps to one label disagree.
    "differences"(m: Moves, n: Moves) -> Number = r.leaves.differences(m, n).count() as f64;
    /// The target has a select for each of them.
    "selectable"(m: Moves, n: Moves) -> Bool = r.leaves.differences(m, n).all(|(phi, ..)| r.leaves.pool.types[r.leaves.value(phi).ty].has_select);
    /// They assign the same values to the same variables.
    "same"(m: Moves, n: Moves) -> Bool = {
        let is_live = |pair: &&(crate::frontend::ir::ValueId, _)| !r.leaves.is_dead(pair.0);
        r.leaves.pairs(m).iter().filter(is_live).eq(r.leaves.pairs(n).iter().filter(is_live))
    };
    /// For the `same` moves: those of one jump that stands for both. Unlike `m`, they imply nothing by their edge.
    [First] "common"(m: Moves, n: Moves) -> Moves = { let _ = n; r.leaves.off_edge(m) };
    /// A `select` on `c` for each of those. `c` has to be `evaluated` if there are any.
    [First] "selects"(c: Cond, m: Moves, n: Moves) -> Code = { let (code, moves) = r.leaves.select(c, m, n)?; Val::pair(code, moves) };
    /// The moves of one jump that follows those selects and stands for both.
    [Second] "selected"(c: Cond, m: Moves, n: Moves) -> Moves = { let (code, moves) = r.leaves.select(c, m, n)?; Val::pair(code, moves) };
    /// The moves `m`, and the selector is set to `l`. Until the lane arrives, only what `l` needs is kept.
    [First] "depart"(l: Label, m: Moves) -> Moves = r.leaves.with_flow(m, Flow::Depart(l));
    /// Moves that say that the lanes which departed for `l` are here. A test `heading(l)` says so by itself.
    [First] "arrive"(l: Label) -> Moves = r.leaves.with_flow(MovesId::NONE, Flow::Arrive(l));
    /// Moves for a path that no lane takes: the selector and every variable become poison.
    "nowhere"() -> Moves = MovesId::NOWHERE;
    /// The selector holds this label.
    [First] "heading"(l: Label) -> Cond = { let labels = r.leaves.label_set(vec![l]); r.leaves.heading(labels) };
    /// The selector holds one of these labels.
    [First] "heading"(s: Labels) -> Cond = r.leaves.heading(s);
    /// The selector, as the key of a switch.
    [First] "selector"() -> Key = r.leaves.selector_key();
    /// The case of a switch on the selector for this label.
    [First] "case_for"(l: Label) -> Cases = r.leaves.cases.push(Cases { label: Some(l), ..Cases::default() });
    /// The instructions that every jump to `l` ends with, if sharing them saves any.
    [First] "shared_tail"(l: Label) -> Tail = r.leaves.common_tail(l, Group::All)?;
    /// The same for whichever of the jumps to `l` save the most.
    [First] "common_tail"(l: Label) -> Tail = r.leaves.common_tail(l, Group::Best)?;
    /// The same for the two jumps to `l` that have these moves.
    [First] "pair_tail"(l: Label, m: Moves, n: Moves) -> Tail = {
        let group = Group::Pair(r.leaves.moves[m].from?.0, r.leaves.moves[n].from?.0);
        r.leaves.common_tail(l, group)?
    };
    /// The shared instructions.
    "code_of"(tail: Tail) -> Code = r.leaves.tails[tail].code;
    /// A new label for them.
    "label_of"(tail: Tail) -> Label = r.leaves.tails[tail].label;
    /// The moves of the jump that follows them.
    "moves_of"(tail: Tail) -> Moves = r.leaves.tails[tail].onward;
    /// Sharing it takes a phi of pointers.
    "merges_pointers"(tail: Tail) -> Bool = r.leaves.tails[tail].selects_pointer;
    /// If `a` and a jump with `m` end with the tail: the code before it.
    [First] "before_tail"(a: Code, m: Moves, tail: Tail) -> Code = { let (code, moves) = r.leaves.split_tail(a, m, tail)?; Val::pair(code, moves) };
    /// And the moves of the jump to `label_of(tail)`.
    [Second] "into_tail"(a: Code, m: Moves, tail: Tail) -> Moves = { let (code, moves) = r.leaves.split_tail(a, m, tail)?; Val::pair(code, moves) };
}
