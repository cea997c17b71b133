//! Checks a result against the body that it came from, whatever the rules said. It shares no logic with them.

use hashbrown::{HashMap, HashSet};

use crate::frontend::cfg::validate::{self, Violation};
use crate::frontend::cfg::{Cfg, Nesting, ScopeId, ScopeKind, Tokens};
use crate::frontend::ir::{BlockId, Body, Effects, Function, Pool};

/// A body with its graph.
pub type Graphed<'g> = (&'g Body, &'g Cfg);

/// What is asked of the instructions that are tied to the wave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// Only of the convergent ones. A repair may have to split an atomic over two pointers.
    Convergent,
    /// Of all. They may lose a loop that no longer goes round.
    All,
    /// Of all, and no loop around them goes, since it may have become part of another.
    AllLoops,
}

pub fn audit(function: &Function<'_>, input: &Body, output: &Body, must_stay_reducible: bool) -> Result<(), Violation> {
    let (pool, old_cfg, cfg) = (&function.pool, Cfg::new(input), Cfg::new(output));
    validate::check(pool, output, &cfg, function.is_convergent)?;
    if must_stay_reducible && !cfg.is_reducible() && old_cfg.is_reducible() {
        return Err(Violation { at: None, message: "the graph became irreducible".to_owned() });
    }
    untied(pool, (input, &old_cfg), (output, &cfg), Demand::Convergent)
        .map_or(Ok(()), |(at, message)| Err(Violation { at: Some(at), message: message.to_owned() }))
}

/// The instructions with some effects: where each stands in the module, its block, and all its effects.
fn having(pool: &Pool<'_>, (body, cfg): Graphed<'_>, effects: Effects) -> Vec<(u32, BlockId, Effects)> {
    let mut found = Vec::new();
    for &block in &cfg.order {
        let shapes = body.blocks[block].instructions().map(|value| &pool.shapes[body.values[value].shape]);
        let own = shapes.filter(|shape| shape.effects.intersects(effects));
        found.extend(own.filter_map(|shape| Some((shape.at?, block, shape.effects))));
    }
    found.sort_unstable_by_key(|own| (own.0, own.1));
    found
}

/// The loops of one body, by the identities that they have in all.
struct Loops<'l> {
    body: &'l Body,
    nesting: Nesting,
}

/// The header of a loop of the input, and whether a rule has remade it. A cycle that the input lacks has none.
type Identity = Option<(BlockId, bool)>;

impl<'l> Loops<'l> {
    fn new(pool: &Pool<'_>, (body, cfg): Graphed<'l>) -> Self {
        Loops { body, nesting: Nesting::new(pool, body, cfg, Tokens::OpenScopes) }
    }

    fn identity(&self, scope: ScopeId) -> Identity {
        let scope = Some(&self.nesting.scopes[scope]).filter(|scope| scope.kind == ScopeKind::Loop)?;
        self.body.blocks[scope.heads[0]].heads.map(|own| (own.header, own.is_remade))
    }

    /// Innermost first.
    fn around(&self, block: BlockId) -> impl Iterator<Item = Identity> + Clone {
        let scopes =
            std::iter::successors(self.nesting.places[block].scope, |&scope| self.nesting.scopes[scope].parent);
        scopes.filter(|&scope| self.nesting.scopes[scope].kind != ScopeKind::Token).map(|scope| self.identity(scope))
    }
}

/// A tied instruction that other lanes would come to together: where it stands in the module, and what has happened to it.
pub fn untied(pool: &Pool<'_>, before: Graphed<'_>, after: Graphed<'_>, demand: Demand) -> Option<(u32, &'static str)> {
    let tied = if demand == Demand::Convergent { Effects::CONVERGENT } else { Effects::CONVERGENT | Effects::TIED };
    let news = Some(having(pool, after, tied | Effects::NO_DUPLICATE)).filter(|news| !news.is_empty())?;
    let olds = having(pool, before, tied | Effects::NO_DUPLICATE);
    let olds: HashMap<u32, &[_]> = olds.chunk_by(|one, two| one.0 == two.0).map(|own| (own[0].0, own)).collect();
    let mut loops = None;
    for copies in news.chunk_by(|one, two| one.0 == two.0) {
        let (at, block, effects) = copies[0];
        let Some(originals) = olds.get(&at) else { continue };
        if copies.len() > originals.len() {
            return Some((at, "an instruction that is tied to the wave, or `noduplicate`, was duplicated"));
        }
        // An anchor may leave a loop's convergence region when the use that held it there goes.
        if !effects.intersects(tied) || !effects.depends_on_nest() || effects.contains(Effects::ANCHOR) {
            continue;
        }
        let (old, new, left) = loops.get_or_insert_with(|| {
            let new = Loops::new(pool, after);
            let left: HashSet<Identity> = new.nesting.scopes.indices().map(|scope| new.identity(scope)).collect();
            (Loops::new(pool, before), new, left)
        });
        let was_in = old.around(originals[0].1);
        // Nothing says which lanes meet in an irreducible cycle, so only the loops inside one count.
        let known =
            was_in.clone().take_while(Option::is_some).filter(|own| demand == Demand::AllLoops || left.contains(own));
        let depth = if was_in.clone().all(|own| own.is_some()) { usize::MAX } else { known.clone().count() };
        if !known.eq(new.around(block).take(depth)) {
            return Some((at, "an instruction that is tied to the wave moved into or out of a loop"));
        }
    }
    None
}
