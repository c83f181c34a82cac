//! What a peer asks of its simulation: loading a snapshot, confirming frames, rolling back and
//! predicting.

use std::time::Duration;

use retick_core::log::{Checksum, Frame};

use super::{Peer, PeerEvent, ProtocolError, SnapshotDownload};
use crate::delta::{Digest, LogCodec};
use crate::timeline::{PeerRequest, Timeline};
use crate::wire::PeerMessage;
use crate::{Closed, Recovery};

/// When its clock leaps, a predicting peer sends inputs for only this many of the frames passed.
const MAX_INPUTS_AT_ONCE: u32 = 4;

/// A peer stops making inputs while this much of them is unacknowledged.
const MAX_UNACKNOWLEDGED_BYTES: u64 = 256 * 1024;

/// In a relayed game, the digests of this much play go in one message.
const DIGEST_INTERVAL: Duration = Duration::from_millis(100);

impl Peer {
    /// The next thing to do to the simulation.
    pub fn poll_request(&mut self) -> Option<PeerRequest> {
        if self.closed.is_some() {
            return None;
        }
        match self.next_request() {
            Ok(request) => request,
            Err(error) => {
                self.close(Closed::Violation(error.to_string()));
                None
            }
        }
    }

    fn next_request(&mut self) -> Result<Option<PeerRequest>, ProtocolError> {
        if let Some(pending) = self.snapshot.take_if(|pending| pending.download.is_done()) {
            return self.load(pending).map(Some).ok_or(ProtocolError::MalformedSnapshot);
        }
        // While a snapshot is on its way, the log that arrives continues from it and not from our
        // state.
        if self.budget == 0 || self.snapshot.is_some() {
            return Ok(None);
        }
        let Some(timeline) = &mut self.timeline else { return Ok(None) };
        let depth = timeline.current().0 - timeline.confirmed().0;
        let request = timeline.reconcile(&mut self.link.inbound);
        if let Some(request) = request.map_err(|_| ProtocolError::MalformedLog)? {
            match request {
                PeerRequest::Confirm { ref log, .. } => {
                    self.budget -= 1;
                    // A load gives every machine the same state again.
                    if log.loads().is_some() {
                        self.desynced = false;
                    }
                }
                PeerRequest::Restore { .. } => {
                    self.rollback_counts.rollback_depth = depth;
                    self.rollback_counts.rollbacks += 1;
                    self.rollback_counts.resimulated += u64::from(depth);
                }
                PeerRequest::Load { .. } | PeerRequest::Advance { .. } => {}
            }
            return Ok(Some(request));
        }
        if self.ending {
            let request = timeline.discard_guesses();
            if request.is_none() {
                self.close(Closed::Ended);
            }
            return Ok(request);
        }
        let confirmed = timeline.confirmed();
        // Every machine must stop at the same frame, with nothing predicted.
        let is_halting = self.recovery.is_halting(confirmed);
        if is_halting && let Some(request) = timeline.discard_guesses() {
            return Ok(Some(request));
        }
        self.update_recovery(confirmed);
        self.make_inputs();
        Ok(if is_halting { None } else { self.predict() })
    }

    /// Sends the digests and the checksum that are due, and opens or closes the dialog.
    fn update_recovery(&mut self, confirmed: Frame) {
        if self.recovery.digests.len() >= self.settings.whole_frames(DIGEST_INTERVAL) as usize
            || !self.status.running
        {
            self.send_digests();
        }
        while let Some(event) = self.recovery.next_event(confirmed, self.time.now) {
            if matches!(event, PeerEvent::Halted { .. }) {
                self.send_digests();
                self.link.restart(self.time);
                // There is no checksum after a snapshot of this very frame, and the authority needs
                // none.
                if let Some((frame, checksum)) = self.recovery.latest
                    && frame == confirmed
                {
                    self.send_message(&PeerMessage::Ballot { frame, checksum });
                }
            }
            self.events.push_back(event);
        }
        self.link.has_slow_heartbeat = self.recovery.is_dialog_open();
    }

