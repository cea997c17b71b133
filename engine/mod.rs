//! The optimiser. It does no file or terminal I/O, and knows no rule by name.
//!
//! Each part only uses those that stand before it here:
//!
//! | part | job |
//! |---|---|
//! | [`analysis`], [`carriers`] | What is known of a body. |
//! | [`leaves`] | Code, conditions, labels and moves. |
//! | [`sharing`], [`choices`] | What blocks have in common; values that no phi may carry. |
//! | [`term`] | The body as a term. |
//! | [`gate`], [`rulebook`] | The rules of a run. |
//! | [`cost`], [`graph`] | The e-graph, with what matches, prices and extracts its terms. |
//! | [`builtins`], [`trace`] | What rules can ask, and the record of what they did. |
//! | [`rewrite`] | Evaluation and saturation. |
//! | [`emit`] | The cheapest term as a body. |
//! | [`rounds`] | All of that, again and again, for one function. |

pub mod analysis;
pub mod builtins;
pub mod carriers;
mod choices;
pub mod cost;
mod emit;
mod gate;
mod graph;
pub mod leaves;
pub mod rewrite;
pub mod rounds;
pub mod rulebook;
pub mod sharing;
pub mod size;
pub mod term;
#[cfg(test)]
mod tests;
pub mod trace;
