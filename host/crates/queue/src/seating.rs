//! Fitting tickets into a game's seats: parties whole, ratings close, and teams even.

use crate::offer::Shape;
use crate::pool::{Entry, Time};
use crate::rating::{are_close, rating_range, total};
use crate::team_hook::{Answer, in_order, pick_with_hook};
use crate::{Listing, Member, Offer};

/// The steps after which a search for a way to fit parties gives up.
const FIT_STEPS: u32 = 20_000;
/// The steps after which a search for even teams keeps the best that it has.
const BALANCE_STEPS: u32 = 4_000;

/// Fills a game with some of these tickets: the first `must` of them, and then the earliest that
/// fit. It returns their positions, rising.
pub(crate) fn pick(
    offer: &Offer,
    shape: usize,
    entries: &[&Entry],
    must: usize,
    at: Time,
) -> Option<Vec<usize>> {
    let usual = pick_without_hook(offer, shape, entries, must, at)?;
    let Some(hook) = &offer.listing(shape).team_hook else { return Some(usual) };
    let group: Vec<_> = usual.iter().map(|position| entries[*position]).collect();
    if hook.ask(offer, shape, &group).allows() {
        return Some(usual);
    }
    pick_with_hook(hook, offer, shape, entries, must, at)
}

pub(crate) fn pick_without_hook(
    offer: &Offer,
    shape: usize,
    entries: &[&Entry],
    must: usize,
    at: Time,
) -> Option<Vec<usize>> {
    let listing = offer.listing(shape);
    let seat_groups = &offer.shapes[shape].seat_groups;
    let among = |positions: Vec<usize>| {
        let sizes: Vec<_> = positions.iter().map(|position| entries[*position].size()).collect();
        let placements = fit(seat_groups, &sizes, must)?;
        Some(placements.into_iter().map(|placed| positions[placed.index]).collect::<Vec<_>>())
    };
    if listing.rating_window.is_none() {
        return among((0..entries.len()).collect());
    }
    // Ranges that all overlap do so at the low end of one of them, so only those points are tried.
    let ranges: Vec<_> = entries.iter().map(|entry| rating_range(entry, listing, at)).collect();
    let holds = |position: usize, point: f64| {
        let [low, high] = ranges[position];
        low <= point && point <= high
    };
    let points = ranges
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
pub(crate) fn can_seat(offer: &Offer, shape: usize, entries: &[&Entry], at: Time) -> bool {
    let hook = offer.listing(shape).team_hook.as_ref();
    can_seat_without_hook(offer, shape, entries, at)
        && hook.is_none_or(|hook| hook.ask(offer, shape, entries).allows())
}

pub(crate) fn can_seat_without_hook(
    offer: &Offer,
    shape: usize,
    entries: &[&Entry],
    at: Time,
) -> bool {
    let own = &offer.shapes[shape];
    let fits = if entries.iter().all(|entry| entry.size() == 1) {
        entries.len() <= own.seats as usize
    } else {
        place_all(own, entries).is_some()
    };
    fits && are_close(entries.iter().copied(), offer.listing(shape), at)
}

/// A seat group for each ticket, if they all fit.
fn place_all(shape: &Shape, entries: &[&Entry]) -> Option<Vec<usize>> {
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(entries[*index].size()));
    let mut sizes: Vec<_> = order.iter().map(|index| entries[*index].size()).collect();
    // `fit` fills every seat, so each spare one gets a computer as a party of one.
    let spare = shape.seats.checked_sub(sizes.iter().sum())?;
    sizes.resize(sizes.len() + spare as usize, 1);
    let mut seat_groups = vec![0; entries.len()];
    for (placed, at) in fit(&shape.seat_groups, &sizes, entries.len())?.iter().zip(order) {
        seat_groups[at] = placed.seat_group;
    }
    Some(seat_groups)
}

