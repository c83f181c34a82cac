//! The lobby's side of a running match: who holds each seat, and the tokens that get seats back.
//!
//! A match on a node has a room there, and another in the lobby, which is
//! [`away`](Attendees::away).

use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_queue::{PlayerId, TicketId};
use serde::{Deserialize, Serialize};

use super::results::Dismissal;
use super::runner::{MatchCommand, MatchSender, Runner};
use super::seats::{PeerProgress, SeatChange, SeatEpoch};
use super::view::{self, SceneFeed};
use crate::http::protocol::LobbyEvent;
use crate::lobby::{Guest, Notice, PeerConnection};

/// How long a match that has not begun waits for the rest, once the first of its people is there.
const LATECOMERS: Duration = Duration::from_secs(60);

pub struct Attendees {
    pub name: String,
    /// Whether the match has been let go. Until then, this is when it will be without those who are
    /// still missing.
    begins: Result<(), Option<Duration>>,
    /// Whether it ends when nobody is in it.
    needs_people: bool,
    /// While a rated match has no result it is not stopped for that, as who left last may decide
    /// it.
    pub awaits_verdict: bool,
    stopping: bool,
    places: Vec<Place>,
    watchers: Vec<Guest>,
    feed: SceneFeed,
    inbox: MatchSender,
    /// A room that is away has none.
    runner: Option<Runner>,
    /// The pages of a room that is away, until they have been told where the match is.
    unreferred: Vec<TicketId>,
}

struct Place {
    team: u32,
    turn: SeatEpoch,
    holder: Option<Holder>,
}

struct Holder {
    claim: Claim,
    presence: Presence,
    /// What the node says of the seat, if the room is away.
    reported: Option<Attendance>,
}

/// Who is in a seat that is held.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attendance {
    Page,
    Peer,
    Expected,
    Overdue,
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

impl Attendees {
    /// The room of a match with seats on these teams, whose thread waits for
    /// [`begin`](Self::begin).
    pub fn new(
        name: String,
        teams: impl Iterator<Item = u32>,
        runner: Runner,
        feed: SceneFeed,
    ) -> Self {
        let away = Self::away(name, teams, runner.inbox.clone());
        Self { feed, runner: Some(runner), ..away }
    }

    /// The room of a match on a node. It gives out seats, and leaves it to the node to say who is
    /// in them.
    pub fn away(name: String, teams: impl Iterator<Item = u32>, inbox: MatchSender) -> Self {
        Self {
            name,
            begins: Err(None),
            needs_people: false,
            awaits_verdict: false,
            stopping: false,
            places: teams
                .map(|team| Place { team, turn: SeatEpoch::default(), holder: None })
                .collect(),
            watchers: Vec::new(),
            feed: view::channel().1,
            inbox,
            runner: None,
            unreferred: Vec::new(),
        }
    }

    /// Lets the match start. Those who had a seat before are in the launch.
    pub fn begin(&mut self) {
        if std::mem::replace(&mut self.begins, Ok(())).is_err() {
            self.inbox.send(MatchCommand::Begin);
        }
    }

    pub fn inbox(&self) -> MatchSender {
        self.inbox.clone()
    }

    pub fn has_begun(&self) -> bool {
        self.begins.is_ok()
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
        places
            .filter(move |(_, place)| place.team == team && !place.is_taken())
            .map(|(seat, _)| seat)
    }

    pub fn attendance(&self, seat: Seat) -> Option<Attendance> {
        self.places.get(seat.index())?.attendance()
    }

    pub fn kept_until(&self, seat: Seat) -> Option<Duration> {
        self.places[seat.index()].kept_until()
    }

    pub fn is_seated(&self, seat: Seat, visit: TicketId) -> bool {
        self.places[seat.index()].page().is_some_and(|guest| guest.id == visit)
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
        self.change(
            seat,
            SeatChange::Reserve { name: claim.name.clone(), token: claim.token.clone() },
        );
        self.places[seat.index()].holder =
            Some(Holder { claim, presence: Presence::Expected(until), reported: None });
        self.needs_people = true;
    }

    pub fn seat_of(&self, token: &str) -> Option<Seat> {
        // Hashes compare in constant time.
        let hash = blake3::hash(token.as_bytes());
        let holds = |(_, claim): &(Seat, &Claim)| blake3::hash(claim.token.as_bytes()) == hash;
        self.claims().find(holds).filter(|_| !self.stopping).map(|(seat, _)| seat)
    }

