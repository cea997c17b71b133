//! Writes a function's body as words. The ids that it adds are only numbered when the module is put together.

use hashbrown::{HashMap, HashSet};

use super::Module;
use super::constructs::{self, Heading, Structure};
use super::dialect::op_for;
use super::grammar::{Op, instructions, opening};
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::*;

const NO_STRUCTURE: &str = "the result has no structure";
const OTHER_LOOP: &str = "a convergent operation would change its loop";
const NO_INSTRUCTION: &str = "the result needs an instruction or a type that the module lacks";
const NO_GAIN: &str = "the result is larger with its merge blocks";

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
    instructions: usize,
}

struct Writer<'w, 'a> {
    module: &'w Module<'a>,
    function: &'w Function<'w>,
    structure: &'w Structure,
    draft: Draft,
    values: HashMap<ValueId, Word>,
    /// The label at which each block starts, and those of the pieces that its further constructs need.
    labels: HashMap<BlockId, Vec<Word>>,
}

impl Module<'_> {
    /// For each block of the input: its merge instruction, and how many loop constructs it lies in.
    fn constructs(&self, function: &Function<'_>) -> (Vec<Option<usize>>, Vec<u32>, HashSet<BlockId>) {
        let starts = &function.block_starts;
        let blocks: HashMap<u32, BlockId> =
            starts.iter().enumerate().map(|(index, &at)| (self.at(at as usize).word(1), BlockId::new(index))).collect();
        let merge_of = |&start: &u32| {
            let mut own = instructions(&self.words, start as usize..self.words.len())
                .take_while(|&own| !super::read::is_terminator(own));
            own.find(|own| matches!(own.op(), Some(Op::SelectionMerge | Op::LoopMerge))).map(|own| own.at)
        };
        let merges: Vec<Option<usize>> = starts.iter().map(merge_of).collect();
        let target = |at: usize| blocks[&self.at(at).word(1)];
        let is_loop = |at: &usize| self.at(*at).op() == Some(Op::LoopMerge);
        let headers: HashMap<BlockId, BlockId> = merges
            .iter()
            .enumerate()
            .filter_map(|(header, at)| Some((target(at.filter(is_loop)?), BlockId::new(header))))
            .collect();
        let (cfg, mut depths) = (Cfg::new(&function.body), vec![0u32; starts.len()]);
        for &block in &cfg.order {
            let outside = headers.get(&block).map(|header| depths[header.index()].saturating_sub(1));
            let around = outside.or(cfg.idom(block).map(|parent| depths[parent.index()])).unwrap_or(0);
            depths[block.index()] = around + u32::from(merges[block.index()].as_ref().is_some_and(is_loop));
        }
        let targets = merges.iter().flatten().map(|&at| target(at)).collect();
        (merges, depths, targets)
    }

    /// The error says why the function has to stay as it is.
    pub fn write(
        &self,
        function: &Function<'_>,
        body: &Body,
        span: std::ops::Range<usize>,
    ) -> Result<Draft, &'static str> {
        let (merges, depths, targets) = self.constructs(function);
        let structure = match self.is_kernel {
            true => Structure { body: body.clone(), order: Cfg::new(body).order, headings: HashMap::new() },
            false => constructs::find(&function.pool, body, &|block| {
                block.origin.is_some_and(|origin| targets.contains(&origin))
            })
            .ok_or(NO_STRUCTURE)?,
        };
        // Lanes meet by the loop constructs around them, which hold the paths to a `break` too.
        for (&block, heading) in &structure.headings {
            let shapes = structure.body.blocks[block]
                .instructions()
                .map(|value| &function.pool.shapes[structure.body.values[value].shape]);
            let mut places =
                shapes.filter(|shape| shape.effects.contains(Effects::CONVERGENT)).filter_map(|shape| shape.at);
            if places.any(|at| depths[function.block_starts.partition_point(|&start| start < at) - 1] != heading.depth)
            {
                return Err(OTHER_LOOP);
            }
        }
        let mut writer = Writer {
            module: self,
            function,
            structure: &structure,
            draft: Draft::default(),
            values: HashMap::new(),
            labels: HashMap::new(),
        };
        writer.name_all();
        let cfg = Cfg::new(&structure.body);
        structure.order.iter().try_for_each(|&block| writer.block(block, &cfg, &merges)).ok_or(NO_INSTRUCTION)?;
        let is_new =
            |word: &&Word| matches!(word, Word::Constant(ty, value) if !self.constants.contains_key(&(*ty, *value)));
        let constants = writer.draft.words.iter().filter(is_new).collect::<HashSet<_>>().len();
        let decorations =
            writer.draft.fresh.iter().flatten().filter_map(|id| self.decorations.get(id)).flatten().count();
        let is_larger = writer.draft.words.len() + 5 * (constants + decorations) > span.len()
            || writer.draft.instructions + constants + decorations > instructions(&self.words, span).count();
        if is_larger { Err(NO_GAIN) } else { Ok(writer.draft) }
    }
}

