//! That the e-graph is real, and what holds of every function.

use eqflow::{Optimiser, Settings};

use crate::shell::{Shell, holds};

fn optimiser(target: &str, rules: &str) -> Optimiser {
    let mut settings = Settings::default();
    (settings.target, settings.rules) = (target.to_owned(), rules.to_owned());
    Optimiser::new(settings).unwrap()
}

/// `count` triangles in a row, each of which may stay a branch or become a select.
fn choices(count: usize) -> String {
    let triangle = |i: usize| {
        let next = i + 1;
        format!(
            "%c{i} = icmp ult i32 %x{i}, %a\nbr i1 %c{i}, label %t{i}, label %b{next}\nt{i}:\n%y{i} = xor i32 %x{i}, {i}\nbr label %b{next}\nb{next}:\n%x{next} = phi i32 [ %y{i}, %t{i} ], [ %x{i}, %b{i} ]\n"
        )
    };
    format!(
        "define i32 @f(i32 %x0, i32 %a) {{\nb0:\n{}ret i32 %x{count}\n}}",
        (0..count).map(triangle).collect::<String>()
    )
}

#[test]
fn independent_choices_take_linear_space() {
    let optimiser = optimiser("generic", "simplifycfg");
    let [ten, twenty, thirty] = [10, 20, 30].map(|count| optimiser.optimise("", &choices(count)).unwrap().statistics);
    assert_eq!(thirty.rewrites["branch-to-select"], 30);
    assert_eq!(thirty.e_nodes - twenty.e_nodes, twenty.e_nodes - ten.e_nodes);
    assert!(thirty.e_nodes < 30 * 60);
}

#[test]
fn a_long_chain_of_selects_is_proved() {
    let statistics = optimiser("generic", "simplifycfg").optimise("", &choices(300)).unwrap().statistics;
    assert_eq!(statistics.rewrites["branch-to-select"], 300);
}

#[test]
fn a_deep_nest_gets_two_phis_for_each_loop() {
    let level = |i: usize| {
        let (from, out) =
            if i == 0 { ("entry".into(), "out".into()) } else { (format!("g{}", i - 1), format!("l{}", i - 1)) };
        format!(
            "b{i}:\n%i{i} = phi i32 [ 0, %{from} ], [ %j{i}, %l{i} ]\n%c{i} = icmp slt i32 %i{i}, %x\nbr i1 %c{i}, label %g{i}, label %{out}\nl{i}:\n%j{i} = add i32 %i{i}, 1\nbr label %b{i}\ng{i}:\ncall void @emit(i32 %i{i})\nbr label %b{}\n",
            i + 1
        )
    };
    let nest: String = (0..40).map(level).collect();
    let text = format!(
        "declare void @emit(i32)\ndefine void @f(i32 %x) {{\nentry:\nbr label %b0\n{nest}b40:\nbr label %l39\nout:\nret void\n}}"
    );
    let output = optimiser("amdgpu", "default").optimise("", &text).unwrap();
    assert_eq!(output.text.matches(" phi ").count(), 80);
}

#[test]
fn a_chain_of_selects_on_one_condition_becomes_one() {
    let chain: String = (0..300).map(|i| format!("%a{} = select i1 %c, i32 %a{i}, i32 {i}\n", i + 1)).collect();
    let text = format!("define i32 @f(i32 %a0, i1 %c) {{\nentry:\n{chain}br label %done\ndone:\nret i32 %a300\n}}");
    let output = optimiser("generic", "default").optimise("", &text).unwrap();
    assert_eq!(output.text.matches("select").count(), 1);
}

#[test]
fn a_cycle_with_many_entries_gets_one_selector() {
    let cases: String = (0..40).map(|i| format!("i32 {i}, label %k{i}\n")).collect();
    let members: String =
        (0..40).map(|i| format!("k{i}:\ncall void @emit(i32 {i})\nbr label %k{}\n", (i + 1) % 40)).collect();
    let text = format!(
        "declare void @emit(i32)\ndefine void @f(i32 %x) {{\nentry:\nswitch i32 %x, label %out [{cases}]\n{members}out:\nret void\n}}"
    );
    let output = optimiser("dxil", "reducible").optimise("", &text).unwrap();
    assert_eq!(output.text.matches(" phi ").count(), 1);
}

