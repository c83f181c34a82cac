//! How early a seat sends its inputs: the authority's advice, and the peer's clock that follows it.

use std::time::Duration;

use retick_core::log::Frame;

use crate::link::RoundTrip;
use crate::wire::{Advice, AuthorityStatus};
use crate::{NetMode, Pace, Settings};

/// Watches one seat's buffer of inputs on the authority, and advises the peer how to time them.
#[derive(Debug, Default)]
pub(super) struct LeadAdviser {
    /// The inputs held beyond the one needed, at the last frame.
    buffer: Option<f64>,
    /// The moving average of `buffer`.
    mean: f64,
    /// The mean square of the buffer's change from frame to frame. Jitter and loss raise it, and
    /// steady drift does not.
    jitter: f64,
    pace: Pace,
    /// Frames of input delay on top of the round trip.
    margin: u32,
    frames_since_raise: u32,
    frames_with_spare: u32,
}

impl LeadAdviser {
    const MAX_MARGIN: Duration = Duration::from_millis(400);
    /// A margin that has had a frame to spare for this long is cut by one.
    const MARGIN_DECAY: Duration = Duration::from_secs(2);

    /// Takes the state of the buffer as a frame runs, and whether that frame had to wait for the
    /// seat.
    pub(super) fn observe(
        &mut self,
        settings: &Settings,
        round_trip: RoundTrip,
        buffer: i64,
        waited: bool,
    ) {
        // An outage is not jitter, so it may move the averages only so far.
        let limit = settings.frames(Duration::from_millis(100)).max(2.0);
        let buffer = (buffer as f64).max(-limit);
        let change = self.buffer.map(|last| (buffer - last).clamp(-limit, limit));
        self.buffer = Some(buffer);
        // The weight of one frame in a moving average over this much time.
        let weight = |memory_ms| settings.frames(Duration::from_millis(memory_ms)).max(2.0).recip();
        // The first sample sets the mean outright.
        let mean_weight = if change.is_some() { weight(150) } else { 1.0 };
        self.mean += (buffer - self.mean) * mean_weight;
        self.jitter += (change.unwrap_or(0.0).powi(2) - self.jitter) * weight(2000);
        let trip = settings.frames(round_trip.mean);
        match settings.mode {
            NetMode::Lockstep => self.choose_margin(settings, buffer, trip, waited),
            _ => self.choose_pace(buffer, trip),
        }
    }

    /// Under rollback, steers the buffer towards a size that covers its jitter. `trip` is the round
    /// trip in frames.
    fn choose_pace(&mut self, buffer: f64, trip: f64) {
        // The target is one frame, and one and a half times the typical change.
        let excess = self.mean - (1.0 + 1.5 * self.jitter.sqrt());
        // Advice takes a round trip to show, and the peer gains 5% of that meanwhile.
        let tolerance = (0.4 + 0.05 * trip).max(0.75);
        let is_starved = buffer < 0.0 && excess < tolerance / 2.0;
        // A pace is kept until the excess is down to half of what starts it, so that the advice
        // does not flap.
        let faster_below = if self.pace == Pace::Faster { -0.3 } else { -0.6 };
        let slower_above = if self.pace == Pace::Slower { tolerance / 2.0 } else { tolerance };
        self.pace = if is_starved || excess < faster_below {
            Pace::Faster
        } else if excess > slower_above {
            Pace::Slower
        } else {
            Pace::Steady
        };
    }

    /// Under lockstep, raises the input delay after a wait and lowers it slowly otherwise.
    fn choose_margin(&mut self, settings: &Settings, buffer: f64, trip: f64, waited: bool) {
        self.frames_since_raise = self.frames_since_raise.saturating_add(1);
        self.frames_with_spare =
            if buffer >= 2.0 && !waited { self.frames_with_spare + 1 } else { 0 };
        // A raise takes a round trip to have an effect, so waits before then say nothing new.
        if waited && f64::from(self.frames_since_raise) > trip {
            let step = settings.whole_frames(Duration::from_millis(16));
            self.margin = (self.margin + step).min(settings.whole_frames(Self::MAX_MARGIN));
            self.frames_since_raise = 0;
        } else if self.frames_with_spare >= settings.whole_frames(Self::MARGIN_DECAY) {
            self.margin = self.margin.saturating_sub(1 + self.margin / 4);
            self.frames_with_spare = 0;
        }
    }

    pub(super) fn advice(&self, settings: &Settings, round_trip: Option<RoundTrip>) -> Advice {
        let delay = match round_trip {
            Some(trip) if settings.mode == NetMode::Lockstep => {
                let travel = settings.frames(trip.mean + trip.deviation * 2) as u32;
                (travel + 1 + self.margin).min(settings.max_ahead())
            }
            _ => 0,
        };
        Advice { pace: self.pace, delay: delay as u8, buffer: self.buffer.unwrap_or(0.0) as i8 }
    }
}

/// A predicting peer's frame clock, which runs ahead of the authority's.
#[derive(Debug, Default)]
pub(super) struct LeadClock {
    reading: Option<ClockReading>,
    /// Its speed relative to the authority's, or 0 while the match is not running.
    rate: f64,
}

/// Where a [`LeadClock`] stood at one moment.
#[derive(Clone, Copy, Debug)]
struct ClockReading {
    /// The frame up to which inputs were due, with its fraction.
    position: f64,
    at: Duration,
}

impl LeadClock {
    /// The clock jumps to its target when it is further than this behind or ahead. Within these
    /// bounds only its rate changes.
    const MAX_BEHIND: Duration = Duration::from_millis(60);
    const MAX_AHEAD: Duration = Duration::from_millis(250);

    /// Moves on to `now`, given the authority's latest status and how long ago that arrived.
    pub(super) fn tick(
        &mut self,
        settings: &Settings,
        now: Duration,
        status: AuthorityStatus,
        age: Duration,
        trip: RoundTrip,
    ) {
        // The status was half a round trip old on arrival, and an input needs the other half. Then
        // come a frame in the buffer, and half of one so that inputs arrive midway between two
        // frames.
        let age = if status.running { age } else { Duration::ZERO };
        let target = f64::from(status.frame.0) + settings.frames(age + trip.mean) + 1.5;
        let lowest = target - settings.frames(Self::MAX_BEHIND + trip.deviation * 2) - 1.0;
        let highest = target + settings.frames(Self::MAX_AHEAD + trip.deviation * 4) + 2.0;
        let mut position = target;
        if let Some(last) = self.reading {
            let steered = last.position + settings.frames(now - last.at) * self.rate;
            let is_ticking = status.running && self.rate > 0.0;
            if is_ticking && (lowest..highest).contains(&steered) {
                position = steered;
            }
        }
        self.reading = Some(ClockReading { position, at: now });
        self.rate = match status.advice.pace {
            _ if !status.running => 0.0,
            Pace::Steady => 1.0,
            Pace::Faster => 1.05,
            Pace::Slower => 0.97,
        };
    }

    /// The first frame whose input is not yet due.
    pub(super) fn frontier(&self) -> Frame {
        Frame(self.reading.map_or(0, |reading| reading.position as u32))
    }

    /// When the next input is due.
    pub(super) fn deadline(&self, settings: &Settings) -> Option<Duration> {
        let ClockReading { position, at } = self.reading.filter(|_| self.rate > 0.0)?;
        let until_next_frame =
            settings.frame_length().mul_f64((1.0 - position.fract()) / self.rate);
        // The extra microsecond keeps rounding from waking the caller just before the frame.
        Some(at + until_next_frame + Duration::from_micros(1))
    }
}
