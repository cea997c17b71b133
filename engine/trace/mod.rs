//! A record of what the rules did to one function, for `why`, remarks and benchmarks.

mod terms;
mod tracer;
mod words;

use std::time::{Duration, Instant};

use egg::Id;
use hashbrown::HashMap;

pub(super) use self::tracer::{Moment, Stop, Tracer};
pub(super) use self::words::Narrator;
use super::cost::Cost;
use crate::frontend::dsl::{ClauseId, RuleId};
use crate::frontend::ir::{BlockId, Body, Effects, Name, Pool, ValueId};

#[derive(Clone, Default, Debug)]
pub struct Counts {
    pub matches: u64,
    pub rejections: HashMap<ClauseId, u64>,
    pub uses: u64,
    pub time: Duration,
}

/// A remark on the instruction or terminator at an offset of the module.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub at: Option<u32>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// The clause that failed, and then the clauses that called it.
    Rejected {
        clauses: Vec<ClauseId>,
        reason: String,
        notes: Vec<Note>,
    },
    /// The pattern fits, but this `given` or `let` does not; or without a clause, the right side.
    Unfit {
        clause: Option<ClauseId>,
        reason: String,
    },
    OutOfBudget,
    /// The engine has turned the result down, for this reason.
    Refused(&'static str),
    /// A `forbid` held.
    Flagged {
        reason: String,
        notes: Vec<Note>,
    },
    /// The result went into the e-graph, and extraction has not spoken yet.
    Offered,
    /// A plan could take it.
    OnOffer,
    Applied,
    Dearer {
        offered: Cost,
        chosen: Cost,
    },
    Forbidden(RuleId),
    /// Its round's result was of no use, for this reason.
    Dropped(&'static str),
    /// It was the best form of its class, but a rule further out rebuilt that part.
    Superseded,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub round: usize,
    pub rule: RuleId,
    /// The blocks of the input that the match involved.
    pub blocks: Vec<BlockId>,
    /// The blocks whose branches its pattern or its helpers went through.
    pub walked: Vec<BlockId>,
    /// The block at the root of its pattern.
    pub root: Option<BlockId>,
    /// If forms are kept: the one that it offered, and the one that competed with it.
    pub forms: Option<Box<[Vec<String>; 2]>>,
    pub fate: Fate,
}

#[derive(Clone, Default)]
pub struct Trace {
    pub keeps_events: bool,
    /// With them, the `forbid`s that hold, and the instructions that are to blame for a rejection.
    pub keeps_notes: bool,
    pub keeps_time: bool,
    pub keeps_forms: bool,
    /// For this rule, a `given`, a `let` or a helper that has nothing to give is an event too.
    pub follows: Option<RuleId>,
    pub round: usize,
    /// The rounds whose events tell what the optional rules have made of the input, whether their results are kept or not.
    pub optional_rounds: Vec<usize>,
    pub events: Vec<Event>,
    pub by_rule: HashMap<RuleId, Counts>,
    /// Per open class: its offers, as events, applications and members.
    offers: HashMap<Id, Vec<(usize, Id)>>,
    /// This round's events that stand for an application.
    applications: Vec<(u32, usize)>,
    /// The time of inner rules, which is not charged to the rule that built their node.
    nested: Duration,
}

impl Trace {
    pub fn with_events() -> Self {
        Trace { keeps_notes: true, ..Trace::for_remarks() }
    }

    pub fn for_remarks() -> Self {
        Trace { keeps_events: true, ..Trace::default() }
    }

    pub fn with_time() -> Self {
        Trace { keeps_time: true, ..Trace::default() }
    }

    pub fn counts(&mut self, rule: RuleId) -> &mut Counts {
        self.by_rule.entry(rule).or_default()
    }

    pub(super) fn clock(&self) -> Option<(Instant, Duration)> {
        self.keeps_time.then(|| (Instant::now(), self.nested))
    }

    pub(super) fn charge(&mut self, rule: RuleId, (started, nested): (Instant, Duration)) {
        let own = started.elapsed().saturating_sub(self.nested - nested);
        self.counts(rule).time += own;
        self.nested += own;
    }

    /// Extraction has chosen `used`.
    pub(super) fn settle(&mut self, used: &[u32]) {
        for (application, event) in self.applications.drain(..) {
            let fate = &mut self.events[event].fate;
            if used.binary_search(&application).is_ok() {
                *fate = Fate::Applied;
            } else if *fate == Fate::Offered {
                *fate = Fate::Superseded;
            }
        }
        self.round += 1;
    }

    /// The result comes from the rounds `kept`. What was applied in a round that lost gets its fate, and the repairs of it are forgotten.
    pub(super) fn keep(&mut self, kept: &[usize], losers: &[(usize, Fate)]) {
        let losers: HashMap<usize, &Fate> = losers.iter().map(|(round, fate)| (*round, fate)).collect();
        let optional = std::mem::take(&mut self.optional_rounds);
        self.events.retain_mut(|event| {
            if kept.contains(&event.round) {
                return true;
            }
            if event.fate == Fate::Applied {
                event.fate = losers.get(&event.round).map_or(Fate::Superseded, |&fate| fate.clone());
            }
            optional.contains(&event.round)
        });
    }
}

/// The input blocks whose marks lie in `code`. See [`super::rounds::Watch::marks_blocks`].
pub fn marks(pool: &Pool<'_>, body: &Body, code: impl Iterator<Item = ValueId>) -> impl Iterator<Item = BlockId> {
    code.filter_map(|value| {
        let (value, shape) = (body.values.get(value)?, &pool.shapes[body.values.get(value)?.shape]);
        let Name::Number(block) = value.name else { return None };
        shape.effects.contains(Effects::TRACER).then(|| BlockId::from_raw(block))
    })
}
