//! A peer's driver, joined to a connection that is made again when it is lost.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_script::Engine;
use retick_session::{Closed, Controls, InputError, Motion, wire};
use retick_sim::{Corruption, Damage};
use serde::Serialize;
use tokio::runtime::Runtime;

use super::dial::{self, DialEvent};
use super::line::{Payload, QuicSender, Received};
use super::{JoinAddress, JoinError};
use crate::handshake::AuthorityEnvelope;
use crate::{FolderCache, FolderStorage, Hello, Native, NetError, PeerDriver, PeerNews, Phase};

/// How long a server has to answer the hello after the QUIC handshake. It answers once the match
/// begins, and a match from a launch file waits up to 11 minutes for its people. QUIC notices much
/// sooner if the server has gone.
const WELCOME_TIME_OUT: Duration = Duration::from_secs(12 * 60);
const REDIAL_PAUSE: Duration = Duration::from_millis(250);
/// How long dropping a client may take.
const CLOSE_TIME_OUT: Duration = Duration::from_secs(1);
/// The most arrivals that one update takes, so that a flood cannot keep it from returning.
const MAX_ARRIVALS: usize = 512;
const IP_AND_UDP_BYTES: u64 = 28;

/// Plays or watches a match on a server.
///
/// The match runs on the caller's thread, inside [`update`](Self::update). Call that for every
/// picture, or after each [`wait`](Self::wait), and read the match through [`peer`](Self::peer).
/// Dropping a client is a quit, and takes up to a second.
///
/// A server of several machines passes it on to the one that has the match, and again if the match
/// moves.
pub struct Client<N: Native = ()> {
    peer: PeerDriver<N>,
    address: JoinAddress,
    /// The node of a cluster that the server last referred it to.
    node: Option<JoinAddress>,
    /// Whether the latest attempt to connect went to `node`.
    is_at_node: bool,
    epoch: Instant,
    /// It is taken only when the client is dropped.
    runtime: Option<Runtime>,
    /// The events of the latest attempt to connect. Replacing this abandons that attempt.
    dial_events: Receiver<DialEvent>,
    /// An event that `wait` has received, for the next update.
    peeked: Option<DialEvent>,
    sender: Option<QuicSender>,
    reconnect_time: Duration,
    corrupt: Option<u32>,
    /// When the connection was lost, until the peer is back in the session.
    outage: Option<Instant>,
    /// Why it stopped trying to connect. The peer does not know, and may still await a welcome.
    given_up: Option<Closed>,
    /// Whether the next update has work that needs no arrival.
    busy: bool,
    news: Vec<PeerNews>,
    /// The traffic of the connections before this one.
    earlier: Traffic,
}

/// How to set up a [`Client`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The folder that keeps fetched files between runs. Without one they are fetched every time.
    pub cache: Option<PathBuf>,
    /// The folder for saves and reports, as [`FolderStorage`] lays them out. Without one, saves are
    /// kept in memory.
    pub data: Option<PathBuf>,
    /// Puts this peer out of sync on purpose, this many frames after it is first in step, to try
    /// recovery.
    #[doc(hidden)]
    pub corrupt: Option<u32>,
    /// How long to go on trying after the connection is lost. A minute by default.
    pub reconnect: Duration,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self { cache: None, data: None, corrupt: None, reconnect: Duration::from_secs(60) }
    }
}

/// Everything that has crossed the network, with QUIC's own packets and IPv4 and UDP headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes to the server.
    pub sent: u64,
    /// Bytes from it.
    pub received: u64,
}

