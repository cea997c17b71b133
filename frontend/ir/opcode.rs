//! Opcodes and predicates. They have the meanings that LLVM gives them, whatever the host.

/// The opcodes that eqflow can evaluate, and classes for the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Opcode {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    UDiv,
    SDiv,
    URem,
    SRem,
    ICmp,
    FCmp,
    Trunc,
    ZExt,
    SExt,
    Select,
    Freeze,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    FNeg,
    /// From one floating-point type to another.
    FResize,
    FToUnsigned,
    FToSigned,
    UnsignedToF,
    SignedToF,
    Bitcast,
    /// Between pointers and integers.
    PointerCast,
    AddressSpaceCast,
    ElementPointer,
    Shuffle,
    ExtractElement,
    InsertElement,
    ExtractMember,
    InsertMember,
    /// Any other instruction that only computes a value.
    Pure,
    Alloca,
    Load,
    Store,
    Atomic,
    Fence,
    VarArg,
    Call,
    LandingPad,
    FuncletPad,
    Phi,
    Return,
    Branch,
    Switch,
    Unreachable,
    Invoke,
    Resume,
    /// A terminator that keeps its function from being rewritten.
    Rigid,
    DebugRecord,
    Unknown,
}

impl Opcode {
    pub fn is_integer_binary(self) -> bool {
        self as u8 <= Opcode::SRem as u8
    }

    pub fn is_float_binary(self) -> bool {
        matches!(self, Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FRem)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem)
    }

    pub fn is_integer_cast(self) -> bool {
        matches!(self, Opcode::Trunc | Opcode::ZExt | Opcode::SExt)
    }

    pub fn is_on_element(self) -> bool {
        matches!(self, Opcode::ExtractElement | Opcode::InsertElement)
    }

    pub fn is_cast(self) -> bool {
        self.is_integer_cast() || (Opcode::FResize as u8..=Opcode::AddressSpaceCast as u8).contains(&(self as u8))
    }
}

const PREDICATES: [(&str, &str); 11] = [
    ("eq", "ne"),
    ("ult", "uge"),
    ("ugt", "ule"),
    ("slt", "sge"),
    ("sgt", "sle"),
    ("oeq", "une"),
    ("one", "ueq"),
    ("ord", "uno"),
    ("true", "false"),
    ("olt", "oge"),
    ("ogt", "ole"),
];

/// The condition of an `icmp` or `fcmp`, as it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Predicate(u8);

impl Predicate {
    pub const EQ: Predicate = Predicate(0);
    pub const NE: Predicate = Predicate(1);
    pub const ULT: Predicate = Predicate(2);
    pub const ULE: Predicate = Predicate(5);

    pub fn named(word: &str) -> Option<Self> {
        Self::all().find(|predicate| predicate.name() == word)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..2 * PREDICATES.len() as u8).map(Predicate)
    }

    /// Its position among [`Predicate::all`].
    pub fn number(self) -> u32 {
        self.0.into()
    }

    pub fn numbered(number: u32) -> Option<Self> {
        Self::all().nth(number as usize)
    }

    /// Whether an `icmp`, or else an `fcmp`, has it.
    pub fn fits(self, opcode: Opcode) -> bool {
        let name = self.name();
        let is_of_integers = matches!(name, "eq" | "ne") || name.starts_with('s');
        matches!(name, "ult" | "ule" | "ugt" | "uge") || is_of_integers == (opcode == Opcode::ICmp)
    }

    pub fn name(self) -> &'static str {
        let (even, odd) = PREDICATES[usize::from(self.0 / 2)];
        if self.0.is_multiple_of(2) { even } else { odd }
    }

    /// The predicate for the same operands in the other order.
    pub fn swapped(self) -> Self {
        let mirrored: String = self
            .name()
            .chars()
            .map(|letter| match letter {
                'l' => 'g',
                'g' => 'l',
                other => other,
            })
            .collect();
        Self::named(&mirrored).unwrap_or(self)
    }

    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self, opcode: Opcode) -> Self {
        let other = match (opcode, self.name()) {
            (Opcode::FCmp, "olt") => "uge",
            (Opcode::FCmp, "uge") => "olt",
            (Opcode::FCmp, "ogt") => "ule",
            (Opcode::FCmp, "ule") => "ogt",
            (Opcode::FCmp, "oge") => "ult",
            (Opcode::FCmp, "ult") => "oge",
            (Opcode::FCmp, "ole") => "ugt",
            (Opcode::FCmp, "ugt") => "ole",
            _ => "",
        };
        Self::named(other).unwrap_or(Predicate(self.0 ^ 1))
    }
}
