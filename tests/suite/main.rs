//! End-to-end tests. They need LLVM 22, spirv-val and Chromium; `tests/install-tools` installs them.

mod authoring;
mod bench;
mod cases;
mod command_line;
mod documents;
mod engine;
mod explanations;
mod files;
mod hostile;
mod plugin;
mod rule_language;
mod shell;
mod spirv;
mod toolchain;
mod tuning;
mod waves;
