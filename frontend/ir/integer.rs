//! What LLVM's integer instructions compute, for widths up to 64 bits.

use super::{Flags, Opcode, Predicate};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Outcome {
    Bits(u64),
    Poison,
    Undefined,
}

pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

pub fn binary(opcode: Opcode, flags: Flags, bits: u32, a: u64, b: u64) -> Outcome {
    let (ua, ub) = (i128::from(a), i128::from(b));
    let (sa, sb) = (i128::from(signed(a, bits)), i128::from(signed(b, bits)));
    // The exact result with the operands taken as unsigned, and as signed, and whether bits were cut off.
    let (unsigned, exact, remainder) = match opcode {
        Opcode::Shl | Opcode::LShr | Opcode::AShr if b >= u64::from(bits) => return Outcome::Poison,
        Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem if b == 0 => return Outcome::Undefined,
        Opcode::SDiv | Opcode::SRem if sb == -1 && sa == -(1 << (bits - 1)) => return Outcome::Undefined,
        Opcode::Add => (ua + ub, sa + sb, 0),
        Opcode::Sub => (ua - ub, sa - sb, 0),
        Opcode::Mul => (ua.wrapping_mul(ub), sa * sb, 0),
        Opcode::Shl => (ua << b, sa << b, 0),
        Opcode::And => (ua & ub, 0, 0),
        Opcode::Or => (ua | ub, 0, ua & ub),
        Opcode::LShr => (ua >> b, 0, ua % (1 << b)),
        Opcode::AShr => (sa >> b, 0, ua % (1 << b)),
        Opcode::UDiv => (ua / ub, 0, ua % ub),
        Opcode::SDiv => (sa / sb, 0, sa % sb),
        Opcode::URem => (ua % ub, 0, 0),
        Opcode::SRem => (sa % sb, 0, 0),
        _ => (ua ^ ub, 0, 0),
    };
    let result = unsigned as u64 & mask(bits);
    let broken = flags.contains(Flags::NUW) && unsigned != i128::from(result)
        || flags.contains(Flags::NSW) && exact != i128::from(signed(result, bits))
        || flags.intersects(Flags::EXACT | Flags::DISJOINT) && remainder != 0;
    if broken { Outcome::Poison } else { Outcome::Bits(result) }
}

pub fn cast(opcode: Opcode, flags: Flags, from: u32, to: u32, a: u64) -> Outcome {
    let result = if opcode == Opcode::SExt { signed(a, from) as u64 } else { a } & mask(to);
    let broken = flags.contains(Flags::NUW) && result != a
        || flags.intersects(Flags::NSW | Flags::NNEG) && signed(result, to) != signed(a, from);
    if broken { Outcome::Poison } else { Outcome::Bits(result) }
}

/// The values from `first` up to `first + extent`, wrapping round. Never empty.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub first: u64,
    pub extent: u64,
    mask: u64,
}

impl Range {
    pub fn new(first: u64, last: u64, bits: u32) -> Self {
        let mask = mask(bits);
        Range { first: first & mask, extent: last.wrapping_sub(first) & mask, mask }
    }

    /// Every `x` for which `icmp predicate x, limit` holds.
    pub fn satisfying(predicate: Predicate, limit: u64, bits: u32) -> Option<Self> {
        let name = predicate.name();
        let least = if name.starts_with('s') { 1 << (bits - 1) } else { 0u64 };
        let greatest = least.wrapping_sub(1) & mask(bits);
        let (below, above) = (limit.wrapping_sub(1), limit.wrapping_add(1));
        let (first, last) = match &name[name.len() - 2..] {
            "eq" => (limit, limit),
            "ne" => (above, below),
            "le" => (least, limit),
            "ge" => (limit, greatest),
            "lt" if limit != least => (least, below),
            "gt" if limit != greatest => (above, greatest),
            _ => return None,
        };
        Some(Range::new(first, last, bits))
    }

    pub fn contains(self, value: u64) -> bool {
        value.wrapping_sub(self.first) & self.mask <= self.extent
    }

    /// The other values, if there are any.
    pub fn complement(self) -> Option<Self> {
        let first = self.first.wrapping_add(self.extent).wrapping_add(1) & self.mask;
        Some(Range { first, extent: (self.mask - self.extent).checked_sub(1)?, ..self })
    }

    pub fn overlaps(self, other: Range) -> bool {
        self.contains(other.first) || other.contains(self.first)
    }
}
