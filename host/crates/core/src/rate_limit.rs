//! The rate limiter that chat, sockets, the lobby and the bots all use.

use std::time::Duration;

/// Allows a burst of events at once, and after that one event in each `gap`.
///
/// This is the generic cell rate algorithm. It has no clock, so that it also runs in virtual time:
/// `now` is a time since any fixed moment.
#[derive(Clone, Copy, Debug)]
pub struct RateLimiter {
    gap: Duration,
    burst: u32,
    /// When the events so far would be over, if each took one `gap`.
    busy_until: Duration,
}

impl RateLimiter {
    /// A `burst` of 0 counts as 1.
    pub const fn new(burst: u32, gap: Duration) -> Self {
        Self { gap, burst, busy_until: Duration::ZERO }
    }

    /// The earliest time at which another event is allowed.
    pub fn next_allowed_at(&self) -> Duration {
        // A burst may run ahead of the steady rate by all of its events but the one asked about.
        self.busy_until.saturating_sub(self.gap * self.burst.saturating_sub(1))
    }

    /// Counts an event if it is allowed, and says whether it was.
    pub fn try_spend(&mut self, now: Duration) -> bool {
        let is_allowed = self.next_allowed_at() <= now;
        if is_allowed {
            self.spend(now);
        }
        is_allowed
    }

    /// Counts an event, whether or not it is allowed.
    pub fn spend(&mut self, now: Duration) {
        // Starting from `now` keeps a long idle time from earning more than one burst.
        self.busy_until = self.busy_until.max(now) + self.gap;
    }

    /// Makes the latest event cost more, by so many half gaps.
    pub fn add_half_gaps(&mut self, halves: u32) {
        self.busy_until += self.gap / 2 * halves;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_one_event_in_each_gap_and_rest_earns_no_more_than_a_burst() {
        let mut limiter = RateLimiter::new(4, Duration::from_secs(1));
        let mut allowed_at =
            |seconds| (0..10).filter(|_| limiter.try_spend(Duration::from_secs(seconds))).count();
        assert_eq!([0, 0, 2, 100].map(&mut allowed_at), [4, 0, 2, 4]);
        limiter.add_half_gaps(3);
        assert_eq!(limiter.next_allowed_at(), Duration::from_millis(102_500));
    }
}
