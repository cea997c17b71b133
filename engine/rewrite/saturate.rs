//! Grows the e-graph. Each new node is matched once, when its children are already saturated, so no search is
//! ever repeated and no iteration count depends on the depth of the term.
//!
//! At a node, `cost` rules and `forbid`s come first, so that every alternative is weighed against its true standing.
//! Then a lowering or replacing rule may take its place outright. Otherwise `allow`s, repairs and optional rules each
//! add members to its class, and the class closes on the cheapest legal one.

use egg::{Id, Language};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::bets::{Betting, Offer};
use super::evaluate::{Builder, Evaluator, Scope};
use crate::engine::analysis::Analysis;
use crate::engine::builtins::Context;
use crate::engine::graph::matching::{Match, Sight};
use crate::engine::graph::{Application, Graph, Members};
use crate::engine::leaves::{Label, Leaves};
use crate::engine::rulebook::{Rulebook, Rules, Strategy};
use crate::engine::term::import::Tree;
use crate::engine::term::outline::Outline;
use crate::engine::term::{Node, Tier};
use crate::engine::trace::{Fate, Stop, Trace, Tracer};
use crate::frontend::deeper;

use crate::frontend::dsl::target::Price;
use crate::frontend::dsl::{Op, RuleId, RuleKind};
use crate::frontend::ir::{BlockId, LoopMarks, Pool};

/// The most alternatives that a class keeps, unless a further one is the cheapest.
const CLASS_SIZE: usize = 6;
/// The most instructions in a term on which one detour may follow another.
const SMALL_TERM: u32 = 32;
/// Alternatives may take up one part in this many of the budget, and some nodes more. The rest is for going on greedily.
const SHARE_OF_ALTERNATIVES: usize = 6;
const HEAD_START: usize = 3000;

/// Which rules a round uses.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mode {
    pub optional: bool,
    pub forbids: bool,
    pub required: bool,
    pub lowering: bool,
    pub strategy: Strategy,
    /// The round has upset something that is tied to the wave, and runs again. Bold rules now keep off such code.
    pub is_wary: bool,
    pub betting: Betting,
}

impl Mode {
    pub const NONE: Mode = Mode {
        optional: false,
        forbids: false,
        required: false,
        lowering: false,
        strategy: Strategy::Saturate,
        is_wary: false,
        betting: Betting::No,
    };
}

/// A fault of a rule that ends the run.
#[derive(Clone, Copy, Debug)]
pub enum Misrule {
    EscapingLabel(RuleId),
    Endless(RuleId),
    /// It has to give an answer, as a `forbid` does, and has come to a limit.
    Undecided(RuleId),
}

pub struct Saturation {
    pub(super) mode: Mode,
    pub misrule: Option<Misrule>,
    /// How many more optional rewrites are allowed, and the last one with the input block where it happened.
    pub quota: usize,
    /// How many more instructions copies of loops may add.
    pub room: f64,
    /// See [`Watch::barred`](crate::engine::rounds::Watch::barred).
    pub barred: Vec<BlockId>,
    pub last_rewrite: Option<(RuleId, Option<BlockId>)>,
    /// The nodes from which optional rules stop, and those from which all do.
    pub(super) budget: usize,
    hard_cap: usize,
    /// The nodes that the part of the term so far has earned. Beyond them, rewriting is greedy until it has caught up.
    earned: usize,
    /// The right side that is being built tidies a member that is not the best.
    is_on_detour: bool,
    pub over_budget: bool,
    pub offers: Vec<Offer>,
    /// While bets are listed: for each block of the input, the most work of a branch or a loop that starts there.
    pub(super) stakes: HashMap<BlockId, f64>,
}

pub type Round<'r, 'a> = Evaluator<'r, 'a, Saturation>;

impl Builder for Saturation {
    fn build(round: &mut Round<'_, '_>, node: Node) -> Id {
        let (id, is_new) = round.context.graph.add(node);
        if is_new {
            let facts = round.context.estimate(&node);
            round.context.graph.describe(id, facts);
            round.context.graph.entry_mut(id).open = true;
            let members = round.saturate(id, node);
            round.close(id, members);
        }
        id
    }

