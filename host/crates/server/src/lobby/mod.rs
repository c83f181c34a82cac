//! The thread that owns the queue and knows who is where. The database runs on it, so that it holds
//! up neither the network nor a match. Scripts never do: `scoring` has a thread of its own.
//!
//! Visitors come in through the `handle`, and become `people`. They `chat`, form `parties` and hand
//! in `tickets`. What the queue forms goes through a `launch`, and is then one of the `matches`.
//! With a store they are `remote`. They end with `results` or as `losses`, and after a crash there
//! is a `restart`. The `board` shows all this.

pub mod admin;
mod board;
mod chat;
mod drain;
mod handle;
mod launch;
mod losses;
mod matches;
mod names;
pub(crate) mod offer;
mod parties;
mod people;
mod remote;
mod restart;
mod results;
mod scoring;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

pub use chat::{ChatSource, MAX_LINE_BYTES, PublicLine, command, list_games};
use handle::Task;
pub use handle::{
    EntryError, Guest, LobbyCommand, LobbyHandle, Notice, PeerConnection, TIME_TO_READ, Visit,
};
pub use names::one_line;
pub use people::INVITE;
use retick_core::log::LeaveReason;
use retick_library::Library;
use retick_queue::{Menu, Offer, PlayerId, Queue, QueueOptions};

use crate::ServerState;
use crate::http::protocol::LobbyEvent;
use crate::matches::runner::MatchId;

/// The longest that the lobby sleeps, and so how soon it tries again what has failed.
const IDLE: Duration = Duration::from_secs(1);

/// The most tasks between two looks at the queue.
const MAX_TASKS: usize = 64;

struct Lobby {
    shared: Arc<ServerState>,
    handle: LobbyHandle,
    /// What the queue's offer was made from.
    library: Arc<Library>,
    queue: Queue,
    menu: Menu,
    scoring: Option<scoring::ScoringThread>,
    /// Whether a scoring thread has a query that it has yet to answer.
    is_scoring: bool,
    /// Since when one query has followed another.
    scoring_since: Option<Duration>,
    /// Those who are here, hold a seat or are expected back.
    people: BTreeMap<PlayerId, people::Person>,
    starting: BTreeMap<MatchId, launch::Starting>,
    matches: BTreeMap<MatchId, matches::Live>,
    cluster: Option<remote::Cluster>,
    losses: losses::Losses,
    /// The results that the database has refused, so that the log hears of each once.
    delayed_results: BTreeSet<String>,
    chat: chat::Log,
    board: board::Board,
    /// Those that are under way, whether or not their match is still on.
    trial_runs: usize,
    visits: u64,
    matches_formed: u64,
    epoch: Instant,
    is_stopping: bool,
}

/// Dropping it ends every match that is not on a node, and waits for them.
pub struct LobbyThread {
    pub handle: LobbyHandle,
    thread: Option<JoinHandle<()>>,
}

/// The first offer is ready when it returns.
pub fn spawn(shared: Arc<ServerState>) -> std::io::Result<LobbyThread> {
    let (sender, tasks) = channel();
    let board = board::Board::default();
    let offer = board.offer.subscribe();
    let hall = board.hall.subscribe();
    let listings = board.listings.subscribe();
    let handle = LobbyHandle { tasks: sender, offer, hall, listings };
    let config = &shared.config;
    let mut options = QueueOptions::default();
    options.hold = config.hold;
    options.room_wait = config.room_wait;
    options.ready_check = Some(config.ready_check).filter(|time| !time.is_zero());
    options.penalty = config.penalty;
    options.favourite = Some(config.favourite.clone());
    options.max_tickets = config.max_tickets;
    options.scoring_rate = None;
    options.seed = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?;
    let mut lobby = Lobby {
        queue: Queue::new(Offer::of([]), None, options),
        menu: shared.database.setting(tickets::MENU).map_err(std::io::Error::other)?,
        library: shared.registry.library(),
        shared,
        handle: handle.clone(),
        people: BTreeMap::new(),
        starting: BTreeMap::new(),
        matches: BTreeMap::new(),
        cluster: None,
        scoring: None,
        is_scoring: false,
        scoring_since: None,
        losses: losses::Losses::default(),
        delayed_results: BTreeSet::new(),
        chat: chat::Log::default(),
        board,
        trial_runs: 0,
        visits: 0,
        matches_formed: 0,
        epoch: Instant::now(),
        is_stopping: false,
    };
    lobby.follow_library();
    lobby.expect_people().map_err(std::io::Error::other)?;
    lobby.store_own_results();
    lobby.join_cluster()?;
    lobby.resume_matches();
    let thread = std::thread::Builder::new()
        .name("lobby".into())
        .stack_size(crate::matches::runner::STACK_BYTES);
    Ok(LobbyThread { handle, thread: Some(thread.spawn(move || lobby.run(&tasks))?) })
}

