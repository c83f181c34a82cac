//! The thread that owns the queue and knows who sits where. Scoring scripts run on it, so that they
//! hold up neither the network nor a match.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{oneshot, watch};

use super::Shared;
use super::protocol::Listing;
use super::room::Room;
use super::runner::{Command, Inbox, MatchId, News};
use super::view::Feed;
use crate::log::{LeaveReason, Seat};
use crate::net::Hello;
use crate::net::quic::line::Line;
use crate::queue::old::{Opening, Placement, Queue, Ticket, TicketId};
use crate::session::Connection;
use crate::text::printable;

/// How long the lobby sleeps when nothing is due.
const IDLE: Duration = Duration::from_secs(3600);

/// What a visitor wants. Each errand first gives up the visitor's ticket or seat.
pub enum Errand {
    Play(Ticket),
    /// Queues for a seat that a peer is to play.
    Book(Ticket),
    Resume(String),
    Watch(String),
    Leave(LeaveReason),
}

/// What comes of an errand.
pub enum Notice {
    Queued { full: bool },
    Refused(String),
    Seated { match_name: String, token: String, seat: Seat, feed: Feed, inbox: Inbox },
    Booked { match_name: String, token: String, seat: Seat },
    Watching { match_name: String, feed: Feed },
    Ended(String),
}

/// The way to a visitor.
pub struct Guest {
    pub id: TicketId,
    pub is_peer: bool,
    notices: UnboundedSender<Notice>,
}

impl Guest {
    pub fn tell(&self, notice: Notice) {
        // A visitor that has stopped listening has an errand on its way, which puts things right.
        let _ = self.notices.send(notice);
    }
}

/// A peer that has said hello.
pub struct Caller {
    pub id: Connection,
    pub line: Line,
    pub message: Vec<u8>,
}

/// The way to the caller's match, or its line back with the reason to refuse it.
type Answer = Result<Inbox, (Line, String)>;

#[derive(Clone)]
pub struct LobbyHandle {
    letters: Sender<Letter>,
    listings: watch::Receiver<Arc<[Listing]>>,
}

enum Letter {
    Errand { guest: Guest, errand: Errand, done: oneshot::Sender<()> },
    Withdraw(TicketId),
    Call { hello: Hello, caller: Caller, answer: oneshot::Sender<Answer> },
    News(MatchId, News),
    Stop,
}

impl LobbyHandle {
    /// Waits until the lobby has dealt with the errand, so that no visitor can pile them up.
    pub async fn ask(&self, id: TicketId, errand: Errand) -> UnboundedReceiver<Notice> {
        let ((notices, receiver), (done, dealt_with)) = (unbounded_channel(), oneshot::channel());
        let guest = Guest { id, is_peer: matches!(errand, Errand::Book(_)), notices };
        self.post(Letter::Errand { guest, errand, done });
        let _ = dealt_with.await;
        receiver
    }

    /// Takes a ticket out of the queue, if it is still there.
    pub fn withdraw(&self, id: TicketId) {
        self.post(Letter::Withdraw(id));
    }

    /// Hands a peer to the match that it names. While the server stops there is no answer.
    pub async fn call(&self, hello: Hello, caller: Caller) -> Option<Answer> {
        let (answer, answered) = oneshot::channel();
        self.post(Letter::Call { hello, caller, answer });
        answered.await.ok()
    }

    /// The matches that can be watched, oldest first.
    pub fn listings(&self) -> watch::Receiver<Arc<[Listing]>> {
        self.listings.clone()
    }

    /// Ends every match, and then the lobby's thread.
    pub fn stop(&self) {
        self.post(Letter::Stop);
    }

    fn post(&self, letter: Letter) {
        // The lobby is gone only while the server stops.
        let _ = self.letters.send(letter);
    }
}

pub fn spawn(shared: Arc<Shared>, queue: Queue) -> std::io::Result<(LobbyHandle, JoinHandle<()>)> {
    let (sender, letters) = channel();
    let (board, listings) = watch::channel(Arc::default());
    let handle = LobbyHandle { letters: sender, listings };
    let lobby = Lobby {
        shared,
        handle: handle.clone(),
        board,
        queue,
        waiting: HashMap::new(),
        rooms: BTreeMap::new(),
        matches_started: 0,
        epoch: Instant::now(),
    };
    Ok((handle, std::thread::Builder::new().name("lobby".into()).spawn(move || lobby.run(&letters))?))
}

struct Lobby {
    shared: Arc<Shared>,
    handle: LobbyHandle,
    board: watch::Sender<Arc<[Listing]>>,
    queue: Queue,
    waiting: HashMap<TicketId, Guest>,
    rooms: BTreeMap<MatchId, Room>,
    matches_started: u64,
    epoch: Instant,
}

