//! The best way to divide a few tickets into games, by trying every one.

use crate::judge::{Evaluator, PlanScore, highest};
use crate::offer::Cell;
use crate::pool::{Entry, ones};
use crate::seating::can_seat;

/// The most tickets that are divided exactly. The work grows threefold with each.
pub const MAX_EXACT: usize = 12;

/// A game, its worth, and the positions of its tickets.
pub type Part = (Cell, PlanScore, Vec<usize>);

/// The games with the greatest worth in all. The tickets come oldest first, and of equal plans the
/// one with the older ones is chosen.
pub fn divide(judge: &Evaluator<'_>, entries: &[&Entry]) -> Vec<Part> {
    let mut division =
        Division { groups: vec![Vec::new(); entries.len()], best: vec![None; 1 << entries.len()] };
    for (group, worth) in worth_of_groups(judge, entries) {
        division.groups[group.trailing_zeros() as usize].push((group, worth));
    }
    let mut parts = Vec::new();
    let mut set = division.best.len() - 1;
    while set != 0 {
        let group = division.best_of(set).first_group;
        let positions: Vec<_> = ones(group as u64).collect();
        let members: Vec<_> = positions.iter().map(|position| entries[*position]).collect();
        parts.extend(judge.best_game(&members).map(|(cell, worth)| (cell, worth, positions)));
        set = if group == 0 { set & (set - 1) } else { set ^ group };
    }
    parts
}

/// Sets of tickets are bits, with the oldest lowest.
struct Division {
    /// The sets that fill a game, by their oldest ticket.
    groups: Vec<Vec<(usize, PlanScore)>>,
    best: Vec<Option<Outcome>>,
}

/// The best that can be done with a set.
#[derive(Clone, Copy, Default)]
struct Outcome {
    worth: PlanScore,
    placed: usize,
    /// Who plays with the set's oldest ticket, if that is placed.
    first_group: usize,
}

impl Division {
    fn best_of(&mut self, set: usize) -> Outcome {
        if let Some(known) = self.best[set].or((set == 0).then(Outcome::default)) {
            return known;
        }
        let merit = |outcome: &Outcome| (outcome.worth, outcome.placed.reverse_bits());
        let oldest = set.trailing_zeros() as usize;
        let mut best = Outcome { first_group: 0, ..self.best_of(set & (set - 1)) };
        for index in 0..self.groups[oldest].len() {
            let (group, worth) = self.groups[oldest][index];
            if group & !set == 0 {
                let rest = self.best_of(set ^ group);
                let other = Outcome {
                    worth: worth + rest.worth,
                    placed: group | rest.placed,
                    first_group: group,
                };
                best = std::cmp::max_by_key(other, best, merit);
            }
        }
        *self.best[set].insert(best)
    }
}

/// Each set of tickets that fills a game, with the worth of its best one.
fn worth_of_groups(judge: &Evaluator<'_>, entries: &[&Entry]) -> Vec<(usize, PlanScore)> {
    let maps = judge.offer.maps.len();
    let mut search =
        Search { judge, entries, shape: 0, rows: Vec::new(), most: vec![-1.0; 1 << entries.len()] };
    let mut points = vec![0; maps];
    let mut sums = Vec::new();
    for shape in judge.open_shapes() {
        let seats = judge.offer.shapes[shape].seats;
        let willing =
            (0..entries.len()).filter(|position| judge.may_accept(entries[*position], shape));
        if willing.clone().map(|position| entries[position].size()).sum::<u32>() < seats {
            continue;
        }
        let mut people = vec![0; maps];
        let mut rows = Vec::new();
        for position in willing {
            let mut row = vec![0.0; maps];
            let size = entries[position].size();
            judge.satisfaction(entries[position], shape, &mut points, &mut row);
            for (people, own) in people.iter_mut().zip(&row) {
                *people += if *own >= 0.0 { size } else { 0 };
            }
            rows.push((position, row));
        }
        for (_, row) in &mut rows {
            let mut people = people.iter();
            row.retain(|_| people.next().is_some_and(|people| *people >= seats));
        }
        rows.retain(|(_, row)| highest(row).is_some());
        sums.clear();
        sums.resize(rows.first().map_or(0, |(_, row)| row.len()) * (rows.len() + 1), 0.0);
        search.shape = shape;
        search.rows = rows;
        search.extend(0, 0, seats, &mut sums);
    }
    let members = |set: usize| ones(set as u64).map(|position| entries[position]);
    let worth =
        |(set, most): (usize, f32)| (most >= 0.0).then(|| (set, PlanScore::of(members(set), most)));
    search.most.into_iter().enumerate().filter_map(worth).collect()
}

struct Search<'a> {
    judge: &'a Evaluator<'a>,
    entries: &'a [&'a Entry],
    shape: usize,
    /// The position of each ticket that could play the shape, and its satisfaction on the maps that
    /// enough accept.
    rows: Vec<(usize, Vec<f32>)>,
    most: Vec<f32>,
}

impl Search<'_> {
    /// Adds tickets from `start` on to a set that leaves seats `free`. `sums` begins with the set's
    /// satisfaction on each map, and has room for those of the sets that follow.
    fn extend(&mut self, set: usize, start: usize, free: u32, sums: &mut [f32]) {
        let size = |row: &(usize, Vec<f32>)| self.entries[row.0].size();
        let mut left: u32 = self.rows[start..].iter().map(size).sum();
        for next in start..self.rows.len() {
            let (position, row) = &self.rows[next];
            let bigger = set | 1 << position;
            let size = self.entries[*position].size();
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
                    if can_seat(self.judge.offer, self.shape, &members, self.judge.setting.at) {
                        self.most[bigger] = most;
                    }
                }
                _ => {}
            }
        }
    }
}
