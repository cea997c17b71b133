//! The leaves of terms: code, conditions, labels and moves, and the small operations on them.
//!
//! Every value of the function is a *variable* here. An instruction assigns its own, and a jump's moves assign the
//! phis of its target. Where a rule would substitute, it leaves a copy instead, and emit rebuilds SSA.

mod code;
mod conditions;
mod moves;
mod values;

pub use code::{Code, CodeId, Item};
pub use conditions::{Branch, Cases, CasesId, Cond, CondId, Key, KeyId, Subject, Test};
use index_vec::IndexVec;
pub use moves::{Flow, Label, LabelInfo, LabelsId, Moves, MovesId};
pub use values::Typed;

use super::analysis::Analysis;
use crate::frontend::cfg::knowledge::Knowledge;
use crate::frontend::ir::{Effects, Operand, Pool, Shape, Value, ValueId};

pub struct Leaves<'r, 'a> {
    pub pool: &'r mut Pool<'a>,
    pub analysis: &'r Analysis<'r>,
    knowledge: Option<Knowledge<'r>>,
    /// The most items or cases in one leaf. A rule can double a leaf with each node, which no budget of nodes bounds.
    room: usize,
    /// A built-in has had nothing to give only because of such a limit.
    pub is_at_limit: bool,
    /// The variables that rules added, numbered on from the body's.
    added: Vec<Value>,
    items: Vec<Item>,
    pairs: Vec<(ValueId, Operand)>,
    pub codes: IndexVec<CodeId, Code>,
    pub conds: IndexVec<CondId, Cond>,
    pub keys: IndexVec<KeyId, Key>,
    pub cases: IndexVec<CasesId, Cases>,
    pub moves: IndexVec<MovesId, Moves>,
    pub labels: IndexVec<Label, LabelInfo>,
    pub label_sets: IndexVec<LabelsId, moves::LabelSet>,
    /// The variable that holds what the function returns.
    pub result: Option<ValueId>,
    built: values::Built,
    /// The variable that carries a phi's value from where two jumps meet.
    carriers: hashbrown::HashMap<(ValueId, MovesId, MovesId), ValueId>,
}

impl<'r, 'a> Leaves<'r, 'a> {
    pub fn new(pool: &'r mut Pool<'a>, analysis: &'r Analysis<'r>) -> Self {
        let blocks = analysis.body.blocks.len();
        let edges = analysis.body.blocks.iter().flat_map(|block| &block.terminator.edges);
        let size = analysis.body.values.len() + edges.map(|edge| 1 + edge.cases.len()).sum::<usize>();
        let mut leaves = Leaves {
            pool,
            analysis,
            knowledge: None,
            room: (8 * size + 1000).min(u32::MAX as usize / 4),
            is_at_limit: false,
            added: Vec::new(),
            items: Vec::with_capacity(2 * analysis.body.values.len()),
            pairs: Vec::with_capacity(4 * blocks),
            codes: IndexVec::with_capacity(2 * blocks),
            conds: IndexVec::with_capacity(2 * blocks),
            keys: IndexVec::new(),
            cases: IndexVec::new(),
            moves: IndexVec::with_capacity(2 * blocks),
            labels: IndexVec::with_capacity(2 * blocks + 8),
            label_sets: IndexVec::new(),
            result: None,
            built: values::Built::default(),
            carriers: hashbrown::HashMap::new(),
        };
        leaves.add_constant_code();
        leaves.add_constant_labels();
        leaves
    }

    /// What an operation gives that has come to a limit.
    pub fn at_limit<T>(&mut self) -> Option<T> {
        self.is_at_limit = true;
        None
    }

    pub fn variable_count(&self) -> usize {
        self.analysis.body.values.len() + self.added.len()
    }

    pub fn value(&self, id: ValueId) -> &Value {
        let own = &self.analysis.body.values;
        own.get(id).unwrap_or_else(|| &self.added[id.index() - own.len()])
    }

    pub fn add_variable(&mut self, value: Value) -> ValueId {
        self.added.push(value);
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
