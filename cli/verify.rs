//! `eqflow verify`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde_json::json;

use super::files::{self, Input};
use super::{Format, Outcome, progress, use_threads};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::Target;
use crate::frontend::ir::UNREADABLE;
use crate::frontend::module::{Definition, Module};
use crate::verify::{Nesting, Trial, Verdict, verdict};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Requirement {
    Proved,
    Agree,
}

/// Prove that each function of a second module does what the first's does, or find where it does not
#[derive(Args)]
#[command(
    after_help = "Example:\n  opt -S -passes=fix-irreducible in.ll -o out.ll && eqflow verify in.ll out.ll --require agree"
)]
pub struct Verify {
    before: PathBuf,
    after: PathBuf,
    /// For amdgpu, lanes also have to meet by the loop nest [default: from the first module's triple]
    #[arg(long)]
    target: Option<String>,
    /// Compare only this function
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// How many waves of eight lanes to run, of a function that is not proved; single lanes run in proportion
    #[arg(long, value_name = "N", default_value_t = Trial::THOROUGH.waves, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    waves: usize,
    /// Exit with 1 if a changed function gets less than this verdict
    #[arg(long, value_enum, value_name = "VERDICT")]
    require: Option<Requirement>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

fn line(module: &Module<'_>, name: &str, verdict: &Verdict) -> String {
    match verdict {
        Verdict::Unchanged | Verdict::Proved => String::new(),
        Verdict::Agree { reason, block, at, runs, edges, unreached } => {
            let place =
                at.and_then(|at| module.line(at)).map_or_else(String::new, |line| format!(" ({}:{line})", module.name));
            format!(
                "@{name}: agree, not proved: in {block}{place}, {reason}; {runs} runs, {unreached} of {edges} edges not reached\n"
            )
        }
        Verdict::Differ(counterexample) => format!("@{name}: DIFFERS: {counterexample}\n"),
        Verdict::NotRun { reason } => format!("@{name}: not run: {reason}\n"),
    }
}

impl Verify {
    fn verdicts<'a>(
        &self,
        before: &Module<'a>,
        after: &Module<'_>,
        wanted: &[&Definition<'a>],
    ) -> Result<Vec<Verdict>, Error> {
        let target = self.target.as_deref().map_or(Ok(Target::of_triple(before.triple)), Target::named)?;
        let scaled = |amount: usize| (amount / Trial::THOROUGH.waves).saturating_mul(self.waves);
        let trial = Trial {
            waves: self.waves,
            worlds: scaled(Trial::THOROUGH.worlds),
            total_steps: scaled(Trial::THOROUGH.total_steps),
            nesting: if target.reconverges_by_loop_nest { Nesting::Required } else { Nesting::Ignored },
            ..Trial::THOROUGH
        };
        let twins: HashMap<&str, &Definition<'_>> =
            after.definitions.iter().map(|definition| (&*definition.name, definition)).collect();
        let bar = progress(wanted.len(), "functions");
        let one = |definition: &&Definition<'a>| -> Result<Verdict, Error> {
            bar.inc(1);
            let Some(twin) = twins.get(&*definition.name) else {
                return Ok(Verdict::plainly_differs(format!("{} does not define it", after.name)));
            };
            let (old, new) = (before.read(definition)?.0, after.read(twin)?.0);
            Ok(match [old.frozen, new.frozen].contains(&Some(UNREADABLE)) {
                _ if before.is_same(definition, after, twin) => Verdict::Unchanged,
                true => Verdict::NotRun { reason: format!("it has {UNREADABLE}") },
                false => verdict(&old, &new.pool, &new.body, trial),
            })
        };
        wanted.par_iter().with_max_len(4).map(one).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn run(self) -> Outcome {
        use_threads(None)?;
        let inputs = [Input::read(&self.before)?, Input::read(&self.after)?];
        let (before, after) = (inputs[0].module()?, inputs[1].module()?);
        let mut wanted: Vec<&Definition<'_>> =
            self.function.iter().map(|name| before.find(name)).collect::<Result<_, _>>()?;
        if wanted.is_empty() {
            wanted.extend(&before.definitions);
        }
        let verdicts = self.verdicts(&before, &after, &wanted)?;
        let count = |name: &str| verdicts.iter().filter(|verdict| verdict.name() == name).count();
        let [unchanged, proved, agree, differ, not_run] =
            ["unchanged", "proved", "agree", "differ", "not-run"].map(count);
        let results = wanted.iter().map(|definition| &*definition.name).zip(&verdicts);
        files::print(&match self.format {
            Format::Text => format!(
                "{}{} agree, {differ} differ, {not_run} not run; of those that agree, {proved} proved and {unchanged} unchanged",
                results.map(|(name, verdict)| line(&before, name, verdict)).collect::<String>(),
                unchanged + proved + agree
            ),
            Format::Json => {
                let entry = |(name, verdict): (&str, &Verdict)| {
                    let mut entry = json!(verdict);
                    entry["name"] = name.into();
                    if let Verdict::Agree { at, .. } = verdict {
                        entry["line"] = at.and_then(|at| before.line(at)).into();
                    }
                    entry
                };
                files::json(&json!({ "functions": results.map(entry).collect::<Vec<_>>() }))?
            }
        })?;
        let lacking = match self.require {
            Some(Requirement::Proved) => agree + not_run,
            Some(Requirement::Agree) => not_run,
            None => 0,
        };
        Ok(differ + lacking == 0)
    }
}
