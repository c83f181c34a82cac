//! The lobby's side of a running match: who holds each seat, and the tokens that get seats back.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use super::lobby::{Guest, Notice};
use super::pad::Pad;
use super::runner::{Command, MatchId, News, Runner};
use super::seats::Change;
use super::view::{self, Feed};
use crate::log::{LeaveReason, Seat};
use crate::queue::{Chair, Game, Opening, TicketId, next_seat};

pub struct Room {
    /// Its position in the queue's games.
    game: usize,
    takes_newcomers: bool,
    stopping: bool,
    places: Vec<Place>,
    feed: Feed,
    runner: Runner,
}

struct Place {
    team: u32,
    holder: Option<Holder>,
}

struct Holder {
    name: String,
    token: String,
    presence: Presence,
}

enum Presence {
    Here(Guest),
    /// The connection was lost, and the seat is kept until this time.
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
        let variant = shared.library.variant(&game.candidate.variant)?;
        let launch = variant.launch(&variant.line_ups()[game.line_up], &variant.maps()[game.map], seed)?;
        let places = launch.players.iter().map(|player| Place { team: player.team, holder: None }).collect();
        let (outlet, feed) = view::channel();
        let runner = Runner::spawn(shared.clone(), id, launch, outlet, tell)?;
        Ok(Self { game: index, takes_newcomers: variant.drop_in(), stopping: false, places, feed, runner })
    }

    /// Runs the first frame. Those who were admitted before it are in the launch.
    pub fn begin(&self) {
        self.runner.send(Command::Begin);
    }

    /// The seats that newcomers could take. Nobody is put in a match that everyone has left.
    pub fn opening(&self) -> Option<Opening> {
        let seats = self.places.iter().filter(|place| !place.is_taken()).count();
        (self.takes_newcomers && self.guests().next().is_some()).then_some(Opening { game: self.game, seats })
    }

    pub fn bar_newcomers(&mut self) {
        self.takes_newcomers = false;
    }

    pub fn admit(&mut self, name: String, guest: Guest) {
        let chairs: Vec<_> =
            self.places.iter().map(|place| Chair { team: place.team, taken: place.is_taken() }).collect();
        match (next_seat(&chairs), new_token()) {
            (Some(seat), Ok(token)) => {
                self.places[seat.index()].holder = Some(Holder { name, token, presence: Presence::Overdue });
                self.resume(seat, guest);
            }
            (None, _) => guest.tell(Notice::Refused("the match is full".into())),
            (_, Err(error)) => guest.tell(Notice::Refused(format!("the server could not make a token: {error}"))),
        }
    }

    pub fn seat_of(&self, token: &str) -> Option<Seat> {
        // Hashes compare in constant time.
        let hash = blake3::hash(token.as_bytes());
        let holds =
            |place: &Place| place.holder.as_ref().is_some_and(|holder| blake3::hash(holder.token.as_bytes()) == hash);
        self.places.iter().position(holds).filter(|_| !self.stopping).map(|index| Seat(index as u8))
    }

    /// Gives a held seat to this guest. Any page that still has it, as just after a reload, loses it.
    pub fn resume(&mut self, seat: Seat, guest: Guest) {
        let Some(holder) = &mut self.places[seat.index()].holder else { return };
        let pad = Pad::default();
        self.runner.send(Command::Seat(seat, Change::Sit { name: holder.name.clone(), pad: pad.clone() }));
        guest.tell(Notice::Seated { token: holder.token.clone(), seat, feed: self.feed.clone(), pad });
        if let Presence::Here(former) = std::mem::replace(&mut holder.presence, Presence::Here(guest)) {
            former.tell(Notice::Ended("your seat is now in another tab".into()));
        }
    }

    /// Frees this visitor's seat, if it has one here. After a lost connection the seat is kept for a while.
    pub fn leave(&mut self, id: TicketId, reason: LeaveReason, kept_until: Duration) {
        let Some(index) = self.places.iter().position(|place| place.guest().is_some_and(|guest| guest.id == id)) else {
            return;
        };
        self.runner.send(Command::Seat(Seat(index as u8), Change::Stand(reason)));
        let holder = &mut self.places[index].holder;
        let kept = holder.take().filter(|_| reason == LeaveReason::Lost);
        *holder = kept.map(|holder| Holder { presence: Presence::Expected(kept_until), ..holder });
    }

    /// Gives up on those who are overdue, and stops a match that nobody is left in.
    /// Returns when to call it again.
    pub fn expire(&mut self, now: Duration) -> Option<Duration> {
        let mut next = None;
        for holder in self.places.iter_mut().filter_map(|place| place.holder.as_mut()) {
            match holder.presence {
                Presence::Expected(until) if until <= now => holder.presence = Presence::Overdue,
                Presence::Expected(until) => next = Some(until.min(next.unwrap_or(until))),
                Presence::Here(_) | Presence::Overdue => {}
            }
        }
        if !self.places.iter().any(Place::is_taken) {
            self.stop();
        }
        next
    }

    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopping, true) {
            self.runner.send(Command::Stop);
        }
    }

    /// Tells everyone that it is over, and waits for the thread, which must be on its way out.
    pub fn close(self, reason: &str) {
        self.guests().for_each(|guest| guest.tell(Notice::Ended(reason.into())));
        self.runner.join();
    }

    fn guests(&self) -> impl Iterator<Item = &Guest> {
        self.places.iter().filter_map(Place::guest)
    }
}

impl Place {
    fn is_taken(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| !matches!(holder.presence, Presence::Overdue))
    }

    fn guest(&self) -> Option<&Guest> {
        if let Presence::Here(guest) = &self.holder.as_ref()?.presence { Some(guest) } else { None }
    }
}

fn new_token() -> Result<String, getrandom::Error> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}
