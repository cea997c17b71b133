//! What each instruction computes and may do. One that is not listed may do anything, with any lanes.

use rspirv::spirv::{GroupOperation, Scope};

use super::Module;
use super::facts::{Bearing, Behaviour, bearing, behaviour};
use super::grammar::{Instruction, Op};
use crate::frontend::ir::{Effects, Opcode};

pub const COMPARISONS: [(Op, Opcode, &str); 22] = [
    (Op::IEqual, Opcode::ICmp, "eq"),
    (Op::INotEqual, Opcode::ICmp, "ne"),
    (Op::ULessThan, Opcode::ICmp, "ult"),
    (Op::ULessThanEqual, Opcode::ICmp, "ule"),
    (Op::UGreaterThan, Opcode::ICmp, "ugt"),
    (Op::UGreaterThanEqual, Opcode::ICmp, "uge"),
    (Op::SLessThan, Opcode::ICmp, "slt"),
    (Op::SLessThanEqual, Opcode::ICmp, "sle"),
    (Op::SGreaterThan, Opcode::ICmp, "sgt"),
    (Op::SGreaterThanEqual, Opcode::ICmp, "sge"),
    (Op::FOrdEqual, Opcode::FCmp, "oeq"),
    (Op::FOrdNotEqual, Opcode::FCmp, "one"),
    (Op::FOrdLessThan, Opcode::FCmp, "olt"),
    (Op::FOrdLessThanEqual, Opcode::FCmp, "ole"),
    (Op::FOrdGreaterThan, Opcode::FCmp, "ogt"),
    (Op::FOrdGreaterThanEqual, Opcode::FCmp, "oge"),
    (Op::FUnordEqual, Opcode::FCmp, "ueq"),
    (Op::FUnordNotEqual, Opcode::FCmp, "une"),
    (Op::FUnordLessThan, Opcode::FCmp, "ult"),
    (Op::FUnordLessThanEqual, Opcode::FCmp, "ule"),
    (Op::FUnordGreaterThan, Opcode::FCmp, "ugt"),
    (Op::FUnordGreaterThanEqual, Opcode::FCmp, "uge"),
];

/// Those that mean what an opcode of the engine's does, if their operands have one width. A shift by too much gives
/// some value here and poison there, so shifts are not among them.
pub const OPERATIONS: [(Op, Opcode); 24] = [
    (Op::IAdd, Opcode::Add),
    (Op::ISub, Opcode::Sub),
    (Op::IMul, Opcode::Mul),
    (Op::UDiv, Opcode::UDiv),
    (Op::SDiv, Opcode::SDiv),
    (Op::UMod, Opcode::URem),
    (Op::SRem, Opcode::SRem),
    (Op::BitwiseAnd, Opcode::And),
    (Op::BitwiseOr, Opcode::Or),
    (Op::BitwiseXor, Opcode::Xor),
    (Op::LogicalAnd, Opcode::And),
    (Op::LogicalOr, Opcode::Or),
    (Op::LogicalNotEqual, Opcode::Xor),
    (Op::FAdd, Opcode::FAdd),
    (Op::FSub, Opcode::FSub),
    (Op::FMul, Opcode::FMul),
    (Op::FDiv, Opcode::FDiv),
    (Op::FNegate, Opcode::FNeg),
    (Op::Select, Opcode::Select),
    (Op::Load, Opcode::Load),
    (Op::Store, Opcode::Store),
    (Op::Variable, Opcode::Alloca),
    (Op::FunctionCall, Opcode::Call),
    (Op::AccessChain, Opcode::ElementPointer),
];

/// `Volatile`, and the bits of the memory model that order an access.
const ORDERED_ACCESS: u32 = 0x19;
/// The same among an image's operands.
const ORDERED_TEXEL: u32 = 0xB00;
const OBSERVABLE: Effects = Effects::ANYTHING.union(Effects::CONVERGENT);

