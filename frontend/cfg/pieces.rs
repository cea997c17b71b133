//! A token's region may end in the middle of a block, so those who nest blocks by region cut them first.

use crate::frontend::ir::{Block, Body, Edge, Effects, Exit, Pool, SiteId, Terminator};

/// Splits blocks so that all convergent operations of one piece belong to one token, which is defined first if at all.
/// The first piece keeps the block's number. `None` if no block has to be cut.
pub fn split_at_token_changes(pool: &Pool<'_>, input: &Body) -> Option<Body> {
    let mut body = None;
    for (id, block) in input.blocks.iter_enumerated() {
        let (mut cuts, mut last) = (Vec::new(), None);
        for (position, &value) in block.code.iter().enumerate() {
            let effects = input.effects(pool, value);
            let token = if effects.intersects(Effects::TOKEN) { Some(value) } else { input.token_of(pool, value) };
            if let Some(token) = token {
                cuts.extend(last.filter(|&(previous, _)| previous != token).map(|(_, after)| after));
                last = Some((token, position + 1));
            }
        }
        for cut in cuts.into_iter().rev() {
            let blocks = &mut body.get_or_insert_with(|| input.clone()).blocks;
            let mut jump = Terminator::new(Exit::Jump, SiteId::NONE);
            jump.edges.push(Edge::to(blocks.next_idx()));
            let terminator = std::mem::replace(&mut blocks[id].terminator, jump);
            let piece =
                Block { code: blocks[id].code.split_off(cut), terminator, origin: block.origin, ..Block::added() };
            blocks.push(piece);
        }
    }
    body
}
