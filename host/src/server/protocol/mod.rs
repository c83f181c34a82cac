//! The text messages between a page and its server, as JSON. `host/web/protocol.js` is the other side.

mod play;

use axum::extract::ws::Message;
use serde::{Deserialize, Serialize};

pub use play::*;

use super::replays::{Order, Playback};
use crate::log::{Frame, Seat};
use crate::{Attribute, Comparison, Mode};

/// What a page says.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Request {
    /// Gives up any seat or ticket, and joins the queue.
    Play(TicketForm),
    /// Asks for a seat back.
    Resume {
        token: String,
    },
    /// Gives up any seat or ticket, and watches the match of this name.
    Watch {
        name: String,
    },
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
    Replay(Order),
    /// One view has arrived.
    Ack,
    Ping {
        at: f64,
    },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TicketForm {
    pub name: String,
    pub variant: Option<String>,
    pub wishes: Vec<WishForm>,
    pub wait_for_person: bool,
}

#[derive(Debug, Deserialize)]
pub struct WishForm {
    pub attribute: String,
    pub weight: i64,
    pub comparison: Option<Comparison>,
    pub number: Option<f64>,
    pub name: Option<String>,
}

/// What a page is told.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reply<'a> {
    Lobby(&'a Offer),
    /// The ticket waits. If the server is `full`, that may be until a match ends.
    Queued {
        full: bool,
    },
    Refused {
        reason: &'a str,
    },
    Matches {
        matches: &'a [Listing],
    },
    /// `play` and `watch` are join addresses for a peer.
    Seated {
        token: &'a str,
        play: &'a str,
        watch: &'a str,
    },
    Watching {
        name: &'a str,
        watch: &'a str,
    },
    /// The page is a peer's, which has no lobby. This is what it is doing while it has no match to show.
    Peer(&'a Loading),
    /// Views of this match follow.
    Match {
        seat: Option<Seat>,
        #[serde(flatten)]
        setup: &'a Setup,
    },
    Status(&'a Status),
    Playback(&'a Playback),
    /// The page no longer has its seat.
    Ended {
        reason: &'a str,
    },
    /// The answer to [`Request::Leave`].
    Left,
    Pong {
        at: f64,
    },
}

impl Reply<'_> {
    pub fn to_message(&self) -> Message {
        Message::text(serde_json::to_string(self).expect("replies have only text keys"))
    }
}

/// What the lobby shows.
#[derive(Serialize)]
pub struct Offer {
    pub variants: Vec<Card>,
    pub attributes: Vec<Attribute>,
    pub maps: Vec<String>,
    pub mods: Vec<String>,
}

/// A running match.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Listing {
    pub name: String,
    pub variant: String,
    pub title: String,
    pub map: String,
    pub seats: usize,
    pub people: Vec<String>,
}

#[derive(Serialize)]
pub struct Card {
    pub name: String,
    pub title: String,
    pub about: String,
    pub modes: Vec<Mode>,
    /// The fewest and the most.
    pub players: [u32; 2],
    pub map: Option<Terrain>,
}
