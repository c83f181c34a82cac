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
pub type Time = i64;

/// A ticket's place in the pool, until the next [`Pool::tidy`]. Older tickets tend to have lower
/// ones.
pub type Slot = usize;

/// The threshold of a ticket that accepts nothing.
pub const NOTHING: i32 = i32::MAX;

pub fn time(duration: Duration) -> Time {
    duration.as_nanos().min(Time::MAX as u128 / 4) as Time
}

pub fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.max(0) as u64)
}

/// A ticket that waits.
#[derive(Debug)]
pub struct Entry {
    pub ticket: Ticket,
    pub profile: Profile,
    pub since: Time,
    /// Since when it has been in a game that could start.
    pub held_since: Option<Time>,
    pub benched_until: Time,
    /// How often a game that it could have had has gone to someone younger.
    pub passed_over: u32,
    /// The threshold as the index has it.
    pub floor: i32,
    /// The points of the best game that it does not accept yet.
    next_level: i32,
    wake_at: Option<Time>,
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
            benched_until: Time::MIN,
            passed_over: 0,
            floor: NOTHING,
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

    /// Oldest first.
    pub fn age(&self) -> (Time, TicketId) {
        (self.since, self.ticket.id)
    }

    /// The fewest points that it accepts at a time.
    pub fn floor_at(&self, at: Time) -> i32 {
        let whole = self.deadline() - self.since;
        let left = self.deadline() - at.max(self.since);
        match self.profile.max {
            _ if at < self.benched_until => NOTHING,
            max if max <= 0 || left <= 0 => 0,
            max => (max as u128 * left as u128).div_ceil(whole as u128) as i32,
        }
    }

    /// When its threshold falls to so many points, which are from 0 to its most.
    pub fn accepts_at(&self, points: i32) -> Time {
        let whole = self.deadline() - self.since;
        let max = self.profile.max;
        let wait = (whole as u128 * (max - points) as u128).div_ceil(max.max(1) as u128);
        (self.since + wait as Time).max(self.benched_until)
    }

    pub fn ticket_at(&self, now: Time) -> Ticket {
        Ticket { waited: duration(now - self.since), ..self.ticket.clone() }
    }

    pub fn into_ticket(self, now: Time) -> Ticket {
        Ticket { waited: duration(now - self.since), ..self.ticket }
    }
}

