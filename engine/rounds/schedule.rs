//! Which round comes next, and how many there may be.

use super::measure::Illegal;
use crate::engine::rewrite::Mode;
use crate::engine::rulebook::{Effort, Rulebook, Strategy};

/// How many rounds of repair may follow each other before the function counts as beyond repair.
const REPAIRS: usize = 12;
const LOWERINGS: usize = 32;

/// How many rounds each phase may take, and how many times its size a function's e-graph may grow.
pub struct Schedule {
    prepare: usize,
    polish: usize,
    optimise: usize,
    pub growth: usize,
}

pub fn schedule(effort: Effort) -> Schedule {
    match effort {
        Effort::Low => Schedule { prepare: 1, polish: 0, optimise: 1, growth: 8 },
        Effort::Default => Schedule { prepare: 2, polish: 1, optimise: 6, growth: 16 },
        Effort::High => Schedule { prepare: 16, polish: 16, optimise: 32, growth: 64 },
    }
}

/// Where the rounds stand.
#[derive(Default)]
pub struct Progress {
    prepared: usize,
    lowered: usize,
    repaired: usize,
    improved: usize,
    /// The last round of preparation changed nothing.
    pub is_prepared: bool,
}

impl Progress {
    /// The next round for a body that is legal or not, and the best so far or not.
    pub fn next(&mut self, book: &Rulebook, optional: bool, illegal: Option<&Illegal>, is_best: bool) -> Option<Mode> {
        let (plan, forbids) = (schedule(book.effort), book.has_forbids());
        let (counter, mode) = if illegal.is_some_and(|illegal| illegal.may_be_lowered) {
            (self.lowered < LOWERINGS).then_some((&mut self.lowered, Mode { lowering: true, ..Mode::NONE }))?
        } else if illegal.is_none() {
            let most = if let Strategy::Force(_) = book.strategy {
                1
            } else if self.repaired > 0 {
                plan.polish
            } else {
                plan.optimise
            };
            // A rule that is forced applies whatever it is meant for.
            let preparing = matches!(book.strategy, Strategy::Force(_));
            (is_best && optional && self.improved < most)
                .then_some((&mut self.improved, Mode { optional, forbids, preparing, ..Mode::NONE }))?
        } else if optional && !self.is_prepared && self.improved + self.repaired == 0 && self.prepared < plan.prepare {
            (&mut self.prepared, Mode { optional, preparing: true, ..Mode::NONE })
        } else {
            // With time to spare, the first repair is weighed against every alternative.
            let optional = optional && book.effort == Effort::High && self.repaired == 0;
            (self.repaired < REPAIRS)
                .then_some((&mut self.repaired, Mode { optional, forbids, required: true, ..Mode::NONE }))?
        };
        *counter += 1;
        Some(mode)
    }
}