    /// Of two forms that cost the same, the first wins.
    fn contest(round: &mut Round<'_, '_>, forms: [Id; 2]) -> Id {
        let graph = &mut round.context.graph;
        let [class, rival] = forms.map(|form| graph.copy_of(graph.best(form)));
        graph.join(class, rival);
        round.close(class, smallvec![class, rival]);
        class
    }
}

impl<'r, 'a> Round<'r, 'a> {
    pub fn new(book: &'r Rulebook, pool: &'r mut Pool<'a>, analysis: &'r Analysis<'r>) -> Self {
        let context = Context::new(book, Leaves::new(pool, analysis, book.weights_for(analysis.is_for_size)));
        let (mode, quota) = (Mode::NONE, usize::MAX);
        let saturation = Saturation {
            mode,
            misrule: None,
            quota,
            room: f64::INFINITY,
            barred: Vec::new(),
            last_rewrite: None,
            budget: 0,
            hard_cap: 0,
            earned: 0,
            is_on_detour: false,
            over_budget: false,
            offers: Vec::new(),
            stakes: HashMap::new(),
        };
        Evaluator::with_builder(context, saturation)
    }

    pub fn trace_into(&mut self, trace: Option<&'r mut Trace>) {
        self.tracer = trace.map(Tracer::new);
    }

    /// Builds a new e-graph from `tree`, and gives the root's class.
    pub fn run(&mut self, tree: &Tree, mode: Mode, budget: usize) -> Id {
        self.context.graph = Graph::with_capacity(tree.len() * if mode.optional || mode.required { 3 } else { 1 });
        self.builder.mode = mode;
        self.builder.hard_cap = 200 * tree.len() + 100_000;
        self.forget_terms();
        // The imported nodes are set aside first, so that what comes late still finds room.
        let (mut classes, spare) = (Vec::<Id>::with_capacity(tree.len()), budget.saturating_sub(tree.len()));
        for (position, node) in tree.iter().enumerate() {
            self.builder.budget = if spare == 0 { 0 } else { position + 1 + spare };
            self.builder.earned =
                (budget / SHARE_OF_ALTERNATIVES).saturating_mul(position + 1) / tree.len() + budget.min(HEAD_START);
            classes.push(Saturation::build(self, node.map_children(|child| classes[usize::from(child)])));
        }
        debug_assert!(self.frames.values.is_empty() && self.premises.is_empty(), "no match is in progress");
        classes[tree.len() - 1]
    }

    fn close(&mut self, class: Id, mut members: Members) {
        let best = if members.len() == 1 { members[0] } else { self.context.extractor().choose(&mut members) };
        self.context.graph.finish(class, best, members);
        if let Some(tracer) = &mut self.tracer {
            tracer.note_choice(&self.context, class);
        }
    }

    /// The rules that may match a node, by the outlines of its children.
    fn fitting(&self, node: &Node) -> impl Fn(&'r Rules) -> Fitting<'r> + use<'r> {
        let mut children = [Outline::default(); 2];
        for (outline, &child) in children.iter_mut().zip(node.children()) {
            *outline = self.context.graph.outline(child);
        }
        move |rules| Fitting { rules: rules.iter(), children }
    }

