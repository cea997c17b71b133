//! SPIR-V from glslang, in and out.

use crate::shell::{Shell, holds};

fn with_shader(flags: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("glslangValidator -V {flags} examples/first.comp -o raw.spv; spirv-opt -O raw.spv -o in.spv"));
    shell
}

#[test]
fn every_version_stays_valid_shrinks_and_is_proved() {
    for version in 0..=6 {
        let shell = with_shader(&format!("--target-env spirv1.{version}"));
        for input in ["raw", "in"] {
            shell.ok(&format!("eqflow opt {input}.spv -o out.spv; spirv-val out.spv; eqflow verify {input}.spv out.spv --require proved"));
        }
        shell.ok("test $(wc -c <out.spv) -lt $(wc -c <in.spv)");
    }
}

#[test]
fn without_rules_nothing_changes() {
    with_shader("-gVS").ok("eqflow opt in.spv --rules none -o out.spv; cmp in.spv out.spv");
}

#[test]
fn debug_information_stays_valid() {
    for flag in ["-g", "-gVS"] {
        with_shader(flag)
            .ok("eqflow opt in.spv -o out.spv; spirv-val out.spv; spirv-dis out.spv | grep -c 'OpLine\\|DebugLine'");
    }
}

#[test]
fn lanes_meet_at_a_merge_block_before_a_barrier() {
    // The barrier comes after the selection in the same trip, or in the next.
    for body in [
        "if (lane < i) sums[lane] += sums[lane + i]; barrier();",
        "barrier(); if (lane < i) sums[lane] += sums[lane + i];",
    ] {
        let shell = Shell::new();
        shell.write(
            "sum.comp",
            format!(
                "#version 450\nlayout(local_size_x = 64) in; shared uint sums[64];\n\
                 void main() {{ uint lane = gl_LocalInvocationIndex; for (uint i = 32; i > 0; i /= 2) {{ {body} }}\n\
                 if (lane == 9) {{}} }}\n"
            ),
        );
        shell.ok("glslangValidator -V sum.comp -o in.spv; eqflow opt in.spv -o out.spv; spirv-val out.spv");
        shell.ok("test $(wc -c <out.spv) -lt $(wc -c <in.spv); spirv-dis out.spv | grep OpSelectionMerge");
    }
}

#[test]
fn a_second_condition_that_may_be_poison_stays_behind_a_select() {
    let shell = Shell::new();
    shell.write(
        "both.comp",
        "#version 450\nlayout(binding = 0) buffer B { uint v[]; };\n\
         void main() { uint x = v[0], y = v[1]; if (x > 3) { if (y < 9) v[2] = x; } }\n",
    );
    shell.ok("glslangValidator -V both.comp -o raw.spv; spirv-opt -O raw.spv -o in.spv; eqflow opt in.spv -o out.spv");
    shell.ok("spirv-dis out.spv | grep 'OpSelect '; eqflow verify in.spv out.spv --require proved");
}

#[test]
fn why_takes_source_lines() {
    holds(&with_shader("-g").ok("eqflow why in.spv first.comp:15"), &["first.comp:"]);
}

#[test]
fn a_cut_off_module_is_an_error_with_its_word() {
    with_shader("").fails("head -c 1002 in.spv >cut.spv; eqflow opt cut.spv -o out.spv", 1, &["cut.spv", "word"]);
}

#[test]
fn a_damaged_module_never_panics() {
    let shell = with_shader("");
    let bytes: Vec<u8> =
        shell.ok("od -An -v -tu1 in.spv").split_whitespace().map(|byte| byte.parse().unwrap()).collect();
    let (optimiser, mut random) = (eqflow::Optimiser::new(Default::default()).unwrap(), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..4000 {
        let mut damaged = bytes.clone();
        // The low bytes of words hold opcodes and ids, and the third holds an instruction's length.
        let at = random.usize(1..bytes.len() / 4) * 4 + [0, 0, 0, 2][random.usize(..4)];
        damaged[at] = if random.bool() { random.u8(..) } else { bytes[random.usize(..bytes.len() / 4) * 4] };
        if let Err(error) = optimiser.optimise_binary("in.spv", &damaged) {
            assert!(!error.to_string().contains("internal"), "byte {at} = {}: {error}", damaged[at]);
            refused += 1;
        }
    }
    assert!(refused > 400, "{refused}");
}

#[test]
fn a_value_of_a_function_is_no_type() {
    let shell = Shell::new();
    shell.write(
        "in.spvasm",
        "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n\
         %1 = OpTypeBool\n%2 = OpTypeFunction %1 %1\n\
         %3 = OpFunction %1 None %2\n%4 = OpFunctionParameter %1\n%5 = OpLabel\n%6 = OpLogicalNot %1 %4\n\
         OpReturnValue %4\nOpFunctionEnd\n\
         %7 = OpFunction %1 None %2\n%8 = OpFunctionParameter %1\n%9 = OpLabel\n%10 = OpLogicalNot %6 %8\n\
         OpReturnValue %8\nOpFunctionEnd\n",
    );
    let said = shell.ok("spirv-as in.spvasm -o in.spv; ! eqflow opt in.spv -o out.spv 2>&1 && test ! -e out.spv");
    holds(&said, &["in.spv: word", "the id 6 is not defined as a type"]);
}

#[test]
fn constructs_that_are_of_no_use_dissolve() {
    let shell = Shell::new();
    shell.ok("glslangValidator -V $ROOT/tests/programs/constructs.comp -o in.spv");
    let said = shell.ok("eqflow opt in.spv -o out.spv --stats 2>&1; spirv-val out.spv");
    holds(&said, &["proved: 1", "loop-of-one-block", "unwrap-loop", "unwrap-single-trip", "unwrap-switch"]);
    assert!(!said.contains("fell back"), "{said}");
}
