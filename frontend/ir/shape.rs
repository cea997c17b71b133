//! An instruction without its operands: its text, where the operands go, and what it may do.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use bitflags::bitflags;
use smallvec::SmallVec;

use super::lexer::{Kind, Lexer};
use super::opcode::{Opcode, Predicate};
use super::pool::TypeId;

bitflags! {
    /// The flags by which an integer instruction can give poison.
    #[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const NSW = 1;
        const NUW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
    }

    /// What an instruction does besides computing its result, and what may not be done to it.
    #[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
    pub struct Effects: u16 {
        const READS = 1;
        /// It writes memory or has any other effect, so it stays when its result is unused.
        const WRITES = 1 << 1;
        /// The next instruction may never run.
        const MAY_STOP = 1 << 2;
        /// It may not run where it did not run before.
        const GUARDED = 1 << 3;
        const CONVERGENT = 1 << 4;
        /// Convergent for all we know: a target intrinsic without a full declaration.
        const ASSUMED = 1 << 5;
        const NO_DUPLICATE = 1 << 6;
        const NO_MERGE = 1 << 7;
        const ENTRY = 1 << 8;
        const HEART = 1 << 9;
        const ANCHOR = 1 << 10;
        /// It names a convergence token in a bundle.
        const CONTROLLED = 1 << 11;
        /// Debug information, which no decision looks at.
        const DEBUG = 1 << 12;
        /// A `ret` has to follow directly.
        const TAIL = 1 << 13;
        /// It costs much more than an addition.
        const SLOW = 1 << 14;
        /// It reads a register by a name that on AMDGPU belongs to the whole wave, such as `exec`.
        const WAVE_REGISTER = 1 << 15;
        const TOKEN = Self::ENTRY.bits() | Self::HEART.bits() | Self::ANCHOR.bits();
    }
}

/// A flag that only promises something, so an instruction is still right without it.
pub(super) fn is_droppable_flag(word: &str) -> bool {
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

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// Any value of the type will do, a phi too.
    Free,
    /// It has to stay what it is: an immediate, a struct index, the pointer of a lifetime marker.
    Fixed,
    Callee,
    /// The token of a `convergencectrl` bundle.
    Token,
    /// A successor of a terminator.
    Label,
}

#[derive(Clone, Copy, Debug)]
pub struct Hole {
    pub start: u32,
    pub end: u32,
    pub ty: TypeId,
    pub role: Role,
}

#[derive(Clone, Debug)]
pub struct Shape<'a> {
    pub opcode: Opcode,
    pub predicate: Predicate,
    pub flags: Flags,
    pub effects: Effects,
    /// The result's type, where the text says it.
    pub ty: TypeId,
    /// Where the instruction starts in the module, unless eqflow made it.
    pub at: Option<u32>,
    pub text: Cow<'a, str>,
    pub holes: SmallVec<[Hole; 3]>,
    /// `, !dbg !1, !tbaa !2`
    pub metadata: Cow<'a, str>,
}

impl<'a> Shape<'a> {
    /// An instruction without effects. Each of `operands` says where in `text` a value of which type goes.
    pub fn made(opcode: Opcode, text: String, ty: TypeId, operands: &[(usize, TypeId)]) -> Self {
        let hole = |&(at, ty): &(usize, TypeId)| Hole { start: at as u32, end: at as u32, ty, role: Role::Free };
        Shape {
            opcode,
            predicate: Predicate::EQ,
            flags: Flags::empty(),
            effects: Effects::empty(),
            ty,
            at: None,
            holes: operands.iter().map(hole).collect(),
            text: text.into(),
            metadata: "".into(),
        }
    }

