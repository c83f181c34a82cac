//! Seat reservations, and the way of a new connection from its hello into the session.

use std::time::Duration;

use retick_core::log::Seat;
use retick_session::{Closed, Connection, SeatError};

use super::{AuthorityDriver, SeatReservation};
use crate::handshake::Hello;
use crate::joiner::{FetchableFiles, JoinPermit, Joiner, JoinerKind};
use crate::{Native, NetError};

/// The most connections that have not said hello. One more turns the oldest away.
const MAX_BEFORE_HELLO: usize = 256;

/// Why a hello is refused. The peer is sent this text.
#[derive(Debug, thiserror::Error)]
pub(super) enum HelloError {
    /// The reason is from [`Hello::from_message`].
    #[error("{0}")]
    Unreadable(String),
    #[error("{}", Closed::Ended)]
    Ended,
    #[error("{}", crate::SECRET_MATCH)]
    Secret,
    #[error("the token is for no seat of this match")]
    UnknownToken,
    #[error("the match is limited to {0} watching")]
    TooManySpectators(usize),
    #[error(transparent)]
    Files(#[from] NetError),
}

impl<N: Native> AuthorityDriver<N> {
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
        if let Some(reservation) = self.reservations.get_mut(seat.index()) {
            *reservation = None;
        }
        self.close_joiner_in(seat);
    }

    /// Takes a new connection, whose first message is to be a [`Hello`].
    pub fn connect(&mut self, now: Duration, connection: Connection) {
        self.add_joiner(now, connection, JoinerKind::Peer);
    }

    /// Takes a new connection from the peer that a page runs. The page has this local seat, or
    /// watches. The match never waits or halts for that peer, and the seat outlasts it.
    #[doc(hidden)]
    pub fn connect_page(&mut self, now: Duration, connection: Connection, seat: Option<Seat>) {
        self.add_joiner(now, connection, JoinerKind::Page(seat));
    }

    fn add_joiner(&mut self, now: Duration, connection: Connection, kind: JoinerKind) {
        self.time.set(now);
        self.close(connection, Closed::Replaced);
        let before_hello = || self.joiners.iter().filter(|(_, joiner)| joiner.permit.is_none());
        if before_hello().count() >= MAX_BEFORE_HELLO
            && let Some((&oldest, _)) =
                before_hello().min_by_key(|(_, joiner)| joiner.last_message_at)
        {
            self.close(oldest, Closed::Refused("too many connections are waiting".into()));
        }
        let last_message_at = self.time.awake;
        self.joiners.insert(connection, Joiner { last_message_at, kind, permit: None });
    }

    /// Checks a joiner's hello, and sends the welcome.
    pub(super) fn handle_hello(
        &mut self,
        connection: Connection,
        kind: JoinerKind,
        bytes: &[u8],
    ) -> Result<(), HelloError> {
        let hello = Hello::from_message(bytes).map_err(HelloError::Unreadable)?;
        if self.finished {
            return Err(HelloError::Ended);
        }
        if self.game().launch().is_secret() {
            return Err(HelloError::Secret);
        }
        let seat = match kind {
            JoinerKind::Peer => self.place_for(hello.token.as_deref())?,
            JoinerKind::Page(seat) => seat,
        };
        let game = self.game();
        let files = FetchableFiles::new(game.launch(), game.content(), self.settings.patience)?;
        let (permit, welcome) = JoinPermit::new(seat, files);
        self.transmits.push_back((connection, welcome));
        let last_message_at = self.time.awake;
        self.joiners.insert(connection, Joiner { last_message_at, kind, permit: Some(permit) });
        Ok(())
    }

    /// Makes room for a peer, in the seat of its token or among the spectators.
    fn place_for(&mut self, token: Option<&str>) -> Result<Option<Seat>, HelloError> {
        let Some(token) = token else {
            if self.spectators() >= self.max_spectators {
                return Err(HelloError::TooManySpectators(self.max_spectators));
            }
            return Ok(None);
        };
        let seat = self.seat_of(token).ok_or(HelloError::UnknownToken)?;
        // A peer that is in the seat already stays until this one is ready to play.
        self.close_joiner_in(seat);
        Ok(Some(seat))
    }

    /// The seat that a token is for. Every seat is compared, so that the time taken reveals
    /// nothing.
    fn seat_of(&self, token: &str) -> Option<Seat> {
        let token = blake3::hash(token.as_bytes());
        let mut found = None;
        for (seat, reservation) in (0..).map(Seat).zip(&self.reservations) {
            if reservation.as_ref().is_some_and(|reservation| reservation.token == token) {
                found = Some(seat);
            }
        }
        found
    }

    /// The joiners that have been welcomed and are not pages', each with the seat that it is promised.
    fn welcomed_joiners(&self) -> impl Iterator<Item = (Connection, Option<Seat>)> {
        self.joiners
            .iter()
            .filter(|(_, joiner)| joiner.kind == JoinerKind::Peer)
            .filter_map(|(&connection, joiner)| Some((connection, joiner.permit.as_ref()?.seat)))
    }

    fn spectators(&self) -> usize {
        self.welcomed_joiners()
            .chain(self.session.connections())
            .filter(|(connection, seat)| seat.is_none() && !self.session.is_page(*connection))
            .count()
    }

    /// Closes any joiner that has been promised this seat.
    fn close_joiner_in(&mut self, seat: Seat) {
        let earlier = self.welcomed_joiners().find(|&(_, promised)| promised == Some(seat));
        if let Some((connection, _)) = earlier {
            self.close(connection, Closed::Replaced);
        }
    }

    /// Moves a joiner that is ready into the session.
    pub(super) fn admit(
        &mut self,
        connection: Connection,
        kind: JoinerKind,
        seat: Option<Seat>,
    ) -> Result<(), SeatError> {
        // The session's clock is brought up to date first, as the peer's timeouts count from its
        // admission.
        self.session.handle_time(self.time.now);
        match seat {
            _ if kind != JoinerKind::Peer => self.session.admit_page(connection, seat),
            Some(seat) => {
                let name = self.reservations[seat.index()]
                    .as_ref()
                    .map_or("", |reservation| &reservation.name);
                self.session.admit_player(connection, seat, name)?;
            }
            None => self.session.admit_spectator(connection),
        }
        self.joiners.remove(&connection);
        Ok(())
    }

    pub(super) fn close_overdue_joiners(&mut self) {
        let overdue = self.joiners.iter().filter(|(_, joiner)| joiner.is_overdue(self.time.awake));
        let overdue: Vec<_> = overdue.map(|(&connection, _)| connection).collect();
        for connection in overdue {
            self.close(connection, Closed::Lost);
        }
    }
}
