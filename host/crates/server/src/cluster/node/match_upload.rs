//! What a node keeps in Valkey for one match, and which of that Valkey has yet to get.

use std::path::PathBuf;

use retick_core::content::{Content, ContentHash};
use retick_core::disk::read_within;

use crate::cluster::log;
use crate::cluster::records::MatchReport;
use crate::cluster::valkey::{Ownership, ValkeyConnection, ValkeyResult, fits};

/// A larger save would hold up the heartbeats, and fill Valkey.
const MAX_SAVE_BYTES: usize = 64 << 20;

/// A change to a [`MatchUpload`].
pub enum Update {
    Report(Box<MatchReport>),
    /// The files that it is played with now.
    Files(Vec<ContentHash>, Content),
    /// What follows the log so far.
    Log(Vec<u8>),
    Save(PathBuf),
}

/// All that a node has to write for one match. It is kept whole, so that it can be written again.
#[derive(Default)]
pub struct MatchUpload {
    pub fence: u64,
    report: Option<Box<MatchReport>>,
    file_hashes: Vec<ContentHash>,
    content: Content,
    log: Vec<u8>,
    /// How much of the log Valkey is believed to have.
    stored_bytes: usize,
    /// Whether the log has reached its limit.
    is_log_closed: bool,
    save: Option<PathBuf>,
    due: Parts,
    /// Those whose latest write did not fit in Valkey.
    refused: Parts,
}

/// A flag for each part of an upload.
#[derive(Clone, Copy, Default)]
struct Parts {
    files: bool,
    log: bool,
    save: bool,
    report: bool,
}

impl MatchUpload {
    pub fn new(fence: u64) -> Self {
        Self { fence, ..Self::default() }
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Report(report) => {
                self.report = Some(report);
                self.due.report = true;
            }
            Update::Files(hashes, content) => {
                self.file_hashes = hashes;
                self.content = content;
                self.due.files = true;
            }
            Update::Save(path) => {
                self.save = Some(path);
                self.due.save = true;
            }
            Update::Log(bytes) => {
                // It stays closed, as a later and smaller piece would follow a gap.
                self.is_log_closed |= self.log.len() + bytes.len() > log::MAX_BYTES;
                if !self.is_log_closed {
                    self.log.extend(bytes);
                    self.due.log = true;
                }
            }
        }
    }

    /// Marks everything as due, since Valkey may have lost any of it.
    pub fn resend(&mut self) {
        self.due = Parts { files: true, log: true, save: true, report: true };
    }

    /// The name of a part that Valkey has had no memory for.
    pub fn refusal(&self) -> Option<&'static str> {
        let Parts { files, log, save, .. } = self.refused;
        [(log, "log"), (save, "save"), (files, "files")]
            .into_iter()
            .find_map(|(is_refused, part)| is_refused.then_some(part))
    }

    /// Writes what is due. The report goes last, since it speaks of the rest, and goes even if the
    /// rest does not fit. What Valkey refuses because of the ownership is settled by the next
    /// heartbeat.
    pub fn write(
        &mut self,
        connection: &mut ValkeyConnection,
        name: &str,
        ownership: &Ownership,
    ) -> ValkeyResult<()> {
        let due = std::mem::take(&mut self.due);
        // A save is of no use without the files, which Valkey may have lost or refused.
        if due.files || due.save {
            self.refused.files = !fits(connection.upload_files(&self.file_hashes, &self.content))?;
        }
        if due.log && !self.log.is_empty() {
            self.refused.log = !fits(self.write_log(connection, name, ownership))?;
        }
        if due.save
            && let Some(path) = &self.save
        {
            match read_within(path, MAX_SAVE_BYTES) {
                Ok(save) => {
                    self.refused.save =
                        !fits(connection.put_save(name, ownership, &save).map(drop))?
                }
                Err(error) => {
                    tracing::warn!("match {name} would move without {}: {error}", path.display())
                }
            }
        }
        if due.report
            && let Some(report) = &self.report
        {
            connection.put_report(name, ownership, report)?;
        }
        Ok(())
    }

    fn write_log(
        &mut self,
        connection: &mut ValkeyConnection,
        name: &str,
        ownership: &Ownership,
    ) -> ValkeyResult<()> {
        let mut is_written = connection.append_log(
            name,
            ownership,
            self.stored_bytes,
            &self.log[self.stored_bytes..],
        )?;
        if !is_written && self.stored_bytes > 0 {
            // Valkey has another length: it has lost the log, or a write whose answer never came
            // has reached it.
            self.stored_bytes = 0;
            is_written = connection.append_log(name, ownership, 0, &self.log)?;
        }
        if is_written {
            self.stored_bytes = self.log.len();
        }
        Ok(())
    }
}
