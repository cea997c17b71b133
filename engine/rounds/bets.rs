//! The rounds before all others, in which bets are found and taken.
//!
//! A bet is a rewrite that wins on some data and loses on other, so no cost can decide it. One round over the input finds
//! where bets are on offer, and changes nothing. Each bet that is taken then gets a round of its own, in which its rule
//! applies at its place whatever that costs. From there on, the function goes the way of any other.

use super::{Offer, Refusal, Rounds, Version, Wager};
use crate::engine::rewrite::{Betting, Mode, Round};
use crate::engine::term::import::import;

impl<'b> Rounds<'b, '_> {
    fn offers(&mut self, version: &Version<'b>, betting: Betting) -> Result<Vec<Offer>, Refusal> {
        let mut round = Round::new(self.book, &mut self.function.pool, &version.analysis);
        let tree = import(&mut round.context.leaves);
        round
            .trace_into(self.watch.trace.as_mut().filter(|trace| trace.keeps_events && betting == Betting::List(None)));
        round.run(&tree, Mode { betting, ..Mode::NONE }, usize::MAX / 2);
        if let Some(tracer) = &mut round.tracer {
            tracer.trace.optional_rounds.push(tracer.trace.round);
            tracer.trace.round += 1;
        }
        let mut offers = std::mem::take(&mut round.builder.offers);
        offers.dedup_by_key(|offer| (offer.rule, offer.block));
        round.builder.misrule.map_or(Ok(offers), |misrule| Err(Refusal::Misrule(misrule)))
    }

    pub(super) fn bet(&mut self, mut version: Version<'b>) -> Result<Version<'b>, Refusal> {
        if self.function.is_optnone || self.function.frozen.is_some() {
            return Ok(version);
        }
        if self.watch.lists_bets {
            self.result.offers = self.offers(&version, Betting::List(None))?;
        }
        let mut wanted = Vec::new();
        for Wager { rule, block } in self.watch.wagers.clone() {
            match block {
                Some(block) => wanted.push(Offer { rule, block, stake: 0.0 }),
                None => wanted.extend(self.offers(&version, Betting::List(Some(rule)))?),
            }
        }
        for offer in wanted {
            // A structured body has to keep valid constructs from round to round.
            let repairs = self.input.is_structured;
            let mode = Mode {
                betting: Betting::Take(offer.rule, offer.block),
                strategy: self.book.strategy,
                forbids: repairs,
                required: repairs,
                ..Mode::NONE
            };
            if let Some(next) = self.round(&version, mode)? {
                version = next;
                self.result.taken.push(offer);
            }
        }
        Ok(version)
    }
}
