//! Conditions as decision diagrams over intervals.
//!
//! A variable stands for something with a finite range of values, such as an integer or the outcome of a comparison,
//! and the value 0 always means poison. A node tests one variable and has an edge for each interval of its values, so
//! `x == 5`, `x < 3` and an arm of a switch are one node each, and their relations need no solver. Nodes are unique,
//! and older variables are tested first, so equal conditions are the same node.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::frontend::deeper;
use crate::verify::vocabulary::Table;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Formula(u32);

pub type Variable = u32;

impl Formula {
    pub const FALSE: Formula = Formula(0);
    pub const TRUE: Formula = Formula(1);
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub variable: Variable,
    /// Each with the first value of its interval.
    pub edges: SmallVec<[(u128, Formula); 3]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Connective {
    And,
    Or,
    /// The first, and not the second.
    Without,
}

pub struct Formulas {
    nodes: Table<Node, Node>,
    results: HashMap<(Connective, Formula, Formula), Formula>,
    /// The work that is left. Once it is 0, no answer means anything.
    pub fuel: usize,
}

impl Formulas {
    pub fn new(fuel: usize) -> Self {
        let mut nodes = Table::default();
        for constant in [Formula::FALSE, Formula::TRUE] {
            nodes.number(Node { variable: Variable::MAX, edges: [(0, constant)][..].into() }, Node::clone);
        }
        Formulas { nodes, results: HashMap::new(), fuel }
    }

    /// Says whether there was that much left.
    pub fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0
    }

    pub fn node(&self, formula: Formula) -> &Node {
        &self.nodes[formula.0]
    }

    fn make(&mut self, mut node: Node) -> Formula {
        node.edges.dedup_by_key(|edge| edge.1);
        if let [(_, only)] = node.edges[..] { only } else { Formula(self.nodes.number(node, Node::clone)) }
    }

    /// The variable, whose values go up to `last`, lies in one of these sorted and closed intervals.
    pub fn within(
        &mut self,
        variable: Variable,
        last: u128,
        intervals: impl IntoIterator<Item = (u128, u128)>,
    ) -> Formula {
        let mut edges: SmallVec<[_; 3]> = SmallVec::from_slice(&[(0, Formula::FALSE)]);
        for (low, high) in intervals {
            edges.truncate(edges.len() - usize::from(edges[edges.len() - 1].0 == low));
            edges.push((low, Formula::TRUE));
            edges.extend((high < last).then_some((high + 1, Formula::FALSE)));
        }
        self.make(Node { variable, edges })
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
        let variable = self.node(one).variable.min(self.node(two).variable);
        let edges_of = |formula: Formula| match self.node(formula) {
            node if node.variable == variable => node.edges.clone(),
            _ => SmallVec::from_slice(&[(0, formula)]),
        };
        let (left, right) = (edges_of(one), edges_of(two));
        if !self.spend(left.len() + right.len()) {
            return Formula::FALSE;
        }
        let (mut edges, mut i, mut j) = (SmallVec::new(), 0, 0);
        while i < left.len() {
            edges.push((left[i].0.max(right[j].0), deeper(|| self.apply(connective, left[i].1, right[j].1))));
            let [own, theirs] = [left.get(i + 1), right.get(j + 1)].map(|next| next.map_or(u128::MAX, |edge| edge.0));
            i += usize::from(own <= theirs);
            j += usize::from(theirs <= own);
        }
        let result = self.make(Node { variable, edges });
        self.results.insert((connective, one, two), result);
        result
    }

    /// Its nodes, unless there are more than `most`.
    pub fn nodes_of(&self, formula: Formula, most: usize) -> Option<Vec<Formula>> {
        let (mut nodes, mut seen, mut next) = (vec![formula], HashSet::new(), 0);
        nodes.retain(|&node| node > Formula::TRUE);
        while let Some(&node) = nodes.get(next) {
            next += 1;
            let children = self.node(node).edges.iter().map(|edge| edge.1);
            nodes.extend(children.filter(|&child| child > Formula::TRUE && seen.insert(child)));
            if nodes.len() > most {
                return None;
            }
        }
        Some(nodes)
    }

    /// Its variables in order, unless it has more than `most` nodes.
    pub fn support(&self, formula: Formula, most: usize) -> Option<Vec<Variable>> {
        let mut variables: Vec<Variable> =
            self.nodes_of(formula, most)?.into_iter().map(|node| self.node(node).variable).collect();
        variables.sort_unstable();
        variables.dedup();
        Some(variables)
    }
}
