//! Choices between values whose type has no phi and no select.
//!
//! Such a phi becomes a select on flags, which the jumps set. An instruction that uses such a select, itself or
//! through the computation of an address, can then be written out for each outcome of the select's condition.

use hashbrown::HashMap;

use super::carriers::{is_lacking, is_repeatable};
use super::leaves::{CodeId, CondId, Item, Label, Leaves, MovesId, Test};
use crate::frontend::deeper;
use crate::frontend::ir::{BlockId, Name, Opcode, Operand, SiteId, Stem, TypeId, Value, ValueId};

/// A phi as a choice: it is the first value whose flag is set, or else the last.
#[derive(Clone)]
struct Flagged {
    values: Vec<Operand>,
    flags: Vec<ValueId>,
}

/// The live phis of a block that point somewhere, and whose type has no phi.
pub fn lacking_phis(leaves: &Leaves<'_, '_>, block: BlockId) -> impl Iterator<Item = ValueId> {
    let is_join = leaves.analysis.cfg.sources(block).len() > 1;
    let phis = leaves.analysis.body.blocks[block].phis.iter().copied();
    phis.filter(move |&phi| is_join && !leaves.is_dead(phi) && is_choice(leaves, phi))
}

fn is_choice(leaves: &Leaves<'_, '_>, id: ValueId) -> bool {
    let value = leaves.value(id);
    is_lacking(leaves.pool, value) && leaves.pool.types[value.ty].class.is_reference()
}

/// Whether it only computes a value that no phi may carry.
fn is_address(leaves: &Leaves<'_, '_>, id: ValueId) -> bool {
    !leaves.pool.types[leaves.value(id).ty].has_phi && is_repeatable(leaves.pool, leaves.value(id))
}

/// The condition of the nearest select that an instruction's addresses come from.
pub fn chooser(leaves: &Leaves<'_, '_>, id: ValueId) -> Option<Operand> {
    let mut addresses = leaves.value(id).operands.iter().filter_map(|operand| operand.value());
    addresses.find_map(|address| match leaves.shape(address).opcode {
        Opcode::Select if is_choice(leaves, address) => Some(leaves.value(address).operands[0]),
        _ if is_address(leaves, address) => deeper(|| chooser(leaves, address)),
        _ => None,
    })
}

/// The first instruction that does something with such a choice.
pub fn first_chooser(leaves: &mut Leaves<'_, '_>, code: CodeId) -> Option<ValueId> {
    if leaves.pool.types.iter().all(|ty| ty.has_phi || !ty.class.is_reference()) {
        return None;
    }
    let all: Vec<ValueId> = leaves.instructions(code).collect();
    all.into_iter().find(|&id| !leaves.is_dead(id) && !is_address(leaves, id) && chooser(leaves, id).is_some())
}

fn settled_operand(
    leaves: &mut Leaves<'_, '_>,
    operand: Operand,
    known: (Operand, bool),
    items: &mut Vec<Item>,
) -> Operand {
    let Some(id) = operand.value().filter(|&id| is_address(leaves, id)) else { return operand };
    let value = leaves.value(id);
    if leaves.shape(id).opcode == Opcode::Select && value.operands[0] == known.0 {
        return settled_operand(leaves, value.operands[if known.1 { 1 } else { 2 }], known, items);
    }
    if chooser(leaves, id).is_none() { operand } else { deeper(|| settled(leaves, id, known, items)) }
}

fn settled(leaves: &mut Leaves<'_, '_>, id: ValueId, known: (Operand, bool), items: &mut Vec<Item>) -> Operand {
    let mut value = leaves.value(id).clone();
    value.operands.iter_mut().for_each(|operand| *operand = settled_operand(leaves, *operand, known, items));
    value.name = value.name.derived();
    let copy = leaves.add_variable(value);
    items.push(Item::Instruction(copy));
    Operand::Value(copy)
}

/// An instruction and its addresses, where a condition holds.
pub fn assuming(leaves: &mut Leaves<'_, '_>, id: ValueId, cond: CondId) -> Option<CodeId> {
    let cond = leaves.branches.conds[cond];
    let Test::Value(test) = cond.test else { return None };
    let mut items = Vec::new();
    let result = settled(leaves, id, (test, !cond.negated), &mut items);
    items.extend((leaves.value(id).ty != TypeId::VOID).then_some(Item::Copy(id, result)));
    Some(leaves.code_of(items))
}

/// The flags of the phis that have been turned into choices.
#[derive(Default)]
pub struct Flags {
    flagged: HashMap<ValueId, Flagged>,
}

impl Flags {
    fn flagged(&mut self, leaves: &mut Leaves<'_, '_>, block: BlockId, phi: ValueId) -> Flagged {
        if let Some(known) = self.flagged.get(&phi) {
            return known.clone();
        }
        let (blocks, mut values) = (&leaves.analysis.body.blocks, Vec::new());
        let position = blocks[block].phis.iter().take_while(|&&other| other != phi).count();
        for &(source, edge) in leaves.analysis.cfg.sources(block) {
            let value = blocks[source].terminator.edges[edge as usize].arguments[position];
            if !values.contains(&value) && ![Operand::POISON, Operand::UNDEF].contains(&value) {
                values.push(value);
            }
        }
        let flags =
            (1..values.len()).map(|_| leaves.add_variable(Value::phi(TypeId::I1, Name::Fresh(Stem::Pick)))).collect();
        self.flagged.entry(phi).or_insert(Flagged { values, flags }).clone()
    }

    /// The moves of a jump to `label`, with flags in place of the phis that may not be.
    pub fn with_flags(&mut self, leaves: &mut Leaves<'_, '_>, label: Label, moves: MovesId) -> Option<MovesId> {
        let (block, mut pairs) = (leaves.labels[label].block?, leaves.moves.pairs(moves).to_vec());
        for phi in lacking_phis(leaves, block).collect::<Vec<_>>() {
            let (_, given) = pairs.remove(pairs.iter().position(|pair| pair.0 == phi)?);
            let Flagged { values, flags } = self.flagged(leaves, block, phi);
            pairs.extend(flags.into_iter().zip(values).map(|(flag, value)| (flag, Operand::boolean(value == given))));
        }
        Some(leaves.moves_of(pairs, None))
    }

    /// The selects that give those phis their values. `None` if there are no such phis.
    pub fn by_flags(&mut self, leaves: &mut Leaves<'_, '_>, label: Label) -> Option<CodeId> {
        let (block, mut items) =
            (leaves.labels[label].block.filter(|&block| label == Label::into_block(block))?, Vec::new());
        for phi in lacking_phis(leaves, block).collect::<Vec<_>>() {
            let Flagged { values, flags } = self.flagged(leaves, block, phi);
            let mut result = values.last().copied().unwrap_or(Operand::POISON);
            for (flag, value) in flags.into_iter().zip(values).rev() {
                let select = leaves.pool.select(
                    &leaves.value(phi).clone(),
                    SiteId::NONE,
                    None,
                    [Operand::Value(flag), value, result],
                );
                let select = leaves.add_variable(select);
                items.push(Item::Instruction(select));
                result = Operand::Value(select);
            }
            items.push(Item::Copy(phi, result));
        }
        (!items.is_empty()).then(|| leaves.code_of(items))
    }
}
