//! Reads one function: its parameters and blocks, and resolves its names.

use std::borrow::Cow;

use hashbrown::HashMap;
use index_vec::IndexVec;

use super::attributes::Attributes;
use super::facts::Lanes;
use super::lexer::{Kind, Lexer, Token, canonical};
use super::terminator::Incoming;
use super::{Definition, Module};
use crate::frontend::diagnostic::{Fault, nearest};
use crate::frontend::ir::*;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Number(u32),
    Name(Cow<'a, str>),
}

/// A local name. It gets its index where it is first seen, which may be before its definition.
#[derive(Clone, Copy)]
struct Symbol {
    is_block: bool,
    index: u32,
    first_use: Token,
    defined: bool,
    /// Only seen in an unknown instruction, where it might as well be a type.
    tentative: bool,
}

pub(super) struct Reader<'m, 'a> {
    pub module: &'m Module<'a>,
    pub lexer: Lexer<'a>,
    pub function: Function<'a>,
    pub incoming: Vec<Incoming>,
    /// The type of the first `ret`.
    pub result: Option<TypeId>,
    symbols: HashMap<Key<'a>, Symbol>,
    next_number: u32,
    /// Blocks in the order of their definitions.
    order: Vec<BlockId>,
}

impl<'a> Module<'a> {
    pub fn read(&self, definition: &Definition<'a>) -> Result<Function<'a>, Fault> {
        let attributes = self.globals[&definition.name];
        let instructions = definition.body.len() / 48;
        let mut reader = Reader {
            module: self,
            lexer: Lexer::new(self.source.text, definition.parameters),
            function: Function {
                pool: Pool::new(self.dialect.clone()),
                body: Body { values: IndexVec::with_capacity(instructions + 8), ..Body::default() },
                block_starts: Vec::new(),
                parameters: Vec::new(),
                is_convergent: attributes.contains(Attributes::CONVERGENT),
                is_optnone: attributes.contains(Attributes::OPT_NONE),
                is_for_size: attributes.contains(Attributes::OPT_SIZE),
                frozen: self.addressed.contains(&definition.name).then_some("blockaddress"),
            },
            incoming: Vec::new(),
            result: None,
            symbols: HashMap::with_capacity(instructions + 8),
            next_number: 0,
            order: Vec::new(),
        };
        reader.function.pool.shapes.reserve(instructions);
        reader.function.pool.has_lane_masks = self.consumer.lanes == Lanes::Amdgpu;
        if self.has_use_lists {
            reader.freeze("uselistorder");
        }
        let by_value = reader.parameters(attributes.contains(Attributes::KERNEL))?;
        reader.lexer = Lexer::new(self.source.text, definition.body.start + 1);
        loop {
            reader.block()?;
            if reader.lexer.word() == "uselistorder" {
                reader.freeze("uselistorder");
            } else if !reader.lexer.token.is(b'}') {
                continue;
            } else if reader.lexer.token.span().end != definition.body.end {
                return Err(Fault::new(reader.lexer.token.span(), "this `}` does not match the function's `{`"));
            }
            let mut function = reader.finish()?;
            if self.has_lanes() {
                super::operands::pin_traced_pointers(&mut function, &by_value);
            }
            return Ok(function);
        }
    }
}

impl<'a> Reader<'_, 'a> {
    pub fn freeze(&mut self, reason: &'static str) {
        self.function.frozen.get_or_insert(reason);
    }

