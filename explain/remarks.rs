//! The decisions that a kernel's author could care about, as optimisation remarks.
//!
//! A line of the source gets one remark for each rule that changed it, and one for each bet. If it has neither, it gets one for
//! the rule that came closest. The repairs of a function share one remark, and rules that only tidy up get none.

use hashbrown::{HashMap, HashSet};

use super::Verdict;
use super::history::{closeness, reason_of, verdict_of};
use crate::driver::{Job, Report};
use crate::engine::rulebook::Rulebook;
use crate::engine::trace::{Event, Fate, Trace};
use crate::frontend::diagnostic::{Error, SourceLine};
use crate::frontend::dsl::{Op, RuleKind, Sense};
use crate::frontend::ir::{BlockId, Function};
use crate::frontend::module::{Definition, Module};
use crate::frontend::places::{Places, source_line};

pub struct Remark {
    pub verdict: Verdict,
    pub set: String,
    pub rule: String,
    /// A sentence that stands alone.
    pub reason: String,
    /// The number of its function in the module.
    pub function: usize,
    /// The block that has its line, and the names of all that were involved.
    pub block: BlockId,
    pub blocks: Vec<String>,
    /// In the source program, or without debug information in the module.
    pub place: SourceLine,
}

/// LLVM's reader strips the quotes of a scalar and leaves its escapes, so none are written.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace(char::is_control, " "))
}

/// What the source calls the blocks and values of a function, by their names in the module: `line 6`, or a variable.
pub fn source_terms(
    module: &Module<'_>,
    definition: &Definition<'_>,
    function: &Function<'_>,
) -> HashMap<String, String> {
    let line = |block: BlockId| {
        Some((function.block_name(block), format!("line {}", source_line(module, function, block)?.line)))
    };
    let variables = module.variables(definition, None).into_iter().map(|(value, name)| (value, format!("`{name}`")));
    variables.chain(function.body.blocks.indices().filter_map(line)).collect()
}

/// A text with `name` for each `%name` that the source has a term for.
pub fn in_source_terms(text: &str, terms: &HashMap<String, String>, name: impl Fn(&str, &str) -> String) -> String {
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap_or("").to_owned();
    pieces.fold(first, |text, piece| {
        let length =
            piece.find(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter)).unwrap_or(piece.len());
        let (word, rest) = piece.split_at(piece[..length].trim_end_matches('.').len());
        let word = format!("%{word}");
        text + &terms.get(&word).map_or_else(|| word.clone(), |term| name(&word, term)) + rest
    })
}

/// Whether an event is a decision about a branch or a loop.
fn is_decision(book: &Rulebook, event: &Event) -> bool {
    let rule = &book.program().rules[event.rule];
    match (rule.kind, &event.fate) {
        (_, Fate::Superseded | Fate::Unfit { .. }) => false,
        (RuleKind::Bet, fate) => rule.is_about_loops() || matches!(fate, Fate::Applied | Fate::OnOffer),
        (RuleKind::Optional | RuleKind::Replacing, Fate::Rejected { clauses, .. })
            if book.program().clauses[clauses[0]].sense != Sense::Limit =>
        {
            true
        }
        (RuleKind::Optional | RuleKind::Replacing, _) => {
            !rule.equation.pattern.admits(Op::Block) || rule.kind == RuleKind::Optional && event.fate == Fate::Applied
        }
        (RuleKind::Required | RuleKind::Lowering, fate) => *fate == Fate::Applied,
        _ => false,
    }
}

/// Runs a job, and gives the remarks on each function too, if they are wanted.
pub fn run(
    book: &Rulebook,
    module: &Module<'_>,
    job: Job<'_>,
    are_wanted: bool,
) -> Result<(Vec<Option<Report>>, Vec<Remark>), Error> {
    let (job, mut remarks) = (Job { trace: are_wanted.then(Trace::for_remarks), ..job }, Vec::new());
    let reports = book.run_and(module, &job, |index, report| {
        if let Some(trace) = &mut report.trace {
            remarks.extend(of_function(book, module, index, &std::mem::take(&mut trace.events))?);
        }
        Ok(())
    })?;
    Ok((reports, remarks))
}