    /// The text around the holes: one piece more than there are holes.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.holes.iter().map(|hole| hole.end as usize));
        let ends = self.holes.iter().map(|hole| hole.start as usize).chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| &self.text[start..end])
    }

    /// The opcode as it is written.
    pub fn mnemonic(&self) -> &str {
        if self.opcode == Opcode::Call { "call" } else { self.text.split([' ', '\t', '(']).next().unwrap_or("") }
    }

    pub fn operand_with(&self, role: Role) -> Option<usize> {
        self.holes.iter().position(|hole| hole.role == role)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        // Flags come before the first operand. Further on, a string may hold the same letters.
        let mut pieces = self.pieces();
        let first = pieces.next().unwrap_or("").split_ascii_whitespace().filter(|word| !is_droppable_flag(word));
        first.chain(pieces.map(str::trim))
    }

    /// The same operation, if flags and metadata are set aside.
    pub fn is_like(&self, other: &Shape<'_>) -> bool {
        self.opcode == other.opcode && self.holes.len() == other.holes.len() && self.words().eq(other.words())
    }

    /// Equal for shapes that are alike.
    pub fn likeness(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.words().for_each(|word| word.hash(&mut hasher));
        hasher.finish()
    }

    /// Each attachment as its kind and its node.
    pub fn attachments(&self) -> Vec<(&str, &str)> {
        let mut lexer = Lexer::new(&self.metadata, 0);
        let mut found = Vec::new();
        while lexer.at_attachment()
            && let Ok((kind, node)) = lexer.attachment()
        {
            found.push((kind, lexer.slice(node)));
        }
        found
    }

    fn edited(&self, mut edit: impl FnMut(usize, &str) -> String, keep: impl Fn(&str, &str) -> bool) -> Self {
        let mut shape = self.clone();
        let mut text = String::new();
        for (index, piece) in self.pieces().enumerate() {
            text += &edit(index, piece);
            if let Some(hole) = shape.holes.get_mut(index) {
                (hole.start, hole.end) = (text.len() as u32, text.len() as u32);
            }
        }
        let kept = self.attachments().into_iter().filter(|(kind, node)| keep(kind, node));
        shape.metadata = kept.map(|(kind, node)| format!(", {kind} {node}")).collect::<String>().into();
        Shape { text: text.into(), ..shape }
    }

    /// One instruction that stands for both: only the flags and metadata that they share, and this one's location.
    pub fn merged_with(&self, other: &Shape<'_>) -> Self {
        let (theirs, attached) = (other.pieces().next().unwrap_or(""), other.attachments());
        let shared = |word: &str| !is_droppable_flag(word) || theirs.split_ascii_whitespace().any(|own| own == word);
        let edit = |index: usize, piece: &str| match index {
            0 => piece.split_inclusive([' ', '\t']).filter(|word| shared(word.trim())).collect(),
            _ => piece.to_owned(),
        };
        let shape = self.edited(edit, |kind, node| kind == "!dbg" || attached.contains(&(kind, node)));
        Shape { flags: self.flags & other.flags, effects: self.effects | other.effects, ..shape }
    }

    /// Without the promises that turn poison into undefined behaviour, if it makes any.
    pub fn speculated(&self) -> Option<Self> {
        const PROMISES: [&str; 3] = ["noundef", "dereferenceable", "dereferenceable_or_null"];
        if !PROMISES.iter().any(|word| self.text.contains(word) || self.metadata.contains(word)) {
            return None;
        }
        let edit = |_: usize, piece: &str| {
            let (mut lexer, mut text, mut copied) = (Lexer::new(piece, 0), String::new(), 0);
            while lexer.token.kind != Kind::End {
                if PROMISES.contains(&lexer.word()) {
                    text += &piece[copied..lexer.token.start as usize];
                    lexer.attribute().ok();
                    copied = lexer.token.start as usize;
                } else {
                    lexer.next();
                }
            }
            text + &piece[copied..]
        };
        Some(self.edited(edit, |kind, _| !PROMISES.contains(&&kind[1..])))
    }

    /// An added `select` that says how often it takes each arm.
    pub fn weighted(&self, [yes, no]: [u32; 2]) -> Self {
        let metadata = format!(", !prof !{{!\"branch_weights\", i32 {}, i32 {}}}", yes as i32, no as i32);
        Shape { metadata: metadata.into(), ..self.clone() }
    }

    /// Such a `select` with its arms the other way round. `None` if it has no weights.
    pub fn swapped(&self) -> Option<Self> {
        let mut weights = self.metadata.trim_end_matches('}').split(", i32 ").skip(1).map(str::parse::<i32>);
        let (yes, no) = (weights.next()?.ok()?, weights.next()?.ok()?);
        Some(self.weighted([no as u32, yes as u32]))
    }

    /// The opposite comparison.
    pub fn inverted(&self) -> Self {
        let predicate = self.predicate.inverse(self.opcode);
        let edit = |index: usize, piece: &str| match index {
            0 => {
                let swap = |word: &str| match word.trim() == self.predicate.name() {
                    true => format!("{} ", predicate.name()),
                    false => word.to_owned(),
                };
                piece.split_inclusive(char::is_whitespace).map(swap).collect()
            }
            _ => piece.to_owned(),
        };
        Shape { predicate, ..self.edited(edit, |_, _| true) }
    }
}
