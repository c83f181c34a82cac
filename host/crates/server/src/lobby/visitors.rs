//! The channels by which the lobby's thread reaches its visitors.

use std::collections::HashMap;
use std::sync::Arc;

use retick_lobby::chat::PublicLine;
use retick_lobby::protocol::{GameOffer, MatchListing, TicketStatus, WaitingRoom};
use retick_lobby::{EntryError, VisitId};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{broadcast, oneshot, watch};

use super::VisitorNotice;

/// How many chat lines a bot may fall behind before it misses some.
const CHAT_BACKLOG: usize = 64;

/// A `watch` holds only its latest value, so a slow visitor costs nothing.
pub(super) struct Visitors {
    pub by_id: HashMap<VisitId, Visitor>,
    pub offer: watch::Sender<Arc<GameOffer>>,
    pub waiting_room: watch::Sender<Arc<WaitingRoom>>,
    pub listings: watch::Sender<Arc<[MatchListing]>>,
    pub chat: broadcast::Sender<PublicLine>,
}

/// The lobby's end of a [`Visit`](super::Visit).
pub(super) struct Visitor {
    pub entered: Option<oneshot::Sender<Result<(), EntryError>>>,
    pub notices: UnboundedSender<VisitorNotice>,
    pub ticket_status: watch::Sender<Option<Arc<TicketStatus>>>,
}

impl Default for Visitors {
    fn default() -> Self {
        Self {
            by_id: HashMap::new(),
            offer: watch::Sender::default(),
            waiting_room: watch::Sender::default(),
            listings: watch::Sender::default(),
            chat: broadcast::Sender::new(CHAT_BACKLOG),
        }
    }
}

// A send fails if the visitor has gone. It has said so, and the lobby is about to hear.
impl Visitors {
    pub fn answer_entry(&mut self, visit: VisitId, outcome: Result<(), EntryError>) {
        if let Some(answer) = self.by_id.get_mut(&visit).and_then(|visitor| visitor.entered.take())
        {
            let _ = answer.send(outcome);
        }
    }

    pub fn notify(&self, visit: VisitId, notice: VisitorNotice) {
        if let Some(visitor) = self.by_id.get(&visit) {
            let _ = visitor.notices.send(notice);
        }
    }

    pub fn show_ticket_status(&self, visit: VisitId, status: Option<Arc<TicketStatus>>) {
        if let Some(visitor) = self.by_id.get(&visit) {
            visitor.ticket_status.send_replace(status);
        }
    }
}
