//! Applied and missed rewrites as optimisation remarks.

use super::Verdict;
use super::history::{reason_of, source_line, verdict_of};
use crate::driver::Report;
use crate::engine::rulebook::Rulebook;
use crate::engine::trace::{Fate, Trace};
use crate::frontend::diagnostic::{Error, SourceLine};
use crate::frontend::ir::BlockId;
use crate::frontend::module::{Definition, Module};

pub struct Remark {
    pub verdict: Verdict,
    pub set: String,
    pub rule: String,
    pub reason: String,
    /// The block that it is about, and the names of all that were involved.
    pub block: BlockId,
    pub blocks: Vec<String>,
    /// In the source program, or without debug information in the module.
    pub place: SourceLine,
}

/// LLVM's reader strips the quotes of a scalar and leaves its escapes, so none are written.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace(char::is_control, " "))
}

pub fn of_function<'a>(
    book: &Rulebook,
    module: &Module<'a>,
    definition: &Definition<'a>,
    trace: &Trace,
) -> Result<Vec<Remark>, Error> {
    let (program, function) = (book.program(), module.read(definition)?.0);
    let (mut remarks, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    for event in
        trace.events.iter().filter(|event| program.rules[event.rule].kind.rewrites() && event.fate != Fate::Superseded)
    {
        let (rule, verdict) = (&program.rules[event.rule], verdict_of(book, &event.fate));
        // Later rounds miss the same things again.
        if !seen.insert((event.rule, verdict as u8, event.blocks.clone())) {
            continue;
        }
        let block = event.blocks.first().or(event.walked.first()).copied().unwrap_or(BlockId::ENTRY);
        let in_module = || {
            let line = module.line(function.block_starts[block.index()]).unwrap_or(0) as u32;
            SourceLine { file: module.name.to_owned(), line, column: 1 }
        };
        remarks.push(Remark {
            verdict,
            set: program.sets[rule.place.set].name.clone(),
            rule: rule.name.clone(),
            reason: reason_of(book, event),
            block,
            blocks: event.blocks.iter().map(|&block| function.block_name(block)).collect(),
            place: source_line(module, &function, block).unwrap_or_else(in_module),
        });
    }
    Ok(remarks)
}

/// In the YAML that LLVM's tools read.
pub fn yaml(book: &Rulebook, module: &Module<'_>, reports: &[Option<Report>]) -> Result<String, Error> {
    let mut yaml = String::new();
    for (definition, report) in module.definitions.iter().zip(reports) {
        let Some(trace) = report.as_ref().and_then(|report| report.trace.as_ref()) else { continue };
        for Remark { verdict, set, rule, reason, blocks, place, .. } in of_function(book, module, definition, trace)? {
            let [set, rule, file, function, word, reason, blocks] = [
                &set,
                &rule,
                &place.file,
                &*definition.name,
                &verdict.to_string(),
                &reason,
                &format!("[{}]", blocks.join(", ")),
            ]
            .map(quoted);
            yaml += &format!(
                "--- !{}\nPass: {set}\nName: {rule}\nDebugLoc: {{ File: {file}, Line: {}, Column: {} }}\nFunction: {function}\nArgs:\n  - Verdict: {word}\n  - String: ': '\n  - Reason: {reason}\n  - String: ' '\n  - Blocks: {blocks}\n...\n",
                if verdict == Verdict::Applied { "Passed" } else { "Missed" },
                place.line,
                place.column,
            );
        }
    }
    Ok(yaml)
}
