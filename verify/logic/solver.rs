//! Spells integer terms out bit by bit, and asks a SAT solver whether some formulas can hold together.
//!
//! Whatever is not spelled out, because it lies too deep or is no integer operation, is left free. So "no" can be
//! trusted, and "yes" only means that no reason against was found.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use hashbrown::HashMap;

use super::formulas::Formula;
use super::terms::{Atom, Node, Term, Terms};
use crate::frontend::deeper;
use crate::frontend::ir::{Flags, Opcode};
use crate::verify::integers;
use crate::verify::vocabulary::{Literal, Operation};

const DEEPEST: u32 = 6 * GATED;
/// An operation that takes gates counts as this many levels. One that only moves bits counts as one.
const GATED: u32 = 4;
const MOST_GATES: u32 = 20_000;

/// How many more conflicts there may be.
struct Budget(usize);

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 = self.0.saturating_sub(usize::from(kind == ClauseKind::Learnt));
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

/// An integer's bits, lowest first.
#[derive(Clone)]
struct Word {
    bits: Vec<Lit>,
    poison: Lit,
}

struct Circuit<'c, 'p> {
    terms: &'c Terms<'p>,
    solver: Solver<Budget>,
    yes: Lit,
    gates: HashMap<[Lit; 3], Lit>,
    words: HashMap<Term, Word>,
    formulas: HashMap<Formula, Lit>,
    atoms: HashMap<Atom, Vec<Lit>>,
}

pub fn is_satisfiable(terms: &mut Terms<'_>, formulas: &[Formula]) -> bool {
    if terms.formulas.fuel() == 0 {
        return true;
    }
    let mut solver = Solver::new(SolverOpts::default(), Budget(terms.patience));
    let yes = Lit::new(solver.new_var_default(), true);
    solver.add_clause_reuse(&mut vec![yes]);
    let (gates, words, atoms) = (HashMap::new(), HashMap::new(), HashMap::new());
    let mut circuit = Circuit { terms, solver, yes, gates, words, formulas: HashMap::new(), atoms };
    let all: Vec<Lit> = formulas.iter().rev().map(|&formula| circuit.formula(formula, 0)).collect();
    let is_refuted = circuit.solver.solve_limited(&all) == lbool::FALSE;
    let work = 4 * circuit.solver.num_vars() as usize + circuit.solver.num_propagations() as usize / 4;
    terms.formulas.spend(work);
    !is_refuted
}

impl Circuit<'_, '_> {
    fn free(&mut self, width: u32) -> Vec<Lit> {
        (0..width).map(|_| Lit::new(self.solver.new_var_default(), true)).collect()
    }

    fn constant(&self, value: u128, width: usize) -> Vec<Lit> {
        (0..width).map(|bit| if value >> bit & 1 == 1 { self.yes } else { !self.yes }).collect()
    }

    /// The one gate: `then` if `test`, or else `otherwise`.
    fn pick(&mut self, test: Lit, then: Lit, otherwise: Lit) -> Lit {
        if test == self.yes || then == otherwise {
            return then;
        } else if test == !self.yes {
            return otherwise;
        } else if then.var() == self.yes.var() && otherwise == !then {
            return if then == self.yes { test } else { !test };
        } else if let Some(&known) = self.gates.get(&[test, then, otherwise]) {
            return known;
        }
        let out = self.free(1)[0];
        for clause in [[!test, !then, out], [!test, then, !out], [test, !otherwise, out], [test, otherwise, !out]] {
            self.solver.add_clause_reuse(&mut clause.to_vec());
        }
        self.gates.insert([test, then, otherwise], out);
        out
    }

    fn and(&mut self, one: Lit, two: Lit) -> Lit {
        self.pick(one, two, !self.yes)
    }

    fn or(&mut self, one: Lit, two: Lit) -> Lit {
        self.pick(one, self.yes, two)
    }

    fn xor(&mut self, one: Lit, two: Lit) -> Lit {
        self.pick(one, !two, two)
    }

