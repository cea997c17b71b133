//! A module of either host, as the rest of eqflow sees it.

use std::borrow::Cow;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::cfg::{Cfg, scalars, ties, validate};
use super::diagnostic::{Error, Fault, Source, SourceLine, decode, nearest};
use super::ir::{BlockId, Body, Function, Launch, Surroundings};
pub use super::llvm::{Definition, MAX_MODULE_BYTES};
use super::{llvm, spirv};

enum Host<'a> {
    Llvm(llvm::Module<'a>),
    Spirv(spirv::Module<'a>),
}

pub struct Module<'a> {
    pub name: &'a str,
    pub triple: &'a str,
    pub definitions: Vec<Definition<'a>>,
    host: Host<'a>,
    keys: OnceLock<HashMap<String, usize>>,
}

/// A function's new body in its host's form.
pub enum Written {
    Text(String),
    Words(spirv::Draft),
}

impl<'a> Module<'a> {
    /// Finds the functions of SPIR-V, which is known by its first word, or else of LLVM IR.
    pub fn open(name: &'a str, bytes: &'a [u8]) -> Result<Self, Error> {
        if !spirv::is_spirv(bytes) && !name.ends_with(".spv") {
            return Module::scan(Source::new(name, decode(name, bytes)?));
        }
        let module = spirv::Module::scan(name, bytes)?;
        let triple = if module.is_kernel { "spv-kernel" } else { "spv-shader" };
        Ok(Module {
            name,
            triple,
            definitions: module.definitions.clone(),
            host: Host::Spirv(module),
            keys: OnceLock::new(),
        })
    }

    /// Prepares two versions of a module for being compared.
    pub fn align(&mut self, other: &mut Module<'_>) {
        if let (Host::Spirv(one), Host::Spirv(two)) = (&mut self.host, &mut other.host) {
            one.keep_names_of(two);
            two.keep_names_of(one);
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.host, Host::Llvm(_))
    }

    /// Finds the functions of LLVM IR.
    pub fn scan(source: Source<'a>) -> Result<Self, Error> {
        let mut module = llvm::Module::scan(source)?;
        let definitions = std::mem::take(&mut module.definitions);
        Ok(Module {
            name: source.name,
            triple: module.triple,
            definitions,
            host: Host::Llvm(module),
            keys: OnceLock::new(),
        })
    }

    /// Whether its functions run in waves.
    pub fn has_lanes(&self) -> bool {
        match &self.host {
            Host::Llvm(module) => module.has_lanes(),
            Host::Spirv(_) => true,
        }
    }

