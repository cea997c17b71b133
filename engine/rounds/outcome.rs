//! What the caller asks of the rounds, and what they give back.

use super::measure::Illegal;
use crate::engine::carriers::Uncarried;
use crate::engine::rewrite::{Misrule, Offer};
use crate::engine::trace::Trace;
use crate::frontend::cfg::PerBlock;
use crate::frontend::dsl::RuleId;
use crate::frontend::ir::{BlockId, Body};

/// What the caller wants to see of the rounds, and how it limits them.
#[derive(Default)]
pub struct Watch {
    pub trace: Option<Trace>,
    /// Puts a debug record without text into each block of the input, to show where the block's contents end up.
    pub marks_blocks: bool,
    /// No host promises an order of divergent arms. Where LLVM cannot step in, that of the repair has to do.
    pub may_reorder: bool,
    /// How many more optional rewrites are allowed.
    pub quota: Option<usize>,
    /// The last optional rewrite, and the input block where it happened.
    pub last_rewrite: Option<(RuleId, Option<BlockId>)>,
    /// Finds the bets that are on offer.
    pub lists_bets: bool,
    pub wagers: Vec<Wager>,
    /// The blocks of the input, in order, at which no optional rule may apply.
    pub barred: Vec<BlockId>,
    /// Checks every round's result, to find the round that went wrong.
    pub(super) audits_rounds: bool,
}

/// A rule to apply whatever it costs: at a block of the input, or wherever it can.
#[derive(Clone, Copy)]
pub struct Wager {
    pub rule: RuleId,
    pub block: Option<BlockId>,
}

impl Watch {
    pub fn new(trace: Option<Trace>, quota: Option<usize>) -> Self {
        Watch { lists_bets: trace.as_ref().is_some_and(|trace| trace.keeps_events), trace, quota, ..Watch::default() }
    }
}

/// Why a module's consumer would not take a body, although no `forbid` holds in it.
#[derive(Clone, Debug)]
pub enum Unfit {
    Uncarried(Uncarried),
    /// An operand of the instruction at this offset has to be uniform.
    Divergent(Option<u32>),
    Unstructured(&'static str),
    /// The instruction at this offset is tied to the wave, and this has happened to it.
    Untied(u32, &'static str),
}

impl Unfit {
    pub fn reason(&self) -> &'static str {
        match self {
            Unfit::Uncarried(_) => "it needs a phi of a type that has none",
            Unfit::Divergent(_) => "an operand that has to be uniform would be divergent",
            Unfit::Unstructured(flaw) | Unfit::Untied(_, flaw) => flaw,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Refusal {
    Illegal(Illegal),
    Unfit(Unfit),
    Misrule(Misrule),
    /// The result failed the audit. The rules are those of the first round that fails it.
    Wrong {
        at: Option<u32>,
        message: String,
        rules: Vec<RuleId>,
    },
}

#[derive(Default)]
pub struct Optimised {
    pub was_illegal: bool,
    /// Arms that may wait for each other run in another order than LLVM gives them.
    pub is_reordered: bool,
    /// `None` if the function stays as it is.
    pub body: Option<Body>,
    /// Per block of the result: its jump need not be written.
    pub falls: PerBlock<bool>,
    /// One entry for each rewrite that the result rests on.
    pub used: Vec<RuleId>,
    /// The bets that are on offer, if those were asked for, and those that were taken.
    pub offers: Vec<Offer>,
    pub taken: Vec<Offer>,
    pub nodes: usize,
    pub rounds: usize,
    /// It hit its budget, and this rule had made the most rewrites.
    pub over_budget: Option<Option<RuleId>>,
}
