//! Writes a function's body as words. The ids that it adds are only numbered when the module is put together.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use rspirv::spirv::{Capability, GroupOperation};

use super::Module;

use super::dialect::op_for;
use super::grammar::{Op, instructions, opening};
use crate::frontend::cfg::{Cfg, Constructs, Nesting, Step, Tokens};
use crate::frontend::ir::*;

const NO_INSTRUCTION: &str = "the result needs an instruction or a type that the module lacks";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word {
    Plain(u32),
    /// The function's n-th new id.
    Fresh(u32),
    /// The id of a constant of this type, or for `None` of an `OpUndef`.
    Constant(u32, Option<u64>),
}

#[derive(Default)]
pub struct Draft {
    pub words: Vec<Word>,
    /// For each new id, the id whose decorations it gets.
    pub fresh: Vec<Option<u32>>,
    /// The old ids that are still there.
    pub kept: HashSet<u32>,
    /// It needs subgroup arithmetic, which the module may not have.
    pub capabilities: BTreeSet<Capability>,
}

struct Writer<'w, 'a> {
    module: &'w Module<'a>,
    function: &'w Function<'w>,
    body: &'w Body,
    cfg: Cfg,
    constructs: Option<Constructs>,
    draft: Draft,
    values: HashMap<ValueId, Word>,
    labels: HashMap<BlockId, Labels>,
}

/// The labels that one block needs.
#[derive(Clone, Copy)]
struct Labels {
    start: Word,
    /// Of the block that has its terminator. A block has one merge instruction, and a loop's header ends with a branch.
    end: Word,
    /// The merge blocks of its loop and of its selection, and its continue target, if nothing reaches them.
    idle: [Option<Word>; 3],
}

impl Module<'_> {
    /// The error says why the function has to stay as it is.
    pub fn write(&self, function: &Function<'_>, body: &Body) -> Result<Draft, &'static str> {
        let cfg = Cfg::new(body);
        let constructs = body.is_structured.then(|| Constructs::new(body, &cfg)).transpose()?;
        let steps = Nesting::new(&function.pool, body, &cfg, Tokens::ExtendLoops).steps(body, &cfg);
        let order: Vec<BlockId> = steps
            .into_iter()
            .filter_map(|step| if let Step::Block(block) = step { Some(block) } else { None })
            .collect();
        let (draft, values, labels) = Default::default();
        let mut writer = Writer { module: self, function, body, cfg, constructs, draft, values, labels };
        writer.name_all(&order);
        order.iter().try_for_each(|&block| writer.block(block)).ok_or(NO_INSTRUCTION)?;
        order.iter().for_each(|&block| writer.idle_blocks(block));
        Ok(writer.draft)
    }
}

impl Writer<'_, '_> {
    /// The old id, the first time that it is asked for.
    fn id_like(&mut self, old: Option<u32>) -> Word {
        match old {
            Some(id) if self.draft.kept.insert(id) => Word::Plain(id),
            _ => {
                self.draft.fresh.push(old);
                Word::Fresh(self.draft.fresh.len() as u32 - 1)
            }
        }
    }

    fn name_all(&mut self, order: &[BlockId]) {
        let (module, function, body) = (self.module, self.function, self.body);
        let header =
            module.definition_at(function.block_starts[0] as usize).map_or(0..0, |own| own.parameters..own.body.start);
        let parameters = instructions(&module.words, header).filter(|own| own.op() == Some(Op::FunctionParameter));
        self.values.extend(parameters.enumerate().map(|(index, own)| (ValueId::new(index), Word::Plain(own.word(2)))));
        for &id in order {
            let (block, terminator) = (&body.blocks[id], &body.blocks[id].terminator);
            let start = self
                .id_like(block.origin.map(|origin| module.at(function.block_starts[origin.index()] as usize).word(1)));
            let is_crowded = block.cycle.is_some() && (terminator.selection.is_some() || terminator.edges.is_empty());
            let end = if is_crowded { self.id_like(None) } else { start };
            let is_idle = |own: Construct| own.merge.is_none_or(|merge| !self.cfg.is_reachable(merge));
            let never_repeats = block.cycle.is_some() && self.cfg.latches(id).next().is_none();
            let idle = [block.cycle.is_some_and(is_idle), terminator.selection.is_some_and(is_idle), never_repeats];
            let idle = idle.map(|is_idle| is_idle.then(|| self.id_like(None)));
            self.labels.insert(id, Labels { start, end, idle });
            for value in block.phis.iter().copied().chain(block.instructions()) {
                let own = function.pool.shapes[body.values[value].shape].at.map(|at| module.at(at as usize).result());
                if own != Some(None) {
                    let word = self.id_like(own.flatten());
                    self.values.insert(value, word);
                }
            }
        }
    }

    fn put(&mut self, op: Op, operands: &[Word]) {
        self.draft.words.push(Word::Plain(opening(op, operands.len())));
        self.draft.words.extend(operands);
    }

