//! One game's seats, connections and log. A match has several once it has split.

mod chat;
mod desync_recovery;
mod saves;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use desync_recovery::{HaltState, SituationSummary};
use retick_core::log::{Checksum, Frame, FrameLog, Input, LeaveReason, Seat};
use saves::Saves;

use crate::controls::ControlQueue;
use crate::delta::{Digest, LogCodec};
use crate::follower::{PeerConnection, Player, SnapshotUpload};
use crate::seats::{Holder, SeatState};
use crate::stream::Outbound;
use crate::wire::{Advice, AuthorityMessage, AuthorityStatus, PeerMessage};
use crate::{
    AuthorityEvent, AuthorityRequest, Closed, Connection, Controls, InputError, MatchResult,
    Message, Motion, SeatError, Settings, Statistics, Time, Transmit, wire,
};

/// After a longer hitch than this, the frames for the rest of it are not made up.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);
/// Peers that come within this time share a snapshot, so a crowd cannot keep the match busy.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);
/// The most log that is kept for peers that lag.
const MAX_LOG_BYTES: u64 = 4 << 20;
const IDLE: Duration = Duration::from_millis(100);

/// Its methods are those of [`Authority`](crate::Authority), for one game.
#[derive(Debug)]
pub(super) struct Table {
    settings: Settings,
    time: Time,
    frame: Frame,
    /// That of the reference simulation, once it has run a frame.
    checksum: Option<Checksum>,
    /// When the next frame is due, once the match has started.
    pub due: Option<Duration>,
    pub hold: Option<Frame>,
    decided: bool,
    result: Option<MatchResult>,
    finished: bool,
    /// Whether a request has yet to be answered.
    asked: bool,
    next_snapshot: Duration,
    seats: Vec<SeatState>,
    followers: BTreeMap<Connection, PeerConnection>,
    codec: LogCodec,
    log: Outbound,
    /// The peers' digests of recent frames, if the game is relayed and so has no simulation to
    /// compare with.
    audit: Option<BTreeMap<Frame, u32>>,
    master: Option<Seat>,
    pub host: Option<Seat>,
    saves: Saves,
    recess: Option<HaltState>,
    /// A desync up to this frame has been reported by every machine, and one up to the next has
    /// been dealt with.
    alarmed: Frame,
    settled: Frame,
    /// Counts the changes of the situation.
    revision: u64,
    outline: SituationSummary,
    transmits: VecDeque<(Connection, Transmit)>,
    pub events: VecDeque<AuthorityEvent>,
    pub messages: VecDeque<(Option<Seat>, Message)>,
}

impl Table {
    pub fn new(settings: Settings, time: Time, frame: Frame, seats: Vec<SeatState>) -> Self {
        Self {
            settings,
            time,
            frame,
            checksum: None,
            due: None,
            hold: None,
            decided: false,
            result: None,
            finished: false,
            asked: false,
            next_snapshot: time.now,
            seats,
            followers: BTreeMap::new(),
            codec: LogCodec::default(),
            log: Outbound::default(),
            audit: None,
            master: None,
            host: None,
            saves: Saves::default(),
            recess: None,
            alarmed: frame,
            settled: frame,
            revision: 1,
            outline: SituationSummary::default(),
            transmits: VecDeque::new(),
            events: VecDeque::new(),
            messages: VecDeque::new(),
        }
    }

    pub fn admit_spectator(&mut self, connection: Connection) {
        self.followers.insert(connection, PeerConnection::new(self.time, None));
    }

    pub fn admit_player(
        &mut self,
        connection: Connection,
        seat: Seat,
        name: &str,
    ) -> Result<(), SeatError> {
        self.hand_over(seat, Holder::Remote(connection))?;
        self.followers
            .insert(connection, PeerConnection::new(self.time, Some(Player::new(seat, name))));
        Ok(())
    }

    pub fn admit_local(&mut self, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.hand_over(seat, Holder::Local(ControlQueue::default()))?;
        self.join(seat, name);
        Ok(())
    }

    fn join(&mut self, seat: Seat, name: &str) {
        let state = &mut self.seats[seat.index()];
        let is_back = std::mem::take(&mut state.is_missed) && state.name == name;
        state.join(name);
        if is_back {
            self.tell(Message::Back { seat, name: name.into() });
        }
    }

