//! What branches and switches test.

use index_vec::{IndexVec, define_index_type};

use super::{CodeId, Item, Label, LabelsId, Leaves, MovesId};
use crate::frontend::cfg::knowledge::View;
use crate::frontend::dsl::target::Price;
use crate::frontend::ir::{
    BlockId, Case, Exit, Hint, Name, Opcode, Operand, Predicate, Site, SiteId, Stem, TypeId, Value, ValueId,
};

define_index_type! { pub struct CondId = u32; }
define_index_type! { pub struct KeyId = u32; }
define_index_type! { pub struct CasesId = u32; }

/// The most instructions that rules may put together into one condition. It bounds the recursion over one, too.
const LARGEST_CONDITION: u32 = 256;

/// What a condition or a key inherits from the terminator that it came from.
#[derive(Clone, Copy)]
pub struct Branch {
    pub site: SiteId,
    pub block: Option<BlockId>,
    pub divergent: bool,
    pub marked: bool,
    /// It is divergent, and each lane's data decides it.
    pub is_erratic: bool,
    /// The instructions that exist only to compute it.
    pub feeders: u32,
}

impl Branch {
    pub const ADDED: Branch =
        Branch { site: SiteId::NONE, block: None, divergent: true, marked: false, is_erratic: false, feeders: 0 };
}

#[derive(Clone, Copy)]
pub enum Test {
    Value(Operand),
    /// The second is only looked at if the first holds.
    Both(CondId, CondId),
    Frozen(CondId),
    Matches(KeyId, CasesId),
    /// The selector holds one of these labels.
    Heading(LabelsId),
}

#[derive(Clone, Copy)]
pub struct Cond {
    pub test: Test,
    pub negated: bool,
    pub branch: Branch,
    /// It is the very condition of `branch.block`, so what is known there applies.
    pub exact: bool,
    /// Both arms are jumps, and emit picks between their moves instead of branching.
    pub flat: bool,
    pub weights: Option<[u32; 2]>,
    /// That it holds for one lane: by its weights, or else by a guess.
    pub chance: f32,
    /// The instructions that emit adds to compute it.
    pub added: u32,
    inverse: Option<CondId>,
}

impl Cond {
    pub fn cost(&self) -> u32 {
        self.branch.feeders + self.added
    }

    pub fn probability(&self) -> f64 {
        let ratio = |[yes, no]: [u32; 2]| (f64::from(yes) + 0.5) / (f64::from(yes) + f64::from(no) + 1.0);
        self.weights.map_or(0.5, ratio)
    }

    fn new(test: Test, branch: Branch) -> Self {
        Cond {
            test,
            negated: false,
            branch,
            exact: false,
            flat: false,
            weights: None,
            chance: 0.5,
            added: 0,
            inverse: None,
        }
    }

    /// The edge of its block that is taken when it fails.
    pub fn false_edge(&self) -> Option<(BlockId, usize)> {
        Some((self.branch.block.filter(|_| self.exact)?, usize::from(!self.negated)))
    }
}

#[derive(Clone, Copy)]
pub enum Subject {
    Value(Operand, TypeId),
    Selector,
    Pinned(ValueId),
}

#[derive(Clone, Copy)]
pub struct Key {
    pub subject: Subject,
    pub branch: Branch,
    /// It has only been compared so far. That is defined for a value of which some bits are `undef`, and a switch is not.
    pub needs_freeze: bool,
}

#[derive(Clone, Default)]
pub struct Cases {
    pub values: Vec<Case>,
    /// Of a default.
    pub weight: Option<u32>,
    /// In a switch on the selector.
    pub label: Option<Label>,
    /// The values that the key cannot have here, or for a default, whether it can have no other.
    pub impossible: Vec<Case>,
    pub never: bool,
    pub edge: Option<(BlockId, usize)>,
}

/// What the branches and switches of a round test.
#[derive(Default)]
pub struct Branches {
    pub conds: IndexVec<CondId, Cond>,
    pub keys: IndexVec<KeyId, Key>,
    pub cases: IndexVec<CasesId, Cases>,
}

