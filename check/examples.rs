//! Runs the examples that a rule file carries.

use super::generate::PRELUDE;
use super::shaders;
use crate::Settings;
use crate::engine::rounds::measure::measure;
use crate::engine::rounds::{Refusal, Watch, optimise};
use crate::engine::rulebook::Rulebook;
use crate::engine::trace::{Fate, Trace};
use crate::frontend::diagnostic::{Error, Fault, Source};
use crate::frontend::dsl::pipeline::Pipeline;
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{ClauseId, Example, Expectation, RuleId, RuleKind};
use crate::frontend::llvm::Writer;
use crate::frontend::module::Module;
use crate::verify::{Trial, Verdict, Version};

/// What an example without `define` stands in.
const HEADER: &str = "target triple = \"amdgcn-amd-amdhsa\" define void @f(i1 %p, i1 %q, i32 %x, i32 %y, i1 inreg %u, i32 inreg %k, ptr %m, ptr %n) convergent {";

const TRIAL: Trial = Trial { worlds: 400, waves: 16, ..Trial::QUICK };

/// The rules that examples have shown to apply, and the clauses that they have shown to fail.
#[derive(Default)]
pub struct Coverage {
    pub rules: Vec<RuleId>,
    pub clauses: Vec<ClauseId>,
}

/// The IR of an example as a module, with `padding` before its first line.
pub fn module(listing: &str, padding: &str) -> String {
    if listing.contains("define ") {
        format!("{padding}{listing}")
    } else {
        format!("{HEADER}{padding}{listing}}}\n{PRELUDE}")
    }
}

/// An example takes the bets that it expects to apply, and those of the sets that its `with` names.
pub fn rulebook(pipeline: &Pipeline, example: &Example) -> Result<Rulebook, Error> {
    let (program, set) = (&pipeline.program, example.place.set);
    let separator = if example.with.is_empty() || example.with.starts_with('<') { "" } else { "," };
    let triple =
        if shaders::is_shader(&program.sets[set].source().text[example.listing.clone()]) { "spv-shader" } else { "" };
    let settings = Settings {
        target: example.target.clone().unwrap_or_else(|| Target::of_triple(triple).name.to_owned()),
        rules: format!("{}{separator}{}", pipeline.spelling(set), example.with),
        weights: example.weights.clone(),
        ..Settings::default()
    };
    let book = settings.rulebook_with(program.clone())?;
    let (rules, sets) = (&book.program().rules, &book.program().sets);
    let is_taken = |&rule: &RuleId| {
        let is_named = example.with.split(',').any(|name| name == sets[rules[rule].place.set].name);
        rules[rule].kind == RuleKind::Bet && (is_named || expects(example, rule))
    };
    let take = book.pipeline.listed_rules().filter(is_taken).map(|rule| rules[rule].name.clone()).collect();
    Ok(Rulebook { take, ..book })
}

pub fn expects(example: &Example, rule: RuleId) -> bool {
    example.expectations.iter().any(|own| matches!(own.0, Expectation::Applies(own) if own == rule))
}

