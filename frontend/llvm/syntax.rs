//! Finds where a type or a value ends. Neither is understood further: both stay text.

use super::lexer::{Kind, Lexer, Token};
use crate::frontend::diagnostic::Fault;

fn is_type_word(word: &str) -> bool {
    match word.as_bytes() {
        [b'i' | b'b', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
            digits.iter().all(u8::is_ascii_digit)
        }
        _ => matches!(
            word,
            "ptr"
                | "float"
                | "double"
                | "void"
                | "half"
                | "bfloat"
                | "label"
                | "token"
                | "metadata"
                | "target"
                | "fp128"
                | "x86_fp80"
                | "ppc_fp128"
                | "x86_mmx"
                | "x86_amx"
        ),
    }
}

/// A flag that only promises something, so an instruction is still right without it.
pub fn is_droppable_flag(word: &str) -> bool {
    matches!(
        word,
        "nsw"
            | "nuw"
            | "exact"
            | "disjoint"
            | "nneg"
            | "samesign"
            | "inbounds"
            | "nusw"
            | "fast"
            | "nnan"
            | "ninf"
            | "nsz"
            | "arcp"
            | "contract"
            | "afn"
            | "reassoc"
    )
}

fn is_constant_word(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "none")
        || word.starts_with("u0x")
        || word.starts_with("s0x")
}

/// Words that take a parenthesised argument and are no constant expression.
fn is_attribute_with_group(word: &str) -> bool {
    matches!(
        word,
        "addrspace"
            | "align"
            | "alignstack"
            | "byref"
            | "byval"
            | "captures"
            | "dead_on_return"
            | "dereferenceable"
            | "dereferenceable_or_null"
            | "elementtype"
            | "inalloca"
            | "initializes"
            | "nofpclass"
            | "preallocated"
            | "range"
            | "sret"
            | "syncscope"
            | "memory"
    )
}

/// Words that may stand between the opcode of a constant expression and its `(`.
fn is_modifier(word: &str) -> bool {
    is_droppable_flag(word) || crate::frontend::ir::Predicate::named(word).is_some() || word == "inrange"
}

impl<'a> Lexer<'a> {
    pub fn at_type(&self) -> bool {
        match self.token.kind {
            Kind::Word => is_type_word(self.word()),
            Kind::Local => !self.ahead.is(b'='),
            Kind::Punctuation(b'{' | b'<') => true,
            Kind::Punctuation(b'[') => self.ahead.kind == Kind::Number,
            _ => false,
        }
    }

    pub fn ty(&mut self) -> Result<&'a str, Fault> {
        if !self.at_type() {
            return Err(self.expected("a type"));
        }
        let start = self.token.start;
        if self.token.nesting() > 0 {
            self.skip_group()?;
        } else {
            self.next();
        }
        loop {
            if self.token.is(b'(') {
                self.skip_group()?;
            } else if self.word() == "addrspace" && self.ahead.is(b'(') {
                self.next();
            } else if !self.eat(b'*') {
                return Ok(self.since(start));
            }
        }
    }

    pub fn at_value(&self) -> bool {
        match self.token.kind {
            Kind::Local => !self.ahead.is(b'='),
            Kind::Global | Kind::Number | Kind::Punctuation(b'{' | b'<') => true,
            Kind::Punctuation(b'[') => self.ahead.kind != Kind::Text,
            Kind::Word => match self.word() {
                "asm" | "dso_local_equivalent" | "no_cfi" => true,
                "c" => self.ahead.kind == Kind::Text,
                word if is_constant_word(word) => true,
                word => !is_attribute_with_group(word) && self.constant_expression_follows(),
            },
            _ => false,
        }
    }

    fn constant_expression_follows(&self) -> bool {
        if self.ahead.kind != Kind::Word || !is_modifier(self.slice(self.ahead)) {
            return self.ahead.is(b'(') && !is_type_word(self.word());
        }
        let mut probe = self.clone();
        probe.next();
        while is_modifier(probe.word()) {
            probe.next();
        }
        probe.token.is(b'(')
    }

    /// Consumes a value, and returns one token that spans it.
    pub fn value(&mut self) -> Result<Token, Fault> {
        if !self.at_value() {
            return Err(self.expected("a value"));
        }
        let (first, word) = (self.token, self.word());
        if first.nesting() > 0 {
            self.skip_group()?;
        } else {
            self.next();
        }
        match word {
            "asm" => {
                while self.token.kind == Kind::Word {
                    self.next();
                }
                self.expect_kind(Kind::Text, "the assembly text")?;
                self.expect(b',')?;
                self.expect_kind(Kind::Text, "the constraints")?;
            }
            "c" => drop(self.next()),
            "dso_local_equivalent" | "no_cfi" => drop(self.expect_kind(Kind::Global, "a function")?),
            word if word.is_empty() || is_constant_word(word) => {}
            _ => {
                while self.token.kind == Kind::Word {
                    let range = self.word() == "inrange";
                    self.next();
                    if range {
                        self.skip_group()?;
                    }
                }
                self.skip_group()?;
            }
        }
        Ok(Token { end: self.consumed, ..first })
    }

    /// Consumes one attribute or keyword, with its argument.
    pub fn attribute(&mut self) -> Result<(), Fault> {
        let word = self.word();
        self.next();
        if !word.is_empty() && self.token.is(b'(') {
            self.skip_group()?;
        } else if matches!(word, "align" | "cc") && self.token.kind == Kind::Number || self.eat(b'=') {
            if !matches!(self.token.kind, Kind::Text | Kind::Number | Kind::Word) {
                return Err(self.expected("the attribute's value"));
            }
            self.next();
        }
        Ok(())
    }

    /// Consumes the attributes between an argument's type and its value.
    pub fn parameter_attributes(&mut self) -> Result<(), Fault> {
        while matches!(self.token.kind, Kind::Word | Kind::Text) && !self.at_value() && !self.at_type() {
            self.attribute()?;
        }
        Ok(())
    }

    pub fn at_attachment(&self) -> bool {
        self.token.is(b',') && self.ahead.kind == Kind::Metadata
    }

    /// Consumes `, !kind node`, and returns the kind and the node.
    pub fn attachment(&mut self) -> Result<(&'a str, Token), Fault> {
        self.next();
        let kind = self.next();
        let node = self.token;
        if node.kind != Kind::Metadata && !node.is(b'!') {
            return Err(self.expected("a metadata node"));
        }
        self.next();
        if node.is(b'!') && !matches!(self.token.kind, Kind::Text | Kind::Punctuation(b'{')) {
            return Err(self.expected("a metadata node"));
        }
        if node.is(b'!') || self.token.is(b'(') {
            self.skip_group()?;
        }
        Ok((self.slice(kind), Token { end: self.consumed, ..node }))
    }
}
