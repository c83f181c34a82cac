//! One poll of the queue: wake the tickets that are due, plan games around them, and hold or
//! propose each game.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use crate::evaluator::Constraints;
use crate::hold::MAX_HOLDS;
use crate::plan::plan;
use crate::pool::{Entry, Slot, Time, duration, time};
use crate::rating::rating_range;
use crate::{Event, Queue, Running, team_hook};

/// While anyone waits, every ticket is looked at this often.
pub(crate) const FULL_PASS_EVERY: Time = 60_000_000_000;

/// A ticket that only ratings keep from a game is looked at this often, until its window is as wide
/// as any need be.
const WIDEN_EVERY: Time = 5_000_000_000;
/// A rating window this wide is taken to admit everyone.
const WIDEST: f64 = 200.0;

impl Queue {
    /// The next thing to do, if any. `room` is the number of matches that the server could start
    /// now.
    pub fn poll(&mut self, now: Duration, running: &[Running], room: usize) -> Option<Event> {
        let now = time(now);
        for hook in self.pool.offer.team_hooks() {
            hook.follow_clock(now);
        }
        let event = self.next_event(now, running, room);
        // The groups that a hook had no fuel for are looked at again.
        if self.pool.offer.team_hooks().fold(false, |any, hook| hook.take_is_behind() | any) {
            self.next_full_pass = self.next_full_pass.min(now + team_hook::RETRY);
        }
        event
    }

    fn next_event(&mut self, now: Time, running: &[Running], room: usize) -> Option<Event> {
        self.expire_checks(now);
        if let Some(event) = self.next_decided(now, room) {
            return Some(event);
        }
        self.score(now);
        self.pool.compact();
        self.follow_clock(now);
        self.follow_matches(running);
        let spare = room.saturating_sub(self.proposals.len());
        self.is_full = spare == 0;
        if spare > 0 {
            self.pass(now, running, spare);
        }
        // A game of people goes before dropping in, and that goes before a game with computers.
        if let Some(event) = self.next_decided(now, room).or_else(|| self.drop_in(now, running)) {
            return Some(event);
        }
        if room > self.proposals.len() {
            self.fill(now);
        }
        self.next_decided(now, room)
    }

    /// The next event that needs no more planning.
    fn next_decided(&mut self, now: Time, room: usize) -> Option<Event> {
        self.events.pop_front().or_else(|| self.next_start(now, room))
    }

    /// When to poll again, unless a ticket, a running match or the server's room changes first.
    pub fn next_poll(&self) -> Option<Duration> {
        let checks = self.proposals.iter().filter_map(|proposal| proposal.expiry());
        let holds = self.holds.iter().map(|hold| hold.until);
        let suspensions = self.suspended.iter().map(|(_, until)| *until);
        let clock = self
            .pool
            .next_wake()
            .into_iter()
            .chain((self.pool.len() > 0).then_some(self.next_full_pass));
        let scoring = self.terms.resume_at().filter(|_| !self.to_score.is_empty());
        checks.chain(holds).chain(suspensions).chain(clock).chain(scoring).min().map(duration)
    }

    pub(super) fn constraints(&self, now: Time) -> Constraints {
        let is_favourite =
            |listing: &crate::Listing| Some(&listing.name) == self.options.favourite.as_ref();
        Constraints {
            at: now,
            seed: xxh3_64_with_seed(&self.matches_formed.to_le_bytes(), self.options.seed),
            favourite: self.pool.offer.listings().iter().position(is_favourite),
        }
    }

    /// Has the next pass decide afresh about every game that is held.
    pub(super) fn reconsider_holds(&mut self) {
        for id in self.holds.drain(..).flat_map(|hold| hold.members) {
            if let Some(slot) = self.pool.slot(id) {
                self.pool.mark(slot);
            }
        }
    }

    pub(super) fn apply_suspensions(&mut self) {
        let is_closed = |shape| {
            self.suspended.iter().any(|(name, _)| *name == self.pool.offer.listing(shape).name)
        };
        self.pool.closed = (0..self.pool.offer.shapes.len()).map(is_closed).collect();
        self.reconsider_holds();
        self.next_full_pass = Time::MIN;
    }

    /// Ends the suspensions and holds that are over, and wakes the tickets that are due.
    fn follow_clock(&mut self, now: Time) {
        let suspended = self.suspended.len();
        self.suspended.retain(|(_, until)| *until > now);
        if self.suspended.len() < suspended {
            self.apply_suspensions();
        }
        if self.holds.iter().any(|hold| hold.until <= now) {
            self.reconsider_holds();
        }
        let mut woken = self.pool.wake(now);
        if now >= self.next_full_pass {
            self.next_full_pass = now + FULL_PASS_EVERY;
            self.forget_penalties(now);
            self.pool.mark_all();
            woken.extend(self.pool.wanting_fill.iter().chain(&self.pool.wanting_drop_in));
        }
        self.note_fills_and_drop_ins(&woken, now);
    }

