//! Why a match cannot do what was asked.

use retick_core::content::ContentHash;
use retick_core::log::{Frame, SaveNumber};
use retick_core::toml_file::FileError;
use retick_script::ScriptError;

/// Why a match could not be started, stepped or restored. A script's fault in a frame is no such
/// error: the match goes on, and the [`Report`](crate::Report) lists the fault.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MatchError {
    /// The launch makes no sense, or its scripts do not fit together.
    #[error("the match cannot start: {0}")]
    Launch(String),
    /// A file that the launch names is not among the content.
    #[error("the file `{name}` ({hash}) is missing")]
    Missing {
        /// What the launch calls it.
        name: String,
        /// Its hash.
        hash: ContentHash,
    },
    /// The map's file is not valid.
    #[error(transparent)]
    Map(#[from] FileError),
    /// A script could not be loaded or restored.
    #[error("the script `{name}` cannot be used: {cause}")]
    Script {
        /// Its name.
        name: String,
        /// Why.
        cause: ScriptError,
    },
    /// The match cannot go on under other scripts. It is as it was.
    #[error("the scripts cannot be swapped: {0}")]
    Swap(String),
    /// The frame is in the future, or has left the ring of snapshots.
    #[error("frame {frame} is not retained; frames {oldest} to {latest} are")]
    NotRetained {
        /// The frame that was asked for.
        frame: Frame,
        /// The oldest that is retained.
        oldest: Frame,
        /// The current frame.
        latest: Frame,
    },
    /// The snapshot is damaged, or is of another match. The match is as it was.
    #[error("the snapshot cannot be loaded: {0}")]
    Snapshot(String),
    /// The save is missing or damaged, or is of another match. The match is as it was.
    #[error("save {number} cannot be loaded: {why}")]
    Save {
        /// The save.
        number: SaveNumber,
        /// What is wrong with it.
        why: String,
    },
    /// A deliberate corruption names something that the match lacks.
    #[doc(hidden)]
    #[error("{0}")]
    Corruption(String),
}
