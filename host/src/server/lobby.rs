//! The thread that owns the queue and knows who sits where. Scoring scripts run on it, so that they
//! hold up neither the network nor a match.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use super::Shared;
use super::pad::Pad;
use super::room::Room;
use super::runner::{MatchId, News};
use super::view::Feed;
use crate::log::{LeaveReason, Seat};
use crate::queue::{Opening, Placement, Queue, Ticket, TicketId};
use crate::text::printable;

/// How long the lobby sleeps when nothing is due.
const IDLE: Duration = Duration::from_secs(3600);

/// What a visitor wants. Each errand first gives up the visitor's ticket or seat.
pub enum Errand {
    Play(Ticket),
    Resume(String),
    Leave(LeaveReason),
}

/// What comes of an errand.
pub enum Notice {
    Queued { full: bool },
    Refused(String),
    Seated { token: String, seat: Seat, feed: Feed, pad: Pad },
    Ended(String),
}

/// The way to a visitor.
pub struct Guest {
    pub id: TicketId,
    notices: UnboundedSender<Notice>,
}

impl Guest {
    pub fn tell(&self, notice: Notice) {
        // A visitor that has stopped listening has an errand on its way, which puts things right.
        let _ = self.notices.send(notice);
    }
}

#[derive(Clone)]
pub struct LobbyHandle(Sender<Letter>);

enum Letter {
    Errand { guest: Guest, errand: Errand, done: oneshot::Sender<()> },
    News(MatchId, News),
    Stop,
}

impl LobbyHandle {
    /// Waits until the lobby has dealt with the errand, so that no visitor can pile them up.
    pub async fn ask(&self, id: TicketId, errand: Errand) -> UnboundedReceiver<Notice> {
        let ((notices, receiver), (done, dealt_with)) = (unbounded_channel(), oneshot::channel());
        self.post(Letter::Errand { guest: Guest { id, notices }, errand, done });
        let _ = dealt_with.await;
        receiver
    }

    /// Ends every match, and then the lobby's thread.
    pub fn stop(&self) {
        self.post(Letter::Stop);
    }

    fn post(&self, letter: Letter) {
        // The lobby is gone only while the server stops.
        let _ = self.0.send(letter);
    }
}

pub fn spawn(shared: Arc<Shared>, queue: Queue) -> std::io::Result<(LobbyHandle, JoinHandle<()>)> {
    let (sender, letters) = channel();
    let handle = LobbyHandle(sender);
    let lobby = Lobby {
        shared,
        handle: handle.clone(),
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
            let next_expiry = self.rooms.values_mut().filter_map(|room| room.expire(now)).min();
            self.place(now);
            self.shared.metrics.tickets.set(self.queue.waiting() as i64);
            self.shared.metrics.matches.set(self.rooms.len() as i64);
            let due = next_expiry.into_iter().chain(self.queue.next_poll(now)).min();
            match letters.recv_timeout(due.map_or(IDLE, |due| due.saturating_sub(self.epoch.elapsed()))) {
                Ok(Letter::Errand { guest, errand, done }) => {
                    self.errand(guest, errand);
                    let _ = done.send(());
                }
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
        self.queue.cancel(guest.id);
        self.waiting.remove(&guest.id);
        let kept_until = now + self.shared.config.reconnect;
        self.rooms.values_mut().for_each(|room| room.leave(guest.id, reason, kept_until));
        match errand {
            Errand::Leave(_) => {}
            Errand::Play(ticket) => match self.queue.join(ticket, now) {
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
        }
    }

    fn news(&mut self, id: MatchId, news: News) {
        match news {
            News::Decided => self.rooms.get_mut(&id).into_iter().for_each(Room::bar_newcomers),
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
                        room.admit(person.name, guest);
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
                people.for_each(|(name, guest)| room.admit(name, guest));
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
