//! The cost and the legality of a body as it stands: an import without rewrites.

use std::borrow::Cow;

use egg::Id;

use super::analysis::Analysis;
use super::facts::Cost;
use super::graph::Node;
use super::import::{Tree, import};
use super::leaves::{CodeId, CondId, KeyId, Label, Leaves};
use super::rulebook::Rulebook;
use super::saturate::{Mode, Round};
use super::trace::Trace;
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

impl Leaves<'_, '_> {
    /// The input block that a node is about.
    pub(super) fn block_of(&self, node: &Node) -> Option<BlockId> {
        let origin = |block: BlockId| self.analysis.body.blocks[block].origin;
        match node.op {
            Op::If => self.pool.sites[self.conds[CondId::from_raw(node.leaves[0])].branch.site].block,
            Op::Switch | Op::Pinned | Op::Leave => {
                self.pool.sites[self.keys[KeyId::from_raw(node.leaves[0])].branch.site].block
            }
            Op::Join | Op::Loop | Op::Jump | Op::Member => origin(self.labels[Label::from_raw(node.leaves[0])].block?),
            Op::Block => origin(self.codes[CodeId::from_raw(node.leaves[0])].name?),
            _ => None,
        }
    }
}

impl Round<'_, '_> {
    /// The input block that a node is about.
    pub(super) fn block_of(&self, id: Id) -> Option<BlockId> {
        let node = self.graph.node(id);
        self.leaves.block_of(if node.op == Op::Knot {
            self.graph.node(self.graph.best(node.children[1]))
        } else {
            node
        })
    }

    /// The cost of the term as it is, and what is forbidden in it.
    pub(super) fn measure(&mut self, tree: &Tree, forbids: bool) -> (Cost, Option<Illegal>) {
        let root = self.run(tree, Mode { forbids, ..Mode::NONE }, 0);
        let facts = self.graph.facts(root);
        // An edge that cannot move is the deeper cause of any other fault near it.
        let mut pinned = (0..self.graph.len()).map(Id::from).filter(|&id| self.graph.node(id).op == Op::Pinned);
        let find = || {
            pinned
                .find_map(|id| Some((id, self.graph.entry(id).forbid?)))
                .or_else(|| self.culprit(self.graph.best(root)))
        };
        let mut broken = (0..self.graph.len()).map(Id::from).filter_map(|id| Some((id, self.graph.entry(id).forbid?)));
        let culprit =
            (facts.forbidden > 0).then(|| broken.find(|&(_, forbid)| self.book.lowers(forbid)).or_else(find)).flatten();
        (
            facts.cost,
            culprit.map(|(id, forbid)| Illegal {
                forbid,
                block: self.block_of(id),
                may_be_lowered: self.book.lowers(forbid),
            }),
        )
    }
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
    let mut round = Round::new(book, Leaves::new(&mut function.pool, &analysis));
    let tree = import(&mut round.leaves);
    round.trace = trace;
    // LLVM's back end also takes a branch without a mark, if its analysis finds it uniform.
    let conds = round.leaves.conds.iter_mut().map(|cond| &mut cond.branch);
    conds
        .chain(round.leaves.keys.iter_mut().map(|key| &mut key.branch))
        .for_each(|branch| branch.marked |= !branch.divergent);
    let measured = round.measure(&tree, true);
    drop(round);
    drop(analysis);
    function.body = body;
    measured
}

/// Also notes on each branch what only the input can say of it.
pub(super) fn first_analysis<'b>(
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
