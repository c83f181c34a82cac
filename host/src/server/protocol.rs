//! The text messages between a page and its server, as JSON. `host/web/protocol.js` is the other side.

use axum::extract::ws::Message;
use serde::{Deserialize, Serialize};

use super::replays::{Order, Playback};
use crate::log::{Action, Frame, Point, Seat};
use crate::session::Controls;
use crate::{Attribute, Comparison, Control, Map, Mode, Player, Rect, Schema};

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

/// An [`Action`] in map units.
#[derive(Debug, Deserialize)]
pub struct Gesture {
    control: u8,
    #[serde(default)]
    at: [f32; 2],
    origin: Option<[f32; 2]>,
}

/// The controls in a [`Request::Input`].
pub fn controls(held: Vec<Gesture>, presses: Vec<Gesture>, seen: Frame) -> Controls {
    let actions = |gestures: Vec<Gesture>| gestures.into_iter().map(Action::from).collect();
    Controls { held: actions(held), presses: actions(presses), seen: Some(seen) }
}

impl From<Gesture> for Action {
    fn from(Gesture { control, at, origin }: Gesture) -> Self {
        Self { control, at: Point::from_units(at), origin: origin.map(Point::from_units) }
    }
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

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Loading {
    pub text: String,
    /// From 0 to 1, while something is being fetched.
    pub done: Option<f32>,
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

#[derive(Default, Serialize)]
pub struct Terrain {
    title: String,
    size: [f32; 2],
    walls: Vec<[f32; 4]>,
}

impl From<&Map> for Terrain {
    fn from(map: &Map) -> Self {
        let wall = |Rect { min, max }: &Rect| [min[0], min[1], max[0] - min[0], max[1] - min[1]];
        Self { title: map.title.clone(), size: map.size, walls: map.walls.iter().map(wall).collect() }
    }
}

/// What stays the same throughout a match.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub title: String,
    pub frame_ms: u32,
    /// The hash of the launch, by which the match's recording is found.
    pub launch: String,
    pub map: Terrain,
    pub controls: Vec<Control>,
    pub components: Vec<Schema>,
    pub events: Vec<Schema>,
    pub assets: Vec<AssetLink>,
}

#[derive(Clone, Serialize)]
pub struct AssetLink {
    pub name: String,
    pub url: String,
    #[serde(rename = "type")]
    pub content_type: &'static str,
}

/// What changes now and then.
#[derive(Clone, Default, Serialize)]
pub struct Status {
    pub players: Vec<Player>,
    /// Each team's, once the match is decided.
    pub ranks: Option<Vec<u32>>,
    /// The latest few.
    pub faults: Vec<String>,
    /// Why the match stands still.
    pub notice: Option<String>,
    pub figures: Vec<(&'static str, String)>,
}
