//! Runs one lane of one version, and records what it does.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Bench;
use super::accesses::{ARGUMENTS, Scoped};
use super::memory::{Cells, Contents, Memory, Object};
use super::values::{Value, Word, digest, fully_expanded, knows};
use super::world::World;
use crate::frontend::deeper;
use crate::frontend::ir::{Agreement, Breach, Check, Effects, Layout, Opcode, Promise};
use crate::verify::loops::Nest;
use crate::verify::program::{Argument, Edge, Exit, Instruction, Program};
use crate::verify::vocabulary::{Kind, Literal, Operation, Sort};

/// Calls are followed this deep.
const DEEPEST: u32 = 24;

pub struct Event<'p> {
    /// `None` for the return.
    pub instruction: Option<&'p Instruction>,
    pub values: SmallVec<[Value; 3]>,
    /// What has been written since the last event that could see it.
    pub writes: Cells<'p>,
    /// How many blocks the lane had entered.
    pub time: usize,
}

/// A lane's arrival at a convergent operation. Lanes with equal numbers are there together.
pub struct Meeting<'p> {
    pub instruction: &'p Instruction,
    /// The same for the arrival of the other version that corresponds to it.
    pub key: u64,
    pub by_token: u64,
    pub by_nest: u64,
    /// Nothing says which lanes meet: the operation, or the anchor of its token, lies in an irreducible cycle.
    pub is_vague: bool,
    /// For a barrier whose innermost loop is such a cycle: how many barriers the lane has come to, with this one.
    pub turn: Option<u64>,
    pub time: usize,
}

/// Why a run has not come to its return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    OutOfSteps,
    Undefined(&'static str),
    /// It has come to something that the runner cannot do.
    Unknown,
}

#[derive(Default)]
pub struct Run<'p> {
    pub arguments: Vec<Value>,
    pub events: Vec<Event<'p>>,
    pub meetings: Vec<Meeting<'p>>,
    /// Per branch that is marked uniform: its block, its instance, and where the lane went.
    pub promises: Vec<(usize, u64, usize)>,
    /// Each block of the function itself, with the edge by which it was left and the key that decided that.
    pub path: Vec<(usize, Option<(usize, Word)>)>,
    /// The words of four bytes that it has used, and its loads from addresses that are not known to be readable.
    pub touched: HashSet<u64>,
    pub loads: Vec<(u64, usize)>,
    /// The loads and calls that asked the world, with the answers.
    pub asked: Vec<(&'p Instruction, Value)>,
    /// For each execution that might have had a safeguard, by its operation and operands: one without, if there was any.
    pub safeguarded: HashMap<u64, &'p Instruction>,
    /// The values that it was free to pick, as for a `freeze` of poison.
    pub picked: Vec<u64>,
    /// It has taken `undef` for poison.
    pub has_undef: bool,
    /// What the second version has taken for its first `undef`.
    pub taken_for_undef: Option<u64>,
    /// It has read what it wrote to memory that other lanes may write too.
    pub is_racy: bool,
    /// Another rounding might have changed its path.
    pub is_delicate: bool,
    pub steps: usize,
    pub stop: Option<Stop>,
}

/// What differs from one run to the next.
#[derive(Clone, Copy)]
pub struct Setting<'l, 'p> {
    pub is_first: bool,
    pub world: &'l World,
    pub contents: &'l Contents<'p>,
    pub index: u64,
    pub most_steps: usize,
    /// The first values to pick. If there are any, the first version picks one for `undef` too.
    pub picks: &'l [u64],
}

pub(super) struct Lane<'l, 'p> {
    pub bench: &'l Bench<'p>,
    pub setting: Setting<'l, 'p>,
    pub memory: Memory<'p>,
    pub scoped: HashMap<u64, Vec<Scoped<'p>>>,
    /// How often each heart has beaten, and each meeting come about.
    counts: HashMap<u64, u64>,
    /// The tokens that go back to an anchor in an irreducible cycle.
    vague_tokens: HashSet<u64>,
    pub run: Run<'p>,
}

