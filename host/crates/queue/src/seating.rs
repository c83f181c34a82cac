//! Fitting tickets into a game's seats: parties whole, ratings close, and teams even.

use crate::offer::Shape;
use crate::pool::{Entry, Time};
use crate::rating::{are_close, reach, total};
use crate::{Member, Offer};

/// The steps after which a search for a way to fit parties gives up, and one for even teams keeps
/// its best.
const FIT_STEPS: u32 = 20_000;
const BALANCE_STEPS: u32 = 4_000;

/// Fills a game with some of these tickets: the first `must` of them, and then the earliest that
/// fit. It returns their positions, rising.
pub fn pick(
    offer: &Offer,
    shape: usize,
    entries: &[&Entry],
    must: usize,
    at: Time,
) -> Option<Vec<usize>> {
    let listing = offer.listing(shape);
    let benches = &offer.shapes[shape].benches;
    let among = |positions: Vec<usize>| {
        let sizes: Vec<_> = positions.iter().map(|position| entries[*position].size()).collect();
        Some(
            fit(benches, &sizes, must)?
                .into_iter()
                .map(|(index, _)| positions[index])
                .collect::<Vec<_>>(),
        )
    };
    if listing.rating_window.is_none() {
        return among((0..entries.len()).collect());
    }
    // Reaches that all meet do so at the low end of one of them.
    let reaches: Vec<_> = entries.iter().map(|entry| reach(entry, listing, at)).collect();
    let holds = |position: usize, point: f64| {
        reaches[position][0] <= point && point <= reaches[position][1]
    };
    let points = reaches
        .iter()
        .map(|[low, _]| *low)
        .filter(|point| (0..must).all(|position| holds(position, *point)));
    points
        .filter_map(|point| {
            among((0..entries.len()).filter(|position| holds(*position, point)).collect())
        })
        .min()
}

/// Whether all these tickets can be in one game, with computers in any spare seats.
pub fn can_seat(offer: &Offer, shape: usize, entries: &[&Entry], at: Time) -> bool {
    let own = &offer.shapes[shape];
    let fits = match entries.iter().all(|entry| entry.size() == 1) {
        true => entries.len() <= own.seats as usize,
        false => place_all(own, entries).is_some(),
    };
    fits && are_close(entries.iter().copied(), offer.listing(shape), at)
}

/// A bench for each ticket.
fn place_all(shape: &Shape, entries: &[&Entry]) -> Option<Vec<usize>> {
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(entries[*index].size()));
    let mut sizes: Vec<_> = order.iter().map(|index| entries[*index].size()).collect();
    sizes.resize(sizes.len() + shape.seats.checked_sub(sizes.iter().sum())? as usize, 1);
    let mut benches = vec![0; entries.len()];
    for ((_, bench), at) in fit(&shape.benches, &sizes, entries.len())?.iter().zip(order) {
        benches[at] = *bench;
    }
    Some(benches)
}

/// Fills the benches exactly with the first `must` sizes and the earliest others. It returns their
/// indices and benches.
fn fit(benches: &[u32], sizes: &[u32], must: usize) -> Option<Vec<(usize, usize)>> {
    let seats: u32 = benches.iter().sum();
    // More tickets of one size than would fill the game add nothing to choose from.
    let mut seen = [0; retick_core::log::MAX_SEATS + 1];
    let mut is_useful = |(index, size): &(usize, u32)| {
        seen[*size as usize] += size;
        *index < must || seen[*size as usize] <= seats
    };
    let items: Vec<_> = sizes.iter().copied().enumerate().filter(|item| is_useful(item)).collect();
    let mut search =
        Fit { items: &items, must, free: benches.into(), chosen: Vec::new(), steps: FIT_STEPS };
    search.from(0, seats, 0).then_some(search.chosen)
}

struct Fit<'a> {
    items: &'a [(usize, u32)],
    must: usize,
    free: Vec<u32>,
    chosen: Vec<(usize, usize)>,
    steps: u32,
}