    fn hand_over(&mut self, seat: Seat, holder: Holder) -> Result<(), SeatError> {
        let error = SeatError { seat, seats: self.seats.len() };
        let state = self.seats.get_mut(seat.index()).ok_or(error)?;
        if let Holder::Remote(previous) = std::mem::replace(&mut state.holder, holder) {
            self.close(previous, Closed::Replaced);
        }
        Ok(())
    }

    pub fn handle_controls(&mut self, seat: Seat, controls: &Controls) -> Result<(), InputError> {
        match self.seats.get_mut(seat.index()).map(|state| &mut state.holder) {
            Some(Holder::Local(queue)) => {
                queue.push(&controls.held, &controls.presses, controls.seen.unwrap_or(self.frame))
            }
            _ => Err(InputError::NotSeated),
        }
    }

    pub fn handle_local_motion(
        &mut self,
        now: Duration,
        seat: Seat,
        motion: &Motion,
    ) -> Result<(), InputError> {
        self.set_time(now);
        let state =
            self.seats.get(seat.index()).filter(|state| matches!(state.holder, Holder::Local(_)));
        state.ok_or(InputError::NotSeated)?;
        self.handle_motion(seat, motion);
        Ok(())
    }

    pub fn mute(&mut self, seat: Seat, muted: bool) {
        if let Some(state) = self.seats.get_mut(seat.index()) {
            state.muted = muted;
        }
    }

    pub fn leave_local(&mut self, seat: Seat, reason: LeaveReason) {
        if self
            .seats
            .get(seat.index())
            .is_some_and(|state| matches!(state.holder, Holder::Local(_) | Holder::Awaited))
        {
            self.vacate(seat, reason);
        }
    }

    fn vacate(&mut self, seat: Seat, reason: LeaveReason) {
        let state = &mut self.seats[seat.index()];
        let name = (state.is_present() && !state.name.is_empty() && !self.finished)
            .then(|| state.name.clone());
        state.leave(reason);
        state.is_missed = reason == LeaveReason::Lost && (state.is_missed || name.is_some());
        if let Some(name) = name {
            self.tell(Message::Left { seat, name, reason });
        }
    }

    pub fn close(&mut self, connection: Connection, reason: Closed) {
        if self.followers.contains_key(&connection) {
            let farewell = wire::encode(&AuthorityMessage::Close(reason.clone()));
            self.transmits
                .extend([(connection, Transmit::Message(farewell)), (connection, Transmit::Close)]);
            self.forget(connection, reason);
        }
    }

    pub fn forget(&mut self, connection: Connection, reason: Closed) {
        let Some(follower) = self.followers.remove(&connection) else { return };
        let seat = follower.seat();
        if let Some(seat) = seat
            && matches!(self.seats[seat.index()].holder, Holder::Remote(holder) if holder == connection)
        {
            self.vacate(
                seat,
                if reason == Closed::Quit { LeaveReason::Quit } else { LeaveReason::Lost },
            );
        }
        self.events.push_back(AuthorityEvent::Closed { connection, seat, reason });
    }

    /// Only what happens to the authority's own game is an event.
    fn emit(&mut self, event: AuthorityEvent) {
        if !self.is_relayed() {
            self.events.push_back(event);
        }
    }

    pub fn finish(&mut self) {
        self.finished = true;
    }

    pub fn handle_datagram(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.set_time(now);
        let Some(follower) = self.followers.get_mut(&connection) else { return };
        if let Err(reason) = follower.receive(&self.settings, self.time, self.frame, bytes) {
            self.close(connection, reason);
        } else if let Some(player) = follower.player.as_ref().filter(|player| player.has_begun) {
            // This is the path of every datagram, so the name is copied only for someone who
            // returns.
            let state = &mut self.seats[player.seat.index()];
            if state.is_missed {
                let seat = player.seat;
                let name = player.name.clone();
                self.join(seat, &name);
            } else {
                state.join(&player.name);
            }
        }
    }

    pub fn handle_message(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.set_time(now);
        let Some(follower) = self.followers.get_mut(&connection) else { return };
        let outcome = match wire::decode(bytes) {
            Ok(PeerMessage::GotChunk) => follower.handle_got_chunk(self.time),
            Ok(PeerMessage::Desync { frame, checksum }) if frame <= self.frame => {
                self.handle_desync(connection, frame, checksum)
            }
            Ok(PeerMessage::Quit) => Err(Closed::Quit),
            Ok(PeerMessage::Ballot { frame, checksum }) => {
                return self.handle_ballot(connection, frame, checksum);
            }
            Ok(PeerMessage::Digests { first, digests }) => {
                return self.handle_digests(connection, first, &digests);
            }
            Ok(PeerMessage::Motion(motion)) => match follower.seat() {
                Some(seat) => return self.handle_motion(seat, &motion),
                None => Err(Closed::Violation("a spectator made a motion".into())),
            },
            _ => Err(Closed::Violation("a message is malformed".into())),
        };
        if let Err(reason) = outcome {
            self.close(connection, reason);
        }
    }

