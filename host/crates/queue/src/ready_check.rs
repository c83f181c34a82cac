//! From a chosen game to its start: the ready check, and what comes of declining.

use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::offer::Cell;
use crate::pool::{Entry, Slot, Time, duration, time};
use crate::seating::seat;
use crate::{Event, Game, PlayerId, Queue, Start, TicketId};

/// For this long after a penalty has ended, the next one is doubled.
const PENALTY_MEMORY: Time = 3_600_000_000_000;
const MAX_DOUBLINGS: u32 = 4;

/// A game that is about to start, after any ready check. Its tickets have left the pool.
pub(crate) struct Proposal {
    cell: Cell,
    /// Oldest first.
    pub entries: Vec<Entry>,
    unanswered: Vec<PlayerId>,
    until: Time,
}

/// The time for which someone who declined is not matched.
pub(crate) struct Penalty {
    pub until: Time,
    doublings: u32,
}

impl Proposal {
    /// When its ready check runs out, if it is still open.
    pub fn expiry(&self) -> Option<Time> {
        (!self.unanswered.is_empty()).then_some(self.until)
    }

    fn has(&self, id: TicketId) -> bool {
        self.entries.iter().any(|entry| entry.ticket.id == id)
    }
}

impl Queue {
    /// Takes someone's answer to a [ready check](Event::ReadyCheck). It is ignored if none is
    /// awaited from them.
    pub fn answer(&mut self, player: PlayerId, is_ready: bool, now: Duration) {
        self.expire_checks(time(now));
        let Some(index) =
            self.proposals.iter().position(|proposal| proposal.unanswered.contains(&player))
        else {
            return;
        };
        if is_ready {
            self.proposals[index].unanswered.retain(|other| *other != player);
        } else {
            self.call_off(index, &[player], None, time(now));
        }
    }

    /// The game that a ticket has been chosen for, while it has yet to start.
    pub(super) fn proposed(&self, id: TicketId) -> Option<Cell> {
        self.proposals.iter().find(|proposal| proposal.has(id)).map(|proposal| proposal.cell)
    }

    /// Takes these tickets out of the pool for a game, and begins its ready check if there is one.
    pub(super) fn propose(&mut self, cell: Cell, slots: &[Slot], now: Time) {
        let mut entries: Vec<_> = slots.iter().map(|slot| self.pool.remove(*slot)).collect();
        entries.sort_by_key(Entry::age);
        // A lone ticket keeps nobody else waiting, so it is not asked.
        let wait = self.options.ready_check.filter(|_| entries.len() > 1);
        let asked =
            entries.iter().filter(|entry| wait.is_some() && !entry.ticket.order.always_ready);
        let unanswered: Vec<_> =
            asked.flat_map(|entry| &entry.ticket.members).map(|member| member.id).collect();
        let until = now + wait.map_or(0, time).max(1);
        if !unanswered.is_empty() {
            let game = self.pool.offer.game(cell);
            let players = unanswered.clone();
            self.events.push_back(Event::ReadyCheck { game, players, until: duration(until) });
        }
        self.proposals.push_back(Proposal { cell, entries, unanswered, until });
    }

    /// Starts the oldest proposal that nobody has yet to accept, if the server has room.
    pub(super) fn next_start(&mut self, now: Time, room: usize) -> Option<Event> {
        if room == 0 {
            return None;
        }
        let index = self.proposals.iter().position(|proposal| proposal.unanswered.is_empty())?;
        let Proposal { cell, entries, .. } = self.proposals.remove(index)?;
        for entry in &entries {
            self.forget(&entry.ticket);
        }
        Some(Event::Start(self.start(cell, entries, now)))
    }

    pub(super) fn start(&mut self, cell: Cell, entries: Vec<Entry>, now: Time) -> Start {
        self.matches_formed += 1;
        let offer = &self.pool.offer;
        let seats = seat(offer, cell.shape, &entries.iter().collect::<Vec<_>>());
        let satisfaction =
            |entry: &Entry| entry.profile.satisfaction(entry.profile.points(offer, cell));
        Start {
            game: offer.game(cell),
            // It has 53 bits, so that JavaScript and TOML can hold it.
            seed: xxh3_64_with_seed(&self.matches_formed.to_le_bytes(), !self.options.seed) >> 11,
            rated: offer.listing(cell.shape).ranked && seats.iter().all(Option::is_some),
            seats,
            satisfaction: entries.iter().map(satisfaction).collect(),
            tickets: entries.into_iter().map(|entry| entry.into_ticket(now)).collect(),
        }
    }

