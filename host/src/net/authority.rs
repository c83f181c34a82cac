//! The authority of a session, joined to the reference match.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::guest::{Guest, Pass, Shelf};
use super::handshake::{Down, Hello, Up};
use super::native::{joint_checksum, save_both};
use super::{Native, NetError};
use crate::content::Content;
use crate::log::{Checksum, Frame, FrameLog, LeaveReason, Seat};
use crate::script::Engine;
use crate::session::{
    Authority, AuthorityEvent, AuthorityRequest, Closed, Connection, Controls, InputError, MAX_MESSAGE_BYTES, Patience,
    SeatError, Time, Transmit, wire,
};
use crate::sim::{Launch, Match, MatchOptions, Report};

/// The most connections that have not said hello. One more turns the oldest away.
const MAX_STRANGERS: usize = 256;

/// Runs a match for peers and local seats.
///
/// Pass it every connection and whatever arrives. Then, and at [`deadline`](Self::deadline), call
/// [`step`](Self::step) until it gives `None`, and drain [`poll_transmit`](Self::poll_transmit) and
/// [`poll_event`](Self::poll_event).
pub struct AuthorityDriver<N = ()> {
    session: Authority,
    game: Match,
    checksum: Checksum,
    native: N,
    time: Time,
    max_spectators: usize,
    finished: bool,
    shelf: Shelf,
    /// By seat.
    reservations: Vec<Option<Reservation>>,
    guests: BTreeMap<Connection, Guest>,
    transmits: VecDeque<(Connection, Transmit)>,
    events: VecDeque<AuthorityEvent>,
}

/// How to set up an [`AuthorityDriver`].
#[derive(Clone, Copy, Debug)]
pub struct AuthorityOptions {
    /// How to run the match.
    pub game: MatchOptions,
    /// How long to wait for peers. They are told the time-out for seats, and use it too.
    pub patience: Patience,
    /// The most spectators at once. 64 by default.
    pub max_spectators: usize,
}

impl Default for AuthorityOptions {
    fn default() -> Self {
        Self { game: MatchOptions::default(), patience: Patience::default(), max_spectators: 64 }
    }
}

/// A frame that the authority has run. It is final.
#[derive(Debug)]
pub struct Step {
    /// The frame that the match was at.
    pub frame: Frame,
    /// What happened in it, fault verdicts included.
    pub log: FrameLog,
    /// The match's checksum afterwards, as a recording wants it.
    pub checksum: Checksum,
    /// Its cosmetic events, faults and log lines.
    pub report: Report,
}

struct Reservation {
    name: String,
    /// Hashes compare in constant time, whatever the token's length.
    token: blake3::Hash,
}

