//! How many rounds there may be.

use crate::engine::rulebook::Effort;

/// How many rounds of repair may follow each other before the function counts as beyond repair.
pub const REPAIRS: usize = 12;
pub const LOWERINGS: usize = 32;
/// The instructions that copies of loops may add to a function whose share is less.
pub const FREE_COPIES: f64 = 32.0;

/// How many rounds each phase may take, and how many times its size a function's e-graph may grow.
pub struct Schedule {
    pub prepare: usize,
    /// It may take as many again, for as long as each copies code or makes a loop.
    pub follows_copies: bool,
    /// After a repair, and for a function that needed none.
    pub polish: usize,
    pub optimise: usize,
    pub growth: usize,
}

pub fn schedule(effort: Effort) -> Schedule {
    match effort {
        Effort::Low => Schedule { prepare: 1, follows_copies: false, polish: 0, optimise: 1, growth: 8 },
        Effort::Default => Schedule { prepare: 2, follows_copies: true, polish: 1, optimise: 6, growth: 24 },
        Effort::High => Schedule { prepare: 16, follows_copies: false, polish: 16, optimise: 32, growth: 64 },
    }
}
