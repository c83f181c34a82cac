//! Finding and reading the files of a library.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{fmt, fs, io};

use include_dir::DirEntry;
use retick_assets::GAMES;
use retick_core::content::ContentHash;
use retick_core::disk::read_within;
use retick_core::text::{printable, size};
use retick_core::toml_file;
use retick_core::toml_file::{FileError, fold_name};
use retick_script::source::is_joined;
use retick_script::{Limits, check_name};
use retick_sim::DATA_EXTENSIONS;
use serde::{Deserialize, Serialize};

use crate::{pack, source_file, tiled};

pub(crate) const IMAGE_EXTENSIONS: [&str; 5] = ["png", "svg", "webp", "jpg", "jpeg"];
const SOUND_EXTENSIONS: [&str; 3] = ["wav", "ogg", "mp3"];
/// Those of Tiled's tilesets and templates.
const TILESET_EXTENSIONS: [&str; 4] = ["tsx", "tsj", "tx", "tj"];
const MAX_ASSET_BYTES: usize = 8 << 20;
const MAX_DEPTH: usize = 4;
/// The most files and folders that are looked at under one folder, and the most that is read of
/// them.
pub const MAX_ENTRIES: usize = 10_000;
pub const MAX_TOTAL_BYTES: u64 = 1 << 30;

/// What a file is for. The order matters: a file can depend only on files of earlier roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Asset,
    /// A tileset, a template or an image that a Tiled map may use.
    Tileset,
    Map,
    Script,
    Pack,
    Variant,
}

/// Identifies a file within a library. It prints as `script/grapple`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Key {
    pub role: Role,
    pub name: String,
}

/// A file that has been read, or the reason why it could not be.
#[derive(Clone)]
pub struct File {
    /// Where it is, for messages.
    pub origin: String,
    pub bytes: Result<Arc<[u8]>, FileError>,
    /// The hash of the bytes, if they could be read.
    pub hash: Option<ContentHash>,
    pub form: Form,
}

/// What a file was before it was read, which decides between two scripts of one name.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    /// Its bytes are those on disk.
    #[default]
    AsStored,
    /// A lone file of Lua, JavaScript or TypeScript.
    Source,
    /// The sources of a project in one of those.
    Project,
}

/// A set of files, with at most one for each key.
#[derive(Clone, Default)]
pub struct Files {
    pub by_key: BTreeMap<Key, File>,
    /// Files that were meant for the library but have no usable name.
    pub skipped: Vec<FileError>,
}

/// The result of searching a folder. Hidden files and build output are left out.
pub struct Found {
    /// The folder itself and those in it.
    pub folders: Vec<PathBuf>,
    /// The files that a library has a use for, in order.
    pub files: Vec<(PathBuf, Key)>,
}

impl Role {
    /// What a file with this extension is for, if it lies in the right folder. TOML may also be a
    /// map or an asset, and an image may belong to a tileset.
    pub fn by_extension(path: &Path) -> Option<Self> {
        match fold_name(&path.extension()?.to_string_lossy()).as_str() {
            "wasm" => Some(Self::Script),
            _ if source_file::language_of(path).is_some() => Some(Self::Script),
            "toml" => Some(Self::Variant),
            pack::EXTENSION => Some(Self::Pack),
            "tmx" | "tmj" => Some(Self::Map),
            other if TILESET_EXTENSIONS.contains(&other) => Some(Self::Tileset),
            other => [&IMAGE_EXTENSIONS[..], &SOUND_EXTENSIONS, &DATA_EXTENSIONS]
                .iter()
                .any(|extensions| extensions.contains(&other))
                .then_some(Self::Asset),
        }
    }

    /// The largest file of this role that is read.
    pub fn limit_bytes(self, limits: &Limits) -> usize {
        match self {
            Self::Script => limits.file_bytes,
            Self::Variant => toml_file::MAX_BYTES,
            // This is for Tiled's maps. One in TOML meets its own limit when it is parsed.
            Self::Asset | Self::Tileset | Self::Map => MAX_ASSET_BYTES,
            Self::Pack => pack::MAX_BYTES,
        }
    }
}

impl Key {
    pub fn new(role: Role, name: &str) -> Self {
        Self { role, name: name.into() }
    }

