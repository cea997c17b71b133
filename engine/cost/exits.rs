//! The labels that a term jumps to without binding them.

use rpds::RedBlackTreeMap;
use smallvec::SmallVec;

use super::Scenarios;
use crate::engine::leaves::{Label, Traits};

/// Beyond this many labels a set shares structure, so that a nest of n joins does not cost n² copies.
const FEW: usize = 24;

/// All the jumps to one label.
#[derive(Clone, Copy, Debug)]
pub struct Jumps {
    pub count: u32,
    pub phis: u16,
    /// How many of the phis are of `i1`.
    pub flags: u16,
    /// That a wave which enters the term takes one of them.
    pub chance: Scenarios,
    pub way: Traits,
}

impl Jumps {
    fn and(self, other: Jumps) -> Jumps {
        Jumps {
            count: self.count.saturating_add(other.count),
            phis: self.phis.max(other.phis),
            flags: self.flags.max(other.flags),
            chance: (self.chance + other.chance).map(|own| own.min(1.0)),
            way: self.way | other.way,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Exits {
    Few(SmallVec<[(Label, Jumps); 3]>),
    Many(RedBlackTreeMap<Label, Jumps>),
}

impl Default for Exits {
    fn default() -> Self {
        Exits::Few(SmallVec::new())
    }
}

impl Exits {
    pub fn len(&self) -> usize {
        match self {
            Exits::Few(list) => list.len(),
            Exits::Many(map) => map.size(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Label, Jumps)> {
        let (few, many) = match self {
            Exits::Few(list) => (&list[..], None),
            Exits::Many(map) => (&[][..], Some(map)),
        };
        few.iter().copied().chain(many.into_iter().flatten().map(|(&label, &jumps)| (label, jumps)))
    }

    pub fn get(&self, label: Label) -> Option<Jumps> {
        match self {
            Exits::Few(list) => list.iter().find(|exit| exit.0 == label).map(|exit| exit.1),
            Exits::Many(map) => map.get(&label).copied(),
        }
    }

    pub fn add(&mut self, label: Label, jumps: Jumps) {
        match self {
            Exits::Many(map) => map.insert_mut(label, map.get(&label).map_or(jumps, |known| known.and(jumps))),
            Exits::Few(list) if let Some(at) = list.iter().position(|exit| exit.0 == label) => {
                list[at].1 = list[at].1.and(jumps)
            }
            Exits::Few(list) if list.len() < FEW => list.push((label, jumps)),
            Exits::Few(list) => *self = Exits::Many(list.iter().copied().chain([(label, jumps)]).collect()),
        }
    }

    pub fn remove(&mut self, label: Label) -> Option<Jumps> {
        let jumps = self.get(label)?;
        match self {
            Exits::Few(list) => list.retain(|exit| exit.0 != label),
            Exits::Many(map) if map.size() > FEW / 2 => drop(map.remove_mut(&label)),
            Exits::Many(_) => *self = Exits::Few(self.iter().filter(|exit| exit.0 != label).collect()),
        }
        Some(jumps)
    }

    /// Multiplies every chance. A large set keeps those that it has, since that would take time for each label.
    pub fn scale(&mut self, factor: Scenarios) {
        if let Exits::Few(list) = self {
            list.iter_mut().for_each(|exit| exit.1.chance = (exit.1.chance * factor).map(|own| own.min(1.0)));
        }
    }

    /// Adds `other`, with `way` on each of its labels.
    pub fn absorb(&mut self, other: &Exits, way: Traits) {
        if way.is_empty() && other.len() > self.len() {
            let smaller = std::mem::replace(self, other.clone());
            return self.absorb(&smaller, way);
        }
        other.iter().for_each(|(label, jumps)| self.add(label, Jumps { way: jumps.way | way, ..jumps }));
    }

    /// Large sets are only compared by their size. Emit still finds a label that nothing binds.
    pub fn stray(&self, allowed: &Exits) -> Option<Label> {
        let is_compared = matches!(self, Exits::Few(_)) || self.len() > allowed.len();
        is_compared.then(|| self.iter().map(|exit| exit.0).find(|&label| allowed.get(label).is_none()))?
    }
}
