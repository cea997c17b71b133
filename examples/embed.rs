//! How a compiler would call eqflow: `cargo run --example embed -- examples/search.ll vulkan`

use std::error::Error;

use eqflow::{Optimiser, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (path, target) = arguments.next().zip(arguments.next()).ok_or("usage: embed FILE.ll TARGET")?;

    // Load the rules once, and keep the optimiser for every module.
    let mut settings = Settings::default();
    settings.target = target;
    let optimiser = Optimiser::new(settings)?;

    let output = optimiser.optimise(&path, &std::fs::read_to_string(&path)?)?;
    for warning in &output.warnings {
        eprintln!("warning: {warning}");
    }
    let statistics = &output.statistics;
    eprintln!("{} instructions became {}", statistics.before.instructions, statistics.after.instructions);
    print!("{}", output.text);
    Ok(())
}
