//! Runs one lane of one version, and records what it does.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::values::{Lead, Value, Word, compute, digest, rearrange};
use super::world::{Constants, World};
use crate::frontend::ir::{Agreement, Effects, Opcode, Parameter};
use crate::verify::integers::Outcome;
use crate::verify::loops::Nest;
use crate::verify::program::{Argument, Exit, Instruction, Pair, Program};
use crate::verify::vocabulary::{Kind, Literal, Operation, Sort};

/// What is the same for all the runs of two versions.
pub struct Bench<'p> {
    pub pair: &'p Pair,
    pub constants: Constants,
    pub parameters: &'p [Parameter],
}

pub struct Event<'p> {
    /// `None` for the return.
    pub instruction: Option<&'p Instruction>,
    pub values: SmallVec<[Value; 3]>,
    /// How many blocks the lane had entered.
    pub time: usize,
}

/// A lane's arrival at a convergent operation. Lanes with equal numbers are there together.
pub struct Meeting<'p> {
    pub instruction: &'p Instruction,
    pub by_token: u64,
    pub by_nest: u64,
    /// Nothing says which lanes meet: the operation, or the anchor of its token, lies in an irreducible cycle.
    pub is_vague: bool,
    pub time: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Returned,
    OutOfSteps,
    Undefined(&'static str),
}

pub struct Run<'p> {
    pub arguments: Vec<Value>,
    pub events: Vec<Event<'p>>,
    pub meetings: Vec<Meeting<'p>>,
    /// Per branch that is marked uniform: its block, its instance, and where the lane went.
    pub promises: Vec<(usize, u64, usize)>,
    /// Each block, with the edge by which it was left and the key that decided that.
    pub path: Vec<(usize, Option<(usize, Word)>)>,
    /// The addresses that it has used, and its loads from those that are not known to be readable.
    pub touched: HashSet<u64>,
    pub loads: Vec<(u64, usize)>,
    /// The loads and calls that asked the world, with the answers.
    pub asked: Vec<(&'p Instruction, Value)>,
    /// It froze poison, so it might have done otherwise.
    pub was_free: bool,
    pub steps: usize,
    pub ending: Ending,
}

struct Lane<'l, 'p> {
    bench: &'l Bench<'p>,
    program: &'p Program,
    is_first: bool,
    world: &'l World,
    index: u64,
    values: Vec<Value>,
    /// What has been stored since memory last changed in an unknown way, and how often that has happened.
    memory: HashMap<u64, (Sort, Value)>,
    epoch: u64,
    allocas: u64,
    trips: Vec<u64>,
    region_trips: Vec<u64>,
    heartbeats: HashMap<u64, u64>,
    /// The tokens that go back to an anchor in an irreducible cycle.
    vague_tokens: HashSet<u64>,
    run: Run<'p>,
}

impl<'p> Bench<'p> {
    pub fn run(&self, is_first: bool, world: &World, index: u64, most_steps: usize) -> Run<'p> {
        let program = if is_first { &self.pair.first } else { &self.pair.second };
        let argument = |(position, (own, parameter)): (usize, (&(usize, Sort, String), &Parameter))| {
            // In every other wave, only the last argument differs, so that lanes stay together for longer.
            let is_shared = parameter.is_shared || world.seed.is_multiple_of(2) && position + 1 < self.parameters.len();
            match world.ask(&self.constants, digest(("argument", position, if is_shared { 0 } else { index })), own.1) {
                Value::Word(word) if parameter.is_dereferenceable => {
                    Value::Word(Word { bits: word.bits.max(0x1000), is_readable: true, ..word })
                }
                value => value,
            }
        };
        let arguments: Vec<Value> = program.parameters.iter().zip(self.parameters).enumerate().map(argument).collect();
        let mut values = arguments.clone();
        values.resize(program.slots.len(), Value::Poison);
        let run = Run {
            arguments,
            events: Vec::new(),
            meetings: Vec::new(),
            promises: Vec::new(),
            path: Vec::new(),
            touched: HashSet::new(),
            loads: Vec::new(),
            asked: Vec::new(),
            was_free: false,
            steps: program.slots.len() / 32,
            ending: Ending::Returned,
        };
        let (trips, memory, heartbeats) = (vec![0; program.blocks.len()], HashMap::new(), HashMap::new());
        let mut lane = Lane {
            bench: self,
            program,
            is_first,
            world,
            index,
            values,
            memory,
            epoch: 0,
            allocas: 0,
            region_trips: trips.clone(),
            trips,
            heartbeats,
            vague_tokens: HashSet::new(),
            run,
        };
        lane.run.ending = lane.walk(lane.run.steps + most_steps).unwrap_or_else(Ending::Undefined);
        lane.run
    }
}

