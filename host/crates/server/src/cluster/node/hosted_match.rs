//! One match on a node: it applies the spec to the match, and keeps the report up to date.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_lobby::host::{Attendance, MatchId};
use retick_net::Hello;
use retick_session::Patience;
use retick_sim::{Launch, MatchError, Swap};
use tokio::sync::oneshot;

use super::agent::AgentCommand;
use super::loader::{LoadError, LoadedFiles};
use super::match_upload::Update;
use crate::cluster::log;
use crate::cluster::records::{
    Booking, HostingPhase, MatchReport, MatchSpec, ReportedFault, ReportedSeat, SwapAnswer,
    SwapRequest, push_recent,
};
use crate::cluster::ticket::SignedTicket;
use crate::cluster::worker::ValkeyWorker;
use crate::matches::attendees::Attendees;
use crate::matches::runner::{MatchCommand, MatchEvent, MatchSender};
use crate::matches::seats::{PeerConnection, PeerProgress};
use crate::storage::database::now_ms;

/// How far a match has got is worth a report of its own only this often.
const PROGRESS_GAP: Duration = Duration::from_secs(5);

/// The most used tickets that are remembered for a seat, and for the watchers.
const MAX_USED: usize = 4;
const MAX_USED_TO_WATCH: usize = 256;

/// How long the announcement of a move waits after the last player has come. A page shows only the
/// lines that follow its first view.
const MOVE_ANNOUNCEMENT_DELAY: Duration = Duration::from_secs(2);
const MOVED: &str = "The match has moved to another machine.";

/// A match that runs on this node.
pub struct HostedMatch {
    pub id: MatchId,
    pub fence: u64,
    pub name: String,
    pub attendees: Attendees,
    /// The way to tell each page that plays or watches why it no longer does.
    pages: BTreeMap<VisitId, oneshot::Sender<String>>,
    pub report: MatchReport,
    /// Whether it has been asked to save, and has yet to.
    pub is_saving: bool,
    is_decided: bool,
    /// The latest that has been applied.
    spec: MatchSpec,
    /// There is none until the match has been set up.
    ruleset: Option<(Launch, Content)>,
    sent_report: MatchReport,
    sent_at: Duration,
    /// The number of the latest swap that has been begun.
    last_swap: u32,
    pending_swap: Option<PendingSwap>,
    /// The signatures of tickets that were shown before they expired. They stay good, so that
    /// reconnecting needs no lobby.
    used_tickets: BTreeMap<Option<Seat>, VecDeque<[u8; 64]>>,
    peers: Vec<quinn::Connection>,
    /// The seats whose peers are still fetching and compiling.
    loading_peers: BTreeSet<Seat>,
    /// When to say that the match has moved. It is put off for as long as anyone is on their way.
    announces_move_at: Option<Duration>,
    /// Held so that its scripts stay compiled.
    _files: LoadedFiles,
}

/// A swap that the spec asks for, and the ruleset that it is to change.
pub struct DueSwap {
    pub number: u32,
    pub wanted: Launch,
    pub running: Launch,
    pub content: Content,
}

/// A swap that the match has yet to take or refuse.
struct PendingSwap {
    number: u32,
    answered: oneshot::Receiver<Result<(), MatchError>>,
}

/// Why a ticket is not taken.
#[derive(Debug, thiserror::Error)]
pub enum TicketRefusal {
    /// The lobby knows where the match is now, or that it is over.
    #[error("the match is not on this machine")]
    Elsewhere,
    #[error("the ticket is for no seat of this match; ask the server for a new one")]
    Unsigned,
    #[error("the ticket has expired; if it is new, the clocks of the server's machines differ")]
    Expired,
}

impl HostedMatch {
    pub fn new(
        id: MatchId,
        fence: u64,
        attendees: Attendees,
        spec: &MatchSpec,
        files: LoadedFiles,
        has_moved: bool,
    ) -> Self {
        Self {
            id,
            fence,
            name: spec.record.name.clone(),
            attendees,
            pages: BTreeMap::new(),
            report: MatchReport {
                phase: HostingPhase::Hosted,
                is_played: has_moved,
                ..MatchReport::default()
            },
            is_saving: false,
            is_decided: false,
            // With no bookings, so that those of the first spec all count as new.
            spec: MatchSpec { seats: vec![None; spec.seats.len()], ..spec.clone() },
            ruleset: None,
            sent_report: MatchReport::default(),
            sent_at: Duration::ZERO,
            last_swap: 0,
            pending_swap: None,
            used_tickets: BTreeMap::new(),
            peers: Vec::new(),
            loading_peers: BTreeSet::new(),
            announces_move_at: None,
            _files: files,
        }
    }

