//! The server's state machine, which orders every seat's inputs into the log.

use std::time::Duration;

use retick_core::log::{Checksum, Frame, FrameLog, LeaveReason, MAX_SEATS, SaveNumber, Seat};

use crate::seats::SeatState;
use crate::table::Table;
use crate::{
    Closed, Connection, Controls, InputError, MatchResult, Message, Motion, SaveSlot, Settings,
    Situation, Statistics, Time, Transmit,
};

/// The server's side of a session.
///
/// After any `handle_*` call, and at [`deadline`](Self::deadline), call
/// [`handle_time`](Self::handle_time). Then drain the requests, the transmits, the events and the
/// messages.
#[derive(Debug)]
pub struct Authority {
    /// The game that the reference simulation runs.
    main: Table,
    /// The games that have split off after a desync. The authority only orders their inputs.
    relayed: Vec<Table>,
}

/// What the authority needs of the reference simulation. No other request comes until it is
/// answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthorityRequest {
    /// Carry out any save or load in the log, run the frame, append any fault verdicts, and call
    /// [`Authority::handle_advanced`].
    Advance {
        /// The frame that the simulation is at.
        frame: Frame,
        /// What happens in it.
        log: FrameLog,
    },
    /// Pass the whole present state to [`Authority::handle_snapshot`].
    Snapshot,
    /// Check that this save would load, and call [`Authority::handle_verified`]. The master has
    /// picked it.
    Verify(SaveNumber),
}

/// Something that happened to the match or a connection. Joins and leaves are entries in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuthorityEvent {
    /// A peer's state differs from the authority's.
    Desync {
        /// The peer.
        connection: Connection,
        /// Its seat, unless it is a spectator.
        seat: Option<Seat>,
        /// The first frame whose state differs.
        frame: Frame,
        /// The peer's checksum of it.
        checksum: Checksum,
    },
    /// The match has stopped because it is out of sync, and the master is to decide.
    Halted {
        /// The first frame that was found to differ.
        desync: Frame,
        /// The frame that every machine stops at.
        frame: Frame,
    },
    /// The halt is over.
    Resumed,
    /// These seats play on in games that the authority only relays. In its own game they have left.
    Split {
        /// The seats.
        seats: Vec<Seat>,
    },
    /// The match has gone back to this save.
    Loaded(SaveSlot),
    /// A connection ended.
    Closed {
        /// The peer.
        connection: Connection,
        /// Its seat, if it had one.
        seat: Option<Seat>,
        /// Why.
        reason: Closed,
    },
}

/// A seat that the match does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no seat {seat} in a match of {seats} seats")]
#[non_exhaustive]
pub struct SeatError {
    /// The seat asked for.
    pub seat: Seat,
    /// How many there are.
    pub seats: usize,
}

impl SeatError {
    #[doc(hidden)]
    pub fn new(seat: Seat, seats: usize) -> Self {
        Self { seat, seats }
    }
}

impl Authority {
    /// An authority for a simulation at `frame`. `people` says for each seat whether the simulation
    /// has a person there. The match starts when all of those are seated, or after
    /// `Patience::start`.
    pub fn new(settings: Settings, now: Duration, frame: Frame, people: &[bool]) -> Self {
        let seat_state =
            |&is_person: &bool| if is_person { SeatState::awaited() } else { SeatState::default() };
        let seats = people.iter().take(MAX_SEATS).map(seat_state).collect();
        Self { main: Table::new(settings, Time::new(now), frame, seats), relayed: Vec::new() }
    }

    /// Takes over the saves, the highest save number and the tick of a match that is resumed.
    pub fn inherit(&mut self, slots: &[SaveSlot], last_number: u32, tick: u32) {
        self.main.inherit(slots, last_number, tick);
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        [&self.main].into_iter().chain(&self.relayed)
    }

    fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        [&mut self.main].into_iter().chain(&mut self.relayed)
    }

    /// The game that has this connection. An unknown one belongs to the authority's own game.
    fn table_of(&mut self, connection: Connection) -> &mut Table {
        self.relayed.iter_mut().find(|table| table.has(connection)).unwrap_or(&mut self.main)
    }

    /// Admits a spectator.
    pub fn admit_spectator(&mut self, connection: Connection) {
        // A caller that reuses an id replaces the old connection. That must not send a `Close`,
        // which would reach the new one.
        self.table_of(connection).forget(connection, Closed::Replaced);
        self.main.admit_spectator(connection);
    }

    /// Admits a peer to a seat, in place of whoever holds it. It joins the match once it has caught
    /// up.
    pub fn admit_player(
        &mut self,
        connection: Connection,
        seat: Seat,
        name: &str,
    ) -> Result<(), SeatError> {
        self.table_of(connection).forget(connection, Closed::Replaced);
        self.close_in_relayed_game(seat);
        self.main.admit_player(connection, seat, name)
    }

    /// Gives a seat to someone whose controls the caller supplies. The match never waits for them.
    pub fn admit_local(&mut self, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.close_in_relayed_game(seat);
        self.main.admit_local(seat, name)
    }

    /// Admits the peer that a page runs, to watch or to send the inputs of its local seat. The match
    /// never waits or halts for it. When it goes, the seat's local controls count again.
    pub fn admit_page(&mut self, connection: Connection, seat: Option<Seat>) {
        self.table_of(connection).forget(connection, Closed::Replaced);
        self.main.admit_page(connection, seat);
    }

    /// Whether a page runs this peer.
    pub fn is_page(&self, connection: Connection) -> bool {
        self.main.is_page(connection)
    }

    /// Closes the connection that holds this seat in a relayed game. Whoever takes a seat joins the
    /// authority's own game, since only that has a snapshot to send.
    fn close_in_relayed_game(&mut self, seat: Seat) {
        let held =
            self.relayed.iter().flat_map(Table::connections).find(|&(_, held)| held == Some(seat));
        if let Some((connection, _)) = held {
            self.close(connection, Closed::Replaced);
        }
    }

    /// Takes the controls of a local seat, for the next frame.
    pub fn handle_controls(&mut self, seat: Seat, controls: &Controls) -> Result<(), InputError> {
        self.main.handle_controls(seat, controls)
    }

    /// Takes a local seat's chat or decision. A refusal comes from
    /// [`poll_message`](Self::poll_message).
    pub fn handle_motion(
        &mut self,
        now: Duration,
        seat: Seat,
        motion: &Motion,
    ) -> Result<(), InputError> {
        self.main.handle_local_motion(now, seat, motion)
    }

    /// Ends a local seat's part, or the wait for a person who has not come. A peer in the seat is
    /// unaffected.
    pub fn leave_local(&mut self, seat: Seat, reason: LeaveReason) {
        self.main.leave_local(seat, reason);
    }

    /// Ends a connection and tells the peer why. Pass [`Closed::Lost`] when the transport has
    /// failed.
    pub fn close(&mut self, connection: Connection, reason: Closed) {
        self.table_of(connection).close(connection, reason);
    }

    /// Names the seat that becomes master after a load, if a person then holds it.
    pub fn set_host(&mut self, seat: Option<Seat>) {
        for table in self.tables_mut() {
            table.host = seat;
        }
    }

    /// Says which team each seat is on, for [`Motion::SayToTeam`]. Until then each is by itself.
    pub fn set_teams(&mut self, teams: &[u32]) {
        for table in self.tables_mut() {
            table.set_teams(teams);
        }
    }

    /// Refuses a seat's chat, or no longer does.
    pub fn mute(&mut self, seat: Seat, muted: bool) {
        for table in self.tables_mut() {
            table.mute(seat, muted);
        }
    }

    /// Puts a line in everyone's message list.
    pub fn announce(&mut self, text: &str) {
        for table in self.tables_mut() {
            table.announce(text);
        }
    }

    /// Has every machine save the next frame, whatever the policy and whoever is master.
    pub fn request_save(&mut self) {
        self.main.request_save();
    }

    /// Makes the outcome final: there are no more halts, and nothing is loaded.
    pub fn mark_decided(&mut self) {
        self.main.mark_decided();
    }

    /// Tells every machine in the authority's own game how the match has ended. The frames go on.
    pub fn declare(&mut self, result: MatchResult) {
        self.main.declare(result);
    }

    /// Tells players that a save which they asked for is safely stored, or why not.
    pub fn confirm_save(&mut self, number: SaveNumber, outcome: Result<(), String>) {
        self.main.confirm_save(number, outcome);
    }

    /// Lets the simulation reach this frame and no further, until `None` lifts the hold.
    pub fn hold_at(&mut self, frame: Option<Frame>) {
        for table in self.tables_mut() {
            table.hold = frame;
        }
    }

    /// Runs no more frames, and closes each connection with [`Closed::Ended`] once it has the whole
    /// log.
    pub fn finish(&mut self) {
        for table in self.tables_mut() {
            table.finish();
        }
    }

    /// Finishes the authority's own game. Those that have split from it play on until their players
    /// leave.
    pub fn finish_own(&mut self) {
        self.main.finish();
    }

    /// Takes a datagram. One that is not of this protocol is ignored.
    pub fn handle_datagram(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.table_of(connection).handle_datagram(now, connection, bytes);
    }

    /// Takes a reliable message. One that is malformed or out of turn ends the connection.
    pub fn handle_message(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.table_of(connection).handle_message(now, connection, bytes);
    }

    /// Lets time pass: starts the match, carries out decisions, and gives up on peers that do not
    /// answer.
    pub fn handle_time(&mut self, now: Duration) {
        self.relayed.retain(|table| !table.is_unused());
        let split: Vec<_> = self.tables_mut().flat_map(|table| table.handle_time(now)).collect();
        self.relayed.extend(split);
        for table in &mut self.relayed {
            table.relay();
        }
    }

    /// The next thing to do to the simulation.
    pub fn poll_request(&mut self) -> Option<AuthorityRequest> {
        self.main.poll_request()
    }

    /// Answers [`AuthorityRequest::Advance`] with the final log and the checksum of the state it
    /// led to.
    pub fn handle_advanced(&mut self, log: &FrameLog, checksum: Checksum) {
        self.main.handle_advanced(log, Some(checksum));
    }

    /// Says, before [`handle_advanced`](Self::handle_advanced), that the frame's save could not be
    /// written. Players are told why, and it is never offered.
    pub fn handle_save_failed(&mut self, why: &str) {
        self.main.handle_save_failed(why);
    }

    /// Answers [`AuthorityRequest::Snapshot`].
    pub fn handle_snapshot(&mut self, snapshot: &[u8]) {
        self.main.handle_snapshot(snapshot);
    }

    /// Answers [`AuthorityRequest::Verify`]. The countdown begins, or the master is told why not.
    pub fn handle_verified(&mut self, verdict: Result<(), String>) {
        self.main.handle_verified(verdict);
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        self.tables_mut().find_map(Table::poll_transmit)
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<AuthorityEvent> {
        self.tables_mut().find_map(|table| table.events.pop_front())
    }

    /// The next line for the local seats' message list, with the seat if it is for one alone.
    pub fn poll_message(&mut self) -> Option<(Option<Seat>, Message)> {
        self.main.messages.pop_front()
    }

    /// When to call [`handle_time`](Self::handle_time) if nothing arrives first. At most 100 ms
    /// away.
    pub fn deadline(&self) -> Duration {
        self.tables().map(Table::deadline).fold(Duration::MAX, Duration::min)
    }

    /// When the next frame is due, if nobody keeps it waiting.
    pub fn due(&self) -> Option<Duration> {
        self.main.due
    }

    /// The frame that the simulation is at.
    pub fn frame(&self) -> Frame {
        self.main.frame()
    }

    /// Whether the match has started, and is neither halted, held nor finished.
    pub fn is_running(&self) -> bool {
        self.main.is_running()
    }

    /// The master, the saves and any halt, as local seats see them.
    pub fn situation(&self) -> Situation {
        self.main.situation(None)
    }

    /// The seats that keep the match from starting, or under lockstep from running a frame that is
    /// due.
    pub fn waiting_for(&self) -> Vec<Seat> {
        self.main.waiting_for()
    }

    /// Every open connection, with the seat that it holds.
    pub fn connections(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.tables().flat_map(Table::connections)
    }

    /// The state of a connection.
    pub fn statistics(&self, connection: Connection) -> Option<Statistics> {
        self.tables().find_map(|table| table.statistics(connection))
    }

    /// The bytes of log that are kept because some peer has not acknowledged them.
    pub fn backlog_bytes(&self) -> u64 {
        self.tables().map(Table::backlog_bytes).sum()
    }
}
