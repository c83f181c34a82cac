//! The machine that follows an authority's log, and sends one seat's inputs.

use std::collections::VecDeque;
use std::time::Duration;

use super::controls::ControlQueue;
use super::delta::{Digest, InputCodec, LogCodec};
use super::lead::LeadClock;
use super::link::Link;
use super::stream::{Inbound, Outbound};
use super::timeline::{PeerRequest, Timeline};
use super::transfer::Download;
use super::wire::{self, AuthorityMessage, AuthorityStatus, PeerMessage, PeerStatus};
use super::{Closed, Controls, InputError, Mode, Progress, Settings, Statistics, Time, Transmit};
use crate::log::{Checksum, Frame, Seat};

/// When its clock leaps, a predicting peer sends inputs for only this many of the frames passed.
const MAX_INPUTS_AT_ONCE: u32 = 4;

/// A peer stops making inputs while this much of them is unacknowledged.
const MAX_UNACKNOWLEDGED_BYTES: u64 = 256 * 1024;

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
    snapshot: Option<Arrival>,
    timeline: Option<Timeline>,
    /// Frames that may still be confirmed before the next `handle_time`.
    budget: u32,
    desynced: bool,
    clock: LeadClock,
    queue: ControlQueue,
    /// The frame on offer for drawing when time last moved, and how far the player's screen lags it.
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
}

/// Something that happened to a peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PeerEvent {
    /// Our state differs from the authority's, which has been told. It is said once for each snapshot loaded.
    Desync {
        /// The first frame whose state differs.
        frame: Frame,
    },
    /// The connection ended.
    Closed(Closed),
}

#[derive(Debug)]
struct Arrival {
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
        }
    }

    /// Says whether the player sees everything as predicted, so that inputs name the predicted frame.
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
        if self.closed.is_none() {
            self.say(&PeerMessage::Quit);
            self.close(Closed::Quit);
        }
    }

    /// Ends the connection. Pass [`Closed::Lost`] when the transport has closed: a peer that has been told
    /// of the match's end then still runs the rest of the log.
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
                self.snapshot = Some(Arrival { frame, codec_bytes: codec_bytes as usize, download });
                self.link.inbound = Inbound::starting_at(log_offset);
            }
            AuthorityMessage::Chunk(chunk) => {
                let arrival = self.snapshot.as_mut().filter(|arrival| !arrival.download.is_done());
                arrival.ok_or("a chunk belongs to no snapshot")?.download.push(chunk)?;
                self.say(&PeerMessage::GotChunk);
            }
            AuthorityMessage::Close(Closed::Ended) if self.has_whole_state() => self.ending = true,
            AuthorityMessage::Close(reason) => self.close(reason),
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
        if self.link.silence(self.time) >= self.settings.patience.seat {
            self.close(Closed::Lost);
        }
        if let Some(trip) = self.link.round_trip().filter(|_| self.predicts()) {
            self.clock.tick(&self.settings, self.time.now, self.status, self.link.status_age(self.time), trip);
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
        if let Some(request) = timeline.reconcile(&mut self.link.inbound).map_err(|_| "the log is malformed")? {
            match request {
                PeerRequest::Confirm { .. } => self.budget -= 1,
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
        self.make_inputs();
        Ok(self.predict())
    }

    fn load(&mut self, arrival: Arrival) -> Option<PeerRequest> {
        let mut snapshot = arrival.download.into_bytes();
        let codec = LogCodec::load(snapshot.get(..arrival.codec_bytes)?).ok()?;
        snapshot.drain(..arrival.codec_bytes);
        self.timeline = Some(Timeline::new(arrival.frame, codec));
        self.desynced = false;
        Some(PeerRequest::Load { frame: arrival.frame, snapshot })
    }

    fn make_inputs(&mut self) {
        let (predicts, catching_up) = (self.predicts(), self.is_catching_up());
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
        let end = self.codec.next().0.min(timeline.confirmed().0.saturating_add(self.settings.window()));
        (timeline.current().0 < end).then(|| timeline.predict(seat))
    }

    /// Answers [`PeerRequest::Confirm`].
    pub fn handle_checksum(&mut self, checksum: Checksum) {
        let Some(timeline) = &mut self.timeline else { return };
        let frame = timeline.confirmed();
        if timeline.digest.take().is_some_and(|digest| digest != Digest::from(checksum)) && !self.desynced {
            self.desynced = true;
            self.say(&PeerMessage::Desync { frame, checksum });
            self.events.push_back(PeerEvent::Desync { frame });
        }
    }

    fn say(&mut self, message: &PeerMessage) {
        self.transmits.push_back(Transmit::Message(wire::encode(message)));
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        if self.transmits.is_empty() && self.closed.is_none() {
            let status = PeerStatus { confirmed: self.confirmed_frame().unwrap_or_default() };
            self.transmits
                .extend(self.link.send(self.time, Some(&self.inputs), status).into_iter().map(Transmit::Datagram));
        }
        self.transmits.pop_front()
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<PeerEvent> {
        self.events.pop_front()
    }

    /// When to call [`handle_time`](Self::handle_time) if nothing arrives first, unless the connection has ended.
    pub fn deadline(&self) -> Option<Duration> {
        let more = (self.budget == 0).then_some(self.time.now);
        let deadlines =
            [Some(self.link.deadline(self.time, Some(&self.inputs))), self.clock.deadline(&self.settings), more];
        deadlines.into_iter().flatten().min().filter(|_| self.closed.is_none())
    }

    fn predicts(&self) -> bool {
        self.settings.mode == Mode::Rollback && self.seat.is_some()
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
        self.confirmed_frame().is_none_or(|frame| self.status.frame.since(frame) > Some(self.settings.window()))
    }

    /// Whether the authority is running frames, when last heard.
    pub fn is_running(&self) -> bool {
        self.status.running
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
            predicted: self.timeline.as_ref().map_or(0, |timeline| timeline.current().0 - timeline.confirmed().0),
            rollback_depth: self.tally.rollback_depth,
            rollbacks: self.tally.rollbacks,
            resimulated: self.tally.resimulated,
            ..self.link.statistics(self.time)
        }
    }
}
