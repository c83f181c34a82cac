//! Where peers come in: the QUIC listener, its limits, and the addresses that lead to it.

pub(crate) mod identity;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use quinn::{Endpoint, EndpointConfig, Incoming, ServerConfig, TokioRuntime};
use retick_net::Hello;
use retick_net::quic::line::{QuicSender, read_message};
use retick_net::quic::{JoinAddress, Pin, transport};
use retick_session::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Config;
use crate::http::listener::{ConnectionLimiter, ConnectionPermit};
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::matches::seats::PeerConnection;
use crate::metrics::Metrics;
use crate::quic::identity::Identity;

/// From the first packet to the hello.
const GREETING_TIME_OUT: Duration = Duration::from_secs(10);

/// The most connections that have not said hello, and the most of those from one address.
const MAX_HANDSHAKES: usize = 128;
const MAX_HANDSHAKES_PER_ADDRESS: usize = 32;

/// With this many under way, a newcomer must first prove that it receives at its address.
const BUSY_HANDSHAKES: usize = 8;

/// What the endpoint holds for attempts that have not been looked at.
const MAX_UNSEEN: usize = 256;
const MAX_UNSEEN_BYTES: u64 = 16 << 10;

/// How long peers have to hear that the server stops.
const FAREWELL: Duration = Duration::from_secs(1);

pub struct QuicListener {
    endpoint: Endpoint,
    places: Arc<Semaphore>,
    handshakes: ConnectionLimiter,
    peers: ConnectionLimiter,
    metrics: Metrics,
}

/// Whoever knows the matches behind a listener: the lobby, or a node.
pub(crate) trait PeerRouter: Clone + Send + Sync + 'static {
    /// Hands a peer to the match that it names. While the server stops there is no answer.
    fn route(
        &self,
        hello: Hello,
        peer: PeerConnection,
    ) -> impl Future<Output = Option<PeerAnswer>> + Send;
}

/// The way to a peer's match, for the rest that it sends.
pub(crate) type PeerAnswer = Result<MatchSender, RefusedPeer>;

/// A peer that no match has taken, with what it is to be told.
pub(crate) struct RefusedPeer {
    pub line: QuicSender,
    pub reason: String,
}

/// Makes join addresses.
#[derive(Clone)]
pub struct JoinAddressBuilder {
    host: String,
    port: u16,
    /// Whether the host is the admin's choice, and so the same for everyone.
    fixed: bool,
    pin: Pin,
}

impl QuicListener {
    /// It must be called on a tokio runtime.
    pub fn new(
        socket: UdpSocket,
        identity: &Identity,
        config: &Config,
        metrics: Metrics,
    ) -> io::Result<Self> {
        let mut quic = ServerConfig::with_crypto(identity.tls.clone());
        quic.transport_config(transport::config(1))
            .max_incoming(MAX_UNSEEN)
            .incoming_buffer_size(MAX_UNSEEN_BYTES);
        let endpoint =
            Endpoint::new(EndpointConfig::default(), Some(quic), socket, Arc::new(TokioRuntime))?;
        Ok(Self {
            endpoint,
            places: Arc::new(Semaphore::new(config.max_peers)),
            handshakes: ConnectionLimiter::new(MAX_HANDSHAKES, MAX_HANDSHAKES_PER_ADDRESS),
            peers: ConnectionLimiter::new(usize::MAX, config.max_per_address),
            metrics,
        })
    }

    /// Lets peers in until it is cancelled. Those who are in stay.
    pub async fn serve(&self, host: &impl PeerRouter) {
        let mut count = 0;
        while let Some(incoming) = self.endpoint.accept().await {
            // A forged address must not be able to use up the places, so the test comes well before
            // the limits.
            let busy =
                self.handshakes.count() >= BUSY_HANDSHAKES.min(self.places.available_permits());
            if busy && !incoming.remote_address_validated() {
                let _ = incoming.retry();
                continue;
            }
            let place = self.places.clone().try_acquire_owned().ok();
            let Some((place, handshake)) =
                place.zip(self.handshakes.enter(Some(incoming.remote_address().ip())))
            else {
                self.metrics.peers_refused.inc();
                incoming.refuse();
                continue;
            };
            count += 1;
            let visit = IncomingPeer {
                id: Connection(count),
                peers: self.peers.clone(),
                metrics: self.metrics.clone(),
                _place: place,
            };
            tokio::spawn(visit.run(host.clone(), incoming, handshake));
        }
    }

