//! Says whether a second version of a function does what the first does: by a proof, or else by running both.

mod integers;
mod loops;
#[cfg(test)]
mod mutants;
mod program;
mod prove;
mod run;
mod vocabulary;

use hashbrown::HashSet;
use serde::Serialize;

use self::program::{Argument, Pair, Program};
pub use self::run::{Counterexample, Nesting, Trial};
use self::vocabulary::{Kind, Literal};
use crate::frontend::ir::{Body, Effects, Function, Opcode, Pool};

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
        runs: usize,
        edges: usize,
        unreached: usize,
    },
    Differ(Counterexample),
    NotRun {
        reason: String,
    },
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Unchanged => "unchanged",
            Verdict::Proved => "proved",
            Verdict::Agree { .. } => "agree",
            Verdict::Differ(_) => "differ",
            Verdict::NotRun { .. } => "not-run",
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
    /// For a check beside every run of the optimiser.
    pub const QUICK: Trial =
        Trial { effort: 80, worlds: 64, waves: 2, steps: 2000, total_steps: 100_000, nesting: Nesting::Ignored };
    pub const THOROUGH: Trial = Trial {
        effort: 600,
        worlds: 4000,
        waves: 32,
        steps: 20_000,
        total_steps: 4_000_000,
        nesting: Nesting::Ignored,
    };
}

/// Something that only the second version computes with, and that the runner can only guess at. With that, a run may
/// differ although the versions do not.
fn novelty(pair: &Pair) -> Option<String> {
    let vocabulary = &pair.vocabulary;
    let guesses = |program: &Program| {
        let mut guesses = HashSet::new();
        for own in program.instructions() {
            let operation = &vocabulary.operations[own.operation];
            let is_known = operation.opcode as u8 <= Opcode::SignedToF as u8
                && operation.operands.iter().all(|sort| sort.element() != vocabulary::Scalar::Opaque);
            if operation.kind != Kind::Event
                && !is_known
                && !matches!(operation.opcode, Opcode::Select | Opcode::Load)
                && own.at.is_some()
            {
                guesses.insert((operation.identity, operation.name.clone()));
            }
            for argument in own.arguments.iter().filter(|_| operation.kind != Kind::Event) {
                if let Argument::Constant(number) = *argument
                    && let Literal::Named(name) = &vocabulary.constants[number].literal
                {
                    guesses.insert((u32::MAX, name.clone()));
                }
            }
        }
        guesses
    };
    let allocas = |program: &Program| {
        program.instructions().filter(|own| vocabulary.operations[own.operation].opcode == Opcode::Alloca).count()
    };
    let new = guesses(&pair.second)
        .difference(&guesses(&pair.first))
        .min()
        .map(|guess| format!("the second version uses `{}`", guess.1));
    new.or_else(|| {
        (allocas(&pair.first) != allocas(&pair.second))
            .then(|| "the versions have different stack variables".to_owned())
    })
}

/// `pool` and `body` are the second version.
pub fn verdict(first: &Function<'_>, pool: &Pool<'_>, body: &Body, trial: Trial) -> Verdict {
    let pair = Pair::new((&first.pool, &first.body), (pool, body));
    if !pair.first.parameters.iter().map(|own| own.1).eq(pair.second.parameters.iter().map(|own| own.1)) {
        return Verdict::plainly_differs("its parameters differ".to_owned());
    }
    let proof = prove::prove(&pair, trial.effort);
    // A mark, and what a back end makes of tokens, are promises about a whole wave that the proof leaves out.
    let has_tokens = pair.vocabulary.operations.items().iter().any(|own| own.effects.contains(Effects::CONTROLLED));
    let needs_waves =
        pair.second.blocks.iter().any(|block| block.is_marked) || has_tokens && trial.nesting != Nesting::Ignored;
    let trial = match proof {
        Ok(()) if !needs_waves => return Verdict::Proved,
        Ok(()) => Trial { worlds: trial.waves, total_steps: trial.total_steps / 16, ..trial },
        Err(_) => trial,
    };
    let findings = run::search(&pair, &first.parameters, trial);
    match (findings.counterexample, proof) {
        (Some(_), Err(gap)) if let Some(novelty) = novelty(&pair) => {
            Verdict::NotRun { reason: format!("{}; and runs cannot tell, since {novelty}", gap.reason) }
        }
        (Some(counterexample), _) => Verdict::Differ(counterexample),
        (None, Ok(())) => Verdict::Proved,
        (None, Err(_)) if findings.runs == 0 => {
            Verdict::NotRun { reason: "on every input that was tried, it has undefined behaviour".to_owned() }
        }
        (None, Err(gap)) => Verdict::Agree {
            reason: gap.reason,
            block: gap.block,
            at: gap.at,
            runs: findings.runs,
            edges: findings.edges,
            unreached: findings.unreached,
        },
    }
}
