//! What rules a proof out at a glance, whatever the paths through the two versions.

use hashbrown::HashMap;

use super::program::{Pair, Program};
use crate::frontend::ir::Effects;

/// How many instructions of each kind a version has that must not be copied.
fn singles(pair: &Pair, program: &Program) -> HashMap<u32, usize> {
    let operations = program.instructions().map(|own| &pair.vocabulary.operations[own.operation]);
    let mut counts = HashMap::new();
    for operation in operations.filter(|own| own.effects.contains(Effects::NO_DUPLICATE)) {
        *counts.entry(operation.identity).or_default() += 1;
    }
    counts
}

pub fn find(pair: &Pair) -> Option<String> {
    let (old, new) = (singles(pair, &pair.first), singles(pair, &pair.second));
    pair.second.instructions().map(|own| &pair.vocabulary.operations[own.operation]).find_map(|operation| {
        if new.get(&operation.identity) > old.get(&operation.identity) {
            Some(format!("the second version has more copies of a `{}` that must not be duplicated", operation.name))
        } else if operation.effects.contains(Effects::CONVERGENT) && pair.has_odd_constructs {
            Some(format!("the constructs are not valid, so nothing says which lanes meet at a `{}`", operation.name))
        } else {
            None
        }
    })
}
