//! The optimiser's hints: which instruction of the first version each one of the second comes from.

use ena::unify::InPlaceUnificationTable;
use hashbrown::HashMap;

use crate::frontend::cfg::Cfg;
use crate::frontend::family::Family;
use crate::frontend::ir::{BlockId, Body, Effects, Pool, Shape};
use crate::verify::program::has_flags;

/// The family of each instruction of either version, by where it stands in its module. They are numbered from 1.
#[derive(Default)]
pub struct Origins {
    pub first: HashMap<u32, u32>,
    pub second: HashMap<u32, u32>,
    /// For each of the second, the one of the first whose name it has.
    pub models: HashMap<u32, u32>,
}

/// The instructions of each block that has any. A host may write the blocks in another order, and add empty ones.
fn shapes<'p, 'a>((pool, body): (&'p Pool<'a>, &Body)) -> impl Iterator<Item = Vec<&'p Shape<'a>>> {
    let of_block = move |block: BlockId| -> Vec<&'p Shape<'a>> {
        let flagged = body.blocks[block].phis.iter().filter(|&&phi| has_flags(pool, body, phi));
        let all = flagged.chain(&body.blocks[block].code).map(|&value| &pool.shapes[body.values[value].shape]);
        all.filter(|shape| !shape.effects.contains(Effects::DEBUG)).collect()
    };
    Cfg::new(body).order.into_iter().map(of_block).filter(|shapes| !shapes.is_empty())
}

impl Origins {
    /// `result` shares its pool with the first version, and `second` is what it has been read back as.
    pub fn new(result: (&Pool<'_>, &Body), second: (&Pool<'_>, &Body)) -> Self {
        let (mut families, mut table) = (HashMap::new(), InPlaceUnificationTable::<Family>::new());
        let (mut copies, mut models) = (Vec::new(), HashMap::new());
        for (own, theirs) in shapes(result).zip(shapes(second)) {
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
