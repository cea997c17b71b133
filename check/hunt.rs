//! Hunts for a function that a rule makes wrong: among random functions with the rule's left side planted in them, among
//! variations of its examples, and in real code.

use rayon::prelude::*;

use super::statements::Wishes;
use super::{examples, shaders};
use super::{generate, shrink, variations};
use crate::engine::rewrite::Misrule;
use crate::engine::rounds::{Refusal, Wager, Watch, optimise};
use crate::engine::rulebook::{Rulebook, Strategy};
use crate::frontend::diagnostic::Error;
use crate::frontend::diagnostic::Source;
use crate::frontend::dsl::pipeline::Pipeline;
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{Example, Origin, Program};
use crate::frontend::dsl::{RuleId, RuleKind, Setting};
use crate::frontend::llvm::Writer;
use crate::frontend::module::{Definition, Module};
use crate::verify::{Trial, Verdict, Version};

const BATCH: u64 = 256;
/// For each function that the rule should fire on, so many are tried at most.
const PATIENCE: usize = 40;
/// A rule that fired on fewer functions than this, and on fewer than were asked for, is untested.
pub const HANDFUL: usize = 20;
/// One function in so many is a variation of an example.
const EXAMPLE_TURNS: usize = 7;
const SHADER_BATCHES: u64 = 24;
/// How many of the failing functions are shrunk, to show the smallest.
const CANDIDATES: usize = 6;
const TRIAL: Trial = Trial { effort: 60, worlds: 120, waves: 4, steps: 600, total_steps: 30_000, ..Trial::QUICK };

pub struct Refutation {
    pub fault: String,
    /// The function, or where it is.
    pub before: String,
    pub after: Option<String>,
    pub target: &'static str,
    pub rules: String,
}

#[derive(Default)]
pub struct Hunt {
    pub tried: usize,
    /// The functions that the rule changed and that were checked, and those of them that were proved.
    pub fired: usize,
    pub proved: usize,
    pub refutation: Option<Box<Refutation>>,
}

enum Attempt {
    Idle,
    Proved,
    Agreed,
    Wrong(String, Option<String>),
}

impl Hunt {
    fn count<'t>(&mut self, attempts: impl Iterator<Item = &'t Attempt>) {
        for attempt in attempts {
            self.tried += 1;
            self.fired += usize::from(!matches!(attempt, Attempt::Idle));
            self.proved += usize::from(matches!(attempt, Attempt::Proved));
        }
    }
}

impl Attempt {
    fn is_wrong(&self) -> bool {
        matches!(self, Attempt::Wrong(..))
    }

    fn refutation(self, book: &Rulebook, before: String) -> Option<Box<Refutation>> {
        let Attempt::Wrong(fault, after) = self else { return None };
        Some(Box::new(Refutation { fault, before, after, target: book.target.name, rules: book.pipeline.list() }))
    }
}

