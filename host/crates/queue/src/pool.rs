//! The waiting tickets, indexed by the games that they accept now.
//!
//! Each game has a count of the people who accept it, so a ticket learns whether it completes any
//! game without a look at another ticket. Each row and each column of the offer has a bit for every
//! ticket, which finds those people.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use crate::offer::Cell;
use crate::profile::Profile;
use crate::{MAX_DEADLINE, Offer, Ticket, TicketId};

/// Nanoseconds on the caller's clock. A ticket may have begun to wait before it did.
pub(crate) type Time = i64;

/// A ticket's place in the pool, until the next [`Pool::compact`]. Older tickets tend to have lower
/// ones.
pub(crate) type Slot = usize;

/// The threshold of a ticket that accepts nothing.
pub(crate) const NOTHING: i32 = i32::MAX;

/// A duration as a [`Time`]. The cap leaves room to add several without overflow.
pub(crate) fn time(duration: Duration) -> Time {
    duration.as_nanos().min(Time::MAX as u128 / 4) as Time
}

pub(crate) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.max(0) as u64)
}

/// A ticket that waits.
#[derive(Debug)]
pub(crate) struct Entry {
    pub ticket: Ticket,
    pub profile: Profile,
    /// When it began to wait.
    pub since: Time,
    /// Since when it has been in a game that could start.
    pub held_since: Option<Time>,
    /// It accepts nothing before this time, as during a penalty.
    pub blocked_until: Time,
    /// How often a game that it could have had has gone to someone younger.
    pub passed_over: u32,
    /// The threshold as the index has it.
    pub threshold: i32,
    /// The points of the best game that it does not accept yet.
    next_level: i32,
    wake_at: Option<Time>,
    /// Whether it is [marked](Pool::mark).
    is_dirty: bool,
    is_indexed: bool,
}

impl Entry {
    pub fn new(ticket: Ticket, profile: Profile, now: Time) -> Self {
        Self {
            since: now - time(ticket.waited.min(MAX_DEADLINE)),
            ticket,
            profile,
            held_since: None,
            blocked_until: Time::MIN,
            passed_over: 0,
            threshold: NOTHING,
            next_level: -1,
            wake_at: None,
            is_dirty: false,
            is_indexed: false,
        }
    }

    /// The number of people.
    pub fn size(&self) -> u32 {
        self.ticket.members.len() as u32
    }

    pub fn deadline(&self) -> Time {
        self.since + time(self.ticket.order.deadline)
    }

    /// A key that sorts the oldest ticket first.
    pub fn age(&self) -> (Time, TicketId) {
        (self.since, self.ticket.id)
    }

    /// The fewest points that it accepts at a time.
    pub fn threshold_at(&self, at: Time) -> i32 {
        if at < self.blocked_until {
            return NOTHING;
        }
        let whole = self.deadline() - self.since;
        let left = self.deadline() - at.max(self.since);
        let max = self.profile.max;
        if max <= 0 || left <= 0 {
            return 0;
        }
        // This and `accepts_at` both round up, so the threshold has fallen by the time that gives.
        (max as u128 * left as u128).div_ceil(whole as u128) as i32
    }

    /// When its threshold falls to so many points, which are from 0 to its most.
    pub fn accepts_at(&self, points: i32) -> Time {
        let whole = self.deadline() - self.since;
        let max = self.profile.max;
        let wait = (whole as u128 * (max - points) as u128).div_ceil(max.max(1) as u128);
        (self.since + wait as Time).max(self.blocked_until)
    }

    pub fn ticket_at(&self, now: Time) -> Ticket {
        Ticket { waited: duration(now - self.since), ..self.ticket.clone() }
    }

    pub fn into_ticket(self, now: Time) -> Ticket {
        Ticket { waited: duration(now - self.since), ..self.ticket }
    }
}

/// A game that one ticket accepts, and that enough people accept to fill it.
#[derive(Clone, Copy)]
pub(crate) struct Quorum {
    pub cell: Cell,
    /// What it earns from that ticket's wishes.
    pub points: i32,
    /// How many people accept it.
    pub count: i32,
}