impl Fit<'_> {
    /// `refused` has a bit for each size of which a ticket was left out: a later one of that size
    /// would do no better.
    fn from(&mut self, start: usize, left: u32, mut refused: u128) -> bool {
        if left == 0 {
            return start >= self.must;
        }
        for (position, &(index, size)) in self.items.iter().enumerate().skip(start) {
            if refused >> size & 1 == 1 {
                continue;
            }
            let usable = self.items[position..]
                .iter()
                .map(|(_, size)| *size)
                .filter(|size| refused >> size & 1 == 0);
            if self.steps == 0 || usable.sum::<u32>() < left {
                return false;
            }
            self.steps -= 1;
            for bench in 0..self.free.len() {
                if self.free[bench] < size || self.free[..bench].contains(&self.free[bench]) {
                    continue;
                }
                self.free[bench] -= size;
                self.chosen.push((index, bench));
                if self.from(position + 1, left - size, refused) {
                    return true;
                }
                self.chosen.pop();
                self.free[bench] += size;
            }
            if index < self.must {
                return false;
            }
            refused |= 1 << size;
        }
        false
    }
}

/// Who has each seat, team by team, for tickets that [can be seated](can_seat). People are spread
/// evenly over the teams, and then their ratings are.
pub fn seat(offer: &Offer, shape: usize, entries: &[&Entry]) -> Vec<Option<Member>> {
    /// Makes one more person count for more than any difference of rating.
    const PERSON: f64 = 1000.0;
    let own = &offer.shapes[shape];
    let listing = offer.listing(shape);
    let strength = |entry: &Entry| total(entry, listing) + PERSON * f64::from(entry.size());
    let mut entries = entries.to_vec();
    if own.benches.len() > 1 {
        entries.sort_by(|a, b| b.size().cmp(&a.size()).then(strength(b).total_cmp(&strength(a))));
    }
    let mut search = Balance {
        tickets: entries.iter().map(|entry| (entry.size(), strength(entry))).collect(),
        benches: own.benches.iter().map(|seats| (*seats, 0.0)).collect(),
        trial: Vec::new(),
        best: (f64::INFINITY, Vec::new()),
        steps: BALANCE_STEPS,
    };
    search.next();
    let benches = if search.best.0.is_finite() {
        search.best.1
    } else {
        place_all(own, &entries).unwrap_or_default()
    };
    let mut seats = Vec::with_capacity(own.seats as usize);
    for (bench, size) in own.benches.iter().enumerate() {
        let end = seats.len() + *size as usize;
        let on_it = entries.iter().zip(&benches).filter(|(_, own)| **own == bench);
        seats.extend(on_it.flat_map(|(entry, _)| &entry.ticket.members).cloned().map(Some));
        seats.resize(end, None);
    }
    seats
}

/// Seeks the least sum of the squares of the teams' strengths. It tries the weakest team first, so
/// its first answer is good.
struct Balance {
    tickets: Vec<(u32, f64)>,
    /// The free seats and the strength of each.
    benches: Vec<(u32, f64)>,
    trial: Vec<usize>,
    best: (f64, Vec<usize>),
    steps: u32,
}

impl Balance {
    fn next(&mut self) {
        let Some(&(size, strength)) = self.tickets.get(self.trial.len()) else {
            let unevenness = self.benches.iter().map(|(_, strength)| strength * strength).sum();
            if unevenness < self.best.0 {
                self.best = (unevenness, self.trial.clone());
            }
            if self.benches.iter().all(|(_, strength)| (strength - self.benches[0].1).abs() < 1e-3)
            {
                self.steps = 0;
            }
            return;
        };
        let count = self.benches.len();
        let weakest = (0..count)
            .min_by(|a, b| self.benches[*a].1.total_cmp(&self.benches[*b].1))
            .unwrap_or(0);
        for bench in (weakest..count).chain(0..weakest) {
            let before = self.benches[bench];
            if self.steps == 0 || before.0 < size || self.benches[..bench].contains(&before) {
                continue;
            }
            self.steps -= 1;
            self.benches[bench] = (before.0 - size, before.1 + strength);
            self.trial.push(bench);
            self.next();
            self.trial.pop();
            self.benches[bench] = before;
        }
    }
}
