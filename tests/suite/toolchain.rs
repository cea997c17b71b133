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
        let flow = |g: &str, flags: &str| {
            let printed = shell.ok(&format!("eqflow opt {g}.ll --target {target} {flags} -o out.ll; opt-22 -passes=verify -disable-upgrade-debug-info -disable-output out.ll; lli-22 out.ll"));
            assert_eq!(printed, expected);
            shell.ok("grep -o '^  \\(br\\|switch\\) [^!]*' out.ll | sed 's/, $//'")
        };
        // A fallback could hide a difference in the full result.
        for flags in ["", "--require agree"] {
            assert_eq!(flow("g0", flags), flow("g", flags));
        }
        shell.ok("grep -q '#dbg_value(i32 %' out.ll; grep -q '!llvm.loop' out.ll");
    }
}

#[test]
fn the_repair_of_an_irreducible_cycle_is_proved_and_a_fault_in_it_is_not() {
    let shell = Shell::new();
    shell.ok("clang-22 -Xclang -disable-O0-optnone -S -emit-llvm \"$ROOT/tests/programs/control.c\" -o - | opt-22 -S -passes=mem2reg -o in.ll");
    let verdict = |file: &str| {
        let json = shell.json(&format!("eqflow verify in.ll {file} --format json || true"));
        let functions = json["functions"].as_array().unwrap();
        functions.iter().find(|function| function["name"] == "churn").unwrap()["verdict"].clone()
    };
    for target in ["amdgpu", "vulkan"] {
        shell.ok(&format!("eqflow opt in.ll --target {target} --rules structurizecfg --no-verify -o out.ll"));
        assert_eq!(verdict("out.ll"), "proved");
        shell.ok("sed 's/\\(%merged[.0-9]* = phi i32 \\[\\) 0,/\\1 1,/' out.ll > wrong.ll; ! cmp -s out.ll wrong.ll");
        assert_eq!(verdict("wrong.ll"), "differ");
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

/// What `llc` lowers before it structures has to be lowered in the three commands too.
#[test]
fn the_amdgpu_recipe_keeps_the_back_ends_lowering() {
    let shell = Shell::new();
    shell.ok(r#"clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -fgpu-allow-device-init -O2 -S -emit-llvm "$ROOT/tests/programs/lowered.hip" -o in.ll
        llc-22 -mcpu=gfx1030 -stop-before=amdgpu-unify-divergent-exit-nodes in.ll -o - | eqflow opt - --verify |
          llc-22 -mcpu=gfx1030 -start-after=structurizecfg -verify-machineinstrs -o ours.s
        llc-22 -mcpu=gfx1030 in.ll -o theirs.s"#);
    let facts = |file: &str| shell.ok(&format!("grep 'amdhsa_kernel\\|group_segment_fixed_size' {file}"));
    assert_eq!(facts("ours.s"), facts("theirs.s"));
    shell.ok("grep -q global_atomic_cmpswap ours.s; grep -q amdgcn.device.init ours.s");
}

#[test]
fn bitcode_goes_in_and_comes_out() {
    Shell::new().ok("llvm-as-22 examples/search.ll -o in.bc; eqflow opt in.bc -o out.bc; llvm-dis-22 out.bc -o out.ll; grep -q '^flow' out.ll");
}

#[test]
fn real_kernels_are_proved() {
    Shell::new()
        .ok(r#"cp examples/kernels.ll in.ll; eqflow opt in.ll -o out.ll; eqflow verify in.ll out.ll --require proved"#);
}
