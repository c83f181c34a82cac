//! The authority's side of one connection.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::{Checksum, Frame, Input, Seat};

use crate::controls::ControlQueue;
use crate::delta::InputCodec;
use crate::lead::LeadAdviser;
use crate::link::Link;
use crate::stream::Outbound;
use crate::transfer::Upload;
use crate::wire::{AuthorityMessage, AuthorityStatus, PeerStatus};
use crate::{Closed, HALTED_SILENCE, NetMode, Settings, Statistics, Time, Transmit, wire};

/// A peer that falls this much further behind than it began gets a snapshot in place of the log.
const MAX_LAG: Duration = Duration::from_secs(10);

/// A seat is too slow once it has cost a lockstep match this many time-outs more than is forgiven.
const MAX_DEBT_IN_TIME_OUTS: u32 = 6;
const FRAMES_FORGIVEN_PER_FRAME: u32 = 4;

/// A peer is resynced this many times in a row. It starts afresh once it has kept in step for
/// [`IN_STEP`].
const MAX_RESYNCS: u32 = 3;
const IN_STEP: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct PeerConnection {
    pub(super) link: Link,
    pub(super) player: Option<Player>,
    stage: Stage,
    /// The snapshot's header, until it is sent.
    announcement: Option<Vec<u8>>,
    /// The last frame that the peer is known to have reached, and the least that it has lagged by.
    confirmed: Frame,
    least_lag: u32,
    /// A peer may report one desync for each snapshot, and for each load.
    desyncs_allowed: u32,
    /// The frame of its latest snapshot.
    began: Frame,
    /// It is a spectator, which keeps no saves, and a load has passed the snapshot that it is
    /// fetching.
    is_outdated: bool,
    /// How often in a row it has been resynced, and when last.
    resyncs: (u32, Duration),
    /// Whether it has been found to differ, and nothing has put that right.
    pub(super) diverged: bool,
    /// Its state at the frame of a halt, once that is known.
    pub(super) ballot: Option<SyncState>,
    /// The revision of the situation that it was last sent.
    pub(super) told: u64,
    /// The waking time of its admission.
    came: Duration,
}

/// Which state a machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SyncState {
    /// That of the reference simulation.
    Authority,
    Own(Checksum),
    /// Not that of the reference simulation.
    Differs,
    Unknown,
}

#[derive(Debug)]
enum Stage {
    NeedsSnapshot,
    /// With the waking time of the last acknowledgement.
    Loading(Upload, Duration),
    Following,
}

/// A snapshot on its way to any number of peers.
pub(super) struct SnapshotUpload {
    pub(super) frame: Frame,
    pub(super) log_offset: u64,
    pub(super) codec_bytes: u32,
    pub(super) bytes: Arc<[u8]>,
}

impl PeerConnection {
    pub(super) fn new(time: Time, player: Option<Player>) -> Self {
        Self {
            link: Link::new(time),
            player,
            stage: Stage::NeedsSnapshot,
            announcement: None,
            confirmed: Frame(0),
            least_lag: 0,
            desyncs_allowed: 0,
            began: Frame(0),
            is_outdated: false,
            resyncs: (0, time.awake),
            diverged: false,
            ballot: None,
            told: 0,
            came: time.awake,
        }
    }

    pub(super) fn seat(&self) -> Option<Seat> {
        self.player.as_ref().map(|player| player.seat)
    }

    pub(super) fn receive(
        &mut self,
        settings: &Settings,
        time: Time,
        frame: Frame,
        bytes: &[u8],
    ) -> Result<(), Closed> {
        if let Some(PeerStatus { confirmed }) = self.link.receive(time, bytes) {
            self.confirmed = confirmed.clamp(self.confirmed, frame);
        }
        let malformed = |_| Closed::Violation("an input is malformed".into());
        while let Some(record) = self.link.inbound.pop().map_err(malformed)? {
            let player = self
                .player
                .as_mut()
                .ok_or_else(|| Closed::Violation("a spectator sent an input".into()))?;
            let (target, input) = player.codec.decode(&record).map_err(malformed)?;
            if let Some(ahead) = target.since(frame).filter(|&ahead| ahead >= settings.max_ahead())
            {
                let limit = settings.max_ahead() - 1;
                return Err(Closed::Violation(format!(
                    "an input is {ahead} frames ahead, and the limit is {limit}"
                )));
            }
            player.has_begun = true;
            player.ring.push_back((target, input));
            player.release(frame)?;
        }
        Ok(())
    }

    pub(super) fn wants_snapshot(&self, time: Time) -> bool {
        matches!(self.stage, Stage::NeedsSnapshot) && self.link.is_answering(time)
    }

