//! Writing a backup: a tar archive under zstd, with a manifest first and then files as they lie in
//! the data folder.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use retick_core::content::ContentHash;
use retick_core::disk::stop_inheriting_access;
use retick_core::toml_file::FileError;
use serde::{Deserialize, Serialize};

use crate::admin::TOKEN_FILE;
use crate::quic::identity;
use crate::registry::{VERSIONS, VersionFolder};
use crate::storage::database;
use crate::storage::database::{Database, now_seconds};

pub const FORMAT: u32 = 1;
pub const MANIFEST_FILE: &str = "backup.json";
pub const LEDGER_FILE: &str = "ledger.json";

/// The start of the name of the folder in which a backup is gathered.
pub const STAGE_PREFIX: &str = "backup.part-";

/// The files that a backup holds if they exist, besides the database and the versions.
pub const LOOSE_FILES: [&str; 4] =
    [TOKEN_FILE, identity::FILE_NAME, "audit.old.jsonl", "audit.jsonl"];

/// How often the versions are gathered afresh, if the server deletes one meanwhile.
const ATTEMPTS: usize = 5;

/// The archive's first file.
#[derive(Serialize, Deserialize)]
pub struct BackupManifest {
    pub version: u32,
    /// The version of the program that wrote it.
    #[serde(default)]
    pub retick: String,
    /// In seconds since 1970.
    #[serde(default)]
    pub at: u64,
}

/// Writes a backup of a data folder, whether or not a server is using it.
pub fn back_up(data: &Path, output: impl Write) -> Result<(), FileError> {
    if !data.join(database::FILE_NAME).is_file() {
        return Err(FileError::new(
            data.display(),
            "no server has kept its data here; name the folder with --data",
        ));
    }
    // On the same file system, where versions can be linked in place of being copied.
    let mut stage = tempfile::Builder::new();
    #[cfg(unix)]
    stage.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let stage = stage
        .prefix(STAGE_PREFIX)
        .tempdir_in(data)
        .map_err(|error| FileError::new(data.display(), error))?;
    stop_inheriting_access(stage.path()).map_err(|error| FileError::new(data.display(), error))?;
    Database::copy(data, &stage.path().join(database::FILE_NAME))?;
    let mut versions = gather_versions(data, stage.path());
    for _ in 1..ATTEMPTS {
        versions = versions.or_else(|_| gather_versions(data, stage.path()));
    }
    let mut files = vec![(database::FILE_NAME.to_owned(), stage.path())];
    files.extend(versions?.into_iter().map(|name| (format!("{VERSIONS}/{name}"), stage.path())));
    files.extend(
        LOOSE_FILES
            .iter()
            .filter(|name| data.join(name).exists())
            .map(|name| (name.to_string(), data)),
    );

    write_archive(&files, output)
}

/// Each file is given by its name in the archive, and the folder in which it has that name.
fn write_archive(files: &[(String, &Path)], output: impl Write) -> Result<(), FileError> {
    let unwritten =
        |error: io::Error| FileError::general(format!("the backup cannot be written: {error}"));
    let manifest = BackupManifest {
        version: FORMAT,
        retick: env!("CARGO_PKG_VERSION").into(),
        at: now_seconds(),
    };
    let text = serde_json::to_vec(&manifest).expect("a manifest has only text keys");
    let mut encoder = zstd::Encoder::new(output, 0).map_err(unwritten)?;
    encoder.include_checksum(true).map_err(unwritten)?;
    let mut archive = tar::Builder::new(encoder);
    archive
        .append_data(&mut header(text.len() as u64, manifest.at), MANIFEST_FILE, &text[..])
        .map_err(unwritten)?;
    for (name, folder) in files {
        let path = folder.join(name);
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = opened.map_err(|error| FileError::new(path.display(), error))?;
        // The audit log may grow meanwhile.
        archive
            .append_data(&mut header(length, manifest.at), name, file.take(length))
            .map_err(unwritten)?;
    }
    archive.into_inner().and_then(zstd::Encoder::finish).map(drop).map_err(unwritten)
}

/// Takes the ledger as it is at one moment, with the versions that it names, and gives their names.
fn gather_versions(data: &Path, stage: &Path) -> Result<Vec<String>, FileError> {
    let from = data.join(VERSIONS);
    let to = stage.join(VERSIONS);
    if !from.join(LEDGER_FILE).exists() {
        return Ok(Vec::new());
    }
    let _ = fs::remove_dir_all(&to);
    fs::create_dir(&to).map_err(|error| FileError::new(to.display(), error))?;
    // None of these files is ever written in place, so a hard link is as good as a copy.
    let take = |name: &str| {
        let from = from.join(name);
        let to = to.join(name);
        let taken = fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop));
        taken.map(|()| name.to_owned()).map_err(|error| FileError::new(from.display(), error))
    };
    let ledger = take(LEDGER_FILE)?;
    let mut names = Vec::new();
    for hash in VersionFolder::new(stage).load()?.hashes() {
        names.push(take(hash)?);
    }
    names.push(ledger);
    Ok(names)
}

/// Whether a backup may hold a file of this name.
pub fn is_backup_file(name: &str) -> bool {
    match name.split_once('/') {
        Some((folder, name)) => {
            folder == VERSIONS && (name == LEDGER_FILE || name.parse::<ContentHash>().is_ok())
        }
        None => name == database::FILE_NAME || LOOSE_FILES.contains(&name),
    }
}

fn header(length: u64, time: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(length);
    header.set_mode(0o600);
    header.set_mtime(time);
    header
}
