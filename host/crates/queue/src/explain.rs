//! What the queue tells someone who waits.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::MAX_SEATS;
use serde::Serialize;

use crate::hold::{Hold, HoldReason};
use crate::offer::Cell;
use crate::pool::{Entry, Slot, Time, duration, time};
use crate::profile::{WHOLE, is_barred};
use crate::seating::{can_seat_without_hook, pick_without_hook};
use crate::team_hook::Answer;
use crate::{Game, Queue, TicketId};

/// A waiting ticket's progress, and why it has no match yet. Times are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// How long it has waited.
    pub waited: f64,
    /// The most points that a game earns, of those that its filters allow. Without any such game
    /// there are none.
    pub max_points: Option<f64>,
    /// The fewest points that it accepts now.
    pub threshold: f64,
    /// The game that it is closest to playing.
    pub nearest: Option<Nearest>,
    /// Whether that game is ready, and held for more players.
    pub held: bool,
    /// Why it is not playing yet, as a sentence.
    pub reason: String,
    /// What its order names that is not on offer, or cannot be scored.
    pub notes: Vec<String>,
}

/// A game that a ticket may get, and what it lacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Nearest {
    /// Which.
    pub game: Game,
    /// What it earns from the ticket's wishes.
    pub points: f64,
    /// How many more people must accept it.
    pub missing_players: u32,
    /// How long until the ticket's threshold has fallen to those points, or 0.
    pub accepted_in: f64,
    /// The wishes by which it earns less than the ticket's best game.
    pub unmet: Vec<String>,
}

impl Queue {
    /// The status of a ticket, if it is in the queue.
    pub fn explain(&self, id: TicketId, now: Duration) -> Option<Status> {
        let now = time(now);
        let entry = self.entry(id)?;
        let hold = self.holds.iter().find(|hold| hold.members.contains(&id));
        let proposed = self.proposed(id);
        let nearest = match proposed.or(hold.map(|hold| hold.cell)) {
            Some(cell) => Some((cell, 0)),
            None => self.pool.slot(id).and_then(|slot| self.nearest(slot, now, true)),
        };
        let lack = nearest.and_then(|(cell, missing)| self.hook_lack(entry, cell, missing, now));
        let nearest = nearest.map(|(cell, missing)| self.describe(entry, cell, missing, now));
        let reason = match (&nearest, hold) {
            (Some(nearest), Some(hold)) => self.hold_reason(&nearest.game, hold, now),
            (Some(nearest), None) if proposed.is_some() => {
                format!("{} starts once everyone is ready.", self.title(&nearest.game))
            }
            (Some(nearest), None) if lack.is_some() => {
                let lack = lack.unwrap_or_default();
                format!("{} cannot start: {lack}.", self.title(&nearest.game))
            }
            _ => self.wait_reason(entry, nearest.as_ref(), now),
        };
        let max = entry.profile.max;
        let deadline = entry.ticket.order.deadline.as_secs_f64();
        let waited = duration(now - entry.since).as_secs_f64();
        let threshold =
            if waited < deadline { points(max.max(0)) * (1.0 - waited / deadline) } else { 0.0 };
        Some(Status {
            waited,
            max_points: (!is_barred(max)).then(|| points(max)),
            threshold,
            nearest,
            held: hold.is_some(),
            reason,
            notes: entry.profile.notes.clone(),
        })
    }

    /// Why a game's team hook refuses a ticket: with those who would fill the game, or else with
    /// the computer once its deadline has come.
    fn hook_lack(&self, entry: &Entry, cell: Cell, missing: u32, now: Time) -> Option<Arc<str>> {
        let offer = &self.pool.offer;
        offer.listing(cell.shape).team_hook.as_ref()?;
        if missing > 0 {
            let is_due = entry.ticket.order.fill && entry.deadline() <= now;
            return self.refusal(cell.shape, &[entry], now).filter(|_| is_due);
        }
        let others = self.pool.acceptors(cell, 0).map(|(slot, _)| &self.pool[slot]);
        let others = others.filter(|other| other.ticket.id != entry.ticket.id).take(MAX_SEATS);
        let entries: Vec<_> = [entry].into_iter().chain(others).collect();
        let picked = pick_without_hook(offer, cell.shape, &entries, 1, now)?;
        let group: Vec<_> = picked.into_iter().map(|position| entries[position]).collect();
        self.refusal(cell.shape, &group, now)
    }

