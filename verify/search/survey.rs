//! What the search can see of a pair without running it.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::lifetimes::Lifetimes;
use super::origins::Origins;
use crate::frontend::ir::Opcode;
use crate::verify::program::{Argument, Block, Exit, Instruction, Pair, Program, Slot};
use crate::verify::vocabulary::{Kind, Sort};

/// What a select is likely to keep in any version: the operations that give its condition and its arms.
type Look = [Option<u32>; 3];
type Homes = SmallVec<[usize; 2]>;

pub struct Survey<'o> {
    pub origins: &'o Origins,
    pub lifetimes: Lifetimes,
    /// For each slot, the family of its instruction, or 0.
    pub families: Vec<u32>,
    /// For each slot whose instruction has an ordinal, the slot for its family's forecast.
    pub forecasts: Rc<[Slot]>,
    /// For each slot that holds a forecast, those of its family, in order.
    pub members: Vec<SmallVec<[Slot; 2]>>,
    /// For each slot, the blocks of the first version that hold its family, if they are few.
    pub homes: Vec<Homes>,
    /// For each block of the first version, the slots at which the second can have run all of that code: one for each copy.
    images: Vec<Rc<[Slot]>>,
    /// For each select that stands for a branch of the first version: the blocks that branch on its condition.
    pub flattened: HashMap<Slot, Rc<[usize]>>,
    /// For each loop header, the block after its loop.
    pub first_ends: Vec<usize>,
    pub second_ends: Vec<usize>,
    /// For each slot: only constants flow into it, or it tests such a slot.
    pub is_selector: Vec<bool>,
    /// For each slot: something that may be `undef` flows into it.
    pub may_be_undef: Vec<bool>,
    /// For each slot of the second version: it depends on a `freeze` or a ballot, and the first has fewer of those.
    pub is_added: Vec<bool>,
    /// For each block of the second version: it is a loop header that only sends lanes on, and so is likely to be new.
    pub is_dispatch: Vec<bool>,
    /// For each block of the second version: an added branch leads there, out of a loop and into a copy that starts the trip again.
    pub is_restart: Vec<bool>,
    pub has_fewer_loops: bool,
    /// The second version has split, merged or paced a loop. Copies of loops do not count.
    pub is_renested: bool,
    /// The second version has more code, besides the flags and selects that structuring adds.
    pub has_grown: bool,
    /// The selects that the first version puts into vectors itself.
    inserted: HashSet<Look>,
}

fn loop_ends(program: &Program) -> Vec<usize> {
    let mut ends: Vec<usize> = (1..=program.blocks.len()).collect();
    for block in (0..program.blocks.len()).rev() {
        let nest = &program.loops;
        if let Some(header) = if nest.is_header(block) { nest.parent[block] } else { nest.innermost[block] } {
            ends[header] = ends[header].max(ends[block]);
        }
    }
    ends
}

/// The slots that the `sources` flow into, through phis and through the operands that `passes` lets by.
fn reached(pair: &Pair, mut sources: Vec<Slot>, passes: impl Fn(&Instruction, usize) -> bool) -> Vec<bool> {
    let mut flows: Vec<(Slot, Slot)> = Vec::new();
    let mut note = |from: &Argument, to: Slot| flows.extend(from.slot().map(|from| (from, to)));
    for program in [&pair.first, &pair.second] {
        for own in program.instructions() {
            own.arguments
                .iter()
                .enumerate()
                .filter(|(at, _)| passes(own, *at))
                .for_each(|(_, from)| note(from, own.slot));
        }
        for edge in program.blocks.iter().flat_map(|block| &block.edges) {
            edge.arguments.iter().zip(&program.blocks[edge.to].phis).for_each(|(from, phi)| note(from, phi.0));
        }
    }
    flows.sort_unstable();
    let mut is_reached = vec![false; pair.first.slots.end];
    while let Some(slot) = sources.pop() {
        if !std::mem::replace(&mut is_reached[slot], true) {
            let later = &flows[flows.partition_point(|flow| flow.0 < slot)..];
            sources.extend(later.iter().take_while(|flow| flow.0 == slot).map(|flow| flow.1));
        }
    }
    is_reached
}

