//! The real drivers, joined by simulated cables.

use std::time::Duration;

use retick_core::log::Seat;
use retick_session::{AuthorityEvent, Closed, Connection, Controls, InputError, Message, Transmit};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::presses::PressTracker;
use super::{Cable, Conditions, Outage, Presses};
use crate::{AuthorityDriver, Native, NetError, PeerDriver, PeerNews, Phase, Step};

/// An authority and its peers in virtual time, which begins at zero.
pub struct Trial<N = ()> {
    /// The authority.
    pub authority: AuthorityDriver<N>,
    /// The peers, in the order that they were added.
    pub machines: Vec<Machine<N>>,
    /// What has happened to the authority's connections.
    pub events: Vec<AuthorityEvent>,
    /// The message list of its local seats.
    pub messages: Vec<(Option<Seat>, Message)>,
    conditions: Conditions,
    seed: u64,
    now: Duration,
    dials: u64,
    press_tracker: PressTracker,
}

/// A peer and its connection.
pub struct Machine<N> {
    /// The peer.
    pub peer: PeerDriver<N>,
    /// Its present connection.
    pub cable: Cable,
    /// What it has reported, until the caller takes it.
    pub news: Vec<PeerNews>,
    /// While this is set it neither runs nor reads, as if suspended.
    pub frozen: bool,
    /// Whether it dials again when its connection is lost and no outage is on. It does by default.
    pub reconnects: bool,
    connection: Connection,
    outages: Vec<Outage>,
    /// The datagram bytes of its earlier connections, up and down.
    earlier_bytes: [u64; 2],
}

impl<N: Native> Trial<N> {
    /// A trial with no peers yet.
    pub fn new(authority: AuthorityDriver<N>, conditions: Conditions, seed: u64) -> Self {
        Self {
            authority,
            machines: Vec::new(),
            events: Vec::new(),
            messages: Vec::new(),
            conditions,
            seed,
            now: Duration::ZERO,
            dials: 0,
            press_tracker: PressTracker::default(),
        }
    }

    /// Connects a peer that was made at [`now`](Self::now), and returns its place among the
    /// machines.
    pub fn add(&mut self, peer: PeerDriver<N>, outages: Vec<Outage>) -> usize {
        let (connection, cable) = self.dial(&outages);
        self.machines.push(Machine {
            peer,
            cable,
            news: Vec::new(),
            frozen: false,
            reconnects: true,
            connection,
            outages,
            earlier_bytes: [0; 2],
        });
        self.machines.len() - 1
    }

    fn dial(&mut self, outages: &[Outage]) -> (Connection, Cable) {
        self.dials += 1;
        self.authority.connect(self.now, Connection(self.dials));
        let seed = xxh3_64_with_seed(&self.dials.to_le_bytes(), self.seed);
        (Connection(self.dials), Cable::new(self.conditions, outages, seed))
    }

    /// Operates the controls of the machine at this place, and follows the presses into the log.
    pub fn handle_controls(&mut self, index: usize, controls: &Controls) -> Result<(), InputError> {
        let machine = self.machines.get_mut(index).ok_or(InputError::NotSeated)?;
        let seat = machine.peer.seat().ok_or(InputError::NotSeated)?;
        machine.peer.handle_controls(controls)?;
        self.press_tracker.made(seat, machine.connection, &controls.presses);
        Ok(())
    }

    /// Lets time pass, and returns the frames that the authority ran.
    pub fn run_for(&mut self, time: Duration) -> Result<Vec<Step>, NetError> {
        let end = self.now + time;
        let mut steps = Vec::new();
        while self.now < end {
            self.serve(&mut steps)?;
            for index in 0..self.machines.len() {
                self.redial(index);
                self.machines[index].run(self.now)?;
            }
            // Time jumps to the next moment at which anything happens.
            let deadlines = self.machines.iter().filter_map(Machine::deadline);
            self.now =
                deadlines.fold(self.authority.deadline(), Duration::min).clamp(self.now, end);
        }
        Ok(steps)
    }

    /// Gives the authority what has arrived, runs its frames, and sends what it yields.
    fn serve(&mut self, steps: &mut Vec<Step>) -> Result<(), NetError> {
        let now = self.now;
        let authority = &mut self.authority;
        for machine in &mut self.machines {
            while let Some(arrival) = machine.cable.up.receive(now) {
                match arrival {
                    Transmit::Datagram(bytes) => {
                        authority.handle_datagram(now, machine.connection, &bytes)
                    }
                    Transmit::Message(bytes) => {
                        authority.handle_message(now, machine.connection, &bytes)
                    }
                    Transmit::Close => authority.close(machine.connection, Closed::Lost),
                }
            }
        }
        while let Some(step) = authority.step(now)? {
            self.press_tracker.logged(&step.log);
            steps.push(step);
        }
        while let Some((connection, transmit)) = authority.poll_transmit() {
            if let Some(machine) =
                self.machines.iter_mut().find(|machine| machine.connection == connection)
            {
                machine.cable.down.send(now, transmit);
            }
        }
        while let Some(event) = authority.poll_event() {
            match &event {
                AuthorityEvent::Closed { connection, .. } => self.press_tracker.closed(*connection),
                AuthorityEvent::Split { seats } => {
                    for seat in seats {
                        self.press_tracker.split(*seat);
                    }
                }
                _ => {}
            }
            self.events.push(event);
        }
        self.messages.extend(std::iter::from_fn(|| authority.poll_message()));
        Ok(())
    }

    /// Connects a machine again if it has lost its connection and is able to.
    fn redial(&mut self, index: usize) {
        let machine = &self.machines[index];
        let able = !machine.frozen
            && !machine.outages.iter().any(|outage| outage.during.contains(&self.now));
        if able && machine.reconnects && machine.peer.phase() == Phase::Closed(Closed::Lost) {
            let earlier_bytes = machine.datagram_bytes();
            let outages = machine.outages.clone();
            let (connection, cable) = self.dial(&outages);
            let machine = &mut self.machines[index];
            machine.connection = connection;
            machine.cable = cable;
            machine.earlier_bytes = earlier_bytes;
            machine.peer.reconnect(self.now);
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// What has become of the presses so far.
    pub fn presses(&self) -> Presses {
        self.press_tracker.presses()
    }
}

impl<N: Native> Machine<N> {
    /// The bytes of all its datagrams with their overhead, up and then down.
    pub fn datagram_bytes(&self) -> [u64; 2] {
        let [up, down] = self.earlier_bytes;
        [up + self.cable.up.datagram_bytes(), down + self.cable.down.datagram_bytes()]
    }

    fn run(&mut self, now: Duration) -> Result<(), NetError> {
        if self.frozen {
            self.cable.down.overflow(now);
            return Ok(());
        }
        while let Some(arrival) = self.cable.down.receive(now) {
            match arrival {
                Transmit::Datagram(bytes) => self.peer.handle_datagram(now, &bytes),
                Transmit::Message(bytes) => self.peer.handle_message(now, &bytes),
                Transmit::Close => self.peer.close(Closed::Lost),
            }
        }
        self.news.extend(self.peer.update(now)?);
        while let Some(transmit) = self.peer.poll_transmit() {
            self.cable.up.send(now, transmit);
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Duration> {
        if self.frozen {
            return self.cable.up.deadline();
        }
        self.cable.deadline().into_iter().chain(self.peer.deadline()).min()
    }
}