/// Gives the verdict on its result, which is not `differ`.
pub fn run(pipeline: &Pipeline, example: &Example, coverage: &mut Coverage) -> Result<Verdict, Error> {
    let (program, set) = (&pipeline.program, example.place.set);
    let source = program.sets[set].source();
    let fail = |span: &std::ops::Range<usize>, message: String| {
        source.locate(Fault::new(span.clone(), format!("the example \"{}\" fails: {message}", example.title)))
    };
    // Blank lines in front give every line of IR the number that it has in the rule file.
    let text = module(&source.text[example.listing.clone()], &"\n".repeat(source.line_of(example.listing.start) - 1));
    let listing = &source.text[example.listing.clone()];
    let shader = shaders::is_shader(listing).then(|| shaders::compiled(&[listing.to_owned()])).transpose();
    let shader = shader.map_err(|error| fail(&example.place.span, error.message().to_owned()))?;
    let module = shader
        .as_ref()
        .map_or_else(|| Module::scan(Source::new(source.name, &text)), |bytes| Module::open(source.name, bytes))?;
    let book = rulebook(pipeline, example).map_err(|error| source.locate(error.at(example.place.span.clone())))?;

    let definition = if shader.is_some() { module.definitions.last() } else { module.definitions.first() }
        .ok_or_else(|| fail(&example.place.span, "it defines no function".to_owned()))?;
    let (mut function, cfg) = module.read(definition)?;
    let (mut watch, model) = (Watch::new(Some(Trace::with_events()), None), book.model(&module));
    watch.wagers.extend(book.wagers(&module, &function).into_iter().flatten());
    measure(&book, &mut function, model, watch.trace.as_mut());
    // An example may show a forbidden shape, and why its repair is rejected.
    let is_forbid =
        |own: &Expectation| matches!(own, Expectation::Applies(rule) if program.rules[*rule].kind == RuleKind::Forbid);
    let mut expected = example.expectations.iter().map(|(expectation, _)| expectation);
    let may_stay_illegal = expected.clone().any(is_forbid)
        && expected.all(|own| is_forbid(own) || matches!(own, Expectation::Rejects(..)));
    let result = match optimise(&book, &mut function, cfg, model, &mut watch) {
        Ok(result) => result,
        Err(Refusal::Illegal(_)) if may_stay_illegal => Default::default(),
        Err(refusal) => return Err(book.explain_refusal(&module, definition, &function, &refusal)),
    };
    let (body, trace) = (result.body.as_ref().unwrap_or(&function.body), watch.trace.unwrap_or_default());
    let output = Writer::new(&function.pool, body).body(|block| result.falls.get(block) == Some(&true) && example.expectations.iter().any(|(expectation, _)| matches!(expectation, Expectation::Applies(rule) if program.rules[*rule].kind == RuleKind::Elide)));
    let fates = |rule: RuleId| trace.events.iter().filter(move |event| event.rule == rule).map(|event| &event.fate);
    let applies = |rule: RuleId| {
        trace.by_rule.get(&rule).is_some_and(|counts| counts.uses > 0)
            || fates(rule).any(|fate| matches!(fate, Fate::Flagged { .. }))
    };
    for (expectation, span) in &example.expectations {
        let problem = match expectation {
            Expectation::Applies(rule) if applies(*rule) => (coverage.rules.push(*rule), None).1,
            Expectation::Applies(rule) => Some(match fates(*rule).next() {
                None => "the rule does not match".to_owned(),
                Some(Fate::Rejected { reason, .. }) => format!("a guard rejects it: {reason}"),
                Some(_) => "the rule matches, but extraction passes its result over".to_owned(),
            }),
            Expectation::Ignores(rule) => (applies(*rule) || fates(*rule).any(|fate| *fate == Fate::OnOffer))
                .then(|| "the rule applies".to_owned()),
            Expectation::Rejects(rule, part) => {
                let before = coverage.clauses.len();
                for fate in fates(*rule) {
                    if let Fate::Rejected { clauses, reason, .. } = fate
                        && reason.contains(part)
                    {
                        coverage.clauses.extend(clauses);
                    }
                }
                (coverage.clauses.len() == before).then(|| "no guard of the rule fails for that reason".to_owned())
            }
            Expectation::Contains(part) => (!output.contains(part)).then(|| "the result lacks this".to_owned()),
            Expectation::Lacks(part) => output.contains(part).then(|| "the result contains this".to_owned()),
        };
        if let Some(problem) = problem {
            return Err(fail(span, problem).help(format!("the result is {output}")));
        }
    }
    let trial = Trial { nesting: book.nesting(), ..TRIAL };
    match result
        .body
        .as_ref()
        .map_or(Verdict::Unchanged, |body| Version::new(&module, definition, &function).judge(body, trial))
    {
        Verdict::Differ(fault) => {
            let rules: Vec<&str> = example
                .expectations
                .iter()
                .filter_map(|own| {
                    if let Expectation::Applies(rule) = own.0 { Some(&*program.rules[rule].name) } else { None }
                })
                .collect();
            let blame = if let [only] = rules[..] { format!("`{only}` is unsound, for ") } else { String::new() };
            Err(fail(&example.place.span, format!("{blame}the result is wrong: {fault}"))
                .help(format!("the result is {output}")))
        }
        verdict => Ok(verdict),
    }
}