/// Lanes are in one instance of `what` when they are on the same trip of every loop around it.
fn instance(nest: &Nest, trips: &[u64], block: usize, what: usize) -> u64 {
    nest.around(block).fold(digest(what), |sum, header| digest((sum, trips[header])))
}

impl<'p> Lane<'_, 'p> {
    fn ask(&self, question: impl std::hash::Hash, sort: Sort) -> Value {
        self.world.ask(&self.bench.constants, digest(question), sort)
    }

    fn literal(&self, literal: &Literal, sort: Sort) -> Value {
        match literal {
            // Whatever stands for it is right, and the second version has to do with any value.
            Literal::Undef if !self.is_first => self.ask("undef", sort),
            Literal::Poison | Literal::Undef => Value::Poison,
            Literal::Bits(bits) => Value::plain(*bits),
            Literal::Elements(elements) => {
                Value::Vector(elements.iter().map(|own| self.literal(own, Sort::Scalar(sort.element()))).collect())
            }
            Literal::Named(name) if sort == Sort::Scalar(crate::verify::vocabulary::Scalar::Pointer) => {
                Value::Word(Word { bits: digest(name) | 1, is_readable: true, ..Word::default() })
            }
            Literal::Named(name) => self.ask(name, sort),
        }
    }

    fn read(&self, argument: Argument) -> Value {
        match argument {
            Argument::Slot(slot) => self.values[slot - self.program.slots.start].clone(),
            Argument::Constant(number) => {
                let constant = &self.bench.pair.vocabulary.constants[number];
                self.literal(&constant.literal, constant.sort)
            }
        }
    }

    /// The lead of one of the operands. Which one changes from world to world.
    fn lead(&self, operation: &Operation, slot: usize, words: &[Word]) -> Lead {
        let led: SmallVec<[usize; 3]> = (0..words.len()).filter(|&index| words[index].lead.question != 0).collect();
        let Some(&chosen) =
            led.get(digest((self.world.answers.len(), self.world.seed, slot)) as usize % led.len().max(1))
        else {
            return Lead::default();
        };
        match (operation.opcode, words) {
            (Opcode::ICmp | Opcode::FCmp, [_, _]) => {
                let limit = words[1 - chosen].bits;
                Lead { limit, distance: limit.wrapping_sub(words[chosen].bits), ..words[chosen].lead }
            }
            _ => words[chosen].lead,
        }
    }

    /// One element of a result, if the runner knows the operation.
    fn element(
        &mut self,
        operation: &Operation,
        own: &Instruction,
        operands: &[Value],
    ) -> Result<Option<Value>, &'static str> {
        let words: Option<SmallVec<[Word; 3]>> = operands.iter().map(Value::word).collect();
        let words = match (operation.opcode, operands, words) {
            (Opcode::Select, [test, yes, no], _) => {
                let Some(test) = test.word() else { return Ok(Some(Value::Poison)) };
                return Ok(Some(match if test.bits == 1 { yes } else { no } {
                    Value::Word(word) => {
                        Value::Word(Word { lead: self.lead(operation, own.slot, &[*word, test]), ..*word })
                    }
                    other => other.clone(),
                }));
            }
            (Opcode::Freeze, [Value::Poison], _) => {
                self.run.was_free = true;
                return Ok(Some(self.ask("undef", Sort::Scalar(own.sort.element()))));
            }
            (Opcode::Freeze, [value], _) => return Ok(Some(value.clone())),
            (opcode, [_, divisor], None)
                if opcode.is_division() && divisor.word().is_none_or(|word| word.bits == 0) =>
            {
                return Err("a division by poison or by zero");
            }
            (.., Some(words)) => words,
            _ => {
                return Ok(operands
                    .iter()
                    .all(|operand| matches!(operand, Value::Poison | Value::Word(_)))
                    .then_some(Value::Poison));
            }
        };
        let bits: SmallVec<[u64; 3]> = words.iter().map(|word| word.bits).collect();
        match compute(operation, own.sort.element(), &bits) {
            Some(Outcome::Bits(bits)) => {
                Ok(Some(Value::Word(Word { bits, lead: self.lead(operation, own.slot, &words), is_readable: false })))
            }
            Some(Outcome::Poison) => Ok(Some(Value::Poison)),
            Some(Outcome::Undefined) => Err("a division by zero, or one that overflows"),
            None => Ok(None),
        }
    }

    fn calculate(
        &mut self,
        operation: &Operation,
        own: &'p Instruction,
        operands: &[Value],
    ) -> Result<Value, &'static str> {
        if let Some(result) = rearrange(operation, own.sort, operands) {
            return Ok(result);
        }
        let arguments = &operands[usize::from(operation.callee.is_some())..];
        let is_vector = |sort: &Sort| matches!(sort, Sort::Vector(..));
        let known = match own.sort {
            _ if operation.opcode == Opcode::Select && !is_vector(&operation.operands[0]) => {
                self.element(operation, own, arguments)?
            }
            Sort::Vector(_, length)
                if operation
                    .operands
                    .iter()
                    .all(|sort| !matches!(sort, Sort::Vector(_, other) if *other != length)) =>
            {
                let mut elements = Vec::new();
                for index in 0..length as usize {
                    elements.push(self.element(
                        operation,
                        own,
                        &arguments.iter().map(|own| own.element(index)).collect::<SmallVec<[_; 3]>>(),
                    )?);
                }
                elements.into_iter().collect::<Option<_>>().map(Value::Vector)
            }
            _ if operation.operands.iter().any(is_vector) => None,
            _ => self.element(operation, own, arguments)?,
        };
        if let Some(known) = known {
            return Ok(known);
        }
        // The members that were inserted into an aggregate do not bear on its others.
        let whole = |operand: &Value| match operand {
            Value::Aggregate(parts) if operation.opcode == Opcode::ExtractMember => parts.1.fingerprint(),
            operand => operand.fingerprint(),
        };
        let Some(inputs) = operands.iter().try_fold(0, |sum, operand| Some(digest((sum, whole(operand)?)))) else {
            return Ok(Value::Poison);
        };
        if let (Opcode::ElementPointer | Opcode::AddressSpaceCast, Some(base), Sort::Scalar(_)) =
            (operation.opcode, operands.first().and_then(Value::word), own.sort)
        {
            let is_fixed = own.arguments[1..].iter().all(|index| matches!(index, Argument::Constant(_)));
            return Ok(Value::Word(Word {
                bits: digest((operation.identity, inputs)) | 1,
                is_readable: base.is_readable && is_fixed,
                ..base
            }));
        }
        let lane = if operation.agreement == Agreement::Never { self.index } else { 0 };
        let time = operation.effects.contains(Effects::READS).then_some((self.epoch, self.memory.len()));
        Ok(self.ask((operation.identity, inputs, lane, time), own.sort))
    }

    fn address(&mut self, pointer: &Value) -> Result<Word, &'static str> {
        let word = pointer.word().filter(|word| word.bits != 0).ok_or("an access through a null or poison pointer")?;
        self.run.touched.insert(word.bits);
        Ok(word)
    }

    fn load(&mut self, own: &'p Instruction, pointer: &Value) -> Result<Value, &'static str> {
        let address = self.address(pointer)?;
        self.run.loads.extend((!address.is_readable).then_some((address.bits, self.run.path.len())));
        Ok(match self.memory.get(&address.bits) {
            Some((sort, stored)) if *sort == own.sort => stored.clone(),
            stored => {
                let value = self.ask(("load", address.bits, own.sort, self.epoch, stored.is_some()), own.sort);
                self.run.asked.push((own, value.clone()));
                value
            }
        })
    }

    fn token(&mut self, operation: &Operation, own: &Instruction, parent: Option<u64>, block: usize) -> u64 {
        if operation.effects.contains(Effects::ANCHOR) {
            let token = instance(&self.program.regions, &self.region_trips, block, own.slot);
            self.vague_tokens.extend(self.program.lies_in_knot(block).then_some(token));
            return token;
        }
        let key = digest((own.slot, parent));
        let token = digest((key, *self.heartbeats.entry(key).and_modify(|beats| *beats += 1).or_insert(0)));
        if parent.is_some_and(|parent| self.vague_tokens.contains(&parent)) {
            self.vague_tokens.insert(token);
        }
        token
    }

    fn event(
        &mut self,
        operation: &Operation,
        own: &'p Instruction,
        mut values: SmallVec<[Value; 3]>,
        block: usize,
    ) -> Result<Value, &'static str> {
        let (token, time) = (own.token.and_then(|index| values.remove(index).fingerprint()), self.run.path.len());
        let mut question = digest(("result", self.run.events.len(), self.index));
        if operation.effects.intersects(Effects::TOKEN) {
            return Ok(Value::plain(self.token(operation, own, token, block)));
        } else if operation.effects.contains(Effects::MARKER) {
            return Ok(Value::Poison);
        } else if operation.opcode == Opcode::Alloca {
            self.allocas += 1;
            return Ok(Value::Word(Word { bits: self.allocas << 40, is_readable: true, ..Word::default() }));
        } else if operation.effects.contains(Effects::CONVERGENT) {
            let by_nest = instance(&self.program.loops, &self.trips, block, own.slot);
            let by_token = token.map_or(by_nest, |token| digest((own.slot, token)));
            let is_vague =
                token.map_or_else(|| self.program.lies_in_knot(block), |token| self.vague_tokens.contains(&token));
            self.run.meetings.push(Meeting { instruction: own, by_token, by_nest, is_vague, time });
        }
        if operation.agreement != Agreement::Never && self.world.is_quiet {
            let inputs = values.iter().map(Value::fingerprint).filter(|_| operation.agreement == Agreement::AsOperands);
            question = inputs.fold(operation.identity.into(), |sum, input| digest((sum, input)));
        }
        if operation.opcode == Opcode::Store {
            let address = self.address(&values[1])?;
            self.memory
                .extend((!self.world.is_quiet).then(|| (address.bits, (operation.operands[0], values[0].clone()))));
        } else if operation.effects.contains(Effects::WRITES) && !self.world.is_quiet {
            self.epoch += 1;
            self.memory.clear();
        }
        self.run.events.push(Event { instruction: Some(own), values, time });
        let result = self.ask(question, own.sort);
        self.run.asked.extend((own.sort != Sort::OPAQUE).then(|| (own, result.clone())));
        Ok(result)
    }

    fn step(&mut self, own: &'p Instruction, block: usize) -> Result<Value, &'static str> {
        let operation = &self.bench.pair.vocabulary.operations[own.operation];
        let operands: SmallVec<[Value; 3]> = own.arguments.iter().map(|&argument| self.read(argument)).collect();
        match (operation.kind, operation.opcode) {
            // In a wave, some other lane is taken to vote for it.
            _ if own.is_added_ballot && self.world.is_quiet => Ok(Value::plain(1)),
            _ if own.is_added_ballot => Ok(operands[1].clone()),
            (Kind::Event, _) => self.event(operation, own, operands, block),
            (_, Opcode::Load) => self.load(own, &operands[0]),
            _ if operation.effects.contains(Effects::ASSUMES) => {
                let holds = operands.get(1).and_then(Value::word).is_some_and(|word| word.bits == 1);
                holds.then_some(Value::Poison).ok_or("a false assumption")
            }
            _ => match self.calculate(operation, own, &operands)? {
                Value::Poison if operation.promises.iter().any(|promise| promise.traps) => {
                    Err("poison where `noundef` was promised")
                }
                result => Ok(result),
            },
        }
    }

    fn walk(&mut self, most_steps: usize) -> Result<Ending, &'static str> {
        let (program, mut index) = (self.program, 0);
        while self.run.steps < most_steps {
            let block = &program.blocks[index];
            self.run.path.push((index, None));
            self.run.steps += block.code.len() + 1;
            for own in &block.code {
                self.values[own.slot - program.slots.start] = self.step(own, index)?;
            }
            let edge = match block.exit {
                Exit::Jump => &block.edges[0],
                Exit::Switch(key, _) => {
                    let key = self.read(key).word().ok_or("a branch on poison")?;
                    let is_meant = |&case: &u32| self.read(Argument::Constant(case)).fingerprint() == Some(key.bits);
                    let taken = block
                        .edges
                        .iter()
                        .position(|edge| edge.cases.iter().any(is_meant))
                        .unwrap_or(block.edges.len() - 1);
                    self.run.path.last_mut().into_iter().for_each(|last| last.1 = Some((taken, key)));
                    self.run.steps += taken / 4;
                    &block.edges[taken]
                }
                Exit::Return(result) => {
                    let values = result.map(|result| self.read(result)).into_iter().collect();
                    self.run.events.push(Event { instruction: None, values, time: self.run.path.len() });
                    return Ok(Ending::Returned);
                }
                Exit::Unreachable => return Err("`unreachable`"),
            };
            // In an irreducible cycle, nothing says which visits of different lanes belong together.
            if block.is_marked && !program.lies_in_knot(index) {
                self.run.promises.push((index, instance(&program.loops, &self.trips, index, index), edge.to));
            }
            let incoming: SmallVec<[Value; 4]> = edge.arguments.iter().map(|&argument| self.read(argument)).collect();
            for (phi, value) in program.blocks[edge.to].phis.iter().zip(incoming) {
                self.values[phi.0 - program.slots.start] = value;
            }
            for (nest, trips) in [(&program.loops, &mut self.trips), (&program.regions, &mut self.region_trips)] {
                if nest.is_header(edge.to) {
                    trips[edge.to] = if edge.to <= index { trips[edge.to] + 1 } else { 0 };
                }
            }
            index = edge.to;
        }
        Ok(Ending::OutOfSteps)
    }
}
