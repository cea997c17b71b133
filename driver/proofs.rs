//! Proves what was written, by reading it back. Where a proof fails, the rewrites near that place are undone, and the others stay.

use rayon::prelude::*;

use super::{Attempt, Job, Report, Requirement};
use crate::engine::rulebook::Rulebook;
use crate::frontend::cfg::Cfg;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::RuleId;
use crate::frontend::ir::{BlockId, Body};
use crate::frontend::module::{Definition, Module};
use crate::verify::{Trial, Verdict, Version, verdict};

/// After each failed proof but the last: how many blocks before the place of the failure lose their optional rewrites.
const SETBACKS: [usize; 3] = [6, 24, 96];

/// How many times the usual budget a proof gets if a plan has asked for its rewrites.
const PATIENCE_WITH_BETS: usize = 8;

/// The blocks around the place where a proof has failed.
fn region(body: &Body, place: BlockId, reach: usize) -> Vec<BlockId> {
    let cfg = Cfg::new(body);
    let rank = cfg.order.iter().position(|&block| block == place).unwrap_or(0);
    // A loop fails at its header, for something that lies after it.
    let ahead = if cfg.latches(place).next().is_some() { reach } else { reach / 3 };
    cfg.order[rank.saturating_sub(reach)..cfg.order.len().min(rank + ahead + 1)].to_vec()
}

impl Rulebook {
    pub(super) fn without_optional_rules(&self) -> Rulebook {
        let is_kept = |rule: &RuleId| {
            !self.pipeline.disabled_rules.contains(rule) && !self.program().rules[*rule].kind.is_optional()
        };
        let mut book = Rulebook { is_left: false, ..self.without_bets() };
        book.use_only(&self.pipeline.listed_rules().filter(is_kept).collect::<Vec<_>>());
        book
    }

