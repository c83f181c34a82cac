//! The recordings that may be watched. A name is only ever compared with those of the files that
//! are there, and never becomes part of a path. To anyone but its players and the admin, a private
//! match's recording is not there.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use retick_core::text::printable;
use retick_sim::{FormatError, Recording};
use serde::Serialize;

use super::indexed_recording::IndexedRecording;
use crate::http::access::Requester;
use crate::storage::database::Database;
use crate::storage::recordings;
use crate::storage::recordings::RecordingFolder;

const MAX_LISTED: usize = 20;

/// A list is made from so many of the newest files, however many of them are private.
const MAX_CONSIDERED: usize = 500;

/// A little more than the server ever writes.
const MAX_FILE_MIB: u64 = 160;

pub enum Source {
    Nothing,
    File(PathBuf),
    /// The database says which matches were private.
    Archive(RecordingFolder, Database),
}

pub struct ReplayCatalogue(pub Source);

#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error(
        "there is no such recording here; it may have been deleted, or its match may still be running"
    )]
    Missing,
    #[error("the recording is larger than the limit of {MAX_FILE_MIB} MiB")]
    TooLarge,
    #[error("the recording cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Format(#[from] FormatError),
}

/// What is known of the files that have been listed, so that each is read once.
pub type Summaries = HashMap<Stamp, Summary>;

/// A file as it is now. Later ones sort last.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    modified: SystemTime,
    name: String,
    bytes: u64,
}

#[derive(Serialize)]
pub struct ReplayListing {
    name: String,
    /// When the match ended, in seconds since 1970.
    at: u64,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Summary {
    Playable {
        launch: String,
        title: String,
        map: String,
        people: Vec<String>,
        seats: usize,
        length_ms: u64,
        whole: bool,
    },
    Unplayable {
        problem: String,
    },
}

impl ReplayCatalogue {
    /// The newest few, newest first.
    pub fn recent(&self, asker: Requester, summaries: &mut Summaries) -> Vec<ReplayListing> {
        let stamp = |path: PathBuf| {
            let file = fs::metadata(&path).ok()?;
            Some((
                Stamp { modified: file.modified().ok()?, name: name_of(&path), bytes: file.len() },
                path,
            ))
        };
        let mut files: Vec<_> = self.paths().into_iter().filter_map(stamp).collect();
        files.sort_by(|a, b| b.cmp(a));
        files.truncate(MAX_CONSIDERED);
        summaries.retain(|known, _| files.iter().any(|(stamp, _)| stamp == known));
        let listing = |(stamp, _): (Stamp, PathBuf)| ReplayListing {
            summary: summaries
                .entry(stamp.clone())
                .or_insert_with(|| self.summarise(&stamp.name))
                .clone(),
            at: stamp.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs(),
            name: stamp.name,
        };
        files
            .into_iter()
            .filter(|(_, path)| self.may_see(asker, path))
            .take(MAX_LISTED)
            .map(listing)
            .collect()
    }

    /// The file with this name, and its length.
    pub fn open(&self, asker: Requester, name: &str) -> Result<(File, u64), CatalogueError> {
        let path = self
            .paths()
            .into_iter()
            .find(|path| name_of(path) == name && self.may_see(asker, path));
        let file = File::open(path.ok_or(CatalogueError::Missing)?)?;
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    fn may_see(&self, asker: Requester, path: &Path) -> bool {
        let Source::Archive(_, database) = &self.0 else { return true };
        if asker == Requester::Admin {
            return true;
        }
        let audience =
            match File::open(path).map_err(FormatError::from).and_then(Recording::read_launch) {
                Ok(launch) => database.private_audience(&launch, recordings::stamp(path)),
                // It may be readable in a moment, when it is sent.
                Err(FormatError::Io(_)) => return false,
                // Only the name can tell whose a damaged file is.
                Err(_) => Ok(None),
            };
        match audience {
            Ok(Some(keys)) => {
                matches!(asker, Requester::Player(key_hash) if keys.contains(&key_hash))
            }
            Ok(None) => !recordings::is_marked_private(path),
            Err(_) => false,
        }
    }

    pub fn load(&self, asker: Requester, name: &str) -> Result<IndexedRecording, CatalogueError> {
        let (file, length) = self.open(asker, name)?;
        if length > MAX_FILE_MIB << 20 {
            return Err(CatalogueError::TooLarge);
        }
        Ok(IndexedRecording::read(io::Read::take(file, length))?)
    }

    fn summarise(&self, name: &str) -> Summary {
        let reel = match self.load(Requester::Admin, name) {
            Ok(reel) => reel,
            Err(error) => {
                return Summary::Unplayable { problem: printable(&error.to_string(), 300) };
            }
        };
        let launch = reel.recording.launch();
        Summary::Playable {
            launch: launch.hash().to_string(),
            title: printable(&launch.title, 100),
            map: printable(&launch.map.name, 100),
            seats: launch.players.len(),
            length_ms: u64::from(reel.end.0) * u64::from(launch.frame_ms),
            whole: reel.recording.is_whole(),
            people: reel.people,
        }
    }

    fn paths(&self) -> Vec<PathBuf> {
        match &self.0 {
            Source::Nothing => Vec::new(),
            Source::File(path) => vec![path.clone()],
            Source::Archive(archive, _) => archive.finished(),
        }
    }
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
