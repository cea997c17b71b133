//! An instruction without its operands: what it computes, what it may do, and what each operand may become.

use std::borrow::Cow;

use bitflags::bitflags;
use smallvec::SmallVec;

use super::{Opcode, Predicate, TypeId};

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
        /// It promises something else, as a fast-math flag does.
        const OTHER = 1 << 6;
    }

    /// What an instruction does besides computing its result, and what may not be done to it.
    #[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
    pub struct Effects: u32 {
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
        /// It names a convergence token.
        const CONTROLLED = 1 << 11;
        /// Debug information, which no decision looks at.
        const DEBUG = 1 << 12;
        /// A return has to follow directly.
        const TAIL = 1 << 13;
        /// It costs much more than an addition.
        const SLOW = 1 << 14;
        /// It is the last instruction of its block, and no phi lists the edge after it.
        const LAST = 1 << 15;
        /// It only marks the lifetime of its operand. All the markers of one object may go together.
        const MARKER = 1 << 16;
        /// It only states that its operand holds, and may go.
        const ASSUMES = 1 << 17;
        /// It stands for a block of the input, to show where that block's contents end up. It is never written.
        const TRACER = 1 << 18;
        /// It only gives a bit for each lane that meets at it, which is that lane's first operand.
        const BALLOT = 1 << 19;

        /// It is not convergent by its host's rules and takes no token, but it matters which lanes run it.
        const OF_LANES = 1 << 20;
        /// Any of its operands that is not free may be wanted in a scalar register; if it writes, any at all.
        const TAKES_SCALARS = 1 << 21;
        /// It is not convergent, but belongs to the wave all the same. See [`crate::frontend::cfg::ties`].
        const TIED = 1 << 22;
        /// It calls a function of which the module shows nothing. That may be how lanes wait for each other.
        const FOREIGN = 1 << 23;

        const BOUND = Self::OF_LANES.bits() | Self::CONVERGENT.bits() | Self::GUARDED.bits();
        const TOKEN = Self::ENTRY.bits() | Self::HEART.bits() | Self::ANCHOR.bits();
        const ANYTHING = Self::READS.bits() | Self::WRITES.bits() | Self::MAY_STOP.bits() | Self::GUARDED.bits();
        const UNIQUE = Self::NO_DUPLICATE.bits() | Self::NO_MERGE.bits();
    }
}

/// What an operand may become when two instructions are merged.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// Any value of the type will do, a phi too.
    Free,
    /// Only a value on which all lanes agree. See [`crate::frontend::cfg::scalars`].
    Uniform,
    /// It has to stay what it is: an immediate, a struct index, a format, a handle.
    Fixed,
    Callee,
    /// The convergence token that says which lanes meet.
    Token,
    /// A successor of a terminator.
    Label,
}

/// Whether the lanes of a wave agree on an instruction's result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Agreement {
    /// They may differ, whatever the operands are.
    Never,
    /// They agree if they agree on the operands.
    AsOperands,
    Always,
}

/// The place of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    /// Where in the spelling it goes.
    pub start: u32,
    pub end: u32,
    pub ty: TypeId,
    pub role: Role,
}

/// How the host writes an instruction. Only the host reads it.
#[derive(Clone, Default, Debug)]
pub struct Spelling<'a> {
    pub text: Cow<'a, str>,
    pub metadata: Cow<'a, str>,
}

#[derive(Clone, Debug)]
pub struct Shape<'a> {
    pub opcode: Opcode,
    pub predicate: Predicate,
    pub flags: Flags,
    pub effects: Effects,
    pub agreement: Agreement,
    /// The result's type, where the instruction says it.
    pub ty: TypeId,
    /// Where the instruction starts in the module, unless eqflow made it.
    pub at: Option<u32>,
    /// If the pool keeps origins: where the instructions stand that were merged into this one.
    pub stands_for: Box<[u32]>,
    pub holes: SmallVec<[Hole; 3]>,
    pub spelling: Spelling<'a>,
}

impl Shape<'_> {
    /// An instruction without operands, effects or a spelling yet.
    pub fn new(opcode: Opcode, ty: TypeId) -> Self {
        Shape {
            opcode,
            predicate: Predicate::EQ,
            flags: Flags::empty(),
            effects: Effects::empty(),
            agreement: Agreement::AsOperands,
            ty,
            at: None,
            stands_for: Box::default(),
            holes: SmallVec::new(),
            spelling: Spelling::default(),
        }
    }

    pub fn operand_with(&self, role: Role) -> Option<usize> {
        self.holes.iter().position(|hole| hole.role == role)
    }
}

impl Effects {
    /// Whether lanes meet at the instruction by the trips of the loops around it, rather than by a token.
    pub fn depends_on_nest(self) -> bool {
        self.contains(Effects::TIED)
            || self.contains(Effects::CONVERGENT) && !self.intersects(Effects::CONTROLLED | Effects::ENTRY)
    }
}
