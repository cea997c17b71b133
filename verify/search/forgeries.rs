//! Hands the checker certificates that have been corrupted at random.

use fastrand::Rng;

use super::{ALLOWANCE, Origins, Survey, search};
use crate::verify::Trial;
use crate::verify::checker::{Checker, Definition, GoalId, Ordinal, Preamble, Relation, Side, Step};
use crate::verify::logic::Effort;
use crate::verify::program::{Argument, Pair};

const EFFORT: usize = Trial::QUICK.effort;

#[derive(Clone)]
pub struct Certificate {
    preamble: Preamble,
    steps: Vec<(GoalId, Step)>,
}

fn corrupt(relation: &mut Relation, slots: usize, random: &mut Rng) {
    let like = Definition::Like(Argument::Slot(random.usize(..=slots)));
    let constant = Definition::Like(Argument::Constant(random.u32(..8)));
    let computed = Definition::Computed([Ordinal::Kept, Ordinal::Forecast, Ordinal::Any][random.usize(..3)]);
    let definitions =
        [Definition::Any, Definition::Steady, Definition::Dropped, Definition::Chosen, computed, like, constant];
    let (at, definition) = (random.usize(..=relation.slots.len()), definitions[random.usize(..definitions.len())]);
    match (relation.slots.get_mut(at), random.u8(..4)) {
        (Some(_), 0) => _ = relation.slots.remove(at),
        (Some(own), 1 | 2) => own.1 = definition,
        (_, 3) => relation.forgotten = random.usize(..4),
        _ => relation.slots.insert(at, (random.usize(..=slots), definition)),
    }
}

impl Certificate {
    /// The steps that the search has come to, whether they are a proof or not.
    pub fn of(pair: &Pair) -> Self {
        let origins = Origins::default();
        let survey = Survey::new(pair, &origins);
        let found = search(pair, &survey, EFFORT).0;
        Certificate { preamble: found.preamble, steps: found.certificate }
    }

    pub fn corrupted(&self, pair: &Pair, random: &mut Rng) -> Self {
        let mut steps = self.steps.clone();
        for _ in 0..random.usize(1..4).min(steps.len() / 2) {
            let (at, other) = (random.usize(..steps.len()), random.usize(..steps.len()));
            let side = if random.bool() { Side::First } else { Side::Second };
            match (&mut steps[at].1, random.u8(..10)) {
                (Step::Merge(_, relation) | Step::Cut(relation), 0..8) => {
                    corrupt(relation, pair.first.slots.end, random)
                }
                (_, 0) => _ = steps.remove(at),
                (_, 1) => steps.swap(at, other),
                (_, 2) => steps[at].0 = random.usize(..4),
                (step, 3) => *step = Step::Undefined,
                (step, 4) => *step = Step::Return(random.usize(..4)),
                (step, 5) => *step = Step::Run(side, Some(random.usize(..4)), Effort::Equalities),
                (step, 6) => *step = Step::Fork(side, Effort::Diagrams),
                (step, 7) => *step = Step::Merge(vec![random.usize(..4)], Relation::default()),
                (step, 8) => *step = Step::Absurd(String::new()),
                _ => steps.insert(at, (steps[at].0, Step::Cut(Relation::default()))),
            }
        }
        Certificate { preamble: self.preamble.clone(), steps }
    }

    /// A step that does not apply is skipped, which gives a forgery its best chance.
    pub fn is_accepted(&self, pair: &Pair) -> bool {
        let mut checker = Checker::new(pair, self.preamble.clone(), EFFORT * (ALLOWANCE + pair.size()));
        self.steps.iter().for_each(|(goal, step)| _ = checker.accept(*goal, step));
        checker.conclude().is_ok()
    }
}

#[test]
fn the_checker_imports_nothing_from_the_search_or_the_engine() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("verify");
    let files = ["checker", "logic"].iter().flat_map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let beside =
        ["program", "vocabulary", "loops", "integers", "obstacles"].map(|name| root.join(format!("{name}.rs")));
    for path in files.map(|entry| entry.unwrap().path()).chain(beside) {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(!text.contains("search::") && !text.contains("engine::"), "{}", path.display());
    }
}
