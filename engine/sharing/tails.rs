//! The instructions that several jumps to one label end with.
//!
//! A tail starts empty, with all the jumps that end a block. It grows by one instruction at a time, and keeps the
//! largest group of jumps whose instructions are alike. Which length is worth sharing is for rules to say.

use hashbrown::HashMap;

use smallvec::SmallVec;

use super::merged;
use crate::engine::leaves::{CodeId, Item, Label, LabelInfo, Leaves, MovesId};
use crate::frontend::ir::{
    BlockId, Class, Effects, Exit, Name, Opcode, Operand, Operands, Role, Stem, TypeId, Value, ValueId,
};

/// The longest tail.
const LONGEST: usize = 48;

#[derive(Clone)]
struct Member {
    block: BlockId,
    /// Its instructions, last first.
    code: SmallVec<[ValueId; 8]>,
    outgoing: Operands,
}

/// Where an operand of the shared code comes from.
#[derive(Clone, Copy)]
enum Source {
    Same(Operand),
    /// The shared instruction this far from the end.
    Shared(usize),
    Parameter(usize),
}

#[derive(Clone, Default)]
struct Plan {
    /// Per shared instruction, last first.
    operands: Vec<SmallVec<[Source; 3]>>,
    outgoing: Vec<Source>,
    /// Each with its value in every member.
    parameters: Vec<(TypeId, Vec<Operand>)>,
}

pub struct Ends {
    pub length: usize,
    members: Vec<Member>,
    /// Those among them whose next instructions are alike, if they are two or more.
    row: Vec<Member>,
    /// How many jumps the label has in all.
    pub jumps: usize,
    /// The phis of the label.
    pub targets: Vec<ValueId>,
    /// `None` if the members cannot share this much.
    plan: Option<Plan>,
    shared: Option<Shared>,
}

impl Ends {
    /// The blocks that take part.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = BlockId> {
        self.members.iter().map(|member| member.block)
    }

    /// How many of those hold nothing else.
    pub fn emptied(&self) -> usize {
        self.members.iter().filter(|member| member.code.len() == self.length).count()
    }

    pub fn is_shareable(&self) -> bool {
        self.plan.is_some()
    }

    /// The types of the phis that sharing it takes.
    pub fn parameters(&self) -> impl Iterator<Item = TypeId> {
        self.plan.iter().flat_map(|plan| &plan.parameters).map(|parameter| parameter.0)
    }
}

/// A tail as code of its own.
pub struct Shared {
    pub code: CodeId,
    pub label: Label,
    /// The moves of the jump that ends the code.
    pub onward: MovesId,
    /// Per block: the instructions that it gives up, and the moves of its jump to `label`.
    entries: HashMap<BlockId, (SmallVec<[ValueId; 8]>, MovesId)>,
}

fn member(leaves: &Leaves<'_, '_>, id: BlockId) -> Option<Member> {
    let block = &leaves.analysis.body.blocks[id];
    let outgoing = match block.terminator.exit {
        Exit::Jump => block.terminator.edges[0].arguments.clone(),
        Exit::Return(result) => result.into_iter().map(|(operand, _)| operand).collect(),
        _ => return None,
    };
    // Unused instructions stay behind, and so come before the tail. One that may trap must not pass an effect.
    let is_used = |value: &ValueId| leaves.analysis.uses[*value] > 0;
    let may_pass = |value: &ValueId| is_used(value) || !leaves.effects(*value).contains(Effects::GUARDED);
    let live = block.code.iter().rev().copied().take_while(may_pass).filter(is_used);

    Some(Member { block: id, code: live.take(LONGEST + 1).collect(), outgoing })
}

/// The largest subgroup whose instructions at `depth` from the end are alike.
fn narrow(leaves: &Leaves<'_, '_>, members: &mut Vec<Member>, depth: usize) {
    members.retain(|member| depth < member.code.len().min(LONGEST));
    let last = |member: &Member| member.code[depth];
    if members.len() > 2 && members.iter().any(|member| !leaves.are_alike(last(member), last(&members[0]))) {
        let mut keys: Vec<(String, usize)> =
            members.iter().map(|member| leaves.pool.dialect.identity(leaves.shape(last(member)))).zip(0..).collect();
        keys.sort_unstable();
        let largest = keys.chunk_by(|a, b| a.0 == b.0).max_by_key(|run| (run.len(), std::cmp::Reverse(run[0].1)));
        members.swap(0, largest.map_or(0, |run| run[0].1));
    }
    if let Some(first) = members.first().map(last) {
        members.retain(|member| leaves.are_alike(last(member), first));
    }
}