/// Fills the seat groups exactly, with the first `must` sizes and the earliest others that fit.
fn fit(seat_groups: &[u32], sizes: &[u32], must: usize) -> Option<Vec<Placement>> {
    let seats: u32 = seat_groups.iter().sum();
    // More tickets of one size than would fill the game add nothing to choose from.
    let mut seen = [0; retick_core::log::MAX_SEATS + 1];
    let mut items = Vec::new();
    for (index, &size) in sizes.iter().enumerate() {
        seen[size as usize] += size;
        if index < must || seen[size as usize] <= seats {
            items.push(Party { index, size });
        }
    }
    let mut search =
        Fit { items: &items, must, free: seat_groups.into(), chosen: Vec::new(), steps: FIT_STEPS };
    search.fill_from(0, seats, 0).then_some(search.chosen)
}

/// A ticket to be seated, by its index among the sizes given to [`fit`].
#[derive(Clone, Copy)]
struct Party {
    index: usize,
    size: u32,
}

/// The seat group that a [`Party`] was put in.
struct Placement {
    index: usize,
    seat_group: usize,
}

/// A backtracking search for parties that fill the seat groups exactly.
struct Fit<'a> {
    items: &'a [Party],
    must: usize,
    /// The free seats of each group.
    free: Vec<u32>,
    chosen: Vec<Placement>,
    steps: u32,
}

impl Fit<'_> {
    /// Tries to fill the `left` free seats from the items at `start` and after. `refused` has a bit
    /// for each size of which a ticket was left out, as a later one of that size would do no
    /// better.
    fn fill_from(&mut self, start: usize, left: u32, mut refused: u128) -> bool {
        if left == 0 {
            return start >= self.must;
        }
        for (position, &Party { index, size }) in self.items.iter().enumerate().skip(start) {
            if refused >> size & 1 == 1 {
                continue;
            }
            let usable = self.items[position..]
                .iter()
                .map(|party| party.size)
                .filter(|size| refused >> size & 1 == 0);
            if self.steps == 0 || usable.sum::<u32>() < left {
                return false;
            }
            self.steps -= 1;
            for seat_group in 0..self.free.len() {
                // Groups with as many free seats are interchangeable, so only the first is tried.
                if self.free[seat_group] < size
                    || self.free[..seat_group].contains(&self.free[seat_group])
                {
                    continue;
                }
                self.free[seat_group] -= size;
                self.chosen.push(Placement { index, seat_group });
                if self.fill_from(position + 1, left - size, refused) {
                    return true;
                }
                self.chosen.pop();
                self.free[seat_group] += size;
            }
            if index < self.must {
                return false;
            }
            refused |= 1 << size;
        }
        false
    }
}

/// Who has each seat, team by team, for tickets that [can be seated](can_seat).
pub(crate) fn seat(offer: &Offer, shape: usize, entries: &[&Entry]) -> Vec<Option<Member>> {
    let own = &offer.shapes[shape];
    let listing = offer.listing(shape);
    let members = |entry: &Entry| entry.ticket.members.clone();
    if let Some(hook) = &listing.team_hook
        && let Answer::Teams(teams) = hook.ask(offer, shape, entries)
    {
        let people = in_order(listing, entries).into_iter().flat_map(|(entry, _)| members(entry));
        let placed = people.zip(teams).map(|(member, team)| (member, team as usize));
        return fill_seats(&own.line_up.teams, &placed.collect::<Vec<_>>());
    }
    let seat_groups = balance(offer, shape, entries);
    let mut placed = Vec::new();
    for index in hardest_first(offer, shape, entries) {
        placed
            .extend(members(entries[index]).into_iter().map(|member| (member, seat_groups[index])));
    }
    fill_seats(&own.seat_groups, &placed)
}

/// Puts people in groups of these sizes, and leaves the other seats to the computer.
fn fill_seats(sizes: &[u32], placed: &[(Member, usize)]) -> Vec<Option<Member>> {
    let mut seats = Vec::new();
    for (group, size) in sizes.iter().enumerate() {
        let end = seats.len() + *size as usize;
        let on_it = placed.iter().filter(|(_, own)| *own == group);
        seats.extend(on_it.map(|(member, _)| Some(member.clone())));
        seats.resize(end, None);
    }
    seats
}

/// What a ticket adds to its team. One more person counts for more than any difference of rating.
fn strength(entry: &Entry, listing: &Listing) -> f64 {
    const PERSON: f64 = 1000.0;
    total(entry, listing) + PERSON * f64::from(entry.size())
}

