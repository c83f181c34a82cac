//! The best way to divide a few tickets into games, found by dynamic programming over every subset.

use crate::evaluator::{Evaluator, PlanScore, highest};
use crate::offer::Cell;
use crate::pool::{Entry, ones};
use crate::seating::can_seat;

/// The most tickets that are divided exactly. The work grows threefold with each.
pub(crate) const MAX_EXACT: usize = 12;

/// One game of a division.
pub(crate) struct Part {
    pub cell: Cell,
    pub score: PlanScore,
    /// The positions of its tickets among those that were divided.
    pub positions: Vec<usize>,
}

/// The games with the greatest total score. The tickets come oldest first, and of equal plans the
/// one with the older tickets is chosen.
pub(crate) fn divide(evaluator: &Evaluator<'_>, entries: &[&Entry]) -> Vec<Part> {
    let mut division =
        Division { groups: vec![Vec::new(); entries.len()], best: vec![None; 1 << entries.len()] };
    for (group, score) in score_groups(evaluator, entries) {
        division.groups[group.trailing_zeros() as usize].push((group, score));
    }
    let mut parts = Vec::new();
    let mut set = division.best.len() - 1;
    while set != 0 {
        let group = division.best_of(set).first_group;
        let positions: Vec<_> = ones(group as u64).collect();
        let members: Vec<_> = positions.iter().map(|position| entries[*position]).collect();
        if let Some((cell, score)) = evaluator.best_game(&members) {
            parts.push(Part { cell, score, positions });
        }
        // An empty group means that the oldest ticket is left out, so its bit, the lowest, is
        // cleared.
        set = if group == 0 { set & (set - 1) } else { set ^ group };
    }
    parts
}

/// The memoised search. A set of tickets is a bit mask, with the oldest as the lowest bit.
struct Division {
    /// The sets that fill a game, by their oldest ticket.
    groups: Vec<Vec<(usize, PlanScore)>>,
    /// By set, once it has been computed.
    best: Vec<Option<Outcome>>,
}

/// The best that can be done with a set.
#[derive(Clone, Copy, Default)]
struct Outcome {
    score: PlanScore,
    /// The set of the tickets that get a game.
    placed: usize,
    /// Who plays with the set's oldest ticket, if that is placed.
    first_group: usize,
}

impl Division {
    fn best_of(&mut self, set: usize) -> Outcome {
        if set == 0 {
            return Outcome::default();
        }
        if let Some(known) = self.best[set] {
            return known;
        }
        // Reversing makes the oldest ticket the highest bit, so a tie goes to the older tickets.
        let rank = |outcome: &Outcome| (outcome.score, outcome.placed.reverse_bits());
        // The oldest ticket is either left out or in one of its groups, so no division is tried
        // twice.
        let oldest = set.trailing_zeros() as usize;
        let mut best = Outcome { first_group: 0, ..self.best_of(set & (set - 1)) };
        for index in 0..self.groups[oldest].len() {
            let (group, score) = self.groups[oldest][index];
            if group & !set == 0 {
                let rest = self.best_of(set ^ group);
                let other = Outcome {
                    score: score + rest.score,
                    placed: group | rest.placed,
                    first_group: group,
                };
                best = std::cmp::max_by_key(other, best, rank);
            }
        }
        self.best[set] = Some(best);
        best
    }
}

/// Each set of tickets that fills a game, with the score of its best one.
fn score_groups(evaluator: &Evaluator<'_>, entries: &[&Entry]) -> Vec<(usize, PlanScore)> {
    let maps = evaluator.offer.maps.len();
    let mut search = Search {
        evaluator,
        entries,
        shape: 0,
        rows: Vec::new(),
        most: vec![-1.0; 1 << entries.len()],
    };
    let mut points = vec![0; maps];
    let mut sums = Vec::new();
    for shape in evaluator.open_shapes() {
        let seats = evaluator.offer.shapes[shape].seats;
        let willing =
            (0..entries.len()).filter(|position| evaluator.may_accept(entries[*position], shape));
        if willing.clone().map(|position| entries[position].size()).sum::<u32>() < seats {
            continue;
        }
        let mut people = vec![0; maps];
        let mut rows = Vec::new();
        for position in willing {
            let mut row = vec![0.0; maps];
            let size = entries[position].size();
            evaluator.satisfaction(entries[position], shape, &mut points, &mut row);
            for (people, own) in people.iter_mut().zip(&row) {
                *people += if *own >= 0.0 { size } else { 0 };
            }
            rows.push(TicketRow { position, satisfaction: row });
        }
        // The search is exponential, so the maps that too few accept are dropped before it.
        for row in &mut rows {
            let mut people = people.iter();
            row.satisfaction.retain(|_| people.next().is_some_and(|people| *people >= seats));
        }
        rows.retain(|row| highest(&row.satisfaction).is_some());
        sums.clear();
        // There is a row of sums for each depth of the search, and one for the empty set.
        let width = rows.first().map_or(0, |row| row.satisfaction.len());
        sums.resize(width * (rows.len() + 1), 0.0);
        search.shape = shape;
        search.rows = rows;
        search.extend(0, 0, seats, &mut sums);
    }
    let members = |set: usize| ones(set as u64).map(|position| entries[position]);
    let score =
        |(set, most): (usize, f32)| (most >= 0.0).then(|| (set, PlanScore::of(members(set), most)));
    search.most.into_iter().enumerate().filter_map(score).collect()
}

/// Finds the sets of tickets that fill a game, one shape at a time.
struct Search<'a> {
    evaluator: &'a Evaluator<'a>,
    entries: &'a [&'a Entry],
    shape: usize,
    /// The tickets that could play the shape.
    rows: Vec<TicketRow>,
    /// For each set, the greatest satisfaction of any game that it fills, or -1.
    most: Vec<f32>,
}

/// A ticket's satisfaction with one shape, on each map that enough people accept.
struct TicketRow {
    position: usize,
    satisfaction: Vec<f32>,
}

impl Search<'_> {
    /// Adds tickets from `start` on to a set that leaves seats `free`. `sums` begins with the set's
    /// satisfaction on each map, and has room for those of the sets that follow.
    fn extend(&mut self, set: usize, start: usize, free: u32, sums: &mut [f32]) {
        let size = |row: &TicketRow| self.entries[row.position].size();
        let mut left: u32 = self.rows[start..].iter().map(size).sum();
        for next in start..self.rows.len() {
            let TicketRow { position, satisfaction: row } = &self.rows[next];
            let bigger = set | 1 << position;
            let size = self.entries[*position].size();
            // The remaining tickets cannot fill the seats.
            if left < free {
                return;
            }
            left -= size;
            if size > free {
                continue;
            }
            let (own, later) = sums.split_at_mut(row.len());
            for (sum, (before, more)) in later.iter_mut().zip(own.iter().zip(row)) {
                *sum = before + more;
            }
            match highest(&later[..row.len()]) {
                Some(_) if size < free => self.extend(bigger, next + 1, free - size, later),
                Some(most) if most > self.most[bigger] => {
                    let members: Vec<_> =
                        ones(bigger as u64).map(|position| self.entries[position]).collect();
                    if can_seat(
                        self.evaluator.offer,
                        self.shape,
                        &members,
                        self.evaluator.constraints.at,
                    ) {
                        self.most[bigger] = most;
                    }
                }
                _ => {}
            }
        }
    }
}
