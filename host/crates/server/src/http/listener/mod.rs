//! The listener for HTTP and HTTPS, through which every request to a public server comes.
//!
//! It counts connections (`limits`), ends TLS (`certificate`) and drops slow clients (`stream`). It
//! also finds the client behind a proxy and checks the origin (`request_source` and
//! `cross_origin`), so a route can take its `ConnectInfo<SocketAddr>` for the client's address.

mod certificate;
mod cross_origin;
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
use cross_origin::CrossOrigin;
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
use stream::ClientStream;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::Config;
use crate::config::Origins;
use crate::metrics::Metrics;

/// A browser opens several connections for the page's files, besides its WebSocket.
const SOCKETS_PER_VISIT: usize = 8;
/// Connections for files and for the admin, beyond twice those that may be WebSockets.
const SPARE_SOCKETS: usize = 512;

const MAX_HEAD_BYTES: usize = 64 << 10;

/// The first byte that a TLS client sends. No HTTP method starts with it.
const TLS_HANDSHAKE: u8 = 0x16;

/// How long the listener waits when the system refuses it a socket.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Accepts TCP connections, and passes the requests that are within the limits to the routes.
pub struct HttpListener {
    certificate: Option<Certificate>,
    source_check: SourceCheck,
    allowed_origins: Origins,
    timeout: Duration,
    /// Every TCP connection.
    sockets: ConnectionLimiter,
    /// WebSockets and requests that wait for a seat, by the client's address, whether or not a
    /// proxy carries them.
    visits: ConnectionLimiter,
    arrivals: ArrivalLimiter,
    metrics: Metrics,
}

/// One TCP connection. It holds its permits for as long as the socket is open, as a WebSocket too.
struct HttpConnection {
    from: SocketAddr,
    /// Held while the latest request is a WebSocket or waits for a seat.
    visit_permit: Mutex<Option<ConnectionPermit>>,
    metrics: Metrics,
    _socket_permit: ConnectionPermit,
}

impl HttpListener {
    /// Reads the certificate, if the config names one.
    pub fn new(config: &Config, metrics: &Metrics) -> Result<Self, FileError> {
        let max_sockets = 2 * config.max_websockets + SPARE_SOCKETS;
        let per_address = config.max_per_address;
        Ok(Self {
            certificate: config.http.tls.clone().map(Certificate::load).transpose()?,
            source_check: SourceCheck::new(config),
            allowed_origins: config.http.allowed_origins.clone(),
            timeout: config.http.timeout,
            sockets: ConnectionLimiter::new(max_sockets, per_address * SOCKETS_PER_VISIT),
            visits: ConnectionLimiter::new(usize::MAX, per_address),
            arrivals: ArrivalLimiter::new(2 * per_address as u32),
            metrics: metrics.clone(),
        })
    }

    /// For routes that any page may use, as they go by nothing but what the request itself shows.
    pub fn allow_any_origin(mut self) -> Self {
        self.source_check.allows_any_origin = true;
        self
    }

