//! The words that `has` asks for, besides the effects of instructions.

use bitflags::bitflags;

use crate::frontend::ir::Effects;

bitflags! {
    /// A term has those of its parts. The built-ins say which of them each type can have.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
    pub struct Traits: u32 {
        // Of code.
        const DEAD = 1;
        const IRREGULAR = 1 << 1;
        const IDLE_HEART = 1 << 2;
        const REGION_HEART = 1 << 3;
        // Of branches and terms.
        const DIVERGENT = 1 << 4;
        const MARK = 1 << 5;
        const FLAT = 1 << 6;
        const ANNOTATION = 1 << 7;
        const MERGE = 1 << 8;
        const LOOP = 1 << 9;
        const STOP = 1 << 10;
        // Of jumps: each is an arm of a branch, of one that only an `allow` makes legal, or of one that each lane's data decides. Or it
        // ends an empty flow block.
        const ARM = 1 << 11;
        const EXCUSED = 1 << 12;
        const ERRATIC = 1 << 13;
        const FLOW = 1 << 14;
        // Of edges and labels.
        const JUMP = 1 << 15;
        const BACKWARD = 1 << 16;
        const TAKEN = 1 << 17;
        const EXIT = 1 << 18;
        const KNOT = 1 << 19;
        const OBSERVED = 1 << 20;
    }
}

impl Traits {
    pub fn when(self, holds: bool) -> Traits {
        if holds { self } else { Traits::empty() }
    }
}

/// What a text names, with spaces between the words.
#[derive(Clone, Copy, Default)]
pub struct Words {
    pub effects: Effects,
    pub traits: Traits,
}

impl Words {
    pub fn parse(text: &str) -> Option<Words> {
        text.to_uppercase().replace('-', "_").split(' ').try_fold(Words::default(), |all, word| {
            let with_effect = Effects::from_name(word).map(|own| Words { effects: all.effects | own, ..all });
            with_effect.or_else(|| Some(Words { traits: all.traits | Traits::from_name(word)?, ..all }))
        })
    }

    pub fn meet(self, effects: Effects, traits: Traits) -> bool {
        self.effects.intersects(effects) || self.traits.intersects(traits)
    }
}
