//! What the lobby and its nodes tell each other, in postcard. A change here needs a new
//! [`VERSION`].

use std::time::Duration;

use retick_core::log::Seat;
use retick_lobby::host::Attendance;
use retick_lobby::record::MatchRecord;
use retick_sim::{Fault, Launch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of these records. It is part of every key but the one that holds it, so that no
/// version reads what another has left.
pub const VERSION: u32 = 2;

/// What a node publishes with each heartbeat.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub address: NodeAddress,
    pub version: String,
    pub matches: usize,
    /// How many more it would take.
    pub capacity: usize,
    /// The share of its cores that matches use.
    pub load: f32,
    pub is_draining: bool,
    /// What is wrong with its disk, or what of its matches Valkey has refused.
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
    pub join_address: String,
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
    pub announcements: Vec<Announcement>,
    /// The latest live swap.
    pub swap: Option<SwapRequest>,
    /// Why it is to end now.
    pub stop_reason: Option<String>,
}

/// A line for a match's players. Each spec repeats the latest few, and the number tells the node
/// which are new.
#[derive(Clone, Serialize, Deserialize)]
pub struct Announcement {
    pub number: u32,
    pub text: String,
}

/// A live swap to the scripts and assets of this launch.
#[derive(Clone, Serialize, Deserialize)]
pub struct SwapRequest {
    pub number: u32,
    pub launch: Launch,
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
    pub kept_for: Duration,
    /// What they bring, unless the launch has that.
    #[serde(default)]
    pub profile: Option<retick_core::profile::Profile>,
}

/// The state of a match on its node. The first report acknowledges the spec.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MatchReport {
    pub phase: HostingPhase,
    /// Each booking that the node knows.
    pub seats: Vec<ReportedSeat>,
    /// Whether it has been set up and its log begun, so that starting afresh might undo play.
    pub is_played: bool,
    pub progress: f32,
    /// How many people have left it.
    pub out: usize,
    /// The launch as it is now, if its scripts have changed.
    pub ruleset: Option<Launch>,
    /// The answer to the latest swap that the node has dealt with.
    pub swap: Option<SwapAnswer>,
    /// The latest few, numbered from 1.
    pub faults: Vec<ReportedFault>,
}

/// A booking that a node knows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReportedSeat {
    pub seat: Seat,
    /// The id of the [`Booking`].
    pub booking: String,
    /// There is none once the person has quit.
    pub attendance: Option<Attendance>,
}

/// A node's answer to the [`SwapRequest`] with this number.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SwapAnswer {
    pub number: u32,
    /// The error is the text for the admin.
    pub outcome: Result<(), String>,
}

/// A script's fault. Each report repeats the latest few, and the number tells the lobby which are
/// new.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReportedFault {
    pub number: u32,
    /// The position of the script, which a [`Fault`] does not serialise.
    pub script_index: u8,
    pub fault: Fault,
}

/// What a node has done with a match that it was given.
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
pub fn push_recent<T>(list: &mut Vec<T>, item: T) {
    const KEPT: usize = 8;
    list.push(item);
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
