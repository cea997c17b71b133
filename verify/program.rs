//! A function in the plain form that the prover and the runner work on.
//!
//! Blocks are numbered so that each loop is one stretch, and every instruction has a *slot* for its result. The two
//! versions of a function number their slots apart, so that one table holds the values of both.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::loops::{self, Nest};
use super::vocabulary::{Kind, Literal, Scalar, Sort, Vocabulary};
use crate::frontend::cfg::{Cfg, Constructs, Nesting, ScopeKind, Tokens, split_at_token_changes};
use crate::frontend::ir::{
    self, BlockId, Body, Breach, Effects, LoopPromise, Meaning, Name, Opcode, Operand, Pool, Role, Shape, TypeId,
    ValueId,
};

pub type Slot = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Argument {
    Slot(Slot),
    Constant(u32),
}

impl Argument {
    pub fn slot(self) -> Option<Slot> {
        if let Argument::Slot(slot) = self { Some(slot) } else { None }
    }
}

pub struct Instruction {
    pub slot: Slot,
    pub operation: u32,
    pub sort: Sort,
    pub arguments: SmallVec<[Argument; 3]>,
    /// Which argument is its convergence token.
    pub token: Option<usize>,
    /// For a tied instruction without a token: the trips of the loops around it, as one value. For a heart, those of its loop.
    pub trips: Option<Argument>,
    /// It is a heart that heads no loop, and so only another name for its parent token.
    pub is_idle_heart: bool,
    /// For how many reasons the lanes of one trip need not be together at it. See [`Constructs::partings`].
    pub partings: u32,
    /// It is a ballot that only the second version has. That is no event, and all that is known of its result is
    /// that it has the lane's own bit, if it is wide enough for every wave.
    pub is_added_ballot: bool,
    /// It is convergent, does nothing and is not used. That is no event, though it may be undefined.
    pub is_idle: bool,
    /// The keys of the switches in whose cases it stands. Lanes with different keys need not meet at it.
    pub keys: Vec<Argument>,
    pub at: Option<u32>,
}

impl Instruction {
    /// Of a ballot: what this lane says, after the callee or the scope, and any mask.
    pub fn vote(&self) -> Option<Argument> {
        self.arguments.get(1..)?.last().copied()
    }

    /// Of a ballot: it has a bit for each lane of the widest wave, or one for them all.
    pub fn hears_every_lane(&self) -> bool {
        matches!(self.sort.bits(), Some(1 | 64))
    }
}

pub struct Edge {
    pub to: usize,
    pub arguments: Vec<Argument>,
    /// The values of the key that take it. The default has none, and comes last.
    pub cases: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Exit {
    Jump,
    /// A branch is a switch with the one case `true`.
    Switch(Argument, Sort),
    Return(Option<Argument>),
    Unreachable,
}

pub struct Block {
    pub name: String,
    /// The block of the input that it comes from.
    pub origin: Option<BlockId>,
    /// One with flags is a plain phi here, and an instruction of the opcode `Phi` that makes their promises of it.
    pub phis: Vec<(Slot, Sort)>,
    /// For a header whose trips are counted, the phi that tells them apart.
    pub trip: Option<Slot>,
    /// For a header, what its loop promises.
    pub promises: Vec<LoopPromise>,
    pub code: Vec<Instruction>,
    pub exit: Exit,
    pub edges: Vec<Edge>,
    /// Its branch promises that all lanes go one way.
    pub is_marked: bool,
    pub sources: usize,
    pub slots: Range<Slot>,
    pub at: Option<u32>,
}

impl Block {
    /// Whether it ends with a plain branch, whose first edge is for `true`.
    pub fn is_branch(&self, pair: &Pair) -> bool {
        self.edges.len() == 2 && self.edges[0].cases == [pair.truths[1]]
    }
}

/// How trips are named: two operations and two constants.
#[derive(Clone, Copy, Default)]
pub struct Counting {
    /// From a trip to the next one, and to the first of a loop in it.
    pub next: u32,
    pub inner: u32,
    /// The first trip of an outermost loop, and what stands for the trip outside all loops.
    pub first: u32,
    pub outside: u32,
}

pub struct Program {
    pub counting: Counting,
    pub parameters: Vec<(Slot, Sort, String)>,
    pub result: Sort,
    pub blocks: Vec<Block>,
    pub loops: Nest,
    pub is_irreducible: Vec<bool>,
    /// The loops on whose trips lanes meet. In a structured body, one takes in all its construct.
    pub cycles: Nest,
    /// The loops with their convergence regions. Only the runner looks at them.
    pub regions: Nest,
    pub slots: Range<Slot>,
}

/// The slots that a loop header has for counting trips: this trip, the next one, and the first of an inner loop.
const TRIP_SLOTS: usize = 3;
const TRIP_OPERATIONS: [&str; 2] = ["next trip", "first inner trip"];

pub fn has_flags(pool: &Pool<'_>, body: &Body, phi: ValueId) -> bool {
    !pool.shapes[body.values[phi].shape].flags.is_empty()
}

struct Lowering<'l, 'a> {
    vocabulary: &'l mut Vocabulary,
    pool: &'l Pool<'a>,
    body: &'l Body,
    slots: Vec<Slot>,
    numbers: Vec<usize>,
    /// For the second version, the names of the first's ballots.
    ballots: Option<&'l HashSet<String>>,
    constants: HashMap<(Operand, TypeId), u32>,
    constructs: Option<Constructs>,
    is_used: Vec<bool>,
    latches: HashMap<BlockId, Vec<BlockId>>,
}

impl Lowering<'_, '_> {
    fn argument(&mut self, operand: Operand, ty: TypeId) -> Argument {
        match operand {
            Operand::Value(value) => Argument::Slot(self.slots[value.index()]),
            constant => Argument::Constant(self.constant(constant, ty)),
        }
    }

