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
/// How many send times are kept for measuring the round trip.
const REMEMBERED_SENDS: usize = 1024;

/// One end of the datagram protocol. The caller owns the outgoing stream, so that the authority can
/// share one log among its links.
#[derive(Debug)]
pub(super) struct Link {
    pub(super) inbound: Inbound,
    /// How much of our stream the other side has.
    acknowledged: u64,
    /// Where in our stream the next datagram starts, while a backlog is sent in rotation.
    cursor: u64,
    /// How much of our stream has been sent at least once.
    sent: u64,
    owes_acknowledgement: bool,
    /// The serial of our latest datagram.
    serial: u64,
    /// When the datagrams up to `serial` left.
    send_times: VecDeque<Duration>,
    last_send: Option<LastSend>,
    /// The other side's highest serial.
    newest: SerialAt,
    /// Our highest serial that came back. Its time is awake time.
    echoed: SerialAt,
    /// When a datagram last came, in [awake time](Time::awake).
    last_received: Duration,
    /// Whether heartbeats are sent at the slow rate of a halted match.
    pub(super) has_slow_heartbeat: bool,
    round_trip: RoundTrip,
    loss: Loss,
    sent_bytes: Meter,
    received_bytes: Meter,
    received_datagrams: Meter,
}

/// A datagram's serial, and when we received it or its echo.
#[derive(Clone, Copy, Debug)]
struct SerialAt {
    serial: u64,
    at: Duration,
}