    pub(super) fn send_snapshot(&mut self, time: Time, snapshot: &SnapshotUpload, is_halted: bool) {
        let &SnapshotUpload { frame, log_offset, codec_bytes, ref bytes } = snapshot;
        let header = AuthorityMessage::Snapshot {
            frame,
            log_offset,
            codec_bytes,
            total_bytes: bytes.len() as u64,
        };
        self.announcement = Some(wire::encode(&header));
        self.stage = Stage::Loading(Upload::new([bytes.clone()]), time.awake);
        self.link.skip_to(log_offset);
        self.confirmed = frame;
        self.began = frame;
        self.least_lag = u32::MAX;
        self.diverged = false;
        self.is_outdated = false;
        self.ballot = is_halted.then_some(SyncState::Authority);
        self.desyncs_allowed = self.desyncs_allowed.saturating_add(1);
    }

    pub(super) fn handle_got_chunk(&mut self, time: Time) -> Result<(), Closed> {
        let unexpected = || Closed::Violation("a chunk was acknowledged that was not sent".into());
        let Stage::Loading(upload, progressed) = &mut self.stage else { return Err(unexpected()) };
        upload.acknowledge().then_some(()).ok_or_else(unexpected)?;
        *progressed = time.awake;
        if upload.is_done() {
            self.stage = if self.is_outdated { Stage::NeedsSnapshot } else { Stage::Following };
        }
        Ok(())
    }

    pub(super) fn count_desync(&mut self) -> Result<(), Closed> {
        let left = self.desyncs_allowed.checked_sub(1);
        self.desyncs_allowed =
            left.ok_or_else(|| Closed::Violation("a desync was reported twice".into()))?;
        Ok(())
    }

    /// Whether a snapshot has replaced its state of this frame, or is about to.
    pub(super) fn has_snapshot_after(&self, frame: Frame) -> bool {
        frame <= self.began || !matches!(self.stage, Stage::Following)
    }

    /// Has it take the authority's state. A lockstep match does not wait for it meanwhile.
    pub(super) fn resync(&mut self, time: Time) -> Result<(), Closed> {
        let (count, last) = self.resyncs;
        self.resyncs = (if time.awake - last < IN_STEP { count + 1 } else { 1 }, time.awake);
        if self.resyncs.0 > MAX_RESYNCS {
            return Err(Closed::OutOfSync);
        }
        self.stage = Stage::NeedsSnapshot;
        if let Some(player) = &mut self.player {
            player.in_step = false;
        }
        Ok(())
    }

    /// The next frame loads a save. A spectator has none, and gets a snapshot from after it.
    pub(super) fn pass_load(&mut self) {
        (self.diverged, self.desyncs_allowed) = (false, self.desyncs_allowed.saturating_add(1));
        match self.stage {
            _ if self.player.is_some() => {}
            Stage::Loading(..) => self.is_outdated = true,
            Stage::Following | Stage::NeedsSnapshot => self.stage = Stage::NeedsSnapshot,
        }
    }

    /// A halt begins or ends.
    pub(super) fn restart(&mut self, time: Time) {
        self.ballot = None;
        self.link.restart(time);
    }

    /// Whether its group is known, or does not matter.
    pub(super) fn has_voted(&self) -> bool {
        self.ballot.is_some() || self.player.is_none() || matches!(self.stage, Stage::NeedsSnapshot)
    }

    /// The first byte of the log that the peer may still ask for.
    pub(super) fn needs_log_from(&self) -> Option<u64> {
        (!matches!(self.stage, Stage::NeedsSnapshot)).then(|| self.link.acknowledged())
    }

    pub(super) fn has_all(&self, log: &Outbound) -> bool {
        matches!(self.stage, Stage::Following) && self.link.acknowledged() == log.end()
    }

    /// Gives up on a peer that does not answer, and on the log for one that is far behind.
    pub(super) fn check(
        &mut self,
        settings: &Settings,
        time: Time,
        patience: Duration,
        halted_since: Option<Duration>,
        frame: Frame,
        log: &Outbound,
    ) -> Result<(), Closed> {
        self.link.is_resting = self.ballot.is_some() && matches!(self.stage, Stage::Following);
        match halted_since.filter(|_| self.player.is_some()) {
            None if self.link.silence(time) >= patience => return Err(Closed::Lost),
            Some(_) if self.link.unheard(time) >= HALTED_SILENCE => return Err(Closed::Lost),
            Some(opened)
                if !self.has_voted() && time.awake - opened.max(self.came) > 2 * HALTED_SILENCE =>
            {
                return Err(Closed::TooSlow);
            }
            _ => {}
        }
        match self.stage {
            Stage::Loading(_, progressed)
                if time.awake - progressed >= patience.max(settings.patience.start) =>
            {
                return Err(Closed::Lost);
            }
            Stage::Following => {
                let lag = frame.0 - self.confirmed.0;
                self.least_lag = self.least_lag.min(lag);
                if lag - self.least_lag > settings.whole_frames(MAX_LAG)
                    || self.link.acknowledged() < log.start()
                {
                    self.stage = Stage::NeedsSnapshot;
                }
            }
            Stage::Loading(..) | Stage::NeedsSnapshot => {}
        }
        match &self.player {
            Some(player) if player.waited >= patience => Err(Closed::Lost),
            Some(player) if player.debt >= patience.saturating_mul(MAX_DEBT_IN_TIME_OUTS) => {
                Err(Closed::TooSlow)
            }
            _ => Ok(()),
        }
    }

