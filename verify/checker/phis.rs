//! Phis that promise something.

use super::{Checker, Point, Refusal, State};
use crate::verify::logic::{Node, Term};
use crate::verify::program::Slot;
use crate::verify::vocabulary::Literal;

/// The values that have gone through a phi with promises, each with the operation that has those.
#[derive(Clone, Default)]
pub struct FlaggedPhis {
    first: rpds::RedBlackTreeSet<(Term, u32)>,
    second: rpds::List<(Point, Term, u32)>,
}

impl Checker<'_> {
    pub(super) fn note_flagged_phis_of_first(&mut self, state: &State) {
        let block = &self.pair.first.blocks[state.position.first.block];
        let is_plain = |slot: Slot| block.flagged_phis.iter().all(|flagged| flagged.0 != slot);
        for &(slot, operation) in &block.flagged_phis {
            let term = state.values.get(slot);
            // Nothing would tell the uses of the two phis apart.
            let has_plain_twin = block.phis.iter().any(|phi| state.values.get(phi.0) == term && is_plain(phi.0));
            if !has_plain_twin || self.terms.literal(term).is_some() {
                self.ledger.flagged.first.insert_mut((term, operation));
            }
        }
    }

    pub(super) fn note_flagged_phis_of_second(&mut self, state: &State) {
        for &(slot, operation) in &self.pair.second.blocks[state.position.second.block].flagged_phis {
            self.ledger.flagged.second.push_front_mut((state.position.first, state.values.get(slot), operation));
        }
    }

    fn was_flagged(&self, term: Term, operation: u32, depth: u32) -> bool {
        self.ledger.flagged.first.contains(&(term, operation))
            || self.terms.literal(term) == Some(&Literal::Poison)
            || matches!(&self.terms.info(term).node, Node::Choice(arms)
                if depth > 0 && arms.iter().all(|arm| self.was_flagged(arm.1, operation, depth - 1)))
    }

    /// A phi of the second version may only promise of a value what one of the first has.
    pub(super) fn check_flagged_phis(&self) -> Result<(), Refusal> {
        let reason = "a phi of the second version promises what the first version does not";
        match self.ledger.flagged.second.iter().filter(|own| !self.was_flagged(own.1, own.2, 3)).last() {
            Some(&(point, ..)) => Err(Refusal { point, rule: "decide", reason: reason.to_owned() }),
            None => Ok(()),
        }
    }
}
