//! The machine that orders every seat's inputs into the log.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::controls::ControlQueue;
use super::delta::LogCodec;
use super::follower::{Departure, Follower, Player};
use super::seats::{Holder, SeatState};
use super::stream::Outbound;
use super::wire::{self, Advice, AuthorityMessage, AuthorityStatus, PeerMessage};
use super::{Closed, Connection, Controls, InputError, Settings, Statistics, Time, Transmit};
use crate::log::{Checksum, Frame, FrameLog, Input, LeaveReason, MAX_SEATS, Seat};

/// After a longer hitch than this, the frames for the rest of it are not made up.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);
/// Peers that come within this time share a snapshot, so a crowd cannot keep the match busy.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);
/// The most log that is kept for peers that lag.
const MAX_LOG_BYTES: u64 = 4 << 20;
const IDLE: Duration = Duration::from_millis(100);

/// The server's side of a session.
///
/// After any `handle_*` call, and at [`deadline`](Self::deadline) after
/// [`handle_time`](Self::handle_time), drain the requests, then the transmits and the events.
#[derive(Debug)]
pub struct Authority {
    settings: Settings,
    time: Time,
    frame: Frame,
    /// When the next frame is due, once the match has started.
    due: Option<Duration>,
    hold: Option<Frame>,
    finished: bool,
    /// Whether a request has yet to be answered.
    asked: bool,
    next_snapshot: Duration,
    seats: Vec<SeatState>,
    followers: BTreeMap<Connection, Follower>,
    codec: LogCodec,
    log: Outbound,
    transmits: VecDeque<(Connection, Transmit)>,
    events: VecDeque<AuthorityEvent>,
}

/// What the authority needs of the reference simulation. No other request comes until it is answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthorityRequest {
    /// Run a frame, append any fault verdicts to its log, and call [`Authority::handle_advanced`].
    Advance {
        /// The frame that the simulation is at.
        frame: Frame,
        /// What happens in it.
        log: FrameLog,
    },
    /// Pass the whole present state to [`Authority::handle_snapshot`].
    Snapshot,
}

/// Something that happened to a connection. Joins and leaves are entries in the log.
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
pub struct SeatError {
    /// The seat asked for.
    pub seat: Seat,
    /// How many there are.
    pub seats: usize,
}

impl Authority {
    /// An authority for a simulation at `frame`. `people` says for each seat whether the simulation has a
    /// person there. The match starts when all of those are seated, or the patience for it runs out.
    pub fn new(settings: Settings, now: Duration, frame: Frame, people: &[bool]) -> Self {
        let seat = |&person: &bool| if person { SeatState::awaited() } else { SeatState::default() };
        Self {
            settings,
            time: Time::new(now),
            frame,
            due: None,
            hold: None,
            finished: false,
            asked: false,
            next_snapshot: now,
            seats: people.iter().take(MAX_SEATS).map(seat).collect(),
            followers: BTreeMap::new(),
            codec: LogCodec::default(),
            log: Outbound::default(),
            transmits: VecDeque::new(),
            events: VecDeque::new(),
        }
    }

    /// Admits a spectator.
    pub fn admit_spectator(&mut self, connection: Connection) {
        self.forget(connection, Closed::Replaced);
        self.followers.insert(connection, Follower::new(self.time, None));
    }

    /// Admits a peer to a seat, in place of whoever holds it. It joins the match once it has caught up.
    pub fn admit_player(&mut self, connection: Connection, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.forget(connection, Closed::Replaced);
        self.hand_over(seat, Holder::Remote(connection))?;
        self.followers.insert(connection, Follower::new(self.time, Some(Player::new(seat, name))));
        Ok(())
    }

    /// Gives a seat to someone whose controls the caller supplies. The match never waits for them.
    pub fn admit_local(&mut self, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.hand_over(seat, Holder::Local(ControlQueue::default()))?;
        self.seats[seat.index()].join(name);
        Ok(())
    }

    fn hand_over(&mut self, seat: Seat, holder: Holder) -> Result<(), SeatError> {
        let error = SeatError { seat, seats: self.seats.len() };
        let state = self.seats.get_mut(seat.index()).ok_or(error)?;
        if let Holder::Remote(previous) = std::mem::replace(&mut state.holder, holder) {
            self.close(previous, Closed::Replaced);
        }
        Ok(())
    }

    /// Takes the controls of a local seat, for the next frame.
    pub fn handle_controls(&mut self, seat: Seat, controls: &Controls) -> Result<(), InputError> {
        match self.seats.get_mut(seat.index()).map(|state| &mut state.holder) {
            Some(Holder::Local(queue)) => {
                queue.push(&controls.held, &controls.presses, controls.seen.unwrap_or(self.frame))
            }
            _ => Err(InputError::NotSeated),
        }
    }

    /// Ends a local seat's part, or the wait for a person who has not come. A peer in the seat is unaffected.
    pub fn leave_local(&mut self, seat: Seat, reason: LeaveReason) {
        if let Some(state) = self.seats.get_mut(seat.index())
            && matches!(state.holder, Holder::Local(_) | Holder::Awaited)
        {
            state.leave(reason);
        }
    }

