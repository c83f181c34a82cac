//! A library's scoring scripts, which together say what players can wish for.

use retick_core::toml_file::FileError;
use retick_script::{Kind, Scorer};

use crate::Library;
use crate::files::Role;

/// The script that comes first. A file of this name replaces the built-in attributes.
const FIRST_SCRIPT: &str = "scoring";

impl Library {
    /// Starts the script named `scoring`, and then each other scoring script by name. One of those
    /// that does not start is left out, and is among the [`problems`](Self::problems).
    pub fn scorer(&self) -> Result<Scorer, FileError> {
        self.combine_scorers().map(|(scorer, _)| scorer)
    }

    /// Starts one scoring script alone.
    #[doc(hidden)]
    pub fn lone_scorer(&self, name: &str) -> Result<Scorer, FileError> {
        let script = self.script(name, Kind::Scoring, FileError::general)?;
        Scorer::new(name, script).map_err(|error| FileError::new(&self.scripts[name].origin, error))
    }

    /// The names of the scripts that [`scorer`](Self::scorer) starts, in order.
    #[doc(hidden)]
    pub fn scoring_scripts(&self) -> impl Iterator<Item = &str> {
        let added = self.scripts.iter().filter(|(name, file)| {
            // Compiling a built-in game, only to learn that it is one, would take seconds.
            let may_add = *name != FIRST_SCRIPT && self.is_given(Role::Script, name);
            may_add && self.compile(file).is_ok_and(|it| it.kind == Kind::Scoring)
        });
        [FIRST_SCRIPT].into_iter().chain(added.map(|(name, _)| name.as_str()))
    }

    /// Why any script or attribute is left out.
    #[doc(hidden)]
    pub fn scoring_problems(&self) -> Vec<FileError> {
        self.combine_scorers().map_or_else(|error| vec![error], |(_, problems)| problems)
    }

    fn combine_scorers(&self) -> Result<(Scorer, Vec<FileError>), FileError> {
        let mut scorer = self.lone_scorer(FIRST_SCRIPT)?;
        let mut problems = Vec::new();
        for name in self.scoring_scripts().skip(1) {
            let file = &self.scripts[name];
            match scorer.add(name, self.compile(file)?) {
                Ok(clashes) => {
                    problems.extend(clashes.iter().map(|clash| FileError::new(&file.origin, clash)))
                }
                Err(error) => problems.push(FileError::new(&file.origin, error)),
            }
        }
        Ok((scorer, problems))
    }
}
