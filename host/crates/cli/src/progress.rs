//! Logs progress during long work, so that a command does not seem to hang.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// Work that is done sooner than this logs nothing.
const FIRST_DELAY: Duration = Duration::from_secs(3);
const INTERVAL: Duration = Duration::from_secs(10);

/// Does some work, and meanwhile logs what is going on and for how long.
pub(crate) fn during<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let began = Instant::now();
            let mut pause = FIRST_DELAY;
            while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                tracing::info!("{activity}, for {} s so far", began.elapsed().as_secs());
                pause = INTERVAL;
            }
        });
        // Dropping it ends the other thread, even if the work panics.
        let _working = working;
        work()
    })
}
