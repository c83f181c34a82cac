//! Looking ahead: whether a game that could start now should wait for more players.

use crate::evaluator::{Constraints, Evaluator, highest};
use crate::exact::{MAX_EXACT, Part, divide};
use crate::offer::Cell;
use crate::plan::Group;
use crate::pool::{Entry, Time, time};
use crate::seating::pick;
use crate::{Queue, Running, Ticket, TicketId};

/// The most games that are held at once.
pub(crate) const MAX_HOLDS: usize = 16;

/// How many tickets of each kind a hold considers: the oldest, those whose thresholds are about to
/// fall, and those whose match is about to end.
const MAX_CANDIDATES: usize = 64;

/// A ready game that waits.
pub(crate) struct Hold {
    pub cell: Cell,
    pub members: Vec<TicketId>,
    /// Who it waits for, as far as they are in the queue.
    pub awaited: Vec<TicketId>,
    pub cause: HoldReason,
    /// When it starts at the latest.
    pub until: Time,
}

/// What a held game waits for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HoldReason {
    /// Others will accept a game with its members soon.
    Others,
    /// A running match is about to end.
    Ending,
    /// People may join its room.
    Room,
}

impl Hold {
    /// Whether this ticket is a member, or is awaited.
    pub fn concerns(&self, id: TicketId) -> bool {
        self.members.contains(&id) || self.awaited.contains(&id)
    }
}

impl Queue {
    /// The tickets that players of matches that are about to end would come back with.
    pub(super) fn returning(&mut self, running: &[Running], now: Time) -> Vec<Entry> {
        let ending = running
            .iter()
            .filter_map(|own| Some((own, own.ends_in.filter(|left| *left < self.options.hold)?)));
        let tickets =
            ending.flat_map(|(own, left)| own.tickets.iter().map(move |ticket| (ticket, left)));
        let is_away = |ticket: &Ticket| {
            ticket.members.iter().all(|member| !self.players.contains_key(&member.id))
        };
        let mut entries = Vec::new();
        for (ticket, left) in tickets
            .filter(|(ticket, _)| is_away(ticket) && ticket.check_limits().is_ok())
            .take(MAX_CANDIDATES)
        {
            let fresh = Ticket::new(ticket.id, ticket.members.clone(), ticket.order.clone());
            let profile = self.terms.profile(ticket, &self.pool.offer, &[], now);
            let mut entry = Entry::new(fresh, profile, now + time(left));
            // It accepts nothing until its match has ended.
            entry.blocked_until = entry.since;
            entries.push(entry);
        }
        entries
    }

    /// The hold for a group, if it should wait. The tickets that it waits for are removed from
    /// `returning`, so that no other hold counts on them.
    pub(super) fn hold_for(
        &self,
        group: &Group,
        returning: &mut Vec<Entry>,
        now: Time,
    ) -> Option<Hold> {
        let members: Vec<_> = group.slots.iter().map(|slot| &self.pool[*slot]).collect();
        // The hold is timed from when the game was first ready, so deciding afresh never extends
        // it.
        let ready_since = members.iter().map(|member| member.held_since.unwrap_or(now)).min()?;
        let deadline = members.iter().map(|member| member.deadline()).min()?;
        let limit =
            |wait| Some(deadline.min(ready_since + time(wait))).filter(|until| *until > now);
        let evaluator = |at| Evaluator {
            offer: &self.pool.offer,
            closed: &self.pool.closed,
            constraints: Constraints { at, ..self.constraints(now) },
        };
        let ids = |entries: &[&Entry]| entries.iter().map(|entry| entry.ticket.id).collect();
        let hold = |cause, until, awaited| Hold {
            cell: group.cell,
            members: ids(&members),
            awaited,
            cause,
            until,
        };
        if let Some(until) = limit(self.options.hold) {
            let evaluator = evaluator(until);
            let mut others = self.outsiders(now, until);
            let bigger = bigger_game(&evaluator, &members, &others, |_, _| true);
            if let Some(awaited) = bigger.or_else(|| more_games(&evaluator, &members, &others)) {
                return Some(hold(HoldReason::Others, until, ids(&awaited)));
            }
            // They can play among themselves, so it is worth a wait only if someone likes the
            // bigger game more.
            let is_wanted = |cell, entries: &[&Entry]| {
                let points = |entry: &Entry, cell| entry.profile.points(evaluator.offer, cell);
                entries.iter().any(|entry| points(entry, cell) > points(entry, group.cell))
            };
            others.extend(returning.iter());
            if !returning.is_empty()
                && let Some(awaited) = bigger_game(&evaluator, &members, &others, is_wanted)
            {
                let awaited: Vec<_> = ids(&awaited);
                returning.retain(|entry| !awaited.contains(&entry.ticket.id));
                return Some(hold(HoldReason::Ending, until, awaited));
            }
        }
        let until = limit(self.options.room_wait)?;
        has_room_to_grow(&evaluator(until), group.cell, &members)
            .then(|| hold(HoldReason::Room, until, Vec::new()))
    }

