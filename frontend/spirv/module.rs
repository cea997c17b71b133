//! The top level of a module: where its functions are, and what its ids stand for.

use std::sync::Arc;

use super::dialect::Spirv;
use hashbrown::{HashMap, HashSet};

use super::facts::{Bearing, bearing};
use super::grammar::{Instruction, Op, instructions};
use super::meaning;
use crate::frontend::diagnostic::{Error, SourceLine};
use crate::frontend::llvm::Definition;

const MAGIC: u32 = 0x0723_0203;
pub const HEADER_WORDS: usize = 5;
const KERNEL_CAPABILITY: u32 = 6;

pub fn is_spirv(bytes: &[u8]) -> bool {
    [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
}

pub struct Module<'a> {
    pub name: &'a str,
    pub words: Vec<u32>,
    pub(super) is_big_endian: bool,
    /// It is for OpenCL, where control flow needs no structure.
    pub is_kernel: bool,
    /// Their offsets count words.
    pub definitions: Vec<Definition<'a>>,
    /// Where each id is defined.
    places: HashMap<u32, usize>,
    pub(super) names: HashMap<u32, String>,
    /// Where the decorations of each id stand.
    pub(super) decorations: HashMap<u32, Vec<usize>>,
    pub(super) first_function: usize,
    pub(super) dialect: Arc<Spirv>,
    /// Where the instructions stand that start or end the reach of a source line.
    lines: Vec<usize>,
    /// The functions that hold a convergent operation, or call one that does.
    pub(super) convergent: HashSet<u32>,
    /// By type and value: an integer or a truth value, or for `None` an `OpUndef`.
    pub(super) constants: HashMap<(u32, Option<u64>), u32>,
    pub(super) bool_type: Option<u32>,
    pub(super) has_groups: bool,
    /// Whether anything is decorated `Volatile` or `Coherent`; the members that are, and the types that hold such a member.
    pub(super) has_shared_memory: bool,
    pub(super) shared_members: HashSet<(u32, u32)>,
    pub(super) shared_types: HashSet<u32>,
}

impl<'a> Module<'a> {
    pub fn error(&self, at: usize, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{}: word {at}: {message}", self.name))
    }

