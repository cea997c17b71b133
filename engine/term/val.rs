//! Any value of the rule language, in one word.

use egg::Id;

use crate::engine::leaves::{CasesId, CodeId, CondId, KeyId, Label, LabelsId, MovesId, Typed};
use crate::engine::sharing::TailId;
use crate::frontend::ir::{ConstId, Operand, TypeId, ValueId};

/// A value of the rule language. The checker knows its type, so it carries none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Val(u64);

impl Val {
    pub fn leaf(raw: u32) -> Self {
        Val(raw.into())
    }

    pub fn raw(self) -> u32 {
        self.0 as u32
    }

    /// Of a [`Val::pair`].
    pub fn second(self) -> Self {
        Val(self.0 >> 32)
    }

    pub fn pair(first: impl Into<Val>, second: impl Into<Val>) -> Self {
        Val(first.into().0 | second.into().0 << 32)
    }
}

macro_rules! conversions {
    ($($ty:ty: |$from:ident| $encode:expr, |$raw:ident| $decode:expr;)*) => {$(
        impl From<$ty> for Val {
            fn from($from: $ty) -> Val {
                Val($encode)
            }
        }
        impl From<Val> for $ty {
            fn from(Val($raw): Val) -> $ty {
                $decode
            }
        }
    )*};
    ($($ty:ty),*) => {
        conversions! { $($ty: |id| id.raw().into(), |raw| <$ty>::from_raw(raw as u32);)* }
    };
}

conversions!(CodeId, CondId, KeyId, CasesId, Label, LabelsId, MovesId, TailId);
conversions! {
    bool: |truth| truth.into(), |raw| raw != 0;
    // Adding zero makes the two zeros one.
    f64: |number| (number + 0.0).to_bits(), |raw| f64::from_bits(raw);
    Id: |id| usize::from(id) as u64, |raw| Id::from(raw as usize);
}

impl From<Typed> for Val {
    fn from(Typed { operand, ty }: Typed) -> Val {
        let operand = match operand {
            Operand::Value(value) => value.raw() << 1,
            Operand::Const(constant) => constant.raw() << 1 | 1,
        };
        Val::pair(Val::leaf(operand), Val::leaf(ty.raw()))
    }
}

impl From<Val> for Typed {
    fn from(value: Val) -> Typed {
        let index = value.raw() >> 1;
        let operand = if value.raw() & 1 == 0 {
            Operand::Value(ValueId::from_raw(index))
        } else {
            Operand::Const(ConstId::from_raw(index))
        };
        Typed { operand, ty: TypeId::from_raw((value.0 >> 32) as u32) }
    }
}

impl<A: Into<Val>, B: Into<Val>> From<(A, B)> for Val {
    fn from((first, second): (A, B)) -> Val {
        Val::pair(first, second)
    }
}
