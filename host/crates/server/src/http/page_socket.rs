//! A page's WebSocket, with its limits. It streams views, carries a tunnel and answers pings, and
//! needs no queue.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use retick_core::log::Seat;
use retick_core::rate_limit::RateLimiter;
use retick_core::text::printable;
use retick_lobby::VisitId;
use retick_session::{HALTED_HEARTBEAT, HALTED_SILENCE};
use retick_view::Update;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};

use super::headers::is_own_origin;
use super::protocol::{Motion, Reply, Request};
use super::tunnel::{NotAPacket, Tunnel};
use crate::matches::host::MatchAccess;
use crate::matches::runner::MatchSender;
use crate::matches::view::Viewer;
use crate::quic::{JoinAddressBuilder, WebTransport};

pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MESSAGES_PER_SECOND: u32 = 250;
const MESSAGE_BURST: u32 = 1000;
/// A page's peer answers each chunk of a download, so its packets have a limit of their own.
const PACKETS_PER_SECOND: u32 = 2000;
const PACKET_BURST: u32 = 5000;
/// Each tunnel costs its match a snapshot. A page that asks more often is not answered.
const TUNNEL_GAP: Duration = Duration::from_secs(1);
const TUNNEL_BURST: u32 = 5;

/// Browsers answer these pings by themselves, even for a tab in the background.
const HEARTBEAT: Duration = HALTED_HEARTBEAT;
const MAX_SILENT_BEATS: u32 = 14;
const SEND_TIMEOUT: Duration = Duration::from_secs(15);

/// Lets WebSockets in. Clones share the limit.
#[derive(Clone)]
pub struct SocketAcceptor {
    permits: Arc<Semaphore>,
    traffic: Traffic,
    udp: Option<UdpPort>,
}

/// Where tunnels' datagrams may go.
#[derive(Clone)]
struct UdpPort {
    web_transport: WebTransport,
    addresses: JoinAddressBuilder,
}

/// The metrics of WebSockets. Clones share them.
#[derive(Clone, Default)]
pub struct Traffic {
    pub websockets: Gauge,
    /// Sockets that were turned away, or closed for breaking a limit.
    pub refused: Counter,
    pub view_bytes: Counter,
    pub tunnels: Gauge,
}

/// An open WebSocket. It answers pings and acks itself, and passes other requests on.
pub struct PageSocket {
    socket: WebSocket,
    viewer: Option<Viewer>,
    wants_own_components: bool,
    /// The match that it streams, if the page may run a peer of that.
    live_match: Option<LiveMatch>,
    tunnel: Option<Tunnel>,
    udp: Option<UdpPort>,
    heartbeat: Interval,
    silent_beats: u32,
    /// Silence counts afresh as a halt begins or ends.
    is_halted: bool,
    message_rate: RateLimiter,
    packet_rate: RateLimiter,
    tunnel_rate: RateLimiter,
    opened_at: Instant,
    traffic: Traffic,
    _permit: OwnedSemaphorePermit,
}

struct LiveMatch {
    sender: MatchSender,
    /// The page's seat and its visit, unless it watches.
    seat: Option<(Seat, VisitId)>,
}

/// The page has gone, or has been sent away.
pub struct Closed;

/// Why [`PageSocket::next`] returned.
#[expect(clippy::large_enum_variant, reason = "a box would be an allocation for every input")]
pub enum Next<T> {
    Request(Request),
    Other(T),
}

/// Why a page is disconnected. The message goes in the close frame.
#[derive(Debug, thiserror::Error)]
enum MessageError {
    #[error("more than {MESSAGES_PER_SECOND} messages a second")]
    TooFast,
    #[error("more than {PACKETS_PER_SECOND} packets a second")]
    TooManyPackets,
    #[error(transparent)]
    Socket(#[from] axum::Error),
    #[error("bad message: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Binary(#[from] NotAPacket),
}

impl SocketAcceptor {
    pub fn new(max_websockets: usize, traffic: Traffic) -> Self {
        Self { permits: Arc::new(Semaphore::new(max_websockets)), traffic, udp: None }
    }

    /// Offers pages WebTransport at the UDP port that these addresses lead to.
    pub(crate) fn with_udp(
        self,
        web_transport: WebTransport,
        addresses: JoinAddressBuilder,
    ) -> Self {
        Self { udp: Some(UdpPort { web_transport, addresses }), ..self }
    }

