//! What matches cost, which of them are heavy, and whether there is room for more. It has no clock.

use std::time::{Duration, Instant};

use super::{Lane, MemoryBudget, PoolMetrics, Timing};
use crate::config::frames::Settings;

/// How often the load is measured.
pub const WINDOW: Duration = Duration::from_secs(1);

/// A match is heavy once its frames have taken this much more than its fair share.
const BURST: Duration = Duration::from_millis(10);
/// A match's fair share is one core divided by this.
const FAIR_SHARE: u32 = 4;
/// How long a match stays heavy after it last went over.
const HEAVY_FOR: Duration = Duration::from_secs(10);

/// The cores that a match is expected to take while none has been measured.
const GUESSED_CORES: f64 = 0.01;

/// With so many late frames and half the load that is allowed, something else must be using the
/// cores.
const MAX_LATE_SHARE: f64 = 0.05;

/// The least time between two log lines, as a server at its limit fills and frees a place all the
/// time.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// What one match has used.
pub struct Usage {
    /// What it has taken beyond its share, as of its last turn.
    debt: Duration,
    last_turn: Instant,
    heavy_until: Instant,
    /// In this window.
    spent: Duration,
    has_played: bool,
    /// Whether it has been playing since before this window, so that the load will show all that it
    /// takes.
    is_settled: bool,
}

/// Measures the use of the cores, and derives how many matches may run.
pub struct Load {
    cores: f64,
    max_share: Option<f64>,
    max_matches: usize,
    pub memory: MemoryBudget,
    metrics: PoolMetrics,
    network: Option<NetworkTime>,
    window: Counts,
    share: f64,
    /// The most matches that the latest measurement has room for.
    measured_limit: usize,
    /// Whether the log last said that the server is full, and when it may say otherwise.
    is_logged_as_full: bool,
    logs_again_at: Instant,
}

/// How long the network's threads have worked in all.
struct NetworkTime {
    read: Box<dyn Fn() -> Duration + Send>,
    last: Duration,
}

/// What has been counted since the last measurement.
struct Counts {
    began: Instant,
    busy: Duration,
    /// Of matches that are not heavy.
    frames: u32,
    late: u32,
}

/// A change that the admin should know of.
#[derive(Debug, PartialEq)]
pub enum LoadChange {
    AtMatchLimit { matches: usize },
    OutOfMemory { matches: usize },
    Overloaded { matches: usize, share: f64, late: f64 },
    Free,
}

impl Usage {
    pub fn new(now: Instant) -> Self {
        Self {
            debt: Duration::ZERO,
            last_turn: now,
            heavy_until: now,
            spent: Duration::ZERO,
            has_played: false,
            is_settled: false,
        }
    }

    pub fn is_heavy(&self, now: Instant) -> bool {
        now < self.heavy_until
    }
}

impl Load {
    pub fn new(
        settings: &Settings,
        max_matches: usize,
        metrics: PoolMetrics,
        now: Instant,
    ) -> Self {
        let mut load = Self {
            cores: settings.cores as f64,
            max_share: (settings.max_load_percent < 100)
                .then_some(settings.max_load_percent as f64 / 100.0),
            max_matches,
            memory: MemoryBudget::new(settings.memory_bytes, metrics.clone()),
            metrics,
            network: None,
            window: Counts::new(now),
            share: 0.0,
            measured_limit: 0,
            is_logged_as_full: false,
            logs_again_at: now,
        };
        load.measured_limit = load.headroom(GUESSED_CORES, 0.0);
        load
    }

    /// Counts the work of other threads too. `busy` gives their total so far.
    pub fn count_also(&mut self, busy: Box<dyn Fn() -> Duration + Send>) {
        let so_far = busy();
        self.network = Some(NetworkTime { read: busy, last: so_far });
    }

    pub fn share(&self) -> f64 {
        self.share
    }

    /// How many more matches may start beside so many.
    pub fn capacity(&self, matches: usize) -> usize {
        self.measured_limit
            .min(self.max_matches)
            .min(self.memory.capacity())
            .saturating_sub(matches)
    }