/// The rule alone, on each target and with several settings of its set's options.
fn rulebooks(pipeline: &Pipeline, id: RuleId, with_its_set: bool) -> Vec<Rulebook> {
    let (program, mut random) = (&pipeline.program, fastrand::Rng::with_seed(0));
    let rule = &program.rules[id];
    // A repair only acts on what its set forbids, and needs the others to finish the work.
    let is_repair = |kind: RuleKind| matches!(kind, RuleKind::Required | RuleKind::Lowering);
    let is_ally = |other: &RuleId| {
        let other = &program.rules[*other];
        let repairs =
            is_repair(rule.kind) && (is_repair(other.kind) || matches!(other.kind, RuleKind::Forbid | RuleKind::Allow));
        other.place.set == rule.place.set && (with_its_set || repairs)
    };
    let rules: Vec<RuleId> = program.rules.indices().filter(|other| *other == id || is_ally(other)).collect();
    let book = |target: &'static Target| {
        let mut pipeline = Pipeline { sets: vec![rule.place.set], ..pipeline.clone() };
        pipeline.replace_shipped();
        for setting in pipeline.options.iter_mut().filter(|setting| matches!(setting, Setting::Flag(_))) {
            *setting = Setting::Flag(random.u8(..3) > 0);
        }
        // A shader's constructs are only kept by the rules of its target's own set.
        let always = target.always.and_then(|name| {
            pipeline
                .program
                .sets
                .position(|set| set.name == name)
                .or_else(|| pipeline.program.load(&Origin::of(name)).ok())
        });
        pipeline
            .options
            .extend(pipeline.program.options.iter().skip(pipeline.options.len()).map(|option| option.default));
        let is_structure = |other: &RuleId| {
            Some(pipeline.program.rules[*other].place.set) == always
                && !pipeline.program.rules[*other].kind.is_optional()
                && !rules.contains(other)
        };
        let rules: Vec<RuleId> =
            rules.iter().copied().chain(pipeline.program.rules.indices().filter(is_structure)).collect();
        let mut book = Rulebook::new(pipeline, target);
        book.use_only(&rules);
        // Forcing a required rule shows a fault that another repair would hide, but may leave no legal form.
        let is_forced = rule.kind != RuleKind::Required || random.bool();
        book.strategy = if is_forced { Strategy::Force(id) } else { Strategy::Saturate };
        book
    };
    let targets = Target::all().iter().chain(&Target::all()[..1]);
    targets.clone().chain(targets).map(book).collect()
}

fn apply<'a>(book: &Rulebook, rule: RuleId, module: &Module<'a>, definition: &Definition<'a>, trial: Trial) -> Attempt {
    let Ok((mut function, cfg)) = module.read(definition) else { return Attempt::Idle };
    let mut watch = Watch::default();
    watch.wagers.extend((book.program().rules[rule].kind == RuleKind::Bet).then_some(Wager { rule, block: None }));
    watch.wagers.extend(book.wagers(module, &function).into_iter().flatten());
    let body = match optimise(book, &mut function, cfg, book.model(module), &mut watch) {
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
    match Version::new(module, definition, &function).judge(&body, book.trial(module, trial)) {
        Verdict::Proved | Verdict::Unchanged => Attempt::Proved,
        Verdict::Agree { .. } => Attempt::Agreed,
        Verdict::NotRun { .. } | Verdict::Unproved { .. } => Attempt::Idle,
        Verdict::Differ(found) => {
            Attempt::Wrong(found.to_string(), Some(Writer::new(&function.pool, &body).body(|_| false)))
        }
    }
}

fn attempt(book: &Rulebook, rule: RuleId, text: &str) -> Attempt {
    Module::scan(Source::new("", text))
        .ok()
        .and_then(|module| Some(apply(book, rule, &module, module.definitions.first()?, TRIAL)))
        .unwrap_or(Attempt::Idle)
}

/// Goes on until the rule has fired on `wanted` functions. The same arguments give the same result.
pub fn hunt(pipeline: &Pipeline, rule: RuleId, wanted: usize, seed: u64) -> Hunt {
    let alone = search(&rulebooks(pipeline, rule, false), rule, wanted, seed);
    // Some left sides only come about through other rules.
    if alone.fired > 0 { alone } else { search(&rulebooks(pipeline, rule, true), rule, wanted, seed) }
}

/// A shader among the examples in which a rule applies.
pub fn shader_example(program: &Program, rule: RuleId) -> Option<&Example> {
    let set = &program.sets[program.rules[rule].place.set];
    set.examples.iter().find(|example| {
        examples::expects(example, rule) && shaders::is_shader(&set.source().text[example.listing.clone()])
    })
}

/// The same on random shaders: alone, or else with the rules of its example. What is wrong is named, and not shrunk.
pub fn in_shaders(
    pipeline: &Pipeline,
    rule: RuleId,
    example: &Example,
    wanted: usize,
    seed: u64,
) -> Result<Hunt, Error> {
    let alone = search_shaders(&rulebooks(pipeline, rule, false), rule, wanted, seed)?;
    if alone.fired > 0 {
        Ok(alone)
    } else {
        search_shaders(&[examples::rulebook(pipeline, example)?], rule, wanted, seed)
    }
}

