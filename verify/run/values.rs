//! Concrete values, and the operations on them that the runner knows.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use crate::frontend::ir::{Check, Class, Layout, Opcode};
use crate::verify::integers::{self, Outcome, mask, signed};
use crate::verify::vocabulary::{Operation, Scalar, Sort};

/// The same on every run.
pub fn digest(parts: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher
        .hash_one(parts)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .rotate_left(29)
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        .rotate_left(31)
}

/// An answer of the outside world that a value was computed from. The search changes it to turn a branch.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    pub question: u64,
    pub answer: u64,
    /// For the result of a comparison: the other side, and how far this side was from it.
    pub limit: u64,
    pub distance: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Word {
    pub bits: u64,
    pub lead: Lead,
    /// It is an address that can be read on any path.
    pub is_readable: bool,
    /// If it is the result of a computation on floats, their width.
    pub rounded: u8,
}

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Poison,
    Word(Word),
    /// A vector or an aggregate.
    Vector(Rc<[Value]>),
}

impl Value {
    pub fn plain(bits: u64) -> Value {
        Value::Word(Word { bits, ..Word::default() })
    }

    pub fn word(&self) -> Option<Word> {
        if let Value::Word(word) = self { Some(*word) } else { None }
    }

    pub fn element(&self, index: usize) -> Value {
        if let Value::Vector(elements) = self { elements.get(index).cloned().unwrap_or_default() } else { self.clone() }
    }

    /// `None` if any part of it is poison.
    pub fn fingerprint(&self) -> Option<u64> {
        match self {
            Value::Poison => None,
            Value::Word(word) => Some(word.bits),
            Value::Vector(elements) => {
                elements.iter().try_fold(1, |sum, element| Some(digest((sum, element.fingerprint()?))))
            }
        }
    }

    pub fn is_rounded(&self) -> bool {
        match self {
            Value::Vector(elements) => elements.iter().any(Value::is_rounded),
            _ => self.word().is_some_and(|word| word.rounded > 0),
        }
    }

    /// Whether `other` is this value, wherever this one is not poison. Computed floats need only be close if `loosely`.
    pub fn allows(&self, other: &Value, loosely: bool) -> bool {
        match (self, other) {
            (Value::Poison, _) => true,
            (Value::Word(one), Value::Word(two)) => {
                let width = one.rounded.max(two.rounded).into();
                let is_nan = |word: &Word| to_float(word.bits, width).is_nan();
                one.bits == two.bits
                    || width > 0 && (is_nan(one) && is_nan(two) || loosely && is_close(one.bits, two.bits, width))
            }
            (Value::Vector(elements), _) => {
                elements.iter().enumerate().all(|(index, own)| own.allows(&other.element(index), loosely))
            }
            (Value::Word(_), Value::Vector(elements)) => elements.iter().all(|own| self.allows(own, loosely)),
            (Value::Word(_), Value::Poison) => false,
        }
    }

    /// Whether it is not as a promise says.
    pub fn breaks(&self, check: &Check, sort: Sort) -> bool {
        let is_within = |bits: u64, &(low, high): &(u64, u64)| {
            if low < high { (low..high).contains(&bits) } else { bits >= low || bits < high }
        };
        match (self, check, sort.element()) {
            (Value::Vector(elements), ..) => elements.iter().any(|own| own.breaks(check, sort)),
            (Value::Poison, ..) => *check == Check::Defined,
            (Value::Word(word), Check::NonNull, _) => word.bits == 0,
            (Value::Word(word), Check::Ranges(ranges), _) => !ranges.iter().any(|range| is_within(word.bits, range)),
            (Value::Word(word), Check::NotNan, Scalar::Float(width)) => to_float(word.bits, width).is_nan(),
            (Value::Word(word), Check::NotInfinite, Scalar::Float(width)) => to_float(word.bits, width).is_infinite(),
            _ => false,
        }
    }

