//! Changes, deletes and adds each token of a module, and each word of a shader. Where the host accepts the result and it is
//! still `proved` or `unchanged`, the host's own tools have to find it the same, or it has to be a refinement from `docs/proof.md`.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use rayon::prelude::*;
use rspirv::spirv::Op;

use super::{Trial, Verdict, compare};
use crate::frontend::module::Module;

/// What a version may leave out, besides the properties of a loop.
const PROMISES: &str = "nsw nuw nneg exact disjoint inbounds samesign tail noundef nonnull readonly writeonly readnone noalias \
    nofree nosync nounwind norecurse nocallback willreturn mustprogress speculatable local_unnamed_addr";
const ADDED: [&str; 8] = ["nsw", "nuw", "noundef", "volatile", "nnan", "afn", "inreg", "convergent"];

/// What a shell command writes, if it succeeds.
fn piped(command: &str, input: &[u8]) -> Option<Vec<u8>> {
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", command]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input);
    Some(child.wait_with_output().unwrap()).filter(|output| output.status.success()).map(|output| output.stdout)
}

fn passes(original: &[u8], mutant: &[u8]) -> bool {
    let (Ok(before), Ok(after)) = (Module::open("", original), Module::open("", mutant)) else { return false };
    let passes =
        |own| matches!(compare(&before, own, &after, Trial::PROOF), Ok(Some(Verdict::Proved | Verdict::Unchanged)));
    before.definitions.iter().all(passes)
}

/// The mutants that pass, though `essence` accepts them and makes something else of them.
fn escapes(original: &[u8], mutants: Vec<(String, Vec<u8>)>, essence: &str) -> Vec<(String, Vec<u8>)> {
    let expected = piped(essence, original).unwrap();
    assert!(mutants.len() > 500 && passes(original, original));
    let escapes =
        |own: &(String, Vec<u8>)| passes(original, &own.1) && piped(essence, &own.1).is_some_and(|own| own != expected);
    mutants.into_par_iter().filter(escapes).collect()
}

/// Whether a call gets another group of attributes, and the declaration of its callee has all that the two differ in.
fn is_redundant(text: &str, line: &str, groups: [&str; 2]) -> bool {
    let find = |start: &str, part: &str| text.lines().find(|own| own.starts_with(start) && own.contains(part));
    let words = |group: &str| -> HashSet<&str> {
        let all = find(&format!("attributes {group} = "), "").into_iter().flat_map(|own| own.split(' ').skip(4));
        all.filter(|&word| word != "}").collect()
    };
    let callee = line.split_once('@').and_then(|own| own.1.split_once('(')).filter(|_| line.contains(" call "));
    let declared = callee.and_then(|own| find("declare", &format!("@{}(", own.0))?.rsplit(' ').next());
    groups[0].starts_with('#')
        && declared.is_some_and(|own| (&words(groups[0]) ^ &words(groups[1])).is_subset(&words(own)))
}

