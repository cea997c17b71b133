//! The key of a union-find.

use ena::unify::UnifyKey;

/// Stands for the numbers that have been united with this one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Family(pub u32);

impl UnifyKey for Family {
    type Value = ();

    fn index(&self) -> u32 {
        self.0
    }

    fn from_index(index: u32) -> Self {
        Family(index)
    }

    fn tag() -> &'static str {
        "family"
    }
}
