//! Varies the examples of a rule. They hold shapes that no random function has, such as a phi of pointers.

use fastrand::Rng;

use super::examples;
use crate::frontend::dsl::{Expectation, Program, RuleId};
use crate::frontend::ir::{Opcode, Predicate};

/// The modules of the examples that say something of a rule.
pub fn of(program: &Program, rule: RuleId) -> Vec<String> {
    let is_about = |expectation: &Expectation| matches!(expectation, Expectation::Applies(own) | Expectation::Rejects(own, _) | Expectation::Ignores(own) if *own == rule);
    let set = &program.sets[program.rules[rule].place.set];
    let about = set.examples.iter().filter(|example| example.expectations.iter().any(|own| is_about(&own.0)));
    about.map(|example| examples::module(&set.source().text[example.listing.clone()], "\n")).collect()
}

fn at_the_edges(module: &str) -> String {
    // A cast would no longer lead the way that it says.
    let has_casts = ["trunc ", "zext ", "sext "].iter().any(|cast| module.contains(cast));
    let narrow =
        module.replace("i32", if has_casts { "i32" } else { "i4" }).replace(" nuw ", " ").replace(" nsw ", " ");
    // A loop that counts up to a bound ends before it wraps, and one that waits for a value need not.
    narrow.replace("icmp ult i4", "icmp ne i4").replace("icmp slt i4", "icmp ne i4")
}

/// The module with up to two of its constants or predicates changed. It is usually, but not always, valid.
pub fn varied(module: &str, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    // Without its promises, and in a narrow type, arithmetic soon comes to the edges of its type.
    let module = if seed % 3 == 2 { &at_the_edges(module) } else { module };
    let mut words: Vec<String> = module.split_inclusive([' ', ',', '\n', ')']).map(str::to_owned).collect();
    let stem = |word: &str| word.trim_end_matches([' ', ',', '\n', ')']).to_owned();
    let is_variable = |word: &String| {
        stem(word).parse::<i32>().is_ok() || Predicate::named(&stem(word)).is_some_and(|own| own.fits(Opcode::ICmp))
    };
    let places: Vec<usize> = (0..words.len()).filter(|&at| is_variable(&words[at])).collect();
    for _ in 0..random.usize(..3) {
        let Some(&at) = random.choice(&places) else { break };
        let old = stem(&words[at]);
        let new = match old.parse::<i64>() {
            Ok(number) => (number + random.i64(-2..3)).to_string(),
            Err(_) => {
                let all: Vec<Predicate> = Predicate::all().filter(|own| own.fits(Opcode::ICmp)).collect();
                all[random.usize(..all.len())].name().to_owned()
            }
        };
        words[at].replace_range(..old.len(), &new);
    }
    words.concat()
}
