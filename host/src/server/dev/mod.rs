//! A server for one modder and one match, behind `retick dev`.
//!
//! The `workshop` thread steps a `timeline` and swaps each build into it. The page plays over a socket as it does
//! anywhere, and steers and `inspect`s through two routes of its own.

mod inspect;
mod timeline;
mod workshop;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::mpsc::{SyncSender, sync_channel};

use axum::extract::{Query, Request, State, WebSocketUpgrade};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use tokio::sync::oneshot;

pub use workshop::Build;
use workshop::{Letter, Order, Workshop};

use super::link::{self, Closed, Gate, Link, Traffic, is_own_origin};
use super::runner::STACK_BYTES;
use super::view::{self, Feed, Viewer};
use super::{ServerError, bind, page, protocol, reachable};
use crate::{Engine, Seat};

const MAX_PAGES: usize = 16;
const MAX_LETTERS: usize = 4096;

pub struct DevServer {
    listener: TcpListener,
    address: SocketAddr,
    routes: Router,
}

/// The way by which builds come to the match.
pub struct Hatch(SyncSender<Letter>);

#[derive(Clone)]
struct Site {
    letters: SyncSender<Letter>,
    feed: Feed,
    gate: Gate,
}

impl DevServer {
    pub fn new(engine: &Engine, listen: SocketAddr) -> Result<(Self, Hatch), ServerError> {
        let listener = bind(listen)?;
        let ((letters, inbox), (outlet, feed)) = (sync_channel(MAX_LETTERS), view::channel());
        let (engine, assets) = (engine.clone(), page::Assets::default());
        let files = page::routes(assets.clone());
        let thread = std::thread::Builder::new().name("workshop".into()).stack_size(STACK_BYTES);
        thread.spawn(move || Workshop::new(engine, outlet, assets).run(&inbox))?;
        let routes = Router::new()
            .route("/", get(async || page::index_with("dev/page.js")))
            .route("/ws", get(socket))
            .route("/state", get(state))
            .route("/order", post(order))
            .with_state(Site { letters: letters.clone(), feed, gate: Gate::new(MAX_PAGES, Traffic::default()) })
            .fallback_service(files)
            .layer(from_fn(guard));
        Ok((Self { address: listener.local_addr()?, listener, routes }, Hatch(letters)))
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable(self.address))
    }

    /// Serves on the current tokio runtime until it is dropped.
    pub async fn run(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, self.routes).await
    }
}

impl Hatch {
    pub fn building(&self) {
        let _ = self.0.send(Letter::Building);
    }

    /// The error is for the modder to read. The match goes on with the build before.
    pub fn built(&self, build: Result<Build, String>) {
        let _ = self.0.send(Letter::Built(build.map(Box::new)));
    }
}

/// The page shows source code, so another site must not reach it, even by giving its own name to this address.
async fn guard(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_plain =
        |host: &str| host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if is_own_origin(request.headers()) && host.is_some_and(|host| is_plain(host.host())) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "Open this page by its IP address, or as localhost.\n").into_response()
}

async fn state(State(site): State<Site>, Query(focus): Query<inspect::Focus>) -> Response {
    let (answer, answered) = oneshot::channel();
    let _ = site.letters.try_send(Letter::Look(focus, answer));
    match answered.await {
        Ok(state) => ([(header::CACHE_CONTROL, "no-store")], Json(state)).into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

async fn order(State(site): State<Site>, Json(order): Json<Order>) -> StatusCode {
    site.letters.try_send(Letter::Order(order)).map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT)
}

async fn socket(State(site): State<Site>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    site.gate.clone().admit(&headers, upgrade, move |link| async move {
        let Err(Closed) = visit(link, &site).await;
        let _ = site.letters.try_send(Letter::Controls(Default::default()));
    })
}

async fn visit(mut link: Link, site: &Site) -> Result<Infallible, Closed> {
    link.watch(Some(Viewer::new(site.feed.clone(), Some(Seat(0)))));
    loop {
        if let link::Next::Request(protocol::Request::Input { held, presses, seen }) =
            link.next(std::future::pending::<()>()).await?
        {
            let _ = site.letters.try_send(Letter::Controls(protocol::controls(held, presses, seen)));
        }
    }
}
