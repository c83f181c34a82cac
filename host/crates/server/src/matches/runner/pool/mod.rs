//! The threads that all matches share.
//!
//! A match is a [`Job`] that takes turns. Each [`Lane`] has threads of its own, which give the next
//! turn to the job that has been due for longest. A job that takes more than its share is moved to
//! the slow lane, and the `load` of all of them and their `memory` say whether there is room for
//! more.

mod load;
mod memory;
mod metrics;
mod stopwatch;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use load::{Load, Usage};
pub use memory::{MemoryBudget, MemoryExceeded, Reservation};
pub use metrics::PoolMetrics;
use retick_script::give_way;
use stopwatch::Stopwatch;

use super::STACK_BYTES;
use crate::config::frames::Settings;

/// Threads wake on multiples of this, so that one wake-up serves all the matches that have come due
/// since the last.
const TICK_MICROS: u64 = 1000;

/// A frame cannot be interrupted, so a lane needs a second thread for when one proves heavy.
const LEAST_THREADS: usize = 2;

/// It leaves the slow lane about a quarter of a core that another thread wants.
const SLOW_NICENESS: i32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Ordinary frames.
    Frames,
    /// What a running match does now and then, and waits for: a save, a joiner's snapshot, a swap.
    Chores,
    /// Setting up, clearing away, and all that a heavy match does. It gives way to the other two.
    Slow,
}

pub trait Job: Send {
    /// Does a little work, in the lane that it last asked for or a slower one. It is dropped once
    /// it gives `None`.
    fn turn(&mut self) -> Option<Turn>;
}

/// What a job has done, and when and where it wants to go on.
pub struct Turn {
    pub frame: Option<Timing>,
    pub next: Instant,
    pub lane: Lane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    OnTime,
    /// The frame was done only when the next was due.
    Late,
}

/// The threads of all lanes, which end when it is dropped.
pub struct Pool(Arc<Core>);

/// Brings a job's next turn forward to now.
#[derive(Clone)]
pub struct Waker {
    core: Arc<Core>,
    key: u64,
}

/// What the pool, its threads and its wakers share.
struct Core {
    state: Mutex<State>,
    /// By lane.
    condvars: [Condvar; 3],
    epoch: Instant,
}

struct State {
    slots: BTreeMap<u64, Slot>,
    /// By lane.
    queues: [Queue; 3],
    keys_given: u64,
    load: Load,
    is_closed: bool,
}

#[derive(Default)]
struct Queue {
    /// When each job is due, and its key.
    waiting: BTreeSet<(Instant, u64)>,
    idle_threads: usize,
    /// When an idle thread is going to look at the queue by itself.
    wakes_at: Option<Instant>,
}

/// A job, and its place in the queues.
struct Slot {
    /// A thread takes it out for its turn.
    job: Option<Box<dyn Job>>,
    /// The lane that it asked for. A heavy job waits in the slow lane whatever it asks.
    asked_lane: Lane,
    /// Where it waits, and until when.
    lane: Lane,
    due: Instant,
    /// Whether it was woken during its turn.
    is_woken: bool,
    usage: Usage,
}

impl Pool {
    pub fn new(settings: &Settings, max_matches: usize, metrics: PoolMetrics) -> io::Result<Self> {
        let epoch = Instant::now();
        let load = Load::new(settings, max_matches, metrics, epoch);
        let state = State {
            slots: BTreeMap::new(),
            queues: Default::default(),
            keys_given: 0,
            load,
            is_closed: false,
        };
        let pool =
            Self(Arc::new(Core { state: Mutex::new(state), condvars: Default::default(), epoch }));
        for (lane, name) in
            [(Lane::Frames, "frames"), (Lane::Chores, "chores"), (Lane::Slow, "slow")]
        {
            for number in 0..settings.cores.max(LEAST_THREADS) {
                let core = pool.0.clone();
                let thread = std::thread::Builder::new()
                    .name(format!("{name}-{number}"))
                    .stack_size(STACK_BYTES);
                thread.spawn(move || core.work(lane))?;
            }
        }
        Ok(pool)
    }

    /// Gives a job its first turn now, among the frames.
    pub fn spawn(&self, job: Box<dyn Job>) -> Waker {
        let mut state = self.0.lock();
        let now = Instant::now();
        state.keys_given += 1;
        let key = state.keys_given;
        let lane = Lane::Frames;
        let slot = Slot {
            job: Some(job),
            asked_lane: lane,
            lane,
            due: now,
            is_woken: false,
            usage: Usage::new(now),
        };
        state.slots.insert(key, slot);
        state.queues[lane as usize].waiting.insert((now, key));
        self.0.notify(&state, lane);
        Waker { core: self.0.clone(), key }
    }

    /// How many more matches may start, by their number, their memory and the load, besides those
    /// that are `promised` and have yet to be spawned. The load is measured anew each second.
    pub fn capacity(&self, promised: usize) -> usize {
        let state = self.0.lock();
        state.load.capacity(state.slots.len() + promised)
    }

    pub fn memory(&self) -> MemoryBudget {
        self.0.lock().load.memory.clone()
    }

    /// The share of the cores that was in use in the last second.
    pub fn load(&self) -> f32 {
        self.0.lock().load.share() as f32
    }

