//! Symbolic values, and the conditions that they stand for.
//!
//! Terms are unique, so two computations that are written alike have one number. An operation is uninterpreted unless
//! its operands are constants. A select and a phi are both a *choice* under conditions, so a diamond and the select
//! that replaces it are usually the same term.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::formulas::{Formula, Formulas, Variable};
use super::specialise::Path;
use crate::frontend::deeper;
use crate::frontend::ir::Opcode;
use crate::verify::integers;
use crate::verify::vocabulary::{Kind, Literal, Operation, Sort, Table, Vocabulary};

/// The most nodes in a condition that is worth keeping exact.
pub const LARGE: usize = 64;
/// The conflicts that the solver gets for one question.
pub const PATIENCE: usize = 600;
/// A choice of choices is made one, up to this many arms.
const FLAT_ARMS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Term(u32);

impl Term {
    /// Of a slot that has no value on this path.
    pub const NONE: Term = Term(0);
}

pub type Arguments = SmallVec<[Term; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// Any one value, or poison.
    Unknown(u32),
    /// The same, or any set of values. See [`steady`](super::steady).
    Input(u32),
    Constant(u32),
    /// With the number of an operation.
    Apply(u32, Arguments),
    /// The conditions exclude each other. If none holds, it is poison.
    Choice(Vec<(Formula, Term)>),
}

pub struct Info {
    pub node: Node,
    pub sort: Sort,
    /// If it is an integer that does not depend on anything.
    pub value: Option<u64>,
    /// It may be computed from `undef`, so each use of it may see another value.
    pub is_unsteady: bool,
    /// It combines two such values, so it is no function of one value of `undef`.
    pub is_torn: bool,
    pub has_open_select: bool,
    /// The variables that its choices depend on all lie below this one.
    pub bound: Variable,
}

/// What a variable of the formulas stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Atom {
    /// An integer's value, plus 1.
    Bits(Term),
    /// The bits of an integer under a mask, shifted down to the lowest of them, plus 1.
    Field(Term, u64),
    /// How two integers or pointers compare: a position in [`ORDERS`], from 1.
    Order(Term, Term),
    /// How two floats compare: less, equal, greater, unordered. With a number for the promises of the comparison.
    FloatOrder(u32, Term, Term),
    /// 1 if the second integer refines the first. Only the solver looks into it.
    Refines(Term, Term),
    /// 1 if every use of the term sees the same.
    Steady(Term),
    /// By which of several paths a lane came.
    Path(u32),
}

/// For each value of an [`Atom::Order`], two 2-bit numbers that compare in that way.
pub const ORDERS: [(u64, u64); 5] = [(0, 0), (0, 1), (0, 2), (2, 0), (1, 0)];

pub struct Terms<'p> {
    pub(super) vocabulary: &'p Vocabulary,
    pub formulas: Formulas,
    infos: Table<(Node, Sort), Info>,
    pub(super) atoms: Table<Atom, Atom>,
    /// The first operation that was seen for each function.
    representatives: HashMap<u32, u32>,
    promises: Table<Vec<String>, ()>,
    truths: HashMap<Term, [Formula; 2]>,
    memberships: HashMap<(Term, Vec<(u64, u64)>), Formula>,
    /// What [`Terms::refines`] has found, by whether it had the solver's atoms and whether it was tying.
    pub(super) refinements: HashMap<(Term, Term, [bool; 2]), Formula>,
    /// Comparisons stop when no more than this is left of the budget.
    pub(super) floor: usize,
    /// Terms are being compared for one witness, and not as sets.
    pub(super) is_tying: bool,
    /// Terms are being compared to find out whether one is steady.
    pub(super) is_explaining: bool,
    pub(super) witnesses: HashMap<Term, Term>,
    /// The first open select for each choice that one would be.
    pub(super) selects: HashMap<Term, Term>,
    /// The results of each integer's freezes, and the latest frozen flag that is true, or false, under each condition.
    pub(super) freezes: HashMap<Term, Vec<Term>>,
    pub(super) frozen_flags: HashMap<Formula, Term>,
    /// The same for the flags that have been branched on.
    pub(super) noted_flags: HashMap<Formula, Term>,
    pub(super) rebuilt: Vec<Path>,
    /// An offset of 0 is left out. That hides which paths have run the same code, so it is only for unrolled loops.
    drops_zeros: bool,
    /// After how many conflicts the solver gives up. Comparisons get work in proportion.
    pub patience: usize,
    unknowns: u32,
}

