//! The lobby: who is here, their parties and tickets, the seats of running matches, and results.
//!
//! [`Lobby`] is a state machine with no socket, clock, file or thread. The caller passes in each
//! [`Input`] with the time, calls [`Lobby::tick`] when [`Lobby::next_deadline`] comes, and carries
//! out each [`Output`] in order. So the same code runs in the server and in a simulation in virtual
//! time.
//!
//! A player's way through it: `visits` signs them in, `tickets` puts them in the queue, `launches`
//! prepares the match that the queue forms, `matches` keeps their seat, and `results` has the
//! result stored. The lobby reaches the database through [`storage`], and whatever runs a match
//! through [`host`].

pub mod admin;
mod board;
pub mod chat;
pub mod host;
mod input;
mod launches;
mod losses;
mod matches;
pub mod names;
mod output;
mod parties;
mod people;
pub mod protocol;
pub mod record;
mod results;
mod scoring;
mod seats;
mod secrets;
pub mod storage;
mod tickets;
mod visits;

use std::collections::BTreeSet;
use std::time::Duration;

pub use input::{Arrival, Games, Input, LobbyCommand, Now, VisitId};
pub use losses::REQUEUED;
pub use matches::PeerRefusal;
pub use output::{EntryError, Notice, Output};
use retick_core::log::LeaveReason;
use retick_queue::{Menu, Offer, PlayerId, Queue, QueueOptions};
pub use tickets::DRAINING;
pub use visits::{TIME_TO_READ, subscriber};

use crate::host::{MatchId, RecoveredMatch};
use crate::protocol::LobbyEvent;
use crate::storage::{SavedState, StorageReply};

/// The state of one server's lobby.
pub struct Lobby {
    options: LobbyOptions,
    now: Now,
    outputs: output::Outputs,
    secrets: secrets::Secrets,

    people: people::People,
    visits: visits::Visits,
    chat: chat::ChatLog,
    board: board::Board,
    /// The code that a newcomer must give, if the server is private.
    invite: Option<String>,

    queue: Queue,
    menu: Menu,
    scoring: scoring::Scoring,

    launches: launches::Launches,
    matches: matches::Matches,
    losses: losses::Losses,
    /// The matches whose results the database has refused, so that each is logged once.
    delayed_results: BTreeSet<String>,
    /// How many more matches the hosts would take, not counting those that are being launched.
    capacity: usize,
    is_draining: bool,
}

/// How a [`Lobby`] behaves.
pub struct LobbyOptions {
    pub queue: QueueOptions,
    /// The deadline of a ticket that names none.
    pub deadline: Duration,
    /// How long a party waits for a member whose connection is lost.
    pub reconnect: Duration,
    /// The most visitors that can be connected at once.
    pub max_visitors: usize,
    /// Tokens, party codes and match names follow from it, so a real server's must be random.
    pub secret_seed: [u8; 32],
}

impl Lobby {
    /// Takes up where the server last stopped. It offers no games before an [`Input::Games`], and
    /// starts none before an [`Input::Capacity`].
    pub fn new(
        options: LobbyOptions,
        saved: SavedState,
        recovered: Vec<RecoveredMatch>,
        now: Now,
    ) -> Self {
        let last_match = recovered.iter().map(|recovered| recovered.id).max();
        let mut lobby = Self {
            now,
            outputs: output::Outputs::default(),
            secrets: secrets::Secrets::new(options.secret_seed),
            people: people::People::expecting(saved.players, now.elapsed),
            visits: visits::Visits::default(),
            chat: chat::ChatLog::default(),
            board: board::Board::default(),
            invite: saved.invite,
            queue: Queue::new(Offer::of([]), None, options.queue.clone()),
            menu: saved.menu,
            scoring: scoring::Scoring::default(),
            launches: launches::Launches::after(last_match.unwrap_or(MatchId(0))),
            matches: matches::Matches::default(),
            losses: losses::Losses::default(),
            delayed_results: BTreeSet::new(),
            capacity: 0,
            is_draining: false,
            options,
        };
        for recovered in recovered {
            lobby.recover_match(recovered);
        }
        lobby
    }

    /// Takes one input. Several may come between two calls of [`tick`](Self::tick).
    pub fn handle(&mut self, now: Now, input: Input) {
        self.now = now;
        // The caller repeats the capacity all the time, and visitors do not see it.
        self.board.is_stale |= !matches!(input, Input::Capacity(_));
        // Listing all matches takes too long to do it for each line of chat.
        let may_open_or_end_a_match = match &input {
            Input::Host(_, event) => !matches!(event, host::HostEvent::Progress { .. }),
            Input::Launch(..) | Input::Result(_) | Input::Admin(..) => true,
            _ => false,
        };
        match input {
            Input::Connect(arrival) => self.connect(arrival),
            Input::Command(visit, command) => {
                // A visit that has been dismissed may still have commands on their way.
                if let Some(player) = self.visits.player(visit) {
                    self.handle_command(player, command);
                }
            }
            Input::Disconnect(visit) => self.disconnect(visit),
            Input::Admin(request, command) => self.handle_admin(request, command),
            Input::Games(games) => self.set_games(games),
            Input::Scored(query, answer) => self.take_scores(&query, answer),
            Input::Capacity(capacity) => self.capacity = capacity,
            Input::Launch(id, event) => self.handle_launch_event(id, event),
            Input::Host(id, event) => self.handle_host_event(id, event),
            Input::Result(reported) => self.take_result(reported),
            Input::Storage(reply) => self.handle_storage_reply(reply),
            Input::Drain => self.begin_drain(),
        }
        if may_open_or_end_a_match {
            self.update_listings();
        }
    }

