//! Looks through the casts, masks and shifts around a tested integer, so that two ways to test the same bits of it
//! give the same formula.

use super::formulas::Formula;
use super::terms::{Atom, Node, Term, Terms};
use crate::frontend::ir::Opcode;
use crate::verify::integers::mask;

/// The number `(base & mask) >> shift`.
struct Field {
    base: Term,
    mask: u64,
    shift: u32,
}

impl Terms<'_> {
    /// The opcode of an operation that promises nothing, with its first operand and its last.
    pub(super) fn plain(&self, term: Term) -> Option<(Opcode, Term, Term)> {
        let Node::Apply(number, arguments) = &self.info(term).node else { return None };
        let operation = Some(self.operation(*number)).filter(|operation| operation.promises.is_empty())?;
        Some((operation.opcode, *arguments.first()?, *arguments.last()?))
    }

    /// A field that has the `wanted` bits of a term, and no others.
    fn field(&self, term: Term, wanted: u64, depth: u32) -> Option<Field> {
        let bits = self.info(term).sort.bits()?;
        let wanted = wanted & mask(bits);
        let inner = self.plain(term).filter(|_| depth > 0).and_then(|(opcode, first, last)| match opcode {
            Opcode::And => self.field(first, wanted & self.info(last).value?, depth - 1),
            Opcode::ZExt => self.field(first, wanted, depth - 1),
            Opcode::SExt if wanted <= mask(self.info(first).sort.bits()?) => self.field(first, wanted, depth - 1),
            Opcode::LShr => {
                let by = self.info(last).value.filter(|&by| by < bits.into())? as u32;
                let field = self.field(first, wanted << by, depth - 1)?;
                Some(Field { shift: field.shift + by, ..field })
            }
            _ => None,
        });
        inner.or(Some(Field { base: term, mask: wanted, shift: 0 }))
    }

    /// That a masked or shifted integer lies in these sorted intervals.
    pub(super) fn field_among(&mut self, term: Term, intervals: &[(u64, u64)]) -> Option<Formula> {
        let Field { base, mask: kept, shift } =
            self.field(term, u64::MAX, 8).filter(|field| field.base != term && field.mask != 0)?;
        // The atom's value starts at the field's lowest bit.
        let (gap, largest) = (kept.trailing_zeros() - shift, kept >> kept.trailing_zeros());
        let scaled = intervals.iter().map(|&(low, high)| (low.div_ceil(1 << gap), (high >> gap).min(largest)));
        let scaled: Vec<(u64, u64)> = scaled.filter(|(low, high)| low <= high).collect();
        if kept == mask(self.info(base).sort.bits()?) {
            return Some(self.among(base, scaled));
        }
        let values = scaled.into_iter().map(|(low, high)| (u128::from(low) + 1, u128::from(high) + 1));
        Some(self.atom_within(Atom::Field(base, kept), values))
    }

    /// That the `sext` of `narrow` to `bits` lies in these intervals.
    pub(super) fn extension_among(&mut self, narrow: Term, bits: u32, intervals: &[(u64, u64)]) -> Option<Formula> {
        let own = self.info(narrow).sort.bits().filter(|&own| own < bits)?;
        let largest = mask(own) >> 1;
        let halves = [(0, largest), (mask(bits) - largest, mask(bits))];
        let parts = intervals.iter().flat_map(|&(low, high)| halves.map(|half| (low.max(half.0), high.min(half.1))));
        let parts = parts.filter(|(low, high)| low <= high).map(|(low, high)| (low & mask(own), high & mask(own)));
        Some(self.among(narrow, parts.collect()))
    }

    /// That the `sub` or `xor` of two integers is 0, or is not, if that is what the intervals say.
    pub(super) fn difference_among(&mut self, pair: [Term; 2], bits: u32, intervals: &[(u64, u64)]) -> Option<Formula> {
        let size: u128 = intervals.iter().map(|&(low, high)| u128::from(high - low) + 1).sum();
        let orders = match intervals.first()? {
            (0, _) if size == 1 => (1, 1),
            (1, _) if size == mask(bits).into() => (2, 5),
            _ => return None,
        };
        let is_variable = bits > 1 && pair.iter().all(|&term| self.info(term).value.is_none());
        is_variable.then(|| self.atom_within(Atom::Order(pair[0].min(pair[1]), pair[0].max(pair[1])), [orders]))
    }

    /// If both are extended from `i1`: their width, and the two values that each can have.
    pub(super) fn extended_flags(&self, left: Term, right: Term) -> Option<(u32, [u64; 2], [u64; 2])> {
        let bits = self.info(left).sort.bits()?;
        let values = |term: Term| match self.plain(term).filter(|own| self.info(own.1).sort.bits() == Some(1))?.0 {
            Opcode::ZExt => Some([0, 1]),
            Opcode::SExt => Some([0, mask(bits)]),
            _ => None,
        };
        Some((bits, values(left)?, values(right)?))
    }

    /// If both are extended in one way from one width: what they were before, and whether that was by zeros.
    pub(super) fn unextended(&self, left: Term, right: Term) -> Option<(Term, Term, bool)> {
        let ((opcode, left, _), (other, right, _)) = (self.plain(left)?, self.plain(right)?);
        let is_alike = opcode == other && self.info(left).sort == self.info(right).sort;
        let is_wide =
            self.info(left).sort.bits()? > 1 && [left, right].iter().all(|&term| self.info(term).value.is_none());
        (is_alike && is_wide && matches!(opcode, Opcode::ZExt | Opcode::SExt)).then_some((
            left,
            right,
            opcode == Opcode::ZExt,
        ))
    }
}
