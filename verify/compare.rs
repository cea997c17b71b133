//! Runs two versions of a function on the same waves, and says whether the second does what the first did.

use std::collections::{BTreeMap, BTreeSet};

use super::interpret::{Bits, Event, Lane, Program, Start};
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::ir::{BlockId, Body, Function, Operand, Pool, integer};

const LANES: usize = 8;

#[derive(Clone, Copy)]
pub struct Trial {
    pub waves: usize,
    pub most_steps: usize,
    pub model: Model,
    /// The back end reconverges by the loop nest, whatever the tokens say.
    pub by_loop_nest: bool,
}

#[derive(PartialEq, Eq, Debug)]
pub enum Comparison {
    Same,
    Differs(String),
    NotRun(String),
}

/// A lane of the first version, and which of its values `undef` or `freeze` was free to choose.
fn reference<'p>(
    program: &Program<'p>,
    arguments: &[u64],
    index: u64,
    most_steps: usize,
) -> Option<(Lane<'p>, BTreeSet<(usize, usize)>)> {
    let run = |noise: u64| program.run(Start { arguments, index, noise, most_steps }).ok();
    let (lane, mut free) = (run(0)?, BTreeSet::new());
    for noise in [u64::MAX, 0x9E37_79B9_7F4A_7C15].into_iter().filter(|_| program.has_choices) {
        let other = run(noise).filter(|other| other.steps == lane.steps && other.events.len() == lane.events.len())?;
        for (position, (one, two)) in lane.events.iter().zip(&other.events).enumerate() {
            free.extend(
                (0..one.values.len())
                    .filter(|&value| one.values.get(value) != two.values.get(value))
                    .map(|value| (position, value)),
            );
        }
    }
    Some((lane, free))
}

fn describe(event: Option<&Event<'_>>) -> String {
    let Some(event) = event else { return "has ended".to_owned() };
    let values: Vec<String> =
        event.values.iter().map(|bits| bits.map_or_else(|| "poison".to_owned(), |bits| bits.to_string())).collect();
    if event.callee.is_empty() {
        format!("returns {}", values.join(""))
    } else {
        format!("calls @{}({})", event.callee, values.join(", "))
    }
}

fn first_difference(old: &Lane<'_>, free: &BTreeSet<(usize, usize)>, new: &Lane<'_>) -> Option<String> {
    let refines = |position: usize| {
        let fits = |(index, (was, now)): (usize, (&Bits, &Bits))| {
            was.is_none() || was == now || now.is_some() && free.contains(&(position, index))
        };
        old.events.get(position).zip(new.events.get(position)).is_some_and(|(was, now)| {
            was.callee == now.callee && was.values.iter().zip(&now.values).enumerate().all(fits)
        })
    };
    let position = (0..old.events.len().max(new.events.len())).find(|&position| !refines(position))?;
    Some(format!("it {} where the original {}", describe(new.events.get(position)), describe(old.events.get(position))))
}

/// The sets of (lane, n-th convergent call) that execute together.
fn groups(lanes: &[Lane<'_>], view: usize) -> BTreeSet<Vec<(usize, usize)>> {
    let mut together: BTreeMap<u64, Vec<(usize, usize)>> = BTreeMap::new();
    for (index, lane) in lanes.iter().enumerate() {
        lane.meetings
            .iter()
            .enumerate()
            .for_each(|(call, meeting)| together.entry(meeting[view]).or_default().push((index, call)));
    }
    together.into_values().collect()
}

fn broken_promise(lanes: &[Lane<'_>]) -> Option<BlockId> {
    let mut ways = BTreeMap::new();
    lanes
        .iter()
        .flat_map(|lane| &lane.promises)
        .find(|&&(_, instance, way)| *ways.entry(instance).or_insert(way) != way)
        .map(|promise| promise.0)
}

pub fn compare(before: &Function<'_>, pool: &Pool<'_>, after: &Body, trial: Trial) -> Comparison {
    let parameters = |pool: &Pool<'_>, body: &Body| -> Vec<Option<u32>> {
        body.values.iter().take(body.parameters).map(|value| pool.bits(value.ty)).collect()
    };
    let widths = parameters(&before.pool, &before.body);
    if widths != parameters(pool, after) {
        return Comparison::Differs("its parameters differ".to_owned());
    }
    let (old, new) = match (Program::new(&before.pool, &before.body), Program::new(pool, after)) {
        (Ok(old), Ok(new)) => (old, new),
        (Err(why), _) => return Comparison::NotRun(why),
        (_, Err(why)) => return Comparison::NotRun(format!("in the second version, {why}")),
    };
    // The function's own constants are the arguments most likely to matter.
    let cases = before
        .body
        .blocks
        .iter()
        .flat_map(|block| &block.terminator.edges)
        .flat_map(|edge| &edge.cases)
        .map(|case| Operand::Const(case.value));
    let operands = before.body.values.iter().flat_map(|value| value.operands.iter().copied());
    let constants: Vec<u64> = operands.chain(cases).filter_map(|operand| before.pool.integer(operand, 64)).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let draw = |random: &mut fastrand::Rng, bits: Option<u32>| {
        let value = match random.u8(..8) {
            0 | 1 => random.u64(..8),
            2 => random.u64(..256),
            3 if !constants.is_empty() => {
                constants[random.usize(..constants.len())].wrapping_add_signed(random.i64(-1..=1))
            }
            _ => random.u64(..),
        };
        value & integer::mask(bits.unwrap_or(64))
    };
    let mut ran = false;
    for wave in 0..trial.waves {
        let shared: Vec<u64> = widths.iter().map(|&bits| draw(&mut random, bits)).collect();
        let (mut olds, mut news, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        for index in (0..LANES as u64).map(|lane| lane * 8 + wave as u64 % 8) {
            let is_shared = |parameter: usize| {
                before.parameters[parameter].is_shared || wave % 2 == 0 && parameter + 1 < widths.len()
            };
            let arguments: Vec<u64> = (0..widths.len())
                .map(
                    |parameter| {
                        if is_shared(parameter) { shared[parameter] } else { draw(&mut random, widths[parameter]) }
                    },
                )
                .collect();
            let Some((was, free)) = reference(&old, &arguments, index, trial.most_steps) else { continue };
            let fault = match new.run(Start {
                arguments: &arguments,
                index,
                noise: random.u64(..),
                most_steps: 100 * trial.most_steps,
            }) {
                Ok(now) => (first_difference(&was, &free, &now), news.push(now)).0,
                Err(why) => Some(format!("it has new undefined behaviour ({why})")),
            };
            if let Some(fault) = fault {
                return Comparison::Differs(format!("with the arguments {arguments:?} in lane {index}, {fault}"));
            }
            olds.push(was);
            inputs.push(arguments);
        }
        ran |= !olds.is_empty();
        let wave = || format!("in a wave with the arguments {inputs:?}");
        if let Some(block) =
            broken_promise(&news).filter(|_| trial.model != Model::Scalar && broken_promise(&olds).is_none())
        {
            return Comparison::Differs(format!(
                "{}, lanes part in %{}, whose branch is marked uniform",
                wave(),
                after.blocks[block].name.plain(pool)
            ));
        }
        if old.meetings_are_defined
            && (0..=usize::from(trial.by_loop_nest)).any(|view| groups(&news, view) != groups(&olds, 0))
        {
            return Comparison::Differs(format!("{}, other lanes meet at a convergent call", wave()));
        }
    }
    if ran {
        Comparison::Same
    } else {
        Comparison::NotRun("on every input that was tried, it has undefined behaviour or does not end".to_owned())
    }
}
