//! What is known about integer values at a block: from constants, and from the branches that dominate it.

use hashbrown::HashMap;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::graph::Cfg;
use crate::frontend::ir::integer::{self, Outcome, Range};
use crate::frontend::ir::{BlockId, Body, Case, Exit, Flags, Opcode, Operand, Pool, Predicate, TypeId, Value, ValueId};

/// How many instructions deep a question looks.
const DEPTH: u32 = 5;
/// How many dominating facts about one value it considers, and how many values it lists.
const FACTS: usize = 8;
const LISTED: usize = 64;

/// Values that compute the same thing have the same number.
type Number = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Expression {
    Leaf(Operand),
    /// With the types of its operands and of its result, since a constant has none of its own.
    Operation(Opcode, Predicate, [TypeId; 2], Number, Number),
}

#[derive(Clone, Copy)]
enum Constraint {
    Within(Range),
    /// The value took this edge of the switch in this block.
    Arm(BlockId, u32),
    /// Of two values: they compare in one of these [`ORDERS`], which have a bit each.
    Orders(u8),
}

/// Every way in which two integers can compare, with a sign and without, as a pair of 2-bit numbers.
const ORDERS: [(u64, u64); 5] = [(0, 0), (0, 1), (0, 2), (2, 0), (1, 0)];

struct Fact {
    number: Number,
    block: BlockId,
    constraint: Constraint,
    /// The nearest fact about the same value that dominates this one.
    outer: Option<usize>,
}

/// The point from which a question is asked.
#[derive(Clone, Copy)]
pub struct View<'b> {
    pub block: BlockId,
    /// To look along one of the block's edges into its target, whose phis then have the values in `bindings`.
    pub edge: Option<u32>,
    pub bindings: &'b [(ValueId, Operand)],
}

impl View<'_> {
    pub fn at(block: BlockId) -> Self {
        View { block, edge: None, bindings: &[] }
    }
}

type Constraints = SmallVec<[Constraint; 4]>;

pub struct Knowledge<'f> {
    body: &'f Body,
    cfg: &'f Cfg,
    numbers: IndexVec<ValueId, Option<Number>>,
    expressions: HashMap<Expression, Number>,
    /// Sorted by value, then in preorder of the dominator tree.
    facts: Vec<Fact>,
    /// What the edge of the current view adds.
    along_edge: Vec<(Number, Constraint)>,
}

impl<'f> Knowledge<'f> {
    pub fn new(pool: &Pool<'_>, body: &'f Body, cfg: &'f Cfg) -> Self {
        let numbers = IndexVec::from_vec(vec![None; body.values.len()]);
        let expressions = HashMap::with_capacity(3 * cfg.order.len());
        let mut knowledge = Knowledge { body, cfg, numbers, expressions, facts: Vec::new(), along_edge: Vec::new() };
        for &block in &cfg.order {
            let mut entries = cfg.entries(block);
            if let (Some((source, edge)), None) = (entries.next(), entries.next()) {
                knowledge.enter(pool, View { block: source, edge: Some(edge), bindings: &[] });
                let facts = knowledge.along_edge.drain(..).map(|(number, constraint)| Fact {
                    number,
                    block,
                    constraint,
                    outer: None,
                });
                knowledge.facts.extend(facts);
            }
        }
        knowledge.facts.sort_by_key(|fact| (fact.number, cfg.preorder(fact.block)));
        for index in 1..knowledge.facts.len() {
            let fact = &knowledge.facts[index];
            knowledge.facts[index].outer = knowledge.dominating(index - 1, fact.number, fact.block);
        }
        knowledge
    }

    fn dominating(&self, from: usize, number: Number, block: BlockId) -> Option<usize> {
        let mut chain = std::iter::successors(Some(from).filter(|&from| self.facts[from].number == number), |&at| {
            self.facts[at].outer
        });
        chain.by_ref().take(LISTED).find(|&at| self.cfg.dominates(self.facts[at].block, block))
    }

    fn enter(&mut self, pool: &Pool<'_>, view: View<'_>) {
        self.along_edge.clear();
        match (self.body.blocks[view.block].terminator.exit, view.edge) {
            (Exit::Branch(condition), Some(edge)) => self.assume(pool, condition, edge == 0, DEPTH),
            (Exit::Switch(key @ Operand::Value(_), _), Some(edge)) => {
                let number = self.number(pool, key, &[], DEPTH);
                self.along_edge.push((number, Constraint::Arm(view.block, edge)));
            }
            _ => {}
        }
    }

