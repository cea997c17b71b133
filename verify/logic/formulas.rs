//! Conditions as decision diagrams over intervals.
//!
//! A variable stands for something with a finite range of values, such as an integer or the outcome of a comparison,
//! and the value 0 always means poison. A node tests one variable and has an edge for each interval of its values, so
//! `x == 5`, `x < 3` and an arm of a switch are one node each, and their relations need no solver. Nodes are unique,
//! and older variables are tested first, so equal conditions are the same node.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::frontend::deeper;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Formula(u32);

pub type Variable = u32;

/// Older results are seldom asked for again.
const KEPT_RESULTS: usize = 200_000;

impl Formula {
    pub const FALSE: Formula = Formula(0);
    pub const TRUE: Formula = Formula(1);
}

/// The first value of an interval, and what holds there.
pub type Edge = (u128, Formula);
pub type Variables = SmallVec<[Variable; 8]>;

struct Node {
    variable: Variable,
    /// Its variables all lie below this one.
    bound: Variable,
    edges: Range<u32>,
    hash: u32,
    /// How many nodes it has at least, and at most.
    size: Cell<(u32, u32)>,
    /// The last walk that came to it.
    visit: Cell<u32>,
    /// Where its variables stand in `supports`, once they have been asked for.
    support: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Connective {
    And,
    Or,
    /// The first, and not the second.
    Without,
}

pub struct Formulas {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    supports: Vec<Variable>,
    unique: HashTable<Formula>,
    results: FxHashMap<(Connective, Formula, Formula), Formula>,
    walks: Cell<u32>,
    /// The work that is left. Once it is 0, no answer means anything.
    fuel: usize,
}

/// The table wants all 64 bits to vary.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Formulas {
    pub fn new(fuel: usize) -> Self {
        let constant = || Node {
            variable: Variable::MAX,
            bound: 0,
            edges: 0..0,
            hash: 0,
            size: Cell::default(),
            support: 0..0,
            visit: Cell::new(0),
        };
        Formulas {
            nodes: vec![constant(), constant()],
            edges: Vec::new(),
            supports: Vec::new(),
            unique: HashTable::new(),
            results: FxHashMap::default(),
            walks: Cell::new(0),
            fuel,
        }
    }

    pub fn fuel(&self) -> usize {
        self.fuel
    }