fn selectors(pair: &Pair) -> Vec<bool> {
    let is_plain = |own: &Instruction| {
        matches!(pair.opcode(own), Opcode::Select | Opcode::ICmp | Opcode::Phi)
            || own.sort == Sort::BOOL && matches!(pair.opcode(own), Opcode::And | Opcode::Or | Opcode::Xor)
    };
    let versions = [&pair.first, &pair.second];
    let computed = versions.iter().flat_map(|own| own.instructions()).filter(|own| !is_plain(own)).map(|own| own.slot);
    let parameters = versions.iter().flat_map(|own| &own.parameters).map(|own| own.0);
    let trips = versions.iter().flat_map(|own| &own.blocks).filter_map(|block| block.trip);
    let passes = |own: &Instruction, at: usize| pair.opcode(own) != Opcode::Select || at > 0;
    reached(pair, computed.chain(parameters).chain(trips).collect(), passes).into_iter().map(|own| !own).collect()
}

fn undef_flow(pair: &Pair) -> Vec<bool> {
    let is_undef =
        |own: &Argument| matches!(*own, Argument::Constant(at) if pair.vocabulary.constants[at].may_be_undef());
    let mut sources: Vec<Slot> = Vec::new();
    for program in [&pair.first, &pair.second] {
        let arguments = program.parameters.iter().enumerate();
        sources.extend(arguments.filter(|(at, _)| pair.defined.binary_search(at).is_err()).map(|(_, own)| own.0));
        let code = program.instructions().filter(|own| !own.is_added_ballot && pair.opcode(own) != Opcode::Freeze);
        let gives_undef = |own: &&Instruction| {
            pair.vocabulary.operations[own.operation].may_give_undef() || own.arguments.iter().any(is_undef)
        };
        sources.extend(code.filter(gives_undef).map(|own| own.slot));
        for edge in program.blocks.iter().flat_map(|block| &block.edges) {
            let passed = edge.arguments.iter().zip(&program.blocks[edge.to].phis);
            sources.extend(passed.filter(|(own, _)| is_undef(own)).map(|(_, phi)| phi.0));
        }
    }
    reached(pair, sources, |own, _| !own.is_added_ballot && pair.opcode(own) != Opcode::Freeze)
}

fn families(pair: &Pair, origins: &Origins) -> Vec<u32> {
    let mut families = vec![0; pair.first.slots.end];
    for (program, origins) in [(&pair.first, &origins.first), (&pair.second, &origins.second)] {
        for own in program.instructions() {
            families[own.slot] = own.at.and_then(|at| origins.get(&at)).copied().unwrap_or(0);
        }
    }
    families
}

/// Stands in for the families where no optimiser gives hints: instructions are kin if they compute alike from phis and constants.
fn likenesses(pair: &Pair) -> Vec<u32> {
    let (mut likenesses, mut numbers) = (vec![0; pair.first.slots.end], HashMap::new());
    for own in pair.first.instructions().chain(pair.second.instructions()) {
        let operand = |argument: &Argument| match *argument {
            Argument::Slot(slot) => (true, likenesses[slot]),
            Argument::Constant(number) => (false, number),
        };
        let key: (u32, Vec<(bool, u32)>) =
            (pair.vocabulary.operations[own.operation].identity, own.arguments.iter().map(operand).collect());
        let next = numbers.len() as u32 + 1;
        likenesses[own.slot] = *numbers.entry(key).or_insert(next);
    }
    likenesses
}

