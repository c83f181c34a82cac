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

/// A seat is too slow once its `debt` reaches this many timeouts.
const MAX_DEBT_IN_TIME_OUTS: u32 = 6;
/// Each frame that runs takes the length of this many frames off a seat's `debt`.
const FRAMES_FORGIVEN_PER_FRAME: u32 = 4;

/// A peer is resynced at most this many times in a row. The count restarts after
/// [`RESYNC_COUNT_RESET`] without one.
const MAX_RESYNCS: u32 = 3;
const RESYNC_COUNT_RESET: Duration = Duration::from_secs(60);

/// What the authority knows of one peer.
#[derive(Debug)]
pub(super) struct PeerConnection {
    pub(super) link: Link,
    /// `None` for a spectator.
    pub(super) player: Option<Player>,
    /// Whether a page runs it. Such a peer holds no seat: it only sends the inputs of a local one,
    /// so the match never waits or halts for it, and loses nobody when it goes.
    pub(super) is_page: bool,
    stage: Stage,
    /// The snapshot's header, until it is sent.
    snapshot_header: Option<Vec<u8>>,
    /// The last frame that the peer is known to have reached.
    confirmed: Frame,
    /// The fewest frames that it has lagged by since its snapshot.
    least_lag: u32,
    /// A peer may report one desync for each snapshot, and for each load.
    desyncs_allowed: u32,
    /// The frame of its latest snapshot.
    snapshot_frame: Frame,
    /// Whether it is a spectator that is downloading a snapshot from before a load. A spectator
    /// keeps no saves, so it then needs another snapshot.
    is_outdated: bool,
    /// How often in a row it has been resynced.
    resyncs: u32,
    last_resync: Duration,
    /// Whether it has been found to differ, and nothing has put that right.
    pub(super) diverged: bool,
    /// Its state at the frame of a halt, once that is known. Peers with the same state form a
    /// group.
    pub(super) state_at_halt: Option<SyncState>,
    /// The revision of the situation that it was last sent.
    pub(super) sent_revision: u64,
    /// When it was admitted, in [awake time](Time::awake).
    admitted_at: Duration,
}

/// Which state a machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SyncState {
    /// That of the reference simulation.
    Authority,
    /// Another one, with this checksum.
    Own(Checksum),
    /// Not that of the reference simulation, and the peer has not sent its checksum yet.
    Differs,
    /// The game is relayed, and the peer has not sent its checksum yet.
    Unknown,
}

/// How a peer gets its state: first as a snapshot, and then from the log.
#[derive(Debug)]
enum Stage {
    NeedsSnapshot,
    Loading {
        upload: Upload,
        /// When the last chunk was acknowledged, in awake time.
        progressed: Duration,
    },
    Following,
}

/// A snapshot on its way to any number of peers.
pub(super) struct SnapshotUpload {
    pub(super) frame: Frame,
    /// Where the log stream continues after this snapshot.
    pub(super) log_offset: u64,
    /// How many of `bytes` are the log codec's state. The snapshot follows them.
    pub(super) codec_bytes: u32,
    pub(super) bytes: Arc<[u8]>,
}

impl PeerConnection {
    pub(super) fn new(time: Time, player: Option<Player>) -> Self {
        Self {
            link: Link::new(time),
            player,
            is_page: false,
            stage: Stage::NeedsSnapshot,
            snapshot_header: None,
            confirmed: Frame(0),
            least_lag: 0,
            desyncs_allowed: 0,
            snapshot_frame: Frame(0),
            is_outdated: false,
            resyncs: 0,
            last_resync: time.awake,
            diverged: false,
            state_at_halt: None,
            sent_revision: 0,
            admitted_at: time.awake,
        }
    }

    pub(super) fn of_page(time: Time, seat: Option<Seat>) -> Self {
        Self { is_page: true, ..Self::new(time, seat.map(|seat| Player::new(seat, ""))) }
    }

    /// Its player, if it holds their seat.
    pub(super) fn holder(&self) -> Option<&Player> {
        self.player.as_ref().filter(|_| !self.is_page)
    }

    /// The seat that it holds.
    pub(super) fn seat(&self) -> Option<Seat> {
        self.holder().map(|player| player.seat)
    }

