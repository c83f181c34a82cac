//! A server for one modder and one match, behind `retick dev`.
//!
//! The `session` thread steps a `timeline` and swaps each build into it. The page plays over a
//! socket as it does anywhere, and steers and `inspect`s through two routes of its own.

mod inspect;
mod session;
mod timeline;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::mpsc::{SyncSender, sync_channel};

use axum::extract::{Query, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::from_fn;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use retick_core::log::Seat;
use retick_script::Engine;
use retick_server::ServerError;
use retick_server::http::local::{LocalServer, Port, guard};
use retick_server::http::page_socket::{Closed, Next, PageSocket, SocketAcceptor, Traffic};
use retick_server::http::{page, protocol};
use retick_server::matches::runner::STACK_BYTES;
use retick_server::matches::view;
use retick_server::matches::view::{SceneFeed, Viewer};
pub use session::Build;
use session::{DevCommand, DevMessage, DevSession};
use tokio::sync::oneshot;

const MAX_PAGES: usize = 16;
const MAX_LETTERS: usize = 4096;

/// The way by which builds come to the match.
pub struct BuildSender(SyncSender<DevMessage>);

#[derive(Clone)]
struct DevState {
    letters: SyncSender<DevMessage>,
    feed: SceneFeed,
    gate: SocketAcceptor,
}

pub fn server(
    engine: &Engine,
    listen: SocketAddr,
) -> Result<(LocalServer, BuildSender), ServerError> {
    let port = Port::bind(listen)?;
    let (letters, inbox) = sync_channel(MAX_LETTERS);
    let (outlet, feed) = view::channel();
    let engine = engine.clone();
    let assets = page::Assets::default();
    let files = page::routes(assets.clone());
    let thread = std::thread::Builder::new().name("workshop".into()).stack_size(STACK_BYTES);
    thread.spawn(move || DevSession::new(engine, outlet, assets).run(&inbox))?;
    let routes = Router::new()
        .route("/", get(async || page::index_with("dev/page.js")))
        .route("/ws", get(socket))
        .route("/state", get(state))
        .route("/order", post(order))
        .with_state(DevState {
            letters: letters.clone(),
            feed,
            gate: SocketAcceptor::new(MAX_PAGES, Traffic::default()),
        })
        .fallback_service(files)
        .layer(from_fn(guard));
    Ok((LocalServer { port, routes }, BuildSender(letters)))
}

impl BuildSender {
    pub fn building(&self) {
        let _ = self.0.send(DevMessage::Building);
    }

    /// The error is for the modder to read. The match goes on with the build before.
    pub fn built(&self, build: Result<Build, String>) {
        let _ = self.0.send(DevMessage::Built(build.map(Box::new)));
    }
}

async fn state(State(site): State<DevState>, Query(focus): Query<inspect::Focus>) -> Response {
    let (answer, answered) = oneshot::channel();
    let _ = site.letters.try_send(DevMessage::Look(focus, answer));
    match answered.await {
        Ok(state) => ([(header::CACHE_CONTROL, "no-store")], Json(state)).into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

async fn order(State(site): State<DevState>, Json(order): Json<DevCommand>) -> StatusCode {
    site.letters
        .try_send(DevMessage::Order(order))
        .map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT)
}

async fn socket(
    State(site): State<DevState>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    site.gate.clone().admit(&headers, upgrade, move |link| async move {
        let Err(Closed) = visit(link, &site).await;
        let _ = site.letters.try_send(DevMessage::Controls(Default::default()));
    })
}

async fn visit(mut link: PageSocket, site: &DevState) -> Result<Infallible, Closed> {
    link.watch(Some(Viewer::new(site.feed.clone(), Some(Seat(0)))));
    loop {
        if let Next::Request(protocol::Request::Input { held, presses, seen }) =
            link.next(std::future::pending::<()>()).await?
        {
            let _ = site
                .letters
                .try_send(DevMessage::Controls(protocol::controls(held, presses, seen)));
        }
    }
}
