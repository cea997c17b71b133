//! The leaves of terms: code, conditions, labels and moves, and the small operations on them.
//!
//! Every value of the function is a *variable* here. An instruction assigns its own, and a jump's moves assign the
//! phis of its target. Where a rule would substitute, it leaves a copy instead, and emit rebuilds SSA.

mod code;
mod conditions;
mod editing;
mod labels;
mod moves;
mod traits;
mod values;

pub use code::{Code, CodeId, Codes, Item};
pub use conditions::{Branch, Branches, Cases, CasesId, CondId, Key, KeyId, Subject, Test};
pub use labels::{Label, LabelInfo, Labels, LabelsId};
pub use moves::{Flow, MoveLists, MovesId};
pub use traits::{Traits, Words};
pub use values::{Typed, Variables};

use super::analysis::Analysis;
use crate::frontend::cfg::knowledge::Knowledge;
use crate::frontend::dsl::target::Weights;
use crate::frontend::ir::{Body, Effects, Operand, Pool, Shape, Value, ValueId};

/// The stores of one round. Each has the operations that need it alone, and `Leaves` has those that need several.
pub struct Leaves<'r, 'a> {
    pub pool: &'r mut Pool<'a>,
    pub analysis: &'r Analysis<'r>,
    pub weights: &'r Weights,
    knowledge: Option<Knowledge<'r>>,
    pub variables: Variables,
    pub codes: Codes,
    pub branches: Branches,
    pub moves: MoveLists,
    pub labels: Labels,
    pub limit: Limit,
}

/// A rule can double a leaf with each node, which no budget of nodes bounds.
pub struct Limit {
    /// The most items or cases in one leaf.
    room: usize,
    /// A built-in has had nothing to give only because of a limit.
    pub is_reached: bool,
}

impl Limit {
    fn for_body(body: &Body) -> Self {
        let edges = body.blocks.iter().flat_map(|block| &block.terminator.edges);
        let size = body.values.len() + edges.map(|edge| 1 + edge.cases.len()).sum::<usize>();
        Limit { room: (8 * size + 1000).min(u32::MAX as usize / 4), is_reached: false }
    }

    /// What an operation gives that has come to a limit.
    pub fn reach<T>(&mut self) -> Option<T> {
        self.is_reached = true;
        None
    }
}

impl<'r, 'a> Leaves<'r, 'a> {
    pub fn new(pool: &'r mut Pool<'a>, analysis: &'r Analysis<'r>, weights: &'r Weights) -> Self {
        let mut leaves = Leaves {
            pool,
            analysis,
            weights,
            knowledge: None,
            variables: Variables::default(),
            codes: Codes::for_body(&analysis.body),
            branches: Branches::default(),
            moves: MoveLists::new(analysis.body.blocks.len()),
            labels: Labels::new(analysis),
            limit: Limit::for_body(&analysis.body),
        };
        leaves.add_constant_code();
        leaves
    }

    pub fn variable_count(&self) -> usize {
        self.analysis.body.values.len() + self.variables.added.len()
    }

    pub fn value(&self, id: ValueId) -> &Value {
        let own = &self.analysis.body.values;
        own.get(id).unwrap_or_else(|| &self.variables.added[id.index() - own.len()])
    }

    pub fn add_variable(&mut self, value: Value) -> ValueId {
        self.variables.added.push(value);
        ValueId::new(self.variable_count() - 1)
    }

    pub fn shape(&self, id: ValueId) -> &Shape<'a> {
        &self.pool.shapes[self.value(id).shape]
    }

    pub fn are_alike(&self, one: ValueId, other: ValueId) -> bool {
        self.pool.are_alike(self.value(one).shape, self.value(other).shape)
    }

    pub fn effects(&self, id: ValueId) -> Effects {
        self.shape(id).effects
    }

    /// Whether the analyses of the body know this operand.
    pub fn is_imported(&self, operand: Operand) -> bool {
        operand.value().is_none_or(|value| value < self.analysis.body.values.len())
    }

    pub fn knowledge(&mut self) -> (&mut Knowledge<'r>, &Pool<'a>) {
        let (pool, analysis) = (&*self.pool, self.analysis);
        (self.knowledge.get_or_insert_with(|| Knowledge::new(pool, &analysis.body, &analysis.cfg)), pool)
    }
}
