//! A match's side of who plays each seat: a page, a peer or nobody.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_net::AuthorityDriver;
use retick_net::quic::line::{Payload, QuicSender};
use retick_session::{AuthorityEvent, Closed, Connection, Controls, SeatError, Transmit};
use retick_sim::Match;

/// How long a seat stands idle before its page counts as lost, so that a reload goes unnoticed.
const GRACE: Duration = Duration::from_secs(3);

/// A peer that has said hello.
pub struct PeerConnection {
    pub id: Connection,
    pub line: QuicSender,
    /// Its hello.
    pub message: Vec<u8>,
}

/// Something that the lobby has decided about a seat. Each but `Stand` begins a new [`SeatEpoch`].
pub enum SeatChange {
    /// The seat is this person's, and a peer with the token may play it.
    Reserve { name: String, token: String },
    /// A page plays it, in place of any other page or peer.
    Sit { name: String, page: VisitId },
    /// The page's connection was lost.
    Stand,
    /// The person has quit, and the token is void.
    Free,
}

/// Counts the lobby's decisions about a seat, so that it can tell news of a peer that it has since
/// replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SeatEpoch(u64);

impl SeatEpoch {
    pub fn follow(&mut self, change: &SeatChange) {
        self.0 += u64::from(!matches!(change, SeatChange::Stand));
    }
}

/// How far a seat's peer has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerProgress {
    /// It is fetching and compiling. A page that has the seat plays on meanwhile.
    Coming,
    Seated,
    Gone(LeaveReason),
}

pub struct Seats {
    grace: Duration,
    places: Vec<SeatState>,
    lines: BTreeMap<Connection, (QuicSender, Option<Seat>)>,
}

#[derive(Clone, Default)]
struct SeatState {
    turn: SeatEpoch,
    page: Option<VisitId>,
    /// What the lobby has been told in this turn, unless that is that no peer is here.
    told: Option<PeerProgress>,
    /// Whether the latest peer to go did so by choice.
    quit: bool,
    /// When its page went, during the grace that follows.
    page_gone_at: Option<Instant>,
}

impl SeatState {
    fn end_grace(&mut self, driver: &mut AuthorityDriver, seat: Seat) {
        if self.page_gone_at.take().is_some() {
            driver.leave_local(seat, LeaveReason::Lost);
        }
    }
}

impl Seats {
    /// A seat is kept for `reconnect`, and the match must hear of the loss well before that is
    /// over.
    pub fn new(count: usize, reconnect: Duration) -> Self {
        Self {
            grace: GRACE.min(reconnect / 2),
            places: vec![SeatState::default(); count],
            lines: BTreeMap::new(),
        }
    }

    pub fn change(
        &mut self,
        driver: &mut AuthorityDriver,
        seat: Seat,
        change: SeatChange,
    ) -> Result<(), SeatError> {
        let place = &mut self.places[seat.index()];
        place.turn.follow(&change);
        place.page = None;
        let mut reason = Closed::Replaced;
        match change {
            SeatChange::Reserve { name, token } => {
                place.end_grace(driver, seat);
                driver.reserve(seat, &name, &token)?;
            }
            SeatChange::Sit { name, page } => {
                driver.admit_local(seat, &name)?;
                place.page = Some(page);
                place.page_gone_at = None;
            }
            SeatChange::Stand => {
                // Nothing stays held meanwhile.
                let _ = driver.handle_controls(seat, &Controls::default());
                place.page_gone_at = Some(Instant::now());
                // The lobby now needs to hear again of a peer that is on its way.
                place.told = place.told.filter(|&told| told != PeerProgress::Coming);
                return Ok(());
            }
            SeatChange::Free => {
                driver.revoke(seat);
                driver.leave_local(seat, LeaveReason::Quit);
                reason = Closed::Quit;
            }
        }
        place.told = None;
        for (&connection, (_, held)) in
            self.lines.iter_mut().filter(|(_, (_, held))| *held == Some(seat))
        {
            driver.close(connection, reason.clone());
            *held = None;
        }
        Ok(())
    }