impl<N: Native> AuthorityDriver<N> {
    /// Sets a match up, with the game's own state or `()`. It starts once every seat that the launch gives to
    /// a person has a peer or is local, or the patience for that runs out.
    pub fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        native: N,
        options: AuthorityOptions,
        now: Duration,
    ) -> Result<Self, NetError> {
        let shelf = Shelf::new(launch, content, options.patience)?;
        let mut game = Match::new(engine, launch, content, options.game)?;
        let people: Vec<_> = launch.players.iter().map(|player| !player.computer).collect();
        Ok(Self {
            session: Authority::new(super::settings(launch, options.patience), now, game.frame(), &people),
            checksum: game.checksum(game.frame())?,
            game,
            native,
            time: Time::new(now),
            max_spectators: options.max_spectators,
            finished: false,
            shelf,
            reservations: people.iter().map(|_| None).collect(),
            guests: BTreeMap::new(),
            transmits: VecDeque::new(),
            events: VecDeque::new(),
        })
    }

    /// Lets whoever shows this token play this seat, as often as they reconnect, in place of any earlier token.
    /// The token must be unguessable, and the seat's alone.
    pub fn reserve(&mut self, seat: Seat, name: &str, token: &str) -> Result<(), SeatError> {
        let error = SeatError { seat, seats: self.reservations.len() };
        self.revoke(seat);
        let reservation = self.reservations.get_mut(seat.index()).ok_or(error)?;
        *reservation = Some(Reservation { name: name.to_owned(), token: blake3::hash(token.as_bytes()) });
        Ok(())
    }

    /// Makes a seat's token worthless. A peer that is already in the seat stays until it is [closed](Self::close).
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
        self.guests.insert(connection, Guest { heard: self.time.awake, pass: None });
    }

    /// Ends a connection and tells the peer why. Pass [`Closed::Lost`] when the transport has closed or failed.
    pub fn close(&mut self, connection: Connection, reason: Closed) {
        let Some(guest) = self.guests.remove(&connection) else { return self.session.close(connection, reason) };
        let farewell = match &reason {
            Closed::Refused(why) => Hello::refuse(why),
            _ => [Down::Closed(reason.clone()).transmit(), Transmit::Close],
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
            let Ok(Up::Session(inner)) = wire::decode(bytes) else {
                return Err(Closed::Violation("a message is malformed or out of turn".into()));
            };
            self.session.handle_message(self.time.now, connection, inner);
            return Ok(());
        };
        guest.heard = self.time.awake;
        let Some(pass) = &mut guest.pass else { return self.greet(connection, bytes).map_err(Closed::Refused) };
        if pass.handle(bytes, &self.shelf)? {
            let seat = pass.seat;
            self.admit(connection, seat).map_err(|error| Closed::Refused(error.to_string()))?;
        }
        Ok(())
    }

    fn greet(&mut self, connection: Connection, bytes: &[u8]) -> Result<(), String> {
        let hello = Hello::from_message(bytes)?;
        if self.finished {
            return Err(Closed::Ended.to_string());
        }
        let seat = hello.token.map(|token| self.seat_of(&token).ok_or("the token is for no seat of this match"));
        let seat = seat.transpose()?;
        match seat {
            Some(seat) => self.replace_guest(seat),
            None if self.spectators() < self.max_spectators => {}
            None => return Err(format!("the match is limited to {} watching", self.max_spectators)),
        }
        let (pass, welcome) = Pass::new(seat, &self.shelf);
        self.transmits.push_back((connection, welcome));
        self.guests.insert(connection, Guest { heard: self.time.awake, pass: Some(pass) });
        Ok(())
    }

    /// Every seat is compared, so that the time taken says nothing.
    fn seat_of(&self, token: &str) -> Option<Seat> {
        let token = blake3::hash(token.as_bytes());
        (0..).map(Seat).zip(&self.reservations).fold(None, |found, (seat, reservation)| {
            if reservation.as_ref().is_some_and(|reservation| reservation.token == token) { Some(seat) } else { found }
        })
    }

    fn passes(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.guests.iter().filter_map(|(&connection, guest)| Some((connection, guest.pass.as_ref()?.seat)))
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
                let name = self.reservations[seat.index()].as_ref().map_or("", |reservation| &reservation.name);
                self.session.admit_player(connection, seat, name)?;
            }
            None => self.session.admit_spectator(connection),
        }
        self.guests.remove(&connection);
        Ok(())
    }

    /// Lets time pass, and runs the next frame if it is due. Calls with the same `now` run at most 250 ms
    /// of frames. After an error the match cannot go on.
    pub fn step(&mut self, now: Duration) -> Result<Option<Step>, NetError> {
        self.time.set(now);
        let overdue = self.guests.iter().filter(|(_, guest)| guest.is_overdue(self.time.awake));
        for connection in overdue.map(|(&connection, _)| connection).collect::<Vec<_>>() {
            self.close(connection, Closed::Lost);
        }
        self.session.handle_time(now);
        while let Some(request) = self.session.poll_request() {
            match request {
                AuthorityRequest::Snapshot => self.session.handle_snapshot(&save_both(&mut self.game, &self.native)?),
                AuthorityRequest::Advance { frame, mut log } => {
                    let report = self.game.step(&log)?;
                    log.entries.extend(report.verdicts());
                    self.native.advance(&log, &self.game);
                    let checksum = self.game.checksum(frame.next())?;
                    self.checksum = checksum;
                    self.session.handle_advanced(&log, joint_checksum(checksum, &self.native.save()));
                    return Ok(Some(Step { frame, log, checksum, report }));
                }
            }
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
        self.finished = true;
        self.session.finish();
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
        let chunk = || guests.find_map(|(&connection, guest)| Some((connection, guest.pass.as_mut()?.next_chunk()?)));
        self.transmits.pop_front().or_else(chunk).or_else(|| {
            self.session.poll_transmit().map(|(connection, transmit)| match transmit {
                Transmit::Message(inner) => (connection, Down::Session(&inner).transmit()),
                other => (connection, other),
            })
        })
    }

    /// The next thing that happened to a connection.
    pub fn poll_event(&mut self) -> Option<AuthorityEvent> {
        self.events.pop_front().or_else(|| self.session.poll_event())
    }

    /// When to call [`step`](Self::step) if nothing arrives first. At most 100 ms away.
    pub fn deadline(&self) -> Duration {
        self.session.deadline()
    }

    /// The reference match.
    pub fn game(&self) -> &Match {
        &self.game
    }

    /// Its checksum at the present frame.
    pub fn checksum(&self) -> Checksum {
        self.checksum
    }

    /// The game's own state.
    pub fn native(&self) -> &N {
        &self.native
    }

    /// The session, for its connections, their statistics, and whom it is waiting for.
    pub fn session(&self) -> &Authority {
        &self.session
    }
}
