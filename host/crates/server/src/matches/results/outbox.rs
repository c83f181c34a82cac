//! The results that the database does not have yet, each in a file of the data folder.
//!
//! A full disk takes no new file, but most file systems let an old one be overwritten. So the
//! folder also holds spare files of blanks, for the results of the matches that end before room has
//! been made.

use crate::storage::FormatError;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use retick_core::disk::{create_folder_durably, read_within, write_durably};
use retick_core::toml_file::FileError;
use retick_lobby::record::FinishedMatch;

use crate::storage::Format;

pub const RESULTS: &str = "results";

const FORMAT: Format = Format { kind: "result", version: 1 };
const MAX_FILE_BYTES: usize = 1 << 20;

const SPARES: usize = 16;
/// Enough for the result of a match with every seat taken.
const SPARE_BYTES: usize = 32 << 10;

/// The results of this machine's matches, from when they are decided until the database has them.
pub struct Outbox {
    folder: PathBuf,
    /// By their ids.
    entries: Mutex<BTreeMap<String, WaitingResult>>,
    /// It is held while files change, so that reading the entries never waits for the disk.
    writing: Mutex<()>,
}

struct WaitingResult {
    finished: Arc<FinishedMatch>,
    /// There is none until a write has succeeded.
    file: Option<PathBuf>,
}

impl Outbox {
    /// It holds the results that were left when the server last stopped.
    pub fn open(data: &Path) -> Result<Self, FileError> {
        let folder = data.join(RESULTS);
        let failed = |error| FileError::new(folder.display(), error);
        create_folder_durably(&folder).map_err(failed)?;
        let mut entries = BTreeMap::new();
        for found in fs::read_dir(&folder).map_err(failed)? {
            let path = found.map_err(failed)?.path();
            // The write of a `.part` file was interrupted, so nobody has been shown its result.
            if path.extension().is_some_and(|extension| extension == "part") {
                let _ = fs::remove_file(path);
                continue;
            }
            let bytes = read_within(&path, MAX_FILE_BYTES)
                .map_err(|error| FileError::new(path.display(), error))?;
            // A spare that has not been used.
            if bytes.trim_ascii().is_empty() {
                continue;
            }
            match decode_result(&bytes) {
                Ok(finished) => {
                    _ = entries.insert(
                        finished.id(),
                        WaitingResult { finished: finished.into(), file: Some(path) },
                    )
                }
                Err(why) => {
                    tracing::error!("the result in {} cannot be read: {why}", path.display())
                }
            }
        }
        let outbox =
            Self { folder: folder.clone(), entries: Mutex::new(entries), writing: Mutex::new(()) };
        outbox.flush().map_err(failed)?;
        Ok(outbox)
    }

    /// Returns once the result would survive a power cut. After an error it is still handed out,
    /// from memory, and [`flush`](Self::flush) tries again.
    pub fn put(&self, finished: FinishedMatch) -> io::Result<()> {
        let _writing = self.writing.lock();
        let written = self.write(&finished);
        let file = written.as_ref().ok().cloned();
        self.entries
            .lock()
            .insert(finished.id(), WaitingResult { finished: finished.into(), file });
        written.map(drop)
    }

    /// Oldest first, since the order of matches matters to ratings.
    pub fn pending(&self) -> Vec<Arc<FinishedMatch>> {
        let mut pending: Vec<_> =
            self.entries.lock().values().map(|entry| entry.finished.clone()).collect();
        pending.sort_by_key(|finished| finished.ended);
        pending
    }

    /// The database has this result. If its file outlives a power cut, the database refuses it a
    /// second time. It says whether the result was here.
    pub fn remove(&self, id: &str) -> bool {
        let _writing = self.writing.lock();
        let Some(entry) = self.entries.lock().remove(id) else { return false };
        if let Some(path) = entry.file {
            let _ = fs::remove_file(path);
        }
        true
    }

    /// Writes the results that have no file, and replaces the spares that have been used up.
    pub fn flush(&self) -> io::Result<()> {
        let _writing = self.writing.lock();
        for finished in self.pending() {
            let id = finished.id();
            let file = self.entries.lock()[&id].file.clone();
            if !file.is_some_and(|file| file.exists()) {
                let file = Some(self.write(&finished)?);
                self.entries.lock().insert(id, WaitingResult { finished, file });
            }
        }
        for spare in self.spares().filter(|spare| !spare.exists()) {
            write_durably(&spare, &[b' '; SPARE_BYTES])?;
        }
        Ok(())
    }

