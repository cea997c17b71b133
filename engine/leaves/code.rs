//! Straight-line code.

use std::ops::Range;

use hashbrown::HashMap;
use index_vec::define_index_type;

use super::{CondId, Leaves};
use crate::frontend::cfg::twins::Share;
use crate::frontend::ir::{BlockId, Class, Effects, Opcode, Operand, SiteId, TypeId, Value, ValueId};

define_index_type! { pub struct CodeId = u32; }

impl CodeId {
    pub const NOTHING: CodeId = CodeId::from_raw_unchecked(0);
    /// No instructions, but a block of its own.
    pub const FLOW: CodeId = CodeId::from_raw_unchecked(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Item {
    Instruction(ValueId),
    Copy(ValueId, Operand),
    /// Assigns the value of a condition.
    Test(ValueId, CondId),
}

/// Concatenation is lazy, so that merging a chain of blocks takes linear time.
#[derive(Clone, Copy)]
enum Content {
    Items(u32, u32),
    Concat(CodeId, CodeId),
}

#[derive(Clone, Copy)]
pub struct Code {
    content: Content,
    /// The block whose identity it has. Code without one goes into whatever block is open.
    pub name: Option<BlockId>,
    /// It stays a block even when it is empty.
    pub solid: bool,
    /// The jump or return that ended it.
    pub site: SiteId,
    /// Items of every kind.
    length: u32,
    /// Every item is an instruction.
    is_plain: bool,
    /// Instructions; copies and debug records do not count.
    pub size: u32,
    /// Those that are not charged to a branch.
    pub cost: u32,
    pub dead: u32,
    /// How many more machine instructions they are likely to be, or fewer; and how many are slow.
    pub surplus: i32,
    pub slow: u32,
    /// Its accesses whose lanes lie close in memory because they are on the same trip.
    pub coalesced: u32,
    /// The machine instructions that would go if it were speculated, since other arms compute the same.
    pub repeated: f32,
    pub effects: Effects,
    /// It holds a heart that heads no cycle.
    pub idle_heart: bool,
    /// Its heart is the last use of a token on a path out of a loop, and may keep an anchor in that loop's region.
    pub holds_region: bool,
}

impl Code {
    pub fn is_bare(&self) -> bool {
        self.name.is_none() && !self.solid && self.size == 0
    }
}

impl Leaves<'_, '_> {
    pub(super) fn add_constant_code(&mut self) {
        self.code_of([]);
        let flow = self.code_of([]);
        self.codes[flow].solid = true;
    }

    pub fn is_dead(&self, value: ValueId) -> bool {
        self.analysis.uses.get(value) == Some(&0) && !self.effects(value).contains(Effects::DEBUG)
    }

    /// The instruction, unless the item is a copy or a debug record.
    pub fn real(&self, item: Item) -> Option<ValueId> {
        if let Item::Instruction(value) = item {
            Some(value).filter(|&value| !self.effects(value).contains(Effects::DEBUG))
        } else {
            None
        }
    }

    pub fn code_of(&mut self, items: impl IntoIterator<Item = Item>) -> CodeId {
        let start = self.items.len();
        self.items.extend(items);
        let content = Content::Items(start as u32, self.items.len() as u32);
        let mut code = Code {
            content,
            name: None,
            solid: false,
            site: SiteId::NONE,
            length: (self.items.len() - start) as u32,
            is_plain: true,
            size: 0,
            cost: 0,
            dead: 0,
            surplus: 0,
            slow: 0,
            coalesced: 0,
            repeated: 0.0,
            effects: Effects::empty(),
            idle_heart: false,
            holds_region: false,
        };
        for &item in &self.items[start..] {
            code.is_plain &= self.real(item).is_some();
            if let Item::Test(_, cond) = item {
                code.size += self.conds[cond].added;
                code.cost += self.conds[cond].cost();
            } else if let Some(value) = self.real(item) {
                code.size += 1;
                // What feeds a branch is charged to that.
                let is_own = self.analysis.feeds_branch.get(value) != Some(&true);
                code.cost += u32::from(is_own);
                code.dead += u32::from(self.analysis.uses.get(value) == Some(&0));
                code.effects |= self.effects(value);
                code.coalesced += u32::from(self.analysis.coalesced.get(value) == Some(&true));
                let (shape, length) = (self.shape(value), self.elements(self.value(value).ty));
                let is_indexed = self.value(value).operands.last().is_some_and(|index| index.value().is_some());
                // A division by a constant is a multiplication.
                let is_product = shape.opcode == Opcode::FDiv && !is_indexed;
                code.slow += if shape.effects.contains(Effects::SLOW) && !is_product { length } else { 0 };
                let (share, issued) =
                    (self.analysis.shares.get(value).unwrap_or(&Share::WHOLE), self.issued(value) as f32);
                code.surplus += if is_own { (issued * share.in_place) as i32 } else { issued as i32 } - 1;
                code.repeated += issued * (share.in_place - share.speculated);
            }
        }
        self.codes.push(code)
    }

    fn elements(&self, ty: TypeId) -> u32 {
        if let Class::Vector { length, .. } = self.pool.types[ty].class { length.min(32) } else { 1 }
    }

    /// Whether it adds a constant to an address.
    pub fn is_offset(&self, value: ValueId) -> bool {
        let operands = &self.value(value).operands;
        self.shape(value).opcode == Opcode::ElementPointer && operands[1..].iter().all(|index| index.value().is_none())
    }

    /// The machine instructions that one of IR comes to, where each element of a vector has a register of its own.
    pub fn issued(&self, value: ValueId) -> u32 {
        let (own, shape) = (self.value(value), self.shape(value));
        match shape.opcode {
            // Each element is compared with the index and selected.
            opcode if opcode.is_on_element() && own.operands.last().is_some_and(|index| index.value().is_some()) => {
                2 * self.elements(shape.holes[0].ty)
            }
            Opcode::Bitcast
            | Opcode::Freeze
            | Opcode::Shuffle
            | Opcode::ExtractElement
            | Opcode::InsertElement
            | Opcode::ExtractMember
            | Opcode::InsertMember
            | Opcode::FNeg => 0,
            Opcode::ElementPointer if self.is_offset(value) => 0,
            Opcode::Load => 2,
            _ => self.elements(own.ty),
        }
    }

    /// Other items under the identity of `code`.
    pub fn refilled(&mut self, code: CodeId, items: impl IntoIterator<Item = Item>) -> CodeId {
        let (old, id) = (self.codes[code], self.code_of(items));
        let new = &mut self.codes[id];
        (new.name, new.solid, new.site) = (old.name, old.solid, old.site);
        new.idle_heart = old.idle_heart && new.effects.contains(Effects::HEART);
        new.holds_region = old.holds_region && new.idle_heart;
        id
    }

    pub fn flattened(&mut self, code: CodeId) -> Range<usize> {
        if let Content::Items(start, end) = self.codes[code].content {
            return start as usize..end as usize;
        }
        let (start, mut stack) = (self.items.len(), vec![code]);
        while let Some(part) = stack.pop() {
            match self.codes[part].content {
                Content::Items(start, end) => self.items.extend_from_within(start as usize..end as usize),
                Content::Concat(first, second) => stack.extend([second, first]),
            }
        }
        self.codes[code].content = Content::Items(start as u32, self.items.len() as u32);
        start..self.items.len()
    }

    /// The items from the instruction at this position on.
    pub fn items_from(&mut self, code: CodeId, position: usize) -> Range<usize> {
        let range = self.flattened(code);
        let start = match self.codes[code].is_plain {
            true => range.clone().nth(position),
            false => range.clone().filter(|&index| self.real(self.items[index]).is_some()).nth(position),
        };
        start.unwrap_or(range.end)..range.end
    }

    pub fn is_whole_block(&self, code: CodeId) -> bool {
        let Code { name, length, .. } = self.codes[code];
        name.is_some_and(|block| self.analysis.body.blocks[block].code.len() == length as usize)
    }

    pub fn item(&self, index: usize) -> Item {
        self.items[index]
    }

    pub fn items(&mut self, code: CodeId) -> Vec<Item> {
        let range = self.flattened(code);
        self.items[range].to_vec()
    }

    pub fn instructions(&mut self, code: CodeId) -> impl Iterator<Item = ValueId> {
        let range = self.flattened(code);
        self.items[range].iter().filter_map(|&item| self.real(item))
    }

    pub fn concat(&mut self, first: CodeId, second: CodeId) -> Option<CodeId> {
        if first == CodeId::NOTHING || second == CodeId::NOTHING {
            return Some(first.max(second));
        }
        let (a, b) = (self.codes[first], self.codes[second]);
        if a.length.max(a.cost) as usize + b.length.max(b.cost) as usize > self.room {
            return self.at_limit();
        }
        let from_input = |name: &BlockId| self.analysis.body.blocks[*name].origin.is_some();
        Some(self.codes.push(Code {
            content: Content::Concat(first, second),
            name: a.name.filter(from_input).or(b.name.filter(from_input)).or(a.name).or(b.name),
            solid: a.solid || b.solid,
            site: if b.site == SiteId::NONE { a.site } else { b.site },
            length: a.length + b.length,
            is_plain: a.is_plain && b.is_plain,
            size: a.size + b.size,
            cost: a.cost + b.cost,
            dead: a.dead + b.dead,
            surplus: a.surplus + b.surplus,
            slow: a.slow + b.slow,
            coalesced: a.coalesced + b.coalesced,
            repeated: a.repeated + b.repeated,
            effects: a.effects | b.effects,
            idle_heart: a.idle_heart || b.idle_heart,
            holds_region: a.holds_region || b.holds_region,
        }))
    }

    pub fn unnamed(&mut self, code: CodeId) -> CodeId {
        self.codes.push(Code { name: None, solid: false, ..self.codes[code] })
    }

    /// The code as it may run on a path where it did not: without its block, debug records and promises.
    pub fn speculated(&mut self, code: CodeId) -> CodeId {
        if code == CodeId::NOTHING {
            return code;
        }
        let mut items = Vec::new();
        for item in self.items(code) {
            match item {
                Item::Instruction(value) if self.effects(value).contains(Effects::TRACER) => items.push(item),
                Item::Instruction(_) if self.real(item).is_none() => {}
                Item::Instruction(value) if let Some(shape) = self.pool.dialect.speculated(self.shape(value)) => {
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
        let items = self.items(code);
        let at = items.iter().position(|&item| item == Item::Instruction(instruction))?;
        let (before, after) =
            (self.refilled(code, items[..at].iter().copied()), self.code_of(items[at + 1..].iter().copied()));
        self.codes[after].site = std::mem::replace(&mut self.codes[before].site, SiteId::NONE);
        Some((before, after))
    }

    /// The instruction `root` and those that nothing else uses, as far as they are free to move.
    pub fn slice(&mut self, code: CodeId, root: Operand) -> CodeId {
        let (range, uses) = (self.flattened(code), &self.analysis.uses);
        // For each value that the slice reads, how many of its uses have not been met.
        let mut open: HashMap<ValueId, u32> = root.value().map(|root| (root, 0)).into_iter().collect();
        let mut items = Vec::new();
        for &item in self.items[range].iter().rev() {
            // A copy reads and assigns values in a way that their counts of uses do not show.
            let Item::Instruction(value) = item else { break };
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
        let (mut items, mut unwanted) = (self.items(code), self.items(part).into_iter().peekable());
        items.retain(|item| unwanted.next_if_eq(item).is_none());
        self.refilled(code, items)
    }

    pub fn without_dead(&mut self, code: CodeId) -> CodeId {
        let mut items = self.items(code);
        items.retain(|&item| !self.real(item).is_some_and(|value| self.is_dead(value)));
        self.refilled(code, items)
    }

    /// Up to the last instruction that may keep the next one from running.
    pub fn until_stop(&mut self, code: CodeId) -> CodeId {
        let mut items = self.items(code);
        let stops = |&item: &Item| self.real(item).is_some_and(|value| self.effects(value).contains(Effects::MAY_STOP));
        items.truncate(items.iter().rposition(stops).map_or(0, |last| last + 1));
        self.refilled(code, items)
    }

    pub fn hearts(&mut self, code: CodeId) -> CodeId {
        let mut items = self.items(code);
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
        let mut items = self.items(code);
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