    pub async fn close(self) {
        self.endpoint.set_server_config(None);
        let _ = tokio::time::timeout(FAREWELL, self.endpoint.wait_idle()).await;
        self.endpoint.close(0u8.into(), b"the server has stopped");
    }
}

struct IncomingPeer {
    id: Connection,
    peers: ConnectionLimiter,
    metrics: Metrics,
    _place: OwnedSemaphorePermit,
}

impl IncomingPeer {
    async fn run(self, host: impl PeerRouter, incoming: Incoming, handshake: ConnectionPermit) {
        let from = incoming.remote_address();
        let greeting = async {
            let connection = incoming.await.ok()?;
            let (send, mut receive) = connection.accept_bi().await.ok()?;
            let message = read_message(&mut receive).await.ok()?;
            Some((connection, (send, receive), message))
        };
        let Ok(Some((connection, streams, message))) =
            tokio::time::timeout(GREETING_TIME_OUT, greeting).await
        else {
            self.metrics.peers_refused.inc();
            return tracing::debug!("a peer at {from} did not get as far as its hello");
        };
        drop(handshake);
        let (line, carrier) = QuicSender::new(connection);
        // Only now is it certain that the address is the peer's own.
        let place = self.peers.enter(Some(from.ip()));
        let answer = match Hello::from_message(&message) {
            Ok(_) if place.is_none() => Some(Err(RefusedPeer {
                line,
                reason: "your address has as many connections as it may".into(),
            })),
            Ok(hello) => host.route(hello, PeerConnection { id: self.id, line, message }).await,
            Err(reason) => Some(Err(RefusedPeer { line, reason })),
        };
        match answer {
            None => {}
            Some(Ok(inbox)) => {
                self.metrics.peers.inc();
                carrier
                    .run(streams, |parcel| inbox.send(MatchCommand::FromPeer(self.id, parcel)))
                    .await;
                self.metrics.peers.dec();
            }
            Some(Err(RefusedPeer { mut line, reason })) => {
                self.metrics.peers_refused.inc();
                tracing::debug!("a peer at {from} was refused: {reason}");
                for transmit in Hello::refuse(&reason) {
                    line.send(transmit);
                }
                carrier.run(streams, drop).await;
            }
        }
    }
}

impl JoinAddressBuilder {
    /// `public` is where the admin says that peers reach the socket at `local`.
    pub fn new(local: SocketAddr, public: Option<(String, u16)>, pin: Pin) -> Self {
        let fixed = public.is_some();
        let (host, port) =
            public.unwrap_or_else(|| (crate::reachable(local).ip().to_string(), local.port()));
        Self { host, port, fixed, pin }
    }

    /// The address builder for whoever made this request, who knows the server by the name in its
    /// `PeerRouter`.
    pub fn seen_by(&self, headers: &HeaderMap) -> Self {
        let named =
            headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let named = named.and_then(|named| {
            transport::split_server(&format!("{}:{}", named.host(), self.port)).ok()
        });
        let host =
            named.filter(|_| !self.fixed).map_or_else(|| self.host.clone(), |(host, _)| host);
        Self { host, ..*self }
    }

    pub fn address(&self, match_name: &str, token: Option<&str>) -> String {
        let mut address =
            JoinAddress::new(self.host.clone(), self.port, match_name.into(), self.pin);
        address.token = token.map(str::to_owned);
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_the_host_that_was_asked_for_unless_the_admin_names_one() {
        let start = |public, host: &str| {
            let addresses =
                JoinAddressBuilder::new("0.0.0.0:9".parse().unwrap(), public, Pin::of(b""));
            let address =
                addresses.seen_by(&[(header::HOST, host.parse().unwrap())].into_iter().collect());
            address.address("m", None).split('?').next().unwrap().to_owned()
        };
        assert_eq!(start(None, "play.test:80"), "retick://play.test:9/m");
        assert_eq!(start(None, "[fd00::1]"), "retick://[fd00::1]:9/m");
        assert_eq!(start(None, "it's"), "retick://127.0.0.1:9/m");
        assert_eq!(start(Some(("udp.test".into(), 5)), "play.test"), "retick://udp.test:5/m");
    }
}
