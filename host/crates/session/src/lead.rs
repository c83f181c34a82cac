//! How early a seat sends its inputs: the authority's advice, and the peer's clock that follows it.

use std::time::Duration;

use retick_core::log::Frame;

use crate::link::RoundTrip;
use crate::wire::{Advice, AuthorityStatus};
use crate::{NetMode, Pace, Settings};

/// Watches one seat's buffer of inputs on the authority.
#[derive(Debug, Default)]
pub(super) struct LeadAdviser {
    /// The inputs held beyond the one needed: at the last frame, and smoothed.
    buffer: Option<f64>,
    mean: f64,
    /// The mean square of its change from frame to frame, which jitter and loss raise and drift
    /// does not.
    unrest: f64,
    pace: Pace,
    /// Frames of input delay on top of the round trip.
    margin: u32,
    frames_since_raise: u32,
    frames_with_spare: u32,
}

impl LeadAdviser {
    const MAX_MARGIN: Duration = Duration::from_millis(400);
    /// A margin that has had a frame to spare for this long is cut by one.
    const CALM: Duration = Duration::from_secs(2);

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
        let reach = settings.frames(Duration::from_millis(100)).max(2.0);
        let buffer = (buffer as f64).max(-reach);
        let change = self.buffer.replace(buffer).map(|last| (buffer - last).clamp(-reach, reach));
        let weight = |memory_ms| settings.frames(Duration::from_millis(memory_ms)).max(2.0).recip();
        self.mean += (buffer - self.mean) * if change.is_some() { weight(150) } else { 1.0 };
        self.unrest += (change.unwrap_or(0.0).powi(2) - self.unrest) * weight(2000);
        let trip = settings.frames(round_trip.mean);
        match settings.mode {
            NetMode::Lockstep => self.choose_margin(settings, buffer, trip, waited),
            _ => self.choose_pace(buffer, trip),
        }
    }

    fn choose_pace(&mut self, buffer: f64, trip: f64) {
        let excess = self.mean - (1.0 + 1.5 * self.unrest.sqrt());
        // Advice takes a round trip to show, and the peer gains 5% of that meanwhile.
        let tolerance = (0.4 + 0.05 * trip).max(0.75);
        self.pace = match self.pace {
            _ if buffer < 0.0 && excess < tolerance / 2.0 || excess < -0.6 => Pace::Faster,
            Pace::Faster if excess < -0.3 => Pace::Faster,
            _ if excess > tolerance => Pace::Slower,
            Pace::Slower if excess > tolerance / 2.0 => Pace::Slower,
            _ => Pace::Steady,
        };
    }

    fn choose_margin(&mut self, settings: &Settings, buffer: f64, trip: f64, waited: bool) {
        self.frames_since_raise = self.frames_since_raise.saturating_add(1);
        self.frames_with_spare =
            if buffer >= 2.0 && !waited { self.frames_with_spare + 1 } else { 0 };
        if waited && f64::from(self.frames_since_raise) > trip {
            let step = settings.whole_frames(Duration::from_millis(16));
            self.margin = (self.margin + step).min(settings.whole_frames(Self::MAX_MARGIN));
            self.frames_since_raise = 0;
        } else if self.frames_with_spare >= settings.whole_frames(Self::CALM) {
            self.margin = self.margin.saturating_sub(1 + self.margin / 4);
            self.frames_with_spare = 0;
        }
    }

    pub(super) fn advice(&self, settings: &Settings, round_trip: Option<RoundTrip>) -> Advice {
        let delay = round_trip.filter(|_| settings.mode == NetMode::Lockstep).map_or(0, |trip| {
            (settings.frames(trip.mean + trip.deviation * 2) as u32 + 1 + self.margin)
                .min(settings.max_ahead())
        });
        Advice { pace: self.pace, delay: delay as u8, buffer: self.buffer.unwrap_or(0.0) as i8 }
    }
}

/// A predicting peer's frame clock, which runs ahead of the authority's.
#[derive(Debug, Default)]
pub(super) struct LeadClock {
    /// The frames that it should have inputs for, and when that was.
    position: Option<(f64, Duration)>,
    rate: f64,
}

impl LeadClock {
    /// The clock is set, and not steered, when it is further than this behind or ahead of its
    /// place.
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
        let place = f64::from(status.frame.0) + settings.frames(age + trip.mean) + 1.5;
        let lowest = place - settings.frames(Self::MAX_BEHIND + trip.deviation * 2) - 1.0;
        let highest = place + settings.frames(Self::MAX_AHEAD + trip.deviation * 4) + 2.0;
        let steered = self
            .position
            .map(|(position, then)| position + settings.frames(now - then) * self.rate);
        let ticking = status.running && self.rate > 0.0;
        let steered = steered.filter(|position| ticking && (lowest..highest).contains(position));
        self.position = Some((steered.unwrap_or(place), now));
        self.rate = match status.advice.pace {
            _ if !status.running => 0.0,
            Pace::Steady => 1.0,
            Pace::Faster => 1.05,
            Pace::Slower => 0.97,
        };
    }

    /// The first frame whose input is not yet due.
    pub(super) fn frontier(&self) -> Frame {
        Frame(self.position.map_or(0, |(position, _)| position as u32))
    }

    /// When the next input is due.
    pub(super) fn deadline(&self, settings: &Settings) -> Option<Duration> {
        let (position, then) = self.position.filter(|_| self.rate > 0.0)?;
        Some(
            then + settings.frame_length().mul_f64((1.0 - position.fract()) / self.rate)
                + Duration::from_micros(1),
        )
    }
}
