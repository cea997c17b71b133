//! Turns the bets that a plan names into places for the engine, and those that the engine has found into words.

use serde::{Deserialize, Serialize};

use super::Report;
use crate::engine::rounds::{Offer, Wager};
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::{RuleId, RuleKind};
use crate::frontend::ir::Function;
use crate::frontend::module::{Definition, Module};
use crate::frontend::places::Places;

/// A bet that is on offer.
#[derive(Clone, Deserialize, Serialize)]
pub struct Bet {
    /// As a plan names it: `RULE@PLACE`.
    pub name: String,
    /// In the source, or without debug information the block.
    pub line: String,
    /// What has to be true for it to pay.
    pub condition: String,
    /// The work that a wave is expected to spend at its place.
    pub stake: f64,
}

/// How the warning starts for a bet that changes nothing.
fn misfit(bet: &str) -> String {
    format!("`{bet}` does not fit")
}

impl Rulebook {
    /// The rulebook for one function.
    pub fn of(&self, definition: &Definition<'_>) -> &Rulebook {
        self.own.get(&*definition.name).unwrap_or(self)
    }

    pub fn without_bets(&self) -> Rulebook {
        Rulebook { take: Vec::new(), own: Default::default(), ..self.clone() }
    }

    /// For each bet to take, its rule and place, unless it names one that is not there.
    pub fn wagers<'a>(&self, module: &Module<'a>, function: &Function<'a>) -> Vec<Option<Wager>> {
        if self.take.is_empty() {
            return Vec::new();
        }
        let (places, rules) = (Places::new(module, function), &self.program().rules);
        let keys = places.keys();
        let wager = |bet: &String| {
            let (name, place) = bet.split_once('@').map_or((bet.as_str(), None), |(name, place)| (name, Some(place)));
            let is_meant = |rule: &RuleId| {
                rules[*rule].name == name
                    && rules[*rule].kind.is_optional()
                    && !self.pipeline.disabled_rules.contains(rule)
            };
            let find = |place: &str| {
                keys.position(|key| key == place).or_else(|| places.named(place)).or_else(|| {
                    places
                        .at_line(place)
                        .and_then(|(block, is_loop)| if is_loop { places.header_of(block) } else { Some(block) })
                })
            };
            let block = match place {
                Some(place) => Some(find(place)?),
                None => None,
            };
            Some(Wager { rule: self.pipeline.listed_rules().find(is_meant)?, block })
        };
        self.take.iter().map(wager).collect()
    }

    /// The bets to take that the result rests on, and a warning for each of the others.
    pub(super) fn outcomes(
        &self,
        definition: &Definition<'_>,
        wagers: &[Option<Wager>],
        taken: &[Offer],
    ) -> (Vec<String>, Vec<Error>) {
        let is_taken = |wager: &Wager| {
            taken.iter().any(|own| own.rule == wager.rule && wager.block.is_none_or(|block| block == own.block))
        };
        let warn = |(bet, wager): (&String, &Option<Wager>)| {
            let cause =
                if wager.is_some() { "the rule does not apply there" } else { "there is no such rule or place" };
            Error::new(format!("{} `@{}`, and changes nothing: {cause}", misfit(bet), definition.name)).help(
                "`eqflow opt --list-bets` shows what is on offer, and `eqflow why --rule` what stops a rule".to_owned(),
            )
        };
        let (taken, untaken): (Vec<_>, Vec<_>) =
            self.take.iter().zip(wagers).partition(|own| own.1.as_ref().is_some_and(is_taken));
        (taken.into_iter().map(|own| own.0.clone()).collect(), untaken.into_iter().map(warn).collect())
    }

    /// A bet that is asked for in the whole module only has to fit one function.
    pub(super) fn excuse_misfits(&self, reports: &mut [Option<Report>]) {
        for bet in &self.take {
            if reports.iter().flatten().any(|report| report.taken.contains(bet)) {
                let start = misfit(bet);
                for report in reports.iter_mut().flatten() {
                    report.untaken.retain(|warning| !warning.message().starts_with(&start));
                }
            }
        }
    }

    pub fn bets<'a>(&self, module: &Module<'a>, function: &Function<'a>, offers: &[Offer]) -> Vec<Bet> {
        if offers.is_empty() {
            return Vec::new();
        }
        let (places, rules) = (Places::new(module, function), &self.program().rules);
        let keys = places.keys();
        let bet = |offer: &Offer| Bet {
            name: format!("{}@{}", rules[offer.rule].name, keys[offer.block]),
            line: places
                .line(offer.block, rules[offer.rule].is_about_loops())
                .map_or_else(|| function.block_name(offer.block), |line| line.to_string()),
            condition: rules[offer.rule].reason.clone(),
            stake: offer.stake,
        };
        offers.iter().filter(|offer| rules[offer.rule].kind == RuleKind::Bet).map(bet).collect()
    }
}
