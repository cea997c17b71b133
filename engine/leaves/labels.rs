//! The labels of a round, and sets of them.

use std::ops::Index;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type};

use super::{CondId, Leaves};
use crate::engine::analysis::Analysis;
use crate::frontend::cfg::Purpose;
use crate::frontend::ir::{BlockId, Effects, LoopMarks, Operand, ValueId};

define_index_type! { pub struct Label = u32; }
define_index_type! { pub struct LabelsId = u32; }

impl Label {
    /// Bound by the function itself: a jump to it returns.
    pub const RETURN: Label = Label::from_raw_unchecked(0);
    /// For any rule to bind. An inner binder hides an outer one.
    pub const NEXT: Label = Label::from_raw_unchecked(1);

    pub fn into_block(block: BlockId) -> Label {
        Label::new(2 + 2 * block.index())
    }

    pub fn round_loop(header: BlockId) -> Label {
        Label::new(3 + 2 * header.index())
    }
}

#[derive(Clone, Copy, Default)]
pub struct LabelInfo {
    pub block: Option<BlockId>,
    pub is_loop: bool,
    /// Its loop is not that of its block, though it may take its place.
    pub is_remade: bool,
    pub purpose: Purpose,
    /// Phis that a join of this label will need although no move says so.
    pub hidden_phis: u32,
}

/// A sorted list without its first `skip` labels, so that taking one off is cheap.
#[derive(Clone)]
struct LabelSet {
    labels: Rc<[Label]>,
    skip: usize,
}

pub struct Labels {
    all: IndexVec<Label, LabelInfo>,
    sets: IndexVec<LabelsId, LabelSet>,
}

impl Index<Label> for Labels {
    type Output = LabelInfo;

    fn index(&self, label: Label) -> &LabelInfo {
        &self.all[label]
    }
}

impl Labels {
    /// The two constants, and two for each block: one to enter it, and one to go round its loop.
    pub(super) fn new(analysis: &Analysis<'_>) -> Self {
        let mut all = IndexVec::with_capacity(2 * analysis.body.blocks.len() + 8);
        all.extend([LabelInfo::default(); 2]);
        for block in analysis.body.blocks.indices() {
            let plain = LabelInfo { block: Some(block), ..LabelInfo::default() };
            let purpose = analysis.nesting.places[block].purpose;
            all.extend([LabelInfo { purpose, ..plain }, LabelInfo { is_loop: true, ..plain }]);
        }
        Labels { all, sets: IndexVec::new() }
    }

    pub fn push(&mut self, info: LabelInfo) -> Label {
        self.all.push(info)
    }

    pub fn set_of(&mut self, mut labels: Vec<Label>) -> LabelsId {
        labels.sort_unstable();
        self.sets.push(LabelSet { labels: labels.into(), skip: 0 })
    }

    pub fn members(&self, set: LabelsId) -> &[Label] {
        &self.sets[set].labels[self.sets[set].skip..]
    }

    pub fn without(&mut self, set: LabelsId, label: Label) -> LabelsId {
        match self.members(set).binary_search(&label) {
            Err(_) => set,
            Ok(0) => self.sets.push(LabelSet { skip: self.sets[set].skip + 1, ..self.sets[set].clone() }),
            Ok(_) => self.set_of(self.members(set).iter().copied().filter(|&other| other != label).collect()),
        }
    }
}

impl Leaves<'_, '_> {
    /// The trips of the loop with this label, if it is known to take fewer than `usual`.
    pub fn trips(&self, label: Label, usual: f64) -> f64 {
        self.labels[label]
            .block
            .and_then(|header| self.analysis.most_trips[header])
            .map_or(usual, |most| usual.min(most as f64))
    }

    /// What the back edges of the loop with this label say of it, or the header of its construct.
    pub fn loop_marks(&self, label: Label) -> LoopMarks {
        let (blocks, Some(header)) = (&self.analysis.body.blocks, self.labels[label].block) else {
            return LoopMarks::empty();
        };
        let latches = self.analysis.cfg.latches(header).map(|(latch, _)| blocks[latch].terminator.site);
        let construct = blocks[header].cycle.map(|_| blocks[header].terminator.site);
        latches
            .chain(blocks[header].heads.map(|own| own.latch))
            .chain(construct)
            .map(|site| self.pool.sites[site].loop_marks)
            .collect()
    }

    /// A new label for the code that runs when the condition holds.
    pub fn arm_label(&mut self, cond: CondId) -> Label {
        let target = |(block, edge): (BlockId, usize)| self.analysis.body.blocks[block].terminator.edges[1 - edge].to;
        let block = self.branches.conds[cond].false_edge().map(target);
        self.labels.push(LabelInfo { block, ..LabelInfo::default() })
    }

    /// How many values of the label's block are used beyond it and its own edges.
    pub fn escaping_values(&self, label: Label) -> u32 {
        let (body, Some(id)) = (&self.analysis.body, self.labels[label].block) else { return 0 };
        let block = &body.blocks[id];
        let mut local: Vec<Operand> = block.terminator.operand().into_iter().collect();
        local.extend(
            block
                .code
                .iter()
                .filter(|&&value| self.analysis.uses[value] > 0)
                .flat_map(|&value| &body.values[value].operands),
        );
        local.extend(block.terminator.edges.iter().flat_map(|edge| &edge.arguments));
        let escapes = |&&value: &&ValueId| {
            let in_itself = self.effects(value).contains(Effects::WRITES);
            self.analysis.uses[value] as usize
                > usize::from(in_itself) + local.iter().filter(|&&operand| operand == Operand::Value(value)).count()
        };
        let may_have_phi = |&&value: &&ValueId| !self.effects(value).intersects(Effects::TOKEN);
        block.phis.iter().chain(&block.code).filter(may_have_phi).filter(escapes).count() as u32
    }
}
