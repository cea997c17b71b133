//! Opcodes and predicates, and how they are written.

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
    FloatBinary,
    Cast,
    AddressSpaceCast,
    ElementPointer,
    Shuffle,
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
    pub fn named(word: &str) -> Option<Self> {
        use Opcode::*;
        Some(match word {
            "add" => Add,
            "sub" => Sub,
            "mul" => Mul,
            "and" => And,
            "or" => Or,
            "xor" => Xor,
            "shl" => Shl,
            "lshr" => LShr,
            "ashr" => AShr,
            "udiv" => UDiv,
            "sdiv" => SDiv,
            "urem" => URem,
            "srem" => SRem,
            "icmp" => ICmp,
            "fcmp" => FCmp,
            "trunc" => Trunc,
            "zext" => ZExt,
            "sext" => SExt,
            "select" => Select,
            "freeze" => Freeze,
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => FloatBinary,
            "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr"
            | "bitcast" => Cast,
            "addrspacecast" => AddressSpaceCast,
            "getelementptr" => ElementPointer,
            "shufflevector" => Shuffle,
            "fneg" | "extractelement" | "insertelement" | "extractvalue" | "insertvalue" => Pure,
            "alloca" => Alloca,
            "load" => Load,
            "store" => Store,
            "cmpxchg" | "atomicrmw" => Atomic,
            "fence" => Fence,
            "va_arg" => VarArg,
            "call" | "tail" | "musttail" | "notail" => Call,
            "landingpad" => LandingPad,
            "catchpad" | "cleanuppad" => FuncletPad,
            "phi" => Phi,
            "ret" => Return,
            "br" => Branch,
            "switch" => Switch,
            "unreachable" => Unreachable,
            "invoke" => Invoke,
            "resume" => Resume,
            "indirectbr" | "callbr" | "catchswitch" | "catchret" | "cleanupret" => Rigid,
            _ => return None,
        })
    }

    pub fn is_integer_binary(self) -> bool {
        self as u8 <= Opcode::SRem as u8
    }

    /// Only the first of its two operands is written with a type.
    pub(super) fn shares_a_type(self) -> bool {
        self.is_integer_binary() || matches!(self, Opcode::ICmp | Opcode::FCmp | Opcode::FloatBinary)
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
    pub const ULE: Predicate = Predicate(5);

    pub fn named(word: &str) -> Option<Self> {
        (0..2 * PREDICATES.len() as u8).map(Predicate).find(|predicate| predicate.name() == word)
    }

    pub fn name(self) -> &'static str {
        let (even, odd) = PREDICATES[usize::from(self.0 / 2)];
        if self.0.is_multiple_of(2) { even } else { odd }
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
