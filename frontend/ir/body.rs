//! One version of a function's code, in SSA form. Phis are block parameters, and edges carry their arguments.

use std::borrow::Cow;
use std::collections::BTreeSet;

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

use super::{ConstId, Effects, NameId, Pool, Role, ShapeId, SiteId, TypeId};

define_index_type! { pub struct RuleId = u32; }
define_index_type! { pub struct BlockId = u32; }
define_index_type! { pub struct ValueId = u32; }

impl BlockId {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Operand {
    Value(ValueId),
    Const(ConstId),
}

impl Operand {
    pub fn value(self) -> Option<ValueId> {
        match self {
            Operand::Value(value) => Some(value),
            Operand::Const(_) => None,
        }
    }
}

pub type Operands = SmallVec<[Operand; 3]>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Name {
    /// Unnamed in the input, where it had this number.
    Number(u32),
    Given(NameId),
    /// A copy of a named value, which gets the name if the original is gone.
    After(NameId),
    /// The opposite of a named comparison.
    Not(NameId),
    /// Added by eqflow.
    Fresh(Stem),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stem {
    Flow,
    Test,
    Pick,
    Heading,
    Merged,
}

impl Name {
    /// The name as the input spells it. Quotes stay around the whole of it.
    pub fn plain<'a>(self, pool: &Pool<'a>) -> Cow<'a, str> {
        match self {
            Name::Number(number) => number.to_string().into(),
            Name::Given(name) | Name::After(name) => pool.names[name].clone(),
            Name::Not(name) => suffixed(&pool.names[name], "not").into(),
            Name::Fresh(Stem::Flow) => "flow".into(),
            Name::Fresh(Stem::Test) => "test".into(),
            Name::Fresh(Stem::Pick) => "pick".into(),
            Name::Fresh(Stem::Heading) => "heading".into(),
            Name::Fresh(Stem::Merged) => "merged".into(),
        }
    }

    pub fn derived(self) -> Name {
        match self {
            Name::Given(name) => Name::After(name),
            other => other,
        }
    }
}

pub fn suffixed(name: &str, suffix: impl std::fmt::Display) -> String {
    name.strip_suffix('"').map_or_else(|| format!("{name}.{suffix}"), |open| format!("{open}.{suffix}\""))
}

/// A parameter, a phi or an instruction. An instruction without a result has the type `void`.
#[derive(Clone, Debug)]
pub struct Value {
    pub shape: ShapeId,
    pub ty: TypeId,
    pub name: Name,
    /// Nothing used it in the input, so it is not eqflow's to tidy away unless a rule says so.
    pub idle: bool,
    /// An operand that has to be uniform is computed from it, so it shares no phi with another value.
    pub is_scalar: bool,
    /// If eqflow added it: the branch whose work it does, and whose debug location it has.
    pub site: SiteId,
    /// For a select that eqflow added: how often it takes each arm.
    pub weights: Option<[u32; 2]>,
    pub operands: Operands,
}

impl Value {
    pub fn new(shape: ShapeId, ty: TypeId, name: Name, operands: &[Operand]) -> Self {
        Value {
            shape,
            ty,
            name,
            idle: false,
            is_scalar: false,
            site: SiteId::NONE,
            weights: None,
            operands: Operands::from_slice(operands),
        }
    }