impl<N: Native> Client<N> {
    /// Connects, and blocks until the server has accepted the token. Files and the snapshot come in
    /// later updates.
    ///
    /// The engine should have [`Limits::LOOSE`](retick_script::Limits::LOOSE). `native` is the
    /// game's own state, or `()`.
    pub fn connect(
        engine: &Engine,
        address: &JoinAddress,
        native: N,
        options: ClientOptions,
    ) -> Result<Self, JoinError> {
        let mut client = Self::new(engine, address, native, &options)?;
        client.dial(Duration::ZERO);
        while client.peer.phase() == Phase::Connecting {
            let reconnect_time =
                if client.outage.is_some() { client.reconnect_time } else { Duration::ZERO };
            let left = (dial::TIME_OUT + WELCOME_TIME_OUT + reconnect_time)
                .saturating_sub(client.epoch.elapsed());
            let event = client.dial_events.recv_timeout(left);
            match event.map_err(|_| JoinError::Unreachable(address.server()))? {
                // A first failure is final. After a referral, the client tries again.
                DialEvent::Failed(error) if client.outage.is_none() => return Err(error),
                event => client.handle(event),
            }
            client.flush();
        }
        client.outage = None;
        if let Some(data) = &options.data {
            // Several peers may share a folder.
            let machine =
                client.peer.seat().map_or("spectator".into(), |seat| format!("seat-{seat}"));
            let name = format!("{}-{machine}", address.match_name);
            client.peer.set_storage(FolderStorage::new(data, &name));
        }
        match client.peer.phase() {
            Phase::Closed(reason) => Err(reason.into()),
            _ => Ok(client),
        }
    }

