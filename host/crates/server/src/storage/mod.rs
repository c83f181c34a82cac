//! The data folder: its lock, the `database` and the `recordings` in it, checks of its `health`,
//! its disk `usage`, and its `backup` and `restore`.

mod backup;
pub(crate) mod database;
mod format;
mod health;
pub(crate) mod recordings;
mod restore;
mod syncer;
mod usage;

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

pub use backup::back_up;
pub(crate) use format::{Format, FormatError, check_version};
pub(crate) use health::{Health, check_folders};
pub use restore::restore;
use retick_core::disk::{create_folder_durably, folder_of, stop_inheriting_access};
use retick_core::toml_file::FileError;
pub(crate) use syncer::{Syncer, Syncing};
pub(crate) use usage::maintain;

use crate::admin::TOKEN_FILE;
use crate::registry::VERSIONS;

const LOCK_FILE: &str = "lock";
/// The folder of the matches' saves.
pub(crate) const SAVES: &str = "saves";

/// The folder of the lobby's notes on the matches that are on nodes.
pub(crate) const POSTINGS: &str = "postings";

/// The right to change a data folder, until it is dropped or the process ends.
pub(crate) struct Lock(#[expect(dead_code, reason = "it is held open")] File);

impl Lock {
    /// It refuses a folder that cannot be written, and finishes a restore that was cut short.
    pub fn take(data: &Path) -> Result<Self, FileError> {
        create_if_missing(data).map_err(|error| unwritable(data, error))?;
        health::probe(data).map_err(|cause| unwritable(data, cause))?;
        let path = data.join(LOCK_FILE);
        // Windows would refuse to lock a file that is open only for appending.
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(|error| FileError::new(path.display(), error))?;
        // A file system that has no locks keeps nobody out.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let why = "a server or a restore is using this data folder; stop that, or choose \
                       another with --data";
            return Err(FileError::new(data.display(), why));
        }
        if let Some(aside) = restore::finish(data)? {
            tracing::warn!(
                "finished a restore that was cut short; what it replaced is in {}",
                aside.display()
            );
        }
        Ok(Self(file))
    }
}

/// A folder that the admin has made keeps the access that they gave it.
fn create_if_missing(data: &Path) -> io::Result<()> {
    if data.is_dir() {
        return Ok(());
    }
    create_folder_durably(data)?;
    // Whoever can write its compiled scripts can run code as the server.
    stop_inheriting_access(data)
}

/// Whether a server has run on this folder, and so must have left a database. Ask before taking the
/// [`Lock`].
pub(crate) fn has_been_used(data: &Path) -> bool {
    let has = |name: &str| data.join(name).exists();
    // An admin may write the token before the first start, and a node leaves a lock and no token.
    has("audit.jsonl") || has("launches") || has(VERSIONS) || (has(TOKEN_FILE) && has(LOCK_FILE))
}

/// Makes sure that a server could write in this folder, or make it. Nothing is left behind.
pub(crate) fn check_writable(data: &Path) -> Result<(), FileError> {
    if data.symlink_metadata().is_ok() {
        return check_folders(data).map_err(|why| FileError::new(data.display(), why));
    }
    // The folder would be made within its nearest ancestor that exists.
    let mut parent = folder_of(data);
    while parent.symlink_metadata().is_err() && folder_of(parent) != parent {
        parent = folder_of(parent);
    }
    health::probe(parent).map_err(|cause| unwritable(data, cause))
}

fn unwritable(data: &Path, cause: impl std::fmt::Display) -> FileError {
    FileError::new(
        data.display(),
        format_args!("the data folder cannot be written: {cause}; choose another with --data"),
    )
}
