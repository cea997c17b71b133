//! `eqflow opt` inside a compiler. It takes the same flags, and a function that it cannot do is left to the compiler.

#![allow(missing_docs, reason = "it is no part of the API")]

use std::path::{Path, PathBuf};

use clap::Parser;

use super::collected;
use super::files::disassembled;
use super::opt::{Choices, describe};
use super::tune::trial;
use crate::driver::{Job, pieces};
use crate::engine::rulebook::Rulebook;
use crate::explain::{Verdict, remarks};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::Target;
use crate::frontend::module::Module;

#[derive(Parser)]
#[command(name = "eqflow", no_binary_name = true, disable_help_flag = true, color = clap::ColorChoice::Never)]
pub struct Flags {
    #[command(flatten)]
    choices: Choices,
    /// Also optimise code for a CPU
    #[arg(long)]
    host: bool,
    /// Save the IR as eqflow got it: in this file, or in this folder under the module's name
    #[arg(long, value_name = "PATH")]
    save_input: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Applied,
    Missed,
    /// What `--stats` prints.
    Note,
}

pub struct Message {
    pub severity: Severity,
    /// The rule that a remark is about.
    pub rule: String,
    pub text: String,
    /// The function and its block, each counted from 0 in the input.
    pub place: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub is_changed: bool,
    /// It has the form that the target's back end needs.
    pub is_legal: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub module: Vec<u8>,
    /// For each function that the module defines.
    pub fates: Vec<Fate>,
    pub messages: Vec<Message>,
}

/// The message, its place in a rule file and its help, without the excerpt.
fn one_line(error: &Error) -> String {
    let place = error
        .location()
        .filter(|place| [".rules", ".toml", ".plan"].iter().any(|end| place.0.ends_with(end)))
        .map(|(file, line)| format!("{file}:{line}: "));
    format!(
        "{}{}{}",
        place.unwrap_or_default(),
        error.message(),
        error.advice().map_or_else(String::new, |help| format!(" ({help})"))
    )
}

fn left_to_llvm(error: &Error) -> Error {
    Error::new(format!("{}; it is left to LLVM's own passes", error.message()))
}

impl Flags {
    /// `options` is split into words as a shell would do it.
    pub fn new(options: &str) -> Result<Self, String> {
        let words = shlex::split(options).ok_or("a quote in the options is not closed")?;
        let first_line = |error: clap::Error| {
            error.to_string().lines().next().unwrap_or("").trim_start_matches("error: ").to_owned()
        };
        Flags::try_parse_from(words).map_err(first_line)
    }

    /// An error if the rules do not load.
    pub fn check(&self) -> Result<(), String> {
        let settings = self.choices.settings("");
        settings
            .plan
            .as_deref()
            .map(crate::plan::Plan::read)
            .transpose()
            .and(settings.rulebook())
            .map(drop)
            .map_err(|error| one_line(&error))
    }

    /// Whether there is anything to do for a triple. It is an error if the rules do not load.
    pub fn concern(&self, triple: &str) -> Result<bool, String> {
        let settings = self.choices.settings(triple);
        if !self.host && !crate::frontend::llvm::is_gpu(triple) {
            return Ok(false);
        } else if self.save_input.is_some() || settings.rules == "default" && settings.disable.is_empty() {
            return Ok(true);
        }
        Ok(!settings.rulebook().map_err(|error| one_line(&error))?.pipeline.sets.is_empty())
    }

    fn save(&self, name: &str, module: &[u8]) -> Result<(), Error> {
        let Some(path) = &self.save_input else { return Ok(()) };
        let own = Path::new(name).file_name().unwrap_or("module".as_ref());
        let path = if path.is_dir() { path.join(own).with_added_extension("ll") } else { path.clone() };
        collected::save_module(&path, module)
    }

