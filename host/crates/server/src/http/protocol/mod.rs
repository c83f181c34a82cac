//! The text messages between a page and its server, as JSON. `host/web/protocol.js` is the other
//! side.

mod play;

use axum::extract::ws::Message;
pub use play::*;
use retick_core::log::{Frame, Seat};
use retick_lobby::protocol::{
    GameOffer, Greeting, LobbyEvent, MatchListing, PartyRequest, PlayRequest, TicketStatus,
    WaitingRoom,
};
use retick_queue::PlayerId;
use serde::{Deserialize, Serialize};

use crate::replays::{Playback, ReplayCommand};

/// What a page says.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Request {
    Hello(Greeting),
    /// Gives up any seat and joins the queue, or changes the ticket that waits there.
    Play(PlayRequest),
    /// Changes the name and the ticket, and does not join the queue.
    Prefer(PlayRequest),
    /// Answers a ready check.
    Ready {
        ready: bool,
    },
    /// The assets of the match that was found have arrived.
    Fetched,
    Party(PartyRequest),
    /// A line for the waiting room or the party, or a command such as `!play 1,2`.
    Say {
        text: String,
        #[serde(default)]
        party: bool,
    },
    Ignore {
        player: PlayerId,
        ignored: bool,
    },
    /// Asks for a seat back.
    Resume {
        token: String,
    },
    /// Gives up any seat, and watches the match of this name. A ticket stays in the queue.
    Watch {
        name: String,
    },
    /// Stops watching, and keeps any ticket or seat.
    Unwatch,
    /// Gives up any seat or ticket.
    Leave,
    /// Every control that is held now, the presses since the last input, and the frame on screen.
    Input {
        held: Vec<Gesture>,
        presses: Vec<Gesture>,
        seen: Frame,
    },
    /// Something else that a player asks of the match.
    Motion {
        motion: Motion,
    },
    /// Steers the recording that this socket was opened for.
    Replay(ReplayCommand),
    /// One view has arrived.
    Ack,
    Ping {
        at: f64,
    },
}

/// What a page is told.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reply<'a> {
    Lobby(&'a GameOffer),
    Hall(&'a WaitingRoom),
    Standing(&'a TicketStatus),
    /// A recording waits its turn to be shown.
    Queued {
        full: bool,
    },
    Matches {
        matches: &'a [MatchListing],
    },
    /// `play` and `watch` are join addresses for a peer.
    Seated {
        token: &'a str,
        play: &'a str,
        watch: &'a str,
    },
    /// A peer is to play the seat, at this join address.
    Booked {
        address: &'a str,
        seat: Seat,
    },
    Watching {
        name: &'a str,
        watch: &'a str,
    },
    /// The page is a peer's, which has no lobby. This is what it is doing while it has no match to
    /// show.
    Peer(&'a Loading),
    /// Views of this match follow.
    Match {
        seat: Option<Seat>,
        #[serde(flatten)]
        setup: &'a MatchSetup,
    },
    Status(&'a MatchStatus),
    Playback(&'a Playback),
    /// The page no longer has its seat.
    Ended {
        reason: &'a str,
    },
    /// A peer's match is lost, and the peer is back in the queue.
    Requeued {
        reason: &'a str,
    },
    Pong {
        at: f64,
    },
    #[serde(untagged)]
    Word(&'a LobbyEvent),
}

impl Reply<'_> {
    pub fn to_message(&self) -> Message {
        Message::text(serde_json::to_string(self).expect("replies have only text keys"))
    }
}