/// The latest send, which paces the next.
#[derive(Clone, Copy, Debug)]
struct LastSend {
    at: Duration,
    /// The pause that its size calls for.
    interval: Duration,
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
            send_times: VecDeque::new(),
            last_send: None,
            newest: SerialAt { serial: 0, at: time.now },
            echoed: SerialAt { serial: 0, at: time.awake },
            last_received: time.awake,
            has_slow_heartbeat: false,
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
        let count_this_second = self.received_datagrams.add(time.now, 1);
        if count_this_second > MAX_DATAGRAMS_PER_SECOND || bytes.len() > MAX_DATAGRAM_BYTES {
            return None;
        }
        self.received_bytes.add(time.now, (bytes.len() + DATAGRAM_OVERHEAD_BYTES) as u32);
        let datagram = wire::decode::<Datagram<Status>>(bytes).ok()?;
        if datagram.version != PROTOCOL_VERSION {
            return None;
        }
        self.last_received = time.awake;
        self.inbound.insert(datagram.offset, datagram.bytes);
        // An empty datagram is not acknowledged, or the two sides would answer each other for ever.
        self.owes_acknowledgement |= !datagram.bytes.is_empty();
        // The other side is not trusted to acknowledge only what was sent.
        self.acknowledged = self.acknowledged.max(datagram.received.min(self.sent));
        self.handle_echo(time, datagram.echo, datagram.echo_age_ms);
        self.loss.add(self.newest.serial, datagram.serial);
        if datagram.serial <= self.newest.serial {
            return None;
        }
        self.newest = SerialAt { serial: datagram.serial, at: time.now };
        Some(datagram.status)
    }

    /// Measures the round trip of our datagram `serial`, unless its echo is old or impossible.
    fn handle_echo(&mut self, time: Time, serial: u64, age_ms: u16) {
        if serial <= self.echoed.serial || serial > self.serial {
            return;
        }
        self.echoed = SerialAt { serial, at: time.awake };
        let sends_since = (self.serial - serial) as usize;
        if let Some(&sent_at) = self.send_times.iter().rev().nth(sends_since) {
            // The other side echoes with its next send, and that wait is no part of the path.
            let held = Duration::from_millis(age_ms.into());
            self.round_trip.add((time.now - sent_at).saturating_sub(held));
        }
    }

    /// When the next send is due, given the stream if the other side is ready for it.
    pub(super) fn deadline(&self, time: Time, stream: Option<&Outbound>) -> Duration {
        let Some(LastSend { at, interval }) = self.last_send else { return time.now };
        let end = self.sendable_end(stream);
        let heartbeat = if self.has_slow_heartbeat { HALTED_HEARTBEAT } else { HEARTBEAT_INTERVAL };
        let pause = if self.silence(time) > SILENCE {
            heartbeat
        } else if end > self.sent {
            interval
        } else if end > self.acknowledged || self.owes_acknowledgement {
            interval.max(REPEAT_INTERVAL)
        } else {
            heartbeat
        };
        at + pause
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
        // A backlog is not repeated to a side that does not answer.
        let stream = stream.filter(|_| self.silence(time) <= SILENCE);
        let end = self.sendable_end(stream);
        let needed = (end - self.acknowledged).div_ceil(PAYLOAD_BYTES);
        if needed <= BURST {
            self.cursor = self.acknowledged;
        }
        // With nothing to carry, one empty datagram still goes, as a heartbeat and acknowledgement.
        let count = needed.clamp(1, BURST);
        let mut datagrams = Vec::with_capacity(count as usize);
        for _ in 0..count {
            // The rotation wraps at the end of the backlog, and skips what has been acknowledged.
            if !(self.acknowledged..end).contains(&self.cursor) {
                self.cursor = self.acknowledged;
            }
            let start = self.cursor;
            self.cursor = end.min(start + PAYLOAD_BYTES);
            self.sent = self.sent.max(self.cursor);
            let bytes = stream.map(|stream| stream.copy(start..self.cursor)).unwrap_or_default();
            datagrams.push(self.encode_datagram(time.now, status, start, &bytes));
        }
        let cost = datagrams
            .iter()
            .map(|datagram| (datagram.len() + DATAGRAM_OVERHEAD_BYTES) as u32)
            .sum();
        self.sent_bytes.add(time.now, cost);
        let interval = (Duration::from_secs(cost.into()) / BYTES_PER_SECOND).min(MAX_INTERVAL);
        self.last_send = Some(LastSend { at: time.now, interval });
        self.owes_acknowledgement = false;
        datagrams
    }

    /// The end of what may be sent now, which the receiver's window limits.
    fn sendable_end(&self, stream: Option<&Outbound>) -> u64 {
        stream
            .map_or(self.acknowledged, |stream| stream.end().min(self.acknowledged + WINDOW_BYTES))
    }

    fn encode_datagram(
        &mut self,
        now: Duration,
        status: impl Serialize,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<u8> {
        self.serial += 1;
        if self.send_times.len() == REMEMBERED_SENDS {
            self.send_times.pop_front();
        }
        self.send_times.push_back(now);
        wire::encode(&Datagram {
            version: PROTOCOL_VERSION,
            serial: self.serial,
            echo: self.newest.serial,
            echo_age_ms: u16::try_from((now - self.newest.at).as_millis()).unwrap_or(u16::MAX),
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
        time.awake - self.echoed.at
    }

    /// How long it is since any datagram came from the other side.
    pub(super) fn time_since_received(&self, time: Time) -> Duration {
        time.awake - self.last_received
    }

    /// Counts both kinds of silence from now, as a halt begins or ends.
    pub(super) fn restart(&mut self, time: Time) {
        self.last_received = time.awake;
        self.echoed.at = time.awake;
        self.has_slow_heartbeat = false;
    }

    pub(super) fn is_answering(&self, time: Time) -> bool {
        self.silence(time) <= SILENCE
    }

    /// How long ago the newest status came.
    pub(super) fn status_age(&self, time: Time) -> Duration {
        time.now - self.newest.at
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

/// The smoothed round-trip time and its mean deviation.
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
        // This is the plain mean of the first eight samples, and then gives each new one an eighth.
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
        // The cap keeps a forged serial from making this loop long.
        for _ in 0..serial.saturating_sub(newest).min(1024) {
            // The top bit is about to leave the window, which settles that datagram.
            let is_lost = self.arrived.leading_ones() == 0;
            self.share += (f32::from(is_lost) - self.share) / Self::SMOOTHING;
            self.arrived <<= 1;
        }
        if let age @ 0..32 = newest.saturating_sub(serial) {
            self.arrived |= 1 << age;
        }
    }
}

/// Sums an amount over each whole second of the clock.
#[derive(Debug, Default)]
struct Meter {
    second: u64,
    current: u32,
    previous: u32,
}

impl Meter {
    /// Returns the sum for the current second.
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
        let mut taken = |ms| {
            receiver
                .receive::<()>(at(ms), &sender.encode_datagram(at(ms).now, (), 0, &[]))
                .is_some()
        };
        assert_eq!((0..5000).filter(|_| taken(10)).count(), MAX_DATAGRAMS_PER_SECOND as usize);
        assert!(taken(1010));
    }
}
