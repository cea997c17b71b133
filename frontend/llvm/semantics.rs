//! What instructions and constants mean, whatever their module's numbering.

use std::fmt::Write;
use std::sync::Arc;

use super::contents::Contents;
use super::dialect::{Llvm, attachments, pieces};
use super::facts::{FACTS, lists_kind};
use super::lexer::{Kind, Lexer, canonical};
use super::syntax::is_droppable_flag;
use super::types::integer;
use crate::frontend::ir::{
    Breach, Channels, Check, Class, Effects, Global, Layout, Literal, Meaning, Opcode, Pool, Promise, Recipe, Role,
    Semantics, Shape, TypeId, integer,
};

/// Metadata that changes no result.
const HINTS: [&str; 7] = ["!dbg", "!prof", "!unpredictable", "!annotation", "!srcloc", "!DIAssignID", "!nontemporal"];
pub(super) const LATITUDES: [&str; 5] = ["nsz", "arcp", "contract", "afn", "reassoc"];
/// What an argument or a result may be said to be, at the price of undefined behaviour.
const CLAIMS: [&str; 12] = [
    "noalias",
    "captures",
    "nocapture",
    "readonly",
    "readnone",
    "writeonly",
    "initializes",
    "nofree",
    "writable",
    "dead_on_unwind",
    "dead_on_return",
    "tail",
];
/// The attributes of a call that change what it does. The others are claims.
const BINDING: [&str; 3] = ["strictfp", "nobuiltin", "builtin"];
/// The claims that hold of a callee wherever it is called. Any other, such as `noreturn`, may only be true on one path.
const OF_CALLEES: [&str; 14] = [
    "nounwind",
    "willreturn",
    "mustprogress",
    "nosync",
    "nofree",
    "nocallback",
    "norecurse",
    "speculatable",
    "memory",
    "readnone",
    "readonly",
    "optsize",
    "minsize",
    "nocreateundeforpoison",
];
/// These only say what may be done to a call, and its effects show them.
const RESTRAINTS: [&str; 6] = ["convergent", "nomerge", "noduplicate", "noinline", "alwaysinline", "notail"];
const SUBSTITUTES: [&str; 12] =
    ["puts", "putchar", "fputs", "fputc", "fwrite", "strlen", "strchr", "strcpy", "stpcpy", "memchr", "bcmp", "calloc"];
/// Intrinsics whose result need not be the same for the same operands.
const INEXACT: [&str; 1] = ["fmuladd"];

/// The numbers in a text, as bits of an integer of the width that stands first.
pub(super) fn ranges(text: &str) -> Check {
    let (mut lexer, mut bits, mut ends) = (Lexer::new(text, 0), 64, Vec::new());
    while lexer.token.kind != Kind::End {
        let token = lexer.next();
        match (token.kind, lexer.slice(token)) {
            (Kind::Word, word) if let Some(Ok(width @ 1..=64)) = word.strip_prefix('i').map(str::parse) => bits = width,
            (Kind::Number | Kind::Word, word) => ends.extend(integer(word).map(|end| end as u64 & integer::mask(bits))),
            _ => {}
        }
    }
    Check::Ranges(ends.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect())
}

fn flag(word: &str) -> Promise {
    let check = match word {
        "nnan" => Check::NotNan,
        "ninf" => Check::NotInfinite,
        _ => Check::None,
    };
    Promise { check, ..Promise::new(word, if LATITUDES.contains(&word) { Breach::Latitude } else { Breach::Poison }) }
}

