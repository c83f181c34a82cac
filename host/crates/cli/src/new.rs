//! `retick new`: a project that works as it stands.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use retick_core::toml_file::fold_name;
use retick_script::{Engine, EngineOptions, check_name};

use crate::project::{Language, Manifest, Project, ScriptKind};
use crate::{Verdict, project};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that is new or empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The language
    #[arg(long, value_name = "LANG", default_value = "rust", ignore_case = true)]
    lang: Language,
    /// The kind of script
    #[arg(long, default_value = "ability", ignore_case = true)]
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

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let Arguments { folder, lang, kind, .. } = arguments;
    let root = std::path::absolute(folder)?;
    let is_free = root.read_dir().map_or(!root.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists, and is not an empty folder", folder.display());
    let name = arguments
        .name
        .clone()
        .unwrap_or_else(|| root.file_name().unwrap_or_default().to_string_lossy().into());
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
    let game = (*kind == ScriptKind::Ability)
        .then(|| arguments.game.as_deref().unwrap_or(project::USUAL_GAME));
    let game =
        game.map(|game| project::Game::load(&engine, &arguments.scripts, game)).transpose()?;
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
        game: game.as_ref().map(|game| game.name.clone()),
        requires: game
            .iter()
            .flat_map(|game| game.scripts.iter().map(|(name, _)| name.clone()))
            .collect(),
    };
    let project = Project { root, manifest };
    project
        .create(game.as_ref())
        .with_context(|| format!("cannot write in {}", folder.display()))?;

    let main = folder.join(lang.main_file());
    let commands: &[&str] =
        if *kind == ScriptKind::Scoring { &["check", "pack"] } else { &["dev", "check", "pack"] };
    let next: Vec<_> = commands
        .iter()
        .map(|command| format!("  retick {command} {}", project::quoted(folder)))
        .collect();
    let name = &project.manifest.name;
    let next = next.join("\n");
    crate::print(&(), false, format!("Made `{name}`. Edit {}, and then:\n{next}", main.display()))?;
    Ok(Verdict::Fine)
}