    pub fn describe(&self, sort: Sort) -> String {
        let list = |parts: Vec<String>| parts.join(", ");
        match (self, sort.element()) {
            (Value::Poison, _) => "poison".to_owned(),
            (Value::Word(word), Scalar::Integer(1)) => (word.bits == 1).to_string(),
            (Value::Word(word), Scalar::Integer(bits)) => signed(word.bits, bits).to_string(),
            (Value::Word(word), Scalar::Float(32)) => format!("{:?}", f32::from_bits(word.bits as u32)),
            (Value::Word(word), Scalar::Float(width)) => format!("{:?}", to_float(word.bits, width)),
            (Value::Word(Word { bits: 0, .. }), Scalar::Pointer) => "null".to_owned(),
            (Value::Word(word), _) => format!("0x{:x}", word.bits),
            (Value::Vector(elements), _) => {
                format!("<{}>", list(elements.iter().map(|own| own.describe(sort)).collect()))
            }
        }
    }
}

pub fn to_float(bits: u64, width: u32) -> f64 {
    match width {
        16 => half::f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Every NaN becomes the same one.
pub fn from_float(value: f64, width: u32) -> u64 {
    let value = if value.is_nan() { f64::NAN } else { value };
    match width {
        16 => half::f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// As close as two ways to round one computation are likely to be.
pub fn is_close(one: u64, two: u64, width: u32) -> bool {
    let (one, two) = (to_float(one, width), to_float(two, width));
    !one.is_finite()
        || !two.is_finite()
        || (one - two).abs() <= if width == 16 { 2e-2 } else { 1e-3 } * one.abs().max(two.abs()).max(1e-2)
}

/// An aggregate with a value for each of its parts. One that came whole from the world has made-up parts, and 0 has zeros.
pub fn expanded(value: &Value, layout: &Layout) -> Option<Value> {
    let part = |index: u64| match (value, layout.part(index)?.1) {
        (Value::Word(word), part) if word.bits != 0 => Some(Value::plain(match *part {
            Layout::Scalar(Class::Integer(bits), _) => digest((word.bits, index)) >> 60 & mask(bits.min(64)),
            Layout::Scalar(Class::Float(Some(width)), _) => {
                from_float((digest((word.bits, index)) >> 56) as f64 / 256.0, width)
            }
            _ => digest((word.bits, index)) >> 44 << 12 | 0x1000,
        })),
        _ => Some(value.clone()),
    };
    match value {
        Value::Vector(_) => Some(value.clone()),
        _ => (0..Some(layout.parts()).filter(|&parts| parts <= 1 << 14)?)
            .map(part)
            .collect::<Option<_>>()
            .map(Value::Vector),
    }
}

/// The same all the way down, which is how it comes back from memory.
pub fn fully_expanded(value: &Value, layout: &Layout) -> Option<Value> {
    if layout.parts() == 0 {
        return Some(value.clone());
    }
    let whole = expanded(value, layout)?;
    let part = |index: u64| fully_expanded(&whole.element(index as usize), layout.part(index)?.1);
    (0..layout.parts()).map(part).collect::<Option<_>>().map(Value::Vector)
}

fn member(whole: &Value, layout: &Layout, path: &[u32]) -> Option<Value> {
    let Some((&index, rest)) = path.split_first() else {
        return if layout.parts() > 0 { expanded(whole, layout) } else { Some(whole.clone()) };
    };
    member(&expanded(whole, layout)?.element(index as usize), layout.part(index.into())?.1, rest)
}

fn with_member(whole: &Value, layout: &Layout, path: &[u32], new: &Value) -> Option<Value> {
    let Some((&index, rest)) = path.split_first() else { return Some(new.clone()) };
    let Value::Vector(parts) = expanded(whole, layout)? else { return None };
    let mut parts = parts.to_vec();
    *parts.get_mut(index as usize)? = with_member(parts.get(index as usize)?, layout.part(index.into())?.1, rest, new)?;
    Some(Value::Vector(parts.into()))
}

fn family(operation: &Operation) -> Option<&str> {
    Some(operation.recipe.function.as_str()).filter(|name| !name.is_empty())
}

fn on_floats(operation: &Operation, result: Scalar, width: u32, operands: &[u64]) -> Option<Outcome> {
    let floats: smallvec::SmallVec<[f64; 3]> = operands.iter().map(|&bits| to_float(bits, width)).collect();
    let (&a, &b) = (floats.first()?, floats.get(1).unwrap_or(&0.0));
    let breaks_promise = |value: f64| {
        operation
            .promises
            .iter()
            .any(|own| own.name == "nnan" && value.is_nan() || own.name == "ninf" && value.is_infinite())
    };
    let value = match (operation.opcode, family(operation), result) {
        _ if floats.iter().any(|&operand| breaks_promise(operand)) => return Some(Outcome::Poison),
        (Opcode::FCmp, ..) => return Some(Outcome::Bits(integers::compare_floats(operation.predicate, a, b).into())),
        (opcode @ (Opcode::FToSigned | Opcode::FToUnsigned), _, Scalar::Integer(bits)) => {
            let least = if opcode == Opcode::FToSigned { -(1i128 << (bits - 1)) } else { 0 };
            let fits = !a.is_nan() && (least..least + (1 << bits)).contains(&(a as i128));
            return Some(if fits { Outcome::Bits(a as i128 as u64 & mask(bits)) } else { Outcome::Poison });
        }
        (Opcode::FAdd, ..) => a + b,
        (Opcode::FSub, ..) => a - b,
        (Opcode::FMul, ..) => a * b,
        (Opcode::FDiv, ..) => a / b,
        (Opcode::FRem, ..) => a % b,
        (Opcode::FNeg, ..) => -a,
        (Opcode::FResize, ..) => a,
        (_, Some("fabs"), _) => a.abs(),
        (_, Some("floor"), _) => a.floor(),
        (_, Some("ceil"), _) => a.ceil(),
        (_, Some("trunc"), _) => a.trunc(),
        (_, Some("sin"), _) => a.sin(),
        (_, Some("cos"), _) => a.cos(),
        (_, Some("tan"), _) => a.tan(),
        (_, Some("exp"), _) => a.exp(),
        (_, Some("exp2" | "amdgcn.exp2"), _) => a.exp2(),
        (_, Some("amdgcn.rcp"), _) => 1.0 / a,
        (_, Some("amdgcn.rsq"), _) => 1.0 / a.sqrt(),
        (_, Some("amdgcn.fmed3"), _) => a.min(b).max(a.max(b).min(*floats.get(2)?)),
        (_, Some("rint" | "nearbyint" | "roundeven"), _) => a.round_ties_even(),
        (_, Some("round"), _) => a.round(),
        (_, Some("canonicalize"), _) => a,
        (_, Some("ldexp"), _) => a * f64::from(*operands.get(1)? as i32).clamp(-1000.0, 1000.0).exp2(),
        (_, Some("log"), _) => a.ln(),
        (_, Some("log2" | "amdgcn.log"), _) => a.log2(),
        (_, Some("pow"), _) => a.powf(b),
        (_, Some("copysign"), _) => a.copysign(b),
        (_, Some("fclamp"), _) => a.max(b).min(*floats.get(2)?),
        (_, Some("mix"), _) => a + (b - a) * floats.get(2)?,
        (_, Some("sqrt" | "amdgcn.sqrt"), _) => a.sqrt(),
        (_, Some("minnum"), _) => a.min(b),
        (_, Some("maxnum"), _) => a.max(b),
        (_, Some("fma" | "fmuladd"), _) => a.mul_add(b, *floats.get(2)?),
        _ => return None,
    };
    let Scalar::Float(width) = result else { return None };
    Some(if breaks_promise(value) { Outcome::Poison } else { Outcome::Bits(from_float(value, width)) })
}

fn on_integers(operation: &Operation, result: Scalar, from: u32, operands: &[u64]) -> Option<Outcome> {
    let bits = match (operation.opcode, family(operation), result, operands) {
        (Opcode::SignedToF, _, Scalar::Float(width), &[a]) => from_float(signed(a, from) as f64, width),
        (Opcode::UnsignedToF, _, Scalar::Float(width), &[a]) => from_float(a as f64, width),
        (_, Some("umin"), _, &[a, b]) => a.min(b),
        (_, Some("umax"), _, &[a, b]) => a.max(b),
        (_, Some("smin"), _, &[a, b]) => signed(a, from).min(signed(b, from)) as u64 & mask(from),
        (_, Some("smax"), _, &[a, b]) => signed(a, from).max(signed(b, from)) as u64 & mask(from),
        (_, Some("abs"), _, &[a, 1]) if a == 1 << (from - 1) => return Some(Outcome::Poison),
        (_, Some("uclamp"), _, &[a, low, high]) => a.max(low).min(high),
        (_, Some("sclamp"), _, &[a, low, high]) => {
            signed(a, from).max(signed(low, from)).min(signed(high, from)) as u64 & mask(from)
        }
        (_, Some("not"), _, &[a]) => !a & mask(from),
        (_, Some("neg"), _, &[a]) => a.wrapping_neg() & mask(from),
        (_, Some("smod"), _, &[_, 0]) => return Some(Outcome::Undefined),
        (_, Some("smod"), _, &[a, b]) => {
            ((signed(a, from) % signed(b, from) + signed(b, from)) % signed(b, from)) as u64 & mask(from)
        }
        (_, Some("usub"), _, &[a, b]) if operation.name.contains(".sat.") => a.saturating_sub(b),
        (_, Some("fshl"), _, &[a, b, by]) => {
            (((u128::from(a) << from | u128::from(b)) << (by % u64::from(from))) >> from) as u64 & mask(from)
        }
        (_, Some("abs"), _, &[a, ..]) => signed(a, from).unsigned_abs() as u64,
        (_, Some("ctlz" | "cttz"), _, &[0, 1]) => return Some(Outcome::Poison),
        (_, Some("ctlz"), _, &[a, _]) => (a.leading_zeros() + from - 64).into(),
        (_, Some("cttz"), _, &[a, _]) => a.trailing_zeros().min(from).into(),
        (_, Some("fshr"), _, &[a, b, by]) => {
            ((u128::from(a) << from | u128::from(b)) >> (by % u64::from(from))) as u64 & mask(from)
        }
        (_, Some("ctpop"), _, &[a]) => a.count_ones().into(),
        (_, Some("expect"), _, &[a, ..]) => a,
        (_, None, Scalar::Integer(bits), _) => return integers::evaluate(operation, bits, operands),
        _ => return None,
    };
    Some(Outcome::Bits(bits))
}

/// One element of the result. `None` if the runner does not know the operation. A call's operands lack the callee.
pub fn compute(operation: &Operation, result: Scalar, operands: &[u64]) -> Option<Outcome> {
    let width =
        |scalar: Scalar| if let Scalar::Integer(bits) | Scalar::Float(bits) = scalar { Some(bits) } else { None };
    let from = operation.operands.get(usize::from(operation.opcode == Opcode::Call))?.element();
    match (operation.opcode, from) {
        (Opcode::Bitcast, _) if from == result || width(from).is_some() && width(from) == width(result) => {
            Some(Outcome::Bits(operands[0]))
        }
        (Opcode::PointerCast, _) => Some(Outcome::Bits(operands[0] & mask(width(result).unwrap_or(64)))),
        (Opcode::ICmp, Scalar::Pointer | Scalar::Opaque) => {
            Some(integers::compare(operation.predicate, operation.flags, 64, operands[0], operands[1]))
        }
        (_, Scalar::Float(width)) => on_floats(operation, result, width, operands),
        (_, Scalar::Integer(bits)) => on_integers(operation, result, bits, operands),
        _ => None,
    }
}

/// The operations that only move parts of vectors and aggregates.
pub fn rearrange(operation: &Operation, sort: Sort, operands: &[Value]) -> Option<Value> {
    let position = |index: &Value| index.word().map_or(usize::MAX, |word| word.bits as usize);
    let length = |sort: Sort| if let Sort::Vector(_, length) = sort { Some(length as usize) } else { None };
    let (layout, indices) = (operation.recipe.layout.as_ref(), &operation.recipe.indices);
    let elements = || {
        operands
            .iter()
            .zip(&operation.operands)
            .flat_map(|(own, &sort)| (0..length(sort).unwrap_or(1)).map(|at| own.element(at)))
    };
    Some(match (operation.opcode, operands) {
        (Opcode::InsertElement, [_, _, index]) if position(index) >= length(operation.operands[0])? => Value::Poison,
        (Opcode::ExtractElement, [vector, index]) => {
            length(operation.operands[0]).map(|_| vector.element(position(index)))?
        }
        (Opcode::InsertElement, [vector, new, index]) => {
            let element = |at: usize| if at == position(index) { new.clone() } else { vector.element(at) };
            Value::Vector((0..length(operation.operands[0])?).map(element).collect())
        }
        (Opcode::Shuffle, [low, high, mask]) => {
            let half = length(operation.operands[0])?;
            let element = |from: usize| {
                if from < half {
                    low.element(from)
                } else if from < 2 * half {
                    high.element(from - half)
                } else {
                    Value::Poison
                }
            };
            Value::Vector(
                (0..length(operation.operands[2]).or(length(sort))?)
                    .map(|at| element(position(&mask.element(at))))
                    .collect(),
            )
        }
        (Opcode::InsertMember, [whole, new]) => with_member(whole, layout?, indices, new)?,
        (Opcode::ExtractMember, [whole]) => member(whole, layout?, indices)?,
        (Opcode::AddressSpaceCast, [pointer]) => pointer.clone(),
        (Opcode::Bitcast, [value]) if length(sort) != length(operation.operands[0]) => {
            recast(value, operation.operands[0], sort)?
        }
        _ => match (family(operation)?, operands) {
            ("copy", [value]) => value.clone(),
            ("insert", [new, whole]) => with_member(whole, layout?, indices, new)?,
            ("construct", _) if length(sort).is_some() => Value::Vector(elements().collect()),
            ("construct", _) => Value::Vector(operands.into()),
            ("shuffle", _) => {
                Value::Vector(indices.iter().map(|&index| elements().nth(index as usize).unwrap_or_default()).collect())
            }
            ("any", [_]) => {
                elements().try_fold(0, |any, own| Some(any | own.word()?.bits)).map_or(Value::Poison, Value::plain)
            }
            ("all", [_]) => {
                elements().try_fold(1, |all, own| Some(all & own.word()?.bits)).map_or(Value::Poison, Value::plain)
            }
            ("dot", [left, right]) if let Scalar::Float(width) = sort.element() => {
                let factor = |vector: &Value, index: usize| Some(to_float(vector.element(index).word()?.bits, width));
                let sum: Option<f64> = (0..length(operation.operands[0])?)
                    .map(|index| Some(factor(left, index)? * factor(right, index)?))
                    .sum();
                sum.map_or(Value::Poison, |sum| {
                    Value::Word(Word { bits: from_float(sum, width), rounded: width as u8, ..Word::default() })
                })
            }
            _ => return None,
        },
    })
}

/// The same bits in elements of another width.
fn recast(value: &Value, from: Sort, to: Sort) -> Option<Value> {
    let shape = |sort: Sort| match sort.element() {
        Scalar::Integer(width) | Scalar::Float(width) => {
            Some((width as usize, if let Sort::Vector(_, length) = sort { length as usize } else { 1 }))
        }
        _ => None,
    };
    let ((old, _), (new, length)) = (shape(from)?, shape(to)?);
    let bit = |at: usize| Some(value.element(at / old).word()?.bits >> (at % old) & 1);
    let element = |index: usize| {
        (0..new).try_fold(0, |sum, at| Some(sum | bit(index * new + at)? << at)).map_or(Value::Poison, Value::plain)
    };
    Some(if matches!(to, Sort::Vector(..)) { Value::Vector((0..length).map(element).collect()) } else { element(0) })
}

/// Whether the runner computes the operation, and does not make its result up.
pub fn knows(operation: &Operation, result: Sort) -> bool {
    let operands = &operation.operands[usize::from(operation.callee.is_some())..];
    match operation.opcode {
        Opcode::Select | Opcode::Freeze | Opcode::Phi | Opcode::Load | Opcode::AddressSpaceCast => true,
        Opcode::Shuffle | Opcode::ExtractElement | Opcode::InsertElement => true,
        Opcode::ElementPointer | Opcode::ExtractMember | Opcode::InsertMember => operation.recipe.layout.is_some(),
        _ if matches!(
            family(operation),
            Some("assume" | "copy" | "insert" | "construct" | "shuffle" | "any" | "all" | "dot")
        ) =>
        {
            true
        }
        _ => {
            let ones = vec![1; operands.len()];
            let is_recast =
                operation.opcode == Opcode::Bitcast && recast(&Value::plain(0), operands[0], result).is_some();
            is_recast || !ones.is_empty() && compute(operation, result.element(), &ones).is_some()
        }
    }
}