/// What an attribute or an attachment promises, with all that it implies. `None` if it is no promise.
pub(super) fn promised(word: &str, rest: &str, operand: Option<usize>) -> Option<Vec<Promise>> {
    let one = |name: String, breach: Breach, check: Check| Promise { name, breach, check, operand };
    let whole = || format!("{word}{}", rest.split_ascii_whitespace().collect::<String>());
    let defined = || one("noundef".to_owned(), Breach::Undefined, Check::Defined);
    Some(match word {
        "noundef" => vec![defined()],
        "nonnull" => vec![one(word.to_owned(), Breach::Poison, Check::NonNull)],
        "dereferenceable" => vec![one(whole(), Breach::Undefined, Check::NonNull), defined()],
        "dereferenceable_or_null" => vec![one(whole(), Breach::Undefined, Check::None), defined()],
        "range" => vec![one(whole(), Breach::Poison, ranges(rest))],
        "nofpclass" => vec![one(whole(), Breach::Poison, Check::None)],
        "align" => {
            let bytes = rest.rsplit(|own: char| !own.is_ascii_digit()).find_map(|digits| digits.parse::<u64>().ok())?;
            (1..=bytes.max(1).ilog2())
                .map(|power| one(format!("align {}", 1u64 << power), Breach::Poison, Check::None))
                .collect()
        }
        "tail" => vec![one(word.to_owned(), Breach::Claim, Check::OffStack)],
        "returned" => vec![one(whole(), Breach::Undefined, Check::None)],
        _ if CLAIMS.contains(&word) => vec![one(whole(), Breach::Claim, Check::None)],
        _ => return None,
    })
}

