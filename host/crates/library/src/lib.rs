//! Folders of scripts, maps, variant files, assets and packs, and the games that they offer.

pub mod files;
mod map_file;
mod matchmaking;
pub mod pack;
mod parameters;
pub mod project;
mod revision;
mod scoring;
mod script_file;
pub mod source_file;
mod tiled;
mod validation;
mod variant;
mod variant_file;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use files::{File, Files, Key, Role};
use map_file::MapFile;
pub use matchmaking::{Divider, Entrant, OptionError, PlayerOption};
use pack::Packs;
use retick_core::content::{Content, ContentHash};
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, fold_name};
use retick_script::{Engine, Kind, Script};
use retick_sim::{Map, NamedFile};
use script_file::ScriptFile;
pub use variant::{LineUp, Variant};

/// Something made from a file, or what is wrong with that file.
type Loaded<T> = Result<Arc<T>, FileError>;

/// The built-in games, and those of some folders.
///
/// A bad file breaks only the variants that need it. Scripts are compiled when they are first
/// needed.
pub struct Library {
    engine: Engine,
    content: Content,
    /// The files from folders or uploads, without the built-in ones and with packs still packed.
    given: Files,
    packs: Packs,
    scripts: BTreeMap<String, Arc<ScriptFile>>,
    maps: BTreeMap<String, Loaded<Map>>,
    /// What else is known of each map.
    map_files: BTreeMap<String, MapFile>,
    assets: BTreeMap<String, Result<ContentHash, FileError>>,
    variant_files: BTreeMap<String, File>,
    /// Filled in on first use. There is an entry for each variant file, and for each script, since
    /// a variant script needs no file.
    variants: BTreeMap<String, OnceLock<Loaded<Variant>>>,
    /// Variants that are not offered.
    off: BTreeSet<String>,
}

impl Library {
    /// The built-in games alone.
    pub fn builtin(engine: &Engine) -> Self {
        Self::new(engine, Files::default(), None)
    }

    /// The built-in games and those in some folders. A file replaces one of its name and kind that
    /// is built in, in a pack or in an earlier folder. It fails only if a folder cannot be
    /// searched.
    pub fn load(engine: &Engine, folders: &[impl AsRef<Path>]) -> Result<Self, FileError> {
        Ok(Self::new(engine, Files::read_all(folders, engine.limits())?, None))
    }

    /// The built-in games and some files that are in memory, such as from `include_bytes!`. Each has
    /// the path that it would have in a folder: `duel.wasm`, `maps/ring.toml` or `mod.rtpack`, say.
    /// A project must be built or packed first. It fails only if a file is too large.
    pub fn from_bytes(
        engine: &Engine,
        files: impl IntoIterator<Item = (impl AsRef<Path>, impl Into<Arc<[u8]>>)>,
    ) -> Result<Self, FileError> {
        Ok(Self::new(engine, Files::of_bytes(files, engine.limits())?, None))
    }

    /// A library of the built-in files and these. Scripts and packs that `earlier` has too are not
    /// unpacked or compiled again.
    #[doc(hidden)]
    pub fn new(engine: &Engine, given: Files, earlier: Option<&Self>) -> Self {
        let packs = Packs::open(&given, engine.limits(), earlier.map(|earlier| &earlier.packs));
        // Loose files replace those in packs, which replace the built-in ones.
        let mut files = Files::builtin().clone();
        files.overlay(packs.files());
        files.overlay(given.clone());

        let mut content = Content::default();
        let mut scripts = BTreeMap::new();
        for (name, file) in files.of_role(Role::Script) {
            // The origin must match too, because a cached error names it.
            let same = |known: &&Arc<ScriptFile>| {
                file.hash.is_some() && known.hash == file.hash && known.origin == file.origin
            };
            let known = earlier.and_then(|earlier| earlier.scripts.get(name)).filter(same).cloned();
            let script = known.unwrap_or_else(|| Arc::new(ScriptFile::new(engine, file)));
            script.add_to(&mut content);
            scripts.insert(name.clone(), script);
        }
        let mut maps = BTreeMap::new();
        let mut map_files = BTreeMap::new();
        let mut converter = tiled::Converter::new(&files);
        for (name, file) in files.of_role(Role::Map) {
            let loaded = MapFile::load(name, file, &mut converter, &mut content);
            maps.insert(name.clone(), loaded.map.clone());
            map_files.insert(name.clone(), loaded);
        }
        let mut assets = BTreeMap::new();
        for (name, file) in files.of_role(Role::Asset) {
            let hash = file.hashed().map(|(hash, bytes)| content.insert_hashed(hash, bytes));
            assets.insert(name.clone(), hash);
        }
        let variant_files: BTreeMap<_, _> =
            files.of_role(Role::Variant).map(|(name, file)| (name.clone(), file.clone())).collect();
        let variants = variant_files
            .keys()
            .chain(scripts.keys())
            .map(|name| (name.clone(), OnceLock::new()))
            .collect();
        let engine = engine.clone();
        let off = BTreeSet::new();
        Self {
            engine,
            content,
            given,
            packs,
            scripts,
            maps,
            map_files,
            assets,
            variant_files,
            variants,
            off,
        }
    }

