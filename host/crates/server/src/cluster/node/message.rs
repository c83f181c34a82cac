//! What the manager's thread is sent, and the handles that send it.

use std::sync::mpsc::Sender;

use retick_core::content::ContentHash;
use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_lobby::host::MatchId;
use retick_net::Hello;
use retick_sim::Swap;
use tokio::sync::{oneshot, watch};

use super::hosted_match::TicketRefusal;
use super::loader::{LoadError, LoadedFiles};
use super::takeover::Takeover;
use crate::cluster::records::MatchSpec;
use crate::matches::host::MatchAccess;
use crate::matches::runner::{MatchEvent, Reservation};
use crate::matches::seats::PeerConnection;
use crate::quic::{PeerAnswer, PeerRouter};

/// A match may leave a node and come back under the same name. So a message about one also has its
/// fence or its id, by which the manager ignores those about an earlier stay.
pub enum Message {
    /// The lobby has given the node a match, or changed the spec of one.
    Spec {
        name: String,
        fence: u64,
        spec: Box<MatchSpec>,
    },
    /// The lobby has released a match, or given it to another node, since it gave out this fence.
    Revoked {
        name: String,
        fence: u64,
    },
    /// The scripts that the lobby offers have changed.
    Preload(Vec<ContentHash>),
    Preloaded(LoadedFiles),
    MatchLoaded {
        name: String,
        id: MatchId,
        fence: u64,
        loaded: Result<Box<LoadedMatch>, LoadError>,
    },
    SwapLoaded {
        name: String,
        id: MatchId,
        number: u32,
        swap: Result<Swap, LoadError>,
    },
    /// From a match's runner.
    Match {
        name: String,
        id: MatchId,
        event: MatchEvent,
    },
    /// A page has shown this ticket.
    AttachPage(String, oneshot::Sender<Result<PageSession, TicketRefusal>>),
    DetachPage {
        match_name: String,
        page: VisitId,
        reason: LeaveReason,
    },
    Peer(Hello, PeerConnection, oneshot::Sender<PeerAnswer>),
    IsNeeded(oneshot::Sender<bool>),
    Stop,
}

/// All that a match needs to start.
pub struct LoadedMatch {
    pub files: LoadedFiles,
    pub memory: Reservation,
    pub takeover: Option<Takeover>,
}

/// Clones reach the same manager.
#[derive(Clone)]
pub struct ManagerHandle {
    pub sender: Sender<Message>,
    /// Nothing is sent on it. It closes when the manager's thread ends.
    pub alive: watch::Receiver<()>,
}

/// A page's stay in a match. Dropping it takes the page out of the match.
pub struct PageSession {
    pub id: VisitId,
    /// A watcher has none.
    pub seat: Option<Seat>,
    pub access: MatchAccess,
    /// Why the page no longer plays or watches. It closes without a reason if the match has moved.
    pub ended: oneshot::Receiver<String>,
    /// What the match is told when this is dropped.
    pub leave_reason: LeaveReason,
    pub match_name: String,
    pub manager: ManagerHandle,
}

impl ManagerHandle {
    pub fn send(&self, message: Message) {
        // The manager is gone only while the node stops.
        let _ = self.sender.send(message);
    }

    /// Sends a message, and waits for its answer. While the node stops there is none.
    async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.send(message(answer));
        answered.await.ok()
    }

    pub async fn stopped(&self) {
        let _ = self.alive.clone().changed().await;
    }

    /// Whether the node has a match, or an ending or a result that the lobby has yet to take.
    pub async fn is_needed(&self) -> bool {
        self.ask(Message::IsNeeded).await.unwrap_or(false)
    }

    pub async fn attach_page(&self, ticket: String) -> Result<PageSession, TicketRefusal> {
        let answer = self.ask(|answer| Message::AttachPage(ticket, answer)).await;
        answer.unwrap_or(Err(TicketRefusal::Elsewhere))
    }
}

impl PeerRouter for ManagerHandle {
    async fn route(&self, hello: Hello, peer: PeerConnection) -> Option<PeerAnswer> {
        self.ask(|answer| Message::Peer(hello, peer, answer)).await
    }
}

impl Drop for PageSession {
    fn drop(&mut self) {
        let match_name = std::mem::take(&mut self.match_name);
        self.manager.send(Message::DetachPage {
            match_name,
            page: self.id,
            reason: self.leave_reason,
        });
    }
}
