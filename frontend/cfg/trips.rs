//! What shows of a loop's trips: a counter and the bits of its limit, a range that it halves, or `!prof`. It only guides the cost.

use index_vec::IndexVec;

use super::{Cfg, Nesting, PerBlock, ScopeKind, per_block};
use crate::frontend::ir::{BlockId, Body, Opcode, Operand, Pool, ValueId, integer};

/// How many operations deep a condition or a limit is looked into.
const DEPTH: u32 = 4;
/// The most values of one phi that are looked at.
const WIDTH: usize = 4;
/// What a loop that halves a range is taken for: it is short, and about as long on every lane.
const SEARCH_TRIPS: u64 = 7;

struct Finder<'f, 'a> {
    pool: &'f Pool<'a>,
    body: &'f Body,
    cfg: &'f Cfg,
    homes: IndexVec<ValueId, BlockId>,
}

impl Finder<'_, '_> {
    fn parts(&self, operand: Operand) -> Option<(Opcode, &[Operand])> {
        let value = &self.body.values[operand.value()?];
        Some((self.pool.shapes[value.shape].opcode, &value.operands))
    }

    /// What a phi or a select chooses among.
    fn choices(&self, operand: Operand) -> Vec<Operand> {
        let Some(id) = operand.value().filter(|&id| id >= self.body.parameters) else { return Vec::new() };
        let home = self.homes[id];
        match (self.body.blocks[home].phis.iter().position(|&phi| phi == id), self.parts(operand)) {
            (Some(position), _) => self.cfg.sources(home).iter().map(|&source| self.passed(source, position)).collect(),
            (None, Some((Opcode::Select, operands))) => operands[1..].to_vec(),
            _ => Vec::new(),
        }
    }

    fn passed(&self, (block, edge): (BlockId, u32), position: usize) -> Operand {
        self.body.blocks[block].terminator.edges[edge as usize].arguments[position]
    }

    /// The most that an integer can be, without a sign.
    fn greatest(&self, operand: Operand, bits: u32, depth: u32) -> Option<u64> {
        let Some((opcode, operands)) = self.parts(operand) else { return self.pool.integer(operand, bits) };
        let of = |index: usize| self.greatest(operands[index], bits, depth.checked_sub(1)?);
        match opcode {
            Opcode::And => of(0).into_iter().chain(of(1)).min(),
            Opcode::URem => of(1)?.checked_sub(1),
            Opcode::Add | Opcode::Or => of(0)?.checked_add(of(1)?),
            Opcode::LShr => {
                of(0).unwrap_or(integer::mask(bits)).checked_shr(self.pool.integer(operands[1], bits)? as u32)
            }
            Opcode::ZExt | Opcode::Trunc | Opcode::Freeze => of(0),
            _ => {
                let choices = Some(self.choices(operand)).filter(|choices| choices.len() <= WIDTH && depth > 0)?;
                choices
                    .into_iter()
                    .map(|own| self.greatest(own, bits, depth - 1))
                    .collect::<Option<Vec<u64>>>()?
                    .into_iter()
                    .max()
            }
        }
    }

    /// The constant that is added to `phi` on some way to `next`, unless another way goes in the other direction, as a stack pointer does.
    fn step(&self, phi: Operand, next: Operand, bits: u32, depth: u32) -> Option<i64> {
        match self.sum(next, bits) {
            Some((base, step)) if base == phi => Some(step),
            Some((base, step)) => {
                let earlier = self.step(phi, base, bits, depth.checked_sub(1)?);
                let is_turned = earlier.is_some_and(|own| own.signum() != step.signum());
                self.choices(base).contains(&phi).then_some(if is_turned { 0 } else { step })
            }
            None => {
                let steps = self
                    .choices(next)
                    .into_iter()
                    .take(WIDTH)
                    .filter_map(|own| self.step(phi, own, bits, depth.checked_sub(1)?));
                steps.reduce(|one, two| if one.signum() == two.signum() { one } else { 0 })
            }
        }
    }

    /// What is added to a value, if that is a constant.
    fn sum(&self, operand: Operand, bits: u32) -> Option<(Operand, i64)> {
        let (_, operands) = self.parts(operand).filter(|own| own.0 == Opcode::Add)?;
        Some((operands[0], integer::signed(self.pool.integer(operands[1], bits)?, bits)))
    }

