//! The files in `tests/ir`. `docs/testing.md` says how to write one.

use crate::shell::{ROOT, Shell, TARGETS};

#[test]
fn every_file_gets_what_it_describes() {
    let (shell, mut commands) = (Shell::new(), 0);
    for entry in std::fs::read_dir(format!("{ROOT}/tests/ir")).unwrap() {
        let path = entry.unwrap().path();
        let (file, text) =
            (format!("ir/{}", path.file_name().unwrap().display()), std::fs::read_to_string(&path).unwrap());
        for line in text.lines().filter_map(|line| line.strip_prefix("; RUN: ")) {
            // eqflow keeps comments, so FileCheck would find its own directives in the output.
            shell.ok(&line
                .replace("| FileCheck", "| grep -v '^;' | FileCheck")
                .replace("%s", &file)
                .replace("%t", "scratch"));
            commands += 1;
        }
        let listed = text.lines().find_map(|line| line.strip_prefix("; TARGETS:"));
        for target in listed.map_or(TARGETS.to_vec(), |line| line.split_whitespace().collect()) {
            shell.ok(&format!("eqflow opt {file} --target {target} -o out.ll; opt-22 -passes=verify -disable-output out.ll; eqflow verify {file} out.ll --target {target}"));
        }
        shell.ok(&format!("eqflow opt {file} --rules none | cmp - {file}"));
    }
    assert!(commands > 20);
}
