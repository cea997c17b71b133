//! The e-graph: egg's, with a record of each node's facts and history.
//!
//! A rewrite is a refinement, not an equation: it may drop undefined behaviour, and it holds where its left side's
//! variables are in scope. So a result's nodes are *copied* into the class of the left side, under that class's
//! name, and the two classes are never merged. Classes are finished from the leaves up, the graph stays acyclic,
//! and a class knows its best node by the time that any parent asks.

pub mod equalities;
pub mod estimate;
pub mod extract;
pub mod matching;

use egg::{DidMerge, EGraph, Id, Language};
use smallvec::{SmallVec, smallvec};

use super::cost::Facts;
use super::leaves::Label;
use super::term::Node;
use super::term::outline::Outline;
use crate::frontend::dsl::{Op, RuleId};

/// The nodes of a class that can still be chosen.
pub type Members = SmallVec<[Id; 4]>;

/// One rewrite.
pub struct Application {
    pub rule: RuleId,
    /// The rule-made nodes that its match looked into.
    pub premises: SmallVec<[Id; 2]>,
}

#[derive(Default)]
pub struct Membership;

impl egg::Analysis<Node> for Membership {
    type Data = Members;

    fn make(_: &mut EGraph<Node, Self>, _: &Node, id: Id) -> Members {
        smallvec![id]
    }

    fn merge(&mut self, class: &mut Members, joining: Members) -> DidMerge {
        class.extend(joining);
        // No parent exists yet that could depend on the change.
        DidMerge(false, false)
    }
}

pub struct Entry {
    pub facts: Facts,
    /// The `forbid` that this very node breaks.
    pub forbid: Option<RuleId>,
    /// How many forbidden nodes an `allow` that starts here has taken off its count.
    pub allowed: u32,
    /// It is more work, in some scenario, than the node that founded its class.
    pub is_gamble: bool,
    /// What `cost` rules have added for this very node: to its cost, and to its work.
    pub declared: [f64; 2],
    /// The rewrite that put it into its class, as an index of [`Graph::applications`].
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
    pub applications: Vec<Application>,
}

impl Graph {
    pub fn with_capacity(nodes: usize) -> Self {
        Graph { egraph: EGraph::default(), entries: Vec::with_capacity(nodes), applications: Vec::new() }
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
        debug_assert_eq!(usize::from(id), self.entries.len(), "a node is described as soon as it is added");
        debug_assert!(
            node.children().iter().all(|&child| !self.entry(child).open),
            "an open child would close a cycle"
        );
        let outline = Outline::of_node(node.op, node.children().iter().map(|&child| self.outline(child)));
        self.entries.push(Entry {
            facts,
            forbid: None,
            allowed: 0,
            is_gamble: false,
            declared: [0.0; 2],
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
        let (id, _) = self.add(node.numbered(self.entries.len() as u32 + 1));
        self.describe(id, facts);
        self.entry_mut(id).source = Some(source);
        self.entry_mut(id).declared = self.entry(source).declared;
        id
    }

    /// The same for a member as it stands, legal or not.
    pub fn copy_of(&mut self, member: Id) -> Id {
        let Entry { forbid, allowed, .. } = *self.entry(member);
        let copy = self.add_copy(*self.node(member), self.entry(member).facts.clone(), member);
        let entry = self.entry_mut(copy);
        (entry.forbid, entry.allowed) = (forbid, allowed);
        copy
    }

    /// Makes a copy a member of an open class.
    pub fn join(&mut self, class: Id, copy: Id) {
        debug_assert!(self.entry(copy).source.is_some(), "only a copy joins a class");
        self.egraph.union(class, copy);
        let outline = self.outline(class).with_member(self.outline(copy));
        let entry = self.entry_mut(class);
        (entry.grown, entry.outline) = (true, outline);
        debug_assert_eq!(self.egraph.find(copy), class);
    }

    /// Closes a class, and keeps only `members` of it.
    pub fn finish(&mut self, class: Id, best: Id, members: Members) {
        debug_assert!(members.contains(&best), "a class keeps its best member");
        debug_assert!(members.iter().all(|&member| self.egraph.find(member) == class), "each member has joined it");
        let entry = self.entry_mut(class);
        (entry.best, entry.open) = (best, false);
        if entry.grown {
            self.egraph[class].data = members;
        }
    }

    pub fn members(&self, class: Id) -> Members {
        if self.entry(class).grown { self.egraph[class].data.clone() } else { smallvec![class] }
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

    /// A class that can be a child: an open one would make a cycle, so its founder is copied.
    pub fn closed(&mut self, class: Id) -> Id {
        if self.entry(class).open { self.copy_of(class) } else { class }
    }

    /// The best nodes of a list of arms or members.
    pub fn list(&self, class: Id) -> impl Iterator<Item = &Node> {
        let next =
            |node: &&Node| matches!(node.op, Op::Case | Op::Member).then(|| self.node(self.best(node.children[1])));
        std::iter::successors(Some(self.node(self.best(class))), next).filter(|node| node.op != Op::End)
    }

    /// The labels among the sorted `within` that the first member leads to and is reached from.
    pub fn first_cycle(&self, members: Id, within: &[Label]) -> Vec<Label> {
        let is_within = |label: &Label| within.binary_search(label).is_ok();
        let exits = |node: &Node| {
            let from = Label::from_raw(node.leaves[0]);
            self.facts(node.children[0]).exits.iter().map(move |exit| [from, exit.0])
        };
        let edges: Vec<[Label; 2]> =
            self.list(members).flat_map(exits).filter(|edge| edge.iter().all(is_within)).collect();
        let [mut after, before] = [0, 1].map(|from| {
            let (mut reached, mut next): (Vec<Label>, _) = (self.member_labels(members).take(1).collect(), 0);
            while let Some(&label) = reached.get(next) {
                next += 1;
                for edge in edges.iter().filter(|edge| edge[from] == label) {
                    reached.extend(Some(edge[1 - from]).filter(|to| !reached.contains(to)));
                }
            }
            reached
        });
        after.retain(|label| before.contains(label));
        after
    }

    pub fn member_labels(&self, members: Id) -> impl Iterator<Item = Label> {
        self.list(members).map(|node| Label::from_raw(node.leaves[0]))
    }
}
