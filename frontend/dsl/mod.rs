//! The rule language: its grammar, its checker, and the loading of the sets that a run names.

mod check;
mod expression;
mod load;
pub mod pipeline;
mod program;
mod scoping;
mod syntax;
pub mod target;
mod term;

pub use load::{Origin, shipped_sets, shipped_text};
pub use program::*;
pub use term::{Op, Type};
