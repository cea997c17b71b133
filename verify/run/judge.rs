//! Compares the runs of two versions, and puts the first difference into words.

use std::collections::BTreeMap;

use serde::Serialize;

use super::channels::stored;
use super::lane::{Event, Meeting, Run, Stop};
use super::memory::{Cell, Cells};
use super::values::Value;
use super::{Bench, Nesting};
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::program::{Instruction, Program};
use crate::verify::vocabulary::Operation;

/// The most answers of the world, and the most blocks at each end of a path, that a counterexample shows.
const SHOWN: usize = 10;

/// Inputs on which the second version does not do what the first does.
#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    /// The arguments, and then what loads and calls gave, in order.
    pub inputs: Vec<String>,
    /// The blocks that each version went through, up to the difference.
    pub first_path: Vec<String>,
    pub second_path: Vec<String>,
    pub difference: String,
    /// How many blocks the first version went through.
    #[serde(skip)]
    pub length: usize,
}

impl std::fmt::Display for Counterexample {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.difference)?;
        let lists =
            [("inputs", &self.inputs, ", "), ("first", &self.first_path, " "), ("second", &self.second_path, " ")];
        let mut lists = lists.into_iter().filter(|list| !list.1.is_empty());
        lists.try_for_each(|(title, list, separator)| {
            write!(out, "\n  {:8}{}", format!("{title}:"), list.join(separator))
        })
    }
}

fn path(program: &Program, run: &Run<'_>, time: usize) -> Vec<String> {
    let mut names: Vec<String> = run.path.iter().take(time).map(|step| program.blocks[step.0].name.clone()).collect();
    if names.len() > 2 * SHOWN {
        names.splice(SHOWN..names.len() - SHOWN, ["…".to_owned()]);
    }
    names
}

/// For each lane's arrival at a convergent operation, by its key: the lanes that are there with it.
type Groups = BTreeMap<(usize, u64), Vec<usize>>;

fn groups(runs: &[&Run<'_>], by_nest: bool) -> Groups {
    let mut together: BTreeMap<u64, Vec<(usize, u64)>> = BTreeMap::new();
    for (lane, run) in runs.iter().enumerate() {
        for meeting in &run.meetings {
            together
                .entry(if by_nest { meeting.by_nest } else { meeting.by_token })
                .or_default()
                .push((lane, meeting.key));
        }
    }
    together
        .values()
        .flat_map(|group| group.iter().map(|&member| (member, group.iter().map(|own| own.0).collect())))
        .collect()
}

/// The first address at which the second version's writes are not the first's, with the cell of each.
fn wrong_write<'c, 'p>(
    old: &'c Cells<'p>,
    new: &'c Cells<'p>,
    loosely: bool,
) -> Option<[Option<(u64, &'c Cell<'p>)>; 2]> {
    let bytes = |address: u64, cell: &Cell<'_>| (0..cell.size).map(move |offset| address.wrapping_add(offset));
    let at = |cells: &'c Cells<'p>, address: u64| cells.0.get(&address).map(|cell| (address, cell));
    let is_kept = |address: u64, cell: &Cell<'_>| match new.whole(address, cell.size) {
        Some(value) => cell.value.allows(value, loosely),
        None => bytes(address, cell).all(|at| match (old.byte(at).unwrap_or_default(), new.byte(at)) {
            (own, Some(theirs)) => own.allows(&theirs, false),
            (own, None) => cell.is_idle || own.word().is_none(),
        }),
    };
    let extra = new
        .0
        .iter()
        .find(|&(&address, cell)| bytes(address, cell).any(|at| !old.touches(at, 1)))
        .map(|(&address, cell)| (address, cell));
    match old.0.iter().find(|&(&address, cell)| !is_kept(address, cell)) {
        Some((&address, cell)) => Some([Some((address, cell)), at(new, address).or(extra)]),
        None => extra.map(|extra| [None, Some(extra)]),
    }
}