impl Llvm<'_> {
    /// Sorts the words before one operand into those of the identity and promises.
    fn read_piece(&self, shape: &Shape<'_>, piece: &str, index: usize, meaning: &mut Meaning) {
        let is_call = matches!(shape.opcode, Opcode::Call | Opcode::Invoke);
        let (mut lexer, is_copied) = (Lexer::new(piece, 0), piece.contains("byval") || piece.contains("byref"));
        while lexer.token.kind != Kind::End {
            let (token, word) = (lexer.token, lexer.word());
            let is_access = word == "align" && matches!(shape.opcode, Opcode::Load | Opcode::Store | Opcode::Atomic);
            if token.kind == Kind::Hash {
                lexer.next();
                self.contents.group(lexer.slice(token)).for_each(|attribute| call_attribute(attribute, meaning));
            } else if index == 0 && is_droppable_flag(word) {
                lexer.next();
                match word {
                    "fast" => meaning.promises.extend(["nnan", "ninf"].into_iter().chain(LATITUDES).map(flag)),
                    "inbounds" => meaning.promises.extend(["inbounds", "nusw"].map(flag)),
                    word => meaning.promises.push(flag(word)),
                }
            } else if is_access || is_call && token.kind == Kind::Word && !(is_copied && word == "align") {
                lexer.attribute().ok();
                let (text, operand) = (lexer.since(token.start), Some(index).filter(|&index| index > 0 && !is_access));
                match promised(word, &text[word.len()..], operand) {
                    Some(_) if word == "tail" && shape.spelling.text.contains("byval") => {
                        meaning.promises.push(Promise::new(word, Breach::Claim))
                    }
                    // A callee that touches no memory cannot touch the stack.
                    Some(_) if word == "tail" && !shape.effects.intersects(Effects::READS | Effects::WRITES) => {}
                    Some(promises) if is_access => {
                        meaning
                            .promises
                            .extend(promises.into_iter().map(|own| Promise { breach: Breach::Undefined, ..own }));
                    }
                    Some(promises) => meaning.promises.extend(promises),
                    None if RESTRAINTS.contains(&word) => {}
                    None => self.contents.expand(text, &mut meaning.identity),
                }
            } else if token.is(b',') && !is_call {
                lexer.next();
            } else {
                lexer.next();
                self.contents.expand_token(token.kind, lexer.slice(token), &mut meaning.identity);
            }
        }
    }

    fn read_attachment(&self, kind: &str, node: &str, meaning: &mut Meaning) {
        let (mut content, text) = (format!("{kind} "), self.metadata.0.get(node).copied().unwrap_or(node));
        self.contents.expand(node, &mut content);
        let scopes = || self.contents.members(text);
        match kind {
            "!alias.scope" => meaning
                .promises
                .push(Promise { check: Check::InScopes(scopes()), ..Promise::new(content, Breach::Claim) }),
            "!noalias" => meaning
                .promises
                .push(Promise { check: Check::ApartFrom(scopes()), ..Promise::new(content, Breach::Claim) }),
            "!tbaa" => {
                // The second member of a tag is the type of the access, and that of a type is its parent.
                let members = |node: &str| -> Vec<&str> {
                    self.metadata
                        .0
                        .get(node)
                        .into_iter()
                        .flat_map(|text| text.split(['{', '}', ',']))
                        .skip(1)
                        .map(str::trim)
                        .collect()
                };
                let parent =
                    |node: &&str| members(node).get(1).copied().filter(|own| self.metadata.0.contains_key(own));
                let types =
                    std::iter::successors(parent(&node), parent).take(16).map(|ty| self.contents.digest(ty)).collect();
                meaning.promises.push(Promise { check: Check::OfType(types), ..Promise::new(content, Breach::Claim) });
            }
            "!fpmath" => meaning.promises.push(Promise::new(content, Breach::Latitude)),
            _ if !lists_kind(&FACTS.advisory, kind) => meaning.identity += &content,
            _ => meaning
                .promises
                .extend(promised(&kind[1..], text, None).unwrap_or_else(|| vec![Promise::new(content, Breach::Claim)])),
        }
    }

    /// A constant that starts at the cursor, of a type with this layout.
    pub(super) fn constant(&self, text: &str, layout: Option<&Layout>) -> Literal {
        let (mut lexer, mut name) = (Lexer::new(text, 0), String::new());
        let known = match (lexer.token.kind, lexer.word(), layout) {
            (_, "poison", _) => Some(Literal::Poison),
            (_, "undef", _) => Some(Literal::Undef),
            (_, "null" | "zeroinitializer", _) => Some(Literal::Bits(0)),
            (_, "blockaddress", _) => text
                .trim_end_matches(')')
                .rsplit([',', ' '])
                .next()
                .map(|block| Literal::Named(format!("label {block}"))),
            (Kind::Global, ..) => Some(Literal::Address(self.global(text))),
            (_, _, Some(&Layout::Scalar(Class::Integer(bits @ ..=64), _))) => {
                integer(text).map(|value| Literal::Bits(value as u64 & integer::mask(bits)))
            }
            (_, _, Some(&Layout::Scalar(Class::Float(Some(bits)), _))) => float(text, bits).map(Literal::Bits),
            (_, "splat" | "", Some(whole)) if whole.parts() > 0 => self.elements(&mut lexer, whole),
            _ => None,
        };
        known.unwrap_or_else(|| {
            self.contents.expand(text, &mut name);
            Literal::Named(name)
        })
    }

    fn elements(&self, lexer: &mut Lexer<'_>, whole: &Layout) -> Option<Literal> {
        let is_splat = lexer.word() == "splat";
        if is_splat || lexer.token.is(b'<') && lexer.ahead.is(b'{') {
            lexer.next();
        }
        let mut elements = Vec::new();
        Some(()).filter(|()| lexer.token.nesting() > 0)?;
        while lexer.next().nesting() >= 0 {
            lexer.ty().ok()?;
            let token = lexer.value().ok()?;
            elements.push(self.constant(lexer.slice(token), Some(whole.part(elements.len() as u64)?.1)));
        }
        let count = if is_splat { whole.parts() as usize } else { elements.len() };
        Some(Literal::Elements(elements.iter().cycle().take(count).cloned().collect()))
    }

    fn global(&self, name: &str) -> Global {
        let initial = self.contents.initialiser(name).and_then(|(ty, value)| {
            let layout = self.contents.layout(ty)?;
            // An address in a table may lead back to the table.
            let value =
                Some(value).filter(|value| !value.contains('@')).map(|value| self.constant(value, Some(&layout)))?;
            Some(Arc::new((layout, value)))
        });
        let mut words =
            self.contents.globals.get(&*canonical(&name[1..])).into_iter().flat_map(|text| text.split(' ').take(8));
        Global { name: name.to_owned(), is_private: false, is_constant: words.any(|word| word == "constant"), initial }
    }
}

fn call_attribute(attribute: &str, meaning: &mut Meaning) {
    if BINDING.contains(&attribute) || attribute.starts_with('"') {
        write!(meaning.identity, "{attribute} ").ok();
    } else if !RESTRAINTS.contains(&attribute) {
        let is_of_callee = OF_CALLEES.contains(&attribute.split('(').next().unwrap_or(attribute));
        meaning.promises.push(Promise::new(attribute, if is_of_callee { Breach::Claim } else { Breach::Undefined }));
    }
}

