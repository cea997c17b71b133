//! Analyses of one function body's control flow.

mod constructs;
mod dominators;
pub mod erratic;
mod graph;
pub mod knowledge;
mod nesting;
mod pieces;
pub mod regions;
pub mod scalars;
pub mod ties;
pub mod trips;
pub mod twins;
pub mod uniformity;
mod uses;
pub mod validate;

pub use constructs::{Constructs, Purpose};
pub use graph::{Cfg, PerBlock, per_block};
pub use nesting::{Nesting, ScopeId, ScopeKind, Step, Tokens, Unit};
pub use pieces::split_at_token_changes;
pub use uses::live_uses;