    fn saturate(&mut self, id: Id, node: Node) -> Members {
        let mode = self.builder.mode;
        let (rules, fitting) = (self.context.book.at(node.op), self.fitting(&node));
        let mut members: Members = smallvec![id];
        let estimates =
            fitting(&rules.estimates).filter(|_| mode.optional && !mode.forbids && self.context.book.has_forbids());
        for rule in fitting(&rules.costs)
            .filter(|_| mode.betting == Betting::No)
            .chain(estimates)
            .collect::<SmallVec<[RuleId; 4]>>()
        {
            self.attempt(rule, id, &mut members);
        }
        if mode.forbids
            && let Some(forbid) = fitting(&rules.forbids).find(|&rule| self.attempt(rule, id, &mut members))
        {
            let entry = self.context.graph.entry_mut(id);
            entry.forbid = Some(forbid);
            entry.facts.forbidden = entry.facts.forbidden.saturating_add(1);
        }
        if mode.lowering && fitting(&rules.lowering).any(|rule| self.attempt(rule, id, &mut members)) {
            return members;
        }
        if mode.betting != Betting::No && self.try_bets(id, &mut members) {
            return members;
        }
        let barred = &self.builder.barred;
        let is_barred =
            !barred.is_empty() && self.context.block_of(id).is_some_and(|block| barred.binary_search(&block).is_ok());
        let may_rewrite = mode.optional && node.tier <= Tier::Local && !is_barred;
        if may_rewrite && fitting(&rules.replacing).any(|rule| self.attempt(rule, id, &mut members)) {
            return members;
        }
        if mode.forbids {
            fitting(&rules.allows).any(|rule| self.attempt(rule, id, &mut members));
        }
        if mode.required && node.tier <= Tier::Sealed {
            self.repair(id, &mut members);
        }
        if may_rewrite {
            fitting(&rules.optional).any(|rule| self.attempt(rule, id, &mut members));
        }
        members
    }

    /// Tries the required rules in order, until the class has a legal member.
    fn repair(&mut self, id: Id, members: &mut Members) {
        let (book, node) = (self.context.book, *self.context.graph.node(id));
        for rule in self.fitting(&node)(&book.at(node.op).required) {
            let is_needed = members.iter().all(|&member| self.context.graph.entry(member).facts.forbidden > 0);
            if is_needed && self.attempt(rule, id, members) && book.strategy == Strategy::Force(rule) {
                break;
            }
        }
    }

    /// Among legal forms, the result of an optional rule has no chance while it is illegal. If it is the cheaper one
    /// apart from that, it gets a class of its own in which it is repaired.
    fn repaired(&mut self, root: Id, result: Id) -> Id {
        let (mode, graph, extractor) = (self.builder.mode, &self.context.graph, self.context.extractor());
        let best = graph.best(result);
        // An `allow` further out may still cover the topmost node.
        let below = |id: Id| graph.entry(id).facts.forbidden.saturating_sub(graph.entry(id).forbid.is_some().into());
        let is_promising = below(best) > below(root) && extractor.cost(best) < extractor.cost(root);
        // A repair needs every token's region as a subterm.
        if !mode.forbids
            || mode.required
            || !is_promising
            || graph.node(best).tier > Tier::Sealed
            || self.context.leaves.analysis.has_hidden_regions()
        {
            return result;
        }
        let class = self.context.graph.copy_of(best);
        self.context.graph.entry_mut(class).open = true;
        let mut members: Members = smallvec![class];
        self.repair(class, &mut members);
        self.close(class, members);
        if self.context.graph.facts(class).forbidden == 0 { class } else { result }
    }

