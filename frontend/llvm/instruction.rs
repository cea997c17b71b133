//! Reads one instruction into a shape and its operands.

use smallvec::SmallVec;

use super::attributes::Attributes;
use super::effects::Reading;
use super::facts::{FACTS, Lanes};
use super::lexer::{Brackets, Kind, Lexer, Token};
use super::read::Reader;
use crate::frontend::diagnostic::Fault;
use crate::frontend::ir::*;

/// The words that may begin a further line of an instruction.
const CONTINUATIONS: [&str; 8] = ["to", "unwind", "catch", "filter", "cleanup", "align", "within", "from"];

impl<'a> Reader<'_, 'a> {
    /// Whether the word could be an opcode, or would read as a further line of the instruction before it.
    pub fn at_opcode(&self) -> bool {
        !self.lexer.at_type() && !CONTINUATIONS.contains(&self.lexer.word())
    }

    fn at_next_instruction(&self) -> bool {
        let (token, ahead) = (self.lexer.token, self.lexer.ahead);
        match token.kind {
            Kind::End | Kind::Label | Kind::Punctuation(b'}') => true,
            Kind::Local => ahead.is(b'='),
            Kind::Hash => ahead.is(b'('),
            Kind::Word if super::opcode::opcode_named(self.lexer.word()).is_some() => true,
            Kind::Word => token.first_on_line && self.at_opcode(),
            _ => false,
        }
    }

    /// Any instruction is words and punctuation around `type value` pairs, so one loop reads them all.
    pub fn instruction(
        &mut self,
        opcode: Opcode,
        name: Option<Token>,
        first: Token,
        successors: &mut Vec<BlockId>,
    ) -> Result<ValueId, Fault> {
        let (head, mnemonic) = (self.lexer.token, self.lexer.word());
        let (attributes, is_for_lanes) = (Attributes::at(&self.lexer), self.module.has_lanes());
        let mut reading = Reading { attributes, is_for_lanes, ..Reading::default() };
        self.lexer.next();
        if opcode == Opcode::Call && mnemonic != "call" || mnemonic == "atomicrmw" {
            while self.lexer.word() == "volatile" {
                self.lexer.next();
            }
            self.lexer.expect_kind(Kind::Word, "the rest of the opcode")?;
        }
        let calls = matches!(opcode, Opcode::Call | Opcode::Invoke) || mnemonic == "callbr";
        let mut shape = Shape { at: Some(first.start), ..Shape::new(opcode, TypeId::UNKNOWN) };
        let mut operands = Operands::new();
        let (mut brackets, mut bundle, mut after_comma) = (Brackets::default(), "", false);
        let mut types = SmallVec::<[TypeId; 4]>::new();
        while brackets.are_open()
            || !self.lexer.at_attachment()
                && (after_comma && self.lexer.word() == "addrspace" || !self.at_next_instruction())
        {
            let token = self.lexer.token;
            after_comma = token.is(b',');
            let mut hole = |token: Token, ty: TypeId, role: Role| {
                shape.holes.push(Hole { start: token.start - head.start, end: token.end - head.start, ty, role });
            };
            let untyped =
                token.kind == Kind::Local && matches!(opcode, Opcode::Unknown | Opcode::FuncletPad | Opcode::Rigid);
            if untyped
                && !matches!(self.lexer.ahead.kind, Kind::Local | Kind::Punctuation(b'*'))
                    | self.lexer.ahead.first_on_line
            {
                let value = self.tentative_value(token)?;
                hole(self.lexer.next(), TypeId::UNKNOWN, Role::Fixed);
                operands.push(Operand::Value(value));
            } else if self.lexer.word() == "label" {
                self.lexer.next();
                hole(self.lexer.token, TypeId::VOID, Role::Label);
                operands.push(Operand::POISON);
                successors.push(self.block_reference()?);
            } else if self.lexer.at_type() {
                let ty = self.ty()?;
                types.push(ty);
                let attributes = self.lexer.token.start;
                if brackets.are_open() {
                    self.lexer.parameter_attributes()?;
                }
                if self.function.pool.type_name(ty) == "metadata" || !self.lexer.at_value() {
                    continue;
                }
                let role = match bundle {
                    "" if calls && operands.is_empty() => Role::Callee,
                    "" if calls => super::operands::role_of_argument(self.lexer.since(attributes)),
                    "" => Role::Free,
                    "\"convergencectrl\"" => Role::Token,
                    _ => Role::Fixed,
                };
                let ty = if role == Role::Callee { TypeId::UNKNOWN } else { ty };
                for index in 0..if super::opcode::shares_a_type(opcode) { 2 } else { 1 } {
                    if index > 0 {
                        self.lexer.expect(b',')?;
                    }
                    let (operand, token) = self.operand(ty)?;
                    if role == Role::Callee {
                        self.note_callee(token, &mut reading);
                    }
                    hole(token, ty, role);
                    operands.push(operand);
                }
            } else if token.kind == Kind::Word {
                match self.lexer.word() {
                    "volatile" | "atomic" => reading.is_ordered = true,
                    "swifterror" => self.freeze("swifterror"),
                    word if calls => {
                        reading.attributes |= Attributes::at(&self.lexer);
                        shape.flags |= flag(word);
                    }
                    word if operands.is_empty() => match Predicate::named(word) {
                        Some(predicate) => shape.predicate = predicate,
                        None => shape.flags |= flag(word),
                    },
                    _ => {}
                }
                self.lexer.attribute()?;
            } else {
                match token.kind {
                    Kind::End | Kind::Stray => return Err(self.lexer.expected("the rest of the instruction")),
                    Kind::Local if self.lexer.ahead.is(b'=') => return Err(self.lexer.expected("a closing bracket")),
                    // LLVM reads a group that is never defined as an empty one.
                    Kind::Hash => {
                        reading.attributes |=
                            self.module.groups.get(self.lexer.slice(token)).copied().unwrap_or_default()
                    }
                    Kind::Text if brackets.are_open() && self.lexer.ahead.is(b'(') => {
                        bundle = self.lexer.slice(token);
                        reading.has_bundle |= bundle != "\"convergencectrl\"";
                    }
                    Kind::Punctuation(b'!') if self.lexer.ahead.is(b'{') => {
                        self.lexer.next();
                        self.lexer.skip_group()?;
                        continue;
                    }
                    _ => {}
                }
                brackets.pass(self.lexer.next())?;
            }
        }
        shape.spelling.text = self.lexer.since(head.start).into();
        if after_comma
            || !arity(opcode).contains(&operands.len())
            || calls && shape.operand_with(Role::Callee).is_none()
        {
            let span = head.start as usize..self.lexer.consumed as usize;
            return Err(Fault::new(span, format!("this `{mnemonic}` has the wrong number of operands")));
        }
        let attached = self.lexer.token.start;
        while self.lexer.at_attachment() {
            self.attachment()?;
        }
        shape.spelling.metadata = self.lexer.since(attached).into();
        shape.ty = self.result_type(opcode, calls, &types);
        let (pool, lanes) = (&self.function.pool, self.module.consumer.lanes);
        shape.effects = super::effects::effects(&shape, &operands, pool, &reading);
        shape.agreement = super::agreement::agreement(&shape, pool, &reading, lanes);
        if calls && lanes == Lanes::Amdgpu && self.reads_wave_register(&shape) {
            shape.agreement = Agreement::AsOperands;
        }
        super::operands::restrict(&mut shape, &operands, pool, &reading, lanes);
        match opcode {
            Opcode::FuncletPad => self.freeze("exception pad"),
            Opcode::Rigid => self
                .freeze(["indirectbr", "callbr"].into_iter().find(|&word| word == mnemonic).unwrap_or("exception pad")),
            Opcode::Invoke => {}
            _ if !successors.is_empty() => {
                return Err(Fault::new(head.span(), format!("`{mnemonic}` is no terminator that eqflow knows")));
            }
            _ => {}
        }
        let has_result =
            name.is_some() || shape.ty != TypeId::VOID && !matches!(opcode, Opcode::Unknown | Opcode::Rigid);
        let id = match name {
            Some(name) if shape.ty == TypeId::VOID => {
                return Err(Fault::new(name.span(), "an instruction without a result cannot be named"));
            }
            _ if has_result => self.define_value(name, first)?,
            _ => self.function.body.values.push(Value::phi(TypeId::VOID, Name::Number(0))),
        };
        self.check_type(first, shape.ty, self.function.body.values[id].ty)?;
        let value = &mut self.function.body.values[id];
        if value.ty == TypeId::UNKNOWN {
            value.ty = shape.ty;
        }
        (value.shape, value.operands) = (self.function.pool.shapes.push(shape), operands);
        Ok(id)
    }

    fn note_callee(&self, token: Token, reading: &mut Reading<'a>) {
        let text = self.lexer.slice(token);
        reading.is_assembly = text.starts_with("asm");
        if token.kind == Kind::Global {
            let name = text[1..].trim_matches('"');
            reading.attributes |= self.global(token).unwrap_or_default();
            reading.name = Some(name);
            reading.callee = FACTS.callee(name);

            reading.may_take_scalars = reading.attributes.contains(Attributes::DEFINED) && self.module.has_scalar_uses;
        }
    }

    /// Whether it reads a register by a name that on AMDGPU belongs to the whole wave, such as `exec`.
    fn reads_wave_register(&self, shape: &Shape<'_>) -> bool {
        let name = || {
            let callee = shape.holes[shape.operand_with(Role::Callee)?].start as usize;
            let argument =
                shape.spelling.text[callee..].strip_prefix("@llvm.read_register.")?.split_once("metadata")?.1;
            let node = argument.split_once(')')?.0.trim();
            self.module.dialect.metadata.0.get(node).copied().unwrap_or(node).split('"').nth(1)
        };
        // An `i1` is the lane's own bit of the register.
        shape.ty != TypeId::I1 && name().is_some_and(|name| name.starts_with("vcc") || !name.starts_with(['v', 'a']))
    }

    /// Where the text does not say it, a value's type is taken from its first use.
    fn result_type(&mut self, opcode: Opcode, calls: bool, types: &[TypeId]) -> TypeId {
        let (first, last) =
            (types.first().copied().unwrap_or(TypeId::UNKNOWN), types.last().copied().unwrap_or(TypeId::UNKNOWN));
        let text = self.function.pool.type_name(first);
        match opcode {
            Opcode::Store | Opcode::Fence | Opcode::DebugRecord | Opcode::Resume | Opcode::Return => TypeId::VOID,
            _ if calls && text.ends_with(')') && !text.starts_with("target") && !text.starts_with("ptr addrspace") => {
                match text {
                    _ if text.starts_with("void") && !returns_pointer(text) => TypeId::VOID,
                    _ if text.starts_with("token") => TypeId::TOKEN,
                    _ => TypeId::UNKNOWN,
                }
            }
            Opcode::ICmp | Opcode::FCmp
                if matches!(
                    self.function.pool.types[first].class,
                    Class::Integer(_) | Class::Float(_) | Class::Pointer
                ) =>
            {
                TypeId::I1
            }
            _ if opcode.is_cast() || opcode == Opcode::Select => last,
            Opcode::Load | Opcode::Freeze | Opcode::FNeg | Opcode::LandingPad => first,
            _ if calls || opcode.is_integer_binary() || opcode.is_float_binary() => first,
            _ => TypeId::UNKNOWN,
        }
    }
}

