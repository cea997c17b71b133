//! A function as a term, in the syntax of rules; and how far a pattern fits it.

use egg::Language;

use crate::engine::leaves::Leaves;
use crate::engine::rounds::measure::first_analysis;
use crate::engine::rulebook::Rulebook;
use crate::engine::term::import::{Tree, import};
use crate::frontend::cfg::Cfg;
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::deeper;
use crate::frontend::dsl::{Op, Pattern};
use crate::frontend::ir::{BlockId, Function};

/// No line is indented further than this.
const DEEPEST: usize = 60;

struct Node {
    op: Op,
    leaves: Vec<String>,
    children: Vec<usize>,
    /// The block whose code or branch it is.
    block: Option<BlockId>,
}

/// The imported term, with its leaves in words. The root is last.
pub struct Listing(Vec<Node>);

/// Where a pattern stops fitting.
pub struct Misfit {
    /// The node at which the pattern was laid, and how many of its constructors fit.
    pub root: String,
    pub fitting: usize,
    /// What it asks for next, and what is there.
    pub wanted: &'static str,
    pub found: String,
}

impl Leaves<'_, '_> {
    fn listing(&self, tree: &Tree) -> Listing {
        let node = |node: &crate::engine::term::Node| Node {
            op: node.op,
            leaves: node
                .op
                .parts()
                .iter()
                .zip(&node.leaves[..node.op.leaves()])
                .map(|(&ty, &raw)| self.leaf_in_words(ty, raw))
                .collect(),
            children: node.children().iter().map(|&child| child.into()).collect(),
            block: node.block(self),
        };
        Listing(tree.iter().map(node).collect())
    }
}

impl Listing {
    pub fn new(book: &Rulebook, function: &mut Function<'_>, model: Model) -> Listing {
        let body = function.body.clone();
        let analysis = first_analysis(book, function, &body, Cfg::new(&body), model);
        let mut leaves = Leaves::new(&mut function.pool, &analysis, &book.weights);
        let tree = import(&mut leaves);
        leaves.listing(&tree)
    }

    /// A node without its children.
    fn head(&self, index: usize) -> String {
        let node = &self.0[index];
        let parts: Vec<&str> =
            node.leaves.iter().map(String::as_str).chain(node.children.iter().map(|_| "…")).collect();
        if parts.is_empty() { node.op.name().to_owned() } else { format!("{}({})", node.op.name(), parts.join(", ")) }
    }

    fn write(&self, out: &mut String, index: usize, depth: usize) {
        let node = &self.0[index];
        if node.children.is_empty() {
            return out.push_str(&self.head(index));
        }
        out.push_str(&format!("{}({}", node.op.name(), node.leaves.join(", ")));
        for (position, &child) in node.children.iter().enumerate() {
            let is_short = node.children.len() == 1 && self.0[child].children.is_empty();
            out.push_str(if position + node.leaves.len() > 0 { "," } else { "" });
            out.push_str(&if is_short { " ".to_owned() } else { format!("\n{}", "  ".repeat(DEEPEST.min(depth + 1))) });
            deeper(|| self.write(out, child, depth + 1));
        }
        out.push(')');
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, self.0.len() - 1, 0);
        out
    }

    /// How many constructors of a pattern fit at a node, and the first that does not with its node.
    fn fit(&self, pattern: &Pattern, index: usize) -> (usize, Option<(Op, usize)>) {
        let node = &self.0[index];
        let under = |op: Op, parts: &[&Pattern]| {
            let fits = parts.iter().zip(&node.children).map(|(part, &child)| self.fit(part, child));
            if node.op == op {
                fits.fold((1, None), |all, own| (all.0 + own.0, all.1.or(own.1)))
            } else {
                (0, Some((op, index)))
            }
        };
        let better = |one: (usize, Option<(Op, usize)>), two: (usize, Option<(Op, usize)>)| {
            std::cmp::max_by_key(two, one, |fit| (fit.1.is_none(), fit.0))
        };
        match pattern {
            Pattern::Named(_, inner) => self.fit(inner, index),
            Pattern::Node(op, parts) => under(*op, &parts[op.leaves()..].iter().collect::<Vec<_>>()),
            Pattern::MaybeBlock(parts) if node.op == Op::Block => {
                better(under(Op::Block, &[&parts[1]]), self.fit(&parts[1], index))
            }
            Pattern::MaybeBlock(parts) => self.fit(&parts[1], index),
            Pattern::Branch(parts) => {
                better(under(Op::If, &[&parts[1], &parts[2]]), under(Op::If, &[&parts[2], &parts[1]]))
            }
            _ => (0, None),
        }
    }

    /// The best fit at one of these blocks or at what leads to them, unless the constructors all fit there.
    pub fn misfit(&self, pattern: &Pattern, blocks: &[BlockId]) -> Option<Misfit> {
        let is_meant = |index: &usize| self.0[*index].block.is_some_and(|block| blocks.contains(&block));
        let near = (0..self.0.len()).filter(|index| is_meant(index) || self.0[*index].children.iter().any(is_meant));
        let (root, (fitting, stop)) =
            near.map(|index| (index, self.fit(pattern, index))).max_by_key(|(_, fit)| (fit.1.is_none(), fit.0))?;
        stop.map(|(op, at)| Misfit { root: self.head(root), fitting, wanted: op.name(), found: self.head(at) })
    }
}
