//! One match on a node: it brings the room into line with the brief, and the report into line with the room.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use tokio::sync::oneshot;

use super::agent::Order;
use super::charge::Update;
use super::loader::Stock;
use crate::log::{LeaveReason, Seat};
use crate::net::Hello;
use crate::server::cluster::courier::Courier;
use crate::server::cluster::log;
use crate::server::cluster::records::{Booking, Brief, Phase, Report, push_recent};
use crate::server::cluster::ticket::Shown;
use crate::server::lobby::Caller;
use crate::server::room::{Attendance, Claim, Room};
use crate::server::runner::{Command, Inbox, MatchId, News};
use crate::server::seats::Progress;
use crate::server::store::now_ms;
use crate::session::Patience;
use crate::{Content, Launch, MatchError, Swap};

/// How far a match has got is worth a report of its own only this often.
const PROGRESS_GAP: Duration = Duration::from_secs(5);

/// The most used tickets that are remembered for a seat, and for the watchers.
const MAX_USED: usize = 4;
const MAX_USED_TO_WATCH: usize = 256;

/// A page shows only the lines that come after its first view.
const SETTLING: Duration = Duration::from_secs(2);
const MOVED: &str = "The match has moved to another machine.";

pub struct Hosted {
    pub id: MatchId,
    pub fence: u64,
    pub room: Room,
    pub report: Report,
    /// Whether it has been asked to save, and has yet to.
    pub is_saving: bool,
    is_decided: bool,
    /// As far as it has been followed.
    brief: Brief,
    /// There is none until the match has been set up.
    edition: Option<(Launch, Content)>,
    sent: (Report, Duration),
    /// The number of the latest swap that has been begun.
    swapped: u32,
    swapping: Option<(u32, oneshot::Receiver<Result<(), MatchError>>)>,
    /// The signatures of tickets that came in time. They stay good for reconnecting, which so needs no lobby.
    used: BTreeMap<Option<Seat>, VecDeque<[u8; 64]>>,
    peers: Vec<quinn::Connection>,
    /// The seats whose peers are still fetching and compiling.
    coming: BTreeSet<Seat>,
    /// When to say that the match has moved. It is put off for as long as anyone is on their way.
    tells_of_move: Option<Duration>,
    _stock: Stock,
}

/// Why a ticket is not taken.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    /// The lobby knows where the match is now, or that it is over.
    #[error("the match is not on this machine")]
    Elsewhere,
    #[error("the ticket is for no seat of this match; ask the server for a new one")]
    Unsigned,
    #[error("the ticket has expired; if it is new, the clocks of the server's machines differ")]
    Expired,
}

