//! The cost and the legality of a body as it stands: an import without rewrites.

use std::borrow::Cow;

use egg::Id;

use crate::engine::analysis::Analysis;
use crate::engine::cost::Cost;
use crate::engine::rewrite::{Mode, Round};
use crate::engine::rulebook::Rulebook;
use crate::engine::term::import::{Tree, import};
use crate::engine::trace::Trace;
use crate::frontend::cfg::uniformity::{Joins, Model};
use crate::frontend::cfg::{Cfg, regions};
use crate::frontend::dsl::{Op, RuleId};
use crate::frontend::ir::{BlockId, Body, Function, Skipped};

#[derive(Clone, Debug)]
pub struct Illegal {
    pub forbid: RuleId,
    /// The input block that ends with the offending branch, or heads the offending loop.
    pub block: Option<BlockId>,
    /// Its set has lowering rules.
    pub may_be_lowered: bool,
}

/// The cost of the term as it is, and what is forbidden in it.
pub(super) fn measure_term(round: &mut Round<'_, '_>, tree: &Tree, forbids: bool) -> (Cost, Option<Illegal>) {
    let root = round.run(tree, Mode { forbids, ..Mode::NONE }, 0);
    let (context, graph) = (&round.context, &round.context.graph);
    let facts = graph.facts(root);
    if facts.forbidden == 0 {
        return (facts.cost, None);
    }
    let broken = || (0..graph.len()).map(Id::from).filter_map(|id| Some((id, graph.entry(id).forbid?)));
    let culprit = broken()
        .find(|&(_, forbid)| context.book.lowers(forbid))
        // An edge that cannot move is the deeper cause of any other fault near it.
        .or_else(|| broken().find(|&(id, _)| graph.node(id).op == Op::Pinned))
        .or_else(|| context.extractor().culprit(graph.best(root)));
    let illegal =
        |(id, forbid)| Illegal { forbid, block: context.block_of(id), may_be_lowered: context.book.lowers(forbid) };
    (facts.cost, culprit.map(illegal))
}

/// The cost of a function as it stands, and what is forbidden in it.
pub fn measure(
    book: &Rulebook,
    function: &mut Function<'_>,
    model: Model,
    trace: Option<&mut Trace>,
) -> (Cost, Option<Illegal>) {
    let body = std::mem::take(&mut function.body);
    let analysis = first_analysis(book, function, &body, Cfg::new(&body), model);
    let mut round = Round::new(book, &mut function.pool, &analysis);
    let tree = import(&mut round.context.leaves);
    round.trace_into(trace);
    // LLVM's back end also takes a branch without a mark, if its analysis finds it uniform.
    let conds = round.context.leaves.branches.conds.iter_mut().map(|cond| &mut cond.branch);
    conds
        .chain(round.context.leaves.branches.keys.iter_mut().map(|key| &mut key.branch))
        .for_each(|branch| branch.marked |= !branch.divergent);
    let measured = measure_term(&mut round, &tree, true);
    drop(round);
    drop(analysis);
    function.body = body;
    measured
}

/// Also notes on each branch what only the input can say of it.
pub fn first_analysis<'b>(
    book: &Rulebook,
    function: &mut Function<'_>,
    body: &'b Body,
    cfg: Cfg,
    model: Model,
) -> Analysis<'b> {
    let analysis = Analysis::new(function, Cow::Borrowed(body), cfg, model, Joins::Blind);
    for (id, block) in analysis.body.blocks.iter_enumerated().filter(|(_, block)| block.terminator.is_conditional()) {
        function.pool.sites[block.terminator.site].was_divergent = analysis.is_divergent(id);
    }
    if book.asks_for_regions {
        let skipped = regions::skipped(&analysis.body, &analysis.cfg, |block| analysis.is_divergent(block));
        for (block, skipped) in
            analysis.body.blocks.iter().zip(skipped).filter(|(block, _)| block.terminator.is_conditional())
        {
            let culprit = skipped.culprit.and_then(|culprit| analysis.body.blocks[culprit].origin);
            function.pool.sites[block.terminator.site].skipped = Skipped { culprit, ..skipped };
        }
    }
    analysis
}