impl Leaves<'_, '_> {
    pub fn branch_of(&self, block: BlockId) -> Branch {
        let (analysis, terminator) = (self.analysis, &self.analysis.body.blocks[block].terminator);
        let divergent = analysis.is_divergent(block) || self.pool.sites[terminator.site].was_divergent;
        let feeders = analysis.branch_cost[block];
        // Outside loops, neighbouring lanes mostly work on neighbouring data, which is alike.
        let is_erratic = divergent
            && analysis.nesting.depth(block) > 0
            && terminator.operand().and_then(Operand::value).is_some_and(|value| analysis.erratic[value]);
        Branch { site: terminator.site, block: Some(block), divergent, is_erratic, marked: terminator.marked, feeders }
    }

    pub fn cond_of(&mut self, block: BlockId, operand: Operand) -> CondId {
        let edges = &self.analysis.body.blocks[block].terminator.edges;
        let weights = edges[0].weight.zip(edges[1].weight).map(Into::into);
        let cond = Cond { exact: true, weights, ..Cond::new(Test::Value(operand), self.branch_of(block)) };
        self.branches.conds.push(Cond {
            chance: weights.map_or_else(|| self.guess(block, operand), |_| cond.probability() as f32),
            ..cond
        })
    }

    /// The odds of an edge without weights, against an ordinary one. Lanes stay in their loops, and seldom come to `unreachable`.
    pub fn odds(&self, from: BlockId, to: BlockId) -> f64 {
        let (body, nesting) = (&self.analysis.body, &self.analysis.nesting);
        match body.blocks[to].terminator.exit {
            Exit::Unreachable => self.weights.price(Price::StopOdds),
            _ if nesting.depth(to) < nesting.depth(from) => self.weights.price(Price::ExitOdds),
            _ => 1.0,
        }
    }

    /// How likely a branch without weights is to take its first edge.
    fn guess(&self, block: BlockId, operand: Operand) -> f32 {
        let odds = |index: usize| self.odds(block, self.analysis.body.blocks[block].terminator.edges[index].to) as f32;
        let equal = self.weights.price(Price::EqualChance).min(1.0) as f32;
        let comparison = operand
            .value()
            .map(|value| self.shape(value))
            .filter(|shape| matches!(shape.opcode, Opcode::ICmp | Opcode::FCmp));
        match comparison.map(|shape| shape.predicate.name()) {
            _ if odds(0) != odds(1) => odds(0) / (odds(0) + odds(1)),
            Some("eq" | "oeq" | "ueq") => equal,
            Some("ne" | "one" | "une") => 1.0 - equal,
            _ => 0.5,
        }
    }

    /// A condition that no branch of the input tests.
    pub fn test_of(&mut self, operand: Operand) -> CondId {
        let branch = Branch { divergent: !self.is_uniform(operand), feeders: self.uncharged(operand), ..Branch::ADDED };
        self.priced(Cond::new(Test::Value(operand), branch))
    }

    /// The same for the branch of another condition, which keeps its location, its hints and its weights.
    pub fn retested(&mut self, id: CondId, operand: Operand) -> CondId {
        let (old, new) = (self.branches.conds[id], self.test_of(operand));
        let branch = &mut self.branches.conds[new].branch;
        (branch.site, branch.block, branch.is_erratic) =
            (old.branch.site, old.branch.block, old.branch.is_erratic && branch.divergent);
        (self.branches.conds[new].weights, self.branches.conds[new].chance) = (old.weights, old.chance);
        new
    }

    /// Whether two conditions are one, or test one value of the round's body in the same sense.
    pub fn tests_the_same(&self, one: CondId, two: CondId) -> bool {
        let sense = |id: CondId| {
            Some((self.tested_operand(id).filter(|&own| self.is_imported(own))?, self.branches.conds[id].negated))
        };
        one == two || sense(one).is_some() && sense(one) == sense(two)
    }

