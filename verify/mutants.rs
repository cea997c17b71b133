//! Breaks right results, one fault each, and checks the prover against the runner: what a run shows to differ is never
//! proved, not by a forged certificate either, and few faults go unseen.
//! `EQFLOW_CORPUS` names a folder of modules to use in place of generated functions,
//! and `EQFLOW_MUTANTS` says how many mutants each of their functions gets.

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;

use super::program::Pair;
use super::search::forgeries::Certificate;
use super::vocabulary::Vocabulary;
use super::{Trial, run, search};
use crate::Settings;
use crate::check::generate;
use crate::check::statements::Wishes;
use crate::engine::rounds::{Watch, optimise};
use crate::frontend::cfg::{Cfg, live_uses, validate};
use crate::frontend::diagnostic::Source;
use crate::frontend::dsl::target::Target;
use crate::frontend::ir::*;
use crate::frontend::module::Module;

const FAULTS: [&str; 9] = [
    "change a predicate",
    "swap operands",
    "drop a store",
    "move a store",
    "change a store",
    "swap arms",
    "change a phi",
    "speculate a load",
    "move a barrier",
];

fn broken(pool: &mut Pool<'_>, right: &Body, fault: &str, random: &mut Rng) -> Option<Body> {
    let (mut body, cfg) = (right.clone(), Cfg::new(right));
    let uses = live_uses(right, pool, &cfg, false);
    let is_victim = |value: ValueId| {
        let shape = &pool.shapes[right.values[value].shape];
        match fault {
            "speculate a load" => shape.opcode == Opcode::Load && uses[value] > 0,
            "change a predicate" => shape.opcode == Opcode::ICmp && uses[value] > 0,
            "swap operands" => matches!(shape.opcode, Opcode::Sub | Opcode::FSub | Opcode::Select) && uses[value] > 0,
            "move a barrier" => {
                shape.effects.contains(Effects::CONVERGENT) && !shape.effects.intersects(Effects::TOKEN)
            }
            _ => shape.opcode == Opcode::Store,
        }
    };
    let places = cfg.order.iter().flat_map(|&block| {
        right.blocks[block].code.iter().enumerate().map(move |(index, &value)| (block, index, value))
    });
    let victim = random.choice(places.filter(|place| is_victim(place.2)).collect::<Vec<_>>());
    let mut another = |old: Operand, ty: TypeId, random: &mut Rng| {
        let namesakes: Vec<ValueId> = right.values.indices().filter(|&value| right.values[value].ty == ty).collect();
        let constant =
            pool.bits(ty).filter(|_| random.bool()).map(|bits| pool.integer_constant(random.u64(..100), bits));
        constant
            .or(random.choice(namesakes).map(Operand::Value))
            .filter(|&new| new != old && ![Operand::POISON, Operand::UNDEF].contains(&old))
    };
    match fault {
        "swap arms" => {
            let branches: Vec<&BlockId> = cfg
                .order
                .iter()
                .filter(|&&block| matches!(right.blocks[block].terminator.exit, Exit::Branch(_)))
                .collect();
            body.blocks[*random.choice(branches)?].terminator.edges.swap(0, 1);
        }
        "change a phi" => {
            let phis = cfg.order.iter().flat_map(|&block| {
                right.blocks[block].phis.iter().enumerate().map(move |(index, &phi)| (block, index, phi))
            });
            let (block, index, phi) = random.choice(phis.filter(|phi| uses[phi.2] > 0).collect::<Vec<_>>())?;
            let &(source, edge) = random.choice(cfg.sources(block))?;
            let argument = &mut body.blocks[source].terminator.edges[edge as usize].arguments[index];
            *argument = another(*argument, right.values[phi].ty, random)?;
        }
        "change a predicate" => {
            let test = &mut body.values[victim?.2];
            let old = &pool.shapes[test.shape];
            let new = pool.dialect.with_predicate(old, old.predicate.inverse(Opcode::ICmp));
            test.shape = pool.shapes.push(new);
        }
        "swap operands" => {
            let operands = &mut body.values[victim?.2].operands;
            let last = operands.len() - 1;
            operands.swap(last - 1, last);
        }
        "change a store" => {
            let (store, index) = (victim?.2, random.usize(..2));
            let ty = right.values[store].operands[index].value().map_or(TypeId::I32, |value| right.values[value].ty);
            let is_integer = right.values[store].operands[index].value().is_some();
            body.values[store].operands[index] =
                another(right.values[store].operands[index], ty, random).filter(|_| is_integer)?;
        }
        _ => {
            let (block, index, value) = victim?;
            body.blocks[block].code.remove(index);
            let parent = cfg
                .idom(block)
                .filter(|&parent| right.blocks[parent].terminator.is_conditional() && cfg.sources(block).len() == 1);
            if fault != "drop a store" {
                body.blocks[parent?].code.push(value);
            }
        }
    }
    validate::check(pool, &body, &Cfg::new(&body), true).ok().map(|()| body)
}

