//! Code with some of its instructions taken out or weakened.

use hashbrown::HashMap;

use super::{CodeId, Item, Leaves};
use crate::frontend::ir::{Effects, Operand, SiteId, Value, ValueId};

impl Leaves<'_, '_> {
    /// The code as it may run on a path where it did not: without its block, debug records and promises.
    pub fn speculated(&mut self, code: CodeId) -> CodeId {
        if code == CodeId::NOTHING {
            return code;
        }
        let mut items = Vec::new();
        for item in self.codes.items(code) {
            match item {
                Item::Instruction(value) if self.effects(value).contains(Effects::TRACER) => items.push(item),
                Item::Instruction(_) if self.real(item).is_none() => {}
                Item::Unlocated(_) => {}
                Item::Instruction(value) if let Some(shape) = self.pool.dialect.speculated(self.shape(value)) => {
                    // A new variable would hide what is known of the old one, and debug information would change the code.
                    if !self.pool.dialect.relies_on_path(self.shape(value)) {
                        items.extend([item, Item::Unlocated(value)]);
                        continue;
                    }
                    let weaker = Value { shape: self.pool.shapes.push(shape), ..self.value(value).clone() };
                    let weaker = self.add_variable(weaker);
                    items.extend([Item::Instruction(weaker), Item::Copy(value, Operand::Value(weaker))]);
                }
                item => items.push(item),
            }
        }
        let speculated = self.code_of(items);
        let (old, new) = (self.codes[code], &mut self.codes[speculated]);
        new.site = old.site;
        new.surplus = old.surplus - old.repeated.round() as i32;
        new.repeated = 0.0;
        speculated
    }

    /// The code before one of its instructions, under its name, and the code after it.
    pub fn around(&mut self, code: CodeId, instruction: ValueId) -> Option<(CodeId, CodeId)> {
        let items = self.codes.items(code);
        let at = items.iter().position(|&item| item == Item::Instruction(instruction))?;
        let (before, after) =
            (self.refilled(code, items[..at].iter().copied()), self.code_of(items[at + 1..].iter().copied()));
        self.codes[after].site = std::mem::replace(&mut self.codes[before].site, SiteId::NONE);
        Some((before, after))
    }

    /// The instruction `root` and those that nothing else uses, as far as they are free to move.
    pub fn slice(&mut self, code: CodeId, root: Operand) -> CodeId {
        let (range, uses) = (self.codes.flattened(code), &self.analysis.uses);
        // For each value that the slice reads, how many of its uses have not been met.
        let mut open: HashMap<ValueId, u32> = root.value().map(|root| (root, 0)).into_iter().collect();
        let mut items = Vec::new();
        for &item in self.codes.slice(range).iter().rev() {
            // A copy reads and assigns values in a way that their counts of uses do not show.
            let value = match item {
                Item::Instruction(value) => value,
                Item::Unlocated(_) => continue,
                Item::Copy(..) | Item::Test(..) => break,
            };
            if open.get(&value) == Some(&0) && !self.effects(value).intersects(Effects::GUARDED | Effects::CONVERGENT) {
                items.push(item);
                for operand in self.value(value).operands.iter().filter_map(|operand| operand.value()) {
                    let left = open.entry(operand).or_insert(uses.get(operand).copied().unwrap_or(u32::MAX));
                    *left = left.wrapping_sub(1);
                }
            }
        }
        self.code_of(items.into_iter().rev())
    }

    /// `code` without the items of `part`, which has them in the same order.
    pub fn difference(&mut self, code: CodeId, part: CodeId) -> CodeId {
        let (mut items, mut unwanted) = (self.codes.items(code), self.codes.items(part).into_iter().peekable());
        items.retain(|item| unwanted.next_if_eq(item).is_none());
        self.refilled(code, items)
    }

    pub fn hearts(&mut self, code: CodeId) -> CodeId {
        let mut items = self.codes.items(code);
        // A heart that has been deleted lives on as a copy of its parent, which may be one of these.
        let mut tokens: Vec<ValueId> = Vec::new();
        items.retain(|&item| {
            let token = match item {
                Item::Instruction(value) if self.effects(value).contains(Effects::HEART) => value,
                Item::Copy(variable, Operand::Value(source)) if tokens.contains(&source) => variable,
                _ => return false,
            };
            tokens.push(token);
            true
        });
        self.code_of(items)
    }

    /// Each heart becomes a copy of its parent token.
    pub fn without_hearts(&mut self, code: CodeId) -> CodeId {
        let mut items = self.codes.items(code);
        for item in &mut items {
            if let Some(heart) = self.real(*item).filter(|&value| self.effects(value).contains(Effects::HEART))
                && let Some(&parent) = self.value(heart).operands.last()
            {
                *item = Item::Copy(heart, parent);
            }
        }
        self.refilled(code, items)
    }
}
