//! Tests rules: runs their examples, and hunts for functions that they make wrong.

pub mod examples;
mod expressions;
pub mod generate;
pub mod hunt;
#[cfg(test)]
mod properties;
pub mod shaders;
mod shrink;
pub mod statements;
mod variations;