pub struct Pool {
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
    /// Every game that can start has one of these tickets, or is being held.
    dirty: Vec<Slot>,
    /// Those who would play with computers, and those who would drop in.
    pub fillers: BTreeSet<Slot>,
    pub droppers: BTreeSet<Slot>,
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
            fillers: BTreeSet::new(),
            droppers: BTreeSet::new(),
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
        entry.floor = NOTHING;
        entry.wake_at = None;
        entry.is_dirty = false;
        entry.is_indexed = false;
        self.slots.insert(entry.ticket.id, slot);
        self.fillers.extend(entry.ticket.order.fill.then_some(slot));
        self.droppers.extend(entry.ticket.order.drop_in.then_some(slot));
        self.entries.push(Some(entry));
        self.wake_by(slot, now);
    }

    pub fn remove(&mut self, slot: Slot) -> Entry {
        self.lift(slot);
        let entry = self.entries[slot].take().expect("a slot is removed once");
        self.slots.remove(&entry.ticket.id);
        self.fillers.remove(&slot);
        self.droppers.remove(&slot);
        entry.wake_at.map(|at| self.wake_ups.remove(&(at, slot)));
        entry
    }

    /// Closes the gaps between slots, once they are most of them.
    pub fn tidy(&mut self) {
        if self.entries.len() < 2 * self.len() + 1024 {
            return;
        }
        let mut fresh = Self::new(std::mem::take(&mut self.offer));
        fresh.closed = std::mem::take(&mut self.closed);
        for entry in std::mem::replace(self, fresh).into_entries() {
            let slot = self.entries.len();
            let Entry { floor, wake_at, is_dirty, .. } = &entry;
            let floor = *floor;
            let wake_at = wake_at.unwrap_or(Time::MAX);
            let is_dirty = *is_dirty;
            self.insert(entry, wake_at);
            self[slot].floor = floor;
            self.put_back(slot);
            if is_dirty {
                self.mark(slot);
            }
        }
    }

    /// Has a ticket woken at this time, unless it will be sooner.
    pub fn wake_by(&mut self, slot: Slot, at: Time) {
        if at < self[slot].wake_at.unwrap_or(Time::MAX) {
            self[slot].wake_at.replace(at).map(|later| self.wake_ups.remove(&(later, slot)));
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
            self.lift(slot);
            let entry = &mut self[slot];
            (entry.wake_at, entry.floor) = (None, entry.floor_at(now));
            self.put_back(slot);
            let entry = &self[slot];
            let crossing = (entry.next_level >= 0).then(|| entry.accepts_at(entry.next_level));
            let others =
                [entry.ticket.order.fill.then(|| entry.deadline()), Some(entry.benched_until)];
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
        if self.entries[slot]
            .as_mut()
            .is_some_and(|entry| !std::mem::replace(&mut entry.is_dirty, true))
        {
            self.dirty.push(slot);
        }
    }

    pub fn mark_all(&mut self) {
        for slot in 0..self.entries.len() {
            self.mark(slot);
        }
    }

    pub fn take_marked(&mut self) -> Vec<Slot> {
        let mut marked = std::mem::take(&mut self.dirty);
        marked.retain(|slot| {
            self.entries[*slot].as_mut().map(|entry| entry.is_dirty = false).is_some()
        });
        marked
    }

    /// Takes a ticket out of the index, as when it is pencilled in for a game.
    pub fn lift(&mut self, slot: Slot) {
        if self[slot].is_indexed {
            self.set_indexed(slot, false);
        }
    }

    pub fn put_back(&mut self, slot: Slot) {
        if !self[slot].is_indexed {
            self.set_indexed(slot, true);
        }
    }

    pub fn is_lifted(&self, slot: Slot) -> bool {
        !self[slot].is_indexed
    }

    fn set_indexed(&mut self, slot: Slot, is_in: bool) {
        let Some(entry) = &mut self.entries[slot] else { return };
        let floor = entry.floor;
        let maps = self.row.len();
        let word = slot / 64;
        let bit = 1 << (slot % 64);
        let change = if is_in { entry.size() as i32 } else { -(entry.size() as i32) };
        let mut next_level = -1;
        self.any_row.fill(0);
        for (shape, &best) in entry.profile.best.iter().enumerate() {
            if best < floor {
                next_level = next_level.max(best);
                continue;
            }
            entry.profile.row(&self.offer, shape, &mut self.row);
            let counts = &mut self.counts[shape * maps..][..maps];
            let mut peak = 0;
            for ((count, any), &points) in counts.iter_mut().zip(&mut self.any_row).zip(&self.row) {
                let accepted = -i32::from(points >= floor);
                *count += accepted & change;
                *any |= accepted;
                peak = peak.max(*count);
                next_level = next_level.max(points | accepted);
            }
            self.peaks[shape] = peak;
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

    /// Visits each game that a ticket accepts and that enough people do, with its points and their
    /// number.
    pub fn each_quorum(&self, slot: Slot, mut visit: impl FnMut(Cell, i32, i32)) {
        let entry = &self[slot];
        let mut row = Vec::new();
        for shape in self.shapes_with_quorum(slot) {
            row.resize(self.row.len(), 0);
            entry.profile.row(&self.offer, shape, &mut row);
            let seats = self.offer.shapes[shape].seats as i32;
            for (map, (&points, &count)) in row.iter().zip(self.counts(shape)).enumerate() {
                if points >= entry.floor && count >= seats {
                    visit(Cell { shape, map }, points, count);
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
            games.fold(false, |any, (points, count)| {
                any | (*points >= entry.floor) & (*count >= seats)
            })
        })
    }

    /// The shapes of which a ticket accepts some game, and enough people accept some game.
    pub fn shapes_with_quorum(&self, slot: Slot) -> impl Iterator<Item = usize> {
        let entry = &self[slot];
        (0..self.peaks.len()).filter(move |shape| {
            entry.profile.best[*shape] >= entry.floor && self.has_quorum(*shape)
        })
    }

    /// The first slot from `start` on whose ticket accepts a game with enough others, or the end.
    pub fn first_hopeful(&self, start: Slot) -> Slot {
        let is_hopeful = |slot: &Slot| {
            self.get(*slot).is_some_and(|entry| entry.is_indexed) && self.has_any_quorum(*slot)
        };
        (start..self.entries.len()).find(is_hopeful).unwrap_or(self.entries.len())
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
        rated.filter(|(slot, points)| *points >= self[*slot].floor)
    }
}

/// The positions of the bits that are set, rising.
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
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
