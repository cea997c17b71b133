//! Seeded properties of the whole engine, on generated functions.

use super::generate;
use super::statements::Wishes;
use crate::engine::rounds::measure::measure;
use crate::explain::history::History;
use crate::explain::why::Question;
use crate::frontend::diagnostic::Source;
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{Origin, Program};
use crate::frontend::ir::Function;
use crate::frontend::llvm::Writer;
use crate::frontend::module::Module;
use crate::verify::{self, Trial};
use crate::{Effort, Optimiser, Settings, Verdict};

fn optimisers() -> Vec<Optimiser> {
    let optimiser = |target: &Target| {
        Optimiser::new(Settings { target: target.name.to_owned(), verify: Some(false), ..Settings::default() }).unwrap()
    };
    Target::all().iter().map(optimiser).collect()
}

fn function(text: &str) -> Option<(Module<'_>, Function<'_>)> {
    let module = Module::scan(Source::new("", text)).ok()?;
    let function = module.read(&module.definitions[0]).ok()?.0;
    Some((module, function))
}

/// `EQFLOW_SEEDS=20000` makes a long run of it.
fn valid_modules() -> impl Iterator<Item = String> {
    let seeds = std::env::var("EQFLOW_SEEDS").map_or(250, |seeds| seeds.parse().unwrap());
    (0..seeds)
        .map(|seed| generate::module(seed, 4 + seed as usize % 40, None, &Wishes::default()))
        .filter(|text| function(text).is_some())
}

#[test]
fn results_behave_alike_are_legal_and_never_grow_in_a_second_run() {
    let (optimisers, mut verdicts) = (optimisers(), std::collections::BTreeMap::new());
    for text in valid_modules() {
        for optimiser in &optimisers {
            let (book, first) =
                (&optimiser.book, optimiser.optimise("", &text).unwrap_or_else(|error| panic!("{error}\n{text}")));
            let ((module, _), (written, mut after)) = (function(&text).unwrap(), function(&first.text).unwrap());
            let trial = Trial { waves: 4, ..book.trial(&module, Trial::QUICK) };
            let verdict = verify::compare(&module, &module.definitions[0], &written, trial).unwrap().unwrap();
            assert!(
                !matches!(verdict, verify::Verdict::Differ(_)),
                "{}: {verdict:?}\n{text}\n{}",
                book.target.name,
                first.text
            );
            *verdicts.entry(verdict.name()).or_insert(0) += 1;
            assert!(measure(book, &mut after, book.model(&module), None).1.is_none());
            assert!(book.target.name != "vulkan" || !first.text.contains("switch"));
            let second = optimiser.optimise("", &first.text).unwrap().statistics;
            assert!(
                second.after.instructions <= second.before.instructions || book.weights.work() > 0.0,
                "{}:\n{}",
                book.target.name,
                first.text
            );
        }
    }
    // What is not run is no pass. Generated functions are full of what the prover leaves to the runner (docs/proof.md).
    let share = |name: &str| 100 * verdicts.get(name).unwrap_or(&0) / verdicts.values().sum::<i32>();
    assert!(share("proved") >= 55 && share("not-run") <= 1, "{verdicts:?}");
}

#[test]
fn mixes_of_shipped_and_example_rules_are_right_under_any_weights() {
    let examples =
        ["rotate-loop", "unswitch-loop", "one-test", "hoist-uniform-test", "compares-to-switch", "flatten-nest"];
    for (seed, text) in valid_modules().take(60).enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mixed = examples
            .iter()
            .filter(|_| random.bool())
            .map(|name| format!(",{}/examples/{name}.rules", env!("CARGO_MANIFEST_DIR")));
        let rules = format!("default{}", mixed.collect::<String>());
        let weights = ["phi", "block", "divergent", "loop", "work"]
            .map(|name| (name.to_owned(), f64::from(random.u8(..4).pow(3))))
            .to_vec();
        let target = ["amdgpu", "vulkan", "generic"][seed % 3].to_owned();
        // With a file in the list, a result that differs is an error.
        let settings = Settings { target, rules, weights, verify: Some(true), keep_going: true, ..Settings::default() };
        Optimiser::new(settings.clone())
            .unwrap()
            .optimise("", &text)
            .unwrap_or_else(|error| panic!("{error}\n{settings:?}\n{text}"));
    }
}

/// Emit takes other ways in functions of over 400 blocks.
#[test]
fn large_functions_with_phis_behave_alike() {
    let large = (0..400).map(|seed| generate::module(seed, 6000, None, &Wishes::default()));
    let large: Vec<String> =
        large.filter(|text| function(text).is_some_and(|(_, own)| own.body.blocks.len() > 900)).take(3).collect();
    assert_eq!(large.len(), 3);
    for (text, target) in large.iter().flat_map(|text| ["amdgpu", "vulkan"].map(|target| (text, target))) {
        let rules = "structurizecfg".to_owned();
        let optimiser =
            Optimiser::new(Settings { target: target.to_owned(), rules, verify: Some(false), ..Settings::default() })
                .unwrap();
        let output = optimiser.optimise("", text).unwrap();
        assert!(output.statistics.after.blocks > 400 && output.statistics.before.phis > 100);
        let ((before, _), (after, _)) = (function(text).unwrap(), function(&output.text).unwrap());
        // Runs judge these. A proof through knots of this size would take minutes to give up.
        let trial = Trial { effort: 0, worlds: 400, total_steps: 2_000_000, ..Trial::QUICK };
        let verdict = verify::compare(&before, &before.definitions[0], &after, trial).unwrap().unwrap();
        assert!(matches!(verdict.name(), "proved" | "agree"), "{verdict:?}");
    }
}

