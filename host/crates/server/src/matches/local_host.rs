//! Runs the lobby's matches on this machine.

use std::collections::{BTreeMap, VecDeque};
use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_lobby::Input;
use retick_lobby::host::{
    Attendance, HostCommand, HostEvent, MatchId, RecoveredMatch, RecoveredState, ReportedResult,
};
use retick_lobby::record::{Checkpoint, MatchRecord};
use retick_queue::Layout;
use retick_session::Patience;

use super::attendees::Attendees;
use super::host::{
    LEFT_MATCH, MatchAccess, MatchHost, NewMatch, OpenError, Wake, encode_checkpoint,
};
use super::resume::{self, Interrupted, Probation, ResumeFile};
use super::runner::{
    MatchCommand, MatchEvent, MatchSender, Origin, Reservation, Runner, RunnerSpec,
};
use super::view;
use crate::ServerState;
use crate::matches::seats::PeerConnection;
use crate::registry::Actor;

/// How soon a result that the database has refused is offered again.
const RESULT_RETRY: Duration = Duration::from_secs(1);

pub struct LocalHost {
    shared: Arc<ServerState>,
    matches: BTreeMap<MatchId, LocalMatch>,
    /// Matches that were taken up after a crash. They begin at the first tick, when their seats are
    /// reserved again.
    resumed: Vec<MatchId>,
    inputs: VecDeque<Input>,
    events: Receiver<(MatchId, MatchEvent)>,
    event_sender: Sender<(MatchId, MatchEvent)>,
    wake: Wake,
    offers_results_at: Duration,
}

struct LocalMatch {
    attendees: Attendees,
    /// What the lobby was last told of each seat that it has reserved.
    reported: BTreeMap<Seat, SeatReport>,
}

struct SeatReport {
    booking: String,
    attendance: Attendance,
}

impl LocalHost {
    /// Takes up the matches that a crash has interrupted, and adds them to `recovered`.
    pub(crate) fn start(
        shared: Arc<ServerState>,
        wake: Wake,
        recovered: &mut Vec<RecoveredMatch>,
    ) -> Self {
        let (event_sender, events) = channel();
        let files = resume::left_over(&shared.config.data);
        let mut host = Self {
            shared,
            matches: BTreeMap::new(),
            resumed: Vec::new(),
            inputs: VecDeque::new(),
            events,
            event_sender,
            wake,
            offers_results_at: Duration::ZERO,
        };
        for file in files {
            let id = MatchId(recovered.len() as u64 + 1);
            recovered.extend(host.recover(id, file));
        }
        host.offer_oldest_result();
        host
    }

    /// How many matches it runs.
    pub fn len(&self) -> usize {
        self.matches.len()
    }

    /// Ends every match, and waits until their files are whole.
    pub fn shut_down(&mut self) {
        for local in self.matches.values_mut() {
            local.attendees.stop();
        }
        for (id, local) in std::mem::take(&mut self.matches) {
            local.attendees.join();
            self.inputs
                .push_back(Input::Host(id, HostEvent::Over("the server has stopped".into())));
        }
        self.offer_oldest_result();
    }

    fn recover(&mut self, id: MatchId, file: ResumeFile) -> Option<RecoveredMatch> {
        let checkpoint: Checkpoint =
            match file.read().and_then(|text| Ok(serde_json::from_str(&text)?)) {
                Ok(checkpoint) => checkpoint,
                Err(error) => {
                    // It is left alone, as it may be of a later version.
                    tracing::error!("{} cannot be resumed: {error}", file.folder().display());
                    return None;
                }
            };
        let listing = &checkpoint.listing;
        if self.shared.has_result(&listing.name) {
            file.remove();
            return None;
        }
        let state = self.resume(id, &file, &checkpoint).unwrap_or_else(|why| {
            let what = format!(
                "gave up the match {} of `{}` after a crash, as {why}",
                listing.name, listing.variant
            );
            self.shared.registry.audit().note(Actor::Server, &what, None);
            file.remove();
            RecoveredState::GivenUp(why.to_string())
        });
        Some(RecoveredMatch { id, checkpoint, state })
    }

