//! Matches played between machines, over any transport.
//!
//! An [`AuthorityDriver`] runs the reference [`Match`] and a [`PeerDriver`] follows it. Neither has
//! a socket or a clock: pass them what arrives and the time, and send what they yield. The transport
//! must give each connection unreliable datagrams and one ordered channel of reliable messages, and
//! should encrypt both. Time is a [`Duration`] from any fixed moment. `examples/own_transport.rs` shows the whole loop.

mod authority;
mod cache;
mod fetch;
mod guest;
mod handshake;
mod native;
mod offer;
mod peer;
#[cfg(feature = "client")]
pub mod quic;
mod reference;
mod replica;
mod saves;
pub(crate) mod simulated;
mod storage;

use std::time::Duration;

#[cfg(feature = "server")]
pub(crate) use authority::Work;
pub use authority::{AuthorityDriver, AuthorityOptions, Step};
pub use cache::{Cache, FolderCache};
pub use handshake::Hello;
pub use native::Native;
pub use peer::{PeerDriver, PeerNews, Phase};
pub use storage::{FolderStorage, Storage};

use crate::session::Settings;
pub use crate::session::{
    Attendee, AuthorityEvent, Choices, Closed, Connection, Controls, Countdown, Halt, InputError, MAX_CHAT_BYTES,
    MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, MatchResult, Message, Motion, PROTOCOL_VERSION, Pace, Patience, Progress,
    Refusal, SaveSlot, SeatError, Situation, Standing, Statistics, Transmit,
};
#[cfg(doc)]
use crate::sim::Match;
use crate::sim::{Launch, MatchError};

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
    MissingContent(crate::content::ContentHash),
    /// What the authority sent as a snapshot is not one of the frame that it named.
    #[error("the snapshot from the server is not valid: {0}")]
    Snapshot(String),
    /// The log that a match was to resume from does not give its checksums.
    #[error("the match cannot resume: frame {0} does not give the recorded checksum")]
    Resume(crate::log::Frame),
}

fn settings(launch: &Launch, patience: Patience) -> Settings {
    Settings {
        mode: launch.net_mode,
        frame: launch.frame_length(),
        rewind: Duration::from_millis(launch.rewind_ms.into()),
        patience,
        recovery: launch.recovery,
        autosave: None,
        rated: false,
        confirms_saves: false,
    }
}
