//! The text messages between a page and its server, as JSON.
//!
//! The page's types for them, in `host/web/protocol.d.ts`, are generated from these by the test
//! `page_types`.

use axum::extract::ws::Message;
use retick_core::log::{Frame, Seat};
use retick_lobby::protocol::{
    GameOffer, Greeting, LobbyEvent, MatchListing, PartyRequest, PlayRequest, TicketStatus,
    WaitingRoom,
};
use retick_queue::PlayerId;
use retick_screen::replay::{Playback, ReplayCommand};
pub use retick_view::protocol::*;
use serde::{Deserialize, Serialize};

/// A message from a page.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
        #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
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
        held: Vec<PageAction>,
        presses: Vec<PageAction>,
        seen: Frame,
    },
    /// Something that a player asks of the match, other than by its controls.
    Motion {
        motion: Motion,
    },
    /// Asks for a tunnel to the match, for a peer that the page runs. It replaces any earlier one.
    Predict,
    /// The page's peer has taken over, and the page needs no views.
    StopViews,
    /// The page's peer has stopped. This closes its tunnel.
    RestartViews,
    /// Asks for the game's own components and events too, for as long as the socket is open.
    OwnComponents,
    /// Controls the playback of the recording that this socket was opened for.
    Replay(ReplayCommand),
    /// One view has arrived.
    Ack,
    /// `at` is the page's own time, which comes back in `Pong`.
    Ping {
        at: f64,
    },
}

/// A message to a page.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reply<'a> {
    Lobby(&'a GameOffer),
    Hall(&'a WaitingRoom),
    Standing(&'a TicketStatus),
    /// The server is playing as many recordings as it allows, so this one has to wait.
    Queued {
        full: bool,
    },
    /// The matches that can be watched.
    Matches {
        matches: &'a [MatchListing],
    },
    /// The page has a seat, which `token` gets back. `play` and `watch` are join addresses for a
    /// peer.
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
    /// The page watches the match of this name. `watch` is a join address for a peer.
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
        /// Whether the page may ask to run the match itself.
        predictable: bool,
        #[serde(flatten)]
        setup: &'a MatchSetup,
    },
    /// The tunnel is open. The page's peer will need the files with these hashes.
    Tunnel {
        files: Vec<String>,
        datagrams: Option<DatagramOffer>,
    },
    /// The next view is whole. Those before this were sent before the request to stop them came.
    ViewsRestarted,
    Status(
        // ts-rs cannot flatten an `Option`, so the result's keys are added here.
        #[cfg_attr(feature = "typescript", ts(type = "MatchStatus & Partial<MatchResult>"))]
        &'a MatchStatus,
    ),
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
    /// The page is served by `retick join`, which relays the lobby of the server at this URL.
    Relayed {
        url: &'a str,
    },
    /// `retick join` has joined a match, and shows it on this port.
    Moved {
        port: u16,
    },
    /// The match has secrets, so `retick join` hands its player over to the server's own page.
    HandedOver {
        url: &'a str,
    },
    /// An event has a `type` of its own.
    #[serde(untagged)]
    Event(&'a LobbyEvent),
}

/// What a peer is doing while it has no match to show.
#[derive(Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Loading {
    pub text: String,
    /// From 0 to 1, while something is being fetched.
    pub done: Option<f32>,
}

/// Where a page may open a WebTransport session, for its tunnel's datagrams.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct DatagramOffer {
    /// It holds a secret that names the tunnel.
    pub url: String,
    /// The SHA-256 hash of the certificate.
    pub certificate: Vec<u8>,
}

impl Reply<'_> {
    /// The reply as a WebSocket text message.
    pub fn to_message(&self) -> Message {
        Message::text(serde_json::to_string(self).expect("replies have only text keys"))
    }
}
