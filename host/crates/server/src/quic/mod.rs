//! Where peers come in: the QUIC listener, its limits, and the addresses that lead to it.

pub(crate) mod identity;
mod join_address;
mod web_transport;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

pub use join_address::JoinAddressBuilder;
use quinn::crypto::rustls::HandshakeData;
use quinn::{Endpoint, EndpointConfig, Incoming, ServerConfig, TokioRuntime};
use retick_net::Hello;
use retick_net::quic::line::{QuicSender, read_message};
use retick_net::quic::transport;
use retick_session::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
pub use web_transport::WebTransport;

use crate::Config;
use crate::http::listener::{ConnectionLimiter, ConnectionPermit};
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::matches::seats::PeerConnection;
use crate::metrics::Metrics;
use crate::quic::identity::Identity;

/// From the first packet to the hello.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

/// The most connections that have not said hello, and the most of those from one address.
const MAX_HANDSHAKES: usize = 128;
const MAX_HANDSHAKES_PER_ADDRESS: usize = 32;

/// With this many under way, a newcomer must first prove that it receives at its address.
const BUSY_HANDSHAKES: usize = 8;

/// What the endpoint holds for attempts that have not been looked at.
const MAX_PENDING: usize = 256;
const MAX_PENDING_BYTES: u64 = 16 << 10;

/// How long peers are given to receive the news that the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

/// Accepts peers, and hands each to a [`PeerRouter`] once it has said hello.
pub struct QuicListener {
    endpoint: Endpoint,
    /// One for each connection, whether or not it has said hello.
    permits: Arc<Semaphore>,
    /// The connections that have not said hello.
    handshakes: ConnectionLimiter,
    peers: ConnectionLimiter,
    web_transport: WebTransport,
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

/// Where to send the rest of a peer's messages, or else why it is refused.
pub(crate) type PeerAnswer = Result<MatchSender, RefusedPeer>;

/// A peer that no match has taken, with what it is to be told.
pub(crate) struct RefusedPeer {
    pub line: QuicSender,
    pub reason: String,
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
        quic.transport_config(transport::config(1, web_transport::ONE_WAY_STREAMS))
            .max_incoming(MAX_PENDING)
            .incoming_buffer_size(MAX_PENDING_BYTES);
        let endpoint =
            Endpoint::new(EndpointConfig::default(), Some(quic), socket, Arc::new(TokioRuntime))?;
        Ok(Self {
            endpoint,
            permits: Arc::new(Semaphore::new(config.max_peers)),
            handshakes: ConnectionLimiter::new(MAX_HANDSHAKES, MAX_HANDSHAKES_PER_ADDRESS),
            peers: ConnectionLimiter::new(usize::MAX, config.max_per_address),
            web_transport: identity.web_transport.clone(),
            metrics,
        })
    }

    /// Lets peers in until it is cancelled. Those who are in stay.
    pub async fn serve(&self, router: &impl PeerRouter) {
        let mut last_id = 0;
        while let Some(incoming) = self.endpoint.accept().await {
            // A forged address must not be able to use up the permits, so the test comes well
            // before the limits.
            let is_busy =
                self.handshakes.count() >= BUSY_HANDSHAKES.min(self.permits.available_permits());
            if is_busy && !incoming.remote_address_validated() {
                // A Retry packet holds no state here: the client must come back with its token.
                let _ = incoming.retry();
                continue;
            }
            let permit = self.permits.clone().try_acquire_owned().ok();
            let handshake = self.handshakes.enter(Some(incoming.remote_address().ip()));
            let Some((permit, handshake)) = permit.zip(handshake) else {
                self.metrics.peers_refused.inc();
                incoming.refuse();
                continue;
            };
            last_id += 1;
            let peer = IncomingPeer {
                id: Connection(last_id),
                peers: self.peers.clone(),
                web_transport: self.web_transport.clone(),
                metrics: self.metrics.clone(),
                permit,
            };
            tokio::spawn(peer.run(router.clone(), incoming, handshake));
        }
    }

    /// Takes no more peers, gives the connections a moment to finish, and then closes them.
    pub async fn close(self) {
        self.endpoint.set_server_config(None);
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, self.endpoint.wait_idle()).await;
        self.endpoint.close(0u8.into(), b"the server has stopped");
    }
}

/// One connection, from its first packet until it closes.
struct IncomingPeer {
    id: Connection,
    peers: ConnectionLimiter,
    web_transport: WebTransport,
    metrics: Metrics,
    permit: OwnedSemaphorePermit,
}

impl IncomingPeer {
    async fn run(self, router: impl PeerRouter, incoming: Incoming, handshake: ConnectionPermit) {
        let from = incoming.remote_address();
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let Ok(Ok(connection)) = timeout_at(deadline, incoming.into_future()).await else {
            return self.give_up(from);
        };
        if is_from_browser(&connection) {
            let accepted = timeout_at(deadline, self.web_transport.accept(connection)).await;
            let Ok(Some((tunnel, session))) = accepted else { return self.give_up(from) };
            // The limit on WebSockets covers it from here on, so pages take no native peer's place.
            drop((handshake, self.permit));
            return tunnel.carry(session).await;
        }

        let greeting = async {
            let (send, mut receive) = connection.accept_bi().await.ok()?;
            let message = read_message(&mut receive).await.ok()?;
            Some(((send, receive), message))
        };
        let Ok(Some((streams, message))) = timeout_at(deadline, greeting).await else {
            return self.give_up(from);
        };
        drop(handshake);
        let (line, carrier) = QuicSender::new(connection);
        // Only now is it certain that the address is the peer's own.
        let permit = self.peers.enter(Some(from.ip()));
        let answer = match Hello::from_message(&message) {
            Ok(_) if permit.is_none() => Some(Err(RefusedPeer {
                line,
                reason: "your address has as many connections as it may".into(),
            })),
            Ok(hello) => router.route(hello, PeerConnection { id: self.id, line, message }).await,
            Err(reason) => Some(Err(RefusedPeer { line, reason })),
        };
        match answer {
            None => {}
            Some(Ok(match_sender)) => {
                self.metrics.peers.inc();
                carrier
                    .run(streams, |parcel| {
                        match_sender.send(MatchCommand::FromPeer(self.id, parcel))
                    })
                    .await;
                self.metrics.peers.dec();
            }
            Some(Err(RefusedPeer { mut line, reason })) => {
                self.metrics.peers_refused.inc();
                tracing::debug!("a peer at {from} was refused: {reason}");
                for transmit in Hello::refuse(&reason) {
                    line.send(transmit);
                }
                // The refusal has only been queued, and is sent by the carrier.
                carrier.run(streams, drop).await;
            }
        }
    }

    fn give_up(&self, from: SocketAddr) {
        self.metrics.peers_refused.inc();
        tracing::debug!("a peer at {from} did not get as far as its hello");
    }
}

fn is_from_browser(connection: &quinn::Connection) -> bool {
    let handshake =
        connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    handshake.is_some_and(|handshake| handshake.protocol.as_deref() == Some(web_transport::ALPN))
}
