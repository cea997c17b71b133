//! Hunts for a function that a rule makes wrong.

use rayon::prelude::*;

use super::compare::{Comparison, Trial, compare};
use super::{generate, shrink};
use crate::engine::rounds::{Refusal, Watch, optimise};
use crate::engine::rulebook::{Rulebook, Strategy};
use crate::engine::saturate::Misrule;
use crate::frontend::diagnostic::Source;
use crate::frontend::dsl::pipeline::Pipeline;
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{Pattern, RuleId, RuleKind, Setting};
use crate::frontend::llvm::Writer;
use crate::frontend::module::Module;

const BATCH: u64 = 256;
/// For each function that the rule should fire on, so many are tried at most.
const PATIENCE: usize = 40;

pub struct Counterexample {
    pub fault: String,
    pub before: String,
    pub after: Option<String>,
    pub target: &'static str,
    pub rules: String,
}

pub struct Hunt {
    pub tried: usize,
    /// The functions that the rule changed and that were run.
    pub fired: usize,
    pub counterexample: Option<Box<Counterexample>>,
}

enum Attempt {
    Idle,
    Right,
    Wrong(String, Option<String>),
}

/// The rule alone, on each target and with several settings of its set's options.
fn rulebooks(pipeline: &Pipeline, id: RuleId, with_its_set: bool) -> Vec<Rulebook> {
    let (program, mut random) = (&pipeline.program, fastrand::Rng::with_seed(0));
    let rule = &program.rules[id];
    // A required rule only acts on what its set forbids, and needs the others to finish the repair.
    let is_ally = |other: &RuleId| {
        let other = &program.rules[*other];
        let is_repair = |kind: RuleKind| matches!(kind, RuleKind::Required | RuleKind::Lowering);
        let repairs =
            is_repair(rule.kind) && (is_repair(other.kind) || matches!(other.kind, RuleKind::Forbid | RuleKind::Allow));
        other.place.set == rule.place.set && (with_its_set || repairs)
    };
    let rules: Vec<RuleId> = program.rules.indices().filter(|other| *other == id || is_ally(other)).collect();
    let book = |target: &'static Target| {
        let mut pipeline = Pipeline { sets: vec![rule.place.set], ..pipeline.clone() };
        pipeline.options.iter_mut().for_each(|setting| {
            *setting = if let Setting::Flag(_) = setting { Setting::Flag(random.u8(..3) > 0) } else { *setting }
        });
        let mut book = Rulebook::new(pipeline, target);
        book.use_only(&rules);
        // Forcing a required rule shows a fault that another repair would hide, but may leave no legal form.
        let is_forced = rule.kind != RuleKind::Required || random.bool();
        book.strategy = if is_forced { Strategy::Force(id) } else { Strategy::Saturate };
        book
    };
    Target::all().iter().chain(&Target::all()[..1]).cycle().take(10).map(book).collect()
}

fn attempt(book: &Rulebook, rule: RuleId, text: &str) -> Attempt {
    let Ok(module) = Module::scan(Source::new("", text)) else { return Attempt::Idle };
    let Ok((mut function, cfg)) = module.read(&module.definitions[0]) else { return Attempt::Idle };
    let model = book.model(&module);
    let body = match optimise(book, &mut function, cfg, model, &mut Watch::default()) {
        Ok(result) if result.used.contains(&rule) => result.body,
        Err(Refusal::Wrong { message, rules, .. }) if rules.contains(&rule) => {
            return Attempt::Wrong(format!("the result is invalid: {message}"), None);
        }
        Err(Refusal::Misrule(Misrule::EscapingLabel(_))) => {
            return Attempt::Wrong("it makes a jump to a label that nothing binds".to_owned(), None);
        }
        _ => None,
    };
    let Some(body) = body else { return Attempt::Idle };
    match compare(&function, &function.pool, &body, Trial { waves: 4, most_steps: 600, model, by_loop_nest: false }) {
        Comparison::Same => Attempt::Right,
        Comparison::NotRun(_) => Attempt::Idle,
        Comparison::Differs(fault) => Attempt::Wrong(fault, Some(Writer::new(&function.pool, &body).body(|_| false))),
    }
}

/// Goes on until the rule has fired on `wanted` functions. The same arguments give the same result.
pub fn hunt(pipeline: &Pipeline, rule: RuleId, wanted: usize, seed: u64) -> Hunt {
    let pattern = &pipeline.program.rules[rule].equation.pattern;
    let alone = search(&rulebooks(pipeline, rule, false), rule, pattern, wanted, seed);
    // Some left sides only come about through other rules.
    if alone.fired > 0 { alone } else { search(&rulebooks(pipeline, rule, true), rule, pattern, wanted, seed) }
}

fn search(books: &[Rulebook], rule: RuleId, pattern: &Pattern, wanted: usize, seed: u64) -> Hunt {
    let book = |number: u64| &books[number as usize % books.len()];
    let text = |number: u64| generate::module(seed << 32 | number, 2 + number as usize / 10 % 12, Some(pattern));
    let mut hunt = Hunt { tried: 0, fired: 0, counterexample: None };
    while hunt.fired < wanted && hunt.tried < PATIENCE * wanted {
        let numbers = hunt.tried as u64..hunt.tried as u64 + BATCH;
        let attempts: Vec<(u64, Attempt)> =
            numbers.into_par_iter().map(|number| (number, attempt(book(number), rule, &text(number)))).collect();
        hunt.tried += attempts.len();
        hunt.fired += attempts.iter().filter(|attempt| !matches!(attempt.1, Attempt::Idle)).count();
        if let Some(&(number, _)) = attempts.iter().find(|attempt| matches!(attempt.1, Attempt::Wrong(..))) {
            let book = book(number);
            let before = shrink::shrink(text(number), |text| matches!(attempt(book, rule, text), Attempt::Wrong(..)));
            if let Attempt::Wrong(fault, after) = attempt(book, rule, &before) {
                hunt.counterexample = Some(Box::new(Counterexample {
                    fault,
                    before,
                    after,
                    target: book.target.name,
                    rules: book.pipeline.list(),
                }));
            }
            break;
        }
    }
    hunt
}
