//! Which operands may become phis when two instructions are merged.

use super::attributes::Attributes;
use super::effects::Reading;
use super::facts::{Lanes, Lists};
use crate::frontend::ir::{Class, Function, Opcode, Operand, Pool, Role, Shape, ValueId};

/// What an argument's attributes leave of its freedom.
pub fn role_of_argument(attributes: &str) -> Role {
    let has = |words: &[&str]| attributes.split([' ', '\t', '(']).any(|word| words.contains(&word));
    if has(&["immarg", "swifterror", "inalloca", "preallocated", "elementtype"]) {
        Role::Fixed
    } else if has(&["inreg"]) {
        Role::Uniform
    } else {
        Role::Free
    }
}

fn is_marked_uniform(shape: &Shape<'_>) -> bool {
    shape.spelling.metadata.contains("!amdgpu.uniform")
}

/// Takes away the freedom that the opcode or the callee does not grant.
pub fn restrict(shape: &mut Shape<'_>, operands: &[Operand], pool: &Pool<'_>, reading: &Reading<'_>, lanes: Lanes) {
    let is_gpu = lanes != Lanes::One;
    let is_marked = is_marked_uniform(shape);
    let is_built_in = is_gpu && reading.callee.lists.contains(Lists::BUILT_IN);
    for (index, (hole, operand)) in shape.holes.iter_mut().zip(operands).enumerate() {
        if hole.role != Role::Free {
            continue;
        }
        let is_constant = matches!(operand, Operand::Const(_));
        // The back end reads such an address from the first lane. An index that picks a descriptor has to be uniform too.
        let is_scalar = match shape.opcode {
            Opcode::Load => lanes == Lanes::Amdgpu && pool.type_name(hole.ty).contains("addrspace(6)"),
            Opcode::Call => {
                is_gpu && pool.types[shape.ty].class == Class::Handle && !pool.types[hole.ty].class.is_reference()
            }
            _ => false,
        };
        if !is_constant && (is_scalar || is_marked) {
            hole.role = Role::Uniform;
            continue;
        }
        let is_fixed = match shape.opcode {
            _ if !pool.types[hole.ty].has_phi => true,
            Opcode::ElementPointer | Opcode::Shuffle => is_constant && index >= 2,
            // A constant index keeps a vector in its registers.
            Opcode::ExtractElement | Opcode::InsertElement => is_constant && index + 1 == operands.len(),
            // A constant divisor is both safe and cheap.
            opcode if opcode.is_division() => is_constant && index == 1,
            Opcode::Call | Opcode::Invoke if reading.intrinsic().is_some() => {
                is_constant && !reading.callee.lists.contains(Lists::WITHOUT_IMMEDIATES)
                    || !(1..=64).contains(&index)
                    || reading.callee.free >> (index - 1) & 1 == 0
            }
            Opcode::Call | Opcode::Invoke => {
                reading.attributes.contains(Attributes::SCALAR_PARAMETER)
                    || is_gpu && pool.holds_pointer(hole.ty) && (is_constant || is_built_in)
                    || is_built_in && is_constant
            }
            // Merged, the addresses of two globals would need a pointer that may be in either one's memory.
            _ => is_gpu && is_constant && pool.types[hole.ty].class == Class::Pointer,
        };
        if is_fixed {
            hole.role = Role::Fixed;
        }
    }
}

/// A GPU keeps a variable or a by-value parameter out of memory, and knows a pointer's address space, only while it
/// can follow each pointer to where it came from. So the uses of such pointers stay apart. So do loads
/// from an address that is marked uniform.
pub fn pin_traced_pointers(function: &mut Function<'_>, by_value: &[ValueId]) {
    let Function { pool, body, .. } = function;
    let mut is_traced = vec![false; body.values.len()];
    by_value.iter().for_each(|parameter| is_traced[parameter.index()] = true);
    for id in body.blocks.iter().flat_map(|block| &block.code) {
        let value = &body.values[*id];
        let is_marked = |address: ValueId| is_marked_uniform(&pool.shapes[body.values[address].shape]);
        if pool.shapes[value.shape].opcode == Opcode::Load && value.operands[0].value().is_some_and(is_marked) {
            pool.shapes[value.shape].holes[0].role = Role::Uniform;
        }
        let shape = &mut pool.shapes[value.shape];
        let traced = |operand: &Operand| operand.value().is_some_and(|value| is_traced[value.index()]);
        for (hole, _) in shape.holes.iter_mut().zip(&value.operands).filter(|(_, operand)| traced(operand)) {
            if hole.role == Role::Free {
                hole.role = Role::Fixed;
            }
        }
        is_traced[id.index()] = match shape.opcode {
            Opcode::Alloca | Opcode::AddressSpaceCast => true,
            Opcode::ElementPointer | Opcode::Bitcast => traced(&value.operands[0]),
            _ => false,
        };
    }
}