    fn constant(&mut self, operand: Operand, ty: TypeId) -> u32 {
        *self.constants.entry((operand, ty)).or_insert_with(|| self.vocabulary.constant(self.pool, operand, ty))
    }

    fn named(&mut self, name: &str) -> u32 {
        self.vocabulary.literal(Literal::Named(name.to_owned()), Sort::OPAQUE)
    }

    fn is_idle(&self, value: ValueId) -> bool {
        let effects = self.body.effects(self.pool, value);
        effects.contains(Effects::CONVERGENT)
            && !effects.intersects(Effects::WRITES | Effects::TOKEN | Effects::CONTROLLED)
            && !self.is_used[value.index()]
    }

    /// Debug information does not count, and an idle instruction is not run.
    fn counts(&self, value: ValueId) -> bool {
        !(self.body.effects(self.pool, value).contains(Effects::DEBUG)
            || self.vocabulary.is_for_runs && self.is_idle(value))
    }

    /// Whether a condition is a vote, or its opposite, or compares a ballot with a constant. All lanes agree on that, though a run
    /// makes up each lane's ballot.
    fn tests_ballot(&self, condition: Option<Operand>) -> bool {
        let Some(id) = condition.and_then(Operand::value) else { return false };
        let is_ballot = |value: ValueId| self.body.effects(self.pool, value).contains(Effects::BALLOT);
        let test = &self.body.values[id];
        is_ballot(id)
            || matches!(self.pool.shapes[test.shape].opcode, Opcode::ICmp | Opcode::Xor)
                && matches!(test.operands[..], [Operand::Value(votes), Operand::Const(_)] if is_ballot(votes))
    }

    /// What the loop that a block heads promises. LLVM reads that from its back edges, and only if they all agree.
    fn loop_promises(&self, header: BlockId) -> Vec<LoopPromise> {
        let of = |block: BlockId| &self.pool.sites[self.body.blocks[block].terminator.site].loop_promises;
        let mut all = self.latches.get(&header).into_iter().flatten().map(|&latch| of(latch));
        match all.next() {
            _ if self.body.blocks[header].cycle.is_some() => of(header).clone(),
            Some(first) if all.all(|other| other == first) => first.clone(),
            _ => Vec::new(),
        }
    }

