//! A peer's side of desync recovery: the situation that the authority has sent, the dialog, and the
//! digests that are still to be sent.

use std::time::Duration;

use retick_core::log::{Checksum, Frame};

use crate::delta::Digest;
use crate::wire::PeerMessage;
use crate::{PeerEvent, QUIT_DELAY, Situation};

/// A peer's state for recovery.
#[derive(Debug, Default)]
pub(super) struct PeerRecovery {
    /// The latest situation that the authority has sent.
    last_situation: Situation,
    received_at: Duration,
    dialog: Option<OpenDialog>,
    pub(super) alarm: Option<Alarm>,
    /// The latest confirmed frame that was run here, and its checksum.
    pub(super) latest: Option<(Frame, Checksum)>,
    /// In a relayed game, the digests up to that frame that have not been sent.
    pub(super) digests: Vec<u32>,
}

/// The out-of-sync dialog, while it is open.
#[derive(Clone, Copy, Debug)]
struct OpenDialog {
    /// The frame of the halt that it is for.
    frame: Frame,
    since: Duration,
}

/// The authority's request for a desync report.
#[derive(Debug)]
pub(super) struct Alarm {
    /// The frame that was found to differ.
    pub(super) desync: Frame,
    /// The report is written once this frame is confirmed.
    pub(super) at: Frame,
}

impl PeerRecovery {
    pub(super) fn handle_situation(&mut self, situation: Situation, now: Duration) {
        self.last_situation = situation;
        self.received_at = now;
    }

    /// Whether the authority has stopped at this frame or a later one.
    pub(super) fn is_halting(&self, confirmed: Frame) -> bool {
        self.last_situation.halt.as_ref().is_some_and(|halt| confirmed <= halt.frame)
    }

    /// Whether the out-of-sync dialog is open.
    pub(super) fn is_dialog_open(&self) -> bool {
        self.dialog.is_some()
    }

    /// Queues the digest of a frame of a relayed game.
    pub(super) fn queue_digest(&mut self, checksum: Checksum) {
        self.digests.push(Digest::from(checksum).into());
    }

    pub(super) fn take_digests(&mut self) -> Option<PeerMessage> {
        let (last, _) = self.latest.filter(|_| !self.digests.is_empty())?;
        let first = Frame(last.0.saturating_add(1).saturating_sub(self.digests.len() as u32));
        Some(PeerMessage::Digests { first, digests: std::mem::take(&mut self.digests) })
    }

    /// The next thing that follows from having confirmed this frame, and having undone all guesses
    /// beyond it.
    pub(super) fn next_event(&mut self, confirmed: Frame, now: Duration) -> Option<PeerEvent> {
        if let Some(alarm) = self.alarm.take_if(|alarm| alarm.at <= confirmed) {
            return Some(PeerEvent::Desync { frame: alarm.desync });
        }
        // A halt takes effect here only once this machine has reached its frame.
        let halt = self.last_situation.halt.as_ref().filter(|halt| halt.frame == confirmed);
        match (self.dialog, halt) {
            (None, None) => None,
            (Some(dialog), Some(halt)) if dialog.frame == halt.frame => None,
            // If another halt has begun, the next call opens its dialog.
            (Some(_), _) => {
                self.dialog = None;
                Some(PeerEvent::Resumed)
            }
            (None, Some(halt)) => {
                self.dialog = Some(OpenDialog { frame: halt.frame, since: now });
                Some(PeerEvent::Halted { desync: halt.desync, frame: halt.frame })
            }
        }
    }

    /// The situation with its timers brought up to `now`.
    pub(super) fn situation(&self, now: Duration) -> Situation {
        let mut situation = self.last_situation.clone();
        match (&mut situation.halt, self.dialog) {
            (Some(halt), Some(dialog)) => {
                halt.quit_in = QUIT_DELAY.saturating_sub(now - dialog.since)
            }
            // Players do not see a halt before this machine has stopped.
            _ => situation.halt = None,
        }
        if let Some(countdown) = &mut situation.countdown {
            countdown.left = countdown.left.saturating_sub(now - self.received_at);
        }
        situation
    }

    pub(super) fn last_situation(&self) -> &Situation {
        &self.last_situation
    }
}