    /// What a file is for and what it is called, from its path within a library.
    pub fn of(path: &Path) -> Option<Self> {
        let folded = |part: &std::ffi::OsStr| fold_name(&part.to_string_lossy());
        let stem = folded(path.file_stem()?).replace(' ', "-");
        let extension = folded(path.extension()?);
        let folders: Vec<_> = path.parent()?.iter().map(folded).collect();
        let under = |name: &str| folders.iter().any(|folder| folder == name);
        // A project has such files at its top, where any other TOML file counts as a variant.
        let is_tool_config = ["cargo", "pyproject", "retick"].contains(&&*stem);
        // Source that lies deeper is a part of something else, such as a project's `sdk`.
        let is_apart = folders.last().is_none_or(|folder| folder.replace(' ', "-") == stem);
        let is_with_maps = under("maps") || under("tilesets");
        // Tiled once saved its JSON tilesets as `.json`.
        let suits_tileset = IMAGE_EXTENSIONS.contains(&&*extension) || extension == "json";
        let file_name = format!("{stem}.{extension}");
        let (role, name) = match Role::by_extension(path)? {
            Role::Script if extension != "wasm" && !is_apart => return None,
            Role::Variant if under("maps") => (Role::Map, stem),
            Role::Variant if under("assets") && !under("variants") => (Role::Asset, file_name),
            Role::Variant if !under("variants") && (!folders.is_empty() || is_tool_config) => {
                return None;
            }
            Role::Asset if under("assets") => (Role::Asset, file_name),
            Role::Asset if is_with_maps && suits_tileset => (Role::Tileset, file_name),
            Role::Tileset if is_with_maps || under("assets") => (Role::Tileset, file_name),
            Role::Asset | Role::Tileset => return None,
            Role::Map if !under("maps") => return None,
            role => (role, stem),
        };
        Some(Self { role, name })
    }

    /// A path at which a library would know a file by this key.
    pub fn path(&self) -> String {
        let name = &self.name;
        match self.role {
            Role::Asset => format!("assets/{name}"),
            Role::Tileset => format!("tilesets/{name}"),
            Role::Map => format!("maps/{name}.toml"),
            Role::Script => format!("{name}.wasm"),
            Role::Pack => format!("{name}.{}", pack::EXTENSION),
            Role::Variant => format!("variants/{name}.toml"),
        }
    }

    /// Like [`path`](Self::path), with the extension that suits a map's bytes.
    pub fn path_for(&self, bytes: &[u8]) -> String {
        match tiled::extension_of(bytes).filter(|_| self.role == Role::Map) {
            Some(extension) => format!("maps/{}.{extension}", self.name),
            None => self.path(),
        }
    }

    /// Whether it names an asset that scripts can read.
    pub fn is_data(&self) -> bool {
        let extension = self.name.rsplit('.').next().unwrap_or_default();
        self.role == Role::Asset && DATA_EXTENSIONS.contains(&extension)
    }

    /// Whether a file of this key may lie about for other reasons, as a licence, a preview or an
    /// editor's draft does. What is wrong with such a file matters only if something uses it.
    pub fn may_be_stray(&self, file: &File) -> bool {
        self.is_data() || self.role == Role::Tileset || self.role == Role::Map && file.is_tiled()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Asset => "asset",
            Role::Tileset => "tileset",
            Role::Map => "map",
            Role::Script => "script",
            Role::Pack => "pack",
            Role::Variant => "variant",
        };
        write!(formatter, "{role}/{}", self.name)
    }
}

impl File {
    pub fn new(origin: String, bytes: Result<Arc<[u8]>, FileError>) -> Self {
        Self {
            origin,
            hash: bytes.as_deref().ok().map(ContentHash::of),
            bytes,
            form: Form::AsStored,
        }
    }

    /// Reads a file within the limit for its role. A failure is kept in [`bytes`](Self::bytes).
    pub fn read(path: &Path, role: Role, limits: &Limits) -> Self {
        let origin = shown(path);
        let bytes =
            read_file(path, role.limit_bytes(limits)).map_err(|why| FileError::new(&origin, why));
        Self::new(origin, bytes)
    }

    /// Reads what [`Found`] has listed. A source file that is no script gives `None`.
    pub fn read_found(path: &Path, role: Role, limits: &Limits) -> Option<Self> {
        if source_file::is_manifest(path) && role == Role::Script {
            return Some(Self::of_project(shown(path.parent()?), path));
        }
        Self::read(path, role, limits).interpreted(path)
    }