    /// A variant by name: that of a variant file, or else that of a variant script.
    pub fn variant(&self, name: &str) -> Result<&Arc<Variant>, FileError> {
        let Some((name, cell)) = self.variants.get_key_value(&fold_name(name)) else {
            return Err(self.unknown_variant(name));
        };
        let define =
            || variant_file::define(self, name, self.variant_files.get(name)).map(Arc::new);
        cell.get_or_init(define).as_ref().map_err(Clone::clone)
    }

    /// The variants that work, by name: one for each variant file, and one for each variant script
    /// that no such file uses. A server leaves out those that its admin has switched off.
    pub fn variants(&self) -> impl Iterator<Item = &Arc<Variant>> {
        self.offered()
            .filter(|(name, _)| !self.off.contains(*name))
            .filter_map(|(_, variant)| variant.ok())
    }

    /// What is wrong with any of the files. This compiles every script.
    pub fn problems(&self) -> Vec<FileError> {
        self.problems_among(|_| true)
    }

    /// The same, but it leaves the built-in games alone, and so need not compile them.
    #[doc(hidden)]
    pub fn problems_of_given_files(&self) -> Vec<FileError> {
        self.problems_among(|name| {
            self.is_given(Role::Script, name) || self.is_given(Role::Variant, name)
        })
    }

    /// `is_wanted` picks scripts and variants by their names.
    fn problems_among(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<FileError> {
        let mut problems = self.given.skipped.clone();
        problems.extend(self.packs.names().filter_map(|name| self.pack_flaw(name)));
        let scripts = self.scripts.iter().filter(|(name, _)| is_wanted(name));
        problems.extend(scripts.filter_map(|(_, file)| self.compile(file).err()));
        let maps = self.maps.keys().map(|name| Key::new(Role::Map, name));
        let assets = self.assets.keys().map(|name| Key::new(Role::Asset, name));
        let meant = maps.chain(assets).filter(|key| !self.may_be_stray(key));
        problems.extend(meant.filter_map(|key| self.flaw(&key)));
        // A variant fails with the error of the script or map that it needs, which may be listed
        // already.
        let variant_errors = self.offered_among(is_wanted).filter_map(|(_, variant)| variant.err());
        for problem in variant_errors.chain(self.scoring_problems()) {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        problems
    }

    /// Every script, map and asset, by hash.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Every variant, whether or not it works or is switched on.
    #[doc(hidden)]
    pub fn offered(&self) -> impl Iterator<Item = (&String, Result<&Arc<Variant>, FileError>)> {
        self.offered_among(|_| true)
    }

    fn offered_among(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (&String, Result<&Arc<Variant>, FileError>)> {
        let wanted_files = self.variant_files.keys().filter(|name| is_wanted(name));
        let from_files = wanted_files.filter_map(|name| self.variant(name).ok());
        let used: Vec<_> = from_files.map(|variant| variant.script_name()).collect();
        // A variant script is offered by itself only if no variant file builds on it.
        let is_offered = move |name: &&String| {
            self.variant_files.contains_key(*name)
                || !used.contains(&name.as_str())
                    && self.script(name, Kind::Variant, FileError::general).is_ok()
        };
        let wanted = self.variants.keys().filter(move |name| is_wanted(name));
        wanted.filter(is_offered).map(|name| (name, self.variant(name)))
    }

    /// Whether a folder or a pack has brought a file, in place of any that is built in.
    fn is_given(&self, role: Role, name: &str) -> bool {
        let key = Key::new(role, name);
        self.given.by_key.contains_key(&key) || self.packs.have(&key)
    }

    /// The assets that a map brings with it.
    fn map_assets(&self, map: &str) -> &[NamedFile] {
        self.map_files.get(map).map_or(&[], |file| &file.assets)
    }

    fn may_be_stray(&self, key: &Key) -> bool {
        self.file(key).is_some_and(|file| key.may_be_stray(file))
    }

    fn unknown_variant(&self, name: &str) -> FileError {
        let known = self.variant_files.keys().map(String::as_str);
        FileError::general(unknown("variant", name, known))
    }

    /// Why a pack cannot be read, or which script it requires that this library lacks.
    fn pack_flaw(&self, name: &str) -> Option<FileError> {
        match self.packs.get(name)? {
            Ok(pack) => pack.check_required_scripts(self.scripts.keys().map(String::as_str)).err(),
            Err(error) => Some(error.clone()),
        }
    }

    /// A compiled script of one kind. If the name is unknown or of another kind, `name_error` makes
    /// the error, so that it can point at the line that has the name.
    fn script(
        &self,
        name: &str,
        kind: Kind,
        name_error: impl Fn(String) -> FileError,
    ) -> Loaded<Script> {
        let file = self.scripts.get(name).ok_or_else(|| {
            name_error(unknown("script", name, self.scripts.keys().map(String::as_str)))
        })?;
        let script = self.compile(file)?;
        if script.kind != kind {
            let why = format!("`{name}` is {}, not {}", script.kind.noun(), kind.noun());
            return Err(name_error(why));
        }
        Ok(script)
    }

    fn compile(&self, file: &ScriptFile) -> Loaded<Script> {
        file.compile(&self.engine)
    }
}
