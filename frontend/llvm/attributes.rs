//! The function attributes that bear on control flow.

use bitflags::bitflags;
use hashbrown::HashMap;

use super::lexer::{Kind, Lexer};

bitflags! {
    #[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
    pub struct Attributes: u32 {
        const CONVERGENT = 1;
        const SPECULATABLE = 1 << 1;
        const NO_MEMORY = 1 << 2;
        const READ_ONLY = 1 << 3;
        const WILL_RETURN = 1 << 4;
        const NO_UNWIND = 1 << 5;
        const NO_DUPLICATE = 1 << 6;
        const NO_MERGE = 1 << 7;
        const OPT_NONE = 1 << 8;
        /// Only LLVM's own printer writes this on an intrinsic, so the declaration lists everything.
        const NO_CALLBACK = 1 << 9;
        const KERNEL = 1 << 10;
        const MUST_TAIL = 1 << 11;
        /// Its declaration asks for a constant or a scalar register in some place.
        const SCALAR_PARAMETER = 1 << 12;
        /// The module has its body.
        const DEFINED = 1 << 13;
        const OPT_SIZE = 1 << 14;
        const NO_SYNC = 1 << 15;
        /// It writes nothing that the module cannot reach, such as the rounding mode.
        const KEEPS_HIDDEN_STATE = 1 << 16;
        const NO_RETURN = 1 << 17;
    }
}

impl Attributes {
    /// What the word at the cursor says, without consuming it.
    pub fn at(lexer: &Lexer<'_>) -> Self {
        match lexer.word() {
            "convergent" => Self::CONVERGENT,
            "speculatable" => Self::SPECULATABLE,
            "readnone" => Self::NO_MEMORY,
            "readonly" => Self::READ_ONLY,
            "willreturn" => Self::WILL_RETURN,
            "nounwind" => Self::NO_UNWIND,
            "noreturn" => Self::NO_RETURN,
            "nosync" => Self::NO_SYNC,
            "noduplicate" | "returns_twice" => Self::NO_DUPLICATE,
            "nomerge" => Self::NO_MERGE,
            "optnone" => Self::OPT_NONE,
            "optsize" | "minsize" => Self::OPT_SIZE,
            "nocallback" => Self::NO_CALLBACK,
            "amdgpu_kernel" | "spir_kernel" | "ptx_kernel" => Self::KERNEL,
            "define" => Self::DEFINED,
            "musttail" => Self::MUST_TAIL,
            "memory" if lexer.ahead.is(b'(') => {
                let rest = &lexer.text[lexer.token.end as usize..];
                match rest.split(')').next().unwrap_or(rest) {
                    access if writes_hidden_state(access) => Self::empty(),
                    access if access.contains("write") => Self::KEEPS_HIDDEN_STATE,
                    access if access.contains("read") => Self::READ_ONLY,
                    _ => Self::NO_MEMORY,
                }
            }
            _ => Self::empty(),
        }
    }

    /// Those that `text` has outside brackets, in words or through `groups`.
    pub fn of(text: &str, groups: &HashMap<&str, Attributes>) -> Self {
        let (mut lexer, mut found, mut depth) = (Lexer::new(text, 0), Self::empty(), 0);
        while lexer.token.kind != Kind::End {
            if depth == 0 && lexer.token.kind == Kind::Hash {
                found |= groups.get(lexer.slice(lexer.token)).copied().unwrap_or_default();
            } else if depth == 0 && lexer.token.kind == Kind::Word {
                found |= Self::at(&lexer);
            } else if depth == 1 && matches!(lexer.word(), "inreg" | "immarg") {
                found |= Self::SCALAR_PARAMETER;
            }
            depth += lexer.next().nesting();
        }
        found
    }
}

/// `access` is what follows the word `memory`, up to the closing bracket.
fn writes_hidden_state(access: &str) -> bool {
    let mut parts = access.split(',');
    let own = parts.clone().find(|part| part.contains("inaccessiblemem")).or(parts.find(|part| !part.contains(':')));
    own.is_some_and(|part| part.contains("write"))
}
