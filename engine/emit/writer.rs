//! Writes straight-line code: instructions, conditions and built values, whose operands are still reads of variables.

use index_vec::IndexVec;

use super::repeat::Lessons;
use super::selector::Selector;
use super::sketch::{Role, Sketch};
use super::ssa::{Definition, Read, Variables};
use super::{Replacements, Variable};
use crate::engine::leaves::{CasesId, CodeId, CondId, Item, KeyId, Subject, Test};
use crate::frontend::deeper;
use crate::frontend::ir::{BlockId, Edge, Effects, Exit, Opcode, Operand, Predicate, SiteId, TypeId, ValueId};

pub struct Writer<'w, 'e, 'r, 'a> {
    pub sketch: &'w mut Sketch<'e, 'r, 'a>,
    pub variables: &'w mut Variables,
    pub selector: &'w mut Selector,
    pub lessons: &'w Lessons,
    pub replacements: &'w Replacements,
    /// Each variable's value in the block that last touched it.
    pub latest: IndexVec<Variable, Option<(BlockId, Operand)>>,
}

impl Writer<'_, '_, '_, '_> {
    pub fn read(&mut self, block: BlockId, operand: Operand, is_debug: bool) -> Operand {
        let Some(variable) = operand.value().filter(|&variable| variable >= self.sketch.body.parameters) else {
            return operand;
        };
        if self.sketch.leaves.floating_size(operand) > 0 {
            return self.compute_floating(block, variable);
        }
        if let Some((_, value)) = self.latest[variable].filter(|latest| latest.0 == block) {
            return value;
        }
        if !is_debug && let Some(repeated) = self.repeat(block, variable) {
            return repeated;
        }
        let placeholder = self.sketch.placeholder();
        self.variables.reads.push(Read { variable, block, placeholder, is_debug });
        if !is_debug {
            self.latest[variable] = Some((block, Operand::Value(placeholder)));
        }
        Operand::Value(placeholder)
    }

    fn assign(&mut self, block: BlockId, variable: Variable, value: Operand) {
        self.latest[variable] = Some((block, value));
        self.variables.definitions.push(Definition { variable, block, on_entry: false, value });
    }

    pub fn instruction(&mut self, block: BlockId, variable: Variable) -> ValueId {
        let (mut value, is_debug) =
            (self.sketch.leaves.value(variable).clone(), self.sketch.leaves.effects(variable).contains(Effects::DEBUG));
        value.operands.iter_mut().for_each(|operand| *operand = self.read(block, *operand, is_debug));
        let (has_result, id) = (value.ty != TypeId::VOID, self.sketch.add_value(value));
        if has_result {
            self.assign(block, variable, Operand::Value(id));
        }
        self.sketch.roles[block].has_code |= !is_debug;
        id
    }

    /// Gives the block in which the code ends.
    pub fn place(&mut self, mut block: BlockId, code: CodeId) -> BlockId {
        let items = self.sketch.leaves.codes.flattened(code);
        self.sketch.body.blocks[block].code.reserve(items.len());
        for index in items {
            let (variable, value) = match self.sketch.leaves.codes.item(index) {
                Item::Instruction(variable) if self.lessons.drops_marker(self.sketch.leaves, variable) => continue,
                Item::Instruction(variable) if self.replacements.contains_key(&variable) => {
                    (variable, self.replacement(block, variable))
                }
                Item::Instruction(variable) => {
                    let id = self.instruction(block, variable);
                    self.sketch.body.blocks[block].code.push(id);
                    if self.sketch.leaves.effects(variable).contains(Effects::LAST) {
                        block = self.end_block(block);
                    }
                    continue;
                }
                Item::Unlocated(variable) => {
                    self.unlocate(block, variable);
                    continue;
                }
                Item::Copy(variable, operand) => (variable, self.read(block, operand, false)),
                Item::Test(variable, cond) => (variable, self.condition(block, cond)),
            };
            self.assign(block, variable, value);
        }
        if self.sketch.leaves.codes[code].site != SiteId::NONE {
            self.sketch.body.blocks[block].terminator.site = self.sketch.leaves.codes[code].site;
        }
        block
    }

    /// Takes the debug location off the block's last instruction, unless a rule has put something else in the variable's place.
    fn unlocate(&mut self, block: BlockId, variable: Variable) {
        let last = self.sketch.body.blocks[block].code.last().copied();
        if let Some(last) = last.filter(|&last| self.latest[variable] == Some((block, Operand::Value(last)))) {
            self.sketch.speculate(last);
        }
    }

