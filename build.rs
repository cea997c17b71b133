//! Parses the shipped rule files, and writes their syntax trees as the table that `frontend/dsl/syntax.rs` includes.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

#[path = "frontend/dsl/parser.rs"]
mod parser;

fn tree(syntax: &parser::Syntax<'_>) -> String {
    let parts: Vec<String> = syntax.parts.iter().map(tree).collect();
    format!("Stored(Kind::{:?}, {}, {}, &[{}])", syntax.kind, syntax.start, syntax.span().end, parts.join(", "))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut files = Vec::new();
    for entry in fs::read_dir("rules")? {
        let entry = entry?;
        let file_name = entry.file_name();
        let Some(name) = file_name.to_str().and_then(|name| name.strip_suffix(".rules")) else { continue };
        let text = fs::read_to_string(entry.path())?;
        let (items, errors) = parser::items(&text);
        // A file with an error is parsed again when it is loaded, which shows the line and the cause.
        if errors.is_empty() {
            let items: Vec<String> =
                items.iter().map(|item| format!("({:?}, {})", item.doc, tree(&item.syntax))).collect();
            files.push(format!("({name:?}, &[{}])", items.join(",\n")));
        }
    }
    files.sort();
    fs::write(Path::new(&env::var("OUT_DIR")?).join("shipped_syntax.rs"), format!("&[{}]", files.join(",\n")))?;
    Ok(())
}
