//! The files in `tests/cases`: inputs that the default rules must get right, pairs for `verify`, and rule files.

use crate::shell::{ROOT, Shell, holds};

fn files(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(format!("{ROOT}/tests/cases/{folder}")).unwrap();
    let mut paths: Vec<String> = entries.map(|entry| entry.unwrap().path().display().to_string()).collect();
    paths.sort();
    paths
}

/// Runs each file's `RUN:` lines.
pub fn run(shell: &Shell, folder: &str) {
    let mut commands = 0;
    for path in files(folder) {
        let text = std::fs::read_to_string(&path).unwrap();
        for line in text.lines().filter_map(|line| line.strip_prefix("; RUN: ").or(line.strip_prefix("// RUN: "))) {
            shell.ok(&line
                .replace("| FileCheck", "| sed '/^;/d' | FileCheck")
                .replace("%s", &path)
                .replace("%t", "scratch"));
            commands += 1;
        }
    }
    assert!(commands > 0);
}

/// The verdict on each pair of `NAME.a.*` and `NAME.b.*`.
fn verdicts(shell: &Shell, folder: &str) -> Vec<(String, String)> {
    let verdict = |path: String| {
        let mut pair = [path.clone(), path.replace(".a.", ".b.")];
        for (path, binary) in pair.iter_mut().zip(["a.spv", "b.spv"]).filter(|own| own.0.ends_with(".spvasm")) {
            shell.ok(&format!("spirv-as --preserve-numeric-ids --target-env vulkan1.3 {path} -o {binary}"));
            *path = binary.to_owned();
        }
        let json = shell.json(&format!("eqflow verify {} {} --format json || true", pair[0], pair[1]));
        (path, json["functions"][0]["verdict"].as_str().unwrap().to_owned())
    };
    files(folder).into_iter().filter(|path| path.contains(".a.")).map(verdict).collect()
}

#[test]
fn the_default_rules_keep_what_lanes_do_together() {
    run(&Shell::with_plugin(), "defaults");
}

#[test]
fn every_wrong_pair_differs() {
    run(&Shell::new(), "wrong-pairs");
    for (path, verdict) in verdicts(&Shell::new(), "wrong-pairs") {
        assert_eq!(verdict, "differ", "{path}");
    }
}

#[test]
fn no_subtly_wrong_pair_is_proved() {
    let verdicts = verdicts(&Shell::new(), "false-proofs");
    assert!(verdicts.len() > 20);
    for (path, verdict) in verdicts {
        assert!(matches!(verdict.as_str(), "differ" | "agree" | "not-run"), "{path}: {verdict}");
    }
}

#[test]
fn no_right_pair_raises_an_alarm() {
    run(&Shell::new(), "right-pairs");
    // In these, events come and go, memory is looked through, or other lanes keep a loop going. Only runs can follow that.
    let only_run = [
        "dead-store",
        "alloca-forwarded",
        "store-to-last-word",
        "load-over-readonly",
        "lookup-table",
        "sroa-shifts",
        "tbaa-forwarded",
        "vote-loop",
    ];
    for (path, verdict) in verdicts(&Shell::new(), "right-pairs") {
        let is_right = match verdict.as_str() {
            "agree" => only_run.iter().any(|name| path.contains(name)),
            "not-run" => path.contains("library-call"),
            verdict => matches!(verdict, "proved" | "unchanged"),
        };
        assert!(is_right, "{path}: {verdict}");
    }
}

#[test]
fn check_refutes_every_unsound_rule() {
    for path in files("unsound") {
        let ran = Shell::new().run(&format!("eqflow check {path}"));
        assert_eq!(ran.status, 1, "{path}: {}", ran.out);
        holds(&ran.err, &["unsound"]);
    }
}

const AUTHORING: &str = "cd $ROOT/tests/cases/authoring;";

#[test]
fn loops_that_are_out_of_step_are_proved() {
    for (input, rules, rule) in [
        ("flatten", "flatten", "flatten-nest"),
        ("unswitch", "unswitch", "unswitch-uniform"),
        ("peel", "peel", "peel-first-trip"),
        ("peel", "../unsound/peel-wrapping-counter", "peel-first-trip"),
    ] {
        let flags = format!("--rules default,./{rules}.rules --take {rule}");
        let said = Shell::new().ok(&format!("{AUTHORING} eqflow opt {input}.ll {flags} --stats -o /dev/null 2>&1"));
        holds(&said, &["proved: 1", rule]);
        assert!(!said.contains("fell back"), "{said}");
    }
}

