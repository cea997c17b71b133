//! The syntax trees of a rule file. Those of the shipped files come from the build script, because parsing them would
//! take longer than optimising a small module.

use super::load::shipped_text;
pub use super::parser::{Item, Kind, Syntax};
use super::parser::{code_lines, items, starts_item};
use crate::frontend::diagnostic::Fault;

pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 64;
const PARSER_STACK_BYTES: usize = 64 << 20;

/// A syntax tree as the build script writes it: its kind, its start and end in the file, and its parts.
struct Stored(Kind, usize, usize, &'static [Stored]);

/// The name of each shipped file, with the documentation and the tree of each of its items.
static STORED: &[(&str, &[(&str, Stored)])] = include!(concat!(env!("OUT_DIR"), "/shipped_syntax.rs"));

impl Stored {
    fn in_file<'a>(&self, text: &'a str) -> Syntax<'a> {
        let &Stored(kind, start, end, parts) = self;
        Syntax { kind, start, text: &text[start..end], parts: parts.iter().map(|part| part.in_file(text)).collect() }
    }
}

fn stored_items(text: &str) -> Option<Vec<Item<'_>>> {
    let (_, items) = STORED.iter().find(|(name, _)| shipped_text(name) == Some(text))?;
    Some(items.iter().map(|(doc, tree)| Item { doc: (*doc).to_owned(), syntax: tree.in_file(text) }).collect())
}

impl<'a> Syntax<'a> {
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Syntax<'a>> {
        self.parts.iter().filter(move |part| part.kind == kind)
    }

    pub fn part(&self, kind: Kind) -> Option<&Syntax<'a>> {
        self.all(kind).next()
    }

    /// Its first name, for the items and parts that the grammar gives one.
    pub fn name(&self) -> &Syntax<'a> {
        self.part(Kind::name).or_else(|| self.part(Kind::logic)).unwrap_or(self)
    }

    pub fn unquoted(&self) -> &'a str {
        self.part(Kind::text).unwrap_or(self).text.trim_matches('"')
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.span(), message)
    }
}

/// The parser recurses on brackets, `@` and `if`, so their depth is limited first.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut chained) = (0usize, 0);
    code_lines(text).find_map(|(offset, code)| {
        if starts_item(&code) || code.trim_start().starts_with('|') {
            (depth, chained) = (0, 0);
        }
        chained += code.matches('@').count() + code.matches("then").count();
        let mut deepest = depth;
        for byte in code.bytes() {
            depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            deepest = deepest.max(depth);
        }
        (deepest.max(chained) > MAX_NESTING).then_some(offset)
    })
}

pub fn parse(text: &str) -> (Vec<Item<'_>>, Vec<Fault>) {
    if let Some(items) = stored_items(text) {
        return (items, Vec::new());
    }
    if text.len() > MAX_FILE_BYTES {
        return (Vec::new(), vec![Fault::new(0..0, "the rule file is larger than the limit of 1 MiB")]);
    }
    if let Some(offset) = too_deep(text) {
        return (
            Vec::new(),
            vec![Fault::new(offset..offset + 1, format!("this nests deeper than the limit of {MAX_NESTING}"))],
        );
    }
    let (items, errors) = stacker::maybe_grow(PARSER_STACK_BYTES / 16, PARSER_STACK_BYTES, || items(text));
    (items, errors.into_iter().map(|(span, message)| Fault::new(span, message)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::dsl::load::shipped_sets;

    #[test]
    fn the_stored_trees_are_what_the_parser_gives() {
        for name in shipped_sets().into_iter().chain(["targets"]) {
            let text = shipped_text(name).unwrap();
            assert_eq!(stored_items(text), Some(items(text).0), "{name}");
        }
    }
}
