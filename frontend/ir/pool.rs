//! What all versions of one function share: types, constants, instruction shapes and terminator identities.

use std::borrow::Cow;

use hashbrown::HashMap;
use index_vec::{IndexVec, define_index_type};

use super::body::{BlockId, Operand, Value};
use super::{Opcode, Predicate, Role, Shape};
use crate::frontend::cfg::regions::Skipped;

define_index_type! { pub struct TypeId = u32; }
define_index_type! { pub struct ConstId = u32; }
define_index_type! { pub struct ShapeId = u32; }
define_index_type! { pub struct SiteId = u32; }
define_index_type! { pub struct NameId = u32; }

impl TypeId {
    /// No use has said the type yet.
    pub const UNKNOWN: TypeId = TypeId::from_raw_unchecked(0);
    pub const VOID: TypeId = TypeId::from_raw_unchecked(1);
    pub const I1: TypeId = TypeId::from_raw_unchecked(2);
    pub const I32: TypeId = TypeId::from_raw_unchecked(3);
    pub const TOKEN: TypeId = TypeId::from_raw_unchecked(4);
}

impl Operand {
    pub const POISON: Operand = Operand::Const(ConstId::from_raw_unchecked(0));
    pub const FALSE: Operand = Operand::Const(ConstId::from_raw_unchecked(1));
    pub const TRUE: Operand = Operand::Const(ConstId::from_raw_unchecked(2));
    pub const UNDEF: Operand = Operand::Const(ConstId::from_raw_unchecked(3));

    pub fn boolean(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

impl ShapeId {
    /// Of parameters and phis.
    pub const NONE: ShapeId = ShapeId::from_raw_unchecked(0);
}

impl SiteId {
    /// Of terminators that eqflow added.
    pub const NONE: SiteId = SiteId::from_raw_unchecked(0);
}

/// HLSL's `[branch]` and `[flatten]`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Hint {
    #[default]
    None,
    Branch,
    Flatten,
}

/// The identity of a terminator, which follows it through every rewrite.
#[derive(Clone, Default, Debug)]
pub struct Site<'a> {
    /// The input block that it ended.
    pub block: Option<BlockId>,
    pub at: Option<u32>,
    /// Its attachments other than the ones below.
    pub metadata: String,
    /// The node of its `!dbg`, which is in `metadata` too.
    pub location: Option<&'a str>,
    pub profile: Option<Profile<'a>>,
    pub loop_node: Option<&'a str>,
    pub uniform_node: Option<&'a str>,
    pub hint: Hint,
    /// It is divergent in the input. It is never marked uniform then, even if folding has made it so, since a mark
    /// cannot be told from a false one once structuring hides its reason.
    pub was_divergent: bool,
    /// What StructurizeCFG's region tests say of it in the input.
    pub skipped: Skipped,
}

#[derive(Clone, Debug)]
pub struct Profile<'a> {
    pub node: &'a str,
    /// The node's strings, such as `!"branch_weights"`.
    pub heading: &'a str,
    pub weights: Vec<u32>,
}

#[derive(Clone)]
pub struct Pool<'a> {
    types: IndexVec<TypeId, (Cow<'a, str>, Option<u32>)>,
    type_ids: HashMap<Cow<'a, str>, TypeId>,
    constants: IndexVec<ConstId, (Cow<'a, str>, Option<i128>)>,
    constant_ids: HashMap<Cow<'a, str>, ConstId>,
    made: HashMap<(Opcode, Predicate, TypeId), ShapeId>,
    pub shapes: IndexVec<ShapeId, Shape<'a>>,
    pub sites: IndexVec<SiteId, Site<'a>>,
    /// As written, without the `%`.
    pub names: IndexVec<NameId, &'a str>,
}

impl Default for Pool<'_> {
    fn default() -> Self {
        let mut pool = Pool {
            types: IndexVec::with_capacity(16),
            type_ids: HashMap::with_capacity(16),
            constants: IndexVec::with_capacity(28),
            constant_ids: HashMap::with_capacity(28),
            made: HashMap::new(),
            shapes: IndexVec::with_capacity(16),
            sites: IndexVec::new(),
            names: IndexVec::new(),
        };
        // Only a callee is ever used without a type, so an unknown type is a pointer.
        pool.types.push(("ptr".into(), None));
        for ty in ["void", "i1", "i32", "token"] {
            pool.ty(ty);
        }
        for constant in ["poison", "false", "true", "undef"] {
            pool.constant(constant);
        }
        pool.shapes.push(Shape::made(Opcode::Phi, String::new(), TypeId::UNKNOWN, &[]));
        pool.sites.push(Site::default());
        pool
    }
}

