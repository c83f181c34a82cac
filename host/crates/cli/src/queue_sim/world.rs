//! Plays the server's and the players' parts, in virtual time.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Result, ensure};
use retick_queue::{Event, PlayerId, Queue, Running, Start, Ticket, TicketId, time_left};

use super::population::Random;
use super::report::{Played, Report, Stranded};
use super::scenario::Scenario;

/// The most tickets in a scenario, with those that come again.
pub const MAX_ARRIVALS: usize = 1_000_000;

/// How many of a map's past matches tell how long the next will be.
const MEMORY: usize = 32;

#[derive(Clone)]
pub struct Arrival {
    pub at: Duration,
    pub ticket: Ticket,
    pub habits: Habits,
    pub max_points: Option<f64>,
}

/// What people do, besides wait.
#[derive(Clone, Copy)]
pub struct Habits {
    /// How long they wait before they give up.
    pub patience: Option<Duration>,
    /// The chance that they queue again after a match.
    pub requeue: f64,
    /// The chance that they decline a ready check, after which they queue again at once.
    pub decline: f64,
}

enum WorldEvent {
    Arrive(Box<Arrival>),
    /// Someone gives up, if the ticket that arrived at this time still waits.
    GiveUp(TicketId, Duration),
    End(u64),
}

struct World {
    queue: Queue,
    dice: Random,
    match_length: Duration,
    now: Duration,
    /// By time, and then in the order of their making.
    agenda: BTreeMap<(Duration, usize), WorldEvent>,
    scheduled: usize,
    arrivals: usize,
    waiting: BTreeMap<TicketId, Arrival>,
    decline_chances: HashMap<PlayerId, f64>,
    /// With when each began, and who will come back from it.
    running: Vec<Running>,
    playing: HashMap<u64, (Duration, Vec<Arrival>)>,
    lengths: HashMap<String, Vec<Duration>>,
    report: Report,
}

pub fn run(
    Scenario { queue, arrivals, until, match_length, max_matches, dice }: Scenario,
) -> Result<Report> {
    let mut world = World {
        queue,
        dice,
        match_length,
        now: Duration::ZERO,
        agenda: BTreeMap::new(),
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
    while let Some(now) = world.next_time().filter(|now| *now <= until) {
        world.now = now;
        while let Some(due) = world.agenda.first_entry().filter(|entry| entry.key().0 <= now) {
            let happening = due.remove();
            world.happen(happening)?;
        }
        world.estimate_ends();
        while let Some(event) =
            world.queue.poll(now, &world.running, max_matches.saturating_sub(world.running.len()))
        {
            world.handle(event);
        }
    }
    let World { queue, waiting, mut report, .. } = world;
    for id in waiting.into_keys() {
        report.waiting.extend(stranded(&queue, id, until));
    }
    report.summarise(queue.passes());
    Ok(report)
}

fn stranded(queue: &Queue, id: TicketId, now: Duration) -> Vec<Stranded> {
    let Some((ticket, status)) = queue.ticket(id, now).zip(queue.explain(id, now)) else {
        return Vec::new();
    };
    let notes = status.notes.iter().filter(|note| !status.reason.contains(*note));
    let reason = notes.fold(status.reason.clone(), |reason, note| format!("{reason} {note}."));
    ticket
        .members
        .into_iter()
        .map(|member| Stranded {
            player: member.name,
            waited: status.waited,
            reason: reason.clone(),
        })
        .collect()
}

impl World {
    fn schedule(&mut self, at: Duration, happening: WorldEvent) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), happening);
    }

    fn next_time(&self) -> Option<Duration> {
        self.agenda.keys().next().map(|(at, _)| *at).into_iter().chain(self.queue.next_poll()).min()
    }

    fn happen(&mut self, happening: WorldEvent) -> Result<()> {
        match happening {
            WorldEvent::Arrive(arrival) => {
                self.arrivals += 1;
                ensure!(
                    self.arrivals <= 2 * MAX_ARRIVALS,
                    "with those who come again, there are too many arrivals"
                );
                let Arrival { ticket, habits, .. } = arrival.as_ref();
                let name = &ticket.members[0].name;
                let seconds = self.now.as_secs_f64();
                let joined = self.queue.join(ticket.clone(), self.now);
                joined.map_err(|error| {
                    anyhow::anyhow!("the ticket of `{name}` at {seconds} s is refused: {error}")
                })?;
                self.decline_chances
                    .extend(ticket.members.iter().map(|member| (member.id, habits.decline)));
                if let Some(patience) = habits.patience {
                    self.schedule(self.now + patience, WorldEvent::GiveUp(ticket.id, arrival.at));
                }
                self.waiting.insert(ticket.id, *arrival);
            }
            WorldEvent::GiveUp(id, since)
                if self.waiting.get(&id).is_some_and(|arrival| arrival.at == since) =>
            {
                self.report.gave_up.extend(stranded(&self.queue, id, self.now));
                self.queue.cancel(id, self.now);
                self.waiting.remove(&id);
            }
            WorldEvent::GiveUp(..) => {}
            WorldEvent::End(id) => {
                let (began, returning) = self.playing.remove(&id).unwrap_or_default();
                for ended in self.running.extract_if(.., |own| own.id == id) {
                    let lengths = self.lengths.entry(ended.game.map).or_default();
                    lengths.push(self.now - began);
                    lengths.drain(..lengths.len().saturating_sub(MEMORY));
                }
                for arrival in returning {
                    self.come_again(arrival);
                }
            }
        }
        Ok(())
    }

    fn come_again(&mut self, arrival: Arrival) {
        self.schedule(self.now, WorldEvent::Arrive(Arrival { at: self.now, ..arrival }.into()));
    }

    fn estimate_ends(&mut self) {
        for running in self.running.iter_mut().filter(|running| !running.tickets.is_empty()) {
            let past = self.lengths.get(&running.game.map).map_or(&[][..], Vec::as_slice);
            running.ends_in =
                time_left(self.now - self.playing[&running.id].0, past, running.game.seats(), 0);
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(start) => self.start(start),
            Event::ReadyCheck { players, .. } => {
                for player in players {
                    let is_ready = self.dice.share() >= self.decline_chances[&player];
                    self.queue.answer(player, is_ready, self.now);
                }
            }
            Event::Declined { ticket, .. } => {
                self.report.summary.declined += 1;
                if self.queue.ticket(ticket, self.now).is_none()
                    && let Some(arrival) = self.waiting.remove(&ticket)
                {
                    self.come_again(arrival);
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, start: Start) {
        let arrivals: Vec<_> =
            start.tickets.iter().filter_map(|ticket| self.waiting.remove(&ticket.id)).collect();
        self.report.matches.push(Played::new(self.now, &start));
        if self.match_length.is_zero() {
            return;
        }
        // The queue is told who may come back, and not who will.
        let id = self.report.matches.len() as u64;
        let may_return = arrivals.iter().filter(|arrival| arrival.habits.requeue > 0.0);
        self.running.push(Running::new(
            id,
            start.game,
            may_return.map(|arrival| arrival.ticket.clone()).collect(),
        ));
        let returning = arrivals
            .into_iter()
            .filter(|arrival| self.dice.share() < arrival.habits.requeue)
            .collect();
        self.playing.insert(id, (self.now, returning));
        self.schedule(self.now + self.match_length, WorldEvent::End(id));
    }
}
