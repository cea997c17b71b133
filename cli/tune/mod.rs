//! `eqflow tune`
//!
//! A first run finds the bets. Each trial then adds one of them to the best plan so far, and it stays if its gain stands clear
//! of the noise. A bet that the plan rules out is tried in place of the function's other bets.

mod candidates;
mod command;
mod noise;
pub mod trial;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use clap::Args;
use tabled::builder::Builder;
use tabled::settings::Style;

use self::candidates::Candidate;
use self::command::{Failure, IS_INTERRUPTED, Timer};
use self::noise::{Finding, LEAST_GAIN, is_steady, median};
use super::{Outcome, files, report};
use crate::frontend::diagnostic::Error;
use crate::plan::Plan;

/// How often the plan that it starts from is run.
const FIRST_RUNS: usize = 3;

/// Settle the bets in your kernels with your own build and timer, and write the best plan
#[derive(Args)]
#[command(
    after_help = "The command builds with the plug-in or with `eqflow opt`, runs, and prints a time as its last number.

Example:
  eqflow tune --plan kernels.toml -- sh -c 'make -B && ./benchmark'"
)]
pub struct Tune {
    /// The plan to write. If it exists, tuning goes on from it
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// The most bets to try. One that looks faster takes several runs
    #[arg(long, value_name = "N", default_value_t = 40)]
    trials: usize,
    /// Stop a run after so many seconds [default: ten times as long as the first run, and 10 more]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[arg(required = true, last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "write a number of seconds".to_owned())
}

/// What a trial has shown. A ratio is its time over that of the best plan before it.
enum Shown {
    Kept(f64),
    Passed(f64),
    Dropped(String),
}

impl Shown {
    fn in_words(&self) -> [String; 2] {
        let gain = |ratio: f64| format!("{:+.1}%", 100.0 * (1.0 - ratio));
        match self {
            Shown::Kept(ratio) => [gain(*ratio), "kept".to_owned()],
            Shown::Passed(ratio) => [gain(*ratio), "no clear gain".to_owned()],
            Shown::Dropped(cause) => [String::new(), format!("dropped: {cause}")],
        }
    }
}

struct Search {
    timer: Timer,
    best: Plan,
    /// Those of the best plan.
    times: Vec<f64>,
    /// No plan's time has varied so far.
    is_steady: bool,
    /// What the compilers say of bets that the first plan has, and that no longer fit.
    stale: Vec<String>,
    tried: Vec<(Candidate, Shown)>,
}

impl Search {
    fn try_out(&mut self, plan: Plan) -> Result<Shown, Failure> {
        let first = self.timer.run(&plan, false)?;
        if let Some(cause) =
            first.compiled.iter().flat_map(|own| &own.untaken).find(|cause| !self.stale.contains(cause))
        {
            return Ok(Shown::Dropped(cause.clone()));
        } else if first.time >= median(&self.times) * (1.0 - LEAST_GAIN) {
            return Ok(Shown::Passed(first.time / median(&self.times)));
        }
        // That run was picked for being quick, so it is no evidence.
        let (mut old, mut new) = (Vec::new(), Vec::new());
        loop {
            // They take turns to go first, in case the machine warms up.
            for is_new in [old.len() % 2 == 0, old.len() % 2 == 1] {
                let (plan, times) = if is_new { (&plan, &mut new) } else { (&self.best, &mut old) };
                times.push(self.timer.run(plan, false)?.time);
            }
            self.times.extend(old.last());
            self.is_steady &= is_steady(&self.times) && new.iter().all(|&time| time == first.time);
            let ratio = median(&new) / median(&old);
            match noise::judge(&old, &new, self.is_steady) {
                Finding::Open => {}
                Finding::NoGain => return Ok(Shown::Passed(ratio)),
                Finding::Gain => {
                    (self.best, self.times) = (plan, new);
                    return Ok(Shown::Kept(ratio));
                }
            }
        }
    }

    fn try_candidate(&mut self, candidate: &Candidate) -> Result<Shown, Failure> {
        match (self.try_out(candidate.added_to(&self.best))?, candidate.in_place_of(&self.best)) {
            (Shown::Dropped(_), Some(plan)) => self.try_out(plan),
            (shown, _) => Ok(shown),
        }
    }

    /// Whether a trial's time lay outside the noise.
    fn is_moved(&self, shown: &Shown) -> Option<bool> {
        let (Shown::Kept(ratio) | Shown::Passed(ratio)) = shown else { return None };
        let strays: Vec<f64> = self.times.iter().map(|time| (time / median(&self.times)).ln().abs()).collect();
        Some(ratio.ln().abs() > LEAST_GAIN.max(3.0 * median(&strays)))
    }