impl<'p> Terms<'p> {
    pub fn new(vocabulary: &'p Vocabulary, fuel: usize, drops_zeros: bool) -> Self {
        let mut terms = Terms {
            vocabulary,
            formulas: Formulas::new(fuel),
            infos: Table::default(),
            atoms: Table::default(),
            representatives: HashMap::new(),
            promises: Table::default(),
            truths: HashMap::new(),
            memberships: HashMap::new(),
            refinements: HashMap::new(),
            floor: 0,
            is_tying: false,
            is_explaining: false,
            witnesses: HashMap::new(),
            selects: HashMap::new(),
            freezes: HashMap::new(),
            frozen_flags: HashMap::new(),
            noted_flags: HashMap::new(),
            rebuilt: Vec::new(),
            drops_zeros,
            patience: PATIENCE,
            unknowns: 0,
        };
        terms.unknown(Sort::OPAQUE);
        terms
    }

    pub fn info(&self, term: Term) -> &Info {
        &self.infos[term.0]
    }

    pub fn operation(&self, number: u32) -> &'p Operation {
        &self.vocabulary.operations[number]
    }

    pub fn literal(&self, term: Term) -> Option<&'p Literal> {
        if let Node::Constant(number) = self.info(term).node {
            Some(&self.vocabulary.constants[number].literal)
        } else {
            None
        }
    }

    pub(super) fn make(&mut self, node: Node, sort: Sort, value: Option<u64>) -> Term {
        self.formulas.spend(1);
        if let Some(known) = self.infos.find(&(node.clone(), sort)) {
            return Term(known);
        }
        let mut info = Info { node, sort, value, is_unsteady: false, is_torn: false, has_open_select: false, bound: 0 };
        match &info.node {
            Node::Unknown(_) => {}
            Node::Input(_) => info.is_unsteady = true,
            Node::Constant(number) => info.is_unsteady = self.vocabulary.constants[*number].may_be_undef(),
            Node::Apply(number, arguments) => {
                let operation = self.operation(*number);
                if operation.is_choice() {
                    let truths = self.truth(arguments[0]);
                    info.bound = self.formulas.bound(truths[0]).max(self.formulas.bound(truths[1]));
                }
                let parts = || arguments.iter().map(|&own| self.info(own));
                // A load from an address that may be `undef` is undefined.
                let takes_one = matches!(operation.opcode, Opcode::Freeze | Opcode::Load);
                let sets = if takes_one { 0 } else { parts().filter(|own| own.is_unsteady).count() };
                info.is_unsteady = sets > 0 || operation.may_give_undef();
                info.is_torn = sets > 1 || sets > 0 && parts().any(|own| own.is_torn);
                info.has_open_select = operation.is_choice()
                    || operation.opcode != Opcode::Freeze && parts().any(|own| own.has_open_select);
                info.bound = parts().map(|own| own.bound).fold(info.bound, Variable::max);
            }
            Node::Choice(arms) => {
                for (condition, arm) in arms.iter().map(|arm| (arm.0, self.info(arm.1))) {
                    info.is_unsteady |= arm.is_unsteady;
                    info.is_torn |= arm.is_torn;
                    info.has_open_select |= arm.has_open_select;
                    info.bound = info.bound.max(arm.bound).max(self.formulas.bound(condition));
                }
            }
        }
        Term(self.infos.number((info.node.clone(), sort), |_| info))
    }

    pub fn input(&mut self, sort: Sort) -> Term {
        self.unknowns += 1;
        self.make(Node::Input(self.unknowns), sort, None)
    }

    pub fn unknown(&mut self, sort: Sort) -> Term {
        self.unknowns += 1;
        self.make(Node::Unknown(self.unknowns), sort, None)
    }

    pub fn constant(&mut self, number: u32) -> Term {
        let constant = &self.vocabulary.constants[number];
        let value = if let Literal::Bits(bits) = constant.literal { constant.sort.bits().map(|_| bits) } else { None };
        self.make(Node::Constant(number), constant.sort, value)
    }

    pub fn apply(&mut self, number: u32, sort: Sort, arguments: Arguments) -> Term {
        let operation = self.operation(number);
        let number = *self.representatives.entry(operation.function).or_insert(number);
        if operation.is_choice() {
            return self.select(number, [arguments[0], arguments[1], arguments[2]]);
        }
        if operation.opcode == Opcode::Freeze && self.info(arguments[0]).value.is_some()
            || self.drops_zeros && self.changes_nothing(operation, sort, &arguments)
        {
            return arguments[0];
        }
        let values: Option<SmallVec<[u64; 2]>> = arguments.iter().map(|&argument| self.info(argument).value).collect();
        let value = values.and_then(|values| integers::evaluate(operation, sort.bits()?, &values)?.bits());
        let frozen = (operation.opcode == Opcode::Freeze && sort.bits().is_some()).then(|| arguments[0]);
        let term = self.make(Node::Apply(number, arguments), sort, value);
        frozen.into_iter().for_each(|operand| self.note_freeze(operand, term));
        term
    }

    /// Whether an operation gives its first operand, as an offset of 0 does in the first trip of an unrolled loop.
    fn changes_nothing(&self, operation: &Operation, sort: Sort, arguments: &[Term]) -> bool {
        let has_neutral_zero =
            matches!(operation.opcode, Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor | Opcode::ElementPointer);
        has_neutral_zero
            && operation.kind == Kind::Pure
            && arguments.len() == 2
            && self.info(arguments[1]).value == Some(0)
            && self.info(arguments[0]).sort == sort
            && operation.safeguard().is_none()
    }

    pub fn choice(&mut self, sort: Sort, arms: &[(Formula, Term)]) -> Term {
        let mut flat: Vec<(Formula, Term)> = Vec::new();
        for &(condition, term) in arms {
            match self.info(term).node.clone() {
                Node::Choice(inner) if inner.len() + arms.len() <= FLAT_ARMS && self.are_small(condition, &inner) => {
                    flat.extend(inner.iter().map(|&(own, term)| (self.formulas.and(condition, own), term)));
                }
                _ => flat.push((condition, term)),
            }
        }
        flat.retain(|&(condition, term)| condition != Formula::FALSE && self.literal(term) != Some(&Literal::Poison));
        flat.sort_unstable_by_key(|arm| arm.1);
        flat.dedup_by(|arm, kept| {
            if arm.1 == kept.1 {
                kept.0 = self.formulas.or(kept.0, arm.0);
            }
            arm.1 == kept.1
        });
        if let [(Formula::TRUE, only)] = flat[..] { only } else { self.make(Node::Choice(flat), sort, None) }
    }

    fn are_small(&self, condition: Formula, arms: &[(Formula, Term)]) -> bool {
        arms.iter().map(|arm| arm.0).chain([condition]).all(|formula| self.formulas.has_at_most(formula, 12))
    }

    fn promises_of(&mut self, operation: &Operation) -> u32 {
        self.promises.number(operation.promises.iter().map(|promise| promise.name.clone()).collect(), |_| ())
    }

    /// Whether the number in an [`Atom::FloatOrder`] stands for a plain comparison.
    pub fn makes_no_promise(&self, promises: u32) -> bool {
        self.promises.find(&Vec::new()) == Some(promises)
    }

    pub fn last_value(&self, atom: Atom) -> u128 {
        match atom {
            Atom::Bits(term) => 1 << self.info(term).sort.bits().unwrap_or(1),
            Atom::Field(_, mask) => u128::from(mask >> mask.trailing_zeros()) + 1,
            Atom::Order(..) => 5,
            Atom::FloatOrder(..) => 4,
            Atom::Refines(..) | Atom::Steady(..) => 1,
            Atom::Path(_) => u32::MAX.into(),
        }
    }

    pub fn atom_within(&mut self, atom: Atom, intervals: impl IntoIterator<Item = (u128, u128)>) -> Formula {
        let variable: Variable = self.atoms.number(atom, |&atom| atom);
        self.formulas.within(variable, self.last_value(atom), intervals)
    }

    /// Conditions that exclude each other, and of which nothing else is known.
    pub fn paths(&mut self, count: usize) -> Vec<Formula> {
        self.unknowns += 1;
        (1..=count as u128).map(|path| self.atom_within(Atom::Path(self.unknowns), [(path, path)])).collect()
    }

    /// That an integer is not poison, and lies in one of these closed intervals.
    pub fn among(&mut self, term: Term, mut intervals: Vec<(u64, u64)>) -> Formula {
        let term = self.witness(term);
        intervals.sort_unstable();
        let contains = |value: u64| intervals.iter().any(|&(low, high)| (low..=high).contains(&value));
        if let Some(value) = self.info(term).value {
            return if contains(value) { Formula::TRUE } else { Formula::FALSE };
        }
        if self.info(term).sort == Sort::BOOL {
            let [no, yes] = self.truth(term);
            let [no, yes] =
                [(0, no), (1, yes)].map(|(value, formula)| if contains(value) { formula } else { Formula::FALSE });
            return self.formulas.or(no, yes);
        }
        let key = (term, intervals);
        if let Some(&known) = self.memberships.get(&key) {
            return known;
        }
        let has_fuel = self.formulas.spend(key.1.len());
        let exact = deeper(|| has_fuel.then(|| self.looked_through(term, &key.1))?)
            .filter(|&exact| self.formulas.has_at_most(exact, LARGE / 4));
        let shifted = key.1.iter().map(|&(low, high)| (u128::from(low) + 1, u128::from(high) + 1));
        let formula = exact.unwrap_or_else(|| self.atom_within(Atom::Bits(term), shifted));
        self.memberships.insert(key, formula);
        formula
    }

    fn looked_through(&mut self, term: Term, intervals: &[(u64, u64)]) -> Option<Formula> {
        let bits = self.info(term).sort.bits()?;
        match self.info(term).node.clone() {
            _ if self.literal(term) == Some(&Literal::Poison) => Some(Formula::FALSE),
            Node::Choice(arms) => self.any_arm(&arms, |terms, arm| terms.among(arm, intervals.to_vec())),
            Node::Apply(number, arguments) if let Some(arms) = self.constant_arms(&arguments) => {
                let sort = self.info(term).sort;
                let results: Vec<(Formula, Term)> = arms
                    .into_iter()
                    .map(|(condition, arm)| {
                        (condition, self.apply(number, sort, [arm, arguments[1]].into_iter().collect()))
                    })
                    .collect();
                let are_known = results.iter().all(|arm| self.info(arm.1).value.is_some());
                are_known.then(|| self.any_arm(&results, |terms, arm| terms.among(arm, intervals.to_vec())))?
            }
            Node::Apply(number, arguments) if self.operation(number).promises.is_empty() => {
                let offset = match self.operation(number).opcode {
                    Opcode::Add => self.info(arguments[1]).value?.wrapping_neg(),
                    Opcode::Sub if let Some(offset) = self.info(arguments[1]).value => offset,
                    Opcode::Sub | Opcode::Xor => {
                        return self.difference_among([arguments[0], arguments[1]], bits, intervals);
                    }
                    Opcode::Freeze => return self.frozen_among(term, arguments[0], intervals),
                    Opcode::SExt => return self.extension_among(arguments[0], bits, intervals),
                    Opcode::And | Opcode::LShr => return self.field_among(term, intervals),
                    Opcode::ZExt => {
                        let top = integers::mask(self.info(arguments[0]).sort.bits()?);
                        let reachable = intervals.iter().filter(|interval| interval.0 <= top);
                        return Some(
                            self.among(arguments[0], reachable.map(|&(low, high)| (low, high.min(top))).collect()),
                        );
                    }
                    _ => return None,
                };
                Some(self.among(arguments[0], integers::shifted(intervals, offset, bits)))
            }
            Node::Apply(number, arguments) if self.operation(number).opcode == Opcode::Add => {
                // Whether a sum overflows only changes where it, or its operand, comes to 0 or changes its sign.
                let (step, half) = (self.info(arguments[1]).value?, 1u64 << (bits - 1));
                let is_defined = |value: u64| {
                    integers::evaluate(self.operation(number), bits, &[value, step])
                        .and_then(|own| own.bits())
                        .is_some()
                };
                let mut defined = integers::pieces(&[step.wrapping_neg(), half, half.wrapping_sub(step)], bits);
                defined.retain(|piece| is_defined(piece.0));
                let shifted = integers::shifted(intervals, step.wrapping_neg(), bits);
                let both =
                    shifted.iter().flat_map(|own| defined.iter().map(|piece| (own.0.max(piece.0), own.1.min(piece.1))));
                Some(self.among(arguments[0], both.filter(|(low, high)| low <= high).collect()))
            }
            _ => None,
        }
    }

    /// The arms of the first of two operands, if that is a choice of constants and the second is a constant.
    fn constant_arms(&self, operands: &[Term]) -> Option<Vec<(Formula, Term)>> {
        let is_constant = |term: Term| self.info(term).value.is_some();
        match (operands, &self.info(*operands.first()?).node) {
            (&[_, last], Node::Choice(arms)) if is_constant(last) && arms.iter().all(|arm| is_constant(arm.1)) => {
                Some(arms.clone())
            }
            _ => None,
        }
    }

    /// That the arm which is chosen passes a test, unless that is too large to say.
    pub(super) fn any_arm(
        &mut self,
        arms: &[(Formula, Term)],
        mut of: impl FnMut(&mut Self, Term) -> Formula,
    ) -> Option<Formula> {
        let mut any = Formula::FALSE;
        for &(condition, term) in arms {
            let own = of(self, term);
            let own = self.formulas.and(condition, own);
            any = self.formulas.or(any, own);
            self.formulas.has_at_most(any, 4 * LARGE).then_some(())?;
        }
        Some(any)
    }

    /// When an `i1` is false, and when it is true. Otherwise it is poison.
    pub fn truth(&mut self, term: Term) -> [Formula; 2] {
        let term = self.witness(term);
        if let Some(&known) = self.truths.get(&term) {
            return known;
        }
        let exact = deeper(|| self.exact_truth(term));
        let exact = exact.filter(|both| both.iter().all(|&formula| self.formulas.has_at_most(formula, LARGE)));
        let truth = exact.unwrap_or_else(|| self.opaque_truth(term));
        self.truths.insert(term, truth);
        truth
    }

    /// Leaves room for the conditions that are going to be built on a flag: if its own is large, nothing is known of it.
    pub fn simplify_truth(&mut self, flag: Term) {
        if self.info(flag).sort == Sort::BOOL
            && !self.info(flag).has_open_select
            && !self.truths.contains_key(&flag)
            && !self.truth(flag).iter().all(|&own| self.formulas.has_at_most(own, LARGE / 3))
        {
            let opaque = self.opaque_truth(flag);
            self.truths.insert(flag, opaque);
        }
    }

    fn opaque_truth(&mut self, term: Term) -> [Formula; 2] {
        [1, 2].map(|value| self.atom_within(Atom::Bits(term), [(value, value)]))
    }

    fn exact_truth(&mut self, term: Term) -> Option<[Formula; 2]> {
        let (operation, arguments) = match (self.info(term).value, self.info(term).node.clone()) {
            (Some(value), _) => {
                return Some([0, 1].map(|own| if own == value { Formula::TRUE } else { Formula::FALSE }));
            }
            _ if self.literal(term) == Some(&Literal::Poison) => return Some([Formula::FALSE; 2]),
            (_, Node::Choice(arms)) => {
                let [no, yes] = [0, 1].map(|side| self.any_arm(&arms, |terms, arm| terms.truth(arm)[side]));
                return Some([no?, yes?]);
            }
            (_, Node::Apply(number, arguments)) => (self.operation(number), arguments),
            _ => return None,
        };
        match operation.opcode {
            Opcode::Freeze => {
                // What ties it to a flag that may be `undef` is a fact of the paths on which that is steady.
                let is_free = self.info(arguments[0]).is_unsteady;
                let [no, yes] = if is_free { [Formula::FALSE; 2] } else { self.truth(arguments[0]) };
                let chosen = self.opaque_truth(term)[1];
                let chosen = self.formulas.without(chosen, no);
                let yes = self.formulas.or(yes, chosen);
                Some([self.formulas.not(yes), yes])
            }
            Opcode::FCmp | Opcode::ICmp if operation.operands[0] != Sort::BOOL => {
                Some(self.comparison(operation, arguments[0], arguments[1]))
            }
            Opcode::And | Opcode::Or | Opcode::Xor | Opcode::ICmp => {
                let (left, right, mut truth) =
                    (self.truth(arguments[0]), self.truth(arguments[1]), [Formula::FALSE; 2]);
                for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    if let Some(result) = integers::evaluate(operation, 1, &[a as u64, b as u64])?.bits() {
                        let case = self.formulas.and(left[a], right[b]);
                        truth[result as usize] = self.formulas.or(truth[result as usize], case);
                    }
                }
                Some(truth)
            }
            _ => None,
        }
    }

    /// A comparison with a choice of constants is a choice of comparisons, as it was before two arms shared it.
    fn comparison_of_arms(
        &mut self,
        sides: [Term; 2],
        compare: impl Fn(&mut Self, Term, Term) -> Formula,
    ) -> Option<Formula> {
        for (side, term) in sides.into_iter().enumerate() {
            if let Node::Choice(arms) = &self.info(term).node
                && arms.len() <= 4
                && arms.iter().all(|arm| self.literal(arm.1).is_some())
            {
                let with = |terms: &mut Self, arm: Term| {
                    if side == 0 { compare(terms, arm, sides[1]) } else { compare(terms, sides[0], arm) }
                };
                return self.any_arm(&arms.clone(), with);
            }
        }
        None
    }

    fn comparison(&mut self, operation: &Operation, left: Term, right: Term) -> [Formula; 2] {
        if operation.opcode == Opcode::FCmp {
            return self.float_comparison(operation, left, right);
        }
        let outcome =
            |bits: u32, a: u64, b: u64| integers::compare(operation.predicate, operation.flags, bits, a, b).bits();
        [0, 1].map(|side| self.order_where(left, right, &|bits, a, b| outcome(bits, a, b) == Some(side)))
    }

    /// That two integers or pointers are not poison, and pass a test which only depends on how they compare.
    pub fn order_where(&mut self, left: Term, right: Term, holds: &dyn Fn(u32, u64, u64) -> bool) -> Formula {
        let [left, right] = [left, right].map(|term| self.witness(term));
        let (variable, constant) = if self.info(left).value.is_some() { (right, left) } else { (left, right) };
        if let (Some(bits), Some(limit)) = (self.info(constant).sort.bits(), self.info(constant).value) {
            // The outcome only changes at the limit and where the sign does.
            let mut pieces = integers::pieces(&[limit, limit.wrapping_add(1), 1 << (bits - 1)], bits);
            pieces.retain(
                |piece| if variable == left { holds(bits, piece.0, limit) } else { holds(bits, limit, piece.0) },
            );
            return self.among(variable, pieces);
        }
        if let Some((bits, lefts, rights)) = self.extended_flags(left, right) {
            let mut any = Formula::FALSE;
            for (a, b) in lefts.into_iter().flat_map(|a| rights.map(|b| (a, b))).filter(|&(a, b)| holds(bits, a, b)) {
                let (own, theirs) = (self.among(left, vec![(a, a)]), self.among(right, vec![(b, b)]));
                let both = self.formulas.and(own, theirs);
                any = self.formulas.or(any, both);
            }
            return any;
        }
        if let Some((left, right, by_zeros)) = self.unextended(left, right) {
            // Numbers that were extended by zeros have no sign.
            return self.order_where(left, right, &|bits, a, b| holds(bits + u32::from(by_zeros), a, b));
        }
        if let Some(any) =
            self.comparison_of_arms([left, right], |terms, left, right| terms.order_where(left, right, holds))
        {
            return any;
        }
        let orders = ORDERS.into_iter().zip(1..);
        let orders = orders.filter(|&((a, b), _)| if left <= right { holds(2, a, b) } else { holds(2, b, a) });
        self.atom_within(Atom::Order(left.min(right), left.max(right)), orders.map(|(_, value)| (value, value)))
    }

    fn float_comparison(&mut self, operation: &Operation, left: Term, right: Term) -> [Formula; 2] {
        let promises = self.promises_of(operation);
        let outcome = |a: f64, b: f64| integers::compare_floats(operation.predicate, a, b);
        [false, true].map(|side| self.float_order_where(promises, left, right, &|a, b| outcome(a, b) == side))
    }

    pub(super) fn float_order_where(
        &mut self,
        promises: u32,
        left: Term,
        right: Term,
        holds: &dyn Fn(f64, f64) -> bool,
    ) -> Formula {
        let of_arms = |terms: &mut Self, left: Term, right: Term| terms.float_order_where(promises, left, right, holds);
        if let Some(any) = self.comparison_of_arms([left, right], of_arms) {
            return any;
        }
        let orders = [-1.0, 0.0, 1.0, f64::NAN].into_iter().zip(1..);
        let orders = orders.filter(|&(own, _)| if left <= right { holds(own, 0.0) } else { holds(0.0, own) });
        self.atom_within(
            Atom::FloatOrder(promises, left.min(right), left.max(right)),
            orders.map(|(_, value)| (value, value)),
        )
    }
}
