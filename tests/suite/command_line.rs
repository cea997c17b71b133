//! `eqflow opt`: its flags, its errors and its files.

use crate::shell::{Shell, holds};

#[test]
fn unknown_names_are_usage_errors_with_the_nearest_name() {
    let shell = Shell::new();
    for (flags, nearest) in [
        ("--rules simplfycfg", "simplifycfg"),
        ("--rules 'branch-folder<enable-tail-merg>'", "enable-tail-merge"),
        ("--disable thread-jumps", "thread-jump"),
        ("--function serch", "search"),
        ("--weight phy=2", "phi"),
        ("--target amdgcu", "amdgpu"),
    ] {
        shell.fails(&format!("eqflow opt examples/search.ll {flags}"), 2, &[nearest]);
    }
}

#[test]
fn a_printed_pipeline_parses_back_and_order_does_not_matter() {
    let shell = Shell::new();
    let list = shell.ok("eqflow opt --print-pipeline --target amdgpu --disable thread-jump --disable fallthrough");
    holds(&list, &["no-thread-jump", ";skip-uniform-branches"]);
    assert!(!list.contains("fallthrough"));
    assert_eq!(shell.ok(&format!("eqflow opt --print-pipeline --rules '{}'", list.trim())), list);
    let with = |rules: &str| shell.ok(&format!("eqflow opt examples/search.ll --rules {rules}"));
    assert_eq!(with("simplifycfg,structurizecfg,branch-folder"), with("branch-folder,structurizecfg,simplifycfg"));
}

#[test]
fn streams_bitcode_and_writing_over_the_input() {
    let shell = Shell::new();
    shell.ok("eqflow opt examples/search.ll -o want.ll; eqflow opt - < examples/search.ll | cmp - want.ll");
    shell.ok("cp examples/search.ll same.ll; eqflow opt same.ll -o same.ll; cmp same.ll want.ll");
    shell.ok("llvm-as-22 examples/search.ll -o in.bc; eqflow opt in.bc | opt-22 -passes=verify -disable-output");
    shell.fails("PATH=/nowhere $(command -v eqflow) opt in.bc", 1, &["bitcode", "llvm-dis"]);
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let shell = Shell::new();
    shell.write("out.ll", "kept");
    shell.fails(
        "eqflow opt ir/wave-in-break.ll --target amdgpu --disable funnel-region -o out.ll",
        1,
        &["`@f`", "%test", "unstructured-branch"],
    );
    shell.fails("trap '' XFSZ; ulimit -f 1; eqflow opt examples/search.ll -o out.ll", 1, &["cannot write"]);
    shell.fails("eqflow opt examples/search.ll > /dev/full", 1, &["cannot write"]);
    assert_eq!(shell.ok("cat out.ll; ls -A | grep -c eqflow || true"), "kept0\n");
}

#[test]
fn leaving_out_a_whole_set_only_warns() {
    let ran = Shell::new().run("eqflow opt ir/wave-in-break.ll --target amdgpu --disable structurizecfg");
    assert_eq!(ran.status, 0);
    holds(&ran.err, &["warning", "structurizecfg"]);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let shell = Shell::new();
    let clean = shell.ok("eqflow opt ir/wave-in-break.ll --rules default,examples/rotate-loop.rules");
    shell.ok(r"for f in ir/wave-in-break.ll examples/rotate-loop.rules; do { printf '\xef\xbb\xbf'; sed 's/$/\r/; s/^  /\t/' $f | head -c -2; } > saved.${f#*.}; done");
    let saved = shell.ok("eqflow opt saved.ll --rules default,saved.rules");
    let old_mac = shell.ok(r"tr '\n' '\r' < ir/wave-in-break.ll | eqflow opt - --rules default,saved.rules");
    assert_eq!(old_mac.replace('\r', "\n"), clean);
    assert_eq!(saved.replace("\r\n", "\n"), clean.trim_end());
}

#[test]
fn a_limit_allows_so_many_rewrites_and_names_the_last() {
    let shell = Shell::new();
    shell.ok("eqflow opt ir/anchors-merge.ll --limit 0 | cmp - ir/anchors-merge.ll");
    holds(
        &shell.run("eqflow opt ir/anchors-merge.ll --limit 1").err,
        &["rewrite 1 was the last", "merge-into-predecessor", "`@f`"],
    );
}

#[test]
fn help_version_and_completions() {
    let shell = Shell::new();
    holds(&shell.ok("eqflow --version"), &[env!("CARGO_PKG_VERSION")]);
    holds(&shell.ok("eqflow opt --help"), &["Examples:"]);
    holds(&shell.ok("eqflow completions bash"), &["--print-pipeline"]);
    assert!(shell.run("CLICOLOR_FORCE=1 eqflow opt missing.ll").err.contains('\x1b'));
    assert!(!shell.run("NO_COLOR=1 CLICOLOR_FORCE=1 eqflow opt missing.ll").err.contains('\x1b'));
}
