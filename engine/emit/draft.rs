//! Walks the cheapest term, and lays out its blocks.

use egg::Id;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::sketch::Source;
use super::writer::Writer;
use crate::engine::cost::Start;
use crate::engine::graph::Graph;
use crate::engine::leaves::{Cases, CasesId, CodeId, CondId, Flow, KeyId, Label, LabelsId, MovesId, Subject, Test};
use crate::engine::term::Node;
use crate::frontend::cfg::Purpose;
use crate::frontend::deeper;
use crate::frontend::dsl::{Op, RuleId};
use crate::frontend::ir::{
    BlockId, Construct, Edge, Exit, LoopIdentity, Opcode, Operand, Predicate, Terminator, TypeId,
};

enum Binding {
    /// The jumps so far to a block that does not exist yet.
    Ahead(SmallVec<[Source; 4]>),
    Block(BlockId),
}

struct Drafter<'d, 'e, 'r, 'a> {
    out: Writer<'d, 'e, 'r, 'a>,
    graph: &'d Graph,
    bindings: HashMap<Label, Binding>,
    /// The rule that made the part of the term which is being walked.
    maker: Option<RuleId>,
    knot: Option<BlockId>,
    header: Option<BlockId>,
    /// In a structured body: the latest branch or loop, as its block and whether it is a loop, by its class.
    starts: HashMap<Id, (BlockId, bool)>,
    /// The construct whose merge block is the header of the loop that comes next.
    merging: Option<(BlockId, bool)>,
}

/// `None` if a jump has no label around it.
pub fn draft<'d>(out: Writer<'d, '_, '_, '_>, graph: &'d Graph, root: Id) -> Option<()> {
    let entry = out.sketch.add_block();
    out.sketch.roles[entry].solid = true;
    Drafter {
        out,
        graph,
        bindings: HashMap::new(),
        maker: None,
        knot: None,
        header: None,
        starts: HashMap::new(),
        merging: None,
    }
    .term(root, entry)
}

impl Drafter<'_, '_, '_, '_> {
    fn new_block(&mut self) -> BlockId {
        let block = self.out.sketch.add_block();
        self.out.sketch.body.blocks[block].maker = self.maker;
        (self.out.sketch.roles[block].knot, self.out.sketch.roles[block].header) = (self.knot, self.header);
        block
    }

    fn terminator(&mut self, block: BlockId) -> &mut Terminator {
        &mut self.out.sketch.body.blocks[block].terminator
    }

    fn end_with_jump(&mut self, block: BlockId) -> Source {
        self.terminator(block).exit = Exit::Jump;
        self.terminator(block).edges.push(Edge::to(block));
        (block, 0)
    }

    fn lead(&mut self, (block, index): Source, to: BlockId) {
        self.terminator(block).edges[index].to = to;
    }

    fn block_after(&mut self, source: Source) -> BlockId {
        let block = self.new_block();
        self.lead(source, block);
        block
    }

    /// Puts the moves on the edge, and gives the edge that goes on. The edge's block has to be the latest one.
    fn carry(&mut self, (block, index): Source, moves: MovesId) -> Source {
        let own = self.out.sketch.leaves.moves[moves];
        for position in 0..self.out.sketch.leaves.moves.pairs(moves).len() {
            let argument = self.out.read(block, self.out.sketch.leaves.moves.pairs(moves)[position].1, false);
            self.terminator(block).edges[index].arguments.push(argument);
        }
        let mut source = (block, index);
        if own.flow != Flow::Plain {
            source = (self.out.sketch.split(source), 0);
            self.out.sketch.roles[source.0].flow = own.flow;
        }
        if moves != MovesId::NONE {
            self.out.variables.moving.push((source.0, source.1, moves));
        }
        source
    }

    fn jump(&mut self, source: Source, node: &Node) -> Option<()> {
        let source = self.carry(source, MovesId::from_raw(node.leaves[1]));
        match self.bindings.get_mut(&Label::from_raw(node.leaves[0]))? {
            Binding::Ahead(sources) => sources.push(source),
            &mut Binding::Block(block) => self.lead(source, block),
        }
        Some(())
    }