    /// Follows the first spec. Nobody waits for a person who has quit before it.
    pub fn open(&mut self, spec: MatchSpec, now: Duration, reconnect: Duration) {
        let seats = (0..=u8::MAX).map(Seat).take(self.spec.launch.players.len()).zip(&spec.seats);
        for (seat, _) in seats.filter(|(_, booking)| booking.is_none()) {
            self.attendees.free(seat);
        }
        self.announces_move_at = self.report.is_played.then_some(now + MOVE_ANNOUNCEMENT_DELAY);
        self.follow_spec(spec, now, reconnect);
    }

    pub fn follow_spec(&mut self, spec: MatchSpec, now: Duration, reconnect: Duration) {
        let seats = (0..=u8::MAX).map(Seat).take(self.spec.launch.players.len());
        let former = std::mem::take(&mut self.spec.seats);
        for ((seat, old), new) in seats.zip(&former).zip(&spec.seats) {
            if old != new {
                self.follow_booking(seat, old.as_ref(), new.as_ref(), now, reconnect);
            }
        }
        let announced = self.spec.announcements.last().map_or(0, |last| last.number);
        for announcement in spec.announcements.iter().filter(|new| new.number > announced) {
            self.attendees.send(MatchCommand::Announce(announcement.text.clone()));
        }
        if spec.begins || self.report.is_played {
            self.attendees.begin();
        }
        if spec.stop_reason.is_some() {
            self.attendees.stop();
        }
        self.spec = spec;
    }

    fn follow_booking(
        &mut self,
        seat: Seat,
        old: Option<&Booking>,
        new: Option<&Booking>,
        now: Duration,
        reconnect: Duration,
    ) {
        if old.map(|old| &old.id) != new.map(|new| &new.id) {
            // A seat that was only overdue goes straight to its next holder.
            let is_taken = self
                .attendees
                .attendance(seat)
                .is_some_and(|attendance| attendance != Attendance::Overdue);
            if new.is_none() || is_taken {
                self.evict(seat, "you no longer have this seat");
            }
            if let Some(Booking { id, name, kept_for, profile, .. }) = new {
                let kept_for = reconnect.max(*kept_for).max(Patience::default().start);
                self.attendees.reserve(seat, name.clone(), id.clone(), now + kept_for);
                self.attendees.introduce(seat, profile.clone());
            }
        }
        self.attendees.send(MatchCommand::Mute(seat, new.is_some_and(|booking| booking.is_muted)));
        if new.is_some_and(|booking| booking.is_excused) {
            self.attendees.send(MatchCommand::Excuse(seat));
        }
    }

    /// Lets a page play a seat or watch. The receiver gets the reason when it no longer does.
    pub fn attach_page(&mut self, page: VisitId, seat: Option<Seat>) -> oneshot::Receiver<String> {
        if let Some(seat) = seat {
            self.end_page(self.attendees.page(seat), "your seat is now in another tab");
            self.attendees.attach_page(seat, page);
        }
        let (sender, ended) = oneshot::channel();
        self.pages.insert(page, sender);
        ended
    }

    pub fn detach_page(&mut self, page: VisitId, reason: LeaveReason, kept_until: Duration) {
        self.pages.remove(&page);
        self.attendees.detach_page(page, reason, kept_until);
    }

    fn end_page(&mut self, page: Option<VisitId>, reason: &str) {
        if let Some(sender) = page.and_then(|page| self.pages.remove(&page)) {
            // Its socket may have closed already.
            let _ = sender.send(reason.into());
        }
    }

    /// Frees a seat, and tells its page why.
    fn evict(&mut self, seat: Seat, reason: &str) {
        self.end_page(self.attendees.page(seat), reason);
        self.attendees.free(seat);
    }

    /// Tells every page that it is over, and waits for the match, which must be on its way out.
    pub fn close(mut self, reason: &str) {
        while let Some(page) = self.pages.keys().next().copied() {
            self.end_page(Some(page), reason);
        }
        self.attendees.join();
    }

