//! What the lobby and its nodes tell each other, in postcard. A change here needs a new
//! [`VERSION`].

use std::time::Duration;

use retick_core::log::Seat;
use retick_lobby::host::Attendance;
use retick_lobby::record::MatchRecord;
use retick_sim::{Fault, Launch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// It is part of every key but the one that tells it, so that no version reads what another has
/// left.
pub const VERSION: u32 = 2;

/// How a node stands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub site: NodeAddress,
    pub version: String,
    pub matches: usize,
    /// How many more it would take.
    pub room: usize,
    /// The share of its cores that matches use.
    pub load: f32,
    pub is_draining: bool,
    /// What is wrong with its disk, or what of its matches the store has refused.
    pub trouble: Option<String>,
}

/// Who a node is, and where players find it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeAddress {
    /// It is new each time that the node starts.
    pub id: String,
    pub name: String,
    /// That of its WebSocket.
    pub url: String,
    /// A join address, whose match and token are to be replaced.
    pub address: String,
}

/// What the lobby wants of a match.
#[derive(Clone, Serialize, Deserialize)]
pub struct MatchSpec {
    pub launch: Launch,
    pub record: MatchRecord,
    /// What it is expected to take.
    pub memory_bytes: usize,
    /// Whether it has been played elsewhere, and so must go on from its log.
    pub resumes: bool,
    /// Whether it starts without waiting for its people to come.
    pub begins: bool,
    /// The public half of the key that signs its tickets.
    pub key: Vec<u8>,
    pub seats: Vec<Option<Booking>>,
    /// The latest few, numbered from 1.
    pub announcements: Vec<(u32, String)>,
    /// The latest live swap, with its number.
    pub swap: Option<(u32, Launch)>,
    /// Why it is to end now.
    pub ending: Option<String>,
}

/// A person's right to a seat.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Booking {
    /// A hash of the seat's token, which is no use without a ticket.
    pub id: String,
    pub name: String,
    pub is_muted: bool,
    /// Whether the person could not be sent the seat's address.
    pub is_excused: bool,
    /// How long the seat is kept for the person's first coming, at least.
    pub kept: Duration,
}

/// How a match stands on its node. The first one acknowledges the spec.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MatchReport {
    pub phase: HostingPhase,
    /// Each booking that the node knows, with `None` once the person has quit.
    pub seats: Vec<(Seat, String, Option<Attendance>)>,
    /// Whether it has been set up and its log begun, so that starting afresh might undo play.
    pub is_played: bool,
    pub progress: f32,
    pub out: usize,
    /// The launch as it is now, if its scripts have changed.
    pub ruleset: Option<Launch>,
    /// The answer to the swap of this number.
    pub swap: Option<(u32, Result<(), String>)>,
    /// The latest few, numbered from 1, each with the position of its script.
    pub faults: Vec<(u32, u8, Fault)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum HostingPhase {
    /// The node has said nothing yet.
    #[default]
    Offered,
    /// It is full or draining.
    Declined,
    /// It could not set the match up, for this reason.
    Failed(String),
    Hosted,
    /// It has stopped, and left the match to another.
    Returned,
    /// The reason is for players.
    Over(String),
}

/// Adds to a list that keeps its latest few.
pub fn push_recent<T>(list: &mut Vec<T>, item: impl FnOnce(Option<&T>) -> T) {
    const KEPT: usize = 8;
    list.push(item(list.last()));
    list.drain(..list.len().saturating_sub(KEPT));
}

pub fn encode(record: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(record).expect("records have known lengths")
}

/// A record that cannot be read is logged, and counts as missing.
pub fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes)
        .inspect_err(|error| tracing::warn!("{what} cannot be read: {error}"))
        .ok()
}
