//! The queue's round: wake the tickets that are due, plan games around them, and hold or propose
//! each.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use crate::hold::MAX_HOLDS;
use crate::judge::Constraints;
use crate::plan::plan;
use crate::pool::{Entry, Slot, Time, duration, time};
use crate::rating::reach;
use crate::{Event, Queue, Running};

/// While anyone waits, every ticket is looked at this often.
pub const FULL_PASS_EVERY: Time = 60_000_000_000;

/// A ticket that only ratings keep from a game is looked at this often, until its window is as wide
/// as any need be.
const WIDEN_EVERY: Time = 5_000_000_000;
const WIDEST: f64 = 200.0;

impl Queue {
    /// The next thing to do, if any. `room` is the number of matches that the server could start
    /// now.
    pub fn poll(&mut self, now: Duration, running: &[Running], room: usize) -> Option<Event> {
        let now = time(now);
        self.expire_checks(now);
        if let Some(event) = self.events.pop_front().or_else(|| self.next_start(now, room)) {
            return Some(event);
        }
        self.score(now);
        self.pool.tidy();
        self.follow_clock(now);
        self.follow_matches(running);
        let spare = room.saturating_sub(self.proposals.len());
        self.is_full = spare == 0;
        if spare > 0 {
            self.pass(now, running, spare);
        }
        let decided =
            |queue: &mut Self| queue.events.pop_front().or_else(|| queue.next_start(now, room));
        if let Some(event) = decided(self).or_else(|| self.drop_in(now, running)) {
            return Some(event);
        }
        if room > self.proposals.len() {
            self.fill(now);
        }
        decided(self)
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
        let scoring = self.terms.rested_at().filter(|_| !self.to_score.is_empty());
        checks.chain(holds).chain(suspensions).chain(clock).chain(scoring).min().map(duration)
    }

    pub(super) fn setting(&self, now: Time) -> Constraints {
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

    fn follow_clock(&mut self, now: Time) {
        if self.suspended.extract_if(.., |(_, until)| *until <= now).count() > 0 {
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
            woken.extend(self.pool.fillers.iter().chain(&self.pool.droppers));
        }
        self.seek_other_ways(&woken, now);
    }

    fn follow_matches(&mut self, running: &[Running]) {
        let mut hasher = Xxh3Default::new();
        for Running { id, free, ends_in, tickets, .. } in running {
            let is_ending = ends_in.is_some_and(|left| left < self.options.hold);
            if is_ending || !free.is_empty() {
                (id, free, is_ending, tickets.len()).hash(&mut hasher);
            }
        }
        if std::mem::replace(&mut self.running_hash, hasher.finish()) != self.running_hash {
            self.reconsider_holds();
            self.to_drop_in.extend(self.pool.droppers.iter().map(|slot| self.pool[*slot].age()));
        }
    }

    fn pass(&mut self, now: Time, running: &[Running], mut room: usize) {
        let mut marked = self.take_hopeful();
        if marked.is_empty() {
            return;
        }
        self.reconsider_holds();
        marked.extend(self.pool.take_marked());
        marked.sort_unstable();
        marked.dedup();
        let setting = self.setting(now);
        let mut plan =
            plan(&mut self.pool, setting, marked.clone(), room.saturating_add(MAX_HOLDS));
        let mut returning =
            if plan.groups.is_empty() { Vec::new() } else { self.returning(running, now) };
        let mut later = plan.unreached;
        let proposals_before = self.proposals.len();
        for (index, group) in plan.groups.into_iter().enumerate() {
            if room == 0 {
                later.extend(group.slots);
            } else if let Some(hold) =
                (index < MAX_HOLDS).then(|| self.hold_for(&group, &mut returning, now)).flatten()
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
        let placed =
            self.proposals.iter().skip(proposals_before).flat_map(|proposal| &proposal.entries);
        if let Some(youngest) = placed.map(Entry::age).max() {
            let is_older =
                |slot: Slot| self.pool.get(slot).is_some_and(|entry| entry.age() < youngest);
            plan.contenders.retain(|slot| is_older(*slot) && !self.pool.is_lifted(*slot));
            plan.contenders.sort_unstable();
            plan.contenders.dedup();
            for slot in &plan.contenders {
                self.pool[*slot].passed_over += 1;
            }
        }
        marked.retain(|slot| self.pool.get(*slot).is_some() && !self.pool.is_lifted(*slot));
        for slot in marked {
            self.pool[slot].held_since = None;
            self.await_wider_window(slot, now);
        }
        let held: Vec<_> = self
            .holds
            .iter()
            .flat_map(|hold| &hold.members)
            .filter_map(|id| self.pool.slot(*id))
            .collect();
        for slot in held {
            self.pool.put_back(slot);
        }
        later.retain(|slot| self.pool.get(*slot).is_some());
        for slot in later {
            self.pool.put_back(slot);
            self.pool.mark(slot);
        }
    }

    /// The marked tickets that accept some game with enough others.
    fn take_hopeful(&mut self) -> Vec<Slot> {
        let mut marked = self.pool.take_marked();
        self.passes += u64::from(!marked.is_empty());
        marked.retain(|slot| {
            let is_hopeful = self.pool.has_any_quorum(*slot);
            if !is_hopeful {
                self.pool[*slot].held_since = None;
            }
            is_hopeful
        });
        marked
    }

    fn await_wider_window(&mut self, slot: Slot, now: Time) {
        let may_widen = |shape| {
            let listing = self.pool.offer.listing(shape);
            listing.rating_window.is_some_and(|window| window.per_minute > 0.0) && {
                let [low, high] = reach(&self.pool[slot], listing, now);
                high - low < WIDEST
            }
        };
        if self.pool.shapes_with_quorum(slot).any(may_widen) {
            self.pool.wake_by(slot, (now / WIDEN_EVERY + 1) * WIDEN_EVERY);
        }
    }
}
