//! What is the same for all the runs of two versions.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::world::Constants;
use crate::frontend::ir::{Check, Launch, Parameter, Surroundings};
use crate::verify::program::{Argument, Pair, Program};
use crate::verify::vocabulary::{Literal, Operation, Scalar};

/// The functions of each version's module that runs go into, by their keys.
pub type Callees = [HashMap<String, Program>; 2];

pub struct Bench<'p> {
    pub pair: &'p Pair,
    pub callees: &'p Callees,
    pub headers: [&'p Surroundings; 2],
    pub parameters: &'p [Parameter],
    pub constants: Constants,
    /// It is only known where the second version is another tool's, which may rely on more than eqflow does.
    pub launch: Option<Launch>,
    /// An argument may be poison.
    pub has_poison: bool,
    /// The function is an entry point, and runs go into all that it calls.
    pub is_whole_program: bool,
    /// The versions have other operations that may be rounded in several ways.
    pub rounds_otherwise: bool,
    /// No alias scope can stand for the `noalias` of a parameter, whose extent a run does not know.
    pub checks_scopes: bool,
    /// The identities of the operations that have a safeguard somewhere.
    pub safeguarded: HashSet<u32>,
}

impl<'p> Bench<'p> {
    pub fn new(
        pair: &'p Pair,
        callees: &'p Callees,
        headers: [&'p Surroundings; 2],
        parameters: &'p [Parameter],
        launch: Option<Launch>,
    ) -> Self {
        let operations = &pair.vocabulary.operations;
        let roundings = |program: &'p Program, callees: &'p HashMap<String, Program>| {
            let mut counts = BTreeMap::<u32, usize>::new();
            for own in [program].into_iter().chain(callees.values()).flat_map(Program::instructions) {
                let operation = &operations[own.operation];
                let computes = operation.opcode.is_float_binary() || !operation.recipe.function.is_empty();
                if operation.has_latitude()
                    || operation.recipe.is_inexact && computes && matches!(own.sort.element(), Scalar::Float(_))
                {
                    *counts.entry(operation.function).or_default() += 1;
                }
            }
            counts
        };
        let before = roundings(&pair.first, &callees[0]);
        let has_scopes =
            |own: &Operation| own.promises.iter().any(|promise| matches!(promise.check, Check::InScopes(_)));
        let declares_scopes = |own: &Operation| own.callee.as_deref().is_some_and(|name| name.ends_with(".scope.decl"));
        Bench {
            pair,
            callees,
            headers,
            parameters,
            constants: Constants::of(&pair.vocabulary),
            has_poison: !operations.items().iter().any(|own| own.recipe.is_logical),
            is_whole_program: headers[0].is_entry_point && launch.is_some(),
            launch,
            rounds_otherwise: !before.is_empty() && before != roundings(&pair.second, &callees[1]),
            checks_scopes: callees[0].is_empty()
                && operations.items().iter().any(has_scopes)
                && !operations.items().iter().any(declares_scopes),
            safeguarded: operations
                .items()
                .iter()
                .filter(|own| own.safeguard().is_some())
                .map(|own| own.identity)
                .collect(),
        }
    }

    pub fn callee(&self, is_first: bool, callee: Argument) -> Option<&'p Program> {
        let Argument::Constant(number) = callee else { return None };
        let Literal::Address(global) = &self.pair.vocabulary.constants[number].literal else { return None };
        self.callees[usize::from(!is_first)].get(&global.name)
    }
}