#[test]
fn greedy_rewriting_in_any_order_ends_dearer() {
    // Three selects cost more than the branch. Only the join around them shows that three phis go.
    let shell = Shell::new();
    let phis: String = (0..3).map(|i| format!("%r{i} = phi i32 [ {i}, %entry ], [ %x, %then ]\n")).collect();
    shell.write("in.ll", format!("declare void @use(i32, i32, i32)\ndefine void @f(i1 %p, i32 %x) {{\nentry:\nbr i1 %p, label %then, label %done\nthen:\nbr label %done\ndone:\n{phis}call void @use(i32 %r0, i32 %r1, i32 %r2)\nret void\n}}"));
    let rules = [
        "rule select if(c, block?(a, jump(l, m)), block?(b, jump(l, n))) => block(concat(evaluate(c), selects(evaluated(c), m, n)), jump(l, selected(evaluated(c), m, n))) given size(a) + size(b) == 0",
        "rule inline join(l, block(a, jump(l, m)), after) => block(concat(a, copies(m)), after)",
        "rule merge block(a, block(b, rest)) => block(concat(a, b), rest)",
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        shell.write("three.rules", order.map(|index| rules[index]).join("\n"));
        let rows = &shell.json("eqflow bench --rules three.rules --format json in.ll")["rows"];
        assert_eq!((rows[0]["instructions"].as_u64(), rows[1]["instructions"].as_u64()), (Some(5), Some(7)));
        assert_eq!(rows[1]["name"], "greedy: three.rules");
    }
}

#[test]
fn a_rule_in_a_users_file_changes_the_output() {
    let shell = Shell::new();
    shell.write("mine.rules", "rule merge block(a, block(b, rest)) => block(concat(a, b), rest)");
    assert!(!shell.ok("eqflow opt ir/anchors-merge.ll --rules ./mine.rules").contains("\nrest:"));
    shell.fails(
        "eqflow opt ir/wave-before-heart.ll --rules ./mine.rules",
        1,
        &["is wrong", "`merge` (./mine.rules:1)", "To reproduce"],
    );
}

#[test]
fn endless_growth_stops_at_the_budget_and_names_the_rule() {
    let shell = Shell::new();
    shell.write("grow.rules", "rule grow if(c, t, e) => if(mark(c), t, e)");
    let ran = shell.run("eqflow opt ir/guarded-tests.ll --rules default,grow.rules --target amdgpu --budget 500 -o out.ll; eqflow verify ir/guarded-tests.ll out.ll");
    assert_eq!(ran.status, 0, "{}", ran.err);
    holds(&ran.err, &["budget", "`grow`"]);
}

#[test]
fn a_rule_that_doubles_a_leaf_comes_to_an_end() {
    let shell = Shell::new();
    for rule in [
        "replacing rule double if(c, t, e) => if(both(c, c), t, e)",
        "replacing rule freeze if(c, t, e) => if(frozen(c), t, e)",
        "rule double block(a, t) => block(concat(a, a), t)",
        "rule double case(k, t, rest) => case(union(k, k), t, rest)",
    ] {
        shell.write("double.rules", rule);
        for input in ["guarded-tests", "same-successor-twice"] {
            let ran = shell.run(&format!(
                "eqflow opt ir/{input}.ll --rules double.rules -o out.ll && eqflow verify ir/{input}.ll out.ll"
            ));
            assert_eq!(ran.status, 0, "{rule}: {}", ran.err);
        }
    }
}

#[test]
fn depth_does_not_overflow_the_stack() {
    const DEPTH: usize = 5000;
    let heads: String = (0..DEPTH)
        .map(|i| format!("h{i}:\n%c{i} = call i1 @g()\nbr i1 %c{i}, label %e{i}, label %h{}\n", i + 1))
        .collect();
    let ends: String = (1..=DEPTH).rev().map(|i| format!("e{i}:\ncall i1 @g()\nbr label %e{}\n", i - 1)).collect();
    let text =
        format!("declare i1 @g()\ndefine void @f() {{\n{heads}h{DEPTH}:\nbr label %e{DEPTH}\n{ends}e0:\nret void\n}}");
    let output = optimiser("amdgpu", "default").optimise("", &text).unwrap();
    assert_eq!(output.statistics.after.branches, DEPTH);
}

#[test]
fn a_constant_for_the_second_arm_takes_no_register_in_the_first() {
    let text = "target triple = \"amdgcn-amd-amdhsa\"\n\
        define i32 @f(i32 %x, ptr %m) {\nentry:\n%c = icmp ne i32 %x, 3\nbr i1 %c, label %step, label %wrap\n\
        step:\n%y = load volatile i32, ptr %m\nbr label %done\nwrap:\nstore volatile i64 0, ptr %m\nbr label %done\n\
        done:\n%r = phi i32 [ %y, %step ], [ 77, %wrap ]\nret i32 %r\n}";
    let output = optimiser("amdgpu", "default").optimise("", text).unwrap().text;
    assert!(output.contains("[ 77, ") && !output.contains("[ 77, %entry ]"), "{output}");
}
