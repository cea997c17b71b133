//! Finds the instructions that several blocks can all start with.

use smallvec::SmallVec;

use super::merged;
use crate::engine::leaves::{CodeId, Item, Leaves};
use crate::frontend::ir::{Effects, Operand, Operands, Value, ValueId};

/// How many instructions into a block the search goes.
const WINDOW: usize = 48;

#[derive(Clone, Default)]
struct Arm {
    /// The instructions that are still in the block.
    staying: SmallVec<[ValueId; 16]>,
    /// Its copies, and what has been hoisted as what.
    aliases: Vec<(ValueId, Operand)>,
}

impl Arm {
    fn resolve(&self, mut operand: Operand) -> Operand {
        for _ in 0..self.aliases.len() {
            let Some(alias) = self.aliases.iter().find(|alias| Operand::Value(alias.0) == operand) else { break };
            operand = alias.1;
        }
        operand
    }
}

fn arm_of(leaves: &mut Leaves<'_, '_>, code: CodeId) -> Arm {
    let mut arm = Arm::default();
    for index in leaves.codes.flattened(code) {
        match leaves.codes.item(index) {
            Item::Test(..) => break,
            Item::Copy(variable, operand) => arm.aliases.push((variable, operand)),
            item => arm.staying.extend(leaves.real(item)),
        }
        if arm.staying.len() == WINDOW {
            break;
        }
    }
    arm
}

#[derive(Clone)]
pub struct Heads {
    arms: Vec<Arm>,
    /// The shared instructions, each followed by a copy to every original.
    pub items: Vec<Item>,
    pub length: usize,
    /// Where the row stands in each arm. It is empty if there is none.
    row: SmallVec<[usize; 2]>,
    /// A constant offset is in a row even if none of its users is.
    has_bare_offsets: bool,
}

impl Heads {
    pub fn new(leaves: &mut Leaves<'_, '_>, codes: &[CodeId], has_bare_offsets: bool) -> Option<Heads> {
        if codes.len() < 2 || codes.iter().any(|&code| leaves.codes[code].size == 0) {
            return None;
        }
        let arms = codes.iter().map(|&code| arm_of(leaves, code)).collect();
        let mut heads = Heads { arms, items: Vec::new(), length: 0, row: SmallVec::new(), has_bare_offsets };
        heads.find_row(leaves, 0);
        Some(heads).filter(|heads| !heads.row.is_empty())
    }

    fn operands(&self, leaves: &Leaves<'_, '_>, position: usize) -> Operands {
        leaves.value(self.arms[0].staying[position]).operands.iter().map(|&own| self.arms[0].resolve(own)).collect()
    }

    /// Where each arm has the same as the first has here.
    fn twins(&self, leaves: &Leaves<'_, '_>, position: usize) -> Option<SmallVec<[usize; 2]>> {
        let (leader, operands) = (self.arms[0].staying[position], self.operands(leaves, position));
        let is_twin = |arm: &Arm, other: ValueId| {
            let theirs = leaves.value(other).operands.iter().map(|&own| arm.resolve(own));
            theirs.eq(operands.iter().copied()) && leaves.are_alike(leader, other)
        };
        // An operand that stays behind is another variable in each arm, so such an instruction has no twin.
        let is_free =
            operands.iter().filter_map(|own| own.value()).all(|own| !self.arms[0].staying[..position].contains(&own));
        let others = self.arms[1..].iter().map(|arm| arm.staying.iter().position(|&other| is_twin(arm, other)));
        [is_free.then_some(position)].into_iter().chain(others).collect()
    }

    /// Whether the instructions of a row have users that would be a row too.
    fn has_alike_users(&self, leaves: &Leaves<'_, '_>, row: &[usize]) -> bool {
        let mut later = self.clone();
        let shared = Operand::Value(later.arms[0].staying[row[0]]);
        for (arm, &at) in later.arms.iter_mut().zip(row) {
            let twin = arm.staying.remove(at);
            arm.aliases.extend((Operand::Value(twin) != shared).then_some((twin, shared)));
        }
        (row[0]..later.arms[0].staying.len())
            .any(|at| later.operands(leaves, at).contains(&shared) && later.twins(leaves, at).is_some())
    }

    fn find_row(&mut self, leaves: &Leaves<'_, '_>, from: usize) {
        let is_wanted = |row: &SmallVec<[usize; 2]>| {
            self.has_bare_offsets
                || !leaves.is_offset(self.arms[0].staying[row[0]])
                || self.has_alike_users(leaves, row)
        };
        self.row = (from..self.arms[0].staying.len())
            .filter_map(|at| self.twins(leaves, at))
            .find(is_wanted)
            .unwrap_or_default();
    }

    pub(super) fn row(&self) -> [Vec<ValueId>; 2] {
        let places = || self.arms.iter().zip(&self.row);
        [
            places().map(|(arm, &at)| arm.staying[at]).collect(),
            places().flat_map(|(arm, &at)| &arm.staying[..at]).copied().collect(),
        ]
    }

    pub(super) fn next(&self, leaves: &mut Leaves<'_, '_>, takes: bool) -> Option<Heads> {
        let (position, mut next) = (*self.row.first()?, self.clone());
        if takes {
            let twins: Vec<ValueId> =
                next.arms.iter_mut().zip(&self.row).map(|(arm, &at)| arm.staying.remove(at)).collect();
            let operands = self.operands(leaves, position);
            let mut shared = merged(leaves, &twins, operands);
            // What it passes may not return, so it keeps no promise whose breach is undefined.
            if self.row.iter().any(|&at| at > 0)
                && leaves.pool.dialect.relies_on_path(leaves.shape(shared))
                && !leaves.effects(shared).contains(Effects::GUARDED)
                && let Some(shape) = leaves.pool.dialect.speculated(leaves.shape(shared))
            {
                let weaker = Value { shape: leaves.pool.shapes.push(shape), ..leaves.value(shared).clone() };
                shared = leaves.add_variable(weaker);
            }
            next.items.push(Item::Instruction(shared));
            for (arm, twin) in next.arms.iter_mut().zip(twins) {
                arm.aliases.push((twin, Operand::Value(shared)));
                next.items.push(Item::Copy(twin, Operand::Value(shared)));
            }
            next.length += 1;
        }
        next.find_row(leaves, position + usize::from(!takes));
        Some(next)
    }
}
