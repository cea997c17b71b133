//! The values that rules look into and build.
//!
//! A built value that is pure *floats*: it stands in no block, and emit computes it wherever it is read. A built call
//! with effects has to be placed, like an instruction of the input.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{CodeId, CondId, Item, KeyId, Leaves, Subject, Test};
use crate::frontend::ir::{
    Agreement, Breach, Check, Class, Effects, LaneCount, Name, Opcode, Operand, Operands, Predicate, Role, Shape,
    ShapeId, Stem, TypeId, Value, ValueId, Vote, integer,
};

/// The most instructions in one floating value. It bounds the recursion over one, too.
const LARGEST: u32 = 256;
/// Up to here, the numbers of the rule language hold every integer.
const EXACT: f64 = (1u64 << 53) as f64;

/// A value of the function or a constant, as rules see it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Typed {
    pub operand: Operand,
    pub ty: TypeId,
}

impl Typed {
    pub fn truth(truth: bool) -> Self {
        Typed { operand: Operand::boolean(truth), ty: TypeId::I1 }
    }
}

/// The variables that a round has besides the body's values.
#[derive(Default)]
pub struct Variables {
    /// They are numbered on from the body's.
    pub(super) added: Vec<Value>,
    /// The one that holds what the function returns.
    pub result: Option<ValueId>,
    /// So that the same operation on the same operands is one value.
    known: HashMap<(ShapeId, Operands), ValueId>,
    /// The floating ones, each with the number of instructions that it takes.
    sizes: HashMap<ValueId, u32>,
    /// For each answer about the active lanes, the instructions that ask for it.
    ballots: HashMap<Operand, Vec<ValueId>>,
}

impl Leaves<'_, '_> {
    pub fn typed(&self, id: ValueId) -> Typed {
        Typed { operand: Operand::Value(id), ty: self.value(id).ty }
    }

    pub fn operands(&self, id: ValueId) -> SmallVec<[Typed; 3]> {
        let operands = self.value(id).operands.iter().zip(&self.shape(id).holes);
        operands.map(|(&operand, hole)| Typed { operand, ty: hole.ty }).collect()
    }

    /// The instructions that emit adds where it is read.
    pub fn floating_size(&self, operand: Operand) -> u32 {
        let added = operand.value().filter(|_| !self.is_imported(operand));
        added.and_then(|id| self.variables.sizes.get(&id)).copied().unwrap_or(0)
    }

    /// The instructions that it takes and that the cost of no code includes: floating ones, and those of a condition.
    pub fn uncharged(&self, operand: Operand) -> u32 {
        let is_own =
            |&id: &ValueId| self.analysis.feeds_branch.get(id) == Some(&true) || self.floating_size(operand) > 0;
        let parts = |id: ValueId| {
            self.value(id).operands.iter().map(|&part| crate::frontend::deeper(|| self.uncharged(part))).sum::<u32>()
        };
        operand.value().filter(is_own).map_or(0, |id| 1 + parts(id))
    }

    /// The shape that eqflow would give this instruction, if that loses nothing: no flag, decoration or effect.
    pub fn plain_shape(&mut self, id: ValueId) -> Option<ShapeId> {
        let (own, shape, ty) = (self.value(id).shape, self.shape(id), self.value(id).ty);
        let (opcode, predicate, from) = (shape.opcode, shape.predicate, shape.holes.last()?.ty);
        let from = if opcode.is_on_element() { shape.holes[0].ty } else { from };
        if !shape.flags.is_empty()
            || !(shape.effects - Effects::SLOW).is_empty()
            || !self.can_make(opcode, predicate, from)
        {
            return None;
        }
        let is_comparison = matches!(opcode, Opcode::ICmp | Opcode::FCmp);
        let operands: SmallVec<[TypeId; 3]> = shape.holes.iter().map(|hole| hole.ty).collect();
        let plain = self.pool.made(opcode, if is_comparison { predicate } else { Predicate::EQ }, &operands, ty);
        (plain == own || self.pool.are_alike(own, plain)).then_some(plain)
    }

