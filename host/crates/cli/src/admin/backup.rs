//! `retick admin backup` and `restore`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use retick_core::text::size;
use retick_server::storage;

/// The file is readable only by its owner, and is there only once `write` has written all of it.
pub fn save(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<String> {
    let name = path.display();
    ensure!(!path.exists(), "{name} is there already; give the backup a new name");
    let unwritten = || format!("cannot write {name}");
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft =
        tempfile::Builder::new().suffix(".part").tempfile_in(folder).with_context(unwritten)?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all().with_context(unwritten)?;
    let bytes = draft.persist_noclobber(path).with_context(unwritten)?.metadata()?.len();
    Ok(format!(
        "saved {name}, of {}; it holds the server's keys, so keep it private",
        size(bytes as usize)
    ))
}

pub fn restore(backup: &Path, folder: &Path) -> Result<String> {
    let aside = storage::restore(backup, folder)?
        .map(|aside| format!("; what it replaced is in {}", aside.display()));
    Ok(format!(
        "restored {} in {}{}",
        backup.display(),
        folder.display(),
        aside.unwrap_or_default()
    ))
}
