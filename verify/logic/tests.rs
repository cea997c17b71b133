//! Tests the decision diagrams and the bit-blaster against brute force.

use fastrand::Rng;
use hashbrown::HashMap;

use super::formulas::{Formula, Formulas};
use super::solver::is_satisfiable;
use super::terms::{Atom, Terms};
use crate::frontend::diagnostic::Source;
use crate::frontend::module::Module;
use crate::verify::integers;
use crate::verify::program::Pair;
use crate::verify::vocabulary::Vocabulary;

/// Three variables of five values. A table has one bit for each of the 125 assignments.
fn table(holds: impl Fn([u128; 3]) -> bool) -> u128 {
    (0..125).filter(|row| holds([row % 5, row / 5 % 5, row / 25])).map(|row| 1 << row).sum()
}

fn holds(formulas: &Formulas, formula: Formula, values: [u128; 3]) -> bool {
    match formula {
        Formula::TRUE | Formula::FALSE => formula == Formula::TRUE,
        _ => {
            let value = values[formulas.variable(formula) as usize];
            holds(formulas, formulas.edges(formula).iter().rfind(|edge| edge.0 <= value).unwrap().1, values)
        }
    }
}

#[test]
fn a_formula_has_its_truth_table_and_no_other_formula_does() {
    let (mut random, mut formulas) = (Rng::with_seed(1), Formulas::new(usize::MAX));
    let (mut made, mut by_table) = (vec![(Formula::FALSE, 0)], HashMap::new());
    for _ in 0..5000 {
        let [one, two] = [(); 2].map(|()| made[random.usize(..made.len())]);
        let (variable, low) = (random.u32(..3), random.u128(..5));
        let high = random.u128(low..5);
        let (formula, wanted) = match random.u8(..4) {
            0 => (formulas.and(one.0, two.0), one.1 & two.1),
            1 => (formulas.or(one.0, two.0), one.1 | two.1),
            2 => (formulas.without(one.0, two.0), one.1 & !two.1),
            _ => (
                formulas.within(variable, 4, [(low, high)]),
                table(|row| (low..=high).contains(&row[variable as usize])),
            ),
        };
        assert_eq!(table(|row| holds(&formulas, formula, row)), wanted);
        assert_eq!(*by_table.entry(wanted).or_insert(formula), formula);
        let most = random.usize(..6);
        assert_eq!(formulas.has_at_most(formula, most), formulas.nodes_of(formula, 1000).unwrap().len() <= most);
        made.push((formula, wanted));
    }
    assert!(by_table.len() > 300);
}

#[test]
fn the_solver_allows_the_result_that_an_operation_has_and_for_most_no_other() {
    let exact =
        "add,add nuw,add nsw,sub,sub nuw nsw,and,or,xor,shl,lshr,ashr,icmp eq,icmp ult,icmp sge,icmp samesign ugt";
    let loose = "mul,mul nsw,udiv,urem,shl nuw,lshr exact,or disjoint";
    for (name, is_exact) in exact.split(',').map(|name| (name, true)).chain(loose.split(',').map(|name| (name, false)))
    {
        let result = if name.starts_with("icmp") { "i1" } else { "i3" };
        let text = format!("define {result} @f(i3 %x, i3 %y) {{\n%r = {name} i3 %x, %y\nret {result} %r\n}}");
        let module = Module::scan(Source::new("", &text)).unwrap();
        let function = module.read(&module.definitions[0]).unwrap().0;
        let version = (&function.pool, &function.body);
        let pair = Pair::new(Vocabulary::default(), version, version, true);
        let (instruction, mut terms) = (&pair.first.blocks[0].code[0], Terms::new(&pair.vocabulary, usize::MAX, false));
        let [x, y] = [(); 2].map(|()| terms.unknown(pair.first.parameters[0].1));
        let term = terms.apply(instruction.operation, instruction.sort, [x, y].into_iter().collect());
        let bits = instruction.sort.bits().unwrap();
        for (a, b) in (0..64).map(|row| (row % 8, row / 8)) {
            let outcome = integers::evaluate(terms.operation(instruction.operation), bits, &[a, b]).unwrap();
            // An atom is 0 for poison, and else the value plus 1.
            let wanted = outcome.bits().map_or(0, |value| value + 1);
            for value in 0..=1 << bits {
                let known = [(x, a + 1), (y, b + 1), (term, value)]
                    .map(|(term, value)| terms.atom_within(Atom::Bits(term), [(value.into(), value.into())]));
                let is_allowed = is_satisfiable(&mut terms, &known);
                assert!(is_allowed == (value == wanted) || is_allowed && !is_exact, "{name} {a}, {b} and {value}");
            }
        }
    }
}
