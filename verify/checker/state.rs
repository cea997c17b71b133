//! A goal: where both versions stand, and what is known there.

use std::rc::Rc;

use super::Side;
use crate::verify::logic::{Facts, Term};
use crate::verify::program::Slot;

const WIDTH: usize = 32;
pub const MEMORY: Slot = 0;

type Row<T> = Rc<[T; WIDTH]>;

/// The value of every slot, in pages of rows. Copies share those that they have not changed.
#[derive(Clone)]
pub struct Values(Vec<Row<Row<Term>>>);

impl Values {
    pub(super) fn new(slots: usize) -> Self {
        let row = Rc::new([Term::NONE; WIDTH]);
        let page = Rc::new(std::array::repeat(row));
        Values(vec![page; slots.div_ceil(WIDTH * WIDTH)])
    }

    fn row(&self, row: usize) -> &Row<Term> {
        &self.0[row / WIDTH][row % WIDTH]
    }

    pub fn get(&self, slot: Slot) -> Term {
        self.row(slot / WIDTH)[slot % WIDTH]
    }

    pub(super) fn set(&mut self, slot: Slot, term: Term) {
        let page = Rc::make_mut(&mut self.0[slot / (WIDTH * WIDTH)]);
        Rc::make_mut(&mut page[slot / WIDTH % WIDTH])[slot % WIDTH] = term;
    }

    /// The slots that have a value here, and another or none in `other`.
    pub fn differences(&self, other: &Values) -> Vec<Slot> {
        let within = |outer: usize| outer * WIDTH..(outer + 1) * WIDTH;
        let pages = (0..self.0.len()).filter(|&page| !Rc::ptr_eq(&self.0[page], &other.0[page]));
        let rows = pages.flat_map(within).filter(|&row| !Rc::ptr_eq(self.row(row), other.row(row)));
        rows.flat_map(within)
            .filter(|&slot| self.get(slot) != Term::NONE && self.get(slot) != other.get(slot))
            .collect()
    }
}

/// Before an instruction, or before the terminator.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Point {
    pub block: usize,
    pub index: usize,
}

/// Where the two versions stand.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Position {
    pub first: Point,
    pub second: Point,
}

impl Position {
    pub fn of(&mut self, side: Side) -> &mut Point {
        if side == Side::First { &mut self.first } else { &mut self.second }
    }
}

/// A guarded operation that the first version has done.
#[derive(Clone, Copy)]
pub struct Done {
    pub result: Term,
    pub operation: u32,
    /// The second version has done it too.
    pub is_matched: bool,
}

#[derive(Clone)]
pub struct State {
    pub position: Position,
    /// A slot of the first version has just this value. One of the second may be less poisonous.
    pub values: Values,
    pub facts: Facts,
    /// Of those that read memory, only the ones since it last changed.
    pub done: Vec<Done>,
    /// Some integers that the first version has passed as `noundef`, the latest first.
    pub(super) defined: Vec<Term>,
    /// See [`choices`](super::choices).
    pub(super) era: Term,
    /// For each version, how many cuts there were when it last took an edge.
    pub moved: [usize; 2],
}

impl State {
    pub(super) fn at_entry(values: Values) -> Self {
        let (position, facts) = Default::default();
        State { position, values, facts, done: Vec::new(), defined: Vec::new(), era: Term::NONE, moved: [0; 2] }
    }

    /// What copying it costs. The budget bounds the memory only if this counts all that can grow.
    pub(super) fn weight(&self) -> usize {
        4 + (self.values.0.len() + self.done.len()) / 16
    }
}