    fn returns(&self, node: &Node) -> bool {
        node.leaves[0] == Label::RETURN.raw() && !self.bindings.contains_key(&Label::RETURN)
    }

    /// Walks the arms of the terminator of `block`, whose edges are there already.
    fn arms(&mut self, block: BlockId, arms: &[Id], tested: Option<(LabelsId, bool)>) -> Option<()> {
        let graph = self.graph;
        let bare_jump = |drafter: &Self, arm: Id| {
            Some(graph.node(graph.best(arm)))
                .filter(|node| tested.is_none() && node.op == Op::Jump && !drafter.returns(node))
        };
        for (index, &arm) in arms.iter().enumerate() {
            bare_jump(self, arm).map_or(Some(()), |node| self.jump((block, index), node))?;
        }
        for (index, &arm) in arms.iter().enumerate() {
            if bare_jump(self, arm).is_some() {
                continue;
            }
            let mut start = self.block_after((block, index));
            if let Some((labels, negated)) = tested {
                let holds = (index == 0) != negated;
                self.out.sketch.roles[start].narrows = Some((labels, holds));
                if let (&[label], true) = (self.out.sketch.leaves.labels.members(labels), holds) {
                    self.out.sketch.roles[start].flow = Flow::Arrive(label);
                }
                let onward = self.end_with_jump(start);
                start = self.block_after(onward);
            }
            deeper(|| self.term(arm, start))?;
        }
        Some(())
    }

    /// Walks `inner` with `label` bound, and gives back what the binding has become.
    fn within(&mut self, label: Label, binding: Binding, inner: Id, block: BlockId) -> Option<Binding> {
        let outer = self.bindings.insert(label, binding);
        deeper(|| self.term(inner, block))?;
        match outer {
            Some(outer) => self.bindings.insert(label, outer),
            None => self.bindings.remove(&label),
        }
    }

    fn enter(&mut self, mut block: BlockId, code: CodeId) -> BlockId {
        let own = self.out.sketch.leaves.codes[code];
        if let Some(name) = own.name {
            if self.out.sketch.roles[block].name.is_some() || self.out.sketch.roles[block].has_code {
                let source = self.end_with_jump(block);
                block = self.block_after(source);
            }
            self.out.sketch.name_block(block, name);
        }
        self.out.sketch.roles[block].solid |= own.solid;
        self.out.place(block, code)
    }

    fn term(&mut self, mut class: Id, mut block: BlockId) -> Option<()> {
        let (graph, outer_maker) = (self.graph, self.maker);
        loop {
            let node = graph.node(graph.best(class));
            let application = std::iter::successors(Some(graph.best(class)), |&id| graph.entry(id).source)
                .filter_map(|id| graph.entry(id).application);
            self.maker = application.last().map(|index| graph.applications[index as usize].rule).or(self.maker);
            let (label, [first, second]) = (Label::from_raw(node.leaves[0]), node.children);
            let own = std::mem::replace(&mut class, first);
            if self.out.sketch.body.is_structured && matches!(node.op, Op::If | Op::Switch) {
                self.starts.insert(own, (block, false));
            }
            match node.op {
                Op::Function | Op::Stranded => continue,
                Op::Block => {
                    block = self.enter(block, CodeId::from_raw(node.leaves[0]));
                    continue;
                }
                Op::Join => {
                    let binding = self.within(label, Binding::Ahead(SmallVec::new()), first, block)?;
                    let construct = self.construct_under(label, first);
                    if let Binding::Ahead(sources) = binding
                        && !sources.is_empty()
                    {
                        (class, block) = (second, self.new_block());
                        sources.into_iter().for_each(|source| self.lead(source, block));
                        self.name_landmark(label, construct, second, block);
                        continue;
                    }
                    construct.into_iter().for_each(|construct| self.set_merge(construct, None));
                }
                Op::Loop => self.cycle(block, node, own)?,
                Op::Knot => self.knot(first, second, block)?,
                Op::Jump if self.returns(node) => self.finish(block, MovesId::from_raw(node.leaves[1])),
                Op::Jump => {
                    let source = self.end_with_jump(block);
                    self.jump(source, node)?;
                }
                Op::If => self.branch(block, CondId::from_raw(node.leaves[0]), node.children)?,
                Op::Switch | Op::Pinned | Op::Leave => self.switch(block, node)?,
                Op::Unreachable | Op::Case | Op::Default | Op::Member | Op::End => {}
            }
            self.maker = outer_maker;
            return Some(());
        }
    }

