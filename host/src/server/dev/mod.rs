//! A server for one modder and one match, behind `retick dev`.
//!
//! The `workshop` thread steps a `timeline` and swaps each build into it. The page plays over a socket as it does
//! anywhere, and steers and `inspect`s through two routes of its own.

mod inspect;
mod timeline;
mod workshop;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::mpsc::{SyncSender, sync_channel};

use axum::extract::{Query, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::from_fn;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::sync::oneshot;

pub use workshop::Build;
use workshop::{Letter, Order, Workshop};

use super::link::{Closed, Gate, Link, Next, Traffic};
use super::local::{LocalServer, Port, guard};
use super::runner::STACK_BYTES;
use super::view::{self, Feed, Viewer};
use super::{ServerError, page, protocol};
use crate::{Engine, Seat};

const MAX_PAGES: usize = 16;
const MAX_LETTERS: usize = 4096;

/// The way by which builds come to the match.
pub struct Hatch(SyncSender<Letter>);

#[derive(Clone)]
struct Site {
    letters: SyncSender<Letter>,
    feed: Feed,
    gate: Gate,
}

pub fn server(engine: &Engine, listen: SocketAddr) -> Result<(LocalServer, Hatch), ServerError> {
    let port = Port::bind(listen)?;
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
    Ok((LocalServer { port, routes }, Hatch(letters)))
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
        if let Next::Request(protocol::Request::Input { held, presses, seen }) =
            link.next(std::future::pending::<()>()).await?
        {
            let _ = site.letters.try_send(Letter::Controls(protocol::controls(held, presses, seen)));
        }
    }
}
