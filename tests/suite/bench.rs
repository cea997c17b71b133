//! `eqflow bench`

use crate::shell::{Shell, holds};

#[test]
fn rows_formats_and_details() {
    let shell = Shell::new();
    let json = shell.json("eqflow bench --rules none --rules simplifycfg --llvm simplifycfg --format json --by function ir/merged-flags.ll");
    let sizes: Vec<_> = json["summary"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["rules"].as_str().unwrap(), row["instructions"].as_u64().unwrap()))
        .collect();
    assert_eq!(sizes[..3], [("none", 10), ("simplifycfg", 3), ("llvm: simplifycfg", 10)]);
    assert_eq!(json["differences"][0]["change"], -7);
    holds(
        &shell.ok("eqflow bench --by rule --format markdown ir/guarded-tests.ll"),
        &["| rules", " × when speculatable(a)"],
    );
    holds(
        &shell.ok("eqflow bench --ablate --format csv --rules simplifycfg ir/merged-flags.ll"),
        &["rules,blocks,", "\nwithout hoist-common-code,"],
    );
    holds(
        &shell.ok(
            "cp ir/merged-flags.ll ./=1,2.ll; eqflow bench --rules none --rules default --by file --format csv =1,2.ll",
        ),
        &["\"'=1,2.ll\""],
    );
}

#[test]
fn a_failing_file_is_named_and_the_rest_is_counted() {
    let ran = Shell::new()
        .run("mkdir corpus; cp ir/merged-flags.ll corpus; echo nonsense > corpus/bad.ll; eqflow bench corpus");
    assert_eq!(ran.status, 1);
    holds(&ran.out, &["default", "1 of 2 files failed", "corpus/bad.ll"]);
}

#[test]
fn a_baseline_catches_a_regression() {
    let shell = Shell::new();
    shell
        .ok("eqflow bench --save saved.json ir/merged-flags.ll; eqflow bench --baseline saved.json ir/merged-flags.ll");
    shell.fails(
        "eqflow bench --baseline saved.json --disable simplifycfg ir/merged-flags.ll > /dev/null",
        1,
        &["regression", "instructions rose from 3"],
    );
    shell.fails(
        "sed -i 's/\"version\": 1/\"version\": 99/' saved.json; eqflow bench --baseline saved.json ir",
        1,
        &["format version 99"],
    );
}

#[test]
fn results_of_format_version_1_still_open() {
    Shell::new().ok("eqflow bench --baseline \"$ROOT/tests/bench-v1.json\" ir/merged-flags.ll");
}