    /// Serves on the current tokio runtime until it is dropped, which closes all but the
    /// WebSockets.
    pub async fn serve(self, listener: std::net::TcpListener, routes: Router) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let this = Arc::new(self);
        let mut tasks = JoinSet::new();
        let mut is_failing = false;
        loop {
            let accepted = listener.accept().await;
            // The set keeps each finished task until it is joined.
            while tasks.try_join_next().is_some() {}
            let was_failing = is_failing;
            is_failing = accepted.is_err();
            match accepted {
                Ok((socket, from)) => match this.admit(from) {
                    Some(connection) => {
                        tasks.spawn(this.clone().serve_socket(socket, connection, routes.clone()));
                    }
                    None => this.metrics.refuse("connections"),
                },
                // The client gave up before it was accepted.
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if !was_failing {
                        tracing::error!("connections cannot be accepted: {error}");
                    }
                    // Out of file descriptors, `accept` fails at once, and this loop would spin.
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }

    fn admit(&self, from: SocketAddr) -> Option<Arc<HttpConnection>> {
        // A proxy carries many clients, so it counts only against the limit on all sockets.
        let address = Some(from.ip()).filter(|address| !self.source_check.is_proxy(*address));
        let permit = self.sockets.enter(address)?;
        self.metrics.tcp_connections.inc();
        Some(Arc::new(HttpConnection {
            from,
            visit_permit: Mutex::default(),
            metrics: self.metrics.clone(),
            _socket_permit: permit,
        }))
    }

    /// One port speaks both HTTP and HTTPS, which the first byte tells apart.
    async fn serve_socket(
        self: Arc<Self>,
        socket: TcpStream,
        connection: Arc<HttpConnection>,
        routes: Router,
    ) {
        // Views are small and urgent, and must not wait to be sent together.
        let _ = socket.set_nodelay(true);
        let mut first = [0];
        let Ok(Ok(1)) = timeout(self.timeout, socket.peek(&mut first)).await else { return };
        let stream = ClientStream::new(socket, self.timeout, connection.clone());
        let Some(certificate) = self.certificate.as_ref().filter(|_| first == [TLS_HANDSHAKE])
        else {
            let wants_https =
                self.certificate.is_some() && !self.allows_plain_http(connection.from.ip());
            return self.serve_http(stream, connection, routes, wants_https).await;
        };
        match timeout(self.timeout, certificate.acceptor().await.accept(stream)).await {
            Ok(Ok(stream)) => self.serve_http(stream, connection, routes, false).await,
            Ok(Err(error)) => {
                tracing::debug!(address = %connection.from, "a TLS handshake failed: {error}")
            }
            Err(_) => self.metrics.refuse("slow"),
        }
    }

    fn allows_plain_http(&self, address: IpAddr) -> bool {
        is_own_machine(address) || self.source_check.is_proxy(address)
    }

    async fn serve_http(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        connection: Arc<HttpConnection>,
        routes: Router,
        wants_https: bool,
    ) {
        let routes = TowerToHyperService::new(routes);
        let this = self.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let cross_origin = CrossOrigin::of(&request, &this.allowed_origins);
            let checked = if wants_https {
                Err(this.redirect_to_https(&request).into())
            } else if let Some(answer) = cross_origin.preflight(&request) {
                Err(answer.into())
            } else {
                this.check_request(request, &connection, &cross_origin)
            };
            let answer = checked.map(|request| routes.call(request));
            async move {
                let response = match answer {
                    Ok(answer) => answer.await?,
                    Err(own_answer) => *own_answer,
                };
                Ok::<_, Infallible>(cross_origin.add_headers(response))
            }
        });
        let mut http = http1::Builder::new();
        // The time for a head runs from the answer before it, so it also ends idle connections.
        http.timer(TokioTimer::new())
            .header_read_timeout(self.timeout)
            .max_buf_size(MAX_HEAD_BYTES);
        let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    fn redirect_to_https(&self, request: &Request<Incoming>) -> Response {
        match self.source_check.secure_address(request.headers(), request.uri()) {
            Some(address) => Redirect::temporary(&address).into_response(),
            None => refusal(StatusCode::BAD_REQUEST, "this server speaks HTTPS"),
        }
    }

    /// Refuses a request, or adds its client's address and limits how slowly its body may come.
    fn check_request(
        &self,
        mut request: Request<Incoming>,
        connection: &HttpConnection,
        cross_origin: &CrossOrigin,
    ) -> Result<Request<Body>, Box<Response>> {
        let refuse = |reason, status, why: &str| {
            self.metrics.refuse(reason);
            Box::new(refusal(status, why))
        };
        let client = self.source_check.client(connection.from.ip(), request.headers());
        if !cross_origin.is_granted() {
            self.source_check
                .check_origin(request.headers())
                .map_err(|why| refuse("origin", StatusCode::FORBIDDEN, &why.to_string()))?;
        }
        // The origin has passed. Routes that also serve a player's own machine would compare it
        // with `Host` again, which a proxy may have changed.
        request.headers_mut().remove(header::ORIGIN);

        let mut visit_permit = connection.visit_permit.lock();
        // The request before this one is over, and a proxy may reuse its connection for another
        // client.
        *visit_permit = None;
        let is_join = request.method() == Method::POST && request.uri().path() == "/join";
        if is_join || request.headers().contains_key(header::UPGRADE) {
            let too_many = |reason, why| refuse(reason, StatusCode::TOO_MANY_REQUESTS, why);
            let permit = self.visits.enter(Some(client.address));
            let permit = permit.ok_or_else(|| {
                too_many("address", "your address has as many connections as it may")
            })?;
            if !self.arrivals.allows(client.address) {
                return Err(too_many("pace", "your address is connecting too often"));
            }
            *visit_permit = Some(permit);
        }
        request
            .extensions_mut()
            .insert(ConnectInfo(SocketAddr::new(client.address, connection.from.port())));
        request.extensions_mut().insert(client);
        Ok(request.map(|body| {
            if body.is_end_stream() {
                Body::empty()
            } else {
                stream::with_minimum_rate(body, self.timeout)
            }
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