    fn pick_all(&mut self, test: Lit, then: &[Lit], otherwise: &[Lit]) -> Vec<Lit> {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.pick(test, then, otherwise)).collect()
    }

    fn differ(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        a.iter().zip(b).fold(!self.yes, |any, (&a, &b)| {
            let own = self.xor(a, b);
            self.or(any, own)
        })
    }

    fn less(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        a.iter().zip(b).fold(!self.yes, |below, (&a, &b)| {
            let differs = self.xor(a, b);
            self.pick(differs, b, below)
        })
    }

    fn sum(&mut self, a: &[Lit], b: &[Lit], mut carry: Lit) -> Vec<Lit> {
        let digit = |(&a, &b): (&Lit, &Lit)| {
            let half = self.xor(a, b);
            let digit = self.xor(half, carry);
            carry = self.pick(half, carry, a);
            digit
        };
        a.iter().zip(b).map(digit).collect()
    }

    /// How two words compare, as the number that an [`Atom::Order`] has.
    fn order(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let (differs, below, signs_differ) =
            (self.differ(a, b), self.less(a, b), self.xor(a[a.len() - 1], b[b.len() - 1]));
        let [equal, less, only_unsigned_less, only_signed_less, greater] =
            [1, 2, 3, 4, 5].map(|value| self.constant(value, 3));
        let under = self.pick_all(signs_differ, &only_unsigned_less, &less);
        let over = self.pick_all(signs_differ, &only_signed_less, &greater);
        let apart = self.pick_all(below, &under, &over);
        self.pick_all(differs, &apart, &equal)
    }

    /// Whether a sum or a difference breaks its `nuw` or its `nsw`: then one bit more would give another number.
    fn overflows(&mut self, operation: &Operation, a: &[Lit], b: &[Lit]) -> Lit {
        let (no, is_sub, mut any) = (!self.yes, operation.opcode == Opcode::Sub, !self.yes);
        for flag in operation.flags & (Flags::NUW | Flags::NSW) {
            let top = |bits: &[Lit]| if flag == Flags::NSW { bits[bits.len() - 1] } else { no };
            let right: Vec<Lit> = b.iter().chain([&top(b)]).map(|&bit| if is_sub { !bit } else { bit }).collect();
            let wide = self.sum(&[a, &[top(a)]].concat(), &right, if is_sub { !no } else { no });
            let own = self.xor(wide[a.len()], top(&wide[..a.len()]));
            any = self.or(any, own);
        }
        any
    }

    /// The bits of a result, and when the operation itself gives poison.
    fn operation(&mut self, operation: &Operation, a: &[Lit], b: &[Lit], width: usize) -> Option<Word> {
        let (no, sign) = (!self.yes, a[a.len() - 1]);
        let mut poison = match operation.opcode {
            _ if operation.flags == Flags::empty() => no,
            Opcode::Add | Opcode::Sub => self.overflows(operation, a, b),
            _ => self.free(1)[0],
        };
        let mut each =
            |gate: fn(&mut Self, Lit, Lit) -> Lit| a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect();
        let moved = |bits: &[Lit], by: isize, fill: Lit| -> Vec<Lit> {
            (0..width as isize)
                .map(|bit| usize::try_from(bit - by).map_or(no, |from| bits.get(from).copied().unwrap_or(fill)))
                .collect()
        };
        let bits = match operation.opcode {
            Opcode::And => each(Self::and),
            Opcode::Or => each(Self::or),
            Opcode::Xor => each(Self::xor),
            Opcode::Add => self.sum(a, b, no),
            Opcode::Sub => self.sum(a, &b.iter().map(|&bit| !bit).collect::<Vec<_>>(), self.yes),
            Opcode::Trunc | Opcode::ZExt => moved(a, 0, no),
            Opcode::SExt => moved(a, 0, sign),
            Opcode::Mul if b.iter().all(|bit| bit.var() == no.var()) => {
                let terms = (0..width).filter(|&bit| b[bit] != no);
                terms.fold(vec![no; width], |sum, bit| self.sum(&sum, &moved(a, bit as isize, no), no))
            }
            opcode @ (Opcode::Shl | Opcode::LShr | Opcode::AShr) => {
                let is_short = self.less(b, &self.constant(width as u128, width));
                poison = self.or(poison, !is_short);
                let (direction, fill) =
                    (if opcode == Opcode::Shl { 1 } else { -1 }, if opcode == Opcode::AShr { sign } else { no });
                let steps = b.iter().take(7).enumerate();
                steps.fold(a.to_vec(), |bits, (step, &is_taken)| {
                    self.pick_all(is_taken, &moved(&bits, direction << step, fill), &bits)
                })
            }
            Opcode::URem => {
                let (bits, is_defined) = (self.free(width as u32), self.differ(b, &vec![no; width]));
                let is_below = self.less(&bits, b);
                self.solver.add_clause_reuse(&mut vec![!is_defined, is_below]);
                poison = self.or(poison, !is_defined);
                bits
            }
            Opcode::UDiv => {
                let (bits, is_defined) = (self.free(width as u32), self.differ(b, &vec![no; width]));
                let (is_short, is_positive) = (self.less(a, b), self.differ(&bits, &vec![no; width]));
                let (fits, grows) = (self.xor(is_short, is_positive), self.less(a, &bits));
                [fits, !grows]
                    .into_iter()
                    .for_each(|fact| _ = self.solver.add_clause_reuse(&mut vec![!is_defined, fact]));
                poison = self.or(poison, !is_defined);
                bits
            }
            Opcode::ICmp => {
                let (order, mut holds) = (self.order(a, b), no);
                poison = no;
                for ((x, y), value) in super::terms::ORDERS.into_iter().zip(1..) {
                    let is_it = !self.differ(&order, &self.constant(value, 3));
                    match integers::compare(operation.predicate, operation.flags, 2, x, y).bits() {
                        Some(0) => {}
                        Some(_) => holds = self.or(holds, is_it),
                        None => poison = self.or(poison, is_it),
                    }
                }
                vec![holds]
            }
            _ => return None,
        };
        Some(Word { bits, poison })
    }

    fn spelled(&mut self, term: Term, width: u32, depth: u32) -> Option<Word> {
        let (terms, no) = (self.terms, !self.yes);
        let nothing = Word { bits: vec![no; width as usize], poison: self.yes };
        match (&terms.info(term).node, terms.info(term).value) {
            (_, Some(value)) => Some(Word { bits: self.constant(value.into(), width as usize), poison: no }),
            _ if terms.literal(term) == Some(&Literal::Poison) => Some(nothing),
            _ if depth >= DEEPEST || self.solver.num_vars() > MOST_GATES => None,
            (Node::Choice(arms), _) => Some(arms.iter().fold(nothing, |rest, &(condition, arm)| {
                let (test, own) = (self.formula(condition, depth + GATED), self.word(arm, depth + GATED));
                Word {
                    bits: self.pick_all(test, &own.bits, &rest.bits),
                    poison: self.pick(test, own.poison, rest.poison),
                }
            })),
            (Node::Apply(number, arguments), _) => {
                let operation = terms.operation(*number);
                let is_known = operation.opcode.is_integer_binary()
                    || operation.opcode.is_integer_cast()
                    || matches!(operation.opcode, Opcode::ICmp | Opcode::Freeze);
                operation.operands.first().filter(|_| is_known)?.bits()?;
                if operation.opcode == Opcode::Freeze && terms.info(arguments[0]).is_unsteady {
                    return Some(Word { bits: self.free(width), poison: no });
                }
                let operands = [arguments[0], arguments[operation.operands.len() - 1]];
                let is_shift = matches!(operation.opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr);
                let moves_bits =
                    operation.opcode.is_integer_cast() || is_shift && terms.info(operands[1]).value.is_some();
                let [a, b] = operands.map(|operand| self.word(operand, depth + if moves_bits { 1 } else { GATED }));
                if operation.opcode == Opcode::Freeze {
                    let chosen = self.free(width);
                    return Some(Word { bits: self.pick_all(a.poison, &chosen, &a.bits), poison: no });
                }
                let (own, inherited) =
                    (self.operation(operation, &a.bits, &b.bits, width as usize)?, self.or(a.poison, b.poison));
                Some(Word { bits: own.bits, poison: self.or(own.poison, inherited) })
            }
            _ => None,
        }
    }

    fn word(&mut self, term: Term, depth: u32) -> Word {
        if let Some(known) = self.words.get(&term) {
            return known.clone();
        }
        let width = self.terms.info(term).sort.bits().unwrap_or(1);
        let word = self
            .spelled(term, width, depth)
            .unwrap_or_else(|| Word { bits: self.free(width), poison: self.free(1)[0] });
        self.words.entry(term).or_insert(word).clone()
    }

    /// The value that an atom has, as a number.
    fn atom(&mut self, atom: Atom, depth: u32) -> Vec<Lit> {
        if let Some(known) = self.atoms.get(&atom) {
            return known.clone();
        }
        let no = !self.yes;
        let (number, poison) = match atom {
            Atom::Bits(term) => {
                let Word { mut bits, poison } = self.word(term, depth);
                bits.push(no);
                (self.sum(&bits, &vec![no; bits.len()], self.yes), poison)
            }
            Atom::Field(term, mask) => {
                let Word { bits, poison } = self.word(term, depth);
                let kept = bits.iter().enumerate().map(|(bit, &own)| if mask >> bit & 1 == 1 { own } else { no });
                let bits: Vec<Lit> = kept.skip(mask.trailing_zeros() as usize).chain([no]).collect();
                (self.sum(&bits, &vec![no; bits.len()], self.yes), poison)
            }
            Atom::Order(a, b) if self.terms.info(a).sort.bits().is_some() => {
                let (a, b) = (self.word(a, depth), self.word(b, depth));
                (self.order(&a.bits, &b.bits), self.or(a.poison, b.poison))
            }
            Atom::Refines(old, new) => {
                let (old, new) = (self.word(old, depth), self.word(new, depth));
                let differs = self.differ(&old.bits, &new.bits);
                let is_wrong = self.or(differs, new.poison);
                (vec![self.or(old.poison, !is_wrong)], no)
            }
            _ => (self.free(self.terms.last_value(atom).ilog2() + 1), no),
        };
        let number = self.pick_all(poison, &vec![no; number.len()], &number);
        self.atoms.entry(atom).or_insert(number).clone()
    }

    fn formula(&mut self, formula: Formula, depth: u32) -> Lit {
        match (formula, self.formulas.get(&formula)) {
            (Formula::TRUE, _) => return self.yes,
            (Formula::FALSE, _) => return !self.yes,
            (_, Some(&known)) => return known,
            _ => {}
        }
        let (formulas, mut result) = (&self.terms.formulas, !self.yes);
        let number = self.atom(self.terms.atoms[formulas.variable(formula)], depth);
        for &(first, child) in formulas.edges(formula) {
            let (is_before, own) =
                (self.less(&number, &self.constant(first, number.len())), deeper(|| self.formula(child, depth)));
            result = self.pick(is_before, result, own);
        }
        self.formulas.insert(formula, result);
        result
    }
}
