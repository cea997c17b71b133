//! Text in and out: LLVM IR, the analyses of its control flow, and the rule language.

pub mod cfg;
pub mod diagnostic;
pub mod dsl;
pub mod family;
pub mod ir;
pub mod llvm;
pub mod module;
pub mod places;
pub mod spelling;
pub mod spirv;

/// The stack that a recursion over a term keeps in hand, and the size of each piece that it adds.
const STACK: (usize, usize) = (256 << 10, 8 << 20);

/// Runs one step of a recursion whose depth depends on the input.
pub fn deeper<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(STACK.0, STACK.1, step)
}