    /// In a structured body, the branch or the loop that a join stands directly around. The join is its merge block.
    fn construct_under(&self, label: Label, mut body: Id) -> Option<(BlockId, bool)> {
        let purpose = |label: Label| self.out.sketch.leaves.labels[label].purpose;
        if !self.out.sketch.body.is_structured || matches!(purpose(label), Purpose::Case | Purpose::Continue) {
            return None;
        }
        loop {
            let node = self.graph.node(self.graph.best(body));
            match node.op {
                Op::Block => body = node.children[0],
                Op::Join if purpose(Label::from_raw(node.leaves[0])) == Purpose::Case => body = node.children[0],
                _ => return self.starts.get(&body).copied(),
            }
        }
    }

    fn set_merge(&mut self, (header, is_loop): (BlockId, bool), merge: Option<BlockId>) {
        let block = &mut self.out.sketch.body.blocks[header];
        let construct = if is_loop { &mut block.cycle } else { &mut block.terminator.selection };
        construct.get_or_insert_default().merge = merge;
        merge.into_iter().for_each(|merge| self.keep(merge));
    }

    fn keep(&mut self, block: BlockId) {
        (self.out.sketch.roles[block].solid, self.out.sketch.roles[block].is_landmark) = (true, true);
    }

    /// Notes that `block`, where `after` starts, is a merge block or a continue target, if it is one.
    fn name_landmark(&mut self, label: Label, construct: Option<(BlockId, bool)>, after: Id, block: BlockId) {
        let header = self.header.filter(|_| self.out.sketch.leaves.labels[label].purpose == Purpose::Continue);
        if let Some(cycle) = header.and_then(|header| self.out.sketch.body.blocks[header].cycle.as_mut()) {
            cycle.next_trip = Some(block);
            self.keep(block);
        } else if self.graph.facts(after).start == Start::Loop {
            self.merging = construct;
        } else if let Some(construct) = construct {
            self.set_merge(construct, Some(block));
        }
    }

    fn cycle(&mut self, block: BlockId, node: &Node, class: Id) -> Option<()> {
        let (label, source) = (Label::from_raw(node.leaves[0]), self.end_with_jump(block));
        let source = self.carry(source, MovesId::from_raw(node.leaves[1]));
        let (header, old) = (self.block_after(source), self.out.sketch.leaves.labels[label].block);
        self.out.sketch.roles[header].solid = true;
        if self.out.sketch.body.is_structured {
            self.out.sketch.body.blocks[header].cycle = Some(Construct::default());
            self.starts.insert(class, (header, true));
            self.keep(header);
            self.merging.take().into_iter().for_each(|construct| self.set_merge(construct, Some(header)));
        }
        let (leaves, blocks) = (&self.out.sketch.leaves, &mut self.out.sketch.body.blocks);
        let remade =
            |own: LoopIdentity| LoopIdentity { is_remade: own.is_remade || leaves.labels[label].is_remade, ..own };
        blocks[header].heads = old.and_then(|old| leaves.analysis.body.blocks[old].heads).map(remade);
        let outer = (self.knot, self.header);
        let carries_lanes =
            old.is_none() || self.out.sketch.leaves.moves[MovesId::from_raw(node.leaves[1])].flow != Flow::Plain;
        (self.knot, self.header) = (self.knot.or(carries_lanes.then_some(header)), Some(header));
        self.within(label, Binding::Block(header), node.children[0], header)?;
        (self.knot, self.header) = outer;
        self.out.sketch.roles[header].extent = (self.out.sketch.roles.len() - header.index()) as u32;
        Some(())
    }

