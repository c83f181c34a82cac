//! The threads that all matches share.
//!
//! A match is a [`Job`] that takes turns. Each [`Lane`] has threads of its own, which give the next
//! turn to the job that has been due for longest. A job that takes more than its share is moved to
//! the slow lane, and the `load` of all of them and their `memory` say whether there is room for
//! more.

mod figures;
mod load;
mod memory;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
pub use figures::PoolMetrics;
use load::{Account, Load};
pub use memory::{MemoryBudget, Reservation};
use retick_script::give_way;

use super::STACK_BYTES;
use crate::config::frames::Settings;

/// Threads wake on these marks, so that one waking serves all the matches that have come due since
/// the last.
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

/// Its threads end when it is dropped.
pub struct Pool(Arc<Core>);

/// Brings a job's next turn forward to now.
#[derive(Clone)]
pub struct Waker {
    core: Arc<Core>,
    key: u64,
}

struct Core {
    state: Mutex<State>,
    /// By lane.
    bells: [Condvar; 3],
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
    waiting: BTreeSet<(Instant, u64)>,
    idle_threads: usize,
    /// When an idle thread is going to look at the queue by itself.
    next_look: Option<Instant>,
}

struct Slot {
    /// It is away during its turn.
    job: Option<Box<dyn Job>>,
    asked: Lane,
    /// Where it waits.
    place: (Lane, Instant),
    /// Whether it was woken during its turn.
    is_woken: bool,
    account: Account,
}

impl Pool {
    pub fn new(settings: &Settings, max_matches: usize, figures: PoolMetrics) -> io::Result<Self> {
        let epoch = Instant::now();
        let load = Load::new(settings, max_matches, figures, epoch);
        let state = State {
            slots: BTreeMap::new(),
            queues: Default::default(),
            keys_given: 0,
            load,
            is_closed: false,
        };
        let pool =
            Self(Arc::new(Core { state: Mutex::new(state), bells: Default::default(), epoch }));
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
            asked: lane,
            place: (lane, now),
            is_woken: false,
            account: Account::new(now),
        };
        state.slots.insert(key, slot);
        state.queues[lane as usize].waiting.insert((now, key));
        self.0.ring(&state, lane);
        Waker { core: self.0.clone(), key }
    }

    /// How many more matches may start, by their number, their memory and the load, besides those
    /// that are `promised` and have yet to be spawned. The load is measured anew each second.
    pub fn room(&self, promised: usize) -> usize {
        let state = self.0.lock();
        state.load.room(state.slots.len() + promised)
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
        self.0.bells.iter().for_each(Condvar::notify_all);
    }
}

impl Waker {
    pub fn wake(&self) {
        let mut guard = self.core.lock();
        let now = Instant::now();
        let State { slots, queues, .. } = &mut *guard;
        let Some(slot) = slots.get_mut(&self.key) else { return };
        let (lane, at) = slot.place;
        if slot.job.is_none() {
            slot.is_woken = true;
        } else if at > now {
            slot.place.1 = now;
            queues[lane as usize].waiting.remove(&(at, self.key));
            queues[lane as usize].waiting.insert((now, self.key));
            self.core.ring(&guard, lane);
        }
    }
}

impl Core {
    fn work(&self, lane: Lane) {
        if lane == Lane::Slow {
            give_way(SLOW_NICENESS);
        }
        // Time on the CPU, unlike time on the clock, does not blame a match for a busy machine.
        let cpu = || ThreadTime::try_now().map(|time| time.as_duration()).unwrap_or_default();
        let mut used = cpu();
        let mut state = self.lock();
        while !state.is_closed {
            let now = Instant::now();
            if state.load.is_due(now) {
                let State { slots, load, .. } = &mut *state;
                let news = load.measure(now, slots.values_mut().map(|slot| &mut slot.account));
                drop(state);
                news.into_iter().for_each(load::LoadChange::log);
                state = self.lock();
            } else if let Some((key, mut job)) = state.take(lane, now) {
                self.ring(&state, lane);
                drop(state);
                let turn = job.turn().map(|turn| (job, turn));
                let before = std::mem::replace(&mut used, cpu());
                state = self.lock();
                let next_lane = state.put_back(key, turn, now, used.saturating_sub(before));
                if let Some(next) = next_lane.filter(|next| *next != lane) {
                    self.ring(&state, next);
                }
            } else {
                state = self.rest(state, lane, now);
            }
        }
    }

    /// Wakes a thread, unless one is going to look in time for the lane's next turn.
    fn ring(&self, state: &State, lane: Lane) {
        let queue = &state.queues[lane as usize];
        if queue.idle_threads > 0 && self.unwatched_tick(queue).is_some() {
            self.bells[lane as usize].notify_one();
        }
    }

    fn unwatched_tick(&self, queue: &Queue) -> Option<Instant> {
        let micros = queue.waiting.first()?.0.duration_since(self.epoch).as_micros() as u64;
        let tick = self.epoch + Duration::from_micros((micros + 1).next_multiple_of(TICK_MICROS));
        queue.next_look.is_none_or(|look| look > tick).then_some(tick)
    }

    /// One idle thread waits for the next turn, and the others for the bell.
    fn rest<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        lane: Lane,
        now: Instant,
    ) -> MutexGuard<'a, State> {
        let queue = &mut state.queues[lane as usize];
        let look = self.unwatched_tick(queue).map(|tick| tick.min(now + load::WINDOW));
        queue.next_look = look.or(queue.next_look);
        queue.idle_threads += 1;
        let rested = self.bells[lane as usize]
            .wait_timeout(state, look.map_or(load::WINDOW, |look| look - now));
        let mut state = rested.unwrap_or_else(PoisonError::into_inner).0;
        let queue = &mut state.queues[lane as usize];
        queue.idle_threads -= 1;
        queue.next_look.take_if(|next| Some(*next) == look);
        state
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn take(&mut self, lane: Lane, now: Instant) -> Option<(u64, Box<dyn Job>)> {
        let waiting = &mut self.queues[lane as usize].waiting;
        waiting.first().filter(|(at, _)| *at <= now)?;
        let (_, key) = waiting.pop_first()?;
        Some((key, self.slots.get_mut(&key)?.job.take()?))
    }

    /// Charges a job for its turn, and gives the lane of its next.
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
        self.load.charge(&mut slot.account, slot.asked, began, cost, frame);
        let Some((job, turn)) = turn else { return self.slots.remove(&key).and(None) };
        let lane = if slot.account.is_heavy(now) { Lane::Slow } else { turn.lane };
        // A match that has fallen behind goes to the back too, so it cannot keep a thread to
        // itself.
        let at = if std::mem::take(&mut slot.is_woken) { now } else { turn.next.max(now) };
        slot.job = Some(job);
        slot.asked = turn.lane;
        slot.place = (lane, at);
        self.queues[lane as usize].waiting.insert((at, key));
        Some(lane)
    }
}

#[cfg(test)]
mod tests;
