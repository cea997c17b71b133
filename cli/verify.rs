//! `eqflow verify`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use rayon::prelude::*;
use serde_json::json;

use super::files::{self, Input};
use super::passes::Tool;
use super::{Format, Outcome, progress, use_threads};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::Target;

use crate::frontend::module::{Definition, Module};
use crate::verify::{Nesting, Trial, Verdict, compare};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Requirement {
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
    #[arg(required_unless_present = "passes")]
    after: Option<PathBuf>,
    /// In place of a second module: run these passes of `opt` or `spirv-opt` one by one, and name the first that goes wrong
    #[arg(long, value_name = "PIPELINE", conflicts_with = "after", allow_hyphen_values = true)]
    passes: Option<String>,
    /// The `opt` or `spirv-opt` that runs them [default: the one on the path]
    #[arg(long, value_name = "PROGRAM", requires = "passes", conflicts_with = "after")]
    opt: Option<PathBuf>,
    /// A plug-in that `opt` loads for them
    #[arg(long, value_name = "FILE", requires = "passes", conflicts_with = "after")]
    load_pass_plugin: Vec<PathBuf>,
    /// The folder for the modules before and after the pass that goes wrong [default: a new temporary one]
    #[arg(long, value_name = "FOLDER", requires = "passes", conflicts_with = "after")]
    keep: Option<PathBuf>,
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
        Verdict::Agree { reason, block, at, runs, edges, unreached, .. } => {
            let place =
                at.and_then(|at| module.line(at)).map_or_else(String::new, |line| format!(" ({}:{line})", module.name));
            format!(
                "@{name}: agree, not proved: in {block}{place}, {reason}; {runs} runs, {unreached} of {edges} edges not reached\n"
            )
        }
        Verdict::Differ(counterexample) => format!("@{name}: DIFFERS: {counterexample}\n"),
        Verdict::NotRun { reason } | Verdict::Unproved { reason, .. } => format!("@{name}: not run: {reason}\n"),
    }
}

impl Verify {
    fn verdicts<'a>(&self, before: &Module<'a>, after: &Module<'_>) -> Result<Vec<(String, Verdict)>, Error> {
        let is_wanted = |definition: &&Definition<'a>| {
            self.function.is_empty()
                || self.function.iter().any(|name| before.find(name).is_ok_and(|own| own.body == definition.body))
        };
        let wanted: Vec<&Definition<'a>> = before.definitions.iter().filter(is_wanted).collect();
        let target = self.target.as_deref().map_or(Ok(Target::of_triple(before.triple)), Target::named)?;
        let scaled = |amount: usize| (amount / Trial::THOROUGH.waves).saturating_mul(self.waves);
        let trial = Trial {
            waves: self.waves,
            worlds: scaled(Trial::THOROUGH.worlds),
            total_steps: scaled(Trial::THOROUGH.total_steps),
            nesting: if target.reconverges_by_loop_nest { Nesting::Required } else { Nesting::Ignored },
            ..Trial::THOROUGH
        };
        let bar = progress(wanted.len(), "functions");
        let one = |definition: &&Definition<'a>| {
            bar.inc(1);
            Ok(compare(before, definition, after, trial)?.map(|verdict| (definition.name.to_string(), verdict)))
        };
        wanted
            .par_iter()
            .with_max_len(4)
            .map(one)
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(Result::transpose)
            .collect()
    }

    /// What is printed for two modules, and whether it is all that was required.
    fn judge(&self, before: &Input, after: &Input) -> Result<(String, serde_json::Value, bool), Error> {
        let (mut before, mut after) = (before.module()?, after.module()?);
        before.align(&mut after);
        let verdicts = self.verdicts(&before, &after)?;
        let count = |name: &str| verdicts.iter().filter(|own| own.1.name() == name).count();
        let [unchanged, proved, agree, differ, not_run] =
            ["unchanged", "proved", "agree", "differ", "not-run"].map(count);
        let text = format!(
            "{}{} agree, {differ} differ, {not_run} not run; of those that agree, {proved} proved and {unchanged} unchanged",
            verdicts.iter().map(|(name, verdict)| line(&before, name, verdict)).collect::<String>(),
            unchanged + proved + agree
        );
        let entry = |(name, verdict): &(String, Verdict)| {
            let mut entry = json!(verdict);
            entry["name"] = name.as_str().into();
            if let Verdict::Agree { at, .. } = verdict {
                entry["line"] = at.and_then(|at| before.line(at)).into();
            }
            entry
        };
        let lacking = match self.require {
            Some(Requirement::Proved) => agree + not_run,
            Some(Requirement::Agree) => not_run,
            None => 0,
        };
        Ok((text, json!({ "functions": verdicts.iter().map(entry).collect::<Vec<_>>() }), differ + lacking == 0))
    }

    /// Writes the modules around a pass, and gives their paths.
    fn keep(&self, modules: [&Input; 2]) -> Result<[PathBuf; 2], Error> {
        let folder = match &self.keep {
            Some(folder) => std::fs::create_dir_all(folder).map(|()| folder.clone()),
            None => tempfile::TempDir::with_prefix("eqflow-").map(tempfile::TempDir::keep),
        };
        let folder = folder.map_err(|error| Error::new(format!("cannot make a folder for the modules: {error}")))?;
        let extension = if modules[0].module()?.is_text() { "ll" } else { "spv" };
        let paths = ["before", "after"].map(|name| folder.join(name).with_extension(extension));
        paths.iter().zip(modules).try_for_each(|(path, module)| files::write_plainly(path, &[&module.bytes]))?;
        Ok(paths)
    }

    fn pass_by_pass(&self, input: Input, pipeline: &str) -> Outcome {
        let tool = Tool::new(&input.module()?, self.opt.as_deref(), &self.load_pass_plugin)?;
        let (mut steps, mut culprit, mut kept) = (Vec::new(), None, None);
        let mut before = Input::new(input.name, tool.as_read(input.bytes)?)?;
        for pass in tool.passes(pipeline)? {
            let after = Input::new(format!("the module after `{pass}`"), tool.run(&pass, &before.bytes)?)?;
            if after.bytes != before.bytes {
                let (text, mut step, is_right) = self.judge(&before, &after)?;
                if self.format == Format::Text {
                    files::print(&format!("{pass}: {}", text.replace('\n', "\n  ")))?;
                }
                step["pass"] = pass.as_str().into();
                steps.push(step);
                if !is_right {
                    (culprit, kept) = (Some(pass), Some(self.keep([&before, &after])?));
                    break;
                }
            }
            before = after;
        }
        files::print(&match (self.format, culprit.as_ref().zip(kept.as_ref())) {
            (Format::Text, Some((pass, [before, after]))) => format!(
                "the first pass that goes wrong is `{pass}`\nit made {} of {}",
                after.display(),
                before.display()
            ),
            (Format::Text, None) => "no pass was seen to go wrong".to_owned(),
            (Format::Json, _) => files::json(&json!({ "passes": steps, "first_wrong": culprit, "modules": kept }))?,
        })?;
        Ok(culprit.is_none())
    }

    pub fn run(self) -> Outcome {
        use_threads(None)?;
        let before = Input::read(&self.before)?;
        before.module().and_then(|module| self.function.iter().try_for_each(|name| module.find(name).map(drop)))?;
        let Some(after) = &self.after else { return self.pass_by_pass(before, self.passes.as_deref().unwrap_or("")) };
        let (text, json, is_right) = self.judge(&before, &Input::read(after)?)?;
        files::print(&if self.format == Format::Text { text } else { files::json(&json)? })?;
        Ok(is_right)
    }
}
