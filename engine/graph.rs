//! The e-graph: egg's, with a record of each node's facts and history.
//!
//! A rewrite is a refinement, not an equation: it may drop undefined behaviour, and it holds where its left side's
//! variables are in scope. So a result's nodes are *copied* into the class of the left side, under that class's
//! name, and the two classes are never merged. Classes are finished from the leaves up, the graph stays acyclic,
//! and a class knows its best node by the time that any parent asks.

use egg::{DidMerge, EGraph, Id, Language};
use smallvec::{SmallVec, smallvec};

use super::facts::Facts;
use super::leaves::Label;
use super::outline::Outline;
use crate::frontend::dsl::{Op, RuleId};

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

    pub fn is_like(&self, other: &Node) -> bool {
        (self.op, self.leaves, self.children) == (other.op, other.leaves, other.children)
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

/// The nodes of a class that can still be chosen.
#[derive(Debug)]
pub struct Members(SmallVec<[Id; 4]>);

#[derive(Default)]
pub struct Membership;

impl egg::Analysis<Node> for Membership {
    type Data = Members;

    fn make(_: &mut EGraph<Node, Self>, _: &Node, id: Id) -> Members {
        Members(smallvec![id])
    }

    fn merge(&mut self, class: &mut Members, joining: Members) -> DidMerge {
        class.0.extend(joining.0);
        // No parent exists yet that could depend on the change.
        DidMerge(false, false)
    }
}

pub struct Entry {
    pub facts: Facts,
    /// The `forbid` that this very node breaks.
    pub forbid: Option<RuleId>,
    /// How many forbidden nodes an `allow` that starts here has taken off its count.
    pub pardoned: u32,
    /// What `cost` rules have added for this very node.
    pub declared: f64,
    /// The rewrite that put it into its class, as an index of the round's applications.
    pub application: Option<u32>,
    /// The node that it is a copy of.
    pub source: Option<Id>,
    /// Of the class that it founded: the best node so far, and whether rules are still adding to it.
    best: Id,
    pub open: bool,
    /// Its class has had other members.
    grown: bool,
    outline: Outline,
}

#[derive(Default)]
pub struct Graph {
    egraph: EGraph<Node, Membership>,
    entries: Vec<Entry>,
}

impl Graph {
    pub fn with_capacity(nodes: usize) -> Self {
        Graph { egraph: EGraph::default(), entries: Vec::with_capacity(nodes) }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The class of a node, and whether it is new. A new one needs [`Graph::describe`] next.
    pub fn add(&mut self, node: Node) -> (Id, bool) {
        let id = self.egraph.add(node);
        (id, usize::from(id) == self.entries.len())
    }

    pub fn describe(&mut self, id: Id, facts: Facts) {
        let node = self.node(id);
        let outline = Outline::of_node(node.op, node.children().iter().map(|&child| self.outline(child)));
        self.entries.push(Entry {
            facts,
            forbid: None,
            pardoned: 0,
            declared: 0.0,
            application: None,
            source: None,
            best: id,
            open: false,
            grown: false,
            outline,
        });
    }

    /// A class of its own for `node`, which nothing else will find.
    pub fn add_copy(&mut self, node: Node, facts: Facts, source: Id) -> Id {
        let (id, _) = self.add(Node { copy: self.entries.len() as u32 + 1, ..node });
        self.describe(id, facts);
        self.entry_mut(id).source = Some(source);
        self.entry_mut(id).declared = self.entry(source).declared;
        id
    }

    /// Makes a copy a member of an open class.
    pub fn join(&mut self, class: Id, copy: Id) {
        self.egraph.union(class, copy);
        let outline = self.outline(class).with_member(self.outline(copy));
        let entry = self.entry_mut(class);
        (entry.grown, entry.outline) = (true, outline);
        debug_assert_eq!(self.egraph.find(copy), class);
    }

    /// Closes a class, and keeps only `members` of it.
    pub fn finish(&mut self, class: Id, best: Id, members: SmallVec<[Id; 4]>) {
        let entry = self.entry_mut(class);
        (entry.best, entry.open) = (best, false);
        if entry.grown {
            self.egraph[class].data.0 = members;
        }
    }

    pub fn members(&self, class: Id) -> SmallVec<[Id; 4]> {
        if self.entry(class).grown { self.egraph[class].data.0.clone() } else { smallvec![class] }
    }

    pub fn outline(&self, class: Id) -> Outline {
        self.entry(class).outline
    }

    pub fn node(&self, id: Id) -> &Node {
        self.egraph.id_to_node(id)
    }

    pub fn entry(&self, id: Id) -> &Entry {
        &self.entries[usize::from(id)]
    }

    pub fn entry_mut(&mut self, id: Id) -> &mut Entry {
        &mut self.entries[usize::from(id)]
    }

    /// While a class is open, this is the node that founded it.
    pub fn best(&self, class: Id) -> Id {
        self.entry(class).best
    }

    pub fn facts(&self, class: Id) -> &Facts {
        &self.entry(self.best(class)).facts
    }

    /// The nodes of the cheapest term of a class, parents first, each once.
    pub fn extract(&self, class: Id) -> Vec<Id> {
        let (mut seen, mut nodes, mut stack) = (vec![false; self.len()], Vec::new(), vec![class]);
        while let Some(class) = stack.pop() {
            let id = self.best(class);
            if !std::mem::replace(&mut seen[usize::from(id)], true) {
                nodes.push(id);
                let node = self.node(id);
                let is_dead_join = node.op == Op::Join
                    && self.facts(node.children[0]).exits.get(Label::from_raw(node.leaves[0])).is_none();
                stack.extend(node.children().iter().take(if is_dead_join { 1 } else { 2 }).rev());
            }
        }
        nodes
    }
}
