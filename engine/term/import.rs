//! Turns a body into a term, from the last block to the first.

use egg::Id;

use super::Node;
use crate::engine::leaves::{Cases, CodeId, Item, Key, Label, LabelInfo, Leaves, MovesId, Subject, Traits};
use crate::frontend::cfg::{PerBlock, Purpose, Step, Unit, per_block};
use crate::frontend::dsl::Op;
use crate::frontend::ir::{BlockId, Construct, Effects, Exit, Name, Operand, Stem, Value, ValueId};

/// Children come before their parents, and the root is last.
pub type Tree = Vec<Node>;

struct Importer<'l, 'r, 'a> {
    leaves: &'l mut Leaves<'r, 'a>,
    tree: Tree,
    terms: PerBlock<Id>,
}

pub fn import(leaves: &mut Leaves<'_, '_>) -> Tree {
    let analysis = leaves.analysis;
    let (body, cfg) = (&*analysis.body, &analysis.cfg);
    let mut importer =
        Importer { leaves, tree: Vec::with_capacity(4 * body.blocks.len()), terms: per_block(body, Id::from(0)) };
    for step in analysis.nesting.steps(body, cfg).into_iter().rev() {
        if let Step::Block(block) = step {
            importer.terms[block] = importer.block(block);
        }
    }
    let mut root = importer.terms[BlockId::ENTRY];
    // A merge block or a continue target has to be there even if nothing reaches it.
    let mut is_needed = per_block(body, false);
    let constructs =
        cfg.order.iter().flat_map(|&id| body.blocks[id].cycle.iter().chain(&body.blocks[id].terminator.selection));
    constructs.flat_map(|own| [own.merge, own.next_trip]).flatten().for_each(|block| is_needed[block] = true);
    let stranded = body.blocks.iter_enumerated().filter(|(id, _)| !cfg.is_reachable(*id) && !is_needed[*id]);
    if stranded.clone().next().is_some() {
        let code = importer
            .leaves
            .code_of(stranded.clone().flat_map(|(_, block)| block.instructions()).map(Item::Instruction));
        importer.leaves.codes[code].cost += stranded.count() as u32;
        root = importer.add(Op::Stranded, &[code.raw()], &[root]);
    }
    importer.add(Op::Function, &[], &[root]);
    importer.tree
}

