//! The host for LLVM IR as text.
//!
//! A [`Module`] only finds its functions, and each is read on its own. An instruction is spelled as it was written,
//! with holes for its operands, so nothing that eqflow does not understand is lost. What is known of targets and
//! intrinsics is in `rules/llvm.toml`.

mod agreement;
mod attributes;
mod contents;
mod dialect;
mod effects;
mod facts;
mod instruction;
mod launch;
mod lexer;
mod locations;
mod module;
mod opcode;
mod operands;
mod read;
mod semantics;
mod surroundings;
mod syntax;
mod terminator;
mod types;
mod write;

pub use lexer::canonical;
pub use module::{Definition, MAX_MODULE_BYTES, Module};
pub use write::Writer;

/// Whether code for a triple runs in waves.
pub fn is_gpu(triple: &str) -> bool {
    facts::FACTS.consumer(triple).lanes != facts::Lanes::One
}

pub fn opcodes() -> Vec<&'static str> {
    facts::FACTS.opcodes.iter().map(String::as_str).collect()
}

pub fn attributes() -> Vec<&'static str> {
    facts::FACTS.attributes.iter().map(String::as_str).collect()
}