    fn instruction(&mut self, id: ValueId, block: BlockId, is_header: bool) -> Instruction {
        let (pool, value) = (self.pool, &self.body.values[id]);
        let shape = &pool.shapes[value.shape];
        let callee = match shape.operand_with(Role::Callee).map(|index| value.operands[index]) {
            Some(Operand::Const(constant)) => Some(pool.constant_name(constant)),
            _ => None,
        };
        let is_new = |known: &HashSet<String>| {
            known.is_empty()
                || shape.at.is_none()
                || !matches!(value.name, Name::Number(_)) && !known.contains(&value.name.plain(pool).to_string())
        };
        let operands = shape.holes.iter().zip(&value.operands).filter(|(hole, _)| hole.role != Role::Label);
        let operation = self.vocabulary.operation(pool, shape, callee);
        // A vote waits for the lanes of its mask, unless those are the ones that are there.
        let is_of_active_lanes = || {
            let mask = value
                .operands
                .get(1)
                .and_then(|own| own.value())
                .filter(|own| self.body.blocks[block].code.contains(own));
            mask.is_some_and(|own| {
                self.body.effects(pool, own).contains(Effects::BALLOT) && self.body.values[own].operands.len() == 1
            })
        };
        let is_plain_ballot = shape.effects.contains(Effects::BALLOT)
            && if value.operands.len() > 2 { is_of_active_lanes() } else { !shape.effects.contains(Effects::WRITES) }
            && self.vocabulary.operations[operation].promises.iter().all(|own| own.breach == Breach::Claim);
        let constructs = self.constructs.as_ref().filter(|_| shape.effects.depends_on_nest());
        let partings = constructs.map_or(0, |constructs| constructs.partings(block));
        let switches: Vec<BlockId> =
            constructs.map(|constructs| constructs.switches(block).collect()).unwrap_or_default();
        let key = |header: BlockId| match self.body.blocks[header].terminator.exit {
            ir::Exit::Switch(Operand::Value(key), _) => Some(Argument::Slot(self.slots[key.index()])),
            _ => None,
        };
        Instruction {
            keys: switches.into_iter().filter_map(key).collect(),
            is_idle: self.is_idle(id),
            slot: self.slots[id.index()],
            operation,
            sort: Sort::of(pool, value.ty),
            arguments: operands.map(|(hole, &operand)| self.argument(operand, hole.ty)).collect(),
            token: shape.operand_with(Role::Token),
            trips: None,
            is_idle_heart: shape.effects.contains(Effects::HEART) && !is_header,
            partings,
            is_added_ballot: is_plain_ballot && self.ballots.is_some_and(is_new),
            at: shape.at,
        }
    }

    /// An instruction that the function does not have, of which nothing is known but its name.
    fn ghost(&mut self, name: &str, effects: Effects, slot: Slot, sort: Sort, arguments: &[Argument]) -> Instruction {
        let shape = Shape { effects, ..Shape::new(Opcode::Pure, TypeId::VOID) };
        let operation =
            self.vocabulary.meant(self.pool, &shape, Meaning { identity: name.to_owned(), ..Meaning::default() }, None);
        Instruction {
            slot,
            operation,
            sort,
            arguments: arguments.into(),
            token: None,
            trips: None,
            is_idle_heart: false,
            partings: 0,
            is_added_ballot: false,
            is_idle: false,
            keys: Vec::new(),
            at: None,
        }
    }

