//! The session machines around a simulation that is a running hash of the log.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use retick::{Action, Checksum, Entry, Frame, FrameLog, NetMode, Point, Seat};
use retick_net::simulated::{Cable, Conditions, Outage};
use retick_session::*;

use crate::{Random, ms};

fn advance(state: u64, log: &FrameLog) -> u64 {
    let mut hasher = DefaultHasher::new();
    (state, &log.inputs, format!("{:?}", log.entries)).hash(&mut hasher);
    hasher.finish()
}

/// What a player does by themselves in each frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    Still,
    /// Moves a pointer, and now and then presses.
    Busy,
}

pub struct Machine {
    pub seat: Option<Seat>,
    pub peer: Peer,
    pub cable: Cable,
    pub connection: Connection,
    pub outages: Vec<Outage>,
    pub habit: Habit,
    pub frozen: bool,
    pub reconnects: bool,
    /// How fast its clock runs.
    pub clock_rate: f64,
    /// A frame whose step always goes wrong here.
    pub corrupt: Option<Frame>,
    /// The states from the confirmed frame on.
    pub states: Vec<u64>,
    pub loads: Vec<Frame>,
    pub entries: Vec<(Frame, Entry)>,
    pub events: Vec<PeerEvent>,
    /// The presses made on each connection, with the frame seen.
    pub presses: Vec<Vec<(Action, Frame)>>,
    pub most_confirmed_at_once: u32,
    pointer: Point,
    next_controls: Duration,
}

pub struct World {
    pub settings: Settings,
    pub conditions: Conditions,
    pub now: Duration,
    pub authority: Authority,
    pub machines: Vec<Machine>,
    pub log: Vec<FrameLog>,
    pub states: Vec<u64>,
    pub events: Vec<AuthorityEvent>,
    pub snapshot_padding: usize,
    pub verdict_at: Option<Frame>,
    random: Random,
    serial: i32,
}

impl World {
    /// A match whose seats are all taken by busy peers.
    pub fn new(
        mode: NetMode,
        frame_ms: u64,
        players: u8,
        conditions: Conditions,
        seed: u64,
    ) -> Self {
        let mut world = Self::empty(
            Settings::new(mode, ms(frame_ms)),
            &vec![true; players.into()],
            conditions,
            seed,
        );
        for seat in 0..players {
            world.add(Some(Seat(seat)), Vec::new());
        }
        world
    }

    pub fn empty(settings: Settings, people: &[bool], conditions: Conditions, seed: u64) -> Self {
        Self {
            settings,
            conditions,
            now: Duration::ZERO,
            authority: Authority::new(settings, Duration::ZERO, Frame(0), people),
            machines: Vec::new(),
            log: Vec::new(),
            states: vec![seed],
            events: Vec::new(),
            snapshot_padding: 0,
            verdict_at: None,
            random: Random(seed),
            serial: 0,
        }
    }

    pub fn add(&mut self, seat: Option<Seat>, outages: Vec<Outage>) -> usize {
        let dialled = self.dial(seat, &outages);
        self.add_machine(seat, dialled, outages)
    }

    /// Adds the peer of a page that has this seat.
    pub fn add_page(&mut self, seat: Seat, outages: Vec<Outage>) -> usize {
        let connection = Connection(self.random.below(u64::MAX));
        self.authority.admit_page(connection, Some(seat));
        let cable = Cable::new(self.conditions, &outages, connection.0);
        self.add_machine(Some(seat), (connection, cable), outages)
    }

    fn add_machine(
        &mut self,
        seat: Option<Seat>,
        (connection, cable): (Connection, Cable),
        outages: Vec<Outage>,
    ) -> usize {
        self.machines.push(Machine {
            seat,
            peer: Peer::new(self.settings, self.now, seat),
            cable,
            connection,
            outages,
            habit: Habit::Busy,
            frozen: false,
            reconnects: false,
            clock_rate: 1.0,
            corrupt: None,
            states: Vec::new(),
            loads: Vec::new(),
            entries: Vec::new(),
            events: Vec::new(),
            presses: vec![Vec::new()],
            most_confirmed_at_once: 0,
            pointer: Point::default(),
            next_controls: self.now,
        });
        self.machines.len() - 1
    }

    fn dial(&mut self, seat: Option<Seat>, outages: &[Outage]) -> (Connection, Cable) {
        let connection = Connection(self.random.below(u64::MAX));
        match seat {
            Some(seat) => {
                self.authority.admit_player(connection, seat, &format!("Player {seat}")).unwrap()
            }
            None => self.authority.admit_spectator(connection),
        }
        (connection, Cable::new(self.conditions, outages, connection.0))
    }

    pub fn set_habit(&mut self, habit: Habit) {
        for machine in &mut self.machines {
            machine.habit = habit;
        }
    }

    pub fn set_conditions(&mut self, conditions: Conditions) {
        for machine in &mut self.machines {
            (machine.cable.up.conditions, machine.cable.down.conditions) = (conditions, conditions);
        }
    }

