//! What the reader takes, every target optimises into text that the reader takes again.

#![no_main]

use std::sync::LazyLock;

use eqflow::{Optimiser, Settings};

static OPTIMISERS: LazyLock<[Optimiser; 3]> = LazyLock::new(|| {
    [("generic", "none"), ("generic", "default"), ("amdgpu", "default")].map(|(target, rules)| {
        let mut settings = Settings::default();
        (settings.target, settings.rules, settings.keep_going) = (target.to_owned(), rules.to_owned(), true);
        Optimiser::new(settings).expect("the shipped rules load")
    })
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [reader, optimisers @ ..] = &*OPTIMISERS;
    for optimiser in optimisers.iter().filter(|_| reader.optimise("in.ll", text).is_ok()) {
        let output = optimiser.optimise("in.ll", text).unwrap_or_else(|error| panic!("{error}"));
        reader.optimise("out.ll", &output.text).unwrap_or_else(|error| panic!("{error}"));
    }
});
