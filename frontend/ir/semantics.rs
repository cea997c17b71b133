//! What a host says of a function to the prover and the runner, in words that hold across modules.
//!
//! Names such as `!7`, `#0`, `%struct.S` and SPIR-V's ids mean something else in another module, so each stands here
//! for its content. Whatever a host does not single out as a [`Promise`] is part of an operation's identity.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::{Class, Opcode, Pool, Predicate, Shape, TypeId};

/// The same on every run, and too wide to collide by chance.
pub fn content_digest(content: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

/// The part of a [`Dialect`](super::Dialect) that only verification uses.
pub trait Semantics {
    /// Appends a text that two shapes of one module only share if they have one [`Meaning`]. This has to be quick.
    fn spell(&self, pool: &Pool<'_>, shape: &Shape<'_>, text: &mut String);

    /// `callee` is the name of the constant that a call calls.
    fn meaning(&self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> Meaning;

    /// What running it takes besides.
    fn recipe(&self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> Recipe;

    /// A constant that is no plain integer, by its value.
    fn literal(&self, pool: &Pool<'_>, constant: &str, ty: TypeId) -> Literal;
}

#[derive(Default)]
pub struct Meaning {
    pub identity: String,
    pub promises: Vec<Promise>,
    /// It is a load from memory that never holds `undef`.
    pub is_definite: bool,
}

/// Something that an instruction says besides what it computes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Promise {
    pub name: String,
    pub breach: Breach,
    pub check: Check,
    /// The operand that it is about, or else the result.
    pub operand: Option<usize>,
}

impl Promise {
    pub fn new(name: impl Into<String>, breach: Breach) -> Self {
        Promise { name: name.into(), breach, check: Check::None, operand: None }
    }
}

/// What follows if a promise is not kept. The first three kinds may be dropped, and the others have to stay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Breach {
    Poison,
    Undefined,
    /// Undefined behaviour too, but it is a claim about the callee, which holds wherever the call stands.
    Claim,
    /// It lets the result be inexact, so that two executions may differ.
    Latitude,
    /// It takes such a freedom away from the module's consumer.
    Safeguard,
}

/// How a run can see that a promise is broken.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Check {
    None,
    Defined,
    NonNull,
    NotNan,
    NotInfinite,
    /// In one of these half-open ranges, which may wrap.
    Ranges(Vec<(u64, u64)>),
    /// The callee is given no address in the caller's stack.
    OffStack,
    /// The access belongs to these scopes, or touches nothing that one of those does.
    InScopes(Vec<u64>),
    ApartFrom(Vec<u64>),
    /// The access has the first of these types. Each is included in the next.
    OfType(Vec<u64>),
}

/// How the values of a type lie in memory.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Layout {
    /// With its size in bytes.
    Scalar(Class, u64),
    /// So many elements, or any number for 0, each so many bytes after the one before.
    Row(Arc<Layout>, u64, u64),
    /// The members with their offsets, and the size.
    Record(Arc<[(u64, Layout)]>, u64),
}

impl Layout {
    pub fn size(&self) -> u64 {
        match *self {
            Layout::Scalar(_, size) | Layout::Record(_, size) => size,
            Layout::Row(_, count, stride) => count.saturating_mul(stride),
        }
    }

    /// An element or a member, with its offset.
    pub fn part(&self, index: u64) -> Option<(u64, &Layout)> {
        match self {
            Layout::Scalar(..) => None,
            Layout::Row(element, _, stride) => Some((index.wrapping_mul(*stride), element)),
            Layout::Record(members, _) => members.get(index as usize).map(|(offset, member)| (*offset, member)),
        }
    }

    pub fn parts(&self) -> u64 {
        match self {
            Layout::Scalar(..) => 0,
            Layout::Row(_, count, _) => *count,
            Layout::Record(members, _) => members.len() as u64,
        }
    }
}

