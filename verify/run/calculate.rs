//! The operations that only compute. One that the runner does not know gets an answer of the world.

use smallvec::SmallVec;

use super::lane::{Lane, Stop};
use super::values::{Lead, Value, Word, compute, digest, from_float, is_close, rearrange, to_float};
use crate::frontend::ir::{Agreement, Effects, Opcode};
use crate::verify::integers::Outcome;
use crate::verify::program::Instruction;
use crate::verify::vocabulary::{Operation, Scalar, Sort};

/// Of two zeros, a minimum or a maximum may give either. What a median makes of a NaN depends on the processor's mode.
fn is_open(operation: &Operation, result: Scalar, operands: &[u64]) -> bool {
    let Scalar::Float(width) = result else { return false };
    let has_zeros = [0, 1 << (width - 1)].iter().all(|zero| operands.contains(zero));
    match operation.recipe.function.as_str() {
        "minnum" | "maxnum" => has_zeros,
        "amdgcn.fmed3" => has_zeros || operands.iter().any(|&bits| to_float(bits, width).is_nan()),
        _ => false,
    }
}

impl<'p> Lane<'_, 'p> {
    /// The lead of one of the operands. Which one changes from world to world.
    fn lead(&self, operation: &Operation, slot: usize, words: &[Word]) -> Lead {
        let (world, led) = (
            self.setting.world,
            (0..words.len()).filter(|&index| words[index].lead.question != 0).collect::<SmallVec<[usize; 3]>>(),
        );
        let Some(&chosen) = led.get(digest((world.answers.len(), world.seed, slot)) as usize % led.len().max(1)) else {
            return Lead::default();
        };
        match (operation.opcode, words) {
            (Opcode::ICmp | Opcode::FCmp, [_, _]) => {
                let limit = words[1 - chosen].bits;
                Lead { limit, distance: limit.wrapping_sub(words[chosen].bits), ..words[chosen].lead }
            }
            _ => words[chosen].lead,
        }
    }

    /// Whether a slightly other value of a computed float would have given quite another result.
    fn is_on_an_edge(operation: &Operation, result: Scalar, words: &[Word], bits: &[u64]) -> bool {
        let outcome = |bits: &[u64]| compute(operation, result, bits).and_then(Outcome::bits);
        words.iter().enumerate().filter(|(_, word)| word.rounded > 0).any(|(index, word)| {
            let value = to_float(word.bits, word.rounded.into());
            !value.is_finite()
                || [-1.0, 1.0].into_iter().any(|side| {
                    let mut near: SmallVec<[u64; 3]> = bits.into();
                    near[index] = from_float(value + side * 1e-5 * value.abs().max(1e-3), word.rounded.into());
                    match (outcome(bits), outcome(&near), result) {
                        (Some(one), Some(two), Scalar::Float(width)) => !is_close(one, two, width),
                        (one, two, _) => one != two || one.is_none(),
                    }
                })
        })
    }

    /// One element of a result, if the runner knows the operation.
    fn element(&mut self, operation: &Operation, own: &Instruction, operands: &[Value]) -> Result<Option<Value>, Stop> {
        let (scalar, words) =
            (own.sort.element(), operands.iter().map(Value::word).collect::<Option<SmallVec<[Word; 3]>>>());
        let words = match (operation.opcode, operands, words) {
            (Opcode::Select, [test, yes, no], _) => {
                let Some(test) = test.word() else { return Ok(Some(Value::Poison)) };
                return Ok(Some(match if test.bits == 1 { yes } else { no } {
                    Value::Word(word) => {
                        Value::Word(Word { lead: self.lead(operation, own.slot, &[*word, test]), ..*word })
                    }
                    other => other.clone(),
                }));
            }
            (Opcode::Freeze, [Value::Poison], _) => return Ok(Some(self.pick(Sort::Scalar(scalar)))),
            (Opcode::Freeze, [value], _) => return Ok(Some(value.clone())),
            (opcode, [_, divisor], None)
                if opcode.is_division() && divisor.word().is_none_or(|word| word.bits == 0) =>
            {
                return Err(Stop::Undefined("a division by poison or by zero"));
            }
            (.., Some(words)) => words,
            _ => {
                return Ok(operands
                    .iter()
                    .all(|operand| matches!(operand, Value::Poison | Value::Word(_)))
                    .then_some(Value::Poison));
            }
        };
        let inputs: SmallVec<[u64; 3]> = words.iter().map(|word| word.bits).collect();
        self.run.is_delicate |= self.bench.rounds_otherwise && Self::is_on_an_edge(operation, scalar, &words, &inputs);
        self.run.is_delicate |= self.bench.launch.is_some() && is_open(operation, scalar, &inputs);
        let (mut bits, world) = match compute(operation, scalar, &inputs) {
            Some(Outcome::Bits(bits)) => (bits, self.setting.world),
            Some(Outcome::Poison) if operation.recipe.is_logical => {
                return Ok(Some(self.undefined(Sort::Scalar(scalar))));
            }
            Some(Outcome::Poison) => return Ok(Some(Value::Poison)),
            Some(Outcome::Undefined) => return Err(Stop::Undefined("a division by zero, or one that overflows")),
            None => return Ok(None),
        };
        let rounded = if let Scalar::Float(width) = scalar { width } else { 0 };
        // In some worlds an operation uses its latitude, if the other version's can do the same.
        // Another tool moves operands and signs about in a multiply-add, which would give it other errors.
        let is_reshaped = self.bench.rounds_otherwise || self.bench.launch.is_some() && operation.callee.is_some();
        if rounded > 0 && world.seed % 4 == 3 && operation.has_latitude() && !is_reshaped {
            let error = [-1e-7, 0.0, 1e-7][digest((world.seed, operation.function, &inputs)) as usize % 3];
            bits = from_float(to_float(bits, rounded) * (1.0 + error), rounded);
        }
        Ok(Some(Value::Word(Word {
            bits,
            lead: self.lead(operation, own.slot, &words),
            is_readable: false,
            rounded: rounded as u8,
        })))
    }

    pub(super) fn calculate(
        &mut self,
        operation: &Operation,
        own: &'p Instruction,
        operands: &[Value],
    ) -> Result<Value, Stop> {
        if let (Opcode::AddressSpaceCast, [Value::Word(word)]) = (operation.opcode, operands) {
            let bits = if word.bits == 0 { 0 } else { self.placed(operation, word.bits) };
            return Ok(Value::Word(Word { bits, ..*word }));
        } else if let Some(result) = rearrange(operation, own.sort, operands) {
            return Ok(result);
        } else if let Some(table) = self.table(operation) {
            return Ok(table);
        } else if let Some(address) = (operation.opcode == Opcode::ElementPointer)
            .then(|| self.element_pointer(operation, own, operands))
            .flatten()
        {
            return address;
        }
        let arguments = &operands[usize::from(operation.callee.is_some())..];
        let is_vector = |sort: &Sort| matches!(sort, Sort::Vector(..));
        let known = match own.sort {
            _ if operation.opcode == Opcode::Select && !is_vector(&operation.operands[0]) => {
                self.element(operation, own, arguments)?
            }
            Sort::Vector(_, length)
                if operation
                    .operands
                    .iter()
                    .all(|sort| !matches!(sort, Sort::Vector(_, other) if *other != length)) =>
            {
                let mut elements = Vec::new();
                for index in 0..length as usize {
                    elements.push(self.element(
                        operation,
                        own,
                        &arguments.iter().map(|own| own.element(index)).collect::<SmallVec<[_; 3]>>(),
                    )?);
                }
                elements.into_iter().collect::<Option<_>>().map(Value::Vector)
            }
            _ if operation.operands.iter().any(is_vector) => None,
            _ => self.element(operation, own, arguments)?,
        };
        if let Some(known) = known {
            return Ok(known);
        }
        let Some(inputs) = operands.iter().try_fold(0, |sum, operand| Some(digest((sum, operand.fingerprint()?))))
        else {
            return Ok(Value::Poison);
        };
        self.run.is_delicate |= self.bench.rounds_otherwise && operands.iter().any(Value::is_rounded);
        if let Some(channels) = &operation.recipe.channels {
            return Ok(self.read_channels(channels, operands, own.sort));
        }
        let lane = if operation.agreement == Agreement::Never { self.setting.index } else { 0 };
        let time =
            (operation.effects.contains(Effects::READS) && !operation.recipe.is_logical).then_some(self.memory.epoch);
        let range = self.bench.launch.as_ref().and_then(|launch| launch.results.get(operation.callee.as_ref()?));
        Ok(match (self.ask((operation.identity, inputs, lane, time), own.sort), range) {
            (Value::Word(word), Some(range)) if !range.contains(&word.bits) => {
                Value::Word(Word { bits: range.start + word.bits % (range.end - range.start), ..word })
            }
            (answer, _) => answer,
        })
    }
}
