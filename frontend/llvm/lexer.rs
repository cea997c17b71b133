//! Splits LLVM IR into tokens.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use crate::frontend::diagnostic::Fault;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Word,
    Number,
    Text,
    /// `name:`, with the colon.
    Label,
    Local,
    Global,
    /// `!name` or `!7`. A bare `!` is punctuation.
    Metadata,
    /// `#7` or `#dbg_value`.
    Hash,
    Punctuation(u8),
    /// A character that LLVM does not allow here, or a string or comment without its end.
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub first_on_line: bool,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is(self, punctuation: u8) -> bool {
        self.kind == Kind::Punctuation(punctuation)
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one.
    pub fn nesting(self) -> i32 {
        match self.kind {
            Kind::Punctuation(b'(' | b'[' | b'{' | b'<') => 1,
            Kind::Punctuation(b')' | b']' | b'}' | b'>') => -1,
            _ => 0,
        }
    }
}

/// The closing brackets that are still to come.
#[derive(Default)]
pub struct Brackets(SmallVec<[u8; 16]>);

impl Brackets {
    pub fn are_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn pass(&mut self, token: Token) -> Result<(), Fault> {
        match token.kind {
            Kind::Punctuation(b'(') => self.0.push(b')'),
            Kind::Punctuation(b'[') => self.0.push(b']'),
            Kind::Punctuation(b'{') => self.0.push(b'}'),
            Kind::Punctuation(b'<') => self.0.push(b'>'),
            Kind::Punctuation(found) if token.nesting() < 0 => match self.0.pop() {
                Some(wanted) if wanted == found => {}
                Some(wanted) => {
                    let message = format!("expected `{}`, found `{}`", wanted as char, found as char);
                    return Err(Fault::new(token.span(), message));
                }
                None => return Err(Fault::new(token.span(), "this bracket closes nothing")),
            },
            _ => {}
        }
        Ok(())
    }
}

const fn byte_set(members: &[u8], alphanumeric: bool) -> [bool; 256] {
    let mut set = [false; 256];
    let mut i = 0;
    while i < 256 {
        set[i] = alphanumeric && (i as u8).is_ascii_alphanumeric();
        i += 1;
    }
    i = 0;
    while i < members.len() {
        set[members[i] as usize] = true;
        i += 1;
    }
    set
}

static IN_NAME: [bool; 256] = byte_set(b"_$.-\\", true);
static AFFECTS_BRACES: [bool; 256] = byte_set(b"\";{}/", false);