    /// Ends a connection and tells the peer why. Pass [`Closed::Lost`] when the transport has failed.
    pub fn close(&mut self, connection: Connection, reason: Closed) {
        if self.followers.contains_key(&connection) {
            let farewell = wire::encode(&AuthorityMessage::Close(reason.clone()));
            self.transmits.extend([(connection, Transmit::Message(farewell)), (connection, Transmit::Close)]);
            self.forget(connection, reason);
        }
    }

    fn forget(&mut self, connection: Connection, reason: Closed) {
        let Some(follower) = self.followers.remove(&connection) else { return };
        let seat = follower.seat();
        if let Some(state) = seat.map(|seat| &mut self.seats[seat.index()])
            && matches!(state.holder, Holder::Remote(holder) if holder == connection)
        {
            state.leave(if reason == Closed::Quit { LeaveReason::Quit } else { LeaveReason::Lost });
        }
        self.events.push_back(AuthorityEvent::Closed { connection, seat, reason });
    }

    /// Lets the simulation reach this frame and no further, until `None` lifts the hold.
    pub fn hold_at(&mut self, frame: Option<Frame>) {
        self.hold = frame;
    }

    /// Runs no more frames, and closes each connection with [`Closed::Ended`] once it has the whole log.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    /// Takes a datagram. One that is not of this protocol is ignored.
    pub fn handle_datagram(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.set_time(now);
        let Some(follower) = self.followers.get_mut(&connection) else { return };
        if let Err(reason) = follower.receive(&self.settings, self.time, self.frame, bytes) {
            self.close(connection, reason);
        } else if let Some(player) = follower.player.as_ref().filter(|player| player.has_begun) {
            self.seats[player.seat.index()].join(&player.name);
        }
    }

    /// Takes a reliable message. One that is malformed or out of turn ends the connection.
    pub fn handle_message(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.set_time(now);
        let Some(follower) = self.followers.get_mut(&connection) else { return };
        let outcome = match wire::decode(bytes) {
            Ok(PeerMessage::GotChunk) => follower.handle_got_chunk(self.time),
            Ok(PeerMessage::Desync { frame, checksum }) if frame <= self.frame => {
                let event = AuthorityEvent::Desync { connection, seat: follower.seat(), frame, checksum };
                follower.count_desync().map(|()| self.events.push_back(event))
            }
            Ok(PeerMessage::Quit) => Err(Closed::Quit),
            _ => Err(Closed::Violation("a message is malformed".into())),
        };
        if let Err(reason) = outcome {
            self.close(connection, reason);
        }
    }

    /// Lets time pass: starts the match, and gives up on peers that do not answer.
    pub fn handle_time(&mut self, now: Duration) {
        self.set_time(now);
        let (settings, mut ended) = (&self.settings, Vec::new());
        for (&connection, follower) in &mut self.followers {
            let leisurely = follower.player.is_none() && !self.finished;
            let patience = if leisurely { settings.patience.spectator } else { settings.patience.seat };
            match follower.check(settings, self.time, patience, self.frame, &self.log) {
                Ok(()) if self.finished && follower.has_all(&self.log) => ended.push((connection, Closed::Ended)),
                Ok(()) => {}
                Err(reason) => ended.push((connection, reason)),
            }
        }
        ended.into_iter().for_each(|(connection, reason)| self.close(connection, reason));
        let needed = self.followers.values().filter_map(Follower::needs_log_from).min().unwrap_or(u64::MAX);
        self.log.forget_before(needed.max(self.log.end().saturating_sub(MAX_LOG_BYTES)));
        if self.due.is_none() && (self.awaited().next().is_none() || self.time.awake >= self.settings.patience.start) {
            self.start();
        }
    }

    fn set_time(&mut self, now: Duration) {
        let (before, running) = (self.time, self.is_running());
        self.time.set(now);
        let Some(due) = self.due.filter(|&due| due < self.time.now) else { return };
        let wait = (self.time.awake - before.awake).min(self.time.now - due);
        let mut stalled = !running;
        let players = self.followers.values_mut().filter_map(|follower| follower.player.as_mut());
        for player in players.filter(|player| running && player.blocks(&self.settings, self.frame)) {
            player.blame(wait);
            stalled = true;
        }
        // Time spent waiting is not made up, or the match would lurch after every wait.
        self.due = Some(if stalled { self.time.now } else { due.max(self.time.now.saturating_sub(MAX_CATCH_UP)) });
    }

    fn start(&mut self) {
        self.due = Some(self.time.now);
        for seat in self.awaited().collect::<Vec<_>>() {
            // A peer that is still loading keeps its connection, and joins when it is ready.
            let state = &mut self.seats[seat.index()];
            let holder = std::mem::take(&mut state.holder);
            state.leave(LeaveReason::Lost);
            if matches!(holder, Holder::Remote(_)) {
                state.holder = holder;
            }
        }
    }

