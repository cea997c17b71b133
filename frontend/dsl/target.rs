//! The targets of `rules/targets.rules`: their default rule lists and cost weights.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::syntax::{self, Kind};
use crate::frontend::diagnostic::{Error, Fault, nearest};

/// The terms of the cost, and then each [`Price`].
pub const WEIGHT_NAMES: [&str; TERMS + 17] = [
    "instruction",
    "phi",
    "block",
    "branch",
    "case",
    "divergent",
    "path",
    "loop",
    "work",
    "price.slow",
    "price.phi",
    "price.flag",
    "price.branch",
    "price.mask",
    "trips",
    "lanes.erratic",
    "lanes.coherent",
    "copies",
    "price.line",
    "trips.short",
    "trips.long",
    "lanes.parted",
    "slack",
    "odds.exit",
    "odds.stop",
    "chance.equal",
];
pub const TERMS: usize = 9;

/// The numbers from which the work of a wave is estimated. `rules/targets.rules` says what each means.
#[derive(Clone, Copy)]
pub enum Price {
    Slow,
    Phi,
    Flag,
    Branch,
    Mask,
    Trips,
    ErraticLanes,
    CoherentLanes,
    Copies,
    Line,
    ShortTrips,
    LongTrips,
    PartedLanes,
    Slack,
    ExitOdds,
    StopOdds,
    EqualChance,
}

/// What one unit of each term of the cost counts, in the order of [`WEIGHT_NAMES`].
#[derive(Clone, Copy, Default, Debug)]
pub struct Weights(pub [f64; WEIGHT_NAMES.len()]);

/// The weights of a target that names none.
const SIZE: Weights = Weights([
    1.0, 1.0, 1.0, 0.1, 0.05, 0.0, 0.05, 0.02, 0.0, 10.0, 0.5, 2.0, 1.0, 3.0, 8.0, 2.0, 1.0, 0.5, 1.0, 2.0, 32.0, 8.0,
    1.0, 0.125, 0.001, 0.375,
]);

impl Weights {
    pub fn work(&self) -> f64 {
        self.0[TERMS - 1]
    }

    pub fn price(&self, price: Price) -> f64 {
        self.0[TERMS + price as usize]
    }

    /// The same with size as the whole cost.
    pub fn for_size(mut self) -> Self {
        self.0[TERMS - 1] = 0.0;
        self
    }
    /// What an instruction counts again for each loop around it.
    pub fn per_loop(&self) -> f64 {
        self.0[TERMS - 2]
    }

    pub fn set(&mut self, name: &str, weight: f64) -> Result<(), Error> {
        let unknown = || Error::usage(format!("unknown weight `{name}`")).help(nearest(name, WEIGHT_NAMES));
        let index = WEIGHT_NAMES.iter().position(|&known| known == name).ok_or_else(unknown)?;
        if !(0.0..=1e9).contains(&weight) {
            return Err(Error::usage(format!("the weight `{name}` has to be a number from 0 to 1e9")));
        }
        self.0[index] = weight;
        Ok(())
    }
}

#[derive(Clone, Default, Debug)]
pub struct Target {
    pub name: &'static str,
    pub doc: String,
    pub rules: &'static str,
    /// The architectures whose triples choose it, and a word that such a triple has to hold.
    architectures: &'static str,
    environment: &'static str,
    /// The sets without which its back end may refuse the output.
    pub needs: Vec<&'static str>,
    /// A set that is on with any other.
    pub always: Option<&'static str>,
    /// What rules can ask with `target.has`.
    pub properties: Vec<&'static str>,
    pub is_gpu: bool,
    pub requires_structured_cfg: bool,
    pub reconverges_by_loop_nest: bool,
    pub weights: Weights,
}

static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let (items, faults) = syntax::parse(super::load::shipped_text("targets").unwrap_or(""));
    assert!(faults.is_empty(), "the embedded targets.rules does not parse: {faults:?}");
    let target =
        |item: &syntax::Item<'_>| Target::declared(item).expect("the embedded targets.rules has only known settings");
    items.iter().map(target).collect()
});

/// A target lasts as long as the process, wherever it was declared. Each text is kept once, however often its file is read.
fn lasting(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    texts.get(text).copied().unwrap_or_else(|| {
        let kept: &'static str = text.to_owned().leak();
        texts.insert(kept);
        kept
    })
}

impl Target {
    pub(super) fn declared(item: &syntax::Item<'_>) -> Result<Target, Fault> {
        let (name, rules) = (lasting(item.syntax.name().text), lasting(item.syntax.unquoted()));
        let mut target = Target { name, doc: item.doc.clone(), rules, weights: SIZE, ..Target::default() };
        for setting in item.syntax.all(Kind::setting) {
            let value = lasting(setting.parts[1].unquoted());
            match setting.name().text {
                "architectures" => target.architectures = value,
                "environment" => target.environment = value,
                "needs" => target.needs = value.split(',').collect(),
                "has" => target.properties = value.split(',').collect(),
                "always" => target.always = Some(value),
                "gpu" => target.is_gpu = value == "true",
                "requires_structured_cfg" => target.requires_structured_cfg = value == "true",
                "reconverges_by_loop_nest" => target.reconverges_by_loop_nest = value == "true",
                name => target
                    .weights
                    .set(name.trim_start_matches("weight."), value.parse().unwrap_or(f64::NAN))
                    .map_err(|error| error.at(setting.span()))?,
            }
        }
        target.properties.extend(target.requires_structured_cfg.then_some("structured-cfg").into_iter().chain([name]));
        Ok(target)
    }

    pub fn all() -> &'static [Target] {
        &TARGETS
    }

    pub fn named(name: &str) -> Result<&'static Target, Error> {
        let unknown = || {
            Error::usage(format!("unknown target `{name}`"))
                .help(nearest(name, TARGETS.iter().map(|target| target.name)))
        };
        TARGETS.iter().find(|target| target.name == name).ok_or_else(unknown)
    }

    /// The first target is the one for every other triple.
    pub fn of_triple(triple: &str) -> &'static Target {
        let fits = |target: &&Target| {
            triple.contains(target.environment)
                && target.architectures.split_terminator(',').any(|arch| triple.starts_with(arch))
        };
        TARGETS.iter().find(fits).unwrap_or(&TARGETS[0])
    }
}
