//! Packs: a mod's files as one. A pack is a tar archive under zstd that begins with `pack.toml`.
//! It is read in memory, and nothing in it is ever written to a path that it names.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::text::{printable, size, unknown};
use retick_core::toml_file;
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_script::{Limits, check_name};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::Loaded;
use crate::files::{File, Files, Key, Role};

/// The extension of a pack's file.
pub const EXTENSION: &str = "rtpack";
/// The largest pack that is read, as compressed.
pub const MAX_BYTES: usize = 64 << 20;
/// The most that one pack unpacks to, and that a library's packs do together.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const MAX_TOTAL_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 2048;
const MANIFEST_NAME: &str = "pack.toml";

/// The `[pack]` table of `pack.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
pub struct PackManifest {
    pub name: String,
    pub version: String,
    #[serde(alias = "license")]
    pub licence: String,
    pub about: String,
    pub requires: Requires,
}

/// What a pack needs of the server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
pub struct Requires {
    /// The oldest Retick that runs it.
    pub retick: String,
    /// Scripts that it does not bring.
    pub scripts: Vec<String>,
}

/// The whole of `pack.toml`.
#[derive(Serialize, Deserialize)]
struct PackManifestFile {
    /// When reading, `TomlFile::parse` has checked this key and taken it out.
    #[serde(skip_deserializing)]
    version: u32,
    pack: PackManifest,
}

/// `pack.toml` again, but refusing unknown keys.
///
/// An installed pack must still open with an unknown key, and a new one must be refused with that
/// key's line. serde fixes `deny_unknown_fields` for each type, so the two readings need two types.
/// A key that is added to [`PackManifest`] must be added here, which a test checks.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StrictFile {
    pack: StrictManifest,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct StrictManifest {
    name: IgnoredAny,
    version: IgnoredAny,
    #[serde(alias = "license")]
    licence: IgnoredAny,
    about: IgnoredAny,
    requires: StrictRequires,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct StrictRequires {
    retick: Option<Spanned<String>>,
    scripts: IgnoredAny,
}

/// A pack that has been unpacked in memory.
pub struct Pack {
    pub label: PackManifest,
    pub files: Files,
    /// A line of its manifest that has no effect. A new pack is refused for it, but an installed
    /// one still loads.
    pub(crate) validation_error: Option<FileError>,
    origin: String,
    hash: ContentHash,
    unpacked_bytes: u64,
}

/// The packs of a library, by the names of their files.
pub(crate) struct Packs(BTreeMap<String, Loaded<Pack>>);

impl Pack {
    /// A pack of files with these paths. The same files always give the same bytes.
    pub fn write(
        manifest: &PackManifest,
        files: &BTreeMap<String, Arc<[u8]>>,
    ) -> io::Result<Vec<u8>> {
        let manifest = PackManifestFile { version: toml_file::VERSION, pack: manifest.clone() };
        let manifest = toml::to_string(&manifest).map_err(io::Error::other)?;
        let mut encoder = zstd::Encoder::new(Vec::new(), 9)?;
        encoder.include_checksum(true)?;
        let mut archive = tar::Builder::new(encoder);
        let files = files.iter().map(|(path, bytes)| (path.as_str(), &bytes[..]));
        for (path, bytes) in [(MANIFEST_NAME, manifest.as_bytes())].into_iter().chain(files) {
            // No time or owner is set, which keeps the bytes reproducible.
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, bytes)?;
        }
        archive.into_inner()?.finish()
    }

    /// Unpacks a pack and reads its manifest.
    pub fn read(file: &File, limits: &Limits) -> Result<Self, FileError> {
        let (hash, bytes) = file.hashed()?;
        let origin = &file.origin;
        let damaged = |error: io::Error| {
            let error = printable(&error.to_string(), 200);
            FileError::new(
                origin,
                format_args!("it is not a whole pack from `retick pack`: {error}"),
            )
        };
        // A small file can unpack to any size, so the limit is on what comes out of the decoder.
        let unpacked = zstd::Decoder::new(&bytes[..]).map_err(damaged)?.take(MAX_UNPACKED_BYTES);
        let mut archive = tar::Archive::new(unpacked);
        let entries = read_entries(&mut archive, origin, limits);
        // zstd's checksum comes last, so it is only verified by reading to the end.
        let mut rest = archive.into_inner();
        let drained = io::copy(&mut rest, &mut io::sink());
        // To the tar reader the limit looks like a file cut short, so this is checked first.
        if rest.limit() == 0 {
            return Err(FileError::new(origin, "it unpacks to more than the limit of 256 MiB"));
        }
        drained.map_err(damaged)?;
        let Entries { manifest, files } = entries.map_err(damaged)?;
        let Some(manifest) = manifest else {
            return Err(FileError::new(origin, format_args!("it has no {MANIFEST_NAME}")));
        };
        let source = TomlFile::new(&format!("{origin}/{MANIFEST_NAME}"), &manifest)?;
        let label = PackManifest::parse(&source)?;
        let validation_error = PackManifest::validate(&source).err();
        if let Some(skipped) = files.skipped.first() {
            return Err(skipped.clone());
        }
        Ok(Self {
            label,
            files,
            validation_error,
            origin: origin.clone(),
            hash,
            unpacked_bytes: MAX_UNPACKED_BYTES - rest.limit(),
        })
    }

    /// Fails if a script that it requires is not among these.
    pub(crate) fn check_required_scripts<'a>(
        &self,
        scripts: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), FileError> {
        for name in &self.label.requires.scripts {
            if !scripts.clone().any(|known| known == name) {
                let why = format!("it needs a script, but {}", unknown("script", name, scripts));
                return Err(FileError::new(&self.origin, why));
            }
        }
        Ok(())
    }

    /// Fails if the two packs have the same name, or different files under one key.
    fn check_no_conflict(&self, other: &Self) -> Result<(), FileError> {
        let differs = |(key, file): &(&Key, &File)| {
            other.files.by_key.get(key).is_some_and(|theirs| theirs.hash != file.hash)
        };
        let why = if self.label.name == other.label.name {
            format!("is also the pack `{}`", self.label.name)
        } else if let Some((key, _)) = self.files.by_key.iter().find(differs) {
            format!("has another {}", key.path())
        } else {
            return Ok(());
        };
        Err(FileError::new(&self.origin, format_args!("{} {why}; remove one", other.origin)))
    }
}

