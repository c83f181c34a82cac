//! Turns tickets into matches. It has no socket or clock: the time goes in, and placements come out.

mod seating;
#[cfg(test)]
mod tests;
mod ticket;

use std::cmp::Reverse;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use seating::{Chair, next_seat};
pub use ticket::{MAX_WEIGHT, MAX_WISHES, Rater, Ticket, TicketError, TicketId, Wish};

use crate::{Candidate, Library};

/// The size of game that is chosen when no wish decides.
const USUAL_SEATS: u32 = 4;

/// The people who wait for a match.
pub struct Queue {
    games: Vec<Game>,
    rater: Option<Box<dyn Rater>>,
    options: QueueOptions,
    /// Oldest first.
    waiting: Vec<Waiting>,
    matches_started: u64,
}

/// How a [`Queue`] behaves.
#[derive(Clone, Copy, Debug)]
pub struct QueueOptions {
    /// How long a ticket waits for others before its match starts.
    pub gather: Duration,
    /// The most tickets that may wait.
    pub max_tickets: usize,
    /// Breaks ties, and seeds the matches.
    pub seed: u64,
}

/// A variant, one of its line-ups and one of its maps.
#[derive(Clone, Debug)]
pub struct Game {
    /// What the scoring script is told.
    pub candidate: Candidate,
    /// The line-up's position in the variant's list. Among those of one size, the first is preferred.
    pub line_up: usize,
    /// The map's position in the variant's list.
    pub map: usize,
}

/// A running match that people may drop into.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Its position in [`Queue::games`].
    pub game: usize,
    /// How many more people it takes.
    pub seats: usize,
}

/// What the queue wants done. The tickets in it have left the queue.
#[derive(Debug)]
pub enum Placement {
    /// Start a match, with computer players in the spare seats.
    Start {
        /// Its position in [`Queue::games`].
        game: usize,
        /// The match's seed.
        seed: u64,
        /// Who plays, oldest first.
        people: Vec<Ticket>,
    },
    /// Seat a person in a running match.
    DropIn {
        /// The match's position in the list of openings.
        opening: usize,
        /// Who.
        person: Ticket,
    },
}

struct Waiting {
    ticket: Ticket,
    due: Duration,
    /// What each game earns, in thousandths of a point. A game that the ticket rules out has none.
    points: Vec<Option<i64>>,
}

impl Game {
    /// Every game that a library offers.
    pub fn all(library: &Library) -> Vec<Self> {
        let mut games = Vec::new();
        for variant in library.variants() {
            for (line_up_index, line_up) in variant.line_ups().iter().enumerate() {
                for (map_index, map) in
                    variant.maps().iter().enumerate().filter(|(_, map)| map.max_players >= line_up.seats())
                {
                    let candidate = Candidate {
                        variant: variant.name().into(),
                        mod_name: variant.mod_name().into(),
                        mode: line_up.mode,
                        players: line_up.teams.iter().sum(),
                        map: map.name.clone(),
                        map_tags: map.tags.clone(),
                    };
                    games.push(Self { candidate, line_up: line_up_index, map: map_index });
                }
            }
        }
        games
    }
}

impl Queue {
    /// An empty queue. Without a rater there is nothing to wish for.
    pub fn new(games: Vec<Game>, rater: Option<Box<dyn Rater>>, options: QueueOptions) -> Self {
        Self { games, rater, options, waiting: Vec::new(), matches_started: 0 }
    }

    /// The games on offer.
    pub fn games(&self) -> &[Game] {
        &self.games
    }

    /// How many tickets wait.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Takes a ticket, in place of any with the same id. If the scoring script faults, the ticket
    /// waits without its wishes.
    pub fn join(&mut self, ticket: Ticket, now: Duration) -> Result<(), TicketError> {
        self.cancel(ticket.id);
        if self.waiting.len() >= self.options.max_tickets {
            return Err(TicketError::Full(self.options.max_tickets));
        }
        let points = ticket.points(&self.games, self.rater.as_deref_mut())?;
        self.waiting.push(Waiting { ticket, due: now + self.options.gather, points });
        Ok(())
    }

    /// Takes a ticket out, if it is there.
    pub fn cancel(&mut self, id: TicketId) {
        self.waiting.retain(|waiting| waiting.ticket.id != id);
    }

    /// When to poll again, unless a ticket or a match changes first.
    pub fn next_poll(&self, now: Duration) -> Option<Duration> {
        self.waiting.iter().map(|waiting| waiting.due).find(|due| *due > now)
    }

    /// The next thing to do, if any. Call it until there is none. A ticket drops into a running
    /// match at once if no game suits it better; otherwise, once it has waited the gathering time
    /// and if the server `has_room`, it starts one with those who are waiting too.
    pub fn poll(&mut self, now: Duration, openings: &[Opening], has_room: bool) -> Option<Placement> {
        for (index, waiting) in self.waiting.iter().enumerate() {
            let best = waiting.points.iter().max();
            let suits = |opening: &Opening| opening.seats > 0 && waiting.points.get(opening.game) == best;
            if let Some(opening) = openings.iter().position(suits) {
                return Some(Placement::DropIn { opening, person: self.waiting.remove(index).ticket });
            }
        }
        let seed = xxh3_64_with_seed(&self.matches_started.to_le_bytes(), self.options.seed);
        let due = self.waiting.iter().take_while(|waiting| has_room && waiting.due <= now).count();
        let (game, members) = (0..due).find_map(|first| self.best_game(first, seed))?;
        self.matches_started += 1;
        let mut people: Vec<_> = members.into_iter().rev().map(|index| self.waiting.remove(index).ticket).collect();
        people.reverse();
        Some(Placement::Start { game, seed, people })
    }

    /// The game with the best total among those that the ticket `first` could start, and its members.
    fn best_game(&self, first: usize, seed: u64) -> Option<(usize, Vec<usize>)> {
        let groups = (0..self.games.len()).filter_map(|game| Some((game, self.members(first, game)?)));
        groups.max_by_key(|(index, members)| {
            let game = &self.games[*index];
            let total: i64 = members.iter().filter_map(|member| self.waiting[*member].points[*index]).sum();
            let oddness = game.candidate.players.abs_diff(USUAL_SEATS);
            // The variant is drawn first, since positions of line-ups compare only within one.
            let variant_lot = xxh3_64_with_seed(game.candidate.variant.as_bytes(), seed);
            let lot = xxh3_64_with_seed(&(*index as u64).to_le_bytes(), seed);
            (total, members.len(), Reverse(oddness), variant_lot, Reverse(game.line_up), lot)
        })
    }

    /// The ticket `first` and the oldest others that accept a game, in rising order.
    fn members(&self, first: usize, game: usize) -> Option<Vec<usize>> {
        self.waiting[first].points[game]?;
        let others =
            (0..self.waiting.len()).filter(|index| *index != first && self.waiting[*index].points[game].is_some());
        let mut members: Vec<_> =
            [first].into_iter().chain(others).take(self.games[game].candidate.players as usize).collect();
        members.sort_unstable();
        (members.len() > 1 || !self.waiting[first].ticket.wait_for_person).then_some(members)
    }
}
