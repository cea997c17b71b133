//! What a term costs, and the other facts that its parents need of it.

mod exits;
mod facts;
mod work;

use std::ops::AddAssign;

use ordered_float::OrderedFloat;

pub use self::exits::{Exits, Jumps};
pub use self::facts::{Facts, Start};
pub use self::work::Scenarios;
use super::leaves::Branch;
use crate::frontend::dsl::target::{TERMS, Weights};

/// How much of a part counts: towards `path` and `loop`, and towards `work`.
#[derive(Clone, Copy)]
pub struct Share {
    pub lane: f64,
    pub wave: Scenarios,
}

impl Share {
    pub const WHOLE: Share = Share { lane: 1.0, wave: Scenarios::ONE };
}

/// The terms of the cost, in the order of their weights.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Cost {
    pub instructions: u32,
    pub phis: u32,
    pub blocks: u32,
    pub branches: u32,
    pub cases: u32,
    pub divergent: u32,
    /// The instructions that a lane is expected to run, with one trip of each loop.
    pub path: f64,
    /// The same for one trip of each loop, summed over the loops that it is expected to enter.
    pub looped: f64,
    /// The instructions that a wave is expected to issue. See [`work`].
    pub work: Scenarios,
    /// What `cost` rules have added. It has no weight.
    pub declared: f64,
}

impl Cost {
    pub fn terms(&self) -> [f64; TERMS] {
        let counts =
            [self.instructions, self.phis, self.blocks, self.branches, self.cases, self.divergent].map(f64::from);
        [counts[0], counts[1], counts[2], counts[3], counts[4], counts[5], self.path, self.looped, self.work.expected]
    }

    pub fn total(&self, weights: &Weights) -> OrderedFloat<f64> {
        OrderedFloat(
            self.terms().iter().zip(weights.0).map(|(term, weight)| term * weight).sum::<f64>() + self.declared,
        )
    }

    pub fn scaled(self, share: Share) -> Cost {
        Cost { path: self.path * share.lane, looped: self.looped * share.lane, work: self.work * share.wave, ..self }
    }

    pub fn declare(&mut self, [cost, work]: [f64; 2]) {
        self.declared += cost;
        self.work += work;
    }

    pub fn add_block(&mut self) {
        self.blocks += 1;
        self.path += 1.0;
    }

    pub fn add_instructions(&mut self, count: u32) {
        self.instructions = self.instructions.saturating_add(count);
        self.path += f64::from(count);
    }

    pub fn add_phis(&mut self, count: u32) {
        self.phis = self.phis.saturating_add(count);
        self.path += f64::from(count);
    }

    pub fn add_branch(&mut self, branch: Branch) {
        self.branches += 1;
        self.divergent += u32::from(branch.divergent);
        self.add_instructions(branch.feeders);
    }
}

impl AddAssign for Cost {
    /// A term that duplicates shared subterms can stand for more code than a counter holds.
    fn add_assign(&mut self, other: Cost) {
        let add = |one: u32, two: u32| one.saturating_add(two).min(u32::MAX / 2);
        *self = Cost {
            instructions: add(self.instructions, other.instructions),
            phis: add(self.phis, other.phis),
            blocks: add(self.blocks, other.blocks),
            branches: add(self.branches, other.branches),
            cases: add(self.cases, other.cases),
            divergent: add(self.divergent, other.divergent),
            path: self.path + other.path,
            looped: self.looped + other.looped,
            work: self.work + other.work,
            declared: self.declared + other.declared,
        };
    }
}
