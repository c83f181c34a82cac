//! The authority of a session, joined to the reference match.

use crate::protocol_error::ProtocolError;
mod joining;
mod profiles;
mod swaps;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{Checksum, Frame, FrameLog, LeaveReason, Seat};
use retick_script::Engine;
use retick_session::{
    Authority, AuthorityEvent, AuthorityRequest, Closed, Connection, Controls, InputError,
    MAX_MESSAGE_BYTES, Message, Motion, Patience, SeatError, Settings, Situation, Statistics, Time,
    Transmit, wire,
};
use retick_sim::{Conclusion, Launch, Match, MatchOptions, Report, Settlement, Swap};

use self::profiles::PendingProfiles;
use crate::handshake::{AuthorityEnvelope, Hello, PeerEnvelope};
use crate::joiner::{FetchableFiles, JoinPermit, Joiner};
use crate::native::save_both;
use crate::offer::RulesetOffers;
use crate::reference::Reference;
use crate::saves::SaveUpload;
use crate::{Native, NetError, Storage};

/// Runs a match for peers and local seats.
///
/// Pass it every connection and whatever arrives. Then, and at [`deadline`](Self::deadline), call
/// [`step`](Self::step) until it gives `None`, and drain [`poll_transmit`](Self::poll_transmit),
/// [`poll_event`](Self::poll_event) and [`poll_message`](Self::poll_message).
pub struct AuthorityDriver<N = ()> {
    session: Authority,
    settings: Settings,
    reference: Reference<N>,
    time: Time,
    max_spectators: usize,
    finished: bool,
    /// By seat.
    reservations: Vec<Option<SeatReservation>>,
    /// The connections that have not reached the session yet.
    joiners: BTreeMap<Connection, Joiner>,
    save_uploads: BTreeMap<Connection, SaveUpload>,
    offers: RulesetOffers,
    swap: Option<PendingSwap>,
    profiles: PendingProfiles,
    /// What `look_ahead` has found for `work` to do.
    pending: Option<PendingWork>,
    transmits: VecDeque<(Connection, Transmit)>,
    events: VecDeque<AuthorityEvent>,
}

/// How to set up an [`AuthorityDriver`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AuthorityOptions {
    /// How to run the match. It retains at least the frames of 3 s, or 512 if that is fewer.
    pub game: MatchOptions,
    /// How long to wait for peers. They are told the time-out for seats, and use it too.
    pub patience: Patience,
    /// The most spectators at once. 64 by default.
    pub max_spectators: usize,
    /// The time of play between saves that nobody asks for. There are none by default.
    pub autosave: Option<Duration>,
    /// Whether the result counts. If so the match never halts, splits or loads, whatever its launch
    /// says, and a peer that is out of sync is resynced. Off by default.
    pub rated: bool,
    /// Whether players hear of a save only after `confirm_save`.
    #[doc(hidden)]
    pub confirms_saves: bool,
}

impl Default for AuthorityOptions {
    fn default() -> Self {
        Self {
            game: MatchOptions::default(),
            patience: Patience::default(),
            max_spectators: 64,
            autosave: None,
            rated: false,
            confirms_saves: false,
        }
    }
}

/// A frame that the authority has run. It is final.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step {
    /// The frame that the match was at.
    pub frame: Frame,
    /// What happened in it, fault verdicts included.
    pub log: FrameLog,
    /// The match's checksum afterwards, as a recording wants it.
    pub checksum: Checksum,
    /// Its cosmetic events, faults and log lines.
    pub report: Report,
    /// The swap that it ended with, for [`Recorder::attach`](retick_sim::Recorder::attach).
    pub swap: Option<Swap>,
}

/// The kind of work that is next, so that a server can choose a thread for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// An ordinary frame.
    Frame,
    /// It handles the whole state: a snapshot, or a frame with a save, a load or a swap.
    Slow,
}

/// A swap that peers are getting ready for.
struct PendingSwap {
    swap: Swap,
    /// The awake time at which it is made even if some are not ready.
    deadline: Duration,
}

/// A request of the session, between the two halves of a step.
struct PendingWork {
    request: AuthorityRequest,
    /// The swap that the frame is to make, if the request is for a frame.
    swap: Option<Swap>,
}

/// Who may take a seat.
struct SeatReservation {
    name: String,
    /// Hashes compare in constant time, whatever the token's length.
    token: blake3::Hash,
}

