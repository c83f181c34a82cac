//! A discrete-event simulation of the server and the players around the queue.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Result, ensure};
use retick_queue::{Event, PlayerId, Queue, Running, Start, Ticket, TicketId, time_left};

use super::population::Random;
use super::report::{Report, StartedMatch, UnplacedPlayer};
use super::scenario::{Chance, Scenario, Seconds};

/// The most tickets in a scenario, with those that come again.
pub(crate) const MAX_ARRIVALS: usize = 1_000_000;

/// How many of a map's past matches go into the estimate of the next one's length.
const REMEMBERED_LENGTHS: usize = 32;

/// A ticket, and when it enters the queue.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub(crate) at: Duration,
    pub(crate) ticket: Ticket,
    pub(crate) behaviour: Behaviour,
    pub(crate) max_points: Option<f64>,
}

/// What people do, besides wait.
#[derive(Clone, Copy)]
pub(crate) struct Behaviour {
    /// How long they wait before they give up.
    pub(crate) give_up_after: Option<Duration>,
    /// The chance that they queue again after a match.
    pub(crate) requeue: f64,
    /// The chance that they decline a ready check, after which they queue again at once.
    pub(crate) decline: f64,
}

impl Behaviour {
    pub(crate) fn new(give_up_after: Option<Seconds>, requeue: Chance, decline: Chance) -> Self {
        Self {
            give_up_after: give_up_after.map(|Seconds(wait)| wait),
            requeue: requeue.0,
            decline: decline.0,
        }
    }
}

/// What the world knows of a running match, and the queue does not.
#[derive(Default)]
struct MatchInProgress {
    began: Duration,
    /// Those who will queue again when it ends.
    returning: Vec<Arrival>,
}

/// Something that is scheduled to happen.
enum WorldEvent {
    Arrive(Box<Arrival>),
    /// Someone gives up, if the ticket that arrived at this time still waits.
    GiveUp(TicketId, Duration),
    /// The match with this id ends.
    End(u64),
}

/// The state of a run.
struct World {
    queue: Queue,
    random: Random,
    match_length: Duration,
    now: Duration,
    /// By time, and then in the order in which they were scheduled.
    events: BTreeMap<(Duration, usize), WorldEvent>,
    scheduled: usize,
    arrivals: usize,
    waiting: BTreeMap<TicketId, Arrival>,
    decline_chances: HashMap<PlayerId, f64>,
    /// The running matches, as the queue is told of them.
    running: Vec<Running>,
    playing: HashMap<u64, MatchInProgress>,
    /// The lengths of recent matches, by map.
    lengths: HashMap<String, Vec<Duration>>,
    report: Report,
}

pub(crate) fn run(scenario: Scenario) -> Result<Report> {
    let Scenario { queue, arrivals, until, match_length, max_matches, random } = scenario;
    let mut world = World {
        queue,
        random,
        match_length,
        now: Duration::ZERO,
        events: BTreeMap::new(),
        scheduled: 0,
        arrivals: 0,
        waiting: BTreeMap::new(),
        decline_chances: HashMap::new(),
        running: Vec::new(),
        playing: HashMap::new(),
        lengths: HashMap::new(),
        report: Report::new(&arrivals),
    };
    for arrival in arrivals {
        world.schedule(arrival.at, WorldEvent::Arrive(arrival.into()));
    }
    // Time jumps to whatever is next. All events of one moment come before the queue is polled, so
    // those who arrive together are matched together.
    while let Some(now) = world.next_time().filter(|now| *now <= until) {
        world.now = now;
        while let Some(due) = world.events.first_entry().filter(|entry| entry.key().0 <= now) {
            let event = due.remove();
            world.handle_world_event(event)?;
        }
        world.estimate_ends();
        while let Some(event) =
            world.queue.poll(now, &world.running, max_matches.saturating_sub(world.running.len()))
        {
            world.handle_queue_event(event);
        }
    }
    let World { queue, waiting, mut report, .. } = world;
    for id in waiting.into_keys() {
        report.waiting.extend(unplaced_players(&queue, id, until));
    }
    report.summarise(queue.passes());
    Ok(report)
}

fn unplaced_players(queue: &Queue, id: TicketId, now: Duration) -> Vec<UnplacedPlayer> {
    let Some((ticket, status)) = queue.ticket(id, now).zip(queue.explain(id, now)) else {
        return Vec::new();
    };
    // The reason may quote a note already.
    let notes = status.notes.iter().filter(|note| !status.reason.contains(*note));
    let reason = notes.fold(status.reason.clone(), |reason, note| format!("{reason} {note}."));
    ticket
        .members
        .into_iter()
        .map(|member| UnplacedPlayer {
            player: member.name,
            waited: status.waited,
            reason: reason.clone(),
        })
        .collect()
}