/// A cursor over a text with two tokens of look-ahead.
#[derive(Clone)]
pub struct Lexer<'a> {
    pub text: &'a str,
    at: usize,
    pub token: Token,
    pub ahead: Token,
    /// Where the last consumed token ended.
    pub consumed: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        let blank = Token { kind: Kind::End, first_on_line: true, start: at as u32, end: at as u32 };
        let mut lexer = Lexer { text, at, token: blank, ahead: blank, consumed: 0 };
        lexer.next();
        lexer.next();
        lexer
    }

    #[inline]
    pub fn next(&mut self) -> Token {
        let token = self.token;
        self.consumed = token.end;
        self.token = self.ahead;
        self.ahead = self.scan();
        token
    }

    pub fn slice(&self, token: Token) -> &'a str {
        &self.text[token.span()]
    }

    /// The text from `start` to the end of the last consumed token.
    pub fn since(&self, start: u32) -> &'a str {
        &self.text[start as usize..self.consumed.max(start) as usize]
    }

    /// The current token if it is a word, and otherwise nothing.
    pub fn word(&self) -> &'a str {
        if self.token.kind == Kind::Word { self.slice(self.token) } else { "" }
    }

    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.token.is(punctuation);
        if found {
            self.next();
        }
        found
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<(), Fault> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{}`", punctuation as char))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token, Fault> {
        if self.token.kind == kind { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub fn expected(&self, what: &str) -> Fault {
        let found = self.slice(self.token);
        match self.token.kind {
            Kind::End => {
                let end = self.consumed as usize;
                Fault::new(end.saturating_sub(1)..end, format!("expected {what}, but the file ends here"))
            }
            Kind::Stray if found.len() > 4 => Fault::new(self.token.span(), "this string or comment never ends"),
            _ => {
                let found = found[..found.floor_char_boundary(40)].escape_debug();
                Fault::new(self.token.span(), format!("expected {what}, found `{found}`"))
            }
        }
    }

    /// Consumes a bracket and everything up to its partner.
    pub fn skip_group(&mut self) -> Result<(), Fault> {
        let mut brackets = Brackets::default();
        loop {
            if matches!(self.token.kind, Kind::End | Kind::Stray) {
                return Err(self.expected("a closing bracket"));
            }
            brackets.pass(self.next())?;
            if !brackets.are_open() {
                return Ok(());
            }
        }
    }

    /// Jumps past the `}` that closes the current `{`, without making tokens, and returns the offset after it.
    pub fn skip_braces(&mut self) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let (mut at, mut depth) = (self.token.start as usize, 0usize);
        loop {
            at += bytes[at..].iter().position(|&byte| AFFECTS_BRACES[byte as usize])?;
            at = match bytes[at] {
                b'"' => self.after(at + 1, "\"")?,
                b';' => self.after(at, "\n")?,
                b'/' if bytes.get(at + 1) == Some(&b'*') => self.after(at + 2, "*/")?,
                byte => {
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    at + 1
                }
            };
            if depth == 0 {
                *self = Lexer::new(self.text, at);
                return Some(at);
            }
        }
    }

    fn after(&self, from: usize, mark: &str) -> Option<usize> {
        let rest = &self.text.as_bytes()[from..];
        let found = match mark.as_bytes() {
            b"\n" => memchr::memchr2(b'\n', b'\r', rest),
            &[byte] => memchr::memchr(byte, rest),
            bytes => memchr::memmem::find(rest, bytes),
        };
        Some(from + found? + mark.len())
    }

    #[inline]
    fn name_end(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        while at < bytes.len() && IN_NAME[bytes[at] as usize] {
            at += 1;
        }
        at
    }

    fn scan(&mut self) -> Token {
        let bytes = self.text.as_bytes();
        let byte_at = |at: usize| bytes.get(at).copied().unwrap_or(0);
        let (mut start, mut first_on_line) = (self.at, false);
        loop {
            match byte_at(start) {
                b' ' | b'\t' => start += 1,
                b'\n' | b'\r' => (start, first_on_line) = (start + 1, true),
                b';' => (start, first_on_line) = (self.after(start, "\n").unwrap_or(bytes.len()), true),
                b'/' if byte_at(start + 1) == b'*' => match self.after(start + 2, "*/") {
                    Some(end) => start = end,
                    None => break,
                },
                _ => break,
            }
        }
        let quoted =
            |kind: Kind, from: usize| self.after(from, "\"").map_or((Kind::Stray, bytes.len()), |end| (kind, end));
        let named = |kind: Kind| match self.name_end(start + 1) {
            end if end > start + 1 => (kind, end),
            end if byte_at(end) == b'"' => quoted(kind, end + 1),
            end => (Kind::Stray, end),
        };
        let (mut kind, mut end) = match byte_at(start) {
            b'%' => named(Kind::Local),
            b'@' => named(Kind::Global),
            b'#' => named(Kind::Hash),
            b'$' if byte_at(start + 1) == b'"' => named(Kind::Word),
            b'"' => quoted(Kind::Text, start + 1),
            b'!' if IN_NAME[byte_at(start + 1) as usize] => named(Kind::Metadata),
            b'0'..=b'9' | b'-' | b'+' => {
                let end = self.name_end(start + 1);
                let exponent = byte_at(end) == b'+' && matches!(bytes[end - 1], b'e' | b'E');
                (Kind::Number, if exponent { self.name_end(end + 1) } else { end })
            }
            byte if IN_NAME[byte as usize] => (Kind::Word, self.name_end(start + 1)),
            byte @ (b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'!' | b'|' | b'^'
            | b':') => (Kind::Punctuation(byte), start + 1),
            _ if start >= bytes.len() => (Kind::End, start),
            b'/' if byte_at(start + 1) == b'*' => (Kind::Stray, bytes.len()),
            _ => (Kind::Stray, self.text.ceil_char_boundary(start + 1)),
        };
        if byte_at(end) == b':' && matches!(kind, Kind::Word | Kind::Number | Kind::Text) {
            (kind, end) = (Kind::Label, end + 1);
        }
        self.at = end;
        Token { kind, first_on_line, start: start as u32, end: end as u32 }
    }
}

/// One spelling for each name: `"a"` and `"\61"` are `a`. Quoted digits keep their quotes, as they are no number.
pub fn canonical(name: &str) -> Cow<'_, str> {
    let Some(inner) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else { return name.into() };
    if !inner.contains('\\') {
        return if inner.bytes().all(|byte| byte.is_ascii_digit()) { name } else { inner }.into();
    }
    let (mut bytes, mut rest) = (Vec::new(), inner.as_bytes());
    while let [first, tail @ ..] = rest {
        let escaped = tail.get(..2).and_then(|hex| u8::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
        let (byte, tail) = match (first, escaped) {
            (b'\\', Some(byte)) => (byte, &tail[2..]),
            (b'\\', None) => (b'\\', tail.strip_prefix(b"\\").unwrap_or(tail)),
            _ => (*first, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
    String::from_utf8(bytes).map_or(name.into(), Cow::Owned)
}