    /// Answers a request for a WebSocket, and runs `serve` on it if it is allowed.
    pub fn admit<F: Future<Output = ()> + Send + 'static>(
        &self,
        headers: &HeaderMap,
        upgrade: WebSocketUpgrade,
        serve: impl FnOnce(PageSocket) -> F + Send + 'static,
    ) -> Response {
        let traffic = self.traffic.clone();
        if !is_own_origin(headers) {
            traffic.refused.inc();
            return (StatusCode::FORBIDDEN, "The Origin header does not match the Host header.\n")
                .into_response();
        }
        let Ok(permit) = self.permits.clone().try_acquire_owned() else {
            traffic.refused.inc();
            return (
                StatusCode::SERVICE_UNAVAILABLE,
                "The server has as many connections as it allows.\n",
            )
                .into_response();
        };
        let udp = self
            .udp
            .clone()
            .map(|udp| UdpPort { addresses: udp.addresses.seen_by(headers), ..udp });
        let upgrade = upgrade
            .max_message_size(MAX_MESSAGE_BYTES)
            .max_frame_size(MAX_MESSAGE_BYTES)
            .read_buffer_size(4096);
        upgrade.on_upgrade(move |socket| {
            let mut heartbeat = interval(HEARTBEAT);
            heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
            // An interval's first tick would otherwise come at once.
            heartbeat.reset();
            traffic.websockets.inc();

            serve(PageSocket {
                socket,
                viewer: None,
                wants_own_components: false,
                live_match: None,
                tunnel: None,
                udp,
                heartbeat,
                silent_beats: 0,
                is_halted: false,
                message_rate: RateLimiter::new(
                    MESSAGE_BURST,
                    Duration::from_secs(1) / MESSAGES_PER_SECOND,
                ),
                packet_rate: RateLimiter::new(
                    PACKET_BURST,
                    Duration::from_secs(1) / PACKETS_PER_SECOND,
                ),
                tunnel_rate: RateLimiter::new(TUNNEL_BURST, TUNNEL_GAP),
                opened_at: Instant::now(),
                traffic,
                _permit: permit,
            })
        })
    }
}

impl PageSocket {
    /// Starts or stops streaming a match.
    pub fn watch(&mut self, viewer: Option<Viewer>) {
        self.viewer = viewer;
        self.pass_on_own_components();
        self.live_match = None;
        self.tunnel = None;
    }

    fn pass_on_own_components(&mut self) {
        if let Some(viewer) = self.viewer.as_mut().filter(|_| self.wants_own_components) {
            viewer.include_own_components();
        }
    }

    /// Starts streaming a match of which the page may run a peer, with its seat and visit or none.
    pub(crate) fn join(&mut self, access: MatchAccess, seat: Option<(Seat, VisitId)>) {
        self.watch(Some(Viewer::new(access.feed, seat.map(|(seat, _)| seat))));
        self.live_match = Some(LiveMatch { sender: access.sender, seat });
    }

    pub async fn reply(&mut self, reply: Reply<'_>) -> Result<(), Closed> {
        self.send(reply.to_message()).await
    }

    /// Sends the newest scene, if a match is being streamed.
    pub async fn catch_up(&mut self) -> Result<(), Closed> {
        let Some(viewer) = &mut self.viewer else { return Ok(()) };
        let seat = viewer.seat();
        let Some(Update { setup, status, view }) = viewer.catch_up() else { return Ok(()) };
        if let Some(setup) = &setup {
            let predictable = self.live_match.is_some() && !setup.is_secret;
            self.reply(Reply::Match { seat, predictable, setup }).await?;
        }
        if let Some(status) = &status {
            self.reply(Reply::Status(status)).await?;
        }
        if let Some(view) = view {
            self.traffic.view_bytes.inc_by(view.len() as u64);
            self.send(Message::binary(view)).await?;
        }
        Ok(())
    }