impl Writer<'_, '_> {
    fn heading(&self, block: BlockId) -> Heading {
        self.structure.headings.get(&block).copied().unwrap_or_default()
    }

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

    fn name_all(&mut self) {
        let (module, function, structure) = (self.module, self.function, self.structure);
        let header = module
            .definitions
            .iter()
            .find(|own| own.body.start == function.block_starts[0] as usize)
            .map_or(0..0, |own| own.parameters..own.body.start);
        let parameters = instructions(&module.words, header).filter(|own| own.op() == Some(Op::FunctionParameter));
        self.values.extend(parameters.enumerate().map(|(index, own)| (ValueId::new(index), Word::Plain(own.word(2)))));
        for &id in &structure.order {
            let (block, heading) = (&structure.body.blocks[id], self.heading(id));
            let mut labels =
                vec![self.id_like(
                    block.origin.map(|origin| module.at(function.block_starts[origin.index()] as usize).word(1)),
                )];
            // A block has one merge instruction, and a loop's header ends with a branch.
            let is_crowded = heading.cycle.is_some()
                && (heading.wrapper.or(heading.selection).is_some() || block.terminator.edges.is_empty());
            labels.extend(
                (0..usize::from(is_crowded) + usize::from(heading.wrapper.is_some())).map(|_| self.id_like(None)),
            );
            self.labels.insert(id, labels);
            for value in block.phis.iter().copied().chain(block.instructions()) {
                let own = function.pool.shapes[structure.body.values[value].shape]
                    .at
                    .map(|at| module.at(at as usize).result());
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
        self.draft.instructions += 1;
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
        let value = &self.structure.body.values[id];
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
        let (pool, mut labels) =
            (&self.function.pool, terminator.edges.iter().map(|edge| self.labels[&edge.to][0]).collect::<Vec<Word>>());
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
                for (edge, &label) in terminator.edges.iter().zip(&labels) {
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

    fn block(&mut self, id: BlockId, cfg: &Cfg, merges: &[Option<usize>]) -> Option<()> {
        let (body, heading) = (&self.structure.body, self.heading(id));
        let (block, mut labels) = (&body.blocks[id], self.labels[&id].clone().into_iter());
        self.put(Op::Label, &[labels.next()?]);
        let mut sources = cfg.sources(id).to_vec();
        sources.dedup_by_key(|source| source.0);
        for (position, phi) in block.phis.iter().enumerate() {
            let ty = body.values[*phi].ty;
            let mut words = vec![Word::Plain(self.type_id(ty)?), self.values[phi]];
            for &(source, edge) in &sources {
                words.extend([
                    self.operand(body.blocks[source].terminator.edges[edge as usize].arguments[position], ty)?,
                    *self.labels[&source].last()?,
                ]);
            }
            self.put(Op::Phi, &words);
        }
        block.code.iter().try_for_each(|&value| self.instruction(value))?;
        if let Some((merge, next_trip)) = heading.cycle {
            let old = block.heads.and_then(|identity| merges[identity.header.index()]).map(|at| self.module.at(at));
            let controls = old.filter(|old| old.op() == Some(Op::LoopMerge)).map_or(&[0][..], |old| &old.words[3..]);
            let words: Vec<Word> = [merge, next_trip]
                .iter()
                .map(|block| self.labels[block][0])
                .chain(controls.iter().copied().map(Word::Plain))
                .collect();
            self.put(Op::LoopMerge, &words);
            if labels.len() > usize::from(heading.wrapper.is_some()) {
                let next = labels.next()?;
                self.put(Op::Branch, &[next]);
                self.put(Op::Label, &[next]);
            }
        }
        if let Some((merge, next)) = heading.wrapper.zip(labels.next()) {
            self.put(Op::SelectionMerge, &[self.labels[&merge][0], Word::Plain(0)]);
            self.put(Op::Switch, &[Word::Constant(self.module.unsigned_type()?, Some(0)), next]);
            self.put(Op::Label, &[next]);
        }
        if let Some(merge) = heading.selection {
            let control = self.function.pool.sites[block.terminator.site].hint;
            self.put(
                Op::SelectionMerge,
                &[
                    self.labels[&merge][0],
                    Word::Plain(
                        [Hint::None, Hint::Flatten, Hint::Branch].iter().position(|&hint| hint == control)? as u32
                    ),
                ],
            );
        }
        self.terminator(&block.terminator)
    }
}
