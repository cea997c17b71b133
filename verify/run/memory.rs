//! Memory as one lane sees it.
//!
//! What has not been written holds answers of the world, which both versions share. A stack variable, and other memory
//! that only this function can reach, is a hidden *object*: no call reads or changes it until its address *escapes*.

use std::cell::RefCell;
use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::values::{Value, Word};
use crate::verify::integers::mask;
use crate::verify::program::Instruction;
use crate::verify::vocabulary::Sort;

/// An object lies in the middle of a window of addresses, whose number is in the bits from here up.
const WINDOW: u32 = 40;

/// A scalar in memory.
#[derive(Clone)]
pub struct Cell<'p> {
    pub size: u64,
    pub sort: Sort,
    pub value: Value,
    /// The store, and how many blocks the lane had entered.
    pub origin: Option<(&'p Instruction, usize)>,
    /// It is what memory held before.
    pub is_idle: bool,
}

#[derive(Clone, Default)]
pub struct Cells<'p>(pub BTreeMap<u64, Cell<'p>>);

impl<'p> Cells<'p> {
    pub fn byte(&self, address: u64) -> Option<Value> {
        let (start, cell) =
            self.0.range(..=address).next_back().filter(|(start, cell)| address - **start < cell.size)?;
        let shift = 8 * (address - start) as u32;
        Some(
            cell.value
                .word()
                .map_or(Value::Poison, |word| Value::plain(word.bits.checked_shr(shift).unwrap_or(0) & 0xFF)),
        )
    }

    pub fn whole(&self, address: u64, size: u64) -> Option<&Value> {
        self.0.get(&address).filter(|cell| cell.size == size).map(|cell| &cell.value)
    }

    pub fn touches(&self, address: u64, size: u64) -> bool {
        self.0
            .range(..address.saturating_add(size))
            .next_back()
            .is_some_and(|(start, cell)| start.saturating_add(cell.size) > address)
    }

    /// What is left of the cells that it overlaps stays as bytes.
    pub fn put(&mut self, address: u64, cell: Cell<'p>) {
        let span = address..address.saturating_add(cell.size);
        while self.whole(address, cell.size).is_none() && self.touches(address, cell.size) {
            let Some((&start, old)) = self.0.range(..span.end).next_back() else { break };
            let rest = (start..start.saturating_add(old.size)).filter(|at| !span.contains(at));
            let rest: Vec<_> = rest
                .map(|at| (at, Cell { size: 1, value: self.byte(at).unwrap_or_default(), ..old.clone() }))
                .collect();
            self.0.remove(&start);
            self.0.extend(rest);
        }
        self.0.insert(address, cell);
    }
}

/// The bytes of a scalar, lowest first, as one value.
pub fn assembled(bytes: impl DoubleEndedIterator<Item = Value>) -> Value {
    bytes.rev().try_fold(0, |high: u64, byte| Some(high << 8 | byte.word()?.bits)).map_or(Value::Poison, Value::plain)
}

/// What the world has put into memory, after so many calls that change it.
pub type Contents<'p> = RefCell<HashMap<u64, Cells<'p>>>;

pub struct Object {
    /// If it is known, an access beyond it is undefined behaviour.
    pub size: Option<u64>,
    pub is_hidden: bool,
    /// It holds nothing before it is written, and ends with the function.
    pub is_local: bool,
    /// The window by which others know it. For a stack variable, that counts the ones which have escaped.
    pub public: u64,
}

#[derive(Default)]
pub struct Memory<'p> {
    pub objects: HashMap<u64, Object>,
    pub written: Cells<'p>,
    /// The writes that nothing outside has had a chance to see.
    pub unseen: Cells<'p>,
    /// How often memory has changed in an unknown way.
    pub epoch: u64,
    escaped: u64,
}

pub fn window(address: u64) -> u64 {
    address >> WINDOW
}

pub fn start_of(window: u64) -> u64 {
    window << WINDOW | 1 << (WINDOW - 1)
}

impl<'p> Memory<'p> {
    pub fn object(&self, address: u64) -> Option<&Object> {
        self.objects.get(&window(address))
    }

    pub fn is_hidden(&self, address: u64) -> bool {
        self.object(address).is_some_and(|object| object.is_hidden)
    }

    /// The address as others know it. The object that it is in escapes.
    pub fn publish(&mut self, address: u64) -> u64 {
        let Some(object) = self.objects.get_mut(&window(address)) else { return address };
        if std::mem::take(&mut object.is_hidden) && object.public == 0 {
            self.escaped += 1;
            object.public = self.escaped;
        }
        object.public << WINDOW | address & mask(WINDOW)
    }

    pub fn published(&mut self, value: &Value, sort: Sort) -> Value {
        match value {
            Value::Word(word) if sort == Sort::POINTER => Value::Word(Word { bits: self.publish(word.bits), ..*word }),
            _ => value.clone(),
        }
    }

    /// The unseen writes that can be seen now. When the function has ended, those are all but the local ones.
    pub fn reveal(&mut self, has_ended: bool) -> Cells<'p> {
        let mut seen = Cells::default();
        loop {
            let is_seen = |address: u64| {
                self.objects
                    .get(&window(address))
                    .is_none_or(|own| if has_ended { !own.is_local } else { !own.is_hidden })
            };
            let cells: Vec<_> = self.unseen.0.extract_if(.., |&address, _| is_seen(address)).collect();
            if cells.is_empty() {
                return seen;
            }
            // A pointer among them makes more escape.
            for (address, cell) in cells {
                let value = self.published(&cell.value, cell.sort);
                seen.0.insert(self.publish(address), Cell { value, ..cell });
            }
        }
    }

    pub fn change(&mut self) {
        self.epoch += 1;
        let Memory { objects, written, .. } = self;
        written.0.retain(|&address, _| objects.get(&window(address)).is_some_and(|object| object.is_hidden));
    }
}
