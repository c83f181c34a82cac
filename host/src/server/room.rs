//! The lobby's side of a running match: who holds each seat, and the tokens that get seats back.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::lobby::{Guest, Notice};
use super::runner::{Command, Inbox, Runner};
use super::seats::{Change, Progress, Turn};
use super::view::Feed;
use crate::log::{LeaveReason, Seat};
use crate::queue::{PlayerId, TicketId};

/// How long a match that has not begun waits for the rest, once the first of its people is there.
const LATE_FOR_PAGE: Duration = Duration::from_secs(60);

/// A peer gives up if it has no answer for a little longer than this.
const LATE_FOR_PEER: Duration = Duration::from_secs(10);

pub struct Room {
    pub name: String,
    /// Whether the match has been let go. Until then, this is when it will be without those who are still missing.
    begins: Result<(), Option<Duration>>,
    /// Whether it ends when nobody is in it.
    needs_people: bool,
    stopping: bool,
    places: Vec<Place>,
    watchers: Vec<Guest>,
    feed: Feed,
    runner: Runner,
}

struct Place {
    team: u32,
    turn: Turn,
    holder: Option<Holder>,
}

struct Holder {
    claim: Claim,
    presence: Presence,
}

/// A person's right to a seat.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub name: String,
    pub token: String,
    pub player: Option<PlayerId>,
    /// Whether a peer played it last, or is to.
    pub is_native: bool,
}

enum Presence {
    Page(Guest),
    Peer,
    /// The connection was lost, or has yet to be made, and the seat is kept until this time.
    Expected(Duration),
    /// The seat may go to someone else. Until it does, the token still works.
    Overdue,
}

impl Room {
    /// The room of a match with seats on these teams, whose thread waits for [`begin`](Self::begin).
    pub fn new(name: String, teams: impl Iterator<Item = u32>, runner: Runner, feed: Feed) -> Self {
        let places = teams.map(|team| Place { team, turn: Turn::default(), holder: None }).collect();
        let (begins, watchers) = (Err(None), Vec::new());
        Self { name, begins, needs_people: false, stopping: false, places, watchers, feed, runner }
    }

    /// Lets the match start. Those who had a seat before are in the launch.
    pub fn begin(&mut self) {
        if std::mem::replace(&mut self.begins, Ok(())).is_err() {
            self.runner.inbox.send(Command::Begin);
        }
    }

    pub fn inbox(&self) -> Inbox {
        self.runner.inbox.clone()
    }

    pub fn is_open(&self) -> bool {
        !self.stopping
    }

    pub fn is_called(&self, name: &str) -> bool {
        !self.stopping && self.name.eq_ignore_ascii_case(name.trim())
    }

    /// The seats that are not free for newcomers.
    pub fn holders(&self) -> impl Iterator<Item = (Seat, &Claim)> {
        self.claims().filter(|(seat, _)| self.places[seat.index()].is_taken())
    }

    /// Every claim whose token still works.
    pub fn claims(&self) -> impl Iterator<Item = (Seat, &Claim)> {
        (0..=u8::MAX)
            .map(Seat)
            .zip(&self.places)
            .filter_map(|(seat, place)| Some((seat, &place.holder.as_ref()?.claim)))
    }

    pub fn free_seats(&self, team: u32) -> impl Iterator<Item = Seat> {
        let places = (0..=u8::MAX).map(Seat).zip(&self.places);
        places.filter(move |(_, place)| place.team == team && !place.is_taken()).map(|(seat, _)| seat)
    }

    /// Whether anyone is connected to a seat.
    pub fn is_lively(&self) -> bool {
        self.places.iter().any(Place::is_present)
    }

    pub fn is_watched_by(&self, player: PlayerId) -> bool {
        self.watchers.iter().any(|watcher| watcher.player == player)
    }

    /// Keeps a seat for someone until a time.
    pub fn reserve(&mut self, seat: Seat, claim: Claim, until: Duration) {
        self.change(seat, Change::Reserve { name: claim.name.clone(), token: claim.token.clone() });
        self.places[seat.index()].holder = Some(Holder { claim, presence: Presence::Expected(until) });
        self.needs_people = true;
    }

    pub fn seat_of(&self, token: &str) -> Option<Seat> {
        // Hashes compare in constant time.
        let hash = blake3::hash(token.as_bytes());
        let holds = |(_, claim): &(Seat, &Claim)| blake3::hash(claim.token.as_bytes()) == hash;
        self.claims().find(holds).filter(|_| !self.stopping).map(|(seat, _)| seat)
    }

    /// Hands a seat that is held to a visitor, or gives it the token for its peer. A peer, or a page that still has the
    /// seat, loses it to a page.
    pub fn seat(&mut self, seat: Seat, guest: Guest) {
        let Some(Holder { claim, .. }) = &self.places[seat.index()].holder else { return };
        let (match_name, token) = (self.name.clone(), claim.token.clone());
        if guest.is_native {
            return guest.tell(Notice::Booked { match_name, token, seat });
        }
        let claim = Claim { is_native: false, player: Some(guest.player), ..claim.clone() };
        self.change(seat, Change::Sit { name: claim.name.clone(), page: guest.id });
        guest.tell(Notice::Seated { match_name, token, seat, feed: self.feed.clone(), inbox: self.inbox() });
        let former = self.places[seat.index()].holder.replace(Holder { claim, presence: Presence::Page(guest) });
        if let Some(Holder { presence: Presence::Page(former), .. }) = former {
            former.tell(Notice::Ended("your seat is now in another tab".into()));
        }
    }