    /// Makes a press that is like no other.
    pub fn press(&mut self, index: usize, control: u8) -> Action {
        self.serial += 1;
        let press = Action { control, at: Point { x: self.serial, y: 0 }, origin: None };
        let machine = &mut self.machines[index];
        let held = vec![Action { control: 0, at: machine.pointer, origin: None }];
        machine.peer.handle_controls(&Controls::new(held, vec![press])).unwrap();
        machine.presses.last_mut().unwrap().push((press, machine.peer.shown_frame()));
        press
    }

    pub fn run_for(&mut self, time: Duration) {
        self.watch(time, |_| {});
    }

    /// Runs, and calls `look` after each moment at which something happens.
    pub fn watch(&mut self, time: Duration, mut look: impl FnMut(&mut Self)) {
        let end = self.now + time;
        let mut standstill = 0;
        while self.now < end {
            self.serve();
            for index in 0..self.machines.len() {
                self.play(index);
            }
            look(self);
            let next = self.deadline().clamp(self.now, end);
            standstill = if next == self.now { standstill + 1 } else { 0 };
            assert!(standstill < 1000, "a deadline does not move at {:?}", self.now);
            self.now = next;
        }
    }

    fn deadline(&self) -> Duration {
        let mut next = self.authority.deadline();
        for machine in &self.machines {
            next = machine.cable.up.deadline().map_or(next, |deadline| deadline.min(next));
            if !machine.frozen {
                let own = machine
                    .peer
                    .deadline()
                    .map(|own| own.div_f64(machine.clock_rate) + Duration::from_nanos(2));
                let others = [own, machine.cable.down.deadline(), Some(machine.next_controls)];
                next = others.into_iter().flatten().fold(next, Duration::min);
            }
        }
        next
    }

    fn serve(&mut self) {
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
        authority.handle_time(now);
        while let Some(request) = authority.poll_request() {
            let state = *self.states.last().unwrap();
            match request {
                AuthorityRequest::Advance { frame, mut log } => {
                    assert_eq!(frame.0 as usize, self.log.len());
                    log.entries.extend(
                        (self.verdict_at == Some(frame)).then_some(Entry::Fault { script: 1 }),
                    );
                    self.states.push(advance(state, &log));
                    authority.handle_advanced(&log, Checksum(self.states[self.log.len() + 1]));
                    self.log.push(log);
                }
                AuthorityRequest::Verify(_) => authority.handle_verified(Ok(())),
                AuthorityRequest::Snapshot => {
                    authority.handle_snapshot(
                        &[&state.to_le_bytes()[..], &vec![7; self.snapshot_padding]].concat(),
                    );
                }
            }
        }
        while let Some((connection, transmit)) = authority.poll_transmit() {
            check_size(&transmit);
            if let Some(machine) =
                self.machines.iter_mut().find(|machine| machine.connection == connection)
            {
                machine.cable.down.send(now, transmit);
            }
        }
        self.events.extend(std::iter::from_fn(|| authority.poll_event()));
    }

    fn play(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        if machine.frozen {
            return machine.cable.down.overflow(self.now);
        }
        let local = self.now.mul_f64(machine.clock_rate);
        let cut_off = machine.outages.iter().any(|outage| outage.during.contains(&self.now));
        if machine.reconnects && machine.peer.closed() == Some(&Closed::Lost) && !cut_off {
            let seat = machine.seat;
            let outages = machine.outages.clone();
            let dialled = self.dial(seat, &outages);
            let machine = &mut self.machines[index];
            (machine.connection, machine.cable) = dialled;
            machine.peer = Peer::new(self.settings, local, seat);
            machine.presses.push(Vec::new());
        }
        self.act(index);
        let machine = &mut self.machines[index];
        while let Some(arrival) = machine.cable.down.receive(self.now) {
            match arrival {
                Transmit::Datagram(bytes) => machine.peer.handle_datagram(local, &bytes),
                Transmit::Message(bytes) => machine.peer.handle_message(local, &bytes),
                Transmit::Close => machine.peer.close(Closed::Lost),
            }
        }
        machine.peer.handle_time(local);
        machine.simulate(&self.settings, &self.log);
        while let Some(transmit) = machine.peer.poll_transmit() {
            check_size(&transmit);
            machine.cable.up.send(self.now, transmit);
        }
        machine.events.extend(std::iter::from_fn(|| machine.peer.poll_event()));
    }

    fn act(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        if self.now < machine.next_controls {
            return;
        }
        machine.next_controls = self.now + self.settings.frame;
        let playing = machine.seat.is_some()
            && machine.peer.closed().is_none()
            && !machine.peer.is_catching_up();
        if machine.habit == Habit::Busy && playing {
            machine.pointer.x += self.random.below(513) as i32 - 256;
            machine.pointer.y += self.random.below(513) as i32 - 256;
            let held = vec![Action { control: 0, at: machine.pointer, origin: None }];
            machine.peer.handle_controls(&Controls::new(held, Vec::new())).unwrap();
            while self.random.below(20) == 0 {
                let control = self.random.pick(&[1, 2]);
                self.press(index, control);
            }
        }
    }

