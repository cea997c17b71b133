//! Removes the values that rebuilding SSA leaves behind: trivial and duplicate phis, and what nothing uses.

use hashbrown::HashMap;
use index_vec::IndexVec;

use super::Emitter;
use crate::frontend::cfg::Cfg;
use crate::frontend::ir::{BlockId, Effects, Exit, Name, Opcode, Operand, Operands, Predicate, TypeId, Value, ValueId};

/// Each pass reaches one loop further out. What is left waits for the next round.
const PASSES: usize = 6;
/// How many earlier phis of its block a phi with poison entries is compared with.
const PARTNERS: usize = 24;

pub(super) type Uses = IndexVec<ValueId, u32>;

impl Emitter<'_, '_, '_> {
    fn incoming(&mut self, cfg: &Cfg, block: BlockId, position: usize) -> Operands {
        let argument = |&(source, index): &(BlockId, u32)| {
            self.resolve(self.body.blocks[source].terminator.edges[index as usize].arguments[position])
        };
        cfg.sources(block).iter().map(argument).collect()
    }

    /// The condition of the branch that decides a phi `[true, false]`.
    fn deciding_condition(&mut self, cfg: &Cfg, block: BlockId, incoming: &[Operand]) -> Option<Operand> {
        let head = cfg.idom(block)?;
        let terminator = &self.body.blocks[head].terminator;
        let Exit::Branch(condition) = terminator.exit else { return None };
        let comes_by = |&(source, index): &(BlockId, u32), edge: usize| {
            let arm = terminator.edges[edge].to;
            source == head && index as usize == edge || cfg.sources(arm).len() == 1 && cfg.dominates(arm, source)
        };
        let agrees = |(source, &value): (&(BlockId, u32), &Operand)| {
            (0..2).any(|edge| value == Operand::boolean(edge == 0) && comes_by(source, edge))
        };
        cfg.sources(block).iter().zip(incoming).all(agrees).then(|| self.resolve(condition))
    }

    fn trivial_phi(
        &mut self,
        cfg: &Cfg,
        homes: &IndexVec<ValueId, BlockId>,
        block: BlockId,
        position: usize,
    ) -> Option<Operand> {
        let (phi, incoming) = (self.body.blocks[block].phis[position], self.incoming(cfg, block, position));
        let mut others =
            incoming.iter().copied().filter(|&value| value != Operand::Value(phi) && value != Operand::POISON);
        let Some(only) = others.next() else { return Some(Operand::POISON) };
        if others.any(|other| other != only) {
            return (self.body.values[phi].ty == TypeId::I1).then(|| self.deciding_condition(cfg, block, &incoming))?;
        }
        let is_available = |value: ValueId| self.is_available(cfg, homes, value, block);
        (!incoming.contains(&Operand::POISON) || only.value().is_none_or(is_available)).then_some(only)
    }

    /// Whether a value is defined on every way into a block. The result of an `invoke` only exists on its edge.
    pub(super) fn is_available(
        &self,
        cfg: &Cfg,
        homes: &IndexVec<ValueId, BlockId>,
        value: ValueId,
        block: BlockId,
    ) -> bool {
        let home = homes[value];
        value < self.body.parameters
            || home != block
                && cfg.dominates(home, block)
                && self.body.blocks[home].terminator.exit != Exit::Pinned(value)
    }

    /// What an instruction that eqflow added comes down to.
    fn trivial_instruction(&mut self, id: ValueId) -> Option<Operand> {
        let Value { shape, operands, .. } = self.body.values[id].clone();
        match (self.leaves.pool.shapes[shape].opcode, &operands[..]) {
            (
                Opcode::Select,
                &[Operand::TRUE | Operand::POISON, arm, _]
                | &[Operand::FALSE, _, arm]
                | &[_, arm, Operand::POISON]
                | &[_, Operand::POISON, arm],
            ) => Some(arm),
            (Opcode::Select, &[_, one, other]) if one == other => Some(one),
            (Opcode::Select, &[test, Operand::TRUE, Operand::FALSE]) => Some(test),
            (Opcode::Xor, &[test @ (Operand::TRUE | Operand::FALSE), Operand::TRUE]) => {
                Some(Operand::boolean(test == Operand::FALSE))
            }
            (Opcode::Xor, &[Operand::Value(inner), Operand::TRUE]) => match (
                self.leaves.pool.shapes[self.body.values[inner].shape].opcode,
                &self.body.values[inner].operands[..],
            ) {
                (Opcode::Xor, &[plain, Operand::TRUE]) => Some(self.resolve(plain)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Folds the instructions that eqflow added.
    fn simplify_code(&mut self, block: BlockId) {
        for position in 0..self.body.blocks[block].code.len() {
            let id = self.body.blocks[block].code[position];
            if self.aliases[id].is_some() || self.leaves.pool.shapes[self.body.values[id].shape].at.is_some() {
                continue;
            }
            for position in 0..self.body.values[id].operands.len() {
                self.body.values[id].operands[position] = self.resolve(self.body.values[id].operands[position]);
            }
            self.aliases[id] = self.trivial_instruction(id);
        }
    }

    pub(super) fn simplify(&mut self, cfg: &Cfg) {
        let homes = self.body.homes();
        for pass in 0..PASSES {
            let (mut changed, mut has_cycle) = (false, false);
            for &block in &cfg.order {
                has_cycle |= cfg.sources(block).iter().any(|source| cfg.rank[source.0] >= cfg.rank[block]);
                for position in 0..self.body.blocks[block].phis.len() {
                    let phi = self.body.blocks[block].phis[position];
                    if self.aliases[phi].is_none() {
                        self.aliases[phi] = self.trivial_phi(cfg, &homes, block, position);
                        changed |= has_cycle && self.aliases[phi].is_some();
                    }
                }
                if pass == 0 {
                    self.simplify_code(block);
                }
            }
            if !changed {
                return;
            }
        }
        self.drop_cycles_of_phis(cfg, &homes);
    }

    /// In a deep nest, phis pass one value round and round among themselves, and none is trivial on its own. So each is
    /// taken to be the first value that reaches it, until another one does.
    fn drop_cycles_of_phis(&mut self, cfg: &Cfg, homes: &IndexVec<ValueId, BlockId>) {
        let mut guesses: HashMap<ValueId, Operand> = HashMap::new();
        for pass in 0..PASSES {
            let mut is_settled = pass > 0;
            for &block in &cfg.order {
                for position in 0..self.body.blocks[block].phis.len() {
                    let (phi, own) = (
                        self.body.blocks[block].phis[position],
                        Operand::Value(self.body.blocks[block].phis[position]),
                    );
                    if self.aliases[phi].is_some() || guesses.get(&phi) == Some(&own) {
                        continue;
                    }
                    let incoming = self.incoming(cfg, block, position);
                    let is_known = |source: &&(BlockId, u32)| pass > 0 || cfg.rank[source.0] < cfg.rank[block];
                    let guessed = |value: Operand| value.value().and_then(|id| guesses.get(&id)).copied();
                    // What comes round as this phi's own last guess may be out of date, and will follow its new one.
                    let is_stale = |source: &(BlockId, u32), value: Operand| {
                        cfg.rank[source.0] >= cfg.rank[block]
                            && guessed(value).is_some()
                            && guessed(value) == guessed(own)
                    };
                    let values = cfg
                        .sources(block)
                        .iter()
                        .zip(incoming)
                        .filter(|own| is_known(&own.0) && !is_stale(own.0, own.1));
                    let mut values = values
                        .map(|(_, value)| guessed(value).unwrap_or(value))
                        .filter(|&value| value != Operand::POISON);
                    let only = values.next().filter(|&only| values.all(|other| other == only));
                    let guess = only
                        .filter(|only| only.value().is_none_or(|value| self.is_available(cfg, homes, value, block)))
                        .unwrap_or(own);
                    is_settled &= guesses.insert(phi, guess) == Some(guess);
                }
            }
            if is_settled {
                return guesses
                    .into_iter()
                    .filter(|&(phi, guess)| guess != Operand::Value(phi))
                    .for_each(|(phi, guess)| self.aliases[phi] = Some(guess));
            }
        }
    }

    /// Two phis are one if they agree wherever neither is poison. That is how values that are on their way to
    /// different labels come to share their phis. Those that have a value in common go first, since they need no copy.
    pub(super) fn merge_phis(&mut self, cfg: &Cfg) {
        let mut seen: HashMap<(TypeId, Operands), ValueId> = HashMap::new();
        let mut kept: Vec<(usize, Operands)> = Vec::new();
        let joins = cfg.order.iter().filter(|&&block| cfg.sources(block).len() > 1);
        for (block, least) in joins.flat_map(|&block| [(block, 1), (block, 0)]) {
            kept.clear();
            seen.clear();
            for position in 0..self.body.blocks[block].phis.len() {
                let phi = self.body.blocks[block].phis[position];
                let Value { shape, is_scalar, .. } = self.body.values[phi];
                if self.aliases[phi].is_some() || is_scalar || !self.leaves.pool.shapes[shape].flags.is_empty() {
                    continue;
                }
                let (ty, own) = (self.body.values[phi].ty, self.incoming(cfg, block, position));
                if kept.len() >= PARTNERS
                    && let Some(&twin) = seen.get(&(ty, own.clone()))
                {
                    self.aliases[phi] = Some(Operand::Value(twin));
                    continue;
                }
                let agreement = |(other, theirs): &(usize, Operands)| {
                    let fits = |(&one, &two): (&Operand, &Operand)| {
                        one == two || one == Operand::POISON || two == Operand::POISON
                    };
                    (self.body.values[self.body.blocks[block].phis[*other]].ty == ty
                        && own.iter().zip(theirs).all(fits))
                    .then(|| kinship(&own, theirs))
                    .filter(|&score| score >= least)
                };
                let partners = kept
                    .iter()
                    .enumerate()
                    .rev()
                    .take(PARTNERS)
                    .filter_map(|(index, other)| Some((agreement(other)?, index)));
                let Some((_, index)) = partners.max_by_key(|&(score, index)| (score, std::cmp::Reverse(index))) else {
                    if self.body.blocks[block].phis.len() > PARTNERS {
                        seen.insert((ty, own.clone()), phi);
                    }
                    kept.push((position, own));
                    continue;
                };
                let (partner, theirs) = &mut kept[index];
                for ((&(source, edge), their), own) in cfg.sources(block).iter().zip(theirs).zip(own) {
                    if *their == Operand::POISON {
                        *their = own;
                        self.body.blocks[source].terminator.edges[edge as usize].arguments[*partner] = own;
                    }
                }
                self.aliases[phi] = Some(Operand::Value(self.body.blocks[block].phis[*partner]));
            }
        }
    }

    pub(super) fn resolve_all(&mut self, blocks: &[BlockId]) {
        for &id in blocks {
            let mut block = std::mem::replace(&mut self.body.blocks[id], crate::frontend::ir::Block::added());
            for value in block.instructions() {
                for position in 0..self.body.values[value].operands.len() {
                    self.body.values[value].operands[position] =
                        self.resolve(self.body.values[value].operands[position]);
                }
            }
            block.terminator.operand_mut().into_iter().for_each(|operand| *operand = self.resolve(*operand));
            block
                .terminator
                .edges
                .iter_mut()
                .flat_map(|edge| &mut edge.arguments)
                .for_each(|argument| *argument = self.resolve(*argument));
            self.body.blocks[id] = block;
        }
    }

    /// A variable that live code reads, although its definition is gone.
    pub(super) fn lost_definition(&mut self, cfg: &Cfg) -> Option<super::Variable> {
        let orphans = Some(std::mem::take(&mut self.orphans)).filter(|orphans| !orphans.is_empty())?;
        // For a moment each of these reads is a value of its own, so that its uses can be counted.
        orphans.iter().for_each(|&(read, _)| self.aliases[read] = None);
        self.resolve_all(&cfg.order);
        let uses = crate::frontend::cfg::live_uses(&self.body, self.leaves.pool, cfg, false);
        orphans.iter().for_each(|&(read, _)| self.aliases[read] = Some(Operand::POISON));
        let is_phi = |variable: ValueId| self.leaves.shape(variable).opcode == Opcode::Phi;
        let is_lost = |&&(read, variable): &&(ValueId, ValueId)| {
            uses[read] > 0
                && !(is_phi(variable) && self.leaves.analysis.uses.get(variable).is_none_or(|&uses| uses == 0))
        };
        orphans.iter().find(is_lost).map(|orphan| orphan.1)
    }

    /// Removes what has an alias or no use. In between, `then` sees the exact number of uses of each value.
    pub(super) fn drop_dead(&mut self, cfg: &Cfg, then: impl FnOnce(&mut Self, &mut Uses)) {
        self.resolve_all(&cfg.order);
        let mut uses = crate::frontend::cfg::live_uses(&self.body, self.leaves.pool, cfg, true);
        for &id in &cfg.order {
            let phis = std::mem::take(&mut self.body.blocks[id].phis);
            if phis.iter().any(|&phi| uses[phi] == 0) {
                for &(source, index) in cfg.sources(id) {
                    let mut own = phis.iter();
                    self.body.blocks[source].terminator.edges[index as usize]
                        .arguments
                        .retain(|_| own.next().is_some_and(|&phi| uses[phi] > 0));
                }
            }
            self.body.blocks[id].phis = phis;
            self.body.blocks[id].phis.retain(|&phi| uses[phi] > 0);
        }
        self.sweep(cfg, &uses);
        then(self, &mut uses);
    }

    fn sweep(&mut self, cfg: &Cfg, uses: &Uses) {
        for &id in &cfg.order {
            let mut code = std::mem::take(&mut self.body.blocks[id].code);
            code.retain(|&value| {
                uses[value] > 0 || self.body.effects(self.leaves.pool, value).contains(Effects::DEBUG)
            });
            self.roles[id].has_code = code.iter().any(|&value| uses[value] > 0);
            self.body.blocks[id].code = code;
        }
    }

    /// Whether a value can give its opposite at no cost: it has one use, and comes from comparisons by logic alone.
    fn is_invertible(&self, operand: Operand, uses: &Uses, depth: u32) -> bool {
        let Operand::Value(id) = operand else { return matches!(operand, Operand::TRUE | Operand::FALSE) };
        let (value, shape) = (&self.body.values[id], &self.leaves.pool.shapes[self.body.values[id].shape]);
        let all = |operands: &[Operand]| {
            depth > 0 && operands.iter().all(|&operand| self.is_invertible(operand, uses, depth - 1))
        };
        uses[id] == 1
            && match shape.opcode {
                Opcode::ICmp | Opcode::FCmp => true,
                Opcode::And | Opcode::Or => shape.flags.is_empty() && all(&value.operands),
                Opcode::Select => all(&value.operands[1..]),
                _ => false,
            }
    }

    /// Turns an invertible value into its opposite, in its place. Debug records of the old value lose it.
    fn invert(&mut self, operand: Operand) -> Operand {
        let Operand::Value(id) = operand else { return Operand::boolean(operand == Operand::FALSE) };
        let (pool, mut value) = (&mut *self.leaves.pool, self.body.values[id].clone());
        let inverted = match pool.shapes[value.shape].opcode {
            Opcode::Select => 1..3,
            Opcode::And | Opcode::Or => {
                let dual = if pool.shapes[value.shape].opcode == Opcode::And { Opcode::Or } else { Opcode::And };
                value.shape = pool.operation(dual, Predicate::EQ, TypeId::I1);
                0..2
            }
            _ => {
                let shape = &pool.shapes[value.shape];
                value.shape =
                    pool.shapes.push(pool.dialect.with_predicate(shape, shape.predicate.inverse(shape.opcode)));
                0..0
            }
        };
        inverted.for_each(|position| value.operands[position] = self.invert(value.operands[position]));
        value.name = if let Name::Given(name) | Name::After(name) = value.name { Name::Not(name) } else { value.name };
        self.body.values[id] = value;
        self.inverted.push(id);
        operand
    }

    fn swap_arms(&mut self, select: ValueId) {
        let value = &mut self.body.values[select];
        value.operands.swap(1, 2);
        value.weights = value.weights.map(|[yes, no]| [no, yes]);
    }

    /// An added `not` goes if what it negates can be inverted instead.
    pub(super) fn fold_negations(&mut self, cfg: &Cfg, uses: &mut Uses) {
        let tested = |(id, value): (ValueId, &Value)| {
            let shape = &self.leaves.pool.shapes[value.shape];
            let is_plain = shape.opcode == Opcode::Select
                && shape.at.is_none()
                && uses[id] > 0
                && value.operands[1..] != [Operand::FALSE, Operand::TRUE];
            Some((value.operands.first().filter(|_| is_plain)?.value()?, id))
        };
        let mut selects: Vec<(ValueId, ValueId)> = self.body.values.iter_enumerated().filter_map(tested).collect();
        selects.sort_unstable();
        for id in self.body.values.indices() {
            let (shape, value) = (&self.leaves.pool.shapes[self.body.values[id].shape], &self.body.values[id]);
            let (Opcode::Xor | Opcode::Select, None) = (shape.opcode, shape.at) else { continue };
            let (&[Operand::Value(inner), Operand::TRUE] | &[Operand::Value(inner), Operand::FALSE, Operand::TRUE]) =
                &value.operands[..]
            else {
                continue;
            };
            // A select that tests the value too can swap its arms.
            let swapped = || {
                selects[selects.partition_point(|select| select.0 < inner)..]
                    .iter()
                    .take_while(|select| select.0 == inner)
                    .map(|select| select.1)
                    .filter(|&select| select != id)
            };
            let others = swapped().count() as u32;
            if uses[id] > 0 && uses[inner] == others + 1 && self.aliases[inner].is_none() {
                uses[inner] = 1;
                if self.is_invertible(Operand::Value(inner), uses, 3) {
                    self.aliases[id] = Some(self.invert(Operand::Value(inner)));
                    swapped().for_each(|select| self.swap_arms(select));
                    uses[inner] = std::mem::take(&mut uses[id]);
                }
                uses[inner] += others;
            }
        }
        if self.inverted.is_empty() {
            return;
        }
        self.inverted.sort_unstable();
        let is_debug = |value: &&mut Value| self.leaves.pool.shapes[value.shape].effects.contains(Effects::DEBUG);
        for operand in self.body.values.iter_mut().filter(is_debug).flat_map(|record| &mut record.operands) {
            if operand.value().is_some_and(|value| self.inverted.binary_search(&value).is_ok()) {
                *operand = Operand::POISON;
            }
        }
        self.sweep(cfg, uses);
    }
}

/// How much two phis have in common: a value on the same edge counts 2, and one on different edges 1.
fn kinship(one: &[Operand], two: &[Operand]) -> usize {
    let same = one.iter().zip(two).filter(|(one, two)| one == two && **one != Operand::POISON).count();
    let is_shared = one.len() <= PARTNERS && one.iter().any(|own| own.value().is_some() && two.contains(own));
    2 * same + usize::from(is_shared)
}
