//! Analyses of one function body's control flow.

mod dominators;
mod graph;
pub mod knowledge;
mod nesting;
mod pieces;
pub mod regions;
pub mod uniformity;
mod uses;
pub mod validate;

pub use graph::{Cfg, PerBlock, per_block};
pub use nesting::{Nesting, Scope, ScopeId, ScopeKind, Step, Tokens, Unit};
pub use pieces::split_at_token_changes;
pub use uses::live_uses;
