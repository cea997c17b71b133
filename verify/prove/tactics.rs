//! The ways in which a proof is attempted, one after another.

use super::{Gap, attempt, steps};
use crate::verify::program::Pair;

/// In a larger pair, guessing again takes seconds and hardly ever succeeds.
const MOST_SLOTS_TO_PERSIST: usize = 3000;

/// How one attempt keeps the versions together. Any tactic is sound.
#[derive(Clone, Copy)]
pub struct Tactic {
    /// It goes by [`super::dataflow`], in [`super::lockstep`], and not by guesses at invariants.
    pub flows: bool,
    /// The loops are brought level by [`steps`].
    pub is_out_of_step: bool,
    /// The first version takes trips alone until the second has come to its loop, which is likely to be peeled.
    pub catches_up: bool,
    /// The second version goes through the headers that stand for irreducible cycles.
    pub dispatches: bool,
    /// The second version waits for the first at [`joins`].
    pub waits: bool,
    /// Up to so many paths pass a join one by one, if the second version is ahead.
    pub kept_apart: usize,
    /// If its invariants do not do, it guesses again in other ways.
    pub persists: bool,
}

/// `effort` is the work that it may take for each instruction.
pub fn prove(pair: &Pair, effort: usize) -> Result<(), Gap> {
    let is_out_of_step = steps::is_reshaped(pair);
    let usual = Tactic {
        flows: false,
        is_out_of_step,
        catches_up: false,
        dispatches: pair.first.is_irreducible.contains(&true),
        waits: true,
        kept_apart: 0,
        persists: false,
    };
    let flowing = Tactic { flows: true, is_out_of_step: false, waits: false, ..usual };
    // Where it does, that is the quickest way. Where it does not, it mostly finds that out soon.
    let is_irreducible = usual.dispatches;
    let share = if is_irreducible { 5 } else { usize::from(!is_out_of_step) };
    let Err(flow_gap) = attempt(pair, effort * share, flowing) else { return Ok(()) };
    let Err(gap) = attempt(pair, effort * if is_out_of_step { 5 } else { 3 }, usual) else { return Ok(()) };
    // Each with its share of the effort. The solver is slow, so the usual tactic only asks it when another has failed too.
    let peeled = Tactic { is_out_of_step: false, catches_up: true, persists: true, ..usual };
    let is_small = pair.first.slots.end <= MOST_SLOTS_TO_PERSIST;
    let others = [
        (if flow_gap.is_spent && !is_irreducible { 5 } else { 0 }, flowing),
        (usize::from(is_small), Tactic { waits: false, kept_apart: 4, persists: true, ..usual }),
        (if gap.is_open && is_small { 3 } else { 0 }, Tactic { persists: true, ..usual }),
        (
            usize::from(is_small),
            Tactic { is_out_of_step: !is_out_of_step, dispatches: false, waits: false, persists: true, ..usual },
        ),
        (if steps::may_be_peeled(pair) { 5 } else { 0 }, peeled),
    ];
    let succeeds = |(share, tactic): (usize, Tactic)| share > 0 && attempt(pair, effort * share, tactic).is_ok();
    if others.into_iter().any(succeeds) { Ok(()) } else { Err(gap) }
}
