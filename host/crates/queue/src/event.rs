//! What the queue asks of the server, and what it needs to know of running matches.

use std::sync::Arc;
use std::time::Duration;

use crate::{Game, Member, PlayerId, Ticket, TicketId};

/// What [`Queue::poll`](crate::Queue::poll) wants done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Start a match. Its tickets have left the queue.
    Start(Start),
    /// Seat a ticket's members in a running match. It has left the queue.
    DropIn {
        /// The [`Running::id`] of the match.
        into: u64,
        /// Who.
        ticket: Ticket,
        /// The team of each member.
        teams: Vec<u32>,
    },
    /// Ask people whether they are ready, and pass on each [answer](crate::Queue::answer).
    ReadyCheck {
        /// What they would play.
        game: Game,
        /// Who is asked.
        players: Vec<PlayerId>,
        /// When silence counts as no.
        until: Duration,
    },
    /// Someone declined, or did not answer. They have left the queue; the rest of their party has
    /// not.
    Declined {
        /// The ticket that they were on.
        ticket: TicketId,
        /// Who.
        player: PlayerId,
        /// They may queue again at once, but are not matched before this time.
        until: Duration,
    },
    /// A ready check has failed, and these tickets wait again with the time that they had waited.
    CalledOff(Vec<TicketId>),
}

/// A match that the queue has formed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Start {
    /// What is played.
    pub game: Game,
    /// The match's seed.
    pub seed: u64,
    /// Who has each seat, team by team. The computer has those with nobody.
    pub seats: Vec<Option<Member>>,
    /// The tickets, oldest first. If the match cannot start, [restore](crate::Queue::restore) them.
    pub tickets: Vec<Ticket>,
    /// Each ticket's points over its most, from 0 to 1.
    pub satisfaction: Vec<f64>,
    /// Whether its result is to change ratings: the variant is ranked, and no computer plays.
    pub rated: bool,
}

/// A match that is being played, or whose players still look at its result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Running {
    /// Identifies the match. The caller chooses it.
    pub id: u64,
    /// What is played.
    pub game: Game,
    /// For each team, the seats that people may drop into. Empty if there are none.
    pub free: Vec<u32>,
    /// How long it has to go, as from [`time_left`], where that can be told.
    pub ends_in: Option<Duration>,
    /// The tickets of those who play it, and may queue again after it.
    pub tickets: Arc<[Ticket]>,
}

impl Running {
    /// A match with no free seat, whose end cannot be told.
    pub fn new(id: u64, game: Game, tickets: Arc<[Ticket]>) -> Self {
        Self { id, game, free: Vec::new(), ends_in: None, tickets }
    }
}

/// Estimates how long a match has to go, from the lengths of past matches on its map and from how
/// many of its `players` are `out`. With no past match and nobody out, there is no estimate.
///
/// One estimate is the median of the past lengths that are still possible. The other assumes that
/// players go out at the same pace until one is left. The more players are out, the more weight the
/// second has.
pub fn time_left(
    elapsed: Duration,
    past_lengths: &[Duration],
    players: usize,
    out: usize,
) -> Option<Duration> {
    let mut longer: Vec<_> =
        past_lengths.iter().filter_map(|length| length.checked_sub(elapsed)).collect();
    longer.sort_unstable();
    // A match that has outlasted every other is not about to end for that reason.
    let by_past =
        longer.get(longer.len() / 2).copied().or((!past_lengths.is_empty()).then_some(elapsed / 4));
    if out == 0 {
        return by_past;
    }
    let done = (out as f64 / players.saturating_sub(1).max(1) as f64).min(1.0);
    let by_pace = elapsed.as_secs_f64() * (1.0 - done) / done;
    let blend = by_past.map_or(by_pace, |past| {
        (past.as_secs_f64() * (1.0 - done) + by_pace * done) * (1.0 - done)
    });
    Duration::try_from_secs_f64(blend).ok()
}
