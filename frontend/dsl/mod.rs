//! The rule language: its grammar, its checker, and the loading of the sets that a run names.

mod check;
mod expression;
mod inline;
mod instruction;
mod load;
mod parser;
mod pattern;
pub mod pipeline;
mod program;
mod replace;
mod scoping;
mod syntax;
pub mod target;
mod term;

pub use instruction::Operation;
pub use load::{Origin, shipped_sets, shipped_text};
pub use program::*;
pub use term::{Op, Type};
