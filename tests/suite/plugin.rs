//! The plug-in in clang, llc and opt, and the C interface under it.

use crate::shell::{Shell, holds};

const HIP: &str = "clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -fgpu-allow-device-init -O3 -fuse-cuid=none";

#[test]
fn clang_keeps_the_back_ends_lowering() {
    let shell = Shell::with_plugin();
    let compile = |flags: &str| shell.ok(&format!("{HIP} -S \"$ROOT/tests/programs/lowered.hip\" -o - {flags}"));
    let (ours, theirs) = (compile("-fpass-plugin=$PLUGIN -mllvm -verify-machineinstrs"), compile(""));
    let facts = |text: &str| -> Vec<String> {
        let is_fact = |line: &&str| line.contains("amdhsa_kernel") || line.contains("group_segment_fixed_size");
        text.lines().filter(is_fact).map(str::to_owned).collect()
    };
    assert_ne!(ours, theirs);
    assert_eq!(facts(&ours), facts(&theirs));
    holds(&ours, &["global_atomic_cmpswap", "amdgcn.device.init", "group_segment_fixed_size 256"]);
}

#[test]
fn without_rules_the_object_is_clangs_own() {
    Shell::with_plugin().ok(&format!(
        "{HIP} -c \"$ROOT/tests/programs/lowered.hip\" -o theirs.o
         EQFLOW_OPTIONS='--rules none' {HIP} -c \"$ROOT/tests/programs/lowered.hip\" -fpass-plugin=$PLUGIN -o ours.o
         cmp ours.o theirs.o"
    ));
}

#[test]
fn at_link_time_it_changes_the_code_unless_it_has_no_rules() {
    let shell = Shell::with_plugin();
    shell.ok(&format!("{HIP} -S -emit-llvm examples/collatz.hip -o rows.ll"));
    for kind in ["full", "thin"] {
        let link = format!("ld.lld -shared {kind}.o -plugin-opt=mcpu=gfx1030");
        shell.ok(&format!(
            "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O3 -flto={kind} -c rows.ll -o {kind}.o
             {link} -o theirs; {link} --load-pass-plugin=$PLUGIN -o ours; if cmp -s ours theirs; then exit 1; fi
             EQFLOW_OPTIONS='--rules none' {link} --load-pass-plugin=$PLUGIN -o ours; cmp ours theirs"
        ));
        shell.fails(&format!("EQFLOW_OPTIONS=--wrong {link} --load-pass-plugin=$PLUGIN"), 1, &["--wrong"]);
    }
}

