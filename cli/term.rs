//! `eqflow term`

use std::path::PathBuf;

use clap::Args;

use super::files::{self, Input};
use super::{Outcome, Rules};
use crate::explain::listing::Listing;

/// Print a function as the term that rules match
#[derive(Args)]
#[command(after_help = "Example:\n  eqflow term in.ll --function f")]
pub struct Term {
    input: PathBuf,
    /// The function; it can be left out if the module defines just one
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    rules: Rules,
}

impl Term {
    pub fn run(self) -> Outcome {
        let input = Input::read(&self.input)?;
        let module = input.module()?;
        let book = self.rules.settings(module.triple).rulebook()?;
        let mut function = module.read(module.choose(self.function.as_deref())?)?.0;
        files::print(&Listing::new(&book, &mut function, book.model(&module)).text()).map(|()| true)
    }
}
