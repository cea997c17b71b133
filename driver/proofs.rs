//! Proves what was written, by reading it back, and falls back to a smaller change where there is no proof.

use rayon::prelude::*;

use super::{Attempt, Job, Report, Requirement};
use crate::engine::rulebook::{Effort, Rulebook};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::RuleId;
use crate::frontend::module::{Definition, Module};
use crate::verify::{Trial, Verdict, Version, verdict};

/// What is tried for a function, in this order. After the last it stays as it is, if it may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ambition {
    Full,
    /// Without the optional rules of files, and those that copy code or make loops.
    Plain,
    OneRound,
    RepairOnly,
}

impl Ambition {
    fn words(self) -> &'static str {
        match self {
            Ambition::Full => "it is optimised in full",
            Ambition::Plain => "the rules of files, and those that copy code or reshape loops, are left out",
            Ambition::OneRound => "only one round of plain rules is applied",
            Ambition::RepairOnly => "no optional rule is applied",
        }
    }
}

impl Rulebook {
    pub(super) fn with_ambition(&self, ambition: Ambition) -> Rulebook {
        let is_out = |rule: RuleId| {
            self.is_bold(rule) || ambition == Ambition::RepairOnly && self.program().rules[rule].kind.is_optional()
        };
        let rules =
            self.pipeline.listed_rules().filter(|&rule| !self.pipeline.disabled_rules.contains(&rule) && !is_out(rule));
        let mut book = Rulebook {
            effort: if ambition == Ambition::Plain { self.effort } else { Effort::Low },
            is_left: false,
            ..self.without_bets()
        };
        book.use_only(&rules.collect::<Vec<_>>());
        book
    }

    fn judge<'a>(
        &self,
        module: &Module<'a>,
        written: &Module<'_>,
        index: usize,
        attempt: &Attempt<'a>,
        trial: Trial,
    ) -> Verdict {
        let Some((function, listed)) = attempt.unproved.as_deref() else { return Verdict::Unchanged };
        let first = Version::new(module, &module.definitions[index], function);
        if let Some(body) = listed {
            return first.judge(body, trial);
        }
        match written.read(&written.definitions[index]) {
            Ok((second, _)) => verdict(first, Version::new(written, &written.definitions[index], &second), trial, None),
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
        // A smaller change should be quicker to prove, and a proof that fails uses up all its budget.
        let share = if attempt.ambition == Ambition::Full || is_last { 1 } else { 2 };
        let judge = |trial: Trial| {
            self.judge(
                module,
                written,
                index,
                attempt,
                self.trial(module, Trial { effort: trial.effort / share, ..trial }),
            )
        };
        let mut gap = None;
        let found = match judge(if job.hunts { Trial::QUICK } else { Trial::PROOF }) {
            Verdict::NotRun { reason }
                if !job.hunts && (job.require == Requirement::Agree || is_last && !job.tolerates_faults) =>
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
            Verdict::NotRun { reason } => reason.clone(),
            Verdict::Proved | Verdict::Unchanged => String::new(),
        };
        attempt.unproved = None;
        if reason.is_empty() {
            attempt.report.verdict = Some(found.name());
            return Ok(());
        }
        if attempt.has_bets {
            *attempt =
                self.attempt_without_bets(module, definition, job, &format!("their result is not proved ({reason})"))?;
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
        } else if is_last || job.limit.is_some() || job.tolerates_faults && attempt.ambition == Ambition::OneRound {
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
            let ambition = match attempt.ambition {
                Ambition::Full if used.iter().any(|&rule| self.is_bold(rule)) => Ambition::Plain,
                Ambition::Full | Ambition::Plain => Ambition::OneRound,
                _ => Ambition::RepairOnly,
            };
            *attempt =
                Attempt { ambition, ..self.with_ambition(ambition).attempt(module, definition, job, &mut None)? };
            ambition.words()
        };
        attempt.report.fallback = Some(unproved(definition, &reason, outcome));
        (attempt.report.bets, attempt.report.untaken, attempt.doubt) = (bets, untaken, Some(reason));
        Ok(())
    }

    /// Goes on until every attempt is proved or given up.
    pub(super) fn prove<'a>(
        &self,
        module: &Module<'a>,
        job: &Job<'_>,
        attempts: &mut [Option<Attempt<'a>>],
    ) -> Result<(), Error> {
        let is_open = |attempt: &&Attempt<'a>| attempt.unproved.is_some();
        while attempts.iter().flatten().any(|attempt| is_open(&attempt)) {
            let bodies = attempts
                .iter()
                .map(|attempt| attempt.as_ref().filter(is_open).filter(|_| !job.listing)?.report.written.as_ref());
            let bytes = module.assemble(bodies)?.concat();
            let written = Module::open(module.name, &bytes)?;
            let settle = |(index, attempt): (usize, &mut Option<Attempt<'a>>)| match attempt {
                Some(attempt) if attempt.unproved.is_some() => {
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

fn unproved(definition: &Definition<'_>, reason: &str, outcome: &str) -> Error {
    Error::new(format!("the result for `@{}` is not proved ({reason}), so {outcome}", definition.name))
        .help("`--require agree` accepts a result that only ran the same".to_owned())
}
