//! A function as a term: its nodes, and the values that rules compute with.

pub mod import;
mod node;
pub mod outline;
mod val;

pub use node::{Node, Tier};
pub use val::Val;
