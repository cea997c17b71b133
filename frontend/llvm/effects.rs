//! What an instruction may do, from its opcode, its attributes, its metadata and the name of its callee.

use super::attributes::Attributes;
use super::dialect::attachments;
use super::facts::{Callee, FACTS, Lists, crosses_lanes, lists_kind};
use crate::frontend::ir::{Effects, Opcode, Operand, Pool, Role, Shape, TypeId, integer};

const GPU_PREFIXES: [&str; 5] = ["amdgcn.", "nvvm.", "spv.", "dx.", "r600."];

/// What the reader has found out about an instruction besides its shape.
#[derive(Default)]
pub struct Reading<'t> {
    pub attributes: Attributes,
    /// It is `volatile` or `atomic`.
    pub is_ordered: bool,
    /// It has a bundle that is not about convergence.
    pub has_bundle: bool,
    pub is_assembly: bool,
    /// The module is for a GPU.
    pub is_for_lanes: bool,
    /// The callee may pass an argument on to where it has to be uniform.
    pub may_take_scalars: bool,
    /// The name of the function that it calls, and what is known of it.
    pub name: Option<&'t str>,
    pub callee: Callee,
}

impl Reading<'_> {
    pub fn intrinsic(&self) -> Option<&str> {
        self.name?.strip_prefix("llvm.")
    }

    pub fn is_of_a_gpu(&self) -> bool {
        self.intrinsic().is_some_and(|name| GPU_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
    }
}

