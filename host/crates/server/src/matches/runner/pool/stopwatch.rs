//! The CPU time of a thread's turns. Unlike time on the clock, it does not blame a match for a busy
//! machine.

use std::time::Duration;

use cpu_time::ThreadTime;

/// Windows adds to a thread's CPU time only in steps of this much.
const WINDOWS_STEP: Duration = Duration::from_millis(16);

/// It is for the thread that made it.
pub struct Stopwatch {
    used: Duration,
    /// What is left of the last step, and has been charged to no turn yet.
    owed: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { used: thread_time(), owed: Duration::ZERO }
    }

    /// The CPU time to charge for a turn that has just ended, and has `lasted` so long on the clock.
    pub fn lap(&mut self, lasted: Duration) -> Duration {
        let before = std::mem::replace(&mut self.used, thread_time());
        let spent = self.used.saturating_sub(before);
        if cfg!(windows) { self.spread(spent, lasted) } else { spent }
    }

    /// A whole step would make the light turn that it fell in look heavy. So no turn is charged for
    /// longer than it lasted, and the next ones pay the rest.
    fn spread(&mut self, spent: Duration, lasted: Duration) -> Duration {
        let owed = self.owed + spent;
        let charged = owed.min(lasted);
        self.owed = (owed - charged).min(WINDOWS_STEP);
        charged
    }
}

fn thread_time() -> Duration {
    ThreadTime::try_now().map(|time| time.as_duration()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_spread_over_short_turns_and_all_of_it_is_charged() {
        let mut stopwatch = Stopwatch::start();
        let millis = Duration::from_millis;
        let charged = [16, 0, 0, 0, 0].map(|spent| stopwatch.spread(millis(spent), millis(5)));
        assert_eq!(charged, [5, 5, 5, 1, 0].map(millis));
    }
}