    /// What a shape's team hook says that some tickets lack, if nothing else keeps them apart.
    pub(super) fn refusal(&self, shape: usize, group: &[&Entry], at: Time) -> Option<Arc<str>> {
        let offer = &self.pool.offer;
        let hook = offer.listing(shape).team_hook.as_ref()?;
        match can_seat_without_hook(offer, shape, group, at)
            .then(|| hook.ask(offer, shape, group))?
        {
            Answer::Refused(lack) => Some(lack),
            _ => None,
        }
    }

    /// A sentence that says why a ready game is held.
    fn hold_reason(&self, game: &Game, hold: &Hold, now: Time) -> String {
        let awaited = match hold.cause {
            HoldReason::Others => "others who will soon accept a game with you",
            HoldReason::Ending => "the players of a match that is about to end",
            HoldReason::Room => "anyone who joins its room",
        };
        let seconds = seconds_until(hold.until, now);
        format!("{} is ready, and waits up to {seconds} s for {awaited}.", self.title(game))
    }

    /// A sentence that says why a ticket has no game. The most basic obstacle is named first.
    fn wait_reason(&self, entry: &Entry, nearest: Option<&Nearest>, now: Time) -> String {
        let max = entry.profile.max;
        if self.pool.offer.shapes.is_empty() {
            return "This server has no games.".into();
        }
        // An unfinished profile rules out every game, so this comes before the filters.
        if !entry.profile.is_finished() {
            return "Your wishes are new to this server, and are being scored.".into();
        }
        if is_barred(max) {
            let party = if entry.size() > 1 {
                format!(" and seats a party of {}", entry.size())
            } else {
                String::new()
            };
            let notes: String =
                entry.profile.notes.iter().map(|note| format!("; {note}")).collect();
            return format!("No game on offer passes your filters{party}{notes}.");
        }
        if max < 0 {
            return format!(
                "Every game on offer earns negative points from your wishes ({} at best), \
                 and nobody is placed below 0. Soften a dislike.",
                points(max)
            );
        }
        if now < entry.blocked_until {
            let seconds = seconds_until(entry.blocked_until, now);
            return format!("After a declined match, you are not matched for {seconds} s more.");
        }
        let Some(nearest) = nearest else {
            return "The games that you accept could not be started, \
                    and will be tried again shortly."
                .into();
        };
        // Computer players could make up the number, so the lack of people is not the whole reason.
        if self.is_full && nearest.missing_players > 0 {
            return format!("The server has no room for another match yet. {}", self.lack(nearest));
        }
        self.lack(nearest)
    }

    /// How well two tickets suit each other, from -1 to 1: the correlation of their points over the
    /// games that the filters of both allow. It is -1 if no game would ever do for both, 1 if both
    /// like those games alike, and 0 if one does. There is none until the wishes of both have been
    /// scored.
    pub fn affinity(&self, one: TicketId, other: TicketId) -> Option<f64> {
        let profiles = [&self.entry(one)?.profile, &self.entry(other)?.profile];
        let offer = &self.pool.offer;
        if profiles.iter().any(|profile| !profile.is_finished()) {
            return None;
        }
        let mut rows = [vec![0; offer.maps.len()], vec![0; offer.maps.len()]];
        let mut games = 0;
        let mut sums = [0_i128; 2];
        let mut squares = [0_i128; 2];
        let mut products = 0;
        let mut share_one = false;
        for shape in 0..offer.shapes.len() {
            for side in [0, 1] {
                profiles[side].row(offer, shape, &mut rows[side]);
            }
            let pairs = rows[0].iter().zip(&rows[1]).map(|(a, b)| [*a, *b]);
            for pair in pairs.filter(|pair| !pair.iter().any(|points| is_barred(*points))) {
                share_one |= pair.iter().all(|points| *points >= 0);
                let pair = pair.map(i128::from);
                for side in 0..2 {
                    sums[side] += pair[side];
                    squares[side] += pair[side] * pair[side];
                }
                games += 1;
                products += pair[0] * pair[1];
            }
        }
        if !share_one {
            return Some(-1.0);
        }
        // This is Pearson's correlation. The sums are integers, so that a variance of 0 is exact.
        let variances = [0, 1].map(|side| games * squares[side] - sums[side] * sums[side]);
        Some(match variances {
            [0, 0] => 1.0,
            [0, _] | [_, 0] => 0.0,
            [a, b] => {
                let covariance = (games * products - sums[0] * sums[1]) as f64;
                (covariance / (a as f64 * b as f64).sqrt()).clamp(-1.0, 1.0)
            }
        })
    }

