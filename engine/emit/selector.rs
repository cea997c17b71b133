//! Gives the selector a representation: an `i1` for each test that few joins feed, and one `i32` for the rest.
//!
//! Where an `i1` is a lane mask, one that outlives a loop is updated at each of its joins in there, on every trip. The `i32` is only
//! written where lanes depart.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Variable;
use super::sketch::Sketch;
use super::ssa::{Definition, Read, Variables};
use crate::engine::leaves::{Flow, Label, LabelsId};
use crate::frontend::cfg::{Cfg, PerBlock, per_block};
use crate::frontend::ir::{BlockId, Case, Name, Operand, Predicate, Stem, TypeId, Value, ValueId};

/// A test that is fed by more joins than this reads the `i32`, whose phis all such tests share.
const FLAG_JOINS: usize = 5;
/// So does one that is fed by more edges than this at one join, or many such tests would take quadratic space.
const FLAG_EDGES: usize = 32;
const TRACKED_LABELS: usize = 6;

struct SelectorRead {
    block: BlockId,
    placeholder: ValueId,
    /// The labels asked for and whether the answer is negated; or nothing, for the number itself.
    question: Option<(LabelsId, bool)>,
}

/// What an `i1` for one test takes.
struct Flag {
    /// The nearest blocks before the test at whose end its answer is known.
    answers: Vec<(BlockId, Operand)>,
    /// The joins between those and the test.
    joins: Vec<BlockId>,
}

/// The labels that the lanes at the end of a block may be heading for, unless they are many.
pub type Possible = Option<SmallVec<[Label; TRACKED_LABELS]>>;

pub struct Selector {
    reads: Vec<SelectorRead>,
    numbers: HashMap<Label, u64>,
    /// The cost has a price for a phi of `i1`.
    flags_are_masks: bool,
}

impl Selector {
    pub fn new(flags_are_masks: bool) -> Self {
        Selector { reads: Vec::new(), numbers: HashMap::new(), flags_are_masks }
    }

    pub fn read(
        &mut self,
        sketch: &mut Sketch<'_, '_, '_>,
        block: BlockId,
        question: Option<(LabelsId, bool)>,
    ) -> Operand {
        let placeholder = sketch.placeholder();
        self.reads.push(SelectorRead { block, placeholder, question });
        Operand::Value(placeholder)
    }

    fn number(&mut self, sketch: &mut Sketch<'_, '_, '_>, label: Label) -> Operand {
        let next = self.numbers.len() as u64;
        sketch.leaves.pool.integer_constant(*self.numbers.entry(label).or_insert(next), 32)
    }

    pub fn case(&mut self, sketch: &mut Sketch<'_, '_, '_>, label: Label) -> Case {
        let Operand::Const(value) = self.number(sketch, label) else { unreachable!("a number is a constant") };
        Case { value, weight: None }
    }

    /// Gives, for each block, the labels that its lanes may be heading for.
    pub fn lower(
        &mut self,
        sketch: &mut Sketch<'_, '_, '_>,
        variables: &mut Variables,
        cfg: &Cfg,
    ) -> PerBlock<Possible> {
        if self.reads.is_empty() {
            return PerBlock::new();
        }
        let (possible, mut visited) = (possible(sketch, cfg), per_block(&sketch.body, usize::MAX));
        let mut reads = std::mem::take(&mut self.reads);
        reads.retain(|read| cfg.is_reachable(read.block));
        let ask = |(index, read): (usize, &SelectorRead)| {
            self.answers(sketch, cfg, &possible, (&mut visited, index), read.block, read.question?)
        };
        let flags: Vec<Option<Flag>> = reads.iter().enumerate().map(ask).collect();
        // The joins at which the `i32` has a phi in any case.
        let mut has_number = per_block(&sketch.body, false);
        let mut work: Vec<BlockId> =
            reads.iter().zip(&flags).filter(|(_, flag)| flag.is_none()).map(|(read, _)| read.block).collect();
        while let Some(block) = work.pop() {
            if sketch.roles[block].flow == Flow::Plain && !std::mem::replace(&mut has_number[block], true) {
                work.extend(cfg.sources(block).iter().map(|source| source.0));
            }
        }
        let mut number = None;
        for (SelectorRead { block, placeholder, question }, flag) in reads.into_iter().zip(flags) {
            let answers = flag
                .filter(|flag| flag.joins.iter().filter(|&&join| has_number[join]).count() <= 1)
                .map(|flag| flag.answers);
            if let Some(&[(_, answer)]) =
                answers.as_deref().filter(|answers| answers.first().is_some_and(|first| first.0 == block))
            {
                sketch.aliases[placeholder] = Some(answer);
            } else if let Some(answers) = answers {
                let variable = private_variable(sketch, TypeId::I1);
                variables.definitions.extend(answers.into_iter().map(|(block, value)| Definition {
                    variable,
                    block,
                    on_entry: false,
                    value,
                }));
                variables.reads.push(Read { variable, block, placeholder, is_debug: false });
            } else {
                let variable = *number.get_or_insert_with(|| self.number_variable(sketch, variables));
                let read = sketch.placeholder();
                variables.reads.push(Read { variable, block, placeholder: read, is_debug: false });
                let value = question.map_or(Operand::Value(read), |question| {
                    self.compare(sketch, block, Operand::Value(read), question, &possible[block])
                });
                sketch.aliases[placeholder] = Some(value);
            }
        }
        possible
    }