pub const LANE_COUNT: Effects = Effects::CONVERGENT.union(Effects::GUARDED).union(Effects::BALLOT);
const DERIVATIVE: Effects = Effects::CONVERGENT.union(Effects::GUARDED).union(Effects::READS);
const UNKNOWN: Effects = Effects::ANYTHING.union(Effects::UNIQUE).union(Effects::CONVERGENT);

/// The name of the set that an `OpExtInst` is from.
pub fn set_of(module: &Module<'_>, own: Instruction<'_>) -> String {
    module.definition_of(own.word(3)).map_or_else(String::new, |import| import.string(2))
}

/// A version number follows.
pub const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.";

fn of_extended(set: &str, number: u32) -> Effects {
    match (set, number) {
        // Modf and Frexp store through a pointer, and the interpolations read an input.
        ("GLSL.std.450", 35 | 51) => Effects::WRITES | Effects::GUARDED,
        ("GLSL.std.450", 76..=78) => DERIVATIVE,
        ("GLSL.std.450", 13..=34 | 66..=72) => Effects::SLOW,
        ("GLSL.std.450", ..=81) => Effects::empty(),
        // All but those that take a pointer.
        ("OpenCL.std", 30 | 31 | 36 | 45 | 52 | 58) => Effects::WRITES | Effects::GUARDED,
        ("OpenCL.std", ..=170) => Effects::SLOW,
        ("OpenCL.std", _) | ("NonSemantic.DebugPrintf", _) => Effects::ANYTHING | Effects::UNIQUE,
        _ if set.starts_with(DEBUG_SET) => Effects::DEBUG,
        _ => UNKNOWN,
    }
}

fn by_operands(module: &Module<'_>, own: Instruction<'_>) -> Effects {
    let is_shared =
        |pointer: usize, access: usize| own.word(access) & ORDERED_ACCESS != 0 || module.is_shared(own.word(pointer));
    let is_shared_texel =
        |image: usize, mask: usize| own.word(mask) & ORDERED_TEXEL != 0 || module.is_shared_image(own.word(image));
    let is_handle = || {
        let ty = module.definition_of(own.word(1)).and_then(Instruction::op);
        matches!(ty, Some(Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR))
    };
    let is_safe_divisor = || {
        let divisor = module.definition_of(own.word(4)).and_then(|divisor| module.integer(divisor));
        divisor.is_some_and(|divisor| (1..127).contains(&(divisor & 0xFF)) || divisor.is_power_of_two())
    };
    let is_plain_call = || module.definition_of(own.word(3)).is_some_and(|callee| module.is_plain_function(callee));
    match own.op() {
        // It stays in the block that uses it.
        Some(Op::Load) if is_handle() => Effects::READS | Effects::GUARDED | Effects::NO_MERGE,
        Some(Op::Load) if is_shared(3, 4) => OBSERVABLE,
        // It never changes, and is always there.
        Some(Op::Load) if module.is_push_constant(own.word(3)) => Effects::empty(),
        Some(Op::Load) => Effects::READS | Effects::GUARDED,
        Some(Op::Store) if is_shared(1, 3) => OBSERVABLE,
        Some(Op::Store) => Effects::WRITES | Effects::GUARDED,
        Some(Op::CopyMemory) if own.words.len() == 3 && !is_shared(1, 3) && !is_shared(2, 3) => {
            Effects::READS | Effects::WRITES | Effects::GUARDED
        }
        Some(Op::ImageRead | Op::ImageSparseRead) if !is_shared_texel(3, 5) => {
            Effects::READS | Effects::GUARDED | Effects::SLOW
        }
        Some(Op::ImageWrite) if !is_shared_texel(1, 4) => Effects::READS | Effects::WRITES | Effects::GUARDED,
        Some(Op::FunctionCall) if is_plain_call() => Effects::ANYTHING | Effects::SLOW,
        Some(Op::ExtInst) => of_extended(&set_of(module, own), own.word(4)),
        Some(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) if is_safe_divisor() => Effects::empty(),
        Some(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) => Effects::GUARDED | Effects::SLOW,
        // Out of bounds, a chain is undefined even if nothing is loaded.
        Some(Op::AccessChain) if module.is_kernel => Effects::empty(),
        Some(Op::PtrAccessChain) if module.is_kernel => Effects::empty(),
        _ if module.is_in_bounds(own) => Effects::empty(),
        _ if own.name().ends_with("AccessChain") => Effects::GUARDED,
        _ => UNKNOWN,
    }
}