    /// Reconsiders holds and drop-ins if the running matches have changed in a way that matters.
    fn follow_matches(&mut self, running: &[Running]) {
        let mut hasher = Xxh3Default::new();
        for Running { id, free, ends_in, tickets, .. } in running {
            let is_ending = ends_in.is_some_and(|left| left < self.options.hold);
            if is_ending || !free.is_empty() {
                (id, free, is_ending, tickets.len()).hash(&mut hasher);
            }
        }
        let hash = hasher.finish();
        if hash != self.running_hash {
            self.running_hash = hash;
            self.reconsider_holds();
            self.to_drop_in
                .extend(self.pool.wanting_drop_in.iter().map(|slot| self.pool[*slot].age()));
        }
    }

    /// Plans games around the marked tickets. It proposes up to `room` of them, and holds others.
    fn pass(&mut self, now: Time, running: &[Running], mut room: usize) {
        let mut marked = self.take_marked_with_quorum();
        if marked.is_empty() {
            return;
        }
        // A marked ticket may make a better game with held ones, so those are planned again too.
        self.reconsider_holds();
        marked.extend(self.pool.take_marked());
        marked.sort_unstable();
        marked.dedup();
        let constraints = self.constraints(now);
        // Held games take no room, so the plan may have that many more.
        let plan =
            plan(&mut self.pool, constraints, marked.clone(), room.saturating_add(MAX_HOLDS));
        let mut returning =
            if plan.groups.is_empty() { Vec::new() } else { self.returning(running, now) };
        let mut later = plan.unreached;
        let proposals_before = self.proposals.len();
        for (index, group) in plan.groups.into_iter().enumerate() {
            if room == 0 {
                later.extend(group.slots);
            } else if index < MAX_HOLDS
                && let Some(hold) = self.hold_for(&group, &mut returning, now)
            {
                for slot in &group.slots {
                    self.pool[*slot].held_since.get_or_insert(now);
                }
                self.holds.push(hold);
            } else {
                self.propose(group.cell, &group.slots, now);
                room -= 1;
            }
        }
        self.count_passed_over(plan.contenders, proposals_before);
        // What is left of `marked` got no game, and so is no longer part of one that is ready.
        marked.retain(|slot| self.pool.get(*slot).is_some() && !self.pool.is_deindexed(*slot));
        for slot in marked {
            self.pool[slot].held_since = None;
            self.await_wider_window(slot, now);
        }
        // Planning took these tickets out of the index, but they are still waiting.
        let held: Vec<_> = self
            .holds
            .iter()
            .flat_map(|hold| &hold.members)
            .filter_map(|id| self.pool.slot(*id))
            .collect();
        for slot in held {
            self.pool.reindex(slot);
        }
        later.retain(|slot| self.pool.get(*slot).is_some());
        for slot in later {
            self.pool.reindex(slot);
            self.pool.mark(slot);
        }
    }

    /// Notes that each contender without a game has been passed over, if a younger ticket got one
    /// in the proposals from `first_proposal` on.
    fn count_passed_over(&mut self, mut contenders: Vec<Slot>, first_proposal: usize) {
        let placed =
            self.proposals.iter().skip(first_proposal).flat_map(|proposal| &proposal.entries);
        let Some(youngest) = placed.map(Entry::age).max() else { return };
        let is_older = |slot: Slot| self.pool.get(slot).is_some_and(|entry| entry.age() < youngest);
        contenders.retain(|slot| is_older(*slot) && !self.pool.is_deindexed(*slot));
        contenders.sort_unstable();
        contenders.dedup();
        for slot in contenders {
            self.pool[slot].passed_over += 1;
        }
    }

    /// The marked tickets that accept some game with enough others.
    fn take_marked_with_quorum(&mut self) -> Vec<Slot> {
        let mut marked = self.pool.take_marked();
        if !marked.is_empty() {
            self.passes += 1;
        }
        marked.retain(|slot| {
            let has_quorum = self.pool.has_any_quorum(*slot);
            if !has_quorum {
                self.pool[*slot].held_since = None;
            }
            has_quorum
        });
        marked
    }

    /// Has a ticket woken again soon, if a rating window that is still widening may be all that
    /// keeps it from a game.
    fn await_wider_window(&mut self, slot: Slot, now: Time) {
        let may_widen = |shape| {
            let listing = self.pool.offer.listing(shape);
            if !listing.rating_window.is_some_and(|window| window.per_minute > 0.0) {
                return false;
            }
            let [low, high] = rating_range(&self.pool[slot], listing, now);
            high - low < WIDEST
        };
        if self.pool.shapes_with_quorum(slot).any(may_widen) {
            // The time is rounded up to a multiple, so that all such tickets share one pass.
            self.pool.wake_by(slot, (now / WIDEN_EVERY + 1) * WIDEN_EVERY);
        }
    }
}