    fn finish(&mut self, mut block: BlockId, moves: MovesId) {
        let Some(result) = self.out.sketch.leaves.variables.result else {
            self.terminator(block).exit = Exit::Return(None);
            return;
        };
        if self.out.sketch.leaves.moves[moves].flow != Flow::Plain {
            let (site, source) = (self.terminator(block).site, self.end_with_jump(block));
            let source = self.carry(source, moves);
            block = self.block_after(source);
            self.terminator(block).site = site;
        }
        let moved = self
            .out
            .sketch
            .leaves
            .moves
            .pairs(moves)
            .iter()
            .find(|pair| pair.0 == result)
            .map_or(Operand::Value(result), |pair| pair.1);
        let returned = (self.out.read(block, moved, false), self.out.sketch.leaves.value(result).ty);
        self.terminator(block).exit = Exit::Return(Some(returned));
    }

    fn knot(&mut self, entry: Id, members: Id, block: BlockId) -> Option<()> {
        let members: Vec<(Label, Id, BlockId)> = self
            .graph
            .list(members)
            .map(|member| (Label::from_raw(member.leaves[0]), member.children[0], self.new_block()))
            .collect();
        let outer: Vec<Option<Binding>> =
            members.iter().map(|&(label, _, block)| self.bindings.insert(label, Binding::Block(block))).collect();
        deeper(|| self.term(entry, block))?;
        for &(_, term, block) in &members {
            self.out.sketch.roles[block].solid = true;
            deeper(|| self.term(term, block))?;
        }
        for (&(label, ..), outer) in members.iter().zip(outer) {
            self.bindings.remove(&label);
            self.bindings.extend(outer.map(|outer| (label, outer)));
        }
        Some(())
    }

    fn branch(&mut self, block: BlockId, id: CondId, arms: [Id; 2]) -> Option<()> {
        let (cond, condition) = (self.out.sketch.leaves.branches.conds[id], self.out.condition(block, id));
        let edges = [0, 1].map(|index| Edge { weight: cond.weights.map(|weights| weights[index]), ..Edge::to(block) });
        *self.terminator(block) = Terminator {
            exit: Exit::Branch(condition),
            site: cond.branch.site,
            marked: cond.branch.marked,
            selection: None,
            edges: edges.into(),
        };
        self.out.sketch.roles[block].flat = cond.flat;
        self.arms(block, &arms, if let Test::Heading(labels) = cond.test { Some((labels, cond.negated)) } else { None })
    }

    fn switch(&mut self, block: BlockId, node: &Node) -> Option<()> {
        let key = self.out.sketch.leaves.branches.keys[KeyId::from_raw(node.leaves[0])];
        let exit = match key.subject {
            Subject::Value(operand, ty) if key.needs_freeze => {
                let operand = self.out.read(block, operand, false);
                Exit::Switch(self.out.sketch.compute(block, Opcode::Freeze, Predicate::EQ, ty, &[operand]), ty)
            }
            Subject::Value(operand, ty) => Exit::Switch(self.out.read(block, operand, false), ty),
            Subject::Selector => Exit::Switch(self.out.selector.read(self.out.sketch, block, None), TypeId::I32),
            Subject::Pinned(variable) => Exit::Pinned(self.out.instruction(block, variable)),
        };
        *self.terminator(block) = Terminator { marked: key.branch.marked, ..Terminator::new(exit, key.branch.site) };
        let mut arms = Vec::new();
        for arm in (node.op != Op::Leave).then(|| self.graph.list(node.children[0])).into_iter().flatten() {
            let own = if arm.op == Op::Member {
                Cases::default()
            } else {
                self.out.sketch.leaves.branches.cases[CasesId::from_raw(arm.leaves[0])].clone()
            };
            let cases = own.label.map_or(own.values, |label| vec![self.out.selector.case(self.out.sketch, label)]);
            if arm.op != Op::Case || !cases.is_empty() {
                self.terminator(block).edges.push(Edge {
                    cases: if arm.op == Op::Case { cases } else { Vec::new() },
                    weight: own.weight,
                    ..Edge::to(block)
                });
                arms.push(arm.children[0]);
            }
        }
        self.arms(block, &arms, None)
    }
}
