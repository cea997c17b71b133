//! Symbolic values, conditions on them, and the procedures that decide those. It knows nothing of control flow.
//!
//! Every answer errs on one side: "impossible", "entailed" and "refined" can be trusted, and their opposites only mean that no
//! reason was found. All work is paid from one budget, and once that is spent no answer means anything.

mod casts;
mod compare;
mod facts;
mod formulas;
mod freezes;
mod solver;
mod specialise;
mod steady;
mod terms;
#[cfg(test)]
mod tests;

pub use self::facts::{Effort, Facts};
pub use self::formulas::Formula;
pub use self::terms::{Arguments, Atom, Node, PATIENCE, Term, Terms};
