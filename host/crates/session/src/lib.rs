//! The input protocol, as state machines with no socket, clock or simulation inside.
//!
//! One [`Authority`] orders the inputs into a log, and each [`Peer`] follows that log. Both take
//! what arrives and the time through `handle_*` methods, and yield what to send and what to do to
//! the simulation through `poll_*` methods. Time is a [`Duration`] from any fixed moment.
//!
//! The transport must give each connection datagrams, which it may lose, repeat and reorder, and
//! one ordered channel of reliable messages. The drivers in `retick-net` join these machines to a
//! match, and `retick::net` exports the types that games use.

mod authority;
mod bits;
mod controls;
mod delta;
mod lead;
mod link;
mod peer;
mod peer_connection;
mod seats;
mod situation;
mod stream;
mod table;
mod timeline;
pub mod transfer;
pub mod wire;

use std::fmt;
use std::time::Duration;

pub use authority::{Authority, AuthorityEvent, AuthorityRequest, SeatError};
pub use controls::{
    ControlQueue, Controls, InputError, MAX_HELD, MAX_PRESSES, MAX_WAITING_PRESSES,
};
pub use peer::{Peer, PeerEvent};
use retick_core::log::{NetMode, Recovery};
use serde::{Deserialize, Serialize};
pub use situation::{
    Attendee, COUNTDOWN, Choices, Countdown, HALTED_HEARTBEAT, HALTED_SILENCE, Halt,
    MAX_CHAT_BYTES, MatchResult, Message, Motion, QUIT_DELAY, Refusal, SaveSlot, Situation,
    Standing,
};
pub use timeline::PeerRequest;

/// The version of the wire format. Machines must agree on it.
pub const PROTOCOL_VERSION: u8 = 2;

/// The largest datagram that is sent or accepted.
pub const MAX_DATAGRAM_BYTES: usize = 1100;

/// The largest reliable message that is sent or accepted.
pub const MAX_MESSAGE_BYTES: usize = 17 * 1024;

/// What IP, UDP and QUIC are taken to add to each datagram, for pacing and statistics.
pub const DATAGRAM_OVERHEAD_BYTES: usize = 60;

/// The settings of a session. The mode, frame length, rewind and recovery must be the same on every
/// machine.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// How machines keep in step.
    pub mode: NetMode,
    /// The length of a frame, from 1 ms.
    pub frame: Duration,
    /// The furthest back that an input may claim to have seen.
    pub rewind: Duration,
    /// How long to wait for others.
    pub patience: Patience,
    /// What happens when a seat is out of sync.
    pub recovery: Recovery,
    /// The time of play between saves that nobody asks for.
    pub autosave: Option<Duration>,
    /// Whether the result counts, so that the match never halts, splits or loads. Only the
    /// authority's matters.
    pub rated: bool,
    /// Whether the match has secrets, which loading a save would give away.
    pub secret: bool,
    /// Whether players hear of a save only once [`Authority::confirm_save`] has been called.
    pub confirms_saves: bool,
}

impl Settings {
    /// Settings with the usual rewind of 220 ms, the default timeouts, the `Resync` policy and no
    /// timed saves.
    pub fn new(mode: NetMode, frame: Duration) -> Self {
        Self {
            mode,
            frame,
            rewind: Duration::from_millis(220),
            patience: Patience::default(),
            recovery: Recovery::Resync,
            autosave: None,
            rated: false,
            secret: false,
            confirms_saves: false,
        }
    }

    /// The final frames that a machine retains, since another may yet find that one differs: those
    /// of 3 s, but at most 512.
    pub fn memory(&self) -> u32 {
        self.whole_frames(Duration::from_secs(3)).min(512)
    }

    /// The most frames that a peer predicts: those of 750 ms, but from 4 to 255.
    /// Its simulation must be able to go back this far.
    pub fn window(&self) -> u32 {
        self.whole_frames(Duration::from_millis(750)).clamp(4, 255)
    }

    /// The furthest past the authority's frame that an input may be, and so the longest input
    /// delay.
    fn max_ahead(&self) -> u32 {
        self.whole_frames(Duration::from_secs(2)).clamp(8, 255)
    }

    /// The rewind in whole frames, which is the most that an input's `behind` may be.
    fn max_behind(&self) -> u8 {
        u8::try_from(self.rewind.as_nanos() / self.frame_length().as_nanos()).unwrap_or(u8::MAX)
    }

    fn frame_length(&self) -> Duration {
        self.frame.max(Duration::from_millis(1))
    }