impl<'a> Pool<'a> {
    pub fn ty(&mut self, text: &'a str) -> TypeId {
        if let Some(&id) = self.type_ids.get(text) {
            return id;
        }
        let bits = text.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|&bits| bits > 0);
        let id = self.types.push((text.into(), bits));
        self.type_ids.insert(text.into(), id);
        id
    }

    pub fn type_text(&self, ty: TypeId) -> &str {
        &self.types[ty].0
    }

    /// The width of an integer type that eqflow can compute with.
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        self.types[ty].1.filter(|&bits| bits <= 64)
    }

    /// Whether two types are sure to differ. Only integers, `void` and `token` have one spelling each.
    pub fn are_distinct(&self, one: TypeId, other: TypeId) -> bool {
        let is_plain = |ty: TypeId| self.types[ty].1.is_some();
        let is_special = |ty: TypeId| ty == TypeId::VOID || ty == TypeId::TOKEN;
        one != other
            && ![one, other].contains(&TypeId::UNKNOWN)
            && (is_plain(one) && is_plain(other) || is_special(one) || is_special(other))
    }

    /// Whether it is a pointer or a target's handle, or has one inside.
    pub fn holds_pointer(&self, ty: TypeId) -> bool {
        ["ptr", "*", "target", "%"].iter().any(|mark| self.type_text(ty).contains(mark))
    }

    pub fn constant(&mut self, text: impl Into<Cow<'a, str>>) -> ConstId {
        let text = text.into();
        if let Some(&id) = self.constant_ids.get(&*text) {
            return id;
        }
        let integer = match &*text {
            "true" => Some(1),
            "false" | "zeroinitializer" => Some(0),
            text => text.parse().ok(),
        };
        let id = self.constants.push((text.clone(), integer));
        self.constant_ids.insert(text, id);
        id
    }

    pub fn integer_constant(&mut self, value: i64) -> Operand {
        Operand::Const(self.constant(value.to_string()))
    }

    pub fn constant_text(&self, constant: ConstId) -> &str {
        &self.constants[constant].0
    }

    /// The bits of an integer constant of the given width.
    pub fn integer(&self, operand: Operand, bits: u32) -> Option<u64> {
        let Operand::Const(constant) = operand else { return None };
        Some(self.constants[constant].1? as u64 & super::integer::mask(bits))
    }

    /// The name of the function that a direct call calls, without the `@`.
    pub fn callee(&self, shape: ShapeId, operands: &[Operand]) -> Option<&str> {
        match operands[self.shapes[shape].operand_with(Role::Callee)?] {
            Operand::Const(constant) => Some(self.constant_text(constant).strip_prefix('@')?.trim_matches('"')),
            Operand::Value(_) => None,
        }
    }

    /// A `select` in place of `phi` and of a branch, with the phi's name and the branch's location and weights.
    pub fn select(&mut self, phi: &Value, site: SiteId, weights: Option<[u32; 2]>, operands: [Operand; 3]) -> Value {
        let plain = self.operation(Opcode::Select, Predicate::EQ, phi.ty);
        let shape = weights.map_or(plain, |weights| self.shapes.push(self.shapes[plain].weighted(weights)));
        Value { site, ..Value::new(shape, phi.ty, phi.name.derived(), &operands) }
    }

    /// The shape of a `select`, a `freeze`, an `icmp` or an integer operation on operands of type `ty`.
    pub fn operation(&mut self, opcode: Opcode, predicate: Predicate, ty: TypeId) -> ShapeId {
        if let Some(&shape) = self.made.get(&(opcode, predicate, ty)) {
            return shape;
        }
        let name = self.type_text(ty);
        let pieces = match opcode {
            Opcode::Select => {
                vec![("select i1 ".to_owned(), TypeId::I1), (format!(", {name} "), ty), (format!(", {name} "), ty)]
            }
            Opcode::Freeze => vec![(format!("freeze {name} "), ty)],
            Opcode::ICmp => vec![(format!("icmp {} {name} ", predicate.name()), ty), (", ".to_owned(), ty)],
            _ => vec![(format!("{} {name} ", format!("{opcode:?}").to_lowercase()), ty), (", ".to_owned(), ty)],
        };
        let (mut text, mut holes) = (String::new(), Vec::new());
        for (piece, ty) in pieces {
            text += &piece;
            holes.push((text.len(), ty));
        }
        let result = if opcode == Opcode::ICmp { TypeId::I1 } else { ty };
        let shape = self.shapes.push(Shape { predicate, ..Shape::made(opcode, text, result, &holes) });
        self.made.insert((opcode, predicate, ty), shape);
        shape
    }
}
