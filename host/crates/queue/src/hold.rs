//! Looking ahead: whether a game that could start now should wait for more players.

use crate::exact::{MAX_EXACT, Part, divide};
use crate::judge::{Constraints, Evaluator, highest};
use crate::offer::Cell;
use crate::plan::Group;
use crate::pool::{Entry, Time, time};
use crate::seating::pick;
use crate::{Queue, Running, Ticket, TicketId};

/// The most games that are held at once. A crowd has no need to wait.
pub const MAX_HOLDS: usize = 16;

/// How many tickets are looked at: of the oldest, of those that are about to relax, and of those
/// about to be free.
const OUTLOOK: usize = 64;

/// A ready game that waits.
pub struct Hold {
    pub cell: Cell,
    pub members: Vec<TicketId>,
    /// Who it waits for, as far as they are in the queue.
    pub awaited: Vec<TicketId>,
    pub cause: HoldReason,
    /// When it starts at the latest.
    pub until: Time,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HoldReason {
    /// Others will accept a game with its members soon.
    Others,
    /// A running match is about to end.
    Ending,
    /// People may join its room.
    Room,
}

impl Hold {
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
            .take(OUTLOOK)
        {
            let fresh = Ticket::new(ticket.id, ticket.members.clone(), ticket.order.clone());
            let mut entry = Entry::new(
                fresh,
                self.terms.profile(ticket, &self.pool.offer, &[], now),
                now + time(left),
            );
            entry.benched_until = entry.since;
            entries.push(entry);
        }
        entries
    }

    /// Why a group should wait, if it should. It takes those of `returning` that it waits for.
    pub(super) fn hold_for(
        &self,
        group: &Group,
        returning: &mut Vec<Entry>,
        now: Time,
    ) -> Option<Hold> {
        let members: Vec<_> = group.slots.iter().map(|slot| &self.pool[*slot]).collect();
        let ready_since = members.iter().map(|member| member.held_since.unwrap_or(now)).min()?;
        let deadline = members.iter().map(|member| member.deadline()).min()?;
        let limit =
            |wait| Some(deadline.min(ready_since + time(wait))).filter(|until| *until > now);
        let judge = |at| Evaluator {
            offer: &self.pool.offer,
            closed: &self.pool.closed,
            setting: Constraints { at, ..self.setting(now) },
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
            let judge = judge(until);
            let mut others = self.outsiders(now, until);
            let bigger = bigger_game(&judge, &members, &others, |_, _| true);
            if let Some(awaited) = bigger.or_else(|| more_games(&judge, &members, &others)) {
                return Some(hold(HoldReason::Others, until, ids(&awaited)));
            }
            // They can play among themselves, so it is worth a wait only if someone likes the
            // bigger game more.
            let is_wanted = |cell, entries: &[&Entry]| {
                let points = |entry: &Entry, cell| entry.profile.points(judge.offer, cell);
                entries.iter().any(|entry| points(entry, cell) > points(entry, group.cell))
            };
            others.extend(returning.iter());
            let awaited =
                (!returning.is_empty()).then(|| bigger_game(&judge, &members, &others, is_wanted));
            if let Some(awaited) = awaited.flatten() {
                let awaited: Vec<_> = ids(&awaited);
                returning.retain(|entry| !awaited.contains(&entry.ticket.id));
                return Some(hold(HoldReason::Ending, until, awaited));
            }
        }
        let until = limit(self.options.room_wait)?;
        has_room_to_grow(&judge(until), group.cell, &members)
            .then(|| hold(HoldReason::Room, until, Vec::new()))
    }

    /// Tickets that have no game now, and that no other game waits for. Someone who has just
    /// declined is not waited for.
    fn outsiders(&self, now: Time, until: Time) -> Vec<&Entry> {
        let is_free = |slot: &usize| {
            let entry = &self.pool[*slot];
            !self.pool.is_lifted(*slot)
                && entry.profile.max >= 0
                && entry.benched_until <= now
                && !self.holds.iter().any(|hold| hold.concerns(entry.ticket.id))
        };
        let oldest = self.pool.iter().map(|(slot, _)| slot).filter(is_free).take(OUTLOOK);
        let mut slots: Vec<_> =
            oldest.chain(self.pool.waking_by(until).filter(is_free).take(OUTLOOK)).collect();
        slots.sort_by_key(|slot| self.pool[*slot].age());
        slots.dedup();
        slots.into_iter().map(|slot| &self.pool[slot]).collect()
    }
}

