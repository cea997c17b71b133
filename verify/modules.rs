//! Compares a function of one module with its namesake in another: first what is around the bodies, and then those.

use super::{Trial, Verdict, Version, verdict};
use crate::frontend::diagnostic::Error;
use crate::frontend::ir::{Exit, Function, Operand, Surroundings, UNREADABLE, ValueId};
use crate::frontend::module::{Definition, Module};

/// What the second version says around its body and the first does not, or the other way round.
fn doubt(old: &Surroundings, new: &Surroundings) -> Option<String> {
    let promise = new
        .promises
        .iter()
        .find(|own| !old.promises.contains(own))
        .map(|own| format!("its header promises `{}`", own.name));
    let word =
        old.traits.symmetric_difference(&new.traits).next().map(|word| format!("only one of the headers has `{word}`"));
    let changed =
        new.declarations.iter().find(|(name, content)| old.declarations.get(*name).is_some_and(|old| old != *content));
    promise.or(word).or(changed.map(|(name, _)| format!("{name} is not the same in both modules")))
}

/// Whether the second version has dropped an argument or the result, as a tool may that knows all the callers.
fn relies_on_callers(old: &Function<'_>, new: &Function<'_>) -> bool {
    let is_read = |function: &Function<'_>, parameter: usize| {
        let (body, wanted) = (&function.body, Operand::Value(ValueId::new(parameter)));
        let passes = |block: &crate::frontend::ir::Block| {
            block.terminator.operand() == Some(wanted)
                || block.terminator.edges.iter().any(|edge| edge.arguments.contains(&wanted))
        };
        body.values.iter().any(|value| value.operands.contains(&wanted)) || body.blocks.iter().any(passes)
    };
    new.body.blocks.iter().any(|block| matches!(block.terminator.exit, Exit::Return(Some((Operand::POISON, _)))))
        || (0..old.body.parameters).any(|parameter| is_read(old, parameter) && !is_read(new, parameter))
}

/// `None` if the function is gone from `after`, and nothing outside the module can miss it.
pub fn compare<'a>(
    before: &Module<'a>,
    definition: &Definition<'a>,
    after: &Module<'_>,
    trial: Trial,
) -> Result<Option<Verdict>, Error> {
    let old = before.surroundings(definition);
    let Some(twin) = after.with_key(&old.key) else {
        let is_missed = !old.is_internal && !old.is_discardable;
        return Ok(is_missed.then(|| Verdict::plainly_differs(format!("{} does not define it", after.name))));
    };
    let (new, first, second) = (after.surroundings(twin), before.read(definition)?.0, after.read(twin)?.0);
    let in_callers = || Verdict::NotRun {
        reason: "it has changed together with its callers, and is run as a part of them".to_owned(),
    };
    let (doubt, demand) = (doubt(&old, &new), new.demands.difference(&old.demands).next());
    Ok(Some(match demand {
        _ if old.is_internal && (old.interface != new.interface || demand.is_some()) => in_callers(),
        _ if old.interface != new.interface => Verdict::plainly_differs(format!(
            "it is called as `{}`, and the original as `{}`",
            new.interface.trim(),
            old.interface.trim()
        )),
        Some(demand) => {
            Verdict::plainly_differs(format!("its header asks for {demand}, which callers have not promised"))
        }
        None if old.body == new.body && doubt.is_none() => Verdict::Unchanged,
        None if [first.frozen, second.frozen].contains(&Some(UNREADABLE)) => {
            Verdict::NotRun { reason: format!("it has {UNREADABLE}") }
        }
        None => {
            let trial = Trial { is_foreign: true, ..trial };
            match verdict(Version::new(before, definition, &first), Version::new(after, twin, &second), trial, doubt) {
                Verdict::Differ(_) if old.is_internal && relies_on_callers(&first, &second) => in_callers(),
                verdict => verdict,
            }
        }
    }))
}