    /// Gives those that are passed by value.
    fn parameters(&mut self, is_kernel: bool) -> Result<Vec<ValueId>, Fault> {
        let (lanes, mut by_value) = (self.module.consumer.lanes, Vec::new());
        self.lexer.expect(b'(')?;
        while !self.lexer.eat(b')') {
            if self.lexer.word() == "..." {
                self.lexer.next();
                continue;
            }
            let (first, ty) = (self.lexer.token, self.ty()?);
            let [mut in_register, mut is_by_value, mut is_dereferenceable, mut is_defined] = [false; 4];
            while matches!(self.lexer.token.kind, Kind::Word | Kind::Text) {
                in_register |= self.lexer.word() == "inreg";
                is_by_value |= matches!(self.lexer.word(), "byval" | "byref");
                is_dereferenceable |= matches!(self.lexer.word(), "dereferenceable" | "sret");
                is_defined |= self.lexer.word() == "noundef";
                if self.lexer.word() == "swifterror" {
                    self.freeze("swifterror");
                }
                self.lexer.attribute()?;
            }
            let name = (self.lexer.token.kind == Kind::Local).then(|| self.lexer.next());
            let value = self.define_value(name, first)?;
            self.function.body.values[value].ty = ty;
            self.function.body.parameters += 1;
            by_value.extend(is_by_value.then_some(value));
            self.function.parameters.push(Parameter {
                is_shared: is_kernel || in_register,
                is_uniform: is_kernel && lanes == Lanes::Nvptx || (is_kernel || in_register) && lanes == Lanes::Amdgpu,
                is_dereferenceable: is_dereferenceable || is_by_value,
                is_defined,
            });
            if !self.lexer.token.is(b')') {
                self.lexer.expect(b',')?;
            }
        }
        Ok(by_value)
    }

    pub fn ty(&mut self) -> Result<TypeId, Fault> {
        let first = self.lexer.token;
        if first.kind == Kind::Local && !self.is_type_name(first) {
            return Err(Fault::new(first.span(), format!("the type `{}` is not defined", self.lexer.slice(first))));
        }
        Ok(super::types::intern(&mut self.function.pool, self.module.consumer, self.lexer.ty()?))
    }

    fn is_type_name(&self, token: Token) -> bool {
        self.module.dialect.contents.types.contains_key(&canonical(self.spelling(token)))
    }

