//! The instructions at which lanes start to differ, for each family of GPUs.

use crate::frontend::ir::{Effects, Opcode, Pool, Value};

/// Where divergence starts.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Model {
    /// There is one lane.
    Scalar,
    Amdgpu,
    Nvptx,
    /// Every argument, load and call.
    Unknown,
}

impl Model {
    pub fn of(triple: &str, is_gpu_target: bool) -> Self {
        match triple.split('-').next().unwrap_or("") {
            "amdgcn" | "amdgpu" => Model::Amdgpu,
            "nvptx" | "nvptx64" => Model::Nvptx,
            arch if is_gpu_target || ["spir", "dxil", "r600"].iter().any(|gpu| arch.starts_with(gpu)) => Model::Unknown,
            _ => Model::Scalar,
        }
    }
}

/// Uniform whatever their arguments are.
const BROADCASTS: [&str; 5] =
    ["amdgcn.readfirstlane", "amdgcn.readlane", "amdgcn.ballot", "amdgcn.icmp", "amdgcn.fcmp"];

/// Uniform when their arguments are. Every other call is a source of divergence.
const LANE_INDEPENDENT: [&str; 28] = [
    "amdgcn.workgroup.id",
    "amdgcn.dispatch.",
    "amdgcn.implicitarg.ptr",
    "amdgcn.kernarg.segment.ptr",
    "amdgcn.queue.ptr",
    "amdgcn.wavefrontsize",
    "amdgcn.s.getpc",
    "amdgcn.s.getreg",
    "amdgcn.s.memtime",
    "amdgcn.s.memrealtime",
    "amdgcn.s.buffer.load",
    "amdgcn.rcp",
    "amdgcn.rsq",
    "amdgcn.sqrt",
    "amdgcn.exp2",
    "amdgcn.log",
    "amdgcn.sin",
    "amdgcn.cos",
    "amdgcn.fract",
    "amdgcn.frexp",
    "amdgcn.class",
    "amdgcn.fmed3",
    "amdgcn.is.shared",
    "amdgcn.is.private",
    "nvvm.read.ptx.sreg.ctaid",
    "nvvm.read.ptx.sreg.ntid",
    "nvvm.read.ptx.sreg.nctaid",
    "experimental.convergence.",
];

/// `Some(true)` for a source of divergence, `Some(false)` for what is always uniform.
pub(super) fn at_source(model: Model, pool: &Pool<'_>, value: &Value) -> Option<bool> {
    let shape = &pool.shapes[value.shape];
    let diverges = match shape.opcode {
        Opcode::Load => {
            let pointer = pool.type_text(shape.holes[0].ty);
            let shared =
                ["(1)", "(3)", "(4)", "(6)"].iter().any(|space| pointer.trim_end_matches('*').ends_with(space));
            model == Model::Unknown || !shared || model == Model::Nvptx && shape.text.contains("atomic")
        }
        Opcode::Call if shape.effects.contains(Effects::WAVE_REGISTER) => model != Model::Amdgpu,
        Opcode::Call => match pool.callee(value.shape, &value.operands).and_then(|name| name.strip_prefix("llvm.")) {
            Some(name) if model == Model::Amdgpu && BROADCASTS.iter().any(|prefix| name.starts_with(prefix)) => {
                return Some(false);
            }
            Some(name) if LANE_INDEPENDENT.iter().any(|prefix| name.starts_with(prefix)) => {
                model == Model::Unknown && !name.starts_with("experimental")
            }
            Some(name) => {
                let of_target =
                    ["amdgcn.", "nvvm.", "r600.", "spv.", "dx."].iter().any(|prefix| name.starts_with(prefix));
                model != Model::Amdgpu || of_target || shape.effects.contains(Effects::GUARDED)
            }
            None => true,
        },
        Opcode::AddressSpaceCast => pool.type_text(shape.holes[0].ty).contains("(5)"),
        Opcode::Alloca => model != Model::Amdgpu,
        Opcode::Atomic | Opcode::VarArg | Opcode::Invoke | Opcode::LandingPad | Opcode::Rigid | Opcode::Unknown => true,
        _ => false,
    };
    diverges.then_some(true)
}
