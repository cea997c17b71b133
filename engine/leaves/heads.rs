//! Finds the instructions that several blocks can all start with.

use smallvec::SmallVec;

use super::{CodeId, Item, Leaves};
use crate::frontend::ir::{Effects, Operand, Operands, Shape, Value, ValueId};

/// How many instructions into a block the search goes.
const WINDOW: usize = 48;

pub(super) const UNMERGEABLE: Effects = Effects::NO_MERGE.union(Effects::CONVERGENT).union(Effects::TAIL);

#[derive(Default)]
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

/// Whether an instruction may move up past others.
fn may_pass(moved: Effects, passed: Effects) -> bool {
    let barrier = Effects::WRITES | Effects::MAY_STOP | Effects::CONVERGENT;
    !moved.contains(Effects::GUARDED)
        || !(passed.intersects(barrier) || moved.contains(Effects::WRITES) && passed.contains(Effects::READS))
}

impl Leaves<'_, '_> {
    fn arm(&mut self, code: CodeId) -> Arm {
        let mut arm = Arm::default();
        for index in self.flattened(code) {
            match self.item(index) {
                Item::Test(..) => break,
                Item::Copy(variable, operand) => arm.aliases.push((variable, operand)),
                item => arm.staying.extend(self.real(item)),
            }
            if arm.staying.len() == WINDOW {
                break;
            }
        }
        arm
    }

    fn can_lead(&self, arm: &Arm, position: usize) -> bool {
        let passed =
            arm.staying[..position].iter().fold(Effects::empty(), |effects, &value| effects | self.effects(value));
        let effects = self.effects(arm.staying[position]);
        !effects.intersects(UNMERGEABLE) && may_pass(effects, passed)
    }

    /// One instruction for several that are alike, on `operands`.
    pub(super) fn merged(&mut self, twins: &[ValueId], operands: Operands) -> ValueId {
        let mut value =
            Value { operands, idle: twins.iter().all(|&twin| self.value(twin).idle), ..self.value(twins[0]).clone() };
        for &twin in &twins[1..] {
            if let Some(shape) = self.pool.dialect.merged(&self.pool.shapes[value.shape], self.shape(twin)) {
                value.shape = self.pool.shapes.push(shape);
            }
            // A type is only known where the value has a use.
            if value.ty == crate::frontend::ir::TypeId::UNKNOWN {
                value.ty = self.value(twin).ty;
            }
        }
        if self.pool.keeps_origins {
            let origins = twins
                .iter()
                .flat_map(|&twin| self.shape(twin).at.iter().chain(&self.shape(twin).stands_for))
                .copied()
                .collect();
            value.shape = self.pool.shapes.push(Shape { stands_for: origins, ..self.pool.shapes[value.shape].clone() });
        }
        self.add_variable(value)
    }

    /// The shared instructions, each followed by a copy to every original. If `keeps_offsets`, a constant offset only
    /// comes along with a user, since a back end folds it into an access in its own block.
    pub fn common_head(&mut self, codes: &[CodeId], keeps_offsets: bool) -> Option<CodeId> {
        let items = self.head_without(codes, &[])?;
        let is_read = |value: ValueId| {
            items
                .iter()
                .filter_map(|&item| self.real(item))
                .any(|user| self.value(user).operands.contains(&Operand::Value(value)))
        };
        let lone = |item: &Item| match *item {
            Item::Copy(twin, Operand::Value(shared)) if keeps_offsets && self.is_offset(shared) && !is_read(shared) => {
                Some(twin)
            }
            _ => None,
        };
        let lone: Vec<ValueId> = items.iter().filter_map(lone).collect();
        let items = if lone.is_empty() { items } else { self.head_without(codes, &lone)? };
        Some(self.code_of(items))
    }

    fn head_without(&mut self, codes: &[CodeId], staying: &[ValueId]) -> Option<Vec<Item>> {
        if codes.len() < 2 || codes.iter().any(|&code| self.codes[code].size == 0) {
            return None;
        }
        let mut arms: Vec<Arm> = codes.iter().map(|&code| self.arm(code)).collect();
        let (mut items, mut position, mut positions) = (Vec::new(), 0, Vec::new());
        while let Some(&leader) = arms[0].staying.get(position) {
            let operands: Operands =
                self.value(leader).operands.iter().map(|&operand| arms[0].resolve(operand)).collect();
            let is_twin = |arm: &Arm, other: ValueId| {
                let theirs = &self.value(other).operands;
                theirs.len() == operands.len()
                    && theirs.iter().zip(&operands).all(|(&one, &two)| arm.resolve(one) == two)
                    && self.are_alike(leader, other)
            };
            let twin_in = |arm: &Arm| {
                arm.staying.iter().position(|&other| is_twin(arm, other)).filter(|&at| self.can_lead(arm, at))
            };
            positions.clear();
            positions.push(position);
            // An operand that stays behind is another variable in each arm, so such an instruction has no twin.
            if operands
                .iter()
                .all(|operand| operand.value().is_none_or(|value| !arms[0].staying[..position].contains(&value)))
            {
                positions.extend(arms[1..].iter().map_while(twin_in));
            }
            if positions.len() < arms.len() || !self.can_lead(&arms[0], position) || staying.contains(&leader) {
                position += 1;
                continue;
            }
            let twins: Vec<ValueId> =
                arms.iter_mut().zip(&positions).map(|(arm, &at)| arm.staying.remove(at)).collect();
            let merged = self.merged(&twins, operands);
            items.push(Item::Instruction(merged));
            for (arm, twin) in arms.iter_mut().zip(twins) {
                arm.aliases.push((twin, Operand::Value(merged)));
                items.push(Item::Copy(twin, Operand::Value(merged)));
            }
        }
        Some(items).filter(|items| !items.is_empty())
    }

    /// `code` without its share of `head`, if it has a share in every instruction of it.
    pub fn after_head(&mut self, code: CodeId, head: CodeId) -> Option<CodeId> {
        let copied = |item: Item| if let Item::Copy(twin, _) = item { Some(twin) } else { None };
        let hoisted = self.flattened(head);
        let mut items = self.items(code);
        let before = items.len();
        let own: SmallVec<[ValueId; 16]> = items.iter().filter_map(|&item| self.real(item)).take(WINDOW).collect();
        let twins: SmallVec<[ValueId; 16]> =
            hoisted.filter_map(|index| copied(self.item(index))).filter(|twin| own.contains(twin)).collect();
        items.retain(|item| !matches!(item, Item::Instruction(value) if twins.contains(value)));
        (before - items.len() == self.codes[head].size as usize).then(|| self.refilled(code, items))
    }
}
