//! Finding and reading the files of a library.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, DirEntry, include_dir};

use crate::script::{Limits, ScriptError, check_name};
use crate::text::printable;
use crate::toml_file::{self, FileError, fold_name};

static BUILTIN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/scripts");

const ASSET_EXTENSIONS: [&str; 8] = ["png", "svg", "webp", "jpg", "jpeg", "wav", "ogg", "mp3"];
const MAX_ASSET_BYTES: usize = 8 << 20;
const MAX_DEPTH: usize = 4;
/// The most files and folders that are looked at under one folder, and the most that is read of them.
const MAX_ENTRIES: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 1 << 30;

pub struct File {
    /// Where it is, for messages.
    pub origin: String,
    pub bytes: Result<Arc<[u8]>, FileError>,
}

#[derive(Default)]
pub struct Files {
    pub scripts: BTreeMap<String, File>,
    pub maps: BTreeMap<String, File>,
    pub variants: BTreeMap<String, File>,
    pub assets: BTreeMap<String, File>,
    /// Files that were meant for the library but have no usable name.
    pub skipped: Vec<FileError>,
}

#[derive(Clone, Copy)]
enum Role {
    Script,
    Map,
    Variant,
    Asset,
}

impl Files {
    pub fn builtin() -> Self {
        let (mut files, mut folders) = (Self::default(), vec![&BUILTIN]);
        while let Some(folder) = folders.pop() {
            for entry in folder.entries() {
                match (entry, classify(entry.path())) {
                    (DirEntry::Dir(inner), _) => folders.push(inner),
                    (DirEntry::File(file), Some((role, name))) => {
                        let origin = format!("built-in {}", file.path().display());
                        files.add(role, name, File { origin, bytes: Ok(file.contents().into()) });
                    }
                    _ => {}
                }
            }
        }
        files
    }

    pub fn read(root: &Path, limits: &Limits) -> Result<Self, FileError> {
        let (mut files, mut total_bytes) = (Self::default(), 0);
        for path in search(root)? {
            let Some((role, name)) = classify(path.strip_prefix(root).unwrap_or(&path)) else { continue };
            let limit_bytes = match role {
                Role::Script => limits.file_bytes,
                Role::Map | Role::Variant => toml_file::MAX_BYTES,
                Role::Asset => MAX_ASSET_BYTES,
            };
            let origin = shown(&path);
            let bytes = read_file(&path, limit_bytes).map_err(|why| FileError::new(&origin, why));
            total_bytes += bytes.as_ref().map_or(0, |bytes| bytes.len());
            if total_bytes > MAX_TOTAL_BYTES {
                return Err(FileError::new(shown(root), "its files come to more than the limit of 1 GiB"));
            }
            files.add(role, name, File { origin, bytes });
        }
        Ok(files)
    }

    pub fn overlay(&mut self, over: Self) {
        self.scripts.extend(over.scripts);
        self.maps.extend(over.maps);
        self.variants.extend(over.variants);
        self.assets.extend(over.assets);
        self.skipped.extend(over.skipped);
    }

    fn add(&mut self, role: Role, name: String, mut file: File) {
        if let Err(why) = check_name(&name) {
            return self.skipped.push(FileError::new(file.origin, format_args!("it is left out, as {why}")));
        }
        let files = match role {
            Role::Script => &mut self.scripts,
            Role::Map => &mut self.maps,
            Role::Variant => &mut self.variants,
            Role::Asset => &mut self.assets,
        };
        if let Some(first) = files.get(&name).filter(|first| first.bytes != file.bytes) {
            file.bytes =
                Err(FileError::new(&file.origin, format_args!("{} has the same name; rename one", first.origin)));
        }
        files.insert(name, file);
    }
}

/// What a file is for and what it is called, from its path within a library.
fn classify(path: &Path) -> Option<(Role, String)> {
    let folded = |part: &std::ffi::OsStr| fold_name(&part.to_string_lossy());
    let (stem, extension) = (folded(path.file_stem()?).replace(' ', "-"), folded(path.extension()?));
    let folders: Vec<_> = path.parent()?.iter().map(folded).collect();
    let under = |name: &str| folders.iter().any(|folder| folder == name);
    match extension.as_str() {
        "wasm" => Some((Role::Script, stem)),
        "toml" if under("maps") => Some((Role::Map, stem)),
        "toml" if under("variants") || folders.is_empty() && !["cargo", "pyproject", "retick"].contains(&&*stem) => {
            Some((Role::Variant, stem))
        }
        _ if under("assets") && ASSET_EXTENSIONS.contains(&&*extension) => {
            Some((Role::Asset, format!("{stem}.{extension}")))
        }
        _ => None,
    }
}

/// Everything under a folder that is not a folder, in order, but for hidden files and build output.
fn search(root: &Path) -> Result<Vec<PathBuf>, FileError> {
    let (mut found, mut folders, mut entries) = (Vec::new(), vec![(root.to_owned(), 0)], 0);
    while let Some((folder, depth)) = folders.pop() {
        let unreadable = |error| FileError::new(shown(&folder), format_args!("the folder cannot be read: {error}"));
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(FileError::new(
                    shown(root),
                    format_args!("it holds more than {MAX_ENTRIES} files and folders"),
                ));
            }
            let (name, path) = (entry.file_name(), entry.path());
            if name.as_encoded_bytes().starts_with(b".") || name == "target" || name == "node_modules" {
                continue;
            }
            match path.is_dir() {
                true if depth < MAX_DEPTH => folders.push((path, depth + 1)),
                true => {}
                false => found.push(path),
            }
        }
    }
    found.sort();
    Ok(found)
}

fn read_file(path: &Path, limit_bytes: usize) -> Result<Arc<[u8]>, String> {
    let unreadable = |error| format!("the file cannot be read: {error}");
    let metadata = fs::metadata(path).map_err(unreadable)?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err("this is not a regular file".into());
    }
    let mut bytes = Vec::new();
    if metadata.len() <= limit_bytes as u64 {
        fs::File::open(path)
            .and_then(|file| file.take(limit_bytes as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
    }
    if metadata.len().max(bytes.len() as u64) > limit_bytes as u64 {
        return Err(ScriptError::TooLarge { limit_bytes }.to_string());
    }
    Ok(bytes.into())
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy(), 500)
}