    pub fn hinted(&mut self, id: CondId, hint: Hint) -> CondId {
        let old = self.branches.conds[id];
        let site = self.pool.sites.push(Site { hint, ..self.pool.sites[old.branch.site].clone() });
        self.branches.conds.push(Cond { branch: Branch { site, ..old.branch }, inverse: None, ..old })
    }

    /// The operand of the input's branch, whether the condition is that or its opposite.
    pub fn tested_operand(&self, id: CondId) -> Option<Operand> {
        if let Test::Value(operand) = self.branches.conds[id].test { Some(operand) } else { None }
    }

    /// Counts what emit will need for it.
    fn priced(&mut self, mut cond: Cond) -> CondId {
        debug_assert!((0.0..=1.0).contains(&cond.chance), "a chance is no weight");
        cond.inverse = None;
        cond.added = match cond.test {
            Test::Value(Operand::Value(value)) if cond.negated => {
                let only_use =
                    self.analysis.uses.get(value) == Some(&1) || self.floating_size(Operand::Value(value)) > 0;
                match (self.shape(value).opcode, &self.value(value).operands[..]) {
                    (Opcode::ICmp | Opcode::FCmp, _) if only_use => 0,
                    (Opcode::Xor, [_, Operand::TRUE]) => 0,
                    _ => 1,
                }
            }
            Test::Value(_) => 0,
            Test::Both(first, second) => {
                let (first, second) = (self.cheaper_way(first), if cond.negated { self.not(second) } else { second });
                cond.branch.feeders =
                    self.branches.conds[first].branch.feeders + self.branches.conds[second].branch.feeders;
                1 + self.branches.conds[first].added + self.branches.conds[second].added
            }
            Test::Matches(key, cases) => {
                let runs = self.runs(key, cases);
                runs.iter().map(|&(first, count)| 2 + u32::from(count > 1 && first != 0)).sum::<u32>().saturating_sub(1)
            }
            Test::Heading(_) => 1,
            Test::Frozen(inner) => 1 + u32::from(cond.negated) + self.branches.conds[inner].added,
        };
        self.branches.conds.push(cond)
    }

    /// A switch's values as runs of consecutive numbers: each a start and a length. Empty for a very wide type.
    pub fn runs(&self, key: KeyId, cases: CasesId) -> Vec<(u64, u64)> {
        let Subject::Value(_, ty) = self.branches.keys[key].subject else { return Vec::new() };
        let integer = |case: &Case| self.pool.integer(Operand::Const(case.value), self.pool.bits(ty)?);
        let mut values: Vec<u64> = self.branches.cases[cases].values.iter().filter_map(integer).collect();
        values.sort_unstable();
        values.chunk_by(|low, high| low + 1 == *high).map(|run| (run[0], run.len() as u64)).collect()
    }

    pub fn not(&mut self, id: CondId) -> CondId {
        let mut cond = self.branches.conds[id];
        if let Some(inverse) = cond.inverse {
            return inverse;
        }
        if let Test::Value(Operand::Value(value)) = cond.test
            && self.analysis.feeds_branch.get(value) == Some(&true)
            && let (Opcode::Xor, [_, Operand::TRUE]) = (self.shape(value).opcode, &self.value(value).operands[..])
        {
            // The `xor` goes when its opposite is tested.
            cond.branch.feeders = cond.branch.feeders.saturating_add_signed(if cond.negated { 1 } else { -1 });
        }
        let inverse = self.priced(Cond {
            negated: !cond.negated,
            chance: 1.0 - cond.chance,
            weights: cond.weights.map(|[yes, no]| [no, yes]),
            ..cond
        });
        (self.branches.conds[id].inverse, self.branches.conds[inverse].inverse) = (Some(inverse), Some(id));
        inverse
    }

    /// The condition or its negation, whichever takes fewer instructions.
    pub fn cheaper_way(&mut self, id: CondId) -> CondId {
        let inverse = self.not(id);
        let key = |cond: &Cond| (cond.cost(), cond.negated);
        if key(&self.branches.conds[inverse]) < key(&self.branches.conds[id]) { inverse } else { id }
    }

