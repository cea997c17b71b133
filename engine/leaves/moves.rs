//! The parallel moves that a jump makes.

use std::ops::{Index, IndexMut};

use hashbrown::HashMap;
use index_vec::{IndexVec, define_index_type};

use super::{CodeId, CondId, Item, Label, Leaves, Test, Typed};
use crate::frontend::ir::{BlockId, Name, Opcode, Operand, Stem, TypeId, Value, ValueId};

define_index_type! { pub struct MovesId = u32; }

impl MovesId {
    pub const NONE: MovesId = MovesId::from_raw_unchecked(0);
    pub const NOWHERE: MovesId = MovesId::from_raw_unchecked(1);
}

/// What a jump does to the selector, which holds the label that a lane is heading for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Flow {
    Plain,
    Depart(Label),
    Arrive(Label),
    /// No lane comes this way.
    Nowhere,
}

#[derive(Clone, Copy)]
pub struct Moves {
    pairs: (u32, u32),
    /// How many phis its target needs for it.
    pub phis: u32,
    /// How many of those are of `i1`.
    pub flags: u16,
    /// The instructions that exist only to compute its values.
    pub added: u32,
    /// The edge that it stands for.
    pub from: Option<(BlockId, u32)>,
    /// An empty block that it bypasses, whose name an edge that has to be split gets back.
    pub via: Option<BlockId>,
    pub flow: Flow,
}

/// All the moves of a round.
pub struct MoveLists {
    all: IndexVec<MovesId, Moves>,
    pairs: Vec<(ValueId, Operand)>,
    /// The variable that carries a phi's value from where two jumps meet.
    carriers: HashMap<(ValueId, MovesId, MovesId), ValueId>,
}

impl Index<MovesId> for MoveLists {
    type Output = Moves;

    fn index(&self, id: MovesId) -> &Moves {
        &self.all[id]
    }
}

impl IndexMut<MovesId> for MoveLists {
    fn index_mut(&mut self, id: MovesId) -> &mut Moves {
        &mut self.all[id]
    }
}

impl MoveLists {
    /// With the two constants.
    pub(super) fn new(blocks: usize) -> Self {
        let none = Moves { pairs: (0, 0), phis: 0, flags: 0, added: 0, from: None, via: None, flow: Flow::Plain };
        let mut all = IndexVec::with_capacity(2 * blocks);
        all.extend([none, Moves { flow: Flow::Nowhere, ..none }]);
        MoveLists { all, pairs: Vec::with_capacity(4 * blocks), carriers: HashMap::new() }
    }

    pub fn push(&mut self, moves: Moves) -> MovesId {
        self.all.push(moves)
    }

    pub fn pairs(&self, moves: MovesId) -> &[(ValueId, Operand)] {
        let (start, end) = self.all[moves].pairs;
        &self.pairs[start as usize..end as usize]
    }

    pub fn with_flow(&mut self, id: MovesId, flow: Flow) -> MovesId {
        let moves = self.all[id];
        self.all.push(Moves { flow, phis: moves.phis + u32::from(matches!(flow, Flow::Depart(_))), ..moves })
    }

    /// The same moves, with nothing known about where they come from.
    pub fn off_edge(&mut self, id: MovesId) -> MovesId {
        self.all.push(Moves { from: None, ..self.all[id] })
    }

    /// What `moves` gives to `variable`. The moves of one label list their variables in one order.
    fn assigned(&self, moves: MovesId, position: usize, variable: ValueId) -> Option<Operand> {
        let pairs = self.pairs(moves);
        pairs
            .get(position)
            .filter(|pair| pair.0 == variable)
            .or_else(|| pairs.iter().find(|pair| pair.0 == variable))
            .map(|pair| pair.1)
    }

    /// Each variable that either assigns, with what it holds after the one and after the other. A jump that does not
    /// assign a variable passes it on as it is: rules may have assigned it earlier.
    fn side_by_side(&self, first: MovesId, second: MovesId) -> impl Iterator<Item = (ValueId, Operand, Operand)> {
        let of_first = self.pairs(first).iter().enumerate().map(move |(position, &(variable, one))| {
            (variable, one, self.assigned(second, position, variable).unwrap_or(Operand::Value(variable)))
        });
        let of_second = self
            .pairs(second)
            .iter()
            .enumerate()
            .filter(move |(position, pair)| self.assigned(first, *position, pair.0).is_none());
        of_first.chain(of_second.map(|(_, &(variable, other))| (variable, Operand::Value(variable), other)))
    }
}