    /// Records a turn that asked for this lane. Only ordinary frames make a match heavy.
    pub fn record_turn(
        &mut self,
        usage: &mut Usage,
        lane: Lane,
        began: Instant,
        cost: Duration,
        frame: Option<Timing>,
    ) {
        self.window.busy += cost;
        if lane == Lane::Frames {
            let earned = (began - usage.last_turn) / FAIR_SHARE;
            usage.last_turn = began;
            // A leaky bucket. The old debt is capped, so that a match is not heavy for longer just
            // because one frame was very long.
            usage.debt = usage.debt.min(BURST).saturating_sub(earned) + cost;
            usage.spent += cost;
            if usage.debt > BURST {
                usage.heavy_until = began + cost + HEAVY_FOR;
            }
        }
        let Some(is_late) = frame.map(|timing| timing == Timing::Late) else { return };
        usage.has_played = true;
        self.metrics.frames.inc();
        self.metrics.frames_late.inc_by(is_late.into());
        if usage.is_heavy(began) {
            self.metrics.heavy_frames.inc();
            self.metrics.heavy_frames_late.inc_by(is_late.into());
        } else {
            self.window.frames += 1;
            self.window.late += u32::from(is_late);
        }
    }

    pub fn is_due(&self, now: Instant) -> bool {
        now >= self.window.began + WINDOW
    }

    /// Ends a window.
    pub fn measure<'a>(
        &mut self,
        now: Instant,
        usages: impl Iterator<Item = &'a mut Usage>,
    ) -> Option<LoadChange> {
        let Counts { began, mut busy, frames, late } =
            std::mem::replace(&mut self.window, Counts::new(now));
        if let Some(NetworkTime { read, last }) = &mut self.network {
            let before = std::mem::replace(last, read());
            busy += last.saturating_sub(before);
        }
        let mut matches = 0;
        let mut settled = 0;
        let mut heavy = 0;
        let mut usual = 0;
        let mut usual_spent = Duration::ZERO;
        for usage in usages {
            let spent = std::mem::take(&mut usage.spent);
            let is_settled = std::mem::replace(&mut usage.is_settled, usage.has_played);
            matches += 1;
            settled += usize::from(is_settled);
            if usage.is_heavy(now) {
                heavy += 1;
            } else if is_settled {
                usual += 1;
                usual_spent += spent;
            }
        }
        // The cores that a new match is expected to take. Heavy matches are left out, as they are
        // not typical.
        let cores_each = if usual_spent.is_zero() {
            GUESSED_CORES
        } else {
            (usual_spent / usual).div_duration_f64(now - began)
        };
        let late = f64::from(late) / f64::from(frames.max(1));
        self.share = busy.div_duration_f64(now - began) / self.cores;
        // Matches that have yet to show in the load use up the headroom.
        let headroom = self.headroom(cores_each, late);
        self.measured_limit = if headroom == 0 { 0 } else { headroom.saturating_add(settled) };

        let is_full = self.capacity(matches) == 0;
        self.metrics.load.set(self.share);
        self.metrics.heavy_matches.set(heavy);
        self.metrics.full.set(is_full.into());
        if is_full == self.is_logged_as_full || now < self.logs_again_at {
            return None;
        }
        self.is_logged_as_full = is_full;
        self.logs_again_at = now + LOG_EVERY;
        Some(if !is_full {
            LoadChange::Free
        } else if matches >= self.max_matches {
            LoadChange::AtMatchLimit { matches }
        } else if matches >= self.memory.capacity() {
            LoadChange::OutOfMemory { matches }
        } else {
            LoadChange::Overloaded { matches, share: self.share, late }
        })
    }

    /// How many more matches of so many cores each it takes to reach the limit.
    fn headroom(&self, cores_each: f64, late: f64) -> usize {
        match self.max_share {
            None => usize::MAX,
            Some(most) if late > MAX_LATE_SHARE && self.share > most / 2.0 => 0,
            Some(most) => ((most - self.share) * self.cores / cores_each).ceil() as usize,
        }
    }
}

impl Counts {
    fn new(began: Instant) -> Self {
        Self { began, busy: Duration::ZERO, frames: 0, late: 0 }
    }
}

