//! Any words after SPIR-V's first are refused with a cause, or give a module that can be read again.

#![no_main]

use std::sync::LazyLock;

use eqflow::{Optimiser, Settings};

static DEFAULT: LazyLock<Optimiser> = LazyLock::new(|| Optimiser::new(Settings::default()).expect("the defaults load"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !bytes.starts_with(&0x0723_0203_u32.to_le_bytes()) {
        return;
    }
    match DEFAULT.optimise_binary("in.spv", bytes) {
        Ok(output) => assert!(DEFAULT.optimise_binary("out.spv", &output.bytes).is_ok()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
