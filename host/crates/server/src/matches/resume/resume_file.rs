//! The file by which a running match is found again after a crash.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use retick_core::disk::{read_within, write_atomically};

use super::probation::PROBATION_FILE;
use crate::storage::Format;

pub const RESUME_FILE: &str = "running";

const FORMAT: Format = Format { kind: "note", version: 1 };
const MAX_BYTES: usize = 1 << 20;

/// The lobby's checkpoint of a match, in the match's folder of saves.
pub struct ResumeFile {
    folder: PathBuf,
    /// The latest text, if writing it has failed.
    unwritten: Option<String>,
}

impl ResumeFile {
    pub fn beside(folder: &Path) -> Self {
        Self { folder: folder.into(), unwritten: None }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn read(&self) -> Result<String, Box<dyn Error>> {
        let bytes = read_within(&self.folder.join(RESUME_FILE), MAX_BYTES)?;
        Ok(String::from_utf8(FORMAT.body(&bytes)?.into())?)
    }

    pub fn write(&mut self, text: String) {
        let written = fs::create_dir_all(&self.folder).and_then(|()| {
            write_atomically(&self.folder.join(RESUME_FILE), &FORMAT.wrap(text.as_bytes()))
        });
        self.unwritten = match written {
            Ok(()) => None,
            Err(error) => {
                tracing::warn!(
                    "this match cannot be resumed after a crash for now: {}: {error}",
                    self.folder.display()
                );
                Some(text)
            }
        };
    }

    /// Repeats the latest write, if it has failed.
    pub fn retry(&mut self) {
        if let Some(text) = self.unwritten.take() {
            self.write(text);
        }
    }

    /// The match is not to be resumed.
    pub fn remove(self) {
        // Neither file need be there, and the folder stays if it holds saves.
        let _ = fs::remove_file(self.folder.join(RESUME_FILE));
        let _ = fs::remove_file(self.folder.join(PROBATION_FILE));
        let _ = fs::remove_dir(&self.folder);
    }
}
