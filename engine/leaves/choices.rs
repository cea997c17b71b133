//! Choices between values whose type has no phi and no select.
//!
//! Such a phi becomes a select on flags, which the jumps set. An instruction that uses such a select, itself or
//! through the computation of an address, can then be written out for each outcome of the select's condition.

use super::{CodeId, CondId, Item, Label, Leaves, MovesId, Test};
use crate::engine::carriers::{is_lacking, is_repeatable};
use crate::frontend::deeper;
use crate::frontend::ir::{BlockId, Name, Opcode, Operand, SiteId, Stem, TypeId, Value, ValueId};

/// A phi as a choice: it is the first value whose flag is set, or else the last.
#[derive(Clone)]
pub struct Flagged {
    values: Vec<Operand>,
    flags: Vec<ValueId>,
}

impl Leaves<'_, '_> {
    /// The live phis of a block that point somewhere, and whose type has no phi.
    pub fn lacking_phis(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        let is_join = self.analysis.cfg.sources(block).len() > 1;
        let phis = self.analysis.body.blocks[block].phis.iter().copied();
        phis.filter(move |&phi| is_join && !self.is_dead(phi) && self.is_choice(phi))
    }

    fn is_choice(&self, id: ValueId) -> bool {
        let value = self.value(id);
        is_lacking(self.pool, value) && self.pool.types[value.ty].class.is_reference()
    }

    /// Whether it only computes a value that no phi may carry.
    fn is_address(&self, id: ValueId) -> bool {
        !self.pool.types[self.value(id).ty].has_phi && is_repeatable(self.pool, self.value(id))
    }

    /// The condition of the nearest select that an instruction's addresses come from.
    pub fn chooser(&self, id: ValueId) -> Option<Operand> {
        let mut addresses = self.value(id).operands.iter().filter_map(|operand| operand.value());
        addresses.find_map(|address| match self.shape(address).opcode {
            Opcode::Select if self.is_choice(address) => Some(self.value(address).operands[0]),
            _ if self.is_address(address) => deeper(|| self.chooser(address)),
            _ => None,
        })
    }

    /// The first instruction that does something with such a choice.
    pub fn first_chooser(&mut self, code: CodeId) -> Option<ValueId> {
        if self.pool.types.iter().all(|ty| ty.has_phi || !ty.class.is_reference()) {
            return None;
        }
        let all: Vec<ValueId> = self.instructions(code).collect();
        all.into_iter().find(|&id| !self.is_dead(id) && !self.is_address(id) && self.chooser(id).is_some())
    }

    fn settled_operand(&mut self, operand: Operand, known: (Operand, bool), items: &mut Vec<Item>) -> Operand {
        let Some(id) = operand.value().filter(|&id| self.is_address(id)) else { return operand };
        let value = self.value(id);
        if self.shape(id).opcode == Opcode::Select && value.operands[0] == known.0 {
            return self.settled_operand(value.operands[if known.1 { 1 } else { 2 }], known, items);
        }
        if self.chooser(id).is_none() { operand } else { deeper(|| self.settled(id, known, items)) }
    }

    fn settled(&mut self, id: ValueId, known: (Operand, bool), items: &mut Vec<Item>) -> Operand {
        let mut value = self.value(id).clone();
        value.operands.iter_mut().for_each(|operand| *operand = self.settled_operand(*operand, known, items));
        value.name = value.name.derived();
        let copy = self.add_variable(value);
        items.push(Item::Instruction(copy));
        Operand::Value(copy)
    }

    /// An instruction and its addresses, where a condition holds.
    pub fn assuming(&mut self, id: ValueId, cond: CondId) -> Option<CodeId> {
        let cond = self.conds[cond];
        let Test::Value(test) = cond.test else { return None };
        let mut items = Vec::new();
        let result = self.settled(id, (test, !cond.negated), &mut items);
        items.extend((self.value(id).ty != TypeId::VOID).then_some(Item::Copy(id, result)));
        Some(self.code_of(items))
    }

    fn flagged(&mut self, block: BlockId, phi: ValueId) -> Flagged {
        if let Some(known) = self.flagged.get(&phi) {
            return known.clone();
        }
        let (blocks, mut values) = (&self.analysis.body.blocks, Vec::new());
        let position = blocks[block].phis.iter().take_while(|&&other| other != phi).count();
        for &(source, edge) in self.analysis.cfg.sources(block) {
            let value = blocks[source].terminator.edges[edge as usize].arguments[position];
            if !values.contains(&value) && ![Operand::POISON, Operand::UNDEF].contains(&value) {
                values.push(value);
            }
        }
        let flags =
            (1..values.len()).map(|_| self.add_variable(Value::phi(TypeId::I1, Name::Fresh(Stem::Pick)))).collect();
        self.flagged.entry(phi).or_insert(Flagged { values, flags }).clone()
    }

    /// The moves of a jump to `label`, with flags in place of the phis that may not be.
    pub fn with_flags(&mut self, label: Label, moves: MovesId) -> Option<MovesId> {
        let (block, mut pairs) = (self.labels[label].block?, self.pairs(moves).to_vec());
        for phi in self.lacking_phis(block).collect::<Vec<_>>() {
            let (_, given) = pairs.remove(pairs.iter().position(|pair| pair.0 == phi)?);
            let Flagged { values, flags } = self.flagged(block, phi);
            pairs.extend(flags.into_iter().zip(values).map(|(flag, value)| (flag, Operand::boolean(value == given))));
        }
        Some(self.moves_of(pairs, None))
    }

    /// The selects that give those phis their values. `None` if there are no such phis.
    pub fn by_flags(&mut self, label: Label) -> Option<CodeId> {
        let (block, mut items) =
            (self.labels[label].block.filter(|&block| label == Label::into_block(block))?, Vec::new());
        for phi in self.lacking_phis(block).collect::<Vec<_>>() {
            let Flagged { values, flags } = self.flagged(block, phi);
            let mut result = values.last().copied().unwrap_or(Operand::POISON);
            for (flag, value) in flags.into_iter().zip(values).rev() {
                let select = self.pool.select(
                    &self.value(phi).clone(),
                    SiteId::NONE,
                    None,
                    [Operand::Value(flag), value, result],
                );
                let select = self.add_variable(select);
                items.push(Item::Instruction(select));
                result = Operand::Value(select);
            }
            items.push(Item::Copy(phi, result));
        }
        (!items.is_empty()).then(|| self.code_of(items))
    }
}
