//! Finds the matches that a crash interrupted.
//!
//! A running match has a `resume_file` beside its saves, with the checkpoint that the lobby needs
//! to seat its people again. The file is deleted once the match has ended or its result is safe, so
//! any that is there at start-up belongs to an interrupted match. Such a match is on `probation`
//! for a while, as it may have caused the crash.

mod probation;
mod resume_file;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use probation::Probation;
pub use resume_file::{RESUME_FILE, ResumeFile};
use retick_core::content::Content;
use retick_net::{FolderStorage, Storage};
use retick_sim::{Launch, Recording, Save};

use crate::storage::SAVES;
use crate::storage::recordings::RecordingFolder;

/// A match as far as it had been played.
pub struct Interrupted {
    /// That of its recording and of its folder of saves.
    pub name: String,
    /// That of the recording, or without one that of the latest save.
    pub launch: Launch,
    pub content: Content,
    pub recording: Option<Recording>,
}

#[derive(Debug, thiserror::Error)]
#[error("it has neither a recording nor a sound save")]
pub struct NothingToResume;

/// The resume files that were left when the server last stopped, oldest first.
pub fn left_over(data: &Path) -> Vec<ResumeFile> {
    let folders =
        fs::read_dir(data.join(SAVES)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<PathBuf> =
        folders.filter(|folder| folder.join(RESUME_FILE).is_file()).collect();
    folders.sort();
    folders.iter().map(|folder| ResumeFile::beside(folder)).collect()
}

impl Interrupted {
    /// The match whose saves are in this folder.
    pub fn read(
        data: &Path,
        archive: &RecordingFolder,
        folder: &Path,
    ) -> Result<Self, NothingToResume> {
        // A folder's name allows fewer characters than a recording's, so the recording is searched
        // for by the folder that its name would give.
        let mut names = archive
            .finished()
            .into_iter()
            .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
        let name = names.find(|name| FolderStorage::new(data, name).folder() == folder);
        let name = name.unwrap_or_else(|| {
            folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
        });

        let read = |file| {
            Recording::read(file).inspect_err(|error| tracing::warn!("{name}: {error}")).ok()
        };
        let recording = File::open(archive.path(&name)).ok().and_then(read);
        let (launch, content) = match &recording {
            Some(recording) => (recording.launch().clone(), recording.content().clone()),
            None => {
                let numbers = FolderStorage::new(data, &name).saves();
                let export = |number| {
                    Save::from_bytes(&FolderStorage::export(
                        &folder.join(format!("{number}.save")),
                    )?)
                };
                let save = numbers.into_iter().rev().find_map(|number| export(number).ok());
                let save = save.ok_or(NothingToResume)?;
                (save.launch().clone(), save.content().clone())
            }
        };
        Ok(Self { name, launch, content, recording })
    }
}