    fn assume(&mut self, pool: &Pool<'_>, condition: Operand, holds: bool, depth: u32) {
        let Some(value) = condition.value().filter(|_| depth > 0).map(|value| &self.body.values[value]) else { return };
        let shape = &pool.shapes[value.shape];
        let within = |knowledge: &mut Self, operand: Operand, range: Range| {
            let number = knowledge.number(pool, operand, &[], DEPTH);
            knowledge.along_edge.push((number, Constraint::Within(range)));
        };
        match (shape.opcode, &value.operands[..], holds) {
            (Opcode::ICmp, &[left, right], _) => {
                let predicate = if holds { shape.predicate } else { shape.predicate.inverse(Opcode::ICmp) };
                let range = pool
                    .bits(shape.holes[0].ty)
                    .and_then(|bits| Range::satisfying(predicate, pool.integer(right, bits)?, bits));
                if let Some(range) = range {
                    // Each use of a constant has its own type, so nothing is recorded of one.
                    if left.value().is_some() {
                        within(self, left, range);
                    }
                    return;
                }
                let (number, orders) = self.comparison(pool, value, &[]);
                return self.along_edge.push((number, Constraint::Orders(if holds { orders } else { !orders })));
            }
            (Opcode::Xor, &[inner, Operand::TRUE], _) => return self.assume(pool, inner, !holds, depth - 1),
            (Opcode::And, &[a, b], true)
            | (Opcode::Select, &[a, b, Operand::FALSE], true)
            | (Opcode::Or, &[a, b], false)
            | (Opcode::Select, &[a, Operand::TRUE, b], false) => {
                self.assume(pool, a, holds, depth - 1);
                self.assume(pool, b, holds, depth - 1);
            }
            _ => {}
        }
        within(self, condition, Range::new(holds.into(), holds.into(), 1));
    }

    fn intern(&mut self, expression: Expression) -> Number {
        let next = self.expressions.len() as Number;
        *self.expressions.entry(expression).or_insert(next)
    }

    /// One number for all comparisons of the two operands of an `icmp`, and the orders in which this one holds.
    fn comparison(&mut self, pool: &Pool<'_>, value: &Value, bindings: &[(ValueId, Operand)]) -> (Number, u8) {
        let shape = &pool.shapes[value.shape];
        let [left, right] = [0, 1].map(|index| self.number(pool, value.operands[index], bindings, DEPTH));
        let holds = |(a, b): (u64, u64)| {
            let (a, b) = if left <= right { (a, b) } else { (b, a) };
            Range::satisfying(shape.predicate, b, 2).is_some_and(|range| range.contains(a))
        };
        let orders = ORDERS.into_iter().zip(0..).map(|(order, bit)| u8::from(holds(order)) << bit).sum();
        let types = [shape.holes[0].ty, TypeId::I1];
        (
            self.intern(Expression::Operation(Opcode::ICmp, Predicate::EQ, types, left.min(right), left.max(right))),
            orders,
        )
    }

    fn number(&mut self, pool: &Pool<'_>, operand: Operand, bindings: &[(ValueId, Operand)], depth: u32) -> Number {
        let operand = bound(operand, bindings);
        let Operand::Value(id) = operand else { return self.intern(Expression::Leaf(operand)) };
        if let Some(number) = self.numbers[id].filter(|_| bindings.is_empty()) {
            return number;
        }
        let value = &self.body.values[id];
        let opcode = pool.shapes[value.shape].opcode;
        let is_operation = opcode.is_integer_binary() || matches!(opcode, Opcode::Trunc | Opcode::ZExt | Opcode::SExt);
        // Each use of `undef` may be another value.
        let expression = if is_operation && depth > 0 && !value.operands.contains(&Operand::UNDEF) {
            let ends = [0, value.operands.len() - 1];
            let [left, right] = ends.map(|index| self.number(pool, value.operands[index], bindings, depth - 1));
            Expression::Operation(opcode, Predicate::EQ, [pool.shapes[value.shape].holes[0].ty, value.ty], left, right)
        } else {
            Expression::Leaf(operand)
        };
        let number = self.intern(expression);
        if bindings.is_empty() {
            self.numbers[id] = Some(number);
        }
        number
    }

    fn facts_about(&self, number: Number, block: BlockId) -> Constraints {
        let after = self
            .facts
            .partition_point(|fact| (fact.number, self.cfg.preorder(fact.block)) <= (number, self.cfg.preorder(block)));
        let nearest = after.checked_sub(1).and_then(|from| self.dominating(from, number, block));
        let dominating =
            std::iter::successors(nearest, |&at| self.facts[at].outer).take(FACTS).map(|at| self.facts[at].constraint);
        self.along_edge.iter().filter(|fact| fact.0 == number).map(|fact| fact.1).chain(dominating).collect()
    }

