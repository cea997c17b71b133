//! All that a built-in can see and add to.

use egg::Id;

use crate::engine::choices::Flags;
use crate::engine::cost::Facts;
use crate::engine::graph::Graph;
use crate::engine::graph::estimate::Estimator;
use crate::engine::graph::extract::Extractor;
use crate::engine::leaves::{Leaves, Traits, Words};
use crate::engine::rulebook::Rulebook;
use crate::engine::sharing::Tails;
use crate::engine::term::{Node, Val};
use crate::frontend::dsl::Op;
use crate::frontend::ir::{BlockId, ValueId};

/// What made a built-in answer as it did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    Instruction(ValueId),
    Divergence(BlockId),
    /// A block of the input whose branch keeps a region from being uniform.
    Region(BlockId),
    /// The loops around this block decide which lanes meet at a call.
    Nest(BlockId),
}

/// An edge of the final graph.
pub struct EdgeFacts {
    pub from: BlockId,
    pub to: BlockId,
    pub frequency: f64,
    pub traits: Traits,
}

pub struct Context<'r, 'a> {
    pub book: &'r Rulebook,
    pub leaves: Leaves<'r, 'a>,
    pub graph: Graph,
    pub tails: Tails,
    pub(super) flags: Flags,
    /// The edges that `layout` rules ask about.
    pub edges: Vec<EdgeFacts>,
    /// The block of the round's body at which a bet is being tried, inside the loop that it has matched.
    pub place: Option<BlockId>,
    /// What the current clause has met, if anyone wants to know.
    pub evidence: Option<Vec<Evidence>>,
}

impl<'r, 'a> Context<'r, 'a> {
    pub fn new(book: &'r Rulebook, leaves: Leaves<'r, 'a>) -> Self {
        let (graph, tails, flags) = Default::default();
        Context { book, leaves, graph, tails, flags, edges: Vec::new(), place: None, evidence: None }
    }

    pub fn extractor(&self) -> Extractor<'_> {
        Extractor { graph: &self.graph, weights: self.leaves.weights }
    }

    pub fn estimate(&self, node: &Node) -> Facts {
        Estimator { graph: &self.graph, leaves: &self.leaves, has_waves: self.book.target.is_gpu }.facts(node)
    }

    pub(super) fn text(&self, text: Val) -> &'r str {
        &self.book.program().texts[text.raw() as usize]
    }

    pub(super) fn words(&self, text: Val) -> Option<Words> {
        self.book.words[text.raw() as usize]
    }

    pub(super) fn witness(&mut self, found: Evidence) {
        if let Some(evidence) = self.evidence.as_mut().filter(|evidence| !evidence.contains(&found)) {
            evidence.push(found);
        }
    }

    /// The input block at which a rule that has matched a node is being tried.
    pub fn place_of(&self, id: Id) -> Option<BlockId> {
        self.place.map_or_else(|| self.block_of(id), |place| self.leaves.analysis.body.blocks[place].origin)
    }

    /// The input block that a node is about. For a shader's loop construct that is its header, and not its merge block.
    pub fn block_of(&self, id: Id) -> Option<BlockId> {
        let node = self.graph.node(id);
        let child = |index: usize| self.graph.node(self.graph.best(node.children[index]));
        match node.op {
            Op::Knot => child(1),
            Op::Join if self.leaves.analysis.body.is_structured && child(0).op == Op::Loop => child(0),
            _ => node,
        }
        .block(&self.leaves)
    }
}
