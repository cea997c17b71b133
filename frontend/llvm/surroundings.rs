//! What a function's behaviour rests on outside its body: its header, and the globals that it names.

use super::contents::Contents;
use super::lexer::{Kind, Lexer};
use super::semantics::promised;
use super::{Definition, Module};
use crate::frontend::ir::{Surroundings, content_digest};

/// The words before a function's type that callers need not know of.
const LINKAGE: [&str; 15] = [
    "define",
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "linkonce_odr",
    "weak_odr",
    "external",
    "dso_local",
    "dso_preemptable",
    "default",
    "hidden",
    "protected",
    "dllexport",
];

impl Module<'_> {
    /// The key, and whether it is internal.
    pub fn identify(&self, definition: &Definition<'_>) -> Surroundings {
        let words = self.source.text[definition.header.start..definition.parameters].split_ascii_whitespace();
        Surroundings {
            key: format!("@{}", definition.name),
            is_internal: words.clone().any(|word| matches!(word, "internal" | "private")),
            is_discardable: words.clone().any(|word| word == "available_externally" || word.starts_with("linkonce")),
            ..Surroundings::default()
        }
    }

    pub fn surroundings(&self, definition: &Definition<'_>) -> Surroundings {
        let (contents, mut own) = (&self.dialect.contents, self.identify(definition));
        self.read_header(&self.source.text[definition.header.clone()], &mut own);
        let body = &self.source.text[definition.body.clone()];
        own.body = contents.digest(body);
        own.declarations.insert("the data layout".to_owned(), content_digest((self.triple, contents.data_layout)));
        let mut names: Vec<_> =
            [body, &self.source.text[definition.header.clone()]].into_iter().flat_map(Contents::globals_in).collect();
        while let Some(name) = names.pop() {
            let key = format!("`@{name}`");
            let Some(text) = contents
                .globals
                .get(&*name)
                .filter(|_| name != definition.name && !own.declarations.contains_key(&key))
            else {
                continue;
            };
            // LLVM gives an intrinsic its own attributes, whatever a module says.
            if !(name.starts_with("llvm.") && text.starts_with("declare ")) {
                own.declarations.insert(key, self.declaration(text));
                names.extend(Contents::globals_in(text));
            }
        }
        own
    }

    /// The content of a global. The names of a function's parameters are no part of it.
    fn declaration(&self, text: &str) -> u64 {
        if !text.starts_with("define ") && !text.starts_with("declare ") {
            return self.dialect.contents.digest(text);
        }
        let mut header = Surroundings::default();
        self.read_header(text, &mut header);
        content_digest((header.interface, header.promises, header.traits))
    }

    fn read_header(&self, header: &str, own: &mut Surroundings) {
        let (contents, mut lexer) = (&self.dialect.contents, Lexer::new(header, 0));
        let (mut parameter, mut depth, mut copied) = (None, 0, Vec::new());
        while lexer.token.kind != Kind::End {
            let (token, word) = (lexer.token, lexer.word());
            if token.kind == Kind::Word && lexer.attribute().is_ok() {
                let text = lexer.since(token.start);
                match promised(word, &text[word.len()..], parameter) {
                    Some(promises) => own.promises.extend(promises),
                    None if LINKAGE.contains(&word) => drop(own.traits.insert(word.to_owned())),
                    None => contents.expand(text, &mut own.interface),
                }
                copied.extend(parameter.filter(|_| matches!(word, "byref" | "byval" | "inalloca" | "preallocated")));
                own.unaliased.extend(parameter.filter(|_| word == "noalias"));
                let demand = parameter.filter(|_| matches!(word, "noalias" | "range"));
                own.demands.extend(demand.map(|index| format!("`{text}` of argument {index}")));
                continue;
            }
            lexer.next();
            depth += token.nesting();
            match token.kind {
                Kind::Global if parameter.is_none() => parameter = Some(0),
                Kind::Punctuation(b')') if depth == 0 && parameter.is_some() => break,
                Kind::Local
                    if depth == 1
                        && (lexer.token.is(b',') || lexer.token.is(b')'))
                        && !self.is_type(lexer.slice(token)) => {}
                kind => {
                    parameter = parameter.map(|index| index + usize::from(token.is(b',') && depth == 1));
                    contents.expand_token(kind, lexer.slice(token), &mut own.interface);
                }
            }
        }
        // The alignment of an argument that is passed in memory says where it lies.
        let places = own
            .promises
            .iter()
            .filter(|own| own.name.starts_with("align") && own.operand.is_some_and(|at| copied.contains(&at)));
        own.interface.extend(places.map(|own| format!("{} ", own.name)));
        while lexer.token.kind != Kind::End {
            let token = lexer.token;
            if token.kind == Kind::Hash {
                own.traits.extend(contents.group(lexer.slice(token)).map(str::to_owned));
            }
            if token.kind == Kind::Hash || lexer.attribute().is_err() {
                lexer.next();
            } else if token.kind == Kind::Metadata {
                let node = lexer.next();
                let is_hint = matches!(lexer.slice(token), "!dbg" | "!prof");
                own.traits.extend(
                    (!is_hint).then(|| format!("{} {:x}", lexer.slice(token), contents.digest(lexer.slice(node)))),
                );
            } else {
                own.traits.insert(lexer.since(token.start).to_owned());
            }
        }
    }

    fn is_type(&self, local: &str) -> bool {
        self.dialect.contents.types.contains_key(&*super::canonical(&local[1..]))
    }
}
