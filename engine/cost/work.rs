//! The instructions that a wave is expected to issue in a term, each time that it enters it.
//!
//! That is linear in how often the term is entered, so a class can choose its best member without knowing its parents.
//! A loop multiplies the work of its body by its trips, and a branch that of each arm by the chance that the wave enters
//! it. For a divergent branch that is the chance that *any* lane does: `1 - (1 - p)^k`, where `p` is one lane's chance,
//! and `k` says how many lanes decide independently. Neighbours mostly agree, so `k` is far below the size of a wave.
//!
//! Nobody knows `k` or the trips. So work is counted in five [`Scenarios`] at once: the expected one, and those in which lanes all
//! agree or all part, and loops are short or long. A form that loses in one of them is a gamble, and no rule takes it by default.

use std::ops::{Add, AddAssign, Mul};

use crate::engine::leaves::{Branch, Code};
use crate::frontend::dsl::target::{Price, Weights};

/// A number in each scenario.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Scenarios {
    pub expected: f64,
    /// Lanes agree in the first two, and loops are short in the first of each two.
    extremes: [f32; 4],
}

impl Scenarios {
    pub const ONE: Scenarios = Scenarios { expected: 1.0, extremes: [1.0; 4] };

    pub fn map(self, each: impl Fn(f64) -> f64) -> Self {
        Scenarios { expected: each(self.expected), extremes: self.extremes.map(|own| each(own.into()) as f32) }
    }

    /// Whether it is more than `slack` and a hundredth above `other` in some extreme.
    pub fn exceeds(self, other: Scenarios, slack: f64) -> bool {
        self.extremes.iter().zip(other.extremes).any(|(&own, other)| own > 1.01 * other + slack as f32)
    }
}

impl From<f64> for Scenarios {
    fn from(number: f64) -> Self {
        Scenarios { expected: number, extremes: [number as f32; 4] }
    }
}

impl<T: Into<Scenarios>> Add<T> for Scenarios {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        Scenarios {
            expected: self.expected + other.expected,
            extremes: std::array::from_fn(|at| self.extremes[at] + other.extremes[at]),
        }
    }
}

impl<T: Into<Scenarios>> AddAssign<T> for Scenarios {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl<T: Into<Scenarios>> Mul<T> for Scenarios {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        Scenarios {
            expected: self.expected * other.expected,
            extremes: std::array::from_fn(|at| self.extremes[at] * other.extremes[at]),
        }
    }
}

/// Loops beyond this depth count once, which keeps the numbers finite.
const DEEPEST: u32 = 5;

impl Weights {
    /// The chance that a wave enters an arm which one lane takes with this chance.
    pub fn entry(&self, branch: Branch, chance: f64) -> Scenarios {
        if !branch.divergent {
            return chance.into();
        }
        let any = |lanes: Price| 1.0 - (1.0 - chance).powf(self.price(lanes));
        let (agreed, parted) = (chance as f32, any(Price::PartedLanes) as f32);
        let expected = any(if branch.is_erratic { Price::ErraticLanes } else { Price::CoherentLanes });
        Scenarios { expected, extremes: [agreed, agreed, parted, parted] }
    }

    pub fn of_branch(&self, branch: Branch) -> f64 {
        f64::from(branch.feeders) + self.price(if branch.divergent { Price::Mask } else { Price::Branch })
    }

    pub fn of_code(&self, code: &Code) -> f64 {
        (f64::from(code.cost) + f64::from(code.surplus) + f64::from(code.slow) * self.price(Price::Slow)).max(0.0)
            + f64::from(code.lines) * self.price(Price::Line)
    }

    /// `flags` of the phis are of `i1`, which is a lane mask where lanes have parted.
    pub fn of_phis(&self, phis: u16, flags: u16, have_parted: bool) -> f64 {
        f64::from(phis) * self.price(Price::Phi)
            + if have_parted { f64::from(flags) * self.price(Price::Flag) } else { 0.0 }
    }

    /// The trips of a loop that makes its body this deep.
    pub fn trips(&self, depth: u32) -> Scenarios {
        let [short, long] = [Price::ShortTrips, Price::LongTrips].map(|own| self.price(own) as f32);
        if depth <= DEEPEST {
            Scenarios { expected: self.price(Price::Trips), extremes: [short, long, short, long] }
        } else {
            Scenarios::ONE
        }
    }

    /// How often a term at this depth runs.
    pub fn frequency(&self, depth: u32) -> f64 {
        self.price(Price::Trips).powi(depth.min(DEEPEST) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::dsl::target::Target;

    #[test]
    fn running_both_arms_is_a_gamble_unless_they_are_short() {
        let weights = Target::named("amdgpu").unwrap().weights;
        let branch = Branch { divergent: true, is_erratic: true, ..Branch::ADDED };
        let selection = |arm: f64| weights.entry(branch, 0.5) * arm + weights.of_branch(branch);
        assert!(!Scenarios::from(4.0).exceeds(selection(4.0), 0.0));
        assert!(selection(10.0).expected > 10.0 && Scenarios::from(10.0).exceeds(selection(10.0), 0.0));
    }

    #[test]
    fn work_before_a_loop_has_to_pay_in_a_short_one() {
        let trips = Target::named("amdgpu").unwrap().weights.trips(1);
        let (hoisted, plain) = (trips * 9.0 + 6.0, trips * 10.0);
        assert!(hoisted.expected < plain.expected && hoisted.exceeds(plain, 1.0));
    }
}
