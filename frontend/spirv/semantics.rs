//! What instructions and constants mean, whatever their ids.

use super::contents::Content;
use std::fmt::Write;

use super::dialect::Spirv;
use super::meaning::{COMPARISONS, OPERATIONS};
use crate::frontend::ir::{
    Breach, Layout, Literal, Meaning, Opcode, Pool, Predicate, Promise, Recipe, Semantics, Shape, TypeId,
};

/// The instructions that the runner knows besides those that the engine does. Where a result is undefined, as that of
/// a shift by too much, it takes poison for it.
const OPCODES: [(&str, Opcode); 17] = [
    ("OpShiftLeftLogical", Opcode::Shl),
    ("OpShiftRightLogical", Opcode::LShr),
    ("OpShiftRightArithmetic", Opcode::AShr),
    ("OpUConvert", Opcode::ZExt),
    ("OpSConvert", Opcode::SExt),
    ("OpFConvert", Opcode::FResize),
    ("OpConvertFToU", Opcode::FToUnsigned),
    ("OpConvertFToS", Opcode::FToSigned),
    ("OpConvertUToF", Opcode::UnsignedToF),
    ("OpConvertSToF", Opcode::SignedToF),
    ("OpBitcast", Opcode::Bitcast),
    ("OpVectorTimesScalar", Opcode::FMul),
    ("OpLogicalEqual", Opcode::ICmp),
    ("OpInBoundsAccessChain", Opcode::ElementPointer),
    ("OpCompositeExtract", Opcode::ExtractMember),
    ("OpVectorExtractDynamic", Opcode::ExtractElement),
    ("OpVectorInsertDynamic", Opcode::InsertElement),
];

const FUNCTIONS: [(&str, &str); 14] = [
    ("OpCopyObject", "copy"),
    ("OpCopyLogical", "copy"),
    ("OpCompositeConstruct", "construct"),
    ("OpCompositeInsert", "insert"),
    ("OpVectorShuffle", "shuffle"),
    ("OpNot", "not"),
    ("OpLogicalNot", "not"),
    ("OpSNegate", "neg"),
    ("OpSMod", "smod"),
    ("OpBitCount", "ctpop"),
    ("OpDot", "dot"),
    ("OpAny", "any"),
    ("OpAll", "all"),
    ("OpCopyMemory", "memcpy"),
];

/// Of GLSL.std.450, by their numbers.
const EXTENDED: [(u32, &str); 25] = [
    (3, "trunc"),
    (4, "fabs"),
    (5, "abs"),
    (8, "floor"),
    (9, "ceil"),
    (13, "sin"),
    (14, "cos"),
    (15, "tan"),
    (26, "pow"),
    (27, "exp"),
    (28, "log"),
    (29, "exp2"),
    (30, "log2"),
    (31, "sqrt"),
    (37, "minnum"),
    (38, "umin"),
    (39, "smin"),
    (40, "maxnum"),
    (41, "umax"),
    (42, "smax"),
    (43, "fclamp"),
    (44, "uclamp"),
    (45, "sclamp"),
    (46, "mix"),
    (50, "fma"),
];

fn id_of(name: &str) -> Option<u32> {
    name.strip_prefix('%')?.split(['=', '@']).next()?.parse().ok()
}

impl Spirv {
    fn content(&self, name: &str, out: &mut String) {
        match id_of(name).and_then(|id| self.contents.get(&id)) {
            Some(content) => write!(out, "%{:x} ", content.digest).ok(),
            None => write!(out, "{name} ").ok(),
        };
    }

    fn of_type(&self, pool: &Pool<'_>, ty: TypeId) -> Option<&Content> {
        self.contents.get(&id_of(pool.type_name(ty))?)
    }

    fn layout(&self, pool: &Pool<'_>, ty: TypeId) -> Option<Layout> {
        match ty {
            TypeId::I1 => Some(super::contents::scalar(pool.types[ty].class)),
            _ => self.of_type(pool, ty)?.layout.clone(),
        }
    }
}

impl Semantics for Spirv {
    fn spell(&self, pool: &Pool<'_>, shape: &Shape<'_>, text: &mut String) {
        text.extend([&*shape.spelling.text, &*shape.spelling.metadata]);
        text.extend(shape.holes.iter().map(|hole| pool.type_name(hole.ty)));
    }

