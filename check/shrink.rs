//! Makes a failing function smaller for as long as it keeps failing.

use crate::frontend::cfg::Cfg;
use crate::frontend::diagnostic::Source;
use crate::frontend::ir::{BlockId, Body, Exit, Operand, Pool, TypeId, ValueId};
use crate::frontend::llvm::Writer;
use crate::frontend::module::Module;

fn replace_uses(body: &mut Body, value: ValueId, by: Operand) {
    let replace = |operand: &mut Operand| *operand = if *operand == Operand::Value(value) { by } else { *operand };
    body.values.iter_mut().flat_map(|user| &mut user.operands).for_each(replace);
    for terminator in body.blocks.iter_mut().map(|block| &mut block.terminator) {
        terminator.operand_mut().into_iter().for_each(replace);
        terminator.edges.iter_mut().flat_map(|edge| &mut edge.arguments).for_each(replace);
    }
}

/// Makes a block part of its only predecessor.
fn absorb(body: &mut Body, id: BlockId, successor: BlockId) {
    let (next, arguments) = (body.blocks[successor].clone(), body.blocks[id].terminator.edges[0].arguments.clone());
    body.blocks[id].code.extend(next.code);
    body.blocks[id].terminator = next.terminator;
    next.phis.iter().zip(arguments).for_each(|(&phi, argument)| replace_uses(body, phi, argument));
}

/// Sends the edges into an empty block on to its successor.
fn bypass(body: &mut Body, id: BlockId) {
    let onward = body.blocks[id].terminator.edges[0].clone();
    for edge in body.blocks.iter_mut().flat_map(|block| &mut block.terminator.edges).filter(|edge| edge.to == id) {
        edge.to = onward.to;
        edge.arguments = onward.arguments.clone();
    }
}

/// The ways to simplify one block by one step.
fn simpler(pool: &mut Pool<'_>, body: &Body, id: BlockId) -> Vec<Body> {
    let (block, mut bodies) = (&body.blocks[id], Vec::new());
    let mut edit = |change: &dyn Fn(&mut Body)| {
        let mut smaller = body.clone();
        change(&mut smaller);
        bodies.push(smaller);
    };
    let one = pool.integer_constant(1, 32);
    if !block.terminator.edges.is_empty() {
        edit(&|body| {
            body.blocks[id].terminator.exit = Exit::Return(Some((one, TypeId::I32)));
            body.blocks[id].terminator.edges.clear();
        });
    }
    for kept in block.terminator.edges.iter().filter(|_| block.terminator.is_conditional()) {
        edit(&|body| {
            let terminator = &mut body.blocks[id].terminator;
            (terminator.exit, terminator.edges) = (Exit::Jump, [kept.clone()].into_iter().collect());
            terminator.edges[0].cases.clear();
        });
    }
    if let Some(edge) =
        block.terminator.edges.first().filter(|edge| block.terminator.exit == Exit::Jump && edge.to != id)
    {
        if body.blocks.iter().flat_map(|block| block.successors()).filter(|&to| to == edge.to).count() == 1 {
            edit(&|body| absorb(body, id, edge.to));
        }
        if block.code.is_empty() && block.phis.is_empty() && id != BlockId::ENTRY {
            edit(&|body| bypass(body, id));
        }
    }
    let plain = |value: ValueId| if body.values[value].ty == TypeId::I1 { Operand::TRUE } else { one };
    for (position, &value) in block.code.iter().enumerate().rev() {
        edit(&|body| {
            body.blocks[id].code.remove(position);
            replace_uses(body, value, plain(value));
        });
    }
    for (position, &phi) in block.phis.iter().enumerate() {
        edit(&|body| {
            body.blocks[id].phis.remove(position);
            let entering =
                body.blocks.iter_mut().flat_map(|block| &mut block.terminator.edges).filter(|edge| edge.to == id);
            entering.for_each(|edge| _ = edge.arguments.remove(position));
            replace_uses(body, phi, plain(phi));
        });
    }
    bodies
}

/// The first simplification of a block from `first` on that still fails, and that block.
fn step(text: &str, first: usize, fails: &impl Fn(&str) -> bool) -> Option<(String, usize)> {
    let module = Module::scan(Source::new("", text)).ok()?;
    let definition = module.definitions.first()?;
    let (mut function, _) = module.read(definition).ok()?;
    for id in function.body.blocks.indices().skip(first) {
        for mut body in simpler(&mut function.pool, &function.body, id) {
            let cfg = Cfg::new(&body);
            body.reorder(&body.blocks.indices().filter(|&block| cfg.is_reachable(block)).collect::<Vec<_>>());
            let smaller = [
                &text[..definition.body.start],
                &Writer::new(&function.pool, &body).body(|_| false),
                &text[definition.body.end..],
            ]
            .concat();
            if fails(&smaller) {
                return Some((smaller, id.index()));
            }
        }
    }
    None
}

/// `text` is a module from the generator.
pub fn shrink(mut text: String, fails: impl Fn(&str) -> bool) -> String {
    let mut first = 0;
    while let Some(smaller) = step(&text, first, &fails).or_else(|| step(&text, 0, &fails).filter(|_| first > 0)) {
        (text, first) = smaller;
    }
    without_unused(&text, &fails)
}

/// Drops the parameters and declarations that the function does not need.
fn without_unused(text: &str, fails: &impl Fn(&str) -> bool) -> String {
    let is_used = |name: &str| text.split([' ', ',', '(', ')', '\n']).filter(|word| *word == name).count() > 1;
    let tidy = |line: &str| {
        let Some((head, rest)) = line.split_once('(').filter(|_| line.starts_with("de")) else {
            return Some(format!("{line}\n"));
        };
        if line.starts_with("declare") {
            return is_used(head.rsplit(' ').next()?).then(|| format!("{line}\n"));
        }
        let (parameters, tail) = rest.split_once(')')?;
        let used: Vec<&str> =
            parameters.split(", ").filter(|parameter| parameter.rsplit(' ').next().is_some_and(is_used)).collect();
        Some(format!("{head}({}){tail}\n", used.join(", ")))
    };
    Some(text.lines().filter_map(tidy).collect::<String>())
        .filter(|tidied| fails(tidied))
        .unwrap_or_else(|| text.to_owned())
}
