//! The state machine that follows an authority's log, and sends one seat's inputs.

mod recovery;
mod requests;

use std::collections::VecDeque;
use std::time::Duration;

use recovery::{Alarm, PeerRecovery};
use retick_core::log::{Frame, MAX_CHOICE_BYTES, Seat};

use crate::controls::ControlQueue;
use crate::delta::InputCodec;
use crate::lead::LeadClock;
use crate::link::Link;
use crate::stream::{Inbound, Outbound};
use crate::timeline::Timeline;
use crate::transfer::{Download, TransferError};
use crate::wire::{AuthorityMessage, AuthorityStatus, PeerMessage, PeerStatus};
use crate::{
    Closed, Controls, HALTED_SILENCE, InputError, MAX_CHAT_BYTES, Message, Motion, NetMode,
    Progress, Refusal, Settings, Situation, Statistics, Time, Transmit, wire,
};

/// How often the caller is woken while the out-of-sync dialog is open.
const DIALOG_REFRESH: Duration = Duration::from_millis(100);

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
    recovery: PeerRecovery,
    clock: LeadClock,
    queue: ControlQueue,
    /// The frame on offer for drawing when time last moved.
    shown: Frame,
    /// How many frames the player's screen lags `shown` by.
    screen_lag: u32,
    codec: InputCodec,
    inputs: Outbound,
    /// Only its counts of rollbacks are used.
    rollback_counts: Statistics,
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
    /// It is time to write a report. Under the `Ask` policy every machine is told this, and of the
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

/// A snapshot that is on its way, or has arrived and is not yet loaded.
#[derive(Debug)]
struct SnapshotDownload {
    frame: Frame,
    codec_bytes: usize,
    download: Download,
}

