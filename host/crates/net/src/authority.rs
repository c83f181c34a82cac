//! The authority of a session, joined to the reference match.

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
use retick_sim::{Launch, Match, MatchError, MatchOptions, Report, Swap};

use crate::handshake::{AuthorityEnvelope, Hello, PeerEnvelope};
use crate::joiner::{FetchableFiles, JoinPermit, Joiner};
use crate::native::save_both;
use crate::offer::RulesetOffers;
use crate::reference::Reference;
use crate::saves::SaveUpload;
use crate::{Native, NetError, Storage};

/// The most connections that have not said hello. One more turns the oldest away.
const MAX_STRANGERS: usize = 256;

/// How long a swap waits for peers to fetch and compile its scripts.
const SWAP_PATIENCE: Duration = Duration::from_secs(30);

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
    guests: BTreeMap<Connection, Joiner>,
    loans: BTreeMap<Connection, SaveUpload>,
    offers: RulesetOffers,
    /// The swap that peers are getting ready for, and the waking time at which it is made without
    /// the rest.
    swap: Option<(Swap, Duration)>,
    /// What is to be done between the halves of a step, with the swap that its frame is to make.
    pending: Option<(Option<Swap>, AuthorityRequest)>,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Frame,
    /// It handles the whole state: a snapshot, or a frame with a save, a load or a swap.
    Slow,
}

struct SeatReservation {
    name: String,
    /// Hashes compare in constant time, whatever the token's length.
    token: blake3::Hash,
}