    /// Returns the games that split from this one.
    pub fn handle_time(&mut self, now: Duration) -> Vec<Self> {
        self.set_time(now);
        let halted_since =
            self.recess.as_ref().map(|recess| recess.opened).filter(|_| !self.finished);
        let settings = &self.settings;
        let mut ended = Vec::new();
        for (&connection, follower) in &mut self.followers {
            let leisurely = follower.player.is_none() && !self.finished;
            let patience =
                if leisurely { settings.patience.spectator } else { settings.patience.seat };
            match follower.check(settings, self.time, patience, halted_since, self.frame, &self.log)
            {
                // There is no state to send, so it must come again, to the authority's own game.
                Ok(()) if self.audit.is_some() && follower.needs_log_from().is_none() => {
                    ended.push((connection, Closed::Lost));
                }
                Ok(()) if self.finished && follower.has_all(&self.log) => {
                    ended.push((connection, Closed::Ended))
                }
                Ok(()) => {}
                Err(reason) => ended.push((connection, reason)),
            }
        }
        for (connection, reason) in ended {
            self.close(connection, reason);
        }
        let needed = self
            .followers
            .values()
            .filter_map(PeerConnection::needs_log_from)
            .min()
            .unwrap_or(u64::MAX);
        self.log.forget_before(needed.max(self.log.end().saturating_sub(MAX_LOG_BYTES)));
        if self.due.is_none()
            && (self.awaited().next().is_none() || self.time.awake >= self.settings.patience.start)
        {
            self.start();
        }
        let split = self.adjourn();
        self.review();
        split
    }

