//! One end of a connection's datagrams: a stream each way, pacing, and measurement.
//!
//! Every send repeats all that is unacknowledged, so a loss costs one send interval and not a round
//! trip. The price is bytes, and so the interval grows with the size of a send.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stream::{Inbound, Outbound, WINDOW_BYTES};
use crate::wire::{Datagram, PAYLOAD_BYTES};
use crate::{
    DATAGRAM_OVERHEAD_BYTES, HALTED_HEARTBEAT, MAX_DATAGRAM_BYTES, PROTOCOL_VERSION, Statistics,
    Time, wire,
};

/// Sends are spaced to stay within this rate, but never by more than [`MAX_INTERVAL`].
const BYTES_PER_SECOND: u32 = 14_000;
const MAX_INTERVAL: Duration = Duration::from_millis(48);
/// The interval when there is only something to repeat or to acknowledge.
const REPEAT_INTERVAL: Duration = Duration::from_millis(30);
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
/// After this long without an answer, only heartbeats are sent.
const SILENCE: Duration = Duration::from_secs(2);
/// The most datagrams in one send. A longer backlog is sent in rotation.
const BURST: u64 = 4;
/// Datagrams past this many in a second are dropped unread. A sender makes at most 200.
const MAX_DATAGRAMS_PER_SECOND: u32 = 1000;
const REMEMBERED_SENDS: usize = 1024;

#[derive(Debug)]
pub(super) struct Link {
    pub(super) inbound: Inbound,
    /// Offsets in our stream: what the other side has, where the rotation stands, what was ever
    /// sent.
    acknowledged: u64,
    cursor: u64,
    sent: u64,
    owes_acknowledgement: bool,
    serial: u64,
    /// When the datagrams up to `serial` left.
    departures: VecDeque<Duration>,
    last_send: Option<(Duration, Duration)>,
    /// The other side's highest serial, and when it came.
    newest: (u64, Duration),
    /// Our highest serial that came back, and when in waking time.
    echoed: (u64, Duration),
    /// When anything last came, in waking time.
    heard: Duration,
    /// Whether the match is halted, and heartbeats are few.
    pub(super) is_resting: bool,
    round_trip: RoundTrip,
    loss: Loss,
    sent_bytes: Meter,
    received_bytes: Meter,
    received_datagrams: Meter,
}

impl Link {
    pub(super) fn new(time: Time) -> Self {
        Self {
            inbound: Inbound::default(),
            acknowledged: 0,
            cursor: 0,
            sent: 0,
            owes_acknowledgement: false,
            serial: 0,
            departures: VecDeque::new(),
            last_send: None,
            newest: (0, time.now),
            echoed: (0, time.awake),
            heard: time.awake,
            is_resting: false,
            round_trip: RoundTrip::default(),
            loss: Loss { arrived: u32::MAX, share: 0.0 },
            sent_bytes: Meter::default(),
            received_bytes: Meter::default(),
            received_datagrams: Meter::default(),
        }
    }

    /// Takes a datagram, and returns its status unless a later one has been seen or it is not ours.
    pub(super) fn receive<Status: DeserializeOwned>(
        &mut self,
        time: Time,
        bytes: &[u8],
    ) -> Option<Status> {
        if self.received_datagrams.add(time.now, 1) > MAX_DATAGRAMS_PER_SECOND
            || bytes.len() > MAX_DATAGRAM_BYTES
        {
            return None;
        }
        self.received_bytes.add(time.now, (bytes.len() + DATAGRAM_OVERHEAD_BYTES) as u32);
        let datagram = wire::decode::<Datagram<Status>>(bytes)
            .ok()
            .filter(|it| it.version == PROTOCOL_VERSION)?;
        self.heard = time.awake;
        self.inbound.insert(datagram.offset, datagram.bytes);
        self.owes_acknowledgement |= !datagram.bytes.is_empty();
        self.acknowledged = self.acknowledged.max(datagram.received.min(self.sent));
        if datagram.echo > self.echoed.0 && datagram.echo <= self.serial {
            self.echoed = (datagram.echo, time.awake);
            if let Some(&left) =
                self.departures.iter().rev().nth((self.serial - datagram.echo) as usize)
            {
                let held = Duration::from_millis(datagram.echo_age_ms.into());
                self.round_trip.add((time.now - left).saturating_sub(held));
            }
        }
        self.loss.add(self.newest.0, datagram.serial);
        (datagram.serial > self.newest.0).then(|| {
            self.newest = (datagram.serial, time.now);
            datagram.status
        })
    }