/// What an archive holds.
struct Entries {
    manifest: Option<Vec<u8>>,
    files: Files,
}

fn read_entries(
    archive: &mut tar::Archive<impl Read>,
    origin: &str,
    limits: &Limits,
) -> io::Result<Entries> {
    let mut manifest = None;
    let mut files = Files::default();
    for (count, entry) in archive.entries()?.enumerate() {
        if count == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} files")));
        }
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let path = path.strip_prefix(".").unwrap_or(&path);
        // Hidden files are left out, as in a folder. macOS adds a `._NAME` beside each file that it
        // puts in an archive.
        if path.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
            continue;
        }
        let Some(key) = Key::of(path) else { continue };
        // Packs do not nest, and links are not followed.
        if key.role == Role::Pack || !entry.header().entry_type().is_file() {
            continue;
        }
        let is_manifest = path.as_os_str() == MANIFEST_NAME;
        let limit_bytes =
            if is_manifest { toml_file::MAX_BYTES } else { key.role.limit_bytes(limits) };
        let origin = format!("{origin}/{}", printable(&path.to_string_lossy(), 200));
        if entry.size() > limit_bytes as u64 {
            let error = FileError::new(
                &origin,
                format_args!("the file is larger than the limit of {}", size(limit_bytes)),
            );
            let file = File::new(origin, Err(error.clone()));
            if key.may_be_stray(&file) {
                files.add(key, file);
            } else {
                files.skipped.push(error);
            }
            continue;
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes)?;
        if is_manifest {
            manifest = Some(bytes)
        } else if let Some(file) = File::new(origin, Ok(bytes.into())).interpreted(path) {
            files.add(key, file)
        }
    }
    Ok(Entries { manifest, files })
}

