//! Which game is best for a group of tickets, and which of two plans is better.

use std::cmp::Reverse;
use std::ops::Add;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Offer;
use crate::offer::Cell;
use crate::pool::{Entry, Time};
use crate::seating::can_seat;

/// A ticket that has been passed over so often comes before any number of others.
const MAX_PASSED_OVER: u32 = 3;

/// The satisfaction of a game that a ticket does not accept. No sum makes up for it.
const REFUSED: f32 = -1e6;

/// Satisfaction is compared in so many parts, so that rounding breaks no tie.
const PARTS: f32 = 8192.0;

/// What a plan achieves. More is better, and earlier fields count first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PlanScore {
    /// The sum of [`overdue`] over the tickets that are placed.
    pub overdue: u32,
    pub players: u32,
    /// The sum over the players, in units of one [`PARTS`]th.
    pub satisfaction: i64,
    /// Minus the number of games, so that of two plans that are otherwise equal, the one with fewer
    /// and bigger games is better.
    pub games: i32,
}

impl PlanScore {
    /// The score of one game, given the sum of its players' satisfaction.
    pub fn of<'a>(entries: impl Iterator<Item = &'a Entry>, satisfaction: f32) -> Self {
        let empty = Self {
            satisfaction: (satisfaction * PARTS).round() as i64,
            games: -1,
            ..Self::default()
        };
        entries.fold(empty, |sum, entry| {
            sum + Self { overdue: overdue(entry), players: entry.size(), ..Self::default() }
        })
    }
}

impl Add for PlanScore {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            overdue: self.overdue + other.overdue,
            players: self.players + other.players,
            satisfaction: self.satisfaction + other.satisfaction,
            games: self.games + other.games,
        }
    }
}

/// A ticket's priority for having been passed over. It is 0 at first, and then doubles each time,
/// so that the worst off outweighs several others.
pub(crate) fn overdue(entry: &Entry) -> u32 {
    entry.passed_over.checked_sub(MAX_PASSED_OVER).map_or(0, |excess| 1 << excess.min(12))
}

/// What is fixed while games are chosen.
#[derive(Clone, Copy)]
pub(crate) struct Constraints {
    /// The time whose thresholds apply.
    pub at: Time,
    pub seed: u64,
    /// The listing that wins a tie.
    pub favourite: Option<usize>,
}

/// Scores the games on offer for groups of tickets.
pub(crate) struct Evaluator<'a> {
    pub offer: &'a Offer,
    /// By shape: whether it is suspended.
    pub closed: &'a [bool],
    pub constraints: Constraints,
}

impl Evaluator<'_> {
    pub fn open_shapes(&self) -> impl Iterator<Item = usize> {
        (0..self.offer.shapes.len()).filter(|shape| !self.closed[*shape])
    }

    /// Writes the satisfaction of a ticket's members with a shape on each map. It is below 0 where
    /// they do not accept it.
    pub fn satisfaction(&self, entry: &Entry, shape: usize, points: &mut [i32], row: &mut [f32]) {
        let threshold = entry.threshold_at(self.constraints.at);
        let size = entry.size() as f32;
        let max = entry.profile.max;
        // With no points to be had, every game that is accepted satisfies in full.
        let (each, base) = if max > 0 { (size / max as f32, 0.0) } else { (0.0, size) };
        entry.profile.row(self.offer, shape, points);
        for (satisfaction, points) in row.iter_mut().zip(points) {
            *satisfaction =
                if *points >= threshold { *points as f32 * each + base } else { REFUSED };
        }
    }

    /// The sums of [`satisfaction`](Self::satisfaction) for several tickets, unless one accepts no
    /// game of the shape.
    pub fn sums(&self, entries: &[&Entry], shape: usize) -> Option<Vec<f32>> {
        if entries.iter().any(|entry| !self.may_accept(entry, shape)) {
            return None;
        }
        let maps = self.offer.maps.len();
        let mut points = vec![0; maps];
        let mut row = vec![0.0; maps];
        let mut sums = vec![0.0; maps];
        for entry in entries {
            self.satisfaction(entry, shape, &mut points, &mut row);
            for (sum, satisfaction) in sums.iter_mut().zip(&row) {
                *sum += satisfaction;
            }
        }
        Some(sums)
    }

    /// Whether a ticket accepts a shape on some map.
    pub fn may_accept(&self, entry: &Entry, shape: usize) -> bool {
        let best = entry.profile.best[shape];
        best >= 0 && best >= entry.threshold_at(self.constraints.at)
    }

    /// The game that these tickets fill, and like most.
    pub fn best_game(&self, entries: &[&Entry]) -> Option<(Cell, PlanScore)> {
        let people: u32 = entries.iter().map(|entry| entry.size()).sum();
        let salt = entries.first()?.ticket.id.0;
        let rate = |shape: usize| {
            let sums = self.sums(entries, shape)?;
            let most = highest(&sums)?;
            if !can_seat(self.offer, shape, entries, self.constraints.at) {
                return None;
            }
            Some((PlanScore::of(entries.iter().copied(), most), shape, sums, most))
        };
        let rated = self
            .open_shapes()
            .filter(|shape| self.offer.shapes[*shape].seats == people)
            .filter_map(rate);
        let rank = |shape: usize| (self.is_favourite(shape), self.shape_tie_break(shape, salt));
        let (score, shape, sums, most) =
            rated.max_by_key(|(score, shape, ..)| (*score, rank(*shape)))?;
        // Maps tie if their sums are within the rounding of a score.
        let tied = (0..sums.len()).filter(|map| (most - sums[*map]) * PARTS < 0.5);
        Some((Cell { shape, map: tied.max_by_key(|map| self.tie_break(*map, salt))? }, score))
    }

    pub fn is_favourite(&self, shape: usize) -> bool {
        self.constraints.favourite == Some(self.offer.shapes[shape].listing)
    }

    /// A tie-break between shapes: a random draw between variants, and within one the earlier
    /// line-up.
    pub fn shape_tie_break(&self, shape: usize, salt: u64) -> (u64, Reverse<usize>) {
        // The complement keeps a variant's draw apart from that of the map with the same index.
        (self.tie_break(!self.offer.shapes[shape].listing, salt), Reverse(shape))
    }

    /// A repeatable random number, for breaking ties.
    pub fn tie_break(&self, index: usize, salt: u64) -> u64 {
        xxh3_64_with_seed(bytemuck::cast_slice(&[index as u64, salt]), self.constraints.seed)
    }
}

/// The highest sum, unless all are refused.
pub(crate) fn highest(sums: &[f32]) -> Option<f32> {
    // Floats from 0 up are in the order of their bits, and integers are compared several at a time.
    let bits = sums.iter().map(|sum| sum.to_bits() as i32).fold(-1, i32::max);
    (bits >= 0).then(|| f32::from_bits(bits as u32))
}
