//! The way into the lobby, for a visitor of any kind: a page's socket, a request to `/join`, or a
//! bridge to a chat.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use retick_core::log::Seat;
use retick_library::Library;
use retick_net::Hello;
use retick_net::quic::line::QuicSender;
use retick_queue::{PlayerId, RoomId, TicketId};
use retick_session::{Connection, Patience};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{broadcast, oneshot, watch};
use tokio::time::Instant;

use super::{ChatSource, Lobby, PublicLine};
use crate::http::protocol::{
    DismissCause, GameOffer, Greeting, LobbyEvent, MatchListing, PartyRequest, PlayRequest,
    TicketForm, TicketStatus, WaitingRoom,
};
use crate::matches::runner::MatchSender;
use crate::matches::view::SceneFeed;

/// A visitor's errands are spaced this far apart, once it has used up a burst of them.
const ERRAND_GAP: Duration = Duration::from_millis(100);
const ERRAND_BURST: u32 = 50;

/// How long a seat is kept for someone who gets its address in a message, and has to read it first.
pub const TIME_TO_READ: Duration = Duration::from_secs(120);

/// What a visitor wants. The requests of the same names describe them.
pub enum LobbyCommand {
    Play(PlayRequest),
    Prefer(PlayRequest),
    /// Plays, with the games that `!play` has named if there are any. The answer is a
    /// [`LobbyEvent::You`].
    Apply {
        games: Option<String>,
        ticket: TicketForm,
    },
    Rename(String),
    /// A line that was said in an outside channel.
    Relay {
        text: String,
        room: Option<RoomId>,
        source: ChatSource,
    },
    Ready(bool),
    Fetched,
    Party(PartyRequest),
    Say {
        text: String,
        party: bool,
    },
    Ignore {
        player: PlayerId,
        ignored: bool,
    },
    Resume(String),
    Watch(String),
    Unwatch,
    Leave,
}

/// What a visitor is told, in order.
pub enum Notice {
    Word(LobbyEvent),
    Seated {
        match_name: String,
        token: String,
        seat: Seat,
        feed: SceneFeed,
        inbox: MatchSender,
    },
    /// The seat is for a peer to play.
    Booked {
        match_name: String,
        token: String,
        seat: Seat,
    },
    Watching {
        match_name: String,
        feed: SceneFeed,
    },
    /// The visitor has no seat, and watches nothing.
    Ended(String),
}

/// A visitor's end of its stay. Dropping it counts as a lost connection.
pub struct Visit {
    pub notices: UnboundedReceiver<Notice>,
    /// While the player's ticket is in the queue.
    pub standing: watch::Receiver<Option<Arc<TicketStatus>>>,
    pub id: TicketId,
    player: PlayerId,
    lobby: LobbyHandle,
    /// When the errands so far would be over, were they evenly spaced.
    busy_until: Instant,
}

/// The lobby's end of a visit.
#[derive(Clone)]
pub struct Guest {
    /// Tells visits apart.
    pub id: TicketId,
    pub player: PlayerId,
    pub is_native: bool,
    pub(super) fetches: bool,
    /// How long a seat that is booked is kept.
    pub(super) time_to_arrive: Duration,
    pub(super) standing: watch::Sender<Option<Arc<TicketStatus>>>,
    notices: UnboundedSender<Notice>,
}

/// Why a visitor was not let in.
pub struct EntryError {
    pub cause: DismissCause,
    pub reason: String,
}

/// A peer that has said hello.
pub struct PeerConnection {
    pub id: Connection,
    pub line: QuicSender,
    pub message: Vec<u8>,
}

/// The way to the caller's match, or its line back with the reason to refuse it.
pub(super) type Answer = Result<MatchSender, (QuicSender, String)>;

pub(super) type Task = Box<dyn FnOnce(&mut Lobby) + Send>;

#[derive(Clone)]
pub struct LobbyHandle {
    pub(super) tasks: Sender<Task>,
    pub offer: watch::Receiver<Arc<GameOffer>>,
    pub hall: watch::Receiver<Arc<WaitingRoom>>,
    /// The matches that can be watched, oldest first.
    pub listings: watch::Receiver<Arc<[MatchListing]>>,
}