    /// Hands a seat that is held to a visitor, or gives it the token for its peer. A peer, or a
    /// page that still has the seat, loses it to a page.
    pub fn seat(&mut self, seat: Seat, guest: Guest) {
        let Some(Holder { claim, reported, .. }) = &self.places[seat.index()].holder else {
            return;
        };
        let match_name = self.name.clone();
        let token = claim.token.clone();
        let reported = *reported;
        let id = guest.id;
        if guest.is_native {
            return guest.tell(Notice::Booked { match_name, token, seat });
        }
        let claim = Claim { is_native: false, player: Some(guest.player), ..claim.clone() };
        self.change(seat, SeatChange::Sit { name: claim.name.clone(), page: guest.id });
        guest.tell(Notice::Seated {
            match_name,
            token,
            seat,
            feed: self.feed.clone(),
            inbox: self.inbox(),
        });
        self.await_referral(&guest);
        let holder = Holder { claim, presence: Presence::Page(guest), reported };
        if let Some(Holder { presence: Presence::Page(former), .. }) =
            self.places[seat.index()].holder.replace(holder)
            && former.id != id
        {
            former.tell(Notice::Ended("your seat is now in another tab".into()));
        }
    }

    /// Hands the match a peer that has the token of this seat, or none, and gives the way for the
    /// rest that it says.
    pub fn call(&mut self, caller: PeerConnection, seat: Option<Seat>) -> MatchSender {
        if let Some(seat) = seat {
            self.expect_peer(seat);
        }
        self.inbox.send(MatchCommand::Call(caller, seat));
        self.inbox()
    }

    fn expect_peer(&mut self, seat: Seat) {
        if !self.has_begun() {
            let holder = self.places[seat.index()].holder.as_mut();
            if let Some(holder) =
                holder.filter(|holder| !matches!(holder.presence, Presence::Page(_)))
            {
                holder.presence = Presence::Peer;
            }
        }
    }

    pub fn watch(&mut self, guest: Guest) {
        guest.tell(Notice::Watching { match_name: self.name.clone(), feed: self.feed.clone() });
        self.await_referral(&guest);
        self.watchers.push(guest);
    }

    pub fn unwatch(&mut self, player: PlayerId) {
        self.watchers.retain(|watcher| watcher.player != player);
    }

    fn await_referral(&mut self, guest: &Guest) {
        if self.runner.is_none() && !guest.is_native && !self.unreferred.contains(&guest.id) {
            self.unreferred.push(guest.id);
        }
    }

    /// Tells the pages that wait for it where the match is, as far as there is a word for their
    /// seats.
    pub fn refer(&mut self, referral: impl Fn(Option<Seat>) -> Option<LobbyEvent>) {
        let mut unreferred = std::mem::take(&mut self.unreferred);
        unreferred.retain(|id| {
            let page = self.pages().find(|(_, guest)| guest.id == *id);
            page.is_some_and(|(seat, guest)| referral(seat).map(|word| guest.tell(word)).is_none())
        });
        self.unreferred = unreferred;
    }

    /// The match has gone to another node.
    pub fn refer_anew(&mut self) {
        self.unreferred =
            self.pages().filter(|(_, guest)| !guest.is_native).map(|(_, guest)| guest.id).collect();
    }

    fn pages(&self) -> impl Iterator<Item = (Option<Seat>, &Guest)> {
        let seated = (0..=u8::MAX)
            .zip(&self.places)
            .filter_map(|(seat, it)| Some((Some(Seat(seat)), it.page()?)));
        seated.chain(self.watchers.iter().map(|guest| (None, guest)))
    }

    /// Takes the node's word on a seat, which is none once its holder has quit.
    pub fn follow_node(&mut self, seat: Seat, attendance: Option<Attendance>) {
        let Some(holder) = &mut self.places[seat.index()].holder else { return };
        if attendance.is_none() {
            self.evict(seat, "you have left the match");
        } else if std::mem::replace(&mut holder.reported, attendance) != attendance
            && attendance == Some(Attendance::Peer)
        {
            holder.yield_to_peer();
        }
    }

    /// Frees the seat of a player who has stayed away from a rated match.
    pub fn dismiss(&mut self, seat: Seat, dismissal: Dismissal) {
        self.evict(
            seat,
            match dismissal {
                Dismissal::Forfeited => "you were away for too long, and have forfeited the match",
                Dismissal::Excused => {
                    "the match has gone on without you, and does not change your rating"
                }
            },
        );
    }

    /// Frees a seat, and tells its page why.
    pub fn evict(&mut self, seat: Seat, reason: &str) {
        if let Some(guest) = self.places[seat.index()].page() {
            guest.tell(Notice::Ended(reason.into()));
        }
        self.vacate(seat, LeaveReason::Quit, Duration::ZERO);
    }

    /// Frees this visitor's seat, if it has one here. After a lost connection the seat is kept for
    /// a while.
    pub fn leave(&mut self, id: TicketId, reason: LeaveReason, kept_until: Duration) {
        self.watchers.retain(|watcher| watcher.id != id);
        if let Some(index) =
            self.places.iter().position(|place| place.page().is_some_and(|guest| guest.id == id))
        {
            self.vacate(Seat(index as u8), reason, kept_until);
        }
    }

