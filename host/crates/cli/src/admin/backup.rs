//! `retick admin backup` and `restore`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use retick_core::disk::{folder_of, private_draft};
use retick_core::text::size;
use retick_server::storage;

/// Makes a new file with what `write` writes, and says so. The file is readable only by its owner,
/// and appears only once it is complete.
pub(super) fn save(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<String> {
    let name = path.display();
    ensure!(!path.exists(), "{name} is there already; give the backup a new name");
    let cannot_write = || format!("cannot write {name}");
    // The temporary file is in the same folder, since a rename cannot cross file systems.
    let mut temporary = private_draft(folder_of(path)).with_context(cannot_write)?;
    write(temporary.as_file_mut())?;
    temporary.as_file().sync_all().with_context(cannot_write)?;
    // A file may have taken the name since the check above.
    let file = temporary.persist_noclobber(path).with_context(cannot_write)?;
    let length = size(file.metadata()?.len() as usize);
    Ok(format!("saved {name}, of {length}; it holds the server's keys, so keep it private"))
}

/// Puts a backup in a data folder, and says so.
pub(super) fn restore(backup: &Path, folder: &Path) -> Result<String> {
    let mut done = format!("restored {} in {}", backup.display(), folder.display());
    if let Some(replaced) = storage::restore(backup, folder)? {
        done += &format!("; what it replaced is in {}", replaced.display());
    }
    Ok(done)
}
