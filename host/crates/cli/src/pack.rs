//! `retick pack`: validates a project, and writes it as one file for an admin to upload.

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
use retick_script::Engine;
use serde_json::json;

use crate::build::BuildOutcome;
use crate::project::{MANIFEST, Project, quoted};
use crate::{Verdict, build, print, progress};

/// Top-level files whose names start with one of these are packed too, for people to read.
const DOCUMENT_PREFIXES: [&str; 5] = ["licence", "license", "copying", "notice", "readme"];
/// A patch release adds nothing that a pack could need.
const MINOR_VERSION: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

#[derive(clap::Args)]
pub(crate) struct Arguments {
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

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let manifest = &project.manifest;
    let licence = manifest.licence.clone().with_context(|| {
        format!(
            "a pack says how it may be used: add a line such as `licence = \"MIT\"` to {MANIFEST}"
        )
    })?;
    let failed =
        |errors| build::report_failure(errors, arguments.json, "nothing was packed".into());
    let mut tools = project.toolbox()?;
    if !arguments.no_build
        && let BuildOutcome::Failed { errors } = build::build(&project, &mut tools)?
    {
        return failed(errors);
    }
    ensure!(project.output().is_file(), "{} has not been built", project.output().display());

    let engine = tools.engine;
    let mut own = own_files(&project, &engine)?;
    let folders: Vec<_> = arguments.scripts.iter().chain([&project.root]).collect();
    let mut all = Files::read_all(&folders, engine.limits())?;
    all.by_key.extend(own.by_key.clone());
    let validated = progress::during("checking the files", || {
        let library = Library::new(&engine, all, None);
        leave_out_strays(&library, manifest.script_name(), &mut own)?;
        validate(&library, &own)
    });
    let needed = match validated {
        Ok(needed) => needed,
        Err(problem) => return failed(problem.to_string()),
    };
    // The set sorts the names and drops repeats.
    let scripts: BTreeSet<_> = needed.into_iter().chain(manifest.requires.clone()).collect();

    let pack_manifest = PackManifest {
        name: manifest.name.clone(),
        version: manifest.version.clone(),
        licence,
        about: manifest.about.clone().unwrap_or_default(),
        requires: Requires { retick: MINOR_VERSION.into(), scripts: scripts.into_iter().collect() },
    };

    let mut files = documents(&project.root)?;
    for (key, file) in &own.by_key {
        let bytes = file.bytes.clone()?;
        files.insert(key.path_for(&bytes), bytes);
    }
    let bytes: Arc<[u8]> = Pack::write(&pack_manifest, &files)?.into();
    ensure!(
        bytes.len() <= MAX_BYTES,
        "the pack would be larger than the limit of {}",
        size(MAX_BYTES)
    );

    let file_name = format!("{}.{EXTENSION}", pack_manifest.name);
    let mut path = match &arguments.output {
        Some(path) => path.clone(),
        None => arguments.folder.join("target").join(&file_name),
    };
    if path.is_dir() {
        path.push(&file_name);
    }
    let shown = path.display().to_string();
    // Reading the pack back ensures that nothing is written which a server would refuse.
    Pack::read(&File::new(shown.clone(), Ok(bytes.clone())), engine.limits())?;
    write_with_folders(&path, &bytes).with_context(|| format!("cannot write {shown}"))?;

    let names: Vec<_> = files.keys().map(String::as_str).collect();
    let line = format!(
        "packed {} {} ({}) as {shown}\n\
         Drop it in a server's scripts folder, or run: retick admin upload {}",
        pack_manifest.name,
        pack_manifest.version,
        names.join(", "),
        quoted(&path),
    );
    let summary = json!({
        "file": shown,
        "bytes": bytes.len(),
        "errors": null,
        "pack": pack_manifest,
        "files": names,
    });
    print(&summary, arguments.json, line)?;
    Ok(Verdict::Fine)
}

/// The project's script, variants, maps and assets. Other scripts in its folder are someone else's.
fn own_files(project: &Project, engine: &Engine) -> Result<Files, FileError> {
    let mut files = Files::read(&project.root, engine.limits())?;
    files.by_key.retain(|key, file| match key.role {
        Role::Script | Role::Pack => false,
        // TOML at the top of a project belongs to its tools.
        Role::Variant => Path::new(&file.origin).parent() != Some(&project.root),
        Role::Asset | Role::Tileset | Role::Map => true,
    });
    // The pack has what was built, and not the source. It then stays the same script on any server.
    let built = File::read(&project.output(), Role::Script, engine.limits());
    files.by_key.insert(Key::new(Role::Script, project.manifest.script_name()), built);
    match files.skipped.first() {
        Some(error) => Err(error.clone()),
        None => Ok(files),
    }
}

/// Drops the data files and tilesets that nothing uses, and the Tiled maps that do not load unless
/// a game needs them. Two packs that each had a `License.txt` could not be installed together.
fn leave_out_strays(library: &Library, script: &str, own: &mut Files) -> Result<(), FileError> {
    let mut used = BTreeSet::new();
    for (_, script) in library.compiled().filter(|(name, _)| *name == script) {
        used.extend(script.manifest.assets.iter().map(|name| Key::new(Role::Asset, name)));
    }
    let mut game_errors = Vec::new();
    for (_, variant) in library.offered() {
        match variant {
            Ok(variant) => used.extend(variant.asset_keys()),
            Err(error) => game_errors.push(error),
        }
    }
    for (name, file) in own.of_role(Role::Map) {
        let key = Key::new(Role::Map, name);
        match library.map_parts(name) {
            Ok(parts) => used.extend(parts.iter().cloned().chain([key])),
            Err(error) if game_errors.contains(&error) || !key.may_be_stray(file) => {
                return Err(error);
            }
            Err(error) => eprintln!("warning: a map that no game uses is left out: {error}"),
        }
    }
    own.by_key.retain(|key, file| used.contains(key) || !key.may_be_stray(file));
    Ok(())
}

/// Validates the project's own files, and returns the other scripts that its variants use.
fn validate(library: &Library, own: &Files) -> Result<Vec<String>, FileError> {
    let mut needed = Vec::new();
    for key in own.by_key.keys() {
        if let Some(error) = library.flaw(key).or_else(|| library.objection(key)) {
            return Err(error);
        }
        if key.role == Role::Variant {
            let variant = library.variant(&key.name)?;
            needed.extend(variant.script_uses().iter().map(|used| used.name.clone()));
        }
    }
    needed.retain(|name| !own.by_key.contains_key(&Key::new(Role::Script, name)));
    Ok(needed)
}

/// The licence, the README and the like, by file name.
fn documents(root: &Path) -> Result<BTreeMap<String, Arc<[u8]>>> {
    let mut documents = BTreeMap::new();
    for entry in fs::read_dir(root)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_document =
            DOCUMENT_PREFIXES.iter().any(|start| name.to_lowercase().starts_with(start));
        // A name such as `notice.wasm` is a library's file, and no document.
        if is_document && path.is_file() && Key::of(Path::new(&name)).is_none() {
            let bytes =
                read_within(&path, MAX_BYTES).with_context(|| path.display().to_string())?;
            documents.insert(name, bytes.into());
        }
    }
    Ok(documents)
}

fn write_with_folders(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, bytes)
}
