//! Turning elapsed time into whole frames.

use std::time::Duration;

/// An accumulator: time is added, whole frames are taken out, and the remainder stays.
///
/// ```
/// # use std::time::Duration;
/// # use retick_sim::Clock;
/// let mut clock = Clock::new(Duration::from_millis(16));
/// assert_eq!(clock.advance(Duration::from_millis(40)), 2);
/// assert_eq!(clock.advance(Duration::from_millis(8)), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    frame: Duration,
    remainder: Duration,
}

impl Clock {
    /// The most time that one call makes up for. The rest is let go, so that a machine that has
    /// stalled is not held back further by catching up.
    const MAX_CATCH_UP: Duration = Duration::from_millis(250);

    /// A clock for frames of this length, which is at least a millisecond.
    pub fn new(frame: Duration) -> Self {
        Self { frame: frame.max(Duration::from_millis(1)), remainder: Duration::ZERO }
    }

    /// Adds the time since the last call, and returns how many frames are due. After a stall it
    /// makes up 250 ms at most.
    pub fn advance(&mut self, elapsed: Duration) -> u32 {
        // With very long frames, the limit must still let a frame through and make one up.
        let total = self.remainder + elapsed.min(Self::MAX_CATCH_UP.max(self.frame * 2));
        let due = (total.as_nanos() / self.frame.as_nanos()) as u32;
        self.remainder = total - self.frame * due;
        due
    }

    /// The time until the next frame is due.
    pub fn until_next(&self) -> Duration {
        self.frame - self.remainder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_steps_lose_no_time() {
        for frame_ms in [7, 16] {
            let mut clock = Clock::new(Duration::from_millis(frame_ms));
            let due: u32 = (0..6000).map(|_| clock.advance(Duration::from_micros(16_667))).sum();
            assert_eq!(u64::from(due), 100_002 / frame_ms);
            assert_eq!(clock.until_next(), Duration::from_millis(frame_ms - 100_002 % frame_ms));
        }
    }

    #[test]
    fn a_stall_is_made_up_only_in_part() {
        let mut clock = Clock::new(Duration::from_millis(16));
        assert_eq!(clock.advance(Duration::MAX), 15);
        assert_eq!(clock.advance(Duration::ZERO), 0);
    }
}
