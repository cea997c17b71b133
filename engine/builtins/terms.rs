//! Built-ins on whole terms, on the edges of the final graph, and on the target.

use crate::engine::cost::Start;
use crate::engine::cost::Way;
use crate::engine::leaves::Label;

builtins! { |r|
    /// Its instructions, phis and terminators.
    "size"(t: Term) -> Number = r.graph.facts(t).size();
    /// How many jumps to the label it has.
    "jumps"(t: Term, l: Label) -> Number = r.graph.facts(t).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// The same for the arms of a switch.
    "jumps"(arms: Arms, l: Label) -> Number = r.graph.facts(arms).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// It jumps to one of these labels.
    "leaves_for"(t: Term, s: Labels) -> Bool = r.graph.facts(t).exits.iter().any(|exit| r.leaves.labels.members(s).binary_search(&exit.0).is_ok());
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
    /// Some path in it ends without a jump: in `unreachable`, a `leave`, or a loop that has no exit.
    "stops"(t: Term) -> Bool = r.graph.facts(t).stops;
    /// It starts at the header of a loop.
    "enters_loop"(t: Term) -> Bool = r.graph.facts(t).start == Start::Loop;
    /// One of its instructions has one of these effects, as for code.
    "has"(t: Term, effects: Text) -> Bool = r.graph.facts(t).effects.intersects(r.book.effects[effects.raw() as usize]?);
    /// It holds a loop.
    "has_loop"(t: Term) -> Bool = r.graph.facts(t).has_loop;
    /// One of its branches is marked uniform.
    "marked"(t: Term) -> Bool = r.graph.facts(t).has_mark;
    /// Lanes leave it by a branch on which even neighbours disagree, since it tests what each has loaded or iterated.
    "erratic"(t: Term) -> Bool = r.graph.facts(t).exits.iter().take(24).any(|exit| exit.1.way.contains(Way::ERRATIC));
    /// The instructions that a wave is expected to issue in it.
    "work"(t: Term) -> Number = r.graph.facts(t).cost.work.expected;
    /// The trips that a loop is expected to take.
    "trips"() -> Number = r.weights().price(crate::frontend::dsl::target::Price::Trips);
    /// The same for the loop with this label: fewer, if its counter and the bits of its limit allow no more, or if it halves a range.
    "trips"(l: Label) -> Number = r.leaves.trips(l, r.weights().price(crate::frontend::dsl::target::Price::Trips));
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
    /// Those of the labels `s` that lie on a cycle with the first member, through members among `s`.
    [First] "cycle"(members: Members, s: Labels) -> Labels = {
        let cycle = r.graph.first_cycle(members, r.leaves.labels.members(s));
        r.leaves.labels.set_of(cycle)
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
    /// The target's setting `has` lists this property.
    "target.has"(property: Text) -> Bool = r.book.target.properties.contains(&r.text(property));
    /// The target has this name.
    "target.is"(name: Text) -> Bool = r.book.target.name == r.text(name);
}
