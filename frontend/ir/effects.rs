//! What an instruction may do, from its opcode, its attributes and the name of its callee.

use super::attributes::Attributes;
use super::body::Operand;
use super::pool::{Pool, TypeId};
use super::{Effects, Opcode, Role, Shape};

const ANYTHING: Effects = Effects::READS.union(Effects::WRITES).union(Effects::MAY_STOP).union(Effects::GUARDED);
const UNIQUE: Effects = Effects::NO_DUPLICATE.union(Effects::NO_MERGE);

/// Intrinsics that only compute a value, however they are declared. A name stands for all its overloads.
const ARITHMETIC: [&str; 27] = [
    "abs",
    "bitreverse",
    "bswap",
    "ceil",
    "copysign",
    "ctlz",
    "ctpop",
    "cttz",
    "fabs",
    "floor",
    "fma",
    "fmuladd",
    "fshl",
    "fshr",
    "maxnum",
    "minnum",
    "rint",
    "sadd",
    "smax",
    "smin",
    "ssub",
    "trunc",
    "uadd",
    "umax",
    "umin",
    "umul",
    "usub",
];
const LANE_IDS: [&str; 4] =
    ["amdgcn.workitem.id.", "amdgcn.workgroup.id.", "nvvm.read.ptx.sreg.tid.", "nvvm.read.ptx.sreg.ctaid."];
const GPU_PREFIXES: [&str; 5] = ["amdgcn.", "nvvm.", "spv.", "dx.", "r600."];

fn of_intrinsic(name: &str, attributes: Attributes) -> Effects {
    let token = Effects::CONVERGENT | Effects::GUARDED | UNIQUE;
    let family = name.split('.').next().unwrap_or(name);
    let declared = of_call(attributes);
    match (family, name) {
        ("dbg", _) => Effects::DEBUG,
        (_, "experimental.convergence.entry") => token | Effects::ENTRY,
        (_, "experimental.convergence.loop") => token | Effects::HEART,
        (_, "experimental.convergence.anchor") => token | Effects::ANCHOR,
        ("lifetime" | "assume", _) => Effects::WRITES | Effects::GUARDED,
        ("localescape" | "coro" | "gcroot" | "stackprotector" | "pseudoprobe" | "call", _) => ANYTHING | UNIQUE,
        _ if name.starts_with("experimental.deoptimize") => ANYTHING | UNIQUE | Effects::TAIL,
        _ if name.starts_with("experimental.noalias") => Effects::WRITES | Effects::GUARDED | UNIQUE,
        _ if ARITHMETIC.contains(&family) || LANE_IDS.iter().any(|id| name.starts_with(id)) => Effects::empty(),
        _ if GPU_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && !attributes.intersects(Attributes::NO_CALLBACK | Attributes::SPECULATABLE | Attributes::CONVERGENT) =>
        {
            declared | Effects::CONVERGENT | Effects::ASSUMED
        }
        _ => declared,
    }
}

fn of_call(attributes: Attributes) -> Effects {
    let has = |wanted: Attributes| attributes.contains(wanted);
    let mut effects = Effects::SLOW;
    effects.set(Effects::READS, !has(Attributes::NO_MEMORY));
    effects.set(Effects::MAY_STOP, !has(Attributes::WILL_RETURN | Attributes::NO_UNWIND));
    effects.set(Effects::WRITES, !has(Attributes::NO_MEMORY) && !has(Attributes::READ_ONLY));
    effects.set(Effects::CONVERGENT, has(Attributes::CONVERGENT));
    effects.set(Effects::NO_DUPLICATE, has(Attributes::NO_DUPLICATE));
    effects.set(Effects::NO_MERGE, has(Attributes::NO_MERGE));
    if has(Attributes::SPECULATABLE | Attributes::NO_MEMORY) && !has(Attributes::CONVERGENT) {
        effects.remove(Effects::MAY_STOP);
    } else {
        effects.insert(Effects::GUARDED);
    }
    if effects.contains(Effects::MAY_STOP) {
        effects.insert(Effects::WRITES);
    }
    effects
}

