//! Finds the words in a rule file that name no opcode, attribute or target, and so can never match.

use super::diagnostic::{Error, Fault, nearest};
use super::dsl::target::Target;
use super::dsl::{Expr, Origin, Program};
use super::llvm;

fn known(function: &str) -> Option<(&'static str, Vec<&'static str>)> {
    Some(match function {
        "count" | "find" | "is" | "compute" => ("opcode", llvm::opcodes()),
        "has_attribute" => ("attribute", llvm::attributes()),
        "target.is" => ("target", Target::all().iter().map(|target| target.name).collect()),
        "hinted" | "hint" => ("hint", vec!["branch", "flatten", "nounroll", "nonforced", "promise"]),
        _ => return None,
    })
}

/// A warning for each such word in the files of a program.
pub fn misspellings(program: &Program) -> Vec<Error> {
    let rules = program.rules.iter().map(|rule| (&rule.place, &rule.equation));
    let functions = program
        .functions
        .iter()
        .flat_map(|function| function.equations.iter().map(|equation| (&function.place, equation)));
    let mut warnings = Vec::new();
    for (place, equation) in
        rules.chain(functions).filter(|(place, _)| matches!(program.sets[place.set].origin, Origin::File(_)))
    {
        let source = program.sets[place.set].source();
        program.mentions(equation, &mut |expr| {
            let Some((name, parts)) = program.shipped_call(expr) else { return false };
            let word = parts
                .iter()
                .find_map(|part| if let Expr::Text(text) = part { Some(&program.texts[*text as usize]) } else { None });
            // SPIR-V's opcodes and decorations start with a capital.
            let word = word.filter(|word| {
                !word.starts_with(char::is_uppercase) && !program.targets.iter().any(|target| target.name == **word)
            });
            if let Some((word, (kind, known))) =
                word.zip(known(name)).filter(|(word, known)| !known.1.contains(&word.as_str()))
            {
                let at = source.text[place.span.start..]
                    .find(&format!("\"{word}\""))
                    .map_or(place.span.start, |at| place.span.start + at);
                let fault = Fault::new(at..at + word.len() + 2, format!("`{word}` is no {kind} that eqflow knows"));
                warnings.push(source.locate(fault.help(nearest(word, known))));
            }
            false
        });
    }
    warnings
}
