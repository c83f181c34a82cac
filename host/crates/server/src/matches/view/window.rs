//! Flow control. A page acknowledges each view, and one that falls behind is sent them at the pace
//! of its acknowledgements: it gets fewer views rather than old ones.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// With this much unacknowledged, a page is sent nothing.
const MAX_VIEWS: usize = 20;
const MAX_BYTES: usize = 96 << 10;

/// A view is late if it takes this much longer than the quickest did. Jitter makes a few late;
/// several in a row are stuck in a queue.
const LATE: Duration = Duration::from_millis(100);
const LATE_IN_A_ROW: u32 = 3;
const MAX_GAP: Duration = Duration::from_millis(400);

/// The quickest time is forgotten by this much with each view, in case the route has changed.
const FORGETTING: Duration = Duration::from_micros(100);

/// Decides when a page may be sent another view.
#[derive(Default)]
pub struct Window {
    /// The views that have not been acknowledged.
    in_flight: VecDeque<SentView>,
    /// The quickest that a view has been acknowledged, and when the last one was.
    history: Option<(Duration, Instant)>,
    late: u32,
    /// The least time between views.
    gap: Duration,
}

struct SentView {
    bytes: usize,
    at: Instant,
}

impl Window {
    pub fn send(&mut self, bytes: usize, now: Instant) {
        self.in_flight.push_back(SentView { bytes, at: now });
    }

    pub fn acknowledge(&mut self, now: Instant) {
        let Some(sent) = self.in_flight.pop_front() else { return };
        let took = now - sent.at;
        let (quickest, previous) = self.history.unwrap_or((took, now));
        self.history = Some((took.min(quickest + FORGETTING), now));
        self.late = if took > quickest + LATE { self.late.saturating_add(1) } else { 0 };
        // Sending a little slower than the line delivers drains the queue. Once it has drained, the
        // gap shrinks by 4% with each view.
        self.gap = if self.late >= LATE_IN_A_ROW {
            MAX_GAP.min((now - previous) * 11 / 10)
        } else {
            self.gap * 24 / 25
        };
    }

    pub fn is_full(&self, now: Instant) -> bool {
        self.in_flight.back().is_some_and(|sent| now - sent.at < self.gap)
            || self.in_flight.len() >= MAX_VIEWS
            || self.in_flight.iter().map(|sent| sent.bytes).sum::<usize>() >= MAX_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers a 5 kB view every 33 ms for 20 s to a line with a round trip of 150 ms. For each that
    /// is sent in the last 10 s, returns when that was and how long it took to be acknowledged.
    fn stream(ms_per_view: u64) -> Vec<(u64, u64)> {
        let start = Instant::now();
        let mut window = Window::default();
        let mut acks = VecDeque::new();
        let mut sent = Vec::new();
        let mut line_free = 0;
        for ms in 0..20_000 {
            let now = start + Duration::from_millis(ms);
            while acks.pop_front_if(|due| *due <= ms).is_some() {
                window.acknowledge(now);
            }
            if ms % 33 == 0 && !window.is_full(now) {
                window.send(5000, now);
                line_free = line_free.max(ms) + ms_per_view;
                acks.push_back(line_free + 150);
                if ms >= 10_000 {
                    sent.push((ms, line_free + 150 - ms));
                }
            }
        }
        sent
    }

    #[test]
    fn a_long_line_gets_every_view() {
        assert_eq!(stream(1).len(), 303);
    }

    /// The limits alone would keep 20 views in flight, each for 1.3 s.
    #[test]
    fn a_narrow_line_gets_fewer_views_that_are_even_and_fresh() {
        let sent = stream(66);
        assert!(sent.windows(2).all(|pair| pair[1].0 - pair[0].0 <= 100), "{sent:?}");
        assert!(
            sent.iter().map(|(_, took)| took).sum::<u64>() / (sent.len() as u64) < 500,
            "{sent:?}"
        );
    }
}
