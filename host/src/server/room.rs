//! The lobby's side of a running match: who holds each seat, and the tokens that get seats back.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use super::lobby::{Guest, Notice};
use super::protocol::Listing;
use super::runner::{Command, Inbox, MatchId, News, Runner};
use super::seats::{Change, Progress, Turn};
use super::view::{self, Feed};
use crate::log::{LeaveReason, Seat};
use crate::queue::old::{Chair, Game, Opening, TicketId, next_seat};
use crate::session::Patience;

pub struct Room {
    /// Its position in the queue's games.
    game: usize,
    /// All but the people.
    listing: Listing,
    takes_newcomers: bool,
    decided: bool,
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
    name: String,
    token: String,
    presence: Presence,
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
    /// Starts a match's thread, which waits for [`begin`](Self::begin).
    pub fn open(
        shared: &Arc<Shared>,
        id: MatchId,
        (index, game): (usize, &Game),
        seed: u64,
        tell: impl Fn(News) + Send + 'static,
    ) -> Result<Self, Box<dyn Error>> {
        let library = shared.depot.library();
        let variant = library.variant(&game.candidate.variant)?;
        let map = &variant.maps()[game.map];
        let launch = variant.launch(&variant.line_ups()[game.line_up], map, seed)?;
        let place = |team| Place { team, turn: Turn::default(), holder: None };
        let places: Vec<_> = launch.players.iter().map(|player| place(player.team)).collect();
        let listing = Listing {
            // An address from before a restart must not lead to another match.
            name: format!("{id}-{:06x}", getrandom::u32().map_err(|error| error.to_string())? >> 8),
            variant: variant.name().into(),
            title: variant.title().into(),
            map: map.title.clone(),
            seats: places.len(),
            people: Vec::new(),
        };
        let (outlet, feed) = view::channel();
        Ok(Self {
            game: index,
            listing,
            takes_newcomers: variant.drop_in(),
            decided: false,
            stopping: false,
            places,
            watchers: Vec::new(),
            feed,
            runner: Runner::spawn(shared.clone(), id, (launch, library.clone()), outlet, tell)?,
        })
    }

    /// Lets the match start. Those who were admitted before are in the launch.
    pub fn begin(&self) {
        self.runner.inbox.send(Command::Begin);
    }

    pub fn inbox(&self) -> Inbox {
        self.runner.inbox.clone()
    }

    pub fn is_called(&self, name: &str) -> bool {
        !self.stopping && self.listing.name.eq_ignore_ascii_case(name)
    }

    /// What the lobby shows of it, while there is something to watch.
    pub fn listing(&self) -> Option<Listing> {
        let people = self.places.iter().filter(|place| place.is_taken()).filter_map(|place| place.holder.as_ref());
        let people = people.map(|holder| holder.name.clone());
        (!self.decided && !self.stopping).then(|| Listing { people: people.collect(), ..self.listing.clone() })
    }

    /// The seats that newcomers could take. Nobody is put in a match that everyone has left.
    pub fn opening(&self) -> Option<Opening> {
        let seats = self.places.iter().filter(|place| !place.is_taken()).count();
        let mut holders = self.places.iter().filter_map(|place| place.holder.as_ref());
        let lively = holders.any(|holder| matches!(holder.presence, Presence::Page(_) | Presence::Peer));
        (self.takes_newcomers && !self.decided && !self.stopping && lively)
            .then_some(Opening { game: self.game, seats })
    }

    pub fn mark_decided(&mut self) {
        self.decided = true;
    }

    pub fn admit(&mut self, name: String, guest: Guest, now: Duration) {
        let chairs: Vec<_> =
            self.places.iter().map(|place| Chair { team: place.team, taken: place.is_taken() }).collect();
        let (seat, token) = match (next_seat(&chairs), new_token()) {
            (Some(seat), Ok(token)) => (seat, token),
            (None, _) => return guest.tell(Notice::Refused("the match is full".into())),
            (_, Err(error)) => {
                return guest.tell(Notice::Refused(format!("the server could not make a token: {error}")));
            }
        };
        self.change(seat, Change::Reserve { name: name.clone(), token: token.clone() });
        let presence = Presence::Expected(now + Patience::default().start);
        self.places[seat.index()].holder = Some(Holder { name, token: token.clone(), presence });
        if guest.is_peer {
            guest.tell(Notice::Booked { match_name: self.listing.name.clone(), token, seat });
        } else {
            self.resume(seat, guest);
        }
    }

    pub fn seat_of(&self, token: &str) -> Option<Seat> {
        // Hashes compare in constant time.
        let hash = blake3::hash(token.as_bytes());
        let holds =
            |place: &Place| place.holder.as_ref().is_some_and(|holder| blake3::hash(holder.token.as_bytes()) == hash);
        self.places.iter().position(holds).filter(|_| !self.stopping).map(|index| Seat(index as u8))
    }

    /// Gives a held seat to this page. A peer, or a page that still has it, as just after a reload, loses it.
    pub fn resume(&mut self, seat: Seat, guest: Guest) {
        let Some(Holder { name, token, presence }) = self.places[seat.index()].holder.take() else { return };
        self.change(seat, Change::Sit { name: name.clone(), page: guest.id });
        if let Presence::Page(former) = presence {
            former.tell(Notice::Ended("your seat is now in another tab".into()));
        }
        let (match_name, feed, inbox) = (self.listing.name.clone(), self.feed.clone(), self.inbox());
        guest.tell(Notice::Seated { match_name, token: token.clone(), seat, feed, inbox });
        self.places[seat.index()].holder = Some(Holder { name, token, presence: Presence::Page(guest) });
    }

    pub fn watch(&mut self, guest: Guest) {
        guest.tell(Notice::Watching { match_name: self.listing.name.clone(), feed: self.feed.clone() });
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
                if let Presence::Page(former) = std::mem::replace(&mut holder.presence, Presence::Peer) {
                    former.tell(Notice::Ended("your seat is now in the native client".into()));
                }
            }
        }
    }

    fn vacate(&mut self, seat: Seat, reason: LeaveReason, kept_until: Duration) {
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

    /// Gives up on those who are overdue, and stops a match that nobody is left in.
    pub fn expire(&mut self, now: Duration) {
        for holder in self.places.iter_mut().filter_map(|place| place.holder.as_mut()) {
            if matches!(holder.presence, Presence::Expected(until) if until <= now) {
                holder.presence = Presence::Overdue;
            }
        }
        if !self.places.iter().any(Place::is_taken) {
            self.stop();
        }
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        let due = |holder: &Holder| if let Presence::Expected(until) = holder.presence { Some(until) } else { None };
        self.places.iter().filter_map(|place| due(place.holder.as_ref()?)).min()
    }

    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopping, true) {
            self.runner.inbox.send(Command::Stop);
        }
    }

    /// Tells every page that it is over, and waits for the thread, which must be on its way out.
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

    fn page(&self) -> Option<&Guest> {
        if let Presence::Page(guest) = &self.holder.as_ref()?.presence { Some(guest) } else { None }
    }
}

fn new_token() -> Result<String, getrandom::Error> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}
