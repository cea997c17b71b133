//! Makes the candidates for a function, and keeps the cheapest.

use super::measure::Illegal;
use super::schedule::{LOWERINGS, REPAIRS};
use super::{Refusal, Rounds, Version};
use crate::engine::cost::Cost;
use crate::engine::rewrite::Mode;
use crate::engine::rulebook::Strategy;
use crate::engine::size::Size;
use crate::engine::trace::Fate;

/// A legal version, with what it has measured.
#[derive(Clone)]
struct Candidate<'b> {
    version: Version<'b>,
    cost: Cost,
}

/// The best candidate so far, or why there is none.
type Best<'b> = Result<Candidate<'b>, Refusal>;

impl<'b> Rounds<'b, '_> {
    pub(super) fn cheapest(&mut self, input: Version<'b>) -> Result<Version<'b>, Refusal> {
        let (input, plain) = match self.measure(&input.analysis) {
            (cost, None) => (input.clone(), Ok(Candidate { version: input, cost })),
            (_, Some(illegal)) if self.function.frozen.is_some() => return Err(Refusal::Illegal(illegal)),
            (_, Some(illegal)) => {
                self.result.was_illegal = true;
                let (lowered, illegal) = self.lower(input, illegal)?;
                (lowered.clone(), self.repair(lowered, illegal.is_some()))
            }
        };
        if !self.book.has_optional_rules() || self.function.is_optnone || self.function.frozen.is_some() {
            return plain.map(|own| own.version);
        }
        let first = self.draft(&input, self.book.strategy)?;
        // Where estimates can mislead, the first form that pays is sometimes the better one.
        let is_small = self.input.values.len() < self.schedule.rival_size;
        let has_rival = first.is_some() && self.book.strategy == Strategy::Saturate && is_small;
        let mut best = self.improve(plain.clone(), first, self.book.strategy)?;
        if has_rival {
            let rival = self.draft(&input, Strategy::Greedy)?;
            if let Ok(greedy) = self.improve(plain, rival, Strategy::Greedy)? {
                self.keep(&mut best, greedy);
            }
        }
        best.map(|own| own.version)
    }

    /// A round of the optional rules with no regard for the `forbid`s. That would lose the constructs of a structured body.
    fn draft(&mut self, version: &Version<'b>, strategy: Strategy) -> Result<Option<Version<'b>>, Refusal> {
        let is_forced = matches!(strategy, Strategy::Force(_));
        if !self.book.has_forbids() || self.input.is_structured || is_forced && !self.result.was_illegal {
            return Ok(None);
        }
        self.round(version, Mode { optional: true, strategy, ..Mode::NONE })
    }

    /// Goes on from a first draft, and then polishes the best candidate for as long as that pays.
    fn improve(
        &mut self,
        mut best: Best<'b>,
        mut draft: Option<Version<'b>>,
        strategy: Strategy,
    ) -> Result<Best<'b>, Refusal> {
        let (is_forced, has_drafts) = (matches!(strategy, Strategy::Force(_)), draft.is_some());
        let (mut count, mut earlier) = (0, 0);
        while let Some(version) = draft.take() {
            self.offer(&mut best, &version, self.result.was_illegal)?;
            // No rule has seen into what was copied in this round, so that is worth a further one.
            let has_copied = version.used[earlier..].iter().any(|&rule| self.book.program().rules[rule].leaves_ssa);
            (count, earlier) = (count + 1, version.used.len());
            if count < if has_copied { self.schedule.drafts_with_copies } else { self.schedule.drafts } {
                draft = self.draft(&version, strategy)?;
            }
        }
        let is_drafted = has_drafts || self.result.was_illegal;
        let rounds = if is_forced {
            1
        } else if is_drafted {
            self.schedule.polishes
        } else {
            self.schedule.rounds
        };
        let mode = Mode { optional: true, forbids: self.book.has_forbids(), strategy, ..Mode::NONE };
        for _ in 0..rounds {
            let Ok(Candidate { version, .. }) = &best else { break };
            let Some(next) = self.round(version, mode)? else { break };
            if !self.offer(&mut best, &next, false)? {
                break;
            }
        }
        Ok(best)
    }

    /// Repairs and measures a version. Says whether it is kept.
    fn offer(&mut self, best: &mut Best<'b>, version: &Version<'b>, is_likely_illegal: bool) -> Result<bool, Refusal> {
        let fate = match self.repair(version.clone(), is_likely_illegal) {
            Ok(candidate) => return Ok(self.keep(best, candidate)),
            Err(Refusal::Illegal(illegal)) => Fate::Forbidden(illegal.forbid),
            Err(Refusal::Unfit(unfit)) => Fate::Dropped(unfit.reason()),
            Err(refusal) => return Err(refusal),
        };
        self.losers.extend(version.rounds.iter().map(|&round| (round, fate.clone())));
        Ok(false)
    }

    fn keep(&mut self, best: &mut Best<'b>, candidate: Candidate<'b>) -> bool {
        debug_assert!(!candidate.version.used.is_empty() || !self.result.was_illegal, "a candidate is legal");
        let (book, pool) = (self.book, &self.function.pool);
        let weights = book.weights_for(self.function.is_for_size);
        // If the cost is size, a legal input never grows. So a second run never undoes the first.
        let may_grow =
            self.result.was_illegal || !self.result.taken.is_empty() || !book.has_plain_cost() || weights.work() > 0.0;
        let fits = may_grow
            || Size::of(pool, candidate.version.analysis.whole()).instructions
                <= Size::of(pool, self.input).instructions;
        let is_kept = matches!(book.strategy, Strategy::Force(_))
            || best
                .as_ref()
                .ok()
                .is_none_or(|best| fits && candidate.cost.total(weights) + 1e-6 < best.cost.total(weights));
        let loser = if is_kept { std::mem::replace(best, Ok(candidate)).ok() } else { Some(candidate) };
        if let (Some(loser), Ok(best)) = (loser, &*best) {
            let fate = Fate::Dearer { offered: loser.cost, chosen: best.cost };
            self.losers.extend(loser.version.rounds.iter().map(|&round| (round, fate.clone())));
        }
        is_kept
    }

    /// Applies the lowering rules, for as long as a `forbid` of their sets holds. Gives what is still forbidden.
    fn lower(&mut self, mut version: Version<'b>, illegal: Illegal) -> Result<(Version<'b>, Option<Illegal>), Refusal> {
        let mut illegal = Some(illegal);
        for _ in 0..LOWERINGS {
            let Some(fault) = illegal.take_if(|illegal| illegal.may_be_lowered) else { return Ok((version, illegal)) };
            version = self.round(&version, Mode { lowering: true, ..Mode::NONE })?.ok_or(Refusal::Illegal(fault))?;
            illegal = self.measure(&version.analysis).1;
        }
        illegal.map_or(Ok((version, None)), |illegal| Err(Refusal::Illegal(illegal)))
    }

    /// Applies the required rules until the body is legal. If it is likely not to be, it is not measured first.
    fn repair(&mut self, mut version: Version<'b>, mut is_illegal: bool) -> Best<'b> {
        let mut count = 0;
        loop {
            let mode = Mode { forbids: true, required: true, ..Mode::NONE };
            let next = if is_illegal { self.round(&version, mode)? } else { None };
            let is_stuck = is_illegal && next.is_none();
            (version, count) = (next.unwrap_or(version), count + 1);
            match self.measure(&version.analysis) {
                (cost, None) => return Ok(Candidate { version, cost }),
                (_, Some(fault)) if count > REPAIRS || is_stuck && !fault.may_be_lowered => {
                    return Err(Refusal::Illegal(fault));
                }
                (_, Some(fault)) => {
                    let (lowered, illegal) = self.lower(version, fault)?;
                    (version, is_illegal) = (lowered, illegal.is_some());
                }
            }
        }
    }
}