    /// The trips until a phi of the header, which goes by constant steps, comes to a limit.
    fn until(&self, header: BlockId, phi: ValueId, limit: Operand) -> Option<u64> {
        let position = self.body.blocks[header].phis.iter().position(|&own| own == phi)?;
        let bits = self.pool.bits(self.body.values[phi].ty)?;
        let step =
            self.step(Operand::Value(phi), self.passed(self.cfg.latches(header).next()?, position), bits, DEPTH)?;
        let far = if step > 0 { limit } else { self.passed(self.cfg.entries(header).next()?, position) };
        Some(self.greatest(far, bits, DEPTH)?.checked_div(step.unsigned_abs())?.saturating_add(1))
    }

    /// Whether a value that `fits` is reached through sums, casts and choices.
    fn comes_from(&self, operand: Operand, depth: u32, fits: &impl Fn(Operand) -> bool) -> bool {
        let parts = || match self.parts(operand) {
            Some((opcode, operands)) if matches!(opcode, Opcode::Add | Opcode::Sub) || opcode.is_integer_cast() => {
                operands.to_vec()
            }
            _ => self.choices(operand),
        };
        fits(operand) || depth > 0 && parts().into_iter().take(WIDTH).any(|part| self.comes_from(part, depth - 1, fits))
    }

    /// Whether a phi of the header is halved on its way round the loop, as a bound of a binary search is.
    fn is_halved(&self, header: BlockId, phi: Operand) -> bool {
        let is_half = |operand: Operand| match self.parts(operand) {
            Some((Opcode::LShr | Opcode::AShr | Opcode::SDiv | Opcode::UDiv, &[whole, by])) => {
                by.value().is_none() && self.comes_from(whole, DEPTH, &|own| own == phi)
            }
            _ => false,
        };
        phi.value().is_some_and(|phi| self.body.blocks[header].phis.contains(&phi))
            && self.comes_from(phi, DEPTH + 1, &is_half)
    }

    /// The fewest trips that any comparison in a condition allows.
    fn allowed(&self, header: BlockId, condition: Operand, depth: u32) -> Option<u64> {
        match self.parts(condition)? {
            (Opcode::ICmp, operands)
                if operands.iter().any(|&own| self.comes_from(own, 2, &|phi| self.is_halved(header, phi))) =>
            {
                Some(SEARCH_TRIPS)
            }
            (Opcode::ICmp, &[left, right]) => {
                [(left, right), (right, left)].into_iter().find_map(|(counter, limit)| {
                    let bits = self.pool.bits(self.body.values[counter.value()?].ty)?;
                    self.until(header, self.sum(counter, bits).map_or(counter, |own| own.0).value()?, limit)
                })
            }
            (Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Select, operands) if depth > 0 => {
                operands.iter().filter_map(|&own| self.allowed(header, own, depth - 1)).min()
            }
            _ => None,
        }
    }
}

/// For the header of each loop that is not expected to be long, its trips.
pub fn find(pool: &Pool<'_>, body: &Body, cfg: &Cfg, nesting: &Nesting) -> PerBlock<Option<u64>> {
    let mut trips = per_block(body, None);
    if cfg.order.iter().all(|&block| nesting.depth(block) == 0) {
        return trips;
    }
    let finder = Finder { pool, body, cfg, homes: body.homes() };
    for &id in &cfg.order {
        let cycle = nesting.around(id).find(|&scope| nesting.scopes[scope].kind == ScopeKind::Loop);
        let (block, Some(cycle)) = (&body.blocks[id], cycle) else { continue };
        let header = nesting.scopes[cycle].heads[0];
        let test = block.terminator.operand().filter(|_| block.successors().any(|to| !nesting.contains(cycle, to)));
        let weight = |stays: bool| {
            let edges = block.terminator.edges.iter().filter(|edge| nesting.contains(cycle, edge.to) == stays);
            edges.map(|edge| edge.weight.map(u64::from)).sum::<Option<u64>>()
        };
        let profiled = test.and_then(|_| Some(weight(true)?.checked_div(weight(false)?)? + 1));
        trips[header] = test
            .and_then(|test| finder.allowed(header, test, DEPTH))
            .into_iter()
            .chain(profiled)
            .chain(trips[header])
            .min();
    }
    trips
}
