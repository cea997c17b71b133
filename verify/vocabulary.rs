//! The types, constants and operations of two functions, numbered so that equal things have equal numbers.

use std::hash::Hash;
use std::ops::Index;

use hashbrown::HashMap;

pub use crate::frontend::ir::Literal;
use crate::frontend::ir::{
    Agreement, Breach, Check, Class, Effects, Flags, Meaning, Opcode, Operand, Pool, Predicate, Promise, Recipe, Shape,
    TypeId,
};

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

    pub const BYTE: Sort = Sort::Scalar(Scalar::Integer(8));
    pub const POINTER: Sort = Sort::Scalar(Scalar::Pointer);

    pub fn of(pool: &Pool<'_>, ty: TypeId) -> Sort {
        match pool.types[ty].class {
            Class::Vector { length: length @ ..=64, element } => {
                Sort::Vector(Sort::of(pool, element).element(), length)
            }
            Class::Aggregate => Sort::Aggregate,
            class => Sort::of_scalar(class),
        }
    }

    pub fn of_scalar(class: Class) -> Sort {
        match class {
            Class::Integer(bits @ 1..=64) => Sort::Scalar(Scalar::Integer(bits)),
            Class::Float(Some(bits @ (16 | 32 | 64))) => Sort::Scalar(Scalar::Float(bits)),
            Class::Pointer => Sort::POINTER,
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

pub struct Constant {
    pub sort: Sort,
    pub literal: Literal,
}

impl Constant {
    pub fn may_be_undef(&self) -> bool {
        match self.literal {
            Literal::Poison | Literal::Bits(_) | Literal::Address(_) => false,
            Literal::Undef | Literal::Elements(_) => true,
            Literal::Named(_) => !matches!(self.sort, Sort::Scalar(_)),
        }
    }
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
    is_definite: bool,
    pub kind: Kind,
    pub opcode: Opcode,
    pub predicate: Predicate,
    pub flags: Flags,
    pub effects: Effects,
    pub agreement: Agreement,
    pub operands: Vec<Sort>,
    /// Only filled in if the vocabulary is for runs.
    pub recipe: Recipe,
    pub callee: Option<String>,
    /// What a message calls it.
    pub name: String,
}

impl Operation {
    /// Whether `other` is this operation, with some of its promises. `with_traps` counts those too whose breach is undefined.
    pub fn covers(&self, other: &Operation, with_traps: bool) -> bool {
        let is_kept =
            |promise: &Promise| promise.breach == Breach::Undefined && !with_traps || self.promises.contains(promise);
        let is_dropped = |promise: &Promise| promise.breach >= Breach::Latitude && !other.promises.contains(promise);
        self.identity == other.identity && other.promises.iter().all(is_kept) && !self.promises.iter().any(is_dropped)
    }

    pub fn safeguard(&self) -> Option<&str> {
        self.promises.iter().find(|promise| promise.breach == Breach::Safeguard).map(|promise| promise.name.as_str())
    }

    /// A select with one condition that promises nothing, and so no more than a choice between its arms.
    pub fn is_choice(&self) -> bool {
        self.opcode == Opcode::Select && self.operands[0] == Sort::BOOL && self.promises.is_empty()
    }

    /// Whatever its operands are.
    pub fn may_give_undef(&self) -> bool {
        (self.opcode == Opcode::Call || self.kind == Kind::Event || self.effects.contains(Effects::READS))
            && !self.is_definite
    }

    /// Two executions on the same operands may differ.
    pub fn has_ordinal(&self) -> bool {
        matches!(self.opcode, Opcode::Freeze | Opcode::Phi) || self.has_latitude()
    }

    /// It is inexact.
    pub fn has_latitude(&self) -> bool {
        // These round nothing. `contract` only lets the instructions around them be fused.
        let is_exact = matches!(self.opcode, Opcode::FNeg | Opcode::FCmp | Opcode::Select);
        self.promises
            .iter()
            .any(|promise| promise.breach == Breach::Latitude && !(is_exact && promise.name == "contract"))
    }
}

#[derive(Default)]
pub struct Vocabulary {
    /// Its operations have recipes, and the opcodes that those give.
    pub is_for_runs: bool,
    identities: Table<String, ()>,
    functions: Table<(u32, Vec<Promise>), ()>,
    pub operations: Table<(u32, Vec<Promise>, u32), Operation>,
    pub constants: Table<(Literal, Sort), Constant>,
    /// The operation for each spelling of the module that is being read.
    pub spellings: HashMap<String, u32>,
    spelling: String,
}

impl Vocabulary {
    pub fn for_runs() -> Self {
        Vocabulary { is_for_runs: true, ..Vocabulary::default() }
    }
    pub fn constant(&mut self, pool: &Pool<'_>, operand: Operand, ty: TypeId) -> u32 {
        let literal = match (operand, pool.bits(ty).and_then(|bits| pool.integer(operand, bits))) {
            (_, Some(bits)) => Literal::Bits(bits),
            (Operand::UNDEF, _) => Literal::Undef,
            (Operand::POISON | Operand::Value(_), _) => Literal::Poison,
            (Operand::Const(constant), _) => pool.dialect.literal(pool, pool.constant_name(constant), ty),
        };
        self.literal(literal, Sort::of(pool, ty))
    }

    pub fn literal(&mut self, literal: Literal, sort: Sort) -> u32 {
        self.constants.number((literal, sort), |(literal, _)| Constant { sort, literal: literal.clone() })
    }

    /// `callee` is the name of the constant that a call calls.
    pub fn operation(&mut self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> u32 {
        self.spelling.clear();
        pool.dialect.spell(pool, shape, &mut self.spelling);
        self.spelling.extend([callee.unwrap_or(""), " ", itoa::Buffer::new().format(shape.effects.bits())]);
        if let Some(&known) = self.spellings.get(&self.spelling) {
            return known;
        }
        let number = self.meant(pool, shape, pool.dialect.meaning(pool, shape, callee), callee);
        self.spellings.insert(self.spelling.clone(), number);
        number
    }

    pub fn meant(&mut self, pool: &Pool<'_>, shape: &Shape<'_>, meaning: Meaning, callee: Option<&str>) -> u32 {
        let (identity, mut promises) = (self.identities.number(meaning.identity, |_| ()), meaning.promises);
        promises.sort_unstable();
        promises.dedup();
        let traps = |promise: &Promise| promise.breach == Breach::Undefined;
        let function =
            self.functions.number((identity, promises.iter().filter(|own| !traps(own)).cloned().collect()), |_| ());
        let effects = shape.effects;
        // Without operands, only another promise can make a result poison.
        let is_always_defined = shape.holes.len() == usize::from(callee.is_some())
            && promises.iter().all(|own| own.check == Check::Defined || own.breach == Breach::Claim);
        let kind = if effects.contains(Effects::ASSUMES) {
            Kind::Guarded
        } else if effects.intersects(Effects::WRITES | Effects::CONVERGENT) {
            Kind::Event
        } else if effects.contains(Effects::GUARDED) || promises.iter().any(traps) && !is_always_defined {
            Kind::Guarded
        } else {
            Kind::Pure
        };
        let is_for_runs = self.is_for_runs && !shape.spelling.text.is_empty();
        self.operations.number((identity, promises, effects.bits()), |(_, promises, _)| {
            let recipe = if is_for_runs { pool.dialect.recipe(pool, shape, callee) } else { Recipe::of(shape) };
            let callee = callee.and_then(|constant| pool.dialect.callee(constant));
            Operation {
                identity,
                function,
                promises: promises.clone(),
                is_definite: meaning.is_definite,
                kind,
                opcode: recipe.opcode,
                predicate: recipe.predicate,
                flags: shape.flags,
                effects,
                agreement: shape.agreement,
                operands: shape.holes.iter().map(|hole| Sort::of(pool, hole.ty)).collect(),
                recipe,
                callee: callee.map(str::to_owned),
                name: callee
                    .map_or_else(|| pool.dialect.mnemonic(shape).to_owned(), |callee| format!("call @{callee}")),
            }
        })
    }
}
