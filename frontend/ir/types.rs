//! What the engine knows of a type.

use std::borrow::Cow;

use index_vec::define_index_type;

define_index_type! { pub struct TypeId = u32; }

impl TypeId {
    /// No use has said the type yet.
    pub const UNKNOWN: TypeId = TypeId::from_raw_unchecked(0);
    pub const VOID: TypeId = TypeId::from_raw_unchecked(1);
    pub const I1: TypeId = TypeId::from_raw_unchecked(2);
    pub const I32: TypeId = TypeId::from_raw_unchecked(3);
    pub const TOKEN: TypeId = TypeId::from_raw_unchecked(4);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Class {
    Void,
    Integer(u32),
    /// With its width, if it is one of IEEE's binary formats.
    Float(Option<u32>),
    Pointer,
    Vector {
        length: u32,
        element: TypeId,
    },
    Aggregate,
    /// An image, a sampler, a buffer, a tile: something that a target keeps to itself.
    Handle,
    Token,
}

impl Class {
    pub fn is_reference(self) -> bool {
        matches!(self, Class::Pointer | Class::Handle)
    }

    /// What rule files and messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Class::Void => "void",
            Class::Integer(_) => "integer",
            Class::Float(_) => "float",
            Class::Pointer => "pointer",
            Class::Vector { .. } => "vector",
            Class::Aggregate => "aggregate",
            Class::Handle => "handle",
            Class::Token => "token",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Type<'a> {
    /// Types with one name are the same. Those with two may be the same too.
    pub name: Cow<'a, str>,
    pub class: Class,
    /// Whether the module's consumer takes a phi of it, and a select with one condition.
    pub has_phi: bool,
    pub has_select: bool,
}

impl<'a> Type<'a> {
    pub fn plain(name: impl Into<Cow<'a, str>>, class: Class) -> Self {
        let is_carried = !matches!(class, Class::Token | Class::Handle);
        Type { name: name.into(), class, has_phi: is_carried, has_select: is_carried }
    }
}
