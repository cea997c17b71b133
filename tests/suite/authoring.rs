//! What the author of a rule sees: `why` for loops and for rules that lost, files that stand in for shipped ones, and the editor.

use crate::shell::{Shell, holds};

const CASES: &str = "$ROOT/tests/cases/authoring";

#[test]
fn why_takes_a_remarks_place_and_agrees_with_it() {
    let shell = Shell::with_plugin();
    let hip =
        "clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -O3 -g -fpass-plugin=$PLUGIN";
    let said = shell.ok(&format!("cp {CASES}/why-loop.hip .; EQFLOW_OPTIONS='--save-input saved.ll' {hip} -Rpass=eqflow -Rpass-missed=eqflow -c why-loop.hip 2>&1"));
    let remarks: Vec<&str> = said.lines().filter(|line| line.contains(": remark: ")).collect();
    assert!(remarks.len() <= 6, "{said}");
    let (place, remark) =
        remarks.iter().find(|line| line.contains("an atomic")).unwrap().split_once(": remark: ").unwrap();
    let rule = remark.split(' ').next().unwrap();
    for place in [place, "why-loop.hip:6"] {
        holds(
            &shell.ok(&format!("eqflow why saved.ll {place} | sed -n 1p")),
            &["rejected", rule, "the loop at", "why-loop.hip:6", "an atomic"],
        );
    }
    holds(
        &shell.ok("eqflow why saved.ll why-loop.hip:6 --rules default,no-merge-loops --rule merge-nest"),
        &["lacks its set `merge-loops`"],
    );
    holds(&shell.ok("eqflow show saved.ll -o graph.dot; cat graph.dot"), &["why-loop.hip:8 "]);
}

#[test]
fn a_rule_that_lost_shows_its_form_and_can_be_taken() {
    let (shell, rules) = (Shell::new(), format!("{CASES}/flatten.ll --size --rules default,{CASES}/flatten.rules"));
    let answer = shell.ok(&format!("eqflow why {rules} outer --rule flatten-nest"));
    holds(&answer, &["dearer", "| chosen", "block(%outer[getelementptr, load]", "--take flatten-nest"]);
    holds(&shell.ok(&format!("eqflow opt {rules} --take flatten-nest --stats 2>&1")), &["proved: 1", " flatten-nest "]);
    assert_eq!(shell.ok(&format!("eqflow opt {CASES}/same-condition.ll")).matches("br i1").count(), 1);
}

#[test]
fn a_file_stands_in_for_a_shipped_definition_or_set() {
    let shell = Shell::new();
    let stats =
        |rules: &str| shell.ok(&format!("eqflow opt examples/kernels.ll --rules {rules} --stats -o /dev/null 2>&1"));
    shell.write("never.rules", "import guards\nguard may_flatten(c: cond)\n    limit false because \"never\"");
    shell.write("copy.rules", "ruleset waves");
    let (plain, never, copy) = (stats("default"), stats("default,./never.rules"), stats("default,./copy.rules"));
    assert!(
        plain.contains("flatten-divergent-branch") && !never.contains("flatten-divergent-branch"),
        "{plain}{never}"
    );
    assert!(plain.contains("wave-enters-arm") && !copy.contains("wave-enters-arm"), "{copy}");
}

#[test]
fn patterns_match_accesses_and_numbers_divide() {
    let shell = Shell::new();
    shell.write(
        "own.rules",
        "helper reads(x: value, p: value) -> bool\n | load(p) => true\n | _ => false
         helper copies_in_place(x: value) -> bool\n | store(y, p) => reads(y, p)\n | _ => false
         forbid idle block(a, _) because \"idle\" given size(a) / 2 == 1 and copies_in_place(instruction(a, 1))",
    );
    let opt = |to: &str| {
        shell.run(&format!("echo 'define void @f(ptr %m, ptr %n) {{\nbr label %a\na:\n%x = load i32, ptr %m\nstore i32 %x, ptr {to}\nret void\n}}' | eqflow opt - --rules ./own.rules"))
    };
    assert_eq!((opt("%m").status, opt("%n").status), (1, 0));
}

#[test]
fn neovim_gets_errors_docs_definitions_and_completions() {
    let shell = Shell::new();
    shell.write(
        "mine.rules",
        "// A rule.\nrule a block(a, jump(l, m)) => block(speculated(a), jump(l, m))\n    when may_duplicate(a)\n",
    );
    let said = shell.ok("nvim --headless --clean --cmd \"set rtp^=$ROOT/editors/neovim\" -c \"luafile $ROOT/tests/programs/editor.lua\"");
    holds(
        &said,
        &[
            "error on line 3",
            "add `import guards`",
            "may stand in two places",
            "definition: guard may_duplicate",
            " may_duplicate ",
            "eqflowItem",
        ],
    );
}

#[test]
fn a_loop_that_is_split_at_a_bound_is_proved() {
    let rules = format!("--rules default,{CASES}/split-loop.rules --take split-loop");
    let said = Shell::new().ok(&format!("eqflow opt {CASES}/split-loop.ll {rules} --stats -o /dev/null 2>&1"));
    holds(&said, &["proved: 1", " split-loop "]);
}

#[test]
fn a_weight_of_the_input_does_not_make_the_hints_for_the_back_end_count() {
    let shell = Shell::new();
    shell.write(
        "a.ll",
        "target triple = \"amdgcn\"
        define void @f(i1 %p, i1 %q, ptr %m) {
        entry:\n br i1 %p, label %test, label %done, !prof !{!\"branch_weights\", i32 2000, i32 1}
        test:\n store i32 0, ptr %m\n br i1 %q, label %arm, label %done
        arm:\n store volatile i32 1, ptr %m\n store volatile i32 2, ptr %m\n br label %done
        done:\n ret void\n}",
    );
    holds(&shell.ok("eqflow opt a.ll"), &["i32 3, i32 1"]);
    let json = shell.ok("eqflow bench a.ll --runs 1 --no-machine --no-greedy --row 'with:' --row 'without: --disable wave-enters-arm' --format json");
    let rows = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["rows"];
    assert_eq!(rows[0]["work"].as_f64().unwrap(), rows[1]["work"].as_f64().unwrap());
}

#[test]
fn why_finds_a_bet_inside_the_loop_that_it_is_asked_about() {
    let shell = Shell::new();
    shell.write("a.ll", "target triple = \"amdgcn\"
        define void @f(i32 %x, ptr %m) {
        entry:\n br label %head
        head:\n %i = phi i32 [ %x, %entry ], [ %j, %latch ]\n %go = icmp ne i32 %i, 0\n br i1 %go, label %body, label %done
        body:\n %odd = trunc i32 %i to i1\n br i1 %odd, label %heavy, label %latch
        heavy:\n store i32 %i, ptr %m\n br label %latch
        latch:\n %j = lshr i32 %i, 1\n br label %head
        done:\n ret void\n}");
    holds(&shell.ok("eqflow why a.ll head --rule delay-arm"), &["on offer", "at %body"]);
}

#[test]
fn why_names_a_loop_without_a_header_of_its_own() {
    let shell = Shell::new();
    shell.write(
        "knot.c",
        "void f(int x, volatile int *m) {\n if (x) goto in;\n while (*m) {\n *m = 1;\n in: *m = 2;\n }\n}\n",
    );
    let answer =
        shell.ok("clang-22 -O1 -g -S -emit-llvm -Xclang -disable-llvm-passes knot.c; eqflow why knot.ll knot.c:3");
    holds(&answer, &["the loop at", "knot.c:3", "several entries"]);
}