/// If the families are only guessed, those that one version lacks are put together by their operation.
fn forecasts(pair: &Pair, families: &[u32], are_guessed: bool) -> (Rc<[Slot]>, Vec<SmallVec<[Slot; 2]>>) {
    let known = [&pair.first, &pair.second].map(|program| -> HashSet<u32> {
        program.instructions().filter(|_| are_guessed).map(|own| families[own.slot]).collect()
    });
    let (mut forecasts, mut members) = (vec![0; families.len()], vec![SmallVec::new(); pair.forecasts.end]);
    let (mut free, mut taken) = (pair.forecasts.clone().cycle().skip(1), HashMap::new());
    let code = pair.second.instructions().chain(pair.first.instructions());
    for own in code.filter(|own| pair.vocabulary.operations[own.operation].has_ordinal()) {
        let key = match families[own.slot] {
            0 => (0, Some(own.slot)),
            family if are_guessed && !known.iter().all(|own| own.contains(&family)) => {
                (u32::MAX, Some(pair.vocabulary.operations[own.operation].identity as usize))
            }
            family => (family, None),
        };
        if pair.second.slots.contains(&own.slot) {
            taken.entry(key).or_insert_with(|| free.next());
        }
        if let Some(&Some(forecast)) = taken.get(&key) {
            forecasts[own.slot] = forecast;
            members[forecast].push(own.slot);
        }
    }
    (forecasts.into(), members)
}

fn homes(pair: &Pair, families: &[u32]) -> Vec<Homes> {
    let mut homes: HashMap<u32, Homes> = HashMap::new();
    for (index, block) in pair.first.blocks.iter().enumerate() {
        for family in block.code.iter().map(|own| families[own.slot]).filter(|&family| family > 0) {
            let known = homes.entry(family).or_default();
            known.extend((known.last() != Some(&index)).then_some(index));
        }
    }
    families.iter().map(|family| homes.get(family).filter(|own| !own.spilled()).cloned().unwrap_or_default()).collect()
}

fn images(pair: &Pair, families: &[u32]) -> Vec<Rc<[Slot]>> {
    let mut copies: HashMap<u32, Vec<Slot>> = HashMap::new();
    for own in pair.second.instructions().filter(|own| families[own.slot] > 0) {
        copies.entry(families[own.slot]).or_default().push(own.slot);
    }
    let copies: HashMap<u32, Rc<[Slot]>> = copies.into_iter().map(|(family, slots)| (family, slots.into())).collect();
    let latest = |block: &Block| {
        block.code.iter().filter_map(|own| copies.get(&families[own.slot])).max_by_key(|slots| slots[0]).cloned()
    };
    pair.first.blocks.iter().map(|block| latest(block).unwrap_or_default()).collect()
}

fn flattened(pair: &Pair, families: &[u32]) -> HashMap<Slot, Rc<[usize]>> {
    let family = |argument: Argument| Some(families[argument.slot()?]).filter(|&family| family > 0);
    let mut branches: HashMap<u32, Vec<usize>> = HashMap::new();
    for (index, block) in pair.first.blocks.iter().enumerate() {
        if let Exit::Switch(key, _) = block.exit
            && let Some(family) = family(key)
        {
            branches.entry(family).or_default().push(index);
        }
    }
    let branches: HashMap<u32, Rc<[usize]>> =
        branches.into_iter().map(|(family, blocks)| (family, blocks.into())).collect();
    let added = pair.second.instructions().filter(|own| pair.opcode(own) == Opcode::Select && families[own.slot] == 0);
    added.filter_map(|own| Some((own.slot, branches.get(&family(own.arguments[0])?)?.clone()))).collect()
}

fn restarts(pair: &Pair, is_added: &[bool]) -> Vec<bool> {
    let (blocks, loops) = (&pair.second.blocks, &pair.second.loops);
    let mut restarts = vec![false; blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        if matches!(block.exit, Exit::Switch(Argument::Slot(key), _) if is_added[key]) {
            for mut to in block.edges.iter().map(|edge| edge.to) {
                if blocks[to].code.is_empty() && blocks[to].edges.len() == 1 && !loops.is_header(to) {
                    to = blocks[to].edges[0].to;
                }
                restarts[to] |=
                    to > from && loops.is_header(to) && loops.around(to).count() == loops.around(from).count();
            }
        }
    }
    restarts
}