impl LoadChange {
    pub fn log(self) {
        match self {
            Self::AtMatchLimit { matches } => {
                tracing::info!(
                    "the server is full, as `limits.matches` is {matches}; new matches wait"
                );
            }
            Self::OutOfMemory { matches } => {
                tracing::warn!(
                    "the server is full, as its memory is taken; {matches} running, and new \
                     matches wait"
                );
            }
            Self::Overloaded { matches, share, late } => tracing::warn!(
                "the server is full, at a load of {:.0}% with {:.1}% of frames late; {matches} \
                 running, and new matches wait",
                share * 100.0,
                late * 100.0
            ),
            Self::Free => tracing::info!("the server has room for new matches again"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Duration = Duration::from_millis(20);

    /// Two cores in virtual time, of which matches may take three quarters.
    struct Machine {
        load: Load,
        now: Instant,
        /// Each with the microseconds that its frames take.
        matches: Vec<(Usage, u64)>,
        timing: Timing,
    }

    impl Machine {
        fn new(max_matches: usize, costs: &[u64]) -> Self {
            let now = Instant::now();
            let load = Load::new(
                &Settings { cores: 2, max_load_percent: 75, memory_bytes: Some(64 << 30) },
                max_matches,
                PoolMetrics::default(),
                now,
            );
            let matches = costs.iter().map(|cost| (Usage::new(now), *cost)).collect();
            Self { load, now, matches, timing: Timing::OnTime }
        }

        fn run(&mut self, frames: usize) -> Vec<LoadChange> {
            let frame = |_| {
                for (usage, cost) in &mut self.matches {
                    self.load.record_turn(
                        usage,
                        Lane::Frames,
                        self.now,
                        Duration::from_micros(*cost),
                        Some(self.timing),
                    );
                }
                self.now += FRAME;
                let usages = self.matches.iter_mut().map(|(usage, _)| usage);
                if self.load.is_due(self.now) { self.load.measure(self.now, usages) } else { None }
            };
            (0..frames).filter_map(frame).collect()
        }

        fn capacity(&self) -> usize {
            self.load.capacity(self.matches.len())
        }

        fn heavy(&self) -> Vec<bool> {
            self.matches.iter().map(|(usage, _)| usage.is_heavy(self.now)).collect()
        }
    }

    #[test]
    fn a_rush_is_admitted_up_to_the_limit_and_no_further() {
        // Each takes 0.7% of a core, so the 215th reaches the limit.
        let mut machine = Machine::new(4096, &[]);
        let mut verdicts = Vec::new();
        for _ in 0..2000 {
            for _ in 0..machine.capacity() {
                machine.matches.push((Usage::new(machine.now), 140));
            }
            verdicts.extend(machine.run(1));
        }
        assert_eq!((machine.matches.len(), machine.load.metrics.full.get()), (215, 1));
        assert!(matches!(verdicts[..], [LoadChange::Overloaded { .. }]), "{verdicts:?}");

        machine.matches.truncate(200);
        assert_eq!((machine.run(100), machine.capacity()), (vec![LoadChange::Free], 15));
    }

    #[test]
    fn the_number_of_matches_is_a_limit_too() {
        let mut machine = Machine::new(3, &[100; 2]);
        assert_eq!((machine.run(100), machine.capacity()), (vec![], 1));
        machine.matches.push((Usage::new(machine.now), 100));
        assert_eq!(
            (machine.run(100), machine.capacity()),
            (vec![LoadChange::AtMatchLimit { matches: 3 }], 0)
        );
    }

    #[test]
    fn a_heavy_match_takes_room_but_is_not_taken_for_the_usual_size() {
        let mut machine = Machine::new(4096, &[20_000, 140, 140]);
        machine.run(100);
        assert_eq!((machine.heavy(), machine.capacity()), (vec![true, false, false], 70));
    }

    #[test]
    fn a_match_is_heavy_by_one_long_frame_or_by_many_and_is_forgiven() {
        let mut machine = Machine::new(4096, &[11_000, 6000, 4900]);
        machine.run(1);
        assert_eq!(machine.heavy(), [true, false, false]);
        machine.matches[0].1 = 100;
        machine.run(450);
        assert_eq!(machine.heavy(), [true, true, false]);
        machine.run(100);
        assert_eq!(machine.heavy(), [false, true, false]);

        machine.load.record_turn(
            &mut machine.matches[2].0,
            Lane::Chores,
            machine.now,
            Duration::from_millis(90),
            None,
        );
        assert_eq!(machine.heavy(), [false, true, false]);
    }

    #[test]
    fn late_frames_fill_a_server_only_if_it_has_much_to_do() {
        for (matches, is_full) in [(10, false), (120, true)] {
            let mut machine =
                Machine { timing: Timing::Late, ..Machine::new(4096, &vec![140; matches]) };
            machine.run(100);
            assert_eq!(machine.capacity() == 0, is_full);
        }
    }

    #[test]
    fn the_network_counts_as_load() {
        let mut machine = Machine::new(4096, &[200]);
        let reads = std::cell::Cell::new(0);
        machine.load.count_also(Box::new(move || {
            Duration::from_millis(1590) * reads.replace(reads.get() + 1)
        }));
        machine.run(100);
        assert_eq!(((machine.load.share() * 100.0).round(), machine.capacity()), (80.0, 0));
    }
}