    fn write(&self, finished: &FinishedMatch) -> io::Result<PathBuf> {
        let path = self.folder.join(finished.id());
        let bytes = encode_result(finished);
        match write_durably(&path, &bytes) {
            Ok(()) => Ok(path),
            Err(error) => self.write_in_spare(&bytes).ok_or(error),
        }
    }

    fn write_in_spare(&self, bytes: &[u8]) -> Option<PathBuf> {
        let is_taken = |spare: &PathBuf| {
            self.entries.lock().values().any(|entry| entry.file.as_ref() == Some(spare))
        };
        let spare = self.spares().find(|spare| spare.exists() && !is_taken(spare))?;
        // It is not truncated, as that would free its blocks. JSON ignores the blanks that follow.
        let mut file = File::options().write(true).open(&spare).ok()?;
        file.write_all(bytes).and_then(|()| file.sync_data()).ok()?;
        Some(spare)
    }

    fn spares(&self) -> impl Iterator<Item = PathBuf> {
        (0..SPARES).map(|number| self.folder.join(format!("spare-{number}")))
    }
}

/// A result as files and Valkey hold it.
pub fn encode_result(finished: &FinishedMatch) -> Vec<u8> {
    FORMAT.wrap(&serde_json::to_vec(finished).expect("a result has only text keys"))
}

/// Why a stored result cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error(transparent)]
    Header(FormatError),
    #[error("it is damaged ({0})")]
    Body(serde_json::Error),
}

pub fn decode_result(bytes: &[u8]) -> Result<FinishedMatch, DecodeError> {
    let body = FORMAT.body(bytes).map_err(DecodeError::Header)?;
    serde_json::from_slice(body).map_err(DecodeError::Body)
}

#[cfg(test)]
mod tests {
    use retick_testkit::results::finished;

    use super::*;

    fn ids(outbox: &Outbox) -> Vec<String> {
        outbox.pending().iter().map(|finished| finished.id()).collect()
    }

    #[test]
    fn a_result_outlasts_a_restart_until_it_is_removed_even_if_it_gets_no_file_of_its_own() {
        let data = tempfile::tempdir().unwrap();
        let outbox = Outbox::open(data.path()).unwrap();
        let results =
            [1, 2, 3].map(|fence| FinishedMatch { fence, ..finished(&[0, 1], Default::default()) });
        // Nothing can be renamed onto a folder.
        let obstacles = [&results[1], &results[2]].map(|result| outbox.folder.join(result.id()));
        for obstacle in &obstacles {
            fs::create_dir(obstacle).unwrap();
        }
        for result in &results {
            outbox.put(result.clone()).unwrap();
        }
        for obstacle in &obstacles {
            fs::remove_dir(obstacle).unwrap();
        }

        let outbox = Outbox::open(data.path()).unwrap();
        assert_eq!(ids(&outbox), results.each_ref().map(FinishedMatch::id));
        for result in &results[..2] {
            outbox.remove(&result.id());
        }
        assert_eq!(ids(&Outbox::open(data.path()).unwrap()), [results[2].id()]);
        assert_eq!(fs::read_dir(&outbox.folder).unwrap().count(), SPARES);
    }

    #[test]
    fn a_result_that_cannot_be_written_at_all_is_written_once_it_can() {
        let data = tempfile::tempdir().unwrap();
        let outbox = Outbox::open(data.path()).unwrap();
        let result = finished(&[0, 1], Default::default());
        fs::remove_dir_all(&outbox.folder).unwrap();
        fs::write(&outbox.folder, "").unwrap();
        assert!(outbox.put(result.clone()).is_err() && outbox.flush().is_err());
        assert_eq!(ids(&outbox), [result.id()]);

        fs::remove_file(&outbox.folder).unwrap();
        outbox.flush().unwrap();
        assert_eq!(ids(&Outbox::open(data.path()).unwrap()), [result.id()]);
    }
}