    fn readable<'a>(&self, log: &'a Outbound) -> Option<&'a Outbound> {
        (matches!(self.stage, Stage::Following) && self.link.acknowledged() >= log.start())
            .then_some(log)
    }

    pub(super) fn deadline(&self, time: Time, log: &Outbound) -> Duration {
        self.link.deadline(time, self.readable(log))
    }

    pub(super) fn transmit(
        &mut self,
        settings: &Settings,
        time: Time,
        mut status: AuthorityStatus,
        log: &Outbound,
    ) -> Vec<Transmit> {
        let mut transmits: Vec<_> =
            self.announcement.take().map(Transmit::Message).into_iter().collect();
        while let Stage::Loading(upload, _) = &mut self.stage
            && let Some(chunk) = upload.next_chunk()
        {
            transmits.push(Transmit::Message(wire::encode(&AuthorityMessage::Chunk(&chunk))));
        }
        if let Some(player) = &self.player {
            status.advice = player.adviser.advice(settings, self.link.round_trip());
        }
        transmits.extend(
            self.link.send(time, self.readable(log), status).into_iter().map(Transmit::Datagram),
        );
        transmits
    }

    /// The seat's input for the frame that is about to run.
    pub(super) fn take_input(&mut self, settings: &Settings, frame: Frame) -> Input {
        let Some(player) = self.player.as_mut().filter(|player| player.has_begun) else {
            return Input::default();
        };
        let buffer = i64::from(player.codec.next().0) - i64::from(frame.0) - 1;
        player.in_step |= buffer >= 0 && matches!(self.stage, Stage::Following);
        if let Some(round_trip) = self.link.round_trip() {
            let waited = !player.waited.is_zero() || !player.in_step;
            player.adviser.observe(settings, round_trip, buffer, waited);
        }
        player.waited = Duration::ZERO;
        player.debt =
            player.debt.saturating_sub(settings.frame_length() * FRAMES_FORGIVEN_PER_FRAME);
        player.queue.take(frame, settings.max_behind())
    }

    pub(super) fn statistics(&self, settings: &Settings, time: Time) -> Statistics {
        let advice = self
            .player
            .as_ref()
            .map(|player| player.adviser.advice(settings, self.link.round_trip()));
        let advice = advice.unwrap_or_default();
        Statistics {
            buffer: advice.buffer,
            pace: advice.pace,
            input_delay: advice.delay,
            ..self.link.statistics(time)
        }
    }
}

/// A connection's hold on a seat.
#[derive(Debug)]
pub(super) struct Player {
    pub(super) seat: Seat,
    pub(super) name: String,
    /// Whether an input has come, which shows that the peer has caught up.
    pub(super) has_begun: bool,
    /// Whether one has come in time. Until then a lockstep match does not wait for the seat.
    in_step: bool,
    codec: InputCodec,
    /// Inputs for frames after the next one.
    ring: VecDeque<(Frame, Input)>,
    queue: ControlQueue,
    adviser: LeadAdviser,
    /// How long the next frame has waited for this seat, and all frames have beyond what is
    /// forgiven.
    waited: Duration,
    debt: Duration,
}

impl Player {
    pub(super) fn new(seat: Seat, name: &str) -> Self {
        Self {
            seat,
            name: name.to_owned(),
            has_begun: false,
            in_step: false,
            codec: InputCodec::default(),
            ring: VecDeque::new(),
            queue: ControlQueue::default(),
            adviser: LeadAdviser::default(),
            waited: Duration::ZERO,
            debt: Duration::ZERO,
        }
    }

    /// Queues the inputs up to this frame, late ones included.
    pub(super) fn release(&mut self, frame: Frame) -> Result<(), Closed> {
        while let Some((target, input)) = self.ring.pop_front_if(|(target, _)| *target <= frame) {
            let seen = Frame(target.0.saturating_sub(input.behind.into()));
            self.queue
                .push(&input.held, &input.presses, seen)
                .map_err(|error| Closed::Violation(error.to_string()))?;
        }
        Ok(())
    }

    pub(super) fn blocks(&self, settings: &Settings, frame: Frame) -> bool {
        settings.mode == NetMode::Lockstep && self.in_step && self.codec.next() <= frame
    }

    pub(super) fn blame(&mut self, wait: Duration) {
        self.waited += wait;
        self.debt += wait;
    }
}