    /// The next thing to do to the simulation.
    pub fn poll_request(&mut self) -> Option<AuthorityRequest> {
        if self.asked {
            return None;
        }
        let request = if self.snapshot_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Snapshot
        } else if self.frame_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Advance { frame: self.frame, log: self.compose_frame() }
        } else {
            return None;
        };
        self.asked = true;
        Some(request)
    }

    fn compose_frame(&mut self) -> FrameLog {
        let mut log = FrameLog::default();
        for (seat, state) in (0..).map(Seat).zip(&mut self.seats) {
            state.write_entries(seat, &mut log.entries);
            log.inputs.push(match &mut state.holder {
                Holder::Local(queue) => queue.take(self.frame, self.settings.max_behind()),
                Holder::Remote(connection) => (self.followers.get_mut(connection))
                    .map_or_else(Input::default, |follower| follower.take_input(&self.settings, self.frame)),
                Holder::Nobody | Holder::Awaited => Input::default(),
            });
        }
        self.frame = self.frame.next();
        self.due = self.due.map(|due| due + self.settings.frame_length());
        let overflowing = self.followers.iter_mut().filter_map(|(&connection, follower)| {
            Some((connection, follower.player.as_mut()?.release(self.frame).err()?))
        });
        for (connection, reason) in overflowing.collect::<Vec<_>>() {
            self.close(connection, reason);
        }
        log
    }

    /// Answers [`AuthorityRequest::Advance`] with the final log and the checksum of the state it led to.
    pub fn handle_advanced(&mut self, log: &FrameLog, checksum: Checksum) {
        self.asked = false;
        self.log.push(&self.codec.encode(log, checksum.into()));
    }

    /// Answers [`AuthorityRequest::Snapshot`].
    pub fn handle_snapshot(&mut self, snapshot: &[u8]) {
        self.asked = false;
        self.next_snapshot = self.time.now + SNAPSHOT_INTERVAL;
        let codec = self.codec.save();
        let departure = Departure {
            frame: self.frame,
            log_offset: self.log.end(),
            codec_bytes: codec.len() as u32,
            bytes: [&codec, snapshot].concat().into(),
        };
        for follower in self.followers.values_mut().filter(|follower| follower.wants_snapshot(self.time)) {
            follower.send_snapshot(self.time, &departure);
        }
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        if self.transmits.is_empty() {
            let status = AuthorityStatus { frame: self.frame, running: self.is_running(), advice: Advice::default() };
            for (&connection, follower) in &mut self.followers {
                let transmits = follower.transmit(&self.settings, self.time, status, &self.log);
                self.transmits.extend(transmits.into_iter().map(|transmit| (connection, transmit)));
            }
        }
        self.transmits.pop_front()
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<AuthorityEvent> {
        self.events.pop_front()
    }

    /// When to call [`handle_time`](Self::handle_time) if nothing arrives first. At most 100 ms away.
    pub fn deadline(&self) -> Duration {
        let sends = self.followers.values().map(|follower| follower.deadline(self.time, &self.log));
        sends.chain(self.frame_deadline()).chain(self.snapshot_deadline()).fold(self.time.now + IDLE, Duration::min)
    }

    fn frame_deadline(&self) -> Option<Duration> {
        self.due.filter(|_| self.is_running() && self.blockers().next().is_none())
    }

    fn snapshot_deadline(&self) -> Option<Duration> {
        self.followers.values().any(|follower| follower.wants_snapshot(self.time)).then_some(self.next_snapshot)
    }

    /// The frame that the simulation is at.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// Whether the match has started, and is neither held nor finished.
    pub fn is_running(&self) -> bool {
        self.due.is_some() && !self.finished && self.hold.is_none_or(|hold| self.frame < hold)
    }

    /// The seats that keep the match from starting, or under lockstep from running a frame that is due.
    pub fn waiting_for(&self) -> Vec<Seat> {
        match self.due {
            None => self.awaited().collect(),
            Some(due) => self.blockers().filter(|_| self.is_running() && due <= self.time.now).collect(),
        }
    }

    fn blockers(&self) -> impl Iterator<Item = Seat> {
        let players = self.followers.values().filter_map(|follower| follower.player.as_ref());
        players.filter(|player| player.blocks(&self.settings, self.frame)).map(|player| player.seat)
    }

    fn awaited(&self) -> impl Iterator<Item = Seat> {
        let has_begun = |connection| self.followers.get(connection)?.player.as_ref().map(|player| player.has_begun);
        (0..).map(Seat).zip(&self.seats).filter_map(move |(seat, state)| match &state.holder {
            Holder::Awaited => Some(seat),
            Holder::Remote(connection) if state.is_present() && has_begun(connection) != Some(true) => Some(seat),
            _ => None,
        })
    }

    /// Every open connection, with its seat unless it is a spectator's.
    pub fn connections(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.followers.iter().map(|(&connection, follower)| (connection, follower.seat()))
    }

    /// The state of a connection.
    pub fn statistics(&self, connection: Connection) -> Option<Statistics> {
        Some(self.followers.get(&connection)?.statistics(&self.settings, self.time))
    }

    /// The bytes of log that are kept because some peer has not acknowledged them.
    pub fn backlog_bytes(&self) -> u64 {
        self.log.end() - self.log.start()
    }
}
