//! `retick join --frames`: a peer without a page, which plays on seeded inputs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use retick_client::online::requeue_reason;
use retick_core::log::{Frame, Seat};
use retick_net::quic::{Client, Traffic};
use retick_net::{PeerNews, Phase};
use retick_session::{Attendee, Controls, Motion, Standing};
use retick_sim::SeededInputs;
use serde::Serialize;

use super::Arguments;
use super::ending::Ending;
use super::progress_log::ProgressLog;

/// How long Ctrl-C can go unnoticed.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// What `--json` prints.
#[derive(Default, Serialize)]
pub(super) struct Summary {
    pub seat: Option<Seat>,
    /// The frames that were confirmed.
    pub frames: u32,
    /// The last state that is final, and its checksum.
    pub frame: Frame,
    checksum: Option<String>,
    desync_frame: Option<Frame>,
    fetched_bytes: u64,
    snapshots: u32,
    /// From when the peer was first in step.
    bytes_per_second_up: u64,
    bytes_per_second_down: u64,
    round_trip_ms: f32,
    /// On the last connection.
    resimulated: u64,
}

/// Plays until enough frames are confirmed or the match ends, and prints the result.
pub(crate) fn play(mut client: Client, arguments: &Arguments, quit: &AtomicBool) -> Result<Ending> {
    let mut summary = Summary { seat: client.peer().seat(), ..Summary::default() };
    let mut progress = ProgressLog::default();
    let mut last_input_frame = None;
    let mut last_continued_halt = None;
    let mut start_of_play = None;
    let reason = loop {
        client.wait(LONGEST_WAIT);
        let news = client.update()?;
        progress.update(&client, &news);
        summary.count(&news, arguments.frames);
        if let Some(reason) = progress.closed.take() {
            break reason;
        }
        if client.phase() == Phase::Playing {
            let (since, before) = *start_of_play.get_or_insert((Instant::now(), client.traffic()));
            summary.measure(&client, since, before);
        }

        let is_stranded = handle_halt(&mut client, &mut last_continued_halt);
        let is_done = Some(summary.frames) == arguments.frames;
        if is_done || is_stranded || quit.load(Ordering::Relaxed) {
            // The loop goes on until the connection reports that it has closed.
            client.quit();
        } else if let Some(game) = client.peer().game()
            && let Some(seat) = summary.seat
            // Giving a frame's input twice would repeat its presses.
            && last_input_frame != Some(game.frame())
        {
            last_input_frame = Some(game.frame());
            let input = SeededInputs::new(game, game.launch().seed).input(seat, game.frame());
            // Controls are refused during an outage, which does no harm.
            let _ = client.handle_controls(&Controls::from(input));
        }
    };
    summary.desync_frame = progress.desync;
    summary.fetched_bytes = progress.fetched_bytes;

    // Only the last match's result is printed, and a requeued player has another to come.
    let is_requeued = arguments.uses_queue() && requeue_reason(&reason).is_some();
    if !is_requeued {
        crate::print(&summary, arguments.json, summary.describe())?;
    }
    // Without a page this is a check, which a desync fails even if it was put right.
    let is_unplanned = progress.desync.is_some() && arguments.corrupt_after.is_none();
    Ok(Ending { reason: Ok(reason), is_out_of_sync: is_unplanned || client.peer().is_desynced() })
}

/// Does what a person would do in the dialog of a halted match: the master continues, once for each
/// halt. Returns whether the match cannot go on, because its master has left.
fn handle_halt(client: &mut Client, last_continued: &mut Option<Frame>) -> bool {
    let situation = client.peer().situation();
    let Some(halt) = &situation.halt else { return false };
    let can_continue = situation.choices.carry_on && situation.master == client.peer().seat();
    if can_continue && *last_continued != Some(halt.frame) {
        *last_continued = Some(halt.frame);
        let _ = client.handle_motion(Motion::Continue);
    }
    let is_departed_master = |player: &Attendee| {
        Some(player.seat) == situation.master && player.standing == Standing::Quit
    };
    halt.quit_in.is_zero()
        && situation.countdown.is_none()
        && halt.players.iter().any(is_departed_master)
}

impl Summary {
    fn count(&mut self, news: &[PeerNews], max_frames: Option<u32>) {
        for news in news {
            match news {
                PeerNews::Loaded { .. } => self.snapshots += 1,
                // One update can confirm several frames, and those past the limit do not count.
                PeerNews::Confirmed { frame, checksum, .. } if Some(self.frames) < max_frames => {
                    self.frames += 1;
                    self.frame = frame.next();
                    self.checksum = Some(checksum.to_string());
                }
                _ => {}
            }
        }
    }

    /// Takes the connection's figures, with rates since a moment when the traffic was `before`.
    fn measure(&mut self, client: &Client, since: Instant, before: Traffic) {
        let traffic = client.traffic();
        let statistics = client.peer().statistics();
        let rate = |bytes: u64| (bytes as f64 / since.elapsed().as_secs_f64().max(0.001)) as u64;
        self.bytes_per_second_up = rate(traffic.sent - before.sent);
        self.bytes_per_second_down = rate(traffic.received - before.received);
        self.round_trip_ms = statistics.round_trip_ms;
        self.resimulated = statistics.resimulated;
    }

    fn describe(&self) -> String {
        let Self { frames, frame, bytes_per_second_up: up, bytes_per_second_down: down, .. } = self;
        let checksum = self.checksum.as_deref().unwrap_or("none");
        format!(
            "{frames} frames to frame {frame}, checksum {checksum}, {up} B/s up and {down} B/s down"
        )
    }
}
