//! What a run is asked to do, and the rulebook that follows from it.

use crate::driver::{Job, Requirement};
use crate::engine::builtins;
use crate::engine::rulebook::{Effort, Rulebook, Strategy};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::pipeline::Pipeline;
use crate::frontend::dsl::target::Target;
use crate::frontend::dsl::{Origin, Program};

/// The choices that `eqflow opt` has flags for. Start from [`Settings::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// `generic` (the default), `amdgpu`, `nvptx`, `vulkan`, `dxil` or `spirv`.
    pub target: String,
    /// A rule list such as `simplifycfg,branch-folder<enable-tail-merge>,./mine.rules`. The default is `default`.
    pub rules: String,
    /// Rules and sets to leave out, whatever `rules` says.
    pub disable: Vec<String>,
    /// Terms of the target's cost to change, by name.
    pub weights: Vec<(String, f64)>,
    /// The e-nodes that a function may grow to. By default it follows the function's size.
    pub budget: Option<usize>,
    /// How much time to spend on a smaller result.
    pub effort: Effort,
    /// Make size the whole cost, as `optsize` does for one function.
    pub for_size: bool,
    /// Take each rewrite that is cheaper on the spot, and keep no alternatives.
    pub greedy: bool,
    /// Leave a function that has no legal form as it is, with a warning, instead of failing.
    pub keep_going: bool,
    /// A result is only used if it is proved, unless this is `Some(false)`. With `Some(true)`, or if `rules` names a
    /// file, results are run too, and one that differs is an error.
    pub verify: Option<bool>,
    /// Also use a result that is not proved, if it ran the same as the input.
    pub accept_agree: bool,
    /// A plan file, which says which bets to take in which function.
    pub plan: Option<std::path::PathBuf>,
    /// Rules to apply in every function whatever they cost, each as `RULE` or `RULE@PLACE`.
    pub take: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            target: Target::all()[0].name.to_owned(),
            rules: "default".to_owned(),
            disable: Vec::new(),
            weights: Vec::new(),
            budget: None,
            effort: Effort::Default,
            for_size: false,
            greedy: false,
            keep_going: false,
            verify: None,
            accept_agree: false,
            plan: None,
            take: Vec::new(),
        }
    }
}

impl Settings {
    pub(crate) fn rulebook(&self) -> Result<Rulebook, Error> {
        self.rulebook_with(Program::new(builtins::signatures()))
    }

    pub(crate) fn job<'j>(&self, book: &Rulebook) -> Job<'j> {
        let has_file = book.pipeline.sets.iter().any(|&set| matches!(book.program().sets[set].origin, Origin::File(_)));
        let require = match self.verify {
            Some(false) => Requirement::Nothing,
            _ if self.accept_agree => Requirement::Agree,
            _ => Requirement::Proved,
        };
        Job { keep_going: self.keep_going, require, hunts: self.verify.unwrap_or(has_file), ..Job::default() }
    }

    /// The sets that `program` holds already are not read again.
    pub(crate) fn rulebook_with(&self, mut program: Program) -> Result<Rulebook, Error> {
        let mut rules = self.rules.clone();
        let target = match Target::named(&self.target) {
            Ok(shipped) => shipped.clone(),
            Err(unknown) => {
                // A file of the list may declare it. Then the target's own list is on, beside the file.
                program = Pipeline::new(program, &self.rules, &[], &Target::all()[0])?.program;
                rules += ",default";
                program.targets.iter().find(|target| target.name == self.target).ok_or(unknown)?.clone()
            }
        };
        let mut book = Rulebook::new(Pipeline::new(program, &rules, &self.disable, &target)?, &target);
        if let Some((name, _)) = self
            .weights
            .iter()
            .enumerate()
            .find(|(index, own)| self.weights[..*index].iter().any(|other| other.0 == own.0 && other.1 != own.1))
            .map(|found| found.1)
        {
            return Err(Error::usage(format!("the weight `{name}` is given twice"))
                .help("in `eqflow bench`, each `--row` has weights of its own".to_owned()));
        }
        self.weights.iter().try_for_each(|(name, weight)| book.weights.set(name, *weight))?;
        (book.budget, book.effort) = (self.budget, self.effort);
        book.take.clone_from(&self.take);
        book.size_weights = book.weights.for_size();
        book.weights = if self.for_size { book.size_weights } else { book.weights };
        book.strategy = if self.greedy { Strategy::Greedy } else { Strategy::Saturate };
        Ok(book)
    }
}