    fn admits(&self, pool: &Pool<'_>, constraint: Constraint, bits: u32, value: u64) -> bool {
        let (block, index) = match constraint {
            Constraint::Within(range) => return range.contains(value),
            Constraint::Orders(_) => return true,
            Constraint::Arm(block, index) => (block, index as usize),
        };
        let edges = &self.body.blocks[block].terminator.edges;
        let is_default = index + 1 == edges.len();
        let edges = if is_default { &edges[..] } else { &edges[index..=index] };
        let mut cases = edges.iter().flat_map(|edge| &edge.cases);
        // A case that is not understood may be any value, and excludes none.
        let is_meant =
            |case: &Case| pool.integer(Operand::Const(case.value), bits).map_or(!is_default, |own| own == value);
        let listed = cases.by_ref().take(LISTED).any(is_meant);
        if is_default { !listed } else { listed || cases.next().is_some() }
    }

    /// What holds of an operand, and the bits that it may have set.
    fn constraints(
        &mut self,
        pool: &Pool<'_>,
        operand: Operand,
        bits: u32,
        view: View<'_>,
        depth: u32,
    ) -> (Constraints, u64) {
        let exactly =
            |value: u64| (Constraints::from_slice(&[Constraint::Within(Range::new(value, value, bits))]), value);
        let (operand, mut mask) = (bound(operand, view.bindings), integer::mask(bits));
        let Some(id) = operand.value().filter(|_| depth > 0) else {
            return pool.integer(operand, bits).map_or((Constraints::new(), mask), exactly);
        };
        if let Some(value) = self.compute(pool, id, bits, view, depth) {
            return exactly(value);
        }
        let value = &self.body.values[id];
        let shape = &pool.shapes[value.shape];
        let right = value.operands.get(1).and_then(|&right| pool.integer(right, bits));
        match (shape.opcode, right) {
            (Opcode::And, Some(right)) => mask = right,
            (Opcode::LShr, Some(right)) if right < bits.into() => mask >>= right,
            (Opcode::ZExt, _) => mask = pool.bits(shape.holes[0].ty).map_or(mask, integer::mask),
            _ => {}
        }
        let number = self.number(pool, operand, view.bindings, DEPTH);
        let mut constraints = self.facts_about(number, view.block);
        let greatest = right.filter(|&right| shape.opcode == Opcode::URem && right > 0).map_or(mask, |right| right - 1);
        constraints.push(Constraint::Within(Range::new(0, greatest, bits)));
        (constraints, mask)
    }

    /// Every value that is possible, if they are few.
    fn list(
        &self,
        pool: &Pool<'_>,
        (constraints, mask): &(Constraints, u64),
        bits: u32,
        most: usize,
    ) -> Option<SmallVec<[u64; 8]>> {
        let listed = |constraint: &Constraint| match *constraint {
            Constraint::Within(range) if range.extent < most as u64 => {
                Some((0..=range.extent).map(|offset| range.first.wrapping_add(offset) & integer::mask(bits)).collect())
            }
            Constraint::Within(_) | Constraint::Orders(_) => None,
            Constraint::Arm(block, index) => {
                let cases = &self.body.blocks[block].terminator.edges[index as usize].cases;
                let values = cases.iter().map(|case| pool.integer(Operand::Const(case.value), bits));
                (1..=most).contains(&cases.len()).then(|| values.collect())?
            }
        };
        let submasks = || std::iter::successors(Some(*mask), |&bits| (bits != 0).then(|| (bits - 1) & mask)).collect();
        let few_bits = mask.count_ones() <= most.ilog2();
        let mut values: SmallVec<[u64; 8]> = if few_bits { submasks() } else { constraints.iter().find_map(listed)? };
        values.retain(|value| {
            *value & !mask == 0 && constraints.iter().all(|&constraint| self.admits(pool, constraint, bits, *value))
        });
        Some(values)
    }

    fn constant(&mut self, pool: &Pool<'_>, operand: Operand, bits: u32, view: View<'_>, depth: u32) -> Option<u64> {
        if let Operand::Const(_) = operand {
            return pool.integer(operand, bits);
        }
        let constraints = self.constraints(pool, operand, bits, view, depth);
        self.list(pool, &constraints, bits, 2).filter(|values| values.len() == 1).map(|values| values[0])
    }