impl Leaves<'_, '_> {
    pub fn moves_of(
        &mut self,
        pairs: impl IntoIterator<Item = (ValueId, Operand)>,
        from: Option<(BlockId, u32)>,
    ) -> MovesId {
        let start = self.moves.pairs.len() as u32;
        self.moves.pairs.extend(pairs);
        let end = self.moves.pairs.len() as u32;
        let added = self.moves.pairs[start as usize..].iter().map(|pair| self.floating_size(pair.1)).sum();
        let flags =
            self.moves.pairs[start as usize..].iter().filter(|pair| self.value(pair.0).ty == TypeId::I1).count() as u16;
        self.moves.push(Moves {
            pairs: (start, end),
            phis: end - start,
            flags,
            added,
            from,
            via: None,
            flow: Flow::Plain,
        })
    }

    /// The moves, with this value for the variable in place of any other.
    pub fn assigning(&mut self, id: MovesId, variable: Typed, value: Typed) -> Option<MovesId> {
        let target = variable.operand.value().filter(|&target| self.shape(target).opcode == Opcode::Phi)?;
        if variable.ty != value.ty || target < self.analysis.body.parameters {
            return None;
        }
        let (old, mut pairs) = (self.moves[id], self.moves.pairs(id).to_vec());
        let is_new = !pairs.iter().any(|pair| pair.0 == target);
        pairs.iter_mut().filter(|pair| pair.0 == target).for_each(|pair| pair.1 = value.operand);
        pairs.extend(is_new.then_some((target, value.operand)));
        let new = self.moves_of(pairs, None);
        let added = old.added + self.uncharged(value.operand);
        self.moves[new] = Moves { phis: old.phis + u32::from(is_new), added, flow: old.flow, ..self.moves[new] };
        Some(new)
    }

    /// For two jumps that are to meet before their label: the moves with which `first` gets there, and those of the one
    /// jump that goes on. A new variable carries each value in which they differ. Poison agrees with a constant.
    pub fn split_moves(&mut self, first: MovesId, second: MovesId) -> (MovesId, MovesId) {
        let (mut apart, mut onward) = (Vec::new(), Vec::new());
        for (variable, own, other) in self.moves.side_by_side(first, second).collect::<Vec<_>>() {
            let value = match (own, other) {
                (Operand::POISON, constant @ Operand::Const(_)) | (constant @ Operand::Const(_), Operand::POISON) => {
                    constant
                }
                _ if other == own => own,
                _ if self.is_dead(variable) => continue,
                _ => {
                    let key = (variable, first.min(second), first.max(second));
                    let phi = Value::phi(self.value(variable).ty, self.value(variable).name.derived());
                    let carrier = self.moves.carriers.get(&key).copied().unwrap_or_else(|| self.add_variable(phi));
                    self.moves.carriers.insert(key, carrier);
                    apart.push((carrier, own));
                    Operand::Value(carrier)
                }
            };
            onward.push((variable, value));
        }
        (self.moves_of(apart, None), self.moves_of(onward, None))
    }

    /// The variables that the two leave with different values, with those values. Lanes that are bound for different
    /// labels, or for none, do not read each other's.
    pub fn differences(&self, first: MovesId, second: MovesId) -> impl Iterator<Item = (ValueId, Operand, Operand)> {
        let are_apart = match (self.moves[first].flow, self.moves[second].flow) {
            (Flow::Depart(one), Flow::Depart(other)) => one != other,
            flows => flows.0 == Flow::Nowhere || flows.1 == Flow::Nowhere,
        };
        self.moves.side_by_side(first, second).filter(move |&(variable, one, other)| {
            let is_unread = |value: Operand| value == Operand::POISON || are_apart && value == Operand::Value(variable);
            self.analysis.uses.get(variable) != Some(&0) && one != other && !is_unread(one) && !is_unread(other)
        })
    }

