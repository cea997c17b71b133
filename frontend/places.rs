//! How people name a block: by its name, by a line of the source, or by a key that survives edits elsewhere.
//!
//! The header of a loop stands for the loop. Any other block stands for its branch.

use std::hash::Hasher;

use hashbrown::HashMap;

use super::cfg::{Cfg, Nesting, PerBlock, Tokens, per_block};
use super::diagnostic::SourceLine;
use super::ir::{BlockId, Effects, Function, ValueId};
use super::module::Module;

pub struct Places<'p, 'a> {
    module: &'p Module<'a>,
    function: &'p Function<'a>,
    cfg: Cfg,
}

/// Plans are kept, so this may not change with the version of Rust.
fn stable_digest(bytes: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

/// Where the statements of a block stand in the module, its terminator first.
pub fn offsets<'f>(function: &'f Function<'_>, block: BlockId) -> impl Iterator<Item = u32> + 'f {
    let (pool, body) = (&function.pool, &function.body);
    let code = body.blocks[block].code.iter().rev().map(|&value| &pool.shapes[body.values[value].shape]);
    let code = code.filter(|shape| !shape.effects.contains(Effects::DEBUG)).map(|shape| shape.at);
    [pool.sites[body.blocks[block].terminator.site].at].into_iter().chain(code).flatten()
}

/// The line of a block's branch, or else of its last instruction that has one. A back edge has that of its loop.
pub fn source_line(module: &Module<'_>, function: &Function<'_>, block: BlockId) -> Option<SourceLine> {
    let is_branch = function.body.blocks[block].terminator.is_conditional();
    // A plain jump has the line of the brace that ends its statement.
    let mut places = offsets(function, block).skip(usize::from(!is_branch)).chain(offsets(function, block).take(1));
    let node = function.pool.sites[function.body.blocks[block].terminator.site].loop_node.as_deref();
    node.and_then(|node| module.loop_line(node))
        .or_else(|| places.find_map(|at| module.source_lines(at).into_iter().next()))
}

/// `FILE:LINE` or `FILE:LINE:COLUMN`.
pub fn parse_line(text: &str) -> Option<(&str, u32, Option<u32>)> {
    fn split(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(before, number)| Some((before, number.parse().ok()?)))
    }
    let (before, last) = split(text.trim_end_matches(':'))?;
    Some(split(before).map_or((before, last, None), |(file, line)| (file, line, Some(last))))
}

impl<'p, 'a> Places<'p, 'a> {
    pub fn new(module: &'p Module<'a>, function: &'p Function<'a>) -> Self {
        Places { module, function, cfg: Cfg::new(&function.body) }
    }

    pub fn is_loop(&self, block: BlockId) -> bool {
        self.cfg.is_reachable(block) && self.cfg.latches(block).next().is_some()
    }

    /// The header of the loop that a block heads, or else of the one that it goes round. In an irreducible cycle there may be none.
    pub fn header_of(&self, block: BlockId) -> Option<BlockId> {
        let mut successors = self.function.body.blocks[block].successors();
        Some(block).filter(|&own| self.is_loop(own)).or_else(|| successors.find(|&to| self.cfg.dominates(to, block)))
    }

    /// The header of the innermost loop around a block, other than its own.
    pub fn loop_around(&self, block: BlockId) -> Option<BlockId> {
        let nesting = Nesting::new(&self.function.pool, &self.function.body, &self.cfg, Tokens::Ignored);
        nesting.around(block).map(|scope| nesting.scopes[scope].heads[0]).find(|&header| header != block)
    }

    /// The block whose line is that of a loop: a back edge that has the statement's start, or else where it goes round.
    pub fn block_with_line(&self, header: BlockId) -> BlockId {
        let (pool, body) = (&self.function.pool, &self.function.body);
        let latches = || self.cfg.latches(header).map(|latch| latch.0);
        let has_start = |&latch: &BlockId| {
            pool.sites[body.blocks[latch].terminator.site]
                .loop_node
                .as_deref()
                .is_some_and(|node| self.module.loop_line(node).is_some())
        };
        let has_line = |&block: &BlockId| source_line(self.module, self.function, block).is_some();
        let merge = body.blocks[header].cycle.map(|_| header);
        latches().find(has_start).or_else(|| merge.into_iter().chain(latches()).find(has_line)).unwrap_or(header)
    }

