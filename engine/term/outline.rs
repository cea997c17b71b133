//! A summary of the constructors in the top two levels of a class. Most rules do not fit most nodes, and comparing
//! summaries says so without a search.

use crate::frontend::dsl::{Op, Pattern};

/// One bit for each constructor.
type Ops = u16;
const _: () = assert!(Op::ALL.len() <= Ops::BITS as usize);

/// The constructors of a class's members, then those under their first and their second child.
/// For a pattern: those that it can match in each place, where none stands for any.
#[derive(Clone, Copy, Default)]
pub struct Outline([Ops; 3]);

impl Outline {
    pub fn of_node(op: Op, children: impl Iterator<Item = Outline>) -> Self {
        let mut outline = Outline([1 << op as u8, 0, 0]);
        outline.0[1..].iter_mut().zip(children).for_each(|(ops, child)| *ops = child.0[0]);
        outline
    }

    pub fn with_member(self, member: Outline) -> Self {
        Outline(std::array::from_fn(|place| self.0[place] | member.0[place]))
    }

    /// False only if the pattern cannot match any member of the class.
    pub fn may_match(self, class: Outline) -> bool {
        self.0.iter().zip(class.0).all(|(&wanted, present)| wanted == 0 || wanted & present != 0)
    }

    /// What a pattern asks of the children of a node with this constructor.
    pub fn under(pattern: &Pattern, op: Op) -> [Outline; 2] {
        let mut children = [Outline::default(); 2];
        match pattern {
            Pattern::Named(_, inner) => return Outline::under(inner, op),
            Pattern::Node(_, parts) => {
                children.iter_mut().zip(&parts[op.leaves()..]).for_each(|(child, part)| *child = Outline::of(part));
            }
            Pattern::Branch(parts) => children = [Outline::of(&parts[1]).or(Outline::of(&parts[2])); 2],
            Pattern::MaybeBlock(parts) if op != Op::Block => return Outline::under(&parts[1], op),
            _ => {}
        }
        children
    }

    fn of(pattern: &Pattern) -> Self {
        let node = |op: Op| Outline::of_node(op, Outline::under(pattern, op).into_iter());
        match pattern {
            Pattern::Named(_, inner) => Outline::of(inner),
            Pattern::Node(op, _) => node(*op),
            Pattern::Branch(_) => node(Op::If),
            Pattern::MaybeBlock(parts) => {
                let rest = Outline::of(&parts[1]);
                Outline::of_node(Op::Block, [rest].into_iter()).or(rest)
            }
            _ => Outline::default(),
        }
    }

    /// Of a pattern that matches what either one does.
    fn or(self, other: Outline) -> Self {
        Outline(std::array::from_fn(|place| match (self.0[place], other.0[place]) {
            (0, _) | (_, 0) => 0,
            (own, other) => own | other,
        }))
    }
}
