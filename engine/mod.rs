//! The optimiser. It does no file or terminal I/O, and knows no rule by name.
//!
//! One function goes through [`rounds`]. Each round is [`analysis`], [`import`], [`saturate`] and [`emit`].

mod analysis;
mod audit;
pub mod builtins;
pub mod carriers;
mod emit;
mod evaluate;
mod exits;
mod extract;
pub mod facts;
mod graph;
mod import;
pub mod layout;
mod leaves;
pub mod listing;
mod matching;
pub mod measure;

mod outline;
mod pardon;

pub mod rounds;
pub mod rulebook;
pub mod saturate;
mod schedule;
pub mod size;
pub mod trace;
mod witness;
