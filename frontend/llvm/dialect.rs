//! Compares, edits and makes the text of instructions.

use super::contents::Contents;

use super::facts::{FACTS, Lanes, Lists, lists_kind};
use super::lexer::{Kind, Lexer};
use super::locations::Metadata;
use super::syntax::is_droppable_flag;
use crate::frontend::ir::{
    Agreement, Dialect, Effects, Hole, LaneCount, Opcode, Operand, Pool, Predicate, Role, Shape, Site, Spelling, Type,
    TypeId, Vote,
};

/// The attributes that turn poison into undefined behaviour.
const TRAPPING: [&str; 3] = ["noundef", "dereferenceable", "dereferenceable_or_null"];

#[derive(Default)]
pub struct Llvm<'a> {
    pub metadata: Metadata<'a>,
    pub contents: Contents<'a>,
    /// It is for SPIR-V, where address space 7 holds a lane's inputs.
    pub has_inputs: bool,
    pub lanes: Lanes,
}

/// The text around the holes: one piece more than there are holes.
pub fn pieces<'s>(shape: &'s Shape<'_>) -> impl Iterator<Item = &'s str> {
    let text = &shape.spelling.text;
    let starts = [0].into_iter().chain(shape.holes.iter().map(|hole| hole.end as usize));
    let ends = shape.holes.iter().map(|hole| hole.start as usize).chain([text.len()]);
    starts.zip(ends).map(|(start, end)| &text[start..end])
}

/// Flags come before the first operand. Further on, a string may hold the same letters.
fn leading_words<'s>(shape: &'s Shape<'_>) -> impl Iterator<Item = &'s str> {
    pieces(shape).next().unwrap_or("").split_ascii_whitespace()
}

/// A promise before the first operand, which two instructions may differ in and still become one. A flag that changes values is none.
fn is_droppable(word: &str) -> bool {
    is_droppable_flag(word) && word != "fast" && !super::semantics::LATITUDES.contains(&word) || word == "noundef"
}

/// All that makes it the operation that it is.
fn words<'s>(shape: &'s Shape<'_>) -> impl Iterator<Item = &'s str> {
    let binding = attachments(shape).filter(|(kind, _)| *kind == "!fpmath" || !lists_kind(&FACTS.advisory, kind));
    let leading = leading_words(shape).filter(|word| !is_droppable(word));
    leading.chain(pieces(shape).skip(1).map(str::trim)).chain(binding.flat_map(<[&str; 2]>::from))
}

pub fn attachments_in(metadata: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut lexer = None;
    std::iter::from_fn(move || {
        let lexer = lexer.get_or_insert_with(|| Lexer::new(metadata, 0));
        let (kind, node) = lexer.at_attachment().then(|| lexer.attachment().ok())??;
        Some((kind, lexer.slice(node)))
    })
    .take(if metadata.is_empty() { 0 } else { usize::MAX })
}

/// Each attachment as its kind and its node.
pub fn attachments<'s>(shape: &'s Shape<'_>) -> impl Iterator<Item = (&'s str, &'s str)> {
    attachments_in(&shape.spelling.metadata)
}

/// `edit` gets each piece of the text with its index, and `attach` each attachment.
fn edited<'a>(
    shape: &Shape<'a>,
    edit: impl Fn(usize, &str) -> String,
    attach: impl Fn(&str, &str) -> Option<String>,
) -> Shape<'a> {
    let (mut new, mut text) = (shape.clone(), String::new());
    for (index, piece) in pieces(shape).enumerate() {
        text += &edit(index, piece);
        if let Some(hole) = new.holes.get_mut(index) {
            hole.start = text.len() as u32;
            hole.end = hole.start;
        }
    }
    let kept = attachments(shape).filter_map(|(kind, node)| Some(format!(", {kind} {}", attach(kind, node)?)));
    Shape { spelling: Spelling { text: text.into(), metadata: kept.collect::<String>().into() }, ..new }
}

fn without_trapping_attributes(piece: &str) -> String {
    let (mut lexer, mut text, mut copied) = (Lexer::new(piece, 0), String::new(), 0);
    while lexer.token.kind != Kind::End {
        if TRAPPING.contains(&lexer.word()) {
            text += &piece[copied..lexer.token.start as usize];
            lexer.attribute().ok();
            copied = lexer.token.start as usize;
        } else {
            lexer.next();
        }
    }
    text + &piece[copied..]
}