    /// Tickets that have no game now, and that no other game waits for. Someone who has just
    /// declined is not waited for.
    fn outsiders(&self, now: Time, until: Time) -> Vec<&Entry> {
        let is_free = |slot: &usize| {
            let entry = &self.pool[*slot];
            !self.pool.is_deindexed(*slot)
                && entry.profile.max >= 0
                && entry.blocked_until <= now
                && !self.holds.iter().any(|hold| hold.concerns(entry.ticket.id))
        };
        let oldest = self.pool.iter().map(|(slot, _)| slot).filter(is_free).take(MAX_CANDIDATES);
        let mut slots: Vec<_> =
            oldest.chain(self.pool.waking_by(until).filter(is_free).take(MAX_CANDIDATES)).collect();
        slots.sort_by_key(|slot| self.pool[*slot].age());
        slots.dedup();
        slots.into_iter().map(|slot| &self.pool[slot]).collect()
    }
}

/// The others who would make up a bigger game with all the members.
fn bigger_game<'a>(
    evaluator: &Evaluator<'_>,
    members: &[&'a Entry],
    others: &[&'a Entry],
    is_wanted: impl Fn(Cell, &[&Entry]) -> bool,
) -> Option<Vec<&'a Entry>> {
    let offer = evaluator.offer;
    let at = evaluator.constraints.at;
    let people = |entries: &[&Entry]| entries.iter().map(|entry| entry.size()).sum::<u32>();
    let mut row = vec![0; offer.maps.len()];
    for shape in evaluator.open_shapes() {
        let Some(missing @ 1..) = offer.shapes[shape].seats.checked_sub(people(members)) else {
            continue;
        };
        let Some(sums) = evaluator.sums(members, shape).filter(|sums| highest(sums).is_some())
        else {
            continue;
        };
        let willing: Vec<_> =
            others.iter().copied().filter(|other| evaluator.may_accept(other, shape)).collect();
        if people(&willing) < missing {
            continue;
        }
        let thresholds: Vec<_> = willing.iter().map(|other| other.threshold_at(at)).collect();
        let mut accepting = vec![0; sums.len()];
        for (other, threshold) in willing.iter().zip(&thresholds) {
            other.profile.row(offer, shape, &mut row);
            for (accepting, points) in accepting.iter_mut().zip(&row) {
                *accepting += if points >= threshold { other.size() } else { 0 };
            }
        }
        for cell in (0..sums.len())
            .filter(|map| sums[*map] >= 0.0 && accepting[*map] >= missing)
            .map(|map| Cell { shape, map })
        {
            let accepting = willing
                .iter()
                .zip(&thresholds)
                .filter(|(other, threshold)| other.profile.points(offer, cell) >= **threshold);
            let entries: Vec<_> =
                members.iter().chain(accepting.map(|(other, _)| other)).copied().collect();
            let Some(picked) = pick(offer, shape, &entries, members.len(), at) else { continue };
            let picked: Vec<_> = picked.into_iter().map(|position| entries[position]).collect();
            if is_wanted(cell, &picked) {
                return Some(picked[members.len()..].into());
            }
        }
    }
    None
}

