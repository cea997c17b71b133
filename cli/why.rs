//! `eqflow why`

use std::path::PathBuf;

use clap::Args;

use super::files::{self, Input};
use super::{Format, Outcome, Rules};
use crate::explain::why;
use crate::frontend::diagnostic::Error;
use crate::frontend::module::{Definition, Module};
use crate::frontend::places::Places;

/// Ask why two blocks were not merged, or what happened to one
#[derive(Args)]
#[command(
    after_help = "Examples:\n  eqflow why in.ll --function f entry outer\n  eqflow why in.ll --function f --target amdgpu flow.1\n  eqflow why in.ll --function f --rule merge-tails early late --format json"
)]
pub struct Why {
    input: PathBuf,
    /// One block or two, by their names in the input or as FILE:LINE of the source; or one block that eqflow adds
    #[arg(required = true, num_args = 1..=2, value_name = "BLOCK")]
    blocks: Vec<String>,
    /// The function; it can be left out if the module defines just one
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    rules: Rules,
    /// Ask about this rule only
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Why {
    /// Without a name, the first function that has all the source lines.
    fn function<'m, 'a>(&self, module: &'m Module<'a>) -> Result<&'m Definition<'a>, Error> {
        let has_lines = |definition: &&Definition<'a>| {
            module.read(definition).is_ok_and(|(function, _)| {
                self.blocks.iter().all(|place| Places::new(module, &function).at_line(place).is_some())
            })
        };
        if self.function.is_some() || !self.blocks.iter().all(|block| block.contains(':')) {
            return module.choose(self.function.as_deref());
        }
        let help = "compile with `-g`; a line that was optimised away has no code";
        module.definitions.iter().find(has_lines).map_or_else(
            || {
                module.choose(None).map_err(|_| {
                    Error::usage(format!("no function has code of {}", self.blocks.join(" and of ")))
                        .help(help.to_owned())
                })
            },
            Ok,
        )
    }

    pub fn run(self) -> Outcome {
        let input = Input::read(&self.input)?;
        let (module, blocks): (_, Vec<&str>) = (input.module()?, self.blocks.iter().map(String::as_str).collect());
        let settings = self.rules.settings(module.triple);
        let answer =
            why(&settings, &settings.rulebook()?, &module, self.function(&module)?, &blocks, self.rule.as_deref())?;
        match self.format {
            Format::Text => files::print(&answer.to_string())?,
            Format::Json => files::print(&files::json(&answer)?)?,
        }
        Ok(true)
    }
}
