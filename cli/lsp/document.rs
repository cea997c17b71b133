//! A rule file in an editor: its errors, and what its names stand for. The items that parse are known even if others do not.

use std::path::{Path, PathBuf};

use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, Diagnostic, DiagnosticSeverity, Documentation, Hover, HoverContents,
    Location, MarkupContent, MarkupKind, Position, Range, Uri,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::cli::rules::{rule_heading, spelled};
use crate::engine::builtins;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::{Op, Operation, Origin, Place, Program, SetId, shipped_sets};
use crate::frontend::spelling::misspellings;

const KEYWORDS: &str = "ruleset requires import option define guard helper otherwise rule replacing required lowering estimate bet \
    equality forbid allow cost executed layout weigh elide target example applies rejects ignores contains lacks let given when \
    unless limit because then else";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Document {
    pub uri: Uri,
    pub text: String,
    program: Program,
    set: Option<SetId>,
    error: Option<Error>,
}

/// What a name may stand for.
struct Meaning {
    name: String,
    kind: Kind,
    heading: String,
    doc: String,
    place: Option<Place>,
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

/// Editors count the columns in units of UTF-16.
fn position(text: &str, offset: usize) -> Position {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or("");
    Position::new(before.matches('\n').count() as u32, line.encode_utf16().count() as u32)
}

fn range(text: &str, span: &std::ops::Range<usize>) -> Range {
    Range::new(position(text, span.start), position(text, span.end))
}

impl Document {
    pub fn new(uri: Uri, text: String) -> Self {
        let path = PathBuf::from(&*percent_decode_str(uri.path().as_str()).decode_utf8_lossy());
        let (mut program, origin) = (Program::new(builtins::signatures()), Origin::File(path.clone()));
        let error = program.load_text(&origin, path.display().to_string(), text.clone().into(), &mut Vec::new()).err();
        Document { set: program.sets.position(|set| set.origin == origin), uri, text, program, error }
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let file = self.set.map(|set| self.program.sets[set].file.as_str());
        let diagnostic = |error: &Error, severity: DiagnosticSeverity| {
            // An error in an imported file stands at the top of this one.
            let elsewhere = error.location().filter(|place| Some(place.0) != file);
            let span = error.span().filter(|_| elsewhere.is_none()).unwrap_or(0..0);
            let place = elsewhere.map_or_else(String::new, |(file, line)| format!("{file}:{line}: "));
            let help = error.advice().map_or_else(String::new, |help| format!("\nhelp: {help}"));
            let (range, message) =
                (range(self.text.trim_start_matches('\u{feff}'), &span), format!("{place}{}{help}", error.message()));
            Diagnostic {
                severity: Some(severity),
                source: Some("eqflow".to_owned()),
                ..Diagnostic::new_simple(range, message)
            }
        };
        let errors = self.error.iter().flat_map(Error::each).map(|error| diagnostic(error, DiagnosticSeverity::ERROR));
        errors
            .chain(misspellings(&self.program).iter().map(|warning| diagnostic(warning, DiagnosticSeverity::WARNING)))
            .collect()
    }

    /// All that the file sees. Of two with one name, the first is meant.
    fn meanings(&self) -> Vec<Meaning> {
        let (program, mut all) = (&self.program, Vec::new());
        let mut add = |name: &str, kind: Kind, heading: String, doc: &str, place: Option<Place>| {
            all.push(Meaning { name: name.to_owned(), kind, heading, doc: doc.trim().to_owned(), place });
        };
        for op in Op::ALL {
            let parts: Vec<String> = op.parts().iter().map(|ty| ty.name()).collect();
            add(
                op.name(),
                Kind::CONSTRUCTOR,
                format!("{}({}) -> {}", op.name(), parts.join(", "), op.result().name()),
                "A constructor of terms.",
                None,
            );
        }
        for &set in self.set.iter().flat_map(|&set| &program.sets[set].visible) {
            for function in program.functions.iter().filter(|function| function.place.set == set) {
                let parameters: Vec<String> =
                    function.parameters.iter().map(|(name, ty)| format!("{name}: {}", ty.name())).collect();
                let heading = format!("{}({}) -> {}", function.name, parameters.join(", "), function.result.name());
                add(&function.name, Kind::FUNCTION, heading, &function.doc, Some(function.place.clone()));
            }
            for option in program.options.iter().filter(|option| option.set == set) {
                let start = program.sets[set].source().text.find(&format!("option {} ", option.name)).unwrap_or(0);
                add(
                    &option.name,
                    Kind::CONSTANT,
                    format!("option {}", option.name),
                    &option.doc,
                    Some(Place { set, span: start..start }),
                );
            }
        }
        program
            .builtins
            .iter()
            .for_each(|builtin| add(builtin.name, Kind::FUNCTION, spelled(builtin), builtin.doc, None));
        Operation::names()
            .for_each(|name| add(name, Kind::OPERATOR, format!("{name}(…) -> value"), "An instruction.", None));
        for rule in program.rules.iter().filter(|rule| Some(rule.place.set) == self.set) {
            add(&rule.name, Kind::EVENT, rule_heading(rule), &rule.doc, Some(rule.place.clone()));
        }
        for (set, own) in program.sets.iter_enumerated() {
            add(&own.name, Kind::MODULE, format!("ruleset {}", own.name), &own.doc, Some(Place { set, span: 0..0 }));
        }
        all
    }