fn flag(word: &str) -> Flags {
    match word {
        "nsw" => Flags::NSW,
        "nuw" => Flags::NUW,
        "exact" => Flags::EXACT,
        "disjoint" => Flags::DISJOINT,
        "nneg" => Flags::NNEG,
        "samesign" => Flags::SAMESIGN,
        word if super::syntax::is_droppable_flag(word) => Flags::OTHER,
        _ => Flags::empty(),
    }
}

/// Whether a function type that starts with `void` returns a pointer to a function.
fn returns_pointer(function_type: &str) -> bool {
    let mut lexer = Lexer::new(function_type, 0);
    lexer.next();
    lexer.skip_group().is_ok() && lexer.token.kind != Kind::End
}

fn arity(opcode: Opcode) -> std::ops::RangeInclusive<usize> {
    match opcode {
        Opcode::Select | Opcode::Shuffle => 3..=3,
        Opcode::Store => 2..=2,
        Opcode::InsertElement => 3..=3,
        Opcode::ExtractElement | Opcode::InsertMember => 2..=2,
        Opcode::Freeze | Opcode::Load | Opcode::FNeg | Opcode::ExtractMember => 1..=1,
        Opcode::ElementPointer | Opcode::Atomic => 1..=usize::MAX,
        _ if opcode.is_cast() => 1..=1,
        _ if super::opcode::shares_a_type(opcode) => 2..=2,
        _ => 0..=usize::MAX,
    }
}
