//! `eqflow check`

use std::time::Instant;

use clap::Args;

use super::files::Input;
use super::{Outcome, files, progress, report, use_threads, warn};
use crate::Settings;
use crate::check::examples::{self, Coverage};
use crate::check::hunt::{HANDFUL, Hunt, Refutation, hunt, in_corpus, in_shaders, shader_example};
use crate::frontend::diagnostic::{Error, Fault};
use crate::frontend::dsl::pipeline::Pipeline;

use crate::frontend::dsl::{ClauseId, Expr, FunctionKind, Origin, Place, Program, RuleId, Sense, SetId, shipped_text};
use crate::frontend::module::Module;
use crate::verify::Verdict;
use std::path::PathBuf;

/// Check rule files: syntax and types, their examples, and a hunt for functions that a rule makes wrong
#[derive(Args)]
#[command(
    after_help = "Examples:\n  eqflow check mine.rules\n  eqflow check simplifycfg --rule thread-jump --trials 5000"
)]
pub struct Check {
    /// Rule files, or the names of shipped sets
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// Hunt with this rule only
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// On how many random functions each rule should fire; 0 skips the hunt
    #[arg(long, value_name = "N", default_value_t = 300)]
    trials: usize,
    /// Which random functions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Remove each soundness guard in turn, and report whether the hunt notices
    #[arg(long)]
    mutants: bool,
    /// Also apply each rule to the functions of these modules or folders, and check every result
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// Fail if a rule fired on too few functions to say anything
    #[arg(long)]
    require: bool,
}

fn at(program: &Program, place: &Place, message: String) -> Error {
    program.sets[place.set].source().locate(Fault::new(place.span.clone(), message))
}

/// The guards that a rule's clauses can fail on, with those of the named guards that they use.
fn guards_of(program: &Program, rule: RuleId) -> Vec<ClauseId> {
    let clauses = program.reach(&program.rules[rule].equation).0.into_iter().flat_map(|equation| &equation.clauses);
    clauses
        .copied()
        .filter(|&clause| matches!(program.clauses[clause].sense, Sense::When | Sense::Unless | Sense::Limit))
        .collect()
}

/// A `when` or `unless` about the code itself. One that asks about an option or the target is about legality.
fn is_about_soundness(program: &Program, clause: ClauseId) -> bool {
    let mut is_setting = |expr: &Expr| {
        matches!(expr, Expr::Option(_)) || program.shipped_call(expr).is_some_and(|call| call.0.starts_with("target."))
    };
    let expr = &program.clauses[clause].expr;
    let is_sound_inside = match expr {
        Expr::Call(function, _) if program.functions[*function].kind == FunctionKind::Guard => {
            let inner = &program.functions[*function].equations[0].clauses;
            inner.iter().any(|&inner| {
                !matches!(program.clauses[inner].expr, Expr::Call(..)) && is_about_soundness(program, inner)
            })
        }
        _ => true,
    };
    matches!(program.clauses[clause].sense, Sense::When | Sense::Unless)
        && is_sound_inside
        && !expr.any(&mut is_setting)
}

fn unsound(program: &Program, rule: RuleId, example: &Refutation) -> String {
    let rule = &program.rules[rule];
    let error = at(program, &rule.place, format!("the rule `{}` is unsound: {}", rule.name, example.fault));
    let after = example.after.as_ref().map_or_else(String::new, |body| format!("\nIt becomes {body}"));
    format!("{error}\n\n; With --target {} --rules '{}':\n{}{after}\n", example.target, example.rules, example.before)
}

impl Check {
    pub fn run(self) -> Outcome {
        use_threads(None)?;
        let paths = if self.corpus.is_empty() { Vec::new() } else { files::corpus(&self.corpus)? };
        let inputs: Vec<Input> = paths.iter().map(|path| Input::read(path)).collect::<Result<_, _>>()?;
        let corpus: Vec<Module<'_>> = inputs.iter().map(Input::module).collect::<Result<_, _>>()?;
        let (mut passed, mut hunted) = (true, false);
        for file in &self.files {
            // `eqflow check rules/*.rules` names the targets too, and they are no rule set.
            if std::fs::read_to_string(file).is_ok_and(|text| Some(&*text) == shipped_text("targets")) {
                files::print(&format!("{file}: the built-in targets"))?;
                continue;
            }
            let origin = if std::path::Path::new(file).is_file() {
                Origin::File(std::path::Path::new(if file.contains(['/', '.']) { "" } else { "." }).join(file))
            } else {
                Origin::of(file)
            };
            let mut program = Program::new(crate::engine::builtins::signatures());
            match program.load(&origin) {
                Ok(set) => {
                    crate::frontend::spelling::misspellings(&program).iter().for_each(warn);
                    let pipeline =
                        Settings { rules: "none".to_owned(), ..Settings::default() }.rulebook_with(program)?.pipeline;
                    passed &= self.check_set(&pipeline, set, &corpus, &mut hunted)?;
                }
                Err(error) if error.is_usage() => return Err(error),
                Err(error) => {
                    report(&format!("{error}\n"));
                    passed = false;
                }
            }
        }
        match &self.rule {
            Some(rule) if passed && !hunted => Err(Error::usage(format!("no rewrite rule is named `{rule}`"))),
            _ => Ok(passed),
        }
    }

