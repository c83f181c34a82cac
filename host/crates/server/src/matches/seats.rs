//! A match's side of who plays each seat: a page, a peer or nobody.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_net::AuthorityDriver;
use retick_net::quic::line::{Payload, QuicSender};
use retick_session::{AuthorityEvent, Closed, Connection, Controls, SeatError, Transmit};
use retick_sim::Match;

use crate::http::tunnel::PageLine;

/// How long a seat stands idle before its page counts as lost, so that a reload goes unnoticed.
const GRACE: Duration = Duration::from_secs(3);

/// A peer that has said hello.
pub struct PeerConnection {
    pub id: Connection,
    pub line: QuicSender,
    /// Its hello.
    pub message: Vec<u8>,
}

/// The peer that a page runs. It has yet to say hello.
pub struct PageConnection {
    pub id: Connection,
    pub line: PageLine,
    /// The page's seat and its visit, unless it watches.
    pub seat: Option<(Seat, VisitId)>,
}

/// Something that the lobby has decided about a seat. Each but `DetachPage` begins a new
/// [`SeatEpoch`].
pub enum SeatChange {
    /// The seat is this person's, and a peer with the token may play it.
    Reserve { name: String, token: String },
    /// A page plays it, in place of any other page or peer.
    AttachPage { name: String, page: VisitId },
    /// The page's connection was lost.
    DetachPage,
    /// The person has quit, and the token is void.
    Free,
}

/// Counts the lobby's decisions about a seat. A report about a peer carries the count, so that the
/// host can ignore one about a peer that it has since replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SeatEpoch(u64);

