//! Tries bets at a node: to note where they are on offer, or to take one.

use egg::Id;

use super::Round;
use crate::engine::graph::Members;
use crate::engine::graph::matching::Match;
use crate::engine::leaves::Label;
use crate::engine::term::Tier;
use crate::engine::trace::Fate;
use crate::frontend::dsl::target::Price;
use crate::frontend::dsl::{Op, RuleId};
use crate::frontend::ir::BlockId;

/// The most loops around a bet whose trips count towards its stake.
const DEEPEST_STAKE: u32 = 4;
/// The most places in one loop at which a bet is tried. Each try takes as long as the loop is.
const MOST_PLACES: usize = 64;

/// What a round does about bets. If anything, no other optional rule applies in it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Betting {
    No,
    /// It notes where the bets are on offer, or where this rule is.
    List(Option<RuleId>),
    /// It applies this rule once, at this block of the input.
    Take(RuleId, BlockId),
}

/// A place of the input at which a rule has a form to offer.
#[derive(Clone, Copy)]
pub struct Offer {
    pub rule: RuleId,
    pub block: BlockId,
    /// The work that a wave is expected to spend there.
    pub stake: f64,
}

impl Round<'_, '_> {
    /// The branches and the loops directly inside a loop, as blocks of the round's body. The weightiest come first.
    fn places_in(&self, label: Label) -> Vec<BlockId> {
        let (analysis, header) = (self.context.leaves.analysis, self.context.leaves.labels[label].block);
        let nesting = &analysis.nesting;
        let is_inside = |&block: &BlockId| {
            let mut heads = nesting.around(block).map(|scope| nesting.scopes[scope].heads[0]);
            let innermost = heads.next();
            innermost == header && analysis.body.blocks[block].terminator.is_conditional()
                || innermost == Some(block) && heads.next() == header
        };
        let stake = |block: BlockId| {
            analysis.body.blocks[block]
                .origin
                .and_then(|origin| self.builder.stakes.get(&origin))
                .copied()
                .unwrap_or(0.0)
        };
        let mut places: Vec<BlockId> = analysis.cfg.order.iter().copied().filter(is_inside).collect();
        places.sort_by(|&one, &two| stake(two).total_cmp(&stake(one)));
        places
    }

    fn note_stake(&mut self, id: Id) {
        let (context, facts) = (&self.context, &self.context.graph.entry(id).facts);
        let stake = facts.cost.work.expected
            * context.leaves.weights.price(Price::Trips).powi(facts.depth.min(DEEPEST_STAKE) as i32);
        if let Some(block) =
            context.block_of(id).filter(|_| matches!(context.graph.node(id).op, Op::If | Op::Switch | Op::Loop))
        {
            self.builder.stakes.entry(block).and_modify(|known| *known = known.max(stake)).or_insert(stake);
        }
    }

    /// Says whether one was taken.
    pub(super) fn try_bets(&mut self, id: Id, members: &mut Members) -> bool {
        let (book, node, betting) = (self.context.book, *self.context.graph.node(id), self.builder.mode.betting);
        if node.tier != Tier::Free {
            return false;
        }
        self.note_stake(id);
        let earlier = self.builder.offers.len();
        let rules = match betting {
            Betting::List(Some(rule)) | Betting::Take(rule, _) => vec![rule],
            _ => book.at(node.op).bets.iter().map(|own| own.0).collect(),
        };
        for rule in rules {
            let own = &book.program().rules[rule];
            let places = match (own.asks_for_places, node.op) {
                _ if own.subject != node.op.result() || !own.equation.pattern.admits(node.op) => Vec::new(),
                (true, Op::Loop) => self.places_in(Label::from_raw(node.leaves[0])).into_iter().map(Some).collect(),
                _ => vec![None],
            };
            for (rank, place) in places.into_iter().enumerate() {
                self.context.place = place;
                let is_wanted = match betting {
                    Betting::Take(_, block) => {
                        self.builder.offers.is_empty() && self.context.place_of(id) == Some(block)
                    }
                    _ => rank < MOST_PLACES,
                };
                if is_wanted {
                    self.attempt(rule, id, members);
                }
            }
            self.context.place = None;
        }
        matches!(betting, Betting::Take(..)) && self.builder.offers.len() > earlier
    }

    /// Notes that a rule has a form to offer. Says whether that is to be taken.
    pub(super) fn note_bet(&mut self, rule: RuleId, root: Id, found: &Match) -> bool {
        let Some(block) = self.context.place_of(root) else { return false };
        self.builder.offers.push(Offer { rule, block, stake: self.builder.stakes.get(&block).copied().unwrap_or(0.0) });
        let is_taken = matches!(self.builder.mode.betting, Betting::Take(..));
        if !is_taken {
            self.note(found.frame, |tracer, moment| tracer.note_answer(moment, rule, Fate::OnOffer));
        }
        is_taken
    }
}
