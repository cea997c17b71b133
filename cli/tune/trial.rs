//! The folder through which `tune` and the compilers of one trial talk.
//!
//! `tune` puts the plan into it, and names it in `EQFLOW_OPTIONS`. Each compilation leaves a report there. So `tune` learns
//! which bets are on offer, whether those of the plan were taken, and whether the command has built anything at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::driver::{Bet, Report};
use crate::engine::rulebook::Rulebook;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::{RuleId, SetId};
use crate::frontend::module::Module;

#[derive(Deserialize, Serialize)]
pub struct Compiled {
    pub source: String,
    pub function: String,
    pub bets: Vec<Bet>,
    /// The sets that have changed it and that it could do without, each with whether it reshapes loops or copies code.
    pub sets: BTreeMap<String, bool>,
    pub is_changed: bool,
    /// Why bets of the plan were not taken.
    pub untaken: Vec<String>,
}

pub fn plan_in(folder: &Path) -> PathBuf {
    folder.join("plan.toml")
}

/// While this file is there, the reports list the bets.
pub fn request_in(folder: &Path) -> PathBuf {
    folder.join("list-bets")
}

pub fn lists_bets(folder: &Path) -> bool {
    request_in(folder).exists()
}

pub fn report(folder: &Path, book: &Rulebook, module: &Module<'_>, reports: &[Option<Report>]) -> Result<(), Error> {
    let program = book.program();
    let is_needed = |set: SetId| {
        program.rules.iter().any(|rule| rule.place.set == set && rule.kind.rewrites() && !rule.kind.is_optional())
    };
    let sets = |used: &[RuleId]| {
        let mut sets = BTreeMap::new();
        for &id in
            used.iter().filter(|&&id| program.rules[id].kind.is_optional() && !is_needed(program.rules[id].place.set))
        {
            *sets.entry(program.sets[program.rules[id].place.set].name.clone()).or_default() |= book.is_bold(id);
        }
        sets
    };
    let compiled = module.definitions.iter().zip(reports).filter_map(|(definition, report)| {
        let report = report.as_ref()?;
        Some(Compiled {
            source: module.source_name().to_owned(),
            function: definition.name.trim_matches('"').to_owned(),
            bets: report.bets.clone(),
            sets: sets(&report.used),
            is_changed: report.written.is_some(),
            untaken: report.untaken.iter().map(|warning| warning.message().to_owned()).collect(),
        })
    });
    let write = || -> std::io::Result<()> {
        let (file, _) = tempfile::Builder::new().suffix(".json").tempfile_in(folder)?.keep()?;
        Ok(serde_json::to_writer(std::io::BufWriter::new(file), &compiled.collect::<Vec<_>>())?)
    };
    write().map_err(|error| Error::new(format!("cannot report to `eqflow tune` in {}: {error}", folder.display())))
}

/// The functions of all the reports, in an order that does not depend on the build's. `None` if nothing was compiled.
pub fn reports(folder: &Path) -> Option<Vec<Compiled>> {
    let paths = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let modules = files.filter_map(|path| serde_json::from_slice::<Vec<Compiled>>(&std::fs::read(path).ok()?).ok());
    let mut all = modules.reduce(|all, more| all.into_iter().chain(more).collect())?;
    all.sort_by(|one, two| (&one.source, &one.function).cmp(&(&two.source, &two.function)));
    Some(all)
}