    fn block(&mut self, id: BlockId, slots: Range<Slot>, is_header: bool) -> Block {
        let (pool, body, own) = (self.pool, self.body, &self.body.blocks[id]);
        let (mut code, mut phis) = (Vec::with_capacity(own.code.len()), Vec::new());
        for (&phi, slot) in own.phis.iter().zip(slots.start + if is_header { TRIP_SLOTS } else { 0 }..) {
            phis.push((slot, Sort::of(pool, body.values[phi].ty)));
            if has_flags(pool, body, phi) {
                let arguments = [Argument::Slot(slot)].into_iter().collect();
                code.push(Instruction { arguments, ..self.instruction(phi, id, is_header) });
            }
        }
        for value in own.instructions() {
            if self.counts(value) {
                code.push(self.instruction(value, id, is_header));
            }
        }
        let mut edges = Vec::new();
        for edge in &own.terminator.edges {
            let passed = edge.arguments.iter().zip(&body.blocks[edge.to].phis);
            let arguments = passed.map(|(&operand, &phi)| self.argument(operand, body.values[phi].ty)).collect();
            edges.push(Edge { to: self.numbers[edge.to.index()], arguments, cases: Vec::new() });
        }
        let exit = match own.terminator.exit {
            ir::Exit::Jump => Exit::Jump,
            ir::Exit::Branch(test) => {
                edges[0].cases.push(self.constant(Operand::TRUE, TypeId::I1));
                Exit::Switch(self.argument(test, TypeId::I1), Sort::BOOL)
            }
            ir::Exit::Switch(key, ty) => {
                for (edge, own) in edges.iter_mut().zip(&own.terminator.edges) {
                    edge.cases = own.cases.iter().map(|case| self.constant(Operand::Const(case.value), ty)).collect();
                }
                Exit::Switch(self.argument(key, ty), Sort::of(pool, ty))
            }
            ir::Exit::Return(result) => Exit::Return(result.map(|(operand, ty)| self.argument(operand, ty))),
            ir::Exit::Pinned(value)
                if pool.dialect.mnemonic(&pool.shapes[body.values[value].shape]) == "indirectbr"
                    && !edges.is_empty() =>
            {
                let sort = Sort::Scalar(Scalar::Pointer);
                for (edge, own) in edges.iter_mut().zip(&own.terminator.edges) {
                    let name = format!("label %{}", body.blocks[own.to].name.plain(pool));
                    edge.cases.push(self.vocabulary.literal(Literal::Named(name), sort));
                }
                code.pop().map_or(Exit::Unreachable, |jump| Exit::Switch(jump.arguments[0], sort))
            }
            ir::Exit::Pinned(_) if !edges.is_empty() => {
                // Where it goes on is one more result of the instruction.
                let (sort, slot) = (Sort::Scalar(Scalar::Integer(32)), slots.end - 1);
                code.push(self.ghost("successor", Effects::READS, slot, sort, &[]));
                for (index, edge) in edges.iter_mut().rev().skip(1).enumerate() {
                    edge.cases.push(self.vocabulary.literal(Literal::Bits(index as u64), sort));
                }
                Exit::Switch(Argument::Slot(slot), sort)
            }
            ir::Exit::Pinned(_) | ir::Exit::Unreachable => Exit::Unreachable,
        };
        Block {
            name: format!("%{}", own.name.plain(pool)),
            origin: own.origin,
            phis,
            trip: None,
            promises: if is_header { self.loop_promises(id) } else { Vec::new() },
            code,
            exit,
            edges,
            is_marked: own.terminator.marked
                && !self.tests_ballot(own.terminator.operand())
                && own.terminator.is_conditional(),
            sources: 0,
            slots,
            at: pool.sites[own.terminator.site].at,
        }
    }

    /// Without a token, lanes meet at an operation when they are on the same trip of every loop around it. So each
    /// such loop gets a phi that tells its trips apart, and the operation gets that as one more argument. So does a
    /// heart, whose token is made of its parent and the trip of its own loop.
    fn count_trips(&mut self, program: &mut Program) {
        let has_tokens = self.pool.shapes.iter().any(|shape| shape.effects.intersects(Effects::TOKEN));
        let has_knots = program.is_irreducible.contains(&true);
        let in_knot: Vec<bool> =
            (0..program.blocks.len()).map(|block| has_knots && program.lies_in_knot(block)).collect();
        let Program { blocks, cycles: loops, counting, .. } = program;
        let [next, inner] =
            TRIP_OPERATIONS.map(|name| self.ghost(name, Effects::empty(), 0, Sort::OPAQUE, &[]).operation);
        *counting = Counting { next, inner, first: self.named("first trip"), outside: self.named("no loop") };
        let [first, outside, unknown] =
            [counting.first, counting.outside, self.vocabulary.literal(Literal::Poison, Sort::OPAQUE)]
                .map(Argument::Constant);
        let firsts: Vec<Slot> = blocks.iter().map(|block| block.slots.start).collect();
        let (mut counts, mut has_heart) = (vec![false; blocks.len()], vec![false; blocks.len()]);
        for (index, block) in blocks.iter_mut().enumerate() {
            let is_heart = |own: &&mut Instruction| {
                self.vocabulary.operations[own.operation].effects.contains(Effects::HEART) && !own.is_idle_heart
            };
            for heart in block.code.iter_mut().filter(is_heart) {
                (heart.trips, has_heart[index]) = (Some(Argument::Slot(firsts[index])), true);
            }
            let mut calls = block
                .code
                .iter_mut()
                .filter(|call| {
                    let effects = self.vocabulary.operations[call.operation].effects;
                    // Tokens may draw code into a loop, and only an event has a place in the order.
                    let is_loose =
                        !effects.contains(Effects::CONVERGENT) && (has_tokens || !effects.contains(Effects::WRITES));
                    !call.is_added_ballot && !call.is_idle && effects.depends_on_nest() && !is_loose
                })
                .peekable();
            if calls.peek().is_none() {
                continue;
            }
            // In an irreducible cycle, nothing says which lanes meet.
            let is_defined = !in_knot[index];
            loops.around(index).for_each(|header| counts[header] |= is_defined);
            let trips = loops.innermost[index].map_or(outside, |header| Argument::Slot(firsts[header]));
            calls.for_each(|call| call.trips = Some(if is_defined { trips } else { unknown }));
        }
        for (index, block) in blocks.iter_mut().enumerate() {
            for edge in block.edges.iter_mut().filter(|edge| counts[edge.to] || has_heart[edge.to]) {
                let entering = loops.parent[edge.to]
                    .filter(|_| counts[edge.to])
                    .map_or(first, |outer| Argument::Slot(firsts[outer] + 2));
                edge.arguments.push(if edge.to <= index { Argument::Slot(firsts[edge.to] + 1) } else { entering });
            }
            if counts[index] || has_heart[index] {
                let own = firsts[index];
                block.phis.push((own, Sort::OPAQUE));
                block.trip = Some(own);
                for (offset, name) in (1..).zip(TRIP_OPERATIONS) {
                    block.code.insert(
                        offset - 1,
                        self.ghost(name, Effects::empty(), own + offset, Sort::OPAQUE, &[Argument::Slot(own)]),
                    );
                }
            }
        }
    }