#[test]
fn thin_lto_serves_no_stale_code_and_keeps_every_modules_files() {
    let shell = Shell::with_plugin();
    shell.ok(&format!(
        "for name in rows collatz; do
           {HIP} -S -emit-llvm examples/$name.hip -o - | grep -v -e __hip_cuid -e compiler.used > $name.ll
           clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O3 -flto=thin -c $name.ll -o $name.o
         done
         link() {{ ld.lld -shared rows.o collatz.o -plugin-opt=mcpu=gfx1030 --load-pass-plugin=$PLUGIN \"$@\"; }}
         EQFLOW_OPTIONS='--remarks all.yaml --save-input saved.ll' link --thinlto-cache-dir=cache -o first
         export EQFLOW_OPTIONS='--take merge-nest'
         link --thinlto-cache-dir=cache -o cached; link -o fresh
         cmp cached fresh; if cmp -s first cached; then exit 1; fi"
    ));
    holds(&shell.ok("grep Function: all.yaml"), &["rows", "collatz"]);
    holds(&shell.ok("grep -h ^define saved*.ll"), &["rows", "collatz"]);
}

#[test]
fn tritons_cache_follows_a_rule_file() {
    let shell = Shell::new();
    shell.write(
        "keys.py",
        "import eqflow_triton, triton
eqflow_triton.enable('--rules', 'default,./examples/one-test.rules')
key = triton.knobs.runtime.add_stages_inspection_hook
first = key()
assert key() == first
open('examples/one-test.rules', 'a').write('// edited')
assert key() != first
",
    );
    shell.ok("PYTHONPATH=examples/triton $ROOT/target/python/bin/python -B keys.py");
}

#[test]
fn it_says_where_it_cannot_run() {
    let shell = Shell::with_plugin();
    holds(
        &shell.run(&format!("{HIP} -fgpu-rdc -c examples/rows.hip -fpass-plugin=$PLUGIN")).err,
        &["-Xoffload-linker --load-pass-plugin"],
    );
    holds(
        &shell
            .run("llc-22 -enable-new-pm -mcpu=gfx1030 --load-pass-plugin=$PLUGIN examples/kernels.ll -o /dev/null")
            .err,
        &["eqflow did not run"],
    );
}

#[test]
fn triton_compiles_a_kernel_through_it() {
    let said =
        Shell::new().ok("TRITON_CACHE_DIR=cache $ROOT/target/python/bin/python -B examples/triton/collatz.py 2>&1");
    holds(&said, &["proved: 1", "bytes of code for gfx942"]);
}

#[test]
fn a_wrong_option_is_a_compiler_error() {
    let script = format!("EQFLOW_OPTIONS='--rules simplifycgf' {HIP} -c examples/collatz.hip -fpass-plugin=$PLUGIN");
    Shell::with_plugin().fails(&script, 1, &["error", "simplifycgf"]);
}

#[test]
fn remarks_point_at_the_source_and_the_input_can_be_saved() {
    let shell = Shell::with_plugin();
    let ran = shell.run(&format!(
        "EQFLOW_OPTIONS='--save-input saved.ll' {HIP} -g -c examples/collatz.hip -fpass-plugin=$PLUGIN -Rpass=eqflow"
    ));
    holds(&ran.err, &["examples/collatz.hip:", "remark:", "[-Rpass=eqflow]"]);
    holds(&shell.ok("eqflow why saved.ll collatz.hip:7"), &["collatz.hip:"]);
}

#[test]
fn host_code_is_left_alone_unless_it_is_asked_for() {
    Shell::with_plugin().ok(r#"build() { clang-22 -O2 "$ROOT/tests/programs/control.c" "$@"; }
           build -o theirs; build -fpass-plugin=$PLUGIN -o alone; cmp theirs alone
           EQFLOW_OPTIONS='--host --target amdgpu' build -fpass-plugin=$PLUGIN -o ours
           if cmp -s ours theirs; then exit 1; fi; cmp <(./ours) <(./theirs)"#);
}

#[test]
fn llc_and_opt_load_it() {
    Shell::with_plugin().ok(
        r#"llc-22 -mcpu=gfx1030 --load-pass-plugin=$PLUGIN -verify-machineinstrs examples/kernels.ll -o ours.s
           llc-22 -mcpu=gfx1030 examples/kernels.ll -o theirs.s
           test $(grep -cP '^\t[sv]_' ours.s) -lt $(grep -cP '^\t[sv]_' theirs.s)
           opt-22 -S -load-pass-plugin=$PLUGIN -passes='eqflow<target=vulkan>' examples/search.ll -o out.ll; grep -q '^flow' out.ll"#,
    );
}

#[test]
fn a_c_program_gets_what_the_command_writes() {
    let shell = Shell::with_plugin();
    shell.ok(r#"folder=$(dirname $PLUGIN)
        clang-22 -Wall -Werror -I"$ROOT/c-api/include" examples/embed.c -L$folder -leqflow_c -Wl,-rpath,$folder -o embed
        cmp <(./embed '--target amdgpu' <examples/search.ll) <(eqflow opt examples/search.ll --target amdgpu)"#);
    shell.fails("./embed --frobnicate <examples/search.ll", 1, &["--frobnicate"]);
}

#[test]
fn a_module_that_goes_in_batches_is_proved_whole() {
    let (shell, name) = (Shell::with_plugin(), "n".repeat(900));
    let function = |index: usize| {
        let code: String = (0..500).map(|at| format!("%{name}{at} = call i32 @work(i32 {index})\n")).collect();
        format!("define void @f{index}() {{\nentry:\nbr label %only\nonly:\n{code}ret void\n}}\n")
    };
    let functions: String = (0..24).map(function).collect();
    shell.write("large.ll", format!("target triple = \"amdgcn-amd-amdhsa\"\ndeclare i32 @work(i32)\n{functions}"));
    let run = "EQFLOW_OPTIONS=--stats opt-22 -load-pass-plugin=$PLUGIN -passes=eqflow -S large.ll -o out.ll 2>&1";
    holds(&shell.ok(run), &["proved: 24"]);
    assert_eq!(shell.ok("grep -c -e '^define' -e '^  br ' out.ll").trim(), "24");
}
