//! Watching recordings in the page.
//!
//! The `shelf` knows which files there are. Each page that watches one has a `showing`: a thread
//! that steps a `projector` and publishes views as a match does.

mod bookmarks;
mod projector;
mod reel;
mod shelf;
mod showing;
mod single;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

pub use shelf::Source;
pub use showing::{Order, Playback};
pub use single::replay_server;

use super::link::{Closed, Gate, Link, Next};
use super::lock;
use super::members::Asker;
use super::page::{self, Assets};
use super::protocol::{Reply, Request};
use super::view::Viewer;
use crate::{Engine, EngineOptions, Limits};
use shelf::{Shelf, Summaries};
use showing::{News, Showing};

/// What the routes and the showings share.
struct Cinema {
    shelf: Shelf,
    /// Requests for the list wait here, so that they cannot take a thread each.
    summaries: Arc<tokio::sync::Mutex<Summaries>>,
    gate: Gate,
    places: Arc<Semaphore>,
    /// Made for the first watcher.
    engine: Mutex<Option<Engine>>,
    /// Those of each running showing, by its number.
    assets: Mutex<BTreeMap<u64, Assets>>,
}

/// `/watch` and `/recordings`, for `places` watchers at once. With none, no recording is offered. Each request must
/// come with its [`Asker`].
pub fn routes(source: Source, gate: Gate, places: usize) -> Router {
    let cinema = Cinema {
        shelf: Shelf(if places == 0 { Source::Nothing } else { source }),
        summaries: Arc::default(),
        gate,
        places: Arc::new(Semaphore::new(places.max(1))),
        engine: Mutex::default(),
        assets: Mutex::default(),
    };
    Router::new()
        .route("/watch", get(async || page::index_with("replay/page.js")))
        .route("/watch/assets/{hash}", get(asset))
        .route("/recordings", get(list))
        .route("/recordings/{name}", get(download))
        .route("/recordings/{name}/ws", get(socket))
        .with_state(Arc::new(cinema))
}

impl Cinema {
    fn engine(&self) -> io::Result<Engine> {
        let mut engine = lock(&self.engine);
        if let Some(engine) = &*engine {
            return Ok(engine.clone());
        }
        Ok(engine.insert(Engine::new(EngineOptions { limits: Limits::LOOSE, ..EngineOptions::default() })?).clone())
    }

    fn assets(&self) -> MutexGuard<'_, BTreeMap<u64, Assets>> {
        lock(&self.assets)
    }
}

async fn asset(State(cinema): State<Arc<Cinema>>, Path(hash): Path<String>) -> Response {
    let found = cinema.assets().values().find_map(|assets| assets.get(&hash));
    found.unwrap_or_else(|| not_found("no recording that is being watched has an asset with that hash"))
}

async fn list(State(cinema): State<Arc<Cinema>>, Extension(asker): Extension<Asker>) -> Response {
    let mut summaries = cinema.summaries.clone().lock_owned().await;
    match spawn_blocking(move || cinema.shelf.recent(asker, &mut summaries)).await {
        Ok(recordings) => {
            ([(header::CACHE_CONTROL, "no-store")], Json(json!({ "recordings": recordings }))).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn download(
    State(cinema): State<Arc<Cinema>>,
    Extension(asker): Extension<Asker>,
    Path(name): Path<String>,
) -> Response {
    match spawn_blocking(move || cinema.shelf.open(asker, &name)).await {
        Ok(Ok((file, length))) => page::attachment(file, length),
        Ok(Err(error)) => not_found(&error.to_string()),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn not_found(reason: &str) -> Response {
    (StatusCode::NOT_FOUND, format!("{reason}\n")).into_response()
}

async fn socket(
    State(cinema): State<Arc<Cinema>>,
    Extension(asker): Extension<Asker>,
    Path(name): Path<String>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    cinema.gate.clone().admit(&headers, upgrade, move |link| async move {
        let Err(Closed) = visit(link, cinema, asker, name).await;
    })
}

async fn visit(mut link: Link, cinema: Arc<Cinema>, asker: Asker, name: String) -> Result<Infallible, Closed> {
    let reason = watch(&mut link, cinema, asker, name).await?;
    link.watch(None);
    link.reply(Reply::Ended { reason: &reason }).await?;
    // A page whose socket closes would ask again.
    loop {
        link.next(std::future::pending::<()>()).await?;
    }
}

/// So many of the latest orders are kept for a showing that has yet to begin.
const MAX_EARLY_ORDERS: usize = 16;

/// Waits for a place, and then serves a showing. Returns why it cannot go on.
async fn watch(link: &mut Link, cinema: Arc<Cinema>, asker: Asker, name: String) -> Result<String, Closed> {
    if cinema.places.available_permits() == 0 {
        link.reply(Reply::Queued { full: true }).await?;
    }
    let mut turn = pin!(cinema.places.clone().acquire_owned());
    let mut early = Vec::new();
    let place = loop {
        match link.next(&mut turn).await? {
            Next::Other(place) => break place.map_err(|_| Closed)?,
            Next::Request(Request::Replay(order)) => {
                early.drain(..early.len().saturating_sub(MAX_EARLY_ORDERS - 1));
                early.push(order);
            }
            Next::Request(_) => {}
        }
    };
    let Showing { orders, mut news, feed } = match Showing::spawn(cinema, asker, name, place) {
        Ok(showing) => showing,
        Err(error) => return Ok(format!("the server cannot start a thread: {error}")),
    };
    early.into_iter().for_each(|order| _ = orders.send(order));
    link.watch(Some(Viewer::new(feed, None)));
    loop {
        match link.next(news.changed()).await? {
            Next::Request(Request::Replay(order)) => _ = orders.send(order),
            Next::Request(_) => {}
            Next::Other(Err(_)) => return Ok("the server has a bug".into()),
            Next::Other(Ok(())) => {
                let latest = news.borrow_and_update().clone();
                match latest {
                    News::Loading => {}
                    News::Over(reason) => return Ok(reason),
                    News::Playback(playback) => {
                        // The picture goes first, so that a page which hears of a landing has it on screen.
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