    fn new(
        engine: &Engine,
        address: &JoinAddress,
        native: N,
        options: &ClientOptions,
    ) -> Result<Self, JoinError> {
        let hello = Hello {
            match_name: address.match_name.clone(),
            token: address.token.clone(),
            ..Hello::spectator()
        };
        let mut peer = PeerDriver::new(engine, hello, native, Duration::ZERO);
        if let Some(folder) = &options.cache {
            peer = peer.with_cache(FolderCache::new(folder));
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("quic")
            .enable_all()
            .build();
        Ok(Self {
            peer,
            address: address.clone(),
            node: None,
            is_at_node: false,
            epoch: Instant::now(),
            runtime: Some(runtime.map_err(JoinError::System)?),
            dial_events: closed_channel(),
            peeked: None,
            sender: None,
            reconnect_time: options.reconnect,
            corrupt: options.corrupt,
            outage: None,
            given_up: None,
            busy: false,
            news: Vec::new(),
            earlier: Traffic::default(),
        })
    }

    /// Takes the player's controls, for the next input. They are refused while the peer is not in
    /// the session.
    pub fn handle_controls(&mut self, controls: &Controls) -> Result<(), InputError> {
        self.peer.handle_controls(controls)
    }

    /// Sends the player's chat or decision with the next update. A refusal comes as a
    /// [`PeerNews::Message`].
    pub fn handle_motion(&mut self, motion: Motion) -> Result<(), InputError> {
        self.peer.handle_motion(motion)
    }

    /// Takes what has arrived, brings the match up to date and sends what is due. It never waits
    /// for the network, but the call after the last file has come compiles the scripts.
    ///
    /// [`PeerNews::Closed`] comes once, and is final: an outage that is overcome gives only
    /// [`PeerNews::Loaded`]. An error is final too.
    pub fn update(&mut self) -> Result<Vec<PeerNews>, NetError> {
        let mut has_message = false;
        for _ in 0..MAX_ARRIVALS {
            let Some(event) = self.peeked.take().or_else(|| self.dial_events.try_recv().ok())
            else {
                break;
            };
            if let DialEvent::Received(Received { arrival: Payload::Message(_), .. }) = event {
                has_message = true;
            }
            self.handle(event);
        }
        // The caller gets to show that a download is complete before compiling holds it up.
        self.busy = has_message && matches!(self.peer.phase(), Phase::Fetching(_));
        let news = if self.busy { Ok(Vec::new()) } else { self.peer.update(self.epoch.elapsed()) };
        self.flush();
        for news in news? {
            match news {
                PeerNews::Closed(_) if self.given_up.is_some() => {}
                PeerNews::Closed(Closed::Lost) => self.recover(),
                news => self.news.push(news),
            }
        }
        if matches!(self.peer.phase(), Phase::CatchingUp | Phase::Waiting | Phase::Playing)
            || self.has_ended()
        {
            self.outage = None;
        }
        if let Some(frames) = self.corrupt.take_if(|_| self.peer.phase() == Phase::Playing)
            && let Some(game) = self.peer.game()
        {
            let frame = Frame(game.frame().0.saturating_add(frames.max(1)));
            self.peer.corrupt(Corruption { frame, damage: Damage::Position });
        }
        Ok(std::mem::take(&mut self.news))
    }

    fn handle(&mut self, event: DialEvent) {
        match event {
            DialEvent::Open(sender) if self.has_ended() => sender.quit(),
            DialEvent::Open(sender) => {
                self.sender = Some(sender);
                self.peer.reconnect(self.epoch.elapsed());
            }
            DialEvent::Failed(_) if self.outage.is_none() => {}
            // Trying again cannot help with the server's own pin. A node's may be out of date.
            DialEvent::Failed(error @ JoinError::WrongPin { .. }) if self.node.is_none() => {
                self.give_up(Closed::Refused(error.to_string()));
            }
            DialEvent::Failed(_) => self.recover(),
            DialEvent::Received(received) => {
                // The time of arrival is used, so that a slow caller does not lengthen the measured
                // round trip.
                let now = received.at.saturating_duration_since(self.epoch);
                match received.arrival {
                    Payload::Datagram(bytes) => self.peer.handle_datagram(now, &bytes),
                    Payload::Message(bytes) => match wire::decode(&bytes) {
                        Ok(AuthorityEnvelope::Referred(address))
                            if self.peer.phase() == Phase::Connecting =>
                        {
                            self.follow_referral(address)
                        }
                        _ => self.peer.handle_message(now, &bytes),
                    },
                    Payload::Closed(reason) => self.peer.close(reason),
                }
            }
        }
    }

    fn flush(&mut self) {
        while let Some(transmit) = self.peer.poll_transmit() {
            if let Some(sender) = &mut self.sender {
                sender.send(transmit);
            }
        }
    }

    /// Follows a referral. Only the lobby's server may name a node. A referral from a node means
    /// that the match is no longer there.
    fn follow_referral(&mut self, address: Option<&str>) {
        self.node = address.filter(|_| !self.is_at_node).and_then(|address| address.parse().ok());
        self.redial(if self.node.is_some() { Duration::ZERO } else { REDIAL_PAUSE });
    }

    fn recover(&mut self) {
        self.redial(REDIAL_PAUSE);
    }

    /// Connects again, or gives up. It tries the server and the node in turn, as either may be the
    /// one that has gone.
    fn redial(&mut self, pause: Duration) {
        self.is_at_node = self.node.is_some() && !self.is_at_node;
        self.earlier = self.traffic();
        self.sender = None;
        let lost_at = *self.outage.get_or_insert_with(Instant::now);
        // A fresh referral has no pause, and is followed even by a client that does not reconnect.
        if lost_at.elapsed() >= self.reconnect_time && !pause.is_zero() {
            self.give_up(Closed::Lost);
        } else {
            self.dial(pause);
        }
    }

    fn give_up(&mut self, reason: Closed) {
        self.outage = None;
        self.dial_events = closed_channel();
        self.given_up = Some(reason.clone());
        self.news.push(PeerNews::Closed(reason));
    }

    fn dial(&mut self, pause: Duration) {
        let address =
            self.node.as_ref().filter(|_| self.is_at_node).unwrap_or(&self.address).clone();
        let (event_sender, dial_events) = channel();
        self.peer.set_token(address.token.clone());
        self.dial_events = dial_events;
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move {
                tokio::time::sleep(pause).await;
                dial::run(address, event_sender).await;
            });
        }
    }

    /// Sleeps until [`update`](Self::update) has something to do, or for `longest`. A loop that is
    /// paced by its screen has no need of it.
    pub fn wait(&mut self, longest: Duration) {
        if self.busy || self.peeked.is_some() || !self.news.is_empty() {
            return;
        }
        let time = self
            .peer
            .deadline()
            .map_or(longest, |due| due.saturating_sub(self.epoch.elapsed()).min(longest));
        match self.dial_events.recv_timeout(time) {
            Ok(event) => self.peeked = Some(event),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(time),
        }
    }

    /// Leaves the match by choice.
    pub fn quit(&mut self) {
        match (self.peer.phase(), &self.sender) {
            (Phase::Connecting | Phase::Fetching(_), Some(sender)) => sender.quit(),
            (_, None) if self.outage.is_some() => self.give_up(Closed::Quit),
            _ => {}
        }
        self.peer.quit();
        self.flush();
    }

    /// The peer, for its match, seat and statistics.
    pub fn peer(&self) -> &PeerDriver<N> {
        &self.peer
    }

    /// How far the peer has got in joining. Between connections that is [`Phase::Connecting`].
    pub fn phase(&self) -> Phase {
        match self.given_up.clone().map_or_else(|| self.peer.phase(), Phase::Closed) {
            Phase::Closed(Closed::Lost) if self.outage.is_some() => Phase::Connecting,
            phase => phase,
        }
    }

    /// Whether the connection was lost, and the peer is on its way back to its seat.
    pub fn is_reconnecting(&self) -> bool {
        self.outage.is_some()
    }

    /// The bytes so far, over every connection.
    pub fn traffic(&self) -> Traffic {
        let Some(stats) = self.sender.as_ref().map(|sender| sender.connection.stats()) else {
            return self.earlier;
        };
        let bytes = |way: quinn::UdpStats| way.bytes + way.datagrams * IP_AND_UDP_BYTES;
        Traffic {
            sent: self.earlier.sent + bytes(stats.udp_tx),
            received: self.earlier.received + bytes(stats.udp_rx),
        }
    }

    fn has_ended(&self) -> bool {
        matches!(self.phase(), Phase::Closed(_))
    }
}

