//! Machine code, executed on waves of 32 and of 64 lanes, and what else belongs to the wave.

use crate::cases::run;
use crate::shell::{Shell, holds};

const EVERY_SET: &str = "--rules default,skip<divergent> --take merge-nest";

/// Runs the emulator at both sizes. Every program has to be right, and none may be left out.
fn execute(shell: &Shell, options: &str, arguments: &str) {
    for lanes in [32, 64] {
        let waves = format!("python3 -B $ROOT/bench-results/waves/waves {arguments} --wave {lanes} --plugin $PLUGIN");
        let result = shell.json(&format!("EQFLOW_OPTIONS='{options}' {waves}"));
        let verdicts: Vec<&String> = result["runs"].as_object().unwrap().keys().collect();
        assert_eq!(verdicts, ["right"], "{options} on {lanes} lanes: {result}");
    }
}

#[test]
fn locks_stacks_and_lane_masks_run_right() {
    let shell = Shell::with_plugin();
    execute(&shell, "", "workloads $ROOT/tests/cases/waves");
    execute(&shell, EVERY_SET, "workloads $ROOT/tests/cases/waves");
    execute(&shell, EVERY_SET, "workloads --only material-lookup");
    run(&shell, "wave-state");
}

#[test]
fn random_nests_run_right() {
    execute(&Shell::with_plugin(), EVERY_SET, "rich --seed 1 --count 4");
}

#[test]
fn bets_run_right() {
    let shell = Shell::with_plugin();
    for bets in
        ["merge-nest flatten-branch meld-arms", "delay-arm keep-branch", "wait-at-arm", "thread-flat loop-while-agreed"]
    {
        let options: String = bets.split(' ').map(|bet| format!("--take {bet} ")).collect();
        execute(&shell, &options, "workloads --only 'material-lookup|tree-walk'");
    }
}

#[test]
fn a_rule_that_forgets_its_guards_does_no_harm() {
    let shell = Shell::with_plugin();
    for set in ["exit-work", "merge-loops"] {
        let rules = "/^example /,$d; /^ruleset /d; /limit not (tied|may_wait)|when may_(duplicate|remake)/d";
        shell.ok(&format!("sed -E '{rules}' $ROOT/rules/{set}.rules > careless-{set}.rules"));
    }
    let options = "--no-verify --rules default,no-exit-work,./careless-exit-work.rules,./careless-merge-loops.rules --take merge-nest";
    execute(&shell, options, "workloads $ROOT/tests/cases/waves");
    for case in ["rounding-mode-of-the-wave", "stack-of-the-wave", "scalar-descriptor-by-trip"] {
        let result = shell.ok(&format!("eqflow opt $ROOT/tests/cases/wave-state/{case}.ll {options}"));
        assert!(!result.contains("call i64 @llvm.amdgcn.ballot"), "{case}");
    }
}

#[test]
fn a_frozen_uniform_flag_survives_global_isel() {
    let shell = Shell::with_plugin();
    shell.write(
        "llc-22",
        "#!/bin/sh\ncase \"$*\" in *load-pass*) set -- -global-isel \"$@\";; esac\nexec /usr/bin/llc-22 \"$@\"\n",
    );
    let waves = "python3 -B $ROOT/bench-results/waves/waves workloads $ROOT/tests/cases/global-isel --plugin $PLUGIN";
    let result = shell.json(&format!("chmod +x llc-22; PATH=$PWD:$PATH {waves}"));
    assert_eq!(result["runs"]["right"], 1, "{result}");
}

/// The result for `examples/rows.hip`, as `edit` has changed its IR.
fn merged_rows(edit: impl Fn(String) -> String) -> String {
    let shell = Shell::new();
    let hip = "clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -O3 -S -emit-llvm";
    shell.write("rows.ll", edit(shell.ok(&format!("{hip} examples/rows.hip -o -"))));
    shell.ok("eqflow opt rows.ll --take merge-nest | opt-22 -S")
}

/// Gives the outer loop, which has the first back edge, these properties in place of its own.
fn promising(text: String, properties: &str) -> String {
    let (before, after) = text.split_once("!llvm.loop !").unwrap();
    let after = after.trim_start_matches(|digit: char| digit.is_ascii_digit());
    format!("{before}!llvm.loop !900{after}\n!900 = distinct !{{!900, {properties}}}\n!901 = distinct !{{}}\n")
}

#[test]
fn a_new_loop_makes_no_promises() {
    holds(&merged_rows(|text| text), &["ballot"]);
    let result = merged_rows(|text| promising(text, r#"!{!"llvm.loop.parallel_accesses", !901}"#));
    assert!(result.contains("ballot") && !result.contains("parallel_accesses"), "{result}");
}

#[test]
fn a_loop_that_asks_to_be_left_alone_is() {
    let result = merged_rows(|text| promising(text, r#"!{!"llvm.loop.disable_nonforced"}"#));
    assert!(!result.contains("ballot"), "{result}");
}

#[test]
fn a_buffer_atomic_is_tied_to_the_wave() {
    let atomic = "%old = call i32 @llvm.amdgcn.raw.buffer.atomic.swap.i32(i32 1, <4 x i32> zeroinitializer, i32 0, i32 0, i32 0)";
    let result = merged_rows(|text| text.replacen("  store float", &format!("  {atomic}\n  store float"), 1));
    assert!(result.contains("atomic.swap") && !result.contains("ballot"), "{result}");
}
