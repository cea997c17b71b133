//! Types and constants, from their text.

use super::facts::Consumer;
use crate::frontend::ir::{Class, Operand, Pool, Type, TypeId};

fn class<'a>(pool: &mut Pool<'a>, consumer: &Consumer, text: &'a str) -> Class {
    let vector = || {
        let (length, element) = text.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
        Some((length.trim().parse().ok()?, element.trim()))
    };
    match text {
        "half" => Class::Float(Some(16)),
        "float" => Class::Float(Some(32)),
        "double" => Class::Float(Some(64)),
        "bfloat" | "fp128" | "x86_fp80" | "ppc_fp128" => Class::Float(None),
        // Images and samplers, before there were types for them.
        _ if ["%opencl.", "%spirv.", "%dx.types.Handle"].iter().any(|handle| text.starts_with(handle)) => Class::Handle,
        _ if text.ends_with('*') || text.starts_with("ptr") => Class::Pointer,
        _ if let Some(Ok(bits @ 1..)) = text.strip_prefix('i').map(str::parse) => Class::Integer(bits),
        _ if text.contains("target(") || text.contains("vscale") && text.starts_with(['{', '[']) => Class::Handle,
        _ if let Some((length, element)) = vector().filter(|vector| !vector.1.starts_with('<')) => {
            Class::Vector { length, element: intern(pool, consumer, element) }
        }
        _ if text.starts_with(['{', '[', '<', '%']) => Class::Aggregate,
        _ => Class::Handle,
    }
}

pub fn intern<'a>(pool: &mut Pool<'a>, consumer: &Consumer, text: &'a str) -> TypeId {
    if let Some(known) = pool.type_named(text) {
        return known;
    }
    let mut ty = Type::plain(text, class(pool, consumer, text));
    let is_in = |classes: &[String]| classes.iter().any(|class| class == ty.class.name());
    ty.has_phi &= !is_in(&consumer.no_phi);
    ty.has_select &= ty.has_phi && !is_in(&consumer.no_select);
    pool.add_type(ty)
}

/// Whether two types are sure to differ. Only integers, `void` and `token` have one spelling each.
pub fn are_distinct(pool: &Pool<'_>, one: TypeId, other: TypeId) -> bool {
    let is_plain = |ty: TypeId| matches!(pool.types[ty].class, Class::Integer(_));
    let is_special = |ty: TypeId| ty == TypeId::VOID || ty == TypeId::TOKEN;
    one != other
        && ![one, other].contains(&TypeId::UNKNOWN)
        && (is_plain(one) && is_plain(other) || is_special(one) || is_special(other))
}

/// An integer in any of its spellings.
pub fn integer(text: &str) -> Option<i128> {
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok().map(i128::from);
    match text {
        "true" => Some(1),
        "false" | "zeroinitializer" => Some(0),
        _ if let Some(digits) = text.strip_prefix("u0x") => hexadecimal(digits),
        // Its highest set bit is the sign.
        _ if let Some(digits) = text.strip_prefix("s0x") => {
            hexadecimal(digits).map(|bits| bits.checked_ilog2().map_or(0, |sign| bits - (2 << sign)))
        }
        _ => text.parse().ok(),
    }
}

pub fn constant<'a>(pool: &mut Pool<'a>, text: &'a str, ty: TypeId) -> Operand {
    match pool.bits(ty).and_then(|bits| Some((integer(text)?, bits))) {
        Some((value, bits)) => pool.integer_constant(value as u64, bits),
        None => pool.opaque_constant(text),
    }
}
