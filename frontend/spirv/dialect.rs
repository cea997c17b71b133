//! Compares and makes instructions. A spelling is the instruction's name, literals and decorations, so two are alike
//! only if all of those are.

use rspirv::spirv::Scope;

use super::contents::Contents;

use super::grammar::Op;
use super::meaning::{COMPARISONS, LANE_COUNT, OPERATIONS};
use crate::frontend::ir::{
    Agreement, Class, Dialect, Hole, LaneCount, Opcode, Pool, Predicate, Role, Shape, Site, Type, TypeId, Vote,
};

#[derive(Default)]
pub struct Spirv {
    pub contents: Contents,
}

/// The instruction for an operation of the engine's.
pub fn op_for(opcode: Opcode, predicate: Predicate, is_logical: bool) -> Option<Op> {
    let mut namesakes = OPERATIONS.iter().filter(|own| own.1 == opcode).map(|own| own.0);
    match opcode {
        Opcode::ICmp if is_logical => [(Predicate::EQ, Op::LogicalEqual), (Predicate::NE, Op::LogicalNotEqual)]
            .iter()
            .find(|own| own.0 == predicate)
            .map(|own| own.1),
        Opcode::ICmp | Opcode::FCmp => {
            COMPARISONS.iter().find(|own| own.1 == opcode && own.2 == predicate.name()).map(|own| own.0)
        }
        Opcode::And | Opcode::Or | Opcode::Xor if is_logical => namesakes.next_back(),
        Opcode::Freeze => Some(Op::CopyObject),
        Opcode::Shl => Some(Op::ShiftLeftLogical),
        Opcode::LShr => Some(Op::ShiftRightLogical),
        Opcode::AShr => Some(Op::ShiftRightArithmetic),
        _ => namesakes.next(),
    }
}

impl Dialect for Spirv {
    fn identity(&self, shape: &Shape<'_>) -> String {
        format!("{}{}", shape.spelling.text, shape.spelling.metadata)
    }

    fn is_like(&self, one: &Shape<'_>, other: &Shape<'_>) -> bool {
        one.spelling.text == other.spelling.text && one.spelling.metadata == other.spelling.metadata
    }

    fn merged<'a>(&self, one: &Shape<'a>, other: &Shape<'a>) -> Option<Shape<'a>> {
        // Two divisions are alike although only one of them is known to be safe.
        (one.effects != other.effects).then(|| Shape { effects: one.effects | other.effects, ..one.clone() })
    }

    fn speculated<'a>(&self, _: &Shape<'a>) -> Option<Shape<'a>> {
        None
    }

    fn relies_on_path(&self, _: &Shape<'_>) -> bool {
        false
    }

    fn with_predicate<'a>(&self, shape: &Shape<'a>, predicate: Predicate) -> Shape<'a> {
        let (old, mut new) = (self.mnemonic(shape), Shape { predicate, ..shape.clone() });
        let name = op_for(shape.opcode, predicate, false).map_or_else(String::new, |op| format!("Op{op:?}"));
        for hole in &mut new.holes {
            hole.start = hole.start + name.len() as u32 - old.len() as u32;
            hole.end = hole.start;
        }
        new.spelling.text = format!("{name}{}", &shape.spelling.text[old.len()..]).into();
        new
    }

    /// A module may store narrow types without computing in them, and has no id for a type that it does not use.
    fn can_make(&self, opcode: Opcode, predicate: Predicate, ty: &Type<'_>) -> bool {
        let is_logical = ty.class == Class::Integer(1);
        let is_logic = matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor | Opcode::ICmp | Opcode::Select);
        let computes =
            matches!(ty.class, Class::Integer(32 | 64) | Class::Float(Some(32 | 64))) || is_logical && is_logic;
        computes && !opcode.is_cast() && op_for(opcode, predicate, is_logical).is_some()
    }

    /// A sum of ones over the subgroup.
    fn active_lanes(&self, pool: &mut Pool<'_>) -> Option<LaneCount> {
        let hole = Hole { start: 0, end: 0, ty: TypeId::I32, role: Role::Fixed };
        let mut shape =
            Shape { effects: LANE_COUNT, agreement: Agreement::Always, ..Shape::new(Opcode::Pure, TypeId::I32) };
        shape.holes.extend([hole; 2]);
        shape.spelling.text = "OpGroupNonUniformIAdd".into();
        Some(LaneCount {
            shape,
            operands: [Scope::Subgroup as u64, 1].map(|value| pool.integer_constant(value, 32)).into(),
            counter: None,
        })
    }

    fn any_lane(&self, pool: &mut Pool<'_>) -> Option<Vote> {
        let mut shape =
            Shape { effects: LANE_COUNT, agreement: Agreement::Always, ..Shape::new(Opcode::Pure, TypeId::I1) };
        shape.holes.extend([TypeId::I32, TypeId::I1].map(|ty| Hole { start: 0, end: 0, ty, role: Role::Fixed }));
        shape.spelling.text = "OpGroupNonUniformAny".into();
        Some(Vote { shape, first_operand: pool.integer_constant(Scope::Subgroup as u64, 32), takes_mask: false })
    }

    fn intrinsic(&self, _: &Pool<'_>, _: &str, _: TypeId, _: &[TypeId]) -> Option<(Shape<'static>, String)> {
        None
    }

    fn operation(
        &self,
        pool: &Pool<'_>,
        opcode: Opcode,
        predicate: Predicate,
        operands: &[TypeId],
        result: TypeId,
    ) -> Shape<'static> {
        let name = op_for(opcode, predicate, operands.ends_with(&[TypeId::I1]))
            .map_or_else(|| format!("{opcode:?}"), |op| format!("Op{op:?}"));
        let (mut shape, mut text) =
            (Shape { predicate, ..Shape::new(opcode, result) }, format!("{name} {}", pool.type_name(result)));
        for &ty in operands {
            text.push(' ');
            shape.holes.push(Hole { start: text.len() as u32, end: text.len() as u32, ty, role: Role::Free });
        }
        shape.spelling.text = text.into();
        shape
    }

    fn mnemonic<'s>(&self, shape: &'s Shape<'_>) -> &'s str {
        shape.spelling.text.split(' ').next().unwrap_or("")
    }

    fn callee<'s>(&self, constant: &'s str) -> Option<&'s str> {
        constant.split_once('@').map(|(_, name)| name)
    }

    fn has_attribute(&self, shape: &Shape<'_>, name: &str) -> bool {
        self.has_metadata(shape, name)
    }

    fn has_metadata(&self, shape: &Shape<'_>, kind: &str) -> bool {
        shape.spelling.metadata.split([' ', ',']).any(|word| word.strip_prefix('!') == Some(kind))
    }

    fn branch_has_metadata(&self, _: &Site<'_>, _: &str) -> bool {
        false
    }
}
