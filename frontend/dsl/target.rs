//! The targets of `rules/targets.rules`: their default rule lists and cost weights.

use std::sync::LazyLock;

use super::syntax::{self, Kind};
use crate::frontend::diagnostic::{Error, nearest};

pub const WEIGHT_NAMES: [&str; 8] = ["instruction", "phi", "block", "branch", "case", "divergent", "path", "loop"];

/// What one unit of each term of the cost counts, in the order of [`WEIGHT_NAMES`].
#[derive(Clone, Copy, Default, Debug)]
pub struct Weights(pub [f64; 8]);

impl Weights {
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
    pub is_gpu: bool,
    pub requires_structured_cfg: bool,
    pub reconverges_by_loop_nest: bool,
    pub weights: Weights,
}

static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let (items, faults) = syntax::parse(super::load::shipped_text("targets").unwrap_or(""));
    assert!(faults.is_empty(), "the embedded targets.rules does not parse: {faults:?}");
    let target = |item: syntax::Item<'static>| {
        let mut target =
            Target { name: item.syntax.name().text, doc: item.doc, rules: item.syntax.unquoted(), ..Target::default() };
        for setting in item.syntax.all(Kind::setting) {
            match (setting.name().text, setting.parts[1].unquoted()) {
                ("architectures", value) => target.architectures = value,
                ("environment", value) => target.environment = value,
                ("needs", value) => target.needs = value.split(',').collect(),
                ("gpu", value) => target.is_gpu = value == "true",
                ("requires_structured_cfg", value) => target.requires_structured_cfg = value == "true",
                ("reconverges_by_loop_nest", value) => target.reconverges_by_loop_nest = value == "true",
                (name, value) => {
                    let set = target.weights.set(name.trim_start_matches("weight."), value.parse().unwrap_or(f64::NAN));
                    assert!(set.is_ok(), "the embedded targets.rules has a bad setting `{name}`");
                }
            }
        }
        target
    };
    items.into_iter().map(target).collect()
});

impl Target {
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