/// The bits of a floating-point constant. A NaN is left to its name, since a conversion may change its payload.
fn float(text: &str, bits: u32) -> Option<u64> {
    let value = match text.strip_prefix("0x") {
        Some(digits) if let Some(half) = digits.strip_prefix('H') => return u64::from_str_radix(half, 16).ok(),
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => text.parse().ok()?,
    };
    match bits {
        64 => Some(value.to_bits()),
        32 if value.to_bits() == f64::NAN.to_bits() => Some(f32::NAN.to_bits().into()),
        _ if value.is_nan() => None,
        32 => Some((value as f32).to_bits().into()),
        _ => Some(half::f16::from_f64(value).to_bits().into()),
    }
}

/// `umin` for `@llvm.umin.i32`, and `amdgcn.rcp` for `@llvm.amdgcn.rcp.f32`.
fn family(callee: Option<&str>) -> &str {
    let name = callee.and_then(|name| name.strip_prefix("@llvm.")).unwrap_or("");
    let mut ends = name.match_indices('.').map(|dot| dot.0);
    &name[..ends.nth(usize::from(name.starts_with("amdgcn."))).unwrap_or(name.len())]
}

/// For AMDGPU's loads, samples and stores of images. The first type in their names is that of the channels.
fn channels(callee: &str) -> Option<Channels> {
    let words: Vec<&str> = callee.strip_prefix("@llvm.amdgcn.image.")?.split('.').collect();
    let mask = match words[0] {
        "load" | "sample" => 1,
        "store" => 2,
        _ => return None,
    };
    let data =
        words.iter().position(|word| ["f16", "f32", "i16", "i32"].iter().any(|element| word.ends_with(element)))?;
    let mut name = words.clone();
    name[data] = &words[data][words[data].len() - 3..];
    // A structure also says whether the texel was there.
    (!words[data].starts_with("sl_")).then(|| Channels { name: name.join("."), mask })
}

/// With 0, these atomics all leave memory as it is.
fn idle_atomic(shape: &Shape<'_>) -> Option<String> {
    let operation = shape.spelling.text.strip_prefix("atomicrmw ")?.split(' ').next()?;
    let ordering = pieces(shape).last()?.split(',').next()?;
    matches!(operation, "add" | "sub" | "or" | "xor" | "umax").then(|| ordering.to_owned())
}

/// The layout of the first type that an instruction names.
fn named_layout(contents: &Contents<'_>, shape: &Shape<'_>) -> Option<Layout> {
    let mut lexer = Lexer::new(&shape.spelling.text, 0);
    while !lexer.at_type() && lexer.token.kind != Kind::End {
        lexer.next();
    }
    contents.layout(lexer.ty().ok()?)
}

