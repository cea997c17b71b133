//! Parses a rule file into syntax trees, one for each item. The build script runs this too, so it uses nothing else of
//! the crate.

use std::ops::Range;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;

#[derive(pest_derive::Parser)]
#[grammar = "frontend/dsl/grammar.pest"]
struct Grammar;

pub type Kind = Rule;

#[derive(Clone, Debug, PartialEq)]
pub struct Syntax<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
    pub parts: Vec<Syntax<'a>>,
}

#[derive(Debug, PartialEq)]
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
}

/// The lines that are rule text, not IR in an example, each with its offset and without strings and comments.
pub fn code_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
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

pub fn starts_item(code: &str) -> bool {
    Grammar::parse(Kind::starter, code).is_ok()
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

/// The items of a file, and the place and the message of each syntax error.
pub fn items(text: &str) -> (Vec<Item<'_>>, Vec<(Range<usize>, String)>) {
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
                faults.push((at..at + word, format!("syntax error: expected {}", expected.join("; or "))));
                let first =
                    base + code_lines(&text[base..]).find(|(_, code)| !code.trim().is_empty()).map_or(0, |line| line.0);
                let Some(next) = restarts.find(|&offset| offset > first && offset >= at) else { break };
                base = next;
            }
        }
    }
    (items, faults)
}