    /// Tries one rule at one node. Says whether that settles the question that the rule's kind asks.
    pub(super) fn attempt(&mut self, id: RuleId, root: Id, members: &mut Members) -> bool {
        // The run has failed, and an endless rule would take its time again at every node.
        if self.builder.misrule.is_some() || self.tracer.is_none() && !self.is_open(id, root) {
            return false;
        }
        let (rule, own) = (&self.program().rules[id], self.context.graph.node(root).tier);
        let optional = |tier: Tier, sight: Tier| Scope { tier, sight, ..Scope::OPTIONAL };
        let unbounded = |tier: Tier, sight: Tier| Scope { tier, sight, steps: self.builder.hard_cap, depth: u32::MAX };
        let (sees_all, scope) = match rule.kind {
            RuleKind::Forbid | RuleKind::Cost => (false, unbounded(Tier::Final, Tier::Final)),
            RuleKind::Allow => (true, unbounded(Tier::Final, Tier::Final)),
            RuleKind::Required => (false, unbounded(Tier::Final, Tier::Sealed)),
            RuleKind::Lowering
                if own == Tier::Free || !rule.calls_helper && self.context.graph.len() < self.builder.hard_cap =>
            {
                (false, unbounded(Tier::Local, Tier::Local))
            }
            RuleKind::Lowering => return false,
            _ if self.builder.mode.betting != Betting::No => (false, unbounded(Tier::Sealed, Tier::Local)),
            _ if rule.calls_helper && own != Tier::Free => return false,
            _ if rule.leaves_ssa => (true, optional(Tier::Sealed, Tier::Local)),
            _ => (true, optional(if rule.calls_helper { Tier::Local } else { own }, Tier::Local)),
        };
        let sight = if sees_all { Sight::All(scope.sight) } else { Sight::Cheapest(scope.sight) };
        let started = self.tracer.as_ref().and_then(|tracer| tracer.trace.clock());
        let settled = self.first_match(&rule.equation, (root.into(), Some(root)), &[], sight, |round, found| {
            let (outer, premises) = (std::mem::replace(&mut round.scope, scope), round.premises.len());
            let walk = round.tracer.as_mut().map(|tracer| tracer.enter(round.context.place_of(root)));
            let settled = round.matched(id, root, found, members);
            if let Some((tracer, walk)) = round.tracer.as_mut().zip(walk) {
                tracer.leave(walk);
            }
            round.scope = outer;
            round.premises.truncate(premises);
            settled.then_some(())
        });
        if let Some((tracer, started)) = self.tracer.as_mut().zip(started) {
            tracer.trace.charge(id, started);
        }
        settled.is_some()
    }

    /// Notes that the budget has kept an optional rule from applying, if it has.
    fn note_budget(&mut self, id: RuleId, frame: usize) {
        let rule = &self.program().rules[id];
        // The clauses may build terms too, so only those of a rule without helpers can be asked.
        let is_wanted = self.tracer.is_some() || !self.builder.over_budget;
        if is_wanted && !rule.calls_helper && self.clauses(&rule.equation, frame).is_ok() {
            self.builder.over_budget = true;
            self.note(frame, |tracer, moment| tracer.note_stop(moment, id, Stop::OutOfSteps));
        }
    }

    fn matched(&mut self, id: RuleId, root: Id, found: &Match, members: &mut Members) -> bool {
        let (rule, premises, frame) = (&self.program().rules[id], self.premises.len(), found.frame);
        self.forget_failure();
        if rule.kind.is_optional() && self.builder.quota == 0 {
            return false;
        }
        if rule.kind.is_optional() && self.context.graph.len() >= self.builder.budget {
            self.note_budget(id, frame);
            return false;
        }
        // One detour within another would try every stretch of a chain of flattened branches, in quadratic time. Only a
        // small term is worth that.
        let is_large = self.context.graph.entry(root).facts.cost.instructions > SMALL_TERM;
        let is_detour = (rule.kind == RuleKind::Replacing || rule.kind == RuleKind::Optional && is_large)
            && self.context.extractor().weights.work() > 0.0
            && self.is_detour(found);
        if is_detour && self.builder.is_on_detour {
            return false;
        }
        self.context.leaves.limit.is_reached = false;
        self.builder.is_on_detour |= is_detour;
        let result = self.clauses(&rule.equation, frame).and_then(|()| match rule.kind {
            RuleKind::Forbid | RuleKind::Allow | RuleKind::Cost => self.evaluate(&rule.equation.result, frame),
            _ => deeper(|| self.evaluate(&rule.equation.result, frame)),
        });
        self.builder.is_on_detour &= !is_detour;
        match (result, rule.kind) {
            (Ok(_), RuleKind::Forbid) => {
                self.note(frame, |tracer, moment| tracer.note_forbidden(moment, id));
                true
            }
            (Ok(amount), RuleKind::Cost) => {
                let entry = self.context.graph.entry_mut(root);
                let amounts = if rule.is_executed { [0.0, amount.into()] } else { [amount.into(), 0.0] };
                entry.declared = [0, 1].map(|index| entry.declared[index] + amounts[index]);
                entry.facts.cost.declare(amounts);
                self.note(frame, |tracer, _| tracer.trace.counts(id).uses += 1);
                true
            }
            (Ok(_), RuleKind::Allow) => self.allow(id, found, members),
            (Ok(result), _) => self.offer(id, (root, result.into()), found, premises, members),
            (Err(stop), kind) => {
                if stop == Stop::OutOfSteps && matches!(kind, RuleKind::Required | RuleKind::Lowering) {
                    self.builder.misrule.get_or_insert(Misrule::Endless(id));
                } else if matches!(kind, RuleKind::Forbid | RuleKind::Allow | RuleKind::Cost)
                    && (stop == Stop::OutOfSteps || self.context.leaves.limit.is_reached)
                {
                    self.builder.misrule.get_or_insert(Misrule::Undecided(id));
                }
                self.note(frame, |tracer, moment| tracer.note_stop(moment, id, stop));
                false
            }
        }
    }