    /// Does what is due: forms and starts matches, and updates what visitors see. Call it after
    /// each batch of inputs.
    pub fn tick(&mut self, now: Now) {
        self.now = now;
        self.open_ready_launches();
        self.scoring.ask_next(&mut self.queue, &mut self.outputs, now.elapsed);
        if self.scoring.waits_until(now.elapsed).is_none() {
            self.poll_queue();
        }
        self.matches.tick(now, &mut self.outputs);
        self.update_board();
    }

    /// The next thing for the caller to do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop()
    }

    /// When [`tick`](Self::tick) is next due, as [`Now::elapsed`], if no input comes first.
    pub fn next_deadline(&self) -> Option<Duration> {
        let queue = self.scoring.waits_until(self.now.elapsed).or_else(|| self.queue.next_poll());
        let board = self.board.next_update(!self.people.is_empty());
        [queue, board].into_iter().flatten().min()
    }

    /// How many tickets are in the queue.
    pub fn tickets_waiting(&self) -> usize {
        self.queue.waiting()
    }

    /// How many matches are running.
    pub fn matches_running(&self) -> usize {
        self.matches.len()
    }

    /// How many matches have been formed, and have yet to start.
    pub fn matches_launching(&self) -> usize {
        self.launches.len()
    }

    fn handle_command(&mut self, player: PlayerId, command: LobbyCommand) {
        use LobbyCommand::{Apply, Leave, Play, Watch};
        if matches!(command, Play(_) | Apply { .. } | Watch(_) | Leave) {
            self.forget_last_result(player);
        }
        match command {
            Play(request) => self.play(player, request),
            LobbyCommand::Prefer(request) => self.prefer(player, request),
            Apply { games, ticket } => self.play_by_chat(player, games.as_deref(), ticket),
            LobbyCommand::Rename(name) => self.rename_on_ticket(player, &name),
            LobbyCommand::Pick(text) => self.pick_by_chat(player, &text),
            LobbyCommand::Relay { text, room, source } => {
                let relayed = self.relay(player, &text, room, source);
                self.report_refusal(player, relayed);
            }
            LobbyCommand::Ready(is_ready) => self.queue.answer(player, is_ready, self.now.elapsed),
            LobbyCommand::Fetched => self.launches.mark_fetched(player),
            LobbyCommand::Party(request) => {
                let done = self.handle_party_request(player, request);
                self.report_refusal(player, done);
            }
            LobbyCommand::Say { text, party } => {
                let said = self.say(player, &text, party);
                self.report_refusal(player, said);
            }
            LobbyCommand::Ignore { player: other, ignored } => {
                let done = self.set_ignored(player, other, ignored);
                self.report_refusal(player, done);
            }
            LobbyCommand::Resume(token) => self.resume(player, &token),
            Watch(name) => self.watch(player, &name),
            LobbyCommand::Unwatch => self.stop_watching(player),
            LobbyCommand::AddressUndelivered => self.matches.excuse(player, &mut self.outputs),
            Leave => {
                self.give_up(player);
                self.send_to(player, LobbyEvent::Left);
            }
        }
    }

    fn handle_storage_reply(&mut self, reply: StorageReply) {
        match reply {
            StorageReply::SignedIn(visit, account) => self.finish_sign_in(visit, account),
            StorageReply::PlayerNotSaved(player, error) => {
                // Play goes on, but the player must not believe that the change is safe.
                tracing::error!("{error}");
                self.note(
                    player,
                    "the server could not save that, and will have forgotten it after a restart",
                );
            }
            StorageReply::Ignored(player, Ok(ignored)) => self.take_ignored(player, ignored),
            StorageReply::Ignored(player, Err(error)) => self.note(player, error.to_string()),
            StorageReply::PastLengths(id, lengths) => {
                if let Some(running) = self.matches.get_mut(&id) {
                    running.past_lengths = lengths;
                }
            }
            StorageReply::ResultStored(finished, stored) => self.finish_result(&finished, stored),
            StorageReply::Moderated(request, outcome) => self.finish_moderation(request, outcome),
            StorageReply::InviteSet(request, outcome) => self.finish_invite(request, outcome),
        }
    }

    fn begin_drain(&mut self) {
        self.is_draining = true;
        for player in self.people.ids_where(|person| person.ticket.is_some()) {
            self.note(
                player,
                "the server is about to stop; if it starts again, you keep your place in the queue",
            );
        }
    }

    /// Gives up a player's ticket and seat, for good.
    fn give_up(&mut self, player: PlayerId) {
        self.leave_seat(player, LeaveReason::Quit);
        self.stop_waiting(player);
    }

    /// A player who is not connected misses it.
    fn send_to(&mut self, player: PlayerId, notice: impl Into<Notice>) {
        if let Some(visit) = self.people.visit_of(player) {
            self.outputs.notify(visit.id, notice);
        }
    }

    fn note(&mut self, player: PlayerId, text: impl Into<String>) {
        self.send_to(player, LobbyEvent::Note { text: text.into() });
    }

    fn report_refusal(&mut self, player: PlayerId, outcome: Result<(), impl ToString>) {
        if let Err(refusal) = outcome {
            self.note(player, refusal.to_string());
        }
    }
}