    /// Takes the match thread's word on a seat's peer.
    pub fn follow_peer(
        &mut self,
        seat: Seat,
        turn: SeatEpoch,
        progress: PeerProgress,
        kept_until: Duration,
    ) {
        let place = &mut self.places[seat.index()];
        let Some(holder) = place.holder.as_mut().filter(|_| place.turn == turn) else { return };
        match (progress, &holder.presence) {
            (PeerProgress::Coming | PeerProgress::Gone(_), Presence::Page(_)) => {}
            (PeerProgress::Gone(reason), _) => self.vacate(seat, reason, kept_until),
            (PeerProgress::Coming | PeerProgress::Seated, _) => holder.yield_to_peer(),
        }
    }

    pub fn vacate(&mut self, seat: Seat, reason: LeaveReason, kept_until: Duration) {
        let holder = &mut self.places[seat.index()].holder;
        let had_page =
            holder.as_ref().is_some_and(|holder| matches!(holder.presence, Presence::Page(_)));
        let kept = holder.take().filter(|_| reason == LeaveReason::Lost);
        *holder = kept.map(|holder| Holder { presence: Presence::Expected(kept_until), ..holder });
        match reason {
            LeaveReason::Quit => self.change(seat, SeatChange::Free),
            LeaveReason::Lost if had_page => self.change(seat, SeatChange::Stand),
            _ => {}
        }
    }

    fn change(&mut self, seat: Seat, change: SeatChange) {
        self.places[seat.index()].turn.follow(&change);
        self.inbox.send(MatchCommand::Seat(seat, change));
    }

    /// Gives up on those who are overdue, lets a match begin once its people are there, and stops
    /// one that nobody is left in.
    pub fn expire(&mut self, now: Duration) {
        if self.runner.is_some() {
            self.keep_time(now);
        }
        if self.needs_people && !self.awaits_verdict && !self.places.iter().any(Place::is_taken) {
            self.stop();
        }
    }

    fn keep_time(&mut self, now: Duration) {
        for holder in self.places.iter_mut().filter_map(|place| place.holder.as_mut()) {
            if matches!(holder.presence, Presence::Expected(until) if until <= now) {
                holder.presence = Presence::Overdue;
            }
        }
        if let Err(latest) = self.begins {
            let latest = latest.or(self.is_lively().then_some(now + LATECOMERS));
            self.begins = Err(latest);
            let is_missing = |place: &Place| place.is_taken() && !place.is_present();
            if !self.places.iter().any(is_missing) || latest.is_some_and(|latest| latest <= now) {
                self.begin();
            }
        }
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        self.runner.as_ref()?;
        self.places.iter().filter_map(Place::kept_until).chain(self.begins.err().flatten()).min()
    }

    /// Stops the match, and lets go of its pages without a word.
    pub fn desert(&mut self) {
        self.inbox.send(MatchCommand::Abandon);
        self.stop();
        self.watchers.clear();
        for place in &mut self.places {
            place.holder = None;
        }
    }

    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopping, true) {
            self.begin();
            self.inbox.send(MatchCommand::Stop);
        }
    }

    /// Tells every page that it is over, and waits for the match, which must be on its way out.
    pub fn close(self, reason: &str) {
        for (_, guest) in self.pages() {
            guest.tell(Notice::Ended(reason.into()));
        }
        self.runner.into_iter().for_each(Runner::join);
    }
}

impl Holder {
    fn yield_to_peer(&mut self) {
        self.claim.is_native = true;
        if let Presence::Page(former) = std::mem::replace(&mut self.presence, Presence::Peer) {
            former.tell(Notice::Ended("your seat is now in the native client".into()));
        }
    }
}

impl Place {
    fn attendance(&self) -> Option<Attendance> {
        let holder = self.holder.as_ref()?;
        Some(holder.reported.unwrap_or(match holder.presence {
            Presence::Page(_) => Attendance::Page,
            Presence::Peer => Attendance::Peer,
            Presence::Expected(_) => Attendance::Expected,
            Presence::Overdue => Attendance::Overdue,
        }))
    }

    fn is_taken(&self) -> bool {
        self.attendance().is_some_and(|attendance| attendance != Attendance::Overdue)
    }

    fn is_present(&self) -> bool {
        matches!(self.attendance(), Some(Attendance::Page | Attendance::Peer))
    }

    fn kept_until(&self) -> Option<Duration> {
        if let Presence::Expected(until) = self.holder.as_ref()?.presence {
            Some(until)
        } else {
            None
        }
    }

    fn page(&self) -> Option<&Guest> {
        if let Presence::Page(guest) = &self.holder.as_ref()?.presence { Some(guest) } else { None }
    }
}
