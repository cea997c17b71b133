//! Grows the e-graph. Each new node is matched once, when its children are already saturated, so no search is
//! ever repeated and no iteration count depends on the depth of the term.

use egg::{Id, Language};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::evaluate::{Arguments, Stop, Val};
use super::facts::Facts;
use super::graph::{Graph, Node, Tier};
use super::import::Tree;
use super::layout::EdgeFacts;
use super::leaves::Leaves;
use super::matching::{Covered, Sight};
use super::outline::Outline;
use super::rulebook::{Rulebook, Rules, Strategy};
use super::trace::Trace;
use super::witness::Failure;
use crate::frontend::deeper;
use crate::frontend::dsl::{FunctionId, RuleId, RuleKind};

/// The most alternatives that a class keeps, unless a further one is the cheapest.
const CLASS_SIZE: usize = 6;
/// The most calls of helpers and definitions in one application of an optional rule.
pub const OPTIONAL_STEPS: usize = 600;

/// Which rules a round uses.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mode {
    pub optional: bool,
    pub forbids: bool,
    pub required: bool,
    pub lowering: bool,
}

impl Mode {
    pub const NONE: Mode = Mode { optional: false, forbids: false, required: false, lowering: false };
}

pub struct Application {
    pub rule: RuleId,
    /// The rule-made nodes that its match looked into.
    pub premises: SmallVec<[Id; 2]>,
}

/// A fault of a rule that ends the run.
#[derive(Clone, Copy, Debug)]
pub enum Misrule {
    EscapingLabel(RuleId),
    Endless(RuleId),
}

pub struct Round<'r, 'a> {
    pub book: &'r Rulebook,
    pub leaves: Leaves<'r, 'a>,
    pub graph: Graph,
    pub mode: Mode,
    pub trace: Option<&'r mut Trace>,
    pub applications: Vec<Application>,
    pub misrule: Option<Misrule>,
    /// How many more optional rewrites `--limit` allows.
    pub quota: usize,
    pub last_rewrite: Option<(RuleId, Id)>,
    budget: usize,
    hard_cap: usize,
    pub over_budget: bool,
    /// The edges that `layout` rules ask about.
    pub edges: Vec<EdgeFacts>,

    // The state of the evaluator.
    pub stack: Vec<Val>,
    pub trail: Vec<Covered>,
    premises: Vec<Id>,
    /// The tier of the nodes that it builds, and the last tier that its helpers see.
    pub tier: Tier,
    pub sight: Tier,
    pub steps: usize,
    pub depth: u32,
    pub made: HashMap<(usize, [Val; 3]), Option<Val>>,
    pub expanded: HashMap<(FunctionId, [Tier; 2], Arguments), Option<Val>>,
    pub failure: Failure,
    /// While events are kept: the members that rules have gone through, and where the current rule's start.
    pub walked: Vec<Id>,
    pub walk_start: usize,
}

pub type Members = SmallVec<[Id; 4]>;

impl<'r, 'a> Round<'r, 'a> {
    pub fn new(book: &'r Rulebook, leaves: Leaves<'r, 'a>) -> Self {
        Round {
            book,
            leaves,
            graph: Graph::default(),
            mode: Mode::NONE,
            trace: None,
            applications: Vec::new(),
            misrule: None,
            quota: usize::MAX,
            last_rewrite: None,
            budget: 0,
            hard_cap: 0,
            over_budget: false,
            edges: Vec::new(),
            stack: Vec::with_capacity(64),
            trail: Vec::with_capacity(16),
            premises: Vec::new(),
            tier: Tier::Free,
            sight: Tier::Local,
            steps: OPTIONAL_STEPS,
            depth: 0,
            made: HashMap::new(),
            expanded: HashMap::new(),
            failure: Failure::default(),
            walked: Vec::new(),
            walk_start: 0,
        }
    }

    /// Builds a new e-graph from `tree`, and gives the root's class.
    pub fn run(&mut self, tree: &Tree, mode: Mode, budget: usize) -> Id {
        (self.graph, self.mode) =
            (Graph::with_capacity(tree.len() * if mode.optional || mode.required { 3 } else { 1 }), mode);
        self.hard_cap = 200 * tree.len() + 100_000;
        self.made.retain(|key, _| !super::builtins::takes_term(key.0));
        self.expanded.clear();
        self.applications.clear();
        // The imported nodes are set aside first, so that what comes late still finds room.
        let (mut classes, spare) = (Vec::<Id>::with_capacity(tree.len()), budget.saturating_sub(tree.len()));
        for (position, node) in tree.iter().enumerate() {
            self.budget = if spare == 0 { 0 } else { position + 1 + spare };
            classes.push(self.intern(node.map_children(|child| classes[usize::from(child)])));
        }
        classes[tree.len() - 1]
    }

    /// A class that can be a child: an open one would make a cycle, so its founder is copied.
    pub fn closed(&mut self, class: Id) -> Id {
        if !self.graph.entry(class).open {
            return class;
        }
        let copy = self.graph.add_copy(*self.graph.node(class), self.graph.entry(class).facts.clone(), class);
        self.graph.entry_mut(copy).forbid = self.graph.entry(class).forbid;
        copy
    }

