//! When to write-protect a memory's pages again.
//!
//! A page that is left unprotected is compared in every snapshot, even if it never changes again.
//! A page that is protected costs a fault at its next write, which is several times as much. So hot
//! pages are best left alone, and pages that are written once are best protected at once.

/// What a write fault costs, in comparisons of a page.
const FAULT_COST: usize = 8;
/// Comparisons to waste before rearming is worth a thought.
const PATIENCE: usize = 32;

#[derive(Default)]
pub struct Rearm {
    /// For each page, the last snapshot in which it was known to have been written.
    written_in: Vec<u32>,
    snapshot: u32,
    /// Whether the last scan rearmed, so that every candidate now was really written.
    armed: bool,
    next: bool,
    wasted: usize,
    fresh: usize,
    repeated: usize,
}

impl Rearm {
    /// Begins a snapshot of a memory of so many pages, and says whether its scan is to rearm.
    pub fn begin(&mut self, pages: usize) -> bool {
        self.written_in.resize(pages, u32::MAX);
        self.snapshot = self.snapshot.wrapping_add(1);
        self.fresh = 0;
        self.repeated = 0;
        self.next
    }

    /// Notes a page that the scan named, and whether it had changed.
    pub fn candidate(&mut self, page: usize, changed: bool) {
        if !changed && !self.armed {
            self.wasted += 1;
        } else if std::mem::replace(&mut self.written_in[page], self.snapshot)
            == self.snapshot.wrapping_sub(1)
        {
            self.repeated += 1;
        } else {
            self.fresh += 1;
        }
    }

    pub fn end(&mut self) {
        self.armed = self.next;
        if self.armed {
            self.wasted = 0;
        }
        let faults = FAULT_COST * self.repeated;
        self.next =
            if self.armed { self.fresh > faults / 2 + 4 } else { self.wasted >= faults + PATIENCE };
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