impl Drop for LobbyThread {
    fn drop(&mut self) {
        self.handle.post(|lobby| lobby.is_stopping = true);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Lobby {
    fn run(mut self, tasks: &Receiver<Task>) {
        while !self.is_stopping {
            let now = self.now();
            for live in self.matches.values_mut() {
                live.room.expire(now);
            }
            self.store_own_results();
            self.start_what_is_ready();
            self.score_next_wish();
            let grace = self.scoring_grace();
            if grace.is_none() {
                self.place();
            }
            for live in self.matches.values_mut() {
                live.keep_ledger(now);
            }
            self.tend_postings();
            self.publish();
            let rooms = self.matches.values().filter_map(|live| live.room.next_expiry());
            let due = rooms
                .chain(grace.or_else(|| self.queue.next_poll()))
                .chain(self.next_publication())
                .min();
            let first = tasks
                .recv_timeout(due.map_or(IDLE, |due| due.saturating_sub(self.now()).min(IDLE)));
            for task in first.into_iter().chain(tasks.try_iter()).take(MAX_TASKS) {
                task(&mut self);
                self.board.is_stale = true;
            }
        }
        self.matches.retain(|_, live| live.remote.is_none());
        for live in self.matches.values_mut() {
            live.room.stop();
        }
        for live in std::mem::take(&mut self.matches).into_values() {
            live.room.close("the server has stopped");
        }
        self.store_own_results();
    }

    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    fn errand(&mut self, id: PlayerId, errand: LobbyCommand) {
        if matches!(
            errand,
            LobbyCommand::Play(_)
                | LobbyCommand::Apply { .. }
                | LobbyCommand::Watch(_)
                | LobbyCommand::Leave
        ) {
            self.forget_last_result(id);
        }
        match errand {
            LobbyCommand::Play(application) => self.play(id, application),
            LobbyCommand::Prefer(application) => self.prefer(id, application),
            LobbyCommand::Apply { games, ticket } => self.apply(id, games.as_deref(), ticket),
            LobbyCommand::Rename(name) => self.take_name(id, &name),
            LobbyCommand::Relay { text, room, source } => {
                self.relay(id, &text, room, source).unwrap_or_else(|why| self.note(id, why));
            }
            LobbyCommand::Ready(ready) => self.queue.answer(id, ready, self.now()),
            LobbyCommand::Fetched => {
                for starting in self.starting.values_mut() {
                    starting.fetched(id);
                }
            }
            LobbyCommand::Party(request) => {
                self.party_request(id, request).unwrap_or_else(|why| self.note(id, why))
            }
            LobbyCommand::Say { text, party } => {
                self.say(id, &text, party).unwrap_or_else(|why| self.note(id, why))
            }
            LobbyCommand::Ignore { player, ignored } => {
                self.ignore(id, player, ignored).unwrap_or_else(|why| self.note(id, why));
            }
            LobbyCommand::Resume(token) => self.resume(id, &token),
            LobbyCommand::Watch(name) => self.watch(id, &name),
            LobbyCommand::Unwatch => self.unwatch(id),
            LobbyCommand::Leave => {
                self.give_up(id);
                self.tell(id, LobbyEvent::Left);
            }
        }
    }

    /// Gives up a player's ticket and seat, for good.
    fn give_up(&mut self, id: PlayerId) {
        self.stand(id, LeaveReason::Quit);
        self.stop_waiting(id);
    }

    fn guest(&self, id: PlayerId) -> Option<&Guest> {
        self.people.get(&id)?.guest.as_ref()
    }

    fn tell(&self, id: PlayerId, notice: impl Into<Notice>) {
        if let Some(guest) = self.guest(id) {
            guest.tell(notice);
        }
    }

    fn note(&self, id: PlayerId, text: impl Into<String>) {
        self.tell(id, LobbyEvent::Note { text: text.into() });
    }
}

/// A secret, or a name that cannot be guessed, of up to 32 hexadecimal digits.
pub fn random_word(digits: usize) -> Result<String, String> {
    let random =
        || getrandom::u64().map_err(|error| format!("the system gives no random numbers: {error}"));
    Ok(format!("{:016x}{:016x}", random()?, random()?)[..digits].into())
}
