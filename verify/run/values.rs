//! Concrete values, and the operations on them that the runner knows.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use crate::frontend::ir::Opcode;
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
}

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Poison,
    Word(Word),
    Vector(Rc<[Value]>),
    /// The members that were inserted, and what all the others come from.
    Aggregate(Rc<(BTreeMap<Vec<u32>, Value>, Value)>),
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
            Value::Aggregate(parts) => {
                let rest = parts.1.fingerprint().unwrap_or(0);
                parts.0.iter().try_fold(rest, |sum, (path, member)| Some(digest((sum, path, member.fingerprint()?))))
            }
        }
    }

    /// Whether `other` is this value, wherever this one is not poison.
    pub fn allows(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Poison, _) => true,
            (Value::Word(one), Value::Word(two)) => one.bits == two.bits,
            (Value::Vector(elements), _) => {
                elements.iter().enumerate().all(|(index, own)| own.allows(&other.element(index)))
            }
            (Value::Aggregate(one), Value::Aggregate(two)) => {
                one.1.allows(&two.1)
                    && one.0.iter().all(|(path, own)| two.0.get(path).is_some_and(|theirs| own.allows(theirs)))
            }
            (Value::Aggregate(one), _) => {
                one.1.allows(other) && one.0.values().all(|member| matches!(member, Value::Poison))
            }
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
            (Value::Word(word), Scalar::Float(_)) => format!("{:?}", f64::from_bits(word.bits)),
            (Value::Word(Word { bits: 0, .. }), Scalar::Pointer) => "null".to_owned(),
            (Value::Word(word), _) => format!("0x{:x}", word.bits),
            (Value::Vector(elements), _) => {
                format!("<{}>", list(elements.iter().map(|own| own.describe(sort)).collect()))
            }
            (Value::Aggregate(parts), _) => {
                format!("{{{}}}", list(parts.0.values().map(|own| own.describe(Sort::OPAQUE)).collect()))
            }
        }
    }
}

pub fn to_float(bits: u64, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Every NaN becomes the same one.
pub fn from_float(value: f64, width: u32) -> u64 {
    let value = if value.is_nan() { f64::NAN } else { value };
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn family(operation: &Operation) -> Option<&str> {
    operation.callee.as_deref()?.strip_prefix("llvm.")?.split('.').next()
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
        (_, Some("sqrt"), _) => a.sqrt(),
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
        (_, Some("abs"), _, &[a, _]) => signed(a, from).unsigned_abs() as u64,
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
    Some(match (operation.opcode, operands) {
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
        (Opcode::InsertMember, [whole, new]) => {
            let mut parts =
                if let Value::Aggregate(parts) = whole { (**parts).clone() } else { (BTreeMap::new(), whole.clone()) };
            parts.0.retain(|path, _| !path.starts_with(&operation.member));
            parts.0.insert(operation.member.clone(), new.clone());
            Value::Aggregate(parts.into())
        }
        (Opcode::ExtractMember, [Value::Aggregate(parts)]) => parts.0.get(&operation.member)?.clone(),
        _ => return None,
    })
}
