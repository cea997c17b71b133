//! The parts of the engine, each without the rules and without those after it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use egg::Id;
use hashbrown::HashMap;

use super::analysis::Analysis;
use super::cost::{Exits, Facts, Jumps, Scenarios};
use super::emit::emit;
use super::graph::Graph;
use super::graph::equalities::Equalities;
use super::graph::estimate::Estimator;
use super::leaves::{CodeId, Item, Label, Leaves, Traits};
use super::sharing::{Ends, Heads, Meld, Tail};
use super::size::Size;
use super::term::Node;
use super::term::import::import;
use crate::frontend::cfg::uniformity::{Joins, Model};
use crate::frontend::dsl::Op;
use crate::frontend::dsl::target::Target;
use crate::frontend::ir::{BlockId, Opcode, Operand, Predicate, ValueId};
use crate::frontend::module::Module;

const DIAMOND: &str = "define void @f(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  br label %done
b:
  %u = load i32, ptr %p
  %v = mul i32 %u, 3
  %w = add i32 %v, 1
  store i32 %w, ptr %q
  br label %done
done:
  ret void
}";

const SWAPPING_LOOP: &str = "define i32 @f(i32 %n, i32 %m) {
entry:
  br label %head
head:
  %x = phi i32 [ %n, %entry ], [ %y, %head ]
  %y = phi i32 [ %m, %entry ], [ %x, %head ]
  %more = icmp ult i32 %x, %y
  br i1 %more, label %head, label %done
done:
  ret i32 %x
}";

fn with_leaves(text: &str, test: impl FnOnce(&mut Leaves)) {
    let module = Module::open("test.ll", text.as_bytes()).unwrap();
    let (mut function, cfg) = module.read(&module.definitions[0]).unwrap();
    let body = std::mem::take(&mut function.body);
    let analysis = Analysis::new(&function, Cow::Borrowed(&body), cfg, Model::Wave, Joins::Blind);
    test(&mut Leaves::new(&mut function.pool, &analysis, &Target::named("amdgpu").unwrap().weights));
}

fn graph_of(leaves: &mut Leaves) -> (Graph, Id) {
    let (mut graph, mut classes) = (Graph::default(), Vec::<Id>::new());
    for node in import(leaves) {
        let node = egg::Language::map_children(node, |child| classes[usize::from(child)]);
        let (id, is_new) = graph.add(node);
        if is_new {
            graph.describe(id, Estimator { graph: &graph, leaves, has_waves: true }.facts(&node));
        }
        classes.push(id);
    }
    (graph, *classes.last().unwrap())
}

fn arms(leaves: &mut Leaves) -> [CodeId; 2] {
    let blocks = &leaves.analysis.body.blocks;
    [1, 2].map(|arm| leaves.code_of(blocks[BlockId::new(arm)].code.iter().copied().map(Item::Instruction)))
}

/// Takes every row. Gives the opcode of each, with how many instructions it passes.
fn take_rows(leaves: &mut Leaves, mut tail: Tail) -> (Vec<(Opcode, u32)>, Tail) {
    let mut rows = Vec::new();
    while let Some(next) = tail.next(leaves, true) {
        let [row, passed] = tail.row(leaves);
        let first = leaves.instructions(row).next().unwrap();
        rows.push((leaves.shape(first).opcode, leaves.codes[passed].size));
        tail = next;
    }
    (rows, tail)
}

#[test]
fn analysis_finds_the_only_exit_and_what_feeds_it() {
    with_leaves(SWAPPING_LOOP, |leaves| {
        let (analysis, head) = (leaves.analysis, BlockId::new(1));
        assert!(analysis.is_divergent(head) && analysis.is_last_exit(head, 1) && !analysis.is_last_exit(head, 0));
        assert_eq!(analysis.branch_cost[head], 1);
    });
}

#[test]
fn import_puts_a_join_around_its_branch() {
    with_leaves(DIAMOND, |leaves| {
        let (graph, root) = graph_of(leaves);
        let first_child = |&id: &Id| egg::Language::children(graph.node(id)).first().copied();
        let spine: Vec<Op> = std::iter::successors(Some(root), first_child).map(|id| graph.node(id).op).collect();
        assert_eq!(spine, [Op::Function, Op::Block, Op::Join, Op::If, Op::Block, Op::Jump]);
    });
}

