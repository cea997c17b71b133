//! Finds rule files, shipped or on disk, and follows their imports.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::syntax::{self, Kind, Syntax};
use super::*;
use crate::frontend::cfg::Purpose;
use crate::frontend::diagnostic::{Error, Fault, Source, decode, nearest, read_file};

use crate::frontend::ir::Predicate;

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// The set whose definitions every file sees.
const PRELUDE: &str = "prelude";
const MAX_IMPORT_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Shipped(String),
    File(PathBuf),
}

impl Origin {
    /// A name with a `/` or a `.` is a file.
    pub fn of(name: &str) -> Self {
        if name.contains(['/', '\\', '.']) { Origin::File(name.into()) } else { Origin::Shipped(name.to_owned()) }
    }

    fn is(&self, other: &Origin) -> bool {
        match (self, other) {
            (Origin::File(one), Origin::File(two)) => {
                one == two || one.canonicalize().is_ok_and(|one| two.canonicalize().is_ok_and(|two| one == two))
            }
            _ => self == other,
        }
    }
}

pub fn shipped_text(name: &str) -> Option<&'static str> {
    SHIPPED.get_file(format!("{name}.rules"))?.contents_utf8()
}

/// The shipped rule files, in alphabetical order.
pub fn shipped_sets() -> Vec<&'static str> {
    let mut names: Vec<&str> =
        SHIPPED.files().filter_map(|file| file.path().to_str()?.strip_suffix(".rules")).collect();
    names.retain(|&name| name != "targets");
    names.sort_unstable();
    names
}

fn read(origin: &Origin) -> Result<(String, Cow<'static, str>), Error> {
    match origin {
        Origin::Shipped(name) => match shipped_text(name).filter(|_| name != "targets") {
            Some(text) => Ok((format!("rules/{name}.rules"), text.into())),
            None => Err(Error::usage(format!("unknown rule set `{name}`")).help(nearest(name, shipped_sets()))),
        },
        Origin::File(path) => {
            let name = path.display().to_string();
            let text = decode(&name, &read_file(path, syntax::MAX_FILE_BYTES)?)?.to_owned();
            Ok((name, text.into()))
        }
    }
}

impl Program {
    pub fn is_prelude(&self, set: SetId) -> bool {
        self.sets[set].name == PRELUDE
    }

    pub fn new(builtins: Vec<Signature>) -> Self {
        let texts = Predicate::all().map(Predicate::name).chain(Purpose::NAMES).map(str::to_owned).collect();
        Program { builtins, texts, ..Program::default() }
    }

    /// Loads a set and what it needs, and reports every fault in them.
    pub fn load(&mut self, origin: &Origin) -> Result<SetId, Error> {
        self.load_within(origin, &mut Vec::new())
    }

    fn load_within(&mut self, origin: &Origin, loading: &mut Vec<Origin>) -> Result<SetId, Error> {
        if let Some(known) = self.sets.position(|set| set.origin.is(origin)) {
            return Ok(known);
        }
        let (file, text) = read(origin)?;
        self.load_text(origin, file, text, loading)
    }

    /// Loads `text` as if it were the file that `origin` names.
    pub fn load_text(
        &mut self,
        origin: &Origin,
        file: String,
        text: Cow<'static, str>,
        loading: &mut Vec<Origin>,
    ) -> Result<SetId, Error> {
        let source = Source::new(&file, &text);
        let (items, mut faults) = syntax::parse(source.text);
        let mut headers = items.iter().filter(|item| item.syntax.kind == Kind::ruleset);
        let header = headers.next();
        faults.extend(headers.map(|extra| {
            extra.syntax.fault("a file holds one rule set").help("move this one to a file of its own".to_owned())
        }));

        let required =
            header.into_iter().flat_map(|header| header.syntax.all(Kind::name).skip(1)).map(|name| (name, true));
        let imported =
            items.iter().filter(|item| item.syntax.kind == Kind::import).map(|item| (&item.syntax.parts[0], false));
        let (mut requires, mut visible, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        loading.push(origin.clone());
        for (name, is_required) in required.chain(imported) {
            match self.load_named(name, origin, loading) {
                Ok(set) => {
                    // A set that is imported brings its rules only when it is named by its path.
                    requires.extend((is_required || name.kind == Kind::text).then_some(set));
                    visible.extend(&self.sets[set].visible);
                }
                Err(error) if error.location().is_some() => errors.push(error),
                Err(error) => faults.push(error.at(name.span())),
            }
        }
        loading.pop();
        let prelude = Origin::Shipped(PRELUDE.to_owned());
        let prelude = (*origin != prelude).then(|| self.load_within(&prelude, &mut Vec::new())).transpose()?;

        let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
        let set = self.sets.next_idx();
        visible.sort_unstable();
        visible.dedup();
        visible.retain(|&other| Some(other) != prelude);
        visible.insert(0, set);
        visible.extend(prelude);
        self.sets.push(Set {
            name: header.map_or(&*stem, |header| header.syntax.name().text).to_owned(),
            doc: header.map_or_else(String::new, |header| header.doc.clone()),
            origin: origin.clone(),
            file: file.clone(),
            text: text.clone(),
            requires,
            visible,
            examples: Vec::new(),
        });
        if errors.is_empty() {
            crate::frontend::deeper(|| super::check::add_items(self, set, &items, &mut faults));
        }
        faults.sort_by_key(|fault| fault.span.start);
        errors.extend(faults.into_iter().take(100).map(|fault: Fault| source.locate(fault)));
        Error::all(errors).map_or(Ok(set), Err)
    }

    fn load_named(&mut self, name: &Syntax<'_>, from: &Origin, loading: &mut Vec<Origin>) -> Result<SetId, Error> {
        let folder = if let Origin::File(path) = from { path.parent() } else { None };
        let beside = |file: &str| folder.unwrap_or(Path::new("")).join(file);
        let sibling = beside(&format!("{}.rules", name.text));
        let origin = match name.kind {
            Kind::text => Origin::File(beside(name.unquoted())),
            _ if folder.is_some() && !shipped_sets().contains(&name.text) && sibling.exists() => Origin::File(sibling),
            _ => Origin::Shipped(name.text.to_owned()),
        };
        if loading.iter().any(|other| other.is(&origin)) {
            return Err(Error::new(format!("these rule files import each other: {} leads back here", name.text)));
        }
        if loading.len() > MAX_IMPORT_DEPTH {
            return Err(Error::new(format!("imports nest deeper than the limit of {MAX_IMPORT_DEPTH}")));
        }
        self.load_within(&origin, loading)
    }
}
