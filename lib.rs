//! A control-flow optimiser for LLVM IR and SPIR-V. Transforms are guarded rewrite rules, an e-graph saturates them, and
//! extraction picks the cheapest graph that is legal for the target.
//!
//! ```
//! use eqflow::{Optimiser, Settings, Verdict};
//!
//! let module = "
//! define i32 @max(i32 %a, i32 %b) {
//! entry:
//!   %greater = icmp sgt i32 %a, %b
//!   br i1 %greater, label %first, label %done
//! first:
//!   br label %done
//! done:
//!   %result = phi i32 [ %a, %first ], [ %b, %entry ]
//!   ret i32 %result
//! }";
//!
//! let mut settings = Settings::default();
//! settings.target = "amdgpu".to_owned();
//! let optimiser = Optimiser::new(settings)?;
//!
//! let output = optimiser.optimise("max.ll", module)?;
//! assert!(output.text.contains("select i1 %greater, i32 %a, i32 %b"));
//! assert_eq!(output.statistics.after.blocks, 1);
//!
//! let answer = optimiser.why("max.ll", module, "max", &["entry", "done"])?;
//! assert_eq!(answer.verdict, Verdict::Applied);
//! # Ok::<(), eqflow::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]
// Much of the engine has no other caller than the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
mod cli;
mod driver;
mod engine;
mod explain;
mod frontend;
mod plan;
mod settings;
mod verify;

pub use driver::Statistics;
pub use engine::rulebook::Effort;
pub use engine::size::Size;
pub use explain::{Answer, CostTerm, Finding, Remark, Verdict};
pub use frontend::diagnostic::Error;
pub use settings::Settings;

use driver::pieces;
use frontend::diagnostic::Source;
use frontend::module::Module;

/// Rule sets that are loaded and checked, ready for any number of modules and threads.
pub struct Optimiser {
    settings: Settings,
    book: engine::rulebook::Rulebook,
}

/// An optimised module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module as LLVM IR.
    pub text: String,
    /// What the run did.
    pub statistics: Statistics,
    /// Functions that hit their budget, were not proved or were left without a legal form, and sets that the target misses.
    pub warnings: Vec<String>,
}

/// An optimised module in the format that it came in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binary {
    /// The module.
    pub bytes: Vec<u8>,
    /// What the run did.
    pub statistics: Statistics,
    /// As in [`Output`].
    pub warnings: Vec<String>,
}

impl Optimiser {
    /// Loads the rule sets that `settings` names.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        settings.plan.as_deref().map(plan::Plan::read).transpose()?;
        Ok(Optimiser { book: settings.rulebook()?, settings })
    }

    /// Optimises a module, on the current rayon pool. `name` stands for it in errors.
    pub fn optimise(&self, name: &str, text: &str) -> Result<Output, Error> {
        let module = Module::scan(Source::new(name, text))?;
        let Binary { bytes, statistics, warnings } = self.run(&module)?;
        Ok(Output { text: String::from_utf8_lossy(&bytes).into_owned(), statistics, warnings })
    }

    /// The same for SPIR-V, for which the target is `spirv`, or for an OpenCL kernel `generic`.
    pub fn optimise_binary(&self, name: &str, bytes: &[u8]) -> Result<Binary, Error> {
        self.run(&Module::open(name, bytes)?)
    }

    fn run(&self, module: &Module<'_>) -> Result<Binary, Error> {
        let (book, misfits) = self.settings.planned(&self.book, module)?;
        let reports = book.run(module, &self.settings.job(&book))?;
        let warnings = book
            .omissions()
            .chain(misfits)
            .chain(reports.iter().flatten().flat_map(|report| report.warnings().cloned()));
        Ok(Binary {
            bytes: pieces(module, &reports)?.concat(),
            statistics: book.statistics(&reports),
            warnings: warnings.map(|warning| warning.message().to_owned()).collect(),
        })
    }

    /// [`Optimiser::why`] for SPIR-V.
    pub fn why_binary(&self, name: &str, bytes: &[u8], function: &str, blocks: &[&str]) -> Result<Answer, Error> {
        let module = Module::open(name, bytes)?;
        explain::why(&self.settings, &self.book, &module, module.find(function)?, blocks, None)
    }

    /// Says why two blocks of a function were or were not merged, or what happened to one.
    pub fn why(&self, name: &str, text: &str, function: &str, blocks: &[&str]) -> Result<Answer, Error> {
        let module = Module::scan(Source::new(name, text))?;
        explain::why(&self.settings, &self.book, &module, module.find(function)?, blocks, None)
    }
}

/// Runs the `eqflow` command. It is only public for the binary, and is no part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::main()
}

/// What the C interface is made of. It is only public for that crate, and is no part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::embedded;