    pub fn at(&self, at: usize) -> Instruction<'_> {
        Instruction { at, words: &self.words[at..at + (self.words[at] >> 16) as usize] }
    }

    pub(super) fn definition_of(&self, id: u32) -> Option<Instruction<'_>> {
        self.places.get(&id).map(|&at| self.at(at))
    }

    /// The value of an integer or a truth value that no specialisation can change.
    pub(super) fn integer(&self, own: Instruction<'_>) -> Option<u64> {
        let ty = self.definition_of(own.result_type()?)?;
        match (own.op()?, ty.op()?) {
            (Op::ConstantTrue, Op::TypeBool) => Some(1),
            (Op::ConstantFalse | Op::ConstantNull, Op::TypeBool) => Some(0),
            (Op::Constant | Op::ConstantNull, Op::TypeInt) if (2..=64).contains(&ty.word(2)) => {
                Some((u64::from(own.word(4)) << 32 | u64::from(own.word(3))) & u64::MAX >> (64 - ty.word(2)))
            }
            _ => None,
        }
    }

    pub fn scan(name: &'a str, bytes: &[u8]) -> Result<Self, Error> {
        let is_big_endian = bytes.starts_with(&MAGIC.to_be_bytes());
        let (words, rest) = bytes.as_chunks();
        let mut module = Module {
            name,
            words: words
                .iter()
                .map(|&word| if is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) })
                .collect(),
            is_big_endian,
            is_kernel: false,
            definitions: Vec::new(),
            places: HashMap::new(),
            names: HashMap::new(),
            decorations: HashMap::new(),
            first_function: words.len(),
            dialect: Arc::default(),
            lines: Vec::new(),
            convergent: HashSet::new(),
            constants: HashMap::new(),
            bool_type: None,
            has_groups: false,
            has_shared_memory: false,
            shared_members: HashSet::new(),
            shared_types: HashSet::new(),
        };
        if !rest.is_empty() || words.len() < HEADER_WORDS {
            return Err(module.error(words.len(), "the module ends in the middle of a word or of its header"));
        } else if module.words[0] != MAGIC {
            return Err(module.error(0, "this is not SPIR-V's magic number"));
        } else if !(0x1_0000..=0x1_0600).contains(&module.words[1]) {
            return Err(module.error(1, "this is no version from SPIR-V 1.0 to 1.6"));
        }
        module.check_lengths()?;
        module.index()?;
        module.find_functions()?;
        module.find_convergent_functions();
        module.dialect = Arc::new(Spirv { contents: module.contents() });
        Ok(module)
    }

    /// Forgets the names that another version of the module lacks, so that both tell their variables apart in one way.
    pub fn keep_names_of(&mut self, other: &Module<'_>) {
        let known: HashSet<&String> = other.names.values().collect();
        self.names.retain(|_, name| known.contains(name));
        self.dialect = Arc::new(Spirv { contents: self.contents() });
    }

    fn check_lengths(&self) -> Result<(), Error> {
        let mut at = HEADER_WORDS;
        while let Some(length) = self.words.get(at).map(|first| (first >> 16) as usize) {
            if length == 0 {
                return Err(self.error(at, "this instruction has a length of 0"));
            } else if at + length > self.words.len() {
                return Err(self.error(at, format!("the module ends inside this instruction of {length} words")));
            } else if !self.at(at).is_whole() {
                return Err(self.error(at, format!("this `Op{}` lacks an operand", self.at(at).name())));
            }
            at += length;
        }
        Ok(())
    }

    fn index(&mut self) -> Result<(), Error> {
        let (mut has_memory_model, mut targets) = (false, Vec::new());
        for own in instructions(&self.words, HEADER_WORDS..self.words.len()) {
            let is_global = |id: &u32| self.places.get(id).is_some_and(|&at| at < self.first_function);
            if let Some(ty) = own.result_type().filter(|ty| !is_global(ty)) {
                return Err(self.error(own.at, format!("the id {ty} is not defined as a type")));
            }
            if let Some(id) = own.result() {
                if id == 0 || id >= self.words[3] {
                    return Err(self.error(own.at, format!("the id {id} is outside the bound of {}", self.words[3])));
                } else if self.places.insert(id, own.at).is_some() {
                    return Err(self.error(own.at, format!("the id {id} is defined twice")));
                }
            }
            match own.op() {
                Some(Op::Capability) => self.is_kernel |= own.word(1) == KERNEL_CAPABILITY,
                Some(Op::MemoryModel) => has_memory_model = true,
                Some(Op::EntryPoint) => targets.push((own.at, own.word(2))),
                Some(Op::FunctionCall) => targets.push((own.at, own.word(3))),
                Some(Op::Name) => drop(self.names.insert(own.word(1), own.string(2))),
                Some(Op::Decorate | Op::DecorateId | Op::DecorateString) => {
                    self.has_shared_memory |= bearing(own.word(2)) == Bearing::OfMemory;
                    self.decorations.entry(own.word(1)).or_default().push(own.at);
                }
                Some(Op::MemberDecorate) if bearing(own.word(3)) == Bearing::OfMemory => {
                    self.has_shared_memory = true;
                    self.shared_members.insert((own.word(1), own.word(2)));
                    self.shared_types.insert(own.word(1));
                }
                Some(Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
                    if own.words[2..].iter().any(|part| self.shared_types.contains(part)) =>
                {
                    self.shared_types.insert(own.word(1));
                }
                Some(Op::Line | Op::NoLine | Op::Label) => self.lines.push(own.at),
                Some(Op::GroupDecorate | Op::GroupMemberDecorate) => self.has_groups = true,
                Some(Op::TypeBool) => self.bool_type = own.result(),
                Some(Op::Function) => self.first_function = self.first_function.min(own.at),
                // A member's index and memory semantics have to be an `OpConstant`, so no null stands in for one.
                Some(op)
                    if own.at < self.first_function
                        && (op == Op::Undef || op != Op::ConstantNull && self.integer(own).is_some()) =>
                {
                    self.constants.entry((own.word(1), self.integer(own))).or_insert(own.word(2));
                }
                _ => {}
            }
        }
        match targets.into_iter().find(|target| !self.places.contains_key(&target.1)) {
            Some((at, id)) => {
                Err(self.error(at, format!("the function {id} is not defined; the module may be cut off")))
            }
            None if has_memory_model => Ok(()),
            None => Err(self.error(self.words.len(), "the module ends without an `OpMemoryModel`")),
        }
    }

    fn find_functions(&mut self) -> Result<(), Error> {
        let (mut open, mut first_label, mut taken): (Option<Instruction<'_>>, _, _) = (None, None, HashSet::new());
        for own in instructions(&self.words, self.first_function..self.words.len()) {
            match (own.op(), open) {
                (Some(Op::Function), None) => open = Some(own),
                (Some(Op::Function), Some(_)) => {
                    return Err(self.error(own.at, "the function before this lacks its `OpFunctionEnd`"));
                }
                (Some(Op::Label | Op::FunctionEnd), None) => {
                    return Err(self.error(own.at, "this stands outside any function"));
                }
                (Some(Op::Label), _) => first_label = first_label.or(Some(own.at)),
                (Some(Op::FunctionEnd), Some(function)) => {
                    let id = function.word(2);
                    // glslang adds the types of the parameters to a name.
                    let name = self
                        .names
                        .get(&id)
                        .and_then(|name| name.split('(').next())
                        .filter(|name| !name.is_empty() && taken.insert(*name));
                    self.definitions.extend(first_label.take().map(|start| Definition {
                        name: name.map_or_else(|| id.to_string(), str::to_owned).into(),
                        header: function.at..start,
                        parameters: function.at + function.words.len(),
                        body: start..own.at,
                    }));
                    open = None;
                }
                _ => {}
            }
        }
        open.map_or(Ok(()), |function| Err(self.error(function.at, "the module ends inside this function")))
    }

    fn find_convergent_functions(&mut self) {
        let (mut callers, mut work) = (HashMap::<u32, Vec<u32>>::new(), Vec::new());
        let defined: HashSet<u32> =
            self.definitions.iter().map(|definition| self.at(definition.header.start).word(2)).collect();
        for definition in &self.definitions {
            let id = self.at(definition.header.start).word(2);
            for own in instructions(&self.words, definition.body.clone()) {
                match own.op() {
                    Some(Op::FunctionCall) if defined.contains(&own.word(3)) => {
                        callers.entry(own.word(3)).or_default().push(id)
                    }
                    Some(Op::FunctionCall) => work.push(id),
                    _ => work.extend(meaning::is_convergent(self, own).then_some(id)),
                }
            }
        }
        while let Some(id) = work.pop() {
            if self.convergent.insert(id) {
                work.extend(callers.get(&id).into_iter().flatten());
            }
        }
    }

    /// The instruction as the numbers that it consists of.
    pub fn statement(&self, at: usize) -> String {
        let own = self.at(at);
        own.words[1..].iter().fold(format!("Op{}", own.name()), |text, word| format!("{text} {word}"))
    }

    /// The function whose body holds an offset.
    pub(super) fn definition_at(&self, at: usize) -> Option<&Definition<'a>> {
        let index = self.definitions.partition_point(|definition| definition.body.end <= at);
        self.definitions.get(index).filter(|definition| definition.body.contains(&at))
    }

    /// The `OpLine` that holds at an instruction.
    pub fn source_line(&self, at: usize) -> Option<SourceLine> {
        let latest = self.lines[..self.lines.partition_point(|&line| line < at)].last()?;
        let line = Some(self.at(*latest)).filter(|own| own.op() == Some(Op::Line))?;
        Some(SourceLine { file: self.definition_of(line.word(1))?.string(2), line: line.word(2), column: line.word(3) })
    }
}
