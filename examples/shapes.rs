//! Prints one large function for the growth benchmark: `shapes chain|nest|switch|ladder BLOCKS`

fn main() -> Result<(), &'static str> {
    const USAGE: &str = "usage: shapes chain|nest|switch|ladder BLOCKS";
    let mut arguments = std::env::args().skip(1);
    let shape = arguments.next().ok_or(USAGE)?;
    let blocks: usize = arguments.next().and_then(|blocks| blocks.parse().ok()).ok_or(USAGE)?;
    let work = |i: usize| format!("b{i}:\n  %v{i} = call i32 @work(i32 {i})\n");
    let fork = |i: usize, other: String| {
        format!("{}  %c{i} = icmp eq i32 %v{i}, %x\n  br i1 %c{i}, label %b{}, label %{other}\n", work(i), i + 1)
    };
    let code: String = match shape.as_str() {
        "chain" => (0..blocks)
            .map(|i| format!("{}  br label %b{}\n", work(i), i + 1))
            .chain([format!("b{blocks}:\n")])
            .collect(),
        // Each block may skip the next two.
        "ladder" => {
            (0..blocks).map(|i| fork(i, format!("b{}", blocks.min(i + 3)))).chain([format!("b{blocks}:\n")]).collect()
        }
        "nest" => {
            let depth = blocks / 2;
            let ends = (0..depth).rev().map(|i| format!("  call void @leave()\n  br label %e{i}\ne{i}:\n"));
            (0..depth).map(|i| fork(i, format!("e{i}"))).chain([work(depth)]).chain(ends).collect()
        }
        "switch" => {
            let cases: String = (0..blocks).map(|i| format!("    i32 {}, label %b{i}\n", 3 * i)).collect();
            let arms: String = (0..blocks)
                .map(|i| format!("{}  call void @leave{}()\n  br label %end\n", work(i), ["", ".early"][i % 2]))
                .collect();
            format!("  switch i32 %x, label %end [\n{cases}  ]\n{arms}end:\n")
        }
        _ => return Err(USAGE),
    };
    println!(
        "declare i32 @work(i32)\ndeclare void @leave()\ndeclare void @leave.early()\ndefine void @f(i32 %x) {{\n{code}  ret void\n}}"
    );
    Ok(())
}
