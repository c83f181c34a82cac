//! Flood control.

use std::time::Duration;

/// Allows a burst, and then one in each gap.
pub struct Pace {
    gap: Duration,
    burst: u32,
    /// When those so far would be over, were they evenly spaced.
    busy_until: Duration,
}

impl Pace {
    pub const fn new(burst: u32, gap: Duration) -> Self {
        Self { gap, burst, busy_until: Duration::ZERO }
    }

    /// When the next is allowed.
    pub fn free_at(&self) -> Duration {
        self.busy_until.saturating_sub(self.gap * (self.burst - 1))
    }

    /// Counts one, whether or not it is allowed.
    pub fn spend(&mut self, now: Duration) {
        self.busy_until = self.busy_until.max(now) + self.gap;
    }

    /// Counts half of one, so many times.
    pub fn spend_halves(&mut self, halves: u32) {
        self.busy_until += self.gap / 2 * halves;
    }

    /// Counts one if it is allowed.
    pub fn admit(&mut self, now: Duration) -> bool {
        let is_allowed = self.free_at() <= now;
        if is_allowed {
            self.spend(now);
        }
        is_allowed
    }
}
