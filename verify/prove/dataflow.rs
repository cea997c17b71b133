//! A walk that asks nothing of how the loops of the two versions nest, as after an irreducible cycle has been structured.
//!
//! It is a dataflow analysis on the joins of the first version. [`super::lockstep`] brings the second to each of them. A join keeps the
//! states that came to it in the latest walk from each earlier join, and when those change, it is walked from again with their
//! [`Summary`]. What comes round a loop widens the summary at its header, which can only happen a few times.
//!
//! When nothing changes any more, the latest walk from each join has started with a state that stands for all that come there.

use std::collections::BTreeMap;

use super::Prover;
use super::invariants::extent;
use super::state::{Position, State};
use super::summaries::Summary;

/// A block of the first version at which paths meet.
#[derive(Default)]
struct Join {
    /// What has come to it in the latest walk from each earlier join.
    arrivals: BTreeMap<usize, Vec<State>>,
    /// The later joins that its own latest walk has come to.
    targets: Vec<usize>,
    /// For a header: what has come round, and is not in the summaries yet.
    returns: Vec<State>,
    /// For a header: one for each place at which the second version may stand.
    summaries: BTreeMap<Position, Summary>,
}

/// Why a join has to be looked at again.
#[derive(Clone, Copy, PartialEq)]
enum News {
    Arrivals,
    OnlyReturns,
}

struct Flow {
    joins: Vec<Join>,
    open: BTreeMap<usize, News>,
}

impl Flow {
    /// Puts the states at which a walk from `block` has ended in place of those of the walk before.
    fn deliver(&mut self, block: usize, states: impl Iterator<Item = State>) {
        for target in std::mem::take(&mut self.joins[block].targets) {
            self.joins[target].arrivals.remove(&block);
            self.open.insert(target, News::Arrivals);
        }
        for state in states {
            let target = state.position.first.block;
            if target > block {
                self.joins[target].arrivals.entry(block).or_default().push(state);
                self.joins[block].targets.push(target);
                self.open.insert(target, News::Arrivals);
            } else {
                self.joins[target].returns.push(state);
                self.open.entry(target).or_insert(News::OnlyReturns);
            }
        }
    }
}

/// A pick that was made before a trip stands for one execution, and not for one on each trip.
fn begin_trip(state: &mut State) {
    state.picks.clear();
    state.has_moved = false;
}

impl Prover<'_> {
    pub(super) fn flow(&mut self, start: State) {
        let joins = self.pair.first.blocks.iter().map(|_| Join::default()).collect();
        let mut flow = Flow { joins, open: BTreeMap::new() };
        self.walk(start);
        flow.deliver(0, std::mem::take(&mut self.waiting).into_values().flatten());
        while let Some((block, news)) = flow.open.pop_first().filter(|_| self.terms.formulas.fuel > 0) {
            if !self.is_cut[block] {
                self.pass_join(&mut flow.joins[block], block);
            } else if news == News::Arrivals {
                self.enter_loop(&mut flow, block);
            } else if !self.take_returns(&mut flow.joins[block]) {
                continue;
            }
            flow.joins[block].summaries.values().for_each(|summary| self.walk(summary.state.clone()));
            flow.deliver(block, std::mem::take(&mut self.waiting).into_values().flatten());
        }
    }

    /// The states that have come to a join from before it, by where the second version stands.
    fn arrivals(&mut self, join: &Join) -> BTreeMap<Position, Vec<State>> {
        let mut groups: BTreeMap<Position, Vec<State>> = BTreeMap::new();
        for state in join.arrivals.values().flatten() {
            self.terms.formulas.spend(state.weight());
            groups.entry(state.position).or_default().push(state.clone());
        }
        groups
    }

    fn pass_join(&mut self, join: &mut Join, block: usize) {
        let arrivals = self.arrivals(join);
        // Outside loops, nothing more can come.
        if self.pair.first.loops.innermost[block].is_none() {
            join.arrivals.clear();
        }
        for mut states in arrivals.into_values() {
            if !self.threads(&mut states) {
                let summary = self.summarise(states);
                self.walk(summary.state);
            }
        }
    }

    /// Starts a loop's summaries afresh, from what enters it now.
    fn enter_loop(&mut self, flow: &mut Flow, block: usize) {
        // All that came round is forgotten, so every join in the loop has to send it again. Some are only reached from its side.
        let inside = extent(&self.pair.first, block).1.skip(1);
        self.terms.formulas.spend(inside.len() / 8);
        let is_reached = |&own: &usize| !flow.joins[own].arrivals.is_empty() || !flow.joins[own].summaries.is_empty();
        flow.open.extend(inside.filter(is_reached).map(|own| (own, News::Arrivals)));

        let header = &mut flow.joins[block];
        header.returns.clear();
        let earlier = std::mem::take(&mut header.summaries);
        for (position, states) in self.arrivals(header) {
            let mut summary = self.summarise(states);
            begin_trip(&mut summary.state);
            if let Some(model) = earlier.get(&position) {
                self.widen_like(&mut summary, model);
            }
            header.summaries.insert(position, summary);
        }
    }

    /// Makes a header's summaries stand for what has come round. Says whether they had to change.
    fn take_returns(&mut self, header: &mut Join) -> bool {
        let mut has_changed = false;
        for mut state in std::mem::take(&mut header.returns) {
            // Otherwise the first version might go round for ever while the second goes on.
            if !state.has_moved {
                self.fail(&state, "the second version does not follow the first round this loop");
            }
            begin_trip(&mut state);
            if let Some(summary) = header.summaries.get_mut(&state.position) {
                has_changed |= self.widen(summary, &state);
            } else {
                header.summaries.insert(state.position, Summary::of(state));
                has_changed = true;
            }
        }
        has_changed
    }
}
