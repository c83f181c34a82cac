//! How much memory matches take, and whether another would fit.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use retick_core::text::size;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::PoolMetrics;

const MIB: usize = 1 << 20;
/// Matches start while they fit in this share of the limit. The rest is for the running ones to
/// grow in.
const ADMITTED_PERCENT: usize = 75;

/// What a match is expected to take while none is running.
const GUESS_BYTES: usize = 2 * MIB;

/// The memory that matches may take together. Clones share it.
#[derive(Clone)]
pub struct MemoryBudget(Arc<Mutex<Budget>>);

struct Budget {
    limit_bytes: usize,
    /// The bytes of each reservation, by its key.
    reserved: BTreeMap<u64, usize>,
    /// Their sum.
    used_bytes: usize,
    keys_given: u64,
    metrics: PoolMetrics,
}

/// One match's part of the budget, until it is dropped.
pub struct Reservation {
    budget: MemoryBudget,
    key: u64,
    expected_bytes: usize,
}

/// A new match does not fit.
#[derive(Debug, thiserror::Error)]
#[error(
    "the match needs {} of memory, and the server has {} to spare",
    size(.needed_bytes.next_multiple_of(MIB)),
    size(whole_mib(*.free_bytes))
)]
pub struct NotEnoughMemory {
    needed_bytes: usize,
    free_bytes: usize,
}

/// A running match has grown too large.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it has grown to {} of memory, which the server does not have", size(whole_mib(*.bytes)))]
pub struct MemoryExceeded {
    bytes: usize,
}

impl MemoryBudget {
    /// Without a limit, a third of the machine's memory is left for compiling, sockets and the
    /// system.
    pub(super) fn new(limit_bytes: Option<u64>, metrics: PoolMetrics) -> Self {
        let limit_bytes =
            limit_bytes.unwrap_or_else(|| machine_bytes() / 3 * 2).try_into().unwrap_or(usize::MAX);
        metrics.memory_limit_bytes.set(limit_bytes.try_into().unwrap_or(i64::MAX));
        Self(Arc::new(Mutex::new(Budget {
            limit_bytes,
            reserved: BTreeMap::new(),
            used_bytes: 0,
            keys_given: 0,
            metrics,
        })))
    }

    /// How many matches there is memory for, with those that run. Any that is new may be as large
    /// as the largest.
    pub(super) fn capacity(&self) -> usize {
        let budget = self.0.lock();
        let each_bytes = budget.reserved.values().copied().fold(GUESS_BYTES, usize::max);
        budget.reserved.len() + budget.free_bytes() / each_bytes
    }

    /// Takes what a new match is expected to need, or says why that does not fit.
    pub fn reserve(&self, expected_bytes: usize) -> Result<Reservation, NotEnoughMemory> {
        let free_bytes = self.0.lock().free_bytes();
        if expected_bytes > free_bytes {
            return Err(NotEnoughMemory { needed_bytes: expected_bytes, free_bytes });
        }
        Ok(self.reserve_anyway(expected_bytes))
    }

    /// Reserves without a check, for a match that was admitted before a restart.
    pub fn reserve_anyway(&self, expected_bytes: usize) -> Reservation {
        let mut budget = self.0.lock();
        budget.keys_given += 1;
        let key = budget.keys_given;
        budget.set(key, Some(expected_bytes));
        Reservation { budget: self.clone(), key, expected_bytes }
    }
}

impl Budget {
    fn free_bytes(&self) -> usize {
        (self.limit_bytes / 100 * ADMITTED_PERCENT).saturating_sub(self.used_bytes)
    }

    fn set(&mut self, key: u64, bytes: Option<usize>) {
        let before = match bytes {
            Some(bytes) => self.reserved.insert(key, bytes),
            None => self.reserved.remove(&key),
        };
        self.used_bytes = self.used_bytes - before.unwrap_or(0) + bytes.unwrap_or(0);
        self.metrics.memory_bytes.set(self.used_bytes as i64);
    }
}

impl Reservation {
    /// Notes what the match takes now. An error means that it must end, or the system would end the
    /// whole server.
    pub fn update(&self, taken_bytes: usize) -> Result<(), MemoryExceeded> {
        let mut budget = self.budget.0.lock();
        let bytes = taken_bytes.max(self.expected_bytes);
        let has_grown = bytes > budget.reserved[&self.key];
        if bytes != budget.reserved[&self.key] {
            budget.set(self.key, Some(bytes));
        }
        // A small match is not the cause, and ending it would not help.
        if has_grown
            && budget.used_bytes > budget.limit_bytes
            && bytes >= budget.used_bytes / budget.reserved.len()
        {
            return Err(MemoryExceeded { bytes });
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.lock().set(self.key, None);
    }
}

/// Rounds down to whole MiB, which read well in a message.
fn whole_mib(bytes: usize) -> usize {
    bytes / MIB * MIB
}

/// The machine's memory, or the limit of the process's cgroup if that is less.
fn machine_bytes() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let cgroup = sysinfo::get_current_pid().ok().and_then(|own| {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing(),
        );
        system.process(own)?.cgroup_limits()
    });
    // Where the system cannot tell, it says 0.
    let limits =
        [system.total_memory()].into_iter().chain(cgroup.map(|cgroup| cgroup.total_memory));
    limits.filter(|bytes| *bytes > 0).min().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget() -> MemoryBudget {
        MemoryBudget::new(Some(400 << 20), PoolMetrics::default())
    }

    #[test]
    fn matches_are_admitted_while_they_fit_and_free_their_memory() {
        let budget = budget();
        let mut running = vec![budget.reserve(120 * MIB).unwrap()];
        assert_eq!(budget.capacity(), 2);
        running.push(budget.reserve(120 * MIB).unwrap());
        let refusal = budget.reserve(120 * MIB).err().unwrap().to_string();
        assert_eq!(
            refusal,
            "the match needs 120 MiB of memory, and the server has 60 MiB to spare"
        );
        running.clear();
        assert_eq!(budget.capacity(), 150);
    }

    #[test]
    fn past_the_limit_the_large_match_that_grows_must_end_and_no_other() {
        let budget = budget();
        let [small, steady, growing] = [1, 200, 50].map(|mib| budget.reserve(mib * MIB).unwrap());
        assert_eq!(growing.update(190 * MIB), Ok(()));
        assert!(growing.update(210 * MIB).unwrap_err().to_string().contains("grown to 210 MiB"));
        assert_eq!((small.update(2 * MIB), steady.update(200 * MIB)), (Ok(()), Ok(())));
    }
}
