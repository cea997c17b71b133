//! What a pointer points into, as far as its access chains and types say.

use rspirv::spirv::{Decoration, StorageClass};

use super::Module;
use super::facts::{Bearing, bearing};
use super::grammar::{Instruction, Op};

const UNIFORM_CONSTANT: u32 = StorageClass::UniformConstant as u32;
const UNIFORM: u32 = StorageClass::Uniform as u32;
const PUSH_CONSTANT: u32 = StorageClass::PushConstant as u32;
const STORAGE_BUFFER: u32 = StorageClass::StorageBuffer as u32;
/// No other invocation writes there.
const UNSHARED: [u32; 3] = [StorageClass::Private as u32, StorageClass::Function as u32, PUSH_CONSTANT];
const NON_UNIFORM: u32 = Decoration::NonUniform as u32;
/// How many access chains a pointer is followed through.
const DEEPEST: usize = 64;

/// One index of an access chain.
pub struct Index<'m> {
    /// The type that it picks a part of.
    pub whole: Instruction<'m>,
    pub constant: Option<u64>,
}

impl Module<'_> {
    fn pointer_type(&self, pointer: u32) -> Option<Instruction<'_>> {
        self.definition_of(self.definition_of(pointer)?.result_type()?).filter(|ty| ty.op() == Some(Op::TypePointer))
    }

    pub(super) fn decorations_of(&self, id: u32) -> impl Iterator<Item = u32> {
        self.decorations.get(&id).into_iter().flatten().map(|&at| self.at(at).word(2))
    }

    /// The indices of an `OpAccessChain`. `None` for any other instruction, or if the types do not fit.
    pub(super) fn indices(&self, chain: Instruction<'_>) -> Option<Vec<Index<'_>>> {
        matches!(chain.op()?, Op::AccessChain | Op::InBoundsAccessChain).then_some(())?;
        let mut ty = self.pointer_type(chain.word(3))?.word(3);
        let step = |&index: &u32| {
            let (whole, constant) = (self.definition_of(ty)?, self.integer(self.definition_of(index)?));
            ty = whole.word(if whole.op()? == Op::TypeStruct {
                usize::try_from(constant?).ok()?.checked_add(2)?
            } else {
                2
            });
            Some(Index { whole, constant })
        };
        chain.words[4..].iter().map(step).collect()
    }

    /// Whether every index is a constant that its type is sure to have a part for.
    pub(super) fn is_in_bounds(&self, chain: Instruction<'_>) -> bool {
        let length = |whole: Instruction<'_>| match whole.op()? {
            Op::TypeStruct => Some(u64::MAX),
            Op::TypeVector | Op::TypeMatrix => Some(whole.word(3).into()),
            Op::TypeArray => self.integer(self.definition_of(whole.word(3))?),
            _ => None,
        };
        let fits =
            |index: &Index<'_>| index.constant.zip(length(index.whole)).is_some_and(|(own, length)| own < length);
        self.indices(chain).is_some_and(|indices| indices.iter().all(fits))
    }

    /// The pointer, and then the one that each access chain on the way starts from.
    fn bases(&self, pointer: u32) -> impl Iterator<Item = Instruction<'_>> {
        let base = |own: &Instruction<'_>| {
            matches!(own.op()?, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
                .then(|| self.definition_of(own.word(3)))?
        };
        std::iter::successors(self.definition_of(pointer), base).take(DEEPEST)
    }

    /// Whether it points to a push constant that is sure to be there.
    pub(super) fn is_push_constant(&self, pointer: u32) -> bool {
        let is_root = |own: Instruction<'_>| own.op() == Some(Op::Variable) && own.word(3) == PUSH_CONSTANT;
        self.bases(pointer).find(|&own| !self.is_in_bounds(own)).is_some_and(is_root)
    }

    /// Whether `Volatile` or `Coherent` may cover what it points to: on a variable, on a member on the way, or on one inside.
    pub(super) fn is_shared(&self, pointer: u32) -> bool {
        if !self.has_shared_memory {
            return false;
        }
        let is_marked = |own: Instruction<'_>| {
            let is_shared_member = |index: &Index<'_>| {
                index.constant.is_some_and(|member| self.shared_members.contains(&(index.whole.word(1), member as u32)))
            };
            self.decorations_of(own.word(2)).any(|decoration| bearing(decoration) == Bearing::OfMemory)
                || self.indices(own).is_some_and(|indices| indices.iter().any(is_shared_member))
        };
        let Some(ty) = self.pointer_type(pointer) else { return true };
        let is_traced = self.bases(pointer).last().is_some_and(|root| root.op() == Some(Op::Variable));
        self.bases(pointer).any(is_marked)
            || self.shared_types.contains(&ty.word(3))
            || !is_traced && !UNSHARED.contains(&ty.word(2))
    }

    /// The same for the texels of an image.
    pub(super) fn is_shared_image(&self, image: u32) -> bool {
        match self.definition_of(image).filter(|own| own.op() == Some(Op::Load)) {
            Some(load) => self.is_shared(load.word(3)),
            None => self.has_shared_memory,
        }
    }

    /// Whether Vulkan requires the lanes that use an access chain to agree on one of its indices: the index that picks a
    /// descriptor, unless the chain is decorated `NonUniform`, and any index into push constants.
    pub(super) fn needs_uniform(&self, chain: Instruction<'_>, index: usize) -> bool {
        let Some(ty) = self.pointer_type(chain.word(3)) else { return false };
        let is_array = |ty: Instruction<'_>| matches!(ty.op(), Some(Op::TypeArray | Op::TypeRuntimeArray));
        let is_descriptors = || {
            self.definition_of(ty.word(3)).is_some_and(is_array)
                && self.bases(chain.word(3)).all(|own| own.words.len() <= 4 || own.op() == Some(Op::Variable))
        };
        match ty.word(2) {
            PUSH_CONSTANT => true,
            _ if self.decorations_of(chain.word(2)).any(|decoration| decoration == NON_UNIFORM) => false,
            UNIFORM_CONSTANT => !self.is_kernel,
            UNIFORM | STORAGE_BUFFER => index == 0 && is_descriptors(),
            _ => false,
        }
    }
}
