//! The rule `merge`: one goal for several at one position.

use std::rc::Rc;

use super::{Checker, GoalId, Misfit, Relation, State};
use crate::verify::logic::{Facts, Formula, Term};

impl Checker<'_> {
    pub(super) fn merge(&mut self, state: &mut State, goals: &[GoalId], relation: &Relation) -> Result<(), Misfit> {
        let open = |&goal: &GoalId| self.ledger.goals.get(goal)?.clone();
        let others: Vec<Rc<State>> = goals.iter().map(open).collect::<Option<_>>().ok_or("there is no such goal")?;
        let all: Vec<&State> = [&*state].into_iter().chain(others.iter().map(Rc::as_ref)).collect();
        if all.iter().any(|other| other.position != state.position) {
            return Err("the goals stand at different places");
        }
        for arrival in &all {
            self.check_case(&state.values, relation, arrival)?;
        }
        let (conditions, facts) = self.terms.tell_apart(&all.iter().map(|own| &own.facts).collect::<Vec<&Facts>>());
        let values = self.described(&state.values, relation, |checker, slot| {
            let arm = |(&condition, own): (&Formula, &&State)| {
                (condition, checker.terms.chosen(&own.facts, own.values.get(slot)))
            };
            let arms: Vec<(Formula, Term)> = conditions.iter().zip(&all).map(arm).collect();
            let choice = checker.terms.choice(checker.terms.info(state.values.get(slot)).sort, &arms);
            checker.terms.simplify_truth(choice);
            Some(choice)
        })?;
        (state.values, state.facts) = (values, facts);
        if others.iter().any(|other| other.era != state.era) {
            self.start_era(state);
        }
        for other in &others {
            keep_what_both_know(state, other);
        }
        for &goal in goals {
            self.ledger.spare.extend(self.ledger.goals[goal].take().map(|_| goal));
        }
        Ok(())
    }
}

fn keep_what_both_know(state: &mut State, other: &State) {
    let what = |done: &super::state::Done| (done.result, done.operation);
    let shared = state.done.iter().zip(&other.done).take_while(|(own, theirs)| what(own) == what(theirs)).count();
    let mut later = state.done.split_off(shared);
    later.retain(|own| other.done[shared..].iter().any(|theirs| what(own) == what(theirs)));
    state.done.append(&mut later);
    state.defined.retain(|term| other.defined.contains(term));
    state.moved = [0, 1].map(|side| state.moved[side].min(other.moved[side]));
}
