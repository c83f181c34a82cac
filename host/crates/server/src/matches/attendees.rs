//! Who is connected to each seat of a match on this machine, and how long the others are waited
//! for.

use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_core::profile::Profile;
use retick_lobby::VisitId;
use retick_lobby::host::Attendance;

use super::host::MatchAccess;
use super::runner::{MatchCommand, Runner};
use super::seats::{PeerProgress, SeatChange, SeatEpoch};
use super::view::SceneFeed;
use crate::matches::seats::PeerConnection;

/// How long a match that has not begun waits for the rest, once the first of its people is there.
const LATECOMERS: Duration = Duration::from_secs(60);

/// It stands between a match's runner and whoever gives out its seats, and tells the runner of each
/// change.
pub struct Attendees {
    runner: Runner,
    feed: SceneFeed,
    seats: Vec<SeatState>,
    start: Start,
    /// Whether a person has ever had a seat. A match of computer players alone plays on.
    was_reserved: bool,
    /// While a rated match has no result it goes on without people, as who left last may decide it.
    pub awaits_result: bool,
    is_stopping: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    NobodyHasCome,
    /// It begins at this time without those who are still missing.
    AtLatest(Duration),
    Begun,
}

#[derive(Clone, Default)]
struct SeatState {
    epoch: SeatEpoch,
    holder: Option<Holder>,
}

#[derive(Clone)]
struct Holder {
    name: String,
    token: String,
    presence: Presence,
}

/// An [`Attendance`], with what only this machine needs to know.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Page(VisitId),
    Peer,
    ExpectedUntil(Duration),
    Overdue,
}

impl Attendees {
    /// The runner waits for [`begin`](Self::begin).
    pub fn new(seats: usize, runner: Runner, feed: SceneFeed, is_rated: bool) -> Self {
        Self {
            runner,
            feed,
            seats: vec![SeatState::default(); seats],
            start: Start::NobodyHasCome,
            was_reserved: false,
            awaits_result: is_rated,
            is_stopping: false,
        }
    }

    pub fn access(&self) -> MatchAccess {
        MatchAccess { feed: self.feed.clone(), sender: self.runner.sender.clone() }
    }

    pub fn send(&self, command: MatchCommand) {
        self.runner.sender.send(command);
    }

    /// Lets the match start. Those who had a seat before are in its launch.
    pub fn begin(&mut self) {
        if !self.has_begun() {
            self.start = Start::Begun;
            self.send(MatchCommand::Begin);
        }
    }

    pub fn has_begun(&self) -> bool {
        self.start == Start::Begun
    }

    fn holder(&self, seat: Seat) -> Option<&Holder> {
        self.seats.get(seat.index())?.holder.as_ref()
    }

    fn holder_mut(&mut self, seat: Seat) -> Option<&mut Holder> {
        self.seats.get_mut(seat.index())?.holder.as_mut()
    }

    fn presences(&self) -> impl Iterator<Item = Presence> {
        self.seats.iter().filter_map(|state| Some(state.holder.as_ref()?.presence))
    }

    pub fn token(&self, seat: Seat) -> Option<&str> {
        Some(&self.holder(seat)?.token)
    }

    /// There is none for a seat that nobody holds.
    pub fn attendance(&self, seat: Seat) -> Option<Attendance> {
        Some(match self.holder(seat)?.presence {
            Presence::Page(_) => Attendance::Page,
            Presence::Peer => Attendance::Peer,
            Presence::ExpectedUntil(_) => Attendance::Expected,
            Presence::Overdue => Attendance::Overdue,
        })
    }

    pub fn page(&self, seat: Seat) -> Option<VisitId> {
        match self.holder(seat)?.presence {
            Presence::Page(page) => Some(page),
            _ => None,
        }
    }

    pub fn is_anyone_expected(&self) -> bool {
        self.presences().any(|presence| matches!(presence, Presence::ExpectedUntil(_)))
    }

    /// Keeps a seat for someone until a time.
    pub fn reserve(&mut self, seat: Seat, name: String, token: String, until: Duration) {
        self.change(seat, SeatChange::Reserve { name: name.clone(), token: token.clone() });
        self.seats[seat.index()].holder =
            Some(Holder { name, token, presence: Presence::ExpectedUntil(until) });
        self.was_reserved = true;
    }

    /// Says what the seat's new holder brings, unless the launch has that.
    pub fn introduce(&self, seat: Seat, profile: Option<Profile>) {
        if let Some(profile) = profile {
            self.send(MatchCommand::Introduce(seat, profile.into()));
        }
    }

