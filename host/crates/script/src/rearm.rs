//! When to write-protect a memory's pages again.
//!
//! A page that is left unprotected is compared in every snapshot, even if it never changes again.
//! A page that is protected costs a fault at its next write, which is several times as much. So hot
//! pages are best left alone, and pages that are written once are best protected at once.

/// What a write fault costs, in comparisons of a page.
const FAULT_COST: usize = 8;
/// The fewest wasted comparisons that are a reason to protect pages again.
const MIN_WASTED: usize = 32;

/// Decides for one memory whether each scan should rearm, that is, protect the pages again.
#[derive(Default)]
pub struct Rearm {
    /// For each page, the last snapshot in which it was known to have been written.
    written_in: Vec<u32>,
    snapshot: u32,
    /// Whether the last scan rearmed, so that every candidate now was really written.
    armed: bool,
    /// Whether the next scan is to rearm.
    rearm_next: bool,
    /// Comparisons of unchanged pages since the last rearming.
    wasted: usize,
    /// Pages written in this snapshot that were not in the one before.
    fresh: usize,
    /// Pages written in both. Each would fault again if it were protected.
    repeated: usize,
}

impl Rearm {
    /// Begins a snapshot of a memory of so many pages, and says whether its scan is to rearm.
    pub fn begin(&mut self, pages: usize) -> bool {
        self.written_in.resize(pages, u32::MAX);
        self.snapshot = self.snapshot.wrapping_add(1);
        self.fresh = 0;
        self.repeated = 0;
        self.rearm_next
    }

    /// Notes a page that the scan named, and whether it had changed.
    pub fn candidate(&mut self, page: usize, changed: bool) {
        if !changed && !self.armed {
            self.wasted += 1;
            return;
        }
        if self.written_in[page] == self.snapshot.wrapping_sub(1) {
            self.repeated += 1;
        } else {
            self.fresh += 1;
        }
        self.written_in[page] = self.snapshot;
    }

    /// Ends a snapshot, and decides about the next scan.
    pub fn end(&mut self) {
        self.armed = self.rearm_next;
        let fault_cost = FAULT_COST * self.repeated;
        if self.armed {
            self.wasted = 0;
            // Go on rearming while most writes are to new pages, which would otherwise pile up.
            self.rearm_next = self.fresh > fault_cost / 2 + 4;
        } else {
            // Rearm once the comparisons have cost more than the faults on the hot pages will.
            self.rearm_next = self.wasted >= fault_cost + MIN_WASTED;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The faults and the wasted comparisons of 1,000 frames that write these pages.
    fn costs(writes: impl Fn(usize) -> Vec<usize>) -> (usize, usize) {
        let mut rearm = Rearm::default();
        let mut unprotected = BTreeSet::new();
        let mut faults = 0;
        let mut wasted = 0;
        for frame in 0..1000 {
            let written = writes(frame);
            faults += written.iter().filter(|page| unprotected.insert(**page)).count();
            let protect = rearm.begin(4096);
            for page in &unprotected {
                rearm.candidate(*page, written.contains(page));
            }
            wasted += unprotected.len() - written.len();
            rearm.end();
            if protect {
                unprotected.clear();
            }
        }
        (faults, wasted)
    }

    #[test]
    fn hot_pages_fault_once() {
        assert_eq!(costs(|_| (0..20).collect()), (20, 0));
    }

    #[test]
    fn wandering_writes_are_protected_at_once() {
        let (_, wasted) = costs(|frame| (0..20).map(|page| (frame * 20 + page) % 4096).collect());
        assert!(wasted < 200, "{wasted}");
    }

    #[test]
    fn pages_that_went_cold_stop_being_compared() {
        let (faults, wasted) = costs(|frame| (0..if frame == 0 { 1000 } else { 5 }).collect());
        assert!(faults < 1020 && wasted < 3000, "{faults} {wasted}");
    }
}
