//! `eqflow verify`

use std::path::PathBuf;

use clap::Args;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::files::{self, Input};
use super::{Verdict, use_threads};
use crate::frontend::cfg::uniformity::Model;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::Target;
use crate::frontend::module::Definition;
use crate::verify::compare::{Comparison, Trial, compare};

/// Run each function of two modules on the same waves, and report where the second behaves otherwise
#[derive(Args)]
#[command(after_help = "Example:\n  opt -S -passes=fix-irreducible in.ll -o out.ll && eqflow verify in.ll out.ll")]
pub struct Verify {
    before: PathBuf,
    after: PathBuf,
    /// For amdgpu, lanes also have to meet by the loop nest [default: from the first module's triple]
    #[arg(long)]
    target: Option<String>,
    /// Compare only this function
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// How many waves of eight lanes to run
    #[arg(long, value_name = "N", default_value_t = 32)]
    waves: usize,
}

impl Verify {
    pub fn run(self) -> Verdict {
        use_threads(None)?;
        let inputs = [Input::read(&self.before)?, Input::read(&self.after)?];
        let (before, after) = (inputs[0].module()?, inputs[1].module()?);
        let target = self.target.as_deref().map_or(Ok(Target::of_triple(before.triple)), Target::named)?;
        let trial = Trial {
            waves: self.waves,
            most_steps: 50_000,
            model: if before.has_lanes() || target.is_gpu { Model::Wave } else { Model::Scalar },
            by_loop_nest: target.reconverges_by_loop_nest,
        };
        let mut wanted: Vec<&Definition<'_>> =
            self.function.iter().map(|name| before.find(name)).collect::<Result<_, _>>()?;
        if wanted.is_empty() {
            wanted.extend(&before.definitions);
        }
        let twins: HashMap<&str, &Definition<'_>> =
            after.definitions.iter().map(|definition| (&*definition.name, definition)).collect();
        let one = |definition: &&Definition<'_>| -> Result<Comparison, Error> {
            let Some(twin) = twins.get(&*definition.name) else {
                return Ok(Comparison::Differs(format!("{} does not define it", inputs[1].name)));
            };
            let (old, new) = (before.read(definition)?.0, after.read(twin)?.0);
            Ok(compare(&old, &new.pool, &new.body, trial))
        };
        let results: Vec<Comparison> =
            wanted.par_iter().map(one).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        let (mut text, mut counts) = (String::new(), [0; 3]);
        for (definition, result) in wanted.iter().zip(results) {
            let (kind, line) = match result {
                Comparison::Same => (0, String::new()),
                Comparison::Differs(fault) => (1, format!("@{}: DIFFERS: {fault}\n", definition.name)),
                Comparison::NotRun(why) => (2, format!("@{}: not run: {why}\n", definition.name)),
            };
            counts[kind] += 1;
            text += &line;
        }
        files::print(&format!("{text}{} agree, {} differ, {} not run", counts[0], counts[1], counts[2]))?;
        Ok(counts[1] == 0)
    }
}