impl Lobby {
    fn run(mut self, letters: &Receiver<Letter>) {
        loop {
            let now = self.epoch.elapsed();
            self.rooms.values_mut().for_each(|room| room.expire(now));
            self.place(now);
            let listings: Arc<[_]> = self.rooms.values().filter_map(Room::listing).collect();
            if *self.board.borrow() != listings {
                self.board.send_replace(listings);
            }
            self.shared.metrics.tickets.set(self.queue.waiting() as i64);
            self.shared.metrics.matches.set(self.rooms.len() as i64);
            let due = self.rooms.values().filter_map(Room::next_expiry).chain(self.queue.next_poll(now)).min();
            match letters.recv_timeout(due.map_or(IDLE, |due| due.saturating_sub(self.epoch.elapsed()))) {
                Ok(Letter::Errand { guest, errand, done }) => {
                    self.errand(guest, errand);
                    let _ = done.send(());
                }
                Ok(Letter::Withdraw(id)) => self.withdraw(id),
                Ok(Letter::Call { hello, caller, answer }) => _ = answer.send(self.call(&hello, caller)),
                Ok(Letter::News(id, news)) => self.news(id, news),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Letter::Stop) | Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.rooms.values_mut().for_each(Room::stop);
        self.rooms.into_values().for_each(|room| room.close("the server has stopped"));
    }

    fn errand(&mut self, guest: Guest, errand: Errand) {
        let now = self.epoch.elapsed();
        let reason = if let Errand::Leave(reason) = errand { reason } else { LeaveReason::Quit };
        self.withdraw(guest.id);
        let kept_until = now + self.shared.config.reconnect;
        self.rooms.values_mut().for_each(|room| room.leave(guest.id, reason, kept_until));
        match errand {
            Errand::Leave(_) => {}
            Errand::Play(ticket) | Errand::Book(ticket) => match self.queue.join(ticket, now) {
                Ok(()) => {
                    guest.tell(Notice::Queued { full: !self.has_room() });
                    self.waiting.insert(guest.id, guest);
                }
                Err(error) => guest.tell(Notice::Refused(error.to_string())),
            },
            Errand::Resume(token) => match self.rooms.values_mut().find_map(|room| Some((room.seat_of(&token)?, room)))
            {
                Some((seat, room)) => room.resume(seat, guest),
                None => guest.tell(Notice::Ended("your match is over, or your seat has gone to someone else".into())),
            },
            Errand::Watch(name) => match self.rooms.values_mut().find(|room| room.is_called(&name)) {
                Some(room) => room.watch(guest),
                None => guest.tell(Notice::Ended("that match is over".into())),
            },
        }
    }

    fn withdraw(&mut self, id: TicketId) {
        self.queue.cancel(id);
        self.waiting.remove(&id);
    }

    fn call(&self, hello: &Hello, caller: Caller) -> Answer {
        let Some(room) = self.rooms.values().find(|room| room.is_called(&hello.match_name)) else {
            let name = printable(&hello.match_name, 80);
            return Err((caller.line, format!("there is no match `{name}`; it may be over")));
        };
        let seat = hello.token.as_ref().and_then(|token| room.seat_of(token));
        if hello.token.is_some() && seat.is_none() {
            return Err((caller.line, "the token is for no seat of this match".into()));
        }
        room.inbox().send(Command::Call(caller, seat));
        Ok(room.inbox())
    }

    fn news(&mut self, id: MatchId, news: News) {
        let kept_until = self.epoch.elapsed() + self.shared.config.reconnect;
        match news {
            News::Peer(seat, turn, progress) => {
                self.rooms.get_mut(&id).into_iter().for_each(|room| room.follow_peer(seat, turn, progress, kept_until));
            }
            News::Progress { .. } => {}
            News::Decided { .. } => self.rooms.get_mut(&id).into_iter().for_each(Room::mark_decided),
            News::Over(reason) => self.rooms.remove(&id).into_iter().for_each(|room| room.close(&reason)),
        }
    }

    fn has_room(&self) -> bool {
        self.rooms.len() < self.shared.config.max_matches
    }

    fn place(&mut self, now: Duration) {
        while self.queue.waiting() > 0 {
            let open = self.rooms.iter().filter_map(|(id, room)| Some((*id, room.opening()?)));
            let (ids, openings): (Vec<MatchId>, Vec<Opening>) = open.unzip();
            match self.queue.poll(now, &openings, self.has_room()) {
                None => return,
                Some(Placement::Start { game, seed, people }) => self.start(game, seed, people),
                Some(Placement::DropIn { opening, person }) => {
                    if let Some((room, guest)) = self.rooms.get_mut(&ids[opening]).zip(self.waiting.remove(&person.id))
                    {
                        room.admit(person.name, guest, now);
                    }
                }
            }
        }
    }

    fn start(&mut self, game: usize, seed: u64, people: Vec<Ticket>) {
        self.matches_started += 1;
        let (id, handle) = (MatchId(self.matches_started), self.handle.clone());
        let people = people.into_iter().filter_map(|ticket| Some((ticket.name, self.waiting.remove(&ticket.id)?)));
        let tell = move |news| handle.post(Letter::News(id, news));
        match Room::open(&self.shared, id, (game, &self.queue.games()[game]), seed, tell) {
            Ok(mut room) => {
                people.for_each(|(name, guest)| room.admit(name, guest, self.epoch.elapsed()));
                room.begin();
                self.rooms.insert(id, room);
            }
            Err(error) => {
                let reason = format!("the match could not start: {}", printable(&error.to_string(), 1000));
                tracing::error!("{reason}");
                people.for_each(|(_, guest)| guest.tell(Notice::Refused(reason.clone())));
            }
        }
    }
}