    /// A loop construct that never goes round has no trips to count.
    fn cycles(&self, order: &[usize], loops: &Nest) -> Nest {
        let Some(constructs) = &self.constructs else { return loops.clone() };
        let going_round = |cycle: Option<BlockId>| {
            let headers = std::iter::successors(cycle, |&header| constructs.outer_cycle(header));
            headers.map(|header| self.numbers[header.index()]).find(|&header| loops.is_header(header))
        };
        let outer = |block: BlockId| {
            if self.body.blocks[block].cycle.is_some() {
                constructs.outer_cycle(block)
            } else {
                constructs.cycle(block)
            }
        };
        Nest {
            innermost: order.iter().map(|&block| going_round(constructs.cycle(BlockId::new(block)))).collect(),
            parent: order.iter().map(|&block| going_round(outer(BlockId::new(block)))).collect(),
        }
    }

    fn regions(&self, order: &[usize]) -> Nest {
        let nesting = Nesting::new(self.pool, self.body, &Cfg::new(self.body), Tokens::OpenScopes);
        let around = |block: usize| {
            let loops =
                nesting.around(BlockId::new(block)).filter(|&scope| nesting.scopes[scope].kind == ScopeKind::Loop);
            loops.map(|scope| self.numbers[nesting.scopes[scope].heads[0].index()])
        };
        Nest {
            innermost: order.iter().map(|&block| around(block).next()).collect(),
            parent: order.iter().map(|&block| around(block).find(|&header| header != self.numbers[block])).collect(),
        }
    }
}

impl Program {
    pub fn new(
        vocabulary: &mut Vocabulary,
        pool: &Pool<'_>,
        body: &Body,
        first_slot: Slot,
        ballots: Option<&HashSet<String>>,
    ) -> Program {
        // An anchor that comes after the last use of a token lies outside that token's region.
        let has_anchors = pool.shapes.iter().any(|shape| shape.effects.contains(Effects::ANCHOR));
        let cut = has_anchors.then(|| split_at_token_changes(pool, body)).flatten();
        let body = cut.as_ref().unwrap_or(body);
        let successors: Vec<Vec<usize>> =
            body.blocks.iter().map(|block| block.successors().map(BlockId::index).collect()).collect();
        let loops::Loops { nest, is_irreducible, order } = loops::find(&successors);

        let (mut slots, mut numbers) = (vec![0; body.values.len()], vec![0; body.blocks.len()]);
        (0..body.parameters).for_each(|parameter| slots[parameter] = first_slot + parameter);
        let (mut next, mut spans) = (first_slot + body.parameters, Vec::new());
        for (number, &block) in order.iter().enumerate() {
            let (start, own) = (next, &body.blocks[block]);
            numbers[block] = number;
            next += if nest.is_header(block) { TRIP_SLOTS } else { 0 };
            // A proof's budget goes by slots, and has to be the same with debug information and without.
            let code = own.instructions().filter(|&value| !body.effects(pool, value).contains(Effects::DEBUG));
            let flagged = own.phis.iter().copied().filter(|&phi| has_flags(pool, body, phi));
            for value in own.phis.iter().copied().chain(flagged).chain(code) {
                slots[value.index()] = next;
                next += 1;
            }
            next += usize::from(matches!(own.terminator.exit, ir::Exit::Pinned(_)));
            spans.push(start..next);
        }
        let renumbered =
            |headers: &[Option<usize>]| order.iter().map(|&block| Some(numbers[headers[block]?])).collect();
        let loops = Nest { innermost: renumbered(&nest.innermost), parent: renumbered(&nest.parent) };
        let mut is_used = vec![false; body.values.len()];
        for block in &body.blocks {
            let passed = block
                .terminator
                .edges
                .iter()
                .flat_map(|edge| &edge.arguments)
                .copied()
                .chain(block.terminator.operand());
            let read = block.instructions().flat_map(|value| &body.values[value].operands).copied();
            read.chain(passed).filter_map(Operand::value).for_each(|value| is_used[value.index()] = true);
        }
        let constructs = body.is_structured.then(|| Constructs::new(body, &Cfg::new(body)).ok()).flatten();
        let mut latches = HashMap::<BlockId, Vec<BlockId>>::new();
        for &from in &order {
            for &to in successors[from].iter().filter(|&&to| numbers[to] <= numbers[from]) {
                latches.entry(BlockId::new(to)).or_default().push(BlockId::new(from));
            }
        }
        let mut lowering = Lowering {
            latches,
            vocabulary,
            pool,
            body,
            slots,
            numbers,
            ballots,
            constants: HashMap::new(),
            constructs,
            is_used,
        };
        let lower =
            |(&block, span): (&usize, Range<Slot>)| lowering.block(BlockId::new(block), span, nest.is_header(block));
        let parameter = |(index, value): (usize, &ir::Value)| {
            (first_slot + index, Sort::of(pool, value.ty), format!("%{}", value.name.plain(pool)))
        };
        let mut program = Program {
            counting: Counting::default(),
            parameters: body.values.iter().take(body.parameters).enumerate().map(parameter).collect(),
            result: body
                .blocks
                .iter()
                .find_map(|block| if let ir::Exit::Return(result) = block.terminator.exit { result } else { None })
                .map_or(Sort::OPAQUE, |own| Sort::of(pool, own.1)),
            blocks: order.iter().zip(spans).map(lower).collect(),
            cycles: lowering.cycles(&order, &loops),
            regions: if has_anchors { lowering.regions(&order) } else { loops.clone() },
            loops,
            is_irreducible: order.iter().map(|&block| is_irreducible[block]).collect(),
            slots: first_slot..next,
        };
        for to in order.iter().flat_map(|&block| &successors[block]) {
            program.blocks[lowering.numbers[*to]].sources += 1;
        }
        lowering.count_trips(&mut program);
        program
    }

