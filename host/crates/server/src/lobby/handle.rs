//! The way into the lobby, for pages, requests to `/join`, bots, peers and the admin.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_library::Library;
use retick_lobby::admin::{AdminCommand, AdminError, AdminReply, Launched};
use retick_lobby::chat::PublicLine;
use retick_lobby::protocol::{GameOffer, Greeting, MatchListing, TicketStatus, WaitingRoom};
use retick_lobby::storage::Sanction;
use retick_lobby::{Arrival, EntryError, LobbyCommand, VisitId};
use retick_net::Hello;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{broadcast, oneshot, watch};
use tokio::time::Instant;

use super::message::{Mailbox, Message};
use super::visitors::{Visitor, Visitors};
use super::{MatchHandle, Overview, VisitorNotice};
use crate::matches::seats::PeerConnection;
use crate::quic::{PeerAnswer, PeerRouter};

/// A visitor's commands are spaced this far apart, once it has used up a burst of them.
const COMMAND_GAP: Duration = Duration::from_millis(100);
const COMMAND_BURST: u32 = 50;

/// Clones reach the same lobby.
#[derive(Clone)]
pub struct LobbyHandle {
    pub(super) mailbox: Mailbox,
    last_visit: Arc<AtomicU64>,
    chat: broadcast::Sender<PublicLine>,
    pub offer: watch::Receiver<Arc<GameOffer>>,
    pub waiting_room: watch::Receiver<Arc<WaitingRoom>>,
    /// The matches that can be watched, oldest first.
    pub listings: watch::Receiver<Arc<[MatchListing]>>,
}

/// A visitor's end of its stay. Dropping it counts as a lost connection.
pub struct Visit {
    pub id: VisitId,
    pub notices: UnboundedReceiver<VisitorNotice>,
    /// While the player's ticket is in the queue.
    pub ticket_status: watch::Receiver<Option<Arc<TicketStatus>>>,
    mailbox: Mailbox,
    limiter: RateLimiter,
    began: Instant,
}

impl LobbyHandle {
    pub(super) fn new(mailbox: Mailbox, visitors: &Visitors) -> Self {
        Self {
            mailbox,
            last_visit: Arc::default(),
            chat: visitors.chat.clone(),
            offer: visitors.offer.subscribe(),
            waiting_room: visitors.waiting_room.subscribe(),
            listings: visitors.listings.subscribe(),
        }
    }

    pub async fn enter(
        &self,
        greeting: Greeting,
        address: Option<IpAddr>,
    ) -> Result<Visit, EntryError> {
        self.enter_as(greeting, address, None).await
    }

    /// Someone with a `chat_name` is in an outside lobby, and a bot speaks for them.
    pub async fn enter_as(
        &self,
        greeting: Greeting,
        address: Option<IpAddr>,
        chat_name: Option<String>,
    ) -> Result<Visit, EntryError> {
        let id = VisitId(self.last_visit.fetch_add(1, Ordering::Relaxed) + 1);
        let (notice_sender, notices) = unbounded_channel();
        let (status_sender, ticket_status) = watch::channel(None);
        let (answer, answered) = oneshot::channel();
        // It is made before the wait, so that the lobby hears of a caller who stops waiting.
        let visit = Visit {
            id,
            notices,
            ticket_status,
            mailbox: self.mailbox.clone(),
            limiter: RateLimiter::new(COMMAND_BURST, COMMAND_GAP),
            began: Instant::now(),
        };
        let visitor =
            Visitor { entered: Some(answer), notices: notice_sender, ticket_status: status_sender };
        self.mailbox
            .send(Message::Connect(Arrival { visit: id, greeting, address, chat_name }, visitor));
        answered.await.unwrap_or(Err(EntryError::Stopping))?;
        Ok(visit)
    }

    /// The waiting room's chat from now on.
    pub fn subscribe_to_chat(&self) -> broadcast::Receiver<PublicLine> {
        self.chat.subscribe()
    }

    /// Keeps the offer up to date with the library. It returns only if the lobby has stopped.
    pub async fn follow(&self, mut library: watch::Receiver<Arc<Library>>) {
        let mut offer = self.offer.clone();
        loop {
            self.mailbox.send(Message::LibraryChanged);
            tokio::select! {
                Ok(()) = library.changed() => {}
                // The offer's channel closes with the lobby's thread.
                changed = offer.changed() => if changed.is_err() { return },
            }
        }
    }

    pub async fn admin(&self, command: AdminCommand) -> Result<AdminReply, AdminError> {
        self.mailbox
            .ask(|answer| Message::Admin(command, answer))
            .await
            .unwrap_or(Err(AdminError::Stopping))
    }

    /// Applies a sanction, and says in words whom it covers.
    pub async fn moderate(&self, player: String, sanction: Sanction) -> Result<String, AdminError> {
        match self.admin(AdminCommand::Moderate { player, sanction }).await? {
            AdminReply::Moderated(covered) => Ok(covered),
            _ => unreachable!("a sanction has no other reply"),
        }
    }

    /// Starts a match from a launch file with this name and text.
    pub async fn launch(&self, origin: String, text: Vec<u8>) -> Result<Launched, AdminError> {
        match self.admin(AdminCommand::Launch { origin, text }).await? {
            AdminReply::Launched(launched) => Ok(launched),
            _ => unreachable!("a launch has no other reply"),
        }
    }

    pub async fn overview(&self) -> Result<Overview, AdminError> {
        self.mailbox.ask(Message::Overview).await.unwrap_or(Err(AdminError::Stopping))
    }

    pub async fn running_matches(&self) -> Result<Vec<MatchHandle>, AdminError> {
        self.mailbox.ask(Message::RunningMatches).await.ok_or(AdminError::Stopping)
    }
}

impl PeerRouter for LobbyHandle {
    async fn route(&self, hello: Hello, peer: PeerConnection) -> Option<PeerAnswer> {
        self.mailbox.ask(|answer| Message::Peer(hello, peer, answer)).await
    }
}

impl Visit {
    /// Waits until the lobby has dealt with the command, so that no visitor can pile them up.
    pub async fn send(&mut self, command: LobbyCommand) {
        let wait = self.limiter.next_allowed_at().saturating_sub(self.began.elapsed());
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        self.limiter.spend(self.began.elapsed());
        self.mailbox.ask(|done| Message::Command(self.id, command, done)).await;
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.mailbox.send(Message::Disconnect(self.id));
    }
}
