//! The top level of a module: where its functions are, and the few facts that reading them needs.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hashbrown::{HashMap, HashSet};

use super::attributes::Attributes;
use super::dialect::{Llvm, attachments_in};
use super::facts::{Consumer, FACTS, Lanes};
use super::lexer::{Kind, Lexer, Token, canonical};

use crate::frontend::diagnostic::{Error, Fault, Source, SourceLine};

/// Offsets are 32 bits wide.
pub const MAX_MODULE_BYTES: usize = 2 << 30;

/// A module without these words has no operand that has to be uniform.
const SCALAR_WORDS: [&str; 8] =
    [" asm ", "inreg", "addrspace(6)", "!amdgpu.uniform", ".buffer.", ".resource.", "createHandle", "amdgcn.s.send"];

#[derive(Clone, Debug)]
pub struct Definition<'a> {
    pub name: Cow<'a, str>,
    /// From `define` to the `{`.
    pub header: Range<usize>,
    /// Where the `(` of the parameters is.
    pub parameters: usize,
    /// From the `{` to after the `}`.
    pub body: Range<usize>,
}

pub struct Module<'a> {
    pub source: Source<'a>,
    /// Where the IR starts in `source`.
    pub start: usize,
    pub triple: &'a str,
    pub source_name: Option<&'a str>,
    pub definitions: Vec<Definition<'a>>,
    pub(super) globals: HashMap<Cow<'a, str>, Attributes>,

    pub(super) groups: HashMap<&'a str, Attributes>,
    pub(in crate::frontend) dialect: Arc<Llvm<'a>>,
    pub(super) consumer: &'static Consumer,
    /// Functions that a `blockaddress` points into.
    pub(super) addressed: HashSet<Cow<'a, str>>,
    pub(super) has_use_lists: bool,
    /// Some function of it may have an operand that has to be uniform.
    pub(super) has_scalar_uses: bool,
    newlines: OnceLock<Vec<usize>>,
}

impl<'a> Module<'a> {
    pub fn scan(source: Source<'a>) -> Result<Self, Error> {
        without_yaml(source).and_then(Self::statements).map_err(|fault| source.locate(fault))
    }