    /// An instruction's result, where its operands decide it. Poison may count as any value.
    fn compute(&mut self, pool: &Pool<'_>, id: ValueId, bits: u32, view: View<'_>, depth: u32) -> Option<u64> {
        let value = &self.body.values[id];
        let shape = &pool.shapes[value.shape];
        let from = pool.bits(shape.holes.first()?.ty)?;
        let mut constant = |index: usize| {
            self.constant(pool, value.operands[index], pool.bits(shape.holes[index].ty)?, view, depth - 1)
        };
        let outcome = match shape.opcode {
            Opcode::ICmp => return self.compare(pool, id, from, view, depth).map(u64::from),
            Opcode::Select => match constant(0) {
                Some(test) => return constant(2 - test as usize),
                None => return constant(2).filter(|&other| constant(1) == Some(other)),
            },
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => {
                integer::cast(shape.opcode, Flags::empty(), from, bits, constant(0)?)
            }
            Opcode::Xor | Opcode::Sub if value.operands[0] == value.operands[1] => return Some(0),
            Opcode::And | Opcode::Mul | Opcode::Or => {
                let absorbing = if shape.opcode == Opcode::Or { integer::mask(bits) } else { 0 };
                match [constant(0), constant(1)] {
                    sides if sides.contains(&Some(absorbing)) => return Some(absorbing),
                    [left, right] => integer::binary(shape.opcode, Flags::empty(), bits, left?, right?),
                }
            }
            opcode if opcode.is_integer_binary() => {
                integer::binary(opcode, Flags::empty(), bits, constant(0)?, constant(1)?)
            }
            _ => return None,
        };
        if let Outcome::Bits(result) = outcome { Some(result) } else { None }
    }

    fn compare(&mut self, pool: &Pool<'_>, id: ValueId, bits: u32, view: View<'_>, depth: u32) -> Option<bool> {
        let value = &self.body.values[id];
        let Some(limit) = self.constant(pool, value.operands[1], bits, view, depth - 1) else {
            let (number, orders) = self.comparison(pool, value, view.bindings);
            let mut possible = (1 << ORDERS.len()) - 1;
            for fact in self.facts_about(number, view.block) {
                if let Constraint::Orders(known) = fact {
                    possible &= known;
                }
            }
            return if possible & orders == 0 { Some(false) } else { (possible & !orders == 0).then_some(true) };
        };
        let Some(wanted) = Range::satisfying(pool.shapes[value.shape].predicate, limit, bits) else {
            return Some(false);
        };
        let known = self.constraints(pool, value.operands[0], bits, view, depth - 1);
        if let Some(values) = self.list(pool, &known, bits, 4).filter(|values| !values.is_empty()) {
            let first = wanted.contains(values[0]);
            return values.iter().all(|&value| wanted.contains(value) == first).then_some(first);
        }
        let unwanted = Range::satisfying(pool.shapes[value.shape].predicate.inverse(Opcode::ICmp), limit, bits);
        let excludes = |constraint: Constraint, range: Range| match constraint {
            Constraint::Within(known) => !known.overlaps(range),
            Constraint::Orders(_) => false,
            Constraint::Arm(..) => range.extent == 0 && !self.admits(pool, constraint, bits, range.first),
        };
        let never = |range: Option<Range>| {
            range.is_none_or(|range| known.0.iter().any(|&constraint| excludes(constraint, range)))
        };
        if never(unwanted) { Some(true) } else { never(Some(wanted)).then_some(false) }
    }

    /// Which way a branch on `condition` goes.
    pub fn outcome(&mut self, pool: &Pool<'_>, condition: Operand, view: View<'_>) -> Option<bool> {
        self.enter(pool, view);
        self.constant(pool, condition, 1, view, DEPTH).map(|truth| truth == 1)
    }

    /// For each of `values`, whether `key` may have it; and whether it may have any other.
    pub fn possible(
        &mut self,
        pool: &Pool<'_>,
        key: Operand,
        bits: u32,
        block: BlockId,
        values: &[u64],
    ) -> (Vec<bool>, bool) {
        self.along_edge.clear();
        let known = self.constraints(pool, key, bits, View::at(block), DEPTH);
        let admitted = |&value: &u64| {
            value & !known.1 == 0 && known.0.iter().all(|&constraint| self.admits(pool, constraint, bits, value))
        };
        let others =
            self.list(pool, &known, bits, LISTED).is_none_or(|all| all.iter().any(|value| !values.contains(value)));
        (values.iter().map(admitted).collect(), others)
    }
}

fn bound(operand: Operand, bindings: &[(ValueId, Operand)]) -> Operand {
    bindings.iter().find(|binding| Operand::Value(binding.0) == operand).map_or(operand, |binding| binding.1)
}
