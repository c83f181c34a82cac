//! `retick build`: a project's sources into a component.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use retick_script::{Engine, EngineOptions};
use serde::Serialize;

use crate::Verdict;
use crate::project::{BuildError, Game, Project};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// First write the SDK and the bindings to the game again, as this Retick has them
    #[arg(long)]
    refresh: bool,
    /// A folder in which --refresh finds a game that is not built in; may be repeated
    #[arg(long, value_name = "DIR", requires = "refresh")]
    scripts: Vec<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary {
    /// What was written, unless there are errors.
    file: Option<PathBuf>,
    bytes: Option<usize>,
    errors: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let start = Instant::now();
    if arguments.refresh {
        let engine = Engine::new(EngineOptions::default())?;
        let game = project
            .manifest
            .game
            .as_ref()
            .map(|game| Game::load(&engine, &arguments.scripts, game));
        project.refresh(game.transpose()?.as_ref())?;
    }
    match build(&project)? {
        Ok(component) => {
            let kibibytes = component.len().div_ceil(1024);
            let seconds = start.elapsed().as_secs_f32();
            let line =
                format!("built {}, {kibibytes} KiB, in {seconds:.1} s", project.output().display());
            let summary = Summary {
                file: Some(project.output()),
                bytes: Some(component.len()),
                errors: None,
            };
            crate::print(&summary, arguments.json, line)?;
            Ok(Verdict::Fine)
        }
        Err(errors) => {
            failed(errors, arguments.json, format!("`{}` does not build", project.manifest.name))
        }
    }
}

/// Ends a command that has written no file.
pub(super) fn failed(errors: String, json: bool, line: String) -> Result<Verdict> {
    eprintln!("{errors}");
    crate::print(&Summary { file: None, bytes: None, errors: Some(errors) }, json, line)?;
    Ok(Verdict::CheckFailed)
}

/// Builds, and shows the compiler's warnings. The inner error holds its errors.
pub fn build(project: &Project) -> Result<Result<Vec<u8>, String>> {
    match crate::progress::during(&format!("building `{}`", project.manifest.name), || {
        project.build()
    }) {
        Ok(built) => {
            eprint!("{}", built.warnings);
            Ok(Ok(built.component))
        }
        Err(BuildError::Failed(errors)) => Ok(Err(errors)),
        Err(error) => Err(error.into()),
    }
}
