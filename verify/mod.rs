//! Says whether a second version of a function does what the first does: by a proof, or else by running both.

mod checker;
mod integers;
mod logic;
mod loops;
mod modules;
#[cfg(test)]
mod mutants;
mod obstacles;
mod program;
mod run;
mod search;
#[cfg(test)]
mod tokens;
mod vocabulary;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use self::checker::Point;
pub use self::modules::compare;
use self::program::{Argument, Pair, Program};
use self::run::{Bench, Callees};
pub use self::run::{Counterexample, Nesting, Trial};
use self::search::Origins;
use self::vocabulary::{Kind, Literal, Vocabulary};
use crate::frontend::ir::{BlockId, Body, Effects, Function, Pool, UNREADABLE};
use crate::frontend::module::{Definition, Module};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    Unchanged,
    Proved,
    /// Not proved, but no run showed a difference.
    Agree {
        reason: String,
        /// The block of the first version at which the proof stopped.
        block: String,
        #[serde(skip)]
        at: Option<u32>,
        #[serde(skip)]
        origin: Option<BlockId>,
        runs: usize,
        edges: usize,
        unreached: usize,
    },
    Differ(Counterexample),
    NotRun {
        reason: String,
    },
    /// Not proved, and no runs were asked for.
    Unproved {
        reason: String,
        #[serde(skip)]
        origin: Option<BlockId>,
    },
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Unchanged => "unchanged",
            Verdict::Proved => "proved",
            Verdict::Agree { .. } => "agree",
            Verdict::Differ(_) => "differ",
            Verdict::NotRun { .. } | Verdict::Unproved { .. } => "not-run",
        }
    }

    /// A difference that takes no run to see.
    pub fn plainly_differs(difference: String) -> Verdict {
        Verdict::Differ(Counterexample {
            inputs: Vec::new(),
            first_path: Vec::new(),
            second_path: Vec::new(),
            difference,
            length: 0,
        })
    }
}

impl Trial {
    /// A proof, and no runs.
    pub const PROOF: Trial = Trial { worlds: 0, waves: 0, ..Trial::QUICK };
    pub const QUICK: Trial = Trial {
        effort: 400,
        worlds: 64,
        waves: 2,
        steps: 2000,
        total_steps: 100_000,
        nesting: Nesting::Ignored,
        is_foreign: false,
    };
    pub const THOROUGH: Trial =
        Trial { effort: 3000, worlds: 4000, waves: 32, steps: 20_000, total_steps: 4_000_000, ..Trial::QUICK };
}

/// Why there is no proof, and where in the first version.
struct Gap {
    reason: String,
    block: String,
    origin: Option<BlockId>,
    at: Option<u32>,
}

impl Gap {
    fn at(pair: &Pair, point: Point, reason: String) -> Self {
        let block = &pair.first.blocks[point.block];
        let at = block.code.get(point.index).map_or(block.at, |own| own.at);
        Gap { reason, block: block.name.clone(), origin: block.origin, at }
    }
}

/// A function with one of its bodies.
#[derive(Clone, Copy)]
pub struct Version<'v, 'a> {
    pub module: &'v Module<'a>,
    pub definition: &'v Definition<'a>,
    pub function: &'v Function<'a>,
    pub body: &'v Body,
    /// Of a second version that the optimiser has made: that result, in the first version's pool.
    pub result: Option<&'v Body>,
}

impl<'v, 'a> Version<'v, 'a> {
    pub fn new(module: &'v Module<'a>, definition: &'v Definition<'a>, function: &'v Function<'a>) -> Self {
        Version { module, definition, function, body: &function.body, result: None }
    }

    /// The verdict on another body for this function.
    pub fn judge(self, body: &Body, trial: Trial) -> Verdict {
        verdict(self, Version { body, result: Some(body), ..self }, trial, None)
    }

    fn parts(self) -> (&'v Pool<'a>, &'v Body) {
        (&self.function.pool, self.body)
    }

    /// The functions of its module that it calls, and those that they do.
    fn callees(self, vocabulary: &mut Vocabulary) -> HashMap<String, Program> {
        let (mut callees, mut looked_at) = (HashMap::new(), 0);
        vocabulary.spellings.clear();
        while let Some(constant) = vocabulary.constants.items().get(looked_at) {
            looked_at += 1;
            let Literal::Address(global) = &constant.literal else { continue };
            let (key, definition) = (global.name.clone(), self.module.with_key(&global.name));
            if let Some((callee, _)) =
                definition.and_then(|own| self.module.read(own).ok()).filter(|own| own.0.frozen != Some(UNREADABLE))
            {
                callees.insert(key, Program::new(vocabulary, &callee.pool, &callee.body, 1, None));
            }
        }
        callees
    }
}

