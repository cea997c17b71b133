//! What all versions of one function share: types, constants, instruction shapes and terminator identities.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

use super::body::{BlockId, Operand, Value};
use super::{Class, Dialect, Opcode, Predicate, Role, Shape, Type, TypeId, integer};

define_index_type! { pub struct ConstId = u32; }
define_index_type! { pub struct ShapeId = u32; }
define_index_type! { pub struct SiteId = u32; }
define_index_type! { pub struct NameId = u32; }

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

/// A shader's `[branch]` and `[flatten]`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Hint {
    #[default]
    None,
    Branch,
    Flatten,
}

bitflags::bitflags! {
    /// What a loop's back edge says that bears on rewriting the loop.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
    pub struct LoopMarks: u8 {
        /// No trip is to be copied.
        const NOUNROLL = 1;
        /// The loop is to be transformed in no way.
        const NONFORCED = 1 << 1;
        /// Something holds of its trips, which need not hold of another loop's.
        const PROMISE = 1 << 2;
    }
}

/// Something that a loop says of itself, at the price of undefined behaviour.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct LoopPromise {
    /// By content, so that it is the same in another module.
    pub name: String,
    /// It is about single trips, and not only about coming to an end.
    pub is_of_trips: bool,
}

/// Whether the smallest single-entry, single-exit region around a branch passes each of two tests.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Skipped {
    /// All its own branches are uniform, and all its subregions.
    pub strictly: bool,
    /// All its own branches are uniform, and either all its subregions are or it has one branch at most.
    pub relaxed: bool,
    /// For a block with a uniform branch in a region that is not skipped: a divergent branch that is to blame.
    pub culprit: Option<BlockId>,
}

/// The identity of a terminator, which follows it through every rewrite. Only the host reads the texts.
#[derive(Clone, Default, Debug)]
pub struct Site<'a> {
    /// The input block that it ended.
    pub block: Option<BlockId>,
    pub at: Option<u32>,
    /// Its attachments other than the ones below.
    pub metadata: String,
    /// Its source location, which is in `metadata` too.
    pub location: Option<&'a str>,
    pub profile: Option<Profile<'a>>,
    /// What it says of the loop whose latch it is. Equal texts say the same.
    pub loop_node: Option<Cow<'a, str>>,
    pub loop_marks: LoopMarks,
    /// In a structured body, the header has them.
    pub loop_promises: Vec<LoopPromise>,
    pub uniform_node: Option<&'a str>,
    pub hint: Hint,
    /// It carries something whose meaning is not known, so it has to stay a branch.
    pub is_annotated: bool,
    /// It is divergent in the input. It is never marked uniform then, even if folding has made it so, since a mark
    /// cannot be told from a false one once structuring hides its reason.
    pub was_divergent: bool,
    /// What StructurizeCFG's region tests say of it in the input.
    pub skipped: Skipped,
}

#[derive(Clone, Default, Debug)]
pub struct Profile<'a> {
    pub node: &'a str,
    /// What stands before the weights in the node.
    pub heading: &'a str,
    pub weights: Vec<u32>,
}

/// A constant has no type of its own: each use gives it one.
#[derive(Clone)]
struct Constant<'a> {
    name: Cow<'a, str>,
    integer: Option<i128>,
}

/// An operation with the types of its operands and of its result.
type Signature = (Opcode, Predicate, SmallVec<[TypeId; 3]>, TypeId);

#[derive(Clone)]
pub struct Pool<'a> {
    pub dialect: Arc<dyn Dialect + 'a>,
    /// In its back end, a comparison gives one mask for the wave, with zeros for the lanes that are off.
    pub has_lane_masks: bool,
    pub types: IndexVec<TypeId, Type<'a>>,
    type_ids: HashMap<Cow<'a, str>, TypeId>,
    constants: IndexVec<ConstId, Constant<'a>>,
    constant_ids: HashMap<Cow<'a, str>, ConstId>,
    made: HashMap<Signature, ShapeId>,
    pub shapes: IndexVec<ShapeId, Shape<'a>>,
    pub sites: IndexVec<SiteId, Site<'a>>,
    /// The names of blocks and values.
    pub names: IndexVec<NameId, Cow<'a, str>>,
}

impl<'a> Pool<'a> {
    pub fn new(dialect: Arc<dyn Dialect + 'a>) -> Self {
        let mut pool = Pool {
            dialect,
            has_lane_masks: false,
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
        pool.types.push(Type::plain("ptr", Class::Pointer));
        pool.add_type(Type::plain("void", Class::Void));
        pool.add_type(Type::plain("i1", Class::Integer(1)));
        pool.add_type(Type::plain("i32", Class::Integer(32)));
        pool.add_type(Type::plain("token", Class::Token));
        for (name, integer) in [("poison", None), ("false", Some(0)), ("true", Some(1)), ("undef", None)] {
            pool.add_constant(name.into(), integer);
        }
        pool.shapes.push(Shape::new(Opcode::Phi, TypeId::UNKNOWN));
        pool.sites.push(Site::default());
        pool
    }

    pub fn type_named(&self, name: &str) -> Option<TypeId> {
        self.type_ids.get(name).copied()
    }

    pub fn add_type(&mut self, ty: Type<'a>) -> TypeId {
        *self.type_ids.entry(ty.name.clone()).or_insert_with(|| self.types.push(ty))
    }

    pub fn type_name(&self, ty: TypeId) -> &str {
        &self.types[ty].name
    }

    /// The width of an integer type that eqflow can compute with.
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        match self.types[ty].class {
            Class::Integer(bits @ 1..=64) => Some(bits),
            _ => None,
        }
    }