fn has_trapping_attribute(shape: &Shape<'_>) -> bool {
    shape.opcode == Opcode::Call && TRAPPING.iter().any(|word| pieces(shape).any(|piece| piece.contains(word)))
}

impl Dialect for Llvm<'_> {
    fn identity(&self, shape: &Shape<'_>) -> String {
        // A call is the same call whatever it promises, and whichever number its attributes have.
        let is_part = |word: &&str| !word.starts_with('#') && !matches!(*word, "tail" | "notail");
        let mut text = words(shape).collect::<Vec<_>>().join(" ");
        if shape.opcode == Opcode::Call {
            text = without_trapping_attributes(&text);
        }
        text.split_ascii_whitespace().filter(is_part).collect::<Vec<_>>().join(" ")
    }

    fn is_like(&self, one: &Shape<'_>, other: &Shape<'_>) -> bool {
        one.spelling.metadata == other.spelling.metadata && pieces(one).eq(pieces(other)) || words(one).eq(words(other))
    }

    fn merged<'a>(&self, one: &Shape<'a>, other: &Shape<'a>) -> Option<Shape<'a>> {
        if one.spelling.metadata == other.spelling.metadata && pieces(one).next() == pieces(other).next() {
            return None;
        }
        let is_shared = |word: &&str| !is_droppable(word.trim()) || leading_words(other).any(|own| own == word.trim());
        let edit = |index: usize, piece: &str| match index {
            0 => piece.split_inclusive(char::is_whitespace).filter(is_shared).collect(),
            _ => piece.to_owned(),
        };
        let attach = |kind: &str, node: &str| match attachments(other).find(|theirs| theirs.0 == kind) {
            Some((_, theirs)) if theirs == node => Some(node.to_owned()),
            Some((_, theirs)) if kind == "!dbg" => {
                self.metadata.merged(node, theirs).or_else(|| self.metadata.nowhere(node))
            }
            None if kind == "!dbg" && one.opcode == Opcode::Call => self.metadata.nowhere(node),
            _ => None,
        };
        Some(Shape {
            flags: one.flags & other.flags,
            effects: one.effects | other.effects,
            ..edited(one, edit, attach)
        })
    }

    fn speculated<'a>(&self, shape: &Shape<'a>) -> Option<Shape<'a>> {
        let stays = |kind: &str| lists_kind(&FACTS.speculable, kind);
        if !self.relies_on_path(shape) && attachments(shape).all(|(kind, _)| kind != "!dbg") {
            return None;
        }
        let attach = |kind: &str, node: &str| match kind {
            "!dbg" if shape.opcode == Opcode::Call => self.metadata.nowhere(node),
            _ => stays(kind).then(|| node.to_owned()),
        };
        Some(edited(shape, |_, piece| without_trapping_attributes(piece), attach))
    }

    fn relies_on_path(&self, shape: &Shape<'_>) -> bool {
        has_trapping_attribute(shape)
            || attachments(shape).any(|(kind, _)| kind != "!dbg" && !lists_kind(&FACTS.speculable, kind))
    }

    fn with_predicate<'a>(&self, shape: &Shape<'a>, predicate: Predicate) -> Shape<'a> {
        let swap = |word: &str| {
            if word.trim() == shape.predicate.name() { format!("{} ", predicate.name()) } else { word.to_owned() }
        };
        let edit = |index: usize, piece: &str| match index {
            0 => piece.split_inclusive(char::is_whitespace).map(swap).collect(),
            _ => piece.to_owned(),
        };
        Shape { predicate, ..edited(shape, edit, |_, node| Some(node.to_owned())) }
    }

    fn can_make(&self, _: Opcode, _: Predicate, _: &Type<'_>) -> bool {
        true
    }

    fn active_lanes(&self, pool: &mut Pool<'_>) -> Option<LaneCount> {
        let (name, bits, votes, counter) = match self.lanes {
            Lanes::Amdgpu => ("llvm.amdgcn.ballot.i64", 64, &[Operand::TRUE][..], "llvm.ctpop.i64"),
            Lanes::Nvptx => ("llvm.nvvm.activemask", 32, &[][..], "llvm.ctpop.i32"),
            Lanes::One | Lanes::Unknown => return None,
        };
        let ty = pool.integer_type(bits)?;
        let (shape, callee) = self.intrinsic(pool, name, ty, &vec![TypeId::I1; votes.len()])?;
        Some(LaneCount { shape, operands: [&[pool.opaque_constant(callee)], votes].concat(), counter: Some(counter) })
    }

    fn any_lane(&self, pool: &mut Pool<'_>) -> Option<Vote> {
        let (name, bits, operands) = match self.lanes {
            Lanes::Amdgpu => ("llvm.amdgcn.ballot.i64", 64, &[TypeId::I1][..]),
            Lanes::Nvptx => ("llvm.nvvm.vote.any.sync", 1, &[TypeId::I32, TypeId::I1][..]),
            Lanes::One | Lanes::Unknown => return None,
        };
        let ty = pool.integer_type(bits)?;
        let (shape, callee) = self.intrinsic(pool, name, ty, operands)?;
        Some(Vote { shape, first_operand: pool.opaque_constant(callee), takes_mask: operands.len() > 1 })
    }

    /// LLVM declares an intrinsic when it is first called. Only those are made whose effects `llvm.toml` gives.
    fn intrinsic(
        &self,
        pool: &Pool<'_>,
        name: &str,
        result: TypeId,
        arguments: &[TypeId],
    ) -> Option<(Shape<'static>, String)> {
        let (lists, mut shape) = (FACTS.callee(name).lists, Shape::new(Opcode::Call, result));
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || ['.', '_'].contains(&letter)) {
            return None;
        } else if lists.intersects(Lists::BALLOTS | Lists::VOTES) {
            shape.effects = Effects::CONVERGENT | Effects::GUARDED | Effects::BALLOT;
            shape.agreement = Agreement::Always;
        } else if !lists.contains(Lists::ARITHMETIC) || arguments.is_empty() {
            return None;
        }
        let mut text = format!("call {} ", pool.type_name(result));
        let hole =
            |text: &str, ty: TypeId, role: Role| Hole { start: text.len() as u32, end: text.len() as u32, ty, role };
        shape.holes.push(hole(&text, TypeId::UNKNOWN, Role::Callee));
        text.push('(');
        for (index, &ty) in arguments.iter().enumerate() {
            text.extend([if index > 0 { ", " } else { "" }, pool.type_name(ty), " "]);
            shape.holes.push(hole(&text, ty, Role::Fixed));
        }
        shape.spelling.text = (text + ")").into();
        Some((shape, format!("@{name}")))
    }

    fn operation(
        &self,
        pool: &Pool<'_>,
        opcode: Opcode,
        predicate: Predicate,
        operands: &[TypeId],
        result: TypeId,
    ) -> Shape<'static> {
        let word = format!("{opcode:?}").to_lowercase();
        let word =
            if matches!(opcode, Opcode::ICmp | Opcode::FCmp) { format!("{word} {}", predicate.name()) } else { word };
        let (mut shape, mut text) = (Shape { predicate, ..Shape::new(opcode, result) }, word);
        for (index, &own) in operands.iter().enumerate() {
            text += &match (index, opcode) {
                (0, _) => format!(" {} ", pool.type_name(own)),
                (_, Opcode::Select | Opcode::ExtractElement | Opcode::InsertElement) => {
                    format!(", {} ", pool.type_name(own))
                }
                _ => ", ".to_owned(),
            };
            let role = if opcode.is_on_element() && index + 1 == operands.len() { Role::Fixed } else { Role::Free };
            shape.holes.push(Hole { start: text.len() as u32, end: text.len() as u32, ty: own, role });
        }
        shape.effects.set(Effects::SLOW, matches!(opcode, Opcode::FDiv | Opcode::FRem));
        if opcode.is_integer_cast() {
            text += &format!(" to {}", pool.type_name(result));
        }
        shape.spelling.text = text.into();
        shape
    }

    fn mnemonic<'s>(&self, shape: &'s Shape<'_>) -> &'s str {
        if shape.opcode == Opcode::Call {
            "call"
        } else {
            shape.spelling.text.split([' ', '\t', '(']).next().unwrap_or("")
        }
    }

    fn callee<'s>(&self, constant: &'s str) -> Option<&'s str> {
        Some(constant.strip_prefix('@')?.trim_matches('"'))
    }

    fn has_attribute(&self, shape: &Shape<'_>, name: &str) -> bool {
        pieces(shape).flat_map(|piece| piece.split([' ', '\t', '(', ')', ','])).any(|word| word == name)
    }

    fn has_metadata(&self, shape: &Shape<'_>, kind: &str) -> bool {
        attachments(shape).any(|own| &own.0[1..] == kind)
    }

    fn branch_has_metadata(&self, site: &Site<'_>, kind: &str) -> bool {
        kind == "llvm.loop" && site.loop_node.is_some() || attachments_in(&site.metadata).any(|own| &own.0[1..] == kind)
    }
}
