//! Putting a backup in a data folder, wholly or not at all.
//!
//! It is unpacked and checked in a draft folder, and one rename of that folder commits it. The
//! steps after it can be repeated, so whoever takes the [`Lock`] next finishes a restore that was
//! cut short.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use retick_core::disk::{open_private, rename, sync_folder};
use retick_core::text::printable;
use retick_core::toml_file::FileError;

use super::backup::{BackupManifest, FORMAT, LOOSE_FILES, MANIFEST_FILE, is_backup_file};
use super::{FormatError, Lock, POSTINGS, SAVES, check_version};
use crate::registry::{VERSIONS, VersionFolder};
use crate::storage::database;
use crate::storage::database::{Database, VerifyError, now_ms};

pub const DRAFT: &str = "restore.part";
const DECIDED: &str = "restore.decided";
/// Within those: the backup's files until the old ones are out of the way, the same after that, and
/// the old ones.
const WAITING: &str = "waiting";
const ENTERING: &str = "entering";
const REPLACED: &str = "replaced";

const MAX_GIB: u64 = 8;
const MAX_FILES: usize = 30_000;
const MAX_MANIFEST_BYTES: u64 = 4096;

/// Why a backup is refused. The message follows its path.
#[derive(Debug, thiserror::Error)]
enum BackupError {
    #[error("it is not a backup of a Retick server, or it is damaged or cut short")]
    NotABackup,
    #[error("it is damaged or cut short, or cannot be unpacked here ({0})")]
    Damaged(io::Error),
    #[error("it holds `{}`, which is no part of a backup", printable(.0, 200))]
    ForeignFile(String),
    #[error("it holds more than the limit of {MAX_FILES} files or {MAX_GIB} GiB")]
    TooLarge,
    #[error("it holds no database")]
    NoDatabase,
    #[error("it lacks `{VERSIONS}/{0}`")]
    MissingVersion(String),
    #[error(transparent)]
    Unreadable(io::Error),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Database(#[from] VerifyError),
}

/// Replaces a data folder's contents by a backup's. It gives the folder to which it has moved what
/// was there before, if anything was.
pub fn restore(backup: &Path, data: &Path) -> Result<Option<PathBuf>, FileError> {
    let file = File::open(backup).map_err(|error| FileError::new(backup.display(), error))?;
    let _lock = Lock::take(data)?;
    let draft = data.join(DRAFT);
    let unwritten = |error| FileError::new(data.display(), error);
    let _ = fs::remove_dir_all(&draft);
    let waiting = draft.join(WAITING);
    fs::create_dir_all(waiting.join(VERSIONS))
        .and_then(|()| fs::create_dir(draft.join(REPLACED)))
        .map_err(unwritten)?;
    let committed = match unpack(file, &waiting).and_then(|()| verify(&waiting)) {
        Ok(()) => commit(&draft, data).map_err(unwritten),
        Err(why) => {
            Err(FileError::new(backup.display(), format_args!("{why}; nothing was changed")))
        }
    };
    if let Err(error) = committed {
        let _ = fs::remove_dir_all(&draft);
        return Err(error);
    }
    finish(data)
}

/// Renames the draft, after which the restore will be finished even if this process dies.
fn commit(draft: &Path, data: &Path) -> io::Result<()> {
    #[cfg(unix)]
    for path in [draft, &data.join(super::LOCK_FILE)] {
        give_to_owner(path, data)?;
    }
    // The files have been synced. Their names must be on the disk too before the rename is.
    let waiting = draft.join(WAITING);
    sync_folder(&waiting.join(VERSIONS))?;
    sync_folder(&waiting)?;
    sync_folder(draft)?;
    rename(draft, &data.join(DECIDED))?;
    sync_folder(data)
}

fn unpack(file: File, folder: &Path) -> Result<(), BackupError> {
    let decoder = zstd::Decoder::new(file).map_err(BackupError::Unreadable)?;
    let mut archive = tar::Archive::new(decoder.take(MAX_GIB << 30));
    // Raw, since extension headers would be read into memory whatever their size.
    let mut entries = archive.entries().map_err(BackupError::Unreadable)?.raw(true);
    let first = match entries.next() {
        Some(Ok(entry)) if *entry.path_bytes() == *MANIFEST_FILE.as_bytes() => entry,
        _ => return Err(BackupError::NotABackup),
    };
    let manifest: BackupManifest = serde_json::from_reader(first.take(MAX_MANIFEST_BYTES))
        .map_err(|_| BackupError::NotABackup)?;
    check_version(manifest.version, FORMAT)?;

    let mut total_bytes = 0u64;
    for (count, entry) in entries.enumerate() {
        let mut entry = entry.map_err(BackupError::Damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        // Only known names and plain files, so that nothing can lead out of the folder.
        if !is_backup_file(&name) || !entry.header().entry_type().is_file() {
            return Err(BackupError::ForeignFile(name));
        }
        total_bytes = total_bytes.saturating_add(entry.size());
        if count >= MAX_FILES || total_bytes > MAX_GIB << 30 {
            return Err(BackupError::TooLarge);
        }
        write_private(&folder.join(name), &mut entry).map_err(BackupError::Damaged)?;
    }
    // The checksum of zstd comes last, and is checked only if the stream is read to its end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(BackupError::Damaged)?;
    Ok(())
}

/// Writes and syncs a new file that only its owner can read.
fn write_private(path: &Path, content: &mut impl Read) -> io::Result<()> {
    let mut file = open_private(File::options().write(true).create_new(true), path)?;
    io::copy(content, &mut file)?;
    file.sync_all()
}

/// Makes sure that a server could start from these files.
fn verify(folder: &Path) -> Result<(), BackupError> {
    if !folder.join(database::FILE_NAME).exists() {
        return Err(BackupError::NoDatabase);
    }
    Database::open(folder, true)?.verify()?;
    for hash in VersionFolder::new(folder).load()?.hashes() {
        if !folder.join(VERSIONS).join(hash).exists() {
            return Err(BackupError::MissingVersion(hash.into()));
        }
    }
    Ok(())
}

/// Gives what root has unpacked to the owner of the data folder, as whom the server runs.
#[cfg(unix)]
fn give_to_owner(path: &Path, data: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};

    if fs::symlink_metadata(path)?.is_dir() {
        for entry in fs::read_dir(path)? {
            give_to_owner(&entry?.path(), data)?;
        }
    }
    let owner = fs::metadata(data)?;
    // Anyone but root is refused, and needs no change.
    let _ = lchown(path, Some(owner.uid()), Some(owner.gid()));
    Ok(())
}

/// Takes whichever steps are left of a restore that has been decided. It gives what [`restore`]
/// gives.
pub fn finish(data: &Path) -> Result<Option<PathBuf>, FileError> {
    let decided = data.join(DECIDED);
    finish_steps(&decided, data).map_err(|error| {
        FileError::new(decided.display(), format_args!("the restore cannot be finished: {error}"))
    })
}

fn finish_steps(decided: &Path, data: &Path) -> io::Result<Option<PathBuf>> {
    let [waiting, entering, replaced] =
        [WAITING, ENTERING, REPLACED].map(|name| decided.join(name));

    if waiting.is_dir() {
        // Saves and remote matches go too, as those of unfinished matches name players of the
        // old database.
        let database =
            ["", "-wal", "-shm", "-journal"].map(|end| format!("{}{end}", database::FILE_NAME));
        let old = database
            .iter()
            .map(String::as_str)
            .chain(LOOSE_FILES)
            .chain([VERSIONS, SAVES, POSTINGS]);
        for name in old.filter(|name| data.join(name).symlink_metadata().is_ok()) {
            rename(&data.join(name), &replaced.join(name))?;
        }
        // This marks the step as done. Repeated later, it would move the backup's own files
        // aside.
        rename(&waiting, &entering)?;
    }
    if entering.is_dir() {
        for entry in fs::read_dir(&entering)?.collect::<io::Result<Vec<_>>>()? {
            rename(&entry.path(), &data.join(entry.file_name()))?;
        }
        fs::remove_dir(&entering)?;
    }
    // Only an empty folder can be removed.
    let _ = fs::remove_dir(&replaced);
    let aside = replaced.is_dir().then(|| data.join(format!("{REPLACED}-{}", now_ms())));
    if let Some(aside) = &aside {
        rename(&replaced, aside)?;
    }
    let _ = fs::remove_dir(decided);
    Ok(aside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unfinished_matches_go_with_the_database_whose_players_they_name() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["restore.decided/waiting", "restore.decided/replaced", SAVES, POSTINGS] {
            fs::create_dir_all(folder.path().join(name)).unwrap();
        }
        let aside = finish(folder.path()).unwrap().unwrap();
        for name in [SAVES, POSTINGS] {
            assert!(aside.join(name).is_dir() && !folder.path().join(name).exists(), "{name}");
        }
    }

    #[test]
    fn a_restore_that_is_cut_short_at_any_step_is_finished_by_the_next_start() {
        let moves = [
            ("retick.db", "restore.decided/replaced/retick.db"),
            ("retick.db-wal", "restore.decided/replaced/retick.db-wal"),
            ("admin-token", "restore.decided/replaced/admin-token"),
            ("restore.decided/waiting", "restore.decided/entering"),
            ("restore.decided/entering/retick.db", "retick.db"),
            ("restore.decided/entering/admin-token", "admin-token"),
        ];
        for done in 0..=moves.len() {
            let folder = tempfile::tempdir().unwrap();
            let path = |name: &str| folder.path().join(name);
            for name in ["restore.decided/waiting", "restore.decided/replaced"] {
                fs::create_dir_all(path(name)).unwrap();
            }
            for name in [
                "retick.db",
                "retick.db-wal",
                "admin-token",
                "restore.decided/waiting/retick.db",
                "restore.decided/waiting/admin-token",
            ] {
                fs::write(path(name), if name.contains('/') { "new" } else { "old" }).unwrap();
            }
            for (from, to) in &moves[..done] {
                fs::rename(path(from), path(to)).unwrap();
            }

            let aside = finish(folder.path()).unwrap().unwrap();
            let read = |folder: &Path| {
                ["retick.db", "retick.db-wal", "admin-token"]
                    .map(|name| fs::read_to_string(folder.join(name)).unwrap_or_default())
            };
            assert_eq!(
                [read(folder.path()), read(&aside)],
                [["new", "", "new"], ["old"; 3]],
                "after {done} steps"
            );
            assert!(!path(DECIDED).exists() && finish(folder.path()) == Ok(None));
        }
    }
}