fn look(pair: &Pair, insertion: &Instruction) -> Option<Look> {
    let select = pair.inserted_select(insertion)?;
    let mut look = [0, 1, 2].map(|at| Some(pair.opcode(pair.instruction(select.arguments[at].slot()?)?) as u32));
    look[1..].sort_unstable();
    Some(look)
}

impl<'o> Survey<'o> {
    pub fn new(pair: &Pair, origins: &'o Origins) -> Self {
        let families = families(pair, origins);
        let likenesses = origins.second.is_empty().then(|| likenesses(pair));
        let kin = likenesses.as_ref().unwrap_or(&families);
        let count = |counts: &dyn Fn(&Instruction) -> bool| {
            [&pair.first, &pair.second].map(|program| program.instructions().filter(|own| counts(own)).count())
        };
        let freezes = count(&|own| pair.opcode(own) == Opcode::Freeze);
        let code = count(&|own| own.sort != Sort::BOOL && pair.opcode(own) != Opcode::Select);
        let is_new = |own: &&Instruction| {
            own.is_added_ballot
                || pair.opcode(own) == Opcode::Freeze && freezes[0] < freezes[1] && families[own.slot] == 0
        };
        let news: Vec<Slot> = pair.second.instructions().filter(is_new).map(|own| own.slot).collect();
        let is_selector = if pair.first.loop_count() > 0 { selectors(pair) } else { vec![false; pair.first.slots.end] };
        let has_new_loops = pair.is_reshaped || pair.first.is_irreducible.contains(&true);
        let is_dispatch = |(index, block): (usize, &Block)| {
            let sends_on = match block.exit {
                Exit::Switch(key, _) => {
                    key.slot().is_some_and(|key| is_selector[key] || block.phis.contains(&(key, Sort::BOOL)))
                }
                _ => true,
            };
            has_new_loops
                && pair.second.loops.is_header(index)
                && sends_on
                && block.code.iter().all(|own| pair.kind(own) == Kind::Pure)
        };
        let is_added = match news.is_empty() {
            true => vec![false; pair.first.slots.end],
            false => reached(pair, news, |own, _| pair.kind(own) == Kind::Pure),
        };
        let (forecasts, members) = forecasts(pair, kin, likenesses.is_some());
        let is_dispatch: Vec<bool> = pair.second.blocks.iter().enumerate().map(is_dispatch).collect();
        let has_fewer_loops = pair.second.loop_count() < pair.first.loop_count();
        let is_renested = has_fewer_loops
            || pair.is_reshaped && is_dispatch.contains(&true)
            || pair.second.instructions().any(|own| own.is_added_ballot);
        Survey {
            origins,
            lifetimes: Lifetimes::new(pair),
            forecasts,
            members,
            flattened: flattened(pair, &families),
            homes: homes(pair, kin),
            images: images(pair, kin),
            families,
            first_ends: loop_ends(&pair.first),
            second_ends: loop_ends(&pair.second),
            is_restart: restarts(pair, &is_added),
            is_added,
            is_dispatch,
            is_selector,
            may_be_undef: if pair.first.loop_count() > 0 { undef_flow(pair) } else { Vec::new() },
            has_fewer_loops,
            is_renested,
            has_grown: code[1] > code[0],
            inserted: pair.first.instructions().filter_map(|own| look(pair, own)).collect(),
        }
    }

    /// Where the second version has run all the code of a block of the first, in the copy that is nearest to a slot. 0 if it has none.
    pub fn image(&self, block: usize, near: Slot) -> Slot {
        let all = &self.images[block];
        let at = all.partition_point(|&slot| slot < near);
        all[at.saturating_sub(1)..].iter().take(2).copied().min_by_key(|slot| slot.abs_diff(near)).unwrap_or(0)
    }

    /// Whether an `insertelement` of the second version is likely to stand for a select of two vectors.
    pub fn stands_for_select(&self, pair: &Pair, own: &Instruction) -> bool {
        look(pair, own).is_some_and(|look| !self.inserted.contains(&look))
    }
}
