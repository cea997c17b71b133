//! What the names of a module stand for: its types, attribute groups, metadata and globals, and how types lie in memory.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::lexer::{Kind, Lexer, canonical};
use crate::frontend::deeper;
use crate::frontend::ir::{Class, Layout, content_digest};

/// Types and metadata are followed this far. Only a damaged module goes deeper, or round in a circle.
const DEEPEST: u32 = 64;
/// A longer initialiser is not read. Its global then holds unknown values.
const LONGEST_INITIALISER: usize = 4096;

/// The text of each definition, after its `=`.
#[derive(Default)]
pub struct Contents<'a> {
    pub types: HashMap<Cow<'a, str>, &'a str>,
    pub groups: HashMap<&'a str, &'a str>,
    /// For a function, its whole header.
    pub globals: HashMap<Cow<'a, str>, &'a str>,
    /// The nodes that are no debug information, in order.
    pub tuples: Vec<(&'a str, &'a str)>,
    pub data_layout: &'a str,
    type_digests: OnceLock<HashMap<String, u64>>,
    node_digests: OnceLock<HashMap<String, u64>>,
}

fn tokens(text: &str) -> impl Iterator<Item = (Kind, &str)> {
    let mut lexer = Lexer::new(text, 0);
    std::iter::from_fn(move || {
        Some(lexer.next()).filter(|token| token.kind != Kind::End).map(|token| (token.kind, lexer.slice(token)))
    })
}

/// A digest of each definition in which the others that it names stand for theirs.
fn digests<K: Clone + Eq + std::hash::Hash>(
    all: &[(K, &str, usize)],
    named: impl Fn(Kind, &str) -> Option<usize>,
) -> HashMap<K, u64> {
    fn visit<K>(
        at: usize,
        depth: u32,
        all: &[(K, &str, usize)],
        named: &impl Fn(Kind, &str) -> Option<usize>,
        done: &mut [Option<u64>],
    ) -> u64 {
        if let Some(known) = done[at] {
            return known;
        }
        // While it is being worked out, a way back to it gives its rank.
        let mut sum = *done[at].insert(all[at].2 as u64);
        for (kind, text) in tokens(all[at].1) {
            sum = match named(kind, text).filter(|_| depth < DEEPEST) {
                Some(other) => content_digest((sum, deeper(|| visit(other, depth + 1, all, named, done)))),
                None => content_digest((sum, text)),
            };
        }
        *done[at].insert(sum)
    }
    let mut done = vec![None; all.len()];
    (0..all.len()).map(|at| (all[at].0.clone(), visit(at, 0, all, &named, &mut done))).collect()
}

impl<'a> Contents<'a> {
    fn type_digest(&self, name: &str) -> Option<u64> {
        let all = self.type_digests.get_or_init(|| {
            let mut all: Vec<_> = self.types.iter().map(|(name, &text)| (name.to_string(), text, 0)).collect();
            all.sort_unstable();
            digests(&all, |kind, text| {
                let name = (kind == Kind::Local).then(|| canonical(&text[1..]))?;
                all.binary_search_by(|own| own.0.as_str().cmp(&name)).ok()
            })
        });
        all.get(&*canonical(name)).copied()
    }

    /// Distinct nodes that look alike are told apart by their rank.
    fn node_digest(&self, name: &str) -> Option<u64> {
        let all = self.node_digests.get_or_init(|| {
            let places: HashMap<&str, usize> = self.tuples.iter().map(|own| own.0).zip(0..).collect();
            let mut ranks = HashMap::<String, usize>::new();
            let mut rank = |text: &str| {
                let look = tokens(text).map(|(kind, text)| if kind == Kind::Metadata { "!" } else { text }).collect();
                *ranks.entry(look).and_modify(|count| *count += 1).or_insert(1)
            };
            let ranked = |&(name, text): &(&'a str, &'a str)| {
                (name.to_owned(), text, if text.starts_with("distinct") { rank(text) } else { 0 })
            };
            digests(&self.tuples.iter().map(ranked).collect::<Vec<_>>(), |kind, text| {
                places.get(text).copied().filter(|_| kind == Kind::Metadata)
            })
        });
        all.get(name).copied()
    }

