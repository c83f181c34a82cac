//! Gets the saves that players have asked for onto the disk, before they are told of them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fs, io};

use retick_core::disk::{folder_of, sync_file, sync_folder};
use retick_core::log::SaveNumber;

use crate::matches::resume::RESUME_FILE;
use crate::storage::{Syncer, Syncing};

/// Oldest first.
#[derive(Default)]
pub struct UnsyncedSaves(VecDeque<(SaveNumber, Syncing)>);

impl UnsyncedSaves {
    /// Begins to sync the save in this file, and with it what a restart needs to go on from there.
    pub fn sync(
        &mut self,
        syncer: &Syncer,
        number: SaveNumber,
        save: PathBuf,
        recording: Option<PathBuf>,
    ) {
        let sync = move || {
            // The save is of use without these, and their failures have been logged.
            let _ = sync_file(&save.with_file_name(RESUME_FILE));
            if let Some(path) = recording {
                let _ = sync_file(&path).and_then(|()| sync_folder(folder_of(&path)));
            }
            sync_save(&save)
        };
        self.0.push_back((number, syncer.run(sync)));
    }

    /// The next save whose sync is done, and how that went.
    pub fn poll(&mut self) -> Option<(SaveNumber, io::Result<()>)> {
        let (_, syncing) = self.0.front_mut()?;
        let synced = syncing.poll()?;
        let (number, _) = self.0.pop_front()?;
        Some((number, synced))
    }
}

fn sync_save(save: &Path) -> io::Result<()> {
    let files = save.with_file_name("files");
    for entry in fs::read_dir(&files)? {
        let path = entry?.path();
        // A draft belongs to a later save, and is about to be renamed.
        if path.extension().is_none() {
            sync_file(&path)?;
        }
    }
    sync_file(save)?;
    // Each of these may be new: the files' folder, the match's, that of all saves, and the data
    // folder.
    for folder in files.ancestors().take(4) {
        // The last ancestor of a relative path is empty.
        if !folder.as_os_str().is_empty() {
            sync_folder(folder)?;
        }
    }
    Ok(())
}
