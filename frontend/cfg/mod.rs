//! Analyses of one function body's control flow.

mod divergence;
mod dominators;
mod graph;
pub mod knowledge;
mod nesting;
mod pieces;
pub mod regions;
pub mod uniformity;

pub use graph::{Cfg, PerBlock, per_block};
pub use nesting::{Nesting, Scope, ScopeId, ScopeKind, Step, Tokens, Unit};
pub use pieces::split_at_token_changes;