    /// Code that picks between two jumps to one label, and the moves of the one jump that is left.
    pub fn select(&mut self, id: CondId, first: MovesId, second: MovesId) -> Option<(CodeId, MovesId)> {
        let (cond, differences): (_, Vec<_>) = (self.branches.conds[id], self.differences(first, second).collect());
        if self.moves[first].flow != self.moves[second].flow {
            return None;
        }
        let known = |(variable, one, other)| (variable, if one == Operand::POISON { other } else { one });
        let mut pairs: Vec<_> = self.moves.side_by_side(first, second).map(known).collect();
        let mut items = Vec::new();
        for (variable, one, other) in differences {
            let (Test::Value(test), true) = (cond.test, self.pool.types[self.value(variable).ty].has_select) else {
                return None;
            };
            let operands = if cond.negated { [test, other, one] } else { [test, one, other] };
            let picked = if operands[1..] == [Operand::TRUE, Operand::FALSE] {
                test
            } else {
                let weights = cond.weights.map(|[yes, no]| if cond.negated { [no, yes] } else { [yes, no] });
                let phi = self.value(variable).clone();
                let select = self.pool.select(&phi, cond.branch.site, weights, operands);
                let select = self.add_variable(select);
                items.push(Item::Instruction(select));
                Operand::Value(select)
            };
            pairs.iter_mut().filter(|pair| pair.0 == variable).for_each(|pair| pair.1 = picked);
        }
        let moves = self.moves_of(pairs, None);
        self.moves[moves].phis = self.moves[first].phis.max(self.moves[second].phis);
        self.moves[moves].added = self.moves[first].added + self.moves[second].added;
        self.moves[moves].flow = self.moves[first].flow;
        Some((if items.is_empty() { CodeId::NOTHING } else { self.code_of(items) }, moves))
    }

    /// The moves as code.
    pub fn copies(&mut self, moves: MovesId) -> CodeId {
        let mut pairs = self.moves.pairs(moves).to_vec();
        let mut items = Vec::new();
        // They are parallel, so a variable that is both read and written is saved first.
        for position in 0..pairs.len() {
            if let Some(source) = pairs[position].1.value().filter(|&source| {
                pairs.iter().any(|pair| pair.0 == source) || self.floating_size(Operand::Value(source)) > 0
            }) {
                let saved = self.add_variable(Value::phi(self.value(source).ty, Name::Fresh(Stem::Pick)));
                items.push(Item::Copy(saved, Operand::Value(source)));
                pairs[position].1 = Operand::Value(saved);
            }
        }
        items.extend(pairs.into_iter().map(|(variable, operand)| Item::Copy(variable, operand)));
        let code = self.code_of(items);
        self.codes[code].cost += self.moves[moves].added;
        code
    }

    /// The moves that do what the copies in `code` and then `moves` did. Its instructions are left out.
    pub fn bypass(&mut self, code: CodeId, id: MovesId) -> Option<MovesId> {
        let mut copies: Vec<(ValueId, Operand)> = Vec::new();
        let resolve = |copies: &[(ValueId, Operand)], operand: Operand| {
            copies.iter().rfind(|copy| Operand::Value(copy.0) == operand).map_or(operand, |copy| copy.1)
        };
        for index in self.codes.flattened(code) {
            match self.codes.item(index) {
                // A floating value reads its operands where it is computed, so it cannot pass a copy.
                Item::Copy(_, operand) if self.floating_size(operand) > 0 || self.moves[id].added > 0 => return None,
                Item::Copy(variable, operand) => copies.push((variable, resolve(&copies, operand))),
                Item::Test(..) => return None,
                Item::Instruction(_) | Item::Unlocated(_) => {}
            }
        }
        let mut moves = Moves { via: self.codes[code].name, ..self.moves[id] };
        if !copies.is_empty() {
            let mut pairs: Vec<_> =
                self.moves.pairs(id).iter().map(|&(variable, operand)| (variable, resolve(&copies, operand))).collect();
            // A variable that only these moves read is done with.
            let reads = |variable: ValueId| {
                self.moves
                    .pairs(id)
                    .iter()
                    .filter(|pair| pair.1 == Operand::Value(variable) && !self.is_dead(pair.0))
                    .count()
            };
            let is_read_later = |variable: ValueId| {
                self.analysis.uses.get(variable).is_none_or(|&uses| uses as usize > reads(variable))
            };
            copies.retain(|copy| pairs.iter().all(|pair| pair.0 != copy.0) && is_read_later(copy.0));
            pairs.append(&mut copies);
            let composed = self.moves_of(pairs, None);
            moves.pairs = self.moves[composed].pairs;
        }
        Some(self.moves.push(moves))
    }
}