    /// The line of the block's loop if that is meant, and else of its branch.
    pub fn line(&self, block: BlockId, means_loop: bool) -> Option<SourceLine> {
        source_line(
            self.module,
            self.function,
            if means_loop && self.is_loop(block) { self.block_with_line(block) } else { block },
        )
    }

    /// The block that a line of the source means, and whether it means that block's [loop](Self::header_of).
    ///
    /// That is what starts at the very column, or else the outermost loop on the line, or else the block with most of its code.
    pub fn at_line(&self, text: &str) -> Option<(BlockId, bool)> {
        let (file, line, column) = parse_line(text)?;
        let is_there = |own: &SourceLine| {
            let (own_path, path) = (std::path::Path::new(&own.file), std::path::Path::new(file));
            own.line == line && (own_path.ends_with(path) || path.ends_with(own_path))
        };
        let starts = |means_loop: bool, column: Option<u32>| {
            let fits = |own: SourceLine| is_there(&own) && column.is_none_or(|column| column == own.column);
            let mut blocks = self.cfg.order.iter().copied().filter(|&block| !means_loop || self.is_loop(block));
            blocks.find(|&block| self.line(block, means_loop).is_some_and(fits)).map(|block| (block, means_loop))
        };
        let fullest = || {
            let count = |block: BlockId| {
                offsets(self.function, block).filter(|&at| self.module.source_lines(at).iter().any(is_there)).count()
            };
            let counts = self.function.body.blocks.indices().map(|block| (count(block), std::cmp::Reverse(block)));
            counts.max().filter(|best| best.0 > 0).map(|best| (best.1.0, false))
        };
        // A loop of the source may share its header with another, or lie in a cycle with several entries.
        let back_edge = || {
            let (pool, blocks) = (&self.function.pool, &self.function.body.blocks);
            let start =
                |block: BlockId| self.module.loop_line(pool.sites[blocks[block].terminator.site].loop_node.as_deref()?);
            self.cfg
                .order
                .iter()
                .find(|&&block| start(block).is_some_and(|own| is_there(&own)))
                .map(|&block| (block, true))
        };
        let exact = column.and_then(|_| starts(true, column).or_else(|| starts(false, column)));
        exact.or_else(|| starts(true, None)).or_else(back_edge).or_else(fullest)
    }

    pub fn named(&self, name: &str) -> Option<BlockId> {
        let bare = |name: &str| name.trim_start_matches('%').trim_matches('"').to_owned();
        self.function.body.blocks.indices().find(|&block| bare(&self.function.block_name(block)) == bare(name))
    }

    /// A key for each block, made of the opcodes in its loop, or else of those in its condition and its arms.
    /// Names, constants and debug information are no part of it. Of several that look alike, the second ends in `.2`.
    pub fn keys(&self) -> PerBlock<String> {
        let (pool, body, cfg) = (&self.function.pool, &self.function.body, &self.cfg);
        let look = |value: ValueId| {
            let shape = &pool.shapes[body.values[value].shape];
            if shape.effects.contains(Effects::DEBUG) {
                0
            } else {
                stable_digest(pool.dialect.mnemonic(shape).as_bytes())
            }
        };
        let looks: PerBlock<u64> =
            body.blocks.iter().map(|block| block.code.iter().copied().map(look).fold(1, u64::wrapping_add)).collect();
        let (nesting, mut sums) = (Nesting::new(pool, body, cfg, Tokens::Ignored), per_block(body, 0u64));
        for &block in &cfg.order {
            for header in nesting.around(block).map(|scope| nesting.scopes[scope].heads[0]) {
                sums[header] = sums[header].wrapping_add(looks[block]);
            }
        }
        let mut seen = HashMap::<u32, usize>::new();
        let key = |block: BlockId| {
            let test = body.blocks[block].terminator.operand().and_then(|test| test.value()).map(look);
            let arms = body.blocks[block].successors().filter(|&arm| cfg.sources(arm).len() == 1);
            let arms = arms.map(|arm| looks[arm]).fold(0, u64::wrapping_add);
            let digest = if self.is_loop(block) {
                stable_digest(&sums[block].to_le_bytes())
            } else {
                stable_digest([test.unwrap_or(0), arms].map(u64::to_le_bytes).as_flattened())
            } as u32;
            match *seen.entry(digest).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("{digest:08x}"),
                count => format!("{digest:08x}.{count}"),
            }
        };
        body.blocks.indices().map(key).collect()
    }
}