    fn answers(
        &self,
        sketch: &Sketch<'_, '_, '_>,
        cfg: &Cfg,
        possible: &PerBlock<Possible>,
        (visited, stamp): (&mut PerBlock<usize>, usize),
        block: BlockId,
        (asked, negated): (LabelsId, bool),
    ) -> Option<Flag> {
        let is_asked = |label: &Label| sketch.leaves.labels.members(asked).binary_search(label).is_ok();
        // A lane that is heading elsewhere never gets to the test.
        let tested = &possible[block];
        let may_come = |label: &&Label| tested.as_ref().is_none_or(|labels| labels.contains(label));
        let (mut work, mut answers, mut joins) = (vec![block], Vec::new(), Vec::new());
        let position = sketch.roles[block].position;
        visited[block] = stamp;
        while let Some(block) = work.pop() {
            let coming: Possible =
                possible[block].as_ref().map(|labels| labels.iter().filter(may_come).copied().collect());
            let answer = match (coming.as_deref(), sketch.roles[block].narrows) {
                (Some([]), _) => Some(Operand::POISON),
                (Some([first, rest @ ..]), _) if rest.iter().all(|label| is_asked(label) == is_asked(first)) => {
                    Some(Operand::boolean(is_asked(first) != negated))
                }
                (_, Some((tested, holds)))
                    if sketch.leaves.labels.members(tested) == sketch.leaves.labels.members(asked) =>
                {
                    Some(Operand::boolean(holds != negated))
                }
                _ => None,
            };
            if let Some(answer) = answer {
                answers.push((block, answer));
                continue;
            }
            joins.extend((cfg.sources(block).len() > 1).then_some(block));
            let is_left_behind = |&&join: &&BlockId| {
                sketch.roles[join].header.is_some_and(|header| !sketch.roles[header].spans(position))
            };
            if joins.len() > FLAG_JOINS
                || cfg.sources(block).len() > FLAG_EDGES
                || self.flags_are_masks && joins.iter().filter(is_left_behind).count() > 1
            {
                return None;
            }
            work.extend(
                cfg.sources(block)
                    .iter()
                    .map(|source| source.0)
                    .filter(|&source| std::mem::replace(&mut visited[source], stamp) != stamp),
            );
        }
        Some(Flag { answers, joins })
    }

    fn number_variable(&mut self, sketch: &mut Sketch<'_, '_, '_>, variables: &mut Variables) -> Variable {
        let variable = private_variable(sketch, TypeId::I32);
        for block in sketch.roles.indices() {
            let value = match sketch.roles[block].flow {
                Flow::Depart(label) => self.number(sketch, label),
                Flow::Arrive(_) | Flow::Nowhere => Operand::POISON,
                Flow::Plain => continue,
            };
            variables.definitions.push(Definition { variable, block, on_entry: false, value });
        }
        variable
    }

    /// The selector cannot change inside a block, so the comparison goes first.
    fn compare(
        &mut self,
        sketch: &mut Sketch<'_, '_, '_>,
        block: BlockId,
        number: Operand,
        (asked, mut negated): (LabelsId, bool),
        possible: &Possible,
    ) -> Operand {
        let mut labels = sketch.leaves.labels.members(asked).to_vec();
        if let Some(possible) = possible {
            let (inside, outside): (Vec<Label>, Vec<Label>) = possible.iter().partition(|label| labels.contains(label));
            negated ^= outside.len() < inside.len();
            labels = if outside.len() < inside.len() { outside } else { inside };
        }
        let tests: Vec<_> =
            labels.into_iter().map(|label| (number, Predicate::EQ, self.number(sketch, label))).collect();
        let earlier = sketch.body.blocks[block].code.len();
        let result = sketch.any_of(block, TypeId::I32, &tests, negated);
        sketch.body.blocks[block].code.rotate_left(earlier);
        result
    }
}

fn unite(labels: &mut Possible, more: &Possible) {
    let (Some(own), Some(more)) = (labels.as_mut(), more) else { return *labels = None };
    for label in more {
        match own.binary_search(label) {
            Err(_) if own.len() == TRACKED_LABELS => return *labels = None,
            Err(position) => own.insert(position, *label),
            Ok(_) => {}
        }
    }
}

fn possible(sketch: &Sketch<'_, '_, '_>, cfg: &Cfg) -> PerBlock<Possible> {
    let mut possible: PerBlock<Possible> = per_block(&sketch.body, Some(SmallVec::new()));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let role = sketch.roles[block];
            let mut labels: Possible = Some(SmallVec::new());
            match role.flow {
                Flow::Depart(label) => labels = Some(SmallVec::from_slice(&[label])),
                Flow::Arrive(_) | Flow::Nowhere => {}
                Flow::Plain => cfg.sources(block).iter().for_each(|source| unite(&mut labels, &possible[source.0])),
            }
            if let (Some(labels), Some((tested, holds))) = (&mut labels, role.narrows) {
                labels.retain(|label| sketch.leaves.labels.members(tested).binary_search(label).is_ok() == holds);
            }
            if labels != possible[block] {
                changed |= sketch.body.blocks[block].successors().any(|to| cfg.rank[to] <= cfg.rank[block]);
                possible[block] = labels;
            }
        }
    }
    possible
}

fn private_variable(sketch: &mut Sketch<'_, '_, '_>, ty: TypeId) -> Variable {
    sketch.leaves.add_variable(Value::phi(ty, Name::Fresh(Stem::Heading)))
}
