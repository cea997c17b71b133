//! The instructions at which lanes start to differ, for each family of GPUs.

use super::effects::Reading;
use super::facts::{Lanes, Lists};
use crate::frontend::ir::{Agreement, Effects, Opcode, Pool, Shape};

/// The address spaces in which one address is the same memory for every lane.
const SHARED_SPACES: [&str; 4] = ["(1)", "(3)", "(4)", "(6)"];

pub fn agreement(shape: &Shape<'_>, pool: &Pool<'_>, reading: &Reading<'_>, lanes: Lanes) -> Agreement {
    let (is_amdgpu, is_known) = (lanes == Lanes::Amdgpu, matches!(lanes, Lanes::Amdgpu | Lanes::Nvptx));
    let pointer = || pool.type_name(shape.holes[0].ty).trim_end_matches('*');
    let follows_operands = match shape.opcode {
        Opcode::Load => {
            let is_shared = SHARED_SPACES.iter().any(|space| pointer().ends_with(space));
            is_known && is_shared && (is_amdgpu || !reading.is_ordered)
        }
        Opcode::Call if is_amdgpu && reading.callee.lists.contains(Lists::BROADCASTS) => return Agreement::Always,
        Opcode::Call if shape.effects.intersects(Effects::TOKEN) => true,
        Opcode::Call if reading.callee.lists.contains(Lists::LANE_INDEPENDENT) => is_known,
        Opcode::Call if reading.intrinsic().is_some() => {
            is_amdgpu && !reading.is_of_a_gpu() && !shape.effects.contains(Effects::GUARDED)
        }
        Opcode::AddressSpaceCast => !pointer().contains("(5)"),
        Opcode::Alloca => is_amdgpu,
        Opcode::Call
        | Opcode::Atomic
        | Opcode::VarArg
        | Opcode::Invoke
        | Opcode::LandingPad
        | Opcode::Rigid
        | Opcode::Unknown => false,
        _ => true,
    };
    if follows_operands { Agreement::AsOperands } else { Agreement::Never }
}
