//! `retick check`: whether a script loads, plays without faults, rolls back and reloads, and what
//! it costs.

mod memory;
mod play;
mod scoring;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use retick_library::Library;
use retick_library::files::{File, Files, Key, Role};
use retick_script::{Engine, EngineOptions, Kind};
use retick_sim::Fault;
use serde::Serialize;

use crate::build::BuildOutcome;
use crate::project::{Project, VariantChoice};
use crate::{Verdict, lone_file};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A project, which is built first, or a .lua, .js, .ts or .wasm file
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// The variant to try the script in [default: the project's own, or arena]
    #[arg(long = "for", value_name = "VARIANT")]
    game: Option<String>,
    /// A folder of scripts, maps and variant files, over the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// The number of seats [default: the most that the game has, up to 8]
    #[arg(long, value_name = "N")]
    players: Option<usize>,
    /// How many frames to play
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..))]
    frames: u32,
    /// Before every true frame, run this many on wrong inputs and roll them back
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    rollback: u32,
    /// Decides the map, the inputs and all randomness in the match
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// What the check found, as `--json` prints it.
#[derive(Default, Serialize)]
struct Summary {
    script: String,
    passed: bool,
    /// What failed, other than faults.
    problems: Vec<String>,
    faults: Vec<Fault>,
    /// What may fail in a longer match.
    warnings: Vec<String>,
    #[serde(flatten)]
    played: Option<play::PlayReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attributes: Vec<scoring::AttributeReport>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let mut summary = Summary::default();
    anyhow::ensure!(arguments.path.exists(), "there is no {}", arguments.path.display());
    if lone_file::is_lone_file(&arguments.path) {
        summary.script = lone_file::name_of(&arguments.path)?;
        // A lone file gets no cache of compiled code, so that nothing is left beside it.
        let engine = Engine::new(EngineOptions::default())?;
        match lone_file::compile(&arguments.path, &engine)? {
            Ok(component) => check(arguments, &engine, None, &component, &mut summary)?,
            Err(errors) => summary.problems.push(errors.to_string()),
        }
    } else {
        let project = Project::open(&arguments.path)?;
        summary.script = project.manifest.script_name().into();
        let mut tools = project.toolbox()?;
        match crate::build::build(&project, &mut tools)? {
            BuildOutcome::Built { component } => {
                check(arguments, &tools.engine, Some(&project), &component, &mut summary)?;
            }
            BuildOutcome::Failed { errors } => {
                summary.problems.push(format!("it does not build:\n{errors}"));
            }
        }
    }
    summary.passed = summary.problems.is_empty() && summary.faults.is_empty();
    crate::print(&summary, arguments.json, describe(&summary))?;
    Ok(if summary.passed { Verdict::Fine } else { Verdict::CheckFailed })
}

/// What is wrong with the script goes into the summary, and what is wrong with the request is an
/// error.
fn check(
    arguments: &Arguments,
    engine: &Engine,
    project: Option<&Project>,
    component: &[u8],
    summary: &mut Summary,
) -> Result<()> {
    let name = summary.script.clone();
    let script = match engine.script(component) {
        Ok(script) => script,
        Err(error) => {
            summary.problems.push(error.to_string());
            return Ok(());
        }
    };
    let mut folders = arguments.scripts.clone();
    if let Some(project) = project {
        folders.push(project.root.clone());
    }
    let mut files = Files::read_all(&folders, engine.limits())?;
    let key = Key::new(Role::Script, &name);
    let origin = project.map_or(arguments.path.clone(), Project::output);
    files.by_key.insert(key, File::new(origin.display().to_string(), Ok(component.into())));
    let choice = VariantChoice {
        script: &name,
        is_ability: script.kind == Kind::Ability,
        wanted: arguments.game.as_deref(),
        written_for: project.and_then(|project| project.manifest.game.as_deref()),
    };
    let variant = choice.resolve(engine, &folders, &mut files)?;
    let library = Library::new(engine, files, None);
    if script.kind == Kind::Scoring {
        scoring::rate_all(&library, summary);
        return Ok(());
    }
    match library.vet_variant(&variant).and_then(|()| library.variant(&variant)) {
        Ok(variant) => play::play(arguments, engine, &library, variant, summary)?,
        Err(error) => summary.problems.push(error.to_string()),
    }
    let growth = summary.played.as_ref().and_then(play::PlayReport::growth);
    let is_from_source = retick_script::source::is_joined(component);
    summary.warnings.extend(growth.and_then(|it| it.warning(&summary.faults, is_from_source)));
    Ok(())
}

fn describe(summary: &Summary) -> String {
    let mut lines = Vec::new();
    if let Some(played) = &summary.played {
        lines.push(played.to_string());
    }
    if !summary.attributes.is_empty() {
        lines.push(scoring::table(&summary.attributes));
    }
    lines.extend(summary.faults.iter().map(|fault| format!("{fault:#}")));
    lines.extend(summary.problems.iter().cloned());
    lines.extend(summary.warnings.iter().cloned());
    let verdict = if summary.passed { "passed" } else { "failed" };
    lines.push(format!("`{}` {verdict}", summary.script));
    lines.join("\n")
}

/// Columns that are as wide as their cells: the first flush left, and the rest flush right.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|nth| {
        rows.iter().map(|row| row[nth].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let rest: String = row
            .iter()
            .zip(widths)
            .skip(1)
            .map(|(cell, width)| format!("  {cell:>width$}"))
            .collect();
        format!("  {:<width$}{rest}", row[0], width = widths[0])
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