/// One call of a function.
struct Frame<'p> {
    program: &'p Program,
    values: Vec<Value>,
    trips: Vec<u64>,
    /// Lanes with equal numbers are in one call.
    call: u64,
    depth: u32,
    block: usize,
}

impl Frame<'_> {
    /// Lanes are in one instance of `what` when they are on the same trip of every loop around it.
    fn instance(&self, nest: &Nest, what: usize) -> u64 {
        nest.around(self.block).fold(digest((self.call, what)), |sum, header| digest((sum, self.trips[header])))
    }
}

impl<'p> Bench<'p> {
    pub fn run(&self, setting: Setting<'_, 'p>) -> Run<'p> {
        let (program, header) =
            if setting.is_first { (&self.pair.first, self.headers[0]) } else { (&self.pair.second, self.headers[1]) };
        let mut lane = Lane {
            bench: self,
            setting,
            memory: Memory::default(),
            scoped: HashMap::new(),
            counts: HashMap::new(),
            vague_tokens: HashSet::new(),
            run: Run::default(),
        };
        lane.run.arguments =
            program.parameters.iter().enumerate().map(|(position, own)| lane.argument(position, own.1)).collect();
        let outcome = (|| {
            let mut arguments = lane.run.arguments.clone();
            lane.keep(&header.promises, &mut arguments, program.parameters.iter().map(|own| own.1))?;
            let (mut result, sort) = lane.call(program, arguments, 0, 0)?;
            result = result.map(|result| lane.kept(&header.promises, None, result, sort)).transpose()?;
            let values = result.map(|result| lane.memory.published(&result, sort)).into_iter().collect();
            let (writes, time) = (lane.memory.reveal(true), lane.run.path.len());
            lane.run.events.push(Event { instruction: None, values, writes, time });
            Ok(())
        })();
        Run { stop: outcome.err(), ..lane.run }
    }
}

