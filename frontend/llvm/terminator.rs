//! Reads what makes the edges of the graph: branches, switches, returns, and the phis that they feed.

use hashbrown::{HashMap, HashSet};

use super::facts::{FACTS, lists_kind};
use super::lexer::{Kind, Token};
use super::read::Reader;
use crate::frontend::diagnostic::Fault;
use crate::frontend::ir::*;

/// A phi as it was written.
pub(super) struct Incoming {
    block: BlockId,
    position: usize,
    at: Token,
    entries: Vec<(BlockId, Operand)>,
}

impl<'a> Reader<'_, 'a> {
    pub fn phi(&mut self, name: Option<Token>, at: Token, block: BlockId, position: usize) -> Result<ValueId, Fault> {
        self.lexer.next();
        while super::syntax::is_droppable_flag(self.lexer.word()) {
            self.lexer.next();
        }
        let flags = self.lexer.since(at.start).rsplit_once("phi").map_or("", |(_, flags)| flags);
        let ty = self.ty()?;
        let mut entries = Vec::new();
        while self.lexer.eat(b'[') {
            let (operand, _) = self.operand(ty)?;
            self.lexer.expect(b',')?;
            entries.push((self.block_reference()?, operand));
            self.lexer.expect(b']')?;
            if self.lexer.at_attachment() || !self.lexer.eat(b',') {
                break;
            }
        }
        let attached = self.lexer.token.start;
        while self.lexer.at_attachment() {
            self.attachment()?;
        }
        let id = self.define_value(name, at)?;
        self.check_type(at, ty, self.function.body.values[id].ty)?;
        let shape = Shape {
            at: Some(at.start),
            flags: if flags.is_empty() { Flags::empty() } else { Flags::OTHER },
            spelling: Spelling { text: flags.into(), metadata: self.lexer.since(attached).into() },
            ..Shape::new(Opcode::Phi, ty)
        };
        let value = &mut self.function.body.values[id];
        (value.ty, value.shape) = (ty, self.function.pool.shapes.push(shape));
        self.incoming.push(Incoming { block, position, at, entries });
        Ok(id)
    }

    fn label(&mut self) -> Result<BlockId, Fault> {
        if self.lexer.word() != "label" {
            return Err(self.lexer.expected("`label`"));
        }
        self.lexer.next();
        self.block_reference()
    }

    fn typed_operand(&mut self) -> Result<(Operand, TypeId), Fault> {
        let ty = self.ty()?;
        Ok((self.operand(ty)?.0, ty))
    }

    /// Returns may be merged, so they have to agree.
    fn check_result(&mut self, head: Token, ty: TypeId) -> Result<(), Fault> {
        let (pool, first) = (&self.function.pool, *self.result.get_or_insert(ty));
        if super::types::are_distinct(pool, first, ty) {
            let (first, own) = (pool.type_name(first), pool.type_name(ty));
            return Err(Fault::new(
                head.span(),
                format!("this returns `{own}`, and an earlier `ret` returns `{first}`"),
            ));
        }
        Ok(())
    }

    pub fn terminator(&mut self, opcode: Opcode) -> Result<Terminator, Fault> {
        let head = self.lexer.next();
        let mut terminator = Terminator::new(Exit::Unreachable, SiteId::NONE);
        let mut cases = Vec::new();
        match opcode {
            Opcode::Return if self.lexer.word() == "void" && !self.lexer.ahead.is(b'(') => {
                self.lexer.next();
                terminator.exit = Exit::Return(None);
            }
            Opcode::Return => terminator.exit = Exit::Return(Some(self.typed_operand()?)),
            Opcode::Branch if self.lexer.word() == "label" => {
                terminator.exit = Exit::Jump;
                terminator.edges.push(Edge::to(self.label()?));
            }
            Opcode::Branch if self.lexer.word() != "i1" => return Err(self.lexer.expected("`label` or `i1`")),
            Opcode::Branch => {
                terminator.exit = Exit::Branch(self.typed_operand()?.0);
                for _ in 0..2 {
                    self.lexer.expect(b',')?;
                    terminator.edges.push(Edge::to(self.label()?));
                }
            }
            Opcode::Switch => {
                let (key, ty) = self.typed_operand()?;
                terminator.exit = Exit::Switch(key, ty);
                self.lexer.expect(b',')?;
                terminator.edges.push(Edge::to(self.label()?));
                cases = self.cases(ty)?;
            }
            _ => {}
        }
        if let Exit::Return(result) = terminator.exit {
            self.check_result(head, result.map_or(TypeId::VOID, |result| result.1))?;
        }
        let site = self.site(head)?;
        let count = terminator.edges.len() + cases.len();
        let weights = site.profile.as_ref().map(|profile| &profile.weights).filter(|weights| weights.len() == count);
        let weight = |index: usize| weights.map(|weights| weights[index]);
        terminator.edges.iter_mut().enumerate().for_each(|(index, edge)| edge.weight = weight(index));
        if opcode == Opcode::Switch {
            let (default, mut arms) = (terminator.edges.remove(0), HashMap::new());
            for (index, (value, to)) in cases.into_iter().enumerate() {
                let arm = *arms.entry(to).or_insert_with(|| {
                    terminator.edges.push(Edge::to(to));
                    terminator.edges.len() - 1
                });
                terminator.edges[arm].cases.push(Case { value, weight: weight(index + 1) });
            }
            terminator.edges.push(default);
        }
        terminator.marked = site.uniform_node.is_some();
        terminator.site = self.function.pool.sites.push(site);
        Ok(terminator)
    }

    fn cases(&mut self, ty: TypeId) -> Result<Vec<(ConstId, BlockId)>, Fault> {
        let (mut cases, mut seen) = (Vec::new(), HashSet::new());
        self.lexer.expect(b'[')?;
        while !self.lexer.eat(b']') {
            self.ty()?;
            let (operand, token) = self.operand(ty)?;
            let (Operand::Const(value), Kind::Number | Kind::Word) = (operand, token.kind) else {
                return Err(Fault::new(token.span(), "a case is an integer constant"));
            };
            let pool = &self.function.pool;
            let bits = pool.bits(ty).and_then(|bits| pool.integer(operand, bits));
            if bits.is_none() && pool.bits(ty).is_some() {
                return Err(Fault::new(token.span(), "a case is an integer constant"));
            }
            if !seen.insert(bits.ok_or(value)) {
                return Err(Fault::new(token.span(), "the switch has this case twice"));
            }
            self.lexer.expect(b',')?;
            cases.push((value, self.label()?));
        }
        Ok(cases)
    }

    fn site(&mut self, head: Token) -> Result<Site<'a>, Fault> {
        let mut site = Site { at: Some(head.start), ..Site::default() };
        while self.lexer.at_attachment() {
            let (kind, node, definition) = self.attachment()?;
            match kind {
                "!prof" => site.profile = profile(node, definition),
                "!llvm.loop" => {
                    site.loop_node = Some(node.into());
                    (site.loop_marks, site.loop_promises) =
                        self.module.dialect.metadata.of_loop(definition, &self.module.dialect.contents);
                }
                "!structurizecfg.uniform" => site.uniform_node = Some(node),
                _ => site.metadata += &format!(", {kind} {node}"),
            }
            site.is_annotated |= !lists_kind(&FACTS.on_branches, kind);
            site.location = site.location.or((kind == "!dbg").then_some(node));
            if kind == "!hlsl.controlflow.hint" {
                let flattens = definition.trim_end_matches(['}', ' ']).ends_with('2');
                site.hint = if flattens { Hint::Flatten } else { Hint::Branch };
            }
        }
        Ok(site)
    }

    /// Turns each phi's entries into arguments of the edges that they name.
    pub fn connect_phis(&mut self) -> Result<(), Fault> {
        if self.incoming.is_empty() {
            return Ok(());
        }
        let (pool, body) = (&self.function.pool, &mut self.function.body);
        let mut sources = vec![Vec::new(); body.blocks.len()];
        for (id, block) in body.blocks.iter_enumerated() {
            for (index, edge) in block.terminator.edges.iter().enumerate() {
                sources[edge.to.index()].push((id, index, edge.cases.len().max(1)));
            }
        }
        for phi in &mut self.incoming {
            let fault = |body: &Body, block: BlockId, problem: &str| {
                let name = body.blocks[block].name.plain(pool);
                Fault::new(phi.at.span(), format!("this phi {problem} `%{name}`"))
            };
            phi.entries.sort_unstable_by_key(|entry| entry.0);
            let mut entries = &phi.entries[..];
            for &(source, index, count) in &sources[phi.block.index()] {
                let (own, rest) = entries.split_at(count.min(entries.len()));
                match own.iter().find(|entry| entry.0 != source) {
                    Some(stray) if stray.0 < source => {
                        return Err(fault(body, stray.0, "has more entries than there are edges from"));
                    }
                    None if own.len() == count => {}
                    _ => return Err(fault(body, source, "lacks an entry for an edge from")),
                }
                let same_source = rest.first().filter(|entry| entry.0 == source);
                if own.iter().chain(same_source).any(|entry| entry.1 != own[0].1) {
                    return Err(fault(body, source, "has different values for"));
                }
                let arguments = &mut body.blocks[source].terminator.edges[index].arguments;
                debug_assert_eq!(arguments.len(), phi.position);
                arguments.push(own[0].1);
                entries = rest;
            }
            if let Some(stray) = entries.first() {
                return Err(fault(body, stray.0, "has more entries than there are edges from"));
            }
        }
        Ok(())
    }
}

fn profile<'a>(node: &'a str, definition: &'a str) -> Option<Profile<'a>> {
    let fields = definition.split_once('{')?.1.trim_end_matches('}');
    let (heading, weights) = fields.split_at(fields.rfind('"')? + 1);
    let weight = |field: &str| Some(field.split_whitespace().nth(1)?.parse::<i64>().ok()? as u32);
    let weights = weights.split(',').skip(1).map(weight).collect::<Option<_>>()?;
    heading.contains("branch_weights").then_some(Profile { node, heading, weights })
}