#[test]
fn the_estimate_of_an_import_is_the_size_that_emit_writes() {
    for text in [DIAMOND, SWAPPING_LOOP] {
        with_leaves(text, |leaves| {
            let (graph, root) = graph_of(leaves);
            let output = emit(leaves, &graph, root, &HashMap::new()).ok().unwrap();
            let size = Size::of(leaves.pool, &output);
            assert_eq!(size, Size::of(leaves.pool, &leaves.analysis.body));
            assert_eq!(graph.facts(root).size(), size.instructions as f64);
        });
    }
}

#[test]
fn a_result_joins_a_class_without_changing_its_own() {
    let mut graph = Graph::default();
    let [left, right] = [Op::Unreachable, Op::End].map(|op| {
        let (id, _) = graph.add(Node::new(op, &[], &[]));
        graph.describe(id, Facts::default());
        id
    });
    let copy = graph.copy_of(right);
    graph.join(left, copy);
    graph.finish(left, copy, [left, copy].into_iter().collect());
    assert_eq!((graph.node(graph.best(left)).op, graph.members(left).len()), (Op::End, 2));
    assert_eq!(graph.members(right)[..], [right]);
}

#[test]
fn operations_on_equal_values_are_equal() {
    with_leaves(SWAPPING_LOOP, |leaves| {
        let [n, m] = [0, 1].map(|index| leaves.typed(ValueId::new(index)));
        let [of_n, of_m, other] =
            [[n, n], [m, m], [n, m]].map(|sides| leaves.operation(Opcode::Add, Predicate::EQ, &sides).unwrap());
        let mut equalities = Equalities::default();
        [of_n, of_m].into_iter().for_each(|own| assert!(!equalities.unite(leaves, own, own)));
        assert!(!equalities.forms(of_n).contains(&of_m));
        assert!(equalities.unite(leaves, n, m));
        assert!(equalities.forms(of_n).contains(&of_m) && !equalities.forms(n).contains(&other));
    });
}

#[test]
fn exits_count_alike_as_a_list_and_as_a_tree() {
    let (mut exits, mut model) = (Exits::default(), BTreeMap::new());
    for step in 0..600usize {
        let label = Label::new(step * 37 % 61);
        if step % 200 < 100 {
            exits.add(label, Jumps { count: 1, phis: 0, flags: 0, chance: Scenarios::ONE, way: Traits::empty() });
            *model.entry(label).or_insert(0) += 1;
        } else {
            assert_eq!(exits.remove(label).map(|jumps| jumps.count), model.remove(&label));
        }
        assert_eq!(exits.iter().map(|(label, jumps)| (label, jumps.count)).collect::<BTreeMap<_, _>>(), model);
    }
}

#[test]
fn moves_stay_parallel_as_code() {
    with_leaves(SWAPPING_LOOP, |leaves| {
        let [x, y] = leaves.analysis.body.blocks[BlockId::new(1)].phis[..] else { panic!() };
        let swap = leaves.moves_of([(x, Operand::Value(y)), (y, Operand::Value(x))], None);
        let (code, mut state) = (leaves.copies(swap), BTreeMap::from([(x, 1), (y, 2)]));
        for item in leaves.codes.items(code) {
            let Item::Copy(variable, Operand::Value(source)) = item else { panic!() };
            state.insert(variable, state[&source]);
        }
        assert_eq!((state[&x], state[&y]), (2, 1));
    });
}

#[test]
fn heads_stop_where_operands_differ() {
    with_leaves(DIAMOND, |leaves| {
        let arms = arms(leaves);
        let heads = Tail::Heads(Heads::new(leaves, &arms, false).unwrap());
        assert_eq!(take_rows(leaves, heads).0, [(Opcode::Load, 0)]);
    });
}

#[test]
fn ends_take_a_phi_for_each_operand_that_differs() {
    with_leaves(DIAMOND, |leaves| {
        let ends = Tail::Ends(Ends::new(leaves, Label::into_block(BlockId::new(3)), None).unwrap());
        let (rows, tail) = take_rows(leaves, ends);
        assert_eq!((rows, tail.holes()), (vec![(Opcode::Store, 0), (Opcode::Add, 0)], 2));
    });
}

#[test]
fn melding_passes_what_only_one_arm_has() {
    with_leaves(DIAMOND, |leaves| {
        let (arms, cond) = (arms(leaves), leaves.cond_of(BlockId::ENTRY, Operand::Value(ValueId::new(0))));
        let meld = Tail::Meld(Meld::new(leaves, cond, arms).unwrap());
        let (rows, tail) = take_rows(leaves, meld);
        assert_eq!((rows, tail.holes()), (vec![(Opcode::Load, 0), (Opcode::Add, 1), (Opcode::Store, 0)], 2));
    });
}
