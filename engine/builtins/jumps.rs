//! Built-ins on labels, moves and the selector.

use crate::engine::leaves::{Cases, Flow, Label, LabelInfo, MovesId, Traits, Typed};
use crate::engine::term::Val;

builtins! { |r|
    /// The label that the function binds: a jump to it returns.
    "return"() -> Label = Label::RETURN;
    /// A label for any rule to bind. An inner `join(next, …)` hides an outer one.
    "next"() -> Label = Label::NEXT;
    /// A jump to it starts a loop again.
    "is_loop"(l: Label) -> Bool = r.leaves.labels[l].is_loop;
    /// Its loop is marked `"nounroll"`; or `"nonforced"`, against any transform; or with a `"promise"`, such as `mustprogress`.
    "hinted"(l: Label, hint: Text) -> Bool = {
        let wanted = crate::frontend::ir::LoopMarks::from_name(&r.text(hint).to_uppercase())?;
        r.leaves.loop_marks(l).intersects(wanted)
    };
    /// A bet on the loop `l` that asks for this is tried once for each branch and each loop directly inside it. This stands for that one.
    "place"(l: Label) -> Label = { let _ = l; Label::into_block(r.place?) };
    /// The branch is at that place.
    "stands_at"(c: Cond, p: Label) -> Bool = r.leaves.branches.conds[c].branch.block == r.leaves.labels[p].block;
    /// The loop is.
    "stands_at"(l: Label, p: Label) -> Bool = r.leaves.labels[l].block == r.leaves.labels[p].block;
    /// How many loops its block lies in.
    "depth"(l: Label) -> Number = f64::from(r.leaves.labels[l].block.map_or(0, |block| r.leaves.analysis.nesting.depth(block)));
    /// It is a member of a `"knot"`, or is `"observed"`: the innermost loop around its block holds a convergent operation without a token.
    "has"(l: Label, words: Text) -> Bool = {
        let (analysis, block) = (r.leaves.analysis, r.leaves.labels[l].block);
        let traits = |block: crate::frontend::ir::BlockId| Traits::KNOT.when(analysis.nesting.places[block].knot.is_some()) | Traits::OBSERVED.when(analysis.is_observed(block));
        r.words(words)?.traits.intersects(block.map(traits).unwrap_or_default())
    };
    /// In a structured function, what its block was in the input: the merge block of a `"selection"` or a `"switch"`, a
    /// loop's `"exit"` or `"continue"` target, or a `"case"`. Any other label is `"plain"`.
    "purpose"(l: Label) -> Text = {
        // Every program's texts start with the predicates, and go on with these.
        Val::leaf(crate::frontend::ir::Predicate::all().count() as u32 + r.leaves.labels[l].purpose as u32)
    };
    /// A new label for the same block, without a purpose.
    [First] "plain"(l: Label) -> Label = r.leaves.labels.push(LabelInfo { purpose: Default::default(), ..r.leaves.labels[l] });
    /// Some jump to it decides the branch that ends its block.
    "decided"(l: Label) -> Bool = r.leaves.is_decided(l);
    /// A new label of the same kind, the same one for the same argument. Its loop is a new one, without the promises of the old.
    [First] "fresh"(l: Label) -> Label = r.leaves.labels.push(LabelInfo { is_remade: true, ..r.leaves.labels[l] });
    /// A new label for what runs when `c` holds.
    [First] "fresh"(c: Cond) -> Label = r.leaves.arm_label(c);
    /// A new label for a `loop` through these labels.
    [First] "fresh"(s: Labels) -> Label = { let _ = s; r.leaves.labels.push(LabelInfo { is_loop: true, ..LabelInfo::default() }) };
    /// A new label for jumps that skip the block of `from`. Its binder is charged a phi for each value that
    /// this block defines for later ones. If that block heads the loop of `l`, it is the same loop, entered further on.
    [First] "past"(l: Label, from: Label) -> Label = {
        let (hidden_phis, own) = (r.leaves.escaping_values(from), r.leaves.labels[l]);
        let is_remade = own.is_remade && own.block != r.leaves.labels[from].block;
        r.leaves.labels.push(LabelInfo { hidden_phis, is_remade, ..own })
    };
    /// A new label of the same kind, whose binder is charged this many phis besides those that moves assign.
    [First] "carrying"(l: Label, phis: Number) -> Label = {
        r.leaves.labels.push(LabelInfo { hidden_phis: phis.min(u16::MAX.into()) as u32, ..r.leaves.labels[l] })
    };
    /// The number of labels.
    "count"(s: Labels) -> Number = r.leaves.labels.members(s).len() as f64;
    /// One of them, always the same.
    "first"(s: Labels) -> Label = *r.leaves.labels.members(s).first()?;
    /// The others.
    [First] "without"(s: Labels, l: Label) -> Labels = r.leaves.labels.without(s, l);
    /// No moves.
    "none"() -> Moves = MovesId::NONE;
    /// Moves that give poison to every phi of the label.
    [First] "blank"(l: Label) -> Moves = {
        let (analysis, result) = (r.leaves.analysis, r.leaves.variables.result.filter(|_| r.leaves.labels[l].block.is_none()));
        let phis = r.leaves.labels[l].block.into_iter().flat_map(|block| analysis.body.blocks[block].phis.iter().copied());
        r.leaves.moves_of(phis.chain(result).map(|phi| (phi, crate::frontend::ir::Operand::POISON)), None)
    };
    /// How many variables they assign.
    "count"(m: Moves) -> Number = r.leaves.moves.pairs(m).len() as f64;
    /// One of those variables, counted from 0.
    "variable"(m: Moves, index: Number) -> Value = r.leaves.typed(r.leaves.moves.pairs(m).get(index as usize)?.0);
    /// What they assign to a variable.
    "assigned"(m: Moves, v: Value) -> Value = {
        Typed { operand: r.leaves.moves.pairs(m).iter().find(|pair| v.operand.value() == Some(pair.0))?.1, ..v }
    };
    /// The moves, with `x` for the variable `v` in place of any other value.
    [First] "assign"(m: Moves, v: Value, x: Value) -> Moves = r.leaves.assigning(m, v, x)?;
    /// For two jumps to one label that are to meet before it: the moves with which the first gets there. They put each
    /// value in which the two differ into a new variable.
    [First] "apart"(m: Moves, n: Moves) -> Moves = r.leaves.split_moves(m, n);
    /// The moves of the one jump that goes on from there.
    [Second] "together"(m: Moves, n: Moves) -> Moves = r.leaves.split_moves(m, n);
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
        r.leaves.moves.pairs(m).iter().filter(is_live).eq(r.leaves.moves.pairs(n).iter().filter(is_live))
    };
    /// For the `same` moves: those of one jump that stands for both. Unlike `m`, they imply nothing by their edge.
    [First] "common"(m: Moves, n: Moves) -> Moves = { let _ = n; r.leaves.moves.off_edge(m) };
    /// A `select` on `c` for each of those. `c` has to be `evaluated` if there are any.
    [First] "selects"(c: Cond, m: Moves, n: Moves) -> Code = { let (code, moves) = r.leaves.select(c, m, n)?; Val::pair(code, moves) };
    /// The moves of one jump that follows those selects and stands for both.
    [Second] "selected"(c: Cond, m: Moves, n: Moves) -> Moves = { let (code, moves) = r.leaves.select(c, m, n)?; Val::pair(code, moves) };
    /// The moves `m`, and the selector is set to `l`. Until the lane arrives, only what `l` needs is kept.
    [First] "depart"(l: Label, m: Moves) -> Moves = r.leaves.moves.with_flow(m, Flow::Depart(l));
    /// Moves that say that the lanes which departed for `l` are here. A test `heading(l)` says so by itself.
    [First] "arrive"(l: Label) -> Moves = r.leaves.moves.with_flow(MovesId::NONE, Flow::Arrive(l));
    /// Moves for a path that no lane takes: the selector and every variable become poison.
    "nowhere"() -> Moves = MovesId::NOWHERE;
    /// The selector holds one of these labels.
    [First] "heading"(s: Labels) -> Cond = r.leaves.heading(s);
    /// The selector, as the key of a switch.
    [First] "selector"() -> Key = r.leaves.selector_key();
    /// The case of a switch on the selector for this label.
    [First] "case_for"(l: Label) -> Cases = r.leaves.branches.cases.push(Cases { label: Some(l), ..Cases::default() });
}
