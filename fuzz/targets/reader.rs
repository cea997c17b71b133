//! Any text is refused with its place, or comes out as it went in, without a byte order mark or the YAML that llc puts around it.

#![no_main]

use std::sync::LazyLock;

use eqflow::{Optimiser, Settings};

static IDLE: LazyLock<Optimiser> = LazyLock::new(|| {
    let mut settings = Settings::default();
    settings.rules = "none".to_owned();
    Optimiser::new(settings).expect("the empty list loads")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    match IDLE.optimise("in.ll", text) {
        Ok(output) => assert!(text.ends_with(&output.text) || text.contains("--- |") && text.contains(&output.text)),
        Err(error) => assert!(error.location().is_some() && !error.to_string().is_empty()),
    }
});
