//! `retick pack`: a project as one file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use retick_core::disk::read_within;
use retick_core::text::size;
use retick_core::toml_file::FileError;
use retick_library::Library;
use retick_library::files::{File, Files, Key, Role};
use retick_library::pack::{EXTENSION, MAX_BYTES, Pack, PackManifest, Requires};
use retick_script::{Engine, EngineOptions};
use serde_json::json;

use crate::project::{MANIFEST, Project, quoted};
use crate::{Verdict, build, print, progress};

/// Files at the top of a project whose names begin so go along, for people to read.
const PAPERS: [&str; 5] = ["licence", "license", "copying", "notice", "readme"];
/// A patch release adds nothing that a pack could need.
const MINOR_VERSION: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

#[derive(clap::Args)]
pub struct Arguments {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Where to write the pack [default: DIR/target/NAME.rtpack]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A folder with scripts that the project needs, to check it against; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// Pack the script as it was last built
    #[arg(long)]
    no_build: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let manifest = &project.manifest;
    let licence = manifest.licence.clone().with_context(|| {
        format!(
            "a pack says how it may be used: add a line such as `licence = \"MIT\"` to {MANIFEST}"
        )
    })?;
    let failed = |errors| build::failed(errors, arguments.json, "nothing was packed".into());
    if !arguments.no_build
        && let Err(errors) = build::build(&project)?
    {
        return failed(errors);
    }
    ensure!(project.output().is_file(), "{} has not been built", project.output().display());

    let engine = Engine::with_cache(EngineOptions::default(), &project.root.join("target"))?;
    let own = own_files(&project, &engine)?;
    let folders: Vec<_> = arguments.scripts.iter().chain([&project.root]).collect();
    let all = Files::read_all(&folders, engine.limits())?;
    let scripts = match progress::during("checking the files", || {
        needs(&Library::new(&engine, all, None), &own)
    }) {
        Ok(scripts) => {
            scripts.into_iter().chain(manifest.requires.clone()).collect::<BTreeSet<_>>()
        }
        Err(problem) => return failed(problem.to_string()),
    };
    let label = PackManifest {
        name: manifest.name.clone(),
        version: manifest.version.clone(),
        licence,
        about: manifest.about.clone().unwrap_or_default(),
        requires: Requires { retick: MINOR_VERSION.into(), scripts: scripts.into_iter().collect() },
    };

    let mut files = papers(&project.root)?;
    for (key, file) in &own.by_key {
        files.insert(key.path(), file.bytes.clone()?);
    }
    let bytes: Arc<[u8]> = Pack::write(&label, &files)?.into();
    ensure!(
        bytes.len() <= MAX_BYTES,
        "the pack would be larger than the limit of {}",
        size(MAX_BYTES)
    );
    let usual = || arguments.folder.join("target").join(format!("{}.{EXTENSION}", label.name));
    let path = arguments.output.clone().unwrap_or_else(usual);
    let path = if path.is_dir() { path.join(format!("{}.{EXTENSION}", label.name)) } else { path };
    // What a server would refuse is not written.
    Pack::read(&File::new(path.display().to_string(), Ok(bytes.clone())), engine.limits())?;
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(&path, &bytes))
        .with_context(|| format!("cannot write {}", path.display()))?;

    let names: Vec<_> = files.keys().map(String::as_str).collect();
    let shown = path.display().to_string();
    let line = format!(
        "packed {} {} ({}) as {shown}\nDrop it in a server's scripts folder, or run: retick admin upload {}",
        label.name,
        label.version,
        names.join(", "),
        quoted(&path),
    );
    let summary = json!({ "file": shown, "bytes": bytes.len(), "errors": null, "pack": label, "files": names });
    print(&summary, arguments.json, line)?;
    Ok(Verdict::Fine)
}

/// The project's script, variants, maps and assets. Other scripts in its folder are someone else's.
fn own_files(project: &Project, engine: &Engine) -> Result<Files, FileError> {
    let mut files = Files::read(&project.root, engine.limits())?;
    files.by_key.retain(|key, file| match key.role {
        Role::Script => key.name == project.manifest.script_name(),
        Role::Pack => false,
        // TOML at the top of a project belongs to its tools.
        Role::Variant => Path::new(&file.origin).parent() != Some(&project.root),
        Role::Asset | Role::Map => true,
    });
    files.skipped.first().cloned().map_or(Ok(files), Err)
}

/// Checks the files, and names the other scripts that their variants use.
fn needs(library: &Library, own: &Files) -> Result<Vec<String>, FileError> {
    let mut needed = Vec::new();
    for key in own.by_key.keys() {
        library.flaw(key).or_else(|| library.objection(key)).map_or(Ok(()), Err)?;
        if key.role == Role::Variant {
            needed.extend(
                library.variant(&key.name)?.script_uses().iter().map(|used| used.name.clone()),
            );
        }
    }
    needed.retain(|name| !own.by_key.contains_key(&Key::new(Role::Script, name)));
    Ok(needed)
}

fn papers(root: &Path) -> Result<BTreeMap<String, Arc<[u8]>>> {
    let mut papers = BTreeMap::new();
    for entry in fs::read_dir(root)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if path.is_file()
            && Key::of(Path::new(&name)).is_none()
            && PAPERS.iter().any(|start| name.to_lowercase().starts_with(start))
        {
            papers.insert(
                name,
                read_within(&path, MAX_BYTES).with_context(|| path.display().to_string())?.into(),
            );
        }
    }
    Ok(papers)
}
