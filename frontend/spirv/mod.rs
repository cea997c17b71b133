//! The host for SPIR-V.
//!
//! A [`Module`] keeps its words. A function's merge instructions are left out when it is read, so the engine sees a
//! plain graph, and [`constructs`] finds them again for the result. An instruction is written from the words that it
//! had, with new ids in its holes.

mod assemble;
mod constructs;
mod dialect;
mod grammar;
mod meaning;
mod module;
mod read;
mod write;

pub use module::{Module, is_spirv};
pub use write::Draft;
