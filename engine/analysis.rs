//! What one round knows about the body that it starts from.

use std::borrow::Cow;
use std::cell::OnceCell;

use index_vec::IndexVec;

use crate::frontend::cfg::uniformity::{Joins, Model, Uniformity};
use crate::frontend::cfg::{
    Cfg, Nesting, PerBlock, ScopeId, ScopeKind, Tokens, per_block, split_at_token_changes, twins,
};
use crate::frontend::ir::{BlockId, Body, Edge, Effects, Function, Operand, Pool, ValueId};

#[derive(Clone)]
pub struct Analysis<'b> {
    pub body: Cow<'b, Body>,
    /// The body as it was, if blocks had to be split.
    whole: Option<Cow<'b, Body>>,
    /// The blocks from here on are second halves, split off where a token's region may end.
    pub first_piece: BlockId,
    pub cfg: Cfg,
    pub nesting: Nesting,
    /// The cycles without what tokens add to them, if there are tokens.
    natural: Option<Nesting>,
    pub uniformity: Uniformity,
    pub uses: IndexVec<ValueId, u32>,
    /// Even neighbouring lanes are likely to disagree on it.
    pub erratic: IndexVec<ValueId, bool>,
    /// For the header of a loop: it is expected to take no more trips than this.
    pub most_trips: PerBlock<Option<u64>>,
    /// How much of its price is paid, since others compute the same. It is empty where there are no waves.
    pub shares: IndexVec<ValueId, twins::Share>,
    pub is_for_size: bool,
    /// It exists only to compute its block's branch condition, and goes when the branch goes.
    pub feeds_branch: IndexVec<ValueId, bool>,
    pub branch_cost: PerBlock<u32>,
    cycles: IndexVec<ScopeId, Cycle>,

    homes: OnceCell<IndexVec<ValueId, BlockId>>,
    /// A convergent call without a token may be added.
    pub takes_plain_convergent_calls: bool,
}

#[derive(Clone, Default)]
struct Cycle {
    /// It holds a call whose lanes are decided by the loop nest.
    nest_matters: bool,
    exits: u32,
    /// The first block that leaves it for the cycle around it.
    way_out: Option<BlockId>,
}

impl<'b> Analysis<'b> {
    /// `cfg` is that of `body`.
    pub fn new(function: &Function<'_>, body: Cow<'b, Body>, cfg: Cfg, model: Model, joins: Joins) -> Self {
        let pool = &function.pool;
        let has_tokens = body.values.iter().any(|value| pool.shapes[value.shape].effects.intersects(Effects::TOKEN));
        let first_piece = body.blocks.next_idx();
        let (body, cfg, whole) = match has_tokens.then(|| split_at_token_changes(pool, &body)).flatten() {
            Some(split) => {
                let cfg = Cfg::new(&split);
                (Cow::Owned(split), cfg, Some(body))
            }
            None => (body, cfg, None),
        };
        let natural = Nesting::new(pool, &body, &cfg, Tokens::Ignored);
        let uniformity = Uniformity::new(function, &body, &cfg, &natural, model, joins);
        let (nesting, natural) = match has_tokens || body.is_structured {
            true => (Nesting::new(pool, &body, &cfg, Tokens::ExtendLoops), Some(natural)),
            false => (natural, None),
        };
        let counts_work = model == Model::Wave && !function.is_for_size;
        let mut analysis = Analysis {
            erratic: crate::frontend::cfg::erratic::find(pool, &body, &cfg, &uniformity),
            most_trips: crate::frontend::cfg::trips::find(pool, &body, &cfg, natural.as_ref().unwrap_or(&nesting)),
            shares: if counts_work { twins::find(pool, &body, &cfg) } else { IndexVec::new() },
            is_for_size: function.is_for_size,
            uses: crate::frontend::cfg::live_uses(&body, pool, &cfg, false),
            feeds_branch: IndexVec::from_vec(vec![false; body.values.len()]),
            branch_cost: per_block(&body, 0),
            cycles: IndexVec::from_vec(vec![Cycle::default(); nesting.scopes.len()]),

            homes: OnceCell::new(),
            takes_plain_convergent_calls: !has_tokens,
            body,
            whole,
            first_piece,
            cfg,
            nesting,
            natural,
            uniformity,
        };
        analysis.find_branch_feeders(pool);
        analysis.survey_cycles(pool);
        analysis
    }

    /// The cycles without what tokens and constructs add to them.
    pub fn natural(&self) -> &Nesting {
        self.natural.as_ref().unwrap_or(&self.nesting)
    }

    /// Whether a token's region may be more than the nesting shows.
    pub fn has_hidden_regions(&self) -> bool {
        self.nesting.scopes.iter().any(|scope| scope.kind == ScopeKind::Token)
            || self.natural.is_some() && self.body.blocks.iter().any(|block| block.terminator.marked)
    }

    /// A required rule needs every token's region as a subterm, to reorder it as a whole. Other rounds go
    /// without, because a region may end in the middle of a legal selection.
    pub fn with_regions(&self, pool: &Pool<'_>) -> Option<Self> {
        self.has_hidden_regions().then(|| Analysis {
            nesting: Nesting::new(pool, &self.body, &self.cfg, Tokens::OpenScopes),
            ..self.clone()
        })
    }

