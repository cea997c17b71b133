//! What a certificate is made of. It only names slots, goals and cuts, so it brings no term or fact of its own into a proof.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::frontend::ir::Predicate;
use crate::verify::logic::Effort;
use crate::verify::program::{Argument, Slot};

pub type GoalId = usize;
/// Cuts are numbered in the order in which they are made.
pub type CutId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Side {
    First,
    Second,
}

/// The choices that hold for a whole proof.
#[derive(Clone, Default)]
pub struct Preamble {
    /// For some loop headers of the second version, the number of their first trip.
    pub starts: BTreeMap<usize, u32>,
    /// An offset of 0 is left out of terms.
    pub drops_zeros: bool,
    /// For each slot whose instruction has an ordinal, the slot that holds its family's forecast.
    pub forecasts: Rc<[Slot]>,
}

/// The rules of the checker. Each applies to one goal, and closes it or puts others in its place.
#[derive(Clone, Debug)]
pub enum Step {
    /// One version runs its next instruction, which is no event. The hint settles what is left open: the slot whose ordinal the
    /// first takes in place of a forecast (or the usual one of the era, if that slot has none), the operation that covers a guarded one of the second, or that a term is to be simplified.
    Run(Side, Option<usize>, Effort),
    /// Both run an event, or return. It has to be the same one.
    Meet,
    /// One version takes each of its edges, in a goal for each. The second may not branch on poison.
    Fork(Side, Effort),
    /// The second version takes the edge that the facts decide.
    Decide(Effort),
    /// The first version is sure to come to `unreachable`.
    Undefined,
    /// No execution gets here. The text says what is wrong if one does.
    Absurd(String),
    /// These goals stand at the same place, and become one with it.
    Merge(Vec<GoalId>, Relation),
    /// The goal is widened to an invariant, to which later goals may return.
    Cut(Relation),
    /// The goal is a case of that invariant, and both versions have moved since it was made.
    Return(CutId),
}

/// Describes a state by how it differs from another.
#[derive(Clone, Default, Debug)]
pub struct Relation {
    /// In order: a definition may only use the slots before it, and those that are not listed.
    pub slots: Vec<(Slot, Definition)>,
    /// Of a cut: how many of the newest facts it forgets.
    pub forgotten: usize,
    pub bounds: Vec<(Slot, Bound)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    /// It has no value.
    Dropped,
    /// Anything, `undef` too.
    Any,
    /// Any one value, or poison.
    Steady,
    /// In a merge: the value from whichever goal the lane has come by.
    Chosen,
    Like(Argument),
    /// What its instruction gives on the other slots.
    Computed(Ordinal),
}

/// Which execution a computed slot has its result from, if its instruction has an ordinal.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ordinal {
    /// The same as in the state that the relation starts from.
    Kept,
    Forecast,
    Any,
}

/// What holds of an integer, unless it is poison.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bound {
    /// It is greater than this, without a sign.
    Above(u64),
    NotNegative,
    /// Its bits under the mask, which are the lowest, are these.
    Aligned {
        mask: u64,
        bits: u64,
    },
    /// It compares so with this value.
    Compares(Predicate, Argument),
}
