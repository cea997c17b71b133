//! Built-ins on whole terms, on the edges of the final graph, and on the target.

use crate::engine::cost::Start;
use crate::engine::cost::Way;
use crate::engine::leaves::Label;
use crate::frontend::ir::Effects;

builtins! { |r|
    /// Its instructions, phis and terminators.
    "size"(t: Term) -> Number = r.graph.facts(t).size();
    /// How many jumps to the label it has.
    "jumps"(t: Term, l: Label) -> Number = r.graph.facts(t).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// The same for the arms of a switch.
    "jumps"(arms: Arms, l: Label) -> Number = r.graph.facts(arms).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// It jumps to one of these labels.
    "leaves_for"(t: Term, s: Labels) -> Bool = r.graph.facts(t).exits.iter().any(|exit| r.leaves.labels.members(s).binary_search(&exit.0).is_ok());
    /// It has one jump to the label, and that is no arm of a branch.
    "falls_into"(t: Term, l: Label) -> Bool = r.graph.facts(t).exits.get(l).is_some_and(|jumps| jumps.count == 1 && !jumps.way.contains(Way::ARM));
    /// One of its jumps to the label is an arm of a branch.
    "branches_to"(t: Term, l: Label) -> Bool = r.graph.facts(t).exits.get(l).is_some_and(|jumps| jumps.way.contains(Way::ARM));
    /// The labels that it jumps to without binding them.
    [First] "exits"(t: Term) -> Labels = {
        let labels = r.graph.facts(t).exits.iter().map(|exit| exit.0).collect();
        r.leaves.labels.set_of(labels)
    };
    /// How many those are.
    "ways_out"(t: Term) -> Number = r.graph.facts(t).exits.len() as f64;
        /// The variables that its jumps assign for the first 24 of those labels.
    "phis"(t: Term) -> Number = r.graph.facts(t).exits.iter().take(24).map(|exit| f64::from(exit.1.phis)).sum::<f64>();
    /// That label, if there is just one.
    "sole_exit"(t: Term) -> Label = Some(&r.graph.facts(t).exits).filter(|exits| exits.len() == 1)?.iter().next()?.0;
    /// Some path in it ends without a jump: in `unreachable`, a `leave`, or a loop that has no exit.
    "stops"(t: Term) -> Bool = r.graph.facts(t).stops;
    /// It starts at the header of a loop.
    "enters_loop"(t: Term) -> Bool = r.graph.facts(t).start == Start::Loop;
    /// It holds a convergent operation.
    "convergent"(t: Term) -> Bool = r.graph.facts(t).effects.contains(Effects::CONVERGENT);
    /// It holds something that is [tied to the wave](language.md#what-is-tied-to-the-wave), as a convergent operation is.
    "tied"(t: Term) -> Bool = r.graph.facts(t).is_tied();
    /// It holds nothing tied to the wave, `noduplicate` or unique.
    "duplicable"(t: Term) -> Bool = !r.graph.facts(t).is_tied() && !r.graph.facts(t).effects.contains(Effects::NO_DUPLICATE);
    /// It holds an atomic, a volatile access, or a call that may not return: something that may wait for another lane.
    "may_wait"(t: Term) -> Bool = r.graph.facts(t).effects.intersects(Effects::MAY_STOP | Effects::TIED);
    /// A rule has copied code or made a loop in its cheapest form. Helpers only see that form in the next round.
    "pending"(t: Term) -> Bool = r.graph.facts(t).is_sealed;
    /// It holds a loop.
    "has_loop"(t: Term) -> Bool = r.graph.facts(t).has_loop;
    /// One of its branches is marked uniform.
    "marked"(t: Term) -> Bool = r.graph.facts(t).has_mark;
    /// Lanes leave it by a branch on which even neighbours disagree, since it tests what each has loaded or iterated.
    "erratic"(t: Term) -> Bool = r.graph.facts(t).exits.iter().take(24).any(|exit| exit.1.way.contains(Way::ERRATIC));
    /// In a nest of loops: how many of its loads and stores have their lanes close in memory because all are on the same trip.
    "coalesced"(t: Term) -> Number = f64::from(r.graph.facts(t).coalesced);
    /// The instructions that a wave is expected to issue in it.
    "work"(t: Term) -> Number = r.graph.facts(t).cost.work;
    /// The trips that a loop is expected to take.
    "trips"() -> Number = r.weights().price(crate::frontend::dsl::target::Price::Trips);
    /// The same for the loop with this label: fewer, if its counter and the bits of its limit allow no more, or if it halves a range.
    "trips"(l: Label) -> Number = r.leaves.trips(l, r.weights().price(crate::frontend::dsl::target::Price::Trips));
    /// The most 32-bit words of divergent values that are live at one point of the function.
    "registers"() -> Number = f64::from(r.leaves.analysis.registers(r.leaves.pool, None)?);
    /// The same within the innermost loop around the label's block.
    "registers"(l: Label) -> Number = f64::from(r.leaves.analysis.registers(r.leaves.pool, r.leaves.labels[l].block)?);
    /// Work is no part of the cost: by the target's weights, by `--size`, or by the function's `optsize`.
    "minimises_size"() -> Bool = r.weights().work() == 0.0;
    /// None of its branches is divergent.
    "uniform"(t: Term) -> Bool = r.graph.facts(t).cost.divergent == 0;
    /// No `forbid` holds anywhere in it.
    "legal"(t: Term) -> Bool = r.graph.facts(t).forbidden == 0;
    /// One of its jumps to the label is an arm of a branch that only an `allow` makes legal.
    "excused"(t: Term, l: Label) -> Bool = r.graph.facts(t).exits.get(l).is_some_and(|jumps| jumps.way.contains(Way::ALLOWED));
    /// That is so for some label.
    "has_excuse"(t: Term) -> Bool = r.graph.facts(t).exits.iter().any(|exit| exit.1.way.contains(Way::ALLOWED));
    /// The number of arms, with the default.
    "count"(arms: Arms) -> Number = f64::from(r.graph.facts(arms).length);
    /// The labels of a knot's members.
    [First] "labels_of"(members: Members) -> Labels = {
        let labels: Vec<Label> = r.graph.member_labels(members).collect();
        r.leaves.labels.set_of(labels)
    };
    /// How often the edge is taken for each run of the function, by `!prof` or else by an estimate.
    "frequency"(e: Edge) -> Number = r.edges[e.raw() as usize].frequency;
    /// It is an unconditional jump.
    "is_jump"(e: Edge) -> Bool = r.edges[e.raw() as usize].is_jump;
    /// It goes back to the start of a cycle.
    "backward"(e: Edge) -> Bool = r.edges[e.raw() as usize].is_backward;
        /// It is the edge on which the condition of a branch holds.
    "taken"(e: Edge) -> Bool = r.edges[e.raw() as usize].is_taken;
    /// All the lanes at its block go one way.
    "uniform"(e: Edge) -> Bool = !r.edges[e.raw() as usize].is_divergent;
    /// It leads out of a loop.
    "leaves_loop"(e: Edge) -> Bool = r.edges[e.raw() as usize].leaves_loop;
    /// The target's back end takes only a structured, or at least a reducible, graph.
    "target.requires_structured_cfg"() -> Bool = r.book.target.requires_structured_cfg;
    /// The function's branches and loops name their merge blocks, as those of a SPIR-V shader do.
    "has_constructs"() -> Bool = r.leaves.analysis.body.is_structured;
    /// The target has this name.
    "target.is"(name: Text) -> Bool = r.book.target.name == r.text(name);
}
