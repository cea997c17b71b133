//! Puts a module together from its old words and the new bodies.

use hashbrown::HashSet;

use super::grammar::{Instruction, Op, instructions, opening};
use super::module::HEADER_WORDS;
use super::write::Word;
use super::{Draft, Module};
use crate::frontend::diagnostic::Error;
use crate::frontend::ir::integer;
use crate::frontend::llvm::Definition;

/// The greatest bound that every consumer takes.
const MOST_IDS: u32 = 0x3F_FFFF;
const VERSION_WITH_SUBGROUPS: u32 = 0x1_0300;

impl Module<'_> {
    fn declarations(&self) -> impl Iterator<Item = super::grammar::Instruction<'_>> {
        instructions(&self.words, HEADER_WORDS..self.first_function)
    }

    /// A type of 32-bit integers.
    pub(super) fn unsigned_type(&self) -> Option<u32> {
        self.declarations()
            .filter(|own| own.op() == Some(Op::TypeInt) && own.word(2) == 32)
            .min_by_key(|own| own.word(3))?
            .result()
    }

    /// Whether a type is or holds a narrow one that, for want of a capability, may only be loaded, stored and converted.
    pub(super) fn is_only_stored(&self, ty: Instruction<'_>) -> bool {
        use rspirv::spirv::Capability::{Float16, Int8, Int16};
        let (mut work, mut seen) = (vec![ty], HashSet::new());
        while let Some(ty) = work.pop() {
            let (parts, wanted) = match (ty.op(), ty.word(2)) {
                (Some(Op::TypeInt), 8) => (0, Some(Int8)),
                (Some(Op::TypeInt), 16) => (0, Some(Int16)),
                (Some(Op::TypeFloat), 16) => (0, Some(Float16)),
                (Some(Op::TypeInt | Op::TypeFloat), ..32) => return true,
                (Some(Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray), _) => (1, None),
                (Some(Op::TypeStruct), _) => (usize::MAX, None),
                _ => continue,
            };
            let mut capabilities = self.declarations().take_while(|own| own.op() == Some(Op::Capability));
            if wanted.is_some_and(|wanted| !capabilities.any(|own| own.word(1) == wanted as u32)) {
                return true;
            }
            let parts = ty.words.iter().skip(2).take(parts).filter(|&&part| seen.insert(part));
            work.extend(parts.filter_map(|&part| self.definition_of(part)));
        }
        false
    }

    /// The words of a number of an integer type.
    pub(super) fn literal(&self, ty: u32, value: u64) -> Vec<u32> {
        let (bits, is_signed) = self.definition_of(ty).map_or((32, false), |ty| (ty.word(2), ty.word(3) == 1));
        let value = if is_signed { integer::signed(value, bits) as u64 } else { value };
        [value as u32, (value >> 32) as u32][..bits.div_ceil(32) as usize].to_vec()
    }

    fn constant(&self, id: u32, ty: u32, value: Option<u64>) -> Vec<u32> {
        let (op, literal) = match value {
            None => (Op::Undef, Vec::new()),
            Some(value) if Some(ty) == self.bool_type => {
                (if value == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, Vec::new())
            }
            Some(value) => (Op::Constant, self.literal(ty, value)),
        };
        [opening(op, 2 + literal.len()), ty, id].into_iter().chain(literal).collect()
    }

    pub fn assemble<'d>(
        &self,
        changed: impl Iterator<Item = (&'d Definition<'d>, &'d Draft)>,
    ) -> Result<Vec<u8>, Error> {
        let (mut bound, mut constants, mut declared) = (self.words[3], self.constants.clone(), Vec::new());
        let (mut functions, mut copied, mut gone, mut heirs) =
            (Vec::new(), self.first_function, HashSet::new(), Vec::new());
        let mut capabilities = std::collections::BTreeSet::new();
        for (definition, draft) in changed {
            capabilities.extend(draft.capabilities.iter().map(|&own| own as u32));
            let first = bound;
            bound = bound.saturating_add(draft.fresh.len() as u32);
            heirs.extend(draft.fresh.iter().zip(first..bound).filter_map(|(&old, new)| Some((old?, new))));
            gone.extend(
                instructions(&self.words, definition.body.clone())
                    .filter_map(|own| own.result())
                    .filter(|id| !draft.kept.contains(id)),
            );
            functions.extend(&self.words[copied..definition.body.start]);
            functions.extend(draft.words.iter().map(|&word| match word {
                Word::Plain(word) => word,
                Word::Fresh(number) => first.wrapping_add(number),
                Word::Constant(ty, value) => *constants.entry((ty, value)).or_insert_with(|| {
                    declared.extend(self.constant(bound, ty, value));
                    bound = bound.saturating_add(1);
                    bound.wrapping_sub(1)
                }),
            }));
            copied = definition.body.end;
        }
        if bound > self.words[3] && bound > MOST_IDS || bound == u32::MAX && !functions.is_empty() {
            let error = self.error(3, format!("the result needs ids past SPIR-V's limit of {MOST_IDS}"));
            return Err(error.help("`spirv-opt --compact-ids` numbers them again".to_owned()));
        }
        let mut words = self.words[..HEADER_WORDS].to_vec();
        words[3] = bound;
        for capability in capabilities {
            words[1] = words[1].max(VERSION_WITH_SUBGROUPS);
            let wanted = [opening(Op::Capability, 1), capability];
            words.extend(self.declarations().all(|own| own.words != wanted).then_some(wanted).into_iter().flatten());
        }
        heirs.sort_unstable();
        for own in self.declarations() {
            let is_decoration = matches!(own.op(), Some(Op::Decorate | Op::DecorateId | Op::DecorateString));
            if !((is_decoration || own.op() == Some(Op::Name)) && gone.contains(&own.word(1))) {
                words.extend(own.words);
            }
            let own_heirs = heirs[heirs.partition_point(|heir| heir.0 < own.word(1))..]
                .iter()
                .take_while(|heir| is_decoration && heir.0 == own.word(1));
            own_heirs.for_each(|heir| words.extend([own.words[0], heir.1].iter().chain(&own.words[2..])));
        }
        let all = words.iter().chain(&declared).chain(&functions).chain(&self.words[copied..]);
        Ok(all.flat_map(|word| if self.is_big_endian { word.to_be_bytes() } else { word.to_le_bytes() }).collect())
    }
}
