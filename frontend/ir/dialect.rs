//! The questions about instructions that only their host can answer.

use super::{Opcode, Pool, Predicate, Semantics, Shape, Site, Type, TypeId};

/// Implemented once for each host. Nothing else reads a [`Spelling`](super::Spelling).
pub trait Dialect: Semantics + Send + Sync {
    /// The operation, with its types, predicate and immediates, but without the promises that may be dropped.
    fn identity(&self, shape: &Shape<'_>) -> String;

    /// Whether two shapes have one identity. The engine asks this often.
    fn is_like(&self, one: &Shape<'_>, other: &Shape<'_>) -> bool {
        self.identity(one) == self.identity(other)
    }

    /// One instruction that stands for two that are alike. `None` if `one` does.
    fn merged<'a>(&self, one: &Shape<'a>, other: &Shape<'a>) -> Option<Shape<'a>>;

    /// The instruction as it may run on a path where it did not. `None` if it may as it is.
    fn speculated<'a>(&self, shape: &Shape<'a>) -> Option<Shape<'a>>;

    /// Whether that takes more from it than its debug location.
    fn relies_on_path(&self, shape: &Shape<'_>) -> bool;

    /// The comparison with another predicate.
    fn with_predicate<'a>(&self, shape: &Shape<'a>, predicate: Predicate) -> Shape<'a>;

    /// Whether [`Dialect::operation`] may be asked for this, on operands of this type.
    fn can_make(&self, opcode: Opcode, predicate: Predicate, ty: &Type<'_>) -> bool;

    /// `None` if the module's consumer has no way to count them.
    fn active_lanes(&self, pool: &mut Pool<'_>) -> Option<LaneCount>;

    /// `None` if it has no way to ask whether a condition holds for any of them.
    fn any_lane(&self, pool: &mut Pool<'_>) -> Option<Vote>;

    /// A call of a function that needs no declaration, and the constant that names it.
    fn intrinsic(
        &self,
        pool: &Pool<'_>,
        name: &str,
        result: TypeId,
        arguments: &[TypeId],
    ) -> Option<(Shape<'static>, String)>;

    /// A `select`, a `freeze`, a comparison, arithmetic, an integer cast or an access to an element, with these types.
    fn operation(
        &self,
        pool: &Pool<'_>,
        opcode: Opcode,
        predicate: Predicate,
        operands: &[TypeId],
        result: TypeId,
    ) -> Shape<'static>;

    /// The name that a rule file calls the opcode by.
    fn mnemonic<'s>(&self, shape: &'s Shape<'_>) -> &'s str;

    /// The name of the function that a constant stands for.
    fn callee<'s>(&self, constant: &'s str) -> Option<&'s str>;

    fn has_attribute(&self, shape: &Shape<'_>, name: &str) -> bool;

    fn has_metadata(&self, shape: &Shape<'_>, kind: &str) -> bool;

    fn branch_has_metadata(&self, site: &Site<'_>, kind: &str) -> bool;
}

/// An instruction that says how many lanes are active.
pub struct LaneCount {
    pub shape: Shape<'static>,
    pub operands: Vec<super::Operand>,
    /// If it gives a bit for each lane, the function that counts those.
    pub counter: Option<&'static str>,
}

/// An instruction whose result is 0 just if its last operand fails for all the active lanes.
pub struct Vote {
    pub shape: Shape<'static>,
    pub first_operand: super::Operand,
    /// The result of [`LaneCount`] comes next.
    pub takes_mask: bool,
}
