//! Input and output. A file is written whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, Once};

use crate::frontend::diagnostic::{Error, Source, decode, read_bytes, read_file};
use crate::frontend::module::{MAX_MODULE_BYTES, Module};

const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// The temporary file that is being written, for Ctrl-C to remove.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// An LLVM program on the path: the newest one with a version in its name, or else the plain one.
pub fn llvm_tool(name: &str) -> Option<PathBuf> {
    let names = (15..=30).rev().map(|version| format!("{name}-{version}"));
    names.chain([name.to_owned()]).find_map(|name| which::which(name).ok())
}

/// Runs a program on `input`, and gives what it prints.
pub fn pipe(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, Error> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| Error::new(format!("cannot run {program}: {error}"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().map_err(failed)
    })?;
    // glslang complains on standard output.
    let complaint = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::new(format!("{program} failed: {}", complaint.lines().next().unwrap_or(""))))
    }
}

impl Input {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let name = if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if is_standard(path) {
            read_bytes(&name, io::stdin().lock(), 0, MAX_MODULE_BYTES)?
        } else {
            read_file(path, MAX_MODULE_BYTES)?
        };
        Input::new(name, bytes)
    }

    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self, Error> {
        Ok(Input { bytes: disassembled(&name, &bytes)?.unwrap_or(bytes), name })
    }

    pub fn module(&self) -> Result<Module<'_>, Error> {
        Module::open(&self.name, &self.bytes)
    }

    pub fn source(&self) -> Result<Source<'_>, Error> {
        Ok(Source::new(&self.name, decode(&self.name, &self.bytes)?))
    }
}

/// The text of LLVM bitcode. `None` for anything else.
pub fn disassembled(name: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>, Error> {
    if !BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        return Ok(None);
    }
    let missing = || {
        Error::new(format!("{name} is LLVM bitcode, and `llvm-dis` is not installed"))
            .help("install LLVM, or give eqflow the text form".to_owned())
    };
    let text = pipe(&mut Command::new(llvm_tool("llvm-dis").ok_or_else(missing)?), bytes);
    text.map(Some).map_err(|error| Error::new(format!("{name}: {}", error.message())))
}

fn write_pieces(to: impl Write, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut to = BufWriter::with_capacity(1 << 18, to);
    pieces.iter().try_for_each(|piece| to.write_all(piece.as_ref()))?;
    to.flush()
}

fn remove_unfinished_on_interrupt() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        let _ = ctrlc::set_handler(|| {
            let unfinished = UNFINISHED.lock();
            unfinished.iter().flat_map(|path| path.iter()).for_each(|path| drop(std::fs::remove_file(path)));
            std::process::exit(130);
        });
    });
}

/// Where a path's links lead, whether or not a file is there. `None` if one stands for an open stream, as
/// `/dev/stdout` does.
fn followed(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let folder = folder_of(&path).canonicalize().unwrap_or_else(|_| folder_of(&path).to_owned());
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return None;
        }
        let Ok(target) = path.read_link() else { return Some(folder.join(path.file_name()?)) };
        path = folder.join(target);
    }
    None
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// An output that is not meant to take the place of one of these files must not.
pub fn keep_apart<'p>(output: Option<&Path>, others: impl IntoIterator<Item = &'p Path>) -> Result<(), Error> {
    let place = |path: &Path| {
        followed(path).filter(|_| !is_standard(path) && path.metadata().map_or(true, |own| own.is_file()))
    };
    let Some(own) = output.and_then(place) else { return Ok(()) };
    match others.into_iter().find(|other| place(other).as_ref() == Some(&own)) {
        Some(other) => Err(Error::usage(format!("this would write over {}", other.display()))),
        None => Ok(()),
    }
}

fn replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    // Renaming would replace a link, a device or a stream. So the first is followed, and the others are appended to.
    let existing = path.metadata().ok();
    let Some(path) = followed(path).filter(|_| existing.as_ref().is_none_or(|metadata| metadata.is_file())) else {
        return write_pieces(File::options().append(true).open(path)?, pieces);
    };
    let folder = folder_of(&path);
    let temporary = {
        let mut unfinished = UNFINISHED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let temporary = tempfile::Builder::new().prefix(".eqflow").make_in(folder, |path| File::create_new(path))?;
        *unfinished = Some(temporary.path().to_owned());
        temporary
    };
    existing.map_or(Ok(()), |metadata| temporary.as_file().set_permissions(metadata.permissions()))?;
    write_pieces(temporary.as_file(), pieces)?;
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Without a path, or with `-`, to standard output.
pub fn write(path: Option<&Path>, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
    match path.filter(|path| !is_standard(path)) {
        Some(path) => {
            remove_unfinished_on_interrupt();
            write_plainly(path, pieces)
        }
        None => match write_pieces(io::stdout().lock(), pieces) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(|error| Error::new(format!("cannot write to standard output: {error}"))),
        },
    }
}

/// For a process that is not eqflow's own, in which no signal may be caught.
pub fn write_plainly(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
    replace(path, pieces).map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
}

/// Writes a module. A path that ends in `.bc` gets bitcode.
pub fn write_module(path: Option<&Path>, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
    let Some(bitcode) = path.filter(|path| path.extension().is_some_and(|extension| extension == "bc")) else {
        return write(path, pieces);
    };
    let missing = || {
        Error::new(format!("{} would be LLVM bitcode, and `llvm-as` is not installed", bitcode.display()))
            .help("install LLVM, or write a `.ll` file".to_owned())
    };
    let text: Vec<u8> = pieces.iter().flat_map(AsRef::as_ref).copied().collect();
    write(path, &[pipe(&mut Command::new(llvm_tool("llvm-as").ok_or_else(missing)?), &text)?])
}

/// The last number in what a command has printed, as in `12.5 ms`, `time=12.5` or `(12.5s)`.
pub fn last_number(printed: &[u8]) -> Option<f64> {
    let printed = String::from_utf8_lossy(printed);
    let words = printed.split(|letter: char| letter.is_whitespace() || "=:,;()[]{}\"".contains(letter));
    let bare = |word: &str| word.trim_end_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>().ok();
    words.rev().filter_map(bare).find(|number| number.is_finite())
}

pub fn json(value: &impl serde::Serialize) -> Result<String, Error> {
    serde_json::to_string_pretty(value).map_err(|error| Error::new(format!("cannot write JSON: {error}")))
}

pub fn print(text: &str) -> Result<(), Error> {
    write(None, &[text, if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }])
}

/// The modules among some paths, and in the folders among them.
pub fn corpus(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    for path in paths {
        let is_module = |path: &Path| {
            path.extension().is_some_and(|extension| ["ll", "bc", "spv"].iter().any(|known| extension == *known))
                && !path.is_dir()
        };
        let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
        // What cannot be read is kept, so that it is reported.
        let paths = entries.filter_map(|entry| {
            entry.map_or_else(
                |error| error.path().map(Path::to_owned),
                |entry| Some(entry.into_path()).filter(|path| is_module(path)),
            )
        });
        found.extend(if path.is_dir() { paths.collect() } else { vec![path.clone()] });
    }
    if found.is_empty() { Err(Error::new("there is no .ll, .bc or .spv file in the corpus")) } else { Ok(found) }
}
