//! Games with computer players: dropping into a running one, filling up at the deadline, and
//! private rooms.

use std::cmp::Reverse;
use std::time::Duration;

use crate::evaluator::{Evaluator, PlanScore};
use crate::offer::Cell;
use crate::pool::{Entry, Slot, Time, time};
use crate::seating::can_seat;
use crate::{Event, Queue, Running, Start, Ticket, TicketError};

/// The size of game that is chosen when nothing else decides.
const USUAL_SEATS: u32 = 4;

/// The most other tickets that are considered for one game with computers.
const MAX_COMPANIONS: usize = 64;

impl Queue {
    /// The best game for exactly these tickets, as for a private room, with computers in any spare
    /// seats. Thresholds count as 0, the match is not rated, and those who wait are not touched.
    pub fn arrange(&mut self, tickets: &[Ticket], now: Duration) -> Result<Start, TicketError> {
        let now = time(now);
        let mut entries = Vec::new();
        let people: usize = tickets.iter().map(|ticket| ticket.members.len()).sum();
        let no_game = || {
            TicketError::Invalid(format!(
                "no game for {people} suits everyone's filters and dislikes"
            ))
        };
        // One ticket more than any game holds is enough to be refused, and bounds the work.
        for ticket in tickets.iter().take(retick_core::log::MAX_SEATS + 1) {
            ticket.check_limits()?;
            self.terms.check(&ticket.order, &self.pool.offer)?;
            let profile = self.terms.profile(ticket, &self.pool.offer, &[], now);
            if !profile.is_finished() {
                self.to_arrange = profile.awaited;
                return Err(TicketError::Unscored);
            }
            entries.push(Entry::new(ticket.clone(), profile, now));
        }
        // By then every threshold has fallen, and every rating window that widens is wide.
        let mut evaluator = self.evaluator(now);
        evaluator.constraints.at = now + time(crate::MAX_DEADLINE);
        let members: Vec<_> = entries.iter().collect();
        for hook in self.pool.offer.team_hooks() {
            hook.follow_clock(now);
        }
        let Some((cell, _)) = best_with_computers(&evaluator, &members, members.len()) else {
            let at = evaluator.constraints.at;
            let accepts = |shape: &usize| members.iter().all(|it| evaluator.may_accept(it, *shape));
            let mut shapes = evaluator.open_shapes().filter(accepts);
            let lack = shapes.find_map(|shape| self.refusal(shape, &members, at));
            return Err(lack.map_or_else(no_game, |lack| TicketError::Invalid(lack.to_string())));
        };
        Ok(Start { rated: false, ..self.start(cell, entries, now) })
    }

    /// Notes the tickets that may now drop in or start with computers, after these have changed.
    pub(super) fn note_fills_and_drop_ins(&mut self, changed: &[Slot], now: Time) {
        let is_due = |entry: &&Entry| entry.ticket.order.fill && entry.deadline() <= now;
        let entries = changed.iter().map(|slot| &self.pool[*slot]);
        self.to_drop_in
            .extend(entries.clone().filter(|entry| entry.ticket.order.drop_in).map(Entry::age));
        self.to_fill.extend(entries.clone().filter(is_due).map(Entry::age));
        if entries.clone().any(|entry| entry.ticket.order.fill) {
            // Someone who will not play alone may have been waiting for one of them.
            let oldest =
                self.pool.wanting_fill.iter().take(MAX_COMPANIONS).map(|slot| &self.pool[*slot]);
            self.to_fill.extend(oldest.filter(is_due).map(Entry::age));
        }
    }

    /// Puts one ticket into the running match that it likes most, of those that it accepts.
    pub(super) fn drop_in(&mut self, now: Time, running: &[Running]) -> Option<Event> {
        if self.to_drop_in.is_empty() {
            return None;
        }
        let open = running.iter().filter(|own| own.free.iter().any(|seats| *seats > 0));
        let open: Vec<_> =
            open.filter_map(|own| Some((own, self.pool.offer.cell(&own.game)?))).collect();
        while let Some((_, id)) = self.to_drop_in.pop_first() {
            let Some(slot) = self.pool.slot(id).filter(|slot| !self.is_held(*slot)) else {
                continue;
            };
            let entry = &self.pool[slot];
            if !entry.ticket.order.drop_in {
                continue;
            }
            let choices = open.iter().filter_map(|(own, cell)| {
                let points = entry.profile.points(&self.pool.offer, *cell);
                if points < entry.threshold {
                    return None;
                }
                Some((points, own.id, teams_for(own, entry.size())?))
            });
            if let Some((_, into, teams)) =
                choices.max_by_key(|(points, id, _)| (*points, Reverse(*id)))
            {
                return Some(Event::DropIn {
                    into,
                    ticket: self.withdraw(slot).into_ticket(now),
                    teams,
                });
            }
        }
        None
    }

