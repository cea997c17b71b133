//! The types, constants and operations of two functions, numbered so that equal things have equal numbers.

use std::hash::Hash;
use std::ops::Index;

use hashbrown::HashMap;

use crate::frontend::ir::{Agreement, Class, Effects, Flags, Opcode, Operand, Pool, Predicate, Promise, Shape, TypeId};

/// Things by number, and numbers by key.
pub struct Table<K, T> {
    items: Vec<T>,
    numbers: HashMap<K, u32>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Table { items: Vec::new(), numbers: HashMap::new() }
    }
}

impl<K: Hash + Eq, T> Table<K, T> {
    pub fn find(&self, key: &K) -> Option<u32> {
        self.numbers.get(key).copied()
    }

    pub fn number(&mut self, key: K, make: impl FnOnce(&K) -> T) -> u32 {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.items.push(make(key));
            self.items.len() as u32 - 1
        })
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}

impl<K, T> Index<u32> for Table<K, T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.items[number as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Scalar {
    Integer(u32),
    Float(u32),
    Pointer,
    /// Anything whose values are only told apart.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sort {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Aggregate,
}

impl Sort {
    pub const BOOL: Sort = Sort::Scalar(Scalar::Integer(1));
    pub const OPAQUE: Sort = Sort::Scalar(Scalar::Opaque);

    pub fn of(pool: &Pool<'_>, ty: TypeId) -> Sort {
        match pool.types[ty].class {
            Class::Integer(bits @ ..=64) => Sort::Scalar(Scalar::Integer(bits)),
            Class::Float(Some(bits @ (32 | 64))) => Sort::Scalar(Scalar::Float(bits)),
            Class::Pointer => Sort::Scalar(Scalar::Pointer),
            Class::Vector { length: length @ ..=64, element } => {
                Sort::Vector(Sort::of(pool, element).element(), length)
            }
            Class::Aggregate => Sort::Aggregate,
            _ => Sort::OPAQUE,
        }
    }

    pub fn element(self) -> Scalar {
        match self {
            Sort::Scalar(scalar) | Sort::Vector(scalar, _) => scalar,
            Sort::Aggregate => Scalar::Opaque,
        }
    }

    pub fn bits(self) -> Option<u32> {
        if let Sort::Scalar(Scalar::Integer(bits)) = self { Some(bits) } else { None }
    }
}

#[derive(Clone, PartialEq, Debug)]
pub enum Literal {
    Poison,
    Undef,
    Bits(u64),
    Elements(Vec<Literal>),
    /// An address, or something else that is known by its name alone.
    Named(String),
}

pub struct Constant {
    pub sort: Sort,
    pub literal: Literal,
}

/// What an operation means to the order of execution.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Pure,
    /// It has no effect, but may be undefined: a load, a division.
    Guarded,
    Event,
}

pub struct Operation {
    /// Equal for operations that differ in their promises at most.
    pub identity: u32,
    /// Equal for those that give the same result: they differ only in promises that trap.
    pub function: u32,
    pub promises: Vec<Promise>,
    pub kind: Kind,
    pub opcode: Opcode,
    pub predicate: Predicate,
    pub flags: Flags,
    pub effects: Effects,
    pub agreement: Agreement,
    pub operands: Vec<Sort>,
    pub member: Vec<u32>,
    pub callee: Option<String>,
    /// What a message calls it.
    pub name: String,
}

impl Operation {
    /// Whether `other` is this operation, with some of its promises.
    pub fn covers(&self, other: &Operation, with_traps: bool) -> bool {
        let is_kept = |promise: &Promise| promise.traps && !with_traps || self.promises.contains(promise);
        self.identity == other.identity && other.promises.iter().all(is_kept)
    }
}

#[derive(Default)]
pub struct Vocabulary {
    identities: Table<(String, Option<String>), ()>,
    functions: Table<(u32, Vec<Promise>), ()>,
    pub operations: Table<(u32, Vec<Promise>, u32), Operation>,
    pub constants: Table<(String, Sort), Constant>,
}

fn literal(pool: &Pool<'_>, name: &str, sort: Sort) -> Literal {
    let float = || pool.dialect.float(name);
    match (name, sort) {
        ("poison", _) => Literal::Poison,
        ("undef", _) => Literal::Undef,
        ("null" | "zeroinitializer", Sort::Scalar(_)) => Literal::Bits(0),
        ("zeroinitializer", Sort::Vector(_, length)) => Literal::Elements(vec![Literal::Bits(0); length as usize]),
        (_, Sort::Scalar(Scalar::Integer(bits))) if let Ok(value) = name.parse::<i128>() => {
            Literal::Bits(value as u64 & u64::MAX >> (64 - bits))
        }
        (_, Sort::Scalar(Scalar::Float(32))) if let Some(value) = float() => {
            Literal::Bits((value as f32).to_bits().into())
        }
        (_, Sort::Scalar(Scalar::Float(_))) if let Some(value) = float() => Literal::Bits(value.to_bits()),
        (_, Sort::Vector(element, length)) if let Some(names) = pool.dialect.elements(name) => {
            let elements = names.iter().cycle().take(length as usize);
            Literal::Elements(elements.map(|name| literal(pool, name, Sort::Scalar(element))).collect())
        }
        _ => Literal::Named(name.to_owned()),
    }
}

impl Vocabulary {
    pub fn constant(&mut self, pool: &Pool<'_>, operand: Operand, sort: Sort) -> u32 {
        let name = match operand {
            Operand::TRUE => "1",
            Operand::FALSE => "0",
            Operand::Const(constant) => pool.constant_name(constant),
            Operand::Value(_) => "poison",
        };
        self.named_constant(pool, name, sort)
    }

    pub fn named_constant(&mut self, pool: &Pool<'_>, name: &str, sort: Sort) -> u32 {
        self.constants.number((name.to_owned(), sort), |_| Constant { sort, literal: literal(pool, name, sort) })
    }

    /// `identity` is the host's word for the shape.
    pub fn operation(&mut self, pool: &Pool<'_>, shape: &Shape<'_>, identity: String, callee: Option<&str>) -> u32 {
        let identity = self.identities.number((identity, callee.map(str::to_owned)), |_| ());
        let mut promises = pool.dialect.promises(shape);
        promises.sort_unstable();
        let poisonous = promises.iter().filter(|promise| !promise.traps).cloned().collect();
        let function = self.functions.number((identity, poisonous), |_| ());
        let effects = shape.effects;
        let kind = if effects.contains(Effects::ASSUMES) {
            Kind::Guarded
        } else if effects.intersects(Effects::WRITES | Effects::CONVERGENT) {
            Kind::Event
        } else if effects.contains(Effects::GUARDED)
            || promises.iter().any(|promise| promise.traps) && shape.holes.len() > usize::from(callee.is_some())
        {
            Kind::Guarded
        } else {
            Kind::Pure
        };
        self.operations.number((identity, promises, effects.bits()), |(_, promises, _)| Operation {
            identity,
            function,
            promises: promises.clone(),
            kind,
            opcode: shape.opcode,
            predicate: shape.predicate,
            flags: shape.flags,
            effects,
            agreement: shape.agreement,
            operands: shape.holes.iter().map(|hole| Sort::of(pool, hole.ty)).collect(),
            member: match shape.opcode {
                Opcode::ExtractMember | Opcode::InsertMember => pool.dialect.member(shape),
                _ => Vec::new(),
            },
            callee: callee.map(str::to_owned),
            name: callee.map_or_else(|| pool.dialect.mnemonic(shape).to_owned(), |callee| format!("call @{callee}")),
        })
    }
}
