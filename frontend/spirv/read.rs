//! Reads one function.

use hashbrown::{HashMap, HashSet};
use rspirv::spirv::Decoration;

use super::Module;

use super::facts::{Bearing, bearing};
use super::grammar::{Instruction, Op, instructions};
use super::meaning::{self, COMPARISONS, OPERATIONS};
use crate::frontend::cfg::{Cfg, Constructs};
use crate::frontend::diagnostic::Error;
use crate::frontend::ir::*;
use crate::frontend::llvm::Definition;

const PHYSICAL_STORAGE_BUFFER: u32 = 5349;
/// From this version on, one condition may select between vectors.
const VERSION_1_4: u32 = 0x1_0400;
/// The instructions of OpenCL.std that end with a literal.
const WITH_LITERAL: [u32; 6] = [171, 174, 176, 178, 179, 181];

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    function: Function<'a>,
    values: HashMap<u32, ValueId>,
    blocks: HashMap<u32, BlockId>,
    phis: Vec<(BlockId, Instruction<'m>)>,
    /// The values that have to stay the very operand that they are.
    pinned: HashSet<ValueId>,
}

pub fn is_terminator(own: Instruction<'_>) -> bool {
    own.op().is_some_and(rspirv::grammar::reflect::is_block_terminator)
}

impl<'a> Module<'a> {
    /// The positions of the ids that an instruction reads. `None` if one of the function's may be among the other words.
    pub(super) fn holes(&self, own: Instruction<'_>) -> Option<Vec<usize>> {
        let (mut ids, mut known) = own.operands();
        if own.op()? == Op::ExtInst {
            ids.remove(0);
            match meaning::set_of(self, own).as_str() {
                "OpenCL.std" if WITH_LITERAL.contains(&own.word(4)) => drop(ids.pop()),
                set if set == "OpenCL.std" || set == "GLSL.std.450" || set.starts_with("NonSemantic.") => {}
                _ => (ids, known) = (Vec::new(), 5),
            }
        }
        let is_local = |&word: &u32| self.definition_of(word).is_some_and(|own| own.at > self.first_function);
        (!own.words[known..].iter().any(is_local)).then_some(ids)
    }

    pub fn read(&self, definition: &Definition<'a>) -> Result<Function<'a>, Error> {
        let (pool, body) = (Pool::new(self.dialect.clone()), Body::default());
        let frozen = self.has_groups.then_some("decoration groups");
        let function = Function {
            pool,
            body,
            block_starts: Vec::new(),
            parameters: Vec::new(),
            is_convergent: true,
            is_optnone: false,
            is_for_size: false,
            frozen,
        };
        let mut reader = Reader {
            module: self,
            function,
            values: HashMap::new(),
            blocks: HashMap::new(),
            phis: Vec::new(),
            pinned: HashSet::new(),
        };
        let all = || instructions(&self.words, definition.parameters..definition.body.end);
        if let Some(unknown) = all().find(|&own| self.holes(own).is_none()) {
            // Without its operands, nothing can be said of the function's values.
            reader.stand_in(unknown);
            return Ok(reader.function);
        }
        all().try_for_each(|own| reader.declare(own))?;
        let (mut block, mut merge) = (None, None);
        for own in instructions(&self.words, definition.body.clone()) {
            match (own.op(), block) {
                (Some(Op::Label), None) => block = Some(reader.blocks[&own.word(1)]),
                (Some(Op::Label), Some(_)) => return Err(self.error(own.at, "the block before this has no terminator")),
                (Some(Op::Undef), Some(_)) | (Some(Op::Line | Op::NoLine), None) => {}
                // spirv-opt closes a debug scope after the last terminator.
                (Some(Op::ExtInst), None) if meaning::set_of(self, own).starts_with(meaning::DEBUG_SET) => {}

                (_, None) | (Some(Op::FunctionParameter), _) => {
                    return Err(self.error(own.at, format!("this `Op{}` stands outside any block", own.name())));
                }
                (Some(Op::SelectionMerge | Op::LoopMerge), _) => merge = Some(own),
                (Some(Op::Phi), Some(id)) => reader.phi(id, own),
                (_, Some(id)) if is_terminator(own) => {
                    reader.function.body.blocks[id].terminator = reader.terminator(id, own, merge.take())?;
                    block = None;
                }
                (_, Some(id)) => {
                    let value = reader.instruction(own)?;
                    reader.function.body.blocks[id].code.push(value);
                }
            }
        }
        if block.is_some() {
            return Err(self.error(definition.body.end, "the block before this has no terminator"));
        }
        reader.connect_phis()?;
        if !self.is_kernel {
            let Function { body, frozen, .. } = &mut reader.function;
            let flaw = Constructs::new(body, &Cfg::new(body)).err();
            body.is_structured = flaw.is_none();
            for block in body.blocks.iter_mut().filter(|_| flaw.is_some()) {
                (block.cycle, block.terminator.selection) = (None, None);
            }
            *frozen = flaw.map(|_| ODD_STRUCTURE).or(*frozen);
        }
        Ok(reader.function)
    }
}

impl<'m> Reader<'m, '_> {
    /// One block that does anything at all.
    fn stand_in(&mut self, unknown: Instruction<'_>) {
        let Function { pool, body, frozen, block_starts, .. } = &mut self.function;
        let shape = Shape {
            effects: Effects::ANYTHING,
            at: Some(unknown.at as u32),
            ..Shape::new(Opcode::Unknown, TypeId::VOID)
        };
        let value = body.values.push(Value::new(pool.shapes.push(shape), TypeId::VOID, Name::Number(0), &[]));
        body.blocks.push(Block {
            origin: Some(BlockId::ENTRY),
            terminator: Terminator::new(Exit::Pinned(value), SiteId::NONE),
            ..Block::added()
        });
        block_starts.push(unknown.at as u32);
        *frozen = Some(UNREADABLE);
    }

