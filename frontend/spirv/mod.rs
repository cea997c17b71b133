//! The host for SPIR-V.
//!
//! A [`Module`] keeps its words. A shader's merge instructions become the constructs of its body, and are written from
//! those. An instruction is written from the words that it had, with new ids in its holes.

mod assemble;

mod contents;
mod dialect;
mod facts;
mod grammar;
mod meaning;
mod module;
mod pointers;
mod read;
mod semantics;
mod write;

pub use module::{Module, is_spirv};
pub use write::Draft;
