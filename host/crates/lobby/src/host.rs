//! What the lobby and the host of a match tell each other. A host is this machine, or the nodes of
//! a cluster.
//!
//! The lobby decides who has a right to each seat: a [`Claim`]. The host knows who is really
//! connected, and reports that as each seat's [`Attendance`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::Seat;
use retick_core::profile::Profile;
use retick_queue::{Game, Layout, PlayerId, Start};
use serde::{Deserialize, Serialize};

use crate::VisitId;
use crate::protocol::LobbyEvent;
use crate::record::{Checkpoint, FinishedMatch, MatchRecord};

/// Counts a lobby's matches from 1. It starts again after a restart, unlike a match's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchId(pub u64);

impl fmt::Display for MatchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A step towards starting a match.
pub enum LaunchCommand {
    /// Make the match's launch, answer [`LaunchEvent::Planned`], and play a few frames as a trial.
    Prepare(LaunchSource),
    /// Give the prepared match to a host. Nobody has a seat yet.
    Open { record: Box<MatchRecord>, checkpoint: Box<Checkpoint> },
    /// Forget the prepared match. A trial that is under way is still answered.
    Cancel,
}

/// What a match is made from.
pub enum LaunchSource {
    Queue(Box<Start>),
    /// A launch file that an admin has given, and its name for messages.
    File {
        origin: String,
        text: Vec<u8>,
    },
}

/// How a launch is getting on.
pub enum LaunchEvent {
    Planned(Box<MatchPlan>),
    TrialPassed,
    /// [`HostCommand`]s may follow.
    Opened,
    /// Any step may end in this.
    Failed {
        reason: String,
        is_out_of_room: bool,
    },
}

/// What the lobby needs to know of a match's launch.
#[derive(Clone)]
pub struct MatchPlan {
    pub game: Game,
    pub title: String,
    pub map_title: String,
    pub seed: u64,
    pub boxes: Option<Layout>,
    pub seats: Vec<PlannedSeat>,
    /// The addresses of the images and sounds that pages fetch before the start.
    pub assets: Vec<String>,
    pub is_ranked: bool,
    pub takes_newcomers: bool,
    pub is_secret: bool,
}

/// A seat as the launch has it.
#[derive(Clone)]
pub struct PlannedSeat {
    pub name: String,
    pub team: u32,
    pub is_computer: bool,
}

/// What the lobby wants of a running match.
pub enum HostCommand {
    /// Keep the seat for this claim, in place of any other, and wait this long for its holder.
    Reserve {
        seat: Seat,
        claim: Claim,
        kept_for: Duration,
    },
    /// The seat's holder has quit or been removed, and their token is void.
    Free(Seat),
    /// A page plays this seat in place of any other page or peer, or without a seat watches.
    AttachPage(VisitId, Option<Seat>),
    /// If the page still has a seat, the seat is kept for its holder to reconnect.
    DetachPage(VisitId),
    /// The seat's holder is not to blame if they never come.
    Excuse(Seat),
    Mute(Seat, bool),
    Announce(String),
    /// Keep this in place of the one before, and give it back after a crash.
    Checkpoint(Box<Checkpoint>),
    /// Start without waiting for the players to connect.
    Begin,
    /// The match has its result, so it need not go on if its machine fails.
    MarkDecided,
    /// End the match. With a reason, that is what its players are told.
    Stop(Option<String>),
}

/// What has happened to a running match.
pub enum HostEvent {
    /// `booking` is the [`Claim::booking_id`] that it is about, as the seat may have gone to
    /// someone else since.
    Attendance { seat: Seat, booking: String, attendance: Attendance },
    /// The holder has quit at the match itself, or has stayed away for too long.
    SeatGivenUp { seat: Seat, booking: String, reason: &'static str },
    /// Where a page finds the match, if that is on another machine.
    Referral(VisitId, LobbyEvent),
    /// How much has been played, from 0 to 1, and how many players have left.
    Progress { progress: f32, out: usize },
    /// Whether the host can take players who drop in. At first it can.
    TakesNewcomers(bool),
    /// The players have been shown the result.
    Decided,
    /// The match has ended, for a reason that players may read.
    Over(String),
    /// The match cannot go on, through no fault of its players.
    Lost { reason: String, is_variant_at_fault: bool },
}

/// A result that a host has.
pub struct ReportedResult {
    pub finished: Arc<FinishedMatch>,
    /// Whether the match has moved to another node since.
    pub is_from_former_host: bool,
}

/// A person's right to a seat.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub name: String,
    /// The secret that opens the seat.
    pub token: String,
    /// A launch file's seat has none until a page opens it.
    pub player: Option<PlayerId>,
    /// Whether a peer played it last, or is to.
    pub is_native: bool,
    /// What they bring, if the launch does not have that. The caller adds their record.
    #[serde(default)]
    pub profile: Option<Profile>,
}

impl Claim {
    /// Names the claim without giving its token away.
    pub fn booking_id(&self) -> String {
        booking_id(&self.token)
    }
}

/// The [`Claim::booking_id`] of the claim with this token.
pub fn booking_id(token: &str) -> String {
    blake3::hash(format!("Retick booking {token}").as_bytes()).to_hex()[..32].into()
}

/// Who is in a seat that is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attendance {
    Page,
    Peer,
    /// The connection was lost or has yet to be made, and the seat is kept.
    Expected,
    /// The seat may go to someone else. Until it does, the token still works.
    Overdue,
}

impl Attendance {
    pub fn is_connected(self) -> bool {
        matches!(self, Self::Page | Self::Peer)
    }
}

/// A match that was running when the lobby last stopped.
pub struct RecoveredMatch {
    /// The caller numbers them, and the lobby goes on from the highest.
    pub id: MatchId,
    pub checkpoint: Checkpoint,
    pub state: RecoveredState,
}

/// What has become of a [`RecoveredMatch`].
pub enum RecoveredState {
    /// It has a host again.
    Running {
        /// The team of each seat.
        teams: Vec<u32>,
        /// How long its players have to come back.
        kept_for: Duration,
        is_decided: bool,
        /// Why it was being stopped, if it was.
        stopping: Option<String>,
    },
    /// It cannot be resumed, for this reason.
    GivenUp(String),
}
