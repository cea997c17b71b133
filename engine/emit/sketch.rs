//! The body while it is being made. A value is replaced by giving it an alias, so nothing keeps lists of uses.

use index_vec::IndexVec;

use super::Variable;
use crate::engine::leaves::{Flow, LabelsId, Leaves};
use crate::frontend::cfg::{Cfg, PerBlock};
use crate::frontend::ir::{
    Block, BlockId, Body, Edge, Exit, Name, Opcode, Operand, Operands, Predicate, Stem, TypeId, Value, ValueId,
};

/// An edge, as its block and its position there.
pub type Source = (BlockId, usize);

/// What emit knows about a new block besides its contents.
#[derive(Clone, Copy)]
pub struct Role {
    /// The old block whose identity it has.
    pub name: Option<BlockId>,
    /// It stays even if it is empty.
    pub solid: bool,
    /// A construct names it, or it heads one, so it never becomes part of the block before it.
    pub is_landmark: bool,
    pub has_code: bool,
    /// Its branch becomes selects.
    pub flat: bool,
    pub flow: Flow,
    /// It is only reached by the lanes that are, or are not, heading for these labels.
    pub narrows: Option<(LabelsId, bool)>,
    /// The header of the outermost loop around it that lanes go round while they are heading for a label.
    pub knot: Option<BlockId>,
    /// The header of the innermost loop around it.
    pub header: Option<BlockId>,
    /// Its position in the term. A block that splits an edge has that of the edge's source.
    pub position: u32,
    /// For a header, how many positions its loop takes.
    pub extent: u32,
}

impl Role {
    /// For a header: its loop holds this position.
    pub fn spans(&self, position: u32) -> bool {
        (self.position..self.position + self.extent).contains(&position)
    }
}

pub struct Sketch<'e, 'r, 'a> {
    pub leaves: &'e mut Leaves<'r, 'a>,
    pub body: Body,
    pub roles: PerBlock<Role>,
    /// What each value has turned out to be the same as.
    pub aliases: IndexVec<ValueId, Option<Operand>>,
}

impl<'e, 'r, 'a> Sketch<'e, 'r, 'a> {
    /// A body with the parameters of the old one, and no block yet.
    pub fn new(leaves: &'e mut Leaves<'r, 'a>) -> Self {
        let (old, values) = (&leaves.analysis.body, 2 * leaves.variable_count());
        let body = Body {
            parameters: old.parameters,
            is_structured: old.is_structured,
            values: IndexVec::with_capacity(values),
            blocks: IndexVec::with_capacity(2 * old.blocks.len()),
        };
        let (roles, aliases) = (IndexVec::with_capacity(2 * old.blocks.len()), IndexVec::with_capacity(values));
        let mut sketch = Sketch { leaves, body, roles, aliases };
        for parameter in old.values.iter().take(old.parameters) {
            sketch.add_value(parameter.clone());
        }
        sketch
    }

    pub fn add_block(&mut self) -> BlockId {
        self.roles.push(Role {
            name: None,
            solid: false,
            is_landmark: false,
            has_code: false,
            flat: false,
            flow: Flow::Plain,
            narrows: None,
            knot: None,
            header: None,
            position: self.roles.len() as u32,
            extent: 0,
        });
        self.body.blocks.push(Block::added())
    }

    pub fn add_value(&mut self, value: Value) -> ValueId {
        self.aliases.push(None);
        self.body.values.push(value)
    }

    /// Lets an instruction run on a path where it did not.
    pub fn speculate(&mut self, id: ValueId) {
        let pool = &mut *self.leaves.pool;
        if let Some(weaker) = pool.dialect.speculated(&pool.shapes[self.body.values[id].shape]) {
            self.body.values[id].shape = pool.shapes.push(weaker);
        }
    }

    pub fn placeholder(&mut self) -> ValueId {
        self.add_value(Value::phi(TypeId::UNKNOWN, Name::Number(0)))
    }

    pub fn resolve(&mut self, operand: Operand) -> Operand {
        let next = |aliases: &IndexVec<ValueId, Option<Operand>>, operand: Operand| aliases[operand.value()?];
        let mut end = operand;
        while let Some(further) = next(&self.aliases, end) {
            end = further;
        }
        let mut step = operand;
        while let (Operand::Value(value), Some(further)) = (step, next(&self.aliases, step)) {
            (self.aliases[value], step) = (Some(end), further);
        }
        end
    }

