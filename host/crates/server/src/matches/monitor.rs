//! What the admin learns of a match: log lines and metrics.

use std::time::Duration;

use retick_core::log::{Entry, FrameLog, LeaveReason, MAX_NAME_BYTES, Seat};
use retick_core::text::printable;
use retick_session::{AuthorityEvent, Closed};
use retick_sim::Report;

use crate::metrics::Metrics;

/// A chatty script, or a page that keeps coming and going, must not fill the disk through the log.
const MAX_LINES_PER_SECOND: usize = 50;

/// Logs and measures one match, within a limit on lines.
pub struct Monitor {
    metrics: Metrics,
    frame_ms: u32,
    /// These count from the start of the present second of play.
    frames: u32,
    lines: usize,
    busy: Duration,
}

impl Monitor {
    pub fn new(metrics: Metrics, frame_ms: u32) -> Self {
        Self { metrics, frame_ms, frames: 0, lines: 0, busy: Duration::ZERO }
    }

    /// Notes a frame. Once a second it returns figures for the page's overlay.
    pub fn frame(
        &mut self,
        log: &FrameLog,
        report: &Report,
        cost: Duration,
    ) -> Option<Vec<(&'static str, String)>> {
        for entry in log.entries.iter().take(self.lines_left()) {
            log_entry(entry);
        }
        self.lines += log.entries.len();
        // Faults are always logged. Only what scripts print counts towards the limit.
        let mut logged = Report::default();
        logged.faults = report.faults.clone();
        logged.lines.extend(report.lines.iter().take(self.lines_left()).cloned());
        logged.log();
        self.metrics.faults.inc_by(report.faults.len() as u64);
        self.metrics.frame_seconds.observe(cost.as_secs_f64());
        self.lines += report.lines.len();
        self.busy += cost;
        self.frames += 1;
        if self.frames * self.frame_ms >= 1000 { Some(self.end_second()) } else { None }
    }

    /// Notes what has happened to a peer, unless the match's log says all there is to say.
    pub fn peer(&mut self, event: &AuthorityEvent) {
        let who = |seat: &Option<Seat>| {
            seat.map_or("a spectator".into(), |seat| format!("the peer in seat {seat}"))
        };
        let line = match event {
            AuthorityEvent::Desync { seat, frame, .. } => {
                self.metrics.desyncs.inc();
                format!("{} is out of step from frame {frame}", who(seat))
            }
            AuthorityEvent::Halted { frame, .. } => {
                format!("halted at frame {frame}, for the master to decide")
            }
            AuthorityEvent::Split { seats } => {
                let seats: Vec<_> = seats.iter().map(Seat::to_string).collect();
                format!(
                    "the match has split, and these seats are only relayed: {}",
                    seats.join(", ")
                )
            }
            AuthorityEvent::Closed {
                seat,
                reason: reason @ (Closed::TooSlow | Closed::Violation(_) | Closed::OutOfSync),
                ..
            } => {
                format!("{} was disconnected: {reason}", who(seat))
            }
            _ => return,
        };
        if self.lines_left() > 0 {
            tracing::warn!("{line}");
        }
        self.lines += 1;
    }

    fn lines_left(&self) -> usize {
        MAX_LINES_PER_SECOND.saturating_sub(self.lines)
    }

    fn end_second(&mut self) -> Vec<(&'static str, String)> {
        if self.lines > MAX_LINES_PER_SECOND {
            tracing::warn!(
                "{} more lines were left out in the last second",
                self.lines - MAX_LINES_PER_SECOND
            );
        }
        let cost_ms = self.busy.as_secs_f64() * 1000.0 / f64::from(self.frames);
        self.frames = 0;
        self.lines = 0;
        self.busy = Duration::ZERO;
        vec![("Server frame", format!("{cost_ms:.1} ms"))]
    }
}

fn log_entry(entry: &Entry) {
    match entry {
        Entry::Swap { .. } => tracing::info!("its scripts were swapped"),
        Entry::Join { seat, name } => {
            tracing::info!("`{}` took seat {seat}", printable(name, MAX_NAME_BYTES))
        }
        Entry::Leave { seat, reason: LeaveReason::Quit } => tracing::info!("seat {seat} quit"),
        Entry::Leave { seat, reason: LeaveReason::Lost } => {
            tracing::info!("seat {seat} lost its connection")
        }
        Entry::Load { number, .. } => tracing::info!("loaded save {number}"),
        _ => {}
    }
}
