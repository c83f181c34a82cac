//! One match on a node: it brings the room into line with the spec, and the report into line with
//! the room.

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
use super::loader::LoadedFiles;
use super::match_upload::Update;
use crate::cluster::log;
use crate::cluster::records::{Booking, HostingPhase, MatchReport, MatchSpec, push_recent};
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

/// A page shows only the lines that come after its first view.
const SETTLING: Duration = Duration::from_secs(2);
const MOVED: &str = "The match has moved to another machine.";

pub struct HostedMatch {
    pub id: MatchId,
    pub fence: u64,
    pub name: String,
    pub room: Attendees,
    /// The way to tell each page that plays or watches why it no longer does.
    pages: BTreeMap<VisitId, oneshot::Sender<String>>,
    pub report: MatchReport,
    /// Whether it has been asked to save, and has yet to.
    pub is_saving: bool,
    is_decided: bool,
    /// As far as it has been followed.
    spec: MatchSpec,
    /// There is none until the match has been set up.
    ruleset: Option<(Launch, Content)>,
    sent: (MatchReport, Duration),
    /// The number of the latest swap that has been begun.
    swapped: u32,
    swapping: Option<(u32, oneshot::Receiver<Result<(), MatchError>>)>,
    /// The signatures of tickets that came in time. They stay good for reconnecting, which so needs
    /// no lobby.
    used: BTreeMap<Option<Seat>, VecDeque<[u8; 64]>>,
    peers: Vec<quinn::Connection>,
    /// The seats whose peers are still fetching and compiling.
    coming: BTreeSet<Seat>,
    /// When to say that the match has moved. It is put off for as long as anyone is on their way.
    tells_of_move: Option<Duration>,
    _stock: LoadedFiles,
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
        (id, fence): (MatchId, u64),
        room: Attendees,
        spec: &MatchSpec,
        stock: LoadedFiles,
        has_moved: bool,
    ) -> Self {
        Self {
            id,
            fence,
            name: spec.record.name.clone(),
            room,
            pages: BTreeMap::new(),
            report: MatchReport {
                phase: HostingPhase::Hosted,
                is_played: has_moved,
                ..MatchReport::default()
            },
            is_saving: false,
            is_decided: false,
            spec: MatchSpec { seats: vec![None; spec.seats.len()], ..spec.clone() },
            ruleset: None,
            sent: Default::default(),
            swapped: 0,
            swapping: None,
            used: BTreeMap::new(),
            peers: Vec::new(),
            coming: BTreeSet::new(),
            tells_of_move: None,
            _stock: stock,
        }
    }

    /// Follows the first spec. Nobody waits for a person who has quit before it.
    pub fn open(&mut self, spec: MatchSpec, now: Duration, reconnect: Duration) {
        let seats = (0..=u8::MAX).map(Seat).take(self.spec.launch.players.len()).zip(&spec.seats);
        for (seat, _) in seats.filter(|(_, booking)| booking.is_none()) {
            self.room.free(seat);
        }
        self.tells_of_move = self.report.is_played.then_some(now + SETTLING);
        self.follow(spec, now, reconnect);
    }

    pub fn follow(&mut self, spec: MatchSpec, now: Duration, reconnect: Duration) {
        let seats = (0..=u8::MAX).map(Seat).take(self.spec.launch.players.len());
        let former = std::mem::take(&mut self.spec.seats);
        for ((seat, old), new) in seats.zip(&former).zip(&spec.seats) {
            if old != new {
                self.follow_booking(seat, old.as_ref(), new.as_ref(), now, reconnect);
            }
        }
        let heard = self.spec.announcements.last().map_or(0, |(number, _)| *number);
        for (_, text) in spec.announcements.iter().filter(|(number, _)| *number > heard) {
            self.room.send(MatchCommand::Announce(text.clone()));
        }
        if spec.begins || self.report.is_played {
            self.room.begin();
        }
        if spec.ending.is_some() {
            self.room.stop();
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
                .room
                .attendance(seat)
                .is_some_and(|attendance| attendance != Attendance::Overdue);
            if new.is_none() || is_taken {
                self.evict(seat, "you no longer have this seat");
            }
            if let Some(Booking { id, name, kept, .. }) = new {
                let kept_for = reconnect.max(*kept).max(Patience::default().start);
                self.room.reserve(seat, name.clone(), id.clone(), now + kept_for);
            }
        }
        self.room.send(MatchCommand::Mute(seat, new.is_some_and(|booking| booking.is_muted)));
        if new.is_some_and(|booking| booking.is_excused) {
            self.room.send(MatchCommand::Excuse(seat));
        }
    }

    /// Lets a page play a seat or watch. The receiver gets the reason when it no longer does.
    pub fn attach_page(&mut self, page: VisitId, seat: Option<Seat>) -> oneshot::Receiver<String> {
        if let Some(seat) = seat {
            self.end_page(self.room.page(seat), "your seat is now in another tab");
            self.room.attach_page(seat, page);
        }
        let (sender, ended) = oneshot::channel();
        self.pages.insert(page, sender);
        ended
    }

    pub fn detach_page(&mut self, page: VisitId, reason: LeaveReason, kept_until: Duration) {
        self.pages.remove(&page);
        self.room.detach_page(page, reason, kept_until);
    }

    fn end_page(&mut self, page: Option<VisitId>, reason: &str) {
        if let Some(sender) = page.and_then(|page| self.pages.remove(&page)) {
            // Its socket may have closed already.
            let _ = sender.send(reason.into());
        }
    }

    /// Frees a seat, and tells its page why.
    fn evict(&mut self, seat: Seat, reason: &str) {
        self.end_page(self.room.page(seat), reason);
        self.room.free(seat);
    }

    /// Tells every page that it is over, and waits for the match, which must be on its way out.
    pub fn close(mut self, reason: &str) {
        while let Some(page) = self.pages.keys().next().copied() {
            self.end_page(Some(page), reason);
        }
        self.room.join();
    }

    /// A swap that has yet to be begun, with its number, and the launch that it is to change.
    pub fn due_swap(&mut self) -> Option<(u32, Launch, (Launch, Content))> {
        let (number, wanted) =
            self.spec.swap.as_ref().filter(|(number, _)| *number > self.swapped)?;
        let ruleset @ (running, _) = self.ruleset.as_ref()?;
        self.swapped = *number;
        if (&wanted.scripts, &wanted.assets) == (&running.scripts, &running.assets) {
            self.report.swap = Some((*number, Ok(())));
            return None;
        }
        Some((*number, wanted.clone(), ruleset.clone()))
    }

    pub fn swap(&mut self, number: u32, swap: Result<Swap, String>) {
        let (answer, answered) = oneshot::channel();
        match swap {
            Ok(swap) => self.room.send(MatchCommand::Swap(swap, answer)),
            Err(why) => _ = answer.send(Err(MatchError::Swap(why))),
        }
        self.swapping = Some((number, answered));
    }

    pub fn send(&self, update: Update, worker: &ValkeyWorker<AgentCommand>) {
        worker.send(AgentCommand::Update(self.name.clone(), self.fence, update));
    }

    fn follow_ruleset(
        &mut self,
        launch: Launch,
        content: Content,
        worker: &ValkeyWorker<AgentCommand>,
    ) {
        // Only now is it known which names the launch begins with.
        if !std::mem::replace(&mut self.report.is_played, true) {
            self.send(Update::Log(log::head(&launch)), worker);
        }
        self.send(Update::Files(launch.content(), content.clone()), worker);
        self.report.ruleset = (launch != self.spec.launch).then(|| launch.clone());
        self.ruleset = Some((launch, content));
    }

    pub fn save(&mut self) {
        self.is_saving = !self.is_decided && self.room.has_begun();
        self.room.send(MatchCommand::Save);
    }

    /// Once the match is over, it gives the reason for players.
    pub fn hear(
        &mut self,
        news: MatchEvent,
        kept_until: Duration,
        worker: &ValkeyWorker<AgentCommand>,
    ) -> Option<String> {
        match news {
            MatchEvent::Peer(seat, turn, progress) => {
                self.coming.remove(&seat);
                self.coming.extend((progress == PeerProgress::Coming).then_some(seat));
                let page = self.room.page(seat);
                self.room.follow_peer(seat, turn, progress, kept_until);
                if self.room.page(seat) != page {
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
                self.room.awaits_result = false;
                worker.send(AgentCommand::Results);
            }
            MatchEvent::Saved(file) => {
                self.send(Update::Save(file), worker);
                self.is_saving = false;
            }
            MatchEvent::Log(bytes) => self.send(Update::Log(bytes), worker),
            MatchEvent::Edition(launch, content) => self.follow_ruleset(*launch, content, worker),
            MatchEvent::Fault(fault) => {
                push_recent(&mut self.report.faults, |last| {
                    (last.map_or(1, |last| last.0 + 1), fault.index, fault)
                });
            }
            MatchEvent::Over(reason) => return Some(self.spec.ending.clone().unwrap_or(reason)),
        }
        None
    }

    /// Lets time pass, and reports what has changed.
    pub fn tend(&mut self, now: Duration, worker: &ValkeyWorker<AgentCommand>) {
        self.room.tick(now);
        self.tell_of_move(now);
        if let Some((number, answered)) = &mut self.swapping
            && let Ok(outcome) = answered.try_recv()
        {
            let why =
                |error| if let MatchError::Swap(why) = error { why } else { error.to_string() };
            self.report.swap = Some((*number, outcome.map_err(why)));
            self.swapping = None;
        }
        let seats = (0..=u8::MAX).map(Seat).zip(&self.spec.seats);
        let seats = seats
            .filter_map(|(seat, it)| Some((seat, &it.as_ref()?.id, self.room.attendance(seat))));
        if !seats.clone().eq(self
            .report
            .seats
            .iter()
            .map(|(seat, id, attendance)| (*seat, id, *attendance)))
        {
            self.report.seats =
                seats.map(|(seat, id, attendance)| (seat, id.clone(), attendance)).collect();
        }
        let progress = std::mem::replace(&mut self.sent.0.progress, self.report.progress);
        if self.sent.0 != self.report
            || progress != self.report.progress && now >= self.sent.1 + PROGRESS_GAP
        {
            self.sent = (self.report.clone(), now);
            self.send(Update::Report(self.report.clone().into()), worker);
        } else {
            self.sent.0.progress = progress;
        }
    }

    fn tell_of_move(&mut self, now: Duration) {
        let Some(at) = self.tells_of_move else { return };
        let is_peer_coming = self.coming.iter().any(|seat| self.room.attendance(*seat).is_some());
        if is_peer_coming || self.room.is_anyone_expected() {
            self.tells_of_move = Some(now + SETTLING);
        } else if now >= at {
            self.tells_of_move = None;
            self.room.send(MatchCommand::Announce(MOVED.into()));
        }
    }

    /// Sends the last report.
    pub fn conclude(
        &mut self,
        phase: HostingPhase,
        now: Duration,
        worker: &ValkeyWorker<AgentCommand>,
    ) {
        self.report.phase = phase;
        self.tend(now, worker);
    }

    /// Cuts everyone off as a failure would, so that they ask the lobby where the match is.
    pub fn desert(mut self) -> Attendees {
        for peer in &self.peers {
            peer.close(0u8.into(), b"the match has moved");
        }
        self.room.send(MatchCommand::Abandon);
        self.room.stop();
        self.room
    }

    pub fn check(&mut self, shown: &SignedTicket) -> Result<(), TicketRefusal> {
        let ticket = &shown.ticket;
        let signature = shown.signature;
        if ticket.fence != self.fence {
            return Err(TicketRefusal::Elsewhere);
        }
        let booking = ticket
            .seat
            .map_or(Some(""), |seat| self.room.token(seat))
            .ok_or(TicketRefusal::Unsigned)?;
        if !shown.is_signed(&self.spec.key, booking) {
            return Err(TicketRefusal::Unsigned);
        }
        let used = self.used.entry(ticket.seat).or_default();
        if !used.contains(&signature) {
            if now_ms() > ticket.expires {
                return Err(TicketRefusal::Expired);
            }
            used.push_front(signature);
            used.truncate(if ticket.seat.is_some() { MAX_USED } else { MAX_USED_TO_WATCH });
        }
        Ok(())
    }

    /// Takes a peer whose ticket has been checked. The match knows a seat by its booking, and not
    /// by its tickets.
    pub fn call(
        &mut self,
        mut hello: Hello,
        caller: PeerConnection,
        seat: Option<Seat>,
    ) -> MatchSender {
        self.peers.retain(|peer| peer.close_reason().is_none());
        self.peers.push(caller.line.connection.clone());
        hello.token = seat.and_then(|seat| self.room.token(seat)).map(str::to_owned);
        self.room.connect_peer(PeerConnection { message: hello.to_message(), ..caller }, seat);
        self.room.access().sender
    }
}
