//! The machine that follows an authority's log, and sends one seat's inputs.

use std::collections::VecDeque;
use std::time::Duration;

use retick_core::log::{Checksum, Frame, Seat};

use crate::controls::ControlQueue;
use crate::delta::{Digest, InputCodec, LogCodec};
use crate::lead::LeadClock;
use crate::link::Link;
use crate::peer_recovery::PeerRecovery;
use crate::stream::{Inbound, Outbound};
use crate::timeline::{PeerRequest, Timeline};
use crate::transfer::Download;
use crate::wire::{AuthorityMessage, AuthorityStatus, PeerMessage, PeerStatus};
use crate::{
    Closed, Controls, HALTED_SILENCE, InputError, MAX_CHAT_BYTES, Message, Motion, NetMode,
    Progress, Recovery, Refusal, Settings, Situation, Statistics, Time, Transmit, wire,
};

/// When its clock leaps, a predicting peer sends inputs for only this many of the frames passed.
const MAX_INPUTS_AT_ONCE: u32 = 4;

/// A peer stops making inputs while this much of them is unacknowledged.
const MAX_UNACKNOWLEDGED_BYTES: u64 = 256 * 1024;

/// In a relayed game, the digests of this much play go in one message.
const AUDIT_INTERVAL: Duration = Duration::from_millis(100);

const IDLE: Duration = Duration::from_millis(100);

/// The most messages that wait for a caller that does not read them.
const MAX_UNREAD: usize = 256;

/// A player's or a spectator's side of a session, for the life of one connection.
///
/// After anything arrives, and at [`deadline`](Self::deadline), call
/// [`handle_time`](Self::handle_time) and drain the requests, then the transmits and the events.
#[derive(Debug)]
pub struct Peer {
    settings: Settings,
    seat: Option<Seat>,
    shows_prediction: bool,
    time: Time,
    link: Link,
    status: AuthorityStatus,
    snapshot: Option<SnapshotDownload>,
    timeline: Option<Timeline>,
    /// Frames that may still be confirmed before the next `handle_time`.
    budget: u32,
    desynced: bool,
    bulletin: PeerRecovery,
    clock: LeadClock,
    queue: ControlQueue,
    /// The frame on offer for drawing when time last moved, and how far the player's screen lags
    /// it.
    shown: Frame,
    screen_lag: u32,
    codec: InputCodec,
    inputs: Outbound,
    /// Holds the counts of rollbacks.
    tally: Statistics,
    /// The authority has sent the whole log, and what is left of it is being run.
    ending: bool,
    closed: Option<Closed>,
    transmits: VecDeque<Transmit>,
    events: VecDeque<PeerEvent>,
    messages: VecDeque<Message>,
}

/// Something that happened to a peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PeerEvent {
    /// It is time to write a report. Under [`Recovery::Ask`] every machine is told this, and of the
    /// same frame. Otherwise our own state differs from the authority's, which is about to send its
    /// own.
    Desync {
        /// The first frame that was found to differ.
        frame: Frame,
    },
    /// The simulation has stopped where every machine does, with nothing predicted. Open the
    /// dialog.
    Halted {
        /// The first frame that was found to differ.
        desync: Frame,
        /// The frame that it has stopped at.
        frame: Frame,
    },
    /// Close the dialog.
    Resumed,
    /// The connection ended.
    Closed(Closed),
}

#[derive(Debug)]
struct SnapshotDownload {
    frame: Frame,
    codec_bytes: usize,
    download: Download,
}

impl Peer {
    /// A peer that the authority has admitted to a seat, or without one as a spectator.
    pub fn new(settings: Settings, now: Duration, seat: Option<Seat>) -> Self {
        let time = Time::new(now);
        Self {
            settings,
            seat,
            shows_prediction: false,
            time,
            link: Link::new(time),
            status: AuthorityStatus::default(),
            snapshot: None,
            timeline: None,
            budget: 0,
            desynced: false,
            bulletin: PeerRecovery::default(),
            clock: LeadClock::default(),
            queue: ControlQueue::default(),
            shown: Frame(0),
            screen_lag: 0,
            codec: InputCodec::default(),
            inputs: Outbound::default(),
            tally: Statistics::default(),
            ending: false,
            closed: None,
            transmits: VecDeque::new(),
            events: VecDeque::new(),
            messages: VecDeque::new(),
        }
    }

    /// Says whether the player sees everything as predicted, so that inputs name the predicted
    /// frame.
    #[must_use]
    pub fn showing_prediction(self, shows_prediction: bool) -> Self {
        Self { shows_prediction, ..self }
    }