    fn meaning(&self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> Meaning {
        let (mut identity, mut promises) = (String::new(), Vec::new());
        let is_extended = shape.spelling.text.starts_with("OpExtInst");
        for (index, word) in shape.spelling.text.split(' ').enumerate() {
            self.content(&if is_extended && index == 2 { format!("%{word}") } else { word.to_owned() }, &mut identity);
        }
        shape
            .holes
            .iter()
            .map(|hole| pool.type_name(hole.ty))
            .chain(callee)
            .for_each(|name| self.content(name, &mut identity));
        let mut decorations: Vec<&str> = shape.spelling.metadata.split(", !").skip(1).collect();
        decorations.sort_unstable();
        for decoration in decorations {
            match decoration {
                "NonUniform" | "NoContraction" => promises.push(Promise::new(decoration, Breach::Safeguard)),
                "NoSignedWrap" | "NoUnsignedWrap" => promises.push(Promise::new(decoration, Breach::Undefined)),
                "RelaxedPrecision" => promises.push(Promise::new(decoration, Breach::Latitude)),
                _ => identity += decoration,
            }
        }
        let pointer = shape.holes.first().and_then(|hole| self.of_type(pool, hole.ty));
        let is_definite = shape.opcode == Opcode::Load && pointer.is_some_and(|own| own.is_read_only || own.is_buffer);
        Meaning { identity, promises, is_definite }
    }

    fn recipe(&self, pool: &Pool<'_>, shape: &Shape<'_>, _: Option<&str>) -> Recipe {
        let (mut recipe, words) = (Recipe::of(shape), shape.spelling.text.split(' ').collect::<Vec<_>>());
        let is_named = |op| format!("Op{op:?}") == words[0];
        if let Some(&(_, opcode, predicate)) = COMPARISONS.iter().find(|own| is_named(own.0)) {
            (recipe.opcode, recipe.predicate) = (opcode, Predicate::named(predicate).unwrap_or(Predicate::EQ));
        }
        let known = OPERATIONS.iter().find(|own| is_named(own.0)).map(|own| own.1);
        recipe.opcode =
            known.or(OPCODES.iter().find(|own| own.0 == words[0]).map(|own| own.1)).unwrap_or(recipe.opcode);
        recipe.indices = words.iter().skip(2).flat_map(|word| word.parse()).collect();
        let function = match recipe.indices[..] {
            [set, number, ..]
                if words[0] == "OpExtInst" && self.contents.get(&set).is_some_and(|set| set.name == "GLSL.std.450") =>
            {
                EXTENDED.iter().find(|own| own.0 == number).map(|own| own.1)
            }
            _ => FUNCTIONS.iter().find(|own| own.0 == words[0]).map(|own| own.1),
        };
        recipe.function = function.unwrap_or("").to_owned();
        let operand = |index: usize| shape.holes.get(index).map_or(TypeId::VOID, |hole| hole.ty);
        let pointer = |ty: TypeId| self.of_type(pool, ty);
        recipe.layout = match recipe.opcode {
            Opcode::Store | Opcode::ExtractMember => self.layout(pool, operand(0)),
            Opcode::Alloca => pointer(shape.ty).and_then(|own| own.pointee.clone()),
            Opcode::ElementPointer => pointer(operand(0)).and_then(|own| own.pointee.clone()),
            _ if recipe.function == "memcpy" => pointer(operand(0)).and_then(|own| own.pointee.clone()),
            _ => self.layout(pool, shape.ty),
        };
        recipe.is_per_lane = pointer(operand(0)).is_some_and(|own| own.is_input);
        recipe.is_invariant = pointer(operand(0)).is_some_and(|own| own.is_read_only);
        (recipe.is_logical, recipe.is_inexact) = (true, !shape.spelling.metadata.contains("NoContraction"));
        recipe
    }

    fn literal(&self, _: &Pool<'_>, constant: &str, _: TypeId) -> Literal {
        match id_of(constant).and_then(|id| self.contents.get(&id)) {
            Some(content) => content.value(),
            None if constant == "undef" => Literal::Undef,
            None => Literal::Named(constant.to_owned()),
        }
    }
}