    /// The game that lacks the fewest people, of those that a ticket accepts, and how many it
    /// lacks. `looks_ahead` adds the games that lack only this ticket, and that it will accept in
    /// time.
    pub(super) fn nearest(&self, slot: Slot, now: Time, looks_ahead: bool) -> Option<(Cell, u32)> {
        let entry = &self.pool[slot];
        let offer = &self.pool.offer;
        let constraints = self.constraints(now);
        let threshold = entry.threshold_at(now);
        let size = entry.size() as i32;
        let mut row = vec![0; offer.maps.len()];
        let mut best = None;
        let least = if looks_ahead { 0 } else { threshold };
        for shape in (0..offer.shapes.len())
            .filter(|shape| entry.profile.best[*shape] >= least && !self.pool.closed[*shape])
        {
            entry.profile.row(offer, shape, &mut row);
            let own = &offer.shapes[shape];
            for (map, (&points, &count)) in row.iter().zip(self.pool.counts(shape)).enumerate() {
                // The count includes this ticket only if the index has it as accepting the game.
                let with_it = count + if points >= entry.threshold { 0 } else { size };
                let missing = (own.seats as i32 - with_it).max(0) as u32;
                if points >= threshold || points >= least && missing == 0 {
                    let is_favourite = constraints.favourite == Some(own.listing);
                    let cell = Cell { shape, map };
                    let rank = (Reverse(missing), points, with_it, is_favourite, Reverse(cell));
                    best = best.max(Some(rank));
                }
            }
        }
        best.map(|(Reverse(missing), .., Reverse(cell))| (cell, missing))
    }

    fn describe(&self, entry: &Entry, cell: Cell, missing_players: u32, now: Time) -> Nearest {
        let offer = &self.pool.offer;
        let profile = &entry.profile;
        let earned = profile.points(offer, cell);
        let best_shape =
            profile.best.iter().position(|best| *best == profile.max).unwrap_or(cell.shape);
        let mut maps = (0..offer.maps.len()).map(|map| Cell { shape: best_shape, map });
        let ideal = maps
            .find(|cell| earned < profile.max && profile.points(offer, *cell) == profile.max)
            .unwrap_or(cell);
        // A wish is unmet if it earns less here than in the best game, whether it is a like or a
        // dislike.
        let unmet = entry.ticket.order.wishes.iter().zip(&profile.terms).filter(|(wish, term)| {
            term.as_ref().is_some_and(|term| {
                i64::from(term.share(cell) - term.share(ideal)) * wish.weight < 0
            })
        });
        Nearest {
            game: offer.game(cell),
            points: points(earned),
            missing_players,
            accepted_in: duration(entry.accepts_at(earned) - now).as_secs_f64(),
            unmet: unmet.map(|(wish, _)| wish.to_string()).collect(),
        }
    }

    fn title(&self, game: &Game) -> String {
        let listing =
            self.pool.offer.listings().iter().find(|listing| listing.name == game.variant);
        match listing {
            Some(listing) if !listing.title.is_empty() => game.titled(&listing.title),
            _ => game.titled(&game.variant),
        }
    }

    /// A sentence that says what the nearest game still lacks.
    fn lack(&self, nearest: &Nearest) -> String {
        let Nearest { game, points, missing_players, accepted_in, .. } = nearest;
        let has_window = |listing: &crate::Listing| {
            listing.name == game.variant && listing.rating_window.is_some()
        };
        let game = self.title(game);
        match missing_players {
            0 if *accepted_in > 0.0 => {
                format!(
                    "{game} has its players, and earns {points} points, \
                     which you accept in {} s.",
                    accepted_in.ceil()
                )
            }
            0 if self.is_full => {
                format!("{game} has its players, but the server has no room for another match yet.")
            }
            0 if self.pool.offer.listings().iter().any(has_window) => {
                format!(
                    "{game} has enough players, but their ratings are too far apart \
                     or their parties do not fit."
                )
            }
            0 => format!("{game} has enough players, but their parties do not fit its seats."),
            1 => format!("{game} needs 1 more player."),
            more => format!("{game} needs {more} more players."),
        }
    }
}

/// In whole seconds, rounded up.
fn seconds_until(until: Time, now: Time) -> f64 {
    duration(until - now).as_secs_f64().ceil()
}

fn points(thousandths: i32) -> f64 {
    f64::from(thousandths) / f64::from(WHOLE)
}