#[test]
fn a_variable_that_moves_to_a_new_label_keeps_its_phis() {
    let opt = "eqflow opt flatten-loses-phis.ll --rules default,./flatten.rules --weight loop=16 --stats -o /dev/null";
    holds(&Shell::new().ok(&format!("{AUTHORING} {opt} --require agree 2>&1")), &["flatten-nest"]);
    holds(&Shell::new().ok(&format!("{AUTHORING} {opt} 2>&1")), &["proved: 1"]);
}

#[test]
fn a_helper_sees_what_another_has_built() {
    // The rule pays by the `cost` rule of the other file.
    let peel = "<(sed -n '/^cost /,$p' peel.rules | cat composed-helpers.rules -)";
    let shell = Shell::new();
    shell.ok(&format!("here=$PWD; {AUTHORING} cat {peel} > $here/peel.rules; cp peel.ll $here"));
    let said = shell.ok("eqflow opt peel.ll --rules default,./peel.rules --size --stats -o /dev/null 2>&1");
    holds(&said, &["proved: 1", "peel-first-trip"]);
}

#[test]
fn a_result_that_is_not_proved_is_not_used() {
    let opt = format!(
        "{AUTHORING} eqflow opt peel-wraps.ll --rules default,../unsound/peel-wrapping-counter.rules --weight loop=16"
    );
    let ran = Shell::new().run(&opt);
    holds(&ran.err, &["`@wraps` is not proved", "--require agree"]);
    holds(&ran.out, &["icmp eq i16 %i, 0"]);
    assert!(!Shell::new().ok(&format!("{opt} --require agree")).contains("icmp eq i16 %i, 0"));
}

#[test]
fn why_calls_no_uniform_latch_divergent() {
    let answer = Shell::new().ok(&format!("{AUTHORING} eqflow why why-uniform-latch.ll loop"));
    assert!(!answer.contains("divergent") && !answer.contains("lanes that part"), "{answer}");
    holds(
        &Shell::new().ok(&format!("{AUTHORING} eqflow why why-uniform-latch.ll entry loop")),
        &["between them stands %guard, %pre"],
    );
}

#[test]
fn a_real_fault_of_structurizecfg_is_found() {
    let ran = Shell::new().run("eqflow verify examples/lost-phi-value.ll examples/lost-phi-value.structured.ll");
    assert_eq!(ran.status, 1, "{}", ran.err);
    holds(&ran.out, &["DIFFERS", "it returns poison"]);
}

#[test]
fn verify_names_the_first_pass_that_goes_wrong() {
    let shell = Shell::new();
    holds(
        &shell.ok("eqflow verify examples/search.ll --passes 'simplifycfg,loop(loop-rotate),structurizecfg'"),
        &["structurizecfg", "no pass was seen to go wrong"],
    );
    // A stand-in for a faulty `opt`, which turns a comparison round in one of its passes.
    shell.write("opt-22", "#!/bin/bash\nif [[ $* == *'-passes=function(sroa'* && $* != *print-pipeline* ]]; then sed 's/icmp eq/icmp ne/'; else exec /usr/bin/opt-22 \"$@\"; fi\n");
    let ran = shell.run(
        "chmod +x opt-22; PATH=$PWD:$PATH eqflow verify examples/search.ll --keep first --passes 'function(instsimplify,sroa,dce)'",
    );
    assert_eq!(ran.status, 1, "{}", ran.err);
    holds(&ran.out, &["DIFFERS", "the first pass that goes wrong is `function(sroa"]);
    assert_eq!(
        shell.run("eqflow verify examples/search.ll --passes 'function(sroa)' --opt ./opt-22 --keep kept").status,
        1
    );
    holds(&shell.run("eqflow verify kept/before.ll kept/after.ll").out, &["DIFFERS"]);
}

#[test]
fn a_flag_stays_steady_for_its_opposite_however_long_ago_it_was_tested() {
    let shell = Shell::new();
    let ladder: String = (0..40)
        .map(|at| {
            format!("b{at}:\n  %l{at} = load volatile i1, ptr %p\n  br i1 %l{at}, label %b{}, label %out\n", at + 1)
        })
        .collect();
    let version = |test: &str, targets: &str, result: &str| {
        format!(
            "define i32 @f(float %a, float %b, ptr %p) {{\n  %s = fadd float %a, %b\n  %c = fcmp {test} float %s, 0.0\n  \
             br i1 %c, {targets}\n{ladder}b40:\n  %r = select i1 %c, i32 1, i32 2\n  ret i32 {result}\nout:\n  ret i32 0\n}}\n"
        )
    };
    shell.write("a.ll", version("oeq", "label %out, label %b0", "1"));
    shell.write("b.ll", version("une", "label %b0, label %out", "%r"));
    holds(&shell.ok("eqflow verify a.ll b.ll 2>&1"), &["1 proved"]);
}