/// The others who would make up a bigger game with all the members.
fn bigger_game<'a>(
    judge: &Evaluator<'_>,
    members: &[&'a Entry],
    others: &[&'a Entry],
    is_wanted: impl Fn(Cell, &[&Entry]) -> bool,
) -> Option<Vec<&'a Entry>> {
    let offer = judge.offer;
    let at = judge.setting.at;
    let people = |entries: &[&Entry]| entries.iter().map(|entry| entry.size()).sum::<u32>();
    let mut row = vec![0; offer.maps.len()];
    for shape in judge.open_shapes() {
        let Some(missing @ 1..) = offer.shapes[shape].seats.checked_sub(people(members)) else {
            continue;
        };
        let Some(sums) = judge.sums(members, shape).filter(|sums| highest(sums).is_some()) else {
            continue;
        };
        let willing: Vec<_> =
            others.iter().copied().filter(|other| judge.may_accept(other, shape)).collect();
        if people(&willing) < missing {
            continue;
        }
        let floors: Vec<_> = willing.iter().map(|other| other.floor_at(at)).collect();
        let mut keen = vec![0; sums.len()];
        for (other, floor) in willing.iter().zip(&floors) {
            other.profile.row(offer, shape, &mut row);
            for (keen, points) in keen.iter_mut().zip(&row) {
                *keen += if points >= floor { other.size() } else { 0 };
            }
        }
        for cell in (0..sums.len())
            .filter(|map| sums[*map] >= 0.0 && keen[*map] >= missing)
            .map(|map| Cell { shape, map })
        {
            let keen = willing
                .iter()
                .zip(&floors)
                .filter(|(other, floor)| other.profile.points(offer, cell) >= **floor);
            let entries: Vec<_> =
                members.iter().chain(keen.map(|(other, _)| other)).copied().collect();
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
    judge: &Evaluator<'_>,
    members: &[&'a Entry],
    others: &[&'a Entry],
) -> Option<Vec<&'a Entry>> {
    let offer = judge.offer;
    let at = judge.setting.at;
    // Only a game that has a member in it and that enough of them all accept can make a difference.
    let everyone: Vec<_> =
        members.iter().chain(others).map(|entry| (*entry, entry.floor_at(at))).collect();
    let mut row = vec![0; offer.maps.len()];
    let mut is_near = vec![false; everyone.len()];
    let has_place = |shape: &usize| {
        members.len() < MAX_EXACT && members.iter().any(|member| judge.may_accept(member, *shape))
    };
    for shape in judge.open_shapes().filter(has_place) {
        let willing = everyone
            .iter()
            .enumerate()
            .filter(|(_, (entry, floor))| entry.profile.best[shape] >= *floor);
        let mut keen = vec![0; row.len()];
        for (position, (entry, floor)) in willing.clone() {
            entry.profile.row(offer, shape, &mut row);
            for (keen, points) in keen.iter_mut().zip(&row) {
                *keen += if points >= floor && (position < members.len() || *keen > 0) {
                    entry.size()
                } else {
                    0
                };
            }
        }
        let maps: Vec<_> =
            (0..keen.len()).filter(|map| keen[*map] >= offer.shapes[shape].seats).collect();
        for (position, (entry, floor)) in willing.filter(|(position, _)| *position >= members.len())
        {
            is_near[position] |= maps
                .iter()
                .any(|map| entry.profile.points(offer, Cell { shape, map: *map }) >= *floor);
        }
    }
    let near =
        everyone.iter().zip(is_near).filter(|(_, is_near)| *is_near).map(|((entry, _), _)| entry);
    let entries: Vec<_> = members.iter().chain(near).copied().take(MAX_EXACT).collect();
    if entries.len() <= members.len() {
        return None;
    }
    let placed = |parts: Vec<Part>| {
        parts.into_iter().flat_map(|(.., positions)| positions).collect::<Vec<_>>()
    };
    let together = placed(divide(judge, &entries));
    let others = &entries[members.len()..];
    let gained: Vec<_> =
        together.iter().filter_map(|position| position.checked_sub(members.len())).collect();
    let people = |positions: &[usize]| {
        positions.iter().map(|position| others[*position].size()).sum::<u32>()
    };
    let keeps_all = together.len() - gained.len() == members.len();
    let is_better =
        keeps_all && !gained.is_empty() && people(&gained) > people(&placed(divide(judge, others)));
    is_better.then(|| gained.into_iter().map(|position| others[position]).collect())
}

/// Whether the members would accept their game with more seats.
fn has_room_to_grow(judge: &Evaluator<'_>, cell: Cell, members: &[&Entry]) -> bool {
    let own = &judge.offer.shapes[cell.shape];
    judge.open_shapes().any(|shape| {
        let other = &judge.offer.shapes[shape];
        (other.listing, other.line_up.mode) == (own.listing, own.line_up.mode)
            && other.seats > own.seats
            && judge.sums(members, shape).is_some_and(|sums| sums[cell.map] >= 0.0)
    })
}
