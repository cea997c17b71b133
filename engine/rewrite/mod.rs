//! Applies rules. An [`evaluate::Evaluator`] runs clauses and right sides, and hands each node that they build to its
//! builder. The builder of a [`Round`] saturates the node, which evaluates further rules.

mod allow;
mod bets;
mod evaluate;
mod helpers;
mod layout;
mod saturate;
mod simplify;

pub use bets::{Betting, Offer};
pub use layout::Layout;
pub use saturate::{Misrule, Mode, Round};
pub use simplify::Simplified;
