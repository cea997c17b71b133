//! Decides where a loop of the first version is cut, and walks it again until its invariants hold.
//!
//! A header gets a cut for each place at which the second version stands when the first comes there. So a loop that has been
//! unswitched, rotated or merged with another needs nothing special. Where the second version has not come to a loop, as after
//! peeling or unrolling, the first takes its trips one by one.

use std::collections::BTreeMap;

use super::invariants::Invariant;
use super::walk::{Leave, Path};
use super::{Arrival, Care, Mark, Place, Search, Turn};
use crate::verify::checker::{Point, Side, State};
use crate::verify::logic::{Effort, Formula, Term};
use crate::verify::program::Program;

/// The most trips in a row that go without an invariant: if the second version has fewer loops, and otherwise.
const MOST_UNROLLED: u32 = 256;
const MOST_PEELED: u32 = 8;

/// One walk through a loop.
pub struct Visit {
    header: usize,
    mark: Mark,
    pub invariants: BTreeMap<Place, Invariant>,
    /// An invariant has turned out too strong.
    pub has_learnt: bool,
}

impl Search<'_> {
    pub(super) fn enter_loops(&mut self, block: usize) {
        let known = self.visits.last().map(|visit| visit.header);
        let headers: Vec<usize> = self.pair.first.loops.around(block).take_while(|&own| Some(own) != known).collect();
        for header in headers.into_iter().rev() {
            let mark = self.mark();
            if self.visits.is_empty() && self.milestones.last().is_none_or(|own| own.0 < header) {
                self.milestones.push((header, mark.clone()));
            }
            self.visits.push(Visit { header, mark, invariants: BTreeMap::new(), has_learnt: false });
        }
    }

    /// Ends the visits to the loops that the next goal is not in. Says whether one has to be walked again.
    pub(super) fn leave_loops(&mut self, next: Option<Point>) -> bool {
        let ends = &self.survey.first_ends;
        let is_over =
            |visit: &mut Visit| next.is_none_or(|next| !(visit.header..ends[visit.header]).contains(&next.block));
        while let Some(mut visit) = self.visits.pop_if(is_over) {
            if !visit.has_learnt && self.checker.ledger().doubts() > visit.mark.ledger.doubts() {
                // A cut to which nothing returns has forgotten the first values for nothing.
                for (place, _) in visit.invariants.iter().filter(|own| !own.1.is_used) {
                    visit.has_learnt |= self.lessons.entry(*place).or_default().turn_literal();
                }
            }
            // A knot is a deep nest of loops. If each were walked until it is stable, the walks would multiply.
            if let Some(outer) = self.visits.last_mut().filter(|outer| {
                self.pair.first.is_irreducible[visit.header] && self.pair.first.lies_in_knot(outer.header)
            }) {
                outer.has_learnt |= visit.has_learnt;
            } else if visit.has_learnt {
                self.go_back(&visit.mark);
                return true;
            }
        }
        false
    }

    pub(super) fn come_to_header(&mut self, turn: Turn, paths: Vec<Path>) {
        let is_known =
            |search: &Self| search.visits.last().is_some_and(|visit| visit.invariants.contains_key(&turn.place));
        for mut path in if is_known(self) { paths } else { self.merge(paths) } {
            let state = self.checker.goal(path.goal).clone();
            let known = self.visits.last().and_then(|visit| visit.invariants.get(&turn.place)).map(|own| own.cut);
            // In a knot, the second version may have come here before the cut was made. It then has to take a trip first.
            if known.is_some_and(|cut| path.bare_trips > 0 || state.moved[Side::Second as usize] > cut) {
                drop(state);
                self.come_back(turn.place, path);
                continue;
            }
            path.bare_trips = if turn.arrival == Arrival::Entering { 0 } else { path.bare_trips };
            (path.leave, path.halt, path.is_behind) = (Leave::Any, None, false);
            if known.is_some() {
                path.bare_trips = 1;
            } else if turn.arrival == Arrival::Returning
                && !path.is_held
                && !self.pair.first.lies_in_knot(state.position.first.block)
                && !self.checker.terms().is_possible(&state.facts, Formula::TRUE, Effort::Solver)
            {
                self.give_up(path, "the versions part in this loop");
                continue;
            } else if turn.arrival == Arrival::Entering && path.is_held && self.is_past_peeled_trip(&state) {
                (path.leave, path.bare_trips) = (Leave::None, 1);
            } else if !path.is_held && self.loops_alone(&state, turn.arrival, path.bare_trips)
                || path.is_held
                    && turn.arrival == Arrival::Entering
                    && self.care == Care::Literal
                    && self.is_rotated(&state)
            {
                path.bare_trips += 1;
            } else {
                self.learn_start(&state);
                if let Err(reason) = self.cut(turn.place, &path) {
                    self.give_up(path, reason);
                    continue;
                }
                path.bare_trips = 0;
            }
            drop(state);
            self.walk(path);
        }
    }

    /// The constants that the phis of a header have.
    fn constants(&mut self, state: &State, phis: &[(usize, crate::verify::vocabulary::Sort)]) -> Vec<u64> {
        phis.iter().filter_map(|phi| self.checker.terms().info(state.values.get(phi.0)).value).collect()
    }

    /// Whether the first version is to take a trip for which the second has no loop: its first, or one that a constant counts.
    fn loops_alone(&mut self, state: &State, arrival: Arrival, trips: u32) -> bool {
        let (first, second, header) = (&self.pair.first, &self.pair.second, state.position.first.block);
        first.loops.around(header).count() > second.loops.around(state.position.second.block).count()
            && !first.lies_in_knot(header)
            && trips < if self.survey.has_fewer_loops { MOST_UNROLLED } else { MOST_PEELED }
            && (arrival == Arrival::Entering || !self.constants(state, &first.blocks[header].phis).is_empty())
    }

    /// Both are at headers, and only the first version tests there before its trip.
    fn is_rotated(&self, state: &State) -> bool {
        let tests_first = |program: &Program, ends: &[usize], header: usize| {
            let edges = &program.blocks[header].edges;
            edges.iter().any(|edge| edge.to >= ends[header]) && edges.iter().all(|edge| edge.to != header)
        };
        tests_first(&self.pair.first, &self.survey.first_ends, state.position.first.block)
            && !tests_first(&self.pair.second, &self.survey.second_ends, state.position.second.block)
    }

    /// Both are at headers, and their counters start from different constants.
    fn is_past_peeled_trip(&mut self, state: &State) -> bool {
        let mut theirs = self.pair.second.blocks[state.position.second.block].phis.clone();
        theirs.retain(|phi| !self.survey.is_selector[phi.0]);
        let ours = self.constants(state, &self.pair.first.blocks[state.position.first.block].phis);
        let theirs = self.constants(state, &theirs);
        self.survey.has_grown
            && !self.survey.is_dispatch[state.position.second.block]
            && !ours.is_empty()
            && theirs.iter().any(|own| !ours.contains(own))
    }

    /// If both are at headers and the first is some trips ahead, the second's loop has to start its count that late.
    fn learn_start(&mut self, state: &State) {
        let (own, theirs) = (state.position.first.block, state.position.second.block);
        if let Some((old, new)) = self.pair.first.blocks[own].trip.zip(self.pair.second.blocks[theirs].trip) {
            let mut earlier =
                std::iter::successors(Some(state.values.get(old)), |&trip| self.checker.previous_trip(trip));
            if let Some(ahead @ 1..) = earlier.position(|trip: Term| trip == state.values.get(new)) {
                self.preamble.starts.entry(theirs).or_insert(ahead as u32);
            }
        }
    }
}
