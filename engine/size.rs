//! The size of a body as it will be written.

use crate::frontend::ir::{Body, Effects, Pool};

/// How much code there is.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Size {
    /// Basic blocks.
    pub blocks: usize,
    /// Instructions, with phis and terminators but without debug records.
    pub instructions: usize,
    /// Phis.
    pub phis: usize,
    /// Conditional branches and switches.
    pub branches: usize,
}

impl Size {
    pub(crate) fn of(pool: &Pool<'_>, body: &Body) -> Self {
        let mut size = Size { blocks: body.blocks.len(), ..Size::default() };
        for block in &body.blocks {
            size.instructions += 1
                + block.phis.len()
                + block.code.iter().filter(|&&value| !body.effects(pool, value).contains(Effects::DEBUG)).count();
            size.phis += block.phis.len();
            size.branches += usize::from(block.terminator.is_conditional());
        }
        size
    }

    pub(crate) fn add(&mut self, other: Size) {
        self.blocks += other.blocks;
        self.instructions += other.instructions;
        self.phis += other.phis;
        self.branches += other.branches;
    }
}
