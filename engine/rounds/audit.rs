//! Checks a result against the input, whatever the rules said. It shares no logic with them.

use hashbrown::HashMap;

use crate::engine::analysis::depends_on_nest;
use crate::frontend::cfg::validate::{self, Violation};
use crate::frontend::cfg::{Cfg, Nesting, ScopeKind, Tokens};
use crate::frontend::ir::{BlockId, Body, Effects, Function, Pool, ValueId};

/// The convergent and unique instructions of a body, by where they stand in the module.
fn sensitive(pool: &Pool<'_>, body: &Body, cfg: &Cfg) -> Vec<(u32, BlockId, ValueId)> {
    let mut found = Vec::new();
    for &block in &cfg.order {
        let own = body.blocks[block]
            .instructions()
            .filter(|&value| body.effects(pool, value).intersects(Effects::CONVERGENT | Effects::NO_DUPLICATE));
        found.extend(own.filter_map(|value| Some((pool.shapes[body.values[value].shape].at?, block, value))));
    }
    found.sort_unstable();
    found
}

pub fn audit(function: &Function<'_>, input: &Body, output: &Body, must_stay_reducible: bool) -> Result<(), Violation> {
    let (pool, cfg) = (&function.pool, Cfg::new(output));
    validate::check(pool, output, &cfg, function.is_convergent)?;
    if must_stay_reducible && !cfg.is_reducible() && Cfg::new(input).is_reducible() {
        return Err(Violation { at: None, message: "the graph became irreducible".to_owned() });
    }
    let after = sensitive(pool, output, &cfg);
    if let Some(twins) = after.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(Violation {
            at: Some(twins[0].0),
            message: "a convergent or `noduplicate` instruction was duplicated".to_owned(),
        });
    }
    if after.iter().any(|&(_, _, value)| depends_on_nest(output.effects(pool, value))) {
        same_loops(pool, input, output, &cfg, &after)
    } else {
        Ok(())
    }
}

/// A call without a token has to lie in just the loops that it did, of those that are left.
fn same_loops(
    pool: &Pool<'_>,
    input: &Body,
    output: &Body,
    cfg: &Cfg,
    after: &[(u32, BlockId, ValueId)],
) -> Result<(), Violation> {
    let old_cfg = Cfg::new(input);
    let (old, new) =
        (Nesting::new(pool, input, &old_cfg, Tokens::OpenScopes), Nesting::new(pool, output, cfg, Tokens::OpenScopes));
    let identity = |scope: &crate::frontend::cfg::Scope| {
        Some(output.blocks[scope.heads[0]].heads.filter(|_| scope.kind == ScopeKind::Loop)?.header)
    };
    let survivors: HashMap<BlockId, _> =
        new.scopes.iter_enumerated().filter_map(|(id, scope)| Some((identity(scope)?, id))).collect();
    let before = sensitive(pool, input, &old_cfg);
    // An anchor may leave a loop's convergence region when the use that held it there goes.
    let is_call = |value: ValueId| {
        depends_on_nest(output.effects(pool, value)) && !output.effects(pool, value).contains(Effects::ANCHOR)
    };
    for &(at, block, _) in after.iter().filter(|call| is_call(call.2)) {
        let Ok(index) = before.binary_search_by_key(&at, |call| call.0) else { continue };
        let mut was_in = old
            .around(before[index].1)
            .filter(|&scope| old.scopes[scope].kind == ScopeKind::Loop)
            .map(|scope| old.scopes[scope].heads[0]);
        let is_in = new.around(block).find_map(|scope| identity(&new.scopes[scope]));
        if was_in.find(|header| survivors.contains_key(header)) != is_in {
            return Err(Violation {
                at: Some(at),
                message: "a convergent call moved into or out of a loop".to_owned(),
            });
        }
    }
    Ok(())
}