impl Hosted {
    pub fn new((id, fence): (MatchId, u64), mut room: Room, brief: &Brief, stock: Stock, has_moved: bool) -> Self {
        room.awaits_verdict = brief.record.unrated.is_none();
        Self {
            id,
            fence,
            room,
            report: Report { phase: Phase::Hosted, is_played: has_moved, ..Report::default() },
            is_saving: false,
            is_decided: false,
            brief: Brief { seats: vec![None; brief.seats.len()], ..brief.clone() },
            edition: None,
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

    /// Follows the first brief. Nobody waits for a person who has quit before it.
    pub fn open(&mut self, brief: Brief, now: Duration, reconnect: Duration) {
        let seats = (0..=u8::MAX).map(Seat).take(self.brief.launch.players.len()).zip(&brief.seats);
        for (seat, _) in seats.filter(|(_, booking)| booking.is_none()) {
            self.room.vacate(seat, LeaveReason::Quit, now);
        }
        self.tells_of_move = self.report.is_played.then_some(now + SETTLING);
        self.follow(brief, now, reconnect);
    }

    pub fn follow(&mut self, brief: Brief, now: Duration, reconnect: Duration) {
        let inbox = self.room.inbox();
        let seats = (0..=u8::MAX).map(Seat).take(self.brief.launch.players.len());
        for ((seat, old), new) in seats.zip(&self.brief.seats).zip(&brief.seats).filter(|((_, old), new)| old != new) {
            if old.as_ref().map(|old| &old.id) != new.as_ref().map(|new| &new.id) {
                // A seat that was only overdue goes straight to its next holder.
                if new.is_none() || self.room.holders().any(|(held, _)| held == seat) {
                    self.room.evict(seat, "you no longer have this seat");
                }
                if let Some(Booking { id, name, kept, .. }) = new {
                    let claim = Claim { name: name.clone(), token: id.clone(), player: None, is_native: false };
                    self.room.reserve(seat, claim, now + reconnect.max(*kept).max(Patience::default().start));
                }
            }
            inbox.send(Command::Mute(seat, new.as_ref().is_some_and(|booking| booking.is_muted)));
        }
        let heard = self.brief.announcements.last().map_or(0, |(number, _)| *number);
        for (_, text) in brief.announcements.iter().filter(|(number, _)| *number > heard) {
            inbox.send(Command::Announce(text.clone()));
        }
        if brief.begins || self.report.is_played {
            self.room.begin();
        }
        if brief.ending.is_some() {
            self.room.stop();
        }
        self.brief = brief;
    }

    /// A swap that has yet to be begun, with its number, and the launch that it is to change.
    pub fn due_swap(&mut self) -> Option<(u32, Launch, (Launch, Content))> {
        let (number, wanted) = self.brief.swap.as_ref().filter(|(number, _)| *number > self.swapped)?;
        let edition @ (running, _) = self.edition.as_ref()?;
        self.swapped = *number;
        if (&wanted.scripts, &wanted.assets) == (&running.scripts, &running.assets) {
            self.report.swap = Some((*number, Ok(())));
            return None;
        }
        Some((*number, wanted.clone(), edition.clone()))
    }

    pub fn swap(&mut self, number: u32, swap: Result<Swap, String>) {
        let (answer, answered) = oneshot::channel();
        match swap {
            Ok(swap) => self.room.inbox().send(Command::Swap(swap, answer)),
            Err(why) => _ = answer.send(Err(MatchError::Swap(why))),
        }
        self.swapping = Some((number, answered));
    }

    pub fn send(&self, update: Update, courier: &Courier<Order>) {
        courier.send(Order::Update(self.room.name.clone(), self.fence, update));
    }

    fn follow_edition(&mut self, launch: Launch, content: Content, courier: &Courier<Order>) {
        // Only now is it known which names the launch begins with.
        if !std::mem::replace(&mut self.report.is_played, true) {
            self.send(Update::Log(log::head(&launch)), courier);
        }
        self.send(Update::Files(launch.content(), content.clone()), courier);
        self.report.edition = (launch != self.brief.launch).then(|| launch.clone());
        self.edition = Some((launch, content));
    }

    pub fn save(&mut self) {
        self.is_saving = !self.is_decided && self.room.has_begun();
        self.room.inbox().send(Command::Save);
    }

    /// Once the match is over, it gives the reason for players.
    pub fn hear(&mut self, news: News, kept_until: Duration, courier: &Courier<Order>) -> Option<String> {
        match news {
            News::Peer(seat, turn, progress) => {
                self.coming.remove(&seat);
                self.coming.extend((progress == Progress::Coming).then_some(seat));
                self.room.follow_peer(seat, turn, progress, kept_until);
            }
            News::Progress { progress, out } => (self.report.progress, self.report.out) = (progress, out),
            News::Dismissed(seat, dismissal) => self.room.dismiss(seat, dismissal),
            News::Decided => {
                (self.is_decided, self.room.awaits_verdict) = (true, false);
                courier.send(Order::Results);
            }
            News::Saved(file) => {
                self.send(Update::Save(file), courier);
                self.is_saving = false;
            }
            News::Log(bytes) => self.send(Update::Log(bytes), courier),
            News::Edition(launch, content) => self.follow_edition(*launch, content, courier),
            News::Fault(fault) => {
                push_recent(&mut self.report.faults, |last| (last.map_or(1, |last| last.0 + 1), fault.index, fault));
            }
            News::Over(reason) => return Some(self.brief.ending.clone().unwrap_or(reason)),
        }
        None
    }

    /// Lets time pass, and reports what has changed.
    pub fn tend(&mut self, now: Duration, courier: &Courier<Order>) {
        self.room.expire(now);
        self.tell_of_move(now);
        if let Some((number, answered)) = &mut self.swapping
            && let Ok(outcome) = answered.try_recv()
        {
            let why = |error| if let MatchError::Swap(why) = error { why } else { error.to_string() };
            (self.report.swap, self.swapping) = (Some((*number, outcome.map_err(why))), None);
        }
        let seats = (0..=u8::MAX).map(Seat).zip(&self.brief.seats);
        let seats = seats.filter_map(|(seat, it)| Some((seat, &it.as_ref()?.id, self.room.attendance(seat))));
        if !seats.clone().eq(self.report.seats.iter().map(|(seat, id, attendance)| (*seat, id, *attendance))) {
            self.report.seats = seats.map(|(seat, id, attendance)| (seat, id.clone(), attendance)).collect();
        }
        let progress = std::mem::replace(&mut self.sent.0.progress, self.report.progress);
        if self.sent.0 != self.report || progress != self.report.progress && now >= self.sent.1 + PROGRESS_GAP {
            self.sent = (self.report.clone(), now);
            self.send(Update::Report(self.report.clone().into()), courier);
        } else {
            self.sent.0.progress = progress;
        }
    }

    fn tell_of_move(&mut self, now: Duration) {
        let Some(at) = self.tells_of_move else { return };
        let is_awaited =
            |seat: Seat| self.coming.contains(&seat) || self.room.attendance(seat) == Some(Attendance::Expected);
        if self.room.claims().any(|(seat, _)| is_awaited(seat)) {
            self.tells_of_move = Some(now + SETTLING);
        } else if now >= at {
            self.tells_of_move = None;
            self.room.inbox().send(Command::Announce(MOVED.into()));
        }
    }

    /// Sends the last report.
    pub fn conclude(&mut self, phase: Phase, now: Duration, courier: &Courier<Order>) {
        self.report.phase = phase;
        self.tend(now, courier);
    }

    /// Cuts everyone off as a failure would, so that they ask the lobby where the match is.
    pub fn desert(mut self) -> Room {
        self.peers.iter().for_each(|peer| peer.close(0u8.into(), b"the match has moved"));
        self.room.desert();
        self.room
    }

    pub fn check(&mut self, shown: &Shown) -> Result<(), Denial> {
        let (ticket, signature) = (&shown.ticket, shown.signature);
        if ticket.fence != self.fence {
            return Err(Denial::Elsewhere);
        }
        let booking = ticket.seat.map_or(Some(""), |seat| self.token_of(seat)).ok_or(Denial::Unsigned)?;
        if !shown.is_signed(&self.brief.key, booking) {
            return Err(Denial::Unsigned);
        }
        let used = self.used.entry(ticket.seat).or_default();
        if !used.contains(&signature) {
            if now_ms() > ticket.expires {
                return Err(Denial::Expired);
            }
            used.push_front(signature);
            used.truncate(if ticket.seat.is_some() { MAX_USED } else { MAX_USED_TO_WATCH });
        }
        Ok(())
    }

    fn token_of(&self, seat: Seat) -> Option<&str> {
        self.room.claims().find(|(held, _)| *held == seat).map(|(_, claim)| claim.token.as_str())
    }

    /// Takes a peer whose ticket has been checked. The match knows a seat by its booking, and not by its tickets.
    pub fn call(&mut self, mut hello: Hello, caller: Caller, seat: Option<Seat>) -> Inbox {
        self.peers.retain(|peer| peer.close_reason().is_none());
        self.peers.push(caller.line.connection.clone());
        hello.token = seat.and_then(|seat| self.token_of(seat)).map(str::to_owned);
        self.room.call(Caller { message: hello.to_message(), ..caller }, seat)
    }
}
