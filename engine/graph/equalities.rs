//! The pure values of one block that are known to be equal.
//!
//! Unlike a rewrite of control flow, an equality holds in both directions and wherever its operands are known. So this
//! is an e-graph in the usual way: classes are merged, and operations on equal operands are equal. Each class lists
//! the *forms* that its value has been seen in, each a variable or a built value. Patterns match those, and extraction
//! picks among them.

use egg::{DidMerge, EGraph, Id, Language};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use crate::engine::leaves::{Leaves, Typed};
use crate::engine::term::Val;
use crate::frontend::ir::ShapeId;

/// How many instructions deep a value is taken apart when it is added.
const DEPTH: u32 = 4;
/// The most forms that a class lists.
const FORMS: usize = 8;

pub type Forms = SmallVec<[Typed; 2]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
enum Head {
    Leaf(Val),
    Operation(ShapeId),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
struct Expression {
    head: Head,
    operands: SmallVec<[Id; 3]>,
}

impl Language for Expression {
    type Discriminant = Head;

    fn discriminant(&self) -> Head {
        self.head
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head
    }

    fn children(&self) -> &[Id] {
        &self.operands
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands
    }
}

#[derive(Default)]
struct KnownForms;

impl egg::Analysis<Expression> for KnownForms {
    type Data = Forms;

    fn make(_: &mut EGraph<Expression, Self>, _: &Expression, _: Id) -> Forms {
        Forms::new()
    }

    fn merge(&mut self, class: &mut Forms, joining: Forms) -> DidMerge {
        class.extend(joining);
        class.truncate(FORMS);
        // The forms of a parent do not depend on these.
        DidMerge(false, false)
    }
}

#[derive(Default)]
pub struct Equalities {
    /// Most blocks never need one.
    egraph: Option<Box<EGraph<Expression, KnownForms>>>,
    classes: HashMap<Val, Id>,
}

impl Equalities {
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    pub fn clear(&mut self) {
        self.egraph = None;
        self.classes.clear();
    }

    /// What is known to equal a value, that value first.
    pub fn forms(&self, value: Typed) -> Forms {
        let mut forms = smallvec![value];
        if let Some((egraph, &class)) = self.egraph.as_ref().zip(self.classes.get(&Val::from(value))) {
            forms.extend(egraph[class].data.iter().copied().filter(|&form| form != value));
        }
        forms
    }

    fn class_of(&mut self, leaves: &mut Leaves<'_, '_>, value: Typed, depth: u32) -> Id {
        if let Some(&known) = self.classes.get(&Val::from(value)) {
            return known;
        }
        let instruction = value.operand.value().filter(|_| depth > 0);
        let expression = match instruction.and_then(|id| Some((leaves.plain_shape(id)?, leaves.operands(id)))) {
            Some((shape, operands)) => Expression {
                head: Head::Operation(shape),
                operands: operands.into_iter().map(|operand| self.class_of(leaves, operand, depth - 1)).collect(),
            },
            None => Expression { head: Head::Leaf(value.into()), operands: SmallVec::new() },
        };
        let egraph = self.egraph.get_or_insert_default();
        let class = egraph.add(expression);
        if egraph[class].data.len() < FORMS {
            egraph[class].data.push(value);
        }
        self.classes.insert(value.into(), class);
        class
    }

    /// Says whether this is new.
    pub fn unite(&mut self, leaves: &mut Leaves<'_, '_>, one: Typed, other: Typed) -> bool {
        debug_assert_eq!(one.ty, other.ty, "equal values have one type");
        let is_new = !self.forms(one).contains(&other);
        let classes = [one, other].map(|value| self.class_of(leaves, value, DEPTH));
        let egraph = self.egraph.get_or_insert_default();
        if egraph.union(classes[0], classes[1]) {
            egraph.rebuild();
        }
        is_new && self.forms(one).contains(&other)
    }
}