    pub fn both(&mut self, first: CondId, second: CondId) -> Option<CondId> {
        let (a, b) = (self.branches.conds[first], self.branches.conds[second]);
        if a.cost() + b.cost() >= LARGEST_CONDITION {
            return self.limit.reach();
        }
        let branch = Branch {
            divergent: a.branch.divergent || b.branch.divergent,
            marked: a.branch.marked && b.branch.marked,
            is_erratic: a.branch.is_erratic || b.branch.is_erratic,
            ..a.branch
        };
        let yes = (a.probability() * b.probability() * f64::from(1 << 20)) as u32;
        let weights = a.weights.or(b.weights).map(|_| [yes, (1 << 20) - yes]);
        Some(self.priced(Cond { weights, chance: a.chance * b.chance, ..Cond::new(Test::Both(first, second), branch) }))
    }

    pub fn frozen(&mut self, id: CondId) -> Option<CondId> {
        let cond = Some(self.branches.conds[id])
            .filter(|cond| cond.cost() < LARGEST_CONDITION)
            .or_else(|| self.limit.reach())?;
        Some(self.priced(Cond {
            weights: cond.weights,
            chance: cond.chance,
            ..Cond::new(Test::Frozen(id), cond.branch)
        }))
    }

    pub fn matches(&mut self, key: KeyId, cases: CasesId) -> CondId {
        let Key { subject, branch, .. } = self.branches.keys[key];
        if let (Subject::Selector, Some(label)) = (subject, self.branches.cases[cases].label) {
            let labels = self.labels.set_of(vec![label]);
            return self.heading(labels);
        }
        // The key's own instructions are charged to the rest of the switch.
        let weight: Option<u64> = self.branches.cases[cases].values.iter().map(|case| case.weight.map(u64::from)).sum();
        let total = self.pool.sites[branch.site]
            .profile
            .as_ref()
            .map(|profile| profile.weights.iter().copied().map(u64::from).sum::<u64>());
        let weights = weight
            .zip(total)
            .map(|(own, total)| [own, total.saturating_sub(own)].map(|weight| weight.min(u32::MAX.into()) as u32));
        self.priced(Cond { weights, ..Cond::new(Test::Matches(key, cases), branch) })
    }

    pub fn heading(&mut self, labels: LabelsId) -> CondId {
        self.priced(Cond::new(Test::Heading(labels), Branch::ADDED))
    }

    pub fn selector_key(&mut self) -> KeyId {
        self.branches.keys.push(Key { subject: Subject::Selector, branch: Branch::ADDED, needs_freeze: false })
    }

    pub fn altered(&mut self, id: CondId, alter: impl FnOnce(&mut Cond)) -> CondId {
        let mut cond = Cond { inverse: None, ..self.branches.conds[id] };
        alter(&mut cond);
        self.branches.conds.push(cond)
    }

    /// Code that computes the condition now, and a condition that reads the answer later.
    pub fn evaluate(&mut self, id: CondId) -> (CodeId, CondId) {
        let (cond, cheaper) = (self.branches.conds[id], self.cheaper_way(id));
        let variable = self.add_variable(Value::phi(TypeId::I1, Name::Fresh(Stem::Test)));
        let read = Cond::new(Test::Value(Operand::Value(variable)), Branch { feeders: 0, ..cond.branch });
        (
            self.code_of([Item::Test(variable, cheaper)]),
            self.priced(Cond { negated: cheaper != id, weights: cond.weights, chance: cond.chance, ..read }),
        )
    }

    pub fn evaluate_key(&mut self, id: KeyId) -> (CodeId, KeyId) {
        let Key { subject: Subject::Value(operand, ty), branch, needs_freeze } = self.branches.keys[id] else {
            return (CodeId::NOTHING, id);
        };
        let variable = self.add_variable(Value::phi(ty, Name::Fresh(Stem::Test)));
        let code = self.code_of([Item::Copy(variable, operand)]);
        self.codes[code].cost = branch.feeders;
        (
            code,
            self.branches.keys.push(Key {
                subject: Subject::Value(Operand::Value(variable), ty),
                branch: Branch { feeders: 0, ..branch },
                needs_freeze,
            }),
        )
    }

