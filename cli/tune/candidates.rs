//! What `tune` tries, the likeliest first.
//!
//! No compiler knows where the time goes. The first order goes by the work that a wave is expected to spend at a place, with
//! the kinds of bet taking turns. Each trial then tells where the time does go: if it has moved the time, up or down, the other
//! bets at its place and in its function come sooner, and otherwise later.

use std::collections::BTreeMap;

use super::trial::Compiled;
use crate::driver::Bet;
use crate::plan::{Entry, Plan};

/// From this many places of one rule in a function, it is also tried at all of them together.
const MANY: usize = 4;

#[derive(Clone)]
pub struct Candidate {
    /// As the plan names it.
    pub function: String,
    pub entry: Entry,
    /// What it adds to a list of the entry; nothing for `leave`.
    pub name: String,
    pub title: String,
    pub line: String,
    /// Candidates of one kind compete for its turns.
    kind: String,
    stake: f64,
    /// The less, the sooner it is tried. A step is about one trial.
    turn: isize,
}

impl Candidate {
    fn place(&self) -> Option<&str> {
        Some(self.name.split_once('@')?.1)
    }

    /// A function that is left to the compiler takes nothing else, so anything else takes the place of that.
    pub fn added_to(&self, plan: &Plan) -> Plan {
        let mut plan = plan.clone();
        let entry = plan.functions.entry(self.function.clone()).or_default();
        entry.leave = false;
        entry.add(&self.entry);
        plan
    }

    /// The plan with this bet in place of the other bets of its function, if it has any.
    pub fn in_place_of(&self, plan: &Plan) -> Option<Plan> {
        let mut plan = plan.clone();
        let others = std::mem::take(&mut plan.functions.get_mut(&self.function)?.take);
        (!others.is_empty() && !self.entry.take.is_empty()).then(|| self.added_to(&plan))
    }

    pub fn is_in(&self, plan: &Plan) -> bool {
        self.added_to(plan) == *plan
    }
}

fn of_function(compiled: &Compiled, function: String) -> Vec<Candidate> {
    let whole = compiled.bets.iter().map(|bet| bet.stake).fold(1.0, f64::max);
    let plain = Candidate {
        function,
        entry: Entry::default(),
        name: String::new(),
        title: String::new(),
        line: compiled.source.clone(),
        kind: String::new(),
        stake: whole,
        turn: 0,
    };
    let taking = |name: &str, kind: &str| Candidate {
        entry: Entry { take: vec![name.to_owned()], ..Entry::default() },
        name: name.to_owned(),
        title: name.to_owned(),
        kind: kind.to_owned(),
        ..plain.clone()
    };
    let (mut all, mut by_rule) = (Vec::new(), BTreeMap::<&str, Vec<&Bet>>::new());
    compiled.bets.iter().for_each(|bet| by_rule.entry(bet.name.split('@').next().unwrap_or("")).or_default().push(bet));
    for (rule, bets) in by_rule {
        all.extend(bets.iter().map(|bet| Candidate {
            // A plan is committed, so it holds no folders.
            line: bet.line.rsplit('/').next().unwrap_or_default().to_owned(),
            stake: bet.stake,
            ..taking(&bet.name, rule)
        }));
        let stake = bets.iter().map(|bet| bet.stake).sum();
        all.extend((bets.len() >= MANY).then(|| Candidate {
            title: format!("{rule}, everywhere"),
            stake,
            ..taking(rule, rule)
        }));
    }
    for (set, &is_bold) in &compiled.sets {
        let (entry, title) = (Entry { disable: vec![set.clone()], ..Entry::default() }, format!("without {set}"));
        let kind = if is_bold { title.clone() } else { "without".to_owned() };
        all.push(Candidate { entry, name: set.clone(), title, kind, ..plain.clone() });
    }
    let (entry, title) = (Entry { leave: true, ..Entry::default() }, "leave it to the compiler".to_owned());
    all.extend(compiled.is_changed.then(|| Candidate { entry, kind: title.clone(), title, ..plain.clone() }));
    all
}

pub fn ranked(compiled: &[Compiled]) -> Vec<Candidate> {
    let has_many_sources = compiled.iter().any(|own| own.source != compiled[0].source);
    let key = |own: &Compiled| {
        if has_many_sources { format!("{}:{}", own.source, own.function) } else { own.function.clone() }
    };
    let mut all: Vec<Candidate> = compiled.iter().flat_map(|own| of_function(own, key(own))).collect();
    // A source may be compiled more than once.
    let mut seen = hashbrown::HashSet::new();
    all.retain(|own| seen.insert((own.function.clone(), own.title.clone())));
    all.sort_by(|one, two| two.stake.total_cmp(&one.stake));
    let mut turns = BTreeMap::<String, isize>::new();
    for (rank, own) in (0..).zip(&mut all) {
        let earlier = *turns.entry(own.kind.clone()).and_modify(|count| *count += 1).or_default();
        own.turn = 4 * earlier + rank.min(8 * earlier + 4);
    }
    all
}

/// Takes out the one to try next. `tried` has each earlier one, with whether it has moved the time.
pub fn next<'c>(
    open: &mut Vec<Candidate>,
    tried: impl Iterator<Item = (&'c Candidate, bool)> + Clone,
) -> Option<Candidate> {
    let turn = |own: &Candidate| {
        let near = || tried.clone().filter(|other| other.0.function == own.function);
        let here = || near().filter(|other| own.place().is_some() && other.0.place() == own.place());
        let is_hot = near().any(|other| other.1);
        let of_function = if is_hot { 0 } else { 24 * near().count() as isize };
        let of_place = if here().any(|other| other.1) { -12 } else { 200 * here().count() as isize };
        own.turn + of_function + of_place
    };
    Some(open.remove((0..open.len()).min_by_key(|&at| turn(&open[at]))?))
}

#[test]
fn a_later_trial_takes_the_place_of_leave() {
    let (source, function) = ("a.hip".to_owned(), "f".to_owned());
    let sets = [("peel".to_owned(), true)].into();
    let all = ranked(&[Compiled { source, function, bets: Vec::new(), sets, is_changed: true, untaken: Vec::new() }]);
    let [without, leave] = &all[..] else { panic!() };
    let left = leave.added_to(&Plan::default());
    assert!(left.functions["f"].leave);
    assert!(without.added_to(&left) == without.added_to(&Plan::default()));
}
