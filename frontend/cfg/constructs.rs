//! The constructs of a structured body, and whether its edges keep to them.
//!
//! In a structured body every loop and nearly every branch names a *merge block*, where its lanes meet again and wait
//! for each other. The blocks from the header up to the merge are the *construct*. So a path to a `break` belongs to
//! its loop, although it never goes round:
//!
//! ```text
//! head:   loop, merge at %done      the construct is %head, %leave and %next
//!         br %got, %leave, %next
//! leave:  release the lock          runs while other lanes are still in the loop
//!         br %done
//! ```
//!
//! One walk in reverse postorder gives each block the stack of constructs around it, and checks every edge against
//! that stack. It finds no structure and shares nothing with `rules/constructs.rules`: it checks what those let through.

use hashbrown::HashMap;

use super::graph::{Cfg, PerBlock, per_block};
use crate::frontend::ir::{BlockId, Body, Exit};

/// What a block is to the construct that names it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Purpose {
    #[default]
    Plain,
    /// A switch goes there, and perhaps the case before it.
    Case,
    /// The merge block of a two-way branch.
    Selection,
    /// The merge block of a switch.
    Switch,
    /// A loop's continue target.
    Continue,
    /// The merge block of a loop.
    Exit,
}

impl Purpose {
    /// What rule files call them.
    pub const NAMES: [&str; 6] = ["plain", "case", "selection", "switch", "continue", "exit"];

    /// Whether an edge may leave selections for it.
    fn is_break(self) -> bool {
        self >= Purpose::Switch
    }
}

/// One level of the stack. Its purpose is that of the block which ends it or, for a case and a continue construct,
/// starts it.
#[derive(Clone, Copy)]
struct Frame {
    purpose: Purpose,
    header: BlockId,
    start: BlockId,
    parent: Option<usize>,
    /// The header of the innermost loop.
    cycle: Option<BlockId>,
    partings: u32,
}

pub struct Constructs {
    /// Each block's purpose, with the header that names it.
    pub purposes: PerBlock<(Purpose, BlockId)>,
    /// The case that a case falls into.
    pub falls: HashMap<BlockId, BlockId>,
    frames: Vec<Frame>,
    /// The innermost frame around each block's code, and the one that its edges start in.
    places: PerBlock<[Option<usize>; 2]>,
}

type Flaw = &'static str;

const ODD_JOIN: Flaw = "paths join at a block that is no merge block";
const ODD_EDGE: Flaw = "an edge leaves a construct other than by a break or a continue";

impl Constructs {
    pub fn new(body: &Body, cfg: &Cfg) -> Result<Self, Flaw> {
        let mut constructs = Constructs {
            purposes: per_block(body, (Purpose::Plain, BlockId::ENTRY)),
            falls: HashMap::new(),
            frames: Vec::new(),
            places: per_block(body, [None; 2]),
        };
        for &block in &cfg.order {
            let outside = constructs.frame_outside(body, cfg, block)?;
            constructs.open(body, cfg, block, outside)?;
            constructs.check_edges(body, cfg, block)?;
        }
        let mut fallen_into: Vec<BlockId> = constructs.falls.values().copied().collect();
        fallen_into.sort_unstable();
        match fallen_into.windows(2).any(|pair| pair[0] == pair[1]) {
            true => Err("two cases fall into one"),
            false => Ok(constructs),
        }
    }

    /// The header of the innermost loop construct that holds a block.
    pub fn cycle(&self, block: BlockId) -> Option<BlockId> {
        self.frames[self.places[block][0]?].cycle
    }

    /// The same around the loop that a block heads.
    pub fn outer_cycle(&self, header: BlockId) -> Option<BlockId> {
        self.frames[self.frames[self.places[header][0]?].parent?].cycle
    }

    /// For how many reasons the lanes that come to a block on one trip need not be together there: each case around
    /// it, and each loop around it whose lanes reach the continue target from several blocks.
    pub fn partings(&self, block: BlockId) -> u32 {
        self.places[block][0].map_or(0, |frame| self.frames[frame].partings)
    }

    /// The headers of the switches that have parted the lanes at a block.
    pub fn switches(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let frames = std::iter::successors(self.places[block][0], |&frame| self.frames[frame].parent)
            .map(|frame| self.frames[frame]);
        frames
            .take_while(|frame| frame.partings > 0)
            .filter(|frame| frame.purpose == Purpose::Case)
            .map(|frame| frame.header)
    }

    fn push(
        &mut self,
        purpose: Purpose,
        [header, start]: [BlockId; 2],
        parent: Option<usize>,
        parts: bool,
    ) -> Option<usize> {
        let outer = parent.map(|parent| self.frames[parent]);
        let cycle = if purpose == Purpose::Exit { Some(header) } else { outer.and_then(|outer| outer.cycle) };
        let partings = outer.map_or(0, |outer| outer.partings) + u32::from(parts);
        self.frames.push(Frame { purpose, header, start, parent, cycle, partings });
        Some(self.frames.len() - 1)
    }

