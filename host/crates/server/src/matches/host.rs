//! The lobby's one interface to whatever runs its matches:
//! [`LocalHost`](super::local_host::LocalHost) on this machine, or
//! [`ClusterHost`](crate::cluster::ClusterHost) on nodes.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::Seat;
use retick_lobby::Input;
use retick_lobby::host::{HostCommand, MatchId};
use retick_lobby::record::{Checkpoint, MatchRecord};
use retick_sim::Launch;

use super::runner::MatchSender;
use super::view::SceneFeed;
use crate::matches::seats::PeerConnection;

/// What a page is told whose player has quit at the match itself.
pub const LEFT_MATCH: &str = "you have left the match";

/// A host's own threads call it when they have left something for [`MatchHost::receive`].
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Runs matches for the lobby. No method waits for a match or the network. `now` is the lobby's
/// time.
pub trait MatchHost {
    /// How many more matches it would take.
    fn capacity(&self) -> usize;

    /// Takes a match, which waits for its seats to be reserved.
    fn open(&mut self, new_match: NewMatch<'_>) -> Result<(), OpenError>;

    fn has_match(&self, id: MatchId) -> bool;

    fn command(&mut self, id: MatchId, command: HostCommand, now: Duration);

    fn access(&self, id: MatchId) -> Option<MatchAccess>;

    /// Takes a peer whose token is good for this seat, or a spectator, and gives the way for the
    /// rest that it sends.
    fn connect_peer(
        &mut self,
        id: MatchId,
        peer: PeerConnection,
        seat: Option<Seat>,
    ) -> MatchSender;

    /// The database has the result with this id. One that is not this host's changes nothing.
    fn acknowledge_result(&mut self, result: &str);

    /// Takes in what its threads have sent.
    fn receive(&mut self, now: Duration);

    /// Does what is due, after the lobby's commands.
    fn tick(&mut self, now: Duration);

    /// When [`tick`](Self::tick) is next due. It is called once a second in any case.
    fn next_deadline(&self) -> Option<Duration>;

    /// The next thing that the lobby is to hear.
    fn poll_input(&mut self) -> Option<Input>;
}

/// A match that has passed its trial.
pub struct NewMatch<'a> {
    pub id: MatchId,
    pub launch: &'a Launch,
    pub content: &'a Content,
    /// What it is expected to take.
    pub memory_bytes: usize,
    pub record: MatchRecord,
    pub checkpoint: &'a Checkpoint,
}

/// Why a host has not taken a match.
pub struct OpenError {
    pub reason: String,
    /// Whether it would take no other either, so that the match's variant is not at fault.
    pub is_out_of_room: bool,
}

/// What a page needs to play or watch. For a match on a node, the feed stays empty and controls go
/// nowhere, as the page has a socket there.
#[derive(Clone)]
pub struct MatchAccess {
    pub feed: SceneFeed,
    pub sender: MatchSender,
}

/// A checkpoint as hosts store it.
pub fn encode_checkpoint(checkpoint: &Checkpoint) -> String {
    serde_json::to_string(checkpoint).expect("a checkpoint has only text and numbers as keys")
}