    fn can_make(&self, opcode: Opcode, predicate: Predicate, ty: TypeId) -> bool {
        let own = &self.pool.types[ty];
        let fits = match (opcode, own.class) {
            (Opcode::Select, _) => own.has_select,
            (Opcode::Freeze, _) => own.has_phi,
            (Opcode::ICmp, Class::Integer(_) | Class::Pointer) | (Opcode::FCmp, Class::Float(_)) => {
                predicate.fits(opcode)
            }
            (_, Class::Vector { .. }) => opcode.is_on_element(),
            (_, Class::Integer(_)) => opcode.is_integer_binary() || opcode.is_integer_cast(),
            (_, Class::Float(_)) => opcode.is_float_binary() || opcode == Opcode::FNeg,
            _ => false,
        };
        fits && self.pool.dialect.can_make(opcode, predicate, own)
    }

    /// The signed value of an integer constant. An `i1` is 0 or 1.
    pub fn number(&self, value: Typed) -> Option<f64> {
        let bits = self.pool.bits(value.ty)?;
        let raw = self.pool.integer(value.operand, bits)?;
        Some(if bits == 1 { raw as f64 } else { integer::signed(raw, bits) as f64 })
            .filter(|number| number.abs() < EXACT)
    }

    /// A constant, if the number fits the type as a signed or an unsigned one.
    pub fn constant(&mut self, number: f64, ty: TypeId) -> Option<Typed> {
        let bits = self.pool.bits(ty)?;
        let range = -f64::from(bits - 1).exp2()..f64::from(bits).exp2();
        let fits = number.fract() == 0.0 && number.abs() < EXACT && range.contains(&number);
        fits.then(|| Typed { operand: self.pool.integer_constant(number as i64 as u64, bits), ty })
    }

    fn make(&mut self, shape: ShapeId, ty: TypeId, operands: Operands) -> Option<Typed> {
        let size = 1 + operands.iter().map(|&operand| self.floating_size(operand)).sum::<u32>();
        let key = Some((shape, operands)).filter(|_| size <= LARGEST).or_else(|| self.limit.reach())?;
        if let Some(&known) = self.variables.known.get(&key) {
            return Some(self.typed(known));
        }
        let id = self.add_variable(Value::new(shape, ty, Name::Fresh(Stem::Test), &key.1));
        self.variables.known.insert(key, id);
        if (self.effects(id) - Effects::SLOW).is_empty() {
            self.variables.sizes.insert(id, size);
        }
        Some(self.typed(id))
    }

    /// The same operation on other operands of the same types.
    pub fn with_operands(&mut self, id: ValueId, operands: &[Typed]) -> Option<Typed> {
        self.make(self.value(id).shape, self.value(id).ty, operands.iter().map(|own| own.operand).collect())
    }

    /// An operation that is no cast or call, if its operands' types fit it and it cannot trap.
    pub fn operation(&mut self, opcode: Opcode, predicate: Predicate, operands: &[Typed]) -> Option<Typed> {
        let last = *operands.last()?;
        let (test, rest) = operands.split_at(usize::from(opcode == Opcode::Select));
        let is_safe =
            !opcode.is_division() || self.number(last).is_some_and(|divisor| divisor > 0.0 && last.ty != TypeId::I1);
        let is_typed = test.iter().all(|test| test.ty == TypeId::I1) && rest.iter().all(|own| own.ty == last.ty);
        if !is_safe || !is_typed || !self.can_make(opcode, predicate, last.ty) {
            return None;
        }
        let shape = self.pool.operation(opcode, predicate, last.ty);
        self.make(shape, self.pool.shapes[shape].ty, operands.iter().map(|own| own.operand).collect())
    }

    /// An `extractelement` or an `insertelement`, at a constant index that the vector has.
    pub fn on_element(&mut self, opcode: Opcode, operands: &[Typed]) -> Option<Typed> {
        let [vector, new @ .., index] = operands else { return None };
        let Class::Vector { length, element } = self.pool.types[vector.ty].class else { return None };
        self.number(*index).filter(|index| (0.0..f64::from(length)).contains(index))?;
        if new.iter().any(|own| own.ty != element) || !self.can_make(opcode, Predicate::EQ, vector.ty) {
            return None;
        }
        let ty = if new.is_empty() { element } else { vector.ty };
        let types: SmallVec<[TypeId; 3]> = operands.iter().map(|own| own.ty).collect();
        let shape = self.pool.made(opcode, Predicate::EQ, &types, ty);
        self.make(shape, ty, operands.iter().map(|own| own.operand).collect())
    }