    fn type_id(&self, ty: TypeId) -> Option<u32> {
        match ty {
            TypeId::I1 => self.module.bool_type,
            TypeId::I32 => self.module.unsigned_type(),
            _ => self.function.pool.type_name(ty).strip_prefix('%')?.parse().ok(),
        }
    }

    fn operand(&self, operand: Operand, ty: TypeId) -> Option<Word> {
        let pool = &self.function.pool;
        match operand {
            Operand::Value(value) => self.values.get(&value).copied(),
            // A pointer or a handle cannot be undefined.
            Operand::POISON | Operand::UNDEF => Some(Word::Constant(
                self.type_id(ty).filter(|_| !pool.types[ty].class.is_reference() || pool.types[ty].has_phi)?,
                None,
            )),
            _ if let Some(value) = pool.bits(ty).and_then(|bits| pool.integer(operand, bits)) => {
                Some(Word::Constant(self.type_id(ty)?, Some(value)))
            }
            Operand::Const(constant) => {
                Some(Word::Plain(pool.constant_name(constant)[1..].split(['=', '@']).next()?.parse().ok()?))
            }
        }
    }

    fn instruction(&mut self, id: ValueId) -> Option<()> {
        let value = &self.body.values[id];
        let shape = &self.function.pool.shapes[value.shape];
        let operands: Option<Vec<Word>> =
            value.operands.iter().zip(&shape.holes).map(|(&operand, hole)| self.operand(operand, hole.ty)).collect();
        if shape.effects.contains(Effects::TRACER) || operands.is_none() && shape.effects.contains(Effects::DEBUG) {
            self.values
                .get(&id)
                .into_iter()
                .for_each(|word| self.draft.kept.retain(|&kept| Word::Plain(kept) != *word));
            return Some(());
        }
        let (mut operands, is_logical) = (operands?, shape.holes.last().is_some_and(|hole| hole.ty == TypeId::I1));
        let original = shape.at.map(|at| self.module.at(at as usize));
        if let Some(own) = original.filter(|_| !matches!(shape.opcode, Opcode::ICmp | Opcode::FCmp | Opcode::Xor)) {
            let mut words: Vec<Word> = own.words.iter().copied().map(Word::Plain).collect();
            if shape.opcode == Opcode::Store {
                operands.swap(0, 1);
            }
            self.module.holes(own)?.into_iter().zip(operands).for_each(|(index, operand)| words[index] = operand);
            own.result_position().into_iter().for_each(|index| words[index] = self.values[&id]);
            self.put(own.op()?, &words[1..]);
            return Some(());
        }
        if shape.effects.contains(Effects::BALLOT) {
            let mut words = vec![Word::Plain(self.type_id(value.ty)?), self.values[&id], operands[0], operands[1]];
            let (op, capability) = if value.ty == TypeId::I1 {
                (Op::GroupNonUniformAny, Capability::GroupNonUniformVote)
            } else {
                words.insert(3, Word::Plain(GroupOperation::Reduce as u32));
                (Op::GroupNonUniformIAdd, Capability::GroupNonUniformArithmetic)
            };
            self.put(op, &words);
            self.draft.capabilities.insert(capability);
            return Some(());
        }
        let (op, kept) = match (shape.opcode, &value.operands[..]) {
            (Opcode::Xor, [_, Operand::TRUE]) | (Opcode::Select, [_, Operand::FALSE, Operand::TRUE]) => {
                (Op::LogicalNot, &[0][..])
            }
            // A select of flags stays one: `OpLogicalAnd` would pass on poison from the operand that is not chosen.
            (opcode, all) => (op_for(opcode, shape.predicate, is_logical)?, &[0, 1, 2][..all.len()]),
        };
        let words: Vec<Word> = [Word::Plain(self.type_id(value.ty)?), self.values[&id]]
            .into_iter()
            .chain(kept.iter().map(|&index| operands[index]))
            .collect();
        self.put(op, &words);
        Some(())
    }

    fn terminator(&mut self, terminator: &Terminator) -> Option<()> {
        let (pool, mut labels) = (
            &self.function.pool,
            terminator.edges.iter().map(|edge| self.labels[&edge.to].start).collect::<Vec<Word>>(),
        );
        match terminator.exit {
            Exit::Branch(test) if labels[0] != labels[1] => {
                labels.insert(0, self.operand(test, TypeId::I1)?);
                labels.extend(
                    terminator
                        .edges
                        .iter()
                        .map(|edge| edge.weight.map(Word::Plain))
                        .collect::<Option<Vec<_>>>()
                        .unwrap_or_default(),
                );
                self.put(Op::BranchConditional, &labels);
            }
            Exit::Jump | Exit::Branch(_) => self.put(Op::Branch, &labels[..1]),
            Exit::Switch(key, ty) => {
                let mut words = vec![self.operand(key, ty)?, *labels.last()?];
                for edge in self.in_falling_order(terminator) {
                    let label = self.labels[&edge.to].start;
                    for case in &edge.cases {
                        let value = pool.integer(Operand::Const(case.value), pool.bits(ty)?)?;
                        words.extend(
                            self.module.literal(self.type_id(ty)?, value).into_iter().map(Word::Plain).chain([label]),
                        );
                    }
                }
                self.put(Op::Switch, &words);
            }
            Exit::Return(None) => self.put(Op::Return, &[]),
            Exit::Return(Some((result, ty))) => self.put(Op::ReturnValue, &[self.operand(result, ty)?]),
            Exit::Unreachable => self.put(Op::Unreachable, &[]),
            Exit::Pinned(value) => self.instruction(value)?,
        }
        Some(())
    }