    /// When the next send is due, given the stream if the other side is ready for it.
    pub(super) fn deadline(&self, time: Time, stream: Option<&Outbound>) -> Duration {
        let Some((last, interval)) = self.last_send else { return time.now };
        let end = self.sendable_end(stream);
        let heartbeat = if self.is_resting { HALTED_HEARTBEAT } else { HEARTBEAT_INTERVAL };
        last + if self.silence(time) > SILENCE {
            heartbeat
        } else if end > self.sent {
            interval
        } else if end > self.acknowledged || self.owes_acknowledgement {
            interval.max(REPEAT_INTERVAL)
        } else {
            heartbeat
        }
    }

    /// The datagrams that are due.
    pub(super) fn send<Status>(
        &mut self,
        time: Time,
        stream: Option<&Outbound>,
        status: Status,
    ) -> Vec<Vec<u8>>
    where
        Status: Serialize + Copy,
    {
        if time.now < self.deadline(time, stream) {
            return Vec::new();
        }
        let stream = stream.filter(|_| self.silence(time) <= SILENCE);
        let end = self.sendable_end(stream);
        let needed = (end - self.acknowledged).div_ceil(PAYLOAD_BYTES);
        if needed <= BURST {
            self.cursor = self.acknowledged;
        }
        let datagrams: Vec<_> = (0..needed.clamp(1, BURST))
            .map(|_| {
                let start = if (self.acknowledged..end).contains(&self.cursor) {
                    self.cursor
                } else {
                    self.acknowledged
                };
                self.cursor = end.min(start + PAYLOAD_BYTES);
                self.sent = self.sent.max(self.cursor);
                let bytes =
                    stream.map(|stream| stream.copy(start..self.cursor)).unwrap_or_default();
                self.stamp(time.now, status, start, &bytes)
            })
            .collect();
        let cost = datagrams
            .iter()
            .map(|datagram| (datagram.len() + DATAGRAM_OVERHEAD_BYTES) as u32)
            .sum();
        self.sent_bytes.add(time.now, cost);
        self.last_send = Some((
            time.now,
            (Duration::from_secs(cost.into()) / BYTES_PER_SECOND).min(MAX_INTERVAL),
        ));
        self.owes_acknowledgement = false;
        datagrams
    }

    fn sendable_end(&self, stream: Option<&Outbound>) -> u64 {
        stream
            .map_or(self.acknowledged, |stream| stream.end().min(self.acknowledged + WINDOW_BYTES))
    }

