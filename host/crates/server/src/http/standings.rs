//! The routes for leaderboards, and for a player's own past matches.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use retick_lobby::storage::KeyHash;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::access::Requester;
use super::listener::refusal;
pub use crate::storage::database::Leaderboard;
use crate::storage::database::{Database, DatabaseError, OwnMatch};

const MATCHES_IN_A_PAGE: u32 = 20;

/// Requests take turns, so that however many there are, the lobby waits for at most one.
type SharedDatabase = Arc<Mutex<Database>>;

#[derive(Deserialize)]
struct LeaderboardQuery {
    r#mod: Option<String>,
}

#[derive(Deserialize)]
struct HistoryQuery {
    before: Option<i64>,
}

/// Some of a player's matches, newest first.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct HistoryPage {
    matches: Vec<OwnMatch>,
    /// What to give as `before` for older ones, if there are any.
    next: Option<i64>,
}

/// `/leaderboard` and `/history`. Each request must come with its [`Requester`].
pub(super) fn routes(database: Database) -> Router {
    Router::new()
        .route("/leaderboard", get(leaderboard))
        .route("/history", get(history))
        .with_state(SharedDatabase::new(Mutex::new(database)))
}

async fn leaderboard(
    State(database): State<SharedDatabase>,
    Extension(requester): Extension<Requester>,
    Query(query): Query<LeaderboardQuery>,
) -> Response {
    let asker = key_of(requester);
    answer::<Leaderboard>(database, move |database| database.leaderboard(query.r#mod, asker)).await
}

async fn history(
    State(database): State<SharedDatabase>,
    Extension(requester): Extension<Requester>,
    Query(query): Query<HistoryQuery>,
) -> Response {
    let Some(key_hash) = key_of(requester) else {
        return refusal(StatusCode::FORBIDDEN, "give the player's key in the header `Retick-Key`");
    };
    let read = move |database: &Database| {
        let before = query.before.unwrap_or(i64::MAX);
        // One more than a page shows whether there is another.
        let mut matches = database.own_matches(&key_hash, before, MATCHES_IN_A_PAGE + 1)?;
        let has_more = matches.len() > MATCHES_IN_A_PAGE as usize;
        matches.truncate(MATCHES_IN_A_PAGE as usize);
        let next = matches.last().filter(|_| has_more).map(|last| last.number);
        Ok(HistoryPage { matches, next })
    };
    answer(database, read).await
}

fn key_of(requester: Requester) -> Option<KeyHash> {
    match requester {
        Requester::Player(key_hash) => Some(key_hash),
        Requester::Admin | Requester::Stranger => None,
    }
}

async fn answer<T: Serialize + Send + 'static>(
    database: SharedDatabase,
    read: impl FnOnce(&Database) -> Result<T, DatabaseError> + Send + 'static,
) -> Response {
    let database = database.lock_owned().await;
    match tokio::task::spawn_blocking(move || read(&database)).await {
        Ok(Ok(value)) => ([(header::CACHE_CONTROL, "no-store")], Json(value)).into_response(),
        _ => refusal(StatusCode::INTERNAL_SERVER_ERROR, "the server's database has failed"),
    }
}