    /// The edges of a switch. A case that falls into another comes right before it.
    fn in_falling_order<'t>(&self, switch: &'t Terminator) -> Vec<&'t Edge> {
        let mut edges: Vec<&Edge> = switch.edges.iter().collect();
        let Some(Constructs { falls, .. }) = &self.constructs else { return edges };
        let fallen_into: HashSet<BlockId> = edges.iter().filter_map(|edge| falls.get(&edge.to).copied()).collect();
        let mut positions = HashMap::new();
        for first in edges.iter().map(|edge| edge.to).filter(|case| !fallen_into.contains(case)) {
            for case in std::iter::successors(Some(first), |case| falls.get(case).copied()) {
                let next = positions.len();
                positions.entry(case).or_insert(next);
            }
        }
        edges.sort_by_key(|edge| positions.get(&edge.to).copied());
        edges
    }

    /// What the input's loop asks of a driver, such as to unroll it.
    fn loop_controls(&self, header: &Block) -> Vec<u32> {
        let code = header
            .heads
            .map(|identity| self.function.block_starts[identity.header.index()] as usize..self.module.words.len());
        let mut code = instructions(&self.module.words, code.unwrap_or_default())
            .take_while(|&own| !super::read::is_terminator(own));
        let controls =
            code.find(|own| own.op() == Some(Op::LoopMerge)).map_or(vec![0], |merge| merge.words[3..].to_vec());
        // All but `Unroll` and `DontUnroll` speak of the trips that the loop had.
        if header.heads.is_some_and(|identity| identity.is_remade) {
            vec![controls.first().map_or(0, |bits| bits & 3)]
        } else {
            controls
        }
    }

    fn idle_blocks(&mut self, header: BlockId) {
        let Labels { start, idle: [exit, merge, next_trip], .. } = self.labels[&header];
        for label in [merge, exit].into_iter().flatten() {
            self.put(Op::Label, &[label]);
            self.put(Op::Unreachable, &[]);
        }
        if let Some(label) = next_trip {
            self.put(Op::Label, &[label]);
            self.put(Op::Branch, &[start]);
        }
    }

    fn block(&mut self, id: BlockId) -> Option<()> {
        let (body, Labels { start, end, idle }) = (self.body, self.labels[&id]);
        let block = &body.blocks[id];
        self.put(Op::Label, &[start]);
        let mut sources = self.cfg.sources(id).to_vec();
        sources.dedup_by_key(|source| source.0);
        for (position, phi) in block.phis.iter().enumerate() {
            let ty = body.values[*phi].ty;
            let mut words = vec![Word::Plain(self.type_id(ty)?), self.values[phi]];
            for &(source, edge) in &sources {
                words.extend([
                    self.operand(body.blocks[source].terminator.edges[edge as usize].arguments[position], ty)?,
                    self.labels[&source].end,
                ]);
            }
            if let Some(next_trip) = idle[2] {
                words.extend([self.operand(Operand::UNDEF, ty)?, next_trip]);
            }
            self.put(Op::Phi, &words);
        }
        block.code.iter().try_for_each(|&value| self.instruction(value))?;
        let label = |writer: &Self, block: Option<BlockId>| Some(writer.labels[&block?].start);
        if let Some(Construct { merge, next_trip }) = block.cycle {
            let targets =
                [idle[0].or_else(|| label(self, merge))?, idle[2].or_else(|| label(self, next_trip)).unwrap_or(start)];
            let words: Vec<Word> =
                targets.into_iter().chain(self.loop_controls(block).into_iter().map(Word::Plain)).collect();
            self.put(Op::LoopMerge, &words);
        }
        if end != start {
            self.put(Op::Branch, &[end]);
            self.put(Op::Label, &[end]);
        }
        let has_two_ways =
            !matches!(&block.terminator.edges[..], [one, two] if one.to == two.to && one.cases.is_empty());
        if let Some(Construct { merge, .. }) = block.terminator.selection.filter(|_| has_two_ways) {
            let control = self.function.pool.sites[block.terminator.site].hint as u32;
            self.put(
                Op::SelectionMerge,
                &[idle[1].or_else(|| label(self, merge))?, Word::Plain([0, 2, 1][control as usize])],
            );
        }
        self.terminator(&block.terminator)
    }
}
