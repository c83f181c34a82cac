//! Matches played between machines: joins the input protocol of `retick-session` to the simulation.
//!
//! An [`AuthorityDriver`] runs the reference [`Match`] and a [`PeerDriver`] follows it. Neither has
//! a socket or a clock. `retick::net` re-exports the stable part.

mod authority;
mod cache;
mod fetch;
mod handshake;
mod joiner;
mod native;
mod offer;
mod peer;
mod protocol_error;
#[cfg(feature = "quic")]
pub mod quic;
mod reference;
mod replica;
mod saves;
pub mod simulated;
mod storage;

use std::time::Duration;

pub use authority::{AuthorityDriver, AuthorityOptions, Step, Work};
pub use cache::{Cache, FolderCache};
pub use handshake::Hello;
pub use native::Native;
pub use peer::{PeerDriver, PeerNews, Phase};
use retick_session::Settings;
pub use retick_session::{
    Attendee, AuthorityEvent, Choices, Closed, Connection, Controls, Countdown, Halt, InputError,
    MAX_CHAT_BYTES, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, MatchResult, Message, Motion,
    PROTOCOL_VERSION, Pace, Patience, Progress, Refusal, SaveSlot, SeatError, Situation, Standing,
    Statistics, Transmit,
};
#[cfg(doc)]
use retick_sim::Match;
use retick_sim::{Launch, MatchError};
pub use storage::{FolderStorage, Storage};

/// Why a driver cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// The match could not be set up, stepped, saved or loaded.
    #[error(transparent)]
    Match(#[from] MatchError),
    /// The game's [`Native::load`] failed.
    #[error("the game's own state could not be loaded: {0}")]
    Native(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The launch names a file that the authority was not given.
    #[error("the launch needs the file {0}, which is not in the content")]
    MissingContent(retick_core::content::ContentHash),
    /// What the authority sent as a snapshot is not one of the frame that it named.
    #[error("the snapshot from the server is not valid: {0}")]
    Snapshot(String),
    /// The log that a match was to resume from does not give its checksums.
    #[error("the match cannot resume: frame {0} does not give the recorded checksum")]
    Resume(retick_core::log::Frame),
}

/// What a peer is told that asks to join a match with secrets.
pub const SECRET_MATCH: &str =
    "this match has secrets, so only the server runs it: play it on the server's page";

/// The session's settings for a launch. The authority adds those that are its alone.
fn settings(launch: &Launch, patience: Patience) -> Settings {
    Settings {
        mode: launch.net_mode,
        frame: launch.frame_length(),
        rewind: Duration::from_millis(launch.rewind_ms.into()),
        patience,
        recovery: launch.recovery,
        autosave: None,
        rated: false,
        secret: launch.is_secret(),
        confirms_saves: false,
    }
}