    /// The swap that is to be loaded, if the spec has a new one. It is returned only once.
    pub fn due_swap(&mut self) -> Option<DueSwap> {
        let SwapRequest { number, launch: wanted } =
            self.spec.swap.as_ref().filter(|swap| swap.number > self.last_swap)?;
        let (running, content) = self.ruleset.as_ref()?;
        self.last_swap = *number;
        // The spec keeps its latest swap, which an earlier node may have made already.
        if wanted.scripts == running.scripts && wanted.assets == running.assets {
            self.report.swap = Some(SwapAnswer { number: *number, outcome: Ok(()) });
            return None;
        }
        Some(DueSwap {
            number: *number,
            wanted: wanted.clone(),
            running: running.clone(),
            content: content.clone(),
        })
    }

    pub fn swap(&mut self, number: u32, swap: Result<Swap, LoadError>) {
        let (answer, answered) = oneshot::channel();
        match swap {
            Ok(swap) => self.attendees.send(MatchCommand::Swap(swap, answer)),
            Err(error) => _ = answer.send(Err(MatchError::Swap(error.reason()))),
        }
        self.pending_swap = Some(PendingSwap { number, answered });
    }

    pub fn upload(&self, update: Update, worker: &ValkeyWorker<AgentCommand>) {
        worker.send(AgentCommand::Update(self.name.clone(), self.fence, update));
    }

    fn follow_ruleset(
        &mut self,
        launch: Launch,
        content: Content,
        worker: &ValkeyWorker<AgentCommand>,
    ) {
        // The log can begin only now, as the set-up has put the names of the first players in the
        // launch.
        if !self.report.is_played {
            self.report.is_played = true;
            self.upload(Update::Log(log::head(&launch)), worker);
        }
        self.upload(Update::Files(launch.content(), content.clone()), worker);
        self.report.ruleset = (launch != self.spec.launch).then(|| launch.clone());
        self.ruleset = Some((launch, content));
    }

    /// Asks for a save, from which another node can go on.
    pub fn save(&mut self) {
        self.is_saving = !self.is_decided && self.attendees.has_begun();
        self.attendees.send(MatchCommand::Save);
    }

    /// Handles an event of the match's runner. Once the match is over, it returns the reason for
    /// players.
    pub fn handle_event(
        &mut self,
        event: MatchEvent,
        kept_until: Duration,
        worker: &ValkeyWorker<AgentCommand>,
    ) -> Option<String> {
        match event {
            MatchEvent::Peer(seat, epoch, progress) => {
                if progress == PeerProgress::Coming {
                    self.loading_peers.insert(seat);
                } else {
                    self.loading_peers.remove(&seat);
                }
                let page = self.attendees.page(seat);
                self.attendees.follow_peer(seat, epoch, progress, kept_until);
                if self.attendees.page(seat) != page {
                    self.end_page(page, "your seat is now in the native client");
                }
            }
            MatchEvent::Progress { progress, out } => {
                self.report.progress = progress;
                self.report.out = out;
            }
            MatchEvent::Dismissed(seat, dismissal) => self.evict(seat, dismissal.explanation()),
            MatchEvent::Decided => {
                self.is_decided = true;
                self.attendees.awaits_result = false;
                worker.send(AgentCommand::Results);
            }
            MatchEvent::Saved(file) => {
                self.upload(Update::Save(file), worker);
                self.is_saving = false;
            }
            MatchEvent::Log(bytes) => self.upload(Update::Log(bytes), worker),
            MatchEvent::Ruleset(launch, content) => self.follow_ruleset(*launch, content, worker),
            MatchEvent::Fault(fault) => {
                let number = self.report.faults.last().map_or(1, |last| last.number + 1);
                push_recent(
                    &mut self.report.faults,
                    ReportedFault { number, script_index: fault.index, fault },
                );
            }
            MatchEvent::Over(reason) => {
                return Some(self.spec.stop_reason.clone().unwrap_or(reason));
            }
        }
        None
    }

    /// Lets time pass, and reports what has changed.
    pub fn tick(&mut self, now: Duration, worker: &ValkeyWorker<AgentCommand>) {
        self.attendees.tick(now);
        self.announce_move(now);
        self.poll_swap();
        self.update_reported_seats();
        self.send_report_if_changed(now, worker);
    }