    fn send_digests(&mut self) {
        if let Some(message) = self.recovery.take_digests() {
            self.send_message(&message);
        }
    }

    fn load(&mut self, pending: SnapshotDownload) -> Option<PeerRequest> {
        let mut snapshot = pending.download.into_bytes();
        let codec = LogCodec::load(snapshot.get(..pending.codec_bytes)?).ok()?;
        snapshot.drain(..pending.codec_bytes);
        self.timeline = Some(Timeline::new(pending.frame, codec));
        self.desynced = false;
        self.recovery.latest = None;
        Some(PeerRequest::Load { frame: pending.frame, snapshot })
    }

    /// Makes and queues our inputs for the frames that have come due.
    fn make_inputs(&mut self) {
        let predicts = self.predicts();
        let catching_up = self.is_catching_up();
        if self.seat.is_none() {
            return;
        }
        let Some(timeline) = &mut self.timeline else { return };
        let confirmed = timeline.confirmed().0;
        // A lockstep authority may be waiting for this seat, so its inputs cannot wait in turn.
        let idle = catching_up && (predicts || self.inputs.end() == 0);
        if idle || self.inputs.end() - self.inputs.start() > MAX_UNACKNOWLEDGED_BYTES {
            return;
        }
        if self.inputs.end() == 0 {
            // A button that was tapped while the peer was loading must not act now.
            self.queue.forget_taps();
        }
        let (first, end) = if predicts {
            let end = self.clock.frontier().0.min(confirmed.saturating_add(self.settings.window()));
            (end.saturating_sub(MAX_INPUTS_AT_ONCE), end)
        } else {
            (0, confirmed.saturating_add(self.status.advice.delay.into()))
        };
        // No input is made for a frame that is final, or that already has one.
        let first = first.max(confirmed).max(self.codec.next().0);
        for frame in (first..end).map(Frame) {
            self.queue.assume_seen(Frame(self.shown.0.saturating_sub(self.screen_lag)));
            let input = self.queue.take(frame, self.settings.max_behind());
            self.inputs.push(&self.codec.encode(frame, &input));
            timeline.remember(frame, input);
        }
    }

    fn predict(&mut self) -> Option<PeerRequest> {
        let seat = self.seat.filter(|_| self.predicts())?;
        let timeline = self.timeline.as_mut()?;
        // Prediction goes no further than our own inputs, or than the simulation can roll back.
        let end =
            self.codec.next().0.min(timeline.confirmed().0.saturating_add(self.settings.window()));
        if timeline.current().0 >= end {
            return None;
        }
        Some(timeline.predict(seat))
    }

    /// Answers [`PeerRequest::Confirm`], and says whether this is the first frame found to differ.
    pub fn handle_checksum(&mut self, checksum: Checksum) -> bool {
        let Some(timeline) = &mut self.timeline else { return false };
        let frame = timeline.confirmed();
        let Some(digest) = timeline.digest.take() else { return false };
        self.recovery.latest = Some((frame, checksum));
        if digest == Digest::NONE {
            // A relayed game has no reference, so the authority compares the peers with one
            // another.
            self.desynced = false;
            self.recovery.queue_digest(checksum);
            if self.recovery.digests.len() >= self.settings.window() as usize {
                self.send_digests();
            }
        } else if digest != Digest::from(checksum) && !self.desynced {
            self.desynced = true;
            self.send_message(&PeerMessage::Desync { frame, checksum });
            // These peers are resynced alone. Any other waits for the authority's alarm, so that
            // every machine reports the same frame.
            if self.settings.recovery == Recovery::Resync
                || self.recovery.last_situation().rated
                || self.seat.is_none()
            {
                self.events.push_back(PeerEvent::Desync { frame });
            }
            return true;
        }
        false
    }
}