    /// The frame in which a block stands, if the loop that it may head is set aside.
    fn frame_outside(&mut self, body: &Body, cfg: &Cfg, block: BlockId) -> Result<Option<usize>, Flaw> {
        let (purpose, header) = self.purposes[block];
        let [code, edges] = self.places[header];
        let mut sources = cfg.entries(block).map(|source| source.0);
        Ok(match purpose {
            Purpose::Selection | Purpose::Switch => code,
            Purpose::Exit => code.and_then(|frame| self.frames[frame].parent),
            Purpose::Continue => self.push(purpose, [header, block], code, false),
            Purpose::Case => self.push(purpose, [header, block], edges, body.blocks[header].terminator.edges.len() > 1),
            Purpose::Plain => match sources.next() {
                Some(first) if sources.any(|other| other != first) => return Err(ODD_JOIN),
                first => first.and_then(|first| self.places[first][1]),
            },
        })
    }

    fn name(&mut self, cfg: &Cfg, block: Option<BlockId>, purpose: Purpose, header: BlockId) -> Result<(), Flaw> {
        let Some(block) = block.filter(|&block| cfg.is_reachable(block)) else { return Ok(()) };
        if self.purposes[block].0 != Purpose::Plain || block == header || !cfg.dominates(header, block) {
            return Err("a block belongs to two constructs, or is entered from outside its own");
        }
        self.purposes[block] = (purpose, header);
        Ok(())
    }

    /// Pushes the constructs that start at a block.
    fn open(&mut self, body: &Body, cfg: &Cfg, id: BlockId, mut frame: Option<usize>) -> Result<(), Flaw> {
        let (block, terminator) = (&body.blocks[id], &body.blocks[id].terminator);
        if let Some(cycle) = block.cycle {
            self.name(cfg, cycle.merge, Purpose::Exit, id)?;
            self.name(cfg, cycle.next_trip, Purpose::Continue, id)?;
            let ways = cycle.next_trip.map_or(&[][..], |next_trip| cfg.sources(next_trip));
            frame = self.push(Purpose::Exit, [id; 2], frame, ways.iter().any(|way| way.0 != ways[0].0));
        }
        self.places[id] = [frame; 2];
        let is_switch = matches!(terminator.exit, Exit::Switch(..));
        if let Some(selection) = terminator.selection {
            let purpose = if is_switch { Purpose::Switch } else { Purpose::Selection };
            self.name(cfg, selection.merge, purpose, id)?;
            self.places[id][1] = self.push(purpose, [id; 2], frame, false);
            for case in block.successors().filter(|&to| is_switch && Some(to) != selection.merge) {
                if self.purposes[case] != (Purpose::Case, id) {
                    self.name(cfg, Some(case), Purpose::Case, id)?;
                }
            }
            return Ok(());
        }
        let breaks = |to: BlockId| self.purposes[to].0.is_break() || cfg.rank[to] <= cfg.rank[id];
        let has_two_ways = block.successors().any(|to| to != terminator.edges[0].to);
        if is_switch || has_two_ways && !block.successors().any(breaks) {
            return Err("a branch has no merge block, and is no break or continue");
        }
        Ok(())
    }

    fn check_edges(&mut self, body: &Body, cfg: &Cfg, from: BlockId) -> Result<(), Flaw> {
        use Purpose::{Case, Continue, Exit, Plain, Selection, Switch};
        let is_latch = body.blocks[from].successors().any(|to| cfg.rank[to] <= cfg.rank[from]);
        let in_continue =
            |own: &Self| own.beyond(from, &[Selection, Case, Switch]).is_some_and(|frame| frame.purpose == Continue);
        if body.blocks[from].terminator.edges.is_empty() && in_continue(self) {
            return Err("a continue construct has a path that does not go round");
        }
        for to in body.blocks[from].successors() {
            let (purpose, header) = self.purposes[to];
            let ends = |passed: &[Purpose], wanted: Purpose, header: BlockId| {
                self.beyond(from, passed).is_some_and(|frame| (frame.purpose, frame.header) == (wanted, header))
            };
            let is_right = match purpose {
                _ if cfg.rank[to] <= cfg.rank[from] => {
                    let is_own_target =
                        from == to && body.blocks[to].cycle.is_some_and(|cycle| cycle.next_trip.is_none());
                    cfg.latches(to).all(|latch| latch.0 == from)
                        && ends(&[], if is_own_target { Exit } else { Continue }, to)
                }
                Plain => !is_latch,
                Selection => ends(&[], Selection, header),
                Switch => ends(&[Selection, Case], Switch, header),
                Continue => ends(&[Selection, Case, Switch], Exit, header),
                Exit => ends(if is_latch { &[Continue] } else { &[Selection, Case, Switch] }, Exit, header),
                Case if from == header => true,
                Case => match self.beyond(from, &[]).filter(|frame| (frame.purpose, frame.header) == (Case, header)) {
                    Some(own) => *self.falls.entry(own.start).or_insert(to) == to,
                    None => false,
                },
            };
            is_right.then_some(()).ok_or(ODD_EDGE)?;
        }
        Ok(())
    }

    /// The innermost frame around a block's edges that has none of these purposes.
    fn beyond(&self, block: BlockId, passed: &[Purpose]) -> Option<Frame> {
        let frames = std::iter::successors(self.places[block][1], |&frame| self.frames[frame].parent);
        frames.map(|frame| self.frames[frame]).find(|frame| !passed.contains(&frame.purpose))
    }
}
