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

pub const EXTENSION: &str = "rtpack";
pub const MAX_BYTES: usize = 64 << 20;
/// The most that one pack unpacks to, and that a library's packs do together.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
const MAX_TOTAL_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 2048;
const LABEL: &str = "pack.toml";

/// What a pack says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PackManifest {
    pub name: String,
    pub version: String,
    #[serde(alias = "license")]
    pub licence: String,
    pub about: String,
    pub requires: Requires,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requires {
    /// The oldest Retick that runs it.
    pub retick: String,
    /// Scripts that it does not bring.
    pub scripts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct PackManifestFile {
    #[serde(skip_deserializing)]
    version: u32,
    pack: PackManifest,
}

/// The keys that a label may have.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownKeys {
    pack: KnownLabel,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct KnownLabel {
    name: IgnoredAny,
    version: IgnoredAny,
    #[serde(alias = "license")]
    licence: IgnoredAny,
    about: IgnoredAny,
    requires: KnownRequires,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct KnownRequires {
    retick: Option<Spanned<String>>,
    scripts: IgnoredAny,
}

pub struct Pack {
    pub label: PackManifest,
    pub files: Files,
    /// A line of its label that means nothing. It keeps a new pack out, and not one that is
    /// installed.
    pub objection: Option<FileError>,
    origin: String,
    hash: ContentHash,
    unpacked_bytes: u64,
}

/// The packs of a library, by the names of their files.
pub struct Packs(BTreeMap<String, Loaded<Pack>>);

impl Pack {
    /// A pack of files with these paths. The same files always give the same bytes.
    pub fn write(label: &PackManifest, files: &BTreeMap<String, Arc<[u8]>>) -> io::Result<Vec<u8>> {
        let label = PackManifestFile { version: toml_file::VERSION, pack: label.clone() };
        let label = toml::to_string(&label).map_err(io::Error::other)?;
        let mut encoder = zstd::Encoder::new(Vec::new(), 9)?;
        encoder.include_checksum(true)?;
        let mut archive = tar::Builder::new(encoder);
        let files = files.iter().map(|(path, bytes)| (path.as_str(), &bytes[..]));
        for (path, bytes) in [(LABEL, label.as_bytes())].into_iter().chain(files) {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, bytes)?;
        }
        archive.into_inner()?.finish()
    }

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
        let mut archive = tar::Archive::new(
            zstd::Decoder::new(&bytes[..]).map_err(damaged)?.take(MAX_UNPACKED_BYTES),
        );
        let read = read_entries(&mut archive, origin, limits);
        // The checksum comes last.
        let mut rest = archive.into_inner();
        let ended = io::copy(&mut rest, &mut io::sink());
        if rest.limit() == 0 {
            return Err(FileError::new(origin, "it unpacks to more than the limit of 256 MiB"));
        }
        let (label, files) = ended.and(read).map_err(damaged)?;
        let label =
            label.ok_or_else(|| FileError::new(origin, format_args!("it has no {LABEL}")))?;
        let source = TomlFile::new(&format!("{origin}/{LABEL}"), &label)?;
        let label = PackManifest::parse(&source)?;
        let objection = PackManifest::vet(&source).err();
        if let Some(skipped) = files.skipped.first() {
            return Err(skipped.clone());
        }
        Ok(Self {
            label,
            files,
            objection,
            origin: origin.clone(),
            hash,
            unpacked_bytes: MAX_UNPACKED_BYTES - rest.limit(),
        })
    }

    /// Says which script it needs that is not among these.
    pub fn check_needs<'a>(
        &self,
        scripts: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), FileError> {
        let lacking = self
            .label
            .requires
            .scripts
            .iter()
            .find(|name| !scripts.clone().any(|known| known == *name));
        lacking.map_or(Ok(()), |name| {
            Err(FileError::new(
                &self.origin,
                format_args!("it needs a script, but {}", unknown("script", name, scripts)),
            ))
        })
    }

    fn check_beside(&self, other: &Self) -> Result<(), FileError> {
        let differs = |(key, file): &(&Key, &File)| {
            other.files.by_key.get(key).is_some_and(|own| own.hash != file.hash)
        };
        let why = match self.files.by_key.iter().find(differs) {
            _ if self.label.name == other.label.name => {
                format!("is also the pack `{}`", self.label.name)
            }
            Some((key, _)) => format!("has another {}", key.path()),
            None => return Ok(()),
        };
        Err(FileError::new(&self.origin, format_args!("{} {why}; remove one", other.origin)))
    }
}

