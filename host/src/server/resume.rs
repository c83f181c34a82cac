//! Finds the matches that a crash interrupted.
//!
//! A running match has a note beside its saves, with what the lobby needs to seat its people again. The note goes
//! when the match ends, so any that is there at the start belongs to an interrupted match.

use std::error::Error;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Shared;
use super::data::Format;
use crate::disk::write_atomically;
use crate::net::{FolderStorage, Storage};
use crate::{Content, Launch, Recording, Save};

const FILE: &str = "running";
const FORMAT: Format = Format { kind: "note", version: 1 };
const MAX_NOTE_BYTES: u64 = 1 << 20;

/// A match that can be given to [`Runner::resume`](super::runner::Runner::resume).
pub struct Interrupted {
    pub launch: Launch,
    /// The latest [`Command::Note`](super::runner::Command::Note).
    pub note: String,
    /// That of its recording and of its folder of saves.
    pub(super) name: String,
    pub(super) content: Content,
    pub(super) recording: Option<Recording>,
}

impl Interrupted {
    /// A match that another machine has played as far as this save, which is kept here under `name`. It comes with
    /// the save's file.
    pub fn adopt(data: &Path, name: String, save: &Save, content: &Content) -> std::io::Result<(Self, PathBuf)> {
        let mut storage = FolderStorage::new(data, &name);
        storage.write_save(save, content)?;
        let (launch, content, file) = (save.launch().clone(), content.clone(), format!("{}.save", save.number()));
        Ok((Self { launch, note: String::new(), name, content, recording: None }, storage.folder().join(file)))
    }
}

/// Each is found once: a match that brings the server down while it is resumed does not do so again.
pub fn interrupted(shared: &Shared) -> Vec<Interrupted> {
    let folders = fs::read_dir(shared.config.data.join("saves")).into_iter().flatten().flatten();
    let mut folders: Vec<_> = folders.map(|entry| entry.path()).filter(|path| path.join(FILE).is_file()).collect();
    folders.sort();
    let found = folders.iter().filter_map(|folder| {
        let note = Note::beside(folder);
        read(shared, &note).inspect_err(|error| tracing::warn!("{} cannot be resumed: {error}", folder.display())).ok()
    });
    found.take(shared.config.max_matches).collect()
}

fn read(shared: &Shared, Note(folder): &Note) -> Result<Interrupted, Box<dyn Error>> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut bytes = Vec::new();
    File::open(folder.join(FILE))?.take(MAX_NOTE_BYTES).read_to_end(&mut bytes)?;
    let note = String::from_utf8(FORMAT.body(&bytes)?.into())?;
    let read = |file| Recording::read(file).inspect_err(|error| tracing::warn!("{name}: {error}")).ok();
    let recording = File::open(shared.grounds.archive.path(&name)).ok().and_then(read);
    let (launch, content) = match &recording {
        Some(recording) => (recording.launch().clone(), recording.content().clone()),
        None => {
            let numbers = FolderStorage::new(&shared.config.data, &name).saves();
            let export = |number| Save::from_bytes(&FolderStorage::export(&folder.join(format!("{number}.save")))?);
            let save = numbers.into_iter().rev().find_map(|number| export(number).ok());
            let save = save.ok_or("it has neither a recording nor a sound save")?;
            (save.launch().clone(), save.content().clone())
        }
    };
    Ok(Interrupted { launch, note, name, content, recording })
}

/// The note of the match with this folder of saves. Dropping it deletes the file.
pub struct Note(PathBuf);

impl Note {
    pub fn beside(folder: &Path) -> Self {
        Self(folder.into())
    }

    pub fn write(&self, text: &str) {
        let written = fs::create_dir_all(&self.0)
            .and_then(|()| write_atomically(&self.0.join(FILE), &FORMAT.wrap(text.as_bytes())));
        if let Err(error) = written {
            tracing::warn!("this match cannot be resumed after a crash: {}: {error}", self.0.display());
        }
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        // There may be no note, and the folder stays if it holds saves.
        let _ = fs::remove_file(self.0.join(FILE));
        let _ = fs::remove_dir(&self.0);
    }
}