    pub fn find(&self, name: &str) -> Result<&Definition<'a>, Error> {
        let name = llvm::canonical(name.strip_prefix('@').unwrap_or(name));
        let is_meant =
            |definition: &&Definition<'a>| definition.name == name || definition.name.trim_matches('"') == name;
        self.definitions.iter().find(is_meant).ok_or_else(|| {
            let help = nearest(&name, self.definitions.iter().map(|definition| &*definition.name));
            Error::usage(format!("{} defines no function `{name}`", self.name)).help(help)
        })
    }

    /// The function with this name, or without a name the only one.
    pub fn choose(&self, name: Option<&str>) -> Result<&Definition<'a>, Error> {
        match (name, &self.definitions[..]) {
            (Some(name), _) => self.find(name),
            (None, [only]) => Ok(only),
            (None, all) => {
                Err(Error::usage(format!("{} defines {} functions: name one with `--function`", self.name, all.len())))
            }
        }
    }

    /// Reads a function, and checks what its control flow has to satisfy.
    pub fn read(&self, definition: &Definition<'a>) -> Result<(Function<'a>, Cfg), Error> {
        let mut function = match &self.host {
            Host::Llvm(module) => module.read(definition).map_err(|fault| module.source.locate(fault))?,
            Host::Spirv(module) => module.read(definition)?,
        };
        let cfg = Cfg::new(&function.body);
        validate::check(&function.pool, &function.body, &cfg, function.is_convergent)
            .map_err(|violation| self.error(definition, violation.at, violation.message))?;
        if self.has_lanes() {
            scalars::bind(&mut function, &cfg);
            ties::bind(&mut function, &cfg);
        }
        Ok((function, cfg))
    }

    /// An error at an instruction or, without one, at its function.
    pub fn error(&self, definition: &Definition<'_>, at: Option<u32>, message: impl Into<String>) -> Error {
        let at = at.map_or(definition.header.start, |at| at as usize);
        match &self.host {
            Host::Llvm(module) => module.source.locate(Fault::new(module.statement_at(at), message)),
            Host::Spirv(module) => module.error(at, message.into()),
        }
    }

    /// The instruction at an offset, as text.
    pub fn statement(&self, at: u32) -> Cow<'a, str> {
        match &self.host {
            Host::Llvm(module) => module.source.text[module.statement_at(at as usize)].into(),
            Host::Spirv(module) => module.statement(at as usize).into(),
        }
    }

    /// The line of an offset, if the module is text.
    pub fn line(&self, at: u32) -> Option<usize> {
        match &self.host {
            Host::Llvm(module) => Some(module.line(at as usize)),
            Host::Spirv(_) => None,
        }
    }

    /// The lines of the source program that an instruction comes from, innermost first.
    pub fn source_lines(&self, at: u32) -> Vec<SourceLine> {
        match &self.host {
            Host::Llvm(module) => module.source_lines(at),
            Host::Spirv(module) => module.source_line(at as usize).into_iter().collect(),
        }
    }

    /// Where the loop statement starts whose back edges carry this node.
    pub fn loop_line(&self, node: &str) -> Option<SourceLine> {
        if let Host::Llvm(module) = &self.host { module.dialect.metadata.loop_line(node) } else { None }
    }

    /// What the source calls the values of some code, or else of a function. SPIR-V's values have their names already.
    pub fn variables(&self, definition: &Definition<'_>, code: Option<&str>) -> Vec<(String, String)> {
        let Host::Llvm(module) = &self.host else { return Vec::new() };
        module.dialect.metadata.variables(code.unwrap_or(&module.source.text[definition.body.clone()]))
    }

    /// The file that it was compiled from or, where that is not known, its own. Either is without its folder.
    pub fn source_name(&self) -> &str {
        let source = if let Host::Llvm(module) = &self.host { module.source_name } else { None };
        source.unwrap_or(self.name).rsplit(['/', '\\']).next().unwrap_or("")
    }

    /// The `annotate` attributes of its functions: the function's name, and the text.
    pub fn annotations(&self) -> Vec<(String, String)> {
        if let Host::Llvm(module) = &self.host { module.dialect.contents.annotations() } else { Vec::new() }
    }

    /// The function that has this key in its [`Surroundings`].
    pub fn with_key(&self, key: &str) -> Option<&Definition<'a>> {
        let key_of = |definition: &Definition<'_>| match &self.host {
            Host::Llvm(module) => module.identify(definition).key,
            Host::Spirv(module) => module.identify(definition).key,
        };
        let keys = self.keys.get_or_init(|| self.definitions.iter().map(key_of).zip(0..).collect());
        keys.get(key).map(|&index| &self.definitions[index])
    }

    pub fn surroundings(&self, definition: &Definition<'_>) -> Surroundings {
        match &self.host {
            Host::Llvm(module) => module.surroundings(definition),
            Host::Spirv(module) => module.surroundings(definition),
        }
    }

    pub fn launch(&self, definition: &Definition<'_>) -> Launch {
        match &self.host {
            Host::Llvm(module) => module.launch(definition),
            Host::Spirv(_) => Launch::default(),
        }
    }

    /// Blocks for which `falls` holds are written without their jump. The error says why the old body has to stay.
    pub fn write(
        &self,
        function: &Function<'_>,
        body: &Body,
        falls: impl Fn(BlockId) -> bool,
    ) -> Result<Written, &'static str> {
        match &self.host {
            Host::Llvm(module) => {
                let text = llvm::Writer::new(&function.pool, body).body(falls);
                Ok(Written::Text(if module.newline() == "\n" {
                    text
                } else {
                    text.replace("\r\n", "\n").replace('\n', "\r\n")
                }))
            }
            Host::Spirv(module) => module.write(function, body).map(Written::Words),
        }
    }

    /// The module in pieces, with each definition's new body, if it has one, in place of the old.
    pub fn assemble<'t>(
        &'t self,
        bodies: impl Iterator<Item = Option<&'t Written>>,
    ) -> Result<Vec<Cow<'t, [u8]>>, Error> {
        let changed = self.definitions.iter().zip(bodies).filter_map(|(definition, body)| Some((definition, body?)));
        match &self.host {
            Host::Llvm(module) => {
                let (text, mut pieces, mut copied) = (module.source.text.as_bytes(), Vec::new(), module.start);
                for (definition, written) in changed {
                    let Written::Text(body) = written else { continue };
                    pieces.extend([&text[copied..definition.body.start], body.as_bytes()]);
                    copied = definition.body.end;
                }
                Ok(pieces.into_iter().chain([&text[copied..]]).map(Cow::Borrowed).collect())
            }
            Host::Spirv(module) => {
                let drafts = changed.filter_map(|(definition, written)| {
                    if let Written::Words(draft) = written { Some((definition, draft)) } else { None }
                });
                Ok(vec![module.assemble(drafts)?.into()])
            }
        }
    }
}
