//! A modder's project: a folder with `retick.toml`, the sources of one script, and a copy of the
//! SDK.
//!
//! The script is built into the folder itself, beside `variants`, `maps` and `assets`, so a project
//! is also a folder of scripts.

mod bindings;
mod game;
mod python;
mod realloc;
mod scaffold;
mod toolchain;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub(crate) use game::{DEFAULT_GAME, Game, VariantChoice};
use retick_core::disk;
use retick_library::files::{File, Key, Role};
pub(crate) use retick_library::project::{Language, MANIFEST, Manifest, ScriptKind};
use retick_script::{Engine, EngineOptions, Limits, to_component};
pub(crate) use scaffold::MAX_NEW_NAME;
use toolchain::Compiled;
pub(crate) use toolchain::{BuildError, Target, Toolbox, cargo, quoted};

/// The most files and folders that are looked at in a project.
const MAX_ENTRIES: usize = 10_000;

/// A project's folder and its manifest.
pub(crate) struct Project {
    /// Absolute.
    pub(crate) root: PathBuf,
    pub(crate) manifest: Manifest,
}

impl Project {
    /// Opens the project in a folder, or that of a manifest.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let is_manifest = path.file_name().is_some_and(|name| name == MANIFEST);
        let file = if is_manifest { path.to_owned() } else { path.join(MANIFEST) };
        if !file.is_file() {
            bail!(
                "{} is not a project, as it has no {MANIFEST}; `retick new` makes one",
                path.display()
            );
        }
        let manifest = Manifest::read(&file)?;
        let mut root = std::path::absolute(&file)?;
        root.pop();
        Ok(Self { root, manifest })
    }

    /// Where [`write_output`](Self::write_output) puts the component.
    pub(crate) fn output(&self) -> PathBuf {
        self.root.join(format!("{}.wasm", self.manifest.script_name()))
    }

    /// Runs the language's compiler. The component is neither loaded nor written to
    /// [`output`](Self::output).
    pub(crate) fn compile(&self, tools: &mut Toolbox, target: Target) -> Result<Built, BuildError> {
        let Compiled { wasm, warnings } = tools.compile(self, target)?;
        let component = to_component(&wasm, &Limits::MAX)?;
        Ok(Built { component: component.into_owned(), warnings })
    }

    /// What a library knows its script by, and a component as that script.
    pub(crate) fn script_file(&self, component: &[u8]) -> (Key, File) {
        let key = Key::new(Role::Script, self.manifest.script_name());
        (key, File::new(self.output().display().to_string(), Ok(component.into())))
    }

    /// Replaces [`output`](Self::output).
    pub(crate) fn write_output(&self, component: &[u8]) -> Result<(), BuildError> {
        // A server may be watching the folder, and the rename keeps it from reading half a file.
        let draft = self.target_folder()?.join("component");
        fs::write(&draft, component)?;
        disk::rename(&draft, &self.output())?;
        Ok(())
    }

    /// Its engine caches compiled code in the project, so that the project's commands compile a
    /// script only once between them.
    pub(crate) fn toolbox(&self) -> std::io::Result<Toolbox> {
        Engine::with_cache(EngineOptions::default(), &self.root.join("target")).map(Toolbox::new)
    }

    /// The files that a person edits, in order: all but hidden ones, logs, installed tools and what
    /// a build writes.
    pub(crate) fn sources(&self) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        let mut folders = vec![self.root.clone()];
        let mut entries = 0;
        while let Some(folder) = folders.pop() {
            let listing = fs::read_dir(&folder)
                .with_context(|| format!("cannot read {}", folder.display()))?;
            for entry in listing {
                entries += 1;
                ensure!(
                    entries <= MAX_ENTRIES,
                    "{} holds more than {MAX_ENTRIES} files",
                    self.root.display()
                );
                let path = entry?.path();
                if self.is_source(&path) {
                    if path.is_dir() { folders.push(path) } else { found.push(path) }
                }
            }
        }
        found.sort();
        Ok(found)
    }

    /// Whether a path is one that [`sources`](Self::sources) would look at.
    fn is_source(&self, path: &Path) -> bool {
        const GENERATED: [&str; 6] =
            ["target", "node_modules", "__pycache__", "retick-data", "venv", "Cargo.lock"];
        let is_edited = |name: &str| {
            !name.starts_with('.')
                && !name.ends_with('~')
                && !name.ends_with(".log")
                && !GENERATED.contains(&name)
        };
        let inner = path.strip_prefix(&self.root);
        path != self.output()
            && inner.is_ok_and(|inner| inner.iter().all(|part| is_edited(&part.to_string_lossy())))
    }

    /// The folder for a build's own files.
    fn target_folder(&self) -> std::io::Result<PathBuf> {
        let folder = self.root.join("target");
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

/// A component, and the compiler's warnings.
pub(crate) struct Built {
    pub(crate) component: Vec<u8>,
    pub(crate) warnings: String,
}
