//! What integer operations and comparisons compute. The optimiser has its own account of this, so that a mistake in
//! either shows as a difference.

use super::vocabulary::Operation;
use crate::frontend::ir::{Flags, Opcode, Predicate};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Bits(u64),
    Poison,
    Undefined,
}

impl Outcome {
    pub fn bits(self) -> Option<u64> {
        if let Outcome::Bits(bits) = self { Some(bits) } else { None }
    }
}

pub fn mask(bits: u32) -> u64 {
    ((1u128 << bits) - 1) as u64
}

pub fn signed(value: u64, bits: u32) -> i128 {
    i128::from(value) - (i128::from(value >> (bits - 1) & 1) << bits)
}

/// The closed intervals into which `starts` cut all values.
pub fn pieces(starts: &[u64], bits: u32) -> Vec<(u64, u64)> {
    let mut starts: Vec<u64> = starts.iter().map(|start| start & mask(bits)).chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let ends = starts[1..].iter().map(|next| next - 1).chain([mask(bits)]);
    starts.iter().copied().zip(ends).collect()
}

/// Intervals with `offset` added to every value, wrapping round.
pub fn shifted(intervals: &[(u64, u64)], offset: u64, bits: u32) -> Vec<(u64, u64)> {
    let mut moved = Vec::new();
    for &(low, high) in intervals {
        match [low, high].map(|end| end.wrapping_add(offset) & mask(bits)) {
            [low, high] if low <= high => moved.push((low, high)),
            [low, high] => moved.extend([(0, high), (low, mask(bits))]),
        }
    }
    moved
}

pub fn compare(predicate: Predicate, flags: Flags, bits: u32, a: u64, b: u64) -> Outcome {
    let (name, (x, y)) = (predicate.name(), (signed(a, bits), signed(b, bits)));
    if flags.contains(Flags::SAMESIGN) && (x < 0) != (y < 0) {
        return Outcome::Poison;
    }
    Outcome::Bits(satisfies(name, if name.starts_with('s') { x.cmp(&y) } else { a.cmp(&b) }).into())
}

/// How two numbers compare: 1 if they are equal; 2 if the first is less, 3 if only without a sign, 4 if only with one; else 5.
pub fn order(bits: u32, a: u64, b: u64) -> u128 {
    match (a < b, signed(a, bits) < signed(b, bits)) {
        _ if a == b => 1,
        (true, true) => 2,
        (true, false) => 3,
        (false, true) => 4,
        (false, false) => 5,
    }
}

fn satisfies(name: &str, order: std::cmp::Ordering) -> bool {
    match &name[name.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    }
}

pub fn compare_floats(predicate: Predicate, a: f64, b: f64) -> bool {
    match (predicate.name(), a.partial_cmp(&b)) {
        ("true", _) | ("ord", Some(_)) => true,
        ("false", _) | ("uno", Some(_)) => false,
        (name, None) => name.starts_with('u'),
        (name, Some(order)) => satisfies(name, order),
    }
}

/// `None` if it is no operation on integers. `bits` is the width of the result.
pub fn evaluate(operation: &Operation, bits: u32, operands: &[u64]) -> Option<Outcome> {
    let super::vocabulary::Scalar::Integer(from) = operation.operands.first()?.element() else { return None };
    let (&a, &b, opcode, flags) = (operands.first()?, operands.last()?, operation.opcode, operation.flags);
    let ((x, y), (u, v)) = ((signed(a, from), signed(b, from)), (i128::from(a), i128::from(b)));
    // The exact results for unsigned and for signed operands, and whether set bits were lost or shared.
    let (unsigned, exact, is_inexact) = match opcode {
        Opcode::ICmp => return Some(compare(operation.predicate, flags, from, a, b)),
        _ if opcode.is_division() && b == 0 => return Some(Outcome::Undefined),
        Opcode::SDiv | Opcode::SRem if y == -1 && x == -(1 << (from - 1)) => return Some(Outcome::Undefined),
        Opcode::Shl | Opcode::LShr | Opcode::AShr if b >= from.into() => return Some(Outcome::Poison),
        Opcode::Add => (u + v, x + y, false),
        Opcode::Sub => (u - v, x - y, false),
        Opcode::Mul => (u.wrapping_mul(v), x * y, false),
        Opcode::Shl => (u << b, x << b, false),
        Opcode::LShr => (u >> b, 0, u >> b << b != u),
        Opcode::AShr => (x >> b, 0, u >> b << b != u),
        Opcode::UDiv => (u / v, 0, u % v != 0),
        Opcode::SDiv => (x / y, 0, x % y != 0),
        Opcode::URem => (u % v, 0, false),
        Opcode::SRem => (x % y, 0, false),
        Opcode::And => (u & v, 0, false),
        Opcode::Or => (u | v, 0, u & v != 0),
        Opcode::Xor => (u ^ v, 0, false),
        Opcode::Trunc | Opcode::ZExt | Opcode::Freeze => (u, x, x < 0),
        Opcode::SExt => (x, x, false),
        _ => return None,
    };
    let result = unsigned as u64 & mask(bits);
    let is_broken = flags.contains(Flags::NUW) && unsigned != result.into()
        || flags.contains(Flags::NSW) && exact != signed(result, bits)
        || flags.intersects(Flags::EXACT | Flags::DISJOINT | Flags::NNEG) && is_inexact;
    Some(if is_broken { Outcome::Poison } else { Outcome::Bits(result) })
}