/// How the authority broke the protocol.
#[derive(Debug, thiserror::Error)]
enum ProtocolError {
    #[error("a message is malformed")]
    MalformedMessage,
    #[error("a snapshot is malformed")]
    MalformedSnapshot,
    #[error("the log is malformed")]
    MalformedLog,
    #[error("a chunk belongs to no snapshot")]
    UnexpectedChunk,
    #[error(transparent)]
    Transfer(#[from] TransferError),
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
            recovery: PeerRecovery::default(),
            clock: LeadClock::default(),
            queue: ControlQueue::default(),
            shown: Frame(0),
            screen_lag: 0,
            codec: InputCodec::default(),
            inputs: Outbound::default(),
            rollback_counts: Statistics::default(),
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
            self.send_message(&PeerMessage::Quit);
            self.close(reason);
        }
    }

    /// Sends the player's chat, choice or decision. A refusal comes from
    /// [`poll_message`](Self::poll_message).
    pub fn handle_motion(&mut self, motion: Motion) -> Result<(), InputError> {
        if self.seat.is_none() || self.closed.is_some() {
            return Err(InputError::NotSeated);
        }
        if matches!(&motion, Motion::Choose(choice) if choice.text.len() > MAX_CHOICE_BYTES) {
            self.queue_line(Message::Refused(Refusal::ChoiceTooLong));
        } else if motion.chat().is_some_and(|text| text.len() > MAX_CHAT_BYTES) {
            self.queue_line(Message::Refused(Refusal::TooLong));
        } else {
            self.send_message(&PeerMessage::Motion(motion));
        }
        Ok(())
    }

    /// Queues a line for the message list, dropping the oldest if too many are unread.
    fn queue_line(&mut self, message: Message) {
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
            && let Err(error) = self.read_message(bytes)
        {
            self.close(Closed::Violation(error.to_string()));
        }
    }

    fn read_message(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        match wire::decode(bytes).map_err(|_| ProtocolError::MalformedMessage)? {
            AuthorityMessage::Snapshot { frame, log_offset, codec_bytes, total_bytes } => {
                let download = Download::new(total_bytes)?;
                self.snapshot =
                    Some(SnapshotDownload { frame, codec_bytes: codec_bytes as usize, download });
                // The snapshot replaces all of the log before this offset.
                self.link.inbound = Inbound::starting_at(log_offset);
            }
            AuthorityMessage::Chunk(chunk) => {
                match &mut self.snapshot {
                    Some(snapshot) if !snapshot.download.is_done() => {
                        snapshot.download.push(chunk)?
                    }
                    _ => return Err(ProtocolError::UnexpectedChunk),
                }
                self.send_message(&PeerMessage::GotChunk);
            }
            // The log has all arrived, but some of it may not have run yet.
            AuthorityMessage::Close(Closed::Ended) if self.has_whole_state() => self.ending = true,
            AuthorityMessage::Close(reason) => self.close(reason),
            AuthorityMessage::Situation(situation) => {
                // Another timeout applies during a halt, so the silence is counted afresh.
                if situation.halt.is_some() != self.recovery.last_situation().halt.is_some() {
                    self.link.restart(self.time);
                }
                self.recovery.handle_situation(situation, self.time.now);
            }
            AuthorityMessage::Message(message) => self.queue_line(message),
            AuthorityMessage::Alarm { desync, at } => {
                self.recovery.alarm = Some(Alarm { desync, at })
            }
        }
        Ok(())
    }

    /// Whether the rest of the log can be run without more of a snapshot.
    fn has_whole_state(&self) -> bool {
        self.snapshot.as_ref().map_or(self.timeline.is_some(), |pending| pending.download.is_done())
    }

    /// Lets time pass. Each call allows one window's worth of frames to be caught up.
    pub fn handle_time(&mut self, now: Duration) {
        self.time.set(now);
        self.budget = self.settings.window();
        self.shown = self.shown_frame();
        let is_lost = if self.recovery.last_situation().halt.is_some() {
            self.link.time_since_received(self.time) >= HALTED_SILENCE
        } else {
            self.link.silence(self.time) >= self.settings.patience.seat
        };
        if is_lost {
            self.close(Closed::Lost);
        }
        if self.predicts()
            && let Some(trip) = self.link.round_trip()
        {
            self.clock.tick(
                &self.settings,
                self.time.now,
                self.status,
                self.link.status_age(self.time),
                trip,
            );
        }
    }

    fn send_message(&mut self, message: &PeerMessage) {
        self.transmits.push_back(Transmit::Message(wire::encode(message)));
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        if self.transmits.is_empty() && self.closed.is_none() {
            let status = PeerStatus { confirmed: self.confirmed_frame().unwrap_or_default() };
            let datagrams = self.link.send(self.time, Some(&self.inputs), status);
            self.transmits.extend(datagrams.into_iter().map(Transmit::Datagram));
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

    /// The master, the saves and any halt, as this machine sees them.
    pub fn situation(&self) -> Situation {
        self.recovery.situation(self.time.now)
    }

    /// The situation exactly as the authority last sent it, so its timers do not run.
    pub fn last_situation(&self) -> &Situation {
        self.recovery.last_situation()
    }

    /// Whether the confirmed state is known to differ from the authority's.
    pub fn is_desynced(&self) -> bool {
        self.desynced
    }

    /// When to call [`handle_time`](Self::handle_time) if nothing arrives first, unless the
    /// connection has ended.
    pub fn deadline(&self) -> Option<Duration> {
        if self.closed.is_some() {
            return None;
        }
        // A spent budget may have left frames to catch up on.
        let more = (self.budget == 0).then_some(self.time.now);
        // Heartbeats are too far apart to move a dialog's timers on.
        let dialog = self.recovery.is_dialog_open().then_some(self.time.now + DIALOG_REFRESH);
        let deadlines = [
            Some(self.link.deadline(self.time, Some(&self.inputs))),
            self.clock.deadline(&self.settings),
            more,
            dialog,
        ];
        deadlines.into_iter().flatten().min()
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
        self.status.running && !self.recovery.is_dialog_open()
    }

    /// How much of a snapshot has arrived, while one is on its way.
    pub fn snapshot_progress(&self) -> Option<Progress> {
        self.snapshot.as_ref().map(|pending| pending.download.progress())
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
            rollback_depth: self.rollback_counts.rollback_depth,
            rollbacks: self.rollback_counts.rollbacks,
            resimulated: self.rollback_counts.resimulated,
            ..self.link.statistics(self.time)
        }
    }
}