    /// A `trunc`, `zext` or `sext` to this many bits. To the width that it has, it is the value itself.
    pub fn cast(&mut self, opcode: Opcode, value: Typed, bits: u32) -> Option<Typed> {
        let from = self.pool.bits(value.ty)?;
        if from == bits {
            return Some(value);
        }
        if (opcode == Opcode::Trunc) != (bits < from) || !self.can_make(opcode, Predicate::EQ, value.ty) {
            return None;
        }
        let ty = self.pool.integer_type(bits)?;
        let shape = self.pool.made(opcode, Predicate::EQ, &[value.ty], ty);
        self.make(shape, ty, Operands::from_slice(&[value.operand]))
    }

    /// A call with an integer result of this many bits, or for 0 with none. It copies a call that the function has,
    /// or else asks the host. A convergent call needs a function in which others without a token may stand.
    pub fn call(&mut self, callee: &str, bits: u32, arguments: &[Typed]) -> Option<Typed> {
        let ty = if bits == 0 { TypeId::VOID } else { self.pool.integer_type(bits)? };
        let types: Vec<TypeId> = arguments.iter().map(|argument| argument.ty).collect();
        let (pool, values) = (&*self.pool, &self.analysis.body.values);
        let is_model = |value: &&Value| {
            let holes = pool.shapes[value.shape].holes.iter().filter(|hole| hole.role != Role::Callee);
            value.ty == ty
                && pool.callee(value.shape, &value.operands) == Some(callee)
                && holes.clone().map(|hole| hole.ty).eq(types.iter().copied())
                && holes.clone().all(|hole| hole.role == Role::Free)
                && pool
                    .dialect
                    .meaning(pool, &pool.shapes[value.shape], None)
                    .promises
                    .iter()
                    .all(|own| own.breach == Breach::Claim && own.check == Check::None)
                && !pool.shapes[value.shape].effects.intersects(Effects::CONVERGENT | Effects::UNIQUE)
        };
        let (shape, target) = match values.iter().find(is_model) {
            Some(model) => (model.shape, model.operands[pool.shapes[model.shape].operand_with(Role::Callee)?]),
            None => self.pool.intrinsic(callee, ty, &types)?,
        };
        let shape_of = &self.pool.shapes[shape];
        if shape_of.effects.contains(Effects::CONVERGENT) && !self.analysis.takes_plain_convergent_calls {
            return None;
        }
        let mut operands: Operands = arguments.iter().map(|argument| argument.operand).collect();
        operands.insert(shape_of.operand_with(Role::Callee)?, target);
        self.make(shape, ty, operands)
    }

    fn ballot(&mut self, shape: Shape<'static>, operands: &[Operand]) -> Option<Typed> {
        let (ty, shape) = (shape.ty, self.pool.shapes.push(shape));
        let id = self.add_variable(Value::new(shape, ty, Name::Fresh(Stem::Test), operands));
        self.analysis.takes_plain_convergent_calls.then(|| self.typed(id))
    }

    /// A new count of the lanes that are active, if the host has a way to ask for that.
    pub fn active_lanes(&mut self) -> Option<Typed> {
        let LaneCount { shape, operands, counter } = self.pool.dialect.clone().active_lanes(self.pool)?;
        let lanes = self.ballot(shape, &operands)?;
        let count = counter.map_or(Some(lanes), |counter| self.call(counter, self.pool.bits(lanes.ty)?, &[lanes]))?;
        let count = self.cast(Opcode::Trunc, count, 32)?;
        self.variables.ballots.insert(count.operand, vec![lanes.operand.value()?]);
        Some(count)
    }

    /// Whether an `i1` holds for any of them.
    pub fn any_lane(&mut self, value: Typed) -> Option<Typed> {
        let (dialect, mut asked) = (self.pool.dialect.clone(), Vec::new());
        let Vote { shape, first_operand, takes_mask } =
            dialect.any_lane(self.pool).filter(|_| value.ty == TypeId::I1)?;
        if let Some(mask) = dialect.active_lanes(self.pool).filter(|_| takes_mask) {
            asked.push(self.ballot(mask.shape, &mask.operands)?.operand);
        }
        let votes = self.ballot(shape, &[&[first_operand], &asked[..], &[value.operand]].concat())?;
        let zero = self.constant(0.0, votes.ty)?;
        let answer =
            if votes.ty == TypeId::I1 { votes } else { self.operation(Opcode::ICmp, Predicate::NE, &[votes, zero])? };
        self.variables
            .ballots
            .insert(answer.operand, asked.iter().chain([&votes.operand]).filter_map(|own| own.value()).collect());
        Some(answer)
    }

