//! Folders of scripts, maps, variant files and assets, and the games that they offer.

mod files;
mod variant;
mod variant_file;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use files::{File, Files};
pub use variant::{LineUp, Variant};

use crate::content::{Content, ContentHash};
use crate::script::{Engine, Kind, Scorer, Script, to_component};
use crate::sim::Map;
use crate::text::unknown;
use crate::toml_file::{FileError, fold_name};

/// The name of the scoring script.
const SCORING: &str = "scoring";

type Loaded<T> = Result<Arc<T>, FileError>;

/// The built-in games, and those of some folders.
///
/// A bad file spoils only what needs it. Scripts are compiled when they are first needed.
pub struct Library {
    engine: Engine,
    content: Content,
    scripts: BTreeMap<String, ScriptFile>,
    maps: BTreeMap<String, Loaded<Map>>,
    assets: BTreeMap<String, Result<ContentHash, FileError>>,
    variant_files: BTreeMap<String, File>,
    /// A place for each variant file, and for each script, which may be a variant by itself.
    variants: BTreeMap<String, OnceLock<Loaded<Variant>>>,
    skipped: Vec<FileError>,
}

struct ScriptFile {
    origin: String,
    component: Result<ContentHash, FileError>,
    compiled: OnceLock<Loaded<Script>>,
}

impl Library {
    /// The built-in games alone.
    pub fn builtin(engine: &Engine) -> Self {
        Self::new(engine, Files::builtin())
    }

    /// The built-in games and those in some folders. A file replaces one of its name and kind that is
    /// built in or in an earlier folder. It fails only if a folder cannot be searched.
    pub fn load(engine: &Engine, folders: &[impl AsRef<Path>]) -> Result<Self, FileError> {
        let mut files = Files::builtin();
        for folder in folders {
            files.overlay(Files::read(folder.as_ref(), engine.limits())?);
        }
        Ok(Self::new(engine, files))
    }

    fn new(engine: &Engine, files: Files) -> Self {
        let mut content = Content::default();
        let mut scripts = BTreeMap::new();
        for (name, File { origin, bytes }) in files.scripts {
            let component = bytes.and_then(|bytes| match to_component(&bytes, engine.limits()) {
                Ok(component) => Ok(content.insert(component)),
                Err(error) => Err(FileError::new(&origin, error)),
            });
            scripts.insert(name, ScriptFile { origin, component, compiled: OnceLock::new() });
        }
        let mut maps = BTreeMap::new();
        for (name, File { origin, bytes }) in files.maps {
            let map = bytes.and_then(|bytes| Map::parse(&name, &origin, &bytes).inspect(|_| _ = content.insert(bytes)));
            maps.insert(name, map.map(Arc::new));
        }
        let assets = files
            .assets
            .into_iter()
            .map(|(name, file)| (name, file.bytes.map(|bytes| content.insert(bytes))))
            .collect();
        let variants =
            files.variants.keys().chain(scripts.keys()).map(|name| (name.clone(), OnceLock::new())).collect();
        let (variant_files, skipped) = (files.variants, files.skipped);
        Self { engine: engine.clone(), content, scripts, maps, assets, variant_files, variants, skipped }
    }

    /// A variant by name: that of a variant file, or else that of a variant script.
    pub fn variant(&self, name: &str) -> Result<&Arc<Variant>, FileError> {
        let Some((name, place)) = self.variants.get_key_value(&fold_name(name)) else {
            return Err(FileError::general(unknown("variant", name, self.variant_files.keys().map(String::as_str))));
        };
        let define = || variant_file::define(self, name, self.variant_files.get(name)).map(Arc::new);
        place.get_or_init(define).as_ref().map_err(Clone::clone)
    }

    /// The variants that work, by name: one for each variant file, and one for each variant script that
    /// no such file uses.
    pub fn variants(&self) -> impl Iterator<Item = &Arc<Variant>> {
        self.offered().filter_map(Result::ok)
    }

    /// What is wrong with any of the files. This compiles every script.
    pub fn problems(&self) -> Vec<FileError> {
        let mut problems = self.skipped.clone();
        problems.extend(self.scripts.values().filter_map(|file| self.compile(file).err()));
        problems.extend(self.maps.values().filter_map(|map| map.clone().err()));
        problems.extend(self.assets.values().filter_map(|asset| asset.clone().err()));
        for problem in self.offered().filter_map(Result::err).chain(self.scorer().err()) {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        problems
    }

    /// Starts the script named `scoring`.
    pub fn scorer(&self) -> Result<Scorer, FileError> {
        let script = self.script(SCORING, Kind::Scoring, FileError::general)?;
        Scorer::new(script).map_err(|error| FileError::new(&self.scripts[SCORING].origin, error))
    }

    /// Every script, map and asset, by hash.
    pub fn content(&self) -> &Content {
        &self.content
    }

    fn offered(&self) -> impl Iterator<Item = Result<&Arc<Variant>, FileError>> {
        let from_files = self.variant_files.keys().filter_map(|name| self.variant(name).ok());
        let used: Vec<_> = from_files.map(|variant| variant.script_name()).collect();
        let is_offered = move |name: &&String| {
            self.variant_files.contains_key(*name)
                || !used.contains(&name.as_str()) && self.script(name, Kind::Variant, FileError::general).is_ok()
        };
        self.variants.keys().filter(is_offered).map(|name| self.variant(name))
    }

    /// A script of one kind. `place` says who asked for it, if the fault lies with the name.
    fn script(&self, name: &str, kind: Kind, place: impl Fn(String) -> FileError) -> Loaded<Script> {
        let file = self
            .scripts
            .get(name)
            .ok_or_else(|| place(unknown("script", name, self.scripts.keys().map(String::as_str))))?;
        match self.compile(file)? {
            script if script.kind == kind => Ok(script),
            script => Err(place(format!("`{name}` is {}, not {}", script.kind.noun(), kind.noun()))),
        }
    }

    fn compile(&self, file: &ScriptFile) -> Loaded<Script> {
        let compile = || {
            let component = self.content.get(file.component.clone()?).expect("it was inserted with its hash");
            self.engine.script(component).map_err(|error| FileError::new(&file.origin, error))
        };
        file.compiled.get_or_init(compile).clone()
    }
}