    fn stamp(
        &mut self,
        now: Duration,
        status: impl Serialize,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<u8> {
        self.serial += 1;
        if self.departures.len() == REMEMBERED_SENDS {
            self.departures.pop_front();
        }
        self.departures.push_back(now);
        wire::encode(&Datagram {
            version: PROTOCOL_VERSION,
            serial: self.serial,
            echo: self.newest.0,
            echo_age_ms: u16::try_from((now - self.newest.1).as_millis()).unwrap_or(u16::MAX),
            received: self.inbound.received(),
            status,
            offset,
            bytes,
        })
    }

    /// Carries on from a later place in our stream, which a snapshot has taken the other side to.
    pub(super) fn skip_to(&mut self, offset: u64) {
        self.acknowledged = offset;
        self.cursor = offset;
        self.sent = offset;
    }

    pub(super) fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// How long it is since a datagram last made it there and back. Loss in either direction shows
    /// here.
    pub(super) fn silence(&self, time: Time) -> Duration {
        time.awake - self.echoed.1
    }

    /// How long it is since the other side's last heartbeat.
    pub(super) fn unheard(&self, time: Time) -> Duration {
        time.awake - self.heard
    }

    /// Counts both kinds of silence from now, as a halt begins or ends.
    pub(super) fn restart(&mut self, time: Time) {
        self.heard = time.awake;
        self.echoed.1 = time.awake;
        self.is_resting = false;
    }

    pub(super) fn is_answering(&self, time: Time) -> bool {
        self.silence(time) <= SILENCE
    }

    /// How long ago the newest status came.
    pub(super) fn status_age(&self, time: Time) -> Duration {
        time.now - self.newest.1
    }

    pub(super) fn round_trip(&self) -> Option<RoundTrip> {
        (self.round_trip.samples > 0).then_some(self.round_trip)
    }

    pub(super) fn statistics(&self, time: Time) -> Statistics {
        Statistics {
            round_trip_ms: self.round_trip.mean.as_secs_f32() * 1000.0,
            jitter_ms: self.round_trip.deviation.as_secs_f32() * 1000.0,
            loss: self.loss.share,
            sent_per_second: self.sent_bytes.last_second(time.now),
            received_per_second: self.received_bytes.last_second(time.now),
            ..Statistics::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RoundTrip {
    pub(super) mean: Duration,
    pub(super) deviation: Duration,
    samples: u32,
}

impl RoundTrip {
    fn add(&mut self, sample: Duration) {
        // A machine that was busy or asleep answers late, which says nothing about the path.
        let ceiling = if self.samples == 0 {
            Duration::from_secs(2)
        } else {
            self.mean * 2 + HEARTBEAT_INTERVAL
        };
        let sample = sample.min(ceiling);
        if self.samples > 0 {
            self.deviation = (self.deviation * 7 + self.mean.abs_diff(sample)) / 8;
        }
        self.samples = (self.samples + 1).min(8);
        self.mean = (self.mean * (self.samples - 1) + sample) / self.samples;
    }
}

/// Counts a datagram as lost once 32 later ones have been sent, so that reordering is not loss.
#[derive(Debug)]
struct Loss {
    /// Bit `n` is for the datagram `n` before the newest.
    arrived: u32,
    share: f32,
}

impl Loss {
    const SMOOTHING: f32 = 128.0;

    fn add(&mut self, newest: u64, serial: u64) {
        for _ in 0..serial.saturating_sub(newest).min(1024) {
            self.share +=
                (f32::from(self.arrived.leading_ones() == 0) - self.share) / Self::SMOOTHING;
            self.arrived <<= 1;
        }
        if let age @ 0..32 = newest.saturating_sub(serial) {
            self.arrived |= 1 << age;
        }
    }
}

/// Sums by the whole second.
#[derive(Debug, Default)]
struct Meter {
    second: u64,
    current: u32,
    previous: u32,
}

impl Meter {
    fn add(&mut self, now: Duration, amount: u32) -> u32 {
        if now.as_secs() != self.second {
            *self = Self { second: now.as_secs(), current: 0, previous: self.last_second(now) };
        }
        self.current = self.current.saturating_add(amount);
        self.current
    }

    fn last_second(&self, now: Duration) -> u32 {
        match now.as_secs() - self.second {
            0 => self.previous,
            1 => self.current,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(ms: u64) -> Time {
        Time { now: Duration::from_millis(ms), awake: Duration::from_millis(ms) }
    }

    #[test]
    fn any_one_datagram_carries_all_that_is_unacknowledged() {
        let mut sender = Link::new(at(0));
        let mut receiver = Link::new(at(0));
        let mut stream = Outbound::default();
        let mut last = Vec::new();
        for record in 0..10 {
            stream.push(&[record]);
            last = sender.send(at(u64::from(record) * 16), Some(&stream), ());
        }
        assert_eq!(last.len(), 1);
        receiver.receive::<()>(at(200), &last[0]);
        assert_eq!(std::iter::from_fn(|| receiver.inbound.pop().unwrap()).count(), 10);

        sender.receive::<()>(at(274), &receiver.send(at(230), None, ())[0]);
        assert_eq!(sender.acknowledged(), stream.end());
        assert_eq!(sender.round_trip().unwrap().mean, Duration::from_millis(100));
    }

    #[test]
    fn datagrams_past_the_rate_limit_are_dropped() {
        let mut sender = Link::new(at(0));
        let mut receiver = Link::new(at(0));
        let mut taken =
            |ms| receiver.receive::<()>(at(ms), &sender.stamp(at(ms).now, (), 0, &[])).is_some();
        assert_eq!((0..5000).filter(|_| taken(10)).count(), MAX_DATAGRAMS_PER_SECOND as usize);
        assert!(taken(1010));
    }
}
