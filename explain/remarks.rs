//! Applied and missed rewrites as LLVM's optimisation remarks, in YAML.

use super::Verdict;
use super::history::{reason_of, verdict_of};
use crate::driver::Report;
use crate::engine::rulebook::Rulebook;
use crate::engine::trace::Fate;
use crate::frontend::diagnostic::Error;
use crate::frontend::module::Module;

/// LLVM's reader strips the quotes of a scalar and leaves its escapes, so none are written.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace(char::is_control, " "))
}

pub fn remarks(book: &Rulebook, module: &Module<'_>, reports: &[Option<Report>]) -> Result<String, Error> {
    let (program, mut yaml) = (book.program(), String::new());
    for (definition, report) in module.definitions.iter().zip(reports) {
        let Some(trace) = report.as_ref().and_then(|report| report.trace.as_ref()) else { continue };
        let (function, mut seen) = (module.read(definition)?.0, hashbrown::HashSet::new());
        for event in trace
            .events
            .iter()
            .filter(|event| program.rules[event.rule].kind.rewrites() && event.fate != Fate::Superseded)
        {
            let (rule, verdict) = (&program.rules[event.rule], verdict_of(book, &event.fate));
            // Later rounds miss the same things again.
            if !seen.insert((event.rule, verdict as u8, event.blocks.clone())) {
                continue;
            }
            let at = event
                .blocks
                .first()
                .or(event.walked.first())
                .map_or(definition.header.start, |block| function.block_starts[block.index()] as usize);
            let blocks: Vec<String> = event.blocks.iter().map(|&block| function.block_name(block)).collect();
            yaml += &format!(
                "--- !{}\nPass: {}\nName: {}\nDebugLoc: {{ File: {}, Line: {}, Column: 1 }}\nFunction: {}\nArgs:\n  - Verdict: {}\n  - String: ': '\n  - Reason: {}\n  - String: ' '\n  - Blocks: {}\n...\n",
                if verdict == Verdict::Applied { "Passed" } else { "Missed" },
                quoted(&program.sets[rule.place.set].name),
                quoted(&rule.name),
                quoted(module.name),
                module.line(at as u32).unwrap_or(0),
                quoted(&definition.name),
                quoted(&verdict.to_string()),
                quoted(&reason_of(book, event)),
                quoted(&format!("[{}]", blocks.join(", "))),
            );
        }
    }
    Ok(yaml)
}
