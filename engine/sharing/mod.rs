//! Finds the instructions that several blocks have in common: at their start, at their end, or anywhere.
//!
//! A [`Tail`] is a cursor with no policy. It shows the next *row* of alike instructions, one from each block, and the code that they
//! would have to pass. A rule takes the row or declines it. Every guard and every price is in `rules/prelude.rules`.
//!
//! ```text
//! a:  x = load p; y = add x, 1; store y, q        row: the two loads, which pass nothing
//! b:  x = load p; z = mul x, 3; w = add x, 1      after taking it, row: the two adds, which pass the mul
//! ```

mod heads;
mod melding;
mod tails;

use index_vec::{IndexVec, define_index_type};

pub use self::heads::Heads;
pub use self::melding::Meld;
pub use self::tails::Ends;
use super::leaves::{CodeId, Item, Leaves};
use crate::frontend::ir::{Operands, Shape, TypeId, Value, ValueId};

define_index_type! { pub struct TailId = u32; }

/// The cursors that rules have asked for.
pub type Tails = IndexVec<TailId, Tail>;

pub enum Tail {
    /// From the end of the jumps to one label. Phis fill the holes.
    Ends(Ends),
    /// From the start of the arms of a branch. There are no holes.
    Heads(Heads),
    /// Anywhere in two arms. Selects fill the holes.
    Meld(Meld),
}

impl Tail {
    /// The next alike instructions, and those that they would pass.
    pub fn row(&self, leaves: &mut Leaves<'_, '_>) -> [CodeId; 2] {
        let parts = match self {
            Tail::Ends(own) => [own.row(), Vec::new()],
            Tail::Heads(own) => own.row(),
            Tail::Meld(own) => own.row(),
        };
        parts.map(|values| {
            if values.is_empty() { CodeId::NOTHING } else { leaves.code_of(values.into_iter().map(Item::Instruction)) }
        })
    }

    /// With the row taken, or declined. `None` if there is no row.
    pub fn next(&self, leaves: &mut Leaves<'_, '_>, takes: bool) -> Option<Tail> {
        match self {
            Tail::Ends(own) => own.next(leaves, takes).map(Tail::Ends),
            Tail::Heads(own) => own.next(leaves, takes).map(Tail::Heads),
            Tail::Meld(own) => own.next(leaves, takes).map(Tail::Meld),
        }
    }

    /// How many rows it has taken.
    pub fn length(&self) -> usize {
        match self {
            Tail::Ends(own) => own.length,
            Tail::Heads(own) => own.length,
            Tail::Meld(own) => own.length,
        }
    }

    /// How many phis or selects those need.
    pub fn holes(&self) -> usize {
        match self {
            Tail::Ends(own) => own.parameters().count(),
            Tail::Heads(_) => 0,
            Tail::Meld(own) => own.holes(),
        }
    }

    /// Whether it has instructions, and they can be written as one.
    pub fn is_shareable(&self, leaves: &Leaves<'_, '_>) -> bool {
        self.length() > 0
            && match self {
                Tail::Ends(own) => own.is_shareable(),
                Tail::Heads(_) => true,
                Tail::Meld(own) => own.is_shareable(leaves),
            }
    }

    pub fn code(&mut self, leaves: &mut Leaves<'_, '_>) -> Option<CodeId> {
        match self {
            Tail::Ends(own) => Some(own.shared(leaves)?.code),
            Tail::Heads(own) => Some(leaves.code_of(own.items.clone())),
            Tail::Meld(own) => Some(own.code(leaves)),
        }
    }

    pub fn ends(&mut self) -> Option<&mut Ends> {
        if let Tail::Ends(own) = self { Some(own) } else { None }
    }
}

/// `code` without what `shared` assigns in its place.
pub fn rest(leaves: &mut Leaves<'_, '_>, code: CodeId, shared: CodeId) -> CodeId {
    let assigned = |item: Item| match item {
        Item::Instruction(value) | Item::Copy(value, _) => Some(value),
        _ => None,
    };
    let gone: hashbrown::HashSet<ValueId> = leaves.codes.items(shared).into_iter().filter_map(assigned).collect();
    let mut items = leaves.codes.items(code);
    items.retain(|&item| assigned(item).is_none_or(|value| !gone.contains(&value)));
    leaves.refilled(code, items)
}

/// One instruction for several that are alike, on `operands`.
fn merged(leaves: &mut Leaves<'_, '_>, twins: &[ValueId], operands: Operands) -> ValueId {
    debug_assert!(twins.iter().all(|&twin| leaves.are_alike(twins[0], twin)), "only alike instructions become one");
    let mut value =
        Value { operands, idle: twins.iter().all(|&twin| leaves.value(twin).idle), ..leaves.value(twins[0]).clone() };
    for &twin in &twins[1..] {
        if let Some(shape) = leaves.pool.dialect.merged(&leaves.pool.shapes[value.shape], leaves.shape(twin)) {
            value.shape = leaves.pool.shapes.push(shape);
        }
        // A type is only known where the value has a use.
        if value.ty == TypeId::UNKNOWN {
            value.ty = leaves.value(twin).ty;
        }
    }

    let origins = twins
        .iter()
        .flat_map(|&twin| leaves.shape(twin).at.iter().chain(&leaves.shape(twin).stands_for))
        .copied()
        .collect();
    value.shape = leaves.pool.shapes.push(Shape { stands_for: origins, ..leaves.pool.shapes[value.shape].clone() });
    leaves.add_variable(value)
}
