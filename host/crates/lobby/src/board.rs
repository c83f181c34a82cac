//! What visitors see of the lobby: the games, the waiting room, the running matches and their own
//! tickets.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use retick_queue::{PlayerId, Queue, TicketId};

use crate::protocol::{Activity, GameOffer, MatchListing, OpenRoom, TicketStatus, WaitingRoom};
use crate::{Lobby, Output};

/// The board is updated no sooner than this after the last time, however much changes.
const SHORTEST_GAP: Duration = Duration::from_millis(200);

/// While anyone is here it is updated this often, as waiting times move by themselves.
const LONGEST_GAP: Duration = Duration::from_secs(1);

const MAX_PEOPLE_SHOWN: usize = 100;
const MAX_NAMES_IN_ROOM: usize = 32;

/// What was last sent out, so that only changes are.
#[derive(Default)]
pub(crate) struct Board {
    pub offer: Arc<GameOffer>,
    waiting_room: Arc<WaitingRoom>,
    listings: Arc<[MatchListing]>,
    pub is_stale: bool,
    updated_at: Duration,
    /// A cache of [`Queue::affinity`], with the lower id first.
    affinities: HashMap<(TicketId, TicketId), f64>,
}

impl Board {
    pub fn set_offer(&mut self, offer: Arc<GameOffer>) {
        self.offer = offer;
        self.affinities.clear();
    }

    /// A ticket has changed or gone.
    pub fn forget_ticket(&mut self, ticket: TicketId) {
        self.affinities.retain(|(one, other), _| *one != ticket && *other != ticket);
    }

    pub fn next_update(&self, has_people: bool) -> Option<Duration> {
        if self.is_stale {
            Some(self.updated_at + SHORTEST_GAP)
        } else {
            has_people.then_some(self.updated_at + LONGEST_GAP)
        }
    }

    /// How well two tickets go together, to two decimal places.
    fn affinity(&mut self, queue: &Queue, one: TicketId, other: TicketId) -> Option<f64> {
        let affinity = match self.affinities.entry((one.min(other), one.max(other))) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(queue.affinity(one, other)?),
        };
        Some((affinity * 100.0).round() / 100.0)
    }
}

impl Lobby {
    /// `GET /matches` answers from the listings, so they are never held back.
    pub(crate) fn update_listings(&mut self) {
        let listings: Arc<[_]> =
            self.matches.values().filter_map(|running| running.public_listing()).collect();
        if listings != self.board.listings {
            self.board.listings = listings.clone();
            self.outputs.set_listings(listings);
        }
    }

    pub(crate) fn update_board(&mut self) {
        self.update_listings();
        let due = self.board.next_update(!self.people.is_empty());
        if due.is_none_or(|due| due > self.now.elapsed) {
            return;
        }
        self.end_expired_mutes();
        self.forget_absentees();
        self.queue_held_parties();
        self.send_parties();
        let waiting_room = Arc::new(self.waiting_room());
        self.send_ticket_statuses(&waiting_room);
        if waiting_room != self.board.waiting_room {
            self.board.waiting_room = waiting_room.clone();
            self.outputs.push(Output::WaitingRoom(waiting_room));
        }
        self.board.is_stale = false;
        self.board.updated_at = self.now.elapsed;
    }

    fn waiting_room(&self) -> WaitingRoom {
        let everyone = self.people.values().map(|person| self.presence(person));
        let mut people: Vec<_> = everyone.filter(|person| person.doing != Activity::Away).collect();
        people.sort_by_key(|person| person.doing);
        let present = people.len();
        people.truncate(MAX_PEOPLE_SHOWN);

        let mut names_by_ticket: HashMap<_, Vec<_>> = HashMap::new();
        for person in self.people.values() {
            names_by_ticket.entry(person.ticket).or_default().push(&person.record.name);
        }
        let names_on = |tickets: &[TicketId]| {
            let names =
                tickets.iter().filter_map(|ticket| names_by_ticket.get(&Some(*ticket))).flatten();
            names.take(MAX_NAMES_IN_ROOM).map(|name| name.to_string()).collect()
        };
        let rooms = self.queue.rooms(self.now.elapsed).into_iter().map(|room| OpenRoom {
            guests: names_on(&room.guests),
            joined: names_on(&room.joined),
            starts_in: room.starts_in.map(|seconds| seconds.ceil() as u64),
            id: room.id,
            variant: room.variant,
            game: room.game,
        });
        WaitingRoom {
            people,
            present,
            rooms: rooms.collect(),
            is_members_only: self.invite.is_some(),
        }
    }

    fn send_ticket_statuses(&mut self, waiting_room: &WaitingRoom) {
        let ticket_of = |player: PlayerId| Some((player, self.people.get(&player)?.ticket?));
        let shown: Vec<_> =
            waiting_room.people.iter().filter_map(|person| ticket_of(person.id)).collect();
        for person in self.people.values_mut() {
            let Some(visit) = &mut person.visit else { continue };
            let status = person.ticket.and_then(|own| {
                let others = shown.iter().filter(|(_, other)| *other != own);
                let affinities = others.filter_map(|&(player, other)| {
                    Some((player, self.board.affinity(&self.queue, own, other)?))
                });
                Some(Arc::new(TicketStatus {
                    status: self.queue.explain(own, self.now.elapsed)?,
                    deadline: self
                        .queue
                        .ticket(own, self.now.elapsed)?
                        .order
                        .deadline
                        .as_secs_f64(),
                    affinities: affinities.collect(),
                }))
            });
            if status.is_some() || visit.shows_status {
                visit.shows_status = status.is_some();
                self.outputs.push(Output::TicketStatus(visit.id, status));
            }
        }
    }
}
