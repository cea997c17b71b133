//! Metadata: what a loop is marked with, where a `!dbg` points, and what it becomes when instructions are merged or moved.

use std::iter::successors;

use hashbrown::HashMap;

use super::contents::Contents;
use super::facts::FACTS;
use super::lexer::{Kind, Lexer, canonical};
use crate::frontend::diagnostic::SourceLine;
use crate::frontend::ir::{LoopMarks, LoopPromise};

/// Metadata may be damaged into a cycle, so no chain is followed further than this.
const LONGEST_CHAIN: usize = 256;

/// The numbered metadata of a module.
#[derive(Default)]
pub struct Metadata<'a>(pub HashMap<&'a str, &'a str>);

impl Metadata<'_> {
    /// A field of a node that is given by its number or in place.
    fn field<'s>(&'s self, node: &'s str, name: &str) -> Option<&'s str> {
        let mut lexer = Lexer::new(self.0.get(node).copied().unwrap_or(node), 0);
        let mut depth = 0;
        while lexer.token.kind != Kind::End {
            let token = lexer.next();
            depth += token.nesting();
            if depth == 1 && token.kind == Kind::Label && lexer.slice(token).strip_suffix(':') == Some(name) {
                let start = lexer.next().start;
                if lexer.token.is(b'(') {
                    lexer.skip_group().ok()?;
                }
                return Some(lexer.since(start));
            }
        }
        None
    }

    /// A location, and then the calls through which it was inlined.
    fn frames<'s>(&'s self, location: &'s str) -> impl Iterator<Item = &'s str> {
        successors(Some(location), |frame| self.field(frame, "inlinedAt")).take(LONGEST_CHAIN)
    }

    /// The scopes of a location, up to its subprogram.
    fn scopes<'s>(&'s self, location: &'s str) -> impl Iterator<Item = &'s str> {
        let is_block = |scope: &str| self.0.get(scope).is_some_and(|node| node.contains("!DILexicalBlock"));
        let outer = move |scope: &&'s str| self.field(scope, "scope").filter(|_| is_block(scope));
        successors(self.field(location, "scope"), outer).take(LONGEST_CHAIN)
    }

    /// The lines that a location stands for, innermost first.
    pub fn lines(&self, location: &str) -> Vec<SourceLine> {
        let line = |frame: &str| {
            let file = self.scopes(frame).find_map(|scope| self.field(scope, "file"))?;
            Some(SourceLine {
                file: canonical(self.field(file, "filename")?).into_owned(),
                line: self.field(frame, "line")?.parse().ok().filter(|&line| line > 0)?,
                column: self.field(frame, "column").and_then(|column| column.parse().ok()).unwrap_or(0),
            })
        };
        self.frames(location).filter_map(line).collect()
    }

    /// What two locations have in common: their nearest scope, and their line and column if those agree.
    pub fn merged(&self, one: &str, other: &str) -> Option<String> {
        self.frames(one).find_map(|own| {
            let caller = self.field(own, "inlinedAt");
            let theirs = self.frames(other).find(|frame| self.field(frame, "inlinedAt") == caller)?;
            let scope = self.scopes(own).find(|scope| self.scopes(theirs).any(|other| other == *scope))?;
            let shared = |name: &str| self.field(own, name).filter(|value| Some(*value) == self.field(theirs, name));
            let line = shared("line");
            let column = line.and(shared("column")).map_or_else(String::new, |column| format!(", column: {column}"));
            let caller = caller.map_or_else(String::new, |caller| format!(", inlinedAt: {caller}"));
            Some(format!("!DILocation(line: {}{column}, scope: {scope}{caller})", line.unwrap_or("0")))
        })
    }

    /// The nodes that a loop's node lists, each as its text.
    fn loop_properties<'s>(&'s self, definition: &'s str) -> impl Iterator<Item = &'s str> {
        let words = definition.split(['{', '}', ',', ' ']).filter_map(|word| self.0.get(word).copied());
        words.chain([definition])
    }

    /// The values of which the debug records in some code speak, each with the name of its variable in the source.
    pub fn variables(&self, code: &str) -> Vec<(String, String)> {
        let one = |record: &str| {
            let mut operands = record.split(", ");
            let value = operands.next()?.rsplit(' ').next().filter(|value| value.starts_with('%'))?;
            Some((value.to_owned(), canonical(self.field(operands.next()?, "name")?).trim_matches('"').to_owned()))
        };
        code.split("#dbg_value(").skip(1).filter_map(one).collect()
    }

    /// The first location that the node of a loop lists.
    pub fn loop_line(&self, node: &str) -> Option<SourceLine> {
        let mut members = self.0.get(node)?.split(['{', '}', ',', ' ']);
        self.lines(members.find(|member| self.0.get(member).is_some_and(|text| text.contains("!DILocation(")))?)
            .into_iter()
            .next()
    }

    /// What the node of a loop with this text says. A property that is not known to be a hint is a promise.
    pub fn of_loop(&self, definition: &str, contents: &Contents<'_>) -> (LoopMarks, Vec<LoopPromise>) {
        let (mut marks, mut promises) = (LoopMarks::empty(), Vec::new());
        for text in self.loop_properties(definition).filter(|text| !text.contains("!DILocation(")) {
            for name in text.split('"').skip(1).step_by(2) {
                match name {
                    "llvm.loop.unroll.disable" => marks |= LoopMarks::NOUNROLL,
                    "llvm.loop.disable_nonforced" => marks |= LoopMarks::NONFORCED,
                    _ if FACTS.loop_hints.iter().any(|hint| name.starts_with(hint)) => {}
                    "llvm.loop.mustprogress" => {
                        promises.push(LoopPromise { name: name.to_owned(), is_of_trips: false })
                    }
                    _ => {
                        let operands = text.split_once(name).and_then(|own| own.1[1..].split('}').next()).unwrap_or("");
                        promises.push(LoopPromise {
                            name: format!("{name} {:x}", contents.digest(operands)),
                            is_of_trips: true,
                        });
                    }
                }
            }
        }
        marks.set(LoopMarks::PROMISE, !promises.is_empty());
        (marks, promises)
    }

    /// No line, in the function's own scope. A call cannot do without a location.
    pub fn nowhere(&self, location: &str) -> Option<String> {
        let subprogram = self.scopes(self.frames(location).last()?).last()?;
        Some(format!("!DILocation(line: 0, scope: {subprogram})"))
    }
}
