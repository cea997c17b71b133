//! One round: saturates an imported term, and emits its cheapest form.

use super::outcome::{Optimised, Refusal, Watch};
use super::schedule::schedule;
use crate::engine::builtins::Context;
use crate::engine::emit::{Flaw, emit};
use crate::engine::rewrite::{Betting, Misrule, Mode, Round, Simplified};
use crate::engine::term::import::Tree;
use crate::frontend::dsl::{RuleId, RuleKind};
use crate::frontend::ir::Body;

/// The new body, and the rewrites that it rests on. `None` if extraction leaves the term as it is.
pub fn saturate_and_emit<'r>(
    mut round: Round<'r, '_>,
    tree: &Tree,
    mode: Mode,
    watch: &'r mut Watch,
    result: &mut Optimised,
) -> Result<Option<(Body, Vec<RuleId>)>, Refusal> {
    round.trace_into(watch.trace.as_mut());
    round.builder.barred = watch.barred.clone();
    round.builder.quota = watch.quota.unwrap_or(usize::MAX);
    let book = round.context.book;
    let budget = book.budget.unwrap_or(schedule(book.effort).growth * tree.len() + 1000);
    let root = round.run(tree, mode, if mode.betting == Betting::No { budget } else { usize::MAX / 2 });
    let Simplified { replacements, mut rules } =
        if mode.optional { round.simplify_values() } else { Simplified::default() };
    let (saturation, graph, extractor) = (&round.builder, &round.context.graph, round.context.extractor());
    watch.quota = watch.quota.map(|_| saturation.quota);
    watch.last_rewrite = saturation.last_rewrite.or(watch.last_rewrite);
    if let Some(misrule) = saturation.misrule {
        return Err(Refusal::Misrule(misrule));
    }
    result.nodes = result.nodes.max(graph.len());
    result.rounds += 1;
    if saturation.over_budget {
        // A replacing rule only tidies up what the others have made.
        let adds_forms = |&rule: &RuleId| book.program().rules[rule].kind != RuleKind::Replacing;
        result.over_budget.get_or_insert_with(|| extractor.busiest_rule(adds_forms));
    }
    let used = extractor.used_applications(root);
    rules.extend(used.iter().map(|&index| graph.applications[index as usize].rule));
    if let Some(tracer) = &mut round.tracer {
        if (mode.optional || mode.betting != Betting::No) && mode.strategy == book.strategy {
            tracer.trace.optional_rounds.push(tracer.trace.round);
        }
        tracer.trace.settle(&used);
    }
    let Some(&blamed) = rules.last() else { return Ok(None) };

    // A term can share its subterms, so a small e-graph may stand for an enormous function.
    if graph.facts(root).cost.blocks as usize > 200 * tree.len() + 100_000 {
        return Err(Refusal::Misrule(Misrule::Endless(blamed)));
    }
    let Context { leaves, graph, .. } = &mut round.context;
    match emit(leaves, graph, root, &replacements) {
        Ok(body) => Ok(Some((body, rules))),
        Err(Flaw::EscapingLabel) => Err(Refusal::Misrule(Misrule::EscapingLabel(blamed))),
        Err(Flaw::LostDefinition(name)) => {
            let message = format!("`%{}` is still used, but its definition is gone", name.plain(leaves.pool));
            rules.sort_unstable();
            rules.dedup();
            Err(Refusal::Wrong { at: None, message, rules })
        }
    }
}
