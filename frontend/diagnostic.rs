//! Errors that point into a file, and their rustc-style rendering.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use codespan_reporting::diagnostic::{Diagnostic, Label, Severity};
use codespan_reporting::files::{Error as FilesError, Files};
use codespan_reporting::term;

/// The part of a long line that is shown on each side of a fault.
const CONTEXT_BYTES: usize = 160;

/// A named text, without its byte-order mark.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Source { name, text: text.strip_prefix('\u{feff}').unwrap_or(text) }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.text.as_bytes()[..offset.min(self.text.len())].iter().filter(|&&byte| byte == b'\n').count()
    }

    pub fn locate(&self, fault: Fault) -> Error {
        let start = self.text.floor_char_boundary(fault.span.start);
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = self.text[start..].find(['\r', '\n']).map_or(self.text.len(), |at| start + at);
        let from = self.text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
        let to = self.text.floor_char_boundary(line_end.min(start + CONTEXT_BYTES));
        let end = self.text.floor_char_boundary(fault.span.end).clamp(start, to);
        let place = Place {
            file: self.name.to_owned(),
            line: self.line_of(start),
            column: 1 + self.text[line_start..start].chars().count(),
            excerpt: self.text[from..to].replace(|c: char| c.is_ascii_control() && c != '\t', "?"),
            offset: from,
            span: start - from..end - from,
        };
        Error {
            message: fault.message,
            help: fault.help,
            place: Some(Box::new(place)),
            others: Vec::new(),
            is_usage: false,
        }
    }
}

/// A place in the program from which a module was compiled.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// What is wrong, at a byte range of some [`Source`].
#[derive(Clone, Debug)]
pub struct Fault {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Fault { span, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Fault { help: help.into(), ..self }
    }
}

/// Why eqflow refused an input. `Display` prints it as rustc would, with the source line.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    help: Option<String>,
    place: Option<Box<Place>>,
    others: Vec<Error>,
    is_usage: bool,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    excerpt: String,
    /// Where the excerpt starts in the file, and the span in the excerpt.
    offset: usize,
    span: Range<usize>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Error { message: message.into(), help: None, place: None, others: Vec::new(), is_usage: false }
    }

    /// The fault is in how eqflow was called, not in an input.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Error { is_usage: true, ..Error::new(message) }
    }

    pub(crate) fn is_usage(&self) -> bool {
        self.is_usage
    }

    pub(crate) fn at(self, span: Range<usize>) -> Fault {
        Fault::new(span, self.message).help(self.help)
    }

    pub(crate) fn help(self, help: impl Into<Option<String>>) -> Self {
        Error { help: help.into(), ..self }
    }

    /// Reports several errors as one, which has the first one's place.
    pub(crate) fn all(errors: Vec<Error>) -> Option<Self> {
        let mut errors = errors.into_iter();
        let mut first = errors.next()?;
        first.others.extend(errors);
        Some(first)
    }

    /// Itself, and the errors that are reported with it.
    pub(crate) fn each(&self) -> Vec<&Error> {
        [self].into_iter().chain(self.others.iter().flat_map(Error::each)).collect()
    }

    /// The bytes at fault in its file.
    pub(crate) fn span(&self) -> Option<Range<usize>> {
        self.place.as_ref().map(|place| place.offset + place.span.start..place.offset + place.span.end)
    }

    pub(crate) fn advice(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The cause, in one sentence.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file and the line (from 1) at fault, where there is one.
    pub fn location(&self) -> Option<(&str, usize)> {
        self.place.as_ref().map(|place| (place.file.as_str(), place.line))
    }

    pub(crate) fn render(&self, severity: Severity) -> String {
        let help = self.help.iter().map(|help| format!("help: {help}"));
        let mut report = Diagnostic::new(severity).with_message(&self.message).with_notes(help.collect());
        let nowhere = Place { file: String::new(), line: 0, column: 0, excerpt: String::new(), offset: 0, span: 0..0 };
        if let Some(place) = &self.place {
            report.labels.push(Label::primary((), place.span.clone()));
        }
        let config = term::Config { chars: term::Chars::ascii(), ..term::Config::default() };
        let text = term::emit_into_string(&config, self.place.as_deref().unwrap_or(&nowhere), &report);
        text.map_or_else(|_| self.message.clone(), |text| text.trim_end().to_owned())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.render(Severity::Error))?;
        self.others.iter().try_for_each(|other| write!(out, "\n\n{other}"))
    }
}

impl std::error::Error for Error {}

/// A place is a file of one line that knows its own number.
impl<'a> Files<'a> for Place {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, FilesError> {
        Ok(&self.file)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, FilesError> {
        Ok(&self.excerpt)
    }

    fn line_index(&'a self, (): (), _: usize) -> Result<usize, FilesError> {
        Ok(0)
    }

    fn line_number(&'a self, (): (), _: usize) -> Result<usize, FilesError> {
        Ok(self.line)
    }

    fn column_number(&'a self, (): (), _: usize, _: usize) -> Result<usize, FilesError> {
        Ok(self.column)
    }

    fn line_range(&'a self, (): (), _: usize) -> Result<Range<usize>, FilesError> {
        Ok(0..self.excerpt.len())
    }
}

/// Reads up to one byte more than `limit`, so that an endless input is refused too.
pub fn read_bytes(name: &str, input: impl Read, expected: usize, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(expected + 1);
    input
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
    if bytes.len() > limit {
        return Err(too_large(name, limit));
    }
    Ok(bytes)
}

pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size > limit as u64 {
        return Err(too_large(&name, limit));
    }
    read_bytes(&name, file, size as usize, limit)
}

fn too_large(name: &str, limit: usize) -> Error {
    Error::new(format!("{name} is larger than the limit of {} MiB", limit >> 20))
}

pub fn decode<'b>(name: &str, bytes: &'b [u8]) -> Result<&'b str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let source = Source::new(name, &valid);
        source.locate(Fault::new(source.text.len()..source.text.len(), "this is not UTF-8 text"))
    })
}

/// "did you mean …?", with the known name that is most like `wanted`.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let wanted = &wanted[..wanted.floor_char_boundary(200)];
    let best = known.into_iter().min_by_key(|name| (strsim::damerau_levenshtein(wanted, name), *name))?;
    Some(format!("did you mean `{best}`?"))
}
