//! Time, counted in frames.

use std::cell::Cell;
use std::ops::Add;

use crate::bindings::context;

/// A frame of the match, counted from 0. Add a [`Duration`] to get a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u32);

crate::data::one_word!(Tick, Uint, Tick, |tick| tick.0);

pub use std::time::Duration;

/// So many milliseconds of match time.
pub const fn millis(millis: u32) -> Duration {
    Duration::from_millis(millis as u64)
}

/// So many seconds of match time.
pub const fn secs(secs: u32) -> Duration {
    Duration::from_secs(secs as u64)
}

impl Tick {
    /// The match time from an earlier tick to this one, or zero if it is not earlier.
    pub fn since(self, earlier: Tick) -> Duration {
        millis(frame_ms()) * self.0.saturating_sub(earlier.0)
    }
}

impl Add<Duration> for Tick {
    type Output = Tick;

    /// The first tick by which that much time has passed.
    fn add(self, duration: Duration) -> Tick {
        let millis = u32::try_from(duration.as_millis()).unwrap_or(u32::MAX);
        Tick(self.0.saturating_add(millis.div_ceil(frame_ms())))
    }
}

thread_local! {
    static NOW: Cell<u32> = const { Cell::new(0) };
    static FRAME_MS: Cell<u32> = const { Cell::new(0) };
}

pub fn begin_call(tick: u32) {
    NOW.set(tick);
}

pub fn now() -> Tick {
    Tick(NOW.get())
}

pub fn frame_ms() -> u32 {
    if FRAME_MS.get() == 0 {
        FRAME_MS.set(context::frame_ms());
    }
    FRAME_MS.get()
}