    fn check_set(&self, pipeline: &Pipeline, set: SetId, corpus: &[Module<'_>], hunted: &mut bool) -> Outcome {
        let (program, mut coverage) = (&pipeline.program, Coverage::default());
        let own = &program.sets[set];
        let (mut failed, mut lines) = (0, String::new());
        for example in &own.examples {
            let verdict = match examples::run(pipeline, example, &mut coverage) {
                Ok(Verdict::Agree { reason, runs, .. }) => format!("ran {runs} times alike, but not proved: {reason}"),
                Ok(Verdict::NotRun { reason }) => {
                    failed += usize::from(self.require);
                    format!("NOT RUN: {reason}")
                }
                Ok(verdict) => verdict.name().to_owned(),
                Err(error) => {
                    report(&format!("{error}\n"));
                    failed += 1;
                    "FAILS".to_owned()
                }
            };
            lines += &format!("  example \"{}\": {verdict}\n", example.title);
        }
        files::print(&format!(
            "{}: {} of {} examples pass\n{lines}",
            own.file,
            own.examples.len() - failed,
            own.examples.len()
        ))?;

        let mut rules: Vec<RuleId> =
            program.rules.indices().filter(|&rule| program.rules[rule].place.set == set).collect();
        for &id in rules.iter().filter(|_| failed == 0) {
            let rule = &program.rules[id];
            if !coverage.rules.contains(&id) {
                warn(&at(program, &rule.place, format!("no example shows that `{}` applies", rule.name)));
            }
            // A guard that only decides between the cases of a helper rejects nothing itself, and nor does one in a search of the prelude.
            let is_direct = |clause: &ClauseId| {
                rule.equation.clauses.contains(clause)
                    || program.clauses[*clause].reason.is_some()
                        && rule.kind.rewrites()
                        && !rule.calls_helper
                        && !program.is_prelude(program.clauses[*clause].place.set)
            };
            for clause in guards_of(program, id).into_iter().filter(is_direct) {
                if !coverage.clauses.contains(&clause) {
                    warn(&at(
                        program,
                        &program.clauses[clause].place,
                        "no example shows this guard rejecting".to_owned(),
                    ));
                    coverage.clauses.push(clause);
                }
            }
        }
        rules.retain(|&rule| {
            program.rules[rule].kind.rewrites()
                && self.rule.as_ref().is_none_or(|name| *name == program.rules[rule].name)
        });
        *hunted |= !rules.is_empty();
        let bar = progress(rules.len(), "rules");
        for rule in bar.wrap_iter(rules.into_iter().filter(|_| self.trials > 0 || !corpus.is_empty())) {
            let random = match self.trials {
                0 => Hunt::default(),
                trials if let Some(example) = shader_example(program, rule) => {
                    in_shaders(pipeline, rule, example, trials, self.seed.into())?
                }
                trials => hunt(pipeline, rule, trials, self.seed.into()),
            };
            let real = if random.refutation.is_none() { in_corpus(pipeline, rule, corpus) } else { Hunt::default() };
            failed += usize::from(!bar.suspend(|| self.judge(program, rule, &random, &real))?);
            for clause in guards_of(program, rule)
                .into_iter()
                .filter(|&clause| self.mutants && is_about_soundness(program, clause))
            {
                let line = self.mutant(pipeline, rule, clause);
                bar.suspend(|| files::print(&line))?;
            }
        }
        Ok(failed == 0)
    }

    /// Says what the hunts have shown.
    fn judge(&self, program: &Program, id: RuleId, random: &Hunt, real: &Hunt) -> Outcome {
        let (rule, fired) = (&program.rules[id], random.fired + real.fired);
        if let Some(refutation) = random.refutation.as_ref().or(real.refutation.as_ref()) {
            report(&unsound(program, id, refutation));
            return files::print(&format!("  {}: UNSOUND", rule.name)).map(|()| false);
        }
        if fired < HANDFUL.min(self.trials.max(1)) {
            let count = if fired == 0 { "none".to_owned() } else { format!("only {fired}") };
            let words = format!("untested: it fired on {count} of {} functions", random.tried + real.tried);
            let help = "give it code that it fires on with `--corpus`".to_owned();
            warn(&at(program, &rule.place, format!("the rule `{}` is {words}", rule.name)).help(help));
            return files::print(&format!("  {}: {words}", rule.name)).map(|()| !self.require);
        }
        if 10 * (random.proved + real.proved) < fired {
            let words = format!("hardly ever proved: on {} of {fired} functions", random.proved + real.proved);
            let help = "it may be wrong at the edges of a type, which runs seldom reach; `opt` will not use what is not proved".to_owned();
            report(&at(program, &rule.place, format!("the rule `{}` is {words}", rule.name)).help(help).to_string());
            return files::print(&format!("  {}: {words}", rule.name)).map(|()| false);
        }
        let kinds = [("random", random), ("real", real)].into_iter().filter(|(_, hunt)| hunt.tried > 0);
        let parts: Vec<String> =
            kinds.map(|(kind, hunt)| format!("{} {kind} functions ({} proved)", hunt.fired, hunt.proved)).collect();
        files::print(&format!("  {}: passed on {}", rule.name, parts.join(" and "))).map(|()| true)
    }

    fn mutant(&self, pipeline: &Pipeline, rule: RuleId, clause: ClauseId) -> String {
        let (mut mutant, started) = (pipeline.clone(), Instant::now());
        let guard = &mut mutant.program.clauses[clause];
        guard.expr = Expr::Bool(guard.sense == Sense::When);
        let caught = hunt(&mutant, rule, 50 * self.trials, self.seed.into()).refutation.is_some();
        let text = pipeline.program.quote(&pipeline.program.clauses[clause].place);
        format!(
            "    without `{text}`: {} in {:.1} s",
            if caught { "caught" } else { "MISSED" },
            started.elapsed().as_secs_f64()
        )
    }
}
