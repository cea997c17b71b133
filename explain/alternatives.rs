//! Asks a question again under other flags, to find those that change the answer.

use super::history::History;
use super::why::Question;
use super::{Answer, Verdict};
use crate::Settings;
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::{Error, nearest};
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{Origin, Setting, shipped_sets};
use crate::frontend::module::{Definition, Module};

/// Other settings to try, each with the words for it and the verdict that it proves if it helps.
fn alternatives(settings: &Settings, history: &History<'_, '_>) -> Vec<(String, Settings, Option<Verdict>)> {
    let (pipeline, program) = (&history.book.pipeline, history.book.program());
    let listing = |words: String, entry: String| {
        (words, Settings { rules: format!("{},{entry}", settings.rules), ..settings.clone() }, None)
    };
    let mut all = Vec::new();
    for name in &settings.disable {
        let disable = settings.disable.iter().filter(|&other| other != name).cloned().collect();
        all.push((
            format!("without `--disable {name}`"),
            Settings { disable, ..settings.clone() },
            Some(Verdict::Disabled),
        ));
    }
    if settings.disable.len() > 1 && all.len() > 1 {
        all.push((
            "without any `--disable`".to_owned(),
            Settings { disable: Vec::new(), ..settings.clone() },
            Some(Verdict::Disabled),
        ));
    }
    if let Some(budget) = settings.budget {
        all.push((
            format!("without `--budget {budget}`"),
            Settings { budget: None, ..settings.clone() },
            Some(Verdict::OutOfBudget),
        ));
    }
    for (id, option) in program.options.iter_enumerated().filter(|(_, option)| pipeline.sets.contains(&option.set)) {
        let setting = match pipeline.options[id] {
            Setting::Flag(on) => format!("{}{}", if on { "no-" } else { "" }, option.name),
            Setting::Number(number) => format!("{}={}", option.name, 4.0 * number.max(4.0)),
        };
        let entry = format!("{}<{setting}>", pipeline.spelling(option.set));
        all.push(listing(format!("with `{entry}` in `--rules`"), entry));
    }
    for name in
        shipped_sets().into_iter().filter(|&name| pipeline.sets.iter().all(|&set| program.sets[set].name != name))
    {
        all.push(listing(format!("with `{name}` in `--rules`"), name.to_owned()));
    }
    if history.book.target.requires_structured_cfg {
        let target = Target::all()[0].name;
        all.push((
            format!("with `--target {target}`"),
            Settings { target: target.to_owned(), ..settings.clone() },
            None,
        ));
    }
    if !settings.weights.is_empty() {
        all.push(("without `--weight`".to_owned(), Settings { weights: Vec::new(), ..settings.clone() }, None));
    }
    all.push(("with `--effort high`".to_owned(), Settings { effort: crate::Effort::High, ..settings.clone() }, None));
    all
}

/// The blocks that all the runs for suggestions may go through together.
const BUDGET: usize = 10_000;

/// The answer with its suggestions. `book` is the rulebook of `settings`.
pub fn why<'a>(
    settings: &Settings,
    book: &Rulebook,
    module: &Module<'a>,
    definition: &Definition<'a>,
    names: &[&str],
    rule: Option<&str>,
) -> Result<Answer, Error> {
    let planned = settings.planned(book, module)?.0;
    let book = planned.of(definition);
    // A shipped rule may be asked about whether or not its set is on.
    let mut program = book.program().clone();
    if rule.is_some_and(|name| program.rules.iter().all(|rule| rule.name != name)) {
        shipped_sets().into_iter().try_for_each(|set| program.load(&Origin::of(set)).map(drop))?;
    }
    let rules = &program.rules;
    let find = |name: &str| {
        let unknown = || {
            Error::usage(format!("there is no rule `{name}`")).help(nearest(name, rules.iter().map(|rule| &*rule.name)))
        };
        book.pipeline.listed_rules().chain(rules.indices()).find(|&rule| rules[rule].name == name).ok_or_else(unknown)
    };
    let asked = rule.map(find).transpose()?;
    let only = asked.filter(|&rule| book.pipeline.sets.contains(&rules[rule].place.set));
    let history = History::following(only, book, module, definition)?;
    let question = history.question(names)?;
    let (mut answer, outcome) = (history.answer(question, only), history.outcome(question));
    if let Some(rule) = asked.filter(|rule| only.is_none() || book.pipeline.disabled_rules.contains(rule)) {
        let (name, set, target) = (&rules[rule].name, &program.sets[rules[rule].place.set].name, book.target.name);
        let cause =
            if only.is_none() { format!(": the rule list for {target} lacks its set `{set}`") } else { String::new() };
        (answer.verdict, answer.summary) = (Verdict::Disabled, format!("the rule `{name}` is off{cause}"));
        (answer.findings, answer.related) = (Vec::new(), Vec::new());
        answer.suggestions.extend(only.is_none().then(|| format!("`--rules {},{set}` turns it on", settings.rules)));
    }
    if let Some(finding) =
        answer.findings.first().filter(|first| matches!(first.verdict, Verdict::Dearer | Verdict::OnOffer))
    {
        answer.suggestions.push(format!("`eqflow opt --take {}` applies it whatever it costs, and proves the result; `@BLOCK` or `@FILE:LINE` after the name picks a place", finding.rule));
    }
    let is_settled = matches!(question, Question::Added(_)) || matches!(question, Question::Pair(..)) && outcome.0;
    let mut others = if is_settled { Vec::new() } else { alternatives(settings, &history) };
    let size = history.function.body.blocks.len() + history.function.body.values.len() / 8;
    if others.len() * size > BUDGET {
        // A set that the list lacks may take far longer than the run that is asked about.
        others.retain(|other| other.2.is_some());
        others.truncate(BUDGET / size + 1);
        answer.suggestions.push("other settings were not tried, since the function is large".to_owned());
    }
    for (words, other, proves) in others {
        let Ok(book) = other.rulebook_with(book.program().clone()) else { continue };
        let Ok((book, _)) = other.planned(&book, module) else { continue };
        let Some(changed) = History::new(&book, module, definition)
            .ok()
            .map(|history| history.outcome(question))
            .filter(|changed| *changed != outcome)
        else {
            continue;
        };
        let effect = match (question, &changed.1[..]) {
            (Question::Pair(..), _) => "they are merged".to_owned(),
            (_, []) if !changed.0 => continue,
            (_, []) => "it stays as it is".to_owned(),
            (_, rules) => format!("it gets {}", rules.join(", ")),
        };
        if let Some(verdict) =
            proves.filter(|_| !matches!(answer.verdict, Verdict::Applied | Verdict::Disabled | Verdict::OutOfBudget))
        {
            answer.related.append(&mut answer.findings);
            (answer.verdict, answer.summary) = (verdict, format!("{words}, {effect}"));
        }
        answer.suggestions.push(format!("{words}, {effect}"));
    }
    Ok(answer)
}
