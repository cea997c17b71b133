//! `check`, `verify` and `rules`.

use crate::shell::{Shell, holds};

#[test]
fn shipped_and_example_rules_have_examples_and_are_sound() {
    let ran = Shell::new().run(
        r#"for n in $(seq 20); do for kind in shapes pointers; do sed "s/COUNT/$n/" "$ROOT/tests/programs/rare-$kind.ll" > rare-$kind$n.ll; done; done
           eqflow check "$ROOT"/rules/*.rules examples/*.rules --trials 20 --require $(printf -- '--corpus %s ' rare*.ll)"#,
    );
    assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{}", ran.out);
    holds(&ran.out, &["thread-jump: passed", "unswitch: passed"]);
}

#[test]
fn a_word_that_can_never_match_gets_a_warning() {
    let shell = Shell::new();
    shell.write(
        "words.rules",
        r#"rule r block(a, t) => block(a, t) given count(a, "stroe") > 0 and has_attribute(a, "volatil") and target.is("amd")"#,
    );
    let ran = shell.run("eqflow opt examples/kernels.ll --rules words.rules -o /dev/null");
    holds(&ran.err, &["`stroe` is no opcode", "`volatil` is no attribute", "`amd` is no target"]);
}

#[test]
fn every_fault_of_a_file_is_reported() {
    let shell = Shell::new();
    shell.write(
        "bad.rules",
        "rule one block(a, t) => blok(a, t)\nrule two block(a, t) => block(t, t)\nrule three block(a, t) => block(a, rest)\n\
         rule four join(l, body, _) => body\nrule one if(c, t, e => t\nrule two if(_, t, _) => t\nrule five block(a, t) =>\n",
    );
    let faults = [
        "did you mean `block`",
        "expected `code`, found `term`",
        "unbound variable `rest`",
        "`l` escapes its binder",
        "bad.rules:5:",
        "duplicate name: `two`",
        "bad.rules:8:",
    ];
    shell.fails("eqflow check bad.rules", 1, &faults);
}

#[test]
fn faults_in_instructions_are_reported() {
    let shell = Shell::new();
    shell.write(
        "bad.rules",
        "equality one icmp(\"slq\", x, y) => x\nequality two add(x) => x\nequality three call(name, _) => name\n\
         equality four add(x, const(n)) => add(x, const(n))\nequality five ad(x, y) => x\nrule six block(add(x, y), t) => t\n",
    );
    let faults = [
        "`icmp` has no predicate `slq`",
        "`add` takes 2 arguments, not 1",
        "a `call` starts with the callee's name",
        "`const` is only a pattern",
        "unknown constructor `ad`",
        "expected `code`, found `value`",
    ];
    shell.fails("eqflow check bad.rules", 1, &faults);
}

#[test]
fn helpers_combine_what_they_give_for_the_children_and_forms_compete() {
    let shell = Shell::new();
    shell.write(
        "in.ll",
        "define void @f(i32 %x, i1 %p, ptr %m) {\nentry:\n  switch i32 %x, label %done [ i32 0, label %a  i32 1, label %b ]\n\
         a:\n  store i32 1, ptr %m\n  store i32 2, ptr %m\n  br i1 %p, label %done, label %done\n\
         b:\n  store i32 3, ptr %m\n  br label %done\ndone:\n  ret void\n}\n",
    );
    shell.write(
        "folds.rules",
        r#"helper stores(t: term) -> number | block(a, rest) => count(a, "store") + stores(rest) otherwise sum
           helper branches(t: term) -> bool | if(_, _, _) => true otherwise any
           helper is_straight(t: term) -> bool | if(_, _, _) => false otherwise all
           helper first_stores(t: term) -> number | block(a, _) => size(a) given size(a) > 0 otherwise first
           forbid folded function(t) because "every helper is right"
               given stores(t) == 3 and branches(t) and not is_straight(t) and first_stores(t) == 2"#,
    );
    shell.fails("eqflow opt in.ll --rules ./folds.rules", 1, &["every helper is right"]);
    for forms in ["if(c, t, t), t", "t, if(c, t, t)", "jump(sole_exit(unreachable), none), t"] {
        shell.write("forms.rules", format!("replacing rule pick if(c, t @ jump(_, _), _) => cheaper({forms})"));
        shell.ok("eqflow opt in.ll --rules ./forms.rules -o out.ll; ! grep 'br i1' out.ll");
    }
    shell.write(
        "bad.rules",
        "helper one(t: term) -> bool | _ => true otherwise sum\nhelper two(x: value) -> bool | _ => true otherwise any\n\
         helper three(t: term) -> bool | _ => true otherwise every\n",
    );
    shell.fails("eqflow check bad.rules", 1, &["gives a `number`, not a `bool`", "takes a `term`", "is followed by"]);
}

#[test]
fn a_wrong_equality_is_refuted() {
    let shell = Shell::new();
    shell.write("wrong.rules", "equality wraps icmp(\"slt\", sub(x, y), 0) => icmp(\"slt\", x, y)\n");
    let ran = shell.run("eqflow check wrong.rules");
    assert_eq!(ran.status, 1, "{}", ran.out);
    holds(&ran.err, &["`wraps` is unsound"]);
}

#[test]
fn an_added_ballot_only_tells_of_the_lanes_own_bit() {
    let shell = Shell::new();
    let function = |entry: &str| {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\ndeclare i64 @llvm.amdgcn.ballot.i64(i1)\n\
             define void @f(i1 noundef %p, i1 noundef %q, ptr %m) {{\nentry:\n{entry}\ntest:\n  br i1 %p, label %then, label %done\n\
             then:\n  store i32 1, ptr %m\n  br label %done\ndone:\n  ret void\n}}\n"
        )
    };
    let skipping = |vote: &str| {
        function(&format!(
            "  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 {vote})\n  %any = icmp ne i64 %votes, 0\n  br i1 %any, label %test, label %done"
        ))
    };
    shell.write("before.ll", function("  br label %test"));
    shell.write("right.ll", skipping("%p"));
    shell.write("wrong.ll", skipping("%q"));
    shell.ok("eqflow verify before.ll right.ll --require proved");
    assert_eq!(shell.run("eqflow verify before.ll wrong.ll --require proved").status, 1);
}

#[test]
fn the_hunt_finds_and_shrinks_a_counterexample() {
    let shell = Shell::new();
    shell.write("wrong.rules", "rule eager branch(c, block(a, t), e) => block(unnamed(a), if(c, t, e))\nrule idle block(a, t) => t given size(a) > 1000");
    let ran = shell.run("eqflow check wrong.rules --trials 20");
    assert_eq!(ran.status, 1);
    holds(&ran.err, &["`eager` is unsound", "define i32 @f"]);
    holds(&ran.out, &["idle: untested"]);
    assert!(ran.err.lines().count() < 90, "{}", ran.err);
}

#[test]
fn the_hunt_notices_a_missing_guard() {
    let report = Shell::new().ok("eqflow check simplifycfg --rule thread-jump --mutants --trials 100");
    holds(&report, &["without `when duplicable(a)`: caught"]);
    assert!(!report.contains("MISSED"), "{report}");
}

#[test]
fn a_failing_example_is_an_error() {
    let shell = Shell::new();
    shell.write("mine.rules", "rule drop stranded(_, t) => t\nexample \"nothing is stranded\"\n applies drop\n ```\n entry:\n br label %rest\n rest:\n ret void\n ```\n");
    let ran = shell.run("eqflow check mine.rules --trials 0");
    assert_eq!(ran.status, 1);
    holds(&ran.err, &["mine.rules:3:", "does not match"]);
}

#[test]
fn verify_tells_results_poison_and_convergence_apart() {
    let shell = Shell::new();
    for (file, edit, fault) in [
        ("fall-through", "s/emit(i32 %a)/emit(i32 %b)/", "where the original calls @emit"),
        ("merged-flags", "s/%y = add/%y = add nuw/", "poison"),
        ("wave-in-break", "/%peers = /s/token %trip/token %whole/", "other lanes meet"),
    ] {
        let ran = shell.run(&format!("sed '{edit}' ir/{file}.ll > after.ll; eqflow verify ir/{file}.ll after.ll"));
        assert_eq!(ran.status, 1);
        holds(&ran.out, &[fault]);
    }
    holds(&shell.ok("eqflow verify ir/spellings.ll ir/spellings.ll"), &["unchanged"]);
}

#[test]
fn a_printed_set_can_be_edited_and_used() {
    let shell = Shell::new();
    shell.ok("eqflow rules simplifycfg > mine.rules; cmp <(eqflow opt examples/kernels.ll --rules mine.rules) <(eqflow opt examples/kernels.ll --rules simplifycfg)");
    holds(
        &shell.ok("eqflow rules"),
        &["option enable-tail-merge = false", "forbid unstructured-branch", "has(a: code, words: text) -> bool"],
    );
}

#[test]
fn the_guard_on_sharing_convergent_code_is_a_line_that_why_cites_and_check_needs() {
    let shell = Shell::new();
    let arm = "%s = call i32 @wave(i32 %x)\n%t = add i32 %s, 1\nstore i32 %t, ptr %m\nbr label %end";
    let (one, two) = (arm.replace("%s", "%s1").replace("%t", "%t1"), arm.replace("%s", "%s2").replace("%t", "%t2"));
    shell.write("in.ll", format!("target triple = \"amdgcn-amd-amdhsa\"\ndeclare i32 @wave(i32) convergent\ndefine void @f(i1 %p, i32 %x, ptr %m) convergent {{\nentry:\nbr i1 %p, label %a, label %b\na:\n{one}\nb:\n{two}\nend:\nret void\n}}"));
    holds(&shell.ok("eqflow why in.ll entry --rule merge-heads"), &["prelude.rules:", "other lanes would meet"]);
    shell.write("careless.rules", "guard may_merge(row: code)\n    given true\n");
    for (set, rule) in [("branch-folder", "merge-tails"), ("branch-folder", "merge-heads"), ("divergence", "meld")] {
        let check = format!(
            "(eqflow rules {set} | sed '/^example/,$d'; cat careless.rules) > {set}.rules; eqflow check {set}.rules --rule {rule}"
        );
        let ran = shell.run(&check);
        assert_eq!(ran.status, 1);
        holds(&ran.err, &[&format!("`{rule}` is unsound"), "convergent"]);
    }
}

#[test]
fn a_target_is_what_it_has_and_not_what_it_is_called() {
    let shell = Shell::new();
    shell.ok("sed -n '/^target amdgpu/,/^$/p' $ROOT/rules/targets.rules | sed 's/^target amdgpu/target other/; /architectures/d' > mine.rules");
    shell.ok("cmp <(eqflow opt examples/kernels.ll --target amdgpu) <(eqflow opt examples/kernels.ll --target other --rules default,./mine.rules)");
}
