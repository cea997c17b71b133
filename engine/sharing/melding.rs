//! Finds the work that two arms have in common, wherever it stands in them.
//!
//! The two instruction lists are aligned as two texts are by `diff`. A pair that is alike becomes one instruction, with
//! a select for each operand in which the two differ. What lies between the pairs runs for both arms, so rules only
//! take a pair if what it passes can be speculated.

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::merged;
use crate::engine::leaves::{CodeId, CondId, Item, Leaves, Test};
use crate::frontend::ir::{Class, Effects, Name, Opcode, Operand, Operands, Role, Stem, Value, ValueId};

/// How many instructions into an arm the alignment goes.
const WINDOW: usize = 64;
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
#[derive(Clone, Default)]
struct Shared {
    items: Vec<Item>,
    /// What the instructions and copies so far have become.
    aliases: HashMap<ValueId, Operand>,
    selects: HashMap<[Operand; 2], Operand>,
    /// The values that now depend on the condition.
    varying: Vec<Operand>,
}

impl Shared {
    fn resolve(&self, operand: Operand) -> Operand {
        operand.value().and_then(|value| self.aliases.get(&value).copied()).unwrap_or(operand)
    }
}

/// Numbers the instructions of both arms so that two are alike if their numbers are equal.
fn steps(leaves: &Leaves<'_, '_>, arms: &[Vec<Item>; 2]) -> [Vec<Step>; 2] {
    let mut models: Vec<ValueId> = Vec::new();
    arms.each_ref().map(|arm| {
        let (mut steps, mut copies) = (Vec::<Step>::new(), Shared::default());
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

/// How alike two instructions are, if their operands from the arms are made one too. As with the rare lines of a text, those that
/// touch memory or are slow anchor the alignment.
fn likeness(leaves: &Leaves<'_, '_>, one: &Step, two: &Step) -> Option<i32> {
    (one.kind == two.kind).then_some(())?;
    let mut likeness = if one.effects.intersects(Effects::SLOW | Effects::GUARDED) { 32 } else { 3 };
    for (index, (own, theirs)) in one.operands.iter().zip(&two.operands).enumerate() {
        if own != theirs && (one.sources[index].is_none() || one.sources[index] != two.sources[index]) {
            may_pick(leaves, one.value, two.value, index).then_some(())?;
            likeness -= 2;
        }
    }
    Some(likeness)
}

fn may_pick(leaves: &Leaves<'_, '_>, one: ValueId, two: ValueId, index: usize) -> bool {
    let holes = [one, two].map(|id| leaves.shape(id).holes[index]);
    holes.iter().all(|hole| hole.role == Role::Free) && leaves.pool.types[holes[0].ty].has_select
}

/// The pairs, in order.
fn alignment(leaves: &Leaves<'_, '_>, arms: &[Vec<Item>; 2]) -> Vec<[ValueId; 2]> {
    let [first, second] = steps(leaves, arms);
    let width = second.len() + 1;
    // The best sum from each pair of positions on, and the move that leads to it.
    let mut best: Vec<(i32, [u8; 2])> = vec![(0, [0, 0]); (first.len() + 1) * width];
    for (i, one) in first.iter().enumerate().rev() {
        for (j, two) in second.iter().enumerate().rev() {
            let at = i * width + j;
            let mut consider = |gain: i32, advance: [u8; 2]| {
                let later = best[at + usize::from(advance[0]) * width + usize::from(advance[1])].0;
                // Of two that an instruction could pair with, it takes the one that leaves no anchor behind.
                let skipped = [([1, 0], one), ([0, 1], two)].into_iter().find(|own| own.0 == advance);
                let is_past_anchor = skipped.is_some_and(|own| own.1.effects.contains(Effects::GUARDED));
                let sum = gain + if is_past_anchor { later - later / 4 } else { later };
                if sum >= best[at].0.max(1) {
                    best[at] = (sum, advance);
                }
            };
            consider(0, [1, 0]);
            consider(0, [0, 1]);
            if let Some(gain) = likeness(leaves, one, two) {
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
fn joint_operands(
    leaves: &mut Leaves<'_, '_>,
    meld: &mut Shared,
    twins: [ValueId; 2],
    cond: CondId,
) -> Option<Operands> {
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

#[derive(Clone)]
pub struct Meld {
    cond: CondId,
    arms: Rc<[Vec<Item>; 2]>,
    /// Where the pairs stand in the arms, and how many of them have been looked at.
    pairs: Rc<[[usize; 2]]>,
    seen: usize,
    /// How much of each arm the shared code stands for.
    taken: [usize; 2],
    shared: Shared,
    pub length: usize,
}

impl Meld {
    /// `cond` has to be evaluated.
    pub fn new(leaves: &mut Leaves<'_, '_>, cond: CondId, codes: [CodeId; 2]) -> Option<Meld> {
        codes.iter().all(|&code| leaves.codes[code].size > 0).then_some(())?;
        let arms = codes.map(|code| leaves.codes.items(code));
        let place = |side: usize, twin: ValueId| arms[side].iter().position(|&item| item == Item::Instruction(twin));
        let pairs: Rc<[[usize; 2]]> = alignment(leaves, &arms)
            .into_iter()
            .filter_map(|twins| Some([place(0, twins[0])?, place(1, twins[1])?]))
            .collect();
        debug_assert!(pairs.is_sorted_by(|one, two| one[0] < two[0] && one[1] < two[1]), "pairs do not cross");
        pairs.first()?;
        Some(Meld { cond, arms: Rc::new(arms), pairs, seen: 0, taken: [0; 2], shared: Shared::default(), length: 0 })
    }

    fn instructions(&self, ranges: [std::ops::Range<usize>; 2]) -> Vec<ValueId> {
        let items = self.arms.iter().zip(ranges).flat_map(|(arm, range)| &arm[range]);
        items.filter_map(|item| if let Item::Instruction(value) = item { Some(*value) } else { None }).collect()
    }

    pub(super) fn row(&self) -> [Vec<ValueId>; 2] {
        let Some(pair) = self.pairs.get(self.seen) else { return Default::default() };
        [pair.map(|at| at..at + 1), [0, 1].map(|side| self.taken[side]..pair[side])]
            .map(|ranges| self.instructions(ranges))
    }

    pub(super) fn holes(&self) -> usize {
        self.shared.selects.len()
    }

    pub(super) fn code(&self, leaves: &mut Leaves<'_, '_>) -> CodeId {
        leaves.code_of(self.shared.items.iter().copied())
    }

    /// A pair whose operands cannot be picked is declined.
    pub(super) fn next(&self, leaves: &mut Leaves<'_, '_>, takes: bool) -> Option<Meld> {
        let pair = *self.pairs.get(self.seen)?;
        let taken = takes.then(|| self.with_pair(leaves, pair)).flatten();
        Some(Meld { seen: self.seen + 1, ..taken.unwrap_or_else(|| self.clone()) })
    }

    fn with_pair(&self, leaves: &mut Leaves<'_, '_>, pair: [usize; 2]) -> Option<Meld> {
        let mut meld = self.shared.clone();
        for side in [0, 1].into_iter().filter(|&side| self.taken[side] < pair[side]) {
            let between = leaves.code_of(self.arms[side][self.taken[side]..pair[side]].iter().copied());
            let between = leaves.speculated(between);
            for item in leaves.codes.items(between) {
                match item {
                    // The arm stays a block, so its mark for `why` stays in it.
                    Item::Instruction(value) if leaves.effects(value).contains(Effects::TRACER) => continue,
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
        }
        let twins: [ValueId; 2] = self.instructions(pair.map(|at| at..at + 1)).try_into().ok()?;
        let operands = joint_operands(leaves, &mut meld, twins, self.cond)?;
        let varies = operands.iter().any(|operand| meld.varying.contains(operand));
        let merged = Operand::Value(merged(leaves, &twins, operands));
        meld.varying.extend(varies.then_some(merged));
        meld.items.extend(merged.value().map(Item::Instruction));
        meld.items.extend(twins.map(|twin| Item::Copy(twin, merged)));
        meld.aliases.extend(twins.map(|twin| (twin, merged)));
        Some(Meld {
            taken: pair.map(|at| at + 1),
            shared: meld,
            length: self.length + 1,
            arms: self.arms.clone(),
            pairs: self.pairs.clone(),
            ..*self
        })
    }

    /// A call that is not shared may need a value of its arm to stay uniform.
    pub(super) fn is_shareable(&self, leaves: &Leaves<'_, '_>) -> bool {
        let is_pinned = |id: ValueId| {
            let mut uses = leaves.value(id).operands.iter().zip(&leaves.shape(id).holes);
            leaves.shape(id).opcode == Opcode::Call
                && uses.any(|(&operand, hole)| {
                    hole.role != Role::Free && self.shared.varying.contains(&self.shared.resolve(operand))
                })
        };
        !self.arms.iter().flatten().filter_map(|&item| leaves.real(item)).any(is_pinned)
    }
}