    fn poll_swap(&mut self) {
        let Some(PendingSwap { number, answered }) = &mut self.pending_swap else { return };
        let Ok(outcome) = answered.try_recv() else { return };
        // The lobby wraps the text in a `MatchError::Swap` again.
        let outcome = outcome.map_err(|error| match error {
            MatchError::Swap(why) => why,
            error => error.to_string(),
        });
        self.report.swap = Some(SwapAnswer { number: *number, outcome });
        self.pending_swap = None;
    }

    fn update_reported_seats(&mut self) {
        let current =
            (0..=u8::MAX).map(Seat).zip(&self.spec.seats).filter_map(|(seat, booking)| {
                Some((seat, &booking.as_ref()?.id, self.attendees.attendance(seat)))
            });
        let reported = self.report.seats.iter().map(|old| (old.seat, &old.booking, old.attendance));
        // This runs for every match at every tick, so nothing is cloned unless it has changed.
        if !current.clone().eq(reported) {
            self.report.seats = current
                .map(|(seat, id, attendance)| ReportedSeat {
                    seat,
                    booking: id.clone(),
                    attendance,
                })
                .collect();
        }
    }

    fn send_report_if_changed(&mut self, now: Duration, worker: &ValkeyWorker<AgentCommand>) {
        // The progress is made equal for a moment, so that the comparison sees only the rest.
        let sent_progress = self.sent_report.progress;
        self.sent_report.progress = self.report.progress;
        let has_changed = self.sent_report != self.report;
        self.sent_report.progress = sent_progress;
        let is_progress_due =
            sent_progress != self.report.progress && now >= self.sent_at + PROGRESS_GAP;
        if has_changed || is_progress_due {
            self.sent_report = self.report.clone();
            self.sent_at = now;
            self.upload(Update::Report(self.report.clone().into()), worker);
        }
    }

    fn announce_move(&mut self, now: Duration) {
        let Some(at) = self.announces_move_at else { return };
        let is_peer_coming =
            self.loading_peers.iter().any(|seat| self.attendees.attendance(*seat).is_some());
        if is_peer_coming || self.attendees.is_anyone_expected() {
            self.announces_move_at = Some(now + MOVE_ANNOUNCEMENT_DELAY);
        } else if now >= at {
            self.announces_move_at = None;
            self.attendees.send(MatchCommand::Announce(MOVED.into()));
        }
    }

    /// Reports that the node has done with the match.
    pub fn send_last_report(
        &mut self,
        phase: HostingPhase,
        now: Duration,
        worker: &ValkeyWorker<AgentCommand>,
    ) {
        self.report.phase = phase;
        self.tick(now, worker);
    }

    /// Cuts everyone off as a failure would, so that they ask the lobby where the match is.
    pub fn abandon(mut self) -> Attendees {
        for peer in &self.peers {
            peer.close(0u8.into(), b"the match has moved");
        }
        self.attendees.send(MatchCommand::Abandon);
        self.attendees.stop();
        self.attendees
    }

    pub fn check_ticket(&mut self, shown: &SignedTicket) -> Result<(), TicketRefusal> {
        let ticket = &shown.ticket;
        let signature = shown.signature;
        if ticket.fence != self.fence {
            return Err(TicketRefusal::Elsewhere);
        }
        let booking = match ticket.seat {
            Some(seat) => self.attendees.token(seat).ok_or(TicketRefusal::Unsigned)?,
            None => "",
        };
        if !shown.is_signed(&self.spec.key, booking) {
            return Err(TicketRefusal::Unsigned);
        }
        let used_tickets = self.used_tickets.entry(ticket.seat).or_default();
        if !used_tickets.contains(&signature) {
            if now_ms() > ticket.expires {
                return Err(TicketRefusal::Expired);
            }
            used_tickets.push_front(signature);
            used_tickets.truncate(if ticket.seat.is_some() { MAX_USED } else { MAX_USED_TO_WATCH });
        }
        Ok(())
    }

    /// Takes a peer whose ticket has been checked. The match knows a seat by its booking, and not
    /// by its tickets.
    pub fn connect_peer(
        &mut self,
        mut hello: Hello,
        peer: PeerConnection,
        seat: Option<Seat>,
    ) -> MatchSender {
        self.peers.retain(|peer| peer.close_reason().is_none());
        self.peers.push(peer.line.connection.clone());
        hello.token = seat.and_then(|seat| self.attendees.token(seat)).map(str::to_owned);
        self.attendees.connect_peer(PeerConnection { message: hello.to_message(), ..peer }, seat);
        self.attendees.access().sender
    }
}
