//! Looks for inputs on which two versions of a function differ, by running them.
//!
//! Random inputs alone seldom get past ten conditions in a row, so the search keeps each [`World`] that reached a new
//! edge. Every value remembers one answer of the world that it was computed from. To turn a branch towards an edge that
//! no run has taken, the search changes that answer: to what it was compared with, by as much as it fell short, or at
//! random. The work is counted in steps, so the result is the same on every machine.

mod accesses;
mod bench;
mod calculate;
mod channels;
mod judge;
mod lane;
mod memory;
mod values;
mod world;

use std::collections::BTreeMap;

use fastrand::Rng;
use hashbrown::HashMap;

pub use self::bench::{Bench, Callees};
pub use self::judge::Counterexample;
use self::lane::{Run, Setting, Stop};
use self::memory::Contents;
pub use self::values::knows;
use self::values::{Lead, Value};
use self::world::World;
use super::program::Program;
use super::vocabulary::{Literal, Scalar};
use crate::frontend::ir::Effects;

const LANES: u64 = 8;
/// How many more worlds are tried, for a shorter counterexample, once there is one.
const SHORTENINGS: usize = 48;

#[derive(Clone, Copy)]
pub struct Trial {
    /// The work that a proof may take for each instruction.
    pub effort: usize,
    /// The most worlds to try, and how many of them with a whole wave.
    pub worlds: usize,
    pub waves: usize,
    /// The most instructions in one run, and in all.
    pub steps: usize,
    pub total_steps: usize,
    pub nesting: Nesting,
    /// The second version is another tool's, and has a module of its own. Runs then go into the functions that it defines.
    pub is_foreign: bool,
}

/// Whether the second version's loop nest has to bring together the lanes that its tokens do. Some back ends
/// reconverge by the nest, whatever the tokens say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    Ignored,
    /// Where the first version's does. A token that is used outside its loop is for structuring to repair.
    Kept,
    Required,
}

pub struct Findings {
    pub counterexample: Option<Counterexample>,
    /// The runs that showed something of the first version.
    pub runs: usize,
    /// The edges of the conditional branches of both versions, and those that no run took.
    pub edges: usize,
    pub unreached: usize,
}

/// A way to an edge: the world in which its branch was reached, and what to change.
struct Approach {
    world: usize,
    lead: Lead,
    tries: usize,
}

struct Search<'p> {
    bench: Bench<'p>,
    trial: Trial,
    random: Rng,
    worlds: Vec<World>,
    /// Per edge, as its version, its block and its position: whether a run that ended well has taken it.
    reached: HashMap<(bool, usize, usize), bool>,
    approaches: Vec<((bool, usize, usize), Approach)>,
    steps: usize,
    /// The steps of the runs that did not end, and of the longest one that did.
    endless_steps: usize,
    longest: Option<usize>,
    runs: usize,
}

impl<'p> Search<'p> {
    /// Endless loops may not use up the steps that other worlds need.
    fn most_steps(&self) -> usize {
        match self.longest {
            Some(longest) if self.endless_steps > self.trial.total_steps / 8 => (4 * longest).min(self.trial.steps),
            _ => self.trial.steps,
        }
    }

    fn note(&mut self, is_first: bool, run: &Run<'_>, is_good: bool) -> bool {
        let (pair, mut is_new) = (self.bench.pair, false);
        let program: &Program = if is_first { &pair.first } else { &pair.second };
        for (block, (taken, key)) in run.path.iter().filter_map(|&(block, way)| Some((block, way?))) {
            let known = self.reached.get(&(is_first, block, taken)).copied();
            if known.is_none_or(|was_good| is_good && !was_good) {
                self.reached.insert((is_first, block, taken), is_good);
                is_new = true;
            } else if self.random.u8(..16) > 0 {
                continue;
            }
            for (index, edge) in program.blocks[block].edges.iter().enumerate() {
                if key.lead.question == 0
                    || self.reached.get(&(is_first, block, index)) == Some(&true)
                    || index == taken
                {
                    continue;
                }
                let mut lead = key.lead;
                if let Some(&case) = edge.cases.first()
                    && let (Literal::Bits(limit), false) = (
                        &pair.vocabulary.constants[case].literal,
                        pair.vocabulary.constants[case].sort.bits() == Some(1),
                    )
                {
                    (lead.limit, lead.distance) = (*limit, limit.wrapping_sub(key.bits));
                }
                self.approaches.push(((is_first, block, index), Approach { world: self.worlds.len(), lead, tries: 0 }));
            }
        }
        is_new
    }

