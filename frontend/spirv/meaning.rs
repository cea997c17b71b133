//! What each instruction computes and may do. One that is not listed may do anything, with any lanes.

use super::Module;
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

pub const PUSH_CONSTANT: u32 = 9;
/// `Volatile`, and the bits of the memory model that order an access.
const ORDERED_ACCESS: u32 = 0x19;
const VOLATILE: u32 = 21;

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

/// The variable that a pointer points into, and whether all the indices on the way are constants.
pub fn root<'m>(module: &'m Module<'_>, mut pointer: u32) -> Option<(Instruction<'m>, bool)> {
    let mut is_fixed = true;
    for _ in 0..16 {
        let own = module.definition_of(pointer)?;
        match own.op()? {
            Op::Variable => return Some((own, is_fixed)),
            Op::AccessChain | Op::InBoundsAccessChain => pointer = own.word(3),
            _ => return None,
        }
        is_fixed &= own.words[4..]
            .iter()
            .all(|&index| module.definition_of(index).is_some_and(|index| module.integer(index).is_some()));
    }
    None
}

fn of_access(module: &Module<'_>, pointer: u32, access: u32, plain: Effects) -> Effects {
    let root = root(module, pointer);
    let decorations = root.and_then(|root| module.decorations.get(&root.0.word(2))).into_iter().flatten();
    match root {
        _ if access & ORDERED_ACCESS != 0 || decorations.into_iter().any(|&at| module.at(at).word(2) == VOLATILE) => {
            Effects::ANYTHING
        }
        // It never changes, and is always there.
        Some((variable, true)) if variable.word(3) == PUSH_CONSTANT && plain == Effects::READS => Effects::empty(),
        _ => plain | Effects::GUARDED,
    }
}

pub fn effects(module: &Module<'_>, own: Instruction<'_>) -> Effects {
    let Some(op) = own.op() else { return UNKNOWN };
    let is_in = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    let divisor = || module.integer(module.definition_of(own.word(4))?);
    match op {
        Op::Line | Op::NoLine | Op::Nop => Effects::DEBUG,
        Op::Label | Op::Phi | Op::SelectionMerge | Op::LoopMerge | Op::Branch | Op::BranchConditional | Op::Switch => {
            Effects::empty()
        }
        Op::Return | Op::ReturnValue | Op::Unreachable | Op::Undef => Effects::empty(),
        Op::Kill | Op::TerminateInvocation => Effects::ANYTHING | Effects::UNIQUE,
        Op::Variable => Effects::WRITES | Effects::GUARDED | Effects::UNIQUE,
        Op::Load => of_access(module, own.word(3), own.word(4), Effects::READS),
        Op::Store => of_access(module, own.word(1), own.word(3), Effects::WRITES),
        Op::FunctionCall
            if module.definition_of(own.word(3)).is_some_and(|callee| module.is_plain_function(callee)) =>
        {
            Effects::ANYTHING | Effects::SLOW
        }
        Op::ExtInst => of_extended(&set_of(module, own), own.word(4)),
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod
            if divisor().is_some_and(|divisor| (1..127).contains(&(divisor & 0xFF)) || divisor.is_power_of_two()) =>
        {
            Effects::empty()
        }
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => Effects::GUARDED | Effects::SLOW,
        Op::FDiv | Op::FRem | Op::FMod | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix => {
            Effects::SLOW
        }
        // Its result has to be used in the block that makes it.
        Op::SampledImage => Effects::GUARDED | Effects::NO_MERGE,
        // Out of bounds, these are undefined.
        Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::ArrayLength | Op::Image | Op::ImageTexelPointer => {
            Effects::GUARDED
        }
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Effects::empty(),
        Op::ImageQueryLod => DERIVATIVE,
        _ if own.name().contains("ImplicitLod") || is_in(Op::DPdx, Op::FwidthCoarse) => DERIVATIVE,
        Op::ImageWrite | Op::CopyMemory | Op::CopyMemorySized => Effects::READS | Effects::WRITES | Effects::GUARDED,
        _ if is_in(Op::ImageSampleExplicitLod, Op::ImageQuerySamples) => {
            Effects::READS | Effects::GUARDED | Effects::SLOW
        }
        _ if is_in(Op::MemoryBarrier, Op::AtomicXor) => Effects::ANYTHING,
        _ if is_in(Op::VectorShuffle, Op::Transpose)
            || is_in(Op::ConvertFToU, Op::BitCount)
            || is_in(Op::SDot, Op::SUDotAccSat)
            || op == Op::CopyLogical =>
        {
            Effects::empty()
        }
        _ => UNKNOWN,
    }
}

pub fn is_convergent(module: &Module<'_>, own: Instruction<'_>) -> bool {
    effects(module, own).contains(Effects::CONVERGENT)
}

impl Module<'_> {
    /// Whether it is defined here, and does nothing convergent.
    fn is_plain_function(&self, function: Instruction<'_>) -> bool {
        !self.convergent.contains(&function.word(2))
            && self.definitions.binary_search_by_key(&function.at, |own| own.header.start).is_ok()
    }
}
