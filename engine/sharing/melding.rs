//! Finds the work that two arms have in common, wherever it stands in them.
//!
//! The two instruction lists are aligned as two texts are by `diff`. A pair that is alike becomes one instruction, with
//! a select for each operand in which the two differ. What lies between the pairs runs for both arms, so it has to be
//! speculatable; the shared part ends before the first instruction that is neither.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{UNMERGEABLE, merged};
use crate::engine::leaves::{CodeId, CondId, Item, Leaves, Test};
use crate::frontend::ir::{Class, Effects, Name, Opcode, Operand, Operands, Role, Stem, Value, ValueId};

/// How many instructions into an arm the alignment goes.
const WINDOW: usize = 64;
/// What sharing an instruction saves, in selects.
const SAVING: i32 = 2;
const SLOW_SAVING: i32 = 6;

/// An instruction of an arm, as the alignment sees it.
struct Step {
    value: ValueId,
    /// Equal for instructions that are alike.
    kind: usize,
    effects: Effects,
    /// Its operands, with the arm's copies seen through.
    operands: Operands,
    /// For each operand that the arm defines, the kind of its definition.
    sources: SmallVec<[Option<usize>; 4]>,
}

/// The shared code while it is being built.
#[derive(Default)]
struct Meld {
    items: Vec<Item>,
    /// What the instructions and copies so far have become.
    aliases: HashMap<ValueId, Operand>,
    selects: HashMap<[Operand; 2], Operand>,
    /// The values that now depend on the condition.
    varying: Vec<Operand>,
}

impl Meld {
    fn resolve(&self, operand: Operand) -> Operand {
        operand.value().and_then(|value| self.aliases.get(&value).copied()).unwrap_or(operand)
    }
}

/// Numbers the instructions of both arms so that two are alike if their numbers are equal.
fn steps(leaves: &Leaves<'_, '_>, arms: &[Vec<Item>; 2]) -> [Vec<Step>; 2] {
    let mut models: Vec<ValueId> = Vec::new();
    arms.each_ref().map(|arm| {
        let (mut steps, mut copies) = (Vec::<Step>::new(), Meld::default());
        for &item in arm {
            if steps.len() == WINDOW || matches!(item, Item::Test(..)) {
                break;
            }
            if let Item::Copy(variable, operand) = item {
                copies.aliases.insert(variable, copies.resolve(operand));
            }
            let Some(value) = leaves.real(item) else { continue };
            let kind = models.iter().position(|&model| leaves.are_alike(model, value)).unwrap_or(models.len());
            models.extend((kind == models.len()).then_some(value));
            let operands: Operands = leaves.value(value).operands.iter().map(|&own| copies.resolve(own)).collect();
            let source =
                |operand: &Operand| Some(steps.iter().rfind(|step| Operand::Value(step.value) == *operand)?.kind);
            let sources = operands.iter().map(source).collect();
            steps.push(Step { value, kind, effects: leaves.effects(value), operands, sources });
        }
        steps
    })
}

/// What it may save to make two instructions one, if their operands from the arms are made one too.
fn saving(leaves: &Leaves<'_, '_>, one: &Step, two: &Step) -> Option<i32> {
    if one.kind != two.kind || (one.effects | two.effects).intersects(UNMERGEABLE) {
        return None;
    }
    let mut saving = if one.effects.intersects(Effects::SLOW | Effects::GUARDED) { SLOW_SAVING } else { SAVING };
    for (index, (own, theirs)) in one.operands.iter().zip(&two.operands).enumerate() {
        if own != theirs && (one.sources[index].is_none() || one.sources[index] != two.sources[index]) {
            may_pick(leaves, one.value, two.value, index).then_some(())?;
            saving -= 2;
        }
    }
    (saving >= 0).then_some(saving)
}

fn may_pick(leaves: &Leaves<'_, '_>, one: ValueId, two: ValueId, index: usize) -> bool {
    let holes = [one, two].map(|id| leaves.shape(id).holes[index]);
    holes.iter().all(|hole| hole.role == Role::Free) && leaves.pool.types[holes[0].ty].has_select
}

/// The pairs, in order.
fn alignment(leaves: &Leaves<'_, '_>, arms: &[Vec<Item>; 2]) -> Vec<[ValueId; 2]> {
    let [first, second] = steps(leaves, arms);
    let width = second.len() + 1;
    // The best saving from each pair of positions on, and the move that leads to it. To stop saves nothing.
    let mut best: Vec<(i32, [u8; 2])> = vec![(0, [0, 0]); (first.len() + 1) * width];
    for (i, one) in first.iter().enumerate().rev() {
        for (j, two) in second.iter().enumerate().rev() {
            let at = i * width + j;
            let mut consider = |gain: i32, advance: [u8; 2]| {
                let saving = gain + best[at + usize::from(advance[0]) * width + usize::from(advance[1])].0;
                if saving >= best[at].0.max(1) {
                    best[at] = (saving, advance);
                }
            };
            if !one.effects.contains(Effects::GUARDED) {
                consider(0, [1, 0]);
            }
            if !two.effects.contains(Effects::GUARDED) {
                consider(0, [0, 1]);
            }
            if let Some(gain) = saving(leaves, one, two) {
                consider(gain, [1, 1]);
            }
        }
    }
    let (mut at, mut pairs) = ([0, 0], Vec::new());
    while let (1.., advance) = best[at[0] * width + at[1]] {
        pairs.extend((advance == [1, 1]).then(|| [first[at[0]].value, second[at[1]].value]));
        at = [at[0] + usize::from(advance[0]), at[1] + usize::from(advance[1])];
    }
    pairs
}

