//! A node of a term: a constructor, its leaves, and the classes of its children.

use egg::{Id, Language};

use crate::engine::leaves::{CodeId, CondId, KeyId, Label, Leaves};
use crate::frontend::dsl::Op;
use crate::frontend::ir::BlockId;

/// Which rules may still look at a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Tier {
    /// All of them.
    Free,
    /// A helper built it. Rules with helpers wait for the next round, or each would walk the other's results.
    Local,
    /// It may hold code twice, so its variables are not SSA values. Only required rules apply.
    Sealed,
    /// A required rule or an `allow` made it, and nothing rewrites it.
    Final,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Node {
    pub op: Op,
    pub tier: Tier,
    pub leaves: [u32; 2],
    pub children: [Id; 2],
    /// 0, or a number of its own for a copy, so that hash-consing never finds it.
    copy: u32,
}

impl Node {
    pub fn new(op: Op, leaves: &[u32], children: &[Id]) -> Self {
        let mut node = Node { op, tier: Tier::Free, leaves: [0; 2], children: [Id::from(0); 2], copy: 0 };
        node.leaves[..leaves.len()].copy_from_slice(leaves);
        node.children[..children.len()].copy_from_slice(children);
        node
    }

    pub fn at(self, tier: Tier) -> Self {
        Node { tier, copy: 0, ..self }
    }

    /// The same node under a number that keeps it apart from every other.
    pub fn numbered(self, copy: u32) -> Self {
        Node { copy, ..self }
    }

    pub fn is_like(&self, other: &Node) -> bool {
        (self.op, self.leaves, self.children) == (other.op, other.leaves, other.children)
    }

    /// The input block that it is about.
    pub fn block(&self, leaves: &Leaves<'_, '_>) -> Option<BlockId> {
        let origin = |block: BlockId| leaves.analysis.body.blocks[block].origin;
        match self.op {
            Op::If => leaves.pool.sites[leaves.branches.conds[CondId::from_raw(self.leaves[0])].branch.site].block,
            Op::Switch | Op::Pinned | Op::Leave => {
                leaves.pool.sites[leaves.branches.keys[KeyId::from_raw(self.leaves[0])].branch.site].block
            }
            Op::Join | Op::Loop | Op::Jump | Op::Member => {
                origin(leaves.labels[Label::from_raw(self.leaves[0])].block?)
            }
            Op::Block => origin(leaves.codes[CodeId::from_raw(self.leaves[0])].name?),
            _ => None,
        }
    }

    fn arity(&self) -> usize {
        self.op.parts().len() - self.op.leaves()
    }
}

impl Language for Node {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        (self.op, self.tier, self.leaves, self.copy) == (other.op, other.tier, other.leaves, other.copy)
    }

    fn children(&self) -> &[Id] {
        &self.children[..self.arity()]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        let arity = self.arity();
        &mut self.children[..arity]
    }
}
