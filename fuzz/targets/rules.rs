//! Any rule file is refused with a message, or runs to an end.

#![no_main]

use std::sync::LazyLock;

use eqflow::{Optimiser, Settings};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a scratch folder"));

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An import by path could name any file.
    if text.split("import").skip(1).any(|rest| !rest.starts_with(" guards")) {
        return;
    }
    let path = FOLDER.path().join("in.rules");
    std::fs::write(&path, text).expect("the scratch folder is writable");
    let mut settings = Settings::default();
    settings.rules = path.display().to_string();
    let module = include_str!("../../tests/ir/same-successor-twice.ll");
    if let Err(error) = Optimiser::new(settings).and_then(|optimiser| optimiser.optimise("in.ll", module)) {
        assert!(!error.to_string().is_empty());
    }
});
