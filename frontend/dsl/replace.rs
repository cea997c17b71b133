//! What a user's file takes the place of: a shipped set of its name, and the shipped definitions that it sees and defines again.

use super::pipeline::Pipeline;
use super::*;

impl Program {
    pub(super) fn is_shipped(&self, set: SetId) -> bool {
        matches!(self.sets[set].origin, Origin::Shipped(_))
    }

    /// The shipped definition that one of a file hides, if it has the same types.
    fn hidden_by(&self, id: FunctionId) -> Option<FunctionId> {
        let own = &self.functions[id];
        let types = |function: &Function| {
            function.parameters.iter().map(|own| own.1).chain([function.result]).collect::<Vec<_>>()
        };
        let is_seen = |set: SetId| self.is_shipped(set) && self.sets[own.place.set].visible.contains(&set);
        self.functions
            .position(|other| other.name == own.name && is_seen(other.place.set) && types(other) == types(own))
    }

    /// Finds out again what the rules may do through the functions that they call.
    pub(super) fn summarise(&mut self, id: RuleId) {
        let equation = &self.rules[id].equation;
        let is_helper = |&function: &FunctionId| matches!(self.functions[function].kind, FunctionKind::Helper(_));
        let found = (self.reach(equation).1.iter().any(is_helper), super::scoping::leaves_ssa(self, equation));
        let mut is_place =
            |expr: &Expr| matches!(expr, Expr::Builtin(index, _) if self.builtins[*index].name == "place");
        let asks = self.rules[id].kind == RuleKind::Bet
            && self.reach(equation).0.iter().any(|own| self.mentions(own, &mut is_place));
        self.rules[id].asks_for_places = asks;
        (self.rules[id].calls_helper, self.rules[id].leaves_ssa) = found;
    }
}

impl Pipeline {
    /// The file of the list that has the name of a shipped set.
    pub(super) fn copy_of(&self, set: SetId) -> Option<SetId> {
        let program = &self.program;
        let is_copy = |&other: &SetId| !program.is_shipped(other) && program.sets[other].name == program.sets[set].name;
        self.sets.iter().copied().find(is_copy).filter(|_| program.is_shipped(set))
    }

    pub fn replace_shipped(&mut self) {
        // A copy starts from the options that the list has given the original.
        for (id, option) in self.program.options.iter_enumerated() {
            let Some(twin) = self.copy_of(option.set).and_then(|copy| self.program.option_named(copy, &option.name))
            else {
                continue;
            };
            if self.options[twin] == option.default && self.program.options[twin].default == option.default {
                self.options[twin] = self.options[id];
            }
        }
        self.sets = self.sets.iter().copied().filter(|&set| self.copy_of(set).is_none()).collect();
        let program = &mut self.program;
        let is_listed = |set: SetId| self.sets.contains(&set) && !program.is_shipped(set);
        let own = program.functions.indices().filter(|&id| is_listed(program.functions[id].place.set));
        let pairs: Vec<(FunctionId, FunctionId)> = own.filter_map(|id| Some((program.hidden_by(id)?, id))).collect();
        for &(old, new) in &pairs {
            program.functions[old] =
                Function { place: program.functions[old].place.clone(), ..program.functions[new].clone() };
        }
        if !pairs.is_empty() {
            program.rules.indices().for_each(|rule| program.summarise(rule));
        }
    }
}
