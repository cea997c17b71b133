//! Built-ins on what branches and switches test.

use super::{Context, Evidence};
use crate::engine::leaves::{Branch, Cases, Key, MovesId, Subject, Traits};
use crate::engine::term::Val;
use crate::frontend::ir::{BlockId, Hint, Operand};

impl Context<'_, '_> {
    fn may_cut(&mut self, edge: Option<(BlockId, usize)>) -> bool {
        let analysis = self.leaves.analysis;
        edge.is_some_and(|(block, edge)| {
            analysis.may_cut(block, edge) || (self.witness(Evidence::Nest(block)), false).1
        })
    }
}

builtins! { |r|
    /// The opposite condition.
    "not"(c: Cond) -> Cond = r.leaves.not(c);
    /// `c` and then `d`. Poison in `d` does no harm where `c` fails.
    [First] "both"(c: Cond, d: Cond) -> Cond = r.leaves.both(c, d)?;
    /// The instructions that exist only to compute it.
    "size"(c: Cond) -> Number = f64::from(r.leaves.branches.conds[c].cost());
    /// It holds for the lanes that reach its block by the jump with these moves, or with `none` for all of them.
    "implies"(m: Moves, c: Cond) -> Bool = r.leaves.holds(c, Some(m).filter(|&m| m != MovesId::NONE));
    /// Without the edge on which `c` fails, every convergent call that has no token stays in its loops.
    "keeps_loops"(c: Cond) -> Bool = r.may_cut(r.leaves.branches.conds[c].false_edge());
    /// The same without the edge of these cases.
    "keeps_loops"(k: Cases) -> Bool = r.may_cut(r.leaves.branches.cases[k].edge);
    /// The edge on which `c` fails is the only way out of a loop.
    "last_exit"(c: Cond) -> Bool = r.leaves.branches.conds[c].false_edge().is_some_and(|(block, edge)| r.leaves.analysis.is_last_exit(block, edge));
    /// The edge on which `c` fails is the back edge that a loop construct has to have.
    "closes_construct"(c: Cond) -> Bool = r.leaves.branches.conds[c].false_edge().is_some_and(|(block, edge)| {
        let (body, cfg) = (&r.leaves.analysis.body, &r.leaves.analysis.cfg);
        body.is_structured && cfg.dominates(body.blocks[block].terminator.edges[edge].to, block)
    });
    /// All lanes agree on it, or its branch is marked so.
    "uniform"(c: Cond) -> Bool = {
        let branch = r.leaves.branches.conds[c].branch;
        branch.block.filter(|_| branch.divergent).into_iter().for_each(|block| r.witness(Evidence::Divergence(block)));
        !branch.divergent
    };
    /// Its branch has one of these: the `"mark"` `!structurizecfg.uniform`, an `"annotation"` whose meaning is not known, or a `"merge"`
    /// block in the input. Or it is `"flat"`.
    "has"(c: Cond, words: Text) -> Bool = {
        let (cond, blocks) = (r.leaves.branches.conds[c], &r.leaves.analysis.body.blocks);
        let traits = Traits::MARK.when(cond.branch.marked) | Traits::FLAT.when(cond.flat)
            | Traits::ANNOTATION.when(r.leaves.pool.sites[cond.branch.site].is_annotated)
            | Traits::MERGE.when(cond.branch.block.is_some_and(|block| blocks[block].terminator.selection.is_some()));
        r.words(words)?.traits.intersects(traits)
    };
    /// With a `"mark"`, which promises that all lanes agree, or `"flat"`.
    [First] "with"(c: Cond, words: Text) -> Cond = {
        let traits = r.words(words)?.traits;
        r.leaves.altered(c, |cond| { cond.branch.marked |= traits.contains(Traits::MARK); cond.flat |= traits.contains(Traits::FLAT) })
    };
    /// With the mark that promises that all lanes agree.
    [First] "mark"(v: Key) -> Key = {
        let key = r.leaves.branches.keys[v];
        r.leaves.branches.keys.push(Key { branch: Branch { marked: true, ..key.branch }, ..key })
    };
    /// In the input, the smallest single-entry, single-exit region around its branch has only uniform branches,
    /// and either only uniform subregions or, if `relaxed`, one branch of its own.
    "in_uniform_region"(c: Cond, relaxed: Bool) -> Bool = {
        let skipped = r.leaves.pool.sites[r.leaves.branches.conds[c].branch.site].skipped;
        let passes = if relaxed { skipped.relaxed } else { skipped.strictly };
        skipped.culprit.filter(|_| !passes).into_iter().for_each(|block| r.witness(Evidence::Region(block)));
        passes
    };
    /// Its branch has HLSL's hint `"branch"` or `"flatten"`.
    "hinted"(c: Cond, hint: Text) -> Bool = {
        matches!((r.leaves.pool.sites[r.leaves.branches.conds[c].branch.site].hint, r.text(hint)), (Hint::Branch, "branch") | (Hint::Flatten, "flatten"))
    };
    /// With the hint `"branch"` or `"flatten"`, for later rules and a shader's driver.
    [First] "hint"(c: Cond, hint: Text) -> Cond = {
        let hint = [("branch", Hint::Branch), ("flatten", Hint::Flatten)].into_iter().find(|own| own.0 == r.text(hint))?.1;
        r.leaves.hinted(c, hint)
    };
    /// Its branch has metadata of this kind.
    "has_metadata"(c: Cond, kind: Text) -> Bool = {
        let (cond, kind) = (r.leaves.branches.conds[c], r.text(kind).trim_start_matches('!'));
        let site = &r.leaves.pool.sites[cond.branch.site];
        match kind {
            "prof" => cond.weights.is_some(),
            "structurizecfg.uniform" => cond.branch.marked,
            _ => r.leaves.pool.dialect.branch_has_metadata(site, kind),
        }
    };
    /// How likely it is to hold, by `!prof`, or else 0.5.
    "probability"(c: Cond) -> Number = r.leaves.branches.conds[c].probability();
    /// The same condition but never poison, so that it can be tested where it was not.
    [First] "frozen"(c: Cond) -> Cond = r.leaves.frozen(c)?;
    /// Code that computes it now.
    [First] "evaluate"(c: Cond) -> Code = { let (code, read) = r.leaves.evaluate(c); Val::pair(code, read) };
    /// The answer that `evaluate(c)` left, to be read any number of times.
    [Second] "evaluated"(c: Cond) -> Cond = { let (code, read) = r.leaves.evaluate(c); Val::pair(code, read) };
    /// Code that saves the key, which a jump's moves may overwrite.
    [First] "evaluate"(v: Key) -> Code = { let (code, read) = r.leaves.evaluate_key(v); Val::pair(code, read) };
    /// The key that `evaluate(v)` saved.
    [Second] "evaluated"(v: Key) -> Key = { let (code, read) = r.leaves.evaluate_key(v); Val::pair(code, read) };
    /// The key has one of these values.
    [First] "matches"(v: Key, k: Cases) -> Cond = r.leaves.matches(v, k);
    /// For a condition `x == constant`: `x`. A switch on this key is written with a `freeze`.
    [First] "key_of"(c: Cond) -> Key = { let (key, cases) = r.leaves.as_case(c)?; Val::pair(key, cases) };
    /// For a condition `x == constant`: that one case.
    [Second] "case_of"(c: Cond) -> Cases = { let (key, cases) = r.leaves.as_case(c)?; Val::pair(key, cases) };
    /// It is the selector, not a value of the input.
    "is_selector"(v: Key) -> Bool = matches!(r.leaves.branches.keys[v].subject, Subject::Selector);
    /// The cases of a default.
    [First] "others"() -> Cases = r.leaves.branches.cases.push(Cases::default());
    /// The number of values.
    "count"(k: Cases) -> Number = r.leaves.branches.cases[k].values.len() as f64;
    /// The key is known to have none of these values or, for a default, no other.
    "never"(k: Cases) -> Bool = r.leaves.branches.cases[k].never;
    /// Without the values that the key is known not to have, if there are any.
    [First] "possible"(k: Cases) -> Cases = {
        let mut cases = Some(&r.leaves.branches.cases[k]).filter(|cases| !cases.impossible.is_empty())?.clone();
        let impossible = std::mem::take(&mut cases.impossible);
        cases.values.retain(|case| !impossible.contains(case));
        r.leaves.branches.cases.push(cases)
    };
    /// The values of both.
    [First] "union"(k: Cases, j: Cases) -> Cases = r.leaves.union_of_cases(k, j)?;
    /// Some value is in both.
    "overlap"(k: Cases, j: Cases) -> Bool = {
        let values = |cases: crate::engine::leaves::CasesId| r.leaves.branches.cases[cases].values.iter().map(|case| r.leaves.pool.integer(Operand::Const(case.value), 64));
        values(k).any(|one| values(j).any(|two| one == two))
    };
    /// The default `d`, once it has taken over the values `k` and their `!prof` weight.
    [First] "as_default"(k: Cases, d: Cases) -> Cases = r.leaves.as_default(k, d);
}