    fn next_world(&mut self) -> World {
        while !self.approaches.is_empty() && self.random.u8(..8) > 0 {
            let index = self.random.usize(..self.approaches.len()).max(self.random.usize(..self.approaches.len()));
            let (edge, approach) = &mut self.approaches[index];
            if self.reached.get(edge) == Some(&true) || approach.tries > 8 {
                self.approaches.swap_remove(index);
                continue;
            }
            approach.tries += 1;
            let (lead, nudge) = (approach.lead, [0, 0, 1, u64::MAX][self.random.usize(..4)]);
            let scalar = *self
                .random
                .choice(&[Scalar::Integer(64), Scalar::Integer(32), Scalar::Float(32), Scalar::Pointer])
                .unwrap_or(&Scalar::Pointer);
            let answer = match self.random.u8(..6) {
                0 | 1 => lead.answer.wrapping_add(lead.distance).wrapping_add(nudge),
                2 => lead.limit.wrapping_add(nudge),
                3 => lead.answer ^ self.random.u64(..) | 1,
                _ => self.bench.constants.draw(scalar, self.random.u64(..)),
            };
            let mut world = self.worlds[approach.world].clone();
            world.answers.insert(lead.question, answer);
            // What lay behind the branch may have been undefined, so all that was not fixed is drawn anew now and then.
            world.seed = if self.random.u8(..4) == 0 { self.random.u64(..) } else { world.seed };
            return world;
        }
        let known = self.random.choice(&self.worlds).filter(|_| self.steps.is_multiple_of(2)).cloned();
        World {
            seed: self.random.u64(..),
            ..known.unwrap_or_else(|| World { is_quiet: self.random.bool(), ..World::default() })
        }
    }

    /// The first version was free to pick some values. The versions only differ if no picks make it match `new`.
    fn with_any_picks(&mut self, setting: Setting<'_, 'p>, new: &Run<'_>) -> Option<Counterexample> {
        let seen = new.events.iter().flat_map(|event| &event.values).filter_map(Value::fingerprint).take(3);
        let drawn = (0..4).map(|_| self.bench.constants.draw(Scalar::Integer(64), self.random.u64(..)));
        let theirs = new.picked.iter().copied().take(2).chain(new.taken_for_undef);
        let candidates: Vec<u64> = [0, 1, u64::MAX].into_iter().chain(theirs).chain(seen).chain(drawn).collect();
        let (mut found, mut count) = (BTreeMap::new(), 0);
        for picks in candidates.iter().flat_map(|&one| candidates.iter().map(move |&two| [one, two])) {
            let old = self.bench.run(Setting { picks: &picks, ..setting });
            (self.steps, count) = (self.steps + old.steps, count.max(old.picked.len()));
            let own = self.bench.compare_lane(&old, new).filter(|_| count <= picks.len() && !old.is_delicate)?;
            found.insert(own.difference.clone(), own);
        }
        // If every pick gives another result, one that was not tried may give the second version's.
        found.pop_first().filter(|_| found.len() < 3 || new.picked.len() > count).map(|own| own.1)
    }

