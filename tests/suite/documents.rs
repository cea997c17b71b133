//! The commands in the manual work, and its reference is the code's.

use crate::shell::{ROOT, Shell, holds};

/// Runs a page's `sh` blocks in order. Each `text` block has to be part of what the block before it printed.
fn follow(page: &str) {
    let (shell, text) = (Shell::with_plugin(), std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap());
    let (mut printed, mut ran) = (String::new(), 0);
    for block in text.split("\n````").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh\n") {
            printed = shell.ok(&format!("exec 2>&1\n{script}"));
            ran += 1;
        } else if let Some(expected) = block.strip_prefix("text\n") {
            holds(&printed, &expected.lines().filter(|line| *line != "…").collect::<Vec<_>>());
        }
    }
    assert!(ran > 0, "{page} has no commands");
}

#[test]
fn tutorial() {
    follow("docs/tutorial.md");
}

#[test]
fn tuning() {
    follow("docs/tuning.md");
}

#[test]
fn builds_for_amdgpu_and_vulkan() {
    follow("docs/integration.md");
}

#[test]
fn the_list_of_built_ins_is_current() {
    Shell::new().ok("eqflow rules built-ins | diff - \"$ROOT/docs/built-ins.md\"");
}
