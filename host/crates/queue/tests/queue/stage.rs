//! A queue with a clock, and a small offer.

use std::time::Duration;

use retick_queue::*;
use retick_script::Mode;
pub use retick_testkit::queue_model::*;

/// Two mods on three maps.
pub fn usual() -> Vec<Listing> {
    let maps = [
        map("moor", &["land", "big"], 16),
        map("pond", &["water", "small"], 4),
        map("yard", &["land"], 8),
    ];
    vec![
        listing("tag-duel", "tag", Mode::Duel, &[2], &maps),
        listing("tag-ffa", "tag", Mode::Ffa, &[3, 4, 5, 6], &maps),
        listing("race-teams", "race", Mode::Teams, &[4, 6, 8], &maps),
    ]
}

pub fn ticket(id: u64, order: &str) -> Ticket {
    ticket_of(id, order.parse().unwrap())
}

/// Its members are the players `id`, `id + 1` and so on.
pub fn party(id: u64, size: u64, order: &str) -> Ticket {
    let members = (id..id + size).map(|id| Member::new(PlayerId(id), format!("p{id}")));
    Ticket::new(TicketId(id), members.collect(), order.parse().unwrap())
}

pub fn ids(start: &Start) -> Vec<u64> {
    let mut ids: Vec<_> = start.seats.iter().flatten().map(|member| member.id.0).collect();
    ids.sort_unstable();
    ids
}

pub struct Stage {
    pub queue: Queue,
    pub now: Duration,
    pub running: Vec<Running>,
    pub room: usize,
    pub started: Vec<(Duration, Start)>,
    pub others: Vec<Event>,
}

impl Stage {
    pub fn new(listings: &[Listing], options: impl FnOnce(&mut QueueOptions)) -> Self {
        Self::of(queue_of(listings, options))
    }

    pub fn of(queue: Queue) -> Self {
        Self {
            queue,
            now: secs(0),
            running: Vec::new(),
            room: usize::MAX,
            started: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn usual() -> Self {
        Self::new(&usual(), |_| {})
    }

    pub fn add(&mut self, ticket: Ticket) {
        self.queue.join(ticket, self.now).unwrap();
    }

    /// They arrive together.
    pub fn join(&mut self, ids: impl IntoIterator<Item = u64>, order: &str) {
        for id in ids {
            self.add(ticket(id, order));
        }
    }

    pub fn poll(&mut self) {
        while let Some(event) = self.queue.poll(self.now, &self.running, self.room) {
            match event {
                Event::Start(start) => {
                    self.room -= 1;
                    self.started.push((self.now, start));
                }
                other => self.others.push(other),
            }
        }
    }

    /// Polls now, and then only when the queue asks for it.
    pub fn run_to(&mut self, seconds: u64) {
        self.poll();
        while let Some(next) = self.queue.next_poll().filter(|next| *next <= secs(seconds)) {
            assert!(next > self.now, "the queue would spin at {next:?}");
            self.now = next;
            self.poll();
        }
        self.now = secs(seconds);
    }

    /// When each match started, in seconds, and who plays it.
    pub fn matches(&self) -> Vec<(f64, Vec<u64>)> {
        self.started.iter().map(|(at, start)| (at.as_secs_f64(), ids(start))).collect()
    }

    pub fn status(&self, id: u64) -> Status {
        self.queue.explain(TicketId(id), self.now).unwrap()
    }

    #[track_caller]
    pub fn says(&self, id: u64, expected: &str) {
        let reason = self.status(id).reason;
        assert!(reason.contains(expected), "{reason}");
    }
}
