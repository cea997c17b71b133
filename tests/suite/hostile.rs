//! Bad input gets its place and its cause.

use crate::shell::Shell;

#[test]
fn faults_in_a_module() {
    let shell = Shell::new();
    let token = "%t = call token @llvm.experimental.convergence.anchor()\n%u = call token @llvm.experimental.convergence.entry()";
    for (body, line, cause) in [
        ("br label %nowhere\n}", 2, "the block `%nowhere` is not defined"),
        ("ret i32 %y\n}", 2, "the value `%y` is not defined"),
        ("br label %b\nb:\n%p = phi i32 [ 1, %b ]\nret i32 %p\n}", 4, "lacks an entry"),
        ("%y = add i32 %z, 1\n%z = add i32 %x, 1\nret i32 %y\n}", 2, "not defined on every path"),
        ("%x = add i32 1, 1\nret i32 %x\n}", 2, "defined twice"),
        ("i32 %x\nret i32 %x\n}", 2, "expected an instruction"),
        ("ret i32 %x\ndefine void @g() {\nret void\n}\n}", 3, "lacks its `}`"),
        ("%y = call i32 @f(i32 %x]\nret i32 %y\n}", 2, "expected `)`, found `]`"),
        ("ret i32 %x\nb:\nret i16 0\n}", 4, "an earlier `ret` returns `i32`"),
        ("%y = novel i32 %x, %z\nret i32 %y\n}", 2, "the value `%z` is not defined"),
        ("%p = alloca %missing\nret i32 %x\n}", 2, "the type `%missing` is not defined"),
        ("call i32 @f(label %b)\nbr label %b\nb:\nret i32 %x\n}", 2, "`call` is no terminator"),
        ("%y = add i32 %x, 1\n}", 3, "no terminator"),
        ("%y = add i32 %x, 1\n", 1, "the file ends inside"),
        (&format!("{token}\nret i32 0\n}}"), 3, "no convergent operation may come before"),
    ] {
        shell.write("bad.ll", format!("define i32 @f(i32 %x) convergent {{\n{body}"));
        shell.fails("eqflow opt bad.ll", 1, &[&format!("bad.ll:{line}:"), cause]);
    }
    shell.write("bad.ll", b"\n\x7fELF\xff\xfe");
    shell.fails("eqflow opt bad.ll", 1, &["bad.ll:2:", "not UTF-8"]);
    shell.write("bad.ll", "hello world");
    shell.fails("eqflow opt bad.ll", 1, &["bad.ll:1:", "expected a function"]);
}

#[test]
fn limits_and_cycles_in_rule_files() {
    let shell = Shell::new();
    shell.write("a.rules", "import \"b.rules\"");
    shell.write("b.rules", "\nimport \"a.rules\"");
    shell.fails("eqflow check a.rules", 1, &["b.rules:2:", "import each other"]);
    shell.write("deep.rules", format!("rule r t => t given {}true", "(".repeat(100_000)));
    shell.fails("eqflow check deep.rules", 1, &["deep.rules:1:", "limit of 64"]);
    shell.fails("truncate -s 2M big.rules; eqflow check big.rules", 1, &["limit of 1 MiB"]);
    shell.fails("truncate -s 3G big.ll; eqflow opt big.ll", 1, &["limit of 2048 MiB"]);
}