/// The tickets' positions in the order of placing them. Large parties are the hardest to fit.
fn hardest_first(offer: &Offer, shape: usize, entries: &[&Entry]) -> Vec<usize> {
    let mut order: Vec<_> = (0..entries.len()).collect();
    if offer.shapes[shape].seat_groups.len() > 1 {
        let strength = |index: &usize| strength(entries[*index], offer.listing(shape));
        let size = |index: &usize| entries[*index].size();
        order.sort_by(|a, b| size(b).cmp(&size(a)).then(strength(b).total_cmp(&strength(a))));
    }
    order
}

/// A seat group for each ticket. People are spread evenly over the teams, and then their ratings are.
pub(crate) fn balance(offer: &Offer, shape: usize, tickets: &[&Entry]) -> Vec<usize> {
    let own = &offer.shapes[shape];
    let listing = offer.listing(shape);
    let order = hardest_first(offer, shape, tickets);
    let entries: Vec<_> = order.iter().map(|index| tickets[*index]).collect();
    let mut search = Balance {
        tickets: entries
            .iter()
            .map(|entry| Strength { seats: entry.size(), rating: strength(entry, listing) })
            .collect(),
        seat_groups: own
            .seat_groups
            .iter()
            .map(|seats| Strength { seats: *seats, rating: 0.0 })
            .collect(),
        trial: Vec::new(),
        best: Vec::new(),
        least_unevenness: f64::INFINITY,
        steps: BALANCE_STEPS,
    };
    search.next();
    // The search may have run out of steps before it placed everyone.
    let seat_groups = if search.least_unevenness.is_finite() {
        search.best
    } else {
        place_all(own, &entries).unwrap_or_default()
    };
    let mut by_ticket = vec![0; tickets.len()];
    for (index, seat_group) in order.into_iter().zip(seat_groups) {
        by_ticket[index] = seat_group;
    }
    by_ticket
}

/// Seeks the least sum of the squares of the teams' strengths. It tries the weakest team first, so
/// its first answer is good.
struct Balance {
    tickets: Vec<Strength>,
    seat_groups: Vec<Strength>,
    /// The seat group of each ticket that is placed so far.
    trial: Vec<usize>,
    best: Vec<usize>,
    least_unevenness: f64,
    steps: u32,
}

/// A ticket with the seats that it needs, or a team with the seats that it has free.
#[derive(Clone, Copy, PartialEq)]
struct Strength {
    seats: u32,
    /// The sum of its people's ratings, with a bonus for each person.
    rating: f64,
}

impl Balance {
    /// Tries each team for the next ticket.
    fn next(&mut self) {
        let Some(&ticket) = self.tickets.get(self.trial.len()) else { return self.finish_trial() };
        let count = self.seat_groups.len();
        let weakest = (0..count)
            .min_by(|a, b| self.seat_groups[*a].rating.total_cmp(&self.seat_groups[*b].rating))
            .unwrap_or(0);
        for seat_group in (weakest..count).chain(0..weakest) {
            let before = self.seat_groups[seat_group];
            // A team that is just like an earlier one would give the same results.
            if self.steps == 0
                || before.seats < ticket.seats
                || self.seat_groups[..seat_group].contains(&before)
            {
                continue;
            }
            self.steps -= 1;
            self.seat_groups[seat_group] = Strength {
                seats: before.seats - ticket.seats,
                rating: before.rating + ticket.rating,
            };
            self.trial.push(seat_group);
            self.next();
            self.trial.pop();
            self.seat_groups[seat_group] = before;
        }
    }

    /// Keeps a complete placement if it is the best so far.
    fn finish_trial(&mut self) {
        let unevenness = self.seat_groups.iter().map(|team| team.rating * team.rating).sum();
        if unevenness < self.least_unevenness {
            self.least_unevenness = unevenness;
            self.best = self.trial.clone();
        }
        // Equal teams cannot be bettered, so the search stops.
        if self
            .seat_groups
            .iter()
            .all(|team| (team.rating - self.seat_groups[0].rating).abs() < 1e-3)
        {
            self.steps = 0;
        }
    }
}
