//! How many rounds there may be.

use crate::engine::rulebook::Effort;

/// How many rounds of repair may follow each other before the function counts as beyond repair.
pub const REPAIRS: usize = 12;
pub const LOWERINGS: usize = 32;
/// The instructions that copies of loops may add to a function whose share is less.
pub const FREE_COPIES: f64 = 32.0;

/// The most rounds of each kind, and how many times its size a function's e-graph may grow.
pub struct Schedule {
    pub drafts: usize,
    /// The same for as long as each copies code or makes a loop.
    pub drafts_with_copies: usize,
    /// Within the `forbid`s: after drafts, and without any.
    pub polishes: usize,
    pub rounds: usize,
    /// With fewer values, a function is also rewritten greedily. In a larger one, what that wins in one place it loses in another.
    pub rival_size: usize,
    pub growth: usize,
}

pub fn schedule(effort: Effort) -> Schedule {
    let (drafts, drafts_with_copies, polishes, rounds, rival_size, growth) = match effort {
        Effort::Low => (1, 1, 0, 1, 0, 24),
        Effort::Default => (2, 4, 1, 6, 4000, 24),
        Effort::High => (16, 16, 16, 32, usize::MAX, 64),
    };
    Schedule { drafts, drafts_with_copies, polishes, rounds, rival_size, growth }
}
