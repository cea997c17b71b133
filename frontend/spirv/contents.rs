//! What the ids of a module's declarations stand for, and what a function's behaviour rests on outside its body.
//!
//! A declaration's content is its words, with each id replaced by the content of that, and its decorations. Variables
//! and functions that are alike in all this are told apart by their names, and then by their order.

use std::sync::Arc;

use hashbrown::HashMap;
use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use super::Module;
use super::grammar::{Instruction, Op, instructions};
use super::module::HEADER_WORDS;
use crate::frontend::ir::{Class, Global, Layout, Literal, Surroundings, content_digest, integer};
use crate::frontend::llvm::Definition;

#[derive(Default)]
pub struct Content {
    pub digest: u64,
    /// Of a set of extended instructions, a variable or a function.
    pub name: String,
    pub layout: Option<Layout>,
    /// Of a pointer type.
    pub pointee: Option<Layout>,
    pub is_read_only: bool,
    pub is_input: bool,
    pub is_buffer: bool,
    pub literal: Option<Literal>,
}

impl Content {
    /// Its literal, or else its digest as a name.
    pub fn value(&self) -> Literal {
        self.literal.clone().unwrap_or_else(|| Literal::Named(format!("%{:x}", self.digest)))
    }
}

pub type Contents = HashMap<u32, Content>;

/// Logical memory has no bytes, so any layout will do in which nothing overlaps.
pub fn scalar(class: Class) -> Layout {
    Layout::Scalar(class, 8)
}

/// The length that is taken for an array whose length is a specialisation constant.
const SPECIALISED_LENGTH: u64 = 256;

fn layout(own: Instruction<'_>, contents: &Contents) -> Option<Layout> {
    let part = |index: usize| contents.get(&own.word(index))?.layout.clone().filter(|part| part.size() < 1 << 32);
    let row = |count: u64| part(2).map(|element| Layout::Row(Arc::new(element.clone()), count, element.size().max(8)));
    match own.op()? {
        Op::TypeBool => Some(scalar(Class::Integer(1))),
        Op::TypeInt => Some(scalar(Class::Integer(own.word(2)))),
        Op::TypeFloat => Some(scalar(Class::Float(Some(own.word(2)).filter(|_| own.words.len() == 3)))),
        Op::TypePointer => Some(scalar(Class::Pointer)),
        Op::TypeVector | Op::TypeMatrix => row(own.word(3).into()),
        Op::TypeRuntimeArray => row(0),
        Op::TypeArray => match contents.get(&own.word(3))?.literal {
            Some(Literal::Bits(count)) => row(count.min(u32::MAX.into())),
            _ => row(SPECIALISED_LENGTH),
        },
        Op::TypeStruct => {
            let mut end = 0;
            let place = |member: Layout| {
                let next = end + member.size();
                (std::mem::replace(&mut end, next), member)
            };
            let members: Vec<Layout> = (2..own.words.len()).map(part).collect::<Option<_>>()?;
            Some(Layout::Record(members.into_iter().map(place).collect(), end))
        }
        _ => own.name().starts_with("Type").then(|| scalar(Class::Handle)),
    }
}

fn literal(own: Instruction<'_>, contents: &Contents) -> Option<Literal> {
    match (own.op()?, &contents.get(&own.result_type()?)?.layout) {
        (Op::Undef, _) => Some(Literal::Undef),
        (Op::ConstantTrue, _) => Some(Literal::Bits(1)),
        (Op::ConstantFalse | Op::ConstantNull, _) => Some(Literal::Bits(0)),
        (Op::Constant, Some(Layout::Scalar(Class::Integer(bits @ 1..=64) | Class::Float(Some(bits @ 1..=64)), _))) => {
            Some(Literal::Bits((u64::from(own.word(4)) << 32 | u64::from(own.word(3))) & integer::mask(*bits)))
        }
        // Constants share their parts, so a few words can stand for a great many values.
        (Op::ConstantComposite | Op::SpecConstantComposite, Some(layout)) if layout.size() <= 1 << 15 => own.words[3..]
            .iter()
            .map(|id| contents.get(id).map(Content::value))
            .collect::<Option<_>>()
            .map(Literal::Elements),
        _ => None,
    }
}

