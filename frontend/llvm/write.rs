//! Writes a function's body as text.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};
use index_vec::IndexVec;

use super::facts::{FACTS, Lists};
use super::lexer::canonical;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::*;

#[derive(Clone)]
enum Label<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

/// Gives every block and value of a body its own name, and prints with those names.
pub struct Writer<'f, 'a> {
    pool: &'f Pool<'a>,
    body: &'f Body,
    cfg: Cfg,
    values: IndexVec<ValueId, Label<'a>>,
    blocks: IndexVec<BlockId, Label<'a>>,
}

impl<'f, 'a> Writer<'f, 'a> {
    pub fn new(pool: &'f Pool<'a>, body: &'f Body) -> Self {
        let mut values = IndexVec::from_vec(vec![Label::Number(0); body.values.len()]);
        let mut blocks = IndexVec::from_vec(vec![Label::Number(0); body.blocks.len()]);
        // Every name of the input is reserved, so that an added block never passes for one that is gone.
        let mut taken: HashSet<Cow<'a, str>> = HashSet::new();
        let mut claimed = IndexVec::<NameId, bool>::from_vec(vec![false; pool.names.len()]);
        let mut owned = claimed.clone();
        let results = |block: &'f Block| block.phis.iter().copied().chain(block.instructions());
        let names = body.blocks.iter().flat_map(results).map(|value| body.values[value].name);
        for name in names.chain(body.values.iter().take(body.parameters).map(|value| value.name)) {
            if let Name::Given(name) = name {
                owned[name] = true;
            }
        }
        let (mut number, mut counters) = (0, HashMap::<Cow<'a, str>, u32>::new());
        let mut spell = |name: Name, is_parameter: bool| {
            let base = match name {
                Name::Number(given) => {
                    let own = if is_parameter { given } else { number };
                    number = own.saturating_add(1);
                    return Label::Number(own);
                }
                Name::Given(id) | Name::After(id) if !claimed[id] && owned[id] <= (name == Name::Given(id)) => {
                    claimed[id] = true;
                    return Label::Text(pool.names[id].clone());
                }
                name => name.plain(pool),
            };
            if taken.is_empty() {
                taken.extend(pool.names.iter().map(|name| canonical(name).into_owned().into()));
            }
            let counter = counters.entry(base.clone()).or_default();
            loop {
                let text = if *counter == 0 { base.to_string() } else { suffixed(&base, *counter) };
                *counter += 1;
                if taken.insert(canonical(&text).into_owned().into()) {
                    return Label::Text(text.into());
                }
            }
        };
        for parameter in (0..body.parameters).map(ValueId::new) {
            values[parameter] = spell(body.values[parameter].name, true);
        }
        for (id, block) in body.blocks.iter_enumerated() {
            blocks[id] = spell(block.name, false);
            for value in results(block).filter(|&value| body.values[value].ty != TypeId::VOID) {
                values[value] = spell(body.values[value].name, false);
            }
        }
        Writer { pool, body, cfg: Cfg::new(body), values, blocks }
    }

    fn spelled(out: &mut String, spelling: &Label<'_>) {
        match spelling {
            Label::Number(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Label::Text(text) => out.push_str(text),
        }
    }

    pub fn block_name(&self, block: BlockId) -> String {
        let mut name = String::new();
        Self::spelled(&mut name, &self.blocks[block]);
        name
    }

    fn operand(&self, out: &mut String, operand: Operand) {
        match operand {
            Operand::Const(constant) => out.push_str(self.pool.constant_name(constant)),
            Operand::Value(value) => {
                out.push('%');
                Self::spelled(out, &self.values[value]);
            }
        }
    }

    fn reference(&self, out: &mut String, before: &str, block: BlockId) {
        out.extend([before, "%"]);
        Self::spelled(out, &self.blocks[block]);
    }

    fn typed(&self, out: &mut String, before: &str, ty: TypeId, operand: Operand) {
        out.extend([before, self.pool.type_name(ty), " "]);
        self.operand(out, operand);
    }

    fn start(&self, out: &mut String, id: ValueId) -> &Shape<'a> {
        out.push_str("  ");
        if self.body.values[id].ty != TypeId::VOID {
            self.operand(out, Operand::Value(id));
            out.push_str(" = ");
        }
        &self.pool.shapes[self.body.values[id].shape]
    }

    fn instruction(&self, out: &mut String, id: ValueId, edges: &[Edge]) {
        let shape = self.start(out, id);
        if shape.opcode == Opcode::DebugRecord {
            out.push_str("  ");
        }
        let (mut edges, mut written) = (edges.iter(), 0);
        for (hole, &operand) in shape.holes.iter().zip(&self.body.values[id].operands) {
            out.push_str(&shape.spelling.text[written..hole.start as usize]);
            match if hole.role == Role::Label { edges.next() } else { None } {
                Some(edge) => self.reference(out, "", edge.to),
                None => self.operand(out, operand),
            }
            written = hole.end as usize;
        }
        out.extend([&shape.spelling.text[written..], &shape.spelling.metadata]);
        if let Some([yes, no]) = self.body.values[id].weights {
            out.push_str(&format!(", !prof !{{!\"branch_weights\", i32 {}, i32 {}}}", yes as i32, no as i32));
        }
        if let Some(node) = self.pool.sites[self.body.values[id].site].location.filter(|_| shape.at.is_none()) {
            out.extend([", !dbg ", node]);
        }
        out.push('\n');
    }

    /// A block's phis and instructions, one to a line.
    pub fn code(&self, out: &mut String, id: BlockId) {
        let block = &self.body.blocks[id];
        for (position, &phi) in block.phis.iter().enumerate() {
            let shape = self.start(out, phi);
            out.extend(["phi", &shape.spelling.text, " ", self.pool.type_name(self.body.values[phi].ty)]);
            let mut separator = " [ ";
            for &(source, index) in self.cfg.all_sources(id) {
                let edge = &self.body.blocks[source].terminator.edges[index as usize];
                for _ in 0..edge.cases.len().max(1) {
                    out.push_str(std::mem::replace(&mut separator, ", [ "));
                    self.operand(out, edge.arguments[position]);
                    self.reference(out, ", ", source);
                    out.push_str(" ]");
                }
            }
            out.extend([&shape.spelling.metadata, "\n"]);
        }
        for &value in &block.code {
            if self.body.effects(self.pool, value).contains(Effects::TRACER) {
                continue;
            }
            self.instruction(out, value, &[]);
            if self.is_chain(value) && block.terminator.exit != Exit::Unreachable && !self.is_closed(block) {
                out.push_str("  call void @llvm.amdgcn.unreachable()\n");
            }
        }
    }

    fn callee(&self, id: ValueId) -> Option<&str> {
        let value = &self.body.values[id];
        self.pool.callee(value.shape, &value.operands)
    }

    fn is_chain(&self, id: ValueId) -> bool {
        self.body.effects(self.pool, id).contains(Effects::UNIQUE)
            && self.callee(id).is_some_and(|name| FACTS.callee(name).lists.contains(Lists::CHAINS))
    }

    fn is_closed(&self, block: &Block) -> bool {
        block.code.iter().any(|&value| self.callee(value) == Some("llvm.amdgcn.unreachable"))
    }

    pub fn terminator(&self, out: &mut String, id: BlockId) {
        let terminator = &self.body.blocks[id].terminator;
        let edges = &terminator.edges;
        let mut weights: Vec<Option<u32>> = Vec::new();
        match terminator.exit {
            Exit::Pinned(value) => return self.instruction(out, value, edges),
            Exit::Unreachable => out.push_str("  unreachable"),
            Exit::Return(None) => out.push_str("  ret void"),
            Exit::Return(Some((operand, ty))) => self.typed(out, "  ret ", ty, operand),
            Exit::Jump => self.reference(out, "  br label ", edges[0].to),
            Exit::Branch(condition) => {
                self.typed(out, "  br ", TypeId::I1, condition);
                edges.iter().for_each(|edge| self.reference(out, ", label ", edge.to));
                weights.extend(edges.iter().map(|edge| edge.weight).filter(Option::is_some));
            }
            Exit::Switch(key, ty) => {
                let default = &edges[edges.len() - 1];
                self.typed(out, "  switch ", ty, key);
                self.reference(out, ", label ", default.to);
                out.push_str(" [");
                weights.push(default.weight);
                for (edge, case) in edges.iter().flat_map(|edge| edge.cases.iter().map(move |case| (edge, case))) {
                    self.typed(out, "\n    ", ty, Operand::Const(case.value));
                    self.reference(out, ", label ", edge.to);
                    weights.push(case.weight);
                }
                out.push_str("\n  ]");
            }
        }
        self.attachments(out, id, weights.into_iter().collect::<Option<Vec<u32>>>().unwrap_or_default());
        out.push('\n');
    }

    /// What a back edge says of its loop. A promise never spreads to an edge that lacked it.
    fn loop_node(&self, header: BlockId, own: SiteId) -> Option<&str> {
        let identity = self.body.blocks[header].heads;
        let site = match identity {
            Some(identity) if identity.latch != SiteId::NONE => identity.latch,
            Some(identity) if self.cfg.latches(header).count() != identity.latches as usize => return None,
            _ => own,
        };
        let is_new = identity.is_none_or(|identity| identity.is_remade);
        let site =
            Some(&self.pool.sites[site]).filter(|site| !is_new || !site.loop_marks.contains(LoopMarks::PROMISE))?;
        site.loop_node.as_deref()
    }

    /// New metadata is written in place, so that nothing outside the function changes.
    fn attachments(&self, out: &mut String, id: BlockId, weights: Vec<u32>) {
        let terminator = &self.body.blocks[id].terminator;
        let site = &self.pool.sites[terminator.site];
        out.push_str(&site.metadata);
        match &site.profile {
            Some(profile) if profile.weights == weights => out.extend([", !prof ", profile.node]),
            profile if weights.len() > 1 => {
                out.extend([", !prof !{", profile.as_ref().map_or("!\"branch_weights\"", |profile| profile.heading)]);
                out.extend(weights.iter().map(|&weight| format!(", i32 {}", weight as i32)));
                out.push('}');
            }
            _ => {}
        }
        let back = |edge: &&Edge| self.cfg.rank[edge.to] <= self.cfg.rank[id];
        if let Some(header) =
            terminator.edges.iter().filter(back).map(|edge| edge.to).max_by_key(|&to| self.cfg.rank[to])
            && let Some(node) = self.loop_node(header, terminator.site)
        {
            out.extend([", !llvm.loop ", node]);
        }
        if terminator.marked && terminator.is_conditional() {
            out.extend([", !structurizecfg.uniform ", site.uniform_node.unwrap_or("!{}")]);
        }
    }

    /// The body from `{` to `}`. Blocks for which `falls` holds are written without their jump.
    pub fn body(&self, falls: impl Fn(BlockId) -> bool) -> String {
        let mut out = String::with_capacity(48 * self.body.values.len());
        out.push('{');
        for id in self.body.blocks.indices() {
            out.push('\n');
            if id != BlockId::ENTRY || matches!(self.blocks[id], Label::Text(_)) {
                Self::spelled(&mut out, &self.blocks[id]);
                out.push_str(":\n");
            }
            self.code(&mut out, id);
            if !falls(id) {
                self.terminator(&mut out, id);
            }
        }
        out.push('}');
        out
    }
}
