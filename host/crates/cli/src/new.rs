//! `retick new`: writes a project that builds and plays without any edits.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use retick_core::toml_file::fold_name;
use retick_library::project::Choice;
use retick_script::{Engine, EngineOptions, check_name};

use crate::project::{Language, Manifest, Project, ScriptKind};
use crate::{Verdict, project};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A folder that is new or empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The language
    #[arg(long, value_name = "LANG", default_value = "rust", ignore_case = true)]
    #[arg(value_parser = choice::<Language>())]
    lang: Language,
    /// The kind of script
    #[arg(long, default_value = "ability", ignore_case = true)]
    #[arg(value_parser = choice::<ScriptKind>())]
    kind: ScriptKind,
    /// The variant that an ability is for, whose components and effects it gets bindings to
    /// [default: arena]
    #[arg(long = "for", value_name = "VARIANT")]
    game: Option<String>,
    /// The script's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// A folder of scripts, maps and variant files, over the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
}

/// Reads a choice by any of its names, and lists them in `--help`.
fn choice<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let values =
        T::NAMES.iter().map(|(_, names)| PossibleValue::new(names[0]).aliases(&names[1..]));
    PossibleValuesParser::new(values).map(|name| T::named(&name).expect("clap has checked it"))
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let Arguments { folder, lang, kind, .. } = arguments;
    let root = std::path::absolute(folder)?;
    let is_free = match root.read_dir() {
        Ok(mut entries) => entries.next().is_none(),
        // It is a file, or it cannot be read, or it does not exist.
        Err(_) => !root.exists(),
    };
    ensure!(is_free, "{} exists, and is not an empty folder", folder.display());
    let name = match &arguments.name {
        Some(name) => name.clone(),
        None => root.file_name().unwrap_or_default().to_string_lossy().into(),
    };
    let name = fold_name(&name).replace(' ', "-");
    check_name(&name).map_err(|why| anyhow!("{why}; give another with --name"))?;
    ensure!(
        name.len() <= project::MAX_NEW_NAME,
        "a name has at most {} characters here",
        project::MAX_NEW_NAME
    );
    ensure!(
        arguments.game.is_none() || *kind == ScriptKind::Ability,
        "--for is only for --kind ability"
    );

    let engine = Engine::new(EngineOptions::default())?;
    let game = if *kind == ScriptKind::Ability {
        let name = arguments.game.as_deref().unwrap_or(project::DEFAULT_GAME);
        Some(project::Game::load(&engine, &arguments.scripts, name)?)
    } else {
        None
    };
    if let Some(game) = &game {
        ensure!(
            !game.uses(&name),
            "`{}` already has something named `{name}`; give another with --name",
            game.name
        );
    }
    let manifest = Manifest {
        name,
        version: "0.1.0".into(),
        licence: Some("MIT".into()),
        about: None,
        language: *lang,
        kind: *kind,
        combines: *kind == ScriptKind::Scoring,
        game: game.as_ref().map(|game| game.name.clone()),
        requires: game
            .iter()
            .flat_map(|game| game.scripts.iter().map(|used| used.name.clone()))
            .collect(),
    };
    let project = Project { root, manifest };
    project
        .create(game.as_ref())
        .with_context(|| format!("cannot write in {}", folder.display()))?;

    let main = folder.join(lang.main_file());
    // `dev` refuses a scoring script, which plays no part in a match.
    let commands: &[&str] = if *kind == ScriptKind::Scoring {
        &["check", "pack"]
    } else {
        &["dev", "test", "check", "pack"]
    };
    let next: Vec<_> = commands
        .iter()
        .map(|command| format!("  retick {command} {}", project::quoted(folder)))
        .collect();
    let name = &project.manifest.name;
    let next = next.join("\n");
    crate::print(&(), false, format!("Made `{name}`. Edit {}, and then:\n{next}", main.display()))?;
    Ok(Verdict::Fine)
}