/// What the runner needs to carry an operation out.
#[derive(Clone)]
pub struct Recipe {
    /// Also for vectors, and for other operands that the engine does not compute with.
    pub opcode: Opcode,
    pub predicate: Predicate,
    /// The name of what it computes if no opcode says that: that of LLVM's intrinsic, such as `umin`, where there is one.
    pub function: String,
    /// The indices of a member, or the elements that a shuffle picks.
    pub indices: Vec<u32>,
    /// What it loads, stores, allocates, indexes, takes apart or puts together.
    pub layout: Option<Layout>,
    /// Its host has no poison, and an index past the end of a row is undefined behaviour.
    pub is_logical: bool,
    /// If it has effects: whether it can read the memory that loads and stores access, and whether it can change it.
    pub sees_memory: bool,
    pub changes_memory: bool,
    /// It loads from memory that never changes.
    pub is_invariant: bool,
    /// Each lane has memory of its own there, such as its inputs.
    pub is_per_lane: bool,
    /// Null is an address like any other in the memory that it accesses.
    pub has_null: bool,
    /// Other tools may round its result otherwise, though it has no flag that says so.
    pub is_inexact: bool,
    /// It comes back in the end, though it may wait for other lanes.
    pub returns: bool,
    /// It is an atomic that orders no other access.
    pub is_relaxed: bool,
    /// It is a function of the C library that passes put in the place of others.
    pub is_substitute: bool,
    /// The memory that it accesses or casts an address from, if no address of another space points there.
    pub space: Option<u64>,
    pub channels: Option<Channels>,
    /// For an atomic that changes nothing if its operand is 0: its scope and its ordering.
    pub idle_atomic: Option<String>,
}

/// An access to some of the four channels of an image.
#[derive(Clone)]
pub struct Channels {
    /// The same whichever channels it has.
    pub name: String,
    /// The operand with a bit for each channel. The data of a store stands before it.
    pub mask: usize,
}

/// What the calls that ask about a kernel's launch give, by their callees.
#[derive(Default)]
pub struct Launch {
    pub results: BTreeMap<String, Range<u64>>,
    /// For those that give the address of a table: the offset, the bytes and the value of each field that is known.
    pub tables: BTreeMap<String, Vec<(u64, u64, u64)>>,
}

impl Recipe {
    pub fn of(shape: &Shape<'_>) -> Self {
        Recipe {
            opcode: shape.opcode,
            predicate: shape.predicate,
            function: String::new(),
            indices: Vec::new(),
            layout: None,
            is_logical: false,
            sees_memory: true,
            changes_memory: true,
            is_invariant: false,
            is_per_lane: false,
            has_null: false,
            is_inexact: false,
            returns: false,
            is_relaxed: false,
            is_substitute: false,
            space: None,
            channels: None,
            idle_atomic: None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Literal {
    Poison,
    Undef,
    /// Of a vector or an aggregate, only 0, which stands for every part.
    Bits(u64),
    Elements(Vec<Literal>),
    /// A global variable or a function.
    Address(Global),
    /// Something that is known by its name alone.
    Named(String),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Global {
    pub name: String,
    /// Only this lane has it, and it ends with the entry point.
    pub is_private: bool,
    pub is_constant: bool,
    /// What it holds when the function starts, if that is known.
    pub initial: Option<Arc<(Layout, Literal)>>,
}

/// What a function's behaviour rests on outside its body.
#[derive(Default)]
pub struct Surroundings {
    /// What it is known by in another version of the module.
    pub key: String,
    /// Every caller is in the module.
    pub is_internal: bool,
    /// Another module has the same definition, so a tool may drop this one.
    pub is_discardable: bool,
    pub is_entry_point: bool,
    /// What callers have to agree with: the convention, the types, and how arguments are passed.
    pub interface: String,
    /// What the header promises of the arguments and the result.
    pub promises: Vec<Promise>,
    /// Those of the promises that only callers can keep, so that no tool can infer them from the body.
    pub demands: BTreeSet<String>,
    /// The arguments through which alone the memory behind them is accessed.
    pub unaliased: Vec<usize>,
    /// The rest of the header.
    pub traits: BTreeSet<String>,
    /// The content of each global that the body names, and of what the module says of all code.
    pub declarations: BTreeMap<String, u64>,
    /// The content of the body.
    pub body: u64,
}
