//! Runs the installed `opt` or `spirv-opt`, one pass at a time.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::files;
use crate::frontend::diagnostic::Error;
use crate::frontend::module::Module;

/// In an LLVM pipeline, these only say on what the passes inside them run.
const ADAPTORS: [&str; 6] = ["module", "cgscc", "function", "loop", "loop-mssa", "devirt"];

pub struct Tool {
    path: PathBuf,
    flags: Vec<String>,
    is_llvm: bool,
}

/// The parts of a list between the commas that stand outside all brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_cut = move |letter: char| {
        depth += i32::from(matches!(letter, '(' | '<')) - i32::from(matches!(letter, ')' | '>'));
        letter == ',' && depth == 0
    };
    list.split(is_cut).map(str::trim).filter(|item| !item.is_empty())
}

/// Each pass of an LLVM pipeline, inside the adaptors that it has there.
fn single_passes(pipeline: &str) -> Vec<String> {
    let passes = |item: &str| match item.strip_suffix(')').and_then(|item| item.split_once('(')) {
        Some((adaptor, inner)) if ADAPTORS.contains(&adaptor.split('<').next().unwrap_or("")) => {
            single_passes(inner).into_iter().map(|pass| format!("{adaptor}({pass})")).collect()
        }
        _ => vec![item.to_owned()],
    };
    items(pipeline).flat_map(passes).collect()
}

impl Tool {
    /// Without a `program`, it is looked for on the path.
    pub fn new(module: &Module<'_>, program: Option<&Path>, plugins: &[PathBuf]) -> Result<Tool, Error> {
        let names: &[&str] = if module.is_text() { &["opt-22", "opt"] } else { &["spirv-opt"] };
        let path = program.map(Path::to_owned).or_else(|| names.iter().find_map(|name| which::which(name).ok()));
        let path =
            path.ok_or_else(|| Error::usage(format!("`--passes` needs `{}` on the path, or `--opt`", names[0])))?;
        let flags = plugins.iter().map(|plugin| format!("-load-pass-plugin={}", plugin.display())).collect();
        Ok(Tool { path, flags, is_llvm: module.is_text() })
    }

    /// `opt` adds a data layout and upgrades old forms as it reads a module, which is no pass's doing.
    pub fn as_read(&self, module: Vec<u8>) -> Result<Vec<u8>, Error> {
        if self.is_llvm { self.call(&["-S", "-o", "-"], &module) } else { Ok(module) }
    }

    fn call(&self, arguments: &[&str], module: &[u8]) -> Result<Vec<u8>, Error> {
        files::pipe(Command::new(&self.path).args(&self.flags).args(arguments), module)
            .map_err(|error| Error::new(format!("with `{}`, {}", arguments.join(" "), error.message())))
    }

    /// The passes of a pipeline, which for `opt` may name a standard one, as `default<O2>` and `-O2` do.
    pub fn passes(&self, pipeline: &str) -> Result<Vec<String>, Error> {
        if !self.is_llvm {
            let words = pipeline.split([' ', ',']).filter(|word| !word.is_empty());
            return words.map(|word| self.flags_for(word)).collect::<Result<Vec<_>, _>>().map(|flags| flags.concat());
        }
        // `opt` prints some passes, such as `structurizecfg`, by a name that it cannot read.
        let spelt_out = |item: &str| {
            let flag = if item.starts_with("-O") { item.to_owned() } else { format!("-passes={item}") };
            if !item.starts_with("-O") && !item.contains("<O") {
                return Ok(single_passes(item));
            }
            let whole = self.call(&[&flag, "-print-pipeline-passes", "-disable-verify", "-disable-output"], b"")?;
            Ok(single_passes(&String::from_utf8_lossy(&whole)))
        };
        items(pipeline).map(spelt_out).collect::<Result<Vec<_>, Error>>().map(|passes| passes.concat())
    }

    /// `spirv-opt --help` lists the passes of `-O` and `-Os` below the flag, each after a tab.
    fn flags_for(&self, word: &str) -> Result<Vec<String>, Error> {
        if !matches!(word, "-O" | "-Os") {
            return Ok(vec![format!("--{}", word.trim_start_matches('-'))]);
        }
        let help = String::from_utf8_lossy(&self.call(&["--help"], b"")?).into_owned();
        let lines = help.lines().skip_while(|line| line.trim() != word).skip_while(|line| !line.starts_with('\t'));
        let flags: Vec<String> =
            lines.take_while(|line| line.starts_with('\t')).map(|line| format!("--{}", line.trim())).collect();
        if flags.is_empty() { Ok(vec![word.to_owned()]) } else { Ok(flags) }
    }

    pub fn run(&self, pass: &str, module: &[u8]) -> Result<Vec<u8>, Error> {
        let flag = format!("-passes={pass}");
        self.call(&if self.is_llvm { ["-S", &flag, "-o", "-"] } else { [pass, "-", "-o", "-"] }, module)
    }
}