    /// The block that defines a value.
    pub fn home(&self, value: ValueId) -> BlockId {
        self.homes.get_or_init(|| self.body.homes())[value]
    }

    pub fn whole(&self) -> &Body {
        self.whole.as_ref().unwrap_or(&self.body)
    }

    fn find_branch_feeders(&mut self, pool: &Pool<'_>) {
        let mut wanted = Vec::new();
        for &id in &self.cfg.order {
            let block = &self.body.blocks[id];
            wanted.clear();
            wanted.extend(block.terminator.operand().filter(|_| block.terminator.is_conditional()));
            let mut code = block.code.iter().rev();
            while let Some(&value) = code.next().filter(|_| (1..8).contains(&wanted.len())) {
                let Some(position) = wanted.iter().position(|&operand| operand == Operand::Value(value)) else {
                    continue;
                };
                wanted.swap_remove(position);
                if self.uses[value] == 1 && !self.body.effects(pool, value).contains(Effects::GUARDED) {
                    self.feeds_branch[value] = true;
                    self.branch_cost[id] += 1;
                    wanted.extend(
                        self.body.values[value]
                            .operands
                            .iter()
                            .filter(|operand| operand.value().is_some_and(|value| self.uses[value] == 1)),
                    );
                }
            }
        }
    }

    fn cycles_around(&self, block: BlockId) -> impl Iterator<Item = ScopeId> {
        self.nesting.around(block).filter(|&scope| self.nesting.scopes[scope].kind != ScopeKind::Token)
    }

    /// Whether a lane can go round the cycle from `block`. The rest of its region may only hang on an anchor.
    fn lies_on(&self, cycle: ScopeId, block: BlockId) -> bool {
        let Some(natural) = &self.natural else { return self.nesting.contains(cycle, block) };
        let (scope, head) = (&self.nesting.scopes[cycle], self.nesting.scopes[cycle].heads[0]);
        let own = if scope.kind == ScopeKind::Loop { natural.loop_of(head) } else { natural.places[head].knot };
        own.is_some_and(|own| natural.contains(own, block))
    }

    fn survey_cycles(&mut self, pool: &Pool<'_>) {
        let mut cycles = std::mem::take(&mut self.cycles);
        for &id in self.cfg.order.iter().filter(|&&id| self.nesting.depth(id) > 0) {
            let block = &self.body.blocks[id];
            if block.instructions().any(|value| self.body.effects(pool, value).depends_on_nest()) {
                self.cycles_around(id)
                    .take_while(|&cycle| !std::mem::replace(&mut cycles[cycle].nest_matters, true))
                    .count();
            }
            for to in block.successors() {
                let mut around = self.cycles_around(id).peekable();
                while let Some(cycle) = around.next_if(|&cycle| !self.nesting.contains(cycle, to)) {
                    cycles[cycle].exits += 1;
                    if around.peek().is_some_and(|&outer| self.lies_on(outer, to)) {
                        cycles[cycle].way_out.get_or_insert(id);
                    }
                }
            }
        }
        self.cycles = cycles;
    }

    pub fn is_divergent(&self, block: BlockId) -> bool {
        self.uniformity.branches[block].is_some() && !self.body.blocks[block].terminator.marked
    }

    /// Whether every call whose lanes depend on the loop nest stays in its loops when this edge is removed.
    pub fn may_cut(&self, block: BlockId, edge: usize) -> bool {
        let terminator = &self.body.blocks[block].terminator;
        let (to, mut around) = (terminator.edges[edge].to, self.cycles_around(block));
        let Some(inner) = around.next() else { return true };
        let outer_matters =
            self.cycles_around(block).last().is_some_and(|outermost| self.cycles[outermost].nest_matters);
        let holds_target = |cycle: ScopeId| self.cycles[cycle].nest_matters && self.nesting.contains(cycle, to);
        if !outer_matters || !self.cycles_around(block).any(holds_target) {
            return true;
        }
        // Then the block has to stay in its own loop, and that loop in the next.
        let reaches_latch = |(index, other): (usize, &Edge)| index == edge || self.lies_on(inner, other.to);
        self.nesting.scopes[inner].kind == ScopeKind::Loop
            && self.nesting.contains(inner, to)
            && terminator.edges.iter().enumerate().all(reaches_latch)
            && (around.next().is_none()
                || self.cycles[inner].way_out.is_some_and(|exit| self.cfg.dominates(exit, block)))
    }

    /// Whether `block` is only in a loop's region for the tokens that it uses, and an anchor there may be too.
    pub fn extends_a_region(&self, block: BlockId) -> bool {
        self.cycles_around(block).any(|cycle| self.cycles[cycle].nest_matters && !self.lies_on(cycle, block))
    }

    /// Whether the innermost loop around a block holds an operation whose lanes are decided by the loop nest.
    pub fn is_observed(&self, block: BlockId) -> bool {
        self.cycles_around(block).next().is_some_and(|cycle| self.cycles[cycle].nest_matters)
    }

    /// Whether this edge is the only way out of a cycle.
    pub fn is_last_exit(&self, block: BlockId, edge: usize) -> bool {
        let to = self.body.blocks[block].terminator.edges[edge].to;
        self.cycles_around(block)
            .take_while(|&cycle| !self.nesting.contains(cycle, to))
            .any(|cycle| self.cycles[cycle].exits == 1)
    }
}
