//! What comes out of the lobby.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::log::Seat;
use retick_queue::ScoringQuery;

use crate::VisitId;
use crate::admin::{AdminError, AdminReply, RequestId};
use crate::chat::PublicLine;
use crate::host::{HostCommand, LaunchCommand, MatchId};
use crate::protocol::{
    DismissCause, GameOffer, LobbyEvent, MatchListing, TicketStatus, WaitingRoom,
};
use crate::storage::{StorageError, StorageRequest};

/// Work for the caller, to be begun in order.
pub enum Output {
    /// Whether a visitor has been let in.
    Entered(VisitId, Result<(), EntryError>),
    Notice(VisitId, Notice),
    /// This and the next three are whole states, so a slow visitor needs only the latest.
    TicketStatus(VisitId, Option<Arc<TicketStatus>>),
    Offer(Arc<GameOffer>),
    WaitingRoom(Arc<WaitingRoom>),
    /// The matches that can be watched, oldest first.
    Listings(Arc<[MatchListing]>),
    /// A chat line for bots to relay.
    PublicLine(PublicLine),
    AdminReply(RequestId, Result<AdminReply, AdminError>),
    /// Run this on the scoring script. No other comes before its
    /// [`Input::Scored`](crate::Input::Scored).
    Score(ScoringQuery),
    Launch(MatchId, LaunchCommand),
    Host(MatchId, HostCommand),
    /// The database has the result with this id, so its host may forget it.
    AcknowledgeResult(String),
    Storage(StorageRequest),
}

/// What one visitor is told, in order.
pub enum Notice {
    Event(LobbyEvent),
    /// The visitor's page plays this seat.
    Seated {
        id: MatchId,
        match_name: String,
        token: String,
        seat: Seat,
    },
    /// The seat is for a peer to play.
    Booked {
        match_name: String,
        /// If so, only a page can play it after all.
        is_secret: bool,
        token: String,
        seat: Seat,
    },
    Watching {
        id: MatchId,
        is_secret: bool,
        match_name: String,
    },
    /// The visitor has no seat and watches nothing, for this reason.
    Ended(String),
}

/// Why a visitor was not let in.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("a key has from {least} to {most} bytes")]
    KeyLength { least: usize, most: usize },
    /// The text has the admin's reason, and how long the ban lasts.
    #[error("{0}")]
    Banned(String),
    #[error("this server asks for an invite code")]
    NoInvite,
    #[error("that is not this server's invite code")]
    WrongInvite,
    #[error(transparent)]
    Storage(StorageError),
    #[error("the server is stopping")]
    Stopping,
}

impl EntryError {
    /// The cause as a page or a bot is told it.
    pub fn cause(&self) -> DismissCause {
        match self {
            Self::Banned(_) => DismissCause::Banned,
            Self::NoInvite | Self::WrongInvite => DismissCause::Uninvited,
            Self::KeyLength { .. } | Self::Storage(_) | Self::Stopping => DismissCause::Failed,
        }
    }
}

impl From<EntryError> for LobbyEvent {
    fn from(error: EntryError) -> Self {
        Self::Dismissed { cause: error.cause(), reason: error.to_string() }
    }
}

impl From<LobbyEvent> for Notice {
    fn from(event: LobbyEvent) -> Self {
        Self::Event(event)
    }
}

/// The outputs that the caller has yet to take.
#[derive(Default)]
pub(crate) struct Outputs {
    /// These go out before the rest. So whoever is told of a match finds it listed.
    listings: Option<Arc<[MatchListing]>>,
    rest: VecDeque<Output>,
}

impl Outputs {
    pub fn push(&mut self, output: Output) {
        self.rest.push_back(output);
    }

    pub fn set_listings(&mut self, listings: Arc<[MatchListing]>) {
        self.listings = Some(listings);
    }

    pub fn pop(&mut self) -> Option<Output> {
        self.listings.take().map(Output::Listings).or_else(|| self.rest.pop_front())
    }

    pub fn notify(&mut self, visit: VisitId, notice: impl Into<Notice>) {
        self.push(Output::Notice(visit, notice.into()));
    }

    pub fn host(&mut self, id: MatchId, command: HostCommand) {
        self.push(Output::Host(id, command));
    }

    pub fn storage(&mut self, request: StorageRequest) {
        self.push(Output::Storage(request));
    }
}