/// What became of some mutants of each function of a module.
fn outcomes(text: &str, target: &str, each: usize, seed: u64) -> Vec<(&'static str, &'static str)> {
    let Ok(module) = Module::scan(Source::new("", text)) else { return Vec::new() };
    let target = if target.is_empty() { Target::of_triple(module.triple).name } else { target };
    let book = Settings { target: target.to_owned(), ..Settings::default() }.rulebook().unwrap();
    let one = |(number, definition): (usize, _)| {
        let (mut function, cfg) = module.read(definition).ok()?;
        let right = optimise(&book, &mut function, cfg, book.model(&module), &mut Watch::default()).ok()?.body?;
        let (mut random, mut outcomes) = (Rng::with_seed(seed << 20 | number as u64), Vec::new());
        let with = |body: &Body, function: &Function<'_>| {
            Pair::new(Vocabulary::default(), (&function.pool, &function.body), (&function.pool, body), true)
                .given(function, function)
        };
        let sound = with(&right, &function);
        let genuine = Certificate::of(&sound);
        if genuine.is_accepted(&sound) {
            outcomes.push(("none", "accepted"));
        }
        for _ in 0..each {
            let mut faults = (0..20).map(|_| FAULTS[random.usize(..FAULTS.len())]).collect::<Vec<_>>().into_iter();
            let Some((fault, body)) =
                faults.find_map(|fault| Some((fault, broken(&mut function.pool, &right, fault, &mut random)?)))
            else {
                break;
            };
            let wrong = with(&body, &function);
            let origins = search::Origins::new((&function.pool, &body), (&function.pool, &body));
            let is_proved = search::prove(&wrong, &origins, Trial::QUICK.effort).is_ok();
            let pair =
                Pair::new(Vocabulary::for_runs(), (&function.pool, &function.body), (&function.pool, &body), true);
            let (header, callees) = (module.surroundings(definition), run::Callees::default());
            let bench = run::Bench::new(&pair, &callees, [&header; 2], &function.parameters, None);
            // A false mark is no matter for the proof.
            let found = run::search(bench, Trial::THOROUGH).counterexample;
            let found = found.filter(|found| !(is_proved && found.difference.contains("marked uniform")));
            assert!(
                !is_proved || found.is_none(),
                "@{} is proved after `{fault}`, but {}",
                definition.name,
                found.unwrap()
            );
            if found.as_ref().is_some_and(|found| !found.difference.contains("marked uniform")) {
                let mut forgeries = vec![genuine.clone()];
                for model in [&genuine, &Certificate::of(&wrong)] {
                    forgeries.extend((0..8).map(|_| model.corrupted(&wrong, &mut random)));
                }
                assert!(
                    !forgeries.iter().any(|own| own.is_accepted(&wrong)),
                    "a forgery for @{} is accepted",
                    definition.name
                );
            }
            outcomes.push((
                fault,
                if is_proved {
                    "proved"
                } else if found.is_some() {
                    "differ"
                } else {
                    "agree"
                },
            ));
        }
        Some(outcomes)
    };
    module.definitions.par_iter().enumerate().filter_map(one).flatten().collect()
}

#[test]
fn a_fault_that_shows_is_never_proved_and_most_faults_show() {
    let mut all = Vec::new();
    if let Some(folder) = std::env::var_os("EQFLOW_CORPUS") {
        let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let each = std::env::var("EQFLOW_MUTANTS").map_or(1, |count| count.parse().unwrap());
        all.par_extend(
            paths.par_iter().flat_map(|path| outcomes(&std::fs::read_to_string(path).unwrap(), "", each, 0)),
        );
    } else {
        all.extend(outcomes(include_str!("../examples/kernels.ll"), "", 60, 0));
        let generated = |seed: u64| {
            outcomes(
                &generate::module(seed, 4 + seed as usize % 20, None, &Wishes::default()),
                Target::all()[seed as usize % 4].name,
                1,
                seed,
            )
        };
        let checked = (0..150).into_par_iter().flat_map(generated).count();
        assert!(checked > 100);
    }
    assert!(all.extract_if(.., |outcome| outcome.1 == "accepted").count() >= 3);
    let mut counts: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    all.iter().for_each(|&outcome| *counts.entry(outcome).or_default() += 1);
    let differ = all.iter().filter(|outcome| outcome.1 == "differ").count();
    println!("{differ} of {} differ: {counts:#?}", all.len());
    assert!(all.len() >= 200 && 10 * differ >= 9 * all.len());
    assert!(FAULTS.iter().all(|fault| counts.contains_key(&(fault, "differ"))));
}