    fn judge<'a>(
        &self,
        module: &Module<'a>,
        written: &Module<'_>,
        index: usize,
        attempt: &Attempt<'a>,
        trial: Trial,
        is_listing: bool,
    ) -> Verdict {
        let Some((function, body)) = attempt.unproved.as_deref() else { return Verdict::Unchanged };
        let first = Version::new(module, &module.definitions[index], function);
        if is_listing {
            return first.judge(body, trial);
        }
        match written.read(&written.definitions[index]) {
            Ok((second, _)) => {
                let second = Version::new(written, &written.definitions[index], &second);
                verdict(first, Version { result: Some(body), ..second }, trial, None)
            }
            Err(error) => Verdict::plainly_differs(format!("it cannot be read back: {}", error.message())),
        }
    }

    /// Accepts an attempt, or makes the next one in its place.
    fn settle<'a>(
        &self,
        module: &Module<'a>,
        written: &Module<'_>,
        index: usize,
        job: &Job<'_>,
        attempt: &mut Attempt<'a>,
    ) -> Result<(), Error> {
        let (definition, used) = (&module.definitions[index], &attempt.report.used);
        let is_last = !used.iter().any(|&rule| self.program().rules[rule].kind.is_optional());
        let patience = if attempt.has_bets { PATIENCE_WITH_BETS } else { 1 };
        let judge = |trial: Trial| {
            self.judge(
                module,
                written,
                index,
                attempt,
                self.trial(module, Trial { effort: trial.effort * patience, ..trial }),
                job.listing,
            )
        };
        let mut gap = None;
        let found = match judge(if job.hunts { Trial::QUICK } else { Trial::PROOF }) {
            Verdict::Unproved { reason, .. }
                if job.require == Requirement::Agree || is_last && !job.tolerates_faults =>
            {
                // The proof has failed, and is not tried again.
                gap = Some(reason);
                judge(Trial { effort: 0, ..Trial::QUICK })
            }
            found => found,
        };
        let is_needed = is_last && attempt.was_illegal;
        let reason = match &found {
            Verdict::Differ(found) if job.hunts || is_needed => return Err(self.blame(module, definition, used, found)),
            Verdict::Differ(found) => found.difference.clone(),
            Verdict::Agree { .. } if job.require == Requirement::Agree => String::new(),
            Verdict::Agree { reason, block, .. } => gap.unwrap_or_else(|| format!("in {block}, {reason}")),
            Verdict::NotRun { reason } | Verdict::Unproved { reason, .. } => reason.clone(),
            Verdict::Proved | Verdict::Unchanged => String::new(),
        };
        let unproved = attempt.unproved.take();
        if reason.is_empty() {
            attempt.report.verdict = Some(found.name());
            return Ok(());
        }
        if attempt.has_bets && job.limit.is_none() {
            let cause = format!("their result is not proved ({reason})");
            *attempt = self.attempt_without_bets(module, definition, job, &mut None, &cause)?;
            return Ok(());
        }
        let (bets, untaken) = (std::mem::take(&mut attempt.report.bets), std::mem::take(&mut attempt.report.untaken));
        let reason = attempt.doubt.take().unwrap_or(reason);
        let outcome = if is_needed && !job.tolerates_faults && matches!(found, Verdict::Agree { .. }) {
            attempt.report.verdict = Some(found.name());
            "it gets only the repair that the target needs, which ran the same"
        } else if is_needed && !job.tolerates_faults && !job.keep_going {
            let error = module.error(
                definition,
                None,
                format!("no legal form of `@{}` is proved, or could be run: {reason}", definition.name),
            );
            return Err(
                error.help("`--keep-going` leaves it as it is, and `--no-verify` accepts the result".to_owned())
            );
        } else if is_last || job.limit.is_some() {
            let before = attempt.report.before;
            attempt.report = Report {
                before,
                after: before,
                left_alone: Some("not proved"),
                is_refused: attempt.was_illegal,
                ..Report::default()
            };
            "it stays as it is"
        } else {
            let place = match found {
                Verdict::Unproved { origin, .. } | Verdict::Agree { origin, .. } => origin,
                _ => None,
            };
            let (setbacks, mut barred) = (attempt.setbacks + 1, std::mem::take(&mut attempt.barred));
            let near = place
                .zip(SETBACKS.get(attempt.setbacks))
                .zip(unproved)
                .map(|((place, &reach), own)| (region(&own.0.body, place, reach), own.0.body.blocks.len()));
            match near {
                Some((near, blocks)) if near.len() < blocks => {
                    barred.extend(near);
                    barred.sort_unstable();
                    barred.dedup();
                    *attempt = Attempt {
                        setbacks,
                        ..self.without_bets().attempt(module, definition, job, &mut None, barred)?
                    };
                    "no optional rule is applied near there"
                }
                _ => {
                    *attempt = self.without_optional_rules().attempt(module, definition, job, &mut None, Vec::new())?;
                    "no optional rule is applied"
                }
            }
        };
        attempt.report.fallback = Some(not_proved(definition, &reason, outcome));
        (attempt.report.bets, attempt.report.untaken, attempt.doubt) = (bets, untaken, Some(reason));
        Ok(())
    }

    /// Goes on until every attempt is proved or given up. They are for the functions from number `first` on.
    pub(super) fn prove<'a>(
        &self,
        module: &Module<'a>,
        first: usize,
        job: &Job<'_>,
        attempts: &mut [Option<Attempt<'a>>],
    ) -> Result<(), Error> {
        let is_open = |attempt: &&Attempt<'a>| attempt.unproved.is_some();
        while attempts.iter().flatten().any(|attempt| is_open(&attempt)) {
            let bodies = attempts
                .iter()
                .map(|attempt| attempt.as_ref().filter(is_open).filter(|_| !job.listing)?.report.written.as_ref());
            let bytes = module.assemble(std::iter::repeat_n(None, first).chain(bodies))?.concat();
            let written = Module::open(module.name, &bytes)?;
            let settle = |(index, attempt): (usize, &mut Option<Attempt<'a>>)| match attempt {
                Some(attempt) if attempt.unproved.is_some() => {
                    let index = first + index;
                    let outcome = job.guarded(&module.definitions[index], || {
                        self.of(&module.definitions[index]).settle(module, &written, index, job, attempt)
                    });
                    outcome.or_else(|error| job.given_up(error).map(|report| *attempt = Attempt::done(report)))
                }
                _ => Ok(()),
            };
            attempts
                .par_iter_mut()
                .enumerate()
                .with_max_len(16)
                .map(settle)
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Result<(), Error>>()?;
        }
        Ok(())
    }
}

fn not_proved(definition: &Definition<'_>, reason: &str, outcome: &str) -> Error {
    Error::new(format!("the result for `@{}` is not proved ({reason}), so {outcome}", definition.name))
        .help("`--require agree` accepts a result that only ran the same".to_owned())
}