/// A receiver that nothing sends to, for when there is no attempt to connect.
fn closed_channel() -> Receiver<DialEvent> {
    let (_, receiver) = channel();
    receiver
}

impl<N: Native> Drop for Client<N> {
    fn drop(&mut self) {
        self.quit();
        if self.sender.take().is_some() {
            let end = Instant::now() + CLOSE_TIME_OUT;
            // The channel closes once the server has had its chance to receive the quit.
            while let Some(left) = end.checked_duration_since(Instant::now()) {
                if self.dial_events.recv_timeout(left).is_err() {
                    break;
                }
            }
        }
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use retick_script::EngineOptions;

    use super::*;

    #[test]
    fn a_client_that_ends_between_referrals_says_so_once_and_stays_closed() {
        let engine = Engine::new(EngineOptions::default()).unwrap();
        let address: JoinAddress =
            format!("retick://127.0.0.1:1/m?pin={}", "0".repeat(64)).parse().unwrap();
        for reason in [Closed::Lost, Closed::Quit] {
            let options = ClientOptions { reconnect: Duration::ZERO, ..ClientOptions::default() };
            // Nothing is dialled, and the peer awaits a welcome, as it does after a referral.
            let mut client = Client::new(&engine, &address, (), &options).unwrap();
            client.outage = Some(Instant::now());
            if reason == Closed::Lost {
                client.follow_referral(None);
            } else {
                client.quit();
            }
            let news = client.update().unwrap();
            assert!(matches!(&news[..], [PeerNews::Closed(said)] if *said == reason), "{news:?}");
            assert_eq!(client.phase(), Phase::Closed(reason));
            client.quit();
            assert!(client.update().unwrap().is_empty());
        }
    }
}