pub fn effects(module: &Module<'_>, own: Instruction<'_>) -> Effects {
    let constant = |index: usize| module.integer(module.definition_of(own.word(index))?);
    let counts_lanes = || {
        own.op() == Some(Op::GroupNonUniformIAdd)
            && own.word(4) == GroupOperation::Reduce as u32
            && constant(3) == Some(Scope::Subgroup as u64)
            && constant(5) == Some(1)
    };
    let plain = match behaviour(own) {
        _ if counts_lanes()
            || own.op() == Some(Op::GroupNonUniformAny) && constant(3) == Some(Scope::Subgroup as u64) =>
        {
            LANE_COUNT
        }
        Behaviour::Debug => return Effects::DEBUG,
        Behaviour::Declarations | Behaviour::Pure => Effects::empty(),
        Behaviour::ByOperands => by_operands(module, own),
        Behaviour::Guarded => Effects::GUARDED,
        Behaviour::Slow => Effects::SLOW,
        Behaviour::Local => Effects::GUARDED | Effects::NO_MERGE,
        Behaviour::Derivatives => DERIVATIVE,
        Behaviour::Reads => Effects::READS | Effects::GUARDED | Effects::SLOW,
        Behaviour::Variables => return Effects::WRITES | Effects::GUARDED | Effects::UNIQUE,
        Behaviour::Ends => Effects::ANYTHING | Effects::UNIQUE,
        Behaviour::Observable | Behaviour::Opaque => UNKNOWN,
    };
    let decorated = |decoration: u32| match bearing(decoration) {
        Bearing::Travels | Bearing::OfMemory => Effects::empty(),
        Bearing::Promises => Effects::GUARDED,
        Bearing::OfLanes => Effects::BOUND,
        Bearing::Pinning => Effects::GUARDED | Effects::NO_MERGE,
    };
    own.result().into_iter().flat_map(|id| module.decorations_of(id)).map(decorated).fold(plain, Effects::union)
}

/// Whether a value is computed from counts of lanes and constants alone, in so many steps. It is never poison then, so a copy
/// of it is the `freeze` that a rule has asked for.
pub fn is_of_lane_counts(module: &Module<'_>, id: u32, steps: u32) -> bool {
    let Some(own) = module.definition_of(id) else { return false };
    let is_such = |index: usize| steps > 0 && is_of_lane_counts(module, own.word(index), steps - 1);
    let constant = || module.integer(module.definition_of(own.word(4))?);
    match own.op() {
        _ if module.decorations_of(id).next().is_some() => false,
        Some(Op::IMul | Op::ShiftRightLogical) => is_such(3) && constant().is_some_and(|constant| constant < 32),
        Some(Op::UGreaterThan | Op::ULessThanEqual) => is_such(3) && is_such(4),
        _ => effects(module, own).contains(Effects::BALLOT),
    }
}

/// Whether it matters which lanes run a function that holds it.
pub fn is_convergent(module: &Module<'_>, own: Instruction<'_>) -> bool {
    let is_variable =
        |index: &(usize, &u32)| module.definition_of(*index.1).is_some_and(|own| own.at > module.first_function);
    let mut indices =
        own.words.iter().skip(4).enumerate().filter(|_| own.name().ends_with("AccessChain")).filter(is_variable);
    effects(module, own).contains(Effects::CONVERGENT) || indices.any(|(index, _)| module.needs_uniform(own, index))
}

impl Module<'_> {
    /// Whether it is defined here, and does nothing convergent.
    fn is_plain_function(&self, function: Instruction<'_>) -> bool {
        !self.convergent.contains(&function.word(2))
            && self.definitions.binary_search_by_key(&function.at, |own| own.header.start).is_ok()
    }
}
