//! Finds the matches of a pattern, by backtracking over the members of each class that it looks into.

use std::ops::Range;

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::equalities::Equalities;
use super::extract::Extractor;
use crate::engine::leaves::{CodeId, CondId, Leaves, Typed};
use crate::engine::term::{Tier, Val};
use crate::frontend::dsl::{Op, Operation, Pattern, Program, Type};
use crate::frontend::ir::{Operand, Role};

/// The most matches of one pattern at one node.
const MOST_MATCHES: usize = 256;

/// Which members of a class a pattern sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// Every one up to a tier.
    All(Tier),
    /// The cheapest one up to a tier. Helpers see no more, so that they take linear time.
    Cheapest(Tier),
    /// Every form that a value is known to have, and no instruction that promises anything.
    Equal,
}

/// A node that a match covers.
#[derive(Clone, Copy)]
pub struct Covered {
    pub class: Id,
    pub member: Id,
    /// Its parent's place among the match's nodes, and which child of it this is.
    pub parent: Option<(usize, usize)>,
}

/// The variables and the nodes of all the matches that are being worked on, as two stacks.
#[derive(Default)]
pub struct Frames {
    pub values: Vec<Val>,
    pub covered: Vec<Covered>,
}

/// Where a match lies in the [`Frames`].
#[derive(Clone)]
pub struct Match {
    pub frame: usize,
    pub covered: Range<usize>,
}

pub type Matches = SmallVec<[Match; 2]>;

/// What is left to match: some parts of one node, and then whatever its ancestors have left.
#[derive(Clone, Copy)]
struct Goal<'g> {
    patterns: &'g [Pattern],
    values: &'g [Val],
    next: usize,
    /// The node's place in the trail, and how many of its parts are leaves.
    node: Option<(usize, usize)>,
    rest: Option<&'g Goal<'g>>,
}

impl<'g> Goal<'g> {
    /// Parts that are no nodes, and then this goal.
    fn after(&'g self, patterns: &'g [Pattern], values: &'g [Val]) -> Goal<'g> {
        Goal { patterns, values, next: 0, node: None, rest: Some(self) }
    }
}

pub struct Matcher<'m, 'r, 'a> {
    pub program: &'m Program,
    pub extractor: Extractor<'m>,
    pub equalities: &'m Equalities,
    pub leaves: &'m mut Leaves<'r, 'a>,
    pub frames: &'m mut Frames,
    pub sight: Sight,
}

/// One search.
struct Search {
    /// Where the variables are bound as it goes.
    scratch: Range<usize>,
    /// The member that the whole pattern starts at, if it is given.
    root: Option<Id>,
    trail: SmallVec<[Covered; 8]>,
    found: Matches,
}

