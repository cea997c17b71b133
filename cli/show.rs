//! `eqflow show`

use std::path::PathBuf;

use clap::Args;

use super::files::{self, Input};
use super::{Outcome, Rules};
use crate::explain::history::History;
use crate::explain::{page, picture};
use crate::frontend::diagnostic::Error;

/// Draw a function's graph before and after
#[derive(Args)]
#[command(after_help = "Example:\n  eqflow show in.ll --function f --target amdgpu -o page.html")]
pub struct Show {
    input: PathBuf,
    /// The function; it can be left out if the module defines just one
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// A .html, .svg or .dot file [default: HTML on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    rules: Rules,
}

impl Show {
    pub fn run(self) -> Outcome {
        let input = Input::read(&self.input)?;
        let module = input.module()?;
        let settings = self.rules.settings(module.triple);
        let plain = settings.rulebook()?;
        let book = settings.planned(&plain, &module)?.0;
        let history = History::new(&book, &module, module.choose(self.function.as_deref())?)?;
        let graphs = picture::graphs(&history)?;
        let extension = self
            .output
            .as_deref()
            .and_then(|path| path.extension())
            .map(|extension| extension.to_string_lossy().to_lowercase());
        let text = match extension.as_deref() {
            None | Some("html" | "htm") => page(&history, &graphs),
            Some("svg") => picture::svg(&graphs),
            Some("dot" | "gv") => picture::dot(&graphs),
            Some(other) => {
                return Err(Error::usage(format!("cannot write a `.{other}` file"))
                    .help("end the name with .html, .svg or .dot".to_owned()));
            }
        };
        files::keep_apart(self.output.as_deref(), [self.input.as_path()])?;
        files::write(self.output.as_deref(), &[&text]).map(|()| true)
    }
}
