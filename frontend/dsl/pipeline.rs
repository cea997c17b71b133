//! The rule list of a run: which sets are on, with which options, and what is disabled.

use index_vec::IndexVec;

use super::target::Target;
use super::*;
use crate::frontend::diagnostic::{Error, nearest};

#[derive(Clone)]
pub struct Pipeline {
    pub program: Program,
    /// In alphabetical order, so that the order of the list does not matter.
    pub sets: Vec<SetId>,
    pub options: IndexVec<OptionId, Setting>,
    pub disabled_rules: Vec<RuleId>,
    pub disabled_sets: Vec<String>,
}

/// Splits at the commas that are outside `<…>`.
fn entries(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '<' || inside && c != '>';
        c == ',' && !inside
    };
    list.split(separates).map(str::trim)
}

impl Pipeline {
    pub fn new(program: Program, list: &str, disabled: &[String], target: &Target) -> Result<Self, Error> {
        let options = program.options.iter().map(|option| option.default).collect();
        let mut pipeline =
            Pipeline { program, sets: Vec::new(), options, disabled_rules: Vec::new(), disabled_sets: Vec::new() };
        let (disabled, mut dropped): (Vec<&str>, _) =
            (disabled.iter().flat_map(|names| entries(names)).collect(), Vec::new());
        // The options that the user spells out win over those of `default`, wherever it stands.
        let defaults = entries(list).any(|entry| entry == "default").then(|| entries(target.rules));
        for entry in defaults.into_iter().flatten().chain(entries(list)) {
            match entry.strip_prefix("no-").filter(|name| matches!(Origin::of(name), Origin::Shipped(_))) {
                Some(name) => dropped.push(name),
                None if matches!(entry, "default" | "none") => {}
                None => pipeline.add(entry)?,
            }
        }
        target.always.filter(|_| !pipeline.sets.is_empty()).map_or(Ok(()), |set| pipeline.add(set))?;
        // Where a file stands in for a shipped set, `no-SET` means the shipped one.
        let is_copy = |name: &str| {
            shipped_sets().contains(&name)
                && pipeline
                    .sets
                    .iter()
                    .any(|&set| !pipeline.program.is_shipped(set) && pipeline.program.sets[set].name == name)
        };
        dropped.retain(|name| !is_copy(name));
        disabled.into_iter().chain(dropped).try_for_each(|name| pipeline.disable(name))?;
        let (sets, mut next) = (&pipeline.program.sets, 0);
        pipeline.sets.retain(|&set| !pipeline.disabled_sets.contains(&sets[set].name));
        while let Some(&set) = pipeline.sets.get(next) {
            next += 1;
            let missing =
                |set: &&SetId| !pipeline.sets.contains(set) && !pipeline.disabled_sets.contains(&sets[**set].name);
            let required: Vec<SetId> = sets[set].requires.iter().filter(missing).copied().collect();
            pipeline.sets.extend(required);
        }
        pipeline.sets.sort_by_key(|&set| (&sets[set].name, &sets[set].file));
        pipeline.sets.dedup();
        pipeline.replace_shipped();
        Ok(pipeline)
    }

    fn add(&mut self, entry: &str) -> Result<(), Error> {
        let (name, options) = match entry.split_once('<') {
            None if entry.is_empty() => {
                return Err(
                    Error::usage("the rule list has an empty entry").help("`none` is the empty list".to_owned())
                );
            }
            None => (entry, ""),
            Some((name, rest)) => (
                name.trim(),
                rest.strip_suffix('>').ok_or_else(|| Error::usage(format!("`{entry}` lacks its closing `>`")))?,
            ),
        };
        let set = self.program.load(&Origin::of(name))?;
        self.options.extend(self.program.options.iter().skip(self.options.len()).map(|option| option.default));
        self.sets.push(set);
        options
            .split(';')
            .map(str::trim)
            .filter(|option| !option.is_empty())
            .try_for_each(|option| self.set_option(set, option))
    }

