//! Straight-line code.

use std::ops::{Index, IndexMut, Range};

use index_vec::{IndexVec, define_index_type};

use super::{CondId, Leaves, Traits};
use crate::frontend::cfg::twins::Share;
use crate::frontend::ir::{BlockId, Body, Class, Effects, Opcode, Operand, SiteId, TypeId, ValueId};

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
    /// The instruction before it has been speculated, and loses its debug location. Like a debug record, it counts for nothing.
    Unlocated(ValueId),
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

    /// How many more machine instructions they are likely to be, or fewer; and how many are slow.
    pub surplus: i32,
    pub slow: u32,
    /// Its loads and stores whose lanes are likely to share a line of memory. Any other access takes a line for each lane, in any form.
    pub lines: u32,
    /// The machine instructions that would go if it were speculated, since other arms compute the same.
    pub repeated: f32,
    pub effects: Effects,
    pub traits: Traits,
}

impl Code {
    const EMPTY: Code = Code {
        content: Content::Items(0, 0),
        name: None,
        solid: false,
        site: SiteId::NONE,
        length: 0,
        is_plain: true,
        size: 0,
        cost: 0,
        surplus: 0,
        slow: 0,
        lines: 0,
        repeated: 0.0,
        effects: Effects::empty(),
        traits: Traits::empty(),
    };

    pub fn is_bare(&self) -> bool {
        self.name.is_none() && !self.solid && self.size == 0
    }
}

/// All the code of a round.
pub struct Codes {
    all: IndexVec<CodeId, Code>,
    items: Vec<Item>,
}

impl Index<CodeId> for Codes {
    type Output = Code;

    fn index(&self, id: CodeId) -> &Code {
        &self.all[id]
    }
}

impl IndexMut<CodeId> for Codes {
    fn index_mut(&mut self, id: CodeId) -> &mut Code {
        &mut self.all[id]
    }
}

impl Codes {
    pub(super) fn for_body(body: &Body) -> Self {
        Codes { all: IndexVec::with_capacity(2 * body.blocks.len()), items: Vec::with_capacity(2 * body.values.len()) }
    }

    pub fn push(&mut self, code: Code) -> CodeId {
        self.all.push(code)
    }

    pub fn flattened(&mut self, code: CodeId) -> Range<usize> {
        if let Content::Items(start, end) = self.all[code].content {
            return start as usize..end as usize;
        }
        let (start, mut stack) = (self.items.len(), vec![code]);
        while let Some(part) = stack.pop() {
            match self.all[part].content {
                Content::Items(start, end) => self.items.extend_from_within(start as usize..end as usize),
                Content::Concat(first, second) => stack.extend([second, first]),
            }
        }
        debug_assert_eq!(self.items.len() - start, self.all[code].length as usize, "code is as long as its parts");
        self.all[code].content = Content::Items(start as u32, self.items.len() as u32);
        start..self.items.len()
    }

    /// The items of some code, which stays as it is stored.
    pub fn peek(&self, code: CodeId) -> impl Iterator<Item = Item> {
        let mut stack = vec![code];
        let runs = std::iter::from_fn(move || {
            loop {
                match self.all[stack.pop()?].content {
                    Content::Items(start, end) => return Some(&self.items[start as usize..end as usize]),
                    Content::Concat(first, second) => stack.extend([second, first]),
                }
            }
        });
        runs.flatten().copied()
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &[Item] {
        &self.items[range]
    }

    pub fn item(&self, index: usize) -> Item {
        self.items[index]
    }

    pub fn items(&mut self, code: CodeId) -> Vec<Item> {
        let range = self.flattened(code);
        self.items[range].to_vec()
    }

    pub fn unnamed(&mut self, code: CodeId) -> CodeId {
        self.all.push(Code { name: None, solid: false, ..self.all[code] })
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
        let start = self.codes.items.len();
        self.codes.items.extend(items);
        let content = Content::Items(start as u32, self.codes.items.len() as u32);
        let length = (self.codes.items.len() - start) as u32;
        let mut code = Code { content, length, ..Code::EMPTY };
        for &item in &self.codes.items[start..] {
            code.is_plain &= self.real(item).is_some();
            if let Item::Test(_, cond) = item {
                code.size += self.branches.conds[cond].added;
                code.cost += self.branches.conds[cond].cost();
            } else if let Some(value) = self.real(item) {
                code.size += 1;
                // What feeds a branch is charged to that.
                let is_own = self.analysis.feeds_branch.get(value) != Some(&true);
                code.cost += u32::from(is_own);
                code.traits |= Traits::DEAD.when(self.analysis.uses.get(value) == Some(&0));
                code.effects |= self.effects(value);
                code.lines += u32::from(self.shares_a_line(value));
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

    fn shares_a_line(&self, value: ValueId) -> bool {
        let opcode = self.shape(value).opcode;
        let address = self.value(value).operands.get(usize::from(opcode == Opcode::Store)).and_then(|own| own.value());
        matches!(opcode, Opcode::Load | Opcode::Store)
            && address.is_none_or(|own| self.analysis.erratic.get(own) == Some(&false))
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
        new.traits |= (old.traits - Traits::DEAD).when(new.effects.contains(Effects::HEART));
        id
    }

    /// The items from the instruction at this position on.
    pub fn items_from(&mut self, code: CodeId, position: usize) -> Range<usize> {
        let range = self.codes.flattened(code);
        let start = match self.codes[code].is_plain {
            true => range.clone().nth(position),
            false => range.clone().filter(|&index| self.real(self.codes.items[index]).is_some()).nth(position),
        };
        start.unwrap_or(range.end)..range.end
    }

    pub fn instructions(&mut self, code: CodeId) -> impl Iterator<Item = ValueId> {
        let range = self.codes.flattened(code);
        self.codes.items[range].iter().filter_map(|&item| self.real(item))
    }

    pub fn concat(&mut self, first: CodeId, second: CodeId) -> Option<CodeId> {
        if first == CodeId::NOTHING || second == CodeId::NOTHING {
            return Some(first.max(second));
        }
        let (a, b) = (self.codes[first], self.codes[second]);
        if a.length.max(a.cost) as usize + b.length.max(b.cost) as usize > self.limit.room {
            return self.limit.reach();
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

            surplus: a.surplus + b.surplus,
            slow: a.slow + b.slow,
            lines: a.lines + b.lines,
            repeated: a.repeated + b.repeated,
            effects: a.effects | b.effects,
            traits: a.traits | b.traits,
        }))
    }
}