    /// Whether it is a pointer or a handle, or may have one inside.
    pub fn holds_pointer(&self, ty: TypeId) -> bool {
        match self.types[ty].class {
            Class::Vector { element, .. } => self.holds_pointer(element),
            class => matches!(class, Class::Pointer | Class::Handle | Class::Aggregate),
        }
    }

    fn add_constant(&mut self, name: Cow<'a, str>, integer: Option<i128>) -> ConstId {
        if let Some(&id) = self.constant_ids.get(&*name) {
            return id;
        }
        let id = self.constants.push(Constant { name: name.clone(), integer });
        self.constant_ids.insert(name, id);
        id
    }

    /// A constant of which nothing is known but that it equals those of the same name and type.
    pub fn opaque_constant(&mut self, name: impl Into<Cow<'a, str>>) -> Operand {
        Operand::Const(self.add_constant(name.into(), None))
    }

    /// The one constant for these bits. It is named by its signed value.
    pub fn integer_constant(&mut self, value: u64, bits: u32) -> Operand {
        if bits == 1 {
            return Operand::boolean(value & 1 == 1);
        }
        let (value, mut digits) = (integer::signed(value, bits), itoa::Buffer::new());
        let name = digits.format(value);
        let known = self.constant_ids.get(name).copied();
        let id = known.unwrap_or_else(|| self.add_constant(name.to_owned().into(), None));
        self.constants[id].integer = Some(value.into());
        Operand::Const(id)
    }

    pub fn constant_name(&self, constant: ConstId) -> &str {
        &self.constants[constant].name
    }

    /// The bits of an integer constant of the given width.
    pub fn integer(&self, operand: Operand, bits: u32) -> Option<u64> {
        let Operand::Const(constant) = operand else { return None };
        Some(self.constants[constant].integer? as u64 & integer::mask(bits))
    }

    /// The name of the function that a direct call calls.
    pub fn callee(&self, shape: ShapeId, operands: &[Operand]) -> Option<&str> {
        match operands[self.shapes[shape].operand_with(Role::Callee)?] {
            Operand::Const(constant) => self.dialect.callee(self.constant_name(constant)),
            Operand::Value(_) => None,
        }
    }

    /// Whether two instructions are the same operation, if their operands and promises are set aside.
    pub fn are_alike(&self, one: ShapeId, other: ShapeId) -> bool {
        let (one, other) = (&self.shapes[one], &self.shapes[other]);
        (one.opcode, one.predicate, one.holes.len()) == (other.opcode, other.predicate, other.holes.len())
            && one.holes.iter().zip(&other.holes).all(|(one, other)| one.ty == other.ty)
            && self.dialect.is_like(one, other)
    }

    /// A `select` in place of `phi` and of a branch, with the phi's name and the branch's location and weights.
    pub fn select(&mut self, phi: &Value, site: SiteId, weights: Option<[u32; 2]>, operands: [Operand; 3]) -> Value {
        let shape = self.operation(Opcode::Select, Predicate::EQ, phi.ty);
        Value { site, weights, ..Value::new(shape, phi.ty, phi.name.derived(), &operands) }
    }

    /// The shape of a `select`, a `freeze`, a comparison or arithmetic on operands of type `ty`.
    pub fn operation(&mut self, opcode: Opcode, predicate: Predicate, ty: TypeId) -> ShapeId {
        match opcode {
            Opcode::Select => self.made(opcode, predicate, &[TypeId::I1, ty, ty], ty),
            Opcode::ICmp | Opcode::FCmp => self.made(opcode, predicate, &[ty, ty], TypeId::I1),
            Opcode::Freeze | Opcode::FNeg => self.made(opcode, predicate, &[ty], ty),
            _ => self.made(opcode, predicate, &[ty, ty], ty),
        }
    }

    /// The integer type of this width, if rules may name it.
    pub fn integer_type(&mut self, bits: u32) -> Option<TypeId> {
        let ty = Type::plain(format!("i{bits}"), Class::Integer(bits));
        let is_known = (1..=64).contains(&bits) && self.dialect.can_make(Opcode::ZExt, Predicate::EQ, &ty);
        is_known.then(|| self.add_type(ty))
    }

    /// The shape and the callee of a call that needs no declaration.
    pub fn intrinsic(&mut self, name: &str, result: TypeId, arguments: &[TypeId]) -> Option<(ShapeId, Operand)> {
        let (shape, callee) = self.dialect.intrinsic(self, name, result, arguments)?;
        let is_same = |known: &Shape<'_>| {
            known.at.is_none()
                && known.spelling.text == shape.spelling.text
                && known.effects == shape.effects
                && known.agreement == shape.agreement
        };
        let id = self.shapes.rposition(is_same).unwrap_or_else(|| self.shapes.push(shape));
        Some((id, self.opaque_constant(callee)))
    }

    pub fn made(&mut self, opcode: Opcode, predicate: Predicate, operands: &[TypeId], result: TypeId) -> ShapeId {
        let key = (opcode, predicate, SmallVec::from_slice(operands), result);
        if let Some(&shape) = self.made.get(&key) {
            return shape;
        }
        let shape = self.shapes.push(self.dialect.operation(self, opcode, predicate, operands, result));
        self.made.insert(key, shape);
        shape
    }
}