    pub fn resolve_all(&mut self, blocks: &[BlockId]) {
        for &id in blocks {
            let mut block = std::mem::replace(&mut self.body.blocks[id], Block::added());
            for value in block.instructions() {
                for position in 0..self.body.values[value].operands.len() {
                    self.body.values[value].operands[position] =
                        self.resolve(self.body.values[value].operands[position]);
                }
            }
            block.terminator.operand_mut().into_iter().for_each(|operand| *operand = self.resolve(*operand));
            block
                .terminator
                .edges
                .iter_mut()
                .flat_map(|edge| &mut edge.arguments)
                .for_each(|argument| *argument = self.resolve(*argument));
            self.body.blocks[id] = block;
        }
    }

    pub fn incoming(&mut self, cfg: &Cfg, block: BlockId, position: usize) -> Operands {
        let argument = |&(source, index): &(BlockId, u32)| {
            self.resolve(self.body.blocks[source].terminator.edges[index as usize].arguments[position])
        };
        cfg.sources(block).iter().map(argument).collect()
    }

    /// Whether a value is defined on every way into a block. The result of an `invoke` only exists on its edge.
    pub fn is_available(&self, cfg: &Cfg, homes: &IndexVec<ValueId, BlockId>, value: ValueId, block: BlockId) -> bool {
        let home = homes[value];
        value < self.body.parameters
            || home != block
                && cfg.dominates(home, block)
                && self.body.blocks[home].terminator.exit != Exit::Pinned(value)
    }

    pub fn append(&mut self, block: BlockId, value: Value) -> Operand {
        let value = self.add_value(value);
        self.body.blocks[block].code.push(value);
        self.roles[block].has_code = true;
        Operand::Value(value)
    }

    /// Appends an instruction on operands of type `ty`.
    pub fn compute(
        &mut self,
        block: BlockId,
        opcode: Opcode,
        predicate: Predicate,
        ty: TypeId,
        operands: &[Operand],
    ) -> Operand {
        let shape = self.leaves.pool.operation(opcode, predicate, ty);
        self.append(block, Value::new(shape, self.leaves.pool.shapes[shape].ty, Name::Fresh(Stem::Test), operands))
    }

    pub fn logic(&mut self, block: BlockId, opcode: Opcode, operands: &[Operand]) -> Operand {
        self.compute(block, opcode, Predicate::EQ, TypeId::I1, operands)
    }

    /// Whether any of the comparisons holds or, if `negated`, none.
    pub fn any_of(
        &mut self,
        block: BlockId,
        ty: TypeId,
        tests: &[(Operand, Predicate, Operand)],
        negated: bool,
    ) -> Operand {
        let mut result = None;
        for &(left, predicate, right) in tests {
            let test = self.compute(
                block,
                Opcode::ICmp,
                if negated { predicate.inverse(Opcode::ICmp) } else { predicate },
                ty,
                &[left, right],
            );
            result = Some(result.map_or(test, |earlier| {
                self.logic(block, if negated { Opcode::And } else { Opcode::Or }, &[earlier, test])
            }));
        }
        result.unwrap_or(Operand::boolean(negated))
    }

    /// Puts a new block on an edge. The edge's arguments go on from there.
    pub fn split(&mut self, (block, index): Source) -> BlockId {
        let middle = self.add_block();
        let edge = &mut self.body.blocks[block].terminator.edges[index];
        let onward = Edge {
            arguments: std::mem::take(&mut edge.arguments),
            ..Edge::to(std::mem::replace(&mut edge.to, middle))
        };
        self.body.blocks[middle].maker = self.body.blocks[block].maker;
        let Role { knot, header, position, .. } = self.roles[block];
        self.roles[middle] = Role { knot, header, position, ..self.roles[middle] };
        self.body.blocks[middle].terminator.exit = Exit::Jump;
        self.body.blocks[middle].terminator.edges.push(onward);
        middle
    }

    pub fn name_block(&mut self, block: BlockId, name: BlockId) {
        let (old, new) = (&self.leaves.analysis.body.blocks[name], &mut self.body.blocks[block]);
        (new.name, new.origin, new.maker) = (old.name, old.origin, old.maker);
        self.roles[block].name = Some(name);
    }

    /// The name of a phi for `variable` in `block`: its own only in the block that it came from.
    pub fn phi_name(&self, variable: Variable, block: BlockId) -> Name {
        let is_home =
            self.roles[block].name.is_some_and(|old| self.leaves.analysis.body.blocks[old].phis.contains(&variable));
        let name = self.leaves.value(variable).name;
        if is_home { name } else { name.derived() }
    }
}