    /// Lets the match know of the pages that have not come back in time, or once it is stopping, at
    /// all.
    pub fn end_graces(&mut self, driver: &mut AuthorityDriver, is_stopping: bool) {
        for (seat, place) in (0..).map(Seat).zip(&mut self.places) {
            if place.page_gone_at.is_some_and(|at| is_stopping || at.elapsed() >= self.grace) {
                place.end_grace(driver, seat);
            }
        }
    }

    /// Takes a page's controls, unless it has lost the seat.
    pub fn operate(
        &self,
        driver: &mut AuthorityDriver,
        seat: Seat,
        page: VisitId,
        controls: &Controls,
    ) {
        if self.is_page(seat, page) && driver.handle_controls(seat, controls).is_err() {
            // Presses past the limit are dropped, but a key that comes up must still do so.
            let _ = driver.handle_controls(seat, &{
                let mut controls = controls.clone();
                controls.presses = Vec::new();
                controls
            });
        }
    }

    pub fn is_page(&self, seat: Seat, page: VisitId) -> bool {
        self.places[seat.index()].page == Some(page)
    }

    /// Whether a person plays the seat. A peer that is connected and has never begun to play does
    /// not.
    pub fn is_attended(&self, seat: Seat, game: &Match) -> bool {
        let Some((place, player)) =
            self.places.get(seat.index()).zip(game.players().get(seat.index()))
        else {
            return false;
        };
        place.page.is_some() || place.told == Some(PeerProgress::Seated) && player.left.is_none()
    }

    pub fn connect(
        &mut self,
        driver: &mut AuthorityDriver,
        now: Duration,
        caller: PeerConnection,
        seat: Option<Seat>,
    ) {
        self.lines.insert(caller.id, (caller.line, seat));
        driver.connect(now, caller.id);
        driver.handle_message(now, caller.id, &caller.message);
    }

    pub fn receive(
        &self,
        driver: &mut AuthorityDriver,
        now: Duration,
        connection: Connection,
        arrival: Payload,
    ) {
        match arrival {
            Payload::Datagram(bytes) => driver.handle_datagram(now, connection, &bytes),
            Payload::Message(bytes) => driver.handle_message(now, connection, &bytes),
            Payload::Closed(reason) => driver.close(connection, reason),
        }
    }

    /// Sends what the driver has for peers, and returns what has happened to them.
    pub fn flush(&mut self, driver: &mut AuthorityDriver) -> Vec<AuthorityEvent> {
        let events: Vec<_> = std::iter::from_fn(|| driver.poll_event()).collect();
        for event in &events {
            if let AuthorityEvent::Closed { seat: Some(seat), reason, .. } = event {
                self.places[seat.index()].quit = *reason == Closed::Quit;
            }
        }
        while let Some((connection, transmit)) = driver.poll_transmit() {
            if transmit == Transmit::Close {
                self.lines.remove(&connection);
            } else if let Some((line, _)) = self.lines.get_mut(&connection) {
                line.send(transmit);
            }
        }
        events
    }

    /// Tells of each seat whose peer has got further, or gone, since the last call.
    pub fn report(
        &mut self,
        driver: &mut AuthorityDriver,
        mut tell: impl FnMut(Seat, SeatEpoch, PeerProgress),
    ) {
        for (seat, place) in (0..).map(Seat).zip(&mut self.places) {
            let progress = if driver.connections().any(|(_, held)| held == Some(seat)) {
                Some(PeerProgress::Seated)
            } else {
                self.lines
                    .values()
                    .any(|(_, held)| *held == Some(seat))
                    .then_some(PeerProgress::Coming)
            };
            if std::mem::replace(&mut place.told, progress) == progress {
                continue;
            }
            let reason = if place.quit { LeaveReason::Quit } else { LeaveReason::Lost };
            match progress {
                Some(PeerProgress::Seated) => place.page = None,
                // The start must not wait for a peer that has given up.
                None if place.page.is_none() && place.quit => driver.leave_local(seat, reason),
                _ => {}
            }
            tell(seat, place.turn, progress.unwrap_or(PeerProgress::Gone(reason)));
        }
    }
}