    fn statements((source, start): (Source<'a>, usize)) -> Result<Self, Fault> {
        let text = source.text;
        if text.len() > MAX_MODULE_BYTES {
            return Err(Fault::new(0..0, "the module is larger than the limit of 2 GiB"));
        }
        let mut module = Module {
            source,
            start,
            triple: "",
            source_name: None,
            definitions: Vec::new(),
            globals: HashMap::new(),

            groups: HashMap::new(),
            dialect: Arc::default(),
            consumer: FACTS.consumer(""),
            addressed: addressed_functions(text),
            has_use_lists: false,
            has_scalar_uses: false,
            newlines: OnceLock::new(),
        };
        let (mut headers, mut dialect) = (Vec::new(), Llvm::default());
        let mut lexer = Lexer::new(text, start);
        while lexer.token.kind != Kind::End {
            module.statement(&mut lexer, &mut headers, &mut dialect)?;
        }
        module.consumer = FACTS.consumer(module.triple);
        let holds = |word: &&str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
        module.has_scalar_uses = module.has_lanes() && SCALAR_WORDS.iter().any(holds);
        // Attribute groups come last in the file.
        for (name, header) in headers {
            module.globals.insert(name.clone(), Attributes::of(header, &module.groups));
            dialect.contents.globals.insert(name, header);
        }
        module.dialect = Arc::new(Llvm {
            lanes: super::facts::FACTS.consumer(module.triple).lanes,
            has_inputs: module.triple.starts_with("spirv"),
            ..dialect
        });
        Ok(module)
    }

    pub fn has_lanes(&self) -> bool {
        self.consumer.lanes != Lanes::One
    }

    /// The lines of the source program that the statement at an offset comes from, innermost first.
    pub fn source_lines(&self, at: u32) -> Vec<SourceLine> {
        let rest = &self.source.text[at as usize..];
        // A switch runs over several lines, and has its attachments at its end.
        let end = if rest.starts_with("switch") { rest.find(']').unwrap_or(0) } else { 0 };
        let line = rest[end..].lines().next().unwrap_or("");
        let location = line.find(", !dbg ").and_then(|start| attachments_in(&line[start..]).next());
        location.map_or_else(Vec::new, |(_, node)| self.dialect.metadata.lines(node))
    }

    /// The number of the line at an offset, from 1.
    pub fn line(&self, at: usize) -> usize {
        let newlines = self.newlines.get_or_init(|| memchr::memchr_iter(b'\n', self.source.text.as_bytes()).collect());
        1 + newlines.partition_point(|&newline| newline < at)
    }

    /// The rest of the line at an offset, without its comment.
    pub fn statement_at(&self, start: usize) -> Range<usize> {
        let line = self.source.text[start..].split(['\n', '\r', ';']).next().unwrap_or("");
        start..start + line.trim_end().len()
    }

    /// The line ending that the module's first line has.
    pub fn newline(&self) -> &'static str {
        let first = self.source.text.split_inclusive('\n').next().unwrap_or("");
        if first.ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    fn statement(
        &mut self,
        lexer: &mut Lexer<'a>,
        headers: &mut Vec<(Cow<'a, str>, &'a str)>,
        Llvm { metadata, contents, .. }: &mut Llvm<'a>,
    ) -> Result<(), Fault> {
        if !at_statement(lexer) {
            return Err(lexer.expected("a function, a global, a type or metadata"));
        }
        let (first, word) = (lexer.token, lexer.word());
        lexer.next();
        let second = lexer.token;
        match word {
            "define" | "declare" => {
                while lexer.token.kind != Kind::Global {
                    step(lexer, "the function's name")?;
                }
                let name = lexer.next();
                let name = self.define(lexer, name)?;
                if !lexer.token.is(b'(') {
                    return Err(lexer.expected("`(`"));
                }
                let parameters = lexer.token.start as usize;
                if word == "declare" {
                    skip_statement(lexer)?;
                    headers.push((name, lexer.since(first.start)));
                    return Ok(());
                }
                skip_to_body(lexer)?;
                headers.push((name.clone(), lexer.since(first.start)));
                let open = lexer.token;
                let cut_off = || Fault::new(open.span(), format!("the file ends inside the body of `@{name}`"));
                let body = open.start as usize..lexer.skip_braces().ok_or_else(cut_off)?;
                self.definitions.push(Definition { name, header: first.start as usize..body.start, parameters, body });
            }
            "attributes" => {
                lexer.expect_kind(Kind::Hash, "the number of an attribute group")?;
                lexer.expect(b'=')?;
                let open = lexer.token;
                lexer.expect(b'{')?;
                while !lexer.token.is(b'}') {
                    step(lexer, "`}`")?;
                }
                contents.groups.insert(lexer.slice(second), lexer.since(open.end));
                self.groups.insert(lexer.slice(second), Attributes::of(lexer.since(open.end), &HashMap::new()));
                lexer.next();
            }
            "target" | "source_filename" | "module" => {
                let subject = lexer.word();
                if word != "source_filename" {
                    lexer.expect_kind(Kind::Word, "`triple`, `datalayout` or `asm`")?;
                }
                lexer.eat(b'=');
                let text = lexer.expect_kind(Kind::Text, "a string")?;
                match subject {
                    _ if word == "source_filename" => self.source_name = Some(lexer.slice(text).trim_matches('"')),
                    "triple" => self.triple = lexer.slice(text).trim_matches('"'),
                    "datalayout" => contents.data_layout = lexer.slice(text).trim_matches('"'),
                    _ => {}
                }
            }
            _ => {
                self.has_use_lists |= word.starts_with("uselistorder");
                lexer.eat(b'=');
                let start = lexer.token.start;
                step(lexer, "a definition")?;
                skip_statement(lexer)?;
                let (name, text) = (lexer.slice(first), lexer.since(start));
                match first.kind {
                    Kind::Global => drop(contents.globals.insert(self.define(lexer, first)?, text)),
                    Kind::Local => drop(contents.types.insert(canonical(&name[1..]), text)),
                    Kind::Metadata => {
                        metadata.0.insert(name, text);
                        contents
                            .tuples
                            .extend(text.trim_start_matches("distinct ").starts_with("!{").then_some((name, text)));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn define(&mut self, lexer: &Lexer<'a>, token: Token) -> Result<Cow<'a, str>, Fault> {
        let name = canonical(&lexer.slice(token)[1..]);
        match self.globals.insert(name.clone(), Attributes::empty()) {
            Some(_) if name != "\"\"" => Err(Fault::new(token.span(), format!("`@{name}` is defined twice"))),
            _ => Ok(name),
        }
    }
}

/// `llc -stop-before` prints the IR as the first document of a YAML file. Gives the text up to its end, and its start.
fn without_yaml(source: Source<'_>) -> Result<(Source<'_>, usize), Fault> {
    const OPENING: &str = "--- |";
    if !source.text.starts_with(OPENING) {
        return Ok((source, 0));
    }
    let end =
        source.text.find("\n...").ok_or_else(|| Fault::new(0..OPENING.len(), "this YAML document never ends"))? + 1;
    if let Some(block) = source.text[end..].find("\n  bb.") {
        let fault = Fault::new(end + block + 3..end + block + 6, "this is machine code, which eqflow does not read");
        return Err(fault.help("stop llc before instruction selection".to_owned()));
    }
    Ok((Source { text: &source.text[..end], ..source }, OPENING.len()))
}

fn at_statement(lexer: &Lexer<'_>) -> bool {
    match (lexer.token.kind, lexer.word()) {
        (Kind::Global | Kind::Local | Kind::Metadata, _) => lexer.ahead.is(b'='),
        (Kind::Punctuation(b'^'), _) => lexer.token.first_on_line,
        (_, "target") => lexer.ahead.kind == Kind::Word,
        (
            _,
            "define" | "declare" | "attributes" | "source_filename" | "module" | "uselistorder" | "uselistorder_bb",
        ) => true,
        (_, word) => word.starts_with('$') && lexer.ahead.is(b'='),
    }
}

/// Consumes one token, or one bracketed group.
fn step(lexer: &mut Lexer<'_>, wanted: &str) -> Result<(), Fault> {
    match lexer.token.nesting() {
        1 => lexer.skip_group(),
        0 if !matches!(lexer.token.kind, Kind::End | Kind::Stray) && !at_statement(lexer) => {
            lexer.next();
            Ok(())
        }
        _ => Err(lexer.expected(wanted)),
    }
}

fn skip_statement(lexer: &mut Lexer<'_>) -> Result<(), Fault> {
    while lexer.token.kind != Kind::End && !at_statement(lexer) {
        // An instruction or a label out here means that a function lost its header or gained a `}`.
        let is_code = lexer.token.kind == Kind::Label || super::opcode::opcode_named(lexer.word()).is_some();
        if lexer.token.first_on_line && is_code && !lexer.at_value() {
            return Err(lexer.expected("a function, a global, a type or metadata"));
        }
        step(lexer, "the end of the definition")?;
    }
    Ok(())
}

fn skip_to_body(lexer: &mut Lexer<'_>) -> Result<(), Fault> {
    while !lexer.token.is(b'{') {
        if matches!(lexer.word(), "prefix" | "prologue" | "personality") {
            lexer.next();
            lexer.ty()?;
            lexer.value()?;
        } else if lexer.eat(b'!') {
            lexer.skip_group()?;
        } else {
            step(lexer, "`{`")?;
        }
    }
    Ok(())
}

fn addressed_functions(text: &str) -> HashSet<Cow<'_, str>> {
    let function_after = |at: usize| {
        let mut lexer = Lexer::new(text, at);
        lexer.next();
        (lexer.eat(b'(') && lexer.token.kind == Kind::Global).then(|| canonical(&lexer.slice(lexer.token)[1..]))
    };
    memchr::memmem::find_iter(text.as_bytes(), "blockaddress").filter_map(function_after).collect()
}