impl Importer<'_, '_, '_> {
    fn add(&mut self, op: Op, leaves: &[u32], children: &[Id]) -> Id {
        debug_assert!(children.iter().all(|&child| usize::from(child) < self.tree.len()), "children come first");
        self.tree.push(Node::new(op, leaves, children));
        Id::from(self.tree.len() - 1)
    }

    fn moves(&mut self, from: BlockId, index: u32) -> MovesId {
        let blocks = &self.leaves.analysis.body.blocks;
        let edge = &blocks[from].terminator.edges[index as usize];
        debug_assert_eq!(blocks[edge.to].phis.len(), edge.arguments.len(), "an edge has a value for each phi");
        self.leaves
            .moves_of(blocks[edge.to].phis.iter().copied().zip(edge.arguments.iter().copied()), Some((from, index)))
    }

    fn arm(&mut self, from: BlockId, index: usize) -> Id {
        let analysis = self.leaves.analysis;
        let to = analysis.body.blocks[from].terminator.edges[index].to;
        if analysis.nesting.is_inline(&analysis.cfg, from, to) {
            return self.terms[to];
        }
        let label = if analysis.cfg.dominates(to, from) { Label::round_loop(to) } else { Label::into_block(to) };
        let moves = self.moves(from, index as u32);
        self.add(Op::Jump, &[label.raw(), moves.raw()], &[])
    }

    fn arms(&mut self, id: BlockId, mut cases: Vec<Cases>) -> Id {
        let mut arms = None;
        while let Some(own) = cases.pop() {
            let own = self.leaves.branches.cases.push(Cases { edge: Some((id, cases.len())), ..own });
            let term = self.arm(id, cases.len());
            arms = Some(match arms {
                None => self.add(Op::Default, &[own.raw()], &[term]),
                Some(rest) => self.add(Op::Case, &[own.raw()], &[term, rest]),
            });
        }
        arms.unwrap_or_default()
    }

    fn switch_cases(&mut self, id: BlockId, key: Operand, bits: Option<u32>) -> Vec<Cases> {
        let edges = &self.leaves.analysis.body.blocks[id].terminator.edges;
        let (knowledge, pool) = self.leaves.knowledge();
        let known = bits.and_then(|bits| {
            let values =
                edges.iter().flat_map(|edge| &edge.cases).map(|case| pool.integer(Operand::Const(case.value), bits));
            Some(knowledge.possible(pool, key, bits, id, &values.collect::<Option<Vec<u64>>>()?))
        });
        let (possible, others) = known.unwrap_or((Vec::new(), true));
        let mut possible = possible.into_iter();
        let cases = edges.iter().map(|edge| {
            let impossible: Vec<_> = edge.cases.iter().copied().filter(|_| possible.next() == Some(false)).collect();
            let never = if edge.cases.is_empty() { !others } else { impossible.len() == edge.cases.len() };
            Cases { values: edge.cases.clone(), weight: edge.weight, impossible, never, ..Cases::default() }
        });
        cases.collect()
    }

    fn terminator(&mut self, id: BlockId) -> Id {
        let terminator = &self.leaves.analysis.body.blocks[id].terminator;
        let key = |leaves: &mut Leaves<'_, '_>, subject: Subject| {
            leaves.branches.keys.push(Key { subject, branch: leaves.branch_of(id), needs_freeze: false }).raw()
        };
        match terminator.exit {
            Exit::Jump => self.arm(id, 0),
            Exit::Unreachable => self.add(Op::Unreachable, &[], &[]),
            Exit::Branch(condition) => {
                let (cond, arms) = (self.leaves.cond_of(id, condition), [self.arm(id, 0), self.arm(id, 1)]);
                self.add(Op::If, &[cond.raw()], &arms)
            }
            Exit::Switch(operand, ty) => {
                let cases = self.switch_cases(id, operand, self.leaves.pool.bits(ty));
                let (key, arms) = (key(self.leaves, Subject::Value(operand, ty)), self.arms(id, cases));
                self.add(Op::Switch, &[key], &[arms])
            }
            Exit::Return(result) => {
                let pair = result.map(|(operand, ty)| {
                    let variable = self
                        .leaves
                        .variables
                        .result
                        .unwrap_or_else(|| self.leaves.add_variable(Value::phi(ty, Name::Fresh(Stem::Merged))));
                    (*self.leaves.variables.result.insert(variable), operand)
                });
                let moves = self.leaves.moves_of(pair, Some((id, 0)));
                self.add(Op::Jump, &[Label::RETURN.raw(), moves.raw()], &[])
            }
            Exit::Pinned(value) => {
                let key = key(self.leaves, Subject::Pinned(value));
                if terminator.edges.is_empty() {
                    return self.add(Op::Leave, &[key], &[]);
                }
                // Its successors are members and not arms, so that no rule for switches removes one.
                let mut members = self.add(Op::End, &[], &[]);
                for (index, edge) in terminator.edges.iter().enumerate().rev() {
                    let term = self.arm(id, index);
                    members = self.add(Op::Member, &[Label::into_block(edge.to).raw()], &[term, members]);
                }
                self.add(Op::Pinned, &[key], &[members])
            }
        }
    }

    fn surround(&mut self, mut term: Id, units: &[Unit]) -> Id {
        for &unit in units {
            term = match unit {
                Unit::Block(block) => self.add(Op::Join, &[Label::into_block(block).raw()], &[term, self.terms[block]]),
                Unit::Knot(knot) => {
                    let mut members = self.add(Op::End, &[], &[]);
                    for &member in self.leaves.analysis.nesting.scopes[knot].heads.iter().rev() {
                        members =
                            self.add(Op::Member, &[Label::into_block(member).raw()], &[self.terms[member], members]);
                    }
                    self.add(Op::Knot, &[], &[term, members])
                }
            };
        }
        term
    }

    /// The join of a construct whose merge block nothing reaches.
    fn with_idle_merge(&mut self, term: Id, construct: Option<Construct>) -> Id {
        if construct.is_none_or(|own| own.merge.is_some_and(|merge| self.leaves.analysis.cfg.is_reachable(merge))) {
            return term;
        }
        let (label, end) = (self.leaves.labels.push(LabelInfo::default()), self.add(Op::Unreachable, &[], &[]));
        let after = self.add(Op::Block, &[CodeId::FLOW.raw()], &[end]);
        self.add(Op::Join, &[label.raw()], &[term, after])
    }

    fn code(&mut self, id: BlockId, entering: MovesId, is_header: bool) -> CodeId {
        let analysis = self.leaves.analysis;
        let block = &analysis.body.blocks[id];
        let copies: Vec<Item> =
            self.leaves.moves.pairs(entering).iter().map(|&(phi, operand)| Item::Copy(phi, operand)).collect();
        let code = self.leaves.code_of(copies.into_iter().chain(block.code.iter().copied().map(Item::Instruction)));
        let is_unused_heart =
            |&value: &ValueId| self.leaves.effects(value).contains(Effects::HEART) && analysis.uses[value] == 1;
        let holds_region = self.leaves.codes[code].effects.contains(Effects::HEART)
            && block.code.iter().any(is_unused_heart)
            && analysis.extends_a_region(id);
        let own = &mut self.leaves.codes[code];

        own.name = Some(id).filter(|&id| id < analysis.first_piece);
        own.traits |= Traits::REGION_HEART.when(holds_region)
            | Traits::IDLE_HEART.when(own.effects.contains(Effects::HEART) && !is_header);
        if !block.terminator.is_conditional() {
            own.site = block.terminator.site;
        }
        code
    }

    fn block(&mut self, id: BlockId) -> Id {
        let analysis = self.leaves.analysis;
        let (place, is_header) = (&analysis.nesting.places[id], analysis.nesting.loop_of(id).is_some());
        let entering = match analysis.cfg.entries(id).next() {
            Some((from, index)) if place.inline && !analysis.body.blocks[id].phis.is_empty() => self.moves(from, index),
            _ => MovesId::NONE,
        };
        let terminator = self.terminator(id);
        let is_continue = |unit: &&Unit| matches!(unit, Unit::Block(block) if analysis.nesting.places[*block].purpose == Purpose::Continue);
        let (inner, next_trip) = place
            .around_branch
            .split_at(place.around_branch.len() - place.around_branch.last().filter(is_continue).into_iter().len());
        let branch = self.surround(terminator, inner);
        let branch = self.with_idle_merge(branch, analysis.body.blocks[id].terminator.selection);
        let rest = self.surround(branch, next_trip);
        let code = self.code(id, if is_header { MovesId::NONE } else { entering }, is_header);
        let mut term = self.add(Op::Block, &[code.raw()], &[rest]);
        if is_header {
            term = self.add(Op::Loop, &[Label::round_loop(id).raw(), entering.raw()], &[term]);
            term = self.with_idle_merge(term, analysis.body.blocks[id].cycle);
        }
        self.surround(term, &place.around_scope)
    }
}