    /// The opposite of an `i1`.
    pub fn opposite(&mut self, value: Typed) -> Option<Typed> {
        match value.operand {
            Operand::TRUE | Operand::FALSE => return Some(Typed::truth(value.operand == Operand::FALSE)),
            Operand::Value(id) if self.plain_shape(id).is_some() => {
                let (shape, operands) = (self.shape(id), self.operands(id));
                match shape.opcode {
                    opcode @ (Opcode::ICmp | Opcode::FCmp) => {
                        return self.operation(opcode, shape.predicate.inverse(opcode), &operands);
                    }
                    Opcode::Xor if operands[1].operand == Operand::TRUE => return Some(operands[0]),
                    _ => {}
                }
            }
            _ => {}
        }
        self.operation(Opcode::Xor, Predicate::EQ, &[value, Typed::truth(true)])
    }

    pub fn value_of_cond(&mut self, id: CondId) -> Option<Typed> {
        let cond = self.branches.conds[id];
        let plain = match cond.test {
            Test::Value(operand) => Typed { operand, ty: TypeId::I1 },
            Test::Both(first, second) => {
                let operands = [self.value_of_cond(first)?, self.value_of_cond(second)?, Typed::truth(false)];
                self.operation(Opcode::Select, Predicate::EQ, &operands)?
            }
            Test::Frozen(inner) => {
                let inner = self.value_of_cond(inner)?;
                self.operation(Opcode::Freeze, Predicate::EQ, &[inner])?
            }
            Test::Matches(key, cases) => {
                let (key, mut any) = (self.value_of_key(key)?, None);
                for case in self.branches.cases[cases].values.clone() {
                    let equal = self.operation(
                        Opcode::ICmp,
                        Predicate::EQ,
                        &[key, Typed { operand: Operand::Const(case.value), ..key }],
                    )?;
                    any = Some(match any {
                        None => equal,
                        Some(any) => self.operation(Opcode::Or, Predicate::EQ, &[any, equal])?,
                    });
                }
                any?
            }
            Test::Heading(_) => return None,
        };
        if cond.negated { self.opposite(plain) } else { Some(plain) }
    }

    pub fn value_of_key(&self, id: KeyId) -> Option<Typed> {
        if let Subject::Value(operand, ty) = self.branches.keys[id].subject {
            Some(Typed { operand, ty })
        } else {
            None
        }
    }

    /// Whether all lanes agree on it, wherever it is read. Lanes may leave a loop with the values of different trips.
    pub fn is_uniform(&self, operand: Operand) -> bool {
        let Some(id) = operand.value() else { return true };
        if self.is_imported(operand) {
            let analysis = self.analysis;
            return analysis.uniformity.values[id].is_none() && analysis.nesting.depth(analysis.home(id)) == 0;
        }
        match self.shape(id).agreement {
            Agreement::Always => true,
            _ if self.floating_size(operand) == 0 => false,
            Agreement::AsOperands => self.value(id).operands.iter().all(|&part| self.is_uniform(part)),
            Agreement::Never => false,
        }
    }

    /// Code that makes a built call, or asks the lanes. Any other floating value needs none.
    pub fn perform(&mut self, value: Typed) -> Option<CodeId> {
        let id = value.operand.value().filter(|_| !self.is_imported(value.operand))?;
        let calls = match self.variables.ballots.get(&value.operand) {
            Some(ballots) => ballots.clone(),
            None if self.floating_size(value.operand) > 0 => return Some(CodeId::NOTHING),
            None => (self.shape(id).opcode == Opcode::Call).then(|| vec![id])?,
        };
        let operands: u32 = calls.iter().flat_map(|&id| &self.value(id).operands).map(|&own| self.uncharged(own)).sum();
        let code = self.code_of(calls.into_iter().map(Item::Instruction));
        self.codes[code].cost += operands;
        Some(code)
    }
}