fn of_function<'a>(book: &Rulebook, module: &Module<'a>, index: usize, events: &[Event]) -> Result<Vec<Remark>, Error> {
    let definition = &module.definitions[index];
    let (program, function) = (book.program(), module.read(definition)?.0);
    let (places, terms) = (Places::new(module, &function), source_terms(module, definition, &function));
    let mut events: Vec<&Event> = events.iter().filter(|event| is_decision(book, event)).collect();
    events.sort_by_key(|event| {
        (closeness(event), !program.rules[event.rule].is_about_loops(), program.rules[event.rule].kind == RuleKind::Bet)
    });
    let (mut remarks, mut said, mut busy, mut keys) = (Vec::new(), HashSet::new(), HashSet::new(), None);
    // The rules that have a remark at each block, and on each line.
    let (mut at_blocks, mut on_lines) = (HashSet::new(), HashSet::new());
    for event in events {
        let (rule, verdict) = (&program.rules[event.rule], verdict_of(book, &event.fate));
        let Some(block) = event.root.or(event.blocks.first().or(event.walked.first()).copied()) else { continue };
        let in_module = || {
            let line = module.line(function.block_starts[block.index()]).unwrap_or(block.index() + 1) as u32;
            SourceLine { file: module.name.to_owned(), line, column: 1 }
        };
        let (is_of_loop, is_repair) = (rule.is_about_loops() && places.is_loop(block), !rule.kind.is_optional());
        let place = places.line(block, is_of_loop).unwrap_or_else(in_module);
        let (root, block) = (block, if is_of_loop { places.block_with_line(block) } else { block });
        let (line, is_miss) =
            ((place.file.clone(), place.line), !matches!(verdict, Verdict::Applied | Verdict::OnOffer));
        let is_new = said
            .insert((!is_repair).then(|| (event.rule, line.clone(), (verdict == Verdict::OnOffer).then_some(block))));
        let is_first = is_repair || busy.insert((line.clone(), is_of_loop));
        // A bet that was taken is no longer on offer.
        let is_taken = verdict == Verdict::OnOffer && at_blocks.contains(&(&rule.name, block));
        if !is_new || is_miss && (!is_first || on_lines.contains(&(&rule.name, line.clone()))) || is_taken {
            continue;
        }
        at_blocks.insert((&rule.name, block));
        on_lines.insert((&rule.name, line));
        let cause = in_source_terms(&reason_of(book, event), &terms, |_, term| term.to_owned());
        let subject = if is_of_loop {
            "loop"
        } else if rule.equation.pattern.admits(Op::Block) {
            "code"
        } else {
            "branch"
        };
        let reason = match verdict {
            _ if is_repair => "eqflow has given this function the structure that the target needs.".to_owned(),
            Verdict::Applied => format!("This {subject} was rewritten. {cause}").trim_end().to_owned(),
            Verdict::OnOffer => {
                let key = &keys.get_or_insert_with(|| places.keys())[root];
                format!("A plan can take `{}@{key}` for this {subject}. It pays if {}.", rule.name, rule.reason)
            }
            _ => format!("The rule leaves this {subject} as it is, because {cause}."),
        };
        let blocks = event.blocks.iter().map(|&block| function.block_name(block)).collect();
        let set = program.sets[rule.place.set].name.clone();
        remarks.push(Remark { verdict, set, rule: rule.name.clone(), reason, function: index, block, blocks, place });
    }
    remarks.sort_by(|one, two| (&one.place.file, one.place.line).cmp(&(&two.place.file, two.place.line)));
    Ok(remarks)
}

/// In the YAML that LLVM's tools read.
pub fn yaml(module: &Module<'_>, remarks: &[Remark]) -> String {
    let mut yaml = String::new();
    for Remark { verdict, set, rule, reason, function, blocks, place, .. } in remarks {
        let (function, blocks) = (&*module.definitions[*function].name, format!("[{}]", blocks.join(", ")));
        let [set, rule, file, function, word, reason, blocks] =
            [set, rule, &place.file, function, &verdict.to_string(), reason, &blocks].map(quoted);
        yaml += &format!(
            "--- !{}\nPass: {set}\nName: {rule}\nDebugLoc: {{ File: {file}, Line: {}, Column: {} }}\nFunction: {function}\nArgs:\n  - Verdict: {word}\n  - String: ': '\n  - Reason: {reason}\n  - String: ' '\n  - Blocks: {blocks}\n...\n",
            if *verdict == Verdict::Applied { "Passed" } else { "Missed" },
            place.line,
            place.column,
        );
    }
    yaml
}