    fn resume(
        &mut self,
        id: MatchId,
        file: &ResumeFile,
        checkpoint: &Checkpoint,
    ) -> Result<RecoveredState, Box<dyn Error>> {
        let services = &self.shared.services;
        let probation = Probation::begin(file.folder())?;
        let found = Interrupted::read(&services.data, &services.archive, file.folder())?;
        if found.launch.players.len() != checkpoint.listing.seats {
            return Err("its note is of another match".into());
        }
        let teams: Vec<_> = found.launch.players.iter().map(|player| player.team).collect();
        let record =
            checkpoint.record(found.launch.seed, Layout::of(&found.launch), Duration::ZERO);
        let memory = services.pool.memory().reserve_anyway(0);
        self.spawn(
            id,
            Origin::Interrupted(found.into(), Some(probation)),
            teams.len(),
            record,
            memory,
        );
        self.resumed.push(id);
        let kept_for = self.shared.config.reconnect.max(Patience::default().start);
        Ok(RecoveredState::Running { teams, kept_for, is_decided: false, stopping: None })
    }

    fn spawn(
        &mut self,
        id: MatchId,
        origin: Origin,
        seats: usize,
        record: MatchRecord,
        memory: Reservation,
    ) {
        let is_rated = record.unrated.is_none();
        let (scene_sender, feed) = view::channel();
        let spec = RunnerSpec {
            id,
            origin,
            record,
            fence: None,
            memory,
            scene_sender,
            meter: Some(self.shared.registry.meter(id)),
        };
        let events = self.event_sender.clone();
        let wake = self.wake.clone();
        let runner = Runner::spawn(&self.shared.services, spec, move |event| {
            // Every match reports its progress each second, and each waking makes the lobby look at
            // all matches. Progress can wait for its next look, which is within a second.
            let is_urgent = !matches!(event, MatchEvent::Progress { .. });
            // The host is gone only while the server stops.
            let _ = events.send((id, event));
            if is_urgent {
                wake();
            }
        });
        self.matches.insert(
            id,
            LocalMatch {
                attendees: Attendees::new(seats, runner, feed, is_rated),
                reported: BTreeMap::new(),
            },
        );
    }

    /// Results go one at a time, as their order matters to ratings.
    fn offer_oldest_result(&mut self) {
        if let Some(finished) = self.shared.services.outbox.pending().into_iter().next() {
            // It goes ahead of the news that its match is over.
            self.inputs
                .push_front(Input::Result(ReportedResult { finished, is_from_former_host: false }));
        }
    }

    fn handle_event(&mut self, id: MatchId, event: MatchEvent, now: Duration) {
        let Some(local) = self.matches.get_mut(&id) else { return };
        let for_lobby = match event {
            MatchEvent::Peer(seat, epoch, progress) => {
                local.attendees.follow_peer(
                    seat,
                    epoch,
                    progress,
                    now + self.shared.config.reconnect,
                );
                return local.report(id, LEFT_MATCH, &mut self.inputs);
            }
            MatchEvent::Dismissed(seat, dismissal) => {
                local.attendees.free(seat);
                return local.report(id, dismissal.explanation(), &mut self.inputs);
            }
            MatchEvent::Progress { progress, out } => HostEvent::Progress { progress, out },
            MatchEvent::Decided => {
                local.attendees.awaits_result = false;
                self.offer_oldest_result();
                HostEvent::Decided
            }
            MatchEvent::Over(reason) => {
                if let Some(local) = self.matches.remove(&id) {
                    local.attendees.join();
                }
                HostEvent::Over(reason)
            }
            // Only a node passes these on.
            MatchEvent::Saved(_)
            | MatchEvent::Log(_)
            | MatchEvent::Ruleset(..)
            | MatchEvent::Fault(_) => return,
        };
        self.inputs.push_back(Input::Host(id, for_lobby));
    }
}

impl LocalMatch {
    /// Tells the lobby of the seats that have changed. `reason` is for the holder of any that is no
    /// longer held.
    fn report(&mut self, id: MatchId, reason: &'static str, inputs: &mut VecDeque<Input>) {
        self.reported.retain(|&seat, report| {
            let Some(attendance) = self.attendees.attendance(seat) else {
                inputs.push_back(Input::Host(
                    id,
                    HostEvent::SeatGivenUp { seat, booking: report.booking.clone(), reason },
                ));
                return false;
            };
            if attendance != report.attendance {
                report.attendance = attendance;
                inputs.push_back(Input::Host(
                    id,
                    HostEvent::Attendance { seat, booking: report.booking.clone(), attendance },
                ));
            }
            true
        });
    }
}