impl SeatEpoch {
    pub fn follow(&mut self, change: &SeatChange) {
        self.0 += u64::from(!matches!(change, SeatChange::DetachPage));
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

/// The seats of a running match, and the connections of its peers.
pub struct Seats {
    grace: Duration,
    states: Vec<SeatState>,
    peers: BTreeMap<Connection, Peer>,
    /// The peers that pages run. The seats stay the pages', so the host is told nothing of them.
    page_peers: BTreeMap<Connection, PageConnection>,
}

struct Peer {
    line: QuicSender,
    /// The seat whose token it has shown, until that is given to someone else.
    seat: Option<Seat>,
}

#[derive(Clone, Default)]
struct SeatState {
    epoch: SeatEpoch,
    page: Option<VisitId>,
    /// What the host has last been told in this epoch. It is `None` while no peer is here.
    reported: Option<PeerProgress>,
    /// Whether the latest peer to go did so by choice.
    has_quit: bool,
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
    /// A seat is kept for `reconnect`, and the match must learn of the loss well before that is
    /// over.
    pub fn new(count: usize, reconnect: Duration) -> Self {
        Self {
            grace: GRACE.min(reconnect / 2),
            states: vec![SeatState::default(); count],
            peers: BTreeMap::new(),
            page_peers: BTreeMap::new(),
        }
    }

    pub fn change(
        &mut self,
        driver: &mut AuthorityDriver,
        seat: Seat,
        change: SeatChange,
    ) -> Result<(), SeatError> {
        for peer in self.page_peers.values() {
            if peer.seat.is_some_and(|(played, _)| played == seat) {
                driver.close(peer.id, Closed::Replaced);
            }
        }
        let state = &mut self.states[seat.index()];
        state.epoch.follow(&change);
        state.page = None;
        let mut reason = Closed::Replaced;
        match change {
            SeatChange::Reserve { name, token } => {
                state.end_grace(driver, seat);
                driver.reserve(seat, &name, &token)?;
            }
            SeatChange::AttachPage { name, page } => {
                driver.admit_local(seat, &name)?;
                state.page = Some(page);
                state.page_gone_at = None;
            }
            SeatChange::DetachPage => {
                // Any keys that the page was holding are released.
                let _ = driver.handle_controls(seat, &Controls::default());
                state.page_gone_at = Some(Instant::now());
                // The host has ignored a peer on its way while the page had the seat, and must be
                // told of it again.
                state.reported =
                    state.reported.filter(|&reported| reported != PeerProgress::Coming);
                return Ok(());
            }
            SeatChange::Free => {
                driver.revoke(seat);
                driver.leave_local(seat, LeaveReason::Quit);
                reason = Closed::Quit;
            }
        }
        state.reported = None;
        for (&connection, peer) in self.peers.iter_mut().filter(|(_, peer)| peer.seat == Some(seat))
        {
            driver.close(connection, reason.clone());
            peer.seat = None;
        }
        Ok(())
    }

    /// Lets the match know of the pages that have not come back in time, or once it is stopping, at
    /// all.
    pub fn end_graces(&mut self, driver: &mut AuthorityDriver, is_stopping: bool) {
        for (seat, state) in (0..).map(Seat).zip(&mut self.states) {
            if state.page_gone_at.is_some_and(|at| is_stopping || at.elapsed() >= self.grace) {
                state.end_grace(driver, seat);
            }
        }
    }

    /// Takes a page's controls, unless it has lost the seat.
    pub fn handle_controls(
        &self,
        driver: &mut AuthorityDriver,
        seat: Seat,
        page: VisitId,
        controls: &Controls,
    ) {
        if self.is_page(seat, page) && driver.handle_controls(seat, controls).is_err() {
            // Presses past the limit are dropped, but a key that comes up must still do so.
            let mut without_presses = controls.clone();
            without_presses.presses = Vec::new();
            let _ = driver.handle_controls(seat, &without_presses);
        }
    }

    pub fn is_page(&self, seat: Seat, page: VisitId) -> bool {
        self.states[seat.index()].page == Some(page)
    }

    /// Whether a person plays the seat. A peer that is connected and has never begun to play does
    /// not.
    pub fn is_attended(&self, seat: Seat, game: &Match) -> bool {
        let Some((state, player)) =
            self.states.get(seat.index()).zip(game.players().get(seat.index()))
        else {
            return false;
        };
        state.page.is_some()
            || (state.reported == Some(PeerProgress::Seated) && player.left.is_none())
    }

    pub fn connect(
        &mut self,
        driver: &mut AuthorityDriver,
        now: Duration,
        peer: PeerConnection,
        seat: Option<Seat>,
    ) {
        self.peers.insert(peer.id, Peer { line: peer.line, seat });
        driver.connect(now, peer.id);
        driver.handle_message(now, peer.id, &peer.message);
    }

    pub fn connect_page(
        &mut self,
        driver: &mut AuthorityDriver,
        now: Duration,
        peer: PageConnection,
    ) {
        let id = peer.id;
        let has_lost_seat = peer.seat.is_some_and(|(seat, page)| !self.is_page(seat, page));
        driver.connect_page(now, id, peer.seat.map(|(seat, _)| seat));
        self.page_peers.insert(id, peer);
        if has_lost_seat {
            driver.close(id, Closed::Replaced);
        }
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
                self.states[seat.index()].has_quit = *reason == Closed::Quit;
            }
        }
        while let Some((connection, transmit)) = driver.poll_transmit() {
            if transmit == Transmit::Close {
                self.peers.remove(&connection);
                self.page_peers.remove(&connection);
            } else if let Some(peer) = self.peers.get_mut(&connection) {
                peer.line.send(transmit);
            } else if let Some(peer) = self.page_peers.get_mut(&connection) {
                peer.line.send(transmit);
            }
        }
        events
    }

    /// Reports each seat whose peer has got further, or gone, since the last call.
    pub fn report(
        &mut self,
        driver: &mut AuthorityDriver,
        mut emit: impl FnMut(Seat, SeatEpoch, PeerProgress),
    ) {
        for (seat, state) in (0..).map(Seat).zip(&mut self.states) {
            let progress = if driver.connections().any(|(_, held)| held == Some(seat)) {
                Some(PeerProgress::Seated)
            } else if self.peers.values().any(|peer| peer.seat == Some(seat)) {
                Some(PeerProgress::Coming)
            } else {
                None
            };
            if state.reported == progress {
                continue;
            }
            state.reported = progress;
            let reason = if state.has_quit { LeaveReason::Quit } else { LeaveReason::Lost };
            match progress {
                Some(PeerProgress::Seated) => state.page = None,
                // The start must not wait for a peer that has given up.
                None if state.page.is_none() && state.has_quit => driver.leave_local(seat, reason),
                _ => {}
            }
            emit(seat, state.epoch, progress.unwrap_or(PeerProgress::Gone(reason)));
        }
    }
}