impl World {
    fn schedule(&mut self, at: Duration, event: WorldEvent) {
        self.scheduled += 1;
        self.events.insert((at, self.scheduled), event);
    }

    fn next_time(&self) -> Option<Duration> {
        let next_event = self.events.keys().next().map(|(at, _)| *at);
        [next_event, self.queue.next_poll()].into_iter().flatten().min()
    }

    fn handle_world_event(&mut self, event: WorldEvent) -> Result<()> {
        match event {
            WorldEvent::Arrive(arrival) => {
                self.arrivals += 1;
                ensure!(
                    self.arrivals <= 2 * MAX_ARRIVALS,
                    "with those who come again, there are too many arrivals"
                );
                let Arrival { ticket, behaviour, .. } = arrival.as_ref();
                let name = &ticket.members[0].name;
                let seconds = self.now.as_secs_f64();
                let joined = self.queue.join(ticket.clone(), self.now);
                joined.map_err(|error| {
                    anyhow::anyhow!("the ticket of `{name}` at {seconds} s is refused: {error}")
                })?;
                self.decline_chances
                    .extend(ticket.members.iter().map(|member| (member.id, behaviour.decline)));
                if let Some(wait) = behaviour.give_up_after {
                    self.schedule(self.now + wait, WorldEvent::GiveUp(ticket.id, arrival.at));
                }
                self.waiting.insert(ticket.id, *arrival);
            }
            WorldEvent::GiveUp(id, since)
                if self.waiting.get(&id).is_some_and(|arrival| arrival.at == since) =>
            {
                self.report.gave_up.extend(unplaced_players(&self.queue, id, self.now));
                self.queue.cancel(id, self.now);
                self.waiting.remove(&id);
            }
            WorldEvent::GiveUp(..) => {}
            WorldEvent::End(id) => {
                let MatchInProgress { began, returning } =
                    self.playing.remove(&id).unwrap_or_default();
                for ended in self.running.extract_if(.., |running| running.id == id) {
                    let lengths = self.lengths.entry(ended.game.map).or_default();
                    lengths.push(self.now - began);
                    lengths.drain(..lengths.len().saturating_sub(REMEMBERED_LENGTHS));
                }
                for arrival in returning {
                    self.requeue(arrival);
                }
            }
        }
        Ok(())
    }

    fn requeue(&mut self, arrival: Arrival) {
        self.schedule(self.now, WorldEvent::Arrive(Arrival { at: self.now, ..arrival }.into()));
    }

    fn estimate_ends(&mut self) {
        for running in self.running.iter_mut().filter(|running| !running.tickets.is_empty()) {
            let past = self.lengths.get(&running.game.map).map_or(&[][..], Vec::as_slice);
            running.ends_in = time_left(
                self.now - self.playing[&running.id].began,
                past,
                running.game.seats(),
                0,
            );
        }
    }

    fn handle_queue_event(&mut self, event: Event) {
        match event {
            Event::Start(start) => self.start(start),
            Event::ReadyCheck { players, .. } => {
                for player in players {
                    let is_ready = self.random.fraction() >= self.decline_chances[&player];
                    self.queue.answer(player, is_ready, self.now);
                }
            }
            Event::Declined { ticket, .. } => {
                self.report.summary.declined += 1;
                // Only a ticket that the queue has dropped needs to arrive again.
                if self.queue.ticket(ticket, self.now).is_none()
                    && let Some(arrival) = self.waiting.remove(&ticket)
                {
                    self.requeue(arrival);
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, start: Start) {
        let arrivals: Vec<_> =
            start.tickets.iter().filter_map(|ticket| self.waiting.remove(&ticket.id)).collect();
        self.report.matches.push(StartedMatch::new(self.now, &start));
        // A match without a length never counts as running, so it uses none of `max_matches`.
        if self.match_length.is_zero() {
            return;
        }
        // The queue is told who may come back, and not who will.
        let id = self.report.matches.len() as u64;
        let may_return = arrivals.iter().filter(|arrival| arrival.behaviour.requeue > 0.0);
        self.running.push(Running::new(
            id,
            start.game,
            may_return.map(|arrival| arrival.ticket.clone()).collect(),
        ));
        let returning = arrivals
            .into_iter()
            .filter(|arrival| self.random.fraction() < arrival.behaviour.requeue)
            .collect();
        self.playing.insert(id, MatchInProgress { began: self.now, returning });
        self.schedule(self.now + self.match_length, WorldEvent::End(id));
    }
}