impl LobbyHandle {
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
        let handle = self.clone();
        let entered = self.with(move |lobby| {
            let (player, address) = lobby.identify(&greeting, address)?;
            let (sender, notices) = unbounded_channel();
            let (board, standing) = watch::channel(None);
            lobby.visits += 1;
            let id = TicketId(lobby.visits);
            let Greeting { native, fetches, slot, .. } = greeting;
            let time_to_arrive =
                if chat_name.is_some() { TIME_TO_READ } else { Patience::default().start };
            let is_in_chat = chat_name.is_some();
            if let Some((person, name)) =
                lobby.people.get_mut(&player).filter(|it| !it.is_muted()).zip(chat_name)
            {
                person.record.name = name;
            }
            let guest = Guest {
                id,
                player,
                is_native: native,
                fetches,
                time_to_arrive,
                standing: board,
                notices: sender,
            };
            lobby.arrive(guest, address, slot.is_some());
            // A bot enters again for each command, and would repeat it each time.
            if !is_in_chat {
                lobby.repeat_last_result(player);
            }
            // It is made here, so that it is dropped, and the lobby hears of that, if nobody waits
            // for it any more.
            Ok(Visit { notices, standing, id, player, lobby: handle, busy_until: Instant::now() })
        });
        entered.await.unwrap_or_else(|reason| Err(reason.into()))
    }

    /// The waiting room's chat from now on.
    pub async fn overhear(&self) -> Result<broadcast::Receiver<PublicLine>, String> {
        self.with(|lobby| lobby.chat.overheard.subscribe()).await
    }

    /// One of the database's settings.
    pub async fn recall<T: DeserializeOwned + Default + Send + 'static>(
        &self,
        name: String,
    ) -> Result<T, String> {
        Ok(self.with(move |lobby| lobby.shared.database.setting(&name)).await??)
    }

    pub async fn remember(
        &self,
        name: String,
        value: impl Serialize + Send + 'static,
    ) -> Result<(), String> {
        Ok(self.with(move |lobby| lobby.shared.database.set(&name, &value)).await??)
    }

    /// Hands a peer to the match that it names. While the server stops there is no answer.
    pub async fn call(&self, hello: Hello, caller: PeerConnection) -> Option<Answer> {
        self.with(move |lobby| lobby.call(&hello, caller)).await.ok()
    }

    /// Keeps the offer up to date with the library. It returns only if the lobby has stopped.
    pub async fn follow(&self, mut library: watch::Receiver<Arc<Library>>) {
        let catch_up = |lobby: &mut Lobby| {
            if !Arc::ptr_eq(&lobby.library, &lobby.shared.registry.library()) {
                lobby.follow_library();
            }
        };
        // The offer's channel closes with the lobby's thread.
        let mut offer = self.offer.clone();
        while self.with(catch_up).await.is_ok() {
            tokio::select! {
                Ok(()) = library.changed() => {}
                _ = offer.changed() => {}
            }
        }
    }

    /// Does something on the lobby's thread, and waits for it.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Lobby) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (answer, answered) = oneshot::channel();
        self.post(move |lobby| _ = answer.send(task(lobby)));
        answered.await.map_err(|_| "the server is stopping".into())
    }

    pub(super) fn post(&self, task: impl FnOnce(&mut Lobby) + Send + 'static) {
        // The lobby is gone only while the server stops.
        let _ = self.tasks.send(Box::new(task));
    }
}

impl Visit {
    /// Waits until the lobby has dealt with the errand, so that no visitor can pile them up.
    pub async fn ask(&mut self, errand: LobbyCommand) {
        self.busy_until = self.busy_until.max(Instant::now()) + ERRAND_GAP;
        let early =
            self.busy_until.saturating_duration_since(Instant::now() + ERRAND_GAP * ERRAND_BURST);
        if !early.is_zero() {
            tokio::time::sleep(early).await;
        }
        let player = self.player;
        let id = self.id;
        let _ = self
            .lobby
            .with(move |lobby| lobby.is_visit(player, id).then(|| lobby.errand(player, errand)))
            .await;
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let player = self.player;
        let id = self.id;
        self.lobby.post(move |lobby| _ = lobby.is_visit(player, id).then(|| lobby.depart(player)));
    }
}

impl Guest {
    /// The guest of a room that has no lobby, and what it is told.
    pub fn apart(id: TicketId) -> (Self, UnboundedReceiver<Notice>) {
        let (notices, told) = unbounded_channel();
        let standing = watch::Sender::new(None);
        let time_to_arrive = Patience::default().start;
        (
            Self {
                id,
                player: PlayerId(0),
                is_native: false,
                fetches: false,
                time_to_arrive,
                standing,
                notices,
            },
            told,
        )
    }

    pub fn tell(&self, notice: impl Into<Notice>) {
        // A visitor that has stopped listening has said so, and the lobby is about to hear.
        let _ = self.notices.send(notice.into());
    }
}

impl From<LobbyEvent> for Notice {
    fn from(word: LobbyEvent) -> Self {
        Self::Word(word)
    }
}

impl<T: ToString> From<T> for EntryError {
    fn from(failure: T) -> Self {
        Self { cause: DismissCause::Failed, reason: failure.to_string() }
    }
}