    pub fn block_of(&self, slot: Slot) -> usize {
        self.blocks.partition_point(|block| block.slots.end <= slot)
    }

    pub fn instruction(&self, slot: Slot) -> Option<&Instruction> {
        let code = &self.blocks.get(self.block_of(slot))?.code;
        code.get(code.binary_search_by_key(&slot, |own| own.slot).ok()?)
    }

    pub fn loop_count(&self) -> usize {
        (0..self.blocks.len()).filter(|&block| self.loops.is_header(block)).count()
    }

    /// Whether a block lies in an irreducible cycle.
    pub fn lies_in_knot(&self, block: usize) -> bool {
        self.loops.around(block).any(|header| self.is_irreducible[header])
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.code)
    }
}

/// Two versions of a function. Slot 0 is the prover's, for memory.
pub struct Pair {
    pub vocabulary: Vocabulary,
    /// The constants `false` and `true`.
    pub truths: [u32; 2],
    /// The slots in which the prover may keep the results that it expects of the second version.
    pub forecasts: Range<Slot>,
    pub first: Program,
    pub second: Program,
    /// The positions of the arguments that the first version's header says are never poison.
    pub defined: Vec<usize>,
    pub has_odd_constructs: bool,
    /// The second version has a ballot of its own, or another number of loops.
    pub is_reshaped: bool,
}