    fn try_world(&mut self, world: World, lanes: u64) -> Option<Counterexample> {
        let (mut wave, contents) = (Vec::new(), Contents::default());
        for index in 0..lanes {
            let setting = Setting {
                is_first: true,
                world: &world,
                contents: &contents,
                index,
                most_steps: self.most_steps(),
                picks: &[],
            };
            let old = self.bench.run(setting);
            let most_steps =
                if old.stop.is_some() { 8 } else { 100 } * old.steps + 100 * self.bench.pair.second.blocks.len();
            let new = self.bench.run(Setting { is_first: false, most_steps, ..setting });
            self.steps += old.steps + new.steps;
            match old.stop {
                Some(Stop::OutOfSteps) => self.endless_steps += old.steps + new.steps,
                None => self.longest = self.longest.max(Some(old.steps)),
                Some(_) => {}
            }
            let found = self.bench.compare_lane(&old, &new);
            // A difference that another rounding may have caused shows nothing.
            let is_void = old.is_delicate && found.is_some();
            let found = match found {
                _ if is_void => None,
                Some(_) if !old.picked.is_empty() => self.with_any_picks(setting, &new),
                None if old.has_undef && new.stop.is_none() && world.seed.is_multiple_of(2) => {
                    self.with_any_picks(setting, &new)
                }
                found => found,
            };
            if found.is_some() {
                return found;
            }
            let is_good = !is_void && !matches!(old.stop, Some(Stop::Undefined(_) | Stop::Unknown));
            self.runs += usize::from(is_good || !is_void && self.bench.binding_events(&old) > 0);
            let approaches = self.approaches.len();
            if index == 0
                && (self.note(true, &old, is_good) | self.note(false, &new, is_good)
                    || self.approaches.len() > approaches)
            {
                self.worlds.push(world.clone());
            }
            wave.extend((is_good && !old.is_delicate && old.picked.is_empty()).then_some((index, old, new)));
        }
        // A lane that waits for another never ends here, as it sees none of the other's writes.
        let split = self.bench.split_barrier(&wave);
        wave.retain(|(_, old, new)| old.stop.is_none() && new.stop.is_none());
        split.or_else(|| self.bench.compare_wave(&wave, self.trial.nesting))
    }
}

pub fn search(bench: Bench<'_>, mut trial: Trial) -> Findings {
    let pair = bench.pair;
    // In an irreducible cycle, few waves show anything.
    trial.waves *= if pair.first.is_irreducible.contains(&true) { 8 } else { 1 };
    let is_convergent = pair.vocabulary.operations.items().iter().any(|own| own.effects.contains(Effects::CONVERGENT));
    let mut waves =
        if is_convergent || pair.second.blocks.iter().any(|block| block.is_marked) { trial.waves } else { 0 };
    let mut search = Search {
        bench,
        trial,
        random: Rng::with_seed(0),
        worlds: Vec::new(),
        reached: HashMap::new(),
        approaches: Vec::new(),
        steps: 0,
        endless_steps: 0,
        longest: None,
        runs: 0,
    };
    let (mut best, mut left): (Option<Counterexample>, _) = (None, trial.worlds);
    while left > 0 && search.steps < trial.total_steps {
        left -= 1;
        let mut world = search.next_world();
        // The waves are spread over the search, so that they get as far as single lanes do.
        let is_wave =
            waves > 0 && (left < waves || world.is_quiet && left % (trial.worlds / trial.waves / 2).max(1) == 0);
        world.is_quiet |= is_wave;
        waves -= usize::from(is_wave && best.is_none());
        if let Some(found) = search.try_world(world, if is_wave { LANES } else { 1 }) {
            left = left.min(SHORTENINGS);
            best = best.into_iter().chain([found]).min_by_key(|found| found.length);
        }
    }
    let blocks = pair.first.blocks.iter().chain(&pair.second.blocks);
    let edges: usize = blocks.map(|block| block.edges.len()).filter(|&edges| edges > 1).sum();
    Findings { counterexample: best, runs: search.runs, edges, unreached: edges.saturating_sub(search.reached.len()) }
}
