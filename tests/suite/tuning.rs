//! Bets, plans and `tune`.

use crate::shell::{Shell, holds};

const HIP: &str = "clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -O3 -Iexamples";

fn with_rows(shell: Shell) -> Shell {
    shell.ok(&format!("{HIP} -g -S -emit-llvm examples/rows.hip -o rows.ll"));
    shell
}

/// A timer that says 50 if the nest is merged, and else what `otherwise` prints.
fn timer(shell: &Shell, otherwise: &str) {
    shell.write("time", format!("eqflow opt rows.ll --stats -o out.ll 2>stats\nif grep -q merge-nest stats; then echo 'took 50 ms'; else {otherwise}; fi"));
}

#[test]
fn tune_keeps_the_bet_that_pays_and_the_plan_survives_an_edit() {
    let shell = Shell::with_plugin();
    shell.ok(&format!("EQFLOW_OPTIONS='--save-input rows.ll' {HIP} -g -fpass-plugin=$PLUGIN -c examples/rows.hip"));
    timer(&shell, "echo 'took 100 ms'");
    holds(
        &shell.ok("eqflow tune --plan plan.toml -- sh time"),
        &["merge-nest@", "rows.hip:4", "+50.0%", "kept", "0.500"],
    );
    let compile =
        format!("EQFLOW_OPTIONS='--plan plan.toml' {HIP} -fpass-plugin=$PLUGIN -Rpass=eqflow -c edited.hip 2>&1");
    let said = shell.ok(&format!(
        "sed 's/  for (unsigned row/  if (count > 9) sums[7] = 1;\\n&/' examples/rows.hip > edited.hip; {compile}"
    ));
    assert!(said.contains("merge-nest applied") && !said.contains("warning"), "{said}");
    holds(
        &shell.ok(&format!("sed 's|1 / values|values|' examples/rows.hip > edited.hip; {compile}")),
        &["does not fit"],
    );
    holds(&shell.ok("eqflow why rows.ll rows.hip:4 --plan plan.toml"), &["applied: `merge-nest`"]);
    shell.ok("eqflow bench rows.ll --no-greedy --row 'plain:' --row 'planned: --plan plan.toml'");
}

#[test]
fn tune_drops_what_fails_or_hangs_with_its_children() {
    let shell = with_rows(Shell::new());
    timer(
        &shell,
        "grep -q thread-flat stats && exit 3; grep -q wait-at-arm stats && (sleep 100 & echo $! >child; wait); echo 100",
    );

    let said = shell.ok("sed s/merge-nest/nothing/ time >other; eqflow tune --plan plan.toml --timeout 4 -- sh other");
    holds(&said, &["dropped: the command failed", "dropped: the command hung", "none added"]);
    shell.ok("! grep -qs 'State:.*[RS]' /proc/$(cat child)/status");
}

#[test]
fn tune_says_if_nothing_was_rebuilt() {
    Shell::new().fails("eqflow tune --plan plan.toml -- echo 5", 1, &["did not rebuild"]);
}

#[test]
fn an_interrupted_tune_keeps_its_best_plan() {
    let shell = with_rows(Shell::new());
    timer(&shell, "echo 100");
    let ran = shell.run(
        "eqflow tune --plan plan.toml -- sh -c 'grep -qs merge-nest plan.toml && kill -INT $PPID && sleep 50; sh time'",
    );
    holds(&format!("{}{}", ran.out, ran.err), &["interrupted", "kept"]);
    holds(&shell.ok("cat plan.toml"), &["merge-nest@"]);
}

#[test]
fn a_wrong_plan_is_an_error_with_its_line() {
    let shell = with_rows(Shell::new());
    for (plan, error) in [
        ("format = 2", "plan.toml:1:"),
        ("format = 1\n[functions.rows]\ntaek = []", "plan.toml:3:"),
        ("format = 1\n[functions.rows]\nrules = 'unheard-of'", "unheard-of"),
    ] {
        shell.write("plan.toml", plan);
        shell.fails("eqflow opt rows.ll --plan plan.toml", 1, &[error]);
    }
    shell.write("plan.toml", "\u{feff}format = 1\r\n[functions.gone]\r\nleave = true");
    holds(&shell.ok("eqflow opt rows.ll --plan plan.toml -o a.ll 2>&1; eqflow opt rows.ll | cmp - a.ll"), &["`gone`"]);
}

#[test]
fn an_annotation_is_a_plan_and_a_function_can_be_left_to_llvm() {
    let shell = Shell::with_plugin();
    let compile = |entry: &str, flags: &str| {
        let source = shell.ok("cat examples/collatz.hip examples/rows.hip | awk '!/#include/ || !seen++'");
        shell.write(
            "own.hip",
            source
                .replace("__attribute__((global))", &format!("__attribute__((global, annotate(\"eqflow: {entry}\")))")),
        );
        shell.ok(&format!("{HIP} {flags} -fuse-cuid=none -S own.hip -o - 2>&1"))
    };
    holds(&compile("take = ['merge-nest']", "-fpass-plugin=$PLUGIN -Rpass=eqflow"), &["merge-nest applied"]);
    assert_eq!(compile("leave = true", "-fpass-plugin=$PLUGIN"), compile("leave = true", ""));
}

