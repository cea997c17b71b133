//! A control-flow optimiser for LLVM IR.

pub mod cli;
pub mod engine;
pub mod frontend;
mod settings;
pub mod verify;

pub use settings::Settings;

/// Runs the `eqflow` command. It is only public for the binary, and is no part of the API.
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::main()
}