impl<N: Native> AuthorityDriver<N> {
    /// Sets a match up, with the game's own state or `()`. It starts once every seat that the
    /// launch gives to a person has a peer or is local, or after [`Patience::start`].
    pub fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        native: N,
        options: AuthorityOptions,
        now: Duration,
    ) -> Result<Self, NetError> {
        // A missing file is reported now, and not when the first peer joins.
        FetchableFiles::new(launch, content, options.patience)?;
        let AuthorityOptions { autosave, rated, confirms_saves, .. } = options;
        let settings = Settings {
            autosave,
            rated,
            confirms_saves,
            ..crate::settings(launch, options.patience)
        };
        let memory = settings.memory() as usize;
        // A desync report needs the state of the frame that differed, which a peer names late.
        let mut match_options = options.game;
        match_options.history = match_options.history.max(memory);
        let game = Match::new(engine, launch, content, match_options)?;
        Ok(Self {
            session: new_session(settings, now, &game),
            settings,
            reference: Reference::new(game, native, memory)?,
            time: Time::new(now),
            max_spectators: options.max_spectators,
            finished: false,
            reservations: launch.players.iter().map(|_| None).collect(),
            joiners: BTreeMap::new(),
            save_uploads: BTreeMap::new(),
            offers: RulesetOffers::default(),
            profiles: PendingProfiles::default(),
            swap: None,
            pending: None,
            transmits: VecDeque::new(),
            events: VecDeque::new(),
        })
    }

    /// Keeps the match's saves and reports here.
    #[must_use]
    pub fn with_storage(mut self, storage: impl Storage + 'static) -> Self {
        self.reference.storage = Box::new(storage);
        self
    }

    /// Takes a new driver to where its match was before a crash: the newest sound save in its
    /// storage, and then the rest of the log, which begins at frame 0 and may be empty. It then
    /// waits for the people, as at a start.
    pub fn resume(
        mut self,
        log: impl IntoIterator<Item = (FrameLog, Checksum)>,
    ) -> Result<Self, NetError> {
        let (slots, last_number) = self.reference.resume(log)?;
        self.session = new_session(self.settings, self.time.now, &self.reference.game);
        self.session.inherit(&slots, last_number, self.reference.game.tick());
        Ok(self)
    }

    /// Gives a seat to someone whose controls the caller supplies, in place of whoever holds it.
    /// The match never waits for them.
    pub fn admit_local(&mut self, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.session.admit_local(seat, name)
    }

    /// Takes the controls of a local seat, for the next frame.
    pub fn handle_controls(&mut self, seat: Seat, controls: &Controls) -> Result<(), InputError> {
        self.session.handle_controls(seat, controls)
    }

    /// Takes a local seat's chat or decision. A refusal comes from
    /// [`poll_message`](Self::poll_message).
    pub fn handle_motion(
        &mut self,
        now: Duration,
        seat: Seat,
        motion: &Motion,
    ) -> Result<(), InputError> {
        self.session.handle_motion(now, seat, motion)
    }

    /// Refuses a seat's chat, or no longer does.
    pub fn mute(&mut self, seat: Seat, muted: bool) {
        self.session.mute(seat, muted);
    }

    /// Puts a line in everyone's message list.
    pub fn announce(&mut self, text: &str) {
        self.session.announce(text);
    }

    /// Has every machine save the next frame, whatever the policy and whoever is master.
    pub fn request_save(&mut self) {
        self.session.request_save();
    }

    /// Runs the match's closing frame, as [`Match::settle`] does.
    pub fn settle(&mut self, conclusion: &Conclusion) -> Result<Settlement, NetError> {
        Ok(self.reference.game.settle(conclusion)?)
    }

    /// Makes the outcome final: there are no more halts, and nothing is loaded.
    pub fn mark_decided(&mut self) {
        self.session.mark_decided();
    }

    #[doc(hidden)]
    pub fn declare(&mut self, result: retick_session::MatchResult) {
        self.session.declare(result);
    }

    #[doc(hidden)]
    pub fn confirm_save(
        &mut self,
        number: retick_core::log::SaveNumber,
        outcome: Result<(), String>,
    ) {
        self.session.confirm_save(number, outcome);
    }

    /// Ends a local seat's part, or the wait for a person who has not come.
    pub fn leave_local(&mut self, seat: Seat, reason: LeaveReason) {
        self.session.leave_local(seat, reason);
    }

    /// Ends a connection and tells the peer why. Pass [`Closed::Lost`] when the transport has
    /// closed or failed.
    pub fn close(&mut self, connection: Connection, reason: Closed) {
        let Some(joiner) = self.joiners.remove(&connection) else {
            return self.session.close(connection, reason);
        };
        // A refusal has a form that peers of any protocol version can read.
        let closing = match &reason {
            Closed::Refused(why) => Hello::refuse(why),
            _ => [AuthorityEnvelope::Closed(reason.clone()).transmit(), Transmit::Close],
        };
        self.transmits.extend(closing.map(|transmit| (connection, transmit)));
        self.events.push_back(AuthorityEvent::Closed {
            connection,
            seat: joiner.promised_seat(),
            reason,
        });
    }

    /// Takes a datagram.
    pub fn handle_datagram(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.session.handle_datagram(now, connection, bytes);
    }

    /// Takes a reliable message.
    pub fn handle_message(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.time.set(now);
        if let Err(reason) = self.read_message(connection, bytes) {
            self.close(connection, reason);
        }
    }

    fn read_message(&mut self, connection: Connection, bytes: &[u8]) -> Result<(), Closed> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(ProtocolError::MessageTooLarge(bytes.len()).into());
        }
        let Some(joiner) = self.joiners.get_mut(&connection) else {
            return self.read_session_message(connection, bytes).map_err(Closed::from);
        };
        joiner.last_message_at = self.time.awake;
        let kind = joiner.kind;
        let Some(permit) = &mut joiner.permit else {
            return self
                .handle_hello(connection, kind, bytes)
                .map_err(|error| Closed::Refused(error.to_string()));
        };
        let is_ready = permit.handle(bytes)?;
        if is_ready {
            let seat = permit.seat;
            self.admit(connection, kind, seat)
                .map_err(|error| Closed::Refused(error.to_string()))?;
        }
        Ok(())
    }

    fn read_session_message(
        &mut self,
        connection: Connection,
        bytes: &[u8],
    ) -> Result<(), ProtocolError> {
        match wire::decode(bytes).map_err(|_| ProtocolError::UnexpectedMessage)? {
            PeerEnvelope::Session(inner) => {
                self.session.handle_message(self.time.now, connection, inner);
                self.take_events();
            }
            PeerEnvelope::WantSave(number) => {
                // A spectator keeps no saves.
                let is_player = self
                    .session
                    .connections()
                    .any(|(known, seat)| known == connection && seat.is_some());
                if !is_player {
                    return Err(ProtocolError::UnexpectedMessage);
                }
                let upload = self.save_uploads.entry(connection).or_default();
                let answer = upload.start(&mut *self.reference.storage, number)?;
                self.transmits.push_back((connection, answer));
            }
            PeerEnvelope::GotChunk => {
                let was_owed =
                    self.save_uploads.get_mut(&connection).is_some_and(SaveUpload::acknowledge);
                if !was_owed {
                    return Err(ProtocolError::UnexpectedMessage);
                }
            }
            PeerEnvelope::Offer(inner) => self.offers.handle(connection, inner)?,
            PeerEnvelope::Fetch(_) | PeerEnvelope::Ready => {
                return Err(ProtocolError::UnexpectedMessage);
            }
        }
        Ok(())
    }

    /// Takes the session's events. A desync report is made at once, while its frame is still
    /// retained.
    fn take_events(&mut self) {
        while let Some(event) = self.session.poll_event() {
            match event {
                AuthorityEvent::Desync { frame, .. } => self.reference.report(frame),
                AuthorityEvent::Closed { connection, .. } => {
                    self.save_uploads.remove(&connection);
                    self.offers.forget(connection);
                }
                _ => {}
            }
            self.events.push_back(event);
        }
    }

    /// Lets time pass, and runs the next frame if it is due. Calls with the same `now` run at most
    /// 250 ms of frames. After an error the match cannot go on.
    pub fn step(&mut self, now: Duration) -> Result<Option<Step>, NetError> {
        loop {
            self.look_ahead(now);
            if self.pending.is_none() {
                return Ok(None);
            }
            if let Some(step) = self.work()? {
                return Ok(Some(step));
            }
        }
    }

    /// The first half of a step, which lets time pass and finds the next piece of work.
    #[doc(hidden)]
    pub fn look_ahead(&mut self, now: Duration) {
        self.time.set(now);
        self.close_overdue_joiners();
        self.session.handle_time(now);
        self.make_offers();
        let Some(request) = self.session.poll_request() else {
            self.pending = None;
            return;
        };
        let swap = match &request {
            AuthorityRequest::Advance { log, .. } => self.due_swap(log),
            _ => None,
        };
        self.pending = Some(PendingWork { request, swap });
    }

    #[doc(hidden)]
    pub fn next_work(&self) -> Option<Work> {
        let PendingWork { request, swap } = self.pending.as_ref()?;
        let is_ordinary_frame = match request {
            AuthorityRequest::Advance { log, .. } => {
                swap.is_none() && log.saves().is_none() && log.loads().is_none()
            }
            AuthorityRequest::Snapshot | AuthorityRequest::Verify(_) => false,
        };
        Some(if is_ordinary_frame { Work::Frame } else { Work::Slow })
    }

    /// The second half, which another thread may do. No other call that changes the driver may come
    /// between.
    #[doc(hidden)]
    pub fn work(&mut self) -> Result<Option<Step>, NetError> {
        let Some(PendingWork { request, swap }) = self.pending.take() else { return Ok(None) };
        match request {
            AuthorityRequest::Snapshot => {
                let snapshot = save_both(&mut self.reference.game, &self.reference.native)?;
                self.session.handle_snapshot(&snapshot);
                Ok(None)
            }
            AuthorityRequest::Verify(number) => {
                let verdict = self.reference.verify(number).map_err(|error| error.to_string());
                self.session.handle_verified(verdict);
                Ok(None)
            }
            AuthorityRequest::Advance { mut log, .. } => {
                self.profiles.add_due(&self.reference.game, &mut log);
                self.reference.advance(&mut self.session, log, swap).map(Some)
            }
        }
    }

    /// Lets the match reach this frame and no further, until `None` lifts the hold.
    pub fn hold_at(&mut self, frame: Option<Frame>) {
        self.session.hold_at(frame);
    }

    /// Runs no more frames, and closes each connection once it has the whole log.
    /// Carry on with the usual calls until [`is_done`](Self::is_done).
    pub fn finish(&mut self) {
        self.finish_own();
        self.session.finish();
    }

    /// Finishes the reference match. Games that have split from it are relayed until their players
    /// leave.
    pub fn finish_own(&mut self) {
        self.finished = true;
        self.session.finish_own();
        for connection in self.joiners.keys().copied().collect::<Vec<_>>() {
            self.close(connection, Closed::Ended);
        }
    }

    /// Whether the match has been finished and no peer is left.
    pub fn is_done(&self) -> bool {
        self.finished && self.session.connections().next().is_none()
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        if let Some(queued) = self.transmits.pop_front().or_else(|| self.next_chunk()) {
            return Some(queued);
        }
        let (connection, transmit) = self.session.poll_transmit()?;
        Some((connection, AuthorityEnvelope::wrap_session(transmit)))
    }

    /// The next chunk of a file or a save that some peer has room for. The message that announces
    /// an upload is in `transmits`, so that queue must be drained first.
    fn next_chunk(&mut self) -> Option<(Connection, Transmit)> {
        for (&connection, joiner) in &mut self.joiners {
            if let Some(chunk) = joiner.permit.as_mut().and_then(JoinPermit::next_chunk) {
                return Some((connection, chunk));
            }
        }
        for (&connection, upload) in &mut self.save_uploads {
            if let Some(chunk) = upload.next_chunk() {
                return Some((connection, chunk));
            }
        }
        self.offers.next_chunk()
    }

    /// The next thing that happened to the match or a connection.
    pub fn poll_event(&mut self) -> Option<AuthorityEvent> {
        self.take_events();
        self.events.pop_front()
    }

    /// The next line for the local seats' message list, with the seat if it is for one alone.
    pub fn poll_message(&mut self) -> Option<(Option<Seat>, Message)> {
        self.session.poll_message()
    }

    /// When to call [`step`](Self::step) if nothing arrives first. At most 100 ms away.
    pub fn deadline(&self) -> Duration {
        self.session.deadline()
    }

    /// The reference match.
    pub fn game(&self) -> &Match {
        &self.reference.game
    }

    /// Its checksum at the present frame.
    pub fn checksum(&self) -> Checksum {
        self.reference.checksum
    }

    /// The game's own state.
    pub fn native(&self) -> &N {
        &self.reference.native
    }

    /// The master, the saves and any halt, as local seats see them.
    pub fn situation(&self) -> Situation {
        self.session.situation()
    }

    /// The seats that keep the match from starting, or under lockstep from running a frame that is
    /// due.
    pub fn waiting_for(&self) -> Vec<Seat> {
        self.session.waiting_for()
    }

    /// Every connection that has been let into the match, with its seat unless it is a spectator's.
    pub fn connections(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.session.connections()
    }

    /// The state of one of those.
    pub fn statistics(&self, connection: Connection) -> Option<Statistics> {
        self.session.statistics(connection)
    }

    /// The protocol's state machine.
    #[doc(hidden)]
    pub fn session(&self) -> &Authority {
        &self.session
    }
}

fn new_session(settings: Settings, now: Duration, game: &Match) -> Authority {
    let people: Vec<_> =
        game.players().iter().map(|player| !player.computer && player.left.is_none()).collect();
    let mut session = Authority::new(settings, now, game.frame(), &people);
    session.set_host(game.launch().host);
    let teams: Vec<_> = game.players().iter().map(|player| player.team).collect();
    session.set_teams(&teams);
    session
}