#[test]
fn why_follows_the_very_run_that_opt_makes() {
    let (optimisers, mut pairs) = (optimisers(), 0);
    for (text, optimiser) in valid_modules().take(120).zip(optimisers.iter().cycle()) {
        let (module, output) =
            (Module::scan(Source::new("", &text)).unwrap(), optimiser.optimise("", &text).unwrap().text);
        let history = History::new(&optimiser.book, &module, &module.definitions[0]).unwrap();
        assert!(
            output == text || output.contains(&Writer::new(&history.function.pool, history.output()).body(|_| false))
        );
        let survives = |block| output.contains(&format!("\n{}:", &history.name(block)[1..]));
        for (from, block) in history.function.body.blocks.iter_enumerated() {
            for to in block.successors().filter(|&to| to != from) {
                let answer = history.answer(Question::Pair(from, to), None);
                assert!(!answer.summary.is_empty());
                match (survives(from), survives(to)) {
                    (true, true) => assert_ne!(answer.verdict, Verdict::Applied, "{answer}\n{text}"),
                    _ => assert!(answer.verdict != Verdict::Applied || !answer.findings.is_empty(), "{answer}\n{text}"),
                }
                pairs += 1;
            }
        }
    }
    assert!(pairs > 500);
}

#[test]
fn the_thread_count_changes_nothing() {
    let body = |(index, text): (usize, String)| {
        text.lines()
            .filter(|line| !line.starts_with(['d', 't']) || line.starts_with("define"))
            .map(|line| line.replace("@f(", &format!("@f{index}(")) + "\n")
            .collect::<String>()
    };
    let text = valid_modules().take(60).enumerate().map(body).collect::<String>() + generate::PRELUDE;
    let optimiser = &optimisers()[1];
    let [one, many] = [1, 5].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| optimiser.optimise("", &text).unwrap().text)
    });
    assert_eq!(one, many);
}

/// Cuts a text off, or drops, repeats or moves one of its words.
fn damaged(text: &str, random: &mut fastrand::Rng) -> String {
    let mut words: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
    let [one, two] = [(); 2].map(|()| random.usize(..words.len()));
    match random.u8(..4) {
        0 => words.truncate(one),
        1 => drop(words.remove(one)),
        2 => words.insert(one, words[two]),
        _ => words[one] = words[two],
    }
    words.concat()
}

#[test]
fn damaged_text_is_taken_or_refused_with_its_place() {
    let (optimisers, mut random, mut refused) = (optimisers(), fastrand::Rng::with_seed(1), 0);
    for text in valid_modules() {
        for optimiser in &optimisers {
            if let Err(error) = optimiser.optimise("in.ll", &damaged(&text, &mut random)) {
                assert!(error.location().is_some(), "{error}");
                refused += 1;
            }
        }
    }
    for _ in 0..300 {
        let text = damaged(include_str!("../examples/rotate-loop.rules"), &mut random);
        let loaded = Program::new(crate::engine::builtins::signatures()).load_text(
            &Origin::of("in.rules"),
            "in.rules".to_owned(),
            text.into(),
            &mut Vec::new(),
        );
        assert!(loaded.is_ok() || loaded.is_err_and(|error| error.location().is_some()));
    }
    assert!(refused > 100);
}

#[test]
fn the_default_is_no_dearer_than_doing_less() {
    let default = Settings { target: "amdgpu".to_owned(), verify: Some(false), ..Settings::default() };
    let rivals = [
        default.clone(),
        Settings { rules: "structurizecfg<skip-uniform-branches>".to_owned(), ..default.clone() },
        Settings { greedy: true, ..default.clone() },
        Settings { effort: Effort::Low, ..default },
    ];
    let optimisers = rivals.map(|settings| Optimiser::new(settings).unwrap());
    let book = &optimisers[0].book;
    for text in valid_modules().take(120) {
        let input = function(&text).unwrap().1;
        let costs = optimisers.each_ref().map(|optimiser| {
            let output = optimiser.optimise("", &text).unwrap().text;
            let (module, mut result) = function(&output).unwrap();
            result.body.forget_added_weights(&input.body, &book.hints());
            measure(book, &mut result, book.model(&module), None).0.total(&book.weights).0
        });
        assert!(costs.iter().all(|&rival| costs[0] <= 1.01 * rival), "{costs:?}\n{text}");
    }
}
