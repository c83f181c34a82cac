//! What visitors see of the lobby. Each part holds only its latest state, so a slow visitor costs
//! nothing.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use retick_queue::TicketId;
use tokio::sync::watch;

use super::Lobby;
use crate::http::protocol::{
    Activity, GameOffer, MatchListing, OpenRoom, TicketStatus, WaitingRoom,
};

/// The board is redrawn no sooner than this after a change, and no later than this while anyone is
/// here.
const SOONEST: Duration = Duration::from_millis(200);
const LATEST: Duration = Duration::from_secs(1);

const MAX_PEOPLE_SHOWN: usize = 100;
const MAX_NAMES_IN_ROOM: usize = 32;

#[derive(Default)]
pub struct Board {
    pub offer: watch::Sender<Arc<GameOffer>>,
    pub hall: watch::Sender<Arc<WaitingRoom>>,
    pub listings: watch::Sender<Arc<[MatchListing]>>,
    pub is_stale: bool,
    drawn_at: Duration,
    affinities: HashMap<(TicketId, TicketId), f64>,
}

impl Board {
    pub fn show_offer(&mut self, offer: GameOffer) {
        self.offer.send_replace(Arc::new(offer));
        self.affinities.clear();
        self.is_stale = true;
    }

    /// A ticket has changed or gone.
    pub fn forget(&mut self, ticket: TicketId) {
        self.affinities.retain(|(one, other), _| *one != ticket && *other != ticket);
    }
}

impl Lobby {
    pub(super) fn next_publication(&self) -> Option<Duration> {
        let pause = if self.board.is_stale {
            Some(SOONEST)
        } else {
            (!self.people.is_empty()).then_some(LATEST)
        };
        pause.map(|pause| self.board.drawn_at + pause)
    }

    pub(super) fn publish(&mut self) {
        self.shared.metrics.tickets.set(self.queue.waiting() as i64);
        self.shared.metrics.matches.set(self.matches.len() as i64);
        replace(
            &self.board.listings,
            self.matches.values().filter_map(|live| live.listing()).collect(),
        );
        if self.next_publication().is_none_or(|due| due > self.now()) {
            return;
        }
        self.tend_people();
        self.stop_waiting_for_absentees();
        self.show_parties();
        let hall = self.hall();
        self.show_standings(&hall);
        replace(&self.board.hall, Arc::new(hall));
        self.board.is_stale = false;
        self.board.drawn_at = self.now();
    }

    fn hall(&self) -> WaitingRoom {
        let everyone = self.people.values().map(|person| self.presence(person));
        let mut people: Vec<_> = everyone.filter(|person| person.doing != Activity::Away).collect();
        people.sort_by_key(|person| person.doing);
        let present = people.len();
        people.truncate(MAX_PEOPLE_SHOWN);

        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for person in self.people.values() {
            names.entry(person.ticket).or_default().push(&person.record.name);
        }
        let named = |tickets: &[TicketId]| {
            let all = tickets.iter().filter_map(|ticket| names.get(&Some(*ticket))).flatten();
            all.take(MAX_NAMES_IN_ROOM).map(|name| name.to_string()).collect()
        };
        let rooms = self.queue.rooms(self.now()).into_iter().map(|room| OpenRoom {
            guests: named(&room.guests),
            joined: named(&room.joined),
            starts_in: room.starts_in.map(|seconds| seconds.ceil() as u64),
            id: room.id,
            variant: room.variant,
            game: room.game,
        });
        WaitingRoom {
            people,
            present,
            rooms: rooms.collect(),
            is_members_only: self.is_members_only(),
        }
    }

    fn show_standings(&mut self, hall: &WaitingRoom) {
        let now = self.now();
        let shown = hall
            .people
            .iter()
            .filter_map(|shown| Some((shown.id, self.people.get(&shown.id)?.ticket?)));
        let shown: Vec<_> = shown.collect();
        for person in self.people.values() {
            let Some(guest) = &person.guest else { continue };
            let standing = person.ticket.and_then(|own| {
                let affinities =
                    shown.iter().filter(|(_, other)| *other != own).filter_map(|&(id, other)| {
                        let affinity =
                            match self.board.affinities.entry((own.min(other), own.max(other))) {
                                Entry::Occupied(known) => *known.get(),
                                Entry::Vacant(place) => {
                                    *place.insert(self.queue.affinity(own, other)?)
                                }
                            };
                        Some((id, (affinity * 100.0).round() / 100.0))
                    });
                let status = self.queue.explain(own, now)?;
                let deadline = self.queue.ticket(own, now)?.order.deadline;
                Some(Arc::new(TicketStatus {
                    status,
                    deadline: deadline.as_secs_f64(),
                    affinities: affinities.collect(),
                }))
            });
            if standing.is_some() || guest.standing.borrow().is_some() {
                guest.standing.send_replace(standing);
            }
        }
    }
}

fn replace<T: PartialEq + ?Sized>(shown: &watch::Sender<Arc<T>>, value: Arc<T>) {
    if *shown.borrow() != value {
        shown.send_replace(value);
    }
}
