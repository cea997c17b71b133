//! What a term costs and where it leads, put together from its parts.

use super::{Cost, Exits, Jumps, Scenarios, Share};
use crate::engine::leaves::Traits;
use crate::frontend::ir::Effects;

/// How a term begins.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Start {
    /// With a block of its own, which its cost includes.
    Named,
    /// In the block before it, or in a new one if an edge leads here.
    #[default]
    Open,
    /// It only jumps on.
    Through,
    /// At a loop header.
    Loop,
}

#[derive(Clone, Default, Debug)]
pub struct Facts {
    pub cost: Cost,
    pub exits: Exits,
    pub start: Start,
    pub effects: Effects,
    pub traits: Traits,
    /// Of arms and members: how many there are.
    pub length: u32,
    /// How many loops it lies in.
    pub depth: u32,
    /// How many of its nodes are forbidden.
    pub forbidden: u32,
}

impl Facts {
    pub fn is_tied(&self) -> bool {
        self.effects.intersects(Effects::CONVERGENT | Effects::TIED)
    }

    /// Its instructions, phis and terminators.
    pub fn size(&self) -> f64 {
        f64::from(self.cost.instructions) + f64::from(self.cost.phis) + f64::from(self.cost.blocks)
    }

    pub fn include(&mut self, other: &Facts, share: Share, way: Traits) {
        debug_assert!((0.0..=1.0).contains(&share.lane), "a lane runs a part at most once");
        self.cost += other.cost.scaled(share);
        if share.wave == Scenarios::ONE {
            self.exits.absorb(&other.exits, way);
        } else {
            let mut exits = other.exits.clone();
            exits.scale(share.wave);
            self.exits.absorb(&exits, way);
        }

        self.traits |= other.traits;
        self.effects |= other.effects;
        self.forbidden = self.forbidden.saturating_add(other.forbidden);
    }

    /// `way` is what else holds of its jump, if the arm is no more than that.
    pub fn include_arm(&mut self, arm: &Facts, share: Share, way: Traits) {
        self.include(arm, share, if arm.start == Start::Through { Traits::ARM | way } else { Traits::empty() });
        if arm.start == Start::Open {
            self.cost.blocks += 1;
            self.cost.path += share.lane;
        }
    }

    pub fn continue_with(&mut self, jumps: Jumps, after: &Facts) {
        if after.start == Start::Through {
            // The jumps go straight on to where `after` goes.
            for (label, onward) in after.exits.iter() {
                self.exits.add(
                    label,
                    Jumps { phis: onward.phis.max(jumps.phis), flags: onward.flags.max(jumps.flags), ..jumps },
                );
            }
            self.forbidden = self.forbidden.saturating_add(after.forbidden);
            return;
        }
        let wave =
            if self.exits.len() == 0 && !self.traits.contains(Traits::STOP) { Scenarios::ONE } else { jumps.chance };
        self.include(after, Share { lane: 1.0, wave }, Traits::empty());
        let falls_in = jumps.count == 1 && !jumps.way.contains(Traits::ARM);
        if self.start == Start::Through {
            self.start = after.start;
        } else if after.start == Start::Open && !falls_in {
            self.cost.add_block();
        } else if after.start == Start::Named && falls_in && jumps.way.contains(Traits::FLOW) {
            self.cost.blocks = self.cost.blocks.saturating_sub(1);
            self.cost.path -= 1.0;
        }
        if jumps.count > 1 && after.start != Start::Loop {
            self.cost.add_phis(jumps.phis.into());
        }
    }
}