#[test]
fn a_shader_gets_subgroups_only_for_a_bet() {
    let shell = Shell::new();
    shell.ok("glslangValidator -V examples/uneven.comp -o in.spv; spirv-opt -O in.spv -o in.spv");
    assert!(!shell.ok("eqflow opt in.spv | spirv-dis").contains("GroupNonUniform"));
    holds(&shell.ok("eqflow opt in.spv --take merge-loop-constructs --stats -o out.spv 2>&1"), &["proved: 1"]);
    holds(
        &shell.ok("spirv-val --target-env vulkan1.1 out.spv; spirv-dis out.spv"),
        &["OpCapability GroupNonUniformArithmetic"],
    );
}

#[test]
fn nvptx_takes_the_same_bets_and_sqrt_is_no_wave_operation() {
    let shell = Shell::with_plugin();
    let source = "-O3 -nogpulib -DROOT=__builtin_sqrt -S -emit-llvm -o in.ll";
    shell.write("rows.cl", shell.ok("sed 's/get_global_id(0)/__nvvm_read_ptx_sreg_tid_x()/; s/get_global_size(0)/64/' $ROOT/tests/cases/authoring/convergent-sqrt.cl"));
    shell.ok(&format!("clang-22 --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-feature=+ptx70 {source} rows.cl"));
    shell.ok("sed -i -E 's/(call .*@llvm.sqrt.f64\\([^)]*\\))/\\1 convergent/' in.ll; grep -q ') convergent' in.ll");
    holds(
        &shell.ok("EQFLOW_OPTIONS='--take merge-nest' llc-22 -mcpu=sm_80 --load-pass-plugin=$PLUGIN in.ll -o -"),
        &["activemask"],
    );
}

#[test]
fn a_bet_that_the_plan_rules_out_is_tried_in_place_of_it() {
    let shell = with_rows(Shell::new());
    timer(&shell, "grep -q thread-flat stats && echo 20 || echo 100");
    shell.write("plan.toml", "format = 1\n[functions.rows]\ntake = ['merge-nest']\n");
    holds(&shell.ok("eqflow tune --plan plan.toml -- sh time"), &["0.400"]);
    let plan = shell.ok("cat plan.toml");
    assert!(plan.contains("thread-flat@") && !plan.contains("merge-nest"), "{plan}");
}

#[test]
fn every_bet_on_offer_in_these_shaders_is_proved() {
    let shell = Shell::new();
    for name in ["delayed-store", "loop-after-arms", "two-searches"] {
        shell.ok(&format!(
            "glslangValidator -V $ROOT/tests/cases/bets/{name}.comp -o in.spv; spirv-opt -O in.spv -o in.spv"
        ));
        let offers = shell.ok("eqflow opt in.spv --list-bets");
        let bets: Vec<&str> = offers.split_whitespace().filter(|word| word.contains('@')).collect();
        assert!(bets.len() > 3, "{offers}");
        for bet in bets {
            assert_eq!(shell.ok(&format!("eqflow opt in.spv --take {bet} -o out.spv 2>&1")), "", "{name}");
        }
    }
}

#[test]
fn a_function_whose_waiting_arms_are_reordered_offers_no_bet() {
    let shell = Shell::new();
    let ran = shell.run("eqflow opt $ROOT/tests/cases/bets/waiting-knot.ll --list-bets");
    holds(&ran.err, &["another order"]);
    assert_eq!(ran.out, "");
    // Without the atomics, it has some.
    shell.ok(r"sed 's/atomicrmw add ptr %p.*/load i32, ptr %p/' $ROOT/tests/cases/bets/waiting-knot.ll > plain.ll");
    holds(&shell.ok("eqflow opt plain.ll --list-bets"), &["-branch@"]);
}

#[test]
fn a_bet_for_the_whole_module_only_has_to_fit_one_function() {
    let shell = with_rows(Shell::new());
    shell.ok(r"printf 'define void @other() {\n  ret void\n}\n' >> rows.ll");
    assert_eq!(shell.ok("eqflow opt rows.ll --take merge-nest -o out.ll 2>&1"), "");
    holds(&shell.ok("eqflow opt rows.ll --take meld-arm-loops -o out.ll 2>&1"), &["does not fit `@rows`"]);
}

#[test]
fn tuning_goes_on_from_a_plan_that_leaves_the_function() {
    let shell = with_rows(Shell::new());
    shell.write(
        "time",
        "eqflow opt rows.ll --stats --keep-going -o out.ll 2>&1 | grep -q merge-nest && echo 50 || echo 100",
    );
    shell.write("plan.toml", "format = 1\n[functions.rows]\nleave = true\n");
    holds(&shell.ok("eqflow tune --plan plan.toml -- sh time"), &["0.500"]);
    let plan = shell.ok("cat plan.toml");
    assert!(plan.contains("merge-nest@") && !plan.contains("leave"), "{plan}");
}