/// Something that only the second version computes with, and that the runner can only guess at. With that, a run may
/// differ although the versions do not.
fn novelty(pair: &Pair, callees: &Callees) -> Option<String> {
    let vocabulary = &pair.vocabulary;
    let guesses = |program: &Program, callees: &HashMap<String, Program>| {
        let mut guesses = HashSet::new();
        for own in [program].into_iter().chain(callees.values()).flat_map(Program::instructions) {
            let operation = &vocabulary.operations[own.operation];
            if let Some(channels) = &operation.recipe.channels {
                guesses.insert((u32::MAX, format!("an image's {}", channels.name)));
            } else if operation.recipe.is_substitute {
                guesses.insert((u32::MAX, operation.name.clone()));
            } else if operation.kind != Kind::Event
                && !run::knows(operation, own.sort)
                && own.at.is_some()
                && !own.is_added_ballot
            {
                guesses.insert((operation.identity, operation.name.clone()));
            }
            for argument in &own.arguments {
                if let Argument::Constant(number) = *argument
                    && let Literal::Named(name) = &vocabulary.constants[number].literal
                {
                    guesses.insert((u32::MAX, name.trim().to_owned()));
                }
            }
        }
        guesses
    };
    let new = guesses(&pair.second, &callees[1]).difference(&guesses(&pair.first, &callees[0])).min().cloned();
    new.map(|guess| format!("the second version uses `{}`", guess.1))
}

/// `doubt` is a reason outside the bodies why there can be no proof.
pub fn verdict(first: Version<'_, '_>, second: Version<'_, '_>, trial: Trial, doubt: Option<String>) -> Verdict {
    let pair = Pair::new(Vocabulary::default(), first.parts(), second.parts(), !trial.is_foreign)
        .given(first.function, second.function);
    if !pair.first.parameters.iter().map(|own| own.1).eq(pair.second.parameters.iter().map(|own| own.1)) {
        return Verdict::plainly_differs("its parameters differ".to_owned());
    }
    let origins = second.result.map(|result| Origins::new((&first.function.pool, result), second.parts()));
    let proof = match doubt.or_else(|| obstacles::find(&pair)) {
        Some(reason) => Err(Gap::at(&pair, Point::default(), reason)),
        None => search::prove(&pair, &origins.unwrap_or_default(), trial.effort).map_err(|own| {
            let gap = Gap::at(&pair, own.point, format!("{} [{}]", own.reason, own.rule));
            // No place is to blame for a spent budget.
            Gap { origin: gap.origin.filter(|_| own.rule != "conclude"), ..gap }
        }),
    };
    // A mark, and what a back end makes of tokens, are promises about a whole wave that the proof leaves out.
    let has_tokens = pair.vocabulary.operations.items().iter().any(|own| own.effects.contains(Effects::CONTROLLED));
    let needs_waves =
        pair.second.blocks.iter().any(|block| block.is_marked) || has_tokens && trial.nesting != Nesting::Ignored;
    let trial = match &proof {
        Ok(()) if !needs_waves || trial.waves == 0 => return Verdict::Proved,
        Ok(()) => Trial { worlds: trial.waves, total_steps: trial.total_steps / 16, ..trial },
        Err(gap) if trial.worlds == 0 => {
            return Verdict::Unproved { reason: format!("in {}, {}", gap.block, gap.reason), origin: gap.origin };
        }
        Err(_) => trial,
    };
    let mut pair = Pair::new(Vocabulary::for_runs(), first.parts(), second.parts(), !trial.is_foreign);
    let follows_calls = trial.is_foreign && proof.is_err();
    let callees = if follows_calls {
        [first.callees(&mut pair.vocabulary), second.callees(&mut pair.vocabulary)]
    } else {
        Callees::default()
    };
    let headers = [first.module.surroundings(first.definition), second.module.surroundings(second.definition)];
    let launch = follows_calls.then(|| first.module.launch(first.definition));
    let findings =
        run::search(Bench::new(&pair, &callees, headers.each_ref(), &first.function.parameters, launch), trial);
    match (findings.counterexample, proof) {
        (Some(_), Err(gap)) if let Some(novelty) = novelty(&pair, &callees) => {
            Verdict::NotRun { reason: format!("{}; and runs cannot tell, since {novelty}", gap.reason) }
        }
        (Some(counterexample), _) => Verdict::Differ(counterexample),
        (None, Ok(())) => Verdict::Proved,
        (None, Err(_)) if findings.runs == 0 => Verdict::NotRun {
            reason: "on every input that was tried, it has undefined behaviour or does what the runner cannot"
                .to_owned(),
        },
        (None, Err(gap)) => Verdict::Agree {
            reason: gap.reason,
            block: gap.block,
            at: gap.at,
            origin: gap.origin,
            runs: findings.runs,
            edges: findings.edges,
            unreached: findings.unreached,
        },
    }
}