    /// What a library makes of a file that lies at this path.
    pub(crate) fn interpreted(self, path: &Path) -> Option<Self> {
        if source_file::language_of(path).is_none() {
            return Some(self);
        }
        let Ok(bytes) = &self.bytes else { return Some(Self { form: Form::Source, ..self }) };
        source_file::looks_like_a_script(bytes).then(|| Self::of_source(self.origin, path, bytes))
    }

    /// Whether a map's file is one of Tiled's. One from a ledger has only its bytes to tell by.
    pub(crate) fn is_tiled(&self) -> bool {
        Role::by_extension(Path::new(&self.origin)) == Some(Role::Map)
            || self.bytes.as_deref().is_ok_and(|bytes| tiled::extension_of(bytes).is_some())
    }

    /// The bytes with their hash.
    pub fn hashed(&self) -> Result<(ContentHash, Arc<[u8]>), FileError> {
        let bytes = self.bytes.clone()?;
        let hash = self.hash.unwrap_or_else(|| ContentHash::of(&bytes));
        Ok((hash, bytes))
    }
}

impl Files {
    /// The files that are embedded in the binary.
    pub fn builtin() -> &'static Self {
        static FILES: LazyLock<Files> = LazyLock::new(|| {
            let mut files = Files::default();
            let mut folders = vec![&GAMES];
            while let Some(folder) = folders.pop() {
                for entry in folder.entries() {
                    match (entry, Key::of(entry.path())) {
                        (DirEntry::Dir(inner), _) => folders.push(inner),
                        (DirEntry::File(file), Some(key)) => {
                            let origin = format!("built-in {}", file.path().display());
                            let stored = File::new(origin, Ok(file.contents().into()));
                            files
                                .add(key, stored.interpreted(file.path()).expect("it is a script"));
                        }
                        _ => {}
                    }
                }
            }
            files
        });
        &FILES
    }

    /// Reads the files under one folder.
    pub fn read(root: &Path, limits: &Limits) -> Result<Self, FileError> {
        let mut files = Self::default();
        for (path, key) in Found::under(root, limits)?.files {
            if let Some(file) = File::read_found(&path, key.role, limits) {
                files.add(key, file);
            }
        }
        Ok(files)
    }

    /// Takes files that are in memory, each with its path within a folder.
    pub fn of_bytes(
        given: impl IntoIterator<Item = (impl AsRef<Path>, impl Into<Arc<[u8]>>)>,
        limits: &Limits,
    ) -> Result<Self, FileError> {
        let mut files = Self::default();
        for (path, bytes) in given {
            let path = path.as_ref();
            let Some(key) = Key::of(path) else { continue };
            let bytes: Arc<[u8]> = bytes.into();
            let limit_bytes = key.role.limit_bytes(limits);
            if bytes.len() > limit_bytes {
                return Err(FileError::new(shown(path), ReadError::TooLarge { limit_bytes }));
            }
            if let Some(file) = File::new(shown(path), Ok(bytes)).interpreted(path) {
                files.add(key, file);
            }
        }
        Ok(files)
    }

    /// Reads several folders. A file replaces one with the same key from an earlier folder.
    pub fn read_all(folders: &[impl AsRef<Path>], limits: &Limits) -> Result<Self, FileError> {
        let mut files = Self::default();
        for folder in folders {
            files.overlay(Self::read(folder.as_ref(), limits)?);
        }
        Ok(files)
    }

    /// Adds the files of `over`, which replace those with the same key.
    pub fn overlay(&mut self, over: Self) {
        self.by_key.extend(over.by_key);
        self.skipped.extend(over.skipped);
    }

    /// Adds a file. If a different file has the key already, the key gets an error in place of
    /// both, unless one is the source of the other, as a Tiled map may be of one in TOML.
    pub fn add(&mut self, key: Key, mut file: File) {
        if let Err(why) = check_name(&key.name) {
            if !key.may_be_stray(&file) {
                let why = format!("it is left out, as {why}");
                self.skipped.push(FileError::new(file.origin, why));
            }
            return;
        }
        if let Some(first) = self.by_key.get(&key).filter(|first| first.hash != file.hash) {
            if key.role == Role::Map && first.is_tiled() != file.is_tiled() {
                if first.is_tiled() {
                    self.by_key.insert(key, file);
                }
                return;
            }
            let pair = match (first.form, file.form) {
                (Form::AsStored, Form::Source | Form::Project) => Some((first, &file)),
                (Form::Source | Form::Project, Form::AsStored) => Some((&file, first)),
                _ => None,
            };
            if let Some((built, source)) = pair {
                let chosen = choose(built, source, &mut self.skipped).clone();
                self.by_key.insert(key, chosen);
                return;
            }
            let clash = FileError::new(
                &file.origin,
                format_args!("{} has the same name; rename one", first.origin),
            );
            file = File::new(file.origin, Err(clash));
        }
        self.by_key.insert(key, file);
    }

    /// The files of one role, by name.
    pub fn of_role(&self, role: Role) -> impl Iterator<Item = (&String, &File)> {
        self.by_key
            .iter()
            .filter(move |(key, _)| key.role == role)
            .map(|(key, file)| (&key.name, file))
    }
}

