//! Tells people what the engine did: `why`, optimisation remarks, and pictures of the graph.

mod alternatives;
mod answer;
pub mod history;
mod layers;
pub mod listing;
mod loops;
mod page;
pub mod picture;
pub mod remarks;
mod tails;
#[cfg(test)]
mod truth;
pub mod why;

pub use alternatives::why;
pub use answer::{Answer, CostTerm, Finding, Remark, Verdict};
pub use page::page;
