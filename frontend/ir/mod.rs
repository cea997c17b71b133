//! LLVM IR as text and as data.
//!
//! A [`Module`] only finds its functions. Each is read on its own into a [`Function`]: a [`Pool`] of everything
//! that never changes, and a [`Body`] that the engine replaces. An instruction stays the text that it was written
//! as, with holes for its operands, so nothing that eqflow does not understand is lost.

mod attributes;
mod body;
mod effects;
mod instruction;
pub mod integer;
mod lexer;
mod module;
mod opcode;
mod pool;
mod read;
mod shape;
mod syntax;
mod terminator;
pub mod validate;
pub mod write;

pub use body::*;
pub use module::{Definition, MAX_MODULE_BYTES, Module};
pub use opcode::{Opcode, Predicate};
pub use pool::*;
pub use shape::*;
