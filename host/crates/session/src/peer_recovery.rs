//! A peer's side of recovery: what it has been told of the situation, and what it owes the
//! authority.

use std::time::Duration;

use retick_core::log::{Checksum, Frame};

use crate::delta::Digest;
use crate::wire::PeerMessage;
use crate::{PeerEvent, QUIT_DELAY, Situation};

#[derive(Debug, Default)]
pub(super) struct PeerRecovery {
    /// The latest that the authority has sent, and when it came.
    told: Situation,
    told_at: Duration,
    /// The frame of the halt whose dialog is open, and since when.
    opened: Option<(Frame, Duration)>,
    /// The frame that was found to differ, and the frame at which to write the report.
    pub(super) alarm: Option<(Frame, Frame)>,
    /// The latest confirmed frame that was run here, and its checksum.
    pub(super) latest: Option<(Frame, Checksum)>,
    /// In a relayed game, the digests up to that frame that have not been sent.
    pub(super) digests: Vec<u32>,
}

impl PeerRecovery {
    pub(super) fn hear(&mut self, situation: Situation, now: Duration) {
        self.told = situation;
        self.told_at = now;
    }

    /// Whether the authority has stopped at this frame or a later one.
    pub(super) fn is_halting(&self, confirmed: Frame) -> bool {
        self.told.halt.as_ref().is_some_and(|halt| confirmed <= halt.frame)
    }

    pub(super) fn is_open(&self) -> bool {
        self.opened.is_some()
    }

    pub(super) fn audit(&mut self, checksum: Checksum) {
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
        if let Some((frame, _)) = self.alarm.take_if(|(_, at)| *at <= confirmed) {
            return Some(PeerEvent::Desync { frame });
        }
        let halt = self.told.halt.as_ref().filter(|halt| halt.frame == confirmed);
        if self.opened.take_if(|(frame, _)| halt.is_none_or(|halt| halt.frame != *frame)).is_some()
        {
            return Some(PeerEvent::Resumed);
        }
        let halt = halt.filter(|_| self.opened.is_none())?;
        self.opened = Some((halt.frame, now));
        Some(PeerEvent::Halted { desync: halt.desync, frame: halt.frame })
    }

    pub(super) fn situation(&self, now: Duration) -> Situation {
        let mut situation = self.told.clone();
        situation.halt = situation.halt.zip(self.opened).map(|(mut halt, (_, opened))| {
            halt.quit_in = QUIT_DELAY.saturating_sub(now - opened);
            halt
        });
        if let Some(countdown) = &mut situation.countdown {
            countdown.left = countdown.left.saturating_sub(now - self.told_at);
        }
        situation
    }

    pub(super) fn told(&self) -> &Situation {
        &self.told
    }
}