    fn set_time(&mut self, now: Duration) {
        let before = self.time;
        let running = self.is_running();
        self.time.set(now);
        let Some(due) = self.due.filter(|&due| due < self.time.now) else { return };
        let wait = (self.time.awake - before.awake).min(self.time.now - due);
        let mut stalled = !running;
        let players = self.followers.values_mut().filter_map(|follower| follower.player.as_mut());
        for player in players.filter(|player| running && player.blocks(&self.settings, self.frame))
        {
            player.blame(wait);
            stalled = true;
        }
        // Time spent waiting is not made up, or the match would lurch after every wait.
        self.due = Some(if stalled {
            self.time.now
        } else {
            due.max(self.time.now.saturating_sub(MAX_CATCH_UP))
        });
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

    pub fn poll_request(&mut self) -> Option<AuthorityRequest> {
        if self.asked {
            return None;
        }
        let request = if let Some((_, slot)) = self.saves.proposal {
            AuthorityRequest::Verify(slot.number)
        } else if self.snapshot_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Snapshot
        } else if self.frame_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Advance { frame: self.frame, log: self.compose_frame() }
        } else {
            return None;
        };
        self.asked = true;
        Some(request)
    }

    /// Runs the frames that are due in a relayed game, which only orders inputs.
    pub fn relay(&mut self) {
        self.review();
        while self.frame_deadline().is_some_and(|due| due <= self.time.now) {
            let log = self.compose_frame();
            self.handle_advanced(&log, None);
        }
    }

    fn compose_frame(&mut self) -> FrameLog {
        let mut log =
            FrameLog { inputs: Vec::new(), entries: self.save_or_load().into_iter().collect() };
        for (seat, state) in (0..).map(Seat).zip(&mut self.seats) {
            state.write_entries(seat, &mut log.entries);
            log.inputs.push(match &mut state.holder {
                Holder::Local(queue) => queue.take(self.frame, self.settings.max_behind()),
                Holder::Remote(connection) => (self.followers.get_mut(connection))
                    .map_or_else(Input::default, |follower| {
                        follower.take_input(&self.settings, self.frame)
                    }),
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

    pub fn handle_advanced(&mut self, log: &FrameLog, checksum: Option<Checksum>) {
        self.asked = false;
        self.checksum = checksum;
        self.log.push(&self.codec.encode(log, checksum.map_or(Digest::NONE, Digest::from)));
        self.offer_fresh_save();
    }

    pub fn handle_snapshot(&mut self, snapshot: &[u8]) {
        self.asked = false;
        self.next_snapshot = self.time.now + SNAPSHOT_INTERVAL;
        let codec = self.codec.save();
        let departure = SnapshotUpload {
            frame: self.frame,
            log_offset: self.log.end(),
            codec_bytes: codec.len() as u32,
            bytes: [&codec, snapshot].concat().into(),
        };
        for follower in
            self.followers.values_mut().filter(|follower| follower.wants_snapshot(self.time))
        {
            follower.send_snapshot(self.time, &departure, self.recess.is_some());
        }
    }

    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        if self.transmits.is_empty() {
            self.send_situations();
            let status = AuthorityStatus {
                frame: self.frame,
                running: self.is_running(),
                advice: Advice::default(),
            };
            for (&connection, follower) in &mut self.followers {
                let transmits = follower.transmit(&self.settings, self.time, status, &self.log);
                self.transmits.extend(transmits.into_iter().map(|transmit| (connection, transmit)));
            }
        }
        self.transmits.pop_front()
    }

    fn send_situations(&mut self) {
        for (&connection, follower) in
            self.followers.iter().filter(|(_, follower)| follower.told != self.revision)
        {
            let bytes = wire::encode(&AuthorityMessage::Situation(self.situation(follower.seat())));
            self.transmits.push_back((connection, Transmit::Message(bytes)));
        }
        for follower in self.followers.values_mut() {
            follower.told = self.revision;
        }
    }

    pub fn deadline(&self) -> Duration {
        let sends = self.followers.values().map(|follower| follower.deadline(self.time, &self.log));
        let load = self.saves.countdown.map(|(_, due)| due).filter(|_| self.recess.is_some());
        sends
            .chain(self.frame_deadline())
            .chain(self.snapshot_deadline())
            .chain(load)
            .fold(self.time.now + IDLE, Duration::min)
    }

    fn frame_deadline(&self) -> Option<Duration> {
        self.due.filter(|_| self.is_running() && self.blockers().next().is_none())
    }

    fn snapshot_deadline(&self) -> Option<Duration> {
        self.followers
            .values()
            .any(|follower| follower.wants_snapshot(self.time))
            .then_some(self.next_snapshot)
    }

    pub fn frame(&self) -> Frame {
        self.frame
    }

    pub fn is_running(&self) -> bool {
        self.due.is_some()
            && !self.finished
            && self.recess.is_none()
            && self.hold.is_none_or(|hold| self.frame < hold)
    }

    fn is_relayed(&self) -> bool {
        self.audit.is_some()
    }

    pub fn is_deserted(&self) -> bool {
        self.followers.is_empty() && self.transmits.is_empty() && self.events.is_empty()
    }

    pub fn has(&self, connection: Connection) -> bool {
        self.followers.contains_key(&connection)
    }

    pub fn waiting_for(&self) -> Vec<Seat> {
        match self.due {
            None => self.awaited().collect(),
            Some(due) => {
                self.blockers().filter(|_| self.is_running() && due <= self.time.now).collect()
            }
        }
    }

    fn blockers(&self) -> impl Iterator<Item = Seat> {
        let players = self.followers.values().filter_map(|follower| follower.player.as_ref());
        players.filter(|player| player.blocks(&self.settings, self.frame)).map(|player| player.seat)
    }

    fn awaited(&self) -> impl Iterator<Item = Seat> {
        let has_begun = |connection| {
            self.followers.get(connection)?.player.as_ref().map(|player| player.has_begun)
        };
        (0..).map(Seat).zip(&self.seats).filter_map(move |(seat, state)| match &state.holder {
            Holder::Awaited => Some(seat),
            Holder::Remote(connection)
                if state.is_present() && has_begun(connection) != Some(true) =>
            {
                Some(seat)
            }
            _ => None,
        })
    }

    pub fn connections(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.followers.iter().map(|(&connection, follower)| (connection, follower.seat()))
    }

    pub fn statistics(&self, connection: Connection) -> Option<Statistics> {
        Some(self.followers.get(&connection)?.statistics(&self.settings, self.time))
    }

    pub fn backlog_bytes(&self) -> u64 {
        self.log.end() - self.log.start()
    }
}