/// The operands of the instruction that stands for both, or `None` if one would vary that may not.
fn joint_operands(leaves: &mut Leaves<'_, '_>, meld: &mut Meld, twins: [ValueId; 2], cond: CondId) -> Option<Operands> {
    let cond = leaves.branches.conds[cond];
    let (Test::Value(test), mut operands) = (cond.test, Operands::new()) else { return None };
    for index in 0..leaves.value(twins[0]).operands.len() {
        let sides = twins.map(|twin| meld.resolve(leaves.value(twin).operands[index]));
        let ty = leaves.shape(twins[0]).holes[index].ty;
        let is_address = leaves.pool.types[ty].class == Class::Pointer && leaves.shape(twins[0]).opcode != Opcode::Call;
        let is_settled = sides[0] == sides[1] && (is_address || !meld.varying.contains(&sides[0]));
        (is_settled || may_pick(leaves, twins[0], twins[1], index)).then_some(())?;
        operands.push(if sides[0] == sides[1] {
            sides[0]
        } else {
            *meld.selects.entry(sides).or_insert_with(|| {
                let arms = if cond.negated { [test, sides[1], sides[0]] } else { [test, sides[0], sides[1]] };
                let select = leaves.pool.select(&Value::phi(ty, Name::Fresh(Stem::Pick)), cond.branch.site, None, arms);
                let select = leaves.add_variable(select);
                meld.items.push(Item::Instruction(select));
                meld.varying.push(Operand::Value(select));
                Operand::Value(select)
            })
        });
    }
    Some(operands)
}

/// The shared code, and what is left of each arm. `cond` has to be evaluated.
pub fn meld(leaves: &mut Leaves<'_, '_>, cond: CondId, codes: [CodeId; 2]) -> Option<(CodeId, [CodeId; 2])> {
    if codes.iter().any(|&code| leaves.codes[code].size == 0) {
        return None;
    }
    let items = codes.map(|code| leaves.codes.items(code));
    let (mut meld, mut taken, mut kept) = (Meld::default(), [0, 0], None);
    for twins in alignment(leaves, &items) {
        for side in 0..2 {
            let end = taken[side]
                + items[side][taken[side]..].iter().position(|&item| item == Item::Instruction(twins[side]))?;
            let between = leaves.code_of(items[side][taken[side]..end].iter().copied());
            let between = leaves.speculated(between);
            for item in leaves.codes.items(between) {
                match item {
                    Item::Copy(variable, operand) => drop(meld.aliases.insert(variable, meld.resolve(operand))),
                    Item::Instruction(value) => {
                        let varies = leaves
                            .value(value)
                            .operands
                            .iter()
                            .any(|&operand| meld.varying.contains(&meld.resolve(operand)));
                        meld.varying.extend(varies.then_some(Operand::Value(value)));
                    }
                    Item::Test(..) | Item::Unlocated(_) => {}
                }
                meld.items.push(item);
            }
            taken[side] = end + 1;
        }
        let Some(operands) = joint_operands(leaves, &mut meld, twins, cond) else { break };
        let varies = operands.iter().any(|operand| meld.varying.contains(operand));
        let merged = Operand::Value(merged(leaves, &twins, operands));
        meld.varying.extend(varies.then_some(merged));
        meld.items.extend(merged.value().map(Item::Instruction));
        meld.items.extend(twins.map(|twin| Item::Copy(twin, merged)));
        meld.aliases.extend(twins.map(|twin| (twin, merged)));
        kept = Some((meld.items.len(), taken));
    }
    let (length, taken) = kept?;
    let rests = [0, 1].map(|side| items[side][taken[side]..].to_vec());
    // A call that is not shared may need a value of its arm to stay uniform.
    let is_pinned = |&item: &Item| {
        leaves.real(item).is_some_and(|id| {
            let mut uses = leaves.value(id).operands.iter().zip(&leaves.shape(id).holes);
            uses.any(|(&operand, hole)| {
                hole.role != Role::Free
                    && leaves.shape(id).opcode == Opcode::Call
                    && meld.varying.contains(&meld.resolve(operand))
            })
        })
    };
    if items.iter().flatten().any(is_pinned) {
        return None;
    }
    let [one, two] = rests;
    Some((
        leaves.code_of(meld.items[..length].iter().copied()),
        [leaves.refilled(codes[0], one), leaves.refilled(codes[1], two)],
    ))
}