fn plan(leaves: &Leaves<'_, '_>, members: &[Member], length: usize, targets: &[ValueId]) -> Option<Plan> {
    let mut plan = Plan::default();
    let source = |plan: &mut Plan, ty: TypeId, operand: &dyn Fn(&Member) -> Operand| {
        let shared =
            |member: &Member| member.code[..length].iter().position(|&value| Operand::Value(value) == operand(member));
        let first = (operand(&members[0]), shared(&members[0]));
        match first {
            _ if members.iter().any(|member| shared(member) != first.1) => None,
            (_, Some(depth)) => Some(Source::Shared(depth)),
            (same, None) if members.iter().all(|member| operand(member) == same) => Some(Source::Same(same)),
            _ if !leaves.pool.types[ty].has_phi => None,
            _ => {
                let parameter = (ty, members.iter().map(operand).collect());
                Some(Source::Parameter(plan.parameters.iter().position(|known| *known == parameter).unwrap_or_else(
                    || {
                        plan.parameters.push(parameter);
                        plan.parameters.len() - 1
                    },
                )))
            }
        }
    };
    for (index, &target) in targets.iter().enumerate() {
        let outgoing = match leaves.is_dead(target) {
            true => Source::Same(Operand::POISON),
            false => source(&mut plan, leaves.value(target).ty, &|member| member.outgoing[index])?,
        };
        plan.outgoing.push(outgoing);
    }
    for depth in 0..length {
        let mut operands = SmallVec::new();
        for (index, hole) in leaves.shape(members[0].code[depth]).holes.iter().enumerate() {
            operands.push(source(&mut plan, hole.ty, &|member| leaves.value(member.code[depth]).operands[index])?);
        }
        plan.operands.push(operands);
    }
    pinned_operand(leaves, members, &plan).is_none().then_some(plan)
}

/// The first operand that the plan makes variable, itself or through the shared code, and that has to stay.
fn pinned_operand(leaves: &Leaves<'_, '_>, members: &[Member], plan: &Plan) -> Option<(ValueId, usize)> {
    let mut varies = vec![false; plan.operands.len()];
    for (depth, sources) in plan.operands.iter().enumerate().rev() {
        for (index, source) in sources.iter().enumerate() {
            let is_variable = match *source {
                Source::Same(_) => false,
                Source::Shared(earlier) => varies[earlier],
                Source::Parameter(_) => true,
            };
            let is_pinned = |value: &ValueId| leaves.shape(*value).holes[index].role != Role::Free;
            // A pointer of a type without phis may still be computed from an index that varies.
            let is_derived = matches!(source, Source::Shared(_))
                && leaves.pool.types[leaves.shape(members[0].code[depth]).holes[index].ty].class == Class::Pointer
                && leaves.shape(members[0].code[depth]).opcode != Opcode::Call;
            if is_variable
                && !is_derived
                && let Some(value) = members.iter().map(|member| member.code[depth]).find(is_pinned)
            {
                return Some((value, index));
            }
            varies[depth] |= is_variable;
        }
    }
    None
}

fn share(leaves: &mut Leaves<'_, '_>, members: &[Member], plan: &Plan, targets: &[ValueId]) -> Shared {
    debug_assert!(plan.parameters.iter().all(|own| own.1.len() == members.len()), "each jump feeds each phi");
    let length = plan.operands.len();
    let parameters: Vec<ValueId> =
        plan.parameters.iter().map(|&(ty, _)| leaves.add_variable(Value::phi(ty, Name::Fresh(Stem::Merged)))).collect();
    let mut shared: Vec<ValueId> = Vec::new();
    let operand = |shared: &[ValueId], source: &Source| match *source {
        Source::Same(operand) => operand,
        Source::Shared(depth) => Operand::Value(shared[length - 1 - depth]),
        Source::Parameter(index) => Operand::Value(parameters[index]),
    };
    for (depth, sources) in plan.operands.iter().enumerate().rev() {
        let twins: Vec<ValueId> = members.iter().map(|member| member.code[depth]).collect();
        shared.push(merged(leaves, &twins, sources.iter().map(|source| operand(&shared, source)).collect()));
    }
    let code = leaves.code_of(shared.iter().copied().map(Item::Instruction));
    leaves.codes[code].site = leaves.analysis.body.blocks[members[0].block].terminator.site;
    let onward =
        leaves.moves_of(targets.iter().copied().zip(plan.outgoing.iter().map(|source| operand(&shared, source))), None);
    let entry = |(index, member): (usize, &Member)| {
        let moves = leaves
            .moves_of(parameters.iter().copied().zip(plan.parameters.iter().map(|parameter| parameter.1[index])), None);
        (member.block, (SmallVec::from_slice(&member.code[..length]), moves))
    };
    let entries = members.iter().enumerate().map(entry).collect();
    Shared { code, label: leaves.labels.push(LabelInfo::default()), onward, entries }
}