    /// A peer has called with a seat's token.
    pub fn expect_peer(&mut self, seat: Seat, now: Duration) {
        if let Err(latest) = &mut self.begins {
            *latest = Some(latest.map_or(now + LATE_FOR_PEER, |latest| latest.min(now + LATE_FOR_PEER)));
            let holder = self.places[seat.index()].holder.as_mut();
            if let Some(holder) = holder.filter(|holder| !matches!(holder.presence, Presence::Page(_))) {
                holder.presence = Presence::Peer;
            }
        }
    }

    pub fn watch(&mut self, guest: Guest) {
        guest.tell(Notice::Watching { match_name: self.name.clone(), feed: self.feed.clone() });
        self.watchers.push(guest);
    }

    /// Frees this visitor's seat, if it has one here. After a lost connection the seat is kept for a while.
    pub fn leave(&mut self, id: TicketId, reason: LeaveReason, kept_until: Duration) {
        self.watchers.retain(|watcher| watcher.id != id);
        if let Some(index) = self.places.iter().position(|place| place.page().is_some_and(|guest| guest.id == id)) {
            self.vacate(Seat(index as u8), reason, kept_until);
        }
    }

    /// Takes the match thread's word on a seat's peer.
    pub fn follow_peer(&mut self, seat: Seat, turn: Turn, progress: Progress, kept_until: Duration) {
        let place = &mut self.places[seat.index()];
        let Some(holder) = place.holder.as_mut().filter(|_| place.turn == turn) else { return };
        match (progress, &holder.presence) {
            (Progress::Coming | Progress::Gone(_), Presence::Page(_)) => {}
            (Progress::Gone(reason), _) => self.vacate(seat, reason, kept_until),
            (Progress::Coming | Progress::Seated, _) => {
                holder.claim.is_native = true;
                if let Presence::Page(former) = std::mem::replace(&mut holder.presence, Presence::Peer) {
                    former.tell(Notice::Ended("your seat is now in the native client".into()));
                }
            }
        }
    }

    pub fn vacate(&mut self, seat: Seat, reason: LeaveReason, kept_until: Duration) {
        let holder = &mut self.places[seat.index()].holder;
        let had_page = holder.as_ref().is_some_and(|holder| matches!(holder.presence, Presence::Page(_)));
        let kept = holder.take().filter(|_| reason == LeaveReason::Lost);
        *holder = kept.map(|holder| Holder { presence: Presence::Expected(kept_until), ..holder });
        match reason {
            LeaveReason::Quit => self.change(seat, Change::Free),
            LeaveReason::Lost if had_page => self.change(seat, Change::Stand),
            LeaveReason::Lost => {}
        }
    }

    fn change(&mut self, seat: Seat, change: Change) {
        self.places[seat.index()].turn.follow(&change);
        self.runner.inbox.send(Command::Seat(seat, change));
    }

    /// Gives up on those who are overdue, lets a match begin once its people are there, and stops one that nobody is
    /// left in.
    pub fn expire(&mut self, now: Duration) {
        for holder in self.places.iter_mut().filter_map(|place| place.holder.as_mut()) {
            if matches!(holder.presence, Presence::Expected(until) if until <= now) {
                holder.presence = Presence::Overdue;
            }
        }
        if let Err(latest) = self.begins {
            let latest = latest.or(self.is_lively().then_some(now + LATE_FOR_PAGE));
            self.begins = Err(latest);
            let is_missing = |place: &Place| place.is_taken() && !place.is_present();
            if !self.places.iter().any(is_missing) || latest.is_some_and(|latest| latest <= now) {
                self.begin();
            }
        }
        if self.needs_people && !self.places.iter().any(Place::is_taken) {
            self.stop();
        }
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        let due = |holder: &Holder| if let Presence::Expected(until) = holder.presence { Some(until) } else { None };
        self.places.iter().filter_map(|place| due(place.holder.as_ref()?)).chain(self.begins.err().flatten()).min()
    }

    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopping, true) {
            self.begin();
            self.runner.inbox.send(Command::Stop);
        }
    }

    /// Tells every page that it is over, and waits for the match, which must be on its way out.
    pub fn close(self, reason: &str) {
        let pages = self.places.iter().filter_map(Place::page).chain(&self.watchers);
        pages.for_each(|guest| guest.tell(Notice::Ended(reason.into())));
        self.runner.join();
    }
}

impl Place {
    fn is_taken(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| !matches!(holder.presence, Presence::Overdue))
    }

    fn is_present(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| matches!(holder.presence, Presence::Page(_) | Presence::Peer))
    }

    fn page(&self) -> Option<&Guest> {
        if let Presence::Page(guest) = &self.holder.as_ref()?.presence { Some(guest) } else { None }
    }
}
