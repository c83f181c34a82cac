//! The listener for HTTP and HTTPS, which stands before every route of a public server.
//!
//! It counts connections in the `limits`, shows its `certificate`, and keeps slow clients from
//! holding a `stream`. The `request_source` of a request finds the client behind a proxy and checks
//! the origin, so a route can take its `ConnectInfo<SocketAddr>` for the client's.

mod certificate;
mod limits;
mod request_source;
mod status;
mod stream;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use certificate::Certificate;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use limits::{ArrivalLimiter, is_own_machine};
pub use limits::{ConnectionLimiter, ConnectionPermit};
use parking_lot::Mutex;
use request_source::SourceCheck;
use retick_core::text::printable;
use retick_core::toml_file::FileError;
use serde_json::json;
pub use status::status_routes;
use stream::Stream;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::Config;
use crate::metrics::Metrics;

/// A browser opens several connections for the page's files, besides its WebSocket.
const SOCKETS_PER_VISIT: usize = 8;
/// Connections for files and for the admin, beyond twice those that may be WebSockets.
const SPARE_SOCKETS: usize = 512;

const MAX_HEAD_BYTES: usize = 64 << 10;
const TLS_HANDSHAKE: u8 = 0x16;

/// How long the listener rests when the system refuses it a socket.
const REST: Duration = Duration::from_millis(100);

pub struct HttpListener {
    certificate: Option<Certificate>,
    vetting: SourceCheck,
    timeout: Duration,
    /// Every TCP connection.
    sockets: ConnectionLimiter,
    /// WebSockets and requests that wait for a seat, by the client's address, whether or not a
    /// proxy carries them.
    visits: ConnectionLimiter,
    arrivals: ArrivalLimiter,
    metrics: Metrics,
}

/// One TCP connection. It holds its places for as long as the socket is open, as a WebSocket too.
struct HttpConnection {
    from: SocketAddr,
    visit: Mutex<Option<ConnectionPermit>>,
    metrics: Metrics,
    _socket: ConnectionPermit,
}

impl HttpListener {
    /// Reads the certificate, if the config names one.
    pub fn new(config: &Config, metrics: &Metrics) -> Result<Self, FileError> {
        let most = 2 * config.max_websockets + SPARE_SOCKETS;
        let each = config.max_per_address;
        Ok(Self {
            certificate: config.http.tls.clone().map(Certificate::load).transpose()?,
            vetting: SourceCheck::new(config),
            timeout: config.http.timeout,
            sockets: ConnectionLimiter::new(most, each * SOCKETS_PER_VISIT),
            visits: ConnectionLimiter::new(usize::MAX, each),
            arrivals: ArrivalLimiter::new(2 * each as u32),
            metrics: metrics.clone(),
        })
    }

    /// For routes that any page may use, as they go by nothing but what the request itself shows.
    pub fn allow_any_origin(mut self) -> Self {
        self.vetting.allows_any_origin = true;
        self
    }