    fn strategy(&self) -> Strategy {
        match self.builder.mode.strategy {
            _ if matches!(self.context.book.strategy, Strategy::Force(_)) => self.context.book.strategy,
            Strategy::Saturate if self.context.graph.len() > self.builder.earned => Strategy::Greedy,
            strategy => strategy,
        }
    }

    /// Whether a form is more work than the node that it would stand for, if lanes agree or part, or if loops are short or long.
    fn is_gamble(&self, root: Id, form: Id) -> bool {
        let ([old, new], weights) =
            ([root, form].map(|id| self.context.graph.entry(id).facts.cost.work), self.context.leaves.weights);
        weights.work() > 0.0 && new.exceeds(old, weights.price(Price::Slack))
    }

    /// Whether a match has looked into a member that is not the best: a dearer one, or one which nothing makes legal.
    fn is_detour(&self, found: &Match) -> bool {
        let mut below = self.frames.covered[found.covered.clone()].iter().skip(1);
        below.any(|node| self.context.graph.best(node.class) != node.member)
    }

    /// Why the engine turns a result down, whatever its rule's guards have said. Otherwise a copy of a loop takes its room.
    fn objection(&mut self, id: RuleId, root: Id, result: Id) -> Option<&'static str> {
        let (Context { book, graph, leaves, .. }, extractor) = (&self.context, self.context.extractor());
        let (old, new, node) = (&graph.entry(root).facts, &graph.entry(result).facts, graph.node(root));
        if !book.is_bold(id) || book.strategy == Strategy::Force(id) {
            return None;
        } else if self.builder.mode.is_wary && old.is_tied() {
            return Some("it holds something that is tied to the wave, which a rule of this round has upset");
        } else if node.op != Op::Loop || !book.program().rules[id].leaves_ssa {
            return None;
        } else if leaves.loop_marks(Label::from_raw(node.leaves[0])).contains(LoopMarks::NONFORCED) {
            return Some("the loop is marked `llvm.loop.disable_nonforced`");
        }
        let growth = if self.builder.mode.betting == Betting::No { new.size() - old.size() } else { 0.0 };
        let growth = growth.max(0.0);
        if growth > self.builder.room.max(0.0) {
            return Some("the function has no room for further copies of loops; `--weight copies=X` gives it more");
        }
        self.builder.room -= if extractor.cost(result) < extractor.cost(root) { growth } else { 0.0 };
        None
    }

    /// Puts a rewrite's result into the class of its left side. Its premises are those from `premises` on.
    fn offer(
        &mut self,
        id: RuleId,
        (root, result): (Id, Id),
        found: &Match,
        premises: usize,
        members: &mut Members,
    ) -> bool {
        let (kind, strategy) = (self.program().rules[id].kind, self.strategy());
        let mut result = self.context.graph.closed(result);
        if let Some(reason) = self.objection(id, root, self.context.graph.best(result)) {
            self.note(found.frame, |tracer, moment| tracer.note_answer(moment, id, Fate::Refused(reason)));
            return false;
        }
        if kind == RuleKind::Optional {
            result = self.repaired(root, result);
        }
        let graph = &self.context.graph;
        let best = graph.best(result);
        let changes_nothing = kind == RuleKind::Replacing && graph.node(best).is_like(graph.node(root));
        if changes_nothing || kind.is_optional() && self.builder.quota == 0 {
            return false;
        }
        if graph.entry(best).facts.exits.stray(&graph.entry(root).facts.exits).is_some() {
            self.builder.misrule.get_or_insert(Misrule::EscapingLabel(id));
            return false;
        }
        let is_bet = self.builder.mode.betting != Betting::No && kind.is_optional();
        if is_bet && !self.note_bet(id, root, found) {
            return true;
        }
        let extractor = self.context.extractor();
        let replaces = match strategy {
            _ if is_bet => true,
            Strategy::Force(forced) if forced == id => true,
            // For size, a merged form nearly always wins in the end. For work, it may run both arms of a rare branch.
            _ if kind == RuleKind::Replacing => {
                !self.is_detour(found) || extractor.weights.work() == 0.0 && !self.builder.mode.forbids
            }
            _ if kind != RuleKind::Optional => kind == RuleKind::Lowering,
            Strategy::Greedy if extractor.rank(best) >= extractor.rank(root) || self.is_gamble(root, best) => {
                self.note(found.frame, |tracer, moment| tracer.note_refusal(moment, id, best, root));
                return false;
            }
            strategy => strategy == Strategy::Greedy,
        };
        self.rely_on_match(found);
        self.context.graph.applications.push(Application { rule: id, premises: self.premises[premises..].into() });
        if replaces {
            members.clear();
        }
        let before = members.len();
        self.adopt(root, result, !replaces && kind.is_optional(), members);
        if kind.is_optional() && members.len() > before {
            self.builder.quota -= 1;
            self.builder.last_rewrite = Some((id, self.context.block_of(root)));
        }
        self.note(found.frame, |tracer, moment| tracer.note_offer(moment, id, root, members.get(before).copied()));
        replaces || kind == RuleKind::Required
    }

    /// Copies the members of `result` into the open class `root`, the best one first.
    fn adopt(&mut self, root: Id, result: Id, competes: bool, members: &mut Members) {
        let best = self.context.graph.best(result);
        let others = self.context.graph.members(result).into_iter().filter(|&member| member != best);
        for source in [best].into_iter().chain(others) {
            let (graph, extractor) = (&self.context.graph, self.context.extractor());
            let (node, mut rank) = (*graph.node(source), extractor.rank(source));
            rank.1 = if competes { self.is_gamble(root, source) } else { rank.1 && source != best };
            let is_known = |&member: &Id| graph.node(member).is_like(&node) && extractor.rank(member) <= rank;
            let has_room = members.len() < CLASS_SIZE || members.iter().all(|&member| rank < extractor.rank(member));
            if !has_room || members.iter().any(is_known) {
                continue;
            }
            let graph = &mut self.context.graph;
            let (depth, application) = (graph.entry(root).facts.depth, graph.applications.len() as u32 - 1);
            let copy = graph.copy_of(source);
            let entry = graph.entry_mut(copy);
            (entry.facts.depth, entry.is_gamble) = (depth, rank.1);
            entry.application = Some(application);
            graph.join(root, copy);
            members.push(copy);
        }
    }
}

struct Fitting<'r> {
    rules: std::slice::Iter<'r, (RuleId, [Outline; 2])>,
    children: [Outline; 2],
}

impl Iterator for Fitting<'_> {
    type Item = RuleId;

    fn next(&mut self) -> Option<RuleId> {
        let [first, second] = self.children;
        Some(self.rules.find(|(_, wanted)| wanted[0].may_match(first) && wanted[1].may_match(second))?.0)
    }
}
