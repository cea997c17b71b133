//! How LLVM writes its opcodes.

use crate::frontend::ir::Opcode;

pub fn opcode_named(word: &str) -> Option<Opcode> {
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
        "fadd" => FAdd,
        "fsub" => FSub,
        "fmul" => FMul,
        "fdiv" => FDiv,
        "frem" => FRem,
        "fneg" => FNeg,
        "fptrunc" | "fpext" => FResize,
        "fptoui" => FToUnsigned,
        "fptosi" => FToSigned,
        "uitofp" => UnsignedToF,
        "sitofp" => SignedToF,
        "bitcast" => Bitcast,
        "ptrtoint" | "ptrtoaddr" | "inttoptr" => PointerCast,
        "addrspacecast" => AddressSpaceCast,
        "getelementptr" => ElementPointer,
        "shufflevector" => Shuffle,
        "extractelement" => ExtractElement,
        "insertelement" => InsertElement,
        "extractvalue" => ExtractMember,
        "insertvalue" => InsertMember,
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

/// Only the first of its two operands is written with a type.
pub fn shares_a_type(opcode: Opcode) -> bool {
    opcode.is_integer_binary() || opcode.is_float_binary() || matches!(opcode, Opcode::ICmp | Opcode::FCmp)
}
