//! The ways in which the other side can break the protocol outside the session.

use retick_core::content::ContentHash;
use retick_session::transfer::TransferError;
use retick_session::{Closed, MAX_MESSAGE_BYTES};
use retick_sim::FormatError;

use crate::fetch::{MAX_CONTENT_BYTES, MAX_INFO_BYTES};

/// A message that ends its connection, as a [`Closed::Violation`].
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProtocolError {
    #[error("a message of {0} bytes is over the limit of {MAX_MESSAGE_BYTES}")]
    MessageTooLarge(usize),
    #[error("a message is malformed or out of turn")]
    UnexpectedMessage,
    #[error("an offer of scripts is malformed or out of turn")]
    UnexpectedOffer,
    #[error("a launch of {0} bytes is over the limit of {MAX_INFO_BYTES}")]
    LaunchTooLarge(u64),
    #[error("the launch is malformed")]
    MalformedLaunch,
    /// It failed its own check, for this reason.
    #[error("{0}")]
    InvalidLaunch(String),
    #[error("files of {0} bytes in all are over the limit of {MAX_CONTENT_BYTES}")]
    ContentTooLarge(u64),
    #[error("the file sent as {0} has another hash")]
    WrongHash(ContentHash),
    #[error("a chunk belongs to no file")]
    UnexpectedFileChunk,
    #[error("a save came that was not asked for")]
    UnexpectedSave,
    #[error("a chunk belongs to no save")]
    UnexpectedSaveChunk,
    #[error(transparent)]
    InvalidSave(FormatError),
    #[error(transparent)]
    Transfer(#[from] TransferError),
}

impl From<ProtocolError> for Closed {
    fn from(error: ProtocolError) -> Self {
        Self::Violation(error.to_string())
    }
}
