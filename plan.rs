//! A plan: which bets to take in which function, and the rules or weights that a function has of its own.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::{Error, Fault, Source, decode, read_file};
use crate::frontend::module::Module;

const FORMAT: u32 = 1;
const MOST_BYTES: usize = 16 << 20;
/// What an `annotate` attribute starts with if it is meant for eqflow.
const ANNOTATION: &str = "eqflow:";

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    /// Each is `RULE@PLACE`, or `RULE` for every place at which it is on offer.
    pub take: Vec<String>,
    pub disable: Vec<String>,
    pub rules: Option<String>,
    pub weights: BTreeMap<String, f64>,
    /// The function is left to the compiler's own passes.
    pub leave: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    format: u32,
    /// By `NAME`, or by `SOURCE:NAME` for the function of one module.
    #[serde(default)]
    pub functions: BTreeMap<String, Entry>,
}

impl Entry {
    pub fn add(&mut self, other: &Entry) {
        let new = |own: &[String], theirs: &[String]| -> Vec<String> {
            theirs.iter().filter(|name| !own.contains(name)).cloned().collect()
        };
        self.take.extend(new(&self.take, &other.take));
        self.disable.extend(new(&self.disable, &other.disable));
        self.rules = other.rules.clone().or(self.rules.take());
        self.weights.extend(other.weights.clone());
        self.leave |= other.leave;
    }

    fn of_annotation(text: &str) -> Result<Entry, toml::de::Error> {
        Entry::deserialize(toml::de::ValueDeserializer::parse(&format!("{{{text}}}"))?)
    }
}

impl Plan {
    pub fn read(path: &Path) -> Result<Plan, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: toml::Spanned<u32>,
        }
        let (name, bytes) = (path.display().to_string(), read_file(path, MOST_BYTES)?);
        let source = Source::new(&name, decode(&name, &bytes)?);
        let locate = |error: toml::de::Error| source.locate(Fault::new(error.span().unwrap_or(0..0), error.message()));
        let Header { format } = toml::from_str(source.text).map_err(locate)?;
        if *format.get_ref() != FORMAT {
            return Err(source.locate(Fault::new(format.span(), format!("this eqflow reads plans of format {FORMAT}"))));
        }
        toml::from_str(source.text).map_err(locate)
    }

    /// The plan as a file. `note` may have a comment for a function's bet.
    pub fn text(&self, note: impl Fn(&str, &str) -> Option<String>) -> String {
        // JSON's strings are TOML's too.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let mut text = format!("# A plan for `eqflow --plan`: the bets to take in each function.\nformat = {FORMAT}\n");
        for (name, entry) in &self.functions {
            text += &format!("\n[functions.{}]\n", quoted(name));
            let comment = |bet: &str| {
                note(name, bet).map_or_else(String::new, |note| format!("  # {}", note.replace(char::is_control, " ")))
            };
            for (key, list) in
                [("take", &entry.take), ("disable", &entry.disable)].into_iter().filter(|own| !own.1.is_empty())
            {
                let lines: String = list.iter().map(|bet| format!("    {},{}\n", quoted(bet), comment(bet))).collect();
                text += &format!("{key} = [\n{lines}]\n");
            }
            text.extend(entry.rules.iter().map(|rules| format!("rules = {}\n", quoted(rules))));
            text.extend(
                entry.weights.iter().map(|(weight, value)| format!("weights.{} = {value:?}\n", quoted(weight))),
            );
            text.extend(entry.leave.then(|| format!("leave = true{}\n", comment(""))));
        }
        text
    }
}

impl Settings {
    /// What the source, the plan and `take` say of each function of a module, and a warning for each entry that fits none.
    fn entries(&self, module: &Module<'_>) -> Result<(BTreeMap<String, Entry>, Vec<Error>), Error> {
        let (mut entries, mut warnings) = (BTreeMap::<String, Entry>::new(), Vec::new());
        for (name, text) in module.annotations() {
            let Some((text, definition)) = text.strip_prefix(ANNOTATION).zip(module.find(&name).ok()) else { continue };
            let wrong = |error: toml::de::Error| {
                module.error(definition, None, format!("in the annotation of `@{name}`: {}", error.message()))
            };
            entries.entry(definition.name.to_string()).or_default().add(&Entry::of_annotation(text).map_err(wrong)?);
        }
        let prefix = format!("{}:", module.source_name());
        for (key, entry) in self.plan.as_deref().map(Plan::read).transpose()?.unwrap_or_default().functions {
            let name = key.strip_prefix(&prefix).unwrap_or(&key);
            match module.definitions.iter().find(|own| own.name == name || own.name.trim_matches('"') == name) {
                Some(definition) => entries.entry(definition.name.to_string()).or_default().add(&entry),
                None if name.contains(':') => {}
                None => warnings.push(
                    Error::new(format!("the plan names `{name}`, which {} does not define", module.source_name()))
                        .help("write `SOURCE:NAME` for a function of another module".to_owned()),
                ),
            }
        }
        Ok((entries, warnings))
    }

    /// `book`, which is that of these settings, with a rulebook of its own for each function of the module that has an entry.
    pub(crate) fn planned<'b>(
        &self,
        book: &'b Rulebook,
        module: &Module<'_>,
    ) -> Result<(Cow<'b, Rulebook>, Vec<Error>), Error> {
        let (entries, warnings) = self.entries(module)?;
        if entries.is_empty() {
            return Ok((Cow::Borrowed(book), warnings));
        }
        // Each book goes on with the program of the one before, so that a rule has one number in all.
        let (mut program, mut own) = (book.program().clone(), BTreeMap::new());
        for (name, entry) in entries {
            let mut settings = Settings { rules: entry.rules.unwrap_or_else(|| self.rules.clone()), ..self.clone() };
            settings.disable.extend(entry.disable);
            settings.take.extend(entry.take);
            settings.weights.retain(|weight| !entry.weights.contains_key(&weight.0));
            settings.weights.extend(entry.weights);
            let wrong = |error: Error| match (error.location(), &self.plan) {
                (None, Some(plan)) => Error::new(format!("{}: for `{name}`: {}", plan.display(), error.message()))
                    .help(error.advice().map(str::to_owned)),
                _ => error,
            };
            let planned = Rulebook {
                is_left: entry.leave,
                strategy: book.strategy,
                ..settings.rulebook_with(program).map_err(wrong)?
            };
            program = planned.program().clone();
            own.insert(name, planned);
        }
        Ok((
            Cow::Owned(Rulebook { own: Arc::new(own), strategy: book.strategy, ..self.rulebook_with(program)? }),
            warnings,
        ))
    }
}
