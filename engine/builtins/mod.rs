//! The built-in functions of the rule language. This table is also their reference.

use std::sync::LazyLock;

pub use self::context::{Context, EdgeFacts, Evidence};
use super::term::Val;
use crate::frontend::dsl::Signature;

/// Whether a built-in's result is remembered, and which half of it is meant when two built-ins share one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    First,
    /// It follows its `First` in the table.
    Second,
}

pub struct Builtin {
    pub signature: Signature,
    pub sharing: Sharing,
    pub run: fn(&mut Context<'_, '_>, [Val; 3]) -> Option<Val>,
}

/// The Rust type of a value of the rule language.
macro_rules! native {
    (Term) => {
        egg::Id
    };
    (Arms) => {
        egg::Id
    };
    (Members) => {
        egg::Id
    };
    (Code) => {
        $crate::engine::leaves::CodeId
    };
    (Cond) => {
        $crate::engine::leaves::CondId
    };
    (Key) => {
        $crate::engine::leaves::KeyId
    };
    (Cases) => {
        $crate::engine::leaves::CasesId
    };
    (Label) => {
        $crate::engine::leaves::Label
    };
    (Labels) => {
        $crate::engine::leaves::LabelsId
    };
    (Moves) => {
        $crate::engine::leaves::MovesId
    };
    (Tail) => {
        $crate::engine::sharing::TailId
    };
    (Value) => {
        $crate::engine::leaves::Typed
    };
    (Bool) => {
        bool
    };
    (Number) => {
        f64
    };
    ($other:ident) => {
        $crate::engine::term::Val
    };
}

/// `[First] "name"(a: Code) -> Code = expression;` after a doc comment. `$context` is the context in every expression.
macro_rules! builtins {
    (|$context:ident| $($(#[doc = $doc:literal])+ $([$sharing:ident])? $name:literal($($parameter:ident: $ty:ident),*) -> $result:ident = $body:expr;)*) => {
        pub(super) const TABLE: &[super::Builtin] = &[$(super::Builtin {
            signature: $crate::frontend::dsl::Signature {
                name: $name,
                parameters: &[$((stringify!($parameter), $crate::frontend::dsl::Type::$ty)),*],
                result: $crate::frontend::dsl::Type::$result,
                doc: concat!($($doc),+),
            },
            sharing: [$(super::Sharing::$sharing,)? super::Sharing::None][0],
            run: |$context, values| {
                let _ = &$context;
                let [$($parameter,)* ..] = values;
                $(let $parameter: native!($ty) = $parameter.into();)*
                Some($body.into())
            },
        }),*];
    };
}

mod branches;
mod choices;
mod code;
mod context;
mod jumps;
mod tails;
mod terms;
mod values;

pub const SECTIONS: [(&str, &[Builtin]); 7] = [
    ("Code", code::TABLE),
    ("Conditions and switches", branches::TABLE),
    ("Values", values::TABLE),
    ("Labels and moves", jumps::TABLE),
    ("What blocks have in common", tails::TABLE),
    ("Pointers and handles that no phi may carry", choices::TABLE),
    ("Terms, edges and the target", terms::TABLE),
];

pub static BUILTINS: LazyLock<Vec<&Builtin>> =
    LazyLock::new(|| SECTIONS.iter().flat_map(|section| section.1).collect());

pub fn signatures() -> Vec<Signature> {
    BUILTINS.iter().map(|builtin| builtin.signature).collect()
}

/// Classes belong to one e-graph, so what was remembered about them does not outlive it.
pub(super) fn takes_term(index: usize) -> bool {
    BUILTINS[index].signature.parameters.iter().any(|parameter| parameter.1.is_tree())
}