    fn spelling(&self, token: Token) -> &'a str {
        let text = self.lexer.slice(token);
        if token.kind == Kind::Label { &text[..text.len() - 1] } else { &text[1..] }
    }

    fn key(&self, token: Token) -> Key<'a> {
        let text = self.spelling(token);
        let number = text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.parse().ok()).flatten();
        number.map_or_else(|| Key::Name(canonical(text)), Key::Number)
    }

    fn symbol(&mut self, key: Key<'a>, token: Token, is_block: bool) -> Result<&mut Symbol, Fault> {
        let body = &mut self.function.body;
        let symbol = self.symbols.entry(key).or_insert_with(|| {
            let index = match is_block {
                true => body.blocks.push(Block::added()).raw(),
                false => body.values.push(Value::phi(TypeId::UNKNOWN, Name::Number(0))).raw(),
            };
            Symbol { is_block, index, first_use: token, defined: false, tentative: true }
        });
        if symbol.is_block != is_block {
            let name = self.lexer.slice(token).trim_end_matches(':');
            return Err(Fault::new(token.span(), format!("`{name}` names both a block and a value")));
        }
        Ok(symbol)
    }

    /// Defines `name`, or else the next number.
    fn define(&mut self, name: Option<Token>, at: Token, is_block: bool) -> Result<(u32, Name), Fault> {
        let token = name.unwrap_or(at);
        let key = name.map_or(Key::Number(self.next_number), |name| self.key(name));
        let given = match key {
            Key::Number(number) if number < self.next_number => {
                let message = format!(
                    "unnamed values are numbered in order, and this one should be {} or more",
                    self.next_number
                );
                return Err(Fault::new(token.span(), message));
            }
            Key::Number(number) => {
                self.next_number = number.saturating_add(1);
                Name::Number(number)
            }
            Key::Name(_) => Name::Given(self.function.pool.names.push(self.spelling(token).into())),
        };
        let symbol = self.symbol(key, token, is_block)?;
        let index = symbol.index;
        if std::mem::replace(&mut symbol.defined, true) {
            return Err(Fault::new(token.span(), format!("`%{}` is defined twice", self.spelling(token))));
        }
        Ok((index, given))
    }

    pub fn define_value(&mut self, name: Option<Token>, at: Token) -> Result<ValueId, Fault> {
        let (index, name) = self.define(name, at, false)?;
        self.function.body.values[ValueId::from_raw(index)].name = name;
        Ok(ValueId::from_raw(index))
    }

    pub fn tentative_value(&mut self, token: Token) -> Result<ValueId, Fault> {
        Ok(ValueId::from_raw(self.symbol(self.key(token), token, false)?.index))
    }

    pub fn block_reference(&mut self) -> Result<BlockId, Fault> {
        let token = self.lexer.expect_kind(Kind::Local, "a block's name")?;
        let symbol = self.symbol(self.key(token), token, true)?;
        symbol.tentative = false;
        Ok(BlockId::from_raw(symbol.index))
    }

    pub fn operand(&mut self, ty: TypeId) -> Result<(Operand, Token), Fault> {
        let token = self.lexer.value()?;
        if token.kind != Kind::Local {
            let text = self.lexer.slice(token);
            if token.kind == Kind::Global && self.global(token).is_none() && !text.starts_with("@llvm.") {
                let help = nearest(&text[1..], self.module.globals.keys().map(|name| &**name));
                return Err(Fault::new(token.span(), format!("`{text}` is not declared")).help(help));
            }
            return Ok((super::types::constant(&mut self.function.pool, text, ty), token));
        }
        let symbol = self.symbol(self.key(token), token, false)?;
        symbol.tentative = false;
        let id = ValueId::from_raw(symbol.index);
        let known = self.function.body.values[id].ty;
        if known == TypeId::UNKNOWN {
            self.function.body.values[id].ty = ty;
        } else {
            self.check_type(token, known, ty)?;
        }
        Ok((Operand::Value(id), token))
    }

    pub fn check_type(&self, token: Token, one: TypeId, other: TypeId) -> Result<(), Fault> {
        let pool = &self.function.pool;
        if super::types::are_distinct(pool, one, other) {
            let (name, one, other) = (self.lexer.slice(token), pool.type_name(one), pool.type_name(other));
            return Err(Fault::new(token.span(), format!("`{name}` has the type `{one}` and the type `{other}`")));
        }
        Ok(())
    }

    pub fn global(&self, token: Token) -> Option<Attributes> {
        self.module.globals.get(&*canonical(&self.lexer.slice(token)[1..])).copied()
    }

    fn block(&mut self) -> Result<(), Fault> {
        let first = self.lexer.token;
        let label = (first.kind == Kind::Label).then(|| self.lexer.next());
        let (index, name) = self.define(label, first, true)?;
        let id = BlockId::from_raw(index);
        let mut block = Block { name, origin: Some(BlockId::new(self.order.len())), ..Block::added() };
        self.order.push(id);
        self.function.block_starts.push(first.start);
        loop {
            let start = self.lexer.token;
            let name = (start.kind == Kind::Local && self.lexer.ahead.is(b'='))
                .then(|| (self.lexer.next(), self.lexer.next()).0);
            let opcode = match self.lexer.token.kind {
                Kind::Word if let Some(opcode) = super::opcode::opcode_named(self.lexer.word()) => opcode,
                Kind::Word if matches!(self.lexer.word(), "define" | "declare" | "attributes") => {
                    return Err(Fault::new(start.span(), "the function before this lacks its `}`"));
                }
                Kind::Word if self.at_opcode() => Opcode::Unknown,
                Kind::Hash if self.lexer.ahead.is(b'(') => Opcode::DebugRecord,
                Kind::Label | Kind::Punctuation(b'}') if name.is_none() => {
                    let fault = Fault::new(start.span(), "the block before this has no terminator");
                    return Err(fault.help("end it with `br`, `switch`, `ret` or `unreachable`".to_owned()));
                }
                _ => return Err(self.lexer.expected("an instruction")),
            };
            let must_return = |reader: &Self| {
                let effects =
                    block.code.iter().rev().map(|&value| reader.function.body.effects(&reader.function.pool, value));
                effects
                    .filter(|effects| !effects.contains(Effects::DEBUG))
                    .take(2)
                    .any(|effects| effects.contains(Effects::TAIL))
            };
            block.terminator = match opcode {
                Opcode::Phi if !block.code.is_empty() => {
                    return Err(Fault::new(start.span(), "phis come first in their block"));
                }
                Opcode::Phi => {
                    let value = self.phi(name, start, id, block.phis.len())?;
                    block.phis.push(value);
                    continue;
                }
                Opcode::Return if must_return(self) => self.pinned(opcode, name, start)?,
                Opcode::Invoke | Opcode::Resume | Opcode::Rigid => self.pinned(opcode, name, start)?,
                Opcode::Return | Opcode::Branch | Opcode::Switch | Opcode::Unreachable => self.terminator(opcode)?,
                _ => {
                    block.code.push(self.instruction(opcode, name, start, &mut Vec::new())?);
                    continue;
                }
            };
            self.function.pool.sites[block.terminator.site].block = block.origin;
            self.function.body.blocks[id] = block;
            return Ok(());
        }
    }

    fn pinned(&mut self, opcode: Opcode, name: Option<Token>, start: Token) -> Result<Terminator, Fault> {
        let mut successors = Vec::new();
        let value = self.instruction(opcode, name, start, &mut successors)?;
        let site = self.function.pool.sites.push(Site { at: Some(start.start), ..Site::default() });
        Ok(Terminator {
            edges: successors.into_iter().map(Edge::to).collect(),
            ..Terminator::new(Exit::Pinned(value), site)
        })
    }

    /// Consumes an attachment, and returns its kind, its node as written, and that node's definition.
    pub fn attachment(&mut self) -> Result<(&'a str, &'a str, &'a str), Fault> {
        let (kind, token) = self.lexer.attachment()?;
        let node = self.lexer.slice(token);
        if !node[1..].starts_with(|c: char| c.is_ascii_digit()) {
            return Ok((kind, node, node));
        }
        let definition = self.module.dialect.metadata.0.get(node);
        Ok((
            kind,
            node,
            definition.ok_or_else(|| Fault::new(token.span(), format!("the metadata `{node}` is not defined")))?,
        ))
    }

    fn finish(mut self) -> Result<Function<'a>, Fault> {
        let undefined = || self.symbols.values().filter(|symbol| !symbol.defined);
        let is_type = |symbol: &Symbol| symbol.tentative && self.is_type_name(symbol.first_use);
        if let Some(symbol) = undefined().filter(|symbol| !is_type(symbol)).min_by_key(|symbol| symbol.first_use.start)
        {
            let alike = self.symbols.iter().filter(|(_, other)| other.defined && other.is_block == symbol.is_block);
            let names = alike.filter_map(|(key, _)| if let Key::Name(name) = key { Some(&**name) } else { None });
            let (name, kind) = (self.lexer.slice(symbol.first_use), if symbol.is_block { "block" } else { "value" });
            let fault = Fault::new(symbol.first_use.span(), format!("the {kind} `{name}` is not defined"));
            return Err(fault.help(nearest(&name[1..], names)));
        }
        let mut types: Vec<Symbol> = undefined().copied().collect();
        types.sort_by_key(|symbol| symbol.index);
        for symbol in types {
            let text = self.function.pool.opaque_constant(self.lexer.slice(symbol.first_use));
            let operands = self.function.body.values.iter_mut().flat_map(|value| &mut value.operands);
            operands
                .filter(|operand| operand.value() == Some(ValueId::from_raw(symbol.index)))
                .for_each(|operand| *operand = text);
        }
        self.connect_phis()?;
        super::effects::drop_assumptions(&mut self.function.pool);
        self.function.body.reorder(&self.order);
        Ok(self.function)
    }
}