    /// Proposes a game for one ticket whose deadline has come, with whoever else would play with
    /// computers.
    pub(super) fn fill(&mut self, now: Time) {
        while let Some((_, id)) = self.to_fill.pop_first() {
            let is_due = |slot: &Slot| {
                self.pool[*slot].ticket.order.fill && self.pool[*slot].deadline() <= now
            };
            let Some(slot) = self.pool.slot(id).filter(is_due) else { continue };
            let is_free = |other: &Slot| {
                *other != slot && self.pool[*other].profile.max >= 0 && !self.is_held(*other)
            };
            let others =
                self.pool.wanting_fill.iter().copied().filter(is_free).take(MAX_COMPANIONS);
            let slots: Vec<_> = [slot].into_iter().chain(others).collect();
            let entries: Vec<_> = slots.iter().map(|slot| &self.pool[*slot]).collect();
            if let Some((cell, positions)) = best_with_computers(&self.evaluator(now), &entries, 1)
            {
                let slots: Vec<_> = positions.into_iter().map(|position| slots[position]).collect();
                self.reconsider_holds();
                return self.propose(cell, &slots, now);
            }
        }
    }

    fn is_held(&self, slot: Slot) -> bool {
        self.holds.iter().any(|hold| hold.members.contains(&self.pool[slot].ticket.id))
    }

    fn evaluator(&self, now: Time) -> Evaluator<'_> {
        Evaluator {
            offer: &self.pool.offer,
            closed: &self.pool.closed,
            constraints: self.constraints(now),
        }
    }
}

/// The team of each member of a party that drops in: where teams have several seats, the one with
/// most of them free.
fn teams_for(running: &Running, size: u32) -> Option<Vec<u32>> {
    let free = (0..).zip(&running.free).filter(|(_, seats)| **seats > 0);
    if running.game.teams.iter().all(|seats| *seats == 1) {
        let teams: Vec<_> = free.map(|(team, _)| team).take(size as usize).collect();
        return (teams.len() == size as usize).then_some(teams);
    }
    let (team, seats) = free.max_by_key(|(team, seats)| (**seats, Reverse(*team)))?;
    (*seats >= size).then(|| vec![team; size as usize])
}

/// The best game for the first `must` tickets, with computers in any spare seats. It takes as many
/// of the other tickets as it can, and then seeks the greatest satisfaction. It returns the game,
/// and the positions of those who play.
fn best_with_computers(
    evaluator: &Evaluator<'_>,
    entries: &[&Entry],
    must: usize,
) -> Option<(Cell, Vec<usize>)> {
    let offer = evaluator.offer;
    let at = evaluator.constraints.at;
    let salt = entries.first()?.ticket.id.0;
    let mut points = vec![0; offer.maps.len()];
    let mut row = vec![0.0; offer.maps.len()];
    let best_of_shape = |shape: usize| {
        let seats = offer.shapes[shape].seats;
        let mut sums = evaluator.sums(&entries[..must], shape)?;
        if !can_seat(offer, shape, &entries[..must], at) {
            return None;
        }
        // The map is chosen by a count that ignores teams and ratings. Seating is checked after
        // that.
        let mut people =
            vec![entries[..must].iter().map(|entry| entry.size()).sum::<u32>(); sums.len()];
        for other in entries[must..].iter().filter(|other| evaluator.may_accept(other, shape)) {
            evaluator.satisfaction(other, shape, &mut points, &mut row);
            for ((people, sum), own) in people.iter_mut().zip(&mut sums).zip(&row) {
                if *own >= 0.0 && *people + other.size() <= seats {
                    *people += other.size();
                    *sum += own;
                }
            }
        }
        // `PlanScore` serves here only to round the sum, so that it can be ordered.
        let rank = |map: &usize| {
            (
                people[*map],
                PlanScore::of([].into_iter(), sums[*map]),
                evaluator.tie_break(*map, salt),
            )
        };
        let cell =
            Cell { shape, map: (0..sums.len()).filter(|map| sums[*map] >= 0.0).max_by_key(rank)? };

        let mut positions = Vec::from_iter(0..must);
        let mut members = entries[..must].to_vec();
        for (position, other) in entries.iter().enumerate().skip(must) {
            members.push(other);
            let accepts = other.profile.points(offer, cell) >= other.threshold_at(at);
            if accepts && can_seat(offer, shape, &members, at) {
                positions.push(position);
            } else {
                members.pop();
            }
        }
        let own = |entry: &&Entry| {
            entry.profile.satisfaction(entry.profile.points(offer, cell)) * f64::from(entry.size())
        };
        let score =
            PlanScore::of(members.iter().copied(), members.iter().map(own).sum::<f64>() as f32);
        if score.players == 1 && seats > 1 && members[0].ticket.order.never_alone {
            return None;
        }
        let tie_break = (
            evaluator.is_favourite(shape),
            Reverse(seats.abs_diff(USUAL_SEATS)),
            evaluator.shape_tie_break(shape, salt),
        );
        let needs_no_computers = score.players == seats;
        Some(((score, needs_no_computers, tie_break), cell, positions))
    };
    let (_, cell, positions) =
        evaluator.open_shapes().filter_map(best_of_shape).max_by_key(|(rank, ..)| *rank)?;
    Some((cell, positions))
}
