//! The server of `retick dev`, for one modder and one match.
//!
//! The `session` thread runs the match on a `timeline`, and swaps each build into it. The page
//! plays over the usual WebSocket. It also posts commands to `/order`, and polls `/state` for the
//! build's status and for what `inspect` shows.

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
pub(crate) use session::Build;
use session::{DevCommand, DevMessage, DevSession};
use tokio::sync::oneshot;

const MAX_PAGES: usize = 16;
const MAX_MESSAGES: usize = 4096;

/// Passes the builder's progress to the session thread.
pub(crate) struct BuildSender(SyncSender<DevMessage>);

/// What the routes share.
#[derive(Clone)]
struct DevState {
    messages: SyncSender<DevMessage>,
    feed: SceneFeed,
    acceptor: SocketAcceptor,
}

/// Binds the port and starts the session thread. The caller runs the server.
pub(crate) fn start(
    engine: &Engine,
    listen: SocketAddr,
) -> Result<(LocalServer, BuildSender), ServerError> {
    let port = Port::bind(listen)?;
    let (messages, inbox) = sync_channel(MAX_MESSAGES);
    let (scenes, feed) = view::channel();
    let engine = engine.clone();
    let assets = page::Assets::default();
    let files = page::routes(assets.clone());
    let thread = std::thread::Builder::new().name("dev-session".into()).stack_size(STACK_BYTES);
    thread.spawn(move || DevSession::new(engine, scenes, assets).run(&inbox))?;
    let routes = Router::new()
        .route("/", get(async || page::index_with("dev/page.js")))
        .route("/ws", get(open_socket))
        .route("/state", get(state))
        .route("/order", post(command))
        .with_state(DevState {
            messages: messages.clone(),
            feed,
            acceptor: SocketAcceptor::new(MAX_PAGES, Traffic::default()),
        })
        .fallback_service(files)
        .layer(from_fn(guard));
    Ok((LocalServer { port, routes }, BuildSender(messages)))
}

impl BuildSender {
    pub(crate) fn started(&self) {
        let _ = self.0.send(DevMessage::BuildStarted);
    }

    pub(crate) fn succeeded(&self, build: Build) {
        let _ = self.0.send(DevMessage::Built(Box::new(build)));
    }

    /// The page shows the message, and the match goes on with the previous build.
    pub(crate) fn failed(&self, message: String) {
        let _ = self.0.send(DevMessage::BuildFailed(message));
    }
}

async fn state(State(shared): State<DevState>, Query(focus): Query<inspect::Focus>) -> Response {
    let (reply, replied) = oneshot::channel();
    // If the queue is full the sender is dropped, which ends the wait below.
    let _ = shared.messages.try_send(DevMessage::Inspect(focus, reply));
    match replied.await {
        Ok(state) => ([(header::CACHE_CONTROL, "no-store")], Json(state)).into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

async fn command(State(shared): State<DevState>, Json(command): Json<DevCommand>) -> StatusCode {
    match shared.messages.try_send(DevMessage::Command(command)) {
        Ok(()) => StatusCode::NO_CONTENT,
        Err(_) => StatusCode::SERVICE_UNAVAILABLE,
    }
}

async fn open_socket(
    State(shared): State<DevState>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    shared.acceptor.clone().admit(&headers, upgrade, move |socket| async move {
        let Err(Closed) = forward_controls(socket, &shared).await;
        // Releases whatever was held when the page closed.
        let _ = shared.messages.try_send(DevMessage::Controls(Default::default()));
    })
}

async fn forward_controls(mut socket: PageSocket, shared: &DevState) -> Result<Infallible, Closed> {
    socket.watch(Some(Viewer::new(shared.feed.clone(), Some(Seat(0)))));
    loop {
        // Nothing but the page's own messages is waited for.
        let next = socket.next(std::future::pending::<()>()).await?;
        if let Next::Request(protocol::Request::Input { held, presses, seen }) = next {
            let controls = protocol::controls(held, presses, seen);
            let _ = shared.messages.try_send(DevMessage::Controls(controls));
        }
    }
}
