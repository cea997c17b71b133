//! The instructions that patterns match and right sides build.

use std::ops::Range;

use super::Type;
use crate::frontend::ir::Opcode;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operation {
    /// `const(number)`, in patterns.
    Constant,
    /// `call("name", width, operands…)`, with the text of the name.
    Call(u32),
    Other(Opcode),
}

const OPCODES: [(&str, Opcode); 30] = [
    ("load", Opcode::Load),
    ("store", Opcode::Store),
    ("add", Opcode::Add),
    ("sub", Opcode::Sub),
    ("mul", Opcode::Mul),
    ("and", Opcode::And),
    ("or", Opcode::Or),
    ("xor", Opcode::Xor),
    ("shl", Opcode::Shl),
    ("lshr", Opcode::LShr),
    ("ashr", Opcode::AShr),
    ("udiv", Opcode::UDiv),
    ("sdiv", Opcode::SDiv),
    ("urem", Opcode::URem),
    ("srem", Opcode::SRem),
    ("icmp", Opcode::ICmp),
    ("fcmp", Opcode::FCmp),
    ("trunc", Opcode::Trunc),
    ("zext", Opcode::ZExt),
    ("sext", Opcode::SExt),
    ("select", Opcode::Select),
    ("freeze", Opcode::Freeze),
    ("fadd", Opcode::FAdd),
    ("fsub", Opcode::FSub),
    ("fmul", Opcode::FMul),
    ("fdiv", Opcode::FDiv),
    ("frem", Opcode::FRem),
    ("fneg", Opcode::FNeg),
    ("extractelement", Opcode::ExtractElement),
    ("insertelement", Opcode::InsertElement),
];

impl Operation {
    pub fn names<'n>() -> impl Iterator<Item = &'n str> {
        OPCODES.iter().map(|own| own.0).chain(["const", "call"])
    }

    /// A call still lacks its name.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "const" => Some(Operation::Constant),
            "call" => Some(Operation::Call(0)),
            _ => OPCODES.iter().find(|own| own.0 == name).map(|own| Operation::Other(own.1)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Operation::Constant => "const",
            Operation::Call(_) => "call",
            Operation::Other(opcode) => OPCODES.iter().find(|own| own.1 == opcode).map_or("", |own| own.0),
        }
    }

    pub fn opcode(self) -> Option<Opcode> {
        match self {
            Operation::Constant => None,
            Operation::Call(_) => Some(Opcode::Call),
            Operation::Other(opcode) => Some(opcode),
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Operation::Other(Opcode::ICmp | Opcode::FCmp))
    }

    /// The types of its parts. A call has as many as it is `given`, after its name.
    pub fn parts(self, given: usize) -> Vec<Type> {
        match self {
            Operation::Constant => vec![Type::Number],
            Operation::Call(_) => {
                [Type::Number].into_iter().chain(vec![Type::Value; given.saturating_sub(1)]).collect()
            }
            Operation::Other(Opcode::ICmp | Opcode::FCmp) => vec![Type::Text, Type::Value, Type::Value],
            Operation::Other(Opcode::Select | Opcode::InsertElement) => vec![Type::Value; 3],
            Operation::Other(Opcode::Freeze | Opcode::FNeg | Opcode::Load) => vec![Type::Value],
            Operation::Other(opcode) if opcode.is_integer_cast() => vec![Type::Value, Type::Number],
            Operation::Other(_) => vec![Type::Value; 2],
        }
    }

    /// Which of `count` parts are its operands.
    pub fn operands(self, count: usize) -> Range<usize> {
        match self {
            Operation::Constant => 0..0,
            Operation::Call(_) | Operation::Other(Opcode::ICmp | Opcode::FCmp) => 1..count,
            Operation::Other(opcode) if opcode.is_integer_cast() => 0..1,
            Operation::Other(_) => 0..count,
        }
    }
}
