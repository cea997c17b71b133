//! Finds wrong results by running code, with no LLVM: for `eqflow verify`, and for the rules in `eqflow check`.

pub mod compare;
pub mod examples;
pub mod generate;
pub mod hunt;
mod interpret;
#[cfg(test)]
mod properties;
mod shrink;