    /// Takes the player's controls, for the next input.
    pub fn handle_controls(&mut self, controls: &Controls) -> Result<(), InputError> {
        if self.seat.is_none() || self.closed.is_some() {
            return Err(InputError::NotSeated);
        }
        let shown = self.shown_frame();
        let seen = controls.seen.unwrap_or(shown);
        self.screen_lag = shown.since(seen).unwrap_or(0);
        self.queue.push(&controls.held, &controls.presses, seen)
    }

    /// Leaves the match by choice.
    pub fn quit(&mut self) {
        self.leave(Closed::Quit);
    }

    /// Leaves the match for a reason of this machine's own. The others see a quit.
    pub fn leave(&mut self, reason: Closed) {
        if self.closed.is_none() {
            self.say(&PeerMessage::Quit);
            self.close(reason);
        }
    }

    /// Sends the player's chat or decision. A refusal comes from
    /// [`poll_message`](Self::poll_message).
    pub fn handle_motion(&mut self, motion: Motion) -> Result<(), InputError> {
        match motion {
            _ if self.seat.is_none() || self.closed.is_some() => return Err(InputError::NotSeated),
            Motion::Say(text) if text.len() > MAX_CHAT_BYTES => {
                self.keep(Message::Refused(Refusal::TooLong))
            }
            motion => self.say(&PeerMessage::Motion(motion)),
        }
        Ok(())
    }

    fn keep(&mut self, message: Message) {
        self.messages.push_back(message);
        self.messages.drain(..self.messages.len().saturating_sub(MAX_UNREAD));
    }

    /// Ends the connection. Pass [`Closed::Lost`] when the transport has closed: a peer that has
    /// been told of the match's end then still runs the rest of the log.
    pub fn close(&mut self, reason: Closed) {
        if self.closed.is_none() && !(self.ending && reason == Closed::Lost) {
            self.transmits.push_back(Transmit::Close);
            self.events.push_back(PeerEvent::Closed(reason.clone()));
            self.closed = Some(reason);
        }
    }

    /// Takes a datagram. One that is not of this protocol is ignored.
    pub fn handle_datagram(&mut self, now: Duration, bytes: &[u8]) {
        self.time.set(now);
        if let Some(status) = self.link.receive(self.time, bytes) {
            self.status = status;
        }
        self.inputs.forget_before(self.link.acknowledged());
    }

    /// Takes a reliable message. One that is malformed or out of turn ends the connection.
    pub fn handle_message(&mut self, now: Duration, bytes: &[u8]) {
        self.time.set(now);
        if self.closed.is_none()
            && !self.ending
            && let Err(problem) = self.read_message(bytes)
        {
            self.close(Closed::Violation(problem));
        }
    }

    fn read_message(&mut self, bytes: &[u8]) -> Result<(), String> {
        match wire::decode(bytes).map_err(|_| "a message is malformed")? {
            AuthorityMessage::Snapshot { frame, log_offset, codec_bytes, total_bytes } => {
                let download = Download::new(total_bytes)?;
                self.snapshot =
                    Some(SnapshotDownload { frame, codec_bytes: codec_bytes as usize, download });
                self.link.inbound = Inbound::starting_at(log_offset);
            }
            AuthorityMessage::Chunk(chunk) => {
                let arrival = self.snapshot.as_mut().filter(|arrival| !arrival.download.is_done());
                arrival.ok_or("a chunk belongs to no snapshot")?.download.push(chunk)?;
                self.say(&PeerMessage::GotChunk);
            }
            AuthorityMessage::Close(Closed::Ended) if self.has_whole_state() => self.ending = true,
            AuthorityMessage::Close(reason) => self.close(reason),
            AuthorityMessage::Situation(situation) => {
                if situation.halt.is_some() != self.bulletin.told().halt.is_some() {
                    self.link.restart(self.time);
                }
                self.bulletin.hear(situation, self.time.now);
            }
            AuthorityMessage::Message(message) => self.keep(message),
            AuthorityMessage::Alarm { desync, at } => self.bulletin.alarm = Some((desync, at)),
        }
        Ok(())
    }

    fn has_whole_state(&self) -> bool {
        self.snapshot.as_ref().map_or(self.timeline.is_some(), |arrival| arrival.download.is_done())
    }

    /// Lets time pass. Each call allows one window's worth of frames to be caught up.
    pub fn handle_time(&mut self, now: Duration) {
        self.time.set(now);
        self.budget = self.settings.window();
        self.shown = self.shown_frame();
        let is_lost = match self.bulletin.told().halt {
            Some(_) => self.link.unheard(self.time) >= HALTED_SILENCE,
            None => self.link.silence(self.time) >= self.settings.patience.seat,
        };
        if is_lost {
            self.close(Closed::Lost);
        }
        if let Some(trip) = self.link.round_trip().filter(|_| self.predicts()) {
            self.clock.tick(
                &self.settings,
                self.time.now,
                self.status,
                self.link.status_age(self.time),
                trip,
            );
        }
    }