/// The others who would be placed, and otherwise not, if the members were divided afresh among
/// several games.
fn more_games<'a>(
    evaluator: &Evaluator<'_>,
    members: &[&'a Entry],
    others: &[&'a Entry],
) -> Option<Vec<&'a Entry>> {
    let offer = evaluator.offer;
    let at = evaluator.constraints.at;
    // Only a game that has a member in it and that enough of them all accept can make a difference.
    let everyone: Vec<_> =
        members.iter().chain(others).map(|entry| (*entry, entry.threshold_at(at))).collect();
    let mut row = vec![0; offer.maps.len()];
    let mut is_candidate = vec![false; everyone.len()];
    let has_place = |shape: &usize| {
        members.len() < MAX_EXACT
            && members.iter().any(|member| evaluator.may_accept(member, *shape))
    };
    for shape in evaluator.open_shapes().filter(has_place) {
        let willing = everyone
            .iter()
            .enumerate()
            .filter(|(_, (entry, threshold))| entry.profile.best[shape] >= *threshold);
        let mut accepting = vec![0; row.len()];
        for (position, (entry, threshold)) in willing.clone() {
            entry.profile.row(offer, shape, &mut row);
            for (accepting, points) in accepting.iter_mut().zip(&row) {
                // The members come first, so another ticket counts only where a member does.
                let counts = points >= threshold && (position < members.len() || *accepting > 0);
                *accepting += if counts { entry.size() } else { 0 };
            }
        }
        let maps: Vec<_> = (0..accepting.len())
            .filter(|map| accepting[*map] >= offer.shapes[shape].seats)
            .collect();
        for (position, (entry, threshold)) in
            willing.filter(|(position, _)| *position >= members.len())
        {
            is_candidate[position] |= maps
                .iter()
                .any(|map| entry.profile.points(offer, Cell { shape, map: *map }) >= *threshold);
        }
    }
    let candidates = everyone
        .iter()
        .zip(is_candidate)
        .filter(|(_, is_candidate)| *is_candidate)
        .map(|((entry, _), _)| entry);
    let entries: Vec<_> = members.iter().chain(candidates).copied().take(MAX_EXACT).collect();
    if entries.len() <= members.len() {
        return None;
    }
    let placed =
        |parts: Vec<Part>| parts.into_iter().flat_map(|part| part.positions).collect::<Vec<_>>();
    let together = placed(divide(evaluator, &entries));
    let others = &entries[members.len()..];
    let gained: Vec<_> =
        together.iter().filter_map(|position| position.checked_sub(members.len())).collect();
    let people = |positions: &[usize]| {
        positions.iter().map(|position| others[*position].size()).sum::<u32>()
    };
    let keeps_all = together.len() - gained.len() == members.len();
    // The wait must place more of the others than they could place among themselves.
    let is_better = keeps_all
        && !gained.is_empty()
        && people(&gained) > people(&placed(divide(evaluator, others)));
    is_better.then(|| gained.into_iter().map(|position| others[position]).collect())
}

/// Whether the members would accept their game with more seats.
fn has_room_to_grow(evaluator: &Evaluator<'_>, cell: Cell, members: &[&Entry]) -> bool {
    let own = &evaluator.offer.shapes[cell.shape];
    evaluator.open_shapes().any(|shape| {
        let other = &evaluator.offer.shapes[shape];
        (other.listing, other.line_up.mode) == (own.listing, own.line_up.mode)
            && other.seats > own.seats
            && evaluator.sums(members, shape).is_some_and(|sums| sums[cell.map] >= 0.0)
    })
}