    /// Whether the condition is known to hold: where it stands, or for the lanes that come by `moves`.
    pub fn holds(&mut self, id: CondId, moves: Option<MovesId>) -> bool {
        let cond = self.branches.conds[id];
        let (Test::Value(operand), Some((block, _))) = (cond.test, cond.false_edge()) else { return false };
        let outcome = match moves {
            None => {
                let (knowledge, pool) = self.knowledge();
                knowledge.outcome(pool, operand, View::at(block))
            }
            Some(moves) => {
                let bindings = self.moves.pairs(moves).to_vec();
                self.moves[moves].from.and_then(|from| self.outcome_along(operand, from, &bindings))
            }
        };
        outcome == Some(!cond.negated)
    }

    fn outcome_along(
        &mut self,
        condition: Operand,
        (block, edge): (BlockId, u32),
        bindings: &[(ValueId, Operand)],
    ) -> Option<bool> {
        if !bindings.iter().all(|&(_, operand)| self.is_imported(operand)) {
            return None;
        }
        let (knowledge, pool) = self.knowledge();
        knowledge.outcome(pool, condition, View { block, edge: Some(edge), bindings })
    }

    /// Whether some edge into the label's block decides the branch that ends it.
    pub fn is_decided(&mut self, label: Label) -> bool {
        let (analysis, Some(id)) = (self.analysis, self.labels[label].block) else { return false };
        let block = &analysis.body.blocks[id];
        let Exit::Branch(condition) = block.terminator.exit else { return false };
        analysis.nesting.loop_of(id).is_none()
            && analysis.cfg.sources(id).iter().any(|&(from, edge)| {
                let arguments = &analysis.body.blocks[from].terminator.edges[edge as usize].arguments;
                let bindings: Vec<_> = block.phis.iter().copied().zip(arguments.iter().copied()).collect();
                self.outcome_along(condition, (from, edge), &bindings).is_some()
            })
    }

    /// For a condition that is `key == constant`, the key and that one case.
    pub fn as_case(&mut self, id: CondId) -> Option<(KeyId, CasesId)> {
        let cond = self.branches.conds[id];
        let Test::Value(Operand::Value(value)) = cond.test else { return None };
        let (shape, &[key, Operand::Const(constant)]) = (self.shape(value), &self.value(value).operands[..]) else {
            return None;
        };
        let (ty, wanted) = (shape.holes[0].ty, if cond.negated { Predicate::NE } else { Predicate::EQ });
        if shape.opcode != Opcode::ICmp
            || shape.predicate != wanted
            || self.pool.integer(Operand::Const(constant), self.pool.bits(ty)?).is_none()
        {
            return None;
        }
        let branch = Branch { feeders: cond.branch.feeders.saturating_sub(1), ..cond.branch };
        let cases = Cases { values: vec![Case { value: constant, weight: None }], ..Cases::default() };
        Some((
            self.branches.keys.push(Key { subject: Subject::Value(key, ty), branch, needs_freeze: true }),
            self.branches.cases.push(cases),
        ))
    }

    pub fn union_of_cases(&mut self, first: CasesId, second: CasesId) -> Option<CasesId> {
        let values = [&self.branches.cases[first].values[..], &self.branches.cases[second].values[..]].concat();
        (values.len() <= self.limit.room)
            .then(|| self.branches.cases.push(Cases { values, ..Cases::default() }))
            .or_else(|| self.limit.reach())
    }

    /// A default that takes over the values of `cases`, and their weight.
    pub fn as_default(&mut self, cases: CasesId, default: CasesId) -> CasesId {
        let add = |sum: u32, case: &Case| Some(sum.saturating_add(case.weight?));
        let weight = self.branches.cases[default]
            .weight
            .and_then(|weight| self.branches.cases[cases].values.iter().try_fold(weight, add));
        self.branches.cases.push(Cases { weight, ..Cases::default() })
    }
}
