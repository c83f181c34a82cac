//! One game's seats, connections and log. A match has several tables once it has split.

mod chat;
mod desync_recovery;
mod frames;
mod membership;
mod saves;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use desync_recovery::{HaltState, SituationSummary};
use retick_core::log::{Checksum, Frame, Seat};
use saves::Saves;

use crate::delta::LogCodec;
use crate::peer_connection::PeerConnection;
use crate::seats::{Holder, SeatState};
use crate::stream::Outbound;
use crate::wire::{Advice, AuthorityMessage, AuthorityStatus, PeerMessage};
use crate::{
    AuthorityEvent, Closed, Connection, Controls, InputError, MatchResult, Message, Motion,
    Settings, Statistics, Time, Transmit, wire,
};

/// The most log that is kept for peers that lag.
const MAX_LOG_BYTES: u64 = 4 << 20;
/// The furthest away that a deadline is, so that timeouts are noticed.
const MAX_SLEEP: Duration = Duration::from_millis(100);

/// One game of a match. Its `pub` methods are documented on [`Authority`](crate::Authority), which
/// passes calls on to them.
#[derive(Debug)]
pub(super) struct Table {
    settings: Settings,
    time: Time,
    frame: Frame,
    /// The reference simulation's checksum at `frame`, once it has run a frame.
    checksum: Option<Checksum>,
    /// When the next frame is due, once the match has started.
    pub due: Option<Duration>,
    /// The frame at which the simulation is to stop for now.
    pub hold: Option<Frame>,
    decided: bool,
    result: Option<MatchResult>,
    finished: bool,
    /// Whether a request has yet to be answered.
    awaits_answer: bool,
    /// The earliest time for another snapshot.
    next_snapshot: Duration,
    seats: Vec<SeatState>,
    peers: BTreeMap<Connection, PeerConnection>,
    codec: LogCodec,
    log: Outbound,
    /// The peers' digests of recent frames, if the game is relayed and so has no simulation to
    /// compare with.
    relay_digests: Option<BTreeMap<Frame, u32>>,
    master: Option<Seat>,
    /// The seat that becomes master after a load.
    pub host: Option<Seat>,
    saves: Saves,
    halt: Option<HaltState>,
    /// Every machine has been asked for its report on any desync up to this frame.
    reported_up_to: Frame,
    /// The frame of the last load, or else the first frame. A desync up to it no longer matters.
    last_load_frame: Frame,
    /// Counts the changes of the situation.
    revision: u64,
    summary: SituationSummary,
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
            awaits_answer: false,
            next_snapshot: time.now,
            seats,
            peers: BTreeMap::new(),
            codec: LogCodec::default(),
            log: Outbound::default(),
            relay_digests: None,
            master: None,
            host: None,
            saves: Saves::default(),
            halt: None,
            reported_up_to: frame,
            last_load_frame: frame,
            revision: 1,
            summary: SituationSummary::default(),
            transmits: VecDeque::new(),
            events: VecDeque::new(),
            messages: VecDeque::new(),
        }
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
        if !matches!(self.holder(seat), Some(Holder::Local(_))) {
            return Err(InputError::NotSeated);
        }
        self.handle_motion(seat, motion);
        Ok(())
    }

    fn holder(&self, seat: Seat) -> Option<&Holder> {
        self.seats.get(seat.index()).map(|state| &state.holder)
    }

    pub fn mute(&mut self, seat: Seat, muted: bool) {
        if let Some(state) = self.seats.get_mut(seat.index()) {
            state.muted = muted;
        }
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
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        if let Err(reason) = peer.receive(&self.settings, self.time, self.frame, bytes) {
            self.close(connection, reason);
        } else if let Some(player) = peer.holder().filter(|player| player.has_begun) {
            // This is the path of every datagram, so the name is copied only for someone who
            // returns.
            let state = &mut self.seats[player.seat.index()];
            if state.is_reported_lost {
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
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        let outcome = match wire::decode(bytes) {
            Ok(PeerMessage::GotChunk) => peer.handle_got_chunk(self.time),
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
            Ok(PeerMessage::Motion(motion)) => match peer.seat() {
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
        self.check_peers();
        self.trim_log();
        if self.due.is_none()
            && (self.awaited().next().is_none() || self.time.awake >= self.settings.patience.start)
        {
            self.start();
        }
        let split = self.end_halt_if_due();
        self.refresh_situation();
        split
    }

    /// Closes the connections that have timed out, or have the whole log of a finished game.
    fn check_peers(&mut self) {
        let halted_since = self.halt.as_ref().map(|halt| halt.opened).filter(|_| !self.finished);
        let settings = &self.settings;
        let mut ended = Vec::new();
        for (&connection, peer) in &mut self.peers {
            // A silent spectator must not keep a finished match open for long.
            let is_watching = peer.player.is_none() && !self.finished;
            let timeout =
                if is_watching { settings.patience.spectator } else { settings.patience.seat };
            match peer.check(settings, self.time, timeout, halted_since, self.frame, &self.log) {
                // A relayed game has no snapshot to send, so the peer must reconnect to the
                // authority's own game.
                Ok(()) if self.relay_digests.is_some() && peer.needs_log_from().is_none() => {
                    ended.push((connection, Closed::Lost));
                }
                Ok(()) if self.finished && peer.has_all(&self.log) => {
                    ended.push((connection, Closed::Ended))
                }
                Ok(()) => {}
                Err(reason) => ended.push((connection, reason)),
            }
        }
        for (connection, reason) in ended {
            self.close(connection, reason);
        }
    }

    /// Drops the log that every peer has, and whatever is over [`MAX_LOG_BYTES`].
    fn trim_log(&mut self) {
        let needed_from = self
            .peers
            .values()
            .filter_map(PeerConnection::needs_log_from)
            .min()
            .unwrap_or(u64::MAX);
        let allowed_from = self.log.end().saturating_sub(MAX_LOG_BYTES);
        self.log.forget_before(needed_from.max(allowed_from));
    }

    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        if self.transmits.is_empty() {
            self.send_situations();
            let status = AuthorityStatus {
                frame: self.frame,
                running: self.is_running(),
                advice: Advice::default(),
            };
            for (&connection, peer) in &mut self.peers {
                let transmits = peer.transmit(&self.settings, self.time, status, &self.log);
                self.transmits.extend(transmits.into_iter().map(|transmit| (connection, transmit)));
            }
        }
        self.transmits.pop_front()
    }

    fn send_situations(&mut self) {
        for (&connection, peer) in
            self.peers.iter().filter(|(_, peer)| peer.sent_revision != self.revision)
        {
            let bytes = wire::encode(&AuthorityMessage::Situation(self.situation(peer.seat())));
            self.transmits.push_back((connection, Transmit::Message(bytes)));
        }
        for peer in self.peers.values_mut() {
            peer.sent_revision = self.revision;
        }
    }

    pub fn deadline(&self) -> Duration {
        let sends = self.peers.values().map(|peer| peer.deadline(self.time, &self.log));
        // While frames run they carry out the load. During a halt it needs a deadline of its own.
        let load = self.saves.countdown.map(|load| load.due).filter(|_| self.halt.is_some());
        sends
            .chain(self.frame_deadline())
            .chain(self.snapshot_deadline())
            .chain(load)
            .fold(self.time.now + MAX_SLEEP, Duration::min)
    }

    pub fn frame(&self) -> Frame {
        self.frame
    }

    pub fn is_running(&self) -> bool {
        self.due.is_some()
            && !self.finished
            && self.halt.is_none()
            && self.hold.is_none_or(|hold| self.frame < hold)
    }

    fn is_relayed(&self) -> bool {
        self.relay_digests.is_some()
    }

    /// Whether nothing is left to do in this game.
    pub fn is_unused(&self) -> bool {
        self.peers.is_empty() && self.transmits.is_empty() && self.events.is_empty()
    }

    pub fn has(&self, connection: Connection) -> bool {
        self.peers.contains_key(&connection)
    }

    pub fn is_page(&self, connection: Connection) -> bool {
        self.peers.get(&connection).is_some_and(|peer| peer.is_page)
    }

    pub fn connections(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.peers.iter().map(|(&connection, peer)| (connection, peer.seat()))
    }

    pub fn statistics(&self, connection: Connection) -> Option<Statistics> {
        Some(self.peers.get(&connection)?.statistics(&self.settings, self.time))
    }

    pub fn backlog_bytes(&self) -> u64 {
        self.log.end() - self.log.start()
    }
}