    /// The line up to the name at a position, and that name.
    fn name_at(&self, at: Position) -> Option<(&str, &str)> {
        let (line, mut units) = (self.text.split('\n').nth(at.line as usize)?, 0);
        let is_past = |letter: char| {
            units += letter.len_utf16();
            units > at.character as usize
        };
        let (before, after) = line.split_at(line.find(is_past).unwrap_or(line.len()));
        let (before, after) = (before.trim_end_matches(is_of_a_name), after.trim_start_matches(is_of_a_name));
        Some((before, &line[before.len()..line.len() - after.len()]))
    }

    fn meanings_at(&self, at: Position) -> Vec<Meaning> {
        let Some((before, name)) = self.name_at(at) else { return Vec::new() };
        let is_set = ["import", "ruleset"].iter().any(|word| before.starts_with(word));
        self.meanings().into_iter().filter(|own| own.name == name && (own.kind == Kind::MODULE) == is_set).collect()
    }

    pub fn hover(&self, at: Position) -> Option<Hover> {
        let meanings = self.meanings_at(at);
        // Built-ins may share a name.
        let shown = meanings.iter().take(if meanings.first()?.place.is_some() { 1 } else { usize::MAX });
        let value = shown.map(|own| format!("```\n{}\n```\n{}", own.heading, own.doc)).collect::<Vec<_>>().join("\n\n");
        Some(Hover {
            contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
            range: None,
        })
    }

    pub fn definition(&self, at: Position, shipped: &Path) -> Option<Location> {
        let place = self.meanings_at(at).into_iter().next()?.place?;
        let set = &self.program.sets[place.set];
        let path = match &set.origin {
            Origin::Shipped(name) => shipped.join(name).with_extension("rules"),
            Origin::File(path) => path.clone(),
        };
        let uri = format!("file://{}", utf8_percent_encode(path.to_str()?, ESCAPED)).parse().ok()?;
        Some(Location::new(
            if Some(place.set) == self.set { self.uri.clone() } else { uri },
            range(set.source().text, &place.span),
        ))
    }

    pub fn completions(&self, at: Position) -> Vec<CompletionItem> {
        let word = |kind: Kind| {
            move |label: &str| CompletionItem { label: label.to_owned(), kind: Some(kind), ..CompletionItem::default() }
        };
        if self.name_at(at).is_some_and(|(before, _)| before.trim() == "import") {
            return shipped_sets().into_iter().map(word(Kind::MODULE)).collect();
        }
        let item = |own: Meaning| CompletionItem {
            detail: Some(own.heading),
            documentation: Some(Documentation::String(own.doc)),
            ..word(own.kind)(&own.name)
        };
        let names = self.meanings().into_iter().filter(|own| own.kind != Kind::MODULE).map(item);
        names.chain(KEYWORDS.split(' ').map(word(Kind::KEYWORD))).collect()
    }
}

#[test]
fn a_half_typed_file_is_answered_everywhere() {
    let text = crate::frontend::dsl::shipped_text("unswitch").unwrap().replace("A uniform", "𝄞 ü");
    let (text, mut errors) = (text.split("// Examples").next().unwrap(), 0);
    for end in (0..text.len()).step_by(7).map(|end| text.floor_char_boundary(end)) {
        let (document, at) =
            (Document::new("file:///a%20b.rules".parse().unwrap(), text[..end].to_owned()), position(text, end));
        errors += usize::from(!document.diagnostics().is_empty());
        assert!(!document.completions(at).is_empty());
        assert!(document.definition(at, Path::new("/shipped")).is_none() || document.hover(at).is_some());
    }
    assert!(errors > 50);
}
