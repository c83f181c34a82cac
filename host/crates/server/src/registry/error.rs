//! Why a change to the library is refused. The admin sees these messages, and the audit log keeps
//! them.

use std::io;

use retick_core::text::size;
use retick_core::toml_file::FileError;
use retick_library::files::{Key, MAX_ENTRIES};
use retick_script::{NameError, ScriptError};
use retick_sim::{Fault, MatchError};

/// Why an upload, a revert, a switch or a change in a folder was not made.
#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    /// No file or variant has the name. The text suggests those that are near.
    #[error("{0}")]
    UnknownName(String),
    #[error("say which: {0} or {1}")]
    AmbiguousName(Key, Key),
    #[error("{origin}: {error}")]
    BadName { origin: String, error: NameError },
    #[error(
        "{origin}: this is no .wasm, .lua, .js, .ts, .toml or .rtpack file, file of Tiled's, image, \
         sound or data file"
    )]
    UnknownKind { origin: String },
    #[error("{origin}: the file is larger than the limit of {}", size(*.limit_bytes))]
    TooLarge { origin: String, limit_bytes: usize },
    #[error("a server holds at most {MAX_ENTRIES} files and 1 GiB")]
    LibraryFull,
    #[error("{0} has no versions")]
    NoVersions(Key),
    #[error("{key} has no version {number}")]
    NoSuchVersion { key: Key, number: u32 },
    #[error("no version of {key} is in use; to bring it back, revert to version {last}")]
    NotInUse { key: Key, last: u32 },
    #[error("{0} has no earlier version; it can be removed")]
    NoEarlierVersion(Key),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("it would break the variant `{variant}`: {error}")]
    BreaksVariant { variant: String, error: FileError },
    #[error("in a trial of `{variant}` on `{map}`, {error}")]
    TrialMatch { variant: String, map: String, error: Box<PlayError> },
    #[error("in a trial of the attribute `{attribute}`, {error}")]
    TrialScoring { attribute: String, error: Box<ScriptError> },
    #[error("{0} was changed again while this version was on trial")]
    Overtaken(Key),
    #[error("the change cannot be written in the data folder: {0}")]
    Unwritten(io::Error),
}

/// Why a trial match stopped.
#[derive(Debug, thiserror::Error)]
pub enum PlayError {
    #[error(transparent)]
    Match(MatchError),
    #[error("{0:#}")]
    Fault(Fault),
}

/// Why a set of changes was refused together.
pub struct Refusal {
    pub error: ChangeError,
    /// The file, if it is bad whatever else changes.
    pub culprit: Option<Key>,
}

impl From<ChangeError> for Refusal {
    fn from(error: ChangeError) -> Self {
        Self { error, culprit: None }
    }
}

/// For the admin's API, which answers with the message.
impl From<ChangeError> for String {
    fn from(error: ChangeError) -> Self {
        error.to_string()
    }
}
