//! Shaders for examples and for the hunt. They are written in GLSL, and go through the installed glslang and `spirv-opt`.

use std::process::Command;

use fastrand::Rng;

use crate::cli::files::pipe;
use crate::frontend::diagnostic::Error;

/// What stands before the functions of a shader.
const PRELUDE: &str = "#version 450
#extension GL_EXT_control_flow_attributes : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
layout(binding = 0) buffer Memory { uint m[]; };
";
const DEEPEST: u32 = 4;

/// Whether the listing of an example is GLSL.
pub fn is_shader(listing: &str) -> bool {
    listing.contains(';') && listing.contains('{') && !listing.contains('%') && !listing.contains("define ")
}

/// A module with a function `f0(uint x, uint y)`, `f1` and so on for each body. Variables are promoted, and nothing is inlined.
pub fn compiled(bodies: &[String]) -> Result<Vec<u8>, Error> {
    let functions = bodies.iter().enumerate().map(|(number, body)| {
        format!("void f{number}(const uint a, const uint b) {{ uint x = a, y = b;\n#line 1\n{body}\n}}\n")
    });
    let calls: String = (0..bodies.len()).map(|number| format!("f{number}(m[0], m[1]);\n")).collect();
    let text = format!("{PRELUDE}{}void main() {{\n{calls}}}\n", functions.collect::<String>());
    let file = tempfile::NamedTempFile::new()
        .map_err(|error| Error::new(format!("cannot make a file for a shader: {error}")))?;
    let mut glslang = Command::new("glslangValidator");
    pipe(
        glslang.args(["--quiet", "--stdin", "-S", "comp", "--target-env", "vulkan1.1", "-o"]).arg(file.path()),
        text.as_bytes(),
    )?;
    pipe(
        Command::new("spirv-opt")
            .args(["--ssa-rewrite", "--eliminate-dead-code-aggressive", "-o", "-"])
            .arg(file.path()),
        b"",
    )
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Within {
    depth: u32,
    can_break: bool,
    can_continue: bool,
}

fn value(random: &mut Rng) -> String {
    ["x + y", "x ^ 5", "y >> 1", "m[x & 7]", "x * 3 + m[2]", "y / (x | 1)"][random.usize(..6)].to_owned()
}

fn statements(random: &mut Rng, within: Within) -> String {
    (0..random.usize(..4)).map(|_| statement(random, within)).collect()
}

fn statement(random: &mut Rng, within: Within) -> String {
    let (inner, test) =
        (Within { depth: within.depth + 1, ..within }, format!("(({}) & 3) == {}", value(random), random.u8(..4)));
    let (in_switch, in_loop) =
        (Within { can_break: true, ..inner }, Within { can_break: true, can_continue: true, ..inner });
    let counter = format!("i{}", within.depth);
    match random.u8(if within.depth < DEEPEST { 0 } else { 10 }..20) {
        0..=1 => format!("if ({test}) {{ {} }}\n", statements(random, inner)),
        2 if random.bool() => {
            format!("if ({test}) {{ {} }} else {{ {} }}\n", statements(random, inner), statements(random, inner))
        }
        // Two arms that are alike.
        2 => {
            let head = match random.bool() {
                true => format!("if (x > ({}))", value(random)),
                false => format!("for (uint {counter} = x & 3; {counter} < 4; {counter}++)"),
            };
            let arm = format!("{head} m[y & 7] = {};", value(random));
            format!("if ({test}) {{ {arm} }} else {{ {} }}\n", arm.replace('7', "3"))
        }
        3..=4 => {
            format!("for (uint {counter} = x & 3; {counter} < 4; {counter}++) {{ {} }}\n", statements(random, in_loop))
        }
        5 => format!(
            "do {{ x++; {} }} while ({});\n",
            statements(random, in_loop),
            if random.bool() { "false" } else { &test }
        ),
        6 => format!("for (;;) {{ {} break; }}\n", statements(random, Within { can_continue: false, ..in_loop })),
        7 => format!("switch (0) {{ default: x++; {} }}\n", statements(random, in_switch)),
        8 => format!(
            "switch (x & 3) {{ case 1: y++; {} break; default: x--; {} }}\n",
            statements(random, in_switch),
            statements(random, in_switch)
        ),
        9 => format!(
            "switch (y & 3) {{ case 0: x++; {} case 2: {} break; }}\n",
            statements(random, in_switch),
            statements(random, in_switch)
        ),
        10..=11 if within.can_break => format!("if ({test}) break;\n"),
        12 if within.can_continue => format!("if ({test}) continue;\n"),
        13 if random.bool() => format!("if ({test}) return;\n"),
        14 if random.u8(..4) == 0 => "y += subgroupAdd(x);\n".to_owned(),
        15..=16 => format!("m[y & 7] = {};\n", value(random)),
        _ => format!("{} += {};\n", if random.bool() { "x" } else { "y" }, value(random)),
    }
}

/// A module of so many random functions.
pub fn random(seed: u64, count: usize) -> Result<Vec<u8>, Error> {
    let mut random = Rng::with_seed(seed);
    let mut body = || {
        format!(
            "{}{}m[8] = x + y;",
            statement(&mut random, Within::default()),
            statements(&mut random, Within::default())
        )
    };
    compiled(&(0..count).map(|_| body()).collect::<Vec<_>>())
}