/// Fills in the effects, and marks the operands that may not become phis. `ordered` is `volatile` or `atomic`.
pub fn classify(shape: &mut Shape<'_>, operands: &[Operand], pool: &Pool<'_>, attributes: Attributes, ordered: bool) {
    let callee = shape.operand_with(Role::Callee).and_then(|index| match operands[index] {
        Operand::Const(constant) => Some(pool.constant_text(constant)),
        Operand::Value(_) => None,
    });
    let intrinsic = callee.and_then(|name| name.strip_prefix('@')?.trim_matches('"').strip_prefix("llvm."));
    let is_assembly = callee.is_some_and(|text| text.starts_with("asm"));
    shape.effects = match shape.opcode {
        Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem => {
            let signed = matches!(shape.opcode, Opcode::SDiv | Opcode::SRem);
            let safe = |bits: u32| {
                let divisor = pool.integer(*operands.get(1)?, bits)?;
                Some(divisor != 0 && !(signed && divisor == super::integer::mask(bits)))
            };
            let safe = pool.bits(shape.ty).and_then(safe) == Some(true);
            if safe { Effects::empty() } else { Effects::GUARDED | Effects::SLOW }
        }
        Opcode::FloatBinary if matches!(shape.mnemonic(), "fdiv" | "frem") => Effects::SLOW,
        Opcode::Load if !ordered => Effects::READS | Effects::GUARDED,
        Opcode::Store if !ordered => Effects::WRITES | Effects::GUARDED,
        Opcode::Load | Opcode::Store | Opcode::Atomic | Opcode::Fence | Opcode::VarArg => ANYTHING,
        Opcode::Alloca => Effects::WRITES | Effects::GUARDED | UNIQUE,
        Opcode::Call | Opcode::Invoke => {
            intrinsic.map_or_else(|| of_call(attributes), |name| of_intrinsic(name, attributes))
        }
        Opcode::DebugRecord => Effects::DEBUG,
        Opcode::Unknown => ANYTHING | UNIQUE | Effects::CONVERGENT | Effects::ASSUMED,
        Opcode::LandingPad | Opcode::FuncletPad | Opcode::Resume | Opcode::Rigid | Opcode::Return => ANYTHING | UNIQUE,
        _ => Effects::empty(),
    };
    if shape.operand_with(Role::Token).is_some() {
        shape.effects |= Effects::CONTROLLED | Effects::CONVERGENT | Effects::GUARDED;
        shape.effects.remove(Effects::ASSUMED);
    }
    if attributes.contains(Attributes::MUST_TAIL) {
        shape.effects |= ANYTHING | UNIQUE | Effects::TAIL;
    }
    if is_assembly || shape.ty == TypeId::TOKEN && !shape.effects.intersects(Effects::TOKEN) {
        shape.effects |= ANYTHING | UNIQUE;
    }
    let all_fixed = intrinsic.is_some_and(|name| name.starts_with("lifetime") || name.starts_with("invariant"));
    for (index, (hole, operand)) in shape.holes.iter_mut().zip(operands).enumerate() {
        let constant_only = match shape.opcode {
            Opcode::ElementPointer | Opcode::Shuffle => index >= 2,
            // A constant divisor is both safe and cheap.
            Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem => index == 1,
            _ => intrinsic.is_some(),
        };
        let is_constant = matches!(operand, Operand::Const(_));
        if hole.role == Role::Free && (all_fixed || constant_only && is_constant || hole.ty == TypeId::TOKEN) {
            hole.role = Role::Fixed;
        }
    }
}

/// In a function with tokens, every convergent operation has one. So what was only assumed to be convergent is not.
pub fn drop_assumptions(pool: &mut Pool<'_>) {
    if pool.shapes.iter().any(|shape| shape.effects.intersects(Effects::TOKEN)) {
        let assumed = pool.shapes.iter_mut().filter(|shape| shape.effects.contains(Effects::ASSUMED));
        assumed.for_each(|shape| shape.effects.remove(Effects::CONVERGENT | Effects::ASSUMED));
    }
}
