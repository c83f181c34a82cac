//! `retick build`: compiles a project's sources into a component.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use retick_core::toml_file::FileError;
use retick_library::Library;
use retick_library::files::Files;
use retick_script::Engine;
use serde::Serialize;

use crate::project::{BuildError, Game, Project, ScriptKind, Target, Toolbox};
use crate::{Verdict, progress};

#[derive(clap::Args)]
pub(crate) struct Arguments {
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

/// What `--json` prints.
#[derive(Serialize)]
struct Summary {
    /// What was written, unless there are errors.
    file: Option<PathBuf>,
    bytes: Option<usize>,
    errors: Option<String>,
}

/// How a build ended, if the toolchain could be run.
pub(crate) enum BuildOutcome {
    Built {
        component: Vec<u8>,
    },
    /// The fault is in the project, so the command fails as a check and not as an error.
    Failed {
        errors: String,
    },
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let start = Instant::now();
    let mut tools = project.toolbox()?;
    if arguments.refresh {
        let game = match &project.manifest.game {
            Some(name) => Some(Game::load(&tools.engine, &arguments.scripts, name)?),
            None => None,
        };
        project.refresh(game.as_ref())?;
    }

    let fail = |errors| {
        let line = format!("`{}` does not build", project.manifest.name);
        report_failure(errors, arguments.json, line)
    };
    let component = match compile(&project, &mut tools, Target::Script)? {
        BuildOutcome::Built { component } => component,
        BuildOutcome::Failed { errors } => return fail(errors),
    };
    // This comes before the write, so that a refused script does not replace a good one.
    if let Some(problem) = find_problem(&project, &tools.engine, &component) {
        return fail(problem.to_string());
    }
    project.write_output(&component)?;

    let output = project.output();
    let kibibytes = component.len().div_ceil(1024);
    let seconds = start.elapsed().as_secs_f32();
    let line = format!("built {}, {kibibytes} KiB, in {seconds:.1} s", output.display());
    let summary = Summary { file: Some(output), bytes: Some(component.len()), errors: None };
    crate::print(&summary, arguments.json, line)?;
    Ok(Verdict::Fine)
}

/// Ends a command that has written no file.
pub(crate) fn report_failure(errors: String, json: bool, line: String) -> Result<Verdict> {
    eprintln!("{errors}");
    crate::print(&Summary { file: None, bytes: None, errors: Some(errors) }, json, line)?;
    Ok(Verdict::CheckFailed)
}

/// Compiles a project and writes its component, for commands that then validate it themselves.
pub(crate) fn build(project: &Project, tools: &mut Toolbox) -> Result<BuildOutcome> {
    let outcome = compile(project, tools, Target::Script)?;
    if let BuildOutcome::Built { component } = &outcome {
        project.write_output(component)?;
    }
    Ok(outcome)
}

/// Compiles a project, and shows the compiler's warnings.
pub(crate) fn compile(
    project: &Project,
    tools: &mut Toolbox,
    target: Target,
) -> Result<BuildOutcome> {
    let activity = format!("building `{}`", project.manifest.name);
    match progress::during(&activity, || project.compile(tools, target)) {
        Ok(built) => {
            eprint!("{}", built.warnings);
            Ok(BuildOutcome::Built { component: built.component })
        }
        Err(BuildError::Failed(errors)) => Ok(BuildOutcome::Failed { errors }),
        Err(error) => Err(error.into()),
    }
}

/// Applies the library's validation rules, which refuse a key name that no keyboard has. A script
/// that does not load passes, and is left for `retick check` to explain.
fn find_problem(project: &Project, engine: &Engine, component: &[u8]) -> Option<FileError> {
    // A scoring script declares no controls, so loading it would only cost time.
    if project.manifest.kind == ScriptKind::Scoring {
        return None;
    }
    // A script has to be compiled and run to list its controls. The cache lets `check`, `dev` and
    // `pack` reuse that compilation.
    let (key, file) = project.script_file(component);
    let mut files = Files::default();
    files.by_key.insert(key.clone(), file);
    let library = Library::new(engine, files, None);
    progress::during("checking the script", || library.objection(&key))
}