    fn frames(&self, time: Duration) -> f64 {
        time.div_duration_f64(self.frame_length())
    }

    fn whole_frames(&self, time: Duration) -> u32 {
        self.frames(time).ceil() as u32
    }
}

/// How long a machine waits for others. Time in which it was itself not running does not count.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Patience {
    /// For the people in the launch to connect, before the match starts without them. 20 s by
    /// default.
    pub start: Duration,
    /// For an answer between a seat and the authority, before the connection is lost. 5 s by
    /// default.
    pub seat: Duration,
    /// For an answer from a spectator. 2 minutes by default.
    pub spectator: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            start: Duration::from_secs(20),
            seat: Duration::from_secs(5),
            spectator: Duration::from_secs(120),
        }
    }
}

/// The caller's name for one connection to the authority. A new connection needs a new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection(pub u64);

impl fmt::Display for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Work for the transport. A transport must do all of it, so there will never be another kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transmit {
    /// Send this unreliably. It may be dropped if the transport is busy.
    Datagram(Vec<u8>),
    /// Send this reliably and in order.
    Message(Vec<u8>),
    /// Close the connection, once the messages before have been delivered.
    Close,
}

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Closed {
    /// The peer chose to go.
    #[error("the player quit")]
    Quit,
    /// The match is over, and the peer has the whole log.
    #[error("the match is over")]
    Ended,
    /// The transport failed, or the other side stopped answering.
    #[error("the connection was lost")]
    Lost,
    /// The peer kept a lockstep match waiting for too long.
    #[error("the player's machine or connection is too slow for this match")]
    TooSlow,
    /// The seat is now played from somewhere else.
    #[error("the seat was taken by another connection")]
    Replaced,
    /// The authority turned the peer away, for this reason.
    #[error("refused by the server: {0}")]
    Refused(String),
    /// One side broke the protocol or a limit, in this way.
    #[error("protocol error: {0}")]
    Violation(String),
    /// The peer went out of sync again after each of several resyncs.
    #[error("this machine keeps going out of sync with the server")]
    OutOfSync,
    /// The peer could not load the save that the master picked, for this reason, and has left.
    #[error("{0}")]
    CannotLoad(String),
}

/// How fast the authority wants a predicting peer's clock to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pace {
    /// At the authority's own rate.
    #[default]
    Steady,
    /// 5% faster, because its inputs come too late.
    Faster,
    /// 3% slower, because they come earlier than they need to.
    Slower,
}

/// The state of one connection, for an overlay. The counts of rollbacks are known to the peer
/// alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The smoothed round trip.
    pub round_trip_ms: f32,
    /// Its mean deviation.
    pub jitter_ms: f32,
    /// The share of recent datagrams towards this machine that never came, from 0 to 1.
    pub loss: f32,
    /// The seat's inputs that the authority holds beyond the one it needs. Negative when starved.
    pub buffer: i8,
    /// The pace that the authority asks for.
    pub pace: Pace,
    /// The input delay in frames, under lockstep.
    pub input_delay: u8,
    /// The frames that the peer has run past the confirmed one.
    pub predicted: u32,
    /// The frames that the latest rollback undid.
    pub rollback_depth: u32,
    /// The rollbacks so far.
    pub rollbacks: u64,
    /// The frames that all of them undid.
    pub resimulated: u64,
    /// The bytes of datagrams sent in the last second, with their overhead.
    pub sent_per_second: u32,
    /// The bytes of datagrams received in the last second, with their overhead.
    pub received_per_second: u32,
}

/// How much of a snapshot or a file has arrived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Progress {
    /// The bytes that are here.
    pub received: u64,
    /// The bytes in all.
    pub total: u64,
}

/// The caller's time, and the *awake time*: how much of it this machine was running for.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub now: Duration,
    /// Timeouts use this, so that a machine that was suspended does not blame the others.
    pub awake: Duration,
}

impl Time {
    /// A longer gap between two calls is taken for a suspension, and counts as only this long.
    const MAX_AWAKE_STEP: Duration = Duration::from_secs(1);

    pub fn new(now: Duration) -> Self {
        Self { now, awake: Duration::ZERO }
    }

    /// Moves on to `now`. A time in the past changes nothing.
    pub fn set(&mut self, now: Duration) {
        self.awake += now.saturating_sub(self.now).min(Self::MAX_AWAKE_STEP);
        self.now = self.now.max(now);
    }
}
