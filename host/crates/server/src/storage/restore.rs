//! Putting a backup in a data folder, wholly or not at all.
//!
//! It is unpacked and checked in a draft folder, and one rename of that folder decides. The steps
//! after it can be repeated, so whoever takes the [`Lock`] next finishes a restore that was cut
//! short.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use retick_core::disk::sync_folder;
use retick_core::text::printable;
use retick_core::toml_file::FileError;

use super::backup::{BackupManifest, FORMAT, LABEL_FILE, LOOSE_FILES, is_part};
use super::{LOCK_FILE, Lock, POSTINGS, SAVES, check_version};
use crate::registry::{VERSIONS, VersionFolder};
use crate::storage::database;
use crate::storage::database::{Database, now_ms};

pub const DRAFT: &str = "restore.part";
const DECIDED: &str = "restore.decided";
/// Within those: the backup's files until the old ones are out of the way, the same after that, and
/// the old ones.
const WAITING: &str = "waiting";
const ENTERING: &str = "entering";
const REPLACED: &str = "replaced";

const MAX_GIB: u64 = 8;
const MAX_FILES: usize = 30_000;
const MAX_LABEL_BYTES: u64 = 4096;

/// It gives the folder to which it has moved what was there before, if anything was.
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
    let refused =
        |why| FileError::new(backup.display(), format_args!("{why}; nothing was changed"));
    let decided =
        unpack(file, &waiting).and_then(|()| verify(&waiting)).map_err(refused).and_then(|()| {
            let decide = || {
                hand_over(&draft, data)?;
                hand_over(&data.join(LOCK_FILE), data)?;
                [&waiting.join(VERSIONS), &waiting, &draft]
                    .into_iter()
                    .try_for_each(|folder| sync_folder(folder))?;
                fs::rename(&draft, data.join(DECIDED))?;
                sync_folder(data)
            };
            decide().map_err(unwritten)
        });
    decided.inspect_err(|_| _ = fs::remove_dir_all(&draft))?;
    finish(data)
}

fn unpack(file: File, folder: &Path) -> Result<(), Box<dyn Error>> {
    const FOREIGN: &str = "it is not a backup of a Retick server, or it is damaged or cut short";
    let damaged = |error: io::Error| {
        format!("it is damaged or cut short, or cannot be unpacked here ({error})")
    };
    let mut archive = tar::Archive::new(zstd::Decoder::new(file)?.take(MAX_GIB << 30));
    // Raw, since extension headers would be read into memory whatever their size.
    let mut entries = archive.entries()?.raw(true);
    let label = entries
        .next()
        .and_then(Result::ok)
        .filter(|entry| *entry.path_bytes() == *LABEL_FILE.as_bytes());
    let label = label.and_then(|entry| serde_json::from_reader(entry.take(MAX_LABEL_BYTES)).ok());
    let BackupManifest { version, .. } = label.ok_or(FOREIGN)?;
    check_version(version, FORMAT)?;
    let mut total_bytes = 0u64;
    for (count, entry) in entries.enumerate() {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if !is_part(&name) || !entry.header().entry_type().is_file() {
            return Err(format!(
                "it holds `{}`, which is no part of a backup",
                printable(&name, 200)
            )
            .into());
        }
        total_bytes = total_bytes.saturating_add(entry.size());
        if count >= MAX_FILES || total_bytes > MAX_GIB << 30 {
            return Err(format!(
                "it holds more than the limit of {MAX_FILES} files or {MAX_GIB} GiB"
            )
            .into());
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file =
            options.write(true).create_new(true).open(folder.join(name)).map_err(damaged)?;
        io::copy(&mut entry, &mut file).and_then(|_| file.sync_all()).map_err(damaged)?;
    }
    // The checksum comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

/// Makes sure that a server could start from these files.
fn verify(folder: &Path) -> Result<(), Box<dyn Error>> {
    if !folder.join(database::FILE_NAME).exists() {
        return Err("it holds no database".into());
    }
    Database::open(folder, true)?.verify()?;
    match VersionFolder::new(folder)
        .load()?
        .hashes()
        .into_iter()
        .find(|hash| !folder.join(VERSIONS).join(hash).exists())
    {
        Some(hash) => Err(format!("it lacks `{VERSIONS}/{hash}`").into()),
        None => Ok(()),
    }
}

/// Gives what root has unpacked to the owner of the data folder, as whom the server runs.
fn hand_over(path: &Path, data: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| hand_over(&entry?.path(), data))?;
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, lchown};
        let owner = fs::metadata(data)?;
        // Anyone but root is refused, and needs no change.
        let _ = lchown(path, Some(owner.uid()), Some(owner.gid()));
    }
    Ok(())
}

/// Takes whichever steps are left of a restore that has been decided. It gives what [`restore`]
/// gives.
pub fn finish(data: &Path) -> Result<Option<PathBuf>, FileError> {
    let decided = data.join(DECIDED);
    let [waiting, entering, replaced] =
        [WAITING, ENTERING, REPLACED].map(|name| decided.join(name));
    let steps = || {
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
                fs::rename(data.join(name), replaced.join(name))?;
            }
            fs::rename(&waiting, &entering)?;
        }
        if entering.is_dir() {
            for entry in fs::read_dir(&entering)?.collect::<io::Result<Vec<_>>>()? {
                fs::rename(entry.path(), data.join(entry.file_name()))?;
            }
            fs::remove_dir(&entering)?;
        }
        // Only an empty folder can be removed.
        let _ = fs::remove_dir(&replaced);
        let aside = replaced.is_dir().then(|| data.join(format!("{REPLACED}-{}", now_ms())));
        aside.iter().try_for_each(|aside| fs::rename(&replaced, aside))?;
        let _ = fs::remove_dir(&decided);
        io::Result::Ok(aside)
    };
    steps().map_err(|error| {
        FileError::new(decided.display(), format_args!("the restore cannot be finished: {error}"))
    })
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
            ["restore.decided/waiting", "restore.decided/replaced"]
                .map(|name| fs::create_dir_all(path(name)))
                .into_iter()
                .for_each(Result::unwrap);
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