impl PackManifest {
    /// Reads a manifest, ignoring unknown keys.
    fn parse(file: &TomlFile) -> Result<Self, FileError> {
        let mut manifest = file.parse::<PackManifestFile>(&[])?.pack;
        let Self { name, version, licence, about, requires } = &mut manifest;
        for name in requires.scripts.iter_mut().chain([name]) {
            *name = fold_name(name);
            check_name(name).map_err(|why| file.error(0..0, &why.to_string()))?;
        }
        for text in [version, licence, about, &mut requires.retick] {
            *text = printable(text.trim(), 200);
        }
        // Lists compare item by item, so 0.1 is satisfied by 0.1.0, and no version by any.
        let numbers = |version: &str| {
            version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u32>>()
        };
        let needed = &manifest.requires.retick;
        let ours = env!("CARGO_PKG_VERSION");
        if numbers(needed) > numbers(ours) {
            let why = format!("it needs Retick {needed} or later, and this is {ours}");
            return Err(file.error(0..0, &why));
        }
        Ok(manifest)
    }

    /// Refuses what [`parse`](Self::parse) ignores: unknown keys, and a `retick` that is no
    /// version.
    fn validate(file: &TomlFile) -> Result<(), FileError> {
        let Some(needed) = file.parse::<StrictFile>(&[])?.pack.requires.retick else {
            return Ok(());
        };
        let text = needed.get_ref().trim();
        if text.is_empty() || text.split('.').take(2).all(|part| part.parse::<u32>().is_ok()) {
            return Ok(());
        }
        let why = "`retick` is the oldest version that runs it, such as \"0.1\"";
        Err(file.error(needed.span(), why))
    }
}

impl Packs {
    /// Opens the packs among some files, reusing those that `earlier` has unpacked. Of two packs
    /// that conflict, the one whose file name sorts later gets the error.
    pub fn open(given: &Files, limits: &Limits, earlier: Option<&Self>) -> Self {
        let mut packs = Self(BTreeMap::new());
        for (name, file) in given.of_role(Role::Pack) {
            let pack = match earlier.and_then(|earlier| earlier.get(name)) {
                Some(Ok(pack)) if Some(pack.hash) == file.hash && pack.origin == file.origin => {
                    Ok(pack.clone())
                }
                _ => Pack::read(file, limits).map(Arc::new),
            };
            let pack = pack.and_then(|pack| packs.admit(pack));
            packs.0.insert(name.clone(), pack);
        }
        packs
    }

    /// Passes a pack through if it can be used together with those that are here.
    fn admit(&self, pack: Arc<Pack>) -> Loaded<Pack> {
        let mut total_bytes = pack.unpacked_bytes;
        for other in self.0.values().flatten() {
            pack.check_no_conflict(other)?;
            total_bytes += other.unpacked_bytes;
        }
        if total_bytes > MAX_TOTAL_BYTES {
            let why = "the packs unpack to more than the limit of 1 GiB";
            return Err(FileError::new(&pack.origin, why));
        }
        Ok(pack)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn get(&self, name: &str) -> Option<&Loaded<Pack>> {
        self.0.get(name)
    }

    /// Whether any pack that could be opened has this file.
    pub fn have(&self, key: &Key) -> bool {
        self.0.values().flatten().any(|pack| pack.files.by_key.contains_key(key))
    }

    /// The files of all the packs that could be opened.
    pub fn files(&self) -> Files {
        let mut files = Files::default();
        for pack in self.0.values().flatten() {
            files.overlay(pack.files.clone());
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strict_reading_knows_every_key_of_the_manifest() {
        let file = PackManifestFile { version: toml_file::VERSION, pack: PackManifest::default() };
        let text = toml::to_string(&file).unwrap();
        let source = TomlFile::new(MANIFEST_NAME, text.as_bytes()).unwrap();
        assert_eq!(PackManifest::validate(&source), Ok(()));
    }
}