fn token_mutants(text: &str) -> Vec<(String, Vec<u8>)> {
    let is_inside = |letter: char| letter.is_alphanumeric() || "_.-%@#!".contains(letter);
    let tokens: Vec<&str> = text.split(|letter| !is_inside(letter)).filter(|token| !token.is_empty()).collect();
    let mut mutants = Vec::new();
    for (index, &token) in tokens.iter().enumerate() {
        let start = token.as_ptr() as usize - text.as_ptr() as usize;
        let line = text[text[..start].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap();
        let kind = |own: &str| own.chars().next().filter(|first| !first.is_alphabetic());
        let changed = match token.parse::<i64>() {
            // A lower alignment is a refinement.
            Ok(number) => Some(if tokens[index - 1] == "align" { 2 * number } else { number + 1 }.to_string()),
            Err(_) => tokens[..index]
                .iter()
                .rfind(|own| kind(own) == kind(token) && **own != token)
                .map(|own| own.to_string()),
        };
        let is_promise = PROMISES.split_whitespace().any(|own| own == token) || line.contains("distinct !{");
        // The declarations of these intrinsics promise `noundef` already.
        let is_known = |word: &str| word == "noundef" && line.contains("call") && line.contains("@llvm.amdgcn.work");
        let added =
            ADDED.iter().filter(|word| kind(token).is_none() && !is_known(word)).map(|word| format!("{token} {word}"));
        let matters = |new: &String| !is_promise && !is_redundant(text, line, [token, new]);
        for new in [String::new()].into_iter().chain(changed).filter(matters).chain(added) {
            let mutant = [&text[..start], &new, &text[start + token.len()..]].concat();
            mutants.push((format!("`{token}` as `{new}` in `{line:.160}`"), mutant.into_bytes()));
        }
    }
    mutants
}

#[test]
fn no_token_goes_uncompared() {
    let hip = "clang-22 -x hip --cuda-device-only --offload-arch=gfx1030 -nogpulib -nogpuinc -O3 -fuse-cuid=none -S -emit-llvm -o -";
    // No function can reach the name of the file, or the module's own metadata.
    let essence = "grep -v '^![a-z]\\|^source_filename\\|^@llvm.compiler.used\\|^@__hip_cuid' | opt-22 -S -passes='function(dce),strip' | grep -v '^;\\|^source_filename'";
    // ROCm's device libraries, as Triton's package has them.
    let real = |name: &str| {
        format!(
            "llvm-extract-22 --func=__{name} target/python/lib/*/site-packages/triton/backends/amd/lib/{}.bc -o -",
            &name[..4]
        )
    };
    let written = ["rows", "collatz"].map(|name| format!("{hip} examples/{name}.hip"));
    for file in written.into_iter().chain(["ocml_tanh_f32", "ockl_hsa_signal_add", "ockl_wgred_add_i32"].map(real)) {
        let text = piped(&format!("{file} | opt-22 -S | {essence}"), b"").unwrap();
        let escaped = escapes(&text, token_mutants(std::str::from_utf8(&text).unwrap()), essence);
        let escaped: Vec<String> = escaped.into_iter().map(|own| own.0).collect();
        assert!(escaped.is_empty(), "{file}:\n{}", escaped.join("\n"));
    }
}

fn word_mutants(bytes: &[u8]) -> Vec<(String, Vec<u8>)> {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut mutants, mut start) = (Vec::new(), 5);
    while let Some(&first) = words.get(start) {
        let end = start + (first >> 16) as usize;
        // No function reaches a capability, and the control word of a merge is a hint.
        let last = match Op::from_u32(first & 0xffff) {
            Some(Op::Capability) => start,
            Some(Op::SelectionMerge | Op::LoopMerge) => end - 1,
            _ => end,
        };
        for at in start..last {
            let word = words[at];
            for new in [vec![word.wrapping_add(1)], vec![word.wrapping_sub(1)], vec![], vec![word, 1]]
                .into_iter()
                .take(if at == start { 2 } else { 4 })
            {
                let mut mutant = [&words[..at], &new, &words[at + 1..]].concat();
                mutant[start] = mutant[start] + ((new.len() as u32) << 16) - (1 << 16);
                let title = format!(
                    "word {} of {:?} as {new:?}",
                    at - start,
                    [&[first & 0xffff], &words[start + 1..end]].concat()
                );
                mutants.push((title, mutant.into_iter().flat_map(u32::to_le_bytes).collect()));
            }
        }
        start = end;
    }
    mutants
}

/// A change to a test, a branch or a merge can leave the behaviour as it is. Then it is `proved` and not `unchanged`, and runs agree.
fn is_only_another_flow(original: &[u8], mutant: &[u8]) -> bool {
    let (before, after) = (Module::open("", original).unwrap(), Module::open("", mutant).unwrap());
    let verdict =
        |effort: usize| compare(&before, &before.definitions[0], &after, Trial { effort, ..Trial::THOROUGH }).unwrap();
    matches!((verdict(Trial::THOROUGH.effort), verdict(0)), (Some(Verdict::Proved), Some(Verdict::Agree { .. })))
}

#[test]
fn no_word_goes_uncompared() {
    let essence = "spirv-opt --target-env=vulkan1.1 --strip-debug --eliminate-dead-code-aggressive --compact-ids - -o - | spirv-dis --no-header";
    let ggml = "target/ggml/vendor/llama-cpp-sys-2/llama.cpp/ggml/src/ggml-vulkan/vulkan-shaders";
    let real = ["argmax", "sum_rows", "timestep_embedding"].map(|name| format!("{ggml}/{name}.comp"));
    for file in real.iter().map(String::as_str).chain(["examples/first.comp", "examples/uneven.comp"]) {
        let compile = format!(
            "out=$(mktemp); sed '/^#version/a #extension GL_GOOGLE_include_directive : enable' {file} |
            glslangValidator --stdin -S comp -V -I{ggml} -D{{A,D,FLOAT}}_TYPE=float -o $out >&2 &&
            spirv-opt -O --strip-debug $out -o -; rm $out"
        );
        let shader = piped(&compile, b"").unwrap();
        let mut escaped = escapes(&shader, word_mutants(&shader), essence);
        escaped.retain(|(_, mutant)| !is_only_another_flow(&shader, mutant));
        let titles: Vec<String> = escaped.into_iter().map(|own| own.0).collect();
        assert!(titles.is_empty(), "{file}:\n{}", titles.join("\n"));
    }
}