    /// Calls off the ready checks whose time is up. Whoever has not answered has declined.
    pub(super) fn expire_checks(&mut self, now: Time) {
        if self.options.ready_check.is_none() {
            return;
        }
        while let Some(index) =
            self.proposals.iter().position(|proposal| proposal.expiry().is_some_and(|at| at <= now))
        {
            let silent = self.proposals[index].unanswered.clone();
            self.call_off(index, &silent, None, now);
        }
    }

    /// Takes a ticket out of its proposal, which is called off.
    pub(super) fn cancel_proposed(&mut self, id: TicketId, now: Time) {
        let Some(index) = self.proposals.iter().position(|proposal| proposal.has(id)) else {
            return;
        };
        let mut silent = self.proposals[index].unanswered.clone();
        // Nobody is to blame for leaving before they were asked.
        silent.retain(|player| {
            self.players.get(player) == Some(&id) && self.unsent_check(*player).is_none()
        });
        self.call_off(index, &silent, Some(id), now);
    }

    pub(super) fn call_off_where(&mut self, is_gone: impl Fn(&Game) -> bool, now: Time) {
        while let Some(index) =
            self.proposals.iter().position(|proposal| is_gone(&self.pool.offer.game(proposal.cell)))
        {
            self.call_off(index, &[], None, now);
        }
    }

    pub(super) fn forget_penalties(&mut self, now: Time) {
        self.penalties.retain(|_, penalty| now < penalty.until + PENALTY_MEMORY);
    }

    /// Returns a proposal's tickets to the pool, without those who declined and without the ticket
    /// that has `left`.
    fn call_off(&mut self, index: usize, declined: &[PlayerId], left: Option<TicketId>, now: Time) {
        let Some(proposal) = self.proposals.remove(index) else { return };
        // Nobody is to be asked about a game that is already off.
        if let Some(unsent) =
            proposal.unanswered.first().and_then(|player| self.unsent_check(*player))
        {
            self.events.remove(unsent);
        }
        let mut returned = Vec::new();
        for mut entry in proposal.entries {
            self.forget(&entry.ticket);
            let ticket = entry.ticket.id;
            let size = entry.size();
            for member in
                entry.ticket.members.extract_if(.., |member| declined.contains(&member.id))
            {
                let until = self.penalise(member.id, now);
                self.events.push_back(Event::Declined { ticket, player: member.id, until });
            }
            if entry.size() == 0 || left == Some(ticket) {
                continue;
            }
            // A smaller party fits other games.
            if entry.size() < size {
                entry.profile =
                    self.terms.profile(&entry.ticket, &self.pool.offer, &entry.profile.terms, now);
            }
            returned.push(ticket);
            self.admit(entry, now);
        }
        if self.options.ready_check.is_some() && !returned.is_empty() {
            self.events.push_back(Event::CalledOff(returned));
        }
    }

    /// The position among the events of a ready check for this player, if the caller has not taken
    /// it yet.
    fn unsent_check(&self, player: PlayerId) -> Option<usize> {
        self.events.iter().position(
            |event| matches!(event, Event::ReadyCheck { players, .. } if players.contains(&player)),
        )
    }

    /// Gives a player a penalty, and returns when it ends.
    fn penalise(&mut self, player: PlayerId, now: Time) -> Duration {
        let recent =
            self.penalties.get(&player).filter(|penalty| now < penalty.until + PENALTY_MEMORY);
        let doublings = recent.map_or(0, |penalty| (penalty.doublings + 1).min(MAX_DOUBLINGS));
        let base = self.options.penalty.max(Duration::from_secs(1));
        let until = now + time(base.saturating_mul(1 << doublings));
        self.penalties.insert(player, Penalty { until, doublings });
        duration(until)
    }
}