/// The waiting tickets and their index.
pub(crate) struct Pool {
    pub offer: Offer,
    entries: Vec<Option<Entry>>,
    slots: HashMap<TicketId, Slot>,
    /// The people who accept each game, row by row.
    counts: Vec<i32>,
    /// The highest count in each row.
    peaks: Vec<i32>,
    /// The shapes that start no match for now.
    pub closed: Vec<bool>,
    /// For each shape and each map, a bit for every slot whose ticket accepts some game of it.
    shape_bits: Vec<Vec<u64>>,
    map_bits: Vec<Vec<u64>>,
    wake_ups: BTreeSet<(Time, Slot)>,
    /// The marked tickets. Every game that can start has one of these, or is being held.
    dirty: Vec<Slot>,
    /// The tickets that would play with computers.
    pub wanting_fill: BTreeSet<Slot>,
    /// The tickets that would drop into a running match.
    pub wanting_drop_in: BTreeSet<Slot>,
    /// Scratch space for `set_indexed`, with an element for each map.
    row: Vec<i32>,
    any_row: Vec<i32>,
}

impl Pool {
    pub fn new(offer: Offer) -> Self {
        let shapes = offer.shapes.len();
        let maps = offer.maps.len();
        Self {
            offer,
            entries: Vec::new(),
            slots: HashMap::new(),
            counts: vec![0; shapes * maps],
            peaks: vec![0; shapes],
            closed: vec![false; shapes],
            shape_bits: vec![Vec::new(); shapes],
            map_bits: vec![Vec::new(); maps],
            wake_ups: BTreeSet::new(),
            dirty: Vec::new(),
            wanting_fill: BTreeSet::new(),
            wanting_drop_in: BTreeSet::new(),
            row: vec![0; maps],
            any_row: vec![0; maps],
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn slot(&self, id: TicketId) -> Option<Slot> {
        self.slots.get(&id).copied()
    }

    pub fn get(&self, slot: Slot) -> Option<&Entry> {
        self.entries[slot].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Entry)> {
        self.entries.iter().enumerate().filter_map(|(slot, entry)| Some((slot, entry.as_ref()?)))
    }

    /// Oldest first.
    pub fn into_entries(self) -> Vec<Entry> {
        let mut entries: Vec<_> = self.entries.into_iter().flatten().collect();
        entries.sort_by_key(Entry::age);
        entries
    }

    /// Adds a ticket, which accepts nothing until the next [`wake`](Self::wake).
    pub fn insert(&mut self, mut entry: Entry, now: Time) {
        let slot = self.entries.len();
        if slot.is_multiple_of(64) {
            for bits in self.shape_bits.iter_mut().chain(&mut self.map_bits) {
                bits.push(0);
            }
        }
        entry.threshold = NOTHING;
        entry.wake_at = None;
        entry.is_dirty = false;
        entry.is_indexed = false;
        self.slots.insert(entry.ticket.id, slot);
        if entry.ticket.order.fill {
            self.wanting_fill.insert(slot);
        }
        if entry.ticket.order.drop_in {
            self.wanting_drop_in.insert(slot);
        }
        self.entries.push(Some(entry));
        self.wake_by(slot, now);
    }

    pub fn remove(&mut self, slot: Slot) -> Entry {
        self.deindex(slot);
        let entry = self.entries[slot].take().expect("a slot is removed once");
        self.slots.remove(&entry.ticket.id);
        self.wanting_fill.remove(&slot);
        self.wanting_drop_in.remove(&slot);
        if let Some(at) = entry.wake_at {
            self.wake_ups.remove(&(at, slot));
        }
        entry
    }

    /// Closes the gaps between slots, once they are most of them.
    pub fn compact(&mut self) {
        if self.entries.len() < 2 * self.len() + 1024 {
            return;
        }
        let mut fresh = Self::new(std::mem::take(&mut self.offer));
        fresh.closed = std::mem::take(&mut self.closed);
        let old = std::mem::replace(self, fresh);
        for entry in old.into_entries() {
            let slot = self.entries.len();
            // `insert` resets these. A wake-up at `Time::MAX` is never scheduled.
            let threshold = entry.threshold;
            let wake_at = entry.wake_at.unwrap_or(Time::MAX);
            let is_dirty = entry.is_dirty;
            self.insert(entry, wake_at);
            self[slot].threshold = threshold;
            self.reindex(slot);
            if is_dirty {
                self.mark(slot);
            }
        }
    }

    /// Has a ticket woken at this time, unless it will be sooner.
    pub fn wake_by(&mut self, slot: Slot, at: Time) {
        if at < self[slot].wake_at.unwrap_or(Time::MAX) {
            if let Some(later) = self[slot].wake_at {
                self.wake_ups.remove(&(later, slot));
            }
            self[slot].wake_at = Some(at);
            self.wake_ups.insert((at, slot));
        }
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.wake_ups.first().map(|(at, _)| *at)
    }

    /// The tickets that wake by a time, soonest first.
    pub fn waking_by(&self, at: Time) -> impl Iterator<Item = Slot> {
        self.wake_ups.range(..=(at, Slot::MAX)).map(|(_, slot)| *slot)
    }

    /// Brings the thresholds of the tickets that are due up to date, marks them, and returns them.
    pub fn wake(&mut self, now: Time) -> Vec<Slot> {
        let mut woken = Vec::new();
        while let Some(&(_, slot)) = self.wake_ups.first().filter(|(at, _)| *at <= now) {
            self.wake_ups.pop_first();
            woken.push(slot);
        }
        woken.sort_unstable();
        for &slot in &woken {
            self.deindex(slot);
            let entry = &mut self[slot];
            entry.wake_at = None;
            entry.threshold = entry.threshold_at(now);
            self.reindex(slot);
            let entry = &self[slot];
            // Nothing changes for a ticket until it accepts another game, reaches its deadline or
            // ends a penalty.
            let crossing = (entry.next_level >= 0).then(|| entry.accepts_at(entry.next_level));
            let others =
                [entry.ticket.order.fill.then(|| entry.deadline()), Some(entry.blocked_until)];
            if let Some(next) =
                others.into_iter().chain([crossing]).flatten().filter(|at| *at > now).min()
            {
                self.wake_by(slot, next);
            }
            self.mark(slot);
        }
        woken
    }

    /// Has the next pass look for a game for this ticket.
    pub fn mark(&mut self, slot: Slot) {
        if let Some(entry) = &mut self.entries[slot]
            && !entry.is_dirty
        {
            entry.is_dirty = true;
            self.dirty.push(slot);
        }
    }

    pub fn mark_all(&mut self) {
        for slot in 0..self.entries.len() {
            self.mark(slot);
        }
    }

    /// Unmarks the marked tickets, and returns those that are still here.
    pub fn take_marked(&mut self) -> Vec<Slot> {
        let mut marked = std::mem::take(&mut self.dirty);
        marked.retain(|slot| self.entries[*slot].is_some());
        for &slot in &marked {
            self[slot].is_dirty = false;
        }
        marked
    }

    /// Takes a ticket out of the index, as when a plan gives it a game.
    pub fn deindex(&mut self, slot: Slot) {
        if self[slot].is_indexed {
            self.set_indexed(slot, false);
        }
    }

    pub fn reindex(&mut self, slot: Slot) {
        if !self[slot].is_indexed {
            self.set_indexed(slot, true);
        }
    }

    pub fn is_deindexed(&self, slot: Slot) -> bool {
        !self[slot].is_indexed
    }

    /// Adds a ticket to the counts and the bits, or takes it out. Its threshold must not change
    /// between the two.
    fn set_indexed(&mut self, slot: Slot, is_in: bool) {
        let Some(entry) = &mut self.entries[slot] else { return };
        let threshold = entry.threshold;
        let maps = self.row.len();
        let word = slot / 64;
        let bit = 1 << (slot % 64);
        let change = if is_in { entry.size() as i32 } else { -(entry.size() as i32) };
        let mut next_level = -1;
        self.any_row.fill(0);
        for (shape, &best) in entry.profile.best.iter().enumerate() {
            if best < threshold {
                next_level = next_level.max(best);
                continue;
            }
            entry.profile.row(&self.offer, shape, &mut self.row);
            let counts = &mut self.counts[shape * maps..][..maps];
            let mut peak = 0;
            for ((count, any), &points) in counts.iter_mut().zip(&mut self.any_row).zip(&self.row) {
                // This loop runs for every game, so it has no branches: `accepted` is all ones or
                // all zeros. OR-ing it turns an accepted game's points into -1, which leaves them
                // out of the `max`.
                let accepted = -i32::from(points >= threshold);
                *count += accepted & change;
                *any |= accepted;
                peak = peak.max(*count);
                next_level = next_level.max(points | accepted);
            }
            self.peaks[shape] = peak;
            // The same bits are flipped on the way in and on the way out.
            self.shape_bits[shape][word] ^= bit;
        }
        for (bits, any) in self.map_bits.iter_mut().zip(&self.any_row) {
            bits[word] ^= bit & *any as i64 as u64;
        }
        entry.is_indexed = is_in;
        entry.next_level = next_level;
    }

    /// The people who accept each game of a shape.
    pub fn counts(&self, shape: usize) -> &[i32] {
        &self.counts[shape * self.row.len()..][..self.row.len()]
    }

    /// Whether enough people accept some game of a shape.
    pub fn has_quorum(&self, shape: usize) -> bool {
        self.peaks[shape] >= self.offer.shapes[shape].seats as i32 && !self.closed[shape]
    }

    /// Visits each game that a ticket accepts and that enough people do.
    pub fn each_quorum(&self, slot: Slot, mut visit: impl FnMut(Quorum)) {
        let entry = &self[slot];
        let mut row = Vec::new();
        for shape in self.shapes_with_quorum(slot) {
            row.resize(self.row.len(), 0);
            entry.profile.row(&self.offer, shape, &mut row);
            let seats = self.offer.shapes[shape].seats as i32;
            for (map, (&points, &count)) in row.iter().zip(self.counts(shape)).enumerate() {
                if points >= entry.threshold && count >= seats {
                    visit(Quorum { cell: Cell { shape, map }, points, count });
                }
            }
        }
    }

    /// Whether [`each_quorum`](Self::each_quorum) would visit any game.
    pub fn has_any_quorum(&self, slot: Slot) -> bool {
        let entry = &self[slot];
        let mut row = Vec::new();
        self.shapes_with_quorum(slot).any(|shape| {
            row.resize(self.row.len(), 0);
            entry.profile.row(&self.offer, shape, &mut row);
            let games = row.iter().zip(self.counts(shape));
            let seats = self.offer.shapes[shape].seats as i32;
            // Unlike `any`, this has no early exit, so the compiler can vectorise it.
            games.fold(false, |any, (points, count)| {
                any | (*points >= entry.threshold) & (*count >= seats)
            })
        })
    }

    /// The shapes of which a ticket accepts some game, and enough people accept some game.
    pub fn shapes_with_quorum(&self, slot: Slot) -> impl Iterator<Item = usize> {
        let entry = &self[slot];
        (0..self.peaks.len()).filter(move |shape| {
            entry.profile.best[*shape] >= entry.threshold && self.has_quorum(*shape)
        })
    }

    /// The first slot from `start` on whose ticket accepts a game with enough others, or the end.
    pub fn first_with_quorum(&self, start: Slot) -> Slot {
        let has_quorum = |slot: &Slot| {
            self.get(*slot).is_some_and(|entry| entry.is_indexed) && self.has_any_quorum(*slot)
        };
        (start..self.entries.len()).find(has_quorum).unwrap_or(self.entries.len())
    }

    /// The tickets that accept a game, by slot, with its points. Those before `start` may be left
    /// out.
    pub fn acceptors(&self, cell: Cell, start: Slot) -> impl Iterator<Item = (Slot, i32)> {
        let rows = self.shape_bits[cell.shape][start / 64..]
            .iter()
            .zip(&self.map_bits[cell.map][start / 64..]);
        let words = (start / 64..).zip(rows.map(|(a, b)| a & b)).filter(|(_, word)| *word != 0);
        let slots = words.flat_map(|(index, word)| ones(word).map(move |bit| index * 64 + bit));
        let rated = slots.map(move |slot| (slot, self[slot].profile.points(&self.offer, cell)));
        // The bits say only that a ticket accepts some game in this row and some game in this
        // column.
        rated.filter(|(slot, points)| *points >= self[*slot].threshold)
    }
}

/// The positions of the bits that are set, rising.
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let bit = word.trailing_zeros() as usize;
        // This clears the lowest bit that is set.
        word &= word - 1;
        Some(bit)
    })
}

impl Index<Slot> for Pool {
    type Output = Entry;

    fn index(&self, slot: Slot) -> &Entry {
        self.get(slot).expect("a slot is used only while its ticket waits")
    }
}

impl IndexMut<Slot> for Pool {
    fn index_mut(&mut self, slot: Slot) -> &mut Entry {
        self.entries[slot].as_mut().expect("a slot is used only while its ticket waits")
    }
}
