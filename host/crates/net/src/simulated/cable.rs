//! One connection that delays, loses, repeats and reorders.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use retick_session::{DATAGRAM_OVERHEAD_BYTES, Transmit};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How bad a connection is. The default is perfect. Chances run from 0 to 1 and apply in each
/// direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// The time there and back, half of it each way.
    pub round_trip: Duration,
    /// The most by which one trip is shorter or longer than that half.
    pub jitter: Duration,
    /// The chance that a datagram is lost. A message is sent again instead, a round trip later.
    pub loss: f64,
    /// The chance that a datagram arrives twice.
    pub duplication: f64,
    /// The chance that a datagram is held back by up to 100 ms, so that later ones pass it.
    pub reordering: f64,
}

/// The way that traffic goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the peer to the authority.
    Up,
    /// From the authority to the peer.
    Down,
    /// Either way.
    Both,
}

/// A time in which datagrams are lost and messages wait.
#[derive(Clone, Debug)]
pub struct Outage {
    /// When it is.
    pub during: Range<Duration>,
    /// The traffic that it stops.
    pub direction: Direction,
}

/// Both directions of one connection.
#[derive(Debug)]
pub struct Cable {
    /// From the peer to the authority.
    pub up: Path,
    /// From the authority to the peer.
    pub down: Path,
}

impl Cable {
    /// A connection whose random faults follow from the seed.
    pub fn new(conditions: Conditions, outages: &[Outage], seed: u64) -> Self {
        let path = |direction| Path {
            conditions,
            outages: (outages.iter())
                .filter(|outage| [direction, Direction::Both].contains(&outage.direction))
                .map(|outage| outage.during.clone())
                .collect(),
            seed: xxh3_64_with_seed(&[direction as u8], seed),
            draws: 0,
            in_flight: BTreeMap::new(),
            sends: 0,
            last_message: Duration::ZERO,
            bytes: 0,
        };
        Self { up: path(Direction::Up), down: path(Direction::Down) }
    }

    /// When the next thing arrives at either end.
    pub fn deadline(&self) -> Option<Duration> {
        self.up.deadline().into_iter().chain(self.down.deadline()).min()
    }
}

/// One direction of a connection.
#[derive(Debug)]
pub struct Path {
    /// How bad it is for what is sent from now on.
    pub conditions: Conditions,
    outages: Vec<Range<Duration>>,
    seed: u64,
    draws: u64,
    /// By the time of arrival, and then by the order of sending.
    in_flight: BTreeMap<(Duration, u64), Transmit>,
    sends: u64,
    /// When the latest reliable message arrives.
    last_message: Duration,
    bytes: u64,
}

impl Path {
    const MAX_HOLD: Duration = Duration::from_millis(100);
    const RESEND_DELAY: Duration = Duration::from_millis(20);
    const MAX_RESENDS: usize = 1000;

    /// Puts something on its way.
    pub fn send(&mut self, now: Duration, transmit: Transmit) {
        if let Transmit::Datagram(bytes) = &transmit {
            self.bytes += (bytes.len() + DATAGRAM_OVERHEAD_BYTES) as u64;
            if self.outage_end(now).is_some() || self.draw() < self.conditions.loss {
                return;
            }
            let copies = if self.draw() < self.conditions.duplication { 2 } else { 1 };
            for _ in 0..copies {
                let held = if self.draw() < self.conditions.reordering { self.draw() } else { 0.0 };
                let arrival = now + self.trip() + Self::MAX_HOLD.mul_f64(held);
                self.schedule(arrival, transmit.clone());
            }
            return;
        }
        // A reliable message is never lost. It waits out each outage, and each loss delays it.
        let mut departure = now;
        for _ in 0..Self::MAX_RESENDS {
            departure = match self.outage_end(departure) {
                Some(end) => end,
                None if self.draw() < self.conditions.loss => {
                    departure.saturating_add(self.conditions.round_trip + Self::RESEND_DELAY)
                }
                None => break,
            };
        }
        // It cannot overtake the message before it.
        self.last_message = self.last_message.max(departure.saturating_add(self.trip()));
        self.schedule(self.last_message, transmit);
    }

    /// Takes the next thing that has arrived.
    pub fn receive(&mut self, now: Duration) -> Option<Transmit> {
        let entry = self.in_flight.first_entry()?;
        let (arrival, _) = *entry.key();
        if arrival > now {
            return None;
        }
        Some(entry.remove())
    }

    /// When the next thing arrives.
    pub fn deadline(&self) -> Option<Duration> {
        self.in_flight.keys().next().map(|&(arrival, _)| arrival)
    }

    /// The bytes of all datagrams sent, lost ones too, with their overhead.
    pub fn datagram_bytes(&self) -> u64 {
        self.bytes
    }

    /// The bytes of messages that have not been taken, which a real transport would have to hold.
    pub fn queued_message_bytes(&self) -> usize {
        self.in_flight
            .values()
            .map(|sent| if let Transmit::Message(bytes) = sent { bytes.len() } else { 0 })
            .sum()
    }

    /// Drops the datagrams that have arrived, as a socket does when nobody reads it.
    pub fn overflow(&mut self, now: Duration) {
        self.in_flight
            .retain(|&(arrival, _), sent| arrival > now || !matches!(sent, Transmit::Datagram(_)));
    }

    fn schedule(&mut self, arrival: Duration, transmit: Transmit) {
        self.sends += 1;
        self.in_flight.insert((arrival, self.sends), transmit);
    }

    fn outage_end(&self, now: Duration) -> Option<Duration> {
        self.outages.iter().find(|outage| outage.contains(&now)).map(|outage| outage.end)
    }

    /// The time of one trip in this direction, with its jitter.
    fn trip(&mut self) -> Duration {
        let Conditions { round_trip, jitter, .. } = self.conditions;
        (round_trip / 2 + jitter.mul_f64(2.0 * self.draw())).saturating_sub(jitter)
    }

    /// The next random number, from 0 up to 1.
    fn draw(&mut self) -> f64 {
        self.draws += 1;
        // An `f64` holds 53 bits exactly.
        (xxh3_64_with_seed(&self.draws.to_le_bytes(), self.seed) >> 11) as f64 / (1u64 << 53) as f64
    }
}
