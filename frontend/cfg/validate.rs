//! The rules of LLVM's verifier that control flow can break: SSA dominance and convergence tokens.
//!
//! It checks the input, and then the result. It shares nothing with the rules or with import.

use index_vec::IndexVec;

use super::{Cfg, Nesting, Tokens};
use crate::frontend::ir::*;

pub struct Violation {
    /// Where in the module the instruction or terminator at fault came from.
    pub at: Option<u32>,
    pub message: String,
}

struct Checker<'f, 'a> {
    pool: &'f Pool<'a>,
    body: &'f Body,
    cfg: &'f Cfg,
    homes: IndexVec<ValueId, BlockId>,
}

pub fn check(pool: &Pool<'_>, body: &Body, cfg: &Cfg, is_convergent: bool) -> Result<(), Violation> {
    let checker = Checker { pool, body, cfg, homes: body.homes() };
    checker.dominance()?;
    let uses_tokens = |value: ValueId| body.effects(pool, value).intersects(Effects::TOKEN | Effects::CONTROLLED);
    if body.blocks.iter().flat_map(Block::instructions).any(uses_tokens) {
        checker.tokens(is_convergent)?;
    }
    Ok(())
}

impl Checker<'_, '_> {
    fn at(&self, value: ValueId, message: &str) -> Violation {
        Violation { at: self.pool.shapes[self.body.values[value].shape].at, message: message.to_owned() }
    }

    fn dominance(&self) -> Result<(), Violation> {
        let (body, cfg) = (self.body, self.cfg);
        let site = |block: BlockId| self.pool.sites[body.blocks[block].terminator.site].at;
        if let Some(&(source, _)) = cfg.all_sources(BlockId::ENTRY).first() {
            return Err(Violation { at: site(source), message: "nothing may jump to the entry block".to_owned() });
        }
        // Reverse postorder meets a definition before every use that it dominates.
        let mut seen = IndexVec::<ValueId, bool>::from_vec(vec![false; body.values.len()]);
        seen.raw[..body.parameters].fill(true);
        for &id in &cfg.order {
            let block = &body.blocks[id];
            let available = |seen: &IndexVec<ValueId, bool>, operand: Operand, at: Option<u32>| match operand {
                Operand::Value(value) if !seen[value] || !cfg.dominates(self.homes[value], id) => {
                    let name = body.values[value].name.plain(self.pool);
                    Err(Violation { at, message: format!("`%{name}` is not defined on every path to this use") })
                }
                _ => Ok(()),
            };
            for &phi in &block.phis {
                if body.values[phi].ty == TypeId::TOKEN {
                    return Err(self.at(phi, "a token cannot pass through a phi"));
                }
                seen[phi] = true;
            }
            for value in block.instructions() {
                let shape = &self.pool.shapes[body.values[value].shape];
                if shape.opcode == Opcode::Select && shape.ty == TypeId::TOKEN {
                    return Err(self.at(value, "a token cannot pass through a select"));
                }
                if !shape.effects.contains(Effects::DEBUG) {
                    body.values[value].operands.iter().try_for_each(|&operand| available(&seen, operand, shape.at))?;
                }
                seen[value] = true;
            }
            let arguments = block.terminator.edges.iter().flat_map(|edge| edge.arguments.iter().copied());
            arguments.chain(block.terminator.operand()).try_for_each(|operand| available(&seen, operand, site(id)))?;
        }
        Ok(())
    }

    fn tokens(&self, is_convergent: bool) -> Result<(), Violation> {
        let (pool, body, cfg) = (self.pool, self.body, self.cfg);
        let cycles = Nesting::new(pool, body, cfg, Tokens::Ignored);
        // The open tokens form a stack; each token knows the one below it and its own height.
        let mut below = IndexVec::<ValueId, (Option<ValueId>, u32)>::from_vec(vec![(None, 0); body.values.len()]);
        let mut open_after = IndexVec::<BlockId, Option<ValueId>>::from_vec(vec![None; body.blocks.len()]);
        let mut hearts = hashbrown::HashSet::new();
        for &id in &cfg.order {
            let earlier = cfg.sources(id).iter().filter(|source| cfg.rank[source.0] < cfg.rank[id]);
            let common = |mut a: Option<ValueId>, mut b: Option<ValueId>| {
                while a != b {
                    let (x, y) = (a?, b?);
                    (a, b) = if below[x].1 > below[y].1 { (below[x].0, b) } else { (a, below[y].0) };
                }
                a
            };
            let mut open = earlier.map(|source| open_after[source.0]).reduce(common).flatten();
            let mut after_convergent = false;
            for value in body.blocks[id].instructions() {
                let effects = body.effects(pool, value);
                if !effects.contains(Effects::CONVERGENT) || effects.intersects(Effects::ASSUMED | Effects::OF_LANES) {
                    continue;
                }
                let fail = |message: &str| Err(self.at(value, message));
                if effects.contains(Effects::ENTRY) && (id != BlockId::ENTRY || !is_convergent) {
                    return fail("an entry token belongs in the entry block of a `convergent` function");
                }
                if effects.intersects(Effects::ENTRY | Effects::HEART) && after_convergent {
                    return fail("no convergent operation may come before an entry or loop token in its block");
                }
                after_convergent = true;
                match body.token_of(pool, value) {
                    None if effects.intersects(Effects::ENTRY | Effects::ANCHOR) => {}
                    None => return fail("this convergent call names no token, but its function uses tokens"),
                    Some(token) if !body.effects(pool, token).intersects(Effects::TOKEN) => {
                        return fail("a `convergencectrl` token comes from a convergence intrinsic");
                    }
                    Some(token) => {
                        while open != Some(token) {
                            let Some(inner) = open else {
                                return fail("token regions do not nest: an outer token was used before this one");
                            };
                            open = below[inner].0;
                        }
                        for cycle in cycles.around(id).take_while(|&cycle| !cycles.contains(cycle, self.homes[token])) {
                            if !effects.contains(Effects::HEART)
                                || cycles.scopes[cycle].heads[..] != [id]
                                || !hearts.insert(cycle)
                            {
                                return fail(
                                    "in a cycle that does not define a token, only one heart in the header may use it",
                                );
                            }
                        }
                    }
                }
                if effects.intersects(Effects::TOKEN) {
                    below[value] = (open, open.map_or(0, |outer| below[outer].1 + 1));
                    open = Some(value);
                }
            }
            open_after[id] = open;
        }
        Ok(())
    }
}
