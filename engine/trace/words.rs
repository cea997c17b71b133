//! Says in the user's names what a rule has matched, and what a guard has met.

use super::{Note, marks};

use crate::engine::builtins::{Context, Evidence};
use crate::engine::leaves::{CodeId, CondId, Item, KeyId, Label, MovesId, Typed};
use crate::engine::sharing::{Tail, TailId};
use crate::engine::term::{Tier, Val};
use crate::frontend::cfg::uniformity::Cause;
use crate::frontend::dsl::{ClauseId, Equation, Sense, Type};
use crate::frontend::ir::{BlockId, Operand, ValueId};

/// How many steps of a chain of divergence are shown.
const CHAIN: usize = 24;

pub struct Narrator<'n, 'r, 'a> {
    pub context: &'n mut Context<'r, 'a>,
    /// The last tier that the current rule's helpers see.
    pub sight: Tier,
}

impl Narrator<'_, '_, '_> {
    fn block_name(&self, block: BlockId) -> String {
        let block = &self.context.leaves.analysis.body.blocks[block];
        format!("%{}", block.name.plain(self.context.leaves.pool))
    }

    /// The blocks of the current body that a value stands for.
    fn blocks_of(&self, ty: Type, value: Val) -> Vec<BlockId> {
        let leaves = &self.context.leaves;
        let block = match ty {
            Type::Code => leaves.codes[CodeId::from(value)].name,
            Type::Cond => leaves.branches.conds[CondId::from(value)].branch.block,
            Type::Key => leaves.branches.keys[KeyId::from(value)].branch.block,
            Type::Label => leaves.labels[Label::from(value)].block,
            Type::Moves => leaves.moves[MovesId::from(value)].from.map(|from| from.0),
            Type::Value => Typed::from(value)
                .operand
                .value()
                .filter(|&id| leaves.is_imported(Operand::Value(id)))
                .map(|id| leaves.analysis.home(id)),
            Type::Tail if let Tail::Ends(own) = &self.context.tails[TailId::from(value)] => {
                return own.blocks().collect();
            }
            _ => None,
        };
        block.into_iter().collect()
    }

    pub fn involved(&mut self, equation: &Equation, frame: &[Val], failed: Option<&ClauseId>) -> Vec<BlockId> {
        let (analysis, mut blocks) = (self.context.leaves.analysis, Vec::new());
        // A `let` that has not run yet holds nothing.
        let unbound = failed.and_then(|failed| {
            let mut later = equation.clauses.iter().skip_while(|&clause| clause != failed);
            later.find_map(|&clause| {
                if let Sense::Let(slot) = self.context.book.program().clauses[clause].sense { Some(slot) } else { None }
            })
        });
        for (slot, &(_, ty)) in equation.variables.iter().enumerate().take(unbound.unwrap_or(usize::MAX)) {
            let value = frame[slot];

            if ty == Type::Code {
                let items = self.context.leaves.codes.items(value.into()).into_iter();
                let code =
                    items.filter_map(|item| if let Item::Instruction(value) = item { Some(value) } else { None });
                blocks.extend(marks(self.context.leaves.pool, &analysis.body, code));
            }
            for block in self.blocks_of(ty, value).into_iter().map(|block| &analysis.body.blocks[block]) {
                blocks.extend(block.origin.into_iter().chain(marks(
                    self.context.leaves.pool,
                    &analysis.body,
                    block.code.iter().copied(),
                )));
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    pub fn in_words(&self, ty: Type, value: Val) -> String {
        let mut blocks = self.blocks_of(ty, value);
        blocks.sort_unstable();
        let names = blocks.into_iter().map(|block| self.block_name(block)).collect::<Vec<_>>().join(", ");
        match ty {
            Type::Number => f64::from(value).to_string(),
            Type::Bool => bool::from(value).to_string(),
            Type::Text => format!("\"{}\"", self.context.book.program().texts[value.raw() as usize]),
            Type::Value => match Typed::from(value).operand {
                Operand::Value(id) => {
                    format!("%{}", self.context.leaves.value(id).name.plain(self.context.leaves.pool))
                }
                Operand::Const(constant) => self.context.leaves.pool.constant_name(constant).to_owned(),
            },
            _ if ty.is_tree() => {
                let best = self.context.graph.best(value.into());
                let place = self
                    .context
                    .block_of(best)
                    .map_or_else(String::new, |block| format!(" at {}", self.origin_name(block)));
                let is_built = self.context.graph.node(best).tier > self.sight;
                format!(
                    "a `{}`{place}{}",
                    self.context.graph.node(best).op.name(),
                    if is_built {
                        ", which holds code twice or was built by this rule, so no helper looks into it"
                    } else {
                        ""
                    }
                )
            }
            _ if names.is_empty() => format!("the {}", ty.name()),
            Type::Cond | Type::Key => format!("the branch in {names}"),
            _ => names,
        }
    }

    fn origin_name(&self, origin: BlockId) -> String {
        self.context
            .leaves
            .analysis
            .body
            .blocks
            .position(|block| block.origin == Some(origin))
            .map_or_else(|| "a block that is gone".to_owned(), |block| self.block_name(block))
    }

    /// A reason with the user's names in place of the rule's variables.
    pub fn fill_in(&self, reason: &str, equation: &Equation, frame: &[Val]) -> String {
        let fill = |text: String, (slot, (name, ty)): (usize, &(String, Type))| {
            let (hole, value) = (format!("{{{name}}}"), frame[slot]);
            if !text.contains(&hole) {
                return text;
            }
            let words = self.in_words(*ty, value);
            text.replace(&hole, &words)
        };
        equation.variables.iter().enumerate().fold(reason.to_owned(), fill)
    }

    fn divergence(&self, block: BlockId) -> Vec<Note> {
        let (analysis, pool) = (self.context.leaves.analysis, &*self.context.leaves.pool);
        let branch = |block: BlockId, text: &str| Note {
            at: pool.sites[analysis.body.blocks[block].terminator.site].at,
            text: format!("the branch in {} {text}", self.block_name(block)),
        };
        let (mut notes, mut cause) = (vec![branch(block, "is divergent")], analysis.uniformity.branches[block]);
        while notes.len() < CHAIN {
            cause = match cause {
                Some(Cause::Operand(value)) => {
                    let (own, cause) = (&analysis.body.values[value], analysis.uniformity.values[value]);
                    let how = match cause {
                        Some(Cause::Source) => "is where the divergence starts",
                        Some(Cause::Knot) => "lies in an irreducible cycle",
                        _ => "is divergent",
                    };
                    notes
                        .push(Note { at: pool.shapes[own.shape].at, text: format!("%{} {how}", own.name.plain(pool)) });
                    cause
                }
                Some(how @ (Cause::Join(parting) | Cause::Trips(parting))) => {
                    let text = if how == Cause::Join(parting) {
                        "parts the lanes that meet there"
                    } else {
                        "lets lanes leave a loop on different trips"
                    };
                    notes.push(branch(parting, text));
                    analysis.uniformity.branches[parting]
                }
                _ => break,
            };
        }
        notes
    }

    pub fn notes(&self) -> Vec<Note> {
        let (analysis, pool) = (self.context.leaves.analysis, &*self.context.leaves.pool);
        let on = |value: ValueId, text: &str| Note { at: self.context.leaves.shape(value).at, text: text.to_owned() };
        let explain = |evidence: &Evidence| match *evidence {
            Evidence::Instruction(value) => vec![on(value, "the guard looks at this")],
            Evidence::Divergence(block) => self.divergence(block),
            Evidence::Region(culprit) => {
                let ends =
                    |block: &BlockId| pool.sites[analysis.body.blocks[*block].terminator.site].block == Some(culprit);
                analysis.cfg.order.iter().copied().find(ends).map_or_else(Vec::new, |block| self.divergence(block))
            }
            Evidence::Nest(block) => {
                let outermost = analysis.nesting.around(block).last();
                let inside = analysis
                    .cfg
                    .order
                    .iter()
                    .filter(|&&other| outermost.is_some_and(|scope| analysis.nesting.contains(scope, other)));
                let calls = inside
                    .flat_map(|&other| analysis.body.blocks[other].instructions())
                    .filter(|&value| self.context.leaves.effects(value).depends_on_nest());
                calls.take(2).map(|call| on(call, "the loops around this decide which lanes meet at it")).collect()
            }
        };
        self.context.evidence.iter().flatten().flat_map(explain).collect()
    }
}