impl Matcher<'_, '_, '_> {
    /// The topmost frame, at `frame`, holds what is bound already. Each match gets a frame of its own above that.
    pub fn find(&mut self, pattern: &Pattern, subject: Val, root: Option<Id>, frame: usize) -> Matches {
        let scratch = frame..self.frames.values.len();
        let mut search = Search { scratch, root, trail: SmallVec::new(), found: Matches::new() };
        let patterns = std::slice::from_ref(pattern);
        self.solve(Goal { patterns, values: &[subject], next: 0, node: None, rest: None }, &mut search);
        search.found
    }

    fn keep(&mut self, search: &mut Search) {
        let Frames { values, covered } = &mut *self.frames;
        search.found.push(Match { frame: values.len(), covered: covered.len()..covered.len() + search.trail.len() });
        values.extend_from_within(search.scratch.clone());
        covered.extend_from_slice(&search.trail);
    }

    fn solve(&mut self, mut goal: Goal<'_>, search: &mut Search) {
        let frame = search.scratch.start;
        while search.found.len() < MOST_MATCHES {
            let Some(mut pattern) = goal.patterns.get(goal.next) else {
                match goal.rest {
                    Some(rest) => goal = *rest,
                    None => return self.keep(search),
                }
                continue;
            };
            let value = goal.values[goal.next];
            goal.next += 1;
            while let Pattern::Named(slot, inner) = pattern {
                self.frames.values[frame + slot] = value;
                pattern = inner;
            }
            match pattern {
                Pattern::Any | Pattern::Named(..) => {}
                Pattern::Bind(slot) => self.frames.values[frame + slot] = value,
                Pattern::Same(slot) if self.frames.values[frame + slot] == value => {}
                Pattern::Number(number) if value == Val::from(*number) => {}
                Pattern::Text(text) if value == Val::leaf(*text) => {}
                Pattern::Truth(truth) if Typed::from(value).operand == Operand::boolean(*truth) => {}
                Pattern::SameTest(slot)
                    if self.leaves.tests_the_same(self.frames.values[frame + slot].into(), value.into()) => {}
                Pattern::Same(_) | Pattern::SameTest(_) | Pattern::Number(_) | Pattern::Text(_) | Pattern::Truth(_) => {
                    return;
                }
                Pattern::Node(op, parts) => return self.node(*op, parts, false, value, &goal, search),
                Pattern::Branch(parts) => return self.node(Op::If, parts, true, value, &goal, search),
                Pattern::MaybeBlock(parts) => {
                    self.node(Op::Block, parts, false, value, &goal, search);
                    // The inner pattern takes the place of the block under the same parent.
                    let node = goal.node.map(|(place, leaves)| (place, (leaves + 2).wrapping_sub(goal.next)));
                    return self.solve(Goal { node, ..goal.after(parts, &[CodeId::NOTHING.into(), value]) }, search);
                }
                Pattern::Instruction(operation, parts) => {
                    return self.instruction(*operation, parts, value.into(), &goal, search);
                }
                Pattern::ValueOf(ty, inner) => {
                    let tested = match ty {
                        Type::Cond => self.leaves.value_of_cond(value.into()),
                        _ => self.leaves.value_of_key(value.into()),
                    };
                    let Some(tested) = tested else { return };
                    return self.solve(goal.after(std::slice::from_ref(inner), &[tested.into()]), search);
                }
            }
        }
    }

    /// Tries each visible member with this constructor.
    fn node(&mut self, op: Op, parts: &[Pattern], both_ways: bool, value: Val, rest: &Goal<'_>, search: &mut Search) {
        let (class, graph): (Id, _) = (value.into(), self.extractor.graph);
        let (members, tier) = match (search.root.filter(|_| rest.node.is_none()), self.sight) {
            (Some(root), _) => (smallvec![root], Tier::Final),
            (None, Sight::All(tier)) => (graph.members(class), tier),
            (None, Sight::Cheapest(tier)) => (self.extractor.cheapest(class, tier).into_iter().collect(), Tier::Final),
            (None, Sight::Equal) => return,
        };
        for member in members {
            let node = graph.node(member);
            if node.op != op || node.tier > tier {
                continue;
            }
            let leaves = op.leaves();
            let mut values = [Val::default(); 3];
            for (index, value) in values.iter_mut().enumerate().take(parts.len()) {
                *value =
                    if index < leaves { Val::leaf(node.leaves[index]) } else { node.children[index - leaves].into() };
            }
            let parent = rest.node.map(|(place, leaves)| (place, (rest.next - 1).wrapping_sub(leaves)));
            let goal = Goal { node: Some((search.trail.len(), leaves)), ..rest.after(parts, &values) };
            search.trail.push(Covered { class, member, parent });
            self.solve(goal, search);
            if both_ways {
                let inverse = self.leaves.not(CondId::from_raw(node.leaves[0]));
                self.solve(Goal { values: &[inverse.into(), values[2], values[1]], ..goal }, search);
            }
            search.trail.pop();
        }
    }

    fn instruction(
        &mut self,
        wanted: Operation,
        parts: &[Pattern],
        value: Typed,
        rest: &Goal<'_>,
        search: &mut Search,
    ) {
        let forms = if self.sight == Sight::Equal { self.equalities.forms(value) } else { smallvec![value] };
        for form in forms {
            if let Some(values) = self.parts_of(wanted, form).filter(|values| values.len() == parts.len()) {
                self.solve(rest.after(parts, &values), search);
            }
        }
    }

    /// The parts of a value that this operation gives, in the order in which a pattern lists them.
    fn parts_of(&mut self, wanted: Operation, value: Typed) -> Option<SmallVec<[Val; 4]>> {
        if wanted == Operation::Constant {
            return Some(smallvec![self.leaves.number(value)?.into()]);
        }
        let id = value.operand.value().filter(|&id| Some(self.leaves.shape(id).opcode) == wanted.opcode())?;
        if self.sight == Sight::Equal && self.leaves.plain_shape(id).is_none() {
            return None;
        }
        let (own, shape) = (self.leaves.value(id), self.leaves.shape(id));
        let operands =
            own.operands.iter().zip(&shape.holes).filter(|(_, hole)| !matches!(hole.role, Role::Callee | Role::Token));
        let mut parts: SmallVec<[Val; 4]> =
            operands.map(|(&operand, hole)| Typed { operand, ty: hole.ty }.into()).collect();
        let width = Val::from(f64::from(self.leaves.pool.bits(own.ty).unwrap_or(0)));
        match wanted {
            Operation::Call(name) => {
                let callee = self.leaves.pool.callee(own.shape, &own.operands)?;
                self.program.names_callee(name, callee).then(|| parts.insert(0, width))?;
            }
            _ if wanted.is_comparison() => parts.insert(0, Val::leaf(shape.predicate.number())),
            _ if shape.opcode.is_integer_cast() => parts.push(width),
            _ => {}
        }
        Some(parts)
    }
}
