//! The data folder as a whole: who has it, how much of the `disk` it takes, and its `backup` and `restore`.

mod backup;
mod disk;
mod format;
mod restore;

use std::fs::{self, File, TryLockError};
use std::path::Path;

pub use backup::back_up;
pub use disk::tend;
pub use format::{Format, check_version};
pub use restore::restore;

use crate::FileError;

const LOCK_FILE: &str = "lock";
const SAVES: &str = "saves";

/// The folder of the lobby's notes on the matches that are on nodes.
pub const POSTINGS: &str = "postings";

/// The right to change a data folder, until it is dropped or the process ends.
pub struct Lock(#[expect(dead_code, reason = "it is held open")] Option<File>);

impl Lock {
    /// It also finishes a restore that was cut short. Where nothing can be written or locked, nothing is kept out.
    pub fn take(data: &Path) -> Result<Self, FileError> {
        let (path, mut options) = (data.join(LOCK_FILE), File::options());
        let file = fs::create_dir_all(data).and_then(|()| options.append(true).create(true).open(&path));
        let file = file.or_else(|_| File::open(&path)).ok();
        if let Some(Err(TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            let why = "a server or a restore is using this data folder; stop that, or choose another with --data";
            return Err(FileError::new(data.display(), why));
        }
        if let Some(aside) = restore::finish(data)? {
            tracing::warn!("finished a restore that was cut short; what it replaced is in {}", aside.display());
        }
        Ok(Self(file))
    }
}