impl Module<'_> {
    /// The words of an instruction, with `id` in place of each id. Its result is left out.
    fn words_by_content(&self, own: Instruction<'_>, mut id: impl FnMut(u32) -> u64) -> Vec<u64> {
        let (operands, unaccounted) = own.operands();
        let ids = match own.op() {
            Some(Op::SpecConstantOp) => self.specialised_operands(own),
            Some(Op::ExecutionModeId | Op::DecorateId | Op::Phi) => (3..own.words.len()).collect(),
            _ => [operands, own.scopes()].concat(),
        };
        let is_id = |index: usize| ids.contains(&index) || index == 1 && own.result_type().is_some();
        let words = (0..own.words.len()).filter(|&index| Some(index) != own.result_position());
        // The cases of a switch, and what the grammar does not account for, may be ids or not. They count as both.
        let doubtful = if own.op() == Some(Op::Switch) { 3 } else { unaccounted };
        let is_in_body = own.at >= self.first_function;
        let content = |index: usize| match own.words[index] {
            word if is_id(index) => id(word),
            word if index >= doubtful && is_in_body => content_digest((word, id(word))),
            word => word.into(),
        };
        words.map(content).collect()
    }

    fn specialised_operands(&self, own: Instruction<'_>) -> Vec<usize> {
        let count = match Op::from_u32(own.word(3)) {
            Some(Op::CompositeExtract) => 1,
            Some(Op::CompositeInsert | Op::VectorShuffle) => 2,
            _ => own.words.len(),
        };
        (4..own.words.len()).take(count).collect()
    }

    /// The decorations of each id and of its members, in any order.
    fn notes(&self) -> HashMap<u32, u64> {
        let mut notes = HashMap::<u32, u64>::new();
        for own in instructions(&self.words, HEADER_WORDS..self.first_function) {
            let (group, targets) = (notes.get(&own.word(1)).copied().unwrap_or(0), own.words.get(2..).unwrap_or(&[]));
            let mut add = |id: u32, note: u64| {
                let sum = notes.entry(id).or_default();
                *sum = sum.wrapping_add(note);
            };
            match own.op() {
                Some(Op::GroupDecorate) => targets.iter().for_each(|&id| add(id, group)),
                Some(Op::GroupMemberDecorate) => {
                    targets.chunks_exact(2).for_each(|pair| add(pair[0], content_digest((group, pair[1]))))
                }
                // The ids among its operands are compared with the surroundings.
                Some(Op::DecorateId) => add(own.word(1), own.word(2).into()),
                _ if own.name().contains("Decorate") => add(own.word(1), content_digest((own.words[0], targets))),
                _ => {}
            }
        }
        notes
    }

    /// The instructions before the first type.
    fn preamble(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(&self.words, HEADER_WORDS..self.first_function).take_while(|own| !own.name().starts_with("Type"))
    }

    fn entry_points(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.preamble().filter(|own| own.op() == Some(Op::EntryPoint))
    }

    pub(super) fn contents(&self) -> Contents {
        let (mut contents, notes, mut ranks) = (Contents::new(), self.notes(), HashMap::<u64, u32>::new());
        let entries: HashMap<u32, String> = self.entry_points().map(|own| (own.word(2), own.string(3))).collect();
        let is_global = |own: &Instruction<'_>| own.at < self.first_function || own.op() == Some(Op::Function);
        for own in instructions(&self.words, HEADER_WORDS..self.words.len()).filter(is_global) {
            let Some(id) = own.result() else { continue };
            let words = self.words_by_content(own, |id| contents.get(&id).map_or(0, |known: &Content| known.digest));
            let mut content =
                Content { layout: layout(own, &contents), literal: literal(own, &contents), ..Content::default() };
            content.digest = content_digest((words, notes.get(&id)));
            let is_told_apart = own.op() == Some(Op::Variable) && notes.contains_key(&id);
            let name = entries.get(&id).or(self.names.get(&id)).filter(|_| !is_told_apart).map_or("", String::as_str);
            match own.op() {
                Some(Op::ExtInstImport) => content.name = own.string(2),
                Some(Op::TypePointer) => {
                    content.pointee = contents.get(&own.word(3)).and_then(|pointee| pointee.layout.clone());
                    content.is_input = own.word(2) == StorageClass::Input as u32;
                    let is_writable = self.decorations_of(own.word(3)).any(|own| own == Decoration::BufferBlock as u32);
                    content.is_buffer = matches!(
                        StorageClass::from_u32(own.word(2)),
                        Some(StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer)
                    );
                    content.is_read_only = match StorageClass::from_u32(own.word(2)) {
                        Some(StorageClass::Input | StorageClass::PushConstant | StorageClass::UniformConstant) => true,
                        class => class == Some(StorageClass::Uniform) && !is_writable,
                    };
                }
                Some(Op::Variable | Op::Function) => {
                    // A function is known by its name. What it is, its surroundings say.
                    let look = content_digest((name, Some(content.digest).filter(|_| own.op() == Some(Op::Variable))));
                    content.digest =
                        content_digest((look, *ranks.entry(look).and_modify(|count| *count += 1).or_default()));
                    content.name = format!("{name}.{:x}", content.digest);
                    let pointee = contents.get(&own.word(1)).and_then(|ty| ty.pointee.clone());
                    let first = contents.get(&own.word(4)).and_then(|first| first.literal.clone());
                    let is_private = own.op() == Some(Op::Variable) && own.word(3) == StorageClass::Private as u32;
                    let initial = pointee.zip(first).map(Arc::new);
                    content.literal = Some(Literal::Address(Global {
                        name: content.name.clone(),
                        is_private,
                        is_constant: false,
                        initial,
                    }));
                }
                _ => {}
            }
            contents.insert(id, content);
        }
        contents
    }

    /// The key, and whether it is internal.
    pub fn identify(&self, definition: &Definition<'_>) -> Surroundings {
        let id = self.at(definition.header.start).word(2);
        let is_entry_point = self.entry_points().any(|own| own.word(2) == id);
        let is_linked = self.decorations_of(id).any(|own| own == Decoration::LinkageAttributes as u32);
        let key = self.dialect.contents.get(&id).map_or_else(String::new, |content| content.name.clone());
        Surroundings { key, is_entry_point, is_internal: !is_entry_point && !is_linked, ..Surroundings::default() }
    }

    pub fn surroundings(&self, definition: &Definition<'_>) -> Surroundings {
        let (mut own, contents, header) =
            (self.identify(definition), &self.dialect.contents, self.at(definition.header.start));
        let (mut locals, mut words) = (HashMap::<u32, u64>::new(), Vec::new());
        let decorations = |id: u32| -> Vec<&[u32]> {
            self.decorations
                .get(&id)
                .into_iter()
                .flatten()
                .map(|&at| self.at(at).words.get(2..).unwrap_or(&[]))
                .collect()
        };
        for instruction in instructions(&self.words, definition.header.start..definition.body.end) {
            let mut number = |id: u32| {
                let next = locals.len() as u64;
                contents.get(&id).map_or_else(|| *locals.entry(id).or_insert(next), |content| content.digest)
            };
            let result = instruction.result().map(|id| (number(id), decorations(id)));
            words.push(content_digest((result, self.words_by_content(instruction, number))));
            if instruction.op() == Some(Op::FunctionParameter) {
                own.traits.insert(format!("{} {:?}", words.len(), decorations(instruction.word(2))));
            }
        }
        own.body = content_digest(words);
        own.interface = format!("type {:x}", contents.get(&header.word(4)).map_or(0, |ty| ty.digest));
        own.traits.insert(format!("control {} {:?}", header.word(3), decorations(header.word(2))));
        let digest = |id: u32| contents.get(&id).map_or(0, |content| content.digest);
        let mut modes = Vec::new();
        for declared in self.preamble() {
            match declared.op() {
                Some(Op::MemoryModel) => {
                    own.declarations.insert("the memory model".to_owned(), content_digest(declared.words));
                }
                Some(Op::EntryPoint) if declared.word(2) == header.word(2) => {
                    modes.push(format!(", stage {}", declared.word(1)))
                }
                Some(Op::ExecutionMode | Op::ExecutionModeId) if declared.word(1) == header.word(2) => {
                    modes.push(format!(", mode {:?}", &self.words_by_content(declared, digest)[2..]));
                }
                // This constant overrides the size that the modes give a group.
                Some(Op::Decorate)
                    if own.is_entry_point
                        && declared.words.get(2..)
                            == Some(&[Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]) =>
                {
                    own.traits.insert(format!("a group size of {:x}", digest(declared.word(1))));
                }
                Some(Op::DecorateId) => {
                    let operands = self.words_by_content(declared, digest);
                    own.traits.insert(format!(
                        "a decoration of {:x} by {:?}",
                        digest(declared.word(1)),
                        &operands[2..]
                    ));
                }
                Some(Op::GroupDecorate) if declared.words.iter().skip(2).any(|id| locals.contains_key(id)) => {
                    own.traits.insert(format!("a group {:x} on {:?}", digest(declared.word(1)), &declared.words[2..]));
                }
                _ => {}
            }
        }
        modes.sort_unstable();
        own.interface.extend(modes);
        own
    }
}
