//! A page's WebSocket, with its limits. It streams views and answers pings, and needs no queue.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use retick_core::rate_limit::RateLimiter;
use retick_core::text::printable;
use retick_session::{HALTED_HEARTBEAT, HALTED_SILENCE};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Interval, MissedTickBehavior, interval, timeout};

use super::headers::is_own_origin;
use super::protocol::{Reply, Request};
use crate::matches::view::Viewer;

pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MESSAGES_PER_SECOND: u32 = 250;
const MESSAGE_BURST: u32 = 1000;

/// Browsers answer these pings by themselves, even for a tab in the background.
const HEARTBEAT: Duration = HALTED_HEARTBEAT;
const MAX_SILENT_BEATS: u32 = 14;
const SEND_TIMEOUT: Duration = Duration::from_secs(15);

/// Lets WebSockets in. Clones share the limit.
#[derive(Clone)]
pub struct SocketAcceptor {
    permits: Arc<Semaphore>,
    traffic: Traffic,
}

/// The metrics of WebSockets. Clones share them.
#[derive(Clone, Default)]
pub struct Traffic {
    pub websockets: Gauge,
    /// Sockets that were turned away, or closed for breaking a limit.
    pub refused: Counter,
    pub view_bytes: Counter,
}

/// An open WebSocket. It answers pings and acks itself, and passes other requests on.
pub struct PageSocket {
    socket: WebSocket,
    viewer: Option<Viewer>,
    heartbeat: Interval,
    silent_beats: u32,
    /// Silence counts afresh as a halt begins or ends.
    is_halted: bool,
    message_rate: RateLimiter,
    opened_at: Instant,
    traffic: Traffic,
    _permit: OwnedSemaphorePermit,
}

/// The page has gone, or has been sent away.
pub struct Closed;

/// Why [`PageSocket::next`] returned.
pub enum Next<T> {
    Request(Request),
    Other(T),
}

/// Why a page is disconnected. The message goes in the close frame.
#[derive(Debug, thiserror::Error)]
enum MessageError {
    #[error("more than {MESSAGES_PER_SECOND} messages a second")]
    TooFast,
    #[error(transparent)]
    Socket(#[from] axum::Error),
    #[error("bad message: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("bad message: only text is understood")]
    Binary,
}

impl SocketAcceptor {
    pub fn new(max_websockets: usize, traffic: Traffic) -> Self {
        Self { permits: Arc::new(Semaphore::new(max_websockets)), traffic }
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
                heartbeat,
                silent_beats: 0,
                is_halted: false,
                message_rate: RateLimiter::new(
                    MESSAGE_BURST,
                    Duration::from_secs(1) / MESSAGES_PER_SECOND,
                ),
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
    }

    pub async fn reply(&mut self, reply: Reply<'_>) -> Result<(), Closed> {
        self.send(reply.to_message()).await
    }

    /// Sends the newest scene, if a match is being streamed.
    pub async fn catch_up(&mut self) -> Result<(), Closed> {
        for message in self.viewer.as_mut().map(Viewer::catch_up).unwrap_or_default() {
            if let Message::Binary(view) = &message {
                self.traffic.view_bytes.inc_by(view.len() as u64);
            }
            self.send(message).await?;
        }
        Ok(())
    }

    /// Serves the page until it makes a request other than an ack or a ping, or until `other` is
    /// done. It is not safe to cancel, which is why it takes `other`.
    pub async fn next<T>(&mut self, other: impl Future<Output = T>) -> Result<Next<T>, Closed> {
        let mut other = pin!(other);
        loop {
            let scene = async {
                match &mut self.viewer {
                    Some(viewer) => viewer.ready().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                value = &mut other => return Ok(Next::Other(value)),
                () = scene => self.catch_up().await?,
                _ = self.heartbeat.tick() => self.on_heartbeat().await?,
                message = self.socket.recv() => match self.parse(message.ok_or(Closed)?) {
                    Ok(None) => {}
                    Ok(Some(Request::Ack)) => {
                        if let Some(viewer) = &mut self.viewer {
                            viewer.acknowledge();
                        }
                    }
                    Ok(Some(Request::Ping { at })) => self.reply(Reply::Pong { at }).await?,
                    Ok(Some(request)) => return Ok(Next::Request(request)),
                    Err(error) => return Err(self.close_for(error).await),
                },
            }
        }
    }

    fn parse(
        &mut self,
        message: Result<Message, axum::Error>,
    ) -> Result<Option<Request>, MessageError> {
        // Any message shows that the page is there, a pong too.
        self.silent_beats = 0;
        if !self.message_rate.try_spend(self.opened_at.elapsed()) {
            return Err(MessageError::TooFast);
        }
        match message? {
            Message::Text(text) => Ok(Some(serde_json::from_str(&text)?)),
            Message::Binary(_) => Err(MessageError::Binary),
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => Ok(None),
        }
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
