//! Parses a rule file into syntax trees, one for each item.

use std::ops::Range;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;

use crate::frontend::diagnostic::Fault;

pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 64;
const PARSER_STACK_BYTES: usize = 64 << 20;

#[derive(pest_derive::Parser)]
#[grammar = "frontend/dsl/grammar.pest"]
struct Grammar;

pub type Kind = Rule;

#[derive(Clone, Debug)]
pub struct Syntax<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
    pub parts: Vec<Syntax<'a>>,
}

pub struct Item<'a> {
    pub doc: String,
    pub syntax: Syntax<'a>,
}

impl<'a> Syntax<'a> {
    fn new(pair: Pair<'a, Kind>, base: usize) -> Self {
        let (kind, span) = (pair.as_rule(), pair.as_span());
        let mut parts: Vec<Self> = pair.into_inner().map(|part| Self::new(part, base)).collect();
        let is_operator = matches!(
            kind,
            Kind::disjunction | Kind::conjunction | Kind::negation | Kind::comparison | Kind::sum | Kind::product
        );
        if is_operator && parts.len() == 1 {
            return parts.remove(0);
        }
        // pest counts the space and comments after an optional part that is absent.
        let (start, text) = (base + span.start(), span.as_str());
        let last = parts.last().map_or(0, |part| part.span().end - start);
        let closing = text[last..].split("//").next().unwrap_or("").trim_end().len();
        Syntax { kind, start, text: if parts.is_empty() { text } else { &text[..last + closing] }, parts }
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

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

/// The lines that are rule text, not IR in an example, each with its offset and without strings and comments.
fn code_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let (mut offset, mut in_listing) = (0, false);
    text.split_inclusive('\n').filter_map(move |line| {
        let (start, was_in_listing) = (offset, in_listing);
        offset += line.len();
        let code: String = line.split('"').step_by(2).collect();
        let code = code.split("//").next().unwrap_or("");
        in_listing ^= code.matches("```").count() % 2 == 1;
        (!was_in_listing).then(|| (start, code.to_owned()))
    })
}

fn starts_item(code: &str) -> bool {
    Grammar::parse(Kind::starter, code).is_ok()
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

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::name | Kind::parameter | Kind::setting => "a name",
        Kind::pattern | Kind::equation => "a pattern",
        Kind::text => "a string",
        Kind::number | Kind::signed => "a number",
        Kind::listing => "IR between ``` marks",
        Kind::reason => "`because`",
        Kind::expectation | Kind::outcome | Kind::presence => "`applies`, `rejects`, `ignores`, `contains` or `lacks`",
        Kind::keyword | Kind::sense => "`when`, `unless`, `limit`, `given` or `let`",
        Kind::starter | Kind::item | Kind::doc | Kind::EOI => "the next item, such as `rule`",
        Kind::parts | Kind::optional | Kind::parameters => "`(`, `,`, `)` or `=>`",
        Kind::relation | Kind::additive | Kind::multiplicative => "an operator, `,` or `)`",
        Kind::example_target | Kind::example_rules | Kind::example_weight => "`for`, `with` or `weighing`",
        _ => "an expression",
    }
}

pub fn parse(text: &str) -> (Vec<Item<'_>>, Vec<Fault>) {
    if text.len() > MAX_FILE_BYTES {
        return (Vec::new(), vec![Fault::new(0..0, "the rule file is larger than the limit of 1 MiB")]);
    }
    if let Some(offset) = too_deep(text) {
        return (
            Vec::new(),
            vec![Fault::new(offset..offset + 1, format!("this nests deeper than the limit of {MAX_NESTING}"))],
        );
    }
    stacker::maybe_grow(PARSER_STACK_BYTES / 16, PARSER_STACK_BYTES, || items(text))
}

fn items(text: &str) -> (Vec<Item<'_>>, Vec<Fault>) {
    let (mut items, mut faults, mut base) = (Vec::new(), Vec::new(), 0);
    let mut restarts = code_lines(text).filter(|(_, code)| starts_item(code)).map(|(offset, _)| offset);
    loop {
        match Grammar::parse(Kind::item, &text[base..]) {
            Ok(pairs) => {
                let mut parts: Vec<Syntax<'_>> =
                    pairs.flat_map(Pair::into_inner).map(|pair| Syntax::new(pair, base)).collect();
                let Some(syntax) = parts.pop().filter(|last| last.kind != Kind::EOI) else { break };
                let lines =
                    parts.iter().map(|doc| doc.text[3..].strip_prefix(' ').unwrap_or(&doc.text[3..]).trim_end());
                base = syntax.span().end;
                items.push(Item { doc: lines.collect::<Vec<_>>().join("\n"), syntax });
            }
            Err(error) => {
                let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
                let ErrorVariant::ParsingError { positives, .. } = error.variant else { break };
                let mut expected: Vec<&str> = positives.into_iter().map(describe).collect();
                expected.sort_unstable();
                expected.dedup();
                let at = base + at;
                let word = text[at..].split_whitespace().next().map_or(0, str::len);
                faults.push(Fault::new(at..at + word, format!("syntax error: expected {}", expected.join("; or "))));
                let first =
                    base + code_lines(&text[base..]).find(|(_, code)| !code.trim().is_empty()).map_or(0, |line| line.0);
                let Some(next) = restarts.find(|&offset| offset > first && offset >= at) else { break };
                base = next;
            }
        }
    }
    (items, faults)
}