    /// Each press of a seat in the log, with its frame and the frame that it says was seen.
    pub fn landed(&self, seat: Seat) -> Vec<(Action, Frame, Frame)> {
        let inputs = (0..).zip(&self.log).map(|(frame, log)| (frame, &log.inputs[seat.index()]));
        let seen = |frame: u32, behind: u8| Frame(frame - u32::from(behind));
        inputs
            .flat_map(|(frame, it)| {
                it.presses.iter().map(move |&press| (press, Frame(frame), seen(frame, it.behind)))
            })
            .collect()
    }

    pub fn entries(&self) -> Vec<(Frame, Entry)> {
        (0..)
            .zip(&self.log)
            .flat_map(|(frame, log)| log.entries.iter().map(move |it| (Frame(frame), it.clone())))
            .collect()
    }

    /// Ends the match, and checks that all who stayed agree and that each of their presses landed
    /// once, in order.
    pub fn finish_in_step(&mut self) {
        self.set_habit(Habit::Still);
        self.run_for(ms(4000));
        let stayed: Vec<_> =
            self.machines.iter().map(|machine| machine.peer.closed().is_none()).collect();
        self.authority.finish();
        self.run_for(ms(15_000));
        assert_eq!(self.authority.connections().count(), 0);
        for (index, machine) in self.machines.iter().enumerate().filter(|&(index, _)| stayed[index])
        {
            assert_eq!(
                machine.peer.confirmed_frame(),
                Some(self.authority.frame()),
                "machine {index}"
            );
            assert_eq!(machine.states.first(), self.states.last(), "machine {index}");
            assert!(
                !machine.events.iter().any(|event| matches!(event, PeerEvent::Desync { .. })),
                "machine {index}"
            );
            if let Some(seat) = machine.seat {
                self.check_presses(seat, &machine.presses);
            }
        }
    }

    fn check_presses(&self, seat: Seat, connections: &[Vec<(Action, Frame)>]) {
        let limit = (self.settings.rewind.as_millis() / self.settings.frame.as_millis()) as u32;
        let first = connections.iter().flatten().next().map_or(i32::MAX, |(press, _)| press.at.x);
        let mut landed =
            self.landed(seat).into_iter().filter(|(press, ..)| press.at.x >= first).peekable();
        for (stint, presses) in connections.iter().enumerate() {
            for &(press, seen) in presses {
                let Some((_, frame, named)) = landed.next_if(|(next, ..)| *next == press) else {
                    assert!(stint + 1 < connections.len(), "seat {seat} lost {press:?}");
                    break;
                };
                assert_eq!(
                    named.0,
                    seen.0.max(frame.0.saturating_sub(limit)),
                    "seat {seat} at frame {frame}"
                );
            }
        }
        assert_eq!(landed.next(), None, "seat {seat} has a press too many");
    }
}

impl Machine {
    fn simulate(&mut self, settings: &Settings, truth: &[FrameLog]) {
        let mut confirmed = 0;
        while let Some(request) = self.peer.poll_request() {
            match request {
                PeerRequest::Load { frame, snapshot } => {
                    self.states = vec![u64::from_le_bytes(snapshot[..8].try_into().unwrap())];
                    self.loads.push(frame);
                }
                PeerRequest::Restore { frame } => {
                    assert_eq!(Some(frame), self.peer.confirmed_frame());
                    self.states.truncate(1);
                }
                PeerRequest::Advance { frame, log } => {
                    assert_eq!(
                        frame.0 + 1,
                        self.peer.confirmed_frame().unwrap().0 + self.states.len() as u32
                    );
                    assert!(self.states.len() as u32 <= settings.window());
                    self.states.push(
                        advance(*self.states.last().unwrap(), &log)
                            ^ u64::from(self.corrupt == Some(frame)),
                    );
                }
                PeerRequest::Confirm { frame, log } => {
                    assert_eq!(log, truth[frame.0 as usize]);
                    self.states.remove(0);
                    self.peer.handle_checksum(Checksum(self.states[0]));
                    self.entries.extend(log.entries.into_iter().map(|entry| (frame, entry)));
                    confirmed += 1;
                }
            }
        }
        self.most_confirmed_at_once = self.most_confirmed_at_once.max(confirmed);
    }
}

fn check_size(transmit: &Transmit) {
    match transmit {
        Transmit::Datagram(bytes) => assert!(bytes.len() <= MAX_DATAGRAM_BYTES),
        Transmit::Message(bytes) => assert!(bytes.len() <= MAX_MESSAGE_BYTES),
        Transmit::Close => {}
    }
}