    /// Ends a block with a jump to a new one, which stays.
    fn end_block(&mut self, block: BlockId) -> BlockId {
        let next = self.sketch.add_block();
        let Role { knot, header, .. } = self.sketch.roles[block];
        self.sketch.roles[next] = Role { knot, header, solid: true, ..self.sketch.roles[next] };
        self.sketch.body.blocks[block].terminator.exit = Exit::Jump;
        self.sketch.body.blocks[block].terminator.edges.push(Edge::to(next));
        next
    }

    /// The variable's value, computed in `block`, if that is how it is to be read.
    fn repeat(&mut self, block: BlockId, variable: Variable) -> Option<Operand> {
        self.lessons.repeats(variable).then_some(())?;
        let mut value = self.sketch.leaves.value(variable).clone();
        for operand in &mut value.operands {
            *operand = deeper(|| self.read(block, *operand, false));
        }
        value.name = value.name.derived();
        let repeated = self.sketch.append(block, value);
        self.latest[variable] = Some((block, repeated));
        Some(repeated)
    }

    fn compute_floating(&mut self, block: BlockId, variable: Variable) -> Operand {
        let mut value = self.sketch.leaves.value(variable).clone();
        for operand in &mut value.operands {
            *operand = self.read(block, *operand, false);
        }
        self.sketch.append(block, value)
    }

    /// The cheaper form of an instruction, under its name and with the location of its block's branch.
    fn replacement(&mut self, block: BlockId, variable: Variable) -> Operand {
        let (analysis, first) = (self.sketch.leaves.analysis, self.sketch.body.values.next_idx());
        let result = self.read(block, self.replacements[&variable], false);
        let site = analysis.body.blocks[analysis.home(variable)].terminator.site;
        self.sketch.body.values[first..].iter_mut().for_each(|value| value.site = site);
        if let Some(own) = result.value().filter(|&own| own >= first) {
            self.sketch.body.values[own].name = self.sketch.leaves.value(variable).name.derived();
        }
        result
    }

    pub fn condition(&mut self, block: BlockId, id: CondId) -> Operand {
        let (first, site) = (self.sketch.body.values.next_idx(), self.sketch.leaves.branches.conds[id].branch.site);
        let result = self.test(block, id);
        let added = self.sketch.body.values[first..].iter_mut();
        added.filter(|value| value.site == SiteId::NONE).for_each(|value| value.site = site);
        result
    }

    fn test(&mut self, block: BlockId, id: CondId) -> Operand {
        let cond = self.sketch.leaves.branches.conds[id];
        let plain = match cond.test {
            Test::Value(operand) => self.read(block, operand, false),
            Test::Frozen(inner) => {
                let inner = self.condition(block, inner);
                self.sketch.logic(block, Opcode::Freeze, &[inner])
            }
            Test::Heading(labels) => return self.selector.read(self.sketch, block, Some((labels, cond.negated))),
            Test::Matches(key, cases) => return self.matches(block, key, cases, cond.negated),
            Test::Both(first, second) => {
                let (tested, second) = (
                    self.sketch.leaves.cheaper_way(first),
                    if cond.negated { self.sketch.leaves.not(second) } else { second },
                );
                let mut operands =
                    [self.condition(block, tested), self.condition(block, second), Operand::boolean(cond.negated)];
                if tested != first {
                    operands.swap(1, 2);
                }
                return self.sketch.logic(block, Opcode::Select, &operands);
            }
        };
        if cond.negated { self.sketch.logic(block, Opcode::Xor, &[plain, Operand::TRUE]) } else { plain }
    }

    fn matches(&mut self, block: BlockId, key: KeyId, cases: CasesId, negated: bool) -> Operand {
        let Subject::Value(operand, ty) = self.sketch.leaves.branches.keys[key].subject else {
            return Operand::boolean(negated);
        };
        let (subject, bits, runs) = (
            self.read(block, operand, false),
            self.sketch.leaves.pool.bits(ty).unwrap_or(64),
            self.sketch.leaves.runs(key, cases),
        );
        let mut tests: Vec<(Operand, Predicate, Operand)> = Vec::new();
        for &(first, count) in &runs {
            let [start, extent] =
                [first, count - 1].map(|number| self.sketch.leaves.pool.integer_constant(number, bits));
            tests.push(match (first, count) {
                (_, 1) => (subject, Predicate::EQ, start),
                (0, _) => (subject, Predicate::ULE, extent),
                _ => (
                    self.sketch.compute(block, Opcode::Sub, Predicate::EQ, ty, &[subject, start]),
                    Predicate::ULE,
                    extent,
                ),
            });
        }
        if runs.is_empty() {
            tests.extend(
                self.sketch.leaves.branches.cases[cases]
                    .values
                    .iter()
                    .map(|case| (subject, Predicate::EQ, Operand::Const(case.value))),
            );
        }
        self.sketch.any_of(block, ty, &tests, negated)
    }
}
