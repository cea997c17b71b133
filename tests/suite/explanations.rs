//! `why`, remarks and `show`.

use crate::shell::{Shell, holds};

#[track_caller]
fn why(arguments: &str, verdict: &str, parts: &[&str]) {
    let shell = Shell::new();
    assert_eq!(shell.json(&format!("eqflow why --function f --format json ir/{arguments}"))["verdict"], verdict);
    holds(&shell.ok(&format!("eqflow why ir/{arguments}")), parts);
}

#[test]
fn rejected() {
    why(
        "nested-tokens.ll entry outer --rules simplifycfg",
        "rejected",
        &[
            "merge-into-predecessor (rules/simplifycfg.rules:",
            "opens_token(b)",
            "%once = call token",
            "with `degenerate-loops`",
        ],
    );
    why(
        "shared-tail.ll early late --target vulkan",
        "rejected",
        &["requires a structured CFG", "with `--target generic`, they are merged"],
    );
    why(
        "guarded-tests.ll entry --target amdgpu --rule mark-uniform-branch",
        "rejected",
        &["%by is divergent", "%c is where the divergence starts"],
    );
}

#[test]
fn applied() {
    why("nested-tokens.ll entry outer", "applied", &["delete-idle-heart", "merge-into-predecessor"]);
    why("shared-tail.ll early late", "applied", &["merge-tails"]);
    why("wave-in-break.ll flow --target amdgpu", "applied", &["%flow was added", "funnel-region"]);
    let strict =
        "uniform-over-divergent.ll entry --rules 'structurizecfg<skip-uniform-regions;no-relaxed-uniform-regions>'";
    why(
        strict,
        "applied",
        &["divergent branch or subregion", "%lane is where the divergence starts", "<relaxed-uniform-regions>"],
    );
}

#[test]
fn no_match() {
    why("fall-through.ll then done", "no-match", &["%done has other predecessors: %entry"]);
}

#[test]
fn disabled_and_out_of_budget() {
    why("shared-tail.ll early late --rules branch-folder", "disabled", &["enable-tail-merge"]);
    why("anchors-merge.ll entry rest --disable simplifycfg", "disabled", &["--disable simplifycfg"]);
    why("anchors-merge.ll entry rest --budget 1", "out-of-budget", &["--budget 1"]);
}

#[test]
fn dearer_and_forbidden() {
    let flags = "undef-is-not-poison.ll entry wide --rule branch-to-select --rules 'simplifycfg<no-drop-empty-block>'";
    why(&format!("{flags} --weight instruction=50"), "dearer", &["offered", "chosen", "instruction", "total"]);
    let shell = Shell::new();
    shell.write("small.rules", "forbid long-block block(a, _) because \"it is too long\" given size(a) > 1");
    shell.write("in.ll", "declare void @g()\ndefine void @f() {\nentry:\ncall void @g()\nbr label %rest\nrest:\ncall void @g()\nret void\n}");
    let answer = shell.json("eqflow why in.ll entry rest --rules simplifycfg,small.rules --format json");
    assert_eq!(answer["verdict"], "forbidden");
    holds(answer["summary"].as_str().unwrap(), &["long-block"]);
}

#[test]
fn llvm_reads_the_remarks() {
    let shell = Shell::new();
    shell.ok("eqflow opt ir/wave-before-heart.ll --rules simplifycfg --remarks missed.yaml -o out.ll; eqflow opt examples/search.ll --remarks all.yaml -o out.ll");
    let again = shell.ok("cat missed.yaml all.yaml > both.yaml; llvm-remarkutil yaml2bitstream both.yaml -o r.bin; llvm-remarkutil bitstream2yaml r.bin");
    holds(&again, &["--- !Missed", "--- !Passed", "merge-into-predecessor"]);
}

#[test]
fn the_page_works_in_chromium_and_names_stay_text() {
    let shell = Shell::new();
    shell.ok(r#"sed 's/%found/%"<img src=x>\&"/; s/^found:/"<img src=x>\&":/' ir/wave-in-break.ll > in.ll; for kind in html svg dot; do eqflow show in.ll --target amdgpu -o page.$kind; done"#);
    shell.ok(r#"echo '<script>document.querySelector("[data-block=before-3]").dispatchEvent(new MouseEvent("click"))</script>' >> page.html"#);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let dom = shell.ok(&format!("chromium {flags} $([ $(id -u) = 0 ] && echo --no-sandbox) --user-data-dir=profile --dump-dom file://$PWD/page.html"));
    holds(
        &dom,
        &[
            "<div id=\"before-3\"><h2><span data-searched=\"\">%\"&lt;img",
            "<div id=\"before-2\" hidden",
            "block divergent",
            " added",
            "◆ heart",
        ],
    );
    assert!(!dom.contains("<img") && !shell.ok("cat page.svg").contains("<img") && !dom.contains("http"));
    holds(&shell.ok("cat page.dot"), &["digraph", r#"label="\"<img src=x>&amp;\""#]);
}
