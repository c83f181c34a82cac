//! Why a client cannot go on.

use retick_net::NetError;
use retick_sim::MatchError;
use retick_view::DecodeError;

/// Why a [`Client`](crate::Client) has failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A local match cannot run its next frame, or take a swap.
    #[error(transparent)]
    Match(#[from] MatchError),
    /// A peer cannot run the server's match.
    #[error(transparent)]
    Net(#[from] NetError),
    /// The address is wrong, or the server is out of reach, refuses the player or makes no sense.
    #[error("{0}")]
    Server(String),
    /// The call is only for a local match.
    #[error("only a local match can be changed from its client")]
    NotLocal,
}

impl ClientError {
    pub(crate) fn of_view(error: DecodeError) -> Self {
        Self::Server(format!("the match cannot be shown: {error}"))
    }
}