    /// An error is about the flags. A module that cannot be read comes back as it is, with a warning.
    pub fn run(&self, name: &str, bytes: &[u8], wants_remarks: bool) -> Result<Outcome, String> {
        self.save(name, bytes).map_err(|error| one_line(&error))?;
        let warning = |error: &Error| Message {
            severity: Severity::Warning,
            rule: String::new(),
            text: one_line(error),
            place: None,
        };
        let unread = |error: Error| {
            Ok(Outcome { module: bytes.to_vec(), fates: Vec::new(), messages: vec![warning(&left_to_llvm(&error))] })
        };
        let text = match disassembled(name, bytes) {
            Ok(text) => text,
            Err(error) => return unread(error),
        };
        let bytes = text.as_deref().unwrap_or(bytes);
        match Module::open(name, bytes) {
            Ok(module) => self.optimise(&module, bytes, wants_remarks, warning).map_err(|error| one_line(&error)),
            Err(error) => unread(error),
        }
    }

    fn optimise(
        &self,
        module: &Module<'_>,
        bytes: &[u8],
        wants_remarks: bool,
        warning: impl Fn(&Error) -> Message,
    ) -> Result<Outcome, Error> {
        let settings = self.choices.settings(module.triple);
        let plain = settings.rulebook()?;
        let (book, misfits) = settings.planned(&plain, module)?;
        // A compiler sees many modules, and only one of them has the function that was named.
        let only: Vec<_> = self.choices.function.iter().filter_map(|name| module.find(name).ok()).collect();
        let is_wanted = !only.is_empty() || self.choices.function.is_empty();
        let lists_bets = self.choices.trial.as_deref().is_some_and(trial::lists_bets);
        let job = Job {
            only,
            lists_bets,
            tolerates_faults: true,
            saves_memory: true,
            limit: self.choices.limit,
            ..settings.job(&book)
        };
        // The build runs compilers side by side already.
        let threads = super::threads(self.choices.jobs.or(Some(std::num::NonZeroUsize::MIN))).build();
        let threads = threads.map_err(|error| Error::new(format!("cannot start threads: {error}")))?;
        let (reports, remarks) = if is_wanted {
            threads.install(|| remarks::run(&book, module, job, wants_remarks || self.choices.remarks.is_some()))?
        } else {
            (module.definitions.iter().map(|_| None).collect(), Vec::new())
        };

        // The rules of another target may leave out what this module's back end needs.
        let native = Target::of_triple(module.triple);
        let is_complete = |book: &Rulebook| {
            book.omissions().next().is_none() && (native.needs.is_empty() || native.name == book.target.name)
        };
        let (mut fates, mut messages) = (Vec::new(), misfits.iter().map(&warning).collect::<Vec<_>>());
        self.choices.trial.iter().try_for_each(|folder| trial::report(folder, &book, module, &reports))?;
        let mut told = remarks.iter().filter(|_| wants_remarks).peekable();
        for (index, (definition, report)) in module.definitions.iter().zip(&reports).enumerate() {
            let fate = report.as_ref().map(|report| Fate {
                is_changed: report.written.is_some(),
                is_legal: is_complete(book.of(definition)) && !report.is_refused,
            });
            fates.push(fate.unwrap_or_default());
            let Some(report) = report else { continue };
            let refusal = report.warning.as_ref().filter(|_| report.is_refused).map(left_to_llvm);
            messages.extend(
                refusal
                    .iter()
                    .chain(&report.untaken)
                    .map(|error| Message { place: Some((index, 0)), ..warning(error) }),
            );
            messages.extend(report.fallback.iter().filter(|_| wants_remarks).map(|error| Message {
                severity: Severity::Missed,
                rule: "not-proved".to_owned(),
                text: error.message().to_owned(),
                place: Some((index, 0)),
            }));
            while let Some(remark) = told.next_if(|remark| remark.function == index) {
                let severity = if remark.verdict == Verdict::Applied { Severity::Applied } else { Severity::Missed };
                let text = format!("{} {}: {}", remark.rule, remark.verdict, remark.reason);
                messages.push(Message {
                    severity,
                    rule: remark.rule.clone(),
                    text,
                    place: Some((index, remark.block.index())),
                });
            }
        }
        if let Some(path) = &self.choices.remarks {
            collected::save_remarks(path, bytes, &remarks::yaml(module, &remarks))?;
        }
        if self.choices.stats {
            messages.push(Message {
                severity: Severity::Note,
                rule: String::new(),
                text: describe(&book.statistics(&reports)),
                place: None,
            });
        }
        Ok(Outcome { module: pieces(module, &reports)?.concat(), fates, messages })
    }
}
