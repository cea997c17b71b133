//! Compiles the C++ side against the headers of an installed LLVM 22. Its symbols come from the compiler that loads it.

use std::path::Path;
use std::process::{Command, ExitCode};

const SOURCES: [&str; 4] = ["plugin.cpp", "cache.cpp", "optimise.cpp", "transplant.cpp"];

fn ask(program: &str, question: &str) -> Option<String> {
    let output = Command::new(program).arg(question).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn flags(program: &str) -> Option<String> {
    ask(program, "--version").filter(|version| version.starts_with("22."))?;
    ask(program, "--includedir").filter(|folder| Path::new(folder).join("llvm/Plugins/PassPlugin.h").exists())?;
    ask(program, "--cxxflags")
}

fn main() -> ExitCode {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-changed=.");
    println!("cargo::rerun-if-changed=../c-api/include");
    let programs = std::env::var("LLVM_CONFIG")
        .map_or(vec!["llvm-config-22".to_owned(), "llvm-config".to_owned()], |own| vec![own]);
    let Some(flags) = programs.iter().find_map(|program| flags(program)) else {
        eprintln!("The plug-in needs the headers of LLVM 22. On Debian or Ubuntu, run `apt-get install llvm-22-dev`;");
        eprintln!("elsewhere, set LLVM_CONFIG to the `llvm-config` of LLVM 22.");
        return ExitCode::FAILURE;
    };
    let mut build = cc::Build::new();
    build.cpp(true).files(SOURCES).include("../c-api/include");
    for flag in flags.split_whitespace() {
        match flag.strip_prefix("-I") {
            Some(folder) => build.flag("-isystem").flag(folder),
            None => build.flag(flag),
        };
    }
    build.compile("eqflow_shim");
    ExitCode::SUCCESS
}