    /// The attributes of a group.
    pub fn group(&self, name: &str) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        let mut lexer = Lexer::new(self.groups.get(name).copied().unwrap_or(""), 0);
        std::iter::from_fn(move || {
            let start = Some(lexer.token).filter(|token| token.kind != Kind::End)?.start;
            lexer.attribute().ok().map(|()| lexer.since(start))
        })
    }

    /// Appends a token, or what it stands for. Debug information stands for nothing.
    pub fn expand_token(&self, kind: Kind, text: &str, out: &mut String) {
        let is_numbered = text.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
        match kind {
            Kind::Local if let Some(digest) = self.type_digest(&text[1..]) => write!(out, "{text}={digest:x} ").ok(),
            Kind::Metadata if is_numbered => write!(out, "!{:x} ", self.node_digest(text).unwrap_or(0)).ok(),
            Kind::Hash if is_numbered => write!(out, "{:?} ", self.group(text).collect::<Vec<_>>()).ok(),
            _ => write!(out, "{text} ").ok(),
        };
    }

    pub fn expand(&self, text: &str, out: &mut String) {
        tokens(text).for_each(|(kind, text)| self.expand_token(kind, text, out));
    }

    pub fn digest(&self, text: &str) -> u64 {
        let mut content = String::new();
        self.expand(text, &mut content);
        content_digest(content)
    }

    /// The digests of the nodes that a node lists.
    pub fn members(&self, node: &str) -> Vec<u64> {
        tokens(node).filter_map(|(_, text)| self.node_digest(text)).collect()
    }

    /// The globals that a text names.
    pub fn globals_in(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
        tokens(text).filter(|token| token.0 == Kind::Global).map(|token| canonical(&token.1[1..]))
    }

    /// What `llvm.global.annotations` lists: the name of a global, and a text.
    pub fn annotations(&self) -> Vec<(String, String)> {
        let one = |record: &str| {
            let mut globals = Self::globals_in(record);
            let (name, definition) = (globals.next()?, self.globals.get(&*globals.next()?)?);
            let text = tokens(definition).find(|token| token.0 == Kind::Text)?.1;
            let mut pieces = text.trim_start_matches('c').trim_matches('"').trim_end_matches("\\00").split('\\');
            let escaped = |piece: &str| {
                Some(format!("{}{}", char::from(u8::from_str_radix(piece.get(..2)?, 16).ok()?), &piece[2..]))
            };
            let first = pieces.next()?.to_owned();
            Some((name.into_owned(), pieces.fold(first, |text, piece| text + &escaped(piece).unwrap_or_default())))
        };
        let records = self.globals.get("llvm.global.annotations").into_iter().flat_map(|text| text.split('}'));
        records.filter_map(one).collect()
    }

    /// The type and the value of a global constant.
    pub fn initialiser(&self, name: &str) -> Option<(&'a str, &'a str)> {
        let text = self.globals.get(&*canonical(&name[1..])).filter(|text| text.len() <= LONGEST_INITIALISER)?;
        let mut lexer = Lexer::new(text, text.find("constant ").filter(|_| !text.contains("extern"))?);
        lexer.next();
        let (ty, value) = (lexer.ty().ok()?, lexer.value().ok()?);
        Some((ty, lexer.slice(value)))
    }

    fn alignment(layout: &Layout) -> u64 {
        match layout {
            Layout::Scalar(_, size) => size.next_power_of_two(),
            Layout::Row(element, ..) => Self::alignment(element),
            Layout::Record(members, size) => {
                let natural = members.iter().map(|member| Self::alignment(&member.1)).max().unwrap_or(1);
                natural.min(1 << size.trailing_zeros().min(30))
            }
        }
    }

    /// How far apart the elements of an array of it lie.
    pub fn stride(&self, layout: &Layout) -> u64 {
        layout.size().next_multiple_of(Self::alignment(layout))
    }

    /// With every type at its natural alignment.
    pub fn layout(&self, ty: &str) -> Option<Layout> {
        Some(self.laid_out(&mut Lexer::new(ty, 0), 0)?.0)
    }

    fn pointer_bytes(&self, space: &str) -> u64 {
        let own =
            self.data_layout.split('-').find_map(|part| part.strip_prefix('p')?.strip_prefix(space)?.strip_prefix(':'));
        own.and_then(|own| own.split(':').next()?.parse::<u64>().ok()).map_or(8, |bits| bits.div_ceil(8))
    }

    /// The layout of the type at the cursor, and its alignment. A vector is a record, so that its size can be padded.
    fn laid_out(&self, lexer: &mut Lexer<'_>, depth: u32) -> Option<(Layout, u64)> {
        let (word, token) = (lexer.word(), Some(lexer.next()).filter(|_| depth < DEEPEST)?);
        let scalar = |class: Class, bytes: u64| Some((Layout::Scalar(class, bytes), bytes.next_power_of_two()));
        match token.kind {
            Kind::Local => {
                let mut inner = Lexer::new(self.types.get(&*canonical(&lexer.slice(token)[1..]))?, 0);
                inner.next();
                self.laid_out(&mut inner, depth + 1)
            }
            Kind::Punctuation(b'{') => self.record(lexer, false, depth),
            Kind::Punctuation(b'<') if lexer.eat(b'{') => self.record(lexer, true, depth).filter(|_| lexer.eat(b'>')),
            Kind::Punctuation(bracket @ (b'[' | b'<')) => {
                let count = lexer.next();
                let count: u64 = lexer.slice(count).parse().ok().filter(|&count| count < 1 << 32)?;
                lexer.next();
                let (element, alignment) = self.laid_out(lexer, depth + 1).filter(|own| own.0.size() < 1 << 30)?;
                lexer.next();
                let stride = element.size().next_multiple_of(alignment);
                if bracket == b'[' {
                    return Some((Layout::Row(element.into(), count, stride), alignment));
                }
                let size = Some(count * stride).filter(|_| count <= 64)?.next_power_of_two();
                Some((Layout::Record((0..count).map(|at| (at * stride, element.clone())).collect(), size), size))
            }
            _ => match word {
                "half" => scalar(Class::Float(Some(16)), 2),
                "bfloat" => scalar(Class::Float(None), 2),
                "float" => scalar(Class::Float(Some(32)), 4),
                "double" => scalar(Class::Float(Some(64)), 8),
                "ptr" if lexer.word() == "addrspace" => {
                    let start = lexer.token.start;
                    lexer.attribute().ok()?;
                    scalar(
                        Class::Pointer,
                        self.pointer_bytes(lexer.since(start).trim_matches(|own: char| !own.is_ascii_digit())),
                    )
                }
                "ptr" => scalar(Class::Pointer, self.pointer_bytes("")),
                _ => word
                    .strip_prefix('i')?
                    .parse()
                    .ok()
                    .and_then(|bits: u32| scalar(Class::Integer(bits), bits.max(1).div_ceil(8).into())),
            },
        }
    }

    fn record(&self, lexer: &mut Lexer<'_>, is_packed: bool, depth: u32) -> Option<(Layout, u64)> {
        let (mut members, mut end, mut widest) = (Vec::new(), 0u64, 1);
        while !lexer.eat(b'}') {
            let (member, natural) = self.laid_out(lexer, depth + 1).filter(|own| own.0.size() < 1 << 40)?;
            let (offset, size) =
                (end.next_multiple_of(if is_packed { 1 } else { natural }), member.size().next_multiple_of(natural));
            (end, widest) = (offset + size, widest.max(if is_packed { 1 } else { natural }));
            members.push((offset, member));
            lexer.eat(b',');
        }
        Some((Layout::Record(members.into(), end.next_multiple_of(widest)), widest))
    }
}
