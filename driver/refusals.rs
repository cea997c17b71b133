//! Says why a function has no result.

use crate::engine::rewrite::Misrule;
use crate::engine::rounds::{Refusal, Unfit, Watch, optimise};
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::{Origin, RuleId};
use crate::frontend::ir::{Effects, Function};
use crate::frontend::module::{Definition, Module};
use crate::verify::{Counterexample, Trial, Verdict, Version};

impl Rulebook {
    /// A rule's name with its file and line.
    pub fn cite(&self, rule: RuleId) -> String {
        let rule = &self.program().rules[rule];
        let (file, line) = self.program().locate(&rule.place);
        format!("`{}` ({file}:{line})", rule.name)
    }

    /// Whether a function comes out right with only some of the rules.
    fn is_right_with<'a>(&self, rules: &[RuleId], module: &Module<'a>, definition: &Definition<'a>) -> bool {
        let (mut book, Ok((mut function, cfg))) = (self.clone(), module.read(definition)) else { return false };
        book.use_only(rules);
        optimise(&book, &mut function, cfg, self.model(module), &mut Watch::default()).is_ok_and(|result| {
            result.body.is_none_or(|body| {
                !matches!(
                    Version::new(module, definition, &function).judge(&body, self.trial(module, Trial::QUICK)),
                    Verdict::Differ(_)
                )
            })
        })
    }

    /// The error for a result that differs. It names a rule without which the result is right, a user's own before others.
    pub(super) fn blame<'a>(
        &self,
        module: &Module<'a>,
        definition: &Definition<'a>,
        used: &[RuleId],
        found: &Counterexample,
    ) -> Error {
        let (program, mut suspects) = (self.program(), used.to_vec());
        suspects.sort_unstable_by_key(|&rule| {
            (matches!(program.sets[program.rules[rule].place.set].origin, Origin::Shipped(_)), rule)
        });
        suspects.dedup();
        let without = |suspect: RuleId| -> Vec<RuleId> {
            self.pipeline
                .listed_rules()
                .filter(|rule| *rule != suspect && !self.pipeline.disabled_rules.contains(rule))
                .collect()
        };
        let culprit =
            suspects.iter().copied().find(|&suspect| self.is_right_with(&without(suspect), module, definition));
        let rules: Vec<String> =
            culprit.map_or(suspects, |culprit| vec![culprit]).into_iter().map(|rule| self.cite(rule)).collect();
        let message = format!(
            "the result for `@{}` differs from the input, after {}: {found}",
            definition.name,
            rules.join(", ")
        );
        module
            .error(definition, None, message)
            .help("nothing was written; `eqflow check` looks for a smaller case".to_owned())
    }

    pub fn explain_refusal(
        &self,
        module: &Module<'_>,
        definition: &Definition<'_>,
        function: &Function<'_>,
        refusal: &Refusal,
    ) -> Error {
        let name = &definition.name;
        let (at, message, help) = match refusal {
            Refusal::Illegal(illegal) => {
                let site = illegal.block.map(|block| function.body.blocks[block].terminator.site);
                let place = illegal.block.map_or_else(
                    || "a branch that eqflow added".to_owned(),
                    |block| format!("the branch in {}", function.block_name(block)),
                );
                let why = match function.frozen {
                    Some(reason) => format!("the function cannot be rewritten safely ({reason})"),
                    None if let Some(call) =
                        function.pool.shapes.iter().find(|shape| shape.effects.contains(Effects::TAIL)) =>
                    {
                        format!("`{}` has to stay right before its return", module.statement(call.at.unwrap_or(0)))
                    }
                    None => "no enabled rule repairs it".to_owned(),
                };
                let message = format!(
                    "`@{name}` has no legal form for {}: {place} breaks the forbid {}",
                    self.target.name,
                    self.cite(illegal.forbid)
                );
                let reason = &self.program().rules[illegal.forbid].reason;
                let help = format!("{reason}, and {why}; `--keep-going` leaves such functions as they are");
                (site.and_then(|site| function.pool.sites[site].at), message, help)
            }
            Refusal::Unfit(unfit @ (Unfit::Divergent(_) | Unfit::Unstructured(_) | Unfit::Untied(..))) => (
                match *unfit {
                    Unfit::Divergent(at) => at,
                    Unfit::Untied(at, _) => Some(at),
                    _ => None,
                },
                format!("`@{name}` has no legal form for {}: after its repair, {}", self.target.name, unfit.reason()),
                "`--keep-going` leaves such functions as they are".to_owned(),
            ),
            Refusal::Unfit(Unfit::Uncarried(value)) => (
                value.at,
                format!(
                    "`@{name}` has no legal form for {}: this value would need a phi, and the {} `{}` has none",
                    self.target.name,
                    function.pool.types[value.ty].class.name(),
                    function.pool.type_name(value.ty)
                ),
                "it cannot be computed again where it is used; `--keep-going` leaves such functions as they are"
                    .to_owned(),
            ),
            Refusal::Misrule(Misrule::EscapingLabel(rule)) => (
                None,
                format!("in `@{name}`, the rule {} made a jump to a label that nothing binds", self.cite(*rule)),
                "`eqflow check` tests a rule file".to_owned(),
            ),
            Refusal::Misrule(Misrule::Endless(rule)) => (
                None,
                format!("in `@{name}`, the rule {} grew past the hard limit", self.cite(*rule)),
                "the limit is 200 times the size of the function".to_owned(),
            ),
            Refusal::Misrule(Misrule::Undecided(rule)) => (
                None,
                format!("in `@{name}`, the rule {} came to a limit before it had an answer", self.cite(*rule)),
                "docs/commands.md lists the limits; a helper may be calling itself for ever".to_owned(),
            ),
            Refusal::Wrong { at, message, rules } => {
                let rules: Vec<String> = rules.iter().map(|&rule| self.cite(rule)).collect();
                let quoted = |text: &str| shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into);
                let command = format!(
                    "eqflow opt {} --target {} --rules {} --function {}",
                    quoted(module.name),
                    self.target.name,
                    quoted(&self.pipeline.list()),
                    quoted(name)
                );
                let help =
                    format!("nothing was written. To reproduce it, run `{command}`; `--limit N` finds the rewrite");
                (*at, format!("the result for `@{name}` is wrong: {message}, after {}", rules.join(", ")), help)
            }
        };
        module.error(definition, at, message).help(help)
    }
}
