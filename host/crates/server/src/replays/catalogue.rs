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

use crate::http::access::Requester;
use crate::storage::database::Database;
use crate::storage::recordings;
use crate::storage::recordings::RecordingFolder;
use retick_screen::replay::IndexedRecording;

const MAX_LISTED: usize = 20;

/// A list is made from so many of the newest files, however many of them are private.
const MAX_CONSIDERED: usize = 500;

/// A little more than the server ever writes.
const MAX_FILE_MIB: u64 = 160;

/// Where recordings are found.
pub enum Source {
    Nothing,
    File(PathBuf),
    /// The database says which matches were private.
    Archive(RecordingFolder, Database),
}

/// Lists and opens recordings, for those who may see them.
pub struct ReplayCatalogue(pub Source);

/// Why a recording cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error(
        "there is no such recording here; it may have been deleted, or its match may still be \
         running"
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
pub type Summaries = HashMap<FileVersion, Summary>;

/// Identifies a version of a file. Later ones sort last.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileVersion {
    modified: SystemTime,
    name: String,
    bytes: u64,
}

/// An entry of `/recordings`.
#[derive(Serialize)]
pub struct ReplayListing {
    name: String,
    /// When the match ended, in seconds since 1970.
    at: u64,
    #[serde(flatten)]
    summary: Summary,
}

/// What the list shows of the contents of a file.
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
    pub fn recent(&self, requester: Requester, summaries: &mut Summaries) -> Vec<ReplayListing> {
        let version = |path: PathBuf| {
            let file = fs::metadata(&path).ok()?;
            Some((
                FileVersion {
                    modified: file.modified().ok()?,
                    name: name_of(&path),
                    bytes: file.len(),
                },
                path,
            ))
        };
        let mut files: Vec<_> = self.paths().into_iter().filter_map(version).collect();
        files.sort_by(|a, b| b.cmp(a));
        files.truncate(MAX_CONSIDERED);
        summaries.retain(|known, _| files.iter().any(|(version, _)| version == known));
        let listing = |(version, _): (FileVersion, PathBuf)| ReplayListing {
            summary: summaries
                .entry(version.clone())
                .or_insert_with(|| self.summarise(&version.name))
                .clone(),
            at: version
                .modified
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs(),
            name: version.name,
        };
        files
            .into_iter()
            .filter(|(_, path)| self.may_see(requester, path))
            .take(MAX_LISTED)
            .map(listing)
            .collect()
    }

    /// The file with this name, and its length.
    pub fn open(&self, requester: Requester, name: &str) -> Result<(File, u64), CatalogueError> {
        let path = self
            .paths()
            .into_iter()
            .find(|path| name_of(path) == name && self.may_see(requester, path));
        let file = File::open(path.ok_or(CatalogueError::Missing)?)?;
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    fn may_see(&self, requester: Requester, path: &Path) -> bool {
        let Source::Archive(_, database) = &self.0 else { return true };
        if requester == Requester::Admin {
            return true;
        }
        let audience =
            match File::open(path).map_err(FormatError::from).and_then(Recording::read_launch) {
                Ok(launch) if launch.supplement.hides_recording => return false,
                // After a crash the match may go on, and its file is then not yet known to be in use.
                Ok(launch) if launch.is_secret() && !is_whole(path) => return false,
                Ok(launch) => database.private_audience(&launch, recordings::stamp(path)),
                // It may be readable in a moment, when it is sent.
                Err(FormatError::Io(_)) => return false,
                // Only the name can tell whose a damaged file is.
                Err(_) => Ok(None),
            };
        match audience {
            Ok(Some(keys)) => {
                matches!(requester, Requester::Player(key_hash) if keys.contains(&key_hash))
            }
            Ok(None) => !recordings::is_marked_private(path),
            Err(_) => false,
        }
    }

    pub fn load(
        &self,
        requester: Requester,
        name: &str,
    ) -> Result<IndexedRecording, CatalogueError> {
        let (file, length) = self.open(requester, name)?;
        if length > MAX_FILE_MIB << 20 {
            return Err(CatalogueError::TooLarge);
        }
        // The file may have grown since its length was checked.
        Ok(IndexedRecording::read(io::Read::take(file, length))?)
    }

    fn summarise(&self, name: &str) -> Summary {
        let indexed = match self.load(Requester::Admin, name) {
            Ok(indexed) => indexed,
            Err(error) => {
                return Summary::Unplayable { problem: printable(&error.to_string(), 300) };
            }
        };
        let launch = indexed.recording.launch();
        Summary::Playable {
            launch: launch.public_id().to_string(),
            title: printable(&launch.title, 100),
            map: printable(&launch.map.name, 100),
            seats: launch.players.len(),
            length_ms: u64::from(indexed.end.0) * u64::from(launch.frame_ms),
            whole: indexed.recording.is_whole(),
            people: indexed.people,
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

fn is_whole(path: &Path) -> bool {
    let recording = File::open(path).map_err(FormatError::from).and_then(Recording::read);
    recording.is_ok_and(|recording| recording.is_whole())
}