fn row_of(leaves: &Leaves<'_, '_>, mut members: Vec<Member>, depth: usize) -> Vec<Member> {
    narrow(leaves, &mut members, depth);
    if members.len() < 2 { Vec::new() } else { members }
}

impl Ends {
    /// The empty tail of the jumps to a label: of all, or of those from two blocks.
    pub fn new(leaves: &mut Leaves<'_, '_>, label: Label, pair: Option<[BlockId; 2]>) -> Option<Ends> {
        let (analysis, info) = (leaves.analysis, leaves.labels[label]);
        let (sources, targets): (Vec<BlockId>, Vec<ValueId>) = match info.block {
            Some(block) if label == Label::round_loop(block) => {
                (analysis.cfg.latches(block).map(|source| source.0).collect(), analysis.body.blocks[block].phis.clone())
            }
            Some(block) if label == Label::into_block(block) => {
                (analysis.cfg.entries(block).map(|source| source.0).collect(), analysis.body.blocks[block].phis.clone())
            }
            None if label == Label::RETURN => {
                let returns = |block: &BlockId| matches!(analysis.body.blocks[*block].terminator.exit, Exit::Return(_));
                (
                    analysis.cfg.order.iter().copied().filter(returns).collect(),
                    leaves.variables.result.into_iter().collect(),
                )
            }
            _ => return None,
        };
        let blocks = match &pair {
            Some(pair) => pair.iter().all(|block| sources.contains(block)).then_some(&pair[..])?,
            None => &sources[..],
        };
        let members: Vec<Member> = blocks.iter().filter_map(|&block| member(leaves, block)).collect();
        let row = row_of(leaves, members.clone(), 0);
        (members.len() > 1).then_some(Ends {
            length: 0,
            members,
            row,
            jumps: sources.len(),
            targets,
            plan: None,
            shared: None,
        })
    }

    pub(super) fn row(&self) -> Vec<ValueId> {
        self.row.iter().map(|member| member.code[self.length]).collect()
    }

    /// If the row is declined, the jumps that end with it leave the tail.
    pub(super) fn next(&self, leaves: &Leaves<'_, '_>, takes: bool) -> Option<Ends> {
        self.row.first()?;
        let (length, targets) = (self.length + usize::from(takes), self.targets.clone());
        let is_in_row = |member: &&Member| self.row.iter().any(|own| own.block == member.block);
        let members: Vec<Member> =
            if takes { self.row.clone() } else { self.members.iter().filter(|own| !is_in_row(own)).cloned().collect() };
        let plan = (length > 0 && members.len() > 1).then(|| plan(leaves, &members, length, &targets)).flatten();
        Some(Ends {
            length,
            row: row_of(leaves, members.clone(), length),
            members,
            jumps: self.jumps,
            targets,
            plan,
            shared: None,
        })
    }

    pub fn shared(&mut self, leaves: &mut Leaves<'_, '_>) -> Option<&Shared> {
        let plan = self.plan.as_ref()?;
        Some(self.shared.get_or_insert_with(|| share(leaves, &self.members, plan, &self.targets)))
    }

    /// If `code` and `moves` end with the tail: the code before it, and the moves of a jump to it.
    pub fn split(&mut self, leaves: &mut Leaves<'_, '_>, code: CodeId, moves: MovesId) -> Option<(CodeId, MovesId)> {
        let block = leaves.moves[moves].from?.0;
        let (given_up, entering) = self.shared(leaves)?.entries.get(&block)?.clone();
        let (mut items, mut wanted) = (leaves.codes.items(code), given_up.iter().peekable());
        let mut kept = Vec::new();
        while let Some(&&next) = wanted.peek() {
            match items.pop()? {
                Item::Instruction(value) if value == next => drop(wanted.next()),
                item @ Item::Instruction(value) if leaves.analysis.uses.get(value) == Some(&0) => kept.push(item),
                _ => return None,
            }
        }
        items.extend(kept.into_iter().rev());
        Some((leaves.refilled(code, items), entering))
    }
}