/// Which of a `.wasm` file and some source of the same name is the script.
fn choose<'a>(built: &'a File, source: &'a File, skipped: &mut Vec<FileError>) -> &'a File {
    // What `retick build` has made of the source may be older than that.
    if built.bytes.as_deref().is_ok_and(is_joined) {
        return source;
    }
    // Other tools have built it, so the host cannot know that the source would give the same.
    if source.form == Form::Source {
        let why = format!("it is left out, as {} has the same name", built.origin);
        skipped.push(FileError::new(&source.origin, why));
    }
    built
}

impl Found {
    /// Searches a folder and its subfolders. It reads no file but projects' manifests.
    pub fn under(root: &Path, limits: &Limits) -> Result<Self, FileError> {
        let mut found = Self { folders: Vec::new(), files: Vec::new() };
        let mut folders = vec![(root.to_owned(), 0)];
        let mut entries = 0;
        let mut total_bytes = 0;
        while let Some((folder, depth)) = folders.pop() {
            let unreadable = |error| {
                FileError::new(shown(&folder), format_args!("the folder cannot be read: {error}"))
            };
            for entry in fs::read_dir(&folder).map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                entries += 1;
                if entries > MAX_ENTRIES {
                    let why = format!("it holds more than {MAX_ENTRIES} files and folders");
                    return Err(FileError::new(shown(root), why));
                }
                let name = entry.file_name();
                let path = entry.path();
                if name.as_encoded_bytes().starts_with(b".")
                    || name == "target"
                    || name == "node_modules"
                {
                    continue;
                }
                // This follows symbolic links. `MAX_DEPTH` ends a cycle of them.
                let metadata = fs::metadata(&path).ok();
                if metadata.as_ref().is_some_and(fs::Metadata::is_dir) {
                    if depth < MAX_DEPTH {
                        folders.push((path, depth + 1));
                    }
                } else if source_file::is_manifest(&path)
                    && let Some(key) = source_file::project_key(&path)
                {
                    found.files.push((path, key));
                } else if let Some(key) = Key::of(path.strip_prefix(root).unwrap_or(&path)) {
                    // A file that is over its own limit is never read.
                    let len = metadata.map_or(0, |metadata| metadata.len());
                    if len <= key.role.limit_bytes(limits) as u64 {
                        total_bytes += len;
                    }
                    found.files.push((path, key));
                }
            }
            found.folders.push(folder);
        }
        if total_bytes > MAX_TOTAL_BYTES {
            return Err(FileError::new(
                shown(root),
                "its files come to more than the limit of 1 GiB",
            ));
        }
        // The order of `read_dir` differs between systems.
        found.files.sort();
        Ok(found)
    }
}

/// Why a file was not read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("the file cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("this is not a regular file")]
    NotRegular,
    #[error("the file is larger than the limit of {}", size(*.limit_bytes))]
    TooLarge { limit_bytes: usize },
}

pub(crate) fn read_file(path: &Path, limit_bytes: usize) -> Result<Arc<[u8]>, ReadError> {
    let metadata = fs::metadata(path)?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(ReadError::NotRegular);
    }
    if metadata.len() > limit_bytes as u64 {
        return Err(ReadError::TooLarge { limit_bytes });
    }
    Ok(read_within(path, limit_bytes)?.into())
}

/// A path as it is safe to put in a message.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy(), 500)
}