    /// The next thing to do to the simulation.
    pub fn poll_request(&mut self) -> Option<PeerRequest> {
        if self.closed.is_some() {
            return None;
        }
        self.next_request().unwrap_or_else(|problem| {
            self.close(Closed::Violation(problem.into()));
            None
        })
    }

    fn next_request(&mut self) -> Result<Option<PeerRequest>, &'static str> {
        if let Some(arrival) = self.snapshot.take_if(|arrival| arrival.download.is_done()) {
            return self.load(arrival).map(Some).ok_or("a snapshot is malformed");
        }
        let ready = self.budget > 0 && self.snapshot.is_none();
        let Some(timeline) = self.timeline.as_mut().filter(|_| ready) else { return Ok(None) };
        let depth = timeline.current().0 - timeline.confirmed().0;
        if let Some(request) =
            timeline.reconcile(&mut self.link.inbound).map_err(|_| "the log is malformed")?
        {
            match request {
                PeerRequest::Confirm { ref log, .. } => {
                    self.budget -= 1;
                    self.desynced &= log.loads().is_none();
                }
                PeerRequest::Restore { .. } => {
                    self.tally.rollback_depth = depth;
                    self.tally.rollbacks += 1;
                    self.tally.resimulated += u64::from(depth);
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
        let is_halting = self.bulletin.is_halting(confirmed);
        if is_halting && let Some(request) = timeline.discard_guesses() {
            return Ok(Some(request));
        }
        self.follow_bulletin(confirmed);
        self.make_inputs();
        Ok(if is_halting { None } else { self.predict() })
    }

    fn follow_bulletin(&mut self, confirmed: Frame) {
        if self.bulletin.digests.len() >= self.settings.whole_frames(AUDIT_INTERVAL) as usize
            || !self.status.running
        {
            self.send_digests();
        }
        while let Some(event) = self.bulletin.next_event(confirmed, self.time.now) {
            if matches!(event, PeerEvent::Halted { .. }) {
                self.send_digests();
                self.link.restart(self.time);
                // After a snapshot of this very frame, the authority knows.
                if let Some((frame, checksum)) =
                    self.bulletin.latest.filter(|(frame, _)| *frame == confirmed)
                {
                    self.say(&PeerMessage::Ballot { frame, checksum });
                }
            }
            self.events.push_back(event);
        }
        self.link.is_resting = self.bulletin.is_open();
    }

    fn send_digests(&mut self) {
        if let Some(message) = self.bulletin.take_digests() {
            self.say(&message);
        }
    }

    fn load(&mut self, arrival: SnapshotDownload) -> Option<PeerRequest> {
        let mut snapshot = arrival.download.into_bytes();
        let codec = LogCodec::load(snapshot.get(..arrival.codec_bytes)?).ok()?;
        snapshot.drain(..arrival.codec_bytes);
        self.timeline = Some(Timeline::new(arrival.frame, codec));
        self.desynced = false;
        self.bulletin.latest = None;
        Some(PeerRequest::Load { frame: arrival.frame, snapshot })
    }

    fn make_inputs(&mut self) {
        let predicts = self.predicts();
        let catching_up = self.is_catching_up();
        let Some(timeline) = self.timeline.as_mut().filter(|_| self.seat.is_some()) else { return };
        let confirmed = timeline.confirmed().0;
        // A lockstep authority may be waiting for this seat, so its inputs cannot wait in turn.
        let idle = catching_up && (predicts || self.inputs.end() == 0);
        if idle || self.inputs.end() - self.inputs.start() > MAX_UNACKNOWLEDGED_BYTES {
            return;
        }
        let (first, end) = if predicts {
            let end = self.clock.frontier().0.min(confirmed.saturating_add(self.settings.window()));
            (end.saturating_sub(MAX_INPUTS_AT_ONCE), end)
        } else {
            (0, confirmed.saturating_add(self.status.advice.delay.into()))
        };
        for frame in (first.max(confirmed).max(self.codec.next().0)..end).map(Frame) {
            self.queue.assume_seen(Frame(self.shown.0.saturating_sub(self.screen_lag)));
            let input = self.queue.take(frame, self.settings.max_behind());
            self.inputs.push(&self.codec.encode(frame, &input));
            timeline.remember(frame, input);
        }
    }

    fn predict(&mut self) -> Option<PeerRequest> {
        let seat = self.seat.filter(|_| self.predicts())?;
        let timeline = self.timeline.as_mut()?;
        let end =
            self.codec.next().0.min(timeline.confirmed().0.saturating_add(self.settings.window()));
        (timeline.current().0 < end).then(|| timeline.predict(seat))
    }

    /// Answers [`PeerRequest::Confirm`], and says whether this is the first frame found to differ.
    pub fn handle_checksum(&mut self, checksum: Checksum) -> bool {
        let Some(timeline) = &mut self.timeline else { return false };
        let (frame, Some(digest)) = (timeline.confirmed(), timeline.digest.take()) else {
            return false;
        };
        self.bulletin.latest = Some((frame, checksum));
        if digest == Digest::NONE {
            self.desynced = false;
            self.bulletin.audit(checksum);
            if self.bulletin.digests.len() >= self.settings.window() as usize {
                self.send_digests();
            }
        } else if digest != Digest::from(checksum) && !std::mem::replace(&mut self.desynced, true) {
            self.say(&PeerMessage::Desync { frame, checksum });
            if self.settings.recovery == Recovery::Resync
                || self.bulletin.told().rated
                || self.seat.is_none()
            {
                self.events.push_back(PeerEvent::Desync { frame });
            }
            return true;
        }
        false
    }

    fn say(&mut self, message: &PeerMessage) {
        self.transmits.push_back(Transmit::Message(wire::encode(message)));
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        if self.transmits.is_empty() && self.closed.is_none() {
            let status = PeerStatus { confirmed: self.confirmed_frame().unwrap_or_default() };
            self.transmits.extend(
                self.link
                    .send(self.time, Some(&self.inputs), status)
                    .into_iter()
                    .map(Transmit::Datagram),
            );
        }
        self.transmits.pop_front()
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<PeerEvent> {
        self.events.pop_front()
    }

    /// The next line for the message list.
    pub fn poll_message(&mut self) -> Option<Message> {
        self.messages.pop_front()
    }

    /// How the match stands, as this machine sees it.
    pub fn situation(&self) -> Situation {
        self.bulletin.situation(self.time.now)
    }

    /// The same as the authority last told it, whose times do not run.
    pub fn told(&self) -> &Situation {
        self.bulletin.told()
    }

    /// Whether the confirmed state is known to differ from the authority's.
    pub fn is_desynced(&self) -> bool {
        self.desynced
    }

    /// When to call [`handle_time`](Self::handle_time) if nothing arrives first, unless the
    /// connection has ended.
    pub fn deadline(&self) -> Option<Duration> {
        let more = (self.budget == 0).then_some(self.time.now);
        // Heartbeats are too far apart to move a dialog's timers on.
        let dialog = self.bulletin.is_open().then_some(self.time.now + IDLE);
        let deadlines = [
            Some(self.link.deadline(self.time, Some(&self.inputs))),
            self.clock.deadline(&self.settings),
            more,
            dialog,
        ];
        deadlines.into_iter().flatten().min().filter(|_| self.closed.is_none())
    }

    fn predicts(&self) -> bool {
        self.settings.mode == NetMode::Rollback && self.seat.is_some()
    }

    /// The latest frame whose state is final, once a snapshot has been loaded.
    pub fn confirmed_frame(&self) -> Option<Frame> {
        self.timeline.as_ref().map(Timeline::confirmed)
    }

    /// The frame to draw other seats from, which is the one that inputs name.
    pub fn shown_frame(&self) -> Frame {
        let shown = if self.shows_prediction { Timeline::current } else { Timeline::confirmed };
        self.timeline.as_ref().map(shown).unwrap_or_default()
    }

    /// Whether the simulation has no state yet, or is more than a window behind the authority's.
    pub fn is_catching_up(&self) -> bool {
        self.confirmed_frame()
            .is_none_or(|frame| self.status.frame.since(frame) > Some(self.settings.window()))
    }

    /// Whether the authority is running frames, when last heard.
    pub fn is_running(&self) -> bool {
        self.status.running && !self.bulletin.is_open()
    }

    /// How much of a snapshot has arrived, while one is on its way.
    pub fn snapshot_progress(&self) -> Option<Progress> {
        self.snapshot.as_ref().map(|arrival| arrival.download.progress())
    }

    /// Why the connection ended, if it has.
    pub fn closed(&self) -> Option<&Closed> {
        self.closed.as_ref()
    }

    /// The state of the connection.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            buffer: self.status.advice.buffer,
            pace: self.status.advice.pace,
            input_delay: self.status.advice.delay,
            predicted: self
                .timeline
                .as_ref()
                .map_or(0, |timeline| timeline.current().0 - timeline.confirmed().0),
            rollback_depth: self.tally.rollback_depth,
            rollbacks: self.tally.rollbacks,
            resimulated: self.tally.resimulated,
            ..self.link.statistics(self.time)
        }
    }
}