    /// Serves on the current tokio runtime until it is dropped, which closes all but the
    /// WebSockets.
    pub async fn serve(self, listener: std::net::TcpListener, routes: Router) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let front = Arc::new(self);
        let mut tasks = JoinSet::new();
        let mut is_failing = false;
        loop {
            let accepted = listener.accept().await;
            while tasks.try_join_next().is_some() {}
            let was_failing = std::mem::replace(&mut is_failing, accepted.is_err());
            match accepted {
                Ok((socket, from)) => match front.admit(from) {
                    Some(line) => {
                        _ = tasks.spawn(front.clone().greet(socket, line, routes.clone()))
                    }
                    None => front.metrics.refuse("connections"),
                },
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if !was_failing {
                        tracing::error!("connections cannot be accepted: {error}");
                    }
                    tokio::time::sleep(REST).await;
                }
            }
        }
    }

    fn admit(&self, from: SocketAddr) -> Option<Arc<HttpConnection>> {
        let place = self
            .sockets
            .enter(Some(from.ip()).filter(|address| !self.vetting.is_proxy(*address)))?;
        self.metrics.tcp_connections.inc();
        Some(Arc::new(HttpConnection {
            from,
            visit: Mutex::default(),
            metrics: self.metrics.clone(),
            _socket: place,
        }))
    }

    /// One port speaks both HTTP and HTTPS, which the first byte tells apart.
    async fn greet(self: Arc<Self>, socket: TcpStream, line: Arc<HttpConnection>, routes: Router) {
        // Views are small and urgent, and must not wait to be sent together.
        let _ = socket.set_nodelay(true);
        let mut first = [0];
        let Ok(Ok(1)) = timeout(self.timeout, socket.peek(&mut first)).await else { return };
        let stream = Stream::new(socket, self.timeout, line.clone());
        let Some(certificate) = self.certificate.as_ref().filter(|_| first == [TLS_HANDSHAKE])
        else {
            let wants_https = self.certificate.is_some() && !self.may_speak_plainly(line.from.ip());
            return self.converse(stream, line, routes, wants_https).await;
        };
        match timeout(self.timeout, certificate.acceptor().await.accept(stream)).await {
            Ok(Ok(stream)) => self.converse(stream, line, routes, false).await,
            Ok(Err(error)) => {
                tracing::debug!(address = %line.from, "a TLS handshake failed: {error}")
            }
            Err(_) => self.metrics.refuse("slow"),
        }
    }

    fn may_speak_plainly(&self, address: IpAddr) -> bool {
        is_own_machine(address) || self.vetting.is_proxy(address)
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        line: Arc<HttpConnection>,
        routes: Router,
        wants_https: bool,
    ) {
        let routes = TowerToHyperService::new(routes);
        let front = self.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let vetted = if wants_https {
                Err(front.to_https(&request).into())
            } else {
                front.vet(request, &line)
            };
            let answer = vetted.map(|request| routes.call(request));
            async move {
                match answer {
                    Ok(answer) => answer.await,
                    Err(refusal) => Ok::<_, Infallible>(*refusal),
                }
            }
        });
        let mut http = http1::Builder::new();
        // The time for a head runs from the answer before it, so it also ends idle connections.
        http.timer(TokioTimer::new())
            .header_read_timeout(self.timeout)
            .max_buf_size(MAX_HEAD_BYTES);
        let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    fn to_https(&self, request: &Request<Incoming>) -> Response {
        match self.vetting.secure_address(request.headers(), request.uri()) {
            Some(address) => Redirect::temporary(&address).into_response(),
            None => refusal(StatusCode::BAD_REQUEST, "this server speaks HTTPS"),
        }
    }

    fn vet(
        &self,
        mut request: Request<Incoming>,
        line: &HttpConnection,
    ) -> Result<Request<Body>, Box<Response>> {
        let refuse = |reason, status, why: &str| {
            self.metrics.refuse(reason);
            Box::new(refusal(status, why))
        };
        let client = self.vetting.client(line.from.ip(), request.headers());
        self.vetting
            .check_origin(request.headers())
            .map_err(|why| refuse("origin", StatusCode::FORBIDDEN, &why))?;
        // Routes that also serve a player's own machine compare it with `Host`, which a proxy may
        // have changed.
        request.headers_mut().remove(header::ORIGIN);

        let mut visit = line.visit.lock();
        *visit = None;
        if request.headers().contains_key(header::UPGRADE)
            || (request.method(), request.uri().path()) == (&Method::POST, "/join")
        {
            let too_many = |reason, why| refuse(reason, StatusCode::TOO_MANY_REQUESTS, why);
            let place = self.visits.enter(Some(client.address));
            let place = place.ok_or_else(|| {
                too_many("address", "your address has as many connections as it may")
            })?;
            if !self.arrivals.allows(client.address) {
                return Err(too_many("pace", "your address is connecting too often"));
            }
            *visit = Some(place);
        }
        request
            .extensions_mut()
            .insert(ConnectInfo(SocketAddr::new(client.address, line.from.port())));
        request.extensions_mut().insert(client);
        Ok(request.map(|body| {
            if body.is_end_stream() { Body::empty() } else { stream::hurried(body, self.timeout) }
        }))
    }
}

impl Drop for HttpConnection {
    fn drop(&mut self) {
        self.metrics.tcp_connections.dec();
    }
}

/// An answer that says why a request is not served.
pub fn refusal(status: StatusCode, why: &str) -> Response {
    (status, [(header::CACHE_CONTROL, "no-store")], Json(json!({ "error": printable(why, 1000) })))
        .into_response()
}