    pub fn intern(&mut self, node: Node) -> Id {
        let (id, is_new) = self.graph.add(node);
        if is_new {
            self.graph.describe(id, Facts::of(&node, &self.graph, &self.leaves));
            self.graph.entry_mut(id).open = true;
            let mut members = self.saturate(id, node);
            let best = if members.len() == 1 { members[0] } else { self.choose(&mut members) };
            self.graph.finish(id, best, members);
            if self.trace.is_some() {
                self.note_choice(id);
            }
        }
        id
    }

    fn saturate(&mut self, id: Id, node: Node) -> Members {
        let (rules, mode) = (&self.book.at[node.op as usize], self.mode);
        let mut members: Members = smallvec![id];
        let mut children = [Outline::default(); 2];
        children.iter_mut().zip(node.children()).for_each(|(outline, &child)| *outline = self.graph.outline(child));
        let fitting = |rules: &'r Rules| {
            let fits =
                move |wanted: &[Outline; 2]| wanted[0].may_match(children[0]) && wanted[1].may_match(children[1]);
            rules.iter().filter(move |(_, wanted)| fits(wanted)).map(|&(rule, _)| rule)
        };
        fitting(&rules.costs).for_each(|rule| _ = self.attempt(rule, id, &mut members));
        if mode.forbids
            && let Some(forbid) = fitting(&rules.forbids).find(|&rule| self.attempt(rule, id, &mut members))
        {
            let entry = self.graph.entry_mut(id);
            (entry.forbid, entry.facts.forbidden) = (Some(forbid), entry.facts.forbidden.saturating_add(1));
        }
        if mode.lowering && fitting(&rules.lowering).any(|rule| self.attempt(rule, id, &mut members)) {
            return members;
        }
        let may_rewrite = mode.optional && node.tier <= Tier::Local;
        if may_rewrite && fitting(&rules.replacing).any(|rule| self.attempt(rule, id, &mut members)) {
            return members;
        }
        if mode.forbids {
            fitting(&rules.allows).any(|rule| self.attempt(rule, id, &mut members));
        }
        if mode.required && node.tier <= Tier::Sealed {
            for rule in fitting(&rules.required) {
                let is_needed = members.iter().all(|&member| self.graph.entry(member).facts.forbidden > 0);
                if is_needed && self.attempt(rule, id, &mut members) && self.book.strategy == Strategy::Force(rule) {
                    break;
                }
            }
        }
        if may_rewrite {
            fitting(&rules.optional).any(|rule| self.attempt(rule, id, &mut members));
        }
        members
    }

    /// Tries one rule at one node. Says whether that settles the question that the rule's kind asks.
    fn attempt(&mut self, id: RuleId, root: Id, members: &mut Members) -> bool {
        let (rule, own) = (&self.book.program().rules[id], self.graph.node(root).tier);
        let (sight, tier, steps) = match rule.kind {
            RuleKind::Forbid | RuleKind::Cost => (Sight::Cheapest(Tier::Final), Tier::Final, OPTIONAL_STEPS),
            RuleKind::Allow => (Sight::All(Tier::Final), Tier::Final, OPTIONAL_STEPS),
            RuleKind::Required => (Sight::Cheapest(Tier::Sealed), Tier::Final, self.hard_cap),
            RuleKind::Lowering if own == Tier::Free || !rule.calls_helper && self.graph.len() < self.hard_cap => {
                (Sight::Cheapest(Tier::Local), Tier::Local, self.hard_cap)
            }
            RuleKind::Lowering => return false,
            _ if rule.calls_helper && own != Tier::Free => return false,
            _ if rule.duplicates => (Sight::All(Tier::Local), Tier::Sealed, OPTIONAL_STEPS),
            _ => (Sight::All(Tier::Local), if rule.calls_helper { Tier::Local } else { own }, OPTIONAL_STEPS),
        };
        let started = self.trace.as_deref().and_then(Trace::clock);
        let (frame, covered) = (self.open_frame(&rule.equation), self.trail.len());
        let settled = self.each_match(&rule.equation.pattern, root.into(), Some(root), frame, sight, &mut |round| {
            let outer = (round.tier, round.steps, round.depth, round.premises.len(), round.walk_start);
            let (Sight::All(seen) | Sight::Cheapest(seen)) = sight;
            let outer_sight = std::mem::replace(&mut round.sight, seen);
            (round.tier, round.steps, round.depth, round.walk_start) = (tier, steps, 0, round.walked.len());
            let settled = round.matched(id, root, (frame, covered), members);
            round.walked.truncate(round.walk_start);
            (round.tier, round.steps, round.depth, round.walk_start) = (outer.0, outer.1, outer.2, outer.4);
            round.sight = outer_sight;
            round.premises.truncate(outer.3);
            settled
        });
        self.stack.truncate(frame);
        if let Some((trace, started)) = self.trace.as_deref_mut().zip(started) {
            trace.charge(id, started);
        }
        settled
    }

    fn matched(&mut self, id: RuleId, root: Id, (frame, covered): (usize, usize), members: &mut Members) -> bool {
        let (rule, premises) = (&self.book.program().rules[id], self.premises.len());
        if self.trace.is_some() {
            self.forget_failure();
        }
        let is_optional = matches!(rule.kind, RuleKind::Optional | RuleKind::Replacing);
        if is_optional && (self.graph.len() >= self.budget || self.quota == 0) {
            // The clauses may build terms too, so only those of a rule without helpers can be asked.
            if self.quota > 0
                && (self.trace.is_some() || !self.over_budget)
                && !rule.calls_helper
                && self.clauses(&rule.equation, frame).is_ok()
            {
                self.over_budget = true;
                self.note_stop(id, frame, Stop::OutOfSteps);
            }
            return false;
        }
        let result = self.clauses(&rule.equation, frame).map_err(|failure| failure.1).and_then(|()| match rule.kind {
            RuleKind::Forbid | RuleKind::Allow => Ok(Val::default()),
            _ => deeper(|| self.evaluate(&rule.equation.result, frame)),
        });
        let result: Id = match (result, rule.kind) {
            (Ok(_), RuleKind::Forbid) => {
                self.note_forbidden(id, frame);
                return true;
            }
            (Ok(amount), RuleKind::Cost) => {
                let entry = self.graph.entry_mut(root);
                entry.declared += f64::from(amount);
                entry.facts.cost.declared += f64::from(amount);
                self.trace.iter_mut().for_each(|trace| trace.counts(id).uses += 1);
                return true;
            }
            (Ok(_), RuleKind::Allow) => return self.pardon(id, covered, members),
            (Ok(result), _) => self.closed(result.into()),
            (Err(stop), kind) => {
                if stop == Stop::OutOfSteps && matches!(kind, RuleKind::Required | RuleKind::Lowering) {
                    self.misrule.get_or_insert(Misrule::Endless(id));
                }
                self.note_stop(id, frame, stop);
                return false;
            }
        };
        let (own, best) = (self.graph.entry(root), self.graph.best(result));
        if self.graph.node(best).is_like(self.graph.node(root)) && rule.kind == RuleKind::Replacing
            || is_optional && self.quota == 0
        {
            return false;
        }
        if self.graph.entry(best).facts.exits.stray(&own.facts.exits).is_some() {
            self.misrule.get_or_insert(Misrule::EscapingLabel(id));
            return false;
        }
        let replaces = match self.book.strategy {
            Strategy::Force(forced) if forced == id => true,
            _ if rule.kind != RuleKind::Optional => matches!(rule.kind, RuleKind::Replacing | RuleKind::Lowering),
            Strategy::Greedy if self.rank(best) >= self.rank(root) => return false,
            strategy => strategy == Strategy::Greedy,
        };
        self.rely_on_trail(covered);
        self.applications.push(Application { rule: id, premises: self.premises[premises..].into() });
        if replaces {
            members.clear();
        }
        let before = members.len();
        self.adopt(root, result, members);
        if is_optional && members.len() > before {
            (self.quota, self.last_rewrite) = (self.quota - 1, Some((id, root)));
        }
        self.note_offer(id, root, frame, members.get(before).copied());
        replaces || rule.kind == RuleKind::Required
    }

    /// Copies the members of `result` into the open class `root`, the best one first.
    fn adopt(&mut self, root: Id, result: Id, members: &mut Members) {
        let best = self.graph.best(result);
        for source in [best].into_iter().chain(self.graph.members(result).into_iter().filter(|&member| member != best))
        {
            let node = *self.graph.node(source);
            let is_known =
                |&member: &Id| self.graph.node(member).is_like(&node) && self.rank(member) <= self.rank(source);
            let has_room =
                members.len() < CLASS_SIZE || members.iter().all(|&member| self.rank(source) < self.rank(member));
            if has_room && !members.iter().any(is_known) {
                let copy = self.graph.add_copy(node, self.graph.entry(source).facts.clone(), source);
                let (forbid, pardoned) = (self.graph.entry(source).forbid, self.graph.entry(source).pardoned);
                let depth = self.graph.entry(root).facts.depth;
                let entry = self.graph.entry_mut(copy);
                entry.facts.depth = depth;
                (entry.forbid, entry.pardoned) = (forbid, pardoned);
                entry.application = Some(self.applications.len() as u32 - 1);
                self.graph.join(root, copy);
                members.push(copy);
            }
        }
    }

    pub fn rely_on(&mut self, member: Id) {
        if self.wants_evidence() {
            self.walked.push(member);
        }
        if self.graph.entry(member).source.is_some() {
            self.premises.push(member);
        }
    }

    pub fn rely_on_trail(&mut self, from: usize) {
        (from..self.trail.len()).for_each(|index| self.rely_on(self.trail[index].member));
    }
}
