//! Built-ins on whole terms, on the edges of the final graph, and on the target.

use crate::engine::cost::Start;
use crate::engine::leaves::{Label, Traits};

builtins! { |r|
    /// Its instructions, phis and terminators.
    "size"(t: Term) -> Number = r.graph.facts(t).size();
    /// How many jumps to the label it has.
    "jumps"(t: Term, l: Label) -> Number = r.graph.facts(t).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// The same for the arms of a switch.
    "jumps"(arms: Arms, l: Label) -> Number = r.graph.facts(arms).exits.get(l).map_or(0.0, |jumps| f64::from(jumps.count));
    /// It jumps to one of these labels.
    "leaves_for"(t: Term, s: Labels) -> Bool = r.graph.facts(t).exits.iter().any(|exit| r.leaves.labels.members(s).binary_search(&exit.0).is_ok());
    /// One of its jumps to the label is an `"arm"` of a branch, is `"excused"` because only an `allow` makes that legal, or is `"erratic"`
    /// because it tests what each lane has loaded or iterated.
    "jumps_by"(t: Term, l: Label, words: Text) -> Bool = r.graph.facts(t).exits.get(l).map_or(Traits::empty(), |jumps| jumps.way).intersects(r.words(words)?.traits);
    /// The same for any of the first labels that it jumps to, up to this many.
    "leaves_by"(t: Term, words: Text, labels: Number) -> Bool = {
        let traits = r.words(words)?.traits;
        r.graph.facts(t).exits.iter().take(labels as usize).any(|exit| exit.1.way.intersects(traits))
    };
    /// The labels that it jumps to without binding them.
    [First] "exits"(t: Term) -> Labels = {
        let labels = r.graph.facts(t).exits.iter().map(|exit| exit.0).collect();
        r.leaves.labels.set_of(labels)
    };
    /// How many those are.
    "ways_out"(t: Term) -> Number = r.graph.facts(t).exits.len() as f64;
    /// The variables that its jumps assign for the first 24 of those labels.
    "phis"(t: Term) -> Number = r.graph.facts(t).exits.iter().take(24).map(|exit| f64::from(exit.1.phis)).sum::<f64>();
    /// It starts at the header of a loop.
    "enters_loop"(t: Term) -> Bool = r.graph.facts(t).start == Start::Loop;
    /// One of its instructions has one of these effects. Or it has a `"loop"`, a branch that is `"divergent"` or has a `"mark"`, or a `"stop"`:
    /// a path that ends without a jump, in `unreachable`, a `leave`, or a loop that has no exit.
    "has"(t: Term, words: Text) -> Bool = r.words(words)?.meet(r.graph.facts(t).effects, r.graph.facts(t).traits);
    /// The instructions that a wave is expected to issue in it.
    "work"(t: Term) -> Number = r.graph.facts(t).cost.work.expected;
    /// The trips that the loop with this label is expected to take: fewer than usual, if its counter and the bits of its limit allow no more, or if it halves a range.
    "trips"(l: Label) -> Number = r.leaves.trips(l, r.leaves.weights.price(crate::frontend::dsl::target::Price::Trips));
    /// Work is no part of the cost: by the target's weights, by `--size`, or by the function's `optsize`.
    "minimises_size"() -> Bool = r.leaves.weights.work() == 0.0;
    /// No `forbid` holds anywhere in it.
    "legal"(t: Term) -> Bool = r.graph.facts(t).forbidden == 0;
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
    /// It is an unconditional `"jump"`, goes `"backward"` to the start of a cycle, is `"taken"` if its condition holds, is `"divergent"`, or
    /// is an `"exit"` of a loop.
    "has"(e: Edge, words: Text) -> Bool = r.edges[e.raw() as usize].traits.intersects(r.words(words)?.traits);
    /// The function's branches and loops name their merge blocks, as those of a SPIR-V shader do.
    "has_constructs"() -> Bool = r.leaves.analysis.body.is_structured;
    /// The target's setting `has` lists this property. A target also has its own name, and `"structured-cfg"` if it requires that.
    "target.has"(property: Text) -> Bool = r.book.target.properties.contains(&r.text(property));
}
