//! Built-ins on phis and selects that the module's consumer does not take.

use crate::engine::choices::{assuming, chooser, first_chooser, lacking_phis};

builtins! { |r|
    /// Its block has a phi of pointers or handles, and the module's consumer takes none.
    "merges_references"(a: Code) -> Bool = r.leaves.codes[a].name.is_some_and(|block| lacking_phis(&r.leaves, block).next().is_some());
    /// If the label's block has such phis: selects on flags that give their values.
    [First] "by_flags"(l: Label) -> Code = r.flags.by_flags(&mut r.leaves, l)?;
    /// The moves of a jump to `l`, which set those flags in place of the phis.
    [First] "with_flags"(l: Label, m: Moves) -> Moves = r.flags.with_flags(&mut r.leaves, l, m)?;
    /// The first instruction that uses a select of such a type, directly or through an address.
    "first_chooser"(a: Code) -> Value = { let user = first_chooser(&mut r.leaves, a)?; r.leaves.typed(user) };
    /// The condition of that select.
    [First] "choice_of"(v: Value) -> Cond = { let test = chooser(&r.leaves, v.operand.value()?)?; r.leaves.test_of(test) };
    /// The instruction and its addresses, as they are where `c` holds.
    [First] "assuming"(v: Value, c: Cond) -> Code = assuming(&mut r.leaves, v.operand.value()?, c)?;
    /// The code before one of its instructions.
    [First] "before"(a: Code, v: Value) -> Code = r.leaves.around(a, v.operand.value()?)?;
    /// The code after it, without a block of its own.
    [Second] "after"(a: Code, v: Value) -> Code = r.leaves.around(a, v.operand.value()?)?;
}
