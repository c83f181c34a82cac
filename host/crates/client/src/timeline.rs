//! Decides which instant of the match is on screen: a little behind the newest view, so that there
//! is nearly always a later one to move towards. The page's `timeline.js` does the same.

use std::collections::VecDeque;
use std::time::Duration;

use retick_view::{View, ViewEvent};

const MIN_DELAY_MS: f64 = 20.0;
const MAX_DELAY_MS: f64 = 400.0;
/// A picture of this machine's views is at least this far on its way to the newest.
const MIN_PROMPT_FRAMES: f64 = 0.1;
/// The playhead makes up a small error in about this long, and jumps over a large one.
const EASE_MS: f64 = 200.0;
const JUMP_MS: f64 = 500.0;
/// The oldest are dropped past these counts.
const MAX_VIEWS: usize = 40;
const MAX_EVENTS: usize = 40_000;

/// Where views are made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// They need no room for jitter, and each shows in the very next picture.
    ThisMachine,
    #[cfg_attr(not(any(feature = "online", test)), expect(dead_code))]
    Server,
}

pub(crate) struct Timeline {
    origin: Origin,
    frame_ms: f64,
    /// The frame on screen, with a fraction.
    playhead: f64,
    /// The one before the playhead, and all later ones.
    views: VecDeque<View>,
    events: VecDeque<ViewEvent>,
    arrived_at: Duration,
    advanced_at: Duration,
    /// Running averages of the time between views, and of how unevenly they arrive.
    spacing_ms: f64,
    jitter_ms: f64,
}

/// The views on either side of the playhead, and the events that it has just passed.
pub(crate) struct Span<'a> {
    pub from: &'a View,
    pub to: &'a View,
    /// From 0 at the first to 1 at the second.
    pub blend: f32,
    pub events: Vec<ViewEvent>,
}

impl Timeline {
    pub fn new(frame_ms: u32, origin: Origin) -> Self {
        let frame_ms = f64::from(frame_ms.max(1));
        Self {
            origin,
            frame_ms,
            playhead: 0.0,
            views: VecDeque::new(),
            events: VecDeque::new(),
            arrived_at: Duration::ZERO,
            advanced_at: Duration::ZERO,
            spacing_ms: if origin == Origin::ThisMachine { frame_ms } else { 33.0 },
            jitter_ms: 4.0,
        }
    }

    pub fn add(&mut self, view: View, events: Vec<ViewEvent>, now: Duration) {
        // Frames go back only when a match starts again from an earlier one.
        match self.views.back().and_then(|newest| view.frame.since(newest.frame)) {
            None => {
                self.views.clear();
                self.events.clear();
                self.playhead = place(&view);
                self.arrived_at = now;
            }
            Some(0) => _ = self.views.pop_back(),
            Some(frames) => self.measure_arrival(frames, now),
        }
        self.views.push_back(view);
        self.views.drain(..self.views.len().saturating_sub(MAX_VIEWS));
        self.events.extend(events);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }

    fn measure_arrival(&mut self, frames: u32, now: Duration) {
        let spacing = (f64::from(frames) * self.frame_ms).min(MAX_DELAY_MS);
        let waited = milliseconds(self.arrived_at, now);
        let surprise = (waited - spacing).abs().min(MAX_DELAY_MS / 4.0);
        self.spacing_ms += (spacing - self.spacing_ms) / 8.0;
        // Jitter is learnt quickly and forgotten slowly, since a late view costs more than a delay.
        let memory = if surprise > self.jitter_ms { 8.0 } else { 32.0 };
        self.jitter_ms += (surprise - self.jitter_ms) / memory;
        self.arrived_at = now;
    }

    /// How far the screen is kept behind the views.
    fn delay_ms(&self) -> f64 {
        if self.origin == Origin::ThisMachine {
            return self.spacing_ms;
        }
        (self.spacing_ms + 2.5 * self.jitter_ms + 4.0).clamp(MIN_DELAY_MS, MAX_DELAY_MS)
    }

    #[cfg(feature = "online")]
    pub fn skip_to_end(&mut self) {
        self.playhead = self.views.back().map_or(self.playhead, place);
    }

    /// Moves the playhead. There is no span before the first view.
    pub fn advance(&mut self, now: Duration) -> Option<Span<'_>> {
        let elapsed = milliseconds(std::mem::replace(&mut self.advanced_at, now), now);
        let newest = place(self.views.back()?);

        let behind_ms = (self.delay_ms() - milliseconds(self.arrived_at, now)).max(0.0);
        let wanted = newest - behind_ms / self.frame_ms;
        let coasting = self.playhead + elapsed / self.frame_ms;
        let error = wanted - coasting;
        let is_far = error.abs() * self.frame_ms > JUMP_MS;
        let share = if is_far { 1.0 } else { (elapsed / EASE_MS).min(1.0) };
        let earliest = if self.origin == Origin::ThisMachine {
            place(&self.views[self.views.len().saturating_sub(2)]) + MIN_PROMPT_FRAMES
        } else {
            place(&self.views[0])
        };
        self.playhead = (coasting + error * share).max(self.playhead).max(earliest).min(newest);

        while self.views.get(1).is_some_and(|next| place(next) <= self.playhead) {
            self.views.pop_front();
        }
        let from = &self.views[0];
        let to = self.views.get(1).unwrap_or(from);
        let blend = (self.playhead - place(from)) / (place(to) - place(from)).max(1.0);
        // An event waits for the view that shows what it has done, and any entity that it names.
        let due = self.events.iter().take_while(|event| event.frame <= from.frame).count();
        Some(Span { from, to, blend: blend as f32, events: self.events.drain(..due).collect() })
    }
}

fn place(view: &View) -> f64 {
    view.frame.0.into()
}

fn milliseconds(earlier: Duration, later: Duration) -> f64 {
    later.saturating_sub(earlier).as_secs_f64() * 1000.0
}

#[cfg(test)]
mod tests {
    use retick_core::log::Frame;

    use super::*;

    /// Views of every second frame of 16 ms come up to 24 ms late, each with one event.
    #[test]
    fn views_that_come_unevenly_give_even_pictures_and_each_event_once() {
        let mut timeline = Timeline::new(16, Origin::Server);
        let mut next_frame = 0;
        let mut shown = Vec::new();
        let mut events = Vec::new();
        for ms in (0..8000).step_by(8) {
            let now = Duration::from_millis(ms.into());
            if ms >= next_frame * 16 + next_frame * 7 % 25 {
                let frame = Frame(next_frame);
                let event = ViewEvent { frame, kind: 0, words: Vec::new() };
                timeline.add(View { frame, tick: 0, columns: Vec::new() }, vec![event], now);
                next_frame += 2;
            }
            let Span { from, to, blend, events: due } = timeline.advance(now).unwrap();
            shown.push(place(from) + f64::from(blend) * (place(to) - place(from)));
            events.extend(due.iter().map(|event| event.frame.0));
        }
        for pair in shown[200..].windows(2) {
            assert!((0.45..0.55).contains(&(pair[1] - pair[0])), "{pair:?}");
        }
        assert!(events.len() > 240);
        assert!(events.iter().copied().eq((0..).step_by(2).take(events.len())));
    }
}
