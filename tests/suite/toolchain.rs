//! Real compilers before and after eqflow.

use crate::shell::{Shell, TARGETS};

#[test]
fn shaders_become_valid_spirv() {
    Shell::new().ok(
        "clang-22 -cc1 -triple spirv-unknown-vulkan1.3-library -x hlsl -emit-llvm -disable-llvm-passes -O1 \"$ROOT/tests/programs/shaders.hlsl\" -o - | opt-22 -S -passes=mem2reg -o in.ll
         eqflow opt in.ll -o out.ll; grep -q hlsl.controlflow.hint out.ll
         llc-22 -O0 -filetype=obj out.ll -o out.spv; spirv-val out.spv",
    );
}

#[test]
fn a_c_program_prints_the_same_and_debug_information_changes_nothing() {
    let shell = Shell::new();
    shell.ok("for g in g0 g; do clang-22 -$g -Xclang -disable-O0-optnone -S -emit-llvm \"$ROOT/tests/programs/control.c\" -o - | opt-22 -S -passes=mem2reg -o $g.ll; done");
    let expected = shell.ok("lli-22 g0.ll");
    for target in TARGETS {
        let flow = |g: &str| {
            let printed = shell.ok(&format!("eqflow opt {g}.ll --target {target} -o out.ll; opt-22 -passes=verify -disable-upgrade-debug-info -disable-output out.ll; lli-22 out.ll"));
            assert_eq!(printed, expected);
            shell.ok("grep -o '^  \\(br\\|switch\\) [^!]*' out.ll | sed 's/, $//'")
        };
        assert_eq!(flow("g0"), flow("g"));
        shell.ok("grep -q '#dbg_value(i32 %' out.ll; grep -q '!llvm.loop' out.ll");
    }
}

#[test]
fn llvm_15_reads_the_result_of_its_own_text() {
    let shell = Shell::new();
    shell.ok("opt-15 -S -opaque-pointers=0 ir/spellings.ll -o old.ll");
    shell.ok("eqflow opt old.ll -o out.ll; if cmp -s old.ll out.ll; then exit 1; fi; opt-15 -passes=verify -disable-output out.ll");
    for target in TARGETS {
        shell.ok(&format!("opt-15 -S -strip ir/two-entry-cycle.ll | eqflow opt - --target {target} | opt-15 -passes=verify -disable-output"));
    }
}