fn of_intrinsic(name: &str, reading: &Reading<'_>) -> Effects {
    let token = Effects::CONVERGENT | Effects::GUARDED | Effects::UNIQUE;
    let lists = reading.callee.lists;
    let is_declared = Attributes::NO_CALLBACK | Attributes::SPECULATABLE | Attributes::CONVERGENT;
    match (name.split('.').next().unwrap_or(name), name) {
        ("dbg", _) => Effects::DEBUG,
        (_, "experimental.convergence.entry") => token | Effects::ENTRY,
        (_, "experimental.convergence.loop") => token | Effects::HEART,
        (_, "experimental.convergence.anchor") => token | Effects::ANCHOR,
        ("lifetime", _) => Effects::WRITES | Effects::GUARDED | Effects::MARKER,
        ("assume", _) => Effects::WRITES | Effects::GUARDED | Effects::ASSUMES,
        _ if lists.contains(Lists::UNIQUE) => Effects::ANYTHING | Effects::UNIQUE | of_call(reading.attributes),
        _ if lists.contains(Lists::TAIL) => Effects::ANYTHING | Effects::UNIQUE | Effects::TAIL,
        _ if lists.contains(Lists::CHAINS) => Effects::ANYTHING | Effects::UNIQUE | Effects::CONVERGENT,
        _ if lists.contains(Lists::LAST) => Effects::ANYTHING | Effects::NO_MERGE | Effects::LAST,
        _ if name.starts_with("experimental.noalias") => Effects::WRITES | Effects::GUARDED | Effects::UNIQUE,
        _ if lists.contains(Lists::BALLOTS) => Effects::CONVERGENT | Effects::GUARDED | Effects::BALLOT,
        _ if lists.contains(Lists::VOTES) => of_call(reading.attributes) | Effects::CONVERGENT | Effects::BALLOT,
        _ if lists.contains(Lists::ARITHMETIC) => Effects::empty(),
        _ if lists.contains(Lists::ADDRESSES) => Effects::GUARDED,
        _ if reading.is_of_a_gpu() && !reading.attributes.intersects(is_declared) => {
            of_call(reading.attributes) | Effects::CONVERGENT | Effects::ASSUMED
        }
        // clang leaves `convergent` on a call of OpenCL's `sqrt`, though the intrinsic is no more than arithmetic.
        _ if lists.contains(Lists::FREE) && reading.attributes.contains(Attributes::SPECULATABLE) => {
            of_call(reading.attributes - Attributes::CONVERGENT)
        }
        _ => of_call(reading.attributes),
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

/// How an instruction belongs to the wave. Only a table or a declaration makes a call free of it.
fn tie(shape: &Shape<'_>, effects: Effects, reading: &Reading<'_>) -> Effects {
    let (has, lists) = (|wanted: Attributes| reading.attributes.contains(wanted), reading.callee.lists);
    let is_free = match shape.opcode {
        Opcode::Load | Opcode::Store => !reading.is_ordered,
        Opcode::Atomic | Opcode::Fence => false,
        Opcode::Call | Opcode::Invoke if reading.name.is_none() => false,
        Opcode::Call | Opcode::Invoke if has(Attributes::NO_MEMORY) => true,
        Opcode::Call | Opcode::Invoke if reading.intrinsic().is_some() => {
            lists.intersects(Lists::ARITHMETIC | Lists::FREE | Lists::ADDRESSES | Lists::PER_LANE)
        }
        Opcode::Call | Opcode::Invoke => {
            let keeps_state = reading.attributes.intersects(Attributes::READ_ONLY | Attributes::KEEPS_HIDDEN_STATE);
            let is_free = has(Attributes::NO_SYNC) && keeps_state;
            if !is_free && !has(Attributes::DEFINED) && !effects.contains(Effects::CONVERGENT) {
                return if effects.contains(Effects::WRITES) { Effects::FOREIGN } else { Effects::empty() };
            }
            is_free
        }
        _ => true,
    };
    // What is only assumed to be convergent may turn out not to be, and is tied then.
    let is_convergent = effects.contains(Effects::CONVERGENT) && !effects.contains(Effects::ASSUMED);
    if is_free || is_convergent { Effects::empty() } else { Effects::TIED | Effects::GUARDED }
}

pub fn effects(shape: &Shape<'_>, operands: &[Operand], pool: &Pool<'_>, reading: &Reading<'_>) -> Effects {
    let mut effects = match shape.opcode {
        opcode if opcode.is_division() => {
            let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
            let is_safe = |bits: u32| {
                let divisor = pool.integer(operands[1], bits);
                divisor.is_some_and(|divisor| divisor != 0 && !(signed && divisor == integer::mask(bits)))
            };
            if pool.bits(shape.ty).is_some_and(is_safe) { Effects::empty() } else { Effects::GUARDED | Effects::SLOW }
        }
        Opcode::FDiv | Opcode::FRem => Effects::SLOW,
        Opcode::Load if !reading.is_ordered => Effects::READS | Effects::GUARDED,
        Opcode::Store if !reading.is_ordered => Effects::WRITES | Effects::GUARDED,
        Opcode::Load | Opcode::Store | Opcode::Atomic | Opcode::Fence | Opcode::VarArg => Effects::ANYTHING,
        Opcode::Alloca => Effects::WRITES | Effects::GUARDED | Effects::UNIQUE,
        Opcode::Call | Opcode::Invoke => match reading.intrinsic() {
            Some(name) => of_intrinsic(name, reading),
            None => of_call(reading.attributes),
        },
        Opcode::DebugRecord => Effects::DEBUG,
        Opcode::Unknown => Effects::ANYTHING | Effects::UNIQUE | Effects::CONVERGENT | Effects::ASSUMED,
        Opcode::LandingPad | Opcode::FuncletPad | Opcode::Resume | Opcode::Rigid | Opcode::Return => {
            Effects::ANYTHING | Effects::UNIQUE
        }
        _ => Effects::empty(),
    };
    if effects.contains(Effects::DEBUG) {
        return effects;
    }
    if shape.operand_with(Role::Token).is_some() {
        effects |= Effects::CONTROLLED | Effects::CONVERGENT | Effects::GUARDED;
        effects.remove(Effects::ASSUMED);
    }
    let is_unmarked = !effects.contains(Effects::CONVERGENT) || effects.contains(Effects::ASSUMED);
    if is_unmarked
        && reading.is_for_lanes
        && reading.name.is_some_and(|name| crosses_lanes(name).unwrap_or(reading.is_of_a_gpu()))
    {
        effects = (effects - Effects::ASSUMED) | Effects::BOUND;
    }
    if reading.is_assembly || reading.is_of_a_gpu() || reading.may_take_scalars {
        effects |= Effects::TAKES_SCALARS;
    }
    if reading.has_bundle {
        // What it assumes of a pointer holds of memory as it is now.
        effects |= if effects.contains(Effects::ASSUMES) { Effects::READS } else { Effects::ANYTHING };
    }
    if shape.opcode == Opcode::Call
        && !effects.contains(Effects::GUARDED)
        && shape.holes.len() > 1
        && shape.spelling.text.contains("dereferenceable")
    {
        effects |= Effects::READS | Effects::GUARDED;
    }
    if reading.attributes.contains(Attributes::NO_RETURN) {
        effects |= Effects::GUARDED;
    }
    if reading.attributes.contains(Attributes::MUST_TAIL) {
        effects |= Effects::ANYTHING | Effects::UNIQUE | Effects::TAIL;
    }
    if reading.is_assembly || shape.ty == TypeId::TOKEN && !effects.intersects(Effects::TOKEN) {
        effects |= Effects::ANYTHING | Effects::UNIQUE;
    }
    if !effects.contains(Effects::GUARDED) && attachments(shape).any(|(kind, _)| !lists_kind(&FACTS.advisory, kind)) {
        effects |= Effects::GUARDED;
    }
    if reading.is_for_lanes { effects | tie(shape, effects, reading) } else { effects }
}

/// In a function with tokens, every convergent operation has one. So what was only assumed to be convergent is not.
pub fn drop_assumptions(pool: &mut Pool<'_>) {
    if pool.shapes.iter().any(|shape| shape.effects.intersects(Effects::TOKEN)) {
        let assumed = pool.shapes.iter_mut().filter(|shape| shape.effects.contains(Effects::ASSUMED));
        assumed.for_each(|shape| shape.effects.remove(Effects::CONVERGENT | Effects::ASSUMED));
    }
}
