//! The messages that come before a session, and the envelope around the session's own.

use std::fmt;
use std::time::Duration;

use retick_core::content::ContentHash;
use retick_core::log::{SaveNumber, Seat};
use retick_core::text::printable;
use retick_session::{
    Closed, MAX_MESSAGE_BYTES, PROTOCOL_VERSION, Patience, Settings, Transmit, wire,
};
use retick_sim::{Launch, SIMULATION_VERSION};
use serde::{Deserialize, Serialize};

const MAGIC: &[u8] = b"retick";

/// The longest reason that is sent or shown.
pub(super) const MAX_REASON_BYTES: usize = 500;

/// A peer's first message.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hello {
    /// The version of its wire format.
    #[doc(hidden)]
    pub protocol: u8,
    /// The version of its simulation.
    #[doc(hidden)]
    pub simulation: u32,
    /// The match that it wants. Drivers ignore this: it is for a server with several to choose by.
    pub match_name: String,
    /// The secret of the seat that it wants, or none to spectate.
    pub token: Option<String>,
}

impl Hello {
    /// The hello of this build, for the seat that the token was reserved for.
    pub fn player(token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..Self::spectator() }
    }

    /// The hello of this build, to watch.
    pub fn spectator() -> Self {
        Self {
            protocol: PROTOCOL_VERSION,
            simulation: SIMULATION_VERSION,
            match_name: String::new(),
            token: None,
        }
    }

    /// Reads a connection's first message, or gives the reason to [`refuse`](Self::refuse) it with.
    pub fn from_message(bytes: &[u8]) -> Result<Self, String> {
        let Some([protocol, rest @ ..]) =
            bytes.strip_prefix(MAGIC).filter(|_| bytes.len() <= MAX_MESSAGE_BYTES)
        else {
            return Err("the first message is not a Retick hello".into());
        };
        // The version comes before anything encoded, so that any two builds can explain a mismatch.
        if *protocol != PROTOCOL_VERSION {
            return Err(format!(
                "the peer has protocol version {protocol}, and the server has {PROTOCOL_VERSION}"
            ));
        }
        let (simulation, match_name, token) =
            wire::decode(rest).map_err(|_| "the hello is malformed")?;
        if simulation != SIMULATION_VERSION {
            return Err(format!(
                "the peer has simulation version {simulation}, \
                 and the server has {SIMULATION_VERSION}"
            ));
        }
        Ok(Self { protocol: *protocol, simulation, match_name, token })
    }

    /// What to send to turn a peer away. Peers of every protocol version can read it.
    pub fn refuse(reason: &str) -> [Transmit; 2] {
        [
            AuthorityEnvelope::Refused(&printable(reason, MAX_REASON_BYTES)).transmit(),
            Transmit::Close,
        ]
    }

    /// What to send to pass a peer on to a join address, or without one to have it ask again where
    /// it first did.
    #[doc(hidden)]
    pub fn refer(address: Option<&str>) -> [Transmit; 2] {
        [AuthorityEnvelope::Referred(address).transmit(), Transmit::Close]
    }

    #[doc(hidden)]
    pub fn to_message(&self) -> Vec<u8> {
        let rest = wire::encode(&(self.simulation, &self.match_name, &self.token));
        [MAGIC, &[self.protocol], &rest].concat()
    }

    pub(super) fn transmit(&self) -> Transmit {
        Transmit::Message(self.to_message())
    }
}

impl fmt::Debug for Hello {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The token is a secret, and so is left out.
        formatter
            .debug_struct("Hello")
            .field("match_name", &self.match_name)
            .finish_non_exhaustive()
    }
}

/// A message from the authority.
#[derive(Serialize, Deserialize)]
pub(super) enum AuthorityEnvelope<'a> {
    /// This stays the first case in every version.
    Refused(&'a str),
    /// Chunks of the [`MatchInfo`] follow. `briefing` is its hash.
    Welcome {
        seat: Option<Seat>,
        briefing: ContentHash,
        briefing_bytes: u64,
    },
    Chunk(&'a [u8]),
    Closed(Closed),
    Session(&'a [u8]),
    /// Chunks of the save that was asked for follow, unless it has no bytes because it is gone.
    Save {
        bytes: u64,
    },
    /// A welcome or a chunk of another launch, which the peer is to get ready for while it plays
    /// on.
    Offer(&'a [u8]),
    /// In place of a welcome: the join address of the machine that has the match, if one has it
    /// now.
    Referred(Option<&'a str>),
}

/// A message from a peer, after its hello.
#[derive(Serialize, Deserialize)]
pub(super) enum PeerEnvelope<'a> {
    GotChunk,
    /// Asks for files: a bit for each of the launch's, lowest first. Their chunks follow in that
    /// order.
    Fetch(&'a [u8]),
    /// The match is set up, and the session can begin.
    Ready,
    Session(&'a [u8]),
    /// Asks for a save that was made before the peer came.
    WantSave(SaveNumber),
    /// An answer to an offer, as it would be to a welcome.
    Offer(&'a [u8]),
}

impl AuthorityEnvelope<'_> {
    /// Puts a reliable message of the session in its envelope. Anything else is unchanged.
    pub(super) fn wrap_session(transmit: Transmit) -> Transmit {
        match transmit {
            Transmit::Message(inner) => AuthorityEnvelope::Session(&inner).transmit(),
            other => other,
        }
    }

    /// Puts a reliable message of an offer in its envelope. Anything else is unchanged.
    pub(super) fn wrap_offer(transmit: Transmit) -> Transmit {
        match transmit {
            Transmit::Message(inner) => AuthorityEnvelope::Offer(&inner).transmit(),
            other => other,
        }
    }

    pub(super) fn transmit(&self) -> Transmit {
        Transmit::Message(wire::encode(self))
    }
}

impl PeerEnvelope<'_> {
    /// Puts a reliable message of the session in its envelope. Anything else is unchanged.
    pub(super) fn wrap_session(transmit: Transmit) -> Transmit {
        match transmit {
            Transmit::Message(inner) => PeerEnvelope::Session(&inner).transmit(),
            other => other,
        }
    }

    /// Puts a reliable message of an offer in its envelope. Anything else is unchanged.
    pub(super) fn wrap_offer(transmit: Transmit) -> Transmit {
        match transmit {
            Transmit::Message(inner) => PeerEnvelope::Offer(&inner).transmit(),
            other => other,
        }
    }

    pub(super) fn transmit(&self) -> Transmit {
        Transmit::Message(wire::encode(self))
    }
}

/// What a peer needs to know of a match.
#[derive(Serialize, Deserialize)]
pub(super) struct MatchInfo {
    pub(super) launch: Launch,
    /// The size of each of [`Launch::content`].
    pub(super) sizes: Vec<u64>,
    /// The authority's timeout for seats, which the peer uses too.
    pub(super) time_out_ms: u32,
}

impl MatchInfo {
    /// The settings of a peer's session.
    pub(super) fn settings(&self) -> Settings {
        let mut patience = Patience::default();
        patience.seat = Duration::from_millis(self.time_out_ms.into());
        crate::settings(&self.launch, patience)
    }
}
