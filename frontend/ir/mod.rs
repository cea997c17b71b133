//! A function as the engine sees it, whatever it was read from.
//!
//! A [`Function`] is a [`Pool`] of everything that never changes, and a [`Body`] that the engine replaces. A *host*,
//! such as LLVM IR or SPIR-V, says of each instruction what the engine may know: its [`Shape`]. What only the host
//! can do, such as merging two instructions, is behind [`Dialect`].

mod body;
mod dialect;
pub mod integer;
mod opcode;
mod pool;
mod semantics;
mod shape;
mod types;

pub use body::*;
pub use dialect::{Dialect, LaneCount, Vote};
pub use opcode::{Opcode, Predicate};
pub use pool::*;
pub use semantics::*;
pub use shape::*;
pub use types::{Class, Type, TypeId};
