//! Finds the instructions that several blocks can all start with.

use smallvec::SmallVec;

use super::{UNMERGEABLE, merged};
use crate::engine::leaves::{CodeId, Item, Leaves};
use crate::frontend::ir::{Effects, Operand, Operands, ValueId};

/// How many instructions into a block the search goes.
const WINDOW: usize = 48;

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

fn can_lead(leaves: &Leaves<'_, '_>, arm: &Arm, position: usize) -> bool {
    let passed =
        arm.staying[..position].iter().fold(Effects::empty(), |effects, &value| effects | leaves.effects(value));
    let effects = leaves.effects(arm.staying[position]);
    !effects.intersects(UNMERGEABLE) && may_pass(effects, passed)
}

/// The shared instructions, each followed by a copy to every original. If `keeps_offsets`, a constant offset only
/// comes along with a user, since a back end folds it into an access in its own block.
pub fn common_head(leaves: &mut Leaves<'_, '_>, codes: &[CodeId], keeps_offsets: bool) -> Option<CodeId> {
    let items = head_without(leaves, codes, &[])?;
    let is_read = |value: ValueId| {
        items
            .iter()
            .filter_map(|&item| leaves.real(item))
            .any(|user| leaves.value(user).operands.contains(&Operand::Value(value)))
    };
    let lone = |item: &Item| match *item {
        Item::Copy(twin, Operand::Value(shared)) if keeps_offsets && leaves.is_offset(shared) && !is_read(shared) => {
            Some(twin)
        }
        _ => None,
    };
    let lone: Vec<ValueId> = items.iter().filter_map(lone).collect();
    let items = if lone.is_empty() { items } else { head_without(leaves, codes, &lone)? };
    Some(leaves.code_of(items))
}

fn head_without(leaves: &mut Leaves<'_, '_>, codes: &[CodeId], staying: &[ValueId]) -> Option<Vec<Item>> {
    if codes.len() < 2 || codes.iter().any(|&code| leaves.codes[code].size == 0) {
        return None;
    }
    let mut arms: Vec<Arm> = codes.iter().map(|&code| arm_of(leaves, code)).collect();
    let (mut items, mut position, mut positions) = (Vec::new(), 0, Vec::new());
    while let Some(&leader) = arms[0].staying.get(position) {
        let operands: Operands =
            leaves.value(leader).operands.iter().map(|&operand| arms[0].resolve(operand)).collect();
        let is_twin = |arm: &Arm, other: ValueId| {
            let theirs = &leaves.value(other).operands;
            theirs.len() == operands.len()
                && theirs.iter().zip(&operands).all(|(&one, &two)| arm.resolve(one) == two)
                && leaves.are_alike(leader, other)
        };
        let twin_in = |arm: &Arm| {
            arm.staying.iter().position(|&other| is_twin(arm, other)).filter(|&at| can_lead(leaves, arm, at))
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
        if positions.len() < arms.len() || !can_lead(leaves, &arms[0], position) || staying.contains(&leader) {
            position += 1;
            continue;
        }
        let twins: Vec<ValueId> = arms.iter_mut().zip(&positions).map(|(arm, &at)| arm.staying.remove(at)).collect();
        let shared = merged(leaves, &twins, operands);
        items.push(Item::Instruction(shared));
        for (arm, twin) in arms.iter_mut().zip(twins) {
            arm.aliases.push((twin, Operand::Value(shared)));
            items.push(Item::Copy(twin, Operand::Value(shared)));
        }
    }
    Some(items).filter(|items| !items.is_empty())
}

/// `code` without its share of `head`, if it has a share in every instruction of it.
pub fn after_head(leaves: &mut Leaves<'_, '_>, code: CodeId, head: CodeId) -> Option<CodeId> {
    let copied = |item: Item| if let Item::Copy(twin, _) = item { Some(twin) } else { None };
    let hoisted = leaves.codes.flattened(head);
    let mut items = leaves.codes.items(code);
    let before = items.len();
    let own: SmallVec<[ValueId; 16]> = items.iter().filter_map(|&item| leaves.real(item)).take(WINDOW).collect();
    let twins: SmallVec<[ValueId; 16]> =
        hoisted.filter_map(|index| copied(leaves.codes.item(index))).filter(|twin| own.contains(twin)).collect();
    items.retain(|item| !matches!(item, Item::Instruction(value) if twins.contains(value)));
    (before - items.len() == leaves.codes[head].size as usize).then(|| leaves.refilled(code, items))
}