/// A lane that leaves a marked branch otherwise than an earlier one, and the block.
fn broken_promise(runs: &[&Run<'_>]) -> Option<(usize, usize)> {
    let mut ways = BTreeMap::new();
    let mut promises =
        runs.iter().enumerate().flat_map(|(lane, run)| run.promises.iter().map(move |promise| (lane, promise)));
    promises
        .find(|&(_, &(_, instance, way))| *ways.entry(instance).or_insert(way) != way)
        .map(|(lane, promise)| (lane, promise.0))
}

impl Bench<'_> {
    fn name(&self, instruction: &Instruction) -> &str {
        &self.pair.vocabulary.operations[instruction.operation].name
    }

    fn describe(&self, event: Option<&Event<'_>>, run: &Run<'_>, program: &Program) -> String {
        let Some(event) = event else {
            return match run.stop {
                Some(Stop::Undefined(cause)) => format!("has undefined behaviour ({cause})"),
                Some(_) => "does not end".to_owned(),
                None => "has ended".to_owned(),
            };
        };
        let Some(instruction) = event.instruction else {
            return event
                .values
                .first()
                .map_or("returns".to_owned(), |value| format!("returns {}", value.describe(program.result)));
        };
        let operation = &self.pair.vocabulary.operations[instruction.operation];
        let values = event.values.iter().zip(&operation.operands).skip(usize::from(operation.callee.is_some()));
        let values: Vec<String> = values.map(|(value, &sort)| value.describe(sort)).collect();
        match (&operation.callee, operation.opcode, &values[..]) {
            (Some(callee), ..) => format!("calls @{callee}({})", values.join(", ")),
            (_, Opcode::Store, [value, address, ..]) => format!("stores {value} to {address}"),
            _ => format!("does `{}` on ({})", operation.name, values.join(", ")),
        }
    }

    fn counterexample(&self, [old, new]: [&Run<'_>; 2], times: [usize; 2], difference: String) -> Counterexample {
        let (first, second) = (&self.pair.first, &self.pair.second);
        let arguments = first
            .parameters
            .iter()
            .zip(&old.arguments)
            .map(|((_, sort, name), value)| format!("{name} = {}", value.describe(*sort)));
        let is_reached = |own: &Instruction| {
            old.path.iter().take(times[0]).any(|step| first.blocks[step.0].slots.contains(&own.slot))
        };
        let answers = old.asked.iter().take(SHOWN).filter(|asked| is_reached(asked.0));
        let answers = answers.map(|(own, value)| format!("{} gives {}", self.name(own), value.describe(own.sort)));
        Counterexample {
            inputs: arguments.chain(answers).collect(),
            first_path: path(first, old, times[0]),
            second_path: path(second, new, times[1]),
            difference,
            length: times[0].min(old.path.len()),
        }
    }

    /// How many of a run's events are binding. Undefined behaviour reaches back to the last that may not return.
    pub fn binding_events(&self, run: &Run<'_>) -> usize {
        let may_stop = |event: &Event<'_>| {
            self.operation(event).is_some_and(|own| {
                own.effects.contains(Effects::MAY_STOP) && !(own.recipe.returns && self.launch.is_some())
            })
        };
        match run.stop {
            Some(Stop::Undefined(_)) => run.events.iter().rposition(may_stop).map_or(0, |last| last + 1),
            _ => run.events.len(),
        }
    }

    /// `None` for the return.
    fn operation(&self, event: &Event<'_>) -> Option<&Operation> {
        event.instruction.map(|own| &self.pair.vocabulary.operations[own.operation])
    }

    /// Whether the second event does what the first does, apart from the writes before them.
    fn allows(&self, own: &Event<'_>, theirs: &Event<'_>) -> bool {
        let fit =
            |old: &[Value], new: &[Value]| old.iter().zip(new).all(|(old, new)| old.allows(new, self.rounds_otherwise));
        let Some((old, new)) = self.operation(own).zip(self.operation(theirs)) else {
            return own.instruction.is_none() && theirs.instruction.is_none() && fit(&own.values, &theirs.values);
        };
        if let Some((one, two)) = old.recipe.channels.as_ref().zip(new.recipe.channels.as_ref()) {
            let fits_with = |fill| fit(&stored(one, &own.values, fill), &stored(two, &theirs.values, fill));
            return one.name == two.name && [false, true].into_iter().any(fits_with);
        }
        let are_idle = old.recipe.idle_atomic.is_some()
            && (&old.recipe.idle_atomic, &old.operands) == (&new.recipe.idle_atomic, &new.operands)
            && own.values.last().and_then(Value::fingerprint) == Some(0);
        (old.identity == new.identity || are_idle) && fit(&own.values, &theirs.values)
    }

    fn compare_events(&self, old: &Run<'_>, new: &Run<'_>, index: usize) -> Option<Counterexample> {
        let (own, theirs) = (&old.events[index], new.events.get(index));
        let words = || [self.describe(Some(own), old, &self.pair.first), self.describe(theirs, new, &self.pair.second)];
        let mut times = [own.time, theirs.map_or(usize::MAX, |event| event.time)];
        let words = match theirs.and_then(|theirs| wrong_write(&own.writes, &theirs.writes, self.rounds_otherwise)) {
            None if theirs.is_some_and(|theirs| self.allows(own, theirs)) => return None,
            None => words(),
            Some(cells) => {
                let mut words = words();
                for (side, (address, cell)) in
                    cells.into_iter().enumerate().filter_map(|(side, cell)| Some((side, cell?)))
                {
                    words[side] = format!("stores {} to 0x{address:x}", cell.value.describe(cell.sort));
                    times[side] = cell.origin.map_or(times[side], |origin| origin.1);
                }
                words
            }
        };
        Some(self.counterexample([old, new], times, format!("it {} where the original {}", words[1], words[0])))
    }

    pub fn compare_lane(&self, old: &Run<'_>, new: &Run<'_>) -> Option<Counterexample> {
        let comparable = if new.stop == Some(Stop::Unknown) { new.events.len() } else { usize::MAX };
        if let Some(found) =
            (0..self.binding_events(old).min(comparable)).find_map(|index| self.compare_events(old, new, index))
        {
            return Some(found);
        } else if old.stop.is_some() {
            return None;
        }
        let safeguard = |own: &Instruction| self.pair.vocabulary.operations[own.operation].safeguard();
        let unguarded = new.safeguarded.iter().filter(|(_, own)| safeguard(own).is_none());
        let lost = unguarded
            .filter_map(|(key, own)| Some((own.slot, self.name(own), safeguard(old.safeguarded.get(key)?)?)))
            .min();
        if let Some((_, name, lost)) = lost {
            return Some(self.counterexample([old, new], [usize::MAX; 2], format!("its `{name}` has lost `{lost}`")));
        }
        let &(address, time) = new.loads.iter().find(|load| !old.touched.contains(&(load.0 / 4)))?;
        let difference =
            format!("it loads from 0x{address:x}, which the original never touches and which may not be mapped");
        Some(self.counterexample([old, new], [usize::MAX, time], difference))
    }

    /// Nothing says which trips of an irreducible cycle belong together, but lanes that waited at one barrier cannot wait at two.
    pub fn split_barrier(&self, lanes: &[(u64, Run<'_>, Run<'_>)]) -> Option<Counterexample> {
        let mut copies = BTreeMap::new();
        for (lane, old, new) in lanes.iter().filter(|own| own.1.meetings.iter().any(|own| own.turn.is_some())) {
            let after: BTreeMap<u64, &Meeting<'_>> = new.meetings.iter().map(|own| (own.key, own)).collect();
            for own in &old.meetings {
                let Some((turn, theirs)) = own.turn.zip(after.get(&own.key)) else { continue };
                let (other, copy) =
                    *copies.entry((own.instruction.slot, turn)).or_insert((lane, theirs.instruction.slot));
                if copy != theirs.instruction.slot {
                    let name = self.name(own.instruction);
                    let difference = format!(
                        "lanes {other} and {lane} wait at two copies of `{name}`, where the original has them at one"
                    );
                    return Some(self.counterexample([old, new], [own.time, theirs.time], difference));
                }
            }
        }
        None
    }

    /// `lanes` have run both versions to the end, with the same events.
    pub fn compare_wave(&self, lanes: &[(u64, Run<'_>, Run<'_>)], nesting: Nesting) -> Option<Counterexample> {
        let (olds, news): (Vec<&Run<'_>>, Vec<&Run<'_>>) = lanes.iter().map(|(_, old, new)| (old, new)).unzip();
        let binds = broken_promise(&olds).is_none() && !olds.iter().any(|run| run.is_racy);
        if let Some((lane, block)) = broken_promise(&news).filter(|_| binds) {
            let difference =
                format!("lanes part in {}, whose branch is marked uniform", self.pair.second.blocks[block].name);
            return Some(self.counterexample([olds[lane], news[lane]], [usize::MAX; 2], difference));
        }
        let before = groups(&olds, false);
        // The first arrival of a lane at which other lanes are with it than were before.
        let change = |after: Groups| {
            let meetings =
                olds.iter().enumerate().flat_map(|(lane, run)| run.meetings.iter().map(move |meeting| (lane, meeting)));
            let changed = meetings.filter(|(lane, own)| {
                !own.is_vague && after.get(&(*lane, own.key)).is_some_and(|is| *is != before[&(*lane, own.key)])
            });
            changed.min_by_key(|(_, own)| own.time).map(|(lane, own)| (lane, own, after[&(lane, own.key)].clone()))
        };
        let nest_binds =
            nesting == Nesting::Required || nesting == Nesting::Kept && change(groups(&olds, true)).is_none();
        let by_token = change(groups(&news, false));
        let by_nest = nest_binds && by_token.is_none();
        let (lane, old, is) = if by_nest { change(groups(&news, true)) } else { by_token }?;
        let list = |group: &[usize]| format!("{:?}", group.iter().map(|&member| lanes[member].0).collect::<Vec<_>>());
        let difference = format!(
            "other lanes meet at a convergent call: at `{}` lane {} is with {}, where the original has {}{}",
            self.name(old.instruction),
            lanes[lane].0,
            list(&is),
            list(&before[&(lane, old.key)]),
            if by_nest { "; the back end reconverges by the loop nest, whatever the tokens say" } else { "" }
        );
        let time = news[lane].meetings.iter().find(|own| own.key == old.key).map_or(usize::MAX, |own| own.time);
        Some(self.counterexample([olds[lane], news[lane]], [old.time, time], difference))
    }
}
