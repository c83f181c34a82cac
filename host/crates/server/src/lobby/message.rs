//! What the lobby's thread is sent, and what it answers.

use std::sync::mpsc::Sender;

use retick_lobby::admin::{AdminCommand, AdminError, AdminReply, PlayerRow, TicketRow};
use retick_lobby::host::MatchId;
use retick_lobby::protocol::MatchListing;
use retick_lobby::{Arrival, Input, LobbyCommand, Notice, VisitId};
use retick_net::Hello;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::visitors::Visitor;
use crate::cluster::ClusterRow;
use crate::matches::host::MatchAccess;
use crate::matches::runner::MatchSender;
use crate::matches::seats::PeerConnection;
use crate::quic::PeerAnswer;
use crate::storage::database::{Ban, Mute};

pub(super) enum Message {
    /// Something for the state machine that needs no answer.
    Input(Input),
    Connect(Arrival, Visitor),
    /// It is answered once the lobby has dealt with it.
    Command(VisitId, LobbyCommand, oneshot::Sender<()>),
    Disconnect(VisitId),
    Peer(Hello, PeerConnection, oneshot::Sender<PeerAnswer>),
    Admin(AdminCommand, oneshot::Sender<Result<AdminReply, AdminError>>),
    Overview(oneshot::Sender<Result<Overview, AdminError>>),
    RunningMatches(oneshot::Sender<Vec<MatchHandle>>),
    /// Asks how many matches would be cut short if the server stopped now.
    Unfinished(oneshot::Sender<usize>),
    LibraryChanged,
    /// A host has news from its own threads.
    Wake,
    Stop,
}

#[derive(Clone)]
pub(super) struct Mailbox(pub Sender<Message>);

impl Mailbox {
    pub fn send(&self, message: Message) {
        // The lobby is gone only while the server stops.
        let _ = self.0.send(message);
    }

    /// Sends a message, and waits for its answer. While the server stops there is none.
    pub async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.send(message(answer));
        answered.await.ok()
    }
}

/// A notice, with the way to the match if it gives the visitor one to play or watch.
pub struct VisitorNotice {
    pub notice: Notice,
    pub access: Option<MatchAccess>,
}

/// A match that is running, here or on a node.
pub struct MatchHandle {
    pub id: MatchId,
    pub name: String,
    pub sender: MatchSender,
}

/// All that an admin is shown of the lobby.
pub struct Overview {
    pub players: Vec<PlayerRow>,
    pub queue: Vec<TicketRow>,
    pub matches: Vec<MatchRow>,
    pub bans: Vec<Ban>,
    pub mutes: Vec<Mute>,
    pub invite: Option<String>,
    pub cluster: Option<ClusterRow>,
}

/// What an admin is shown of a match.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MatchRow {
    pub id: u64,
    #[serde(flatten)]
    pub listing: MatchListing,
    pub private: bool,
    /// The name of the node that hosts it.
    pub node: Option<String>,
}