    /// Takes a datagram and the inputs that it completes. `frame` is the next frame to run.
    pub(super) fn receive(
        &mut self,
        settings: &Settings,
        time: Time,
        frame: Frame,
        bytes: &[u8],
    ) -> Result<(), Closed> {
        if let Some(PeerStatus { confirmed }) = self.link.receive(time, bytes) {
            // The peer's claim is not trusted to move back, or past the authority.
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
            player.early_inputs.push_back((target, input));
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
        self.snapshot_header = Some(wire::encode(&header));
        self.stage =
            Stage::Loading { upload: Upload::new([bytes.clone()]), progressed: time.awake };
        self.link.skip_to(log_offset);
        self.confirmed = frame;
        self.snapshot_frame = frame;
        self.least_lag = u32::MAX;
        self.diverged = false;
        self.is_outdated = false;
        // No frame runs during a halt, so the snapshot is of the very frame that is compared.
        self.state_at_halt = is_halted.then_some(SyncState::Authority);
        self.desyncs_allowed = self.desyncs_allowed.saturating_add(1);
    }

    pub(super) fn handle_got_chunk(&mut self, time: Time) -> Result<(), Closed> {
        let unexpected = || Closed::Violation("a chunk was acknowledged that was not sent".into());
        let Stage::Loading { upload, progressed } = &mut self.stage else {
            return Err(unexpected());
        };
        if !upload.acknowledge() {
            return Err(unexpected());
        }
        *progressed = time.awake;
        if upload.is_done() {
            self.stage = if self.is_outdated { Stage::NeedsSnapshot } else { Stage::Following };
        }
        Ok(())
    }

    pub(super) fn count_desync(&mut self) -> Result<(), Closed> {
        if self.desyncs_allowed == 0 {
            return Err(Closed::Violation("a desync was reported twice".into()));
        }
        self.desyncs_allowed -= 1;
        Ok(())
    }

    /// Whether a snapshot has replaced its state of this frame, or is about to.
    pub(super) fn has_snapshot_after(&self, frame: Frame) -> bool {
        frame <= self.snapshot_frame || !matches!(self.stage, Stage::Following)
    }

    /// Schedules a snapshot to replace the peer's state. A lockstep match does not wait for it
    /// meanwhile.
    pub(super) fn resync(&mut self, time: Time) -> Result<(), Closed> {
        if time.awake - self.last_resync >= RESYNC_COUNT_RESET {
            self.resyncs = 0;
        }
        self.resyncs += 1;
        self.last_resync = time.awake;
        if self.resyncs > MAX_RESYNCS {
            return Err(Closed::OutOfSync);
        }
        self.stage = Stage::NeedsSnapshot;
        if let Some(player) = &mut self.player {
            player.is_on_time = false;
        }
        Ok(())
    }

    /// Notes that the next frame loads a save. A spectator or a page has no saves, and gets a
    /// snapshot from after the load.
    pub(super) fn handle_load(&mut self) {
        self.diverged = false;
        self.desyncs_allowed = self.desyncs_allowed.saturating_add(1);
        if self.holder().is_some() {
            return;
        }
        match self.stage {
            // An upload cannot be cancelled, so the new snapshot follows it.
            Stage::Loading { .. } => self.is_outdated = true,
            Stage::Following | Stage::NeedsSnapshot => self.stage = Stage::NeedsSnapshot,
        }
    }

    /// Resets the timeouts and the reported state, as a halt begins or ends.
    pub(super) fn restart(&mut self, time: Time) {
        self.state_at_halt = None;
        self.link.restart(time);
    }

    /// Whether a split can go ahead: its state at the halt is known, or it stays with the authority
    /// anyway.
    pub(super) fn is_ready_for_split(&self) -> bool {
        self.state_at_halt.is_some()
            || self.holder().is_none()
            || matches!(self.stage, Stage::NeedsSnapshot)
    }

    /// The first byte of the log that the peer may still ask for.
    pub(super) fn needs_log_from(&self) -> Option<u64> {
        (!matches!(self.stage, Stage::NeedsSnapshot)).then(|| self.link.acknowledged())
    }

    pub(super) fn has_all(&self, log: &Outbound) -> bool {
        matches!(self.stage, Stage::Following) && self.link.acknowledged() == log.end()
    }

    /// Fails if the peer has timed out. Schedules a snapshot for one that is far behind the log.
    pub(super) fn check(
        &mut self,
        settings: &Settings,
        time: Time,
        timeout: Duration,
        halted_since: Option<Duration>,
        frame: Frame,
        log: &Outbound,
    ) -> Result<(), Closed> {
        self.link.has_slow_heartbeat =
            self.state_at_halt.is_some() && matches!(self.stage, Stage::Following);
        if let Some(opened) = halted_since
            && self.player.is_some()
        {
            // Heartbeats are rare during a halt, so a player's usual timeout does not apply.
            if self.link.time_since_received(time) >= HALTED_SILENCE {
                return Err(Closed::Lost);
            }
            // A player who answers but never reports a state would block the split for ever.
            if !self.is_ready_for_split()
                && time.awake - opened.max(self.admitted_at) > 2 * HALTED_SILENCE
            {
                return Err(Closed::TooSlow);
            }
        } else if self.link.silence(time) >= timeout {
            return Err(Closed::Lost);
        }
        match self.stage {
            Stage::Loading { progressed, .. }
                if time.awake - progressed >= timeout.max(settings.patience.start) =>
            {
                return Err(Closed::Lost);
            }
            Stage::Following => {
                // A peer starts out behind by the time that its snapshot took, so only growth of
                // the lag counts.
                let lag = frame.0 - self.confirmed.0;
                self.least_lag = self.least_lag.min(lag);
                if lag - self.least_lag > settings.whole_frames(MAX_LAG)
                    || self.link.acknowledged() < log.start()
                {
                    self.stage = Stage::NeedsSnapshot;
                }
            }
            Stage::Loading { .. } | Stage::NeedsSnapshot => {}
        }
        match &self.player {
            Some(player) if player.waited >= timeout => Err(Closed::Lost),
            Some(player) if player.debt >= timeout.saturating_mul(MAX_DEBT_IN_TIME_OUTS) => {
                Err(Closed::TooSlow)
            }
            _ => Ok(()),
        }
    }

    /// The log, if the peer has its snapshot and all that it lacks of the log is still kept.
    fn sendable_log<'a>(&self, log: &'a Outbound) -> Option<&'a Outbound> {
        (matches!(self.stage, Stage::Following) && self.link.acknowledged() >= log.start())
            .then_some(log)
    }

    pub(super) fn deadline(&self, time: Time, log: &Outbound) -> Duration {
        self.link.deadline(time, self.sendable_log(log))
    }

    pub(super) fn transmit(
        &mut self,
        settings: &Settings,
        time: Time,
        mut status: AuthorityStatus,
        log: &Outbound,
    ) -> Vec<Transmit> {
        let mut transmits: Vec<_> =
            self.snapshot_header.take().map(Transmit::Message).into_iter().collect();
        while let Stage::Loading { upload, .. } = &mut self.stage
            && let Some(chunk) = upload.next_chunk()
        {
            transmits.push(Transmit::Message(wire::encode(&AuthorityMessage::Chunk(&chunk))));
        }
        if let Some(player) = &self.player {
            status.advice = player.adviser.advice(settings, self.link.round_trip());
        }
        let datagrams = self.link.send(time, self.sendable_log(log), status);
        transmits.extend(datagrams.into_iter().map(Transmit::Datagram));
        transmits
    }

    /// The seat's input for the frame that is about to run.
    pub(super) fn take_input(&mut self, settings: &Settings, frame: Frame) -> Input {
        let Some(player) = self.player.as_mut().filter(|player| player.has_begun) else {
            return Input::default();
        };
        // The inputs that have arrived beyond the one for this frame. It is negative if that one is
        // late.
        let buffer = i64::from(player.codec.next().0) - i64::from(frame.0) - 1;
        if buffer >= 0 && matches!(self.stage, Stage::Following) {
            player.is_on_time = true;
        }
        if let Some(round_trip) = self.link.round_trip() {
            // No frame waits for a page, so there a late input counts as a wait.
            let is_late_page = self.is_page && buffer < 0;
            let waited = !player.waited.is_zero() || !player.is_on_time || is_late_page;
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

/// The seat of a connection, and its inputs.
#[derive(Debug)]
pub(super) struct Player {
    pub(super) seat: Seat,
    pub(super) name: String,
    /// Whether an input has come, which shows that the peer has caught up.
    pub(super) has_begun: bool,
    /// Whether one has come in time. Until then a lockstep match does not wait for the seat.
    is_on_time: bool,
    codec: InputCodec,
    /// Inputs that arrived early, for frames after the next one.
    early_inputs: VecDeque<(Frame, Input)>,
    queue: ControlQueue,
    adviser: LeadAdviser,
    /// How long the next frame has waited for this seat.
    waited: Duration,
    /// How long all frames have waited for it, less what has been forgiven.
    debt: Duration,
}

impl Player {
    pub(super) fn new(seat: Seat, name: &str) -> Self {
        Self {
            seat,
            name: name.to_owned(),
            has_begun: false,
            is_on_time: false,
            codec: InputCodec::default(),
            early_inputs: VecDeque::new(),
            queue: ControlQueue::default(),
            adviser: LeadAdviser::default(),
            waited: Duration::ZERO,
            debt: Duration::ZERO,
        }
    }

    /// Queues the inputs up to this frame, late ones included.
    pub(super) fn release(&mut self, frame: Frame) -> Result<(), Closed> {
        while let Some((target, input)) =
            self.early_inputs.pop_front_if(|(target, _)| *target <= frame)
        {
            let seen = Frame(target.0.saturating_sub(input.behind.into()));
            self.queue
                .push(&input.held, &input.presses, seen)
                .map_err(|error| Closed::Violation(error.to_string()))?;
        }
        Ok(())
    }

    /// Takes over the presses that a page made before this peer of its sent inputs.
    pub(super) fn take_presses_from(&mut self, local: &mut ControlQueue) {
        self.queue.take_presses_from(local);
    }

    /// Gives a page back all that this peer of its has sent and that has not been played.
    pub(super) fn hand_back(mut self, local: &mut ControlQueue) {
        // Only a page that has broken the limit on presses loses any.
        let _ = self.release(Frame(u32::MAX));
        self.take_presses_from(local);
        *local = self.queue;
    }

    /// Whether a lockstep match must wait for this seat before it runs `frame`.
    pub(super) fn blocks(&self, settings: &Settings, frame: Frame) -> bool {
        settings.mode == NetMode::Lockstep && self.is_on_time && self.codec.next() <= frame
    }

    pub(super) fn add_wait(&mut self, wait: Duration) {
        self.waited += wait;
        self.debt += wait;
    }
}
