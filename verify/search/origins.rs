//! The optimiser's hints: which instruction of the first version each one of the second comes from.

use ena::unify::InPlaceUnificationTable;
use hashbrown::HashMap;

use crate::frontend::family::Family;
use crate::frontend::ir::{Block, Body, Effects, Pool, Shape};
use crate::verify::program::has_flags;

/// The family of each instruction of either version, by where it stands in its module. They are numbered from 1.
#[derive(Default)]
pub struct Origins {
    pub first: HashMap<u32, u32>,
    pub second: HashMap<u32, u32>,
    /// For each of the second, the one of the first whose name it has.
    pub models: HashMap<u32, u32>,
}

fn shapes<'p, 'a>(pool: &'p Pool<'a>, body: &Body, block: &Block) -> Vec<&'p Shape<'a>> {
    let flagged = block.phis.iter().filter(|&&phi| has_flags(pool, body, phi));
    let all = flagged.chain(&block.code).map(|&value| &pool.shapes[body.values[value].shape]);
    all.filter(|shape| !shape.effects.contains(Effects::DEBUG)).collect()
}

impl Origins {
    /// `result` shares its pool with the first version, and `second` is what it has been read back as.
    pub fn new(result: (&Pool<'_>, &Body), second: (&Pool<'_>, &Body)) -> Self {
        let (mut families, mut table) = (HashMap::new(), InPlaceUnificationTable::<Family>::new());
        let (mut copies, mut models) = (Vec::new(), HashMap::new());
        for (own, theirs) in result.1.blocks.iter().zip(&second.1.blocks) {
            let (own, theirs) = (shapes(result.0, result.1, own), shapes(second.0, second.1, theirs));
            if own.len() != theirs.len() {
                return Origins::default();
            }
            for (own, theirs) in own.into_iter().zip(theirs) {
                let members = own.at.iter().chain(&own.stands_for);
                let members: Vec<Family> =
                    members.map(|&at| *families.entry(at).or_insert_with(|| table.new_key(()))).collect();
                members.windows(2).for_each(|pair| table.union(pair[0], pair[1]));
                models.extend(theirs.at.zip(own.at));
                copies.extend(theirs.at.zip(members.first().copied()));
            }
        }
        let mut number = |(at, family): (u32, Family)| (at, table.find(family).0 + 1);
        Origins {
            first: families.into_iter().map(&mut number).collect(),
            second: copies.into_iter().map(number).collect(),
            models,
        }
    }
}