    /// Says whether there was that much left.
    pub fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0
    }

    fn node(&self, formula: Formula) -> &Node {
        &self.nodes[formula.0 as usize]
    }

    /// The one that it tests first.
    pub fn variable(&self, formula: Formula) -> Variable {
        self.node(formula).variable
    }

    /// Its variables all lie below this one.
    pub fn bound(&self, formula: Formula) -> Variable {
        self.node(formula).bound
    }

    pub fn edges(&self, formula: Formula) -> &[Edge] {
        let Range { start, end } = self.node(formula).edges;
        &self.edges[start as usize..end as usize]
    }

    /// No two neighbours among the edges may lead to one formula.
    fn make(&mut self, variable: Variable, edges: &[Edge]) -> Formula {
        if let [(_, only)] = edges {
            return *only;
        }
        let hash = FxBuildHasher.hash_one((variable, edges)) as u32;
        let is_it = |&known: &Formula| self.variable(known) == variable && self.edges(known) == edges;
        if let Some(&known) = self.unique.find(widened(hash), is_it) {
            return known;
        }
        let (formula, start) = (Formula(self.nodes.len() as u32), self.edges.len() as u32);
        let children = || edges.iter().map(|edge| self.node(edge.1));
        let bound = children().map(|child| child.bound).fold(variable + 1, Variable::max);
        let sizes = children().map(|child| child.size.get());
        let size =
            Cell::new(sizes.fold((1, 1), |sum: (u32, u32), own| (sum.0.max(own.0 + 1), sum.1.saturating_add(own.1))));
        self.edges.extend_from_slice(edges);
        self.nodes.push(Node {
            variable,
            bound,
            edges: start..self.edges.len() as u32,
            hash,
            size,
            support: 0..0,
            visit: Cell::new(0),
        });
        self.unique.insert_unique(widened(hash), formula, |known| widened(self.nodes[known.0 as usize].hash));
        formula
    }

    /// The variable, whose values go up to `last`, lies in one of these sorted and closed intervals.
    pub fn within(
        &mut self,
        variable: Variable,
        last: u128,
        intervals: impl IntoIterator<Item = (u128, u128)>,
    ) -> Formula {
        let mut edges: SmallVec<[Edge; 4]> = SmallVec::from_slice(&[(0, Formula::FALSE)]);
        for (low, high) in intervals {
            edges.truncate(edges.len() - usize::from(edges[edges.len() - 1].0 == low));
            edges.push((low, Formula::TRUE));
            edges.extend((high < last).then_some((high + 1, Formula::FALSE)));
        }
        edges.dedup_by_key(|edge| edge.1);
        self.make(variable, &edges)
    }

    pub fn and(&mut self, one: Formula, two: Formula) -> Formula {
        self.apply(Connective::And, one.min(two), one.max(two))
    }

    pub fn or(&mut self, one: Formula, two: Formula) -> Formula {
        self.apply(Connective::Or, one.min(two), one.max(two))
    }

    pub fn without(&mut self, one: Formula, two: Formula) -> Formula {
        self.apply(Connective::Without, one, two)
    }

    pub fn not(&mut self, formula: Formula) -> Formula {
        self.without(Formula::TRUE, formula)
    }

    pub fn implies(&mut self, premise: Formula, conclusion: Formula) -> Formula {
        let breach = self.without(premise, conclusion);
        self.not(breach)
    }

    fn apply(&mut self, connective: Connective, one: Formula, two: Formula) -> Formula {
        use Connective::*;
        match (connective, one, two) {
            (And | Without, Formula::FALSE, _) | (And, _, Formula::FALSE) | (Without, _, Formula::TRUE) => {
                return Formula::FALSE;
            }
            (Or, Formula::TRUE, _) | (Or, _, Formula::TRUE) => return Formula::TRUE,
            (And, Formula::TRUE, other) | (Or, Formula::FALSE, other) => return other,
            (And, other, Formula::TRUE) | (Or | Without, other, Formula::FALSE) => return other,
            _ if one == two => return if connective == Without { Formula::FALSE } else { one },
            _ => {}
        }
        if let Some(&known) = self.results.get(&(connective, one, two)) {
            return known;
        }
        let variable = self.variable(one).min(self.variable(two));
        // A formula that does not test the variable has one edge, to itself.
        let [left, right] =
            [one, two].map(|own| if self.variable(own) == variable { self.edges(own).len() } else { 1 });
        let edge = |formulas: &Self, own: Formula, count: usize, index: usize| match count {
            _ if index == count => (u128::MAX, own),
            1 => (0, own),
            _ => formulas.edges(own)[index],
        };
        if !self.spend(left + right) {
            return Formula::FALSE;
        }
        let (mut edges, mut i, mut j) = (SmallVec::<[Edge; 6]>::new(), 0, 0);
        deeper(|| {
            while i < left {
                let (own, theirs) = (edge(self, one, left, i), edge(self, two, right, j));
                let child = self.apply(connective, own.1, theirs.1);
                if edges.last().is_none_or(|last| last.1 != child) {
                    edges.push((own.0.max(theirs.0), child));
                }
                let (own, theirs) = (edge(self, one, left, i + 1).0, edge(self, two, right, j + 1).0);
                i += usize::from(own <= theirs);
                j += usize::from(theirs <= own);
            }
        });
        let result = self.make(variable, &edges);
        if self.results.len() == KEPT_RESULTS {
            self.results.clear();
        }
        self.results.insert((connective, one, two), result);
        result
    }

    /// Its nodes, unless there are more than `most`.
    pub fn nodes_of(&self, formula: Formula, most: usize) -> Option<SmallVec<[Formula; 32]>> {
        let size = &self.node(formula).size;
        if size.get().0 as usize > most {
            return None;
        }
        self.walks.set(self.walks.get() + 1);
        let is_new =
            |node: Formula| node > Formula::TRUE && self.node(node).visit.replace(self.walks.get()) != self.walks.get();
        let (mut nodes, mut next) = (SmallVec::new(), 0);
        nodes.extend(is_new(formula).then_some(formula));
        while let Some(&node) = nodes.get(next) {
            next += 1;
            for &(_, child) in self.edges(node).iter().filter(|edge| is_new(edge.1)) {
                nodes.push(child);
            }
            if nodes.len() > most {
                size.set((nodes.len() as u32, size.get().1));
                return None;
            }
        }
        size.set((nodes.len() as u32, nodes.len() as u32));
        Some(nodes)
    }

    pub fn has_at_most(&self, formula: Formula, nodes: usize) -> bool {
        self.node(formula).size.get().1 as usize <= nodes || self.nodes_of(formula, nodes).is_some()
    }

    /// Its variables in order, unless it has more than `most` nodes.
    pub fn support(&mut self, formula: Formula, most: usize) -> Option<Variables> {
        if self.node(formula).support.is_empty() {
            let mut variables: SmallVec<[Variable; 32]> =
                self.nodes_of(formula, most)?.into_iter().map(|node| self.variable(node)).collect();
            variables.sort_unstable();
            variables.dedup();
            let start = self.supports.len() as u32;
            self.supports.extend_from_slice(&variables);
            self.nodes[formula.0 as usize].support = start..self.supports.len() as u32;
        }
        let Range { start, end } = self.node(formula).support;
        self.has_at_most(formula, most).then(|| Variables::from_slice(&self.supports[start as usize..end as usize]))
    }
}
