//! Terms in the syntax of rules.

use egg::{Id, Language};

use crate::engine::builtins::Context;
use crate::engine::leaves::{CasesId, CodeId, CondId, Item, KeyId, Label, Leaves, MovesId, Subject, Test};
use crate::frontend::dsl::{Op, Type};
use crate::frontend::ir::{BlockId, Operand};

/// How many nodes of a form are shown, and how many instructions of a block.
const SHOWN_NODES: usize = 24;
const SHOWN_INSTRUCTIONS: usize = 6;

impl Leaves<'_, '_> {
    fn operand_in_words(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => format!("%{}", self.value(value).name.plain(self.pool)),
            Operand::Const(constant) => self.pool.constant_name(constant).to_owned(),
        }
    }

    fn cond_in_words(&self, id: CondId) -> String {
        let cond = self.branches.conds[id];
        let plain = match cond.test {
            Test::Value(test) => self.operand_in_words(test),
            Test::Both(one, two) => format!("both({}, {})", self.cond_in_words(one), self.cond_in_words(two)),
            Test::Frozen(inner) => format!("frozen({})", self.cond_in_words(inner)),
            Test::Matches(..) => "matches(…)".to_owned(),
            Test::Heading(_) => "heading(…)".to_owned(),
        };
        if cond.negated { format!("not({plain})") } else { plain }
    }

    pub fn leaf_in_words(&self, ty: Type, raw: u32) -> String {
        let block = |block: Option<BlockId>| {
            block.map(|block| format!("%{}", self.analysis.body.blocks[block].name.plain(self.pool)))
        };
        let list = |parts: Vec<String>, empty: &str| {
            if parts.is_empty() { empty.to_owned() } else { format!("[{}]", parts.join(", ")) }
        };
        let assignment = |&(phi, value): &(_, Operand)| {
            format!("{} = {}", self.operand_in_words(Operand::Value(phi)), self.operand_in_words(value))
        };
        match ty {
            Type::Code => block(self.codes[CodeId::from_raw(raw)].name).unwrap_or_else(|| "[code]".to_owned()),
            Type::Cond => self.cond_in_words(CondId::from_raw(raw)),
            Type::Key if let Subject::Value(key, _) = self.branches.keys[KeyId::from_raw(raw)].subject => {
                self.operand_in_words(key)
            }
            Type::Label => block(self.labels[Label::from_raw(raw)].block).unwrap_or_else(|| {
                if Label::from_raw(raw) == Label::RETURN { "return".to_owned() } else { format!("label{raw}") }
            }),
            Type::Moves => list(self.moves.pairs(MovesId::from_raw(raw)).iter().map(assignment).collect(), "none"),
            Type::Cases => {
                let cases = self.branches.cases[CasesId::from_raw(raw)].values.iter();
                list(cases.map(|case| self.operand_in_words(Operand::Const(case.value))).collect(), "others")
            }
            _ => format!("[{}]", ty.name()),
        }
    }

    /// Its name, and the opcodes that it starts with.
    fn code_in_words(&self, raw: u32) -> String {
        let (code, mut words) = (CodeId::from_raw(raw), Vec::new());
        let real = self.codes.peek(code).filter_map(|item: Item| self.real(item));
        words.extend(real.take(SHOWN_INSTRUCTIONS + 1).map(|value| self.pool.dialect.mnemonic(self.shape(value))));
        words.iter_mut().skip(SHOWN_INSTRUCTIONS).for_each(|word| *word = "…");
        let name = self.codes[code].name.map_or_else(String::new, |_| self.leaf_in_words(Type::Code, raw));
        format!("{name}[{}]", words.join(", "))
    }
}

/// The top of a member of the e-graph, with the cheapest form of each class below it. A node has a line.
pub fn form(context: &Context<'_, '_>, member: Id) -> Vec<String> {
    let (mut lines, mut work) = (Vec::new(), vec![(member, 0, 0)]);
    while let Some((member, depth, closers)) = work.pop() {
        let node = context.graph.node(member);
        let leaves = node.op.parts().iter().zip(&node.leaves[..node.op.leaves()]);
        let in_words = |(&ty, &raw): (&Type, &u32)| {
            if node.op == Op::Block { context.leaves.code_in_words(raw) } else { context.leaves.leaf_in_words(ty, raw) }
        };
        let (head, indent) = (leaves.map(in_words).collect::<Vec<_>>().join(", "), "  ".repeat(depth));
        let end = ")".repeat(closers) + if work.is_empty() { "" } else { "," };
        lines.push(match node.children() {
            [] if head.is_empty() => format!("{indent}{}{end}", node.op.name()),
            [] => format!("{indent}{}({head}){end}", node.op.name()),
            _ if lines.len() >= SHOWN_NODES => format!("{indent}{}({head}, …){end}", node.op.name()),
            children => {
                let below = children.iter().rev().enumerate();
                work.extend(below.map(|(from_end, &child)| {
                    (context.graph.best(child), depth + 1, if from_end == 0 { closers + 1 } else { 0 })
                }));
                format!("{indent}{}({head},", node.op.name())
            }
        });
    }
    lines
}