    fn set_option(&mut self, set: SetId, given: &str) -> Result<(), Error> {
        let program = &self.program;
        let option = |name: &str| program.options.position(|option| option.set == set && option.name == name);
        let negated = given.strip_prefix("no-").filter(|_| option(given).is_none());
        let (name, value) = match (given.split_once('='), negated) {
            (Some((name, value)), _) => {
                (name, value.parse().map(Setting::Flag).or(value.parse().map(Setting::Number)).ok())
            }
            (None, Some(name)) => (name, Some(Setting::Flag(false))),
            (None, None) => (given, Some(Setting::Flag(true))),
        };
        if let Some(rule) = program.rules.position(|rule| rule.place.set == set && Some(rule.name.as_str()) == negated)
        {
            return self.disable_rule(rule);
        }
        let Some(id) = option(name) else {
            let known = program.options.iter().filter(|option| option.set == set).map(|option| option.name.as_str());
            let help = nearest(name, known).unwrap_or_else(|| "it has no options".to_owned());
            return Err(Error::usage(format!("unknown option `{name}` of `{}`", program.sets[set].name)).help(help));
        };
        match (self.options[id], value) {
            (Setting::Flag(_), Some(value @ Setting::Flag(_))) => self.options[id] = value,
            (Setting::Number(_), Some(value @ Setting::Number(number))) if number.is_finite() => {
                self.options[id] = value
            }
            (Setting::Flag(_), _) => {
                return Err(Error::usage(format!("`{name}` is on or off: write `{name}` or `no-{name}`")));
            }
            (Setting::Number(_), _) => return Err(Error::usage(format!("`{name}` takes a number: write `{name}=4`"))),
        }
        Ok(())
    }

    fn disable_rule(&mut self, id: RuleId) -> Result<(), Error> {
        let rule = &self.program.rules[id];
        if rule.kind == RuleKind::Forbid {
            let help = format!("leave out the whole set `{}`", self.program.sets[rule.place.set].name);
            return Err(Error::usage(format!("`{}` is a `forbid`, which cannot be disabled", rule.name)).help(help));
        }
        self.disabled_rules.push(id);
        Ok(())
    }

    fn disable(&mut self, name: &str) -> Result<(), Error> {
        if shipped_sets().contains(&name) || self.program.sets.iter().any(|set| set.name == name) {
            self.disabled_sets.push(name.to_owned());
            return Ok(());
        }
        if self.program.rules.iter().all(|rule| rule.name != name) {
            // A shipped rule may be disabled whether or not its set is on.
            shipped_sets().into_iter().try_for_each(|set| self.program.load(&Origin::of(set)).map(drop))?;
            self.options.extend(self.program.options.iter().skip(self.options.len()).map(|option| option.default));
        }
        let namesakes: Vec<RuleId> =
            self.program.rules.indices().filter(|&rule| self.program.rules[rule].name == name).collect();
        if namesakes.is_empty() {
            let known =
                self.program.rules.iter().map(|rule| &*rule.name).chain(self.program.sets.iter().map(|set| &*set.name));
            return Err(Error::usage(format!("unknown rule or rule set `{name}`")).help(nearest(name, known)));
        }
        namesakes.into_iter().try_for_each(|rule| self.disable_rule(rule))
    }

    /// The rules of the sets that are on, disabled ones too.
    pub fn listed_rules(&self) -> impl Iterator<Item = RuleId> {
        self.sets.iter().flat_map(move |&set| {
            self.program.rules.indices().filter(move |&rule| self.program.rules[rule].place.set == set)
        })
    }

    /// How a rule list names a set.
    pub fn spelling(&self, set: SetId) -> String {
        match &self.program.sets[set].origin {
            Origin::Shipped(name) => name.clone(),
            Origin::File(path) => path.display().to_string(),
        }
    }

    /// A list that gives this pipeline again.
    pub fn list(&self) -> String {
        let program = &self.program;
        let entry = |&set: &SetId| {
            let options = program.options.iter_enumerated().filter(|(_, option)| option.set == set);
            let options = options.map(|(id, option)| match self.options[id] {
                Setting::Flag(true) => option.name.clone(),
                Setting::Flag(false) => format!("no-{}", option.name),
                Setting::Number(number) => format!("{}={number}", option.name),
            });
            let disabled = program
                .rules
                .iter_enumerated()
                .filter(|(id, rule)| rule.place.set == set && self.disabled_rules.contains(id));
            let options: Vec<String> = options.chain(disabled.map(|(_, rule)| format!("no-{}", rule.name))).collect();
            if options.is_empty() {
                self.spelling(set)
            } else {
                format!("{}<{}>", self.spelling(set), options.join(";"))
            }
        };
        let withheld =
            self.sets.iter().flat_map(|&set| &program.sets[set].requires).filter(|set| !self.sets.contains(set));
        let entries: Vec<String> =
            self.sets.iter().map(entry).chain(withheld.map(|&set| format!("no-{}", program.sets[set].name))).collect();
        if entries.is_empty() { "none".to_owned() } else { entries.join(",") }
    }
}
