//! Watching recordings in the page.
//!
//! The `catalogue` knows which files there are. A page downloads one and plays it itself. A page
//! that cannot has a `playback`: a thread that plays it here, and publishes views as a match does.

mod catalogue;
mod playback;
mod single;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
pub use catalogue::Source;
use catalogue::{CatalogueError, ReplayCatalogue, Summaries};
use parking_lot::{Mutex, MutexGuard};
use playback::{MAX_PAUSE_MINUTES, PlaybackEvent, PlaybackThread};
use retick_screen::replay::ReplayError;
use retick_script::{Engine, EngineOptions, Limits};
use serde_json::json;
pub use single::replay_server;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::http::access::Requester;
use crate::http::page;
use crate::http::page::Assets;
use crate::http::page_socket::{Closed, Next, PageSocket, SocketAcceptor};
use crate::http::protocol::{Reply, Request};
use crate::matches::view::Viewer;

/// Why a playback has ended. The watcher is shown the text.
#[derive(Debug, thiserror::Error)]
enum PlaybackError {
    #[error(transparent)]
    Catalogue(#[from] CatalogueError),
    #[error(transparent)]
    Engine(#[from] io::Error),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error("the recording was closed after a pause of {MAX_PAUSE_MINUTES} minutes")]
    PausedTooLong,
    #[error("the server has a bug")]
    Panic,
}

/// What the routes and the playback threads share.
struct ReplayState {
    catalogue: ReplayCatalogue,
    /// Requests for the list wait here, so that they cannot take a thread each.
    summaries: Arc<tokio::sync::Mutex<Summaries>>,
    acceptor: SocketAcceptor,
    /// A permit for each playback that may run at once.
    permits: Arc<Semaphore>,
    /// Made for the first watcher.
    engine: Mutex<Option<Engine>>,
    /// Those of each running playback, by its number.
    assets: Mutex<BTreeMap<u64, Assets>>,
}

/// `/watch` and `/recordings`, for `max_watchers` at once. With none, no recording is offered.
/// Each request must come with its [`Requester`].
pub fn routes(source: Source, acceptor: SocketAcceptor, max_watchers: usize) -> Router {
    let replay_state = ReplayState {
        catalogue: ReplayCatalogue(if max_watchers == 0 { Source::Nothing } else { source }),
        summaries: Arc::default(),
        acceptor,
        permits: Arc::new(Semaphore::new(max_watchers.max(1))),
        engine: Mutex::default(),
        assets: Mutex::default(),
    };
    Router::new()
        .route("/watch", get(async || page::index_with("replay/page.js")))
        .route("/watch/assets/{hash}", get(asset))
        .route("/recordings", get(list))
        .route("/recordings/{name}", get(download))
        .route("/recordings/{name}/ws", get(socket))
        .with_state(Arc::new(replay_state))
}

impl ReplayState {
    fn engine(&self) -> io::Result<Engine> {
        let mut engine = self.engine.lock();
        if let Some(engine) = &*engine {
            return Ok(engine.clone());
        }
        Ok(engine.insert(Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?).clone())
    }

    fn assets(&self) -> MutexGuard<'_, BTreeMap<u64, Assets>> {
        self.assets.lock()
    }
}

async fn asset(State(replay_state): State<Arc<ReplayState>>, Path(hash): Path<String>) -> Response {
    let found = replay_state.assets().values().find_map(|assets| assets.get(&hash));
    found.unwrap_or_else(|| {
        not_found("no recording that is being watched has an asset with that hash")
    })
}

async fn list(
    State(replay_state): State<Arc<ReplayState>>,
    Extension(requester): Extension<Requester>,
) -> Response {
    let mut summaries = replay_state.summaries.clone().lock_owned().await;
    match spawn_blocking(move || replay_state.catalogue.recent(requester, &mut summaries)).await {
        Ok(recordings) => {
            ([(header::CACHE_CONTROL, "no-store")], Json(json!({ "recordings": recordings })))
                .into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn download(
    State(replay_state): State<Arc<ReplayState>>,
    Extension(requester): Extension<Requester>,
    Path(name): Path<String>,
) -> Response {
    match spawn_blocking(move || replay_state.catalogue.open(requester, &name)).await {
        Ok(Ok((file, length))) => page::attachment(file, length),
        Ok(Err(error)) => not_found(&error.to_string()),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn not_found(reason: &str) -> Response {
    (StatusCode::NOT_FOUND, format!("{reason}\n")).into_response()
}

async fn socket(
    State(replay_state): State<Arc<ReplayState>>,
    Extension(requester): Extension<Requester>,
    Path(name): Path<String>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    replay_state.acceptor.clone().admit(&headers, upgrade, move |link| async move {
        let Err(Closed) = visit(link, replay_state, requester, name).await;
    })
}

async fn visit(
    mut link: PageSocket,
    replay_state: Arc<ReplayState>,
    requester: Requester,
    name: String,
) -> Result<Infallible, Closed> {
    let reason = watch(&mut link, replay_state, requester, name).await?;
    link.watch(None);
    link.reply(Reply::Ended { reason: &reason }).await?;
    // A page whose socket closes would ask again.
    loop {
        link.next(std::future::pending::<()>()).await?;
    }
}

/// So many of the latest commands are kept for a playback that has yet to begin.
const MAX_EARLY_COMMANDS: usize = 16;

/// Waits for a permit, and then serves a playback. Returns why it cannot go on.
async fn watch(
    link: &mut PageSocket,
    replay_state: Arc<ReplayState>,
    requester: Requester,
    name: String,
) -> Result<String, Closed> {
    if replay_state.permits.available_permits() == 0 {
        link.reply(Reply::Queued { full: true }).await?;
    }
    let mut acquiring = pin!(replay_state.permits.clone().acquire_owned());
    let mut early = Vec::new();
    let permit = loop {
        match link.next(&mut acquiring).await? {
            Next::Other(permit) => break permit.map_err(|_| Closed)?,
            Next::Request(Request::Replay(command)) => {
                early.drain(..early.len().saturating_sub(MAX_EARLY_COMMANDS - 1));
                early.push(command);
            }
            Next::Request(_) => {}
        }
    };
    let PlaybackThread { commands, mut events, feed } =
        match PlaybackThread::spawn(replay_state, requester, name, permit) {
            Ok(thread) => thread,
            Err(error) => return Ok(format!("the server cannot start a thread: {error}")),
        };
    for command in early {
        let _ = commands.send(command);
    }
    link.watch(Some(Viewer::new(feed, None)));
    loop {
        match link.next(events.changed()).await? {
            Next::Request(Request::Replay(command)) => _ = commands.send(command),
            Next::Request(_) => {}
            // The thread has ended without giving a reason.
            Next::Other(Err(_)) => return Ok("the server has a bug".into()),
            Next::Other(Ok(())) => {
                let latest = events.borrow_and_update().clone();
                match latest {
                    PlaybackEvent::Loading => {}
                    PlaybackEvent::Over(reason) => return Ok(reason),
                    PlaybackEvent::Playback(playback) => {
                        // The scene goes first, so that a page which learns that a seek is done has
                        // the frame on screen.
                        if playback.seeking.is_none() {
                            link.catch_up().await?;
                        }
                        link.reply(Reply::Playback(&playback)).await?;
                    }
                }
            }
        }
    }
}