impl Semantics for Llvm<'_> {
    fn spell(&self, _: &Pool<'_>, shape: &Shape<'_>, text: &mut String) {
        pieces(shape).for_each(|piece| text.extend([piece, "\0"]));
        let metadata = &*shape.spelling.metadata;
        // The location differs from one instruction to the next.
        match metadata.split_once(", !dbg !") {
            Some((before, rest)) if rest.starts_with(|own: char| own.is_ascii_digit()) => {
                text.extend([before, rest.trim_start_matches(|own: char| own.is_ascii_digit())]);
            }
            _ => text.push_str(metadata),
        }
    }

    fn meaning(&self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> Meaning {
        let mut meaning = Meaning { identity: callee.unwrap_or("").to_owned(), ..Meaning::default() };
        for (index, piece) in pieces(shape).enumerate().take(if shape.opcode == Opcode::Phi { 1 } else { usize::MAX }) {
            self.read_piece(shape, piece, index, &mut meaning);
            meaning.identity.push('_');
        }
        for (kind, node) in attachments(shape).filter(|(kind, _)| !HINTS.contains(kind)) {
            self.read_attachment(kind, node, &mut meaning);
        }
        // An access without an alignment has that of its type.
        if matches!(shape.opcode, Opcode::Load | Opcode::Store) && !shape.spelling.text.contains("align") {
            let ty = if shape.opcode == Opcode::Load { shape.ty } else { shape.holes[0].ty };
            if let Some(Layout::Scalar(_, bytes @ ..=4)) = self.contents.layout(pool.type_name(ty)) {
                self.read_piece(shape, &format!("align {bytes}"), 1, &mut meaning);
            }
        }
        meaning.promises.extend(INEXACT.contains(&family(callee)).then(|| flag("contract")));
        meaning
    }

    fn recipe(&self, pool: &Pool<'_>, shape: &Shape<'_>, callee: Option<&str>) -> Recipe {
        let mut recipe = Recipe { function: family(callee).to_owned(), ..Recipe::of(shape) };
        let of = |ty: TypeId| self.contents.layout(pool.type_name(ty));
        let pointer =
            shape.holes.iter().rfind(|hole| hole.role != Role::Callee && pool.types[hole.ty].class == Class::Pointer);
        let space = pointer.map_or("", |hole| pool.type_name(hole.ty));
        let header = callee.and_then(|name| self.contents.globals.get(&*canonical(&name[1..]))).copied().unwrap_or("");
        let groups =
            header.split(' ').filter(|word| word.starts_with('#')).flat_map(|group| self.contents.group(group));
        let has = |wanted: &str| groups.clone().any(|attribute| attribute == wanted);
        recipe.returns = match callee {
            Some(_) => has("willreturn") && has("nounwind"),
            None => ["fence", "atomicrmw", "cmpxchg"].iter().any(|word| shape.spelling.text.starts_with(word)),
        } && !shape.spelling.text.contains("volatile");
        let orders = ["acquire", "release", "acq_rel", "seq_cst"].iter().any(|word| shape.spelling.text.contains(word));
        recipe.is_relaxed = callee.is_none() && recipe.returns && !orders;
        recipe.is_substitute = callee.is_some_and(|name| SUBSTITUTES.contains(&&name[1..]));
        recipe.channels = callee.and_then(channels);
        recipe.idle_atomic = idle_atomic(shape);
        // A GPU's memory for a group, and that for a lane.
        recipe.space = [3, 5].into_iter().find(|number| space == format!("ptr addrspace({number})"));
        if let Some(access) = groups.clone().filter_map(|attribute| attribute.strip_prefix("memory(")).next() {
            let concerns =
                |part: &&str| !part.contains("inaccessiblemem") && (pointer.is_some() || !part.contains("argmem"));
            recipe.sees_memory = access.split(',').filter(concerns).any(|part| !part.contains("none"));
            recipe.changes_memory = access.split(',').filter(concerns).any(|part| part.contains("write"));
        }
        recipe.has_null = space.contains("addrspace") && !space.contains("addrspace(1)");
        recipe.is_per_lane = self.has_inputs && space.contains("addrspace(7)");
        recipe.is_invariant =
            space.contains("addrspace(4)") || attachments(shape).any(|own| own.0 == "!invariant.load");
        recipe.layout = match shape.opcode {
            Opcode::Load => of(shape.ty),
            Opcode::Store | Opcode::ExtractMember | Opcode::InsertMember => {
                shape.holes.first().and_then(|hole| of(hole.ty))
            }
            Opcode::Alloca => named_layout(&self.contents, shape),
            // The first index steps over whole objects.
            Opcode::ElementPointer => named_layout(&self.contents, shape).map(|own| {
                let stride = self.contents.stride(&own);
                Layout::Row(own.into(), 0, stride)
            }),
            _ => None,
        };
        if matches!(shape.opcode, Opcode::ExtractMember | Opcode::InsertMember) {
            recipe.indices =
                pieces(shape).last().unwrap_or("").split(',').flat_map(|index| index.trim().parse()).collect();
        }
        if shape.spelling.text.starts_with("cmpxchg") && !shape.spelling.text.contains(" weak ") {
            recipe.function = "cmpxchg".to_owned();
        }
        if shape.opcode == Opcode::Rigid && shape.spelling.text.starts_with("indirectbr") {
            recipe.function = "indirectbr".to_owned();
        }
        recipe
    }

    fn literal(&self, pool: &Pool<'_>, constant: &str, ty: TypeId) -> Literal {
        let layout = match pool.types[ty].class {
            class @ (Class::Integer(_) | Class::Float(_) | Class::Pointer) => Some(Layout::Scalar(class, 0)),
            _ => self.contents.layout(pool.type_name(ty)),
        };
        self.constant(constant, layout.as_ref())
    }
}