impl Pair {
    /// `are_of_one_module` says that a name such as `!7` stands for the same in both.
    pub fn new(
        mut vocabulary: Vocabulary,
        first: (&Pool<'_>, &Body),
        second: (&Pool<'_>, &Body),
        are_of_one_module: bool,
    ) -> Pair {
        let ballots = |(pool, body): (&Pool<'_>, &Body)| -> Vec<String> {
            let code = body.blocks.iter().flat_map(|block| block.instructions());
            let ballots = code.filter(|&value| body.effects(pool, value).contains(Effects::BALLOT));
            ballots.map(|value| body.values[value].name.plain(pool).to_string()).collect()
        };
        // Names only guide the guess at which ballots are new. With a wrong guess, the events do not match.
        let known = Some(ballots(first)).filter(|known| known.len() < ballots(second).len()).map(HashSet::from_iter);
        let is_unwritten = std::ptr::addr_eq(first.0, second.0);
        let may_vary = |value: &&ir::Value| {
            value.ty != TypeId::VOID && second.0.bits(value.ty).is_none_or(|bits| bits == 1)
                || second.0.shapes[value.shape].opcode == Opcode::Freeze
        };
        let forecasts = 1..2 + second.1.values.iter().filter(may_vary).count();
        let mut second = Program::new(&mut vocabulary, second.0, second.1, forecasts.end, known.as_ref());
        if is_unwritten {
            // Only the writer gives its loops their promises.
            second.blocks.iter_mut().for_each(|block| block.promises.clear());
        }
        if !are_of_one_module {
            vocabulary.spellings.clear();
        }
        let first = Program::new(&mut vocabulary, first.0, first.1, second.slots.end, None);
        let truths = [0, 1].map(|bit| vocabulary.literal(Literal::Bits(bit), Sort::BOOL));
        let is_reshaped =
            first.loop_count() != second.loop_count() || second.instructions().any(|own| own.is_added_ballot);
        Pair {
            vocabulary,
            truths,
            forecasts,
            first,
            second,
            is_reshaped,
            defined: Vec::new(),
            has_odd_constructs: false,
        }
    }

    /// With what the readers have found out about the functions as wholes.
    pub fn given(self, first: &ir::Function<'_>, second: &ir::Function<'_>) -> Pair {
        let defined = (0..first.parameters.len()).filter(|&position| first.parameters[position].is_defined).collect();
        Pair { defined, has_odd_constructs: [first.frozen, second.frozen].contains(&Some(ir::ODD_STRUCTURE)), ..self }
    }

    /// How many values both versions have.
    pub fn size(&self) -> usize {
        self.second.slots.len() + self.first.slots.len()
    }

    /// The instruction that gives a slot its value, in either version.
    pub fn instruction(&self, slot: Slot) -> Option<&Instruction> {
        if self.second.slots.contains(&slot) { &self.second } else { &self.first }.instruction(slot)
    }

    /// The select that an `insertelement` puts in, if it is one.
    pub fn inserted_select(&self, own: &Instruction) -> Option<&Instruction> {
        let is = |own: &Instruction, opcode: Opcode| self.opcode(own) == opcode;
        let &Argument::Slot(element) = own.arguments.get(1).filter(|_| is(own, Opcode::InsertElement))? else {
            return None;
        };
        self.instruction(element).filter(|own| is(own, Opcode::Select))
    }

    pub fn opcode(&self, instruction: &Instruction) -> Opcode {
        self.vocabulary.operations[instruction.operation].opcode
    }

    pub fn kind(&self, instruction: &Instruction) -> Kind {
        let operation = &self.vocabulary.operations[instruction.operation];
        if operation.effects.contains(Effects::HEART) || instruction.is_added_ballot {
            Kind::Pure
        } else if instruction.is_idle {
            Kind::Guarded
        } else {
            operation.kind
        }
    }
}