impl MatchHost for LocalHost {
    fn capacity(&self) -> usize {
        let by_number = self.shared.config.max_matches.saturating_sub(self.matches.len());
        by_number.min(self.shared.services.pool.capacity(0))
    }

    fn open(&mut self, new_match: NewMatch<'_>) -> Result<(), OpenError> {
        let NewMatch { id, launch, content, memory_bytes, record, .. } = new_match;
        let pool = &self.shared.services.pool;
        let memory = pool.memory().reserve(memory_bytes).map_err(|error| OpenError {
            reason: error.to_string(),
            is_out_of_room: pool.capacity(0) == 0,
        })?;
        self.spawn(
            id,
            Origin::Launch(launch.clone().into(), content.clone()),
            launch.players.len(),
            record,
            memory,
        );
        Ok(())
    }

    fn has_match(&self, id: MatchId) -> bool {
        self.matches.contains_key(&id)
    }

    fn command(&mut self, id: MatchId, command: HostCommand, now: Duration) {
        let Some(local) = self.matches.get_mut(&id) else { return };
        let attendees = &mut local.attendees;
        match command {
            HostCommand::Reserve { seat, claim, kept_for } => {
                local.reported.insert(
                    seat,
                    SeatReport { booking: claim.booking_id(), attendance: Attendance::Expected },
                );
                attendees.reserve(seat, claim.name, claim.token, now + kept_for);
                attendees.introduce(seat, claim.profile);
            }
            HostCommand::Free(seat) => {
                local.reported.remove(&seat);
                attendees.free(seat);
            }
            HostCommand::AttachPage(page, Some(seat)) => attendees.attach_page(seat, page),
            HostCommand::DetachPage(page) => {
                attendees.detach_page(page, LeaveReason::Lost, now + self.shared.config.reconnect)
            }
            HostCommand::Excuse(seat) => attendees.send(MatchCommand::Excuse(seat)),
            HostCommand::Mute(seat, is_muted) => attendees.send(MatchCommand::Mute(seat, is_muted)),
            HostCommand::Announce(text) => attendees.send(MatchCommand::Announce(text)),
            HostCommand::Checkpoint(checkpoint) => {
                attendees.send(MatchCommand::Checkpoint(encode_checkpoint(&checkpoint)))
            }
            HostCommand::Begin => attendees.begin(),
            HostCommand::Stop(_) => attendees.stop(),
            // A watcher needs only the feed, and the runner itself says when it is decided.
            HostCommand::AttachPage(_, None) | HostCommand::MarkDecided => {}
        }
        local.report(id, LEFT_MATCH, &mut self.inputs);
    }

    fn access(&self, id: MatchId) -> Option<MatchAccess> {
        Some(self.matches.get(&id)?.attendees.access())
    }

    fn connect_peer(
        &mut self,
        id: MatchId,
        peer: PeerConnection,
        seat: Option<Seat>,
    ) -> MatchSender {
        let Some(local) = self.matches.get_mut(&id) else { return MatchSender::new(drop) };
        local.attendees.connect_peer(peer, seat);
        local.report(id, LEFT_MATCH, &mut self.inputs);
        local.attendees.access().sender
    }

    fn acknowledge_result(&mut self, result: &str) {
        if self.shared.services.outbox.remove(result) {
            self.offer_oldest_result();
        }
    }

    fn receive(&mut self, now: Duration) {
        // Only what is there now, so that busy matches cannot keep the lobby here.
        let events: Vec<_> = self.events.try_iter().collect();
        for (id, event) in events {
            self.handle_event(id, event, now);
        }
    }

    fn tick(&mut self, now: Duration) {
        for (id, local) in &mut self.matches {
            if self.resumed.contains(id) {
                local.attendees.begin();
            }
            local.attendees.tick(now);
            local.report(*id, LEFT_MATCH, &mut self.inputs);
        }
        self.resumed.clear();
        if now >= self.offers_results_at {
            self.offers_results_at = now + RESULT_RETRY;
            self.offer_oldest_result();
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.matches.values().filter_map(|local| local.attendees.next_deadline()).min()
    }

    fn poll_input(&mut self) -> Option<Input> {
        self.inputs.pop_front()
    }
}
