//! The record of what was changed and by whom, as lines of JSON in the data folder.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use retick_core::text::printable;
use serde::{Deserialize, Serialize};

use crate::storage::database::now_seconds;

/// At this size the file replaces the one before it, and a new one is begun.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_RECENT: usize = 500;
const MAX_TEXT_BYTES: usize = 2000;

/// The audit log, with its latest entries in memory.
pub struct Audit {
    path: PathBuf,
    recent: Mutex<VecDeque<AuditEntry>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    /// Someone with the token.
    Admin,
    /// A change in a watched folder.
    Folder,
    /// The server, of its own accord.
    Server,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct AuditEntry {
    /// In seconds since 1970.
    pub at: u64,
    pub by: Actor,
    pub what: String,
    /// Why it was not done, if it was not.
    pub refused: Option<String>,
}

impl Audit {
    pub fn open(data: &Path) -> Self {
        let path = data.join("audit.jsonl");
        let files = [old_path(&path), path.clone()].map(|path| fs::read(path).unwrap_or_default());
        // A line that a crash cut short is passed over.
        let lines = files.iter().flat_map(|bytes| bytes.split(|byte| *byte == b'\n')).rev();
        let mut recent: Vec<_> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).take(MAX_RECENT).collect();
        recent.reverse();
        let audit = Self { path, recent: Mutex::new(recent.into()) };
        if files[1].last().is_some_and(|byte| *byte != b'\n') {
            // End the torn line, or it would spoil the next entry too.
            let _ = audit.append("");
        }
        audit
    }

    /// Records what was done or refused, and logs it.
    pub fn note(&self, by: Actor, what: &str, refused: Option<&str>) {
        let what = printable(what, MAX_TEXT_BYTES);
        // An error in a TOML file comes with an excerpt of several lines.
        let lines = |why: &str| {
            why.lines().take(12).map(|line| printable(line, MAX_TEXT_BYTES)).collect::<Vec<_>>()
        };
        let refused = refused.map(|why| lines(why).join("\n"));
        match &refused {
            Some(why) => tracing::warn!("refused to {what}: {why}"),
            None if by == Actor::Server => tracing::warn!("{what}"),
            None => tracing::info!("{what}"),
        }
        let entry = AuditEntry { at: now_seconds(), by, what, refused };
        // The lock is held for the write too, so that the file has the same order.
        let mut recent = self.recent.lock();
        let line = serde_json::to_string(&entry).map_err(io::Error::from);
        if let Err(error) = line.and_then(|line| self.append(&line)) {
            tracing::warn!("{}: {error}", self.path.display());
        }
        if recent.len() == MAX_RECENT {
            recent.pop_front();
        }
        recent.push_back(entry);
    }

    /// Newest first.
    pub fn recent(&self) -> Vec<AuditEntry> {
        self.recent.lock().iter().rev().cloned().collect()
    }

    fn append(&self, line: &str) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() >= MAX_FILE_BYTES) {
            retick_core::disk::rename(&self.path, &old_path(&self.path))?;
        }
        fs::File::options()
            .create(true)
            .append(true)
            .open(&self.path)?
            .write_all(format!("{line}\n").as_bytes())
    }
}

fn old_path(path: &Path) -> PathBuf {
    path.with_extension("old.jsonl")
}
