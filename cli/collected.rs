//! Files to which several compilations write: the modules of a link, its partitions, or the processes of a build.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use super::files::{folder_of, write_plainly};
use crate::frontend::diagnostic::Error;
use crate::frontend::ir::content_digest;
use crate::frontend::module::Module;

/// What stands before each module's part of a file of remarks. To YAML it is a comment.
const HEADING: &str = "# module ";

/// What tells a module from the others of a build, and stays when its source is edited.
fn identity(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let quoted = |before: &str| text.split_once(before).and_then(|(_, rest)| rest.split('"').next()).unwrap_or("");
    let first = Module::open("", bytes).ok().and_then(|module| Some(module.definitions.first()?.name.to_string()));
    let (source, processor) = (quoted("source_filename = \""), quoted("\"target-cpu\"=\""));
    let name = Path::new(source).file_name().unwrap_or("module".as_ref()).to_string_lossy();
    format!("{}-{:08x}", name.replace(char::is_control, "?"), content_digest((source, processor, first)) as u32)
}

/// Calls `write` with what the file holds, while no other compilation can write in its folder.
fn in_turn(path: &Path, write: impl FnOnce(Option<Vec<u8>>) -> Result<(), Error>) -> Result<(), Error> {
    let _turn = File::open(folder_of(path)).inspect(|folder| drop(folder.lock()));
    write(path.is_file().then(|| std::fs::read(path).ok()).flatten())
}

/// Saves a module. If the file holds another one, that moves to a name of its own beside it.
pub fn save_module(path: &Path, module: &[u8]) -> Result<(), Error> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let aside = |module: &[u8]| path.with_extension(format!("{}.{extension}", identity(module)));
    in_turn(path, |old| {
        if let Some(old) = old.filter(|old| !old.is_empty() && identity(old) != identity(module)) {
            write_plainly(&aside(&old), &[&old])?;
        }
        // An earlier version of this one is out of date.
        drop(std::fs::remove_file(aside(module)));
        write_plainly(path, &[module])
    })
}

/// Puts a module's remarks in place of its earlier ones, and keeps those of other modules.
pub fn save_remarks(path: &Path, module: &[u8], remarks: &str) -> Result<(), Error> {
    in_turn(path, |old| {
        let (old, own) = (format!("\n{}", String::from_utf8_lossy(&old.unwrap_or_default())), identity(module));
        let heading = format!("\n{HEADING}");
        let parts = old.split(&heading).skip(1).map(|part| part.split_once('\n').unwrap_or((part, "")));
        let mut parts: BTreeMap<&str, &str> = parts.collect();
        parts.insert(&own, remarks);
        let parts = parts.iter().filter(|part| !part.1.trim().is_empty());
        let texts: Vec<String> =
            parts.map(|(name, remarks)| format!("{HEADING}{name}\n{}\n", remarks.trim_end())).collect();
        write_plainly(path, &texts)
    })
}
