//! Compares the runs of two versions, and puts the first difference into words.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Nesting;
use super::lane::{Bench, Ending, Event, Run};
use super::values::Value;
use crate::frontend::ir::{Effects, Opcode};
use crate::verify::program::{Exit, Instruction, Program};
use crate::verify::vocabulary::Sort;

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

/// The sets of (lane, n-th convergent operation) that execute together, without those that are vague in `olds`.
fn groups(runs: &[&Run<'_>], olds: &[&Run<'_>], by_nest: bool) -> BTreeSet<Vec<(usize, usize)>> {
    let mut together: BTreeMap<u64, Vec<(usize, usize)>> = BTreeMap::new();
    for (lane, run) in runs.iter().enumerate() {
        for (index, meeting) in run
            .meetings
            .iter()
            .enumerate()
            .filter(|(index, _)| olds[lane].meetings.get(*index).is_none_or(|old| !old.is_vague))
        {
            together.entry(if by_nest { meeting.by_nest } else { meeting.by_token }).or_default().push((lane, index));
        }
    }
    together.into_values().collect()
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
            return match run.ending {
                Ending::Undefined(cause) => format!("has undefined behaviour ({cause})"),
                Ending::OutOfSteps => "does not end".to_owned(),
                Ending::Returned => "has ended".to_owned(),
            };
        };
        let Some(instruction) = event.instruction else {
            let sort = match program.blocks[run.path[event.time - 1].0].exit {
                Exit::Return(Some(result)) => self.pair.sort(program, result),
                _ => Sort::OPAQUE,
            };
            return event
                .values
                .first()
                .map_or("returns".to_owned(), |value| format!("returns {}", value.describe(sort)));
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
        let effects =
            |event: &Event<'_>| event.instruction.map(|own| self.pair.vocabulary.operations[own.operation].effects);
        let may_stop = |event: &Event<'_>| effects(event).is_some_and(|effects| effects.contains(Effects::MAY_STOP));
        match run.ending {
            _ if run.was_free => 0,
            Ending::Undefined(_) => run.events.iter().rposition(may_stop).map_or(0, |last| last + 1),
            _ => run.events.len(),
        }
    }

    pub fn compare_lane(&self, old: &Run<'_>, new: &Run<'_>) -> Option<Counterexample> {
        let identity =
            |event: &Event<'_>| event.instruction.map(|own| self.pair.vocabulary.operations[own.operation].identity);
        let is_allowed = |index: usize| {
            new.events.get(index).is_some_and(|new| {
                let old = &old.events[index];
                identity(old) == identity(new)
                    && old.values.iter().zip(&new.values).all(|(old, new): (&Value, _)| old.allows(new))
            })
        };
        if let Some(index) = (0..self.binding_events(old)).find(|&index| !is_allowed(index)) {
            let (own, theirs) = (old.events.get(index), new.events.get(index));
            let words = [self.describe(theirs, new, &self.pair.second), self.describe(own, old, &self.pair.first)];
            let times = [own, theirs].map(|event| event.map_or(usize::MAX, |event| event.time));
            return Some(self.counterexample(
                [old, new],
                times,
                format!("it {} where the original {}", words[0], words[1]),
            ));
        }
        let is_whole = old.ending == Ending::Returned && !old.was_free;
        let &(address, time) = new.loads.iter().find(|load| is_whole && !old.touched.contains(&load.0))?;
        let difference =
            format!("it loads from 0x{address:x}, which the original never touches and which may not be mapped");
        Some(self.counterexample([old, new], [usize::MAX, time], difference))
    }

    /// `lanes` have run both versions to the end, with the same events.
    pub fn compare_wave(&self, lanes: &[(u64, Run<'_>, Run<'_>)], nesting: Nesting) -> Option<Counterexample> {
        let (olds, news): (Vec<&Run<'_>>, Vec<&Run<'_>>) = lanes.iter().map(|(_, old, new)| (old, new)).unzip();
        if let Some((lane, block)) = broken_promise(&news).filter(|_| broken_promise(&olds).is_none()) {
            let difference =
                format!("lanes part in {}, whose branch is marked uniform", self.pair.second.blocks[block].name);
            return Some(self.counterexample([olds[lane], news[lane]], [usize::MAX; 2], difference));
        }
        let before = groups(&olds, &olds, false);
        let nest_binds = match nesting {
            Nesting::Ignored => false,
            Nesting::Kept => groups(&olds, &olds, true) == before,
            Nesting::Required => true,
        };
        let by_token = groups(&news, &olds, false);
        let by_nest = nest_binds && by_token == before;
        let after = if by_nest { groups(&news, &olds, true) } else { by_token };
        if after == before {
            return None;
        }
        let was = before.iter().filter(|group| !after.contains(*group)).min_by_key(|group| group[0].1)?;
        let ((lane, index), is) = (was[0], after.iter().find(|group| group.contains(&was[0]))?);
        let list = |group: &[(usize, usize)]| {
            format!("{:?}", group.iter().map(|member| lanes[member.0].0).collect::<Vec<_>>())
        };
        let (old, new) = (&olds[lane].meetings[index], &news[lane].meetings[index]);
        let difference = format!(
            "other lanes meet at a convergent call: at `{}` lane {} is with {}, where the original has {}{}",
            self.name(old.instruction),
            lanes[lane].0,
            list(is),
            list(was),
            if by_nest { "; the back end reconverges by the loop nest, whatever the tokens say" } else { "" }
        );
        Some(self.counterexample([olds[lane], news[lane]], [old.time, new.time], difference))
    }
}