    /// Counts the work of the runtime that serves the sockets as load too.
    pub fn share_cores_with(&self, network: tokio::runtime::Handle) {
        let network = network.metrics();
        let busy = move || {
            (0..network.num_workers())
                .map(|worker| network.worker_total_busy_duration(worker))
                .sum()
        };
        self.0.lock().load.count_also(Box::new(busy));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        for condvar in &self.0.condvars {
            condvar.notify_all();
        }
    }
}

impl Waker {
    pub fn wake(&self) {
        let mut guard = self.core.lock();
        let now = Instant::now();
        let State { slots, queues, .. } = &mut *guard;
        let Some(slot) = slots.get_mut(&self.key) else { return };
        let Slot { lane, due, .. } = *slot;
        if slot.job.is_none() {
            slot.is_woken = true;
        } else if due > now {
            slot.due = now;
            queues[lane as usize].waiting.remove(&(due, self.key));
            queues[lane as usize].waiting.insert((now, self.key));
            self.core.notify(&guard, lane);
        }
    }
}

impl Core {
    fn work(&self, lane: Lane) {
        if lane == Lane::Slow {
            give_way(SLOW_NICENESS);
        }
        let mut stopwatch = Stopwatch::start();
        let mut state = self.lock();
        while !state.is_closed {
            let now = Instant::now();
            if state.load.is_due(now) {
                let State { slots, load, .. } = &mut *state;
                let change = load.measure(now, slots.values_mut().map(|slot| &mut slot.usage));
                drop(state);
                // The log may block, so the lock is not held.
                if let Some(change) = change {
                    change.log();
                }
                state = self.lock();
            } else if let Some((key, mut job)) = state.take(lane, now) {
                // This thread is about to be busy, so another must watch for the next turn.
                self.notify(&state, lane);
                drop(state);
                // A job that has ended is dropped here, outside the lock.
                let turn = job.turn().map(|turn| (job, turn));
                let used = stopwatch.lap(now.elapsed());
                state = self.lock();
                let next_lane = state.put_back(key, turn, now, used);
                if let Some(next) = next_lane.filter(|next| *next != lane) {
                    self.notify(&state, next);
                }
            } else {
                state = self.wait_for_work(state, lane, now);
            }
        }
    }

    /// Wakes a thread, unless one is going to look in time for the lane's next turn.
    fn notify(&self, state: &State, lane: Lane) {
        let queue = &state.queues[lane as usize];
        if queue.idle_threads > 0 && self.unwatched_tick(queue).is_some() {
            self.condvars[lane as usize].notify_one();
        }
    }

    /// The tick after the lane's next turn is due, unless an idle thread will wake by then anyway.
    fn unwatched_tick(&self, queue: &Queue) -> Option<Instant> {
        let (due, _) = queue.waiting.first()?;
        let micros = due.duration_since(self.epoch).as_micros() as u64;
        let tick = self.epoch + Duration::from_micros((micros + 1).next_multiple_of(TICK_MICROS));
        queue.wakes_at.is_none_or(|wake_at| wake_at > tick).then_some(tick)
    }

    /// One idle thread of a lane sleeps until the next turn is due, and the others until they are
    /// notified.
    fn wait_for_work<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        lane: Lane,
        now: Instant,
    ) -> MutexGuard<'a, State> {
        let queue = &mut state.queues[lane as usize];
        let wake_at = self.unwatched_tick(queue).map(|tick| tick.min(now + load::WINDOW));
        queue.wakes_at = wake_at.or(queue.wakes_at);
        queue.idle_threads += 1;
        let waited = self.condvars[lane as usize]
            .wait_timeout(state, wake_at.map_or(load::WINDOW, |wake_at| wake_at - now));
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let queue = &mut state.queues[lane as usize];
        queue.idle_threads -= 1;
        // Another thread may have taken over the timer meanwhile, for an earlier turn.
        if queue.wakes_at == wake_at {
            queue.wakes_at = None;
        }
        state
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn take(&mut self, lane: Lane, now: Instant) -> Option<(u64, Box<dyn Job>)> {
        let waiting = &mut self.queues[lane as usize].waiting;
        if waiting.first().is_none_or(|(due, _)| *due > now) {
            return None;
        }
        let (_, key) = waiting.pop_first()?;
        Some((key, self.slots.get_mut(&key)?.job.take()?))
    }

    /// Records a job's turn, queues its next, and returns the lane of that.
    fn put_back(
        &mut self,
        key: u64,
        turn: Option<(Box<dyn Job>, Turn)>,
        began: Instant,
        cost: Duration,
    ) -> Option<Lane> {
        let slot = self.slots.get_mut(&key)?;
        let now = Instant::now();
        let frame = turn.as_ref().and_then(|(_, turn)| turn.frame);
        self.load.record_turn(&mut slot.usage, slot.asked_lane, began, cost, frame);
        let Some((job, turn)) = turn else {
            self.slots.remove(&key);
            return None;
        };
        let lane = if slot.usage.is_heavy(now) { Lane::Slow } else { turn.lane };
        // A match that has fallen behind goes to the back too, so it cannot keep a thread to
        // itself.
        let due = if std::mem::take(&mut slot.is_woken) { now } else { turn.next.max(now) };
        slot.job = Some(job);
        slot.asked_lane = turn.lane;
        slot.lane = lane;
        slot.due = due;
        self.queues[lane as usize].waiting.insert((due, key));
        Some(lane)
    }
}

#[cfg(test)]
mod tests;
