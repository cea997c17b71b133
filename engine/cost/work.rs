//! The instructions that a wave is expected to issue in a term, each time that it enters it.
//!
//! That is linear in how often the term is entered, so a class can choose its best member without knowing its parents.
//! A loop multiplies the work of its body by its trips, and a branch that of each arm by the chance that the wave enters
//! it. For a divergent branch that is the chance that *any* lane does: `1 - (1 - p)^k`, where `p` is one lane's chance,
//! and `k` says how many lanes decide independently. Neighbours mostly agree, so `k` is far below the size of a wave.

use crate::engine::leaves::{Branch, Code};
use crate::frontend::dsl::target::{Price, Weights};

/// Loops beyond this depth count once, which keeps the numbers finite.
const DEEPEST: u32 = 5;

impl Weights {
    /// The chance that a wave enters an arm which one lane takes with this chance.
    pub fn entry(&self, branch: Branch, chance: f64) -> f64 {
        match (branch.divergent, branch.is_erratic) {
            (false, _) => chance,
            (true, true) => 1.0 - (1.0 - chance).powf(self.price(Price::ErraticLanes)),
            (true, false) => 1.0 - (1.0 - chance).powf(self.price(Price::CoherentLanes)),
        }
    }

    pub fn of_branch(&self, branch: Branch) -> f64 {
        f64::from(branch.feeders) + self.price(if branch.divergent { Price::Mask } else { Price::Branch })
    }

    pub fn of_code(&self, code: &Code) -> f64 {
        (f64::from(code.cost) + f64::from(code.surplus) + f64::from(code.slow) * self.price(Price::Slow)).max(0.0)
    }

    /// `flags` of the phis are of `i1`, which is a lane mask where lanes have parted.
    pub fn of_phis(&self, phis: u16, flags: u16, have_parted: bool) -> f64 {
        f64::from(phis) * self.price(Price::Phi)
            + if have_parted { f64::from(flags) * self.price(Price::Flag) } else { 0.0 }
    }

    /// The trips of a loop that makes its body this deep.
    pub fn trips(&self, depth: u32) -> f64 {
        if depth <= DEEPEST { self.price(Price::Trips) } else { 1.0 }
    }

    /// How often a term at this depth runs.
    pub fn frequency(&self, depth: u32) -> f64 {
        self.price(Price::Trips).powi(depth.min(DEEPEST) as i32)
    }
}
