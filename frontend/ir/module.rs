//! The top level of a module: where its functions are, and the few facts that reading them needs.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::attributes::Attributes;
use super::lexer::{Kind, Lexer, Token, canonical};
use crate::frontend::diagnostic::{Error, Fault, Source, nearest};

/// Offsets are 32 bits wide.
pub const MAX_MODULE_BYTES: usize = 2 << 30;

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
    pub triple: &'a str,
    pub definitions: Vec<Definition<'a>>,
    pub(super) globals: HashMap<Cow<'a, str>, Attributes>,
    pub(super) types: HashSet<Cow<'a, str>>,
    pub(super) groups: HashMap<&'a str, Attributes>,
    pub(super) metadata: HashMap<&'a str, &'a str>,
    /// Functions that a `blockaddress` points into.
    pub(super) addressed: HashSet<Cow<'a, str>>,
    pub(super) has_use_lists: bool,
}

impl<'a> Module<'a> {
    pub fn scan(source: Source<'a>) -> Result<Self, Error> {
        Self::statements(source).map_err(|fault| source.locate(fault))
    }

    fn statements(source: Source<'a>) -> Result<Self, Fault> {
        let text = source.text;
        if text.len() > MAX_MODULE_BYTES {
            return Err(Fault::new(0..0, "the module is larger than the limit of 2 GiB"));
        }
        let mut module = Module {
            source,
            triple: "",
            definitions: Vec::new(),
            globals: HashMap::new(),
            types: HashSet::new(),
            groups: HashMap::new(),
            metadata: HashMap::new(),
            addressed: addressed_functions(text),
            has_use_lists: false,
        };
        let mut headers = Vec::new();
        let mut lexer = Lexer::new(text, 0);
        while lexer.token.kind != Kind::End {
            module.statement(&mut lexer, &mut headers)?;
        }
        // Attribute groups come last in the file.
        for (name, header) in headers {
            module.globals.insert(name, Attributes::of(header, &module.groups));
        }
        Ok(module)
    }

    pub fn find(&self, name: &str) -> Result<&Definition<'a>, Error> {
        let name = canonical(name.strip_prefix('@').unwrap_or(name));
        let is_meant =
            |definition: &&Definition<'a>| definition.name == name || definition.name.trim_matches('"') == name;
        self.definitions.iter().find(is_meant).ok_or_else(|| {
            let help = nearest(&name, self.definitions.iter().map(|definition| &*definition.name));
            Error::usage(format!("{} defines no function `{name}`", self.source.name)).help(help)
        })
    }

    /// The function with this name, or without a name the only one.
    pub fn choose(&self, name: Option<&str>) -> Result<&Definition<'a>, Error> {
        match (name, &self.definitions[..]) {
            (Some(name), _) => self.find(name),
            (None, [only]) => Ok(only),
            (None, all) => Err(Error::usage(format!(
                "{} defines {} functions: name one with `--function`",
                self.source.name,
                all.len()
            ))),
        }
    }

    /// The rest of the line at an offset, without its comment; or else the start of the function.
    pub fn statement_at(&self, at: Option<u32>, definition: &Definition<'_>) -> Range<usize> {
        let start = at.map_or(definition.header.start, |at| at as usize);
        let line = self.source.text[start..].split(['\n', '\r', ';']).next().unwrap_or("");
        start..start + line.trim_end().len()
    }

    /// The line ending that the module's first line has.
    pub fn newline(&self) -> &'static str {
        let first = self.source.text.split_inclusive('\n').next().unwrap_or("");
        if first.ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    fn statement(&mut self, lexer: &mut Lexer<'a>, headers: &mut Vec<(Cow<'a, str>, &'a str)>) -> Result<(), Fault> {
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
                self.groups.insert(lexer.slice(second), Attributes::of(lexer.since(open.end), &HashMap::new()));
                lexer.next();
            }
            "target" | "source_filename" | "module" => {
                let is_triple = lexer.word() == "triple";
                if word != "source_filename" {
                    lexer.expect_kind(Kind::Word, "`triple`, `datalayout` or `asm`")?;
                }
                lexer.eat(b'=');
                let text = lexer.expect_kind(Kind::Text, "a string")?;
                if is_triple {
                    self.triple = lexer.slice(text).trim_matches('"');
                }
            }
            _ => {
                self.has_use_lists |= word.starts_with("uselistorder");
                lexer.eat(b'=');
                let start = lexer.token.start;
                step(lexer, "a definition")?;
                skip_statement(lexer)?;
                match first.kind {
                    Kind::Global => drop(self.define(lexer, first)?),
                    Kind::Local => drop(self.types.insert(canonical(&lexer.slice(first)[1..]))),
                    Kind::Metadata => drop(self.metadata.insert(lexer.slice(first), lexer.since(start))),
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
        let is_code = lexer.token.kind == Kind::Label || super::Opcode::named(lexer.word()).is_some();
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
