//! Compares rule lists on a corpus: the measurements, their saved form, and their tables.

pub mod machine;
pub mod measure;
pub mod results;
pub mod tables;