fn read_entries(
    archive: &mut tar::Archive<impl Read>,
    origin: &str,
    limits: &Limits,
) -> io::Result<(Option<Vec<u8>>, Files)> {
    let mut label = None;
    let mut files = Files::default();
    for (count, entry) in archive.entries()?.enumerate() {
        if count == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} files")));
        }
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let path = path.strip_prefix(".").unwrap_or(&path);
        // As in a folder. macOS adds a `._NAME` beside each file that it puts in an archive.
        if path.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
            continue;
        }
        let Some(key) = Key::of(path)
            .filter(|key| key.role != Role::Pack && entry.header().entry_type().is_file())
        else {
            continue;
        };
        let is_label = path.as_os_str() == LABEL;
        let limit_bytes =
            if is_label { toml_file::MAX_BYTES } else { key.role.limit_bytes(limits) };
        let origin = format!("{origin}/{}", printable(&path.to_string_lossy(), 200));
        if entry.size() > limit_bytes as u64 {
            let error = FileError::new(
                &origin,
                format_args!("the file is larger than the limit of {}", size(limit_bytes)),
            );
            files.skipped.push(error);
            continue;
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes)?;
        if is_label {
            label = Some(bytes)
        } else {
            files.add(key, File::new(origin, Ok(bytes.into())))
        }
    }
    Ok((label, files))
}

impl PackManifest {
    fn parse(file: &TomlFile) -> Result<Self, FileError> {
        let mut label = file.parse::<PackManifestFile>(&[])?.pack;
        for name in label.requires.scripts.iter_mut().chain([&mut label.name]) {
            *name = fold_name(name);
            check_name(name).map_err(|why| file.error(0..0, &why))?;
        }
        for text in
            [&mut label.version, &mut label.licence, &mut label.about, &mut label.requires.retick]
        {
            *text = printable(text.trim(), 200);
        }
        let numbers = |version: &str| {
            version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u32>>()
        };
        let needed = &label.requires.retick;
        let ours = env!("CARGO_PKG_VERSION");
        if numbers(needed) > numbers(ours) {
            return Err(
                file.error(0..0, &format!("it needs Retick {needed} or later, and this is {ours}"))
            );
        }
        Ok(label)
    }

    fn vet(file: &TomlFile) -> Result<(), FileError> {
        let needed = file.parse::<KnownKeys>(&[])?.pack.requires.retick;
        let is_version = |text: &str| {
            text.is_empty() || text.split('.').take(2).all(|part| part.parse::<u32>().is_ok())
        };
        match needed.filter(|needed| !is_version(needed.get_ref().trim())) {
            Some(needed) => Err(file.error(
                needed.span(),
                "`retick` is the oldest version that runs it, such as \"0.1\"",
            )),
            None => Ok(()),
        }
    }
}

impl Packs {
    pub fn open(given: &Files, limits: &Limits, earlier: Option<&Self>) -> Self {
        let mut packs = BTreeMap::<String, Loaded<Pack>>::new();
        let mut total_bytes = 0;
        for (name, file) in given.of_role(Role::Pack) {
            let known = earlier.and_then(|earlier| earlier.get(name)?.clone().ok());
            let known =
                known.filter(|pack| Some(pack.hash) == file.hash && pack.origin == file.origin);
            let pack =
                known.map_or_else(|| Pack::read(file, limits).map(Arc::new), Ok).and_then(|pack| {
                    packs.values().flatten().try_for_each(|other| pack.check_beside(other))?;
                    if total_bytes + pack.unpacked_bytes > MAX_TOTAL_BYTES {
                        return Err(FileError::new(
                            &file.origin,
                            "the packs unpack to more than the limit of 1 GiB",
                        ));
                    }
                    total_bytes += pack.unpacked_bytes;
                    Ok(pack)
                });
            packs.insert(name.clone(), pack);
        }
        Self(packs)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn get(&self, name: &str) -> Option<&Loaded<Pack>> {
        self.0.get(name)
    }

    /// Everything in those that can be read.
    pub fn files(&self) -> Files {
        let mut files = Files::default();
        for pack in self.0.values().flatten() {
            files.overlay(pack.files.clone());
        }
        files
    }
}