    /// Gives a seat that is held to a page, in place of any other page or peer.
    pub fn attach_page(&mut self, seat: Seat, page: VisitId) {
        let Some(holder) = self.holder_mut(seat) else { return };
        holder.presence = Presence::Page(page);
        let name = holder.name.clone();
        self.change(seat, SeatChange::AttachPage { name, page });
    }

    /// Takes a page out of its seat, if it has one. After a lost connection the seat is kept for a
    /// while.
    pub fn detach_page(&mut self, page: VisitId, reason: LeaveReason, kept_until: Duration) {
        let mut seats = (0..=u8::MAX).map(Seat).take(self.seats.len());
        if let Some(seat) = seats.find(|seat| self.page(*seat) == Some(page)) {
            self.leave(seat, reason, kept_until);
        }
    }

    /// The seat's holder has gone for good.
    pub fn free(&mut self, seat: Seat) {
        self.seats[seat.index()].holder = None;
        self.change(seat, SeatChange::Free);
    }

    fn leave(&mut self, seat: Seat, reason: LeaveReason, kept_until: Duration) {
        if reason == LeaveReason::Quit {
            return self.free(seat);
        }
        let had_page = self.page(seat).is_some();
        if let Some(holder) = self.holder_mut(seat) {
            holder.presence = Presence::ExpectedUntil(kept_until);
        }
        // The match knows by itself when a peer is lost.
        if had_page {
            self.change(seat, SeatChange::DetachPage);
        }
    }

    /// Hands the match a peer that has the token of this seat, or none.
    pub fn connect_peer(&mut self, peer: PeerConnection, seat: Option<Seat>) {
        // A match that has not begun reports nothing, so its first peers must be counted here for
        // it to begin.
        if let Some(seat) = seat.filter(|seat| !self.has_begun() && self.page(*seat).is_none())
            && let Some(holder) = self.holder_mut(seat)
        {
            holder.presence = Presence::Peer;
        }
        self.send(MatchCommand::ConnectPeer(peer, seat));
    }

    /// Takes the runner's report of a seat's peer, unless the seat has changed hands since.
    pub fn follow_peer(
        &mut self,
        seat: Seat,
        epoch: SeatEpoch,
        progress: PeerProgress,
        kept_until: Duration,
    ) {
        let state = &mut self.seats[seat.index()];
        let Some(holder) = state.holder.as_mut().filter(|_| state.epoch == epoch) else { return };
        match (progress, holder.presence) {
            // A page plays on until its peer is ready.
            (PeerProgress::Coming | PeerProgress::Gone(_), Presence::Page(_)) => {}
            (PeerProgress::Gone(reason), _) => self.leave(seat, reason, kept_until),
            (PeerProgress::Coming | PeerProgress::Seated, _) => holder.presence = Presence::Peer,
        }
    }

    fn change(&mut self, seat: Seat, change: SeatChange) {
        self.seats[seat.index()].epoch.follow(&change);
        self.send(MatchCommand::Seat(seat, change));
    }

    /// Gives up on those who are overdue, begins the match once its people are there, and stops it
    /// once nobody is left.
    pub fn tick(&mut self, now: Duration) {
        for holder in self.seats.iter_mut().filter_map(|state| state.holder.as_mut()) {
            if matches!(holder.presence, Presence::ExpectedUntil(until) if until <= now) {
                holder.presence = Presence::Overdue;
            }
        }
        let is_anyone_here =
            self.presences().any(|presence| matches!(presence, Presence::Page(_) | Presence::Peer));
        if self.start == Start::NobodyHasCome && is_anyone_here {
            self.start = Start::AtLatest(now + LATECOMERS);
        }
        let is_anyone_expected = self.is_anyone_expected();
        if !is_anyone_expected || matches!(self.start, Start::AtLatest(latest) if latest <= now) {
            self.begin();
        }
        if self.was_reserved && !self.awaits_result && !is_anyone_here && !is_anyone_expected {
            self.stop();
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        let seats = self.presences().filter_map(|presence| match presence {
            Presence::ExpectedUntil(until) => Some(until),
            _ => None,
        });
        let start = if let Start::AtLatest(latest) = self.start { Some(latest) } else { None };
        seats.chain(start).min()
    }

    pub fn stop(&mut self) {
        if !self.is_stopping {
            self.is_stopping = true;
            // A runner reads no other command before this one.
            self.begin();
            let is_overdue = |presence| presence == Presence::Overdue;
            if self.was_reserved && self.presences().all(is_overdue) {
                self.send(MatchCommand::Desert);
            }
            self.send(MatchCommand::Stop);
        }
    }

    /// Waits until the match, which must be on its way out, has ended and its files are whole.
    pub fn join(self) {
        self.runner.join();
    }
}
