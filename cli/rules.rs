//! `eqflow rules`

use clap::Args;

use super::{Outcome, files};
use crate::engine::builtins::{self, SECTIONS};
use crate::frontend::diagnostic::{Error, nearest};
use crate::frontend::dsl::target::{Target, WEIGHT_NAMES};
use crate::frontend::dsl::{Origin, Program, Rule, RuleKind, RuleOption, SetId, Setting, Signature, shipped_sets};

/// List sets, options, rules and built-ins, or print one set's source to copy and edit
#[derive(Args)]
#[command(
    after_help = "Examples:\n  eqflow rules\n  eqflow rules simplifycfg > mine.rules\n  eqflow rules thread-jump\n  eqflow rules built-ins"
)]
pub struct Rules {
    /// A set, a rule, an option, a guard, a built-in, or `built-ins`
    name: Option<String>,
}

pub fn spelled(builtin: &Signature) -> String {
    let parameters: Vec<String> =
        builtin.parameters.iter().map(|(name, ty)| format!("{name}: {}", ty.name())).collect();
    let parameters = if parameters.is_empty() { String::new() } else { format!("({})", parameters.join(", ")) };
    format!("{}{parameters} -> {}", builtin.name, builtin.result.name())
}

/// The reference of the built-ins, in Markdown.
fn reference(program: &Program) -> String {
    let mut text = "# Built-ins\n\nThis page is the output of `eqflow rules built-ins`. Built-ins of one name differ in their first argument.\nOne that has nothing to give makes its rule not apply.\n".to_owned();
    for (title, section) in SECTIONS {
        text += &format!("\n## {title}\n\n| built-in | meaning |\n|---|---|\n");
        text.extend(
            section.iter().map(|builtin| format!("| `{}` |{} |\n", spelled(&builtin.signature), builtin.signature.doc)),
        );
    }
    text += "\n## Definitions of the prelude\n\n`rules/prelude.rules` defines these in the language.\n\n| definition | meaning |\n|---|---|\n";
    for own in program.functions.iter().filter(|own| program.is_prelude(own.place.set) && !own.doc.is_empty()) {
        let parameters: Vec<String> =
            own.parameters.iter().map(|(name, ty)| format!("{name}: {}", ty.name())).collect();
        text += &format!(
            "| `{}({}) -> {}` | {} |\n",
            own.name,
            parameters.join(", "),
            own.result.name(),
            own.doc.replace('\n', " ")
        );
    }
    text
}
fn entry(heading: &str, doc: &str, indent: usize) -> String {
    let lines = doc.lines().map(|line| format!("{:1$}{2}", "", indent + 4, line.trim()).trim_end().to_owned() + "\n");
    format!("{:indent$}{heading}\n{}", "", lines.collect::<String>())
}

pub fn rule_heading(rule: &Rule) -> String {
    let kind = match rule.kind {
        RuleKind::Optional => "rule".to_owned(),
        RuleKind::Replacing | RuleKind::Required | RuleKind::Lowering => format!("{:?} rule", rule.kind),
        RuleKind::Cost if rule.is_estimate => "estimate".to_owned(),
        kind => format!("{kind:?}"),
    };
    format!("{}{} {}", if rule.is_executed { "executed " } else { "" }, kind.to_lowercase(), rule.name)
}

fn rule_entry(rule: &Rule, indent: usize) -> String {
    entry(&rule_heading(rule), if rule.doc.is_empty() { &rule.reason } else { &rule.doc }, indent)
}

fn option_entry(option: &RuleOption, indent: usize) -> String {
    let default = match option.default {
        Setting::Flag(flag) => flag.to_string(),
        Setting::Number(number) => number.to_string(),
    };
    entry(&format!("option {} = {default}", option.name), &option.doc, indent)
}

fn overview(program: &Program, sets: &[SetId]) -> String {
    let mut text = String::new();
    for &set in sets {
        text += &entry(&format!("ruleset {}", program.sets[set].name), &program.sets[set].doc, 0);
        text.extend(program.options.iter().filter(|option| option.set == set).map(|option| option_entry(option, 2)));
        text.extend(program.rules.iter().filter(|rule| rule.place.set == set).map(|rule| rule_entry(rule, 2)));
        text += "\n";
    }
    for target in Target::all() {
        let weights: Vec<String> =
            WEIGHT_NAMES.iter().zip(target.weights.0).map(|(name, weight)| format!("{name}={weight}")).collect();
        text += &entry(
            &format!("target {}", target.name),
            &format!("{}\nrules: {}\nweights: {}", target.doc, target.rules, weights.join(" ")),
            0,
        );
    }
    text += "\nbuilt-ins\n";
    text.extend(program.builtins.iter().map(|builtin| entry(&spelled(builtin), builtin.doc, 2)));
    text
}

impl Rules {
    pub fn run(self) -> Outcome {
        let mut program = Program::new(builtins::signatures());
        let sets: Vec<SetId> =
            shipped_sets().into_iter().map(|name| program.load(&Origin::of(name))).collect::<Result<_, _>>()?;
        let text = match self.name.as_deref() {
            None => overview(&program, &sets),
            Some("built-ins") => reference(&program),
            Some(name) if shipped_sets().contains(&name) => {
                program.load(&Origin::of(name)).map(|set| program.sets[set].text.to_string())?
            }
            Some(name) if std::path::Path::new(name).is_file() => {
                program.load(&Origin::File(name.into())).map(|set| overview(&program, &[set]))?
            }
            Some(name) => Self::describe(&program, name)?,
        };
        files::print(&text).map(|()| true)
    }

    fn describe(program: &Program, name: &str) -> Result<String, Error> {
        let rules = program.rules.iter().map(|rule| (&*rule.name, rule_entry(rule, 0), Some(&rule.place)));
        let functions = program
            .functions
            .iter()
            .map(|function| (&*function.name, entry(&function.name, &function.doc, 0), Some(&function.place)));
        let options = program.options.iter().map(|option| (&*option.name, option_entry(option, 0), None));
        let builtins =
            program.builtins.iter().map(|builtin| (builtin.name, entry(&spelled(builtin), builtin.doc, 0), None));
        let all: Vec<_> = rules.chain(functions).chain(options).chain(builtins).collect();
        let mut text = String::new();
        for (_, entry, place) in all.iter().filter(|item| item.0 == name) {
            text += entry;
            if let Some(place) = place {
                let (file, line) = program.locate(place);
                let source = program.sets[place.set].text.lines().skip(line - 1).take_while(|line| !line.is_empty());
                text += &format!("\n{file}:{line}\n{}\n", source.collect::<Vec<_>>().join("\n"));
            }
        }
        let unknown = || {
            Error::usage(format!("nothing is named `{name}`"))
                .help(nearest(name, all.iter().map(|item| item.0).chain(shipped_sets())))
        };
        if text.is_empty() { Err(unknown()) } else { Ok(text) }
    }
}