    fn plan_text(&self) -> String {
        self.best.text(|function, name| {
            let (own, shown) = self.tried.iter().find(|(own, _)| own.function == function && own.name == name)?;
            Some(format!("{}, {}", own.line, shown.in_words()[0]))
        })
    }

    fn table(&self) -> String {
        let row = |(own, shown): &(Candidate, Shown)| {
            let [gain, mut result] = shown.in_words();
            if matches!(shown, Shown::Kept(_)) && !own.is_in(&self.best) {
                result = "kept until a better one replaced it".to_owned();
            }
            vec![own.title.clone(), own.function.clone(), own.line.clone(), gain, result]
        };
        let heading: Vec<String> = ["bet", "function", "line", "gain", "result"].map(String::from).into();
        Builder::from_iter([heading].into_iter().chain(self.tried.iter().map(row)))
            .build()
            .with(Style::psql())
            .to_string()
    }
}

fn explained(failure: Failure) -> Error {
    match failure {
        Failure::Interrupted => Error::new("it was interrupted"),
        Failure::NotRebuilt => Error::new("the command did not rebuild: neither the plug-in nor `eqflow opt` has run").help(
            "it has to compile the kernels every time, as `make -B` does, past any cache, and with `EQFLOW_OPTIONS` as it is given".to_owned()),
        Failure::Other(cause) => Error::new(format!("the command {cause}")),
    }
}

impl Tune {
    /// Runs the plan that it starts from, and finds the bets.
    fn start(&self) -> Result<(Search, Vec<Candidate>), Error> {
        let best = if self.plan.exists() { Plan::read(&self.plan)? } else { Plan::default() };
        let mut timer = Timer { command: self.command.clone(), timeout: self.timeout, runs: 0 };
        // A function that is left to the compiler would offer no bets.
        let mut listed = best.clone();
        listed.functions.values_mut().for_each(|entry| entry.leave = false);
        // The first run also warms the caches, so its time is left out.
        let first = timer.run(&listed, true).map_err(explained)?;
        timer.timeout = self.timeout.or(Some(10 * first.took + Duration::from_secs(10)));
        let times = (0..FIRST_RUNS).map(|_| Ok(timer.run(&best, false)?.time));
        let times = times.collect::<Result<Vec<f64>, Failure>>().map_err(explained)?;
        let stale: Vec<String> = first.compiled.iter().flat_map(|own| own.untaken.clone()).collect();
        stale.iter().for_each(|cause| report(&format!("warning: {cause}")));
        let mut candidates = candidates::ranked(&first.compiled);
        candidates.retain(|own| !own.is_in(&best));
        let is_steady = is_steady(&times) && (listed != best || times[0] == first.time);
        Ok((Search { timer, best, times, is_steady, stale, tried: Vec::new() }, candidates))
    }

    pub fn run(self) -> Outcome {
        ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))
            .map_err(|error| Error::new(format!("cannot catch Ctrl-C: {error}")))?;
        let (mut search, mut candidates) = self.start()?;
        let (count, before, mut stop) = (candidates.len().min(self.trials), median(&search.times), None);
        report(&format!("the time is {before}; trying {count} of {} bets", candidates.len()));
        if !self.plan.exists() {
            files::write_plainly(&self.plan, &[search.plan_text()])?;
        }
        for number in 1..=count {
            let tried = search.tried.iter().filter_map(|(own, shown)| Some((own, search.is_moved(shown)?)));
            let Some(candidate) = candidates::next(&mut candidates, tried) else { break };
            let shown = match search.try_candidate(&candidate) {
                Ok(shown) => shown,
                Err(Failure::Other(cause)) => Shown::Dropped(format!("the command {cause}")),
                Err(failure) => {
                    stop = Some(explained(failure));
                    break;
                }
            };
            report(&format!(
                "[{number}/{count}] {} at {}: {}",
                candidate.title,
                candidate.line,
                shown.in_words().join(" ").trim_start()
            ));
            let is_kept = matches!(shown, Shown::Kept(_));
            search.tried.push((candidate, shown));
            if is_kept {
                files::write_plainly(&self.plan, &[search.plan_text()])?;
            }
        }
        let kept: Vec<f64> = search
            .tried
            .iter()
            .filter_map(|own| if let Shown::Kept(ratio) = own.1 { Some(ratio) } else { None })
            .collect();
        let (table, runs, path) = (search.table(), search.timer.runs, self.plan.display());
        files::print(&match kept.len() {
            0 => format!("{table}\n\nNo bet gained clearly in {runs} runs, so {path} has none added."),
            _ => format!(
                "{table}\n\nAfter {runs} runs, the plan in {path} takes {:.3} of the time.",
                kept.iter().product::<f64>()
            ),
        })?;
        stop.map_or(Ok(true), Err)
    }
}