impl<N: Native> AuthorityDriver<N> {
    /// Sets a match up, with the game's own state or `()`. It starts once every seat that the
    /// launch gives to a person has a peer or is local, or the patience for that runs out.
    pub fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        native: N,
        options: AuthorityOptions,
        now: Duration,
    ) -> Result<Self, NetError> {
        FetchableFiles::new(launch, content, options.patience)?;
        let AuthorityOptions { autosave, rated, confirms_saves, .. } = options;
        let settings = Settings {
            autosave,
            rated,
            confirms_saves,
            ..crate::settings(launch, options.patience)
        };
        let memory = settings.memory() as usize;
        let mut game = options.game;
        game.history = options.game.history.max(memory);
        let game = Match::new(engine, launch, content, game)?;
        Ok(Self {
            session: new_session(settings, now, &game),
            settings,
            reference: Reference::new(game, native, memory)?,
            time: Time::new(now),
            max_spectators: options.max_spectators,
            finished: false,
            reservations: launch.players.iter().map(|_| None).collect(),
            guests: BTreeMap::new(),
            loans: BTreeMap::new(),
            offers: RulesetOffers::default(),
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

    /// Lets whoever shows this token play this seat, as often as they reconnect, in place of any
    /// earlier token. The token must be unguessable, and the seat's alone.
    pub fn reserve(&mut self, seat: Seat, name: &str, token: &str) -> Result<(), SeatError> {
        let error = SeatError::new(seat, self.reservations.len());
        self.revoke(seat);
        let reservation = self.reservations.get_mut(seat.index()).ok_or(error)?;
        *reservation =
            Some(SeatReservation { name: name.to_owned(), token: blake3::hash(token.as_bytes()) });
        Ok(())
    }

    /// Makes a seat's token worthless. A peer that is already in the seat stays until it is
    /// [closed](Self::close).
    pub fn revoke(&mut self, seat: Seat) {
        self.reservations.get_mut(seat.index()).map(Option::take);
        self.replace_guest(seat);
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

    /// Swaps the scripts once every peer has fetched and compiled them, or after 30 seconds. A peer
    /// that is not ready by then connects again. It replaces a swap that still waits, and a load
    /// that changes the scripts drops it.
    pub fn swap(&mut self, swap: Swap) -> Result<(), MatchError> {
        self.reference.game.prepare(&swap)?;
        self.swap = Some((swap, self.time.awake + SWAP_PATIENCE));
        Ok(())
    }

    /// Offers peers the scripts that the match is about to need.
    fn make_offers(&mut self) {
        let swapped = self.swap.as_ref().map(|(swap, _)| &swap.ruleset);
        let Some(ruleset) = self.reference.picked_ruleset().or(swapped) else { return };
        for (connection, _) in self.session.connections() {
            let offer = self.offers.make(connection, ruleset, self.settings.patience);
            self.transmits.extend(offer.map(|offer| (connection, offer)));
        }
    }

    /// The swap to make in a frame with this log.
    fn due_swap(&mut self, log: &FrameLog) -> Option<Swap> {
        let (swap, _) = self.swap.take_if(|(swap, deadline)| {
            let is_ready = |(connection, _)| self.offers.is_ready(connection, &swap.ruleset);
            let is_due = self.time.awake >= *deadline || self.session.connections().all(is_ready);
            is_due && log.loads().is_none() && self.reference.picked_ruleset().is_none()
        })?;
        let prepared = self.reference.game.prepare(&swap);
        prepared.inspect_err(|error| tracing::warn!("{error}")).ok().map(|()| swap)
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

    /// Takes a new connection, whose first message is to be a [`Hello`].
    pub fn connect(&mut self, now: Duration, connection: Connection) {
        self.time.set(now);
        self.close(connection, Closed::Replaced);
        let strangers = || self.guests.iter().filter(|(_, guest)| guest.pass.is_none());
        if strangers().count() >= MAX_STRANGERS
            && let Some((&oldest, _)) = strangers().min_by_key(|(_, guest)| guest.heard)
        {
            self.close(oldest, Closed::Refused("too many connections are waiting".into()));
        }
        self.guests.insert(connection, Joiner { heard: self.time.awake, pass: None });
    }

    /// Ends a connection and tells the peer why. Pass [`Closed::Lost`] when the transport has
    /// closed or failed.
    pub fn close(&mut self, connection: Connection, reason: Closed) {
        let Some(guest) = self.guests.remove(&connection) else {
            return self.session.close(connection, reason);
        };
        let farewell = match &reason {
            Closed::Refused(why) => Hello::refuse(why),
            _ => [AuthorityEnvelope::Closed(reason.clone()).transmit(), Transmit::Close],
        };
        self.transmits.extend(farewell.map(|transmit| (connection, transmit)));
        self.events.push_back(AuthorityEvent::Closed {
            connection,
            seat: guest.pass.and_then(|pass| pass.seat),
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
            let length = bytes.len();
            return Err(Closed::Violation(format!(
                "a message of {length} bytes is over the limit of {MAX_MESSAGE_BYTES}"
            )));
        }
        let Some(guest) = self.guests.get_mut(&connection) else {
            let outcome = self.read_session_message(connection, bytes);
            return outcome
                .ok_or_else(|| Closed::Violation("a message is malformed or out of turn".into()));
        };
        guest.heard = self.time.awake;
        let Some(pass) = &mut guest.pass else {
            return self.greet(connection, bytes).map_err(Closed::Refused);
        };
        if pass.handle(bytes)? {
            let seat = pass.seat;
            self.admit(connection, seat).map_err(|error| Closed::Refused(error.to_string()))?;
        }
        Ok(())
    }

    fn read_session_message(&mut self, connection: Connection, bytes: &[u8]) -> Option<()> {
        match wire::decode(bytes).ok()? {
            PeerEnvelope::Session(inner) => {
                self.session.handle_message(self.time.now, connection, inner);
                self.take_events();
            }
            PeerEnvelope::WantSave(number) => {
                self.session
                    .connections()
                    .find(|&(known, seat)| known == connection && seat.is_some())?;
                let answer = self
                    .loans
                    .entry(connection)
                    .or_default()
                    .lend(&mut *self.reference.storage, number)?;
                self.transmits.push_back((connection, answer));
            }
            PeerEnvelope::GotChunk => {
                self.loans.get_mut(&connection)?.acknowledge().then_some(())?
            }
            PeerEnvelope::Offer(inner) => self.offers.handle(connection, inner)?,
            PeerEnvelope::Fetch(_) | PeerEnvelope::Ready => return None,
        }
        Some(())
    }

    /// A report is made at once, while the frame in question is still retained.
    fn take_events(&mut self) {
        while let Some(event) = self.session.poll_event() {
            match event {
                AuthorityEvent::Desync { frame, .. } => self.reference.report(frame),
                AuthorityEvent::Closed { connection, .. } => {
                    self.loans.remove(&connection);
                    self.offers.forget(connection);
                }
                _ => {}
            }
            self.events.push_back(event);
        }
    }

    fn greet(&mut self, connection: Connection, bytes: &[u8]) -> Result<(), String> {
        let hello = Hello::from_message(bytes)?;
        if self.finished {
            return Err(Closed::Ended.to_string());
        }
        let seat = hello
            .token
            .map(|token| self.seat_of(&token).ok_or("the token is for no seat of this match"));
        let seat = seat.transpose()?;
        match seat {
            Some(seat) => self.replace_guest(seat),
            None if self.spectators() < self.max_spectators => {}
            None => {
                return Err(format!("the match is limited to {} watching", self.max_spectators));
            }
        }
        let shelf = FetchableFiles::new(
            self.game().launch(),
            self.game().content(),
            self.settings.patience,
        );
        let (pass, welcome) = JoinPermit::new(seat, shelf.map_err(|error| error.to_string())?);
        self.transmits.push_back((connection, welcome));
        self.guests.insert(connection, Joiner { heard: self.time.awake, pass: Some(pass) });
        Ok(())
    }

    /// Every seat is compared, so that the time taken says nothing.
    fn seat_of(&self, token: &str) -> Option<Seat> {
        let token = blake3::hash(token.as_bytes());
        (0..).map(Seat).zip(&self.reservations).fold(None, |found, (seat, reservation)| {
            if reservation.as_ref().is_some_and(|reservation| reservation.token == token) {
                Some(seat)
            } else {
                found
            }
        })
    }

    fn passes(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.guests
            .iter()
            .filter_map(|(&connection, guest)| Some((connection, guest.pass.as_ref()?.seat)))
    }

    fn spectators(&self) -> usize {
        self.passes().chain(self.session.connections()).filter(|(_, seat)| seat.is_none()).count()
    }

    fn replace_guest(&mut self, seat: Seat) {
        let earlier = self.passes().find(|&(_, promised)| promised == Some(seat));
        if let Some((connection, _)) = earlier {
            self.close(connection, Closed::Replaced);
        }
    }

    fn admit(&mut self, connection: Connection, seat: Option<Seat>) -> Result<(), SeatError> {
        self.session.handle_time(self.time.now);
        match seat {
            Some(seat) => {
                let name = self.reservations[seat.index()]
                    .as_ref()
                    .map_or("", |reservation| &reservation.name);
                self.session.admit_player(connection, seat, name)?;
            }
            None => self.session.admit_spectator(connection),
        }
        self.guests.remove(&connection);
        Ok(())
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
        let overdue = self.guests.iter().filter(|(_, guest)| guest.is_overdue(self.time.awake));
        for connection in overdue.map(|(&connection, _)| connection).collect::<Vec<_>>() {
            self.close(connection, Closed::Lost);
        }
        self.session.handle_time(now);
        self.make_offers();
        self.pending = self.session.poll_request().map(|request| match &request {
            AuthorityRequest::Advance { log, .. } => (self.due_swap(log), request),
            _ => (None, request),
        });
    }

    #[doc(hidden)]
    pub fn next_work(&self) -> Option<Work> {
        self.pending.as_ref().map(|pending| match pending {
            (None, AuthorityRequest::Advance { log, .. })
                if log.saves().is_none() && log.loads().is_none() =>
            {
                Work::Frame
            }
            _ => Work::Slow,
        })
    }

    /// The second half, which another thread may do. No other call that changes the driver may come
    /// between.
    #[doc(hidden)]
    pub fn work(&mut self) -> Result<Option<Step>, NetError> {
        match self.pending.take() {
            Some((_, AuthorityRequest::Snapshot)) => {
                self.session
                    .handle_snapshot(&save_both(&mut self.reference.game, &self.reference.native)?);
            }
            Some((_, AuthorityRequest::Verify(number))) => {
                self.session.handle_verified(
                    self.reference.verify(number).map_err(|error| error.to_string()),
                );
            }
            Some((swap, AuthorityRequest::Advance { log, .. })) => {
                return self.reference.advance(&mut self.session, log, swap).map(Some);
            }
            None => {}
        }
        Ok(None)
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
        for connection in self.guests.keys().copied().collect::<Vec<_>>() {
            self.close(connection, Closed::Ended);
        }
    }

    /// Whether the match has been finished and no peer is left.
    pub fn is_done(&self) -> bool {
        self.finished && self.session.connections().next().is_none()
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit)> {
        let mut guests = self.guests.iter_mut();
        let chunk = || {
            guests.find_map(|(&connection, guest)| {
                Some((connection, guest.pass.as_mut()?.next_chunk()?))
            })
        };
        let mut loans = self.loans.iter_mut();
        let save = || loans.find_map(|(&connection, loan)| Some((connection, loan.next_chunk()?)));
        self.transmits
            .pop_front()
            .or_else(chunk)
            .or_else(save)
            .or_else(|| self.offers.next_chunk())
            .or_else(|| {
                self.session.poll_transmit().map(|(connection, transmit)| match transmit {
                    Transmit::Message(inner) => {
                        (connection, AuthorityEnvelope::Session(&inner).transmit())
                    }
                    other => (connection, other),
                })
            })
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

    /// How the match stands, as local seats see it.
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
    session
}