fn search_shaders(books: &[Rulebook], rule: RuleId, wanted: usize, seed: u64) -> Result<Hunt, Error> {
    let mut hunt = Hunt::default();
    for batch in 0..SHADER_BATCHES {
        let (bytes, name) =
            (shaders::random(seed << 32 | batch, BATCH as usize)?, format!("the random shader {batch} of seed {seed}"));
        let more = in_modules(books, rule, &[Module::open(&name, &bytes)?]);
        hunt = Hunt {
            tried: hunt.tried + more.tried,
            fired: hunt.fired + more.fired,
            proved: hunt.proved + more.proved,
            ..more
        };
        if hunt.fired >= wanted || hunt.refutation.is_some() || hunt.fired == 0 && batch >= SHADER_BATCHES / 8 {
            break;
        }
    }
    Ok(hunt)
}

fn search(books: &[Rulebook], rule: RuleId, wanted: usize, seed: u64) -> Hunt {
    let program = books[0].program();
    let (pattern, wishes) = (&program.rules[rule].equation.pattern, Wishes::of(program, rule));
    let book = |number: u64| &books[number as usize % books.len()];
    let examples = variations::of(program, rule);
    let text = |number: u64| {
        let turn = number as usize / books.len();
        if !examples.is_empty() && turn % EXAMPLE_TURNS == EXAMPLE_TURNS - 1 {
            return variations::varied(&examples[turn / EXAMPLE_TURNS % examples.len()], seed << 32 | number);
        }
        generate::module(seed << 32 | number, 2 + turn % 12, Some(pattern), &wishes)
    };
    let mut hunt = Hunt::default();
    // A rule that fires seldom gets more time to reach a handful.
    let patience =
        |fired: usize| if (1..HANDFUL).contains(&fired) { 30 * PATIENCE * HANDFUL } else { 0 }.max(PATIENCE * wanted);
    while hunt.fired < wanted && hunt.tried < patience(hunt.fired) && hunt.refutation.is_none() {
        let numbers: Vec<u64> = (hunt.tried as u64..hunt.tried as u64 + BATCH).collect();
        let attempts: Vec<Attempt> =
            numbers.par_iter().map(|&number| attempt(book(number), rule, &text(number))).collect();
        hunt.count(attempts.iter());
        let failing: Vec<u64> = numbers
            .iter()
            .zip(&attempts)
            .filter(|(_, own)| own.is_wrong())
            .map(|(&number, _)| number)
            .take(CANDIDATES)
            .collect();
        let shrunk =
            |&number: &u64| (shrink::shrink(text(number), |text| attempt(book(number), rule, text).is_wrong()), number);
        if let Some((before, number)) =
            failing.par_iter().map(shrunk).min_by_key(|(text, number)| (text.lines().count(), *number))
        {
            hunt.refutation = attempt(book(number), rule, &before).refutation(book(number), before);
        }
    }
    hunt
}

/// Applies the rule to each function of real modules, for the target of their triples.
pub fn in_corpus(pipeline: &Pipeline, rule: RuleId, modules: &[Module<'_>]) -> Hunt {
    in_modules(&rulebooks(pipeline, rule, false), rule, modules)
}

fn in_modules(books: &[Rulebook], rule: RuleId, modules: &[Module<'_>]) -> Hunt {
    let mut hunt = Hunt::default();
    for module in modules {
        let book =
            books.iter().find(|book| book.target.name == Target::of_triple(module.triple).name).unwrap_or(&books[0]);
        let attempts: Vec<Attempt> =
            module.definitions.par_iter().map(|own| apply(book, rule, module, own, Trial::QUICK)).collect();
        hunt.count(attempts.iter());
        let wrong = attempts.into_iter().zip(&module.definitions).filter(|(attempt, _)| attempt.is_wrong());
        if let Some((attempt, definition)) = wrong.min_by_key(|(_, definition)| definition.body.len()) {
            hunt.refutation = attempt.refutation(book, format!("; `@{}` in {}", definition.name, module.name));
            break;
        }
    }
    hunt
}