    fn find(&self, id: u32, user: Instruction<'_>) -> Result<Instruction<'m>, Error> {
        self.module.definition_of(id).ok_or_else(|| self.module.error(user.at, format!("the id {id} is not defined")))
    }

    fn ty(&mut self, id: Option<u32>) -> TypeId {
        let Some(own) = id.and_then(|id| self.module.definition_of(id)) else { return TypeId::UNKNOWN };
        let is_scalar = |id: u32| {
            self.module
                .definition_of(id)
                .is_some_and(|own| matches!(own.op(), Some(Op::TypeBool | Op::TypeInt | Op::TypeFloat)))
        };
        let class = match own.op() {
            Some(Op::TypeVoid) => return TypeId::VOID,
            Some(Op::TypeBool) => return TypeId::I1,
            Some(Op::TypeInt) if own.word(2) > 1 => Class::Integer(own.word(2)),
            Some(Op::TypeFloat) => Class::Float(Some(own.word(2)).filter(|_| own.words.len() == 3)),
            Some(Op::TypeVector) if is_scalar(own.word(2)) => {
                Class::Vector { length: own.word(3), element: self.ty(Some(own.word(2))) }
            }
            Some(Op::TypePointer) => Class::Pointer,
            Some(Op::TypeMatrix | Op::TypeArray | Op::TypeStruct) => Class::Aggregate,
            _ => Class::Handle,
        };
        let mut ty = Type::plain(format!("%{}", own.word(1)), class);
        let element =
            if let Class::Vector { element, .. } = class { self.function.pool.types[element].class } else { class };
        ty.has_phi &= !self.module.is_only_stored(own)
            && (class != Class::Pointer || self.module.is_kernel || own.word(2) == PHYSICAL_STORAGE_BUFFER);
        ty.has_select =
            ty.has_phi && class != Class::Aggregate && (element == class || self.module.words[1] >= VERSION_1_4);
        self.function.pool.add_type(ty)
    }

    fn name(&mut self, id: u32) -> Name {
        let name = self.module.names.get(&id).filter(|name| {
            !name.is_empty() && name.chars().all(|own| own.is_ascii_alphanumeric() || "_.".contains(own))
        });
        Name::Given(self.function.pool.names.push(name.map_or_else(|| id.to_string(), String::clone).into()))
    }

    fn declare(&mut self, own: Instruction<'_>) -> Result<(), Error> {
        let Some(id) = own.result().filter(|_| own.op() != Some(Op::Undef)) else { return Ok(()) };
        let name = self.name(id);
        if own.op() == Some(Op::Label) {
            let blocks = &mut self.function.body.blocks;
            self.blocks.insert(id, blocks.push(Block { name, origin: Some(blocks.next_idx()), ..Block::added() }));
            self.function.block_starts.push(own.at as u32);
            return Ok(());
        }
        let ty = self.ty(own.result_type());
        let value = self.function.body.values.push(Value::phi(ty, name));
        self.values.insert(id, value);
        if self.module.decorations_of(id).any(|decoration| bearing(decoration) == Bearing::Pinning) {
            self.pinned.insert(value);
        }
        if own.op() == Some(Op::FunctionParameter)
            && self.function.body.values.len() == self.function.body.parameters + 1
        {
            self.function.body.parameters += 1;
            self.function.parameters.push(Parameter::default());
        }
        Ok(())
    }

    fn operand(&mut self, id: u32, user: Instruction<'_>) -> Result<(Operand, TypeId), Error> {
        if let Some(&value) = self.values.get(&id) {
            return Ok((Operand::Value(value), self.function.body.values[value].ty));
        }
        let own = self.find(id, user)?;
        let (ty, pool) = (self.ty(own.result_type()), &mut self.function.pool);
        let constant = match (own.op(), self.module.integer(own).zip(pool.bits(ty)), pool.types[ty].class) {
            (_, Some((value, bits)), _) => pool.integer_constant(value, bits),
            (Some(Op::Undef), ..) => Operand::UNDEF,
            (Some(Op::Function), ..) => pool.opaque_constant(format!(
                "%{id}@{}",
                self.module.names.get(&id).cloned().unwrap_or_else(|| id.to_string())
            )),
            _ if own.at > self.module.first_function => {
                return Err(self.module.error(user.at, format!("the id {id} is no value of this function")));
            }
            (Some(Op::Constant), _, Class::Float(Some(32))) => {
                pool.opaque_constant(format!("%{id}={:?}", f32::from_bits(own.word(3))))
            }
            _ => pool.opaque_constant(format!("%{id}")),
        };
        Ok((constant, ty))
    }

    fn decorations(&self, own: Instruction<'_>) -> String {
        let places = own.result().and_then(|id| self.module.decorations.get(&id)).into_iter().flatten();
        let spell = |&at: &usize| {
            let own = self.module.at(at);
            let kind =
                Decoration::from_u32(own.word(2)).map_or_else(|| own.word(2).to_string(), |kind| format!("{kind:?}"));
            own.words.iter().skip(3).fold(format!(", !{kind}"), |text, word| format!("{text} {word}"))
        };
        places.map(spell).collect()
    }

    fn phi(&mut self, block: BlockId, own: Instruction<'m>) {
        let (value, decorations) = (self.values[&own.word(2)], self.decorations(own));
        // A select in its place would not be decorated.
        if !decorations.replace(", !RelaxedPrecision", "").is_empty() {
            self.function.frozen = Some("a decorated phi");
        }
        let flags = if decorations.is_empty() { Flags::empty() } else { Flags::OTHER };
        let spelling = Spelling { metadata: decorations.into(), ..Spelling::default() };
        let shape = Shape {
            at: Some(own.at as u32),
            flags,
            spelling,
            ..Shape::new(Opcode::Phi, self.function.body.values[value].ty)
        };
        self.function.body.values[value].shape = self.function.pool.shapes.push(shape);
        self.function.body.blocks[block].phis.push(value);
        self.phis.push((block, own));
    }

    /// The engine's opcode, where the operands are what that opcode takes.
    fn opcode(&self, own: Instruction<'_>, shape: &Shape<'_>) -> (Opcode, Predicate) {
        let comparison = COMPARISONS.iter().find(|known| Some(known.0) == own.op());
        let opcode = comparison
            .map(|known| known.1)
            .or(OPERATIONS.iter().find(|known| Some(known.0) == own.op()).map(|known| known.1));
        let classes: Vec<Class> = shape.holes.iter().map(|hole| self.function.pool.types[hole.ty].class).collect();
        let result = self.function.pool.types[shape.ty].class;
        let fits = match (opcode, &classes[..]) {
            (Some(Opcode::Load), _) => !shape.effects.is_empty(),
            (Some(Opcode::ICmp), [Class::Integer(one), Class::Integer(two)]) => one == two && shape.ty == TypeId::I1,
            (Some(Opcode::FCmp), [Class::Float(_), Class::Float(_)]) => shape.ty == TypeId::I1,
            (Some(Opcode::Select), [Class::Integer(1), one, two]) => *one == result && *two == result,
            (Some(opcode), [one, two]) if opcode.is_integer_binary() => {
                *one == result && *two == result && matches!(result, Class::Integer(_))
            }
            (Some(opcode), _) => {
                !opcode.is_integer_binary() && !matches!(opcode, Opcode::ICmp | Opcode::FCmp | Opcode::Select)
            }
            (None, _) => false,
        };
        if own.op() == Some(Op::CopyObject) && meaning::is_of_lane_counts(self.module, own.word(3), 4) {
            return (Opcode::Freeze, Predicate::EQ);
        }
        let predicate = comparison.and_then(|known| Predicate::named(known.2)).filter(|_| fits);
        (opcode.filter(|_| fits).unwrap_or(Opcode::Pure), predicate.unwrap_or(Predicate::EQ))
    }

    fn instruction(&mut self, own: Instruction<'_>) -> Result<ValueId, Error> {
        let ty = own.result_type().map_or(TypeId::VOID, |ty| self.ty(Some(ty)));
        let mut shape = Shape {
            at: Some(own.at as u32),
            effects: meaning::effects(self.module, own),
            ..Shape::new(Opcode::Pure, ty)
        };
        let (mut text, mut operands) = (format!("Op{}", own.name()), Operands::new());
        text.extend(own.result_type().map(|_| format!(" {}", self.function.pool.type_name(ty))));
        let (holes, scopes) = (self.module.holes(own).unwrap_or_default(), own.scopes());
        // The engine has a store's value before its address.
        let order = |index: usize| if own.op() == Some(Op::Store) && index < 3 { 3 - index } else { index };
        for index in (own.result_position().unwrap_or(0) + 1..own.words.len()).map(order) {
            text.push(' ');
            if !holes.contains(&index) {
                text.extend(scopes.contains(&index).then_some('%'));
                text += &own.words[index].to_string();
                continue;
            }
            let (operand, ty) = self.operand(own.words[index], own)?;
            shape.holes.push(Hole { start: text.len() as u32, end: text.len() as u32, ty, role: Role::Fixed });
            operands.push(operand);
        }
        (shape.opcode, shape.predicate) = self.opcode(own, &shape);
        if own.op() == Some(Op::LogicalNot) && ty == TypeId::I1 && shape.holes.len() == 1 && shape.holes[0].ty == ty {
            let made = self.module.dialect.operation(&self.function.pool, Opcode::Xor, Predicate::EQ, &[ty, ty], ty);
            (shape.opcode, shape.holes, text) = (made.opcode, made.holes, made.spelling.text.into_owned());
            operands.push(Operand::TRUE);
        }
        self.grant(own, &mut shape, &operands);
        let is_varying = shape.effects.intersects(Effects::READS | Effects::WRITES | Effects::CONVERGENT);
        shape.agreement = if is_varying { Agreement::Never } else { Agreement::AsOperands };
        shape.spelling = Spelling { text: text.into(), metadata: self.decorations(own).into() };
        let Function { pool, body, .. } = &mut self.function;
        let id = own
            .result()
            .and_then(|id| self.values.get(&id).copied())
            .unwrap_or_else(|| body.values.push(Value::phi(ty, Name::Number(0))));
        body.values[id].shape = pool.shapes.push(shape);
        body.values[id].operands = operands;
        Ok(id)
    }

    /// Says which operands may become phis.
    fn grant(&self, own: Instruction<'_>, shape: &mut Shape<'_>, operands: &[Operand]) {
        let is_chain = own.name().ends_with("AccessChain");
        let is_computation = !shape.effects.intersects(Effects::READS | Effects::WRITES | Effects::CONVERGENT);
        for (index, (hole, operand)) in shape.holes.iter_mut().zip(operands).enumerate() {
            let is_free = match shape.opcode {
                Opcode::Call if index == 0 => {
                    hole.role = Role::Callee;
                    continue;
                }
                _ if is_chain
                    && index > 0
                    && operand.value().is_some()
                    && self.module.needs_uniform(own, index - 1) =>
                {
                    hole.role = Role::Uniform;
                    continue;
                }
                _ if operand.value().is_some_and(|value| self.pinned.contains(&value)) => false,
                // A constant may pick a member, and the first index may step over whole objects.
                _ if is_chain => operand.value().is_some() && index > 1,
                _ if own.name().contains("Div") || own.name().contains("Mod") || own.name().contains("Rem") => {
                    operand.value().is_some() || index == 0
                }
                Opcode::Store | Opcode::Load | Opcode::Call => true,
                _ => is_computation,
            };
            hole.role = if is_free && self.function.pool.types[hole.ty].has_phi { Role::Free } else { Role::Fixed };
        }
    }

    fn edge(&self, label: u32, user: Instruction<'_>) -> Result<Edge, Error> {
        let block = self
            .blocks
            .get(&label)
            .ok_or_else(|| self.module.error(user.at, format!("the id {label} is no block of this function")))?;
        Ok(Edge::to(*block))
    }

    fn switch(&mut self, own: Instruction<'_>, terminator: &mut Terminator) -> Result<Exit, Error> {
        let (key, ty) = self.operand(own.word(1), own)?;
        let bits = self
            .function
            .pool
            .bits(ty)
            .ok_or_else(|| self.module.error(own.at, "the key of a switch is an integer"))?;
        let (width, mut seen) = (bits.div_ceil(32) as usize, HashSet::new());
        for case in own.words[3..].chunks(width + 1) {
            let edge = self.edge(case.get(width).copied().unwrap_or(0), own)?;
            let value = case[..width].iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
            let Operand::Const(value) = self.function.pool.integer_constant(value, bits) else { continue };
            if !seen.insert(value) {
                return Err(self.module.error(own.at, "the switch has a case twice"));
            }
            let arm = terminator.edges.iter().position(|known| known.to == edge.to).unwrap_or(terminator.edges.len());
            terminator.edges.extend((arm == terminator.edges.len()).then_some(edge));
            terminator.edges[arm].cases.push(Case { value, weight: None });
        }
        terminator.edges.push(self.edge(own.word(2), own)?);
        Ok(Exit::Switch(key, ty))
    }

    fn terminator(
        &mut self,
        block: BlockId,
        own: Instruction<'_>,
        merge: Option<Instruction<'_>>,
    ) -> Result<Terminator, Error> {
        if self.module.is_kernel && merge.is_some() {
            self.function.frozen = Some("loop or selection controls in a kernel");
        }
        let mut selection = None;
        if let Some(merge) = merge {
            let target = |index: usize| self.edge(merge.word(index), merge).map(|edge| Some(edge.to));
            let construct = Construct { merge: target(1)?, next_trip: None };
            if merge.op() == Some(Op::LoopMerge) {
                let next_trip = target(2)?.filter(|&next_trip| next_trip != block);
                self.function.body.blocks[block].cycle = Some(Construct { next_trip, ..construct });
            } else {
                selection = Some(construct);
            }
        }
        let control = merge.filter(|merge| merge.op() == Some(Op::SelectionMerge)).map_or(0, |merge| merge.word(2));
        let hint = [Hint::None, Hint::Flatten, Hint::Branch, Hint::Branch][control as usize & 3];
        // All controls but `Unroll` and `DontUnroll` are taken for promises.
        let controls = merge.filter(|merge| merge.op() == Some(Op::LoopMerge) && merge.word(3) > 3);
        let promise = |merge: Instruction<'_>| LoopPromise {
            name: format!("controls {} {:?}", merge.word(3) & !3, &merge.words[4..]),
            is_of_trips: true,
        };
        let is_rolled = merge.is_some_and(|merge| merge.op() == Some(Op::LoopMerge) && merge.word(3) & 2 != 0);
        let site = self.function.pool.sites.push(Site {
            loop_marks: if is_rolled { LoopMarks::NOUNROLL } else { LoopMarks::empty() },
            loop_promises: controls.map(promise).into_iter().collect(),
            block: Some(block),
            at: Some(own.at as u32),
            hint,
            ..Site::default()
        });
        let mut terminator = Terminator { selection, ..Terminator::new(Exit::Unreachable, site) };
        terminator.exit = match own.op() {
            Some(Op::Branch) => {
                terminator.edges.push(self.edge(own.word(1), own)?);
                Exit::Jump
            }
            Some(Op::BranchConditional) => {
                for index in [2, 3] {
                    terminator
                        .edges
                        .push(Edge { weight: own.words.get(index + 2).copied(), ..self.edge(own.word(index), own)? });
                }
                match self.operand(own.word(1), own)? {
                    (test, TypeId::I1) => Exit::Branch(test),
                    _ => return Err(self.module.error(own.at, "the condition of a branch is a truth value")),
                }
            }
            Some(Op::Switch) => self.switch(own, &mut terminator)?,
            Some(Op::Return) => Exit::Return(None),
            Some(Op::ReturnValue) => Exit::Return(Some(self.operand(own.word(1), own)?)),
            Some(Op::Unreachable) => Exit::Unreachable,
            _ => Exit::Pinned(self.instruction(own)?),
        };
        Ok(terminator)
    }

    fn connect_phis(&mut self) -> Result<(), Error> {
        let cfg = Cfg::new(&self.function.body);
        for (block, own) in std::mem::take(&mut self.phis) {
            let entries: HashMap<Option<BlockId>, u32> =
                own.words[3..].chunks_exact(2).map(|entry| (self.blocks.get(&entry[1]).copied(), entry[0])).collect();
            for &(source, index) in cfg.all_sources(block) {
                let id = entries
                    .get(&Some(source))
                    .ok_or_else(|| self.module.error(own.at, "this phi lacks an entry for one of its edges"))?;
                let (argument, ty) = self.operand(*id, own)?;
                if ty != self.ty(own.result_type()) {
                    return Err(self.module.error(own.at, format!("the id {id} has another type than this phi")));
                }
                self.function.body.blocks[source].terminator.edges[index as usize].arguments.push(argument);
            }
        }
        Ok(())
    }
}