    /// Serves the page until it makes a request that is not about the socket itself, or until
    /// `other` is done. It is not safe to cancel, which is why it takes `other`.
    pub async fn next<T>(&mut self, other: impl Future<Output = T>) -> Result<Next<T>, Closed> {
        let mut other = pin!(other);
        loop {
            let scene = async {
                match &mut self.viewer {
                    Some(viewer) => viewer.ready().await,
                    None => std::future::pending().await,
                }
            };
            let packet = async {
                match &mut self.tunnel {
                    Some(tunnel) => tunnel.next().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                value = &mut other => return Ok(Next::Other(value)),
                () = scene => self.catch_up().await?,
                packet = packet => match packet {
                    Some(packet) => self.send(Message::binary(packet)).await?,
                    None => self.tunnel = None,
                },
                _ = self.heartbeat.tick() => self.on_heartbeat().await?,
                message = self.socket.recv() => match self.read(message.ok_or(Closed)?).await {
                    Ok(None) => {}
                    Ok(Some(request)) => {
                        if let Some(request) = self.answer(request).await? {
                            return Ok(Next::Request(request));
                        }
                    }
                    Err(error) => return Err(self.close_for(error).await),
                },
            }
        }
    }

    /// The request in a message, if it has one. A packet goes into the tunnel.
    async fn read(
        &mut self,
        message: Result<Message, axum::Error>,
    ) -> Result<Option<Request>, MessageError> {
        // Any message shows that the page is there, a pong too.
        self.silent_beats = 0;
        let now = self.opened_at.elapsed();
        match message? {
            Message::Binary(_) if !self.packet_rate.try_spend(now) => {
                Err(MessageError::TooManyPackets)
            }
            Message::Binary(bytes) => {
                Tunnel::receive(self.tunnel.as_ref(), &bytes).await?;
                Ok(None)
            }
            _ if !self.message_rate.try_spend(now) => Err(MessageError::TooFast),
            Message::Text(text) => Ok(Some(serde_json::from_str(&text)?)),
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => Ok(None),
        }
    }

    /// Answers a request that is about the socket itself, and gives any other back.
    async fn answer(&mut self, request: Request) -> Result<Option<Request>, Closed> {
        match (request, &mut self.viewer) {
            (Request::Ping { at }, _) => self.reply(Reply::Pong { at }).await?,
            (Request::Predict, _) => self.open_tunnel().await?,
            (Request::OwnComponents, _) => {
                self.wants_own_components = true;
                self.pass_on_own_components();
            }
            (Request::Ack, Some(viewer)) => viewer.acknowledge(),
            (Request::StopViews, Some(viewer)) => viewer.stop_views(),
            (Request::RestartViews, Some(viewer)) => {
                viewer.restart_views();
                self.tunnel = None;
                self.reply(Reply::ViewsRestarted).await?;
            }
            (Request::Motion { motion: Motion::Choose { choice } }, Some(viewer)) => {
                let motion = viewer.interpret(choice).map(|choice| Motion::Choose { choice });
                return Ok(motion.map(|motion| Request::Motion { motion }));
            }
            // Only a viewer knows which entity a page means.
            (Request::Motion { motion: Motion::Choose { .. } }, None) => {}
            // These were on their way when the match ended.
            (Request::Ack | Request::StopViews | Request::RestartViews, None) => {}
            (request, _) => return Ok(Some(request)),
        }
        Ok(None)
    }

    async fn open_tunnel(&mut self) -> Result<(), Closed> {
        let scene = self.viewer.as_ref().and_then(Viewer::scene);
        let Some((LiveMatch { sender, seat }, scene)) = self.live_match.as_ref().zip(scene) else {
            return Ok(());
        };
        if scene.setup.is_secret || !self.tunnel_rate.try_spend(self.opened_at.elapsed()) {
            return Ok(());
        }
        self.tunnel = None;
        let tunnel =
            self.tunnel.insert(Tunnel::open(sender.clone(), *seat, self.traffic.tunnels.clone()));
        let datagrams = self
            .udp
            .as_ref()
            .and_then(|udp| udp.web_transport.offer(&udp.addresses.server(), &tunnel.ends));
        let files = scene.files.iter().map(ToString::to_string).collect();
        self.reply(Reply::Tunnel { files, datagrams }).await
    }

    /// Pings the page, or gives up on it after too long a silence.
    async fn on_heartbeat(&mut self) -> Result<(), Closed> {
        let is_halted = self.viewer.as_ref().is_some_and(Viewer::is_halted);
        if is_halted != self.is_halted {
            self.is_halted = is_halted;
            self.silent_beats = 0;
        }
        self.silent_beats += 1;
        // There is one beat a second, so seconds count beats.
        let limit = if is_halted { HALTED_SILENCE.as_secs() as u32 } else { MAX_SILENT_BEATS };
        if self.silent_beats > limit {
            return Err(Closed);
        }
        self.send(Message::Ping(Vec::new().into())).await
    }

    async fn close_for(&mut self, error: MessageError) -> Closed {
        let reason = printable(&error.to_string(), 200);
        // A close frame has room for 123 bytes.
        let frame = CloseFrame {
            code: close_code::POLICY,
            reason: reason[..reason.floor_char_boundary(120)].into(),
        };
        if self.send(Message::Close(Some(frame))).await.is_ok() {
            self.traffic.refused.inc();
            tracing::debug!("a page was disconnected: {reason}");
        }
        Closed
    }

    async fn send(&mut self, message: Message) -> Result<(), Closed> {
        match timeout(SEND_TIMEOUT, self.socket.send(message)).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(Closed),
        }
    }
}

impl Drop for PageSocket {
    fn drop(&mut self) {
        self.traffic.websockets.dec();
    }
}
