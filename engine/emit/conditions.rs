//! Writes the instructions that compute a condition or a built value.

use super::{Emitter, Variable};
use crate::engine::leaves::{CasesId, CondId, KeyId, Subject, Test};
use crate::frontend::ir::{BlockId, Name, Opcode, Operand, Predicate, SiteId, Stem, TypeId, Value};

impl Emitter<'_, '_, '_> {
    /// Appends an instruction on operands of type `ty`.
    pub(super) fn compute(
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

    pub(super) fn append(&mut self, block: BlockId, value: Value) -> Operand {
        let value = self.add_value(value);
        self.body.blocks[block].code.push(value);
        self.roles[block].has_code = true;
        Operand::Value(value)
    }

    pub(super) fn compute_floating(&mut self, block: BlockId, variable: Variable) -> Operand {
        let mut value = self.leaves.value(variable).clone();
        for operand in &mut value.operands {
            *operand = self.read(block, *operand, false);
        }
        self.append(block, value)
    }

    /// The cheaper form of an instruction, under its name and with the location of its block's branch.
    pub(super) fn replacement(&mut self, block: BlockId, variable: Variable) -> Operand {
        let (analysis, first) = (self.leaves.analysis, self.body.values.next_idx());
        let result = self.read(block, self.leaves.replacements[&variable], false);
        let site = analysis.body.blocks[analysis.home(variable)].terminator.site;
        self.body.values[first..].iter_mut().for_each(|value| value.site = site);
        if let Some(own) = result.value().filter(|&own| own >= first) {
            self.body.values[own].name = self.leaves.value(variable).name.derived();
        }
        result
    }

    fn logic(&mut self, block: BlockId, opcode: Opcode, operands: &[Operand]) -> Operand {
        self.compute(block, opcode, Predicate::EQ, TypeId::I1, operands)
    }

    pub(super) fn condition(&mut self, block: BlockId, id: CondId) -> Operand {
        let (first, site) = (self.body.values.next_idx(), self.leaves.conds[id].branch.site);
        let result = self.test(block, id);
        let added = self.body.values[first..].iter_mut();
        added.filter(|value| value.site == SiteId::NONE).for_each(|value| value.site = site);
        result
    }

    fn test(&mut self, block: BlockId, id: CondId) -> Operand {
        let cond = self.leaves.conds[id];
        let plain = match cond.test {
            Test::Value(operand) => self.read(block, operand, false),
            Test::Frozen(inner) => {
                let inner = self.condition(block, inner);
                self.logic(block, Opcode::Freeze, &[inner])
            }
            Test::Heading(labels) => return self.read_selector(block, Some((labels, cond.negated))),
            Test::Matches(key, cases) => return self.matches(block, key, cases, cond.negated),
            Test::Both(first, second) => {
                let (tested, second) =
                    (self.leaves.cheaper_way(first), if cond.negated { self.leaves.not(second) } else { second });
                let mut operands =
                    [self.condition(block, tested), self.condition(block, second), Operand::boolean(cond.negated)];
                if tested != first {
                    operands.swap(1, 2);
                }
                return self.logic(block, Opcode::Select, &operands);
            }
        };
        if cond.negated { self.logic(block, Opcode::Xor, &[plain, Operand::TRUE]) } else { plain }
    }

    fn matches(&mut self, block: BlockId, key: KeyId, cases: CasesId, negated: bool) -> Operand {
        let Subject::Value(operand, ty) = self.leaves.keys[key].subject else { return Operand::boolean(negated) };
        let (subject, bits, runs) =
            (self.read(block, operand, false), self.leaves.pool.bits(ty).unwrap_or(64), self.leaves.runs(key, cases));
        let mut tests: Vec<(Operand, Predicate, Operand)> = Vec::new();
        for &(first, count) in &runs {
            let [start, extent] = [first, count - 1].map(|number| self.leaves.pool.integer_constant(number, bits));
            tests.push(match (first, count) {
                (_, 1) => (subject, Predicate::EQ, start),
                (0, _) => (subject, Predicate::ULE, extent),
                _ => (self.compute(block, Opcode::Sub, Predicate::EQ, ty, &[subject, start]), Predicate::ULE, extent),
            });
        }
        if runs.is_empty() {
            tests.extend(
                self.leaves.cases[cases].values.iter().map(|case| (subject, Predicate::EQ, Operand::Const(case.value))),
            );
        }
        self.any_of(block, ty, &tests, negated)
    }

    /// Whether any of the comparisons holds or, if `negated`, none.
    pub(super) fn any_of(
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
}