impl<'p> Lane<'_, 'p> {
    pub(super) fn ask(&self, question: impl std::hash::Hash, sort: Sort) -> Value {
        self.setting.world.ask(&self.bench.constants, digest(question), sort)
    }

    fn argument(&mut self, position: usize, sort: Sort) -> Value {
        let (parameters, world, header) = (self.bench.parameters, self.setting.world, self.bench.headers[0]);
        if header.unaliased.contains(&position) {
            let window = ARGUMENTS + position as u64;
            let address = self.object(window, Object { size: None, is_hidden: true, is_local: false, public: window });
            return address.word().map_or(address, |word| {
                Value::Word(Word { is_readable: parameters[position].is_dereferenceable, ..word })
            });
        }
        let is_defined = header.promises.iter().any(|own| own.operand == Some(position) && own.check == Check::Defined);
        if self.bench.has_poison
            && !is_defined
            && !world.is_quiet
            && world.seed % 8 == 1
            && digest((world.seed, position)).is_multiple_of(3)
        {
            return Value::Poison;
        }
        // In every other wave, only the last argument differs, so that lanes stay together for longer.
        let is_shared =
            parameters[position].is_shared || world.seed.is_multiple_of(2) && position + 1 < parameters.len();
        match self.ask(("argument", position, if is_shared { 0 } else { self.setting.index }), sort) {
            Value::Word(word) if parameters[position].is_dereferenceable => {
                Value::Word(Word { bits: word.bits.max(0x1000), is_readable: true, ..word })
            }
            value => value,
        }
    }

    /// A value that the version is free to choose.
    pub(super) fn pick(&mut self, sort: Sort) -> Value {
        let (count, bits) = (self.run.picked.len(), sort.bits());
        let value = match self.setting.picks.get(count).zip(bits) {
            Some((&given, bits)) => Value::plain(given & crate::verify::integers::mask(bits)),
            None => self.ask(("pick", count), sort),
        };
        self.run.picked.push(value.fingerprint().unwrap_or(0));
        value
    }

    /// Whatever stands for it is right, and the second version has to do with any value.
    pub(super) fn undefined(&mut self, sort: Sort) -> Value {
        self.run.has_undef |= sort.bits().is_some();
        match self.setting.is_first {
            true if self.setting.picks.is_empty() || sort.bits().is_none() => Value::Poison,
            true => self.pick(sort),
            false => {
                let value = self.ask("undef", sort);
                self.run.taken_for_undef = self.run.taken_for_undef.or(sort.bits().and(value.fingerprint()));
                value
            }
        }
    }

    pub(super) fn literal(&mut self, literal: &'p Literal, sort: Sort, layout: Option<&Layout>) -> Value {
        let sort = if let Some(&Layout::Scalar(class, _)) = layout { Sort::of_scalar(class) } else { sort };
        match literal {
            Literal::Undef => self.undefined(sort),
            Literal::Poison => Value::Poison,
            Literal::Bits(bits) if let Sort::Vector(_, length) = sort => {
                Value::Vector(vec![Value::plain(*bits); length as usize].into())
            }
            Literal::Bits(bits) => Value::plain(*bits),
            Literal::Elements(elements) => {
                let element = |(index, own): (usize, &'p Literal)| {
                    self.literal(
                        own,
                        Sort::Scalar(sort.element()),
                        layout.and_then(|whole| Some(whole.part(index as u64)?.1)),
                    )
                };
                Value::Vector(elements.iter().enumerate().map(element).collect())
            }
            Literal::Address(global) => self.global(global),
            Literal::Named(name) if sort == Sort::POINTER => {
                Value::Word(Word { bits: digest(name) >> 28 << 4 | 0x1000, is_readable: true, ..Word::default() })
            }
            Literal::Named(name) => self.ask(name, sort),
        }
    }

    fn read(&mut self, frame: &Frame<'p>, argument: Argument) -> Value {
        match argument {
            Argument::Slot(slot) => frame.values[slot - frame.program.slots.start].clone(),
            Argument::Constant(number) => {
                let constant = &self.bench.pair.vocabulary.constants[number];
                self.literal(&constant.literal, constant.sort, None)
            }
        }
    }

    /// A value after the promises that are made of it: of this operand, or else of the result.
    pub(super) fn kept(
        &self,
        promises: &[Promise],
        operand: Option<usize>,
        mut value: Value,
        sort: Sort,
    ) -> Result<Value, Stop> {
        let own = || promises.iter().filter(|promise| promise.operand == operand);
        for promise in own()
            .filter(|promise| promise.breach == Breach::Poison)
            .chain(own().filter(|promise| promise.breach == Breach::Undefined))
        {
            match (value.breaks(&promise.check, sort), promise.breach) {
                (false, _) => {}
                (true, Breach::Poison) if matches!(value, Value::Vector(_)) => {}
                (true, Breach::Poison) => value = Value::Poison,
                (true, _) if promise.check == Check::Defined => {
                    return Err(Stop::Undefined("poison where `noundef` was promised"));
                }
                (true, _) => return Err(Stop::Undefined("null where `dereferenceable` was promised")),
            }
        }
        Ok(value)
    }

    fn keep(
        &self,
        promises: &[Promise],
        operands: &mut [Value],
        sorts: impl Iterator<Item = Sort>,
    ) -> Result<(), Stop> {
        for (index, (operand, sort)) in
            operands.iter_mut().zip(sorts).enumerate().filter(|_| promises.iter().any(|own| own.operand.is_some()))
        {
            *operand = self.kept(promises, Some(index), std::mem::take(operand), sort)?;
        }
        Ok(())
    }

    fn count(&mut self, what: u64) -> u64 {
        digest((what, *self.counts.entry(what).and_modify(|count| *count += 1).or_insert(0)))
    }

    fn token(&mut self, frame: &Frame<'p>, operation: &Operation, own: &Instruction, parent: Option<u64>) -> u64 {
        if operation.effects.contains(Effects::ANCHOR) {
            let token = frame.instance(&frame.program.regions, own.slot);
            self.vague_tokens.extend(frame.program.lies_in_knot(frame.block).then_some(token));
            return token;
        }
        let token = self.count(digest((frame.call, own.slot, parent)));
        if parent.is_some_and(|parent| self.vague_tokens.contains(&parent)) {
            self.vague_tokens.insert(token);
        }
        token
    }

    fn meet(&mut self, frame: &Frame<'p>, own: &'p Instruction, token: Option<u64>, what: u64) {
        let by_nest = frame.instance(&frame.program.cycles, own.slot);
        let by_token = token.map_or(by_nest, |token| digest((own.slot, token)));
        let is_vague =
            token.map_or_else(|| frame.program.lies_in_knot(frame.block), |token| self.vague_tokens.contains(&token));
        let (key, effects) = (self.count(what), self.bench.pair.vocabulary.operations[own.operation].effects);
        let is_barrier = effects.contains(Effects::WRITES) && own.sort == Sort::OPAQUE;
        let is_loose = frame.program.loops.innermost[frame.block].is_some_and(|at| frame.program.is_irreducible[at]);
        let turn = is_barrier.then(|| self.count(digest("barrier"))).filter(|_| is_loose && token.is_none());
        self.run.meetings.push(Meeting {
            instruction: own,
            key,
            by_token,
            by_nest,
            is_vague,
            turn,
            time: self.run.path.len(),
        });
    }

    fn event(
        &mut self,
        frame: &Frame<'p>,
        operation: &'p Operation,
        own: &'p Instruction,
        mut values: SmallVec<[Value; 3]>,
    ) -> Result<Value, Stop> {
        let token = own.token.and_then(|index| values.remove(index).fingerprint());
        let (effects, recipe, is_quiet) = (operation.effects, &operation.recipe, self.setting.world.is_quiet);
        let callee = operation
            .callee
            .as_ref()
            .and(own.arguments.first())
            .and_then(|callee| self.bench.callee(self.setting.is_first, *callee));
        let is_plain = !effects.intersects(Effects::CONVERGENT | Effects::MAY_STOP);
        match (operation.opcode, recipe.function.as_str()) {
            _ if effects.intersects(Effects::TOKEN) => {
                return Ok(Value::plain(self.token(frame, operation, own, token)));
            }
            _ if effects.contains(Effects::MARKER)
                || operation.callee.as_deref().is_some_and(|name| name.ends_with(".scope.decl")) =>
            {
                return Ok(Value::Poison);
            }
            (Opcode::Alloca, _) => return self.allocate(operation, own, &values),
            (Opcode::Store, _) if is_plain => {
                return self.store(operation, own, &values[0], &values[1]).map(|()| Value::Poison);
            }
            (_, "memcpy" | "memmove" | "memset")
                if !effects.contains(Effects::CONVERGENT) && values.get(4).and_then(Value::fingerprint) != Some(1) =>
            {
                return self
                    .transfer(operation, own, &values[usize::from(operation.callee.is_some())..])
                    .map(|()| Value::Poison);
            }
            _ if let Some(callee) = callee.filter(|callee| callee.parameters.len() + 1 == values.len()) => {
                let call = token
                    .map_or_else(|| frame.instance(&frame.program.cycles, own.slot), |token| digest((own.slot, token)));
                return Ok(deeper(|| self.call(callee, values[1..].to_vec(), call, frame.depth + 1))?
                    .0
                    .unwrap_or_default());
            }
            _ => {}
        }
        let is_local = |value: &Value| {
            value.word().and_then(|word| self.memory.object(word.bits)).is_some_and(|object| object.is_local)
        };
        if operation.promises.iter().any(|own| own.check == Check::OffStack)
            && recipe.sees_memory
            && values.iter().any(is_local)
        {
            return Err(Stop::Undefined("a `tail` call that is given a stack variable"));
        }
        let inputs = values.iter().fold(u64::from(operation.identity), |sum, value| digest((sum, value.fingerprint())));
        // Without an effect, it is known by its operands, and may come at another time or not at all.
        let has_effect = effects.contains(Effects::WRITES);
        let mut question = if has_effect { digest(("result", self.run.events.len())) } else { inputs };
        let is_known = (!has_effect || operation.callee.is_some()) && knows(operation, own.sort);
        // A pass that puts an intrinsic in place of a library's function leaves the call `convergent`.
        if effects.contains(Effects::CONVERGENT) && !(is_known && operation.callee.is_some()) {
            self.meet(frame, own, token, question);
        }
        if is_known && operation.opcode == Opcode::Load {
            return self.load(operation, own, &values[0]);
        } else if is_known {
            return self.calculate(operation, own, &values);
        }
        question = match operation.agreement {
            Agreement::AsOperands if is_quiet => inputs,
            Agreement::Always if is_quiet => operation.identity.into(),
            _ => digest((question, self.setting.index)),
        };
        if has_effect {
            let values = values
                .iter()
                .zip(&operation.operands)
                .map(|(value, &sort)| self.memory.published(value, sort))
                .collect();
            let is_apart = recipe.is_relaxed && self.bench.launch.is_some();
            let writes = if recipe.sees_memory && !is_apart { self.memory.reveal(false) } else { Cells::default() };
            self.run.events.push(Event { instruction: Some(own), values, writes, time: self.run.path.len() });
            if recipe.changes_memory && !is_quiet && !is_apart {
                self.memory.change();
            }
        }
        // The second version may have any value where the first has computed poison, and so get any result.
        let is_computed = |argument: &Argument| matches!(argument, Argument::Slot(_));
        if !has_effect
            && self.setting.is_first
            && own.arguments.iter().zip(&values).any(|(own, value)| is_computed(own) && value.fingerprint().is_none())
        {
            return Ok(Value::Poison);
        }
        if let ("cmpxchg", [_, expected, _]) = (recipe.function.as_str(), &values[..]) {
            let matches = digest((self.setting.world.seed, question)).is_multiple_of(2);
            let found = if matches { expected.clone() } else { self.ask(question, operation.operands[1]) };
            let is_equal = found.fingerprint().zip(expected.fingerprint()).map(|(one, two)| u64::from(one == two));
            return Ok(Value::Vector([found, is_equal.map_or(Value::Poison, Value::plain)].into()));
        }
        let result = self.ask(question, own.sort);
        self.run.asked.extend((own.sort != Sort::OPAQUE).then(|| (own, result.clone())));
        Ok(result)
    }

    /// The lane's own bit is there if the ballot is wide enough. In a wave, some other lane is taken to vote for it.
    fn ballot(&mut self, own: &Instruction, vote: &Value) -> Value {
        let others = self.count(digest(("ballot", self.setting.world.seed)));
        let is_in = own.hears_every_lane() || self.setting.world.seed.is_multiple_of(2);
        let largest = crate::verify::integers::mask(own.sort.bits().unwrap_or(64));
        match vote.word() {
            Some(vote) if self.setting.world.is_quiet => Value::plain(vote.bits),
            Some(vote) => Value::plain(if is_in { vote.bits } else { 0 } | ((others >> 32) >> (others % 64)) & largest),
            None => Value::Poison,
        }
    }

    fn step(&mut self, frame: &Frame<'p>, own: &'p Instruction) -> Result<Value, Stop> {
        let operation = &self.bench.pair.vocabulary.operations[own.operation];
        // What a convergent operation gives is drawn for its operands, so both versions take one value for `undef`.
        let (was_first, is_drawn) =
            (self.setting.is_first, operation.effects & (Effects::CONVERGENT | Effects::WRITES) == Effects::CONVERGENT);
        self.setting.is_first &= !is_drawn;
        let mut operands: SmallVec<[Value; 3]> =
            own.arguments.iter().map(|&argument| self.read(frame, argument)).collect();
        self.setting.is_first = was_first;
        self.keep(&operation.promises, &mut operands, operation.operands.iter().copied())?;
        if self.bench.safeguarded.contains(&operation.identity) {
            let key =
                operands.iter().fold(u64::from(operation.identity), |sum, value| digest((sum, value.fingerprint())));
            let known = self.run.safeguarded.entry(key).or_insert(own);
            *known = if operation.safeguard().is_none() { own } else { known };
        }
        let is_followed =
            operation.callee.is_some() && self.bench.callee(self.setting.is_first, own.arguments[0]).is_some();
        let result = match (operation.kind, operation.opcode) {
            _ if own.is_added_ballot => self.ballot(own, operands.iter().skip(1).last().unwrap_or(&Value::plain(1))),
            (kind, _) if kind == Kind::Event || is_followed => self.event(frame, operation, own, operands)?,
            (_, Opcode::Phi) => operands[0].clone(),
            (_, Opcode::Load) => self.load(operation, own, &operands[0])?,
            _ if operation.effects.contains(Effects::ASSUMES) => {
                let holds = operands.get(1).and_then(Value::word).is_some_and(|word| word.bits == 1);
                holds.then_some(Value::Poison).ok_or(Stop::Undefined("a false assumption"))?
            }
            (_, Opcode::Pure)
                if own.sort == Sort::Aggregate
                    && let Some(layout) = operation.recipe.layout.as_ref().filter(|own| own.size() <= 256) =>
            {
                let result = self.calculate(operation, own, &operands)?;
                fully_expanded(&result, layout).unwrap_or(result)
            }
            _ => self.calculate(operation, own, &operands)?,
        };
        if operation.promises.is_empty() { Ok(result) } else { self.kept(&operation.promises, None, result, own.sort) }
    }

    fn take(&mut self, frame: &mut Frame<'p>, edge: &Edge) -> Result<(), Stop> {
        let (program, target) = (frame.program, &frame.program.blocks[edge.to]);
        // A phi does not use `undef`, but passes it on.
        let had_picks = std::mem::take(&mut self.setting.picks);
        let incoming: SmallVec<[Value; 4]> =
            edge.arguments.iter().map(|&argument| self.read(frame, argument)).collect();
        self.setting.picks = had_picks;
        for (phi, value) in target.phis.iter().zip(incoming) {
            frame.values[phi.0 - program.slots.start] = value;
        }
        frame.trips[edge.to] = if edge.to <= frame.block { frame.trips[edge.to] + 1 } else { 0 };
        frame.block = edge.to;
        Ok(())
    }

    /// Gives the result, if there is one.
    fn call(
        &mut self,
        program: &'p Program,
        mut values: Vec<Value>,
        call: u64,
        depth: u32,
    ) -> Result<(Option<Value>, Sort), Stop> {
        values.resize(program.slots.len(), Value::Poison);
        self.run.steps += program.slots.len() / 32;
        let most_steps = self.setting.most_steps + if depth == 0 { self.run.steps } else { 0 };
        let mut frame = Frame { program, values, trips: vec![0; program.blocks.len()], call, depth, block: 0 };
        while self.run.steps < most_steps && depth < DEEPEST {
            let (block, time) = (&program.blocks[frame.block], self.run.path.len());
            self.run.path.extend((depth == 0).then_some((frame.block, None)));
            self.run.steps += block.code.len() + 1;
            for own in &block.code {
                frame.values[own.slot - program.slots.start] = self.step(&frame, own)?;
            }
            let edge = match block.exit {
                Exit::Jump => &block.edges[0],
                Exit::Switch(key, _) => {
                    let key = self.read(&frame, key).word().ok_or(Stop::Undefined("a branch on poison"))?;
                    let mut is_meant =
                        |&case: &u32| self.read(&frame, Argument::Constant(case)).fingerprint() == Some(key.bits);
                    let taken = block
                        .edges
                        .iter()
                        .position(|edge| edge.cases.iter().any(&mut is_meant))
                        .unwrap_or(block.edges.len() - 1);
                    self.run.path.get_mut(time).into_iter().for_each(|own| own.1 = Some((taken, key)));
                    self.run.steps += taken / 4;
                    &block.edges[taken]
                }
                Exit::Return(result) => return Ok((result.map(|result| self.read(&frame, result)), program.result)),
                // An instruction that ends the invocation, as `OpKill` does, has the slot before the block's last.
                Exit::Unreachable
                    if depth == 0 && block.code.last().is_some_and(|last| last.slot + 2 == block.slots.end) =>
                {
                    return Ok((None, program.result));
                }
                Exit::Unreachable => return Err(Stop::Undefined("`unreachable`")),
            };
            // In an irreducible cycle, nothing says which visits of different lanes belong together.
            if block.is_marked && depth == 0 && !program.lies_in_knot(frame.block) {
                self.run.promises.push((frame.block, frame.instance(&program.loops, frame.block), edge.to));
            }
            self.take(&mut frame, edge)?;
        }
        Err(Stop::OutOfSteps)
    }
}