    pub fn phi(ty: TypeId, name: Name) -> Self {
        Self::new(ShapeId::NONE, ty, name, &[])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Case {
    pub value: ConstId,
    pub weight: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: BlockId,
    /// The `!prof` weight of a branch's edge or a switch's default.
    pub weight: Option<u32>,
    pub arguments: Operands,
    /// The switch values that take this edge. The default has none, and comes last.
    pub cases: Vec<Case>,
}

impl Edge {
    pub fn to(to: BlockId) -> Self {
        Edge { to, weight: None, arguments: Operands::new(), cases: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Exit {
    Jump,
    Branch(Operand),
    Switch(Operand, TypeId),
    Return(Option<(Operand, TypeId)>),
    Unreachable,
    /// An instruction that fixes its own edges: `invoke`, `resume`, the `ret` of a `musttail` call and their like.
    Pinned(ValueId),
}

#[derive(Clone, Debug)]
pub struct Terminator {
    pub exit: Exit,
    pub site: SiteId,
    /// It carries `!structurizecfg.uniform`.
    pub marked: bool,
    /// In a structured body, the selection or switch that it starts.
    pub selection: Option<Construct>,
    pub edges: SmallVec<[Edge; 2]>,
}

/// Where the lanes that part in a branch or a loop meet again. A block that nothing reaches is `None`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Construct {
    pub merge: Option<BlockId>,
    /// A loop's continue target, unless that is its header.
    pub next_trip: Option<BlockId>,
}

impl Terminator {
    pub fn new(exit: Exit, site: SiteId) -> Self {
        Terminator { exit, site, marked: false, selection: None, edges: SmallVec::new() }
    }

    pub fn operand(&self) -> Option<Operand> {
        match self.exit {
            Exit::Branch(operand) | Exit::Switch(operand, _) | Exit::Return(Some((operand, _))) => Some(operand),
            _ => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Operand> {
        match &mut self.exit {
            Exit::Branch(operand) | Exit::Switch(operand, _) | Exit::Return(Some((operand, _))) => Some(operand),
            _ => None,
        }
    }

    pub fn is_conditional(&self) -> bool {
        matches!(self.exit, Exit::Branch(_) | Exit::Switch(..))
    }
}

/// Which natural loop of the input a header stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LoopIdentity {
    pub header: BlockId,
    /// The latch whose `!llvm.loop` belongs on every back edge.
    pub latch: SiteId,
    /// How many back edges it has. If they disagree, each keeps its own for as long as there are that many.
    pub latches: u32,
    /// A rule has made a loop with other trips in its place, for which its promises need not hold.
    pub is_remade: bool,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub name: Name,
    /// The input block whose name it has.
    pub origin: Option<BlockId>,
    /// The rule that added it.
    pub maker: Option<RuleId>,
    pub heads: Option<LoopIdentity>,
    /// In a structured body, the loop that it heads.
    pub cycle: Option<Construct>,
    pub phis: Vec<ValueId>,
    pub code: Vec<ValueId>,
    pub terminator: Terminator,
}

impl Block {
    pub fn added() -> Self {
        let terminator = Terminator::new(Exit::Unreachable, SiteId::NONE);
        Block {
            name: Name::Fresh(Stem::Flow),
            origin: None,
            maker: None,
            heads: None,
            cycle: None,
            phis: Vec::new(),
            code: Vec::new(),
            terminator,
        }
    }

    /// Its instructions, with the terminator if that is a pinned one.
    pub fn instructions(&self) -> impl Iterator<Item = ValueId> {
        let pinned = if let Exit::Pinned(value) = self.terminator.exit { Some(value) } else { None };
        self.code.iter().copied().chain(pinned)
    }

    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.terminator.edges.iter().map(|edge| edge.to)
    }
}

/// Blocks are in the order in which they are written. The first values are the function's parameters.
#[derive(Clone, Default, Debug)]
pub struct Body {
    pub parameters: usize,
    /// Its branches and loops name their merge blocks.
    pub is_structured: bool,
    pub values: IndexVec<ValueId, Value>,
    pub blocks: IndexVec<BlockId, Block>,
}

impl Body {
    /// Weights that a tool has added to its input are hints for the back end, and say nothing of what lanes do. If the input has
    /// weights, those are the pairs that it lacks and that consist of 1 and the `hints`.
    pub fn forget_added_weights(&mut self, input: &Body, hints: &[u32]) {
        let weights =
            |block: &Block| block.terminator.edges.iter().filter_map(|edge| edge.weight).collect::<BTreeSet<u32>>();
        let known: BTreeSet<_> = input.blocks.iter().map(weights).filter(|own| !own.is_empty()).collect();
        for block in &mut self.blocks {
            let own = weights(block);
            if known.is_empty() || !known.contains(&own) && own.iter().all(|own| *own == 1 || hints.contains(own)) {
                block.terminator.edges.iter_mut().for_each(|edge| edge.weight = None);
            }
        }
    }

    pub fn effects(&self, pool: &Pool<'_>, value: ValueId) -> Effects {
        pool.shapes[self.values[value].shape].effects
    }

    /// The convergence token that an instruction names.
    pub fn token_of(&self, pool: &Pool<'_>, value: ValueId) -> Option<ValueId> {
        let value = &self.values[value];
        value.operands[pool.shapes[value.shape].operand_with(Role::Token)?].value()
    }

    /// The block that defines each value. Parameters count as the entry's.
    pub fn homes(&self) -> IndexVec<ValueId, BlockId> {
        let mut homes = IndexVec::from_vec(vec![BlockId::ENTRY; self.values.len()]);
        for (id, block) in self.blocks.iter_enumerated() {
            block.phis.iter().copied().chain(block.instructions()).for_each(|value| homes[value] = id);
        }
        homes
    }

    /// Puts the blocks in `order`, and drops the rest, which nothing in `order` may jump to.
    pub fn reorder(&mut self, order: &[BlockId]) {
        let mut moved = IndexVec::<BlockId, Option<BlockId>>::from_vec(vec![None; self.blocks.len()]);
        order.iter().enumerate().for_each(|(position, &block)| moved[block] = Some(BlockId::new(position)));
        self.blocks = order.iter().map(|&block| std::mem::replace(&mut self.blocks[block], Block::added())).collect();
        for block in &mut self.blocks {
            block.terminator.edges.iter_mut().for_each(|edge| edge.to = moved[edge.to].unwrap_or(BlockId::ENTRY));
            for construct in block.cycle.iter_mut().chain(&mut block.terminator.selection) {
                construct.merge = construct.merge.and_then(|merge| moved[merge]);
                construct.next_trip = construct.next_trip.and_then(|next_trip| moved[next_trip]);
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Parameter {
    /// All lanes get the same argument.
    pub is_shared: bool,
    /// The back end knows that, too.
    pub is_uniform: bool,
    /// It points to memory that can be read.
    pub is_dereferenceable: bool,
    /// It is never poison.
    pub is_defined: bool,
}

/// The reason for which a function is frozen if not even its values are known.
pub const UNREADABLE: &str = "an instruction whose operands cannot be told apart";

/// The reason for which it is frozen if its merge blocks do not say where its lanes meet.
pub const ODD_STRUCTURE: &str = "a structure that front ends do not write";

/// A function as it was read.
#[derive(Clone)]
pub struct Function<'a> {
    pub pool: Pool<'a>,
    pub body: Body,
    /// Where each block starts in the module.
    pub block_starts: Vec<u32>,
    pub parameters: Vec<Parameter>,
    pub is_convergent: bool,
    pub is_optnone: bool,
    /// It asks to be small rather than fast.
    pub is_for_size: bool,
    /// Why it cannot be rewritten safely.
    pub frozen: Option<&'static str>,
}

impl Function<'_> {
    /// What messages call a block of the input.
    pub fn block_name(&self, block: BlockId) -> String {
        format!("%{}", self.body.blocks[block].name.plain(&self.pool))
    }
}
